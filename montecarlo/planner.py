"""Exhaustive cutscore search: the Pareto frontier, and the optimum for tolerances or costs."""

from copy import replace
from dataclasses import dataclass
from functools import lru_cache
from math import isfinite
from typing import NamedTuple, override

import numpy as np
from numpy.typing import NDArray

from montecarlo.accuracy import Accuracy, compute_accuracy, compute_score_distribution
from montecarlo.assessment import get_quoted_design
from montecarlo.design import DEFAULT_BASE_RATE, Design, validate_base_rate
from montecarlo.metrics import METRICS, FloatArray, compute_metrics
from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.common.progress import Progress, ignore_progress
from scoring.series.protocol import Protocol, ProtocolOptions, get_default_rule, resolve_protocol
from scoring.series.rules import RULES, Cutscores, apply_rule, list_subtotal_thresholds

CUTSCORE_LIMIT = 20
"""The maximum absolute value of a searched cutscore."""

_TIE_TOLERANCE = 1e-12  # Far above rounding error, far below any real difference.
_OUTCOME_NAMES = ("false positives", "false negatives", "inconclusive")
_TOLERANCE_NAMES = (*_OUTCOME_NAMES[:2], "unweighted inconclusives")

BASE_RATES = np.linspace(0.01, 0.99, 50)


class Tolerances(NamedTuple):
    """The maximum acceptable rates. The inconclusive rate is the mean of the two groups."""

    false_positive: float
    false_negative: float
    inconclusive: float = 1.0

    @override
    def __str__(self) -> str:
        limits = [
            f"{100 * rate:g}% {name}"
            for rate, name in zip(self, _TOLERANCE_NAMES, strict=True)
            if rate < 1
        ]
        return (
            "the fewest unweighted inconclusives with at most "
            f"{format_list(limits) or 'any error rate'}"
        )


class Costs(NamedTuple):
    """The cost of each outcome, in an arbitrary common unit."""

    false_positive: float
    false_negative: float
    inconclusive: float

    @override
    def __str__(self) -> str:
        return (
            f"the least expected cost when a false positive costs {self.false_positive:g}, a "
            f"false negative {self.false_negative:g} and an inconclusive {self.inconclusive:g}"
        )

    def compute_expected_cost(self, rates: FloatArray, base_rate: float) -> FloatArray:
        """Return the mean cost per examination for `rates[..., state, result]`."""
        deceptive_costs = base_rate * np.array([0, self.inconclusive, self.false_negative])
        truthful_costs = (1 - base_rate) * np.array([self.false_positive, self.inconclusive, 0])
        cost: FloatArray = rates[..., 0, :] @ deceptive_costs + rates[..., 1, :] @ truthful_costs
        return cost


class CutscoreCandidates(NamedTuple):
    """Sets of cutscores, `[set, cutscore]`, and their rates, `[set, state, result]`."""

    cutscores: NDArray[np.int64]
    rates: FloatArray

    @property
    def false_positive(self) -> FloatArray:
        return self.rates[:, 1, 0]

    @property
    def false_negative(self) -> FloatArray:
        return self.rates[:, 0, 2]

    @property
    def error_rate(self) -> FloatArray:
        return (self.false_positive + self.false_negative) / 2

    @property
    def inconclusive(self) -> FloatArray:
        return (self.rates[:, 0, 1] + self.rates[:, 1, 1]) / 2

    def select(self, selector: NDArray[np.bool_] | NDArray[np.intp]) -> CutscoreCandidates:
        return CutscoreCandidates(self.cutscores[selector], self.rates[selector])

    def find_frontier(self) -> CutscoreCandidates:
        """Return the Pareto frontier of error and inconclusive rates, by ascending
        inconclusives.
        """
        ranked = self.select(np.lexsort((self.error_rate, self.inconclusive.round(9))))
        min_errors = np.minimum.accumulate(ranked.error_rate)
        return ranked.select(np.diff(min_errors, prepend=np.inf) < -_TIE_TOLERANCE)


@dataclass(frozen=True)
class CutscorePlan:
    """The result of a cutscore search for one criterion."""

    criterion: Tolerances | Costs
    template: Protocol
    """The protocol settings other than the cutscores."""
    design: Design
    base_rate: float
    searched_count: int
    feasible_count: int
    """The number of searched sets that satisfy `criterion`."""
    optimum: Accuracy | None
    nearest: Accuracy | None
    """If `optimum` is None, the set with the fewest inconclusives within both error limits, if any.
    """
    frontier: CutscoreCandidates

    @property
    def expected_cost(self) -> float | None:
        if not (self.optimum and isinstance(self.criterion, Costs)):
            return None
        return float(self.criterion.compute_expected_cost(self.optimum.rates, self.base_rate))

    @property
    def is_at_search_limit(self) -> bool:
        """Whether an optimal cutscore is at `CUTSCORE_LIMIT`, so a wider search might improve
        it.
        """
        cutscores = self.optimum.protocol.cutscores.to_tuple()[:2] if self.optimum else ()
        return CUTSCORE_LIMIT in map(abs, cutscores)

    def to_protocol_options(self, name: str) -> ProtocolOptions:
        """Return `optimum` as a local protocol called `name`, with the criterion as its source."""
        if not self.optimum:
            raise InputError("No cutscores meet the demand, so there is no protocol to save.")
        protocol = self.optimum.protocol
        criterion_text = str(self.criterion)
        if isinstance(self.criterion, Costs):
            criterion_text += f", at a base rate of {100 * self.base_rate:g}%"
        source = (
            f"Planned locally for {protocol.question_count} questions and {self.design}, on the "
            f'reference "{protocol.reference_name}": {criterion_text}'
        )
        options = replace(protocol.options, planned_question_count=protocol.question_count)
        return replace(options, name=name, source=source, is_local=True)


def compute_candidates(protocol: Protocol, design: Design) -> CutscoreCandidates:
    """Compute rates for all cutscore pairs within `CUTSCORE_LIMIT`, at a fixed subtotal
    cutscore.
    """
    pairs = np.column_stack(np.triu_indices(2 * CUTSCORE_LIMIT + 1, 1)) - CUTSCORE_LIMIT
    model_args = (protocol.required_reference, protocol.question_count, design)
    if protocol.rule == "ssr":
        distribution = compute_score_distribution(
            *model_args, tuple(range(1 - CUTSCORE_LIMIT, CUTSCORE_LIMIT + 1)), 0
        )
    else:
        distribution = compute_score_distribution(
            *model_args,
            list_subtotal_thresholds(protocol.rule, protocol.cutscores),
            CUTSCORE_LIMIT + 1,
        )
    subtotal = protocol.cutscores.to_tuple()[2:]
    decisions = apply_rule(
        protocol.rule,
        distribution.totals,
        distribution.min_subtotals,
        pairs[:, :1],
        pairs[:, 1:],
        *subtotal,
    )
    cutscores = np.column_stack([pairs, *(np.full(len(pairs), cutscore) for cutscore in subtotal)])
    return CutscoreCandidates(cutscores, distribution.compute_rates(decisions))


def compute_frontier(protocol: Protocol, design: Design) -> CutscoreCandidates:
    """Return the Pareto frontier, cached independently of the deceptive and truthful cutscores."""
    template = _build_template(protocol.options, protocol.question_count)
    cutscores = replace(template.cutscores, subtotal=protocol.cutscores.subtotal)
    return _compute_cached_frontier(replace(template, cutscores=cutscores), design)


@lru_cache(maxsize=64)
def _compute_cached_frontier(template: Protocol, design: Design) -> CutscoreCandidates:
    return compute_candidates(template, design).find_frontier()


def plan_cutscores(
    protocol_options: ProtocolOptions,
    question_count: int,
    design: Design,
    criterion: Tolerances | Costs,
    base_rate: float = DEFAULT_BASE_RATE,
    progress: Progress = ignore_progress,
) -> CutscorePlan:
    """Search for the cutscores that best satisfy `criterion`.

    `protocol_options` supplies the system, issue, rule and reference; its cutscores are ignored.
    Unless `design.lie_count` is set, a multiple-issue series is planned for one lie, since
    cutscores planned for a lie to every question pass many examinees who lie once.
    """
    validate_base_rate(base_rate)
    _validate_criterion(criterion)
    template = _build_template(protocol_options, question_count)
    if design.lie_count is None:
        design = get_quoted_design(template, design)
    all_candidates = _compute_all_candidates(template, design, progress)

    def compute_optimum(candidates: CutscoreCandidates, objective: FloatArray) -> Accuracy | None:
        if not len(objective):
            return None
        protocol = replace(template, cutscores=_select_best_cutscores(candidates, objective))
        return compute_accuracy(protocol, design, base_rate)

    nearest = None
    if isinstance(criterion, Costs):
        feasible = all_candidates
        optimum = compute_optimum(
            all_candidates,
            criterion.compute_expected_cost(all_candidates.rates, base_rate) / max(criterion),
        )
    else:
        within_error_limits = all_candidates.select(
            (all_candidates.false_positive <= criterion.false_positive)
            & (all_candidates.false_negative <= criterion.false_negative)
        )
        feasible = within_error_limits.select(
            within_error_limits.inconclusive <= criterion.inconclusive
        )
        optimum = compute_optimum(feasible, feasible.inconclusive)
        nearest = (
            None
            if optimum
            else compute_optimum(within_error_limits, within_error_limits.inconclusive)
        )
    searched_count, feasible_count = len(all_candidates.rates), len(feasible.rates)
    return CutscorePlan(
        criterion,
        template,
        design,
        base_rate,
        searched_count,
        feasible_count,
        optimum,
        nearest,
        all_candidates.find_frontier(),
    )


def _validate_criterion(criterion: Tolerances | Costs) -> None:
    for value, kind in zip(criterion, _OUTCOME_NAMES, strict=True):
        if isinstance(criterion, Costs):
            if not (isfinite(value) and value >= 0):
                raise InputError(f"A cost is a number, zero or more; {value:g} ({kind}) is not.")
        elif not 0 <= value <= 1:
            raise InputError(
                f"A tolerated rate is a share from 0 to 1, such as .05; {value:g} ({kind}) is not."
            )
    if isinstance(criterion, Costs) and not any(criterion):
        raise InputError("With every cost at zero, no cutscores are better than any others.")


def _build_template(protocol_options: ProtocolOptions, question_count: int) -> Protocol:
    protocol_options = replace(protocol_options, planned_question_count=None).with_question_count(
        question_count
    )
    rule = protocol_options.rule or get_default_rule(protocol_options.issue)
    widest_cutscores = Cutscores(
        -CUTSCORE_LIMIT,
        CUTSCORE_LIMIT,
        -CUTSCORE_LIMIT if RULES[rule].has_subtotal_cutscore else None,
    )
    base_options = replace(
        protocol_options,
        name="",
        source="",
        alphas=None,
        correction=None,
        cutscores=widest_cutscores,
    )
    return resolve_protocol(base_options, question_count)


def _compute_all_candidates(
    template: Protocol, design: Design, progress: Progress
) -> CutscoreCandidates:
    subtotals = [None] if template.cutscores.subtotal is None else list(range(-CUTSCORE_LIMIT, 1))
    parts = []
    for index, subtotal in enumerate(subtotals):
        progress(index / len(subtotals))
        cutscores = replace(template.cutscores, subtotal=subtotal)
        parts.append(compute_candidates(replace(template, cutscores=cutscores), design))
    return CutscoreCandidates(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _select_best_cutscores(candidates: CutscoreCandidates, objective: FloatArray) -> Cutscores:
    """Return the cutscores that minimize `objective`, then false positives, then false negatives.

    Remaining ties give identical decisions; the set that relies most on the total is selected.
    """
    tie_mask = np.ones(len(objective), dtype=bool)
    deceptive, truthful, *subtotal = candidates.cutscores.T
    error_rate = (candidates.false_positive, candidates.false_negative)
    for values in (objective, *error_rate, *subtotal, -deceptive, -truthful):
        tie_mask &= values <= values[tie_mask].min() + _TIE_TOLERANCE
    return Cutscores(*candidates.cutscores[np.argmax(tie_mask)].tolist())


@dataclass(frozen=True)
class ProtocolAnalysis:
    accuracy: Accuracy
    one_lie_accuracy: Accuracy | None
    """The accuracy with one lie, for a multiple-issue series modeled with all answers as lies."""
    metrics_by_base_rate: dict[str, FloatArray]
    """The values of each metric at `BASE_RATES`."""
    frontier: CutscoreCandidates
    """The Pareto frontier over other deceptive and truthful cutscores."""


def is_slow(protocol: Protocol, design: Design) -> bool:
    """Return whether `analyze_protocol` can take tenths of a second rather than milliseconds."""
    groups = (protocol.required_reference.deceptive, protocol.required_reference.truthful)
    return design.added_chart_count > 0 and any(group.correlation for group in groups)


def analyze_protocol(protocol: Protocol, design: Design, base_rate: float) -> ProtocolAnalysis:
    accuracy = compute_accuracy(protocol, design, base_rate)
    one_lie_accuracy = None
    if protocol.issue == "multiple" and design.lie_count is None:
        one_lie_accuracy = compute_accuracy(protocol, replace(design, lie_count=1), base_rate)
    metrics_by_base_rate = dict(
        zip(METRICS, compute_metrics(accuracy.rates, BASE_RATES), strict=True)
    )
    return ProtocolAnalysis(
        accuracy, one_lie_accuracy, metrics_by_base_rate, compute_frontier(protocol, design)
    )
