"""The Objective Scoring System, version 3 (Nelson, Krapohl and Handler, 2008).

Positive scores indicate truthfulness.
"""

from collections.abc import Sequence
from math import log
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

from scoring.charts.labels import Channel
from scoring.charts.measurement.measurement_table import MeasuredQuestion, split_presentations
from scoring.common.errors import InputError
from scoring.series.reference import NormalDistribution
from scoring.series.rules import Issue, Outcome
from scoring.series.scales import combine_pneumos

ALPHA = 0.05
TRUTHFUL, DECEPTIVE = NormalDistribution(0.586, 0.454), NormalDistribution(-0.581, 0.453)

# The mean and SD of each log ratio. The SD is negative where the stronger reaction is larger.
_NORMS: dict[Channel, tuple[float, float]] = {
    "upper": (-0.039, 0.107),
    "lower": (-0.039, 0.107),
    "eda": (0.019, -0.499),
    "cardio": (-0.018, -0.190),
}
_RESPIRATION_WEIGHT, _EDA_WEIGHT, _CARDIO_WEIGHT = 0.192, 0.528, 0.280
_OUTLIER_SDS = 3.8906
_MAX_Z_SCORE = 3
_KRUSKAL_WALLIS_ALPHA = 0.10

LogRatios = dict[Channel, float]


class Oss3Result(NamedTuple):
    result: Outcome
    grand_mean: float
    question_means: dict[str, float]
    cells: dict[str, list[float]]
    """Each question's score on each measurable presentation."""


def compute_oss3(charts: Sequence[Sequence[MeasuredQuestion]], issue: Issue) -> Oss3Result:
    """Score `charts` with OSS-3, treating values of None or zero as missing.

    Raises InputError if a question has fewer than two measurable presentations.
    """
    ratios = [
        (question, _compute_log_ratios(relevant, chart))
        for chart in charts
        for presentation in split_presentations(chart)
        for question, relevant in presentation.items()
    ]
    all_ratios = [ratio for _, log_ratios in ratios for ratio in log_ratios.values()]
    limit = fmean(all_ratios) + _OUTLIER_SDS * stdev(all_ratios) if len(all_ratios) > 1 else 0.0
    cells: dict[str, list[float]] = {question: [] for question, _ in ratios}
    for question, log_ratios in ratios:
        if log_ratios:
            cells[question].append(
                _compute_cell_score(
                    {c: _clamp_ratio(ratio, limit) for c, ratio in log_ratios.items()}
                )
            )
    for question, scores in cells.items():
        if len(scores) < 2:
            raise InputError(f"OSS-3 has fewer than two measurable presentations of {question}.")
    means = {question: fmean(scores) for question, scores in cells.items()}
    grand_mean = fmean(means.values())
    decide = _decide_single_issue if issue == "single" else _decide_multiple_issue
    return Oss3Result(decide(grand_mean, list(cells.values())), grand_mean, means, cells)


def _compute_log_ratios(relevant: MeasuredQuestion, chart: Sequence[MeasuredQuestion]) -> LogRatios:
    comparisons = [question for question in chart if question.kind == "comparison"]
    ratios = {}
    for channel in _NORMS:
        comparison_values = [
            value for comparison in comparisons if (value := comparison.values.get(channel))
        ]
        if (relevant_value := relevant.values.get(channel)) and comparison_values:
            ratios[channel] = log(relevant_value) - log(fmean(comparison_values))
    return ratios


def _clamp_ratio(ratio: float, limit: float) -> float:
    return max(min(ratio, limit), -limit)


def _compute_cell_score(ratios: LogRatios) -> float:
    z = {
        channel: (ratio - _NORMS[channel][0]) / _NORMS[channel][1]
        for channel, ratio in ratios.items()
    }
    pneumo_z = combine_pneumos(z.get("upper", 0.0), z.get("lower", 0.0))
    weighted_scores = [
        (min(max(score, -_MAX_Z_SCORE), _MAX_Z_SCORE), weight)
        for score, weight in (
            (pneumo_z, _RESPIRATION_WEIGHT),
            (z.get("eda"), _EDA_WEIGHT),
            (z.get("cardio"), _CARDIO_WEIGHT),
        )
        if score is not None
    ]
    return fmean([score for score, _ in weighted_scores], [weight for _, weight in weighted_scores])


def _decide_single_issue(grand_mean: float, cells: list[list[float]]) -> Outcome:
    if TRUTHFUL.compute_lower_tail(grand_mean) <= ALPHA:
        return "DI"
    if DECEPTIVE.compute_upper_tail(grand_mean) <= ALPHA:
        return "NDI"
    return (
        "DI" if TRUTHFUL.compute_lower_tail(min(map(fmean, cells))) <= ALPHA / len(cells) else "INC"
    )


def _decide_multiple_issue(grand_mean: float, cells: list[list[float]]) -> Outcome:
    min_mean = min(map(fmean, cells))
    if TRUTHFUL.compute_lower_tail(min_mean) <= ALPHA:
        return "DI"
    if DECEPTIVE.compute_upper_tail(min_mean) <= 1 - (1 - ALPHA) ** len(cells):
        return "NDI"
    is_truthful = (
        DECEPTIVE.compute_upper_tail(grand_mean) <= ALPHA
        and compute_kruskal_wallis_p_value(cells) > _KRUSKAL_WALLIS_ALPHA
    )
    return "NDI" if is_truthful else "INC"


def compute_kruskal_wallis_p_value(groups: Sequence[Sequence[float]]) -> float:
    """Return the Kruskal-Wallis p-value of `groups` (chi-squared approximation, tie-corrected)."""
    from scipy.special import chdtrc

    _, inverse_indexes, tie_counts = np.unique(
        np.concatenate(groups), return_inverse=True, return_counts=True
    )
    ranks = (np.cumsum(tie_counts) - (tie_counts - 1) / 2)[inverse_indexes]
    group_ranks = np.split(ranks, np.cumsum([len(group) for group in groups])[:-1])
    between_group_ss = sum(len(part) * (part.mean() - ranks.mean()) ** 2 for part in group_ranks)
    return (
        float(chdtrc(len(groups) - 1, between_group_ss / ranks.var(ddof=1)))
        if len(tie_counts) > 1
        else 1.0
    )
