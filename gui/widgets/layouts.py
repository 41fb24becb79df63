"""Constructors for layouts and container widgets."""

from collections.abc import Mapping
from typing import override

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from gui.widgets.controls import MARGIN, create_label

LayoutItem = QWidget | QLayout | tuple[QWidget | QLayout, int] | None
"""A widget or layout, optionally paired with its stretch factor. None is a stretchable spacer."""


def _populate_layout(
    layout: QBoxLayout, items: tuple[LayoutItem, ...], margin: int, spacing: int
) -> None:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for item in items:
        child, stretch = item if isinstance(item, tuple) else (item, 0)
        if child is None:
            layout.addStretch(1)
        elif isinstance(child, QLayout):
            layout.addLayout(child, stretch)
        else:
            layout.addWidget(child, stretch)


def create_row(*items: LayoutItem, margin: int = 0, spacing: int = 8) -> QHBoxLayout:
    layout = QHBoxLayout()
    _populate_layout(layout, items, margin, spacing)
    return layout


def create_column(*items: LayoutItem, margin: int = 0, spacing: int = 8) -> QVBoxLayout:
    layout = QVBoxLayout()
    _populate_layout(layout, items, margin, spacing)
    return layout


def create_form(fields: Mapping[str, QWidget | QLayout]) -> QFormLayout:
    """Create a form layout. A widget without an accessible name is given its row label."""
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for name, field in fields.items():
        if isinstance(field, QWidget) and not field.accessibleName():
            field.setAccessibleName(name)
        layout.addRow(create_label(name, wrap=False), field)
    return layout


def create_container(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def create_card(*items: LayoutItem, spacing: int = 8) -> QFrame:
    """Create a framed panel that contains `items` in a column."""
    frame = QFrame()
    frame.setObjectName("card")
    frame.setLayout(create_column(*items, margin=MARGIN, spacing=spacing))
    return frame


class _ShrinkableWidget(QWidget):
    """A widget that a scroll area shrinks to its minimum height instead of its preferred one."""

    @override
    def heightForWidth(self, width: int) -> int:
        return -1


def create_scroll_area(layout: QLayout, *, shrink_first: bool = False) -> QScrollArea:
    """Wrap `layout` in a scroll area. With `shrink_first`, it shrinks before it scrolls."""
    area, content = QScrollArea(), _ShrinkableWidget() if shrink_first else QWidget()
    content.setLayout(layout)
    area.setObjectName("clear")
    content.setObjectName("clear")
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
    return area


def create_empty_state(title: str, instructions: str, *buttons: QWidget) -> QWidget:
    """Create the placeholder of an empty workspace, with instructions and action buttons."""
    labels = [create_label(title, "heading"), create_label(instructions, "muted")]
    for label_widget in labels:
        label_widget.setAlignment(Qt.AlignmentFlag.AlignCenter)
    content = create_column(None, *labels, create_row(None, *buttons, None), None, spacing=12)
    return create_container(create_row(None, (content, 3), None))


class TextScrollArea(QScrollArea):
    """An area that fits its text, from `min_lines` to `max_lines`, and scrolls by whole lines."""

    def __init__(self, *paragraphs: QLabel, min_lines: int, max_lines: int) -> None:
        super().__init__()
        self._min_lines, self._max_lines = min_lines, max_lines
        self._line_height = create_label("x\nx").heightForWidth(999) - create_label(
            "x"
        ).heightForWidth(999)
        self._content = create_container(create_column(*paragraphs, None, spacing=0))
        for widget in (self, self._content):
            widget.setObjectName("clear")
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWidget(self._content)
        self.setFixedHeight(min_lines * self._line_height)
        bar = self.verticalScrollBar()
        bar.setSingleStep(self._line_height)
        bar.valueChanged.connect(lambda value: bar.setValue(value - value % self._line_height))

    @override
    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest) and self.widget():
            line_count = -(
                -self._content.heightForWidth(self.viewport().width()) // self._line_height
            )
            self.setFixedHeight(
                self._line_height * min(max(line_count, self._min_lines), self._max_lines)
            )
        return super().viewportEvent(event)
