"""Audits another examiner's report using only the numbers that it states."""

from collections.abc import Sequence
from itertools import product
from typing import Literal, NamedTuple

from scoring.common.formatting import format_alpha, format_list, format_plural, format_signed
from scoring.review.audit_claims import Claim, list_published_for_scale
from scoring.series.alphas import Alphas
from scoring.series.named_protocols import get_intended_question_counts
from scoring.series.protocol import Protocol, ProtocolOptions, resolve_protocol
from scoring.series.reference import get_published_reference
from scoring.series.result import decide_outcome
from scoring.series.rules import OUTCOME_BY_CODE, RULES, Issue, Outcome, Rule, apply_rule
from scoring.series.scales import CHART_COUNTS, SCALES, compute_subtotal_range

AuditTopic = Literal["subtotals", "arithmetic", "result", "cutscores", "rule"]
AuditStatus = Literal["sound", "fault", "not checked"]

_STANDARD_ALPHAS = (0.05, 0.10, 0.01)
_ORDINALS = ("first", "second", "third", "fourth")


class AuditCheck(NamedTuple):
    topic: AuditTopic
    status: AuditStatus
    text: str


class AlternativeProtocol(NamedTuple):
    """A published protocol that is consistent with the report, and its outcome."""

    name: str
    protocol: Protocol
    outcome: Outcome


class Audit(NamedTuple):
    claim: Claim
    checks: tuple[AuditCheck, ...]
    candidate_protocols: tuple[Protocol, ...]
    """The protocols that are consistent with the report. Empty if it states no cutscores."""
    outcome: Outcome | None
    """The outcome of the subtotals, if all candidate protocols agree."""
    published: tuple[AlternativeProtocol, ...]

    @property
    def fault_count(self) -> int:
        return sum(check.status == "fault" for check in self.checks)

    @property
    def matching_alternatives(self) -> list[AlternativeProtocol]:
        """The published protocols that would give the stated result."""
        return [
            alternative
            for alternative in self.published
            if alternative.outcome == self.claim.outcome
        ]

    @property
    def headline(self) -> str:
        if self.fault_count:
            return format_plural("{count} fault found", "{count} faults found", self.fault_count)
        unchecked = [check.topic for check in self.checks if check.status != "sound"]
        if "result" in unchecked:
            return "Result not checked"
        return "No fault found in what could be checked" if unchecked else "No fault found"


def audit_claim(claim: Claim) -> Audit:
    claim.validate()
    candidate_protocols = tuple(claim.list_candidate_protocols())
    outcomes = {decide_outcome(claim.subtotals, protocol) for protocol in candidate_protocols}
    outcome = outcomes.pop() if len(outcomes) == 1 else None
    audit = Audit(claim, (), candidate_protocols, outcome, _list_alternatives(claim))
    checks = (
        _check_subtotal_range(claim),
        _check_arithmetic(claim),
        _check_result(audit),
        _check_cutscores(audit),
        _check_rule(claim),
    )
    return audit._replace(checks=checks)


def format_subtotal_name(index: int) -> str:
    """Return the ordinal name of a subtotal, because the report's question labels are unknown."""
    return f"the {_ORDINALS[index]} subtotal"


def _format_rule_name(rule: Rule) -> str:
    return f"{RULES[rule].name.lower()} rule"


def _list_alternatives(claim: Claim) -> tuple[AlternativeProtocol, ...]:
    question_count, alternatives = len(claim.subtotals), {}
    for protocol in (
        published
        for scale in claim.scales
        for published in list_published_for_scale(scale, question_count)
    ):
        if "single" in claim.issues or RULES[protocol.rule].allows_multiple_issues:
            name = protocol.display_name
            if question_count not in (
                question_counts := get_intended_question_counts(protocol.name) or {question_count}
            ):
                name += f" (made for {max(question_counts)} questions)"
            alternatives[name] = AlternativeProtocol(
                name, protocol, decide_outcome(claim.subtotals, protocol)
            )
    return tuple(alternatives.values())


def _check_subtotal_range(claim: Claim) -> AuditCheck:
    chart_count = claim.chart_count or CHART_COUNTS[-1]
    limit = max(compute_subtotal_range(scale, chart_count)[-1] for scale in claim.scales)
    scale_names = format_list([SCALES[scale].name for scale in claim.scales], "or")
    charts_text = (
        f"{chart_count} charts" if claim.chart_count else f"as many as {chart_count} charts"
    )
    bounds_text = (
        f"Over {charts_text}, no {scale_names} subtotal can lie outside {-limit} to +{limit}."
    )
    range_errors = [
        f"{format_subtotal_name(index).capitalize()}, {format_signed(subtotal)}, is impossible."
        for index, subtotal in enumerate(claim.subtotals)
        if abs(subtotal) > limit
    ]
    if range_errors:
        return AuditCheck("subtotals", "fault", " ".join([*range_errors, bounds_text]))
    return AuditCheck("subtotals", "sound", f"{bounds_text} Every subtotal lies within that range.")


def _check_arithmetic(claim: Claim) -> AuditCheck:
    total = sum(claim.subtotals)
    sum_text = f"The subtotals add up to {format_signed(total)}"
    if claim.total is None:
        return AuditCheck("arithmetic", "not checked", f"{sum_text}. No total is stated.")
    if claim.total == total:
        return AuditCheck("arithmetic", "sound", f"{sum_text}, as stated.")
    causes = ["the total's sign was reversed"] if claim.total == -total else []
    mistakes = {-2: "had its sign reversed", -1: "was left out", 1: "was counted twice"}
    causes += [
        f"{format_subtotal_name(index)} {mistake}"
        for index, subtotal in enumerate(claim.subtotals)
        for multiplier, mistake in mistakes.items()
        if total + multiplier * subtotal == claim.total
    ]
    hint = f" That total would come about if {format_list(causes, 'or')}." if causes else ""
    return AuditCheck(
        "arithmetic", "fault", f"{sum_text}, not the stated {format_signed(claim.total)}.{hint}"
    )


def _check_result(audit: Audit) -> AuditCheck:
    claim, reasoning = audit.claim, _format_reasoning(audit)
    if claim.outcome is None:
        return AuditCheck("result", "not checked", f"No result is stated. {reasoning}")
    if claim.outcome == "NO":
        reason = "No opinion rests on the quality of the charts, which subtotals do not show."
        return AuditCheck("result", "not checked", f"{reason} {reasoning}")
    if claim.outcome == audit.outcome:
        return AuditCheck("result", "sound", f"{reasoning} That is the stated result.")
    if not audit.candidate_protocols or claim.outcome in _compute_outcomes(
        claim, audit.candidate_protocols
    ):
        return AuditCheck(
            "result", "not checked", f"{reasoning} {_format_matching_alternatives(audit)}"
        )
    text = f"The report states {claim.term}, which does not follow. {reasoning}"
    if claim.total is not None and claim.outcome in _compute_outcomes(
        claim, audit.candidate_protocols, claim.total
    ):
        return AuditCheck(
            "result", "fault", f"{text} {claim.term} follows only from the wrong total."
        )
    return AuditCheck("result", "fault", f"{text} {_format_matching_alternatives(audit)}")


def _compute_outcomes(
    claim: Claim, candidate_protocols: Sequence[Protocol], total: int | None = None
) -> set[Outcome]:
    scores = (sum(claim.subtotals) if total is None else total, min(claim.subtotals))
    return {
        OUTCOME_BY_CODE[int(apply_rule(protocol.rule, *scores, *protocol.cutscores.to_tuple()))]
        for protocol in candidate_protocols
    }


def _format_reasoning(audit: Audit) -> str:
    claim, format_term = audit.claim, audit.claim.format_outcome
    if not audit.candidate_protocols:
        missing = "a rule but no cutscores" if claim.rule else "no rule and no cutscores"
        return f"The report states {missing}, so its result cannot be worked out again."
    scores_text = (
        f"a grand total of {format_signed(sum(claim.subtotals))} and a lowest subtotal of "
        f"{format_signed(min(claim.subtotals))}"
    )
    protocol, *other_protocols = audit.candidate_protocols
    if audit.outcome and not other_protocols:
        cutscores = dict(
            zip("dts", map(format_signed, protocol.cutscores.to_tuple()), strict=False)
        )
        rule = RULES[protocol.rule].statement_template.format(
            **cutscores, di=format_term("DI"), ndi=format_term("NDI")
        )
        derivation_note = " (with cutscores worked out from the stated alphas)" * bool(claim.alphas)
        return (
            f"By the {_format_rule_name(protocol.rule)}{derivation_note}, {rule}. Anything "
            "else is inconclusive. "
            f"So {scores_text} give {format_term(audit.outcome)}."
        )
    omissions = {"rule": not claim.rule, "scoring system": claim.alphas and not claim.system}
    omitted_text = format_list(
        [name for name, is_omitted in omissions.items() if is_omitted] or ["correction"], "or"
    )
    omission_message = f"The report does not state its {omitted_text}"
    if audit.outcome:
        return (
            f"{omission_message}, but {scores_text} give {format_term(audit.outcome)} whichever "
            "it used."
        )
    results = format_list(
        sorted(map(format_term, _compute_outcomes(claim, audit.candidate_protocols))), "or"
    )
    return f"{omission_message}, on which it depends whether {scores_text} give {results}."


def _format_matching_alternatives(audit: Audit) -> str:
    term, names = (
        audit.claim.term,
        [alternative.name for alternative in audit.matching_alternatives],
    )
    if not names:
        return f"None of the published protocols that Cutscore holds would give {term}."
    if len(names) == len(audit.published):
        return f"Every published protocol that fits would give {term}: {'; '.join(names)}."
    return f"Of the published protocols that fit, these would give {term}: {'; '.join(names)}."


def _check_cutscores(audit: Audit) -> AuditCheck:
    claim, question_count = audit.claim, len(audit.claim.subtotals)
    if not audit.candidate_protocols:
        return AuditCheck("cutscores", "not checked", "No cutscores are stated.")
    if not (claim.named_protocol or claim.cutscores):
        return AuditCheck("cutscores", "not checked", "Alphas are stated, but no cutscores.")
    cutscores = audit.candidate_protocols[0].cutscores
    stated = {(protocol.rule, protocol.cutscores) for protocol in audit.candidate_protocols}
    matches = [
        protocol
        for scale in claim.scales
        for protocol in list_published_for_scale(scale, question_count)
        if (protocol.rule, protocol.cutscores) in stated
    ]
    matches.sort(
        key=lambda protocol: (
            claim.named_protocol is None or protocol.name != claim.named_protocol.name
        )
    )
    for protocol in matches:
        if question_count in (get_intended_question_counts(protocol.name) or {question_count}):
            if protocol.has_scaled_cutscores:
                text = (
                    f"The cutscores {cutscores} are not printed in {protocol.source}. "
                    f'"{protocol.name}" '
                    "has cutscores for 4 questions only; Cutscore scaled them to "
                    f"{question_count}, which "
                    "gives these."
                )
                return AuditCheck("cutscores", "not checked", text)
            text = (
                f'The cutscores {cutscores} are those of "{protocol.name}". Source: '
                f"{protocol.source}."
            )
            return AuditCheck("cutscores", "sound", text)
    if reference_message := _describe_reference_match(claim, audit.candidate_protocols):
        return AuditCheck("cutscores", "sound", reference_message)
    if matches:
        description = (
            f'"{matches[0].name}", which was made for '
            f"{max(get_intended_question_counts(matches[0].name))} questions"
        )
        return AuditCheck(
            "cutscores", "fault", f"The cutscores {cutscores} are those of {description}."
        )
    coverage_note = " (it lacks the ESS cutscores of 2011)" * (
        "ess" in claim.scales and question_count < 4
    )
    return AuditCheck(
        "cutscores",
        "fault",
        f"The cutscores {cutscores} are unpublished, as far as Cutscore knows: no protocol that it "
        "holds has them for such a series. It does not hold every "
        f"publication{coverage_note}, so ask the "
        "examiner for their source.",
    )


def _describe_reference_match(claim: Claim, candidate_protocols: Sequence[Protocol]) -> str:
    """Return a message if a published reference gives the cutscores at standard alphas, else ""."""
    question_count = len(claim.subtotals)
    for scale, protocol in product(claim.scales, candidate_protocols):
        reference = get_published_reference(scale)
        if (
            reference
            and reference.question_count == question_count
            and protocol.rule not in ("ssr", "federal")
        ):
            for pair in product(_STANDARD_ALPHAS, repeat=2):
                options = ProtocolOptions(system=scale, rule=protocol.rule, alphas=Alphas(*pair))
                if resolve_protocol(options, question_count).cutscores == protocol.cutscores:
                    return (
                        f"The cutscores {protocol.cutscores} follow from the {reference.name} at "
                        f"alphas of {format_list(list(map(format_alpha, pair)))}."
                    )
    return ""


def _describe_rule_mismatch(rule: Rule, issue: Issue, claim: Claim) -> str:
    name, kind, question_format = (
        f"The {_format_rule_name(rule)}",
        f"{issue}-issue series",
        claim.question_format,
    )
    if issue == "multiple" and not RULES[rule].allows_multiple_issues:
        return (
            f"{name} is unsuited to a {kind}: truthful answers can outweigh a lie to one "
            "question. Such a series is decided by its subtotals."
        )
    if (
        question_format
        and issue in question_format.issues
        and rule not in question_format.list_applicable_rules(issue)
    ):
        suitable_names = format_list(
            [
                RULES[suitable_rule].name.lower()
                for suitable_rule in question_format.list_applicable_rules(issue)
            ],
            "or",
        )
        return (
            f"{name} is unsuited to a {kind} in the {question_format.name} format, which "
            f"takes the {suitable_names} "
            "rule."
        )
    return ""


def _check_rule(claim: Claim) -> AuditCheck:
    rule, question_format, question_count = (
        claim.applied_rule,
        claim.question_format,
        len(claim.subtotals),
    )
    mismatches = (
        [_describe_rule_mismatch(rule, issue, claim) for issue in claim.issues] if rule else [""]
    )
    faults = mismatches if all(mismatches) else []
    if question_format and claim.issue and claim.issue not in question_format.issues:
        faults.append(
            f"The {question_format.name} format is for {question_format.issues[0]}-issue "
            "series only."
        )
    if question_format and question_count not in question_format.question_counts:
        counts_text = format_list(
            [str(allowed_count) for allowed_count in question_format.question_counts], "or"
        )
        faults.append(
            f"The {question_format.name} format has {counts_text} relevant questions, not "
            f"{question_count}."
        )
    if faults:
        return AuditCheck("rule", "fault", " ".join(faults))
    if rule is None or question_format is None:
        return AuditCheck("rule", "not checked", f"No {'format' if rule else 'rule'} is stated.")
    suitable_issues = [
        issue for issue, mismatch in zip(claim.issues, mismatches, strict=True) if not mismatch
    ]
    text = (
        f"The {_format_rule_name(rule)} suits a {suitable_issues[0]}-issue series in the "
        f"{question_format.name} format."
    )
    if any(mismatches):
        omission_message = (
            "It suits no other kind, and the report does not state which kind this was."
        )
        return AuditCheck("rule", "not checked", f"{text} {omission_message}")
    return AuditCheck("rule", "sound", text)
