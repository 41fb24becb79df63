"""The review data that an archive caches for each series, and the review state derived from it."""

import datetime as dt
from collections.abc import Iterable, Iterator
from typing import Literal, get_args

from msgspec import Struct

from scoring.cases.case import Case, Series
from scoring.cases.conclusions import find_withholding_conclusion, get_recorded_result
from scoring.cases.reviews import BlindCopyLink, Review, ScoringRevision, Verdict
from scoring.cases.verdicts import (
    find_changes_since_verdict,
    get_effective_verdict,
    is_independent,
    list_adverse_reviews,
)
from scoring.series.result import Result
from scoring.series.rules import Issue, Outcome
from scoring.series.scales import BASE_CHART_COUNT, Scale

ReviewState = Literal[
    "changed since review",
    "awaiting verdict",
    "sent for review",
    "not reviewed",
    "self-review only",
    "cannot be reviewed",
    "not supported",
    "supported",
]
"""The review states in order of precedence: a case has the first state of any of its series."""

REVIEW_STATES: tuple[ReviewState, ...] = get_args(ReviewState)
PENDING_STATES = frozenset(REVIEW_STATES[: REVIEW_STATES.index("not supported")])


class ReviewSummary(Struct, frozen=True, array_like=True, gc=False):
    """A summary of a counted review: independent, not void, and not marked as unreviewable."""

    reviewer: str
    original: Outcome
    """The examiner's outcome when the series was sent for review."""
    rescored: Outcome | None
    """None if the reviewer could not score the charts."""
    total_difference: int | None
    """The examiner's grand total minus the reviewer's, if the scale and chart count are equal."""
    verdict: Verdict | None
    """None if there is no verdict, or if the examiner signed it."""
    signer: str
    """The name of the verdict's signer."""
    sent_date: dt.date
    """The date the blind copy was sent or, without one, the date the scores were locked."""
    verdict_date: dt.date | None


class ReviewAssignment(Struct, frozen=True, array_like=True, gc=False):
    """An outstanding blind copy or a review that is not void, as listed in the queue."""

    copy_id: str
    review_id: str
    """Empty until the blind copy is returned."""
    reviewer: str
    sent_date: dt.date
    is_in_directory: bool
    is_current: bool
    """Whether the series still has the scores and protocol that were sent for review."""
    verdict: Verdict | None = None
    signer: str = ""
    is_answered: bool = False


class SeriesReviewSummary(Struct, frozen=True, array_like=True, gc=False):
    """The result and review data of a series. Without a result, it has no outcome or subtotals."""

    scale: Scale
    issue: Issue
    outcome: Outcome | None
    subtotals: tuple[int, ...]
    chart_count: int
    first_subtotals: tuple[int, ...]
    """The subtotals of the first three charts, or empty if they cannot be determined."""
    truth: Literal["deceptive", "truthful"] | None
    state: ReviewState
    reviews: tuple[ReviewSummary, ...]
    copy_ids: tuple[str, ...]
    """The identifiers of the blind copies, used to match a returned review to its case."""
    reported_outcome: Outcome | None
    """The outcome for lists and counts: NO if the examiner withholds the computed `outcome`."""
    id: str
    assignments: tuple[ReviewAssignment, ...]
    voided_count: int
    """The number of voided reviews."""

    @property
    def total(self) -> int | None:
        return sum(self.subtotals) if self.subtotals else None


def matches_revision(revision: ScoringRevision, series: Series) -> bool:
    """Return whether `series` still has the scores and protocol of `revision`."""
    if revision.protocol != series.protocol:
        return False
    if revision.sheet == series.sheet:
        return True
    reviewed_scores, current_scores = (
        {
            sheet.describe_cell(cell_index): cell
            for cell_index, cell in sheet.iter_cells()
            if cell is not None
        }
        for sheet in (revision.sheet, series.sheet)
    )
    return (
        reviewed_scores == current_scores
        and revision.sheet.stated_chart_count == series.sheet.stated_chart_count
    )


def _is_current(case: Case, review: Review, series: Series) -> bool:
    """Return whether `review` applies to the current `series`.

    A "supported" verdict does not apply if the conclusion was changed afterward.
    """
    is_supported = review.sign_off is not None and review.sign_off.verdict == "supported"
    is_outdated = is_supported and "conclusion" in find_changes_since_verdict(case, review, series)
    return matches_revision(review.revision, series) and not is_outdated


def list_series_reviews(case: Case, series: Series) -> list[Review]:
    return [review for review in case.reviews if review.revision.series_id == series.id]


def summarize_case_reviews(case: Case) -> tuple[SeriesReviewSummary, ...]:
    return tuple(_summarize_series_reviews(case, series) for series in case.series)


def compute_case_review_state(summaries: Iterable[SeriesReviewSummary]) -> ReviewState:
    """Return the case's review state, ignoring series that have no result and were never
    reviewed.
    """
    states = (
        summary.state for summary in summaries if summary.outcome or summary.state != "not reviewed"
    )
    return min(states, key=REVIEW_STATES.index, default="not reviewed")


def _summarize_series_reviews(case: Case, series: Series) -> SeriesReviewSummary:
    result = get_recorded_result(case, series)
    first_subtotals = result.subtotals if result else ()
    if result and result.charts != BASE_CHART_COUNT:
        full_result = series.try_compute_result()
        first_subtotals = get_first_subtotals(full_result) if full_result else ()
    truth, reviews = case.find_truth(series), list_series_reviews(case, series)
    return SeriesReviewSummary(
        series.protocol.scale,
        series.protocol.issue,
        result.outcome if result else None,
        result.subtotals if result else (),
        result.charts if result else 0,
        first_subtotals,
        truth.state if truth else None,
        compute_series_review_state(case, series),
        tuple(_summarize_review(case, review) for review in reviews if _is_counted(case, review)),
        tuple(link.id for link in case.blind_copies if link.revision.series_id == series.id),
        "NO" if find_withholding_conclusion(case, series) else result.outcome if result else None,
        series.id,
        tuple(_iter_assignments(case, series)),
        sum(bool(review.void_statement) for review in reviews),
    )


def get_first_subtotals(result: Result) -> tuple[int, ...]:
    if result.interim_result:
        return result.interim_result.subtotals
    return result.subtotals if result.chart_count == BASE_CHART_COUNT else ()


def find_blind_link(case: Case, copy_id: str) -> BlindCopyLink | None:
    return next((link for link in case.blind_copies if link.id == copy_id), None)


def list_outstanding_copies(case: Case, series: Series) -> list[BlindCopyLink]:
    """Return the blind copies of `series` that are neither returned nor withdrawn."""
    returned_ids = {review.copy_id for review in case.reviews}
    return [
        link
        for link in case.blind_copies
        if link.revision.series_id == series.id
        and link.id not in returned_ids
        and not link.withdrawn_at
    ]


def _get_sent_date(case: Case, review: Review) -> dt.date:
    link = find_blind_link(case, review.copy_id)
    return (link.timestamp if link else review.rescoring.locked_at).date()


def _iter_assignments(case: Case, series: Series) -> Iterator[ReviewAssignment]:
    for link in list_outstanding_copies(case, series):
        is_current = matches_revision(link.revision, series)
        yield ReviewAssignment(
            link.id, "", link.reviewer, link.timestamp.date(), link.is_in_directory, is_current
        )
    for review in list_series_reviews(case, series):
        if not review.void_statement and (
            is_independent(case, review) or review in list_adverse_reviews(case)
        ):
            source_link = find_blind_link(case, review.copy_id)
            yield ReviewAssignment(
                review.copy_id,
                review.id,
                review.rescoring.reviewer,
                _get_sent_date(case, review),
                source_link is None or source_link.is_in_directory,
                _is_current(case, review, series),
                get_effective_verdict(case, review),
                review.sign_off.user_name if review.sign_off else "",
                review.answer is not None,
            )


def _is_counted(case: Case, review: Review) -> bool:
    is_unusable = get_effective_verdict(case, review) == "cannot be reviewed"
    return is_independent(case, review) and not (review.void_statement or is_unusable)


def _summarize_review(case: Case, review: Review) -> ReviewSummary:
    sign_off = review.sign_off if get_effective_verdict(case, review) else None
    original, rescored = review.revision.compute_result(), review.rescoring.compute_result()
    total_difference = None
    if rescored and _get_scale_and_chart_count(rescored) == _get_scale_and_chart_count(original):
        total_difference = original.grand_total - rescored.grand_total
    return ReviewSummary(
        review.rescoring.reviewer,
        original.outcome,
        rescored.outcome if rescored else None,
        total_difference,
        sign_off.verdict if sign_off else None,
        sign_off.user_name if sign_off else "",
        _get_sent_date(case, review),
        sign_off.timestamp.date() if sign_off else None,
    )


def _get_scale_and_chart_count(result: Result) -> tuple[str, int]:
    return result.protocol.scale, result.chart_count


def compute_series_review_state(case: Case, series: Series) -> ReviewState:
    """Return the review state of `series`.

    Only an independent review of the current scores, with an independent verdict, completes it.
    """
    if not (case.reviews or case.blind_copies):
        return "not reviewed"
    reviews = [review for review in list_series_reviews(case, series) if not review.void_statement]
    independent = [review for review in reviews if is_independent(case, review)]
    states: set[ReviewState] = {
        get_effective_verdict(case, review) or "awaiting verdict"
        for review in independent
        if _is_current(case, review, series)
    }
    if usable_states := states - {"cannot be reviewed"}:
        return min(usable_states, key=REVIEW_STATES.index)
    outstanding_links = list_outstanding_copies(case, series)
    if any(
        link.is_in_directory or matches_revision(link.revision, series)
        for link in outstanding_links
    ):
        return "sent for review"
    if states:
        return "cannot be reviewed"
    if independent:
        return "changed since review"
    return "self-review only" if reviews else "not reviewed"
