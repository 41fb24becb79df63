"""Tests of multiple windows, and of the window on a small screen."""

import json
import os
import subprocess
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QLabel, QLineEdit, QPlainTextEdit

from gui.app import theme
from gui.reports.content.palette import DARK_PALETTE
from gui.window.error_handler import install_exception_hook
from gui.workspaces.review.actions import open_case_for_review
from scoring.cases.examples import load_example_cases
from scoring.cases.preferences import read_preferences
from scoring.store.case_file import write_case
from tests.conftest import ROOT


@pytest.fixture
def path(tmp_path):
    write_case(tmp_path / "a.cutscore", next(iter(load_example_cases().values())).build_case())
    return tmp_path / "a.cutscore"


@pytest.fixture
def second_window(shell, trigger_menu_action, dialog_driver, path):
    dialog_driver.paths.append(path)
    trigger_menu_action("open_in_new_window")
    return shell.windows[1]


def is_result_visible(window):
    return any("INDICATED" in x.text() for x in window.findChildren(QLabel) if x.isVisible())


def set_examinee(window, name):
    window.document.edit(window.document.case.with_details(examinee=name))


def test_windows_have_separate_cases_and_shared_preferences(shell, second_window, path):
    assert (shell.document.path, second_window.document.path) == (None, path)
    assert (is_result_visible(shell), is_result_visible(second_window)) == (False, True)
    second_window.set_preferences(theme="dark")
    shell.set_preferences(agency="Invented agency")
    assert shell.preferences == second_window.preferences == read_preferences()
    assert (theme.get_palette(), shell.preferences.recent_files) == (DARK_PALETTE, (str(path),))


@pytest.mark.parametrize("method_name", ["open_case", "open_window"])
def test_opening_already_open_case_activates_its_window(
    shell, second_window, path, qtbot, method_name
):
    shell.activateWindow()
    qtbot.waitUntil(shell.isActiveWindow)
    getattr(shell, method_name)(path)
    qtbot.waitUntil(second_window.isActiveWindow)
    assert (len(shell.windows), shell.document.path) == (2, None)


def test_quit_prompts_per_window_and_stops_on_cancel(
    shell, second_window, dialog_driver, trigger_menu_action
):
    set_examinee(shell, "One")
    set_examinee(second_window, "Two")
    dialog_driver.answers += ["discard", None]
    trigger_menu_action("quit")
    assert second_window.windows == [second_window]
    assert (second_window.isVisible(), second_window.document.case.details.examinee) == (
        True,
        "Two",
    )
    assert "a.cutscore" in dialog_driver.messages[1]


def test_uncaught_exception_writes_recovery_for_all_windows(
    shell, second_window, user_directory, dialog_driver, qtbot, monkeypatch
):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    install_exception_hook(shell.windows)
    set_examinee(shell, "First name")
    set_examinee(second_window, "Second name")
    try:
        raise KeyError
    except KeyError:
        sys.excepthook(*sys.exc_info())

    def has_both_recovery_files():
        data = b"".join(file.read_bytes() for file in (user_directory / "recovery").glob("*.json"))
        return b"First name" in data and b"Second name" in data

    qtbot.waitUntil(has_both_recovery_files, timeout=900)
    assert len(dialog_driver.messages) == 1


@pytest.mark.parametrize("exit_action", ["leave", "close"])
def test_blind_review_conceals_other_windows(shell, second_window, exit_action):
    shell.show_workspace("review")
    shell.set_concealed(True)
    second_window.show_workspace("score")
    assert not is_result_visible(second_window)
    assert {
        command.enabled_when for command, a in second_window.menus.actions.items() if a.isEnabled()
    } == {"always"}
    shell.set_concealed(False) if exit_action == "leave" else shell.close()
    assert is_result_visible(second_window)


def test_blind_open_closes_other_window_showing_case(shell, second_window, path, dialog_driver):
    dialog_driver.form_handlers.append(lambda dialog: dialog.reject())
    open_case_for_review(shell, path)
    assert (shell.windows, shell.document.path) == ([shell], path)


@pytest.mark.parametrize("field_type", [QLineEdit, QPlainTextEdit])
def test_menu_shortcuts_trigger_in_focused_text_field(shell, qtbot, field_type):
    class KeyConsumingField(field_type):
        """Field that accepts every ShortcutOverride event, as fields do for Ctrl+E on X11."""

        def event(self, event):
            if event.type() == event.Type.ShortcutOverride:
                event.accept()
                return True
            return super().event(event)

    field, triggered = KeyConsumingField(shell), []
    field.show()
    field.setFocus()
    actions = [a for a in shell.menus.actions.values() if a.shortcuts() and a.isEnabled()]
    for action in actions:
        action.triggered.disconnect()
        action.triggered.connect(lambda _=False, action=action: triggered.append(action))
        keys = action.shortcut()[0]
        qtbot.keyClick(field, Qt.Key(keys.key()), keys.keyboardModifiers())
    assert triggered == actions
    assert QKeySequence("Ctrl+E") in [action.shortcut() for action in triggered]


@pytest.mark.parametrize(("width", "height"), [(1366, 728), (1280, 680), (960, 510)])
def test_windows_with_frames_fit_small_screen(tmp_path, width, height):
    screen = {"name": "small", "x": 0, "y": 0, "width": width, "height": height}
    (tmp_path / "screen.json").write_text(json.dumps({"screens": [screen]}))
    script = """
from gui.window.launch import create_application
application = create_application(None)
first = next(w for w in application.topLevelWidgets() if w.isVisible())
first.open_window()
application.processEvents()
for window in first.windows:
    framed = window.geometry().adjusted(-8, -31, 8, 8)
    assert window.screen().availableGeometry().contains(framed), framed
print(first.screen().size().height(), flush=True)
import os; os._exit(0)
"""
    environment = {"QT_QPA_PLATFORM": "offscreen:configfile=screen.json", "PYTHONPATH": str(ROOT)}
    process = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert process.stdout.split() == [str(height)], process.stderr


def test_open_window_with_damaged_file_closes_new_window(shell, dialog_driver, tmp_path):
    (tmp_path / "cut.cutscore").write_text('{"format": "cutscore case", "ver')
    shell.open_window(tmp_path / "cut.cutscore")
    assert "cut.cutscore" in dialog_driver.messages[0]
    assert list(shell.windows) == [shell]
