"""Accuracy workspace, initialized from the open case's protocol. It never modifies the case."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from gui.app.shell import Shell
from gui.widgets.layouts import create_column
from gui.widgets.lazy_pages import LazyTabs
from gui.workspaces.accuracy import bootstrap, explore, plan, simulate, tables
from gui.workspaces.accuracy.page import AccuracyContext, AccuracyModel
from montecarlo.design import Design

PAGE_FACTORIES: dict[str, Callable[[AccuracyContext], QWidget]] = {
    "Explore": explore.ExplorePage,
    "Simulate": simulate.SimulatePage,
    "Plan": plan.PlanPage,
    "Bootstrap": bootstrap.BootstrapPage,
    "Reproduce": tables.ReproducePage,
    "Look-up tables": tables.LookupPage,
}


class AccuracyWorkspace(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        document = shell.document
        model = AccuracyModel(document.series.protocol, Design(), document.case.details.base_rate)
        self.context: AccuracyContext = AccuracyContext(
            shell, model, lambda: self.tabs.setCurrentIndex(0)
        )
        self.tabs = LazyTabs(
            {name: partial(factory, self.context) for name, factory in PAGE_FACTORIES.items()}
        )
        self.tabs.setAccessibleName("Accuracy")
        self.setLayout(create_column(self.tabs))
