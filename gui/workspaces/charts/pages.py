"""Tabs of the Charts workspace, and export and printing of the charts without a report."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut

from gui.actions.chart_import.commands import import_charts, set_up_charts
from gui.actions.export import prompt_and_write, suggest_output_name
from gui.app.file_dialogs import PDF_FILE_TYPES
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from gui.reports.content.case_report import build_charts_report
from gui.reports.render.export import render_pdf, write_document
from gui.widgets.layouts import create_container, create_row
from gui.widgets.lazy_pages import LazyTabs
from gui.widgets.pdf_pages import send_to_printer
from gui.widgets.tracings.panel import create_tool_button
from gui.workspaces.charts.autoscore_page import AutoscorePage
from gui.workspaces.charts.measurements_page import MeasurementsPage
from gui.workspaces.charts.tracings_page import TracingsPage
from scoring.charts.measurement.chart import QuestionPresentation
from scoring.series.scales import Sensor


class ChartTabs(LazyTabs):
    def __init__(self, shell: Shell) -> None:
        tracings = TracingsPage(shell)
        autoscore_factory = partial(AutoscorePage, shell, self._show_cell)
        super().__init__(
            {
                "Tracings": lambda: tracings,
                "Measurements": lambda: MeasurementsPage(shell, self._show_presentation),
                "Second opinion": autoscore_factory,
            }
        )
        self.tracings, self._autoscore_factory = tracings, autoscore_factory
        self.setup_button = create_tool_button(
            "Set up…",
            "Reorder or remove charts, or correct their labels and channels.",
            partial(set_up_charts, shell),
        )
        self.import_button = create_tool_button(
            "Import…", "Add charts or printouts.", partial(import_charts, shell)
        )
        self.pdf_button = create_tool_button(
            "PDF…", "Export the charts as a PDF.", partial(export_charts, shell)
        )
        self.print_button = create_tool_button(
            "Print…", "Print the charts.", partial(print_charts, shell)
        )
        self.toolbar = create_row(
            self.import_button, self.setup_button, self.pdf_button, self.print_button, spacing=6
        )
        self.toolbar.setContentsMargins(0, 0, 0, 2)
        self.setCornerWidget(create_container(self.toolbar), Qt.Corner.TopRightCorner)
        self.setFocusProxy(tracings)
        self.currentChanged.connect(self._on_tab_changed)
        for keys, step in (("F3", 1), ("Shift+F3", -1)):
            context = Qt.ShortcutContext.WidgetWithChildrenShortcut
            QShortcut(
                QKeySequence(keys), self, partial(self._step_difference, step), context=context
            )
        shell.document.loaded.connect(self._show_tracings)

    def _on_tab_changed(self, index: int) -> None:
        self.setFocusProxy(self.current_page if self.current_page.focusProxy() else self.tabBar())
        if index == 0 or not self.tabBar().hasFocus():
            self.setFocus()

    def _step_difference(self, step: int) -> None:
        self.show_page(self._autoscore_factory).step_difference(step)

    def _show_tracings(self) -> None:
        self.setCurrentIndex(0)

    def _show_presentation(self, chart_number: int, presentation: QuestionPresentation) -> None:
        self._show_tracings()
        self.tracings.scoring_view.show_presentation(chart_number, presentation)

    def _show_cell(self, chart: int, sensor: Sensor | None, question: int) -> None:
        self._show_tracings()
        self.tracings.show_cell(chart, sensor, question)


def _render_charts_pdf(shell: Shell) -> bytes:
    case, preferences = shell.document.case, shell.preferences
    return run_blocking_task(
        shell, "Drawing the charts", lambda: render_pdf(build_charts_report(case), preferences)
    )


def export_charts(shell: Shell) -> None:
    name, write = (
        f"{suggest_output_name(shell)} charts.pdf",
        partial(write_document, data=_render_charts_pdf(shell)),
    )
    prompt_and_write(shell, "Export the charts", PDF_FILE_TYPES, name, write)


def print_charts(shell: Shell) -> None:
    if send_to_printer(shell, _render_charts_pdf(shell), "Cutscore charts", landscape=True):
        shell.show_status("The charts have gone to the printer.")
