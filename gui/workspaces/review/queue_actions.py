"""Batch actions of the review queue: assign, send, withdraw and merge."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QComboBox

from gui.actions.export_encryption import choose_review_protection
from gui.actions.saving import reload_if_changed
from gui.app.file_dialogs import PDF_FILE_TYPES, choose_directory, choose_save_path
from gui.app.form_dialog import FormDialog
from gui.app.message_boxes import confirm_action, show_warning
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from gui.reports.content.review.blind_copies import build_cover_slips
from gui.reports.content.review.queue import format_merge_result, format_problems
from gui.reports.render.export import export_report
from gui.widgets.controls import create_label
from gui.widgets.layouts import create_column, create_form
from gui.widgets.spin_boxes import disable_wheel
from gui.workspaces.review.session import show_review_session
from gui.workspaces.review.worklist import load_person_matcher
from scoring.cases.reviews import check_reviewer
from scoring.common.errors import InputError
from scoring.common.formatting import format_plural
from scoring.common.output_guard import is_directory
from scoring.common.progress import Progress
from scoring.review.queue import QueueRow
from scoring.review.returns import (
    CaseLookup,
    MergeResult,
    build_case_lookup,
    merge_all_returns,
    read_review_files,
)
from scoring.review.sending import SendResult, send_for_review, withdraw_copy
from scoring.store.encryption.file_protection import is_protected
from scoring.store.saving import update_case

_ASSIGN_HELP_TEXT = (
    "The reviewer finds them under Review > My reviews, by their codes alone, and sees the "
    "examiner's scores only after locking their own."
)
_SEND_HELP_TEXT = (
    "Next, choose an empty folder for the blind copies, and send it to the reviewer. When it comes "
    "back, drop it on this window. Recorded charts go with the copies, but printouts do not."
)


def dispatch_queue_items(
    shell: Shell, queue_items: list[QueueRow], reviewer_names: Sequence[str], *, as_files: bool
) -> None:
    reviewer_combo = disable_wheel(QComboBox(editable=True))
    reviewer_combo.addItems(list(reviewer_names))
    reviewer_combo.setCurrentIndex(-1)
    reassignment_notice = (
        "Whoever has them now is no longer waited for." if queue_items[0].stage == "out" else ""
    )
    advice = create_label(
        f"{_SEND_HELP_TEXT if as_files else _ASSIGN_HELP_TEXT} {reassignment_notice}".strip(),
        "muted",
    )
    if as_files:
        title, accept_text = (
            format_plural(
                "Send {count} series as a file", "Send {count} series as files", len(queue_items)
            ),
            "Next…",
        )
    else:
        title, accept_text = (
            format_plural("Assign {count} series", "Assign {count} series", len(queue_items)),
            "Assign",
        )
    content = create_column(
        create_label(title, "heading"), create_form({"Reviewer": reviewer_combo}), advice
    )

    def validate_reviewer_name() -> None:
        check_reviewer(reviewer_combo.currentText(), "", "")

    if not FormDialog(shell, title, content, validate_reviewer_name, accept_text).run():
        return
    name = reviewer_combo.currentText()
    if not as_files:
        _start_dispatch(shell, queue_items, name, None)
    elif directory := _choose_output_directory(shell, "Folder for the blind copies"):
        _start_dispatch(shell, queue_items, name, directory)


def send_comparisons(shell: Shell, queue_items: list[QueueRow]) -> None:
    if directory := _choose_output_directory(shell, "Folder for the comparisons"):
        _start_dispatch(shell, queue_items, "", directory)


def _choose_output_directory(shell: Shell, title: str) -> Path | None:
    directory = choose_directory(shell, title)
    if directory and Path(shell.preferences.archive_directory).is_relative_to(directory):
        raise InputError(
            "That folder holds the cases themselves, which the reviewer must not be sent. Choose "
            "an empty folder."
        )
    return directory


def _start_dispatch(
    shell: Shell, queue_items: list[QueueRow], reviewer: str, directory: Path | None
) -> None:
    is_same_person = load_person_matcher(shell, Path(shell.preferences.archive_directory))
    source = next((item.entry.path for item in queue_items if is_protected(item.entry.path)), None)
    protection = choose_review_protection(shell, directory, source) if directory else None
    if directory and not protection:
        return

    def on_success(dispatch: SendResult) -> None:
        stage = "returned" if queue_items[0].stage == "returned" else "out"
        if dispatch.sent:
            show_review_session(shell).queue_requested.emit(
                stage, {sent_item.copy.id for sent_item in dispatch.sent}
            )
        sent_count = len(dispatch.sent)
        _report_batch_result(
            shell,
            format_plural(
                "Wrote {count} file to {folder}.",
                "Wrote {count} files to {folder}.",
                sent_count,
                folder=directory,
            )
            if directory
            else format_plural(
                "Assigned {count} series to {reviewer}.",
                "Assigned {count} series to {reviewer}.",
                sent_count,
                reviewer=reviewer,
            ),
            format_problems("Not sent:", dispatch.problems),
        )

    task = partial(
        send_for_review,
        queue_items,
        shell.preferences.user_name,
        reviewer,
        directory,
        is_same_person,
        protection=protection,
    )
    show_review_session(shell).job_bar.start("Sending for review…", task, on_success)


def withdraw_assignments(shell: Shell, queue_items: list[QueueRow]) -> None:
    question = format_plural(
        "Stop waiting for {count} series?", "Stop waiting for {count} series?", len(queue_items)
    )
    if not confirm_action(shell, f"{question} The case's history records it.", "Take back"):
        return

    def withdraw_all(progress: Progress) -> None:
        for index, item in enumerate(queue_items):
            progress(index / len(queue_items))
            update = partial(
                withdraw_copy, copy_id=item.assignment.copy_id if item.assignment else ""
            )
            update_case(item.entry.path, update, user_name)

    def on_success(_: None) -> None:
        show_review_session(shell).queue_requested.emit("unsent", ())
        _report_batch_result(
            shell,
            format_plural(
                "Took back {count} series.", "Took back {count} series.", len(queue_items)
            ),
        )

    user_name = shell.preferences.user_name
    show_review_session(shell).job_bar.start("Taking back…", withdraw_all, on_success)


def export_queue_slips(shell: Shell, queue_items: list[QueueRow]) -> None:
    """Save cover slips in queue order, which identifies the charts that each slip belongs to."""
    save_cover_slips(
        shell, [(item.code, item.assignment.reviewer) for item in queue_items if item.assignment]
    )


def save_cover_slips(shell: Shell, slips: list[tuple[str, str]]) -> None:
    if path := choose_save_path(shell, "Cover slips", PDF_FILE_TYPES, "cover slips.pdf"):
        task = partial(export_report, path, build_cover_slips(slips), shell.preferences)
        shell.show_status(run_blocking_task(shell, f"Writing {path.name}", task))


def import_review_directory(shell: Shell) -> None:
    if directory := choose_directory(shell, "Folder of returned reviews"):
        import_review_files(shell, [directory], force_merge=True)


def import_review_files(shell: Shell, paths: list[Path], *, force_merge: bool = False) -> None:
    """Merge the returned reviews in `paths` (files or directories) if any matches an archived case.

    Otherwise, unless `force_merge` is set, list the files as a reviewer's assignments.
    """
    archive, user_name = shell.preferences.archive_directory, shell.preferences.user_name
    is_same_person = load_person_matcher(shell, Path(archive) if archive else None)

    def read_and_merge(progress: Progress) -> MergeResult | Path:
        file_set = read_review_files(paths)
        cases = (
            build_case_lookup(Path(archive), progress)
            if archive and file_set.returns
            else CaseLookup({})
        )
        sent_ids = {*cases.paths, *cases.conflict_messages}
        if force_merge and not (file_set.returns or file_set.problems):
            raise InputError(f"{paths[0].name} holds no review that has been locked and returned.")
        if force_merge or any(copy.id in sent_ids for copy in file_set.returns.values()):
            return merge_all_returns(file_set, cases, user_name, is_same_person, progress)
        return paths[0] if is_directory(paths[0]) else paths[0].parent

    def on_success(result: MergeResult | Path) -> None:
        session = show_review_session(shell)
        if isinstance(result, Path):
            session.directory, session.origin_list = result, "mine"
            session.list_requested.emit()
            return
        undecided_ids = {
            merged_item.copy.id
            for merged_item in result.merged
            if merged_item.copy.stage == "returned"
        }
        session.queue_requested.emit(
            "returned" if undecided_ids or not result.merged else "done", undecided_ids
        )
        _report_batch_result(
            shell, format_merge_result(result), format_problems("Not joined:", result.problems)
        )

    show_review_session(shell).job_bar.start("Reading the reviews…", read_and_merge, on_success)


def _report_batch_result(shell: Shell, message: str, error_text: str = "") -> None:
    """Reload the open case, which the batch may have changed, and show `message` and any errors."""
    document = shell.document
    if document.path and document.saved_case:
        reload_if_changed(shell, document.path, document.saved_case, quiet=True)
    shell.show_status(message)
    if error_text:
        show_warning(shell, f"{message}\n\n{error_text}")
