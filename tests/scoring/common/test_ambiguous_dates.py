import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoring.cases.case import CaseDetails
from scoring.cases.finalization import check_birth_date, format_date_warning
from scoring.cases.placeholders import insert_placeholders
from scoring.common.dates import parse_birth_date, parse_date
from scoring.common.errors import InputError
from tests.support.cases import build_case

CURRENT_YEAR = dt.date.today().year


@pytest.mark.parametrize("parse", [parse_date, parse_birth_date])
@pytest.mark.parametrize("text", ["27JAN03", "27-Jan-03", "27 jan 03"])
def test_parse_rejects_ambiguous_day_and_year_order(parse, text):
    with pytest.raises(InputError, match="January 27, 2003 or January 3, 2027"):
        parse(text)


@pytest.mark.parametrize("age", [0, 1, 13, 95])
def test_parse_birth_date_rejects_short_year_with_implausible_age(age):
    with pytest.raises(InputError, match="four digits"):
        parse_birth_date(f"1/1/{(CURRENT_YEAR - age) % 100:02}")


@pytest.mark.parametrize("text", ["5/14/85", "14MAY85", "May 14, 85", "1985-05-14"])
def test_parse_birth_date_accepts_unambiguous_text(text):
    assert parse_birth_date(text) == dt.date(1985, 5, 14)


def test_parse_date_rejects_short_year_in_distant_past():
    with pytest.raises(InputError, match="would be in 1972"):
        parse_date("1/3/72")


@given(st.dates(dt.date(1900, 1, 1), dt.date(2100, 1, 1)))
def test_parse_birth_date_accepts_every_four_digit_year(date):
    assert parse_birth_date(f"{date:%d%b%Y}") == parse_birth_date(f"{date:%m/%d/%Y}") == date


@pytest.mark.parametrize(("year", "age"), [(2026, 0), (2018, 8), (1905, 121)])
def test_check_birth_date_rejects_impossible_age(year, age):
    with pytest.raises(InputError, match=f"an age of {age} "):
        check_birth_date(CaseDetails(date=dt.date(2027, 1, 2), birth_date=dt.date(year, 1, 3)))


def test_date_warning_states_unusual_age():
    assert "gives an age of 12" in format_date_warning(build_case(birth_date=dt.date(2015, 1, 1)))


def test_redaction_replaces_birth_date_with_short_year():
    details = CaseDetails(birth_date=dt.date(1985, 5, 14))
    assert (
        insert_placeholders("Were you born on 5/14/85?", details)
        == "Were you born on [date of birth]?"
    )


@pytest.mark.parametrize("text", ["1/3/26", "27JAN03", "1/3/2026"])
def test_import_rejects_implausible_birth_date(run_cli, sheet_directory, tmp_path, text):
    path = tmp_path / "a.cutscore"
    options = ("--system", "ess", "--date", "2027-01-02", "--birth-date", text, "-o", path)
    run = run_cli("import", sheet_directory / "subtotals.csv", *options)
    assert (run.exit_code, path.exists()) == (2, False)
