import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoring.tables.values import detect_decimal_mark, is_missing, parse_ground_truth, parse_number


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[(text, -3) for text in ("-3", "−3", "–3", "- 3", "-3,0", "-3.0", "(3)", "3-", "-3E+00")],
        ("(-3)", -3),
        ("+2", 2),
        ("－１２", -12),
        (",5", 0.5),
        ("0,123", 0.123),
        ("1.234", 1.234),
        ("1.234,5", 1234.5),
        ("1,234.5", 1234.5),
        ("1\u00a0234,5", 1234.5),
        ("1,234,567", 1234567),
    ],
)
def test_parse_number_accepts_supported_notations(text, expected):
    assert parse_number(text) == expected


@pytest.mark.parametrize(
    "text",
    ["", "-", "--1", "+-1", "1-2", "(+1)", "1_0", "1²", "nan", "inf", "1e999", "1 2", "ca 3"],
)
def test_parse_number_returns_none_for_invalid_text(text):
    assert parse_number(text) is None


def test_parse_number_resolves_ambiguous_comma_by_decimal_mark():
    assert parse_number("1,234") is None
    assert parse_number("1,234", detect_decimal_mark(["1,234", "0,5"])) == 1.234
    assert parse_number("1,234", detect_decimal_mark(["1,234", "0.5"])) == 1234
    assert parse_number("1.234", detect_decimal_mark(["1.234", "2,25"])) == 1234
    assert detect_decimal_mark(["1,234", "7", "a,b"]) == detect_decimal_mark(["0,5", "0.5"]) == ""


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_parse_number_round_trips_floats_with_either_decimal_mark(number):
    assert parse_number(repr(number)) == number
    assert parse_number(repr(number).replace(".", ","), ",") == number


def test_ground_truth_and_missing_value_keywords_are_recognized():
    assert all(map(parse_ground_truth, ["deceptive", "GUILTY.", "Confirmed deceptive", "lie"]))
    truthful = ["Truthful", "innocent", "not guilty", "non-deceptive", "NDI"]
    assert [parse_ground_truth(word) for word in truthful] == [False] * 5
    assert {parse_ground_truth(word) for word in ["", "0", "1", "-1", "yes", "true", "T?x"]} == {
        None
    }
    assert all(map(is_missing, ["", "n/a", "NaN", "—", "Unknown"]))
    assert not is_missing("0")
