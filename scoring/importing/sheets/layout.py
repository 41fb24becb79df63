"""Parsed score tables: each row's examination, chart, sensor, question and scores."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np

from scoring.common.errors import InputError
from scoring.common.progress import Progress, create_subtask_progress, ignore_progress
from scoring.importing.sheets.blocks import TableBlock, find_header, split_blocks
from scoring.importing.sheets.cells import EncodedGrid, factorize_keys, read_cells
from scoring.importing.sheets.columns import ColumnLayout, read_columns
from scoring.importing.sheets.label_confirmation import check_word_labels
from scoring.importing.sheets.normalization import (
    add_constant_chart_column,
    merge_blocks,
    normalize_block,
)
from scoring.importing.sheets.overrides import NO_OVERRIDES, ImportOverrides, apply_overrides
from scoring.importing.sheets.rows import ScoreRows, read_rows
from scoring.importing.sheets.stated_format import add_format_statements, find_stated_dlst
from scoring.importing.sheets.tokens import (
    NONE,
    TOTAL,
    Role,
    is_chart_name,
    is_sensor_name,
    is_total,
    normalize_label,
    parse_chart_key,
    parse_score,
    parse_score_number,
    quote_cell_text,
)
from scoring.series.engine import BLANK_CODE, BoolArray, IntArray
from scoring.series.scales import CHART_COUNTS
from scoring.tables.reader import ENCODING_NAMES, HEADER_SEARCH_ROW_COUNT, Grid
from scoring.tables.values import UNCALCULATED_FORMULA, normalize_keyword

MAX_EXAMINATION_COUNT = 1_000_000


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """A parsed score table. Its arrays have one entry per row that belongs to an examination."""

    header: list[str]
    body: EncodedGrid
    columns: ColumnLayout
    keys: dict[Role, IntArray]
    """The chart, sensor and question keys, for the axes that have a column."""
    values: IntArray
    """The score values as [row, score column]."""
    has_unlabeled_number: BoolArray
    """A mask of the rows that have a number in a column without a heading."""
    identity: dict[Role, IntArray]
    """The codes of the exam, series and scorer."""
    exam_indexes: IntArray
    """The examination index of each row, from zero in order of first appearance."""
    first_rows: IntArray
    summaries: list[ScoreTable] = field(default_factory=list)
    """The tables of this table's subtotals, which are validated like any stated total."""

    def __len__(self) -> int:
        return len(self.first_rows)

    def has_axis(self, axis: Role) -> bool:
        return axis in self.keys or axis == self.columns.header_axis

    @cached_property
    def dlst_mask(self) -> BoolArray:
        """A mask of the examinations that a title, detail line or column marks as a DLST."""
        return find_stated_dlst(self.header, self.body, self.exam_indexes, self.first_rows)

    @cached_property
    def is_all_dlst(self) -> bool:
        return bool(self.dlst_mask.all())

    @cached_property
    def _row_groups(self) -> tuple[IntArray, IntArray]:
        order = np.argsort(self.exam_indexes, kind="stable")
        return order, np.concatenate([[0], np.cumsum(np.bincount(self.exam_indexes))])

    def get_row_indexes(self, start: int, end: int) -> IntArray:
        """Return the row indexes of examinations `start` to `end` (exclusive), grouped by
        examination.
        """
        order, starts = self._row_groups
        return order[starts[start] : starts[end]]

    def get_default_key(self, axis: Role) -> int:
        """Return the key for an axis that the table lacks. Scores without a chart are totals."""
        return TOTAL if axis == "chart" else NONE


def read_score_tables(
    grids: list[Grid],
    source: str,
    progress: Progress = ignore_progress,
    overrides: ImportOverrides = NO_OVERRIDES,
) -> list[ScoreTable]:
    """Return every score table in `grids` that has an examination. Raises InputError if none."""
    blocks: list[TableBlock] = []
    notices, has_header = list(filter(None, map(_format_encoding_notice, grids))), False
    for index, grid in enumerate(grids):
        is_chart_sheet = (
            is_chart_name(grid.worksheet_name) and "chart" in grid.worksheet_name.casefold()
        )
        header_number = find_header(grid, overrides, is_required=len(grids) == 1 or is_chart_sheet)
        if header_number is None:
            if is_chart_sheet and _has_score_rows(grid):
                raise InputError(
                    f"{grid.source} {_describe_missing_table([grid], has_header=False)}"
                )
            if _has_score_rows(grid):
                name = quote_cell_text(grid.worksheet_name)
                notices.append(
                    f"The worksheet {name} has no score sheet's header and was not read."
                )
            continue
        has_header = True
        cells = read_cells(grid, create_subtask_progress(progress, index, 1, len(grids)))
        cells, override_notices = apply_overrides(cells, grid, header_number, overrides)
        cells = add_format_statements(cells, header_number)
        notices += override_notices
        for block in map(normalize_block, filter(_has_scores, split_blocks(cells, header_number))):
            is_numbered = parse_chart_key(grid.worksheet_name) >= 0 and any(
                map(is_sensor_name, cells.texts[:99])
            )
            blocks.append(
                add_constant_chart_column(block, grid.worksheet_name)
                if is_chart_sheet or is_numbered
                else block
            )
    layouts = [
        layout
        for block in merge_blocks(blocks, source)
        if len(layout := _parse_block(block, overrides))
    ]
    if not layouts:
        raise InputError(f"{source} {_describe_missing_table(grids, has_header)}")
    layouts = _attach_summaries(layouts)
    for layout in layouts:
        rows = ScoreRows(
            layout.body, layout.keys, layout.values, layout.has_unlabeled_number, layout.identity
        )
        summary_labels = [label for s in layout.summaries for label in s.columns.labels]
        check_word_labels(layout.header, layout.columns, rows, layout.exam_indexes, summary_labels)
    if len(layouts) == 1:
        layouts = [replace(layouts[0], body=replace(layouts[0].body, worksheet_name=""))]
    layouts[0].columns.notices.extend(notices)
    return layouts


def _format_encoding_notice(grid: Grid) -> str:
    if not (encoding := grid.assumed_encoding):
        return ""
    return (
        f"The file is not Unicode, and was read as {ENCODING_NAMES[encoding]} ({encoding}). If a "
        "name looks wrong, choose another encoding in the import preview or with --encoding."
    )


def _describe_missing_table(grids: list[Grid], has_header: bool) -> str:
    if has_header:
        return "has a header and no scores below it."
    rows = [row for grid in grids for row in islice(grid.iter_rows(), 3)]
    if not rows:
        return "is empty."
    if any(is_total(cell) for row in rows for cell in row.cells) and len(rows) < 3:
        return "gives a grand total alone. The subtotals are needed, under a header such as R1, R2."
    return (
        "has no header row, such as Chart, R1, R2, R3, R4, in its first "
        f"{HEADER_SEARCH_ROW_COUNT} rows. "
        "Cells are separated by commas, semicolons or tabs."
    )


def _attach_summaries(layouts: list[ScoreTable]) -> list[ScoreTable]:
    """Attach each subtotal table to the adjacent sheet with the same questions, as its summary."""
    result: list[ScoreTable] = []
    sheets = [table for table in layouts if _has_chart_scores(table)]
    for layout in layouts:
        adjacent = [s for s in sheets if s.body.worksheet_name == layout.body.worksheet_name] or (
            sheets
            if _is_summary_name(layout.body.worksheet_name) or _spans_worksheets(sheets)
            else []
        )
        parents = [table for table in result if table in adjacent][-1:] or adjacent[:1]
        if not parents or _has_chart_scores(layout) or not _is_possible_summary(layout, parents[0]):
            result.append(layout)
        else:
            parents[0].summaries.append(layout)
    return result


def _has_chart_scores(layout: ScoreTable) -> bool:
    charts = layout.keys.get("chart")
    return layout.columns.header_axis == "chart" or (
        charts is not None and bool((charts != TOTAL).any())
    )


def _is_summary_name(worksheet: str) -> bool:
    return is_total(worksheet) or normalize_keyword(worksheet).startswith(("summar", "result"))


def _spans_worksheets(sheets: list[ScoreTable]) -> bool:
    return len(sheets) == 1 and not sheets[0].body.worksheet_name


def _is_possible_summary(layout: ScoreTable, sheet: ScoreTable) -> bool:
    keys, sheet_keys = (
        set(map(normalize_label, table.columns.labels)) for table in (layout, sheet)
    )
    return len(layout) == len(sheet) == 1 and not layout.identity and keys <= sheet_keys


def _has_score_rows(grid: Grid) -> bool:
    rows = islice(grid.iter_rows(), HEADER_SEARCH_ROW_COUNT)
    return any(sum(parse_score_number(cell) is not None for cell in row.cells) > 1 for row in rows)


def _has_scores(block: TableBlock) -> bool:
    texts = (block.body.texts[code] for code in block.body.find_unique_codes(block.body.codes))
    return any(
        parse_score(text) < BLANK_CODE or is_total(text) or text == UNCALCULATED_FORMULA
        for text in texts
    )


def _parse_block(block: TableBlock, overrides: ImportOverrides) -> ScoreTable:
    columns = read_columns(block, overrides)
    body, keys, values, has_unlabeled_number, identity = read_rows(block, columns, overrides)
    if (
        not keys
        and not identity
        and 1 < len(body) <= CHART_COUNTS[-1]
        and "truth" not in columns.roles
    ):
        raise InputError(
            f"{block.location}: the {len(body)} rows below may be charts or examinations. Add a "
            "column headed Chart or Exam, or say what each row is in the import preview."
        )
    exam_indexes, first_rows = _group_rows(len(body), identity, is_row_per_exam=not keys)
    if len(first_rows) > MAX_EXAMINATION_COUNT:
        raise InputError(
            f"{body.source} has over the limit of {MAX_EXAMINATION_COUNT:,} examinations."
        )
    return ScoreTable(
        block.header,
        body,
        columns,
        keys,
        values,
        has_unlabeled_number,
        identity,
        exam_indexes,
        first_rows,
    )


def _group_rows(
    row_count: int, identity: dict[Role, IntArray], *, is_row_per_exam: bool
) -> tuple[IntArray, IntArray]:
    key: IntArray = np.zeros(row_count, np.int64)
    for codes in identity.values():
        key = key * (int(codes.max(initial=0)) + 1) + codes
    if is_row_per_exam:
        is_unnamed = next(iter(identity.values())) == 0 if identity else np.ones(row_count, bool)
        key = np.where(is_unnamed, -1 - np.arange(row_count), key)
    return factorize_keys(key)
