import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from montecarlo.accuracy import compute_accuracy, compute_exact_rates
from montecarlo.design import Design
from montecarlo.metrics import METRICS, compute_intervals, compute_metrics
from scoring.common.errors import InputError
from scoring.series.alphas import Alphas
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.reference import GroupParameters, Reference
from scoring.series.rules import Cutscores

METRIC_NAMES = (
    "sensitivity",
    "specificity",
    "false_negative",
    "false_positive",
    "inconclusive",
    "accuracy",
    "detection_efficiency",
)


def build_protocol(system, rule, cutscores, question_count=4, **extra_options):
    options = ProtocolOptions(
        system=system, rule=rule, cutscores=Cutscores(*cutscores), **extra_options
    )
    return resolve_protocol(options, question_count)


def compute_metric_values(protocol, design, names):
    return [compute_accuracy(protocol, design).metrics[name].value for name in names]


@pytest.mark.parametrize(
    ("system", "rule", "cutscores", "chart_count", "expected"),
    [
        ("utah", "gtr", (-4, 4), 3, (0.797, 0.829, 0.054, 0.050, 0.135, 0.940, 0.819)),
        ("utah", "tsr", (-4, 4, -10), 3, (0.802, 0.829, 0.054, 0.056, 0.129, 0.937, 0.815)),
        ("ess", "tsr", (-4, 5, -10), 3, (0.811, 0.765, 0.050, 0.059, 0.158, 0.936, 0.800)),
        ("ess", "tsr", (-4, 2, -10), 3, (0.809, 0.854, 0.089, 0.057, 0.095, 0.919, 0.799)),
        ("utah", "gtr", (-6, 6), 3, (0.729, 0.773, 0.034, 0.032, 0.216, 0.958, 0.811)),
        ("utah", "gtr", (-4, 4), 5, (0.904, 0.920, 0.064, 0.058, 0.027, 0.937, 0.863)),
        ("ess", "tsr", (-4, 5, -10), 5, (0.914, 0.888, 0.059, 0.073, 0.033, 0.932, 0.849)),
        ("utah", "ssr", (-8, 2), 5, (0.799, 0.332, 0.001, 0.119, 0.374, 0.867, 0.688)),
    ],
)
def test_accuracy_matches_reference_values(system, rule, cutscores, chart_count, expected):
    actual = compute_metric_values(
        build_protocol(system, rule, cutscores), Design(chart_count), METRIC_NAMES
    )
    assert actual == pytest.approx(expected, abs=0.00051)


def test_sensitivity_is_lower_with_one_lie():
    protocol = build_protocol("utah", "ssr", (-8, 2))
    assert compute_exact_rates(protocol, Design(lie_count=1))[0, 0] == pytest.approx(
        0.185, abs=0.0005
    )
    assert compute_exact_rates(protocol, Design())[0, 0] == pytest.approx(0.467, abs=0.0005)


def test_two_stage_rule_with_one_lie_has_64_percent_false_negatives():
    rates = compute_exact_rates(
        resolve_protocol(ProtocolOptions(system="utah"), 4), Design(lie_count=1)
    )
    assert rates[0, 2] == pytest.approx(0.64, abs=0.005)


@pytest.mark.parametrize(("rule", "expected"), [("tsr", 0.087), ("ssr", 0.405)])
def test_multinomial_false_positive_rate_exceeds_alpha(rule, expected):
    protocol = resolve_protocol(ProtocolOptions(system="essm", rule=rule), 4)
    assert compute_exact_rates(protocol, Design())[1, 0] == pytest.approx(expected, abs=0.0005)


def test_exact_rates_match_known_deviations_from_paper():
    uncorrected = resolve_protocol(ProtocolOptions(system="utah", rule="ssr", correction="none"), 4)
    assert compute_exact_rates(uncorrected, Design(5))[1, 0] == pytest.approx(0.32, abs=0.005)
    strict = resolve_protocol(
        ProtocolOptions(system="ess", rule="gtr", alphas=Alphas(0.05, 0.01)), 4
    )
    assert strict.cutscores == Cutscores(-4, 12)
    assert compute_exact_rates(strict, Design(5))[1, 2] == pytest.approx(0.76, abs=0.02)


# Table 1 of Raskin and others (2015). None marks a misprint, or a cell lost from our copy.
TABLE_1_ROWS = (
    "accuracy",
    "inconclusive",
    "sensitivity",
    "specificity",
    "inconclusive_deceptive",
    "inconclusive_truthful",
    "ppv",
    "npv",
)
TABLE_1 = [
    ("utah", "gtr", 0.05, (0.94, 0.14, 0.80, 0.82, 0.15, None, 0.94, 0.94)),
    ("utah", "tsr", 0.05, (0.94, 0.13, 0.81, 0.82, 0.14, 0.12, 0.93, 0.94)),
    ("ess", "tsr", 0.05, (0.94, 0.16, 0.81, 0.77, 0.14, 0.18, 0.93, 0.94)),
    ("ess", "tsr", 0.10, (0.92, 0.08, 0.81, 0.87, 0.09, 0.07, 0.94, 0.90)),
]


@pytest.mark.parametrize(("system", "rule", "alpha", "printed"), TABLE_1)
def test_accuracy_matches_published_table_1(system, rule, alpha, printed):
    protocol = resolve_protocol(
        ProtocolOptions(system=system, rule=rule, alphas=Alphas(0.05, alpha)), 4
    )
    for actual, published in zip(
        compute_metric_values(protocol, Design(), TABLE_1_ROWS), printed, strict=True
    ):
        assert published is None or abs(actual - published) <= 0.02


def test_intervals_match_published_values():
    metrics = compute_accuracy(build_protocol("utah", "gtr", (-4, 4)), Design()).metrics
    assert metrics["accuracy"][1:] == pytest.approx((0.89, 0.99), abs=0.02)
    assert metrics["sensitivity"][1:] == pytest.approx((0.69, 0.91), abs=0.02)
    assert metrics["detection_efficiency"][1:] == pytest.approx((0.71, 0.91), abs=0.02)


def simulate_rates(rule, cutscores, parameters, question_count, design, lie_count, correlation=0.0):
    """Return rates from an independent simulation of the model and rules, one row per
    examination.
    """
    rng = np.random.default_rng(7)
    size = 120_000
    low, high, *subtotal = cutscores

    def decide_results(subtotals):
        total, any_low = subtotals.sum(axis=1), (subtotals <= (subtotal or [low])[0]).any(axis=1)
        cases = {
            "gtr": [(total <= low, 0), (total >= high, 2)],
            "tsr": [(total <= low, 0), (total >= high, 2), (any_low, 0)],
            "tsr-subtotal-first": [(total <= low, 0), (any_low, 0), (total >= high, 2)],
            "ssr": [(any_low, 0), ((subtotals >= high).all(axis=1), 2)],
            "federal": [
                (total <= low, 0),
                (any_low, 0),
                ((total >= high) & (subtotals > 0).all(axis=1), 2),
            ],
        }[rule]
        return np.select(*zip(*cases, strict=True), default=1)

    def draw_subtotals(state_lie_count, chart_ratio):
        mean, sd = np.array(
            [parameters[0]] * state_lie_count + [parameters[1]] * (question_count - state_lie_count)
        ).T
        noise = (1 - correlation) ** 0.5 * rng.normal(size=(size, question_count))
        noise += correlation**0.5 * rng.normal(size=(size, 1))
        return np.rint(mean * chart_ratio + noise * sd * chart_ratio**0.5)

    rates = []
    for state_lie_count in (lie_count, 0):
        first = draw_subtotals(state_lie_count, 1)
        results = decide_results(first)
        if design.chart_count > 3:
            final_results = decide_results(
                first + draw_subtotals(state_lie_count, (design.chart_count - 3) / 3)
            )
            results = (
                final_results if design.is_fixed else np.where(results == 1, final_results, results)
            )
        rates.append(np.bincount(results, minlength=3) / size)
    return np.array(rates)


ALL_RULES = [
    ("gtr", (-4, 4)),
    ("tsr", (-6, 6, -3)),
    ("tsr-subtotal-first", (-5, 4, -6)),
    ("ssr", (-5, 2)),
    ("federal", (-6, 6, -3)),
]
ALL_DESIGNS = [Design(3), Design(4), Design(5), Design(4, is_fixed=True), Design(5, is_fixed=True)]
SAMPLING_ERROR = 4 * 0.5 / 120_000**0.5


@pytest.mark.parametrize(("rule", "cutscores"), ALL_RULES)
@pytest.mark.parametrize("plan", ALL_DESIGNS, ids=str)
@pytest.mark.parametrize(("question_count", "lie_count"), [(4, 4), (3, 1), (2, 2)])
def test_exact_rates_match_brute_force(rule, cutscores, plan, question_count, lie_count):
    design = Design(plan.chart_count, plan.is_fixed, lie_count)
    simulated = simulate_rates(
        rule, cutscores, [(-2.75, 4.5), (3.25, 5)], question_count, design, lie_count
    )
    exact = compute_exact_rates(build_protocol("utah", rule, cutscores, question_count), design)
    assert exact == pytest.approx(simulated, abs=SAMPLING_ERROR)


@pytest.mark.parametrize(("rule", "cutscores"), ALL_RULES)
@pytest.mark.parametrize("design", [Design(3), Design(5), Design(4, is_fixed=True)], ids=str)
def test_exact_rates_with_correlation_match_brute_force(rule, cutscores, design):
    sd_factor = (3 * (1 + 2 * 0.4)) ** 0.5
    reference = Reference(
        name="Invented",
        scale="utah",
        question_count=3,
        deceptive=GroupParameters(-9, 4 * sd_factor, 0.4),
        truthful=GroupParameters(7.5, 3 * sd_factor, 0.4),
        case_count=80,
        origin="invented cases",
    )
    simulated = simulate_rates(rule, cutscores, [(-3, 4), (2.5, 3)], 3, design, 3, correlation=0.4)
    exact = compute_exact_rates(
        build_protocol("utah", rule, cutscores, 3, reference=reference), design
    )
    assert exact == pytest.approx(simulated, abs=SAMPLING_ERROR)


@given(
    st.integers(-60, 30),
    st.integers(1, 60),
    st.integers(-20, 0),
    st.sampled_from(["tsr", "tsr-subtotal-first", "federal"]),
    st.sampled_from(ALL_DESIGNS),
    st.integers(2, 4),
)
def test_rates_sum_to_one_for_any_cutscores(low, gap, subtotal, rule, design, question_count):
    accuracy = compute_accuracy(
        build_protocol("ess", rule, (low, low + gap, subtotal), question_count), design, 0.3
    )
    assert accuracy.rates.sum(axis=1) == pytest.approx([1, 1], abs=1e-8)
    assert [sum(row) for row in accuracy.compute_counts_per_thousand()] == [300, 700]


def test_detection_efficiency_equals_pearson_correlation():
    counts = np.array([[40, 7, 3], [4, 10, 36]])
    state = np.repeat([-1, -1, -1, 1, 1, 1], counts.ravel())
    result = np.repeat([-1, 0, 1, -1, 0, 1], counts.ravel())
    actual = dict(zip(METRICS, compute_metrics(counts, 0.1), strict=True))
    assert actual["detection_efficiency"] == pytest.approx(np.corrcoef(state, result)[0, 1])
    assert actual["ppv"] == pytest.approx(0.08 / (0.08 + 0.072))


def test_accuracy_is_nan_if_group_has_no_decisions():
    actual = dict(zip(METRICS, compute_metrics([[0, 5, 0], [1, 1, 3]], 0.5), strict=True))
    assert np.isnan(actual["accuracy"])
    assert actual["sensitivity"] == 0


def test_intervals_match_numpy_nanquantile():
    studies = np.random.default_rng(1).random((3, 400))
    studies[1, ::3] = np.nan
    assert compute_intervals(studies) == pytest.approx(
        np.nanquantile(studies, [0.025, 0.975], axis=1).T
    )
    assert np.isnan(compute_intervals(np.full((1, 5), np.nan))).all()


@pytest.mark.parametrize("base_rate", [0, 1, -0.1, 50, float("nan")])
def test_accuracy_rejects_invalid_base_rate(base_rate):
    with pytest.raises(InputError, match="base rate"):
        compute_accuracy(build_protocol("utah", "gtr", (-4, 4)), Design(), base_rate)
