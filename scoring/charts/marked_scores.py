"""Detection of scores assigned to tracings that are marked as artifacts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from scoring.charts.cell_locations import get_sensor_channels, locate_cells
from scoring.charts.labels import Channel
from scoring.charts.measurement.chart import Chart, QuestionPresentation
from scoring.charts.measurement.measurement_table import MEASURED_CHANNELS
from scoring.charts.setup import Artifact
from scoring.series.sheet import CellIndex, Sheet


class ArtifactOverlap(NamedTuple):
    """A marked artifact that overlaps a reaction from which a cell was scored."""

    chart_number: int
    question_label: str
    artifact: Artifact


def find_marked_scores(
    sheet: Sheet, charts: Mapping[int, Chart]
) -> dict[CellIndex, list[ArtifactOverlap]]:
    """Return the marked artifacts for each cell of `sheet` that holds a number.

    A cell is included if, in one of its channels, a mark overlaps its relevant question or every
    comparison question beside it. A cell without a sensor covers all channels, and a subtotal
    covers all charts.
    """
    overlaps: dict[CellIndex, list[ArtifactOverlap]] = {}
    for (chart_index, question_index), location in locate_cells(charts, sheet.labels).items():
        chart = charts[location.chart]
        sheet_chart_index = 0 if sheet.level == "subtotal" else chart_index
        if not chart.setup.artifacts or sheet_chart_index >= len(sheet.scores):
            continue
        for row_index in range(sheet.row_count):
            cell_index = CellIndex(sheet_chart_index, row_index, question_index)
            if not isinstance(sheet.get_cell(cell_index), int):
                continue
            channels = (
                get_sensor_channels(sheet.sensors[row_index])
                if sheet.sensors
                else MEASURED_CHANNELS
            )
            for questions in ((location.relevant,), location.comparisons):
                for label, artifact in _find_covering_artifacts(chart, questions, channels):
                    overlap = ArtifactOverlap(location.chart, label, artifact)
                    overlaps.setdefault(cell_index, []).append(overlap)
    return dict(sorted(overlaps.items()))


def _find_covering_artifacts(
    chart: Chart, questions: Sequence[QuestionPresentation], channels: Sequence[Channel]
) -> list[tuple[str, Artifact]]:
    """Return the (label, artifact) pairs of each channel in which all `questions` have an
    artifact.
    """
    covering: list[tuple[str, Artifact]] = []
    for channel in channels:
        by_question = [
            [(question.label, artifact) for artifact in _find_artifacts(chart, question, channel)]
            for question in questions
        ]
        if all(by_question):
            covering += [pair for pairs in by_question for pair in pairs]
    return list(dict.fromkeys(covering))


def _find_artifacts(
    chart: Chart, question: QuestionPresentation, channel: Channel
) -> list[Artifact]:
    """Return the artifacts that overlap the scoring window or the measured reaction."""
    artifacts = [artifact for artifact in chart.setup.artifacts if channel in artifact.channels]
    if not artifacts or channel not in chart.channels:
        return []
    begin, end = chart.get_reaction_span(question, channel)
    return [artifact for artifact in artifacts if artifact.begin < end and artifact.end > begin]
