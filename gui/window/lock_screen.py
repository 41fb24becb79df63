"""Lock screen, which hides every case and clears all keys until the passphrase is entered.

Unsaved changes, a review in progress and open dialogs are preserved under opaque overlays.
"""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import override

from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QApplication, QDialogButtonBox, QWidget
from shiboken6 import isValid

from gui.app.message_boxes import confirm_action, report_errors
from gui.app.shell import Shell
from gui.dialogs.passphrases import UnlockDialog
from gui.window.file_controller import CaseFileController
from scoring.common.errors import LockedError, WrongPassphraseError
from scoring.store.encryption import keyring
from scoring.store.encryption.file_protection import PLAIN, get_protection
from scoring.store.encryption.keyring import FilePassphrase
from scoring.store.encryption.keys import ProtectionKey

_OVERLAY_SIZE = 16_000
_PROMPT_TEMPLATE = "Cutscore is locked. Your work is as you left it.\n\nType the passphrase of {}."


def is_locked() -> bool:
    windows = QApplication.topLevelWidgets()
    return any(isinstance(window, LockScreenDialog) and window.isVisible() for window in windows)


class LockScreenDialog(UnlockDialog):
    """Dialog that locks every window on construction and prompts for each open case's
    passphrase.
    """

    def __init__(self, shell: Shell) -> None:
        self._shell, self._restore_stack = shell, ExitStack()
        self._cover_windows()
        cleared_keys = keyring.lock_keys()
        protections = (get_protection(window.document.path) for window in shell.windows)
        keys = [item.key if isinstance(item, FilePassphrase) else item for item in protections]
        self._keys = [key for key in keys if key is not PLAIN] or cleared_keys[:1]
        for window in shell.windows:
            window.protection_changed.emit()
        owners = dict.fromkeys(keyring.create_locked_error(key).owner for key in self._keys)
        is_case_passphrase = not any(key.directory_bytes for key in self._keys)
        locked_error = LockedError(
            _PROMPT_TEMPLATE.format(", then of ".join(owners)),
            "",
            self._try_passphrase,
            is_file_passphrase=is_case_passphrase,
        )
        super().__init__(shell, locked_error)
        self.setWindowTitle("Cutscore is locked")
        self.setWindowModality(Qt.WindowModality.ApplicationModal)
        button_box = self.findChildren(QDialogButtonBox)[0]
        button_box.rejected.disconnect()
        button_box.rejected.connect(self._confirm_quit)
        next(item for item in button_box.buttons() if item is not self.accept_button).setText(
            "Quit"
        )
        self.accepted.connect(self._uncover_windows)
        self.show()

    def _try_passphrase(self, passphrase: str) -> None:
        keyring.unlock_key(self._list_locked_keys() or self._keys, passphrase)
        if locked_keys := self._list_locked_keys():
            owner = keyring.create_locked_error(locked_keys[0]).owner
            raise WrongPassphraseError(f"That one is right. Now type the passphrase of {owner}.")

    def _list_locked_keys(self) -> list[ProtectionKey]:
        return [key for key in self._keys if not keyring.is_unlocked(key)]

    def _cover_windows(self) -> None:
        def defer_restore(widget: QWidget, restore: Callable[[], object]) -> None:
            self._restore_stack.callback(lambda: isValid(widget) and restore())

        while (popup := QApplication.activePopupWidget()) and popup.close():
            pass
        if focused := QApplication.focusWidget():
            defer_restore(focused, focused.setFocus)
        for window in filter(QWidget.isVisible, QApplication.topLevelWidgets()):
            overlay = QWidget(window, autoFillBackground=True)
            overlay.resize(_OVERLAY_SIZE, _OVERLAY_SIZE)
            overlay.show()
            defer_restore(overlay, overlay.hide)
            defer_restore(overlay, overlay.deleteLater)
            defer_restore(window, partial(window.setWindowTitle, window.windowTitle()))
            window.setWindowTitle("Cutscore[*]")
            if isinstance(window, Shell):  # Also hide the content from screen readers.
                for child in filter(None, (window.centralWidget(), window.statusBar())):
                    child.hide()
                    defer_restore(child, child.show)
            window.repaint()

    def _uncover_windows(self) -> None:
        self._restore_stack.close()
        self.deleteLater()

    @override
    def reject(self) -> None:
        """Do nothing, so that Escape does not dismiss the lock screen."""

    @override
    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.result():
            event.ignore()
            self._confirm_quit()

    def _confirm_quit(self) -> None:
        text = (
            "Unsaved changes to a case will be offered when Cutscore next starts. Anything typed "
            "into an open dialog is let go."
        )
        with report_errors(self):
            if confirm_action(self, text, "Quit"):
                for window in self._shell.windows:
                    for controller in window.findChildren(CaseFileController):
                        controller.write_recovery()
                for window in self._shell.windows:
                    window.jobs.close()
                QApplication.exit()
