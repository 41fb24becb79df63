import json

import pytest

from scoring.cases.preferences import read_preferences
from scoring.common.errors import InputError
from scoring.series.formats import find_format, load_formats
from scoring.series.named_protocols import (
    find_default_options,
    find_protocol,
    list_applicable_protocols,
)
from scoring.series.protocol import resolve_protocol

ESSM = ("essm", "tsr", "-3, +3, -7")
ESSM_SUBTOTALS = ("essm", "ssr", "-3, +1")
RASKIN_PROTOCOLS = [("utah", "tsr", "-4, +4, -10"), ("ess", "tsr", "-4, +5, -10")]
TRADITIONAL = ("utah", "gtr", "-6, +6")
SCREENING = ("utah", "ssr", "-3, +3")


def summarize_protocol(options, question_count):
    protocol = resolve_protocol(options, question_count)
    return protocol.system, protocol.rule, str(protocol.cutscores)


@pytest.mark.parametrize(
    ("name", "issue", "question_count", "expected_utah", "expected_ess", "is_federal"),
    [
        ("utah-four-question", "single", 4, *RASKIN_PROTOCOLS, False),
        ("afmgqt", "single", 4, *RASKIN_PROTOCOLS, False),
        ("utah-three-question", "single", 3, TRADITIONAL, ESSM, False),
        ("afmgqt", "single", 3, TRADITIONAL, ESSM, False),
        ("afmgqt", "single", 2, TRADITIONAL, ESSM, False),
        ("federal-zone", "single", 3, ("utah", "federal", "-6, +6, -3"), ESSM, True),
        ("you-phase", "single", 2, ("utah", "federal", "-4, +4, -3"), ESSM, True),
        ("dlst", "multiple", 2, ("utah", "federal", "-4, +4, -3"), ESSM_SUBTOTALS, True),
        ("afmgqt", "multiple", 3, SCREENING, ESSM_SUBTOTALS, True),
        ("utah-four-question", "multiple", 4, SCREENING, ESSM_SUBTOTALS, True),
        ("utah-three-question", "multiple", 3, SCREENING, ESSM_SUBTOTALS, True),
    ],
)
def test_format_defaults_to_its_published_protocol(
    name, issue, question_count, expected_utah, expected_ess, is_federal
):
    question_format = find_format(name)
    defaults = {
        s: find_default_options(question_format, s, issue, question_count)
        for s in ("utah", "ess", "three-position")
    }
    assert [summarize_protocol(defaults[s], question_count) for s in ("utah", "ess")] == [
        expected_utah,
        expected_ess,
    ]
    three_position = defaults["three-position"] and summarize_protocol(
        defaults["three-position"], question_count
    )
    assert three_position == (("three-position", *expected_utah[1:]) if is_federal else None)
    for system, options in defaults.items():
        applicable = list_applicable_protocols(question_format, system, issue, question_count)
        assert {protocol.issue for protocol in applicable} == {issue}
        assert options is None or applicable[0] == resolve_protocol(options, question_count)


@pytest.mark.parametrize(
    ("text", "expected_name"),
    [
        *((text, "You-Phase") for text in ("you-phase", "YOU PHASE", "youphase", "you_phase")),
        *((text, "Utah four-question") for text in ("utah-4", "Utah Four Question", "utah-four")),
        ("utah 3-question", "Utah three-question"),
        ("Federal ZCT", "Federal zone"),
    ],
)
def test_find_format_accepts_spelling_variants(text, expected_name):
    assert find_format(text).name == expected_name


@pytest.mark.parametrize("text", ["utah", "federal", ""])
def test_find_format_rejects_partial_name(text):
    with pytest.raises(InputError, match=r"Choose utah-four-question, .* or dlst"):
        find_format(text)


def test_chart_orders_contain_each_question_once():
    for question_format in load_formats().values():
        assert find_format(question_format.id) is question_format
        for count in question_format.question_counts:
            assert (
                question_format.versions[0].list_relevant_labels(count)
                == question_format.labels[:count]
            )
            for version in question_format.versions:
                labels = sorted(question.label for question in version.list_questions(count))
                assert len(version.list_relevant_labels(count)) == count
                for order in version.build_chart_orders(count, 5):
                    assert (
                        sorted(set(order) if question_format.is_single_chart else order) == labels
                    )


def format_chart_orders(name, labels, presentation_count=3):
    version = find_format(name).find_version(labels.split())
    return [
        " ".join(order)
        for order in version.build_chart_orders(len(labels.split()), presentation_count)
    ]


def test_chart_orders_move_only_rotating_kinds():
    assert format_chart_orders("federal-zone", "R5 R7 R10")[:2] == [
        "N1 SA2 SY3 C4 R5 C6 R7 SY8 C9 R10",
        "N1 SA2 SY3 C6 R5 C9 R7 SY8 C4 R10",
    ]
    assert format_chart_orders("utah-4", "R5 R6 R8 R9")[1] == "I1 SA2 N11 C7 R6 R8 C10 R9 R5 C4 N3"
    assert format_chart_orders("afmgqt", "R4 R5 R7")[1] == "N1 SA2 C6 R5 R7 C8 R4 C3"
    assert format_chart_orders("afmgqt", "R4 R6") == ["N1 SA2 C3 R4 C5 R6 C7"] * 3


def test_chart_orders_for_dlst_return_single_chart():
    base_order = "N1 N2 SA C1 R1 R2 C2 R1 R2 C1 R1 R2 C2"
    assert format_chart_orders("dlst", "R1 R2") == [base_order]
    assert format_chart_orders("dlst", "R1 R2", 4) == [f"{base_order} R1 R2 C1"]


def test_release_1_plan_rejects_other_question_count(user_directory):
    plan = {
        "name": "Ours",
        "system": "ess",
        "rule": "gtr",
        "cutscores": {"deceptive": -5, "truthful": 5},
        "source": 'Planned locally for 4 questions and 3 charts, on the reference "ESS reference"',
    }
    (user_directory / "protocols.json").write_text(
        json.dumps([plan, plan | {"name": "Any", "source": ""}])
    )
    assert resolve_protocol(find_protocol("Any"), 2).question_count == 2
    with pytest.raises(InputError, match="planned for 4 questions"):
        resolve_protocol(find_protocol("Ours"), 4).with_question_count(2)


@pytest.mark.parametrize(
    ("alpha", "expected"), [(0.05, ("federal", "-6, +6, -3")), (0.01, ("tsr", "-11, +10, -14"))]
)
def test_release_1_defaults_use_format_rule_unless_customized(user_directory, alpha, expected):
    options = {"system": "utah", "rule": "tsr", "alphas": {"deceptive": alpha, "truthful": alpha}}
    series_defaults = {"format": "Federal zone", "labels": ["R5", "R7", "R10"], "choice": options}
    (user_directory / "preferences.json").write_text(json.dumps({"habits": series_defaults}))
    protocol = read_preferences().unconfirmed_defaults.create_series().protocol
    assert (protocol.rule, str(protocol.cutscores)) == expected
