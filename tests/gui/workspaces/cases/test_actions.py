import pytest
from PySide6.QtWidgets import QComboBox, QLabel, QLineEdit, QPlainTextEdit, QTextEdit

from gui.actions import saving
from gui.actions.case_status import FingerprintDialog
from gui.actions.history import VERSIONS_TAB, HistoryDialog
from gui.window import file_controller
from scoring.cases.finalization import amend_case, finalize_case
from scoring.cases.fingerprint import format_fingerprint
from scoring.store.case_file import read_case
from scoring.store.saving import save_case, update_case
from tests.support.cases import TRUTHFUL_SCORES, build_case, rescore_case
from tests.support.tabs import open_tab


@pytest.fixture
def case_path(tmp_path):
    return tmp_path / "a.cutscore"


@pytest.fixture
def final_case(shell, case_path):
    case = save_case(case_path, finalize_case(build_case(), "Ann"), None, "Ann").case
    file_controller.open_case(shell, case_path)
    return case


def test_finalize_lists_missing_details_then_saves_read_only(
    shell, trigger_menu_action, dialog_driver, case_path
):
    label_texts = []
    shell.document.edit(build_case(examinee=""))
    dialog_driver.form_handlers = [
        lambda form: label_texts.extend(label.text() for label in form.findChildren(QLabel))
    ]
    dialog_driver.paths = [case_path]
    trigger_menu_action("finalize")
    assert "Series 1: Deception indicated (DI), total -10" in label_texts
    assert "Not filled in under Details: examinee and question wording." in label_texts
    assert read_case(case_path).final.user_name == "Invented Examiner"
    assert (shell.document.can_undo, shell.document.is_modified) == (False, False)
    assert shell.document.read_only_reason


def test_finalize_with_canceled_save_leaves_draft(shell, trigger_menu_action, dialog_driver):
    shell.document.edit(build_case())
    dialog_driver.form_handlers, dialog_driver.paths = [lambda form: None], [None]
    trigger_menu_action("finalize")
    assert shell.document.case.final is None
    assert "still a draft" in dialog_driver.messages[-1]


def test_finalize_rejects_unscored_case(shell, trigger_menu_action, dialog_driver):
    trigger_menu_action("finalize")
    assert "Series 1: 36 scores are blank" in dialog_driver.messages[0]


def test_amend_requires_reason_and_saves_immediately(
    shell, trigger_menu_action, dialog_driver, case_path, final_case
):
    dialog_driver.form_handlers = [
        lambda form: None,
        lambda form: form.findChild(QPlainTextEdit).setPlainText("Slip"),
    ]
    trigger_menu_action("amend")
    assert (dialog_driver.messages, shell.document.case) == (
        ["An amendment needs a reason."],
        final_case,
    )
    trigger_menu_action("amend")
    assert read_case(case_path).amendments[0].reason == "Slip"
    assert not shell.document.read_only_reason


def test_ground_truth_keeps_case_final_and_can_be_withdrawn(
    shell, trigger_menu_action, dialog_driver, case_path, final_case
):
    def record_ground_truth(state):
        def fill_form(dialog):
            dialog.findChildren(QComboBox)[1].select_value(state)
            dialog.findChild(QLineEdit).setText("Invented confession")

        dialog_driver.form_handlers = [fill_form]
        trigger_menu_action("record_ground_truth")
        return read_case(case_path)

    assert not record_ground_truth(None).truths
    assert "deceptive or truthful" in dialog_driver.messages[0]
    case = record_ground_truth("deceptive")
    assert (case.final, case.truths[0].state) == (final_case.final, "deceptive")
    assert "withdrawn" in record_ground_truth(None).history[-1].description


def test_history_dialog_shows_saved_and_unsaved_changes_as_plain_text(shell, case_path, final_case):
    update_case(case_path, lambda case: amend_case(case, "Ben", "<b>Slip</b>"), "Ben")
    file_controller.open_case(shell, case_path)
    shell.document.edit(shell.document.case.with_details(purpose="Theft"))
    lines = HistoryDialog(shell).findChild(QTextEdit).toPlainText().splitlines()
    assert lines[:2] == ["Not saved yet", 'Purpose entered: "Theft".']
    assert lines[2].endswith(", Ben")
    assert lines[3] == "Amended, beginning version 2: <b>Slip</b>"


def test_history_dialog_previews_and_exports_earlier_version(
    qtbot, shell, dialog_driver, case_path, final_case, read_pdf_pages
):
    update_case(
        case_path,
        lambda case: rescore_case(amend_case(case, "Ben", "Slip"), TRUTHFUL_SCORES),
        "Ben",
    )
    file_controller.open_case(shell, case_path)
    page = open_tab(HistoryDialog(shell).tabs, VERSIONS_TAB)
    qtbot.waitUntil(lambda: page.preview.page_count > 1, timeout=20_000)
    dialog_driver.paths = [pdf := case_path.with_suffix(".pdf")]
    page.export_button.click()
    assert "SUPERSEDED" in read_pdf_pages(pdf)[0]
    assert "Deception indicated (DI)" in read_pdf_pages(pdf)[0]


def test_fingerprint_dialog_verifies_file_on_disk(shell, case_path, final_case):
    dialog, fingerprint = FingerprintDialog(shell), format_fingerprint(final_case.final.fingerprint)

    def check_fingerprint(entered_text):
        dialog.fingerprint_field.setText(entered_text)
        return dialog.headline.text()

    assert check_fingerprint(fingerprint[:-1]) == "Not checked yet"
    assert check_fingerprint(fingerprint) == "The fingerprint matches."
    assert check_fingerprint("0" * 64) == "The fingerprint does not match."
    case_path.write_bytes(case_path.read_bytes().replace(b"2027-014", b"2027-015"))
    dialog = FingerprintDialog(shell)
    assert check_fingerprint(fingerprint) == "The file fails the check."


def test_amend_records_entered_user_name(
    shell, trigger_menu_action, dialog_driver, case_path, final_case
):
    def fill_form(form):
        form.findChild(QPlainTextEdit).setPlainText("Slip")
        form.findChild(QLineEdit).setText("Invented supervisor")

    dialog_driver.form_handlers.append(fill_form)
    trigger_menu_action("amend")
    assert read_case(case_path).amendments[0].user_name == "Invented supervisor"


def test_save_new_case_defaults_to_last_directory(
    shell, trigger_menu_action, dialog_driver, tmp_path, monkeypatch
):
    dialog_driver.paths.append(tmp_path / "first.cutscore")
    trigger_menu_action("save")
    file_controller.create_case(shell)
    default_paths = []
    monkeypatch.setattr(
        saving, "choose_save_path", lambda *arguments: default_paths.append(arguments[-1])
    )
    trigger_menu_action("save")
    assert default_paths[0].parent == tmp_path
