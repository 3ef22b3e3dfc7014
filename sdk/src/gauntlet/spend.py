"""A run's agent turns and working time, added up as `gauntlet report` shows them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import attrs

from gauntlet import Run, Usage, events
from gauntlet.formatting import NO_VALUE, format_cost
from gauntlet.status import working_s

__all__ = ["RunSpend", "Spend", "TurnSpend"]

_REVIEW_CALL = re.compile(r"r\d+-(review|verify|triage|fix|confirm)\b")


@attrs.frozen
class Spend:
    """What some agent turns have used. Add two with `+`.

    `unpriced` counts the turns whose cost is not known, and so is not in `usage`.
    """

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
    def cost_text(self) -> str:
        """The cost as people see it: `$1.25`, `$1.25 + unknown`, `unknown`, or a dash for none."""
        if self.usage.cost_usd is None:
            return "unknown" if self.unpriced else NO_VALUE
        return format_cost(self.usage.cost_usd) + (" + unknown" if self.unpriced else "")


@attrs.frozen(kw_only=True)
class TurnSpend:
    """One turn of the call `key`. `activity` is the step's id, a part of a review, or `judge`."""

    step: str
    key: str
    profile: str
    activity: str
    spend: Spend


@attrs.frozen(kw_only=True)
class RunSpend:
    """The turns of a run, and of its children that are under way."""

    run: Run
    turns: list[TurnSpend]

    @classmethod
    def of(cls, run: Run) -> "RunSpend":
        """Return what a run has spent so far. A turn that has not ended has an unknown cost."""
        family = (run, *run.children().values())
        return cls(run=run, turns=[turn for each in family for turn in _turns(each)])

    @property
    def total(self) -> Spend:
        """The whole spend. Its time is the run's working time, as turns may overlap."""
        spend = sum((turn.spend for turn in self.turns), Spend())
        return attrs.evolve(spend, seconds=working_s(self.run))

    @property
    def by_step(self) -> dict[str, Spend]:
        """The spend and working time of each step that has started, by its key, in order."""
        spent = _sum_by(self.turns, lambda turn: turn.step)
        return {
            step.key: attrs.evolve(spent[step.key], seconds=working_s(owner, step))
            for owner, step in self.run.all_steps()
            if step.attempts or step.rolled_back or step.key in spent
        }

    @property
    def by_profile(self) -> dict[str, Spend]:
        """The spend of each profile."""
        return _sum_by(self.turns, lambda turn: turn.profile)

    @property
    def by_activity(self) -> dict[str, Spend]:
        """The spend of each activity. A step that called no agent counts with its own time."""
        spent, with_agents = _sum_by(self.turns, lambda t: t.activity), {t.step for t in self.turns}
        for owner, step in self.run.all_steps():
            if (step.attempts or step.rolled_back) and step.key not in with_agents:
                spent[step.id] += Spend(seconds=working_s(owner, step))
        return spent


def _sum_by(
    turns: Iterable[TurnSpend], label: Callable[[TurnSpend], str]
) -> defaultdict[str, Spend]:
    spent: defaultdict[str, Spend] = defaultdict(Spend)
    for turn in turns:
        spent[label(turn)] += turn.spend
    return spent


def _turns(run: Run) -> Iterator[TurnSpend]:
    def turn(event: events.TurnStarted | events.TurnEnded, spend: Spend) -> TurnSpend:
        part = _REVIEW_CALL.match(event.key)
        activity = part[1] if part else run.state.step(event.step).id
        activity = "judge" if event.by_judge else activity
        return TurnSpend(
            step=event.step, key=event.key, profile=event.profile, activity=activity, spend=spend
        )

    unfinished = Spend(turns=1, unpriced=1)
    open_turns: dict[tuple[str, str], events.TurnStarted] = {}
    for event in run.state.turns:
        started = open_turns.pop((event.step, event.key), None)
        if isinstance(event, events.TurnStarted):
            open_turns[event.step, event.key] = event
            if started:
                yield turn(started, unfinished)
        else:
            # A turn that was refused before any token has cost nothing.
            worked = bool(event.usage.input_tokens) or event.reply is not None or event.by_judge
            unpriced = event.usage.cost_usd is None and worked
            seconds = (event.at - (started or event).at).total_seconds()
            yield turn(event, Spend(event.usage, seconds, 1, int(unpriced)))
    yield from (turn(started, unfinished) for started in open_turns.values())
