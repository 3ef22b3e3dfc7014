"""Confidence intervals and significance tests for pass rates."""

from collections.abc import Callable
from math import ceil, comb, exp, hypot, lgamma, sqrt
from statistics import NormalDist

import attrs

SIGNIFICANCE = 0.05
POWER = 0.8

_Z = NormalDist().inv_cdf(1 - SIGNIFICANCE / 2)
_Z_POWER = NormalDist().inv_cdf(POWER)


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


def difference(a: Share, b: Share) -> tuple[float, float, float]:
    """Return `b` minus `a`, and the bounds of its 95% Newcombe hybrid score interval."""
    p, q = a.count / a.total, b.count / b.total
    (p_low, p_high), (q_low, q_high) = _wilson(a), _wilson(b)
    return q - p, q - p - hypot(q - q_low, p_high - p), q - p + hypot(q_high - q, p - p_low)


def fisher(a: Share, b: Share) -> float:
    """The two-sided p-value of Fisher's exact test."""
    hits = a.count + b.count

    def probability(in_a: int) -> float:
        ways = _log_comb(a.total, in_a) + _log_comb(b.total, hits - in_a)
        return exp(ways - _log_comb(a.total + b.total, hits))

    observed = probability(a.count) * (1 + 1e-7)
    probabilities = map(probability, range(max(0, hits - b.total), min(a.total, hits) + 1))
    return min(1.0, sum(each for each in probabilities if each <= observed))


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


def _wilson(share: Share) -> tuple[float, float]:
    count, total = share.count, share.total
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    half_width = _Z * sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    return centre - half_width if count else 0.0, centre + half_width if count < total else 1.0


def _log_comb(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
