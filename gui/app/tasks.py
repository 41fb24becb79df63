"""Blocking calls that run file operations off the GUI thread."""

import threading
from collections.abc import Callable

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QDialog, QLabel, QProgressDialog, QPushButton, QWidget

from gui.app.background_task import BackgroundTask
from scoring.common.atomic_write import cancellation_check
from scoring.common.errors import LockedError, UnreachableError
from scoring.common.progress import Progress
from scoring.store.encryption.age import on_before_key_derivation

_JOIN_TIMEOUT_SECONDS = 0.1
_DIALOG_DELAY_MS = 900
_POLL_INTERVAL_MS = 10
_PAINT_DELAY_MS = 150
_SLOW_TASK_MESSAGE = "This is taking longer than usual."
_KEY_DERIVATION_MESSAGE = "Work on a passphrase takes a few seconds, on purpose."

_active_tasks: list[str] = []
_unlock_handlers: list[Callable[[QWidget, LockedError], bool]] = []


class _KeyDerivationBarrier:
    """A barrier that delays key derivation, which blocks painting, until the dialog is shown."""

    def __init__(self) -> None:
        self.requested, self.dialog_shown = threading.Event(), threading.Event()

    def wait_for_dialog(self) -> None:
        self.requested.set()
        self.dialog_shown.wait()


class TaskCanceledError(UnreachableError):
    """Cancellation of a blocking task by the user."""


def is_blocking_task_running() -> bool:
    """Return whether a blocking task is running.

    Timers still fire during one, so a timer callback must check this before it changes the open
    case.
    """
    return bool(_active_tasks)


def set_unlock_handler(handler: Callable[[QWidget, LockedError], bool]) -> None:
    """Register the passphrase prompt. It is injected because it runs blocking tasks itself."""
    _unlock_handlers[:] = [handler]


def try_unlock(parent: QWidget, error: Exception) -> bool:
    """Prompt for the passphrase if `error` is a LockedError. Return whether it was unlocked."""
    return isinstance(error, LockedError) and any(
        handler(parent, error) for handler in _unlock_handlers
    )


def retry_after_unlock[T](parent: QWidget, function: Callable[[], T]) -> T:
    """Return `function()`, calling it again after each LockedError that the user unlocks."""
    while True:
        try:
            return function()
        except LockedError as error:
            if not try_unlock(parent, error):
                raise


def run_blocking_task[T](parent: QWidget, description: str, task: Callable[[], T]) -> T:
    """Run `task` in a thread, and return its result or raise its exception.

    `task` must not access widgets. The window repaints but accepts no input. After one second, or
    before key derivation, a dialog shows `description`, such as "Saving a.cutscore", with Cancel. A
    canceled task runs to completion but replaces no file. A task that raises LockedError is retried
    after the user enters the passphrase.
    """
    return retry_after_unlock(parent, lambda: _run_task_once(parent, description, task))


def _run_task_once[T](parent: QWidget, description: str, task: Callable[[], T]) -> T:
    job, barrier = BackgroundTask[T](), _KeyDerivationBarrier()

    def run_task(_report_progress: Progress) -> T:
        cancellation_check.set(lambda: job.is_canceled)
        on_before_key_derivation.set(barrier.wait_for_dialog)
        return task()

    job.start("file work", run_task)
    job.join(_JOIN_TIMEOUT_SECONDS)
    if job.is_running:
        _active_tasks.append(description)
        try:
            _process_events_until_done(parent, description, job, barrier)
        finally:
            _active_tasks.pop()
            job.cancel()
            barrier.dialog_shown.set()
    if job.has_outcome:
        return job.pop_result()
    raise TaskCanceledError(f"{description} was canceled before the drive had answered.")


def _process_events_until_done[T](
    parent: QWidget, description: str, job: BackgroundTask[T], barrier: _KeyDerivationBarrier
) -> None:
    loop = QEventLoop()
    poll_timer = QTimer(loop, interval=_POLL_INTERVAL_MS)
    poll_timer.timeout.connect(lambda: None if job.is_running else loop.quit())
    poll_timer.start()
    timeout_timer = QTimer(loop, singleShot=True, interval=_DIALOG_DELAY_MS)
    timeout_timer.timeout.connect(loop.quit)
    timeout_timer.start()
    barrier_timer = QTimer(loop, interval=_POLL_INTERVAL_MS)
    barrier_timer.timeout.connect(lambda: loop.quit() if barrier.requested.is_set() else None)
    barrier_timer.start()
    loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
    timeout_timer.stop()
    barrier_timer.stop()
    if job.is_running:
        dialog = QProgressDialog("", "Cancel", 0, 0, parent)
        dialog.setWindowTitle("Cutscore")
        text = (
            f"{description}"
            f"…\n{_KEY_DERIVATION_MESSAGE if barrier.requested.is_set() else _SLOW_TASK_MESSAGE}"
        )
        dialog.setLabel(QLabel(text, textFormat=Qt.TextFormat.PlainText))
        dialog.setWindowModality(Qt.WindowModality.ApplicationModal)
        if barrier.requested.is_set():  # A second Enter would click Cancel. Escape still cancels.
            dialog.findChildren(QPushButton)[0].hide()
        dialog.canceled.connect(loop.quit)
        dialog.rejected.connect(loop.quit)
        dialog.show()
        QTimer.singleShot(_PAINT_DELAY_MS, dialog, barrier.dialog_shown.set)
        loop.exec()
        poll_timer.stop()
        dialog.hide()
        dialog.deleteLater()
        if isinstance(parent.window(), QDialog):
            # If the parent dialog closed immediately, no window would regain keyboard focus.
            timeout_timer.start(_PAINT_DELAY_MS)
            loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
    poll_timer.stop()
