"""Plan page, which finds the cutscores that meet tolerated error rates or minimize cost."""

from functools import partial

from PySide6.QtWidgets import QLineEdit, QStackedWidget

from gui.app.form_dialog import FormDialog
from gui.app.message_boxes import confirm_action
from gui.reports.content.accuracy.cutscores import build_plan_study
from gui.widgets.controls import ValueComboBox, create_button, create_label
from gui.widgets.layouts import (
    create_card,
    create_column,
    create_container,
    create_form,
    create_row,
)
from gui.widgets.settings_panel import (
    create_captioned_field,
    create_decimal_box,
    create_percent_box,
)
from gui.workspaces.accuracy.page import AccuracyContext, AccuracyModel, ModelPanel, StudyPage
from montecarlo.design import Design
from montecarlo.metrics import METRICS
from montecarlo.planner import Costs, CutscorePlan, Tolerances, plan_cutscores
from scoring.series.named_protocols import (
    MAX_PROTOCOL_NAME_LENGTH,
    load_local_protocols,
    save_protocol,
)

_INSTRUCTIONS = (
    "Say which rates you can tolerate, or what each outcome costs, and press Find. Every set of "
    "cutscores is then worked out exactly."
)
_MAX_COST = 1e9


class PlanPage(StudyPage):
    def __init__(self, context: AccuracyContext) -> None:
        super().__init__(context, "plan")
        self.cutscore_plan: CutscorePlan | None = None
        self._last_inputs: object = None
        self.panel = ModelPanel(context, planning=True)
        self.objective = ValueComboBox("Aim", {"rates": "Keep within rates", "costs": "Least cost"})
        self.rates = [
            create_percent_box(
                "False positives, at most", 5, "Of truthful examinees, the share who fail."
            ),
            create_percent_box(
                "False negatives, at most", 5, "Of deceptive ones, the share who pass."
            ),
            create_percent_box("Unweighted INC, at most", 20, METRICS["inconclusive"].explanation),
        ]
        self.costs = [
            create_decimal_box(f"Cost of {name}", cost, "In any one unit.", (0, _MAX_COST), 2, 1)
            for name, cost in (("a false positive", 10), ("a false negative", 10), ("an INC", 1))
        ]
        self._objective_stack = QStackedWidget()
        for boxes in (self.rates, self.costs):
            self._objective_stack.addWidget(
                create_container(create_row(*((create_captioned_field(box), 1) for box in boxes)))
            )
        self.search_button = create_button("Find", self._start_search, primary=True)
        self.save_button = create_button("Save as protocol…", self._save_protocol)
        self.explore_button = create_button("Explore", self._explore_solution)
        objective_row = create_row(
            create_captioned_field(self.objective),
            (self._objective_stack, 1),
            create_column(None, self.search_button),
        )
        self.build_layout(
            [self.panel],
            above=[create_card(objective_row)],
            actions=[self.save_button, self.explore_button],
        )
        signals = (box.valueChanged for box in (*self.rates, *self.costs))
        for signal in (self.panel.changed, self.objective.value_selected, *signals):
            signal.connect(self._on_settings_changed)
        self._on_settings_changed()

    def _on_settings_changed(self) -> None:
        """Clear the plan if the search inputs changed.

        A cutscore change in Explore preserves it.
        """
        self._objective_stack.setCurrentIndex(self.objective.currentIndex())
        protocol_form, previous_inputs = self.panel.form, self._last_inputs
        scheme = [
            combo_box.get_value()
            for combo_box in (
                protocol_form.system,
                protocol_form.issue,
                protocol_form.rule,
                self.objective,
            )
        ]
        self._last_inputs = (
            scheme,
            protocol_form.protocol_options.reference,
            self._get_search_inputs(),
        )
        if self._last_inputs != previous_inputs:
            self.clear(_INSTRUCTIONS)

    def _get_search_inputs(self) -> tuple[int, Design, Tolerances | Costs, float]:
        objective: Tolerances | Costs = Costs(*(box.value() for box in self.costs))
        if self.objective.get_value() == "rates":
            objective = Tolerances(*(round(box.value() / 100, 6) for box in self.rates))
        return (
            self.panel.questions.get_value(),
            self.panel.design,
            objective,
            self.panel.deceptive_proportion,
        )

    def _start_search(self) -> None:
        task = partial(plan_cutscores, self.panel.form.protocol_options, *self._get_search_inputs())
        self.job_bar.start("Searching…", task, self._show_plan, self.show_error)

    def _show_plan(self, cutscore_plan: CutscorePlan) -> None:
        self.show_study(build_plan_study(cutscore_plan))
        self.cutscore_plan = cutscore_plan
        for action in (self.save_button, self.explore_button):
            action.setEnabled(cutscore_plan.optimum is not None)

    def _explore_solution(self) -> None:
        if self.cutscore_plan and (solution := self.cutscore_plan.optimum):
            self.context.explore_model(AccuracyModel.from_accuracy(solution))

    def _save_protocol(self) -> None:
        if (cutscore_plan := self.cutscore_plan) is None:
            return
        name = QLineEdit(maxLength=MAX_PROTOCOL_NAME_LENGTH)

        def on_save() -> None:
            options = cutscore_plan.to_protocol_options(name.text().strip())
            is_duplicate = any(existing.name == options.name for existing in load_local_protocols())
            question = f'A local protocol is already named "{options.name}".'
            save_protocol(
                options, overwrite=is_duplicate and confirm_action(self, question, "Replace it")
            )
            self.context.shell.show_status(
                f'Saved. "{options.name}" is now in every list of protocols.'
            )

        content = create_column(
            create_form({"Name": name}),
            create_label(f"{cutscore_plan.to_protocol_options('').source}.", "muted"),
        )
        FormDialog(self, "Save as a local protocol", content, on_save, "Save").run()
