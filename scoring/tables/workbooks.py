"""Reading of .xlsx worksheets as rows of text, with size checks before loading.

calamine allocates a worksheet's whole bounding rectangle, and aborts the process if it cannot. It
therefore receives only parts that were decompressed and checked here.
"""

import datetime as dt
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from html import unescape
from itertools import islice
from typing import NamedTuple
from xml.etree.ElementTree import ParseError

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from scoring.common.errors import InputError
from scoring.common.storage import MEGABYTE
from scoring.tables.cell_styles import (
    find_struck_cells,
    parse_column_letters,
    read_cell_styles,
    remove_date_formats,
)
from scoring.tables.values import UNCALCULATED_FORMULA

MAX_UNCOMPRESSED_BYTES = 100 * MEGABYTE
MAX_PART_COUNT = 2_000

_TAG_PREFIX = rb"<(?:[\w.-]+:)?"
_ADDRESS = re.compile(rb"""\sr\s*=\s*["']\$?([A-Za-z]*)\$?(\d*)""")
# Excel and most other programs write a cell's address first, which is much faster to match.
_FAST_COLUMN_PATTERN = re.compile(rb'<c r="\$?([A-Za-z]*)[^<>]*(?<!/)>')
_FAST_ROW_PATTERN = re.compile(rb'<c r="[$A-Za-z]*(\d+)[^<>]*(?<!/)>')
_PREFIXED_CELL = re.compile(rb":c[\s>]")
_ATTRIBUTE = re.compile(rb"""[\s:](\w+)\s*=\s*(["'])(.*?)\2""")
_TRUE_VALUES = (b"1", b"true")
_FORMULA_PATTERN = rb"<f\b(?:[^<>]*/>|[^<>]*>[^<>]*</f>)"
_CALCULATED_FORMULA_PATTERN = re.compile(_FORMULA_PATTERN + rb"<v>(?!0?<)")
_SHARED_STRING_PATTERN = re.compile(_TAG_PREFIX + rb"si\b")
_STRING_REFERENCE_PATTERN = re.compile(rb"""t\s*=\s*["']s["'][^<>]*>\s*<[\w.:-]*v>\s*(\d{1,9})""")


class Worksheet(NamedTuple):
    iter_records: Callable[[], Iterator[list[str]]]
    row_count: int
    name: str
    hidden_rows: frozenset[int]
    hidden_columns: frozenset[int]
    struck_cells: frozenset[tuple[int, int]]


def read_worksheets(
    data: bytes, source: str, max_column_count: int, max_cell_count: int
) -> list[Worksheet]:
    """Return the visible worksheets. Raises InputError if there are none or `data` is invalid."""
    try:
        parts = _extract_parts(data, source)
        _check_extent(parts, source, max_column_count, max_cell_count)
        _check_shared_string_size(parts, source)
        hidden_by_sheet = {
            name: _find_hidden_rows_and_columns(xml, max_column_count)
            for name, xml in _iter_worksheet_parts(parts)
        }
        struck_cells = _apply_cell_styles(parts)
        _mark_uncalculated_formulas(parts)
        with CalamineWorkbook.from_filelike(_build_archive(parts)) as workbook:
            sheets = [
                workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
                for metadata in workbook.sheets_metadata[:MAX_PART_COUNT]
                if (metadata.typ, metadata.visible)
                == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            ]
    except InputError:
        raise
    except (
        CalamineError,
        EOFError,
        OSError,
        ParseError,
        RuntimeError,
        ValueError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"{source} is a damaged workbook: {error}.") from error
    if not sheets:
        raise InputError(f"{source} has no visible worksheet.")
    empty_sets = (frozenset[int](), frozenset[int]())
    return [
        Worksheet(
            partial(_iter_records, sheet, source),
            sheet.height,
            sheet.name,
            *hidden_by_sheet.get(sheet.name, empty_sets),
            struck_cells.get(sheet.name, frozenset()),
        )
        for sheet in sheets
    ]


def _iter_tag_attributes(xml: bytes, name_pattern: bytes) -> Iterator[dict[bytes, bytes]]:
    """Yield the attributes of each tag whose name matches `name_pattern`."""
    for tag in re.finditer(_TAG_PREFIX + name_pattern + rb"\s[^<>]*>", xml):
        yield {key: value for key, _, value in _ATTRIBUTE.findall(tag[0])}


def _iter_worksheet_parts(parts: dict[str, bytes]) -> Iterator[tuple[str, bytes]]:
    """Yield the name and XML of each worksheet."""
    xml_by_file_name = {
        name.rpartition("/")[2].lower().encode(): xml for name, xml in parts.items()
    }
    file_name_by_id = {
        relationship.get(b"Id"): relationship.get(b"Target", b"").rpartition(b"/")[2].lower()
        for relationship in _iter_tag_attributes(
            xml_by_file_name.get(b"workbook.xml.rels", b""), b"Relationship"
        )
    }
    for sheet in islice(
        _iter_tag_attributes(xml_by_file_name.get(b"workbook.xml", b""), b"sheet"), MAX_PART_COUNT
    ):
        xml = xml_by_file_name.get(file_name_by_id.get(sheet.get(b"id"), b""), b"")
        yield unescape(sheet.get(b"name", b"").decode()), xml


def _apply_cell_styles(parts: dict[str, bytes]) -> dict[str, frozenset[tuple[int, int]]]:
    """Return the struck-out cells by worksheet name, and remove false date formats from `parts`."""
    xml_by_file_name = {name.rpartition("/")[2].lower(): xml for name, xml in parts.items()}
    styles = read_cell_styles(
        xml_by_file_name.get("styles.xml", b""), xml_by_file_name.get("sharedstrings.xml", b"")
    )
    struck_cells = {
        name: find_struck_cells(xml, styles) for name, xml in _iter_worksheet_parts(parts) if xml
    }
    for name, xml in parts.items():
        if b"sheetData" in xml:
            parts[name] = remove_date_formats(xml, styles.date_styles)
    return struck_cells


def _find_hidden_rows_and_columns(
    xml: bytes, max_column_count: int
) -> tuple[frozenset[int], frozenset[int]]:
    """Return the hidden rows (1-based) and columns (0-based)."""
    if not any(marker in xml for marker in (b"hidden", b' ht="0"', b' width="0"')):
        return frozenset(), frozenset()
    rows, columns, row_number = set[int](), set[int](), 0
    for row in _iter_tag_attributes(xml, b"row"):
        row_number = int(row.get(b"r", row_number + 1))
        if row.get(b"hidden") in _TRUE_VALUES or row.get(b"ht") == b"0":
            rows.add(row_number)
    for span in islice(_iter_tag_attributes(xml, b"col"), max_column_count):
        if span.get(b"hidden") in _TRUE_VALUES or span.get(b"width") == b"0":
            first, last = int(span.get(b"min", 1)), int(span.get(b"max", 0))
            columns.update(range(max(first - 1, 0), min(last, max_column_count)))
    return frozenset(rows), frozenset(columns)


def _mark_uncalculated_formulas(parts: dict[str, bytes]) -> None:
    """Replace each formula without a computed value in `parts` with `UNCALCULATED_FORMULA`.

    A program that cannot calculate saves no value, or saves 0 and sets fullCalcOnLoad.
    """
    sheet_names = [name for name, xml in parts.items() if b"</f>" in xml and b"sheetData" in xml]
    needs_recalculation = any(
        b"fullCalcOnLoad" in xml for name, xml in parts.items() if "workbook" in name
    )
    has_placeholder_zeros = needs_recalculation and not any(
        _CALCULATED_FORMULA_PATTERN.search(parts[name]) for name in sheet_names
    )
    formula = _FORMULA_PATTERN + (
        rb"(?:<v>0?</v>|<v ?/>)?</c>" if has_placeholder_zeros else rb"(?:<v></v>|<v ?/>)?</c>"
    )
    replacement = rb'\1 t="str"><v>' + UNCALCULATED_FORMULA.encode() + b"</v></c>"
    for name in sheet_names:
        # An empty value is valid for a formula that returns text.
        parts[name] = re.sub(
            rb'(<c r="\w+")(?![^<>]*t="str")[^<>]*>' + formula, replacement, parts[name]
        )


def _extract_parts(data: bytes, source: str) -> dict[str, bytes]:
    if data.count(b"PK\x01\x02") > MAX_PART_COUNT:
        raise InputError(f"{source} has more than the limit of {MAX_PART_COUNT:,} parts.")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [
            member for member in archive.infolist() if member.filename.endswith((".xml", ".rels"))
        ]
        if not any(member.filename.lower().endswith("workbook.xml") for member in members):
            raise InputError(f"{source} is not an .xlsx workbook. Save it as .xlsx or CSV.")
        if sum(member.file_size for member in members) > MAX_UNCOMPRESSED_BYTES:
            raise InputError(
                f"{source} unpacks to more than the limit of "
                f"{MAX_UNCOMPRESSED_BYTES // MEGABYTE} MB. "
                "Save it as CSV."
            )
        if any(member.compress_type > zipfile.ZIP_DEFLATED for member in members):
            raise ValueError("it is not packed as a workbook is")
        # Reading only the declared size bounds a part whose header understates it.
        return {member.filename: archive.open(member).read(member.file_size) for member in members}


def _build_archive(parts: dict[str, bytes]) -> io.BytesIO:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        while parts:
            name, xml = parts.popitem()
            # calamine would preallocate as many strings as this attribute declares.
            content = xml.replace(b" uniqueCount=", b" uniqueClaim=", 1)
            archive.writestr(zipfile.ZipInfo(name), content)  # Independent of the system clock.
    buffer.seek(0)
    return buffer


def _check_extent(
    parts: dict[str, bytes], source: str, max_column_count: int, max_cell_count: int
) -> None:
    cell_count = 0
    for xml in parts.values():
        if b"sheetData" not in xml:
            continue
        row_count, column_count = _measure_extent(
            xml, max_column_count, max_cell_count - cell_count
        )
        cell_count += row_count * column_count
        if column_count > max_column_count or cell_count > max_cell_count:
            raise InputError(
                f"{source} has a worksheet that reaches row {row_count:,} and column "
                f"{column_count:,}. The "
                f"limit is {max_column_count:,} columns and {max_cell_count:,} cells in "
                "all, counting the "
                "empty ones between. Delete stray cells, or save it as CSV."
            )


def _measure_extent(xml: bytes, max_column_count: int, max_cell_count: int) -> tuple[int, int]:
    """Return the last row and column that have a value, stopping once a limit is exceeded."""
    if xml.count(b"<c") - xml.count(b"<co") - xml.count(b"<cf") != xml.count(b'<c r="') or (
        _PREFIXED_CELL.search(xml)
    ):
        return _measure_extent_by_tag(xml, max_column_count, max_cell_count)
    height = width = 0
    end = len(xml)
    # Scan backward, to find an outlying cell far below the table first.
    while end > 0 and width <= max_column_count and height * width <= max_cell_count:
        start = max(xml.rfind(b"<", 0, max(end - MEGABYTE, 0)), 0)
        height = max([height, *map(int, set(_FAST_ROW_PATTERN.findall(xml, start, end)))])
        width = max(
            [width, *map(parse_column_letters, set(_FAST_COLUMN_PATTERN.findall(xml, start, end)))]
        )
        end = start
    return height, width


def _measure_extent_by_tag(
    xml: bytes, max_column_count: int, max_cell_count: int
) -> tuple[int, int]:
    # A row or cell without an address follows the one before it.
    height = width = row = column = 0
    for tag in re.finditer(_TAG_PREFIX + rb"(row|c)\b([^<>]*)>", xml):
        address = _ADDRESS.search(tag[2])
        letters, digits = address.groups() if address else (b"", b"")
        if tag[1] == b"row":
            row, column = int(digits or row + 1), 0
            continue
        column = parse_column_letters(letters) or column + 1
        if not tag[2].endswith(b"/"):
            height, width = max(height, int(digits or row)), max(width, column)
            if width > max_column_count or height * width > max_cell_count:
                break
    return height, width


def _check_shared_string_size(parts: dict[str, bytes], source: str) -> None:
    """Raise InputError if the shared strings, copied into every cell that uses them, are too
    large.
    """
    shared_strings_xml = b"".join(
        xml for name, xml in parts.items() if "sharedstrings" in name.lower()
    )
    lengths = [len(text) for text in _SHARED_STRING_PATTERN.split(shared_strings_xml)[1:]]
    reference_count = sum(xml.count(b'"s"') + xml.count(b"'s'") for xml in parts.values())
    if reference_count * max(lengths, default=0) <= MAX_UNCOMPRESSED_BYTES:
        return
    total_bytes = 0
    for xml in parts.values():
        for match in _STRING_REFERENCE_PATTERN.finditer(xml):
            total_bytes += lengths[min(int(match[1]), len(lengths) - 1)]
            if total_bytes > MAX_UNCOMPRESSED_BYTES:
                raise InputError(
                    f"{source} holds more than the limit of "
                    f"{MAX_UNCOMPRESSED_BYTES // MEGABYTE} MB of "
                    "text."
                )


def _iter_records(sheet: CalamineSheet, source: str) -> Iterator[list[str]]:
    try:
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    except BaseException as error:
        # calamine's panic is a BaseException whose class cannot be imported.
        if not isinstance(error, OverflowError) and type(error).__name__ != "PanicException":
            raise
        raise InputError(
            f'{source}, worksheet "{sheet.name}", has a number too large for the date or time as '
            "which it is formatted. Correct that cell, or format it as a number."
        ) from error
    for row in rows:
        yield [cell if isinstance(cell, str) else _format_cell_value(cell) for cell in row]


def _format_cell_value(cell: object) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e15 else repr(cell)
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, dt.datetime) and cell.time() == dt.time():
        return str(cell.date())
    return str(cell)
