"""Suggested ESS scores, using the thresholds of Raymond Nelson's public programs."""

from collections.abc import Sequence
from math import inf, log
from typing import NamedTuple

from scoring.charts.labels import Channel
from scoring.charts.measurement.measurement_table import MeasuredQuestion, split_presentations
from scoring.series.scales import Sensor, list_sensors
from scoring.series.sheet import ARTIFACT, Cell, Sheet


class _Threshold(NamedTuple):
    """The points scored when the ratio of two reactions is between `min_ratio` and `max_ratio`."""

    channel: Channel
    points: int
    min_ratio: float
    max_ratio: float = inf
    smaller_is_stronger: bool = False
    noise_floor: float = 0.0


_THRESHOLDS: dict[Sensor, _Threshold] = {
    "upper": _Threshold("upper", 1, 1.2, 1.6, smaller_is_stronger=True),
    "lower": _Threshold("lower", 1, 1.2, 1.6, smaller_is_stronger=True),
    "eda": _Threshold("eda", 2, 1.1),
    "cardio": _Threshold("cardio", 1, 1.25),
    "vasomotor": _Threshold("vasomotor", 1, 1.21, noise_floor=log(1.1)),
}


def find_comparison_positions(position: int, kinds: dict[int, str]) -> list[int]:
    """Return the positions of the comparison questions for the relevant question at `position`.

    `kinds` maps positions to question kinds; a missing position is an unscored question.
    """
    comparison_positions = []
    for step in (-1, 1):
        neighbor = position + step + step * (kinds.get(position + step) == "relevant")
        if kinds.get(neighbor) == "comparison":
            comparison_positions.append(neighbor)
    return comparison_positions or [
        candidate
        for candidate in (position - 2, position + 2)
        if kinds.get(candidate) == "comparison"
    ]


def build_suggested_sheet(
    charts: Sequence[Sequence[MeasuredQuestion]], labels: Sequence[str]
) -> Sheet:
    """Return a sheet of suggested scores with one chart per presentation.

    A cell that cannot be measured or compared is an artifact.
    """
    has_vasomotor = any(
        question.values.get("vasomotor") is not None for chart in charts for question in chart
    )
    sensors = list_sensors(has_two_pneumos=True, has_vasomotor=has_vasomotor)
    scores = tuple(
        tuple(
            tuple(
                _score_cell(presentation.get(label), chart, _THRESHOLDS[sensor]) for label in labels
            )
            for sensor in sensors
        )
        for chart in charts
        for presentation in split_presentations(chart)
    )
    return Sheet(level="sensor", labels=tuple(labels), sensors=sensors, scores=scores)


def _score_cell(
    relevant: MeasuredQuestion | None, chart: Sequence[MeasuredQuestion], threshold: _Threshold
) -> Cell:
    relevant_value = relevant.values.get(threshold.channel) if relevant else None
    if relevant is None or relevant_value is None:
        return ARTIFACT
    comparison_positions = find_comparison_positions(
        relevant.position, {question.position: question.kind for question in chart}
    )
    candidates = [
        question.values.get(threshold.channel)
        for question in chart
        if question.position in comparison_positions
    ]
    comparison_values = [value for value in candidates if value is not None]
    if not comparison_values:
        return ARTIFACT
    comparison_value = (
        min(comparison_values) if threshold.smaller_is_stronger else max(comparison_values)
    )
    smaller, larger = sorted(
        0.0 if value < threshold.noise_floor else value
        for value in (relevant_value, comparison_value)
    )
    # Rounding makes a ratio of 1.1 to 1 meet the 1.1 threshold at any gain.
    if (
        not larger
        or not threshold.min_ratio
        <= (round(larger / smaller, 9) if smaller else inf)
        <= threshold.max_ratio
    ):
        return 0
    return (
        threshold.points
        if (relevant_value > comparison_value) == threshold.smaller_is_stronger
        else -threshold.points
    )
