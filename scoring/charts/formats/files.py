"""Detection of chart files by content, and their grouping into series."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from copy import replace
from pathlib import Path

from scoring.charts.formats.ncca import is_ncca, read_ncca
from scoring.charts.labels import Channel, EventKind, infer_channels, infer_event_kind
from scoring.charts.recording import MAX_CHART_FILE_BYTES, ChartEvent, Recording
from scoring.charts.setup import ChartSetup
from scoring.common.errors import InputError
from scoring.common.output_guard import is_directory
from scoring.common.storage import read_input_file

MAX_CHART_FILE_COUNT = 1_000
CHART_FILE_SUFFIXES = (".??A", ".??B", ".??C", ".edf")
"""Suffix patterns for file dialog filters."""
_FILTERING_VENDORS = ("axciton", "limestone")
_CHART_SUFFIX_PATTERN = re.compile(r"\.(\d\d[A-Z]|edf)$", re.IGNORECASE)
_EDF_SIGNATURE = b"0       "


def is_chart_header(header: bytes) -> bool:
    """Return whether `header`, a file's first 2,000 bytes, identifies a chart format."""
    return header.startswith(_EDF_SIGNATURE) or is_ncca(header)


def is_chart_file(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return is_chart_header(file.read(2000))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def is_chart_candidate(path: Path) -> bool:
    """Return whether `path` is a chart by content or by name, so that a corrupt chart is
    reported.
    """
    return bool(_CHART_SUFFIX_PATTERN.search(path.name)) or is_chart_file(path)


def decode_recording(data: bytes, name: str) -> Recording:
    if data.startswith(_EDF_SIGNATURE):
        from scoring.charts.formats.edf import read_edf

        return read_edf(data, name)
    if not is_ncca(data):
        raise InputError(
            f"{name}, line 1: this is not a chart in NCCA ASCII or EDF+. In the instrument's own "
            "program, export the charts as NCCA ASCII."
        )
    return read_ncca(data, name)


def read_recording(path: Path) -> Recording:
    return decode_recording(read_input_file(path, MAX_CHART_FILE_BYTES), path.name)


def find_chart_files(paths: Iterable[Path]) -> list[Path]:
    """Return the files in `paths` and the chart files in its directories, without duplicates."""
    chart_paths: list[Path] = []
    for path in paths:
        if not is_directory(path):
            chart_paths.append(path)
        elif directory_charts := [
            child for child in list_visible_files(path) if is_chart_candidate(child)
        ]:
            chart_paths += directory_charts
        else:
            raise InputError(f"The folder {path} holds no chart in NCCA ASCII or EDF+.")
        if len(chart_paths) > MAX_CHART_FILE_COUNT:
            raise InputError(
                f"There are more than the limit of {MAX_CHART_FILE_COUNT:,} chart files."
            )
    return list(dict.fromkeys(chart_paths))


def list_visible_files(directory: Path) -> list[Path]:
    """Return the sorted files of `directory`, without the dotfiles that macOS adds on shared
    drives.
    """
    try:
        with os.scandir(directory) as entries:
            return sorted(
                Path(entry) for entry in entries if entry.is_file() and entry.name[0] != "."
            )
    except OSError as error:
        raise InputError(f"{directory} cannot be read: {error.strerror}.") from error


def group_by_series(recordings: Iterable[Recording]) -> dict[str, dict[int, Recording]]:
    """Return `recordings` sorted and grouped by series name, then by chart number."""
    groups: dict[str, list[Recording]] = {}
    for recording in sorted(
        recordings, key=lambda r: [*map(_split_leading_number, (r.exam, r.series, r.chart))]
    ):
        name = "-".join(filter(None, (recording.exam, recording.series.lstrip("0"))))
        groups.setdefault(name or "Series 1", []).append(recording)
    return {name: _number_charts(charts) for name, charts in groups.items()}


def _split_leading_number(text: str) -> tuple[int, str]:
    """Return the leading number of `text` and the remainder, so that 2 sorts before 10."""
    digits = re.match(r"[0-9]{0,9}", text)
    return (int(digits[0]), text[digits.end() :]) if digits and digits[0] else (0, text)


def _number_charts(charts: Sequence[Recording]) -> dict[int, Recording]:
    """Return `charts` by number, renumbering from 1 if any is missing or shared (01A, 01B).

    Raises InputError if two recordings are the same chart.
    """
    by_key: dict[object, Recording] = {}
    for recording in charts:
        first = by_key.setdefault(
            _split_leading_number(recording.chart) if recording.chart else recording.source,
            recording,
        )
        if first is not recording:
            raise InputError(
                f"{first.source} and {recording.source} are the same chart of the same "
                "series, by their "
                "names or headers. Leave one out."
            )
    numbers = [_split_leading_number(recording.chart)[0] for recording in charts]
    if 0 in numbers or len(set(numbers)) < len(numbers):
        numbers = list(range(1, len(charts) + 1))
    return dict(zip(numbers, charts, strict=True))


def infer_setup(recording: Recording) -> ChartSetup:
    """Return the setup implied by naming conventions.

    Unrecognized labels are absent from `kinds`.
    """
    return ChartSetup(
        channels=infer_channels(list(recording.signals)),
        kinds=_infer_kinds(recording.events),
        eda_high_passed=any(name in recording.instrument.lower() for name in _FILTERING_VENDORS),
    )


def apply_setup_overrides(
    recording: Recording,
    setup: ChartSetup,
    kinds: Mapping[str, EventKind],
    channels: Mapping[str, Channel | None],
) -> ChartSetup:
    """Return `setup` with the user's `kinds` and `channels`, ignoring those not in `recording`."""
    labels = {event.label for event in recording.events}
    return replace(
        setup,
        kinds=setup.kinds | {label: kind for label, kind in kinds.items() if label in labels},
        channels={channel: name for channel, name in setup.channels.items() if name not in channels}
        | {c: name for name, c in channels.items() if c and name in recording.signals},
    )


def _infer_kinds(events: Sequence[ChartEvent]) -> dict[str, EventKind]:
    """Return each label's conventional kind.

    An unknown label is an annotation if it was never answered, and is omitted otherwise.
    """
    answered_labels = {event.label for event in events if event.answer is not None or event.reply}
    kinds: dict[str, EventKind] = {}
    for label in dict.fromkeys(event.label for event in events):
        if kind := infer_event_kind(label):
            kinds[label] = kind
        elif label not in answered_labels:
            kinds[label] = "annotation"
    return kinds
