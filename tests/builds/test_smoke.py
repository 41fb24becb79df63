"""Smoke tests of each library at its installed version, on any supported Python."""

import numpy as np
import pytest

from resources import RESOURCE_DIRECTORY
from scoring.cues.recordings import measure_file
from tests.support.end_to_end import SECRET_ENVIRONMENT, run_end_to_end_workflow
from tests.support.synthetic_media import (
    needs_extra,
    read_clip_frames,
    synthesize_speech,
    write_media,
)


@pytest.mark.parametrize(
    ("name", "system"), [("workbook.xlsx", "essm"), ("european-excel.csv", "ess")]
)
def test_score_command_reads_workbook_and_csv(run_cli, sheet_directory, name, system):
    (series,) = run_cli("score", sheet_directory / name, "--system", system, "--json").json[
        "series"
    ]
    assert (series["result"], series["grand_total"]) == ("DI", -10)


def test_report_command_writes_unicode_pdf(run_cli, sheet_directory, tmp_path, read_pdf_pages):
    name_options = ("--examinee", "Łukasz Иван", "--agency", "محمد")
    run_cli(
        "report",
        sheet_directory / "sensors.csv",
        "--system",
        "ess",
        *name_options,
        "-o",
        tmp_path / "a.pdf",
    )
    assert "Łukasz Иван" in read_pdf_pages(tmp_path / "a.pdf")[0]


def test_cli_produces_signed_pdf_and_word_letter(run_cli, tmp_path, monkeypatch):
    def run_checked(*arguments):
        result = run_cli(*arguments)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    for name, value in SECRET_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    run_end_to_end_workflow(run_checked, tmp_path)


@pytest.mark.parametrize("model", ["lda", "knn"])
def test_validate_command_exports_workbook(run_cli, tmp_path, model):
    table, export_path = (
        RESOURCE_DIRECTORY / "examples" / "invented-statements.csv",
        tmp_path / "a.xlsx",
    )
    result = run_cli(
        "validate", table, "--label=truth", "--model", model, "-o", export_path, "--json"
    )
    assert 0.5 < result.json["leave_group_out"]["accuracy"] < result.json["training"]["accuracy"]
    assert export_path.read_bytes().startswith(b"PK")


@needs_extra
def test_video_measurement_returns_pitch_and_blinks(tmp_path):
    path = write_media(tmp_path / "clip.mp4", read_clip_frames()[30:55], synthesize_speech([3]))
    recording = measure_file(path)
    assert recording.measures["pitch_mean"] == pytest.approx(140, rel=0.02)
    assert np.searchsorted(recording.face.times, recording.face.blinks).tolist() == [12]
