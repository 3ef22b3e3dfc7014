"""Intervals in which each case counts once, however many trials it has.

Trials of one case resemble each other, so pooling them would claim too much. These are Student's t
intervals over the cases' own values, after one made-up case is added at each end of the possible
range. That keeps an interval wide when there are few cases, or when all agree. For a gap with one
trial on each side, it is Bonett and Price's interval for paired proportions, with t in place of z.
"""

from collections.abc import Sequence
from functools import cache
from math import atan, ceil, cos, pi, sin, sqrt, tan
from statistics import NormalDist, fmean, pstdev

import attrs

from gauntlet_evals.results.statistics import POWER, SIGNIFICANCE, bisect


@attrs.frozen
class Mean:
    """The mean of `values`: one for each case, and each between `lowest` and `highest`."""

    values: Sequence[float]
    lowest: float = 0
    highest: float = 1
    significance: float = SIGNIFICANCE

    @property
    def value(self) -> float | None:
        return fmean(self.values) if self.values else None

    @property
    def interval(self) -> tuple[float, float] | None:
        if len(self.values) < 2:
            return (self.lowest, self.highest) if self.values else None
        centre, error = self._centre_and_error
        half_width = _critical_t(self.significance, len(self.values) - 1) * error
        return max(centre - half_width, self.lowest), min(centre + half_width, self.highest)

    @property
    def p_value(self) -> float:
        """The significance at which the interval just reaches zero."""
        if len(self.values) < 2:
            return 1
        centre, error = self._centre_and_error
        degrees = len(self.values) - 1
        return _t_tails(atan(abs(centre) / error / sqrt(degrees)), degrees)

    @property
    def cases_needed(self) -> int | None:
        """About how many cases would tell a mean of this size from zero, with 80% power."""
        if not self.value or abs(self.value) < 1e-9:
            return None
        z = NormalDist().inv_cdf(1 - self.significance / 2) + NormalDist().inv_cdf(POWER)
        return ceil((z * pstdev(self._padded) / self.value) ** 2) + 2

    @property
    def _padded(self) -> list[float]:
        return [self.lowest, *self.values, self.highest]

    @property
    def _centre_and_error(self) -> tuple[float, float]:
        padded = self._padded
        centre = fmean(padded)
        return centre, sqrt(sum((each - centre) ** 2 for each in padded)) / len(padded)


@cache
def _critical_t(significance: float, degrees: int) -> float:
    angle = bisect(lambda angle: _t_tails(angle, degrees) > significance, 0, pi / 2)
    return tan(angle) * sqrt(degrees)


def _t_tails(angle: float, degrees: int) -> float:
    """The chance that Student's |t| exceeds tan(angle) * sqrt(degrees).

    Abramowitz and Stegun, 26.7.3 and 26.7.4.
    """
    is_odd = degrees % 2 == 1
    total, term = 0.0, cos(angle) if is_odd else 1.0
    for power in range(degrees % 2, degrees - 1, 2):
        total += term
        term *= cos(angle) ** 2 * (power + 1) / (power + 2)
    within = (angle + sin(angle) * total) * 2 / pi if is_odd else sin(angle) * total
    return max(0.0, 1 - within)
