"""Page on which the user confirms or corrects how one series of chart files was interpreted."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QPushButton, QWidget

from gui.app.form_dialog import run_dialog
from gui.widgets.controls import ValueComboBox, create_button, create_label, set_help_text
from gui.widgets.layouts import create_column, create_container, create_row, create_scroll_area
from scoring.cases.chart_questions import ChartFile, collect_relevant_labels, get_unscorable_reason
from scoring.charts.labels import CHANNEL_NAMES, KIND_NAMES
from scoring.charts.setup import format_chart_time
from scoring.common.dates import format_date
from scoring.importing.charts import (
    EXCLUDE,
    KEEP_UNSCORED,
    NEW_SERIES,
    UNSPECIFIED,
    ChartImportPlan,
)
from scoring.series.formats import load_formats

_PLACEHOLDER_TEXT = "Choose…"
_UNSCORED_OPTIONS = {KEEP_UNSCORED: "Keep, but do not score", EXCLUDE: "Leave out"}


class SeriesImportPage(QWidget):
    """Editor for `plan`. Its grids are rebuilt when their rows change, and otherwise updated."""

    changed = Signal()

    def __init__(self, plan: ChartImportPlan, *, has_fixed_destination: bool = False) -> None:
        """Set `has_fixed_destination` for a series' existing charts, which cannot be moved."""
        super().__init__()
        self.plan = plan
        self.destination = ValueComboBox[str]("Where these charts go", {})
        self.format = ValueComboBox[str](
            "Format", {"": "Other format"} | {n: n for n in load_formats()}
        )
        self.high_pass_checkbox = QCheckBox("The instrument has removed the EDA's drift")
        set_help_text(
            self.high_pass_checkbox, "Axciton and Limestone are thought to export the EDA filtered."
        )
        self.position_boxes: dict[str, ValueComboBox[str]] = {}
        self.view_buttons: dict[str, QPushButton] = {}
        self.channel_boxes: dict[str, ValueComboBox[str]] = {}
        self.kind_boxes: dict[str, ValueComboBox[str]] = {}
        self.column_boxes: dict[str, ValueComboBox[str]] = {}
        self._row_state: object = None
        self._scroll_area = create_scroll_area(create_column())
        self._format_row = create_container(
            create_row(create_label("Format", wrap=False), self.format)
        )
        destination_row = create_container(
            create_row(create_label("These charts go to", wrap=False), self.destination)
        )
        self.setLayout(
            create_column(
                create_row(destination_row, self._format_row, None, spacing=18),
                (self._scroll_area, 1),
                margin=8,
            )
        )
        destination_row.setVisible(not has_fixed_destination)
        self.destination.value_selected.connect(partial(self._apply_change, plan.set_destination))
        self.format.value_selected.connect(partial(self._apply_change, plan.set_format))
        self.high_pass_checkbox.clicked.connect(
            lambda checked: self._apply_change(plan.set_high_passed, checked)
        )
        self.refresh()

    def _apply_change(self, change: Callable[..., None], *args: object) -> None:
        change(*args)
        # Deferred, because refresh() may delete the combo box that is handling the click.
        QTimer.singleShot(0, self, self.refresh)
        self.changed.emit()

    def _view_chart(self, index: int) -> None:
        from gui.dialogs.chart_viewer import ChartViewerDialog

        run_dialog(ChartViewerDialog(self, self.plan.charts[index]))

    def refresh(self) -> None:
        plan, assignment = self.plan, self.plan.build_placement()
        charts = plan.charts
        series = {
            candidate.id: candidate.name
            + ("" if candidate.sheet.is_blank else ", which has scores")
            for candidate in plan.case.series
        }
        _populate_combo_box(
            self.destination,
            series | {NEW_SERIES: "A new series"} | _UNSCORED_OPTIONS,
            plan.destination,
        )
        is_scorable = assignment is not None and not get_unscorable_reason(assignment.charts)
        self._format_row.setVisible(
            bool(assignment and is_scorable and assignment.series.sheet.is_blank)
        )
        self.format.set_value(plan.format_name if plan.format_name in load_formats() else "")
        scored_assignment = (
            assignment if assignment and not assignment.series.sheet.is_blank else None
        )
        row_state = (
            [c.attachment for c in charts],
            bool(assignment),
            scored_assignment and collect_relevant_labels(scored_assignment.charts),
        )
        if row_state != self._row_state:
            self._row_state = row_state
            self._build_rows(
                charts,
                collect_relevant_labels(scored_assignment.charts) if scored_assignment else [],
            )
        position_options = (
            {str(n): f"Chart {n}" for n in range(1, len(charts) + 1)} if assignment else {}
        )
        for sha256, combo_box in self.position_boxes.items():
            _populate_combo_box(
                combo_box, position_options | _UNSCORED_OPTIONS, plan.get_position(sha256)
            )
        for name, channel in self.channel_boxes.items():
            _populate_combo_box(
                channel, dict([*CHANNEL_NAMES.items(), ("", "Not used")]), plan.get_channel(name)
            )
        for name, kind in self.kind_boxes.items():
            _populate_combo_box(kind, dict([*KIND_NAMES.items()]), plan.get_kind(name))
        for name, combo_box in self.column_boxes.items() if scored_assignment else ():
            assert scored_assignment
            options = {
                column_label: f"Scored under {column_label}"
                for column_label in scored_assignment.series.sheet.labels
            }
            _populate_combo_box(
                combo_box, options, scored_assignment.column_by_label[name] or UNSPECIFIED
            )
        self.high_pass_checkbox.setChecked(any(chart.setup.eda_high_passed for chart in charts))

    def _build_rows(self, charts: Sequence[ChartFile], paired_labels: Sequence[str]) -> None:
        plan = self.plan
        (
            self.position_boxes,
            self.view_buttons,
            self.channel_boxes,
            self.kind_boxes,
            self.column_boxes,
        ) = {}, {}, {}, {}, {}
        files, signals, labels = _create_grid(3), _create_grid(2), _create_grid(3)
        for row_index, chart in enumerate(charts):
            sha256, recording = chart.attachment.sha256, chart.recording
            position_box = self.position_boxes[sha256] = ValueComboBox[str](
                f"Place of {chart.attachment.name}", {}
            )
            position_box.value_selected.connect(
                partial(self._apply_change, plan.set_position, sha256)
            )
            metadata = (format_chart_time(recording.duration)[:-2], format_date(recording.date))
            order = " ".join(event.label for event in recording.events)
            files.addWidget(position_box, row_index, 0)
            view = self.view_buttons[sha256] = create_button(
                "View…", partial(self._view_chart, row_index)
            )
            view.setAccessibleName(f"View {chart.attachment.name}")
            files.addWidget(view, row_index, 1)
            files.addWidget(create_label(chart.attachment.name, wrap=False), row_index, 2)
            files.addWidget(
                create_label(",  ".join(filter(None, (*metadata, order))), "muted"), row_index, 3
            )
        for row_index, name in enumerate(plan.signals):
            channel = self.channel_boxes[name] = ValueComboBox(f"Channel of {name}", {})
            channel.value_selected.connect(partial(self._apply_change, plan.set_channel, name))
            signals.addWidget(create_label(name, wrap=False), row_index, 0)
            signals.addWidget(channel, row_index, 1)
        for row_index, (name, question_text) in enumerate(plan.labels.items()):
            kind = self.kind_boxes[name] = ValueComboBox(f"Kind of {name}", {})
            kind.value_selected.connect(partial(self._apply_change, plan.set_kind, name))
            labels.addWidget(create_label(name, wrap=False), row_index, 0)
            labels.addWidget(kind, row_index, 1)
            labels.addWidget(create_label(question_text, "muted"), row_index, 2, 1, 2)
        pairs = _create_grid(2)
        for row_index, name in enumerate(paired_labels):
            combo_box = self.column_boxes[name] = ValueComboBox(f"Column of {name}", {})
            combo_box.value_selected.connect(partial(self._apply_change, plan.set_column, name))
            pairs.addWidget(create_label(name, wrap=False), row_index, 0)
            pairs.addWidget(combo_box, row_index, 1)
        pairing_section = (
            (create_label("Columns of the score sheet", "heading"), pairs) if paired_labels else ()
        )
        left = create_column(
            *pairing_section,
            create_label("Channels", "heading"),
            signals,
            self.high_pass_checkbox,
            None,
        )
        right = create_column(create_label("Labels", "heading"), labels, None)
        content = create_container(
            create_column(files, (create_row(left, (right, 1), spacing=24), 1), spacing=12)
        )
        content.setObjectName("clear")
        self._scroll_area.setWidget(content)


def _create_grid(stretch_column: int) -> QGridLayout:
    grid = QGridLayout()
    grid.setVerticalSpacing(3)
    grid.setHorizontalSpacing(10)
    grid.setColumnStretch(stretch_column, 1)
    return grid


def _populate_combo_box(
    combo_box: ValueComboBox[str], options: Mapping[str, str], value: str
) -> None:
    """Set the options and the value. An unspecified value appears as a bold placeholder."""
    combo_box.setSizeAdjustPolicy(ValueComboBox.SizeAdjustPolicy.AdjustToContents)
    combo_box.set_options(
        ({UNSPECIFIED: _PLACEHOLDER_TEXT} if value == UNSPECIFIED else {}) | dict(options)
    )
    combo_box.set_value(value)
    combo_box.setStyleSheet("font-weight: bold" if value == UNSPECIFIED else "")
