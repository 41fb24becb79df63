"""A complete validation: accuracy under each scheme, and warnings about data leakage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from montecarlo.validation.classifier import (
    Classifier,
    ValidationPlan,
    compute_group_digests,
    compute_row_digests,
    fit_classifier,
)
from montecarlo.validation.folds import IndexArray, assign_stratified_folds
from montecarlo.validation.performance import (
    Performance,
    ValidationScheme,
    compute_performance,
    generate_labelings,
)
from montecarlo.validation.sample import Sample
from scoring.common.errors import InputError
from scoring.common.formatting import format_plural
from scoring.common.progress import Progress, create_subtask_progress, ignore_progress

FeatureSets = Mapping[str, Sequence[str]]

_MIN_EVIDENCE_COUNT = 20
_OVERLAP_SIGNIFICANCE_LEVEL = 0.001
_MAX_MISMATCH_RATIO = 0.15


@dataclass(frozen=True)
class FeatureSetResult:
    """The cross-validated performance of a feature subset."""

    name: str
    features: tuple[str, ...]
    estimate: Performance


@dataclass(frozen=True, eq=False)
class ValidationResult:
    classifier: Classifier
    estimates: Mapping[ValidationScheme, Performance]
    primary_scheme: ValidationScheme
    """The scheme whose estimate is quoted; never the training-set scheme."""
    notices: tuple[str, ...]
    sample: Sample | None = None
    """The training sample, or None for a saved classifier."""
    test_sample: Sample | None = None
    sets: Sequence[FeatureSetResult] = ()
    """Results under the classifier's primary scheme. The last set contains all features."""
    has_overlap: bool = False
    """Whether the test sample appears to share rows or groups with the training sample."""

    @property
    def quotable_scheme(self) -> ValidationScheme | None:
        """`primary_scheme`, or None if it is an independent test that overlaps the training
        data.
        """
        return (
            None
            if self.has_overlap and self.primary_scheme is ValidationScheme.INDEPENDENT
            else self.primary_scheme
        )

    @property
    def primary_estimate(self) -> Performance:
        return self.estimates[self.primary_scheme]


@dataclass(frozen=True, eq=False)
class ValidationJob:
    """The arguments of `run_validation`."""

    sample: Sample
    plan: ValidationPlan
    sets: FeatureSets
    test_sample: Sample | None

    def run(self, progress: Progress = ignore_progress) -> ValidationResult:
        return run_validation(self.sample, self.plan, self.sets, self.test_sample, progress)


def run_validation(
    sample: Sample,
    plan: ValidationPlan,
    sets: FeatureSets | None = None,
    test_sample: Sample | None = None,
    progress: Progress = ignore_progress,
) -> ValidationResult:
    sample, sets = sample.sort_by_content(), sets or {}
    rng, groups = np.random.default_rng(plan.seed), sample.groups
    folds = _build_folds(sample, plan, rng)
    labels = generate_labelings(sample.deceptive, groups, rng)
    step_count = 1 + len(folds) + len(sets) + (test_sample is not None)
    stages = (create_subtask_progress(progress, step, 1, step_count) for step in range(step_count))

    def cross_validate(subset: Sample, scheme: ValidationScheme) -> Performance:
        scores = plan.compute_held_out_scores(subset.features, labels, folds[scheme])
        return compute_performance(scores, labels, groups, next(stages))

    training_scores = plan.compute_training_scores(sample.features, labels)
    estimates = {
        ValidationScheme.TRAINING: compute_performance(
            training_scores, labels, groups, next(stages)
        )
    }
    estimates |= {scheme: cross_validate(sample, scheme) for scheme in folds}
    primary_scheme = (
        ValidationScheme.LEAVE_GROUP_OUT if sample.group else ValidationScheme.LEAVE_ONE_OUT
    )
    set_results = [
        FeatureSetResult(
            name, tuple(names), cross_validate(sample.with_features(names), primary_scheme)
        )
        for name, names in sets.items()
    ]
    if set_results:
        set_results.append(
            FeatureSetResult(
                _get_full_set_name(sample, sets), sample.feature_names, estimates[primary_scheme]
            )
        )
    classifier = fit_classifier(sample, plan, estimates, primary_scheme)
    notices = (*sample.notices, *list_sample_cautions(sample))
    if test_sample is None:
        return ValidationResult(
            classifier, estimates, primary_scheme, notices, sample, sets=set_results
        )
    test_result = evaluate_classifier(classifier, test_sample, next(stages))
    return replace(
        test_result,
        estimates=estimates | dict(test_result.estimates),
        primary_scheme=test_result.quotable_scheme or primary_scheme,
        notices=tuple(dict.fromkeys(notices + test_result.notices)),
        sample=sample,
        sets=set_results,
    )


def evaluate_classifier(
    classifier: Classifier, test_sample: Sample, progress: Progress = ignore_progress
) -> ValidationResult:
    """Evaluate a fitted `classifier` on `test_sample` without refitting."""
    test_sample = test_sample.with_features(classifier.features).sort_by_content()
    groups = test_sample.groups
    labels = generate_labelings(
        test_sample.deceptive, groups, np.random.default_rng(classifier.plan.seed)
    )
    scores = (
        (rows, np.broadcast_to(batch_scores, (len(rows), labels.shape[1])))
        for rows, batch_scores in classifier.compute_scores(test_sample.features)
    )
    estimates = {
        ValidationScheme.INDEPENDENT: compute_performance(scores, labels, groups, progress)
    }
    overlap_notices = list_overlap_notices(classifier, test_sample)
    notices = (*overlap_notices, *test_sample.notices)
    return ValidationResult(
        classifier,
        estimates,
        ValidationScheme.INDEPENDENT,
        notices,
        test_sample=test_sample,
        has_overlap=bool(overlap_notices),
    )


def _get_full_set_name(sample: Sample, sets: FeatureSets) -> str:
    is_covered = {name for names in sets.values() for name in names} == set(sample.feature_names)
    return "both" if is_covered and len(sets) == 2 and "both" not in sets else "all features"


def _build_folds(
    sample: Sample, plan: ValidationPlan, rng: np.random.Generator
) -> dict[ValidationScheme, IndexArray]:
    folds = {
        ValidationScheme.LEAVE_ONE_OUT: np.arange(len(sample)),
        ValidationScheme.K_FOLD: assign_stratified_folds(sample.deceptive, plan.folds, rng),
    }
    if (groups := sample.groups) is not None:
        folds[ValidationScheme.LEAVE_GROUP_OUT] = groups
    for name, class_mask in zip(sample.classes, (~sample.deceptive, sample.deceptive), strict=True):
        if class_mask.sum() < 2:
            raise InputError(
                format_plural(
                    '{source} has {count} row labeled "{name}".',
                    '{source} has {count} rows labeled "{name}".',
                    int(class_mask.sum()),
                    source=sample.source,
                    name=name,
                )
                + " Each class needs at least two, so that one is left when another is held out."
            )
        if groups is not None and len(set(groups[class_mask])) < 2:
            raise InputError(
                f'In {sample.source} every row labeled "{name}" has the same "{sample.group}". '
                "Each class needs at least two groups, so that one is left when another is "
                "held out."
            )
    min_training_size = len(sample) - max(int(np.bincount(fold).max()) for fold in folds.values())
    if plan.k is not None and plan.k > min_training_size:
        raise InputError(
            format_plural(
                "k is {k}, but the smallest training set has only {count} row.",
                "k is {k}, but the smallest training set has only {count} rows.",
                min_training_size,
                k=plan.k,
            )
        )
    return folds


def list_sample_cautions(sample: Sample) -> list[str]:
    return [*_list_near_copy_notices(sample), *_list_duplicate_row_notices(sample)]


def list_overlap_notices(classifier: Classifier, sample: Sample) -> list[str]:
    """Return notices that `sample` may overlap the training data; empty if it seems independent."""
    from scipy.special import bdtrc

    reasons = []
    shared_group_count = len(compute_group_digests(sample) & set(classifier.group_digests))
    if shared_group_count:
        reasons.append(
            format_plural(
                '{test} shares {count} name in "{group}" with {training}.',
                '{test} shares {count} names in "{group}" with {training}.',
                shared_group_count,
                test=sample.source,
                group=sample.group,
                training=classifier.source,
            )
            + " If those are the same people or recordings, the test is not independent. If they "
            "only share codes, rename them."
        )
    training_digests = set(classifier.row_digests)
    repeat_count = sum(digest in training_digests for digest in compute_row_digests(sample))
    # Categorical rows can coincide by chance; estimate that rate from the training rows.
    row_count = len(classifier.row_digests)
    unique_count = int((np.unique(classifier.row_digests, return_counts=True)[1] == 1).sum())
    repeat_probability = (row_count - unique_count + 1) / (row_count + 1)
    if (
        repeat_count
        and bdtrc(repeat_count - 1, len(sample), repeat_probability) < _OVERLAP_SIGNIFICANCE_LEVEL
    ):
        reasons.append(
            format_plural(
                "{count} of the {rows} in {test} repeats a row of {training} exactly, so the test "
                "is not independent.",
                "{count} of the {rows} in {test} repeat rows of {training} exactly, so the test is "
                "not independent.",
                repeat_count,
                rows=format_plural("{count} row", "{count} rows", len(sample)),
                test=sample.source,
                training=classifier.source,
            )
        )
    return reasons


def _list_near_copy_notices(sample: Sample) -> list[str]:
    """Return notices for binary features that almost always match the label or its inverse."""
    notices = []
    for name, column in zip(sample.feature_names, sample.features.T, strict=True):
        is_present = ~np.isnan(column)
        if (row_count := int(is_present.sum())) < _MIN_EVIDENCE_COUNT or len(
            np.unique(column[is_present])
        ) != 2:
            continue
        deceptive = sample.deceptive[is_present]
        match_count = int(
            np.count_nonzero((column[is_present] == column[is_present].max()) == deceptive)
        )
        minority_count = min(deceptive.sum(), row_count - deceptive.sum())
        if min(match_count, row_count - match_count) < _MAX_MISMATCH_RATIO * minority_count:
            notices.append(
                f'"{name}" matches the label in '
                f"{max(match_count, row_count - match_count):,} of {row_count:,} rows. "
                "If it was derived from the label, leave it out."
            )
    return notices


def _list_duplicate_row_notices(sample: Sample) -> list[str]:
    """Return a notice of duplicate rows, unless the features are coarse enough to coincide."""
    if sample.group:
        return []
    distinct_count = len(set(compute_row_digests(sample)))
    max_cardinality = max(len(np.unique(column)) for column in sample.features.T)
    if (
        distinct_count == len(sample)
        or len(sample.feature_names) < 3
        or max_cardinality < max(_MIN_EVIDENCE_COUNT, distinct_count / 2)
    ):
        return []
    return [
        f"{len(sample) - distinct_count:,} of the rows repeat another row exactly. A copy left in "
        "training gives its twin away: remove the copies, or give their source as the group."
    ]
