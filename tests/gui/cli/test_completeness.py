"""Tests that every command that reads a directory of cases reports the files it skipped."""

import csv
import errno
import json
import os
import random
import shutil
from copy import replace
from pathlib import Path

import pytest

from resources import RESOURCE_DIRECTORY
from scoring.cases.finalization import set_ground_truth
from scoring.store.attachments import create_attachment
from scoring.store.blind_copies import read_blind_copy
from scoring.store.case_file import write_case
from scoring.store.saving import update_case
from tests.support.case_copies import (
    COPY_NAME,
    ORIGINAL_NAME,
    finalize_file,
    save_new_case,
    write_conflict,
    write_two_copies,
)
from tests.support.cases import DECEPTIVE_SCORES, TRUTHFUL_SCORES, build_case

REVIEWER_SHEET = RESOURCE_DIRECTORY / "examples" / "review-reviewer.csv"
CONFLICT_MESSAGE = f"{COPY_NAME} and {ORIGINAL_NAME} are conflicting copies of one case."
COMMANDS = {"log": "out.csv", "overview": "out.csv", "batch": "out.csv", "blind": "outbox"}


@pytest.fixture
def directory(tmp_path):
    """A directory with one valid case, number 7."""
    (path := tmp_path / "unit").mkdir()
    save_new_case(path / "7.cutscore", build_case(TRUTHFUL_SCORES, number="7"))
    return path


@pytest.fixture
def run_command(run_cli, directory):
    """Return a function that runs a command and returns (status, stdout, output file text)."""

    def run_on_directory(command, *options):
        output = directory.parent / COMMANDS[command]
        result = run_cli(command, directory, "-o", output, *options)
        saved_text = output.read_text("utf-8-sig") if output.is_file() else None
        return result.exit_code, " ".join(result.stdout.split()), saved_text

    return run_on_directory


@pytest.fixture
def write_returned_review(run_cli, tmp_path):
    """Return a function that rescores a blind copy of a case and returns the review's path."""

    def write_review(case_path):
        (inbox := tmp_path / "inbox").mkdir()
        blind_path, returned_path = tmp_path / "blind.cutscore-review", inbox / "a.cutscore-review"
        assert run_cli("blind", case_path, "-o", blind_path).exit_code == 0
        run_cli("rescore", blind_path, REVIEWER_SHEET, "--reviewer", "Olga", "-o", returned_path)
        return returned_path

    return write_review


def parse_rows(text, *columns):
    return sorted(tuple(map(row.get, columns)) for row in csv.DictReader(text.splitlines()))


def create_directory_link(link, target):
    if os.name != "nt":
        link.symlink_to(target)
        return
    import _winapi

    try:
        _winapi.CreateJunction(str(target), str(link))
        assert link.is_junction()
    except OSError, AssertionError:
        pytest.skip("this system cannot create a junction")


def assert_reported(outcome, status, fragment):
    assert (outcome[0], fragment in outcome[1]) == (status, True), outcome[1]
    assert outcome[2] is None or fragment in outcome[2]


@pytest.mark.parametrize("command", COMMANDS)
def test_conflict_is_named_and_exits_1(run_command, directory, command):
    write_conflict(directory)
    assert_reported(run_command(command), 1, CONFLICT_MESSAGE)


@pytest.mark.parametrize("command", COMMANDS)
def test_earlier_copy_is_named_and_exits_0(run_command, directory, command):
    finalize_file(write_two_copies(directory)[0])
    assert_reported(run_command(command), 0, f"{COPY_NAME} is an earlier copy of {ORIGINAL_NAME}")


@pytest.mark.parametrize("command", COMMANDS)
def test_directory_link_is_named_and_exits_0(run_command, directory, command):
    create_directory_link(directory / "loop", directory)
    assert_reported(run_command(command), 0, "loop is a link to another folder")


@pytest.mark.parametrize("command", COMMANDS)
def test_unlistable_directory_is_named_and_exits_1(run_command, directory, monkeypatch, command):
    (directory / "closed").mkdir()
    scan_directory = os.scandir

    def deny_access(path):  # File modes do not stop the root user.
        if Path(path).name == "closed":
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return scan_directory(path)

    monkeypatch.setattr(os, "scandir", deny_access)
    assert_reported(run_command(command), 1, "closed cannot be read: Permission denied.")


@pytest.mark.parametrize(
    ("name", "status", "fragment"),
    [
        ("$RECYCLE.BIN/8.cutscore", 0, "$RECYCLE.BIN holds deleted files"),
        (".stversions/8.cutscore", 0, ".stversions is a hidden folder"),
        (".8.cutscore", 1, ".8.cutscore was not read"),
        (".8.cutscore.icloud", 1, "has not been downloaded"),
    ],
)
@pytest.mark.parametrize("command", ["log", "batch"])
def test_hidden_case_is_named_and_not_counted(
    run_command, directory, command, name, status, fragment
):
    (directory / name).parent.mkdir(exist_ok=True)
    write_case(directory / name, build_case(number="8"))
    assert_reported(outcome := run_command(command), status, fragment)
    assert parse_rows(outcome[2], "result") == [("",), ("NDI",)]


@pytest.mark.parametrize("command", ["log", "batch"])
def test_conflicting_and_identical_copies_have_rows_without_results(
    run_command, directory, command
):
    write_conflict(directory)
    shutil.copy(directory / "7.cutscore", directory / "7 - Copy.cutscore")
    assert parse_rows(run_command(command)[2], "file", "result", "grand_total") == [
        (COPY_NAME, "", ""),
        (ORIGINAL_NAME, "", ""),
        ("7 - Copy.cutscore", "", ""),
        ("7.cutscore", "NDI", "12"),
    ]


def test_anonymous_log_search_reports_conflict_without_file_names(run_command, directory):
    write_conflict(directory)
    (directory / "cut.cutscore").write_text("{")
    status, _, text = run_command("log", "--no-names", "--search", "nobody")
    assert (status, parse_rows(text, "status")) == (1, [("Conflict",), ("Conflict",), ("Damaged",)])
    assert ".cutscore" not in text


def test_annual_report_reports_conflict_without_file_names(
    run_cli, directory, tmp_path, read_pdf_pages
):
    write_conflict(directory)
    data = run_cli("overview", directory, "-o", tmp_path / "out.pdf", "--json").json
    assert (data["single_issue"]["cases"], data["single_issue"]["DI"]) == (1, 0)
    pages = read_pdf_pages(tmp_path / "out.pdf")
    assert "2 files are conflicting copies, and none of them is used." in pages[0]
    assert ".cutscore" not in " ".join(pages)


def test_blind_sends_no_conflicting_copy(run_cli, directory, tmp_path):
    write_conflict(directory)
    copies = run_cli("blind", directory, "-o", tmp_path / "outbox", "--json").json["copies"]
    assert [Path(copy["case"]).name for copy in copies] == ["7.cutscore"]


def test_blind_copy_replaces_labels_that_contain_words(run_cli, tmp_path):
    expected_labels = {
        ("Smith", "R5", "R7", "R9"): ("R1", "R2", "R3", "R4"),
        ("R5a", "Q 3", "43", "RB"): ("R5a", "Q 3", "43", "RB"),
    }
    for labels, expected in expected_labels.items():
        series = (case := build_case()).series[0]
        case = case.with_series(replace(series, sheet=replace(series.sheet, labels=labels)))
        path = save_new_case(tmp_path / f"{labels[0]}.cutscore", case)
        run_cli("blind", path, "-o", blind := path.with_suffix(".cutscore-review"))
        assert read_blind_copy(blind).labels == expected


@pytest.mark.parametrize(("is_directory", "expected_status"), [(False, 2), (True, 1)])
def test_join_changes_neither_conflicting_copy(
    run_cli, directory, write_returned_review, is_directory, expected_status
):
    original = save_new_case(directory / ORIGINAL_NAME, build_case())
    returned_path = write_returned_review(original)
    copy = shutil.copy(original, directory / COPY_NAME)
    finalize_file(original)
    finalize_file(copy, "Ben")
    contents = original.read_bytes(), copy.read_bytes()
    result = run_cli("join", returned_path.parent if is_directory else returned_path, directory)
    assert result.exit_code == expected_status
    assert CONFLICT_MESSAGE in " ".join((result.stdout + result.stderr).split())
    assert (original.read_bytes(), copy.read_bytes()) == contents


def test_join_with_an_unrelated_conflict_joins_and_exits_1(
    run_cli, directory, write_returned_review
):
    returned_path = write_returned_review(directory / "7.cutscore")
    write_conflict(directory)
    result = run_cli("join", returned_path, directory, "--json")
    assert (result.exit_code, result.json["review"], len(result.json["problems"])) == (1, 1, 1)


def test_join_rejects_conflicting_returned_reviews(run_cli, directory, write_returned_review):
    returned_path = write_returned_review(directory / "7.cutscore")
    data = json.loads(returned_path.read_text("utf-8"))
    data["rescoring"]["notes"] = "Invented"
    returned_path.with_stem("b").write_text(json.dumps(data))
    result = run_cli("join", returned_path.parent, directory, "--json")
    assert (result.exit_code, result.json["joined"]) == (1, [])
    assert "a.cutscore-review and b.cutscore-review are conflicting" in result.json["problems"][0]


def test_batch_and_score_reject_copy_with_damaged_attachment(run_cli, run_command, directory):
    case = replace(build_case(), attachments=(create_attachment("a.txt", b"invented bytes"),))
    damaged, _ = write_two_copies(directory, case)
    damaged.write_bytes(damaged.read_bytes().replace(b"invented bytes", b"imvented bytes"))
    score_result = run_cli("score", damaged)
    status, _, text = run_command("batch")
    copy_row, damaged_row, _ = parse_rows(text, "file", "result", "problem")
    assert (score_result.exit_code, status, copy_row[1:]) == (2, 1, ("DI", ""))
    assert damaged_row[2].startswith(f"{ORIGINAL_NAME} is damaged: its attachment a.txt")
    assert damaged_row[2] in " ".join(score_result.stderr.split())


def test_bootstrap_omits_and_reports_conflict_and_exits_1(run_cli, directory, tmp_path):
    def confirm_truth(case, state="deceptive"):
        return set_ground_truth(case, case.series[0], state, "Invented basis", "Ann")

    generator = random.Random(1)
    for state, charts in (("deceptive", DECEPTIVE_SCORES), ("truthful", TRUTHFUL_SCORES)):
        for number in range(20):
            scores = [[score + generator.randint(-1, 1) for score in row] for row in charts]
            case = build_case(tuple(map(tuple, scores)), number=f"{state} {number}")
            write_case(directory / f"{state} {number}.cutscore", confirm_truth(case, state))
    for path in write_conflict(directory):
        update_case(path, confirm_truth, "Ann")
    output = tmp_path / "reference.json"
    result = run_cli("bootstrap", directory, "-o", output, "--resamples", 200, "--json")
    assert (result.exit_code, result.json["deceptive"]["cases"]) == (1, 20)
    assert "2 in conflicting copies of a case" in result.json["left_out"]
    assert result.json["problems"][0].startswith(CONFLICT_MESSAGE)
    assert "conflicting files" in json.loads(output.read_text("utf-8"))["origin"]
