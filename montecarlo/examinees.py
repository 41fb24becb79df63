"""Sampling of subtotals and series results for simulated examinees."""

from functools import lru_cache
from math import ceil, floor, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.series.protocol import Protocol
from scoring.series.reference import NormalDistribution
from scoring.series.rules import INC, apply_rule

ScoreArray = NDArray[np.int16]

_BIN_COUNT = 2**16
_AMBIGUOUS_BIN = np.iinfo(np.int16).min
_SUPPORT_SDS = 8


class ChartGroup(NamedTuple):
    """Charts run together, with mean and SD as multiples of those of a three-chart subtotal."""

    mean: float
    sd: float
    ends_stage: bool


class _QuantileTable(NamedTuple):
    """An inverse-CDF lookup table of a rounded normal distribution, with equiprobable bins."""

    min_score: int
    bounds: NDArray[np.float64]
    """The upper bound of each score, in bins."""
    scores: ScoreArray
    """The score of each bin, or `_AMBIGUOUS_BIN` if the bin spans more than one score."""


@lru_cache(maxsize=32)
def _build_quantile_table(normal: NormalDistribution) -> _QuantileTable:
    min_score, max_score = (
        floor(normal.mean - _SUPPORT_SDS * normal.sd),
        ceil(normal.mean + _SUPPORT_SDS * normal.sd),
    )
    bounds = _BIN_COUNT * np.array(
        [normal.compute_lower_tail(s + 0.5) for s in range(min_score, max_score)]
    )
    scores = (min_score + np.searchsorted(bounds, np.arange(_BIN_COUNT))).astype(np.int16)
    scores[np.minimum(bounds.astype(int), _BIN_COUNT - 1)] = _AMBIGUOUS_BIN
    return _QuantileTable(min_score, bounds, scores)


def sample_rounded_normal(
    normal: NormalDistribution, size: int, rng: np.random.Generator
) -> ScoreArray:
    """Return `size` samples distributed as `round(rng.normal(mean, sd))`, using 16 bits each."""
    table = _build_quantile_table(normal)
    bins = rng.bit_generator.random_raw(size // 4 + 1).view(np.uint16)[:size]
    scores: ScoreArray = table.scores.take(bins, mode="wrap")
    ambiguous_indices = np.flatnonzero(scores == _AMBIGUOUS_BIN)
    positions = bins[ambiguous_indices] + rng.random(len(ambiguous_indices))
    scores[ambiguous_indices] = table.min_score + np.searchsorted(table.bounds, positions)
    return scores


def sample_subtotals(
    protocol: Protocol, lie_count: int, chart_group: ChartGroup, size: int, rng: np.random.Generator
) -> ScoreArray:
    """Return `[question, examinee]` subtotals of `chart_group`; the first `lie_count` are lies."""
    reference = protocol.required_reference
    normals = reference.compute_distributions(1)
    question_params = [(normals.deceptive, reference.deceptive.correlation)] * lie_count
    question_params += [(normals.truthful, reference.truthful.correlation)] * (
        protocol.question_count - lie_count
    )
    is_correlated = any(correlation for _, correlation in question_params)
    shared_factor = rng.standard_normal(size if is_correlated else 0, dtype=np.float32)
    subtotals = np.empty((len(question_params), size), dtype=np.int16)
    for row, (base_normal, correlation) in zip(subtotals, question_params, strict=True):
        normal = NormalDistribution(
            base_normal.mean * chart_group.mean, base_normal.sd * chart_group.sd
        )
        if correlation:
            samples = rng.standard_normal(size, dtype=np.float32)
            samples *= normal.sd * sqrt(1 - correlation)
            samples += normal.sd * sqrt(correlation) * shared_factor + normal.mean
            row[:] = np.rint(samples, out=samples)
        else:
            row[:] = sample_rounded_normal(normal, size, rng)
    return subtotals


def simulate_results(
    protocol: Protocol,
    lie_count: int,
    chart_groups: tuple[ChartGroup, ...],
    size: int,
    rng: np.random.Generator,
) -> NDArray[np.int8]:
    """Return DI, INC or NDI for `size` examinees. Only inconclusives continue to the next stage."""

    def run_stage(
        prior_scores: ScoreArray, chart_group: ChartGroup, remaining: tuple[ChartGroup, ...]
    ) -> NDArray[np.int8]:
        scores = sample_subtotals(protocol, lie_count, chart_group, prior_scores.shape[1], rng)
        scores += prior_scores
        if not chart_group.ends_stage:
            return run_stage(scores, remaining[0], remaining[1:])
        total, min_subtotal = scores.sum(axis=0, dtype=np.int16), scores.min(axis=0)
        results = apply_rule(protocol.rule, total, min_subtotal, *protocol.cutscores.to_tuple())
        if remaining:
            inconclusive_indices = np.flatnonzero(results == INC)
            results[inconclusive_indices] = run_stage(
                scores.take(inconclusive_indices, axis=1), remaining[0], remaining[1:]
            )
        return results

    return run_stage(np.zeros((1, size), dtype=np.int16), chart_groups[0], chart_groups[1:])
