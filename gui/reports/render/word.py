"""Rendering of a report as an editable Word document, which is not the official record."""

import datetime as dt
import io
import re
from collections.abc import Sequence
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import docx
from docx.document import Document
from docx.enum.section import WD_ORIENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.image.exceptions import UnrecognizedImageError
from docx.opc.packuri import PackURI
from docx.opc.pkgwriter import PackageWriter
from docx.oxml import OxmlElement
from docx.shared import Emu, Pt
from docx.text.paragraph import Paragraph
from reportlab.lib import pagesizes

from gui.reports.content.blocks import (
    Banner,
    Block,
    BoldParagraph,
    FigureRow,
    Heading,
    KeyValueList,
    PageBreak,
    Report,
    Signatures,
    SmallPrint,
    Subheading,
    deduplicate_explanations,
    flatten_blocks,
)
from gui.reports.render.plots.drawing import draw_figure, render_png
from gui.reports.render.unprintable import PlaceholderTable
from gui.reports.render.word_styles import create_element, define_styles, to_rgb_color
from resources import __version__
from scoring.cases.preferences import Preferences
from scoring.common.errors import InputError
from scoring.common.rendered import RenderedDocument
from scoring.tables.table import Table, compute_max_column_width, format_table_value

EDITABLE_NOTICE = "Editable copy. It has no fingerprint, and may differ from the case on record."
_MARGIN = 54
_MAX_LOGO_SIZE = (130, 46)
_CHARACTER_WIDTH = 4.6
"""Approximate width of a character in a table, in points."""
_BOLD_WIDTH_FACTOR = 1.25
_MAX_CENTERED_LENGTH = 26
_MAX_UNSPLIT_ROWS = 34
_MINUS_SIGN_PATTERN = re.compile(r"(?<= )-(?=\d)")
"""Matches a minus sign. A line break after it would make a negative score read as positive."""
_INVALID_XML_PATTERN = re.compile("[\x00-\x08\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def build_docx(report: Report, preferences: Preferences) -> bytes:
    """Render `report` as .docx bytes with the paper size and letterhead of `preferences`."""
    size = pagesizes.A4 if preferences.paper == "a4" else pagesizes.letter
    writer = _DocxWriter(*(pagesizes.landscape(size) if report.landscape else size))
    agency = preferences.agency if report.agency is None else report.agency
    writer.add_header_and_footer(report)
    writer.add_letterhead(report, agency, preferences.get_logo(agency))
    placeholders = PlaceholderTable()
    for block in deduplicate_explanations(flatten_blocks(report.blocks, include_sealed=False)):
        # Word shapes text itself, but plots are embedded images and need placeholders.
        writer.add_block(placeholders.substitute(block) if isinstance(block, FigureRow) else block)
    for line in placeholders.get_legend():
        writer.add_block(SmallPrint(line))
    properties = writer.document.core_properties
    properties.title, properties.comments = _sanitize_text(report.title), f"Cutscore {__version__}"
    properties.author = properties.last_modified_by = ""
    properties.created = properties.modified = dt.datetime.now(dt.UTC)
    return RenderedDocument(serialize_document(writer.document), placeholders.get_notice())


def _sanitize_text(text: str) -> str:
    """Remove characters that are invalid in XML. python-docx escapes the rest, so none is
    markup.
    """
    return _INVALID_XML_PATTERN.sub("", "\n".join(text.splitlines()))


class _DocxWriter:
    def __init__(self, width: float, height: float) -> None:
        self.document = docx.Document()
        self._content_width = width - 2 * _MARGIN
        self._styles = define_styles(self.document, self._content_width)
        self._has_page_break = self._is_break_pending = False
        page = self.document.sections[0]
        page.orientation = WD_ORIENT.LANDSCAPE if width > height else WD_ORIENT.PORTRAIT
        page.page_width, page.page_height = Pt(width), Pt(height)
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Pt(_MARGIN)
        page.header_distance = page.footer_distance = Pt(24)

    def _write_text(self, paragraph: Paragraph, text: str, style: str) -> Paragraph:
        paragraph._p.style = self._styles[style]  # Set by ID: a lookup by name scans every style.
        first_segment, *negative_segments = _MINUS_SIGN_PATTERN.split(_sanitize_text(text))
        paragraph.add_run(first_segment)
        for segment in negative_segments:
            paragraph.add_run(segment)._r.insert(0, create_element("noBreakHyphen"))
        return paragraph

    def _add_paragraph(self, text: str, style: str = "Body Text") -> Paragraph:
        paragraph = self._write_text(self.document.add_paragraph(), text, style)
        if self._is_break_pending:
            paragraph.paragraph_format.page_break_before, self._is_break_pending = True, False
        return paragraph

    def add_header_and_footer(self, report: Report) -> None:
        page = self.document.sections[0]
        notices = filter(None, [report.stamp, EDITABLE_NOTICE])
        self._write_text(page.header.paragraphs[0], "\n".join(notices), "Header")
        names = "  |  ".join((report.footer or report.title).splitlines())
        footer = self._write_text(page.footer.paragraphs[0], f"{names}\tPage ", "Footer")
        for code, suffix in (("PAGE", " of "), ("NUMPAGES", "")):
            field = create_element("fldSimple", instr=code)
            field.append(footer.add_run("1")._r)
            footer._p.append(field)
            footer.add_run(suffix)
        if report.notice:
            self._write_text(page.footer.add_paragraph(), report.notice, "Footer")

    def add_letterhead(self, report: Report, agency: str, logo: bytes) -> None:
        if logo:
            try:
                picture = self._add_paragraph("").add_run().add_picture(io.BytesIO(logo))
            except UnrecognizedImageError as error:
                raise InputError("The logo is not a readable image. Choose it again.") from error
            scale = min(
                Pt(_MAX_LOGO_SIZE[0]) / picture.width, Pt(_MAX_LOGO_SIZE[1]) / picture.height
            )
            picture.width, picture.height = (
                Emu(int(picture.width * scale)),
                Emu(int(picture.height * scale)),
            )
        for text, style in ((agency, "Agency"), (report.address, "Small Print")):
            if text:
                self._add_paragraph(text, style)
        self._add_paragraph(report.title, "Title")

    def add_block(self, block: Block) -> None:
        match block:
            case str():
                for line in block.splitlines():
                    self._add_paragraph(line)
            case BoldParagraph():
                self._add_paragraph(block.text, "Alert")
            case SmallPrint():
                self._add_paragraph(block.text, "Small Print")
            case Heading() | Subheading():
                self._add_paragraph(block.text, f"Heading {1 if isinstance(block, Heading) else 2}")
            case Banner():
                for run in self._add_paragraph(block.headline, "Result").runs:
                    run.font.color.rgb = to_rgb_color(block.color)
                for line in block.body.splitlines():
                    self._add_paragraph(line, "Result Text")
            case KeyValueList() if block.pairs:
                self._add_facts(block)
            case Table():
                self._add_table(block)
            case FigureRow():
                self._add_plots(block)
            case Signatures():
                self._add_signatures(block)
            case PageBreak() if not (block.first_page_only and self._has_page_break):
                self._has_page_break = self._is_break_pending = True

    def _add_grid(
        self, row_count: int, widths: Sequence[float], style: str = ""
    ) -> list[list[Paragraph]]:
        """Add a table and return each cell's first paragraph.

        A spacer stops adjacent tables from merging.
        """
        if self._is_break_pending:
            self._add_paragraph("", "Table Gap")
        table = self.document.add_table(row_count, len(widths))
        table.autofit, table._tbl.tblStyle_val = False, self._styles[style or "Report Layout"]
        for column, width in zip(table.columns, widths, strict=True):
            column.width = Pt(width)
        cells = [row.cells for row in table.rows]
        for row in cells:
            for cell, width in zip(row, widths, strict=True):
                cell.width = Pt(width)
        if style:
            table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
        self._add_paragraph("", "Table Gap")
        return [[cell.paragraphs[0] for cell in row] for row in cells]

    def _add_facts(self, facts: KeyValueList) -> None:
        label_width = 76 if facts.has_short_names else 112
        row_count = -(-len(facts.pairs) // facts.column_count)
        grid = self._add_grid(
            row_count,
            [label_width, self._content_width / facts.column_count - label_width]
            * facts.column_count,
        )
        texts = (text for pair in facts.pairs for text in pair)
        cells = (cell for row in grid for cell in row)
        for index, (cell, text) in enumerate(zip(cells, texts, strict=False)):
            self._write_text(cell, text, "Table Text" if index % 2 else "Table Label")

    def _add_table(self, table: Table) -> None:
        if table.title:
            self._add_paragraph(table.title, "Heading 2")
        rows = [
            list(table.header),
            *([format_table_value(value) for value in row] for row in table.rows),
        ]
        max_lengths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        header_lengths = (
            max(map(len, name.split()), default=0) * _BOLD_WIDTH_FACTOR for name in table.header
        )
        preferred_widths = [
            _CHARACTER_WIDTH * max(lengths) + 14
            for lengths in zip(max_lengths, header_lengths, strict=True)
        ]
        widths = [
            min(width, compute_max_column_width(preferred_widths, self._content_width))
            for width in preferred_widths
        ]
        scale, bold_rows = (
            self._content_width / sum(widths),
            {0, *(index + 1 for index in table.emphasized_rows)},
        )
        grid = self._add_grid(len(rows), [width * scale for width in widths], "Report Table")
        for row_index, (cells, texts) in enumerate(zip(grid, rows, strict=True)):
            for column, (cell, text) in enumerate(zip(cells, texts, strict=True)):
                self._write_text(
                    cell, text, "Table Strong" if row_index in bold_rows else "Table Text"
                )
                if column and not table.is_prose and max_lengths[column] <= _MAX_CENTERED_LENGTH:
                    cell.alignment = WD_ALIGN_PARAGRAPH.CENTER
            if row_index + 1 < len(rows) <= _MAX_UNSPLIT_ROWS:
                cells[0].paragraph_format.keep_with_next = True
        for note in filter(None, [*table.notes, " ".join(table.labeled_explanations)]):
            self._add_paragraph(note, "Small Print")

    def _add_plots(self, plots: FigureRow) -> None:
        column_width = self._content_width / len(plots.figures)
        pictures, captions = self._add_grid(2, [column_width] * len(plots.figures))
        for figure, paragraph, caption in zip(plots.figures, pictures, captions, strict=True):
            png = io.BytesIO(render_png(draw_figure(figure, column_width - 10, plots.height)))
            picture = paragraph.add_run().add_picture(png, Pt(column_width - 10))
            picture._inline.docPr.set(
                "descr", _sanitize_text(f"{figure.title}. {figure.description}")
            )
            paragraph.paragraph_format.keep_with_next = True
            self._write_text(caption, figure.description, "Caption")

    def _add_signatures(self, signatures: Signatures) -> None:
        self.document.paragraphs[-1].paragraph_format.keep_with_next = True
        if signatures.statement:
            self._add_paragraph(signatures.statement).paragraph_format.keep_with_next = True
        for role in signatures.roles:
            self._add_paragraph("\t\t\t", "Signature Line")
            self._add_paragraph(f"{role}\tDate", "Signature").paragraph_format.keep_with_next = True


class _MemberWriter:
    """A writer of zip members dated January 1, 1980, as Word dates them."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive

    def write(self, uri: PackURI, data: bytes) -> None:
        self._archive.writestr(ZipInfo(uri.membername), data, ZIP_DEFLATED)


def serialize_document(document: Document) -> bytes:
    """Return the .docx bytes of `document`.

    `Document.save` dates each member by the clock, which fails outside the years 1980 to 2107.
    """
    package, buffer = document.part.package, io.BytesIO()
    parts = package.parts
    for part in parts:
        part.before_marshal()
    with ZipFile(buffer, "w") as archive:
        writer = _MemberWriter(archive)
        package_writer: Any = PackageWriter  # Its methods have no type annotations.
        package_writer._write_content_types_stream(writer, parts)
        package_writer._write_pkg_rels(writer, package.rels)
        package_writer._write_parts(writer, parts)
    return buffer.getvalue()
