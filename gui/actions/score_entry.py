"""Binding between a sheet editor and the open case, for scores and artifact reasons."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QComboBox, QLineEdit, QPushButton

from gui.app.form_dialog import FormDialog
from gui.app.message_boxes import report_errors
from gui.app.shell import Shell
from gui.widgets.controls import create_label, set_help_text
from gui.widgets.layouts import create_column, create_form, create_scroll_area
from gui.widgets.sheet.editor import SheetEditor
from gui.widgets.sheet.grid import SheetGrid
from gui.widgets.sheet.model import SheetModel, list_cells_in_typing_order
from gui.widgets.spin_boxes import disable_wheel
from scoring.cases.questions import get_artifact_reasons, set_artifact_reason
from scoring.common.errors import InputError
from scoring.series.sheet import ARTIFACT, CellIndex, Sheet

COMMON_ARTIFACT_REASONS = (
    *("Movement", "Deep breath", "Cough", "Sneeze", "Swallow", "Talking", "Late answer"),
    *("Outside noise", "Irregular heartbeat", "Sensor fault"),
)
_MAX_VISIBLE_ROWS = 10
_MARKED_SCORES_WARNING = (
    "A framed score is on a tracing marked as an artifact. It counts unless you type A there."
)


class ScoreEntryController:
    def __init__(self, shell: Shell, editor: SheetEditor) -> None:
        self._shell, self._editor = shell, editor
        self._undo_group_id = 0
        self._displayed_series_id = ""
        self.reasons_button = ArtifactReasonsButton(shell, editor.grid)
        """Button that the owning page must add to its layout."""
        editor.edited.connect(self._on_sheet_edited)
        editor.grid.table_pasted.connect(self._paste_table)
        shell.document.loaded.connect(self._reset_displayed_series)

    def show_sheet(self) -> None:
        document = self._shell.document
        series = document.series
        marked_scores = self._describe_marked_scores()
        self._editor.show_sheet(
            series.sheet,
            series.protocol.scale,
            document.read_only_reason,
            series.terms,
            _MARKED_SCORES_WARNING if marked_scores else "",
        )
        grid, model = self._editor.grid, self._editor.grid.model()
        assert isinstance(model, SheetModel)
        grid.highlight_cells(dict.fromkeys(marked_scores, "amber"))
        if (notes := get_artifact_reasons(series) | marked_scores) != model.notes:
            model.notes = notes
            grid.viewport().update()
        self.reasons_button.refresh()

    def _describe_marked_scores(self) -> dict[CellIndex, str]:
        """Return a tooltip for each scored cell whose tracing is marked as an artifact."""
        document = self._shell.document
        if not any(chart.setup.artifacts for chart in document.series.charts):
            return {}
        from gui.reports.content.marked_scores import describe_marked_cells

        try:
            return describe_marked_cells(document.case, document.series)
        except InputError:  # The Charts workspace reports an unreadable chart file.
            return {}

    def position_cursor(self) -> None:
        """Move the cursor to the first blank cell if the displayed series has changed."""
        if (series_id := self._shell.document.series.id) != self._displayed_series_id:
            self._displayed_series_id = series_id
            self._editor.grid.select_first_blank()

    def _on_sheet_edited(self, sheet: Sheet, is_continuation: bool) -> None:
        shell, original = self._shell, self._shell.document.series
        self._undo_group_id += not is_continuation
        series = original.with_revision(shell.preferences.user_name, sheet=sheet)
        shell.document.edit_series(series, merge_key=(self, self._undo_group_id))

    def _paste_table(self, text: str) -> None:
        from gui.actions.sheet_import import paste_sheet

        with report_errors(self._editor):
            paste_sheet(self._shell, text)

    def _reset_displayed_series(self) -> None:
        self._displayed_series_id = ""


class ArtifactReasonsButton(QPushButton):
    """Button that edits artifact reasons, visible while the sheet has an artifact.

    F2 in the grid, or a double-click or right-click on an artifact, does the same. The dialog never
    opens automatically, so score entry is not interrupted.
    """

    def __init__(self, shell: Shell, grid: SheetGrid) -> None:
        super().__init__("Artifacts…")
        self._shell, self._grid = shell, grid
        set_help_text(self, "Give the reasons for the artifacts (F2).")
        self.clicked.connect(self._edit_reasons)
        shortcut = QShortcut(QKeySequence("F2"), grid, self._edit_reasons)
        shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
        grid.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        grid.customContextMenuRequested.connect(self._edit_reasons_at_cursor)
        grid.doubleClicked.connect(self._edit_reasons_at_cursor)

    def refresh(self) -> None:
        document = self._shell.document
        has_artifact = any(cell == ARTIFACT for _, cell in document.series.sheet.iter_cells())
        self.setVisible(has_artifact and not document.read_only_reason)

    def _edit_reasons_at_cursor(self) -> None:
        if self._grid.sheet.get_cell(self._grid.current_cell_index) == ARTIFACT:
            self._edit_reasons()

    def _edit_reasons(self) -> None:
        """Open the dialog at the last artifact at or before the cursor, which advances after
        entry.
        """
        if self.isHidden():
            return
        grid = self._grid
        cell_indexes = list_cells_in_typing_order(grid.sheet, grid.direction, grid.question_orders)
        preceding = cell_indexes[cell_indexes.index(grid.current_cell_index) :: -1]
        start = next(
            index for index in (*preceding, *cell_indexes) if grid.sheet.get_cell(index) == ARTIFACT
        )
        ArtifactReasonsDialog(self._shell, start).run()
        grid.setFocus()


class ArtifactReasonsDialog(FormDialog):
    """Editor for the reason of each artifact in the current series, initially focused on
    `start`.
    """

    def __init__(self, shell: Shell, start: CellIndex) -> None:
        self._document, series = shell.document, shell.document.series
        existing_reasons = get_artifact_reasons(series)
        suggestions = list(
            dict.fromkeys(("", *existing_reasons.values(), *COMMON_ARTIFACT_REASONS))
        )
        self.reasons = {
            cell_index: _ReasonComboBox(suggestions, existing_reasons.get(cell_index, ""))
            for cell_index, cell in series.sheet.iter_cells()
            if cell == ARTIFACT
        }
        rows = {
            series.sheet.describe_cell(cell_index, series.terms): combo_box
            for cell_index, combo_box in self.reasons.items()
        }
        scroll_area = create_scroll_area(create_column(create_form(rows), None))
        height = self.reasons[start].sizeHint().height() + 8
        scroll_area.setMinimumHeight(height * min(len(rows), _MAX_VISIBLE_ROWS))
        note = create_label(
            "Type a reason, or pick one. It is printed, and alters no score.", "muted"
        )
        content = create_column(note, (scroll_area, 1))
        super().__init__(
            shell, "Reasons for artifacts", content, self._record_reasons, "Record", 520
        )
        for line_edit in self.findChildren(QLineEdit):
            # Qt consumes Enter to complete a reason, so the next scores would be typed into this
            # field.
            line_edit.returnPressed.connect(self.accept)
        self.adjustSize()
        scroll_area.ensureWidgetVisible(self.reasons[start])
        self.reasons[start].setFocus()

    def _record_reasons(self) -> None:
        series = self._document.series
        for cell_index, combo_box in self.reasons.items():
            series = set_artifact_reason(series, cell_index, combo_box.currentText())
        self._document.edit_series(series)


class _ReasonComboBox(QComboBox):
    def __init__(self, suggestions: list[str], reason: str) -> None:
        super().__init__(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        disable_wheel(self)
        self.addItems(suggestions)
        self.setCurrentIndex(suggestions.index(reason))
