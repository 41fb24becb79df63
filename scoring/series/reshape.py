"""Conversion of a sheet to other questions, charts, sensors or levels, preserving its scores."""

from collections.abc import Sequence
from copy import replace

import numpy as np

from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.series.engine import (
    compute_presentation_scores,
    count_used_charts,
    encode_cells,
    find_missing_cells,
    find_unusable_questions,
    sum_columns,
)
from scoring.series.scales import BASE_CHART_COUNT, Sensor, combine_pneumos, list_sensors
from scoring.series.sheet import ARTIFACT, Cell, CellIndex, Level, Sheet, create_blank_sheet
from scoring.series.usability import TWO_SENSOR_RULE


def count_charts(sheet: Sheet) -> int:
    """Return the number of charts in `sheet`, blank ones included, or that its subtotals cover."""
    if sheet.level == "subtotal":
        return sheet.stated_chart_count or BASE_CHART_COUNT
    return len(sheet.scores)


def reshape_sheet(
    sheet: Sheet,
    *,
    labels: Sequence[str] | None = None,
    chart_count: int | None = None,
    sensors: tuple[Sensor, ...] | None = None,
) -> Sheet:
    """Return `sheet` in a new shape at the same level.

    Two pneumos are combined if reduced to one.
    """
    target = create_blank_sheet(
        labels or sheet.labels,
        sheet.level,
        chart_count or count_charts(sheet),
        sensors or sheet.sensors,
    )

    def get_source_cell(index: CellIndex) -> Cell:
        if index.chart >= len(sheet.scores) or index.question >= len(sheet.labels):
            return None
        column = [row[index.question] for row in sheet.scores[index.chart]]
        if not sheet.sensors:
            return column[0]
        cell_by_sensor = dict(zip(sheet.sensors, column, strict=True))
        if "upper" in cell_by_sensor:
            cell_by_sensor["respiration"] = _merge_pneumo_cells(
                cell_by_sensor["upper"], cell_by_sensor["lower"]
            )
        else:
            cell_by_sensor["upper"] = cell_by_sensor["respiration"]
        return cell_by_sensor.get(target.sensors[index.row])

    return target.with_cells({index: get_source_cell(index) for index, _ in target.iter_cells()})


def _merge_pneumo_cells(upper: Cell, lower: Cell) -> Cell:
    if isinstance(upper, int) and isinstance(lower, int):
        return combine_pneumos(upper, lower)
    return lower if upper == ARTIFACT and lower is not None else upper


def convert_to_level(sheet: Sheet, level: Level) -> Sheet:
    """Return `sheet` summed to a coarser `level`, or a blank sheet for a finer one.

    Incomplete sums stay blank. So do the sums of a question with too few usable presentations,
    which would otherwise hide its artifacts and turn no opinion into a result.
    """
    if level == sheet.level:
        return sheet
    target = create_blank_sheet(sheet.labels, level, count_charts(sheet), list_sensors())
    if level == "sensor" or sheet.level == "subtotal" or sheet.is_blank:
        return target
    cells, rows = encode_cells(sheet), compute_presentation_scores(sheet)
    is_incomplete = find_missing_cells(cells, sheet, count_used_charts(cells)).any(axis=1)
    is_omitted = is_incomplete | (
        find_unusable_questions(cells, sheet, TWO_SENSOR_RULE) & ~is_incomplete.any(0)
    )
    if level == "subtotal":
        target = replace(target, stated_chart_count=max(len(rows), BASE_CHART_COUNT))
        rows, is_omitted = (sum_columns(rows),), np.atleast_2d(is_omitted.any(axis=0))
    return target.with_cells(
        {
            CellIndex(chart, 0, question): None if is_omitted[chart, question] else cell
            for chart, row in enumerate(rows)
            for question, cell in enumerate(row)
        }
    )


def count_filled_cells(sheet: Sheet) -> int:
    """Return the number of non-blank cells, by which callers detect a lossy reshape."""
    return sum(cell is not None for _, cell in sheet.iter_cells())


def match_labels(labels: Sequence[str], other_labels: Sequence[str]) -> tuple[list[int], str]:
    """Return the index in `labels` of each of `other_labels`, and a note if matched by position.

    Raises InputError if they cannot be matched.
    """
    keys, other_keys = (
        [label.strip().casefold() for label in group] for group in (labels, other_labels)
    )
    if set(keys) == set(other_keys):
        return [keys.index(label) for label in other_keys], ""
    # Two numbering schemes can share a label by chance, as R1 to R4 and R4, R5, R7, R8 do.
    moved_count = sum(
        label in other_keys and other_keys.index(label) != n for n, label in enumerate(keys)
    )
    if len(keys) == len(other_keys) and 2 * moved_count < len(keys):
        note = f"{format_list(labels)} are taken to be {format_list(other_labels)}, in that order."
        return list(range(len(keys))), note
    raise InputError(
        f"Its questions, {format_list(labels)}, cannot be paired with {format_list(other_labels)}."
    )
