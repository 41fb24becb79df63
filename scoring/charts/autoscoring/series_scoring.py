"""Automatic scoring of one series. The scores never become a case's result."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from scoring.charts.autoscoring.oss3 import Oss3Result, compute_oss3
from scoring.charts.autoscoring.suggested_ess import build_suggested_sheet
from scoring.charts.labels import Channel
from scoring.charts.measurement.measurement_table import (
    MeasuredQuestion,
    Measurement,
    group_by_chart,
    list_relevant_labels,
    split_presentations,
)
from scoring.common.errors import InputError
from scoring.series.protocol import Protocol, ProtocolOptions, resolve_protocol
from scoring.series.result import Result, score_sheet
from scoring.series.rules import Issue
from scoring.series.scales import BASE_CHART_COUNT

AUTOSCORE_DISCLAIMER = (
    "Automatic scores are a second opinion, and never the result. Cutscore's measurements have not "
    "been checked against confirmed cases, so no accuracy is claimed for them."
)
_FLOORED_CHANNELS: tuple[Channel, ...] = ("eda", "cardio")
_FLOOR_RATIO = 1 / 20


class AutoscoreResult(NamedTuple):
    """The automatic scores of a series.

    An inapplicable method is None, with the reason in `notices`.
    """

    name: str
    issue: Issue
    oss3: Oss3Result | None
    ess: Result | None
    notices: list[str]


def autoscore_series(
    name: str,
    rows: Sequence[Measurement],
    issue: Issue,
    *,
    floor: bool = True,
    protocol: Protocol | None = None,
) -> AutoscoreResult:
    """Score the measurements of one series with OSS-3 and suggested ESS scores.

    If `floor` is true, EDA and cardio values under 5% of the chart's maximum are missing for OSS-3
    and raised to that limit for ESS. `protocol` overrides the published ESS protocol.
    """
    charts = group_by_chart(rows)
    all_presentations = [
        presentation for chart in charts for presentation in split_presentations(chart)
    ]
    labels = list_relevant_labels(all_presentations)
    notices = [notice for chart in charts for notice in _list_irregularities(chart, labels)]
    if shortage_message := _describe_missing_data(charts, len(all_presentations), len(labels)):
        return AutoscoreResult(name, issue, None, None, [shortage_message])

    oss3_result, ess_result = None, None
    try:
        oss3_result = compute_oss3(_apply_floor(charts, lambda _: None) if floor else charts, issue)
        oss3_result = oss3_result._replace(
            question_means={q: oss3_result.question_means[q] for q in labels}
        )
    except InputError as error:
        notices.append(str(error))
    try:
        sheet = build_suggested_sheet(
            _apply_floor(charts, lambda minimum: minimum) if floor else charts, labels
        )
        ess_protocol = protocol or _resolve_published_protocol(issue, len(labels))
        ess_result = score_sheet(sheet, ess_protocol.with_question_count(len(labels)))
    except InputError as error:
        notices.append(f"No ESS scores are suggested. {error}")
    return AutoscoreResult(name, issue, oss3_result, ess_result, notices)


def _resolve_published_protocol(issue: Issue, question_count: int) -> Protocol:
    """Return ESS for four questions on one issue (Raskin and others, 2015), and otherwise ESS-M."""
    uses_ess = (issue, question_count) == ("single", 4)
    return resolve_protocol(
        ProtocolOptions(system="ess" if uses_ess else "essm", issue=issue), question_count
    )


def _describe_missing_data(
    charts: Sequence[Sequence[MeasuredQuestion]], presentation_count: int, question_count: int
) -> str:
    comparison_counts = [
        sum(question.kind == "comparison" for question in chart) for chart in charts
    ]
    if question_count < 2 or max(comparison_counts, default=0) < 2:
        return "Automatic scores need at least two relevant and two comparison questions."
    if presentation_count < BASE_CHART_COUNT:
        return (
            "Automatic scores need at least three charts or presentations, not "
            f"{presentation_count}."
        )
    return ""


def _list_irregularities(chart: Sequence[MeasuredQuestion], labels: Sequence[str]) -> list[str]:
    question_counts = Counter(
        question.question for question in chart if question.kind == "relevant"
    )
    number, is_single_presentation = chart[0].chart, len(split_presentations(chart)) == 1
    return [
        f"{label} was asked again on chart {number}, and the later asking is the one scored."
        if question_counts[label]
        else f"{label} is not on chart {number}."
        for label in labels
        if not question_counts[label] or (is_single_presentation and question_counts[label] > 1)
    ]


def _apply_floor(
    charts: Sequence[Sequence[MeasuredQuestion]], get_replacement: Callable[[float], float | None]
) -> list[list[MeasuredQuestion]]:
    """Return a copy of `charts` with `get_replacement(floor)` for values under their chart's
    floor.
    """
    floored_charts = [
        [question._replace(values=dict(question.values)) for question in chart] for chart in charts
    ]
    for chart in floored_charts:
        for channel in _FLOORED_CHANNELS:
            minimum = _FLOOR_RATIO * max(question.values.get(channel) or 0 for question in chart)
            for question in chart:
                value = question.values.get(channel)
                if value is not None and (value < minimum or not minimum):
                    question.values[channel] = get_replacement(minimum) if minimum else None
    return floored_charts
