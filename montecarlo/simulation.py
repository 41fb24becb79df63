"""The parametric bootstrap of Raskin and others (2015), simulating individual examinations."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from math import nan, sqrt
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from montecarlo.accuracy import (
    DEFAULT_SEED,
    STUDY_CASE_COUNT,
    STUDY_COUNT,
    Accuracy,
    compute_exact_rates,
)
from montecarlo.design import DEFAULT_BASE_RATE, Design, validate_base_rate
from montecarlo.examinees import ChartGroup, simulate_results
from montecarlo.metrics import METRICS, Estimate, FloatArray, compute_intervals, compute_metrics
from scoring.common.errors import InputError
from scoring.common.progress import Progress, ignore_progress
from scoring.series.protocol import Protocol
from scoring.series.reference import MAX_CORRELATION, GroupParameters
from scoring.series.rules import DI, NDI
from scoring.series.scales import BASE_CHART_COUNT

OutcomeCountArray = NDArray[np.int32]
DecisionTiming = Literal["once", "each"]

DECISION_TIMING_NAMES: dict[DecisionTiming, str] = {
    "once": "After the last chart",
    "each": "After each added chart",
}
DEFAULT_NOISE = sqrt(1 / BASE_CHART_COUNT)
"""The ratio of an added chart's SD to a subtotal's, if all charts have equal variance."""
INFERRED_NOISE = 1 / BASE_CHART_COUNT
"""With a decision after each chart, this approximates the paper's 4- and 5-chart tables."""
NOISE_LIMITS = (0.01, 3.0)
MAX_CASE_COUNT = 100_000_000
MAX_ITERATION_COUNT = 1_000_000
MAX_EXAMINATION_COUNT = 1_000_000_000
MAX_SEED = 2**64 - 1

_BLOCK_SIZE = 2**17
_MAX_THREAD_COUNT = 8
_MAX_BIN_COUNT = 40


def validate_seed(seed: int) -> None:
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"A seed is a whole number from 0 to {MAX_SEED}; {seed} is not.")


@dataclass(frozen=True)
class SimulationConfig:
    protocol: Protocol
    design: Design
    base_rate: float = DEFAULT_BASE_RATE
    case_count: int = STUDY_CASE_COUNT
    iteration_count: int = STUDY_COUNT
    seed: int = DEFAULT_SEED
    correlation: float | None = None
    """The correlation between an examinee's subtotals, or None to use the reference's."""
    decision_timing: DecisionTiming = "once"
    noise: float = DEFAULT_NOISE

    def __post_init__(self) -> None:
        validate_base_rate(self.base_rate)
        validate_seed(self.seed)
        self.design.resolve_lie_count(self.protocol.question_count)
        self._validate_size()
        self._validate_added_charts()
        if self.correlation is not None and not 0 <= self.correlation <= MAX_CORRELATION:
            raise InputError(
                f"The correlation between questions is 0 to {MAX_CORRELATION}; "
                f"{self.correlation:g} is not."
            )

    def _validate_size(self) -> None:
        if not 2 <= self.case_count <= MAX_CASE_COUNT:
            raise InputError(f"A study has 2 to {MAX_CASE_COUNT:,} cases, not {self.case_count:,}.")
        if not 1 <= self.iteration_count <= MAX_ITERATION_COUNT:
            raise InputError(
                f"A simulation has 1 to {MAX_ITERATION_COUNT:,} iterations, not "
                f"{self.iteration_count:,}."
            )
        if self.examination_count > MAX_EXAMINATION_COUNT:
            raise InputError(
                f"Cases times iterations is {self.examination_count:,} examinations; the limit is "
                f"{MAX_EXAMINATION_COUNT:,}."
            )

    def _validate_added_charts(self) -> None:
        if not NOISE_LIMITS[0] <= self.noise <= NOISE_LIMITS[1]:
            raise InputError(
                f"An added chart's SD is {NOISE_LIMITS[0]:g} to {NOISE_LIMITS[1]:g} times a "
                f"subtotal's; {self.noise:g} is not."
            )
        if not self.design.added_chart_count and (
            self.decision_timing != "once" or self.noise != DEFAULT_NOISE
        ):
            raise InputError("Settings for added charts need a plan of 4 or 5 charts, not 3.")
        if self.design.is_fixed and self.decision_timing == "each":
            raise InputError(
                "A fixed plan always runs every chart, so it cannot stop to look after each one."
            )

    @property
    def examination_count(self) -> int:
        return self.case_count * self.iteration_count

    @property
    def chart_groups(self) -> tuple[ChartGroup, ...]:
        added_count = self.design.added_chart_count
        group_sizes = (
            [1] * added_count
            if self.decision_timing == "each"
            else [added_count] * bool(added_count)
        )
        added_groups = (
            ChartGroup(n / BASE_CHART_COUNT, self.noise * sqrt(n), True) for n in group_sizes
        )
        return (ChartGroup(1, 1, self.design.has_two_stages or not added_count), *added_groups)

    @cached_property
    def modeled_protocol(self) -> Protocol:
        """The protocol, with `correlation` applied to its reference and total distributions
        unchanged.
        """
        protocol = self.protocol
        if self.correlation is None:
            return protocol
        deceptive_group, truthful_group = (
            GroupParameters(*normal, self.correlation)
            for normal in protocol.required_reference.compute_distributions(protocol.question_count)
        )
        reference = replace(
            protocol.required_reference,
            question_count=protocol.question_count,
            deceptive=deceptive_group,
            truthful=truthful_group,
        )
        return replace(protocol, reference=reference)

    @property
    def has_exact_solution(self) -> bool:
        """Whether the exact calculation covers these settings."""
        return len(self.chart_groups) <= 2 and self.noise == DEFAULT_NOISE


class MetricDistribution(NamedTuple):
    """The distribution of one metric across the studies in which it is defined."""

    mean: float
    sd: float
    undefined_count: int
    """The number of studies excluded because the metric is undefined."""
    edges: FloatArray
    proportions: FloatArray
    """The proportion of studies in each histogram bin."""


@dataclass(frozen=True)
class SimulationResult:
    config: SimulationConfig
    counts: NDArray[np.int64]
    """Pooled `[state, result]` counts. States: deceptive, truthful. Results: DI, INC, NDI."""
    metrics: dict[str, Estimate]
    """Each metric over all examinations, with the central 95% range across studies."""
    distributions: dict[str, MetricDistribution]
    exact_values: dict[str, float] | None

    @property
    def accuracy(self) -> Accuracy:
        config = self.config
        rates = self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)
        return Accuracy(config.protocol, config.design, config.base_rate, rates, self.metrics)


class _Block(NamedTuple):
    """A unit of work: `case_count` cases for each of `studies`. `block_index` seeds its random
    stream.
    """

    block_index: int
    studies: range
    case_count: int


def run_simulation(
    config: SimulationConfig, progress: Progress = ignore_progress, thread_count: int | None = None
) -> SimulationResult:
    """Run the simulation. The result depends only on `config`, not on `thread_count`."""
    counts = simulate_study_counts(config, progress, thread_count)
    values_by_study = np.empty((len(METRICS), len(counts)))
    for start in range(0, len(counts), _BLOCK_SIZE // 8):
        chunk = slice(start, start + _BLOCK_SIZE // 8)
        values_by_study[:, chunk] = compute_metrics(counts[chunk], config.base_rate)
    pooled_counts = counts.sum(axis=0, dtype=np.int64)
    values = compute_metrics(pooled_counts, config.base_rate).tolist()
    metrics, distributions, exact_values = {}, {}, None
    for name, value, study_values in zip(METRICS, values, values_by_study, strict=True):
        metrics[name] = Estimate(value, *compute_intervals(study_values[None])[0].tolist())
        distributions[name] = _compute_distribution(study_values, 1 / config.case_count)
    if config.has_exact_solution:
        rates = compute_exact_rates(config.modeled_protocol, config.design)
        exact_values = dict(
            zip(METRICS, compute_metrics(rates, config.base_rate).tolist(), strict=True)
        )
    return SimulationResult(config, pooled_counts, metrics, distributions, exact_values)


def simulate_study_counts(
    config: SimulationConfig, progress: Progress = ignore_progress, thread_count: int | None = None
) -> OutcomeCountArray:
    """Return the simulated outcome counts as `[study, state, result]`."""
    if thread_count is not None and thread_count < 1:
        raise InputError(f"A simulation needs at least 1 thread, not {thread_count}.")
    blocks = list(_iter_blocks(config))
    counts = np.zeros((config.iteration_count, 2, 3), dtype=np.int32)
    pool = ThreadPoolExecutor(min(thread_count or os.cpu_count() or 1, _MAX_THREAD_COUNT))
    try:
        block_results = pool.map(lambda block: _simulate_block(config, block), blocks)
        for block, outcomes in zip(blocks, block_results, strict=True):
            counts[block.studies.start : block.studies.stop] += outcomes
            progress((block.block_index + 1) / len(blocks))
    finally:
        pool.shutdown(cancel_futures=True)
    return counts


def _iter_blocks(config: SimulationConfig) -> Iterator[_Block]:
    studies_per_block = max(_BLOCK_SIZE // config.case_count, 1)
    index = 0
    for first_study in range(0, config.iteration_count, studies_per_block):
        studies = range(first_study, min(first_study + studies_per_block, config.iteration_count))
        for first_case in range(0, config.case_count, _BLOCK_SIZE):
            yield _Block(index, studies, min(_BLOCK_SIZE, config.case_count - first_case))
            index += 1


def _simulate_block(config: SimulationConfig, block: _Block) -> OutcomeCountArray:
    rng = np.random.default_rng(np.random.SeedSequence(config.seed, spawn_key=[block.block_index]))
    deceptive_counts = rng.binomial(block.case_count, config.base_rate, len(block.studies))
    states = (
        (deceptive_counts, config.design.resolve_lie_count(config.protocol.question_count)),
        (block.case_count - deceptive_counts, 0),
    )
    counts = np.zeros((len(block.studies), 2, 3), dtype=np.int32)
    for state, (sizes, lie_count) in enumerate(states):
        results = simulate_results(
            config.modeled_protocol, lie_count, config.chart_groups, int(sizes.sum()), rng
        )
        is_nonempty = sizes > 0
        starts = (np.cumsum(sizes) - sizes)[is_nonempty]
        for column, result in ((0, DI), (2, NDI)):
            match_counts = np.add.reduceat(results == result, starts, dtype=np.int32)
            counts[is_nonempty, state, column] = match_counts
        counts[:, state, 1] = sizes - counts[:, state, 0] - counts[:, state, 2]
    return counts


def _compute_distribution(study_values: FloatArray, resolution: float) -> MetricDistribution:
    defined_values = study_values[~np.isnan(study_values)]
    undefined_count = len(study_values) - len(defined_values)
    if not len(defined_values):
        return MetricDistribution(nan, nan, undefined_count, np.array([0.0, 1.0]), np.zeros(1))
    low, high = float(defined_values.min()), float(defined_values.max())
    # Bins narrower than the effect of one case would produce spurious gaps.
    bin_count = min(max(round((high - low) / resolution), 1), _MAX_BIN_COUNT)
    limits = (low, high) if high - low > 1e-9 else (low - 0.005, high + 0.005)
    heights, edges = np.histogram(defined_values, bin_count, limits)
    sd = float(defined_values.std(ddof=1)) if len(defined_values) > 1 else nan
    return MetricDistribution(
        float(defined_values.mean()), sd, undefined_count, edges, heights / len(defined_values)
    )
