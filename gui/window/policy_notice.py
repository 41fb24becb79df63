"""Loading of a window's unit policy, and the notice of the open case's deviations from it."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from gui.app.background_task import BackgroundTask
from gui.app.shell import CASE_WORKSPACES, Shell
from gui.app.tasks import run_blocking_task
from gui.widgets.controls import create_button, create_label, set_help_text, set_label_text
from gui.widgets.layouts import create_row
from scoring.cases.policy import DirectoryPolicy
from scoring.cases.policy_comparison import format_policy_deviations
from scoring.common.errors import LockedError
from scoring.common.formatting import truncate_text

_MAX_NOTICE_LENGTH = 330
"""Maximum characters displayed: two lines in a small window. The tooltip has the full text."""
_LOCKED_POLICY = DirectoryPolicy(
    error_message="The unit's policy is not in use until its folder is unlocked."
)


def _read_policy(path: Path) -> DirectoryPolicy:
    from scoring.store.policies import find_policy

    return find_policy(path)


class PolicyNoticeBar(QWidget):
    """Notice for the policy of the case's directory, or of the cases directory if it is unsaved.

    The policy is read on a worker thread, so that a stalled network share does not block the GUI.
    """

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell, self.text = shell, create_label(role="error")
        self._path: Path | None = None
        self._job: BackgroundTask[Any] | None = None
        self.text.setAccessibleName("Unit policy")
        self.unlock_button = create_button("Unlock…", self._unlock_policy)
        self.setLayout(create_row((self.text, 1), self.unlock_button))
        self.setParent(shell)
        shell.document.changed.connect(self._update_policy_path)
        shell.document.loaded.connect(self._apply_policy_to_new_case)
        shell.preferences_changed.connect(self._update_policy_path)
        shell.policy_invalidated.connect(self._reload_policy)
        application = QGuiApplication.instance()
        assert isinstance(application, QGuiApplication)
        application.applicationStateChanged.connect(self._on_application_state_changed)
        self.hide()
        self._update_policy_path()

    def _update_policy_path(self) -> None:
        shell = self._shell
        cases_directory = shell.preferences.archive_directory
        path = shell.document.path or (Path(cases_directory) if cases_directory else None)
        if path != self._path:
            self._path = path
            if not (
                path
                and shell.directory_policy.directory
                and path.is_relative_to(shell.directory_policy.directory)
            ):
                self._set_policy(DirectoryPolicy())
            self._reload_policy()
        self.update_notice()

    def _on_application_state_changed(self, state: Qt.ApplicationState) -> None:
        """Reload the policy on activation, because a supervisor may have changed it."""
        if state == Qt.ApplicationState.ApplicationActive and self._shell in self._shell.windows:
            self._reload_policy()

    def _reload_policy(self) -> None:
        if self._job:
            self._job.cancel()
        if path := self._path:
            self._job = self._shell.jobs.start(
                lambda _: _read_policy(path), self._on_policy_loaded, self._on_load_failed
            )

    def _on_load_failed(self, error: Exception) -> None:
        """Handle a locked directory without a passphrase prompt, keeping any loaded policy."""
        if not isinstance(error, LockedError):
            raise error
        if self._shell.directory_policy.directory is None:
            self._on_policy_loaded(_LOCKED_POLICY)

    def _unlock_policy(self) -> None:
        if path := self._path:
            self._on_policy_loaded(
                run_blocking_task(self, "Reading the unit's policy", lambda: _read_policy(path))
            )

    def _on_policy_loaded(self, policy: DirectoryPolicy) -> None:
        self._set_policy(policy)
        self._apply_policy_to_new_case()
        self.update_notice()

    def _set_policy(self, policy: DirectoryPolicy) -> None:
        if policy != self._shell.directory_policy:
            self._shell.directory_policy = policy
            self._shell.policy_changed.emit()

    def _apply_policy_to_new_case(self) -> None:
        """Apply the unit's protocols to the open case if it is new and unmodified."""
        shell, document = self._shell, self._shell.document
        self._update_policy_path()
        if not (document.path or document.is_modified or document.can_undo or shell.is_concealed):
            case = shell.directory_policy.policy.apply_protocols(document.case)
            if case != document.case:
                document.load(case)

    def update_notice(self) -> None:
        shell = self._shell
        text = shell.directory_policy.error_message or format_policy_deviations(
            shell.document.case, shell.directory_policy.policy
        )
        set_label_text(self.text, truncate_text(text, _MAX_NOTICE_LENGTH))
        set_help_text(self.text, text)
        self.unlock_button.setVisible(shell.directory_policy == _LOCKED_POLICY)
        # As for the case bar, reserve the space in case workspaces so that the tabs do not move.
        size_policy = self.sizePolicy()
        size_policy.setRetainSizeWhenHidden(
            bool(text) and not shell.is_concealed and shell.current_workspace in CASE_WORKSPACES
        )
        self.setSizePolicy(size_policy)
        self.setVisible(bool(text) and shell.is_case_visible)
