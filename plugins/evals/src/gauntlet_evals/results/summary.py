"""A case's trials, added up by preset, by criterion and over cycles."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from statistics import fmean

import attrs

from gauntlet.grading import CriterionResult
from gauntlet_evals.case import Case
from gauntlet_evals.results.records import Conditions, Spend, Trial, Verdicts
from gauntlet_evals.results.statistics import Share
from gauntlet_evals.results.store import Cycle, Results

NEITHER = "neither"


@attrs.frozen
class Cost:
    """The total cost of `trials` trials. `partial` means that part of it is unknown."""

    usd: float | None
    partial: bool
    trials: int

    @classmethod
    def of(cls, spends: Iterable[Spend]) -> "Cost":
        spends = list(spends)
        known = [spend.cost_usd for spend in spends if spend.cost_usd is not None]
        total = round(sum(known), 9) if known else None
        return cls(total, any(spend.unpriced for spend in spends), len(spends))

    @property
    def each(self) -> "Cost":
        return Cost(self.usd and self.usd / self.trials, self.partial, 1)


@attrs.frozen(slots=False)
class Tally:
    """The results of one preset in one cycle."""

    cycle: Cycle
    preset: str

    @property
    def conditions(self) -> Conditions:
        return self.cycle.head.conditions[self.preset]

    @cached_property
    def trials(self) -> list[Trial]:
        return self.cycle.trials_of(self.preset)

    @cached_property
    def ran(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.execution.status != "pending"]

    @cached_property
    def worked(self) -> list[Trial]:
        """The trials in which the agent could run."""
        return [trial for trial in self.trials if trial.execution.can_be_judged]

    @property
    def criteria(self) -> dict[str, tuple[str | None, str | None]]:
        """The rubric and the check of each criterion."""
        return {each.id: (each.rubric, each.check) for each in self.cycle.head.case.criteria}

    @property
    def standard(self) -> object:
        return _standard(self.cycle.head.case)

    @property
    def is_rated(self) -> bool:
        """Whether trials pass or fail. Those of a preference or of a control do neither."""
        return bool(self.cycle.head.case.graded)

    @cached_property
    def findings(self) -> list[Verdicts]:
        return [findings for trial in self.trials if (findings := trial.findings)]

    @cached_property
    def passes(self) -> Share:
        verdicts = Counter(trial.passed for trial in self.trials)
        return Share(verdicts[True], verdicts[True] + verdicts[False])

    def passes_on(self, criteria: list[str]) -> Share:
        """The passes if only these criteria counted."""
        unmet = ({r.criterion for r in each.rulings if not r.passed} for each in self.findings)
        return Share(sum(each.isdisjoint(criteria) for each in unmet), len(self.findings))

    @cached_property
    def by_criterion(self) -> dict[str, Share]:
        rulings = Counter((r.criterion, r.passed) for each in self.findings for r in each.rulings)
        ids = (criterion.id for criterion in self.cycle.head.case.graded)
        return {id_: Share(rulings[id_, True], len(self.findings)) for id_ in ids}

    def rulings_on(self, criterion: str) -> list[tuple[Trial, CriterionResult]]:
        """Each judged trial with its ruling on the criterion, the failures first."""
        pairs = ((t, r) for t in self.trials for r in t.rulings if r.criterion == criterion)
        return sorted(pairs, key=lambda pair: pair[1].passed)

    @cached_property
    def choices(self) -> dict[str, Share]:
        """The share of each product, in the order of the options or by count. `neither` is last."""
        preference = self.cycle.head.case.preference
        if preference is None:
            return {}
        products = [each.choice.product or NEITHER for each in self.findings if each.choice]
        counts = Counter(map(str.casefold, products))
        spelling = {product.casefold(): product for product in reversed(products)}
        names = preference.options or [spelling[k] for k, _ in counts.most_common() if k != NEITHER]
        return {name: Share(counts[name.casefold()], len(products)) for name in (*names, NEITHER)}

    @property
    def statuses(self) -> Counter[str]:
        return Counter(trial.execution.status for trial in self.trials)

    @property
    def unjudged(self) -> int:
        """The number of trials that can be judged but have no verdict."""
        return len(self.worked) - len(self.findings)

    @property
    def kept_verdicts(self) -> int:
        """The number of trials that kept an earlier verdict, as judging them again failed."""
        return sum(trial.rejudging is not None for trial in self.trials)

    @property
    def cost(self) -> Cost:
        return Cost.of(trial.execution.spend for trial in self.ran)

    @property
    def run_cost(self) -> Cost:
        """The mean cost of a run. Trials that could not run would make it look cheaper."""
        return Cost.of(trial.execution.spend for trial in self.worked).each

    @property
    def judging_cost(self) -> Cost:
        return Cost.of(trial.judging.spend for trial in self.trials if trial.judging)

    @property
    def mean_seconds(self) -> float | None:
        seconds = [trial.execution.spend.seconds for trial in self.worked]
        return fmean(seconds) if seconds else None

    @property
    def scripted(self) -> bool:
        return any(trial.scripted for trial in self.trials)


@attrs.frozen(slots=False)
class Summary:
    """A case's results, up to the last of `cycles`."""

    name: str
    cycles: list[Cycle]

    @classmethod
    def of(cls, results: Results, number: int | None = None) -> "Summary":
        last = results.cycle(number)
        earlier = (results.cycle(each) for each in results.numbers if each < last.number)
        return cls(results.name, [*earlier, last])

    @property
    def cycle(self) -> Cycle:
        return self.cycles[-1]

    @property
    def case(self) -> Case:
        return self.cycle.head.case

    @cached_property
    def history(self) -> dict[str, list[Tally]]:
        """For each preset, the oldest cycle first."""
        history: dict[str, list[Tally]] = {}
        for cycle in self.cycles:
            for preset in cycle.head.presets:
                history.setdefault(preset.id, []).append(Tally(cycle, preset.id))
        return history

    @cached_property
    def tallies(self) -> list[Tally]:
        """The latest results of each preset, unless the task or criteria have changed since."""
        latest = (self.history[p.id][-1] for p in self.case.presets if p.id in self.history)
        return [
            tally
            for tally in latest
            if _definition(tally.cycle.head.case) == _definition(self.case)
        ]

    @property
    def outdated(self) -> list[Tally]:
        """The latest results that `tallies` leaves out."""
        latest = (self.history[p.id][-1] for p in self.case.presets if p.id in self.history)
        return [tally for tally in latest if tally not in self.tallies]

    def label(self, tally: Tally) -> str:
        """The preset's name, with its cycle if that is an older one."""
        return tally.preset if tally.cycle is self.cycle else f"{tally.preset}@{tally.cycle.number}"

    @property
    def labels(self) -> dict[str, str]:
        return {tally.preset: self.label(tally) for tally in self.tallies}

    @property
    def scripted(self) -> bool:
        return any(tally.scripted for tally in self.tallies)

    def has_other_criteria(self, cycle: Cycle) -> bool:
        """Whether the pass rates of `cycle` mean something else than those of the last one."""
        return _standard(cycle.head.case) != _standard(self.case)

    @property
    def k(self) -> int:
        """The k for pass^k: at most 5, and no more than any preset's number of judged trials."""
        return min([5, *(tally.passes.total for tally in self.tallies if tally.passes.total)])

    @property
    def products(self) -> list[str]:
        names = {n.casefold(): n for tally in self.tallies for n in tally.choices if n != NEITHER}
        return [*names.values(), NEITHER] if self.case.preference else []


def chose(tally: Tally, product: str) -> Share:
    shares = (s for name, s in tally.choices.items() if name.casefold() == product.casefold())
    return next(shares, Share(0, len(tally.findings)))


def _standard(case: Case) -> object:
    """What a trial must do to pass. Pass rates can be compared only if this is equal."""
    criteria = {(each.id, each.rubric, each.check) for each in case.criteria}
    return criteria, case.review and case.review.bug


def _definition(case: Case) -> object:
    return case.task, case.criteria, case.preference, case.review
