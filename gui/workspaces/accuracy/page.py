"""Shared model, controls and base class of the Accuracy pages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, override

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from gui.actions.export import ExportButton
from gui.app.shell import Shell
from gui.reports.content.accuracy.study import Study
from gui.reports.content.blocks import FigureRow, Report, format_notes
from gui.widgets.block_view import CardListView
from gui.widgets.controls import ValueComboBox, create_label, set_help_text, set_label_text
from gui.widgets.job_bar import JobBar
from gui.widgets.layouts import (
    LayoutItem,
    create_card,
    create_column,
    create_container,
    create_form,
    create_row,
    create_scroll_area,
)
from gui.widgets.protocol_form import ProtocolForm
from gui.widgets.settings_panel import align_labels, create_percent_box, create_side_panel
from montecarlo.accuracy import DEFAULT_SEED, Accuracy
from montecarlo.design import Design
from montecarlo.simulation import MAX_SEED
from scoring.common.errors import InputError
from scoring.common.formatting import format_plural
from scoring.common.progress import Progress
from scoring.series.protocol import Protocol
from scoring.series.scales import QUESTION_COUNTS

QUESTION_NAMES = {count: f"{count} relevant" for count in QUESTION_COUNTS}
_CHART_DESIGNS = [
    Design(),
    Design(4),
    Design(5),
    Design(4, is_fixed=True),
    Design(5, is_fixed=True),
]


class AccuracyModel(NamedTuple):
    protocol: Protocol
    design: Design
    base_rate: float

    @classmethod
    def from_accuracy(cls, accuracy: Accuracy) -> AccuracyModel:
        return cls(accuracy.protocol, accuracy.design, accuracy.base_rate)


@dataclass
class AccuracyContext:
    """State shared by the pages, so that a model change on one page applies to the others."""

    shell: Shell
    model: AccuracyModel
    show_explore_page: Callable[[], object]

    def explore_model(self, model: AccuracyModel) -> None:
        self.model = model
        self.show_explore_page()


class ModelPanel(QWidget):
    """Controls for an `AccuracyModel`.

    `planning` omits the cutscores. `show_conditions=False` omits charts, lies and base rate.
    """

    changed = Signal()

    def __init__(
        self, context: AccuracyContext, *, planning: bool = False, show_conditions: bool = True
    ) -> None:
        super().__init__()
        self._context, self._displayed_model, self._is_populating = context, context.model, False
        self._is_planning = planning
        self.form = ProtocolForm(
            context.model.protocol,
            is_planning=planning,
            policy=context.shell.directory_policy.policy,
        )
        self.questions = ValueComboBox("Questions", QUESTION_NAMES)
        self.charts = ValueComboBox("Charts", {design: str(design) for design in _CHART_DESIGNS})
        set_help_text(
            self.charts, "Whether charts beyond three follow an inconclusive, or always run."
        )
        self.lies = ValueComboBox[int | None]("Lies", {})
        set_help_text(
            self.lies, "How many of the questions a deceptive examinee answers with a lie."
        )
        self.base_rate = create_percent_box(
            "Base rate", 50, "The share of such examinees whom you take to be deceptive.", 0.1, 99.9
        )
        self.base_rate.setSuffix("% deceptive")
        condition_fields: dict[str, QWidget] = {
            "Charts": self.charts,
            "Lies": self.lies,
            "Base rate": self.base_rate,
        }
        fields = create_form(
            {"Questions": self.questions, **(condition_fields if show_conditions else {})}
        )
        self.setLayout(
            create_column(
                create_card(create_label("Protocol and examination", "heading"), self.form, fields)
            )
        )
        align_labels(*self.findChildren(QFormLayout))
        self.show_model(context.model)
        self.form.changed.connect(self._on_edited)
        self.questions.value_selected.connect(self._set_question_count)
        for signal in (
            self.charts.value_selected,
            self.lies.value_selected,
            self.base_rate.valueChanged,
        ):
            signal.connect(self._on_edited)

    @property
    def design(self) -> Design:
        return Design(
            self.charts.get_value().chart_count,
            self.charts.get_value().is_fixed,
            self.lies.get_value(),
        )

    @property
    def deceptive_proportion(self) -> float:
        return round(self.base_rate.value() / 100, 6)

    def get_model(self) -> AccuracyModel:
        """Return the edited model. Raises `InputError` if the protocol settings are invalid."""
        if self.form.protocol is None:
            raise InputError(self.form.error_label.text())
        return AccuracyModel(self.form.protocol, self.design, self.deceptive_proportion)

    def show_model(self, model: AccuracyModel) -> None:
        self._is_populating, self._displayed_model = True, model
        self.form.set_protocol(model.protocol)
        self.questions.set_value(model.protocol.question_count)
        self.charts.set_value(Design(model.design.chart_count, model.design.is_fixed))
        self._update_lie_options()
        lie_count = model.design.lie_count
        self.lies.set_value(None if lie_count == self._default_lie_count else lie_count)
        self.base_rate.setValue(100 * model.base_rate)
        self._is_populating = False
        self._on_edited()

    @override
    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self._context.model != self._displayed_model:
            self.show_model(self._context.model)
        elif self.form.protocol:
            self.form.set_protocol(
                self.form.protocol
            )  # Reload the list, because a protocol may have been saved while the panel was hidden.

    @property
    def _default_lie_count(self) -> int:
        """Lie count that `lies=None` denotes. The planner assumes one lie for multiple issues."""
        is_screening_plan = self._is_planning and self.form.protocol_options.issue == "multiple"
        return 1 if is_screening_plan else self.questions.get_value()

    def _update_lie_options(self) -> None:
        question_count = self.questions.get_value()
        names: dict[int | None, str] = {
            n: format_plural("To {count} question", "To {count} questions", n)
            for n in range(1, question_count)
        }
        names[question_count] = "To every question"
        default_name = names.pop(self._default_lie_count)
        self.lies.set_options({None: default_name} | names)

    def _set_question_count(self, question_count: int) -> None:
        self._update_lie_options()
        self.form.set_question_count(question_count)

    def _on_edited(self) -> None:
        if self._is_populating:
            return
        self._update_lie_options()
        if self.form.protocol:
            self._context.model = self._displayed_model = self.get_model()
        self.changed.emit()


class SeedField(QLineEdit):
    """Text field for a random seed. A spin box cannot hold every seed that the CLI accepts."""

    def __init__(self) -> None:
        super().__init__(str(DEFAULT_SEED))
        self.setAccessibleName("Seed")
        self.setMaxLength(len(str(MAX_SEED)))
        set_help_text(self, "The same seed and settings always give the same figures.")

    def get_seed(self) -> int:
        try:
            return int(self.text())
        except ValueError as error:
            raise InputError(f"A seed is a whole number, such as {DEFAULT_SEED}.") from error


class StudyPage(QWidget):
    """Base page that displays one study, and clears it when its settings change."""

    def __init__(self, context: AccuracyContext, file_name: str) -> None:
        super().__init__()
        self.context = context
        self.study: Study | None = None
        self.summary_label, self.error_label, self.notes = (
            create_label(),
            create_label(role="error"),
            create_label(role="muted"),
        )
        self.job_bar = JobBar(context.shell.jobs)
        self.export_button = ExportButton(context.shell, self.build_report, file_name)
        self.cards: CardListView | None = None

    def build_layout(
        self,
        side: Sequence[LayoutItem],
        results: Sequence[LayoutItem] = (),
        *,
        above: Sequence[LayoutItem] = (),
        actions: Sequence[QWidget] = (),
    ) -> None:
        """Lay out the settings (`side`, `above`), the summary with `actions`, and `results`.

        If `results` is empty, the page shows the study's plots and tables.
        """
        if not results:
            self.cards = CardListView()
            results = [self.cards, None]
        self._actions = (*actions, self.export_button)
        buttons = create_column(create_row(*self._actions), None)
        message_column = create_column(
            self.error_label, self.summary_label, self.job_bar, spacing=4
        )
        top = create_card(create_row((message_column, 1), buttons, spacing=14))
        self._results = create_container(create_column(self.notes, *results))
        main = create_column(*above, top, (create_scroll_area(create_column(self._results)), 1))
        panels = [create_side_panel(*side, None)] if side else []
        self.setLayout(create_row(*panels, (main, 1), spacing=4))

    def show_study(self, study: Study) -> None:
        self.study = study
        self.error_label.hide()
        set_label_text(self.summary_label, study.finding)
        set_label_text(self.notes, format_notes(study.cautions))
        if self.cards:
            self.cards.show_blocks([FigureRow(study.figures, 140), *study.tables])
        self._results.show()
        self.export_button.setEnabled(True)

    def clear(self, hint: str = "", error_message: str = "") -> None:
        """Cancel the job, hide the study, and display `hint` or `error_message`."""
        self.job_bar.cancel()
        self.study = None
        set_label_text(self.summary_label, hint)
        set_label_text(self.error_label, error_message)
        self._results.hide()
        self.disable_actions()

    def disable_actions(self) -> None:
        for action in self._actions:
            action.setEnabled(False)

    def show_error(self, message: str) -> None:
        self.clear(error_message=message)

    def start_job[T](
        self,
        text: str,
        create_task: Callable[[], Callable[[Progress], T]],
        on_success: Callable[[T], object],
    ) -> None:
        """Call `create_task` on the GUI thread, and run the task that it returns on a worker
        thread.
        """
        try:
            task = create_task()
        except InputError as error:
            self.show_error(str(error))
        else:
            self.job_bar.start(text, task, on_success, self.show_error)

    def build_report(self) -> Report | None:
        return self.study.to_report() if self.study else None
