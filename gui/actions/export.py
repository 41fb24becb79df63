"""Export button that saves a page's tables, plots or PDF."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu, QPushButton

from gui.app.file_dialogs import PDF_FILE_TYPES, FileTypes, choose_save_path
from gui.app.message_boxes import report_errors, show_information
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from gui.dialogs.signing import SecurePdfDialog
from gui.reports.content.blocks import Report, Signatures
from gui.reports.render.export import export_report
from gui.widgets.controls import escape_mnemonics
from scoring.common.paths import sanitize_stem

TABLE_FILE_TYPES = {"Excel workbook": [".xlsx"], "CSV": [".csv"]}
IMAGE_FILE_TYPES = {"PNG picture": [".png"], "SVG drawing": [".svg"]}


def suggest_output_name(shell: Shell, fallback: str = "case") -> str:
    """Return the open case's path without its suffix or, if it is unsaved, its case number."""

    path, number = shell.document.path, shell.document.case.details.number
    return str(path.with_suffix("")) if path else sanitize_stem(number or fallback)


def prompt_and_write(
    shell: Shell, title: str, file_types: FileTypes, name: str, write: Callable[[Path], object]
) -> Path | None:
    """Prompt for a path, call `write` on a worker thread, and return the path or None on Cancel."""
    if path := choose_save_path(shell, title, file_types, name):
        message = run_blocking_task(shell, f"Writing {path.name}", partial(write, path))
        shell.show_status(f"Wrote {path.name}.")
        if isinstance(message, str) and (notice := message.partition("\n")[2]):
            show_information(shell, notice)
    return path


class ExportButton(QPushButton):
    """Button with an export menu.

    `get_report` is called each time the menu opens. `name` is the suggested file name's stem.
    """

    def __init__(
        self, shell: Shell, get_report: Callable[[], Report | None], name: str = ""
    ) -> None:
        super().__init__("Export   ")
        self.setAccessibleName("Export")
        self._shell, self._get_report, self.name = shell, get_report, name
        self._menu = QMenu(self)
        self._menu.aboutToShow.connect(self.populate_menu)
        self.setMenu(self._menu)

    def populate_menu(self) -> QMenu:
        self._menu.clear()
        report = self._get_report()
        if report is None:
            self._menu.addAction("Nothing to export yet").setEnabled(False)
            return self._menu
        if report.blocks:
            self._add_export_action("PDF…", report, PDF_FILE_TYPES)
        if any(isinstance(block, Signatures) for block in report.blocks):
            secure_action = self._menu.addAction(
                "Signed or locked PDF…" if report.signable else "Locked PDF…"
            )
            secure_action.triggered.connect(
                lambda: SecurePdfDialog(self._shell, report, self.name).run()
            )
        if report.tables:
            self._add_export_action("Tables…", report, TABLE_FILE_TYPES)
        for number, figure in enumerate(report.figures, 1):
            self._add_export_action(
                f"Plot: {escape_mnemonics(figure.title)}…", report, IMAGE_FILE_TYPES, number
            )
        return self._menu

    def _add_export_action(
        self, text: str, report: Report, file_types: FileTypes, plot_number: int = 1
    ) -> None:
        def export_file() -> None:
            write = partial(
                export_report,
                report=report,
                preferences=self._shell.preferences,
                plot_number=plot_number,
            )
            with report_errors(self):
                prompt_and_write(self._shell, "Export", file_types, self.name, write)

        self._menu.addAction(text).triggered.connect(export_file)
