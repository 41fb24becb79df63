from itertools import combinations
from math import isnan

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gui.reports.content.review import tables
from gui.reports.content.review.plots import (
    build_heat_map,
    build_side_by_side_table,
    build_totals_figure,
)
from scoring.common.errors import InputError
from scoring.review.alignment import Scorer
from scoring.review.comparison import compare_scorings
from scoring.series.named_protocols import load_published_protocols
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.reshape import convert_to_level
from scoring.series.result import score_sheet
from scoring.series.scales import list_sensors
from scoring.series.sheet import CellIndex, Sheet
from tests.support.cases import (
    DECEPTIVE_SCORES,
    INCONCLUSIVE_SCORES,
    LABELS,
    TRUTHFUL_SCORES,
    build_sheet,
)

ESS, UTAH = ProtocolOptions(system="ess"), ProtocolOptions(system="utah")
CHART = ((-1, 0, 1, 0), (-2, 0, -2, 2), (0, -1, 0, 0))


def make_scorer(sheet, name="A", options=ESS):
    sheet = sheet if isinstance(sheet, Sheet) else build_sheet(sheet)
    return Scorer(name, score_sheet(sheet, resolve_protocol(options, len(sheet.labels))))


def make_sensor_sheet(chart=CHART, **sensors):
    return Sheet(
        level="sensor", labels=LABELS, sensors=list_sensors(**sensors), scores=(chart,) * 3
    )


def test_comparison_reports_differences_agreement_and_decisive_cell():
    first = ((-1, 0, 0, 0), (-1, 0, -1, 0), (0, -1, 0, 0))
    second = ((-1, 0, 0, 0), (-1, 0, 1, 0), (0, -1, 0, -1))
    comparison = compare_scorings([make_scorer(first), make_scorer(second, "B")])
    assert comparison.differences == [CellIndex(1, 0, 2), CellIndex(2, 0, 3)]
    assert comparison.cell_agreement == 10 / 12
    assert tables.format_headline(comparison) == "A call against an inconclusive: DI and INC"
    assert tables.describe_decisive_differences(comparison, 1) == (
        "A's DI would become INC with B's score in one cell: Chart 2, R3 (-1 to +1)."
    )
    sheets = build_side_by_side_table(comparison, 1, ("First", "Other"))
    assert " ".join(sheets.rows[1]) == "Chart 2 -1 0 [-1]* 0 | -1 0 [+1]* 0"
    boxes = [mark for mark in build_heat_map(comparison).marks if getattr(mark, "opacity", 0) > 0.1]
    assert [(box.text, box.hatched) for box in boxes] == [("+2", True), ("-1", False)]


def test_three_scorers_report_worst_disagreement_and_pair_means():
    comparison = compare_scorings(
        [
            make_scorer(DECEPTIVE_SCORES),
            make_scorer(INCONCLUSIVE_SCORES),
            make_scorer(TRUTHFUL_SCORES),
        ]
    )
    assert [name for name, _ in comparison.scorers] == ["A", "A (2)", "A (3)"]
    assert comparison.agreement_counts == {"inconclusive": 2, "opposite": 1}
    assert tables.format_headline(comparison).startswith("Opposite calls")
    assert comparison.cell_agreement == pytest.approx((6 + 2 + 4) / 36)


def test_comparison_reports_undefined_kappa():
    zeros = ((0,) * 4,) * 3
    comparison = compare_scorings([make_scorer(zeros), make_scorer(zeros)])
    assert isnan(comparison.weighted_kappa)
    assert "Weighted kappa is undefined" in tables.format_agreement_statistics(comparison)
    mixed = compare_scorings(
        [make_scorer(zeros), make_scorer(zeros), make_scorer(DECEPTIVE_SCORES)]
    )
    assert mixed.weighted_kappa == 0
    assert "undefined for 1 pair" in tables.build_agreement_table(mixed).explanations[1]


@pytest.mark.parametrize(
    ("level", "cell_count"), [("sensor", 36), ("question", 12), ("subtotal", 4)]
)
def test_comparison_uses_finest_common_level(level, cell_count):
    comparison = compare_scorings(
        [
            make_scorer(make_sensor_sheet()),
            make_scorer(convert_to_level(make_sensor_sheet(), level)),
        ]
    )
    assert (len(comparison.compared_cells), comparison.cell_agreement) == (cell_count, 1)
    assert comparison.subtotals == [(-9, -3, -3, 6)] * 2


def test_comparison_combines_two_pneumos_to_match_single_pneumo():
    two_pneumo_sheet = make_sensor_sheet(
        ((-1, 1, 1, "A"), (0, -1, 1, 0), *CHART[1:]), has_two_pneumos=True
    )
    assert not compare_scorings(
        [make_scorer(make_sensor_sheet()), make_scorer(two_pneumo_sheet)]
    ).differences


def test_decisive_change_treats_both_pneumos_as_one_score():
    zero_chart = ((0,) * 4,) * 4
    first = make_sensor_sheet(zero_chart, has_two_pneumos=True).with_cells(
        {
            CellIndex(0, 2, 0): -2,
            CellIndex(1, 3, 0): -1,
            CellIndex(0, 0, 1): -1,
            CellIndex(0, 1, 1): -1,
        }
    )
    second = first.with_cells({CellIndex(0, 0, 1): 0, CellIndex(0, 1, 1): 0})
    comparison = compare_scorings([make_scorer(first), make_scorer(second, "B")])
    assert "one cell: Chart 1, Respiration, R2 (-1 to 0)" in tables.describe_decisive_differences(
        comparison, 1
    )
    assert comparison.find_decisive_cells(1) == {CellIndex(0, 0, 1), CellIndex(0, 1, 1)}


def test_different_scales_are_compared_by_sign():
    utah = make_sensor_sheet(((-3, 0, 2, 0), (-1, 0, -3, 1), (0, -2, 0, 1)))
    comparison = compare_scorings([make_scorer(make_sensor_sheet()), make_scorer(utah, "B", UTAH)])
    assert comparison.by_sign
    assert comparison.differences == [CellIndex(chart, 2, 3) for chart in range(3)]
    assert "another scale" in tables.describe_decisive_differences(comparison, 1)
    assert "Not shown: B" in build_totals_figure(comparison).description


def test_comparison_uses_common_cells_and_keeps_full_results():
    chart_comparison = compare_scorings(
        [
            make_scorer(INCONCLUSIVE_SCORES),
            make_scorer((*INCONCLUSIVE_SCORES, (-2, -2, -2, -2)), "B"),
        ]
    )
    assert (len(chart_comparison.compared_cells), chart_comparison.differences) == (12, [])
    assert [result.outcome for _, result in chart_comparison.scorers] == ["INC", "DI"]
    assert "different numbers of charts (A 3 and B 4)" in chart_comparison.notes[0]
    vasomotor = make_sensor_sheet((*CHART, (1, 1, 1, 1)), has_vasomotor=True)
    sensor_comparison = compare_scorings([make_scorer(make_sensor_sheet()), make_scorer(vasomotor)])
    assert (len(sensor_comparison.compared_cells), sensor_comparison.subtotals[1]) == (
        36,
        (-6, 0, 0, 9),
    )


def test_artifact_differs_from_zero_but_counts_as_zero_in_kappa():
    comparison = compare_scorings(
        [
            make_scorer(make_sensor_sheet()),
            make_scorer(make_sensor_sheet().with_cells({CellIndex(0, 0, 1): "A"})),
        ]
    )
    assert (comparison.differences, comparison.weighted_kappa) == ([CellIndex(0, 0, 1)], 1)


def test_questions_are_paired_by_label_before_order():
    def make_labeled_scorer(labels, charts=DECEPTIVE_SCORES):
        return make_scorer(
            Sheet(level="question", labels=labels, scores=tuple((chart,) for chart in charts))
        )

    reversed_scorer = make_labeled_scorer(
        ("r4", "r3", "r2", "r1"), [chart[::-1] for chart in DECEPTIVE_SCORES]
    )
    assert not compare_scorings([make_scorer(DECEPTIVE_SCORES), reversed_scorer]).differences
    renamed = compare_scorings(
        [make_scorer(DECEPTIVE_SCORES), make_labeled_scorer(("R5", "R6", "R8", "R9"))]
    )
    assert "in that order" in renamed.notes[0]
    with pytest.raises(InputError, match="cannot be paired"):
        compare_scorings(
            [make_scorer(DECEPTIVE_SCORES), make_labeled_scorer(("R2", "R3", "R4", "R5"))]
        )


SMALL_SHEETS = st.tuples(*[st.tuples(*[st.integers(-3, 3)] * 3)] * 3)
UTAH_PROTOCOLS = st.sampled_from(
    [options for options in load_published_protocols() if options.system == "utah"]
)


@given(SMALL_SHEETS, SMALL_SHEETS, UTAH_PROTOCOLS)
def test_decisive_change_matches_brute_force_minimum(first, second, options):
    first_sheet, second_sheet = (
        Sheet(level="question", labels=LABELS[:3], scores=tuple((row,) for row in rows))
        for rows in (first, second)
    )
    comparison = compare_scorings(
        [make_scorer(first_sheet, "A", options), make_scorer(second_sheet, "B", options)]
    )
    result = comparison.scorers[0].result

    def changes_outcome(cell_indexes):
        swapped = first_sheet.with_cells(
            {cell_index: second_sheet.get_cell(cell_index) for cell_index in cell_indexes}
        )
        return score_sheet(swapped, result.protocol).outcome != result.outcome

    cells = comparison.differences
    min_count = next(
        (n for n in range(1, 10) if any(map(changes_outcome, combinations(cells, n)))), None
    )
    change = comparison.decisive_changes[1]
    if min_count is None:
        assert change is None
    elif min_count == 1:
        assert [substitution.cell_indexes[0] for substitution in change.substitutions] == [
            cell for cell in cells if changes_outcome([cell])
        ]
    else:
        assert len(change.substitutions) == min_count
        assert changes_outcome(
            [substitution.cell_indexes[0] for substitution in change.substitutions]
        )
