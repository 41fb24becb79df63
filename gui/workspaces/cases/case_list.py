"""Sortable table of an archive's cases, with its search box and filters."""

import datetime as dt
from typing import Literal

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from gui.widgets.controls import ValueComboBox
from gui.widgets.fields import DateRangeField
from gui.widgets.layouts import create_column, create_row
from gui.widgets.table_view import TableView
from scoring.archive.case_summary import CaseSummary
from scoring.archive.review_summary import REVIEW_STATES
from scoring.archive.search import COLUMNS, CaseListing, CaseQuery
from scoring.series.rules import Outcome
from scoring.tables.table import Table

_Period = Literal["any", "30 days", "this year", "last year", "between"]
_PERIOD_LABELS: dict[_Period, str] = {
    "any": "Any date",
    "30 days": "Last 30 days",
    "this year": "This year",
    "last year": "Last year",
    "between": "Between dates",
}
_RESULT_LABELS: dict[Outcome | None, str] = {
    None: "Any result",
    "DI": "DI or SR",
    "NDI": "NDI or NSR",
    "INC": "Inconclusive",
    "NO": "No opinion",
}


class CaseListView(TableView):
    sort_changed = Signal()

    def __init__(self) -> None:
        super().__init__("Cases")
        self.entries: list[CaseSummary] = []
        """Displayed cases, in display order."""
        self._fitted_listing: CaseListing | None = None
        self.setSelectionMode(TableView.SelectionMode.SingleSelection)
        header = self.horizontalHeader()
        header.setSortIndicator(0, Qt.SortOrder.DescendingOrder)
        header.setSortIndicatorShown(True)
        header.sortIndicatorChanged.connect(self.sort_changed)

    @property
    def selected(self) -> CaseSummary | None:
        rows = self.selectionModel().selectedRows()
        return self.entries[rows[0].row()] if rows else None

    def show_cases(self, listing: CaseListing, build_query: CaseQuery) -> None:
        header = self.horizontalHeader()
        descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        self.show_rows(
            listing, listing.find_rows(build_query, header.sortIndicatorSection(), descending)
        )

    def show_rows(self, listing: CaseListing, rows: list[int]) -> None:
        """Display `rows` of `listing`, keeping the selected case. Fit columns once per listing."""
        selected = self.selected
        self.clearSelection()
        self.entries = [listing.entries[row] for row in rows]
        if listing is not self._fitted_listing:
            self._fitted_listing = listing
            self.show_table(Table("", COLUMNS, listing.rows[:: len(listing.rows) // 50 + 1]))
        self._model.set_table(Table("Cases", COLUMNS, [listing.rows[row] for row in rows]))
        files = [entry.file for entry in self.entries] if selected else []
        if selected and selected.file in files:
            self.selectRow(files.index(selected.file))


class CaseFilterBar(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.search = QLineEdit(placeholderText="Search cases", clearButtonEnabled=True)
        self.search.setAccessibleName("Search cases")
        self.search.setMinimumWidth(140)
        self.period = ValueComboBox("Period", _PERIOD_LABELS)
        self.date_range = DateRangeField()
        self.date_range.hide()
        self.examiner = ValueComboBox[str]("Examiner", {"": "Any examiner"})
        self.examiner.setSizeAdjustPolicy(ValueComboBox.SizeAdjustPolicy.AdjustToContents)
        self.examiner.setMaximumWidth(170)
        self.result = ValueComboBox("Result", _RESULT_LABELS)
        states: dict[str, str] = {state: state.capitalize() for state in REVIEW_STATES}
        self.review = ValueComboBox[str]("Review state", {"": "Any review state", **states})
        self._combo_boxes = (self.period, self.examiner, self.result, self.review)
        self.setLayout(
            create_column(create_row((self.search, 1), *self._combo_boxes), self.date_range)
        )
        self.date_range.changed.connect(self._on_filter_changed)
        self.search.textChanged.connect(self._on_filter_changed)
        for combo_box in self._combo_boxes:
            combo_box.value_selected.connect(self._on_filter_changed)

    def _on_filter_changed(self) -> None:
        self.date_range.setVisible(self.period.get_value() == "between")
        self.changed.emit()

    def set_examiners(self, names: list[str]) -> None:
        self.examiner.set_options({"": "Any examiner"} | {name: name for name in names})

    def build_query(self) -> CaseQuery:
        today = dt.date.today()
        periods: dict[_Period, tuple[dt.date | None, dt.date | None]] = {
            "any": (None, None),
            "30 days": (today - dt.timedelta(days=30), today),
            "this year": (dt.date(today.year, 1, 1), dt.date(today.year, 12, 31)),
            "last year": (dt.date(today.year - 1, 1, 1), dt.date(today.year - 1, 12, 31)),
            "between": self.date_range.dates,
        }
        return CaseQuery(
            self.search.text(),
            *periods[self.period.get_value()],
            self.examiner.get_value(),
            self.result.get_value(),
            self.review.get_value(),
        )
