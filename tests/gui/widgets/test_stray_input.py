"""Tests that stray key and wheel events change no control, and that typed scores reach the
sheet.
"""

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QComboBox, QPushButton, QTabBar

from gui.widgets.controls import ValueComboBox
from gui.widgets.sheet.editor import SheetEditor
from scoring.series.reshape import count_filled_cells
from scoring.series.sheet import CellIndex
from scoring.store.blind_copies import write_blind_copy
from tests.support.charts import (
    build_blind_copy,
    build_case_from_recordings,
    build_case_with_charts,
    build_short_recordings,
)


def send_wheel_event(widget, steps=-1):
    position, delta = QPointF(5, 5), QPoint(0, 120 * steps)
    state = (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase)
    QApplication.sendEvent(widget, QWheelEvent(position, position, QPoint(), delta, *state, False))


def find_enabled_widgets(parent, widget_type):
    widgets = parent.findChildren(widget_type)
    return [widget for widget in widgets if widget.isVisible() and widget.isEnabled()]


@pytest.fixture
def review_page(shell, dialog_driver, tmp_path):
    write_blind_copy(
        path := tmp_path / "a.cutscore-review",
        build_blind_copy(build_case_from_recordings(build_short_recordings(3))),
    )
    dialog_driver.form_handlers.append(lambda dialog: dialog.name_edit.setText("Invented Reviewer"))
    shell.open_case(path)
    return shell.get_workspace("review").rescoring_page


@pytest.fixture(params=["score", "charts", "review"])
def grid(request, shell, qtbot):
    if request.param == "review":
        request.getfixturevalue("review_page")
    else:
        shell.document.load(build_case_with_charts())
        shell.show_workspace(request.param)
    shell.activateWindow()
    qtbot.waitUntil(shell.isActiveWindow)
    (editor,) = find_enabled_widgets(shell, SheetEditor)
    return editor.grid


def test_escape_from_any_list_returns_focus_to_sheet(shell, grid, qtbot):
    combo_boxes = find_enabled_widgets(shell, ValueComboBox)
    assert len(combo_boxes) >= 2
    for count, combo_box in enumerate(combo_boxes, 1):
        expected, cell_index = combo_box.get_value(), grid.current_cell_index
        combo_box.setFocus()
        combo_box.showPopup()
        qtbot.keyClick(combo_box.view(), Qt.Key.Key_Escape)
        qtbot.waitUntil(lambda: shell.focusWidget() is grid)
        qtbot.keyClick(shell.focusWidget(), "A")
        assert (combo_box.get_value(), grid.sheet.get_cell(cell_index)) == (expected, "A")
        assert count_filled_cells(grid.sheet) == count


def test_score_typed_on_any_control_reaches_sheet(shell, grid, qtbot):
    controls = [
        c
        for widget_type in (ValueComboBox, QPushButton, QTabBar)
        for c in find_enabled_widgets(shell, widget_type)
    ]
    for control in (*controls, *[shell.side_bar] * shell.side_bar.isEnabled()):
        grid.select_cell(CellIndex(0, 0, 0))
        qtbot.keyClick(grid, Qt.Key.Key_Delete)
        control.setFocus()
        qtbot.keyClick(shell.focusWidget(), "0")
        assert (grid.sheet.get_cell(CellIndex(0, 0, 0)), shell.focusWidget()) == (0, grid), control


@pytest.mark.parametrize("key", ["A", "D", Qt.Key.Key_End, Qt.Key.Key_PageDown, Qt.Key.Key_Down])
def test_key_on_closed_format_list_changes_nothing(shell, qtbot, key):
    shell.show_workspace("details")
    original_case, combo_box = shell.document.case, shell.case_bar.format
    qtbot.keyClick(combo_box, key)
    assert combo_box.view().isVisible() == (key == Qt.Key.Key_Down)
    combo_box.hidePopup()
    assert (shell.document.case, combo_box.get_value()) == (original_case, "Utah four-question")


def test_wheel_changes_no_value_in_protocol_dialog(shell, dialog_driver, trigger_menu_action):
    def scroll_all_controls(dialog):
        controls = [
            *find_enabled_widgets(dialog, QComboBox),
            *find_enabled_widgets(dialog, QAbstractSpinBox),
        ]
        assert len(controls) >= 8
        for control in controls:
            send_wheel_event(control)
            assert control.focusPolicy() != Qt.FocusPolicy.WheelFocus

    original_case = shell.document.case
    dialog_driver.form_handlers.append(scroll_all_controls)
    trigger_menu_action("choose_protocol")
    assert (shell.document.case, dialog_driver.form_handlers) == (original_case, [])


def test_wheel_changes_neither_base_rate_nor_chart_tab(shell):
    shell.document.load(build_case_with_charts())
    details = shell.show_workspace("details")
    details.tabs.setCurrentIndex(1)
    send_wheel_event(details.fields["base_rate"])
    page = shell.show_workspace("charts").pages.tracings
    send_wheel_event(page.scoring_view.tabs)
    assert (shell.document.case.details.base_rate, page.editor.grid.current_cell_index.chart) == (
        0.5,
        0,
    )


def test_blind_review_confirms_scale_change_of_scored_sheet(review_page, dialog_driver, qtbot):
    qtbot.keyClicks(review_page.editor.grid, "1")
    dialog_driver.answers += [None, True]
    review_page.system_combo.select_value("utah")
    assert (review_page.draft.protocol.system, review_page.system_combo.get_value()) == (
        "ess",
        "ess",
    )
    review_page.system_combo.select_value("utah")
    assert review_page.draft.protocol.system == "utah"
