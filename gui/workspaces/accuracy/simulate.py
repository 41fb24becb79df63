"""Simulate page, which runs Monte Carlo studies of individual examinations."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QFormLayout

from gui.reports.content.accuracy.simulation import build_simulation_study
from gui.widgets.block_view import CaptionedFigureView, TableBlockView
from gui.widgets.controls import ValueComboBox, create_button, create_label, set_help_text
from gui.widgets.layouts import create_card, create_column, create_form, create_row
from gui.widgets.settings_panel import (
    align_labels,
    create_captioned_field,
    create_decimal_box,
    create_integer_box,
)
from gui.workspaces.accuracy.page import AccuracyContext, ModelPanel, SeedField, StudyPage
from montecarlo.accuracy import STUDY_CASE_COUNT, STUDY_COUNT
from montecarlo.metrics import METRICS
from montecarlo.simulation import (
    DECISION_TIMING_NAMES,
    DEFAULT_NOISE,
    INFERRED_NOISE,
    MAX_CASE_COUNT,
    MAX_ITERATION_COUNT,
    NOISE_LIMITS,
    SimulationConfig,
    SimulationResult,
    run_simulation,
)
from scoring.common.progress import Progress
from scoring.series.reference import MAX_CORRELATION

_INSTRUCTIONS = (
    "Press Run to simulate studies of invented examinees, and see how far each measure varies "
    "from one study to the next."
)
_NOISE_LABELS: dict[float | None, str] = {
    DEFAULT_NOISE: "As the first three",
    INFERRED_NOISE: "Inferred from the paper",
    None: "Typed in",
}


class SimulatePage(StudyPage):
    def __init__(self, context: AccuracyContext) -> None:
        super().__init__(context, "simulation")
        self.panel = ModelPanel(context)
        self.case_count = create_integer_box(
            "Cases a study", STUDY_CASE_COUNT, 2, MAX_CASE_COUNT, "The size of a study."
        )
        self.iteration_count = create_integer_box(
            "Studies", STUDY_COUNT, 1, MAX_ITERATION_COUNT, "How many to simulate."
        )
        self.seed = SeedField()
        self.correlation = create_decimal_box(
            "Correlation of questions",
            -0.05,
            "How far one examinee's subtotals rise and fall together. The SD of the total stays.",
            (-0.05, MAX_CORRELATION),
            2,
            0.05,
        )
        self.correlation.setSpecialValueText("The reference's own")
        self.interim_analysis = ValueComboBox("Look", DECISION_TIMING_NAMES)
        set_help_text(
            self.interim_analysis, "When an inconclusive series is added up again, and may stop."
        )
        self.noise = ValueComboBox("Noise", _NOISE_LABELS)
        set_help_text(
            self.noise, "The paper's tables are closest with a look after each quieter chart."
        )
        self.sd = create_decimal_box(
            "SD", DEFAULT_NOISE, "An added chart's SD over a subtotal's.", NOISE_LIMITS, 3, 0.05
        )
        self.sd.setSuffix(" of a subtotal's")
        self.run_button = create_button("Run", self._start_simulation, primary=True)
        self.metric_box = ValueComboBox(
            "Measure", {name: definition.name for name, definition in METRICS.items()}
        )
        self.plot, self.table = CaptionedFigureView(135), TableBlockView()
        fields = create_form({"Look": self.interim_analysis, "Noise": self.noise, "SD": self.sd})
        self._added_charts_card = create_card(create_label("Added charts", "heading"), fields)
        align_labels(fields, *self.panel.findChildren(QFormLayout))
        study_fields = (self.case_count, self.iteration_count, self.correlation, self.seed)
        self.build_layout(
            [self.panel, self._added_charts_card],
            [
                create_card(create_row((self.plot, 1), create_column(self.metric_box, None))),
                create_card(self.table),
                None,
            ],
            above=[
                create_card(
                    create_row(
                        *((create_captioned_field(field), 1) for field in study_fields),
                        create_column(None, self.run_button),
                    )
                )
            ],
        )
        self._connect_signals()
        self._on_settings_changed()

    def _connect_signals(self) -> None:
        for box in (self.case_count, self.iteration_count, self.correlation, self.sd):
            box.valueChanged.connect(self._on_settings_changed)
        for signal in (
            self.panel.changed,
            self.seed.textChanged,
            self.interim_analysis.value_selected,
        ):
            signal.connect(self._on_settings_changed)
        self.noise.value_selected.connect(self._on_noise_selected)
        self.metric_box.value_selected.connect(self._show_metric)
        self.table.view.selectionModel().currentRowChanged.connect(self._on_row_selected)

    def _on_noise_selected(self, noise: float | None) -> None:
        if noise is not None:
            self.sd.setValue(noise)
            self.interim_analysis.set_value("each" if noise == INFERRED_NOISE else "once")
        self._on_settings_changed()

    def _on_settings_changed(self) -> None:
        design = self.panel.design
        self._added_charts_card.setEnabled(design.added_chart_count > 0)
        self.interim_analysis.setEnabled(design.has_two_stages)
        self.sd.setEnabled(self.noise.get_value() is None)
        self.clear(_INSTRUCTIONS)

    def _start_simulation(self) -> None:
        self.start_job("Simulating…", self._create_task, self._show_result)

    def _create_task(self) -> Callable[[Progress], SimulationResult]:
        protocol, design, base_rate = self.panel.get_model()
        use_reference_correlation = self.correlation.value() == self.correlation.minimum()
        settings = SimulationConfig(
            protocol,
            design,
            base_rate,
            self.case_count.value(),
            self.iteration_count.value(),
            self.seed.get_seed(),
            None if use_reference_correlation else self.correlation.value(),
            self.interim_analysis.get_value() if design.has_two_stages else "once",
            (self.noise.get_value() or self.sd.value())
            if design.added_chart_count
            else DEFAULT_NOISE,
        )
        return partial(run_simulation, settings)

    def _show_result(self, result: SimulationResult) -> None:
        study = build_simulation_study(result)
        self.table.show_table(study.tables[0])
        self.show_study(study)
        self._show_metric()

    def _on_row_selected(self, index: QModelIndex) -> None:
        if index.isValid():
            self.metric_box.select_value(list(METRICS)[index.row()])

    def _show_metric(self) -> None:
        if self.study:
            self.plot.show_figure(self.study.figures[self.metric_box.currentIndex()])
