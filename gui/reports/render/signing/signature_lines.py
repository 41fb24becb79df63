"""Positions of a PDF's signature lines, and the visible appearance of a digital signature."""

import datetime as dt
import io
import threading
from typing import NamedTuple, override

from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Spacer

from gui.reports.content.palette import LIGHT_PALETTE
from gui.reports.render.fonts import (
    get_font_name,
    is_printable,
    measure_text_width,
    split_font_runs,
    to_visual_order,
)
from gui.reports.render.plots.layout import elide_text
from scoring.common.dates import format_date, format_time

SIGNATURE_WIDTH_RATIOS = (0.62, 0.06, 0.32)
"""Proportions of a signature line's width: signature, gap and date."""
HEIGHT = 30
REPORTLAB_LOCK = threading.Lock()
"""Lock for document builds, because reportlab's fonts hold state while a document is written."""

_MIN_FONT_SIZE = 6.0


class SignatureLine(NamedTuple):
    role: str
    page_index: int
    """0-based page index."""
    box: tuple[int, int, int, int]
    """The area above the line: left, bottom, right and top, in points."""


class SignatureSpacer(Spacer):
    """The space above a signature line, which records its position in the canvas's
    `signature_lines`.
    """

    def __init__(self, role: str, width: float) -> None:
        super().__init__(width, HEIGHT)
        self._role = role

    @override
    def draw(self) -> None:
        left, bottom = map(round, self.canv.absolutePosition(0, 0))
        box = (left, bottom + 1, left + round(self.width), bottom + HEIGHT - 3)
        line = SignatureLine(self._role, self.canv.getPageNumber() - 1, box)
        vars(self.canv)["signature_lines"].append(line)


def render_signature_appearance(
    name: str, issuer: str, timestamp: dt.datetime, width: float, height: float
) -> bytes:
    """Return a one-page PDF of `width` by `height` points that shows the signer and `timestamp`.

    An empty `issuer` means that the certificate is self-signed.
    """
    buffer, available_width, date_x = (
        io.BytesIO(),
        width * SIGNATURE_WIDTH_RATIOS[0],
        width * (1 - SIGNATURE_WIDTH_RATIOS[2]),
    )
    issuer_text = f"Certificate issued by {issuer}" if issuer else "Self-signed certificate"
    clock_text = (
        f"{format_time(timestamp.time())} (UTC{timestamp.isoformat()[-6:]}), by the signer's clock"
    )
    with REPORTLAB_LOCK:
        canvas = Canvas(buffer, (width, height), initialFontName=get_font_name())  # type: ignore[arg-type]
        signer = _choose_printable_text(
            f"Digitally signed by {name}", "Digitally signed: see the certificate"
        )
        _draw_text(canvas, signer, 0, available_width, bold=True)
        _draw_text(
            canvas,
            _choose_printable_text(issuer_text, "The certificate names its issuer"),
            0,
            available_width,
        )
        _draw_text(canvas, format_date(timestamp.date()), date_x, width - date_x, bold=True)
        _draw_text(canvas, clock_text, date_x, width - date_x)
        canvas.save()
    return buffer.getvalue()


def _choose_printable_text(text: str, fallback: str) -> str:
    """Return `text`, or `fallback` if it is unprintable; a certificate's name cannot be edited."""
    return text if is_printable(text) else fallback


def _draw_text(
    canvas: Canvas, text: str, x: float, available_width: float, *, bold: bool = False
) -> None:
    """Draw `text` on the upper line if `bold`, else the lower. Long text is shrunk, then elided."""
    size = max(
        _MIN_FONT_SIZE,
        min(10 if bold else 7, (available_width - 1) / measure_text_width(text, 1, bold)),
    )
    text = elide_text(text, available_width, lambda part, _: measure_text_width(part, size, bold))
    canvas.setFillColor(LIGHT_PALETTE["ink" if bold else "muted"])
    line = canvas.beginText(x, 13 if bold else 3)
    for font, run in split_font_runs(to_visual_order(text), bold):
        line.setFont(font, size)
        line.textOut(run)
    canvas.drawText(line)
