"""The data for a run's cost and time charts."""

from collections import defaultdict
from collections.abc import Mapping

import attrs

from gauntlet import Run, Usage, events
from gauntlet.formatting import step_name
from gauntlet.status import elapsed_s, working_s


@attrs.frozen
class Bar:
    """A bar in a chart. `start` and `length` are percentages of the chart's width."""

    label: str
    start: float
    length: float
    usage: Usage = attrs.Factory(Usage)
    seconds: float = 0
    step: str | None = None


@attrs.frozen(kw_only=True)
class Spending:
    """A run's cost and time. `schedule` shows the steps in sequence, without waiting time."""

    totals: Usage
    by_profile: list[Bar]
    by_step: list[Bar]
    schedule: list[Bar]
    measure: str
    working_s: float
    waiting_s: float
    turns: int


def spending_of(run: Run) -> Spending:
    steps, by_id = [step for _, step in run.all_steps()], defaultdict[str, Usage](Usage)
    for step in steps:
        by_id[step.id] += step.usage
    timed = [step for step in steps if step.duration_s]
    in_turn_s, schedule, passed_s = sum(step.duration_s for step in timed), [], 0.0
    for step in timed:
        start, length = (100 * seconds / in_turn_s for seconds in (passed_s, step.duration_s))
        schedule.append(Bar(step_name(step), start, length, step.usage, step.duration_s, step.key))
        passed_s += step.duration_s
    usage, at_work_s = run.usage(), working_s(run)
    totals = sum(usage.values(), Usage())
    by_cost = bool(totals.cost_usd)
    history = (event for each in (run, *run.children().values()) for event in each.history())
    return Spending(
        totals=totals,
        by_profile=_ranked(usage, by_cost=by_cost),
        by_step=_ranked(by_id, by_cost=by_cost),
        schedule=schedule,
        measure="Cost" if by_cost else "Tokens",
        working_s=at_work_s,
        waiting_s=max(elapsed_s(run) - at_work_s, 0),
        turns=sum(isinstance(event, events.TurnEnded) for event in history),
    )


def _ranked(spent: Mapping[str, Usage], *, by_cost: bool) -> list[Bar]:
    sizes = {
        label: (usage.cost_usd or 0) if by_cost else usage.input_tokens + usage.output_tokens
        for label, usage in spent.items()
        if usage != Usage()
    }
    largest = max(sizes.values(), default=0) or 1
    ranked = sorted(sizes, key=sizes.__getitem__, reverse=True)
    return [Bar(label, 0, 100 * sizes[label] / largest, spent[label]) for label in ranked]
