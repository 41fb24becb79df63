import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from montecarlo.validation.folds import (
    argsort_by_content,
    assign_group_folds,
    assign_stratified_folds,
    iter_splits,
)
from scoring.common.errors import InputError


@given(st.lists(st.booleans(), min_size=10, max_size=80), st.integers(2, 10), st.integers(0, 99))
def test_stratified_folds_balance_each_class(labels, fold_count, seed):
    deceptive = np.array(labels)
    folds = assign_stratified_folds(deceptive, fold_count, np.random.default_rng(seed))
    for mask in (deceptive, ~deceptive, np.ones_like(deceptive)):
        assert np.ptp(np.bincount(folds[mask], minlength=fold_count)) <= 1


@pytest.mark.parametrize(
    ("fold_count", "message"), [(10, "fewer cases than folds"), (1, "at least 2")]
)
def test_stratified_folds_reject_invalid_fold_count(fold_count, message):
    with pytest.raises(InputError, match=message):
        assign_stratified_folds(np.arange(6) % 2 == 0, fold_count, np.random.default_rng(0))


def test_group_folds_keep_each_group_in_one_fold():
    actual = [(list(train), list(test)) for train, test in iter_splits(assign_group_folds("babca"))]
    assert actual == [([0, 2, 3], [1, 4]), ([1, 3, 4], [0, 2]), ([0, 1, 2, 4], [3])]


def test_argsort_by_content_is_invariant_to_row_order():
    rng = np.random.default_rng(1)
    values = rng.choice([0, 1, np.nan], size=(40, 3))
    shuffled = rng.permutation(values)
    np.testing.assert_array_equal(
        values[argsort_by_content(values)], shuffled[argsort_by_content(shuffled)]
    )
