"""Tests of the DLST's presentation limit and terminology on the command line."""

from pathlib import Path

import pytest

from scoring.series.sheet import CellIndex
from scoring.store.case_file import read_case
from scoring.store.saving import update_case

DLST_OPTIONS = ("--system", "ess", "--format", "dlst")


@pytest.fixture(autouse=True)
def _sheet_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in (("own", ["2,-1"] * 3), ("other", ["2,1"] * 3), ("five", ["1,1"] * 5)):
        lines = [f"{number},{row}" for number, row in enumerate(rows, 1)]
        Path(f"{name}.csv").write_text("\n".join(["Chart,R1,R2", *lines]))
    Path("subtotals.csv").write_text("R1,R2\n3,3")


@pytest.mark.parametrize(
    "arguments",
    [
        ("score", "five.csv"),
        ("score", "subtotals.csv", "--charts", "5"),
        ("import", "five.csv", "-o", "a.cutscore"),
        ("compare", "five.csv", "five.csv"),
    ],
)
def test_command_rejects_fifth_dlst_presentation(run_cli, arguments):
    result = run_cli(*arguments, *DLST_OPTIONS)
    assert result.exit_code == 2
    assert "at most 4 presentations, and this sheet has 5" in str(result)


def test_batch_reports_fifth_dlst_presentation_as_problem(run_cli):
    rows = [f"{exam},{chart},1,1" for exam in "AB" for chart in range(1, 6)]
    rows += [f"C,{chart},1,1" for chart in range(1, 5)]
    Path("many.csv").write_text("\n".join(["Exam,Chart,R1,R2", *rows]))
    assert run_cli("batch", "many.csv", *DLST_OPTIONS, "-o", "out.csv").exit_code == 1
    lines = Path("out.csv").read_text().splitlines()[1:]
    assert ["at most 4 presentations" in line for line in lines] == [True, True, False]


def test_dlst_comparison_and_history_use_presentation_term(run_cli, read_pdf_pages):
    run_cli("import", "own.csv", *DLST_OPTIONS, "-o", "a.cutscore")
    run_cli("blind", "a.cutscore", "-o", "b.cutscore-review")
    run_cli(
        "rescore", "b.cutscore-review", "other.csv", "--reviewer", "R", "-o", "c.cutscore-review"
    )
    run_cli("join", "c.cutscore-review", "a.cutscore")
    run_cli("compare", "a.cutscore", "-o", "review.pdf")

    def correct_score(case):
        sheet = case.series[0].sheet.with_cells({CellIndex(1, 0, 1): 0})
        return case.with_series(case.series[0].with_revision("E", sheet=sheet))

    update_case(Path("a.cutscore"), correct_score, "E")
    for text in (
        str(run_cli("compare", "own.csv", "other.csv", *DLST_OPTIONS)),
        str(run_cli("compare", "a.cutscore")),
        " ".join(read_pdf_pages(Path("review.pdf"))),
        " ".join(map(str, read_case(Path("a.cutscore")).history)),
    ):
        assert "Presentation 2" in text
        assert "Chart 2" not in text


def test_score_and_report_give_same_false_negative_rate(run_cli, read_pdf_pages):
    run_cli("report", "own.csv", *DLST_OPTIONS, "-o", "report.pdf")
    assert "17 in 100 people who lie to one" in " ".join(
        read_pdf_pages(Path("report.pdf"))[0].split()
    )
    text = " ".join(run_cli("score", "own.csv", *DLST_OPTIONS).stdout.split())
    assert "17% of those who lie to one question would pass" in text
