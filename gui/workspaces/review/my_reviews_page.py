"""The reviewer's work list, which reveals no case data, and the page for one review file."""

from functools import partial
from pathlib import Path
from typing import override

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QStackedWidget, QWidget

from gui.actions.export import ExportButton
from gui.app.file_dialogs import choose_directory
from gui.app.shell import Shell
from gui.reports.content.blocks import Report
from gui.reports.content.omissions import format_failures
from gui.reports.content.review.blind_copies import build_return_report
from gui.reports.content.review.queue import build_review_tasks_table, format_problems
from gui.reports.content.review.reports import build_review_report
from gui.widgets.block_view import BlockView
from gui.widgets.controls import create_button, create_label, set_label_text
from gui.widgets.job_bar import JobBar
from gui.widgets.layouts import (
    create_card,
    create_column,
    create_container,
    create_row,
    create_scroll_area,
)
from gui.widgets.table_view import TableView
from gui.workspaces.review import worklist
from gui.workspaces.review.review_view import ReviewView, VerdictForm
from gui.workspaces.review.session import ReviewSessionView, show_review_session
from scoring.archive.listing import read_archive
from scoring.cases.reviews import SignOff
from scoring.common.errors import InputError, LockedError
from scoring.common.progress import Progress
from scoring.review.queue import (
    ReviewTask,
    build_queue,
    list_assigned_tasks,
    list_received_tasks,
    sort_review_tasks,
)
from scoring.review.returns import read_review_files
from scoring.review.workflow import sign_comparison_copy
from scoring.store.blind_copies import BlindCopy, ReviewFileStage
from scoring.store.policies import find_policy

_NO_DIRECTORY_TEXT = (
    "To see what is assigned to you, first choose the unit's folder, under Queue. If you were sent "
    "a folder of blind copies, drop it on this window."
)
_NO_REVIEWS_TEXT = (
    "Nothing is waiting for you. Cases that are assigned to you in the unit's folder appear here. "
    "If you were sent a folder of blind copies, drop it on this window."
)

_MAX_NOTICE_LENGTH = 600
_ADVICE_BY_STAGE: dict[ReviewFileStage, str] = {
    "returned": "Your locked scores. Once {name} is returned and joined to its case, the sender "
    "can give you the questions and the examiner's scores.",
    "comparison": "Give your verdict. It is saved in a new file, which you return.",
    "verdict": "Signed. Return {name} to whoever sent the comparison.",
}


class MyReviewsPage(QWidget):
    def __init__(self, shell: Shell, session: ReviewSessionView) -> None:
        super().__init__()
        self._shell, self._session = shell, session
        self.work_items: list[ReviewTask] = []
        self.name_edit = QLineEdit()
        self.name_edit.setAccessibleName("Your name")
        self.name_edit.setPlaceholderText("Your name")
        self.name_edit.setMaximumWidth(260)
        self.table, self.job_bar = TableView("My reviews"), JobBar(shell.jobs)
        self.table.setSelectionMode(TableView.SelectionMode.SingleSelection)
        self.advice_label, self._error_label = (
            create_label(role="muted"),
            create_label(role="error"),
        )
        self._error_label.hide()
        self.start_button = create_button("Start", self._start_selected_review, primary=True)
        self.start_button.setEnabled(False)
        self.choose_button = create_button("Open a folder of copies…", self._choose_directory)
        self.file_page: ReviewFilePage | None = None
        top_row = create_row(
            create_label("Reviewer", wrap=False), (self.name_edit, 3), None, self.choose_button
        )
        bottom_row = create_row((self.advice_label, 1), self.start_button)
        self._stack = QStackedWidget()
        self._stack.addWidget(
            create_container(
                create_column(top_row, self.job_bar, (self.table, 1), self._error_label, bottom_row)
            )
        )
        self.setLayout(create_column(self._stack))
        self.name_edit.editingFinished.connect(self._on_name_edited)
        self.table.activated.connect(self.start_button.click)
        self.table.selectionModel().currentRowChanged.connect(self._update_start_button)

    @override
    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not event.spontaneous() and self._stack.currentIndex() == 0:
            self.show_list()

    def show_file(self, path: Path, copy: BlindCopy) -> None:
        if self.file_page is None:
            self.file_page = ReviewFilePage(self._shell)
            self._stack.addWidget(self.file_page)
        self.file_page.show_file(path, copy)
        self._stack.setCurrentWidget(self.file_page)

    def show_list(self) -> None:
        session, archive = self._session, self._shell.preferences.archive_directory
        reviewer, directory = session.reviewer, session.directory
        self.name_edit.setText(reviewer)
        self._stack.setCurrentIndex(0)

        def read_work_items(progress: Progress) -> tuple[list[ReviewTask], list[str]]:
            file_set = read_review_files([directory] if directory else [])
            work_items = list_received_tasks(file_set)
            try:
                if archive and reviewer:
                    is_same_person = find_policy(Path(archive)).policy.is_same_person
                    cases = read_archive(Path(archive), progress)
                    work_items += list_assigned_tasks(
                        reviewer, build_queue(cases, is_same_person), is_same_person
                    )
                    if failures := format_failures(cases.omission_counts):
                        file_set.problems.append(failures)
            except InputError as error:
                if isinstance(error, LockedError) and not work_items:
                    raise
                file_set.problems.append(str(error))
            return sort_review_tasks(work_items), file_set.problems

        self.job_bar.start("Looking for your reviews…", read_work_items, self._on_loaded)

    def _on_loaded(self, result: tuple[list[ReviewTask], list[str]]) -> None:
        self.work_items, errors = result
        session = self._session
        self.table.show_table(build_review_tasks_table(self.work_items))
        self.table.selectRow(0)
        set_label_text(self._error_label, format_problems("Not listed:", errors, 3))
        pending_count = sum(item.is_pending for item in self.work_items)
        advice = f"To do: {pending_count:,}." if pending_count else _NO_REVIEWS_TEXT
        if any(item.is_file for item in self.work_items):
            advice = (
                f"To do: {pending_count:,}. Your work is saved in {session.directory}. Return "
                "that folder."
            )
        elif not session.reviewer:
            advice = "Type your name to see what is assigned to you, or open a folder of copies."
        elif not self._shell.preferences.archive_directory:
            advice = _NO_DIRECTORY_TEXT
        self.advice_label.setText(advice)
        self._update_start_button()

    def _update_start_button(self) -> None:
        row_index = self.table.currentIndex().row()
        work_item = self.work_items[row_index] if 0 <= row_index < len(self.work_items) else None
        button_texts = {"score": "Start scoring", "decide": "Give the verdict"}
        self.start_button.setText(
            button_texts.get(work_item.step, "Open it again") if work_item else "Start"
        )
        self.start_button.setEnabled(work_item is not None)

    def _on_name_edited(self) -> None:
        session, name = self._session, self.name_edit.text().strip()
        if name != session.reviewer:
            session.reviewer = name
            self.show_list()

    def _choose_directory(self) -> None:
        if directory := choose_directory(self, "Folder of blind copies"):
            self._session.directory = directory
            self.show_list()

    def _start_selected_review(self) -> None:
        self._session.origin_list = "mine"
        worklist.start_work_list(self._shell, self.work_items, self.table.currentIndex().row())


class ReviewFilePage(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self._current_file: tuple[Path, BlindCopy] | None = None
        self._title_label, self.advice_label = (
            create_label(role="heading", wrap=False),
            create_label(role="muted"),
        )
        self.export_button = ExportButton(shell, self._build_export_report)
        self.back_button = create_button("Back to the list", self._return_to_list)
        self.review_view = ReviewView(
            VerdictForm(shell, self._sign_verdict, partial(worklist.open_next_case, shell))
        )
        self.scores_view, self._stack = BlockView(), QStackedWidget()
        self._stack.addWidget(
            create_scroll_area(create_column(create_card(self.scores_view), None))
        )
        self._stack.addWidget(self.review_view)
        top_row = create_row(
            self._title_label,
            (self.advice_label, 1),
            self.export_button,
            self.back_button,
            spacing=12,
        )
        self.departures_label = create_label(role="error")
        self.setLayout(create_column(top_row, self.departures_label, (self._stack, 1)))

    def show_file(self, path: Path, copy: BlindCopy) -> None:
        self._current_file, self.export_button.name = (path, copy), f"review {copy.code}"
        self._title_label.setText(f"Copy {copy.code}")
        self.advice_label.setText(_ADVICE_BY_STAGE[copy.stage].format(name=path.name))
        set_label_text(self.departures_label, " ".join(copy.departures)[:_MAX_NOTICE_LENGTH])
        if case := copy.disclosed:
            has_next = bool(show_review_session(self._shell).upcoming_items)
            self.review_view.show_review(
                case, case.reviews[0], path, copy.require_rescoring().reviewer, has_next=has_next
            )
        else:
            self.scores_view.show_blocks(build_return_report(copy).blocks)
        self._stack.setCurrentIndex(copy.disclosed is not None)

    def _return_to_list(self) -> None:
        session = show_review_session(self._shell)
        session.origin_list = "mine"
        session.list_requested.emit()

    def _sign_verdict(self, sign_off: SignOff) -> bool:
        assert self._current_file is not None
        path, signed_copy = (
            self._current_file[0],
            sign_comparison_copy(self._current_file[1], sign_off),
        )
        should_prompt = path.parent != show_review_session(self._shell).directory
        written_path = worklist.write_returned_review(
            self._shell,
            path.with_name(signed_copy.file_name),
            signed_copy,
            should_prompt=should_prompt,
        )
        if written_path:
            self.show_file(written_path, signed_copy)
        return written_path is not None

    def _build_export_report(self) -> Report | None:
        if self._current_file is None:
            return None
        copy = self._current_file[1]
        if case := copy.disclosed:
            return build_review_report(
                case, case.reviews[0], " ".join(copy.departures), is_extract=True
            )
        return build_return_report(copy)
