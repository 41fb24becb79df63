"""An editor that shows a file's raw cells and overrides how its rows and columns are parsed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QTableWidget, QTableWidgetItem, QWidget

from gui.app.form_dialog import FormDialog
from gui.app.tasks import run_blocking_task
from gui.widgets.controls import ValueComboBox, create_label, escape_mnemonics, format_tooltip
from gui.widgets.layouts import create_column, create_container, create_form, create_row
from scoring.common.errors import InputError
from scoring.importing.sheets.labels import get_unconfirmed_labels
from scoring.importing.sheets.overrides import (
    EXCLUDED,
    HEADER,
    NO_OVERRIDES,
    QUESTION,
    HiddenCellPolicy,
    ImportOverrides,
    LineKey,
)
from scoring.series.scales import CHART_COUNTS, QUESTION_COUNTS, SENSOR_NAMES
from scoring.tables.reader import ENCODING_NAMES, Grid, Row, format_column_letters

_MAX_PREVIEW_ROWS, _MAX_PREVIEW_COLUMNS = 300, 100
_BOXES_PER_ROW = 4
_MIN_COLUMN_WIDTH, _MAX_COLUMN_WIDTH = 52, 180
# After the first three, each key is a heading that the sheet parser recognizes.
_KINDS = {
    "": "As Cutscore reads it",
    EXCLUDED: "Left out",
    QUESTION: "A relevant question",
    "Total": "A total, to be checked",
    **{f"Chart {n}": f"Chart {n}" for n in range(1, CHART_COUNTS[-1] + 1)},
    **{sensor.title(): name for sensor, name in SENSOR_NAMES.items()},
}
_ROW_KINDS = {**_KINDS, HEADER: "The header"}
_COLUMN_KINDS = {
    **_KINDS,
    "Chart": "Each row's chart",
    "Sensor": "Each row's sensor",
    "Question": "Each row's question",
    "Score": "Each row's score",
    "Exam": "Each row's examination",
    "Series": "Each row's series",
    "Scorer": "Each row's scorer",
    "Examinee": "Each row's examinee",
    "Truth": "Each row's confirmed truth",
}
_HIDDEN_SCORE_OPTIONS: dict[HiddenCellPolicy | None, str] = {
    None: "Choose…",
    "exclude": "Leave them out",
    "include": "Count them",
}


class GridPreview(NamedTuple):
    """A grid and its first rows, which are read off the GUI thread."""

    grid: Grid
    rows: list[Row]


def read_grid_previews(grids: Sequence[Grid]) -> list[GridPreview]:
    return [GridPreview(grid, list(islice(grid.iter_rows(), _MAX_PREVIEW_ROWS))) for grid in grids]


class ImportOverridesEditor(QWidget):
    """An editor of import overrides.

    The parent must add `options_layout`, which holds the encoding, hidden-score and label controls.
    """

    changed = Signal()

    def __init__(self, overrides: ImportOverrides = NO_OVERRIDES) -> None:
        super().__init__()
        self.overrides = overrides
        self._previews: Sequence[GridPreview] = []
        self.encoding = ValueComboBox("Encoding", {"": "Automatic", **ENCODING_NAMES})
        self.hidden = ValueComboBox("Hidden or struck-out scores", _HIDDEN_SCORE_OPTIONS)
        self.encoding.set_value(overrides.encoding)
        self.hidden.set_value(overrides.hidden_policy)
        self._encoding_panel = create_container(create_form({"Encoding": self.encoding}))
        self._hidden_panel = create_container(
            create_form({"Hidden or struck-out scores": self.hidden})
        )
        self.label_boxes: dict[str, QCheckBox] = {}
        self._label_layout = QGridLayout()
        self._label_panel = create_container(
            create_column(
                create_label("Select the relevant questions:"), self._label_layout, spacing=2
            )
        )
        self.options_layout = create_column(
            create_row(self._encoding_panel, self._hidden_panel, None), self._label_panel, spacing=0
        )
        self.worksheet = ValueComboBox[int]("Worksheet", {})
        self.cells = QTableWidget()
        self.cells.setAccessibleName("The file as it stands")
        self.cells.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.cells.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.cells.setTabKeyNavigation(False)
        self.cells.setWordWrap(False)
        self.cells.horizontalHeader().setMinimumSectionSize(_MIN_COLUMN_WIDTH)
        self.cells.horizontalHeader().setMaximumSectionSize(_MAX_COLUMN_WIDTH)
        self.cells.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        self.row_kind = ValueComboBox("What the row is", _ROW_KINDS)
        self.column_kind = ValueComboBox("What the column is", _COLUMN_KINDS)
        self._row_label, self._column_label = create_label(wrap=False), create_label(wrap=False)
        self._hint_label = create_label("Click a cell, and say what its row or column is.", "muted")
        self._kind_panel = create_container(
            create_row(
                self._row_label, (self.row_kind, 1), self._column_label, (self.column_kind, 1)
            )
        )
        self.setLayout(
            create_column(self.worksheet, (self.cells, 1), self._hint_label, self._kind_panel)
        )
        for widget in (
            self._encoding_panel,
            self._hidden_panel,
            self._label_panel,
            self.worksheet,
            self._kind_panel,
        ):
            widget.hide()
        self.encoding.value_selected.connect(
            lambda name: self._set_overrides(replace(self.overrides, encoding=name))
        )
        self.hidden.value_selected.connect(
            lambda choice: self._set_overrides(replace(self.overrides, hidden_policy=choice))
        )
        self.row_kind.value_selected.connect(self._set_row_kind)
        self.column_kind.value_selected.connect(self._set_column_kind)
        self.worksheet.value_selected.connect(self._populate_table)
        self.cells.currentCellChanged.connect(self._show_kinds)

    def show_file(self, grid_previews: Sequence[GridPreview]) -> None:
        """Show `grid_previews`. If it is empty, as for a directory, show both option controls."""
        self._previews, grids = grid_previews, [preview.grid for preview in grid_previews]
        is_encoding_assumed = any(grid.assumed_encoding for grid in grids)
        self._encoding_panel.setVisible(
            not grid_previews or is_encoding_assumed or bool(self.overrides.encoding)
        )
        has_hidden = any(g.hidden_rows or g.hidden_columns or g.struck_cells for g in grids)
        self._hidden_panel.setVisible(not grid_previews or has_hidden)
        self.worksheet.set_options(dict(enumerate(grid.worksheet_name for grid in grids)))
        self.worksheet.setVisible(len(grid_previews) > 1)
        if grid_previews:
            self._populate_table()

    def show_encoding_options(self) -> None:
        self._encoding_panel.show()

    def add_label_options(self, labels: Sequence[str]) -> None:
        """Add a check box for each of `labels` that has none. Checked ones are questions."""
        for text in labels:
            if text not in self.label_boxes:
                box = QCheckBox(escape_mnemonics(text))
                box.setChecked(self.overrides.has_label(text))
                box.toggled.connect(self._select_labels)
                self._label_layout.addWidget(box, *divmod(len(self.label_boxes), _BOXES_PER_ROW))
                self.label_boxes[text] = box
        self._label_panel.setVisible(bool(self.label_boxes))

    def _select_labels(self) -> None:
        labels = tuple(text for text, box in self.label_boxes.items() if box.isChecked())
        self._set_overrides(
            replace(self.overrides, labels=labels if len(labels) in QUESTION_COUNTS else ())
        )

    def _populate_table(self) -> None:
        grid, rows = self._previews[self.worksheet.get_value()]
        width = min(
            max((len(file_row.cells) for file_row in rows), default=0), _MAX_PREVIEW_COLUMNS
        )
        self.cells.setRowCount(len(rows))
        self.cells.setColumnCount(width)
        row_kinds = [
            self.overrides.rows.get((grid.worksheet_name, file_row.number), "") for file_row in rows
        ]
        column_kinds = [
            self.overrides.columns.get((grid.worksheet_name, column_index), "")
            for column_index in range(width)
        ]
        self.cells.setVerticalHeaderLabels(
            [
                _format_header(
                    str(file_row.number),
                    kind and _ROW_KINDS[kind],
                    file_row.number in grid.hidden_rows,
                )
                for file_row, kind in zip(rows, row_kinds, strict=True)
            ]
        )
        self.cells.setHorizontalHeaderLabels(
            [
                _format_header(
                    format_column_letters(column_index),
                    kind and _COLUMN_KINDS[kind],
                    column_index in grid.hidden_columns,
                )
                for column_index, kind in enumerate(column_kinds)
            ]
        )
        for row_index, file_row in enumerate(rows):
            for column_index, text in enumerate([*file_row.cells, *[""] * width][:width]):
                item = QTableWidgetItem(text[:200])
                item.setToolTip(format_tooltip(text[:200]))
                font = item.font()
                is_struck = (file_row.number, column_index) in grid.struck_cells
                font.setStrikeOut(
                    is_struck or EXCLUDED in (row_kinds[row_index], column_kinds[column_index])
                )
                item.setFont(font)
                self.cells.setItem(row_index, column_index, item)
        self.cells.resizeColumnsToContents()
        self._show_kinds()

    def _get_selected_keys(self) -> tuple[LineKey, LineKey]:
        grid, rows = self._previews[self.worksheet.get_value()]
        row_number = rows[self.cells.currentRow()].number
        return (grid.worksheet_name, row_number), (grid.worksheet_name, self.cells.currentColumn())

    def _show_kinds(self) -> None:
        row_count = len(self._previews[self.worksheet.get_value()].rows) if self._previews else 0
        has_selection = 0 <= self.cells.currentRow() < row_count and self.cells.currentColumn() >= 0
        self._hint_label.setVisible(not has_selection)
        self._kind_panel.setVisible(has_selection)
        if has_selection:
            row_key, column_key = self._get_selected_keys()
            self._row_label.setText(f"Row {row_key[1]}")
            self._column_label.setText(f"Column {format_column_letters(column_key[1])}")
            self.row_kind.set_value(self.overrides.rows.get(row_key, ""))
            self.column_kind.set_value(self.overrides.columns.get(column_key, ""))

    def _set_row_kind(self, kind: str) -> None:
        rows = {**self.overrides.rows, self._get_selected_keys()[0]: kind}
        self._set_overrides(
            replace(self.overrides, rows={line: k for line, k in rows.items() if k})
        )

    def _set_column_kind(self, kind: str) -> None:
        columns = {**self.overrides.columns, self._get_selected_keys()[1]: kind}
        self._set_overrides(
            replace(self.overrides, columns={line: k for line, k in columns.items() if k})
        )

    def _set_overrides(self, overrides: ImportOverrides) -> None:
        self.overrides = overrides
        if self._previews:
            self._populate_table()
        self.changed.emit()


def _format_header(name: str, kind: str, is_hidden: bool) -> str:
    if kind:
        return f"{name}: {kind}"
    return f"{name} (hidden)" if is_hidden else name


def prompt_for_overrides(
    parent: QWidget,
    grid_previews: Sequence[GridPreview],
    overrides: ImportOverrides,
    reason: str,
    labels: Sequence[str] = (),
) -> ImportOverrides | None:
    """Show the override editor in a dialog. Return the overrides, or None if canceled.

    `labels` are offered as the relevant questions.
    """
    editor = ImportOverridesEditor(overrides)
    editor.add_label_options([*labels, *overrides.labels])
    content = create_column(create_label(reason), editor.options_layout, (editor, 1))
    dialog = FormDialog(parent, "How it is read", content, lambda: None, width=680)
    editor.show_file(grid_previews)
    editor.setVisible(bool(grid_previews))
    if grid_previews:
        dialog.resize(760, 520)
    return editor.overrides if dialog.run() else None


def read_with_overrides[T](
    parent: QWidget,
    source: str,
    read_grids: Callable[[str], list[Grid]],
    parse_grids: Callable[[list[Grid], ImportOverrides], T],
) -> T | None:
    """Read and parse a file, prompting for overrides after each InputError from `parse_grids`.

    Return None if the user cancels.
    """
    overrides: ImportOverrides | None = NO_OVERRIDES
    labels: Sequence[str] = ()
    while overrides:
        grids = run_blocking_task(
            parent, f"Reading {source}", partial(read_grids, overrides.encoding)
        )
        try:
            return run_blocking_task(
                parent, f"Reading {source}", partial(parse_grids, grids, overrides)
            )
        except InputError as error:
            labels = get_unconfirmed_labels(error) or labels
            overrides = prompt_for_overrides(
                parent, read_grid_previews(grids), overrides, str(error), labels
            )
    return None
