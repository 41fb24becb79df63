"""Discovery of the available user actions in a window or dialog, from its widgets and menus."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextCursor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QHeaderView,
    QLineEdit,
    QMenuBar,
    QPlainTextEdit,
    QSlider,
    QTabBar,
    QTextEdit,
    QWidget,
)

from gui.widgets.sheet.grid import SheetGrid

INPUT_TEXTS = [
    *("", " ", "0", "-1", "3", "0.5", "1e9", "R1", "-3, 2, -5", "2026-12-15", "01/03/2027"),
    *("Invented name", "Another reviewer", "Łukasz <b>&amp; {0} %s", "שלום", "=1+1", "long " * 80),
]
CLIPBOARD_TEXTS = ["1\t0\n-1\t0", "R1\tR2\n-3\t2", "Chart,R1,R2\n1,1,1\n2,0,1\n3,1,1", *INPUT_TEXTS]
KEY = Qt.Key
GRID_KEYS = [KEY.Key_Escape, KEY.Key_Backspace, KEY.Key_Delete, KEY.Key_Tab, KEY.Key_Down]


def iter_actions(window, rng):
    """Yield (name, callable) for each available action. A control's name is stable across calls."""
    for widget in window.findChildren(QWidget):
        if widget.isVisible() and widget.isEnabled() and widget.window() is window:
            for name, action in _iter_widget_actions(widget, rng):
                yield f"{type(widget).__name__} {widget.accessibleName()}: {name}", action


def _iter_widget_actions(widget, rng):
    if isinstance(widget, QMenuBar):
        yield from _iter_menu_actions(widget)
    elif isinstance(widget, QAbstractButton):
        if menu := getattr(widget, "menu", lambda: None)():
            yield from _iter_menu_actions(menu)
        else:
            yield widget.text()[:30], widget.click
    elif isinstance(widget, QComboBox):
        for index in range(widget.count()):
            yield widget.itemText(index)[:30], partial(_select_combo_item, widget, index)
    elif isinstance(widget, QTabBar):
        for index in range(widget.count()):
            if widget.isTabEnabled(index) and widget.isTabVisible(index):
                yield widget.tabText(index), partial(widget.setCurrentIndex, index)
    elif isinstance(widget, QAbstractSpinBox):
        yield "step", lambda: widget.stepBy(rng.choice([-1000, -3, -1, 1, 3, 1000]))
    elif isinstance(widget, QSlider):
        yield "slide", lambda: widget.setValue(rng.randint(widget.minimum(), widget.maximum()))
    elif isinstance(widget, QLineEdit | QPlainTextEdit | QTextEdit):
        if not widget.isReadOnly():
            yield "type", lambda: _enter_text(widget, rng.choice(INPUT_TEXTS))
    elif isinstance(widget, SheetGrid):
        yield "score", lambda: QTest.keyClicks(widget, "".join(rng.choices("0000", k=60)))
        yield "type", lambda: QTest.keyClicks(widget, "".join(rng.choices("000112-+a/9x", k=9)))
        yield "key", lambda: QTest.keyClick(widget, rng.choice(GRID_KEYS))
        yield (
            "paste",
            lambda: (QApplication.clipboard().setText(rng.choice(CLIPBOARD_TEXTS)), widget.paste()),
        )
        yield "click", partial(_click_item, widget, rng)
    elif isinstance(widget, QAbstractItemView) and not isinstance(widget, QHeaderView):
        yield "click", partial(_click_item, widget, rng)
        yield "enter", lambda: QTest.keyClick(widget, rng.choice([KEY.Key_Return, KEY.Key_Space]))


def _iter_menu_actions(menu):
    if hasattr(menu, "aboutToShow"):
        menu.aboutToShow.emit()
    for action in menu.actions():
        if action.isEnabled() and not action.isSeparator():
            if action.menu():
                yield from _iter_menu_actions(action.menu())
            else:
                yield action.text()[:30], action.trigger


def _select_combo_item(combo, index):
    combo.setCurrentIndex(index)
    combo.activated.emit(index)


def _enter_text(field, text):
    field.setFocus()
    field.selectAll()
    if isinstance(field, QLineEdit):
        field.insert(text)
        field.editingFinished.emit()
    else:
        QTextCursor(field.textCursor()).insertText(text)


def _click_item(view, rng):
    viewport_rect = view.viewport().rect()
    height = min(viewport_rect.height(), rng.choice([80, 2000]))
    position = type(viewport_rect.center())(
        rng.randint(0, viewport_rect.width()), rng.randint(0, max(height, 0))
    )
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=position)
