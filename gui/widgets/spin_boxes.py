"""Controls whose value the mouse wheel does not change."""

from typing import Any, override

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QRegularExpressionValidator, QValidator
from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QSpinBox, QWidget


class _WheelFilter(QObject):
    @override
    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.Wheel:
            return False
        event.ignore()  # Qt propagates an ignored event to the parent, which may scroll.
        return True


def disable_wheel[W: QWidget](widget: W) -> W:
    """Stop wheel events from changing `widget` or giving it the focus, and return it."""
    if widget.focusPolicy() == Qt.FocusPolicy.WheelFocus:
        widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    widget.installEventFilter(_WheelFilter(widget))
    return widget


class SpinBox(QSpinBox):
    def __init__(self, **properties: Any) -> None:
        super().__init__(**properties)
        disable_wheel(self)


class DoubleSpinBox(QDoubleSpinBox):
    def __init__(self, **properties: Any) -> None:
        super().__init__(**properties)
        disable_wheel(self)


class SpinInputTracker(QObject):
    """A tracker of text that `box` rejected, which Qt otherwise discards silently."""

    def __init__(self, box: QSpinBox | QDoubleSpinBox) -> None:
        super().__init__(box)
        self.box = box
        self.rejected_text: str | None = None
        line_edit = box.findChild(QLineEdit)
        assert line_edit
        # A validator drops keys, so that ".75" would become ".5". The box validates on its own.
        line_edit.setValidator(QRegularExpressionValidator(self))
        line_edit.textEdited.connect(self._check_text)

    def _check_text(self, text: str) -> None:
        state, *_ = self.box.validate(text, 0)
        self.rejected_text = None if state == QValidator.State.Acceptable else text
