"""The sentence that ends the report of a set: which preset is best, if the results can tell."""

from collections.abc import Callable, Iterator, Sequence

import attrs

from gauntlet.formatting import plural
from gauntlet_evals.reports import formatting as fmt
from gauntlet_evals.results.set_comparison import Contest
from gauntlet_evals.results.sets import SetTally
from gauntlet_evals.reviews.figures import Figures, figures_of


@attrs.frozen
class _Words:
    """What a pass is called, and what follows a number of cases that have a pass rate."""

    passes: str = "passes"
    all_pass: str = "pass"
    a_pass: str = "pass"
    counted: str = ""


_FOR_REVIEWERS = _Words("finds the bug", "find the bug", "bug found", " with a bug")


def closing_sentence(contest: Contest) -> str:
    sides = [side for side in contest.sides if side.rates]
    if not sides:
        return "No case has a pass rate, so no preset can be called best."
    tallies = (tally for side in sides for tally in side.tallies.values())
    if not all(tally.cycle.head.case.review for tally in tallies):
        return _Verdict(contest, sides, _Words(), []).sentence
    cases = [name for name in sides[0].tallies if all(name in side.tallies for side in sides)]
    reviewers = [
        figures_of(side.label, [side.tallies[name] for name in cases], is_set=True)
        for side in sides
    ]
    verdict = _Verdict(contest, sides, _FOR_REVIEWERS, reviewers)
    return " ".join([verdict.sentence, *_beyond_recall(reviewers)])


@attrs.frozen
class _Verdict:
    """`sides` are those that have a pass rate. `reviewers` is empty unless they review."""

    contest: Contest
    sides: list[SetTally]
    words: _Words
    reviewers: list[Figures]

    @property
    def sentence(self) -> str:
        contest, sides = self.contest, self.sides
        if len(sides) == 1:
            return self._alone(sides[0])
        if not any(side.rate.value for side in sides):
            return f"No preset ever {self.words.passes}, so none can be called best."
        leader = contest.ranking[0]
        against = {side: contest.compare(side, leader) for side in sides if side is not leader}
        rivals = [side for side, compared in against.items() if compared.finding != "higher"]
        if not rivals:
            return self._clear_lead(leader, list(against))
        in_front = [side for side in sides if side is leader or side in rivals]
        behind = [side for side in sides if side not in in_front]
        start = f"{leader.label} {self._beats(behind)}. " if behind else ""
        undecided = [against[rival] for rival in rivals if against[rival].finding != "close"]
        if not undecided:
            return start + self._tie(in_front)
        if unpaired := [each.a for each in undecided if each.finding == "unjudged"]:
            return f"{start}{leader.label} has no judged case in common with {_names(unpaired)}."
        # To be the best, the leader must be told from its closest rival too.
        needed = [each.needed or 0 for each in undecided]
        advice = f"; a gap this size needs about {max(needed):,} cases{self.words.counted}"
        best = "better" if len(in_front) == 2 else "best"
        question = f"which of {_names(in_front)} is {best}"
        return f"{start}The set is too small to tell {question}{advice if all(needed) else ''}."

    def _beats(self, others: Sequence[SetTally]) -> str:
        return f"{self.words.passes} more often than {_names(others)}"

    def _alone(self, side: SetTally) -> str:
        rate, cases = side.rate, plural(len(side.rates), "case") + self.words.counted
        return (
            f"{side.label} {self.words.passes} {fmt.percent(rate.value)} of the time "
            f"({fmt.interval(rate)}) over {cases}; no other preset has a pass rate to compare with."
        )

    def _clear_lead(self, leader: SetTally, others: list[SetTally]) -> str:
        lead, a_pass = self._beats(others), self.words.a_pass
        priced = _on_common_cases([leader, *others])
        if not priced:
            return f"{leader.label} {lead}; the costs are not known well enough to compare."
        costs = {side: side.pass_cost.usd for side in priced if side.pass_cost.usd is not None}
        own = priced[0]
        cheapest = min(costs, key=costs.__getitem__, default=own)
        if cheapest is not own:
            return (
                f"{leader.label} {lead}, but a {a_pass} costs less with {cheapest.label}: "
                f"{fmt.dollars(cheapest.pass_cost)} against {fmt.dollars(own.pass_cost)}."
            )
        best = "is best for its cost: it " if self._has_no_drawback(leader, others) else ""
        price = f"at the lowest cost for each {a_pass} ({fmt.dollars(own.pass_cost)})"
        return f"{leader.label} {best}{lead}, {price}."

    def _tie(self, sides: list[SetTally]) -> str:
        tie = f"{_names(sides)} {self.words.all_pass} within 10 points of each other"
        priced = sorted(_on_common_cases(sides), key=lambda side: side.run_cost.usd or 0)
        costs = [fmt.dollars(side.run_cost) for side in priced]
        if not priced or costs[0] == costs[1]:
            return f"{tie}."
        cheapest, prices = priced[0], f"{costs[0]} a run against {costs[1]}"
        if self._has_no_drawback(cheapest, priced[1:]):
            return f"{tie}, so {cheapest.label} is best for its cost: {prices}."
        return f"{tie}, and {cheapest.label} costs less: {prices}."

    def _has_no_drawback(self, side: SetTally, others: Sequence[SetTally]) -> bool:
        """A reviewer is not the best if another keeps more bugs, or less noise, after triage."""
        by_label = {each.preset: each for each in self.reviewers}
        return not by_label or all(
            _is_no_worse(by_label[side.label], by_label[other.label]) for other in others
        )


def _is_no_worse(one: Figures, other: Figures) -> bool:
    recalls = [each.recall_after_triage.value or 0 for each in (one, other)]
    noise = [each.findings_per_control_after_triage.value for each in (one, other)]
    if noise[0] is None or noise[1] is None:
        # Without controls, a reviewer that reports everything would look best.
        return False
    return recalls[0] >= recalls[1] and noise[0] <= noise[1]


def _beyond_recall(reviewers: Sequence[Figures]) -> Iterator[str]:
    """What a person would get from each reviewer: the bugs and the noise that triage keeps."""

    def listed(figure: Callable[[Figures], float | None], show: Callable[[float], str]) -> str:
        values = ((each.preset, figure(each)) for each in reviewers)
        return _joined([f"{show(v)} for {name}" for name, v in values if v is not None])

    if any(each.hits_lost_in_triage for each in reviewers):
        recalls = listed(lambda each: each.recall_after_triage.value, fmt.percent)
        yield f"Triage threw away bugs that were found, which leaves a recall of {recalls}."
    if not any(each.controls for each in reviewers):
        yield "No control was scored, so false alarms are not measured."
    elif any(each.findings_per_control_after_triage.value for each in reviewers):
        noise = listed(lambda each: each.findings_per_control_after_triage.value, "{:.1f}".format)
        yield f"On a change with no known bug, the findings left after triage are {noise}."


def _on_common_cases(sides: list[SetTally]) -> list[SetTally]:
    """The sides on the cases that all have a rate for. Empty unless all their costs are known."""
    cases = [name for name in sides[0].rates if all(name in side.rates for side in sides)]
    common = [side.only(cases) for side in sides]
    costs = (side.run_cost for side in common)
    return common if all(cost.usd is not None and not cost.partial for cost in costs) else []


def _names(sides: Sequence[SetTally]) -> str:
    return _joined([side.label for side in sides])


def _joined(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
