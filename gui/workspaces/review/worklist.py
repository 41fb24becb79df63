"""Functions that open a reviewer's work items and advance from one to the next."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from gui.actions.saving import load_case
from gui.app.file_dialogs import choose_save_path
from gui.app.message_boxes import show_information, show_warning
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from gui.workspaces.review.dialogs import (
    choose_printouts_to_show,
    load_or_create_draft,
    prompt_reviewer,
)
from gui.workspaces.review.rescoring_page import RescoringTask
from gui.workspaces.review.session import show_review_session
from scoring.archive.review_summary import list_outstanding_copies
from scoring.cases.case import Attachment, Case
from scoring.cases.reviews import BlindCopyLink, Rescoring
from scoring.cases.verdicts import PersonMatcher
from scoring.common.errors import InputError
from scoring.common.output_guard import stat_if_exists
from scoring.review.blind_charts import list_printouts
from scoring.review.queue import ReviewTask
from scoring.review.sending import build_assigned_copy
from scoring.review.verdicts import lacks_verdict
from scoring.review.workflow import merge_returned_review
from scoring.store.blind_copies import SUFFIX, BlindCopy, read_blind_copy, write_blind_copy
from scoring.store.policies import find_policy
from scoring.store.saving import update_case

BLIND_COPY_FILE_TYPES = {"Cutscore blind copy": [SUFFIX]}


def load_person_matcher(shell: Shell, path: Path | None) -> PersonMatcher:
    """Return the name comparison function of the unit policy that applies to `path`."""
    loaded_policy = run_blocking_task(
        shell, "Reading the unit's policy", partial(find_policy, path)
    )
    return loaded_policy.policy.is_same_person


def start_work_list(shell: Shell, work_items: Sequence[ReviewTask], first_index: int) -> None:
    """Open `work_items[first_index]`, and queue the other pending items for "Next case"."""
    session = show_review_session(shell)
    session.upcoming_items = [
        item
        for item in (*work_items[first_index + 1 :], *work_items[:first_index])
        if item.is_pending
    ]
    session.has_confirmed_lock, session.show_printouts = False, None
    if not _open_work_item(
        shell, work_items[first_index], include_completed=not work_items[first_index].is_pending
    ):
        show_information(shell, "That review has been done or taken back since the list was read.")
        session.list_requested.emit()


def open_next_case(shell: Shell) -> None:
    session = show_review_session(shell)
    while session.upcoming_items:
        if _open_work_item(shell, session.upcoming_items.pop(0)):
            return
    session.list_requested.emit()
    shell.show_status("There is no further case on your list.")


def _open_work_item(
    shell: Shell, work_item: ReviewTask, *, include_completed: bool = False
) -> bool:
    """Open the next step of `work_item`. Return False if no step remains."""
    if work_item.is_file:
        return _open_assigned_file(shell, work_item.path, include_completed=include_completed)
    session, case, is_same_person = (
        show_review_session(shell),
        load_case(shell, work_item.path),
        load_person_matcher(shell, work_item.path),
    )
    # Opening the case reveals every series, so first score all that are assigned to this reviewer.
    assigned_links = [
        link
        for series in case.series
        for link in list_outstanding_copies(case, series)
        if link.is_in_directory and is_same_person(link.reviewer, session.reviewer)
    ]
    for link in sorted(assigned_links, key=lambda link: link.id != work_item.copy_id):
        if (printouts := _resolve_printouts(shell, case)) is None:
            return True
        if copy := build_assigned_copy(case, link.id, printouts):
            _begin_assigned_review(shell, work_item, link, copy, is_same_person)
            return True
    for review in case.reviews:
        is_match = (
            review.id == work_item.review_id
            if work_item.review_id
            else review.copy_id == work_item.copy_id
        )
        if is_match and (include_completed or lacks_verdict(case, review, is_same_person)):
            if shell.open_case(work_item.path):
                session.review_requested.emit(review.id)
            return True
    return False


def _resolve_printouts(shell: Shell, case: Case) -> list[Attachment] | None:
    """Return the printouts to show, or None if the reviewer cancels. Prompts once per session."""
    session, printouts = show_review_session(shell), list_printouts(case)
    if printouts and session.show_printouts is None:
        if (selected_printouts := choose_printouts_to_show(shell, printouts)) is None:
            return None
        session.show_printouts = bool(selected_printouts)
    return printouts if session.show_printouts else []


def _begin_assigned_review(
    shell: Shell,
    work_item: ReviewTask,
    link: BlindCopyLink,
    copy: BlindCopy,
    is_same_person: PersonMatcher,
) -> None:
    def lock_review(rescoring: Rescoring) -> bool:
        update = partial(
            merge_returned_review, copy=copy.with_scores(rescoring), person_matcher=is_same_person
        )
        save_task = partial(update_case, work_item.path, update, shell.preferences.user_name)
        return bool(run_blocking_task(shell, "Saving your review", save_task))

    task = RescoringTask(
        copy, copy.id, work_item.path, lock_review, partial(_open_work_item, shell, work_item)
    )
    show_review_session(shell).begin_review(task, load_or_create_draft(shell, task, link.reviewer))


def _open_assigned_file(shell: Shell, path: Path, *, include_completed: bool) -> bool:
    """Open the review file at `path`; its return is written to the same directory.

    Return False if the return already exists and `include_completed` is not set.
    """
    session, copy = show_review_session(shell), read_review_file(shell, path)
    if copy.rescoring:
        output_path = path.with_name(copy.format_file_name("verdict"))
    else:
        output_path = path.with_name(copy.format_file_name("returned"))
    if not include_completed and run_blocking_task(
        shell, f"Looking for {output_path.name}", partial(stat_if_exists, output_path)
    ):
        return False
    if copy.rescoring:
        session.file_requested.emit(path, copy)
        return True

    def lock_review(rescoring: Rescoring) -> bool:
        session.reviewer = rescoring.reviewer
        return bool(write_returned_review(shell, output_path, copy.with_scores(rescoring)))

    task = RescoringTask(copy, copy.id, path, lock_review, partial(open_next_case, shell))
    draft = (
        load_or_create_draft(shell, task, session.reviewer)
        if session.reviewer
        else prompt_reviewer(shell, task)
    )
    if draft:
        session.begin_review(task, draft)
    return True


def read_review_file(shell: Shell, path: Path) -> BlindCopy:
    return run_blocking_task(shell, f"Opening {path.name}", partial(read_blind_copy, path))


def write_returned_review(
    shell: Shell, path: Path, copy: BlindCopy, *, should_prompt: bool = False
) -> Path | None:
    """Write `copy` to `path` and return the path written, or None if the reviewer cancels.

    Prompts for a path if `should_prompt` is set or `path` is not writable, as on an optical disc.
    """
    if not should_prompt:
        try:
            run_blocking_task(shell, f"Writing {path.name}", partial(write_blind_copy, path, copy))
        except InputError as error:
            show_warning(shell, f"{error}\n\nChoose another place for your review.")
        else:
            return path
    if target := choose_save_path(shell, "Save the review to return", BLIND_COPY_FILE_TYPES, path):
        run_blocking_task(shell, f"Writing {target.name}", partial(write_blind_copy, target, copy))
        show_information(
            shell, f"Your review is locked. Return {target.name} to whoever sent the copy."
        )
    return target
