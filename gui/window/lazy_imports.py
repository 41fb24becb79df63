"""Lazy imports of the workspaces and commands that the first screen does not need.

The type checker and the import contracts see `actions`, `dialogs` and `workspaces` as the real
packages. Every module accessed through them is therefore listed here, and every use is checked.
"""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from gui.app.shell import Shell, WorkspaceId
from gui.workspaces.score.workspace import ScoreWorkspace

__all__ = ["actions", "create_workspace", "dialogs", "workspaces"]


class _LazyAttribute:
    """Proxy for a dotted name, whose module is imported when the proxy is called."""

    def __init__(self, dotted_name: str) -> None:
        self._dotted_name = dotted_name

    def __getattr__(self, name: str) -> _LazyAttribute:
        return _LazyAttribute(f"{self._dotted_name}.{name}")

    def __call__(self, *args: object) -> object:
        module, _, name = self._dotted_name.rpartition(".")
        return getattr(import_module(module), name)(*args)


if TYPE_CHECKING:
    import gui.actions.backup
    import gui.actions.batch
    import gui.actions.case_status
    import gui.actions.chart_import.commands
    import gui.actions.chart_import.file_classification
    import gui.actions.directory_protection
    import gui.actions.export_encryption
    import gui.actions.policy
    import gui.actions.preferences
    import gui.actions.recovery
    import gui.actions.report_export
    import gui.actions.saving
    import gui.actions.sheet_import
    import gui.actions.templates
    import gui.dialogs.signing
    import gui.workspaces.accuracy.workspace
    import gui.workspaces.cases.workspace
    import gui.workspaces.charts.workspace
    import gui.workspaces.details.workspace
    import gui.workspaces.report.workspace
    import gui.workspaces.research.workspace
    import gui.workspaces.review.actions
    import gui.workspaces.review.queue_actions
    import gui.workspaces.review.workspace  # noqa: F401
    from gui import actions, dialogs, workspaces
else:
    actions = _LazyAttribute("gui.actions")
    dialogs = _LazyAttribute("gui.dialogs")
    workspaces = _LazyAttribute("gui.workspaces")

_WORKSPACE_FACTORIES: dict[WorkspaceId, Callable[[Shell], QWidget]] = {
    "score": ScoreWorkspace,
    "cases": workspaces.cases.workspace.CasesWorkspace,
    "details": workspaces.details.workspace.DetailsWorkspace,
    "charts": workspaces.charts.workspace.ChartsWorkspace,
    "review": workspaces.review.workspace.ReviewWorkspace,
    "report": workspaces.report.workspace.ReportWorkspace,
    "accuracy": workspaces.accuracy.workspace.AccuracyWorkspace,
    "research": workspaces.research.workspace.ResearchWorkspace,
}


def create_workspace(shell: Shell, workspace_id: WorkspaceId) -> QWidget:
    return _WORKSPACE_FACTORIES[workspace_id](shell)
