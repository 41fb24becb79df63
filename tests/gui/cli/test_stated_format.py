"""Tests that a sheet that names the DLST in a title, detail line or column is scored as one."""

import csv

import pytest

SCORES = "Chart,R1,R2|1,-1,4|2,-1,4|3,-1,4"


@pytest.fixture
def score_text(run_cli, tmp_path):
    def run_score(text, *options):
        (path := tmp_path / "s.csv").write_text(text.replace("|", "\n"))
        return run_cli("score", path, "--system", "ess", *options, "--json")

    return run_score


@pytest.mark.parametrize(
    "text",
    [
        f"Format: DLST|{SCORES}",
        f"Format:,dlst|{SCORES}",
        f"DLST score sheet|{SCORES}",
        f"Directed Lie Screening Test|{SCORES}",
        f"{SCORES}|Format: DLST",
        "Format,Chart,R1,R2|DLST,1,-1,4|,2,-1,4|,3,-1,4",
    ],
)
def test_score_selects_stated_dlst_unless_single_issue(score_text, text):
    result = score_text(text)
    assert result.json["series"][0]["result"] == "DI"
    assert "--issue single" in result.stdout
    result = score_text(text, "--issue=single")
    assert result.json["series"][0]["result"] == "NDI"
    assert "imported as one issue" in result.stdout


@pytest.mark.parametrize(
    "title", ["Remarks: follows a DLST", "Breakdown of a DLST|Format: You-Phase", "Midlstone PD"]
)
def test_score_ignores_text_that_does_not_state_dlst(score_text, title):
    assert score_text(f"{title}|{SCORES}").json["series"][0]["result"] == "NDI"


def test_score_refuses_three_question_dlst_until_issue_is_given(score_text):
    text = "DLST|R1,R2,R3|-6,15,4"
    assert "--issue single" in score_text(text).stderr
    assert score_text(text, "--issue=multiple").json["series"][0]["result"] == "DI"


@pytest.mark.parametrize(
    ("formats", "expected"),
    [(["DLST"] * 3, ["DI"] * 3), (["DLST", "You-Phase", ""], ["DI", "NDI", "NDI"])],
)
def test_batch_applies_format_column_to_each_examination(run_cli, tmp_path, formats, expected):
    rows = "".join(f"E{index},{name},-3,12\n" for index, name in enumerate(formats))
    (tmp_path / "s.csv").write_text(f"Exam,Format,R1,R2\n{rows}")
    run_cli("batch", tmp_path / "s.csv", "--system", "ess", "-o", tmp_path / "out.csv")
    results = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert [row["result"] for row in results] == expected
