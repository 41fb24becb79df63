"""Discovery and measurement of recording files. An unusable file is reported and skipped."""

import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from scoring.common.errors import InputError
from scoring.common.output_guard import is_directory, is_file
from scoring.common.progress import Progress, create_subtask_progress, ignore_progress
from scoring.cues.face import MIN_BLINK_FRAME_RATE, MIN_DETECTION_SECONDS, compute_face_track
from scoring.cues.measures import compute_measures
from scoring.cues.openface import is_openface, read_openface
from scoring.cues.tracks import VOICE_FRAME_SECONDS, Clip, FaceTrack, Landmarks, VoiceTrack
from scoring.cues.voice import build_voice_track, is_steady

_AUDIO_EXTENSIONS = "aac aif aiff amr au caf dss flac m4a mp3 oga ogg opus w64 wav wma"
_VIDEO_EXTENSIONS = "3gp asf avi dv flv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv ts webm wmv"
MEDIA_SUFFIXES = tuple(f".{name}" for name in f"{_AUDIO_EXTENSIONS} {_VIDEO_EXTENSIONS}".split())
MAX_RECORDING_COUNT = 10_000
_AUDIO_PROGRESS_FRACTION = 0.15

LIBRARIES = ("av", "cv2", "parselmouth")
MAX_PYTHON_VERSION = (3, 14)
"""The newest Python version with a praat-parselmouth wheel; matches the extra's markers."""


class RecordingError(NamedTuple):
    path: Path
    message: str


def find_recordings(paths: Iterable[Path], known_paths: Iterable[Path] = ()) -> list[Path]:
    """Return the distinct files in `paths`, searching directories recursively.

    Files in `known_paths` are excluded. Raises InputError above `MAX_RECORDING_COUNT` files.
    """
    paths_by_realpath = {os.path.realpath(path): path for path in known_paths}
    known_count = len(paths_by_realpath)
    for path in paths:
        for file in _list_media_files(path) if is_directory(path) else [path]:
            paths_by_realpath.setdefault(os.path.realpath(file), file)
            if len(paths_by_realpath) > MAX_RECORDING_COUNT:
                raise InputError(
                    f"There are more than the limit of {MAX_RECORDING_COUNT:,} recordings."
                )
    return list(paths_by_realpath.values())[known_count:]


def _list_media_files(directory: Path) -> list[Path]:
    files = sorted(
        path
        for path in directory.rglob("*")
        if not path.name.startswith(".")
        and (path.suffix.lower() in MEDIA_SUFFIXES or (is_csv(path) and is_openface(path)))
    )
    if not files:
        raise InputError(f"{directory} holds no audio, video or OpenFace file.")
    return files


def measure_files(
    paths: Sequence[Path], progress: Progress = ignore_progress
) -> list[Clip | RecordingError]:
    results: list[Clip | RecordingError] = []
    for index, path in enumerate(paths):
        try:
            results.append(
                measure_file(path, create_subtask_progress(progress, index, 1, len(paths)))
            )
        except InputError as error:
            results.append(RecordingError(path, str(error)))
    return results


def is_csv(path: Path) -> bool:
    return path.suffix.lower() == ".csv"


def measure_file(path: Path, progress: Progress = ignore_progress) -> Clip:
    if not is_file(path):
        raise InputError(f"{path.name} cannot be read: there is no such file.")
    if not is_csv(path):
        return _measure_media(path, progress)
    landmarks = read_openface(path, progress)
    is_2d = landmarks.has_face.any() and not landmarks.points[:, :, 2].any()
    notice = "It has no 3D landmarks, so nodding and turning still affect the face measures."
    return _build_clip(path, None, landmarks, [notice] if is_2d else [])


def _measure_media(path: Path, progress: Progress) -> Clip:
    require_extra()
    from scoring.cues.media import open_media

    voice = landmarks = None
    with open_media(path) as media:
        audio_fraction = (
            (_AUDIO_PROGRESS_FRACTION if media.has_video else 1.0) if media.has_audio else 0.0
        )
        if media.has_audio:
            from scoring.cues.praat import analyze_audio

            voice = build_voice_track(
                analyze_audio(
                    media.iter_audio_blocks(create_subtask_progress(progress, 0, audio_fraction, 1))
                )
            )
    is_damaged = media.is_damaged
    if media.has_video:
        from scoring.cues.landmarks import track_face

        with open_media(path) as media:
            landmarks = track_face(
                media.iter_video_frames(
                    create_subtask_progress(progress, audio_fraction, 1 - audio_fraction, 1)
                )
            )
    notices = []
    if (
        is_damaged
        or media.is_damaged
        or _compute_duration(voice, landmarks) < 0.9 * media.stated_seconds - 0.5
    ):
        notices.append("Part of the file is damaged or missing; the rest was measured.")
    return _build_clip(path, voice, landmarks, notices)


def _compute_duration(voice: VoiceTrack | None, landmarks: Landmarks | None) -> float:
    return max(
        len(voice.level) * VOICE_FRAME_SECONDS if voice else 0.0,
        landmarks.seconds if landmarks else 0.0,
    )


def _build_clip(
    path: Path, voice: VoiceTrack | None, landmarks: Landmarks | None, notices: list[str]
) -> Clip:
    if (seconds := _compute_duration(voice, landmarks)) <= 0:
        raise InputError(f"{path.name} holds no sound and no moving picture.")
    face = compute_face_track(landmarks) if landmarks else None
    if voice and not voice.speech_frames:
        notices.append("No voice was heard.")
    elif voice and is_steady(voice.level):
        notices.append("The sound is one steady tone. If it is a hum, ignore the voice measures.")
    if landmarks:
        notices += _list_face_notices(landmarks, face)
    recording = Clip(path, seconds, voice, face, tuple(notices))
    return replace(recording, measures=compute_measures(recording))


def _list_face_notices(landmarks: Landmarks, face: FaceTrack | None) -> list[str]:
    if not landmarks.has_face.any():
        return ["No face was found."]
    if landmarks.seconds < MIN_DETECTION_SECONDS:
        return [
            "A face is seen, but the clip is too short to measure it: by its own clock it lasts "
            f"{landmarks.seconds:.2g} s, and {MIN_DETECTION_SECONDS:g} s is needed."
        ]
    if face is None:
        return [
            f"A face is seen in {landmarks.has_face.sum():,} of {len(landmarks.has_face):,} "
            "frames, but "
            f"too briefly to measure: it must stay for {MIN_DETECTION_SECONDS:g} s and two frames."
        ]
    if face.blinks is None:
        return [f"Blinks cannot be counted below {MIN_BLINK_FRAME_RATE} frames a second."]
    return []


def has_extra() -> bool:
    """Return whether the optional libraries that measure recordings are installed."""
    return all(find_spec(library) for library in LIBRARIES)


def explain_missing_extra() -> str:
    """Return the error message for the missing `cues` extra, with installation instructions."""
    if sys.version_info[:2] > MAX_PYTHON_VERSION:
        running_version, supported_version = (
            "{}.{}".format(*v) for v in (sys.version_info, MAX_PYTHON_VERSION)
        )
        return (
            f"Voice and face cues cannot be measured on Python {running_version}, because "
            "the library "
            f"praat-parselmouth has no build for it yet. To measure them, install Cutscore with "
            f"its optional extra 'cues' on Python {supported_version}."
        )
    return (
        "Measuring voice and face cues needs the optional extra 'cues', which is not installed. "
        "In the folder of Cutscore's source, with the Python that runs Cutscore, run: "
        'pip install ".[cues]"'
    )


def require_extra() -> None:
    if not has_extra():
        raise InputError(explain_missing_extra())
