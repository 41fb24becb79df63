import json
from copy import replace

import pytest
from sklearn.metrics import cohen_kappa_score

from resources import RESOURCE_DIRECTORY
from scoring.cases.finalization import amend_case, finalize_case
from scoring.common.errors import InputError
from scoring.store.case_file import read_case, write_case
from tests.support.cases import TRUTHFUL_SCORES, build_case, build_series, rescore_case

EXAMINER_SHEET, REVIEWER_SHEET = (
    RESOURCE_DIRECTORY / "examples" / f"review-{role}.csv" for role in ("examiner", "reviewer")
)


@pytest.fixture
def case_path(tmp_path):
    path = tmp_path / "unit" / "case.cutscore"
    path.parent.mkdir()
    write_case(path, finalize_case(build_case(examiner="Łukasz <b>Dvořák</b> & Co"), "E"))
    return path


@pytest.fixture
def returned_path(run_cli, case_path, tmp_path):
    copy, path = tmp_path / "copy", tmp_path / "returned"
    assert run_cli("blind", case_path, "-o", copy).exit_code == 0
    result = run_cli("rescore", copy, REVIEWER_SHEET, "--reviewer", "Иван", "-o", path, "--json")
    assert result.json["result"] == "INC"
    return path


def is_rejected(result, message):
    return result.exit_code == 2 and message in result.stderr and not result.stdout


def test_compare_of_two_sheets_reports_agreement_and_differences(run_cli):
    data = run_cli("compare", EXAMINER_SHEET, REVIEWER_SHEET, "--system", "ess", "--json").json
    first, second = (
        [int(cell.replace("A", "0")) for line in lines[1:] for cell in line.split(",")[3:]]
        for lines in (path.read_text().splitlines() for path in (EXAMINER_SHEET, REVIEWER_SHEET))
    )
    assert data["results"] == ["DI", "INC"]
    assert data["cell_agreement"] == 31 / 36
    assert data["weighted_kappa"] == pytest.approx(
        cohen_kappa_score(first, second, weights="quadratic", labels=range(-2, 3))
    )
    assert [difference["cell"] for difference in data["differences"] if difference["turning"]] == [
        "Chart 2, EDA, R2",
        "Chart 2, Cardio, R3",
    ]
    assert (len(data["differences"]), data["fleiss_kappa"]) == (5, None)


def test_compare_of_equivalent_sheet_layouts_reports_full_agreement(
    run_cli, sheet_directory, case_path, tmp_path, read_pdf_pages
):
    names = ["sensors.csv", "two-pneumos-and-artifact.csv", "workbook.xlsx", "subtotals.csv"]
    files = [case_path, *(sheet_directory / name for name in names)]
    data = run_cli("compare", *files, "--system", "ess", "--json", "-o", tmp_path / "c.pdf").json
    assert (data["results"], data["level"], data["differences"]) == (["DI"] * 5, "subtotal", [])
    assert data["cell_agreement"] == data["weighted_kappa"] == data["fleiss_kappa"] == 1
    assert "Same result: DI" in read_pdf_pages(tmp_path / "c.pdf")[0]


def test_compare_reads_multiple_scorers_from_one_file(run_cli, tmp_path):
    combined_path = tmp_path / "both.csv"
    combined_path.write_text(
        EXAMINER_SHEET.read_text() + REVIEWER_SHEET.read_text().split("\n", 1)[1]
    )
    data = run_cli("compare", combined_path, "--system", "ess", "--json").json
    assert data["scorers"] == ["Invented Examiner", "Invented Reviewer"]


def test_compare_rejects_invalid_inputs(
    run_cli, sheet_directory, case_path, returned_path, tmp_path
):
    ess = ("--system", "ess")
    assert is_rejected(run_cli("compare", case_path, REVIEWER_SHEET), "never guessed")
    assert is_rejected(run_cli("compare", REVIEWER_SHEET, *ess), "takes 2 to")
    assert is_rejected(run_cli("compare", case_path), "no rescoring")
    assert is_rejected(
        run_cli("compare", case_path, sheet_directory / "bad-blank.csv", *ess), "blank"
    )
    assert is_rejected(
        run_cli("compare", case_path, sheet_directory / "many-exams.csv", *ess), "holds 5 series"
    )
    assert is_rejected(run_cli("compare", case_path, tmp_path / "copy"), "no locked scores")
    assert is_rejected(
        run_cli("compare", case_path, case_path, "--system", "utah"), "cannot overrule"
    )
    write_case(tmp_path / "other.cutscore", build_case())
    assert is_rejected(
        run_cli("compare", tmp_path / "other.cutscore", returned_path), "another case"
    )
    assert is_rejected(run_cli("join", returned_path, tmp_path / "other.cutscore"), "another case")


def test_join_finds_case_and_reports_include_review(
    run_cli, case_path, returned_path, tmp_path, read_pdf_pages
):
    before = read_case(case_path)
    write_case(case_path.with_name("another.cutscore"), build_case())
    assert run_cli("compare", case_path, returned_path, "--json").json["results"] == ["DI", "INC"]
    assert run_cli("join", returned_path, case_path.parent, "--json").json["case"] == str(case_path)
    assert is_rejected(run_cli("join", returned_path, case_path), "already joined")
    after = read_case(case_path)
    assert (after.series, after.final) == (before.series, before.final)
    assert run_cli("compare", case_path, "-o", tmp_path / "review.pdf").exit_code == 0
    pages = read_pdf_pages(tmp_path / "review.pdf")
    for expected_text in (
        "NO VERDICT HAS BEEN SIGNED",
        "Łukasz <b>Dvořák</b> & Co",
        "Иван",
        "Blind.",
    ):
        assert expected_text in pages[0]
    assert all("2027-014" in page and f"of {len(pages)}" in page for page in pages)
    assert run_cli("report", case_path, "-o", tmp_path / "case.pdf").exit_code == 0
    assert "Иван Blind" in " ".join(read_pdf_pages(tmp_path / "case.pdf"))


def test_review_before_amendment_is_flagged_in_all_outputs(
    run_cli, case_path, returned_path, tmp_path, read_pdf_pages
):
    write_case(
        case_path, rescore_case(amend_case(read_case(case_path), "E", "Rescored."), TRUTHFUL_SCORES)
    )
    notice = "Made before an amendment"
    assert notice in run_cli("join", returned_path, case_path).stdout
    data = run_cli("compare", case_path, "--json", "-o", tmp_path / "review.pdf").json
    assert data["results"] == ["DI", "INC"]
    assert notice in data["notices"][0]
    assert notice in read_pdf_pages(tmp_path / "review.pdf")[0]
    run_cli("report", case_path, "-o", tmp_path / "case.pdf")
    assert notice in " ".join(read_pdf_pages(tmp_path / "case.pdf"))


def test_blind_requires_one_scored_series(run_cli, case_path, tmp_path):
    copy, two_series_path = tmp_path / "copy", tmp_path / "two.cutscore"
    unscored = build_series(((None,) * 4,) * 3, "Breakdown")
    write_case(two_series_path, replace(build_case(), series=(build_series(), unscored)))
    assert is_rejected(run_cli("blind", EXAMINER_SHEET, "-o", copy), "cutscore import")
    assert is_rejected(run_cli("blind", two_series_path, "-o", copy), '2 "Breakdown"')
    assert is_rejected(
        run_cli("blind", two_series_path, "-o", copy, "--series", "2"), "no result to review"
    )
    assert is_rejected(run_cli("blind", case_path, "-o", two_series_path), "Choose another name")
    assert not copy.exists()
    identifier = run_cli(
        "blind", two_series_path, "-o", copy, "--series", "series 1", "--json"
    ).json["id"]
    assert (
        json.loads(copy.read_text())["id"]
        == read_case(two_series_path).blind_copies[0].id
        == identifier
    )
    assert run_cli("score", copy, "--system", "ess").exit_code == 2


def test_blind_leaves_no_copy_when_case_save_fails(run_cli, case_path, tmp_path, monkeypatch):
    def fail_write(*_):
        raise InputError("No space left on device.")

    monkeypatch.setattr("scoring.store.saving.write_case", fail_write)
    assert is_rejected(run_cli("blind", case_path, "-o", tmp_path / "copy"), "No copy was made")
    assert not (tmp_path / "copy").exists()
