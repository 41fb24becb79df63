"""Workbook cell styles that change what a cell means: strikethrough, and date formats."""

import io
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple
from xml.etree import ElementTree

_FIRST_DATE_FORMAT_ID = 14
"""The lowest number format ID that displays a date or time (ECMA-376, 18.8.30)."""
_FALSE_VALUES = ("0", "false")
_SMALL_INTEGER_STYLE = (
    rb""" s=["'](?:%b)["'](?=[^<>]*>\s*"""
    rb"(?:<[\w.:-]*f\b(?:[^<>]*/>|[^<>]*>[^<>]*</[\w.:-]*f>)\s*)?"
    rb"<[\w.:-]*v>-?\d{1,3}(?:\.0+)?<)"
)
"""The pattern of the style attribute of a cell whose value is a small integer."""


class CellStyles(NamedTuple):
    """Indexes into a workbook's cell formats and shared strings."""

    struck_styles: frozenset[int]
    struck_strings: frozenset[int]
    """The shared strings that have a struck-out run of characters."""
    date_styles: frozenset[int]
    """A superset of the cell formats that display a number as a date or time."""


def read_cell_styles(styles_xml: bytes, shared_strings_xml: bytes) -> CellStyles:
    """Return the styles in the two parts, either of which may be empty.

    Raises ElementTree.ParseError or ValueError if a part is malformed.
    """
    root = ElementTree.fromstring(styles_xml or b"<styleSheet/>")
    struck_fonts = {
        index for index, font in enumerate(root.iterfind("{*}fonts/{*}font")) if _is_struck(font)
    }
    formats = list(enumerate(root.iterfind("{*}cellXfs/{*}xf")))
    has_strike = b"strike" in shared_strings_xml
    strings = ElementTree.fromstring(shared_strings_xml).iterfind("{*}si") if has_strike else ()
    return CellStyles(
        frozenset(index for index, xf in formats if int(xf.get("fontId", 0)) in struck_fonts),
        frozenset(index for index, string in enumerate(strings) if _is_struck(string)),
        frozenset(
            index for index, xf in formats if int(xf.get("numFmtId", 0)) >= _FIRST_DATE_FORMAT_ID
        ),
    )


def _is_struck(element: ElementTree.Element) -> bool:
    return any(tag.get("val") not in _FALSE_VALUES for tag in element.iterfind(".//{*}strike"))


def find_struck_cells(worksheet_xml: bytes, styles: CellStyles) -> frozenset[tuple[int, int]]:
    """Return the (row from 1, column from 0) of each filled cell that is struck out."""
    style_ids = b"|".join(b"%d" % style for style in styles.struck_styles)
    # A cell with the default style, 0, has no attribute.
    uses_struck_style = 0 in styles.struck_styles or (
        style_ids and re.search(rb"""s\s*=\s*["'](?:%b)["']""" % style_ids, worksheet_xml)
    )
    if not (uses_struck_style or styles.struck_strings or b"strike" in worksheet_xml):
        return frozenset()
    struck_cells = set()
    row_number = 0
    for row in _iterate_rows(worksheet_xml):
        row_number, column_number = int(row.get("r", row_number + 1)), 0
        for cell in row.iterfind("{*}c"):
            letters = cell.get("r", "").replace("$", "").rstrip("0123456789")
            column_number = parse_column_letters(letters.encode()) or column_number + 1
            string_index = int(cell.findtext("{*}v") or -1) if cell.get("t") == "s" else -1
            if len(cell) and (
                int(cell.get("s", 0)) in styles.struck_styles
                or string_index in styles.struck_strings
                or _is_struck(cell)
            ):
                struck_cells.add((row_number, column_number - 1))
    return frozenset(struck_cells)


def _iterate_rows(worksheet_xml: bytes) -> Iterator[ElementTree.Element]:
    """Yield each row element, holding the cells of only one in memory."""
    for _, element in ElementTree.iterparse(io.BytesIO(worksheet_xml)):
        if element.tag.rpartition("}")[2] == "row":
            yield element
            element.clear()


def parse_column_letters(letters: bytes) -> int:
    """Return the column number from 1 for letters such as b"AB", or 0 for none."""
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters.upper()[:-9:-1]))


def remove_date_formats(worksheet_xml: bytes, date_styles: Collection[int]) -> bytes:
    """Return the worksheet with no format on any date-formatted integer from -999 to 999.

    Such a value is a number in a wrongly formatted cell, since as a date it precedes 1903.
    calamine would read every negative one as midnight.
    """
    if not date_styles:
        return worksheet_xml
    style_ids = b"|".join(b"%d" % style for style in sorted(date_styles))
    return re.sub(_SMALL_INTEGER_STYLE % style_ids, b"", worksheet_xml)
