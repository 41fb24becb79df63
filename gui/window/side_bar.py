"""Side bar that lists the workspaces: casework at the top, method analysis at the bottom."""

from typing import NamedTuple, override

from PySide6.QtCore import QEvent, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QIcon, QPainter, QPixmap, QResizeEvent
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from gui.app import theme
from gui.app.shell import WorkspaceId
from resources import RESOURCE_DIRECTORY


class WorkspaceCaption(NamedTuple):
    title: str
    description: str


CASEWORK_CAPTIONS: dict[WorkspaceId, WorkspaceCaption] = {
    "cases": WorkspaceCaption("Cases", "Find, open and list the cases in a folder"),
    "score": WorkspaceCaption("Score", "Type the scores and see the result"),
    "details": WorkspaceCaption("Details", "Who was examined, by whom, and what was asked"),
    "charts": WorkspaceCaption("Charts", "See the tracings, and score beside them"),
    "review": WorkspaceCaption("Review", "Rescore, compare and sign off"),
    "report": WorkspaceCaption("Report", "Preview, export and print the case report"),
}
WORKSPACE_CAPTIONS: dict[WorkspaceId, WorkspaceCaption] = CASEWORK_CAPTIONS | {
    "accuracy": WorkspaceCaption("Accuracy", "What a protocol costs in errors and inconclusives"),
    "research": WorkspaceCaption("Research", "How well a classifier does on new cases"),
}
_ICON_SIZE = 18


class SideBar(QListWidget):
    workspace_selected = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._icon_palette = theme.get_palette()
        self.setObjectName("side")
        self.setAccessibleName("Workspaces")
        self.setIconSize(QSize(_ICON_SIZE, _ICON_SIZE))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._items: dict[WorkspaceId, QListWidgetItem] = {}
        for shortcut_number, (workspace_id, caption) in enumerate(WORKSPACE_CAPTIONS.items(), 1):
            item = self._items[workspace_id] = QListWidgetItem(caption.title, self)
            item.setToolTip(f"{caption.description} (Ctrl+{shortcut_number})")
            item.setData(Qt.ItemDataRole.UserRole, workspace_id)
        self._spacer_item = QListWidgetItem()
        self._spacer_item.setFlags(Qt.ItemFlag.NoItemFlags)
        self.insertItem(len(CASEWORK_CAPTIONS), self._spacer_item)
        widths = (
            self.fontMetrics().horizontalAdvance(entry.title)
            for entry in WORKSPACE_CAPTIONS.values()
        )
        self.setFixedWidth(max(widths) + _ICON_SIZE + 44)
        self._draw_icons()
        self.currentItemChanged.connect(
            lambda item: self.workspace_selected.emit(item.data(Qt.ItemDataRole.UserRole))
        )

    def select_workspace(self, workspace_id: WorkspaceId) -> None:
        with QSignalBlocker(self):
            self.setCurrentItem(self._items[workspace_id])

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        spare_height = self.viewport().height() - len(WORKSPACE_CAPTIONS) * self.sizeHintForRow(0)
        self._spacer_item.setSizeHint(QSize(0, max(spare_height, 0)))
        super().resizeEvent(event)

    @override
    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if (
            event.type() == QEvent.Type.StyleChange
            and self._icon_palette is not theme.get_palette()
        ):
            self._draw_icons()

    def _draw_icons(self) -> None:
        colors = self._icon_palette = theme.get_palette()
        for workspace_id, item in self._items.items():
            svg = (RESOURCE_DIRECTORY / "icons" / f"{workspace_id}.svg").read_bytes()
            icon = QIcon()
            for mode, color in (
                (QIcon.Mode.Normal, colors["muted"]),
                (QIcon.Mode.Selected, colors["truthful"]),
            ):
                pixmap = QPixmap(QSize(_ICON_SIZE, _ICON_SIZE) * self.devicePixelRatioF())
                pixmap.fill(Qt.GlobalColor.transparent)
                with QPainter(pixmap) as painter:
                    QSvgRenderer(svg.replace(b"currentColor", color.encode())).render(painter)
                icon.addPixmap(pixmap, mode)
            item.setIcon(icon)
