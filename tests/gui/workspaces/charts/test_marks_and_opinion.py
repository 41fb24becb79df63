from copy import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QTableView

from scoring.cases.finalization import finalize_case
from scoring.cases.history import iter_changes
from scoring.cases.reuse import create_similar_case, split_into_new_case
from scoring.importing.example_charts import create_chart_example
from scoring.series.reshape import count_filled_cells
from scoring.series.sheet import CellIndex
from scoring.store.case_file import read_case, write_case
from scoring.store.charts import load_charts
from tests.support.charts import build_case_with_charts
from tests.support.tabs import get_built_page, open_tab


def list_change_texts(old_case, new_case):
    return [str(change) for change in iter_changes(old_case, new_case)]


def get_reaction(page, channel="eda"):
    viewport = page.scoring_view.panel.chart_viewport
    return viewport.chart.reactions[viewport.spot.relevant, channel]


def get_peak_drag_args(page):
    view = page.scoring_view.panel.view
    peak = next(
        handle
        for handle in view.handles
        if handle[:3] == (view.chart_viewport.spot.relevant, "eda", True)
    )
    return view, view.to_widget_point(peak.x, peak.y), view.to_widget_point(peak.x - 1.5, peak.y)


def with_scores(case, chart_count=3):
    series = case.series[0]
    cells = {
        cell_index: (0, -2, -1)[cell_index.row]
        for cell_index, _ in series.sheet.iter_cells()
        if cell_index.chart < chart_count
    }
    return case.with_series(replace(series, sheet=series.sheet.with_cells(cells)))


def open_autoscore_page(shell):
    return open_tab(shell.get_workspace("charts").pages, "Second opinion")


def test_artifact_mark_requires_reason_persists_and_undoes(
    shell, open_tracings, dialog_driver, qtbot, tmp_path
):
    page, original_case = open_tracings(), shell.document.case
    page.scoring_view.select_cell(CellIndex(1, 1, 0))

    def fill_dialog(dialog):
        dialog.accept_button.click()
        assert dialog_driver.messages == ["An artifact needs a reason."]
        dialog.reason.setCurrentText("Cough <b>")

    dialog_driver.form_handlers.append(fill_dialog)
    qtbot.keyClick(page.editor.grid, Qt.Key.Key_M, Qt.KeyboardModifier.ControlModifier)
    assert (get_reaction(page).failure, get_reaction(page, "cardio").failure) == ("artifact", None)
    case = shell.document.case
    (line,) = list_change_texts(original_case, case)
    assert line.startswith("Series 1: artifact marked on chart 2, from 2:")
    assert line.endswith('(EDA): "Cough <b>".')
    write_case(tmp_path / "a.cutscore", case)
    assert read_case(tmp_path / "a.cutscore").series == case.series
    shell.document.undo()
    assert (get_reaction(page).failure, shell.document.case) == (None, original_case)


@pytest.mark.parametrize("layout", ["recorded", "beside"])
def test_peak_drag_is_recorded_and_can_be_reset(shell, open_tracings, drag_mouse, layout):
    page, original_case = open_tracings(), shell.document.case
    page.scoring_view.panel.set_layout(layout)
    original_reaction = get_reaction(page)
    drag_mouse(*get_peak_drag_args(page))
    moved_reaction = get_reaction(page)
    assert (moved_reaction.is_adjusted, moved_reaction.begin) == (True, original_reaction.begin)
    assert moved_reaction.end == pytest.approx(original_reaction.end - 1.5, abs=0.15)
    assert moved_reaction.value < original_reaction.value
    assert (
        "EDA reaction on chart 1 was placed by hand"
        in list_change_texts(original_case, shell.document.case)[0]
    )
    menu = page.create_context_menu("eda", moved_reaction.end)
    next(action for action in menu.actions() if action.text().startswith("Put back")).trigger()
    assert (get_reaction(page), shell.document.case) == (original_reaction, original_case)


def test_suggested_artifact_applies_only_after_acceptance(shell, open_tracings):
    page = open_tracings(create_chart_example())
    open_tab(page.side_tabs, "Marks")
    page.marks.list.setCurrentRow(0)
    assert page.marks.list.currentItem().text().startswith("Suggested: Movement\nChart 3")
    assert not any(
        reaction.failure
        for reaction in page.scoring_view.panel.chart_viewport.chart.reactions.values()
    )
    page.marks.action_button.click()
    assert [artifact.reason for artifact in shell.document.series.charts[2].setup.artifacts] == [
        "Movement"
    ]
    page.marks.action_button.click()
    assert not shell.document.is_modified


def test_final_case_rejects_chart_edits(
    shell, open_tracings, zone_case, dialog_driver, qtbot, drag_mouse
):
    case = finalize_case(
        with_scores(zone_case).with_details(number="1", examinee="A", examiner="B"), "B"
    )
    page = open_tracings(case)
    drag_mouse(*get_peak_drag_args(page))
    qtbot.keyClicks(page.editor.grid, "1")
    qtbot.keyClick(page.editor.grid, Qt.Key.Key_M, Qt.KeyboardModifier.ControlModifier)
    assert dialog_driver.messages == [shell.document.read_only_reason]
    assert not any(action.isEnabled() for action in page.create_context_menu("eda", 100).actions())
    assert shell.document.case == case


def test_early_autoscore_view_prompts_and_survives_undo(shell, open_tracings, dialog_driver, qtbot):
    qtbot.keyClicks(open_tracings().editor.grid, "00")
    page, original_case = open_autoscore_page(shell), shell.document.case
    dialog_driver.answers += [None, True]
    page.view_early_button.click()
    assert not page.summary.findChildren(QTableView)
    assert not any(
        "indicated" in label.text() for label in shell.get_workspace("charts").findChildren(QLabel)
    )
    page.view_early_button.click()
    assert page.suggested_grid.isVisible()
    assert page.suggested_grid.sheet.get_cell(CellIndex(0, 2, 0)) == -2
    assert shell.document.series.sheet == original_case.series[0].sheet
    assert list_change_texts(original_case, shell.document.case)[0].endswith(
        "early, with 2 scores entered."
    )
    while shell.document.can_undo:
        shell.document.undo()
    assert shell.document.series.sheet.is_blank
    assert [
        count_filled_cells(autoscore_view.sheet)
        for autoscore_view in shell.document.series.autoscore_views
    ] == [2]


def test_autoscore_stays_hidden_with_unscored_fourth_chart(shell, open_tracings):
    open_tracings(with_scores(build_case_with_charts(chart_count=4)))
    assert shell.document.series.try_compute_result()
    assert open_autoscore_page(shell).hidden_page.isVisible()


def test_autoscore_comparison_cell_click_opens_tracing(shell, open_tracings, zone_case, qtbot):
    tracings = open_tracings(with_scores(zone_case))
    page = open_autoscore_page(shell)
    page.reveal_button.click()
    assert page.comparison.headline.text() == "Same result: DI"
    grid = page.comparison.grids[1]
    cell_center = grid.visualRect(grid.model().to_model_index(CellIndex(1, 2, 1))).center()
    qtbot.mouseClick(grid.viewport(), Qt.MouseButton.LeftButton, pos=cell_center)
    viewport = tracings.scoring_view.panel.chart_viewport
    assert tracings.isVisible()
    assert (viewport.spot.chart, viewport.spot.relevant.label, viewport.emphasized_channels) == (
        2,
        "R7",
        ("cardio",),
    )
    assert shell.document.series.sheet == with_scores(zone_case).series[0].sheet


def test_f3_key_navigates_to_differing_cells(shell, open_tracings, zone_case, qtbot):
    series = with_scores(zone_case).series[0]
    sheet = series.sheet.with_cells({CellIndex(0, 1, 0): 2})
    tracings = open_tracings(zone_case.with_series(replace(series, sheet=sheet)))
    for key in (Qt.Key.Key_F3, Qt.Key.Key_Space, Qt.Key.Key_F3):
        qtbot.keyClick(shell.focusWidget(), key)
    first_cell_index = (
        get_built_page(shell.get_workspace("charts").pages, "Second opinion")
        .comparison.grids[1]
        .current_cell_index
    )
    assert (tracings.isVisible(), tracings.editor.grid.current_cell_index) == (
        True,
        first_cell_index,
    )
    qtbot.keyClick(shell.focusWidget(), Qt.Key.Key_F3)
    second_cell_index = tracings.editor.grid.current_cell_index
    assert second_cell_index != first_cell_index
    open_autoscore_page(shell)
    qtbot.keyClick(shell.focusWidget(), Qt.Key.Key_Return)
    assert (tracings.isVisible(), tracings.editor.grid.current_cell_index) == (
        True,
        second_cell_index,
    )


def test_autoscore_view_of_complete_sheet_is_saved_immediately(
    shell, open_tracings, zone_case, tmp_path
):
    write_case(path := tmp_path / "a.cutscore", with_scores(zone_case))
    shell.open_case(path)
    shell.show_workspace("charts")
    page = open_autoscore_page(shell)
    assert not page.comparison.isVisible()
    page.reveal_button.click()
    (autoscore_view,) = read_case(path).series[0].autoscore_views
    assert (autoscore_view.is_complete, autoscore_view.sheet) == (True, shell.document.series.sheet)


def test_case_for_other_examinee_has_no_charts(shell, zone_case):
    edited_case = with_scores(zone_case).with_details(examinee="Another")
    for case in (
        create_similar_case(zone_case, shell.preferences),
        split_into_new_case(zone_case, edited_case),
    ):
        assert (case.series[0].charts, case.attachments) == ((), ())


def test_chart_file_parse_is_cached(zone_case):
    recorded_charts, attachments = zone_case.series[0].charts, zone_case.attachments
    first_chart = load_charts(recorded_charts, attachments)[1]
    assert load_charts(recorded_charts, attachments)[1] is first_chart
    filtered_record = replace(
        recorded_charts[0], setup=replace(recorded_charts[0].setup, eda_high_passed=True)
    )
    filtered_chart = load_charts([filtered_record], attachments)[1]
    assert filtered_chart.recording is first_chart.recording
    assert (filtered_chart.filtered["eda"] != first_chart.filtered["eda"]).any()


def test_sheet_ignores_keys_while_marks_tab_is_shown(shell, open_tracings, qtbot):
    page = open_tracings()
    qtbot.keyClick(shell.focusWidget(), Qt.Key.Key_F9)
    qtbot.keyClick(shell.focusWidget(), Qt.Key.Key_PageDown)
    qtbot.keyClicks(shell.focusWidget(), "1")
    assert page.marks.isVisible()
    assert not shell.document.is_modified


def test_autoscore_view_button_is_hidden_with_two_charts(shell, open_tracings):
    open_tracings(build_case_with_charts(chart_count=2))
    page = open_autoscore_page(shell)
    assert "need at least three charts" in page.error_label.text()
    assert not page.view_early_button.isVisible()


def test_sheet_cursor_stays_synchronized_with_displayed_chart(open_tracings):
    page = open_tracings()
    page.side_tabs.setCurrentIndex(1)
    page.scoring_view.open_chart(3)
    page.side_tabs.setCurrentIndex(0)
    assert (page.scoring_view.source, page.editor.grid.current_cell_index.chart) == (1, 0)
    page.scoring_view.show_presentation(2, page.scoring_view.charts[2].questions[0])
    assert (page.scoring_view.source, page.editor.grid.current_cell_index.chart) == (2, 1)
