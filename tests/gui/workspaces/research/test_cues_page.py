import csv
import shutil

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QLabel

from gui.reports.content.figure import Box, Points
from gui.reports.content.research.cues import build_face_figures, build_voice_figures
from gui.workspaces.research.cues_page import EXAMPLE_DIRECTORY, CuesPage
from scoring.common.errors import InputError
from scoring.cues import recordings
from scoring.cues.face import compute_face_track
from scoring.cues.recordings import measure_file
from scoring.cues.tracks import Clip, Landmarks
from tests.support.synthetic_media import build_face_landmarks, needs_extra
from tests.support.tabs import open_tab


@pytest.fixture
def page(shell):
    widget = open_tab(shell.show_workspace("research").tabs, "Voice and face")
    yield widget
    widget.recording_list.has_unsaved_labels = False


@pytest.fixture
def face_paths(tmp_path):
    return [
        shutil.copy(EXAMPLE_DIRECTORY / "invented-face.csv", tmp_path / f"{stem}.csv")
        for stem in "abc"
    ]


def get_visible_text(page):
    return " ".join(label.text() for label in page.findChildren(QLabel) if label.isVisibleTo(page))


def test_empty_page_shows_caution_and_instructions(page):
    assert "near chance" in get_visible_text(page)
    assert "Add audio, video or OpenFace" in get_visible_text(page)


def test_page_without_extra_shows_install_command(shell, monkeypatch):
    monkeypatch.setattr(recordings, "MAX_PYTHON_VERSION", (3, 99))
    monkeypatch.setattr(recordings, "LIBRARIES", ("a_library_that_is_absent",))
    assert 'pip install ".[cues]"' in get_visible_text(CuesPage(shell))


def test_saved_table_contains_entered_labels(qtbot, page, wait_for_jobs, face_paths, tmp_path):
    page.add_recordings(face_paths)
    wait_for_jobs()
    recording_list, output_path, emitted_paths = page.recording_list, tmp_path / "out.csv", []
    page.table_saved.connect(emitted_paths.append)
    page.save_table(output_path)
    wait_for_jobs()
    assert (output_path.exists(), emitted_paths) == (True, [])
    recording_list.view.selectAll()
    recording_list.truth_combo.select_value("truthful")
    qtbot.keyClicks(recording_list.speaker_edit, "Invented A")
    recording_list.view.selectRow(1)
    recording_list.truth_combo.select_value("deceptive")
    recording_list.view.selectAll()
    assert recording_list.truth_combo.currentText() == "Various"
    page.window_length_combo.select_value(5)
    page.save_table(output_path)
    wait_for_jobs()
    rows = list(csv.DictReader(output_path.read_text().splitlines()))
    assert [row["label"] for row in rows] == ["truthful", "deceptive", "truthful"]
    assert {(row["source"], row["blink_rate"]) for row in rows} == {("Invented A", "30.0")}
    assert (emitted_paths, recording_list.has_unsaved_labels) == ([output_path], False)
    with pytest.raises(InputError, match="one of the recordings"):
        page.save_table(face_paths[0])


def test_load_labels_restores_labels_from_saved_table(page, wait_for_jobs, face_paths, tmp_path):
    page.add_recordings(face_paths)
    wait_for_jobs()
    page.recording_list.truth_combo.select_value("deceptive")
    page.save_table(output_path := tmp_path / "out.xlsx")
    wait_for_jobs()
    page.recording_list.truth_combo.select_value("")
    page.load_labels(output_path)
    assert [row[1:3] for row in page.recording_list.view.table.rows[:2]] == [
        ["deceptive", ""],
        ["", ""],
    ]


def test_unreadable_file_is_reported_and_removable(page, wait_for_jobs, face_paths):
    face_paths[0].write_text("Nothing to see")
    page.add_recordings(face_paths)
    page.add_recordings(face_paths[1:])
    wait_for_jobs()
    recording_list = page.recording_list
    assert [row[3] for row in recording_list.view.table.rows] == ["not read", "6.0 s", "6.0 s"]
    assert "a.csv is not an OpenFace landmark file" in get_visible_text(page)
    recording_list.remove_button.click()
    assert page.tracks_panel.figures[0].title == "Eye opening"
    recording_list.view.selectAll()
    recording_list.remove_button.click()
    assert "Add audio, video or OpenFace" in get_visible_text(page)


def test_cancel_keeps_completed_recordings(qtbot, page, wait_for_jobs, face_paths, tmp_path):
    page.measure_job_bar.running_changed.connect(
        lambda running: (
            running and page.recording_list.view.table.rows and page.measure_job_bar.cancel()
        )
    )
    page.add_recordings(face_paths)
    with pytest.raises(InputError, match="in progress"):
        page.save_table(tmp_path / "early.csv")
    wait_for_jobs()
    assert [row[0] for row in page.recording_list.view.table.rows] == ["a.csv"]


def test_dropped_directory_is_measured(page, wait_for_jobs, face_paths):
    mime_data = QMimeData()
    mime_data.setUrls([QUrl.fromLocalFile(str(face_paths[0].parent))])
    actions = Qt.DropAction.MoveAction | Qt.DropAction.CopyAction
    drop_event = QDropEvent(QPointF(), actions, mime_data, Qt.MouseButton.NoButton, Qt.NoModifier)
    page.dropEvent(drop_event)
    wait_for_jobs()
    assert (len(page.recording_list.view.table.rows), drop_event.dropAction()) == (3, Qt.CopyAction)


def test_close_prompts_for_unsaved_labels(page, shell, wait_for_jobs, face_paths, dialog_driver):
    page.add_recordings(face_paths[:1])
    wait_for_jobs()
    page.recording_list.truth_combo.select_value("truthful")
    dialog_driver.answers.append(None)
    assert not shell.close()
    assert "not saved" in dialog_driver.messages[0]


@needs_extra
def test_pdf_contains_caution_and_each_recording(page, wait_for_jobs, tmp_path, read_pdf_pages):
    page.add_examples()
    wait_for_jobs()
    page.save_pdf(tmp_path / "cues.pdf")
    wait_for_jobs()
    summary_page, face_page, shape_page, voice_page, _ = read_pdf_pages(tmp_path / "cues.pdf")
    assert "near chance" in summary_page
    assert "invented-voice-1.ogg deceptive Invented A" in summary_page
    assert "Blink rate 30.0 a minute" in face_page
    assert "Mode 1: 89%" in shape_page
    assert "Syllable" in voice_page


@needs_extra
def test_loudness_plot_marks_each_syllable_and_pause():
    marks = build_voice_figures(measure_file(EXAMPLE_DIRECTORY / "invented-voice-1.ogg"))[0].marks
    assert [len(mark.x) for mark in marks if isinstance(mark, Points)] == [6 + 4 + 8]
    assert sum(isinstance(mark, Box) for mark in marks) == 2


def test_face_plot_decimation_keeps_blinks_and_averages_long_track(tmp_path):
    shapes = np.tile(build_face_landmarks(), (9_000, 1, 1))
    shapes[4_321] = build_face_landmarks(eye_opening=0.01)
    track = compute_face_track(Landmarks(np.arange(9_000) / 30, np.ones(9_000, bool), shapes))
    recording = Clip(tmp_path, 300, None, track)
    full_figure = build_face_figures(recording)[0]
    assert "averaged over every 1.7 s" in full_figure.description
    assert full_figure.marks[0].y == pytest.approx(np.full(180, 0.1), abs=0.002)
    line = build_face_figures(recording, (100, 180))[0].marks[0]
    assert len(line.y) <= 1_200
    assert min(line.y) == pytest.approx(0.01, abs=0.001)
