"""95% confidence intervals for a proportion of correct decisions."""

from dataclasses import dataclass
from math import nan

import numpy as np
from numpy.typing import NDArray

TAIL_PROBABILITY = 0.025


@dataclass(frozen=True)
class Proportion:
    """`count` out of `total`, with its confidence interval. `value` is NaN if `total` is 0."""

    count: int
    total: int
    low: float
    high: float

    @property
    def value(self) -> float:
        return self.count / self.total if self.total else nan


def compute_clopper_pearson_interval(count: float, total: float) -> tuple[float, float]:
    """Return the exact binomial interval. Counts may be fractional, for effective sample sizes."""
    from scipy.special import betaincinv

    if total <= 0:
        return nan, nan
    low = betaincinv(count, total - count + 1, TAIL_PROBABILITY) if count > 0 else 0.0
    high = betaincinv(count + 1, total - count, 1 - TAIL_PROBABILITY) if count < total else 1.0
    return float(low), float(high)


def estimate_proportion(
    is_correct: NDArray[np.bool_], group_ids: NDArray[np.intp] | None = None
) -> Proportion:
    """Return the proportion of true values.

    Rows with the same group ID are treated as a cluster.
    """
    count, total = int(is_correct.sum()), len(is_correct)
    if group_ids is None or not total:
        return Proportion(count, total, *compute_clopper_pearson_interval(count, total))
    effective_size = compute_effective_sample_size(is_correct, group_ids)
    return Proportion(
        count,
        total,
        *compute_clopper_pearson_interval(effective_size * (count / total), effective_size),
    )


def compute_effective_sample_size(
    is_correct: NDArray[np.bool_], group_ids: NDArray[np.intp]
) -> float:
    """Return the effective sample size of clustered rows (Korn and Graubard's method).

    The variance is a leave-one-group-out jackknife estimate, inflated for a small number of groups.
    The result lies between the row count and the effective group count, which discounts unequal
    group sizes.
    """
    from scipy.special import stdtrit

    group_indexes = np.unique(group_ids, return_inverse=True)[1]
    group_sizes, correct_counts = (
        np.bincount(group_indexes),
        np.bincount(group_indexes, weights=is_correct),
    )
    row_count, group_count, p = len(is_correct), len(group_sizes), float(is_correct.mean())
    min_size = row_count**2 / float(np.square(group_sizes, dtype=float).sum())
    if group_count in (1, row_count) or p in (0, 1):
        return min_size
    jackknife_estimates = (correct_counts.sum() - correct_counts) / (row_count - group_sizes)
    variance = (group_count - 1) * float(jackknife_estimates.var())
    unadjusted_size = p * (1 - p) / max(variance, p * (1 - p) / row_count)
    df_correction = (
        float(stdtrit(row_count - 1, TAIL_PROBABILITY) / stdtrit(group_count - 1, TAIL_PROBABILITY))
        ** 2
    )
    return max(unadjusted_size * df_correction, min_size)
