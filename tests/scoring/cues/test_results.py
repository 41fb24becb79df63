from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoring.common.errors import InputError
from scoring.cues.recordings import RecordingError
from scoring.cues.results import (
    CueDataset,
    RecordingLabel,
    compute_unique_names,
    compute_windows,
    read_labels,
)
from scoring.cues.tracks import Clip

PATHS = [Path("lies/01.wav"), Path("truths/01.wav"), Path("truths/Zoë.mp4")]


def create_empty_clip(path, seconds=5.0):
    return Clip(Path(path), seconds, None, None)


@given(length=st.floats(0.01, 500), seconds=st.floats(1, 60))
def test_windows_cover_recording_and_merge_short_remainder(length, seconds):
    spans = compute_windows(create_empty_clip("a.wav", length), seconds)
    assert [start for start, _ in spans] == [0, *(end for _, end in spans[:-1])]
    assert spans[-1][1] == length
    assert min(length, seconds / 2) - 1e-9 <= spans[-1][1] - spans[-1][0] <= 1.5 * seconds + 1e-9


def test_duplicate_file_names_are_prefixed_with_directory():
    assert compute_unique_names(PATHS) == ["lies/01.wav", "truths/01.wav", "Zoë.mp4"]
    dataset = CueDataset(
        [create_empty_clip(PATHS[0]), RecordingError(PATHS[1], "01.wav is damaged.")], {}
    )
    assert dataset.error_messages == ["truths/01.wav is damaged."]


def test_source_column_uses_normalized_speaker_or_file_name():
    labels = {
        PATHS[0]: RecordingLabel("deceptive", "S01"),
        PATHS[1]: RecordingLabel("truthful", " s01"),
    }
    dataset = CueDataset([create_empty_clip(path) for path in PATHS], labels)
    assert [row[1:3] for row in dataset.build_table().rows] == [
        ["S01", "deceptive"],
        ["S01", "truthful"],
        ["Zoë.mp4", ""],
    ]
    assert [notice.split(":")[0] for notice in dataset.list_validation_notices()] == [
        "No label for 1 recording",
        "No speaker for 1 recording",
    ]


@pytest.fixture
def parse_labels(tmp_path):
    def parse_labels(text):
        (tmp_path / "labels.csv").write_text(text, encoding="utf-8")
        return read_labels(tmp_path / "labels.csv", PATHS)

    return parse_labels


def test_read_labels_accepts_header_and_path_variants(parse_labels):
    text = "Study 4;;\n\nSpeaker;File name;Truth\nA;lies\\01.WAV;Lie\n;;\nB;zoë;\nC;other.wav;T\n"
    assert parse_labels(text) == {
        PATHS[0]: RecordingLabel("deceptive", "A"),
        PATHS[2]: RecordingLabel("", "B"),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,label\n01.wav,truthful\n", "row 2: .* more than one folder"),
        ("file,label\nZoë,1\n", 'row 2: the label "1" is neither'),
        ("file,label\nZoë,truthful\nzoë.mp4,deceptive\n", "row 3: Zoë.mp4 already has another"),
        ("file,label\nother.wav,truthful\n", "names none of these recordings"),
        ("name,label\nZoë,truthful\n", "needs a column named file"),
    ],
)
def test_read_labels_rejects_ambiguous_or_invalid_input(parse_labels, text, message):
    with pytest.raises(InputError, match=message):
        parse_labels(text)
