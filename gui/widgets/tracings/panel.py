"""A series' tracings, with their controls."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QGridLayout, QMenu, QPushButton, QWidget

from gui.app.message_boxes import report_errors
from gui.widgets.controls import ValueComboBox, create_button, set_help_text
from gui.widgets.layouts import create_column, create_row
from gui.widgets.tracings.margins import (
    GAIN_STEP,
    ChannelLabelPanel,
    ChartOverview,
    QuestionTextLabel,
)
from gui.widgets.tracings.view import TracingView
from gui.widgets.tracings.viewport import LAYOUT_NAMES, ChartViewport, TraceLayout
from scoring.charts.cell_locations import CellLocation
from scoring.charts.labels import Channel
from scoring.charts.measurement.chart import Chart

_ZOOM_STEP = 1.5
_OFFSET_STEP_PIXELS = 8


def create_tool_button(text: str, help_text: str, callback: Callable[[], object]) -> QPushButton:
    """Create a button that takes no focus when clicked, so that score entry can continue."""
    widget = create_button(text, callback)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    set_help_text(widget, help_text)
    widget.setStyleSheet("QPushButton { padding: 3px 8px }")
    if len(text) == 1:
        widget.setAccessibleName(help_text)
    return widget


class TracingPanel(QWidget):
    """A tracing view with controls. Its shortcuts apply while the focus is in `shortcut_scope`."""

    def __init__(self, chart: Chart, shortcut_scope: QWidget) -> None:
        super().__init__()
        self._shortcut_scope, self._was_redrawn = shortcut_scope, False
        self.chart_viewport = ChartViewport(chart)
        self.view = TracingView(self.chart_viewport)
        self.channel_labels, self.overview = ChannelLabelPanel(self.view), ChartOverview(self.view)
        self.layout_combo_box = ValueComboBox("Layout of the reactions", LAYOUT_NAMES)
        set_help_text(
            self.layout_combo_box, "How the question and its comparison questions are set out (F6)."
        )
        self.calipers_button = create_tool_button(
            "Calipers", "Or hold Shift and drag (F4).", self.toggle_calipers
        )
        self.calipers_button.setCheckable(True)
        self.menu = QMenu(self)
        self.commands: dict[str, QAction] = {}
        self._populate_menu()
        view_button = create_tool_button(
            "View   ", "Gain, position and more, with their keys.", str
        )
        view_button.setMenu(self.menu)
        self.toolbar = create_row(
            self.layout_combo_box,
            create_row(
                create_tool_button("−", "Zoom out (Ctrl+-)", partial(self.zoom, 1 / _ZOOM_STEP)),
                create_tool_button("+", "Zoom in (Ctrl++)", partial(self.zoom, _ZOOM_STEP)),
                spacing=2,
            ),
            self.calipers_button,
            view_button,
            spacing=6,
        )
        self.question_label = QuestionTextLabel()
        grid = QGridLayout()
        grid.setSpacing(0)
        grid.addWidget(self.channel_labels, 0, 0)
        grid.addWidget(self.view, 0, 1)
        grid.addWidget(self.overview, 1, 1)
        self.setLayout(create_column(self.question_label, (grid, 1), spacing=4))
        self.layout_combo_box.value_selected.connect(self.set_layout)
        self.view.drawn.connect(self._update_controls)

    def add_command(self, text: str, shortcuts: str, callback: Callable[[], object]) -> QAction:
        """Add a menu action that calls `callback`. `shortcuts` is a list separated by "; "."""

        def handle_trigger() -> None:
            if self.isVisible():
                self._was_redrawn = False
                with report_errors(self):
                    callback()
                if not self._was_redrawn:
                    self.view.redraw()

        command = self.commands[text] = self.menu.addAction(text)
        command.setShortcuts(QKeySequence.listFromString(shortcuts) if shortcuts else [])
        command.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        command.triggered.connect(handle_trigger)
        self._shortcut_scope.addAction(command)
        return command

    def _populate_menu(self) -> None:
        viewport, add = self.chart_viewport, self.add_command
        add("Zoom in", "Ctrl++; Ctrl+=", partial(self.zoom, _ZOOM_STEP))
        add("Zoom out", "Ctrl+-", partial(self.zoom, 1 / _ZOOM_STEP))
        add(
            "Whole chart",
            "Ctrl+0",
            lambda: self.show_time_range(0, viewport.chart.recording.duration),
        )
        add("Earlier", "Ctrl+Left", partial(self._pan_view, -0.2))
        add("Later", "Ctrl+Right", partial(self._pan_view, 0.2))
        add("Next layout", "F6", self._cycle_layout)
        self.menu.addSeparator()
        add("More gain", "Ctrl+Up", partial(self._adjust_channels, viewport.adjust_gain, GAIN_STEP))
        add(
            "Less gain",
            "Ctrl+Down",
            partial(self._adjust_channels, viewport.adjust_gain, 1 / GAIN_STEP),
        )
        add(
            "Move the trace up",
            "Ctrl+Shift+Up",
            partial(self._adjust_channels, viewport.adjust_offset, -_OFFSET_STEP_PIXELS),
        )
        add(
            "Move the trace down",
            "Ctrl+Shift+Down",
            partial(self._adjust_channels, viewport.adjust_offset, _OFFSET_STEP_PIXELS),
        )
        add("Reset gains and positions", "", viewport.reset)
        self.menu.addSeparator()
        for text, shortcut, attribute in (
            ("Raw EDA", "F7", "shows_raw_eda"),
            ("Measurements", "F8", "shows_measurements"),
            ("Shaded windows", "", "shows_shading"),
        ):
            command = add(text, shortcut, partial(self._toggle_option, attribute))
            command.setCheckable(True)
            command.setChecked(getattr(viewport, attribute))
        add("Calipers", "F4", self.toggle_calipers)
        self.menu.addSeparator()

    def _toggle_option(self, attribute: str) -> None:
        setattr(self.chart_viewport, attribute, not getattr(self.chart_viewport, attribute))

    def _adjust_channels(self, adjust: Callable[[Channel, float], None], amount: float) -> None:
        for channel in (
            self.chart_viewport.emphasized_channels or self.chart_viewport.chart.channels
        ):
            adjust(channel, amount)

    def _pan_view(self, fraction: float) -> None:
        step = fraction * (self.chart_viewport.end - self.chart_viewport.begin)
        self.show_time_range(self.chart_viewport.begin + step, self.chart_viewport.end + step)

    def _cycle_layout(self) -> None:
        layouts = list(LAYOUT_NAMES)
        self.set_layout(layouts[(layouts.index(self.chart_viewport.layout) + 1) % len(layouts)])

    def set_layout(self, layout: TraceLayout) -> None:
        self.chart_viewport.requested_layout = layout
        self.view.redraw()

    def show_time_range(self, begin: float, end: float) -> None:
        self.chart_viewport.set_time_range(begin, end)
        self.set_layout("recorded")

    def zoom(self, factor: float) -> None:
        """Zoom by `factor` around the question being scored if visible, or else around the
        center.
        """
        viewport = self.chart_viewport
        center = viewport.spot.relevant.onset + 7 if viewport.spot else -1
        is_visible = viewport.begin < center < viewport.end
        viewport.zoom(factor, center if is_visible else (viewport.begin + viewport.end) / 2)
        self.set_layout("recorded")

    def toggle_calipers(self) -> None:
        viewport = self.chart_viewport
        third = (viewport.end - viewport.begin) / 3
        time_range = viewport.begin + third, viewport.end - third
        if (
            viewport.spot
            and viewport.begin < (onset := viewport.spot.relevant.onset) < viewport.end - 5
        ):
            time_range = onset, onset + 5
        viewport.calipers = (
            None if viewport.calipers and viewport.layout == "recorded" else time_range
        )
        self.set_layout("recorded")

    def show_spot(self, spot: CellLocation | None) -> None:
        """Select `spot`. Keep the zoom if it is already selected and its question is visible."""
        if spot and (
            spot != self.chart_viewport.spot or not self.chart_viewport.is_visible(spot.relevant)
        ):
            self.chart_viewport.show_presentations(spot.presentations)
        self.chart_viewport.spot = spot

    def _update_controls(self) -> None:
        viewport, self._was_redrawn = self.chart_viewport, True
        self.layout_combo_box.set_value(viewport.layout)
        self.layout_combo_box.setEnabled(viewport.spot is not None)
        self.calipers_button.setChecked(
            viewport.calipers is not None and viewport.layout == "recorded"
        )
