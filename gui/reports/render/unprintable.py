"""Numbered placeholders for text that no font prints correctly, so that the rest is still printed.

Scripts such as Devanagari and Thai need shaping, which reportlab does not do by itself.
"""

import dataclasses
import unicodedata
from collections.abc import Iterator
from itertools import groupby
from typing import Any, cast

from gui.reports.render.fonts import is_printable

_MAX_QUOTED_COUNT = 10
_MAX_QUOTED_LENGTH = 40


class PlaceholderTable:
    """The unprintable texts of one document, with one numbered placeholder per distinct text."""

    def __init__(self) -> None:
        self._placeholders: dict[str, str] = {}

    def substitute[T](self, value: T) -> T:
        """Return `value` with placeholders in every string in it, at any depth."""
        return cast("T", self._substitute_value(value))

    def get_legend(self) -> list[str]:
        """Return the lines that explain the document's placeholders, or an empty list."""
        if not self._placeholders:
            return []
        return [
            "Cutscore could not print the following text correctly. Each character is given by "
            "its Unicode code point.",
            *(
                f"{placeholder}: {' '.join(f'U+{ord(character):04X}' for character in text)}"
                for text, placeholder in self._placeholders.items()
            ),
        ]

    def get_notice(self) -> str:
        """Return a message that lists the unprintable texts, or an empty string."""
        if not self._placeholders:
            return ""
        sentences = [
            f'"{_abbreviate_text(text)}" cannot be printed, and appears as {placeholder}.'
            for text, placeholder in list(self._placeholders.items())[:_MAX_QUOTED_COUNT]
        ]
        if len(self._placeholders) > _MAX_QUOTED_COUNT:
            sentences.append("The document lists the others.")
        sentences.append("To print such text, write it in Latin letters.")
        if any(map(_is_east_asian_letter, "".join(self._placeholders))):
            sentences.append(
                "For Chinese, Japanese or Korean, you can instead install Microsoft YaHei, Malgun "
                "Gothic or WenQuanYi Micro Hei, and restart Cutscore."
            )
        return " ".join(sentences)

    def _substitute_value(self, value: Any) -> Any:
        if isinstance(value, str):
            return value if value.isascii() else self._substitute_text(value)
        if isinstance(value, list | tuple):
            items = [self._substitute_value(item) for item in value]
            if all(new is old for new, old in zip(items, value, strict=True)):
                return value
            return getattr(value, "_make", type(value))(items)
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            changes = {}
            for field in dataclasses.fields(value):
                old = getattr(value, field.name)
                if (new := self._substitute_value(old)) is not old:
                    changes[field.name] = new
            return dataclasses.replace(value, **changes) if changes else value
        return value

    def _substitute_text(self, text: str) -> str:
        if all(map(is_printable, set(text.split()))):
            return text
        parts: list[str] = []
        pending = ""  # Unprintable words, with the spaces between and after them.
        for token in [*_split_tokens(unicodedata.normalize("NFC", text)), ""]:
            if not is_printable(token) or (pending and token == " "):
                pending += token
                continue
            if unprintable := pending.rstrip(" "):
                placeholder = f"[unprintable text {len(self._placeholders) + 1}]"
                parts.append(self._placeholders.setdefault(unprintable, placeholder))
                parts.append(pending.removeprefix(unprintable))
                pending = ""
            parts.append(token)
        return "".join(parts)


def _split_tokens(text: str) -> Iterator[str]:
    """Yield each word, and each character outside a word, with its combining marks."""
    clusters: list[str] = []
    for character in text:
        is_attached = unicodedata.category(character) in {"Mn", "Mc", "Me", "Cf"}
        if is_attached and clusters and not clusters[-1].isspace():
            clusters[-1] += character
        else:
            clusters.append(character)
    for is_word, group in groupby(clusters, _is_word_cluster):
        tokens = list(group)
        yield from ["".join(tokens)] if is_word else tokens


def _is_word_cluster(cluster: str) -> bool:
    return cluster[0].isalpha() and not _is_east_asian_letter(cluster[0])


def _is_east_asian_letter(character: str) -> bool:
    return character.isalpha() and unicodedata.east_asian_width(character) in {"W", "F", "H"}


def _abbreviate_text(text: str) -> str:
    text = text.encode(errors="replace").decode()
    return text if len(text) <= _MAX_QUOTED_LENGTH else f"{text[:_MAX_QUOTED_LENGTH]}…"
