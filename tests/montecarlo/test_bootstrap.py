from copy import replace
from math import isnan

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from montecarlo.bootstrap import BootstrapConfig, run_bootstrap
from montecarlo.confirmed_cases import SourceSeries, build_confirmed_cases, read_confirmed_cases
from montecarlo.resampling import bootstrap_parameters, fit_parameters
from scoring.cases.finalization import set_ground_truth
from scoring.common.errors import InputError
from scoring.series.alphas import Alphas
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.store.case_file import SUFFIX, write_case
from tests.support.cases import DECEPTIVE_SCORES, TRUTHFUL_SCORES, build_case, build_series

UTAH = ProtocolOptions(system="utah")


def generate_subtotals(size, mean, sd=4.5, correlation=0.4, question_count=4, seed=1):
    covariance = sd**2 * (correlation + (1 - correlation) * np.eye(question_count))
    rng = np.random.default_rng([seed, mean > 0])
    return np.rint(
        rng.multivariate_normal([mean] * question_count, covariance, size, method="cholesky")
    )


def build_cases(deceptive, truthful):
    rows = [(True, row) for row in deceptive] + [(False, row) for row in truthful]
    source_series = (SourceSeries(str(n), truth, tuple(row)) for n, (truth, row) in enumerate(rows))
    return build_confirmed_cases("invented.csv", "utah", source_series)


@pytest.mark.parametrize("question_count", [3, 4])
@pytest.mark.parametrize("smooth", [False, True])
def test_bootstrap_recovers_total_sd_from_correlated_questions(question_count, smooth):
    cases = build_cases(
        generate_subtotals(2000, -3, question_count=question_count),
        generate_subtotals(2000, 3, question_count=question_count),
    )
    result = run_bootstrap(cases, BootstrapConfig(UTAH, smooth=smooth, resample_count=200))
    for fit, mean in zip(result.fits, (-12, 12), strict=True):
        assert fit.sd.value == pytest.approx(4.5 * (4 * (1 + 3 * 0.4)) ** 0.5, rel=0.05)
        assert fit.mean.value == pytest.approx(mean, abs=1)
        assert fit.correlation.value == pytest.approx(0.4, abs=0.04)
        assert all(estimate.low < estimate.value < estimate.high for estimate in fit)


def test_resampling_by_question_underestimates_sd():
    cases = build_cases(generate_subtotals(2000, -3), generate_subtotals(2000, 3))
    reference = run_bootstrap(
        cases, BootstrapConfig(UTAH, unit="questions", resample_count=100)
    ).reference
    assert reference.deceptive.sd == pytest.approx(2 * 4.5, rel=0.04)
    assert reference.deceptive.correlation == 0


@given(st.lists(st.tuples(*[st.integers(-30, 30)] * 3), min_size=2, max_size=30))
def test_fit_with_same_question_count_equals_sample_mean_and_sd(rows):
    totals = np.sum(rows, axis=1)
    mean, sd, _ = fit_parameters(np.array(rows, dtype=float), 3, "examinations")
    assert (mean, sd) == pytest.approx((totals.mean(), totals.std(ddof=1)), abs=1e-5)


def test_intervals_match_scipy_bootstrap():
    scores = generate_subtotals(80, -3)
    fit = bootstrap_parameters(scores, 4, "examinations", 8000, False, np.random.default_rng(1))
    for actual, statistic in ((fit.mean, np.mean), (fit.sd, lambda x, axis: x.std(axis, ddof=1))):
        expected = stats.bootstrap([scores.sum(axis=1)], statistic, method="percentile", rng=2)
        assert actual[1:] == pytest.approx(tuple(expected.confidence_interval), abs=0.15)


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_bootstrap_is_invariant_to_case_and_question_order(seed):
    groups = generate_subtotals(30, -3), generate_subtotals(40, 3)
    shuffled = [np.random.default_rng(seed).permutation(group)[:, ::-1] for group in groups]
    first, second = (
        run_bootstrap(build_cases(*pair), BootstrapConfig(UTAH)) for pair in (groups, shuffled)
    )
    assert (first.reference, first.fits) == (second.reference, second.fits)


def test_observed_accuracy_uses_empirical_counts():
    deceptive = [(-5, -5, -5, -5)] * 15 + [(0, 0, 0, 1)] * 3 + [(5, 5, 5, 5)] * 2
    truthful = [(5, 5, 5, 5)] * 16 + [(4, 4, 4, -11)] * 4
    published = run_bootstrap(build_cases(deceptive, truthful), BootstrapConfig(UTAH)).published
    assert published.counts.tolist() == [[15, 3, 2], [4, 0, 16]]
    sensitivity = published.metrics["sensitivity"]
    limits = stats.binom.ppf([0.025, 0.975], 20, 0.75) / 20
    assert sensitivity == pytest.approx((0.75, *limits), abs=0.051)
    assert isnan(published.metrics["inconclusive_truthful"].high)


def test_reference_stores_held_out_accuracy_below_in_sample():
    differences = []
    for seed in range(40):
        groups = (generate_subtotals(20, mean, seed=seed) for mean in (-2, 2))
        result = run_bootstrap(build_cases(*groups), BootstrapConfig(UTAH, resample_count=100))
        out_of_sample = result.reference.out_of_sample
        assert (
            out_of_sample.accuracy,
            out_of_sample.lower_limit,
            out_of_sample.upper_limit,
        ) == result.held_out.metrics["accuracy"]
        assert "refitted" in out_of_sample.method
        differences.append(result.in_sample.metrics["accuracy"].value - out_of_sample.accuracy)
    assert np.mean(differences) > 0.003


def test_held_out_case_is_excluded_from_cutscore_fit():
    truthful = [(3, 3, 3, 3), (1, 1, 1, 1)] * 10
    deceptive = [(-3, -3, -3, -3), (-1, -1, -1, -1)] * 10 + [(20, 20, 20, 20)]
    truthful += [(8, 8, 8, 8)]
    strict = ProtocolOptions(system="utah", rule="gtr", alphas=Alphas(0.01, 0.01))
    result = run_bootstrap(build_cases(deceptive, truthful), BootstrapConfig(strict))
    assert result.in_sample.counts[1, 2] == 0
    assert result.held_out.counts[1, 2] > 0


def test_separated_groups_get_stricter_alphas_and_nonzero_interval():
    cases = build_cases(generate_subtotals(50, -5, 2.5, 0), generate_subtotals(50, 5, 2.5, 0))
    result = run_bootstrap(cases, BootstrapConfig(UTAH))
    assert result.protocol.alphas.deceptive < 0.05
    assert result.reference.out_of_sample.accuracy == 1
    assert result.reference.out_of_sample.lower_limit < 0.97
    assert resolve_protocol(result.protocol.options, 4) == result.protocol


@pytest.mark.parametrize(
    ("deceptive", "truthful", "message"),
    [
        (
            generate_subtotals(19, -3),
            generate_subtotals(50, 3),
            "too few confirmed cases: 19 deceptive",
        ),
        (generate_subtotals(50, -3), [], "one group only"),
        ([], [], "no usable case"),
        (generate_subtotals(50, 3), generate_subtotals(50, -3), "deceptive mean must lie below"),
        ([(-3,) * 4] * 30, [(3,) * 4] * 30, "SD 0 cannot be a reference"),
    ],
)
def test_bootstrap_rejects_unusable_cases(deceptive, truthful, message):
    with pytest.raises(InputError, match=message):
        run_bootstrap(build_cases(deceptive, truthful), BootstrapConfig(UTAH))


def write_confirmed_case(directory, number, state, *series):
    case = replace(build_case(number=str(number)), series=series)
    for confirmed_series in series if state else ():
        case = set_ground_truth(case, confirmed_series, state, "Invented", "Invented Examiner")
    write_case(directory / f"{number}{SUFFIX}", case)


def test_archive_yields_first_three_charts_once_per_confirmed_case(tmp_path):
    for number in range(20):
        write_confirmed_case(
            tmp_path, number, "deceptive", build_series((*DECEPTIVE_SCORES, (2, 2, 2, 2)))
        )
        write_confirmed_case(tmp_path, 100 + number, "truthful", build_series(TRUTHFUL_SCORES))
    write_confirmed_case(
        tmp_path,
        200,
        "truthful",
        build_series(TRUTHFUL_SCORES),
        build_series(TRUTHFUL_SCORES, "Series 2"),
    )
    write_confirmed_case(tmp_path, 201, None, build_series())
    write_confirmed_case(tmp_path, 202, "deceptive", build_series(issue="multiple"))
    (tmp_path / f"broken{SUFFIX}").write_text("{")
    cases = read_confirmed_cases(tmp_path, None)
    assert (cases.scale, cases.group_sizes) == ("ess", (20, 21))
    assert cases.groups[0].tolist() == [[-5, -4, -2, 1]] * 20
    assert [message[:13] for message in cases.exclusions] == [
        "1 in unreadab",
        "1 repeating a",
        "1 with no con",
        "1 of multiple",
    ]
    with pytest.raises(InputError, match="no Utah 7-position ones"):
        read_confirmed_cases(tmp_path, "utah")
    write_confirmed_case(tmp_path, 300, "deceptive", build_series(system="utah"))
    with pytest.raises(InputError, match="mixed scales: 42 ESS and 1 Utah"):
        read_confirmed_cases(tmp_path, None)
