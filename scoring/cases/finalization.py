"""Finalization, fingerprint verification, amendment and ground truth of a case."""

import datetime as dt
from copy import replace
from typing import NamedTuple

from msgspec.structs import asdict

from scoring.cases.case import (
    Amendment,
    Case,
    CaseDetails,
    Finalization,
    GroundTruth,
    Series,
    TruthState,
    get_current_time,
)
from scoring.cases.conclusions import (
    compute_reportable_result,
    find_source_series,
    is_conclusion_outdated,
)
from scoring.cases.fingerprint import compute_fingerprint, find_altered_versions, parse_fingerprint
from scoring.cases.placeholders import list_unfilled_placeholders
from scoring.cases.questions import check_questions
from scoring.common.dates import (
    PLAUSIBLE_AGES,
    compute_age,
    format_date,
    format_time,
    format_timestamp,
)
from scoring.common.errors import InputError

_VALID_AGES = range(10, 111)
_OLD_CASE_WARNING_YEARS = 50


class SupersededCase(Case, frozen=True, kw_only=True, rename={"superseded_by": "by"}):
    """A read-only earlier version of a case, for display and printing. It cannot be saved."""

    superseded_by: Amendment


def get_case_version(case: Case, version: int) -> Case:
    if not 1 <= version <= case.version:
        raise InputError(f"The case has no version {version}; its latest is {case.version}.")
    if version == case.version:
        return case
    reviews = tuple(review for review in case.reviews if review.revision.amendment_count < version)
    earlier = replace(case.get_version(version), reviews=reviews)
    return SupersededCase(**asdict(earlier), superseded_by=case.amendments[version - 1])


def describe_finalization_status(case: Case) -> str:
    """Return a sentence that states whether `case` is a draft, final or superseded."""
    subject = f"Version {case.version} of this case" if case.amendments else "This case"
    if not case.final:
        return f"{subject} is a draft: it can still be changed, and has no fingerprint."
    finalized_text = (
        f"finalized by {case.final.user_name} on {format_timestamp(case.final.timestamp)}."
    )
    if isinstance(case, SupersededCase):
        return (
            f"Version {case.version} was {finalized_text} It no longer stands: "
            f"{case.superseded_by.user_name} amended the "
            f"case on {format_timestamp(case.superseded_by.timestamp)}. The reason given: "
            f"{case.superseded_by.reason}"
        )
    return f"{subject} was {finalized_text}"


def list_missing_details(case: Case) -> list[str]:
    """Return the names of recommended details that are empty. They do not block finalization."""
    details = case.details
    recommended = {
        "case number": details.number.strip(),
        "date": details.date,
        "examinee": details.examinee.strip(),
        "examiner": details.examiner.strip(),
        "question wording": all(
            series.get_question(index).text.strip()
            for series in case.series
            for index in range(len(series.sheet.labels))
        ),
    }
    return [name for name, value in recommended.items() if not value]


def format_date_warning(case: Case) -> str:
    """Return warnings for a future or very old date, an unusual age or a duration over 12 hours."""
    details, warnings = case.details, []
    if details.date and details.date > dt.date.today():
        warnings.append(
            f"The examination is dated {format_date(details.date)}, which is in the future."
        )
    year_count = compute_age(details.date, dt.date.today()) if details.date else 0
    if year_count >= _OLD_CASE_WARNING_YEARS:
        warnings.append(
            f"The examination is dated {format_date(details.date)}, which is {year_count} years "
            "ago. Check the year."
        )
    if (age := get_examinee_age(details)) is not None and age not in PLAUSIBLE_AGES:
        birth_date = format_date(details.birth_date)
        warnings.append(
            f"The date of birth, {birth_date}, gives an age of {age} at the examination."
        )
    if (details.duration_minutes or 0) > 12 * 60:
        start, end = format_time(details.start_time), format_time(details.end_time)
        warnings.append(f"The examination ran from {start} to {end}, which is over 12 hours.")
    return " ".join(warnings)


def check_can_finalize(case: Case) -> None:
    """Raise InputError if `case` is final, lacks a result without a reason, or is inconsistent."""
    if case.final:
        raise InputError("The case is already final. Amend it to make a change.")
    for series in case.series:
        try:
            compute_reportable_result(case, series)
        except InputError as error:
            raise InputError(
                f"The case cannot be finalized. {error} If the series was cut short, say so under "
                "Case > Examiner's conclusion."
            ) from error
        check_questions(series)
        if series.relation and not find_source_series(case, series):
            raise InputError(
                f"The case cannot be finalized. {series.name} follows from a series or question "
                "that is no longer there. Say again how it is related."
            )
    for subject in (*case.series, None):
        if is_conclusion_outdated(case, subject):
            raise InputError(
                "The case cannot be finalized. A result has changed since the examiner's "
                f"conclusion on {subject.name if subject else 'the examination'}. Give the "
                "conclusion again."
            )
    _check_conclusions_agree(case)
    if placeholders := list_unfilled_placeholders(case):
        raise InputError(
            f"The case cannot be finalized. It still has the blank {placeholders[0]}. Fill "
            "it in, or "
            "reword it, under Details."
        )
    check_birth_date(case.details)


def _check_conclusions_agree(case: Case) -> None:
    """Raise InputError if the series and case conclusions contradict each other.

    With several series, the case conclusion may be "differs" while each series has "concurs".
    """
    for series in case.series:
        kinds = (
            series.conclusion and series.conclusion.kind,
            case.conclusion and case.conclusion.kind,
        )
        if kinds == ("differs", "concurs") or (
            kinds == ("concurs", "differs") and not case.series[1:]
        ):
            raise InputError(
                f"The case cannot be finalized. The examiner {kinds[0]} on {series.name}, and "
                f"{kinds[1]} on the whole examination. Change one of those conclusions."
            )


def get_examinee_age(details: CaseDetails) -> int | None:
    """Return the age at the examination, or today if it has no date; None without a birth date."""
    birth_date = details.birth_date
    return (
        compute_age(birth_date, details.date or get_current_time().date()) if birth_date else None
    )


def check_birth_date(details: CaseDetails) -> None:
    """Raise `InputError` if `details.birth_date` gives an age outside `_VALID_AGES`."""
    if details.birth_date and details.birth_date >= (details.date or get_current_time().date()):
        raise InputError(
            f"The date of birth, {format_date(details.birth_date)}, is not before the examination."
        )
    if (age := get_examinee_age(details)) is not None and age not in _VALID_AGES:
        raise InputError(
            f"The date of birth, {format_date(details.birth_date)}, gives an age of {age} at the "
            "examination. Check both dates."
        )


def finalize_case(case: Case, user_name: str) -> Case:
    check_can_finalize(case)
    if not (user_name := user_name.strip()):
        raise InputError("Say who is finalizing the case.")
    results = tuple(series.compute_stored_result() for series in case.series)
    finalization = Finalization(
        timestamp=get_current_time(), user_name=user_name, form=2, results=results, fingerprint=""
    )
    return replace(
        case, final=replace(finalization, fingerprint=compute_fingerprint(case, finalization))
    )


def amend_case(case: Case, user_name: str, reason: str) -> Case:
    """Return `case` reopened as a draft, with its final version stored in a new amendment."""
    if not case.final:
        raise InputError("Only a final case is amended. A draft can simply be changed.")
    if not user_name.strip():
        raise InputError("An amendment needs the name of the person who makes it.")
    amendment = Amendment(
        timestamp=get_current_time(),
        user_name=user_name.strip(),
        reason=reason.strip(),
        final=case.final,
        **case.content,
    )
    return replace(case, final=None, amendments=(*case.amendments, amendment))


def set_ground_truth(
    case: Case, series: Series, state: TruthState | None, basis: str, user_name: str
) -> Case:
    """Return `case` with the ground truth of `series` recorded, or withdrawn if `state` is None."""
    existing = case.find_truth(series)
    if existing and (existing.state, existing.basis) == (state, basis.strip()):
        return case
    if not existing and not state and basis.strip():
        raise InputError("Choose whether the examinee was confirmed deceptive or truthful.")
    truths = tuple(truth for truth in case.truths if truth.series_id != series.id)
    if state:
        truths += (
            GroundTruth(
                series_id=series.id,
                state=state,
                basis=basis.strip(),
                timestamp=get_current_time(),
                user_name=user_name,
            ),
        )
    return replace(case, truths=truths)


class FingerprintCheck(NamedTuple):
    headline: str
    message: str
    version: int | None = None
    """The version that matches the fingerprint, or None."""


def verify_fingerprint(case: Case, input_text: str) -> FingerprintCheck:
    digits = parse_fingerprint(input_text)
    altered = find_altered_versions(case)
    for version in range(1, case.version + 1):
        finalization = case.get_version(version).final
        if finalization and finalization.fingerprint == digits and version not in altered:
            is_current = version == case.version
            headline = "The fingerprint matches" + ("." if is_current else " an earlier version.")
            return FingerprintCheck(
                headline, describe_finalization_status(get_case_version(case, version)), version
            )
    if case.final or case.amendments:
        message = (
            "No version in this file has that fingerprint. Check the typing. If it is right, the "
            "report was not made from what this file holds."
        )
    else:
        message = describe_finalization_status(case)
    return FingerprintCheck("The fingerprint does not match.", message)
