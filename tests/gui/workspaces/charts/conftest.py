import pytest
from PySide6.QtWidgets import QApplication

from tests.support.charts import build_case_with_charts


@pytest.fixture(scope="session")
def zone_case():
    return build_case_with_charts()


@pytest.fixture
def open_tracings(shell, zone_case):
    """Return a function that opens a case in the Charts workspace and returns its Tracings page."""

    def open_tracings(case=zone_case):
        shell.document.load(case)
        workspace = shell.show_workspace("charts")
        workspace.setFocus()
        QApplication.processEvents()
        return workspace.pages.tracings

    return open_tracings


@pytest.fixture
def drag_mouse(qtbot):
    from PySide6.QtCore import Qt

    def drag_mouse(view, start, end, modifiers=Qt.KeyboardModifier.NoModifier):
        viewport, left_button = view.viewport(), Qt.MouseButton.LeftButton
        qtbot.mousePress(viewport, left_button, modifiers, start.toPoint())
        qtbot.mouseMove(viewport, end.toPoint())
        qtbot.mouseRelease(viewport, left_button, modifiers, end.toPoint())

    return drag_mouse
