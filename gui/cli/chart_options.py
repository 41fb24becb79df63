"""Options and loading shared by the commands that read charts: question kinds and channels."""

from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from scoring.cases.case import Case, Series
from scoring.charts.formats.files import (
    apply_setup_overrides,
    find_chart_files,
    group_by_series,
    infer_setup,
    read_recording,
)
from scoring.charts.labels import CHANNEL_NAMES, KIND_NAMES, Channel, EventKind
from scoring.charts.measurement.chart import Chart
from scoring.charts.recording import Recording
from scoring.charts.setup import ChartSetup
from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.common.output_guard import detect_record_type
from scoring.common.paths import CASE_SUFFIX
from scoring.store.charts import load_charts

_UNUSED = "none"


def add_chart_options(parser: ArgumentParser, other_kinds: str = "") -> None:
    """Add --kind and --channel. `other_kinds` is the help text for a --kind value without "="."""
    add_argument = parser.add_argument_group("for chart files").add_argument
    for option, metavar, choices, extra_help in (
        ("--kind", "LABEL=KIND", list(KIND_NAMES), other_kinds),
        ("--channel", "NAME=CHANNEL", [*CHANNEL_NAMES, _UNUSED], ""),
    ):
        help_text = (
            f"{format_list(choices, 'or')}; may be repeated{extra_help and '. '}{extra_help}"
        )
        add_argument(option, action="append", default=[], metavar=metavar, help=help_text)


def pop_plain_kind[T: str](options: Namespace, choices: Sequence[T]) -> T | None:
    """Remove the --kind values without "=" from `options`, and return the last one, or None.

    Raises InputError if one is not in `choices`.
    """
    plain_kinds = [value for value in options.kind if "=" not in value]
    options.kind = [value for value in options.kind if "=" in value]
    if invalid_kinds := [kind for kind in plain_kinds if kind not in choices]:
        raise InputError(
            f"--kind {invalid_kinds[0]}: give {format_list([*choices, 'LABEL=KIND'], 'or')}."
        )
    return next((choice for choice in choices if [choice] == plain_kinds[-1:]), None)


class ChartOverrides(NamedTuple):
    """The question kinds and channels given by --kind and --channel."""

    kinds: dict[str, EventKind]
    channels: dict[str, Channel | None]

    @classmethod
    def from_options(cls, options: Namespace, recordings: Sequence[Recording]) -> ChartOverrides:
        labels = {event.label for recording in recordings for event in recording.events}
        names = {name for recording in recordings for name in recording.signals}
        channel_values = _parse_assignments(
            options.channel, "--channel", names, [*CHANNEL_NAMES, _UNUSED]
        )
        return cls(
            _parse_assignments(options.kind, "--kind", labels, KIND_NAMES),
            {
                n: next((c for c in CHANNEL_NAMES if c == value), None)
                for n, value in channel_values.items()
            },
        )

    def apply_to_setup(self, recording: Recording, setup: ChartSetup) -> ChartSetup:
        setup = apply_setup_overrides(recording, setup, self.kinds, self.channels)
        if unknown_labels := [
            event.label for event in recording.events if event.label not in setup.kinds
        ]:
            raise InputError(
                f'{recording.source}: "{unknown_labels[0]}" is not a usual label. Say what kind of '
                f'question it is, as in --kind "{unknown_labels[0]}=relevant".'
            )
        return setup


def load_chart_files(paths: Sequence[Path], options: Namespace) -> dict[str, dict[int, Chart]]:
    """Read the chart files at `paths`, and return the charts by series name and chart number."""
    recordings = [read_recording(path) for path in find_chart_files(paths)]
    overrides = ChartOverrides.from_options(options, recordings)
    return {
        name: {
            n: Chart(recording, overrides.apply_to_setup(recording, infer_setup(recording)))
            for n, recording in charts.items()
        }
        for name, charts in group_by_series(recordings).items()
    }


def is_single_case(paths: Sequence[Path], options: Namespace) -> bool:
    """Return whether `paths` is a single case instead of chart files.

    Raises InputError if a case is combined with other paths, --kind or --channel.
    """
    if not any(detect_record_type(path) == CASE_SUFFIX for path in paths):
        return False
    if len(paths) > 1:
        raise InputError("Name one case, or chart files, and not both or several cases.")
    if options.kind or options.channel:
        raise InputError(
            "A case has its own labels and channels. Leave out --kind and --channel, or change "
            "them by attaching its charts again."
        )
    return True


def read_case_charts(path: Path) -> tuple[Case, dict[str, dict[int, Chart]]]:
    """Return the case at `path` and its charts by series ID.

    If no series has charts, returns the unassigned charts by series name instead.
    """
    from scoring.store.case_file import read_case

    case = read_case(path)
    charts = {s.id: load_charts(s.charts, case.attachments) for s in case.series if s.charts}
    if not charts:
        from scoring.importing.charts import group_unassigned_charts

        charts = {
            name: {
                n: Chart(chart_file.recording, chart_file.setup)
                for n, chart_file in enumerate(files, 1)
            }
            for name, files in group_unassigned_charts(case).groups.items()
        }
    if not charts:
        raise InputError(f"No series of {path.name} has recorded charts. Add them with `attach`.")
    return case, charts


def save_autoscore_view(path: Path, case: Case, unviewed_series: Sequence[Series]) -> Case:
    """Record in the draft at `path` that the autoscores of `unviewed_series` are being viewed."""
    from scoring.cases.autoscoring import record_autoscore_view
    from scoring.cases.preferences import read_preferences
    from scoring.store.saving import update_case

    user_name = read_preferences().user_name

    def record_views(current_case: Case) -> Case:
        if current_case.content != case.content or current_case.final:
            raise InputError("It was changed meanwhile.")
        for series in unviewed_series:
            current_case = current_case.with_series(
                record_autoscore_view(
                    series, load_charts(series.charts, current_case.attachments), user_name
                )
            )
        return current_case

    try:
        return update_case(path, record_views, user_name) if unviewed_series else case
    except (InputError, OSError) as error:
        raise InputError(
            f"{path.name} is a draft, and this look cannot be recorded in it, so no automatic "
            f"score is shown. {error}"
        ) from error


def _parse_assignments[T: str](
    pairs: Sequence[str], option: str, names: Collection[str], choices: Collection[T]
) -> dict[str, T]:
    assignments: dict[str, T] = {}
    for pair in pairs:
        name, _, value = (part.strip().casefold() for part in pair.rpartition("="))
        choice = next((candidate for candidate in choices if candidate == value), None)
        matching_names = [candidate for candidate in names if candidate.casefold() == name]
        if choice is None:
            raise InputError(
                f'{option} {pair}: after "=" comes {format_list(list(choices), "or")}.'
            )
        if not names:
            raise InputError(f"{option} {pair}: none of the files is a chart.")
        if not matching_names:
            raise InputError(f"{option} {pair}: the charts have only {format_list(sorted(names))}.")
        assignments |= dict.fromkeys(matching_names, choice)
    return assignments
