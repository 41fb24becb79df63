"""Mapping of score sheet cells to their locations on the recorded charts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from scoring.charts.autoscoring.suggested_ess import find_comparison_positions
from scoring.charts.labels import SCORED_KINDS, Channel, normalize_question_labels
from scoring.charts.measurement.chart import Chart, QuestionPresentation
from scoring.charts.measurement.measurement_table import MeasuredQuestion, split_presentations
from scoring.series.scales import Sensor


class CellLocation(NamedTuple):
    """One presentation of a relevant question, with its comparison questions."""

    chart: int
    """The recorded chart's number. In DLST, one chart holds all of a sheet's presentations."""
    relevant: QuestionPresentation
    comparisons: tuple[QuestionPresentation, ...]

    @property
    def presentations(self) -> list[QuestionPresentation]:
        """The relevant and comparison questions in chronological order."""
        return sorted((self.relevant, *self.comparisons))


def get_sensor_channels(sensor: Sensor) -> tuple[Channel, ...]:
    return ("upper", "lower") if sensor == "respiration" else (sensor,)


def locate_question(number: int, chart: Chart, relevant: QuestionPresentation) -> CellLocation:
    comparison_positions = find_comparison_positions(
        relevant.position, {question.position: question.kind for question in chart.questions}
    )
    return CellLocation(
        number, relevant, tuple(chart.questions[position - 1] for position in comparison_positions)
    )


def locate_presentations(charts: Mapping[int, Chart]) -> list[dict[str, CellLocation]]:
    """Return the locations by question label for each sheet chart or DLST presentation."""
    locations = []
    for number, chart in charts.items():
        scored = [question for question in chart.questions if question.kind in SCORED_KINDS]
        names = normalize_question_labels([question.label for question in scored])
        questions = [
            MeasuredQuestion(number, question.position, name, question.kind, {})
            for question, name in zip(scored, names, strict=True)
        ]
        locations += [
            {
                name: locate_question(number, chart, chart.questions[question.position - 1])
                for name, question in presentation.items()
            }
            for presentation in split_presentations(questions)
        ]
    return locations


def locate_cells(
    charts: Mapping[int, Chart], labels: Sequence[str]
) -> dict[tuple[int, int], CellLocation]:
    """Return the locations by zero-based (chart, question) index, matching columns by label."""
    return {
        (chart, question): presentation[name]
        for chart, presentation in enumerate(locate_presentations(charts))
        for question, label in enumerate(labels)
        if (name := label.strip().upper()) in presentation
    }
