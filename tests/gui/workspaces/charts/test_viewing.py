import io
import subprocess
import sys
from copy import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from gui.actions.series import set_format, set_question_count
from gui.reports.content.tracings import downsample_values
from gui.reports.render.images import check_printout, render_printout_page
from scoring.cases.questions import set_question
from scoring.cases.series_records import QuestionEntry
from scoring.common.errors import InputError
from scoring.series.reshape import convert_to_level
from scoring.series.sheet import CellIndex
from scoring.store.attachments import create_attachment
from tests.conftest import ROOT
from tests.support.charts import (
    DLST_LABELS,
    ZONE_LABELS,
    build_case_with_charts,
    build_synthetic_questions,
)
from tests.support.tabs import open_tab

KEY, CTRL = Qt.Key, Qt.KeyboardModifier.ControlModifier
ROTATED_LABELS = ["N1", "SA2", "C9", "R10", "C4", "R5", "SY8", "C6", "R7"]


def get_view_state(page):
    viewport = page.scoring_view.panel.chart_viewport
    presentations = viewport.spot.presentations
    assert all(
        viewport.begin <= presentation.onset and presentation.onset + 15 <= viewport.end
        for presentation in presentations
    )
    return (
        page.scoring_view.source,
        " ".join(presentation.label for presentation in presentations),
        viewport.emphasized_channels,
    )


def list_captions(page):
    return [caption.text for caption in page.scoring_view.panel.view.canvas.captions]


def send_wheel_event(widget, point, modifiers=Qt.KeyboardModifier.NoModifier):
    event_args = Qt.MouseButton.NoButton, modifiers, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(widget, QWheelEvent(point, point, QPoint(), QPoint(0, 120), *event_args))


def create_image_bytes(image_format="PNG", page_count=1, mode="RGB"):
    buffer, images = io.BytesIO(), [Image.new(mode, (300, 200), "white") for _ in range(page_count)]
    images[0].save(
        buffer,
        image_format,
        **({"save_all": True, "append_images": images[1:]} if page_count > 1 else {}),
    )
    return buffer.getvalue()


def test_keypad_scoring_follows_presentation_order(shell, open_tracings, qtbot):
    page = open_tracings(
        build_case_with_charts(
            [
                build_synthetic_questions(ZONE_LABELS),
                build_synthetic_questions(ROTATED_LABELS),
                build_synthetic_questions(ZONE_LABELS),
            ]
        )
    )
    view_states = []
    for keys in ("-1", "-2", "0", "0", "2", "1", "*", "0", "-1") * 3:
        view_states.append(get_view_state(page))
        qtbot.keyClicks(shell.focusWidget(), keys)
    assert [state[2] for state in view_states[:3]] == [("upper", "lower"), ("eda",), ("cardio",)]
    assert [state[:2] for state in view_states[:18:3]] == [
        *((1, "C4 R5 C6"), (1, "C6 R7"), (1, "C9 R10")),
        *((2, "C9 R10 C4"), (2, "C4 R5"), (2, "C6 R7")),
    ]
    assert shell.document.series.sheet.scores[1] == ((0, "A", -1), (2, 0, -2), (1, -1, 0))
    assert shell.document.series.compute_result().subtotals == (-3, 5, -5)
    assert "total -3" in page.progress_label.text()


def test_dlst_presentations_are_shown_on_one_chart(shell, open_tracings, qtbot):
    page = open_tracings(
        build_case_with_charts(
            build_synthetic_questions(DLST_LABELS), chart_count=1, labels=("R1", "R2")
        )
    )
    view_states = []
    for _ in range(6):
        view_states.append(get_view_state(page)[:2])
        qtbot.keyClicks(shell.focusWidget(), "000")
    assert view_states[::2] == [(1, "1C1 1R1 1C2"), (1, "1C2 2R1 2C1"), (1, "2C1 3R1 2C2")]
    assert view_states[5] == (1, "2C1 3R2 2C2")
    assert shell.document.series.compute_result().chart_count == 3


def test_grid_cursor_and_displayed_chart_stay_synchronized(shell, open_tracings, qtbot):
    page = open_tracings()
    grid, scoring_view = page.editor.grid, page.scoring_view
    qtbot.keyClick(grid, KEY.Key_PageDown)
    assert grid.current_cell_index == CellIndex(0, 0, 1)
    qtbot.keyClick(grid, KEY.Key_PageDown, CTRL)
    assert (grid.current_cell_index, scoring_view.source) == (CellIndex(1, 0, 0), 2)
    view = scoring_view.panel.view
    scoring_view.panel.commands["Whole chart"].trigger()
    presentation = next(
        candidate for candidate in view.chart_viewport.chart.questions if candidate.label == "R10"
    )
    point = view.to_widget_point(presentation.onset + 18, view.lanes["cardio"].center).toPoint()
    qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=point)
    assert (grid.current_cell_index, view.chart_viewport.begin, shell.focusWidget()) == (
        CellIndex(1, 2, 2),
        0,
        grid,
    )
    page.editor.add_chart_button.click()
    assert (
        scoring_view.panel.question_label.text
        == "The selected cell (Chart 4, Respiration, R5) has no recording."
    )


def test_column_with_unmatched_label_shows_no_tracing(open_tracings):
    page = open_tracings(build_case_with_charts(labels=("R3", "R2", "R1")))
    page.scoring_view.select_cell(CellIndex(0, 0, 2))
    assert page.scoring_view.panel.chart_viewport.spot is None
    assert page.scoring_view.panel.question_label.text.startswith("R1 is on none of the charts.")


def test_series_with_charts_rejects_label_changes(shell, open_tracings, dialog_driver):
    open_tracings()
    dialog_driver.form_handlers.append(lambda _: None)
    set_format(shell, "Utah three-question")
    series = shell.document.series
    assert (series.format, series.sheet.labels) == ("Utah three-question", ("R5", "R7", "R10"))
    for change in (
        lambda: set_question(series, "R5", QuestionEntry("R8", "relevant")),
        lambda: set_question_count(shell, 2),
        lambda: set_format(shell, "You-Phase"),
    ):
        with pytest.raises(InputError):
            change()
    assert shell.document.series == series


@pytest.mark.parametrize("level", ["question", "subtotal"])
def test_viewer_follows_cursor_at_question_and_subtotal_levels(
    open_tracings, zone_case, qtbot, level
):
    series = zone_case.series[0]
    page = open_tracings(
        zone_case.with_series(replace(series, sheet=convert_to_level(series.sheet, level)))
    )
    qtbot.keyClick(page.editor.grid, KEY.Key_Right)
    assert get_view_state(page) == (1, "C6 R7", ())
    page.scoring_view.tabs.setCurrentIndex(2)
    assert get_view_state(page)[0] == 3


def test_view_commands_leave_measurements_and_case_unchanged(shell, open_tracings, drag_mouse):
    page = open_tracings()
    panel, case = page.scoring_view.panel, shell.document.case
    view, viewport = panel.view, panel.chart_viewport
    original_reactions = dict(viewport.chart.reactions)
    value = f"{original_reactions[viewport.spot.relevant, 'eda'].value:,.0f}"

    def measure_rise_pixels():
        low, high = (
            handle.y for handle in view.handles if handle[:2] == (viewport.spot.relevant, "eda")
        )
        return low - high

    original_rise, width, eda_lane_y = (
        measure_rise_pixels(),
        viewport.end - viewport.begin,
        view.lanes["eda"].center,
    )
    send_wheel_event(view.viewport(), QPointF(300, eda_lane_y), CTRL)
    send_wheel_event(view.viewport(), QPointF(300, eda_lane_y))
    assert (measure_rise_pixels(), viewport.end - viewport.begin) == pytest.approx(
        (1.25 * original_rise, width / 1.25)
    )
    start_time = viewport.begin
    drag_mouse(view, QPointF(200, 40), QPointF(150, 40))
    assert viewport.begin - start_time == pytest.approx(50 / view.pixels_per_second, rel=0.02)
    for name in ("Raw EDA", "Move the trace up", "Zoom out", "Next layout", "Next layout"):
        panel.commands[name].trigger()
        shell.grab()
        assert any(value in caption for caption in list_captions(page))
    assert (viewport.layout, viewport.chart.reactions, shell.document.case) == (
        "overlaid",
        original_reactions,
        case,
    )


def test_calipers_measure_duration_and_rise(open_tracings, drag_mouse):
    page = open_tracings()
    page.scoring_view.select_cell(CellIndex(0, 1, 0))
    view = page.scoring_view.panel.view
    reaction = view.chart_viewport.chart.reactions[view.chart_viewport.spot.relevant, "eda"]
    endpoints = (view.to_widget_point(seconds, 50) for seconds in (reaction.end, reaction.begin))
    drag_mouse(view, *endpoints, Qt.KeyboardModifier.ShiftModifier)
    seconds, rise_text = list_captions(page)[0].split(" s; EDA +")
    assert float(seconds) == pytest.approx(reaction.end - reaction.begin, abs=0.2)
    assert float(rise_text.replace(",", "")) == pytest.approx(reaction.value, rel=0.02)


def test_decimation_preserves_extremes():
    values = np.random.default_rng(0).normal(size=36_000)
    times, decimated = downsample_values(values, 0, 1200, 500)
    assert len(decimated) <= 1002
    assert (decimated.max(), decimated.min()) == (values.max(), values.min())
    assert times[decimated.argmax()] == pytest.approx(values.argmax() / 30, abs=2.4)


def test_measurements_page_lists_and_exports_rows(shell, open_tracings, dialog_driver, tmp_path):
    page = open_tracings()
    measurements_page = open_tab(shell.get_workspace("charts").pages, "Measurements")
    assert [row[1] for row in measurements_page.table.table.rows[:6]] == [
        "C4",
        "R5",
        "C6",
        "R7",
        "C9",
        "R10",
    ]
    dialog_driver.paths.append(tmp_path / "measured.csv")
    next(
        action
        for action in measurements_page.export_button.populate_menu().actions()
        if action.text() == "Tables…"
    ).trigger()
    assert len((tmp_path / "measured.csv").read_text().splitlines()) == 1 + 3 * 6 * 5
    measurements_page.table.activated.emit(measurements_page.table.model().index(9, 0))
    assert page.isVisible()
    assert get_view_state(page)[:2] == (2, "C6 R7")


def test_printout_view_pages_and_zooms_from_grid_keys(shell, open_tracings, qtbot):
    files = {
        "scan.pdf": create_image_bytes("PDF", 3),
        "a&b.png": create_image_bytes(),
        "torn.png": create_image_bytes()[:60],
    }
    printouts = tuple(create_attachment(name, data, "printout") for name, data in files.items())
    page = open_tracings(replace(shell.document.case, attachments=printouts))
    view, grid = page.scoring_view.printout, page.editor.grid
    qtbot.keyClick(grid, KEY.Key_PageDown, Qt.KeyboardModifier.AltModifier)
    qtbot.keyClick(grid, KEY.Key_Equal, CTRL)
    qtbot.keyClicks(grid, "-1")
    assert (view.page_label.text(), view.zoom_level) == ("Page 2 of 3", 1.4)
    assert shell.document.series.sheet.get_cell(CellIndex(0, 0, 0)) == -1
    page.scoring_view.tabs.setCurrentIndex(2)
    assert view.error_message.startswith("torn.png cannot be shown.")


def test_printout_validation_rejects_invalid_or_oversized_files(monkeypatch):
    assert check_printout(create_image_bytes("TIFF", 2), "two.tif") == 2
    assert render_printout_page(create_image_bytes(mode="LA"), "gray.png", 0).getpixel((0, 0)) == (
        255,
        255,
        255,
    )
    for data in (b"", b"%PDF-1.4 torn", b"Words"):
        with pytest.raises(InputError, match="cannot be shown"):
            check_printout(data, "file")
    monkeypatch.setattr("gui.reports.render.images.MAX_PIXEL_COUNT", 59_999)
    monkeypatch.setattr("gui.reports.render.images.MAX_PAGE_COUNT", 2)
    with pytest.raises(InputError, match="million pixels"):
        check_printout(create_image_bytes(), "large.png")
    with pytest.raises(InputError, match="1 to 2 pages"):
        check_printout(create_image_bytes("PDF", 3), "long.pdf")


def test_unreadable_chart_shows_error_and_hides_stale_tracings(open_tracings, zone_case):
    open_tracings()
    page = open_tracings(replace(zone_case, attachments=zone_case.attachments[:2]))
    assert "chart 3" in page.error_label.text()
    assert not page.scoring_view.panel.isVisible()


def test_empty_page_example_button_opens_tracings(shell):
    workspace = shell.show_workspace("charts")
    workspace.example_button.click()
    assert shell.focusWidget() is workspace.pages.tracings.editor.grid
    assert get_view_state(workspace.pages.tracings)[0] == 3


def test_viewer_modules_are_not_imported_without_charts():
    code = (
        "import sys; from PySide6.QtWidgets import QApplication; app = QApplication([]);"
        "from gui.window.launch import open_main_window; "
        "open_main_window().show_workspace('charts');"
        "print([m for m in sys.modules if 'tracings' in m or m.endswith('.chart')])"
    )
    process = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert process.stdout.strip() == "[]", process.stderr
