"""The `attach` command, which adds charts, documents and printouts to a case."""

from argparse import ArgumentParser, Namespace
from copy import replace
from functools import partial
from pathlib import Path
from typing import get_args

from gui.cli.chart_import import import_charts, read_chart_groups
from gui.cli.chart_options import add_chart_options, pop_plain_kind
from gui.cli.output import CommandOutput
from gui.reports.render.terminal import format_blocks
from scoring.cases.case import Attachment, AttachmentKind, Case
from scoring.cases.chart_assignment import ChartAssignment
from scoring.cases.chart_questions import collect_relevant_labels
from scoring.cases.policy import Policy
from scoring.cases.preferences import read_preferences
from scoring.charts.formats.files import is_chart_candidate
from scoring.common.errors import InputError
from scoring.common.output_guard import is_directory
from scoring.series.formats import load_formats
from scoring.series.named_protocols import FormatProtocolOptions
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.rules import Issue
from scoring.store.attachments import attach_file, check_attachment_limits, read_attachment
from scoring.store.policies import find_policy
from scoring.store.saving import update_case

_KINDS: tuple[AttachmentKind, ...] = get_args(AttachmentKind)


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument("case", type=Path, metavar="CASE", help="a case file that is not final")
    add_argument("files", type=Path, nargs="+", metavar="FILE", help="files, or a folder of charts")
    add_chart_options(parser, "Or document, chart or printout, for all the files")
    add_argument = parser.add_argument_group("placing charts").add_argument
    add_argument(
        "--series", metavar="NAME", help="its name or number; new; or none, to keep them unscored"
    )
    help_text = "the sheet's column in which a question of the charts was scored; may be repeated"
    add_argument("--column", action="append", default=[], metavar="LABEL=COLUMN", help=help_text)
    add_argument(
        "--issue", type=str.lower, choices=get_args(Issue), help="of a series without scores"
    )
    add_argument(
        "--yes", action="store_true", help="go ahead despite the doubts that a refusal listed"
    )


def run_command(options: Namespace) -> CommandOutput:
    kind, preferences = pop_plain_kind(options, _KINDS), read_preferences()
    chart_paths: list[Path] = []
    new_attachments: list[Attachment] = []
    for path in options.files:
        if path.resolve() == options.case.resolve():
            raise InputError("A case cannot be attached to itself.")
        if kind == "chart" or (kind is None and (is_directory(path) or is_chart_candidate(path))):
            chart_paths.append(path)
            continue
        new_attachments.append(file := attach_file(path, kind or "document"))
        check_attachment_limits(new_attachments)
        if kind == "printout":
            from gui.reports.render.images import check_printout

            check_printout(read_attachment(file), file.name)
    groups, policy = read_chart_groups(chart_paths), find_policy(options.case).policy
    messages: list[str] = []

    def add_attachments(case: Case) -> Case:
        if case.final:
            raise InputError(f"{options.case.name} is final. Amend it before you attach a file.")
        if groups or options.kind or options.channel:
            configure_series = partial(_configure_series, policy, options.issue)
            case, messages[:] = import_charts(
                case, groups, options, configure_series, preferences.user_name
            )
        return replace(
            case, attachments=tuple(dict.fromkeys((*case.attachments, *new_attachments)))
        )

    case = update_case(options.case, add_attachments, preferences.user_name)
    lines = (
        f"  {attachment.name} ({attachment.kind}, {attachment.size:,} bytes)"
        for attachment in case.attachments
    )
    text = format_blocks("\n".join(messages), "\n".join((f"{options.case} now holds:", *lines)))
    data = {"case": str(options.case), "attachments": case.attachments, "notices": messages}
    return CommandOutput(text, data)


def _configure_series(
    policy: Policy, issue: Issue | None, assignment: ChartAssignment, is_new: bool
) -> ChartAssignment:
    """Keep the series' protocol if it fits the charts; otherwise derive one from their format."""
    series, question_count = assignment.series, len(collect_relevant_labels(assignment.charts))
    name, current_protocol = assignment.suggested_format, series.protocol
    if not (is_new or assignment.needs_protocol(name)) and issue in (None, current_protocol.issue):
        return assignment
    question_format = load_formats().get(name)
    if not issue and (question_format is None or question_format.requires_issue):
        raise InputError(
            f"The charts for {series.name} could cover one issue or several, which are decided "
            "differently. Say which: --issue single or --issue multiple."
        )
    if question_format is None:
        protocol = resolve_protocol(
            ProtocolOptions(system=current_protocol.system, issue=issue or "single"), question_count
        )
        return assignment._replace(format=name, protocol=protocol)
    protocol_options = FormatProtocolOptions(
        system=current_protocol.scale,
        issue=issue or question_format.issues[0],
        question_format=question_format,
    )
    policy_protocol = policy.find_protocol(name, protocol_options.issue, question_count)
    protocol = (
        policy_protocol
        if policy_protocol and policy_protocol.issue == protocol_options.issue
        else resolve_protocol(protocol_options, question_count)
    )
    return assignment._replace(format=name, protocol=protocol)
