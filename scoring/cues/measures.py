"""Voice and face measures of a time range of a recording. A missing measure is NaN, never zero."""

from math import nan
from typing import NamedTuple

import numpy as np

from scoring.cues.tracks import VOICE_FRAME_SECONDS, Clip, FaceTrack, FloatArray, VoiceTrack

MIN_VOICE_SECONDS = 0.1
MIN_FACE_SECONDS = 0.3
"""The minimum durations of voicing and of face detection that are measured."""

# Praat's standard limits on a period's length, and on the ratio of adjacent periods.
_MIN_PERIOD, _MAX_PERIOD, _MAX_PERIOD_FACTOR = 0.0001, 0.02, 1.3


class CueMeasure(NamedTuple):
    title: str
    value_format: str
    """The `str.format` template of a value, including its unit."""
    description: str


_PERCENT, _HERTZ, _EYE_SPANS = "{:.0%}", "{:.1f} Hz", "{:.3f} eye spans"
_PER_MINUTE, _PER_SECOND = "{:.1f} a minute", "{:.1f} a second"
COVERAGE_MEASURES = {
    "voice_share": CueMeasure("Voice heard", _PERCENT, "The share of the time that holds speech."),
    "face_share": CueMeasure("Face seen", _PERCENT, "The share of the time with a face in view."),
}
VOICE_MEASURES = {
    "pitch_mean": CueMeasure("Pitch", _HERTZ, "How high the voice is, on average."),
    "pitch_sd": CueMeasure("Pitch variation", _HERTZ, "The standard deviation of the pitch."),
    "jitter": CueMeasure("Jitter", "{:.2%}", "How uneven successive cycles of the voice are."),
    "pause_fraction": CueMeasure("Pauses", _PERCENT, "The silent share, from first word to last."),
    "pause_rate": CueMeasure(
        "Pause rate", _PER_MINUTE, "How often a silence of 0.3 s or more comes."
    ),
    "speech_rate": CueMeasure("Speech rate", _PER_SECOND, "Syllables a second, pauses included."),
    "articulation_rate": CueMeasure(
        "Articulation rate", _PER_SECOND, "Syllables a second, pauses left out."
    ),
}
FACE_MEASURES = {
    "blink_rate": CueMeasure("Blink rate", _PER_MINUTE, "Blinks a minute while a face is in view."),
    "eye_opening": CueMeasure("Eye opening", _EYE_SPANS, "The average gap between the eyelids."),
    "lip_opening": CueMeasure("Lip opening", _EYE_SPANS, "The average gap between the lips."),
    "lip_movement": CueMeasure("Lip movement", _EYE_SPANS, "The standard deviation of that gap."),
    "lip_width": CueMeasure(
        "Mouth width", _EYE_SPANS, "The average gap between the mouth's corners."
    ),
    "brow_height": CueMeasure(
        "Brow height", _EYE_SPANS, "The brows' average height above the eyes."
    ),
    "brow_movement": CueMeasure(
        "Brow movement", _EYE_SPANS, "The standard deviation of that height."
    ),
    **{
        f"shape_{number}": CueMeasure(
            f"Shape mode {number}",
            _EYE_SPANS,
            f"The size of the face's {rank} movement.",
        )
        for number, rank in enumerate(("largest", "second largest", "third largest"), 1)
    },
}
MEASURES = COVERAGE_MEASURES | VOICE_MEASURES | FACE_MEASURES


def compute_measures(
    recording: Clip, start: float = 0.0, end: float | None = None
) -> dict[str, float]:
    """Return all `MEASURES`, in order, for the range from `start` to `end` seconds."""
    end = recording.seconds if end is None else end
    values = dict.fromkeys(MEASURES, nan) | dict.fromkeys(COVERAGE_MEASURES, 0.0)
    if recording.voice is not None:
        values |= _measure_voice(recording.voice, start, end)
    if recording.face is not None:
        values |= _measure_face(recording.face, start, end)
    return {name: float(value) for name, value in values.items()}


def _find_time_slice(times: FloatArray, start: float, end: float) -> slice:
    return slice(*np.searchsorted(times, [start, end]))


def _measure_voice(voice: VoiceTrack, start: float, end: float) -> dict[str, float]:
    start_index, end_index = round(start / VOICE_FRAME_SECONDS), round(end / VOICE_FRAME_SECONDS)
    pitch = voice.pitch[start_index:end_index]
    pitch = pitch[np.isfinite(pitch)]
    if len(pitch) < round(MIN_VOICE_SECONDS / VOICE_FRAME_SECONDS):
        return {}
    # Silence before the first word of the recording, or after its last, is not a pause.
    speaking = voice.is_speech[
        max(start_index, voice.speech_frames.start) : min(end_index, voice.speech_frames.stop)
    ]
    talk_seconds, speech_seconds = (
        len(speaking) * VOICE_FRAME_SECONDS,
        speaking.sum() * VOICE_FRAME_SECONDS,
    )
    syllable_count = len(voice.syllables[_find_time_slice(voice.syllables, start, end)])
    return {
        "voice_share": speaking.sum() / (end_index - start_index),
        "pitch_mean": float(pitch.mean()),
        "pitch_sd": float(pitch.std(ddof=1)),
        "jitter": compute_local_jitter(voice.pulses[_find_time_slice(voice.pulses, start, end)]),
        "pause_fraction": (~speaking).mean(),
        "pause_rate": 60 * (speaking[:-1] & ~speaking[1:]).sum() / talk_seconds,
        "speech_rate": syllable_count / talk_seconds,
        "articulation_rate": syllable_count / speech_seconds,
    }


def compute_local_jitter(pulses: FloatArray) -> float:
    """Return Praat's local jitter: the mean difference of adjacent periods over the mean period."""
    periods = np.diff(pulses)
    is_in_range = (periods >= _MIN_PERIOD) & (periods <= _MAX_PERIOD)
    previous, current = periods[:-1], periods[1:]
    is_similar = np.maximum(previous, current) <= _MAX_PERIOD_FACTOR * np.minimum(previous, current)
    is_valid_pair = is_in_range[:-1] & is_in_range[1:] & is_similar
    if is_valid_pair.sum() < 2:
        return nan
    return float(
        np.abs(previous - current)[is_valid_pair].mean()
        / (previous + current)[is_valid_pair].mean()
        * 2
    )


def _measure_face(face: FaceTrack, start: float, end: float) -> dict[str, float]:
    frames = _find_time_slice(face.times, start, end)
    detected = frames.start + np.flatnonzero(np.isfinite(face.eye_opening[frames]))
    seconds = face.durations[detected].sum()
    values = {"face_share": min(1.0, seconds / (end - start))}
    if seconds < MIN_FACE_SECONDS or len(detected) < 2:
        return values
    if face.blinks is not None:
        values["blink_rate"] = (
            60 * len(face.blinks[_find_time_slice(face.blinks, start, end)]) / seconds
        )
    # A weight sums over all points; scale it to the root-mean-square movement of one point.
    mode_sds = face.weights[detected].std(axis=0, ddof=1) / np.sqrt(len(face.model.mean) / 2)
    return values | {
        "eye_opening": face.eye_opening[detected].mean(),
        "lip_opening": face.lip_opening[detected].mean(),
        "lip_movement": face.lip_opening[detected].std(ddof=1),
        "lip_width": face.lip_width[detected].mean(),
        "brow_height": face.brow_height[detected].mean(),
        "brow_movement": face.brow_height[detected].std(ddof=1),
        **{f"shape_{number}": sd for number, sd in enumerate(mode_sds, 1)},
    }
