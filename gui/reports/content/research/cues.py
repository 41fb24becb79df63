"""The voice and face cues report, with its time-series plots and face shape model plots."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from gui.reports.content.blocks import (
    Banner,
    Block,
    FigureRow,
    Heading,
    KeyValueList,
    PageBreak,
    Report,
    SmallPrint,
    arrange_figures,
)
from gui.reports.content.figure import Axis, Box, Dash, Figure, Line, Mark, Points
from gui.reports.content.palette import CATEGORY_COLORS, Color
from scoring.common.formatting import format_percent
from scoring.common.progress import Progress, ignore_progress
from scoring.cues.face import FEATURE_POINTS, OUTLINES
from scoring.cues.measures import MEASURES
from scoring.cues.results import CAUTION, EYE_SPAN_NOTE, CueDataset, build_details_table
from scoring.cues.tracks import VOICE_FRAME_SECONDS, Clip, FaceTrack, FloatArray, find_runs
from scoring.tables.table import Table

TimeRange = tuple[float, float]
"""Start and end times, in seconds."""

_MAX_POINT_COUNT = 1_200
_MAX_DETAIL_SECONDS = 90
"""Longest time range plotted without averaging; beyond it, syllable and blink marks overlap."""
_BIN_COUNT = 180
_LOUDNESS_RANGE_DB = 50
_DASHES: tuple[Dash, ...] = ("solid", "dashed", "dotted")
_MODE_SD_COUNT = 3
_TRACK_HEIGHT, _FACE_HEIGHT = 86, 150


def build_cues_report(cues: CueDataset, progress: Progress = ignore_progress) -> Report:
    blocks: list[Block] = [
        Banner("Not a test of deception", CAUTION),
        replace(cues.build_overview_table(), is_prose=True),
        *(f"Left out: {problem}" for problem in cues.error_messages),
        Heading("What the measures mean"),
        KeyValueList([(measure.title, measure.description) for measure in MEASURES.values()]),
        SmallPrint(EYE_SPAN_NOTE),
    ]
    for index, recording in enumerate(recordings := cues.recordings):
        progress(index / len(recordings))
        blocks += _iter_recording_blocks(cues.names[recording.path], recording)
    return Report("Voice and face cues", blocks, footer="Voice and face cues: research only")


def _iter_recording_blocks(name: str, recording: Clip) -> Iterator[Block]:
    yield from (PageBreak(), Heading(name), " ".join(recording.notices))
    keyed_rows = zip(MEASURES, build_details_table(recording).rows, strict=True)
    pairs = [pair for key, pair in keyed_rows if not np.isnan(recording.measures[key])]
    half = (len(pairs) + 1) // 2
    rows = [[*a, *b] for a, b in zip_longest(pairs[:half], pairs[half:], fillvalue=("", ""))]
    yield Table("", ("Measure", "Value") * 2, rows)
    yield from _build_track_blocks(f"{name}: voice", build_voice_figures(recording))
    if face := recording.face:
        yield from _build_track_blocks(f"{name}: face", build_face_figures(recording))
        weights = [build_weights_figure(recording, face)]
        yield from _build_track_blocks(f"{name}: shape model", weights, _FACE_HEIGHT + 34)
        yield FigureRow(build_mode_figures(face), _FACE_HEIGHT)


def _build_track_blocks(title: str, figures: list[Figure], extra_height: float = 0) -> list[Block]:
    """Return a heading and `figures`, kept on one page with `extra_height` points below them."""
    heading = Heading(title, 30 + extra_height + len(figures) * (_TRACK_HEIGHT + 24))
    return [heading, *arrange_figures(figures, 1, _TRACK_HEIGHT)] if figures else []


def build_voice_figures(recording: Clip, time_range: TimeRange | None = None) -> list[Figure]:
    voice = recording.voice
    if voice is None or not len(voice.level):
        return []
    time_range, times = time_range or (0.0, recording.seconds), voice.times
    level = voice.level.clip(voice.level.max() - _LOUDNESS_RANGE_DB)
    pauses = [
        Box(
            start * VOICE_FRAME_SECONDS,
            stop * VOICE_FRAME_SECONDS,
            -np.inf,
            np.inf,
            opacity=0.15,
            label="Pause",
        )
        for start, stop in find_runs(~voice.is_speech)
        if start > voice.speech_frames.start and stop < voice.speech_frames.stop
        if stop * VOICE_FRAME_SECONDS > time_range[0]
        and start * VOICE_FRAME_SECONDS < time_range[1]
    ]
    loudness = _build_time_figure(
        "Loudness",
        "dB",
        time_range,
        [_build_line(times, level, time_range, "ink")],
        "Each marked peak is counted as a syllable, and each shaded stretch as a pause.",
        *pauses,
        *_build_event_marks(voice.syllables, times, level, time_range, "Syllable"),
    )
    if not voice.speech_frames:
        return [loudness]
    pitch = [_build_line(times, voice.pitch, time_range, "purple")]
    description = (
        "How high the voice is. There is no pitch between words, or in sounds such as s and t."
    )
    return [loudness, _build_time_figure("Pitch", "Hz", time_range, pitch, description)]


def build_face_figures(recording: Clip, time_range: TimeRange | None = None) -> list[Figure]:
    face = recording.face
    if face is None:
        return []
    time_range, times = time_range or (0.0, recording.seconds), face.times
    blinks = np.empty(0) if face.blinks is None else face.blinks

    def build_track_figure(
        title: str, values: FloatArray, color: Color, description: str, *marks: Mark
    ) -> Figure:
        lines = [_build_line(times, values, time_range, color)]
        return _build_time_figure(title, "Eye spans", time_range, lines, description, *marks)

    eye_description = (
        "The gap between the eyelids; a brief dip is a blink. A break means no face was seen."
    )
    lip_description = "The gap between the lips, with the head's pose removed."
    brow_description = "The height of the brows above the eyes, with the head's pose removed."
    blink_marks = _build_event_marks(blinks, times, face.eye_opening, time_range, "Blink")
    return [
        build_track_figure("Eye opening", face.eye_opening, "ink", eye_description, *blink_marks),
        build_track_figure("Lip opening", face.lip_opening, "purple", lip_description),
        build_track_figure("Brow height", face.brow_height, "green", brow_description),
    ]


def build_weights_figure(
    recording: Clip, face: FaceTrack, time_range: TimeRange | None = None
) -> Figure:
    time_range = time_range or (0.0, recording.seconds)
    lines = [
        replace(
            _build_line(face.times, weights, time_range, color), dash=dash, label=f"Mode {number}"
        )
        for number, (weights, color, dash) in enumerate(
            zip(face.weights.T, CATEGORY_COLORS, _DASHES, strict=False), 1
        )
    ]
    description = (
        "A mode is one of the main ways in which this face changes from its average shape."
    )
    return _build_time_figure("Shape modes", "Weight", time_range, lines, description)


def build_mode_figures(face: FaceTrack) -> list[Figure]:
    """Return one figure per shape mode, showing the mean face and its displacement by that mode."""
    model = face.model
    figures = []
    for index, (mode, proportion) in enumerate(
        zip(model.modes, model.variance_ratios, strict=True)
    ):
        displaced_shape = model.mean + _MODE_SD_COUNT * np.nanstd(face.weights[:, index]) * mode
        figures.append(
            Figure(
                f"Mode {index + 1}: {format_percent(proportion)}",
                Axis("", -0.8, 0.8, ticks=()),
                Axis("", -1.05, 0.65, ticks=()),
                [
                    Line(*_compute_outline(model.mean), "neutral", "dotted", "Average", 1.2),
                    Line(
                        *_compute_outline(displaced_shape),
                        CATEGORY_COLORS[index],
                        label="Moved",
                        width=1.5,
                    ),
                ],
                f"It is {format_percent(proportion)} of all the movement, drawn at "
                f"{_MODE_SD_COUNT} standard "
                "deviations.",
            )
        )
    return figures


def _compute_outline(shape: FloatArray) -> tuple[FloatArray, FloatArray]:
    points, gap = shape.reshape(-1, 2), np.full((1, 2), np.nan)
    strokes = [
        np.vstack([points[np.array(outline) - FEATURE_POINTS.start], gap]) for outline in OUTLINES
    ]
    x, y = np.vstack(strokes).T
    return x, -y


def _build_time_figure(
    title: str, unit: str, time_range: TimeRange, lines: list[Line], description: str, *marks: Mark
) -> Figure:
    if _is_long_range(time_range):
        seconds = (time_range[1] - time_range[0]) / _BIN_COUNT
        description, marks = (
            f"{title}, averaged over every {seconds:.1f} s of a long recording.",
            (),
        )
    y_axis = Axis.from_values(unit, np.concatenate([line.y for line in lines]).tolist())
    return Figure(title, Axis("Seconds", *time_range), y_axis, [*lines, *marks], description)


def _is_long_range(time_range: TimeRange) -> bool:
    return time_range[1] - time_range[0] > _MAX_DETAIL_SECONDS


def _build_line(times: FloatArray, values: FloatArray, time_range: TimeRange, color: Color) -> Line:
    visible_slice = slice(*np.searchsorted(times, time_range))
    times, values = times[visible_slice], values[visible_slice]
    if _is_long_range(time_range):
        is_finite = np.isfinite(values)
        counts, edges = np.histogram(times[is_finite], _BIN_COUNT, time_range)
        sums = np.histogram(times[is_finite], _BIN_COUNT, time_range, weights=values[is_finite])[0]
        times, values = (edges[:-1] + edges[1:]) / 2, sums / np.where(counts, counts, np.nan)
    elif len(times) > _MAX_POINT_COUNT:
        # Keep the minimum and maximum of each bin, so that downsampling drops no blink.
        starts = np.linspace(0, len(times), _MAX_POINT_COUNT // 2, endpoint=False).astype(int)
        extremes = [extreme.reduceat(values, starts) for extreme in (np.fmin, np.fmax)]
        times, values = times[starts].repeat(2), np.column_stack(extremes).ravel()
    return Line(times, values, color, width=1.3)


def _build_event_marks(
    event_times: FloatArray, times: FloatArray, values: FloatArray, time_range: TimeRange, name: str
) -> list[Points]:
    event_times = event_times[slice(*np.searchsorted(event_times, time_range))]
    if not len(event_times):
        return []
    return [Points(event_times, values[np.searchsorted(times, event_times)], "amber", label=name)]
