from itertools import combinations_with_replacement

import pytest
from scipy.stats import norm

from gui.reports.content.figure import Axis
from gui.reports.content.readouts import describe_subtotal, describe_total, format_value
from scoring.common.formatting import format_probability
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.result import decide_outcome
from scoring.series.rules import Cutscores, format_outcome

TWO_STAGE = resolve_protocol(ProtocolOptions(system="utah"), 4)
FEDERAL = resolve_protocol(
    ProtocolOptions(system="utah", rule="federal", cutscores=Cutscores(-6, 6, -3)), 3
)


@pytest.mark.parametrize("total", [-20, -4, 0, 4, 17])
def test_describe_total_gives_p_values_of_published_reference(total):
    _, truthful, deceptive, *_ = describe_total(TWO_STAGE, total).splitlines()
    assert truthful.endswith(format_probability(norm.cdf(total, 13, 10)))
    assert deceptive.endswith(format_probability(norm.sf(total, -11, 9)))


def test_describe_total_names_subtotal_that_would_change_result():
    assert describe_total(TWO_STAGE, 0).splitlines()[3:] == [
        "Result: Inconclusive (INC)",
        "With a subtotal of -10 or lower: Deception indicated (DI)",
    ]
    assert describe_total(FEDERAL, 6).splitlines()[3:] == [
        "Result: No deception indicated (NDI)",
        "With a subtotal of 0 or lower: Inconclusive (INC)",
        "With a subtotal of -3 or lower: Deception indicated (DI)",
    ]


def test_describe_total_lists_exactly_the_results_that_subtotals_can_give():
    outcomes = {total: set() for total in range(-8, 9)}
    for subtotals in combinations_with_replacement(range(-8, 9), 3):
        if sum(subtotals) in outcomes:
            outcomes[sum(subtotals)].add(
                format_outcome(decide_outcome(subtotals, FEDERAL), "single")
            )
    for total, expected in outcomes.items():
        lines = describe_total(FEDERAL, total).splitlines()[3:]
        assert {line.partition(": ")[2] for line in lines} == expected


@pytest.mark.parametrize(
    ("protocol", "subtotal", "expected"),
    [
        (TWO_STAGE, -10, "Result, unless the grand total is +4 or higher: Deception ind"),
        (TWO_STAGE, -9, "This subtotal does not decide"),
        (FEDERAL, -3, "lowest subtotal: Deception ind"),
        (FEDERAL, 0, "Result: inconclusive, unless"),
        (
            resolve_protocol(ProtocolOptions(system="utah", issue="multiple"), 4),
            2,
            "No significant reactions",
        ),
    ],
)
def test_describe_subtotal_follows_rule(protocol, subtotal, expected):
    assert expected in describe_subtotal(protocol, subtotal)


def test_format_value_never_rounds_proportion_to_certainty():
    axis = Axis("", 0, 1, "percent")
    values = (0, 0.0002, 0.25, 0.9998, 1)
    assert [format_value(axis, x) for x in values] == ["0.0%", "<0.1%", "25.0%", ">99.9%", "100.0%"]
