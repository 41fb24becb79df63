"""Charts workspace. The viewer is loaded only when there are charts or printouts."""

from typing import override

from PySide6.QtWidgets import QStackedWidget, QWidget

from gui.actions.examples import open_charts_example
from gui.app.shell import Shell
from gui.widgets.controls import create_button
from gui.widgets.layouts import create_column, create_empty_state
from gui.widgets.lazy_pages import LivePage

_EMPTY_STATE_TEXTS = (
    "Score beside the charts",
    "This series has no charts yet. Export them from the instrument's program as NCCA ASCII, and "
    "import the files or drop them on this window. EDF+ is read too, and so are printouts, as PDFs "
    "or pictures. The files are kept in the case, unchanged.",
)


def _import_charts(shell: Shell) -> None:
    from gui.actions.chart_import import commands

    commands.import_charts(shell)


class ChartsWorkspace(LivePage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.document.changed)
        self._shell = shell
        self.import_button = create_button(
            "Import charts…", lambda: _import_charts(shell), primary=True
        )
        self.example_button = create_button("See an example", lambda: open_charts_example(shell))
        self.empty_page = create_empty_state(
            *_EMPTY_STATE_TEXTS, self.import_button, self.example_button
        )
        self.pages: QWidget | None = None
        self._stack = QStackedWidget()
        self._stack.addWidget(self.empty_page)
        self.setLayout(create_column(self._stack))

    @override
    def refresh(self) -> None:
        document = self._shell.document
        has_printouts = any(
            attachment.kind == "printout" for attachment in document.case.attachments
        )
        if (has_content := document.series.charts or has_printouts) and self.pages is None:
            from gui.workspaces.charts.pages import ChartTabs

            self.pages = ChartTabs(self._shell)
            self._stack.addWidget(self.pages)
        page = self.pages if has_content and self.pages else self.empty_page
        if page is not self._stack.currentWidget() or self.focusProxy() is None:
            focused = self._shell.focusWidget()
            self._stack.setCurrentWidget(page)
            self.setFocusProxy(self.import_button if page is self.empty_page else page)
            if focused and self.isAncestorOf(focused):
                self.setFocus()
