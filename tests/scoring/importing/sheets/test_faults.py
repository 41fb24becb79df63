"""Regression tests for misread sheets, and the import overrides that resolve ambiguous ones."""

import csv
from pathlib import Path

import pytest
from xlsxwriter import Workbook

from scoring.common.errors import InputError
from scoring.importing.sheets import layout
from scoring.importing.sheets.overrides import EXCLUDED, HEADER, QUESTION, ImportOverrides
from scoring.importing.sheets.reader import import_case, read_examinations
from scoring.series.protocol import ProtocolOptions
from tests.support.score_sheets import compute_valid_subtotals

FIXTURE_DIRECTORY = Path(__file__).parents[3] / "awkward_sheets"
EXPECTED_ROWS = list(csv.DictReader((FIXTURE_DIRECTORY / "expected.csv").read_text().splitlines()))
EXPECTED_ERRORS = {
    "dropped-blank-row.csv": "R3 Plan",
    "sensors-as-questions.csv": '"Pneumo" is a sensor',
    "sensor-totals.csv": '"Pneumo" is a sensor',
    "pm-columns.csv": "columns for one question",
    "test-column.csv": "may number charts or examinations",
    "unused-na.csv": 'R4 has only "N/A"',
    "dlst-four.csv": "has 2 charts",
    "dlst-four-columns.csv": "number the presentations",
    "uncalculated.xlsx": "never calculated",
    "session.json": "is not a table",
    "total-only.csv": "subtotals are needed",
}


def import_ess_case(path, **overrides):
    return import_case(path, ProtocolOptions(system="ess"), overrides=ImportOverrides(**overrides))


def import_subtotals(path, **overrides):
    (series,) = import_ess_case(path, **overrides).series
    return series.compute_result().subtotals


@pytest.mark.parametrize("row", EXPECTED_ROWS, ids=lambda row: row["file"])
def test_regression_sheet_yields_expected_subtotals_or_error(row):
    path = FIXTURE_DIRECTORY / row["file"]
    if path.name in EXPECTED_ERRORS:
        assert row["may be refused"] != "no"
        with pytest.raises(InputError, match=EXPECTED_ERRORS[path.name]):
            import_subtotals(path)
    else:
        assert import_subtotals(path) == tuple(map(int, row["subtotals"].split()))
        assert "written as" not in str(import_ess_case(path).series[0].import_notices)


def test_hidden_row_is_reported_and_can_be_included_or_excluded():
    path = FIXTURE_DIRECTORY / "hidden-row.xlsx"
    with pytest.raises(InputError, match="hidden from view: row 5"):
        import_subtotals(path)
    assert import_subtotals(path, hidden_policy="exclude") == (-6, -3, 3)
    assert import_subtotals(path, hidden_policy="include") == (-3, 0, 6)


def test_hidden_column_is_reported_only_if_it_has_scores(tmp_path):
    with Workbook(tmp_path / "b.xlsx") as workbook:
        workbook.add_worksheet("Cover")
        sheet = workbook.add_worksheet("A & B")
        for row, cells in enumerate([["Exam", "R1", "R2", "R3", "Note"], ["X", -1, 2, 3, "ok"]]):
            sheet.write_row(row, 0, cells)
        sheet.set_column(3, 4, options={"hidden": True})
    with pytest.raises(InputError, match=r"hidden from view: column D\."):
        import_subtotals(tmp_path / "b.xlsx")
    assert import_subtotals(tmp_path / "b.xlsx", hidden_policy="exclude") == (-1, 2)


def test_legacy_encoding_is_reported_and_can_be_overridden():
    path = FIXTURE_DIRECTORY / "western-name.csv"
    assert (
        "not Unicode, and was read as Windows" in import_ess_case(path).series[0].import_notices[0]
    )
    case = import_ess_case(path, encoding="windows-1252")
    assert (case.details.examinee, case.series[0].import_notices) == ("Määttä", ())
    for name, message in [
        ("utf-8", "not text in"),
        ("klingon", "not an enc"),
        ("hex", "not an enc"),
    ]:
        with pytest.raises(InputError, match=message):
            import_ess_case(path, encoding=name)


def test_three_position_sheet_is_read_with_three_position_scale():
    (examination,) = read_examinations(FIXTURE_DIRECTORY / "three-position.csv", "three-position")
    assert compute_valid_subtotals(examination.sheet, "three-position") == (8, 3, 4)


@pytest.mark.parametrize(
    ("text", "overrides"),
    [
        ("Chart,R1,R2,Odd\n1,-1,2,3\n2,0,0,1\n3,0,0,0", {"labels": ("r1", "R 2")}),
        ("Chart,R1,R2,Odd\n1,-1,2,3\n2,0,0,1\n3,0,0,0", {"columns": {("", 3): "Total"}}),
        ("Chart,R1,R2,R3\n1,-1,2,NA\n2,0,0,NA\n3,0,0,NA", {"labels": ("R1", "R2")}),
        ("Test,R1,R2\n1,-1,2\n2,0,0\n3,0,0", {"labels": ("R1", "R2")}),
        ("Test,R1,R2\n1,-1,2\n2,0,0\n3,0,0", {"columns": {("", 0): "Chart"}}),
        ("R1,R2\n-1,2\n0,0\n0,0", {"rows": {("", n + 1): f"Chart {n}" for n in (1, 2, 3)}}),
        ("Chart,R1,R2\n1,-1,2\n2,0,0\n3,0,0\nodd,3,3", {"rows": {("", 5): EXCLUDED}}),
        ("Question,Subtotal\nR1,-1\nR2,2\nOdd,7", {"labels": ("R1", "R2")}),
        ("Question,Subtotal\nR1,-1\nC4,2", {"rows": {("", 3): QUESTION}}),
        ("x,y\n4,5\n-1,2", {"rows": {("", 2): HEADER}}),
        (
            "Chart,Sensor,R1,R2\n1,Atem,-1,0\n,EDA,0,2\n,CV,0,0\n"
            + "".join(f"{n},Atem,0,0\n,EDA,0,0\n,CV,0,0\n" for n in (2, 3)),
            {"rows": {("", 2): "Respiration"}},
        ),
    ],
)
def test_override_resolves_import_error(tmp_path, text, overrides):
    (tmp_path / "s.csv").write_text(text)
    with pytest.raises(InputError):
        import_subtotals(tmp_path / "s.csv")
    assert import_subtotals(tmp_path / "s.csv", **overrides) == (-1, 2)


def test_override_for_missing_column_is_ignored():
    assert import_subtotals(FIXTURE_DIRECTORY / "total-row.csv", columns={("", 9): EXCLUDED}) == (
        1,
        1,
        1,
    )


def test_override_with_missing_label_is_rejected():
    for name in ("total-column.csv", "total-row.csv"):
        with pytest.raises(InputError, match='"R9"'):
            import_subtotals(FIXTURE_DIRECTORY / name, labels=("R1", "R2", "R9"))


@pytest.mark.parametrize("value", [1e10, -1e300])
def test_time_format_overflow_raises_input_error(tmp_path, value):
    with Workbook(tmp_path / "b.xlsx") as workbook:
        workbook.add_worksheet().write(0, 0, value, workbook.add_format({"num_format": "[h]:mm"}))
    with pytest.raises(InputError, match="too large for the date or time"):
        import_subtotals(tmp_path / "b.xlsx")


def test_examination_count_over_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "MAX_EXAMINATION_COUNT", 10)
    (tmp_path / "s.csv").write_text("R1,R2\n" + "1,1\n" * 11)
    with pytest.raises(InputError, match="limit of 10 examinations"):
        import_subtotals(tmp_path / "s.csv")


def test_inexact_total_among_custom_labels_requires_confirmation(tmp_path):
    text = "Chart,Money,Safe,Keys,Net\n1,-2,-1,1,-3\n2,-2,0,1,-1\n3,-1,-1,1,-2"
    (path := tmp_path / "sheet.csv").write_text(text)
    with pytest.raises(InputError, match='"Net" may or may not be a relevant question'):
        import_subtotals(path)
    assert import_subtotals(path, labels=("Money", "Safe", "Keys")) == (-5, -2, 3)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Chart,R1,R2,R3,R4\n1,-2,-1,1,-2\n2,-2,0,1,-1\n3,-1,-1,1,-1", "R4"),
        ("RQ,1,2,3,4\nR1,-2,-2,-1,-5\nR2,-1,0,-1,-2\nR3,1,1,1,3", "Chart 4"),
    ],
)
def test_sum_under_standard_label_adds_notice(tmp_path, text, name):
    (path := tmp_path / "sheet.csv").write_text(text)
    assert import_ess_case(path).series[0].import_notices[0].startswith(f"{name} equals the sum")


def test_sensor_initials_and_positional_labels_are_read(tmp_path):
    block = "Chart {}\n,5R1,8R2,11R3\nP,0,-1,1\nE,-2,0,0\nC,0,0,0\n"
    (path := tmp_path / "sheet.csv").write_text("".join(map(block.format, "123")))
    assert import_subtotals(path) == (-6, -3, 3)
