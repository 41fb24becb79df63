"""The user's settings for one chart, stored in the case separately from the unmodified file."""

import datetime as dt

from msgspec import Struct

from scoring.charts.labels import Channel, EventKind
from scoring.common.errors import InputError


class Artifact(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A time range of a chart, in seconds, in which `channels` are not measured."""

    begin: float
    end: float
    channels: tuple[Channel, ...]
    reason: str

    def __post_init__(self) -> None:
        if not self.begin < self.end:
            raise InputError("An artifact ends after it begins.")
        if not self.channels:
            raise InputError("Choose at least one channel for the artifact.")
        if not self.reason.strip():
            raise InputError("An artifact needs a reason.")


class ReactionAdjustment(
    Struct,
    frozen=True,
    kw_only=True,
    omit_defaults=True,
    forbid_unknown_fields=True,
    rename={"event_index": "event", "timestamp": "when", "user_name": "who"},
):
    """A reaction's onset and peak, in seconds, as set by the user."""

    event_index: int
    """The zero-based index into the recording's events."""
    channel: Channel
    onset: float
    peak: float
    user_name: str
    timestamp: dt.datetime

    def __post_init__(self) -> None:
        if not 0 <= self.onset <= self.peak:
            raise InputError("A reaction's peak cannot come before its onset.")


class ChartSetup(
    Struct,
    frozen=True,
    kw_only=True,
    omit_defaults=True,
    forbid_unknown_fields=True,
    rename={"adjustments": "moved"},
):
    channels: dict[Channel, str]
    """The signal name of each assigned channel."""
    kinds: dict[str, EventKind]
    """The event kind of each label."""
    eda_high_passed: bool = False
    """Whether the instrument has already removed the EDA's drift."""
    artifacts: tuple[Artifact, ...] = ()
    adjustments: tuple[ReactionAdjustment, ...] = ()

    def __post_init__(self) -> None:
        if len(set(self.channels.values())) < len(self.channels):
            raise InputError("One signal cannot be two channels.")


def format_chart_time(seconds: float) -> str:
    """Format `seconds` as a chart time with tenths, such as 1:05.3."""
    minutes, tenths = divmod(round(10 * max(seconds, 0)), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def format_time_range(begin: float, end: float) -> str:
    return f"{format_chart_time(begin)} to {format_chart_time(end)}"
