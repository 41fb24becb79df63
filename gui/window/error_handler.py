"""Handling of uncaught exceptions: save a recovery copy, write a log and notify the user."""

import sys
import traceback
from contextlib import suppress
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QDialog, QWidget
from shiboken6 import isValid

from gui.app.message_boxes import show_warning
from gui.app.shell import Shell
from gui.window.file_controller import CaseFileController
from resources import RESOURCE_DIRECTORY, __version__
from scoring.cases.case import get_current_time
from scoring.common.errors import InputError
from scoring.common.output_guard import stat_if_exists
from scoring.common.paths import get_user_directory
from scoring.common.storage import write_atomically

_MAX_LOG_BYTES = 200_000


def log_exception(error: BaseException) -> Path:
    """Append the type and traceback of `error` to errors.log, and return the log's path.

    The message is omitted because it could contain case data.
    """
    lines = [
        f"{get_current_time().isoformat()} Cutscore {__version__} on {sys.platform}: "
        f"{type(error).__name__}"
    ]
    for frame in traceback.extract_tb(error.__traceback__):
        file = Path(frame.filename)
        is_project_file = file.is_relative_to(RESOURCE_DIRECTORY.parent)
        name = (
            file.relative_to(RESOURCE_DIRECTORY.parent)
            if is_project_file
            else Path(*file.parts[-2:])
        )
        lines.append(f"  {name.as_posix()}:{frame.lineno} in {frame.name}")
    path = get_user_directory() / "errors.log"
    previous_log = path.read_bytes()[-_MAX_LOG_BYTES:] if stat_if_exists(path) else b""
    write_atomically(path, previous_log + "\n".join([*lines, ""]).encode(), is_private=True)
    return path


def install_exception_hook(windows: list[Shell]) -> None:
    """Install a `sys.excepthook` that reports uncaught exceptions in `windows`.

    By default Qt only prints an exception from a slot, which could leave a stale result on screen.
    """
    pending_errors: list[BaseException] = []
    reported_locations: set[tuple[object, int]] = set()

    def queue_exception(
        error_type: type[BaseException], error: BaseException, error_traceback: TracebackType | None
    ) -> None:
        if not windows:
            sys.__excepthook__(error_type, error, error_traceback)
            return
        # Deferred, because widgets must not be shown or hidden during a paint or layout event.
        if not pending_errors:
            QTimer.singleShot(0, handle_pending_errors)
        pending_errors.append(error)

    def handle_pending_errors() -> None:
        errors, pending_errors[:] = pending_errors[:], []
        if any(isinstance(error, KeyboardInterrupt) for error in errors):
            QApplication.closeAllWindows()
            return
        error = next((item for item in errors if not isinstance(item, InputError)), errors[0])
        _contain_errors(windows, errors)
        # Report each source location once, or a recurring paint error would prevent saving.
        locations = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        if isinstance(error, InputError) or not reported_locations.issuperset(locations[-1:]):
            reported_locations.update(locations[-1:])
            show_warning(QApplication.activeWindow(), _format_error_message(error))

    sys.excepthook = queue_exception


def _contain_errors(windows: list[Shell], errors: list[BaseException]) -> None:
    """Hide the widgets that may be stale after `errors`, and write recovery copies."""
    frames = [frame for error in errors for frame, _ in traceback.walk_tb(error.__traceback__)]
    owners = [frame.f_locals.get("self") for frame in frames]
    failed_widgets = [owner for owner in owners if isinstance(owner, QWidget) and isValid(owner)]
    # A dialog that failed in accept() stays open: it is not stale, and it holds the user's input.
    if not any(frame.f_code.co_name == "accept" for frame in frames):
        for widget in failed_widgets:
            if isinstance(dialog := widget.window(), QDialog):
                dialog.reject()
    for window in windows:
        window.show_failure(failed_widgets)
        with suppress(Exception):
            for controller in window.findChildren(CaseFileController):
                controller.try_write_recovery()


def _format_error_message(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    message = (
        f"Cutscore met an unexpected error ({type(error).__name__}). Your work is still in the "
        "window. Save it, and start Cutscore again."
    )
    with suppress(InputError, OSError):
        message += f"\n\nA log, which holds nothing from any case, is in {log_exception(error)}."
    return message
