"""PDF rendering of a report: letterhead, content blocks, footer and page numbers."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, override

from reportlab import rl_config
from reportlab.lib import pagesizes
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import (
    BaseDocTemplate,
    CondPageBreak,
    Flowable,
    Frame,
    Image,
    KeepTogether,
    LongTable,
    PageBreak,
    PageTemplate,
    Paragraph,
)

from gui.reports.content import blocks
from gui.reports.content.blocks import (
    Banner,
    Block,
    BoldParagraph,
    FigureRow,
    Heading,
    KeyValueList,
    Report,
    Signatures,
    SmallPrint,
    Subheading,
    deduplicate_explanations,
    flatten_blocks,
)
from gui.reports.content.palette import LIGHT_PALETTE
from gui.reports.render.fonts import (
    get_font_name,
    measure_text_width,
    split_font_runs,
    to_visual_order,
)
from gui.reports.render.plots.drawing import draw_figure
from gui.reports.render.plots.layout import elide_text
from gui.reports.render.signing.signature_lines import (
    REPORTLAB_LOCK,
    SIGNATURE_WIDTH_RATIOS,
    SignatureLine,
    SignatureSpacer,
)
from gui.reports.render.typesetting import (
    PADDING,
    TableStyleCommand,
    TextStyle,
    create_grid,
    create_paragraph,
    create_table_grid,
    estimate_natural_width,
    iter_paragraphs,
)
from gui.reports.render.unprintable import PlaceholderTable
from resources import __version__
from scoring.cases.preferences import Preferences
from scoring.common.errors import InputError
from scoring.common.rendered import RenderedDocument
from scoring.tables.table import Table, compute_max_column_width

MARGIN = 54
_FOOTER_SIZE = 7.5
_GAP = 16
_SUBHEADING_STYLE = TextStyle(9, True, space_before=6, space_after=3)
_MAX_LOGO_SIZE = (130, 46)
_MAX_UNSPLIT_ROWS, _MAX_UNSPLIT_PROSE_ROWS = 34, 4
"""Maximum row count of a table that is not split across pages."""
_MAX_CLOSING_FLOWABLES = 6
"""Maximum number of preceding flowables kept with the signatures, which must not be orphaned."""
_CLOSING_FLOWABLE_TYPES = (Paragraph, LongTable)
_ALL_CELLS = ((0, 0), (-1, -1))
_NO_SIDE_PADDING: list[TableStyleCommand] = [
    ("LEFTPADDING", (0, 0), (0, -1), 0),
    ("RIGHTPADDING", *_ALL_CELLS, 0),
]

rl_config.useA85 = 0  # ASCII85 encoding is slow and increases the file size.


def build_pdf(report: Report, preferences: Preferences) -> bytes:
    """Render `report` with the paper size and letterhead of `preferences`.

    SOURCE_DATE_EPOCH, if set, fixes the creation date.
    """
    return build_pdf_with_signature_lines(report, preferences)[0]


def build_pdf_with_signature_lines(
    report: Report, preferences: Preferences
) -> tuple[RenderedDocument, list[SignatureLine]]:
    """Return the rendered PDF and the positions of its signature lines."""
    lines: list[SignatureLine] = []
    size = pagesizes.A4 if preferences.paper == "a4" else pagesizes.letter
    width, height = size = pagesizes.landscape(size) if report.landscape else size
    available_width, buffer = width - 2 * MARGIN, io.BytesIO()
    agency = preferences.agency if report.agency is None else report.agency
    placeholders, title = PlaceholderTable(), report.title
    report = _substitute_unprintable(replace(report, agency=agency), placeholders)
    story = [
        _build_letterhead(
            report, report.agency or "", preferences.get_logo(agency), available_width
        )
    ]
    for block in report.blocks:
        _extend_story(
            story,
            list(_iter_flowables(block, available_width)),
            is_signature_block=isinstance(block, Signatures),
        )

    def create_canvas(*args: Any, **kwargs: Any) -> Canvas:
        canvas = _CountingCanvas(*args, **kwargs)
        canvas.decorate_page = partial(_draw_margins, report, size, canvas)
        canvas.signature_lines = lines
        return canvas

    frame = Frame(MARGIN, MARGIN, available_width, height - 2 * MARGIN + 8, 0, 0, 0, 0)
    template = BaseDocTemplate(
        buffer,
        pagesize=size,
        pageTemplates=[PageTemplate(frames=[frame])],
        title=title,
        author="",
        subject="",
        creator=f"Cutscore {__version__}",
        initialFontName=get_font_name(),
        lang="en",
    )
    with REPORTLAB_LOCK:
        template.build(story, canvasmaker=create_canvas)
    return RenderedDocument(buffer.getvalue(), placeholders.get_notice()), lines


def _substitute_unprintable(report: Report, placeholders: PlaceholderTable) -> Report:
    """Return `report` with only its printable blocks, placeholders substituted and a legend
    added.
    """
    report = replace(report, blocks=[*deduplicate_explanations(flatten_blocks(report.blocks))])
    names = ("agency", "address", "title", "blocks", "footer", "notice", "stamp")
    report = replace(
        report, **{name: placeholders.substitute(getattr(report, name)) for name in names}
    )
    content = list(report.blocks)
    if legend := placeholders.get_legend():
        is_signed_at_end = bool(content) and isinstance(content[-1], Signatures)
        content.insert(-1 if is_signed_at_end else len(content), SmallPrint("\n".join(legend)))
    return replace(report, blocks=content)


def _extend_story(
    story: list[Flowable], flowables: list[Flowable], *, is_signature_block: bool
) -> None:
    """Append `flowables` to `story`, moving preceding headings into a leading KeepTogether.

    If `is_signature_block`, the preceding paragraphs and tables are moved too.
    """
    if flowables and isinstance(group := flowables[0], KeepTogether):
        moved: list[Flowable] = []
        if is_signature_block:
            while (
                len(moved) < _MAX_CLOSING_FLOWABLES
                and len(story) > 1
                and isinstance(story[-1], _CLOSING_FLOWABLE_TYPES)
            ):
                moved.insert(0, story.pop())
        while len(story) > 1 and type(story[-2]) is CondPageBreak:
            moved.insert(0, story.pop())
            story.pop()
        group._content[:0] = moved  # type: ignore[attr-defined]
    story += flowables


def _iter_flowables(block: Block, available_width: float) -> Iterator[Flowable]:
    match block:
        case str():
            yield from iter_paragraphs(block, TextStyle(space_after=5), available_width)
        case BoldParagraph():
            yield from iter_paragraphs(
                block.text, TextStyle(bold=True, space_after=5), available_width
            )
        case SmallPrint():
            yield _build_note(block.text, available_width)
        case Heading():
            yield CondPageBreak(block.min_space)
            yield create_paragraph(
                block.text, TextStyle(11.5, True, space_before=11, space_after=4), available_width
            )
        case Subheading():
            yield from (
                CondPageBreak(block.min_space),
                create_paragraph(block.text, _SUBHEADING_STYLE, available_width),
            )
        case Banner():
            yield _build_banner(block, available_width)
        case KeyValueList() if block.pairs:
            yield _build_facts_grid(block, available_width)
        case Table():
            yield from _iter_table_flowables(block, available_width)
        case FigureRow():
            yield _build_plots_row(block, available_width)
        case Signatures():
            lines = [
                flowable
                for role in block.roles
                for flowable in _build_signature_line(role, available_width)
            ]
            yield KeepTogether(
                [
                    create_paragraph(block.statement, TextStyle(space_before=8), available_width),
                    *lines,
                ]
            )
        case blocks.PageBreak():
            yield _FirstPageBreak(0) if block.first_page_only else PageBreak()


class _FirstPageBreak(CondPageBreak):
    @override
    def wrap(self, width: float, height: float) -> tuple[float, float]:
        self.height = height + 1 if self.canv.getPageNumber() == 1 else 0
        return super().wrap(width, height)


def _build_letterhead(report: Report, agency: str, logo: bytes, width: float) -> Flowable:
    available_width = width - _MAX_LOGO_SIZE[0] - 10
    lines = [
        (agency, TextStyle(10.5, True, "muted")),
        (report.address, TextStyle(8, color="muted", space_after=2)),
        (report.title, TextStyle(16, True)),
    ]
    paragraphs = [
        create_paragraph(line, text_style, available_width) for line, text_style in lines if line
    ]
    style: list[TableStyleCommand] = [
        *_NO_SIDE_PADDING,
        ("VALIGN", *_ALL_CELLS, "BOTTOM"),
        ("ALIGN", (1, 0), (1, 0), "RIGHT"),
        ("BOTTOMPADDING", *_ALL_CELLS, 6),
        ("LINEBELOW", *_ALL_CELLS, 1.2, LIGHT_PALETTE["ink"]),
    ]
    cells: list[Any] = [paragraphs, _build_logo(logo) if logo else ""]
    return create_grid([cells], [available_width, width - available_width], style)


def _build_banner(banner: Banner, width: float) -> Flowable:
    """Return `banner` in a bordered box, which is also prominent in monochrome."""
    (headline, body, color), available_width = banner, width - 24
    size = 11.5 if "\n" in headline else 15
    content: Any = [
        create_paragraph(headline, TextStyle(size, True, color, space_after=2), available_width)
    ]
    content += iter_paragraphs(body, TextStyle(9.5, space_before=2), available_width)
    style: list[TableStyleCommand] = [
        ("BOX", *_ALL_CELLS, 0.8, LIGHT_PALETTE[color]),
        ("LINEBEFORE", *_ALL_CELLS, 5, LIGHT_PALETTE[color]),
        *((f"{side}PADDING", *_ALL_CELLS, 12) for side in ("LEFT", "RIGHT")),
        *((f"{side}PADDING", *_ALL_CELLS, 7) for side in ("TOP", "BOTTOM")),
    ]
    box = create_grid([[content]], [width], style)
    box.spaceBefore = 6
    return box


def _build_facts_grid(facts: KeyValueList, width: float) -> Flowable:
    name_width, column_count = 76 if facts.has_short_names else 112, 2 * facts.column_count
    value_width = width / facts.column_count - name_width
    cells: list[str | Flowable] = []
    for name, value in facts.pairs:
        cells.append(create_paragraph(name, TextStyle(8.5, color="muted"), name_width - PADDING))
        cells.append(create_paragraph(value, TextStyle(8.5), value_width - PADDING))
    cells += [""] * (-len(cells) % column_count)
    rows = [cells[n : n + column_count] for n in range(0, len(cells), column_count)]
    style = [
        *_NO_SIDE_PADDING,
        *(("LEFTPADDING", (n, 0), (n, -1), 0) for n in range(1, column_count, 2)),
    ]
    style.append(("RIGHTPADDING", *_ALL_CELLS, PADDING))
    return create_grid(rows, [name_width, value_width] * facts.column_count, style)


def _iter_table_flowables(table: Table, available_width: float) -> Iterator[Flowable]:
    """Yield the flowables of `table`.

    Row explanations go in a column if it fits, otherwise below.
    """
    notes = list(table.notes)
    if table.explanations and estimate_natural_width(table) < 0.66 * available_width:
        rows = [
            [*row, explanation]
            for row, explanation in zip(table.rows, table.explanations, strict=True)
        ]
        table = replace(table, header=[*table.header, "What it means"], rows=rows)
    elif table.explanations:
        notes.append(" ".join(table.labeled_explanations))
    parts = (
        [create_paragraph(table.title, _SUBHEADING_STYLE, available_width)] if table.title else []
    )
    parts.append(create_table_grid(table, available_width))
    parts += (_build_note(note, available_width) for note in notes)
    if len(table.rows) <= (_MAX_UNSPLIT_PROSE_ROWS if table.is_prose else _MAX_UNSPLIT_ROWS):
        yield KeepTogether(parts)
    else:
        yield from [CondPageBreak(90), *parts] if table.title else parts


def _build_plots_row(plots: FigureRow, width: float) -> Flowable:
    figures, column_width = plots.figures, width / len(plots.figures)
    available_width = column_width - 10 * (len(figures) > 1)
    drawings = [draw_figure(figure, available_width, plots.height) for figure in figures]
    captions = [_build_note(figure.description, available_width) for figure in figures]
    style: list[TableStyleCommand] = [
        ("LEFTPADDING", *_ALL_CELLS, 0),
        ("RIGHTPADDING", *_ALL_CELLS, column_width - available_width),
    ]
    return KeepTogether([create_grid([drawings, captions], [column_width] * len(figures), style)])


def _build_signature_line(role: str, available_width: float) -> list[Flowable]:
    widths, text_style = (
        [available_width * ratio for ratio in SIGNATURE_WIDTH_RATIOS],
        TextStyle(8, color="muted"),
    )
    style = [
        *_NO_SIDE_PADDING,
        *(("LINEABOVE", (n, 0), (n, 0), 0.6, LIGHT_PALETTE["ink"]) for n in (0, 2)),
    ]
    line = create_grid(
        [
            [
                create_paragraph(role, text_style, widths[0]),
                "",
                create_paragraph("Date", text_style, 99),
            ]
        ],
        widths,
        style,
    )
    return [SignatureSpacer(role, available_width), line]


def _draw_margins(
    report: Report, size: Sequence[float], canvas: Canvas, page_number: int, page_count: int
) -> None:
    """Draw the footer, the page number and the stamp."""
    right, parts = size[0] - MARGIN, (report.footer or report.title).splitlines()
    canvas.setStrokeColor(LIGHT_PALETTE["grid"])
    canvas.line(MARGIN, MARGIN - 10, right, MARGIN - 10)
    canvas.setFillColor(LIGHT_PALETTE["muted"])
    available_width = right - MARGIN - 80 - _GAP * (len(parts) - 1)
    max_width = compute_max_column_width(
        [measure_text_width(part, _FOOTER_SIZE) for part in parts], available_width
    )
    left: float = MARGIN
    for part in parts:
        left += _draw_footer_text(canvas, part, left, MARGIN - 21, max_width) + _GAP
    _draw_footer_text(canvas, report.notice, MARGIN, MARGIN - 31, right - MARGIN)
    canvas.setFont(get_font_name(), _FOOTER_SIZE)
    canvas.drawRightString(right, MARGIN - 21, f"Page {page_number} of {page_count}")
    canvas.setFillColor(LIGHT_PALETTE["ink"])
    canvas.setFont(get_font_name(True), 9)
    canvas.drawCentredString(size[0] / 2, size[1] - 32, report.stamp)


def _draw_footer_text(
    canvas: Canvas, text: str, x: float, y: float, available_width: float
) -> float:
    """Draw `create_paragraph` at (`x`, `y`), elided to `available_width`, and return its width."""
    text = elide_text(text, available_width, lambda part, _: measure_text_width(part, _FOOTER_SIZE))
    line = canvas.beginText(x, y)
    for font, run in split_font_runs(to_visual_order(text)):
        line.setFont(font, _FOOTER_SIZE)
        line.textOut(run)
    canvas.drawText(line)
    return measure_text_width(text, _FOOTER_SIZE)


class _CountingCanvas(Canvas):
    """A canvas that buffers pages until the page count is known."""

    decorate_page: Callable[[int, int], None]
    signature_lines: list[SignatureLine]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._page_states: list[dict[str, Any]] = []

    @override
    def showPage(self) -> None:
        self._page_states.append(dict(vars(self)))
        self._startPage()  # type: ignore[attr-defined]

    @override
    def save(self) -> None:
        for number, state in enumerate(self._page_states, 1):
            vars(self).update(state)
            self.decorate_page(number, len(self._page_states))
            # Include the page content in the file ID; by default reportlab hashes only the title
            # and time.
            state["_doc"].updateSignature("".join(state["_code"]))
            super().showPage()
        super().save()


def _build_note(note: str, available_width: float) -> Flowable:
    return create_paragraph(note, TextStyle(7.5, color="muted", space_after=4), available_width)


def _build_logo(data: bytes) -> Flowable:
    try:
        reader = ImageReader(io.BytesIO(data))
        width, height = reader.getSize()
    except (OSError, ValueError) as error:
        raise InputError("The logo is not a readable image. Choose it again.") from error
    scale = min(_MAX_LOGO_SIZE[0] / width, _MAX_LOGO_SIZE[1] / height)
    return Image(io.BytesIO(data), width * scale, height * scale, mask="auto")
