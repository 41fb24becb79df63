"""Exact protocol accuracy by convolution, with 95% intervals for a study of 100 cases.

A rule depends only on the grand total and the minimum subtotal. The probability that all subtotals
reach a threshold and sum to a given total is the convolution of the subtotal distributions,
truncated below that threshold. A two-stage design uses a 2D convolution.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from math import ceil, floor, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from montecarlo.design import DEFAULT_BASE_RATE, Design, validate_base_rate
from montecarlo.metrics import Estimate, FloatArray, build_estimates, compute_metrics
from scoring.series.protocol import Protocol
from scoring.series.reference import NormalDistribution, Reference
from scoring.series.rules import DI, INC, NDI, apply_rule, list_subtotal_thresholds
from scoring.series.scales import BASE_CHART_COUNT

STUDY_COUNT = 1000
STUDY_CASE_COUNT = 100
DEFAULT_SEED = 2015

Spectrum = NDArray[np.complex128]
IntArray = NDArray[np.int64]

DEFAULT_TOTAL_LIMIT = 21
"""Totals are clipped to this absolute value, unless a cutscore requires a larger one."""

_SUPPORT_SDS = 6.5  # A normal distribution has 1e-10 of its mass beyond this.
_EPSILON = 1e-12
_RESULT_CODES = np.array([DI, INC, NDI], np.int8)


@dataclass(frozen=True)
class Accuracy:
    """The accuracy of a protocol under a design. Rates and metrics are proportions, 0 to 1."""

    protocol: Protocol
    design: Design
    base_rate: float
    rates: FloatArray
    """`[state, result]` rates. States: deceptive, truthful. Results: DI, INC, NDI."""
    metrics: dict[str, Estimate]

    def compute_counts_per_thousand(self) -> list[list[int]]:
        """Return `rates` as counts per 1,000 examinees at `base_rate`, rounded to sum to 1,000."""
        deceptive_count = round(1000 * self.base_rate)
        counts = []
        for size, rates in zip((deceptive_count, 1000 - deceptive_count), self.rates, strict=True):
            exact_counts = size * rates / rates.sum()
            rounded_counts = np.floor(exact_counts).astype(int)
            rounded_counts[
                np.argsort(rounded_counts - exact_counts, kind="stable")[
                    : size - rounded_counts.sum()
                ]
            ] += 1
            counts.append(rounded_counts.tolist())
        return counts


@lru_cache(maxsize=128)
def compute_accuracy(
    protocol: Protocol, design: Design, base_rate: float = DEFAULT_BASE_RATE
) -> Accuracy:
    validate_base_rate(base_rate)
    rates = compute_exact_rates(protocol, design)
    values = compute_metrics(np.concatenate([rates[None], count_study_outcomes(rates)]), base_rate)
    return Accuracy(
        protocol, design, base_rate, rates, build_estimates(values[:, 0], values[:, 1:])
    )


def count_study_outcomes(rates: FloatArray) -> IntArray:
    """Return `[study, state, result]` counts, each study a multinomial draw at a base rate of .5.

    All calls classify the same uniform variates, so an error rate has the same interval in every
    table, whatever the other cells of `rates[state, result]` are.
    """
    cumulative = np.cumsum(rates, axis=1)
    upper_edges = np.arange(2)[:, None] + cumulative / cumulative[:, -1:]
    edges = 2 * np.arange(STUDY_COUNT)[:, None] + upper_edges.ravel()
    counts = np.diff(np.searchsorted(_draw_study_cases(), edges.ravel()), prepend=0)
    return counts.reshape(STUDY_COUNT, 2, 3)


@cache
def _draw_study_cases() -> FloatArray:
    """Return sorted variates, one per case: 2 * study index + state + a uniform value in [0, 1)."""
    variates = np.random.default_rng(DEFAULT_SEED).random((STUDY_COUNT, STUDY_CASE_COUNT))
    return np.sort(2 * (np.arange(STUDY_COUNT)[:, None] + variates), axis=None)


@dataclass(frozen=True)
class ScoreDistribution:
    """The joint distribution of grand total and minimum subtotal for each state.

    Each pair represents all scores with the same decision. States are deceptive, then truthful.
    """

    totals: IntArray
    min_subtotals: IntArray
    first_stage: FloatArray
    """`[state, pair]` probabilities at the first or only stage."""
    both_stages: FloatArray | None
    """`[state, first-stage pair, second-stage pair]` probabilities; None for one stage.

    Rows cover only the trailing pairs, because the leading pairs are never inconclusive.
    """

    def compute_rates(self, decisions: NDArray[np.int8]) -> FloatArray:
        """Return the `[..., state, result]` rates for `decisions[..., pair]`."""
        indicators = (
            (decisions[..., None, :] == _RESULT_CODES[:, None]).astype(float).swapaxes(-1, -2)
        )
        rates = self.first_stage @ indicators
        if self.both_stages is not None:
            inconclusive_mask = (decisions[..., -self.both_stages.shape[1] :] == INC).astype(float)
            second_stage = np.stack(
                [inconclusive_mask @ state for state in self.both_stages], axis=-2
            )
            rates = rates * (_RESULT_CODES != INC) + second_stage @ indicators
        return np.asarray(np.where(rates < _EPSILON, 0.0, np.minimum(rates, 1.0)))


class _SubtotalDistribution(NamedTuple):
    """The subtotal distribution `probabilities[node, score]` of `question_count` questions."""

    question_count: int
    scores: IntArray
    probabilities: FloatArray


@dataclass(frozen=True, eq=False)
class _FactorModel:
    """The score model of one state. Subtotals are independent given a node of the shared factor."""

    weights: FloatArray
    """Quadrature weights, as `[first-stage node, second-stage node]`."""
    first_stage: list[_SubtotalDistribution]
    added_stage: list[_SubtotalDistribution]


def compute_exact_rates(protocol: Protocol, design: Design) -> FloatArray:
    """Return the proportions of DI, INC and NDI (columns) for deceptive and truthful (rows)."""
    cutscores = protocol.cutscores
    total_limit = max(
        DEFAULT_TOTAL_LIMIT, abs(cutscores.deceptive) + 1, abs(cutscores.truthful) + 1
    )
    distribution = compute_score_distribution(
        protocol.required_reference,
        protocol.question_count,
        design,
        list_subtotal_thresholds(protocol.rule, cutscores),
        0 if protocol.rule == "ssr" else total_limit,
    )
    return distribution.compute_rates(
        apply_rule(
            protocol.rule, distribution.totals, distribution.min_subtotals, *cutscores.to_tuple()
        )
    )


@lru_cache(maxsize=64)
def compute_score_distribution(
    reference: Reference,
    question_count: int,
    design: Design,
    thresholds: tuple[int, ...],
    total_limit: int = DEFAULT_TOTAL_LIMIT,
) -> ScoreDistribution:
    """Return the joint distribution of grand total and minimum subtotal.

    Minimum subtotals are binned at `thresholds`, and totals are clipped to +/-`total_limit`.
    """
    min_subtotals = np.array([thresholds[0] - 1, *thresholds] if thresholds else [0])
    totals = np.arange(-total_limit, total_limit + 1)
    floors = np.array([-np.inf, *thresholds])
    first_stage, both_stages = [], []
    for lie_count in (design.resolve_lie_count(question_count), 0):
        model = _build_factor_model(reference, question_count, design, lie_count)
        first_stage.append(
            _difference_floors(
                _compute_one_stage_probabilities(
                    model.first_stage, model.weights.sum(axis=1), floors, total_limit
                ),
                0,
            )
        )
        if design.has_two_stages:
            # Under every rule, a subtotal below the lowest threshold is conclusive at stage one.
            cumulative = _compute_two_stage_probabilities(
                model, floors[1:] if thresholds else floors, floors, total_limit
            )
            both_stages.append(
                _difference_floors(_difference_floors(cumulative, 0), 2).reshape(
                    -1, first_stage[0].size
                )
            )
    pairs = np.tile(totals, len(min_subtotals)), np.repeat(min_subtotals, len(totals))
    return ScoreDistribution(
        *pairs, np.reshape(first_stage, (2, -1)), np.array(both_stages) if both_stages else None
    )


def _difference_floors(cumulative: FloatArray, axis: int) -> FloatArray:
    """Convert P(minimum >= floor) to P(floor <= minimum < next floor) along `axis`."""
    return -np.diff(cumulative, axis=axis, append=0)


@lru_cache(maxsize=8)
def _build_factor_model(
    reference: Reference, question_count: int, design: Design, lie_count: int
) -> _FactorModel:
    """Build the model in which correlated subtotals share a normal factor.

    The factor is redrawn for the added charts. It is integrated out by the trapezoid rule, at a
    spacing that keeps the error near 1e-5.
    """
    normals = reference.compute_distributions(1)
    question_groups = [
        (normal, group.correlation, question_count)
        for normal, group, question_count in (
            (normals.deceptive, reference.deceptive, lie_count),
            (normals.truthful, reference.truthful, question_count - lie_count),
        )
        if question_count
    ]
    nodes: FloatArray = np.zeros(1)
    if max_correlation := max(correlation for _, correlation, _ in question_groups):
        spacing = 1.3 / sqrt(1 + question_count * max_correlation / (1 - max_correlation))
        nodes = spacing * np.arange(-ceil(4.5 / spacing), ceil(4.5 / spacing) + 1, dtype=np.float64)
    squares = nodes[:, None] ** 2 + (nodes**2 if design.added_chart_count else 0)
    weights = np.exp(-squares / 2) * (squares < 5**2)
    weights /= weights.sum()
    first_stage = [
        _discretize_subtotal(*question_group, 1, nodes) for question_group in question_groups
    ]
    chart_ratios = [design.added_chart_count / BASE_CHART_COUNT] * bool(design.added_chart_count)
    added_stage = [
        _discretize_subtotal(*question_group, chart_ratio, nodes)
        for chart_ratio in chart_ratios
        for question_group in question_groups
    ]
    if not design.added_chart_count or design.has_two_stages:
        return _FactorModel(weights, first_stage, added_stage)
    pairs = np.argwhere(weights)
    summed = [
        _SubtotalDistribution(
            first_part.question_count,
            np.arange(
                first_part.scores[0] + added_part.scores[0],
                first_part.scores[-1] + added_part.scores[-1] + 1,
            ),
            np.array(
                [
                    np.convolve(first_part.probabilities[i], added_part.probabilities[j])
                    for i, j in pairs
                ]
            ),
        )
        for first_part, added_part in zip(first_stage, added_stage, strict=True)
    ]
    return _FactorModel(weights[weights > 0][:, None], summed, [])


def _discretize_subtotal(
    normal: NormalDistribution,
    correlation: float,
    question_count: int,
    chart_ratio: float,
    nodes: FloatArray,
) -> _SubtotalDistribution:
    """Return the integer subtotal distribution at each of the shared factor's `nodes`.

    `normal` describes a three-chart subtotal, and `chart_ratio` is the chart count divided by 3.
    """
    means = normal.mean * chart_ratio + nodes * normal.sd * sqrt(chart_ratio * correlation)
    sd = normal.sd * sqrt(chart_ratio * (1 - correlation))
    scores = np.arange(floor(means[0] - _SUPPORT_SDS * sd), ceil(means[-1] + _SUPPORT_SDS * sd) + 1)
    edges = (np.append(scores, scores[-1] + 1) - 0.5).tolist()
    cdf_values = [
        list(map(NormalDistribution(mean, sd).compute_lower_tail, edges)) for mean in means.tolist()
    ]
    return _SubtotalDistribution(question_count, scores, np.diff(cdf_values))


def _compute_total_support(
    distributions: list[_SubtotalDistribution], weights: FloatArray, total_limit: int
) -> IntArray:
    """Return consecutive totals that cover all but 1e-10 of the mixture over nodes.

    Returns a single total if `total_limit` is 0. The length is the period of the circular FFT
    convolution.
    """
    if not total_limit:
        return np.zeros(1, dtype=np.int64)
    means, squares = (
        [distribution.probabilities @ distribution.scores**power for distribution in distributions]
        for power in (1, 2)
    )
    question_counts = np.array([distribution.question_count for distribution in distributions])
    node_means, node_variances = (
        question_counts @ means,
        question_counts @ (squares - np.square(means)),
    )
    mean = np.average(node_means, weights=weights)
    sd = sqrt(np.average(node_variances + (node_means - mean) ** 2, weights=weights))
    size = 8 * ceil(2 * _SUPPORT_SDS * sd / 8 + 0.25)
    min_total = round(float(mean)) - size // 2
    return np.arange(min_total, min_total + size)


@lru_cache(maxsize=64)
def _compute_dft_matrix(size: int) -> Spectrum:
    return np.asarray(np.exp(-2j * np.pi * np.outer(np.arange(size), np.arange(size)) / size))


def _get_dft_rows(scores: IntArray, size: int, *, half: bool = True) -> Spectrum:
    """Return the `[score, frequency]` DFT factors. Real input needs only `half` the frequencies."""
    return _compute_dft_matrix(size)[scores % size, : size // 2 + 1 if half else size]


def _multiply_spectra(
    distributions: list[_SubtotalDistribution], spectra: Iterable[Spectrum]
) -> Spectrum:
    """Return the spectrum of the total, given one question's spectrum per distribution."""
    first, second, *remaining = (
        s for d, s in zip(distributions, spectra, strict=True) for _ in range(d.question_count)
    )
    total = first * second
    if len(distributions) == 1 and len(remaining) == 2:
        return np.square(total, out=total)
    for spectrum in remaining:
        total *= spectrum
    return total


def _invert_spectrum(spectrum: Spectrum, totals: IntArray) -> FloatArray:
    return np.fft.irfft(spectrum, len(totals))[..., totals % len(totals)]


def _sum_into_bins(probabilities: FloatArray, bins: IntArray, bin_count: int) -> FloatArray:
    """Sum the trailing axes, which have the shape of `bins`, into one axis of `bin_count` bins."""
    leading_shape = probabilities.shape[: -bins.ndim]
    sums = [
        np.bincount(bins.ravel(), row, bin_count) for row in probabilities.reshape(-1, bins.size)
    ]
    return np.reshape(sums, (*leading_shape, bin_count))


def _compute_one_stage_probabilities(
    distributions: list[_SubtotalDistribution],
    weights: FloatArray,
    floors: FloatArray,
    total_limit: int,
) -> FloatArray:
    """Return `[floor, total]` probabilities of each total with no subtotal below the floor."""
    totals = _compute_total_support(distributions, weights, total_limit)
    spectra = (
        (distribution.probabilities * (distribution.scores >= floors[:, None, None]))
        @ _get_dft_rows(distribution.scores, len(totals))
        for distribution in distributions
    )
    probabilities = _invert_spectrum(weights @ _multiply_spectra(distributions, spectra), totals)
    return _sum_into_bins(
        probabilities, totals.clip(-total_limit, total_limit) + total_limit, 2 * total_limit + 1
    )


@lru_cache(maxsize=4)
def _precompute_added_spectra(
    model: _FactorModel, total_limit: int
) -> tuple[IntArray, list[Spectrum], list[IntArray]]:
    """Return the floor-independent terms: added totals, tail spectra and totals per node.

    A tail spectrum, `[score, node, frequency]`, is that of the added subtotal truncated below the
    score.
    """
    weights, first_stage, added_stage = model.weights, model.first_stage, model.added_stage
    added_totals = _compute_total_support(added_stage, weights.sum(axis=0), total_limit)
    terms = (
        distribution.probabilities.T[..., None]
        * _get_dft_rows(distribution.scores, len(added_totals))[:, None]
        for distribution in added_stage
    )
    tail_spectra = [
        np.concatenate([t[::-1].cumsum(axis=0)[::-1], np.zeros_like(t[:1])]) for t in terms
    ]
    return (
        added_totals,
        tail_spectra,
        [_compute_total_support(first_stage, node, total_limit) for node in np.eye(len(weights))],
    )


def _compute_two_stage_probabilities(
    model: _FactorModel, first_floors: FloatArray, second_floors: FloatArray, total_limit: int
) -> FloatArray:
    """Return `[floor, total, floor, total]` probabilities for the first and second stages.

    The convolution's dimensions are the first total and the added total. `second_floors[0]` is
    -inf, for which the two are independent at each pair of nodes.
    """
    weights, first_stage, added_stage = model.weights, model.first_stage, model.added_stage
    totals = _compute_total_support(first_stage, weights.sum(axis=1), total_limit)
    added_totals, tail_spectra, totals_by_node = _precompute_added_spectra(model, total_limit)
    untruncated_spectrum = _multiply_spectra(
        added_stage, (tail_spectrum[0] for tail_spectrum in tail_spectra)
    )
    floor_spectra = [
        tail_spectrum[
            (second_floors[1:] - first_part.scores[:, None] - added_part.scores[0])
            .clip(0, len(tail_spectrum) - 1)
            .astype(int)
        ]
        for first_part, added_part, tail_spectrum in zip(
            first_stage, added_stage, tail_spectra, strict=True
        )
    ]
    mixture = np.zeros(
        (len(first_floors), len(totals), len(second_floors), untruncated_spectrum.shape[1]),
        dtype=complex,
    )
    for node in np.flatnonzero(weights.any(axis=1)):
        node_totals = totals_by_node[node]
        second_nodes = _find_true_slice(weights[node] > 0)
        first_spectra, joint_spectra = [], []
        for first_part, floor_spectrum in zip(first_stage, floor_spectra, strict=True):
            truncated = first_part.probabilities[node] * (
                first_part.scores >= first_floors[:, None]
            )
            score_slice = _find_true_slice(truncated[0] * weights[node].sum() > _EPSILON / 100)
            first_terms = (
                truncated[:, None, score_slice]
                * _get_dft_rows(first_part.scores[score_slice], len(node_totals), half=False).T
            )
            first_spectra.append(first_terms.sum(axis=2))
            joint_spectra.append(
                np.tensordot(first_terms, floor_spectrum[score_slice, :, second_nodes], 1)
            )
        without_floor = _multiply_spectra(first_stage, first_spectra)[..., None, None] * (
            weights[node] @ untruncated_spectrum
        )
        with_floor = weights[node, second_nodes] @ _multiply_spectra(first_stage, joint_spectra)
        node_result = np.fft.ifft(np.concatenate([without_floor, with_floor], axis=2), axis=1)
        shared_totals = node_totals[(node_totals >= totals[0]) & (node_totals <= totals[-1])]
        mixture[:, shared_totals - totals[0]] += node_result[:, shared_totals % len(node_totals)]
    width = 2 * total_limit + 1
    first_bins, final_bins = (
        t.clip(-total_limit, total_limit) + total_limit
        for t in (totals, totals[:, None] + added_totals)
    )
    probabilities = _invert_spectrum(mixture, added_totals).swapaxes(1, 2)
    binned = _sum_into_bins(probabilities, first_bins[:, None] * width + final_bins, width**2)
    return binned.reshape(len(first_floors), len(second_floors), width, width).swapaxes(1, 2)


def _find_true_slice(mask: NDArray[np.bool_]) -> slice:
    """Return the slice from the first true value of `mask` to the last, inclusive."""
    indices = np.flatnonzero(mask)
    return slice(indices[0], indices[-1] + 1) if len(indices) else slice(0)
