"""Tests of base-rate metrics, shared intervals, and the quoted model for screening."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from montecarlo.accuracy import STUDY_CASE_COUNT, compute_accuracy, count_study_outcomes
from montecarlo.assessment import describe_results, list_cautions
from montecarlo.design import Design
from montecarlo.metrics import METRICS, compute_metrics
from montecarlo.planner import Tolerances, plan_cutscores
from scoring.series.named_protocols import find_protocol
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.rules import Cutscores


def test_accuracy_of_federal_zone_at_base_rate_one_tenth_matches_check_values():
    metrics = compute_accuracy(
        resolve_protocol(find_protocol("Federal zone comparison"), 3), Design(), 0.1
    ).metrics
    assert metrics["accuracy"].value == pytest.approx(0.752, abs=0.0005)
    assert metrics["inconclusive"].value == pytest.approx(0.207, abs=0.0005)
    assert metrics["correct_at_base_rate"].value == pytest.approx(0.58, abs=0.005)
    assert metrics["inconclusive_at_base_rate"].value == pytest.approx(0.30, abs=0.005)


@given(st.lists(st.integers(1, 500), min_size=6, max_size=6))
def test_measures_at_the_sample_base_rate_equal_pooled_proportions(cells):
    counts = np.reshape(cells, (2, 3))
    values = dict(
        zip(METRICS, compute_metrics(counts, counts[0].sum() / counts.sum()), strict=True)
    )
    correct_count, incorrect_count = counts[0, 0] + counts[1, 2], counts[0, 2] + counts[1, 0]
    assert values["correct_at_base_rate"] == pytest.approx(
        correct_count / (correct_count + incorrect_count)
    )
    assert values["inconclusive_at_base_rate"] == pytest.approx(counts[:, 1].sum() / counts.sum())


def test_count_study_outcomes_has_multinomial_marginals():
    rates = np.array([[0.7, 0.3, 0.0], [0.1, 0.25, 0.65]])
    counts = count_study_outcomes(rates)
    assert (counts.sum(axis=(1, 2)) == STUDY_CASE_COUNT).all()
    assert not counts[:, 0, 2].any()
    expected = binom(STUDY_CASE_COUNT, rates / 2)
    assert counts.mean(axis=0) == pytest.approx(expected.mean(), abs=0.5)
    assert counts.std(axis=0) == pytest.approx(expected.std(), abs=0.35)


@pytest.mark.parametrize("system", ["utah", "ess", "essm"])
@pytest.mark.parametrize("question_count", [2, 3, 4])
@pytest.mark.parametrize("chart_count", [3, 5])
def test_truthful_rates_have_one_interval_for_any_lie_count(system, question_count, chart_count):
    protocol = resolve_protocol(ProtocolOptions(system=system, issue="multiple"), question_count)
    all_lies, one_lie = (
        compute_accuracy(protocol, Design(chart_count, lie_count=n)).metrics for n in (None, 1)
    )
    for name in ("specificity", "false_positive", "inconclusive_truthful"):
        assert all_lies[name] == one_lie[name]


def test_false_positive_interval_is_independent_of_the_truthful_cutscore():
    first, second = (
        compute_accuracy(
            resolve_protocol(
                ProtocolOptions(system="ess", rule="gtr", cutscores=Cutscores(-4, n)), 4
            ),
            Design(),
        )
        for n in (2, 9)
    )
    assert first.metrics["false_positive"] == pytest.approx(second.metrics["false_positive"])


def test_describe_results_without_decisions_omits_proportions():
    protocol = resolve_protocol(
        ProtocolOptions(system="ess", rule="gtr", cutscores=Cutscores(-200, 200)), 4
    )
    metrics = compute_accuracy(protocol, Design()).metrics
    assert describe_results(metrics, 0.5) == "No result would be decided."


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ESS-Multinomial subtotal", "11% false positives, 9% false negatives, 88% unweighted"),
        ("Federal AFMGQT", "82% unweighted accuracy and 20% unweighted inconclusives"),
    ],
)
def test_cautions_of_a_subtotal_rule_quote_the_survey_with_both_sources(name, expected):
    text = " ".join(
        list_cautions(compute_accuracy(resolve_protocol(find_protocol(name), 4), Design()))
    )
    assert expected in text
    assert "reference of Raskin and others (2015)" in text
    assert "American Polygraph Association (2011)" in text
    assert "may have used other cutscores" in text


def test_cautions_of_the_published_two_stage_protocol_are_empty():
    assert (
        list_cautions(
            compute_accuracy(resolve_protocol(find_protocol("Raskin ESS two-stage"), 4), Design())
        )
        == []
    )


def test_multiple_issue_plan_meets_false_negative_limit_for_one_lie():
    options, tolerances = ProtocolOptions(system="ess", issue="multiple"), Tolerances(0.2, 0.05)
    default, explicit = (
        plan_cutscores(options, 4, Design(lie_count=n), tolerances).optimum for n in (None, 4)
    )
    default_rate, explicit_rate = (
        compute_accuracy(result.protocol, Design(lie_count=1)).metrics["false_negative"].value
        for result in (default, explicit)
    )
    assert default_rate <= 0.05 < explicit_rate
