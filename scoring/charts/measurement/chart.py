"""A recording with its setup, and the measurement of its reactions."""

from dataclasses import dataclass
from functools import cached_property
from math import inf, log
from typing import Literal, NamedTuple

import numpy as np

from scoring.charts.labels import (
    CHANNEL_NAMES,
    NON_QUESTION_KINDS,
    SCORED_KINDS,
    Channel,
    EventKind,
)
from scoring.charts.measurement.filters import (
    SAMPLE_RATE,
    Trace,
    filter_channel,
    find_dominant_rate,
    resample_signal,
)
from scoring.charts.recording import ChartEvent, Recording, SampleArray
from scoring.charts.setup import ChartSetup
from scoring.common.errors import InputError

LATENCY_SECONDS = 0.5
"""Seconds after a question's onset during which no reaction can begin."""
POST_ANSWER_SECONDS = 5
"""Seconds from the answer to the end of the onset window."""
WINDOW_SECONDS = 15
MAX_RISE_SECONDS = 25
BREATH_RATE_RANGE = (6, 26)

_MONOTONIC_START_SECONDS = 13.5
_MIN_WINDOW_SECONDS = 10
_ANSWER_MARGIN_SECONDS = 1.5
_EXCURSION_WIDTH = 112
_PULSE_BASELINE_WINDOW, _PULSE_RESPONSE_WINDOW = (-3, 0), (5, 10)
_RELATIVE_TOLERANCE = 1e-9
"""Differences below this fraction of a trace's magnitude are floating-point error."""

MeasurementFailure = Literal["artifact", "lost", "flat", "short", "breathing"]
FAILURE_MESSAGES: dict[MeasurementFailure, str] = {
    "artifact": "It is marked as an artifact.",
    "lost": "Samples are missing.",
    "flat": "The trace is flat.",
    "short": f"Under {_MIN_WINDOW_SECONDS} seconds were recorded for the question.",
    "breathing": "Breathing is slower than 6 or faster than 26 a minute.",
}


class QuestionPresentation(NamedTuple):
    """One presentation of a question. Times are in seconds from the start of the chart."""

    event_index: int
    """The index into the recording's events."""
    position: int
    """The 1-based position among the chart's questions, scored or not."""
    label: str
    kind: EventKind
    onset: float
    answer: float
    """The answer time, or the question's end if no answer was recorded."""
    limit: float
    """The end of measurement: the next question's onset, or the end of the chart."""


class Reaction(NamedTuple):
    """The measurement of one question in one channel, between two chart times."""

    value: float | None
    """The value in the file's units; for vasomotor, the logarithm of a ratio."""
    begin: float
    """For EDA and cardio, the reaction's onset."""
    end: float
    """For EDA and cardio, the reaction's peak."""
    failure: MeasurementFailure | None = None
    """The reason that `value` is None."""
    is_adjusted: bool = False


@dataclass(frozen=True, eq=False)
class Chart:
    recording: Recording
    setup: ChartSetup

    def __post_init__(self) -> None:
        source = self.recording.source
        for name in self.setup.channels.values():
            if name not in self.recording.signals:
                raise InputError(f'{source} has no channel "{name}" that holds values.')
        for event in self.recording.events:
            if event.label not in self.setup.kinds:
                raise InputError(f'{source}: say what kind of question "{event.label}" is.')

    @property
    def channels(self) -> list[Channel]:
        """The assigned channels, in conventional order."""
        return [channel for channel in CHANNEL_NAMES if channel in self.setup.channels]

    def with_setup(self, setup: ChartSetup) -> Chart:
        """Return a chart with `setup`, reusing the filtered signals if they are unaffected."""
        if setup == self.setup:
            return self
        chart = Chart(self.recording, setup)
        if all(
            getattr(setup, n) == getattr(self.setup, n) for n in ("channels", "eda_high_passed")
        ):
            vars(chart).update(raw=self.raw, filtered=self.filtered)
        return chart

    def get_event_kind(self, event: ChartEvent) -> EventKind:
        return self.setup.kinds[event.label]

    @cached_property
    def questions(self) -> list[QuestionPresentation]:
        events = list(enumerate(self.recording.events))
        stimulus_onsets = [
            event.begin for _, event in events if self.get_event_kind(event) != "annotation"
        ]
        question_events = [
            (n, event)
            for n, event in events
            if self.get_event_kind(event) not in NON_QUESTION_KINDS
        ]
        return [
            QuestionPresentation(
                event_index,
                position,
                event.label,
                self.get_event_kind(event),
                event.begin,
                event.end if event.answer is None else event.answer,
                next(
                    (begin for begin in stimulus_onsets if begin > event.begin),
                    self.recording.duration,
                ),
            )
            for position, (event_index, event) in enumerate(question_events, 1)
        ]

    @cached_property
    def raw(self) -> dict[Channel, Trace]:
        signals, names = self.recording.signals, self.setup.channels
        return {channel: resample_signal(signals[names[channel]]) for channel in self.channels}

    @cached_property
    def filtered(self) -> dict[Channel, SampleArray]:
        return {
            channel: filter_channel(channel, trace.values, high_passed=self.setup.eda_high_passed)
            for channel, trace in self.raw.items()
        }

    @cached_property
    def reactions(self) -> dict[tuple[QuestionPresentation, Channel], Reaction]:
        """The reaction to each relevant and comparison question in each channel except activity."""
        return {
            (question, channel): self._compute_reaction(question, channel)
            for question in self.questions
            if question.kind in SCORED_KINDS
            for channel in self.channels
            if channel != "activity"
        }

    def get_reaction_span(
        self, question: QuestionPresentation, channel: Channel
    ) -> tuple[float, float]:
        """Return the times between which a marked artifact prevents this measurement."""
        return _merge_spans(*self._measure_reaction(question, channel))

    def _measure_reaction(
        self, question: QuestionPresentation, channel: Channel
    ) -> tuple[Reaction, Reaction]:
        """Return the scoring window and the reaction, disregarding artifacts and lost samples."""
        values = self.filtered[channel]
        question = question._replace(limit=min(question.limit, (len(values) - 1) / SAMPLE_RATE))
        window = Reaction(
            None, question.onset, min(question.onset + WINDOW_SECONDS, question.limit)
        )
        if question.limit - question.onset < _MIN_WINDOW_SECONDS:
            return window, window._replace(failure="short")
        if channel == "vasomotor":
            return window, _measure_constriction(values, question)
        if channel in ("upper", "lower"):
            return window, _measure_excursion(values, question)
        return window, self._find_adjusted_reaction(question, channel) or _measure_rise(
            values, question
        )

    def _compute_reaction(self, question: QuestionPresentation, channel: Channel) -> Reaction:
        raw = self.raw[channel]
        window, reaction = self._measure_reaction(question, channel)
        if reaction.failure == "short":
            return reaction
        begin, end = _merge_spans(window, reaction)
        if any(
            channel in artifact.channels and artifact.begin < end and artifact.end > begin
            for artifact in self.setup.artifacts
        ):
            return window._replace(failure="artifact")
        if raw.is_missing[_to_sample_slice(begin, end)].any():
            return window._replace(failure="lost")
        # A locally flat EDA is a zero reaction; only an entirely flat one means a detached sensor.
        if _is_flat(
            raw.values if channel in ("eda", "cardio") else raw.values[_to_sample_slice(begin, end)]
        ):
            return window._replace(failure="flat")
        return reaction

    def _find_adjusted_reaction(
        self, question: QuestionPresentation, channel: Channel
    ) -> Reaction | None:
        values = self.filtered[channel]
        for adjustment in reversed(self.setup.adjustments):
            if (adjustment.event_index, adjustment.channel) == (question.event_index, channel):
                low, high = (
                    values[min(_to_sample_index(t), len(values) - 1)]
                    for t in (adjustment.onset, adjustment.peak)
                )
                return Reaction(
                    max(float(high - low), 0.0), adjustment.onset, adjustment.peak, is_adjusted=True
                )
        return None


def _merge_spans(window: Reaction, reaction: Reaction) -> tuple[float, float]:
    return min(reaction.begin, window.begin), max(reaction.end, window.end)


def _to_sample_index(seconds: float) -> int:
    return max(round(seconds * SAMPLE_RATE), 0)


def _to_sample_slice(begin: float, end: float) -> slice:
    return slice(_to_sample_index(begin), _to_sample_index(end) + 1)


def _is_flat(values: SampleArray) -> bool:
    high, low = values.max(), values.min()
    return bool(high - low <= _RELATIVE_TOLERANCE * max(abs(high), abs(low)))


def _measure_excursion(values: SampleArray, question: QuestionPresentation) -> Reaction:
    """Measure the respiration line length, excluding the interval around the answer."""
    end = min(question.onset + WINDOW_SECONDS, question.limit)
    decimated = values[_to_sample_slice(question.onset - 20, question.onset + 40)][::6]
    breath_rate = find_dominant_rate(decimated, 2, 70, SAMPLE_RATE / 6)
    if not BREATH_RATE_RANGE[0] <= round(breath_rate) <= BREATH_RATE_RANGE[1]:
        return Reaction(None, question.onset, end, "breathing")
    steps = np.abs(np.diff(values[_to_sample_slice(question.onset, end)]))
    answer_distance = np.abs(
        np.arange(len(steps))
        + 0.5
        - (_to_sample_index(question.answer) - _to_sample_index(question.onset))
    )
    valid_steps = steps[answer_distance > _ANSWER_MARGIN_SECONDS * SAMPLE_RATE]
    sums = np.convolve(valid_steps, np.ones(_EXCURSION_WIDTH), "valid")
    return Reaction(float(sums.mean()), question.onset, end)


def _measure_rise(values: SampleArray, question: QuestionPresentation) -> Reaction:
    """Measure the largest rise above an earlier point of the onset window."""
    start = _to_sample_index(question.onset + LATENCY_SECONDS)
    trace = values[
        start : _to_sample_index(min(question.onset + MAX_RISE_SECONDS, question.limit)) + 1
    ]
    noise = _RELATIVE_TOLERANCE * float(np.abs(trace).max())
    window_stop, monotonic_start = (
        _to_sample_index(question.onset + seconds) - start
        for seconds in (WINDOW_SECONDS, _MONOTONIC_START_SECONDS)
    )
    falls = np.flatnonzero(np.diff(trace[monotonic_start:]) < -noise)
    trace = trace[: max(window_stop, monotonic_start + falls[0] if len(falls) else len(trace)) + 1]

    onset_stop = max(_to_sample_index(question.answer + POST_ANSWER_SECONDS) - start, 0) + 1
    rises = trace - np.minimum.accumulate(np.where(np.arange(len(trace)) < onset_stop, trace, inf))
    if len(baseline_returns := np.flatnonzero(rises[onset_stop:] <= noise)):
        rises = rises[: onset_stop + baseline_returns[0]]
    peak = int(np.argmax(rises))
    onset = int(np.argmin(trace[: min(peak + 1, onset_stop)]))
    amplitude = float(rises[peak]) if rises[peak] > noise else 0.0
    return Reaction(amplitude, (start + onset) / SAMPLE_RATE, (start + peak) / SAMPLE_RATE)


def _measure_constriction(heights: SampleArray, question: QuestionPresentation) -> Reaction:
    """Measure the log ratio of pulse amplitude before the question to that after it."""
    begin, end = (
        max(question.onset + _PULSE_BASELINE_WINDOW[0], 0),
        question.onset + _PULSE_RESPONSE_WINDOW[1],
    )
    baseline, response = (
        float(heights[_to_sample_slice(question.onset + start, question.onset + stop)].mean())
        for start, stop in (_PULSE_BASELINE_WINDOW, _PULSE_RESPONSE_WINDOW)
    )
    if min(baseline, response) <= 0:
        return Reaction(None, begin, end, "flat")
    return Reaction(max(log(baseline / response), 0.0), begin, end)
