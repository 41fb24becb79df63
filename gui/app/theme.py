"""The light and the dark theme."""

import gc
from functools import lru_cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from gui.reports.content.palette import DARK_PALETTE, LIGHT_PALETTE, Color, Palette

_SURFACE_COLORS = {
    False: {"window": "#f1f3f6", "side": "#e4e8ee", "button": "#fbfcfd", "faint": "#9aa3af"},
    True: {"window": "#171b21", "side": "#11151a", "button": "#2c343e", "faint": "#6a7480"},
}
_STYLE_SHEET = """
#side {{ background: {side}; border: none; outline: none; padding: 6px; }}
#side::item {{ padding: 8px 6px; margin: 1px 0; border-radius: 6px; color: {ink}; }}
#side::item:hover {{ background: {window}; }}
#side::item:selected {{ background: {paper}; color: {truthful}; }}
#side::item:focus {{ border: 1px solid {truthful}; }}
#side::item:disabled {{ color: {faint}; background: none; }}
#card {{ background: {paper}; border: 1px solid {grid}; border-radius: 8px; }}
#clear, #clear > QWidget > #clear {{ background: transparent; border: none; }}
QLabel[role="muted"] {{ color: {muted}; }}
QLabel[role="error"] {{ color: {deceptive}; font-weight: 600; }}
QLabel[role="heading"], QLabel[role="title"] {{ font-weight: 600; }}
QPushButton {{ background: {button}; border: 1px solid {grid}; border-radius: 5px;
    padding: 4px 11px; }}
QPushButton:hover, QPushButton:focus {{ border-color: {truthful}; }}
QPushButton:pressed, QPushButton:checked {{ background: {side}; }}
QPushButton::menu-indicator {{ subcontrol-position: right center; right: 3px; }}
QPushButton[role="primary"] {{ background: {truthful}; border-color: {truthful}; color: {paper};
    font-weight: 600; }}
QPushButton[role="primary"]:focus {{ border-color: {ink}; }}
QPushButton:disabled {{ background: {window}; border-color: {grid}; color: {faint}; }}
QCheckBox::indicator:unchecked, QAbstractItemView::indicator:unchecked,
QRadioButton::indicator:unchecked {{ border: 1px solid {faint}; background: {paper}; }}
QRadioButton::indicator:unchecked {{ border-radius: 7px; }}
QLineEdit, QPlainTextEdit {{ border: 1px solid {faint}; border-radius: 3px; padding: 2px; }}
QLineEdit:focus, QPlainTextEdit:focus {{ border-color: {truthful}; }}
QLineEdit:disabled {{ border-color: {grid}; }}
QAbstractSpinBox QLineEdit, QComboBox QLineEdit {{ border: none; padding: 0; }}
QTabWidget::pane {{ border: none; border-top: 1px solid {grid}; }}
QTabBar::tab {{ padding: 5px 13px; color: {muted}; border-bottom: 2px solid transparent; }}
QTabBar::tab:selected {{ color: {ink}; border-bottom-color: {truthful}; }}
QTabBar::tab:focus {{ color: {truthful}; }}
QTableView {{ border: 1px solid {grid}; gridline-color: {grid}; }}
QHeaderView {{ background: {paper}; }}
QHeaderView::section {{ background: {window}; color: {ink}; border: none;
    border-bottom: 1px solid {grid}; padding: 4px 6px; }}
"""


def _get_application() -> QApplication:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    return application


def get_palette() -> Palette:
    """Return the palette of the current theme."""
    return DARK_PALETTE if _get_application().property("dark") else LIGHT_PALETTE


@lru_cache(maxsize=256)
def get_color(role: Color, opacity: float = 1) -> QColor:
    """Return the theme color for `role`. The result is cached, so callers must not modify it."""
    result = QColor(get_palette()[role])
    result.setAlphaF(opacity)
    return result


def apply_theme(theme_name: str) -> None:
    """Apply the theme `theme_name`, which is "light", "dark" or "system"."""
    application = _get_application()
    is_system_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
    is_dark = is_system_dark if theme_name == "system" else theme_name == "dark"
    if application.property("dark") == is_dark:
        return
    if application.property("dark") is None:
        application.setStyle("Fusion")
    application.setProperty("dark", is_dark)
    get_color.cache_clear()
    hex_colors: dict[str, str] = {str(role): hex_color for role, hex_color in get_palette().items()}
    hex_colors |= _SURFACE_COLORS[is_dark]
    role = QPalette.ColorRole
    qt_palette = QPalette(QColor(hex_colors["button"]), QColor(hex_colors["window"]))
    for name, roles in {
        "ink": (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        "paper": (role.Base, role.HighlightedText, role.ToolTipBase),
        "window": (role.AlternateBase,),
        "truthful": (role.Highlight, role.Link, role.Accent),
        "faint": (role.PlaceholderText,),
    }.items():
        for color_role in roles:
            qt_palette.setColor(color_role, QColor(hex_colors[name]))
    for color_role in (role.WindowText, role.Text, role.ButtonText):
        qt_palette.setColor(QPalette.ColorGroup.Disabled, color_role, QColor(hex_colors["faint"]))
    qt_palette.setColor(QPalette.ColorGroup.Disabled, role.Base, QColor(hex_colors["window"]))
    # Qt restyles from a list of widgets, and crashes if one is garbage-collected meanwhile.
    was_gc_enabled = gc.isenabled()
    gc.disable()
    application.setPalette(qt_palette)
    application.setStyleSheet(_STYLE_SHEET.format(**hex_colors))
    if was_gc_enabled:
        gc.enable()
