"""The `lookup` command, which prints the p-value tables of a reference."""

from argparse import ArgumentParser, Namespace

from gui.cli.options import (
    add_protocol_options,
    build_modeling_protocol_options,
    get_question_count,
)
from gui.cli.output import CommandOutput
from gui.cli.study_output import add_export_options, build_study_output
from gui.reports.content.accuracy.published_tables import build_lookup_study
from gui.reports.render.export import check_export_path
from montecarlo.published_tables import build_lookup_rows
from scoring.series.protocol import resolve_protocol
from scoring.series.reference import read_reference


def add_options(parser: ArgumentParser) -> None:
    parser.epilog = (
        "With no system, protocol or reference, it prints the Utah and ESS tables of the paper's "
        "appendices. With --rule ssr the table is of subtotals."
    )
    add_protocol_options(parser)
    parser.add_argument(
        "--questions", type=int, metavar="K", help="2 to 4; default: the reference's own"
    )
    add_export_options(parser)


def run_command(options: Namespace) -> CommandOutput:
    check_export_path(options.export)
    systems = [options.system]
    if not (options.system or options.protocol):
        systems = (
            [read_reference(options.reference).scale] if options.reference else ["utah", "ess"]
        )
    protocols = []
    for system in systems:
        protocol_options = build_modeling_protocol_options(
            Namespace(**{**vars(options), "system": system})
        )
        default_question_count = (
            protocol_options.reference.question_count if protocol_options.reference else 4
        )
        protocols.append(
            resolve_protocol(protocol_options, get_question_count(options, default_question_count))
        )
    tables = [
        {
            "system": protocol.system,
            "reference": protocol.reference,
            "questions": protocol.question_count,
            "scores": "subtotal" if protocol.rule == "ssr" else "total",
            "cutscores": protocol.cutscores,
            "scaled": protocol.has_scaled_cutscores,
            "rows": [
                {
                    "score": entry.score,
                    "tail_if_truthful": entry.p_value_if_truthful,
                    "tail_if_deceptive": entry.p_value_if_deceptive,
                    "odds": {"value": entry.odds.value, "lower": entry.odds.lower_limit}
                    if entry.odds
                    else None,
                    "cutscore": entry.cutscore,
                }
                for entry in build_lookup_rows(protocol)
            ],
        }
        for protocol in protocols
    ]
    return build_study_output(build_lookup_study(protocols), {"tables": tables}, options)
