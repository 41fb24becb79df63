import csv

import pytest

from tests.support.cases import write_archive


@pytest.fixture
def export_log(run_cli, tmp_path):
    write_archive(tmp_path)

    def run_log(*options):
        output = tmp_path / "log.csv"
        assert run_cli("log", tmp_path, "-o", output, *options).exit_code == 1
        return output.read_text(encoding="utf-8-sig")

    return run_log


def parse_rows(text):
    return list(csv.DictReader(text.splitlines()))


def test_log_has_one_row_per_series_sorted_by_date(export_log):
    damaged_row, *valid_rows = parse_rows(export_log())
    assert damaged_row["problem"].startswith("cut.cutscore is damaged")
    assert [
        (row["case"], row["result"], row["grand_total"], row["status"]) for row in valid_rows
    ] == [
        ("11", "INC", "0", "Draft"),
        ("11", "NDI", "12", "Draft"),
        ("9", "DI", "-10", "Final"),
        ("10", "NDI", "12", "Draft"),
    ]
    assert (valid_rows[-1]["examinee"], valid_rows[-1]["examiner"]) == (
        "Invented Dvořák",
        "'=Invented Other",
    )


def test_log_without_names_omits_user_text_except_case_number(export_log):
    text = export_log("--no-names")
    assert len(parse_rows(text)) == 5
    assert not any(word in text for word in ("Invented", "Theft", ".cutscore", "Series"))


def test_log_filters_by_date_and_result(export_log):
    rows = parse_rows(export_log("--from", "2027-01-01", "--result", "ndi"))
    assert [row["case"] for row in rows] == ["", "10"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--from", "1.2.2027"], "could be January 2 or February 1"),
        (["--from", "2027-02-01", "--to", "2027-01-01"], "is after the last"),
    ],
)
def test_log_with_invalid_dates_writes_nothing(run_cli, tmp_path, options, message):
    result = run_cli("log", write_archive(tmp_path), "-o", tmp_path / "log.csv", *options)
    assert (result.exit_code, message in result.stderr, (tmp_path / "log.csv").exists()) == (
        2,
        True,
        False,
    )


def test_log_rejects_directory_without_cases(run_cli, tmp_path):
    assert "holds no case files" in run_cli("log", tmp_path, "-o", tmp_path / "log.csv").stderr
