"""The `bootstrap` command, which builds a local reference from confirmed examinations."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gui.cli.options import (
    add_sheet_options,
    build_import_overrides,
    build_protocol_options,
    get_question_count,
)
from gui.cli.output import EXIT_PARTIAL_FAILURE, CommandOutput
from gui.cli.study_output import add_export_options, add_seed_option, build_study_output
from gui.reports.content.accuracy.bootstrap import build_bootstrap_study
from gui.reports.content.accuracy.metrics import serialize_metrics
from gui.reports.content.blocks import format_notes
from gui.reports.render.export import check_export_path
from gui.reports.render.terminal import format_blocks
from montecarlo.bootstrap import DEFAULT_RESAMPLE_COUNT, BootstrapConfig, run_bootstrap
from montecarlo.confirmed_cases import read_confirmed_cases
from montecarlo.design import DEFAULT_BASE_RATE
from montecarlo.resampling import UNIT_NAMES, GroupFit
from scoring.common.errors import InputError
from scoring.common.output_guard import check_output_directory, is_directory
from scoring.common.storage import write_json
from scoring.series.scales import SCALE_BY_SYSTEM


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument(
        "cases", type=Path, metavar="TABLE", help="examinations with their truth, or an archive"
    )
    add_argument(
        "-o", "--output", type=Path, metavar="REFERENCE", help="the reference file to write"
    )
    add_argument(
        "--questions", type=int, metavar="K", help="in its total; default: as most cases have"
    )
    add_argument("--name", default="", help="the name that reports give the reference")
    add_argument(
        "--resample",
        type=str.lower,
        choices=UNIT_NAMES,
        default="examinations",
        help="whole examinations (default), or single questions as in the paper",
    )
    add_argument(
        "--resamples",
        type=int,
        default=DEFAULT_RESAMPLE_COUNT,
        metavar="N",
        help=f"default: {DEFAULT_RESAMPLE_COUNT}",
    )
    add_argument("--smooth", action="store_true", help="blur each resampled score a little")
    add_argument(
        "--base-rate",
        type=float,
        default=DEFAULT_BASE_RATE,
        metavar="P",
        help=f"the share of examinees who are deceptive; default: {DEFAULT_BASE_RATE}",
    )
    add_seed_option(parser)
    add_export_options(parser, "--export")
    add_sheet_options(parser)


def run_command(options: Namespace) -> CommandOutput:
    _check_outputs(options)
    # The cases of an archive store their own scale.
    use_option_scale = options.system or options.protocol or not is_directory(options.cases)
    scale = SCALE_BY_SYSTEM[build_protocol_options(options).system] if use_option_scale else None
    cases = read_confirmed_cases(
        options.cases, scale, options.charts, overrides=build_import_overrides(options)
    )
    if not use_option_scale:
        options.system = cases.scale
    total_question_count = get_question_count(options, cases.modal_question_count)
    config = BootstrapConfig(
        build_protocol_options(options).with_question_count(total_question_count),
        total_question_count,
        options.name,
        options.resample,
        options.smooth,
        options.resamples,
        options.seed,
        options.base_rate,
    )
    result = run_bootstrap(cases, config)
    data = {
        "name": result.reference.name,
        "scale": cases.scale,
        "questions": config.question_count,
        "seed": config.seed,
        "deceptive": _serialize_fit(result.deceptive, cases.group_sizes[0]),
        "truthful": _serialize_fit(result.truthful, cases.group_sizes[1]),
        "left_out": cases.exclusions,
        "problems": cases.problems,
        "notices": cases.notices,
        "cutscores": result.protocol.cutscores if result.protocol else None,
        "out_of_sample": result.reference.out_of_sample,
        "held_out": serialize_metrics(result.held_out.metrics),
        "same_cases": serialize_metrics(result.in_sample.metrics),
        "normal_model": serialize_metrics(result.modeled.metrics) if result.modeled else None,
        "published_cutscores": serialize_metrics(result.published.metrics),
    }
    output = build_study_output(build_bootstrap_study(result), data, options)
    if omissions := format_blocks("\n".join(cases.problems), format_notes(cases.notices)):
        output = output._replace(text=f"{output.text}\n\n{omissions}")
    if cases.problems:
        output = output._replace(status=EXIT_PARTIAL_FAILURE)
    if not options.output:
        return output._replace(text=f"{output.text}\n\nTo save the reference, add -o FILE.")
    write_json(options.output, result.reference)
    return output._replace(text=f"{output.text}\n\nWrote the reference to {options.output}")


def _check_outputs(options: Namespace) -> None:
    check_export_path(options.export)
    reference_path: Path | None = options.output
    if reference_path:
        check_output_directory(reference_path)
    if reference_path and options.export and reference_path.resolve() == options.export.resolve():
        raise InputError("The reference and the export need different names.")


def _serialize_fit(fit: GroupFit, case_count: int) -> dict[str, float]:
    data: dict[str, float] = {"cases": case_count}
    for name, (value, low, high) in {
        "mean": fit.mean,
        "sd": fit.sd,
        "correlation": fit.correlation,
    }.items():
        data |= {name: value, f"{name}_low": low, f"{name}_high": high}
    return data
