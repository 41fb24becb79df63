import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from montecarlo.validation import lda
from montecarlo.validation.folds import iter_splits


def generate_data(seed, row_count=45, feature_count=4, missing_rate=0.0):
    rng = np.random.default_rng(seed)
    labels = (np.arange(row_count) % 3 == 0).astype(float)[:, None]
    features = (rng.normal(size=(row_count, feature_count)) + labels) * rng.lognormal(
        0, 2, feature_count
    ) + 50
    features[rng.random(features.shape) < missing_rate] = np.nan
    return features, labels


@pytest.mark.parametrize("missing_rate", [0, 0.15])
@pytest.mark.parametrize("fold_count", [45, 7])
def test_held_out_scores_match_scikit_learn(gather_scores, fold_count, missing_rate):
    features, labels = generate_data(1, missing_rate=missing_rate)
    folds = np.arange(45) % fold_count
    actual = gather_scores(lda.compute_held_out_scores(features, labels, folds))[:, 0]
    for train, test in iter_splits(folds):
        model = make_pipeline(SimpleImputer(), LinearDiscriminantAnalysis(priors=[0.5, 0.5]))
        expected = model.fit(features[train], labels[train, 0]).decision_function(features[test])
        # Releases of scikit-learn differ in whether they divide the scatter by n or by n - 2.
        factors = (1, (len(train) - 2) / len(train))
        assert any(np.allclose(actual[test], expected * factor, rtol=1e-6) for factor in factors)


@given(st.integers(0, 999), st.integers(6, 24), st.integers(1, 14), st.booleans(), st.booleans())
def test_fast_paths_match_refit_on_degenerate_columns(
    gather_scores, seed, row_count, feature_count, has_missing, leave_one_out
):
    rng = np.random.default_rng(seed)
    features = (rng.random((row_count, feature_count)) < rng.random(feature_count)) * rng.lognormal(
        0, 3, feature_count
    )
    features[0, 0] = rng.choice([features[0, 0], 1e12])
    features[rng.random(features.shape) < 0.2 * has_missing] = np.nan
    labels = np.stack([rng.permutation(row_count) % 2 for _ in range(3)], axis=1).astype(float)
    folds = np.arange(row_count) % (row_count if leave_one_out else 4)
    actual = gather_scores(lda.compute_held_out_scores(features, labels, folds))
    for train, test in iter_splits(folds):
        refitted = lda.apply_model(features[test], *lda.fit_model(features[train], labels[train]))
        np.testing.assert_allclose(np.tanh(actual[test]), np.tanh(refitted), atol=1e-4)


@pytest.mark.parametrize("fold_count", [45, 5])
def test_scores_ignore_constant_empty_and_collinear_columns(gather_scores, fold_count):
    features, labels = generate_data(2)
    extras = [np.full(45, 0.1), np.full(45, np.nan), features[:, 0], features.sum(axis=1)]
    folds = np.arange(45) % fold_count
    baseline = gather_scores(lda.compute_held_out_scores(features, labels, folds))
    for extra in [*extras, np.transpose(extras)]:
        padded = gather_scores(
            lda.compute_held_out_scores(np.column_stack([features, extra]), labels, folds)
        )
        np.testing.assert_allclose(padded, baseline, rtol=1e-6)


def test_separating_feature_is_not_dropped_as_singular(gather_scores):
    features, labels = generate_data(3)
    scores = lda.compute_held_out_scores(np.hstack([features, labels]), labels, np.arange(45))
    np.testing.assert_array_equal(gather_scores(scores) > 0, labels)


def test_constant_features_score_zero(gather_scores):
    _, labels = generate_data(4)
    assert not gather_scores(
        lda.compute_held_out_scores(np.ones((45, 2)), labels, np.arange(45))
    ).any()


def test_more_features_than_rows_fit_perfectly_and_generalize(gather_scores):
    features, labels = generate_data(5, row_count=21, feature_count=60)
    np.testing.assert_array_equal(
        gather_scores(lda.compute_training_scores(features, labels)) > 0, labels
    )
    held_out = gather_scores(lda.compute_held_out_scores(features, labels, np.arange(21)))
    assert np.mean((held_out > 0) == labels) > 0.9
