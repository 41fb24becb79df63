import pytest
from PySide6.QtCore import Qt

from gui.widgets.sheet.model import compute_question_orders
from scoring.cases.questions import list_questions
from tests.support.tabs import open_tab


@pytest.fixture
def page(details_workspace, dialog_driver):
    page = open_tab(details_workspace.tabs, "Question list")
    dialog_driver.answers.append("by-kind")
    page.prefill_button.click()
    return page


def get_label_text(shell):
    return " ".join(question.label for question in list_questions(shell.document.series))


def get_order_texts(shell):
    return [" ".join(order) for order in shell.document.series.orders]


def test_label_rename_updates_order_of_every_chart(shell, details_workspace, page, enter_text):
    enter_text(page.table.find_row("C1").text, "Ever lie?")
    enter_text(page.table.find_row("C1").label, "C10")
    enter_text(
        open_tab(details_workspace.tabs, "Essentials").questions.table.find_row("R2").label, "R15"
    )
    assert get_order_texts(shell)[:2] == [
        "I SA N1 C10 R1 R15 C2 R3 R4 C3 N2",
        "I SA N2 C2 R15 R3 C3 R4 R1 C10 N1",
    ]
    assert list_questions(shell.document.series)[3].text == "Ever lie?"


def test_question_list_adds_moves_and_removes_questions(shell, page, qtbot, dialog_driver):
    page.add_button.click()
    qtbot.keyClicks(shell.focusWidget(), "X\t")
    qtbot.keyClicks(shell.focusWidget(), "n\t")
    qtbot.keyClicks(shell.focusWidget(), "Is it Monday?")
    assert "X" not in get_order_texts(shell)[0]
    for _ in range(2):
        qtbot.keyClick(shell.focusWidget(), Qt.Key.Key_Up, Qt.KeyboardModifier.AltModifier)
    for name in ("SA", "R1"):
        page.table.find_row(name).widgets[-1].click()
    assert "last relevant question, R4" in dialog_driver.messages[-1]
    assert get_label_text(shell) == get_order_texts(shell)[0] == "I N1 C1 R1 R2 C2 R3 R4 X C3 N2"
    added_question = shell.document.series.other_questions[-1]
    assert (added_question.label, added_question.kind, added_question.text) == (
        "X",
        "neutral",
        "Is it Monday?",
    )


def test_order_field_normalizes_input_and_rejects_unknown_label(shell, page, enter_text):
    enter_text(page.orders[1], "n1, r4 c1-R3  r4 r2 r1")
    assert get_order_texts(shell)[1] == page.orders[1].text() == "N1 R4 C1 R3 R4 R2 R1"
    enter_text(page.orders[1], "N1 R1 R9")
    assert get_order_texts(shell)[1] == "N1 R4 C1 R3 R4 R2 R1"
    assert '"R9" is not in the question list' in page.order_error_label.text()
    assert shell.show_workspace("score").editor.grid.question_orders[1] == [3, 2, 1, 0]


def test_second_prefill_adds_new_chart_and_keeps_entered_orders(
    shell, page, enter_text, dialog_driver
):
    enter_text(page.orders[1], "R4 R3 R2 R1")
    shell.show_workspace("score").editor.add_chart_button.click()
    shell.show_workspace("details")
    dialog_driver.answers.append("by-kind")
    page.prefill_button.click()
    assert get_order_texts(shell)[1::2] == ["R4 R3 R2 R1", "I SA N2 C1 R4 R1 C2 R2 R3 C3 N1"]


def test_format_or_version_change_replaces_question_list(shell, page, dialog_driver, enter_text):
    dialog_driver.form_handlers.append(lambda dialog: dialog.issue_buttons["multiple"].click())
    shell.case_bar.format.select_value("AFMGQT")
    assert get_label_text(shell) == "N1 SA2 C3 R4 R5 C6 R7 R8 C9"
    enter_text(page.table.find_row("C6").text, "Second comparison")
    enter_text(page.table.find_row("R5").text, "Second relevant")
    dialog_driver.answers.append("1")
    page.prefill_button.click()
    assert get_order_texts(shell) == ["N1 SA2 C3 R4 C5 R6 C7 R8 C9 R10"] * 3
    text_by_label = {
        question.label: question.text
        for question in list_questions(shell.document.series)
        if question.text
    }
    assert text_by_label == {"C5": "Second comparison", "R6": "Second relevant"}


def test_prefill_prompts_before_replacing_entered_orders(shell, page, enter_text, dialog_driver):
    enter_text(page.orders[1], "R4 R3 R2 R1")
    dialog_driver.answers += ["by-position", None]
    page.prefill_button.click()
    assert (get_order_texts(shell)[1], dialog_driver.answers) == ("R4 R3 R2 R1", [])


def test_downward_entry_starts_at_first_question_in_new_order(shell, page, enter_text):
    editor = shell.show_workspace("score").editor
    editor.direction.select_value("down")
    shell.show_workspace("details")
    enter_text(page.orders[0], "R3 R1 R2 R4")
    shell.show_workspace("score")
    assert editor.grid.current_cell_index == (0, 0, 2)


def test_single_chart_format_has_column_order_per_presentation():
    column_orders = compute_question_orders(
        ("R1", "R2"), [["C1", "R1", "R2", "C2", "R2", "R1", "C1", "R1", "R2"]], one_chart=True
    )
    assert column_orders == [[0, 1], [1, 0], [0, 1]]
