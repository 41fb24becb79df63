"""Tests of the warning about an implausibly old examination date in import and finalize."""

import datetime as dt

import pytest


@pytest.mark.parametrize(("year_count", "expects_warning"), [(100, True), (50, True), (49, False)])
def test_import_and_finalize_warn_of_old_date_without_refusing(
    run_cli, tmp_path, year_count, expects_warning
):
    sheet_path, case_path = tmp_path / "s.csv", tmp_path / "c.cutscore"
    sheet_path.write_text("R1,R2\n4,5\n")
    year = dt.date.today().year - year_count
    expected = (
        f"The examination is dated January 1, {year}, which is {year_count} years ago. "
        "Check the year."
    )
    options = ("--system", "ess", "--date", f"1/1/{year}", "--json")
    import_result = run_cli("import", sheet_path, "-o", case_path, *options)
    assert import_result.json["notices"] == ([expected] if expects_warning else [])
    finalize_result = run_cli("finalize", case_path, "--by", "A. Tester", "--json")
    assert finalize_result.json["final"]
    assert finalize_result.json["date_warning"] == (expected if expects_warning else "")
