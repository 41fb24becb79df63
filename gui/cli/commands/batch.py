"""The `batch` command, which scores every examination in a table or directory."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gui.cli.options import add_sheet_options, build_import_overrides, build_sheet_protocol_options
from gui.cli.output import EXIT_PARTIAL_FAILURE, CommandOutput
from gui.reports.content.blocks import format_notes
from gui.reports.render.terminal import format_blocks
from scoring.common.formatting import format_plural
from scoring.common.progress import Progress, ignore_progress
from scoring.importing.batch.run import BatchReportOptions, run_batch

_MAX_LISTED_PROBLEMS = 10
_BAR_WIDTH = 40


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument(
        "source", type=Path, metavar="TABLE_OR_FOLDER", help="a table, or sheets and case files"
    )
    add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT.csv", help="a .csv or .xlsx file"
    )
    add_argument(
        "--reports", type=Path, metavar="FOLDER", help="also write a PDF for each examination"
    )
    add_sheet_options(parser)


def run_command(options: Namespace) -> CommandOutput:
    reports = None
    if options.reports:
        from gui.reports.render.export import create_batch_renderer
        from scoring.cases.preferences import read_preferences

        reports = BatchReportOptions(
            options.reports, create_batch_renderer(read_preferences(), options.source)
        )
    with _show_progress_bar() as progress:
        batch = run_batch(
            options.source,
            options.output,
            lambda: build_sheet_protocol_options(options),
            options.charts,
            overrides=build_import_overrides(options),
            report_options=reports,
            progress=progress,
        )
    problems = list(dict.fromkeys(batch.problems))[:_MAX_LISTED_PROBLEMS]
    if remaining_count := len(set(batch.problems)) - len(problems):
        problems.append(
            format_plural(
                "The table has {count} more problem.",
                "The table has {count} more problems.",
                remaining_count,
            )
        )
    text = format_blocks(
        f"{batch.summary}\nWrote {options.output}.",
        "\n".join(problems),
        format_notes(batch.notices),
    )
    data = {
        "output": str(options.output),
        "examinations": batch.examination_count,
        "results": batch.outcome_counts,
        "problems": len(batch.problems),
        "reports": batch.report_count,
        "notices": batch.notices,
    }
    return CommandOutput(
        text, data, EXIT_PARTIAL_FAILURE if batch.problems or batch.failed_report_count else 0
    )


@contextmanager
def _show_progress_bar() -> Iterator[Progress]:
    """Yield a callback that draws a progress bar if stderr is a terminal, and clear it on exit."""
    if not sys.stderr.isatty():
        yield ignore_progress
        return
    last_percent = -1

    def draw_bar(fraction: float) -> None:
        nonlocal last_percent
        if int(100 * fraction) > last_percent:
            last_percent = int(100 * fraction)
            bar = "#" * round(_BAR_WIDTH * fraction)
            print(f"\r[{bar:{_BAR_WIDTH}}] {last_percent:3}%", end="", file=sys.stderr, flush=True)

    try:
        yield draw_bar
    finally:
        print("\r" + " " * (_BAR_WIDTH + 7), end="\r", file=sys.stderr, flush=True)
