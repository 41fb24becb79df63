"""A rendered document with its rendering warnings."""

from typing import Self


class RenderedDocument(bytes):
    """The bytes of a PDF, a Word document or an image."""

    notice: str
    """A message that describes content that could not be rendered; empty if there is none."""

    def __new__(cls, data: bytes, notice: str = "") -> Self:
        document = super().__new__(cls, data)
        document.notice = notice
        return document


def get_render_notice(data: bytes) -> str:
    """Return the notice of a RenderedDocument, or an empty string for other bytes."""
    return data.notice if isinstance(data, RenderedDocument) else ""
