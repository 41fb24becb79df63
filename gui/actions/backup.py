"""Dialogs that back up the cases directory and restore it from a backup."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QDialogButtonBox, QLineEdit, QPlainTextEdit, QWidget

from gui.app.file_dialogs import choose_directory
from gui.app.form_dialog import FormDialog
from gui.app.message_boxes import show_information, show_warning
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from gui.dialogs.progress import run_with_progress
from gui.reports.content.backups import describe_backup, describe_restore
from gui.widgets.controls import create_button, create_label
from gui.widgets.layouts import create_column, create_form, create_row
from scoring.common.errors import InputError, LockedError
from scoring.store.backup.creation import create_backup, list_nested_keys
from scoring.store.backup.restoration import RestoreResult, restore_backup
from scoring.store.encryption import keyring
from scoring.store.encryption.directory_protection import unlock_directory_key


class DirectoryField(QWidget):
    """Directory path field with a Choose button.

    `description` names the directory in messages. Browsing begins at `start_directory` if the field
    is empty.
    """

    def __init__(self, description: str, text: str = "", start_directory: str = "") -> None:
        super().__init__()
        self._description, self._start_directory, self.text = (
            description,
            start_directory,
            QLineEdit(text),
        )
        self.text.setAccessibleName(description.capitalize())
        self.choose_button = create_button("Choose…", self._choose_directory)
        self.setLayout(create_row((self.text, 1), self.choose_button))

    def _choose_directory(self) -> None:
        if directory := choose_directory(
            self, f"Choose {self._description}", self.text.text() or self._start_directory
        ):
            self.text.setText(str(directory))

    def get_path(self) -> Path:
        path = Path(self.text.text().strip().strip('"'))
        if not path.is_absolute():
            raise InputError(f"Choose {self._description}.")
        return path


class BackupDialog(FormDialog):
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self.directory = DirectoryField("the cases folder", shell.preferences.archive_directory)
        self.destination = DirectoryField(
            "the folder for backups", shell.preferences.backup_directory
        )
        explanation = (
            "A dated copy of the whole folder is written and verified. Protected cases stay "
            "encrypted. Keep backups on another drive."
        )
        unsaved_note = "What you have not saved yet is not in the backup."
        fields = create_form(
            {"Cases folder": self.directory, "Put the backup in": self.destination}
        )
        content = create_column(
            create_label(explanation), fields, create_label(unsaved_note, "muted"), None
        )
        super().__init__(shell, "Back up now", content, self._run_backup, "Back up", 620)

    def _run_backup(self) -> None:
        directory, destination = self.directory.get_path(), self.destination.get_path()
        with suppress(
            LockedError
        ):  # If it stays locked, its cases are copied without an integrity check.
            run_blocking_task(
                self, f"Looking in {directory}", partial(unlock_directory_key, directory)
            )
            for key in run_blocking_task(
                self, f"Looking in {directory}", partial(list_nested_keys, directory)
            ):
                run_blocking_task(
                    self, f"Looking in {key.directory}", partial(keyring.require_secret, key)
                )
        task = partial(create_backup, directory, destination)
        if backup := run_with_progress(self._shell, "Copying and verifying", task):
            self._shell.set_preferences(backup_directory=str(destination))
            (show_warning if backup.has_problems else show_information)(
                self, describe_backup(backup)
            )
        else:
            self._shell.show_status("The backup was canceled.")


class RestoreDialog(FormDialog):
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self.steps: list[RestoreResult] | None = None
        self.backup = DirectoryField(
            "one dated backup", start_directory=shell.preferences.backup_directory
        )
        self.directory = DirectoryField("the cases folder", shell.preferences.archive_directory)
        explanation = (
            "Missing cases are brought back. A newer case is never overwritten, and where two "
            "copies have gone different ways, both are kept. Nothing is deleted."
        )
        fields = create_form({"Backup": self.backup, "Restore into": self.directory})
        content = create_column(create_label(explanation), fields, None)
        super().__init__(shell, "Restore from a backup", content, self._run_restore, "Restore", 620)

    def _run_restore(self) -> None:
        task = partial(restore_backup, self.backup.get_path(), self.directory.get_path())
        self.steps = run_with_progress(self._shell, "Restoring", task)
        if self.steps is None:
            show_information(
                self,
                "Restoring was stopped. What it has restored stays. Restore again for the rest.",
            )


def show_backup_dialog(shell: Shell) -> None:
    BackupDialog(shell).run()


def show_restore_dialog(shell: Shell) -> None:
    dialog = RestoreDialog(shell)
    dialog.run()
    if dialog.steps is not None:
        log_view = QPlainTextEdit(describe_restore(dialog.steps), readOnly=True)
        log_view.setAccessibleName("What was restored")
        log_view.setMinimumHeight(300)
        log_dialog = FormDialog(
            shell, "What was restored", create_column(log_view), lambda: None, "Close", 620
        )
        for button_box in log_dialog.findChildren(
            QDialogButtonBox
        ):  # Remove Cancel: the restore has finished.
            button_box.removeButton(
                next(
                    candidate
                    for candidate in button_box.buttons()
                    if candidate is not log_dialog.accept_button
                )
            )
        log_dialog.run()
