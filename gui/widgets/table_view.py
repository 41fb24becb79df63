"""The Qt model and view of a `Table`."""

from typing import override

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import (
    QFont,
    QFontMetrics,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QResizeEvent,
)
from PySide6.QtWidgets import QHeaderView, QTableView

from gui.widgets.controls import format_tooltip
from scoring.tables.table import Table, compute_max_column_width, format_table_value

ModelIndex = QModelIndex | QPersistentModelIndex
NO_INDEX = QModelIndex()

_MAX_MEASURED_ROWS = 60
_MAX_COLUMN_WIDTH = 520
_MIN_TRUNCATED_WIDTH = 130


class TableModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.table = Table("", [], [])

    def set_table(self, table: Table) -> None:
        has_same_shape = (
            len(table.rows) == len(self.table.rows) and table.header == self.table.header
        )
        if not has_same_shape:
            self.beginResetModel()
        self.table = table
        if not has_same_shape:
            self.endResetModel()
        elif table.rows:
            last_index = self.index(len(table.rows) - 1, len(table.header) - 1)
            self.dataChanged.emit(self.index(0, 0), last_index)

    @override
    def rowCount(self, parent: ModelIndex = NO_INDEX) -> int:
        return len(self.table.rows)

    @override
    def columnCount(self, parent: ModelIndex = NO_INDEX) -> int:
        return len(self.table.header)

    @override
    def data(self, index: ModelIndex, role: int = 0) -> str | QFont | None:
        if role == _FONT_ROLE and index.row() in self.table.emphasized_rows:
            font = QFont()
            font.setBold(True)
            return font
        if role not in _TEXT_ROLES:
            return None
        text = format_table_value(self.table.rows[index.row()][index.column()])
        if role == _DISPLAY_ROLE:
            return text
        explanations = self.table.explanations
        return format_tooltip(explanations[index.row()] if explanations else text)

    @override
    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> str | None:
        if role == _DISPLAY_ROLE and orientation == Qt.Orientation.Horizontal:
            return self.table.header[section]
        return None


_DISPLAY_ROLE = int(Qt.ItemDataRole.DisplayRole)
_FONT_ROLE = int(Qt.ItemDataRole.FontRole)
_TEXT_ROLES = {_DISPLAY_ROLE, int(Qt.ItemDataRole.ToolTipRole)}


def _limit_widths(widths: list[int], available_width: int) -> list[int]:
    """Cap the largest `widths` to fit `available_width`, so that long text hides no column."""
    max_width = max(int(compute_max_column_width(widths, available_width)), _MIN_TRUNCATED_WIDTH)
    return [min(width, max_width) for width in widths]


class TableView(QTableView):
    """A read-only table with row explanations as tooltips. Copy copies the whole table.

    With `fit_height`, it is as tall as its rows and never scrolls vertically.
    """

    def __init__(self, name: str = "", *, fit_height: bool = False) -> None:
        super().__init__()
        self._model = TableModel()
        self._fit_height = fit_height
        self._preferred_widths: list[int] = []
        self.setModel(self._model)
        self.setAccessibleName(name)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setAlternatingRowColors(True)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        column_header, row_header = self.horizontalHeader(), self.verticalHeader()
        column_header.setDefaultAlignment(
            Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
        )
        column_header.setHighlightSections(False)
        row_header.hide()
        row_header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        row_header.setMinimumSectionSize(0)
        row_header.setDefaultSectionSize(self.fontMetrics().height() + 7)

    @property
    def table(self) -> Table:
        return self._model.table

    def show_table(self, table: Table) -> None:
        self._model.set_table(table)
        self.setAccessibleName(self.accessibleName() or table.title)
        bold_font = self.font()
        bold_font.setBold(True)
        measure, measure_bold = (
            self.fontMetrics().horizontalAdvance,
            QFontMetrics(bold_font).horizontalAdvance,
        )
        cell_widths = [
            [
                (measure_bold if row_index in table.emphasized_rows else measure)(
                    format_table_value(value)
                )
                for value in values
            ]
            for row_index, values in enumerate([table.header, *table.rows[:_MAX_MEASURED_ROWS]], -1)
        ]
        self._preferred_widths = [
            min(max(column) + 16, _MAX_COLUMN_WIDTH) for column in zip(*cell_widths, strict=True)
        ]
        self._fit_to_contents()

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_to_contents()

    def _fit_to_contents(self) -> None:
        available_width = self.viewport().width()
        widths = (
            self._preferred_widths
            if self._fit_height
            else _limit_widths(self._preferred_widths, available_width)
        )
        extra_width = available_width - sum(widths)
        for column_index, width in enumerate(widths):
            self.setColumnWidth(column_index, width + max(extra_width, 0) // len(widths))
        if self._fit_height:
            bar_height = self.horizontalScrollBar().sizeHint().height() * (extra_width < 0)
            header_height = self.horizontalHeader().sizeHint().height()
            self.setFixedHeight(self.verticalHeader().length() + header_height + bar_height + 2)

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            from scoring.tables.writer import format_table_as_tsv

            QGuiApplication.clipboard().setText(format_table_as_tsv(self.table))
        else:
            super().keyPressEvent(event)
