import csv

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from scoring.charts.autoscoring.oss3 import compute_kruskal_wallis_p_value
from scoring.charts.autoscoring.series_scoring import autoscore_series
from scoring.charts.autoscoring.suggested_ess import find_comparison_positions
from scoring.charts.formats.files import read_recording
from scoring.charts.labels import infer_event_kind
from scoring.charts.measurement.measurement_table import (
    Measurement,
    list_measurements,
    read_measurements,
)
from tests.support.charts import (
    DLST_LABELS,
    ZONE_LABELS,
    build_chart,
    build_recording,
    build_synthetic_questions,
)


def autoscore_synthetic(questions, chart_count=3, issue="single"):
    charts = {n: build_chart(build_recording(questions, n)) for n in range(1, chart_count + 1)}
    return autoscore_series("test", list_measurements("test", charts), issue)


def autoscore_constant(changes, floor=False, labels=("C1", "R1", "R2", "C2")):
    """Autoscore three identical charts whose values are 1, except `changes` by (label, sensor)."""
    rows = [
        Measurement(
            "1",
            chart,
            position,
            label,
            infer_event_kind(label),
            sensor,
            changes.get((label, sensor), 1),
        )
        for chart in (1, 2, 3)
        for position, label in enumerate(labels, 1)
        for sensor in ("upper", "lower", "eda", "cardio", "vasomotor")
    ]
    return autoscore_series("1", rows, "single", floor=floor)


def test_oss3_matches_reference_implementation(public_data_directory):
    exams = read_measurements(public_data_directory / "charts" / "oss3-measurements.csv")
    rows = list(
        csv.DictReader(
            (public_data_directory / "charts" / "oss3-results.csv").read_text().split("\n")
        )
    )
    assert len(rows) == 75
    for row in rows:
        single, multiple = (
            autoscore_series("", exams[row["exam"]], issue, floor=False).oss3
            for issue in ("single", "multiple")
        )
        assert (single.result, multiple.result) == (row["single_issue"], row["multiple_issues"])
        assert single.grand_mean == pytest.approx(float(row["grand_mean"]), abs=0.02)


def test_autoscore_of_public_charts_is_deceptive(public_data_directory):
    paths = sorted((public_data_directory / "charts").glob("D&-*"))
    charts = {n: build_chart(read_recording(path)) for n, path in enumerate(paths, 1)}
    autoscore = autoscore_series("", list_measurements("", charts), "single")
    assert (autoscore.oss3.result, autoscore.oss3.grand_mean) == (
        "DI",
        pytest.approx(-1.3, abs=0.05),
    )
    assert autoscore.ess.subtotals == pytest.approx((-11, -13, -13), abs=2)


@given(st.lists(st.lists(st.integers(-3, 3), min_size=2, max_size=5), min_size=2, max_size=4))
def test_kruskal_wallis_matches_scipy(groups):
    assume(len({value for group in groups for value in group}) > 1)
    assert compute_kruskal_wallis_p_value(groups) == pytest.approx(
        stats.kruskal(*groups).pvalue, abs=1e-6
    )


@pytest.mark.parametrize(
    ("order", "relevant", "expected"),
    [
        (ZONE_LABELS, "R5", ["C4", "C6"]),
        (ZONE_LABELS, "R7", ["C6"]),
        (ZONE_LABELS, "R10", ["C9"]),
        (["C4", "R5", "R6", "C7", "R8"], "R5", ["C4", "C7"]),
        (["C1", "N2", "R3", "N4", "N5", "C6"], "R3", ["C1"]),
        (["C1", "N2", "N3", "R4"], "R4", []),
    ],
)
def test_find_comparison_positions_returns_adjacent_comparisons(order, relevant, expected):
    kinds = dict(enumerate(map(infer_event_kind, order)))
    assert [order[n] for n in find_comparison_positions(order.index(relevant), kinds)] == expected


@pytest.mark.parametrize(
    ("sensor", "relevant_value", "comparison_value", "expected_score"),
    [
        ("eda", 1.1, 1, -2),
        ("eda", 1.09, 1, 0),
        ("eda", 1, 1.1, 2),
        ("eda", 0, 0, 0),
        ("cardio", 1.25, 1, -1),
        ("cardio", 1, 1.24, 0),
        ("upper", 1, 1.2, -1),
        ("upper", 1.6, 1, 1),
        ("upper", 1, 1.61, 0),
        ("vasomotor", 0.363, 0.3, -1),
        ("vasomotor", 0.1, 0.09, -1),
        ("vasomotor", 0.09, 0.01, 0),
        ("cardio", None, 1, "A"),
    ],
)
def test_suggested_score_follows_ratio_thresholds(
    sensor, relevant_value, comparison_value, expected_score
):
    sheet = autoscore_constant(
        {
            ("R1", sensor): relevant_value,
            ("C1", sensor): comparison_value,
            ("C2", sensor): comparison_value,
        }
    ).ess.sheet
    assert sheet.scores[0][sheet.sensors.index(sensor)][0] == expected_score


def test_floor_scores_small_reactions_as_zero():
    small_values = {("R1", "eda"): 0.04, ("C1", "eda"): 0.02, ("C2", "eda"): 0.01}
    assert autoscore_constant(small_values).ess.subtotals[0] == -6
    assert autoscore_constant(small_values, floor=True).ess.subtotals[0] == 0


@pytest.mark.parametrize(("strengths", "result"), [((1, 0.5), "DI"), ((0.5, 1), "NDI")])
def test_autoscore_of_synthetic_charts_yields_expected_outcome(strengths, result):
    autoscore = autoscore_synthetic(build_synthetic_questions(ZONE_LABELS, *strengths))
    assert (autoscore.oss3.result, autoscore.ess.outcome) == (result, result)
    assert autoscore.ess.labels == tuple(autoscore.oss3.question_means) == ("R5", "R7", "R10")


@pytest.mark.parametrize("labels", [DLST_LABELS, [label.lstrip("123") for label in DLST_LABELS]])
def test_autoscore_splits_dlst_chart_into_three_presentations(labels):
    autoscore = autoscore_synthetic(
        build_synthetic_questions(labels), chart_count=1, issue="multiple"
    )
    assert (autoscore.ess.labels, autoscore.ess.chart_count, autoscore.ess.outcome) == (
        ("R1", "R2"),
        3,
        "DI",
    )
    assert [len(cells) for cells in autoscore.oss3.cells.values()] == [3, 3]


def test_autoscore_of_two_charts_yields_only_notice():
    autoscore = autoscore_synthetic(build_synthetic_questions(), chart_count=2)
    assert (autoscore.oss3, autoscore.ess) == (None, None)
    assert "three charts" in autoscore.notices[0]


def test_repeated_question_is_scored_once_with_notice():
    autoscore = autoscore_constant({}, labels=("C1", "R1", "R2", "C2", "R1"))
    assert autoscore.ess.chart_count == 3
    assert "R1 was asked again on chart 1" in autoscore.notices[0]
