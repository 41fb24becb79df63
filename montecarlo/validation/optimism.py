"""Simulation of the optimism of training-set accuracy relative to accuracy on new cases.

Predictors are independent unit normals, the classes are balanced, and their means are plus and
minus r / sqrt(1 - r^2), which gives each predictor the correlation r with the class.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from montecarlo.validation import lda
from montecarlo.validation.classifier import DEFAULT_SEED, validate_seed
from montecarlo.validation.folds import FloatArray
from scoring.common.errors import InputError
from scoring.common.progress import Progress, create_subtask_progress, ignore_progress

STABILITY_TOLERANCE = 0.05
"""The maximum absolute overestimate of accuracy that counts as stable."""
PAPER_SIZES = range(40, 1001, 10)
PAPER_RUN_COUNT = 100
PAPER_PREDICTOR_COUNT = 19
PAPER_CORRELATION = 0.124
MAX_TYPICAL_SIZE = 240
"""The size of the largest verbal credibility study that the paper cites."""

MIN_CASE_COUNT, MAX_CASE_COUNT = 6, 10_000
MAX_PREDICTOR_COUNT = 200
MAX_SIZE_COUNT = 1_000
MAX_RUN_COUNT = 100_000

_MAX_BATCH_ELEMENTS = 200_000
# With fewer cases in excess of the predictors, a sample can be too near singular for batching.
_MIN_EXCESS_CASES = 6

_BatchFit = tuple[FloatArray, Callable[[], FloatArray], FloatArray]
"""Training scores, a callable for leave-one-out scores, and weights, for a stack of samples."""

_STUDY_COUNT = 4_000
_NEAREST_STUDY_COUNT = 200
_NULL_STUDY_COUNT = 400


@dataclass(frozen=True)
class OptimismDesign:
    """The simulation parameters: `run_count` studies per size. The defaults are the paper's."""

    predictor_count: int = PAPER_PREDICTOR_COUNT
    correlation: float = PAPER_CORRELATION
    sizes: Sequence[int] = PAPER_SIZES
    run_count: int = PAPER_RUN_COUNT
    seed: int = DEFAULT_SEED

    def __post_init__(self) -> None:
        _validate_range("The number of predictors", self.predictor_count, 1, MAX_PREDICTOR_COUNT)
        _validate_range("The correlation", self.correlation, -0.99, 0.99)
        _validate_range("The number of runs", self.run_count, 1, MAX_RUN_COUNT)
        if not 1 <= len(self.sizes) <= MAX_SIZE_COUNT:
            raise InputError(f"There must be from 1 to {MAX_SIZE_COUNT:,} sample sizes.")
        for size in self.sizes:
            validate_case_count(size)
        validate_seed(self.seed)


@dataclass(frozen=True)
class SizeAccuracy:
    """Mean accuracies over the studies of one size."""

    n: int
    training: float
    leave_one_out: float
    independent: float

    @property
    def overestimate(self) -> float:
        return self.training - self.independent

    @property
    def leave_one_out_error(self) -> float:
        return self.leave_one_out - self.independent


@dataclass(frozen=True)
class OptimismCurve:
    design: OptimismDesign
    rows: Sequence[SizeAccuracy]
    """Sorted by sample size."""

    @property
    def last_unstable_size(self) -> int | None:
        """The largest size whose overestimate exceeds `STABILITY_TOLERANCE`."""
        return max(
            (row.n for row in self.rows if abs(row.overestimate) > STABILITY_TOLERANCE),
            default=None,
        )

    @property
    def point_of_stability(self) -> int | None:
        """The smallest size from which all overestimates are within tolerance, or None."""
        last = self.last_unstable_size or 0
        return min((row.n for row in self.rows if row.n > last), default=None)

    @property
    def inset_rows(self) -> list[SizeAccuracy]:
        """The rows up to `MAX_TYPICAL_SIZE`, if there are several and larger sizes also exist."""
        typical_rows = [row for row in self.rows if row.n <= MAX_TYPICAL_SIZE]
        return typical_rows if 1 < len(typical_rows) < len(self.rows) else []

    @property
    def mean_overestimate(self) -> float:
        return float(np.mean([row.overestimate for row in self.rows]))


def build_size_range(first: int, last: int, step: int) -> list[int]:
    """Return the sizes from `first` to `last` inclusive, even if the final step is shorter."""
    if step < 1 or first > last:
        raise InputError("Sizes go from the smallest to the largest, in steps of 1 or more.")
    return [*range(first, last, step)[:MAX_SIZE_COUNT], last]


def simulate_optimism(
    design: OptimismDesign, progress: Progress = ignore_progress, *, leave_one_out: bool = True
) -> OptimismCurve:
    """Simulate each size of `design`. If `leave_one_out` is false, that slow estimate is NaN."""
    shifts = np.full(design.run_count, design.correlation / np.sqrt(1 - design.correlation**2))
    sizes, rows, completed_cases = sorted(set(design.sizes)), [], 0
    for n in sizes:
        # A separate random stream per size makes its result independent of the other sizes.
        rng = np.random.default_rng([design.seed, n])
        size_progress = create_subtask_progress(progress, completed_cases, n, sum(sizes))
        accuracies = simulate_studies(
            n, design.predictor_count, shifts, rng, size_progress, leave_one_out
        )
        rows.append(SizeAccuracy(n, *accuracies.mean(axis=1).tolist()))
        completed_cases += n
    return OptimismCurve(design, rows)


def simulate_studies(
    n: int,
    predictor_count: int,
    shifts: FloatArray,
    rng: np.random.Generator,
    progress: Progress,
    leave_one_out: bool,
) -> FloatArray:
    """Simulate one study per shift; return training, leave-one-out and new-case accuracy rows."""
    labels = (np.arange(n) % 2).astype(float)[:, None]
    is_batched = n >= predictor_count + _MIN_EXCESS_CASES
    batch_size = max(1, _MAX_BATCH_ELEMENTS // (n * predictor_count)) if is_batched else 1
    accuracies = np.full((3, len(shifts)), np.nan)
    for start in range(0, len(shifts), batch_size):
        batch = slice(start, start + batch_size)
        shift = shifts[batch]
        samples = rng.standard_normal((len(shift), n, predictor_count))
        samples += shift[:, None, None] * (2 * labels - 1)
        training, score_held_out, weights = (_fit_batch if is_batched else _fit_single)(
            samples, labels
        )
        accuracies[0, batch] = ((training > 0) == labels).mean(axis=(1, 2))
        if leave_one_out:
            accuracies[1, batch] = ((score_held_out() > 0) == labels).mean(axis=(1, 2))
        accuracies[2, batch] = _compute_population_accuracy(samples, labels, weights, shift)
        progress((start + len(shift)) / len(shifts))
    return accuracies


def _fit_batch(samples: FloatArray, labels: FloatArray) -> _BatchFit:
    centered = samples - np.full((1, len(labels)), 1 / len(labels)) @ samples
    whitening = np.linalg.inv(np.linalg.cholesky(centered.mT @ centered)).mT
    training, held_out_scores, sums = lda.compute_whitened_scores(centered @ whitening, labels)
    return training, lambda: held_out_scores, (whitening @ sums)[..., 0]


def _fit_single(samples: FloatArray, labels: FloatArray) -> _BatchFit:
    (sample,) = samples

    def score_held_out() -> FloatArray:
        held_out_scores = np.empty_like(labels)
        for rows, scores in lda.compute_held_out_scores(sample, labels, np.arange(len(sample))):
            held_out_scores[rows] = scores
        return held_out_scores[None]

    mean, weights, offset = lda.fit_model(sample, labels)
    return lda.apply_model(sample, mean, weights, offset)[None], score_held_out, weights.T


def _compute_population_accuracy(
    samples: FloatArray, labels: FloatArray, weights: FloatArray, shift: FloatArray
) -> FloatArray:
    """Return the exact accuracy on new cases, without the sampling error of a test set."""
    from scipy.special import ndtr

    row_weights = (labels / labels.sum() + (1 - labels) / (1 - labels).sum()) / 2
    midpoint = (row_weights.T @ samples)[:, 0]
    direction = weights / np.linalg.norm(weights, axis=1, keepdims=True)
    separation, bias = shift * direction.sum(axis=1), (direction * midpoint).sum(axis=1)
    return np.asarray((ndtr(separation - bias) + ndtr(separation + bias)) / 2)


def validate_case_count(case_count: int) -> None:
    _validate_range("The number of cases", case_count, MIN_CASE_COUNT, MAX_CASE_COUNT)


def _validate_range(name: str, value: float, minimum: float, maximum: float) -> None:
    if not minimum <= value <= maximum:
        raise InputError(f"{name} must be from {minimum:,} to {maximum:,}, not {value:,}.")


@dataclass(frozen=True)
class ReportedStudy:
    """A study's size and its reported training-set accuracy, as a proportion."""

    case_count: int
    reported_accuracy: float

    def __post_init__(self) -> None:
        validate_case_count(self.case_count)
        if not 0.5 <= self.reported_accuracy <= 1:
            raise InputError(
                "The reported accuracy must be from 50% to 100%, not "
                f"{self.reported_accuracy * 100:g}%."
            )


@dataclass(frozen=True)
class InflationEstimate:
    case_count: int
    predictor_count: int
    reported_accuracy: float
    expected_accuracy: float
    """The mean new-case accuracy of the simulated studies nearest in reported accuracy."""
    low: float
    high: float
    null_accuracy: float
    """The mean training-set accuracy when the predictors are uninformative."""
    null_p_value: float
    """The proportion of those null studies that reach `reported_accuracy`."""

    @property
    def inflation(self) -> float:
        return self.reported_accuracy - self.expected_accuracy


def estimate_inflation(
    study: ReportedStudy,
    predictor_count: int,
    seed: int = DEFAULT_SEED,
    progress: Progress = ignore_progress,
) -> InflationEstimate:
    """Estimate new-case accuracy from simulated studies with a similar training-set accuracy.

    The predictor strength is unknown, so the best attainable accuracy is distributed uniformly from
    chance to 1.
    """
    from scipy.special import ndtri

    case_count, reported_accuracy = study.case_count, study.reported_accuracy
    rng = np.random.default_rng([seed, case_count])
    bayes_accuracies = 0.5 + (rng.permutation(_STUDY_COUNT) + 0.5) / (2 * _STUDY_COUNT)
    shifts = np.append(
        ndtri(bayes_accuracies) / np.sqrt(predictor_count), np.zeros(_NULL_STUDY_COUNT)
    )
    training, _, independent = simulate_studies(
        case_count, predictor_count, shifts, rng, progress, False
    )
    distance = np.abs(training[:_STUDY_COUNT] - reported_accuracy)
    nearest_accuracies = independent[:_STUDY_COUNT][
        distance <= np.sort(distance)[_NEAREST_STUDY_COUNT - 1]
    ]
    low, high = np.quantile(nearest_accuracies, [0.025, 0.975]).tolist()
    null_accuracies = training[_STUDY_COUNT:]
    return InflationEstimate(
        case_count,
        predictor_count,
        reported_accuracy,
        float(nearest_accuracies.mean()),
        low,
        high,
        float(null_accuracies.mean()),
        float(np.mean(null_accuracies >= reported_accuracy - 1e-9)),
    )


@dataclass(frozen=True)
class OptimismStudy:
    curve: OptimismCurve
    """With the default design, this is the paper's second figure."""
    inflation: InflationEstimate | None = None
    first_figure_curves: Sequence[OptimismCurve] = ()
    """The paper's training-set accuracies for 8, 12 and 19 predictors, uninformative and weak."""


def run_optimism_study(
    design: OptimismDesign,
    inflation: InflationEstimate | None = None,
    include_first_figure: bool = False,
    progress: Progress = ignore_progress,
) -> OptimismStudy:
    paper_designs = [
        OptimismDesign(predictor_count, correlation, PAPER_SIZES, design.run_count, design.seed)
        for correlation in (0.0, 0.1)
        for predictor_count in (8, 12, 19)
        if include_first_figure
    ]
    step_count = 1 + len(paper_designs)
    stages = (create_subtask_progress(progress, step, 1, step_count) for step in range(step_count))
    curve = simulate_optimism(design, next(stages))
    curves = [
        simulate_optimism(paper_design, next(stages), leave_one_out=False)
        for paper_design in paper_designs
    ]
    return OptimismStudy(curve, inflation, curves)
