"""Text, date and time fields that report their value on every edit."""

import datetime as dt
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, override

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from gui.widgets.controls import create_label, set_label_text
from gui.widgets.layouts import create_column, create_row
from scoring.common.dates import format_date, format_time, parse_birth_date, parse_date, parse_time
from scoring.common.errors import InputError


def _is_undo_shortcut(event: QEvent) -> bool:
    """Return whether `event` is an undo or redo shortcut, which the document handles instead."""
    keys = QKeySequence.StandardKey
    if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
        return event.matches(keys.Undo) or event.matches(keys.Redo)
    return False


class LineField(QLineEdit):
    def __init__(self, name: str, on_edit: Callable[[str], object], placeholder: str = "") -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setPlaceholderText(placeholder)
        self.setAcceptDrops(False)
        self.rejection_reason = ""
        """The reason why the typed text is not stored; empty if it is."""
        self._stored_text = ""
        self.textEdited.connect(on_edit)

    def reject_text(self, reason: str, stored_text: str) -> None:
        """Keep the typed text visible until `show_text` receives text other than `stored_text`."""
        self.rejection_reason, self._stored_text = reason, stored_text

    def clear_rejection(self) -> None:
        self.rejection_reason = ""

    def show_text(self, text: str) -> None:
        if self.rejection_reason and text == self._stored_text:
            return
        self.clear_rejection()
        if text != self.text():
            self.setText(text)
            self.setCursorPosition(len(text) if self.hasFocus() else 0)

    @override
    def event(self, event: QEvent) -> bool:
        return not _is_undo_shortcut(event) and super().event(event)


class TextField(QPlainTextEdit):
    def __init__(self, name: str, on_edit: Callable[[str], object], placeholder: str = "") -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setPlaceholderText(placeholder)
        self.setTabChangesFocus(True)
        self.setUndoRedoEnabled(False)
        self.setAcceptDrops(False)  # The page handles dropped files.
        self.textChanged.connect(lambda: on_edit(self.toPlainText()))

    def show_text(self, text: str) -> None:
        if text != self.toPlainText():
            self.blockSignals(True)
            self.setPlainText(text)
            self.blockSignals(False)

    @override
    def event(self, event: QEvent) -> bool:
        return not _is_undo_shortcut(event) and super().event(event)


class FieldFormat[T](NamedTuple):
    """The parser, formatter and messages of a field for one value type."""

    parse: Callable[[str], T]
    format_value: Callable[[T], str]
    placeholder: str
    incomplete_message: str
    unchanged_message: str
    empty_message: str


DATE_FORMAT = FieldFormat(
    parse_date,
    format_date,
    "Month/day/year, or as in January 31, 2027",
    "This is not a date yet.",
    "The date is still {value}.",
    "No date is recorded.",
)
BIRTH_DATE_FORMAT = DATE_FORMAT._replace(
    parse=parse_birth_date, placeholder="Month/day/year, or as in May 14, 1985"
)
TIME_FORMAT = FieldFormat(
    parse_time,
    format_time,
    "As in 2:30 pm or 1430",
    "This is not a time yet.",
    "The time is still {value}.",
    "No time is recorded.",
)


class ParsedField[T](QWidget):
    """A date or time field that accepts common notations and normalizes its text after editing.

    `on_edit` receives the value as soon as the text parses, and None for an empty field. While the
    text is invalid, it receives the value from before the edit.
    """

    def __init__(
        self, name: str, on_edit: Callable[[T | None], object], field_format: FieldFormat[T]
    ) -> None:
        super().__init__()
        self._on_edit, self._field_format = on_edit, field_format
        self._value: T | None = None
        self._previous_value: T | None = None
        self.line_edit = LineField(name, self._parse_text, field_format.placeholder)
        self.preview_label, self.error_label = (
            create_label(role="muted"),
            create_label(role="error"),
        )
        self.setLayout(
            create_column(self.line_edit, self.preview_label, self.error_label, spacing=2)
        )
        self.setFocusProxy(self.line_edit)
        self.line_edit.editingFinished.connect(self._on_editing_finished)
        self.reset(None)

    @property
    def _text(self) -> str:
        return "" if self._value is None else self._field_format.format_value(self._value)

    def show_value(self, value: T | None) -> None:
        """Show `value`, keeping the typed text if it already represents `value`."""
        if value != self._value:
            self.reset(value)

    def reset(self, value: T | None) -> None:
        self._value = self._previous_value = value
        self.line_edit.clear_rejection()
        self.line_edit.show_text(self._text)
        for message_label in (self.preview_label, self.error_label):
            set_label_text(message_label, "")

    def _parse_text(self, text: str) -> None:
        field_format = self._field_format
        try:
            self._value = field_format.parse(text) if text.strip() else None
        except InputError as error:
            self._value = self._previous_value
            template = field_format.unchanged_message if self._text else field_format.empty_message
            self.line_edit.reject_text(f"{error} {template.format(value=self._text)}", self._text)
        else:
            self.line_edit.clear_rejection()
        set_label_text(
            self.preview_label,
            field_format.incomplete_message if self.line_edit.rejection_reason else self._text,
        )
        set_label_text(self.error_label, "")
        self._on_edit(self._value)

    def _on_editing_finished(self) -> None:
        set_label_text(self.preview_label, "")
        if self.line_edit.rejection_reason:
            set_label_text(self.error_label, self.line_edit.rejection_reason)
        else:
            self.reset(self._value)


def find_rejected_field(parent: QWidget) -> LineField | None:
    """Return the first field under `parent` whose typed text was rejected."""
    return next((field for field in parent.findChildren(LineField) if field.rejection_reason), None)


class DateRangeField(QWidget):
    """Two date fields, each unbounded if blank. `changed` is emitted on focus loss or Enter."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._dates: list[dt.date | None] = [None, None]
        self._emitted_dates = self.dates
        self.start_field = ParsedField[dt.date](
            "First date", partial(self._dates.__setitem__, 0), DATE_FORMAT
        )
        self.end_field = ParsedField[dt.date](
            "Last date", partial(self._dates.__setitem__, 1), DATE_FORMAT
        )
        layout = create_row(
            create_label("From", wrap=False),
            self.start_field,
            create_label("through", wrap=False),
            self.end_field,
        )
        self.setLayout(layout)
        for field in (self.start_field, self.end_field):
            layout.setAlignment(field, Qt.AlignmentFlag.AlignTop)
            field.line_edit.editingFinished.connect(self._emit_if_changed)

    @property
    def dates(self) -> tuple[dt.date | None, dt.date | None]:
        return self._dates[0], self._dates[1]

    def _emit_if_changed(self) -> None:
        if self.dates != self._emitted_dates:
            self._emitted_dates = self.dates
            self.changed.emit()
