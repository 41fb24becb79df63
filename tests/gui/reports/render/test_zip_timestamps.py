"""Tests of zip-based files with the system clock outside the zip format's year range."""

import time
import zipfile

import docx
import pytest

from gui.reports.content.blocks import Report
from gui.reports.render.export import export_report
from scoring.store.case_file import read_case, write_case
from scoring.tables.table import Table
from tests.support.cases import build_case


@pytest.fixture(autouse=True, params=[86_400, 4_500_000_000], ids=["1970", "2112"])
def out_of_range_clock(request, monkeypatch):
    monkeypatch.delenv("SOURCE_DATE_EPOCH", raising=False)
    monkeypatch.setattr(time, "time", lambda: request.param)


def test_word_export_succeeds_with_wrong_clock(tmp_path):
    export_report(tmp_path / "a.docx", Report("Title", ["Invented text"], editable=True))
    assert docx.Document(str(tmp_path / "a.docx")).paragraphs[-1].text == "Invented text"


@pytest.mark.parametrize("row_count", [1, 2500], ids=["in memory", "temporary files"])
def test_workbook_export_succeeds_with_wrong_clock(tmp_path, row_count):
    export_report(
        tmp_path / "a.xlsx", Report("Title", [Table("", ["Name"], [["Ann"]] * row_count)])
    )
    with zipfile.ZipFile(tmp_path / "a.xlsx") as archive:
        assert archive.read("xl/worksheets/sheet1.xml").count(b"<row ") == row_count + 1


def test_case_round_trips_with_wrong_clock(tmp_path):
    case = build_case()
    write_case(tmp_path / "a.cutscore", case)
    assert read_case(tmp_path / "a.cutscore").series == case.series


def test_workbook_is_scored_with_wrong_clock(run_cli, tmp_path):
    scores = Table("", ["R1", "R2", "R3", "R4"], [[-5, -2, -4, 1]])
    export_report(tmp_path / "a.xlsx", Report("Title", [scores]))
    result = run_cli("score", tmp_path / "a.xlsx", "--system", "ess", "--rule", "tsr")
    assert "Deception indicated (DI)" in result.stdout
