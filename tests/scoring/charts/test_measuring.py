import csv
import datetime as dt
from copy import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from scoring.charts.formats.files import infer_setup, read_recording
from scoring.charts.measurement.artifact_detection import detect_artifacts
from scoring.charts.measurement.chart import Chart
from scoring.charts.measurement.filters import apply_low_pass
from scoring.charts.recording import ChartEvent, Recording, Signal
from scoring.charts.setup import Artifact, ChartSetup, ReactionAdjustment
from scoring.charts.synthetic import SyntheticQuestion
from tests.support.charts import build_chart, build_recording


def get_reaction_values(chart, channel):
    return [reaction.value for (_, key), reaction in chart.reactions.items() if key == channel]


def modify_signal(synthetic, name, modify):
    rate, samples = synthetic.signals[name]
    samples = samples.copy()
    modify(samples, np.arange(len(samples)) / rate)
    return replace(synthetic, signals={**synthetic.signals, name: Signal(rate, samples)})


@pytest.mark.parametrize("cutoff_hz", [0.0159, 0.886, 12])
def test_low_pass_matches_scipy_butterworth(cutoff_hz):
    samples = 500 + np.random.default_rng(1).normal(size=9000).cumsum()
    b, a = signal.butter(1, cutoff_hz, fs=30)
    expected = signal.lfilter(b, a, samples, zi=signal.lfilter_zi(b, a) * samples[0])[0]
    assert apply_low_pass(samples, cutoff_hz) == pytest.approx(expected, abs=1e-8)
    b, a = signal.butter(1, cutoff_hz, "highpass", fs=30)
    expected = signal.lfilter(b, a, samples - samples[0])
    assert samples - apply_low_pass(samples, cutoff_hz) == pytest.approx(expected, abs=1e-8)


def test_public_chart_ratios_match_reference(public_data_directory):
    directory = public_data_directory / "charts"
    charts = [build_chart(read_recording(path)) for path in sorted(directory.glob("D&-*"))]
    for row in csv.DictReader((directory / "invented-ratios.csv").read_text().splitlines()):
        reactions = charts[int(row["chart"]) - 1].reactions
        values = {
            (question.label, channel): reaction.value
            for (question, channel), reaction in reactions.items()
        }
        for channel in ("upper", "lower", "eda", "cardio"):
            ratio = values[row["question"], channel] / values["C4", channel]
            assert ratio == pytest.approx(float(row[channel]), rel=0.05)
        assert values[row["question"], "vasomotor"] == pytest.approx(
            float(row["vasomotor"]), abs=0.02
        )
    assert [detect_artifacts(chart) for chart in charts] == [[], [], []]


def test_real_recording_eda_amplitudes_match_reference(public_data_directory):
    real_recording = read_recording(public_data_directory / "charts" / "pictures.edf")
    kinds = {"negative": "relevant", "neutral": "comparison"}
    first, second, third, fourth = get_reaction_values(
        Chart(real_recording, replace(infer_setup(real_recording), kinds=kinds)), "eda"
    )
    assert (first, fourth) == pytest.approx((3.3, 1.6), abs=0.06)
    assert max(second, third) < 0.2


@pytest.mark.parametrize(("seed", "rate"), list(enumerate([25, 25, 30, 30, 50, 60, 100, 128, 240])))
def test_measured_amplitudes_match_synthetic_reactions(rate, seed):
    amplitudes = np.random.default_rng(seed).uniform(0.6, 1.5, 8)
    questions = [
        SyntheticQuestion(f"R{n}", size, size, size, size) for n, size in enumerate(amplitudes)
    ]
    clean = build_chart(build_recording(questions, seed=seed, noise=0, drift=0))
    noisy = build_chart(build_recording(questions, seed=seed, rate=rate, noise=2))
    for channel in ("upper", "lower", "eda", "cardio", "vasomotor"):
        assert get_reaction_values(noisy, channel) == pytest.approx(
            get_reaction_values(clean, channel), rel=0.1
        )
    # Compare with the synthesized amplitudes, independently of the measurement code.
    assert get_reaction_values(noisy, "cardio") == pytest.approx(0.9 * amplitudes, rel=0.1)
    onsets = np.array([question.onset for question in noisy.questions])

    def compute_pulse_amplitude(times):
        elapsed = np.maximum(times[:, None] - onsets - 2, 0) / 5.5
        return np.exp(-0.45 * (elapsed * np.exp(1 - elapsed)) ** 2 @ amplitudes).mean()

    constrictions = [
        np.log(
            compute_pulse_amplitude(onset + np.linspace(-3, 0))
            / compute_pulse_amplitude(onset + np.linspace(5, 10))
        )
        for onset in onsets
    ]
    assert get_reaction_values(noisy, "vasomotor") == pytest.approx(constrictions, rel=0.1)
    eda = np.array(get_reaction_values(noisy, "eda")) / amplitudes
    assert eda == pytest.approx(np.full(8, eda.mean()), rel=0.1)


@settings(max_examples=10)
@given(st.floats(1e-3, 1e4), st.floats(-1e4, 1e5))
def test_measurements_scale_with_gain_and_ignore_offset(gain, offset):
    synthetic = build_recording()
    signals = {
        name: Signal(30, gain * (s.values + offset)) for name, s in synthetic.signals.items()
    }
    before, after = build_chart(synthetic), build_chart(replace(synthetic, signals=signals))
    for channel in ("upper", "eda", "cardio", "vasomotor"):
        scale = 1 if channel == "vasomotor" else gain
        expected = scale * np.array(get_reaction_values(before, channel))
        assert get_reaction_values(after, channel) == pytest.approx(expected, rel=1e-6)


def measure_eda_reaction(points, next_onset=60):
    """Measure a question at 0 s, answered at 4 s, on a trace through (seconds, level) `points`."""
    time = np.arange(-10 * 30, 70 * 30) / 30
    signals = {"EDA1": Signal(30, np.interp(time, *zip(*points, strict=True)))}
    events = (ChartEvent("R1", 10, 13, 14), ChartEvent("N2", 10 + next_onset, 13 + next_onset))
    kinds = {"R1": "relevant", "N2": "neutral"}
    setup = ChartSetup(channels={"eda": "EDA1"}, kinds=kinds, eda_high_passed=True)
    return next(iter(Chart(Recording("test", signals, events), setup).reactions.values()))


@pytest.mark.parametrize(
    ("points", "next_onset", "size"),
    [
        ([(2, 0), (5, 3), (6, 3), (12, 0)], 60, 3),
        ([(-3, 0), (0.2, 3), (9, 3), (20, 0)], 60, 0),
        ([(0, 1), (10, 0), (13, 4), (20, 0)], 60, 0),
        ([(3, 0), (20, 17), (21, 17), (30, 0)], 60, 17),
        ([(3, 0), (40, 37)], 60, 22),
        ([(3, 0), (40, 37)], 18, 15),
        ([(3, 0), (13.5, 10.5), (14, 10), (24, 20)], 60, 11),
        ([(2, 0), (4, 1), (5, 1), (10, -1), (14, 5), (20, 0)], 60, 1),
        ([(2, 0), (4, 1), (10, 0.5), (13, 5), (14, 5), (20, 0)], 60, 5),
    ],
    ids=[
        "plain",
        "within the latency",
        "after the onset window",
        "followed to its peak",
        "followed to 25 s",
        "stopped by the next question",
        "broken after 13.5 s",
        "a peak after a return to the start",
        "a peak with no return",
    ],
)
def test_eda_rise_respects_latency_and_window_limits(points, next_onset, size):
    assert measure_eda_reaction(points, next_onset).value == pytest.approx(size, abs=0.05)


@pytest.mark.parametrize(
    ("breath_rate", "is_measured"), [(4, False), (8, True), (24, True), (32, False)]
)
def test_respiration_is_measured_only_within_rate_range(breath_rate, is_measured):
    def set_breathing(samples, time):
        samples[:] = np.sin(2 * np.pi * time * breath_rate / 60) + time / 50

    values = get_reaction_values(
        build_chart(modify_signal(build_recording(), "UPneumo", set_breathing)), "upper"
    )
    assert {value is not None for value in values} == {is_measured}


def test_gap_flat_channel_and_artifact_yield_missing_values():
    synthetic = build_recording()
    onset = build_chart(synthetic).questions[4].onset
    synthetic = modify_signal(
        synthetic, "EDA1", lambda s, t: s.__setitem__((t > onset) & (t < onset + 3), np.nan)
    )
    synthetic = modify_signal(synthetic, "Cardio1", lambda s, _: s.fill(7))
    artifact = Artifact(begin=onset + 5, end=onset + 6, channels=("upper",), reason="Cough")
    chart = Chart(synthetic, replace(infer_setup(synthetic), artifacts=(artifact,)))
    failures = {(a.label, c): r.failure for (a, c), r in chart.reactions.items() if r.value is None}
    assert {key: failure for key, failure in failures.items() if key[1] != "cardio"} == {
        ("R5", "eda"): "lost",
        ("R5", "upper"): "artifact",
    }
    assert get_reaction_values(chart, "cardio") == [None] * 6


def test_adjusted_onset_and_peak_determine_amplitude():
    chart = build_chart(build_recording())
    question = chart.questions[4]
    reaction = chart.reactions[question, "eda"]
    midpoint, timestamp = (reaction.begin + reaction.end) / 2, dt.datetime(2027, 1, 1)
    adjustment = ReactionAdjustment(
        event_index=question.event_index,
        channel="eda",
        onset=reaction.begin,
        peak=midpoint,
        user_name="A",
        timestamp=timestamp,
    )
    adjusted_chart = Chart(chart.recording, replace(chart.setup, adjustments=(adjustment,)))
    trace = chart.filtered["eda"]
    assert adjusted_chart.reactions[question, "eda"].is_adjusted
    assert adjusted_chart.reactions[question, "eda"].value == pytest.approx(
        trace[round(midpoint * 30)] - trace[round(reaction.begin * 30)]
    )


def test_detect_artifacts_locates_each_cause_once():
    def modify_range(begin, end, modify):
        return lambda s, t: s.__setitem__(mask := (t > begin) & (t < end), modify(s[mask], t[mask]))

    synthetic = build_recording()
    assert detect_artifacts(build_chart(synthetic)) == []
    synthetic = modify_signal(
        synthetic, "Move1", modify_range(50, 53, lambda s, t: s + np.sin(9 * t))
    )
    for signal_name in ("UPneumo", "LPneumo"):
        synthetic = modify_signal(
            synthetic,
            signal_name,
            modify_range(100, 104, lambda s, t: s + 4 * np.sin((t - 100) / 1.27)),
        )
    synthetic = modify_signal(synthetic, "EDA1", modify_range(150, 153, lambda *_: 20))
    synthetic = modify_signal(synthetic, "Cardio1", modify_range(200, 204, lambda *_: np.nan))
    artifacts = detect_artifacts(build_chart(synthetic))
    reasons = ["Movement", "Deep breath", "The trace is clipped", "The signal dropped out"]
    assert [artifact.reason for artifact in artifacts] == reasons
    assert [artifact.begin for artifact in artifacts] == pytest.approx([50, 100, 150, 200], abs=2)
    accepted = replace(infer_setup(synthetic), artifacts=tuple(artifacts))
    assert detect_artifacts(Chart(synthetic, accepted)) == []
