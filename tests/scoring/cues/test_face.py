from math import isnan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from scoring.common.errors import InputError
from scoring.cues.face import (
    FEATURE_POINTS,
    align_shapes,
    compute_face_track,
    find_blinks,
    fit_model,
)
from scoring.cues.measures import FACE_MEASURES, compute_measures
from scoring.cues.recordings import measure_file
from scoring.cues.tracks import Landmarks
from tests.support.synthetic_media import apply_pose, build_face_landmarks, format_openface_csv

TIMES = np.arange(100) / 25
LIP_OPENINGS = 0.1 + 0.08 * np.sin(2 * np.pi * TIMES)
BROW_HEIGHTS = 0.2 + 0.02 * np.sin(3 * np.pi * TIMES)
EYE_OPENINGS = np.where(np.isin(np.arange(100), [20, 21, 70, 71, 72]), 0.02, 0.1)


def build_talking_shapes(poses=None):
    if poses is None:
        poses = np.column_stack([25 * np.sin(TIMES * 3), 30 * np.cos(TIMES * 2), 10 * TIMES])
    return np.array(
        [
            apply_pose(build_face_landmarks(*face_params), pose)
            for *face_params, pose in zip(
                EYE_OPENINGS, LIP_OPENINGS, BROW_HEIGHTS, poses, strict=True
            )
        ]
    )


@pytest.fixture
def measure_csv(tmp_path):
    def measure_csv(text):
        (tmp_path / "clip.csv").write_text(text)
        return measure_file(tmp_path / "clip.csv")

    return measure_csv


@given(seed=st.integers(0, 10_000), scale=st.floats(0.1, 10))
def test_face_track_is_invariant_to_pose_and_scale(seed, scale):
    shapes = build_talking_shapes(np.random.default_rng(seed).uniform(-50, 50, (100, 3))) * scale
    track = compute_face_track(Landmarks(TIMES, np.ones(100, bool), shapes))
    assert track.brow_height == pytest.approx(BROW_HEIGHTS, abs=0.003)
    assert track.lip_opening == pytest.approx(LIP_OPENINGS, abs=0.001)
    assert track.eye_opening == pytest.approx(EYE_OPENINGS, abs=0.001)
    assert track.lip_width == pytest.approx(np.full(100, 0.6))


def test_alignment_removes_rigid_rotation():
    shapes = np.array(
        [apply_pose(build_face_landmarks(), (angle, -angle, angle / 2)) for angle in range(-30, 30)]
    )
    assert np.ptp(align_shapes(shapes), axis=0).max() < 1e-9


def test_shape_model_matches_reference_pca():
    aligned = align_shapes(build_talking_shapes())
    model, weights = fit_model(aligned)
    flat_shapes = aligned[:, FEATURE_POINTS, :2].reshape(100, -1)
    reference_pca = PCA(3).fit(flat_shapes)
    assert model.variance_ratios == pytest.approx(reference_pca.explained_variance_ratio_)
    assert np.abs(weights) == pytest.approx(np.abs(reference_pca.transform(flat_shapes)), abs=1e-6)
    assert model.mean + weights @ model.modes == pytest.approx(flat_shapes, abs=1e-6)


@pytest.mark.parametrize("frame_rate", [15, 25, 60])
def test_find_blinks_ignores_long_eye_closures(frame_rate):
    times = np.arange(30 * frame_rate) / frame_rate
    opening = np.random.default_rng(0).normal(0.1, 0.002, len(times))
    for start, end, opening_ratio in [(2, 2.2, 0.3), (2.5, 2.7, 0.5), (6, 9, 0.6), (12, 14, 0.1)]:
        opening[(times >= start) & (times < end)] *= opening_ratio
    opening[(times >= 20) & (times < 22)] = np.nan
    assert find_blinks(times, opening, 1 / frame_rate) == pytest.approx([2.1, 2.6], abs=0.11)


@pytest.mark.parametrize("separator", [", ", ",", ";", "\t"])
def test_openface_import_recovers_generated_measures(measure_csv, separator):
    text = format_openface_csv(build_talking_shapes(), separator=separator)
    recording = measure_csv(text.replace(".", ",") if separator == ";" else text)
    values = compute_measures(recording)
    assert recording.notices == ()
    assert (values["face_share"], values["blink_rate"]) == pytest.approx((1, 30))
    assert values["lip_movement"] == pytest.approx(LIP_OPENINGS.std(ddof=1), rel=0.01)
    assert values["brow_movement"] == pytest.approx(BROW_HEIGHTS.std(ddof=1), rel=0.01)
    assert isnan(values["pitch_mean"])


def test_frames_without_face_count_as_missing_not_blinks(measure_csv):
    recording = measure_csv(
        format_openface_csv(build_talking_shapes(), untracked_frames=range(25, 50))
    )
    values = compute_measures(recording)
    assert (values["face_share"], values["blink_rate"]) == pytest.approx((0.75, 40))
    assert all(isnan(compute_measures(recording, 1, 2)[name]) for name in FACE_MEASURES)


@pytest.mark.parametrize(
    ("detected_count", "notice"),
    [(0, "No face was found."), (3, "A face is seen in 3 of 100 frames, but too briefly")],
)
def test_briefly_detected_face_is_not_measured(measure_csv, detected_count, notice):
    recording = measure_csv(
        format_openface_csv(build_talking_shapes(), untracked_frames=range(detected_count, 100))
    )
    (actual_notice,) = recording.notices
    assert actual_notice.startswith(notice)
    assert compute_measures(recording)["face_share"] == 0


@pytest.mark.parametrize(("frame_count", "frame_rate"), [(30, 1000), (2, 25), (7, 25)])
def test_short_clip_reports_face_coverage_and_notice(measure_csv, frame_count, frame_rate):
    recording = measure_csv(
        format_openface_csv(build_talking_shapes()[:frame_count], rate=frame_rate)
    )
    (actual_notice,) = recording.notices
    assert actual_notice.startswith("A face is seen, but the clip is too short")
    assert recording.measures["face_share"] == pytest.approx(1)
    assert all(isnan(recording.measures[name]) for name in FACE_MEASURES)


def test_2d_landmarks_are_measured_with_notice(measure_csv):
    recording = measure_csv(
        format_openface_csv(build_talking_shapes([(0, 0, 15 * t) for t in TIMES]), has_depth=False)
    )
    assert compute_measures(recording)["brow_height"] == pytest.approx(0.2, abs=0.003)
    assert "no 3D landmarks" in recording.notices[0]


@pytest.mark.parametrize("reformat", [str.upper, lambda text: text.replace("-", "−")])
def test_openface_import_accepts_spreadsheet_reformatting(tmp_path, reformat):
    text = format_openface_csv(build_talking_shapes(), has_depth=False)
    for name, content in (("plain.csv", text), ("retyped.csv", reformat(text))):
        (tmp_path / name).write_text(content, encoding="utf-8")
    original, reformatted = (measure_file(tmp_path / name) for name in ("plain.csv", "retyped.csv"))
    assert reformatted.face.brow_height.tolist() == original.face.brow_height.tolist()


def test_blink_rate_is_nan_at_low_frame_rate(measure_csv):
    recording = measure_csv(format_openface_csv(build_talking_shapes(), rate=5))
    assert isnan(compute_measures(recording)["blink_rate"])
    assert "12 frames a second" in recording.notices[0]


def test_openface_import_selects_face_with_most_frames(measure_csv):
    second_face_rows = format_openface_csv(
        [apply_pose(build_face_landmarks(brow_height=0.4), (0, 0, 0))] * 30
    ).splitlines(keepends=True)[1:]
    header, *rows = format_openface_csv(build_talking_shapes()).splitlines(keepends=True)
    text = "".join([header, *(row.replace(", 0, ", ", 1, ", 1) for row in second_face_rows), *rows])
    assert compute_measures(measure_csv(text))["brow_height"] == pytest.approx(0.2, abs=0.003)


@pytest.mark.parametrize(
    ("corrupt_text", "message"),
    [
        (lambda text: "file,label\na.wav,truthful\n", "not an OpenFace landmark file"),
        (lambda text: text.replace("Y_5,", "other,"), "no column Y_5"),
        (str.lower, "more than one column x_0"),
        (lambda text: text.replace("3, 0, 0.080", "3, 0, soon"), "line 4: timestamp is 'soon'"),
        (lambda text: text[:-500], "line 101 has values for only"),
        (lambda text: text.splitlines()[0], "no two frames"),
        (lambda text: text.replace("3, 0, 0.080", "3, 0, 1e9"), "limit of 6 hours"),
    ],
)
def test_invalid_openface_file_raises_input_error(measure_csv, corrupt_text, message):
    with pytest.raises(InputError, match=message):
        measure_csv(corrupt_text(format_openface_csv(build_talking_shapes())))
