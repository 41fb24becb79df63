"""The page that estimates the optimism bias in a study's reported accuracy."""

from functools import partial

from PySide6.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QSpinBox,
    QStackedWidget,
    QWidget,
)

from gui.actions.export import ExportButton
from gui.app.shell import Shell
from gui.reports.content.blocks import Report
from gui.reports.content.research.optimism import build_inflation_banner, build_optimism_report
from gui.widgets.block_view import CardListView
from gui.widgets.controls import create_button, create_label, set_help_text
from gui.widgets.job_bar import JobBar
from gui.widgets.layouts import (
    create_column,
    create_container,
    create_empty_state,
    create_form,
    create_row,
    create_scroll_area,
)
from gui.widgets.settings_panel import MAX_SEED, align_labels, create_integer_box, create_side_panel
from gui.widgets.spin_boxes import DoubleSpinBox
from montecarlo.validation import optimism
from montecarlo.validation.classifier import DEFAULT_SEED
from montecarlo.validation.optimism import (
    MAX_CASE_COUNT,
    MIN_CASE_COUNT,
    PAPER_SIZES,
    InflationEstimate,
    OptimismDesign,
    OptimismStudy,
    ReportedStudy,
    build_size_range,
    estimate_inflation,
    run_optimism_study,
)


class OptimismPage(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self.study: OptimismStudy | None = None
        self.job_bar = JobBar(shell.jobs)
        self.run_button = create_button("Estimate the inflation", self.run_simulation, primary=True)
        study_form, curves_form = self._create_study_form(), self._create_curves_form()
        align_labels(study_form, curves_form)
        settings = create_side_panel(
            create_label("The study", "heading"),
            study_form,
            create_label("The curves", "heading"),
            curves_form,
            self.first_figure_checkbox,
            self.run_button,
            None,
        )
        self._stack = QStackedWidget()
        self._stack.addWidget(
            create_empty_state(
                "How much of a reported accuracy is inflation?",
                "A method scored on the cases that it was fitted to looks better than it is. Enter "
                "a study's size and its accuracy, and thousands of studies like it are simulated.",
            )
        )
        self.result_cards, self.export_button = (
            CardListView(),
            ExportButton(shell, self.build_export_report, "optimism"),
        )
        scroll_area = create_scroll_area(create_column(self.result_cards, None))
        self._stack.addWidget(
            create_container(create_column((scroll_area, 1), create_row(None, self.export_button)))
        )
        self.setLayout(create_column((create_row(settings, (self._stack, 1)), 1), self.job_bar))
        float_signals = (
            self.reported_accuracy_spin.valueChanged,
            self.correlation_spin.valueChanged,
        )
        integer_signals = (spin_box.valueChanged for spin_box in self.findChildren(QSpinBox))
        for signal in (*float_signals, *integer_signals, self.first_figure_checkbox.toggled):
            signal.connect(self._on_settings_changed)

    def _create_study_form(self) -> QFormLayout:
        self.case_count_spin = create_integer_box(
            "Cases", 80, MIN_CASE_COUNT, MAX_CASE_COUNT, "Both classes together."
        )
        self.predictor_count_spin = create_integer_box(
            "Predictors",
            optimism.PAPER_PREDICTOR_COUNT,
            1,
            optimism.MAX_PREDICTOR_COUNT,
            "How many criteria or measures the method combined.",
        )
        self.reported_accuracy_spin = DoubleSpinBox(
            suffix="%", decimals=1, minimum=50, maximum=100, value=75
        )
        set_help_text(
            self.reported_accuracy_spin, "The accuracy that it reports without cross-validation."
        )
        fields = {
            "Cases": self.case_count_spin,
            "Predictors": self.predictor_count_spin,
            "It reports": self.reported_accuracy_spin,
        }
        return create_form(fields)

    def _create_curves_form(self) -> QFormLayout:
        self.correlation_spin = DoubleSpinBox(decimals=3, maximum=0.99, singleStep=0.01)
        self.correlation_spin.setValue(optimism.PAPER_CORRELATION)
        set_help_text(
            self.correlation_spin,
            "How strongly each predictor goes with the class: 0 is useless, and .124 is the "
            "average for the criteria of content analysis.",
        )
        self.min_size_spin, self.max_size_spin, self.step_spin = (
            create_integer_box(
                name, value, minimum, MAX_CASE_COUNT, "The sizes of study to simulate."
            )
            for name, value, minimum in (
                ("Smallest size", PAPER_SIZES[0], MIN_CASE_COUNT),
                ("Largest size", PAPER_SIZES[-1], MIN_CASE_COUNT),
                ("Step", PAPER_SIZES.step, 1),
            )
        )
        self.run_count_spin = create_integer_box(
            "Runs",
            optimism.PAPER_RUN_COUNT,
            1,
            optimism.MAX_RUN_COUNT,
            "The studies averaged at each size.",
        )
        self.seed_spin = create_integer_box(
            "Seed", DEFAULT_SEED, 0, MAX_SEED, "Fixes the random draws."
        )
        self.first_figure_checkbox = QCheckBox("Also compare 8, 12 and 19 predictors")
        set_help_text(
            self.first_figure_checkbox,
            "The paper's first figure, for useless and for weak predictors.",
        )
        return create_form(
            {
                "Correlation": self.correlation_spin,
                "Sizes": create_row(
                    (self.min_size_spin, 1), create_label("to", wrap=False), (self.max_size_spin, 1)
                ),
                "Step": self.step_spin,
                "Runs": self.run_count_spin,
                "Seed": self.seed_spin,
            }
        )

    def run_simulation(self) -> None:
        sizes = build_size_range(
            self.min_size_spin.value(), self.max_size_spin.value(), self.step_spin.value()
        )
        design = OptimismDesign(
            self.predictor_count_spin.value(),
            self.correlation_spin.value(),
            sizes,
            self.run_count_spin.value(),
            self.seed_spin.value(),
        )
        reported_study = ReportedStudy(
            self.case_count_spin.value(), self.reported_accuracy_spin.value() / 100
        )
        include_first_figure = self.first_figure_checkbox.isChecked()

        def on_estimated(inflation: InflationEstimate) -> None:
            """Show the inflation estimate immediately, then start the slower curve simulation."""
            self.result_cards.show_blocks([build_inflation_banner(inflation)])
            self._stack.setCurrentIndex(1)
            task = partial(run_optimism_study, design, inflation, include_first_figure)
            self.job_bar.start("Simulating the curves", task, self._show_curves)

        self._on_settings_changed()
        task = partial(estimate_inflation, reported_study, design.predictor_count, design.seed)
        self.job_bar.start("Simulating studies", task, on_estimated)

    def build_export_report(self) -> Report | None:
        return build_optimism_report(self.study) if self.study else None

    def _show_curves(self, study: OptimismStudy) -> None:
        self.study = study
        self.result_cards.show_blocks(build_optimism_report(study).blocks)

    def _on_settings_changed(self) -> None:
        """Cancel the running job and clear the result, which is stale once a setting changes."""
        self.job_bar.cancel()
        self.study = None
        self._stack.setCurrentIndex(0)
