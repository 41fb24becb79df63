"""The live result panel: a text summary, then plots, with the statistics on other tabs."""

from collections.abc import Callable
from functools import partial
from typing import override

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QWidget

from gui.app import theme
from gui.reports.content.accuracy.metrics import build_accuracy_blocks
from gui.reports.content.blocks import Block, SmallPrint
from gui.reports.content.case_summary import (
    format_computed_result,
    format_concurrence,
    list_conclusion_notes,
)
from gui.reports.content.palette import OUTCOME_COLORS, Color
from gui.reports.content.result import (
    build_protocol_blocks,
    build_running_total_figure,
    build_score_figure,
    build_subtotals_figure,
)
from gui.widgets.block_view import BlockView
from gui.widgets.controls import create_label, set_label_text
from gui.widgets.layouts import (
    TextScrollArea,
    create_card,
    create_column,
    create_row,
    create_scroll_area,
)
from gui.widgets.lazy_pages import LazyTabs
from gui.widgets.plots.figure_view import FigureView
from montecarlo.assessment import Assessment
from scoring.cases.case import Case, Series
from scoring.cases.conclusions import WITHHOLDING_HEADLINES, resolve_primary_result
from scoring.cases.protocol_changes import list_series_notices
from scoring.common.errors import InputError
from scoring.series.narrative import build_narrative
from scoring.series.result import Result

_INSTRUCTIONS = (
    "Type the scores, and the result appears when the sheet is complete. If you are new here, "
    "choose Help > Your first examination."
)


class _HeadlineLabel(QLabel):
    """A label that paints the result's name in the current theme's color for that result."""

    def __init__(self) -> None:
        super().__init__()
        self.color: Color = "muted"
        self.setAccessibleName("Result")
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 1.6)
        font.setBold(True)
        self.setFont(font)

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(theme.get_color(self.color))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, self.text())


class _ResultPlotsPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.reference_plot, self.subtotals_plot, self.running_total_plot = (
            FigureView(),
            FigureView(),
            FigureView(),
        )
        self.accuracy_label = create_label(role="muted")
        footer = TextScrollArea(self.accuracy_label, min_lines=4, max_lines=11)
        small_plots_row = create_row(self.subtotals_plot, self.running_total_plot)
        self.setLayout(
            create_column((self.reference_plot, 6), (small_plots_row, 5), footer, spacing=4)
        )

    def show_series(self, series: Series, assessment: Assessment | None) -> None:
        result = assessment.result if assessment else None
        self.accuracy_label.setText(assessment.summary if assessment else "")
        self.reference_plot.show_figure(build_score_figure(series.protocol, result))
        self.subtotals_plot.show_figure(
            build_subtotals_figure(series.sheet, series.protocol, result)
        )
        self.running_total_plot.show_figure(build_running_total_figure(series.protocol, result))


class _StatisticsPanel(QWidget):
    def __init__(self, build_blocks: Callable[[Series, Assessment | None], list[Block]]) -> None:
        super().__init__()
        self._build_blocks, self.view = build_blocks, BlockView(show_explanations=True)
        self.setLayout(create_column(create_scroll_area(create_column(self.view, None))))

    def show_series(self, series: Series, assessment: Assessment | None) -> None:
        self.view.show_blocks(self._build_blocks(series, assessment))


def _build_calculation_blocks(series: Series, assessment: Assessment | None) -> list[Block]:
    result = assessment.result if assessment else None
    return [
        build_narrative(result).paragraph if result else "",
        *build_protocol_blocks(series, result),
    ]


def _build_accuracy_blocks(_: Series, assessment: Assessment | None) -> list[Block]:
    if assessment is None:
        return [SmallPrint("The protocol's accuracy appears here with the result.")]
    return build_accuracy_blocks(assessment) or [assessment.summary]


def _explain_missing_result(series: Series) -> str:
    try:
        series.compute_result()
    except InputError as error:
        return _INSTRUCTIONS if series.sheet.is_blank else str(error)
    return ""


class ResultPanel(QWidget):
    def __init__(self, *buttons: QWidget) -> None:
        super().__init__()
        self.headline_label = _HeadlineLabel()
        self.summary_label, self.notices_label = create_label(), create_label(role="muted")
        self.subheading_label = create_label(role="heading")
        """The second heading: the examiner's conclusion, or the result if the conclusion is the
        headline.
        """
        text_panel = TextScrollArea(
            self.summary_label, self.notices_label, min_lines=5, max_lines=10
        )
        self.tabs = LazyTabs(
            {
                "Plots": _ResultPlotsPanel,
                "Working": partial(_StatisticsPanel, _build_calculation_blocks),
                "Accuracy": partial(_StatisticsPanel, _build_accuracy_blocks),
            }
        )
        self.setLayout(
            create_column(
                create_card(
                    create_row((self.headline_label, 1), *buttons),
                    self.subheading_label,
                    text_panel,
                    (self.tabs, 1),
                    spacing=4,
                )
            )
        )
        self._displayed_data: tuple[Series, Assessment | None] | None = None
        self.tabs.currentChanged.connect(self._update_current_tab)

    def show_series(self, case: Case, series: Series) -> None:
        """Show the result of `series`. On any exception, clear the previous result and re-raise."""
        try:
            self._show_outcome(case, series)
        except BaseException:
            self._show_text("No result yet", "muted", "", [])
            set_label_text(self.subheading_label, "")
            raise
        self._update_current_tab()

    def _show_outcome(self, case: Case, series: Series) -> None:
        conclusion_lines = list_conclusion_notes(case, series)
        _, leading_conclusion, (result,) = resolve_primary_result(case, series)
        if result:
            self._show_result(result, conclusion_lines + list_series_notices(series, result))
        elif leading_conclusion or (series.conclusion and not series.conclusion.needs_result):
            # The conclusion explains why the series has no result, so none is expected.
            self._show_text("No computed result", "muted", " ".join(conclusion_lines), [])
        else:
            self._show_text(
                "No result yet", "muted", _explain_missing_result(series), conclusion_lines
            )
        if leading_conclusion:
            self.headline_label.color = OUTCOME_COLORS["NO"]
            self.headline_label.setText(WITHHOLDING_HEADLINES[leading_conclusion.kind].upper())
        set_label_text(
            self.subheading_label,
            format_computed_result(series)
            if leading_conclusion
            else format_concurrence(case, series),
        )
        self._displayed_data = (
            series,
            Assessment(result, case.details.base_rate) if result else None,
        )

    def _show_result(self, result: Result, remarks: list[str]) -> None:
        narrative = build_narrative(result)
        parts = (
            narrative.decision,
            narrative.question_results,
            narrative.interpretation or narrative.statistics,
            narrative.interim_result,
        )
        summary = " ".join(filter(None, parts))
        remarks = [*remarks, f"Protocol: {result.protocol}."]
        self._show_text(
            narrative.headline.upper(), OUTCOME_COLORS[result.outcome], summary, remarks
        )

    def _show_text(self, headline: str, color: Color, summary: str, remarks: list[str]) -> None:
        self.headline_label.color = color
        self.headline_label.setText(headline)
        self.summary_label.setText(summary)
        set_label_text(self.notices_label, " ".join(remarks))

    def _update_current_tab(self) -> None:
        page = self.tabs.current_page
        if self._displayed_data and isinstance(page, _ResultPlotsPanel | _StatisticsPanel):
            page.show_series(*self._displayed_data)
