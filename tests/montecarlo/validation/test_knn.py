import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from montecarlo.validation import knn
from montecarlo.validation.folds import iter_splits


def compute_naive_score(training, labels, row, k, scale):
    has_values = ~np.isnan(training).all(axis=0)
    training, row = training[:, has_values], row[has_values]
    mean = np.nanmean(training, axis=0)
    training, row = np.where(np.isnan(training), mean, training), np.where(np.isnan(row), mean, row)
    is_varying = np.ptp(training, axis=0) > 1e-12
    differences = (
        (training - row)[:, is_varying] / training.std(axis=0)[is_varying]
        if scale
        else training - row
    )
    distance = np.sqrt(np.square(differences).sum(axis=1))
    if distance.min() < 1e-12:
        return np.mean(2 * labels[distance < 1e-12] - 1)
    is_neighbor = distance <= np.sort(distance)[k - 1] * (1 + 1e-10)
    return np.average(2 * labels[is_neighbor] - 1, weights=1 / distance[is_neighbor])


@pytest.fixture
def score_row(gather_scores):
    def score_row(training, labels, row, k):
        columns = (np.array(values, dtype=float)[:, None] for values in (training, labels, [row]))
        return gather_scores(knn.compute_test_scores(*columns, k, scale=False)).item()

    return score_row


def test_votes_are_weighted_by_inverse_distance(score_row):
    assert score_row([1, 2, 4, 9], [1, 0, 0, 0], 0, k=3) == pytest.approx((1 - 0.5 - 0.25) / 1.75)


def test_vote_includes_all_ties_at_kth_distance(score_row):
    assert score_row([0.1, 0.5, 0.5, 0.9], [0, 1, 1, 0], 0.3, k=1) == pytest.approx(1 / 3)


def test_zero_distance_neighbors_exclude_other_votes(score_row):
    assert score_row([5, 5.001, 5.001], [1, 0, 0], 5, k=3) == 1


def test_tied_vote_scores_zero(score_row):
    assert score_row([0.1, 0.7], [1, 0], 0.4, k=2) == 0


def test_default_k_is_odd_number_nearest_square_root():
    row_counts = np.array([1, 3, 9, 15, 17, 99, 100, 121, 1273])
    assert knn.compute_default_k(row_counts).tolist() == [1, 1, 3, 3, 5, 9, 11, 11, 35]


@pytest.mark.parametrize("fold_count", [60, 6])
def test_per_fold_imputation_and_scaling_match_scikit_learn(gather_scores, fold_count):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=(60, 1)).astype(float)
    features = rng.lognormal(size=(60, 6)) * [1, 10, 1e4, 1e-3, 1, 1] + 1e3
    features[rng.random(features.shape) < 0.1] = np.nan
    folds = np.arange(60) % fold_count
    actual = gather_scores(knn.compute_held_out_scores(features, labels, folds, 5, scale=True))[
        :, 0
    ]
    classifier = KNeighborsClassifier(5, weights="distance", algorithm="kd_tree")
    model = make_pipeline(SimpleImputer(), StandardScaler(), classifier)
    for train, test in iter_splits(folds):
        expected = model.fit(features[train], labels[train, 0]).predict_proba(features[test])[:, 1]
        np.testing.assert_allclose(actual[test], 2 * expected - 1, atol=1e-6)


@given(st.integers(0, 999), st.integers(1, 4), st.sampled_from([None, 1, 4]), st.booleans())
def test_scores_with_many_ties_match_naive_implementation(
    gather_scores, seed, feature_count, k, scale
):
    rng = np.random.default_rng(seed)
    features = rng.choice([0.1, 0.2, 0.3, np.nan], (20, feature_count), p=rng.dirichlet(np.ones(4)))
    labels = rng.integers(2, size=(20, 1)).astype(float)
    folds = np.unique(np.append([0] * 5 + [1] * 5, rng.integers(9, size=10)), return_inverse=True)[
        1
    ]
    actual = gather_scores(knn.compute_held_out_scores(features, labels, folds, k, scale))[:, 0]
    for train, test in iter_splits(folds):
        neighbor_count = k or knn.compute_default_k(len(train))
        for row in test:
            expected = compute_naive_score(
                features[train], labels[train, 0], features[row], neighbor_count, scale
            )
            assert actual[row] == pytest.approx(expected, abs=1e-7)


def test_held_out_outlier_does_not_affect_training_statistics(gather_scores):
    rng = np.random.default_rng(2)
    features, labels = rng.normal(size=(30, 2)), rng.integers(2, size=(30, 1)).astype(float)
    features[0, 0] = 1e12
    folds = np.arange(30) // 3
    actual = gather_scores(knn.compute_held_out_scores(features, labels, folds, 3, scale=True))
    assert actual[1, 0] == pytest.approx(
        compute_naive_score(features[3:], labels[3:, 0], features[1], 3, scale=True)
    )


@pytest.mark.parametrize("folds", [np.arange(601), np.arange(601) % 2, np.arange(601) // 590])
def test_scores_for_large_sample_match_naive_implementation(gather_scores, folds):
    rng = np.random.default_rng(3)
    features, labels = rng.integers(9, size=(601, 3)) / 7, rng.random((601, 1)).round()
    actual = gather_scores(knn.compute_held_out_scores(features, labels, folds, 5, scale=True))
    for row in range(0, 601, 12):
        train = folds != folds[row]
        expected = compute_naive_score(
            features[train], labels[train, 0], features[row], 5, scale=True
        )
        assert actual[row, 0] == pytest.approx(expected, abs=1e-7)


@given(st.integers(0, 999), st.integers(1, 3))
def test_training_scores_use_only_identical_rows(gather_scores, seed, feature_count):
    rng = np.random.default_rng(seed)
    features = rng.choice([0.1, 0.2, 0.3, 0.1 + 0.2, np.nan], (20, feature_count))
    labels = rng.integers(2, size=(20, 1)).astype(float)
    expected = [compute_naive_score(features, labels[:, 0], row, 3, scale=True) for row in features]
    assert gather_scores(knn.compute_training_scores(features, labels))[:, 0] == pytest.approx(
        expected
    )


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("magnitudes", [(1e-25, 1, 1e25), (1e-25, 1e-25, 1e-25), (1, 1, 1e5)])
def test_float32_preselection_keeps_neighbors_at_any_scale(gather_scores, magnitudes, scale):
    rng = np.random.default_rng(4)
    features = np.column_stack([rng.normal(size=(400, 2)), rng.integers(2, size=400)]) * magnitudes
    labels, folds = rng.random((400, 1)).round(), np.arange(400) % 10
    actual = gather_scores(knn.compute_held_out_scores(features, labels, folds, 5, scale))[:, 0]
    for row in range(0, 400, 7):
        training, votes = features[folds != folds[row]], labels[folds != folds[row], 0]
        distance = np.linalg.norm(
            (training - features[row]) / (training.std(0) if scale else 1), axis=1
        )
        nearest = np.argsort(distance)[:5]
        expected = np.average(2 * votes[nearest] - 1, weights=1 / distance[nearest])
        assert actual[row] == pytest.approx(expected, abs=1e-7)
