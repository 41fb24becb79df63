"""The Review workspace."""

from collections.abc import Collection
from pathlib import Path

from PySide6.QtWidgets import QWidget

from gui.app.shell import Shell
from gui.widgets.layouts import create_column
from gui.widgets.lazy_pages import LazyTabs
from gui.workspaces.review.my_reviews_page import MyReviewsPage
from gui.workspaces.review.queue_page import QueuePage
from gui.workspaces.review.reviews_page import ReviewsPage
from gui.workspaces.review.session import ReviewSessionView
from scoring.review.queue import QueueStage
from scoring.store.blind_copies import BlindCopy

_CASE_TAB_COUNT = 2
"""The number of leading tabs that show the open case. The rest show other cases."""


class ReviewWorkspace(ReviewSessionView):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.reviews_page = ReviewsPage(shell, self)
        self.tabs = LazyTabs(
            {
                "This case": lambda: self.reviews_page,
                "Sensitivity check": self._create_sensitivity_page,
                "My reviews": self._create_my_reviews_page,
                "Queue": self._create_queue_page,
                "Audit a report": self._create_audit_page,
                "Annual report": self._create_overview_page,
            }
        )
        self._home_page.setLayout(create_column(self.tabs))
        self.review_requested.connect(self._show_review)
        self.file_requested.connect(self._show_file)
        self.list_requested.connect(self._show_list)
        self.queue_requested.connect(self._show_queue)
        self.tabs.currentChanged.connect(self._on_tab_changed)
        self._on_tab_changed(self.tabs.currentIndex())

    def _on_tab_changed(self, index: int) -> None:
        self._shell.set_case_visible("review", index < _CASE_TAB_COUNT)

    def _create_sensitivity_page(self) -> QWidget:
        from gui.workspaces.review.sensitivity_page import SensitivityPage

        return SensitivityPage(self._shell)

    def _create_my_reviews_page(self) -> MyReviewsPage:
        return MyReviewsPage(self._shell, self)

    def _create_queue_page(self) -> QueuePage:
        return QueuePage(self._shell, self)

    def _create_audit_page(self) -> QWidget:
        from gui.workspaces.review.audit_page import AuditPage

        return AuditPage(self._shell)

    def _create_overview_page(self) -> QWidget:
        from gui.workspaces.review.overview_page import OverviewPage

        return OverviewPage(self._shell)

    def _show_review(self, review_id: str) -> None:
        self.tabs.setCurrentIndex(0)
        self.reviews_page.show_review(review_id)

    def _show_file(self, path: Path, copy: BlindCopy) -> None:
        self.tabs.show_page(self._create_my_reviews_page).show_file(path, copy)

    def _show_list(self) -> None:
        if self.origin_list == "queue":
            self.tabs.show_page(self._create_queue_page).reload_queue()
        else:
            self.tabs.show_page(self._create_my_reviews_page).show_list()

    def _show_queue(self, stage: QueueStage, copy_ids: Collection[str]) -> None:
        self.tabs.show_page(self._create_queue_page).show_stage(stage, copy_ids)
