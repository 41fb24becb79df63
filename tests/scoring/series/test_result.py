from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from scoring.common.errors import InputError
from scoring.common.formatting import (
    format_alpha,
    format_decimal,
    format_percent,
    format_probability,
)
from scoring.series.engine import IncompleteError
from scoring.series.narrative import build_narrative
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.reshape import convert_to_level, reshape_sheet
from scoring.series.result import score_sheet
from scoring.series.rules import Cutscores
from scoring.series.scales import combine_pneumos, get_sensor_scores, list_sensors
from scoring.series.sheet import CellIndex, Sheet, create_blank_sheet

LABELS = ("R1", "R2", "R3", "R4")


def build_chart_sheet(*charts):
    labels = LABELS[: len(charts[0])]
    return Sheet(level="question", labels=labels, scores=tuple((chart,) for chart in charts))


def build_subtotal_sheet(*subtotals):
    labels = LABELS[: len(subtotals)]
    return Sheet(level="subtotal", labels=labels, stated_chart_count=3, scores=((subtotals,),))


def score_with(sheet, **options):
    return score_sheet(
        sheet, resolve_protocol(ProtocolOptions(**{"system": "utah", **options}), len(sheet.labels))
    )


@pytest.mark.parametrize(
    ("subtotals", "expected"),
    [
        # Outcomes for gtr, tsr, tsr-subtotal-first and federal, at cutscores -6, +6, -3.
        ((-2, -2, -2), "DI DI DI DI"),
        ((-2, -2, -1), "INC INC INC INC"),
        ((-3, 4, 4), "INC DI DI DI"),
        ((-3, 5, 4), "NDI NDI DI DI"),
        ((0, 3, 3), "NDI NDI NDI INC"),
        ((1, 2, 3), "NDI NDI NDI NDI"),
        ((1, 2, 2), "INC INC INC INC"),
    ],
)
def test_rules_give_expected_outcomes_at_cutscore_boundaries(subtotals, expected):
    results = [
        score_with(build_subtotal_sheet(*subtotals), rule="gtr", cutscores=Cutscores(-6, 6))
    ] + [
        score_with(build_subtotal_sheet(*subtotals), rule=rule, cutscores=Cutscores(-6, 6, -3))
        for rule in ("tsr", "tsr-subtotal-first", "federal")
    ]
    assert " ".join(result.outcome for result in results) == expected
    assert all(result.question_outcomes == (result.outcome,) * 3 for result in results)


@pytest.mark.parametrize(
    ("subtotals", "outcome", "question_outcomes"),
    [
        ((-3, 3, 0), "DI", ("DI", "INC", "INC")),
        ((-2, 3, 9), "INC", ("INC", "NDI", "NDI")),
        ((3, 3, 3), "NDI", ("NDI",) * 3),
    ],
)
def test_subtotal_rule_returns_outcome_per_question(subtotals, outcome, question_outcomes):
    result = score_with(build_subtotal_sheet(*subtotals), rule="ssr", cutscores=Cutscores(-3, 3))
    assert (result.outcome, result.question_outcomes) == (outcome, question_outcomes)


@pytest.mark.parametrize(
    ("upper", "lower", "expected"), [(1, -3, 0), (1, 3, 3), (-2, -1, -2), (0, -1, -1), (0, 0, 0)]
)
def test_combine_pneumos_returns_dominant_score_or_zero(upper, lower, expected):
    assert combine_pneumos(upper, lower) == combine_pneumos(lower, upper) == expected


def test_scoring_with_pneumo_artifact_uses_other_pneumo():
    chart = (("A", 1), (-1, 1), (0, 0), (0, "A"))
    sheet = Sheet(
        level="sensor",
        labels=LABELS[:2],
        sensors=list_sensors(has_two_pneumos=True),
        scores=(chart,) * 3,
    )
    result = score_with(sheet, system="ess")
    assert result.subtotals == (-3, 3)
    assert "6 artifacts" in result.notices[-2]
    assert "Chart 1, Upper respiration, R1" in result.notices[-2]
    assert "scaled from four" in result.notices[-1]


def test_scoring_with_too_few_usable_presentations_gives_no_opinion():
    result = score_with(build_chart_sheet((-9, "A"), (-9, "A"), (-9, -9)))
    assert (result.outcome, result.question_outcomes) == ("NO", ("NO", "NO"))
    assert "R2 has fewer than two usable presentations" in build_narrative(result).paragraph
    assert score_with(build_chart_sheet((-9, "A"), (-9, 0), (-9, -9))).outcome == "DI"


def test_scoring_with_blank_cell_raises_incomplete_error():
    with pytest.raises(IncompleteError, match="Chart 2, R2 is blank"):
        score_with(build_chart_sheet((1, 1), (1, None), (1, 1)))
    with pytest.raises(IncompleteError, match="Chart 4, R1; Chart 4, R2"):
        score_with(build_chart_sheet((1, 1), (1, 1), (1, 1), (None, None), (1, 1)))
    with pytest.raises(IncompleteError, match="2 charts"):
        score_with(build_chart_sheet((1, 1), (1, 1)))


def test_scoring_ignores_blank_trailing_chart_and_vasomotor():
    chart = ((1, 1), (2, 2), (0, 0), (None, None))
    sheet = Sheet(
        level="sensor",
        labels=LABELS[:2],
        sensors=list_sensors(has_vasomotor=True),
        scores=(chart,) * 3,
    )
    result = score_with(reshape_sheet(sheet, chart_count=5))
    assert (result.chart_count, result.subtotals) == (3, (9, 9))
    with pytest.raises(IncompleteError, match="Vasomotor"):
        score_with(sheet.with_cells({CellIndex(0, 3, 0): 1}))


def test_invalid_score_error_states_location_and_cause():
    sheet = create_blank_sheet(LABELS).with_cells({CellIndex(1, 1, 1): -1})
    with pytest.raises(InputError, match=r"Chart 2, EDA, R2: -1 is not allowed.*-2, 0 or \+2"):
        score_with(sheet, system="ess")
    with pytest.raises(InputError, match=r"Subtotal of R1: \+16.*-15 to \+15 over 3 charts"):
        score_with(build_subtotal_sheet(16, 0), system="ess")


def test_result_with_four_charts_includes_interim_result():
    result = score_with(build_chart_sheet(*[(-1, -1, 0, 0)] * 3, (3, 3, 3, 3)))
    assert (result.outcome, result.interim_result.outcome, result.has_charts_after_decision) == (
        "NDI",
        "DI",
        True,
    )
    assert result.running_totals == (-2, -4, -6, 6)
    assert "first three charts gave DI" in result.notices[0]
    assert "After three charts the grand total was -6" in build_narrative(result).paragraph


def test_inconclusive_three_chart_result_recommends_more_charts():
    assert "next step is more charts" in score_with(build_subtotal_sheet(0, 0, 0, 0)).notices[0]
    assert score_with(build_chart_sheet(*[(0, 0, 0, 0)] * 5)).notices == ()


def test_p_values_match_uncorrected_normal_distribution():
    result = score_with(build_subtotal_sheet(-5, -2, -4, 1), system="ess")
    assert result.p_value_if_truthful == pytest.approx(norm.cdf(-10, 11, 9))
    assert result.p_value_if_deceptive == pytest.approx(norm.sf(-10, -12, 10))
    assert "The grand total, -10, is at or below -4" in build_narrative(result).decision


def test_narrative_for_subtotal_decision_omits_total_p_value():
    result = score_with(build_subtotal_sheet(5, 4, -10, 2), system="ess")
    paragraph = build_narrative(result).paragraph
    assert result.evidence.p_value == pytest.approx(norm.cdf(-10, 11, 9))
    assert "R3 at -10, is at or below -10" in paragraph
    assert "is .010, against a corrected alpha of .0125 (Bonferroni" in paragraph
    assert format_probability(result.p_value_if_truthful) not in paragraph


def test_narrative_for_multiple_issues_uses_screening_terms():
    result = score_with(build_subtotal_sheet(2, 6, 3, 4), issue="multiple")
    narrative = build_narrative(result)
    assert narrative.headline == "No significant reactions"
    assert result.evidence.p_value == pytest.approx(norm.sf(2, -2.75, 4.5))
    assert "corrected alpha of .185 (Šidák" in narrative.statistics
    assert "DI" not in narrative.paragraph


def test_multinomial_odds_use_deciding_score():
    assert score_with(
        build_subtotal_sheet(-5, -2, -4, 1), system="essm"
    ).evidence.odds == pytest.approx((7.53, 4.06), rel=0.015)
    assert score_with(
        build_subtotal_sheet(-7, 3, 4, 1), system="essm"
    ).evidence.odds == pytest.approx((2.3, 1.05), rel=0.015)


@st.composite
def generate_sheets(draw):
    sensors = list_sensors(has_two_pneumos=draw(st.booleans()), has_vasomotor=draw(st.booleans()))
    sheet = create_blank_sheet(
        LABELS[: draw(st.integers(2, 4))], chart_count=draw(st.integers(3, 5)), sensors=sensors
    )
    strategies = [st.sampled_from([*get_sensor_scores("ess", sensor), "A"]) for sensor in sensors]
    return sheet.with_cells({index: draw(strategies[index.row]) for index, _ in sheet.iter_cells()})


@given(generate_sheets(), st.sampled_from(["gtr", "tsr", "tsr-subtotal-first", "ssr"]))
def test_level_conversion_preserves_subtotals_and_outcome(sheet, rule):
    result = score_with(sheet, system="ess", rule=rule)
    single_pneumo_sheet = reshape_sheet(sheet, sensors=list_sensors(has_vasomotor=True))
    summed_sheets = [convert_to_level(sheet, "question"), convert_to_level(sheet, "subtotal")]
    if result.outcome == "NO":
        # Sums omit the artifacts, so a summed sheet must give no opinion or be incomplete.
        for converted in summed_sheets:
            with suppress(IncompleteError):
                assert score_with(converted, system="ess", rule=rule).outcome == "NO"
        summed_sheets = []
    for converted in (single_pneumo_sheet, *summed_sheets):
        actual = score_with(converted, system="ess", rule=rule)
        assert (actual.subtotals, actual.outcome) == (result.subtotals, result.outcome)
    assert f"({result.outcome})" in build_narrative(result).decision
    if result.evidence and result.evidence.p_value is not None:
        assert result.evidence.p_value <= result.evidence.alpha


def test_formatting_never_rounds_probability_to_zero_or_one():
    assert [format_probability(p) for p in (0.0004, 0.05, 0.9996)] == ["< .001", ".050", "> .999"]
    assert [format_percent(p) for p in (0.004, 0.5, 0.996)] == ["<1%", "50%", ">99%"]
    assert [format_alpha(a) for a in (0.1, 0.0125, 0.05 / 3)] == [".10", ".0125", ".0167"]
    assert [format_decimal(x) for x in (-0.0001, -0.25, float("nan"))] == [
        ".000",
        "-.250",
        "undefined",
    ]
