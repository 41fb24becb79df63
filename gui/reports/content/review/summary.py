"""Text descriptions of a case's reviews: the reviewer, the kind of review and the verdict."""

from copy import replace

from gui.reports.content.review.tables import format_result_and_total, format_result_term
from scoring.archive.review_summary import find_blind_link
from scoring.cases.case import Case
from scoring.cases.conclusions import find_withholding_conclusion
from scoring.cases.person_names import is_same_person
from scoring.cases.protocol_changes import describe_protocol_change
from scoring.cases.questions import list_questions
from scoring.cases.reviews import (
    CHECKLIST_LABELS,
    REVIEW_KIND_DESCRIPTIONS,
    Rescoring,
    Review,
    SignOff,
)
from scoring.cases.verdicts import (
    PersonMatcher,
    is_equivalent_protocol,
    is_examiner_verdict,
    is_independent,
    list_adverse_reviews,
    list_examiner_names,
)
from scoring.common.dates import format_date, format_timestamp
from scoring.common.formatting import format_plural
from scoring.review.workflow import (
    describe_changes_since_review,
    find_replaced_protocol,
    find_revision_series,
)
from scoring.series.formats import QUESTION_KIND_NAMES
from scoring.series.rules import get_outcome_abbreviation
from scoring.tables.table import Table

NO_VERDICT = "No verdict yet"
VERDICT_MEANINGS = {
    "supported": "The data support the examiner's conclusion.",
    "not supported": "The data do not support the examiner's conclusion.",
    "cannot be reviewed": "The material does not allow a judgment either way.",
}
_RESUMED_NOTE = (
    " It was left and resumed before the lock, and the original was not hidden meanwhile."
)
SCORES_UNCHANGED_NOTE = "A review never alters the examiner's scores or result."
VOID_REVIEW_NOTE = (
    "A void review stays in the case file and its report, but counts in no figure. Unless another "
    "review settles the series, it returns to the queue."
)
SCORING_NOTES_HEADING = "The reviewer's notes, written while scoring"
_INTERNAL_REVIEW_NOTE = (
    "Blind. It was assigned in the unit's folder, and Cutscore showed the reviewer no scores, "
    "result, names or case facts until the lock."
)
_PRINTOUTS_NOTE = " They could choose to see the case's printouts, which may show such things."
_NO_EXAMINER_NOTE = (
    "The case names no examiner, so the reviewer and the giver of the verdict could be checked "
    "only against the names under which it was made."
)
_SIMILAR_NAME_NOTE = (
    "\"{name}\" resembles the examiner's name. The unit's roster listed them as two people."
)
_REPEAT_REVIEWER_NOTE = (
    " This reviewer had reviewed the series before, and may have seen the examiner's scores."
)


def format_verdict(
    case: Case, review: Review, is_same_person: PersonMatcher = is_same_person
) -> str:
    """Return the verdict and its signer, prefixed with the reason if the verdict does not count."""
    sign_off = review.sign_off
    signed_verdict = f"{sign_off.verdict.capitalize()}, by {sign_off.user_name}" if sign_off else ""
    if review.void_statement:
        return f"Void (was: {signed_verdict})" if signed_verdict else "Void"
    if is_examiner_verdict(case, review, is_same_person):
        return f"The examiner's own verdict, which does not count: {signed_verdict}"
    return signed_verdict or NO_VERDICT


def list_review_notes(review: Review) -> list[str]:
    """Describe the examiner's own sign-off, similar names, the answer and the voiding of
    `review`.
    """
    texts = []
    if examiner_sign_off := review.examiner_sign_off:
        texts.append(
            f"On {format_date(examiner_sign_off.timestamp.date())} the examiner, "
            f"{examiner_sign_off.user_name}, had signed it "
            f'"{examiner_sign_off.verdict.capitalize()}" themselves, which does not count: '
            f"{examiner_sign_off.reasons}"
        )
    texts += [_SIMILAR_NAME_NOTE.format(name=name) for name in review.cleared_names]
    for action, annotation in (("Answered", review.answer), ("Voided", review.void_statement)):
        if annotation:
            texts.append(
                f"{action} by {annotation.user_name} on "
                f"{format_date(annotation.timestamp.date())}: {annotation.text}"
            )
            texts += filter(None, [_format_computer_note(annotation.profile_name)])
    return texts


def describe_adverse_reviews(case: Case) -> list[str]:
    """Return a paragraph per "Not supported" verdict, for a report's first page and for
    finalization.
    """
    texts = []
    for review in list_adverse_reviews(case):
        assert review.sign_off is not None
        signer_name, signed_date = (
            review.sign_off.user_name,
            format_date(review.sign_off.timestamp.date()),
        )
        answer = review.answer
        series_suffix = f', of "{get_series_name(case, review)}"' * (len(case.series) > 1)
        parts = [
            f"Not supported: on {signed_date}, {signer_name} found that the data do not "
            "support the examiner's "
            f"conclusion (review {case.reviews.index(review) + 1}{series_suffix}).",
            describe_changes_since_review(case, review),
            f"{answer.user_name} answered on {format_date(answer.timestamp.date())}."
            if answer
            else "It has not been answered.",
        ]
        texts.append(" ".join(filter(None, parts)))
    return texts


def list_verdict_paragraphs(review: Review) -> list[str]:
    """Return the reasons, notes, checklist, sign-off and later notes that follow the verdict."""
    texts = []
    if sign_off := review.sign_off:
        checks = "\n".join(
            f"{name}: {finding.lower()}" for name, finding in list_checklist_findings(sign_off)
        )
        notes = sign_off.notes and f"Notes: {sign_off.notes}"
        texts = [sign_off.reasons, notes, checks, format_sign_off(sign_off)]
    return list(filter(None, [*texts, *list_review_notes(review)]))


def format_review_kind(case: Case, review: Review) -> str:
    return _describe_review_kind(case, review) + _format_chart_requests(review.rescoring)


def _format_chart_requests(rescoring: Rescoring) -> str:
    if not (requests := rescoring.chart_requests):
        return ""
    text = " " + format_plural(
        "The reviewer made {count} request for another chart, and was given {given}.",
        "The reviewer made {count} requests for another chart, and was given {given}.",
        len(requests),
        given=sum(requests) or "none",
    )
    if changed_count := rescoring.late_change_count:
        text += " " + format_plural(
            "They then changed {count} earlier score.",
            "They then changed {count} earlier scores.",
            changed_count,
        )
    return text


def _describe_review_kind(case: Case, review: Review) -> str:
    kind = review.kind if is_independent(case, review) else "self"
    link, rescoring = find_blind_link(case, review.copy_id), review.rescoring
    text = f"{kind.capitalize()}. {REVIEW_KIND_DESCRIPTIONS[kind]}"
    if kind == "self":
        return text + " They scored a blind copy." * bool(review.copy_id)
    if link and link.is_in_directory:
        has_printouts = any(attachment.kind == "printout" for attachment in case.attachments)
        text = _INTERNAL_REVIEW_NOTE + _PRINTOUTS_NOTE * has_printouts
    has_reviewed_before = any(
        earlier_review.revision.series_id == review.revision.series_id
        and is_same_person(earlier_review.rescoring.reviewer, rescoring.reviewer)
        for earlier_review in case.reviews[: case.reviews.index(review)]
    )
    had_case_access = link.is_in_directory if link else not review.copy_id
    text += (
        _RESUMED_NOTE * (rescoring.was_resumed and had_case_access)
        + _REPEAT_REVIEWER_NOTE * has_reviewed_before
    )
    return text if list_examiner_names(case) else f"{text} {_NO_EXAMINER_NOTE}"


def format_protocol_notice(case: Case, review: Review) -> str:
    """Describe a protocol change between the start of scoring and the lock, if any."""
    initial_protocol, series = (
        find_replaced_protocol(case, review),
        find_revision_series(case, review.revision),
    )
    if initial_protocol is None or series is None:
        return ""
    initial_series = replace(series, sheet=review.revision.sheet, protocol=initial_protocol)
    text = "The protocol was changed after scoring began"
    if is_equivalent_protocol(initial_protocol, review.revision.protocol):
        return f"{text}, but it decides as the one that was declared first does."
    result = initial_series.try_compute_result()
    result_clause = (
        f"the examiner's scores give {format_result_and_total(result)}"
        if result
        else "the examiner's scores cannot be read"
    )
    text += (
        f". Declared first: {initial_protocol}, under which {result_clause}. Changed to: "
        f"{review.revision.protocol}, "
        f"which gives {format_result_term(review.revision.compute_result())}."
    )
    used_initial_protocol = is_equivalent_protocol(initial_protocol, review.rescoring.protocol)
    return text + " The reviewer scored under the first." * used_initial_protocol


def format_examiner_conclusion(case: Case, review: Review) -> str:
    """Return the examiner's written conclusion for the reviewed series, or "" if there is none."""
    series = find_revision_series(case, review.revision)
    conclusion = series and (
        find_withholding_conclusion(case, series) or series.conclusion or case.conclusion
    )
    if not conclusion:
        return ""
    result_suffix = (
        " Their own result: "
        f"{get_outcome_abbreviation(conclusion.outcome, review.revision.protocol.issue)}."
        if conclusion.outcome
        else ""
    )
    return f"The examiner's conclusion, as it now stands: {conclusion}{result_suffix}"


def describe_protocol_changes(case: Case, review: Review) -> list[str]:
    """Return the author and time of each protocol change that affects `review`."""
    series = find_revision_series(case, review.revision)
    if series is None or find_replaced_protocol(case, review) is None:
        return []
    return [describe_protocol_change(change, series) for change in series.protocol_changes]


def build_questions_table(case: Case, review: Review) -> Table | None:
    """Return a table of all questions in their current wording.

    Returns None if the series' labels differ from those reviewed, or no question has text.
    """
    series = find_revision_series(case, review.revision)
    if series is None or series.sheet.labels != review.revision.sheet.labels:
        return None
    rows = [
        (question.label, QUESTION_KIND_NAMES[question.kind], question.text, question.answer)
        for question in list_questions(series)
    ]
    header = ("Label", "Kind", "Question", "Answer")
    return Table("Questions", header, rows, is_prose=True) if any(row[2] for row in rows) else None


def get_series_name(case: Case, review: Review) -> str:
    series = find_revision_series(case, review.revision)
    return series.name if series else "A removed series"


def build_reviews_table(case: Case) -> Table:
    rows, notes = [], []
    for number, review in enumerate(case.reviews, 1):
        rescoring, change = review.rescoring, describe_changes_since_review(case, review)
        rows.append(
            (
                f"{number}{'*' * bool(change)}",
                get_series_name(case, review),
                rescoring.reviewer,
                review.kind.capitalize() if is_independent(case, review) else "Self",
                format_date(rescoring.locked_at.date()),
                format_result_and_total(rescoring.compute_result()),
                format_verdict(case, review),
            )
        )
        if rescoring.compute_result() and rescoring.protocol != review.revision.protocol:
            notes.append(f"Review {number}: The reviewer's protocol: {rescoring.protocol}.")
        if change:
            notes.append(f"* Review {number}: {change}")
        if review in list_adverse_reviews(case) and review.sign_off:
            notes.append(f"Review {number}: Reasons for the verdict: {review.sign_off.reasons}")
        if review.sign_off and review.sign_off.profile_name:
            notes.append(f"Review {number}: {format_sign_off(review.sign_off)}")
        notes += [f"Review {number}: {text}" for text in list_review_notes(review)]
    notes += [_NO_EXAMINER_NOTE] * bool(rows and not list_examiner_names(case))
    header = ("No.", "Series", "Reviewer", "Kind", "Locked", "Reviewer's result", "Verdict")
    return Table("", header, rows, notes, is_prose=True)


def list_checklist_findings(sign_off: SignOff) -> list[tuple[str, str]]:
    return [
        (name, getattr(sign_off.checklist, key).capitalize())
        for key, name in CHECKLIST_LABELS.items()
    ]


def format_sign_off(sign_off: SignOff) -> str:
    text = f"Signed off by {sign_off.user_name} on {format_timestamp(sign_off.timestamp)}."
    return f"{text} {_format_computer_note(sign_off.profile_name)}".rstrip()


def _format_computer_note(examiner: str) -> str:
    return examiner and f"It was entered on a computer set up for the examiner, {examiner}."
