"""Confidence intervals and significance tests for pass rates."""

from collections.abc import Callable
from math import ceil, comb, hypot, sqrt
from statistics import NormalDist

import attrs

SIGNIFICANCE = 0.05
POWER = 0.8

_Z = NormalDist().inv_cdf(1 - SIGNIFICANCE / 2)
_Z_POWER = NormalDist().inv_cdf(POWER)
_LARGEST_Z = 8


@attrs.frozen
class Share:
    """`count` out of `total`."""

    count: int
    total: int

    @property
    def rate(self) -> float | None:
        return self.count / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """Wilson's score interval, at 95%."""
        return _wilson(self) if self.total else None

    def all_of(self, k: int) -> float | None:
        """pass^k: the unbiased estimate of the chance that k trials in a row all pass."""
        return comb(self.count, k) / comb(self.total, k) if k <= self.total else None


def difference(a: Share, b: Share, significance: float = SIGNIFICANCE) -> tuple[float, float]:
    """The bounds of `b` minus `a`: Newcombe's hybrid score interval, with continuity correction."""
    return _newcombe(a, b, NormalDist().inv_cdf(1 - significance / 2))


def p_value(a: Share, b: Share) -> float:
    """The significance at which the interval of the difference just reaches zero."""

    def includes_zero(z: float) -> bool:
        low, high = _newcombe(a, b, z)
        return low <= 0 <= high

    return 2 * NormalDist().cdf(-bisect(lambda z: not includes_zero(z), 0, _LARGEST_Z))


def trials_needed(p: float, q: float) -> int:
    """Trials per side to detect this difference with 80% power, by Fleiss's corrected formula."""
    mean, gap = (p + q) / 2, abs(p - q)
    spread = _Z * sqrt(2 * mean * (1 - mean)) + _Z_POWER * sqrt(p * (1 - p) + q * (1 - q))
    uncorrected = (spread / gap) ** 2
    return ceil(uncorrected / 4 * (1 + sqrt(1 + 4 / (uncorrected * gap))) ** 2)


def bisect(is_below: Callable[[float], bool], low: float, high: float) -> float:
    """The point between `low` and `high` at which `is_below` turns false."""
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if is_below(middle) else (low, middle)
    return low


def _newcombe(a: Share, b: Share, z: float) -> tuple[float, float]:
    p, q = a.count / a.total, b.count / b.total
    (p_low, p_high), (q_low, q_high) = (_wilson(each, z, correction=0.5) for each in (a, b))
    return q - p - hypot(q - q_low, p_high - p), q - p + hypot(q_high - q, p - p_low)


def _wilson(share: Share, z: float = _Z, correction: float = 0) -> tuple[float, float]:
    total = share.total

    def bound(count: float, side: int) -> float:
        half_width = z * sqrt(count * (total - count) / total + z**2 / 4)
        return (count + z**2 / 2 + side * half_width) / (total + z**2)

    low = bound(share.count - correction, -1) if share.count else 0.0
    high = bound(share.count + correction, 1) if share.count < total else 1.0
    return low, high
