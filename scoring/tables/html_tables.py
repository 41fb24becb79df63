"""Parsing of HTML tables into rows of text. Many programs export HTML with the suffix .xls."""

import re
from html.parser import HTMLParser
from typing import override

from scoring.common.errors import InputError

_UNSUPPORTED_MARKUP = re.compile(
    r"<(?:s|del|strike)[\s>]|line-through|display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse)"
    r"|<[a-z][^<>]*\shidden[\s=>]",
    re.IGNORECASE,
)
_BLOCK_TAGS = {"p", "div", "br", "li", "caption", "h1", "h2", "h3", "h4", "h5", "h6"}
_NON_TEXT_TAGS = {"script", "style", "title"}
_SAVE_AS_WORKBOOK = "Open it in Excel, check its scores, and save it as .xlsx."


def parse_html_rows(
    text: str, source: str, max_column_count: int, max_cell_count: int
) -> list[list[str]]:
    """Return the rows of every table in `text`, with a row for each paragraph between tables.

    A merged cell's text is in its first row and column, as in a workbook. Raises InputError for a
    page that is truncated, too large, has no table, or may hide or strike out a cell.
    """
    if _UNSUPPORTED_MARKUP.search(text):
        raise InputError(
            f"{source} is a web page that may have hidden or struck-out cells. {_SAVE_AS_WORKBOOK}"
        )
    parser = _TableParser(source, max_column_count, max_cell_count)
    parser.feed(text)
    parser.close()
    if parser.is_in_table:
        raise InputError(f"{source} is a web page that ends inside a table. The file is cut off.")
    if not parser.table_count:
        raise InputError(f"{source} is a web page with no table. {_SAVE_AS_WORKBOOK}")
    return [[" ".join(cell.split()) for cell in row] for row in parser.rows]


class _TableParser(HTMLParser):
    def __init__(self, source: str, max_column_count: int, max_cell_count: int) -> None:
        super().__init__()
        self.rows: list[list[str]] = [[]]
        self.is_in_table = False
        self.table_count = 0
        self._source = source
        self._max_column_count, self._remaining_cell_count = max_column_count, max_cell_count
        self._is_text = True
        self._open_column: int | None = None
        self._merged_until_row: dict[int, int] = {}
        """For each column, the number of the last row that a merged cell covers."""

    @override
    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _NON_TEXT_TAGS:
            self._is_text = False
        elif tag == "table":
            if self.is_in_table:
                raise InputError(
                    f"{self._source} is a web page with one table inside another. "
                    f"{_SAVE_AS_WORKBOOK}"
                )
            self.is_in_table, self._merged_until_row = True, {}
            self.table_count += 1
            self._start_row()
        elif tag in ("td", "th"):
            spans = {name: int(v) for name, v in attrs if v and re.fullmatch(r"[1-9]\d{0,5}", v)}
            self._start_cell(spans.get("colspan", 1), spans.get("rowspan", 1))
        elif tag == "tr" or (tag in _BLOCK_TAGS and not self.is_in_table):
            self._start_row()
        elif tag in _BLOCK_TAGS or tag in ("sup", "sub"):
            self.handle_data(" ")  # Keeps the digits on either side from forming one number.

    @override
    def handle_endtag(self, tag: str) -> None:
        if tag in _NON_TEXT_TAGS:
            self._is_text = True
        elif tag in ("td", "th"):
            self._open_column = None
        elif tag == "table":
            self.is_in_table, self._merged_until_row = False, {}
            self._start_row()

    @override
    def handle_data(self, data: str) -> None:
        if self._is_text and self._open_column is None and data.strip():
            self._start_cell(1, 1)
        if self._is_text and self._open_column is not None:
            self.rows[-1][self._open_column] += data

    def _start_row(self) -> None:
        self._open_column = None
        if self.rows[-1] or len(self.rows) in self._merged_until_row.values():
            self.rows.append([])

    def _start_cell(self, column_span: int, row_span: int) -> None:
        row, row_number = self.rows[-1], len(self.rows)
        column = len(row)
        while self._merged_until_row.get(column, 0) >= row_number:
            column += 1
        end_column = column + column_span
        self._remaining_cell_count -= end_column - len(row)
        if end_column > self._max_column_count or self._remaining_cell_count < 0:
            raise InputError(f"{self._source} is too large a web page. Save it as CSV.")
        row += [""] * (end_column - len(row))
        if row_span > 1:
            last_row = row_number + row_span - 1
            self._merged_until_row |= dict.fromkeys(range(column, end_column), last_row)
        self._open_column = column
