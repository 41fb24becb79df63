"""The widgets around the traces: the question text, the channel labels and the chart overview."""

from collections import defaultdict
from typing import override

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPixmap, QWheelEvent
from PySide6.QtWidgets import QGraphicsView, QWidget

from gui.app import theme
from gui.reports.content.palette import Color
from gui.reports.content.tracings import CHANNEL_COLORS, KIND_COLORS, downsample_values
from gui.widgets.controls import format_tooltip, set_help_text
from gui.widgets.tracings.items import BoxEdges, Canvas, TimeCaption, TracePlot, create_thin_pen
from gui.widgets.tracings.view import TracingView
from scoring.charts.labels import CHANNEL_NAMES, SCORED_KINDS, Channel

GAIN_STEP = 2**0.25


class QuestionTextLabel(QWidget):
    """A single-line label. A `QLabel` would trigger a layout of the page at each question."""

    def __init__(self) -> None:
        super().__init__()
        self.text = ""
        self.setFixedHeight(self.fontMetrics().height() + 2)

    def show_text(self, text: str) -> None:
        if text != self.text:
            self.text = text
            self.setAccessibleName(text)
            self.setToolTip(format_tooltip(text))
            self.update()

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(
            self.text, Qt.TextElideMode.ElideRight, self.width() - 8
        )
        with QPainter(self) as painter:
            painter.drawText(7, self.fontMetrics().ascent() + 2, text)


class ChannelLabelPanel(QWidget):
    def __init__(self, view: TracingView) -> None:
        super().__init__()
        self._view = view
        self._drag_state: tuple[Channel, float] | None = None
        self._drawn_state: object = None
        self.setAccessibleName("Names of the traces")
        set_help_text(
            self,
            "Drag a name to move its trace. Turn the wheel over it to change the gain. "
            "Double-click it to put both back.",
        )
        self.setCursor(Qt.CursorShape.SizeVerCursor)
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("Vasomotor") * 8 // 7 + 12)
        view.drawn.connect(self._update_if_changed)

    def _update_if_changed(self) -> None:
        viewport = self._view.chart_viewport
        state = repr(
            (self._view.lanes, viewport.gains, viewport.offsets, viewport.emphasized_channels)
        )
        if (state, viewport.shows_raw_eda) != self._drawn_state:
            self._drawn_state = state, viewport.shows_raw_eda
            self.update()

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        viewport, font, line_height = (
            self._view.chart_viewport,
            self.font(),
            self.fontMetrics().height(),
        )
        with QPainter(self) as painter:
            for channel, lane in self._view.lanes.items():
                color, is_emphasized = (
                    CHANNEL_COLORS[channel],
                    channel in viewport.emphasized_channels,
                )
                middle = min(
                    max(lane.center + viewport.offsets.get(channel, 0), line_height),
                    self.height() - line_height,
                )
                if is_emphasized:
                    rect = QRectF(0, middle - lane.height / 2, self.width() - 2, lane.height)
                    painter.fillRect(rect, theme.get_color("neutral", 0.14))
                    painter.fillRect(
                        rect.adjusted(0, 0, 3 - rect.width(), 0), theme.get_color(color)
                    )
                lines = [CHANNEL_NAMES[channel]]
                if channel == "eda":
                    lines.append("raw" if viewport.shows_raw_eda else "filtered")
                if abs((gain := viewport.gains.get(channel, 1)) - 1) > 0.01:
                    lines.append(f"gain {gain:.2g}")
                for line_index, text in enumerate(lines):
                    font.setBold(is_emphasized and not line_index)
                    painter.setFont(font)
                    painter.setPen(theme.get_color("muted" if line_index else color))
                    top = middle + line_height * (line_index - len(lines) / 2)
                    painter.drawText(QRectF(7, top, self.width(), line_height), text)

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        if channel := self._view.find_channel(y := event.position().y()):
            self._drag_state = channel, y
            self._view.trace_clicked.emit(None, channel)

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag_state:
            (channel, previous_y), y = (
                self._drag_state,
                min(max(event.position().y(), 0), self.height()),
            )
            self._drag_state = channel, y
            self._view.chart_viewport.adjust_offset(channel, y - previous_y)
            self._view.redraw()

    @override
    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._drag_state = None
        if channel := self._view.find_channel(event.position().y()):
            self._view.chart_viewport.gains.pop(channel, None)
            self._view.chart_viewport.offsets.pop(channel, None)
            self._view.redraw()

    @override
    def wheelEvent(self, event: QWheelEvent) -> None:
        if channel := self._view.find_channel(event.position().y()):
            self._view.chart_viewport.adjust_gain(
                channel, GAIN_STEP ** (event.angleDelta().y() / 120)
            )
            self._view.redraw()


class ChartOverview(TracePlot):
    """An overview of the chart's EDA, questions and artifacts. A click or drag pans the view."""

    def __init__(self, view: TracingView) -> None:
        super().__init__()
        self._view = view
        self._drawn_state: object = None
        self._canvas, self._pixmap = Canvas(self, self.font()), QPixmap()
        self._visible_ranges: list[tuple[float, float]] = []
        self.setAccessibleName("The whole chart")
        self.setFixedHeight(self.fontMetrics().height() + 26)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        view.drawn.connect(self._update_if_changed)
        self.view_box.sigResized.connect(self._update_if_changed)

    def _update_if_changed(self) -> None:
        viewport = self._view.chart_viewport
        if (
            state := (viewport.chart, self.view_box.size(), theme.get_palette())
        ) != self._drawn_state:
            self._drawn_state = state
            self._draw_overview()
        if (
            visible_ranges := [(pane.begin, pane.end) for pane in viewport.panes]
        ) != self._visible_ranges:
            self._visible_ranges = visible_ranges
            self.viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint the cached overview pixmap, then outline the visible time ranges."""
        ratio, scale = self.devicePixelRatioF(), self.pixels_per_second
        if self._pixmap.size() != self.size() * ratio:
            self._pixmap = QPixmap(self.size() * ratio)
            self._pixmap.setDevicePixelRatio(ratio)
            with QPainter(self._pixmap) as painter:
                QGraphicsView.render(self, painter, QRectF(self.rect()), self.rect())
        with QPainter(self.viewport()) as painter:
            painter.drawPixmap(0, 0, self._pixmap)
            painter.setPen(create_thin_pen("truthful"))
            painter.setBrush(theme.get_color("truthful", 0.08))
            for begin, end in self._visible_ranges:
                painter.drawRect(
                    QRectF(begin * scale, 0, (end - begin) * scale - 1, self.height() - 1)
                )

    def _draw_overview(self) -> None:
        canvas, chart = self._canvas, self._view.chart_viewport.chart
        top, bottom = canvas.line_height + 2, canvas.height
        canvas.begin_frame(0, chart.recording.duration)
        bands: dict[Color, list[BoxEdges]] = defaultdict(list)
        for presentation in sorted(
            chart.questions, key=lambda presentation: presentation.kind not in SCORED_KINDS
        ):
            end = chart.recording.events[presentation.event_index].end
            bands[KIND_COLORS.get(presentation.kind, "neutral")].append(
                (presentation.onset, end, top, bottom)
            )
            canvas.captions.append(
                TimeCaption(presentation.onset, top / 2 + 1, presentation.label, "muted")
            )
        bands["purple"] = [
            (artifact.begin, artifact.end, 0, bottom) for artifact in chart.setup.artifacts
        ]
        for color, boxes in bands.items():
            canvas.draw_boxes(color, boxes, theme.get_color(color, 0.25))
        if "eda" in chart.channels:
            x, y = downsample_values(
                chart.filtered["eda"], 0, chart.recording.duration, self.width() // 4
            )
            y = bottom - 3 - (y - y.min()) / (y.max() - y.min() or 1) * (bottom - top - 4)
            canvas.draw_lines("eda", [(x, y)], create_thin_pen(CHANNEL_COLORS["eda"]))
        canvas.end_frame()
        self._pixmap = QPixmap()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            viewport, middle = self._view.chart_viewport, self.x_to_seconds(event.position().x())
            half_duration = (viewport.end - viewport.begin) / 2
            viewport.requested_layout = "recorded"
            viewport.set_time_range(middle - half_duration, middle + half_duration)
            self._view.redraw()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()
