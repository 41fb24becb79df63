import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneOut, cross_val_score

from montecarlo.validation.optimism import (
    OptimismCurve,
    OptimismDesign,
    ReportedStudy,
    SizeAccuracy,
    estimate_inflation,
    simulate_optimism,
    simulate_studies,
)
from scoring.common.errors import InputError
from scoring.common.progress import ignore_progress


@pytest.fixture(scope="module")
def paper_curve():
    return simulate_optimism(OptimismDesign(sizes=range(40, 451, 10)))


def test_null_predictors_reach_83_percent_on_40_training_cases():
    (row,) = simulate_optimism(OptimismDesign(19, 0, [40], run_count=1000)).rows
    assert row.training == pytest.approx(0.83, abs=0.01)
    assert row.independent == pytest.approx(0.5)


def test_overestimate_at_typical_sizes_matches_paper(paper_curve):
    overestimates = [100 * row.overestimate for row in paper_curve.rows if row.n <= 240]
    assert round(np.mean(overestimates)) == 12
    assert min(overestimates) == pytest.approx(6, abs=1)
    assert max(overestimates) == pytest.approx(29, abs=1.5)


def test_point_of_stability_approximates_paper(paper_curve):
    assert 250 <= paper_curve.last_unstable_size <= 350
    assert paper_curve.point_of_stability == paper_curve.last_unstable_size + 10


def test_leave_one_out_error_is_within_tolerance(paper_curve):
    assert max(abs(row.leave_one_out_error) for row in paper_curve.rows) < 0.05


@pytest.mark.parametrize(("n", "predictor_count"), [(31, 4), (12, 8)])
def test_single_study_matches_scikit_learn(n, predictor_count):
    actual = simulate_studies(
        n, predictor_count, np.array([0.4]), np.random.default_rng(3), ignore_progress, True
    )
    rng = np.random.default_rng(3)

    def draw_sample(row_count):
        labels = np.arange(row_count) % 2
        return rng.standard_normal((row_count, predictor_count)) + 0.4 * (
            2 * labels[:, None] - 1
        ), labels

    sample, model = draw_sample(n), LinearDiscriminantAnalysis(priors=[0.5, 0.5])
    leave_one_out_accuracy = cross_val_score(model, *sample, cv=LeaveOneOut()).mean()
    assert actual[:2, 0] == pytest.approx(
        [model.fit(*sample).score(*sample), leave_one_out_accuracy]
    )
    assert actual[2, 0] == pytest.approx(model.score(*draw_sample(200_000)), abs=0.004)


def test_result_for_size_is_independent_of_other_sizes(paper_curve):
    assert simulate_optimism(OptimismDesign(sizes=[80])).rows[0] == paper_curve.rows[4]


def test_training_accuracy_is_one_with_more_predictors_than_cases():
    (row,) = simulate_optimism(OptimismDesign(30, 0, [12], run_count=5)).rows
    assert (row.training, row.independent) == pytest.approx((1, 0.5))


@pytest.mark.parametrize(
    ("overestimates", "expected_size"),
    [([0.1, 0.04, 0.06, 0.04], 40), ([0.1, 0.06], None), ([0.01, 0.0], 10)],
)
def test_point_of_stability_follows_last_unstable_size(overestimates, expected_size):
    rows = [
        SizeAccuracy(10 * (index + 1), 0.6 + overestimate, 0.6, 0.6)
        for index, overestimate in enumerate(overestimates)
    ]
    assert OptimismCurve(OptimismDesign(), rows).point_of_stability == expected_size


def test_inflation_of_paper_example_exceeds_12_points():
    estimate = estimate_inflation(ReportedStudy(80, 0.75), 19)
    assert 0.12 < estimate.inflation < 0.25
    assert estimate.low < 0.63 < estimate.high


def test_estimate_inflation_recovers_accuracy_of_known_design():
    (row,) = simulate_optimism(OptimismDesign(8, 0.3, [100], run_count=400)).rows
    assert estimate_inflation(
        ReportedStudy(100, row.training), 8
    ).expected_accuracy == pytest.approx(row.independent, abs=0.015)


@pytest.mark.parametrize(
    "overrides",
    [
        {"predictor_count": 0},
        {"correlation": 1},
        {"correlation": float("nan")},
        {"sizes": []},
        {"sizes": [3]},
        {"run_count": 0},
        {"seed": -1},
    ],
)
def test_optimism_design_rejects_invalid_values(overrides):
    with pytest.raises(InputError, match="must be"):
        OptimismDesign(**overrides)
