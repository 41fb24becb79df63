"""Evaluation of a case's reviews: reviewer independence, effective verdicts and adverse reviews."""

import datetime as dt
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from typing import Literal

from scoring.cases.case import Case, Series
from scoring.cases.person_names import is_same_person
from scoring.cases.reviews import Review, Verdict
from scoring.common.errors import InputError
from scoring.series.protocol import Protocol

PersonMatcher = Callable[[str, str], bool]
"""A predicate for whether two names refer to one person. A policy's version also uses aliases."""


ChangedAspect = Literal["conclusion", "wording", "examiner"]

_ASPECT_BY_FIELD: dict[str, ChangedAspect] = {
    "opinion.kind": "conclusion",
    "opinion.outcome": "conclusion",
    "conclusion.kind": "conclusion",
    "conclusion.outcome": "conclusion",
    "questions.text": "wording",
    "other_questions.text": "wording",
    "details.examiner": "examiner",
}
_AUTHORING_KINDS = ("first saved", "imported", "scores entered", "scores changed", "finalized")


def list_examiner_names(case: Case, until: dt.datetime | None = None) -> set[str]:
    """Return the current examiner name and all earlier ones, up to `until` if given.

    Clearing or changing the name therefore does not make the examiner independent, and entering a
    reviewer's name later does not invalidate their verdict.
    """
    names = {case.details.examiner}
    for version in case.amendments:
        if until is None or version.final.timestamp <= until:
            names.add(version.details.examiner)
    for event in case.history:
        if event.field == "details.examiner":
            names.add(str(event.old or ""))
            if until and event.timestamp > until:
                break
    return set(filter(str.strip, names))


def _list_authors(case: Case) -> set[str]:
    """Return the users who saved scores.

    In file format 1, the first history note is the author's.
    """
    initial_notes = [event for event in case.history[:1] if event.kind == "note"]
    return {
        event.user_name
        for event in case.history
        if event.kind in _AUTHORING_KINDS or event in initial_notes
    }


def is_examiner(
    case: Case, name: str, is_same: PersonMatcher = is_same_person, until: dt.datetime | None = None
) -> bool:
    """Return whether `name` is an examiner of `case`, or one of its authors if it never named
    any.
    """
    examiners = list_examiner_names(case, until) or _list_authors(case)
    return bool(name.strip()) and any(is_same(name, examiner) for examiner in examiners)


def find_cleared_names(case: Case, name: str) -> tuple[str, ...]:
    """Return `(name,)` if this name, cleared by the unit's roster, resembles an examiner's, else
    ().
    """
    return (name,) * is_examiner(case, name)


def _is_examiner_in_review(case: Case, review: Review, name: str, is_same: PersonMatcher) -> bool:
    until = review.sign_off.timestamp if review.sign_off else None
    return name not in review.cleared_names and is_examiner(case, name, is_same, until)


def is_examiner_verdict(
    case: Case, review: Review, is_same: PersonMatcher = is_same_person
) -> bool:
    """Return whether the examiner signed the verdict, which release 1.0 allowed."""
    return review.sign_off is not None and _is_examiner_in_review(
        case, review, review.sign_off.user_name, is_same
    )


def is_independent(case: Case, review: Review, is_same: PersonMatcher = is_same_person) -> bool:
    """Return whether someone other than the examiner did the rescoring."""
    return review.kind != "self" and not _is_examiner_in_review(
        case, review, review.rescoring.reviewer, is_same
    )


def get_effective_verdict(
    case: Case, review: Review, is_same: PersonMatcher = is_same_person
) -> Verdict | None:
    """Return the verdict, or None if it is absent, voided or signed by the examiner."""
    if (
        review.sign_off is None
        or review.void_statement
        or is_examiner_verdict(case, review, is_same)
    ):
        return None
    return review.sign_off.verdict


def _get_sign_off_key(review: Review) -> tuple[str, str, str]:
    """Return the (kind, item, old) of the sign-off's history event. It need not be unique."""
    signer = review.sign_off.user_name if review.sign_off else ""
    return "review signed", review.rescoring.reviewer, signer


def find_changes_since_verdict(case: Case, review: Review, series: Series) -> set[ChangedAspect]:
    """Return the aspects other than scores that changed after the verdict, ignoring a new
    "concurs".
    """
    if review.sign_off is None:
        return set()
    sign_off_key = _get_sign_off_key(review)
    previous_reviews = takewhile(lambda other: other.id != review.id, case.reviews)
    previous_count = sum(_get_sign_off_key(other) == sign_off_key for other in previous_reviews)
    aspects, sign_off_count = set(), 0
    for event in case.history:
        if (event.kind, event.item, event.old) == sign_off_key:
            sign_off_count += 1
        elif sign_off_count > previous_count and event.field in _ASPECT_BY_FIELD:
            is_relevant = event.series in ("", series.name) or not case.series[1:]
            if is_relevant and (event.kind, event.new) != ("entered", "concurs"):
                aspects.add(_ASPECT_BY_FIELD[event.field])
    return aspects


def list_adverse_reviews(case: Case) -> list[Review]:
    """Return the unvoided "not supported" reviews, oldest first. Each has a `sign_off`.

    A review remains listed after it is answered or the scores change.
    """
    return [
        review
        for review in case.reviews
        if review.sign_off
        and review.sign_off.verdict == "not supported"
        and not review.void_statement
    ]


def get_original_protocol(series: Series) -> Protocol:
    """Return the earliest protocol of `series` that is valid for its current question count."""
    for change in series.protocol_changes:
        with suppress(InputError):
            return change.previous_protocol.with_question_count(len(series.sheet.labels))
    return series.protocol


def is_equivalent_protocol(first: Protocol, second: Protocol) -> bool:
    """Return whether both protocols give the same result for all scores."""
    names = ("scale", "issue", "rule", "cutscores", "usability_rule")
    return all(getattr(first, name) == getattr(second, name) for name in names)
