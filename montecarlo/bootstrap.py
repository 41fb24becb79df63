"""Bootstrap of a local reference from confirmed cases, with its out-of-sample accuracy."""

from collections.abc import Callable
from contextlib import suppress
from copy import replace
from dataclasses import dataclass
from functools import partial
from math import isnan, nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from montecarlo.accuracy import DEFAULT_SEED, Accuracy, compute_accuracy
from montecarlo.confirmed_cases import ConfirmedCases
from montecarlo.design import DEFAULT_BASE_RATE, Design, validate_base_rate
from montecarlo.metrics import Estimate, FloatArray, build_estimates, compute_metrics
from montecarlo.resampling import GroupFit, ResamplingUnit, bootstrap_parameters, fit_parameters
from montecarlo.simulation import validate_seed
from montecarlo.validation.folds import DEFAULT_FOLD_COUNT, assign_stratified_folds, iter_splits
from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.common.intervals import compute_clopper_pearson_interval
from scoring.common.progress import Progress, create_subtask_progress, ignore_progress
from scoring.series.alphas import Alphas
from scoring.series.named_protocols import MAX_PROTOCOL_NAME_LENGTH
from scoring.series.protocol import Protocol, ProtocolOptions, resolve_protocol
from scoring.series.reference import (
    MAX_CORRELATION,
    GroupParameters,
    OutOfSampleAccuracy,
    Reference,
    require_published_reference,
)
from scoring.series.rules import DI, INC, apply_rule
from scoring.series.scales import SCALE_BY_SYSTEM, SYSTEM_NAMES
from scoring.series.sheet import check_question_count

DEFAULT_RESAMPLE_COUNT = 2000
RESAMPLE_LIMITS = (100, 100_000)
STRICTER_ALPHAS = (0.025, 0.01, 0.005, 0.001, 0.0001, 0.00001, 0.000001)
"""Fallback alphas, tried in order if the groups are too far apart for the requested alphas."""


@dataclass(frozen=True)
class BootstrapConfig:
    """The options for building a reference, and the protocol used to evaluate it."""

    protocol_options: ProtocolOptions
    question_count: int = 4
    name: str = ""
    unit: ResamplingUnit = "examinations"
    smooth: bool = False
    resample_count: int = DEFAULT_RESAMPLE_COUNT
    seed: int = DEFAULT_SEED
    base_rate: float = DEFAULT_BASE_RATE

    def __post_init__(self) -> None:
        check_question_count(self.question_count)
        validate_seed(self.seed)
        validate_base_rate(self.base_rate)
        min_count, max_count = RESAMPLE_LIMITS
        if not min_count <= self.resample_count <= max_count:
            raise InputError(
                f"A bootstrap has {min_count} to {max_count:,} resamples, not "
                f"{self.resample_count}."
            )
        if len(self.name) > MAX_PROTOCOL_NAME_LENGTH:
            raise InputError(
                f"A reference's name has at most {MAX_PROTOCOL_NAME_LENGTH} characters."
            )
        if self.protocol_options.reference:
            raise InputError("The bootstrap builds a new reference, and so cannot be given one.")
        require_published_reference(SCALE_BY_SYSTEM[self.protocol_options.system])
        resolve_protocol(self.protocol_options, self.question_count)


class ObservedAccuracy(NamedTuple):
    """The empirical accuracy of decisions on the cases, without a normality assumption."""

    counts: NDArray[np.intp]
    """`[state, result]` counts. States: deceptive, truthful. Results: DI, INC, NDI."""
    metrics: dict[str, Estimate]


@dataclass(frozen=True)
class BootstrapResult:
    """A local reference with its parameter intervals and accuracy estimates."""

    cases: ConfirmedCases
    config: BootstrapConfig
    deceptive: GroupFit
    truthful: GroupFit
    reference: Reference
    protocol: Protocol | None
    """The configured protocol on the new reference, or None if no alphas yield cutscores."""
    held_out: ObservedAccuracy
    """The cross-validated accuracy, which is the one to quote."""
    in_sample: ObservedAccuracy
    """The accuracy with cutscores fitted to the same cases."""
    published: ObservedAccuracy
    """The accuracy of the same protocol options on the published reference."""
    modeled: Accuracy | None

    @property
    def fits(self) -> tuple[GroupFit, GroupFit]:
        return self.deceptive, self.truthful


def run_bootstrap(
    cases: ConfirmedCases, config: BootstrapConfig, progress: Progress = ignore_progress
) -> BootstrapResult:
    if SCALE_BY_SYSTEM[config.protocol_options.system] != cases.scale:
        raise InputError(
            f"{cases.source} holds {SYSTEM_NAMES[cases.scale]} scores, and the protocol is for "
            f"{SYSTEM_NAMES[config.protocol_options.system]}."
        )
    try:
        reference = _fit_reference(cases, config, np.arange(len(cases.is_deceptive)))
    except InputError as error:
        raise InputError(
            f"{cases.source} gives no usable reference. {str(error).rstrip('.')}. Check the truth "
            "of the cases and the signs of their scores."
        ) from error
    rngs = np.random.default_rng(config.seed).spawn(4)
    fit_args = (config.question_count, config.unit, config.resample_count, config.smooth)
    deceptive, truthful = (
        bootstrap_parameters(
            group,
            *fit_args,
            rngs[group_index],
            create_subtask_progress(progress, group_index, 1, 2),
        )
        for group_index, group in enumerate(cases.groups)
    )
    held_out, in_sample, published = (
        _compute_observed_accuracy(results, cases, config, rngs[3])
        for results in (
            _decide_held_out_cases(cases, config, rngs[2]),
            _decide_cases(
                cases.subtotals,
                lambda count: _resolve_usable_protocol(config.protocol_options, reference, count),
            ),
            _decide_cases(
                cases.subtotals, lambda count: resolve_protocol(config.protocol_options, count)
            ),
        )
    )
    reference = replace(
        reference, out_of_sample=_summarize_out_of_sample(held_out, cases, config, reference)
    )
    protocol = _resolve_usable_protocol(config.protocol_options, reference, config.question_count)
    modeled = compute_accuracy(protocol, Design(), config.base_rate) if protocol else None
    return BootstrapResult(
        cases,
        config,
        deceptive,
        truthful,
        reference,
        protocol,
        held_out,
        in_sample,
        published,
        modeled,
    )


def _fit_reference(
    cases: ConfirmedCases, config: BootstrapConfig, case_indices: NDArray[np.intp]
) -> Reference:
    subtotals, deceptive = cases.subtotals[case_indices], cases.is_deceptive[case_indices]
    groups = []
    for group_mask in (deceptive, ~deceptive):
        mean, sd, correlation = fit_parameters(
            subtotals[group_mask], config.question_count, config.unit
        )
        clipped_correlation = (
            0.0 if isnan(correlation) else min(max(correlation, 0.0), MAX_CORRELATION)
        )
        groups.append(GroupParameters(round(mean, 3), round(sd, 3), round(clipped_correlation, 3)))
    unit_text = "whole examinations" if config.unit == "examinations" else "single questions"
    omission_text = (
        ", without the folder's unreadable or conflicting files" if cases.problems else ""
    )
    return Reference(
        name=config.name.strip() or f"Local {SYSTEM_NAMES[cases.scale]} reference",
        scale=cases.scale,
        question_count=config.question_count,
        deceptive=groups[0],
        truthful=groups[1],
        case_count=len(case_indices),
        origin=(
            f"{len(case_indices):,} confirmed local examinations ({deceptive.sum():,} deceptive, "
            f"{(~deceptive).sum():,} truthful) in {cases.source}, bootstrapped by "
            f"{unit_text} with seed "
            f"{config.seed}{omission_text}"
        ),
    )


def _resolve_usable_protocol(
    protocol_options: ProtocolOptions, reference: Reference, question_count: int
) -> Protocol | None:
    requested = protocol_options.alphas or Alphas()
    stricter_alphas = (
        Alphas(min(a, requested.deceptive), min(a, requested.truthful)) for a in STRICTER_ALPHAS
    )
    for alphas in (requested, *stricter_alphas):
        with suppress(InputError):
            return resolve_protocol(
                replace(protocol_options, reference=reference, alphas=alphas), question_count
            )
    return None


def _decide_cases(
    subtotals: FloatArray, get_protocol: Callable[[int], Protocol | None]
) -> NDArray[np.int8]:
    """Decide each case with the protocol for its question count; INC if there is no protocol."""
    question_counts = (~np.isnan(subtotals)).sum(axis=1)
    results = np.full(len(subtotals), INC, dtype=np.int8)
    for question_count in set(question_counts.tolist()):
        if protocol := get_protocol(question_count):
            scores = subtotals[question_counts == question_count, :question_count]
            results[question_counts == question_count] = apply_rule(
                protocol.rule,
                scores.sum(axis=1),
                scores.min(axis=1),
                *protocol.cutscores.to_tuple(),
            )
    return results


def _decide_held_out_cases(
    cases: ConfirmedCases, config: BootstrapConfig, rng: np.random.Generator
) -> NDArray[np.int8]:
    results = np.full(len(cases.is_deceptive), INC, dtype=np.int8)
    for train_indices, test_indices in iter_splits(
        assign_stratified_folds(cases.is_deceptive, DEFAULT_FOLD_COUNT, rng)
    ):
        # If a fold yields no usable reference, its cases remain INC.
        with suppress(InputError):
            get_protocol = partial(
                _resolve_usable_protocol,
                config.protocol_options,
                _fit_reference(cases, config, train_indices),
            )
            results[test_indices] = _decide_cases(cases.subtotals[test_indices], get_protocol)
    return results


def _compute_observed_accuracy(
    results: NDArray[np.int8],
    cases: ConfirmedCases,
    config: BootstrapConfig,
    rng: np.random.Generator,
) -> ObservedAccuracy:
    """Compute metrics with bootstrap intervals, by a multinomial draw within each group."""
    group_masks = (cases.is_deceptive, ~cases.is_deceptive)
    counts = np.array(
        [np.bincount(results[group_mask] - DI, minlength=3) for group_mask in group_masks]
    )
    resampled_counts = [
        rng.multinomial(row.sum(), row / row.sum(), config.resample_count) for row in counts
    ]
    values = compute_metrics(
        np.concatenate([counts[None], np.stack(resampled_counts, axis=1)]), config.base_rate
    )
    # Resampling cannot vary an unobserved outcome; report a zero-width interval as undefined.
    metrics = {
        name: Estimate(estimate.value, nan, nan) if estimate.low == estimate.high else estimate
        for name, estimate in build_estimates(values[:, 0], values[:, 1:]).items()
    }
    value = metrics["accuracy"].value
    if not isnan(value):
        effective_count = 4 / float((1 / (counts[:, 0] + counts[:, 2])).sum())
        metrics["accuracy"] = Estimate(
            value, *compute_clopper_pearson_interval(value * effective_count, effective_count)
        )
    return ObservedAccuracy(counts, metrics)


def _summarize_out_of_sample(
    held_out: ObservedAccuracy, cases: ConfirmedCases, config: BootstrapConfig, reference: Reference
) -> OutOfSampleAccuracy | None:
    accuracy_estimate = held_out.metrics["accuracy"]
    question_counts = sorted(set(cases.question_counts.tolist()))
    protocol = _resolve_usable_protocol(config.protocol_options, reference, question_counts[-1])
    if isnan(accuracy_estimate.value) or not protocol:
        return None
    is_refitted = protocol.alphas and protocol.system != "essm"
    refit_text = (
        "reference and cutscores refitted in each" if is_refitted else "cutscores fixed beforehand"
    )
    counts_text = format_list([str(count) for count in question_counts], "or")
    return OutOfSampleAccuracy(
        method=f"{DEFAULT_FOLD_COUNT} folds, {refit_text}; three charts of {counts_text} questions",
        protocol=str(protocol),
        accuracy=accuracy_estimate.value,
        lower_limit=accuracy_estimate.low,
        upper_limit=accuracy_estimate.high,
        inconclusive_rate=held_out.metrics["inconclusive"].value,
    )
