"""An agency's report settings, stored in the preferences or in a unit's policy."""

from typing import Literal

from msgspec import Struct

from scoring.common.errors import InputError
from scoring.common.formatting import format_plural

ReportLayout = Literal["full", "letter"]

STANDARD_TEXT_LIMITS = {
    "title": (80, 1),
    "address": (240, 4),
    "opening": (600, 4),
    "closing": (4000, 60),
    "attestation": (1000, 12),
    "notice": (120, 1),
}
"""The maximum (characters, lines) of each field.

Page-one fields must leave space for the result.
"""


class StandardText(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An agency's standard report text.

    Empty fields are omitted; an empty title uses the default.
    """

    title: str = ""
    address: str = ""
    """Text printed below the agency's name."""
    opening: str = ""
    closing: str = ""
    attestation: str = ""
    """Text printed above the signature."""
    notice: str = ""
    """Text printed in every page footer, such as a confidentiality marking."""

    def __post_init__(self) -> None:
        for name, (max_length, max_line_count) in STANDARD_TEXT_LIMITS.items():
            text = getattr(self, name)
            if len(text) > max_length or len(text.splitlines()) > max_line_count:
                raise InputError(
                    format_plural(
                        "The {name} has room for {characters:,} characters, on one line.",
                        "The {name} has room for {characters:,} characters, in at most {count} "
                        "lines.",
                        max_line_count,
                        name=name,
                        characters=max_length,
                    )
                )


class SectionVisibility(Struct, frozen=True, rename={"is_visible": "shown"}):
    section: str
    is_visible: bool


class ReportStyle(
    Struct, frozen=True, kw_only=True, omit_defaults=True, rename={"standard_text": "wording"}
):
    """Report sections and text. An unlisted section keeps its default position and visibility."""

    layout: ReportLayout = "full"
    """The layout that the window displays and exports."""
    full: tuple[SectionVisibility, ...] = ()
    letter: tuple[SectionVisibility, ...] = ()
    standard_text: StandardText = StandardText()

    def get_sections(self, layout: ReportLayout) -> tuple[SectionVisibility, ...]:
        return self.full if layout == "full" else self.letter
