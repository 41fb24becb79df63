"""Descriptions of scores given on tracings that are marked as artifacts."""

from scoring.cases.case import Case, Series
from scoring.charts.labels import CHANNEL_NAMES
from scoring.charts.marked_scores import ArtifactOverlap, find_marked_scores
from scoring.charts.setup import format_time_range
from scoring.common.formatting import format_list
from scoring.series.sheet import CellIndex, format_cell
from scoring.store.charts import load_charts

MARKED_SCORES_NOTICE = "These scores count, although their tracings are marked as artifacts:"


def describe_marked_cells(case: Case, series: Series) -> dict[CellIndex, str]:
    """Return the artifact descriptions for each scored cell of `series` that overlaps one.

    Raises `InputError` if the series has artifacts and one of its chart files cannot be read.
    """
    if not any(chart.setup.artifacts for chart in series.charts):
        return {}
    charts = load_charts(series.charts, case.attachments)
    return {
        cell_index: " ".join(map(_describe_overlap, overlaps))
        for cell_index, overlaps in find_marked_scores(series.sheet, charts).items()
    }


def describe_marked_scores(case: Case) -> list[str]:
    """Return one line per scored cell of `case` that overlaps an artifact, with score and marks."""
    lines = []
    for series in case.series:
        prefix, sheet = f"{series.name}: " if case.series[1:] else "", series.sheet
        lines += [
            f"{prefix}{sheet.describe_cell(index, series.terms)} is "
            f"{format_cell(sheet.get_cell(index))}. {marks}"
            for index, marks in describe_marked_cells(case, series).items()
        ]
    return lines


def _describe_overlap(overlap: ArtifactOverlap) -> str:
    artifact = overlap.artifact
    channels = format_list([CHANNEL_NAMES[channel] for channel in artifact.channels])
    return (
        f'{overlap.question_label} on chart {overlap.chart_number} is marked "{artifact.reason}" '
        f"from {format_time_range(artifact.begin, artifact.end)} ({channels})."
    )
