"""A chart as read from its file. Times are in seconds from the first sample."""

import datetime as dt
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.common.errors import InputError
from scoring.common.storage import MEGABYTE

SampleArray = NDArray[np.float64]

MAX_CHART_FILE_BYTES = 100 * MEGABYTE
MAX_SIGNAL_COUNT = 32
MAX_EVENT_COUNT = 1_000
MAX_CHART_MINUTES = 90
SAMPLE_RATE_RANGE = (10, 5_000)
"""The minimum and maximum sample rate of a chart's fastest signal, in Hz."""
MAX_SAMPLE_VALUE = 1e15
REPLY_LABELS = ("yes", "no", "ans")
"""The labels that mark the time of an answer."""


class Signal(NamedTuple):
    rate: float
    """The sample rate in Hz."""
    values: SampleArray
    """Samples in arbitrary units. NaN is a missing sample."""


class ChartEvent(NamedTuple):
    """A question, an announcement or an annotation."""

    label: str
    begin: float
    end: float
    answer: float | None = None
    """The answer time, if it was recorded and is after the question's end."""
    reply: str = ""
    """The recorded answer, Yes or No; empty if unknown."""
    text: str = ""


@dataclass(frozen=True, eq=False)
class Recording:
    source: str
    """The name used in messages."""
    signals: dict[str, Signal]
    """The signals by their names in the file, excluding those with no values."""
    events: tuple[ChartEvent, ...]
    """The events, sorted by `begin`."""
    exam: str = ""
    """The examination's name, which is often the examinee's."""
    series: str = ""
    chart: str = ""
    """The chart identifier as written in the file, such as 01A."""
    date: dt.date | None = None
    instrument: str = ""

    @property
    def duration(self) -> float:
        return max(len(values) / rate for rate, values in self.signals.values())


def check_chart_limits(
    location: str, signal_count: int, event_count: int, rate: float, seconds: float
) -> None:
    """Raise InputError if a chart exceeds a limit. Call it before reading the samples."""
    if not 1 <= signal_count <= MAX_SIGNAL_COUNT:
        raise InputError(
            f"{location}: a chart has 1 to {MAX_SIGNAL_COUNT} channels, not {signal_count:,}."
        )
    if event_count > MAX_EVENT_COUNT:
        raise InputError(
            f"{location}: there are more than the limit of {MAX_EVENT_COUNT:,} events."
        )
    if not SAMPLE_RATE_RANGE[0] <= rate <= SAMPLE_RATE_RANGE[1]:
        raise InputError(
            f"{location}: a chart has {SAMPLE_RATE_RANGE[0]} to {SAMPLE_RATE_RANGE[1]:,} "
            f"samples a second, not {rate:g}."
        )
    if seconds > 60 * MAX_CHART_MINUTES:
        raise InputError(f"{location}: it is longer than the limit of {MAX_CHART_MINUTES} minutes.")
