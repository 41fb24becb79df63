"""In-memory decoding of chart printouts and other attached PDFs and images."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from math import sqrt

import pypdfium2
from PIL import Image, ImageOps
from pypdfium2 import PdfiumError

from scoring.common.errors import InputError

MAX_PAGE_COUNT = 500
MAX_PIXEL_COUNT = 80_000_000
"""Limit per image. A letter-size page scanned at 600 dpi has 34 million pixels."""

_IMAGE_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP")
_MAX_RENDERED_PIXEL_COUNT = 16_000_000
_MAX_DPI = 300


@contextmanager
def _translate_decode_errors(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise _create_size_error(name) from error
    except (PdfiumError, OSError, ValueError, EOFError, SyntaxError, TypeError) as error:
        raise InputError(
            f"{name} cannot be shown. A printout is a PDF with no password, or a PNG, JPEG, TIFF, "
            "BMP or GIF picture. This file is of another kind, or is damaged."
        ) from error


def _create_size_error(name: str) -> InputError:
    return InputError(
        f"{name} has more than the limit of {MAX_PIXEL_COUNT // 10**6} million pixels."
    )


def _is_pdf(data: bytes) -> bool:
    return b"%PDF-" in data[:1024]


def _open_image(data: bytes, name: str, page_index: int) -> Image.Image:
    image = Image.open(io.BytesIO(data), formats=_IMAGE_FORMATS)
    image.seek(page_index)
    if image.width * image.height > MAX_PIXEL_COUNT:
        raise _create_size_error(name)
    return image


def check_printout(data: bytes, name: str) -> int:
    """Return the page count.

    Raises InputError if `data` is not a PDF or image, or exceeds a limit.
    """
    with _translate_decode_errors(name):
        if _is_pdf(data):
            page_count = len(read_page_sizes(data))
        else:
            page_count = getattr(_open_image(data, name, 0), "n_frames", 1)
    if not 1 <= page_count <= MAX_PAGE_COUNT:
        raise InputError(f"A printout has 1 to {MAX_PAGE_COUNT} pages; {name} has {page_count:,}.")
    return page_count


def render_printout_page(
    data: bytes, name: str, page_index: int, max_pixel_count: int = _MAX_RENDERED_PIXEL_COUNT
) -> Image.Image:
    """Return page `page_index` (0-based) as an RGB image of at most about `max_pixel_count`
    pixels.
    """
    with _translate_decode_errors(name):
        if _is_pdf(data):
            width, height = read_page_sizes(data)[page_index]
            dpi = POINTS_PER_INCH * sqrt(max_pixel_count / max(width * height, 1))
            return render_pdf_page(data, page_index, min(dpi, _MAX_DPI))
        image = ImageOps.exif_transpose(_open_image(data, name, page_index))
        if image.mode.startswith("I;16"):
            image = image.convert("I").point(lambda value: value / 256)
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        if (scale := sqrt(max_pixel_count / (image.width * image.height))) < 1:
            image.thumbnail((image.width * scale, image.height * scale))
        background = Image.new("RGB", image.size, "white")
        background.paste(image, mask=image if image.mode == "RGBA" else None)
        return background


POINTS_PER_INCH = 72
_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe.


def read_page_sizes(pdf: bytes) -> list[tuple[float, float]]:
    """Return the width and height of each page, in points."""
    with _PDFIUM_LOCK, pypdfium2.PdfDocument(pdf) as document:
        return [document.get_page_size(index) for index in range(len(document))]


def render_pdf_page(pdf: bytes, index: int, dpi: float) -> Image.Image:
    with _PDFIUM_LOCK, pypdfium2.PdfDocument(pdf) as document:
        bitmap = document[index].render(scale=dpi / POINTS_PER_INCH)
        image: Image.Image = bitmap.to_pil().convert("RGB")
        bitmap.close()
    return image
