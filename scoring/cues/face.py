"""Eye, lip and brow measurements on landmark shapes that are normalized for head pose."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from scoring.cues.tracks import FaceTrack, FloatArray, Landmarks, ShapeModel, find_runs

MODE_COUNT = 3
RIGID_POINTS = [0, 16, 27, 28, 29, 30, 31, 33, 35, 36, 39, 42, 45]
"""Temples, nose and eye corners. Aligning on them makes the pose independent of mouth movement."""
FEATURE_POINTS = slice(17, 68)
"""Brows, nose, eyes and lips. The jaw line is excluded: its points shift as the head turns."""
OUTLINES = [
    *(list(range(*bounds)) for bounds in ((17, 22), (22, 27), (27, 31), (31, 36))),
    *([*range(start, stop), start] for start, stop in ((36, 42), (42, 48), (48, 60), (60, 68))),
]
"""The point indexes of the polyline of each facial feature."""
_ALIGNMENT_ITERATIONS = 3

MIN_DETECTION_SECONDS = 0.3
"""A shorter detection is discarded as a false positive, unless the whole clip is that short."""
MAX_BLINK_SECONDS = 0.5
MIN_BLINK_DEPTH = 0.2
"""The minimum eye closure in a blink, as a proportion of the median opening."""
MIN_BLINK_FRAME_RATE = 12
"""In frames per second."""
_BASELINE_SECONDS = 3.0
_MIN_BLINK_GAP_SECONDS = 0.12

_UPPER_LIDS, _LOWER_LIDS = [37, 38, 43, 44], [41, 40, 47, 46]
_EYE_CORNERS = [36, 39, 42, 45]
_BROWS = slice(17, 27)
_UPPER_LIP, _LOWER_LIP, _MOUTH_CORNERS = 62, 66, (48, 54)


def compute_face_track(landmarks: Landmarks) -> FaceTrack | None:
    """Return the face measurements of each frame, or None if no face was detected long enough."""
    times, frame_interval = landmarks.times, landmarks.frame_interval
    is_detected = landmarks.has_face.copy()
    is_short_clip = landmarks.seconds < MIN_DETECTION_SECONDS
    for start, stop in find_runs(is_detected):
        is_long_enough = is_short_clip or (stop - start) * frame_interval >= MIN_DETECTION_SECONDS
        is_detected[start:stop] = stop - start > 1 and is_long_enough
    if not is_detected.any():
        return None
    shapes = align_shapes(landmarks.points[is_detected[landmarks.has_face]])
    model, weights = fit_model(shapes)
    x, y = shapes[:, :, 0], shapes[:, :, 1]

    def expand_to_frames(values: FloatArray) -> FloatArray:
        track = np.full((len(times), *values.shape[1:]), np.nan)
        track[is_detected] = values
        return track

    eye_opening = expand_to_frames((y[:, _LOWER_LIDS] - y[:, _UPPER_LIDS]).mean(axis=1))
    can_detect_blinks = not is_short_clip and round(1 / frame_interval) >= MIN_BLINK_FRAME_RATE
    return FaceTrack(
        times=times,
        durations=np.diff(times, append=landmarks.seconds).clip(max=3 * frame_interval),
        eye_opening=eye_opening,
        lip_opening=expand_to_frames((y[:, _LOWER_LIP] - y[:, _UPPER_LIP]).clip(0)),
        lip_width=expand_to_frames(x[:, _MOUTH_CORNERS[1]] - x[:, _MOUTH_CORNERS[0]]),
        # Relative to the mean eye position, because the eye corners appear to drop in a blink.
        brow_height=expand_to_frames(y[:, _EYE_CORNERS].mean() - y[:, _BROWS].mean(axis=1)),
        weights=expand_to_frames(weights),
        model=model,
        blinks=find_blinks(times, eye_opening, frame_interval) if can_detect_blinks else None,
    )


def find_blinks(times: FloatArray, opening: FloatArray, frame_interval: float) -> FloatArray:
    """Return the time, in seconds, of maximum eye closure in each brief dip of `opening`."""
    blinks: list[float] = []
    min_depth = MIN_BLINK_DEPTH * float(np.nanmedian(opening))
    for run_start, run_stop in find_runs(np.isfinite(opening)):
        depth = _compute_dip_depth(opening[run_start:run_stop], frame_interval)
        previous_end = -np.inf
        for start, stop in find_runs(depth > min_depth):
            if (start - previous_end) * frame_interval > _MIN_BLINK_GAP_SECONDS:
                blinks.append(times[run_start + start + depth[start:stop].argmax()])
            previous_end = stop - 1
    return np.array(blinks)


def _compute_dip_depth(opening: FloatArray, frame_interval: float) -> FloatArray:
    """Return each frame's depth below the local baseline.

    Dips longer than `MAX_BLINK_SECONDS`, such as looking down or resting, are ignored.
    """

    def build_windows(values: FloatArray, seconds: float) -> FloatArray:
        radius = round(seconds / frame_interval / 2)
        return sliding_window_view(np.pad(values, radius, mode="reflect"), 2 * radius + 1)

    filled = build_windows(
        build_windows(opening, MAX_BLINK_SECONDS).max(axis=1), MAX_BLINK_SECONDS
    ).min(axis=1)
    baseline = np.median(build_windows(opening, _BASELINE_SECONDS), axis=1)
    depth: FloatArray = np.minimum(filled, baseline) - opening
    return depth


def align_shapes(shapes: FloatArray) -> FloatArray:
    """Translate, rotate and scale `shapes` onto their mean (generalized Procrustes analysis).

    The mean is frontal: x runs along the eyes, y down the nose, and the outer eye corners are one
    unit apart.
    """
    centers = shapes[:, RIGID_POINTS].mean(axis=1, keepdims=True)
    rigid = (shapes[:, RIGID_POINTS] - centers).astype(float)
    mean = rigid[len(rigid) // 2]
    for _ in range(_ALIGNMENT_ITERATIONS):
        mean = _normalize_pose((rigid @ _fit_transforms(rigid, mean)).mean(axis=0))
    aligned: FloatArray = (shapes - centers) @ _fit_transforms(rigid, mean).astype(shapes.dtype)
    return aligned


def _fit_transforms(shapes: FloatArray, target: FloatArray) -> FloatArray:
    """Return, for each centered shape, the scaled rotation that best fits it to `target`."""
    u, singular_values, vt = np.linalg.svd(shapes.transpose(0, 2, 1) @ target)
    reflection_signs = np.sign(np.linalg.det(u @ vt))
    u[:, :, 2] *= reflection_signs[:, None]
    singular_values[:, 2] *= reflection_signs
    scales = singular_values.sum(axis=1) / (shapes**2).sum(axis=(1, 2))
    transforms: FloatArray = u @ vt * scales[:, None, None]
    return transforms


def _normalize_pose(rigid: FloatArray) -> FloatArray:
    points = dict(zip(RIGID_POINTS, rigid, strict=True))
    x_axis, y_axis = points[45] - points[36], points[33] - points[27]
    width = np.linalg.norm(x_axis)
    x_axis = x_axis / width
    y_axis = y_axis - x_axis * (y_axis @ x_axis)
    y_axis = y_axis / np.linalg.norm(y_axis)
    frontal: FloatArray = (
        rigid @ np.column_stack([x_axis, y_axis, np.cross(x_axis, y_axis)]) / width
    )
    return frontal


def fit_model(aligned: FloatArray) -> tuple[ShapeModel, FloatArray]:
    """Return the principal-component model of the frontal features, and each shape's weights."""
    flat = aligned[:, FEATURE_POINTS, :2].reshape(len(aligned), -1).astype(float)
    mean = flat.mean(axis=0)
    flat -= mean
    variances, vectors = np.linalg.eigh(flat.T @ flat)
    variances, modes = variances[::-1].clip(0), vectors.T[::-1][:MODE_COUNT]
    # A mode's sign is arbitrary, so make its largest component positive.
    modes = modes * np.sign(modes[np.arange(MODE_COUNT), np.abs(modes).argmax(axis=1)])[:, None]
    variance_ratios = variances[:MODE_COUNT] / (variances.sum() or np.nan)
    return ShapeModel(mean, modes, variance_ratios), flat @ modes.T
