import json

import numpy as np
import pytest

from montecarlo.validation.classifier import ValidationPlan, load_classifier, save_classifier
from montecarlo.validation.study import evaluate_classifier, run_validation
from scoring.common.errors import InputError


@pytest.fixture
def samples(create_sample):
    rng, deceptive = np.random.default_rng(0), np.arange(40) % 2 == 0
    features = rng.normal(size=(2, 40, 3)) + deceptive[:, None]
    features[rng.random(features.shape) < 0.1] = np.nan
    return [create_sample(part, deceptive) for part in features]


@pytest.fixture
def save_trained(samples, tmp_path):
    def save_trained(model):
        path = tmp_path / "classifier.json"
        save_classifier(
            path, run_validation(samples[0], ValidationPlan(model, folds=5, seed=7)).classifier
        )
        return path

    return save_trained


@pytest.mark.parametrize("model", ["lda", "knn"])
def test_loaded_classifier_matches_original_on_test_sample(samples, save_trained, model):
    plan = ValidationPlan(model, folds=5, seed=7)
    loaded = load_classifier(save_trained(model))
    loaded_result, direct_result = (
        evaluate_classifier(loaded, samples[1]),
        run_validation(samples[0], plan, test_sample=samples[1]),
    )
    assert loaded.plan == plan
    assert loaded_result.primary_estimate.accuracy == direct_result.primary_estimate.accuracy
    np.testing.assert_array_equal(
        loaded_result.primary_estimate.roc.sensitivity,
        direct_result.primary_estimate.roc.sensitivity,
    )


def test_saved_lda_json_is_sufficient_to_compute_scores(samples, save_trained):
    path, test_sample = save_trained("lda"), samples[1]
    fitted = json.loads(path.read_text())["fitted"]
    scores = (
        np.nan_to_num(test_sample.features - fitted["means"]) @ fitted["weights"] + fitted["offset"]
    )
    correct_count = np.sum((scores > 0) == test_sample.deceptive)
    assert (
        evaluate_classifier(load_classifier(path), test_sample).primary_estimate.accuracy.count
        == correct_count
    )


def test_single_class_sample_has_accuracy_but_no_roc_curve(samples, save_trained, create_sample):
    deceptive_sample = create_sample(samples[1].features[::2], np.ones(20))
    performance = evaluate_classifier(
        load_classifier(save_trained("lda")), deceptive_sample
    ).primary_estimate
    assert performance.accuracy == performance.sensitivity
    assert np.isnan(performance.roc.area)
    assert not performance.is_above_chance


@pytest.mark.parametrize(
    ("model", "corrupt_data"),
    [
        ("lda", lambda data: data["fitted"]["weights"].pop()),
        ("lda", lambda data: data.update(version=2)),
        ("lda", lambda data: data.update(headline="training")),
        ("lda", lambda data: data["plan"].update(seed=-1)),
        ("knn", lambda data: data["fitted"].update(k=41)),
        ("knn", lambda data: data["fitted"]["rows"][3].pop()),
        ("knn", lambda data: data["fitted"]["rows"][3].__setitem__(0, 1e300)),
    ],
)
def test_load_classifier_rejects_corrupt_file(save_trained, model, corrupt_data):
    path = save_trained(model)
    data = json.loads(path.read_text())
    corrupt_data(data)
    path.write_text(json.dumps(data))
    with pytest.raises(InputError, match="is not a classifier saved by Cutscore"):
        load_classifier(path)
