"""The prose explanation of a result, sufficient to reproduce it, and its statistical
limitations.
"""

from collections.abc import Iterable
from typing import NamedTuple

from scoring.common.formatting import (
    format_alpha,
    format_list,
    format_plural,
    format_probability,
    format_signed,
)
from scoring.series.alphas import CORRECTION_NAMES, derive_cutscores
from scoring.series.protocol import Protocol
from scoring.series.reference import Reference, format_no_reference_message
from scoring.series.result import Evidence, Result, get_multinomial_alpha
from scoring.series.rules import (
    ISSUE_NAMES,
    RULES,
    format_outcome,
    get_outcome_abbreviation,
    get_outcome_name,
)
from scoring.series.scales import SYSTEM_NAMES

P_VALUE_CAVEAT = "A tail is not the probability that this examinee lied or told the truth."

APA_THRESHOLDS_NOTE = (
    "The American Polygraph Association's thresholds (evidentiary: 90% accuracy; investigative: "
    "80%; each with at most 20% inconclusive) describe published techniques. They cannot be "
    "applied to a single examination or to an unpublished protocol."
)
_IMPUTATION_NOTE = (
    "Those examinations had three relevant questions, and the four-question references were "
    "imputed from them."
)
GENERAL_LIMITATIONS = (
    "Confirmed samples may overstate accuracy, and countermeasures are not modeled. The figures "
    "describe a method over many examinations, and are not the probability that this result is "
    "right.",
    "The US National Research Council (2003) found specific-incident tests better than chance and "
    "far from perfect, and cautioned against carrying those figures over to screening.",
    APA_THRESHOLDS_NOTE,
)


class Narrative(NamedTuple):
    """The sections of a result's explanation, as complete sentences; empty if not applicable."""

    headline: str
    scores: str
    rule: str
    decision: str
    question_results: str
    interim_result: str
    interpretation: str
    statistics: str

    @property
    def paragraph(self) -> str:
        return " ".join(filter(None, self[1:]))


def build_narrative(result: Result) -> Narrative:
    protocol, evidence = result.protocol, result.evidence
    subtotals = [
        f"{label} {format_signed(n)}"
        for label, n in zip(result.labels, result.subtotals, strict=True)
    ]
    return Narrative(
        headline=get_outcome_name(result.outcome, protocol.issue),
        scores=result.terms.totals_template.format(
            count=result.chart_count,
            scale=SYSTEM_NAMES[protocol.scale],
            subtotals=format_list(subtotals),
            total=format_signed(result.grand_total),
        ),
        rule=f"{describe_rule(protocol)} {protocol.usability_rule}"
        if result.unusable_labels
        else describe_rule(protocol),
        decision=f"{_describe_decision(result)}, so the result is "
        f"{_format_inline_outcome(result)}.",
        question_results=_describe_question_outcomes(result),
        interim_result=_describe_interim_result(result),
        interpretation=_interpret_p_value(result, evidence) if evidence else "",
        statistics=_describe_statistics(result, evidence) if evidence else "",
    )


def describe_rule(protocol: Protocol) -> str:
    """Describe the rule with its cutscores, and whether they are scaled."""
    scaling = describe_scaling(protocol) if protocol.has_scaled_cutscores else ""
    return f"{_format_rule_statement(protocol)} {scaling}".rstrip()


def describe_scaling(protocol: Protocol) -> str:
    """Describe what was scaled to `protocol.question_count`. Return "" if nothing was."""
    if not protocol.has_scaled_reference:
        return ""
    template = (
        "The cutscores and the reference are scaled from {source_count} questions to "
        "{question_count}, so these cutscores are not published ones."
        if protocol.has_scaled_cutscores
        else "The reference is scaled from {source_count} questions to {question_count}."
    )
    return template.format(
        source_count=protocol.required_reference.question_count,
        question_count=protocol.question_count,
    )


def _format_rule_statement(protocol: Protocol) -> str:
    cutscores, definition = protocol.cutscores, RULES[protocol.rule]
    statement = definition.statement_template.format(
        d=format_signed(cutscores.deceptive),
        t=format_signed(cutscores.truthful),
        s=format_signed(cutscores.subtotal or 0),
        di=get_outcome_abbreviation("DI", protocol.issue),
        ndi=get_outcome_abbreviation("NDI", protocol.issue),
    )
    return f"Under the {definition.name.lower()} rule, {statement}. Anything else is inconclusive."


def list_protocol_details(protocol: Protocol) -> list[tuple[str, str]]:
    """Return a full description of `protocol` as (label, text) pairs."""
    return [
        ("Scoring", f"{SYSTEM_NAMES[protocol.system]}; {ISSUE_NAMES[protocol.issue].lower()}"),
        ("Rule", _format_rule_statement(protocol)),
        ("Cutscores", f"{protocol.cutscores_text}. {describe_cutscore_source(protocol)}"),
        ("Artifacts", str(protocol.usability_rule)),
        ("Reference", _describe_reference(protocol)),
    ]


def _describe_reference(protocol: Protocol) -> str:
    reference = protocol.reference
    if reference is None:
        return f"None. {format_no_reference_message(protocol.scale)}"
    means = "; ".join(
        f"{group} {distribution.mean:+.4g} (SD {distribution.sd:.3g})"
        for group, distribution in zip(
            ("deceptive", "truthful"),
            reference.compute_distributions(protocol.question_count),
            strict=True,
        )
    )
    scaling_note = f", scaled from {reference.question_count}" * (
        reference.question_count != protocol.question_count
    )
    return (
        f"{reference.name}, from {reference.origin.rstrip('.')}. Mean grand total of "
        f"{protocol.question_count} questions{scaling_note}: {means}. It describes three "
        "charts, and "
        "also serves for four and five."
    )


def describe_cutscore_source(protocol: Protocol) -> str:
    sentences = []
    if protocol.is_local:
        origin = f" {protocol.source.rstrip('.')}." if protocol.source else ""
        sentences.append(f'The local protocol "{protocol.name}", which is unpublished.{origin}')
    elif protocol.display_name != protocol.name:
        sentences.append(
            f'The rule and alphas are those of "{protocol.name}". These cutscores are not printed '
            f"in {protocol.source}."
        )
    elif protocol.name:
        sentences.append(f'The named protocol "{protocol.name}", from {protocol.source}.')
    if protocol.alphas:
        sentences.append(_describe_derivation(protocol))
    elif not protocol.name:
        sentences.append("They were entered directly, and not derived from alphas.")
    return " ".join(sentences)


def _describe_derivation(protocol: Protocol) -> str:
    alphas = protocol.alphas
    assert alphas is not None
    alphas_text = (
        f"alphas of {format_alpha(alphas.deceptive)} (deceptive) and "
        f"{format_alpha(alphas.truthful)} (truthful)"
    )
    if protocol.system == "essm":
        return f"Computed from the ESS-Multinomial chance model (Nelson 2017) at {alphas_text}."
    text = f"Derived from {alphas_text} on the {protocol.reference_name}"
    if protocol.correction:
        name = "no" if protocol.correction == "none" else CORRECTION_NAMES[protocol.correction]
        text += f"'s subtotal curves, with {name} correction"
    elif protocol.cutscores.subtotal is not None:
        text += ", with Bonferroni correction for the subtotal cutscore"
    derived = derive_cutscores(
        protocol.required_reference,
        protocol.rule,
        protocol.question_count,
        alphas,
        protocol.correction,
    )
    names = ("deceptive", "truthful", "subtotal")
    for name, published_value, derived_value in zip(
        names, protocol.cutscores.to_tuple(), derived.to_tuple(), strict=False
    ):
        if published_value != derived_value:
            text += (
                f". The {name} cutscore is {format_signed(published_value)}, as Raskin and "
                "others (2015) print "
                f"it; the curve alone gives {format_signed(derived_value)}"
            )
    return f"{text}."


def _format_inline_outcome(result: Result) -> str:
    term = format_outcome(result.outcome, result.protocol.issue)
    return term[0].lower() + term[1:]


def _describe_decision(result: Result) -> str:
    evidence, rule, cutscores = result.evidence, result.protocol.rule, result.protocol.cutscores
    if evidence is None:
        return result.no_opinion_reason.rstrip(".")
    low, high = format_signed(cutscores.deceptive), format_signed(cutscores.truthful)
    total_text = f"The grand total, {format_signed(result.grand_total)},"
    min_subtotal = min(result.subtotals)
    min_text = (
        f"{result.labels[result.subtotals.index(min_subtotal)]} at {format_signed(min_subtotal)}"
    )
    if rule == "ssr":
        return {
            "DI": f"The lowest subtotal, {min_text}, is at or below {low}",
            "NDI": f"Every subtotal is at or above {high}, the lowest being {min_text}",
            "INC": f"The lowest subtotal, {min_text}, lies between {low} and {high}",
        }[result.outcome]
    subtotal_cutscore = format_signed(cutscores.subtotal or 0)
    if result.outcome == "DI":
        if evidence.question_index is None:
            return f"{total_text} is at or below {low}"
        if rule == "tsr":
            return (
                f"{total_text} lies between {low} and {high}, and the lowest subtotal, {min_text}, "
                f"is at or below {subtotal_cutscore}"
            )
        return f"The lowest subtotal, {min_text}, is at or below {subtotal_cutscore}"
    subtotal_clause = (
        f", and no subtotal is at or below {subtotal_cutscore}"
        if cutscores.subtotal is not None
        else ""
    )
    if result.outcome == "NDI":
        suffix_by_rule = {
            "federal": ", and every subtotal is +1 or higher",
            "tsr-subtotal-first": subtotal_clause,
        }
        return f"{total_text} is at or above {high}{suffix_by_rule.get(rule, '')}"
    if evidence.question_index is None:
        return f"{total_text} lies between {low} and {high}{subtotal_clause}"
    return f"{total_text} is at or above {high}, but {min_text} is below +1{subtotal_clause}"


def _describe_question_outcomes(result: Result) -> str:
    if result.protocol.rule != "ssr" or result.outcome == "NO":
        return ""
    issue = result.protocol.issue
    outcomes = zip(result.labels, result.question_outcomes, strict=True)
    items = [f"{label} {get_outcome_abbreviation(outcome, issue)}" for label, outcome in outcomes]
    text = f"By question: {format_list(items)}."
    if result.outcome == "DI" and max(result.subtotals) >= result.protocol.cutscores.truthful:
        text += (
            f" Once one question is {get_outcome_abbreviation('DI', issue)}, no other can be "
            f"{get_outcome_abbreviation('NDI', issue)}."
        )
    return text


def _describe_interim_result(result: Result) -> str:
    interim = result.interim_result
    if interim is None:
        return ""
    return result.terms.interim_result_template.format(
        total=format_signed(sum(interim.subtotals)),
        lowest=format_signed(min(interim.subtotals)),
        result=get_outcome_abbreviation(interim.outcome, result.protocol.issue),
    )


def _format_frequency(p_value: float, group: str) -> str:
    if p_value < 0.001:
        return f"fewer than 1 {group} examinee in 1,000"
    denominator = 100 if p_value >= 0.0095 else 1000
    return format_plural(
        "about {count} {group} examinee in {out_of:,}",
        "about {count} {group} examinees in {out_of:,}",
        round(p_value * denominator),
        group=group,
        out_of=denominator,
    )


def _interpret_p_value(result: Result, evidence: Evidence) -> str:
    """Express the p-value as a frequency of examinees.

    Returns "" for a subtotal evaluated on the grand-total distribution, which has no such
    interpretation.
    """
    is_by_subtotal = evidence.question_index is not None
    if evidence.p_value is None or (is_by_subtotal and evidence.uses_total_distribution):
        return ""
    group, direction = ("truthful", "low") if result.outcome == "DI" else ("deceptive", "high")
    qualifier = " on any one given question" if is_by_subtotal else ""
    return (
        f"On the three-chart reference, {_format_frequency(evidence.p_value, group)} would "
        "score this "
        f"{direction}{qualifier}."
    )


def _describe_statistics(result: Result, evidence: Evidence) -> str:
    sentences = []
    if evidence.p_value is not None:
        group = "truthful" if result.outcome == "DI" else "deceptive"
        distribution_name = "grand-total" if evidence.uses_total_distribution else "subtotal"
        if evidence.question_index is not None and evidence.uses_total_distribution:
            distribution_name += " curve, from which the subtotal cutscore comes,"
        else:
            distribution_name += " curve"
        sentences.append(
            f"The tail of {format_signed(evidence.score)} on the {group} {distribution_name} is "
            f"{format_probability(evidence.p_value)}{_format_alpha_clause(result, evidence)}"
            f". {P_VALUE_CAVEAT}"
        )
    if evidence.odds:
        direction = "truthfulness" if evidence.score > 0 else "deception"
        direction_clause = f" toward {direction}" if evidence.score else ""
        alpha = format_alpha(get_multinomial_alpha(evidence.score, result.protocol))
        sentences.append(
            f"The ESS-Multinomial odds of {format_signed(evidence.score)} are "
            f"{_format_odds(evidence.odds.value)} to 1{direction_clause}, with a lower limit of "
            f"{evidence.odds.lower_limit:.2f} to 1 at alpha {alpha}. These odds come from a chance "
            "model and not from examinees."
        )
    return " ".join(sentences)


def _format_odds(odds: float) -> str:
    return "over 1,000" if odds > 1000 else f"{odds:.2f}" if odds < 100 else f"{odds:.0f}"


def _format_alpha_clause(result: Result, evidence: Evidence) -> str:
    alphas = result.protocol.alphas
    if evidence.alpha is None or alphas is None:
        return ""
    is_deceptive = result.outcome == "DI"
    nominal_alpha = alphas.deceptive if is_deceptive else alphas.truthful
    if evidence.alpha == nominal_alpha:
        return f", against an alpha of {format_alpha(nominal_alpha)}"
    return (
        f", against a corrected alpha of {format_alpha(evidence.alpha)} "
        f"({'Bonferroni' if is_deceptive else 'Šidák'}: {format_alpha(nominal_alpha)} over "
        f"{len(result.labels)} questions)"
    )


def list_limitations(protocols: Iterable[Protocol]) -> list[str]:
    """Return the limitations of the accuracy estimates for `protocols`, as paragraphs."""
    protocol_list = list(protocols)
    references = [protocol.reference for protocol in protocol_list if protocol.reference]
    published_origins = dict.fromkeys(
        _describe_origin(ref) for ref in references if not ref.is_local
    )
    basis_sentences = [
        *published_origins,
        *([_IMPUTATION_NOTE] if published_origins else []),
        *dict.fromkeys(_describe_origin(ref) for ref in references if ref.is_local),
        *dict.fromkeys(filter(None, map(describe_scaling, protocol_list))),
        GENERAL_LIMITATIONS[0],
    ]
    paragraphs = [
        *([" ".join(basis_sentences)] if references else []),
        *dict.fromkeys(
            format_no_reference_message(protocol.scale)
            for protocol in protocol_list
            if not protocol.reference
        ),
        *GENERAL_LIMITATIONS[1:],
    ]
    if any(protocol.issue == "multiple" and protocol.reference for protocol in protocol_list):
        paragraphs.append(
            "A multiple-issue series is a screening test. Its figures are carried over from "
            "the reference, which did not measure screening, and real accuracy may be lower or "
            "higher."
        )
    return paragraphs


def _describe_origin(reference: Reference) -> str:
    return f"The accuracy figures are model estimates from {reference.origin.rstrip('.')}."
