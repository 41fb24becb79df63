"""User overrides for parsing a file, so that it can be imported without being edited."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.importing.sheets.cells import EncodedGrid
from scoring.importing.sheets.struck_cells import find_struck_ranges
from scoring.importing.sheets.tokens import (
    QUESTION_PREFIX,
    normalize_label,
    parse_question_label,
    parse_score,
)
from scoring.series.engine import BLANK_CODE
from scoring.series.sheet import check_labels
from scoring.tables.reader import Grid, format_column_letters

EXCLUDED, HEADER, QUESTION = "left out", "header", "question"
HiddenCellPolicy = Literal["include", "exclude"]
LineKey = tuple[str, int]
"""A worksheet name (possibly empty) and a 1-based row or 0-based column."""
_MAX_LISTED_COUNT = 8


@dataclass(frozen=True)
class ImportOverrides:
    labels: tuple[str, ...] = ()
    """The headings of the relevant questions. If set, no other heading is treated as one."""
    encoding: str = ""
    hidden_policy: HiddenCellPolicy | None = None
    """The handling of a workbook's hidden and struck-out scores; None makes them an error."""
    rows: Mapping[LineKey, str] = field(default_factory=dict)
    columns: Mapping[LineKey, str] = field(default_factory=dict)
    """EXCLUDED, HEADER, QUESTION, or a replacement heading such as Total or Chart 2."""

    def has_label(self, label: str) -> bool:
        """Return whether `label` matches one of `labels` after normalization."""
        return bool(self.labels) and normalize_label(label) in map(normalize_label, self.labels)

    def get_header_number(self, grid: Grid) -> int | None:
        rows = [
            n
            for (name, n), kind in self.rows.items()
            if (name, kind) == (grid.worksheet_name, HEADER)
        ]
        return min(rows, default=None)


NO_OVERRIDES = ImportOverrides()


def parse_labels(text: str) -> tuple[str, ...]:
    """Parse and validate comma-separated question labels."""
    labels = tuple(label.strip() for label in text.split(","))
    check_labels(labels)
    return labels


def apply_overrides(
    cells: EncodedGrid, grid: Grid, header_number: int, overrides: ImportOverrides
) -> tuple[EncodedGrid, list[str]]:
    """Return `cells` with `overrides` applied, and notices about excluded or hidden content."""
    rows, columns = (
        {index: kind for (name, index), kind in lines.items() if name == grid.worksheet_name}
        for lines in (overrides.rows, overrides.columns)
    )
    # A different encoding may have produced fewer columns.
    columns = {i: kind for i, kind in columns.items() if i < cells.codes.shape[1]}
    has_hidden = grid.hidden_rows or grid.hidden_columns
    hidden_rows, hidden_columns = (
        _find_hidden_scores(cells, grid, header_number) if has_hidden else ((), ())
    )
    struck = find_struck_ranges(cells, grid, header_number)
    # An override for a specific row or column takes precedence over `hidden_policy`.
    struck_cells = {cell for cell in struck.cells if cell[0] not in rows and cell[1] not in columns}
    hidden_names = _format_locations(
        {*hidden_rows} - rows.keys(), {*hidden_columns} - columns.keys()
    )
    struck_names = _format_locations(
        struck.rows - rows.keys(), struck.columns - columns.keys(), struck_cells
    )
    if overrides.hidden_policy is None and (hidden_names or struck_names):
        findings = [
            hidden_names and f"{grid.source} has scores that are hidden from view: {hidden_names}.",
            struck_names and f"{grid.source} has scores that are struck out: {struck_names}.",
            "Choose whether they count, in the import preview or with --hidden include or exclude.",
        ]
        raise InputError(" ".join(filter(None, findings)))
    notices = []
    if overrides.hidden_policy == "exclude":
        rows = dict.fromkeys([*hidden_rows, *struck.rows], EXCLUDED) | rows
        columns = dict.fromkeys([*hidden_columns, *struck.columns], EXCLUDED) | columns
    else:
        struck_cells = set()
        if hidden_names:
            notices.append(f"What is hidden in the workbook was read: {hidden_names}.")
        if struck_names:
            notices.append(f"What is struck out in the workbook was read: {struck_names}.")
    if not (rows or columns or struck_cells):
        return cells, notices
    excluded_rows, excluded_columns = (
        {index for index, kind in lines.items() if kind == EXCLUDED} for lines in (rows, columns)
    )
    if excluded_names := _format_locations(excluded_rows, excluded_columns, struck_cells):
        notices.append(f"Left out as you chose: {excluded_names}.")
    for number, column in struck_cells:
        cells.codes[np.searchsorted(cells.row_numbers, number), column] = 0
    cells = _apply_label_overrides(cells, header_number, rows, columns)
    cells.codes[:, list(excluded_columns)] = 0
    keep_mask = ~np.isin(cells.row_numbers, list(excluded_rows)) & np.any(cells.codes != 0, axis=1)
    return cells.select_rows(keep_mask), notices


def _find_hidden_scores(
    cells: EncodedGrid, grid: Grid, header_number: int
) -> tuple[set[int], set[int]]:
    """Return the hidden rows and columns that contain a score, ignoring each row's label."""
    body = cells.select_rows(cells.row_numbers > header_number)
    is_score = body.map_texts(body.codes, parse_score) < BLANK_CODE
    # A hidden row for an unused chart contains only that chart's number.
    has_score = np.any(is_score & (np.cumsum(body.codes != 0, axis=1) > 1), axis=1)
    rows = grid.hidden_rows.intersection(body.row_numbers[has_score].tolist())
    columns = grid.hidden_columns.intersection(np.flatnonzero(is_score.any(axis=0)).tolist())
    return set(rows), set(columns)


def _format_locations(
    rows: set[int], columns: set[int], cells: Collection[tuple[int, int]] = ()
) -> str:
    names = [f"row {row}" for row in sorted(rows)]
    names += [f"column {format_column_letters(column)}" for column in sorted(columns)]
    names += [f"cell {format_column_letters(column)}{row}" for row, column in sorted(cells)]
    if len(names) > _MAX_LISTED_COUNT + 1:
        names[_MAX_LISTED_COUNT:] = [f"{len(names) - _MAX_LISTED_COUNT:,} more"]
    return format_list(names) if names else ""


def _apply_label_overrides(
    cells: EncodedGrid, header_number: int, rows: dict[int, str], columns: dict[int, str]
) -> EncodedGrid:
    header_index = min(int(np.searchsorted(cells.row_numbers, header_number)), len(cells) - 1)
    for column, kind in columns.items():
        if kind != EXCLUDED:
            _replace_label(
                cells, header_index, column, kind, f"Column {format_column_letters(column)}"
            )
    label_columns = _find_label_columns(cells, header_index)
    row_kinds = {n: kind for n, kind in rows.items() if kind not in (EXCLUDED, HEADER)}
    if row_kinds and not label_columns:
        blank = np.zeros((len(cells), 1), cells.codes.dtype)
        cells, label_columns = replace(cells, codes=np.hstack([cells.codes, blank])), [-1]
    for row in np.flatnonzero(np.isin(cells.row_numbers, list(row_kinds))).tolist():
        number = int(cells.row_numbers[row])
        filled = [column for column in label_columns if cells.codes[row, column]]
        # The chart column precedes the sensor or question column.
        column = (
            label_columns[0]
            if row_kinds[number].startswith("Chart")
            else (filled or label_columns)[-1]
        )
        _replace_label(cells, row, column, row_kinds[number], f"Row {number}")
    return cells


def _find_label_columns(cells: EncodedGrid, header_index: int) -> list[int]:
    """Return the row label columns: those before the first column that contains mostly scores."""
    columns = []
    for column, heading in enumerate(cells.get_row(header_index)):
        texts = list(
            filter(
                None, cells.decode_texts(cells.codes[header_index + 1 : header_index + 60, column])
            )
        )
        values = list(map(parse_score, texts))
        is_sequence = list(dict.fromkeys(values))[:2] == [1, 2] and not parse_question_label(
            heading
        )
        if (
            texts
            and 2 * sum(value < BLANK_CODE for value in values) > len(values)
            and not is_sequence
        ):
            break
        if texts:
            columns.append(column)
    return columns


def _replace_label(
    cells: EncodedGrid, row: int, column: int, kind: str, default_label: str
) -> None:
    """Replace a cell's label. A word is replaced in every cell, since it repeats for each chart."""
    old_code = int(cells.codes[row, column])
    text = cells.texts[old_code]
    new_code = cells.intern_text(
        QUESTION_PREFIX + (text or default_label) if kind == QUESTION else kind
    )
    if text.startswith(QUESTION_PREFIX) and kind == QUESTION:
        return
    if (
        parse_score(text) > BLANK_CODE
        and not parse_question_label(text)
        and not kind.startswith("Chart ")
    ):
        cells.codes[cells.codes == old_code] = new_code
    cells.codes[row, column] = new_code
