"""Encoding of charts for a blind review, as one block that conceals the chart count.

The block contains only signals, times, kinds and generated labels. It is padded to a size derived
from the first stage, and scrambled so that the padding is neither visible nor compressible. This is
obfuscation, not encryption.
"""

from collections.abc import Mapping, Sequence
from copy import replace
from hashlib import sha256, shake_128
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, MsgspecError, Struct, msgpack

from scoring.charts.cell_locations import locate_cells, locate_presentations
from scoring.charts.labels import Channel, EventKind, normalize_question_labels
from scoring.charts.measurement.chart import MAX_RISE_SECONDS, Chart
from scoring.charts.measurement.filters import SAMPLE_RATE, Trace
from scoring.charts.recording import (
    MAX_CHART_MINUTES,
    MAX_EVENT_COUNT,
    ChartEvent,
    Recording,
    Signal,
)
from scoring.charts.setup import ChartSetup
from scoring.common.errors import InputError
from scoring.series.scales import BASE_CHART_COUNT, CHART_COUNTS

_LABEL_PREFIXES: dict[EventKind, str] = {
    "comparison": "C",
    "neutral": "N",
    "introductory": "INT",
    "sacrifice": "SA",
    "symptomatic": "SY",
}
_SAMPLE_DTYPE = np.dtype("<f4")
_SAMPLE_RANGE = 1000
_CAPACITY_FACTOR = 3
"""The block's capacity, as a multiple of the first stage's sample count."""
_BLOCK_ALIGNMENT = 2**18
_KEY_BYTES, _LENGTH_BYTES = 32, 4
_CORRUPT_MESSAGE = "The charts of this blind copy are damaged. Ask its sender for another copy."
_TRAILING_SECONDS = 20
"""Seconds kept after a presentation's last question when a chart is truncated."""

_Reply = Literal["", "Yes", "No"]
_Seconds = Annotated[float, Meta(ge=0, le=60 * MAX_CHART_MINUTES + MAX_RISE_SECONDS)]
_SampleBytes = Annotated[
    bytes, Meta(min_length=8, max_length=4 * SAMPLE_RATE * 60 * (MAX_CHART_MINUTES + 1))
]


class _Stimulus(Struct, array_like=True, forbid_unknown_fields=True):
    label: Annotated[str, Meta(min_length=1, max_length=8)]
    kind: EventKind
    begin: _Seconds
    end: _Seconds
    answer: _Seconds | None
    reply: _Reply


class _BlindChart(Struct, forbid_unknown_fields=True):
    signals: Annotated[dict[Channel, _SampleBytes], Meta(min_length=1)]
    """Samples at 30 Hz, scaled to the range 0 to 1,000."""
    stimuli: Annotated[list[_Stimulus], Meta(max_length=MAX_EVENT_COUNT)]
    eda_high_passed: bool


_BlindCharts = Annotated[list[_BlindChart], Meta(min_length=1, max_length=CHART_COUNTS[-1])]
_REPLIES: dict[str, _Reply] = {"yes": "Yes", "no": "No"}


def pack_blind_charts(
    charts: Mapping[int, Chart], columns: Sequence[str], labels: Sequence[str]
) -> bytes:
    """Return `charts` anonymized, padded and scrambled.

    `columns` are the score sheet's labels, and `labels` their replacements on the blind sheet.
    """
    relevant_labels = {
        location.relevant.label.upper(): labels[column]
        for (_, column), location in locate_cells(charts, columns).items()
    }
    question_numbers: dict[str, int] = {}
    blind_charts = [
        _anonymize_chart(chart, relevant_labels, question_numbers) for chart in charts.values()
    ]
    data = msgpack.encode(blind_charts)
    first_stage = split_into_stages(_decode_charts(blind_charts))[0].values()
    sample_count = sum(
        len(signal.values) for chart in first_stage for signal in chart.recording.signals.values()
    )
    size = _BLOCK_ALIGNMENT * (
        max(_CAPACITY_FACTOR * sample_count * _SAMPLE_DTYPE.itemsize, len(data) + _LENGTH_BYTES)
        // _BLOCK_ALIGNMENT
        + 1
    )
    key = sha256(data).digest()
    return key + _xor_keystream(key, (len(data).to_bytes(_LENGTH_BYTES) + data).ljust(size, b"\0"))


def _anonymize_chart(
    chart: Chart, relevant_labels: Mapping[str, str], question_numbers: dict[str, int]
) -> _BlindChart:
    """Return `chart` with generated labels and without annotations.

    Adds each new question to `question_numbers` in order of appearance.
    """
    events = [
        event for event in chart.recording.events if chart.get_event_kind(event) != "annotation"
    ]
    stimuli: list[_Stimulus] = []
    for event, name in zip(
        events, normalize_question_labels([event.label for event in events]), strict=True
    ):
        if (kind := chart.get_event_kind(event)) == "announcement":
            label = "XX" if any(stimulus.kind != kind for stimulus in stimuli) else "X"
        elif kind == "relevant":
            question_numbers.setdefault(name, len(question_numbers) + 1)
            if not (label := relevant_labels.get(event.label.upper(), "")):
                raise InputError(
                    f"The charts' question {event.label} has no column on the score sheet. Say "
                    "which it is under Case > Set up the charts."
                )
        else:
            label = (
                f"{_LABEL_PREFIXES[kind]}"
                f"{question_numbers.setdefault(name, len(question_numbers) + 1)}"
            )
        reply = _REPLIES.get(event.reply.lower(), "")
        stimuli.append(_Stimulus(label, kind, event.begin, event.end, event.answer, reply))
    signals = {channel: _encode_samples(trace) for channel, trace in chart.raw.items()}
    return _BlindChart(signals, stimuli, chart.setup.eda_high_passed)


def _encode_samples(trace: Trace) -> bytes:
    """Return the normalized samples, without the instrument's rate, gain and offset.

    No score depends on those.
    """
    values = (trace.values - trace.values.min()) * _SAMPLE_RANGE / (np.ptp(trace.values) or 1)
    return np.where(trace.is_missing, np.nan, values).astype(_SAMPLE_DTYPE).tobytes()


def _xor_keystream(key: bytes, data: bytes) -> bytes:
    stream = shake_128(key).digest(len(data))
    return (np.frombuffer(data, np.uint8) ^ np.frombuffer(stream, np.uint8)).tobytes()


def unpack_blind_charts(block: bytes) -> dict[int, Chart]:
    key = block[:_KEY_BYTES]
    padded = _xor_keystream(key, block[_KEY_BYTES:])
    data = padded[_LENGTH_BYTES : _LENGTH_BYTES + int.from_bytes(padded[:_LENGTH_BYTES])]
    try:
        if sha256(data).digest() == key:
            return _decode_charts(msgpack.decode(data, type=_BlindCharts))
    except (MsgspecError, ValueError) as error:
        raise InputError(_CORRUPT_MESSAGE) from error
    raise InputError(_CORRUPT_MESSAGE)


def _decode_charts(blind_charts: Sequence[_BlindChart]) -> dict[int, Chart]:
    charts = {}
    for number, blind_chart in enumerate(blind_charts, 1):
        signals: dict[str, Signal] = {}
        for channel, samples in blind_chart.signals.items():
            values = np.frombuffer(samples, _SAMPLE_DTYPE).astype(float)
            if np.isfinite(values).any() and not np.isinf(values).any():
                signals[channel] = Signal(SAMPLE_RATE, values)
        events = (
            ChartEvent(s.label, s.begin, s.end, s.answer, s.reply) for s in blind_chart.stimuli
        )
        setup = ChartSetup(
            channels={channel: channel for channel in blind_chart.signals if channel in signals},
            kinds={stimulus.label: stimulus.kind for stimulus in blind_chart.stimuli},
            eda_high_passed=blind_chart.eda_high_passed,
        )
        charts[number] = Chart(Recording(f"Chart {number}", signals, tuple(events)), setup)
    return charts


def split_into_stages(charts: Mapping[int, Chart]) -> list[dict[int, Chart]]:
    """Return the charts visible at each stage: the first three presentations, then one more
    each.
    """
    presentations = locate_presentations(charts)
    chart_numbers = [next(iter(presentation.values())).chart for presentation in presentations]
    stages = []
    for visible_count in (
        range(min(BASE_CHART_COUNT, len(presentations)), len(presentations) + 1)
        if presentations
        else ()
    ):
        last_number = chart_numbers[visible_count - 1]
        stage = {number: chart for number, chart in charts.items() if number <= last_number}
        if chart_numbers.count(last_number) > 1:
            last_onset = max(
                location.relevant.onset for location in presentations[visible_count - 1].values()
            )
            stage[last_number] = _truncate_chart(charts[last_number], last_onset)
        stages.append(stage)
    return stages or [dict(charts)]


def _truncate_chart(chart: Chart, onset: float) -> Chart:
    """Truncate `chart` after the presentation whose last relevant question starts at `onset`.

    The result does not reveal whether another presentation followed.
    """
    index = next(n for n, question in enumerate(chart.questions) if question.onset == onset)
    index += [question.kind for question in chart.questions[index + 1 : index + 2]] == [
        "comparison"
    ]
    last_question, recording = chart.questions[index], chart.recording
    sample_count = round(
        min(last_question.onset + _TRAILING_SECONDS, last_question.limit) * SAMPLE_RATE
    )
    signals = {
        name: Signal(SAMPLE_RATE, s.values[:sample_count]) for name, s in recording.signals.items()
    }
    events = recording.events[: last_question.event_index + 1]
    return Chart(replace(recording, signals=signals, events=events), chart.setup)
