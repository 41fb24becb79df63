"""The `audit` command, which checks the scores and result stated in a polygraph report."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gui.cli.options import (
    add_protocol_options,
    build_explicit_protocol_options,
    parse_date_option,
    parse_numbers,
)
from gui.cli.output import CommandOutput
from gui.reports.content.review.audit import build_audit_findings, build_audit_report
from gui.reports.render.export import export_report
from gui.reports.render.terminal import format_blocks
from scoring.cases.preferences import read_preferences
from scoring.review.audit import audit_claim
from scoring.review.audit_claims import RESULT_TERMS, AuditDetails, Claim
from scoring.series.reference import read_reference
from scoring.series.scales import QUESTION_COUNTS


def _parse_subtotals(text: str) -> list[int]:
    return parse_numbers(
        text, int, QUESTION_COUNTS, "--subtotals=-5,-2,-4,1 (2 to 4 whole numbers)"
    )


def add_options(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Give only what the report states. In an audit no protocol option has a default."
    )
    add_argument = parser.add_argument_group("what the report states").add_argument
    add_argument("--subtotals", type=_parse_subtotals, required=True, metavar="A,B[,C[,D]]")
    add_argument("--total", type=int, metavar="N", help="its grand total")
    add_argument("--result", type=str.upper, choices=RESULT_TERMS)
    add_argument("--charts", type=int, metavar="N", help="how many charts were scored")
    add_argument = parser.add_argument_group("for the PDF").add_argument
    add_argument("-o", "--output", type=Path, metavar="OUT.pdf", help="also write a PDF")
    add_argument(
        "--title", default="", metavar="TEXT", help="the audited report's title or case number"
    )
    add_argument("--examiner", default="", metavar="NAME", help="who wrote it")
    add_argument("--date", type=parse_date_option, metavar="DATE", help="its date")
    add_argument("--auditor", metavar="NAME", help="default: your name")
    add_protocol_options(parser)


def _build_claim(options: Namespace) -> Claim:
    return Claim(
        tuple(options.subtotals),
        options.total,
        options.result,
        options.charts,
        options.format,
        options.issue,
        options.system,
        build_explicit_protocol_options(options) if options.protocol else None,
        options.rule,
        options.cutscores,
        options.alpha,
        options.correction,
        read_reference(options.reference) if options.reference else None,
    )


def run_command(options: Namespace) -> CommandOutput:
    audit_result, export_message = audit_claim(_build_claim(options)), ""
    if options.output:
        auditor = read_preferences().examiner if options.auditor is None else options.auditor
        details = AuditDetails(options.title, options.examiner, options.date, auditor)
        export_message = export_report(options.output, build_audit_report(audit_result, details))
    cutscores = {protocol.cutscores for protocol in audit_result.candidate_protocols}
    data = {
        "faults": audit_result.fault_count,
        "grand_total": sum(audit_result.claim.subtotals),
        "result": audit_result.outcome,
        "cutscores": cutscores.pop() if len(cutscores) == 1 else None,
        "checks": {
            topic: {"status": status, "why": reason}
            for topic, status, reason in audit_result.checks
        },
        "published": [
            {
                "name": protocol.name,
                "cutscores": protocol.cutscores,
                "scaled": protocol.has_scaled_cutscores,
                "result": outcome,
            }
            for _, protocol, outcome in audit_result.published
        ],
    }
    return CommandOutput(format_blocks(*build_audit_findings(audit_result), export_message), data)
