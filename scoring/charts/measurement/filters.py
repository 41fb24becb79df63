"""Resampling to 30 Hz, and the filters applied before measurement."""

from math import pi, tan
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from scoring.charts.labels import Channel
from scoring.charts.recording import SampleArray, Signal

SAMPLE_RATE = 30
_MAX_GAP_SECONDS = 0.5
_PULSE_RATE_RANGE = (40, 200)
_MIN_DECAY = 1e-17


class Trace(NamedTuple):
    """A channel resampled to 30 Hz."""

    values: SampleArray
    is_missing: NDArray[np.bool_]
    """True where the instrument recorded no samples and `values` are interpolated."""


def resample_signal(signal: Signal) -> Trace:
    """Resample `signal` to 30 Hz, averaging a faster signal and interpolating a slower one."""
    rate, values = signal
    times = np.arange(max(round(len(values) / rate * SAMPLE_RATE), 2)) / SAMPLE_RATE
    valid_indexes = np.flatnonzero(~np.isnan(values))
    is_missing = np.zeros(len(times), bool)
    if len(valid_indexes) < len(values):
        gaps = np.diff(valid_indexes, prepend=-1, append=len(values))
        # Regular gaps indicate a slower channel, not missing data.
        median_gap = min(float(np.median(gaps)), rate)
        is_long_gap = gaps > max(_MAX_GAP_SECONDS * rate, 1.5 * median_gap)
        is_missing = is_long_gap[np.searchsorted(valid_indexes, times * rate)]
        values = np.interp(np.arange(len(values)), valid_indexes, values[valid_indexes])
    if rate <= SAMPLE_RATE:
        return Trace(np.interp(times * rate, np.arange(len(values)), values), is_missing)
    sums = np.concatenate(([0], np.cumsum(values - values[0])))
    edges = np.clip((np.arange(len(times) + 1) - 0.5) * rate / SAMPLE_RATE + 0.5, 0, len(values))
    areas = np.diff(np.interp(edges, np.arange(len(sums)), sums))
    return Trace(values[0] + areas / np.diff(edges), is_missing)


def filter_channel(
    channel: Channel, values: SampleArray, *, high_passed: bool = False
) -> SampleArray:
    """Return `values` filtered for measurement. For vasomotor, return the pulse amplitude."""
    match channel:
        case "upper" | "lower":
            return apply_moving_average(apply_low_pass(values, 0.886), 17)
        case "eda":
            smoothed = apply_low_pass(apply_low_pass(values, 12), 12)
            return apply_moving_average(
                smoothed if high_passed else smoothed - apply_low_pass(smoothed, 0.0159), 7
            )
        case "cardio":
            return apply_moving_average(
                apply_moving_average(apply_moving_average(values, 61), 31), 17
            )
        case "vasomotor":
            return compute_pulse_amplitude(values)
    return values


def apply_low_pass(values: SampleArray, cutoff_hz: float) -> SampleArray:
    """Apply a first-order Butterworth low-pass filter forward, from steady state at the first
    value.
    """
    warped = tan(pi * cutoff_hz / SAMPLE_RATE)
    gain, decay = warped / (1 + warped), (1 - warped) / (1 + warped)
    output = values - values[0]
    output[1:] = gain * (output[1:] + output[:-1])
    # Each pass doubles the span of the sum. This avoids scipy.signal, which takes 1 s to import.
    lag = 1
    while lag < len(output) and abs(decay) > _MIN_DECAY:
        output[lag:] += decay * output[:-lag]
        lag, decay = 2 * lag, decay**2
    return np.asarray(output + values[0])


def apply_moving_average(values: SampleArray, width: int) -> SampleArray:
    """Return the centered moving average of odd `width`, padding with the edge values."""
    return np.convolve(np.pad(values, width // 2, "edge"), np.full(width, 1 / width), "valid")


def find_dominant_rate(
    values: SampleArray, min_rate: float, max_rate: float, rate: float = SAMPLE_RATE
) -> float:
    """Return the dominant frequency, in cycles per minute, between `min_rate` and `max_rate`.

    The spectrum is computed on first differences, which removes drift.
    """
    steps = np.diff(values)
    fft_size = 1 << max(len(steps).bit_length(), 10)
    power = np.abs(np.fft.rfft((steps - steps.mean()) * np.hanning(len(steps)), fft_size))
    frequencies = 60 * np.fft.rfftfreq(fft_size, 1 / rate)
    return float(
        frequencies[np.argmax(power * ((frequencies >= min_rate) & (frequencies <= max_rate)))]
    )


def compute_pulse_amplitude(values: SampleArray) -> SampleArray:
    """Return the upper envelope of the pulse minus its lower envelope."""
    # Averaging prevents a harmonic of a sharp pulse from being detected as its rate.
    rate = find_dominant_rate(
        apply_moving_average(apply_moving_average(values, 7), 7), *_PULSE_RATE_RANGE
    )
    radius = round(0.6 * SAMPLE_RATE * 60 / max(rate, _PULSE_RATE_RANGE[0]))
    return np.asarray(
        _compute_upper_envelope(values, radius) + _compute_upper_envelope(-values, radius)
    )


def _compute_upper_envelope(values: SampleArray, radius: int) -> SampleArray:
    """Interpolate linearly between peaks, each the maximum within `radius` samples."""
    local_maxima = 1 + np.flatnonzero((values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:]))
    windows = sliding_window_view(np.pad(values, radius, "edge"), 2 * radius + 1)
    peaks = local_maxima[values[local_maxima] >= windows[local_maxima].max(axis=1)]
    return np.interp(np.arange(len(values)), peaks, values[peaks]) if len(peaks) else values
