"""A run's agent turns and working time, added up."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import attrs

from gauntlet import Run, StepState, Usage, events
from gauntlet.formatting import step_name
from gauntlet.status import working_s

_REVIEW_CALL = re.compile(r"r\d+-(review|verify|triage|fix|confirm)\b")


@attrs.frozen
class Spend:
    """`unpriced` counts the turns whose cost is not known, and so is not in `usage`."""

    usage: Usage = attrs.Factory(Usage)
    seconds: float = 0
    turns: int = 0
    unpriced: int = 0

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(
            self.usage + other.usage,
            self.seconds + other.seconds,
            self.turns + other.turns,
            self.unpriced + other.unpriced,
        )

    @property
    def cache_share(self) -> float | None:
        return ratio(self.usage.cached_input_tokens, self.usage.input_tokens)

    def cost_per(self, count: int) -> float | None:
        """Return the cost divided by `count`, or None if any of the cost is unknown."""
        cost = self.usage.cost_usd
        return None if cost is None or self.unpriced else ratio(cost, count)

    def as_json(self) -> dict[str, Any]:
        return attrs.asdict(self.usage) | {
            "unpriced_turns": self.unpriced,
            "turns": self.turns,
            "cache_share": self.cache_share,
            "seconds": round(self.seconds, 3),
        }


@attrs.frozen(kw_only=True)
class Turn:
    step: str
    key: str
    profile: str
    activity: str
    spend: Spend


@attrs.frozen(kw_only=True)
class RunSpend:
    """It includes the child runs that are under way.

    `routes` counts the failures that were sent back to an earlier step.
    """

    run: Run
    steps: list[StepState]
    turns: list[Turn]
    routes: int

    @classmethod
    def of(cls, run: Run) -> "RunSpend":
        turns, routes = list[Turn](), 0
        for each in (run, *run.children().values()):
            history = list(each.history())
            turns += _turns(each, history)
            routes += sum(isinstance(event, events.Routed) for event in history)
        return cls(run=run, steps=[step for _, step in run.all_steps()], turns=turns, routes=routes)

    @property
    def total(self) -> Spend:
        """Its time is not the sum of the turns' times, because agents may run concurrently."""
        spend = sum((turn.spend for turn in self.turns), Spend())
        return attrs.evolve(spend, seconds=working_s(self.run))

    @property
    def by_step(self) -> dict[str, Spend]:
        spent = _sum_by(self.turns, lambda turn: turn.step)
        return {
            step_name(step): attrs.evolve(spent[step.key], seconds=step.duration_s)
            for step in self.steps
            if step.attempts or step.key in spent
        }

    @property
    def by_profile(self) -> dict[str, Spend]:
        return _sum_by(self.turns, lambda turn: turn.profile)

    @property
    def by_activity(self) -> dict[str, Spend]:
        """A step that called no agent counts with its own time."""
        spent, with_agents = _sum_by(self.turns, lambda t: t.activity), {t.step for t in self.turns}
        for step in self.steps:
            if step.attempts and step.key not in with_agents:
                spent[step.id] += Spend(seconds=step.duration_s)
        return spent

    @property
    def in_phases(self) -> tuple[Spend, int]:
        """The spend of the steps in loops, and the number of phases that have started."""
        looped = {s.key: s.label for s in self.steps if s.label and s.attempts}
        spent = (turn.spend for turn in self.turns if turn.step in looped)
        return sum(spent, Spend()), len(set(looped.values()))


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _sum_by(turns: Iterable[Turn], label: Callable[[Turn], str]) -> defaultdict[str, Spend]:
    spent: defaultdict[str, Spend] = defaultdict(Spend)
    for turn in turns:
        spent[label(turn)] += turn.spend
    return spent


def _turns(run: Run, history: Iterable[events.Event]) -> Iterator[Turn]:
    def turn(event: events.TurnStarted | events.TurnEnded, spend: Spend) -> Turn:
        part = _REVIEW_CALL.match(event.key)
        activity = part[1] if part else run.state.step(event.step).id
        activity = "judge" if event.by_judge else activity
        return Turn(
            step=event.step, key=event.key, profile=event.profile, activity=activity, spend=spend
        )

    open_turns: dict[tuple[str, str], events.TurnStarted] = {}
    for event in history:
        match event:
            case events.TurnStarted():
                open_turns[event.step, event.key] = event
            case events.TurnEnded(usage=usage):
                started = open_turns.pop((event.step, event.key), event)
                # A turn that was refused before any token has cost nothing.
                worked = bool(usage.input_tokens) or event.reply is not None or event.by_judge
                unpriced = usage.cost_usd is None and worked
                seconds = (event.at - started.at).total_seconds()
                yield turn(event, Spend(usage, seconds, 1, int(unpriced)))
            case events.DriveStarted():
                yield from (
                    turn(interrupted, Spend(turns=1, unpriced=1))
                    for interrupted in open_turns.values()
                )
                open_turns.clear()
    yield from (turn(unfinished, Spend(turns=1, unpriced=1)) for unfinished in open_turns.values())
