"""The `optimism` command, which estimates the inflation of training-set accuracy."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from gui.cli.output import CommandOutput
from gui.reports.content.research.optimism import build_optimism_report
from gui.reports.render.export import check_export_path, export_report
from gui.reports.render.terminal import format_blocks
from montecarlo.validation.classifier import DEFAULT_SEED
from montecarlo.validation.optimism import (
    PAPER_CORRELATION,
    PAPER_PREDICTOR_COUNT,
    PAPER_RUN_COUNT,
    PAPER_SIZES,
    InflationEstimate,
    OptimismDesign,
    OptimismStudy,
    ReportedStudy,
    build_size_range,
    estimate_inflation,
    run_optimism_study,
)
from scoring.common.errors import InputError


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument_group("one study").add_argument
    add_argument("--cases", type=int, metavar="N", help="the cases in the study")
    add_argument(
        "--reported", type=_parse_accuracy, metavar="X", help="the accuracy it reports: 75 or 0.75"
    )
    add_argument = parser.add_argument_group(
        "simulation (the defaults are the paper's)"
    ).add_argument
    add_argument(
        "--predictors", type=int, default=PAPER_PREDICTOR_COUNT, metavar="P", help="default: 19"
    )
    add_argument(
        "--correlation",
        type=float,
        default=PAPER_CORRELATION,
        metavar="R",
        help="of each predictor with the class; default: 0.124",
    )
    add_argument(
        "--sizes",
        type=_parse_sizes,
        metavar="FROM:TO:STEP",
        help="or a list such as 40,80; default: 40:1000:10, or the study's cases",
    )
    add_argument(
        "--runs", type=int, default=PAPER_RUN_COUNT, metavar="N", help="at each size; default: 100"
    )
    add_argument(
        "--seed", type=int, default=DEFAULT_SEED, metavar="N", help=f"default: {DEFAULT_SEED}"
    )
    add_argument(
        "--first-figure", action="store_true", help="add the paper's 8, 12 and 19 predictors"
    )
    parser.add_argument("-o", "--output", type=Path, help="export as .pdf, .csv or .xlsx")


def run_command(options: Namespace) -> CommandOutput:
    check_export_path(options.output)
    if options.reported is not None and options.cases is None:
        raise InputError("--reported needs --cases, the number of cases in the study.")
    sizes = options.sizes or (PAPER_SIZES if options.cases is None else [options.cases])
    design = OptimismDesign(
        options.predictors, options.correlation, sizes, options.runs, options.seed
    )
    inflation = None
    if options.reported is not None:
        reported_study = ReportedStudy(options.cases, options.reported)
        inflation = estimate_inflation(reported_study, design.predictor_count, design.seed)
    study = run_optimism_study(design, inflation, options.first_figure)
    report = build_optimism_report(study)
    return CommandOutput(
        format_blocks(*report.blocks, export_report(options.output, report)),
        _serialize_study(study),
    )


def _parse_sizes(text: str) -> list[int]:
    try:
        if ":" not in text:
            return [int(size) for size in text.split(",")]
        first, last, step = map(int, text.split(":") + ["10"] * (text.count(":") == 1))
        return build_size_range(first, last, step)
    except ValueError:
        raise ArgumentTypeError(f'"{text}" is not understood; write it like 40:240:10') from None


def _parse_accuracy(text: str) -> float:
    try:
        number = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        raise ArgumentTypeError(f'"{text}" is not understood; write it like 75') from None
    return number / 100 if number > 1 or text.endswith("%") else number


def _serialize_study(study: OptimismStudy) -> dict[str, object]:
    curve, inflation = study.curve, study.inflation
    return {
        "rows": [
            {
                "n": row.n,
                "training": row.training,
                "leave_one_out": row.leave_one_out,
                "independent": row.independent,
                "overestimate": row.overestimate,
            }
            for row in curve.rows
        ],
        "mean_overestimate": curve.mean_overestimate,
        "last_outside_corridor": curve.last_unstable_size,
        "point_of_stability": curve.point_of_stability,
        "study": _serialize_inflation(inflation) if inflation else None,
        "first_figure": [
            {
                "predictors": panel_curve.design.predictor_count,
                "correlation": panel_curve.design.correlation,
                "rows": [{"n": row.n, "training": row.training} for row in panel_curve.rows],
            }
            for panel_curve in study.first_figure_curves
        ],
    }


def _serialize_inflation(study: InflationEstimate) -> dict[str, object]:
    return {
        "cases": study.case_count,
        "predictors": study.predictor_count,
        "reported": study.reported_accuracy,
        "expected": study.expected_accuracy,
        "low": study.low,
        "high": study.high,
        "useless": study.null_accuracy,
        "useless_reaching": study.null_p_value,
        "inflation": study.inflation,
    }
