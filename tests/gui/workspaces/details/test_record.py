import datetime as dt
from copy import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea, QWidget

from scoring.cases.case import CaseDetails, Conclusion
from scoring.cases.conclusions import set_conclusion
from scoring.cases.examples import load_example_examinations
from scoring.cases.finalization import finalize_case
from scoring.cases.questions import get_artifact_reasons
from scoring.cases.series_records import SeriesRelation
from scoring.series.sheet import CellIndex
from scoring.store.saving import save_case
from tests.support.cases import build_case
from tests.support.tabs import open_tab
from tests.support.waiting import wait_for_layout


def load_example(title):
    return load_example_examinations()[f"Invented examination: {title}"].build_case()


def iter_pages(details_workspace):
    for index in range(details_workspace.tabs.count()):
        details_workspace.tabs.setCurrentIndex(index)
        yield details_workspace.tabs.current_page


@pytest.mark.parametrize("title", ["criminal test", "screening with a breakdown"])
def test_details_pages_cover_all_fields_without_scrolling(shell, details_workspace, title):
    shell.document.load(load_example(title))
    for page in iter_pages(details_workspace):
        wait_for_layout(shell)
        areas = [area for area in shell.findChildren(QScrollArea) if area.isVisible()]
        scroll_bars = [
            bar for area in areas for bar in (area.verticalScrollBar(), area.horizontalScrollBar())
        ]
        assert not any(bar.maximum() for bar in scroll_bars), page
    assert set(details_workspace.fields) == set(CaseDetails.__struct_fields__)
    assert shell.size().toTuple() == (1280, 720)


def test_final_case_ignores_key_input_on_all_pages(shell, details_workspace, qtbot, dialog_driver):
    shell.document.load(final_case := finalize_case(load_example("criminal test"), "Me"))
    for page in iter_pages(details_workspace):
        for widget in page.findChildren(QWidget):
            if widget.isVisible() and widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
                qtbot.keyClicks(widget, "c1")
    assert (shell.document.case, dialog_driver.messages) == (final_case, [])


def test_tab_order_runs_from_case_number_through_questions(shell, details_workspace):
    details_workspace.setFocus()
    names = []
    for _ in range(26):
        names.append(shell.focusWidget().accessibleName())
        shell.focusNextChild()
    assert names[:5] == ["Case number", "Examinee", "Purpose", "Location", "Date"]
    assert names[12:16] == [
        *("Number of questions", "Label of question 1"),
        *("Wording of question 1", "Answer to question 1"),
    ]
    assert names[-1] == "Conclusion: Series 1"


def test_time_field_rejects_ambiguous_time(shell, details_workspace, enter_text):
    page, start_field = (
        open_tab(details_workspace.tabs, "Background"),
        details_workspace.fields["start_time"],
    )
    enter_text(start_field, "2:30")
    assert shell.document.case.details.start_time is None
    assert "morning or afternoon" in start_field.error_label.text()
    enter_text(start_field, "230p")
    enter_text(details_workspace.fields["end_time"], "9:15")
    assert (start_field.line_edit.text(), shell.document.case.details.end_time) == (
        "2:30 PM",
        dt.time(9, 15),
    )
    assert page.duration_label.text() == "It lasted 18 h 45 min, and ended on the next day."


def test_archive_search_matches_details_and_log_omits_private_notes(
    shell, details_workspace, trigger_menu_action, dialog_driver, enter_text, qtbot, tmp_path
):
    field_values = {"identifier": "ZX-81", "birth_date": "4/17/1991", "private_notes": "Quokka"}
    for name, text in field_values.items():
        open_tab(
            details_workspace.tabs, "Private notes" if name == "private_notes" else "Background"
        )
        enter_text(details_workspace.fields[name], text)
    dialog_driver.paths += [tmp_path / "a.cutscore", tmp_path / "log.csv"]
    trigger_menu_action("save")
    shell.open_case(tmp_path)
    cases_workspace = shell.get_workspace("cases")
    qtbot.waitUntil(cases_workspace.filters.search.isVisible)
    for text, expected_count in [
        *((value, 1) for value in field_values.values()),
        ("wombat", 0),
        ("quokka", 1),
    ]:
        enter_text(cases_workspace.filters.search, text)
        qtbot.waitUntil(
            lambda expected_count=expected_count: (
                cases_workspace.list.model().rowCount() == expected_count
            )
        )
    cases_workspace.export_menu.actions()[0].trigger()
    qtbot.waitUntil((tmp_path / "log.csv").exists)
    log = (tmp_path / "log.csv").read_text("utf-8")
    assert "a.cutscore" in log
    assert "quokka" not in log.casefold()


def test_examination_conclusion_becomes_score_headline(shell, details_workspace, dialog_driver):
    def choose_countermeasures(dialog):
        assert dialog.result_label.text() == "Series 1: Deception indicated (DI), total -10"
        dialog.kind.select_value("countermeasures suspected")
        dialog.reason.setPlainText("Paced breathing.")
        dialog.case_radio.click()

    shell.document.edit(build_case())
    dialog_driver.form_handlers.append(choose_countermeasures)
    details_workspace.tabs.current_page.series_conclusion.conclusion_button.click()
    assert shell.document.case.conclusion == Conclusion(
        "countermeasures suspected", "Paced breathing."
    )
    assert shell.document.series.conclusion is None
    panel = shell.show_workspace("score").result_panel
    assert panel.headline_label.text() == "COUNTERMEASURES SUSPECTED"
    assert panel.subheading_label.text() == "Computed result: Deception indicated (DI), total -10"


def test_concurrence_is_hidden_after_result_changes(shell, qtbot):
    case = build_case()
    shell.document.edit(set_conclusion(case, Conclusion("concurs"), case.series[0]))
    score_workspace = shell.get_workspace("score")
    assert score_workspace.result_panel.subheading_label.text() == "The examiner concurs."
    qtbot.keyClicks(score_workspace.editor.grid, "0" * 36)
    assert score_workspace.result_panel.headline_label.text() == "INCONCLUSIVE"
    assert score_workspace.result_panel.subheading_label.text().startswith("The result has changed")


def test_terminated_examination_can_be_finalized_and_reported(shell, run_cli, tmp_path):
    case = set_conclusion(shell.document.case, Conclusion("terminated", "Left."))
    save_case(tmp_path / "a.cutscore", finalize_case(case, "Me"), None, "Me")
    assert run_cli("report", tmp_path / "a.cutscore", "-o", tmp_path / "a.pdf").exit_code == 0
    assert run_cli("score", tmp_path / "a.cutscore").exit_code == 0


def test_breakdown_series_copies_failed_question(shell, dialog_driver, trigger_follow_up):
    screening = load_example("screening with a breakdown")
    source_series = replace(screening.series[1], relation=None)
    shell.document.load(replace(screening, series=(source_series,), conclusion=None))
    dialog_driver.form_handlers += [lambda _: None] * 2
    trigger_follow_up("Breakdown of R2")
    added_series = shell.document.series
    assert added_series.relation == SeriesRelation(
        kind="breakdown", series_id=source_series.id, question=1
    )
    assert (added_series.get_question(0).text, added_series.get_question(0).answer) == (
        source_series.get_question(1).text,
        "",
    )
    assert (added_series.protocol.issue, added_series.protocol_changes) == ("single", ())
    assert shell.preferences.series_defaults.format == "Utah four-question"


def test_retest_blocks_source_removal_until_unlinked(
    shell, details_workspace, dialog_driver, trigger_follow_up
):
    shell.document.load(load_example("criminal test"))
    trigger_follow_up("Retest")
    original_series, retest_series = shell.document.case.series
    assert (
        retest_series.sheet.is_blank,
        retest_series.conclusion,
        retest_series.artifact_reasons,
    ) == (True, None, ())
    assert (retest_series.get_question(0).text, retest_series.orders) == (
        original_series.get_question(0).text,
        original_series.orders,
    )
    cards = open_tab(shell.show_workspace("details").tabs, "Series").cards
    cards[0].remove_button.click()
    assert "Series 2 follows from Series 1" in dialog_driver.messages[-1]
    cards[1].relation_combo.select_value(None)
    dialog_driver.answers.append(True)
    cards[0].remove_button.click()
    assert shell.document.case.series == (replace(retest_series, relation=None),)


def test_artifact_reason_entry_preserves_cursor_position(shell, qtbot, dialog_driver):
    grid = shell.get_workspace("score").editor.grid
    qtbot.keyClicks(grid, "*0*")

    def autocomplete_reason(dialog):
        qtbot.keyClicks(dialog.focusWidget(), "cou\r")
        assert not dialog.isVisible()

    dialog_driver.form_handlers.append(autocomplete_reason)
    qtbot.keyClick(grid, Qt.Key.Key_F2)
    assert (get_artifact_reasons(shell.document.series), grid.current_cell_index) == (
        {(0, 0, 2): "Cough"},
        (0, 0, 3),
    )
    dialog_driver.form_handlers.append(
        lambda dialog: dialog.focusWidget().setCurrentText("Movement")
    )
    cell_center = grid.visualRect(grid.model().to_model_index(CellIndex(0, 0, 0))).center()
    qtbot.mouseClick(grid.viewport(), Qt.MouseButton.LeftButton, pos=cell_center)
    qtbot.mouseDClick(grid.viewport(), Qt.MouseButton.LeftButton, pos=cell_center)
    assert grid.model().notes == {(0, 0, 0): "Movement", (0, 0, 2): "Cough"}
    qtbot.keyClicks(grid, "1")
    assert get_artifact_reasons(shell.document.series) == {(0, 0, 2): "Cough"}
