"""The plot of stacked traces, and its mouse handling."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QMouseEvent, QWheelEvent

from gui.app import theme
from gui.reports.content.tracings import Lane, layout_lanes
from gui.widgets.tracings.bands import draw_artifacts, draw_calipers, draw_questions
from gui.widgets.tracings.items import Canvas, TimeAxis, TracePlot
from gui.widgets.tracings.traces import ReactionHandle, TraceRenderer
from gui.widgets.tracings.viewport import ChartViewport, get_sample
from scoring.charts.labels import Channel
from scoring.charts.measurement.chart import QuestionPresentation, Reaction

_HIT_RADIUS = 7
"""The maximum distance, in pixels, at which the pointer can drag a point."""
_LEGEND_SECONDS = 3.9
"""The legend's width beside overlaid reactions. Any wider would start another axis period."""
_WHEEL_ZOOM_STEP = 1.25
_MODIFIERS, _CURSOR = Qt.KeyboardModifier, Qt.CursorShape


class TracingView(TracePlot):
    """The plot of a chart's traces. Call `redraw` after changing `chart_viewport`."""

    drawn = Signal()
    trace_clicked = Signal(object, object)
    """Emitted with the clicked question and channel, either of which may be None."""
    reaction_moved = Signal(object, str, float, float)
    """Emitted with the question, the channel, and the new onset and peak in seconds."""
    menu_requested = Signal(object, float)
    """Emitted with the channel or None, and the chart time in seconds."""

    def __init__(self, chart_viewport: ChartViewport) -> None:
        axis = TimeAxis()
        super().__init__(axis)
        self.chart_viewport, self._axis = chart_viewport, axis
        self.is_editable = False
        self.lanes: dict[Channel, Lane] = {}
        self.handles: list[ReactionHandle] = []
        self.canvas = Canvas(self, self.font())
        self._press_position = QPointF()
        self._on_drag: Callable[[QPointF], None] | None = None
        self._has_dragged = False
        self._dragged_reactions: dict[tuple[QuestionPresentation, Channel], Reaction] = {}
        axis.setHeight(self.fontMetrics().height() + 5)
        self.setAccessibleName("Tracings")
        self.setMinimumSize(320, 220)
        self.view_box.sigResized.connect(self.redraw)

    def redraw(self) -> None:
        if self._axis.period != self.chart_viewport.period:
            self._axis.period, self._axis.picture = self.chart_viewport.period, None
        if self._axis.textPen().color() != theme.get_color("muted"):
            self._axis.setPen(theme.get_color("grid"))
            self._axis.setTextPen(theme.get_color("muted"))
        canvas, viewport, panes = self.canvas, self.chart_viewport, self.chart_viewport.panes
        legend_seconds = _LEGEND_SECONDS * (viewport.layout == "overlaid")
        canvas.begin_frame(
            panes[0].begin + panes[0].shift, panes[-1].end + panes[-1].shift + legend_seconds
        )
        self.lanes = layout_lanes(
            viewport.chart.channels,
            canvas.header_height + 4,
            canvas.height - canvas.header_height - 6,
        )
        draw_questions(canvas, viewport)
        draw_artifacts(canvas, viewport, self.lanes)
        renderer = TraceRenderer(canvas, viewport, self.lanes)
        renderer.draw(
            viewport.chart.reactions | self._dragged_reactions
            if self._dragged_reactions
            else viewport.chart.reactions
        )
        self.handles = renderer.handles
        draw_calipers(canvas, viewport, self.lanes)
        canvas.end_frame()
        self.drawn.emit()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and "canvas" in vars(self):
            self.redraw()

    def to_widget_point(self, seconds: float, y: float) -> QPointF:
        return QPointF((seconds - self.time_range[0]) * self.pixels_per_second, y)

    def find_channel(self, y: float) -> Channel | None:
        def compute_distance(channel: Channel) -> float:
            lane = self.lanes[channel]
            return abs(lane.center + self.chart_viewport.offsets.get(channel, 0) - y) / lane.height

        return min(self.lanes, key=compute_distance, default=None)

    def _x_to_chart_time(self, x: float) -> float:
        """Return the recording time at pixel `x`, allowing for the shift of its pane."""
        seconds, panes = self.x_to_seconds(x), self.chart_viewport.panes
        if self.chart_viewport.layout == "overlaid" and self.chart_viewport.spot:
            return seconds + self.chart_viewport.spot.relevant.onset
        return seconds - next((p for p in panes if seconds - p.shift <= p.end), panes[-1]).shift

    def _find_handle(self, point: QPointF) -> ReactionHandle | None:
        def compute_distance(handle: ReactionHandle) -> tuple[float, bool]:
            offset = self.to_widget_point(handle.x, handle.y) - point
            return offset.manhattanLength(), not handle.is_peak

        nearest = min(self.handles, key=compute_distance, default=None)
        return (
            nearest
            if self.is_editable and nearest and compute_distance(nearest)[0] <= _HIT_RADIUS
            else None
        )

    def _find_caliper_anchor(self, point: QPointF) -> float | None:
        """Return the time of the opposite caliper edge if `point` is on one edge, else None."""
        if (edges := self.chart_viewport.calipers) and self.chart_viewport.layout == "recorded":
            for near, far in (edges, edges[::-1]):
                if abs(self.to_widget_point(near, 0).x() - point.x()) <= _HIT_RADIUS:
                    return far
        return None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        point, viewport = event.position(), self.chart_viewport
        self._press_position, self._has_dragged = point, False
        if event.modifiers() & _MODIFIERS.ShiftModifier and viewport.layout == "recorded":
            self._on_drag = partial(self._drag_calipers, self.x_to_seconds(point.x()))
        elif (anchor := self._find_caliper_anchor(point)) is not None:
            self._on_drag = partial(self._drag_calipers, anchor)
        elif handle := self._find_handle(point):
            self._on_drag = partial(self._drag_handle, handle)
        else:
            self._on_drag = partial(self._drag_view, self.x_to_seconds(point.x()))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if self._on_drag is None:
            is_draggable = self._find_handle(point) or self._find_caliper_anchor(point) is not None
            self.viewport().setCursor(
                _CURSOR.SizeHorCursor if is_draggable else _CURSOR.ArrowCursor
            )
        elif self._has_dragged or (point - self._press_position).manhattanLength() > 3:
            self._has_dragged = True
            self._on_drag(point)
            self.redraw()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        on_drag, self._on_drag = self._on_drag, None
        dragged_reactions, self._dragged_reactions = self._dragged_reactions, {}
        for (presentation, channel), reaction in dragged_reactions.items():
            self.reaction_moved.emit(presentation, channel, reaction.begin, reaction.end)
            self.redraw()
        if on_drag and not self._has_dragged:
            seconds = self._x_to_chart_time(event.position().x())
            matches = (
                item
                for item in self.chart_viewport.chart.questions
                if item.onset <= seconds < item.limit
            )
            y = event.position().y()
            self.trace_clicked.emit(
                next(matches, None), self.find_channel(y) if y > self.canvas.header_height else None
            )

    def _drag_view(self, anchor: float, point: QPointF) -> None:
        if self.chart_viewport.layout == "recorded":
            step = anchor - self.x_to_seconds(point.x())
            self.chart_viewport.set_time_range(
                self.chart_viewport.begin + step, self.chart_viewport.end + step
            )

    def _drag_calipers(self, anchor: float, point: QPointF) -> None:
        seconds = min(
            max(self.x_to_seconds(point.x()), 0), self.chart_viewport.chart.recording.duration
        )
        self.chart_viewport.calipers = min(anchor, seconds), max(anchor, seconds)

    def _drag_handle(self, handle: ReactionHandle, point: QPointF) -> None:
        chart, presentation = self.chart_viewport.chart, handle.presentation
        reaction = chart.reactions[presentation, handle.channel]
        seconds = round(self.x_to_seconds(point.x()) - handle.shift, 2)
        onset, peak = reaction.begin, reaction.end
        if handle.is_peak:
            peak = min(max(seconds, onset), presentation.limit)
        else:
            onset = min(max(seconds, presentation.onset), peak)
        low, high = (get_sample(chart.filtered[handle.channel], time) for time in (onset, peak))
        self._dragged_reactions = {
            (presentation, handle.channel): Reaction(
                max(high - low, 0), onset, peak, is_adjusted=True
            )
        }

    def wheelEvent(self, event: QWheelEvent) -> None:
        viewport, delta, point = self.chart_viewport, event.angleDelta(), event.position()
        factor = _WHEEL_ZOOM_STEP ** (delta.y() / 120)
        if event.modifiers() & _MODIFIERS.ControlModifier:
            if channel := self.find_channel(point.y()):
                viewport.adjust_gain(channel, factor)
        elif viewport.layout != "recorded":
            return
        elif event.modifiers() & _MODIFIERS.ShiftModifier or abs(delta.x()) > abs(delta.y()):
            step = (viewport.begin - viewport.end) * (delta.x() or delta.y()) / 1200
            viewport.set_time_range(viewport.begin + step, viewport.end + step)
        else:
            viewport.zoom(factor, self.x_to_seconds(point.x()))
        self.redraw()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.menu_requested.emit(
            self.find_channel(event.pos().y()), self._x_to_chart_time(event.pos().x())
        )
