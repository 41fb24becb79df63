"""The score grid with the controls for its level, sensors and chart count."""

from typing import override

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QApplication, QCheckBox, QStackedWidget, QWidget

from gui.app.message_boxes import confirm_change
from gui.widgets.controls import ValueComboBox, create_button, create_label, set_help_text
from gui.widgets.layouts import create_column, create_row
from gui.widgets.sheet.grid import SheetGrid
from gui.widgets.sheet.model import DIRECTION_NAMES
from scoring.cases.preferences import EntryDirection
from scoring.series.chart_terms import CHART_TERMS, ChartTerms
from scoring.series.reshape import convert_to_level, count_charts, count_filled_cells, reshape_sheet
from scoring.series.scales import CHART_COUNTS, Scale, list_sensors
from scoring.series.sheet import LEVEL_NAMES, Level, Sheet

_KEYBOARD_HINT = (
    "Type - then the digit for a negative score. A or * marks an artifact; / steps back."
)
_TWO_DIGIT_HINT = " Enter ends a number that could go on."


class SheetEditor(QWidget):
    """A score sheet editor. Call `show_sheet` to set the sheet, and store what `edited` emits."""

    edited = Signal(object, bool)
    """Emitted with the same arguments as `SheetGrid.edited`."""

    def __init__(self) -> None:
        super().__init__()
        self.grid = SheetGrid()
        SheetFocusFilter(self.grid)
        self._scale: Scale = "ess"
        self._warning = ""
        self.level = ValueComboBox("Level of entry", LEVEL_NAMES)
        self.direction = ValueComboBox("Order of typing", DIRECTION_NAMES)
        set_help_text(self.direction, "Across: a sensor at a time. Down: a question at a time.")
        self.two_pneumos, self.vasomotor = QCheckBox("Two pneumos"), QCheckBox("Vasomotor")
        set_help_text(
            self.two_pneumos, "Score upper and lower respiration apart; they are combined."
        )
        self.add_chart_button = create_button(
            CHART_TERMS.add_label, lambda: self._change_chart_count(1)
        )
        self.remove_chart_button = create_button(
            CHART_TERMS.remove_label, lambda: self._change_chart_count(-1)
        )
        self._chart_count_label = create_label(role="muted", wrap=False)
        self._hint, self.message = create_label(role="muted"), create_label(role="error")
        self._message_stack = QStackedWidget()
        for widget in (self._hint, self.message):
            widget.setAlignment(Qt.AlignmentFlag.AlignTop)
            self._message_stack.addWidget(widget)
        self._message_stack.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 3)
        self.buttons = create_row(
            self.add_chart_button, self.remove_chart_button, self._chart_count_label, None
        )
        self.setLayout(
            create_column(
                create_row(self.level, self.two_pneumos, self.vasomotor, None, self.direction),
                (self.grid, 1),
                self._message_stack,
                self.buttons,
                spacing=6,
            )
        )
        self.setFocusProxy(self.grid)
        self.grid.edited.connect(self._on_grid_edited)
        self.grid.input_rejected.connect(self._show_error)
        self.level.value_selected.connect(self._change_level)
        self.direction.value_selected.connect(self._change_direction)
        self.two_pneumos.clicked.connect(self._change_sensors)
        self.vasomotor.clicked.connect(self._change_sensors)

    @property
    def sheet(self) -> Sheet:
        return self.grid.sheet

    def show_sheet(
        self,
        sheet: Sheet,
        scale: Scale,
        read_only_reason: str = "",
        terms: ChartTerms = CHART_TERMS,
        warning: str = "",
    ) -> None:
        """Show `sheet`, which is editable unless `read_only_reason` is set.

        A `warning` replaces the keyboard hint.
        """
        self._scale, self.grid.read_only_reason, self._warning = scale, read_only_reason, warning
        self.grid.show_sheet(sheet, scale, terms)
        self._update_controls()

    def use_compact_layout(self) -> None:
        """Hide controls to fit beside the tracings, and set entry to one question at a time."""
        for widget in (self.level, self.direction, self._chart_count_label):
            widget.hide()
        self.set_direction("down")
        self._message_stack.setFixedHeight(3 * self.fontMetrics().lineSpacing() + 3)

    def set_direction(self, direction: EntryDirection) -> None:
        self.grid.direction = direction
        self.direction.set_value(direction)

    def _change_direction(self, direction: EntryDirection) -> None:
        self.set_direction(direction)
        self.grid.select_first_blank()
        self.grid.setFocus()

    def _update_controls(self) -> None:
        sheet, is_editable, terms = self.sheet, not self.grid.read_only_reason, self.grid.terms
        self.level.set_options({**LEVEL_NAMES, "question": terms.level_name})
        self.add_chart_button.setText(terms.add_label)
        self.remove_chart_button.setText(terms.remove_label)
        self.level.set_value(sheet.level)
        self.level.setEnabled(is_editable)
        for box, sensor in ((self.two_pneumos, "upper"), (self.vasomotor, "vasomotor")):
            box.setChecked(sensor in sheet.sensors)
            box.setEnabled(is_editable and sheet.level == "sensor")
        current_count = count_charts(sheet)
        self.add_chart_button.setEnabled(is_editable and current_count < terms.max_count)
        self.remove_chart_button.setEnabled(is_editable and current_count - 1 in CHART_COUNTS)
        self._chart_count_label.setText(terms.count_template.format(count=current_count))
        has_two_digit_scores = 10 in sheet.get_allowed_scores(self._scale, 0)
        keyboard_hint = _KEYBOARD_HINT + _TWO_DIGIT_HINT * has_two_digit_scores
        self._hint.setText(self.grid.read_only_reason or self._warning or keyboard_hint)

    def _on_grid_edited(self, sheet: Sheet, is_continuation: bool) -> None:
        self._update_controls()
        self.edited.emit(sheet, is_continuation)

    def _show_error(self, reason: str) -> None:
        self.message.setText(reason)
        set_help_text(self.message, reason)
        self._message_stack.setCurrentWidget(self.message if reason else self._hint)

    def _apply_reshaped_sheet(self, sheet: Sheet, data_loss_warning: str) -> None:
        if count_filled_cells(sheet) >= count_filled_cells(self.sheet) or confirm_change(
            self, [data_loss_warning]
        ):
            self.grid.show_sheet(sheet, self._scale, self.grid.terms)
            self.edited.emit(sheet, False)
        self._update_controls()
        self.grid.setFocus()

    def _change_chart_count(self, delta: int) -> None:
        current_count = count_charts(self.sheet)
        sheet = reshape_sheet(self.sheet, chart_count=current_count + delta)
        self._apply_reshaped_sheet(
            sheet, self.grid.terms.remove_warning.format(number=current_count)
        )
        if delta > 0 and sheet.level != "subtotal":
            self.grid.select_chart(current_count)

    def _change_level(self, level: Level) -> None:
        sheet = convert_to_level(self.sheet, level)
        self._apply_reshaped_sheet(
            sheet,
            "The scores that are there cannot be carried to that level, and will be cleared."
            if sheet.is_blank
            else "The scores will be added up, and only their complete sums kept.",
        )

    def _change_sensors(self) -> None:
        sensors = list_sensors(
            has_two_pneumos=self.two_pneumos.isChecked(), has_vasomotor=self.vasomotor.isChecked()
        )
        self._apply_reshaped_sheet(
            reshape_sheet(self.sheet, sensors=sensors),
            "The vasomotor scores will be cleared."
            if ("vasomotor" in self.sheet.sensors) > ("vasomotor" in sensors)
            else "The two respiration scores will be combined into one.",
        )


_COMMAND_MODIFIERS = (
    Qt.KeyboardModifier.ControlModifier
    | Qt.KeyboardModifier.AltModifier
    | Qt.KeyboardModifier.MetaModifier
)


class SheetFocusFilter(QObject):
    """An event filter for every control that takes the focus in the window of `grid`.

    While `grid` is visible, it receives the focus when a control's popup closes, and each character
    typed on a control that is not a text field.
    """

    def __init__(self, grid: QWidget) -> None:
        super().__init__(grid)
        self._grid = grid
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._watch_widget)
        self._watch_widget(None, application.focusWidget())

    def _watch_widget(self, _previous: QWidget | None, current: QWidget | None) -> None:
        if current and current is not self._grid:
            current.installEventFilter(self)

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFocusEvent):
            popup_closed = event.gotFocus() and event.reason() == Qt.FocusReason.PopupFocusReason
            return popup_closed and self._try_focus_grid(watched)
        if _is_character(event) and self._try_focus_grid(watched):
            QApplication.sendEvent(self._grid, event)
            return True
        return False

    def _try_focus_grid(self, control: QObject) -> bool:
        """Focus the grid and return True, unless it is unavailable or `control` accepts text."""
        assert isinstance(control, QWidget)
        accepts_text = control.testAttribute(Qt.WidgetAttribute.WA_InputMethodEnabled)
        is_available = self._grid.isVisible() and control.window() is self._grid.window()
        if accepts_text or not is_available:
            return False
        self._grid.setFocus()
        return True


def _is_character(event: QEvent) -> bool:
    """Return whether `event` is the press of a printable key other than Space, as typed text."""
    return (
        isinstance(event, QKeyEvent)
        and event.type() == QEvent.Type.KeyPress
        and bool(event.text().strip())
        and event.text().isprintable()
        and not event.modifiers() & _COMMAND_MODIFIERS
    )
