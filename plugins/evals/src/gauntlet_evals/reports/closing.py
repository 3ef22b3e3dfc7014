"""The sentence that ends the report of a set: which preset is best, if the results can tell."""

from collections.abc import Sequence

from gauntlet.formatting import plural
from gauntlet_evals.reports import formatting as fmt
from gauntlet_evals.results.set_comparison import Contest
from gauntlet_evals.results.sets import SetTally


def closing_sentence(contest: Contest) -> str:
    sides = [side for side in contest.sides if side.rates]
    if not sides:
        return "No case has a pass rate, so no preset can be called best."
    if len(sides) == 1:
        return _alone(sides[0])
    leader = contest.ranking[0]
    against = {side: contest.compare(side, leader) for side in sides if side is not leader}
    rivals = [side for side, compared in against.items() if compared.finding != "higher"]
    if not rivals:
        return _clear_lead(leader, list(against))
    in_front = [side for side in sides if side is leader or side in rivals]
    behind = [side for side in sides if side not in in_front]
    start = f"{leader.label} passes more often than {_names(behind)}. " if behind else ""
    if all(against[rival].finding == "close" for rival in rivals):
        return start + _tie(in_front)
    if unpaired := [rival for rival in rivals if against[rival].finding == "unjudged"]:
        return f"{start}{leader.label} has no judged case in common with {_names(unpaired)}."
    needed = min(filter(None, (against[rival].needed for rival in rivals)), default=None)
    advice = f"; a gap this size needs about {needed:,} cases" if needed else ""
    best = "better" if len(in_front) == 2 else "best"
    return f"{start}The set is too small to tell which of {_names(in_front)} is {best}{advice}."


def _alone(side: SetTally) -> str:
    rate, cases = side.rate, plural(len(side.rates), "case")
    return (
        f"{side.label} passes {fmt.percent(rate.value)} of the time ({fmt.interval(rate)}) over "
        f"{cases}; no other preset has a pass rate to compare with."
    )


def _clear_lead(leader: SetTally, others: list[SetTally]) -> str:
    lead = f"passes more often than {_names(others)}"
    priced = _on_common_cases([leader, *others])
    if not priced:
        return f"{leader.label} {lead}; the costs are not known well enough to compare."
    costs = {side: side.pass_cost.usd for side in priced if side.pass_cost.usd is not None}
    own = priced[0]
    cheapest = min(costs, key=costs.__getitem__, default=own)
    if cheapest is own:
        return (
            f"{leader.label} is best for its cost: it {lead}, at the lowest cost "
            f"for each pass ({fmt.dollars(own.pass_cost)})."
        )
    return (
        f"{leader.label} {lead}, but a pass costs less with {cheapest.label}: "
        f"{fmt.dollars(cheapest.pass_cost)} against {fmt.dollars(own.pass_cost)}."
    )


def _tie(sides: list[SetTally]) -> str:
    tie = f"{_names(sides)} pass within 10 points of each other"
    priced = sorted(_on_common_cases(sides), key=lambda side: side.run_cost.usd or 0)
    costs = [fmt.dollars(side.run_cost) for side in priced]
    if not priced or costs[0] == costs[1]:
        return f"{tie}."
    return f"{tie}, so {priced[0].label} is best for its cost: {costs[0]} a run against {costs[1]}."


def _on_common_cases(sides: list[SetTally]) -> list[SetTally]:
    """The sides on the cases that all have a rate for. Empty unless all their costs are known."""
    cases = [name for name in sides[0].rates if all(name in side.rates for side in sides)]
    common = [side.only(cases) for side in sides]
    costs = (side.run_cost for side in common)
    return common if all(cost.usd is not None and not cost.partial for cost in costs) else []


def _names(sides: Sequence[SetTally]) -> str:
    *others, last = (side.label for side in sides)
    return f"{', '.join(others)} and {last}" if others else last
