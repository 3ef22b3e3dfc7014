"""Compares presets or cycles over a set, paired by case."""

from collections.abc import Sequence
from functools import cached_property
from math import comb

import attrs

from gauntlet import GauntletError, suggest
from gauntlet_evals.results.across_cases import Mean
from gauntlet_evals.results.comparison import Comparison, Conclusion, conclude
from gauntlet_evals.results.sets import SetSummary, SetTally
from gauntlet_evals.results.statistics import SIGNIFICANCE
from gauntlet_evals.results.summary import Tally


@attrs.frozen(slots=False)
class SetComparison:
    a: SetTally
    b: SetTally
    significance: float

    @cached_property
    def by_case(self) -> dict[str, Comparison]:
        shared = (name for name in self.a.tallies if name in self.b.tallies)
        return {name: Comparison(self.a.tallies[name], self.b.tallies[name]) for name in shared}

    @cached_property
    def pairs(self) -> dict[str, tuple[float, float]]:
        """Both pass rates of each case in which both sides were judged by one standard."""
        return {
            name: (a.rate, b.rate)
            for name, compared in self.by_case.items()
            for a, b in compared.overall.values()
            if a.rate is not None and b.rate is not None
        }

    @property
    def unpaired(self) -> list[str]:
        """The cases that are left out, although one side has a pass rate."""
        return [name for name in self.a.rates | self.b.rates if name not in self.pairs]

    @property
    def sides(self) -> list[SetTally]:
        """Both sides, with only the cases that are compared."""
        return [side.only(list(self.pairs or self.by_case)) for side in (self.a, self.b)]

    @property
    def rates(self) -> list[Mean]:
        return [Mean([pair[side] for pair in self.pairs.values()]) for side in (0, 1)]

    @property
    def gap(self) -> Mean:
        """The pass rate of `b`, minus that of `a`."""
        gaps = [b - a for a, b in self.pairs.values()]
        return Mean(gaps, lowest=-1, significance=self.significance)

    @property
    def finding(self) -> Conclusion:
        interval = self.gap.interval
        return conclude(interval) if interval else "unjudged"

    @property
    def needed(self) -> int | None:
        """About how many cases would give a clear result."""
        needed = self.gap.cases_needed if self.finding == "too_few" else None
        return needed if needed and needed > len(self.pairs) else None

    @property
    def settings(self) -> dict[str, list[tuple[str | None, str | None]]]:
        """For each setting that differs in any case, the distinct pairs of values."""
        found: dict[str, dict[tuple[str | None, str | None], None]] = {}
        for compared in self.by_case.values():
            for key, values in compared.settings.items():
                found.setdefault(key, {})[values] = None
        return {key: list(values) for key, values in found.items()}

    @property
    def has_all_settings(self) -> bool:
        cases = self.by_case.values()
        return bool(cases) and all(compared.has_all_settings for compared in cases)


@attrs.frozen
class Contest:
    """Sides of which one may be the best."""

    sides: list[SetTally]
    significance: float = SIGNIFICANCE

    @classmethod
    def of(cls, summary: SetSummary) -> "Contest":
        """Bonferroni correction: among many pairs of presets, one could differ by chance."""
        return cls(summary.presets, SIGNIFICANCE / max(comb(len(summary.presets), 2), 1))

    def compare(self, a: SetTally, b: SetTally) -> SetComparison:
        return SetComparison(a, b, self.significance)

    @property
    def comparisons(self) -> list[SetComparison]:
        """The first side against each of the others."""
        return [self.compare(self.sides[0], other) for other in self.sides[1:]]

    @property
    def ranking(self) -> list[SetTally]:
        """The sides that have a rate: by fewest lost comparisons, and then by highest rate."""
        rated = [side for side in self.sides if side.rates]

        def rank(side: SetTally) -> tuple[int, float]:
            losses = sum(self.compare(side, other).finding == "higher" for other in rated)
            return losses, -(side.rate.value or 0)

        return sorted(rated, key=rank)

    @property
    def best_against_runner_up(self) -> SetComparison | None:
        ranking = self.ranking
        return self.compare(ranking[1], ranking[0]) if len(ranking) > 1 else None


def contests(summary: SetSummary, sides: Sequence[str]) -> list[Contest]:
    """Compare two `sides`, each `PRESET`, `PRESET@CYCLE` or `CYCLE`. With none, use defaults."""
    everyone = Contest.of(summary)
    if not sides:
        return [everyone if len(everyone.sides) > 1 else _against_previous(summary)]
    first, second = (_side(summary, side) for side in sides)
    if len(first) == len(second) == 1 and first.keys() != second.keys():
        return [attrs.evolve(everyone, sides=[*first.values(), *second.values()])]
    if found := [Contest([first[name], second[name]]) for name in first if name in second]:
        return found
    raise GauntletError(f"{' and '.join(sides)} share no preset; name each as PRESET@CYCLE")


def _against_previous(summary: SetSummary) -> Contest:
    (latest,) = summary.presets
    histories = {each.name: each.history.get(latest.label, []) for each in summary.summaries}
    previous = {name: history[-2] for name, history in histories.items() if len(history) > 1}
    if not previous:
        raise GauntletError("there is nothing to compare yet; add a preset, or run it again")
    return Contest([SetTally(f"the previous {latest.label}", previous), latest])


def _side(summary: SetSummary, side: str) -> dict[str, SetTally]:
    """The results that `side` names, by preset. Each case numbers its own cycles."""
    known = dict.fromkeys(preset for each in summary.summaries for preset in each.history)
    preset, _, cycle = side.partition("@")
    if preset.isdecimal() and preset not in known:
        preset, cycle = "", preset
    if preset and preset not in known:
        raise GauntletError(f"no preset {preset!r} has run; {suggest(preset, known)}")
    found: dict[str, dict[str, Tally]] = {}
    for case in summary.summaries:
        for name, history in case.history.items():
            for tally in history:
                if preset in ("", name) and cycle in ("", str(tally.cycle.number)):
                    found.setdefault(name, {})[case.name] = tally
    if not found:
        raise GauntletError(f"{side!r} has no results; see `gauntlet eval report {summary.name}`")
    return {
        name: SetTally(f"{name}@{cycle}" if cycle else name, tallies)
        for name, tallies in found.items()
    }
