from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit

from gui.reports.content.figure import ReferenceLine
from gui.widgets.controls import ValueComboBox
from gui.widgets.table_view import TableView
from scoring.series.named_protocols import load_local_protocols
from scoring.series.sheet import CellIndex
from tests.support.tabs import get_built_page, open_tab

CONTROL = Qt.KeyboardModifier.ControlModifier
# Three charts of respiration, EDA and cardio: subtotals -5, -2, -4, +1.
SHEET_KEYS = "-1000 -20-22 0*10 0001 0-2-20 -10-1-1 1000 -2000 000-1".replace(" ", "")


def accept_preselected(_dialog):
    """Accept the preselected protocol without changes."""


def list_scores(shell):
    return [cell for _, cell in shell.document.series.sheet.iter_cells() if cell is not None]


def test_window_opens_with_focus_on_grid(shell, score_workspace):
    assert shell.focusWidget() is score_workspace.editor.grid
    assert score_workspace.result_panel.headline_label.text() == "No result yet"
    assert not shell.isWindowModified()


def test_keypad_entry_produces_result_and_pdf(
    shell,
    score_workspace,
    type_scores,
    qtbot,
    dialog_driver,
    trigger_menu_action,
    tmp_path,
    read_pdf_pages,
):
    type_scores(SHEET_KEYS[:-2])
    assert score_workspace.result_panel.headline_label.text() == "No result yet"
    assert "Chart 3, Cardio, R4 is blank" in score_workspace.result_panel.summary_label.text()
    type_scores("-1")
    assert score_workspace.result_panel.headline_label.text() == "DECEPTION INDICATED"
    assert (
        "The grand total, -10, is at or below -4"
        in score_workspace.result_panel.summary_label.text()
    )
    marks = get_built_page(score_workspace.result_panel.tabs, "Plots").reference_plot.figure.marks
    assert [mark.value for mark in marks if isinstance(mark, ReferenceLine)] == [-4, 5, -10]

    details_workspace = shell.show_workspace("details")
    qtbot.keyClicks(details_workspace.fields["number"], "2027-014")
    details_workspace.fields["examinee"].insert("Łukasz <b>Dvořák</b> & Иван")
    qtbot.keyClicks(
        details_workspace.tabs.current_page.questions.table.rows[1].text, "Is R<C and C>R?"
    )
    qtbot.keyClicks(details_workspace.tabs.current_page.questions.table.rows[1].answer, "No")
    dialog_driver.paths.append(tmp_path / "report.pdf")
    trigger_menu_action("export_pdf")
    first_page = read_pdf_pages(tmp_path / "report.pdf")[0]
    for expected in (
        "Deception indicated (DI)",
        "Łukasz <b>Dvořák</b> & Иван",
        "R2 Is R<C and C>R? No",
        "R1 -5, R2 -2, R3 -4 and R4 +1",
        "Case 2027-014",
    ):
        assert expected in first_page


def test_grid_rejects_invalid_score_inline(shell, score_workspace, type_scores):
    type_scores("0000" + "1")
    assert "Chart 1, EDA, R1: +1 is not allowed" in score_workspace.editor.message.text()
    assert (list_scores(shell), score_workspace.editor.grid.current_cell_index) == (
        [0] * 4,
        CellIndex(0, 1, 0),
    )
    type_scores("/x")
    assert '"x" is not a score' in score_workspace.editor.message.text()
    type_scores("/-2")
    assert (list_scores(shell)[4:], score_workspace.editor.message.text()) == ([-2], "")


def test_enter_or_tab_after_score_skips_no_cell(shell, type_scores, qtbot, score_workspace):
    type_scores("1\n-1\n0")
    qtbot.keyClick(score_workspace.editor.grid, Qt.Key.Key_Tab)
    type_scores("1")
    assert shell.document.series.sheet.scores[0][0] == (1, -1, 0, 1)


def test_two_digit_score_is_one_undo_step(
    shell, score_workspace, type_scores, trigger_menu_action, dialog_driver
):
    dialog_driver.form_handlers.append(accept_preselected)
    shell.case_bar.system.select_value("utah")
    score_workspace.editor.level.select_value("question")
    type_scores("-12" + "1\n" + "1-3" + "5")
    assert list_scores(shell) == [-12, 1, 1, -3, 5]
    type_scores("13")
    assert "+13 is not allowed" in score_workspace.editor.message.text()
    assert list_scores(shell) == [-12, 1, 1, -3, 5]
    type_scores("/10")
    trigger_menu_action("undo")
    assert list_scores(shell) == [-12, 1, 1, -3, 5]
    trigger_menu_action("redo")
    assert list_scores(shell)[-1] == 10


def test_slash_key_clears_last_score(shell, type_scores):
    type_scores("10/-1")
    assert list_scores(shell) == [1, -1]


def test_entry_past_third_chart_adds_fourth_and_keeps_interim_result(
    shell, score_workspace, type_scores
):
    type_scores("0" * 36)
    assert "next step is more charts" in score_workspace.result_panel.notices_label.text()
    type_scores("1111" + "2222" + "0000")
    assert score_workspace.result_panel.headline_label.text() == "NO DECEPTION INDICATED"
    assert (
        "After three charts the grand total was 0"
        in score_workspace.result_panel.summary_label.text()
    )
    assert (
        open_tab(score_workspace.result_panel.tabs, "Accuracy")
        .findChild(TableView)
        .table.header[-1]
        == "3 charts, then up to 4"
    )


def test_full_sheet_ignores_extra_keys(shell, score_workspace, type_scores):
    score_workspace.editor.level.select_value("subtotal")
    type_scores("-5-2-42" + "77")
    assert list_scores(shell) == [-5, -2, -4, 2]
    assert "ends here" in score_workspace.editor.message.text()


def test_grid_copies_and_pastes_cell_range(shell, score_workspace, qtbot):
    grid, clipboard = score_workspace.editor.grid, QGuiApplication.clipboard()
    clipboard.setText("−1\t0\tA\t+1\r\n2\t1\t0\t0\r\n")
    qtbot.keyClick(grid, Qt.Key.Key_V, CONTROL)
    assert "Nothing was pasted. Chart 1, EDA, R2" in score_workspace.editor.message.text()
    assert list_scores(shell) == []
    clipboard.setText("−1\t0\tA\t+1\r\n2\t-2\t0\t0\r\n")
    qtbot.keyClick(grid, Qt.Key.Key_V, CONTROL)
    assert list_scores(shell) == [-1, 0, "A", 1, 2, -2, 0, 0]
    grid.selectAll()
    qtbot.keyClick(grid, Qt.Key.Key_C, CONTROL)
    assert clipboard.text().startswith("-1\t0\tA\t+1\n+2\t-2\t0\t0\n")


def test_scale_change_keeps_invalid_scores_without_result(
    shell, score_workspace, type_scores, dialog_driver
):
    dialog_driver.form_handlers += [accept_preselected, accept_preselected]
    shell.case_bar.system.select_value("utah")
    type_scores("3" * 36)
    shell.case_bar.system.select_value("ess")
    assert score_workspace.result_panel.headline_label.text() == "No result yet"
    assert "+3 is not allowed" in score_workspace.result_panel.summary_label.text()
    assert list_scores(shell) == [3] * 36


def test_level_and_format_changes_prompt_before_clearing_scores(
    shell, score_workspace, type_scores, dialog_driver
):
    type_scores(SHEET_KEYS)
    dialog_driver.answers += [None, None, True]
    score_workspace.editor.level.select_value("subtotal")
    shell.case_bar.format.select_value("You-Phase")
    assert len(list_scores(shell)) == 36
    assert (score_workspace.editor.level.get_value(), shell.case_bar.format.get_value()) == (
        "sensor",
        "Utah four-question",
    )
    score_workspace.editor.level.select_value("subtotal")
    assert list_scores(shell) == [-5, -2, -4, 1]


def test_screening_format_applies_its_rule_and_terms(
    shell, score_workspace, type_scores, dialog_driver
):
    dialog_driver.form_handlers.append(accept_preselected)
    shell.case_bar.format.select_value("DLST")
    type_scores("-11-22-11" * 3)
    assert score_workspace.result_panel.headline_label.text() == "SIGNIFICANT REACTIONS"
    assert "By question: R1 SR and R2 INC" in score_workspace.result_panel.summary_label.text()
    assert (
        "when only one is"
        in get_built_page(score_workspace.result_panel.tabs, "Plots").accuracy_label.text()
    )


def test_report_states_protocol_change_after_scoring(
    shell,
    score_workspace,
    type_scores,
    dialog_driver,
    trigger_menu_action,
    tmp_path,
    read_pdf_pages,
):
    type_scores(SHEET_KEYS)

    def change_cutscores(dialog):
        form = dialog.form
        form.rule.select_value("gtr")
        form.cutscore_source.select_value("typed")
        form.cutscores[0].setValue(9)
        dialog.accept_button.click()
        assert "meet or cross" in dialog_driver.messages[-1]
        form.cutscores[0].setValue(-12)

    dialog_driver.form_handlers.append(change_cutscores)
    trigger_menu_action("choose_protocol")
    assert score_workspace.result_panel.headline_label.text() == "INCONCLUSIVE"
    dialog_driver.paths.append(tmp_path / "report.pdf")
    trigger_menu_action("export_pdf")
    pages = read_pdf_pages(tmp_path / "report.pdf")
    assert "Under the earlier protocol: Deception indicated (DI)" in pages[0]
    assert "It had been: ESS, two-stage rule, alphas .05/.05, cutscores -4, +5, -10" in " ".join(
        pages
    )


def test_protocol_dialog_selects_and_saves_named_protocol(
    shell, dialog_driver, trigger_menu_action
):
    def choose_and_save(dialog):
        protocol_combo = dialog.form.named_protocol
        protocol_combo.select_value(
            next(
                options
                for options in protocol_combo._values
                if options and options.name == "Senter two-stage"
            )
        )
        assert dialog.form.protocol.system == "utah"
        dialog.form.cutscores[2].setValue(-5)
        assert dialog.form.protocol.name == ""
        dialog_driver.form_handlers.append(
            lambda name_dialog: name_dialog.findChild(QLineEdit).setText("Unit 7")
        )
        dialog._save_button.click()

    dialog_driver.form_handlers.append(choose_and_save)
    trigger_menu_action("choose_protocol")
    assert (
        str(shell.document.series.protocol)
        == "Unit 7: Utah 7-position, two-stage rule, cutscores -6, +6, -5"
    )
    assert [options.name for options in load_local_protocols()] == ["Unit 7"]


def test_withheld_result_requires_reason_and_shows_computed_result(
    shell, score_workspace, type_scores, dialog_driver
):
    type_scores(SHEET_KEYS)

    def fill_conclusion(dialog):
        dialog.findChild(ValueComboBox).select_value("not cooperating")
        dialog.accept_button.click()
        assert "needs a reason" in dialog_driver.messages[-1]
        dialog.findChild(QPlainTextEdit).setPlainText("Moved <i>often</i>.")

    dialog_driver.form_handlers.append(fill_conclusion)
    score_workspace.conclusion_button.click()
    assert score_workspace.result_panel.headline_label.text() == "NOT COOPERATING"
    assert (
        score_workspace.result_panel.subheading_label.text()
        == "Computed result: Deception indicated (DI), total -10"
    )
    assert (
        "Not cooperating. Moved <i>often</i>." in score_workspace.result_panel.notices_label.text()
    )


def test_example_result_matches_menu_title(shell, score_workspace):
    for action in score_workspace.examples_button.menu().actions()[:4]:
        action.trigger()
        assert (
            score_workspace.result_panel.headline_label.text()
            == action.text().split(":")[0].upper()
        )
        assert "invented" in shell.document.case.details.remarks
        for tab in ("Working", "Accuracy", "Plots"):
            assert not open_tab(score_workspace.result_panel.tabs, tab).grab().isNull()


def test_series_are_scored_independently(
    shell, score_workspace, type_scores, trigger_menu_action, dialog_driver
):
    type_scores(SHEET_KEYS)
    trigger_menu_action("add_series")
    assert score_workspace.result_panel.headline_label.text() == "No result yet"
    type_scores("1")
    dialog_driver.answers.append(True)
    trigger_menu_action("remove_series")
    assert score_workspace.result_panel.headline_label.text() == "DECEPTION INDICATED"
    trigger_menu_action("undo")
    assert (shell.document.series.name, list_scores(shell)) == ("Series 2", [1])


def test_examples_menu_opens_complete_examinations(score_workspace, shell):
    for action, letter in zip(
        score_workspace.examples_button.menu().actions()[5:10], "ABCDE", strict=True
    ):
        action.trigger()
        assert shell.document.case.details.examinee == f"Invented Examinee {letter}"
