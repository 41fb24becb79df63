"""Parsing of user-entered dates and times, and unambiguous formatting."""

import datetime as dt
import re
from contextlib import suppress
from typing import NamedTuple

from scoring.common.errors import InputError

MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
PLAUSIBLE_AGES = range(14, 91)
"""The examinee ages, in years, for which a date of birth causes no warning."""
_WEEKDAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MAX_INPUT_LENGTH = 60
_FORMAT_HINT = "Write it like 1/31/2027, 2027-01-31 or January 31, 2027."
_TIME_SUFFIX_PATTERN = re.compile(r"(t|,? (at )?)\d\d?:\d\d(:\d\d)? ?([ap]m)?$")
_YEAR_PATTERN = r"(?P<year>\d{4}|\d\d)"
_DATE_PATTERNS = (
    r"(?P<year>\d{4})[-/. ]+(?P<month>\d\d?|[a-z]+)[-/. ]+(?P<day>\d\d?)",
    rf"(?P<month>\d\d?) ?[-/] ?(?P<day>\d\d?) ?[-/] ?{_YEAR_PATTERN}",
    rf"(?P<month>[a-z]+)[-/. ]*(?P<day>\d\d?)(st|nd|rd|th)?[-/, ]+{_YEAR_PATTERN}",
    rf"(?P<day>\d\d?)(st|nd|rd|th)?( of)?[-/. ]*(?P<month>[a-z]+)[-/., ]*{_YEAR_PATTERN}",
)
_AMBIGUOUS_YEAR_PATTERN = re.compile(r"\d\d[-/. ]*[a-z]{3,9}[-/. ]*\d\d")
_MAX_SHORT_YEAR_AGE = 10
_TIME_PATTERN = re.compile(r"(\d\d??)(?:[:. ]?(\d\d)(?::00)?)? ?(?:([ap])\.? ?m?\.?|h|hrs?|hours)?")
_NAMED_TIMES = {"noon": "12:00", "midnight": "00:00"}
_WORKDAY_START_HOUR = 7
_AMBIGUOUS_MONTH_PATTERN = re.compile(r"(\d\d?)[. ]+(\d\d?)[. ]+(\d{4})")


def format_date(date: dt.date | None) -> str:
    """Format `date` as "January 3, 2027". Return an empty string for None."""
    return f"{MONTH_NAMES[date.month - 1]} {date.day}, {date.year}" if date else ""


def format_time(time: dt.time | None) -> str:
    """Format `time` as "9:05 AM". Return an empty string for None."""
    if time is None:
        return ""
    return f"{time.hour % 12 or 12}:{time.minute:02} {'AM' if time.hour < 12 else 'PM'}"


def format_timestamp(timestamp: dt.datetime) -> str:
    """Format `timestamp` in its own time zone: January 14, 2027, 9:30 AM (UTC-06:00).

    A UTC timestamp does not identify its original zone, and is converted to local time.
    """
    if timestamp.utcoffset() == dt.timedelta(0):
        with suppress(OverflowError, OSError, ValueError):
            timestamp = timestamp.astimezone()
    zone_suffix = (
        f" ({dt.timezone(offset)})" if (offset := timestamp.utcoffset()) is not None else ""
    )
    return f"{format_date(timestamp.date())}, {format_time(timestamp.time())}{zone_suffix}"


def parse_date(text: str, earliest_year: int = 1900) -> dt.date:
    """Parse an ISO, US (month first) or written-out date. Raises InputError for other text.

    A two-digit year must lie between ten years ago and next year. Text such as 27JAN03 is parsed
    day first, and is rejected if its year-first interpretation is closer to today.
    """
    date, has_short_year, year_first_date = _parse_and_validate_date(text, earliest_year)
    today = dt.date.today()
    if year_first_date and abs(year_first_date - today) < abs(date - today):
        raise _build_order_error(text, date, year_first_date)
    if has_short_year and today.year - date.year > _MAX_SHORT_YEAR_AGE:
        raise InputError(
            f'"{_normalize_input(text)}" would be in {date.year}. Write the year with four digits.'
        )
    return date


def parse_birth_date(text: str) -> dt.date:
    """Parse a date of birth as `parse_date` does, with a different rule for two-digit years.

    Such a year must give an age within `PLAUSIBLE_AGES`, and `text` must be unambiguous.
    """
    date, has_short_year, year_first_date = _parse_and_validate_date(text)
    if year_first_date:
        raise _build_order_error(text, date, year_first_date)
    if has_short_year and compute_age(date, dt.date.today()) not in PLAUSIBLE_AGES:
        year = 1900 + date.year % 100
        raise InputError(
            f'"{_normalize_input(text)}" could be in {year} or {year + 100}. Write the year '
            "with four "
            "digits."
        )
    return date


def list_candidate_dates(text: str) -> list[dt.date]:
    """Return every date that `text` could denote, in both centuries if its year has two digits."""
    try:
        date, has_short_year, year_first_date = _parse_and_validate_date(text)
    except InputError:
        return []
    candidates = [date, year_first_date] if year_first_date else [date]
    if has_short_year:
        with suppress(ValueError):
            candidates.append(date.replace(year=date.year - 100))
    return candidates


def compute_age(birth_date: dt.date, date: dt.date) -> int:
    """Return the number of whole years from `birth_date` to `date`."""
    is_before_birthday = (date.month, date.day) < (birth_date.month, birth_date.day)
    return date.year - birth_date.year - is_before_birthday


class _ParsedDate(NamedTuple):
    date: dt.date
    has_short_year: bool = False
    year_first_date: dt.date | None = None
    """The alternative date for text such as 27JAN03, with the first number as the year."""


def _normalize_input(text: str) -> str:
    return " ".join(text.split())[:_MAX_INPUT_LENGTH]


def _build_order_error(text: str, day_first_date: dt.date, year_first_date: dt.date) -> InputError:
    return InputError(
        f'"{_normalize_input(text)}" could be {format_date(day_first_date)} or '
        f"{format_date(year_first_date)}. Write "
        "the year with four digits."
    )


def _parse_and_validate_date(text: str, earliest_year: int = 1900) -> _ParsedDate:
    input_text = _normalize_input(text)
    date_part = _TIME_SUFFIX_PATTERN.sub(
        "", re.sub("[\u2010-\u2015\u2212]", "-", input_text.lower())
    ).rstrip(".")
    first_word, remainder = [*re.split("[., ]+", date_part, maxsplit=1), ""][:2]
    weekday = _find_name_number(first_word, _WEEKDAY_NAMES)
    parsed_date = _match_date_patterns(remainder if weekday else date_part, input_text)
    date = parsed_date.date
    if date.year < earliest_year:
        raise InputError(f'"{input_text}" is before {earliest_year}. Check the year.')
    if weekday and weekday != date.isoweekday():
        raise InputError(
            f"{format_date(date)} is a {_WEEKDAY_NAMES[date.weekday()]}, not a "
            f"{_WEEKDAY_NAMES[weekday - 1]}."
        )
    return parsed_date


def _match_date_patterns(date_part: str, input_text: str) -> _ParsedDate:
    with suppress(ValueError):
        return _ParsedDate(dt.date.fromisoformat(date_part.upper()))
    if match := _AMBIGUOUS_MONTH_PATTERN.fullmatch(date_part):
        first, second, year = map(int, match.groups())
        if first != second and 0 < min(first, second) <= max(first, second) <= len(MONTH_NAMES):
            raise InputError(
                f'"{input_text}" could be {MONTH_NAMES[first - 1]} {second} or '
                f"{MONTH_NAMES[second - 1]} {first}. "
                "Write the month's name."
            )
        return _ParsedDate(_build_date(year, min(first, second), max(first, second), input_text))
    for pattern in _DATE_PATTERNS:
        if match := re.fullmatch(pattern, date_part):
            month_text, year, day = match["month"], int(match["year"]), int(match["day"])
            if not (
                month := int(month_text)
                if month_text.isdigit()
                else _find_name_number(month_text, MONTH_NAMES)
            ):
                continue
            if len(match["year"]) == 4:
                return _ParsedDate(_build_date(year, month, day, input_text))
            year_first_date = None
            if year != day and _AMBIGUOUS_YEAR_PATTERN.fullmatch(date_part):
                with suppress(ValueError):
                    year_first_date = dt.date(_expand_year(day), month, year)
            return _ParsedDate(
                _build_date(_expand_year(year), month, day, input_text), True, year_first_date
            )
    raise InputError(f'"{input_text}" is not a whole date. {_FORMAT_HINT}')


def _expand_year(short_year: int) -> int:
    """Return the latest year that ends in `short_year` and is not after next year."""
    max_year = dt.date.today().year + 1
    return max_year - (max_year - short_year) % 100


def _find_name_number(prefix: str, names: tuple[str, ...]) -> int:
    """Return the 1-based index of the first name that starts with `prefix`, or 0 if none does.

    `prefix` must have at least three letters.
    """
    matches = (n for n, name in enumerate(names, 1) if name.lower().startswith(prefix))
    return next(matches, 0) if len(prefix) >= 3 else 0


def _build_date(year: int, month: int, day: int, input_text: str) -> dt.date:
    if not 1 <= month <= len(MONTH_NAMES):
        raise InputError(f'"{input_text}" is not a date: there is no month {month}. {_FORMAT_HINT}')
    try:
        return dt.date(year, month, day)
    except ValueError as error:
        raise InputError(
            f'"{input_text}" is not a date: {MONTH_NAMES[month - 1]} {year} has no day {day}.'
        ) from error


def parse_time(text: str) -> dt.time:
    """Parse a time such as 14:30, 1430, 1430 hrs or 2:30 pm.

    Raises InputError for other text, and for a time such as 2:30 that could be AM or PM.
    """
    input_text = " ".join(text.split())[:_MAX_INPUT_LENGTH]
    if match := _TIME_PATTERN.fullmatch(_NAMED_TIMES.get(input_text.lower(), input_text.lower())):
        hour, minute, meridiem = int(match[1]), int(match[2] or 0), match[3]
        if minute < 60 and (1 <= hour <= 12 if meridiem else match[2] and hour < 24):
            if not meridiem and len(match[1]) == 1 and 0 < hour < _WORKDAY_START_HOUR:
                raise InputError(f'"{input_text}" could be morning or afternoon. Add am or pm.')
            return dt.time(hour % 12 + 12 * (meridiem == "p") if meridiem else hour, minute)
    raise InputError(f'"{input_text}" is not a time of day. Type it as 14:30 or 2:30 pm.')
