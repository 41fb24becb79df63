"""The values stated in an audited report. An omitted value is None, and is never inferred."""

import datetime as dt
from contextlib import suppress
from copy import replace
from functools import cache
from itertools import product
from typing import NamedTuple, get_args

from scoring.common.errors import InputError
from scoring.series.alphas import Alphas, Correction
from scoring.series.formats import QuestionFormat
from scoring.series.named_protocols import load_published_protocols
from scoring.series.protocol import Protocol, ProtocolOptions, resolve_protocol
from scoring.series.reference import Reference
from scoring.series.rules import (
    ISSUE_NAMES,
    RULES,
    Cutscores,
    Issue,
    Outcome,
    Rule,
    get_outcome_abbreviation,
)
from scoring.series.scales import SCALE_BY_SYSTEM, SCALES, SYSTEM_NAMES, Scale, System
from scoring.series.sheet import check_chart_count, check_question_count

MAX_STATED_SCORE = 9999
MAX_AUDIT_DETAIL_LENGTH = 200
RESULT_TERMS: dict[str, tuple[Outcome, Issue]] = {
    get_outcome_abbreviation(outcome, issue): (outcome, issue)
    for outcome in get_args(Outcome)
    for issue in ISSUE_NAMES
}
"""The outcome and issue type of each result term that a report can state."""


class AuditDetails(NamedTuple):
    """The identification of the audited report and its auditor."""

    report: str = ""
    examiner: str = ""
    report_date: dt.date | None = None
    auditor: str = ""


class Claim(NamedTuple):
    """The values that a report states.

    They may include a disallowed rule or impossible subtotals.
    """

    subtotals: tuple[int, ...]
    total: int | None = None
    term: str | None = None
    """The stated result, a key of `RESULT_TERMS`."""
    chart_count: int | None = None
    question_format: QuestionFormat | None = None
    issue: Issue | None = None
    system: System | None = None
    named_protocol: ProtocolOptions | None = None
    """A named protocol, which overrides the fields below."""
    rule: Rule | None = None
    cutscores: Cutscores | None = None
    alphas: Alphas | None = None
    correction: Correction | None = None
    reference: Reference | None = None

    def validate(self) -> None:
        check_question_count(len(self.subtotals))
        if self.chart_count is not None:
            check_chart_count(self.chart_count)
        if max(map(abs, (*self.subtotals, self.total or 0))) > MAX_STATED_SCORE:
            raise InputError(f"An audit takes figures within ±{MAX_STATED_SCORE:,}.")

    @property
    def outcome(self) -> Outcome | None:
        return RESULT_TERMS[self.term][0] if self.term else None

    @property
    def applied_rule(self) -> Rule | None:
        return self.named_protocol.rule if self.named_protocol else self.rule

    @property
    def scales(self) -> tuple[Scale, ...]:
        """The scales that are consistent with the claim."""
        if self.system:
            return (SCALE_BY_SYSTEM[self.system],)
        if not (named_protocol := self.named_protocol):
            return tuple(SCALES)
        return tuple(
            scale
            for scale in SCALES
            if scale == SCALE_BY_SYSTEM[named_protocol.system] or named_protocol.with_system(scale)
        )

    @property
    def issues(self) -> tuple[Issue, ...]:
        """The issue types that are consistent with the claim."""
        if self.issue:
            return (self.issue,)
        return self.question_format.issues if self.question_format else tuple(ISSUE_NAMES)

    def format_outcome(self, outcome: Outcome) -> str:
        """Return the term for `outcome` in the report's own terminology."""
        stated_issue = (
            RESULT_TERMS[self.term][1] if self.term and self.outcome in ("DI", "NDI") else None
        )
        return get_outcome_abbreviation(outcome, stated_issue or self.issues[0])

    def list_candidate_protocols(self) -> list[Protocol]:
        """Return every protocol consistent with the claim's named protocol, cutscores or alphas.

        Each is resolved as single-issue, so that the rule is applied as written. A separate check
        tests whether that rule is allowed.
        """
        question_count = len(self.subtotals)
        if self.named_protocol:
            named_protocol = self.named_protocol.with_system(
                self.system or self.named_protocol.system
            )
            if named_protocol is None:
                raise InputError("That named protocol is for another scoring system.")
            issue = named_protocol.issue if named_protocol.rule == "ssr" else "single"
            return [resolve_protocol(replace(named_protocol, issue=issue), question_count)]
        if not (self.cutscores or self.alphas):
            return []
        corrections = [self.correction] if self.correction else [None, *get_args(Correction)]
        systems = [self.system] if self.system else SYSTEM_NAMES
        protocols, errors = {}, []
        for system, rule, correction in product(
            systems, [self.rule] if self.rule else RULES, corrections
        ):
            options = ProtocolOptions(
                system=system,
                rule=rule,
                alphas=self.alphas,
                correction=correction,
                cutscores=self.cutscores,
                reference=self.reference,
            )
            try:
                protocol = resolve_protocol(options, question_count)
                protocols[rule, protocol.cutscores] = protocol
            except InputError as error:
                errors.append(error)
        if not protocols:
            raise errors[0]
        return list(protocols.values())


@cache
def list_published_for_scale(scale: Scale, question_count: int) -> tuple[Protocol, ...]:
    """Return the published protocols that accept `scale`, excluding user and unit protocols."""
    candidates = (
        published if SCALE_BY_SYSTEM[published.system] == scale else published.with_system(scale)
        for published in load_published_protocols()
    )
    protocols = []
    for options in filter(None, candidates):
        with suppress(InputError):
            protocols.append(resolve_protocol(options, question_count))
    return tuple(protocols)
