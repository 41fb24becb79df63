"""Tests that a field with rejected text blocks saving, finalizing and exporting."""

import datetime as dt

import pytest

from tests.support.cases import build_case


@pytest.fixture
def workspace(shell):
    shell.document.load(build_case())
    return shell.show_workspace("details")


def replace_text(qtbot, field, text):
    field.setFocus()
    field.selectAll()
    qtbot.keyClicks(field, text)


@pytest.mark.parametrize(
    "command",
    [
        *("finalize", "save", "save_as", "export_pdf", "export_word"),
        *("print_report", "export_sheet", "send_encrypted_copy", "new_test_for_examinee"),
    ],
)
def test_rejected_date_blocks_command(
    shell, workspace, qtbot, dialog_driver, trigger_menu_action, command
):
    field = workspace.fields["date"].line_edit
    replace_text(qtbot, field, "2/30/2027")
    shell.show_workspace("score").setFocus()
    trigger_menu_action(command)
    (message,) = dialog_driver.messages
    assert "February 2027 has no day 30. The date is still January 2, 2027." in message
    assert (shell.current_workspace, shell.focusWidget()) == ("details", field)
    assert (shell.document.path, shell.document.case.final) == (None, None)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [("birth_date", "1/3/26", "1926 or 2026"), ("start_time", "2:30", "morning or afternoon")],
)
def test_rejected_field_on_hidden_tab_is_shown(
    workspace, qtbot, dialog_driver, trigger_menu_action, name, text, expected
):
    workspace.tabs.setCurrentIndex(1)
    replace_text(qtbot, workspace.fields[name].line_edit, text)
    workspace.tabs.setCurrentIndex(0)
    trigger_menu_action("finalize")
    assert expected in dialog_driver.messages[0]
    assert workspace.tabs.currentIndex() == 1


def test_rejected_label_persists_across_other_edits(
    shell, workspace, qtbot, dialog_driver, trigger_menu_action
):
    question_row = workspace.tabs.current_page.questions.table.rows[3]
    replace_text(qtbot, question_row.label, "R1")
    replace_text(qtbot, question_row.text, "Invented?")
    trigger_menu_action("finalize")
    assert 'The label "R1" is taken' in dialog_driver.messages[0]
    replace_text(qtbot, question_row.label, "R9")
    shell.check_inputs()
    assert shell.document.series.sheet.labels == ("R1", "R2", "R3", "R9")


def test_rejected_order_blocks_finalize(workspace, qtbot, dialog_driver, trigger_menu_action):
    workspace.tabs.setCurrentIndex(3)
    replace_text(qtbot, workspace.tabs.current_page.orders[0], "R1 R9")
    trigger_menu_action("finalize")
    assert '"R9" is not in the question list' in dialog_driver.messages[0]


def test_corrected_date_is_finalized(
    shell, workspace, qtbot, dialog_driver, trigger_menu_action, tmp_path
):
    for text in ("2/30/2026", "2/20/2026"):
        replace_text(qtbot, workspace.fields["date"].line_edit, text)
    dialog_driver.form_handlers.append(lambda _: None)
    dialog_driver.paths.append(tmp_path / "a.cutscore")
    trigger_menu_action("finalize")
    case = shell.document.case
    assert (bool(case.final), case.details.date) == (True, dt.date(2026, 2, 20))


def test_new_case_prompts_and_discards_rejected_text(
    shell, workspace, qtbot, dialog_driver, trigger_menu_action
):
    replace_text(qtbot, workspace.fields["date"].line_edit, "x")
    dialog_driver.answers += [None, True]
    trigger_menu_action("new_case")
    assert shell.document.case.details.number == "2027-014"
    trigger_menu_action("new_case")
    shell.check_inputs()
    assert shell.document.case.details.number == ""
