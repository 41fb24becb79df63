"""Page for viewing, exporting and printing the earlier versions of an amended case."""

from PySide6.QtWidgets import QWidget

from gui.actions.report_export import create_report_renderer, export_report, print_report
from gui.app.shell import Shell
from gui.widgets.controls import ValueComboBox, create_button
from gui.widgets.job_bar import JobBar
from gui.widgets.layouts import create_column, create_row
from gui.widgets.pdf_pages import PdfPreview
from scoring.cases.case import Case
from scoring.cases.finalization import get_case_version
from scoring.common.dates import format_timestamp


class EarlierVersionsPage(QWidget):
    """Report preview of an earlier version. A report cannot be mistaken for the open case."""

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        amendments = shell.document.case.amendments
        names = {
            number: f"Version {number}, finalized {format_timestamp(amendment.final.timestamp)}"
            for number, amendment in enumerate(amendments, 1)
        }
        self.version = ValueComboBox("Version", dict(reversed(names.items())))
        self.preview, self.job_bar = PdfPreview(), JobBar(shell.jobs)
        self.export_button = create_button(
            "Export PDF…", lambda: export_report(shell, self._get_selected_version())
        )
        print_button = create_button(
            "Print…", lambda: print_report(shell, self._get_selected_version())
        )
        toolbar = create_row(
            self.version, (self.job_bar, 1), None, self.export_button, print_button
        )
        self.setLayout(create_column(toolbar, (self.preview, 1)))
        self.version.value_selected.connect(self._render_preview)
        self._render_preview()

    def _get_selected_version(self) -> Case:
        return get_case_version(self._shell.document.case, self.version.get_value())

    def _render_preview(self) -> None:
        render_pdf = create_report_renderer(self._shell, self._get_selected_version())
        self.preview.show_pdf(b"")
        self.job_bar.start("Laying out", lambda _: render_pdf(), self.preview.show_pdf)
