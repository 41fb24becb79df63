"""Tests that a format change prompts before deleting data, and clears the old question order."""

from copy import replace

import pytest

from scoring.cases.case import Question
from scoring.cases.questions import get_artifact_reasons, set_artifact_reason
from scoring.importing.example_charts import create_chart_example
from scoring.series.sheet import CellIndex

QUESTIONS = tuple(Question(f"Invented question {number}?", "No") for number in range(1, 5))


def test_three_question_format_asks_before_deleting_wording(shell, dialog_driver):
    shell.document.edit_series(replace(shell.document.series, questions=QUESTIONS))
    dialog_driver.answers += [None, True]
    dialog_driver.form_handlers.append(lambda _: None)
    shell.case_bar.format.select_value("Federal zone")
    assert dialog_driver.messages == ["The wording and answers of R4 will be deleted."]
    assert (shell.document.series.questions, len(dialog_driver.form_handlers)) == (QUESTIONS, 1)
    shell.case_bar.format.select_value("Federal zone")
    assert shell.document.series.questions == QUESTIONS[:3]
    shell.document.undo()
    assert shell.document.series.questions == QUESTIONS


def test_lower_question_count_asks_before_deleting_wording(shell, dialog_driver):
    shell.document.edit_series(replace(shell.document.series, questions=QUESTIONS))
    dialog_driver.answers.append(None)
    count_combo = shell.show_workspace("details").tabs.current_page.questions.question_count
    count_combo.select_value(2)
    assert dialog_driver.messages == ["The wording and answers of R3 and R4 will be deleted."]
    assert (shell.document.series.questions, count_combo.get_value()) == (QUESTIONS, 4)


def test_artifact_reason_survives_change_of_pneumo_rows(
    shell, score_workspace, type_scores, dialog_driver
):
    type_scores("A")
    document, cell_index = shell.document, CellIndex(0, 0, 0)
    document.edit_series(set_artifact_reason(document.series, cell_index, "Cough"))
    for _ in range(2):
        score_workspace.editor.two_pneumos.click()
        assert (get_artifact_reasons(document.series), dialog_driver.messages) == (
            {cell_index: "Cough"},
            [],
        )


def start_new_test(shell, trigger_menu_action, orders=None):
    case = create_chart_example()
    series = case.series[0]
    assert (series.format, len(series.orders)) == ("Federal zone", 3)
    shell.document.load(case.with_series(replace(series, orders=orders or series.orders)))
    trigger_menu_action("new_test_for_examinee")


@pytest.mark.parametrize("format_name", ["DLST", "You-Phase", ""])
def test_new_test_in_another_format_drops_recorded_order(
    shell, dialog_driver, trigger_menu_action, format_name
):
    start_new_test(shell, trigger_menu_action, orders=(("R10", "C4", "R7", "C6", "R5"),) * 3)
    dialog_driver.answers.append(True)
    dialog_driver.form_handlers.append(lambda _: None)
    shell.case_bar.format.select_value(format_name)
    assert (shell.document.series.format, shell.document.series.orders) == (format_name, ())
    assert "The recorded order of the questions will be cleared." in dialog_driver.messages[0]


def test_new_test_as_dlst_replaces_default_zone_order(shell, dialog_driver, trigger_menu_action):
    start_new_test(shell, trigger_menu_action)
    dialog_driver.answers.append(True)
    dialog_driver.form_handlers.append(lambda _: None)
    shell.case_bar.format.select_value("DLST")
    (order,) = shell.document.series.orders
    assert " ".join(order) == "N1 N2 SA C1 R1 R2 C2 R1 R2 C1 R1 R2 C2"
