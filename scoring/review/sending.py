"""Sends series for blind review, as assignments in the cases directory or as files."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from scoring.archive.review_summary import find_blind_link, list_outstanding_copies
from scoring.cases.case import Attachment, Case, Series, get_current_time
from scoring.cases.person_names import is_same_person
from scoring.cases.policy import Policy
from scoring.cases.policy_comparison import list_policy_deviations
from scoring.cases.reviews import Review
from scoring.cases.verdicts import PersonMatcher, is_examiner
from scoring.common.errors import InputError
from scoring.common.output_guard import is_directory
from scoring.common.progress import Progress, ignore_progress
from scoring.review import workflow
from scoring.review.queue import QueueRow
from scoring.store.blind_copies import BlindCopy, check_copy_target, write_blind_copy
from scoring.store.case_file import read_case, read_case_metadata
from scoring.store.encryption.file_protection import Protection
from scoring.store.policies import find_policy
from scoring.store.saving import update_case


class SentCopy(NamedTuple):
    row: QueueRow
    copy: BlindCopy
    file: Path | None


class SendResult(NamedTuple):
    sent: list[SentCopy]
    problems: list[str]
    """A message, naming the case, for each row that was not sent."""


def send_for_review(
    rows: Sequence[QueueRow],
    user_name: str,
    reviewer: str,
    directory: Path | None,
    person_matcher: PersonMatcher = is_same_person,
    progress: Progress = ignore_progress,
    protection: Protection | None = None,
) -> SendResult:
    """Write a review file for each row into `directory` or, if it is None, assign the row in place.

    An outstanding copy is withdrawn from its reviewer. A returned row gets a comparison file for
    the outside reviewer's verdict; any other row gets a new blind copy.
    """
    result = SendResult([], [])
    for index, row in enumerate(rows):
        progress(index / len(rows))
        try:
            if directory and row.stage == "returned":
                result.sent.append(_send_comparison(row, directory, protection))
            else:
                result.sent.append(
                    _send_blind_copy(
                        row, user_name, reviewer.strip(), directory, person_matcher, protection
                    )
                )
        except InputError as error:
            result.problems.append(f"{row.entry.path.name}: {error}")
    return result


def _send_blind_copy(
    row: QueueRow,
    user_name: str,
    reviewer: str,
    directory: Path | None,
    person_matcher: PersonMatcher,
    protection: Protection | None,
) -> SentCopy:
    path, case = row.entry.path, read_case(row.entry.path)
    series = _require_series(case, row.series_id)
    replaced_id = row.assignment.copy_id if row.assignment and row.stage == "out" else ""
    for link in list_outstanding_copies(case, series):
        if link.is_in_directory and not directory and person_matcher(link.reviewer, reviewer):
            raise InputError(f"It is assigned to {reviewer} already.")
        if row.stage == "unsent" and link.id not in _get_copy_ids(row):
            raise InputError("Someone else has sent it for review meanwhile.")
    copy_and_path = send_copy(
        path,
        case,
        series,
        user_name,
        reviewer,
        directory,
        person_matcher,
        replaced_id,
        (),
        protection,
    )
    return SentCopy(row, *copy_and_path)


def _get_copy_ids(row: QueueRow) -> set[str]:
    return {copy_id for summary in row.entry.review_summaries for copy_id in summary.copy_ids}


def send_copy(
    path: Path,
    case: Case,
    series: Series,
    user_name: str,
    reviewer: str,
    target: Path | None,
    person_matcher: PersonMatcher = is_same_person,
    replaced_id: str = "",
    printouts: Sequence[Attachment] = (),
    protection: Protection | None = None,
) -> tuple[BlindCopy, Path | None]:
    """Create a blind copy and record it in the case at `path`, withdrawing the copy `replaced_id`.

    `target` is the output file or directory, or None for an assignment.
    """
    revision, copy = (
        workflow.create_revision(case, series),
        workflow.create_blind_copy(case, series, printouts),
    )
    if is_examiner(case, reviewer, person_matcher):
        raise InputError(f"{reviewer} is the case's examiner, and cannot be its reviewer.")
    file = target / copy.file_name if target and is_directory(target) else target

    def record_copy(stored_case: Case) -> Case:
        stored_case = withdraw_copy(stored_case, replaced_id)
        return workflow.link_blind_copy(
            stored_case, copy, revision, user_name, reviewer, is_in_directory=file is None
        )

    def revert_copy(stored_case: Case) -> Case:
        previous_links = {link.id: link for link in case.blind_copies if link.id == replaced_id}
        links = (previous_links.get(link.id, link) for link in stored_case.blind_copies)
        return withdraw_copy(replace(stored_case, blind_copies=tuple(links)), copy.id)

    def save_link() -> bool:
        try:
            update_case(path, record_copy, user_name)
        except InputError as error:
            raise InputError(
                f"No copy was made, since its case cannot record it. {error}"
            ) from error
        return True

    def revert_link() -> None:
        with suppress(InputError):
            update_case(path, revert_copy, user_name)

    if file:
        write_linked_copy(file, copy, protection, save_link, revert_link)
    else:
        save_link()
    return copy, file


def write_linked_copy(
    path: Path,
    copy: BlindCopy,
    protection: Protection | None,
    save_link: Callable[[], bool],
    revert_link: Callable[[], object],
    run_io: Callable[[str, Callable[[], None]], None] = lambda _description, task: task(),
) -> bool:
    """Check `path`, call `save_link`, then write `copy`. Return False if `save_link` does.

    The link is saved in the case first, so an interruption cannot leave a copy whose return is
    rejected. A failed write calls `revert_link`. `run_io` runs each described file operation.
    """
    run_io(f"Checking {path.name}", partial(check_copy_target, path, protection))
    if not save_link():
        return False
    try:
        run_io(f"Writing {path.name}", partial(write_blind_copy, path, copy, protection))
    except InputError, KeyboardInterrupt:
        revert_link()
        raise
    return True


def _send_comparison(row: QueueRow, directory: Path, protection: Protection | None) -> SentCopy:
    case = read_case_metadata(row.entry.path)
    review_id = row.assignment.review_id if row.assignment else ""
    review = next(
        (
            candidate
            for candidate in case.reviews
            if candidate.id == review_id and not candidate.void_statement
        ),
        None,
    )
    if review is None:
        raise InputError("The review is no longer there to be decided.")
    copy = build_policy_comparison(find_policy(row.entry.path).policy, case, review)
    write_blind_copy(directory / copy.file_name, copy, protection)
    return SentCopy(row, copy, directory / copy.file_name)


def build_policy_comparison(policy: Policy, case: Case, review: Review) -> BlindCopy:
    """Return the comparison copy for an outside reviewer, with the deviations from `policy`."""
    copy = workflow.create_comparison_copy(case, review)
    return replace(copy, departures=tuple(list_policy_deviations(copy.disclosed or case, policy)))


def withdraw_copy(case: Case, copy_id: str) -> Case:
    """Return `case` with the copy `copy_id` withdrawn.

    If it is returned, it can still be merged.
    """
    links = (
        replace(link, withdrawn_at=get_current_time())
        if link.id == copy_id and not link.withdrawn_at
        else link
        for link in case.blind_copies
    )
    return replace(case, blind_copies=tuple(links))


def build_assigned_copy(
    case: Case, copy_id: str, printouts: Sequence[Attachment] = ()
) -> BlindCopy | None:
    """Return the blind copy for the assignment `copy_id`, or None if it is no longer
    outstanding.
    """
    link = find_blind_link(case, copy_id)
    series = workflow.find_revision_series(case, link.revision) if link else None
    if link is None or series is None or link not in list_outstanding_copies(case, series):
        return None
    sent_series = replace(series, sheet=link.revision.sheet, protocol=link.revision.protocol)
    return replace(
        workflow.create_blind_copy(case, sent_series, printouts), id=link.id, created=link.timestamp
    )


def _require_series(case: Case, series_id: str) -> Series:
    for series in case.series:
        if series.id == series_id:
            return series
    raise InputError("The series is no longer in the case.")
