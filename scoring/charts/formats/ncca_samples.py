"""Parser for the fixed-width sample block of an NCCA ASCII file."""

from collections.abc import Sequence
from math import inf, nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.charts.recording import MAX_EVENT_COUNT, MAX_SAMPLE_VALUE, SampleArray
from scoring.common.errors import InputError
from scoring.tables.values import normalize_keyword

MISSING_SAMPLE = -9.9
CHANNEL_WIDTH = 11
"""The width of each channel's field, in columns."""
_NUMBER_FIELD, _TIME_FIELD, _LABEL_FIELD = slice(0, 6), slice(6, 15), slice(15, 24)
_SPACE = ord(" ")
_PADDING = b" \0\x1a"
_COMPARED_ROW_COUNT = 100
_MAX_TRAILING_LINES = 100
"""The maximum number of empty lines after the samples."""

ByteArray = NDArray[np.uint8]


class SampleBlock(NamedTuple):
    first_line: int
    values: SampleArray
    """Sample values as [channel, sample]."""
    labels: list[str]
    """The label of each run of rows with the same label; empty for unlabeled runs."""
    run_indexes: NDArray[np.intp]
    """Each sample's index into `labels`."""
    times: ByteArray

    def get_time_text(self, row: int) -> str:
        return _decode_field(self.times[row])


def normalize_event_label(label: str) -> str:
    """Return a comparison key for `label` that matches the narrow, hyphen-padded label column."""
    latin1_label = label.encode("latin-1", "replace").decode("latin-1")
    return normalize_keyword(latin1_label) or latin1_label.strip("- ")


def read_samples(
    block: bytes, channels: Sequence[str], sample_count: int, name: str, first_line: int
) -> SampleBlock:
    """Parse the sample `block`, raising InputError with the line number if it is malformed.

    `sample_count` is the count that the header states, and `first_line` is the block's line number.
    """

    def locate_row(row: int) -> str:
        return f"{name}, line {first_line + row:,}"

    lines = block.replace(b"\r", b"").split(b"\n", sample_count + _MAX_TRAILING_LINES)
    while lines and not lines[-1].strip(b" \x1a"):
        lines.pop()
    if (row_count := len(lines)) != sample_count:
        raise InputError(
            f"{locate_row(row_count - 1)}: the samples end after {row_count:,} of the "
            f"{sample_count:,} that the header "
            "states. The file is cut off, or has lost rows."
            if row_count < sample_count
            else f"{locate_row(sample_count)}: there are more samples than the header's "
            f"{sample_count:,}."
        )
    width = _LABEL_FIELD.stop + CHANNEL_WIDTH * len(channels)
    if _is_last_row_truncated(lines, block):
        raise InputError(
            f"{locate_row(sample_count - 1)}: the last sample is incomplete. The file is cut off."
        )
    if 4 * len(block) < sample_count * width:
        raise InputError(
            f"{locate_row(0)}: the rows are far too short for {len(channels)} channels."
        )
    grid = np.array(lines, f"S{width + CHANNEL_WIDTH}").view(np.uint8).reshape(sample_count, -1)
    if (is_overflow := grid[:, width:] > _SPACE).any():
        row = int(np.argmax(is_overflow.any(axis=1)))
        raise InputError(f"{locate_row(row)}: the row is longer than its {len(channels)} channels.")
    if len(
        bad_rows := np.flatnonzero(
            _parse_numbers(grid[:, _NUMBER_FIELD]) != np.arange(1, sample_count + 1)
        )
    ):
        raise InputError(
            f"{locate_row(int(bad_rows[0]))}: sample {bad_rows[0] + 1:,} should stand here, not "
            f'"{_decode_field(grid[bad_rows[0], _NUMBER_FIELD])}".'
        )

    fields = grid[:, _LABEL_FIELD.stop : width].reshape(sample_count, len(channels), CHANNEL_WIDTH)
    values = np.array([_parse_numbers(fields[:, channel]) for channel in range(len(channels))])
    if (is_invalid := np.abs(values) > MAX_SAMPLE_VALUE).any():
        row, channel = np.argwhere(is_invalid.T)[0].tolist()
        raise InputError(
            f'{locate_row(row)}: "{_decode_field(fields[row, channel])}", under '
            f"{channels[channel]}, is not a "
            f"number within its {CHANNEL_WIDTH} columns."
        )
    values[values == MISSING_SAMPLE] = np.nan

    column = np.ascontiguousarray(grid[:, _LABEL_FIELD]).view(
        f"S{_LABEL_FIELD.stop - _LABEL_FIELD.start}"
    )[:, 0]
    is_run_start = np.concatenate(([True], column[1:] != column[:-1]))
    if len(first_rows := np.flatnonzero(is_run_start)) > (max_run_count := 6 * MAX_EVENT_COUNT):
        row = int(first_rows[max_run_count])
        raise InputError(f"{locate_row(row)}: the label changes more often than it can.")
    labels = [label.decode("latin-1").strip("- ") for label in column[is_run_start]]
    return SampleBlock(
        first_line, values, labels, np.cumsum(is_run_start) - 1, grid[:, _TIME_FIELD]
    )


def _is_last_row_truncated(lines: list[bytes], block: bytes) -> bool:
    """Return whether the last of `lines` is shorter than the others because the file ends early.

    Instruments do write short rows, but end them after a whole value and with a line break.
    """
    length = len(lines[-1].rstrip(_PADDING))
    if length >= max(len(line.rstrip(_PADDING)) for line in lines[-_COMPARED_ROW_COUNT:]):
        return False
    has_line_break = b"\n" in block[len(block.rstrip(_PADDING + b"\r\n")) :]
    return (
        not has_line_break
        or length < _LABEL_FIELD.stop
        or (length - _LABEL_FIELD.stop) % CHANNEL_WIDTH != 0
    )


def _decode_field(characters: ByteArray) -> str:
    return characters.tobytes().decode("latin-1").strip("\0 ")


def _parse_numbers(fields: ByteArray) -> SampleArray:
    """Parse each row of `fields`, giving NaN if it is missing and infinity if it is not a
    number.
    """
    columns = np.ascontiguousarray(fields.T)
    digits = columns - ord("0")
    is_digit, is_space, is_minus, is_point = digits < 10, *(columns == ord(char) for char in " -.")
    digits *= is_digit
    mantissa, divisor = np.zeros(len(fields)), np.ones(len(fields))
    for index, shift in enumerate(10 - 9 * is_point.view(np.uint8)):
        mantissa *= shift
        mantissa += digits[index]
        np.putmask(divisor, is_point[index], 10.0 ** (len(columns) - 1 - index))
    numbers = np.where(is_minus.any(axis=0), -mantissa, mantissa) / divisor

    # The vectorized code above handles right-aligned decimals; parse the rest individually.
    is_irregular = ~(is_digit | is_space | is_minus | is_point)
    is_irregular[1:] |= (is_space | is_minus)[1:] & ~is_space[:-1]
    needs_fallback = (
        is_irregular.any(axis=0) | ~is_digit[-1] | (is_point.sum(axis=0, dtype=np.uint8) > 1)
    )
    if needs_fallback.any():
        texts, inverse = np.unique(
            fields[needs_fallback].view(f"S{len(columns)}"), return_inverse=True
        )
        numbers[needs_fallback] = np.array([_parse_number(text, len(columns)) for text in texts])[
            inverse.ravel()
        ]
    return numbers


def _parse_number(text: bytes, width: int) -> float:
    """Parse one field. A value truncated by the end of its row is NaN, not a smaller number."""
    if len(text) < width or not text.strip():
        return nan
    try:
        return inf if b"_" in text else float(text)
    except ValueError:
        return inf
