"""Verification of the totals written on a sheet, which are never used in scoring."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from scoring.common.formatting import format_signed
from scoring.importing.sheets.tokens import SENSORS, TOTAL, quote_cell_text
from scoring.series.engine import (
    ARTIFACT_CODE,
    BLANK_CODE,
    BoolArray,
    IntArray,
    compute_presentation_scores,
    decode_scores,
)
from scoring.series.scales import BASE_CHART_COUNT, SENSOR_NAMES, combine_pneumos
from scoring.series.sheet import Sheet
from scoring.tables.values import UNCALCULATED_FORMULA, is_missing

_MAX_NOTICE_COUNT = 12
_MIN_NONZERO_COUNT = 3


class WrittenCell(NamedTuple):
    """One cell of a score table. A negative `chart`, `sensor` or `question` means all of them."""

    row: int
    chart: int
    sensor: int
    question: int
    value: int
    text: str
    has_question_label: bool = False


def has_trailing_sum(cells: IntArray, axis: int) -> BoolArray:
    """Return whether each sheet's last chart (`axis` 1) or question (3) is the sum of the
    others.
    """
    if cells.shape[1] < BASE_CHART_COUNT or cells.shape[axis] <= (
        BASE_CHART_COUNT if axis == 1 else 2
    ):
        return np.zeros(len(cells), bool)
    *addends, last = np.moveaxis(decode_scores(cells), axis, 0)
    is_sum = (sum(addends) == last).all(axis=(1, 2))
    return np.asarray(is_sum & (np.count_nonzero(last, axis=(1, 2)) >= _MIN_NONZERO_COUNT))


def list_total_mismatches(
    sheet: Sheet, totals: Sequence[WrittenCell], first_rows: Sequence[int], *, has_chart_rows: bool
) -> list[str]:
    """Return a notice for each written total that differs from the computed sum.

    `first_rows` holds the first row number of each chart.
    """
    notices: list[str] = []
    for _, row in groupby(totals, key=lambda cell: cell.row):
        total_cells = [cell for cell in row if _has_value(cell)]
        if not total_cells:
            continue
        candidates = [
            [_check_total(sheet, cell, _list_chart_indexes(sheet, cell)) for cell in total_cells]
        ]
        if has_chart_rows:
            candidates = _check_row_interpretations(sheet, total_cells, first_rows) + candidates
        if len(total_cells) == 1 and _may_be_grand_total(total_cells[0]):
            grand_total_cell = total_cells[0]._replace(chart=TOTAL, sensor=TOTAL, question=TOTAL)
            index = 0 if has_chart_rows and total_cells[0].question >= 0 else len(candidates)
            candidates.insert(
                index,
                [
                    _check_total(
                        sheet, grand_total_cell, _list_chart_indexes(sheet, grand_total_cell)
                    )
                ],
            )
        best_notices = min(
            ([notice for notice in candidate if notice] for candidate in candidates), key=len
        )
        notices += best_notices
    if len(notices) > _MAX_NOTICE_COUNT:
        notices[_MAX_NOTICE_COUNT:] = [
            f"{len(notices) - _MAX_NOTICE_COUNT} more written totals are wrong."
        ]
    return notices


def _may_be_grand_total(cell: WrittenCell) -> bool:
    """Return whether `cell`, the only number in its row, may be the grand total."""
    if cell.has_question_label and cell.question >= 0:
        return False
    return cell.question < 0 or (cell.sensor < 0 and (cell.chart < 0 or cell.sensor == TOTAL))


def _has_value(cell: WrittenCell) -> bool:
    is_empty = is_missing(cell.text) or cell.text == UNCALCULATED_FORMULA
    return cell.value not in (BLANK_CODE, ARTIFACT_CODE) and not is_empty


def _check_row_interpretations(
    sheet: Sheet, row: list[WrittenCell], first_rows: Sequence[int]
) -> list[list[str]]:
    """Return the mismatch notices for each range of charts that a Total row may sum.

    The caller uses the range with the fewest mismatches.
    """
    spans_questions = len(row) > 1 and all(cell.question < 0 for cell in row)
    if row[0].chart >= 0 and row[0].sensor != TOTAL and not spans_questions:
        return []
    if row[0].chart < 0 and row[0].sensor >= 0:
        return []
    all_charts = list(range(len(sheet.scores)))
    charts_above = [
        chart for chart, first_row in enumerate(first_rows) if first_row < row[0].row
    ] or all_charts
    chart_ranges = [charts_above, charts_above[-1:]] if sheet.sensors else [charts_above]
    if sheet.sensors and charts_above != all_charts:
        chart_ranges.reverse()
    return [
        [_check_total(sheet, cell, charts) for cell in row]
        for charts in [*chart_ranges, all_charts]
    ]


def _list_chart_indexes(sheet: Sheet, cell: WrittenCell) -> list[int]:
    return [cell.chart] if cell.chart >= 0 else list(range(len(sheet.scores)))


def _check_total(sheet: Sheet, cell: WrittenCell, charts: list[int]) -> str:
    questions = [cell.question] if cell.question >= 0 else range(len(sheet.labels))
    if cell.sensor < 0:
        rows = [
            row for chart, row in enumerate(compute_presentation_scores(sheet)) if chart in charts
        ]
        actual = sum(score for row in rows for q in questions if isinstance(score := row[q], int))
    else:
        actual = sum(
            _get_sensor_score(sheet, chart, cell.sensor, q) for chart in charts for q in questions
        )
    if cell.value == actual:
        return ""
    written_text = (
        format_signed(cell.value) if cell.value < ARTIFACT_CODE else quote_cell_text(cell.text)
    )
    return (
        f"Row {cell.row}: {_describe_total(sheet, cell, charts)} is written as "
        f"{written_text} and sums to "
        f"{format_signed(actual)}. The sum is used."
    )


def _get_sensor_score(sheet: Sheet, chart: int, sensor: int, question: int) -> int:
    column = (row[question] for row in sheet.scores[chart])
    scores = {
        name: score
        for name, score in zip(sheet.sensors, column, strict=False)
        if isinstance(score, int)
    }
    name = SENSORS[sensor]
    if name in sheet.sensors or name == "vasomotor":
        return scores.get(name, 0)
    return scores.get(
        "respiration", combine_pneumos(scores.get("upper", 0), scores.get("lower", 0))
    )


def _describe_total(sheet: Sheet, cell: WrittenCell, charts: list[int]) -> str:
    parts = []
    if len(charts) < len(sheet.scores):
        parts.append(f"chart {charts[0] + 1}" if len(charts) == 1 else f"{len(charts)} charts")
    if cell.sensor >= 0:
        parts.append(SENSOR_NAMES[SENSORS[cell.sensor]])
    if cell.question >= 0:
        parts.append(sheet.labels[cell.question])
    if not parts:
        return "the grand total"
    is_subtotal = len(parts) == 1 and cell.question >= 0
    return f"the {'subtotal' if is_subtotal else 'total'} of {', '.join(parts)}"
