"""The steps of a review. Each returns an updated case, and none changes the examiner's scores."""

import datetime as dt
from collections.abc import Sequence
from copy import replace

from scoring.archive.review_summary import find_blind_link, matches_revision
from scoring.cases.case import Attachment, Case, CaseDetails, Series, generate_id, get_current_time
from scoring.cases.person_names import is_same_person
from scoring.cases.reviews import (
    BlindCopyLink,
    Rescoring,
    Review,
    ReviewKind,
    ScoringRevision,
    SignOff,
)
from scoring.cases.verdicts import (
    ChangedAspect,
    PersonMatcher,
    find_changes_since_verdict,
    find_cleared_names,
    get_original_protocol,
    is_equivalent_protocol,
    is_examiner,
)
from scoring.common.errors import InputError
from scoring.review.blind_charts import anonymize_labels, build_blind_attachments, contains_words
from scoring.review.verdicts import sign_review
from scoring.series.formats import load_formats
from scoring.series.named_protocols import load_published_protocols
from scoring.series.protocol import Protocol
from scoring.series.reference import Reference, get_published_reference
from scoring.store.blind_copies import BlindCopy

_CHANGE_MESSAGES: dict[ChangedAspect, str] = {
    "conclusion": "The examiner's conclusion was changed after this verdict.",
    "examiner": "The examiner's name was changed after this verdict.",
    "wording": "The wording of a question was changed after this verdict.",
}


class AlreadyMergedError(InputError):
    """The case already contains everything in the returned file."""


def create_revision(case: Case, series: Series) -> ScoringRevision:
    try:
        return ScoringRevision(
            series_id=series.id,
            amendment_count=len(case.amendments),
            protocol=series.protocol,
            sheet=series.sheet,
        )
    except InputError as error:
        raise InputError(f"{series.name} has no result to review. {error}") from error


def find_revision_series(case: Case, revision: ScoringRevision) -> Series | None:
    return next((series for series in case.series if series.id == revision.series_id), None)


def anonymize_format_name(name: str) -> str:
    """Return `name` if it is a built-in format, otherwise "", because it is free text."""
    return name if name in load_formats() else ""


def anonymize_protocol(protocol: Protocol) -> Protocol:
    """Return a protocol that decides as `protocol` does, without any user-entered text."""
    is_published = any(
        (options.name, options.source) == (protocol.name, protocol.source)
        for options in load_published_protocols()
    )
    if protocol.is_local or not is_published:
        protocol = replace(protocol, name="", source="", is_local=False)
    reference = protocol.reference
    if reference is None or reference == get_published_reference(protocol.scale):
        return protocol
    anonymous_reference = Reference(
        name="local reference",
        scale=reference.scale,
        question_count=reference.question_count,
        deceptive=reference.deceptive,
        truthful=reference.truthful,
        case_count=0,
        origin="cases that a blind copy does not describe",
    )
    return replace(protocol, reference=anonymous_reference)


def create_blind_copy(
    case: Case, series: Series, printouts: Sequence[Attachment] = ()
) -> BlindCopy:
    """Create a blind copy of `series`. Its timestamp is UTC, because an offset reveals a location.

    Without recorded charts, it keeps the labels of the paper charts unless they contain words.
    """
    labels = series.sheet.labels
    return BlindCopy(
        id=generate_id(),
        created=get_current_time().astimezone(dt.UTC),
        question_format=anonymize_format_name(series.format),
        labels=anonymize_labels(labels) if series.charts or contains_words(labels) else labels,
        protocol=anonymize_protocol(get_original_protocol(series)),
        attachments=build_blind_attachments(case, series, printouts),
    )


def create_comparison_copy(case: Case, review: Review) -> BlindCopy:
    """Create the file for an outside reviewer's verdict: questions, examiner's scores and name.

    `review` must be in `case`, so the reviewer's locked scores must be merged first.
    """
    link, series = (
        find_blind_link(case, review.copy_id),
        find_revision_series(case, review.revision),
    )
    if link is None or series is None:
        raise InputError("Only a review of a blind copy goes back to its reviewer as a file.")
    if series.sheet.labels != review.revision.sheet.labels:
        raise InputError("Its questions have changed since the copy was made. Send a new copy.")
    disclosed_series = Series(
        id=series.id,
        name=f"Series {case.series.index(series) + 1}",
        format=series.format,
        questions=series.questions,
        other_questions=series.other_questions,
        orders=series.orders,
        protocol=series.protocol,
        sheet=series.sheet,
        conclusion=series.conclusion or case.conclusion,
        protocol_changes=series.protocol_changes,
    )
    disclosed = Case(
        details=CaseDetails(number=case.details.number, examiner=case.details.examiner),
        series=(disclosed_series,),
        reviews=(replace(review, sign_off=None),),
    )
    return BlindCopy(
        id=link.id,
        created=link.timestamp.astimezone(dt.UTC),
        question_format=anonymize_format_name(series.format),
        labels=review.rescoring.sheet.labels,
        protocol=review.rescoring.protocol,
        rescoring=review.rescoring,
        disclosed=disclosed,
    )


def sign_comparison_copy(copy: BlindCopy, sign_off: SignOff) -> BlindCopy:
    """Return the comparison `copy` with `sign_off`, applying the same validation as its case."""
    if copy.sign_off:
        raise InputError("This review is signed already. Another verdict needs another review.")
    if copy.disclosed is None:
        raise InputError(
            "This file does not hold the examiner's scores. Return your locked scores first: "
            "the sender then has a comparison to send you."
        )
    review = copy.disclosed.reviews[0]

    def matches_examiner(name: str, examiner: str) -> bool:
        return name not in review.cleared_names and is_same_person(name, examiner)

    case = sign_review(copy.disclosed, review, sign_off, matches_examiner)
    return replace(copy, disclosed=case, sign_off=case.reviews[0].sign_off)


def link_blind_copy(
    case: Case,
    copy: BlindCopy,
    revision: ScoringRevision,
    user_name: str,
    reviewer: str = "",
    *,
    is_in_directory: bool = False,
) -> Case:
    """Return `case` with a record of `copy` and the `revision` that it was created from."""
    link = BlindCopyLink(
        id=copy.id,
        timestamp=get_current_time(),
        user_name=user_name,
        revision=revision,
        reviewer=reviewer,
        is_in_directory=is_in_directory,
    )
    return replace(case, blind_copies=(*case.blind_copies, link))


def extract_returned_review(
    case: Case, copy: BlindCopy, person_matcher: PersonMatcher = is_same_person
) -> Review:
    """Return the review in `copy`. Raises InputError if it is not locked or is for another case."""
    rescoring = copy.require_rescoring()
    link = find_blind_link(case, copy.id)
    if link is None:
        raise InputError(
            "This review is for another case: its blind copy was not made from this one."
        )
    if copy.labels not in (labels := link.revision.sheet.labels, anonymize_labels(labels)):
        raise InputError("This review's questions are not those of the copy that was sent out.")
    review = Review(kind="blind", revision=link.revision, rescoring=rescoring, copy_id=copy.id)
    return _normalize_review(case, review, person_matcher)


def _normalize_review(case: Case, review: Review, person_matcher: PersonMatcher) -> Review:
    """Restore the labels of `review`, and mark it as a self-review if the examiner scored it."""
    rescoring, labels = review.rescoring, review.revision.sheet.labels
    if rescoring.sheet.labels == anonymize_labels(
        labels
    ):  # A copy with charts has anonymized labels.
        sheet = replace(rescoring.sheet, labels=labels)
        review = replace(review, rescoring=replace(rescoring, sheet=sheet))
    reviewer = rescoring.reviewer
    if is_examiner(case, reviewer, person_matcher):
        return replace(review, kind="self")
    return replace(review, cleared_names=find_cleared_names(case, reviewer))


def merge_returned_review(
    case: Case, copy: BlindCopy, person_matcher: PersonMatcher = is_same_person
) -> Case:
    """Return `case` with the reviewer's locked scores or, for a second return, their verdict."""
    review = extract_returned_review(case, copy, person_matcher)
    reviewer = review.rescoring.reviewer
    for existing in case.reviews:
        if existing.id == review.id and copy.sign_off in (None, existing.sign_off):
            raise AlreadyMergedError(f"{reviewer}'s review is already joined to this case.")
        if (
            existing.id != review.id
            and existing.copy_id == copy.id
            and person_matcher(existing.rescoring.reviewer, reviewer)
        ):
            raise InputError(
                f"{reviewer} has already returned this blind copy, with scores that are locked. "
                "A second scoring needs a new copy."
            )
    if copy.stage == "comparison":
        raise InputError("This comparison has no verdict yet, and so nothing to join.")
    if copy.sign_off:
        return sign_review(case, review, copy.sign_off, person_matcher)
    return replace(case, reviews=(*case.reviews, review))


def add_in_place_review(
    case: Case,
    kind: ReviewKind,
    revision: ScoringRevision,
    rescoring: Rescoring,
    person_matcher: PersonMatcher = is_same_person,
) -> Case:
    if kind == "blind":
        raise InputError("Only a review of a blind copy is recorded as blind.")
    review = _normalize_review(
        case, Review(kind=kind, revision=revision, rescoring=rescoring), person_matcher
    )
    return replace(case, reviews=(*case.reviews, review))


def find_replaced_protocol(case: Case, review: Review) -> Protocol | None:
    """Return the first protocol, if the examiner replaced it before the reviewer's scores were
    locked.
    """
    series = find_revision_series(case, review.revision)
    changes = series.protocol_changes if series else ()
    if series is None or not changes:
        return None
    original = get_original_protocol(replace(series, sheet=review.revision.sheet))
    if not is_equivalent_protocol(original, review.revision.protocol):
        return original
    return original if changes[0].timestamp < review.rescoring.locked_at else None


def describe_changes_since_review(case: Case, review: Review) -> str:
    """Return a message about the changes to `case` since `review`, or "" if there are none."""
    series = find_revision_series(case, review.revision)
    if series is None:
        return "The series that was reviewed has since been removed from the case."
    was_amended = len(case.amendments) > review.revision.amendment_count
    if matches_revision(review.revision, series):
        unchanged_message = (
            "Made before an amendment, which left these scores and their protocol alone."
        )
        change_messages = [
            _CHANGE_MESSAGES[change]
            for change in sorted(find_changes_since_verdict(case, review, series))
        ]
        return " ".join([unchanged_message] * was_amended + change_messages)
    cause = "an amendment to" if was_amended else "a change to"
    return (
        f"Made before {cause} the examiner's scores or protocol. It reviews the earlier scoring, "
        "not the present one."
    )
