"""Passphrase prompts, and locking on command or after an idle timeout.

This module is on the startup path, so the dialogs and the store are imported lazily.
"""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import override

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QApplication, QWidget

from gui.app import tasks
from gui.app.shell import Shell
from scoring.common.errors import InputError, LockedError
from scoring.store.encryption import keyring

_POLL_INTERVAL_MS = 2000
_INPUT_EVENT_TYPES = (QEvent.Type.KeyPress, QEvent.Type.Wheel, QEvent.Type.MouseButtonPress)


def lock_application(shell: Shell) -> None:
    from gui.window.lock_screen import LockScreenDialog, is_locked

    if not keyring.has_secrets():
        raise InputError(
            "There is nothing to lock, since no protected folder or case has been unlocked. To "
            "protect your cases, choose Tools > Folder protection."
        )
    os.environ.pop(keyring.PASSPHRASE_VARIABLE, None)
    if is_locked():  # Only some of the lock screen's passphrases were entered.
        keyring.lock_keys()
    else:
        LockScreenDialog(shell)


def _prompt_unlock(parent: QWidget, locked_error: LockedError) -> bool:
    from gui.dialogs.passphrases import UnlockDialog
    from gui.window.lock_screen import is_locked

    if is_locked():
        return False
    if not (_unlock_from_environment(locked_error) or UnlockDialog(parent, locked_error).run()):
        return False
    for window in QApplication.topLevelWidgets():
        if isinstance(window, Shell) and window.directory_policy.error_message:
            window.policy_invalidated.emit()
    return True


def _unlock_from_environment(locked_error: LockedError) -> bool:
    if passphrase := os.environ.get(keyring.PASSPHRASE_VARIABLE):
        with suppress(InputError):
            locked_error.unlock(passphrase)
            return True
    return False


class AutoLockMonitor(QObject):
    """Monitor for the idle timeout, and for another user protecting a directory that is in use."""

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._shell = shell
        self._is_checking = False
        self._cursor_position = QCursor.pos()
        self.last_input_time = (
            time.time()
        )  # Wall-clock time, so that system sleep counts as idle time.
        timer = QTimer(self, interval=_POLL_INTERVAL_MS)
        timer.timeout.connect(self.check_idle_timeout)
        timer.start()
        tasks.set_unlock_handler(_prompt_unlock)
        shell.installEventFilter(self)

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in _INPUT_EVENT_TYPES and not self._is_timeout_expired():
            self.last_input_time = time.time()
        elif event.type() == QEvent.Type.WindowActivate and watched is self._shell:
            self.check_directory_protection()
        return False

    def _is_timeout_expired(self) -> bool:
        minutes = self._shell.preferences.lock_minutes
        monitors = (
            monitor
            for window in self._shell.windows
            for monitor in window.findChildren(AutoLockMonitor)
        )
        is_expired = 0 < minutes * 60 < time.time() - self.last_input_time
        return is_expired and all(
            time.time() - monitor.last_input_time > minutes * 60 for monitor in monitors
        )

    def check_idle_timeout(self) -> None:
        has_moved = (
            self._cursor_position != QCursor.pos() and QApplication.activeWindow() is not None
        )
        self._cursor_position = QCursor.pos()
        if not keyring.has_secrets() or (has_moved and not self._is_timeout_expired()):
            self.last_input_time = time.time()
        elif self._is_timeout_expired():
            if not tasks.is_blocking_task_running():
                lock_application(self._shell)
        elif focused := QApplication.focusWidget():
            focused.installEventFilter(self)  # An application-wide filter would slow every event.

    def check_directory_protection(self) -> None:
        shell = self._shell
        directories = (
            [Path(shell.preferences.archive_directory)]
            if shell.preferences.archive_directory
            else []
        )
        directories += [shell.document.path.parent] if shell.document.path else []

        def task(_progress: object) -> bool:
            from scoring.store.user_data.private_data_cleanup import refresh_protection

            with suppress(InputError, OSError):
                return refresh_protection(directories)
            return False

        if directories and not self._is_checking:
            self._is_checking = True
            shell.jobs.start(task, self._on_protection_checked)

    def _on_protection_checked(self, is_protected: bool) -> None:
        self._is_checking = False
        if is_protected:
            from gui.actions.saving import update_recent_cases

            update_recent_cases(self._shell, None)
