"""Measures intensity, pitch and voice pulses with Praat.

Praat processes ten seconds at a time. That bounds memory use, and keeps the window responsive,
because Praat holds the GIL.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import parselmouth
from parselmouth.praat import call

from scoring.cues.media import SAMPLE_RATE
from scoring.cues.tracks import VOICE_FRAME_SECONDS, Acoustics, FloatArray, compute_frame_times

PITCH_FLOOR, PITCH_CEILING = 60.0, 600.0
_CHUNK_SAMPLES = 10 * SAMPLE_RATE
_MARGIN_SAMPLES = SAMPLE_RATE * 12 // 100
_BAND_SAMPLE_RATE = 8_000
# Each filter's lower stopband, lower passband, upper passband and upper stopband edge, in Hz.
_SPEECH_BAND = (40, 70, 2000, 3500)
_PITCH_BAND = (40, 110, 600, 1800)
_OCTAVE_COST = 0.05
"""Five times Praat's default, at which noise often halves the detected pitch."""


def analyze_audio(blocks: Iterable[FloatArray]) -> Acoustics:
    """Analyze consecutive `blocks` of mono samples, at `SAMPLE_RATE` and from -1 to 1."""
    parts = [_create_silence(0)]
    for index, chunk in enumerate(_iter_chunks(blocks)):
        part = _analyze_chunk(chunk)
        pulses = part.pulses + index * _CHUNK_SAMPLES / SAMPLE_RATE
        if len(previous_pulses := parts[-1].pulses):
            # Each chunk has its own pulse phase, so no period may span a chunk boundary.
            pulses = pulses[pulses > previous_pulses[-1] + 0.03]
        parts.append(part._replace(pulses=pulses))
    return Acoustics(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _iter_chunks(blocks: Iterable[FloatArray]) -> Iterator[FloatArray]:
    """Yield consecutive chunks, each padded on both sides with adjacent samples or silence."""
    margin = np.zeros(_MARGIN_SAMPLES, np.float32)
    buffered: list[FloatArray] = [margin]
    sample_count = 0
    for block in blocks:
        buffered.append(block)
        sample_count += len(block)
        while sample_count >= _CHUNK_SAMPLES + _MARGIN_SAMPLES:
            samples = np.concatenate(buffered)
            yield samples[: _CHUNK_SAMPLES + 2 * _MARGIN_SAMPLES]
            buffered, sample_count = [samples[_CHUNK_SAMPLES:]], sample_count - _CHUNK_SAMPLES
    if sample_count:
        yield np.concatenate([*buffered, margin])


def _analyze_chunk(chunk: FloatArray) -> Acoustics:
    seconds = (len(chunk) - 2 * _MARGIN_SAMPLES) / SAMPLE_RATE
    times = compute_frame_times(round(seconds / VOICE_FRAME_SECONDS))
    samples = np.nan_to_num(chunk.astype(float), posinf=0.0, neginf=0.0)
    if not np.ptp(samples):
        return _create_silence(len(times))
    start = -_MARGIN_SAMPLES / SAMPLE_RATE
    band = parselmouth.Sound(_apply_band_pass(samples, _SPEECH_BAND), _BAND_SAMPLE_RATE, start)
    # Silence is detected later, relative to the whole recording rather than this chunk's peak.
    pitch = parselmouth.Sound(
        _apply_band_pass(samples, _PITCH_BAND), _BAND_SAMPLE_RATE, start
    ).to_pitch_ac(
        VOICE_FRAME_SECONDS,
        PITCH_FLOOR,
        silence_threshold=0.01,
        octave_cost=_OCTAVE_COST,
        pitch_ceiling=PITCH_CEILING,
    )
    frame_indexes = np.rint((times - pitch.x1) / VOICE_FRAME_SECONDS).astype(int)
    frames = pitch.selected_array.take(frame_indexes, mode="clip")
    pulses = _find_pulses(parselmouth.Sound(samples, SAMPLE_RATE, start), pitch)
    return Acoustics(
        level=_compute_intensity(band, 0.064, times),
        short_window_level=_compute_intensity(band, 0.016, times),
        pitch=np.where(frames["frequency"] > 0, frames["frequency"], np.nan),
        periodicity=frames["strength"],
        pulses=pulses[(pulses >= 0) & (pulses < seconds)],
    )


def _create_silence(frame_count: int) -> Acoustics:
    zeros = np.zeros(frame_count)
    return Acoustics(zeros, zeros, zeros * np.nan, zeros, np.empty(0))


def _compute_intensity(sound: Any, window_seconds: float, times: FloatArray) -> FloatArray:
    """Return the intensity at `times`. Praat averages over 3.2 periods of the given pitch."""
    intensity = sound.to_intensity(3.2 / window_seconds, VOICE_FRAME_SECONDS, subtract_mean=False)
    levels: FloatArray = np.interp(times, intensity.xs(), intensity.values[0].clip(0))
    return levels


def _apply_band_pass(samples: FloatArray, band: tuple[int, ...]) -> FloatArray:
    """Band-pass filter `samples` and resample to `_BAND_SAMPLE_RATE`, which speeds up Praat."""
    fft_size = -(-len(samples) // 4096) * 4096
    output_size = fft_size * _BAND_SAMPLE_RATE // SAMPLE_RATE
    spectrum = np.fft.rfft(samples, fft_size)[: output_size // 2 + 1]
    frequencies = np.fft.rfftfreq(output_size, 1 / _BAND_SAMPLE_RATE)
    spectrum *= np.interp(frequencies, band, [0, 1, 1, 0]) * output_size / fft_size
    return np.fft.irfft(spectrum, output_size)[: len(samples) * _BAND_SAMPLE_RATE // SAMPLE_RATE]


def _find_pulses(sound: Any, pitch: Any) -> FloatArray:
    process = call([sound, pitch], "To PointProcess (cc)")
    if not call(process, "Get number of points"):
        return np.empty(0)
    return np.array(call(process, "To Matrix").values[0])
