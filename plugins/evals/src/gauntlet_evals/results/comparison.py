"""Compares the settings and results of two presets or cycles."""

from collections.abc import Sequence
from itertools import pairwise
from math import comb
from typing import Literal

import attrs

from gauntlet import GauntletError, suggest
from gauntlet_evals.results import statistics
from gauntlet_evals.results.statistics import SIGNIFICANCE, Share
from gauntlet_evals.results.store import Cycle
from gauntlet_evals.results.summary import Summary, Tally, chose

OVERALL = "all criteria"
SHARED = "shared criteria"

Conclusion = Literal["higher", "lower", "too_few", "close", "unjudged"]

# Two rates are called close only if a difference of this size is ruled out.
_CLOSE = 0.1


@attrs.frozen(kw_only=True)
class Contrast:
    """One measure on both sides.

    `difference` is `b` minus `a`. `needed` estimates how many trials would give a clear result.
    """

    measure: str
    a: Share
    b: Share
    finding: Conclusion
    difference: float | None = None
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    needed: int | None = None


@attrs.frozen
class Comparison:
    a: Tally
    b: Tally
    significance: float = SIGNIFICANCE

    @property
    def labels(self) -> tuple[str, str]:
        if self.a.cycle.number == self.b.cycle.number:
            return self.a.preset, self.b.preset
        first, second = (f"{side.preset}@{side.cycle.number}" for side in (self.a, self.b))
        return first, second

    @property
    def settings(self) -> dict[str, tuple[str | None, str | None]]:
        """The conditions that differ."""
        sides = (self.a.conditions, self.b.conditions)
        a, b = ({"commit": each.commit[:10], **each.run, **each.judged} for each in sides)
        if self.has_all_settings:
            a, b = a | (sides[0].profiles or {}), b | (sides[1].profiles or {})
        return {key: (a.get(key), b.get(key)) for key in a | b if a.get(key) != b.get(key)}

    @property
    def has_all_settings(self) -> bool:
        """Older results lack most settings of their profiles, and the checkers of tool calls."""
        return all(side.conditions.profiles is not None for side in (self.a, self.b))

    @property
    def shared_criteria(self) -> list[str]:
        """The criteria that both sides have, in the same words. No other can be compared."""
        return [id_ for id_, text in self.a.criteria.items() if self.b.criteria.get(id_) == text]

    @property
    def overall(self) -> dict[str, tuple[Share, Share]]:
        """The pass rates of both sides by one standard, under its name. Empty if there is none."""
        a, b = self.a, self.b
        if a.standard == b.standard:
            return {OVERALL: (a.passes, b.passes)} if a.is_rated else {}
        shared = self.shared_criteria
        return {SHARED: (a.passes_on(shared), b.passes_on(shared))} if shared else {}

    @property
    def contrasts(self) -> list[Contrast]:
        a, b = self.a, self.b
        criteria = {id_: (a.by_criterion[id_], b.by_criterion[id_]) for id_ in self.shared_criteria}
        names = {n.casefold(): n for n in (*a.choices, *b.choices) if a.choices and b.choices}
        choices = {f"chose {name}": (chose(a, name), chose(b, name)) for name in names.values()}
        # Bonferroni correction: among many measures, one could be significant by chance.
        return [
            _contrast(measure, *shares, self.significance / len(family))
            for family in (self.overall, criteria, choices)
            for measure, shares in family.items()
        ]


def comparisons(summary: Summary, sides: Sequence[str]) -> list[Comparison]:
    """Compare two `sides`, each `PRESET`, `PRESET@CYCLE` or `CYCLE`. With none, use defaults."""
    if not sides:
        if not (found := default_comparisons(summary)):
            raise GauntletError("there is nothing to compare yet; add a preset, or run it again")
        return found
    first, second = (_tallies(summary, side) for side in sides)
    if len(first) == len(second) == 1:
        return [Comparison(first[0], second[0])]
    if pairs := [Comparison(a, b) for a in first for b in second if a.preset == b.preset]:
        return pairs
    raise GauntletError(f"{' and '.join(sides)} share no preset; name each as PRESET@CYCLE")


def default_comparisons(summary: Summary) -> list[Comparison]:
    """The first preset against each of the others, or a single one against its last cycle."""
    first, *others = summary.tallies
    pairs = [(first, other) for other in others]
    pairs = pairs or [(earlier, first) for earlier in summary.history[first.preset][-2:-1]]
    return [Comparison(*pair) for pair in pairs]


def best_against_runner_up(summary: Summary) -> Comparison | None:
    """The two highest pass rates of three or more. Any pair could have come first by chance."""
    rated = [tally for tally in summary.tallies if tally.passes.total]
    if len(rated) < 3:
        return None
    best, runner_up, *_ = sorted(rated, key=lambda tally: -(tally.passes.rate or 0))
    return Comparison(runner_up, best, SIGNIFICANCE / comb(len(rated), 2))


def changed_settings(summary: Summary, cycle: Cycle, preset: str) -> list[str]:
    """The settings that changed since the preset's previous cycle. New commits are no setting."""
    pairs = (pair for pair in pairwise(summary.history[preset]) if pair[1].cycle is cycle)
    return [key for pair in pairs for key in Comparison(*pair).settings if key != "commit"]


def _tallies(summary: Summary, side: str) -> list[Tally]:
    preset, _, cycle = side.partition("@")
    if preset.isdecimal() and preset not in summary.history:
        preset, cycle = "", preset
    if preset and preset not in summary.history:
        raise GauntletError(f"no preset {preset!r} has run; {suggest(preset, summary.history)}")
    found = [
        tally
        for name, history in summary.history.items()
        for tally in (history if cycle else history[-1:])
        if preset in ("", name) and cycle in ("", str(tally.cycle.number))
    ]
    if not found:
        raise GauntletError(f"{side!r} has no results; see `gauntlet eval report {summary.name}`")
    return found


def conclude(interval: tuple[float, float]) -> Conclusion:
    """What the interval of a gap shows. Nothing else decides, so the two cannot disagree."""
    low, high = interval
    if low > 0:
        return "higher"
    if high < 0:
        return "lower"
    return "close" if max(-low, high) < _CLOSE else "too_few"


def _contrast(measure: str, a: Share, b: Share, significance: float) -> Contrast:
    if a.rate is None or b.rate is None:
        return Contrast(measure=measure, a=a, b=b, finding="unjudged")
    gap, interval = b.rate - a.rate, statistics.difference(a, b, significance)
    finding = conclude(interval)
    needed = statistics.trials_needed(a.rate, b.rate) if gap and finding == "too_few" else 0
    return Contrast(
        measure=measure,
        a=a,
        b=b,
        finding=finding,
        difference=gap,
        interval=interval,
        p_value=statistics.p_value(a, b),
        needed=needed if needed > min(a.total, b.total) else None,
    )
