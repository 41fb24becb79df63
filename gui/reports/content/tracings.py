"""Layout, scaling and colors of a chart's channels, shared by the screen and print."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gui.reports.content.palette import Color
from scoring.charts.labels import Channel, EventKind
from scoring.charts.measurement.chart import Chart, MeasurementFailure, Reaction
from scoring.charts.measurement.filters import SAMPLE_RATE
from scoring.charts.recording import SampleArray

CHANNEL_COLORS: dict[Channel, Color] = {
    "upper": "truthful",
    "lower": "truthful",
    "eda": "green",
    "cardio": "red",
    "vasomotor": "purple",
    "activity": "neutral",
}
KIND_COLORS: dict[EventKind, Color] = {"relevant": "amber", "comparison": "truthful"}
"""Shading color by question kind; other kinds are neutral. Shading is never red or green."""

_LANE_WEIGHTS: dict[Channel, float] = {
    "upper": 1,
    "lower": 1,
    "eda": 2.2,
    "cardio": 1.8,
    "vasomotor": 1,
    "activity": 0.55,
}
_FILL_RATIOS: dict[Channel, float] = {
    "upper": 0.72,
    "lower": 0.72,
    "eda": 0.85,
    "cardio": 0.85,
    "vasomotor": 0.7,
    "activity": 0.3,
}
"""Typical proportion of its lane that a tracing fills; low for activity, so that noise looks flat.
"""
_UNMEASURED_LABELS: dict[MeasurementFailure, str] = {
    "artifact": "artifact",
    "lost": "samples lost",
    "flat": "flat",
    "short": "too short",
    "breathing": "rate out of range",
}
_WINDOW_SECONDS = 25


class Lane(NamedTuple):
    top: float
    height: float

    @property
    def center(self) -> float:
        return self.top + self.height / 2


def layout_lanes(channels: Sequence[Channel], top: float, height: float) -> dict[Channel, Lane]:
    """Divide `height` among `channels`, downward from `top`, and return each channel's lane."""
    unit_height, lanes = height / (sum(_LANE_WEIGHTS[channel] for channel in channels) or 1), {}
    for channel in channels:
        lanes[channel] = Lane(top, unit_height * _LANE_WEIGHTS[channel])
        top += lanes[channel].height
    return lanes


class Tracing(NamedTuple):
    """A channel's display data, at 30 samples per second."""

    values: SampleArray
    """Sample values, NaN where samples were lost."""
    span: float
    """The range of values that fills its lane."""


def build_tracing(chart: Chart, channel: Channel, *, raw_eda: bool = False) -> Tracing:
    """Return the display data of `channel`, with one scale for the whole chart.

    The scale is a quantile of per-window ranges, so that drift or a single spike does not set it.
    """
    values, lost = chart.raw[channel]
    if channel == "eda" and not raw_eda:
        values = chart.filtered[channel]
    windows = np.array_split(values, max(len(values) // (_WINDOW_SECONDS * SAMPLE_RATE), 1))
    ranges = [np.ptp(window) for window in windows]
    span = float(np.quantile(ranges, 0.9 if channel == "eda" else 0.75)) or max(ranges) or 1
    return Tracing(np.where(lost, np.nan, values), span / _FILL_RATIOS[channel])


def downsample_values(
    values: SampleArray, begin: float, end: float, column_count: int
) -> tuple[SampleArray, SampleArray]:
    """Return the times and values from `begin` to `end` seconds, as about `column_count` min-max
    pairs.
    """
    first_index = max(int(begin * SAMPLE_RATE), 0)
    samples = values[first_index : max(int(end * SAMPLE_RATE) + 2, 0)]
    step = len(samples) // max(column_count, 1)
    if step < 3:
        return (first_index + np.arange(len(samples))) / SAMPLE_RATE, samples
    # Align bins to multiples of `step`, so that the line does not flicker during panning.
    starts = np.arange(-first_index % step, len(samples), step)
    extremes = np.column_stack(
        [reducer.reduceat(samples, starts) for reducer in (np.fmin, np.fmax)]
    )
    is_falling = samples[starts] > samples[np.minimum(starts + step, len(samples)) - 1]
    extremes[is_falling] = extremes[is_falling, ::-1]
    return (first_index + starts[:, None] + [0, step - 1]).ravel() / SAMPLE_RATE, extremes.ravel()


def format_measurement(value: float) -> str:
    """Format `value` to about three significant digits, without scientific notation."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def format_reaction(reaction: Reaction) -> str:
    if reaction.value is None:
        return _UNMEASURED_LABELS[reaction.failure or "lost"]
    return (
        f"{format_measurement(reaction.value)} (moved)"
        if reaction.is_adjusted
        else format_measurement(reaction.value)
    )
