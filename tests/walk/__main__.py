"""The random walk's entry point. CUTSCORE_WALK_SEED and CUTSCORE_WALK_STEPS configure it."""

import faulthandler
import os
import random
import sys
import time
import traceback
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication, QDialog, QDialogButtonBox, QMessageBox, QTabBar

from gui.app import file_dialogs
from gui.widgets.job_bar import JobBar
from gui.widgets.pdf_pages import PdfPreview
from gui.window.launch import open_main_window
from gui.window.lock_screen import LockScreenDialog
from gui.window.side_bar import WORKSPACE_CAPTIONS
from scoring.cases.case import Case, Series
from scoring.common.errors import InputError
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.rules import ISSUE_NAMES, RULES, Cutscores
from scoring.series.scales import SYSTEM_NAMES, list_sensors
from scoring.series.sheet import create_blank_sheet
from tests.walk import checks, controls, sandbox

FILL_PROPORTIONS = {"empty": 0, "part-filled": 0.5, "full": 1}
JOB_TIMEOUT_SECONDS = 0.4


class RandomWalk:
    def __init__(self, seed, file_directory):
        self.rng, self.windows, self.failures = random.Random(seed), [], {}
        self.action_counts, self.outcome_counts, self.action_log = Counter(), Counter(), []
        self.dialog_depth, self.pdf_by_preview = 0, {}
        sys.excepthook = lambda _kind, error, _trace: self.record_failure(error)
        file_dialogs._run_file_dialog = lambda dialog: sandbox.choose_random_paths(
            dialog, file_directory, self.rng
        )
        QDialog.exec = lambda dialog: self.fill_dialog(dialog)
        QMessageBox.exec = lambda box: self.answer_message_box(box)
        show_pdf = PdfPreview.show_pdf

        def record_and_show_pdf(preview, pdf, *args):
            self.pdf_by_preview[preview] = pdf
            show_pdf(preview, pdf, *args)

        PdfPreview.show_pdf = record_and_show_pdf

    def record_failure(self, error):
        """Record `error` with the recent actions, once per source location, without stopping the
        walk.
        """
        traceback_lines = traceback.format_exception(error)
        self.failures.setdefault(
            traceback_lines[-2], "\n".join([*self.action_log[-12:], "".join(traceback_lines)])
        )

    def answer_message_box(self, box):
        buttons = box.buttons()
        button = self.rng.choice([box.defaultButton() or buttons[0], *buttons])
        self.action_log.append(f"  {box.text()[:90]!r}: {button.text()}")
        button.click()
        return box.result()

    def fill_dialog(self, dialog):
        """Use random controls of `dialog`, then accept it with high probability."""
        self.dialog_depth += 1
        dialog.show()
        for attempt in range(3 if self.dialog_depth < 3 else 0):
            for _ in range(self.rng.randint(attempt, 5)):
                self.use_random_control(dialog, "  ")
            button_boxes = dialog.findChildren(QDialogButtonBox)
            for box in [candidate for candidate in button_boxes if candidate.window() is dialog]:
                for button in box.buttons():
                    is_accept_button = box.buttonRole(button) == box.ButtonRole.AcceptRole
                    if is_accept_button and button.isVisible() and self.rng.random() < 0.85:
                        button.click()
        self.cancel_jobs(dialog)
        if dialog.isVisible():
            QDialog.done(dialog, 0)
        self.dialog_depth -= 1
        return dialog.result()

    def use_random_control(self, window, indent=""):
        """Use a random control of `window`, weighted toward the least used."""
        location = window.windowTitle() if isinstance(window, QDialog) else window.current_workspace
        candidates = [
            (name if name.startswith("QMenuBar") else f"{location}: {name}", action)
            for name, action in controls.iter_actions(window, self.rng)
            if not (indent and name.endswith(": Cancel"))
        ]
        if candidates:
            weights = [1 / (1 + self.action_counts[name]) ** 2 for name, _ in candidates]
            self.perform_action(*self.rng.choices(candidates, weights)[0], indent)

    def perform_action(self, name, action, indent=""):
        self.action_log.append(indent + name)
        self.action_counts[name] += 1
        action()
        deadline = time.monotonic() + JOB_TIMEOUT_SECONDS
        QApplication.processEvents()
        while any(window.jobs.is_busy for window in self.windows) and time.monotonic() < deadline:
            time.sleep(0.005)
            QApplication.processEvents()
        if not self.dialog_depth:
            self.check_windows()

    def check_windows(self):
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        for window in self.windows:
            self.outcome_counts.update(checks.check_window(window))
            for preview in window.findChildren(PdfPreview):
                if preview.isVisible() and (pdf := self.pdf_by_preview.get(preview)):
                    checks.check_report(pdf, window.document.case)
                    self.outcome_counts["report"] += 1
            self.cancel_jobs(window)

    def cancel_jobs(self, window):
        for job_bar in window.findChildren(JobBar):
            if job_bar.is_running and self.rng.random() < 0.5:
                job_bar.cancel()

    def create_random_case(self, fill_level, rule=None):
        """Create a case with a random compatible protocol and sheet layout, and random scores."""
        rng, protocol = self.rng, None
        while protocol is None:
            system, selected_rule = rng.choice(list(SYSTEM_NAMES)), rule or rng.choice(list(RULES))
            custom_cutscores = Cutscores(
                *(-4, 3, -3)[: 2 + RULES[selected_rule].has_subtotal_cutscore]
            )
            options = {
                "issue": rng.choice(list(ISSUE_NAMES)),
                "cutscores": rng.choice([None, custom_cutscores]),
            }
            with suppress(InputError):
                protocol = resolve_protocol(
                    ProtocolOptions(system=system, rule=selected_rule, **options), rng.randint(2, 4)
                )
        level = rng.choice(["sensor", "sensor", "question", "subtotal"])
        sensors = rng.choice([list_sensors(), ("upper", "lower", "eda", "cardio", "vasomotor")])
        sheet = create_blank_sheet(
            ("R1", "R2", "R3", "R4")[: protocol.question_count], level, sensors=sensors
        )
        artifact_probability, cells = rng.choice([0, 0.05, 0.4]) * (level != "subtotal"), {}
        select_extreme = rng.choice([min, max])
        for cell_index, _ in sheet.iter_cells():
            scores = checks.get_allowed_scores(
                protocol.scale, sheet.sensors and sensors[cell_index.row]
            )
            if rng.random() < FILL_PROPORTIONS[fill_level]:
                cells[cell_index] = (
                    "A"
                    if rng.random() < artifact_probability
                    else select_extreme(rng.choices(scores, k=2))
                )
        return Case(series=(Series(protocol=protocol, sheet=sheet.with_cells(cells)),))

    def load_random_case(self, window, fill_level, rule=None):
        case = self.create_random_case(fill_level, rule)
        self.perform_action(
            f"load: {fill_level}, {case.series[0].protocol}", lambda: window.document.load(case)
        )

    def visit_workspace(self, window, name):
        self.perform_action(f"go to {name}", lambda: window.show_workspace(name))

    def visit_all_pages(self):
        """Cover every rule and every tab of every workspace, before the random steps begin."""
        window = open_main_window(None, self.windows)
        for fill_level, rule in product(FILL_PROPORTIONS, RULES):
            self.load_random_case(window, fill_level, rule)
        for name in WORKSPACE_CAPTIONS:
            self.visit_workspace(window, name)
            for fill_level in FILL_PROPORTIONS:
                self.load_random_case(window, fill_level)
            for tab_bar in window.get_workspace(name).findChildren(QTabBar):
                for index in reversed(range(tab_bar.count())):
                    if tab_bar.isTabEnabled(index):
                        self.perform_action(
                            tab_bar.tabText(index), partial(tab_bar.setCurrentIndex, index)
                        )

    def run_step(self):
        if not self.windows:
            self.perform_action("launch", lambda: open_main_window(None, self.windows))
        window, random_value = self.rng.choice(self.windows), self.rng.random()
        top_level_widgets = QApplication.topLevelWidgets()
        if lock_screens := [
            widget
            for widget in top_level_widgets
            if isinstance(widget, LockScreenDialog) and widget.isVisible()
        ]:
            self.use_random_control(lock_screens[0])
        elif len(self.windows) > 2:
            self.perform_action("close", window.close)
        elif random_value < 0.07:
            self.load_random_case(window, self.rng.choice([*FILL_PROPORTIONS, "full", "full"]))
        elif random_value < 0.17:
            self.visit_workspace(window, self.rng.choice(list(WORKSPACE_CAPTIONS)))
        else:
            self.use_random_control(window)


def main(directory):
    faulthandler.enable()
    seed = int(os.environ.get("CUTSCORE_WALK_SEED", "1"))
    step_count = int(os.environ.get("CUTSCORE_WALK_STEPS", "60"))
    application = QApplication(["walk", "-platform", "offscreen"])
    walk = RandomWalk(seed, sandbox.enter_sandbox(directory))
    for stage in [walk.visit_all_pages] + [walk.run_step] * step_count:
        try:
            stage()
        except Exception as error:
            walk.record_failure(error)
    for failure in walk.failures.values():
        print(f"Seed {seed} failed after:\n{failure}")
    print(
        f"{len(walk.action_log)} moves, {len(walk.action_counts)} distinct; checked "
        f"{dict(walk.outcome_counts)}"
    )
    for window in walk.windows:
        window.jobs.close()
    application.processEvents()
    sys.stdout.flush()
    os._exit(bool(walk.failures))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
