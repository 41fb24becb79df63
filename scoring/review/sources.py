"""Loads the scorings to compare, and selects the protocol for a second scoring."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import replace
from itertools import islice
from pathlib import Path

from scoring.cases.case import Case, Series
from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.importing.sheets.examination import Examination
from scoring.importing.sheets.overrides import NO_OVERRIDES, ImportOverrides
from scoring.importing.sheets.protocol_selection import resolve_sheet_protocol
from scoring.importing.sheets.reader import read_examinations
from scoring.review.alignment import Scorer, relabel_sheet
from scoring.series.formats import OTHER_FORMAT, get_chart_terms, load_formats
from scoring.series.named_protocols import (
    find_default_options,
    list_applicable_protocols,
    load_local_protocols_or_empty,
)
from scoring.series.protocol import Protocol, ProtocolOptions, resolve_protocol
from scoring.series.reference import get_published_reference
from scoring.series.result import score_sheet
from scoring.series.scales import SCALE_BY_SYSTEM, SYSTEM_NAMES, System
from scoring.series.sheet import Sheet
from scoring.series.usability import TWO_SENSOR_RULE, UsabilityRule
from scoring.tables.values import normalize_name

_MAX_LISTED_NAMES = 6


def select_series[T](
    named_items: Sequence[tuple[str, T]], selector: str | None, source_name: str
) -> T:
    """Return the only series, or the one whose name or 1-based number is `selector`."""
    if len(named_items) == 1 and not selector:
        return named_items[0][1]
    matches = [
        item for name, item in named_items if normalize_name(name) == normalize_name(selector or "")
    ]
    if selector and len(matches) == 1:
        return matches[0]
    for number, (_, item) in enumerate(named_items, 1):
        if selector == str(number):
            return item
    names = [
        f'{number} "{name}"' for number, (name, _) in enumerate(named_items[:_MAX_LISTED_NAMES], 1)
    ]
    choices_text = format_list(names + ["more"] * (len(named_items) > _MAX_LISTED_NAMES))
    problem = f'has no series "{selector}"' if selector else f"holds {len(named_items):,} series"
    raise InputError(f"{source_name} {problem}. Choose one by name or number: {choices_text}.")


def select_case_series(case: Case, selector: str | None, source_name: str) -> Series:
    return select_series([(series.name, series) for series in case.series], selector, source_name)


def build_case_scorer(case: Case, selector: str | None, source_name: str) -> Scorer:
    """Return the examiner's current scoring of the only series of `case`, or of `selector`."""
    series = select_case_series(case, selector if case.series[1:] else None, source_name)
    try:
        return Scorer(case.details.examiner or source_name, series.compute_result())
    except InputError as error:
        raise InputError(f"{source_name}, {series.name}: {error}") from error


def resolve_reviewer_protocol(
    examiner_protocol: Protocol, system: System, format_name: str
) -> Protocol:
    """Return the protocol for a second scoring, on `system`, of a series of `format_name`.

    That is the examiner's protocol if it accepts `system`, or else the format's own protocol for
    that scale. Without either, the examiner's rule and alphas are reused.
    """
    if examiner_protocol.options.with_system(system):
        return examiner_protocol.with_system(system)
    question_format = load_formats().get(format_name)
    if format_options := question_format and find_default_options(
        question_format, system, examiner_protocol.issue, examiner_protocol.question_count
    ):
        if (
            format_options.system == examiner_protocol.system
        ):  # The format decides ESS scores by ESS-Multinomial.
            return examiner_protocol
        return resolve_protocol(
            format_options, examiner_protocol.question_count, examiner_protocol.usability_rule
        )
    if get_published_reference(SCALE_BY_SYSTEM[system]):
        return examiner_protocol.with_system(system)
    raise InputError(
        f"Neither this series' protocol nor its format has cutscores for {SYSTEM_NAMES[system]} "
        "scores. Review it on another scale."
    )


def list_reviewer_protocols(
    examiner_protocol: Protocol, system: System, format_name: str
) -> list[Protocol]:
    """Return the protocols to offer for a second scoring, with the default one first."""
    question_format, issue = load_formats().get(format_name, OTHER_FORMAT), examiner_protocol.issue
    protocols = [
        replace(protocol, usability_rule=examiner_protocol.usability_rule)
        for protocol in list_applicable_protocols(
            question_format,
            system,
            issue,
            examiner_protocol.question_count,
            load_local_protocols_or_empty(),
        )
    ]
    with suppress(InputError):  # The scale has no default protocol for this format.
        protocols.insert(0, resolve_reviewer_protocol(examiner_protocol, system, format_name))
    return list(dict.fromkeys(protocols))


def read_sheet_scorers(
    path: Path,
    protocol_spec: ProtocolOptions | Protocol,
    chart_count: int | None = None,
    selector: str | None = None,
    usable: UsabilityRule = TWO_SENSOR_RULE,
    *,
    overrides: ImportOverrides = NO_OVERRIDES,
) -> tuple[list[Scorer], list[str]]:
    """Return every scorer of one series in the sheet file `path`, and the import notices.

    `usable` applies only if `protocol_spec` is a `ProtocolOptions`; a protocol has its own rule.
    """
    examinations = list(
        read_examinations(
            path, SCALE_BY_SYSTEM[protocol_spec.system], chart_count, overrides=overrides
        )
    )
    keys = dict.fromkeys((examination.exam, examination.series) for examination in examinations)
    named_keys = [(" ".join(filter(None, key)), key) for key in keys]
    key = select_series(named_keys, selector if len(named_keys) > 1 else None, path.name)
    scorers, notices = [], []
    for examination in examinations:
        if (examination.exam, examination.series) != key:
            continue
        if examination.error_message or examination.sheet is None:
            raise InputError(examination.error_message)
        try:
            protocol, question_format, selection_notices = resolve_sheet_protocol(
                protocol_spec,
                examination.sheet,
                is_dlst=examination.has_dlst_labels,
                usability_rule=usable,
            )
        except InputError as error:
            raise InputError(f"{path.name}: {error}") from error
        scorers.append(
            Scorer(
                examination.scorer or path.name,
                score_sheet(examination.sheet, protocol, get_chart_terms(question_format)),
            )
        )
        notices += [f"{path.name}: {notice}" for notice in examination.notices + selection_notices]
    return scorers, notices


def extract_reviewer_sheet(
    examinations: Iterable[Examination], labels: tuple[str, ...], source_name: str
) -> tuple[Sheet, list[str]]:
    """Return the only sheet in `examinations`, mapped to `labels`, and the import notices."""
    examination, *extra = islice(examinations, 2)
    if extra:
        raise InputError(f"{source_name} holds several scorings. Give your own alone.")
    if examination.error_message or examination.sheet is None:
        raise InputError(examination.error_message)
    try:
        sheet, pairing_note = relabel_sheet(examination.sheet, labels)
    except InputError as error:
        raise InputError(f"{source_name} does not fit the series under review. {error}") from error
    return sheet, [*examination.notices, *[pairing_note] * bool(pairing_note)]
