"""The `export` command, which writes a case's score sheets to a spreadsheet."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gui.cli.output import CommandOutput
from scoring.common.errors import InputError
from scoring.common.formatting import format_plural
from scoring.importing.sheets.export import export_sheets
from scoring.store.case_file import read_case


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument("case", type=Path, metavar="CASE")
    add_argument(
        "-o", "--output", type=Path, required=True, metavar="SHEET", help="a .csv or .xlsx file"
    )
    add_argument("--series", type=int, metavar="N", help="only the Nth series; default: all")


def run_command(options: Namespace) -> CommandOutput:
    series = read_case(options.case).series
    if options.series is not None:
        if not 1 <= options.series <= len(series):
            raise InputError(
                format_plural(
                    "{name} has {count} series, and no series {number}.",
                    "{name} has {count} series, and no series {number}.",
                    len(series),
                    name=options.case.name,
                    number=options.series,
                )
            )
        series = (series[options.series - 1],)
    export_sheets(options.output, series)
    data = {
        "output": str(options.output),
        "series": [exported_series.name for exported_series in series],
    }
    return CommandOutput(f"Wrote {options.output}.", data)
