"""Dialogs for signing and encrypting PDFs. Only the certificate's path is stored."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from gui.app.file_dialogs import PDF_FILE_TYPES, FileTypes, choose_file, choose_save_path
from gui.app.form_dialog import DialogCanceledError, FormDialog
from gui.app.message_boxes import show_information
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from gui.dialogs.passphrases import create_password_field, read_confirmed_text
from gui.reports.content.blocks import Report
from gui.reports.render.signing.export import (
    NOT_SIGNABLE_MESSAGE,
    check_new_pdf_password,
    countersign_file,
    export_secured_pdf,
)
from gui.widgets.controls import create_button, create_label
from gui.widgets.layouts import create_column, create_container, create_form, create_row
from scoring.common.errors import InputError

if TYPE_CHECKING:
    from gui.reports.render.signing.certificates import Certificate


_CERTIFICATE_FILE_TYPES = {"Certificates": [".p12", ".pfx"]}


class _FileOutputDialog(FormDialog):
    def _choose_output_path(
        self, file_types: FileTypes, suggested_path: str | Path, *, encrypted: bool
    ) -> Path:
        if path := choose_save_path(
            self, self.windowTitle(), file_types, suggested_path, encrypted=encrypted
        ):
            return path
        raise DialogCanceledError("No file was chosen.")


class CertificateForm(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self.path, self.passphrase = (
            QLineEdit(shell.preferences.certificate_path),
            create_password_field(),
        )
        self.path.setAccessibleName("Certificate")
        self.path.setPlaceholderText("Your .p12 or .pfx file")
        self.choose_button, self.create_button = (
            create_button("Choose…", self._choose_certificate),
            create_button("Make one…", self._create_certificate),
        )
        path_row = create_row((self.path, 1), self.choose_button, self.create_button)
        self.setLayout(create_form({"Certificate": path_row, "Its passphrase": self.passphrase}))
        self.setFocusProxy(self.passphrase if self.path.text() else self.choose_button)

    def _choose_certificate(self) -> None:
        self._set_path(choose_file(self, "Choose your certificate", _CERTIFICATE_FILE_TYPES))

    def _create_certificate(self) -> None:
        self._set_path(prompt_new_certificate(self._shell, self))

    def _set_path(self, path: Path | None) -> None:
        if path:
            self.path.setText(str(path))
            self.activateWindow()  # Closing two dialogs at once may leave no window active.
            self.passphrase.setFocus()

    def load_certificate(self) -> Certificate:
        from gui.reports.render.signing.certificates import read_certificate

        if not (path_text := self.path.text().strip().strip('"')):
            raise InputError("Choose your certificate, or make one.")
        task = partial(read_certificate, Path(path_text), self.passphrase.text())
        certificate = run_blocking_task(self, "Reading the certificate", task)
        self._shell.set_preferences(certificate_path=path_text)
        return certificate


class SecurePdfDialog(_FileOutputDialog):
    """Dialog that exports a signed or encrypted PDF. `file_stem` is the suggested file name's
    stem.
    """

    def __init__(self, shell: Shell, report: Report, file_stem: str) -> None:
        self._shell, self._report, self._file_stem = shell, report, file_stem
        self.sign_checkbox, self.encrypt_checkbox = (
            QCheckBox("Sign it"),
            QCheckBox("Require a password to open it"),
        )
        self.certificate, self.password, self.confirmation = (
            CertificateForm(shell),
            create_password_field(),
            create_password_field(),
        )
        password_panel = create_container(
            create_form({"PDF password": self.password, "Once more": self.confirmation})
        )
        for checkbox, fields in (
            (self.sign_checkbox, self.certificate),
            (self.encrypt_checkbox, password_panel),
        ):
            fields.setEnabled(False)
            checkbox.toggled.connect(fields.setEnabled)
        self.sign_checkbox.setEnabled(report.signable)
        (self.sign_checkbox if report.signable else self.encrypt_checkbox).setChecked(True)
        signing_hint = (
            "Your signature goes on the first line. The next is left for a second signer."
        )
        password_hint = (
            "Give the password to the recipient by another way than the PDF, such as by phone."
        )
        content = create_column(
            self.sign_checkbox,
            create_label(signing_hint if report.signable else NOT_SIGNABLE_MESSAGE, "muted"),
            self.certificate,
            self.encrypt_checkbox,
            create_label(password_hint, "muted"),
            password_panel,
            None,
        )
        super().__init__(shell, "Sign or lock the PDF", content, self._write_file, "Save PDF…", 600)
        (self.certificate if report.signable else self.password).setFocus()

    def _write_file(self) -> None:
        if not (self.sign_checkbox.isChecked() or self.encrypt_checkbox.isChecked()):
            raise InputError("Choose a signature, a password or both.")
        password = (
            read_confirmed_text(self.password, self.confirmation)
            if self.encrypt_checkbox.isChecked()
            else ""
        )
        if self.encrypt_checkbox.isChecked() and not password:
            raise InputError("Type the password that will open the PDF.")
        if password:
            check_new_pdf_password(password)
        certificate = (
            self.certificate.load_certificate() if self.sign_checkbox.isChecked() else None
        )
        file_name = f"{self._file_stem}{' signed' if certificate else ''}.pdf"
        path = self._choose_output_path(PDF_FILE_TYPES, file_name, encrypted=bool(password))
        preferences = self._shell.preferences
        task = partial(export_secured_pdf, path, self._report, preferences, certificate, password)
        message, _, notice = run_blocking_task(self, f"Writing {path.name}", task).partition("\n")
        self._shell.show_status(message)
        if notice:
            show_information(self, notice)


class CountersignDialog(_FileOutputDialog):
    def __init__(self, shell: Shell, source: Path) -> None:
        self._shell, self._source = shell, source
        self.certificate, self.password = CertificateForm(shell), create_password_field()
        self.password.setPlaceholderText("Only if it needs one to open")
        instructions = (
            f"Read {source.name} before you sign it. Your signature goes on its empty line, in a "
            "new copy, and the first signature stays valid."
        )
        password = create_form({"PDF password": self.password})
        content = create_column(create_label(instructions), self.certificate, password, None)
        super().__init__(
            shell, "Add a second signature", content, self._write_file, "Save PDF…", 600
        )
        self.certificate.setFocus()

    def _write_file(self) -> None:
        certificate, source = self.certificate.load_certificate(), self._source
        suggested_path = source.with_name(f"{source.stem} countersigned.pdf")
        path = self._choose_output_path(
            PDF_FILE_TYPES, suggested_path, encrypted=bool(self.password.text())
        )
        task = partial(countersign_file, source, path, certificate, self.password.text())
        self._shell.show_status(run_blocking_task(self, f"Writing {path.name}", task))


class CertificateDialog(_FileOutputDialog):
    def __init__(self, shell: Shell, parent: QWidget) -> None:
        from gui.reports.render.signing.certificates import SELF_SIGNED_NOTICE

        self._shell = shell
        self.created_path: Path | None = None
        self.name = QLineEdit(shell.preferences.examiner)
        self.agency = QLineEdit(shell.preferences.agency)
        self.passphrase, self.confirmation = create_password_field(), create_password_field()
        fields = {"Your name": self.name, "Agency": self.agency, "Passphrase": self.passphrase}
        hint = "If your agency issues certificates, use yours: it also vouches for who you are."
        content = create_column(
            create_label(SELF_SIGNED_NOTICE),
            create_label(hint),
            create_form(fields | {"Once more": self.confirmation}),
            None,
        )
        title = "Make a self-signed certificate"
        super().__init__(parent, title, content, self._write_file, "Save certificate…", 560)

    def _write_file(self) -> None:
        from gui.reports.render.signing.certificates import (
            check_new_certificate,
            create_self_signed_certificate,
            format_created_message,
        )

        inputs = (
            self.name.text(),
            self.agency.text(),
            read_confirmed_text(self.passphrase, self.confirmation),
        )
        check_new_certificate(*inputs)
        # Default to the home directory: the last one used is often the cases directory, which is
        # shared and backed up.
        path = self._choose_output_path(
            _CERTIFICATE_FILE_TYPES, Path.home() / "My signing certificate.p12", encrypted=True
        )
        certificate = run_blocking_task(
            self, f"Writing {path.name}", partial(create_self_signed_certificate, path, *inputs)
        )
        self.created_path = path
        self._shell.set_preferences(certificate_path=str(path))
        show_information(self, format_created_message(certificate, path))


def prompt_new_certificate(shell: Shell, parent: QWidget | None = None) -> Path | None:
    dialog = CertificateDialog(shell, parent or shell)
    dialog.run()
    return dialog.created_path


def add_second_signature(shell: Shell) -> None:
    if source := choose_file(shell, "Choose the signed PDF", PDF_FILE_TYPES):
        CountersignDialog(shell, source).run()
