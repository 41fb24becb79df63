"""Writing of tables as CSV or .xlsx, preserving text and numeric cell types."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from math import isfinite
from pathlib import Path
from typing import Any, NamedTuple, overload, override

import numpy as np
from numpy.typing import NDArray

from scoring.common.errors import InputError
from scoring.common.output_guard import check_output_directory, temp_files_disabled
from scoring.common.progress import Progress, ignore_progress
from scoring.common.storage import write_atomically
from scoring.tables.table import Table, TableValue

SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
MAX_WORKSHEET_ROW_COUNT = 1_048_576
_MAX_CELL_LENGTH = 32_767
_MAX_SHEET_NAME_LENGTH = 31
_MAX_COLUMN_WIDTH = 60
_CHUNK_ROW_COUNT = 2_000
_MAX_PAIR_COUNT = 5_000
_FORMULA_PATTERN = re.compile(r"'*\s*[=+\-@]")
_FORMULA_PREFIX_PATTERN = re.compile(r"\0['\s=+\-@]")
_QUOTED_CHARACTERS = frozenset('",;\t\r\n')


class CategoricalColumn(NamedTuple):
    """A dictionary-encoded column: its distinct `values`, and an index into them for each row."""

    values: NDArray[np.object_]
    codes: NDArray[np.signedinteger[Any]]

    @classmethod
    def from_values(
        cls, values: Sequence[TableValue], codes: NDArray[np.signedinteger[Any]]
    ) -> CategoricalColumn:
        return cls(np.array(values, object), codes)

    def to_list(self, rows: slice = slice(None)) -> list[Any]:
        cells: list[Any] = self.values[self.codes[rows]].tolist()
        return cells


class ColumnarRows(Sequence[Sequence[TableValue]]):
    """A large `Table`'s rows as names and categorical columns, which are smaller and faster to
    write.
    """

    def __init__(self, names: list[str], columns: Sequence[CategoricalColumn]) -> None:
        self.names, self.columns = names, columns

    @override
    def __len__(self) -> int:
        return len(self.names)

    @overload
    def __getitem__(self, index: int) -> Sequence[TableValue]: ...
    @overload
    def __getitem__(self, index: slice) -> ColumnarRows: ...
    @override
    def __getitem__(self, index: int | slice) -> Sequence[TableValue] | ColumnarRows:
        if isinstance(index, slice):
            columns = [CategoricalColumn(values, codes[index]) for values, codes in self.columns]
            return ColumnarRows(self.names[index], columns)
        return [self.names[index], *(values[codes[index]] for values, codes in self.columns)]

    @override
    def __iter__(self) -> Iterator[Sequence[TableValue]]:
        return zip(self.names, *(column.to_list() for column in self.columns), strict=True)


def check_table_path(path: Path) -> None:
    """Raise InputError if a table cannot be written to `path`. Call it before a long task."""
    if path.suffix.lower() not in (*SEPARATORS, ".xlsx"):
        raise InputError(f"{path.name}: a table's name ends in .csv or .xlsx.")
    check_output_directory(path)


def write_table(path: Path, table: Table, progress: Progress = ignore_progress) -> None:
    """Write only the header and rows of `table`, for import by other programs."""
    write_tables(
        path, [Table(table.title, table.header, table.rows)], progress, include_titles=False
    )


def write_tables(
    path: Path,
    tables: Sequence[Table],
    progress: Progress = ignore_progress,
    *,
    include_titles: bool = True,
) -> None:
    """Write `tables` with their explanations and notes, one per worksheet or stacked in a CSV."""
    check_table_path(path)
    tables = [_add_explanation_column(table) for table in tables]
    if separator := SEPARATORS.get(path.suffix.lower()):
        text = "\r\n".join(
            _format_delimited(table, separator, include_titles, progress) for table in tables
        )
        # Excel recognizes UTF-8 only by its BOM, which plain ASCII does not need.
        data = text.encode("ascii" if text.isascii() else "utf-8-sig", errors="replace")
    else:
        try:
            data = _build_workbook(path, tables, include_titles, progress)
        except OSError as error:
            raise InputError(f"{path} was not written: {error.strerror}.") from error
    write_atomically(path, data)


def format_table_as_tsv(table: Table) -> str:
    """Return `table` as tab-separated text, for the clipboard."""
    return _format_delimited(table, "\t", False, ignore_progress)


def _add_explanation_column(table: Table) -> Table:
    if not table.explanations:
        return table
    rows = [(*row, text) for row, text in zip(table.rows, table.explanations, strict=True)]
    return Table(table.title, (*table.header, "Meaning"), rows, table.notes)


def _format_delimited(
    table: Table, separator: str, include_titles: bool, progress: Progress
) -> str:
    lines = [_format_field(table.title)] if include_titles and table.title else []
    lines.append(separator.join(map(_format_field, table.header)))
    rows, needs_formatting = table.rows, True
    if isinstance(rows, ColumnarRows):
        rows, needs_formatting = _preformat_columns(rows, separator), False
    for start in range(0, len(rows), _CHUNK_ROW_COUNT):
        progress(start / len(rows))
        chunk = rows[start : start + _CHUNK_ROW_COUNT]
        fields: Iterable[Any] = (
            (map(_format_field, row) for row in chunk) if needs_formatting else chunk
        )
        lines.append("\r\n".join(map(separator.join, fields)))
    return "\r\n".join([*lines, *map(_format_field, table.notes), ""])


def _preformat_columns(rows: ColumnarRows, separator: str) -> ColumnarRows:
    """Format each distinct value once, and merge adjacent columns that have few distinct values."""
    merged: list[CategoricalColumn] = []
    for values, codes in rows.columns:
        fields = [_format_field(value) for value in values]
        if merged and len(merged[-1].values) * len(fields) <= _MAX_PAIR_COUNT:
            left = merged.pop()
            pairs = [prefix + separator + field for prefix in left.values for field in fields]
            merged.append(CategoricalColumn.from_values(pairs, left.codes * len(fields) + codes))
        else:
            merged.append(CategoricalColumn.from_values(fields, codes))
    joined = "\0" + "\0".join(rows.names)
    is_safe = not any(
        char in joined for char in _QUOTED_CHARACTERS
    ) and not _FORMULA_PREFIX_PATTERN.search(joined)
    return ColumnarRows(rows.names if is_safe else list(map(_format_field, rows.names)), merged)


def _format_field(value: TableValue) -> str:
    if not isinstance(value, str):
        return "" if value is None or not isfinite(value) else str(value)
    text = f"'{value}" if _FORMULA_PATTERN.match(value) else value
    return text if _QUOTED_CHARACTERS.isdisjoint(text) else '"' + text.replace('"', '""') + '"'


def _build_workbook(
    path: Path, tables: Sequence[Table], include_titles: bool, progress: Progress
) -> bytes:
    from tempfile import TemporaryDirectory
    from traceback import clear_frames

    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    if any(len(table.rows) + len(table.notes) + 4 > MAX_WORKSHEET_ROW_COUNT for table in tables):
        raise InputError(
            f"{path.name}: a worksheet holds {MAX_WORKSHEET_ROW_COUNT:,} rows. Use CSV."
        )
    output = io.BytesIO()
    with ExitStack() as stack:
        options: dict[str, object] = {"in_memory": True}
        if (
            any(len(table.rows) > _CHUNK_ROW_COUNT for table in tables)
            and not temp_files_disabled.is_set()
        ):
            # Stream rows through a private directory, since in-memory mode uses much memory.
            options = {"constant_memory": True, "tmpdir": stack.enter_context(TemporaryDirectory())}
        try:
            with Workbook(output, options) as workbook:
                bold = workbook.add_format({"bold": True})
                for table, name in zip(tables, _build_sheet_names(tables), strict=True):
                    _write_worksheet(
                        workbook.add_worksheet(name), table, bold, include_titles, progress
                    )
        except FileCreateError as error:
            # Release the partial ZIP file while `output` is still open.
            clear_frames(error.args[0].__traceback__)
            raise error.args[0] from None
    return output.getvalue()


def _write_worksheet(
    sheet: Any, table: Table, bold_format: object, include_titles: bool, progress: Progress
) -> None:
    header_index = 2 if include_titles and table.title else 0
    if header_index:
        _write_row(sheet, 0, [table.title], bold_format)
    _write_row(sheet, header_index, table.header, bold_format)
    sheet.freeze_panes(header_index + 1, 0)
    for row_index, row in enumerate(table.rows):
        if row_index % 500 == 0:
            progress(row_index / len(table.rows))
        _write_row(sheet, header_index + 1 + row_index, row)
    for row_index, note in enumerate(table.notes, header_index + len(table.rows) + 2):
        _write_row(sheet, row_index, [note])
    for index, column in enumerate(zip(table.header, *table.rows[:200], strict=True)):
        max_length = max(len(value) if isinstance(value, str) else 6 for value in column)
        sheet.set_column(index, index, min(max_length + 2, _MAX_COLUMN_WIDTH))


def _write_row(sheet: Any, row_index: int, row: Sequence[TableValue], style: object = None) -> None:
    for index, value in enumerate(row):
        if not isinstance(value, str):
            if value is not None and isfinite(value):
                sheet.write_number(row_index, index, value, style)
        elif value:
            text = value[:_MAX_CELL_LENGTH].encode(errors="replace").decode()
            # XlsxWriter treats text between these tags as raw XML.
            if text.startswith("<r>") and text.endswith("</r>"):
                text += " "
            sheet.write_string(row_index, index, text, style)


def _build_sheet_names(tables: Sequence[Table]) -> list[str]:
    """Return a unique worksheet name for each table: its title, restricted to what Excel allows."""
    names: list[str] = []
    used_names = {"history"}
    for table in tables:
        printable = "".join(
            c if c.isprintable() and c not in "[]:*?/\\" else " " for c in table.title
        )
        name = stem = " ".join(printable.split())[:_MAX_SHEET_NAME_LENGTH].strip("' ") or "Table"
        copy_number = 1
        while name.casefold() in used_names:
            copy_number += 1
            name = f"{stem[: _MAX_SHEET_NAME_LENGTH - 6]} ({copy_number})"
        used_names.add(name.casefold())
        names.append(name)
    return names
