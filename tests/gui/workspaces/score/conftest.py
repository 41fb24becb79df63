import pytest
from PySide6.QtCore import Qt


@pytest.fixture
def score_workspace(shell):
    return shell.get_workspace("score")


@pytest.fixture
def type_scores(qtbot, score_workspace):
    """Return a function that types text into the score grid from the numeric keypad."""

    def press_keys(text):
        for key in text:
            qt_key = Qt.Key.Key_Enter if key == "\n" else key
            qtbot.keyClick(score_workspace.editor.grid, qt_key, Qt.KeyboardModifier.KeypadModifier)

    return press_keys
