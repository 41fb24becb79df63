"""An interactive pyqtgraph plot of a `Figure`."""

from copy import replace
from functools import partial
from html import escape
from typing import override

from PySide6.QtCore import QEvent, QPointF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QMouseEvent,
    QPaintEvent,
    QResizeEvent,
    QShowEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QGraphicsScene, QMenu, QSizePolicy, QToolButton, QToolTip

# isort: split
import pyqtgraph as pg  # It must find PySide6 already imported.

from gui.app import theme
from gui.reports.content.figure import Axis, Figure, ReferenceLine
from gui.reports.render.plots.geometry import Projection
from gui.reports.render.plots.layout import FigureLayout, Ticks, layout_figure
from gui.widgets.controls import format_tooltip
from gui.widgets.plots.export import PLOT_FILE_TYPES, copy_plot, save_plot
from gui.widgets.plots.hover import find_readout
from gui.widgets.plots.items import ItemPool, create_pen, get_font, measure_text

_EMPTY_FIGURE = Figure("", Axis("", 0, 1, ticks=()), Axis("", 0, 1, ticks=()), ())
_MAX_ZOOM = 50
_ZOOM_STEP = 1.5
_HELP_TEXT = (
    "Ctrl+wheel zooms, dragging pans, and a double-click resets. Right-click to copy or save."
)


def _get_ranges(figure: Figure) -> list[list[float]]:
    return [[axis.low, axis.high] for axis in (figure.x, figure.y)]


def _create_axis(side: str, view_box: pg.ViewBox) -> pg.AxisItem:
    axis = pg.AxisItem(side, linkView=view_box)
    axis.enableAutoSIPrefix(False)
    axis.setStyle(
        tickFont=get_font(),
        tickLength=4,
        tickAlpha=1.0,
        textFillLimits=[(0, 9)],
        hideOverlappingLabels=40,
    )
    return axis


def _set_ticks(axis: pg.AxisItem, ticks: Ticks) -> None:
    pen = create_pen("muted")
    if axis.textPen() != pen or bool(ticks) != axis.isVisible():
        axis.setPen(pen)
        axis.setTextPen(pen)
        axis.setVisible(bool(ticks))
    axis.setTicks([ticks])


class FigureView(pg.GraphicsView):  # type: ignore[misc]
    """A view of one figure. It takes no keyboard focus and ignores wheel events without Ctrl."""

    dragged = Signal(str, float)
    """Emitted with a level's handle and the value to which the user dragged it."""

    def __init__(self, figure: Figure = _EMPTY_FIGURE, *, min_height: int = 110) -> None:
        self.figure = _EMPTY_FIGURE
        self.figure_layout: FigureLayout | None = None
        """The layout of the displayed figure, or None before the first update."""
        self._limits: list[list[float]] = []
        self._shown_figure: Figure | None = None
        self._view_state: object = None
        self._tick_state: object = None
        # A PlotWidget would also build a hidden settings panel, which slows the launch.
        super().__init__()
        self.view_box = pg.ViewBox(enableMenu=False)
        self.view_box.disableAutoRange()
        self._x_axis, self._y_axis = (
            _create_axis(side, self.view_box) for side in ("bottom", "left")
        )
        self.scene().setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        for item in (self.view_box, self._x_axis, self._y_axis):
            self.addItem(item)
        add_to_plot = partial(self.view_box.addItem, ignoreBounds=True)
        self._marks = ItemPool(add_to_plot, self.dragged.emit)
        self._cursor = ItemPool(add_to_plot, self.dragged.emit)
        self._overlay = ItemPool(self.addItem, self.dragged.emit)
        self.reset_button = QToolButton(self)
        self.reset_button.setText("Reset zoom")
        self.reset_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.reset_button.setFont(get_font())
        self.reset_button.hide()
        self.reset_button.clicked.connect(self.reset_zoom)
        self._update_timer = QTimer(self, singleShot=True, interval=0)
        self._update_timer.timeout.connect(self._update_items)
        self.view_box.sigRangeChangedManually.connect(self._update_items)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAcceptDrops(False)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.setMinimumSize(180, min_height)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.show_figure(figure)

    @property
    def is_zoomed(self) -> bool:
        ranges = zip(self.view_box.viewRange(), self._limits, strict=False)
        return any(high - low < 0.999 * (end - start) for (low, high), (start, end) in ranges)

    def show_figure(self, figure: Figure) -> None:
        """Schedule `figure` to be drawn after pending events. Only the latest figure is drawn."""
        self.setAccessibleDescription(figure.description)
        self.setAccessibleName(figure.title)
        self.figure = figure
        self._update_timer.start()

    def zoom_by(self, factor: float, center: QPointF | None = None) -> None:
        """Magnify by `factor` about the pixel `center`, or about the middle of the view."""
        x, y = (1 / factor if enabled else None for enabled in self.view_box.mouseEnabled())
        self.view_box.scaleBy(x=x, y=y, center=center and self.view_box.mapSceneToView(center))
        self._update_items()

    def reset_zoom(self) -> None:
        self._limits = []
        self._update_items()

    def create_menu(self) -> QMenu:
        menu, figure = QMenu(self), self.figure
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("&Copy", lambda: copy_plot(self, figure))
        for file_type in PLOT_FILE_TYPES:
            menu.addAction(f"Save as {file_type}…", partial(save_plot, self, figure, file_type))
        menu.addSeparator()
        menu.addAction("Zoom &in\tCtrl+wheel", lambda: self.zoom_by(_ZOOM_STEP))
        menu.addAction("Zoom &out", lambda: self.zoom_by(1 / _ZOOM_STEP)).setEnabled(self.is_zoomed)
        menu.addAction("&Reset zoom\tDouble-click", self.reset_zoom).setEnabled(self.is_zoomed)
        return menu

    def _update_items(self) -> None:
        if not self.isVisible():
            return
        self._update_timer.stop()
        figure = self.figure
        if self._limits != _get_ranges(figure):
            self._set_limits(figure)
        axes = zip((figure.x, figure.y), self.view_box.viewRange(), strict=True)
        view = (
            [replace(axis, low=low, high=high) for axis, (low, high) in axes]
            if self.is_zoomed
            else None
        )
        size = (self.width(), self.height())
        state = (size, view, theme.get_color("paper"))
        if figure is self._shown_figure and state == self._view_state:
            return
        self._shown_figure, self._view_state = figure, state
        layout = layout_figure(figure, size, measure_text, view)
        self.figure_layout = layout
        self._update_axes(layout)
        self._marks.show_marks(layout.marks, layout.projection)
        self._overlay.show_marks(layout.swatches, Projection.create_identity(*size), layout.labels)
        self._show_readout(None)
        self.reset_button.setVisible(view is not None)
        self.reset_button.move(self.width() - self.reset_button.sizeHint().width(), 0)

    def _set_limits(self, figure: Figure) -> None:
        """Show all of `figure`, and limit zoom and pan to it. A categorical axis does not zoom."""
        (left, right), (bottom, top) = self._limits = _get_ranges(figure)
        numeric = [axis.ticks is None for axis in (figure.x, figure.y)]
        self.view_box.setMouseEnabled(*(numeric if any(numeric) else (True, True)))
        self.view_box.setLimits(
            xMin=left,
            xMax=right,
            yMin=bottom,
            yMax=top,
            minXRange=(right - left) / _MAX_ZOOM,
            minYRange=(top - bottom) / _MAX_ZOOM,
        )
        self.view_box.setRange(xRange=(left, right), yRange=(bottom, top), padding=0)

    def _update_axes(self, layout: FigureLayout) -> None:
        area, background = layout.projection.area, theme.get_color("paper")
        state = (area, self.size(), layout.x_ticks, layout.y_ticks, background)
        if state != self._tick_state:
            self._tick_state = state
            self.setBackground(background)
            height = area.bottom - area.top
            self.view_box.setGeometry(area.left, area.top, area.width, height)
            _set_ticks(self._x_axis, layout.x_ticks)
            self._x_axis.setHeight(self.height() - area.bottom)
            self._x_axis.setGeometry(
                area.left, area.bottom, area.width, self.height() - area.bottom
            )
            _set_ticks(self._y_axis, layout.y_ticks)
            self._y_axis.setWidth(area.left)
            self._y_axis.setGeometry(0, area.top, area.left, height)
        self.view_box.updateMatrix()  # Deferring this would trigger a second repaint.

    def _show_readout(self, event: QMouseEvent | None) -> None:
        """Show the value under the pointer of `event`, or hide it if `event` is None."""
        if self.figure_layout is None:
            return
        projection = self.figure_layout.projection
        readout = event and find_readout(self.figure, projection, *event.position().toTuple())
        x = readout.x if readout else None
        self._cursor.show_marks([] if x is None else [ReferenceLine(x, dash="dotted")], projection)
        if event and readout:
            self.setToolTip(f'<p style="white-space: pre">{escape(readout.text)}</p>')
            QToolTip.showText(event.globalPosition().toPoint(), self.toolTip(), self)
        elif self.toolTip() != (
            help_text := format_tooltip(self.figure.description) + format_tooltip(_HELP_TEXT)
        ):
            self.setToolTip(help_text)
            QToolTip.hideText()

    @override
    def sizeHint(self) -> QSize:
        return QSize(300, self.minimumHeight())

    @override
    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if event:  # pyqtgraph also calls this, with None, while it is being constructed.
            self._update_timer.start()

    @override
    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._update_timer.start()

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        if self._update_timer.isActive():  # An outdated figure is never painted.
            self._update_items()
        super().paintEvent(event)

    @override
    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if (
            event.type() in (QEvent.Type.PaletteChange, QEvent.Type.StyleChange)
            and self.figure_layout
        ):
            self._update_timer.start()

    @override
    def wheelEvent(self, event: QWheelEvent) -> None:
        is_zooming = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        event.setAccepted(is_zooming)
        if is_zooming:
            self.zoom_by(_ZOOM_STEP ** (event.angleDelta().y() / 240), event.position())

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.RightButton:  # pyqtgraph would zoom as it moves.
            super().mousePressEvent(event)

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        self._show_readout(None if event.buttons() else event)

    @override
    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.reset_zoom()
        self.mousePressEvent(event)

    @override
    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self._show_readout(None)

    @override
    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._show_readout(None)
        self.create_menu().popup(event.globalPos())
