"""Import, paste and export of score sheets."""

from collections.abc import Callable
from contextlib import suppress
from copy import replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from gui.actions.export import TABLE_FILE_TYPES, prompt_and_write, suggest_output_name
from gui.app.file_dialogs import choose_file
from gui.app.form_dialog import FormDialog
from gui.app.message_boxes import confirm_change
from gui.app.shell import Shell
from gui.widgets.controls import ValueComboBox, create_label
from gui.widgets.job_bar import JobBar
from gui.widgets.layouts import create_card, create_column, create_form, create_row
from gui.widgets.settings_panel import set_settings_width
from gui.widgets.sheet.import_options import SheetOptionsForm
from gui.widgets.sheet.import_preview import ImportPreview
from gui.widgets.sheet.override_editor import GridPreview, read_grid_previews
from scoring.cases.case import MAX_SERIES_COUNT, Case
from scoring.cases.questions import clear_question_order, describe_data_loss
from scoring.common.errors import InputError
from scoring.common.progress import Progress
from scoring.importing.sheets.examination import Examination
from scoring.importing.sheets.export import export_sheets
from scoring.importing.sheets.labels import get_unconfirmed_labels
from scoring.importing.sheets.layout import ScoreTable, read_score_tables
from scoring.importing.sheets.protocol_selection import resolve_sheet_protocol
from scoring.importing.sheets.reader import (
    append_imported_series,
    build_case,
    check_series_limit,
    iter_examinations,
    prepare_imported_case,
)
from scoring.series.formats import get_chart_count_error
from scoring.series.protocol import ProtocolOptions
from scoring.series.scales import SCALE_BY_SYSTEM
from scoring.series.sheet import Sheet
from scoring.tables.reader import (
    PASTED_SOURCE_NAME,
    TABLE_SUFFIXES,
    Grid,
    parse_pasted_text,
    read_grids,
)

SHEET_FILE_TYPES = {"Score sheets": TABLE_SUFFIXES}

SheetDestination = Literal["case", "series", "scores"]


class _ReadResult(NamedTuple):
    file_excerpts: list[GridPreview]
    layouts: list[ScoreTable]
    error_message: str = ""
    unconfirmed_labels: tuple[str, ...] = ()


def import_sheet(shell: Shell, path: Path | None = None) -> None:
    if source_path := path or choose_file(shell, "Import a score sheet", SHEET_FILE_TYPES):
        _run_import_dialog(
            SheetImportDialog(shell, source_path.name, partial(read_grids, source_path))
        )


def paste_sheet(shell: Shell, text: str) -> None:
    """Import pasted `text`, by default into the current series and with its scoring system."""
    _run_import_dialog(
        SheetImportDialog(
            shell, PASTED_SOURCE_NAME, lambda _: [parse_pasted_text(text)], is_pasted=True
        )
    )


def export_sheet(shell: Shell) -> None:
    series, name = shell.document.case.series, f"{Path(suggest_output_name(shell)).name} scores"
    prompt_and_write(
        shell,
        "Export the score sheet",
        TABLE_FILE_TYPES,
        name,
        lambda path: export_sheets(path, series),
    )


def _run_import_dialog(dialog: SheetImportDialog) -> None:
    accepted = dialog.run()
    dialog.job_bar.cancel()
    if accepted and dialog.imported:
        _apply_import(dialog.shell, dialog.imported, dialog.destination.get_value(), dialog.origin)


def _apply_import(shell: Shell, imported: Case, destination: SheetDestination, origin: str) -> None:
    document, user_name = shell.document, shell.preferences.user_name
    if destination == "case":
        if not shell.confirm_close_case():
            return
        document.load(prepare_imported_case(imported, origin, shell.preferences), is_modified=True)
    elif destination == "series":
        document.edit(append_imported_series(document.case, imported, origin, user_name))
        document.select_series(imported.series[0].id)
    else:
        old, new = document.series, imported.series[0]
        has_same_question_count = len(new.sheet.labels) == len(old.sheet.labels)
        retained_format = (
            old.format
            if has_same_question_count and not get_chart_count_error(old.format, new.sheet)
            else ""
        )
        if (new.format or retained_format) != old.format:
            old = clear_question_order(old, new.format, new.sheet.labels)
        # Keep the series' stored protocol unless the user changed it.
        protocol = None if new.protocol.options == old.protocol.options else new.protocol
        series = old.with_revision(user_name, sheet=new.sheet, protocol=protocol)
        series = replace(
            series,
            import_notices=new.import_notices,
            format=new.format or retained_format,
            questions=series.questions[: len(new.sheet.labels)],
        )
        if not confirm_change(shell, describe_data_loss(document.series, series)):
            return
        document.edit_series(series)
    shell.show_workspace("score").setFocus()
    shell.show_status(f"Imported the scores from {origin}.")


class SheetImportDialog(FormDialog):
    def __init__(
        self,
        shell: Shell,
        source: str,
        read_source: Callable[[str], list[Grid]],
        *,
        is_pasted: bool = False,
    ) -> None:
        options = SheetOptionsForm(shell, has_system=is_pasted)
        preview, job_bar = ImportPreview(), JobBar(shell.jobs)
        destination = ValueComboBox[SheetDestination]("Import as", {"case": "A new case"})
        left = create_card(
            create_label("How it is scored", "heading"),
            (options, 1),
            create_form({"Import as": destination}),
        )
        set_settings_width(left)
        right = create_card(job_bar, (preview, 1))
        content = create_column((create_row(left, (right, 1)), 1))
        self.origin = "the clipboard" if is_pasted else source
        super().__init__(
            shell, f"Import from {self.origin}", content, self._build_imported_case, "Import"
        )
        self.shell, self.options, self.preview, self.job_bar = shell, options, preview, job_bar
        self.destination = destination
        self.imported: Case | None = None
        self._is_pasted, self._source, self._read_source = is_pasted, source, read_source
        self._has_destinations = False
        self._layouts: list[ScoreTable] = []
        self._sheets: list[Sheet | None] = []
        self._examinations: list[Examination] = []
        self.resize(min(1040, shell.width()), min(600, shell.height()))
        options.set_chart_count_visible(False)
        options.changed.connect(self._refresh)
        preview.override_editor.changed.connect(self._start_reading)
        self._start_reading()

    def _start_reading(self) -> None:
        """Read the source in the background with the current overrides, disabling Import until
        done.
        """
        overrides, read_source, source = (
            self.preview.override_editor.overrides,
            self._read_source,
            self._source,
        )
        self._layouts = []
        self.accept_button.setEnabled(False)

        def task(progress: Progress) -> _ReadResult:
            grids = read_source(overrides.encoding)
            file_excerpts = read_grid_previews(grids)
            try:
                layouts = read_score_tables(grids, source, progress, overrides)
                check_series_limit(layouts, source)
            except InputError as error:
                return _ReadResult(file_excerpts, [], str(error), get_unconfirmed_labels(error))
            return _ReadResult(file_excerpts, layouts)

        self.job_bar.cancel()
        self.job_bar.start("Reading…", task, self._on_read_finished, self._on_read_failed)

    def _on_read_failed(self, reason: str) -> None:
        if not self._is_pasted:
            self.preview.override_editor.show_encoding_options()
        self.preview.show_error(reason)

    def _on_read_finished(self, result: _ReadResult) -> None:
        file_excerpts, layouts, error_message, unconfirmed_labels = result
        self.preview.override_editor.show_file(file_excerpts)
        self.preview.override_editor.add_label_options(unconfirmed_labels)
        examinations = list(iter_examinations(layouts, None))
        self._sheets = [item.sheet for item in examinations]
        if not any(self._sheets):
            self.preview.show_override_tab()
        if error_message:
            self.preview.show_error(error_message)
            return
        sheets = list(filter(None, self._sheets))
        self.options.set_chart_count_visible(
            any(sheet.level == "subtotal" and sheet.stated_chart_count is None for sheet in sheets)
        )
        if sheets:
            self.options.set_question_count(len(sheets[0].labels))
        self.options.set_dlst_labels(all(item.has_dlst_labels for item in examinations))
        self._update_destinations(len(self._sheets))
        self._layouts = layouts
        self._refresh()

    def _update_destinations(self, series_count: int) -> None:
        document = self.shell.document
        destinations: dict[SheetDestination, str] = {"case": "A new case"}
        if (
            not document.read_only_reason
            and len(document.case.series) + series_count <= MAX_SERIES_COUNT
        ):
            destinations["series"] = "Added series of the open case"
        if not document.read_only_reason and series_count == 1:
            destinations["scores"] = f"The scores of {document.series.name[:24]}"
        self.destination.set_options(destinations)
        if self._is_pasted and not self._has_destinations:
            self.destination.set_value(list(destinations)[-1])
        self._has_destinations = True

    def _refresh(self) -> None:
        if not self._layouts:
            return
        protocol_options: ProtocolOptions | None = None
        with suppress(InputError):  # The options form displays its own error.
            protocol_options = self.options.get_protocol_options()
        scale = SCALE_BY_SYSTEM[protocol_options.system] if protocol_options else None
        self._examinations = list(
            iter_examinations(self._layouts, scale, self.options.chart_count.get_value())
        )
        self.accept_button.setEnabled(False)
        try:
            for sheet, examination in zip(self._sheets, self._examinations, strict=True):
                if sheet and protocol_options:
                    resolve_sheet_protocol(
                        protocol_options, sheet, is_dlst=examination.has_dlst_labels
                    )
        except InputError as error:
            self.preview.show_error(str(error))
            return
        pairs = zip(self._sheets, self._examinations, strict=True)
        self.preview.show_sheets(
            [(item.sheet or sheet, item) for sheet, item in pairs], protocol_options
        )
        self.accept_button.setEnabled(
            bool(protocol_options) and all(item.sheet for item in self._examinations)
        )

    def _build_imported_case(self) -> None:
        user_name = self.shell.preferences.user_name
        protocol_options = self.options.get_protocol_options()
        self.imported = build_case(
            self._examinations, protocol_options, self.origin, user_name, allow_incomplete=True
        )
