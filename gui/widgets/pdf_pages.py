"""PDF printing, and a preview that renders only the visible pages."""

from functools import partial
from pathlib import Path
from typing import override

from PIL.Image import Image
from PySide6.QtCore import QPointF, QRect, Qt
from PySide6.QtGui import QImage, QPageLayout, QPageSize, QPainter, QPaintEvent
from PySide6.QtPrintSupport import QPrintDialog, QPrinter
from PySide6.QtWidgets import QScrollArea, QWidget

from gui.app import theme
from gui.app.message_boxes import show_information
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from gui.reports.render.images import POINTS_PER_INCH, read_page_sizes, render_pdf_page
from gui.widgets.layouts import create_column, create_container
from scoring.common.errors import InputError
from scoring.common.output_guard import check_output, check_unencrypted_output
from scoring.common.rendered import get_render_notice

_PRINT_DPI = 300
_SCREEN_DPI = 96
_MAX_CACHED_PAGES = 4


def send_to_printer(shell: Shell, pdf: bytes, name: str, *, landscape: bool = False) -> bool:
    """Show the print dialog and print `pdf`. Return False if the user cancels."""
    printer = QPrinter(QPrinter.PrinterMode.HighResolution)
    sizes = QPageSize.PageSizeId
    printer.setPageSize(QPageSize(sizes.A4 if shell.preferences.paper == "a4" else sizes.Letter))
    if landscape:
        printer.setPageOrientation(QPageLayout.Orientation.Landscape)
    printer.setDocName(name)
    if is_accepted := bool(QPrintDialog(printer, shell).exec()):
        if file_name := printer.outputFileName():  # Print to File bypasses write_atomically.
            run_blocking_task(
                shell, "Checking the file", partial(_check_print_file, Path(file_name))
            )
        print_pdf(pdf, printer)
        if notice := get_render_notice(pdf):
            show_information(shell, notice)
    return is_accepted


def _check_print_file(path: Path) -> None:
    check_output(path, ".pdf")
    check_unencrypted_output(path)


def print_pdf(pdf: bytes, printer: QPrinter) -> None:
    """Print the pages of `pdf` that are within the page ranges of `printer`."""
    printer.setFullPage(True)
    painter, page_ranges, has_started = QPainter(), printer.pageRanges(), False
    if not painter.begin(printer):
        raise InputError("The printer could not be started. Nothing was printed.")
    try:
        for index in range(len(read_page_sizes(pdf))):
            if page_ranges.isEmpty() or page_ranges.contains(index + 1):
                image = to_qimage(render_pdf_page(pdf, index, _PRINT_DPI))
                if has_started:
                    printer.newPage()
                has_started, page = True, painter.viewport()
                size = image.size().scaled(page.size(), Qt.AspectRatioMode.KeepAspectRatio)
                painter.drawImage(QRect(page.topLeft(), size), image)
    finally:
        painter.end()


def to_qimage(image: Image) -> QImage:
    """Return a copy of the RGB `image` as a QImage."""
    width, height = image.size
    return QImage(image.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888).copy()


class _PdfPageView(QWidget):
    """One page of a PDF. All its pages share `image_cache`, which holds the latest renderings."""

    def __init__(
        self, pdf: bytes, index: int, dpi: float, image_cache: dict[tuple[int, float], QImage]
    ) -> None:
        super().__init__()
        self._pdf, self._index, self._dpi, self._image_cache = pdf, index, dpi, image_cache

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        ratio, image_cache = self.devicePixelRatioF(), self._image_cache
        image = image_cache.pop((self._index, ratio), None)
        if image is None:
            image = to_qimage(render_pdf_page(self._pdf, self._index, self._dpi * ratio))
            image.setDevicePixelRatio(ratio)
        image_cache[self._index, ratio] = image
        if len(image_cache) > _MAX_CACHED_PAGES:
            del image_cache[next(iter(image_cache))]
        with QPainter(self) as painter:
            painter.drawImage(QPointF(), image)
            painter.setPen(theme.get_color("grid"))
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))


class PdfPreview(QScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Report preview")
        self.setWidgetResizable(True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.page_count = 0

    def show_pdf(self, pdf: bytes, zoom: float = 1) -> None:
        """Show the pages of `pdf`, or clear the view if `pdf` is empty."""
        sizes, dpi = read_page_sizes(pdf) if pdf else [], _SCREEN_DPI * zoom
        pages = create_column(margin=8, spacing=12)
        image_cache: dict[tuple[int, float], QImage] = {}
        for index, size in enumerate(sizes):
            page = _PdfPageView(pdf, index, dpi, image_cache)
            page.setFixedSize(*(round(points * dpi / POINTS_PER_INCH) for points in size))
            page.setAccessibleName(f"Page {index + 1} of {len(sizes)}")
            pages.addWidget(page, alignment=Qt.AlignmentFlag.AlignHCenter)
        self.setWidget(create_container(create_column(pages, None)))
        self.page_count = len(sizes)
