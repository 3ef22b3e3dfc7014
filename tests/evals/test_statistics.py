"""The statistics, against published values.

Newcombe, Statistics in Medicine 17 (1998): 857-872 for one proportion, and 873-890 for two.
"""

from itertools import combinations
from math import comb

import pytest
from hypothesis import given, strategies as st

from gauntlet_evals.results.statistics import Share, difference, p_value, trials_needed

shares = st.integers(1, 12).flatmap(lambda n: st.builds(Share, st.integers(0, n), st.just(n)))


@pytest.mark.parametrize(
    ("count", "total", "published"),
    [
        (81, 263, (0.2553, 0.3662)),
        (15, 148, (0.0624, 0.1605)),
        (0, 20, (0, 0.1611)),
        (1, 29, (0.0061, 0.1718)),
    ],
)
def test_wilsons_interval(count, total, published):
    assert Share(count, total).interval == pytest.approx(published, abs=5e-5)


@pytest.mark.parametrize(
    ("a", "b", "published"),
    [
        ((48, 80), (56, 70), (0.0428, 0.3422)),
        ((3, 10), (9, 10), (0.1013, 0.8387)),
        ((0, 29), (5, 56), (-0.0667, 0.2037)),
    ],
)
def test_newcombes_corrected_interval_for_a_gap(a, b, published):
    assert difference(Share(*a), Share(*b)) == pytest.approx(published, abs=5e-5)


@pytest.mark.parametrize("runs", [1, 2, 3, 4, 5, 10, 20])
def test_equal_presets_are_told_apart_at_most_once_in_twenty(runs):
    outcomes = [Share(count, runs) for count in range(runs + 1)]
    alarms = [(a, b) for a in outcomes for b in outcomes if p_value(a, b) < 0.05]

    for rate in (0.1, 0.3, 0.5):
        chance = {
            s: comb(runs, s.count) * rate**s.count * (1 - rate) ** (runs - s.count)
            for s in outcomes
        }
        assert sum(chance[a] * chance[b] for a, b in alarms) <= 0.05


def test_a_smaller_gap_needs_more_trials():
    assert trials_needed(0.2, 0.8) < trials_needed(0.4, 0.6) < trials_needed(0.45, 0.55)


@given(shares, st.integers(1, 5))
def test_pass_k_is_the_share_of_all_draws_in_which_every_trial_passes(share, k):
    verdicts = [number < share.count for number in range(share.total)]
    draws = list(map(all, combinations(verdicts, k)))

    assert share.all_of(k) == (pytest.approx(sum(draws) / len(draws)) if draws else None)


@given(shares, shares)
def test_a_comparison_is_the_same_from_either_side(a, b):
    low, high = difference(a, b)

    assert -1 <= low <= b.rate - a.rate <= high <= 1
    assert difference(b, a) == pytest.approx((-high, -low))
    assert p_value(a, b) == pytest.approx(p_value(b, a))
    assert (p_value(a, b) < 0.05) == (low > 0 or high < 0)
