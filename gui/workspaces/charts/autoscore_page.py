"""Page of automatic scores, hidden until the examiner has scored or explicitly requests them."""

from collections.abc import Callable
from functools import partial
from typing import cast, override

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from gui.actions.saving import commit_case
from gui.app.message_boxes import confirm_action
from gui.app.shell import Shell
from gui.reports.content.autoscoring import iter_autoscore_blocks
from gui.reports.content.blocks import SmallPrint, format_notes
from gui.widgets.block_view import BlockView
from gui.widgets.comparison_view import ComparisonView
from gui.widgets.controls import create_button, create_label
from gui.widgets.layouts import create_card, create_column, create_container, create_empty_state
from gui.widgets.lazy_pages import LivePage
from gui.widgets.sheet.grid import SheetGrid
from gui.workspaces.charts.measurements_page import NO_RECORDINGS_TEXT
from scoring.cases.autoscoring import (
    can_show_autoscore,
    compute_autoscore,
    is_fully_scored,
    record_autoscore_view,
)
from scoring.cases.case import Series
from scoring.cases.questions import list_recorded_labels
from scoring.charts.autoscoring.series_scoring import AUTOSCORE_DISCLAIMER
from scoring.common.dates import format_timestamp
from scoring.common.errors import InputError
from scoring.common.formatting import format_list, format_plural
from scoring.review.alignment import Scorer, relabel_sheet
from scoring.review.comparison import compare_scorings
from scoring.series.reshape import count_filled_cells
from scoring.series.result import Result
from scoring.series.scales import Sensor
from scoring.series.sheet import CellIndex
from scoring.store.charts import load_charts

_HIDDEN_TEXTS = (
    "Score the charts first",
    "The suggested ESS scores and OSS-3 stay hidden until your sheet is complete, so that they "
    "cannot sway your scoring. You may look earlier. That is recorded in the case, and printed in "
    "its report.",
)
_READY_TEXTS = (
    "Your sheet is complete",
    "You can now see the suggested ESS scores and OSS-3. Your scores are recorded and saved as "
    "they stand, and the report lists any that you change afterward.",
)
_CLICK_HINT = "Click any cell, or press Enter on it, to see its tracings."
_NAVIGATION_HINT = (
    "F3 shows the tracings of the next cell that differs, and Shift+F3 the one before."
)


class AutoscorePage(LivePage):
    """Autoscore page. If there are no automatic scores, it neither offers nor records a view."""

    def __init__(
        self, shell: Shell, on_cell_activated: Callable[[int, Sensor | None, int], object]
    ) -> None:
        super().__init__(shell.document.changed)
        self._shell, self._on_cell_activated = shell, on_cell_activated
        self.view_early_button = create_button("Look now…", self._reveal_scores)
        self.reveal_button = create_button(
            "Show the second opinion", self._reveal_scores, primary=True
        )
        self.ready_page = create_empty_state(*_READY_TEXTS, self.reveal_button)
        self._differences: list[CellIndex] = []
        self._difference_index: int | None = None
        self.hidden_page = create_empty_state(*_HIDDEN_TEXTS, self.view_early_button)
        self.error_label = create_label(role="muted")
        self.error_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.summary, self.comparison, self.suggested_grid = (
            BlockView(),
            ComparisonView(),
            SheetGrid(),
        )
        self.suggested_grid.read_only_reason = "Suggested scores cannot be changed."
        self._suggested_card = create_card(
            create_label("Suggested ESS scores", "heading"), (self.suggested_grid, 1)
        )
        parts = create_column(
            create_card(self.summary), (self.comparison, 100), (self._suggested_card, 100), None
        )
        self.scores_page = create_container(parts)
        self._stack = QStackedWidget()
        for page in (self.hidden_page, self.ready_page, self.error_label, self.scores_page):
            self._stack.addWidget(page)
        self.setLayout(create_column(self._stack))
        for grid in (*self.comparison.grids, self.suggested_grid):
            grid.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
            grid.clicked.connect(partial(self._open_cell, grid))
            grid.installEventFilter(self)
        shell.document.loaded.connect(self._reset_differences)

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_key_press = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress
        if is_enter := is_key_press and cast(QKeyEvent, event).text() == "\r":
            self._open_cell(cast(SheetGrid, watched))
        return is_enter

    def _reset_differences(self) -> None:
        self._differences, self._difference_index = [], None

    @override
    def refresh(self) -> None:
        case, series = self._shell.document.case, self._shell.document.series
        self._stack.setCurrentWidget(self.hidden_page)
        self._differences = []
        try:
            if not (charts := load_charts(series.charts, case.attachments)):
                raise InputError(NO_RECORDINGS_TEXT)
            autoscore = compute_autoscore(series, charts)
            if autoscore.oss3 is None and autoscore.ess is None:
                raise InputError("\n".join(autoscore.notices))
            if not can_show_autoscore(case, series):
                is_ready = is_fully_scored(series, charts)
                self._stack.setCurrentWidget(self.ready_page if is_ready else self.hidden_page)
                self._set_focus_target(self.reveal_button if is_ready else self.view_early_button)
                return
            comparison_errors = self._show_scores(series, autoscore.ess)
        except InputError as error:
            self.error_label.setText(str(error))
            self._stack.setCurrentWidget(self.error_label)
            return
        view_notes = (
            format_plural(
                "{who} looked at these scores on {when}, with {count} score entered.",
                "{who} looked at these scores on {when}, with {count} scores entered.",
                count_filled_cells(view.sheet),
                who=view.user_name or "Someone",
                when=format_timestamp(view.timestamp),
            )
            for view in series.autoscore_views
            if not view.is_complete
        )
        footnote = SmallPrint(
            " ".join(
                (
                    AUTOSCORE_DISCLAIMER,
                    _CLICK_HINT * bool(autoscore.ess),
                    _NAVIGATION_HINT * bool(self._differences),
                )
            ).strip()
        )
        self.summary.show_blocks(
            [
                *iter_autoscore_blocks(autoscore),
                format_notes([*comparison_errors, *view_notes]),
                footnote,
            ]
        )
        self._stack.setCurrentWidget(self.scores_page)
        self._set_focus_target(
            self.suggested_grid if self.comparison.isHidden() else self.comparison.grids[1]
        )

    def _show_scores(self, series: Series, suggested: Result | None) -> list[str]:
        """Display the suggested scores, and return any errors from comparing them with the
        sheet.
        """
        examiner_result, problems = series.try_compute_result(), list[str]()
        self.comparison.hide()
        self._suggested_card.hide()
        if suggested is None:
            return problems
        sheet, examiner = suggested.sheet, self._shell.document.case.details.examiner
        try:
            if len(list_recorded_labels(series)) < len(series.sheet.labels):
                raise InputError(f"The charts have {format_list(sheet.labels)}.")
            sheet = relabel_sheet(sheet, series.sheet.labels)[0]
            if examiner_result:
                scorers = (
                    Scorer(examiner or "Examiner", examiner_result),
                    Scorer("Suggested ESS", suggested),
                )
                self.comparison.show_comparison(comparison := compare_scorings(scorers))
                self._differences = sorted(
                    comparison.differences, key=lambda p: (p.chart, p.question)
                )
                self.comparison.show()
                return problems
        except InputError as error:
            problems.append(f"The suggested sheet cannot be compared with yours. {error}")
        self.suggested_grid.show_sheet(sheet, "ess", series.terms)
        self._suggested_card.show()
        return problems

    def _reveal_scores(self) -> None:
        """Record the view and save the case, so that closing without saving cannot erase the
        record.
        """
        shell, document = self._shell, self._shell.document
        series = document.series
        charts = load_charts(series.charts, document.case.attachments)
        warning = format_plural(
            "The case and its report will say that you saw the automatic scores with {count} score "
            "entered.",
            "The case and its report will say that you saw the automatic scores with {count} "
            "scores entered.",
            count_filled_cells(series.sheet),
        )
        question = (
            f"Your sheet is not complete. {warning} This is saved at once, and cannot be undone."
        )
        if is_fully_scored(series, charts) or confirm_action(self, question, "Look and record it"):
            document.edit_series(record_autoscore_view(series, charts, shell.preferences.user_name))
            if document.path:
                commit_case(shell, document.case)
            self.setFocus()

    def _set_focus_target(self, widget: QWidget) -> None:
        had_focus = self.isAncestorOf(self.window().focusWidget() or self.window())
        self.setFocusProxy(widget)
        if had_focus:
            self.setFocus()

    def step_difference(self, step: int) -> None:
        """Show the tracings of the next (`step` > 0) or previous differing cell."""
        if self._differences:
            index = (
                (0 if step > 0 else -1)
                if self._difference_index is None
                else self._difference_index + step
            )
            self._difference_index = index % len(self._differences)
            (grid := self.comparison.grids[1]).select_cell(
                self._differences[self._difference_index]
            )
            self._open_cell(grid)
            self._shell.show_status(
                f"Difference {self._difference_index + 1} of {len(self._differences)}. "
                f"{_NAVIGATION_HINT}"
            )

    def _open_cell(self, grid: SheetGrid, _index: object = None) -> None:
        cell_index, sheet = grid.current_cell_index, grid.sheet
        if sheet.labels == self._shell.document.series.sheet.labels:
            self._on_cell_activated(
                cell_index.chart,
                sheet.sensors[cell_index.row] if sheet.sensors else None,
                cell_index.question,
            )
