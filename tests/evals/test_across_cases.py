"""Intervals over cases: against Student's table, at the extremes, and by simulation."""

from itertools import product
from math import sqrt
from random import Random

import pytest

from gauntlet_evals.results.across_cases import Mean


@pytest.mark.parametrize(("cases", "published_t"), [(10, 2.262), (31, 2.042), (121, 1.980)])
def test_the_interval_is_students(cases, published_t):
    low, high = Mean([0.5] * cases).interval

    assert (high - low) / 2 == pytest.approx(published_t * sqrt(0.5) / (cases + 2), rel=3e-4)


def test_cases_that_all_agree_leave_doubt():
    assert Mean([]).interval is None
    assert Mean([1]).interval == (0, 1)
    assert Mean([1] * 10).interval == pytest.approx((0.736, 1), abs=1e-3)
    assert Mean([0] * 10).interval == pytest.approx((0, 0.264), abs=1e-3)
    # As in the sign test, it takes six wins in a row.
    for wins, is_clear in ((1, False), (5, False), (6, True)):
        gap = Mean([1] * wins, lowest=-1)
        assert (gap.interval[0] > 0, gap.p_value < 0.05) == (is_clear, is_clear)


def test_the_intervals_cover_the_truth():
    """docs/evals.md quotes these figures. A low `likeness` makes cases always or never pass."""
    random, rate_coverage, gap_coverage = Random(0), [], []

    def rates(mean, likeness, cases, trials):
        chances = (random.betavariate(mean * likeness, (1 - mean) * likeness) for _ in range(cases))
        return [sum(random.random() < p for _ in range(trials)) / trials for p in chances]

    def covers(mean, truth):
        low, high = mean.interval
        return low <= truth <= high

    for *shape, (p, q) in product((0.2, 20), (3, 10, 30), (1, 5), ((0.5, 0.5), (0.1, 0.4))):
        sets = [(rates(p, *shape), rates(q, *shape)) for _ in range(500)]
        gaps = (Mean([y - x for x, y in zip(a, b, strict=True)], lowest=-1) for a, b in sets)
        rate_coverage.append(sum(covers(Mean(a), p) for a, _ in sets) / len(sets))
        gap_coverage.append(sum(covers(gap, q - p) for gap in gaps) / len(sets))

    assert min(rate_coverage) >= 0.93
    assert min(gap_coverage) >= 0.93
