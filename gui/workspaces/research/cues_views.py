"""The recording list with its label editors, and the plots and metrics of one recording."""

from collections.abc import Mapping, Sequence
from math import ceil
from pathlib import Path

from PySide6.QtCore import QItemSelection, QItemSelectionModel, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QLineEdit, QTabWidget, QWidget

from gui.reports.content.figure import Figure
from gui.reports.content.research.cues import (
    TimeRange,
    build_face_figures,
    build_mode_figures,
    build_voice_figures,
    build_weights_figure,
)
from gui.widgets.controls import (
    ValueComboBox,
    create_button,
    create_label,
    set_help_text,
    set_label_text,
)
from gui.widgets.layouts import (
    create_card,
    create_column,
    create_container,
    create_row,
    create_scroll_area,
)
from gui.widgets.plots.figure_view import FigureView
from gui.widgets.table_view import TableView
from scoring.common.formatting import format_plural
from scoring.cues.recordings import RecordingError
from scoring.cues.results import (
    DECEPTIVE,
    EYE_SPAN_NOTE,
    TRUTHFUL,
    CueDataset,
    RecordingLabel,
    build_details_table,
    format_duration,
)
from scoring.cues.tracks import Clip
from scoring.tables.table import Table

_TRUTH_NAMES: dict[str | None, str] = {
    "": "Not known",
    DECEPTIVE: "Deceptive",
    TRUTHFUL: "Truthful",
}
_MIXED_VALUES_TEXT = "Various"
_MAX_NAME_LENGTH = 100

_INTERVAL_SECONDS = 20
"""Length in seconds of each interval of a long recording that can be plotted separately."""
_VOICE_TAB, _FACE_TAB = 0, 1


class RecordingList(QWidget):
    changed = Signal()
    """Emitted when the recordings or the selection change."""

    def __init__(self) -> None:
        super().__init__()
        self._results: dict[Path, Clip | RecordingError] = {}
        self._labels: dict[Path, RecordingLabel] = {}
        self.has_unsaved_labels = False
        """Whether labels have been edited since the table was last saved."""
        self.view = TableView("Recordings")
        # Elide long file names, so that the voice and face columns stay visible.
        self.view.show_table(self.copy_cues().build_overview_table())
        self.view.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.view.horizontalHeader().setMinimumSectionSize(70)
        self.view.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.view.selectionModel().selectionChanged.connect(self._update_selection_controls)
        self.truth_combo: ValueComboBox[str | None] = ValueComboBox(
            "Label of the selected recordings", _TRUTH_NAMES
        )
        set_help_text(
            self.truth_combo, "What is known, from other evidence, of what the speaker says."
        )
        self.truth_combo.value_selected.connect(self._set_truth)
        self.speaker_edit = QLineEdit(maxLength=_MAX_NAME_LENGTH)
        self.speaker_edit.setAccessibleName("Speaker of the selected recordings")
        set_help_text(
            self.speaker_edit, "One name or code a person, so that validation can keep each apart."
        )
        self.speaker_edit.textEdited.connect(self._set_speaker)
        self.remove_button = create_button("Remove", self._remove_selected)
        self._selection_label = create_label(role="muted")
        self.notice_label = create_label(role="muted")
        field_labels = [create_label(name, wrap=False) for name in ("Label", "Speaker")]
        fields = create_row(
            field_labels[0],
            self.truth_combo,
            field_labels[1],
            (self.speaker_edit, 1),
            self.remove_button,
        )
        self.setLayout(
            create_column((self.view, 1), self.notice_label, self._selection_label, fields)
        )

    def copy_cues(self, window: float | None = None) -> CueDataset:
        """Return a copy of the results and labels that a worker thread can read safely."""
        return CueDataset(list(self._results.values()), dict(self._labels), window)

    def get_selected_results(self) -> list[Clip | RecordingError]:
        results = list(self._results.values())
        rows = sorted(index.row() for index in self.view.selectionModel().selectedRows())
        return [results[row] for row in rows if row < len(results)]

    def add_result(self, result: Clip | RecordingError) -> None:
        """Append `result` and preserve the selection, so that labeling can continue meanwhile."""
        selected = self.view.selectionModel().selection()
        ranges = [
            (selection_range.top(), selection_range.bottom())
            for selection_range in map(selected.at, range(selected.count()))
        ]
        self._results[result.path] = result
        self._refresh_table()
        self._select_rows(ranges or [(0, 0)])

    def set_labels(self, labels: Mapping[Path, RecordingLabel]) -> None:
        """Merge `labels` into the current labels.

        A blank value does not overwrite an existing one.
        """
        for path, new_label in labels.items():
            old_label = self._labels.get(path, RecordingLabel())
            self._labels[path] = RecordingLabel(
                new_label.truth or old_label.truth, new_label.speaker or old_label.speaker
            )
        self._refresh_table()
        self._update_selection_controls()

    def _select_rows(self, ranges: list[tuple[int, int]]) -> None:
        model, item_selection = self.view.model(), QItemSelection()
        for top, bottom in ranges:
            item_selection.select(model.index(top, 0), model.index(bottom, model.columnCount() - 1))
        flags, selection_model = QItemSelectionModel.SelectionFlag, self.view.selectionModel()
        selection_model.setCurrentIndex(model.index(ranges[0][0], 0), flags.NoUpdate)
        selection_model.select(item_selection, flags.ClearAndSelect)
        self._update_selection_controls()

    def _set_truth(self, truth: str | None) -> None:
        if truth is not None:
            self._update_selected_labels(truth=truth)

    def _set_speaker(self, speaker: str) -> None:
        self._update_selected_labels(speaker=speaker)

    def _update_selected_labels(self, **changes: str) -> None:
        for result in self.get_selected_results():
            self._labels[result.path] = self._labels.get(result.path, RecordingLabel())._replace(
                **changes
            )
        self.has_unsaved_labels = True
        self._refresh_table()

    def _remove_selected(self) -> None:
        """Remove the selected recordings, but keep their labels in case they are added again."""
        row_index = self.view.currentIndex().row()
        for result in self.get_selected_results():
            del self._results[result.path]
        self._refresh_table()
        row_index = max(0, min(row_index, len(self._results) - 1))
        self._select_rows([(row_index, row_index)])

    def _refresh_table(self) -> None:
        cues = self.copy_cues()
        self.view.show_table(cues.build_overview_table())
        set_label_text(self.notice_label, "\n".join(cues.list_validation_notices()))

    def _update_selection_controls(self) -> None:
        labels = [
            self._labels.get(result.path, RecordingLabel())
            for result in self.get_selected_results()
        ]
        truths, speakers = (
            {recording_label.truth for recording_label in labels},
            {recording_label.speaker for recording_label in labels},
        )
        self.truth_combo.set_options(
            _TRUTH_NAMES if len(truths) < 2 else {None: _MIXED_VALUES_TEXT, **_TRUTH_NAMES}
        )
        self.truth_combo.set_value(next(iter(truths), "") if len(truths) < 2 else None)
        speaker = next(iter(speakers)) if len(speakers) == 1 else ""
        if speaker != self.speaker_edit.text():
            self.speaker_edit.setText(speaker)
        self.speaker_edit.setPlaceholderText(
            _MIXED_VALUES_TEXT if len(speakers) > 1 else "Name or code"
        )
        for control in (self.truth_combo, self.speaker_edit, self.remove_button):
            control.setEnabled(bool(labels))
        count_text = format_plural(
            "{count} recording selected.", "{count} recordings selected.", len(labels)
        )
        self._selection_label.setText(
            f"{count_text} Ctrl or Shift selects several to label at once."
        )
        self.changed.emit()


class _PlotPanel(QWidget):
    """Up to `stacked_count` figures in a column, above a row of `bottom_row_count` figures."""

    def __init__(self, stacked_count: int, bottom_row_count: int, empty_text: str) -> None:
        super().__init__()
        self._views = [FigureView() for _ in range(stacked_count + bottom_row_count)]
        self._empty_text = empty_text
        self._caption = create_label(role="muted")
        self.figures: Sequence[Figure] = ()
        stacked_items = [(view, 1) for view in self._views[:stacked_count]]
        bottom_row = [(create_row(*self._views[stacked_count:]), 1)] if bottom_row_count else []
        layout = create_column(create_card(*stacked_items, *bottom_row, self._caption, spacing=4))
        layout.setContentsMargins(0, 6, 0, 0)
        self.setLayout(layout)

    def show_figures(self, figures: Sequence[Figure]) -> None:
        self.figures = figures
        for index, view in enumerate(self._views):
            view.setVisible(index < len(figures))
            if index < len(figures):
                view.show_figure(figures[index])
        self._caption.setText(figures[0].description if figures else self._empty_text)


class TracksPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._result: Clip | RecordingError | None = None
        self.interval_combo: ValueComboBox[TimeRange | None] = ValueComboBox(
            "Part shown", {None: "Whole recording"}
        )
        self.interval_combo.value_selected.connect(self._update_plots)
        self.notice_label = create_label()
        self.notice_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        no_face_text = "No face was measured in this recording."
        self._plot_panels = {
            "Voice": _PlotPanel(2, 0, "This recording has no sound."),
            "Face": _PlotPanel(3, 0, no_face_text),
            "Shape model": _PlotPanel(1, 3, no_face_text),
        }
        self.metrics_table = TableView("Measures of the whole recording", fit_height=True)
        self.tabs = QTabWidget()
        for name, panel in self._plot_panels.items():
            self.tabs.addTab(panel, name)
        self.tabs.addTab(
            create_scroll_area(
                create_column(self.metrics_table, create_label(EYE_SPAN_NOTE, "muted"), None)
            ),
            "Measures",
        )
        self.tabs.setCornerWidget(create_container(create_row(self.interval_combo)))
        self.setLayout(create_column(self.notice_label, (self.tabs, 1)))

    @property
    def figures(self) -> list[Figure]:
        return [figure for panel in self._plot_panels.values() for figure in panel.figures]

    def show_result(self, result: Clip | RecordingError | None) -> None:
        if result is self._result:
            return
        self._result = result
        self.tabs.setVisible(isinstance(result, Clip))
        if isinstance(result, Clip):
            self._show_recording(result)
        else:
            set_label_text(
                self.notice_label,
                f"{result.message} It is left out of the table." if result else "",
            )
        self._update_plots()

    def _show_recording(self, recording: Clip) -> None:
        set_label_text(self.notice_label, " ".join(recording.notices))
        interval_count = ceil(recording.seconds / _INTERVAL_SECONDS)
        spans = [
            (n * _INTERVAL_SECONDS, min((n + 1) * _INTERVAL_SECONDS, recording.seconds))
            for n in range(interval_count)
        ]
        interval_options: dict[TimeRange | None, str] = {
            span: f"From {format_duration(span[0])}" for span in spans
        }
        self.interval_combo.set_options({None: "Whole recording", **interval_options})
        self.interval_combo.set_value(None)
        self.interval_combo.setVisible(interval_count > 1)
        table = build_details_table(recording)
        rows = [
            (*cells, explanation)
            for cells, explanation in zip(table.rows, table.explanations, strict=True)
        ]
        self.metrics_table.show_table(Table(table.title, (*table.header, "Meaning"), rows))
        tab_index = self.tabs.currentIndex()
        if tab_index == _VOICE_TAB and recording.face and not recording.voice:
            self.tabs.setCurrentIndex(_FACE_TAB)
        elif _VOICE_TAB < tab_index < len(self._plot_panels) and not recording.face:
            self.tabs.setCurrentIndex(_VOICE_TAB)

    def _update_plots(self) -> None:
        recording, span = self._result, self.interval_combo.get_value()
        figure_groups: list[list[Figure]] = [[], [], []]
        if isinstance(recording, Clip):
            face = recording.face
            shape_figures = (
                [build_weights_figure(recording, face, span), *build_mode_figures(face)]
                if face
                else []
            )
            figure_groups = [
                build_voice_figures(recording, span),
                build_face_figures(recording, span),
                shape_figures,
            ]
        for panel, figures in zip(self._plot_panels.values(), figure_groups, strict=True):
            panel.show_figures(figures)
