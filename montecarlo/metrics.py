"""Accuracy metrics of outcome tables, and their intervals across studies."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

FloatArray = NDArray[np.float64]


class MetricDefinition(NamedTuple):
    name: str
    explanation: str


METRICS: dict[str, MetricDefinition] = {
    "accuracy": MetricDefinition(
        "Unweighted accuracy",
        "The mean of two shares: deceptive examinees' decided results that are right, and "
        "truthful examinees'. It ignores the base rate.",
    ),
    "sensitivity": MetricDefinition(
        "Sensitivity", "The share of all deceptive examinees who fail."
    ),
    "specificity": MetricDefinition("Specificity", "The share of all truthful examinees who pass."),
    "false_negative": MetricDefinition(
        "False negatives", "The share of all deceptive examinees who wrongly pass."
    ),
    "false_positive": MetricDefinition(
        "False positives", "The share of all truthful examinees who wrongly fail."
    ),
    "inconclusive_deceptive": MetricDefinition(
        "Inconclusive, deceptive", "The share of deceptive examinees left without a decision."
    ),
    "inconclusive_truthful": MetricDefinition(
        "Inconclusive, truthful", "The share of truthful examinees left without a decision."
    ),
    "inconclusive": MetricDefinition(
        "Unweighted inconclusive",
        "The mean of the deceptive and the truthful inconclusive rates. It ignores the base rate.",
    ),
    "ppv": MetricDefinition(
        "PPV", "Of those who fail, the share who are deceptive, at the stated base rate."
    ),
    "npv": MetricDefinition(
        "NPV", "Of those who pass, the share who are truthful, at the stated base rate."
    ),
    "detection_efficiency": MetricDefinition(
        "Detection efficiency",
        "The correlation of the result with the truth, inconclusives included, for groups of equal "
        "size: 0 is chance, 1 is perfect.",
    ),
    "correct_at_base_rate": MetricDefinition(
        "Correct at base rate",
        "The share of decided results that are right, at the stated base rate.",
    ),
    "inconclusive_at_base_rate": MetricDefinition(
        "Inconclusive at base rate",
        "The share of all results that are inconclusive, at the stated base rate.",
    ),
}


class Estimate(NamedTuple):
    """A metric value with its 95% interval. NaN means undefined."""

    value: float
    low: float
    high: float


def compute_metrics(outcomes: ArrayLike, base_rate: ArrayLike) -> FloatArray:
    """Return all metrics, in `METRICS` order, along a new first axis.

    `outcomes[..., state, result]` holds counts or rates: deceptive then truthful; DI, INC, NDI. A
    metric with a zero denominator is NaN.
    """
    table = np.ascontiguousarray(np.moveaxis(np.asarray(outcomes, dtype=float), (-2, -1), (0, 1)))
    prior = np.asarray(base_rate, dtype=float)
    with np.errstate(invalid="ignore", divide="ignore"):
        (tp, inc_d, fn), (fp, inc_t, tn) = table / table.sum(axis=1, keepdims=True)
        mean_d, mean_t = fn - tp, tn - fp
        variance = (tp + fn + tn + fp) / 2 - ((mean_d + mean_t) / 2) ** 2
        correct, incorrect = prior * tp + (1 - prior) * tn, prior * fn + (1 - prior) * fp
        values = {
            "accuracy": (tp / (tp + fn) + tn / (tn + fp)) / 2,
            "sensitivity": tp,
            "specificity": tn,
            "false_negative": fn,
            "false_positive": fp,
            "inconclusive_deceptive": inc_d,
            "inconclusive_truthful": inc_t,
            "inconclusive": (inc_d + inc_t) / 2,
            "ppv": prior * tp / (prior * tp + (1 - prior) * fp),
            "npv": (1 - prior) * tn / ((1 - prior) * tn + prior * fn),
            "detection_efficiency": (mean_t - mean_d) / 2 / np.sqrt(variance),
            "correct_at_base_rate": correct / (correct + incorrect),
            "inconclusive_at_base_rate": prior * inc_d + (1 - prior) * inc_t,
        }
    return np.array(np.broadcast_arrays(*(values[name] for name in METRICS)))


def compute_intervals(study_values: FloatArray) -> FloatArray:
    """Return the .025 and .975 quantiles of each row, ignoring NaN."""
    sorted_values = np.sort(study_values, axis=1)
    last_index = np.maximum(np.count_nonzero(~np.isnan(sorted_values), axis=1) - 1, 0)[:, None]
    position = last_index * np.array([0.025, 0.975])
    lower_index = position.astype(int)
    rows = np.arange(len(sorted_values))[:, None]
    low, high = (
        sorted_values[rows, lower_index],
        sorted_values[rows, np.minimum(lower_index + 1, last_index)],
    )
    limits: FloatArray = low + (high - low) * (position - lower_index)
    return limits


def build_estimates(values: FloatArray, study_values: FloatArray) -> dict[str, Estimate]:
    """Return each metric's value with the interval of its row in `study_values`."""
    rows = zip(METRICS, values.tolist(), compute_intervals(study_values).tolist(), strict=True)
    return {name: Estimate(value, *limits) for name, value, limits in rows}
