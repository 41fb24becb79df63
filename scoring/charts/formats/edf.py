"""EDF+ reader. Annotations become events; Yes, No or Ans marks the answer to a question."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePath

import edfio
import numpy as np

from scoring.charts.labels import infer_event_kind
from scoring.charts.recording import (
    MAX_SAMPLE_VALUE,
    MAX_SIGNAL_COUNT,
    REPLY_LABELS,
    ChartEvent,
    Recording,
    Signal,
    check_chart_limits,
)
from scoring.common.errors import InputError
from scoring.common.formatting import format_decimal

_HEADER_BYTES = 256
_FILE_NAME_PATTERN = re.compile(r"(.*?)[ _.-]*(?:chart)?[ _.-]*(\d+)", re.IGNORECASE)


def read_edf(data: bytes, file_name: str) -> Recording:
    try:
        _check_length(data, file_name)
        return _build_recording(edfio.read_edf(data, header_encoding="latin-1"), file_name)
    except InputError:
        raise
    except (ValueError, ArithmeticError, IndexError, UserWarning) as error:
        raise InputError(f"{file_name} is a damaged EDF file ({error}).") from error


def _check_length(data: bytes, file_name: str) -> None:
    """Raise InputError if the size of `data` differs from the size that its header states.

    edfio would drop truncated records with only a warning.
    """
    record_count, signal_count = int(data[236:244]), int(data[252:256])
    if not 1 <= signal_count <= MAX_SIGNAL_COUNT:
        raise InputError(
            f"{file_name}: a chart has 1 to {MAX_SIGNAL_COUNT} channels, not {signal_count:,}."
        )
    counts_offset = _HEADER_BYTES + 216 * signal_count
    samples_per_record = sum(
        int(data[start : start + 8])
        for start in range(counts_offset, counts_offset + 8 * signal_count, 8)
    )
    expected_size = _HEADER_BYTES * (signal_count + 1) + 2 * record_count * samples_per_record
    if len(data) != expected_size:
        raise InputError(
            f"{file_name} has {len(data):,} bytes, and its header states "
            f"{max(expected_size, 0):,}. It is cut "
            "off, or its recording was never closed."
        )


def _build_recording(edf: edfio.Edf, file_name: str) -> Recording:
    rate = max((signal.sampling_frequency for signal in edf.signals), default=0)
    check_chart_limits(file_name, len(edf.signals), 0, rate, edf.duration)
    annotations = edf.annotations
    check_chart_limits(file_name, len(edf.signals), len(annotations), rate, edf.duration)
    if edf.reserved.startswith("EDF+D") and not edf.is_continuous:
        raise InputError(f"{file_name} was recorded with breaks, so its events cannot be placed.")
    signals = {}
    for signal in edf.signals:
        if signal.label in signals:
            raise InputError(f'{file_name} has two channels named "{signal.label}".')
        if signal.digital_min >= signal.digital_max or signal.physical_min == signal.physical_max:
            raise InputError(f'{file_name}: the range of the channel "{signal.label}" is empty.')
        values = np.asarray(signal.data, float)
        if not (len(values) and (np.abs(values) <= MAX_SAMPLE_VALUE).all()):
            raise InputError(f'{file_name}: the channel "{signal.label}" holds no usable values.')
        signals[signal.label] = Signal(signal.sampling_frequency, values)
    date = None
    with suppress(edfio.AnonymizedDateError):
        date = edf.recording.startdate
    match = _FILE_NAME_PATTERN.fullmatch(PurePath(file_name).stem)
    exam, chart = match.groups() if match else ("", "")
    events = _parse_events(annotations, edf.duration, file_name)
    return Recording(file_name, signals, events, exam=exam, chart=chart, date=date)


def _parse_events(
    annotations: Iterable[edfio.EdfAnnotation], chart_seconds: float, file_name: str
) -> tuple[ChartEvent, ...]:
    events: list[ChartEvent] = []
    question_index = None
    for onset, duration, text in sorted(annotations, key=lambda annotation: annotation.onset):
        label = " ".join(text.split())
        if not 0 <= onset <= chart_seconds:
            raise InputError(
                f'{file_name}: "{label}", at {format_decimal(onset, 1)} s, is outside the chart.'
            )
        if label.lower() in REPLY_LABELS and question_index is not None:
            question_event = events[question_index]
            events[question_index] = question_event._replace(
                answer=onset if onset >= question_event.end else None,
                reply="" if label.lower() == "ans" else label.capitalize(),
            )
            question_index = None
        elif label:
            kind = infer_event_kind(label)
            if kind != "annotation" and (kind or duration):
                question_index = len(events)
            events.append(ChartEvent(label, onset, min(onset + (duration or 0), chart_seconds)))
    return tuple(events)
