"""Reading of CSV, tab-separated text, .xlsx and pasted text into rows of strings."""

import csv
import io
import re
import unicodedata
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from scoring.common.errors import InputError
from scoring.common.storage import MEGABYTE, read_input_file
from scoring.tables.values import parse_number

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".xls")
PASTED_SOURCE_NAME = "The pasted text"
MAX_FILE_BYTES = 100 * MEGABYTE
MAX_ROW_COUNT = 5_000_000
MAX_COLUMN_COUNT = 2_000
MAX_CELL_COUNT = 30_000_000
MAX_LOADED_CELL_COUNT = 5_000_000
"""The cell limit for a table that is loaded into memory rather than streamed."""
MAX_LINE_BYTES = MEGABYTE
HEADER_SEARCH_ROW_COUNT = 200
"""The number of non-empty rows that are searched for the header."""

ENCODING_NAMES = {
    "utf_8": "Unicode (UTF-8)",
    "utf_16": "Unicode (UTF-16)",
    "cp1252": "Windows Western",
    "cp1250": "Windows Central European",
    "cp1251": "Windows Cyrillic",
    "cp1253": "Windows Greek",
    "cp1254": "Windows Turkish",
    "cp1255": "Windows Hebrew",
    "cp1256": "Windows Arabic",
    "cp1257": "Windows Baltic",
    "cp1258": "Windows Vietnamese",
    "cp874": "Windows Thai",
    "cp932": "Windows Japanese",
    "gbk": "Windows Simplified Chinese",
    "cp949": "Windows Korean",
    "cp950": "Windows Traditional Chinese",
    "mac_roman": "Macintosh Western",
}
# The encodings that spreadsheets use. More candidates would misdetect short files.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251"]
# In order of preference, since a comma may be a decimal mark.
_SEPARATORS = "\t;,"
_INVISIBLE_CHARACTERS = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\u2060\ufeff"))
_HTML_START = re.compile(
    r"[\s\ufeff]*(?=<).*?<(?:!doctype html|html|table)[\s>]", re.IGNORECASE | re.DOTALL
)
_HTML_SNIFF_LENGTH = 100_000
_ESCAPED_FORMULA_PATTERN = re.compile(r"'+\s*[=+\-@]")


class Row(NamedTuple):
    number: int
    """The 1-based row number, as in a spreadsheet."""
    cells: list[str]


@dataclass(frozen=True)
class Grid:
    """A text file or one worksheet. Its rows are read lazily and can be iterated repeatedly."""

    source: str
    """The name of the grid in messages."""
    iter_records: Callable[[], Iterator[list[str]]]
    """A function that yields every raw row, including empty ones."""
    estimated_row_count: int
    """The approximate number of rows, for progress reporting."""
    worksheet_name: str = ""
    hidden_rows: frozenset[int] = frozenset()
    hidden_columns: frozenset[int] = frozenset()
    struck_cells: frozenset[tuple[int, int]] = frozenset()
    """The (1-based row, 0-based column) of each struck-out cell."""
    assumed_encoding: str = ""
    """The detected encoding of non-Unicode text for which none was specified; otherwise empty."""

    def iter_rows(self) -> Iterator[Row]:
        """Yield the non-empty rows with normalized cells. Rows may differ in length."""
        for number, record in enumerate(self.iter_records(), 1):
            self.check_size(number, len(record))
            if any(record) and any(cells := normalize_cells(record)):
                yield Row(number, cells)

    def check_size(self, row_count: int, column_count: int) -> None:
        if column_count > MAX_COLUMN_COUNT:
            raise InputError(
                f"{self.source} has more than the limit of {MAX_COLUMN_COUNT:,} columns."
            )
        if row_count * column_count > MAX_CELL_COUNT:
            raise InputError(f"{self.source} has more than the limit of {MAX_CELL_COUNT:,} cells.")


@dataclass(frozen=True)
class TextTable:
    """A header and its data rows, all of the same length."""

    source: str
    header: tuple[str, ...]
    rows: list[Row]

    def get_column(self, index: int) -> list[str]:
        return [row.cells[index] for row in self.rows]


def normalize_cells(texts: list[str]) -> list[str]:
    """Strip whitespace, invisible characters and formula-escaping apostrophes from `texts`."""
    joined = "".join(texts)
    if not joined.isascii() or "\0" in joined:
        texts = [
            unicodedata.normalize("NFC", text.translate(_INVISIBLE_CHARACTERS)) for text in texts
        ]
    texts = list(map(str.strip, texts))
    if "'" in joined:
        return [text[1:] if _ESCAPED_FORMULA_PATTERN.match(text) else text for text in texts]
    return texts


def format_column_letters(index: int) -> str:
    """Return the spreadsheet name of column `index`: A for 0, AA for 26."""
    return (format_column_letters(index // 26 - 1) if index >= 26 else "") + chr(65 + index % 26)


def read_grids(path: Path, encoding: str = "") -> list[Grid]:
    """Return one grid for a text file, or one per visible worksheet.

    The file type is detected from the content. An empty `encoding` is detected too.
    """
    data = read_input_file(path, MAX_FILE_BYTES)
    if data.startswith(b"PK\x03\x04"):
        from scoring.tables.workbooks import read_worksheets

        sheets = read_worksheets(data, path.name, MAX_COLUMN_COUNT, MAX_LOADED_CELL_COUNT)
        if len(sheets) == 1:
            return [Grid(path.name, *sheets[0]._replace(name=""))]
        return [Grid(f'{path.name}, worksheet "{sheet.name}"', *sheet) for sheet in sheets]
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            f"{path.name} is an old Office file or has a password. Save it as plain .xlsx or CSV."
        )
    _check_size(data, path.name)
    sample = data[:_HTML_SNIFF_LENGTH].removeprefix(BOM_UTF8).lstrip()
    if sample.startswith(b"MIME-Version") or (
        sample.startswith(b"<?xml") and b"office:spreadsheet" in sample
    ):
        raise InputError(
            f"{path.name} is a web archive or an XML spreadsheet. Open it in Excel, and save it "
            "as .xlsx."
        )
    if sample.startswith((b"{", b"[{", b"[\n", b"[\r", b"<?xml")) and b"<html" not in sample:
        raise InputError(f"{path.name} is not a table: it seems to be JSON, XML or rich text.")
    if encoding:
        return [
            _create_text_grid(_transcode_to_utf8(data, encoding, path.name), "utf_8", path.name)
        ]
    from charset_normalizer import from_bytes

    candidates = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False)
    # The library ranks by similarity to prose, which scores lack, so valid UTF-8 is preferred.
    match = min(
        candidates, key=lambda item: "utf_8" not in item.could_be_from_charset, default=None
    )
    if match is None or data.startswith(b"%PDF"):
        raise InputError(f"{path.name} is not CSV, tab-separated text or an .xlsx workbook.")
    grid = _create_text_grid(data, match.encoding, path.name)
    is_unicode = match.encoding.startswith(("utf", "ascii"))
    return [grid if is_unicode else replace(grid, assumed_encoding=match.encoding)]


def _transcode_to_utf8(data: bytes, encoding: str, source: str) -> bytes:
    try:
        return data.decode(encoding).encode()
    except LookupError as error:
        raise InputError(f'"{encoding}" is not an encoding, such as utf-8 or cp1250.') from error
    except ValueError as error:
        raise InputError(f"{source} is not text in the encoding {encoding}.") from error


def parse_pasted_text(text: str, source: str = PASTED_SOURCE_NAME) -> Grid:
    data = text[: MAX_FILE_BYTES + 1].encode(errors="replace")
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{source} is larger than the limit of {MAX_FILE_BYTES // MEGABYTE} MB.")
    _check_size(data, source)
    return _create_text_grid(data, "utf_8", source)


def _count_lines(data: bytes) -> int:
    return (data.count(b"\n") or data.count(b"\r")) + 1


def _check_size(data: bytes, source: str) -> None:
    """Raise InputError if `data` exceeds a size limit, by counting bytes before any parsing."""
    if len(data) > MAX_ROW_COUNT and max(map(data.count, b"\n\r")) > MAX_ROW_COUNT:
        raise InputError(f"{source} has more than the limit of {MAX_ROW_COUNT:,} rows.")
    if len(data) > MAX_CELL_COUNT and max(map(data.count, _SEPARATORS.encode())) > MAX_CELL_COUNT:
        raise InputError(f"{source} has more than the limit of {MAX_CELL_COUNT:,} cells.")
    for start in range(0, len(data) - MAX_LINE_BYTES, MAX_LINE_BYTES):
        if all(data.find(newline, start, start + MAX_LINE_BYTES) < 0 for newline in b"\n\r"):
            raise InputError(f"{source} has a line of over {MAX_LINE_BYTES:,} characters.")


def _create_text_grid(data: bytes, encoding: str, source: str) -> Grid:
    def iter_lines() -> Iterator[str]:
        stream = io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace", newline="")
        return chain([stream.readline().removeprefix("\ufeff")], stream)

    if _HTML_START.match(data[:_HTML_SNIFF_LENGTH].decode(encoding, "replace")):
        from scoring.tables.html_tables import parse_html_rows

        text = data.decode(encoding, "replace").removeprefix("\ufeff")
        rows = parse_html_rows(text, source, MAX_COLUMN_COUNT, MAX_LOADED_CELL_COUNT)
        return Grid(source, lambda: map(list, rows), len(rows))
    sample = [
        line[:20_000] for line in islice(filter(str.strip, iter_lines()), HEADER_SEARCH_ROW_COUNT)
    ]
    separator = max(_SEPARATORS, key=partial(_count_consistent_rows, sample))

    def iter_records() -> Iterator[list[str]]:
        # Without strict mode, an unclosed quotation mark would silently consume later rows.
        reader = csv.reader(iter_lines(), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            yield from reader
        except csv.Error as error:
            raise InputError(
                f"{source}, line {reader.line_num} or above: a quotation mark is left open or "
                f"misplaced, or a cell is too long ({error})."
            ) from error

    return Grid(source, iter_records, _count_lines(data))


def _count_consistent_rows(lines: list[str], separator: str) -> int:
    """Return the largest number of `lines` that `separator` splits into equally many cells."""
    widths = Counter(
        len(next(csv.reader([line], delimiter=separator, skipinitialspace=True))) for line in lines
    )
    return max((count for width, count in widths.items() if width > 1), default=0)


def extract_table(grid: Grid) -> TextTable:
    """Return the table in `grid`, without the title rows above its header or empty columns."""
    rows, cell_count = [], 0
    for row in grid.iter_rows():
        rows.append(row)
        if (cell_count := cell_count + len(row.cells) + 2) > MAX_LOADED_CELL_COUNT:
            break
    width = max((len(row.cells) for row in rows), default=0)
    if max(cell_count, width * len(rows)) > MAX_LOADED_CELL_COUNT:
        raise InputError(f"{grid.source} has over the limit of {MAX_LOADED_CELL_COUNT:,} cells.")
    if not rows:
        raise InputError(f"{grid.source} is empty.")
    rows = rows[_find_header_index(rows[:HEADER_SEARCH_ROW_COUNT]) :]
    for row in rows:
        row.cells.extend([""] * (width - len(row.cells)))
    used_columns = [index for index in range(width) if any(row.cells[index] for row in rows)]
    if len(used_columns) < width:
        rows = [Row(number, [cells[index] for index in used_columns]) for number, cells in rows]
    return TextTable(grid.source, tuple(rows[0].cells), rows[1:])


def _find_header_index(rows: list[Row]) -> int:
    """Return the index of the row with the most filled cells above the first numeric data row.

    A title row has fewer filled cells than the header.
    """
    filled_counts = [sum(map(bool, row.cells)) for row in rows]
    median_count = sorted(filled_counts)[len(filled_counts) // 2]
    first_index = next(
        index for index, count in enumerate(filled_counts) if 2 * count > median_count
    )
    for index in range(first_index + 1, len(rows)):
        if filled_counts[index] >= median_count and any(
            parse_number(c) is not None for c in rows[index].cells
        ):
            return max(range(first_index, index), key=filled_counts.__getitem__)
    return first_index


def read_table(path: Path) -> TextTable:
    """Read the table in `path`. Raises InputError if several worksheets contain numeric data."""
    grids = read_grids(path)
    tables = [grid for grid in grids if _has_numeric_rows(grid)] or grids[:1]
    if len(tables) > 1:
        names = ", ".join(f'"{grid.worksheet_name}"' for grid in tables)
        raise InputError(
            f"{path.name} has a table on several worksheets: {names}. Save the one to use alone."
        )
    return extract_table(tables[0])


def _has_numeric_rows(grid: Grid) -> bool:
    rows = islice(grid.iter_rows(), HEADER_SEARCH_ROW_COUNT)
    return sum(any(parse_number(cell) is not None for cell in row.cells) for row in rows) > 1
