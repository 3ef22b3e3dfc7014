"""A run's steps, grouped into stages, phases and review rounds."""

import re
from collections import defaultdict
from itertools import groupby

import attrs

from gauntlet import Run, StepState
from gauntlet.findings import read_ledger

_IN_A_ROUND = re.compile(r"r(\d+)-(review|verify|triage|fix|confirm)")
_ORDER = ("review", "verify", "triage", "fix", "confirm")


@attrs.frozen
class Round:
    """`parts` are such as `review` and `fix`, as far as they have begun."""

    number: int
    parts: list[str]
    raised: int | None


@attrs.frozen
class Item:
    step: StepState
    status: str
    rounds: list[Round]


@attrs.frozen
class Stretch:
    """A stage, or one phase of a stage that loops."""

    stage: str
    label: str | None
    items: list[Item]

    @property
    def status(self) -> str:
        statuses = [item.status for item in self.items]
        telling = (each for each in statuses if each not in ("done", "skipped", "pending"))
        unfinished = "pending" if "pending" in statuses else None
        return next(telling, unfinished or ("done" if "done" in statuses else "skipped"))

    @property
    def duration_s(self) -> float:
        return sum(item.step.duration_s for item in self.items)


def timeline_of(run: Run) -> list[Stretch]:
    driven = run.driver_state == "alive"
    stretches = groupby(run.state.steps, lambda step: (step.planned.stage, step.label))
    return [
        Stretch(stage, label, [_item(run, step, driven=driven) for step in steps])
        for (stage, label), steps in stretches
    ]


def _item(run: Run, step: StepState, *, driven: bool) -> Item:
    status = "interrupted" if step.status == "running" and not driven else step.status
    ledger = read_ledger(run.step_folder(step.key)) if step.attempts else None
    parts = defaultdict(list)
    for folder in run.step_folder(step.key).glob("r*-*") if step.attempts else ():
        if found := _IN_A_ROUND.fullmatch(folder.name):
            parts[int(found[1])].append(found[2])

    def raised(number: int) -> int | None:
        if ledger is None or ledger.rounds < number:
            return None
        return sum(entry.round == number for entry in ledger.entries.values())

    rounds = [Round(n, sorted(parts[n], key=_ORDER.index), raised(n)) for n in sorted(parts)]
    return Item(step, status, rounds)
