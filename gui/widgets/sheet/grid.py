"""The score entry grid, designed for the numeric keypad."""

from collections.abc import Mapping
from typing import override

from PySide6.QtCore import QEvent, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QApplication, QHeaderView, QTableView

from gui.reports.content.palette import Color
from gui.widgets.sheet.model import (
    FIRST_SCORE_COLUMN,
    QuestionOrders,
    SheetDelegate,
    SheetModel,
    list_cells_in_typing_order,
)
from scoring.cases.preferences import EntryDirection
from scoring.common.errors import InputError
from scoring.series.chart_terms import CHART_TERMS, ChartTerms
from scoring.series.engine import list_missing_cells
from scoring.series.reshape import reshape_sheet
from scoring.series.scales import Scale
from scoring.series.sheet import ARTIFACT, Cell, CellIndex, Sheet, format_cell

_ARTIFACT_KEYS = {"a", "A", "*", "∅"}
_SIGN_KEYS = {"-": "-", "−": "-", "+": "+"}
_ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
_MAX_ROW_HEIGHT = 50
_PAUSED_MESSAGE = "Paused: press Esc or /."


class SheetGrid(QTableView):
    """A grid that commits a score and advances the cursor as soon as no further digit is valid.

    After a rejected score, input is paused until the user acknowledges the error. Otherwise a user
    who types while watching the chart would enter every later score one cell off.
    """

    edited = Signal(object, bool)
    """Emitted with the new sheet, and whether the edit continues the previous edit's entry."""
    input_rejected = Signal(str)
    """Emitted with the reason why a key or paste was rejected, and with "" when it is cleared."""
    table_pasted = Signal(str)
    """Emitted with pasted text that is not only scores, such as a sheet with its headings."""

    def __init__(self) -> None:
        super().__init__()
        self.read_only_reason = ""
        """The reason why the sheet cannot be edited; empty if it can."""
        self.direction: EntryDirection = "across"
        self.question_orders: QuestionOrders = ()
        """The order of the questions on each chart, which the cursor follows when typing down."""
        self._model = SheetModel()
        self._delegate = SheetDelegate(self, self._model)
        self._pending_digits = ""
        self._replaced_cell: Cell = None
        self._has_auto_advanced = False
        self._is_at_end = False
        self._is_paused = False
        self.setModel(self._model)
        self.setItemDelegate(self._delegate)
        self.setAccessibleName("Score sheet")
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.ContiguousSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(0)
        header = self.horizontalHeader()
        header.setSectionsClickable(False)
        header.setMinimumSectionSize(0)
        header.setTextElideMode(Qt.TextElideMode.ElideRight)
        self._update_layout(CellIndex(0, 0, 0))

    @property
    def sheet(self) -> Sheet:
        return self._model.sheet

    @property
    def terms(self) -> ChartTerms:
        return self._model.terms

    @property
    def current_cell_index(self) -> CellIndex:
        return self._model.to_cell_index(self.currentIndex()) or CellIndex(0, 0, 0)

    def show_sheet(self, sheet: Sheet, scale: Scale, terms: ChartTerms = CHART_TERMS) -> None:
        if (sheet, scale, terms) == (self.sheet, self._model.scale, self.terms):
            return
        cell_index = self.current_cell_index
        if self._model.set_sheet(sheet, scale, terms):
            self._update_layout(cell_index)
        self._reset_input_state()

    def highlight_cells(self, highlights: Mapping[CellIndex, Color]) -> None:
        """Outline and tint the cells in `highlights`, such as those on which two scorers differ."""
        previous, self._model.highlights = self._model.highlights, highlights
        for cell_index, _ in previous.items() ^ highlights.items():
            self.update(self._model.to_model_index(cell_index))

    def select_cell(self, cell_index: CellIndex) -> None:
        self.setCurrentIndex(self._model.to_model_index(cell_index))
        self._reset_input_state()

    def select_chart(self, chart_index: int) -> None:
        """Select the first cell of a chart in typing order."""
        self.select_cell(
            next(
                cell_index
                for cell_index in self._list_cell_indexes()
                if cell_index.chart == chart_index
            )
        )

    def select_first_blank(self) -> None:
        """Select the first missing score, else the first empty chart, else the first cell."""
        cell_indexes, sheet = self._list_cell_indexes(), self.sheet
        started_charts = {
            cell_index.chart for cell_index, cell in sheet.iter_cells() if cell is not None
        }
        missing = set(list_missing_cells(sheet)) or {
            cell_index for cell_index in cell_indexes if cell_index.chart not in started_charts
        }
        self.select_cell(
            next(
                (cell_index for cell_index in cell_indexes if cell_index in missing),
                cell_indexes[0],
            )
        )

    def _list_cell_indexes(self) -> list[CellIndex]:
        return list_cells_in_typing_order(self.sheet, self.direction, self.question_orders)

    def _update_layout(self, preferred_cell: CellIndex) -> None:
        sheet, header = self.sheet, self.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        measure_text = self.fontMetrics().horizontalAdvance
        name_width = max(map(measure_text, ("Subtotal", self.terms.name_template.format(number=1))))
        for column, width in enumerate(
            (name_width * 6 // 5 + 12, measure_text("Upper resp.") + 14)
        ):
            header.setSectionResizeMode(column, QHeaderView.ResizeMode.Fixed)
            header.resizeSection(column, width)
        self.setColumnHidden(FIRST_SCORE_COLUMN - 1, not sheet.sensors)
        self._fit_rows()
        shape = (len(sheet.scores), sheet.row_count, len(sheet.labels))
        self.select_cell(
            CellIndex(
                *(min(index, size - 1) for index, size in zip(preferred_cell, shape, strict=True))
            )
        )

    def _fit_rows(self) -> None:
        available_height = self.height() - self.horizontalHeader().sizeHint().height() - 2
        height = max(self.fontMetrics().height() + 2, available_height // self._model.rowCount())
        self.verticalHeader().setDefaultSectionSize(min(height, _MAX_ROW_HEIGHT))

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_rows()

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._model.to_cell_index(self.indexAt(event.position().toPoint())):
            super().mousePressEvent(event)
            self._reset_input_state()

    @override
    def currentChanged(
        self,
        current: QModelIndex | QPersistentModelIndex,
        previous: QModelIndex | QPersistentModelIndex,
    ) -> None:
        super().currentChanged(current, previous)
        self._reset_input_state()

    @override
    def event(self, event: QEvent) -> bool:
        """Move between scores on Tab, which leaves the grid only from its first or last cell."""
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            step = {Qt.Key.Key_Tab: 1, Qt.Key.Key_Backtab: -1}.get(Qt.Key(event.key()))
            is_unmodified = not event.modifiers() & Qt.KeyboardModifier.ControlModifier
            if step and is_unmodified and self._handle_navigation_key(step):
                return True
        return super().event(event)

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        text, key = event.text(), event.key()
        try:
            if event.matches(QKeySequence.StandardKey.Copy):
                self.copy_selection()
            elif event.matches(QKeySequence.StandardKey.Paste):
                self.paste_scores()
            elif key in _ENTER_KEYS:
                self._handle_navigation_key(1)
            elif key == Qt.Key.Key_Escape:
                self._reset_input_state()
            elif key == Qt.Key.Key_Delete:
                self._set_cells(dict.fromkeys(self._list_selected_cells()))
            elif key == Qt.Key.Key_Backspace or text == "/":
                self._handle_backspace()
            elif text.strip() and text.isprintable():
                self._handle_character(text)
            else:
                super().keyPressEvent(event)
        except InputError as error:
            self._reject_input(str(error))

    def _handle_character(self, key: str) -> None:
        self._check_writable()
        if self._is_paused:
            QApplication.beep()
            return
        try:
            self._enter_character(key)
        except InputError as error:
            if self._is_at_end:
                raise
            self._reject_input(f"{error} {_PAUSED_MESSAGE}")
            self._is_paused = True

    def _enter_character(self, key: str) -> None:
        is_digit = key in tuple("0123456789")
        if not (is_digit or key in _SIGN_KEYS or key in _ARTIFACT_KEYS):
            raise InputError(f'"{key}" is not a score. Type a whole number, or A for an artifact.')
        if self._pending_digits and not is_digit:
            self._advance_cursor()
        if self._is_at_end:
            self._start_next_chart()
        if key in _SIGN_KEYS:
            self._reset_input_state()
            self._delegate.pending_sign = _SIGN_KEYS[key]
        elif is_digit:
            self._enter_digit(key)
        else:
            self._set_cells({self.current_cell_index: ARTIFACT})
            self._advance_cursor()

    def _enter_digit(self, digit: str) -> None:
        cell_index, prefix = self.current_cell_index, self._pending_digits
        text = (prefix or self._delegate.pending_sign) + digit
        replaced_cell = self._replaced_cell if prefix else self.sheet.get_cell(cell_index)
        if error_message := self.sheet.get_cell_error(
            self._model.scale, cell_index, int(text), self.terms
        ):
            if prefix:
                self._set_cells({cell_index: replaced_cell}, is_continuation=True)
            raise InputError(error_message)
        self._set_cells(
            {cell_index: int(text)}, is_continuation=bool(prefix) and int(prefix) != replaced_cell
        )
        if int(text) and int(text) * 10 in self.sheet.get_allowed_scores(
            self._model.scale, cell_index.row
        ):
            self._pending_digits, self._replaced_cell = text, replaced_cell
        else:
            self._advance_cursor()

    def _start_next_chart(self) -> None:
        chart_count = len(self.sheet.scores)
        if self.sheet.level == "subtotal" or chart_count >= self.terms.max_count:
            raise InputError("The sheet ends here. Click a cell, or use the arrows, to change it.")
        self._commit_sheet(reshape_sheet(self.sheet, chart_count=chart_count + 1))
        self.select_chart(chart_count)

    def _move_cursor(self, step: int) -> bool:
        cell_indexes = self._list_cell_indexes()
        position = cell_indexes.index(self.current_cell_index) + step
        if is_in_range := 0 <= position < len(cell_indexes):
            self.select_cell(cell_indexes[position])
        return is_in_range

    def _advance_cursor(self) -> None:
        is_at_end = not self._move_cursor(1)
        self._reset_input_state()
        self._has_auto_advanced, self._is_at_end = True, is_at_end

    def _handle_navigation_key(self, step: int) -> bool:
        """Move the cursor by `step`, and return whether the key was handled.

        Enter or Tab directly after an automatic advance is ignored, so that it skips no cell.
        """
        if self._is_paused:
            QApplication.beep()
            return True
        if step > 0 and self._has_auto_advanced:
            self._has_auto_advanced = False
            return True
        if step > 0 and self._pending_digits:
            self._advance_cursor()
            self._has_auto_advanced = False
            return True
        return self._move_cursor(step)

    def _handle_backspace(self) -> None:
        self._check_writable()
        if self._delegate.pending_sign or self._is_paused:
            self._reset_input_state()
            return
        if not self._is_at_end and (
            self._has_auto_advanced or self.sheet.get_cell(self.current_cell_index) is None
        ):
            self._move_cursor(-1)
        self._set_cells({self.current_cell_index: None})

    def _list_selected_cells(self) -> list[CellIndex]:
        return sorted(filter(None, map(self._model.to_cell_index, self.selectedIndexes()))) or [
            self.current_cell_index
        ]

    def copy_selection(self) -> None:
        rows: dict[tuple[int, int], list[str]] = {}
        for cell_index in self._list_selected_cells():
            rows.setdefault(cell_index[:2], []).append(format_cell(self.sheet.get_cell(cell_index)))
        QGuiApplication.clipboard().setText("\n".join("\t".join(row) for row in rows.values()))

    def paste_scores(self) -> None:
        """Paste a block of scores at the cursor. If any is invalid, paste nothing."""
        from gui.widgets.sheet.model import parse_pasted_cells

        text = QGuiApplication.clipboard().text()
        try:
            self._check_writable()
            cells = parse_pasted_cells(text, self.sheet, self._list_selected_cells()[0], self.terms)
            if cells is None:
                self.table_pasted.emit(text)
                return
            chart_count = max(cell_index.chart for cell_index in cells) + 1
            needs_more_charts = chart_count > len(self.sheet.scores)
            self._set_cells(
                cells,
                reshape_sheet(self.sheet, chart_count=chart_count) if needs_more_charts else None,
            )
        except InputError as error:
            self._reject_input(f"Nothing was pasted. {error}")

    def _check_writable(self) -> None:
        if self.read_only_reason:
            raise InputError(self.read_only_reason)

    def _set_cells(
        self,
        cells: Mapping[CellIndex, Cell],
        sheet: Sheet | None = None,
        is_continuation: bool = False,
    ) -> None:
        self._check_writable()
        sheet = sheet or self.sheet
        for cell_index, cell in cells.items():
            if error_message := sheet.get_cell_error(
                self._model.scale, cell_index, cell, self.terms
            ):
                raise InputError(error_message)
        self._reset_input_state()
        self._commit_sheet(sheet.with_cells(cells), is_continuation)

    def _commit_sheet(self, sheet: Sheet, is_continuation: bool = False) -> None:
        if sheet != self.sheet:
            self.show_sheet(sheet, self._model.scale, self.terms)
            self.edited.emit(sheet, is_continuation)

    def _reject_input(self, reason: str) -> None:
        is_at_end = self._is_at_end
        self._reset_input_state()
        self._is_at_end = is_at_end
        self._delegate.has_error = True
        QApplication.beep()
        self.input_rejected.emit(reason)

    def _reset_input_state(self) -> None:
        if self._delegate.has_error:
            self.input_rejected.emit("")
        self._pending_digits = self._delegate.pending_sign = ""
        self._has_auto_advanced = self._is_at_end = self._is_paused = self._delegate.has_error = (
            False
        )
        self.update(self.currentIndex())
