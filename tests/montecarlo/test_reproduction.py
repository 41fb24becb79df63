import pytest

from montecarlo.published_tables import compute_difference, reproduce_tables
from montecarlo.simulation import SimulationConfig, run_simulation
from scoring.common.errors import InputError


@pytest.fixture(scope="module")
def tables():
    return {table.number: table.comparisons for table in reproduce_tables()}


def test_simulated_three_chart_intervals_match_tables_1_and_5(tables):
    cells = [c for c in tables[1] + tables[5] if c.design.chart_count == 3 and c.printed.low]
    simulated = {
        key: run_simulation(SimulationConfig(*key, iteration_count=10_000)).metrics
        for key in {(cell.protocol, cell.design) for cell in cells}
    }
    assert len(cells) == 38
    for cell in cells:
        computed = simulated[cell.protocol, cell.design][cell.metric]
        assert abs(compute_difference(computed.low, cell.printed.low)) <= 0.04, cell
        assert abs(compute_difference(computed.high, cell.printed.high)) <= 0.04, cell
        assert cell.reason == "misprinted mean" or abs(cell.difference) <= 0.02


def test_inferred_model_matches_grand_total_rates_of_tables_2_3_6(tables):
    cells = [
        cell
        for cell in tables[2] + tables[3] + tables[6]
        if cell.protocol.rule == "gtr" and cell.inferred and cell.printed.mean
        if cell.label != "ESS gtr .05/.01"
    ]
    assert len(cells) == 44
    assert max(abs(cell.inferred_difference) for cell in cells) <= 0.03


def test_default_model_reports_differences_with_reasons(tables):
    cell = next(c for c in tables[2] if c.metric == "sensitivity")
    assert (cell.printed.mean, round(cell.computed.value, 3)) == (".94", 0.904)
    assert (round(cell.difference, 3), cell.reason) == (-0.036, "added charts")
    cell = next(c for c in tables[4] if c.metric == "false_positive")
    assert (cell.printed.mean, round(cell.computed.value, 2)) == (".59", 0.32)
    assert cell.reason == "subtotal cutscores"


def test_every_discrepant_cell_has_reason(tables):
    cells = [cell for table in tables.values() for cell in table]
    assert all(cell.reason for cell in cells if abs(cell.difference or 0) > 0.03)
    assert {cell.reason for cell in cells} >= {"misprinted mean", "misprinted limit"}
    ess_cell = next(c for c in tables[6] if c.label.startswith("ESS") and c.metric == "specificity")
    assert (str(ess_cell.protocol.cutscores), ess_cell.reason) == ("-4, +12", "repeated column")
    assert ess_cell.inferred.value == pytest.approx(0.76, abs=0.01)


@pytest.mark.parametrize(
    ("computed", "printed", "expected"),
    [(0.5, ".47", 0.03), (0.004, "<.01", 0), (0.03, "<.01", 0.02), (0.95, ">.99", -0.04)],
)
def test_difference_is_zero_within_printed_bound(computed, printed, expected):
    assert compute_difference(computed, printed) == pytest.approx(expected)


def test_reproduce_tables_rejects_unknown_table_number():
    with pytest.raises(InputError, match="no Table 7"):
        reproduce_tables([7])
