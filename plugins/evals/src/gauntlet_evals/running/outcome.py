"""What `eval run` and `eval judge` say when their trials are over."""

from collections.abc import Iterator, Sequence

import attrs

from gauntlet.commands import echo
from gauntlet_evals.reports import formatting as fmt, set_text, text
from gauntlet_evals.results.sets import SetSummary, SetTally
from gauntlet_evals.results.summary import Summary, Tally
from gauntlet_evals.running.dispatch import Dispatcher
from gauntlet_evals.running.planning import Plan


@attrs.frozen
class Bar:
    """What a preset's results must meet for the command to exit 0.

    `needs_new_verdicts` means that a verdict from an earlier judging is not enough.
    """

    fail_under: float | None = None
    needs_new_verdicts: bool = False

    def problem(self, tally: Tally | SetTally, *, over_budget: bool = False) -> str | None:
        if self.needs_new_verdicts and tally.kept_verdicts:
            return fmt.remarks(tally)
        may_be_pending = over_budget and self.fail_under is None
        if any(not t.findings and not (may_be_pending and t.is_pending) for t in tally.trials):
            return fmt.left_out(tally)
        is_review = isinstance(tally, Tally) and tally.cycle.head.case.review is not None
        is_control = is_review and not tally.is_rated
        if self.fail_under is None or is_control:
            return None
        if not tally.is_rated:
            return "a case without criteria has no pass rate; leave out --fail-under"
        if isinstance(tally, SetTally):
            rate, passed = tally.rate.value, fmt.percent(tally.rate.value)
        else:
            rate, passed = tally.passes.rate, fmt.fraction(tally.passes)
        # Written with `not`, so that a threshold of NaN also fails.
        if rate is not None and not rate >= self.fail_under:
            return f"{passed} passed, which is under {self.fail_under:g}"
        return None


def report(
    plans: Sequence[Plan], sets: Sequence[SetSummary], dispatcher: Dispatcher, bar: Bar
) -> list[str]:
    """Print the report of each set, and of each other case. Return the reasons to exit 1."""
    members = {summary.name for each in sets for summary in each.summaries}
    presets = {preset for plan in plans for preset in plan.kits}
    tallies: dict[str, Tally | SetTally] = {}
    for plan in plans:
        if plan.results.name not in members:
            summary = Summary.of(plan.results, plan.cycle.number)
            echo("\n".join(["", *text.report(summary)]))
            tallies |= {f"{summary.name} {id_}": Tally(summary.cycle, id_) for id_ in plan.kits}
    for each in sets:
        echo("\n".join(["", *set_text.report(each)]))
        tallies |= {f"{each.name} {p.label}": p for p in each.presets if p.label in presets}
    for note in _budget_notes(dispatcher):
        echo(f"\n{note}")
    return [
        f"{name}: {problem}"
        for name, tally in tallies.items()
        if (problem := bar.problem(tally, over_budget=dispatcher.over_budget))
    ]


def _budget_notes(dispatcher: Dispatcher) -> Iterator[str]:
    spent, budget = dispatcher.spent_usd, dispatcher.budget_usd
    if budget and dispatcher.unpriced:
        yield "Some agents report no cost, so the budget did not count them; give them a `price`."
    if dispatcher.over_budget:
        yield f"Spent ${spent:.2f} of a ${budget:.2f} budget; trials are pending."
