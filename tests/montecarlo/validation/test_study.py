from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from montecarlo.validation.classifier import ValidationPlan
from montecarlo.validation.performance import (
    ValidationScheme,
    compute_roc_curve,
    generate_labelings,
)
from montecarlo.validation.study import run_validation
from scoring.common.errors import InputError
from scoring.common.progress import CanceledError

MODELS = ["lda", "knn"]


def generate_signal(seed, row_count=60, feature_count=4, effect_size=1.0):
    deceptive = np.arange(row_count) % 2 == 0
    noise = np.random.default_rng(seed).normal(size=(row_count, feature_count))
    return noise + effect_size * deceptive[:, None], deceptive


def generate_speakers(seed, speaker_count=20, row_count=6):
    """Return rows clustered by speaker, with one label per speaker, independent of the features."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(speaker_count), row_count)
    features = 3 * rng.normal(size=(speaker_count, 5))[groups] + rng.normal(
        size=(speaker_count * row_count, 5)
    )
    return features, groups % 2 == 0, groups


@pytest.mark.parametrize("model", MODELS)
def test_validation_with_real_effect_is_above_chance(create_sample, model):
    result = run_validation(create_sample(*generate_signal(0)), ValidationPlan(model))
    assert result.primary_scheme is ValidationScheme.LEAVE_ONE_OUT
    assert result.primary_estimate.is_above_chance
    assert result.primary_estimate.p_value == 0.001
    assert result.primary_estimate.accuracy.low < 0.84 < result.primary_estimate.accuracy.high


@pytest.mark.parametrize("model", MODELS)
def test_validation_with_shuffled_labels_is_at_chance(create_sample, model):
    features, deceptive = generate_signal(1)
    rng = np.random.default_rng(1)
    estimates = [
        run_validation(
            create_sample(features, rng.permutation(deceptive)), ValidationPlan(model)
        ).primary_estimate
        for _ in range(60)
    ]
    assert np.mean([estimate.accuracy.value for estimate in estimates]) == pytest.approx(
        0.49, abs=0.04
    )
    assert sum(estimate.is_above_chance for estimate in estimates) <= 7
    assert np.mean([estimate.p_value for estimate in estimates]) == pytest.approx(0.5, abs=0.12)


def test_leave_group_out_prevents_speaker_leakage(create_sample):
    result = run_validation(create_sample(*generate_speakers(0)), ValidationPlan("knn", k=3))
    leave_one_out = result.estimates[ValidationScheme.LEAVE_ONE_OUT]
    assert min(leave_one_out.accuracy.value, leave_one_out.shuffled_accuracy) > 0.9
    assert result.primary_scheme is ValidationScheme.LEAVE_GROUP_OUT
    assert not result.primary_estimate.is_above_chance


def test_majority_class_prediction_is_not_above_chance(create_sample):
    estimate = run_validation(
        create_sample(np.ones((100, 1)), np.arange(100) < 10), ValidationPlan("knn")
    ).primary_estimate
    assert (estimate.accuracy.value, estimate.balanced_accuracy, estimate.p_value) == (0.9, 0.5, 1)


def test_labelings_permute_whole_groups():
    groups = np.repeat(np.arange(6), 3)
    deceptive = np.array([1, 1, 1, 0, 0, 0] * 2 + [0, 0, 0, 1, 0, 0], dtype=bool)
    labels = generate_labelings(deceptive, groups, np.random.default_rng(0))
    np.testing.assert_array_equal(labels[:, 0], deceptive)
    assert not np.ptp(labels[:15].reshape(5, 3, -1), axis=1).any()
    assert set(labels[:15].sum(axis=0)) == {6}
    assert set(map(tuple, labels[15:].T)) == {(1, 0, 0), (0, 1, 1)}


@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from(MODELS))
def test_validation_is_invariant_to_row_order(create_sample, seed, model):
    rng = np.random.default_rng(seed)
    columns = rng.choice([0, 1, 2, np.nan], (30, 3)), np.arange(30) % 2, np.arange(30) % 7
    order = rng.permutation(30)
    original = run_validation(create_sample(*columns), ValidationPlan(model))
    shuffled = run_validation(
        create_sample(*(column[order] for column in columns)), ValidationPlan(model)
    )
    for scheme, estimate in original.estimates.items():
        np.testing.assert_equal(astuple(estimate), astuple(shuffled.estimates[scheme]))


@given(st.lists(st.integers(-3, 3), min_size=4, max_size=40))
def test_roc_area_with_ties_matches_scikit_learn(scores):
    deceptive = np.arange(len(scores)) % 3 == 0
    curve = compute_roc_curve(np.array(scores, dtype=float), deceptive)
    assert curve.area == pytest.approx(roc_auc_score(deceptive, scores))


def test_feature_set_results_include_combined_set(create_sample):
    features, deceptive = generate_signal(8, effect_size=0)
    features[:, 0] += 3 * deceptive
    feature_sets = {"verbal": ["x0", "x1"], "nonverbal": ["x2", "x3"]}
    result = run_validation(create_sample(features, deceptive), ValidationPlan(), feature_sets)
    verdicts = {set_result.name: set_result.estimate.is_above_chance for set_result in result.sets}
    assert verdicts == {"verbal": True, "nonverbal": False, "both": True}
    verbal_result = run_validation(create_sample(features[:, :2], deceptive), ValidationPlan())
    assert result.sets[0].estimate.accuracy == verbal_result.primary_estimate.accuracy


@pytest.mark.parametrize("model", MODELS)
def test_independent_sample_becomes_primary_scheme(create_sample, model):
    result = run_validation(
        create_sample(*generate_signal(3)),
        ValidationPlan(model),
        test_sample=create_sample(*generate_signal(4, row_count=200)),
    )
    assert result.primary_scheme is ValidationScheme.INDEPENDENT
    assert result.primary_estimate.accuracy.total == 200
    assert result.primary_estimate.accuracy.value == pytest.approx(0.82, abs=0.07)
    assert not result.notices


def test_test_sample_with_training_rows_is_not_independent(create_sample):
    sample = create_sample(*generate_signal(3))
    result = run_validation(sample, ValidationPlan("knn"), test_sample=sample)
    assert result.primary_scheme is ValidationScheme.LEAVE_ONE_OUT
    assert "60 of the 60 rows" in result.notices[0]


def test_test_sample_with_training_speakers_is_not_independent(create_sample):
    result = run_validation(
        create_sample(*generate_speakers(0)),
        ValidationPlan(),
        test_sample=create_sample(*generate_speakers(1, speaker_count=4)),
    )
    assert result.primary_scheme is ValidationScheme.LEAVE_GROUP_OUT
    assert 'shares 4 names in "speaker"' in result.notices[0]


def test_chance_duplicate_rows_do_not_count_as_overlap(create_sample):
    training, test_sample = (
        create_sample(generate_signal(seed)[0] > 0.5, generate_signal(seed)[1]) for seed in (5, 6)
    )
    result = run_validation(training, ValidationPlan(), test_sample=test_sample)
    assert (result.primary_scheme, result.notices) == (ValidationScheme.INDEPENDENT, ())


def test_duplicate_rows_and_label_copy_add_notices(create_sample):
    features, deceptive = (np.concatenate([part, part[:5]]) for part in generate_signal(7))
    notices = run_validation(
        create_sample(np.column_stack([features, deceptive]), deceptive), ValidationPlan()
    ).notices
    assert '"x4" matches the label' in notices[0]
    assert "5 of the rows repeat" in notices[1]


@pytest.mark.parametrize(
    ("deceptive", "groups", "plan", "message"),
    [
        (np.arange(12) < 1, None, ValidationPlan(), '1 row labeled "deceptive"'),
        (np.arange(12) < 4, np.arange(12) // 4, ValidationPlan(), "at least two groups"),
        (np.arange(12) < 6, None, ValidationPlan(folds=13), "fewer cases than folds"),
        (np.arange(12) < 6, None, ValidationPlan("knn", k=11), "only 10 rows"),
    ],
)
def test_validation_rejects_insufficient_samples(create_sample, deceptive, groups, plan, message):
    with pytest.raises(InputError, match=message):
        run_validation(create_sample(generate_signal(0, row_count=12)[0], deceptive, groups), plan)


@pytest.mark.parametrize("model", MODELS)
def test_validation_progress_reaches_one_and_is_cancelable(create_sample, model):
    sample, fractions = create_sample(*generate_speakers(0)), []
    run_validation(sample, ValidationPlan(model), {"one": ["x0"]}, sample, fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1

    def cancel_on_progress(_fraction):
        raise CanceledError

    with pytest.raises(CanceledError):
        run_validation(sample, ValidationPlan(model), progress=cancel_on_progress)


def test_inverted_near_copy_of_label_adds_notice(create_sample):
    features, deceptive = generate_signal(7)
    near_copy = np.append(deceptive[0], ~deceptive[1:])
    notices = run_validation(
        create_sample(np.column_stack([features, near_copy]), deceptive), ValidationPlan()
    ).notices
    assert '"x4" matches the label in 59 of 60 rows' in notices[0]
