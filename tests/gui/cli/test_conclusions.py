"""Tests that the examination's conclusion appears in every output of the case."""

import csv
from datetime import time
from pathlib import Path

import pytest

from scoring.cases.case import Conclusion
from scoring.cases.conclusions import set_conclusion
from scoring.cases.examples import load_example_examinations
from scoring.cases.finalization import amend_case
from scoring.store.case_file import write_case
from scoring.store.saving import update_case
from tests.gui.cli.test_private_notes import extract_text

REASON = "zqxjreason"


@pytest.fixture(autouse=True)
def _case_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cases").mkdir()
    criminal, *_, terminated = (
        example.build_case() for example in load_example_examinations().values()
    )
    conclusion = Conclusion(kind="countermeasures suspected", reason=REASON)
    write_case(Path("cases/a.cutscore"), set_conclusion(criminal, conclusion))
    write_case(Path("cases/b.cutscore"), terminated)


def test_conclusion_appears_in_every_output(run_cli, read_pdf_pages):
    case = "cases/a.cutscore"
    run_cli("export", case, "-o", "sheet.csv")
    run_cli("blind", case, "-o", "a.cutscore-review")
    run_cli(
        "rescore", "a.cutscore-review", "sheet.csv", "--reviewer", "R", "-o", "b.cutscore-review"
    )
    run_cli("join", "b.cutscore-review", case)
    for *arguments, name in [
        ("report", case, "full.pdf"),
        ("report", case, "--layout", "letter", "letter.docx"),
        ("compare", case, "review.pdf"),
        ("batch", "cases", "batch.csv"),
    ]:
        assert run_cli(*arguments, "-o", name).exit_code == 0, name
        assert REASON in extract_text(Path(name), read_pdf_pages), name
    for arguments in [("score", case), ("score", case, "--json")]:
        assert REASON in run_cli(*arguments).stdout
    run_cli("log", "cases", "-o", "log.csv")
    assert "countermeasures suspected" in extract_text(Path("log.csv"), read_pdf_pages)
    assert "Countermeasures suspected" in run_cli("finalize", case).stdout


def test_batch_counts_withheld_result_as_no_opinion(run_cli):
    result = run_cli("batch", "cases", "-o", "out.csv", "--reports", "reports")
    assert (result.exit_code, "2 examinations: 2 NO." in result.stdout) == (0, True)
    withheld, terminated = csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines())
    assert (withheld["result"], withheld["grand_total"]) == ("NO", "-14")
    assert "Computed result: DI." in withheld["notices"]
    assert (terminated["problem"], bool(terminated["report"])) == ("", True)
    assert "Terminated" in terminated["notices"]


def _write_criminal_case(series_kind, case_kind):
    case = next(iter(load_example_examinations().values())).build_case()
    for kind, series in ((series_kind, case.series[0]), (case_kind, None)):
        outcome = "NDI" if kind == "differs" else None
        case = set_conclusion(case, Conclusion(kind=kind, reason=REASON, outcome=outcome), series)
    write_case(Path("c.cutscore"), case)


@pytest.mark.parametrize(
    ("series_kind", "case_kind", "expected_text"),
    [
        ("concurs", "no opinion", "which is no opinion, takes precedence"),
        ("differs", "no opinion", "which is no opinion, takes precedence"),
        ("no opinion", "concurs", "does not apply to a series on which the examiner gives no"),
    ],
)
def test_report_first_page_states_conclusion_precedence(
    run_cli, read_pdf_pages, series_kind, case_kind, expected_text
):
    _write_criminal_case(series_kind, case_kind)
    run_cli("report", "c.cutscore", "-o", "c.pdf")
    page = " ".join(read_pdf_pages(Path("c.pdf"))[0].split())
    assert expected_text in page
    assert "The examiner differs:" not in page


@pytest.mark.parametrize("kinds", [("concurs", "differs"), ("differs", "concurs")])
def test_finalize_rejects_contradictory_conclusions(run_cli, kinds):
    _write_criminal_case(*kinds)
    assert "Change one of those conclusions" in run_cli("finalize", "c.cutscore").stderr


def test_amended_report_shows_earlier_version_as_terminated(run_cli, read_pdf_pages):
    path = Path("cases/b.cutscore")
    run_cli("finalize", path)
    update_case(path, lambda case: amend_case(case, "E", "A slip"), "E")
    run_cli("report", path, "-o", "b.pdf")
    assert "Series 1: Terminated" in " ".join(read_pdf_pages(Path("b.pdf")))


def test_finalize_warns_when_duration_exceeds_12_hours(run_cli):
    path, times = Path("cases/a.cutscore"), {"start_time": time(15), "end_time": time(14)}
    update_case(path, lambda case: case.with_details(**times), "E")
    warning = run_cli("finalize", path, "--json").json["date_warning"]
    assert "from 3:00 PM to 2:00 PM, which is over 12 hours" in warning
