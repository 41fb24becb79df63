"""Per-frame time series of a recording. Times are in seconds; NaN means not measured."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.common.errors import InputError

FloatArray = NDArray[np.floating[Any]]
BoolArray = NDArray[np.bool_]

VOICE_FRAME_SECONDS = 0.01
"""The interval between the frames of a voice track."""
MAX_DURATION_HOURS = 6


class Acoustics(NamedTuple):
    """Per-frame acoustic features of all audio, speech or not, and the glottal pulse times."""

    level: FloatArray
    short_window_level: FloatArray
    """Intensity over a shorter window, used to locate sound onsets and offsets."""
    pitch: FloatArray
    periodicity: FloatArray
    pulses: FloatArray


@dataclass(frozen=True)
class VoiceTrack:
    level: FloatArray
    """The intensity of each frame, in dB."""
    pitch: FloatArray
    """The fundamental frequency in Hz; NaN outside voiced speech frames."""
    is_speech: BoolArray
    syllables: FloatArray
    """The time of each syllable's intensity peak."""
    pulses: FloatArray
    """The start time of each glottal cycle."""

    @property
    def times(self) -> FloatArray:
        return compute_frame_times(len(self.level))

    @cached_property
    def speech_frames(self) -> range:
        """The range from the first speech frame to the last."""
        speech_indices = np.flatnonzero(self.is_speech)
        return range(speech_indices[0], speech_indices[-1] + 1) if len(speech_indices) else range(0)


@dataclass(frozen=True)
class Landmarks:
    """The standard 68 facial landmarks per frame, in OpenFace order."""

    times: FloatArray
    has_face: BoolArray
    points: FloatArray
    """Shape (frames with a face, 68, 3). Depth is zero if the source is 2D."""

    @property
    def frame_interval(self) -> float:
        """The median interval between frames, in seconds."""
        return float(np.median(np.diff(self.times))) if len(self.times) > 1 else 0.0

    @property
    def seconds(self) -> float:
        return float(self.times[-1]) + self.frame_interval if len(self.times) else 0.0


@dataclass(frozen=True)
class ShapeModel:
    """A PCA model that approximates a face shape as `mean + weights @ modes`."""

    mean: FloatArray
    modes: FloatArray
    variance_ratios: FloatArray
    """The proportion of shape variance explained by each mode."""


@dataclass(frozen=True)
class FaceTrack:
    """Per-frame face measures. Lengths are relative to the outer eye corner distance."""

    times: FloatArray
    durations: FloatArray
    """The duration of each frame; phone video has a variable frame rate."""
    eye_opening: FloatArray
    lip_opening: FloatArray
    lip_width: FloatArray
    brow_height: FloatArray
    weights: FloatArray
    """The shape model coefficients, as `[frame, mode]`."""
    model: ShapeModel
    blinks: FloatArray | None
    """Blink times, or None if the frame rate is too low to detect blinks."""


@dataclass(frozen=True)
class Clip:
    """A measured recording. A track is None if its stream is absent or no face was found."""

    path: Path
    seconds: float
    voice: VoiceTrack | None
    face: FaceTrack | None
    notices: tuple[str, ...] = ()
    measures: Mapping[str, float] = field(default_factory=dict)
    """The measures of the whole recording, by name."""


def compute_frame_times(frame_count: int) -> FloatArray:
    """Return the midpoint time of each frame of a voice track."""
    return (np.arange(frame_count) + 0.5) * VOICE_FRAME_SECONDS


def find_runs(mask: BoolArray) -> list[tuple[int, int]]:
    """Return the (start, stop) indices of each run of consecutive true values in `mask`."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def validate_duration(name: str, seconds: float) -> None:
    if seconds > MAX_DURATION_HOURS * 3600:
        raise InputError(f"{name} is longer than the limit of {MAX_DURATION_HOURS} hours.")
