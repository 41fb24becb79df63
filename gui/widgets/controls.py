"""Basic controls with plain-text rendering and a uniform style."""

from collections.abc import Callable, Mapping
from html import escape
from typing import Literal, override

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QComboBox,
    QLabel,
    QMenu,
    QPushButton,
    QWidget,
)

from gui.app.message_boxes import report_errors
from gui.widgets.spin_boxes import disable_wheel

LabelRole = Literal["body", "muted", "error", "heading", "title"]

MARGIN = 10
_FONT_SCALES = {"heading": 1.1, "title": 1.55}
_POPUP_KEYS = (Qt.Key.Key_Space, Qt.Key.Key_F4, Qt.Key.Key_Up, Qt.Key.Key_Down)


def create_label(text: str = "", role: LabelRole = "body", *, wrap: bool = True) -> QLabel:
    """Create a selectable label whose text is never interpreted as markup."""
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setWordWrap(wrap)
    widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.setProperty("role", role)
    if role in _FONT_SCALES:
        font = widget.font()
        font.setPointSizeF(font.pointSizeF() * _FONT_SCALES[role])
        widget.setFont(font)
    return widget


def set_label_text(widget: QLabel, text: str) -> None:
    """Set the text of `widget`, and hide it if `text` is empty."""
    widget.setText(text)
    widget.setVisible(bool(text))


def format_tooltip(text: str) -> str:
    """Escape `text` for a tooltip, which Qt would otherwise interpret as markup."""
    return f"<p>{escape(text)}</p>" if text else ""


def escape_mnemonics(text: str) -> str:
    """Escape each & in `text`, which marks a mnemonic in a menu, tab or button."""
    return text.replace("&", "&&")


def set_help_text(widget: QWidget, text: str) -> None:
    widget.setToolTip(format_tooltip(text))
    widget.setAccessibleDescription(text)


def create_button(
    text: str, on_click: Callable[[], object], *, primary: bool = False
) -> QPushButton:
    """Create a button that calls `on_click` and shows any InputError as a warning."""
    widget = QPushButton(text)
    widget.setAutoDefault(False)
    if primary:
        widget.setProperty("role", "primary")

    def handle_click() -> None:
        with report_errors(widget):
            on_click()

    widget.clicked.connect(handle_click)
    return widget


def create_menu_button(text: str) -> QPushButton:
    """Create a button with an empty menu. Trailing spaces separate `text` from the arrow."""
    widget = QPushButton(f"{text}   ")
    widget.setMenu(QMenu(widget))
    return widget


class ValueComboBox[T](QComboBox):
    """A combo box of typed values. `value_selected` is emitted only when the user changes it.

    No key or wheel event changes the value while the list is closed. A list that affects no result
    may set `type_ahead`, which restores the default key handling.
    """

    value_selected = Signal(object)

    def __init__(self, name: str, options: Mapping[T, str], *, type_ahead: bool = False) -> None:
        super().__init__()
        self._type_ahead = type_ahead
        self.setAccessibleName(name)
        disable_wheel(self)
        self._values: list[T] = []
        self._selected_index = -1
        self.set_options(options)
        self.activated.connect(self._on_activated)

    def set_options(self, options: Mapping[T, str]) -> None:
        """Replace the options, keeping the current value if `options` contains it."""
        if list(options.items()) == [
            (value, self.itemText(i)) for i, value in enumerate(self._values)
        ]:
            return
        previous_values = self._values[self.currentIndex() : self.currentIndex() + 1]
        self._values = list(options)
        self.clear()
        self.addItems(list(options.values()))
        self._selected_index = self.currentIndex()
        if previous_values and previous_values[0] in options:
            self.set_value(previous_values[0])

    def get_value(self) -> T:
        return self._values[self.currentIndex()]

    def set_value(self, value: T) -> None:
        self._selected_index = self._values.index(value)
        self.setCurrentIndex(self._selected_index)

    def select_value(self, value: T) -> None:
        """Select `value` as a user action, emitting `value_selected` if it changed."""
        self.setCurrentIndex(self._values.index(value))
        self._on_activated(self.currentIndex())

    def _on_activated(self, index: int) -> None:
        if index != self._selected_index:
            self._selected_index = index
            self.value_selected.emit(self._values[index])

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._type_ahead:
            super().keyPressEvent(event)
        elif event.key() in _POPUP_KEYS:
            self.showPopup()
        else:
            event.ignore()
