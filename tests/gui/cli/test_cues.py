import csv

import numpy as np
import pytest

from scoring.cues import recordings
from tests.support.synthetic_media import (
    build_face_landmarks,
    format_openface_csv,
    needs_extra,
    synthesize_speech,
    write_wav,
)


def read_rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def output_path(tmp_path):
    return tmp_path / "out.csv"


@pytest.fixture
def speech_path(tmp_path):
    return write_wav(tmp_path / "in" / "talk.wav", synthesize_speech([6, 6], pause_seconds=1))


@needs_extra
def test_cues_table_has_measures_and_blanks_for_missing_values(run_cli, speech_path, output_path):
    silence_path = write_wav(speech_path.with_name("quiet.wav"), np.zeros(16_000))
    result = run_cli("cues", speech_path, silence_path, "-o", output_path)
    speech_row, silence_row = read_rows(output_path)
    assert result.exit_code == 0
    assert (speech_row["file"], speech_row["source"]) == ("talk.wav", "talk.wav")
    measured = [float(speech_row[name]) for name in ("pitch_mean", "pause_fraction", "speech_rate")]
    assert measured == pytest.approx([140, 0.25, 3], rel=0.03)
    assert speech_row["blink_rate"] == silence_row["pitch_sd"] == silence_row["jitter"] == ""
    assert "near chance" in " ".join(result.stdout.split())
    assert "quiet.wav: No voice was heard." in result.stdout


@needs_extra
def test_cues_window_rows_include_speaker_and_label(run_cli, speech_path):
    options = ["--window", 2, "--label", "Lie", "--speaker", "Invented Examinee", "--json"]
    rows = run_cli("cues", speech_path, *options).json["rows"]
    assert [(row["start"], row["end"]) for row in rows] == [(0, 2), (2, 4), (4, 5)]
    assert {(row["source"], row["label"]) for row in rows} == {("Invented Examinee", "deceptive")}
    assert rows[0]["lip_opening"] is None


@needs_extra
def test_cues_reports_unreadable_file_and_processes_others(run_cli, speech_path, output_path):
    speech_path.with_name("broken.mp4").write_bytes(b"no video")
    result = run_cli("cues", speech_path.parent, "-o", output_path)
    assert result.exit_code == 1
    assert "Left out: broken.mp4 is damaged" in result.stdout
    assert [row["file"] for row in read_rows(output_path)] == ["talk.wav"]


@needs_extra
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--window", "0.2"], "1 second or longer"),
        (["--window", "nan"], "1 second or longer"),
        (["--label", "maybe"], "neither deceptive nor truthful"),
        (["--labels", "absent.csv"], "absent.csv cannot be read"),
        (["--pdf", "tracks.doc"], "ends in .pdf"),
    ],
)
def test_cues_with_invalid_options_writes_nothing(
    run_cli, speech_path, output_path, options, message
):
    result = run_cli("cues", speech_path, "-o", output_path, *options)
    assert (result.exit_code, output_path.exists()) == (2, False)
    assert message in result.stderr


@needs_extra
def test_cues_without_readable_input_writes_no_table(run_cli, tmp_path, output_path):
    result = run_cli("cues", tmp_path / "absent.wav", "-o", output_path)
    assert (result.exit_code, output_path.exists()) == (2, False)
    assert "absent.wav cannot be read" in result.stderr


def test_cues_does_not_overwrite_file_in_input_directory(run_cli, output_path):
    output_path.write_text(text := format_openface_csv([build_face_landmarks() * 90] * 20))
    assert run_cli("cues", output_path.parent, "-o", output_path).exit_code == 2
    assert output_path.read_text() == text


def test_cues_on_unsupported_python_names_library_and_version(run_cli, output_path, monkeypatch):
    recording = output_path.with_name("talk.wav")
    recording.write_bytes(b"RIFF")
    monkeypatch.setattr(recordings, "LIBRARIES", ("a_library_that_is_absent",))
    monkeypatch.setattr(recordings, "MAX_PYTHON_VERSION", (3, 13))
    result = run_cli("cues", recording, "-o", output_path)
    assert (result.exit_code, output_path.exists()) == (2, False)
    assert "praat-parselmouth has no build" in result.stderr
    assert "on Python 3.13" in result.stderr


def test_cues_without_extra_prints_install_command(run_cli, speech_path, output_path, monkeypatch):
    monkeypatch.setattr(recordings, "MAX_PYTHON_VERSION", (3, 99))
    monkeypatch.setattr(recordings, "LIBRARIES", ("a_library_that_is_absent",))
    result = run_cli("cues", speech_path, "-o", output_path)
    assert (result.exit_code, output_path.exists()) == (2, False)
    assert 'pip install ".[cues]"' in result.stderr
    landmarks = speech_path.with_name("face.csv")
    landmarks.write_text(format_openface_csv([build_face_landmarks() * 90] * 20))
    assert run_cli("cues", landmarks, "--json").json["rows"][0]["face_share"] == 1


@needs_extra
def test_cues_labeled_table_is_accepted_by_validate(run_cli, tmp_path, output_path):
    lines = ["file,label,speaker"]
    for number in range(12):
        label, hertz = [("truthful", 110), ("deceptive", 170)][number % 2]
        write_wav(
            tmp_path / "in" / f"{number}.wav", synthesize_speech([8, 8], frequency=hertz + number)
        )
        lines.append(f"{number},{label},S{number // 2}")
    labels = tmp_path / "in" / "labels.csv"
    labels.write_text("\n".join(lines))
    run_cli("cues", labels.parent, "--labels", labels, "--window", 3, "-o", output_path)
    options = ["--label", "label", "--group", "source", "--model", "lda", "--json"]
    result = run_cli("validate", output_path, *options).json
    assert result["headline"] == "leave_group_out"
    assert result["leave_group_out"]["accuracy"] == 1


def test_cues_with_pdf_option_writes_report(run_cli, tmp_path, read_pdf_pages):
    landmarks = tmp_path / "still.csv"
    landmarks.write_text(format_openface_csv([build_face_landmarks() * 90] * 20))
    result = run_cli(
        "cues", landmarks, "--speaker", "<b>Łukasz</b>", "--pdf", tmp_path / "cues.pdf"
    )
    first_page, measures_page, _ = read_pdf_pages(tmp_path / "cues.pdf")
    assert result.exit_code == 0
    assert "<b>Łukasz</b>" in first_page
    assert "Brow height 0.200 eye spans" in measures_page
