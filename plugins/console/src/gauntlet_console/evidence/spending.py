"""The data for a run's cost and time charts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise

import attrs

from gauntlet import Run, StepState
from gauntlet.formatting import step_name
from gauntlet.spend import RunSpend, Spend
from gauntlet.status import elapsed_s


@attrs.frozen
class Bar:
    """A bar in a chart. `start` and `length` are percentages of the chart's width."""

    label: str
    start: float
    length: float
    spend: Spend
    step: str | None = None


@attrs.frozen(kw_only=True)
class Spending:
    """A run's cost and time. `schedule` shows when steps worked, with the waits cut out."""

    total: Spend
    by_profile: list[Bar]
    by_step: list[Bar]
    schedule: list[Bar]
    measure: str
    waiting_s: float


def spending_of(run: Run) -> Spending:
    spent, steps = RunSpend.of(run), {step.key: step for _, step in run.all_steps()}
    total, by_key, by_id = spent.total, spent.by_step, defaultdict[str, Spend](Spend)
    schedule, starts = [], _working_time_before(steps.values())
    for key, spend in by_key.items():
        by_id[steps[key].id] += spend
        if spend.seconds and total.seconds:
            start, length = (100 * each / total.seconds for each in (starts[key], spend.seconds))
            schedule.append(Bar(step_name(steps[key]), start, length, spend, key))
    # Bars of cost would show an agent whose cost is unknown as the cheapest.
    by_cost = bool(total.usage.cost_usd) and not total.unpriced
    return Spending(
        total=total,
        by_profile=_ranked(spent.by_profile, by_cost=by_cost),
        by_step=_ranked(by_id, by_cost=by_cost),
        schedule=schedule,
        measure="Cost" if by_cost else "Tokens",
        waiting_s=max(elapsed_s(run) - total.seconds, 0),
    )


def _working_time_before(steps: Iterable[StepState]) -> dict[str, float]:
    """For each step that has started, the seconds until then in which any step was at work."""
    changes = sorted(
        (moment, change, step.key)
        for step in steps
        for attempt in (*step.rolled_back, *step.attempts)
        for moment, change in ((attempt.started, 1), (attempt.ended, -1))
        if moment
    )
    before, at_work, passed_s = dict[str, float](), 0, 0.0
    for (moment, change, key), (following, *_) in pairwise([*changes, *changes[-1:]]):
        before.setdefault(key, passed_s)
        at_work += change
        passed_s += (following - moment).total_seconds() if at_work else 0
    return before


def _ranked(spent: Mapping[str, Spend], *, by_cost: bool) -> list[Bar]:
    used = {label: spend.usage for label, spend in spent.items() if spend.turns}
    sizes = {
        label: (usage.cost_usd or 0) if by_cost else usage.input_tokens + usage.output_tokens
        for label, usage in used.items()
    }
    largest = max(sizes.values(), default=0) or 1
    ranked = sorted(sizes, key=sizes.__getitem__, reverse=True)
    return [Bar(label, 0, 100 * sizes[label] / largest, spent[label]) for label in ranked]
