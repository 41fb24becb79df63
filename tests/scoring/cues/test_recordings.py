import hashlib
from math import isnan

import numpy as np
import pytest

import resources
from scoring.common.errors import InputError
from scoring.common.progress import CanceledError
from scoring.cues.measures import FACE_MEASURES, VOICE_MEASURES, compute_measures
from scoring.cues.recordings import RecordingError, find_recordings, measure_file, measure_files
from tests.support.synthetic_media import (
    build_face_landmarks,
    find_sample_clip,
    format_openface_csv,
    needs_extra,
    read_clip_frames,
    synthesize_speech,
    write_media,
    write_wav,
)

pytestmark = needs_extra


@pytest.fixture(scope="module")
def sample_frames():
    return read_clip_frames()


def find_blink_frames(recording):
    return np.searchsorted(recording.face.times, recording.face.blinks).tolist()


def test_sample_clip_yields_expected_blinks_and_lip_peak():
    recording = measure_file(find_sample_clip())
    # The eyes close a third time in frames 112 and 113, while the mouth is wide open again.
    assert find_blink_frames(recording) == [42, 92, 112]
    assert recording.face.lip_opening[:100].argmax() == 59
    values = compute_measures(recording)
    assert values["face_share"] == pytest.approx(1)
    assert all(isnan(values[name]) for name in VOICE_MEASURES)


def test_measure_file_applies_rotation_metadata(tmp_path, sample_frames):
    rotated_frames = [np.rot90(frame) for frame in sample_frames[30:55]]
    recording = measure_file(write_media(tmp_path / "phone.mp4", rotated_frames, rotation=-90))
    assert find_blink_frames(recording) == [12]


def test_small_face_in_large_frame_is_detected(tmp_path, sample_frames):
    wide_frames = np.full((25, 540, 960, 3), 90, np.uint8)
    wide_frames[:, 300:444, 600:776] = sample_frames[30:55]
    recording = measure_file(write_media(tmp_path / "room.mp4", wide_frames))
    assert compute_measures(recording)["face_share"] == pytest.approx(1)
    assert find_blink_frames(recording) == [12]


def test_face_tracking_resumes_after_blank_frames(tmp_path, sample_frames):
    frames = [*sample_frames[:15], *[np.zeros_like(sample_frames[0])] * 30, *sample_frames[15:30]]
    recording = measure_file(write_media(tmp_path / "away.mkv", frames))
    assert compute_measures(recording)["face_share"] == pytest.approx(0.5, abs=0.01)
    assert compute_measures(recording)["blink_rate"] == 0


def test_high_frame_rate_downsampling_preserves_blink(tmp_path, sample_frames):
    frames = np.repeat(sample_frames[30:55], 2, axis=0)
    recording = measure_file(write_media(tmp_path / "fast.mp4", frames, rate=60))
    assert recording.face.blinks == pytest.approx([0.4], abs=0.02)


def test_video_without_face_preserves_audio_offset(tmp_path):
    frames = np.full((90, 64, 64, 3), 128, np.uint8)
    path = write_media(tmp_path / "wall.mkv", frames, synthesize_speech([4]), audio_start_seconds=1)
    recording = measure_file(path)
    assert recording.notices == ("No face was found.",)
    assert all(isnan(compute_measures(recording)[name]) for name in FACE_MEASURES)
    assert recording.voice.syllables == pytest.approx([1.625, 1.875, 2.125, 2.375], abs=0.03)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.m4a", "aac"), ("a.flac", "flac"), ("a.ogg", "libopus")]
)
def test_measure_file_decodes_compressed_audio(tmp_path, name, codec):
    recording = measure_file(
        write_media(tmp_path / name, audio=synthesize_speech([4, 3]), codec=codec)
    )
    assert compute_measures(recording)["pitch_mean"] == pytest.approx(140, rel=0.02)
    assert len(recording.voice.syllables) == 7
    assert recording.notices == ()


def test_measure_file_ignores_non_utf8_metadata(tmp_path):
    path = write_media(tmp_path / "tagged.flac", audio=synthesize_speech([3]), codec="flac")
    assert b"encoder=Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"encoder=Lavf", b"encoder=L\xe4vf"))
    assert len(measure_file(path).voice.syllables) == 3


def test_truncated_file_is_measured_with_notice(tmp_path):
    path = write_media(tmp_path / "cut.flac", audio=synthesize_speech([10, 10]), codec="flac")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "damaged or missing" in measure_file(path).notices[0]


def test_measure_files_reports_unreadable_files_and_continues(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "words.wav").write_text("This is not sound. " * 100)
    write_wav(tmp_path / "nothing.wav", np.zeros(0))
    write_wav(tmp_path / "good.wav", synthesize_speech([3]))
    names = ["empty.mp4", "words.wav", "absent.wav", "nothing.wav", "good.wav"]
    *errors, clip = measure_files([tmp_path / name for name in names])
    assert all(error.message.startswith(error.path.name) for error in errors)
    assert len(clip.voice.syllables) == 3


@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8", "list.ffconcat"])
@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.aac\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nother.aac\n#EXT-X-ENDLIST\n",
    ],
)
def test_measure_files_rejects_playlists(tmp_path, name, playlist):
    assert measure_file(
        write_media(tmp_path / "other.aac", audio=synthesize_speech([3]))
    ).voice.speech_frames
    (tmp_path / name).write_text(playlist)
    assert isinstance(measure_files([tmp_path / name])[0], RecordingError)


def test_file_name_is_not_parsed_as_protocol_or_pattern(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav(tmp_path / "other.wav", synthesize_speech([3]))
    with pytest.raises(InputError, match="no such file"):
        measure_file(type(tmp_path)("concat:other.wav"))
    assert measure_file(
        write_wav(tmp_path / "Łukasz %03d.wav", synthesize_speech([2]))
    ).voice.speech_frames


def test_measure_files_progress_is_monotonic_and_cancelable(tmp_path, sample_frames):
    paths = [write_media(tmp_path / "both.mp4", sample_frames[:12], synthesize_speech([2]))] * 2
    fractions = []
    measure_files(paths, fractions.append)
    assert fractions == sorted(fractions)
    assert 0.5 < fractions[-1] <= 1

    def cancel_on_progress(fraction):
        if fraction > 0.1:
            raise CanceledError

    with pytest.raises(CanceledError):
        measure_files(paths, cancel_on_progress)


def test_find_recordings_deduplicates_directory_contents(tmp_path):
    audio_path = write_wav(tmp_path / "inner" / "A.WAV", np.zeros(10))
    (tmp_path / "face.csv").write_text(format_openface_csv([build_face_landmarks()]))
    (tmp_path / "labels.csv").write_text("file,label\n")
    (tmp_path / "._A.WAV").touch()
    assert find_recordings([tmp_path, audio_path]) == [tmp_path / "face.csv", audio_path]
    (tmp_path / "bare").mkdir()
    with pytest.raises(InputError, match="holds no audio"):
        find_recordings([tmp_path / "bare"])


def test_model_checksums_match_readme():
    models_directory = resources.RESOURCE_DIRECTORY / "models"
    digests = [
        hashlib.sha256(path.read_bytes()).hexdigest() for path in models_directory.glob("*.tflite")
    ]
    assert len(digests) == 2
    assert all(digest in (models_directory / "README.md").read_text() for digest in digests)


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "mp3"), ("a.m4a", "aac"), ("a.mkv", "flac")])
def test_corrupt_file_is_measured_or_reported_without_traceback(tmp_path, capfd, name, codec):
    original_bytes = write_media(
        path := tmp_path / name, audio=synthesize_speech([3]), codec=codec
    ).read_bytes()
    rng = np.random.default_rng(0)
    for length in (0, 30, 100, 700, len(original_bytes) // 2, len(original_bytes)):
        corrupted_bytes = np.frombuffer(original_bytes[:length], np.uint8).copy()
        corrupted_bytes[rng.random(length) < 0.01] = 255
        path.write_bytes(corrupted_bytes.tobytes())
        (result,) = measure_files([path])
        assert name in result.message if isinstance(result, RecordingError) else result.seconds > 0
    assert "Traceback" not in capfd.readouterr().err
