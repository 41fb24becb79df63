"""A preview of parsed score sheets, shown before they are imported."""

from collections.abc import Sequence

from PySide6.QtWidgets import QTabWidget, QWidget

from gui.reports.content.blocks import format_notes
from gui.widgets.controls import ValueComboBox, create_label, set_label_text
from gui.widgets.layouts import create_column, create_container, create_scroll_area
from gui.widgets.sheet.override_editor import ImportOverridesEditor
from gui.widgets.table_view import TableView
from scoring.common.formatting import format_plural, format_signed
from scoring.importing.sheets.examination import Examination
from scoring.importing.sheets.export import build_sheet_table
from scoring.importing.sheets.protocol_selection import resolve_sheet_protocol
from scoring.importing.sheets.tokens import quote_cell_text
from scoring.series.formats import get_chart_terms
from scoring.series.protocol import ProtocolOptions
from scoring.series.result import score_sheet
from scoring.series.rules import ISSUE_NAMES, format_outcome
from scoring.series.sheet import LEVEL_NAMES, Sheet, format_cell
from scoring.tables.table import Table

_TAB_MARGIN = 6
_DLST_NOTICE = (
    "The sheet names the DLST or has its labels, such as 2R1. The DLST decides each question as "
    "its own issue. To score them as one issue, set Series to Single issue."
)


class ImportPreview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._parsed_sheets: Sequence[tuple[Sheet | None, Examination]] = []
        self._protocol_options: ProtocolOptions | None = None
        self.series = ValueComboBox[int]("Series to show", {})
        self.series.setSizeAdjustPolicy(
            self.series.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.summary_label = create_label(role="muted")
        self.table = TableView("The scores as understood")
        self.result, self.error_label, self.notices = (
            create_label(role="heading"),
            create_label(role="error"),
            create_label(),
        )
        self.protocol = create_label(role="muted")
        labels = (self.result, self.protocol, self.error_label, self.notices)
        result_area = create_scroll_area(create_column(*labels, None, spacing=4))
        result_area.setFixedHeight(8 * self.fontMetrics().lineSpacing())
        self.override_editor, self.tabs = ImportOverridesEditor(), QTabWidget()
        preview_layout = create_column(
            self.series, self.summary_label, (self.table, 1), margin=_TAB_MARGIN
        )
        self.tabs.addTab(create_container(preview_layout), "What was understood")
        self.tabs.addTab(
            create_container(create_column(self.override_editor, margin=_TAB_MARGIN)),
            "Rows and columns",
        )
        self.setLayout(
            create_column(self.override_editor.options_layout, (self.tabs, 1), result_area)
        )
        self.series.hide()
        self.series.value_selected.connect(self._show_selected_sheet)

    def show_sheets(
        self,
        parsed_sheets: Sequence[tuple[Sheet | None, Examination]],
        protocol_options: ProtocolOptions | None,
    ) -> None:
        """Show each parsed sheet, whatever its scale, and its result under `protocol_options`."""
        self._parsed_sheets, self._protocol_options = parsed_sheets, protocol_options
        self.series.set_options(
            {
                index: f"{index + 1} of {len(parsed_sheets)}: {examination.name}"
                + (" (has a problem)" if examination.error_message else "")
                for index, (_, examination) in enumerate(parsed_sheets)
            }
        )
        self.series.setVisible(len(parsed_sheets) > 1)
        invalid_indexes = [
            index
            for index, (_, examination) in enumerate(parsed_sheets)
            if examination.sheet is None
        ]
        if invalid_indexes and self.series.get_value() not in invalid_indexes:
            self.series.set_value(invalid_indexes[0])
        self._show_selected_sheet()

    def show_error(self, reason: str) -> None:
        self.series.hide()
        self.table.show_table(Table("", [], []))
        for widget in (self.summary_label, self.protocol, self.notices):
            set_label_text(widget, "")
        self.result.setText("Nothing can be imported")
        set_label_text(self.error_label, reason)

    def show_override_tab(self) -> None:
        """Switch to the tab in which the user assigns roles to rows and columns."""
        self.tabs.setCurrentIndex(1)

    def _show_selected_sheet(self) -> None:
        sheet, examination = self._parsed_sheets[self.series.get_value()]
        self.table.show_table(_build_preview_table(sheet) if sheet else Table("", [], []))
        set_label_text(
            self.summary_label, _format_sheet_summary(sheet, examination) if sheet else ""
        )
        set_label_text(self.error_label, examination.error_message)
        set_label_text(self.protocol, "")
        notices = list(examination.notices)
        if examination.sheet is None:
            self.result.setText("This sheet cannot be imported")
        elif examination.error_message:
            self.result.setText("Unfinished: it can be imported and completed here")
        elif self._protocol_options is None:
            self.result.setText("No result until the system is chosen")
        else:
            protocol, format_name, selection_notices = resolve_sheet_protocol(
                self._protocol_options, examination.sheet, is_dlst=examination.has_dlst_labels
            )
            result = score_sheet(examination.sheet, protocol, get_chart_terms(format_name))
            outcome = format_outcome(result.outcome, protocol.issue)
            set_label_text(self.protocol, f"{ISSUE_NAMES[protocol.issue]}; {protocol}")
            deciding_text = f"grand total {format_signed(result.grand_total)}"
            if (question := result.deciding_question_index) is not None:
                deciding_text = (
                    f"{format_signed(result.subtotals[question])} on {result.labels[question]}"
                )
            self.result.setText(f"{outcome}, {deciding_text}")
            if examination.has_dlst_labels and not selection_notices:
                notices.append(_DLST_NOTICE)
            notices += [*selection_notices, *result.notices]
        set_label_text(self.notices, format_notes(notices))


def _format_sheet_summary(sheet: Sheet, examination: Examination) -> str:
    parts = [
        LEVEL_NAMES[sheet.level],
        format_plural("{count} question", "{count} questions", len(sheet.labels)),
    ]
    if sheet.level != "subtotal":
        parts.append(format_plural("{count} chart", "{count} charts", len(sheet.scores)))
    if examination.examinee:
        parts.append(f"examinee {quote_cell_text(examination.examinee)}")
    if examination.is_deceptive is not None:
        parts.append(f"confirmed {'deceptive' if examination.is_deceptive else 'truthful'}")
    return ", ".join(parts)


def _build_preview_table(sheet: Sheet) -> Table:
    table = build_sheet_table(sheet)
    key_count = len(table.header) - len(sheet.labels)
    rows = [
        [
            *row[:key_count],
            *(format_cell(cell) if isinstance(cell, int) else cell for cell in row[key_count:]),
        ]
        for row in table.rows
    ]
    return Table("", [*table.header[:key_count], *sheet.labels], rows)
