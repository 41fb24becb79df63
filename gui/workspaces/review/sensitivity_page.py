"""The page that shows the current series' result under other protocols."""

from typing import override

from gui.actions.export import ExportButton
from gui.app.shell import Shell
from gui.reports.content.blocks import Banner, Report
from gui.reports.content.review.reports import build_sensitivity_report
from gui.widgets.block_view import BlockView
from gui.widgets.layouts import create_card, create_column, create_row, create_scroll_area
from gui.widgets.lazy_pages import LivePage
from scoring.cases.verdicts import get_original_protocol
from scoring.common.errors import InputError


class SensitivityPage(LivePage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.document.changed)
        self._document = shell.document
        self._report: Report | None = None
        self.view = BlockView()
        export_button = ExportButton(shell, lambda: self._report, "sensitivity")
        self.setLayout(
            create_column(
                create_scroll_area(
                    create_column(create_card(self.view, create_row(None, export_button)), None)
                )
            )
        )

    @override
    def refresh(self) -> None:
        self._report = None
        try:
            series = self._document.series
            self._report = build_sensitivity_report(
                series.compute_result(), get_original_protocol(series)
            )
        except InputError as error:
            message = f"This page tries a series' result under other protocols. {error}"
            self.view.show_blocks([Banner("Nothing to check yet", message)])
        else:
            self.view.show_blocks(self._report.blocks)
