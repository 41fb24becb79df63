"""The seed option, export options and output shared by the study commands."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path

from gui.cli.output import CommandOutput
from gui.reports.content.accuracy.study import Study
from gui.reports.render.export import export_report
from gui.reports.render.terminal import format_blocks
from montecarlo.accuracy import DEFAULT_SEED
from montecarlo.design import Design
from montecarlo.survey import find_survey_rates
from scoring.series.protocol import Protocol


def add_seed_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=int, default=DEFAULT_SEED, metavar="N", help=f"default: {DEFAULT_SEED}"
    )


def add_export_options(parser: ArgumentParser, *flags: str) -> None:
    """Add the export options. The output path is stored in `options.export_report`."""
    parser.add_argument(
        *(flags or ("-o", "--output")),
        dest="export",
        type=Path,
        metavar="FILE",
        help="save the tables (.csv, .xlsx), a plot (.png, .svg) or the whole study (.pdf)",
    )
    parser.add_argument("--plot", type=int, default=1, metavar="N", help="which plot; default: 1")


def build_model_json(protocol: Protocol, design: Design, base_rate: float) -> dict[str, object]:
    return {
        "system": protocol.system,
        "issue": protocol.issue,
        "rule": protocol.rule,
        "questions": protocol.question_count,
        "charts": design.chart_count,
        "fixed": design.is_fixed,
        "deceptive_questions": design.resolve_lie_count(protocol.question_count),
        "base_rate": base_rate,
        "published_rates": find_survey_rates(protocol),
    }


def build_study_output(
    study: Study, data: Mapping[str, object], options: Namespace
) -> CommandOutput:
    """Export `study` if `options` requests it, and format it for the terminal."""
    report = study.to_report()
    text = format_blocks(
        *report.blocks, export_report(options.export, report, plot_number=options.plot)
    )
    return CommandOutput(text, {**data, "notices": study.cautions})
