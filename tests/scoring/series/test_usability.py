from copy import replace

import msgspec
import pytest

from scoring.series.narrative import build_narrative, list_protocol_details
from scoring.series.protocol import Protocol, ProtocolOptions, resolve_protocol
from scoring.series.result import score_sheet
from scoring.series.scales import list_sensors
from scoring.series.sheet import Sheet
from scoring.series.usability import ONE_SENSOR_RULE, TWO_SENSOR_RULE

CURRENT_PROTOCOL = resolve_protocol(ProtocolOptions(system="ess"), 2)
FORMAT_1_PROTOCOL = replace(CURRENT_PROTOCOL, usability_rule=ONE_SENSOR_RULE)


def build_sheet(cells):
    """Return a sheet with artifact-free R2, and `cells` for R1 on two charts.

    `cells` are in the order upper, lower, EDA, cardio, vasomotor.
    """
    valid_cells = (-1, -1, -2, -1, 0)
    charts = [
        tuple(zip(column, valid_cells, strict=True)) for column in (valid_cells, cells, cells)
    ]
    sensors = list_sensors(has_two_pneumos=True, has_vasomotor=True)
    return Sheet(level="sensor", labels=("R1", "R2"), sensors=sensors, scores=tuple(charts))


@pytest.mark.parametrize(
    ("cells", "expected", "expected_legacy"),
    [
        (("A", "A", 0, 0, "A"), "DI", "DI"),
        (("A", 0, 0, "A", "A"), "DI", "DI"),
        ((0, 0, "A", "A", "A"), "NO", "DI"),
        (("A", "A", 0, "A", 0), "NO", "DI"),
        (("A", "A", "A", "A", 0), "NO", "DI"),
        (("A", "A", "A", "A", "A"), "NO", "NO"),
    ],
)
def test_usability_requires_two_of_respiration_eda_and_cardio(cells, expected, expected_legacy):
    assert score_sheet(build_sheet(cells), CURRENT_PROTOCOL).outcome == expected
    assert score_sheet(build_sheet(cells), FORMAT_1_PROTOCOL).outcome == expected_legacy


def test_stored_usability_rule_persists_until_protocol_is_resolved():
    stored = msgspec.to_builtins(CURRENT_PROTOCOL)
    del stored["usable"]
    legacy = msgspec.convert(stored, Protocol)
    assert (
        legacy.usability_rule
        == legacy.with_question_count(3).usability_rule
        == legacy.with_system("utah").usability_rule
        == ONE_SENSOR_RULE
    )
    assert resolve_protocol(legacy.options, 2).usability_rule == TWO_SENSOR_RULE


def test_narrative_and_details_state_applied_usability_rule():
    assert (
        "at least one of its sensors" in dict(list_protocol_details(FORMAT_1_PROTOCOL))["Artifacts"]
    )
    paragraph = build_narrative(
        score_sheet(build_sheet((0, 0, "A", "A", 0)), CURRENT_PROTOCOL)
    ).paragraph
    assert "at least two of respiration, EDA and cardio" in paragraph
    assert "R1 has fewer than two usable presentations" in paragraph
