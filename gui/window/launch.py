"""Application and main window startup."""

import sys
from copy import replace
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon, QImage
from PySide6.QtWidgets import QApplication

from gui.app.message_boxes import report_errors
from gui.app.shell import Shell
from gui.window.error_handler import install_exception_hook
from gui.window.main_window import MainWindow
from resources import RESOURCE_DIRECTORY, __version__
from scoring.cases.preferences import Preferences, salvage_preferences
from scoring.common.errors import InputError
from scoring.common.formatting import format_list


def _load_preferences() -> tuple[Preferences, str]:
    """Return the valid saved preferences, and a notice that lists the invalid ones."""
    try:
        preferences, invalid_fields = salvage_preferences()
    except (InputError, OSError) as error:
        return Preferences(), f"Default preferences are in use. {error}"
    if preferences.logo and QImage.fromData(preferences.logo).isNull():
        preferences, invalid_fields = replace(preferences, logo=b""), [*invalid_fields, "logo"]
    notice = (
        f"These preferences could not be used as they were saved: {format_list(invalid_fields)}."
    )
    return preferences, notice if invalid_fields else ""


def open_main_window(path: Path | None = None, windows: list[Shell] | None = None) -> MainWindow:
    """Create and show a main window. A QApplication must already exist."""
    preferences, notice = _load_preferences()
    shell = MainWindow(preferences, [] if windows is None else windows)
    shell.show_status(notice)
    shell.show()

    def open_initial_file() -> None:
        with report_errors(shell):
            shell.file_controller.open_initial_file(path)

    QTimer.singleShot(0, shell, open_initial_file)
    return shell


def create_application(path: Path | None) -> QApplication:
    """Create the QApplication and show its main window, without starting the event loop."""
    application = QApplication(sys.argv[:1])
    application.setApplicationName("Cutscore")
    application.setApplicationVersion(__version__)
    application.setDesktopFileName("cutscore")
    application.setWindowIcon(QIcon(str(RESOURCE_DIRECTORY / "icons" / "cutscore.svg")))
    windows: list[Shell] = []
    install_exception_hook(windows)
    open_main_window(path, windows)
    return application
