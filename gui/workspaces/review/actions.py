"""Actions that export a blind copy, start a review and merge a returned review."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from gui.actions.export_encryption import choose_review_protection
from gui.actions.saving import commit_case, load_case
from gui.app.file_dialogs import CASE_FILE_TYPES, choose_file, choose_save_path
from gui.app.message_boxes import confirm_action
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from gui.reports.content.review.tables import format_result_and_total
from gui.workspaces.review.dialogs import (
    choose_printouts_to_send,
    choose_printouts_to_show,
    prompt_reviewer,
)
from gui.workspaces.review.rescoring_page import RescoringTask
from gui.workspaces.review.session import show_review_session
from gui.workspaces.review.worklist import (
    BLIND_COPY_FILE_TYPES,
    load_person_matcher,
    read_review_file,
    write_returned_review,
)
from scoring.archive.review_summary import (
    PENDING_STATES,
    compute_series_review_state,
    find_blind_link,
)
from scoring.cases.case import Case
from scoring.cases.reviews import Rescoring, Review
from scoring.cases.verdicts import is_examiner
from scoring.common.errors import InputError
from scoring.common.progress import Progress
from scoring.review import workflow
from scoring.review.blind_charts import list_printouts
from scoring.review.returns import build_case_lookup
from scoring.review.sending import build_policy_comparison, withdraw_copy, write_linked_copy
from scoring.store.blind_copies import BlindCopy, write_blind_copy
from scoring.store.case_file import read_case_metadata
from scoring.store.user_data.review_drafts import ReviewDraft


def commit_review_step(shell: Shell, case: Case, success_message: str) -> bool:
    """Save `case` with a review step, so that it cannot be undone or discarded.

    Return whether the case was saved.
    """
    is_saved = commit_case(shell, case)
    shell.show_status(
        success_message if is_saved else "Nothing was recorded, since the case was not saved."
    )
    return is_saved


def export_blind_copy(shell: Shell) -> None:
    document = shell.document
    revision = workflow.create_revision(document.case, document.series)
    if (printouts := choose_printouts_to_send(shell, list_printouts(document.case))) is None:
        return
    copy = workflow.create_blind_copy(document.case, document.series, printouts)
    reason = "The case must be saved first, so that the returned review can find it."
    if document.path is None and not (
        confirm_action(shell, reason, "Save the case") and commit_case(shell, document.case)
    ):
        return
    path = choose_save_path(shell, "Write blind copy", BLIND_COPY_FILE_TYPES, copy.file_name)
    if not (path and (protection := choose_review_protection(shell, path.parent, document.path))):
        return

    def save_link() -> bool:
        case = workflow.link_blind_copy(document.case, copy, revision, shell.preferences.user_name)
        return commit_review_step(shell, case, "")

    def revert_link() -> None:
        commit_review_step(
            shell, withdraw_copy(document.case, copy.id), "No blind copy was written."
        )

    run_io = partial(run_blocking_task, shell)
    if write_linked_copy(path, copy, protection, save_link, revert_link, run_io):
        shell.show_status(f"Wrote {path.name}. Its code is {copy.code}.")


def write_comparison(shell: Shell, review: Review) -> None:
    """Write the comparison file on which the external reviewer of `review` gives a verdict."""
    document = shell.document
    copy = build_policy_comparison(shell.directory_policy.policy, document.case, review)
    path = choose_save_path(shell, "Send the comparison", BLIND_COPY_FILE_TYPES, copy.file_name)
    if path and (protection := choose_review_protection(shell, path.parent, document.path)):
        run_blocking_task(
            shell, f"Writing {path.name}", partial(write_blind_copy, path, copy, protection)
        )
        shell.show_status(f"Wrote {path.name}. Send it to {review.rescoring.reviewer} alone.")


def open_review_file(shell: Shell, path: Path | None = None) -> None:
    """Open a blind copy for scoring, or a comparison for a verdict.

    A returned review is merged into its case, or displayed if the case is not found.
    """
    if shell.is_concealed:
        raise InputError("Lock or leave the review in hand first.")
    path = path or choose_file(shell, "Open a blind copy", BLIND_COPY_FILE_TYPES)
    if path is None:
        return
    copy, session = read_review_file(shell, path), show_review_session(shell)
    session.upcoming_items = []
    if copy.is_return:
        _merge_review(shell, copy, partial(session.file_requested.emit, path, copy))
        return
    if copy.disclosed:
        session.file_requested.emit(path, copy)
        return

    def lock_review(rescoring: Rescoring) -> bool:
        returned_copy = copy.with_scores(rescoring)
        written_path = write_returned_review(
            shell, path.with_name(returned_copy.file_name), returned_copy, should_prompt=True
        )
        if written_path:
            session.file_requested.emit(written_path, returned_copy)
        return written_path is not None

    task = RescoringTask(copy, copy.id, path, lock_review)
    _begin_review(shell, task, prompt_reviewer(shell, task))


def start_in_place_review(shell: Shell) -> None:
    document, series = shell.document, shell.document.series
    revision, is_same_person = (
        workflow.create_revision(document.case, series),
        load_person_matcher(shell, document.path),
    )

    def lock_review(rescoring: Rescoring) -> bool:
        assert draft is not None
        case = workflow.add_in_place_review(
            document.case, draft.kind, revision, rescoring, is_same_person
        )
        if is_locked := commit_review_step(shell, case, "The review is locked and saved."):
            show_review_session(shell).last_locked_review_id = rescoring.id
            show_review_session(shell).review_requested.emit(rescoring.id)
        return is_locked

    if (printouts := choose_printouts_to_show(shell, list_printouts(document.case))) is None:
        return
    task = RescoringTask(
        workflow.create_blind_copy(document.case, series, printouts),
        series.id,
        document.path,
        lock_review,
    )
    draft = prompt_reviewer(
        shell, task, partial(is_examiner, document.case, is_same=is_same_person)
    )
    _begin_review(shell, task, draft)


def open_case_for_review(shell: Shell, path: Path | None = None, series_id: str = "") -> None:
    """Open a case directly in review mode, so that its scores are never displayed first.

    `series_id` defaults to the first series that awaits review.
    """
    path = path or choose_file(shell, "Open a case to review", CASE_FILE_TYPES)
    if path is None:
        return
    load_case(shell, path)  # Rejects the other file types that Open accepts.
    document = shell.document
    with show_review_session(shell).conceal_case():
        if not shell.open_case(path):
            return
        scored_series = [
            candidate for candidate in document.case.series if candidate.try_compute_result()
        ]
        pending_series = [
            candidate
            for candidate in scored_series
            if compute_series_review_state(document.case, candidate) in PENDING_STATES
        ]
        document.select_series(
            series_id or (pending_series or scored_series or document.case.series)[0].id
        )
        start_in_place_review(shell)


def _begin_review(shell: Shell, task: RescoringTask, draft: ReviewDraft | None) -> None:
    if draft:
        show_review_session(shell).begin_review(task, draft)


def import_review(shell: Shell, path: Path | None = None) -> None:
    if path := path or choose_file(shell, "Join a returned review", BLIND_COPY_FILE_TYPES):
        _merge_review(shell, read_review_file(shell, path))


def _merge_review(
    shell: Shell, copy: BlindCopy, on_not_found: Callable[[], object] | None = None
) -> None:
    """Merge the returned review into its case: the open one, a recent one or one in the archive."""
    rescoring, document, preferences = copy.require_rescoring(), shell.document, shell.preferences
    if find_blind_link(document.case, copy.id):
        _merge_into_open_case(shell, copy)
        return
    known_paths = [*filter(None, [document.path]), *map(Path, preferences.recent_files)]

    def find_case_path(progress: Progress) -> Path | None:
        for path in known_paths:
            with suppress(InputError):
                if find_blind_link(read_case_metadata(path), copy.id):
                    return path
        archive = Path(preferences.archive_directory)
        return (
            build_case_lookup(archive, progress).find_case(copy.id)
            if preferences.archive_directory
            else None
        )

    def on_search_finished(path: Path | None) -> None:
        if path is None and on_not_found:
            on_not_found()
            return
        if path is None:
            raise InputError(
                f"This is {rescoring.reviewer}'s locked review "
                f"({format_result_and_total(rescoring.compute_result())})"
                ". It is for another case than the open one, and that case is neither among the "
                "recent ones nor in the archive. Open its case, then join it."
            )
        if owner_window := shell.find_other_window(path):
            owner_window.bring_to_front()
            _merge_into_open_case(owner_window, copy)
        elif shell.open_case(path):
            _merge_into_open_case(shell, copy)

    show_review_session(shell).job_bar.start(
        "Finding the review's case…", find_case_path, on_search_finished
    )


def _merge_into_open_case(shell: Shell, copy: BlindCopy) -> None:
    try:
        case = workflow.merge_returned_review(
            shell.document.case, copy, load_person_matcher(shell, shell.document.path)
        )
    except workflow.AlreadyMergedError as error:
        shell.show_status(str(error))
        show_review_session(shell).review_requested.emit(copy.require_rescoring().id)
        return
    if commit_review_step(
        shell, case, f"{copy.require_rescoring().reviewer}'s review is joined and saved."
    ):
        show_review_session(shell).review_requested.emit(copy.require_rescoring().id)
