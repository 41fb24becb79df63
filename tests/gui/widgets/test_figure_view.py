import pyqtgraph as pg
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolTip

from gui.app import theme
from gui.reports.content.figure import Axis, Figure, Points
from gui.reports.content.result import build_score_figure
from gui.widgets.layouts import create_column, create_scroll_area
from gui.widgets.plots.figure_view import FigureView
from scoring.cases.examples import load_example_cases
from scoring.series.sheet import CellIndex

CASE = next(iter(load_example_cases().values())).build_case()
CTRL, NO_MODIFIER = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.NoModifier


def wait_for_plots(qtbot, *views):
    qtbot.waitUntil(lambda: not any(view._update_timer.isActive() for view in views))


@pytest.fixture
def plots(shell, qtbot):
    """The reference, subtotal and running-total plots of an ESS case that totals -10."""
    shell.document.load(CASE)
    page = shell.get_workspace("score").findChild(FigureView).parent()
    views = (page.reference_plot, page.subtotals_plot, page.running_total_plot)
    wait_for_plots(qtbot, *views)
    return views


def get_pixel(view, x, y):
    """Return the position of data point (x, y) according to pyqtgraph."""
    return view.mapFromScene(view.view_box.mapViewToScene(QPointF(x, y)))


def get_hover_text(view, x, y):
    QTest.mouseMove(view.viewport(), get_pixel(view, x, y))
    return QToolTip.text()


def send_wheel_event(view, modifiers, degrees=15):
    position = QPointF(view.rect().center())
    event = QWheelEvent(
        position,
        view.mapToGlobal(position),
        QPoint(),
        QPoint(0, 8 * degrees),
        Qt.MouseButton.NoButton,
        modifiers,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(view.viewport(), event)
    return event


def trigger_context_action(view, prefix):
    actions = view.create_menu().actions()
    next(action for action in actions if action.text().startswith(prefix)).trigger()


def test_reference_plot_draws_curves_and_levels_as_pyqtgraph_items(plots):
    items = [item for item in plots[0].scene().items() if item.isVisible()]
    levels = sorted(item.value() for item in items if isinstance(item, pg.InfiniteLine))
    curves = [item.getData() for item in items if isinstance(item, pg.PlotCurveItem)]
    assert levels == [-10, -4, 5]
    assert {round(x[y.argmax()]) for x, y in curves if len(x) > 2} == {-12, 11}


def test_legend_draws_marker_of_points(qtbot, standard_font):
    axis = Axis("", 0, 1)
    qtbot.addWidget(
        view := FigureView(Figure("", axis, axis, [Points([0.5], [0.5], "red", label="A")]))
    )
    with qtbot.waitExposed(view):
        view.show()
    (swatch,) = view.figure_layout.swatches
    pixel = view.grab().toImage().pixelColor(round(swatch.x[0]), round(swatch.y[0]))
    assert pixel == theme.get_color("red")


def test_shared_layout_and_pyqtgraph_agree_on_positions(plots):
    for view in plots:
        projection = view.figure_layout.projection
        for x, y in ((projection.x.low, projection.y.low), (projection.x.high, projection.y.high)):
            expected = (projection.project_x(x), projection.project_y(y))
            assert get_pixel(view, x, y).toTuple() == pytest.approx(expected, abs=1.5)


def test_hover_shows_score_p_values_and_result_or_value_of_mark(plots):
    reference, subtotals, running = plots
    text = get_hover_text(reference, -10, 0.01)
    for expected in ("Grand total -10", "or lower): .010", "or higher): .421", "Deception ind"):
        assert expected in text
    assert "R3: -4" in get_hover_text(subtotals, 2, -2)
    assert "2: -8" in get_hover_text(running, 1, -8)


def test_edits_reuse_items_and_remove_stale_labels(shell, qtbot, plots):
    document, item_counts = shell.document, []
    for score in (0, 2, -2) * 3:
        sheet = document.series.sheet.with_cells({CellIndex(0, 1, 0): score})
        document.edit_series(document.series.with_revision("Ann", sheet=sheet))
        wait_for_plots(qtbot, *plots)
        items = plots[0].scene().items()
        texts = [x.toPlainText() for x in items if isinstance(x, pg.TextItem) and x.isVisible()]
        assert [text for text in texts if "This total" in text] == [f"This total {score - 8}"]
        item_counts.append(len(items))
    assert len(set(item_counts[2:])) == 1


def test_plain_wheel_is_ignored_and_ctrl_wheel_zooms(qtbot, standard_font):
    series = CASE.series[0]
    view = FigureView(build_score_figure(series.protocol, series.compute_result()), min_height=600)
    qtbot.addWidget(page := create_scroll_area(create_column(view)))
    page.resize(500, 300)
    with qtbot.waitExposed(page):
        page.show()
    assert not send_wheel_event(view, NO_MODIFIER, -15).isAccepted()
    assert not view.is_zoomed
    assert send_wheel_event(view, CTRL).isAccepted()
    assert view.is_zoomed


def test_drag_pans_zoomed_plot_and_double_click_resets(plots):
    view = plots[0]
    full_range = view.view_box.viewRange()
    view.zoom_by(4)
    (start, end), center = view.view_box.viewRange()[0], view.rect().center()
    assert view.reset_button.isVisible()
    QTest.mousePress(view.viewport(), Qt.MouseButton.LeftButton, pos=center)
    QTest.qWait(15)  # pyqtgraph drops mouse moves that are under 10 ms apart.
    QTest.mouseMove(view.viewport(), center + QPoint(60, 0))
    QTest.mouseRelease(view.viewport(), Qt.MouseButton.LeftButton, pos=center + QPoint(60, 0))
    shift = 60 * (end - start) / view.figure_layout.projection.area.width
    assert view.view_box.viewRange()[0] == pytest.approx([start - shift, end - shift], abs=0.1)
    QTest.mouseDClick(view.viewport(), Qt.MouseButton.LeftButton, pos=center)
    assert (view.view_box.viewRange(), view.reset_button.isVisible()) == (full_range, False)


def test_click_and_zoom_leave_focus_on_sheet(shell, plots):
    grid = shell.get_workspace("score").editor.grid
    grid.setFocus()
    for view in plots:
        position = view.mapTo(shell, view.rect().center())
        QTest.mouseClick(shell.windowHandle(), Qt.MouseButton.LeftButton, pos=position)
        send_wheel_event(view, CTRL)
        QTest.mouseClick(view.reset_button, Qt.MouseButton.LeftButton)
        assert QApplication.focusWidget() is grid


@pytest.mark.parametrize(
    ("file_type", "signature"), [("PNG", b"\x89PNG"), ("SVG", b"<?xml"), ("PDF", b"%PDF")]
)
def test_context_menu_saves_plot(
    plots, dialog_driver, tmp_path, read_pdf_pages, file_type, signature
):
    dialog_driver.paths.append(path := tmp_path / f"plot.{file_type.lower()}")
    trigger_context_action(plots[0], f"Save as {file_type}")
    assert path.read_bytes().startswith(signature)
    if file_type == "SVG":
        svg = path.read_text("utf-8")
        assert "fill-opacity: 0.09" in svg
        assert "fill: None" not in svg
        assert "<title>Reference curves</title>" in svg
    if file_type == "PDF":
        (page,) = read_pdf_pages(path)
        assert "This total -10" in page
        assert "cutscores -4, +5, -10" in page


def test_context_menu_copies_plot_as_image(plots):
    QApplication.clipboard().clear()
    trigger_context_action(plots[1], "&Copy")
    assert QApplication.clipboard().image().width() > 1000
    QApplication.clipboard().clear()
