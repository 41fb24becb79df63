"""Serializable classifiers: the validation plan, fixed in advance, and the fitted model."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from montecarlo.validation import knn, lda
from montecarlo.validation.folds import DEFAULT_FOLD_COUNT, FloatArray, IndexArray, ScoreBatches
from montecarlo.validation.performance import Performance, ValidationScheme
from montecarlo.validation.sample import MAX_FEATURE_COUNT, MAX_MAGNITUDE, MAX_ROW_COUNT, Sample
from resources import __version__
from scoring.common.errors import InputError
from scoring.common.storage import MEGABYTE, read_json, write_json

ModelKind = Literal["lda", "knn"]
MODEL_NAMES: dict[ModelKind, str] = {
    "lda": "Linear discriminant analysis",
    "knn": "K nearest neighbors",
}
DEFAULT_SEED = 0

MAX_FILE_BYTES = 100 * MEGABYTE

_Value = Annotated[float, msgspec.Meta(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
_Weight = Annotated[float, msgspec.Meta(ge=-1e200, le=1e200)]
_Rate = Annotated[float, msgspec.Meta(ge=0, le=1)]


class ValidationPlan(msgspec.Struct, frozen=True):
    model: ModelKind = "lda"
    k: int | None = None
    """The neighbor count. None selects the odd number nearest sqrt(training row count)."""
    scale: bool = True
    folds: int = DEFAULT_FOLD_COUNT
    seed: int = DEFAULT_SEED

    def __post_init__(self) -> None:
        if self.k is not None and self.model != "knn":
            raise InputError("k is a number of neighbors, which only the knn model has.")
        if self.k is not None and self.k < 1:
            raise InputError(f"k must be at least 1, not {self.k}.")
        validate_seed(self.seed)

    def compute_training_scores(self, features: FloatArray, labels: FloatArray) -> ScoreBatches:
        compute_scores = (
            lda.compute_training_scores if self.model == "lda" else knn.compute_training_scores
        )
        return compute_scores(features, labels)

    def compute_held_out_scores(
        self, features: FloatArray, labels: FloatArray, folds: IndexArray
    ) -> ScoreBatches:
        if self.model == "lda":
            return lda.compute_held_out_scores(features, labels, folds)
        return knn.compute_held_out_scores(features, labels, folds, self.k, self.scale)


def validate_seed(seed: int) -> None:
    if not 0 <= seed < 2**63:
        raise InputError(f"The seed must be a whole number from 0 to {2**63 - 1}.")


class LdaModel(msgspec.Struct, frozen=True, tag="lda", tag_field="model"):
    """A linear model: deceptive if offset + sum(weight * (value - mean)) > 0. NaN is the mean."""

    means: list[_Value]
    weights: list[_Weight]
    offset: _Weight


class KnnModel(msgspec.Struct, frozen=True, tag="knn", tag_field="model"):
    """A k-nearest-neighbors model, stored as its training rows. Null is a missing value."""

    k: Annotated[int, msgspec.Meta(ge=1)]
    rows: Annotated[list[list[_Value | None]], msgspec.Meta(max_length=MAX_ROW_COUNT)]
    deceptive: list[bool]


class RecordedAccuracy(msgspec.Struct, frozen=True):
    """An accuracy estimate stored when the classifier was fitted."""

    accuracy: _Rate
    low: _Rate
    high: _Rate


class Classifier(
    msgspec.Struct,
    frozen=True,
    rename={"fitted_model": "fitted", "generator": "made_with", "primary_scheme": "headline"},
):
    format: Literal["cutscore-classifier"]
    version: Literal[1]
    generator: str
    source: str
    label: str
    classes: tuple[str, str]
    group: str | None
    features: Annotated[list[str], msgspec.Meta(min_length=1, max_length=MAX_FEATURE_COUNT)]
    plan: ValidationPlan
    primary_scheme: ValidationScheme
    results: dict[ValidationScheme, RecordedAccuracy]
    fitted_model: LdaModel | KnnModel
    row_digests: Annotated[list[str], msgspec.Meta(min_length=1)]
    """With `group_digests`, used to detect test rows and groups that were in the training set."""
    group_digests: list[str]

    def __post_init__(self) -> None:
        fitted_model, feature_count = self.fitted_model, len(self.features)
        if isinstance(fitted_model, LdaModel):
            is_consistent = (
                self.plan.model == "lda"
                and len(fitted_model.means) == len(fitted_model.weights) == feature_count
            )
        else:
            is_consistent = (
                self.plan.model == "knn"
                and fitted_model.k <= len(fitted_model.rows) == len(fitted_model.deceptive)
                and all(len(row) == feature_count for row in fitted_model.rows)
            )
        if not is_consistent:
            raise ValueError("its fitted values do not match its plan and features")
        if (
            self.primary_scheme not in self.results
            or self.primary_scheme is ValidationScheme.TRAINING
        ):
            raise ValueError("its headline is not one of its out-of-sample results")

    def compute_scores(self, features: FloatArray) -> ScoreBatches:
        fitted_model = self.fitted_model
        if isinstance(fitted_model, LdaModel):
            weights, offset = (
                np.array(fitted_model.weights)[:, None],
                np.array([fitted_model.offset]),
            )
            scores = lda.apply_model(features, np.array(fitted_model.means), weights, offset)
            return iter([(np.arange(len(features)), scores)])
        training_rows, labels = (
            np.array(fitted_model.rows, dtype=float),
            np.array(fitted_model.deceptive, dtype=float),
        )
        return knn.compute_test_scores(
            training_rows, labels[:, None], features, fitted_model.k, self.plan.scale
        )


def fit_classifier(
    sample: Sample,
    plan: ValidationPlan,
    estimates: Mapping[ValidationScheme, Performance],
    primary_scheme: ValidationScheme,
) -> Classifier:
    """Fit the model of `plan` to all rows of `sample`, and record `estimates` with it."""
    accuracies = {scheme: estimate.accuracy for scheme, estimate in estimates.items()}
    return Classifier(
        format="cutscore-classifier",
        version=1,
        generator=f"Cutscore {__version__}",
        source=sample.source,
        label=sample.label,
        classes=sample.classes,
        group=sample.group,
        features=list(sample.feature_names),
        plan=plan,
        primary_scheme=primary_scheme,
        results={
            scheme: RecordedAccuracy(accuracy.value, accuracy.low, accuracy.high)
            for scheme, accuracy in accuracies.items()
        },
        fitted_model=_fit_model(sample, plan),
        row_digests=sorted(compute_row_digests(sample)),
        group_digests=sorted(compute_group_digests(sample)),
    )


def save_classifier(path: Path, classifier: Classifier) -> None:
    write_json(path, classifier)


def load_classifier(path: Path) -> Classifier:
    return read_json(path, Classifier, "a classifier saved by Cutscore", MAX_FILE_BYTES)


def compute_row_digests(sample: Sample) -> list[str]:
    # Canonicalize the bytes: adding 0.0 maps -0 to 0, and NaN (variable bytes) becomes infinity.
    rows = np.nan_to_num(sample.features + 0.0, nan=np.inf).astype("<f8")
    return [_compute_digest(row.tobytes()) for row in rows]


def compute_group_digests(sample: Sample) -> set[str]:
    return {_compute_digest(name.encode()) for name in set(sample.row_groups)}


def _compute_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def _fit_model(sample: Sample, plan: ValidationPlan) -> LdaModel | KnnModel:
    if plan.model == "lda":
        mean, weights, offset = lda.fit_model(
            sample.features, sample.deceptive[:, None].astype(float)
        )
        return LdaModel(mean.tolist(), weights[:, 0].tolist(), float(offset[0]))
    k = plan.k or int(knn.compute_default_k(len(sample)))
    return KnnModel(k, sample.features.tolist(), sample.deceptive.tolist())
