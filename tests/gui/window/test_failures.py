"""Tests that an exception in a page neither ends the process nor leaves a stale result visible."""

import subprocess
import sys

from tests.conftest import ROOT

# Runs in a subprocess with the real exception hook, because a failure here is a crash.
SCRIPT = """
import os
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QPushButton
from gui.app import message_boxes
from gui.widgets.plots import figure_view
from gui.widgets.sheet import model as sheet_model
from gui.window import main_window
from gui.window.launch import create_application
from gui.workspaces.score.result_panel import ResultPanel
from gui.app.exception_guard import _guard_method
from scoring.cases.examples import load_example_cases

messages = []
message_boxes._show_message_box = lambda _, text, *rest: messages.append(text)
failing_labels = {"launch"}

def inject_failure(owner, name, label):
    method = getattr(owner, name)
    inner = getattr(method, "__wrapped__", method)
    def wrapper(*arguments, **kwargs):
        if label in failing_labels:
            raise TypeError(label)
        return inner(*arguments, **kwargs)
    wrapper.__annotations__ = inner.__annotations__
    setattr(owner, name, wrapper if inner is method else _guard_method(wrapper))

FAILURE_POINTS = [
    (ResultPanel, "show_series"),
    (figure_view.FigureView, "showEvent"),
    (figure_view.FigureView, "resizeEvent"),
    (figure_view.FigureView, "sizeHint"),
    (figure_view.FigureView, "_update_axes"),
    (sheet_model.SheetDelegate, "paint"),
    (sheet_model.SheetModel, "rowCount"),
    (sheet_model.SheetModel, "flags"),
    (sheet_model.SheetModel, "headerData"),
]
for failure_point in FAILURE_POINTS:
    inject_failure(*failure_point, failure_point)
inject_failure(main_window, "create_workspace", "launch")
application = create_application(None)
window = next(w for w in application.topLevelWidgets() if w.isVisible())

def click_retry():
    next(b for b in window.findChildren(QPushButton) if b.text() == "Show it again").click()

def is_text_visible(text):
    for _ in range(4):
        application.processEvents()
    return any(text in x.text() for x in window.findChildren(QLabel) if x.isVisible())

def assert_recovers(failure_point):
    assert is_text_visible("unexpected error") and not is_text_visible("INDICATED"), failure_point
    failing_labels.clear()
    click_retry()
    assert is_text_visible("INDICATED") and not is_text_visible("unexpected error"), failure_point

case = next(iter(load_example_cases().values())).build_case()
window.document.load(case)
assert_recovers("launch")
for failure_point in FAILURE_POINTS:
    failing_labels.add(failure_point)
    window.document.load(case)
    window.show_failure([])
    click_retry()
    assert_recovers(failure_point)
window.jobs.start(lambda _: 1, lambda _: 1 / 0)
while window.jobs.is_busy:
    QTest.qWait(5)
assert_recovers("job")
assert len(messages) == 2, messages  # Each source location is reported once.
print("alive", flush=True)
os._exit(0)
"""


def test_window_recovers_from_exception_in_any_method_type():
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT], cwd=ROOT, capture_output=True, text=True
    )
    assert (process.returncode, process.stdout.strip()) == (0, "alive"), process.stderr


def test_grand_total_rule_on_blank_sheet_shows_no_result(user_directory, request):
    saved = '{"habits":{"choice":{"system":"ess","rule":"gtr"}},"unconfirmed_habits":null}'
    (user_directory / "preferences.json").write_text(saved)
    shell = request.getfixturevalue("shell")
    assert shell.document.series.protocol.rule == "gtr"
    assert shell.get_workspace("score").result_panel.headline_label.text() == "No result yet"
