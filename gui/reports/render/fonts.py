"""Font selection per character. A character without a font is never silently dropped."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path

from reportlab.pdfbase.pdfmetrics import registerFont, stringWidth
from reportlab.pdfbase.ttfonts import TTFError, TTFont

from resources import RESOURCE_DIRECTORY
from scoring.common.errors import InputError

_UNSHAPED_LETTER = re.compile(
    "[\u0620\u0622-\u063f\u0641-\u064a\u066e\u066f\u0671-\u06d3\u06fa-\u08c8]"
)
"""Matches a cursive-script letter, including N'Ko, that `shape_arabic` cannot shape."""


@cache
def _load_font(path: Path) -> TTFont | None:
    try:
        font = TTFont(path.stem, str(path))
    except OSError, TTFError:
        return None
    registerFont(font)
    return font


def get_font_name(bold: bool = False) -> str:
    """Return the name of the bundled font, registering it on first use."""
    path = RESOURCE_DIRECTORY / "fonts" / ("DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf")
    if _load_font(path) is None:
        raise InputError(f"The font {path} is missing or damaged. Install Cutscore again.")
    return path.stem


@lru_cache(maxsize=4096)
def _find_font(character: str, bold: bool) -> str | None:
    bundled_paths = [
        RESOURCE_DIRECTORY / "fonts" / f"{get_font_name(weight)}.ttf" for weight in (bold, False)
    ]
    for path in _iterate_font_paths(bundled_paths, character):
        font = _load_font(path)
        if font and font.face.charToGlyph.get(ord(character)):
            return path.stem
    return None


def _iterate_font_paths(bundled_paths: list[Path], character: str) -> Iterator[Path]:
    yield from bundled_paths
    yield from find_system_fonts(character)


@lru_cache(maxsize=4096)
def is_printable(word: str) -> bool:
    """Return whether every character of `word` has a font and gets its correct form."""
    if word.isascii():
        return True
    shaped = shape_arabic(word)
    characters = _get_visible_characters(f"{word} {shaped}")
    return not _UNSHAPED_LETTER.search(shaped) and all(_find_font(c, False) for c in characters)


def _get_visible_characters(line: str) -> list[str]:
    return [
        " " if character.isspace() else character
        for character in unicodedata.normalize("NFC", line)
        if character.isspace() or unicodedata.category(character) not in ("Cc", "Cf")
    ]


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and any(unicodedata.bidirectional(c) in ("R", "AL") for c in text)


@cache
def _get_arabic_shaper() -> Callable[[str], str]:
    from arabic_reshaper import ArabicReshaper

    shaper = ArabicReshaper({"delete_harakat": False, "ARABIC LIGATURE ALLAH": False})
    return lambda text: str(shaper.reshape(text))


def shape_arabic(text: str) -> str:
    """Return `text` with its Arabic letters replaced by their contextual forms."""
    has_arabic = any(unicodedata.bidirectional(character) == "AL" for character in set(text))
    return _get_arabic_shaper()(text) if has_arabic else text


def to_visual_order(line: str) -> str:
    """Return `line` with Arabic letters shaped and right-to-left runs reordered for display."""
    if not is_right_to_left(line):
        return line
    from bidi.algorithm import get_display

    isolates = dict.fromkeys(range(0x2066, 0x206A))  # get_display does not support isolates.
    return str(get_display(shape_arabic(line.translate(isolates))))


def split_font_runs(line: str, bold: bool = False) -> list[tuple[str, str]]:
    """Split `line`, which is in visual order, into (font name, text) runs.

    Raises InputError for a character without a font. `PlaceholderTable` removes those beforehand.
    """
    if line.isascii() and line.isprintable():
        return [(get_font_name(bold), line)]
    characters = _get_visible_characters(line)
    font_runs = []
    for font, group in groupby(characters, lambda character: _find_font(character, bold)):
        run = "".join(group)
        if font is None:
            raise InputError(f'No font prints U+{ord(run[0]):04X} in "{line[:40]}".')
        font_runs.append((font, run))
    return font_runs


def measure_text_width(line: str, size: float, bold: bool = False) -> float:
    return sum(stringWidth(run, font, size) for font, run in split_font_runs(line, bold))


_EAST_ASIAN_FILE_NAMES = (
    *("msyh.ttc", "msyh.ttf", "YuGothR.ttc", "msgothic.ttc", "malgun.ttf"),
    *("msjh.ttc", "meiryo.ttc", "simsun.ttc", "simsunb.ttf", "mingliu.ttc", "gulim.ttc"),
    *("Arial Unicode.ttf", "ARIALUNI.TTF"),
    *("wqy-microhei.ttc", "wqy-zenhei.ttc", "DroidSansFallbackFull.ttf"),
)
_FILE_NAMES_BY_SCRIPT = {
    "ETHIOPIC": ("ebrima.ttf", "nyala.ttf", "NotoSansEthiopic-Regular.ttf"),
    "CHEROKEE": ("gadugi.ttf", "NotoSansCherokee-Regular.ttf"),
}


def get_font_directories() -> list[Path]:
    """Return the directories of fonts that are installed for all users, and for this user."""
    directories = [Path(os.environ.get("WINDIR", "C:/Windows"), "Fonts")]
    if local_data := os.environ.get("LOCALAPPDATA"):
        # Since Windows 10 1809, the Install command puts a font here.
        directories.append(Path(local_data, "Microsoft", "Windows", "Fonts"))
    directories += map(Path, ("/System/Library/Fonts/Supplemental", "/Library/Fonts"))
    directories += (Path("/usr/share/fonts/truetype", name) for name in ("wqy", "droid", "noto"))
    for name in ("~/Library/Fonts", "~/.local/share/fonts"):
        directories.append(Path(os.path.expanduser(name)))  # noqa: PTH111 - never raises
    return directories


def find_system_fonts(character: str) -> list[Path]:
    """Return the installed fonts that may print `character`, in order of preference.

    The list is empty for a character that needs shaping, even if a font has a glyph for it.
    """
    script = unicodedata.name(character, "").partition(" ")[0]
    if unicodedata.category(character).startswith("M") or _is_conjoining_jamo(character):
        return []
    is_east_asian = unicodedata.east_asian_width(character) in {"W", "F", "H"}
    names = _EAST_ASIAN_FILE_NAMES if is_east_asian else _FILE_NAMES_BY_SCRIPT.get(script, ())
    directories = [*filter(os.path.isdir, get_font_directories())] if names else []
    paths = (directory / name for name in names for directory in directories)
    return [*filter(os.path.isfile, paths)]


def _is_conjoining_jamo(character: str) -> bool:
    return "\u1100" <= character <= "\u11ff" or "\ua960" <= character <= "\ua97f"
