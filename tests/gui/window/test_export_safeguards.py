"""Tests of window exports with an existing signed PDF, an invalid password or an unprintable
name.
"""

import pytest
from PySide6.QtPrintSupport import QPrintDialog

from gui.actions.report_export import export_report, export_secured_pdf, print_report
from scoring.cases.finalization import finalize_case
from scoring.common.signed_pdf import SignedPdfError
from scoring.store.case_file import write_case
from tests.support import pki
from tests.support.cases import build_case
from tests.support.signatures import PDF_PASSWORD

NOTICE = '"राम" cannot be printed, and appears as [unprintable text 1].'


@pytest.fixture(autouse=True)
def loaded_case(shell, tmp_path):
    write_case(
        tmp_path / "a.cutscore", finalize_case(build_case().with_details(examinee="राम"), "A")
    )
    shell.open_case(tmp_path / "a.cutscore")


def test_export_reports_unprintable_name(shell, dialog_driver, tmp_path):
    dialog_driver.paths.append(tmp_path / "a.pdf")
    export_report(shell)
    assert NOTICE in dialog_driver.messages.pop()


def test_export_and_print_to_file_keep_signed_pdf(shell, dialog_driver, tmp_path, monkeypatch):
    path = tmp_path / "a.pdf"
    dialog_driver.paths += [path, path]
    export_report(shell)
    pki.write_pkcs12(tmp_path / "me.p12", pki.issue_certificate(pki.SIGNING_USAGE))
    pki.sign_externally(path, tmp_path / "me.p12")
    expected = path.read_bytes()

    def print_to_file(dialog):
        dialog.printer().setOutputFileName(str(path))
        return 1

    monkeypatch.setattr(QPrintDialog, "exec", print_to_file)
    for action in (export_report, print_report):
        with pytest.raises(SignedPdfError):
            action(shell)
    assert path.read_bytes() == expected


def test_lock_dialog_rejects_unstable_password_before_path_prompt(shell, dialog_driver, tmp_path):
    def fill_dialog(dialog):
        dialog.sign_checkbox.setChecked(False)
        dialog.encrypt_checkbox.setChecked(True)
        for field in (dialog.password, dialog.confirmation):
            field.setText("invented Nº 2")
        dialog.accept_button.click()
        assert "could not open a PDF with that password" in dialog_driver.messages.pop()
        dialog_driver.paths.append(tmp_path / "a.pdf")
        for field in (dialog.password, dialog.confirmation):
            field.setText(PDF_PASSWORD)

    dialog_driver.form_handlers.append(fill_dialog)
    export_secured_pdf(shell)
    assert NOTICE in dialog_driver.messages.pop()
    assert b"/AESV3" in (tmp_path / "a.pdf").read_bytes()
