"""Labeled sets of measured recordings, and their validation and display tables."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import isfinite, isnan
from pathlib import Path
from typing import NamedTuple

from scoring.common.errors import InputError
from scoring.common.formatting import format_plural
from scoring.common.progress import Progress, ignore_progress
from scoring.cues.measures import COVERAGE_MEASURES, MEASURES, compute_measures
from scoring.cues.recordings import RecordingError, is_csv
from scoring.cues.tracks import Clip
from scoring.tables.reader import Row, read_grids
from scoring.tables.table import Table, TableValue
from scoring.tables.values import is_missing, normalize_keyword, parse_ground_truth

DECEPTIVE, TRUTHFUL = "deceptive", "truthful"
_HEADER_ALIASES = {
    "file": {"file", "filename", "recording", "clip", "path"},
    "label": {"label", "class", "truth", "groundtruth"},
    "speaker": {"speaker", "speakerid", "source", "person", "subject", "examinee"},
}

CAUTION = (
    "On unseen speakers these cues scored near chance in our measurements: 54 to 56% correct on "
    "public trial videos, where guessing gives 50%. They are for research, and never enter a "
    "polygraph result or a case report."
)
COLUMNS = ("file", "source", "label", "start", "end", *MEASURES)
MIN_WINDOW_SECONDS = 1.0
MAX_ROW_COUNT = 100_000
EYE_SPAN_NOTE = "An eye span is the distance between the outer corners of the eyes."
NOT_MEASURED = "not measured"


class RecordingLabel(NamedTuple):
    """The ground truth and speaker of a recording. An unknown field is empty."""

    truth: str = ""
    speaker: str = ""


def compute_unique_names(paths: Sequence[Path]) -> list[str]:
    """Return the shortest unique path suffix of each of `paths`."""
    split_paths = [_split_path(path) for path in paths]
    suffix_counts = Counter(
        suffix for parts in split_paths for suffix in _list_path_suffixes(parts)
    )
    return [
        next(
            (suffix for suffix in _list_path_suffixes(parts) if suffix_counts[suffix] == 1),
            "/".join(parts),
        )
        for parts in split_paths
    ]


def _split_path(path: Path) -> tuple[str, ...]:
    return Path(os.path.abspath(path)).parts  # noqa: PTH100 - a link keeps its own name.


def _list_path_suffixes(parts: Sequence[str]) -> list[str]:
    return ["/".join(parts[-count:]) for count in range(1, len(parts) + 1)]


def normalize_truth_label(text: str) -> str:
    if is_missing(text):
        return ""
    if (is_deceptive := parse_ground_truth(text)) is None:
        raise InputError(f'the label "{text[:40]}" is neither deceptive nor truthful.')
    return DECEPTIVE if is_deceptive else TRUTHFUL


def read_labels(table_path: Path, paths: Sequence[Path]) -> dict[Path, RecordingLabel]:
    """Return the labels of the `paths` listed in `table_path`, with or without extensions."""
    paths_by_suffix: dict[str, list[Path]] = defaultdict(list)
    for path in paths:
        *directories, name = _split_path(path)
        for suffix in {
            *_list_path_suffixes([*directories, name]),
            *_list_path_suffixes([*directories, path.stem]),
        }:
            paths_by_suffix[_normalize_path_key(suffix)].append(path)
    labels: dict[Path, RecordingLabel] = {}
    for location, name, label in _iter_label_entries(table_path):
        matches = paths_by_suffix.get(_normalize_path_key(name), [])
        if len({_split_path(path)[:-1] for path in matches}) > 1:
            raise InputError(
                f'{location}: "{name}" is in more than one folder. Add the folder\'s name.'
            )
        for path in matches:
            if labels.setdefault(path, label) != label:
                raise InputError(f"{location}: {path.name} already has another label or speaker.")
    if not labels:
        raise InputError(f"{table_path.name} names none of these recordings in its file column.")
    return labels


def _normalize_path_key(name: str) -> str:
    parts = unicodedata.normalize("NFC", name).casefold().replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))


def _iter_label_entries(table_path: Path) -> Iterator[tuple[str, str, RecordingLabel]]:
    for grid in read_grids(table_path):
        rows = grid.iter_rows()
        for row in rows:
            columns = _find_columns(row)
            if "file" in columns and len(columns) > 1:
                yield from (_parse_label_entry(grid.source, data_row, columns) for data_row in rows)
                return
    raise InputError(
        f"{table_path.name} needs a column named file, and one named label or speaker."
    )


def _find_columns(row: Row) -> dict[str, int]:
    keywords = [normalize_keyword(cell) for cell in row.cells]
    indices_by_kind = {
        kind: [index for index, cell_keyword in enumerate(keywords) if cell_keyword in aliases]
        for kind, aliases in _HEADER_ALIASES.items()
    }
    return {
        kind: keywords.index(kind) if kind in keywords else indices[0]
        for kind, indices in indices_by_kind.items()
        if indices
    }


def _parse_label_entry(
    source: str, row: Row, columns: dict[str, int]
) -> tuple[str, str, RecordingLabel]:
    cells_by_kind = {
        kind: row.cells[index] for kind, index in columns.items() if index < len(row.cells)
    }
    location = f"{source}, row {row.number}"
    # Skip a repeated header row, as in a paginated export.
    if _find_columns(row) == columns:
        return location, "", RecordingLabel()
    try:
        truth = normalize_truth_label(cells_by_kind.get("label", ""))
    except InputError as error:
        raise InputError(f"{location}: {error}") from None
    name, speaker = cells_by_kind.get("file", ""), cells_by_kind.get("speaker", "")
    # An exported cue table can be re-imported; it uses the file name for an unknown speaker.
    return (
        location,
        name,
        RecordingLabel(truth, "" if is_missing(speaker) or speaker == name else speaker),
    )


@dataclass(frozen=True)
class CueDataset:
    results: Sequence[Clip | RecordingError]
    labels: Mapping[Path, RecordingLabel]
    window_seconds: float | None = None
    """The duration of each table row, or None for one row per recording."""

    @cached_property
    def names(self) -> dict[Path, str]:
        paths = [result.path for result in self.results]
        return dict(zip(paths, compute_unique_names(paths), strict=True))

    @property
    def recordings(self) -> list[Clip]:
        return [result for result in self.results if isinstance(result, Clip)]

    @property
    def error_messages(self) -> list[str]:
        """The messages for unreadable files, each starting with the file's unique name."""
        return [
            result.message.replace(result.path.name, self.names[result.path], 1)
            for result in self.results
            if isinstance(result, RecordingError)
        ]

    def get_label(self, path: Path) -> RecordingLabel:
        return self.labels.get(path, RecordingLabel())

    def build_table(self, progress: Progress = ignore_progress) -> Table:
        """Return one row per recording or window. The source is the speaker, else the file name."""
        spans = [
            (clip, *span)
            for clip in self.recordings
            for span in compute_windows(clip, self.window_seconds)
        ]
        if len(spans) > MAX_ROW_COUNT:
            raise InputError(
                f"That is over the limit of {MAX_ROW_COUNT:,} rows. Use a longer window."
            )
        speakers_by_key: dict[str, str] = {}
        rows: list[list[TableValue]] = []
        for recording, start, end in spans:
            progress(len(rows) / len(spans))
            name, (truth, speaker) = self.names[recording.path], self.get_label(recording.path)
            # Merge spellings: "s01" and "S01" as two groups would leak a speaker across a split.
            speaker = speakers_by_key.setdefault(
                " ".join(speaker.casefold().split()), speaker.strip()
            )
            values = [
                float(f"{value:.6g}") for value in compute_measures(recording, start, end).values()
            ]
            rows.append([name, speaker or name, truth, round(start, 3), round(end, 3), *values])
        return Table("Voice and face cues", COLUMNS, rows)

    def build_overview_table(self) -> Table:
        """Return one row per file, in order, including unreadable files."""
        header = (
            "Recording",
            "Label",
            "Speaker",
            "Length",
            *(m.title for m in COVERAGE_MEASURES.values()),
        )
        rows = [
            [self.names[r.path], *self.get_label(r.path), *_format_coverage(r)]
            for r in self.results
        ]
        return Table("Recordings", header, rows)

    def list_file_notices(self) -> list[str]:
        return [
            f"{self.names[clip.path]}: {' '.join(clip.notices)}"
            for clip in self.recordings
            if clip.notices
        ]

    def list_validation_notices(self) -> list[str]:
        """Return warnings about conditions that would prevent or bias a validation."""
        labels = [self.get_label(clip.path) for clip in self.recordings]
        notices = []
        if unlabeled_count := sum(not label.truth for label in labels):
            notices.append(
                format_plural(
                    "No label for {count} recording: validation needs it to be marked deceptive or "
                    "truthful.",
                    "No label for {count} recordings: validation needs each to be marked deceptive "
                    "or truthful.",
                    unlabeled_count,
                )
            )
        if no_speaker_count := sum(not label.speaker.strip() for label in labels):
            notices.append(
                format_plural(
                    "No speaker for {count} recording: it counts as a different person, which "
                    "inflates accuracy if anyone is in two.",
                    "No speaker for {count} recordings: each counts as a different person, which "
                    "inflates accuracy if anyone is in two.",
                    no_speaker_count,
                )
            )
        if len({is_csv(clip.path) for clip in self.recordings if clip.face}) > 1:
            notices.append(
                "OpenFace and Cutscore place their landmarks differently, so a classifier can "
                "learn which of them measured a face. Use one for all."
            )
        return notices


def validate_window(seconds: float | None) -> None:
    if seconds is not None and not (isfinite(seconds) and seconds >= MIN_WINDOW_SECONDS):
        raise InputError(f"A window is {MIN_WINDOW_SECONDS:g} second or longer, not {seconds:g}.")


def compute_windows(recording: Clip, seconds: float | None) -> list[tuple[float, float]]:
    """Return (start, end) windows of `seconds` that cover `recording`.

    A remainder shorter than half a window is merged into the previous window.
    """
    validate_window(seconds)
    window_count = int(recording.seconds / seconds + 0.5) if seconds else 1
    return list(
        pairwise([0.0, *(n * (seconds or 0) for n in range(1, window_count)), recording.seconds])
    )


def build_details_table(recording: Clip) -> Table:
    """Return the table of whole-recording measures and their explanations."""
    values = recording.measures
    return Table(
        "Measures",
        ("Measure", "Value"),
        [
            (definition.title, format_measure(name, values[name]))
            for name, definition in MEASURES.items()
        ],
        notes=[EYE_SPAN_NOTE],
        explanations=[definition.description for definition in MEASURES.values()],
    )


def format_measure(name: str, value: float) -> str:
    return NOT_MEASURED if isnan(value) else MEASURES[name].value_format.format(value)


def format_duration(seconds: float) -> str:
    minutes, remaining_seconds = divmod(round(seconds), 60)
    return f"{minutes} min {remaining_seconds} s" if minutes else f"{seconds:.1f} s"


def _format_coverage(result: Clip | RecordingError) -> list[str]:
    if isinstance(result, RecordingError):
        return ["not read", "", ""]
    proportions = (format_measure(name, result.measures[name]) for name in COVERAGE_MEASURES)
    return [format_duration(result.seconds), *proportions]
