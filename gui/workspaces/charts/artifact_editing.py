"""Case edits that mark artifacts and move reactions, and the panel that lists them."""

from collections.abc import Iterator, Mapping, Sequence
from copy import replace
from typing import NamedTuple

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QGridLayout,
    QLayout,
    QListWidget,
    QWidget,
)

from gui.actions.score_entry import COMMON_ARTIFACT_REASONS
from gui.app.form_dialog import FormDialog
from gui.app.shell import Shell
from gui.widgets.controls import create_button, create_label
from gui.widgets.layouts import create_column, create_form, create_row
from gui.widgets.spin_boxes import DoubleSpinBox, disable_wheel
from scoring.cases.case import get_current_time
from scoring.charts.labels import CHANNEL_NAMES, Channel
from scoring.charts.measurement.artifact_detection import detect_artifacts
from scoring.charts.measurement.chart import Chart, QuestionPresentation
from scoring.charts.measurement.measurement_table import MEASURED_CHANNELS
from scoring.charts.setup import Artifact, ChartSetup, ReactionAdjustment, format_time_range
from scoring.common.dates import format_timestamp

_MAX_REASON_LENGTH = 200
_ARTIFACT_NOTE = (
    "A question whose first 15 seconds touch this stretch is not measured in these channels. Your "
    "score sheet is not changed: type A in any cell that you will not score."
)

_MAX_SUGGESTIONS = 50
"""Limit per chart."""
_INSTRUCTIONS = (
    "To mark an artifact, hold Shift, drag across it and choose Artifact. To move an onset or a "
    "peak, drag its square. A suggestion changes nothing until you accept it."
)


def _get_setup(shell: Shell, chart_number: int) -> ChartSetup:
    return shell.document.series.charts[chart_number - 1].setup


def _set_setup(shell: Shell, chart_number: int, setup: ChartSetup) -> None:
    series = shell.document.series
    charts = list(series.charts)
    charts[chart_number - 1] = replace(charts[chart_number - 1], setup=setup)
    shell.document.edit_series(replace(series, charts=tuple(charts)))


def add_artifact(shell: Shell, chart_number: int, artifact: Artifact) -> None:
    setup = _get_setup(shell, chart_number)
    if artifact not in setup.artifacts:
        _set_setup(shell, chart_number, replace(setup, artifacts=(*setup.artifacts, artifact)))
    shell.show_status(
        f"Marked {format_time_range(artifact.begin, artifact.end)} on chart {chart_number}."
    )


def remove_mark(shell: Shell, chart_number: int, mark: Artifact | ReactionAdjustment) -> None:
    setup = _get_setup(shell, chart_number)
    artifacts = tuple(artifact for artifact in setup.artifacts if artifact != mark)
    moved = tuple(move for move in setup.adjustments if move != mark)
    _set_setup(shell, chart_number, replace(setup, artifacts=artifacts, adjustments=moved))


def move_reaction(
    shell: Shell,
    chart_number: int,
    presentation: QuestionPresentation,
    channel: Channel,
    times: tuple[float, float],
) -> None:
    """Record `times`, the new (onset, peak) in seconds, for the reaction in `channel`."""
    setup, (onset, peak), user_name = (
        _get_setup(shell, chart_number),
        times,
        shell.preferences.user_name,
    )
    new_move = ReactionAdjustment(
        event_index=presentation.event_index,
        channel=channel,
        onset=onset,
        peak=peak,
        user_name=user_name,
        timestamp=get_current_time(),
    )
    other_moves = (
        move
        for move in setup.adjustments
        if (move.event_index, move.channel) != (new_move.event_index, channel)
    )
    _set_setup(shell, chart_number, replace(setup, adjustments=(*other_moves, new_move)))
    shell.show_status(
        f"{CHANNEL_NAMES[channel]} at {presentation.label} is now measured from "
        f"{format_time_range(*times)}. "
        "The move is recorded, and can be put back under Marks."
    )


class ArtifactDialog(FormDialog):
    def __init__(
        self,
        shell: Shell,
        chart_number: int,
        chart: Chart,
        time_range: tuple[float, float],
        channels: Sequence[Channel],
    ) -> None:
        self.begin, self.end = times = DoubleSpinBox(), DoubleSpinBox()
        for box, seconds, name in zip(times, time_range, ("Begins at", "Ends at"), strict=True):
            box.setAccessibleName(name)
            box.setDecimals(1)
            box.setSuffix(" s")
            box.setRange(0, chart.recording.duration)
            box.setValue(seconds)
            box.valueChanged.connect(lambda: self._update_time_label())
        self._time_label = create_label(role="muted", wrap=False)
        self._update_time_label()
        self.reason = disable_wheel(QComboBox(editable=True))
        self.reason.addItems(COMMON_ARTIFACT_REASONS)
        self.reason.setCurrentIndex(-1)
        if line_edit := self.reason.lineEdit():
            line_edit.setMaxLength(_MAX_REASON_LENGTH)
        self.channels = {
            c: QCheckBox(CHANNEL_NAMES[c]) for c in chart.channels if c in MEASURED_CHANNELS
        }
        channel_grid = QGridLayout()
        for index, (channel, checkbox) in enumerate(self.channels.items()):
            checkbox.setChecked(channel in channels or not set(channels) & set(self.channels))
            channel_grid.addWidget(checkbox, *divmod(index, 3))
        fields: dict[str, QWidget | QLayout] = {
            "Reason": self.reason,
            "From": create_row(
                self.begin, create_label("to", wrap=False), self.end, self._time_label, None
            ),
            "Channels": channel_grid,
        }
        super().__init__(
            shell,
            f"Mark an artifact on chart {chart_number}",
            create_column(create_form(fields), create_label(_ARTIFACT_NOTE, "muted")),
            lambda: add_artifact(shell, chart_number, self._build_artifact()),
            "Mark it",
        )
        self.reason.setFocus()

    def _update_time_label(self) -> None:
        self._time_label.setText(format_time_range(self.begin.value(), self.end.value()))

    def _build_artifact(self) -> Artifact:
        return Artifact(
            begin=self.begin.value(),
            end=self.end.value(),
            channels=tuple(channel for channel, box in self.channels.items() if box.isChecked()),
            reason=self.reason.currentText().strip(),
        )


def prompt_artifact(
    shell: Shell,
    chart_number: int,
    chart: Chart,
    time_range: tuple[float, float],
    channels: Sequence[Channel],
) -> bool:
    """Prompt for an artifact, and return whether one was added. Empty `channels` checks all."""
    shell.document.check_editable()
    return ArtifactDialog(shell, chart_number, chart, time_range, channels).run()


class ChartMark(NamedTuple):
    chart: int
    item: Artifact | ReactionAdjustment
    is_suggested: bool = False

    @property
    def time_range(self) -> tuple[float, float]:
        item = self.item
        return (
            (item.onset, item.peak)
            if isinstance(item, ReactionAdjustment)
            else (item.begin, item.end)
        )


class MarksPanel(QWidget):
    mark_selected = Signal(object)

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self._charts: Mapping[int, Chart] = {}
        self.marks: list[ChartMark] = []
        self.list = QListWidget()
        self.list.setAccessibleName("Artifacts and moved reactions")
        self.list.setAlternatingRowColors(True)
        self.list.setWordWrap(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setStyleSheet("QListWidget::item { padding: 4px }")
        self.action_button = create_button("Accept", self._on_action_clicked)
        self.setLayout(
            create_column(
                (self.list, 1),
                create_row(self.action_button, None),
                create_label(_INSTRUCTIONS, "muted"),
            )
        )
        self.setFocusProxy(self.list)
        self.list.currentRowChanged.connect(self._on_row_selected)
        self.list.itemClicked.connect(self._on_row_selected)

    @property
    def title(self) -> str:
        suggestion_count = sum(mark.is_suggested for mark in self.marks)
        if suggestion_count:
            return f"Marks ({suggestion_count} suggested)"
        return f"Marks ({len(self.marks)})" if self.marks else "Marks"

    @property
    def _current_mark(self) -> ChartMark | None:
        return (
            self.marks[row_index]
            if 0 <= (row_index := self.list.currentRow()) < len(self.marks)
            else None
        )

    def list_suggestions(self, chart_number: int) -> list[Artifact]:
        items = (
            mark.item for mark in self.marks if mark.is_suggested and mark.chart == chart_number
        )
        return [item for item in items if isinstance(item, Artifact)]

    def show_marks(self, charts: Mapping[int, Chart]) -> None:
        if charts != self._charts:
            unchanged = [m for m in self.marks if charts.get(m.chart) is self._charts[m.chart]]
            added = (
                m
                for n, c in charts.items()
                if c is not self._charts.get(n)
                for m in _iter_marks(n, c)
            )
            self.marks = sorted(
                (*unchanged, *added), key=lambda mark: (mark.chart, mark.time_range)
            )
            self._charts, row_index = charts, self.list.currentRow()
            with QSignalBlocker(self.list):
                self.list.clear()
                self.list.addItems([_format_mark(mark, charts[mark.chart]) for mark in self.marks])
                self.list.setCurrentRow(min(row_index, len(self.marks) - 1))
        self._update_action_button()

    def _update_action_button(self) -> None:
        mark = self._current_mark
        self.action_button.setEnabled(
            mark is not None and not self._shell.document.read_only_reason
        )
        if mark and not mark.is_suggested:
            self.action_button.setText(
                "Put it back" if isinstance(mark.item, ReactionAdjustment) else "Remove the mark"
            )
        else:
            self.action_button.setText("Accept")

    def _on_row_selected(self) -> None:
        self._update_action_button()
        if mark := self._current_mark:
            self.mark_selected.emit(mark)

    def _on_action_clicked(self) -> None:
        if mark := self._current_mark:
            self.accept_or_remove(mark)
            self.list.setFocus()

    def accept_or_remove(self, mark: ChartMark) -> None:
        """Accept `mark` if it is a suggestion, otherwise remove it."""
        if mark.is_suggested and isinstance(mark.item, Artifact):
            add_artifact(self._shell, mark.chart, mark.item)
        else:
            remove_mark(self._shell, mark.chart, mark.item)


def _iter_marks(chart_number: int, chart: Chart) -> Iterator[ChartMark]:
    yield from (ChartMark(chart_number, artifact) for artifact in chart.setup.artifacts)
    yield from (ChartMark(chart_number, move) for move in chart.setup.adjustments)
    yield from (
        ChartMark(chart_number, artifact, True)
        for artifact in detect_artifacts(chart)[:_MAX_SUGGESTIONS]
    )


def _format_mark(mark: ChartMark, chart: Chart) -> str:
    item, (begin, end) = mark.item, mark.time_range
    labels = ", ".join(
        presentation.label
        for presentation in chart.questions
        if presentation.onset < end and begin < presentation.limit
    )
    location = f"Chart {mark.chart}, {format_time_range(begin, end)}" + (
        f", at {labels}" if labels else ""
    )
    if isinstance(item, ReactionAdjustment):
        attribution = ", ".join(filter(None, (item.user_name, format_timestamp(item.timestamp))))
        return f"Moved: {CHANNEL_NAMES[item.channel]} onset and peak\n{location}\n{attribution}"
    channels = ", ".join(CHANNEL_NAMES[channel] for channel in item.channels)
    return (
        f"{'Suggested' if mark.is_suggested else 'Artifact'}: {item.reason}\n{location}\n{channels}"
    )
