"""Detection of probable artifacts, which take effect only after the user accepts them."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from scoring.charts.labels import Channel
from scoring.charts.measurement.chart import Chart
from scoring.charts.measurement.filters import SAMPLE_RATE, apply_moving_average
from scoring.charts.measurement.measurement_table import MEASURED_CHANNELS
from scoring.charts.recording import SampleArray
from scoring.charts.setup import Artifact

ArtifactCause = Literal["movement", "clipping", "deep breath", "drop-out"]
REASON_BY_CAUSE: dict[ArtifactCause, str] = {
    "movement": "Movement",
    "clipping": "The trace is clipped",
    "deep breath": "Deep breath",
    "drop-out": "The signal dropped out",
}

_MOVEMENT_FACTOR = 4
_DEEP_BREATH_FACTOR = 1.8
_BREATH_SECONDS = 5
_MIN_CLIPPED_SECONDS = 1
_MIN_FLAT_SECONDS = 3
_MERGE_GAP_SECONDS = 1

SampleMask = NDArray[np.bool_]


def detect_artifacts(chart: Chart) -> list[Artifact]:
    """Return the probable artifacts in time order, except those that a marked artifact covers."""
    masks: dict[tuple[ArtifactCause, tuple[Channel, ...]], SampleMask] = {}
    all_channels = tuple(channel for channel in chart.channels if channel in MEASURED_CHANNELS)
    for channel in all_channels:
        values, is_missing = chart.raw[channel]
        is_saturated = ((values == values.max()) | (values == values.min())) & ~is_missing
        # EDA can validly stay at its minimum, and smoothed EDA can be constant for seconds.
        if channel == "eda":
            is_saturated &= values == values.max()
        else:
            is_missing = is_missing | _keep_long_runs(
                (np.diff(values, prepend=np.nan) == 0) & ~is_saturated, _MIN_FLAT_SECONDS
            )
        masks["drop-out", (channel,)] = is_missing
        masks["clipping", (channel,)] = _keep_long_runs(is_saturated, _MIN_CLIPPED_SECONDS)
    if all_channels and "activity" in chart.raw:
        values = chart.raw["activity"].values
        movement = apply_moving_average(
            np.abs(values - apply_moving_average(values, 4 * SAMPLE_RATE + 1)), SAMPLE_RATE + 1
        )
        masks["movement", all_channels] = _find_outliers(movement, _MOVEMENT_FACTOR)
    if pneumos := [
        chart.filtered[channel] for channel in all_channels if channel in ("upper", "lower")
    ]:
        length = min(map(len, pneumos))
        deep_breath_masks = [_find_deep_breaths(pneumo[:length]) for pneumo in pneumos]
        masks["deep breath", all_channels] = np.logical_and.reduce(deep_breath_masks)
    suggested = [
        Artifact(begin=begin, end=end, channels=channels, reason=REASON_BY_CAUSE[cause])
        for (cause, channels), mask in masks.items()
        for begin, end in _iter_intervals(mask)
    ]
    return sorted(
        (artifact for artifact in suggested if not _is_marked(artifact, chart)),
        key=lambda artifact: artifact.begin,
    )


def _find_outliers(amplitudes: SampleArray, factor: float) -> SampleMask:
    """Return a mask of `amplitudes` above `factor` times the median (at least 1/50 of the
    maximum).
    """
    return np.asarray(
        amplitudes > factor * max(float(np.median(amplitudes)), amplitudes.max() / 50, 1e-9)
    )


def _find_deep_breaths(values: SampleArray) -> SampleMask:
    """Return a mask of the samples that are far above the minimum of the surrounding breath."""
    radius = _BREATH_SECONDS * SAMPLE_RATE // 2
    windows = sliding_window_view(np.pad(values, radius, "edge"), 2 * radius + 1)[:, ::5]
    minima = windows.min(axis=1)
    median_amplitude = float(np.median(windows.max(axis=1) - minima))
    return np.asarray(
        (values - minima > _DEEP_BREATH_FACTOR * median_amplitude) & (median_amplitude > 0)
    )


def _find_runs(mask: SampleMask) -> NDArray[np.intp]:
    """Return the start and exclusive stop index of each run of true values."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _keep_long_runs(mask: SampleMask, seconds: float) -> SampleMask:
    result, runs = np.zeros_like(mask), _find_runs(mask)
    for start, stop in runs[runs[:, 1] - runs[:, 0] >= seconds * SAMPLE_RATE]:
        result[start:stop] = True
    return result


def _iter_intervals(mask: SampleMask) -> Iterator[tuple[float, float]]:
    """Yield the runs of `mask` as (begin, end) seconds, merged across short gaps."""
    for start, stop in _find_runs(~_keep_long_runs(~mask, _MERGE_GAP_SECONDS)).tolist():
        if mask[start:stop].any():
            yield round(start / SAMPLE_RATE, 2), round(stop / SAMPLE_RATE, 2)


def _is_marked(suggested: Artifact, chart: Chart) -> bool:
    midpoint = (suggested.begin + suggested.end) / 2
    return any(
        artifact.begin <= midpoint <= artifact.end
        and set(artifact.channels) & set(suggested.channels)
        for artifact in chart.setup.artifacts
    )
