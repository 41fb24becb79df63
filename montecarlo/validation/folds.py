"""Cross-validation splits, with imputation and scaling statistics free of test data.

Folds are one integer per case, numbered consecutively from 0. Each case is scored by a model fitted
to all other folds.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scoring.common.errors import InputError
from scoring.common.formatting import format_plural

BoolArray = NDArray[np.bool_]
FloatArray = NDArray[np.float64]
IndexArray = NDArray[np.intp]
ScoreBatches = Iterator[tuple[IndexArray, FloatArray]]
"""Batches of row indices and their scores under each labeling. A score above 0 is deceptive."""

DEFAULT_FOLD_COUNT = 10

# A variance below this fraction of a column's mean square is rounding error.
_VARIANCE_EPSILON = 1e-13


def assign_stratified_folds(
    deceptive: BoolArray, fold_count: int, rng: np.random.Generator
) -> IndexArray:
    """Assign cases randomly to `fold_count` folds, preserving the class proportions."""
    if fold_count < 2:
        raise InputError(f"Cross-validation needs at least 2 folds, not {fold_count}.")
    if len(deceptive) < fold_count:
        raise InputError(
            format_plural(
                "There are fewer cases than folds: {count} case cannot fill {folds} folds.",
                "There are fewer cases than folds: {count} cases cannot fill {folds} folds.",
                len(deceptive),
                folds=fold_count,
            )
            + " Add cases or ask for fewer folds."
        )
    shuffled = rng.permutation(len(deceptive))
    by_class = shuffled[np.argsort(deceptive[shuffled], kind="stable")]
    folds = np.empty(len(deceptive), dtype=np.intp)
    folds[by_class] = np.arange(len(deceptive)) % fold_count
    return folds


def assign_group_folds(groups: Sequence[str]) -> IndexArray:
    """Assign one fold per group, numbered in sorted order of the group names."""
    fold_by_group = {name: index for index, name in enumerate(sorted(set(groups)))}
    return np.array([fold_by_group[name] for name in groups], dtype=np.intp)


def list_fold_indices(folds: IndexArray) -> list[IndexArray]:
    """Return the case indices of each fold."""
    return np.split(np.argsort(folds, kind="stable"), np.cumsum(np.bincount(folds))[:-1])


def iter_splits(folds: IndexArray) -> Iterator[tuple[IndexArray, IndexArray]]:
    """Yield the training indices and the test indices of each fold."""
    for fold, held_out in enumerate(list_fold_indices(folds)):
        yield np.flatnonzero(folds != fold), held_out


def argsort_by_content(values: NDArray[np.generic], *keys: NDArray[np.generic]) -> IndexArray:
    """Return a row order that depends only on the row contents.

    Sorting by it before assigning folds makes results independent of the input order.
    """
    return np.lexsort((*values.T, *keys))


@dataclass(frozen=True)
class FeatureStatistics:
    """Per-feature statistics, with one row per training set."""

    mean: FloatArray
    """The value imputed for missing data."""
    variance: FloatArray
    """The variance after imputation; 0 for a constant feature."""
    valid_count: FloatArray
    """The number of non-missing values."""


def compute_medians(features: FloatArray) -> FloatArray:
    """Return the upper median of each column. Centering on it preserves precision in sums."""
    valid_count = np.count_nonzero(~np.isnan(features), axis=0)
    medians = np.sort(features, axis=0)[valid_count // 2, np.arange(features.shape[1])]
    return np.asarray(np.nan_to_num(medians))


def compute_feature_statistics(features: FloatArray) -> FeatureStatistics:
    """Return the column statistics of one training set."""
    medians = compute_medians(features)
    statistics = _build_statistics(_compute_moment_terms(features - medians).sum(axis=0))
    return FeatureStatistics(statistics.mean + medians, statistics.variance, statistics.valid_count)


def compute_fold_statistics(centered: FloatArray, folds: IndexArray) -> FeatureStatistics:
    """Return, per fold, the statistics of all other folds.

    `centered` has its medians subtracted.
    """
    sums = np.zeros((folds.max() + 3, 4, centered.shape[1]))
    np.add.at(sums, folds + 1, _compute_moment_terms(centered))
    # Add prefix and suffix sums instead of subtracting from a total, so that the rounding error of
    # a held-out outlier cannot affect its training set.
    before, after = sums.cumsum(axis=0)[:-2], sums[::-1].cumsum(axis=0)[::-1][2:]
    return _build_statistics(before + after)


def impute_missing(features: FloatArray, mean: FloatArray) -> FloatArray:
    return np.where(np.isnan(features), mean, features)


def compute_safe_reciprocal(values: FloatArray) -> FloatArray:
    """Return 1 / `values`, with 0 for 0, so that a constant feature gets no weight."""
    return np.asarray(np.divide(1.0, values, out=np.zeros_like(values), where=values > 0))


def _compute_moment_terms(centered: FloatArray) -> FloatArray:
    values = np.nan_to_num(centered)
    return np.stack([np.ones_like(values), ~np.isnan(centered), values, values**2], axis=1)


def _build_statistics(sums: FloatArray) -> FeatureStatistics:
    row_count, valid_count, total, squares = np.moveaxis(sums, -2, 0)
    mean = total * compute_safe_reciprocal(valid_count)
    scatter = squares - total * mean
    return FeatureStatistics(
        mean, np.where(scatter > _VARIANCE_EPSILON * squares, scatter / row_count, 0.0), valid_count
    )
