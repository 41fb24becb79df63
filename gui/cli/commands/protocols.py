"""The `protocols` command, which lists the named protocols and their cutscores."""

from argparse import ArgumentParser, Namespace

from msgspec import to_builtins

from gui.cli.output import CommandOutput
from gui.reports.render.terminal import format_blocks
from scoring.series.named_protocols import list_named_protocols
from scoring.series.protocol import Protocol, resolve_protocol
from scoring.tables.table import Table


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--questions", type=int, default=4, metavar="K", help="2 to 4; default: 4")


def run_command(options: Namespace) -> CommandOutput:
    protocols = [
        resolve_protocol(named_options, named_options.planned_question_count or options.questions)
        for named_options in list_named_protocols()
    ]
    table = Table(
        f"Named protocols, with their cutscores for {options.questions} questions",
        ["Name", "System", "Rule", "Cutscores", "Source"],
        [
            [
                protocol.display_name,
                protocol.system,
                protocol.rule,
                str(protocol.cutscores),
                _format_source(protocol),
            ]
            for protocol in protocols
        ],
    )
    entries = [
        to_builtins(protocol) | {"scaled": protocol.has_scaled_cutscores} for protocol in protocols
    ]
    return CommandOutput(format_blocks(table), {"protocols": entries})


def _format_source(protocol: Protocol) -> str:
    if protocol.is_planned:
        return f"Local; planned for {protocol.question_count} questions only"
    if protocol.is_local:
        return "Local"
    return f"Not printed in {protocol.source}" if protocol.has_scaled_cutscores else protocol.source
