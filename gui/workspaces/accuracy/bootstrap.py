"""Bootstrap page, which builds a local reference from confirmed cases."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit

from gui.actions.export import prompt_and_write
from gui.app.file_dialogs import choose_directory, choose_file
from gui.app.tasks import run_blocking_task
from gui.reports.content.accuracy.bootstrap import build_bootstrap_study
from gui.widgets.controls import ValueComboBox, create_button, create_label, set_help_text
from gui.widgets.layouts import LayoutItem, create_card, create_form, create_row
from gui.widgets.settings_panel import (
    TABLE_FILE_TYPES,
    align_labels,
    create_decimal_box,
    create_integer_box,
)
from gui.workspaces.accuracy.page import (
    QUESTION_NAMES,
    AccuracyContext,
    AccuracyModel,
    SeedField,
    StudyPage,
)
from montecarlo.bootstrap import (
    DEFAULT_RESAMPLE_COUNT,
    RESAMPLE_LIMITS,
    BootstrapConfig,
    BootstrapResult,
    run_bootstrap,
)
from montecarlo.confirmed_cases import MIN_GROUP_SIZE, read_confirmed_cases
from montecarlo.resampling import UNIT_NAMES
from resources import RESOURCE_DIRECTORY
from scoring.common.errors import InputError
from scoring.common.progress import Progress, create_subtask_progress
from scoring.common.storage import write_json
from scoring.series.alphas import Alphas
from scoring.series.named_protocols import MAX_PROTOCOL_NAME_LENGTH
from scoring.series.protocol import ProtocolOptions
from scoring.series.rules import RULES
from scoring.series.scales import SCALE_BY_SYSTEM, SYSTEM_NAMES, System

EXAMPLE_PATH = RESOURCE_DIRECTORY / "examples" / "invented-confirmed-cases.csv"
_REFERENCE_FILE_TYPES = {"Reference": [".json"]}
_INSTRUCTIONS = (
    "A local reference says how your own deceptive and truthful examinees score. Choose a table "
    "with one examination a row (Exam, Truth, R1, R2 and so on) or an archive of cases, with at "
    f"least {MIN_GROUP_SIZE} confirmed cases in each group. Then press Build."
)


class BootstrapPage(StudyPage):
    def __init__(self, context: AccuracyContext) -> None:
        super().__init__(context, "local-reference")
        self.source: Path | None = None
        self.result: BootstrapResult | None = None
        self.table_button = create_button("Table…", self._choose_table)
        self.archive_button = create_button("Archive…", self._choose_archive)
        self.example_button = create_button("Example", self._use_example)
        self._source_name = QLineEdit(readOnly=True, placeholderText="None chosen")
        self.system = ValueComboBox[System | None](
            "System", dict([(None, "Choose…"), *SYSTEM_NAMES.items()])
        )
        set_help_text(self.system, "The system that the scores follow. It is never guessed.")
        self.name = QLineEdit(
            maxLength=MAX_PROTOCOL_NAME_LENGTH, placeholderText="As reports will name it"
        )
        question_count_labels: dict[int | None, str] = dict(
            [(None, "As most cases have"), *QUESTION_NAMES.items()]
        )
        self.question_count = ValueComboBox("Questions", question_count_labels)
        self.unit = ValueComboBox("Resample", UNIT_NAMES)
        set_help_text(self.unit, "The paper went question by question, which understates the SD.")
        self.resamples = create_integer_box(
            "Resamples", DEFAULT_RESAMPLE_COUNT, *RESAMPLE_LIMITS, "For the intervals."
        )
        self.smooth = QCheckBox("Blur each resampled score")
        self.seed = SeedField()
        self.rule = ValueComboBox(
            "Rule", {r: definition.name for r, definition in RULES.items() if r != "federal"}
        )
        self.rule.set_value("tsr")
        self.alphas = [
            create_decimal_box(name, 0.05, f"{name}, for the cutscores.", (0.001, 0.5), 3, 0.01)
            for name in ("Deceptive alpha", "Truthful alpha")
        ]
        self.build_button = create_button("Build", self._start_bootstrap, primary=True)
        self.save_button = create_button("Save reference…", self._save_reference)
        self.explore_button = create_button("Explore", self._explore_result)
        self.build_layout(
            self._create_settings_cards(), actions=[self.save_button, self.explore_button]
        )
        align_labels(*self.findChildren(QFormLayout))
        self._connect_signals()
        self._on_settings_changed()

    def _create_settings_cards(self) -> list[LayoutItem]:
        sources = create_row(self.table_button, self.archive_button, self.example_button)
        cases = create_form({"From": self._source_name, "System": self.system})
        reference = create_form(
            {
                "Name": self.name,
                "Questions": self.question_count,
                "Resample": self.unit,
                "Resamples": self.resamples,
                "Smooth": self.smooth,
                "Seed": self.seed,
            }
        )
        protocol_form = create_form({"Rule": self.rule, "Alphas": create_row(*self.alphas)})
        return [
            create_card(create_label("Confirmed cases", "heading"), sources, cases),
            create_card(create_label("Reference", "heading"), reference),
            create_card(create_label("Accuracy is judged under", "heading"), protocol_form),
            self.build_button,
        ]

    def _connect_signals(self) -> None:
        signals = [
            widget.value_selected
            for widget in (self.system, self.question_count, self.unit, self.rule)
        ]
        signals += [self.resamples.valueChanged, *(widget.valueChanged for widget in self.alphas)]
        for signal in (*signals, self.name.textChanged, self.seed.textChanged, self.smooth.toggled):
            signal.connect(self._on_settings_changed)

    def _on_settings_changed(self) -> None:
        self.build_button.setEnabled(self.source is not None)
        self.clear("Press Build to work out the reference." if self.source else _INSTRUCTIONS)

    def _set_source(self, source: Path | None) -> None:
        """Set the source and clear the scoring system, which the user must select again."""
        if source:
            self.source = source
            self._source_name.setText(source.name)
            self._source_name.setCursorPosition(0)
            self.system.set_value(None)
            self._on_settings_changed()

    def _choose_table(self) -> None:
        self._set_source(choose_file(self, "Table of confirmed cases", TABLE_FILE_TYPES))

    def _choose_archive(self) -> None:
        start_directory = self.context.shell.preferences.archive_directory
        self._set_source(choose_directory(self, "Archive of cases", start_directory))

    def _use_example(self) -> None:
        self._set_source(EXAMPLE_PATH)
        self.system.set_value("ess")
        self._start_bootstrap()

    def _start_bootstrap(self) -> None:
        self.start_job("Bootstrapping…", self._create_task, self._show_result)

    def _create_task(self) -> Callable[[Progress], BootstrapResult]:
        source, system = self.source, self.system.get_value()
        if source is None or (
            system is None and not run_blocking_task(self, "Looking for the cases", source.is_dir)
        ):
            raise InputError("Choose the system that the scores follow. It is never guessed.")
        rule, alphas = self.rule.get_value(), Alphas(*(box.value() for box in self.alphas))
        question_count = self.question_count.get_value()
        settings = (
            self.name.text(),
            self.unit.get_value(),
            self.smooth.isChecked(),
            self.resamples.value(),
            self.seed.get_seed(),
            self.context.model.base_rate,
        )

        def task(progress: Progress) -> BootstrapResult:
            scale = SCALE_BY_SYSTEM[system] if system else None
            cases = read_confirmed_cases(
                source, scale, progress=create_subtask_progress(progress, 0, 1, 2)
            )
            protocol_options = ProtocolOptions(
                system=system or cases.scale, rule=rule, alphas=alphas
            )
            config = BootstrapConfig(
                protocol_options, question_count or cases.modal_question_count, *settings
            )
            return run_bootstrap(cases, config, create_subtask_progress(progress, 1, 1, 2))

        return task

    def _show_result(self, result: BootstrapResult) -> None:
        self.show_study(build_bootstrap_study(result))
        self.result = result
        self.save_button.setEnabled(True)
        self.explore_button.setEnabled(result.modeled is not None)

    def _explore_result(self) -> None:
        if self.result and self.result.modeled:
            self.context.explore_model(AccuracyModel.from_accuracy(self.result.modeled))

    def _save_reference(self) -> None:
        if self.result:
            shell, write = self.context.shell, partial(write_json, value=self.result.reference)
            if path := prompt_and_write(
                shell, "Save reference", _REFERENCE_FILE_TYPES, "local-reference", write
            ):
                shell.show_status(f"Wrote {path.name}. Open it under Reference in any protocol.")
