"""The interface between the main window and its workspaces."""

from collections.abc import Callable
from copy import replace
from pathlib import Path
from typing import Any, Literal

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMainWindow, QWidget

from gui.app.document import Document
from gui.app.jobs import JobRunner
from scoring.cases.case import Case
from scoring.cases.policy import DirectoryPolicy
from scoring.cases.preferences import Preferences, update_preferences
from scoring.common.errors import InputError

WorkspaceId = Literal[
    "cases", "score", "details", "charts", "review", "report", "accuracy", "research"
]

CASE_WORKSPACES: tuple[WorkspaceId, ...] = ("score", "details", "charts", "review", "report")
"""The workspaces that show the open case, below the case bar."""

_STATUS_TIMEOUT_MS = 8000


class Shell(QMainWindow):
    """The base class of the main window, which implements the workspace-specific methods."""

    preferences_changed = Signal()
    tab_changed = Signal()
    policy_changed = Signal()
    policy_invalidated = Signal()
    """Emitted when the unit's policy has been saved and must be reloaded."""
    protection_changed = Signal()
    """Emitted when a directory is protected or unprotected, or the window is locked."""

    def __init__(self, preferences: Preferences, windows: list[Shell]) -> None:
        super().__init__()
        self.windows = windows
        """All open windows, each with its own case. The list object is shared between them."""
        self.preferences = preferences
        self.document = Document(preferences.create_case())
        self.directory_policy = DirectoryPolicy()
        """The policy that applies to the open case."""
        self.jobs = JobRunner(self)
        self.close_guards: list[Callable[[], bool]] = []
        """Callbacks that return False to prevent closing the window or replacing the case."""
        self.check_inputs: Callable[[], None] = lambda: None
        """A callback that raises InputError while a field of the case contains rejected text.

        Call it before the case is saved, finalized, exported or copied. The Details workspace sets
        it.
        """
        self.is_concealed = False
        """Whether a blind review is in progress in any window."""
        self.is_reviewing = False
        self.current_workspace: WorkspaceId = "score"
        self._case_visibility = dict.fromkeys(CASE_WORKSPACES, True)

    @property
    def is_case_visible(self) -> bool:
        return not self.is_concealed and self._case_visibility.get(self.current_workspace, False)

    def set_case_visible(self, workspace_id: WorkspaceId, is_visible: bool) -> None:
        """Record whether the current tab of the workspace `workspace_id` shows the open case."""
        self._case_visibility[workspace_id] = is_visible
        self.tab_changed.emit()

    def ensure_case_visible(self) -> None:
        """Switch to the Score workspace unless the case is visible, so that the user sees edits."""
        if not self.is_case_visible:
            self.show_workspace("score")

    def show_status(self, text: str) -> None:
        self.statusBar().showMessage(text, _STATUS_TIMEOUT_MS)

    def set_preferences(self, **changes: Any) -> None:
        """Apply `changes` to the preferences of every window, and save them.

        If saving fails, they still apply until the last window closes.
        """
        preferences = replace(self.preferences, **changes)
        if preferences == self.preferences:
            return
        try:
            update_preferences(**changes)
        except (InputError, OSError) as error:
            self.show_status(f"Your preferences were not saved. {error}")
        for window in self.windows:
            window.preferences = preferences
            window.preferences_changed.emit()

    def confirm_close_case(self) -> bool:
        """Run the close guards, which prompt about unsaved changes. Return whether all pass."""
        return all(guard() for guard in reversed(self.close_guards))

    def start_case(self, case: Case, workspace: WorkspaceId, status_message: str = "") -> None:
        """Replace the open case with the unsaved `case`, unless a close guard prevents it."""
        if self.confirm_close_case():
            self.document.load(case)
            self.show_workspace(workspace).setFocus()
            if status_message:
                self.show_status(status_message)

    def find_other_window(self, path: Path) -> Shell | None:
        """Return the other window that has `path` open, or None."""
        other_windows = (window for window in self.windows if window is not self)
        return next((window for window in other_windows if window.document.path == path), None)

    def try_claim_file(self, path: Path) -> bool:
        """Return whether this window can open `path`.

        If another window has it open, activate that window and return False. During a blind review,
        try to close that window instead.
        """
        other_window = self.find_other_window(path)
        if other_window is None:
            return True
        if self.is_concealed:  # The case must stay hidden during a blind review.
            return other_window.close()
        other_window.bring_to_front()
        other_window.show_status(f"{path.name} was already open in this window.")
        return False

    def bring_to_front(self) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.raise_()
        self.activateWindow()

    def open_window(self, path: Path | None = None) -> None:
        """Open another window on `path`, or on a new case if `path` is None."""
        raise NotImplementedError

    def show_failure(self, failed_widgets: list[QWidget]) -> None:
        """Hide any content that an unexpected error in `failed_widgets` may have left stale."""
        raise NotImplementedError

    def show_workspace(self, workspace_id: WorkspaceId) -> QWidget:
        """Show a workspace and return it. While the case is concealed, keep the current one."""
        raise NotImplementedError

    def set_concealed(self, is_concealed: bool) -> None:
        """Block or restore access to scores and results in all windows, except the current page."""
        raise NotImplementedError

    def open_case(self, path: Path) -> bool:
        """Open a case, blind copy, score sheet or directory. Return whether it is now open here."""
        raise NotImplementedError
