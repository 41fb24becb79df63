"""The supervisor's queue: every scored series in the archive, grouped by review stage."""

import datetime as dt
from collections import Counter
from collections.abc import Callable, Collection
from copy import replace
from functools import partial
from pathlib import Path
from typing import override

from PySide6.QtCore import QItemSelection, QItemSelectionModel
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QPushButton, QStackedWidget, QTabBar, QWidget

from gui.actions.directory_protection import choose_cases_directory
from gui.actions.export import ExportButton
from gui.app.shell import Shell
from gui.reports.content.blocks import Report
from gui.reports.content.omissions import format_failures, format_notices
from gui.reports.content.review import queue as queue_content
from gui.widgets.controls import create_button, create_label, set_label_text
from gui.widgets.job_bar import JobBar
from gui.widgets.layouts import create_column, create_container, create_empty_state, create_row
from gui.widgets.table_view import TableView
from gui.workspaces.review import actions, queue_actions, worklist
from gui.workspaces.review.session import ReviewSessionView
from scoring.archive.listing import read_archive
from scoring.cases.policy import NO_POLICY, Policy
from scoring.common.errors import InputError
from scoring.common.progress import Progress
from scoring.review.queue import QueueRow, QueueStage, build_queue, is_sampled, to_review_task
from scoring.store.policies import find_policy

_STAGES = list(queue_content.STAGE_NAMES)


class QueuePage(QWidget):
    """The review queue page. It rereads the archive's changed files each time it is shown."""

    def __init__(self, shell: Shell, session: ReviewSessionView) -> None:
        super().__init__()
        self._shell, self._session, self._policy = shell, session, NO_POLICY
        self._all_items: list[QueueRow] = []
        self.items: list[QueueRow] = []
        """The queue items that the table currently shows."""
        self._pending_selection: Collection[str] = ()
        self._notice = ""
        self.stage_tabs, self.search_edit = QTabBar(), QLineEdit()
        self.stage_tabs.setAccessibleName("Stage of review")
        self.stage_tabs.setDrawBase(False)
        self.stage_tabs.setUsesScrollButtons(False)
        for name in queue_content.STAGE_NAMES.values():
            self.stage_tabs.addTab(name)
        self.search_edit.setAccessibleName("Find")
        self.search_edit.setPlaceholderText("Find a code, case or name")
        self.search_edit.setClearButtonEnabled(True)
        self.table, self.job_bar = TableView("Review queue"), JobBar(shell.jobs)
        self.advice_label, self._error_label = (
            create_label(role="muted"),
            create_label(role="error"),
        )
        self._error_label.hide()
        self._stages_by_button: dict[QPushButton, tuple[QueueStage, ...]] = {}
        self._build_layout()
        self._update_table()
        self.stage_tabs.currentChanged.connect(self._update_table)
        self.search_edit.textChanged.connect(self._update_table)
        self.table.activated.connect(self._on_row_activated)
        session.job_bar.running_changed.connect(self._on_batch_running_changed)

    def _build_layout(self) -> None:
        shell = self._shell

        def create_stage_button(
            text: str, action: Callable[[], object], *stages: QueueStage, primary: bool = False
        ) -> QPushButton:
            stage_button = create_button(text, action, primary=primary)
            self._stages_by_button[stage_button] = stages
            return stage_button

        self.sample_button = create_stage_button(
            "Select the random sample", self._select_sample, "unsent"
        )
        self.select_all_button = create_stage_button(
            "Select all", self.table.selectAll, "unsent", "out", "returned"
        )
        self.review_button = create_stage_button(
            "Review it myself…", self._review_selected, "unsent"
        )
        self.slips_button = create_stage_button(
            "Cover slips…", self._bind_to_selection(queue_actions.export_queue_slips), "out"
        )
        self.withdraw_button = create_stage_button(
            "Take back…", self._bind_to_selection(queue_actions.withdraw_assignments), "out"
        )
        self.send_button = create_stage_button(
            "Send as files…", partial(self._send_selected, True), "unsent", "out"
        )
        self.assign_button = create_stage_button(
            "Assign…", partial(self._send_selected, False), "unsent", "out", primary=True
        )
        self.disclose_button = create_stage_button(
            "Send comparisons as files…",
            self._bind_to_selection(queue_actions.send_comparisons),
            "returned",
        )
        self.open_button = create_stage_button(
            "Open", self._open_selected, "returned", "follow-up", "done", primary=True
        )
        self.import_button = create_button(
            "Join returns…", partial(queue_actions.import_review_directory, shell)
        )
        self.export_button = ExportButton(shell, self._build_export_report, "review queue")
        directory_button = create_button("Folder…", self._choose_directory)
        top_row = create_row(
            self.stage_tabs, (self.search_edit, 1), self.import_button, self.export_button
        )
        selection_buttons, action_buttons = (
            list(self._stages_by_button)[:2],
            list(self._stages_by_button)[2:],
        )
        bottom_row = create_row(directory_button, *selection_buttons, None, *action_buttons)
        self._stack = QStackedWidget()
        self._stack.addWidget(
            create_empty_state(
                "Run the unit's reviews from one list",
                "Choose the folder that holds your cases. You can then assign them to reviewers, "
                "send them out, and see what has come back.",
                create_button("Choose the folder…", self._choose_directory, primary=True),
            )
        )
        list_layout = create_column(
            top_row, (self.table, 1), self.job_bar, self._error_label, self.advice_label, bottom_row
        )
        self._stack.addWidget(create_container(list_layout))
        self.setLayout(create_column(self._stack))

    @property
    def stage(self) -> QueueStage:
        return _STAGES[self.stage_tabs.currentIndex()]

    @override
    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not event.spontaneous():
            self.reload_queue()

    def _on_batch_running_changed(self, running: bool) -> None:
        """Disable the page during a batch, then reload: even a failed or canceled batch changes
        cases.
        """
        self.setEnabled(not running)
        if self.isVisible() and not running:
            self.reload_queue()

    def show_stage(self, stage: QueueStage, copy_ids: Collection[str]) -> None:
        """Reload the queue, show `stage`, and select the items whose blind copy is in
        `copy_ids`.
        """
        self._pending_selection = copy_ids
        self.search_edit.clear()
        self.stage_tabs.setCurrentIndex(_STAGES.index(stage))
        self.reload_queue()

    def reload_queue(self) -> None:
        directory = self._shell.preferences.archive_directory
        self._stack.setCurrentIndex(bool(directory))

        def load_queue(progress: Progress) -> tuple[list[QueueRow], Policy, str, str]:
            archive, loaded_policy = (
                read_archive(Path(directory), progress),
                find_policy(Path(directory)),
            )
            if failures := format_failures(archive.omission_counts):
                failures += " See Cases."
            items = build_queue(archive, loaded_policy.policy.is_same_person)
            error_message = f"{failures} {loaded_policy.error_message}".strip()
            return (
                items,
                loaded_policy.policy,
                error_message,
                format_notices(archive.omission_counts),
            )

        def on_error(error_message: str) -> None:
            self._on_loaded(([], NO_POLICY, error_message, ""))

        if directory:
            self.job_bar.start("Reading the cases…", load_queue, self._on_loaded, on_error)

    def _on_loaded(self, result: tuple[list[QueueRow], Policy, str, str]) -> None:
        self._all_items, self._policy, error_message, self._notice = result
        set_label_text(self._error_label, error_message)
        self._update_table()
        copy_ids, self._pending_selection = self._pending_selection, ()
        self._select_items(
            lambda item: item.assignment is not None and item.assignment.copy_id in copy_ids
        )

    def _update_table(self) -> None:
        matching_items, stage = (
            queue_content.filter_queue_lines(self._all_items, self.search_edit.text()),
            self.stage,
        )
        counts = Counter(item.stage for item in matching_items)
        for index, tab_stage in enumerate(_STAGES):
            self.stage_tabs.setTabText(
                index, f"{queue_content.STAGE_NAMES[tab_stage]} ({counts[tab_stage]:,})"
            )
        self.items = [item for item in matching_items if item.stage == stage]
        self.table.selectionModel().clear()
        sample_proportion = self._policy.review_rate or 0
        self.table.show_table(
            queue_content.build_queue_table(self.items, sample_proportion, dt.date.today())
        )
        self.advice_label.setText(f"{queue_content.STAGE_ADVICE[stage]} {self._notice}".strip())
        for stage_button, stages in self._stages_by_button.items():
            stage_button.setVisible(stage in stages)
            stage_button.setEnabled(bool(self.items))

    def _select_items(self, predicate: Callable[[QueueRow], bool]) -> None:
        model, selection = self.table.model(), QItemSelection()
        for index in (index for index, item in enumerate(self.items) if predicate(item)):
            selection.select(model.index(index, 0), model.index(index, model.columnCount() - 1))
        flags = QItemSelectionModel.SelectionFlag.ClearAndSelect
        self.table.selectionModel().select(selection, flags)

    def _select_sample(self) -> None:
        sample_proportion = self._policy.review_rate
        if not sample_proportion:
            raise InputError("The unit's policy sets no share of cases for random review yet.")
        self._select_items(lambda item: is_sampled(item.entry, sample_proportion))
        self.advice_label.setText(
            queue_content.format_sample_status(len(self._list_selected_rows()), sample_proportion)
        )

    def _list_selected_rows(self) -> list[int]:
        selection = self.table.selectionModel().selection()
        ranges = (selection.at(index) for index in range(selection.count()))
        return sorted(
            {
                row
                for selection_range in ranges
                for row in range(selection_range.top(), selection_range.bottom() + 1)
            }
        )

    def _require_selected_items(self) -> list[QueueRow]:
        if rows := self._list_selected_rows():
            return [self.items[index] for index in rows]
        raise InputError("Select one or more cases in the list first.")

    def _bind_to_selection(
        self, action: Callable[[Shell, list[QueueRow]], object]
    ) -> Callable[[], object]:
        return lambda: action(self._shell, self._require_selected_items())

    def _send_selected(self, as_files: bool) -> None:
        past_reviewers = (item.assignment.reviewer for item in self._all_items if item.assignment)
        names = self._policy.roster or sorted(set(filter(None, past_reviewers)))
        queue_actions.dispatch_queue_items(
            self._shell, self._require_selected_items(), names, as_files=as_files
        )

    def _review_selected(self) -> None:
        item = self._require_selected_items()[0]
        actions.open_case_for_review(self._shell, item.entry.path, item.series_id)

    def _open_selected(self) -> None:
        self._session.origin_list = "queue"
        first_index = next(iter(self._list_selected_rows()), 0)
        worklist.start_work_list(self._shell, list(map(to_review_task, self.items)), first_index)

    def _on_row_activated(self) -> None:
        (
            self.open_button
            if self.stage in self._stages_by_button[self.open_button]
            else self.assign_button
        ).click()

    def _choose_directory(self) -> None:
        if choose_cases_directory(self._shell):
            self.reload_queue()

    def _build_export_report(self) -> Report | None:
        title = f"Review queue: {queue_content.STAGE_NAMES[self.stage].lower()}"
        notes = list(filter(None, (self._error_label.text(), self._notice)))
        table = replace(self.table.table, notes=notes)
        return Report(title, [table], landscape=True) if self.items else None
