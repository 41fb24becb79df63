"""Dialogs and fields for entering an existing or a new passphrase."""

from functools import partial
from typing import override

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from gui.app.form_dialog import FormDialog
from gui.app.tasks import run_blocking_task
from gui.widgets.controls import create_label, set_label_text
from gui.widgets.layouts import create_column, create_form
from scoring.common.errors import InputError, LockedError
from scoring.store.encryption.keyring import MIN_PASSPHRASE_LENGTH, check_passphrase

_RECOVERY_HINT = (
    "If it is forgotten, type the recovery key here. Then set a new passphrase under Tools > "
    "Folder protection."
)


def create_password_field() -> QLineEdit:
    return QLineEdit(echoMode=QLineEdit.EchoMode.Password)


def read_confirmed_text(entry: QLineEdit, confirmation: QLineEdit) -> str:
    if entry.text() != confirmation.text():
        raise InputError("The two entries differ. Type them again.")
    return entry.text()


def _create_passphrase_fields(field_count: int) -> tuple[list[QLineEdit], QCheckBox]:
    fields = [create_password_field() for _ in range(field_count)]
    show_checkbox = QCheckBox("Show what I type")

    def set_echo_mode(checked: bool) -> None:
        for field in fields:
            field.setEchoMode(field.EchoMode.Normal if checked else field.EchoMode.Password)

    show_checkbox.toggled.connect(set_echo_mode)
    return fields, show_checkbox


def _fit_height(dialog: FormDialog) -> None:
    """Resize `dialog` to its content. Qt otherwise overestimates the height of wrapped text."""
    dialog.resize(dialog.minimumWidth(), dialog.heightForWidth(dialog.minimumWidth()))


class UnlockDialog(FormDialog):
    """Passphrase prompt that stays open until unlocking succeeds or the user cancels."""

    def __init__(self, parent: QWidget, locked_error: LockedError, text: str = "") -> None:
        (self.passphrase,), show_checkbox = _create_passphrase_fields(1)
        self._unlock = locked_error.unlock
        hint = [] if locked_error.is_file_passphrase else [create_label(_RECOVERY_HINT, "muted")]
        self.error_label = create_label(role="error")
        self.error_label.hide()
        fields = create_form({"Passphrase": self.passphrase, "": show_checkbox})
        content = create_column(
            create_label(text or str(locked_error)), fields, *hint, self.error_label, None
        )
        super().__init__(parent, "Unlock", content, lambda: None, "Unlock", 520)
        _fit_height(self)

    @override
    def accept(self) -> None:
        if not (passphrase := self.passphrase.text()):
            return
        self.error_label.hide()
        try:
            run_blocking_task(self, "Unlocking", partial(self._unlock, passphrase))
        except InputError as error:
            set_label_text(self.error_label, str(error))
            self.passphrase.selectAll()
            self.passphrase.setFocus()
            _fit_height(self)
        else:
            self.passphrase.clear()
            super().accept()


class NewPassphraseForm(QWidget):
    """Fields for a new passphrase and its confirmation."""

    def __init__(self) -> None:
        super().__init__()
        (self.entry, self.confirmation), show_checkbox = _create_passphrase_fields(2)
        self.entry.setPlaceholderText(
            f"Four or five unrelated words; at least {MIN_PASSPHRASE_LENGTH} characters"
        )
        self.setLayout(
            create_form(
                {"Passphrase": self.entry, "Once more": self.confirmation, "": show_checkbox}
            )
        )

    def get_passphrase(self) -> str:
        check_passphrase(self.entry.text())
        return read_confirmed_text(self.entry, self.confirmation)


def prompt_new_passphrase(
    parent: QWidget, title: str, accept_text: str, *paragraphs: str
) -> str | None:
    """Prompt for a new passphrase and return it, or None if the user cancels."""
    fields, passphrases = NewPassphraseForm(), []
    content = create_column(*map(create_label, paragraphs), fields, None, spacing=12)
    dialog = FormDialog(
        parent,
        title,
        content,
        lambda: passphrases.append(fields.get_passphrase()),
        accept_text,
        560,
    )
    _fit_height(dialog)
    dialog.run()
    return passphrases[0] if passphrases else None
