"""Controls for the settings of a validation: column roles, features and plan."""

from collections.abc import Collection, Iterator
from functools import partial

from PySide6.QtCore import QObject, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QHeaderView,
    QLineEdit,
    QMenu,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from gui.app.form_dialog import FormDialog
from gui.widgets.controls import (
    ValueComboBox,
    create_button,
    create_label,
    format_tooltip,
    set_help_text,
)
from gui.widgets.layouts import create_column, create_form, create_row
from gui.widgets.settings_panel import MAX_SEED, create_integer_box
from montecarlo.validation.classifier import DEFAULT_SEED, MODEL_NAMES, Classifier, ValidationPlan
from montecarlo.validation.columns import LabeledTable
from montecarlo.validation.folds import DEFAULT_FOLD_COUNT
from montecarlo.validation.roles import (
    CLASSES,
    guess_deceptive_label,
    guess_group_column,
    guess_label_column,
    list_label_values,
)
from montecarlo.validation.sample import MAX_ROW_COUNT
from montecarlo.validation.selection import split_cue_sets
from scoring.common.errors import InputError

_MIN_COMBO_LENGTH = 10

_NAME_COLUMN, _SET_COLUMN = 0, 1
_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked
_COLUMN_NAME_ROLE = Qt.ItemDataRole.UserRole


class ColumnRolesForm(QObject):
    """Form rows for the label column, deceptive value and group column. Empty means unselected."""

    changed = Signal()

    def __init__(self, form: QFormLayout) -> None:
        super().__init__(form)
        self._form = form
        self._table: LabeledTable | None = None
        self._classifier: Classifier | None = None
        self._group_is_guess = True
        self.label_combo = self._add_combo_row(
            "Label", "The column that says which rows are deceptive."
        )
        self.deceptive_combo = self._add_combo_row(
            "Deceptive is", "Which of the two labels means deceptive."
        )
        self.group_combo = self._add_combo_row(
            "Group", "The person or recording that rows share. Its rows are held out together."
        )
        form.setRowVisible(self.deceptive_combo, False)
        self.label_combo.value_selected.connect(self._on_label_chosen)
        self.group_combo.value_selected.connect(self._on_group_chosen)
        self.deceptive_combo.value_selected.connect(self.changed)

    def show_table(self, table: LabeledTable, classifier: Classifier | None = None) -> None:
        """List the columns of `table`; preselect those that `classifier` names, or the most
        likely.
        """
        self._table, self._classifier = table, classifier
        names = {column.name: column.name for column in table.columns}
        label_column = (classifier and table.find_column(classifier.label)) or guess_label_column(
            table
        )
        group_column = (
            table.find_column(classifier.group) if classifier and classifier.group else None
        )
        self.label_combo.set_options({"": "Choose a column"} | names)
        self.label_combo.set_value(label_column.name if label_column else "")
        self.group_combo.set_options({"": "None: rows are independent"} | names)
        self.group_combo.set_value(group_column.name if group_column else "")
        self._group_is_guess = group_column is None
        self._on_label_chosen()

    def get_roles(self) -> tuple[str, str, str | None]:
        """Return (label column, group column, deceptive value).

        Raises InputError without a label.
        """
        if not self.label_combo.get_value():
            raise InputError("Choose the label: the column that says which rows are deceptive.")
        return (
            self.label_combo.get_value(),
            self.group_combo.get_value(),
            self.deceptive_combo.get_value() or None,
        )

    def _add_combo_row(self, name: str, help_text: str) -> ValueComboBox[str]:
        combo = ValueComboBox(name, {"": ""})
        # A long column name must not widen the panel.
        combo.setSizeAdjustPolicy(
            ValueComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        combo.setMinimumContentsLength(_MIN_COMBO_LENGTH)
        set_help_text(combo, help_text)
        self._form.addRow(name, combo)
        return combo

    def _on_label_chosen(self) -> None:
        table, name = self._table, self.label_combo.get_value()
        label_column = table.find_column(name) if table and name else None
        values = list_label_values(label_column) if label_column else []
        has_custom_labels = len(values) == 2 and set(values) != set(CLASSES)
        self.deceptive_combo.set_options(
            {value: value for value in values} if has_custom_labels else {"": ""}
        )
        self._form.setRowVisible(self.deceptive_combo, has_custom_labels)
        if label_column and has_custom_labels:
            saved_value = self._classifier.classes[1] if self._classifier else ""
            self.deceptive_combo.set_value(
                saved_value if saved_value in values else guess_deceptive_label(label_column)
            )
        if table and self._group_is_guess:
            group_column = guess_group_column(
                column for column in table.columns if column is not label_column
            )
            self.group_combo.set_value(group_column.name if group_column else "")
        self.changed.emit()

    def _on_group_chosen(self) -> None:
        self._group_is_guess = False
        self.changed.emit()


class FeatureList(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._default_features: set[str] = set()
        self._label_copies: set[str] = set()
        self.tree = QTreeWidget()
        self.tree.setAccessibleName("Features")
        self.tree.setHeaderLabels(["Features", "Set"])
        self.tree.setRootIsDecorated(False)
        self.tree.setUniformRowHeights(True)
        self.tree.setAlternatingRowColors(True)
        self.tree.setMinimumHeight(120)
        self.tree.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.tree.header().setStretchLastSection(False)
        self.tree.header().setSectionResizeMode(_NAME_COLUMN, QHeaderView.ResizeMode.Stretch)
        self.tree.itemChanged.connect(self.changed)
        self.tree.itemSelectionChanged.connect(self._on_selection_changed)
        all_button = create_button("All", partial(self._set_all_checked, True))
        set_help_text(all_button, "Check every column of measurements.")
        self._assign_set_button = QPushButton("Put in a set   ")
        set_help_text(
            self._assign_set_button,
            "Select features and put them in sets, to compare the sets in one run.",
        )
        menu = QMenu(self._assign_set_button)
        for name in ("verbal", "nonverbal"):
            menu.addAction(name.capitalize(), partial(self.assign_set, name))
        menu.addAction("Another set…", self._prompt_set_name)
        menu.addAction("No set", partial(self.assign_set, ""))
        self._assign_set_button.setMenu(menu)
        buttons = create_row(
            all_button,
            create_button("None", partial(self._set_all_checked, False)),
            None,
            self._assign_set_button,
        )
        self.setLayout(create_column((self.tree, 1), buttons, spacing=6))
        self._on_selection_changed()

    def show_table(self, table: LabeledTable) -> None:
        self._default_features = {
            table_column.name for table_column in table.columns if not table_column.exclusion_reason
        }
        self._label_copies = set()
        with QSignalBlocker(self.tree):
            self.tree.clear()
            for table_column in table.columns:
                item = QTreeWidgetItem(self.tree, [table_column.title, ""])
                item.setSizeHint(_SET_COLUMN, QSize(0, self.fontMetrics().height() + 6))
                item.setData(_NAME_COLUMN, _COLUMN_NAME_ROLE, table_column.name)
                item.setToolTip(
                    _NAME_COLUMN, format_tooltip(table_column.error_message or table_column.name)
                )
                item.setCheckState(
                    _NAME_COLUMN, _UNCHECKED if table_column.exclusion_reason else _CHECKED
                )
        self._on_selection_changed()

    def hide_columns(self, names: Collection[str]) -> None:
        """Hide the columns in `names`. The label and group columns cannot also be features."""
        for name, item in self._iter_items(include_hidden=True):
            item.setHidden(name in names)

    def mark_label_copies(self, names: set[str]) -> None:
        """Uncheck the columns in `names`, which duplicate the label, and recheck former
        duplicates.
        """
        with QSignalBlocker(self.tree):
            for name, item in self._iter_items(include_hidden=True):
                if name in names ^ self._label_copies:
                    item.setText(
                        _NAME_COLUMN, f"{name} (copy of the label)" if name in names else name
                    )
                    item.setCheckState(_NAME_COLUMN, _UNCHECKED if name in names else _CHECKED)
        self._label_copies = names

    def suggest_sets(self) -> None:
        sets = split_cue_sets(self.list_checked_features())
        set_by_feature = {name: set_name for set_name, names in sets.items() for name in names}
        with QSignalBlocker(self.tree):
            for name, item in self._iter_items():
                item.setText(_SET_COLUMN, set_by_feature.get(name, ""))

    def list_checked_features(self) -> list[str]:
        return [
            name for name, item in self._iter_items() if item.checkState(_NAME_COLUMN) == _CHECKED
        ]

    def get_feature_sets(self) -> dict[str, list[str]]:
        sets: dict[str, list[str]] = {}
        for name, item in self._iter_items():
            if item.text(_SET_COLUMN) and item.checkState(_NAME_COLUMN) == _CHECKED:
                sets.setdefault(item.text(_SET_COLUMN), []).append(name)
        return sets

    def assign_set(self, name: str) -> None:
        with QSignalBlocker(self.tree):
            for item in self.tree.selectedItems():
                item.setText(_SET_COLUMN, name)
        self.changed.emit()

    def _iter_items(self, include_hidden: bool = False) -> Iterator[tuple[str, QTreeWidgetItem]]:
        items = map(self.tree.topLevelItem, range(self.tree.topLevelItemCount()))
        for item in filter(None, items):
            if include_hidden or not item.isHidden():
                yield item.data(_NAME_COLUMN, _COLUMN_NAME_ROLE), item

    def _set_all_checked(self, checked: bool) -> None:
        with QSignalBlocker(self.tree):
            for name, item in self._iter_items():
                is_default = name in self._default_features and name not in self._label_copies
                item.setCheckState(_NAME_COLUMN, _CHECKED if checked and is_default else _UNCHECKED)
        self.changed.emit()

    def _prompt_set_name(self) -> None:
        name_edit = QLineEdit()
        name_edit.setMaxLength(40)
        content = create_form({"Name of the set": name_edit})
        FormDialog(
            self, "Feature set", content, lambda: self.assign_set(name_edit.text().strip())
        ).run()

    def _on_selection_changed(self) -> None:
        self._assign_set_button.setEnabled(bool(self.tree.selectedItems()))


class ValidationPlanForm(QObject):
    """Form rows for the model, neighbor count, fold count and seed."""

    changed = Signal()

    def __init__(self, form: QFormLayout) -> None:
        super().__init__(form)
        self._form = form
        self.model_combo = ValueComboBox("Model", MODEL_NAMES)
        set_help_text(
            self.model_combo,
            "The first weighs the features into one score. The second lets the most similar rows "
            "vote, the nearest counting most.",
        )
        self.neighbor_count_spin = create_integer_box(
            "Neighbors",
            0,
            0,
            MAX_ROW_COUNT,
            "How many rows vote. Automatic is near the square root of the training rows.",
        )
        self.neighbor_count_spin.setSpecialValueText("Automatic")
        self.scale_checkbox = QCheckBox("Scale features")
        self.scale_checkbox.setChecked(True)
        set_help_text(self.scale_checkbox, "Gives every feature the same say, whatever its unit.")
        self.fold_count_spin = create_integer_box(
            "Folds",
            DEFAULT_FOLD_COUNT,
            2,
            MAX_ROW_COUNT,
            "How many parts the k-fold estimate deals rows into.",
        )
        self.seed_spin = create_integer_box(
            "Seed",
            DEFAULT_SEED,
            0,
            MAX_SEED,
            "The same seed gives the same folds and shuffles.",
        )
        self._neighbors_row = create_row((self.neighbor_count_spin, 1), self.scale_checkbox)
        form.addRow("Model", self.model_combo)
        form.addRow("Neighbors", self._neighbors_row)
        form.addRow(
            "Folds",
            create_row(
                (self.fold_count_spin, 1), create_label("Seed", wrap=False), (self.seed_spin, 1)
            ),
        )
        for signal in (
            self.neighbor_count_spin.valueChanged,
            self.fold_count_spin.valueChanged,
            self.seed_spin.valueChanged,
        ):
            signal.connect(self.changed)
        self.scale_checkbox.toggled.connect(self.changed)
        self.model_combo.value_selected.connect(self._on_model_chosen)
        self._on_model_chosen()

    def build_plan(self) -> ValidationPlan:
        is_knn = self.model_combo.get_value() == "knn"
        return ValidationPlan(
            model=self.model_combo.get_value(),
            k=(self.neighbor_count_spin.value() or None) if is_knn else None,
            scale=self.scale_checkbox.isChecked() or not is_knn,
            folds=self.fold_count_spin.value(),
            seed=self.seed_spin.value(),
        )

    def _on_model_chosen(self) -> None:
        self._form.setRowVisible(self._neighbors_row, self.model_combo.get_value() == "knn")
        self.changed.emit()
