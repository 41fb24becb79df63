"""The settings side panel and its controls."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QLocale
from PySide6.QtWidgets import (
    QDoubleSpinBox,
    QFormLayout,
    QLayout,
    QScrollArea,
    QSizePolicy,
    QSpinBox,
    QWidget,
)

from gui.app.file_dialogs import FileTypes, choose_file
from gui.widgets.controls import create_button, create_label, format_tooltip, set_help_text
from gui.widgets.layouts import LayoutItem, create_column, create_row, create_scroll_area
from gui.widgets.spin_boxes import DoubleSpinBox, SpinBox
from scoring.tables.reader import TABLE_SUFFIXES

TABLE_FILE_TYPES: FileTypes = {"Tables": TABLE_SUFFIXES}
MAX_SEED = 2**31 - 1
_PANEL_WIDTH_DIGITS = 46


def create_integer_box(
    name: str, value: int, minimum: int, maximum: int, help_text: str
) -> QSpinBox:
    box = SpinBox(minimum=minimum, maximum=maximum, value=value)
    box.setAccessibleName(name)
    set_help_text(box, help_text)
    return box


def create_decimal_box(
    name: str, value: float, help_text: str, limits: tuple[float, float], decimals: int, step: float
) -> QDoubleSpinBox:
    box = DoubleSpinBox(decimals=decimals, minimum=limits[0], maximum=limits[1], singleStep=step)
    box.setLocale(QLocale.c())
    box.setValue(value)
    box.setAccessibleName(name)
    set_help_text(box, help_text)
    return box


def create_percent_box(
    name: str, value: float, help_text: str, minimum: float = 0, maximum: float = 100
) -> QDoubleSpinBox:
    box = create_decimal_box(name, value, help_text, (minimum, maximum), 1, 1)
    box.setSuffix("%")
    return box


def create_captioned_field(field: QWidget) -> QLayout:
    """Create a column with the accessible name of `field` as a caption above it."""
    return create_column(None, create_label(field.accessibleName(), "muted"), field, spacing=2)


def align_labels(*forms: QFormLayout) -> None:
    """Give the labels of `forms` one minimum width, so that their fields align."""
    items = [
        f.itemAt(n, QFormLayout.ItemRole.LabelRole) for f in forms for n in range(f.rowCount())
    ]
    labels = [widget for item in items if item and (widget := item.widget())]
    max_width = max(widget.sizeHint().width() for widget in labels)
    for widget in labels:
        widget.setMinimumWidth(max_width)


def set_settings_width(panel: QWidget) -> None:
    """Set `panel` to the width of a settings column, scaled to its font."""
    panel.setFixedWidth(_PANEL_WIDTH_DIGITS * panel.fontMetrics().horizontalAdvance("0" * 10) // 10)


def create_side_panel(*items: LayoutItem) -> QScrollArea:
    """Create a fixed-width, scrollable settings panel that contains `items`."""
    layout = create_column(*items, spacing=6)
    layout.setContentsMargins(0, 0, 4, 0)
    panel = create_scroll_area(layout)
    set_settings_width(panel)
    return panel


class FileField(QWidget):
    """A file name label with a button that opens a file dialog."""

    def __init__(
        self, title: str, file_types: FileTypes, on_select: Callable[[Path], object]
    ) -> None:
        super().__init__()

        def browse_for_file() -> None:
            if path := choose_file(self, title, file_types):
                on_select(path)

        self.name_label = create_label(wrap=False)
        self.name_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.browse_button = create_button("Open…", browse_for_file)
        self.browse_button.setAccessibleName(title)
        self.setLayout(create_row((self.name_label, 1), self.browse_button))
        self.show_name("")

    def show_name(self, name: str) -> None:
        self.name_label.setText(name or "None")
        self.name_label.setToolTip(format_tooltip(name))
