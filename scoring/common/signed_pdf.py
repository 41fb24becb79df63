"""Detection of digitally signed PDFs, which no output replaces without an explicit request."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from scoring.common.errors import InputError, UnreachableError
from scoring.common.file_access import open_for_reading

_BYTE_RANGE = re.compile(rb"/ByteRange\s*\[\s*\d+\s+\d+\s+\d+\s+\d+")
"""The pattern of a signature's byte range, which is never compressed or encrypted."""
_HEADER_BYTES = 1024
"""The number of leading bytes in which PDF readers accept the header."""
_CHUNK_BYTES = 1 << 20
_OVERLAP_BYTES = 4096

_replaceable_path: ContextVar[Path | None] = ContextVar("replaceable_path", default=None)


class SignedPdfError(InputError):
    """An attempt to replace a digitally signed PDF."""


def is_signed_pdf(path: Path) -> bool:
    """Return whether the existing regular file at `path` is a PDF with a digital signature."""
    try:
        with open_for_reading(path) as file:
            data = file.read(_HEADER_BYTES)
            if b"%PDF-" not in data:
                return False
            while not _BYTE_RANGE.search(data):
                if not (chunk := file.read(_CHUNK_BYTES)):
                    return False
                data = data[-_OVERLAP_BYTES:] + chunk
    except OSError as error:
        raise UnreachableError(f"{path} cannot be read: {error.strerror}.") from error
    return True


def check_signed_pdf_replacement(path: Path) -> None:
    """Raise SignedPdfError if the existing regular file at `path` is signed and not replaceable."""
    if path != _replaceable_path.get() and is_signed_pdf(path):
        raise SignedPdfError(
            f"{path} is a digitally signed PDF, and was not replaced. Choose another name."
        )


@contextmanager
def allow_signed_pdf_replacement(path: Path | None) -> Iterator[None]:
    """Let outputs replace a signed PDF at `path`, and no other, within the `with` block."""
    token = _replaceable_path.set(path)
    try:
        yield
    finally:
        _replaceable_path.reset(token)
