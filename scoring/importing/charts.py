"""Import of chart files into a case: grouping by series, and the user's settings for each."""

from collections.abc import Iterable, Mapping, Sequence
from copy import replace
from pathlib import Path
from typing import Literal, NamedTuple

from scoring.cases.case import Attachment, Case, Series
from scoring.cases.chart_assignment import ChartAssignment
from scoring.cases.chart_questions import ChartFile, collect_relevant_labels, get_unscorable_reason
from scoring.charts.formats.files import decode_recording, group_by_series, infer_setup
from scoring.charts.labels import (
    CHANNEL_NAMES,
    KIND_NAMES,
    Channel,
    EventKind,
    find_unknown_signals,
)
from scoring.charts.recording import Recording
from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.series.formats import load_formats
from scoring.store.attachments import attach_file, check_attachment_limits, read_attachment
from scoring.store.charts import load_charts

OtherDestination = Literal["new", "keep"]
"""A destination other than an existing series: a new series, or the case without a series."""

NEW_SERIES, KEEP_UNSCORED, EXCLUDE, UNSPECIFIED = "new", "keep", "out", "?"


class ChartGroups(NamedTuple):
    groups: dict[str, list[ChartFile]]
    """The ordered charts of each series that the files name."""
    errors: list[str]
    """An error message for each file that is in no group."""


def read_charts(paths: Iterable[Path]) -> ChartGroups:
    files: dict[str, Attachment] = {}
    errors = []
    for path in paths:
        try:
            file = attach_file(path, "chart")
        except InputError as error:
            errors.append(str(error))
            continue
        files.setdefault(file.sha256, file)
        check_attachment_limits(files.values())
    groups, decode_errors = _group_by_series(files.values())
    return ChartGroups(groups, errors + decode_errors)


def group_unassigned_charts(case: Case) -> ChartGroups:
    """Group the chart files of `case` that are in no series, such as an acquaintance test."""
    assigned = {chart.sha256 for series in case.series for chart in series.charts}
    return _group_by_series(
        a for a in case.attachments if a.kind == "chart" and a.sha256 not in assigned
    )


def _group_by_series(files: Iterable[Attachment]) -> ChartGroups:
    files_by_series: dict[tuple[str, str], dict[Recording, Attachment]] = {}
    result = ChartGroups({}, [])
    for file in files:
        try:
            recording = decode_recording(read_attachment(file), file.name)
            files_by_series.setdefault(_get_series_key(recording), {})[recording] = file
        except InputError as error:
            result.errors.append(str(error))
    for _, group in sorted(
        files_by_series.items(), key=lambda item: (item[0][0], item[0][1].zfill(9))
    ):
        try:
            ((name, charts),) = group_by_series(group).items()
        except InputError as error:
            result.errors.append(str(error))
            continue
        chart_files = [ChartFile(group[item], item, infer_setup(item)) for item in charts.values()]
        name = name if chart_files[0].recording.exam else chart_files[0].attachment.name
        is_scorable = bool(collect_relevant_labels(chart_files))
        for chart in chart_files:
            # An acquaintance test or an aborted chart may be numbered within the series.
            is_separate = is_scorable and _lacks_relevant_questions(chart)
            result.groups.setdefault(chart.attachment.name if is_separate else name, []).append(
                chart
            )
    return result


def _lacks_relevant_questions(chart: ChartFile) -> bool:
    are_kinds_known = all(event.label in chart.setup.kinds for event in chart.recording.events)
    return are_kinds_known and not collect_relevant_labels([chart])


def _get_series_key(recording: Recording) -> tuple[str, str]:
    return recording.exam, recording.series.lstrip("0")


def list_series_charts(case: Case, series: Series) -> list[ChartFile]:
    files = {file.sha256: file for file in case.attachments}
    charts = load_charts(series.charts, case.attachments).values()
    return [
        ChartFile(files[stored.sha256], chart.recording, chart.setup)
        for stored, chart in zip(series.charts, charts, strict=True)
    ]


def list_case_charts(case: Case) -> list[ChartFile]:
    unassigned = group_unassigned_charts(case).groups.values()
    return [
        c
        for charts in (*(list_series_charts(case, s) for s in case.series), *unassigned)
        for c in charts
    ]


def merge_charts(case: Case, series: Series, new_charts: Sequence[ChartFile]) -> list[ChartFile]:
    """Return the charts of `series` plus `new_charts`, which inherit its label and channel setup.

    They are inserted by chart number, or appended if the series already has scores.
    """
    existing = list_series_charts(case, series)
    min_index = 0 if series.sheet.is_blank else len(existing)
    kinds = {label: kind for c in existing for label, kind in c.setup.kinds.items()}
    channels = {name: channel for c in existing for channel, name in c.setup.channels.items()}
    existing_hashes = {c.attachment.sha256 for c in existing}
    charts = list(existing)
    for chart in new_charts:
        if chart.attachment.sha256 not in existing_hashes:
            later_indexes = (
                n for n, c in enumerate(charts) if 0 < (chart.number or 0) < (c.number or 0)
            )
            charts.insert(
                max(next(later_indexes, len(charts)), min_index),
                chart.with_overrides(kinds, channels),
            )
    return charts


def _is_separate_group(case: Case, series: Series, charts: Sequence[ChartFile]) -> bool:
    """Return whether `charts` have no relevant question, even with the label kinds of `series`."""
    hashes = {chart.attachment.sha256 for chart in charts}
    merged = merge_charts(case, series, charts)
    return all(_lacks_relevant_questions(c) for c in merged if c.attachment.sha256 in hashes)


def suggest_destinations(
    case: Case, groups: Mapping[str, Sequence[ChartFile]]
) -> dict[str, Series | OtherDestination | None]:
    """Return the destination of each group, or None where it is ambiguous."""
    owners = {
        _get_series_key(c.recording): s for s in case.series for c in list_series_charts(case, s)
    }
    destinations: dict[str, Series | OtherDestination | None] = {}
    for name, charts in groups.items():
        owner = owners.get(_get_series_key(charts[0].recording))
        if owner and not _is_separate_group(case, owner, charts):
            destinations[name] = owner
        elif get_unscorable_reason(charts):
            destinations[name] = "keep"
    without_charts = [series for series in case.series if not series.charts]
    blank = [s for s in without_charts if s.sheet.is_blank and not any(q.text for q in s.questions)]
    started = [series for series in without_charts if series not in blank]
    matches = {
        name: [
            s
            for s in started
            if {*ChartAssignment(s, charts).column_by_label.values()} == {*s.sheet.labels}
        ]
        for name, charts in groups.items()
        if name not in destinations
    }
    matched = [series for candidates in matches.values() for series in candidates]
    unique = {
        name: options[0]
        for name, options in matches.items()
        if len(options) == 1 == matched.count(options[0])
    }
    for name in matches:
        if name in unique or len(unique) < len(started):
            destinations[name] = unique.get(name)
        else:
            destinations[name] = blank.pop(0) if blank else "new"
    return {name: destinations[name] for name in groups}


class ChartImportPlan:
    """The pending import of one group of charts, each identified by its file's SHA-256.

    `destination` is a series id, `NEW_SERIES`, `KEEP_UNSCORED`, `EXCLUDE` or `UNSPECIFIED`.
    """

    def __init__(
        self, case: Case, incoming: Sequence[ChartFile], destination: str, new_series: Series
    ) -> None:
        """Create a plan. `new_series` is the target if `destination` is `NEW_SERIES`."""
        self.case, self._incoming, self._new_series = case, incoming, new_series
        self._kinds: dict[str, EventKind] = {}
        self._channels: dict[str, Channel | None] = {}
        self._is_high_passed: bool | None = None
        self.set_destination(destination)

    def set_destination(self, destination: str) -> None:
        self.destination = destination
        series_by_id = {series.id: series for series in self.case.series} | {
            NEW_SERIES: self._new_series
        }
        self._series = series_by_id.get(destination)
        self._existing = list_series_charts(self.case, self._series) if self._series else []
        self._files = (
            merge_charts(self.case, self._series, self._incoming)
            if self._series
            else list(self._incoming)
        )
        self._order = [chart.attachment.sha256 for chart in self._files] if self._series else []
        self._other_positions: dict[str, str] = {}
        self._columns: dict[str, str] = {}
        self._format_name: str | None = None

    @property
    def charts(self) -> list[ChartFile]:
        """All chart files, regardless of destination, with the user's settings applied."""
        charts = [chart.with_overrides(self._kinds, self._channels) for chart in self._files]
        if (enabled := self._is_high_passed) is not None:
            charts = [c._replace(setup=replace(c.setup, eda_high_passed=enabled)) for c in charts]
        return charts

    @property
    def signals(self) -> list[str]:
        return list(dict.fromkeys(name for c in self._files for name in c.recording.signals))

    @property
    def labels(self) -> dict[str, str]:
        """The question text of each event label."""
        labels: dict[str, str] = {}
        for event in (event for chart in self._files for event in chart.recording.events):
            text = "" if event.text == event.label else event.text
            labels[event.label] = labels.get(event.label) or text
        return labels

    def get_position(self, sha256: str) -> str:
        """Return the chart's 1-based number in the series, or `KEEP_UNSCORED` or `EXCLUDE`."""
        if sha256 in self._order:
            return str(self._order.index(sha256) + 1)
        return self._other_positions.get(
            sha256, EXCLUDE if self.destination == EXCLUDE else KEEP_UNSCORED
        )

    def set_position(self, sha256: str, position: str) -> None:
        """Move the chart to `position`, as returned by `get_position`, and renumber the others."""
        self._order = [other for other in self._order if other != sha256]
        if position in (KEEP_UNSCORED, EXCLUDE):
            self._other_positions[sha256] = position
        else:
            self._order.insert(int(position) - 1, sha256)

    def get_channel(self, signal: str) -> str:
        """Return the channel of `signal`: empty if it is unused, or `UNSPECIFIED` if unknown."""
        channels = (
            c for chart in self.charts for c, n in chart.setup.channels.items() if n == signal
        )
        is_specified = signal in self._channels or any(
            signal in c.recording.signals for c in self._existing
        )
        return next(
            channels, UNSPECIFIED if find_unknown_signals([signal]) and not is_specified else ""
        )

    def set_channel(self, signal: str, channel_key: str) -> None:
        """Assign `signal` to a channel, replacing that channel's signal on the same charts."""
        self._channels.pop(signal, None)
        self._channels[signal] = next((key for key in CHANNEL_NAMES if key == channel_key), None)

    def get_kind(self, label: str) -> str:
        matching = (c for c in self.charts if any(e.label == label for e in c.recording.events))
        kinds: set[str] = {chart.setup.kinds.get(label, UNSPECIFIED) for chart in matching}
        return kinds.pop() if len(kinds) == 1 else UNSPECIFIED

    def set_kind(self, label: str, kind: str) -> None:
        self._kinds[label] = next(key for key in KIND_NAMES if key == kind)

    def set_column(self, label: str, column: str) -> None:
        self._columns[label] = column

    def set_high_passed(self, is_high_passed: bool) -> None:
        self._is_high_passed = is_high_passed

    @property
    def format_name(self) -> str:
        placement = self.build_placement()
        default = placement.suggested_format if placement and placement.charts else ""
        return default if self._format_name is None else self._format_name

    def set_format(self, name: str) -> None:
        self._format_name = name

    def build_placement(self) -> ChartAssignment | None:
        """Return the charts' placement in the target series, or None if there is no target."""
        if self._series is None or not (self._order or self._existing):
            return None
        charts = {chart.attachment.sha256: chart for chart in self.charts}
        return ChartAssignment(self._series, [charts[key] for key in self._order], self._columns)

    def list_attachments(self, position: str) -> list[Attachment]:
        """Return the files at `position`, which is `KEEP_UNSCORED` or `EXCLUDE`."""
        return [
            c.attachment for c in self._files if self.get_position(c.attachment.sha256) == position
        ]

    @property
    def added_charts(self) -> list[ChartFile]:
        """The charts that the plan would add to the case."""
        existing_hashes = {file.sha256 for file in self.case.attachments if file.kind == "chart"}
        new_charts = (
            chart for chart in self._incoming if chart.attachment.sha256 not in existing_hashes
        )
        return [c for c in new_charts if self.get_position(c.attachment.sha256) != EXCLUDE]

    def validate(self) -> None:
        """Raise InputError for the first missing or invalid setting."""
        if self.destination == UNSPECIFIED:
            raise InputError("Choose which series these charts go to.")
        if (placement := self.build_placement()) is None or not placement.charts:
            return
        if signals := [name for name in self.signals if self.get_channel(name) == UNSPECIFIED]:
            raise InputError(f"Under Channels, say what was recorded on {format_list(signals)}.")
        if labels := [name for name in self.labels if self.get_kind(name) == UNSPECIFIED]:
            raise InputError(f"Under Labels, choose the kind of {format_list(labels)}.")
        if reason := get_unscorable_reason(placement.charts):
            raise InputError(f"{reason} Correct the labels, or keep charts without scoring them.")
        if placement.series.sheet.is_blank and (
            question_format := load_formats().get(self.format_name)
        ):
            question_format.check_question_count(len(collect_relevant_labels(placement.charts)))
