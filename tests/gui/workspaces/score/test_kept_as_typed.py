import datetime as dt

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLabel, QPlainTextEdit

from gui.widgets.controls import ValueComboBox
from scoring.cases.case import Conclusion
from scoring.common.dates import format_date
from scoring.series.sheet import CellIndex
from tests.support.cases import build_case


@pytest.fixture
def date_field(shell):
    details_workspace = shell.show_workspace("details")
    details_workspace.fields["location"].setFocus()
    details_workspace.focusNextChild()
    return details_workspace.fields["date"]


@pytest.mark.parametrize(
    ("text", "expected_date"),
    [("2026-12-15", dt.date(2026, 12, 15)), ("01/03/2027", dt.date(2027, 1, 3))],
)
def test_date_field_stores_typed_date(shell, date_field, qtbot, text, expected_date):
    qtbot.keyClicks(shell.focusWidget(), text)
    assert shell.document.case.details.date == expected_date
    qtbot.keyClick(date_field.line_edit, Qt.Key.Key_Tab)
    assert date_field.line_edit.text() == format_date(expected_date)
    shell.document.undo()
    assert date_field.line_edit.text() == format_date(dt.date.today())


def test_date_field_supports_paste_and_clear(shell, date_field):
    QGuiApplication.clipboard().setText("Tuesday, December 15, 2026\n")
    date_field.line_edit.paste()
    assert shell.document.case.details.date == dt.date(2026, 12, 15)
    date_field.line_edit.selectAll()
    date_field.line_edit.del_()
    assert shell.document.case.details.date is None


def test_date_field_rejects_invalid_date_inline(shell, date_field, qtbot):
    qtbot.keyClicks(
        date_field.line_edit, "2/29/2027\t"
    )  # The intermediate text 2/29/20 is a valid date.
    assert (date_field.line_edit.text(), shell.document.case.details.date) == (
        "2/29/2027",
        dt.date.today(),
    )
    assert "February 2027 has no day 29. The date is still" in date_field.error_label.text()


def test_finalize_warns_of_future_date(shell, dialog_driver, trigger_menu_action):
    label_texts = []

    def read_labels(dialog):
        label_texts.extend(label.text() for label in dialog.findChildren(QLabel))
        dialog.reject()

    shell.document.edit(build_case(date=dt.date(2207, 1, 3)))
    dialog_driver.form_handlers.append(read_labels)
    trigger_menu_action("finalize")
    assert any(
        "dated January 3, 2207, which is in the future" in label_text for label_text in label_texts
    )


@pytest.mark.parametrize("key", [Qt.Key.Key_Escape, Qt.Key.Key_Backspace, Qt.Key.Key_Slash])
def test_grid_ignores_input_until_rejected_score_is_acknowledged(
    shell, score_workspace, type_scores, qtbot, key
):
    grid = score_workspace.editor.grid
    type_scores("1111" + "-1" + "\n20\n-2\t*0")
    assert "-1 is not allowed" in score_workspace.editor.message.text()
    assert (grid.sheet.scores[0][1], grid.current_cell_index) == ((None,) * 4, CellIndex(0, 1, 0))
    qtbot.keyClick(grid, key)
    type_scores("-220-2")
    assert shell.document.series.sheet.scores[0][:2] == ((1, 1, 1, 1), (-2, 2, 0, -2))


def test_new_series_puts_cursor_in_first_cell(shell, type_scores, trigger_menu_action):
    type_scores("0" * 35)
    trigger_menu_action("add_series")
    type_scores("1")
    assert shell.document.series.sheet.get_cell(CellIndex(0, 0, 0)) == 1
    shell.case_bar.series.select_value(shell.document.case.series[0].id)
    type_scores("1")
    assert shell.document.series.sheet.get_cell(CellIndex(2, 2, 3)) == 1


def test_conclusion_dialog_has_no_default_kind(shell, score_workspace, dialog_driver):
    dialog_driver.form_handlers.append(
        lambda form: form.findChild(QPlainTextEdit).setPlainText("He was deceptive")
    )
    score_workspace.conclusion_button.click()
    assert shell.document.series.conclusion is None
    assert "Choose your conclusion" in dialog_driver.messages[0]


def test_differing_conclusion_stores_examiner_result(shell, score_workspace, dialog_driver):
    def choose_differs(dialog):
        kind_combo, result_combo = dialog.findChildren(ValueComboBox)
        kind_combo.select_value("differs")
        result_combo.select_value("INC")
        dialog.findChild(QPlainTextEdit).setPlainText("Poor tracings.")

    shell.document.edit(build_case())
    dialog_driver.form_handlers += [choose_differs, lambda _: None]
    for _ in range(2):
        score_workspace.conclusion_button.click()
        assert shell.document.series.conclusion == Conclusion(
            "differs", "Poor tracings.", "INC", ("DI",)
        )


def test_terminated_series_can_be_finalized(
    shell, score_workspace, type_scores, dialog_driver, trigger_menu_action, tmp_path
):
    def choose_terminated(dialog):
        dialog.findChild(ValueComboBox).select_value("terminated")
        dialog.findChild(QPlainTextEdit).setPlainText("The examinee left.")

    type_scores("1111")
    trigger_menu_action("finalize")
    assert "Case > Examiner's conclusion" in dialog_driver.messages[-1]
    dialog_driver.form_handlers += [choose_terminated, lambda _: None]
    dialog_driver.paths.append(tmp_path / "a.cutscore")
    trigger_menu_action("record_conclusion")
    trigger_menu_action("finalize")
    assert shell.document.case.final
    assert score_workspace.result_panel.headline_label.text() == "TERMINATED"
    assert score_workspace.result_panel.subheading_label.text() == "No computed result"
    assert "Terminated. The examinee left." in score_workspace.result_panel.summary_label.text()
