"""The pyqtgraph items and plot widget of a chart. x is in seconds, and y in pixels downward."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QFontMetricsF, QPainter, QPen

from gui.app import theme
from gui.reports.content.palette import Color
from scoring.charts.recording import SampleArray
from scoring.charts.setup import format_chart_time

BoxEdges = tuple[float, float, float, float]
"""The begin and end in seconds, and the top and bottom in pixels."""
Polyline = tuple[SampleArray | Sequence[float], SampleArray | Sequence[float]]

_UNBOUNDED_RECT = QRectF(-1e4, -1e4, 2e4, 2e4)
_CENTERED = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip
_GAP = [np.nan]
_TICK_LABEL_MARGIN = 16
"""The pixels that a time label needs on either side of its tick."""
_CAPTION_Z_VALUE = 9


def create_thin_pen(
    color: Color, opacity: float = 1, style: Qt.PenStyle = Qt.PenStyle.SolidLine
) -> QPen:
    """Create a pen one pixel wide, which Qt draws many times faster than any other width."""
    pen = QPen(theme.get_color(color, opacity), 1, style)
    pen.setCosmetic(True)
    return pen


class _Unbounded:
    """A mixin that skips pyqtgraph's bounds computation, since the view is always fully redrawn."""

    def boundingRect(self) -> QRectF:
        return _UNBOUNDED_RECT

    def informViewBoundsChanged(self) -> None:
        pass

    def viewTransformChanged(self) -> None:
        pass


class PolylineItem(_Unbounded, pg.PlotCurveItem):  # type: ignore[misc]
    """A graphics item that draws any number of polylines with one pen."""

    def __init__(self) -> None:
        super().__init__()
        self._data, self._pen, self._weight = b"", QPen(), 1.0

    def show_lines(self, lines: Sequence[Polyline], pen: QPen, weight: float = 1) -> None:
        """Set the polylines. A `weight` above 1 pixel is drawn as adjacent thin lines."""
        x, y = (
            np.concatenate([segment for line in lines for segment in (_GAP, line[axis])][1:])
            for axis in (0, 1)
        )
        if (data := x.tobytes() + y.tobytes()) != self._data:
            has_gaps = bool(np.isnan(y).any())
            self.setData(
                x, y, connect="finite" if has_gaps else "all", skipFiniteCheck=not has_gaps
            )
        self._data, self._pen, self._weight = data, pen, weight
        self.update()

    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        path = painter.transform().map(self.getPath())
        painter.resetTransform()
        painter.setPen(self._pen)
        painter.drawPath(path)
        if (extra_width := self._weight - 1) > 0:
            painter.drawPath(path.translated(extra_width * 0.7, extra_width * 0.7))
        if extra_width > 0.7:
            painter.drawPath(path.translated(extra_width * 0.7, -extra_width * 0.3))


class BoxItem(_Unbounded, pg.BarGraphItem):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(x0=[0], x1=[0], y0=[0], y1=[0])
        self._boxes: Sequence[BoxEdges] = ()
        self._style: object = None

    def show_boxes(self, boxes: Sequence[BoxEdges], fill: QColor, pen: QPen | None = None) -> None:
        if (fill, pen) != self._style:
            self.setOpts(brush=fill, pen=pg.mkPen(pen))
        if boxes != self._boxes:
            x0, x1, y0, y1 = np.transpose(boxes)
            self.setOpts(x0=x0, x1=x1, y0=y0, y1=y1)
        self._boxes, self._style = boxes, (fill, pen)


class TimeCaption(NamedTuple):
    seconds: float
    y: float
    """The vertical center of the text, in pixels."""
    text: str
    color: Color = "ink"
    bold: bool = False
    has_background: bool = False
    """Whether the text has a background fill, for legibility over the traces."""


class CaptionItem(_Unbounded, pg.GraphicsObject):  # type: ignore[misc]
    """A graphics item that draws plain-text captions, omitting any that overlap an earlier one.

    A `TextItem` per caption would lay out a document at every step of a pan.
    """

    def __init__(self, font: QFont) -> None:
        super().__init__()
        self.captions: Sequence[TimeCaption] = ()
        self._width = 0.0
        self._fonts = {False: QFont(font), True: QFont(font)}
        self._fonts[True].setBold(True)
        self._metrics = {bold: QFontMetricsF(font) for bold, font in self._fonts.items()}

    def show_captions(self, captions: Sequence[TimeCaption], width: float) -> None:
        self.captions, self._width = captions, width
        self.update()

    def paint(self, painter: QPainter, *_: object) -> None:
        to_pixels, occupied_rects = painter.transform(), list[QRectF]()
        metrics = self._metrics
        painter.resetTransform()
        for caption in self.captions:
            position = to_pixels.map(QPointF(caption.seconds, caption.y))
            width, height = (
                metrics[caption.bold].horizontalAdvance(caption.text),
                metrics[False].height(),
            )
            # Keep the text inside the right edge, since a clipped number would be misread.
            rect = QRectF(
                min(position.x() + 1, self._width - width - 4),
                position.y() - height / 2 + 1,
                width + 4,
                height - 2,
            )
            if not -3 <= position.x() <= self._width or any(map(rect.intersects, occupied_rects)):
                continue
            occupied_rects.append(rect)
            if caption.has_background:
                painter.fillRect(rect, theme.get_color("paper", 0.8))
            painter.setFont(self._fonts[caption.bold])
            painter.setPen(theme.get_color(caption.color))
            painter.drawText(rect, _CENTERED, caption.text)


class TimeAxis(pg.AxisItem):  # type: ignore[misc]
    """An axis in minutes and seconds or, for side-by-side questions, seconds from each onset."""

    def __init__(self) -> None:
        super().__init__("bottom")
        self.period = 0.0

    def generateDrawSpecs(self, _painter: QPainter) -> object:
        """Return the axis line, ticks and labels without measuring any text.

        pyqtgraph's implementation measures every label, which takes a fifth of the frame time.
        """
        (begin, end), width = self.range, self.geometry().width()
        steps = (5,) if self.period else (1, 2, 5, 10, 15, 30, 60, 120, 300, 600)
        step = next((size for size in steps if size * width >= 55 * (end - begin)), steps[-1])
        pen, ticks, texts = self.pen(), [], []
        for seconds in range(math.ceil(begin / step) * step, math.floor(end) + 1, step):
            x = (seconds - begin) * width / (end - begin)
            ticks.append((pen, QPointF(x, 0), QPointF(x, 3)))
            text = (
                f"{seconds % self.period:g} s" if self.period else format_chart_time(seconds)[:-2]
            )
            if _TICK_LABEL_MARGIN <= x <= width - _TICK_LABEL_MARGIN:
                texts.append((QRectF(x - 30, 3, 60, self.height() - 3), _CENTERED, text))
        return (pen, QPointF(0, 0), QPointF(width, 0)), ticks, texts


class TracePlot(pg.PlotWidget):  # type: ignore[misc]
    """A plot that fills its widget. Subclasses handle mouse events."""

    def __init__(self, axis: TimeAxis | None = None) -> None:
        super().__init__(axisItems={"bottom": axis} if axis else None, enableMenu=False)
        plot = self.getPlotItem()
        plot.showAxes((False, False, False, bool(axis)))
        plot.hideButtons()
        plot.layout.setContentsMargins(0, 0, 0, 0)
        self.view_box = plot.getViewBox()
        self.view_box.invertY()
        self.view_box.disableAutoRange()
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    @property
    def time_range(self) -> list[float]:
        """The times at the left and right edges."""
        return list(self.view_box.state["viewRange"][0])

    @property
    def pixels_per_second(self) -> float:
        begin, end = self.time_range
        return float(max(self.view_box.width(), 1)) / (end - begin)

    def x_to_seconds(self, x: float) -> float:
        return self.time_range[0] + x / self.pixels_per_second

    def show_range(self, begin: float, end: float) -> None:
        self.view_box.setRange(
            xRange=(begin, end), yRange=(0, self.view_box.height() or 1), padding=0
        )
        self.view_box.updateMatrix()  # Deferring this would trigger a second repaint.
        if self.backgroundBrush().color() != theme.get_color("paper"):
            self.setBackground(theme.get_color("paper"))


class Canvas:
    """A drawing surface that reuses items by key, and hides those that a frame does not draw."""

    def __init__(self, plot: TracePlot, font: QFont) -> None:
        self.plot = plot
        self.line_height = QFontMetrics(font).height()
        self.header_height = self.line_height + 6
        """The height, in pixels, of the strip with the question labels."""
        self.captions: list[TimeCaption] = []
        """The captions of this frame. Where two overlap, the earlier one is drawn."""
        self._caption_item = CaptionItem(font)
        self._items: dict[object, BoxItem | PolylineItem] = {}
        self._used_keys: set[object] = set()
        self._add_item(self._caption_item, _CAPTION_Z_VALUE)

    @property
    def width(self) -> float:
        return float(self.plot.view_box.width())

    @property
    def height(self) -> float:
        return float(self.plot.view_box.height())

    def _add_item(self, item: BoxItem | PolylineItem | CaptionItem, z_value: float) -> None:
        self.plot.view_box.addItem(item, ignoreBounds=True)
        item.setZValue(z_value)

    def _acquire_item(
        self, item_type: type[BoxItem | PolylineItem], key: object, z_value: float
    ) -> BoxItem | PolylineItem:
        if key not in self._items:
            self._items[key] = item_type()
            self._add_item(self._items[key], z_value)
        self._used_keys.add(key)
        return self._items[key]

    def begin_frame(self, left: float, right: float) -> None:
        self.plot.show_range(left, right)
        self.captions, self._used_keys = [], set()

    def draw_boxes(
        self,
        key: object,
        boxes: list[BoxEdges],
        color: QColor,
        pen: QPen | None = None,
        z_value: int = 0,
    ) -> None:
        """Draw filled `boxes`. A `z_value` above 2 puts them in front of the lines."""
        if boxes:
            self._acquire_item(BoxItem, key, z_value).show_boxes(boxes, color, pen)

    def draw_lines(self, key: object, lines: list[Polyline], pen: QPen, weight: float = 1) -> None:
        if lines:
            self._acquire_item(PolylineItem, key, 2).show_lines(lines, pen, weight)

    def end_frame(self) -> None:
        for key, item in self._items.items():
            item.setVisible(key in self._used_keys)
        self._caption_item.show_captions(self.captions, self.width)
