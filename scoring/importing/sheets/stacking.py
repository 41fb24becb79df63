"""Grouping of a table's examinations into same-shape arrays for vectorized scoring.

An examination is stacked only if every cell has a valid index and its written totals and counts are
correct. The others are left to `read_examination`, which is slower but reports the error.
"""

from collections.abc import Iterator
from contextlib import suppress
from copy import replace
from typing import NamedTuple

import numpy as np

from scoring.common.errors import InputError
from scoring.importing.sheets.cells import factorize_keys
from scoring.importing.sheets.layout import ScoreTable
from scoring.importing.sheets.tokens import (
    AXES,
    CHART_KEY_STRIDE,
    NONE,
    SCALES,
    SENSORS,
    TOTAL,
    Role,
    parse_count,
    parse_scale_key,
)
from scoring.importing.sheets.totals import has_trailing_sum
from scoring.series import engine
from scoring.series.engine import (
    ARTIFACT_CODE,
    BLANK_CODE,
    INVALID_CODE,
    SHEET_AXES,
    BoolArray,
    IntArray,
)
from scoring.series.scales import CHART_COUNTS, QUESTION_COUNTS, Scale, Sensor, combine_pneumos
from scoring.series.sheet import Sheet, check_chart_count, check_question_count, create_blank_sheet

_MAX_QUESTION_COUNT = QUESTION_COUNTS[-1]
_RESPIRATION, _UPPER, _LOWER = (
    SENSORS.index(sensor) for sensor in ("respiration", "upper", "lower")
)


class SheetStack(NamedTuple):
    """Complete, valid sheets of one shape. The first axis of each array is the examination."""

    template_sheet: Sheet
    exam_indexes: IntArray
    """The examinations' indexes in the layout."""
    cells: IntArray
    chart_counts: IntArray
    truth_codes: IntArray
    """The text code of each examination's truth cell."""


def iter_stacks(
    layout: ScoreTable, exam_range: range, scale: Scale, chart_count: int | None
) -> Iterator[SheetStack]:
    """Yield the valid examinations in `exam_range` as stacks of one shape each.

    `chart_count` applies to subtotal-only sheets whose table does not state it.
    """
    builder = _StackBuilder(layout, exam_range, scale)
    for exam_indexes in builder.group_by_shape():
        with suppress(InputError):
            stack = builder.build_stack(exam_indexes, chart_count)
            if stack.exam_indexes.size:
                yield stack


class _StackBuilder:
    """A table's cells as [chart, sensor, question, examination], with written totals last per
    axis.
    """

    def __init__(self, layout: ScoreTable, exam_range: range, scale: Scale) -> None:
        self.layout, self.exam_range, self.scale = layout, exam_range, scale
        self.rows = layout.get_row_indexes(exam_range.start, exam_range.stop)
        self.row_exams = layout.exam_indexes[self.rows] - exam_range.start
        self.is_regular = np.ones(len(exam_range), bool)
        self.is_regular[self.row_exams[layout.has_unlabeled_number[self.rows]]] = False
        if not layout.is_all_dlst:  # All sheets of a stack share one protocol.
            self.is_regular &= ~layout.dlst_mask[exam_range.start : exam_range.stop]
        self.labels = np.tile(np.arange(_MAX_QUESTION_COUNT)[:, None], len(exam_range))
        self.cells, is_present = self.build_cell_array()
        self.has_chart_axis, self.has_sensor_axis = (size > 1 for size in is_present.shape[:2])
        is_present = is_present[
            : -1 if self.has_chart_axis else 1, : -1 if self.has_sensor_axis else 1, :-1
        ]
        self.has_chart: BoolArray = np.any(is_present, axis=(1, 2))
        self.has_sensor: BoolArray = np.any(is_present, axis=(0, 2))

        decode_codes = layout.body.map_texts
        self.truth_codes = self.read_column_codes("truth")
        self.chart_counts = decode_codes(self.read_column_codes("charts"), parse_count)
        stated_values = decode_codes(self.read_column_codes("questions"), parse_count)
        self.question_counts = np.where(
            stated_values == NONE, is_present.any(axis=(0, 1)).sum(axis=0), stated_values
        )
        stated_values = decode_codes(self.read_column_codes("scale"), parse_scale_key)
        self.is_regular &= (stated_values == NONE) | (stated_values == SCALES.index(scale))

    def get_axis_keys(self, axis: Role) -> IntArray:
        """Return the keys along `axis`, broadcastable to [score column, row]."""
        layout = self.layout
        if axis == layout.columns.header_axis:
            return np.array([[column.key] for column in layout.columns.score_columns])
        if axis in layout.keys:
            return layout.keys[axis][self.rows][None]
        return np.array([[TOTAL]])

    def compute_slots(self, keys: IntArray, indexes: IntArray, size: int) -> IntArray:
        """Return array indexes along one axis, marking examinations with an invalid index as
        irregular.
        """
        is_in_range = (keys >= 0) & (indexes >= 0) & (indexes < size)
        is_out_of_range = (~is_in_range & (keys != TOTAL)).any(axis=0)
        self.is_regular[self.row_exams[np.broadcast_to(is_out_of_range, self.row_exams.shape)]] = (
            False
        )
        return np.where(is_in_range, indexes, size)

    def compute_question_indexes(self, keys: IntArray) -> IntArray:
        """Return each cell's question index, which is per examination if questions are in rows."""
        if "question" not in self.layout.keys:
            return keys
        has_label = keys[0] >= 0
        exam, labels = self.row_exams[has_label], keys[0][has_label]
        pair_ranks, first_rows = factorize_keys(exam * len(self.layout.columns.labels) + labels)
        index = pair_ranks - np.searchsorted(exam[first_rows], exam)
        self.labels[np.minimum(index, _MAX_QUESTION_COUNT - 1), exam] = labels
        indexes = np.zeros_like(keys)
        indexes[0][has_label] = index
        return indexes

    def build_cell_array(self) -> tuple[IntArray, BoolArray]:
        """Return the cell array and a mask of the cells that the table contains."""
        charts, sensors, questions = map(self.get_axis_keys, AXES)
        chart_keys, exam_count = charts[charts >= 0], len(self.exam_range)
        letter = chart_keys[0] % CHART_KEY_STRIDE if chart_keys.size else 0
        sizes = (
            CHART_COUNTS[-1] if chart_keys.size else 0,
            len(SENSORS) if self.layout.has_axis("sensor") else 0,
            _MAX_QUESTION_COUNT,
        )
        indexes = (
            np.where(charts % CHART_KEY_STRIDE == letter, charts // CHART_KEY_STRIDE - 1, -1),
            sensors,
            self.compute_question_indexes(questions),
        )
        slot: IntArray = np.zeros((1, 1), np.intp)
        for keys, index, size in zip((charts, sensors, questions), indexes, sizes, strict=True):
            slot = slot * (size + 1) + self.compute_slots(keys, index, size)
        absent_value, values = INVALID_CODE + 1, self.layout.values[self.rows].T
        cells = np.full((*(size + 1 for size in sizes), exam_count), absent_value, np.int16)
        cells.reshape(-1)[slot * exam_count + self.row_exams] = values
        is_present = cells != absent_value
        expected_counts = np.bincount(self.row_exams, minlength=exam_count) * len(values)
        self.is_regular &= is_present.sum(axis=(0, 1, 2), dtype=np.int16) == expected_counts
        self.is_regular &= ~(cells == INVALID_CODE).any(axis=(0, 1, 2))
        return cells.clip(max=BLANK_CODE), is_present

    def read_column_codes(self, role: Role) -> IntArray:
        """Return each examination's text code in the `role` column; conflicts mark it as
        irregular.
        """
        exam_codes = np.zeros(len(self.exam_range), np.int32)
        if role in self.layout.columns.roles:
            codes = self.layout.body.codes[self.rows, self.layout.columns.roles[role]]
            np.maximum.at(exam_codes, self.row_exams, codes)
            self.is_regular[
                self.row_exams[(codes != 0) & (codes != exam_codes[self.row_exams])]
            ] = False
        return exam_codes

    def group_by_shape(self) -> list[IntArray]:
        """Return the regular examinations, grouped by identical charts, sensors and questions."""
        order = np.flatnonzero(self.is_regular)
        shape_keys = np.vstack(
            [self.has_chart, self.has_sensor, self.labels, self.question_counts, self.chart_counts],
            dtype=np.int16,
        )
        order = order[np.lexsort(shape_keys[:, order])]
        starts = np.flatnonzero(np.diff(shape_keys.take(order, axis=1)).any(axis=0)) + 1
        return np.split(order, starts) if order.size else []

    def create_template_sheet(
        self, exam_index: int, stated_chart_count: int | None
    ) -> tuple[Sheet, list[int]]:
        """Return a blank sheet for an examination, and the sensor index of each of its rows.

        Raises InputError if the table does not form a valid sheet.
        """
        check_question_count(question_count := int(self.question_counts[exam_index]))
        names = self.layout.columns.labels
        labels = [
            names[index] for index in self.labels[:question_count, exam_index] if index < len(names)
        ]
        if len(labels) < question_count or (self.has_sensor_axis and not self.has_chart_axis):
            raise InputError("The table does not hold a whole sheet.")
        if not self.has_chart_axis:
            chart_count = (
                stated_chart_count
                if self.chart_counts[exam_index] == NONE
                else int(self.chart_counts[exam_index])
            )
            return replace(
                create_blank_sheet(labels, "subtotal"), stated_chart_count=chart_count
            ), [0]
        check_chart_count(chart_count := int(self.has_chart[:, exam_index].sum()))
        if not self.has_chart[:chart_count, exam_index].all():
            raise InputError("The table skips a chart.")
        if not self.has_sensor_axis:
            return create_blank_sheet(labels, "question", chart_count), [0]
        rows = np.flatnonzero(self.has_sensor[:, exam_index]).tolist()
        if _UPPER in rows and _LOWER in rows:
            # If both pneumos are present, a respiration row is their written total.
            rows = [row for row in rows if row != _RESPIRATION]
            sensors: list[Sensor] = [SENSORS[row] for row in rows]
        else:
            sensors = ["respiration" if row in (_UPPER, _LOWER) else SENSORS[row] for row in rows]
        return create_blank_sheet(labels, "sensor", chart_count, tuple(sensors)), rows

    def build_stack(self, exam_indexes: IntArray, stated_chart_count: int | None) -> SheetStack:
        template_sheet, rows = self.create_template_sheet(exam_indexes[0], stated_chart_count)
        table_cells = self.cells.take(exam_indexes, axis=-1)
        indexes = (slice(len(template_sheet.scores)), rows, slice(len(template_sheet.labels)))
        cells = np.moveaxis(table_cells[indexes], -1, 0)
        chart_counts = engine.count_used_charts(cells)
        invalid_cells = engine.find_invalid_cells(
            cells, template_sheet, self.scale
        ) | engine.find_missing_cells(cells, template_sheet, chart_counts)
        is_valid = ~(
            invalid_cells.any(axis=SHEET_AXES)
            | has_trailing_sum(cells, 1)
            | has_trailing_sum(cells, 3)
        )

        # Cells outside the sheet must be blank, or totals that match its sums.
        table_cells[indexes] = BLANK_CODE
        is_valid &= (
            table_cells[: len(template_sheet.scores), rows, len(template_sheet.labels) : -1]
            == BLANK_CODE
        ).all((0, 1, 2))
        is_valid &= (table_cells[len(template_sheet.scores) : -1] == BLANK_CODE).all(axis=(0, 1, 2))
        if (table_cells < ARTIFACT_CODE).any():
            totals = np.zeros_like(table_cells)
            totals[indexes] = np.moveaxis(engine.decode_scores(cells), 0, -1)
            if "upper" in template_sheet.sensors:
                totals[:, _RESPIRATION] = combine_pneumos(totals[:, _UPPER], totals[:, _LOWER])
            totals[indexes[0], -1, indexes[2]] = np.moveaxis(
                engine.sum_presentations(cells, template_sheet), 0, -1
            )
            totals[-1] = totals[indexes[0]].sum(axis=0)
            totals[:, :, -1] = totals[:, :, :-1].sum(axis=2)
            is_valid &= ((table_cells == totals) | (table_cells >= ARTIFACT_CODE)).all(
                axis=(0, 1, 2)
            )
        if self.has_chart_axis and (stated_count := self.chart_counts[exam_indexes[0]]) != NONE:
            is_valid &= chart_counts == stated_count
        if not is_valid.all():
            exam_indexes, cells, chart_counts = (
                exam_indexes[is_valid],
                cells[is_valid],
                chart_counts[is_valid],
            )
        return SheetStack(
            template_sheet,
            exam_indexes + self.exam_range.start,
            cells,
            chart_counts,
            self.truth_codes[exam_indexes],
        )
