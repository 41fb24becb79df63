"""Tests of the import, export and batch commands."""

import csv

import pytest

from scoring.cases.preferences import Preferences, write_preferences
from scoring.store.case_file import read_case

ESS_OPTIONS = ("--system", "ess")


def read_results(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_import_creates_case_with_same_result_as_sheet(run_cli, sheet_directory, tmp_path):
    write_preferences(Preferences(examiner="Invented Examiner", licence="L-1"))
    path = tmp_path / "a.cutscore"
    result = run_cli(
        "import",
        sheet_directory / "wrong-total.csv",
        "-o",
        path,
        *ESS_OPTIONS,
        "--examinee",
        "Łukasz",
    )
    assert "R2 is written as +2 and sums to -2" in result.stdout
    case = read_case(path)
    assert (case.details.examinee, case.details.licence) == ("Łukasz", "L-1")
    assert case.history[0].description == "Scores imported from wrong-total.csv."
    expected = run_cli("score", sheet_directory / "wrong-total.csv", *ESS_OPTIONS, "--json").json
    assert run_cli("score", path, "--json").json == expected


def test_import_for_other_examiner_omits_user_license(run_cli, sheet_directory, tmp_path):
    write_preferences(Preferences(examiner="Invented Examiner", licence="L-1"))
    run_cli(
        "import",
        sheet_directory / "sensors.csv",
        "-o",
        tmp_path / "a",
        *ESS_OPTIONS,
        "--examiner",
        "Other",
    )
    details = read_case(tmp_path / "a").details
    assert (details.examiner, details.licence) == ("Other", "")


@pytest.mark.parametrize("name", ["a.cutscore", "a.txt"])
def test_import_does_not_overwrite_existing_file(run_cli, sheet_directory, tmp_path, name):
    path = tmp_path / name
    run_cli("import", sheet_directory / "sensors.csv", "-o", tmp_path / "a.cutscore", *ESS_OPTIONS)
    (tmp_path / "a.txt").write_text("Notes")
    before = path.read_bytes()
    result = run_cli("import", sheet_directory / "questions.csv", "-o", path, *ESS_OPTIONS)
    assert (result.exit_code, path.read_bytes()) == (2, before)
    assert "never replace" in result.stderr


@pytest.mark.parametrize(
    ("command", "name", "options", "message"),
    [
        ("import", "bad-blank.csv", ESS_OPTIONS, "Chart 2, R2 is blank"),
        ("import", "bad-eda.csv", (*ESS_OPTIONS, "--unfinished"), "-1 is not allowed"),
        ("import", "sensors.csv", (), "never guessed"),
        ("import", "subtotals.csv", (*ESS_OPTIONS, "--charts", "2"), "3 to 5 charts"),
        ("batch", "many-exams.csv", (), "never guessed"),
        ("batch", "many-exams.csv", (*ESS_OPTIONS, "--rule", "federal"), "has no alphas"),
        ("batch", "absent.csv", ESS_OPTIONS, "cannot be read"),
    ],
)
def test_command_with_invalid_input_writes_no_file(
    run_cli, sheet_directory, tmp_path, command, name, options, message
):
    result = run_cli(command, sheet_directory / name, "-o", tmp_path / "out.csv", *options)
    assert (result.exit_code, result.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert message in result.stderr


def test_import_with_unfinished_option_accepts_incomplete_sheet(run_cli, sheet_directory, tmp_path):
    path = tmp_path / "a.cutscore"
    result = run_cli(
        "import", sheet_directory / "bad-two-charts.csv", "-o", path, *ESS_OPTIONS, "--unfinished"
    )
    assert "Unfinished" in result.stdout
    assert read_case(path).series[0].sheet.scores[2] == ((None,) * 4,)


@pytest.mark.parametrize("name", ["s.csv", "s.xlsx"])
def test_export_writes_all_series_or_selected_series(run_cli, sheet_directory, tmp_path, name):
    case, sheet = tmp_path / "a.cutscore", tmp_path / name
    run_cli("import", sheet_directory / "many-exams.csv", "-o", case, *ESS_OPTIONS)
    original = run_cli("score", case, "--json").json["series"]
    run_cli("export", case, "-o", sheet)
    assert run_cli("score", sheet, *ESS_OPTIONS, "--json").json["series"] == original
    run_cli("export", case, "-o", sheet, "--series", 5)
    assert run_cli("score", sheet, *ESS_OPTIONS, "--json").json["series"] == original[4:]
    assert "no series 6" in run_cli("export", case, "-o", sheet, "--series", 6).stderr


def test_batch_scores_each_table_row(run_cli, sheet_directory, tmp_path):
    result = run_cli(
        "batch", sheet_directory / "many-exams.csv", "-o", tmp_path / "r.csv", *ESS_OPTIONS
    )
    assert (result.exit_code, result.stderr) == (0, "")
    assert "single issue" in result.stdout
    assert "3 are assumed" in result.stdout
    assert [list(row.values())[:4] for row in read_results(tmp_path / "r.csv")] == [
        ["A-001", "DI", "-10", ""],
        ["A-002", "NDI", "9", ""],
        ["A-003", "DI", "1", ""],
        ["A-004", "INC", "2", ""],
        ["A-005", "NDI", "11", ""],
    ]


def test_batch_reports_invalid_examination_and_exits_1(run_cli, tmp_path, read_pdf_pages):
    (tmp_path / "t.csv").write_text("Exam,R1,R2\n=cmd(),-9,-1\nB,4,\nC,6,6\n")
    options = (
        "-o",
        tmp_path / "r.csv",
        *ESS_OPTIONS,
        "--issue",
        "multiple",
        "--reports",
        tmp_path / "pdf",
    )
    result = run_cli("batch", tmp_path / "t.csv", *options, "--json")
    assert (result.exit_code, result.json["problems"], result.json["reports"]) == (1, 1, 2)
    first, second, third = read_results(tmp_path / "r.csv")
    assert [first[key] for key in ("exam", "result", "reported_as")] == ["'=cmd()", "DI", "SR"]
    assert (second["result"], second["grand_total"], second["report"]) == ("", "", "")
    assert second["problem"].startswith("t.csv, row 3 (B): Subtotal of R2 is blank")
    assert (
        "no significant reactions" in read_pdf_pages(tmp_path / "pdf" / third["report"])[0].lower()
    )


def test_batch_shows_progress_bar_in_terminal(run_cli, sheet_directory, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    result = run_cli("batch", sheet_directory, "-o", tmp_path / "r.csv", *ESS_OPTIONS)
    assert "\r[####" in result.stderr
