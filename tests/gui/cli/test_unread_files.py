"""Tests of damaged and misnamed copies of a case in `log`, `batch` and `blind`."""

import csv
import shutil

import pytest

from scoring.archive.conflict_resolution import keep_copy, read_case_copy
from scoring.review.returns import read_review_files
from tests.support.case_copies import (
    build_case_with_attachment,
    damage_attachment,
    finalize_file,
    list_review_files,
    save_new_case,
    write_conflict,
)
from tests.support.cases import build_case


@pytest.fixture
def directory(tmp_path):
    (path := tmp_path / "cases").mkdir()
    return path


@pytest.fixture(params=["log", "batch"])
def run_listing(request, run_cli, directory, tmp_path):
    def run_command():
        output = tmp_path / "output.csv"
        status = run_cli(request.param, directory, "-o", output).exit_code
        rows = list(csv.DictReader(output.read_text(encoding="utf-8-sig").splitlines()))
        assert len({row["file"] for row in rows}) == len(rows)
        return status, {row["file"]: row for row in rows}

    return run_command


def write_damaged_original(directory):
    finalize_file(original := save_new_case(directory / "z.cutscore", build_case_with_attachment()))
    shutil.copy(original, directory / "z - Copy.cutscore")
    damage_attachment(original)


def test_listing_with_a_damaged_original_counts_the_intact_copy(run_listing, directory):
    write_damaged_original(directory)
    status, rows = run_listing()
    assert (status, rows["z - Copy.cutscore"]["result"]) == (1, "DI")
    assert rows["z.cutscore"]["result"] == ""
    assert rows["z.cutscore"]["problem"].startswith("z.cutscore is damaged")


def test_blind_with_a_damaged_original_sends_the_intact_copy(run_cli, directory, tmp_path):
    write_damaged_original(directory)
    result = run_cli("blind", directory, "-o", tmp_path / "sent")
    assert (result.exit_code, len(list_review_files(tmp_path / "sent"))) == (1, 1)
    assert "z.cutscore is damaged" in result.stdout


def test_listing_names_each_file_with_text_after_the_case_suffix(run_listing, directory):
    original = save_new_case(directory / "q.cutscore", build_case())
    endings = (".conflict", " (conflicted copy)", ".bak", ".1f2e.bak", "~", "-LAPTOP", "_1")
    names = [*(f"q.cutscore{ending}" for ending in endings), "R.CUTSCORE.OLD", "q.cutscore.json"]
    for name in names:
        shutil.copy(original, directory / name)
    status, rows = run_listing()
    assert (status, rows.pop("q.cutscore")["result"], set(rows)) == (1, "DI", set(names))
    for name, row in rows.items():
        assert f"{name} was not read, because its name does not end in .cutscore." in row["problem"]


def test_listing_omits_internal_files_and_lists_archived_copy_once(run_listing, directory):
    resolution = keep_copy(*map(read_case_copy, write_conflict(directory)), "Sue")
    for name in (".0a1b.cutscore.cutscore-draft", "._14.cutscore.bak", "14.cutscore-review"):
        shutil.copy(resolution.kept_copy.path, directory / name)
    for name in (".cutscore-lock (conflicted copy)", "14.cutscore.pdf", "14.cutscore.lnk"):
        (directory / name).write_bytes(b"Invented")
    status, rows = run_listing()
    assert (status, set(rows)) == (
        0,
        {resolution.kept_copy.path.name, resolution.set_aside_path.name},
    )


def test_review_file_set_reports_file_with_text_after_suffix(directory):
    (path := directory / "a.cutscore-review.conflict").touch()
    (directory / "a.cutscore.bak").touch()
    (problem,) = read_review_files([directory]).problems
    assert problem.startswith(f"{path} was not read")
