"""Main window, with a side bar and a stack of workspaces."""

import sys
from pathlib import Path
from typing import override

from PySide6.QtCore import QMargins, QRect, QSize
from PySide6.QtGui import QCloseEvent, QGuiApplication
from PySide6.QtWidgets import QStackedWidget, QWidget

from gui.app.message_boxes import report_errors
from gui.app.shell import CASE_WORKSPACES, Shell, WorkspaceId
from gui.app.theme import apply_theme
from gui.widgets.controls import MARGIN, create_button
from gui.widgets.layouts import (
    create_column,
    create_container,
    create_empty_state,
    create_row,
    create_scroll_area,
)
from gui.window.case_bar import CaseBar
from gui.window.file_controller import CaseFileController, open_case
from gui.window.lazy_imports import create_workspace
from gui.window.locking import AutoLockMonitor
from gui.window.menus import MenuController
from gui.window.policy_notice import PolicyNoticeBar
from gui.window.side_bar import SideBar
from scoring.cases.preferences import Preferences

_DEFAULT_SIZE = QSize(1280, 780)
_FRAME_MARGINS = QMargins(8, 40, 8, 8)
_ERROR_PAGE_TEXTS = (
    "This page met an unexpected error",
    "It is hidden, so that nothing outdated stays in view. Your case is still open, and can be "
    "saved. If the error comes back, undo your last change.",
)
_CONCEALED_PAGE_TEXTS = (
    "A blind review is under way in another window",
    "No case is shown here until the reviewer locks their scores or leaves the review.",
)


class MainWindow(Shell):
    """Top-level window that creates each workspace on first use."""

    def __init__(self, preferences: Preferences, windows: list[Shell]) -> None:
        super().__init__(preferences, windows)
        self._update_theme()
        self._workspaces: dict[WorkspaceId, QWidget] = {}
        self._pages: dict[WorkspaceId, QWidget] = {}
        self._stack = QStackedWidget()
        self._error_page = create_empty_state(
            *_ERROR_PAGE_TEXTS,
            create_button("Show it again", self._restore_workspace, primary=True),
        )
        self._concealed_page = create_empty_state(
            *_CONCEALED_PAGE_TEXTS, create_button("Go to the review", self._activate_review_window)
        )
        for page in (self._error_page, self._concealed_page):
            self._stack.addWidget(page)
        self.side_bar = SideBar()
        self.case_bar = CaseBar(self)
        self.file_controller = CaseFileController(self)
        self.auto_lock_monitor = AutoLockMonitor(self)
        self.menus = MenuController(self)
        self.policy_notice = PolicyNoticeBar(self)
        content = create_column(self.case_bar, self.policy_notice, (self._stack, 1))
        content.setContentsMargins(MARGIN, MARGIN - 2, MARGIN, 2)
        self.setCentralWidget(create_container(create_row(self.side_bar, (content, 1), spacing=0)))
        self.statusBar().setSizeGripEnabled(False)
        self.side_bar.workspace_selected.connect(self.show_workspace)
        self.document.changed.connect(self._update_title)
        self.tab_changed.connect(self._update_case_bar)
        self.preferences_changed.connect(self._update_theme)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._update_theme)
        self._update_title()
        self._fit_to_screen()
        windows.append(self)
        try:
            self._restore_workspace()
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)

    def _fit_to_screen(self) -> None:
        """Size and position the window, allowing for a large frame, whose size is not yet known."""
        available = self.screen().availableGeometry().marginsRemoved(_FRAME_MARGINS)
        geometry = QRect(available.topLeft(), available.size().boundedTo(_DEFAULT_SIZE))
        geometry.moveCenter(available.center())
        offset = _FRAME_MARGINS.top() * len(self.windows)
        self.setGeometry(
            geometry.translated(offset, offset).intersected(available) if offset < 200 else geometry
        )

    def _restore_workspace(self) -> None:
        if self.is_reviewing:
            self._stack.setCurrentWidget(self._pages[self.current_workspace])
        else:
            self.show_workspace(self.current_workspace).setFocus()

    def get_workspace(self, name: WorkspaceId) -> QWidget:
        if name not in self._workspaces:
            self._workspaces[name] = create_workspace(self, name)
            # On a small screen the workspace scrolls, so that the window never exceeds the screen.
            self._pages[name] = create_scroll_area(
                create_column(self._workspaces[name]), shrink_first=True
            )
            self._stack.addWidget(self._pages[name])
        return self._workspaces[name]

    @override
    def show_workspace(self, name: WorkspaceId) -> QWidget:
        workspace = self.get_workspace(name)
        if not self.is_concealed:
            self.current_workspace = name
            self._stack.setCurrentWidget(self._pages[name])
            self.side_bar.select_workspace(name)
            self._update_case_bar()
        return workspace

    def _update_case_bar(self) -> None:
        """Show or hide the case bar.

        Case workspaces reserve its space so that the tabs do not move.
        """
        size_policy = self.case_bar.sizePolicy()
        size_policy.setRetainSizeWhenHidden(
            not self.is_concealed and self.current_workspace in CASE_WORKSPACES
        )
        self.case_bar.setSizePolicy(size_policy)
        self.case_bar.setVisible(self.is_case_visible)
        self.policy_notice.update_notice()

    @override
    def show_failure(self, failed_widgets: list[QWidget]) -> None:
        """Show the error page, and discard the affected workspaces so that they are rebuilt.

        A review in progress is never discarded.
        """
        for name, workspace in list(self._workspaces.items()):
            is_current = name == self.current_workspace
            has_failed = is_current or any(map(workspace.isAncestorOf, failed_widgets))
            if has_failed and not (is_current and self.is_reviewing):
                del self._workspaces[name]
        if self.is_reviewing or not self.is_concealed:
            self._stack.setCurrentWidget(self._error_page)

    @override
    def set_concealed(self, concealed: bool) -> None:
        self.is_reviewing = concealed
        for window in self.windows:
            assert isinstance(window, MainWindow)
            window._update_concealment()

    def _update_concealment(self) -> None:
        self.is_concealed = any(window.is_reviewing for window in self.windows)
        self.side_bar.setEnabled(not self.is_concealed)
        self._update_case_bar()
        self.menus.update_actions()
        self._update_title()
        if self.is_concealed and not self.is_reviewing:
            self._stack.setCurrentWidget(self._concealed_page)
            self.statusBar().clearMessage()
        elif self._stack.currentWidget() is self._concealed_page:
            self.show_workspace(self.current_workspace)

    def _activate_review_window(self) -> None:
        next(window for window in self.windows if window.is_reviewing).bring_to_front()

    @override
    def open_case(self, path: Path) -> bool:
        return open_case(self, path)

    @override
    def open_window(self, path: Path | None = None) -> None:
        if path and path == self.document.path:
            self.show_status(f"{path.name} is already open in this window.")
        elif path is None or self.try_claim_file(path):
            window = MainWindow(self.preferences, self.windows)
            window.show()
            if path:
                self._open_in_new_window(window, path)

    def _open_in_new_window(self, window: MainWindow, path: Path) -> None:
        """Open `path` in the new `window`, and close that window if opening fails."""
        with report_errors(window):
            window.open_case(path)
            return
        window.close()
        self.bring_to_front()

    @override
    def closeEvent(self, event: QCloseEvent) -> None:
        event.ignore()
        if self in self.windows:
            if not self.confirm_close_case():
                return
            self.jobs.close()
            self.file_controller.discard_recovery()
            self.windows.remove(self)
        if self.windows:
            self.set_concealed(False)
            self.deleteLater()
        event.accept()

    def _update_theme(self) -> None:
        apply_theme(self.preferences.theme)

    def _update_title(self) -> None:
        document = self.document
        name = document.path.stem if document.path else document.case.details.number
        title = "Review" if self.is_concealed else (name or "New case").replace("[*]", "[*][*]")
        self.setWindowTitle(f"{title}[*] - Cutscore")
        self.setWindowModified(document.is_modified)
