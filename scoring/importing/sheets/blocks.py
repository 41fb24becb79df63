"""Detection of the score tables in a grid. Each is a header and the rows below it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from scoring.common.errors import InputError
from scoring.importing.sheets.cells import EncodedGrid
from scoring.importing.sheets.overrides import EXCLUDED, ImportOverrides
from scoring.importing.sheets.tokens import (
    AXES,
    is_chart_name,
    is_note,
    is_sensor_name,
    is_total,
    normalize_heading,
    parse_chart_key,
    parse_heading_parts,
    parse_heading_role,
    parse_question_label,
    parse_score,
    parse_sensor_key,
)
from scoring.series.engine import ARTIFACT_CODE, INVALID_CODE
from scoring.tables.reader import HEADER_SEARCH_ROW_COUNT, Grid, Row

MAX_BLOCK_COUNT = 1_000
_MAX_HEADER_WIDTH = 200


class TableBlock(NamedTuple):
    header: list[str]
    header_row_number: int
    """The 1-based row number of the header in the file."""
    body: EncodedGrid
    group_header: Sequence[str] = ()
    """The row above the header, if it names groups of columns."""

    @property
    def location(self) -> str:
        return f"{self.body.source}, row {self.header_row_number}"


def find_header(grid: Grid, overrides: ImportOverrides, *, is_required: bool) -> int | None:
    """Return the number of the first header row, or None.

    With `is_required`, `grid` is known to be a score sheet, so weaker evidence is accepted.
    """
    if override := overrides.get_header_number(grid):
        return override
    rows = [
        Row(number, cells[:_MAX_HEADER_WIDTH])
        for number, cells in islice(grid.iter_rows(), HEADER_SEARCH_ROW_COUNT)
        if overrides.rows.get((grid.worksheet_name, number)) != EXCLUDED
    ]
    pairs = list(pairwise([*rows, Row(0, [])]))
    for row, next_row in pairs:
        if _is_group_header(row.cells, next_row.cells):
            return next_row.number
        if _is_header(row.cells, next_row.cells) or (
            overrides.labels and sum(map(overrides.has_label, row.cells)) == len(overrides.labels)
        ):
            return row.number
    candidates = [row for row, next_row in pairs if _is_possible_header(row.cells, next_row.cells)]
    with_roles = [row for row in candidates if any(map(parse_heading_role, row.cells))]
    return next((row.number for row in with_roles or (candidates if is_required else [])), None)


def _is_header(cells: Sequence[str], next_row: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    roles = {parse_heading_role(cell) for cell in filled if not cell.endswith(":")}
    chart_count = sum(map(is_chart_name, filled))
    if (
        sum(bool(parse_question_label(cell) or parse_heading_parts(cell)) for cell in filled) > 1
        or chart_count > 1
        or len({parse_sensor_key(cell) for cell in filled if is_sensor_name(cell)}) > 1
        or len(roles & {"chart", "sensor", "question", "score"}) > 1
        or ("question" in roles and ("total" in roles or chart_count > 0))
    ):
        return True
    if len(filled) < 3:
        return False
    if (chart_count or any(map(is_chart_name, next_row))) and _is_possible_header(cells, next_row):
        return True
    return any(
        (
            parse_heading_role(cell) == "chart"
            and (parse_chart_key(below_text) >= 0 or is_total(below_text))
            and not cell.endswith(":")
        )
        or (parse_heading_role(cell) == "sensor" and parse_sensor_key(below_text) >= 0)
        or (parse_heading_role(cell) == "question" and bool(parse_question_label(below_text)))
        for cell, below_text in zip(cells, next_row, strict=False)
    )


def _is_possible_header(cells: Sequence[str], next_row: Sequence[str]) -> bool:
    """Return whether `cells` may be custom labels: text that is not all scores, above scores."""
    score_count = sum(
        bool(cell) and parse_score(below_text) <= ARTIFACT_CODE
        for cell, below_text in zip(cells, next_row, strict=False)
    )
    has_role = any(parse_heading_role(cell) not in (None, "total") for cell in cells)
    return score_count > 1 and (has_role or not any(map(_is_score, cells)))


def _is_group_header(cells: Sequence[str], next_row: Sequence[str]) -> bool:
    """Return whether `cells` name column groups, as Chart 1, Chart 2 do above R1, R2, R1, R2.

    The groups may also be questions or sensors.
    """
    has_chart_heading = "chart" in map(parse_heading_role, cells)
    names = {
        cell
        for cell in cells
        if is_chart_name(cell)
        or is_sensor_name(cell)
        or parse_question_label(cell)
        or (parse_chart_key(cell) >= 0 and (has_chart_heading or not _is_score(cell)))
    }
    if (
        not names
        and not any(map(parse_question_label, next_row))
        and any(map(is_sensor_name, next_row))
    ):
        names = {
            cell
            for cell in cells
            if parse_score(cell) == INVALID_CODE and not parse_heading_role(cell)
        }
    if len(names) < 2:
        return False
    heading_counts = Counter(
        normalize_heading(cell) for cell in next_row if parse_score(cell) == INVALID_CODE
    )
    numbers = [cell for cell in next_row if _is_score(cell)]
    if not numbers:
        return sum(count >= len(names) for count in heading_counts.values()) > 1 or (
            sum(count > 1 for count in heading_counts.values()) > 1 and _is_header(next_row, [])
        )
    chart_count = len(numbers) // len(names)
    return chart_count > 2 and numbers == [str(n + 1) for n in range(chart_count)] * len(names)


def _is_score(text: str) -> bool:
    return parse_score(text) < ARTIFACT_CODE


def split_blocks(cells: EncodedGrid, first_header: int) -> list[TableBlock]:
    """Split `cells` at each header, except a repeat of the previous one, as after a page break."""
    header_index = int(np.searchsorted(cells.row_numbers, first_header))
    if header_index == len(cells):
        return []
    headers = [header_index, *_find_later_headers(cells, header_index)]
    group_rows = {row - 1 for row in headers[:MAX_BLOCK_COUNT] if _has_group_header(cells, row)}
    headers = [row for row in headers if row not in group_rows]
    _check_titles(cells, header_index - (header_index - 1 in group_rows))
    if not group_rows:
        cells = _add_chart_column(cells, headers)
    keep_mask = np.ones(len(cells), bool)
    keep_mask[list(group_rows)] = False
    starts, orders = [header_index], dict[tuple[int, bytes], list[int] | None]()
    for row, end in pairwise([*headers[1:], len(cells)]):
        cache_key = (starts[-1], cells.codes[row].tobytes())
        if cache_key not in orders:
            orders[cache_key] = _match_repeated_header(
                cells.get_row(starts[-1]), cells.get_row(row)
            )
        if (order := orders[cache_key]) and row - 1 not in group_rows:
            cells.codes[row:end] = cells.codes[row:end, order]
            keep_mask[row] = False
        else:
            starts.append(row)
    if len(starts) > MAX_BLOCK_COUNT:
        raise InputError(f"{cells.source} has more than the limit of {MAX_BLOCK_COUNT:,} tables.")
    blocks = []
    for start, end in pairwise([*starts, len(cells)]):
        body, body_mask = cells.select_rows(slice(start + 1, end)), keep_mask[start + 1 : end]
        body = body if body_mask.all() else body.select_rows(body_mask)
        group_header = cells.get_row(start - 1) if start - 1 in group_rows else ()
        blocks.append(
            TableBlock(cells.get_row(start), int(cells.row_numbers[start]), body, group_header)
        )
    return blocks


def _has_group_header(cells: EncodedGrid, row_index: int) -> bool:
    return row_index > 0 and _is_group_header(
        cells.get_row(row_index - 1), cells.get_row(row_index)
    )


def _check_titles(cells: EncodedGrid, header_index: int) -> None:
    """Raise InputError if a row above the header contains scores instead of titles or details."""
    for row in range(header_index):
        label, *remaining = filter(None, cells.get_row(row))
        scores = [text for text in remaining if abs(parse_score(text)) < 100]
        if (
            len(scores) > 1
            and len(scores) == len(remaining)
            and not (is_note(label) or is_total(label))
        ):
            raise InputError(
                f"{cells.source}, row {cells.row_numbers[row]}: these scores stand above "
                "the header, "
                f"which seems to be row {cells.row_numbers[header_index]}. In the import "
                "preview, mark the "
                "true header or leave this row out."
            )


def _find_later_headers(cells: EncodedGrid, header_index: int) -> list[int]:
    """Return the indexes of the header rows after `header_index`.

    Only rows that repeat a heading, or have text in a score column, are examined.
    """
    header, body_codes = cells.get_row(header_index), cells.codes[header_index + 1 :]
    is_text = np.zeros(len(cells.texts), bool)
    is_text[cells.codes[header_index]] = [parse_score(text) == INVALID_CODE for text in header]
    for column, heading in enumerate(header):
        sample = cells.decode_texts(body_codes[:20, column])
        if parse_heading_role(heading) in (None, "score", "total") and any(map(_is_score, sample)):
            codes = cells.find_unique_codes(body_codes[:, column])[:MAX_BLOCK_COUNT]
            is_text[codes] |= [
                parse_score(text) == INVALID_CODE for text in cells.decode_texts(codes)
            ]
    keys = {normalize_heading(text) for text in header if text}
    is_header_cache = {cells.codes[header_index].tobytes(): True}
    headers = []
    for row in (np.flatnonzero(np.any(is_text[body_codes], axis=1)) + header_index + 1).tolist():
        row_key = cells.codes[row].tobytes()
        if row_key not in is_header_cache:
            texts = list(filter(None, cells.get_row(row)))
            next_row = cells.get_row(row + 1) if row + 1 < len(cells) else []
            common_count = sum(normalize_heading(text) in keys for text in texts)
            is_header_cache[row_key] = (common_count == len(texts) > 1) or (
                sum(map(_is_score, texts)) < 2
                and (_is_header(cells.get_row(row), next_row) or 1 < common_count >= len(texts) - 1)
            )
        if is_header_cache[row_key]:
            headers.append(row)
    return headers


def _match_repeated_header(first: list[str], repeat: list[str]) -> list[int] | None:
    """Return the index in `repeat` of each column of `first`, or None if it is another header.

    The order can differ because questions rotate between charts.
    """
    old_keys, new_keys = list(map(normalize_heading, first)), list(map(normalize_heading, repeat))
    if sorted(old_keys) != sorted(new_keys):
        # The headings of the row label columns may be omitted or different.
        new_keys = [
            old
            if (not new or new not in old_keys or not old) and _is_row_label_heading(text, other)
            else new
            for old, new, text, other in zip(old_keys, new_keys, first, repeat, strict=True)
        ]
    if sorted(old_keys) != sorted(new_keys) or (
        first != repeat and "series" in map(parse_heading_role, first)
    ):
        return None
    old_ranks = np.argsort(np.argsort(old_keys, kind="stable"))
    return np.argsort(new_keys, kind="stable")[old_ranks].tolist()


def _is_row_label_heading(heading: str, repeat: str) -> bool:
    if not (heading and repeat):
        return bool(parse_heading_role(heading or repeat))
    is_unknown = not (
        parse_heading_role(repeat) or parse_question_label(repeat) or parse_chart_key(repeat) >= 0
    )
    return parse_heading_role(heading) in AXES and is_unknown


def _add_chart_column(cells: EncodedGrid, headers: list[int]) -> EncodedGrid:
    """Add a Chart column to a sheet that has a heading such as "Chart 2" above each block."""
    header_index = headers[0]
    if (
        "chart" in map(parse_heading_role, cells.get_row(header_index))
        or sum(map(is_chart_name, cells.get_row(header_index))) > 1
    ):
        return cells
    for row in headers:
        match list(filter(None, cells.get_row(row - 1))):
            case [heading, number] if (
                row and parse_heading_role(heading) == "chart" and _is_score(number)
            ):
                cells.codes[row - 1] = 0
                cells.codes[row - 1, 0] = cells.intern_text(f"Chart {number}")
    heading_rows = [
        row
        for row in (header_index, header_index + 1, header_index - 1, header_index - 2)
        if 0 <= row < len(cells) and _is_chart_heading(cells.get_row(row), row == header_index)
    ]
    if not heading_rows:
        return cells
    is_heading = cells.map_texts(cells.codes, is_chart_name) > 0
    is_heading[: heading_rows[0]] = False
    headings = np.where(is_heading, cells.codes, 0).max(axis=1)
    source_rows = np.maximum.accumulate(np.where(headings > 0, np.arange(len(cells)), 0))
    chart_codes = headings[source_rows]
    chart_codes[headers] = cells.intern_text("Chart")
    codes = np.where(is_heading, 0, cells.codes)
    for row in headers:
        if is_heading[row].any() and "question" in map(parse_heading_role, cells.get_row(row)):
            column = int(is_heading[row].argmax())
            if any(map(_is_score, cells.decode_texts(codes[row + 1 : row + 5, column]))):
                codes[row, column] = cells.intern_text("Score")
    cells = replace(cells, codes=np.column_stack([chart_codes, codes]))
    # A row that contained only the chart heading is not a data row of that chart.
    cells.codes[~np.any(codes != 0, axis=1), 0] = 0
    return cells


def _is_chart_heading(row: list[str], in_header: bool) -> bool:
    if sum(map(is_chart_name, row)) != 1:
        return False
    return in_header or not any(
        parse_score(text) <= ARTIFACT_CODE or is_sensor_name(text) or parse_question_label(text)
        for text in row
    )
