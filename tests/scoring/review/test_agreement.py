from math import isnan

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats import inter_rater

from scoring.review.agreement import (
    classify_agreement,
    compute_fleiss_kappa,
    compute_weighted_kappa,
)

SCORES = st.integers(-3, 3)


@given(st.lists(st.tuples(SCORES, SCORES), min_size=2, max_size=60))
def test_weighted_kappa_equals_scikit_learn_and_statsmodels(pairs):
    first, second = zip(*pairs, strict=True)
    assume(len({*first, *second}) > 1)
    kappa = compute_weighted_kappa(first, second)
    labels = list(range(-3, 4))
    assert kappa == pytest.approx(
        cohen_kappa_score(first, second, labels=labels, weights="quadratic")
    )
    table = np.zeros((7, 7))
    np.add.at(table, (np.add(first, 3), np.add(second, 3)), 1)
    assert kappa == pytest.approx(
        inter_rater.cohens_kappa(table, wt="quadratic", return_results=False)
    )


def test_weighted_kappa_weights_by_points_not_ranks():
    first, second = [-3, 0, 1, 1, -3], [0, 1, 1, 0, -3]
    by_points = cohen_kappa_score(first, second, labels=range(-3, 4), weights="quadratic")
    by_rank = cohen_kappa_score(first, second, weights="quadratic")
    assert compute_weighted_kappa(first, second) == pytest.approx(by_points)
    assert by_points != pytest.approx(by_rank)


@given(
    st.integers(3, 6).flatmap(
        lambda n: st.lists(st.lists(SCORES, min_size=n, max_size=n), min_size=2, max_size=30)
    )
)
def test_fleiss_kappa_equals_statsmodels(subjects):
    assume(len({score for subject in subjects for score in subject}) > 1)
    table, _ = inter_rater.aggregate_raters(np.array(subjects))
    assert compute_fleiss_kappa(subjects) == pytest.approx(inter_rater.fleiss_kappa(table))


def test_fleiss_kappa_with_unequal_panels():
    # Agreement is (1 + 1/3) / 2; the mean proportion of DI is 3/4, so chance agreement is 5/8.
    subjects = [["DI"] * 3, ["DI", "DI", "INC", "INC"]]
    assert compute_fleiss_kappa(subjects) == pytest.approx((2 / 3 - 5 / 8) / (3 / 8))


def test_kappas_are_undefined_without_variation():
    assert isnan(compute_weighted_kappa([1, 1, 1], [1, 1, 1]))
    assert isnan(compute_fleiss_kappa([["DI"] * 3] * 4))
    assert isnan(compute_fleiss_kappa([]))
    assert compute_weighted_kappa([1, 1, 1], [2, 2, 2]) == 0


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("DI", "DI", "same"),
        ("INC", "INC", "same"),
        ("DI", "NDI", "opposite"),
        ("NDI", "INC", "inconclusive"),
        ("INC", "NO", "no opinion"),
        ("NO", "DI", "no opinion"),
    ],
)
def test_classify_agreement_returns_symmetric_category(first, second, expected):
    assert classify_agreement(first, second) == classify_agreement(second, first) == expected
