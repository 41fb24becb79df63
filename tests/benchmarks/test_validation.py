import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneOut, PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from montecarlo.validation.classifier import ValidationPlan
from montecarlo.validation.optimism import OptimismDesign, simulate_optimism

CLI_COMMAND = (sys.executable, Path(__file__).parents[2] / "main.py")


def generate_sample(row_count):
    deceptive = np.arange(row_count) % 2
    return np.random.default_rng(0).normal(size=(row_count, 19)) + 0.25 * deceptive[
        :, None
    ], deceptive


def prepare_validate_command(path, features, deceptive):
    table = np.column_stack([features, np.arange(len(features)) % (len(features) // 10), deceptive])
    header = ",".join([*(f"x{column}" for column in range(features.shape[1])), "speaker", "lie"])
    np.savetxt(path, table, "%.5g", ",", header=header, comments="")
    return (*CLI_COMMAND, "validate", path, "--label", "lie", "--group", "speaker")


def measure_time_and_memory(benchmark_runner, command):
    start, peak_bytes = benchmark_runner.get_cpu_time(), 0
    with psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(0.02)
    assert process.returncode == 0
    return benchmark_runner.get_cpu_time() - start, peak_bytes / 1e6


@pytest.mark.parametrize(
    ("plan", "sklearn_model", "min_speedup"),
    [
        (ValidationPlan("lda"), LinearDiscriminantAnalysis(priors=[0.5, 0.5]), 20),
        (
            ValidationPlan("knn", k=31),
            make_pipeline(StandardScaler(), KNeighborsClassifier(31, weights="distance")),
            5,
        ),
    ],
)
def test_leave_one_out_against_scikit_learn(benchmark_runner, plan, sklearn_model, min_speedup):
    features, deceptive = generate_sample(1000)
    predictions, baseline_predictions = np.zeros((2, 1000), dtype=int)

    def predict_with_cutscore():
        labels = deceptive[:, None].astype(float)
        for rows, scores in plan.compute_held_out_scores(features, labels, np.arange(1000)):
            predictions[rows] = scores[:, 0] > 0

    def predict_with_sklearn():
        baseline_predictions[:] = cross_val_predict(
            sklearn_model, features, deceptive, cv=LeaveOneOut()
        )

    seconds, baseline_seconds = (
        benchmark_runner.measure_min_time(predict_with_cutscore),
        benchmark_runner.measure_min_time(predict_with_sklearn, repeat_count=2),
    )
    np.testing.assert_array_equal(predictions, baseline_predictions)
    benchmark_runner.record_metric(
        f"Leave-one-out {plan.model.upper()}, 1,000 by 19, against scikit-learn",
        baseline_seconds / seconds,
        "x",
        minimum=min_speedup,
        detail=f"{seconds * 1000:.1f} ms against {baseline_seconds:.2f} s, the same predictions",
    )


@pytest.mark.parametrize("kind", ["measured", "coded"])
def test_ten_folds_of_knn_against_scikit_learn(benchmark_runner, kind):
    features, deceptive = generate_sample(20_000)
    features = features if kind == "measured" else (features[:, :4] > 0).astype(float)
    folds, (predictions, baseline_predictions) = (
        np.arange(20_000) // 2 % 10,
        np.zeros((2, 20_000), dtype=int),
    )
    sklearn_model = make_pipeline(StandardScaler(), KNeighborsClassifier(135, weights="distance"))

    def predict_with_cutscore():
        labels = deceptive[:, None].astype(float)
        for rows, scores in ValidationPlan("knn", k=135).compute_held_out_scores(
            features, labels, folds
        ):
            predictions[rows] = scores[:, 0] > 0

    def predict_with_sklearn():
        baseline_predictions[:] = cross_val_predict(
            sklearn_model, features, deceptive, cv=PredefinedSplit(folds)
        )

    seconds, baseline_seconds = (
        benchmark_runner.measure_min_time(predict_with_cutscore, 2),
        benchmark_runner.measure_min_time(predict_with_sklearn, 2),
    )
    # scikit-learn counts only k of the tied neighbors, so coded features give other predictions.
    if kind == "measured":
        np.testing.assert_array_equal(predictions, baseline_predictions)
    benchmark_runner.record_metric(
        f"Ten folds of KNN, 20,000 {kind} rows, against scikit-learn",
        baseline_seconds / seconds,
        "x",
        minimum=1,
        detail=f"{seconds:.2f} s against {baseline_seconds:.2f} s",
    )


def test_default_optimism_simulation_time(benchmark_runner):
    seconds = benchmark_runner.measure_min_time(
        lambda: simulate_optimism(OptimismDesign()), repeat_count=1
    )
    benchmark_runner.record_metric(
        "Optimism, 40 to 1,000 cases, 100 runs each", seconds, "s", maximum=30
    )


@pytest.mark.parametrize("model", ["lda", "knn"])
def test_validate_command_time(benchmark_runner, tmp_path, model):
    command = prepare_validate_command(tmp_path / "table.csv", *generate_sample(1000))
    seconds = benchmark_runner.measure_process(*command, "--model", model, repeat_count=3)
    benchmark_runner.record_metric(
        f"`validate --model {model}`, 1,000 by 19, 999 shuffles", seconds, "s", maximum=1
    )


@pytest.mark.parametrize("kind", ["measured", "coded"])
def test_knn_peak_memory_for_20_000_rows(benchmark_runner, tmp_path, kind):
    features, deceptive = generate_sample(20_000)
    # A few binary features put thousands of neighbors at the same distance.
    features = features if kind == "measured" else features[:, :4] > 0
    command = prepare_validate_command(tmp_path / "table.csv", features, deceptive)
    seconds, megabytes = measure_time_and_memory(benchmark_runner, (*command, "--model", "knn"))
    benchmark_runner.record_metric(
        f"`validate --model knn`, 20,000 {kind} rows, peak memory",
        megabytes,
        "MB",
        maximum=500,
        detail=f"{seconds:.1f} s",
    )
