"""The page for the unit's annual report, for a year or a date range."""

import datetime as dt
from pathlib import Path
from typing import Literal, get_args, override

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from gui.actions.directory_protection import choose_cases_directory
from gui.actions.export import ExportButton
from gui.app.shell import Shell
from gui.reports.content.blocks import Banner, Block, Report
from gui.reports.content.review.annual.report import build_annual_report, build_examiner_report
from gui.widgets.block_view import BlockView
from gui.widgets.controls import ValueComboBox, create_button, create_label
from gui.widgets.fields import DateRangeField
from gui.widgets.job_bar import JobBar
from gui.widgets.layouts import (
    create_card,
    create_column,
    create_container,
    create_empty_state,
    create_row,
    create_scroll_area,
)
from scoring.archive.listing import read_archive
from scoring.common.progress import Progress
from scoring.review.unit_statistics import (
    ALL_DATES,
    WHOLE_UNIT,
    Period,
    UnitOverview,
    compute_overview,
)
from scoring.store.policies import find_policy

_DateFilter = int | Literal["all", "between"]
_DATE_FILTER_NAMES: dict[_DateFilter, str] = {"all": ALL_DATES, "between": "Between dates"}


class OverviewPage(QWidget):
    """The annual report page. It rereads the archive's changed files each time it is shown."""

    manual_link = "unit.md#the-annual-report"

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self.report: Report | None = None
        self.year_combo, self.date_range_edit = (
            ValueComboBox("Year", _DATE_FILTER_NAMES),
            DateRangeField(),
        )
        self.date_range_edit.hide()
        periods: dict[Period, str] = {period: f"By {period}" for period in get_args(Period)}
        self.period_combo = ValueComboBox("Length of a period", periods)
        self.period_combo.set_value("quarter")
        self.examiner_combo = ValueComboBox("Examiner", {"": WHOLE_UNIT})
        self.export_button = ExportButton(shell, lambda: self.report, "annual report")
        self.directory_label, self.job_bar, self.view = (
            create_label(role="muted"),
            JobBar(shell.jobs),
            BlockView(),
        )
        choose_button = create_button("Folder…", self._choose_directory)
        top_row = create_row(
            self.year_combo,
            self.period_combo,
            self.examiner_combo,
            (self.directory_label, 1),
            choose_button,
            self.export_button,
        )
        self._stack = QStackedWidget()
        self._stack.addWidget(
            create_empty_state(
                "Report on the whole unit",
                "Choose the folder that holds your cases, to see its volumes, results, verdicts "
                "and turnaround.",
                create_button("Choose the folder…", self._choose_directory, primary=True),
            )
        )
        scroll_area = create_scroll_area(create_column(create_card(self.view), None))
        self._stack.addWidget(
            create_container(
                create_column(top_row, self.date_range_edit, self.job_bar, (scroll_area, 1))
            )
        )
        self.setLayout(create_column(self._stack))
        self.examiner_combo.value_selected.connect(self._load_overview)
        for signal in (
            self.year_combo.value_selected,
            self.period_combo.value_selected,
            self.date_range_edit.changed,
        ):
            signal.connect(self._load_overview)

    @override
    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not event.spontaneous():
            self._load_overview()

    def _choose_directory(self) -> None:
        if choose_cases_directory(self._shell):
            self.year_combo.set_value("all")
            self._load_overview()

    def _get_date_range(self) -> tuple[dt.date | None, dt.date | None]:
        if isinstance(date_filter := self.year_combo.get_value(), int):
            return dt.date(date_filter, 1, 1), dt.date(date_filter, 12, 31)
        return self.date_range_edit.dates if date_filter == "between" else (None, None)

    def _load_overview(self) -> None:
        directory, period, dates = (
            self._shell.preferences.archive_directory,
            self.period_combo.get_value(),
            self._get_date_range(),
        )
        self._stack.setCurrentIndex(bool(directory))
        self.date_range_edit.setVisible(self.year_combo.get_value() == "between")
        self.directory_label.setText(f'Folder: "{Path(directory).name}"')
        self.report = None

        def load_task(progress: Progress) -> tuple[UnitOverview, set[int]]:
            archive, unit = read_archive(Path(directory), progress), find_policy(Path(directory))
            years = {entry.date.year for entry in archive.cases if entry.date}
            return compute_overview(archive, period, *dates, unit.policy, unit.error_message), years

        if directory:
            self.job_bar.start("Reading the cases…", load_task, self._on_loaded, self._show_error)

    def _on_loaded(self, result: tuple[UnitOverview, set[int]]) -> None:
        unit_overview, years = result
        rows = {row.examiner: row for row in unit_overview.examiners}
        self.examiner_combo.set_options({"": WHOLE_UNIT} | {name: name for name in rows})
        examiner_row = rows.get(self.examiner_combo.get_value())
        self.report = (
            build_examiner_report(unit_overview, examiner_row)
            if examiner_row
            else build_annual_report(unit_overview)
        )
        if isinstance(selected_year := self.year_combo.get_value(), int):
            years.add(selected_year)
        self.year_combo.set_options(
            _DATE_FILTER_NAMES | {year: str(year) for year in sorted(years, reverse=True)}
        )
        blocks: list[Block] = [
            Banner(self.report.title, unit_overview.policy_problem),
            *self.report.blocks,
        ]
        self.view.show_blocks(blocks)

    def _show_error(self, error_message: str) -> None:
        self.view.show_blocks([error_message])
