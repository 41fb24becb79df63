"""The rows, columns and single scores of a score table that are struck out in its workbook."""

from typing import NamedTuple

import numpy as np

from scoring.importing.sheets.cells import EncodedGrid
from scoring.importing.sheets.tokens import (
    is_chart_name,
    is_sensor_name,
    parse_heading_parts,
    parse_heading_role,
    parse_question_label,
    parse_score,
)
from scoring.series.engine import BLANK_CODE
from scoring.tables.reader import Grid


class StruckRanges(NamedTuple):
    """Struck-out rows (numbered from 1), columns (from 0, as in `Grid`) and single cells."""

    rows: set[int]
    columns: set[int]
    cells: set[tuple[int, int]]
    """The struck-out cells outside `rows` and `columns`."""


def find_struck_ranges(cells: EncodedGrid, grid: Grid, header_number: int) -> StruckRanges:
    """Return the struck-out ranges that affect scores, ignoring notes and titles.

    A row or column is struck out if its label is, or all of its scores are.
    """
    if not grid.struck_cells:
        return StruckRanges(set(), set(), set())
    row_indexes = {number: index for index, number in enumerate(cells.row_numbers.tolist())}
    is_filled = cells.codes != 0
    is_struck = np.zeros_like(is_filled)
    for number, column in grid.struck_cells:
        if number in row_indexes and column < is_struck.shape[1]:
            is_struck[row_indexes[number], column] = True
    is_struck &= is_filled
    is_header = cells.row_numbers == header_number
    is_body = cells.row_numbers > header_number
    scores = (cells.map_texts(cells.codes, parse_score) < BLANK_CODE) & is_body[:, None]
    labels = cells.map_texts(cells.codes, _is_axis_label) > 0

    whole_rows = (is_struck == is_filled).all(axis=1) & (scores | labels).any(axis=1)
    whole_rows &= is_header | is_body
    is_struck[whole_rows] = scores[whole_rows] = False
    all_struck = (scores.sum(axis=0) > 1) & ~(scores & ~is_struck).any(axis=0)
    columns = scores.any(axis=0) & (is_struck[is_header].any(axis=0) | all_struck)
    is_struck[:, columns] = scores[:, columns] = False

    is_first = is_filled & (is_filled.cumsum(axis=1) == 1)
    row_scores = scores & ~is_first
    all_struck = (row_scores.sum(axis=1) > 1) & ~(row_scores & ~is_struck).any(axis=1)
    # A number is its row's label only under a heading such as Chart; elsewhere it is a score.
    has_role = (cells.map_texts(cells.codes[is_header], _is_row_label_heading) > 0).any(axis=0)
    row_labels = labels | (is_first & (has_role | ~scores))
    label_struck = (is_struck & row_labels).any(axis=1) & scores.any(axis=1)
    rows = whole_rows | all_struck | label_struck
    is_struck[rows] = False
    is_near_table = cells.row_numbers >= header_number - 1
    single_rows, single_columns = np.nonzero(is_struck & (scores | labels) & is_near_table[:, None])
    return StruckRanges(
        set(cells.row_numbers[rows].tolist()),
        set(np.flatnonzero(columns).tolist()),
        set(zip(cells.row_numbers[single_rows].tolist(), single_columns.tolist(), strict=True)),
    )


def _is_row_label_heading(heading: str) -> bool:
    return parse_heading_role(heading) in ("chart", "exam", "series")


def _is_axis_label(text: str) -> bool:
    return bool(
        parse_question_label(text)
        or is_chart_name(text)
        or is_sensor_name(text)
        or parse_heading_parts(text)
    )
