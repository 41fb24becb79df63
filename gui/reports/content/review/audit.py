"""Audit content, for display on screen and as a formal report."""

import datetime as dt
from dataclasses import replace

from gui.reports.content.blocks import (
    Banner,
    Block,
    Heading,
    KeyValueList,
    Report,
    Signatures,
    SmallPrint,
    Subheading,
    build_detail_list,
)
from scoring.common.dates import format_date
from scoring.common.errors import InputError
from scoring.common.formatting import format_alpha, format_list, format_plural, format_signed
from scoring.review.audit import Audit, AuditStatus, AuditTopic
from scoring.review.audit_claims import MAX_AUDIT_DETAIL_LENGTH, RESULT_TERMS, AuditDetails, Claim
from scoring.review.sensitivity import compute_margins
from scoring.series.alphas import CORRECTION_NAMES
from scoring.series.rules import ISSUE_NAMES, RULES, format_outcome
from scoring.series.scales import SYSTEM_NAMES
from scoring.tables.table import Table

NOT_STATED = "Not stated"
SCOPE_TEXT = (
    "An audit checks a report's own figures, as the auditor entered them. The charts were not "
    "examined: it says nothing of whether they were well scored, or of whether the examinee lied."
)
TOPIC_NAMES: dict[AuditTopic, str] = {
    "subtotals": "Range of the subtotals",
    "arithmetic": "Arithmetic",
    "result": "From scores to result",
    "cutscores": "Source of the cutscores",
    "rule": "Rule and format",
}
_TOPIC_PHRASES: dict[AuditTopic, str] = {
    "subtotals": "the range of the subtotals",
    "arithmetic": "the arithmetic",
    "result": "the step from scores to result",
    "cutscores": "the source of the cutscores",
    "rule": "the fit of rule and format",
}
_STATUS_SYMBOLS: dict[AuditStatus, str] = {"sound": "✓  ", "fault": "✗  ", "not checked": "–  "}
_GLOSSARY = (
    "A subtotal is the sum of the scores for one relevant question, and the grand total is the sum "
    "of the subtotals. Negative scores point toward deception. Cutscores are the thresholds for a "
    "result, given in the order deceptive, truthful and, if the rule has one, subtotal. A protocol "
    "is a rule with its cutscores. DI is deception indicated, NDI no deception indicated and INC "
    "inconclusive. For several issues, SR (significant reactions) and NSR take the place of DI "
    "and NDI."
)


def _build_banner(audit: Audit) -> Banner:
    prefixes: dict[AuditStatus, str] = {
        "fault": "At fault",
        "not checked": "Not checked",
        "sound": "Sound",
    }
    sentences = [
        f"{prefix}: {format_list(subjects)}."
        for status, prefix in prefixes.items()
        if (
            subjects := [
                _TOPIC_PHRASES[check.topic] for check in audit.checks if check.status == status
            ]
        )
    ]
    return Banner(audit.headline, " ".join(sentences), "purple" if audit.fault_count else "neutral")


def _format_margins(audit: Audit) -> str:
    """Describe the score changes that would give another result.

    Returns "" if the protocol is ambiguous or the subtotals are out of range.
    """
    if len(audit.candidate_protocols) != 1 or audit.checks[0].status == "fault":
        return ""
    return " ".join(
        _format_margin(margin.points, audit.claim.format_outcome(margin.outcome))
        for margin in compute_margins(audit.claim.subtotals, audit.candidate_protocols[0])
    )


def _format_margin(points: int, term: str) -> str:
    if points < 0:
        return format_plural(
            "With {count} point less, placed where it counts most, the scores would give {term}.",
            "With {count} points less, placed where they count most, the scores would give {term}.",
            -points,
            term=term,
        )
    return format_plural(
        "With {count} point more, placed where it counts most, the scores would give {term}.",
        "With {count} points more, placed where they count most, the scores would give {term}.",
        points,
        term=term,
    )


def _build_published_table(audit: Audit) -> Table:
    rows = [
        (
            name,
            RULES[protocol.rule].name,
            str(protocol.cutscores),
            protocol.source,
            audit.claim.format_outcome(outcome),
        )
        for name, protocol, outcome in audit.published
    ]
    matching_indexes = [
        index for index, entry in enumerate(audit.published) if entry in audit.matching_alternatives
    ]
    note = "These are for comparison. A protocol must be chosen before scoring, and not afterward."
    return Table(
        "What published protocols give for these subtotals",
        ("Protocol", "Rule", "Cutscores", "Source", "Result"),
        rows,
        (f"{note} Bold rows give the stated result." if matching_indexes else note,),
        emphasized_rows=matching_indexes,
        is_prose=True,
    )


def build_audit_findings(audit: Audit, *, with_symbols: bool = False) -> list[Block]:
    """Return each check and its reason as paragraphs, for views whose table cells cannot wrap."""
    checks: list[Block] = []
    for topic, status, reason in audit.checks:
        checks += [
            Subheading(f"{_STATUS_SYMBOLS[status] * with_symbols}{TOPIC_NAMES[topic]}: {status}"),
            reason,
        ]
    table = _build_published_table(audit)
    rows = [(name, cutscores, result) for name, _, cutscores, _, result in table.rows]
    compact_table = replace(table, header=("Protocol", "Cutscores", "Result"), rows=rows, notes=())
    return [
        _build_banner(audit),
        *checks,
        _format_margins(audit),
        compact_table,
        SmallPrint(SCOPE_TEXT),
    ]


def list_stated_facts(claim: Claim) -> list[tuple[str, str]]:
    """Return the entered values of `claim` as (label, text), for checking against the audited
    report.
    """
    alphas = claim.alphas
    standard_facts = {
        "Subtotals": ", ".join(map(format_signed, claim.subtotals)),
        "Total": None if claim.total is None else format_signed(claim.total),
        "Result": claim.term and format_outcome(*RESULT_TERMS[claim.term]),
        "Charts": claim.chart_count,
        "Format": claim.question_format and claim.question_format.name,
        "Series": claim.issue and ISSUE_NAMES[claim.issue],
        "System": claim.system and SYSTEM_NAMES[claim.system],
        "Protocol": claim.named_protocol and claim.named_protocol.name,
        "Rule": claim.rule and RULES[claim.rule].name,
        "Cutscores": claim.cutscores,
    }
    optional_facts = {
        "Alphas": alphas and f"{format_alpha(alphas.deceptive)}, {format_alpha(alphas.truthful)}",
        "Correction": claim.correction and CORRECTION_NAMES[claim.correction],
        "Reference": claim.reference and claim.reference.name,
    }
    provided_facts = {name: value for name, value in optional_facts.items() if value}
    return [
        (name, str(value or NOT_STATED))
        for name, value in (standard_facts | provided_facts).items()
    ]


def build_audit_report(audit: Audit, details: AuditDetails) -> Report:
    if max(map(len, (details.report, details.examiner, details.auditor))) > MAX_AUDIT_DETAIL_LENGTH:
        raise InputError(
            f"A report's title or a name has at most {MAX_AUDIT_DETAIL_LENGTH} characters."
        )
    today, claim_facts = format_date(dt.date.today()), list_stated_facts(audit.claim)
    detail_facts = build_detail_list(
        [
            ("Report", details.report),
            ("Dated", format_date(details.report_date)),
            ("Examiner", details.examiner),
            ("Auditor", details.auditor),
            ("Audited on", today),
        ]
    )
    rows = [
        (TOPIC_NAMES[topic], status.capitalize(), reason) for topic, status, reason in audit.checks
    ]
    fault_indexes = [index for index, check in enumerate(audit.checks) if check.status == "fault"]
    findings = Table(
        "Findings", ("Check", "Finding", "Why"), rows, emphasized_rows=fault_indexes, is_prose=True
    )
    blocks: list[Block] = [
        detail_facts,
        _build_banner(audit),
        SCOPE_TEXT,
        Heading("What the report states"),
        KeyValueList(claim_facts, 2, True),
        findings,
        _format_margins(audit),
        _build_published_table(audit),
        Heading("Terms"),
        _GLOSSARY,
        Signatures(
            [f"Auditor: {details.auditor}" if details.auditor else "Auditor"],
            'I copied the entries under "What the report states" from the report named above.',
        ),
    ]
    subject = " ".join(details.report.split())[:60] or "a polygraph report"
    return Report(
        "Audit of a polygraph report",
        blocks,
        f"Audit of {subject}, {today}",
        metadata_tables=[
            Table(
                "What the report states",
                ("Item", "Stated"),
                [*detail_facts.pairs, *claim_facts],
                [SCOPE_TEXT],
            )
        ],
    )
