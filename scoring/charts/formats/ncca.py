"""Reader for NCCA ASCII, the vendors' common export: header, statements, timing and samples."""

import codecs
import datetime as dt
import re
from bisect import bisect_right
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from scoring.charts.formats.ncca_samples import SampleBlock, normalize_event_label, read_samples
from scoring.charts.recording import (
    MAX_EVENT_COUNT,
    REPLY_LABELS,
    ChartEvent,
    Recording,
    Signal,
    check_chart_limits,
)
from scoring.common.errors import InputError
from scoring.common.storage import MEGABYTE
from scoring.tables.values import normalize_keyword

MAX_SAMPLE_COUNT = 999_999
"""The sample number field is six columns wide."""
_MAX_HEADER_BYTES = MEGABYTE
_SIGNATURE_PATTERN = re.compile(
    rb"Fastest Sample Rate|Name of this file:|Event +Label +", re.IGNORECASE
)
_SAMPLE_HEADING_PATTERN = re.compile(
    rb"^ *Sample +Time +Label\b(.*)\n", re.IGNORECASE | re.MULTILINE
)
_FILE_NAME_PATTERN = re.compile(r"D\W-(.+)-([^-.]+)\.(\d+[A-Z]?)(\.txt)?", re.IGNORECASE)
_LIMESTONE_NAME_PATTERN = re.compile(r"(?:D\W-)?(.+)_E0*(\d+)C0*(\d+)\..*", re.IGNORECASE)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK_TOLERANCE = 0.05


class _NumberedLine(NamedTuple):
    number: int
    text: str


class _Timing(NamedTuple):
    """A row of the timing table. Sample numbers start at 1, and `end` is inclusive."""

    line: int
    number: int
    label: str
    begin: int
    end: int
    answer: int | None


def is_ncca(header: bytes) -> bool:
    return _SIGNATURE_PATTERN.search(header[:2000]) is not None


def read_ncca(data: bytes, name: str) -> Recording:
    """Parse an NCCA ASCII file.

    Raises InputError, with the line number, if the file is truncated or inconsistent.
    """
    data = data.removeprefix(codecs.BOM_UTF8)
    if b"\n" not in data[:_MAX_HEADER_BYTES]:
        data = data.replace(b"\r", b"\n")
    heading = _SAMPLE_HEADING_PATTERN.search(data, 0, _MAX_HEADER_BYTES)
    if not heading:
        last_line = data.count(b"\n", 0, _MAX_HEADER_BYTES) + 1
        raise InputError(
            f"{name}, line {last_line:,}: the samples have not begun. Is the file cut off?"
        )
    encoding = _detect_encoding(data)
    lines = data[: heading.start()].decode(encoding).split("\n")
    header_lines, statement_lines, timing_lines = _split_sections(lines, name)
    header = dict(map(_parse_header_entry, header_lines))
    channels = heading[1].decode(encoding).split()
    rate = _read_header_number(header, "Fastest Sample Rate (Hz)", name)
    sample_count = int(_read_header_number(header, "Number of samples", name))
    if sample_count > MAX_SAMPLE_COUNT:
        raise InputError(f"{name} has more than the limit of {MAX_SAMPLE_COUNT:,} samples.")
    check_chart_limits(name, len(channels), len(timing_lines), rate, sample_count / rate)
    _check_channels(header, channels, f"{name}, line {len(lines)}")

    block = data[heading.end() :]
    if not block.isascii():
        block = block.decode(encoding).encode("latin-1", "replace")  # One byte per column.
    samples = read_samples(block, channels, sample_count, name, len(lines) + 1)
    _check_clock(samples, rate, name)
    timings = sorted(
        (_parse_timing(line, sample_count, name) for line in timing_lines), key=lambda t: t.begin
    )
    texts = _parse_statements(statement_lines, timings, name)
    replies = _check_labels(timings, samples, name)
    signals = {
        channel: Signal(rate, values)
        for channel, values in zip(channels, samples.values, strict=True)
        if not np.isnan(values).all()
    }
    if not signals:
        raise InputError(f"{name}, line {samples.first_line}: no channel holds any value.")
    header_values = {key: line.text for key, line in header.items()}
    return Recording(
        name,
        signals,
        tuple(_build_event(timing, rate, replies, texts) for timing in timings),
        *_parse_identity(name, header_values),
        date=_parse_date(header_values.get("chartdate", "")),
        instrument=header_values.get("instrument", ""),
    )


def _detect_encoding(data: bytes) -> str:
    """Return "utf-8" or "latin-1"; the format allows both and does not declare the encoding."""
    try:
        data.decode()
    except UnicodeDecodeError:
        return "latin-1"
    return "utf-8"


def _split_sections(
    lines: list[str], name: str
) -> tuple[list[_NumberedLine], list[_NumberedLine], list[_NumberedLine]]:
    header, statements, timing = list[_NumberedLine](), list[_NumberedLine](), list[_NumberedLine]()
    block = header
    for number, line in enumerate(lines, 1):
        tokens = line.lower().split()
        if tokens[:2] == ["event", "label"]:
            block = timing if "begin" in tokens else statements
        elif tokens:
            block.append(_NumberedLine(number, line.rstrip()))
    if block is not timing:
        raise InputError(f"{name}, line {len(lines)}: the samples begin with no timing table.")
    return header, statements, timing[: MAX_EVENT_COUNT + 1]


def _parse_header_entry(line: _NumberedLine) -> tuple[str, _NumberedLine]:
    key, _, value = line.text.partition(":")
    return normalize_keyword(key), _NumberedLine(line.number, value.strip())


def _read_header_number(header: dict[str, _NumberedLine], key: str, name: str) -> float:
    line = header.get(normalize_keyword(key))
    if line is None:
        raise InputError(f'{name}, line 1: the header does not state "{key}".')
    if not re.fullmatch(r"0*[1-9]\d{0,11}(\.\d{0,12})?", line.text, re.ASCII):
        raise InputError(f'{name}, line {line.number}: "{key}" is not a number of 1 or more.')
    return float(line.text)


def _check_channels(header: dict[str, _NumberedLine], channels: list[str], location: str) -> None:
    columns = [normalize_keyword(channel) for channel in channels]
    if len(set(columns)) < len(columns):
        raise InputError(f"{location}: two columns have the same channel name.")
    prefix = normalize_keyword("Sample Rate (Hz)")
    header_channels = {key.removeprefix(prefix) for key in header if key.startswith(prefix)}
    if header_channels and len(header_channels) != len(columns):
        raise InputError(
            f"{location}: the samples have {len(columns)} channels, and the header lists "
            f"{len(header_channels)}. A column may be under another channel's name."
        )


def _check_clock(samples: SampleBlock, rate: float, name: str) -> None:
    """Raise InputError if the time column disagrees with `rate`, allowing for slight clock drift.

    A wrong rate would shift every measurement window.
    """
    row = min(samples.values.shape[1] - 1, round(60 * rate))
    clock = re.fullmatch(r"(\d+):(\d+(?:\.\d+)?)", samples.get_time_text(row), re.ASCII)
    expected = row / rate
    if not clock or (
        abs(60 * int(clock[1]) + float(clock[2]) - expected) > _CLOCK_TOLERANCE * expected + 0.1
    ):
        raise InputError(
            f"{name}, line {samples.first_line + row:,}: the time "
            f'"{samples.get_time_text(row)}" does not '
            f"fit the header's {rate:g} samples a second."
        )


def _parse_timing(line: _NumberedLine, sample_count: int, name: str) -> _Timing:
    text, location = line.text, f"{name}, line {line.number}"
    fields = [part.strip() for part in (text[:5], text[14:25], text[25:36], text[36:])]
    label = text[5:14].strip()
    if not (label and all(fields[:2]) and all(re.fullmatch(r"[0-9]{0,9}", f) for f in fields)):
        raise InputError(f"{location}: this is not an event's number, label and sample numbers.")
    number, begin, end, answer = (int(field or 0) for field in fields)
    end = end or begin
    if not 1 <= begin <= end <= sample_count or answer > sample_count:
        raise InputError(
            f"{location}: {label} does not run forward within the chart's {sample_count:,} samples."
        )
    return _Timing(line.number, number, label, begin, end, answer or None)


def _parse_statements(
    lines: list[_NumberedLine], timings: list[_Timing], name: str
) -> dict[int, str]:
    """Return the statement text by event number."""
    timing_by_number = {timing.number: timing for timing in timings}
    parts: dict[int, list[str]] = {}
    current_parts: list[str] = []
    for line, text in lines:
        if text.startswith(" " * 6):
            current_parts.append(text.strip())
            continue
        if not re.fullmatch(r" *[0-9]+ *", text[:5]):
            raise InputError(f"{name}, line {line}: a statement begins with its event's number.")
        number, label = int(text[:5]), text[5:14].strip()
        if (timing := timing_by_number.get(number)) and normalize_keyword(
            timing.label
        ) != normalize_keyword(label):
            raise InputError(
                f'{name}, line {timing.line}: event {number} is "{timing.label}" here, and '
                f'"{label}" '
                f"among the statements, on line {line}."
            )
        current_parts = parts[number] = [text[14:].strip()]
    return {number: " ".join(fragments) for number, fragments in parts.items()}


def _check_labels(timings: list[_Timing], samples: SampleBlock, name: str) -> dict[_Timing, str]:
    """Check that the timing table matches the label column on every row, and return the replies."""
    keys = [normalize_event_label(label) for label in samples.labels]
    is_matching, is_timed = np.zeros((2, len(samples.run_indexes)), bool)
    for timing in timings:
        rows, key = slice(timing.begin - 1, timing.end), normalize_event_label(timing.label)
        runs = samples.run_indexes[rows]
        is_matching[rows] |= np.array([k == key for k in keys[runs[0] : runs[-1] + 1]])[
            runs - runs[0]
        ]
        is_timed[rows] = True
    is_labeled = np.array([bool(key) for key in keys])[samples.run_indexes]

    questions = [timing for timing in timings if timing.end > timing.begin or timing.answer]
    by_answer = {timing.answer: timing for timing in questions}
    begins = [timing.begin for timing in questions]
    replies = {}
    for row in np.flatnonzero((is_labeled | is_timed) & ~is_matching).tolist():
        label = samples.labels[samples.run_indexes[row]]
        location = f"{name}, line {samples.first_line + row:,}"
        if label.lower() not in REPLY_LABELS:
            raise InputError(_format_label_mismatch(location, row + 1, label, timings))
        preceding = questions[: bisect_right(begins, row + 1)]
        question = by_answer.get(row + 1) or (preceding[-1] if preceding else None)
        if question is None or (question.answer != row + 1 and _is_answered(question)):
            raise InputError(f'{location}: the timing table has no answer at this "{label}".')
        replies[question] = "" if label.lower() == "ans" else label.capitalize()
    return replies


def _format_label_mismatch(location: str, sample: int, label: str, timings: list[_Timing]) -> str:
    sample_text = f'is labeled "{label}"' if label else "has no label"
    timing = next((timing for timing in timings if timing.begin <= sample <= timing.end), None)
    timing_text = (
        f'puts "{timing.label}" there (line {timing.line})' if timing else "has no event there"
    )
    return f"{location}: sample {sample:,} {sample_text}, but the timing table {timing_text}."


def _is_answered(timing: _Timing) -> bool:
    return timing.answer is not None and timing.answer > timing.end


def _build_event(
    timing: _Timing, rate: float, replies: dict[_Timing, str], texts: dict[int, str]
) -> ChartEvent:
    answer = (timing.answer - 1) / rate if timing.answer and _is_answered(timing) else None
    text = texts.get(timing.number, "")
    return ChartEvent(
        timing.label,
        (timing.begin - 1) / rate,
        timing.end / rate,
        answer,
        replies.get(timing, ""),
        "" if text == timing.label else text,
    )


def _parse_identity(name: str, header_values: dict[str, str]) -> tuple[str, str, str]:
    """Return the examination name, series and chart from the file name and header."""
    names = (name, header_values.get("nameofthisfile", ""))
    if limestone := next(filter(None, map(_LIMESTONE_NAME_PATTERN.fullmatch, names)), None):
        return limestone[1], limestone[2], limestone[3]
    match = next(filter(None, map(_FILE_NAME_PATTERN.fullmatch, names)), None)
    exam, series, chart = (
        match.groups()[:3] if match else (header_values.get("sourcefile", ""), "", "")
    )
    return (
        exam,
        header_values.get("examinationnumber") or series,
        header_values.get("chartnumber") or chart,
    )


def _parse_date(text: str) -> dt.date | None:
    """Parse a date such as 05Mar26. Return None for 1969 and 1970, which mean unset or erased."""
    match = re.fullmatch(r"(\d\d?)([a-z]{3})(\d\d)", text.lower())
    with suppress(ValueError):
        if match and match[3] not in ("69", "70"):
            year = int(match[3]) + (2000 if int(match[3]) < 69 else 1900)
            return dt.date(year, _MONTHS.index(match[2]) + 1, int(match[1]))
    return None
