"""The result of scoring one sheet with one protocol."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, compress
from typing import NamedTuple

from scoring.common.errors import InputError
from scoring.common.formatting import format_list, format_plural, format_signed
from scoring.series import engine, essm
from scoring.series.alphas import Alphas, apply_bonferroni, correct_alphas
from scoring.series.chart_terms import CHART_TERMS, ChartTerms
from scoring.series.engine import compute_presentation_scores, sum_columns, validate_cells
from scoring.series.protocol import Protocol
from scoring.series.reference import ReferenceDistributions
from scoring.series.rules import OUTCOME_BY_CODE, Outcome, apply_rule, get_outcome_abbreviation
from scoring.series.scales import BASE_CHART_COUNT, SCALES, Scale
from scoring.series.sheet import ARTIFACT, Cell, Sheet
from scoring.series.usability import NUMBER_WORDS


class Evidence(NamedTuple):
    """The score that determined the outcome, with its statistics."""

    question_index: int | None
    """The index of the deciding question, or None for the grand total."""
    score: int
    p_value: float | None
    """The proportion of the opposite group with a score at least this extreme.

    None if the result is inconclusive or there is no reference.
    """
    uses_total_distribution: bool
    alpha: float | None
    """The corrected alpha of the cutscore that was met, if it was derived from the reference."""
    odds: essm.Odds | None


class InterimResult(NamedTuple):
    """The outcome and subtotals of a four- or five-chart series after its first three charts."""

    outcome: Outcome
    subtotals: tuple[int, ...]


@dataclass(frozen=True)
class Result:
    sheet: Sheet
    protocol: Protocol
    outcome: Outcome
    subtotals: tuple[int, ...]
    chart_count: int
    deciding_question_index: int | None
    """The index of the question whose subtotal determined the outcome; None for the grand total."""
    unusable_labels: tuple[str, ...]
    """The labels of the questions that have too few usable presentations."""
    interim_result: InterimResult | None
    terms: ChartTerms = CHART_TERMS

    @cached_property
    def presentation_scores(self) -> tuple[tuple[Cell, ...], ...]:
        """The scores as [chart][question]; empty for a subtotal-level sheet."""
        return () if self.sheet.level == "subtotal" else compute_presentation_scores(self.sheet)

    @cached_property
    def evidence(self) -> Evidence | None:
        """The deciding score and its statistics, or None if the outcome is no opinion."""
        return None if self.outcome == "NO" else _compute_evidence(self)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.sheet.labels

    @property
    def grand_total(self) -> int:
        return sum(self.subtotals)

    @property
    def running_totals(self) -> tuple[int, ...]:
        """The grand total after each chart."""
        return tuple(accumulate(sum(sum_columns((chart,))) for chart in self.presentation_scores))

    @property
    def _total_distributions(self) -> ReferenceDistributions | None:
        reference = self.protocol.reference
        return reference.compute_distributions(len(self.labels)) if reference else None

    @property
    def p_value_if_truthful(self) -> float | None:
        """The proportion of truthful examinees at or below this total; None without a reference."""
        distributions = self._total_distributions
        return (
            distributions.truthful.compute_lower_tail(self.grand_total) if distributions else None
        )

    @property
    def p_value_if_deceptive(self) -> float | None:
        """The proportion of deceptive examinees at or above this total; None without a
        reference.
        """
        distributions = self._total_distributions
        return (
            distributions.deceptive.compute_upper_tail(self.grand_total) if distributions else None
        )

    @property
    def question_outcomes(self) -> tuple[Outcome, ...]:
        """The outcome of each question. If any question is DI, NDI is reported as INC."""
        if self.protocol.rule != "ssr" or self.outcome == "NO":
            return (self.outcome,) * len(self.labels)
        outcomes = (decide_outcome((subtotal,), self.protocol) for subtotal in self.subtotals)
        return tuple(
            "INC" if (self.outcome, outcome) == ("DI", "NDI") else outcome for outcome in outcomes
        )

    @property
    def deciding_label(self) -> str | None:
        """The label of the deciding question, or "total"; None if the outcome is no opinion."""
        if self.outcome == "NO":
            return None
        return (
            "total"
            if self.deciding_question_index is None
            else self.labels[self.deciding_question_index]
        )

    @property
    def has_charts_after_decision(self) -> bool:
        """Whether more charts were run although the first three were conclusive."""
        return self.interim_result is not None and self.interim_result.outcome in ("DI", "NDI")

    @property
    def notices(self) -> tuple[str, ...]:
        """The warnings and notes that accompany the narrative."""
        notices = [self.later_charts_notice] if self.later_charts_notice else []
        sheet, terms = self.sheet, self.terms
        if self.outcome == "INC" and self.chart_count == BASE_CHART_COUNT:
            notices.append(terms.inconclusive_message)
        if sheet.level == "subtotal" and sheet.stated_chart_count is None:
            notices.append(terms.assumed_count_message)
        if artifacts := [
            sheet.describe_cell(index, terms)
            for index, cell in sheet.iter_cells()
            if cell == ARTIFACT
        ]:
            notices.append(
                format_plural(
                    "{count} artifact, adding nothing to the totals: {places}.",
                    "{count} artifacts, adding nothing to the totals: {places}.",
                    len(artifacts),
                    places="; ".join(artifacts),
                )
            )
        if self.scale_notice:
            notices.append(self.scale_notice)
        reference = self.protocol.reference
        if reference and reference.question_count != len(self.labels):
            notices.append(
                f"The reference is scaled from {NUMBER_WORDS[reference.question_count]} "
                "questions to "
                f"{NUMBER_WORDS[len(self.labels)]}."
            )
        return tuple(notices)

    @property
    def later_charts_notice(self) -> str:
        """A notice if the first three charts were conclusive with a different outcome; else
        empty.
        """
        interim, issue = self.interim_result, self.protocol.issue
        if not (interim and self.has_charts_after_decision and interim.outcome != self.outcome):
            return ""
        return self.terms.changed_result_template.format(
            first=get_outcome_abbreviation(interim.outcome, issue),
            total=format_signed(sum(interim.subtotals)),
            count=self.chart_count,
            result=get_outcome_abbreviation(self.outcome, issue),
        )

    @property
    def scale_notice(self) -> str:
        """A notice if the sheet may have been scored on a narrower scale; otherwise empty."""
        sheet, scale = self.sheet, self.protocol.scale
        is_ambiguous = engine.fits_narrower_scale(engine.encode_cells(sheet), sheet, scale)
        return format_narrower_scale_notice(scale) if is_ambiguous else ""

    @property
    def no_opinion_reason(self) -> str:
        labels, minimum_text = (
            self.unusable_labels,
            NUMBER_WORDS[self.protocol.usability_rule.min_presentation_count],
        )
        if not labels:
            return ""
        return format_plural(
            "{questions} has fewer than {fewest} usable presentations.",
            "{questions} have fewer than {fewest} usable presentations.",
            len(labels),
            questions=format_list(labels),
            fewest=minimum_text,
        )


def format_narrower_scale_notice(scale: Scale) -> str:
    """Return the notice for a sheet for which `fits_narrower_scale` is true."""
    definition = SCALES[scale]
    narrower_name = SCALES[definition.narrower_scale or scale].name
    return (
        f"Every score on this sheet is also a {narrower_name} score. If it was scored on "
        "that scale, "
        f"the {definition.name} cutscores, tails and accuracy may not apply."
    )


def decide_outcome(subtotals: tuple[int, ...], protocol: Protocol) -> Outcome:
    decision = apply_rule(
        protocol.rule, sum(subtotals), min(subtotals), *protocol.cutscores.to_tuple()
    )
    return OUTCOME_BY_CODE[int(decision)]


def score_sheet(sheet: Sheet, protocol: Protocol, terms: ChartTerms = CHART_TERMS) -> Result:
    """Score `sheet` with `protocol`. Raises InputError if it is invalid or incomplete."""
    if len(sheet.labels) != protocol.question_count:
        raise InputError(
            f"The sheet has {len(sheet.labels)} questions and its protocol is for "
            f"{protocol.question_count}."
        )
    cells = validate_cells(sheet, protocol.scale, terms)
    outcome, subtotals, deciding_index, unusable_mask = engine.compute_decision(
        cells, sheet, protocol
    )
    interim_result = None
    if len(cells) > BASE_CHART_COUNT:
        interim = engine.compute_decision(cells[:BASE_CHART_COUNT], sheet, protocol)
        interim_result = InterimResult(
            OUTCOME_BY_CODE[int(interim.outcome)], tuple(interim.subtotals.tolist())
        )
    return Result(
        sheet,
        protocol,
        OUTCOME_BY_CODE[int(outcome)],
        tuple(subtotals.tolist()),
        (sheet.stated_chart_count or BASE_CHART_COUNT) if sheet.level == "subtotal" else len(cells),
        None if int(deciding_index) == engine.GRAND_TOTAL_INDEX else int(deciding_index),
        tuple(compress(sheet.labels, unusable_mask.tolist())),
        interim_result,
        terms,
    )


def _compute_evidence(result: Result) -> Evidence:
    subtotals, protocol, outcome = result.subtotals, result.protocol, result.outcome
    is_by_subtotal = result.deciding_question_index is not None
    is_second_stage = is_by_subtotal and outcome == "DI" and protocol.rule != "ssr"
    deciding_score = min(subtotals) if is_by_subtotal else result.grand_total

    alphas = protocol.alphas if protocol.system != "essm" else None
    # A two-stage subtotal cutscore is derived from its alpha on the grand-total distribution.
    uses_total_distribution = not is_by_subtotal or (is_second_stage and alphas is not None)
    p_value = None
    if protocol.reference and outcome != "INC":
        distributions = protocol.reference.compute_distributions(
            len(subtotals) if uses_total_distribution else 1
        )
        p_value = (
            distributions.truthful.compute_lower_tail
            if outcome == "DI"
            else distributions.deceptive.compute_upper_tail
        )(deciding_score)
    alpha = None
    if alphas and outcome != "INC":
        deceptive, truthful = correct_alphas(alphas, protocol.correction, len(subtotals))
        alpha = truthful if outcome == "NDI" else deceptive
        if is_second_stage:
            alpha = apply_bonferroni(alpha, len(subtotals))
    return Evidence(
        question_index=result.deciding_question_index,
        score=deciding_score,
        p_value=p_value,
        uses_total_distribution=uses_total_distribution,
        alpha=alpha,
        odds=compute_multinomial_odds(deciding_score, protocol, is_by_subtotal)
        if protocol.system == "essm"
        else None,
    )


def get_multinomial_alpha(deciding_score: int, protocol: Protocol) -> float:
    """Return the alpha for the lower limit of the ESS-Multinomial odds of `deciding_score`."""
    alphas = protocol.alphas or Alphas()
    return alphas.truthful if deciding_score > 0 else alphas.deceptive


def compute_multinomial_odds(
    deciding_score: int, protocol: Protocol, is_by_subtotal: bool
) -> essm.Odds:
    score_kind: essm.MultinomialScoreKind = "total"
    if protocol.rule == "ssr":
        score_kind = "truthful subtotal" if deciding_score > 0 else "deceptive subtotal"
    elif is_by_subtotal:
        score_kind = "two-stage subtotal"
    return essm.compute_odds(
        deciding_score, score_kind, get_multinomial_alpha(deciding_score, protocol)
    )
