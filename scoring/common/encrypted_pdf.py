"""Detection of password-protected PDFs, without loading a PDF library."""

import os
import re
from pathlib import Path

from scoring.common.file_access import open_for_reading
from scoring.common.storage import MEGABYTE

_TAIL_BYTES = 1024


def is_encrypted_pdf(path: Path) -> bool:
    """Return whether the last trailer of the PDF at `path` has an /Encrypt entry."""
    with open_for_reading(path) as file:
        if file.read(5) != b"%PDF-":
            return False
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        if not (offsets := re.findall(rb"startxref\s+(\d{1,12})\s", file.read())):
            return False
        file.seek(int(offsets[-1]))
        trailer = re.split(rb"stream|startxref", file.read(MEGABYTE), maxsplit=1)[0]
    return bool(re.search(rb"/Encrypt\s*(<<|\d+\s+\d+\s+R)", trailer))
