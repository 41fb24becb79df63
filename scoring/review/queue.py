"""The review queue: the review state of each scored series, and each reviewer's tasks.

No queue row contains a score or a result.
"""

import datetime as dt
from collections.abc import Iterable, Iterator
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from scoring.archive.case_summary import CaseSummary
from scoring.archive.listing import Archive
from scoring.archive.review_summary import ReviewAssignment, SeriesReviewSummary
from scoring.cases.person_names import is_same_person
from scoring.cases.reviews import compute_copy_code
from scoring.cases.verdicts import PersonMatcher
from scoring.review.returns import ReviewFileSet
from scoring.store.blind_copies import ReviewFileStage

QueueStage = Literal["unsent", "out", "returned", "follow-up", "done"]
QueueState = Literal[
    "not reviewed",
    "changed since review",
    "self-review only",
    "cannot be reviewed",
    "assigned",
    "sent as a file",
    "awaiting verdict",
    "not supported",
    "answered",
    "supported",
]
STAGE_BY_STATE: dict[QueueState, QueueStage] = {
    "not reviewed": "unsent",
    "changed since review": "unsent",
    "self-review only": "unsent",
    "cannot be reviewed": "unsent",
    "assigned": "out",
    "sent as a file": "out",
    "awaiting verdict": "returned",
    "not supported": "follow-up",
    "answered": "done",
    "supported": "done",
}

ReviewStep = Literal["decide", "score", "returned", "signed"]
"""The steps in display order. The first two are pending."""

_STEP_BY_QUEUE_STAGE: dict[QueueStage, ReviewStep] = {"out": "score", "returned": "decide"}
_STEP_BY_FILE_STAGE: dict[ReviewFileStage, ReviewStep] = {
    "blind": "score",
    "returned": "returned",
    "comparison": "decide",
    "verdict": "signed",
}


class QueueRow(NamedTuple):
    """A series with one of its assignments. For an unsent series, that is an inadequate review."""

    entry: CaseSummary
    series_id: str
    series_name: str
    state: QueueState
    assignment: ReviewAssignment | None = None

    @property
    def stage(self) -> QueueStage:
        return STAGE_BY_STATE[self.state]

    @property
    def code(self) -> str:
        return (
            compute_copy_code(self.assignment.copy_id)
            if self.assignment and self.assignment.copy_id
            else ""
        )

    def compute_age_days(self, today: dt.date) -> int | None:
        """Return the days since sending or, if unsent, since the examination.

        None if it is done.
        """
        start_date = self.assignment.sent_date if self.assignment else self.entry.date
        return max((today - start_date).days, 0) if start_date and self.stage != "done" else None


def build_queue(archive: Archive, person_matcher: PersonMatcher = is_same_person) -> list[QueueRow]:
    """Return the queue rows of `archive`, oldest examination first."""
    person_matcher = cache(person_matcher)
    entries = sorted(archive.cases, key=lambda entry: (entry.date or dt.date.max, entry.number))
    return [
        row
        for entry in entries
        for review_summary, series in zip(entry.review_summaries, entry.series, strict=True)
        for row in _iter_series_rows(entry, review_summary, series.name, person_matcher)
    ]


def _iter_series_rows(
    entry: CaseSummary,
    review_summary: SeriesReviewSummary,
    series_name: str,
    person_matcher: PersonMatcher,
) -> Iterator[QueueRow]:
    """Yield the queue rows of one series.

    `person_matcher` applies the unit's name spellings, which can identify a reviewer or signer as
    the examiner.
    """

    def is_examiner(person: str) -> bool:
        return bool(person and entry.examiner) and person_matcher(person, entry.examiner)

    has_current_review = False
    unsent_state: QueueState = (
        "self-review only" if review_summary.state == "self-review only" else "not reviewed"
    )
    inadequate_assignment = None
    for assignment in review_summary.assignments:
        state = _get_assignment_state(assignment, is_examiner(assignment.signer))
        is_independent = not is_examiner(assignment.reviewer)
        if assignment.review_id and not is_independent and state != "not supported":
            unsent_state = "self-review only"
        elif state == "cannot be reviewed":
            unsent_state, inadequate_assignment = state, assignment
        elif assignment.is_current or state == "assigned":
            has_current_review = has_current_review or is_independent
            yield QueueRow(entry, review_summary.id, series_name, state, assignment)
        else:
            unsent_state = "changed since review" if assignment.review_id else unsent_state
            if state in ("not supported", "awaiting verdict"):
                yield QueueRow(entry, review_summary.id, series_name, state, assignment)
            elif assignment.review_id:
                inadequate_assignment = assignment
    if review_summary.outcome and not has_current_review:
        yield QueueRow(entry, review_summary.id, series_name, unsent_state, inadequate_assignment)


def _get_assignment_state(assignment: ReviewAssignment, is_self_signed: bool) -> QueueState:
    if not assignment.review_id:
        return "assigned" if assignment.is_in_directory else "sent as a file"
    if assignment.verdict is None or is_self_signed:
        return "awaiting verdict"
    return "answered" if assignment.is_answered else assignment.verdict


def is_sampled(entry: CaseSummary, proportion: float) -> bool:
    """Return whether the case is in a random sample of `proportion` of all cases.

    The sample depends only on the case's random identifier, so it is the same in every call and on
    every computer, and a larger `proportion` only adds cases.
    """
    digest = sha256(f"review sample {entry.id}".encode(errors="replace")).digest()
    return int.from_bytes(digest[:8]) < proportion * 2**64


class ReviewTask(NamedTuple):
    """A reviewer's task. It is displayed by its code, which contains no case details."""

    path: Path
    is_file: bool
    """Whether `path` is a review file rather than a case file."""
    step: ReviewStep
    copy_id: str
    review_id: str
    sent_date: dt.date

    @property
    def code(self) -> str:
        return compute_copy_code(self.copy_id) if self.copy_id else ""

    @property
    def is_pending(self) -> bool:
        return self.step in ("decide", "score")


def to_review_task(row: QueueRow) -> ReviewTask:
    """Convert a queue row that has an assignment to a task."""
    assignment = row.assignment
    assert assignment is not None
    step = _STEP_BY_QUEUE_STAGE.get(row.stage, "signed")
    return ReviewTask(
        row.entry.path, False, step, assignment.copy_id, assignment.review_id, assignment.sent_date
    )


def list_assigned_tasks(
    reviewer: str, rows: Iterable[QueueRow], person_matcher: PersonMatcher
) -> list[ReviewTask]:
    """Return the tasks of `reviewer`.

    A copy sent as a file is excluded until its scores are merged.
    """
    person_matcher = cache(person_matcher)
    return [
        to_review_task(row)
        for row in rows
        if (assignment := row.assignment)
        and (assignment.is_in_directory or assignment.review_id)
        and assignment.reviewer
        and person_matcher(assignment.reviewer, reviewer)
    ]


def list_received_tasks(file_set: ReviewFileSet) -> list[ReviewTask]:
    """Return one task for each blind copy in `file_set`, using its latest-stage file."""
    latest_by_id = {copy.id: (path, copy) for path, copy in file_set.copies.items()}
    return [
        ReviewTask(
            path,
            True,
            _STEP_BY_FILE_STAGE[copy.stage],
            copy.id,
            "",
            copy.created.astimezone().date(),
        )
        for path, copy in latest_by_id.values()
    ]


def sort_review_tasks(tasks: Iterable[ReviewTask]) -> list[ReviewTask]:
    """Sort by step, then by date (pending oldest first, done newest first), then by code."""
    steps = get_args(ReviewStep)
    return sorted(
        tasks,
        key=lambda task: (
            steps.index(task.step),
            task.sent_date.toordinal() * (1 if task.is_pending else -1),
            task.code,
        ),
    )
