"""The `measure` command, which measures the reactions in chart files or a case."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gui.cli.chart_options import (
    add_chart_options,
    is_single_case,
    load_chart_files,
    read_case_charts,
)
from gui.cli.output import CommandOutput
from gui.reports.content.autoscoring import build_measurement_report, list_chart_notices
from gui.reports.content.blocks import format_notes
from gui.reports.render.export import check_export_path, export_report
from gui.reports.render.terminal import format_blocks
from scoring.charts.measurement.measurement_table import MEASUREMENT_COLUMNS, list_measurements
from scoring.common.errors import InputError
from scoring.common.formatting import format_list


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument(
        "charts", nargs="+", type=Path, metavar="CHART", help="chart files, their folder, or a case"
    )
    add_argument(
        "-o", "--output", type=Path, metavar="OUT.csv", help="the table: .csv, .xlsx or .pdf"
    )
    add_chart_options(parser)


def run_command(options: Namespace) -> CommandOutput:
    check_export_path(options.output)
    if is_single_case(options.charts, options):
        case, case_charts = read_case_charts(options.charts[0])
        charts_by_series = {
            series.name: case_charts[series.id] for series in case.series if series.charts
        } or case_charts
        if len(charts_by_series) < len(case_charts):
            raise InputError("Two series of the case have the same name. Rename one.")
    else:
        charts_by_series = load_chart_files(options.charts, options)
    rows = [
        row for name, charts in charts_by_series.items() for row in list_measurements(name, charts)
    ]
    if not rows:
        first_recording = next(
            chart for charts in charts_by_series.values() for chart in charts.values()
        ).recording
        labels = (
            format_list(list(dict.fromkeys(event.label for event in first_recording.events)))
            or "none"
        )
        raise InputError(
            f"{first_recording.source} has nothing to measure. Its labels: {labels}. Its channels: "
            f"{format_list(list(first_recording.signals))}. Name its relevant and "
            "comparison questions with "
            "--kind, or its channels with --channel."
        )
    notices = [
        notice for charts in charts_by_series.values() for notice in list_chart_notices(charts)
    ]
    report = build_measurement_report(rows, notices)
    export_message = export_report(options.output, report)
    text = (
        format_blocks(format_notes(notices), export_message)
        if export_message
        else format_blocks(*report.blocks)
    )
    records = [dict(zip(MEASUREMENT_COLUMNS, row, strict=True)) for row in rows]
    return CommandOutput(text, {"measurements": records, "notices": notices})
