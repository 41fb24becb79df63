"""Import of chart files into a case, for `attach` and `import`. Ambiguous input is rejected."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

from gui.cli.chart_options import ChartOverrides
from scoring.cases.case import Attachment, Case, Series
from scoring.cases.chart_assignment import ChartAssignment, assign_charts
from scoring.cases.chart_checks import (
    REQUIRED_CHANNELS,
    list_assignment_notices,
    list_assignment_warnings,
    list_identity_warnings,
)
from scoring.cases.chart_questions import ChartFile, collect_relevant_labels, get_unscorable_reason
from scoring.cases.follow_ups import generate_series_name
from scoring.cases.preferences import SeriesDefaults
from scoring.charts.formats.files import find_chart_files
from scoring.charts.labels import find_unknown_signals
from scoring.common.errors import InputError
from scoring.common.formatting import format_list, format_plural
from scoring.importing.charts import (
    OtherDestination,
    list_case_charts,
    list_series_charts,
    merge_charts,
    read_charts,
    suggest_destinations,
)
from scoring.series.rules import ISSUE_NAMES
from scoring.store.attachments import check_attachment_limits
from scoring.tables.values import normalize_name

_UNASSIGNED_MESSAGE = (
    "{name} is kept with the case, beside no score sheet: it is not plain which one its questions, "
    "{labels}, belong to. To place it, attach it again with --series new, or with --series NAME "
    "and a --column LABEL=COLUMN for each question."
)

ChartFilesBySeries = dict[str, list[ChartFile]]
SeriesConfigurator = Callable[[ChartAssignment, bool], ChartAssignment]
"""A function of (assignment, is_new) that sets the format and protocol of an unscored series."""


def read_chart_groups(paths: Sequence[Path]) -> ChartFilesBySeries:
    groups, problems = read_charts(find_chart_files(paths))
    if problems:
        raise InputError("\n".join(problems))
    return groups


def import_charts(
    case: Case,
    groups: ChartFilesBySeries,
    options: Namespace,
    configure_series: SeriesConfigurator,
    user_name: str,
) -> tuple[Case, list[str]]:
    """Return `case` with the charts of `groups` added, and messages that describe the changes."""
    incoming_charts = [chart for charts in groups.values() for chart in charts]
    overrides = ChartOverrides.from_options(options, [chart.recording for chart in incoming_charts])

    def apply_overrides(charts: Sequence[ChartFile]) -> list[ChartFile]:
        return [c._replace(setup=overrides.apply_to_setup(c.recording, c.setup)) for c in charts]

    existing_charts = list_case_charts(case)
    used_hashes = {chart.sha256 for series in case.series for chart in series.charts}
    groups = {
        name: [c.with_overrides(overrides.kinds, overrides.channels) for c in charts]
        for name, charts in groups.items()
    }
    assignments: list[ChartAssignment] = []
    unscored_attachments: list[Attachment] = []
    lines = []
    for name, destination in _resolve_destinations(case, groups, options).items():
        charts = groups[name]
        if destination is None:
            unscored_attachments += [chart.attachment for chart in charts]
            lines.append(
                _UNASSIGNED_MESSAGE.format(
                    name=name, labels=format_list(collect_relevant_labels(charts))
                )
            )
            continue
        if destination == "keep":
            if options.series is None:
                apply_overrides(
                    charts
                )  # Raise for unknown labels: a missing --kind may be why no question is relevant.
            unscored_attachments += [chart.attachment for chart in charts]
            lines.append(
                f"{name} is kept with the case, and not scored. {get_unscorable_reason(charts)}"
            )
            continue
        if not isinstance(destination, Series):
            existing_series = [*case.series, *(pending.series for pending in assignments)]
            title = generate_series_name(existing_series, charts[0].recording.series)
            destination = (
                SeriesDefaults().with_series_settings(case.series[-1]).create_series(title)
            )
        _check_signals(charts, list_series_charts(case, destination), overrides)
        assignment = ChartAssignment(
            destination,
            apply_overrides(merge_charts(case, destination, charts)),
            _parse_columns(options.column),
        )
        if reason := get_unscorable_reason(assignment.charts):
            raise InputError(
                f"{destination.name}: {reason} To keep them unscored, add --series none."
            )
        _check_columns(assignment)
        assignments.append(
            configure_series(assignment, destination not in case.series)
            if destination.sheet.is_blank
            else assignment
        )
    new_charts = [chart for chart in incoming_charts if chart.attachment.sha256 not in used_hashes]
    warnings = list_identity_warnings(case, existing_charts, new_charts) + [
        d for p in assignments for d in list_assignment_warnings(p)
    ]
    if warnings and not options.yes:
        raise InputError(
            "\n".join([*warnings, "If that is right, add --yes. Nothing was changed."])
        )
    case = assign_charts(case, assignments, user_name, unscored_attachments)
    check_attachment_limits(case.all_attachments)
    series_by_id = {series.id: series for series in case.series}
    for assignment in assignments:
        series = series_by_id[assignment.series.id]
        summary = format_plural(
            "{series}: {count} chart with {questions}.",
            "{series}: {count} charts with {questions}.",
            len(series.charts),
            series=series.name,
            questions=format_list(collect_relevant_labels(assignment.charts)),
        )
        lines += [
            f"{summary} {series.format or 'No standard format'}; "
            f"{ISSUE_NAMES[series.protocol.issue].lower()}; {series.protocol}",
            *(f"Note: {note}" for note in list_assignment_notices(assignment)),
        ]
    return case, [*map(str.strip, lines), *(f"Note: {warning}" for warning in warnings)]


def _resolve_destinations(
    case: Case, groups: ChartFilesBySeries, options: Namespace
) -> dict[str, Series | OtherDestination | None]:
    """Return the destination of each chart group, or None where it is ambiguous."""
    choices: dict[str, Series | OtherDestination] = {"new": "new", "none": "keep"}
    choices |= {str(number): series for number, series in enumerate(case.series, 1)}
    choices |= {normalize_name(series.name): series for series in case.series}
    names = format_list([*(f'"{series.name}"' for series in case.series), "new", "none"], "or")
    if (requested := options.series) is None:
        inferred = suggest_destinations(case, groups)
        ambiguous_names = [name for name, destination in inferred.items() if destination is None]
        if ambiguous_names and options.column:
            raise InputError(
                f"It is not plain which series the charts of {ambiguous_names[0]} are for: "
                "they have "
                f"{format_list(collect_relevant_labels(groups[ambiguous_names[0]]))}. Give "
                f"--series {names}."
            )
        return inferred
    if (destination := choices.get(normalize_name(requested))) is None:
        raise InputError(f"--series {requested}: give {names}.")
    if isinstance(destination, Series) and len(groups) > 1:
        raise InputError(
            f"These are charts of {format_list(list(groups))}. Attach a series at a time."
        )
    return dict.fromkeys(groups, destination)


def _check_signals(
    new_charts: Sequence[ChartFile], existing_charts: Sequence[ChartFile], overrides: ChartOverrides
) -> None:
    """Raise InputError for an unknown signal that could be a missing required channel.

    Other unknown signals are left unused.
    """
    known_signals = {
        *overrides.channels,
        *(name for chart in existing_charts for name in chart.recording.signals),
    }
    for chart in new_charts:
        unknown = [
            n for n in find_unknown_signals(chart.recording.signals) if n not in known_signals
        ]
        if unknown and (
            missing_channels := [c for c in REQUIRED_CHANNELS if c not in chart.setup.channels]
        ):
            raise InputError(
                f'{chart.attachment.name}: "{unknown[0]}" is not a usual channel. Say what it is, '
                f'as in --channel "{unknown[0]}={missing_channels[0]}" or --channel '
                f'"{unknown[0]}=none".'
            )


def _parse_columns(pairs: Sequence[str]) -> dict[str, str]:
    parts = (pair.partition("=") for pair in pairs)
    return {label.strip().upper(): column.strip() for label, _, column in parts}


def _check_columns(assignment: ChartAssignment) -> None:
    series, column_by_label = assignment.series, assignment.column_by_label
    for label, column in assignment.columns.items():
        if label not in column_by_label or column not in series.sheet.labels:
            raise InputError(
                f"--column {label}={column}: the charts have "
                f"{format_list(list(column_by_label))}, and "
                f"{series.name} has {format_list(series.sheet.labels)}."
            )
    if not series.sheet.is_blank and (
        unmapped_labels := [q for q, column in column_by_label.items() if not column]
    ):
        raise InputError(
            f"{series.name} has scores under {format_list(series.sheet.labels)}, and the "
            "charts have "
            f"{format_list(list(column_by_label))}. Say where each was scored, as in --column "
            f'"{unmapped_labels[0]}={series.sheet.labels[0]}", or give --series new.'
        )
