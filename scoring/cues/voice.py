"""Detection of speech, pauses and syllables in a recording with background noise.

Syllables are counted as in de Jong and Wempe's Praat script: voiced intensity peaks separated by a
dip. The speech threshold is also raised above the background noise level.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from scoring.cues.tracks import (
    VOICE_FRAME_SECONDS,
    Acoustics,
    BoolArray,
    FloatArray,
    VoiceTrack,
    compute_frame_times,
    find_runs,
)

MIN_PAUSE_SECONDS = 0.3
MIN_VOICING_SECONDS = 0.04
SPEECH_RANGE_DB = 25.0
"""Audio more than this far below the peak voice level is not speech."""
BACKGROUND_MARGIN_DB = 3.0
SYLLABLE_DIP_DB = 2.0
_MIN_VOWEL_PERIODICITY = 0.7
_MAX_PITCH_DEVIATION_OCTAVES = 0.9
_FAINT_LEVEL_DB = 50.0
"""On Praat's dB scale, where a full-scale recording is about 91."""
_HUM_MARGIN_DB = 5.0
_HUM_RIPPLE_DB = 3.0
_MIN_PAUSE_FRAMES = round(MIN_PAUSE_SECONDS / VOICE_FRAME_SECONDS)


def build_voice_track(acoustics: Acoustics) -> VoiceTrack:
    level = acoustics.level
    voiced_mask = _detect_vowels(np.isfinite(acoustics.pitch), acoustics.periodicity)
    loud_mask = _detect_loud_frames(
        acoustics, _compute_speech_threshold(level, voiced_mask) if voiced_mask.any() else np.inf
    )
    voiced_mask = _detect_vowels(voiced_mask & loud_mask, acoustics.periodicity)
    speech_mask = _detect_speech(loud_mask, voiced_mask)
    syllables = [
        p for p in _find_peaks(level) if speech_mask[p] and voiced_mask[max(0, p - 2) : p + 3].any()
    ]
    pitch = _remove_octave_errors(np.where(voiced_mask, acoustics.pitch, np.nan))
    pulse_frames = np.minimum(acoustics.pulses / VOICE_FRAME_SECONDS, len(level) - 1).astype(int)
    return VoiceTrack(
        level=level,
        pitch=pitch,
        is_speech=speech_mask,
        syllables=compute_frame_times(len(level))[syllables],
        pulses=acoustics.pulses[np.isfinite(pitch[pulse_frames])],
    )


def is_steady(level: FloatArray) -> bool:
    """Return whether `level` is nearly constant, as for a hum."""
    return bool(np.ptp(np.quantile(level, [0.05, 0.999])) < _HUM_RIPPLE_DB)


def _detect_vowels(voiced_mask: BoolArray, periodicity: FloatArray) -> BoolArray:
    """Return `voiced_mask` without short or weakly periodic runs, which noise can produce."""
    vowel_mask = voiced_mask.copy()
    for start, stop in find_runs(voiced_mask):
        is_long_enough = stop - start >= round(MIN_VOICING_SECONDS / VOICE_FRAME_SECONDS)
        vowel_mask[start:stop] = (
            is_long_enough and periodicity[start:stop].max() >= _MIN_VOWEL_PERIODICITY
        )
    return vowel_mask


def _remove_octave_errors(pitch: FloatArray) -> FloatArray:
    """Return `pitch` with NaN in frames about an octave or more from the local median.

    A few such tracking errors would dominate the standard deviation.
    """
    voiced_indices = np.flatnonzero(np.isfinite(pitch))
    filtered_pitch = pitch.copy()
    for start in range(0, len(voiced_indices), 10):
        frames = voiced_indices[start : start + 10]
        local_median = np.median(pitch[voiced_indices[max(0, start - 50) : start + 60]])
        filtered_pitch[
            frames[np.abs(np.log2(pitch[frames] / local_median)) > _MAX_PITCH_DEVIATION_OCTAVES]
        ] = np.nan
    return filtered_pitch


def _detect_loud_frames(acoustics: Acoustics, threshold: float) -> BoolArray:
    """Return the mask of frames above `threshold`, with runs trimmed by the short-window level.

    Without trimming, window smearing would shorten every pause.
    """
    loud_mask = np.zeros(len(acoustics.level), bool)
    for start, stop in find_runs(acoustics.level > threshold):
        if len(
            loud_indices := start
            + np.flatnonzero(acoustics.short_window_level[start:stop] > threshold)
        ):
            loud_mask[loud_indices[0] : loud_indices[-1] + 1] = True
    return loud_mask


def _compute_speech_threshold(level: FloatArray, voiced_mask: BoolArray) -> float:
    peak_level = float(np.quantile(level[voiced_mask], 0.99))
    if peak_level < _FAINT_LEVEL_DB and is_steady(level):
        return np.inf
    return max(
        peak_level - SPEECH_RANGE_DB,
        _estimate_background_level(level, voiced_mask, peak_level) + BACKGROUND_MARGIN_DB,
    )


def _estimate_background_level(
    level: FloatArray, voiced_mask: BoolArray, peak_level: float
) -> float:
    """Return the median level of pause-length windows that are unvoiced or a faint steady hum."""
    if len(level) < _MIN_PAUSE_FRAMES:
        return -np.inf
    windows = sliding_window_view(level, _MIN_PAUSE_FRAMES)
    max_levels, min_levels = windows.max(axis=1), windows.min(axis=1)
    is_unvoiced = ~sliding_window_view(voiced_mask, _MIN_PAUSE_FRAMES).any(axis=1)
    max_hum_level = min(
        peak_level - _HUM_MARGIN_DB, float(np.quantile(level, 0.05)) + 2 * _HUM_RIPPLE_DB
    )
    is_hum = (max_levels - min_levels < _HUM_RIPPLE_DB) & (max_levels < max_hum_level)
    # Exclude loud unvoiced noise, such as a cough: it would raise the threshold above the voice.
    is_background = (is_unvoiced & (max_levels < peak_level - BACKGROUND_MARGIN_DB)) | is_hum
    center_levels = windows[is_background, _MIN_PAUSE_FRAMES // 2]
    return float(np.median(center_levels)) if len(center_levels) else -np.inf


def _detect_speech(loud_mask: BoolArray, voiced_mask: BoolArray) -> BoolArray:
    """Return the mask of loud runs near voicing, merged across gaps shorter than a pause."""
    speech_mask = loud_mask.copy()
    for start, stop in find_runs(loud_mask):
        # Keep runs within 10 frames of voicing (consonants); drop isolated noise in a pause.
        speech_mask[start:stop] = voiced_mask[max(0, start - 10) : stop + 10].any()
    for start, stop in find_runs(~speech_mask):
        speech_mask[start:stop] = (
            start > 0 and stop < len(loud_mask) and stop - start < _MIN_PAUSE_FRAMES
        )
    return speech_mask


def _find_peaks(level: FloatArray) -> list[int]:
    """Return the indices of peaks at least `SYLLABLE_DIP_DB` above both adjacent minima."""
    peaks: list[int] = []
    is_rising, extreme, extreme_index = True, -np.inf, 0
    for frame, value in enumerate([*level.tolist(), -np.inf]):
        if (value > extreme) == is_rising:
            extreme, extreme_index = value, frame
        elif abs(value - extreme) >= SYLLABLE_DIP_DB:
            if is_rising:
                peaks.append(extreme_index)
            is_rising, extreme, extreme_index = not is_rising, value, frame
    return peaks
