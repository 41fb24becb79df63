"""The Qt table model and item delegate of a score sheet, its typing order and paste parsing."""

from collections.abc import Mapping, Sequence
from typing import override

from PySide6.QtCore import QAbstractTableModel, QPoint, QRect, Qt
from PySide6.QtGui import QFont, QPainter, QPen
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from gui.app import theme
from gui.reports.content.palette import Color
from gui.widgets.controls import format_tooltip
from gui.widgets.table_view import NO_INDEX, ModelIndex
from scoring.cases.preferences import EntryDirection
from scoring.common.errors import InputError
from scoring.common.formatting import format_plural, format_signed
from scoring.importing.sheets.tokens import parse_score
from scoring.series.chart_terms import CHART_TERMS, ChartTerms
from scoring.series.engine import (
    ARTIFACT_CODE,
    BLANK_CODE,
    INVALID_CODE,
    compute_presentation_scores,
    sum_columns,
)
from scoring.series.scales import SENSOR_NAMES, Scale, Sensor
from scoring.series.sheet import ARTIFACT, Cell, CellIndex, Sheet, create_blank_sheet, format_cell

FIRST_SCORE_COLUMN = 2
"""The column of the first question, after the chart and the sensor."""

_SHORT_NAMES: dict[Sensor, str] = {**SENSOR_NAMES, "upper": "Upper resp.", "lower": "Lower resp."}
_SCORE_FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_ALIGN_CENTER = Qt.AlignmentFlag.AlignCenter
_ALIGN_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter

DIRECTION_NAMES: dict[EntryDirection, str] = {"across": "Type across", "down": "Type down"}
QuestionOrders = Sequence[Sequence[int]]
"""For each chart, the sheet's columns in the order in which their questions were asked."""


class SheetModel(QAbstractTableModel):
    """A sheet as a table: chart, sensor, question and total columns, and a last subtotal row."""

    def __init__(self) -> None:
        super().__init__()
        self.sheet = create_blank_sheet(("R1", "R2"))
        self.scale: Scale = "ess"
        self.highlights: Mapping[CellIndex, Color] = {}
        self.notes: Mapping[CellIndex, str] = {}
        """Artifact reasons and warnings by cell, each shown as a corner marker and a tooltip."""
        self.terms = CHART_TERMS
        self.texts = _format_cells(self.sheet, self.terms)

    def set_sheet(self, sheet: Sheet, scale: Scale, terms: ChartTerms) -> bool:
        """Set the sheet and return whether its shape changed.

        If not, repaint only changed cells.
        """
        is_reshaped = (_get_shape(sheet), scale, terms) != (
            _get_shape(self.sheet),
            self.scale,
            self.terms,
        )
        previous_texts = self.texts
        if is_reshaped:
            self.beginResetModel()
        self.sheet, self.scale, self.terms, self.texts = (
            sheet,
            scale,
            terms,
            _format_cells(sheet, terms),
        )
        if is_reshaped:
            self.endResetModel()
            return True
        for row, (old, new) in enumerate(zip(previous_texts, self.texts, strict=True)):
            for column in (n for n, text in enumerate(new) if text != old[n]):
                self.dataChanged.emit(self.index(row, column), self.index(row, column))
        return False

    def to_cell_index(self, index: ModelIndex) -> CellIndex | None:
        """Return the sheet cell at `index`, or None for a label or sum cell."""
        chart, row = divmod(index.row(), self.sheet.row_count)
        question = index.column() - FIRST_SCORE_COLUMN
        is_in_range = 0 <= chart < len(self.sheet.scores) and 0 <= question < len(self.sheet.labels)
        return CellIndex(chart, row, question) if is_in_range else None

    def to_model_index(self, cell_index: CellIndex) -> ModelIndex:
        return self.index(
            cell_index.chart * self.sheet.row_count + cell_index.row,
            cell_index.question + FIRST_SCORE_COLUMN,
        )

    @override
    def rowCount(self, parent: ModelIndex = NO_INDEX) -> int:
        return len(self.texts)

    @override
    def columnCount(self, parent: ModelIndex = NO_INDEX) -> int:
        return len(self.texts[0])

    @override
    def flags(self, index: ModelIndex) -> Qt.ItemFlag:
        return _SCORE_FLAGS if self.to_cell_index(index) else Qt.ItemFlag.NoItemFlags

    @override
    def data(self, index: ModelIndex, role: int = 0) -> str | None:
        text = self.texts[index.row()][index.column()]
        if role == Qt.ItemDataRole.AccessibleTextRole and (cell_index := self.to_cell_index(index)):
            description = f"{text}, {self.notes[cell_index]}" if cell_index in self.notes else text
            return f"{self.sheet.describe_cell(cell_index, self.terms)}: {description or 'blank'}"
        if role == Qt.ItemDataRole.ToolTipRole and (cell_index := self.to_cell_index(index)):
            return format_tooltip(self.notes.get(cell_index, ""))
        return text if role == Qt.ItemDataRole.DisplayRole else None

    @override
    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> str | None:
        if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return ("", "", *self.sheet.labels, "Total")[section]
        return None


def _get_shape(sheet: Sheet) -> tuple[object, ...]:
    return sheet.level, sheet.labels, sheet.sensors, sheet.stated_chart_count, len(sheet.scores)


def _format_cells(sheet: Sheet, terms: ChartTerms) -> list[list[str]]:
    sums = compute_presentation_scores(sheet)
    subtotals = sum_columns(sums)
    total = format_signed(sum(subtotals)) if sums else ""
    if sheet.level == "subtotal":
        return [["Subtotal", "", *map(format_cell, sheet.scores[0][0]), total]]
    texts = []
    for chart, rows in enumerate(sheet.scores):
        chart_total = (
            format_signed(sum(sum_columns(sums[chart : chart + 1]))) if chart < len(sums) else ""
        )
        for row, cells in enumerate(rows):
            sensor = _SHORT_NAMES[sheet.sensors[row]] if sheet.sensors else ""
            name = terms.name_template.format(number=chart + 1) if row == 0 else ""
            total_text = chart_total if row == len(rows) - 1 else ""
            texts.append([name, sensor, *map(format_cell, cells), total_text])
    footer = list(map(format_signed, subtotals)) or [""] * len(sheet.labels)
    return [*texts, ["Subtotal", "", *footer, total]]


class SheetDelegate(QStyledItemDelegate):
    """The delegate that paints a sheet's cells.

    `pending_sign` is a sign typed before its digit. `has_error` marks the current cell after
    rejected input.
    """

    def __init__(self, view: QTableView, model: SheetModel) -> None:
        super().__init__(view)
        self._view, self._model = view, model
        self.pending_sign = ""
        self.has_error = False

    @override
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        model, rect, row = self._model, option.rect, index.row()
        sheet, text, font = model.sheet, model.texts[row][index.column()], QFont(option.font)
        is_footer = row == len(model.texts) - 1
        painter.save()
        if cell_index := model.to_cell_index(index):
            is_current = index == self._view.currentIndex()
            is_selected = bool(option.state & QStyle.StateFlag.State_Selected)
            color = self._paint_score(painter, rect, cell_index, is_current, is_selected)
            text = self.pending_sign if is_current and self.pending_sign else text
        else:
            painter.fillRect(rect, option.palette.window())
            font.setBold(is_footer or index.column() == 0)
            color = "ink" if font.bold() else "muted"
        if (row + 1) % sheet.row_count == 0 and not is_footer:
            painter.setPen(theme.get_color("neutral", 0.75))
            painter.drawLine(rect.bottomLeft(), rect.bottomRight())
        painter.setFont(font)
        painter.setPen(theme.get_color(color))
        is_label_column = index.column() < FIRST_SCORE_COLUMN
        painter.drawText(
            rect.adjusted(7 * is_label_column, 0, 0, 0),
            _ALIGN_LEFT if is_label_column else _ALIGN_CENTER,
            text,
        )
        painter.restore()

    def _paint_score(
        self,
        painter: QPainter,
        rect: QRect,
        cell_index: CellIndex,
        is_current: bool,
        is_selected: bool,
    ) -> Color:
        """Paint the background and border of a score cell, and return its text color."""
        model = self._model
        cell = model.sheet.get_cell(cell_index)
        is_invalid = (is_current and self.has_error) or bool(
            model.sheet.get_cell_error(model.scale, cell_index, cell)
        )
        highlight = "deceptive" if is_invalid else model.highlights.get(cell_index)
        painter.fillRect(rect, theme.get_color("paper"))
        if tint := highlight or ("truthful" if is_selected else None):
            painter.fillRect(rect, theme.get_color(tint, 0.16))
        painter.setPen(theme.get_color("grid"))
        painter.drawLine(rect.bottomLeft(), rect.bottomRight())
        painter.drawLine(rect.topRight(), rect.bottomRight())
        if border_color := highlight or (
            "truthful" if is_current and self._view.hasFocus() else None
        ):
            style = Qt.PenStyle.DashLine if is_invalid else Qt.PenStyle.SolidLine
            painter.setPen(
                QPen(theme.get_color(border_color), 2, style, j=Qt.PenJoinStyle.MiterJoin)
            )
            painter.drawRect(rect.adjusted(1, 1, -2, -2))
        if highlight and not is_invalid and is_current and self._view.hasFocus():
            painter.setPen(QPen(theme.get_color("truthful"), 2, j=Qt.PenJoinStyle.MiterJoin))
            painter.drawRect(rect.adjusted(3, 3, -4, -4))
        if cell_index in model.notes:
            corner = rect.topRight()
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.get_color("purple"))
            painter.drawPolygon([corner, corner - QPoint(8, 0), corner + QPoint(0, 8)])
        if cell == ARTIFACT:
            return "purple"
        return "ink" if not isinstance(cell, int) or not cell else _SIGN_COLORS[cell > 0]


_SIGN_COLORS: tuple[Color, Color] = ("deceptive", "truthful")


def list_cells_in_typing_order(
    sheet: Sheet, direction: EntryDirection, question_orders: QuestionOrders = ()
) -> list[CellIndex]:
    """Return the cell indexes of `sheet` in typing order.

    "across" goes by sensor, left to right. "down" goes by question, following `question_orders`, or
    left to right for a chart whose order does not list every question once.
    """
    cell_indexes = [cell_index for cell_index, _ in sheet.iter_cells()]
    if direction == "across":
        return cell_indexes
    columns = list(range(len(sheet.labels)))
    orders = {
        chart: order for chart, order in enumerate(question_orders) if sorted(order) == columns
    }
    return sorted(
        cell_indexes,
        key=lambda cell: (
            cell.chart,
            orders.get(cell.chart, columns).index(cell.question),
            cell.row,
        ),
    )


def compute_question_orders(
    labels: Sequence[str], orders: Sequence[Sequence[str]], *, one_chart: bool = False
) -> QuestionOrders:
    """Convert `orders` to column indexes of a sheet whose relevant questions are `labels`.

    A repeated question counts at its first position. With `one_chart`, its repeats form the later
    presentations instead.
    """
    charts = [[labels.index(label) for label in order if label in labels] for order in orders]
    if not (one_chart and charts):
        return [list(dict.fromkeys(columns)) for columns in charts]
    columns = charts[0]
    repeat_indexes = [columns[:index].count(column) for index, column in enumerate(columns)]
    return [
        [
            column
            for column, repeat_index in zip(columns, repeat_indexes, strict=True)
            if repeat_index == presentation
        ]
        for presentation in sorted(set(repeat_indexes))
    ]


_MAX_PASTE_LENGTH = 10_000
_SPECIAL_CELLS: dict[int, Cell] = {ARTIFACT_CODE: ARTIFACT, BLANK_CODE: None}


def parse_pasted_cells(
    text: str, sheet: Sheet, top_left: CellIndex, terms: ChartTerms
) -> dict[CellIndex, Cell] | None:
    """Parse `text` as a block of scores at `top_left`. Return None if it is not only scores.

    Raises InputError if `text` is blank or the block does not fit.
    """
    if not text.strip():
        raise InputError("The clipboard holds no text.")
    if len(text) > _MAX_PASTE_LENGTH:
        return None
    separator = "\t" if "\t" in text else None
    block = [
        [parse_score(cell.strip()) for cell in line.split(separator)] for line in text.splitlines()
    ]
    while not block[-1]:
        block.pop()
    if any(INVALID_CODE in row for row in block):
        return None
    top = top_left.chart * sheet.row_count + top_left.row
    max_row_count = (
        1
        if sheet.level == "subtotal"
        else max(terms.max_count, len(sheet.scores)) * sheet.row_count
    )
    width = max(map(len, block))
    if top + len(block) > max_row_count or top_left.question + width > len(sheet.labels):
        raise InputError(
            format_plural(
                "{count} row of {scores} does not fit from {place} on.",
                "{count} rows of {scores} do not fit from {place} on.",
                len(block),
                scores=format_plural("{count} score", "{count} scores", width),
                place=sheet.describe_cell(top_left, terms),
            )
        )
    return {
        CellIndex(
            *divmod(top + row_offset, sheet.row_count), top_left.question + column_offset
        ): _SPECIAL_CELLS.get(value, value)
        for row_offset, row in enumerate(block)
        for column_offset, value in enumerate(row)
    }
