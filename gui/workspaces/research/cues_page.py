"""The page that measures voice and face cues and saves them as a table for validation."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import override

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

import resources
from gui.actions.export import TABLE_FILE_TYPES, ExportButton
from gui.app import file_dialogs, message_boxes
from gui.app.file_dialogs import PDF_FILE_TYPES, accept_as_copy, get_dropped_files
from gui.app.message_boxes import show_information
from gui.app.shell import Shell
from gui.reports.content.blocks import Report
from gui.reports.content.research.cues import build_cues_report
from gui.reports.render.export import export_report
from gui.widgets.controls import ValueComboBox, create_button, create_label
from gui.widgets.job_bar import JobBar
from gui.widgets.layouts import (
    create_card,
    create_column,
    create_container,
    create_empty_state,
    create_row,
)
from gui.workspaces.research.cues_views import RecordingList, TracksPanel
from scoring.common.errors import InputError
from scoring.common.formatting import format_plural
from scoring.common.progress import Progress
from scoring.cues.recordings import (
    MEDIA_SUFFIXES,
    RecordingError,
    explain_missing_extra,
    find_recordings,
    has_extra,
    measure_files,
)
from scoring.cues.results import CAUTION, CueDataset, read_labels
from scoring.cues.tracks import Clip
from scoring.tables.reader import TABLE_SUFFIXES
from scoring.tables.writer import write_table

EXAMPLE_DIRECTORY = resources.RESOURCE_DIRECTORY / "examples" / "cues"
_RECORDING_FILE_TYPES = {"Audio, video and OpenFace files": [*MEDIA_SUFFIXES, ".csv"]}
_WINDOW_LENGTHS: dict[float | None, str] = {
    None: "A row for each recording",
    **{seconds: f"A row every {seconds} seconds" for seconds in (2, 5, 10, 30, 60)},
}


class CuesPage(QWidget):
    manual_link = "cues.md"

    table_saved = Signal(object)
    """Emitted with the path of a saved table that has a label in every row."""

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self._pending_paths: list[Path] = []
        self.measure_job_bar, self.save_job_bar = JobBar(shell.jobs), JobBar(shell.jobs)
        self.window_length_combo = ValueComboBox("Rows of the table", _WINDOW_LENGTHS)
        self.recording_list = RecordingList()
        self.tracks_panel = TracksPanel()
        self.recording_list.changed.connect(self._show_selected_recording)
        self._stack = QStackedWidget()
        self._stack.addWidget(self._create_empty_state())
        self._stack.addWidget(self._create_main_panel())
        warnings = [create_label(CAUTION)]
        if not has_extra():
            reason = explain_missing_extra()
            warnings.append(create_label(f"{reason}\nOpenFace files can still be read.", "error"))
        self.setLayout(
            create_column(
                create_card(*warnings), self.measure_job_bar, self.save_job_bar, (self._stack, 1)
            )
        )
        self.setAcceptDrops(True)
        shell.installEventFilter(self)

    def _create_empty_state(self) -> QWidget:
        return create_empty_state(
            "Measure the voice and the face in recordings",
            "Add audio, video or OpenFace landmark files, or drop them here. Cutscore measures "
            "pitch, jitter, pauses, speech rate, blinks, and lip and brow movement on this "
            "computer. Then label the recordings and save the table to validate it.",
            create_button("Add recordings…", self._choose_files, primary=True),
            create_button("Add a folder…", self._choose_directory),
            create_button("Try invented examples", self.add_examples),
        )

    def _create_main_panel(self) -> QWidget:
        self._export_button = plot_button = ExportButton(self._shell, self._build_export_report)
        plot_button.setText("Save plot   ")
        plot_button.setAccessibleName("Save plot")
        actions = create_row(
            create_button("Add recordings…", self._choose_files),
            create_button("Add a folder…", self._choose_directory),
            create_button("Load labels…", self._choose_labels),
            None,
            self.window_length_combo,
            plot_button,
            create_button("Save PDF…", self._choose_pdf_path),
            create_button("Save table…", self._choose_table_path, primary=True),
        )
        return create_container(
            create_column(
                actions,
                (create_row((self.recording_list, 1), (self.tracks_panel, 1), spacing=12), 1),
            )
        )

    def add_recordings(self, paths: Sequence[Path]) -> None:
        """Queue the new recordings in `paths` for measurement.

        Each file is a separate job, so that canceling keeps the completed results.
        """
        if not self.measure_job_bar.is_running:
            self._pending_paths = []
        measured_paths = [
            recording.path for recording in self.recording_list.copy_cues().recordings
        ]
        known_paths = [*measured_paths, *self._pending_paths]
        new_paths = find_recordings(paths, known_paths)
        self._pending_paths += new_paths
        if not new_paths:
            self._shell.show_status("Those recordings are already in the list.")
        elif not self.measure_job_bar.is_running:
            self._measure_next_recording()

    def add_examples(self) -> None:
        paths = find_recordings([EXAMPLE_DIRECTORY])
        self.recording_list.set_labels(read_labels(EXAMPLE_DIRECTORY / "labels.csv", paths))
        self.add_recordings(paths)

    def _measure_next_recording(self) -> None:
        text = format_plural(
            "Measuring; {count} recording to go",
            "Measuring; {count} recordings to go",
            len(self._pending_paths),
        )
        self.measure_job_bar.start(
            text, partial(measure_files, self._pending_paths[:1]), self._on_measured
        )

    def _on_measured(self, results: list[Clip | RecordingError]) -> None:
        del self._pending_paths[0]
        self.recording_list.add_result(results[0])
        if self._pending_paths:
            self._measure_next_recording()

    def _show_selected_recording(self) -> None:
        self._stack.setCurrentIndex(int(bool(self.recording_list.view.table.rows)))
        self.tracks_panel.show_result(next(iter(self.recording_list.get_selected_results()), None))

    def load_labels(self, table_path: Path) -> None:
        paths = [
            *(result.path for result in self.recording_list.copy_cues().results),
            *self._pending_paths,
        ]
        labels = read_labels(table_path, list(dict.fromkeys(paths)))
        self.recording_list.set_labels(labels)
        self._shell.show_status(
            format_plural(
                "{table} names {count} recording in the list.",
                "{table} names {count} recordings in the list.",
                len(labels),
                table=table_path.name,
            )
        )

    def save_table(self, path: Path) -> None:
        cues = self._require_cues()
        if any(path.resolve() == result.path.resolve() for result in cues.results):
            raise InputError(f"{path.name} is one of the recordings. Choose another name.")

        def on_saved(_: None) -> None:
            self.recording_list.has_unsaved_labels = (
                self.recording_list.copy_cues().labels != cues.labels
            )
            if all(cues.get_label(recording.path).truth for recording in cues.recordings):
                self._shell.show_status(f"Wrote {path.name}.")
                self.table_saved.emit(path)
            else:
                self._shell.show_status(
                    f"Wrote {path.name}. To validate it, label every recording."
                )

        self.save_job_bar.start(
            "Saving", lambda progress: write_table(path, cues.build_table(progress)), on_saved
        )

    def save_pdf(self, path: Path) -> None:
        cues, preferences = self._require_cues(), self._shell.preferences

        def write_pdf(progress: Progress) -> str:
            return export_report(
                path, build_cues_report(cues, progress), preferences, progress=progress
            )

        def on_saved(message: str) -> None:
            self._shell.show_status(f"Wrote {path.name}.")
            if notice := message.partition("\n")[2]:
                show_information(self, notice)

        self.save_job_bar.start("Saving", write_pdf, on_saved)

    def _require_cues(self) -> CueDataset:
        """Return the measured cues for saving.

        Raises InputError if a job is running or no recording could be read.
        """
        if self.measure_job_bar.is_running or self.save_job_bar.is_running:
            raise InputError("Wait for the work in progress to finish, or cancel it.")
        cues = self.recording_list.copy_cues(self.window_length_combo.get_value())
        if not cues.recordings:
            raise InputError("There is nothing to save: none of these files could be read.")
        return cues

    def _build_export_report(self) -> Report | None:
        figures = self.tracks_panel.figures
        if not figures:
            return None
        path = self.recording_list.get_selected_results()[0].path
        self._export_button.name = path.stem
        return Report(path.name, [], image_figures=figures, caption=[path.name, CAUTION])

    def _choose_files(self) -> None:
        if paths := file_dialogs.choose_files(self, "Add recordings", _RECORDING_FILE_TYPES):
            self.add_recordings(paths)

    def _choose_directory(self) -> None:
        if directory := file_dialogs.choose_directory(self, "Add a folder of recordings"):
            self.add_recordings([directory])

    def _choose_labels(self) -> None:
        title = "Load a table with columns file, label and speaker"
        if table_path := file_dialogs.choose_file(self, title, {"Tables": TABLE_SUFFIXES}):
            self.load_labels(table_path)

    def _choose_table_path(self) -> None:
        self._require_cues()
        if path := file_dialogs.choose_save_path(self, "Save the table", TABLE_FILE_TYPES, "cues"):
            self.save_table(path)

    def _choose_pdf_path(self) -> None:
        self._require_cues()
        if path := file_dialogs.choose_save_path(self, "Save the PDF", PDF_FILE_TYPES, "cues"):
            self.save_pdf(path)

    @override
    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if get_dropped_files(event):
            accept_as_copy(event)

    @override
    def dropEvent(self, event: QDropEvent) -> None:
        accept_as_copy(event)
        with message_boxes.report_errors(self):
            self.add_recordings(get_dropped_files(event))

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Ask for confirmation before the window closes with unsaved labels.

        The labels are lost when the window closes, but not when the case changes.
        """
        if event.type() != QEvent.Type.Close or not self.recording_list.has_unsaved_labels:
            return False
        question = "The labels of the voice and face recordings are not saved in a table."
        if message_boxes.confirm_action(self, question, "Close without them"):
            return False
        event.ignore()
        return True
