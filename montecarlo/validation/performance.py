"""Classifier performance: confidence intervals, ROC curve and permutation test.

The test repeats the validation with permuted labels. Held-out predictions share training rows, so a
binomial test on them would have an inflated false-positive rate.
"""

from dataclasses import dataclass
from enum import StrEnum
from math import nan

import numpy as np

from montecarlo.validation.folds import BoolArray, FloatArray, IndexArray, ScoreBatches
from scoring.common.intervals import Proportion, estimate_proportion
from scoring.common.progress import Progress

SIGNIFICANCE_LEVEL = 0.05


class ValidationScheme(StrEnum):
    """The method of splitting rows into training and test sets."""

    TRAINING = "training"
    LEAVE_ONE_OUT = "leave_one_out"
    K_FOLD = "k_fold"
    LEAVE_GROUP_OUT = "leave_group_out"
    INDEPENDENT = "independent"


@dataclass(frozen=True, eq=False)
class RocCurve:
    """The rates at descending thresholds, from (0, 0) to (1, 1). Empty if a class is absent."""

    false_positive: FloatArray
    sensitivity: FloatArray

    @property
    def area(self) -> float:
        if not len(self.sensitivity):
            return nan
        return float(np.trapezoid(self.sensitivity, self.false_positive))


@dataclass(frozen=True, eq=False)
class Performance:
    """The performance of a classifier under one validation scheme."""

    accuracy: Proportion
    sensitivity: Proportion
    specificity: Proportion
    roc: RocCurve
    p_value: float
    shuffled_accuracy: float
    """The mean accuracy of the same procedure on shuffled labels."""
    permutation_count: int

    @property
    def balanced_accuracy(self) -> float:
        return (self.sensitivity.value + self.specificity.value) / 2

    @property
    def is_significant(self) -> bool:
        return self.p_value <= SIGNIFICANCE_LEVEL and self.balanced_accuracy > 0.5

    @property
    def is_above_chance(self) -> bool:
        """Whether the permutation test and the confidence interval both exclude chance."""
        return self.is_significant and self.accuracy.low > 0.5


def generate_labelings(
    deceptive: BoolArray, groups: IndexArray | None, rng: np.random.Generator
) -> FloatArray:
    """Return one column per labeling: the true labels, then their permutations.

    Labels are permuted by group. Single-class groups exchange labels with each other, and a mixed
    group has all its labels inverted with probability 0.5.
    """
    groups = np.arange(len(deceptive)) if groups is None else groups
    permutation_count = 999 if len(deceptive) <= 2_000 else 199
    proportions = np.bincount(groups, weights=deceptive) / np.bincount(groups)
    is_single_class = (proportions == 0) | (proportions == 1)
    flip_mask = np.zeros((permutation_count + 1, len(proportions)), dtype=bool)
    group_labels = np.tile(proportions[is_single_class] == 1, (permutation_count, 1))
    flip_mask[1:, is_single_class] = rng.permuted(group_labels, axis=1) != group_labels
    flip_mask[1:, ~is_single_class] = rng.integers(
        2, size=(permutation_count, int((~is_single_class).sum())), dtype=bool
    )
    return np.ascontiguousarray((flip_mask[:, groups] ^ deceptive).T, dtype=float)


def compute_p_value(
    row_count: int, deceptive: FloatArray, positives: FloatArray, true_positives: FloatArray
) -> float:
    """Return the proportion of labelings whose predictions fit at least as well as the true one's.

    Fit is the correlation of prediction with label, which is 0 for a majority-class predictor. Each
    array holds a row count per labeling, the true labeling first.
    """
    denominator = np.sqrt(deceptive * (row_count - deceptive) * positives * (row_count - positives))
    correlation = (row_count * true_positives - deceptive * positives) / np.maximum(denominator, 1)
    return float(np.mean(correlation >= correlation[0] - 1e-12))


def compute_roc_curve(scores: FloatArray, deceptive: BoolArray) -> RocCurve:
    if deceptive.all() or not deceptive.any():
        return RocCurve(np.empty(0), np.empty(0))
    # Scores that differ only by rounding error are one threshold.
    threshold_index = np.unique(-scores.round(9), return_inverse=True)[1] + 1
    false_positives, true_positives = (
        np.bincount(threshold_index, weights=mask).cumsum() for mask in (~deceptive, deceptive)
    )
    return RocCurve(false_positives / false_positives[-1], true_positives / true_positives[-1])


def compute_performance(
    scores: ScoreBatches, labels: FloatArray, groups: IndexArray | None, progress: Progress
) -> Performance:
    """Compute performance from `scores` under each column of `labels`; column 0 is the truth."""
    row_count, scored_count = len(labels), 0
    true_scores = np.empty(row_count)
    positives, true_positives = np.zeros((2, labels.shape[1]))
    for row_indices, batch_scores in scores:
        true_scores[row_indices] = batch_scores[:, 0]
        predictions = batch_scores > 0
        positives += predictions.sum(axis=0)
        true_positives += (predictions * labels[row_indices]).sum(axis=0)
        scored_count += len(row_indices)
        progress(scored_count / row_count)
    deceptive, deceptive_counts = labels[:, 0] > 0, labels.sum(axis=0)
    is_correct = (true_scores > 0) == deceptive

    def compute_rate(mask: BoolArray) -> Proportion:
        return estimate_proportion(is_correct[mask], None if groups is None else groups[mask])

    return Performance(
        accuracy=estimate_proportion(is_correct, groups),
        sensitivity=compute_rate(deceptive),
        specificity=compute_rate(~deceptive),
        roc=compute_roc_curve(true_scores, deceptive),
        p_value=compute_p_value(row_count, deceptive_counts, positives, true_positives),
        shuffled_accuracy=float(
            np.mean(1 - (deceptive_counts + positives - 2 * true_positives)[1:] / row_count)
        ),
        permutation_count=labels.shape[1] - 1,
    )
