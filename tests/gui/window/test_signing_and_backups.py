import threading
from copy import replace

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QPushButton

from gui.actions import backup
from gui.actions.report_export import export_secured_pdf
from gui.dialogs import signing
from scoring.cases.finalization import finalize_case
from scoring.store.case_file import write_case
from tests.support.cases import build_case
from tests.support.signatures import (
    PDF_PASSWORD,
    SIGNING_PASSPHRASE,
    VALID_SIGNATURE_STATUS,
    run_pdfsig,
    write_certificate,
)


def open_report_page(shell, path, case):
    write_case(path, case)
    shell.open_case(path)
    page = shell.show_workspace("report")
    page.job_bar.cancel()
    return page


def test_signing_creates_certificate_then_signs_and_countersigns(
    shell, dialog_driver, trigger_menu_action, tmp_path, user_directory
):
    page = open_report_page(shell, tmp_path / "a.cutscore", finalize_case(build_case(), "A"))

    def fill_certificate_form(dialog):
        dialog.name.setText("Invented Examiner")
        dialog.passphrase.setText(SIGNING_PASSPHRASE)
        dialog.accept_button.click()
        assert "differ" in dialog_driver.messages.pop()
        dialog.confirmation.setText(SIGNING_PASSPHRASE)

    def fill_signing_form(dialog):
        dialog.accept_button.click()
        assert "Choose your certificate" in dialog_driver.messages.pop()
        dialog.certificate.create_button.click()
        assert "does not prove who" in dialog_driver.messages.pop()
        dialog.accept_button.click()
        assert "not the passphrase" in dialog_driver.messages.pop()
        dialog.certificate.passphrase.setText(SIGNING_PASSPHRASE)
        dialog.encrypt_checkbox.click()
        dialog.password.setText(PDF_PASSWORD)
        dialog.confirmation.setText(PDF_PASSWORD)
        dialog.accept_button.click()  # Canceling the file dialog preserves the form's input.
        assert dialog.isVisible()

    def fill_countersign_form(dialog):
        assert dialog.certificate.path.text() == str(tmp_path / "me.p12")
        assert not dialog.certificate.passphrase.text()
        dialog.certificate.choose_button.click()
        dialog.certificate.passphrase.setText(SIGNING_PASSPHRASE)
        dialog.password.setText(PDF_PASSWORD)

    write_certificate(tmp_path / "other.p12", "Invented Reviewer")
    names = ("me.p12", None, "a.pdf", "a.pdf", "other.p12", "b.pdf")
    dialog_driver.paths += [name and tmp_path / name for name in names]
    dialog_driver.form_handlers += [fill_signing_form, fill_certificate_form, fill_countersign_form]
    page.secure_button.click()
    trigger_menu_action("add_second_signature")
    assert (dialog_driver.messages, dialog_driver.paths) == ([], [])
    stored_bytes = b"".join(
        path.read_bytes() for path in user_directory.rglob("*") if path.is_file()
    )
    assert not any(secret.encode() in stored_bytes for secret in (SIGNING_PASSPHRASE, PDF_PASSWORD))
    signers = [
        ("Invented Examiner", VALID_SIGNATURE_STATUS),
        ("Invented Reviewer", VALID_SIGNATURE_STATUS),
    ]
    assert run_pdfsig(tmp_path / "b.pdf", PDF_PASSWORD) == signers


def test_draft_report_can_be_encrypted_but_not_signed(shell, dialog_driver, tmp_path):
    def fill_password_form(dialog):
        assert not dialog.sign_checkbox.isEnabled()
        dialog.accept_button.click()
        assert "Type the password" in dialog_driver.messages.pop()
        dialog.password.setText(PDF_PASSWORD)
        dialog.confirmation.setText(PDF_PASSWORD)

    dialog_driver.form_handlers.append(fill_password_form)
    dialog_driver.paths.append(tmp_path / "a.pdf")
    open_report_page(shell, tmp_path / "a.cutscore", build_case()).secure_button.click()
    assert b"/AESV3" in (tmp_path / "a.pdf").read_bytes()


def test_encrypted_letter_has_different_name_from_full_report(shell, dialog_driver, monkeypatch):
    def fill_password_form(dialog):
        dialog.password.setText(PDF_PASSWORD)
        dialog.confirmation.setText(PDF_PASSWORD)

    suggested_names = []
    monkeypatch.setattr(
        signing, "choose_save_path", lambda *args, **_: suggested_names.append(args[-1])
    )
    shell.document.load(build_case(number="27/14"))
    for layout in ("full", "letter"):
        shell.set_preferences(report=replace(shell.preferences.report, layout=layout))
        dialog_driver.form_handlers.append(fill_password_form)
        export_secured_pdf(shell)
    assert suggested_names == ["27 14.pdf", "27 14 letter.pdf"]


def test_restore_recovers_deleted_case_from_backup(
    shell, dialog_driver, trigger_menu_action, tmp_path
):
    (cases := tmp_path / "cases").mkdir()
    write_case(path := cases / "a.cutscore", build_case())
    shell.set_preferences(archive_directory=str(cases))

    def fill_backup_form(dialog):
        dialog.accept_button.click()
        assert dialog_driver.messages.pop() == "Choose the folder for backups."
        dialog.destination.text.setText(str(cases))
        dialog.accept_button.click()
        assert "would be lost with it" in dialog_driver.messages.pop()
        dialog.destination.text.setText(str(tmp_path))

    dialog_driver.form_handlers.append(fill_backup_form)
    trigger_menu_action("back_up")
    assert "Backed up 1 file" in dialog_driver.messages.pop()
    assert shell.preferences.backup_directory == str(tmp_path)
    path.unlink()
    messages = []
    dialog_driver.paths += tmp_path.glob("Cutscore backup *")
    dialog_driver.form_handlers.append(lambda dialog: dialog.backup.choose_button.click())
    dialog_driver.form_handlers.append(
        lambda dialog: messages.append(dialog.findChild(QPlainTextEdit).toPlainText())
    )
    trigger_menu_action("restore_backup")
    assert messages == ["Restored, being missing from the folder: 1 file.\n  a.cutscore"]
    assert path.exists()


def test_canceled_backup_leaves_no_files(
    shell, dialog_driver, trigger_menu_action, tmp_path, monkeypatch, qtbot
):
    (cases := tmp_path / "cases").mkdir()
    write_case(cases / "a.cutscore", build_case())
    shell.set_preferences(archive_directory=str(cases), backup_directory=str(tmp_path))
    canceled, ended, original = threading.Event(), threading.Event(), backup.create_backup

    def run_slow_backup(directory, destination, progress):
        try:
            return original(
                directory, destination, lambda s: (s > 0.5 and canceled.wait(5), progress(s))
            )
        finally:
            ended.set()

    monkeypatch.setattr(backup, "create_backup", run_slow_backup)
    dialog_driver.form_handlers.append(lambda dialog: None)
    QTimer.singleShot(0, lambda: QApplication.activeModalWidget().findChild(QPushButton).click())
    trigger_menu_action("back_up")
    canceled.set()
    qtbot.waitUntil(ended.is_set)
    assert (list(tmp_path.iterdir()), dialog_driver.messages) == ([cases], [])
