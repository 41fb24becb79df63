"""Tools > Score a batch: scores a table or a directory and shows a table of results."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import override

from PySide6.QtWidgets import QCheckBox, QDialog, QStackedWidget

from gui.actions.export import TABLE_FILE_TYPES
from gui.actions.sheet_import import SHEET_FILE_TYPES
from gui.app.file_dialogs import choose_directory, choose_file, choose_save_path
from gui.app.form_dialog import run_dialog
from gui.app.message_boxes import confirm_action
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from gui.reports.render.export import create_batch_renderer
from gui.widgets.controls import MARGIN, create_button, create_label, set_help_text, set_label_text
from gui.widgets.job_bar import JobBar
from gui.widgets.layouts import (
    create_card,
    create_column,
    create_container,
    create_empty_state,
    create_row,
    create_scroll_area,
)
from gui.widgets.settings_panel import set_settings_width
from gui.widgets.sheet.import_options import SheetOptionsForm
from gui.widgets.sheet.override_editor import prompt_for_overrides, read_grid_previews
from gui.widgets.table_view import TableView
from scoring.common.errors import InputError
from scoring.common.output_guard import is_directory
from scoring.common.paths import sanitize_stem
from scoring.importing.batch.results import BatchSummary, check_batch_output
from scoring.importing.batch.run import BatchReportOptions, score_batch
from scoring.importing.sheets.labels import get_unconfirmed_labels
from scoring.importing.sheets.layout import read_score_tables
from scoring.importing.sheets.overrides import NO_OVERRIDES
from scoring.series.protocol import ProtocolOptions
from scoring.tables.reader import read_grids
from scoring.tables.writer import write_table

_EMPTY_STATE_TEXT = (
    "Choose a table with a column headed Exam, or a folder of score sheets and case files. "
    "An examination with a problem is listed with its cause, and the others are scored."
)


def show_batch_dialog(shell: Shell) -> None:
    run_dialog(BatchDialog(shell))


class BatchDialog(QDialog):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.setWindowTitle("Score a batch")
        self._shell = shell
        self._source: Path | None = None
        self._is_directory = False
        self.batch: BatchSummary | None = None
        self.choose_table_button = create_button("Choose a table…", self._choose_table)
        self.choose_directory_button = create_button("Choose a folder…", self._choose_directory)
        self._source_label = create_label("Nothing is chosen yet.", "muted")
        self.overrides_button = create_button("How it is read…", self._prompt_overrides)
        set_help_text(
            self.overrides_button,
            "Say what a row or column is, the encoding, and whether hidden scores count.",
        )
        self._overrides = NO_OVERRIDES
        self.options = SheetOptionsForm(shell)
        self.reports_checkbox = QCheckBox("Write a PDF report for each")
        set_help_text(
            self.reports_checkbox, "You are asked for a folder. No file in it is replaced."
        )
        self.score_button = create_button("Score", self._start_scoring, primary=True)
        self._settings_panel = create_card(
            create_row((self.choose_table_button, 1), (self.choose_directory_button, 1)),
            create_row((self._source_label, 1), self.overrides_button),
            create_label("How sheets are scored", "heading"),
            (self.options, 1),
            create_row(self.reports_checkbox, None, self.score_button),
        )
        set_settings_width(self._settings_panel)
        self.summary, self.notices = create_label(role="heading"), create_label(role="muted")
        self.problems_only_checkbox = QCheckBox("Only those with a problem or a notice")
        self.table = TableView("Results")
        self.remark_label = create_label()
        notes = create_scroll_area(create_column(self.remark_label, self.notices, None, spacing=4))
        notes.setFixedHeight(5 * self.fontMetrics().lineSpacing())
        self._pages = QStackedWidget()
        self._pages.addWidget(create_empty_state("Many examinations at once", _EMPTY_STATE_TEXT))
        self._pages.addWidget(
            create_container(
                create_column(self.summary, self.problems_only_checkbox, (self.table, 1), notes)
            )
        )
        self.job_bar, self.error_label = JobBar(shell.jobs), create_label(role="error")
        self.status_label = create_label(role="muted")
        self.save_button = create_button("Save results…", self._save_results)
        self.setLayout(
            create_column(
                (
                    create_row(
                        self._settings_panel,
                        (create_card(self.error_label, (self._pages, 1), self.job_bar), 1),
                    ),
                    1,
                ),
                create_row(
                    (self.status_label, 1), self.save_button, create_button("Close", self.reject)
                ),
                margin=MARGIN,
            )
        )
        self.resize(min(1160, shell.width()), min(620, shell.height()))
        self.options.changed.connect(self._clear_results)
        self.problems_only_checkbox.toggled.connect(self._show_rows)
        self.table.selectionModel().currentRowChanged.connect(self._show_remark)
        self.job_bar.running_changed.connect(self._update_controls)
        self._clear_results()

    @override
    def reject(self) -> None:
        if not self.job_bar.is_running or confirm_action(
            self, "The batch is still running.", "Stop it"
        ):
            self.job_bar.cancel()
            super().reject()

    def _choose_table(self) -> None:
        self._set_source(choose_file(self, "A table of examinations", SHEET_FILE_TYPES))

    def _choose_directory(self) -> None:
        self._set_source(choose_directory(self, "A folder of sheets or cases"))

    def _set_source(self, source: Path | None) -> None:
        if source:
            self._is_directory = run_blocking_task(
                self, f"Opening {source.name}", lambda: is_directory(source)
            )
            self._source, self._overrides = source, NO_OVERRIDES
            self._source_label.setText(
                f"{'Folder' if self._is_directory else 'Table'}: {source.name}"
            )
            set_help_text(self._source_label, str(source))
            self._clear_results()

    def _prompt_overrides(self) -> None:
        source, encoding, file_excerpts = self._source, self._overrides.encoding, []
        assert source
        if not self._is_directory:
            with suppress(InputError):  # The user can still select another encoding.
                file_excerpts = run_blocking_task(
                    self,
                    f"Opening {source.name}",
                    lambda: read_grid_previews(read_grids(source, encoding)),
                )
        message = self.error_label.text() or "What you choose here holds for the whole batch."
        grids, labels = [excerpt.grid for excerpt in file_excerpts], tuple[str, ...]()
        unlabeled = replace(self._overrides, labels=())
        try:
            if grids:
                task = partial(read_score_tables, grids, source.name, overrides=unlabeled)
                run_blocking_task(self, f"Reading {source.name}", task)
        except InputError as error:
            labels = get_unconfirmed_labels(error)
        if overrides := prompt_for_overrides(self, file_excerpts, self._overrides, message, labels):
            self._overrides = overrides
            self._clear_results()

    def _clear_results(self) -> None:
        """Discard the results, so that they never appear beside different settings."""
        self.batch = None
        self._pages.setCurrentIndex(0)
        set_label_text(self.error_label, "")
        self.status_label.clear()
        self._update_controls()

    def _update_controls(self) -> None:
        self._settings_panel.setEnabled(not self.job_bar.is_running)
        self.overrides_button.setEnabled(self._source is not None)
        self.score_button.setEnabled(self._source is not None)
        self.save_button.setEnabled(self.batch is not None and not self.job_bar.is_running)

    def _start_scoring(self) -> None:
        source, chart_count, reports = self._source, self.options.chart_count.get_value(), None
        assert source
        overrides = self._overrides
        options: ProtocolOptions | InputError
        try:
            options = self.options.get_protocol_options()
        except InputError as error:
            if not self._is_directory:
                raise
            options = error  # A directory of case files needs no protocol options.

        def get_options() -> ProtocolOptions:
            if isinstance(options, InputError):
                raise options
            return options

        if self.reports_checkbox.isChecked():
            if not (directory := choose_directory(self, "A folder for the reports")):
                return
            create_renderer = partial(create_batch_renderer, self._shell.preferences, source)
            reports = BatchReportOptions(
                directory, run_blocking_task(self, "Reading the unit's policy", create_renderer)
            )
        self._clear_results()
        if reports:
            self.status_label.setText(
                "If you cancel, the reports already written stay in their folder."
            )
        self.job_bar.start(
            "Scoring…",
            lambda progress: score_batch(
                source,
                get_options,
                chart_count,
                overrides=overrides,
                report_options=reports,
                progress=progress,
            ),
            self._show_results,
            lambda reason: set_label_text(self.error_label, reason),
        )

    def _show_results(self, batch: BatchSummary) -> None:
        self.batch = batch
        self.summary.setText(batch.summary)
        self.notices.setText("\n".join(batch.notices))
        self.status_label.setText("The saved table adds the subtotals, the protocol and more.")
        self._show_rows()
        self._pages.setCurrentIndex(1)
        self._update_controls()
        self.save_button.setFocus()

    def _show_rows(self) -> None:
        if self.batch:
            self.table.show_table(
                self.batch.build_summary_table(remarks_only=self.problems_only_checkbox.isChecked())
            )
            self._show_remark()

    def _show_remark(self) -> None:
        """Show the selected row's full problem or notice, which its cell may truncate."""
        table, row_index = self.table.table, self.table.currentIndex().row()
        remark_label = (
            table.rows[row_index][-1]
            if row_index >= 0 and self.batch and self.batch.has_remarks
            else None
        )
        set_label_text(self.remark_label, str(remark_label or ""))

    def _save_results(self) -> None:
        source, batch = self._source, self.batch
        assert source
        assert batch
        name = f"{sanitize_stem(source.stem)} results"
        if path := choose_save_path(self, "Save the results", TABLE_FILE_TYPES, name):
            run_blocking_task(
                self, f"Checking {path.name}", lambda: check_batch_output(source, path)
            )
            self.job_bar.start(
                "Saving…",
                lambda progress: write_table(path, batch.table, progress),
                lambda _: self.status_label.setText(f"Wrote {path.name}."),
            )
