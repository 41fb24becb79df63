"""Linear discriminant analysis with equal priors. A score is the log odds of deceptive.

The discriminant is computed from the total scatter, which gives the same direction as the
within-class scatter and does not depend on the labels. One decomposition therefore serves the true
labels and all permutations, and a perfectly separating feature is not dropped as singular. `labels`
has one column per labeling, with 1 for deceptive.
"""

from collections.abc import Iterator

import numpy as np

from montecarlo.validation.folds import (
    FloatArray,
    IndexArray,
    ScoreBatches,
    compute_feature_statistics,
    compute_medians,
    compute_safe_reciprocal,
    impute_missing,
    list_fold_indices,
)

# A direction with less than this fraction of a feature's variance is dropped as collinear.
_COLLINEARITY_TOLERANCE = 1e-8
# Subtracting a fold from the totals is imprecise if less than this fraction remains.
_MIN_REMAINING_FRACTION = 1e-4
_TIE_TOLERANCE = 1e-9
_MAX_BATCH_ELEMENTS = 250_000


def fit_model(
    features: FloatArray, labels: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the means, weights and offsets that `apply_model` uses to score rows."""
    mean, centered, whitening = _whiten_features(features)
    weights, offset = _compute_discriminant(
        whitening, centered.T @ labels, labels.sum(axis=0), len(labels)
    )
    return mean, weights, offset


def apply_model(
    features: FloatArray, mean: FloatArray, weights: FloatArray, offset: FloatArray
) -> FloatArray:
    return _round_ties_to_zero((impute_missing(features, mean) - mean) @ weights + offset)


def compute_training_scores(features: FloatArray, labels: FloatArray) -> ScoreBatches:
    model = fit_model(features, labels)
    for rows in _iter_chunks(np.arange(len(features)), labels):
        yield rows, apply_model(features[rows], *model)


def compute_held_out_scores(
    features: FloatArray, labels: FloatArray, folds: IndexArray
) -> ScoreBatches:
    """Yield batches of row indices and scores, each from a model fitted to the other folds."""
    row_count, feature_count = features.shape
    if folds.max() + 1 == row_count and not np.isnan(features).any():
        yield from _iter_leave_one_out_scores(features, labels)
    elif feature_count < row_count / 2:
        yield from _iter_downdated_scores(features, labels, folds)
    else:
        for held_out in list_fold_indices(folds):
            yield held_out, _refit_and_score(features, labels, held_out)


def compute_whitened_scores(
    whitened: FloatArray, labels: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return training scores, leave-one-out scores and weights for a stack of whitened samples."""
    sums, deceptive_count, row_count = whitened.mT @ labels, labels.sum(axis=0), len(labels)
    squared_norm = np.square(sums).sum(axis=-2, keepdims=True)
    training = _compute_log_odds(whitened @ sums, squared_norm, deceptive_count, row_count)
    return (
        training,
        _compute_leave_one_out_scores(whitened, labels, sums, deceptive_count, row_count),
        sums,
    )


def _whiten_features(features: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the means, the centered rows, and the matrix that makes their scatter the identity."""
    statistics = compute_feature_statistics(features)
    centered = impute_missing(features, statistics.mean) - statistics.mean
    scale = compute_safe_reciprocal(np.sqrt(statistics.variance * len(features)))
    scaled = centered * scale
    if len(features) > len(scale):
        return statistics.mean, centered, _compute_whitening(scaled.T @ scaled, scale)
    eigenvalues, eigenvectors = np.linalg.eigh(scaled @ scaled.T)
    is_retained = eigenvalues > _COLLINEARITY_TOLERANCE
    return (
        statistics.mean,
        centered,
        scale[:, None] * (scaled.T @ eigenvectors[:, is_retained]) / eigenvalues[is_retained],
    )


def _compute_whitening(correlation: FloatArray, scale: FloatArray) -> FloatArray:
    eigenvalues, eigenvectors = np.linalg.eigh(correlation)
    is_retained = eigenvalues > _COLLINEARITY_TOLERANCE
    return np.asarray(
        scale[:, None] * eigenvectors[:, is_retained] / np.sqrt(eigenvalues[is_retained])
    )


def _compute_discriminant(
    whitening: FloatArray, deceptive_sums: FloatArray, deceptive_count: FloatArray, row_count: int
) -> tuple[FloatArray, FloatArray]:
    sums = whitening.T @ deceptive_sums
    slope, midpoint = _compute_slope_and_midpoint(
        np.square(sums).sum(axis=0), deceptive_count, row_count
    )
    return whitening @ sums * slope, -midpoint * slope


def _compute_slope_and_midpoint(
    squared_norm: FloatArray, deceptive_count: FloatArray, row_count: int
) -> tuple[FloatArray, FloatArray]:
    """Return the slope and zero point of the log odds along the deceptive rows' whitened sum.

    `squared_norm` is the squared length of that sum.
    """
    deceptive_size, truthful_size = (
        np.maximum(deceptive_count, 1),
        np.maximum(row_count - deceptive_count, 1),
    )
    balance = deceptive_size * truthful_size / row_count
    within_scatter = np.maximum(balance - squared_norm, balance * _COLLINEARITY_TOLERANCE)
    return max(row_count - 2, 1) / within_scatter, squared_norm * (
        1 / deceptive_size - 1 / truthful_size
    ) / 2


def _compute_log_odds(
    projection: FloatArray, squared_norm: FloatArray, deceptive_count: FloatArray, row_count: int
) -> FloatArray:
    slope, midpoint = _compute_slope_and_midpoint(squared_norm, deceptive_count, row_count)
    return _round_ties_to_zero((projection - midpoint) * slope)


def _round_ties_to_zero(scores: FloatArray) -> FloatArray:
    """Set near-zero scores to 0 (truthful), so that rounding error cannot break a tie."""
    return np.where(np.abs(scores) < _TIE_TOLERANCE, 0.0, scores)


def _refit_and_score(features: FloatArray, labels: FloatArray, held_out: IndexArray) -> FloatArray:
    training_set = np.delete(features, held_out, axis=0), np.delete(labels, held_out, axis=0)
    return apply_model(features[held_out], *fit_model(*training_set))


def _iter_leave_one_out_scores(features: FloatArray, labels: FloatArray) -> ScoreBatches:
    _, centered, whitening = _whiten_features(features)
    whitened, row_count = centered @ whitening, len(features)
    sums, deceptive_count = whitened.T @ labels, labels.sum(axis=0)
    # Removing the only row that spans a direction reduces the rank, which requires a refit.
    needs_refit = _compute_remaining_scatter(whitened, row_count)[:, 0] < _MIN_REMAINING_FRACTION
    for chunk in _iter_chunks(np.flatnonzero(~needs_refit), labels):
        yield (
            chunk,
            _compute_leave_one_out_scores(
                whitened[chunk], labels[chunk], sums, deceptive_count, row_count
            ),
        )
    for row in np.flatnonzero(needs_refit)[:, None]:
        yield row, _refit_and_score(features, labels, row)


def _compute_remaining_scatter(whitened: FloatArray, row_count: int) -> FloatArray:
    """Return the fraction of scatter along each row's direction that remains without the row."""
    return np.asarray(
        1 - np.einsum("...j,...j", whitened, whitened)[..., None] * row_count / (row_count - 1)
    )


def _compute_leave_one_out_scores(
    whitened: FloatArray,
    labels: FloatArray,
    sums: FloatArray,
    deceptive_count: FloatArray,
    row_count: int,
) -> FloatArray:
    """Return leave-one-out scores without refitting, by the Sherman-Morrison formula."""
    remaining, correction = (
        _compute_remaining_scatter(whitened, row_count),
        row_count / (row_count - 1),
    )
    leverage = (1 - remaining) / correction
    shift = (deceptive_count - labels) / (row_count - 1) - labels
    before = whitened @ sums
    after = before + shift * leverage
    projection = correction * after / remaining
    squared_norm = (
        np.square(sums).sum(axis=-2, keepdims=True) + shift * (before + after) + projection * after
    )
    return _compute_log_odds(projection, squared_norm, deceptive_count - labels, row_count - 1)


def _iter_downdated_scores(
    features: FloatArray, labels: FloatArray, folds: IndexArray
) -> ScoreBatches:
    """Yield held-out scores by subtracting each fold from sums over all rows.

    Each fit costs time proportional to the fold size. The sums cover the values and their presence
    indicators, from which the scatter follows for any imputed means.
    """
    row_count, feature_count = features.shape
    centered = features - compute_medians(features)
    terms = np.hstack([np.nan_to_num(centered), ~np.isnan(centered)])
    products, label_sums, deceptive_count = terms.T @ terms, terms.T @ labels, labels.sum(axis=0)
    min_scatter = _MIN_REMAINING_FRACTION * products.diagonal()[:feature_count]
    for held_out in list_fold_indices(folds):
        fold_terms, fold_labels = terms[held_out], labels[held_out]
        training_products = products - fold_terms.T @ fold_terms
        mean = training_products.diagonal(feature_count) * compute_safe_reciprocal(
            training_products.diagonal()[feature_count:]
        )
        scatter = _center_sums(_center_sums(training_products, mean).T, mean)
        if (scatter.diagonal() < min_scatter).any():
            yield held_out, _refit_and_score(features, labels, held_out)
            continue
        scale = np.sqrt(compute_safe_reciprocal(scatter.diagonal()))
        weights, offset = _compute_discriminant(
            _compute_whitening(scatter * scale * scale[:, None], scale),
            _center_sums(label_sums - fold_terms.T @ fold_labels, mean),
            deceptive_count - fold_labels.sum(axis=0),
            row_count - len(held_out),
        )
        yield held_out, apply_model(centered[held_out], mean, weights, offset)


def _center_sums(sums: FloatArray, mean: FloatArray) -> FloatArray:
    """Convert stacked sums of values and presence indicators to sums of imputed, centered
    values.
    """
    return sums[: len(mean)] - mean[:, None] * sums[len(mean) :]


def _iter_chunks(rows: IndexArray, labels: FloatArray) -> Iterator[IndexArray]:
    chunk_size = max(1, _MAX_BATCH_ELEMENTS // labels.shape[1])
    return (rows[start : start + chunk_size] for start in range(0, len(rows), chunk_size))
