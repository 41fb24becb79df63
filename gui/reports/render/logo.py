"""Loading of an agency's logo from an image file."""

import io
import warnings
from pathlib import Path

from PIL import Image, ImageOps

from scoring.common.errors import InputError
from scoring.common.storage import MEGABYTE, read_input_file

MAX_FILE_BYTES = 20 * MEGABYTE
_MAX_SIZE_PIXELS = (540, 200)


def read_logo(path: Path) -> bytes:
    """Return the image at `path` as PNG bytes, downscaled to the size needed for printing."""
    source = io.BytesIO(read_input_file(path, MAX_FILE_BYTES))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with Image.open(source, formats=("PNG", "JPEG", "GIF", "BMP", "WEBP")) as source_image:
                image = ImageOps.exif_transpose(source_image).convert("RGBA")
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise InputError(f"{path.name} has too many pixels for a logo.") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{path.name} is not a PNG, JPEG, GIF, BMP or WebP image.") from error
    image.thumbnail(_MAX_SIZE_PIXELS)
    png = io.BytesIO()
    image.save(png, "PNG")
    return png.getvalue()
