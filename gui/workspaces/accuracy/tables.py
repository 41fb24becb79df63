"""Pages that reproduce the paper's tables and generate printable lookup tables."""

from functools import partial

from gui.reports.content.accuracy.published_tables import (
    build_lookup_study,
    build_reproduction_study,
)
from gui.reports.content.blocks import KeyValueList
from gui.widgets.block_view import BlockView, CaptionedFigureView
from gui.widgets.controls import ValueComboBox, create_label
from gui.widgets.layouts import create_card, create_column, create_row
from gui.workspaces.accuracy.page import AccuracyContext, ModelPanel, StudyPage
from montecarlo.accuracy import DEFAULT_SEED
from montecarlo.published_tables import ReproducedTable, get_table_subjects, reproduce_tables
from scoring.common.errors import InputError


class ReproducePage(StudyPage):
    def __init__(self, context: AccuracyContext) -> None:
        super().__init__(context, "reproduction")
        names: dict[tuple[int, ...], str] = {
            (number,): f"Table {number}. {subject}"
            for number, subject in get_table_subjects().items()
        }
        self.table_selector = ValueComboBox(
            "Table of the paper", {**names, tuple(get_table_subjects()): "All six tables"}
        )
        self.plot, self.tables, self._cautions_label = (
            CaptionedFigureView(215),
            BlockView(),
            create_label(),
        )
        intro = create_label(
            "The published accuracy of four-question examinations, beside our own."
        )
        self.build_layout(
            [],
            [
                create_card(
                    create_row(
                        (self.plot, 1), (create_column(self._cautions_label, None), 1), spacing=20
                    )
                ),
                create_card(self.tables),
                None,
            ],
            above=[create_row(self.table_selector, (intro, 1), spacing=12)],
        )
        self.table_selector.value_selected.connect(self._start_reproduction)
        self._start_reproduction()

    def _start_reproduction(self) -> None:
        self.clear("Choose a table.")
        self.start_job(
            "Recomputing…",
            lambda: partial(reproduce_tables, self.table_selector.get_value(), DEFAULT_SEED),
            self._show_results,
        )

    def _show_results(self, results: list[ReproducedTable]) -> None:
        study = build_reproduction_study(results)
        self.plot.show_figure(study.figures[0])
        self.tables.show_blocks([*study.tables, KeyValueList(study.settings)])
        self.show_study(study)
        self._cautions_label.setText("\n\n".join(study.cautions))
        self.notes.hide()  # The cautions are already displayed beside the plot.


class LookupPage(StudyPage):
    def __init__(self, context: AccuracyContext) -> None:
        super().__init__(context, "look-up-table")
        self.panel = ModelPanel(context, show_conditions=False)
        hint = create_label(
            "With the published reference and four questions, Utah and ESS give the two tables of "
            "the paper's appendices, rebuilt from its means and SDs. The subtotal rule gives a "
            "table of subtotals. Export a PDF to print one.",
            "muted",
        )
        self.build_layout([self.panel, hint])
        self.panel.changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        try:
            self.show_study(build_lookup_study([self.panel.get_model().protocol]))
        except InputError as error:
            self.show_error(str(error))
