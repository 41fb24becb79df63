"""PDF paragraphs and tables. This is the only module that converts text to reportlab markup."""

from collections.abc import Iterator, Sequence
from functools import cache
from html import escape
from typing import Any, NamedTuple

from reportlab.lib.colors import HexColor
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Flowable, LongTable, Paragraph

from gui.reports.content.palette import LIGHT_PALETTE, Color
from gui.reports.render.fonts import (
    get_font_name,
    is_right_to_left,
    measure_text_width,
    shape_arabic,
    split_font_runs,
    to_visual_order,
)
from scoring.tables.table import Table, compute_max_column_width, format_table_value

TABLE_FONT_SIZE = 8
PADDING = 4
_MAX_CENTERED_LENGTH = 26
"""Maximum cell length, in characters, of a centered column."""

TableStyleCommand = tuple[Any, ...]


class TextStyle(NamedTuple):
    size: float = 9
    bold: bool = False
    color: Color = "ink"
    space_before: float = 0
    space_after: float = 0
    centered: bool = False


@cache
def _get_paragraph_style(text_style: TextStyle) -> ParagraphStyle:
    return ParagraphStyle(
        "text",
        fontName=get_font_name(text_style.bold),
        fontSize=text_style.size,
        leading=text_style.size * 1.35,
        textColor=HexColor(LIGHT_PALETTE[text_style.color]),
        spaceBefore=text_style.space_before,
        spaceAfter=text_style.space_after,
        alignment=1 if text_style.centered else 0,
    )


def _to_markup(line: str, text_style: TextStyle) -> str:
    default_font = get_font_name(text_style.bold)
    return "".join(
        escape(run) if font == default_font else f'<font name="{font}">{escape(run)}</font>'
        for font, run in split_font_runs(to_visual_order(line), text_style.bold)
    )


def _wrap_line(line: str, text_style: TextStyle, available_width: float) -> list[str]:
    """Wrap `line` to `available_width`.

    Right-to-left text must be wrapped before it is reordered.
    """
    lines: list[list[str]] = [[]]
    line_width, space_width = 0.0, measure_text_width(" ", text_style.size, text_style.bold)
    for word in line.split():
        word_width = measure_text_width(shape_arabic(word), text_style.size, text_style.bold)
        if lines[-1] and line_width + word_width > available_width:
            lines.append([])
            line_width = 0
        lines[-1].append(word)
        line_width += word_width + space_width
    return [" ".join(words) for words in lines]


def _to_markup_lines(text: str, text_style: TextStyle, available_width: float) -> list[str]:
    return [
        _to_markup(part, text_style)
        for line in text.splitlines()
        for part in (
            _wrap_line(line, text_style, available_width) if is_right_to_left(line) else [line]
        )
    ]


def create_paragraph(text: str, text_style: TextStyle, available_width: float) -> Flowable:
    """Return a paragraph that prints `text` literally in a column of `available_width` points."""
    return Paragraph(
        "<br/>".join(_to_markup_lines(text, text_style, available_width)),
        _get_paragraph_style(text_style),
    )


def iter_paragraphs(text: str, text_style: TextStyle, available_width: float) -> Iterator[Flowable]:
    """Yield one paragraph per line of `text`; reportlab splits long paragraphs slowly."""
    for paragraph in text.splitlines():
        *lines, last = _to_markup_lines(paragraph, text_style, available_width) or [""]
        yield from (
            Paragraph(line, _get_paragraph_style(text_style._replace(space_after=0)))
            for line in lines
        )
        yield Paragraph(last, _get_paragraph_style(text_style))


def create_grid(
    cells: Sequence[Sequence[str | Flowable]],
    widths: Sequence[float],
    style: Sequence[TableStyleCommand] = (),
    header_row_count: int = 0,
) -> LongTable:
    """Return a table of `cells` in the default style plus `style`. Rows may split across pages."""
    all_cells = ((0, 0), (-1, -1))
    default_style: list[TableStyleCommand] = [
        ("FONT", *all_cells, get_font_name(), TABLE_FONT_SIZE, TABLE_FONT_SIZE * 1.35),
        ("TEXTCOLOR", *all_cells, LIGHT_PALETTE["ink"]),
        ("VALIGN", *all_cells, "TOP"),
        *((f"{side}PADDING", *all_cells, PADDING) for side in ("LEFT", "RIGHT")),
        *((f"{side}PADDING", *all_cells, 2) for side in ("TOP", "BOTTOM")),
    ]
    return LongTable(
        [list(row) for row in cells],
        list(widths),
        style=[*default_style, *style],
        repeatRows=header_row_count,
        # Minimum height left over by a split. With a larger value, a row just taller than a page
        # fails.
        splitInRow=0.001,  # type: ignore[arg-type]
        hAlign="LEFT",
        spaceAfter=5,
    )


def _distribute_widths(preferred_widths: list[float], available_width: float) -> list[float]:
    """Fit column widths to `available_width`: share any surplus equally, or cap the widest
    columns.
    """
    surplus = (available_width - sum(preferred_widths)) / len(preferred_widths)
    if surplus >= 0:
        return [width + surplus for width in preferred_widths]
    max_width = compute_max_column_width(preferred_widths, available_width)
    return [min(width, max_width) for width in preferred_widths]


def estimate_natural_width(table: Table) -> float:
    """Return the approximate width, in points, at which no cell of `table` wraps."""
    columns = zip(table.header, *table.rows, strict=True)
    return sum(
        max(measure_text_width(format_table_value(v), TABLE_FONT_SIZE) for v in column)
        + 3 * PADDING
        for column in columns
    )


def create_table_grid(table: Table, available_width: float) -> LongTable:
    rows = [
        list(table.header),
        *([format_table_value(value) for value in row] for row in table.rows),
    ]
    bold_rows = {0, *(index + 1 for index in table.emphasized_rows)}
    cell_widths = [
        [measure_text_width(cell, TABLE_FONT_SIZE, n in bold_rows) for cell in row]
        for n, row in enumerate(rows)
    ]
    preferred_widths = [max(column) + 2 * PADDING + 1 for column in zip(*cell_widths, strict=True)]
    widths = _distribute_widths(preferred_widths, available_width)
    if table.is_prose and sum(preferred_widths) < available_width:
        widths = preferred_widths.copy()
        widths[preferred_widths.index(max(preferred_widths))] += available_width - sum(
            preferred_widths
        )
    centered = [
        index > 0
        and not table.is_prose
        and all(len(cell) <= _MAX_CENTERED_LENGTH for cell in column[1:])
        for index, column in enumerate(zip(*rows, strict=True))
    ]

    def create_cell(row: int, column: int) -> str | Flowable:
        text, inner_width = rows[row][column], widths[column] - 2 * PADDING
        if text.isascii() and text.isprintable() and cell_widths[row][column] <= inner_width:
            return text  # Faster than a Paragraph, and never parsed as markup.
        return create_paragraph(
            text,
            TextStyle(TABLE_FONT_SIZE, row in bold_rows, centered=centered[column]),
            inner_width,
        )

    style: list[TableStyleCommand] = [
        ("BACKGROUND", (0, 0), (-1, 0), "#eef1f5"),
        ("LINEBELOW", (0, 0), (-1, -1), 0.3, LIGHT_PALETTE["grid"]),
        *(("ALIGN", (n, 0), (n, -1), "CENTER") for n, center in enumerate(centered) if center),
        *(
            ("FONT", (0, n), (-1, n), get_font_name(True), TABLE_FONT_SIZE, TABLE_FONT_SIZE * 1.35)
            for n in sorted(bold_rows)
        ),
        *(("LINEBELOW", (0, n), (-1, n), 0.6, LIGHT_PALETTE["muted"]) for n in sorted(bold_rows)),
    ]
    cells = [
        [create_cell(row, column) for column in range(len(widths))] for row in range(len(rows))
    ]
    return create_grid(cells, widths, style, header_row_count=1)
