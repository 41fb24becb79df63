"""The `autoscore` command, which scores charts, a case or a measurement table automatically."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

from gui.cli.chart_options import (
    add_chart_options,
    is_single_case,
    load_chart_files,
    read_case_charts,
    save_autoscore_view,
)
from gui.cli.output import CommandOutput
from gui.reports.content.autoscoring import build_autoscore_report, list_chart_notices
from gui.reports.render.terminal import format_blocks
from scoring.charts.autoscoring.series_scoring import (
    AUTOSCORE_DISCLAIMER,
    AutoscoreResult,
    autoscore_series,
)
from scoring.charts.formats.files import is_chart_file
from scoring.charts.measurement.chart import Chart
from scoring.charts.measurement.measurement_table import list_measurements, read_measurements
from scoring.common.errors import InputError
from scoring.common.output_guard import is_directory
from scoring.series.rules import Issue

_VIEW_NOTICE = (
    "This look is recorded in the case. Its report lists any score that is changed afterward."
)
_EARLY_VIEW_NOTICE = "The sheet is not complete, so this early look is recorded in the case."


def add_options(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Viewing the automatic scores of a draft case is recorded in the case file. Its report "
        "lists any score that is changed afterward."
    )
    add_argument = parser.add_argument
    help_text = "chart files or their folder, a case, or a table that `measure` wrote"
    add_argument("files", nargs="+", type=Path, metavar="FILE", help=help_text)
    add_argument("--issue", type=str.lower, choices=get_args(Issue), help="default: single")
    add_chart_options(parser)


def run_command(options: Namespace) -> CommandOutput:
    autoscores = _compute_autoscores(options)
    if not any(autoscore.oss3 or autoscore.ess for autoscore in autoscores):
        raise InputError(f"{autoscores[0].name}: {' '.join(autoscores[0].notices)}")
    data = {
        "series": [_serialize_autoscore(autoscore) for autoscore in autoscores],
        "caution": AUTOSCORE_DISCLAIMER,
    }
    return CommandOutput(format_blocks(*build_autoscore_report(autoscores).blocks), data)


def _compute_autoscores(options: Namespace) -> list[AutoscoreResult]:
    first_path: Path = options.files[0]
    issue: Issue = options.issue or "single"
    if is_single_case(options.files, options):
        return _autoscore_case(first_path, options.issue)
    if len(options.files) == 1 and not (is_directory(first_path) or is_chart_file(first_path)):
        exams = read_measurements(first_path)
        return [autoscore_series(name, rows, issue, floor=False) for name, rows in exams.items()]
    return _autoscore_charts(load_chart_files(options.files, options), issue)


def _autoscore_charts(
    charts_by_series: dict[str, dict[int, Chart]], issue: Issue
) -> list[AutoscoreResult]:
    autoscores = []
    for name, charts in charts_by_series.items():
        autoscore = autoscore_series(name, list_measurements(name, charts), issue)
        autoscores.append(
            autoscore._replace(notices=autoscore.notices + list_chart_notices(charts))
        )
    return sorted(autoscores, key=lambda autoscore: not (autoscore.oss3 or autoscore.ess))


def _autoscore_case(path: Path, issue: Issue | None) -> list[AutoscoreResult]:
    """Return the autoscores of the case at `path`, after saving a record of the view in a draft."""
    from scoring.cases.autoscoring import can_show_autoscore, compute_autoscore, is_fully_scored

    case, charts = read_case_charts(path)
    if not (series_with_charts := [series for series in case.series if series.charts]):
        unassigned_autoscores = _autoscore_charts(charts, issue or case.series[0].protocol.issue)
        if (
            any(autoscore.oss3 or autoscore.ess for autoscore in unassigned_autoscores)
            and not case.final
        ):
            save_autoscore_view(
                path,
                case,
                [series for series in case.series if not can_show_autoscore(case, series)],
            )
        return unassigned_autoscores
    autoscores, unviewed_series = [], []
    for series in series_with_charts:
        if issue not in (None, series.protocol.issue):
            raise InputError(f"{path.name} carries its own issue, which --issue cannot overrule.")
        autoscore = compute_autoscore(series, charts[series.id])
        notices = autoscore.notices + list_chart_notices(charts[series.id])
        if (autoscore.oss3 or autoscore.ess) and not can_show_autoscore(case, series):
            unviewed_series.append(series)
            notices.append(
                _VIEW_NOTICE if is_fully_scored(series, charts[series.id]) else _EARLY_VIEW_NOTICE
            )
        autoscores.append(autoscore._replace(notices=notices))
    save_autoscore_view(path, case, unviewed_series)
    return autoscores


def _serialize_autoscore(autoscore: AutoscoreResult) -> dict[str, object]:
    oss3, ess = autoscore.oss3, autoscore.ess
    return {
        "name": autoscore.name,
        "issue": autoscore.issue,
        "oss3": oss3
        and {
            "grand_mean": oss3.grand_mean,
            "question_means": oss3.question_means,
            "result": oss3.result,
        },
        "ess": ess
        and {
            "subtotals": dict(zip(ess.labels, ess.subtotals, strict=True)),
            "grand_total": ess.grand_total,
            "result": ess.outcome,
            "protocol": str(ess.protocol),
            "system": ess.protocol.system,
            "cutscores": ess.protocol.cutscores,
        },
        "notices": autoscore.notices,
    }
