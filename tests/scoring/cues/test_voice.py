from math import isnan

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.cues.measures import VOICE_MEASURES, compute_local_jitter, compute_measures
from scoring.cues.recordings import measure_file
from tests.support.synthetic_media import (
    SAMPLE_RATE,
    needs_extra,
    synthesize_noise,
    synthesize_speech,
    synthesize_steady_vowel,
    synthesize_vowel,
    write_wav,
)

pytestmark = needs_extra
PHRASE_SYLLABLE_COUNTS = [5, 3, 7, 4]
TALK_SECONDS, PAUSE_SECONDS = 19 * 0.25 + 3 * 0.6, 3 * 0.6


@pytest.fixture(scope="module")
def measure_audio(tmp_path_factory):
    path = tmp_path_factory.mktemp("sound") / "sound.wav"
    return lambda audio, *wav_format: measure_file(write_wav(path, audio, *wav_format))


@pytest.mark.parametrize("frequency", [70, 110, 220, 440])
@pytest.mark.parametrize("wav_format", [(8_000, 1), (44_100, 2)])
def test_pitch_mean_matches_steady_tone(measure_audio, frequency, wav_format):
    values = compute_measures(
        measure_audio(synthesize_steady_vowel(frequency, 1, wav_format[0]), *wav_format)
    )
    assert values["pitch_mean"] == pytest.approx(frequency, rel=0.002)
    assert values["pitch_sd"] < 0.5
    assert values["pause_fraction"] == 0


def test_pitch_sd_matches_vibrato_depth(measure_audio):
    frequency = 180 + 30 * np.sin(2 * np.pi * np.arange(3 * SAMPLE_RATE) / SAMPLE_RATE)
    values = compute_measures(
        measure_audio(0.3 * np.sin(2 * np.pi * np.cumsum(frequency) / SAMPLE_RATE))
    )
    assert values["pitch_mean"] == pytest.approx(180, rel=0.02)
    assert values["pitch_sd"] == pytest.approx(30 / np.sqrt(2), rel=0.02)


@pytest.mark.parametrize("frequency", [100, 150, 220])
@pytest.mark.parametrize("jitter", [0.005, 0.01, 0.02])
@pytest.mark.parametrize("sample_rate", [16_000, 44_100])
def test_jitter_estimate_is_within_two_percent(measure_audio, frequency, jitter, sample_rate):
    periods = (1 + jitter * 0.886 * np.random.default_rng(1).normal(size=2 * frequency)) / frequency
    values = compute_measures(
        measure_audio(synthesize_vowel(periods, sample_rate, decay=7 * frequency), sample_rate)
    )
    expected_jitter = np.abs(np.diff(periods)).mean() / periods.mean()
    assert values["jitter"] == pytest.approx(expected_jitter, rel=0.02)
    assert values["pitch_mean"] == pytest.approx(1 / periods.mean(), rel=0.02)


def test_local_jitter_matches_praat():
    from parselmouth.praat import call

    periods = np.random.default_rng(2).normal(0.007, 0.0002, 300)
    periods[[50, 170]] = 0.4, 0.014
    point_process = call("Create empty PointProcess", "pulses", 0, 4)
    for time in np.cumsum(periods):
        call(point_process, "Add point", time)
    praat_jitter = call(point_process, "Get jitter (local)", 0, 0, 0.0001, 0.02, 1.3)
    assert compute_local_jitter(np.cumsum(periods)) == pytest.approx(praat_jitter, rel=0.002)


@pytest.mark.parametrize("noise_kind", ["white", "pink", "rumble", "hum"])
@pytest.mark.parametrize("snr_db", [80, 20, 10])
def test_pause_and_syllable_rates_are_robust_to_noise(measure_audio, noise_kind, snr_db):
    audio = synthesize_speech(PHRASE_SYLLABLE_COUNTS)
    rms = audio[audio != 0].std() * 10 ** (-snr_db / 20)
    values = compute_measures(measure_audio(audio + synthesize_noise(noise_kind, len(audio), rms)))
    assert values["pause_fraction"] == pytest.approx(PAUSE_SECONDS / TALK_SECONDS, abs=0.015)
    assert values["pause_rate"] == pytest.approx(3 * 60 / TALK_SECONDS, rel=0.02)
    assert values["speech_rate"] == pytest.approx(19 / TALK_SECONDS, rel=0.02)
    assert values["articulation_rate"] == pytest.approx(4, rel=0.03)
    assert values["voice_share"] == pytest.approx(
        (TALK_SECONDS - PAUSE_SECONDS) / (TALK_SECONDS + 1), abs=0.02
    )
    assert values["pitch_mean"] == pytest.approx(140, rel=0.02)


@settings(max_examples=20)
@given(
    phrases=st.lists(st.integers(2, 6), min_size=1, max_size=4),
    pause=st.floats(0.35, 2),
    syllable=st.floats(0.16, 0.35),
    frequency=st.integers(90, 300),
    gain=st.floats(0.02, 1),
)
def test_syllable_count_is_correct_for_any_phrasing_and_gain(
    measure_audio, phrases, pause, syllable, frequency, gain
):
    recording = measure_audio(gain * synthesize_speech(phrases, pause, syllable, frequency))
    total_pause = pause * (len(phrases) - 1)
    assert len(recording.voice.syllables) == sum(phrases)
    assert compute_measures(recording)["pause_fraction"] == pytest.approx(
        total_pause / (total_pause + sum(phrases) * syllable), abs=0.03
    )


def test_pause_detection_ignores_short_gap(measure_audio):
    assert (
        compute_measures(measure_audio(synthesize_speech([3, 3], pause_seconds=0.2)))[
            "pause_fraction"
        ]
        == 0
    )


def test_speech_detection_ignores_noise_burst_in_pause(measure_audio):
    audio = 0.1 * synthesize_speech([4, 4], pause_seconds=2)
    audio[round(2.4 * SAMPLE_RATE) : round(2.6 * SAMPLE_RATE)] = synthesize_noise(
        "white", SAMPLE_RATE // 5, 0.3
    )
    values = compute_measures(measure_audio(audio))
    assert values["pause_fraction"] == pytest.approx(0.5, abs=0.01)
    assert values["speech_rate"] == pytest.approx(2, rel=0.01)


def test_long_recording_is_continuous_across_chunk_boundaries(measure_audio):
    recording = measure_audio(synthesize_speech([100], frequency=125, margin_seconds=0.1))
    assert recording.seconds == pytest.approx(25.2)
    assert np.diff(recording.voice.syllables) == pytest.approx(np.full(99, 0.25), abs=0.011)
    assert compute_measures(recording, 9.5, 10.5)["jitter"] < 0.001


@pytest.mark.parametrize(
    ("noise_kind", "rms"),
    [("white", 0), ("white", 0.1), ("pink", 0.1), ("rumble", 0.1), ("hum", 0.002)],
)
def test_voice_measures_are_nan_without_speech(measure_audio, noise_kind, rms):
    recording = measure_audio(synthesize_noise(noise_kind, 5 * SAMPLE_RATE, rms))
    values = compute_measures(recording)
    assert values["voice_share"] == 0
    assert all(isnan(values[name]) for name in VOICE_MEASURES)
    assert recording.notices == ("No voice was heard.",)


def test_loud_hum_adds_steady_tone_notice(measure_audio):
    assert "steady tone" in measure_audio(synthesize_noise("hum", 3 * SAMPLE_RATE, 0.1)).notices[0]


def test_speech_rate_is_nan_for_window_inside_pause(measure_audio):
    recording = measure_audio(synthesize_speech([4, 4], pause_seconds=3))
    assert isnan(compute_measures(recording, 2, 4)["speech_rate"])
    assert compute_measures(recording, 0, 2)["pause_fraction"] == pytest.approx(1 / 3, abs=0.02)


@pytest.mark.parametrize("sample_count", [100, 1_000, 4_000])
def test_pitch_is_nan_only_below_minimum_duration(measure_audio, sample_count):
    values = compute_measures(measure_audio(synthesize_steady_vowel(150, 1)[:sample_count]))
    assert isnan(values["pitch_mean"]) == (sample_count < 1_600)
