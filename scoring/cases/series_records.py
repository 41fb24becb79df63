"""Records that a series stores with its scores. None affects the computed result."""

import datetime as dt
from copy import replace
from typing import Annotated, Literal

from msgspec import Meta, Struct

from scoring.charts.setup import ChartSetup
from scoring.series.formats import QuestionKind
from scoring.series.scales import Sensor
from scoring.series.sheet import ARTIFACT, CellIndex, Sheet

RelationKind = Literal["sub-test", "breakdown", "retest"]
NonNegativeInt = Annotated[int, Meta(ge=0)]
"""A zero-based index or a count."""
_PNEUMO_COUNTERPARTS: dict[Sensor, Sensor] = {
    "respiration": "upper",
    "upper": "respiration",
    "lower": "respiration",
}


class QuestionEntry(Struct, frozen=True, forbid_unknown_fields=True):
    """One entry of a series' question list."""

    label: str
    kind: QuestionKind
    text: str = ""
    answer: str = ""


class ArtifactReason(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The reason that one cell is marked as an artifact.

    `sensor` is None on a per-question sheet.
    """

    chart: NonNegativeInt
    sensor: Sensor | None
    question: NonNegativeInt
    reason: str

    def find_cell_index(self, sheet: Sheet) -> CellIndex | None:
        """Return the cell's index, or None if `sheet` lacks the cell or it is not an artifact."""
        rows = sheet.sensors or (None,)
        if self.sensor not in rows:
            return None
        cell_index = CellIndex(self.chart, rows.index(self.sensor), self.question)
        return cell_index if (cell_index, ARTIFACT) in sheet.iter_cells() else None


def remap_artifact_reasons(
    reasons: tuple[ArtifactReason, ...], sheet: Sheet
) -> tuple[ArtifactReason, ...]:
    """Return the `reasons` whose cell is an artifact on `sheet`.

    A reason follows its cell when one respiration row becomes two pneumo rows, or the reverse.
    """
    by_cell: dict[CellIndex, ArtifactReason] = {}
    for reason in reasons:
        sensor = reason.sensor
        if sensor is not None and sensor not in sheet.sensors:
            sensor = _PNEUMO_COUNTERPARTS.get(sensor, sensor)
        remapped = replace(reason, sensor=sensor)
        if cell := remapped.find_cell_index(sheet):
            if (other := by_cell.get(cell)) and other.reason != remapped.reason:
                remapped = replace(remapped, reason=f"{other.reason}; {remapped.reason}")
            by_cell[cell] = remapped
    return tuple(by_cell.values())


class SeriesRelation(
    Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename={"series_id": "series"}
):
    """The relation of a series to an earlier one."""

    kind: RelationKind
    series_id: str
    """The ID of the earlier series."""
    question: NonNegativeInt | None = None
    """For a breakdown, the index of the earlier series' relevant question that it tests."""


class RecordedChart(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The stored reference to one chart of a series, with its setup."""

    sha256: str
    """The hash of the attachment that contains the chart file."""
    setup: ChartSetup


class AutoscoreView(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={
        "chart_count": "charts",
        "is_complete": "complete",
        "timestamp": "when",
        "user_name": "who",
    },
):
    """A record that automatic scores were viewed while the examiner's scores were still
    editable.
    """

    timestamp: dt.datetime
    user_name: str
    sheet: Sheet
    """The sheet at the time of the view."""
    chart_count: NonNegativeInt
    """The number of recorded charts at that time."""
    is_complete: bool
    """Whether all of those charts had been scored."""
