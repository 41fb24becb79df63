"""Selection of an imported sheet's format and protocol: the user's options, or a detected DLST."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import asdict

from scoring.common.errors import InputError
from scoring.importing.sheets.layout import ScoreTable
from scoring.importing.sheets.tokens import parse_question_stem
from scoring.series.formats import QuestionFormat, find_format, get_chart_count_error
from scoring.series.named_protocols import get_format_name
from scoring.series.protocol import Protocol, ProtocolOptions, resolve_protocol
from scoring.series.sheet import Sheet
from scoring.series.usability import TWO_SENSOR_RULE, UsabilityRule

DLST_SELECTED_NOTICE = (
    "The sheet names the DLST or has its labels, such as 2R1. That selected the DLST format, which "
    "decides each question as its own issue. To score the questions as one issue, import them "
    "with Single issue or --issue single."
)
DLST_OVERRIDDEN_NOTICE = (
    "The sheet names the DLST, a multiple-issue format, or has its labels, such as 2R1. Its "
    "questions were imported as one issue, so a truthful answer to one can outweigh a lie to "
    "another."
)
_DLST_LABELS = ({"r1", "r2"}, {"r3", "r4"})
"""The relevant question labels of the first and second DLST subtests."""
_resolve_protocol_cached = lru_cache(maxsize=32)(resolve_protocol)
"""A cached resolver, since a batch resolves the same options for every examination."""


class SheetProtocolOptions(
    ProtocolOptions, frozen=True, kw_only=True, rename={"dlst_options": "dlst_choice"}
):
    """Options with no format and no explicit single issue, so that a sheet's labels may select
    DLST.
    """

    dlst_options: ProtocolOptions
    """The options that replace these for a sheet with DLST labels."""


class SheetProtocol(NamedTuple):
    protocol: Protocol
    format_name: str
    notices: tuple[str, ...]


def get_dlst_format() -> QuestionFormat:
    return find_format("dlst")


def add_dlst_options(
    options: ProtocolOptions, dlst_options: ProtocolOptions
) -> SheetProtocolOptions:
    """Return `options`, which have no format, with `dlst_options` for sheets with DLST labels."""
    return SheetProtocolOptions(**asdict(options), dlst_options=dlst_options)


def has_dlst_labels(layout: ScoreTable, labels: Sequence[str]) -> bool:
    """Return whether the sheet with `labels` in `layout` was labeled 1R1, 1R2, 2R1 and so on.

    Also True if a title, detail line or column marks every examination of `layout` as a DLST.
    """
    if layout.is_all_dlst:
        return True
    stems = set(map(parse_question_stem, labels))
    if all(stem.startswith("1r") for stem in stems):  # One row per presentation follows.
        return {stem.removeprefix("1") for stem in stems} in _DLST_LABELS
    return layout.body.has_presentation_labels and stems in _DLST_LABELS


def resolve_sheet_protocol(
    options: ProtocolOptions | Protocol,
    sheet: Sheet,
    *,
    is_dlst: bool,
    usability_rule: UsabilityRule = TWO_SENSOR_RULE,
) -> SheetProtocol:
    """Return the protocol and format of `sheet`, with notices of what its labels changed.

    `usability_rule` is ignored if `options` is a Protocol. Raises InputError if the protocol or
    format does not fit the sheet's question or chart count.
    """
    notices: tuple[str, ...] = ()
    if is_dlst and isinstance(options, SheetProtocolOptions):
        # Multiple-issue options are kept for a question count that the DLST does not support.
        if options.issue == "single" or len(sheet.labels) in get_dlst_format().question_counts:
            options, notices = options.dlst_options, (DLST_SELECTED_NOTICE,)
    elif is_dlst and options.issue == "single":
        notices = (DLST_OVERRIDDEN_NOTICE,)
    if isinstance(options, Protocol):
        return SheetProtocol(options.with_question_count(len(sheet.labels)), "", notices)
    try:
        if message := get_chart_count_error(get_format_name(options), sheet):
            raise InputError(message)
        protocol = _resolve_protocol_cached(options, len(sheet.labels), usability_rule)
    except InputError as error:
        if DLST_SELECTED_NOTICE not in notices:
            raise
        raise InputError(f"{error} {DLST_SELECTED_NOTICE}") from error
    return SheetProtocol(protocol, get_format_name(options), notices)
