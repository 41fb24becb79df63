"""Point estimates and bootstrap intervals for the grand total of one group.

With subtotal mean m, variance v and correlation r, the total of k questions has mean km and
variance kv(1 + (k - 1)r). All three follow from six sums over the examinations, so a resample is a
weighted sum of those.
"""

from typing import Literal, NamedTuple

import numpy as np

from montecarlo.metrics import Estimate, FloatArray, compute_intervals
from scoring.common.progress import Progress, ignore_progress

ResamplingUnit = Literal["examinations", "questions"]
UNIT_NAMES: dict[ResamplingUnit, str] = {
    "examinations": "Whole examinations",
    "questions": "Question by question",
}

_BATCH_ELEMENT_COUNT = 2**18


class GroupFit(NamedTuple):
    """The grand total's mean and SD, and the correlation between one examinee's subtotals."""

    mean: Estimate
    sd: Estimate
    correlation: Estimate


def fit_parameters(
    subtotals: FloatArray, question_count: int, unit: ResamplingUnit
) -> tuple[float, float, float]:
    """Return the mean, SD and correlation of `subtotals[examination, question]`, ignoring NaN."""
    rows = _split_into_units(subtotals, unit)
    mean, sd, correlation = _compute_parameters(
        _compute_moment_sums(rows).sum(axis=0), len(rows), question_count
    ).tolist()
    return mean, sd, correlation


def bootstrap_parameters(
    subtotals: FloatArray,
    question_count: int,
    unit: ResamplingUnit,
    resample_count: int,
    smooth: bool,
    rng: np.random.Generator,
    progress: Progress = ignore_progress,
) -> GroupFit:
    """Return the point estimates, each with its 95% percentile bootstrap interval."""
    rows = _split_into_units(subtotals, unit)
    sums, batch_size = _compute_moment_sums(rows), max(_BATCH_ELEMENT_COUNT // len(rows), 1)
    smoother = _Smoother.from_rows(rows) if smooth else None
    batch_sums = []
    for start in range(0, resample_count, batch_size):
        progress(start / resample_count)
        indices = rng.integers(len(rows), size=(min(batch_size, resample_count - start), len(rows)))
        if smoother:
            batch_sums.append(
                _compute_moment_sums(smoother.add_noise(rows[indices], rng)).sum(axis=1)
            )
        else:
            indices += len(rows) * np.arange(len(indices))[:, None]
            frequencies = np.bincount(indices.ravel(), minlength=indices.size).reshape(
                indices.shape
            )
            batch_sums.append(frequencies @ sums)
    limits = compute_intervals(
        _compute_parameters(np.concatenate(batch_sums), len(rows), question_count)
    ).tolist()
    values = fit_parameters(subtotals, question_count, unit)
    return GroupFit(*(Estimate(value, *pair) for value, pair in zip(values, limits, strict=True)))


def _split_into_units(subtotals: FloatArray, unit: ResamplingUnit) -> FloatArray:
    """Return one row per resampling unit. Single-subtotal rows have no correlation."""
    return subtotals if unit == "examinations" else subtotals[~np.isnan(subtotals)][:, None]


def _compute_moment_sums(rows: FloatArray) -> FloatArray:
    """Return per row the scores' count, sum and squares, and the pairs' count, sum and products."""
    count = np.count_nonzero(~np.isnan(rows), axis=-1)
    scores = np.where(np.isnan(rows), 0, rows)
    total, squares = np.einsum("...q->...", scores), np.einsum("...q,...q->...", scores, scores)
    pair_sums = (count * (count - 1), total * (count - 1), total**2 - squares)
    return np.stack([count, total, squares, *pair_sums], axis=-1)


def _compute_parameters(sums: FloatArray, row_count: int, question_count: int) -> FloatArray:
    count, total, squares, pair_count, paired_total, products = sums.T
    mean = total / count
    variance = squares / count - mean**2
    covariance = (products - 2 * mean * paired_total + pair_count * mean**2) / np.maximum(
        pair_count, 1
    )
    total_variance = (
        question_count
        * (variance + (question_count - 1) * covariance)
        * row_count
        / (row_count - 1)
    )
    correlation = covariance / np.where(variance > 0, variance, np.nan)
    return np.array([question_count * mean, np.sqrt(np.maximum(total_variance, 0)), correlation])


class _Smoother(NamedTuple):
    """Silverman and Young's smoothing, with shrinkage that preserves mean, SD and correlation."""

    mean: float
    sd: float
    correlation: float
    bandwidth: float
    """The kernel bandwidth in subtotal SDs, by Silverman's rule of thumb."""

    @classmethod
    def from_rows(cls, rows: FloatArray) -> _Smoother:
        mean, sd, correlation = fit_parameters(rows, 1, "examinations")
        return cls(mean, sd, float(np.clip(correlation, 0, 1)), 1.06 * len(rows) ** -0.2)

    def add_noise(self, rows: FloatArray, rng: np.random.Generator) -> FloatArray:
        unique_noise = np.sqrt(1 - self.correlation) * rng.standard_normal(rows.shape)
        shared_noise = np.sqrt(self.correlation) * rng.standard_normal((*rows.shape[:-1], 1))
        noisy = rows - self.mean + self.bandwidth * self.sd * (unique_noise + shared_noise)
        smoothed: FloatArray = self.mean + noisy / np.hypot(1, self.bandwidth)
        return smoothed
