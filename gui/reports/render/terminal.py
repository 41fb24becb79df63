"""Plain-text rendering of report blocks for a terminal."""

import textwrap

from gui.reports.content.blocks import (
    Banner,
    Block,
    BoldParagraph,
    Heading,
    KeyValueList,
    SmallPrint,
    Subheading,
)
from scoring.tables.table import Table, format_table_value

WIDTH = 100


def wrap_paragraph(paragraph: str) -> str:
    return textwrap.fill(paragraph, WIDTH, break_on_hyphens=False, break_long_words=False)


def format_table(table: Table) -> str:
    """Format `table` as its title, aligned columns and notes."""
    rows = [
        list(table.header),
        *([format_table_value(value) for value in row] for row in table.rows),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]
    return "\n".join(filter(None, [table.title, *lines, *map(wrap_paragraph, table.notes)]))


def _format_block(block: Block) -> str:
    match block:
        case str():
            return "\n".join(map(wrap_paragraph, block.split("\n")))
        case Table():
            return format_table(block)
        case Heading() | Subheading() | BoldParagraph() | SmallPrint():
            return _format_block(block.text)
        case Banner():
            return _format_block(f"{block.headline}.\n{block.body}".strip())
        case KeyValueList():
            return _format_block("\n".join(block.lines))
        case _:
            return ""


def format_blocks(*blocks: Block) -> str:
    """Format `blocks` separated by blank lines, omitting those that have no text form."""
    return "\n\n".join(filter(None, map(_format_block, blocks)))
