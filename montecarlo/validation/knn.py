"""K nearest neighbors with Euclidean distance and inverse-distance weighting.

A score is the deceptive proportion of the vote minus the truthful proportion. All neighbors tied at
the k-th distance vote, neighbors at distance zero exclude all others, and a tied vote scores 0,
which is classified as truthful. `labels` has one column per labeling, with 1 for deceptive.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from montecarlo.validation.folds import (
    BoolArray,
    FeatureStatistics,
    FloatArray,
    IndexArray,
    ScoreBatches,
    compute_feature_statistics,
    compute_fold_statistics,
    compute_medians,
    compute_safe_reciprocal,
    impute_missing,
)

# Relative tolerance within which two distances are equal.
_TIE_TOLERANCE = 1e-9
_EQUALITY_TOLERANCE = 1e-13
# Limits the distances in memory at once, so that memory use is linear in the row count.
_MAX_BATCH_ELEMENTS = 2_500_000
_BATCH_SIZE = 128
_STACK_DEPTH = 8
_MULTIPLE_FOLDS = -1

VoteCountArray = NDArray[np.uint8 | np.uint16 | np.uint32]
Float32Array = NDArray[np.float32]


class _Queries(NamedTuple):
    """Query rows, each with the imputed means, feature weights and k of its training set."""

    values: FloatArray
    mean: FloatArray
    weight: FloatArray
    tolerance: FloatArray
    """The absolute tolerance for equal values; an imputed mean has rounding error."""
    k: IndexArray
    fold: IndexArray


class _TrainingPoints(NamedTuple):
    """The training rows deduplicated into points, so that identical rows are processed once."""

    by_feature: FloatArray
    fold: IndexArray
    """The fold that contains all of a point's rows, or `_MULTIPLE_FOLDS`.

    Points are sorted by it.
    """
    part_keys: IndexArray
    """Sorted keys, fold * point count + point, for each fold's part of a multi-fold point."""
    row_counts: FloatArray
    """The row count of each point, followed by that of each part."""
    deceptive_counts: VoteCountArray
    """The number of those rows that are deceptive under each labeling."""


def compute_default_k(row_count: IndexArray | int) -> IndexArray:
    """Return the odd number nearest the square root of `row_count`, rounding ties up."""
    return np.asarray(np.sqrt(row_count) // 2 * 2 + 1).astype(np.intp)


def compute_test_scores(
    features: FloatArray, labels: FloatArray, test_features: FloatArray, k: int | None, scale: bool
) -> ScoreBatches:
    """Yield batches of scores for `test_features`, with `features` as the training set."""
    medians = compute_medians(features)
    centered = features - medians
    metric = _compute_distance_params(compute_feature_statistics(centered), medians, scale)
    mean, weight, tolerance = (np.broadcast_to(row, test_features.shape) for row in metric)
    k_values = np.full(len(test_features), k or compute_default_k(len(features)))
    queries = _Queries(
        impute_missing(test_features - medians, mean),
        mean,
        weight,
        tolerance,
        k_values,
        np.ones_like(k_values),
    )
    return _iter_scores(
        _build_training_points(centered, labels, np.zeros(len(labels), dtype=np.intp)), queries
    )


def compute_training_scores(features: FloatArray, labels: FloatArray) -> ScoreBatches:
    """Yield training-set scores. For any k, only a row and its duplicates (distance zero) vote."""
    medians = compute_medians(features)
    mean, _, tolerance = _compute_distance_params(
        compute_feature_statistics(features - medians), medians, scale=False
    )
    values = impute_missing(features - medians, mean)
    order = np.argsort(values, axis=0)
    is_new_value = (
        np.diff(np.take_along_axis(values, order, axis=0), axis=0, prepend=-np.inf) > tolerance
    )
    np.put_along_axis(values, order, is_new_value.cumsum(axis=0), axis=0)
    point = _find_unique_points(values)[1]
    row_counts, deceptive_counts = _count_by_bin(point, np.arange(len(point)), labels)
    for batch_rows in np.array_split(np.arange(len(point)), len(point) // _BATCH_SIZE + 1):
        yield (
            batch_rows,
            _proportion_to_score(
                deceptive_counts[point[batch_rows]] / row_counts[point[batch_rows], None]
            ),
        )


def compute_held_out_scores(
    features: FloatArray, labels: FloatArray, folds: IndexArray, k: int | None, scale: bool
) -> ScoreBatches:
    """Yield batches of scores, with the other folds as each row's training set."""
    medians = compute_medians(features)
    centered = features - medians
    metric = _compute_distance_params(compute_fold_statistics(centered, folds), medians, scale)
    mean, weight, tolerance = (rows[folds] for rows in metric)
    k_values = (
        np.full(len(folds), k) if k else compute_default_k(len(folds) - np.bincount(folds))[folds]
    )
    queries = _Queries(impute_missing(centered, mean), mean, weight, tolerance, k_values, folds)
    return _iter_scores(_build_training_points(centered, labels, folds), queries)


def _compute_distance_params(
    statistics: FeatureStatistics, medians: FloatArray, scale: bool
) -> tuple[FloatArray, FloatArray, FloatArray]:
    weight = (
        compute_safe_reciprocal(statistics.variance) if scale else np.sign(statistics.valid_count)
    )
    magnitude = np.abs(medians) + np.abs(statistics.mean) + np.sqrt(statistics.variance)
    return statistics.mean, weight, _EQUALITY_TOLERANCE * magnitude


def _find_unique_points(values: FloatArray) -> tuple[IndexArray, IndexArray]:
    """Return the first row index of each distinct point, and the point index of each row."""
    rows = np.ascontiguousarray(np.where(np.isnan(values), np.inf, values + 0.0))
    _, first_rows, point = np.unique(rows.view(f"V{rows[0].nbytes}")[:, 0], True, True)
    return first_rows, point


def _count_by_bin(
    bins: IndexArray, rows: IndexArray, labels: FloatArray
) -> tuple[FloatArray, VoteCountArray]:
    """Return each bin's row count, and its deceptive count under each labeling."""
    from scipy.sparse import csr_array

    sizes = np.bincount(bins)
    # The smallest dtype keeps the counts in the CPU cache while votes are summed.
    count_dtype = np.min_scalar_type(sizes.max())
    membership = csr_array((np.ones(len(bins), count_dtype), (bins, rows)))
    return sizes.astype(float), membership @ labels.astype(count_dtype)


def _build_training_points(
    centered: FloatArray, labels: FloatArray, folds: IndexArray
) -> _TrainingPoints:
    first_rows, point = _find_unique_points(centered)
    spans_folds = np.bincount(point, weights=folds != folds[first_rows][point]) > 0
    fold = np.where(spans_folds, _MULTIPLE_FOLDS, folds[first_rows])
    order = np.argsort(fold, kind="stable")
    rows, point = np.flatnonzero(spans_folds[point]), np.argsort(order)[point]
    parts, part = np.unique(folds[rows] * len(first_rows) + point[rows], return_inverse=True)
    bin_row_pairs = np.append(point, len(first_rows) + part), np.append(np.arange(len(point)), rows)
    by_feature = np.ascontiguousarray(centered[first_rows[order]].T)
    return _TrainingPoints(by_feature, fold[order], parts, *_count_by_bin(*bin_row_pairs, labels))


def _iter_scores(training: _TrainingPoints, queries: _Queries) -> ScoreBatches:
    values, missing = np.nan_to_num(training.by_feature), np.isnan(training.by_feature)
    has_missing = missing.any(axis=1)
    terms = np.vstack([values, values**2, missing[has_missing]])
    max_terms = np.abs(terms).max(axis=1)
    terms = (terms * compute_safe_reciprocal(max_terms)[:, None]).astype(np.float32)
    terms = np.pad(terms, [(0, 0), (0, -len(training.fold) % _STACK_DEPTH)])
    batch_size = max(1, min(_BATCH_SIZE, _MAX_BATCH_ELEMENTS // len(training.fold)))
    buffer = np.empty((batch_size, terms.shape[1]), np.float32)
    for start in range(0, len(queries.k), batch_size):
        rows = np.arange(start, min(start + batch_size, len(queries.k)))
        batch = _Queries._make(column[rows] for column in queries)
        # Compute squared distances minus each query's squared norm, for all folds in one product.
        # This only preselects candidates, so float32 suffices once the factors are scaled to at
        # most 1.
        missing_factors = batch.weight * batch.mean * (batch.mean - 2 * batch.values)
        factors = np.hstack(
            [-2 * batch.weight * batch.values, batch.weight, missing_factors[:, has_missing]]
        )
        row_scale = compute_safe_reciprocal(np.abs(factors * max_terms).max(axis=1))
        factors = (factors * max_terms * row_scale[:, None]).astype(np.float32)
        approximate = np.matmul(factors, terms, out=buffer[: len(rows)])
        approximate[:, len(training.fold) :] = np.inf
        fold_bounds = (np.searchsorted(training.fold, batch.fold + end) for end in (0, 1))
        for distances, low, high in zip(approximate, *fold_bounds, strict=True):
            distances[low:high] = np.inf
        yield (
            rows,
            _compute_vote_scores(
                training, batch, *_select_candidates(approximate, batch, row_scale, len(terms))
            ),
        )


def _select_candidates(
    approximate: Float32Array, batch: _Queries, row_scale: FloatArray, term_count: int
) -> tuple[IndexArray, BoolArray]:
    """Return the `[query, slot]` candidate neighbors, and the mask of occupied slots."""
    rank = int(batch.k.max()) - 1
    # The k-th smallest of the per-stack minima is a tight bound, and faster to compute.
    depth = _STACK_DEPTH if approximate.shape[1] > 4 * _STACK_DEPTH * rank else 1
    stacks = approximate.reshape(len(approximate), depth, -1)
    minima, rank = stacks.min(axis=1), min(rank, stacks.shape[2] - 1)
    kth = np.partition(minima, rank, axis=1)[:, rank].astype(float)
    magnitude = (
        batch.weight * (batch.values**2 + batch.mean**2 + batch.tolerance**2 / _TIE_TOLERANCE)
    ).sum(axis=1)
    float32_info = np.finfo(np.float32)
    error_bound = (
        8
        * (term_count + 4)
        * (float32_info.eps * (np.abs(kth) + magnitude * row_scale) + float32_info.tiny)
    )
    radius = np.minimum(kth + error_bound, float32_info.max).astype(np.float32)
    query, stack = np.divmod(np.flatnonzero(minima <= radius[:, None]), minima.shape[1])
    membership = (query * approximate.shape[1] + stack)[:, None] + np.arange(depth) * minima.shape[
        1
    ]
    pair, level = np.divmod(
        np.flatnonzero(approximate.take(membership) <= radius[query, None]), depth
    )
    counts = np.bincount(query[pair])
    is_candidate = np.arange(counts.max()) < counts[:, None]
    points = np.zeros(is_candidate.shape, dtype=np.intp)
    points[is_candidate] = level * minima.shape[1] + stack[pair]
    return points, is_candidate


def _compute_squared_distances(
    training: _TrainingPoints, batch: _Queries, points: IndexArray
) -> FloatArray:
    """Return squared distances from direct differences, so equal rows are at exactly zero."""
    total = np.zeros(points.shape)
    columns = (
        array.T[..., None] for array in (batch.values, batch.mean, batch.weight, batch.tolerance)
    )
    for training_values, query_values, mean, weight, tolerance in zip(
        training.by_feature, *columns, strict=True
    ):
        differences = training_values.take(points, mode="wrap")
        np.copyto(differences, mean, where=np.isnan(differences))
        differences -= query_values
        differences *= differences
        np.copyto(differences, 0, where=differences <= tolerance**2)
        differences *= weight
        total += differences
    return total


def _compute_vote_scores(
    training: _TrainingPoints, batch: _Queries, points: IndexArray, is_candidate: BoolArray
) -> FloatArray:
    """Return the vote scores. A point votes once per row, excluding rows in the query's fold."""
    squared = np.where(is_candidate, _compute_squared_distances(training, batch, points), np.inf)
    row_counts, query_index = training.row_counts[points], np.arange(len(points))[:, None]
    if len(training.part_keys):
        keys = batch.fold[:, None] * len(training.fold) + points
        part = np.searchsorted(training.part_keys, keys).clip(max=len(training.part_keys) - 1)
        in_own_fold, part = training.part_keys[part] == keys, len(training.fold) + part
        row_counts -= in_own_fold * training.row_counts[part]
    order = np.argsort(squared, axis=1)
    kth_rank = (row_counts[query_index, order].cumsum(axis=1) < batch.k[:, None]).sum(
        axis=1, keepdims=True
    )
    kth, nearest = (
        squared[query_index, order[query_index, kth_rank]],
        squared[query_index, order[:, :1]],
    )
    weighted = (squared <= kth * (1 + _TIE_TOLERANCE)) * compute_safe_reciprocal(np.sqrt(squared))
    votes = np.where(nearest == 0, squared == 0, weighted)
    votes /= (votes * row_counts).sum(axis=1, keepdims=True)
    if len(training.part_keys):
        votes, points = np.hstack([votes, -votes * in_own_fold]), np.hstack([points, part])
    proportions = [
        query_votes[is_nonzero]
        @ training.deceptive_counts.take(voters[is_nonzero], axis=0).astype(float)
        for query_votes, voters, is_nonzero in zip(votes, points, votes != 0, strict=True)
    ]
    return _proportion_to_score(np.array(proportions))


def _proportion_to_score(deceptive_proportion: FloatArray) -> FloatArray:
    """Map a vote proportion to [-1, 1], rounded so that floating-point error cannot break a tie."""
    return np.round(2 * deceptive_proportion - 1, 9)
