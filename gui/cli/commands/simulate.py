"""The `simulate` command, which estimates a protocol's accuracy by Monte Carlo simulation."""

from argparse import ArgumentParser, Namespace

from gui.cli.options import add_design_options, resolve_protocol_and_design
from gui.cli.output import CommandOutput
from gui.cli.study_output import (
    add_export_options,
    add_seed_option,
    build_model_json,
    build_study_output,
)
from gui.reports.content.accuracy.metrics import (
    JSON_METRICS,
    build_base_rate_json,
    serialize_estimate,
)
from gui.reports.content.accuracy.simulation import build_simulation_study
from gui.reports.render.export import check_export_path
from montecarlo.accuracy import STUDY_CASE_COUNT, STUDY_COUNT
from montecarlo.simulation import (
    DECISION_TIMING_NAMES,
    DEFAULT_NOISE,
    INFERRED_NOISE,
    SimulationConfig,
    run_simulation,
)
from scoring.common.errors import InputError


def add_options(parser: ArgumentParser) -> None:
    add_design_options(parser)
    add_argument = parser.add_argument_group("simulation").add_argument
    add_argument(
        "--cases", type=int, default=STUDY_CASE_COUNT, metavar="N", help="in a study; default: 100"
    )
    add_argument(
        "--iterations", type=int, default=STUDY_COUNT, metavar="N", help="studies; default: 1000"
    )
    add_argument(
        "--correlation",
        type=float,
        metavar="R",
        help="between questions, 0 to 0.95; default: the reference's own",
    )
    add_argument(
        "--look",
        type=str.lower,
        choices=DECISION_TIMING_NAMES,
        help="at added charts: once, after the last (default), or after each",
    )
    add_argument(
        "--noise",
        type=float,
        metavar="X",
        help="an added chart's SD over a subtotal's; default: 0.577, as noisy as the first three",
    )
    add_argument(
        "--inferred",
        action="store_true",
        help="the added charts that come close to the paper's tables: --look each, --noise 1/3",
    )
    add_argument("--threads", type=int, metavar="N", help="changes the speed and never the figures")
    add_seed_option(parser)
    add_export_options(parser)


def run_command(options: Namespace) -> CommandOutput:
    check_export_path(options.export)
    if options.inferred and (options.look or options.noise is not None):
        raise InputError("--inferred sets both --look and --noise. Give it or them.")
    noise = INFERRED_NOISE if options.inferred else options.noise
    protocol, design = resolve_protocol_and_design(options)
    settings = SimulationConfig(
        protocol,
        design,
        options.base_rate,
        options.cases,
        options.iterations,
        options.seed,
        options.correlation,
        "each" if options.inferred else options.look or "once",
        DEFAULT_NOISE if noise is None else noise,
    )
    result = run_simulation(settings, thread_count=options.threads)
    metrics = {
        name: {
            **serialize_estimate(result.metrics[name]),
            "mean": spread.mean,
            "sd": spread.sd,
            "undefined": spread.undefined_count,
            "exact": result.exact_values[name] if result.exact_values else None,
        }
        for name, spread in result.distributions.items()
        if name in JSON_METRICS
    }
    data = {
        **build_model_json(protocol, design, options.base_rate),
        "cases": settings.case_count,
        "iterations": settings.iteration_count,
        "seed": settings.seed,
        "correlation": settings.correlation,
        "look": settings.decision_timing,
        "noise": settings.noise,
        "cutscores": protocol.cutscores,
        "scaled": protocol.has_scaled_cutscores,
        "metrics": metrics,
        "at_base_rate": build_base_rate_json(result.metrics),
    }
    return build_study_output(build_simulation_study(result), data, options)
