from math import isnan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from scoring.common.intervals import (
    compute_clopper_pearson_interval,
    compute_effective_sample_size,
    estimate_proportion,
)


@pytest.mark.parametrize(("count", "expected"), [(144, (54.98, 67.80)), (120, (44.68, 57.85))])
def test_clopper_pearson_matches_published_intervals(count, expected):
    assert (
        tuple(round(100 * limit, 2) for limit in compute_clopper_pearson_interval(count, 234))
        == expected
    )


@pytest.mark.parametrize(("count", "total"), [(0, 7), (7, 7), (1, 1), (3, 1000)])
def test_clopper_pearson_extreme_counts_match_scipy(count, total):
    assert compute_clopper_pearson_interval(count, total) == pytest.approx(
        binomtest(count, total).proportion_ci()
    )


def test_proportion_of_empty_input_is_nan():
    proportion = estimate_proportion(np.array([], dtype=bool), np.array([], dtype=int))
    assert all(map(isnan, (proportion.value, proportion.low, proportion.high)))


def test_proportion_with_singleton_groups_matches_ungrouped():
    is_correct = np.arange(50) % 3 > 0
    assert estimate_proportion(is_correct, np.arange(50)).low == pytest.approx(
        estimate_proportion(is_correct).low
    )


@pytest.mark.parametrize("correct_count", [15, 20])
def test_effective_size_ignores_duplicated_rows(correct_count):
    group_ids = np.repeat(np.arange(20), 30)
    assert compute_effective_sample_size(group_ids < correct_count, group_ids) == pytest.approx(20)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6)), min_size=1, max_size=60))
def test_grouped_interval_contains_ungrouped_interval(rows):
    is_correct, group_ids = map(np.array, zip(*rows, strict=True))
    grouped, ungrouped = estimate_proportion(is_correct, group_ids), estimate_proportion(is_correct)
    assert 0 <= grouped.low <= ungrouped.low + 1e-12
    assert ungrouped.high - 1e-12 <= grouped.high <= 1


def test_grouped_interval_keeps_coverage_for_clustered_rows():
    rng = np.random.default_rng(0)
    coverage_counts = np.zeros(2)
    for _ in range(400):
        group_ids = np.repeat(np.arange(25), rng.geometric(1 / 15, size=25))
        is_correct = rng.random(len(group_ids)) < rng.beta(1.4, 0.6, size=25)[group_ids]
        proportions = estimate_proportion(is_correct, group_ids), estimate_proportion(is_correct)
        coverage_counts += [proportion.low <= 0.7 <= proportion.high for proportion in proportions]
    assert coverage_counts[0] / 400 > 0.93
    assert coverage_counts[1] / 400 < 0.6
