"""The view of a comparison: the finding, both sheets, and questions, plots or statistics."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtWidgets import QTabBar, QWidget

from gui.reports.content.palette import Color
from gui.reports.content.review import summary, tables
from gui.reports.content.review.plots import build_heat_map, build_totals_figure, format_sheet_title
from gui.reports.content.review.reports import build_agreement_tables
from gui.widgets.block_view import BlockView
from gui.widgets.controls import create_label, set_label_text
from gui.widgets.layouts import (
    TextScrollArea,
    create_card,
    create_column,
    create_container,
    create_row,
    create_scroll_area,
)
from gui.widgets.plots.figure_view import FigureView
from gui.widgets.sheet.grid import SheetGrid
from scoring.cases.case import Case
from scoring.cases.reviews import Review
from scoring.review.alignment import Scorer
from scoring.review.comparison import (
    Comparison,
    compare_scorings,
    list_peer_reviews,
    list_review_scorers,
)
from scoring.review.sensitivity import evaluate_protocol
from scoring.review.workflow import describe_changes_since_review
from scoring.series.sheet import CellIndex

_LEGEND_TEXT = (
    "Framed cells differ. Those in purple are the ones named above, on which the result turns."
)
_QUESTIONS_TAB, _PLOTS_TAB = range(2)


class ComparisonView(QWidget):
    """A comparison of scorers. Of the three tabs below the sheets, only the current is computed."""

    def __init__(self) -> None:
        super().__init__()
        self._scorers: Sequence[Scorer] = ()
        self._warnings: Sequence[str] = ()
        self._pair: Comparison | None = None
        self.headline, self.summary_label, self.warning = (
            create_label(role="title"),
            create_label(),
            create_label(role="error"),
        )
        self.questions, self._notes = create_label(), create_label()
        self.titles = [create_label(role="heading") for _ in range(2)]
        self.grids = [SheetGrid() for _ in range(2)]
        for grid in self.grids:
            grid.read_only_reason = "These scores are locked."
        self._legend, self._plot_caption = create_label(role="muted"), create_label(role="muted")
        self.heat_map_view, self.totals_view = (
            FigureView(min_height=150),
            FigureView(min_height=150),
        )
        self.statistics = BlockView(show_explanations=True)
        self.detail_tabs = QTabBar()
        self.detail_tabs.setAccessibleName("More about this review")
        self.detail_tabs.setExpanding(False)
        self.detail_tabs.setDrawBase(False)
        for name in ("Questions", "Plots", "Agreement"):
            self.detail_tabs.addTab(name)
        plots = create_column(
            create_row((self.heat_map_view, 1), (self.totals_view, 1), spacing=14),
            self._plot_caption,
        )
        self._pages = (self.questions, create_container(plots), self.statistics)
        summary_area = TextScrollArea(
            self.warning, self.summary_label, self._notes, min_lines=5, max_lines=30
        )
        sides = zip(self.titles, self.grids, strict=True)
        self._sheets = create_card(
            create_row(
                *((create_column(title, grid, spacing=3), 1) for title, grid in sides), spacing=14
            ),
            self._legend,
            spacing=6,
        )
        cards = (create_card(self.headline, summary_area, spacing=2), self._sheets)
        self.setLayout(
            create_column(
                create_scroll_area(
                    create_column(*cards, (create_card(self.detail_tabs, *self._pages, None), 1))
                )
            )
        )
        self.detail_tabs.currentChanged.connect(self._show_current_tab)

    def show_review(self, case: Case, review: Review) -> None:
        table, notes = summary.build_questions_table(case, review), review.rescoring.notes
        lines = [
            f"{name}  ({kind})  {text or 'Not recorded.'}  {answer}".rstrip()
            for name, kind, text, answer in (table.rows if table else ())
        ]
        self.questions.setText("\n".join(lines) or "The case has no wording for these questions.")
        warnings = (
            summary.format_protocol_notice(case, review),
            describe_changes_since_review(case, review),
        )
        set_label_text(self.warning, "\n".join(filter(None, warnings)))
        note_lines = (
            summary.format_examiner_conclusion(case, review),
            notes and f"{summary.SCORING_NOTES_HEADING}: {notes}",
        )
        set_label_text(self._notes, "\n".join(filter(None, note_lines)))
        if obstacle := review.rescoring.unscorable_reason:
            self.headline.setText("The reviewer could not score the charts")
            self.summary_label.setText(obstacle)
            self._show_scorers((), (), has_questions=True)
        else:
            other_reviews = [
                panel_review
                for panel_review in list_peer_reviews(review, case.reviews)
                if panel_review is not review
            ]
            scorers = list_review_scorers(case, [review, *other_reviews])
            self._show_scorers(scorers, (), has_questions=True)

    def show_comparison(self, comparison: Comparison) -> None:
        """Show a comparison that is not a review, and so has no warnings or reviewer notes."""
        self.warning.hide()
        self._notes.hide()
        self._show_scorers(comparison.scorers, comparison.notes, has_questions=False)

    def _show_scorers(
        self, scorers: Sequence[Scorer], warnings: Sequence[str], *, has_questions: bool
    ) -> None:
        """Show the first two scorers side by side, and all of `scorers` in the detail tabs."""
        self._scorers, self._warnings = scorers, warnings
        self._pair = pair = compare_scorings(scorers[:2]) if scorers else None
        self._sheets.setVisible(pair is not None)
        if pair:
            margin = tables.format_margins(evaluate_protocol(pair.scorers[0].result))
            summary_text = (
                f"{tables.format_agreement_statistics(pair)} "
                f"{tables.describe_decisive_differences(pair, 1)} {margin}"
            )
            self.headline.setText(tables.format_headline(pair))
            self.summary_label.setText("\n".join([summary_text, *pair.protocol_lines]))
            self._show_sheets(pair)
        enabled_tabs = (has_questions, pair is not None, pair is not None)
        for index, enabled in enumerate(enabled_tabs):
            if self.detail_tabs.isTabEnabled(index) != enabled:
                self.detail_tabs.setTabEnabled(index, enabled)
        if not enabled_tabs[self.detail_tabs.currentIndex()]:
            self.detail_tabs.setCurrentIndex(enabled_tabs.index(True))
        self._show_current_tab()

    def _show_current_tab(self) -> None:
        current_index = self.detail_tabs.currentIndex()
        for index, page in enumerate(self._pages):
            page.setVisible(index == current_index)
        if current_index == _QUESTIONS_TAB or self._pair is None:
            return
        is_panel = len(self._scorers) > 2
        comparison = compare_scorings(self._scorers) if is_panel else self._pair
        if current_index == _PLOTS_TAB:
            self.heat_map_view.show_figure(build_heat_map(self._pair))
            self.totals_view.show_figure(build_totals_figure(comparison))
            self._plot_caption.setText(self.heat_map_view.figure.description)
        else:
            comparison = replace(comparison, notes=tuple(self._warnings) or comparison.notes)
            scorer_table = tables.build_scorers_table(comparison) if is_panel else ""
            self.statistics.show_blocks([scorer_table, *build_agreement_tables(comparison)])

    def _show_sheets(self, pair: Comparison) -> None:
        pivotal_cells = pair.find_decisive_cells(1)
        marks: dict[CellIndex, Color] = {
            cell_index: "purple" if cell_index in pivotal_cells else "amber"
            for cell_index in pair.differences
        }
        for title, grid, scorer, sheet in zip(
            self.titles, self.grids, pair.scorers, pair.sheets, strict=True
        ):
            title.setText(format_sheet_title(scorer))
            grid.setAccessibleName(f"{scorer.name}'s score sheet")
            grid.show_sheet(sheet, scorer.result.protocol.scale)
            grid.highlight_cells(marks)
            grid.clearSelection()
            rows_height = grid.model().rowCount() * (self.fontMetrics().height() + 3)
            grid.setFixedHeight(rows_height + grid.horizontalHeader().sizeHint().height() + 3)
        self._legend.setText(_LEGEND_TEXT if pivotal_cells else "Framed cells differ.")
