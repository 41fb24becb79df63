"""The review session state. During rescoring, the window shows only the reviewer's sheet."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Literal

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from gui.app.message_boxes import report_errors
from gui.app.shell import Shell
from gui.widgets.job_bar import JobBar
from gui.widgets.layouts import create_column
from gui.workspaces.review.rescoring_page import RescoringPage, RescoringTask
from scoring.review.queue import ReviewTask
from scoring.store.user_data.review_drafts import ReviewDraft


class ReviewSessionView(QWidget):
    """The base of the Review workspace: the state and signals that its pages and actions use."""

    review_requested = Signal(str)
    """Emitted with the id of the review to show."""
    file_requested = Signal(object, object)
    """Emitted with the path and content of the review file to show."""
    list_requested = Signal()
    """Emitted to reload and show the list that `origin_list` names."""
    queue_requested = Signal(str, object)
    """Emitted with the queue stage to reload and the ids of the blind copies to select."""

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self.rescoring_page: RescoringPage | None = None
        self.directory: Path | None = None
        """The directory of the review files that this user received."""
        self.origin_list: Literal["queue", "mine"] = "mine"
        self.upcoming_items: list[ReviewTask] = []
        """The remaining items for the "Next case" button."""
        self.has_confirmed_lock = False
        """Whether the reviewer has confirmed a lock since starting from the list."""
        self.show_printouts: bool | None = None
        """Whether the reviewer chose to see printouts in this session, or None if not yet asked."""
        self.last_locked_review_id = ""
        """The id of the review last locked in place, whose reviewer is the current user."""
        self._reviewer = ""
        self.job_bar = JobBar(shell.jobs)
        self._home_page, self._blank_page, self._stack = QWidget(), QWidget(), QStackedWidget()
        for page in (self._home_page, self._blank_page):
            self._stack.addWidget(page)
        self.setLayout(create_column((self._stack, 1), self.job_bar))
        shell.close_guards.append(self._confirm_close)
        shell.document.loaded.connect(self._suspend_review)

    @property
    def reviewer(self) -> str:
        """The reviewer name entered for this session, or else the user's name."""
        return self._reviewer or self._shell.preferences.examiner

    @reviewer.setter
    def reviewer(self, name: str) -> None:
        self._reviewer = name

    @contextmanager
    def conceal_case(self) -> Iterator[None]:
        """Hide the case while the context is active, for example while opening it for review."""
        self._show_page(self._blank_page)
        try:
            yield
        finally:
            if self.rescoring_page is None:
                self._show_page(self._home_page)

    def begin_review(self, task: RescoringTask, draft: ReviewDraft) -> None:
        self.job_bar.cancel()
        self.rescoring_page = RescoringPage(
            task, draft, confirm_lock=not (self.has_confirmed_lock and task.on_finished)
        )
        if not task.copy.attachments:  # With tracings, entry always moves down one question.
            self.rescoring_page.editor.set_direction(
                self._shell.preferences.series_defaults.direction
            )
        self.rescoring_page.editor.grid.select_first_blank()
        self.rescoring_page.finished.connect(partial(self._on_rescoring_finished, task))
        self._stack.addWidget(self.rescoring_page)
        self._show_page(self.rescoring_page)
        self.rescoring_page.setFocus()

    def _show_page(self, page: QWidget) -> None:
        self._stack.setCurrentWidget(page)
        self._shell.set_concealed(page is not self._home_page)

    def _on_rescoring_finished(self, task: RescoringTask, locked: bool) -> None:
        self._close_rescoring_page()
        self.has_confirmed_lock = self.has_confirmed_lock or locked
        if locked and task.on_finished:
            with report_errors(self):
                task.on_finished()

    def _close_rescoring_page(self) -> None:
        page, self.rescoring_page = self.rescoring_page, None
        if page:
            self._show_page(self._home_page)
            self._stack.removeWidget(page)
            page.deleteLater()

    def _confirm_close(self) -> bool:
        return self.rescoring_page is None or self.rescoring_page.confirm_close()

    def _suspend_review(self) -> None:
        """Save the draft and end the review, so that its scores cannot be locked into another
        case.
        """
        if self.rescoring_page:
            self.rescoring_page.save_draft()
            self._close_rescoring_page()


def show_review_session(shell: Shell) -> ReviewSessionView:
    """Switch to the Review workspace and return it."""
    workspace = shell.show_workspace("review")
    assert isinstance(workspace, ReviewSessionView)
    return workspace
