"""Parsing of the numbers and keywords that users enter in table cells."""

import re
import unicodedata
from collections.abc import Iterable
from math import isfinite

_MINUS_SIGNS = dict.fromkeys(map(ord, "−–—‐‑‒―˗"), "-")
_SIGNED_PATTERN = re.compile(r"\(-?(.+)\)|(.+)-|([+-]?) ?(.+)")
_UNGROUPED_PATTERN = re.compile(r"(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.ASCII)
_GROUPED_PATTERN = re.compile(
    r"([1-9]\d{0,2}([.,' ’])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?", re.ASCII
)
_MAX_NUMBER_LENGTH = 400
UNCALCULATED_FORMULA = "(uncalculated formula)"
"""The placeholder for a workbook cell whose formula was saved without a value."""

_DECEPTIVE_KEYWORDS = (
    "deceptive deception deceitful guilty lie lies liar lying untruthful di sr d g"
)
_TRUTHFUL_KEYWORDS = (
    "truthful truth innocent honest nondeceptive notdeceptive notguilty ndi nsr nd t i"
)
_IS_DECEPTIVE_BY_KEYWORD = dict.fromkeys(_DECEPTIVE_KEYWORDS.split(), True) | dict.fromkeys(
    _TRUTHFUL_KEYWORDS.split(), False
)
_MISSING_KEYWORDS = {"", "na", "nan", "null", "none", "unknown", "unconfirmed", "notconfirmed"}


def normalize_keyword(text: str) -> str:
    """Return `text` case-folded, without accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def normalize_name(name: str) -> str:
    """Return `name` case-folded, with its whitespace collapsed."""
    return " ".join(name.casefold().split())


def is_missing(text: str) -> bool:
    """Return whether `text` is empty or a missing-value marker: NA, n/a, NaN, unknown, a dash."""
    return normalize_keyword(text) in _MISSING_KEYWORDS


def parse_ground_truth(text: str) -> bool | None:
    """Return True for deceptive, False for truthful, and None otherwise. 0 and 1 are ambiguous."""
    return _IS_DECEPTIVE_BY_KEYWORD.get(normalize_keyword(text).removeprefix("confirmed"))


def parse_number(text: str, decimal_mark: str = "") -> float | None:
    """Parse a finite number, or return None: -3, +2, −1,5, 1e-3, 1 234.5; (4), (-4) or 4- for -4.

    `decimal_mark` disambiguates 1,234 and 1.234. Without it, the first returns None and the second
    has a decimal point.
    """
    if len(text) > _MAX_NUMBER_LENGTH:
        return None
    normalized = text
    if not text.isascii():
        # NFKC on the whole text would convert 1² to 12.
        normalized = "".join(
            c if c.isnumeric() and not c.isdecimal() else _normalize_character(c) for c in text
        )
    match = _SIGNED_PATTERN.fullmatch(normalized.strip().lower())
    if not match:
        return None
    parenthesized, before_minus, sign, digits = match.groups()
    magnitude = _parse_unsigned(digits or parenthesized or before_minus, decimal_mark)
    if magnitude is None or not isfinite(magnitude):
        return None
    return magnitude if digits and sign != "-" else -magnitude


def _normalize_character(character: str) -> str:
    return unicodedata.normalize("NFKC", character).translate(_MINUS_SIGNS)


def _parse_unsigned(text: str, decimal_mark: str) -> float | None:
    grouped_match = _GROUPED_PATTERN.fullmatch(text)
    if _UNGROUPED_PATTERN.fullmatch(text):
        if grouped_match and not decimal_mark and grouped_match[2] == ",":
            return None
        if not grouped_match or grouped_match[2] == (decimal_mark or "."):
            return float(text.replace(",", "."))
    if not grouped_match:
        return None
    return float(f"{grouped_match[1].replace(grouped_match[2], '')}.{grouped_match[3] or 0}")


def detect_decimal_mark(texts: Iterable[str]) -> str:
    """Return the decimal mark that `texts` use unambiguously; empty if neither or both occur."""
    marks = set()
    for text in texts:
        decimal_mark = "," if text.rfind(",") > text.rfind(".") else "."
        if decimal_mark in text and decimal_mark not in marks and text.count(decimal_mark) == 1:
            number = parse_number(text, ",")
            if number is not None and number == parse_number(text, "."):
                marks.add(decimal_mark)
    return marks.pop() if len(marks) == 1 else ""
