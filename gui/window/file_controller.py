"""New, Open and Save commands, file drops, and recovery of unsaved changes.

This module is on the startup path, so modules that read or write cases are imported lazily.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, override

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QApplication, QMenu

from gui.app.file_dialogs import accept_as_copy, choose_file, get_dropped_files
from gui.app.message_boxes import ask_question, confirm_action, report_errors
from gui.app.shell import Shell
from gui.app.tasks import TaskCanceledError, run_blocking_task
from gui.widgets.controls import escape_mnemonics
from gui.window.lazy_imports import actions, workspaces
from scoring.common.errors import InputError
from scoring.common.output_guard import detect_record_type, is_directory
from scoring.common.paths import CASE_SUFFIX, REVIEW_SUFFIX
from scoring.store import list_recovery_files

if TYPE_CHECKING:
    from scoring.store.user_data.recovery import RecoveryFile

_RECOVERY_INTERVAL_MS = 1000
_DROP_EVENT_TYPES = (QEvent.Type.DragEnter, QEvent.Type.DragMove, QEvent.Type.Drop)


class CaseFileController(QObject):
    """Controller that maintains a recovery copy of the open case and handles dropped files."""

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._shell = shell
        self._recovery: RecoveryFile | None = None
        self._is_writing_recovery = False
        self._timer = QTimer(self, singleShot=True, interval=_RECOVERY_INTERVAL_MS)
        self._timer.timeout.connect(self._write_recovery_async)
        shell.document.loaded.connect(self.discard_recovery)
        shell.document.get_user_name = lambda: shell.preferences.user_name
        shell.document.changed.connect(self._on_document_changed)
        shell.close_guards.append(self.confirm_discard)
        shell.setAcceptDrops(True)
        shell.installEventFilter(self)

    def open_initial_file(self, path: Path | None) -> None:
        """Offer recovery, then open `path` from the command line.

        Call once the window is visible.
        """
        if self.has_orphaned_recovery_files():
            self.recover_unsaved_work()
        if path and _make_absolute(path) != self._shell.document.path:
            open_case(self._shell, path)

    def has_orphaned_recovery_files(self) -> bool:
        """Return whether any recovery file belongs to no open window."""
        recoveries = (
            controller._recovery
            for window in self._shell.windows
            for controller in window.findChildren(CaseFileController)
        )
        active_paths = {recovery.path for recovery in recoveries if recovery}
        with suppress(TaskCanceledError):
            return bool(
                run_blocking_task(self._shell, "Looking for unsaved work", list_recovery_files)
                - active_paths
            )
        return False

    def confirm_discard(self) -> bool:
        shell, document = self._shell, self._shell.document
        if document.path and document.saved_case:
            actions.saving.check_file_conflict(shell, document.path, document.saved_case)
        if not document.is_modified:
            return self._confirm_rejected_input()
        name = document.path.name if document.path else "This case"
        text = f"{name} has unsaved changes."
        if document.stale_file_reason:
            text = (
                f"{document.stale_file_reason}\n\nThis window may hold the only copy of the "
                "case as it is now."
            )
        answer = ask_question(shell, text, {"save": "Save", "discard": "Discard"})
        if answer == "save":
            with report_errors(shell):
                return save_case_as(shell) if document.stale_file_reason else save_case(shell)
            return False
        return answer is not None

    def _confirm_rejected_input(self) -> bool:
        """Return True unless a field holds rejected text that the user wants to correct."""
        try:
            self._shell.check_inputs()
        except InputError as error:
            return confirm_action(self._shell, str(error), "Don't Save")
        return True

    def try_write_recovery(self) -> None:
        """Write the recovery copy synchronously, and report a failure in the status bar."""
        try:
            self.write_recovery()
        except (InputError, OSError) as error:
            self._on_recovery_written(error)

    def write_recovery(self) -> None:
        """Write the recovery copy synchronously. Raises InputError or OSError on failure."""
        run_blocking_task(self._shell, "Keeping unsaved work", self._create_recovery_task())

    def _write_recovery_async(self) -> None:
        if self._is_writing_recovery:
            self._timer.start()
        else:
            self._is_writing_recovery, task = True, self._create_recovery_task()
            self._shell.jobs.start(
                lambda _: task(), self._on_recovery_written, self._on_recovery_written
            )

    def _create_recovery_task(self) -> Callable[[], None]:
        from scoring.store.user_data.recovery import RecoveryFile

        document = self._shell.document
        if not document.is_modified:
            return lambda: None
        self._recovery = self._recovery or RecoveryFile()
        return partial(self._recovery.write, document.case, document.saved_case, document.path)

    def _on_recovery_written(self, error: Exception | None) -> None:
        self._is_writing_recovery = False
        if error:
            self._shell.show_status(
                f"Unsaved work would not survive a crash, so save it soon. {error}"
            )

    def recover_unsaved_work(self) -> None:
        if recovered := actions.recovery.prompt_recovery(self._shell):
            self.discard_recovery()
            self._recovery = recovered
            suffix = " There is more under File > Open recent." * self.has_orphaned_recovery_files()
            self._shell.show_status(f"Your work is back, and not yet saved.{suffix}")

    def discard_recovery(self) -> None:
        """Delete the recovery copy, after the changes are saved or discarded."""
        self._timer.stop()
        recovery, self._recovery = self._recovery, None
        if recovery:
            with suppress(TaskCanceledError):
                run_blocking_task(self._shell, "Deleting the recovery copy", recovery.discard)

    def _on_document_changed(self) -> None:
        if not self._shell.document.is_modified:
            self.discard_recovery()
        elif not self._timer.isActive():
            self._timer.start()

    @override
    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        event_type = event.type()
        if event_type == QEvent.Type.WindowActivate:
            self._reload_if_changed()
        return (
            event_type in _DROP_EVENT_TYPES
            and isinstance(event, QDropEvent)
            and self._handle_drop(event)
        )

    def _reload_if_changed(self) -> None:
        shell, document = self._shell, self._shell.document
        is_busy = document.is_modified or shell.is_concealed or QApplication.activeModalWidget()
        if document.path and document.saved_case and not is_busy:
            actions.saving.reload_if_changed(shell, document.path, document.saved_case)

    def _handle_drop(self, event: QDropEvent) -> bool:
        paths = get_dropped_files(event)
        if not paths or self._shell.is_concealed:
            return False
        accept_as_copy(event)
        if event.type() == QEvent.Type.Drop:
            # Deferred, so that a dialog does not block the drag source application.
            QTimer.singleShot(0, self, partial(_open_paths, self._shell, *paths))
        return True


def _make_absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (resolve would turn a drive into its share)


def _open_paths(shell: Shell, path: Path, *other_paths: Path) -> None:
    with report_errors(shell):
        if not other_paths:
            open_case(shell, path)
        elif not (
            _try_import_reviews(shell, [path, *other_paths])
            or _try_import_charts(shell, [path, *other_paths])
        ):
            raise InputError(
                "Drop one file at a time, or a folder to list its cases. Only charts, printouts "
                "and reviews come in several at once."
            )


def _try_import_reviews(shell: Shell, paths: list[Path]) -> bool:
    from scoring.store.blind_copies import are_review_paths

    if are_reviews := run_blocking_task(
        shell, "Looking for reviews", partial(are_review_paths, paths)
    ):
        workspaces.review.queue_actions.import_review_files(shell, paths)
    return are_reviews


def _try_import_charts(shell: Shell, paths: list[Path]) -> bool:
    classifier = actions.chart_import.file_classification
    has_charts, has_cases = run_blocking_task(
        shell,
        "Looking for charts",
        lambda: (
            any(map(classifier.contains_charts, paths)),
            any(map(classifier.contains_cases, paths)),
        ),
    )
    if has_charts and has_cases and len(paths) == 1:
        text = f"{paths[0].name} holds both cases and charts."
        answer = ask_question(
            shell, text, {"charts": "Import the charts", "cases": "List the cases"}
        )
        if answer != "charts":
            return answer is None
    if has_charts:
        actions.chart_import.commands.import_charts(shell, paths)
    return has_charts


def create_case(shell: Shell) -> None:
    shell.start_case(shell.preferences.create_case(), "score")


def open_case(shell: Shell, path: Path | None = None) -> bool:
    """Open a case, blind copy, score sheet, chart or directory.

    Return True if a case was opened.
    """
    from scoring.charts.formats.files import CHART_FILE_SUFFIXES
    from scoring.tables import reader as tables

    file_types = {
        "Cases, blind copies, score sheets and charts": [
            CASE_SUFFIX,
            REVIEW_SUFFIX,
            *tables.TABLE_SUFFIXES,
            *CHART_FILE_SUFFIXES,
        ],
        "Cases": [CASE_SUFFIX],
    }
    path = path or choose_file(shell, "Open", file_types)
    if path is None:
        return False
    path = _make_absolute(path)
    is_dir, record_type = run_blocking_task(
        shell, f"Opening {path.name}", lambda: (is_directory(path), detect_record_type(path))
    )
    if is_dir and _try_import_reviews(shell, [path]):
        return False
    if not record_type and _try_import_charts(shell, [path]):
        return False
    if is_dir:
        shell.set_preferences(archive_directory=str(path))
        shell.show_workspace("cases")
    elif record_type == REVIEW_SUFFIX:
        workspaces.review.actions.open_review_file(shell, path)
    elif record_type == CASE_SUFFIX:
        return _open_case_file(shell, path)
    else:
        actions.sheet_import.import_sheet(shell, path)
    return False


def _open_case_file(shell: Shell, path: Path) -> bool:
    if not shell.try_claim_file(path):
        return False
    case = actions.saving.load_case(
        shell, path
    )  # Read first, so that an invalid file fails before the prompt to discard changes.
    saved = shell.document.saved_case
    if not shell.confirm_close_case():
        return False
    if shell.document.saved_case is not saved:  # The prompt may have saved to this same file.
        case = actions.saving.load_case(shell, path)
    shell.document.load(case, path)
    actions.saving.update_recent_cases(shell, path)
    if shell.current_workspace not in ("details", "charts", "review", "report"):
        shell.show_workspace("score").setFocus()
    return True


def populate_recent_menu(shell: Shell, menu: QMenu) -> None:
    for path in map(Path, shell.preferences.recent_files):
        text = escape_mnemonics(f"{path.name}   in {path.parent.name or path.parent}")
        menu.addAction(text, partial(_open_paths, shell, path)).setStatusTip(str(path))
    if shell.preferences.recent_files:
        menu.addSeparator()
        menu.addAction("Clear this list", partial(shell.set_preferences, recent_files=()))
    else:
        menu.addAction("No recent cases").setEnabled(False)
    if (
        controller := shell.findChild(CaseFileController)
    ) and controller.has_orphaned_recovery_files():
        menu.addAction("Recover unsaved work…", controller.recover_unsaved_work)


def save_case(shell: Shell) -> bool:
    shell.check_inputs()
    return actions.saving.commit_case(shell, shell.document.case)


def save_case_as(shell: Shell) -> bool:
    shell.check_inputs()
    return actions.saving.store_case(shell, shell.document.case, None)
