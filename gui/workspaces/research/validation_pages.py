"""Pages that cross-validate a classifier, or test a saved classifier on a new sample."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QStackedWidget, QWidget

from gui.actions.export import ExportButton, prompt_and_write
from gui.app.background_task import BackgroundTask
from gui.app.message_boxes import confirm_action
from gui.app.shell import Shell
from gui.reports.content.blocks import Report
from gui.reports.content.research.samples import (
    TRAINING_DATA_WARNING,
    describe_classifier,
    describe_validation_job,
    format_scheme_name,
)
from gui.reports.content.research.validation import (
    build_accuracy_blocks,
    build_confusion_table,
    build_plan_blocks,
    build_validation_report,
)
from gui.widgets.block_view import CardListView, TableBlockView
from gui.widgets.controls import (
    ValueComboBox,
    create_button,
    create_label,
    set_help_text,
    set_label_text,
)
from gui.widgets.job_bar import JobBar
from gui.widgets.layouts import (
    create_card,
    create_column,
    create_container,
    create_empty_state,
    create_form,
    create_row,
    create_scroll_area,
)
from gui.widgets.settings_panel import TABLE_FILE_TYPES, FileField, align_labels, create_side_panel
from gui.workspaces.research.settings import ColumnRolesForm, FeatureList, ValidationPlanForm
from montecarlo.validation.classifier import Classifier, load_classifier, save_classifier
from montecarlo.validation.columns import LabeledTable, read_columns
from montecarlo.validation.performance import ValidationScheme
from montecarlo.validation.roles import find_label_copies
from montecarlo.validation.selection import ColumnSelection, select_sample, select_test_sample
from montecarlo.validation.study import ValidationJob, ValidationResult, evaluate_classifier
from resources import RESOURCE_DIRECTORY
from scoring.common.errors import InputError

CLASSIFIER_FILE_TYPES = {"Saved classifier": [".json"]}

EXAMPLE_PATH = RESOURCE_DIRECTORY / "examples" / "invented-statements.csv"

_INTRODUCTION_TEXT = (
    "A test on cases that were collected separately is the strongest evidence of accuracy. "
    "Open a classifier that was saved after cross-validation, here or by someone else, and a "
    "labeled table that has the same features."
)


class ValidationView(QStackedWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self.validation: ValidationResult | None = None
        self.advice_title, self.advice_label = create_label(role="heading"), create_label()
        self.error_label = create_label(role="error")
        self.addWidget(
            create_container(
                create_column(
                    create_card(self.advice_title, self.error_label, self.advice_label), None
                )
            )
        )
        self.save_button = create_button("Save classifier…", self._save_classifier)
        set_help_text(
            self.save_button, "Saves it with its plan, so that others can test it on a new sample."
        )
        self.export_button = ExportButton(shell, self.build_export_report)
        self.scheme_combo: ValueComboBox[ValidationScheme] = ValueComboBox(
            "Estimate for the confusion matrix", {}
        )
        self.scheme_combo.setSizeAdjustPolicy(ValueComboBox.SizeAdjustPolicy.AdjustToContents)
        self.scheme_combo.value_selected.connect(self._show_confusion_matrix)
        self.accuracy_cards, self.confusion_block, self.plan_cards = (
            CardListView(),
            TableBlockView(self.scheme_combo),
            CardListView(),
        )
        self._scroll_area = create_scroll_area(
            create_column(
                self.accuracy_cards, create_card(self.confusion_block), self.plan_cards, None
            )
        )
        self.addWidget(
            create_container(
                create_column(
                    (self._scroll_area, 1), create_row(None, self.save_button, self.export_button)
                )
            )
        )

    def show_advice(self, title: str, lines: Sequence[str] = (), error_message: str = "") -> None:
        """Show advice instead of the result, and discard the result so that it cannot become
        stale.
        """
        self.validation = None
        self.advice_title.setText(title)
        set_label_text(self.advice_label, "\n\n".join(lines))
        set_label_text(self.error_label, error_message)
        self.setCurrentIndex(0)

    def show_error(self, error_message: str) -> None:
        self.show_advice("This cannot be run yet", error_message=error_message)

    def show_validation(self, validation: ValidationResult) -> None:
        self.validation = validation
        self.export_button.name = f"{_get_source_stem(validation)}-validation"
        self.accuracy_cards.show_blocks(build_accuracy_blocks(validation))
        self.plan_cards.show_blocks(build_plan_blocks(validation))
        self.scheme_combo.set_options(
            {scheme: format_scheme_name(validation, scheme) for scheme in validation.estimates}
        )
        self.scheme_combo.set_value(validation.primary_scheme)
        self.scheme_combo.setVisible(len(validation.estimates) > 1)
        self._show_confusion_matrix()
        self.save_button.setVisible(validation.sample is not None)
        self._scroll_area.verticalScrollBar().setValue(0)
        self.setCurrentIndex(1)

    def build_export_report(self) -> Report | None:
        return build_validation_report(self.validation) if self.validation else None

    def _show_confusion_matrix(self) -> None:
        if self.validation:
            self.confusion_block.show_table(
                build_confusion_table(self.validation, self.scheme_combo.get_value())
            )

    def _save_classifier(self) -> None:
        if (validation := self.validation) is None:
            return
        if validation.classifier.plan.model == "knn" and not confirm_action(
            self, TRAINING_DATA_WARNING, "Save"
        ):
            return
        name = f"{_get_source_stem(validation)}-classifier"
        write_classifier = partial(save_classifier, classifier=validation.classifier)
        prompt_and_write(
            self._shell, "Save classifier", CLASSIFIER_FILE_TYPES, name, write_classifier
        )


def _get_source_stem(validation: ValidationResult) -> str:
    sample = validation.sample or validation.test_sample
    return Path(sample.source.split(", worksheet")[0]).stem if sample else "table"


class CrossValidationPage(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self._table: LabeledTable | None = None
        self._test_table: LabeledTable | None = None
        self._preview_job: BackgroundTask[Any] | None = None
        self.read_job_bar, self.run_job_bar = JobBar(shell.jobs), JobBar(shell.jobs)
        self._file_field = FileField("Open a labeled table", TABLE_FILE_TYPES, self.open_table)
        self._stack = QStackedWidget()
        self._stack.addWidget(
            create_empty_state(
                "How accurate is a classifier on cases that it has not seen?",
                "Open a table with one case a row: a column that says deceptive or truthful, and "
                "columns of numbers such as statement criteria, sensor scores or cues. "
                "Nothing here enters a polygraph result or a case report.",
                create_button("Open a table…", self._file_field.browse_button.click, primary=True),
                create_button("Try an invented example", partial(self.open_table, EXAMPLE_PATH)),
            )
        )
        settings = self._create_settings_panel()
        self.result_view = ValidationView(shell)
        self._stack.addWidget(create_container(create_row(settings, (self.result_view, 1))))
        self.setLayout(create_column((self._stack, 1), self.read_job_bar, self.run_job_bar))

    def _create_settings_panel(self) -> QWidget:
        upper_form, lower_form = create_form({"Table": self._file_field}), create_form({})
        self.roles_form = ColumnRolesForm(upper_form)
        self.feature_list = FeatureList()
        self.plan_form = ValidationPlanForm(lower_form)
        self._test_file = FileField(
            "Open an independent sample", TABLE_FILE_TYPES, self.open_test_table
        )
        set_help_text(self._test_file, "Optional: a table of other cases, with the same columns.")
        self._remove_test_button = create_button("Remove", partial(self._set_test_table, None))
        self._remove_test_button.hide()
        lower_form.addRow("Test sample", create_row((self._test_file, 1), self._remove_test_button))
        self.run_button = create_button("Validate", self.run_validation, primary=True)
        self.roles_form.changed.connect(self._mark_label_copies)
        for signal in (self.roles_form.changed, self.feature_list.changed, self.plan_form.changed):
            signal.connect(self._on_settings_changed)
        align_labels(upper_form, lower_form)
        return create_side_panel(upper_form, (self.feature_list, 1), lower_form, self.run_button)

    def open_table(self, path: Path) -> None:
        self.read_job_bar.start(
            f"Reading {path.name}", partial(read_columns, path), self._set_table
        )

    def open_test_table(self, path: Path) -> None:
        read_task = partial(read_columns, path, label=self.roles_form.label_combo.get_value())
        self.read_job_bar.start(f"Reading {path.name}", read_task, self._set_test_table)

    def run_validation(self) -> None:
        prepare_job = self._create_job_factory()
        self.run_job_bar.start(
            "Validating",
            lambda progress: prepare_job().run(progress),
            self._on_finished,
            self._on_failed,
        )

    def _on_finished(self, validation: ValidationResult) -> None:
        self._cancel_preview()
        self.result_view.show_validation(validation)

    def _on_failed(self, error_message: str) -> None:
        """Show `error_message`, and cancel the preview job, whose result would replace it."""
        self._cancel_preview()
        self.result_view.show_error(error_message)

    def _set_table(self, table: LabeledTable) -> None:
        self._table = table
        self._file_field.show_name(table.source)
        self.feature_list.show_table(table)
        self.roles_form.show_table(table)
        self.feature_list.suggest_sets()
        self._set_test_table(None)
        self._stack.setCurrentIndex(1)
        self.run_button.setFocus()

    def _mark_label_copies(self) -> None:
        if self._table:
            self.feature_list.mark_label_copies(
                find_label_copies(self._table, self.roles_form.label_combo.get_value())
            )

    def _set_test_table(self, table: LabeledTable | None) -> None:
        self._test_table = table
        self._test_file.show_name(table.source if table else "")
        self._test_file.browse_button.setVisible(table is None)
        self._remove_test_button.setVisible(table is not None)
        self._on_settings_changed()

    def _create_job_factory(self) -> Callable[[], ValidationJob]:
        """Read the controls now, and return a function that builds the job in a worker thread."""
        table, test_table, plan = self._table, self._test_table, self.plan_form.build_plan()
        label, group, deceptive = self.roles_form.get_roles()
        features = self.feature_list.list_checked_features()
        if table is None or not features:
            raise InputError("Check at least one feature.")
        selection = ColumnSelection(
            label, group, features, (), self.feature_list.get_feature_sets(), deceptive
        )

        def prepare_job() -> ValidationJob:
            sample, sets = select_sample(table, selection)
            return ValidationJob(
                sample, plan, sets, select_test_sample(test_table, sample) if test_table else None
            )

        return prepare_job

    def _on_settings_changed(self) -> None:
        self.run_job_bar.cancel()
        self._cancel_preview()
        self.feature_list.hide_columns(
            (self.roles_form.label_combo.get_value(), self.roles_form.group_combo.get_value())
        )
        self.result_view.show_advice("Before the run")
        try:
            prepare_job = self._create_job_factory()
        except InputError as error:
            self.result_view.show_error(str(error))
            return
        self._preview_job = self._shell.jobs.start(
            lambda _: describe_validation_job(prepare_job()),
            partial(self.result_view.show_advice, "Before the run"),
            self._on_preview_failed,
        )

    def _on_preview_failed(self, error: Exception) -> None:
        if not isinstance(error, InputError):
            raise error
        self.result_view.show_error(str(error))

    def _cancel_preview(self) -> None:
        if self._preview_job:
            self._preview_job.cancel()


class SavedClassifierPage(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._classifier: Classifier | None = None
        self._table: LabeledTable | None = None
        self.load_job_bar, self.read_job_bar, self.run_job_bar = (
            JobBar(shell.jobs) for _ in range(3)
        )
        self._classifier_file = FileField(
            "Open a classifier", CLASSIFIER_FILE_TYPES, self.open_classifier
        )
        self._table_file = FileField("Open a new sample", TABLE_FILE_TYPES, self.open_table)
        fields = create_form({"Classifier": self._classifier_file, "New sample": self._table_file})
        self.roles_form = ColumnRolesForm(fields)
        self.roles_form.changed.connect(self._on_settings_changed)
        self.run_button = create_button("Test", self.run_test, primary=True)
        settings = create_side_panel(fields, self.run_button, None)
        self.result_view = ValidationView(shell)
        job_bars = self.load_job_bar, self.read_job_bar, self.run_job_bar
        self.setLayout(create_column((create_row(settings, (self.result_view, 1)), 1), *job_bars))
        self._on_settings_changed()

    def open_classifier(self, path: Path) -> None:
        def on_loaded(classifier: Classifier) -> None:
            self._classifier = classifier
            self._classifier_file.show_name(path.name)
            self._on_file_opened()

        self.load_job_bar.start(f"Reading {path.name}", lambda _: load_classifier(path), on_loaded)

    def open_table(self, path: Path) -> None:
        def on_read(table: LabeledTable) -> None:
            self._table = table
            self._table_file.show_name(table.source)
            self._on_file_opened()

        label = self._classifier.label if self._classifier else None
        self.read_job_bar.start(
            f"Reading {path.name}", partial(read_columns, path, label=label), on_read
        )

    def run_test(self) -> None:
        classifier, table, roles = self._classifier, self._table, self.roles_form.get_roles()
        if classifier and table:
            self.run_job_bar.start(
                "Testing",
                lambda progress: evaluate_classifier(
                    classifier, select_test_sample(table, classifier, *roles), progress
                ),
                self.result_view.show_validation,
                self.result_view.show_error,
            )

    def _on_file_opened(self) -> None:
        if self._table:
            self.roles_form.show_table(self._table, self._classifier)
        self._on_settings_changed()

    def _on_settings_changed(self) -> None:
        self.run_job_bar.cancel()
        self.run_button.setEnabled(bool(self._classifier and self._table))
        for combo in (self.roles_form.label_combo, self.roles_form.group_combo):
            combo.setEnabled(self._table is not None)
        if self._classifier:
            self.result_view.show_advice(
                "The saved classifier", describe_classifier(self._classifier)
            )
        else:
            self.result_view.show_advice(
                "Does a classifier hold up on a new sample?", [_INTRODUCTION_TEXT]
            )
