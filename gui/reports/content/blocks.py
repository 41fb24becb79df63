"""The report blocks: plain data that every renderer accepts.

A plain string is a paragraph: its line breaks are kept, and an empty one is omitted. Text is never
parsed as markup. Heights and spaces are in points.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from gui.reports.content.palette import Color
from scoring.tables.table import Table

if TYPE_CHECKING:  # Commands that only print start sooner without it.
    from gui.reports.content.figure import Figure

NOT_RECORDED = "Not recorded"


class Heading(NamedTuple):
    """A section heading. It starts a new page if less than `min_space` points remain."""

    text: str
    min_space: float = 90


class Subheading(NamedTuple):
    text: str
    min_space: float = 60


class BoldParagraph(NamedTuple):
    """An emphasized paragraph."""

    text: str


class SmallPrint(NamedTuple):
    text: str


class Banner(NamedTuple):
    """A highlighted box for the main finding."""

    headline: str
    body: str = ""
    color: Color = "ink"


class KeyValueList(NamedTuple):
    """Name-value pairs. In print, `has_short_names` leaves space for two columns."""

    pairs: Sequence[tuple[str, str]]
    column_count: int = 1
    has_short_names: bool = False

    @property
    def lines(self) -> list[str]:
        return [f"{name}: {value}" for name, value in self.pairs]


class FigureRow(NamedTuple):
    """Figures side by side, each above its description."""

    figures: Sequence[Figure]
    height: float = 170


class Signatures(NamedTuple):
    """A signature line and a date line for each role."""

    roles: Sequence[str]
    statement: str = ""
    """The attested text, kept on the same page as the signature lines."""


class PageBreak(NamedTuple):
    """A page break; ignored by unpaginated renderers."""

    first_page_only: bool = False
    """Whether the break applies only on page one."""


@dataclass(frozen=True)
class PrintOnly:
    """Blocks included in documents but omitted from terminal and screen output."""

    blocks: Sequence[Block]


class SealedBlocks(PrintOnly):
    """Blocks that authenticate the record, such as its fingerprint; omitted from editable
    copies.
    """


TextBlock = str | Heading | Subheading | BoldParagraph | SmallPrint | Banner | KeyValueList
Block = TextBlock | Table | FigureRow | Signatures | PageBreak | PrintOnly


@dataclass(frozen=True)
class Report:
    """A renderer-independent report of one result."""

    title: str
    blocks: Sequence[Block]
    footer: str = ""
    """Footer text, such as the case number; defaults to the title. Lines are set side by side."""
    notice: str = ""
    """Text below the footer, such as a confidentiality marking."""
    stamp: str = ""
    """Text at the top of every page, such as DRAFT."""
    agency: str | None = None
    """The agency on the letterhead, or None for the user's."""
    address: str = ""
    editable: bool = False
    """Whether Word export is allowed. If so, authenticating blocks must be in `SealedBlocks`."""
    signable: bool = False
    """Whether the `Signatures` block accepts a digital signature; never true for a draft."""
    landscape: bool = False
    numeric_tables: Sequence[Table] = ()
    """Spreadsheet replacements for tables whose cells combine several numbers as text."""
    metadata_tables: Sequence[Table] = ()
    """Additional spreadsheet tables, such as the settings."""
    is_machine_readable: bool = False
    """Whether spreadsheets omit titles, and CSV files omit `metadata_tables`."""
    image_figures: Sequence[Figure] = ()
    """The figures to export as images; defaults to those in `blocks`."""
    caption: Sequence[str] = ()
    """Lines below an exported image, such as the protocol and the seed."""

    @property
    def tables(self) -> Sequence[Table]:
        """The tables for spreadsheet export."""
        return self.numeric_tables or [
            block for block in flatten_blocks(self.blocks) if isinstance(block, Table)
        ]

    @property
    def figures(self) -> Sequence[Figure]:
        rows = (block for block in flatten_blocks(self.blocks) if isinstance(block, FigureRow))
        return self.image_figures or [figure for row in rows for figure in row.figures]


def flatten_blocks(blocks: Iterable[Block], *, include_sealed: bool = True) -> Iterator[Block]:
    """Yield `blocks`, recursively expanding `PrintOnly` groups."""
    for block in blocks:
        if not isinstance(block, PrintOnly):
            yield block
        elif include_sealed or not isinstance(block, SealedBlocks):
            yield from flatten_blocks(block.blocks, include_sealed=include_sealed)


def deduplicate_explanations(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield `blocks`, dropping table explanations already given in the same section."""
    seen_explanations: set[str] = set()
    for block in blocks:
        if isinstance(block, Heading):
            seen_explanations.clear()
        if isinstance(block, Table):
            is_repeat = seen_explanations.issuperset(block.explanations)
            seen_explanations.update(block.explanations)
            yield replace(block, explanations=()) if is_repeat else block
        else:
            yield block


def arrange_figures(figures: Sequence[Figure], column_count: int, height: float) -> list[Block]:
    return [
        FigureRow(figures[n : n + column_count], height)
        for n in range(0, len(figures), column_count)
    ]


def format_notes(notices: Iterable[str]) -> str:
    """Return a paragraph with one "Note:" line per notice."""
    return "\n".join(f"Note: {notice}" for notice in notices)


def build_detail_list(facts: Iterable[tuple[str, object]], column_count: int = 2) -> KeyValueList:
    """Return a key-value list of `facts`, with `NOT_RECORDED` for empty values."""
    return KeyValueList(
        [(name, str(value or NOT_RECORDED)) for name, value in facts], column_count, True
    )
