"""The Research workspace. It never modifies a case or a case report."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from gui.app.shell import Shell
from gui.widgets.layouts import create_column
from gui.widgets.lazy_pages import LazyTabs
from gui.workspaces.research.optimism_page import OptimismPage
from gui.workspaces.research.validation_pages import CrossValidationPage, SavedClassifierPage


class ResearchWorkspace(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self.cross_validation_page = CrossValidationPage(shell)
        self.tabs = LazyTabs(
            {
                "Cross-validation": lambda: self.cross_validation_page,
                "Saved classifier": lambda: SavedClassifierPage(shell),
                "Optimism": lambda: OptimismPage(shell),
                "Voice and face": self._create_cues_page,
            }
        )
        self.tabs.setAccessibleName("Research")
        self.setLayout(create_column(self.tabs))

    def open_table(self, path: Path) -> None:
        self.tabs.setCurrentIndex(0)
        self.cross_validation_page.open_table(path)

    def _create_cues_page(self) -> QWidget:
        from gui.workspaces.research.cues_page import CuesPage

        page = CuesPage(self._shell)
        page.table_saved.connect(self.open_table)
        return page
