"""The base class of dialogs that keep their input until it is valid."""

from collections.abc import Callable
from typing import override

from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QLayout,
    QVBoxLayout,
    QWidget,
)

from gui.app.message_boxes import _CANCEL_TEXT, report_errors
from gui.app.tasks import TaskCanceledError


class DialogCanceledError(TaskCanceledError):
    """Cancellation of a follow-up prompt. The form keeps its input and shows no message."""


def run_dialog(dialog: QDialog) -> bool:
    """Run `dialog` modally, schedule its deletion and return whether it was accepted."""
    accepted = bool(dialog.exec())
    dialog.deleteLater()
    return accepted


class FormDialog(QDialog):
    """A dialog that stays open and keeps its input if `on_accept` raises InputError."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        content: QLayout,
        on_accept: Callable[[], object],
        accept_text: str = "OK",
        width: int = 460,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(width)
        self._on_accept = on_accept
        buttons = QDialogButtonBox()
        self.accept_button = buttons.addButton(accept_text, QDialogButtonBox.ButtonRole.AcceptRole)
        self.accept_button.setProperty("role", "primary")
        buttons.addButton(_CANCEL_TEXT, QDialogButtonBox.ButtonRole.RejectRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.setSpacing(12)
        layout.addLayout(content, 1)
        layout.addWidget(buttons)

    @override
    def accept(self) -> None:
        with report_errors(self):
            self._on_accept()
            super().accept()

    def run(self) -> bool:
        return run_dialog(self)
