import datetime as dt
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoring.common.dates import format_date, parse_date
from scoring.common.errors import InputError


@pytest.mark.parametrize(
    "text",
    [
        *("2027-01-03", "2027/1/3", "20270103", "2027-01-03T09:30", "2027\u201101\u201103"),
        *("01/03/2027", "1/3/27", "1-3-2027", " 1/3/2027 9:30 AM\r\n"),
        *("January 3, 2027", "jan. 3rd 2027", "Sunday, January\xa03, 2027", "Jan 3,2027."),
        *("3 January 2027", "03-Jan-27", "03JAN2027", "3rd of January, 2027"),
    ],
)
def test_parse_date_accepts_supported_formats(text):
    assert parse_date(text) == dt.date(2027, 1, 3)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("01.03.2027", "could be January 3 or March 1"),
        ("15/12/2026", "no month 15"),
        ("2/29/2027", "February 2027 has no day 29"),
        ("2026-13-01", "no month 13"),
        ("Monday, January 3, 2027", "is a Sunday, not a Monday"),
        ("0226-12-15", "before 1900"),
        *((text, "not a whole date") for text in ("1/3", "Jan 2027", "1/3/202", "Ju 3 2027", "")),
    ],
)
def test_parse_date_rejects_ambiguous_or_invalid_date(text, reason):
    with pytest.raises(InputError, match=reason):
        parse_date(text)


@given(st.dates(dt.date(1900, 1, 1)))
def test_parse_date_round_trips_formatted_dates(date):
    for text in (format_date(date), str(date), f"{date:%m/%d/%Y}", f"{date:%d %b %Y}"):
        assert parse_date(text) == date


@given(st.text("0123456789/-. janT:²", max_size=12))
def test_parse_date_arbitrary_text_raises_only_input_error(text):
    with suppress(InputError):
        assert parse_date(text).year >= 1900
