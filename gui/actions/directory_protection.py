"""Protection of the cases directory, and management of its passphrase and recovery key.

The recovery key is displayed and printed. Cutscore never writes it to a file.
"""

from contextlib import suppress
from functools import partial
from html import escape
from pathlib import Path
from typing import get_args

from PySide6.QtCore import QMarginsF
from PySide6.QtGui import QFontDatabase, QPageLayout, QTextDocument
from PySide6.QtPrintSupport import QPrintDialog, QPrinter
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from gui.actions.saving import update_recent_cases
from gui.app.file_dialogs import choose_directory
from gui.app.form_dialog import FormDialog
from gui.app.message_boxes import (
    ask_question,
    confirm_action,
    report_errors,
    show_information,
    show_warning,
)
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from gui.dialogs.passphrases import NewPassphraseForm, UnlockDialog, prompt_new_passphrase
from gui.dialogs.progress import run_with_progress
from gui.reports.content.protection import (
    KEY_FILE_WARNING,
    KEY_STORAGE_INSTRUCTIONS,
    PASSPHRASE_CHANGED_MESSAGE,
    PROTECTION_LIMITS_NOTICE,
    PROTECTION_PROMPT,
    build_recovery_sheet,
    describe_protection_outcome,
)
from gui.widgets.controls import ValueComboBox, create_button, create_label
from gui.widgets.layouts import create_column, create_form, create_row
from scoring.cases.preferences import LockMinutes
from scoring.common.errors import InputError
from scoring.common.output_guard import check_unencrypted_output
from scoring.store.encryption import directory_protection, keyring
from scoring.store.encryption.age import SecretKey
from scoring.store.encryption.directory_protection import ProtectionOutcome
from scoring.store.encryption.keys import (
    DamagedKeyError,
    LostKeyError,
    ProtectionKey,
    clear_protection_records,
    find_key,
)

_IDLE_TIMEOUT_LABELS = {
    n: f"After {n} idle minutes" if n else "Never" for n in get_args(LockMinutes)
}
_STATE_DESCRIPTIONS = {
    "protected": "Its cases, and all that are saved there later, are encrypted.",
    "protecting": "Protecting it was interrupted, so some cases may not be encrypted yet.",
    "unprotecting": "Removing its protection was interrupted. No case can be saved meanwhile.",
}


def choose_cases_directory(shell: Shell, title: str = "Folder of cases") -> Path | None:
    """Prompt for a new cases directory, and offer to protect it. Return None on Cancel."""
    preferences = shell.preferences
    if not (directory := choose_directory(shell, title, preferences.archive_directory)):
        return None
    answer: str | None = "later"
    if str(directory) not in (preferences.archive_directory, preferences.unprotected_directory):
        with suppress(InputError):  # The case list reports the error later.
            if not run_blocking_task(
                shell, f"Looking in {directory}", partial(find_key, directory)
            ):
                answers = {"protect": "Protect this folder…", "later": "Not now"}
                answer = ask_question(
                    shell, f"{directory} is not protected.\n\n{PROTECTION_PROMPT}", answers
                )
    if answer is None:
        return None
    shell.set_preferences(archive_directory=str(directory))
    if answer == "protect":
        manage_protection(shell)
    return directory


def manage_protection(shell: Shell) -> None:
    """Offer to protect the cases directory or, if it is protected, show its protection dialog."""
    if not shell.preferences.archive_directory:
        if not (selected := choose_directory(shell, "Folder of cases")):
            return
        shell.set_preferences(archive_directory=str(selected))
    directory = Path(shell.preferences.archive_directory)
    try:
        key = run_blocking_task(
            shell, f"Looking in {directory}", partial(_find_directory_key, directory)
        )
    except DamagedKeyError as error:
        _repair_key_file(shell, error)
    else:
        if key:
            ProtectionDialog(shell, key).run()
        else:
            _protect_directory(shell, directory)
    shell.protection_changed.emit()


def _repair_key_file(shell: Shell, error: DamagedKeyError) -> None:
    """Offer the recovery key and, if no file needs the lost key, a new key or no protection."""
    directory, answers = error.directory, {"recover": "Use the recovery key…"}
    if isinstance(error, LostKeyError):
        with suppress(DamagedKeyError):
            run_blocking_task(
                shell,
                f"Looking in {directory}",
                partial(directory_protection.check_unencrypted, directory),
            )
            answers |= {"protect": "Protect it again…", "remove": "Remove the protection"}
    match ask_question(shell, str(error), answers):
        case "recover":
            _recover_access(shell, directory)
        case "protect":
            _protect_directory(shell, directory)
        case "remove":
            run_blocking_task(
                shell, "Removing the protection", partial(clear_protection_records, directory)
            )


def _find_directory_key(directory: Path) -> ProtectionKey | None:
    if not (key := find_key(directory)):
        directory_protection.read_own_key(directory)
        directory_protection.check_unencrypted(directory)
    return key


def _protect_directory(shell: Shell, directory: Path) -> None:
    """Encrypt `directory` under a new passphrase, once the user has recorded the recovery key."""
    passphrase = prompt_new_passphrase(
        shell,
        "Protect the folder",
        "Next",
        f"Every case in {directory} and its subfolders will be encrypted, and so will later ones. "
        "Everyone who uses the folder will need Cutscore 2 and this passphrase, once each time "
        "that they start it.",
        PROTECTION_LIMITS_NOTICE,
    )
    if passphrase is None:
        return
    secret = SecretKey()
    if RecoveryKeyDialog(shell, directory, secret.text, "Protect the folder").run():
        task = partial(directory_protection.begin_protection, directory, passphrase, secret)
        _convert_files(
            shell, run_blocking_task(shell, "Making the folder's key", task), protect=True
        )


def _convert_files(shell: Shell, key: ProtectionKey, *, protect: bool) -> None:
    task = partial(
        directory_protection.protect_directory
        if protect
        else directory_protection.unprotect_directory,
        key,
    )
    outcome: ProtectionOutcome | str | None
    try:
        outcome = run_with_progress(shell, "Encrypting" if protect else "Decrypting", task)
    except InputError as error:
        outcome = str(error)
    update_recent_cases(shell, None)
    if isinstance(outcome, ProtectionOutcome):
        policy_messages = [pending.message for pending in outcome.pending_policies]
        paragraphs = [
            *describe_protection_outcome(key.directory, outcome, protected=protect),
            *policy_messages,
        ]
        (show_warning if outcome.problems or policy_messages else show_information)(
            shell, "\n\n".join(paragraphs)
        )
    else:
        reason = outcome or "The work was stopped."
        show_warning(
            shell, f"{reason} No case is lost. Finish the work under Tools > Folder protection."
        )


class PassphraseResetDialog(FormDialog):
    def __init__(self, shell: Shell, directory: Path) -> None:
        self._directory = directory
        self.recovery_key_field = QLineEdit(placeholderText="AGE-SECRET-KEY-1…")
        self._passphrase = NewPassphraseForm()
        content = create_column(
            create_label(f"Type the recovery key of {directory}."),
            self.recovery_key_field,
            create_label("Choose a new passphrase, for everyone who uses the folder."),
            self._passphrase,
            None,
        )
        self.recovery_key_field.setAccessibleName("Recovery key")
        super().__init__(
            shell, "Forgot the passphrase", content, self._reset_passphrase, "Set it", 720
        )

    def _reset_passphrase(self) -> None:
        inputs = self.recovery_key_field.text(), self._passphrase.get_passphrase()
        run_blocking_task(
            self, "Setting it", partial(directory_protection.recover_key, self._directory, *inputs)
        )


def _recover_access(shell: Shell, directory: Path) -> None:
    if PassphraseResetDialog(shell, directory).run():
        show_information(shell, PASSPHRASE_CHANGED_MESSAGE)


class ProtectionDialog(FormDialog):
    """Protection management dialog. It asks for the passphrase even if the window is unlocked."""

    def __init__(self, shell: Shell, key: ProtectionKey) -> None:
        self._shell, self._key = shell, key
        self.idle_timeout = ValueComboBox("Lock the window", _IDLE_TIMEOUT_LABELS)
        self.idle_timeout.set_value(shell.preferences.lock_minutes)
        finish_text = "Look for plain files" if key.state == "protected" else "Finish protecting"
        actions = {
            "Change the passphrase…": (
                self._change_passphrase,
                "For everyone who uses the folder.",
            ),
            "Show the recovery key…": (self._show_recovery_key, "To print it again."),
            "Forgot the passphrase…": (
                self._recover_access,
                "Set a new one with the recovery key.",
            ),
            finish_text: (
                self._finish_protection,
                "Encrypt any such case, and list the other files.",
            ),
            "Remove the protection…": (self._remove_protection, "Decrypt every case."),
        }
        self.buttons = {text: create_button(text, action) for text, (action, _) in actions.items()}
        max_width = max(widget.sizeHint().width() for widget in self.buttons.values())
        content = create_column(
            create_label(str(key.directory), "heading"),
            create_label(_STATE_DESCRIPTIONS[key.state]),
        )
        for text, (_, description) in actions.items():
            self.buttons[text].setFixedWidth(max_width)
            content.addLayout(
                create_row(self.buttons[text], (create_label(description, "muted", wrap=False), 1))
            )
        content.addLayout(create_form({"Lock the window": self.idle_timeout}))
        content.addWidget(create_label(PROTECTION_LIMITS_NOTICE, "muted"))
        super().__init__(shell, "Folder protection", content, self._save_idle_timeout, "OK", 560)

    def _save_idle_timeout(self) -> None:
        self._shell.set_preferences(lock_minutes=self.idle_timeout.get_value())

    def _verify_passphrase(self) -> bool:
        text = f"Type the present passphrase of the folder {self._key.directory}."
        return UnlockDialog(self, keyring.create_locked_error(self._key), text).run()

    def _change_passphrase(self) -> None:
        if self._verify_passphrase() and (
            passphrase := prompt_new_passphrase(
                self, "Change the passphrase", "Change it", "Choose the new passphrase."
            )
        ):
            task = partial(directory_protection.change_passphrase, self._key, passphrase)
            run_blocking_task(self, "Changing the passphrase", task)
            self.accept()
            show_information(self._shell, PASSPHRASE_CHANGED_MESSAGE)

    def _show_recovery_key(self) -> None:
        if self._verify_passphrase():
            RecoveryKeyDialog(
                self._shell, self._key.directory, directory_protection.get_recovery_key(self._key)
            ).run()

    def _recover_access(self) -> None:
        self.accept()
        _recover_access(self._shell, self._key.directory)

    def _finish_protection(self) -> None:
        if keyring.is_unlocked(self._key) or self._verify_passphrase():
            self.accept()
            _convert_files(self._shell, self._key, protect=True)

    def _remove_protection(self) -> None:
        text = f"Anyone who can read {self._key.directory} will be able to read every case in it."
        if confirm_action(self, text, "Remove the protection") and self._verify_passphrase():
            self.accept()
            _convert_files(self._shell, self._key, protect=False)


def print_recovery_sheet(directory: Path, key: str, printer: QPrinter) -> None:
    title, key, *paragraphs = map(escape, build_recovery_sheet(directory, key))
    family = escape(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family())
    document = QTextDocument()
    document.setHtml(
        f"<h2>{title}</h2><p style=\"font: bold 9pt '{family}', monospace\">{key}</p>"
        + "".join(f'<p style="font-size: 11pt">{paragraph}</p>' for paragraph in paragraphs)
    )
    printer.setPageMargins(
        QMarginsF(), QPageLayout.Unit.Millimeter
    )  # QTextDocument adds its own margins.
    document.print_(printer)


class RecoveryKeyDialog(FormDialog):
    """Recovery key display. With `accept_text`, the user must confirm having recorded the key."""

    def __init__(self, parent: QWidget, directory: Path, key: str, accept_text: str = "") -> None:
        self._directory = directory
        self.key = QLineEdit(key, readOnly=True)
        self.key.setAccessibleName("Recovery key")
        self.key.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.key.setMinimumWidth(self.key.fontMetrics().horizontalAdvance(f"{key}MMM"))
        self.saved_checkbox = QCheckBox("I have printed the recovery key, or written it down")
        print_button = create_button("Print…", self._print_key)
        content = create_column(
            create_label("The folder's recovery key", "heading"),
            self.key,
            create_label(KEY_STORAGE_INSTRUCTIONS),
            create_row(print_button, self.saved_checkbox, None, spacing=16),
            None,
            spacing=12,
        )
        super().__init__(parent, "Recovery key", content, lambda: None, accept_text or "OK")
        self.setMinimumWidth(self.minimumSizeHint().width())
        self.saved_checkbox.setVisible(bool(accept_text))
        self.accept_button.setEnabled(not accept_text)
        self.saved_checkbox.toggled.connect(self.accept_button.setEnabled)
        print_button.setFocus()

    def _print_key(self) -> None:
        printer = QPrinter(QPrinter.PrinterMode.HighResolution)
        printer.setDocName("Cutscore")
        if not QPrintDialog(printer, self).exec():
            return
        with report_errors(self):
            if file := printer.outputFileName():
                run_blocking_task(
                    self, "Checking the folder", partial(self._check_output, Path(file))
                )
            print_recovery_sheet(self._directory, self.key.text(), printer)
            if file:
                show_warning(self, KEY_FILE_WARNING.format(file))

    def _check_output(self, path: Path) -> None:
        """Raise InputError if `path` is in a protected directory or the one about to be
        protected.
        """
        if path.resolve().is_relative_to(self._directory.resolve()):
            raise InputError("The recovery key cannot be saved in the folder that it opens.")
        check_unencrypted_output(path)
