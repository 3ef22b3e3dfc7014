"""A run's steps, grouped into stages, phases and review rounds."""

import re
from collections import defaultdict
from itertools import groupby

import attrs

from gauntlet import Run, StepState
from gauntlet.findings import read_ledger
from gauntlet.status import working_s

_ROUND_FOLDER = re.compile(r"r(\d+)-(review|verify|triage|fix|confirm)")
_ORDER = ("review", "verify", "triage", "fix", "confirm")


@attrs.frozen
class Round:
    """A review round. `parts` are those that have started, such as `review` and `fix`."""

    number: int
    parts: list[str]
    raised: int | None


@attrs.frozen
class Item:
    step: StepState
    status: str
    rounds: list[Round]


@attrs.frozen
class StepGroup:
    """A stage, or one phase of a stage that loops. `run` has its steps, and may be a child."""

    run: Run
    stage: str
    label: str | None
    items: list[Item]

    @property
    def status(self) -> str:
        statuses = [item.status for item in self.items]
        for status in statuses:
            if status not in ("done", "skipped", "pending"):
                return status
        if "pending" in statuses:
            return "pending"
        return "done" if "done" in statuses else "skipped"

    @property
    def duration_s(self) -> float:
        return sum(working_s(self.run, item.step) for item in self.items)


def timeline_of(run: Run) -> list[StepGroup]:
    groups = groupby(run.all_steps(), lambda each: (each[0], each[1].planned.stage, each[1].label))
    return [
        StepGroup(owner, stage, label, [_item(owner, step) for _, step in steps])
        for (owner, stage, label), steps in groups
    ]


def _item(run: Run, step: StepState) -> Item:
    is_cut_short = step.status == "running" and run.driver_state != "alive"
    status = "interrupted" if is_cut_short else step.status
    ledger = read_ledger(run.step_folder(step.key)) if step.attempts else None
    parts = defaultdict(list)
    for folder in run.step_folder(step.key).glob("r*-*") if step.attempts else ():
        if found := _ROUND_FOLDER.fullmatch(folder.name):
            parts[int(found[1])].append(found[2])

    def raised(number: int) -> int | None:
        if ledger is None or ledger.rounds < number:
            return None
        return sum(entry.round == number for entry in ledger.entries.values())

    rounds = [Round(n, sorted(parts[n], key=_ORDER.index), raised(n)) for n in sorted(parts)]
    return Item(step, status, rounds)
