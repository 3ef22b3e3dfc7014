"""A reviewer's figures, for one case or across the cases of a set."""

from collections.abc import Callable, Sequence
from statistics import fmean

import attrs

from gauntlet_evals.results.across_cases import Mean
from gauntlet_evals.results.records import Trial
from gauntlet_evals.results.statistics import Share
from gauntlet_evals.results.summary import Cost, Summary, Tally
from gauntlet_evals.reviews.records import ReviewScore


@attrs.frozen
class Estimate:
    """A figure and its 95% interval, whose upper end is None if the sample sets no limit."""

    value: float | None = None
    interval: tuple[float, float | None] | None = None


@attrs.frozen
class _Review:
    trial: Trial
    score: ReviewScore


@attrs.frozen(kw_only=True)
class Figures:
    """`bugs` and `controls` count the cases with a scored trial, and the `hits` count trials."""

    preset: str
    bugs: int
    controls: int
    recall: Estimate
    recall_after_triage: Estimate
    findings_per_control: Estimate
    findings_per_control_after_triage: Estimate
    cost_per_bug_usd: Estimate
    cost_is_partial: bool
    hits_by_reproduction: int
    hits_by_judge: int
    hits_lost_in_triage: int


@attrs.frozen
class _Sample:
    """The reviews of each case. In a set each case counts once, and otherwise each trial."""

    cases: list[list[_Review]]
    is_set: bool

    @property
    def reviews(self) -> list[_Review]:
        return [review for case in self.cases for review in case]

    def rate(self, holds: Callable[[_Review], bool]) -> Estimate:
        if self.is_set:
            mean = Mean(self._values(holds))
            return Estimate(mean.value, mean.interval)
        share = Share(sum(map(holds, self.reviews)), len(self.reviews))
        return Estimate(share.rate, share.interval)

    def amount(self, measure: Callable[[_Review], float], least_top: float = 0) -> Estimate:
        """An amount has no highest value, so twice the largest that was seen stands in for it."""
        values = self._values(measure)
        mean = Mean(values, highest=max(least_top, 2 * max(values, default=0)))
        if mean.interval is None:
            return Estimate()
        low, high = mean.interval
        return Estimate(mean.value, (low, high if high < mean.highest else None))

    def _values(self, measure: Callable[[_Review], float]) -> list[float]:
        if self.is_set:
            return [fmean(map(measure, case)) for case in self.cases]
        return list(map(measure, self.reviews))


def figures(summaries: Sequence[Summary]) -> list[Figures]:
    """The figures of each preset of the review cases among `summaries`."""
    presets: dict[str, list[Tally]] = {}
    for tally in (tally for each in summaries if each.case.review for tally in each.tallies):
        presets.setdefault(tally.preset, []).append(tally)
    return [figures_of(name, tallies, len(summaries) > 1) for name, tallies in presets.items()]


def figures_of(preset: str, tallies: list[Tally], is_set: bool) -> Figures:
    def sample(*, with_bug: bool) -> _Sample:
        cases = (_reviews(each) for each in tallies if each.is_rated == with_bug)
        return _Sample(list(filter(None, cases)), is_set)

    bugs, controls = sample(with_bug=True), sample(with_bug=False)
    recall = bugs.rate(lambda each: bool(each.score.hits))
    found = [each.score for each in bugs.reviews if each.score.hits]
    proven = sum(any(hit.hit == "reproduction" for hit in score.hits) for score in found)
    return Figures(
        preset=preset,
        bugs=len(bugs.cases),
        controls=len(controls.cases),
        recall=recall,
        recall_after_triage=bugs.rate(lambda each: each.score.has_kept_hit),
        findings_per_control=controls.amount(lambda each: len(each.score.findings), 1),
        findings_per_control_after_triage=controls.amount(lambda each: len(each.score.kept), 1),
        cost_per_bug_usd=_cost_per_bug(bugs, recall),
        cost_is_partial=Cost.of(each.trial.execution.spend for each in bugs.reviews).partial,
        hits_by_reproduction=proven,
        hits_by_judge=len(found) - proven,
        hits_lost_in_triage=sum(not score.has_kept_hit for score in found),
    )


def _reviews(tally: Tally) -> list[_Review]:
    """A review that stopped has missed its bug, but it has not found a control clean."""
    return [
        _Review(trial, trial.review)
        for trial in tally.trials
        if trial.review and (trial.rulings or trial.execution.status == "completed")
    ]


def _cost_per_bug(bugs: _Sample, recall: Estimate) -> Estimate:
    """The mean cost of a review over the recall. The interval pairs their opposite ends."""
    cost = bugs.amount(lambda each: each.trial.execution.spend.cost_usd or 0)
    if not (cost.value and cost.interval and recall.value and recall.interval):
        return Estimate()
    (cheapest, dearest), (fewest, most) = cost.interval, recall.interval
    high = dearest / fewest if dearest and fewest else None
    return Estimate(cost.value / recall.value, (cheapest / (most or 1), high))
