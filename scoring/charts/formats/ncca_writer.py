"""NCCA ASCII writer."""

import numpy as np

from scoring.charts.formats.ncca_samples import CHANNEL_WIDTH, MISSING_SAMPLE
from scoring.charts.recording import ChartEvent, Recording, SampleArray, Signal

_SIGNIFICANT_DIGITS = 6
"""The number of significant digits written for a signal's largest value."""


def format_ncca_file_name(recording: Recording) -> str:
    return f"D&-{recording.exam}-{recording.series}.{recording.chart}"


def write_ncca(recording: Recording) -> bytes:
    """Encode `recording` as NCCA ASCII, scaling values to fit the columns.

    Labels and channel names must have at most 8 characters.
    """
    rate = max(signal.rate for signal in recording.signals.values())
    sample_count = round(recording.duration * rate)
    spans = [_compute_sample_span(event, rate, sample_count) for event in recording.events]
    header = {
        "Name of this file": format_ncca_file_name(recording),
        "Instrument": recording.instrument,
        "Chart Date": f"{recording.date:%d%b%y}" if recording.date else "31Dec69",
        "Examination Number": recording.series,
        "Chart Number": recording.chart,
        "Number of questions": len(spans),
        "Fastest Sample Rate (Hz)": f"{rate:.10g}",
        "Number of samples": sample_count,
        "Number of channels": len(recording.signals),
        **{f"Sample Rate (Hz)- {name}": f"{s.rate:.10g}" for name, s in recording.signals.items()},
    }
    events = list(enumerate(zip(recording.events, spans, strict=True), 1))
    lines = [
        *(f"{key}: {value}" for key, value in header.items()),
        "",
        "Event    Label Statement",
        *(f"{n:<6}{event.label:>8} {' '.join(event.text.split())}" for n, (event, _) in events),
        "",
        "Event    Label      Begin        End     Answer",
        *(
            f"{n:<6}{event.label:>8}{begin:>11}{end:>11}{answer or '':>11}"
            for n, (event, (begin, end, answer)) in events
        ),
        "",
        "Sample     Time    Label"
        + "".join(f"{name:>{CHANNEL_WIDTH}}" for name in recording.signals),
    ]
    labels = [""] * sample_count
    for _, (event, (begin, end, answer)) in sorted(events, key=lambda e: e[1][1][0] - e[1][1][1]):
        if answer:
            labels[answer - 1] = event.reply or "Ans"
        labels[begin - 1 : end] = [event.label] * (end - begin + 1)
    row_format = "%6d %02d:%05.2f %s" + f"%{CHANNEL_WIDTH}.1f" * len(recording.signals)
    minutes, seconds = np.divmod(np.round(np.arange(sample_count) / rate, 2), 60)
    columns = [
        range(1, sample_count + 1),
        minutes.tolist(),
        seconds.tolist(),
        [label.rjust(8, "-") for label in labels],
        *(
            _build_sample_column(signal, rate, sample_count).tolist()
            for signal in recording.signals.values()
        ),
    ]
    lines += [row_format % values for values in zip(*columns, strict=True)]
    return "\n".join([*lines, ""]).encode()


def _compute_sample_span(
    event: ChartEvent, rate: float, sample_count: int
) -> tuple[int, int, int | None]:
    """Return the Begin, End and Answer sample numbers of `event`."""
    begin = min(round(event.begin * rate) + 1, sample_count)
    end = min(max(round(event.end * rate), begin), sample_count)
    answer = None if event.answer is None else max(round(event.answer * rate), end) + 1
    return begin, end, answer if answer and answer <= sample_count else None


def _build_sample_column(signal: Signal, rate: float, sample_count: int) -> SampleArray:
    """Return the samples offset to start at zero, so that none equals `MISSING_SAMPLE`.

    A signal slower than `rate` has missing samples between its values.
    """
    values = signal.values - np.nanmin(signal.values)
    column = np.full(sample_count, np.nan)
    rows = np.minimum(
        np.round(np.arange(len(values)) * rate / signal.rate).astype(int), sample_count - 1
    )
    column[rows] = values * 10**_SIGNIFICANT_DIGITS / (np.nanmax(values) or 1)
    return np.where(np.isnan(column), MISSING_SAMPLE, column)
