"""The pyqtgraph items that show a figure's marks and labels, reused from one figure to the next."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QFont, QFontMetricsF, QGuiApplication, QPen

from gui.app import theme
from gui.reports.content.figure import (
    Band,
    Box,
    Dash,
    Line,
    Mark,
    Marker,
    Points,
    ReferenceLine,
    Whisker,
    Zone,
)
from gui.reports.content.palette import Color
from gui.reports.render.plots.geometry import (
    BAND_OPACITY,
    DASHES,
    FONT_SIZE,
    ZONE_OPACITY,
    Label,
    Projection,
)

_SYMBOLS: dict[Marker, tuple[str, float]] = {
    "circle": ("o", 2),
    "square": ("s", 1.8),
    "triangle": ("t1", 2.3),
    "diamond": ("d", 2.8),
}
"""pyqtgraph's name for each marker, and its size as a multiple of the marker's radius."""
_MAX_WIDE_LINE_POINTS = 400
"""Qt strokes a longer, jagged line about a hundred times faster when it is one pixel wide."""
_Z_VALUES = {"zones": 0, "boxes": 1, "hatching": 2, "band": 3, "line": 5, "points": 6, "level": 7}
_Z_VALUES |= {"grid": 4, "handle": 8, "label": 9}


@cache
def get_font(bold: bool = False) -> QFont:
    font = QFont()
    font.setPixelSize(FONT_SIZE)
    font.setBold(bold)
    return font


@lru_cache(maxsize=2048)
def measure_text(text: str, bold: bool) -> float:
    return QFontMetricsF(get_font(bold)).horizontalAdvance(text)


def create_pen(color: Color, width: float = 1, dash: Dash = "solid") -> QPen:
    """Return a pen of `width` logical pixels. A `width` of 0 gives one device pixel."""
    pen = QPen(theme.get_color(color), width * QGuiApplication.primaryScreen().devicePixelRatio())
    pen.setCosmetic(True)
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    if dashes := DASHES[dash]:
        pen.setDashPattern([length / (width or 1) for length in dashes])
    return pen


class _FixedBounds:
    """A mixin that reports the view's bounds, so that pyqtgraph need not measure the item's
    data.
    """

    fixed_bounds = QRectF()

    def boundingRect(self) -> QRectF:
        return self.fixed_bounds


class _CurveItem(_FixedBounds, pg.PlotCurveItem):  # type: ignore[misc]
    pass


class _BarsItem(_FixedBounds, pg.BarGraphItem):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(x0=[0], x1=[0], y0=[0], y1=[0], pen=pg.mkPen(None))


class _LabelItem(pg.TextItem):  # type: ignore[misc]
    """A text item in pixel coordinates, which lays its text out again only when that changes."""

    def __init__(self) -> None:
        super().__init__(anchor=(0.5, 0.5))
        self.textItem.document().setDocumentMargin(0)
        self._label = Label(0, 0, "")
        self.setFont(get_font())

    def show_label(self, label: Label) -> None:
        previous, self._label = self._label, label
        if label.bold != previous.bold:
            self.setFont(get_font(label.bold))
            self.updateTextPos()
        if label.rotated != previous.rotated:
            self.setAngle(90 * label.rotated)
        self.setPlainText(label.text)
        self.textItem.setDefaultTextColor(theme.get_color(label.color))
        self.fill = QBrush(theme.get_color("paper")) if label.opaque else QBrush()
        # This item paints only the background; its child paints the text.
        self.setFlag(self.GraphicsItemFlag.ItemHasNoContents, not label.opaque)
        self.setPos(label.x, label.y)
        self.update()


class ItemPool:
    """A pool of graphics items that are reused to show marks. Unused items are hidden.

    `add_item` adds a new item to its parent. `on_drag` receives the handle of a dragged level and
    the value under the pointer.
    """

    def __init__(
        self, add_item: Callable[[Any], object], on_drag: Callable[[str, float], object]
    ) -> None:
        self._add_item, self._on_drag = add_item, on_drag
        self._items: dict[tuple[str, int], Any] = {}
        self._states: dict[tuple[str, int], Hashable] = {}
        self._counts = Counter[str]()
        self._drag_ranges: dict[str, list[float]] = {}
        self._handles: dict[pg.InfiniteLine, ReferenceLine] = {}

    def show_marks(
        self, marks: Sequence[Mark], projection: Projection, labels: Iterable[Label] = ()
    ) -> None:
        """Show `marks` in the parent's coordinates, and `labels`, whose positions are pixels."""
        self._counts.clear()
        x, y = projection.x, projection.y
        zones = [mark.to_box(x, y, ZONE_OPACITY) for mark in marks if isinstance(mark, Zone)]
        boxes = [mark for mark in marks if isinstance(mark, Box)]
        self._show_boxes("zones", zones)
        self._show_boxes("boxes", boxes)
        self._show_boxes("hatching", [box for box in boxes if box.hatched])
        for mark in marks:
            match mark:
                case Band():
                    self._show_band(mark)
                case Line() | Points():
                    self._show_series(mark)
                case ReferenceLine():
                    self._show_level(mark)
                case Whisker():
                    self._show_whisker(mark)
        for label in labels:
            self._show_label(label)
        bounds = QRectF(x.low, y.low, x.high - x.low, y.high - y.low)
        for (kind, index), item in self._items.items():
            if isinstance(item, _CurveItem | _BarsItem) and item.fixed_bounds != bounds:
                item.prepareGeometryChange()
                item.fixed_bounds = bounds
            item.setVisible(index < self._counts[kind])

    def _acquire_item(self, kind: str, create: Callable[[], Any], state: Hashable) -> Any:
        """Reserve the next item of `kind`. Return it, or None if it already shows `state`."""
        key = (kind, self._counts[kind])
        self._counts[kind] += 1
        if key not in self._items:
            self._items[key] = create()
            self._add_item(self._items[key])
            self._items[key].setZValue(_Z_VALUES[kind])
        state = (state, theme.get_palette()["paper"])
        if self._states.get(key) == state:
            return None
        self._states[key] = state
        return self._items[key]

    def _show_boxes(self, kind: str, boxes: Sequence[Box]) -> None:
        if boxes and (item := self._acquire_item(kind, _BarsItem, tuple(boxes))):
            brushes = [
                QBrush(theme.get_color(box.color), Qt.BrushStyle.BDiagPattern)
                if kind == "hatching"
                else QBrush(theme.get_color(box.color, box.opacity))
                for box in boxes
            ]
            left, right, bottom, top = np.array([box.edges for box in boxes], float).T
            item.setOpts(x0=left, x1=right, y0=bottom, y1=top, brushes=brushes)

    def _show_band(self, band: Band) -> None:
        x, y = np.asarray(band.x, float), np.asarray(band.y, float)
        if item := self._acquire_item("band", _CurveItem, (x.tobytes(), y.tobytes(), band.color)):
            item.setData(
                x, y, pen=None, fillLevel=0, brush=theme.get_color(band.color, BAND_OPACITY)
            )

    def _show_series(self, mark: Line | Points) -> None:
        x, y = np.asarray(mark.x, float), np.asarray(mark.y, float)
        state = (x.tobytes(), y.tobytes(), mark.color)
        if isinstance(mark, Line) and (
            item := self._acquire_item("line", _CurveItem, (state, mark.dash, mark.width))
        ):
            pen = create_pen(
                mark.color, mark.width if len(x) < _MAX_WIDE_LINE_POINTS else 0, mark.dash
            )
            item.setData(x, y, pen=pen, connect="finite", antialias=True)
        if mark.marker and (
            item := self._acquire_item(
                "points", pg.ScatterPlotItem, (state, mark.marker, mark.size)
            )
        ):
            # Outside a view box, coordinates are pixels already, and pxMode would draw nothing.
            item.setPxMode(item.parentItem() is not None)
            (symbol, scale), brush = _SYMBOLS[mark.marker], theme.get_color(mark.color)
            item.setData(
                x, y, symbol=symbol, size=scale * mark.size, pen=None, brush=brush, antialias=True
            )

    def _show_whisker(self, whisker: Whisker) -> None:
        x, y = (whisker.low, whisker.high), (whisker.y, whisker.y)
        self._show_series(Line(x, y, whisker.color, width=whisker.width))
        if item := self._acquire_item("points", pg.ScatterPlotItem, whisker):
            pen = create_pen(whisker.color, whisker.width)
            item.setData(x, y, symbol="|", size=7, pen=pen, brush=None, antialias=True)

    def _show_level(self, level: ReferenceLine) -> None:
        kind = "handle" if level.handle else "grid" if level.color == "grid" else "level"
        if item := self._acquire_item(
            kind, self._create_handle if level.handle else pg.InfiniteLine, level
        ):
            item.setAngle(90 if level.axis == "x" else 0)
            item.setPos((level.value, 0) if level.axis == "x" else (0, level.value))
            item.setPen(create_pen(level.color, level.width, level.dash))
            if level.handle:
                self._handles[item] = level
                item.setHoverPen(create_pen(level.color, 3))
                is_vertical = level.axis == "x"
                item.setCursor(
                    Qt.CursorShape.SizeHorCursor if is_vertical else Qt.CursorShape.SizeVerCursor
                )

    def _create_handle(self) -> pg.InfiniteLine:
        line = pg.InfiniteLine(movable=True)
        line.addMarker("<|>", position=0.07, size=11)
        line.sigDragged.connect(self._report_drag)
        line.sigPositionChangeFinished.connect(self._drag_ranges.clear)
        return line

    def _report_drag(self, line: pg.InfiniteLine) -> None:
        """Pass the pointer's value to `on_drag`. The line moves only when a new figure is shown."""
        level, value = self._handles[line], float(line.value())
        line.setValue(level.value)
        # The axis grows with the level, so the range is fixed when the drag starts.
        visible_range = line.getViewBox().viewRange()[level.axis == "y"]
        low, high = self._drag_ranges.setdefault(level.handle, visible_range)
        self._on_drag(level.handle, min(max(value, low), high))

    def _show_label(self, label: Label) -> None:
        if item := self._acquire_item("label", _LabelItem, label):
            item.show_label(label)
