import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gui.reports.content.review import tables
from scoring.review.sensitivity import (
    compute_margins,
    compute_sensitivity,
    list_compatible_protocols,
)
from scoring.series.named_protocols import save_protocol
from scoring.series.protocol import ProtocolOptions
from scoring.series.result import decide_outcome
from scoring.series.rules import Cutscores, apply_rule
from tests.support.cases import DECEPTIVE_SCORES, INCONCLUSIVE_SCORES, build_series

DELTAS = np.stack(np.meshgrid(*[np.arange(-30, 31)] * 3), axis=-1).reshape(-1, 3)
DELTA_SIZES = np.abs(DELTAS).sum(axis=1)


@given(st.tuples(*[st.integers(-7, 7)] * 3), st.integers(0, 99))
def test_margin_matches_brute_force_minimum(subtotals, protocol_index):
    protocols = list_compatible_protocols("utah", "single", 3)
    protocol = protocols[protocol_index % len(protocols)]
    shifted_subtotals = DELTAS + subtotals
    decisions = apply_rule(
        protocol.rule,
        shifted_subtotals.sum(1),
        shifted_subtotals.min(1),
        *protocol.cutscores.to_tuple(),
    )
    nearest = compute_margins(subtotals, protocol)[0]
    assert abs(nearest.points) == DELTA_SIZES[decisions != decisions[DELTA_SIZES == 0]].min()
    assert nearest.outcome != decide_outcome(subtotals, protocol)


def test_margin_text_describes_di_and_inconclusive_results():
    assert tables.format_margins(
        compute_sensitivity(build_series(DECEPTIVE_SCORES).compute_result()).declared
    ).startswith("The result, DI, lies 7 points below INC (at a grand total of -3")
    text = tables.format_margins(
        compute_sensitivity(build_series(INCONCLUSIVE_SCORES).compute_result()).declared
    )
    assert "4 points above DI (at a grand total of -4" in text
    assert "5 points below NDI (at a grand total of +5" in text


def test_margin_prefers_grand_total_over_subtotal():
    protocol = build_series().protocol
    assert compute_margins((8, 8, 8, 4), protocol) == ((-24, "INC", 4, None),)
    assert compute_margins((-9, 4, 4, 3), protocol)[0] == (-1, "DI", None, -10)


def test_alternatives_use_same_scale_and_keep_declared_result():
    save_protocol(
        ProtocolOptions(name="Strict", system="ess", rule="gtr", cutscores=Cutscores(-12, 12))
    )
    analysis = compute_sensitivity(build_series(DECEPTIVE_SCORES).compute_result())
    outcomes = {alternative.name: alternative.outcome for alternative in analysis.alternatives}
    assert analysis.declared.outcome == "DI"
    assert {alternative.protocol.scale for alternative in analysis.alternatives} == {"ess"}
    assert (outcomes["Strict"], outcomes["ESS subtotal"]) == ("INC", "INC")
    assert outcomes["ESS-Multinomial subtotal"] == "DI"
    assert "Raskin ESS two-stage" not in outcomes
    assert "leaves the declared result alone" in tables.build_sensitivity_table(analysis).notes[0]


def test_screening_alternatives_exclude_grand_total_rules():
    analysis = compute_sensitivity(
        build_series(DECEPTIVE_SCORES, system="utah", issue="multiple").compute_result()
    )
    assert {alternative.protocol.rule for alternative in analysis.alternatives} == {
        "ssr",
        "federal",
    }
    assert "Federal You-Phase, TES (made for 2 questions)" in [
        alternative.name for alternative in analysis.alternatives
    ]


def test_no_opinion_has_no_margin():
    analysis = compute_sensitivity(
        build_series((("A", 0, 0, 0), ("A", 0, 0, 0), (1, 0, 0, 0))).compute_result()
    )
    assert {alternative.outcome for alternative in analysis.alternatives} == {"NO"}
    assert "not on points" in tables.format_sensitivity(analysis)
