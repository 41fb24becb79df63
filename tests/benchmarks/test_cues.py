import tracemalloc

import numpy as np
import pytest

from scoring.cues.recordings import measure_file
from tests.support.synthetic_media import (
    SAMPLE_RATE,
    needs_extra,
    read_clip_frames,
    synthesize_noise,
    synthesize_speech,
    write_media,
    write_wav,
)

pytestmark = needs_extra


def create_noisy_speech(seconds):
    audio = np.resize(synthesize_speech([6, 9, 4]), seconds * SAMPLE_RATE)
    return audio + synthesize_noise("pink", len(audio), 0.003)


@pytest.mark.parametrize(("height", "has_face"), [(720, True), (1080, True), (1080, False)])
def test_video_is_measured_faster_than_real_time(benchmark_runner, tmp_path, height, has_face):
    import cv2

    source_frames = (
        read_clip_frames() if has_face else [frame[:60, :50] for frame in read_clip_frames()]
    )
    frames = [cv2.resize(frame, (height * 4 // 3, height)) for frame in source_frames]
    path = write_media(tmp_path / "clip.mp4", [*frames, *frames[::-1]], create_noisy_speech(8))
    assert (measure_file(path).face is not None) == has_face
    benchmark_runner.record_metric(
        f"Cues from {height}p video with sound{'' if has_face else ' and no face'}",
        8 / benchmark_runner.measure_min_time(lambda: measure_file(path), 2),
        "x real time",
        minimum=1,
        detail="30 frames a second",
    )


def test_audio_measurement_time_against_praat(benchmark_runner, tmp_path):
    import parselmouth

    path = write_wav(tmp_path / "talk.wav", np.repeat(create_noisy_speech(120), 3), 48_000)

    def run_praat_baseline():
        audio = parselmouth.Sound(str(path))
        audio.to_intensity(50, 0.01)
        parselmouth.praat.call([audio, audio.to_pitch(0.01)], "To PointProcess (cc)")

    seconds = benchmark_runner.measure_min_time(lambda: measure_file(path), 3)
    benchmark_runner.record_metric("Cues from sound", 120 / seconds, "x real time", minimum=50)
    benchmark_runner.record_metric(
        "Cues from sound, against Praat on the whole file",
        benchmark_runner.measure_min_time(run_praat_baseline, 3) / seconds,
        "x",
        minimum=2,
        detail="two minutes at 48 kHz",
    )


def test_long_recording_peak_memory(benchmark_runner, tmp_path):
    path = write_wav(tmp_path / "long.wav", np.tile(create_noisy_speech(60), 10))
    measure_file(write_wav(tmp_path / "short.wav", create_noisy_speech(1)))
    tracemalloc.start()
    measure_file(path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    benchmark_runner.record_metric(
        "Arrays held for 10 minutes of sound", peak_bytes / 1e6, "MB", maximum=40
    )
