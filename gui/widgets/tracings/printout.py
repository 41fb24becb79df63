"""A viewer for chart printouts, with zoom and paging."""

from functools import partial
from typing import override

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QPixmap, QResizeEvent, QShortcut, QWheelEvent
from PySide6.QtWidgets import QGraphicsScene, QGraphicsView, QWidget

from gui.app import theme
from gui.reports.render.images import check_printout, render_printout_page
from gui.widgets.controls import create_label
from gui.widgets.layouts import create_row
from gui.widgets.pdf_pages import to_qimage
from gui.widgets.tracings.panel import create_tool_button
from scoring.cases.case import Attachment
from scoring.common.errors import InputError
from scoring.store.attachments import read_attachment

_ZOOM_STEP = 1.4
_MAX_ZOOM = 16


class PrintoutView(QGraphicsView):
    """A printout viewer whose shortcuts apply while the focus is in `shortcut_scope`.

    The parent must add `toolbar` to a layout.
    """

    def __init__(self, shortcut_scope: QWidget) -> None:
        super().__init__()
        self.printout: Attachment | None = None
        self.page_index, self.page_count, self.zoom_level, self.error_message = 0, 0, 1.0, ""
        self._pixmap, self._quarter_turns = QPixmap(), 0
        self._last_pages: dict[str, int] = {}
        self._fitted_size = self.size()
        self._scene = QGraphicsScene(self)
        self._item = self._scene.addPixmap(self._pixmap)
        self._item.setTransformationMode(Qt.TransformationMode.SmoothTransformation)
        self._error_item = self._scene.addText("")
        self.setScene(self._scene)
        self.setAccessibleName("Printout")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setDragMode(QGraphicsView.DragMode.ScrollHandDrag)
        self.setFrameShape(QGraphicsView.Shape.NoFrame)
        self.page_label = create_label(wrap=False)
        self.previous_button = create_tool_button(
            "‹", "Previous page (Alt+Page Up)", partial(self.step_page, -1)
        )
        self.next_button = create_tool_button(
            "›", "Next page (Alt+Page Down)", partial(self.step_page, 1)
        )
        self.toolbar = create_row(
            self.previous_button,
            self.page_label,
            self.next_button,
            create_tool_button("−", "Zoom out (Ctrl+-)", partial(self.zoom, 1 / _ZOOM_STEP)),
            create_tool_button("+", "Zoom in (Ctrl++)", partial(self.zoom, _ZOOM_STEP)),
            create_tool_button("Fit", "Show the whole page (Ctrl+0).", partial(self.zoom, 0)),
            create_tool_button("Rotate", "Turn the page a quarter turn.", self._rotate_page),
            spacing=6,
        )
        self.shortcuts = [
            QShortcut(
                QKeySequence(key),
                shortcut_scope,
                action,
                context=Qt.ShortcutContext.WidgetWithChildrenShortcut,
            )
            for key, action in {
                "Alt+PgUp": partial(self.step_page, -1),
                "Alt+PgDown": partial(self.step_page, 1),
                "Ctrl++": partial(self.zoom, _ZOOM_STEP),
                "Ctrl+=": partial(self.zoom, _ZOOM_STEP),
                "Ctrl+-": partial(self.zoom, 1 / _ZOOM_STEP),
                "Ctrl+0": partial(self.zoom, 0),
                "Ctrl+Left": partial(self._scroll_by, -1, 0),
                "Ctrl+Right": partial(self._scroll_by, 1, 0),
                "Ctrl+Up": partial(self._scroll_by, 0, -1),
                "Ctrl+Down": partial(self._scroll_by, 0, 1),
            }.items()
        ]

    def show_printout(self, printout: Attachment) -> None:
        if printout != self.printout:
            self.printout, self.zoom_level, self._quarter_turns = printout, 1, 0
            self._show_page(self._last_pages.get(printout.sha256, 0))

    def step_page(self, step: int) -> None:
        if 0 <= self.page_index + step < self.page_count:
            self._show_page(self.page_index + step)

    def _show_page(self, page_index: int) -> None:
        assert self.printout
        name, self.page_index, self.page_count, self.error_message = (
            self.printout.name,
            page_index,
            0,
            "",
        )
        self._last_pages[self.printout.sha256] = page_index
        try:
            data = read_attachment(self.printout)
            self.page_count = check_printout(data, name)
            self._pixmap = QPixmap.fromImage(
                to_qimage(render_printout_page(data, name, page_index))
            )
        except InputError as error:
            self._pixmap, self.error_message = QPixmap(), str(error)
        self._error_item.setPlainText(self.error_message)
        self._error_item.setTextWidth(360)
        self.setBackgroundBrush(theme.get_color("neutral", 0.18))
        self._error_item.setDefaultTextColor(self.palette().text().color())
        self.page_label.setText(
            f"Page {page_index + 1} of {self.page_count}" if self.page_count else ""
        )
        self.previous_button.setEnabled(page_index > 0)
        self.next_button.setEnabled(page_index + 1 < self.page_count)
        self.zoom(1)

    def zoom(self, factor: float) -> None:
        """Multiply the zoom level by `factor`. The minimum level, 1, fits the whole page."""
        self.zoom_level = min(max(self.zoom_level * factor, 1), _MAX_ZOOM)
        self._item.setVisible(not self._pixmap.isNull())
        if self._pixmap.isNull():
            self.setSceneRect(self._error_item.boundingRect())
            return
        old_rect, center = self.sceneRect(), self.mapToScene(self.viewport().rect().center())
        size = self._pixmap.size().transposed() if self._quarter_turns % 2 else self._pixmap.size()
        scale = self.zoom_level * min(
            (self.width() - 4) / size.width(), (self.height() - 4) / size.height()
        )
        # Qt samples only four pixels when it downscales while drawing, which loses thin lines.
        pixmap_scale = min(scale * self.devicePixelRatioF(), 1)
        width = max(round(self._pixmap.width() * pixmap_scale), 1)
        self._item.setPixmap(
            self._pixmap.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        )
        self._item.setScale(scale * self._pixmap.width() / width)
        self._item.setRotation(90 * self._quarter_turns)
        self.setSceneRect(new_rect := self._item.sceneBoundingRect())
        x_fraction = (center.x() - old_rect.left()) / (old_rect.width() or 1)
        y_fraction = (center.y() - old_rect.top()) / (old_rect.height() or 1)
        self.centerOn(
            new_rect.left() + x_fraction * new_rect.width(),
            new_rect.top() + y_fraction * new_rect.height(),
        )

    def _rotate_page(self) -> None:
        self._quarter_turns = (self._quarter_turns + 1) % 4
        self.zoom(0)

    def _scroll_by(self, x_steps: int, y_steps: int) -> None:
        for bar, step in (
            (self.horizontalScrollBar(), x_steps),
            (self.verticalScrollBar(), y_steps),
        ):
            bar.setValue(bar.value() + step * bar.pageStep() // 4)

    @override
    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom(_ZOOM_STEP ** (event.angleDelta().y() / 240))
        else:
            super().wheelEvent(event)

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.size() != self._fitted_size:
            self._fitted_size = self.size()
            self.zoom(1)
