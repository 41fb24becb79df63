from dataclasses import replace
from math import isnan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from montecarlo.accuracy import compute_exact_rates
from montecarlo.design import Design
from montecarlo.examinees import ChartGroup, sample_rounded_normal, sample_subtotals
from montecarlo.simulation import (
    INFERRED_NOISE,
    SimulationConfig,
    run_simulation,
    simulate_study_counts,
)
from scoring.common.errors import InputError
from scoring.common.progress import CanceledError
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.reference import NormalDistribution
from scoring.series.rules import RULES, Cutscores

UTAH = resolve_protocol(ProtocolOptions(system="utah"), 4)


def build_protocol(rule, question_count=4):
    cutscores = Cutscores(-6, 6, -3) if rule == "federal" else None
    return resolve_protocol(
        ProtocolOptions(system="utah", rule=rule, cutscores=cutscores), question_count
    )


def assert_within_sampling_error(counts, rates):
    sizes = counts.sum(axis=1, keepdims=True)
    error = np.sqrt(rates * (1 - rates) / sizes) + 1 / sizes
    assert np.abs((counts / sizes - rates) / error).max() < 4.5


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    ("question_count", "design", "correlation"),
    [
        (4, Design(), None),
        (4, Design(5), None),
        (3, Design(4, is_fixed=True), None),
        (4, Design(5, lie_count=1), None),
        (2, Design(4), 0.3),
        (3, Design(lie_count=2), 0.6),
    ],
)
def test_simulation_matches_exact_rates(rule, question_count, design, correlation):
    protocol = build_protocol(rule, question_count)
    config = SimulationConfig(protocol, design, iteration_count=4000, correlation=correlation)
    assert_within_sampling_error(
        simulate_study_counts(config).sum(axis=0),
        compute_exact_rates(config.modeled_protocol, design),
    )


def test_decision_after_each_chart_matches_naive_loop():
    rng, size, rows = np.random.default_rng(1), 200_000, []
    for mean, sd in ((-2.75, 4.5), (3.25, 5)):
        total = np.rint(rng.normal(mean, sd, (size, 4))).sum(axis=1)
        for _ in range(2):
            added = np.rint(rng.normal(mean / 3, sd / 3, (size, 4))).sum(axis=1)
            total += added * (abs(total) < 4)
        rows.append([(total <= -4).mean(), (abs(total) < 4).mean(), (total >= 4).mean()])
    config = SimulationConfig(
        build_protocol("gtr"), Design(5), decision_timing="each", noise=INFERRED_NOISE
    )
    result = run_simulation(config)
    assert result.exact_values is None
    assert_within_sampling_error(result.counts, np.array(rows))


@pytest.mark.parametrize(
    "normal",
    [NormalDistribution(-2.75, 4.5), NormalDistribution(1.1, 0.3), NormalDistribution(30, 25)],
)
def test_rounded_normal_samples_match_cdf_including_tails(normal):
    samples = sample_rounded_normal(normal, 2_000_000, np.random.default_rng(3))
    for z_score in (-4.2, -3, -1, 0, 0.5, 2, 4.2):
        score = round(normal.mean + z_score * normal.sd)
        probability = stats.norm.cdf(score + 0.5, *normal)
        assert (
            stats.binomtest(int((samples <= score).sum()), len(samples), probability).pvalue > 1e-4
        )


@pytest.mark.parametrize(("question_count", "sd"), [(4, 9), (2, 9 / 2**0.5)])
def test_correlation_preserves_total_sd_and_cutscores(question_count, sd):
    protocol = build_protocol("tsr", question_count)
    modeled_protocol = SimulationConfig(protocol, Design(), correlation=0.4).modeled_protocol
    samples = sample_subtotals(
        modeled_protocol, question_count, ChartGroup(1, 1, True), 200_000, np.random.default_rng(1)
    )
    assert modeled_protocol.cutscores == protocol.cutscores
    assert samples.sum(axis=0).std() == pytest.approx(sd, rel=0.01)
    assert np.corrcoef(samples)[0, 1] == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize(("case_count", "iteration_count"), [(100, 5000), (300_000, 2)])
def test_counts_depend_on_seed_not_thread_count(case_count, iteration_count):
    config = SimulationConfig(
        UTAH, Design(5), case_count=case_count, iteration_count=iteration_count, seed=2**63
    )
    single_thread_counts = simulate_study_counts(config, thread_count=1)
    assert (single_thread_counts.sum(axis=(1, 2)) == case_count).all()
    assert (single_thread_counts == simulate_study_counts(config, thread_count=5)).all()
    assert (single_thread_counts != simulate_study_counts(replace(config, seed=1))).any()


@given(st.integers(2, 40), st.integers(1, 30), st.floats(0.001, 0.999), st.integers(0, 2**64 - 1))
def test_study_counts_sum_to_case_count(case_count, iteration_count, base_rate, seed):
    counts = simulate_study_counts(
        SimulationConfig(UTAH, Design(5), base_rate, case_count, iteration_count, seed)
    )
    assert counts.min() >= 0
    assert counts.sum(axis=(1, 2)).tolist() == [case_count] * iteration_count


def test_deceptive_count_is_binomial_in_base_rate():
    config = SimulationConfig(UTAH, Design(), base_rate=0.2, iteration_count=5000)
    deceptive_counts = simulate_study_counts(config)[:, 0].sum(axis=1)
    assert (deceptive_counts.mean(), deceptive_counts.var()) == pytest.approx((20, 16), rel=0.05)


def test_undefined_studies_are_counted_and_excluded():
    config = SimulationConfig(UTAH, Design(), base_rate=0.1, case_count=5)
    counts = simulate_study_counts(config)
    decided = counts[:, :, 0] + counts[:, :, 2]
    is_defined = decided.all(axis=1)
    accuracies = (
        counts[is_defined, 0, 0] / decided[is_defined, 0]
        + counts[is_defined, 1, 2] / decided[is_defined, 1]
    ) / 2
    distribution = run_simulation(config).distributions["accuracy"]
    assert distribution.undefined_count == (~is_defined).sum() > 500
    assert (distribution.mean, distribution.sd) == pytest.approx(
        (accuracies.mean(), accuracies.std(ddof=1))
    )
    assert distribution.proportions.sum() == pytest.approx(1)


def test_metric_undefined_in_all_studies_is_nan():
    inconclusive_protocol = resolve_protocol(
        ProtocolOptions(system="utah", rule="gtr", cutscores=Cutscores(-200, 200)), 4
    )
    result = run_simulation(SimulationConfig(inconclusive_protocol, Design()))
    assert all(map(isnan, result.metrics["accuracy"]))
    assert result.distributions["accuracy"].undefined_count == 1000
    assert result.metrics["inconclusive"] == (1, 1, 1)


def test_simulation_reports_progress_and_is_cancelable():
    fractions = []

    def on_progress(fraction):
        fractions.append(fraction)
        if len(fractions) == 3:
            raise CanceledError

    with pytest.raises(CanceledError):
        run_simulation(
            SimulationConfig(UTAH, Design(), case_count=1000, iteration_count=1_000_000),
            on_progress,
        )
    assert 0 < fractions[0] < fractions[1] < fractions[2] < 0.01


@pytest.mark.parametrize(
    ("design", "overrides", "message"),
    [
        (Design(), {"case_count": 1}, "A study has 2 to"),
        (Design(), {"iteration_count": 0}, "iterations"),
        (Design(), {"case_count": 10**6, "iteration_count": 10**6}, "the limit is"),
        (Design(), {"seed": -1}, "seed"),
        (Design(), {"base_rate": 1}, "base rate"),
        (Design(), {"correlation": 1.0}, "correlation"),
        (Design(), {"correlation": float("nan")}, "correlation"),
        (Design(), {"decision_timing": "each"}, "4 or 5 charts"),
        (Design(5), {"noise": 0}, "SD"),
        (Design(5, is_fixed=True), {"decision_timing": "each"}, "fixed plan"),
        (Design(lie_count=5), {}, "lies to 1 to 4"),
    ],
)
def test_simulation_config_rejects_invalid_values(design, overrides, message):
    with pytest.raises(InputError, match=message):
        SimulationConfig(UTAH, design, **overrides)
