"""Formatting of numbers, plurals and lists for display."""

from collections.abc import Sequence
from gettext import NullTranslations
from math import isnan

UNDEFINED_TEXT = "undefined"
_CATALOG = NullTranslations()
"""The untranslated catalog. `gettext.ngettext` would search the disk for one on every call."""


def format_signed(score: int) -> str:
    """Format `score` with its sign: -4, 0, +5."""
    return f"{score:+d}" if score else "0"


def format_decimal(value: float, decimal_places: int = 3) -> str:
    """Format `value` without a leading zero, as is conventional for rates: .050."""
    if isnan(value):
        return UNDEFINED_TEXT
    text = f"{value:z.{decimal_places}f}"
    return text.replace("0.", ".", 1) if text.startswith(("0.", "-0.")) else text


def format_probability(value: float, decimal_places: int = 3) -> str:
    """Format a probability without rounding it to 0 or 1: < .001, .050, > .999."""
    resolution = 10.0**-decimal_places
    if value < resolution:
        return f"< {format_decimal(resolution, decimal_places)}"
    if value > 1 - resolution:
        return f"> {format_decimal(1 - resolution, decimal_places)}"
    return format_decimal(value, decimal_places)


def format_percent(value: float) -> str:
    """Format a modeled proportion as a whole percentage, never rounded to 0% or 100%."""
    if isnan(value):
        return UNDEFINED_TEXT
    if value < 0.005:
        return "<1%"
    return ">99%" if value >= 0.995 else f"{value:.0%}"


def format_alpha(alpha: float) -> str:
    """Format `alpha` with two decimals, or up to three significant digits: .05, .10, .0125."""
    text = f"{float(f'{alpha:.3g}'):.10f}".rstrip("0").ljust(4, "0")
    return text.removeprefix("0")


def format_plural(singular: str, plural: str, count: int, /, **fields: object) -> str:
    """Select the `singular` or `plural` template for `count`, and format it with `fields`.

    `{count}` is formatted as 1,200. Both templates must be literals: pass user text only as a
    field.
    """
    return _CATALOG.ngettext(singular, plural, count).format(count=f"{count:,}", **fields)


def format_list(items: Sequence[str], conjunction: str = "and") -> str:
    """Join `items` with commas and a final `conjunction`: R1, R2 and R3."""
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def truncate_text(text: str, max_length: int) -> str:
    """Return the first `max_length` characters of `text`, with an ellipsis if it was longer."""
    return text if len(text) <= max_length else f"{text[:max_length]}…"
