import pytest

from gui.reports.content.review.audit import NOT_STATED, list_stated_facts
from scoring.common.errors import InputError
from scoring.review.audit import audit_claim
from scoring.review.audit_claims import Claim
from scoring.series.alphas import Alphas
from scoring.series.formats import load_formats
from scoring.series.named_protocols import find_protocol, save_protocol
from scoring.series.protocol import ProtocolOptions
from scoring.series.rules import Cutscores

RASKIN_OPTIONS = {"issue": "single", "rule": "tsr", "cutscores": Cutscores(-4, 5, -10)}


def run_audit(subtotals, total=None, term=None, format_name="Utah four-question", **stated):
    stated = {"system": "ess", "question_format": load_formats().get(format_name), **stated}
    result = audit_claim(Claim(tuple(subtotals), total, term, **stated))
    return result, {check.topic: check for check in result.checks}


def test_audit_of_correct_report_finds_no_fault():
    result, checks = run_audit([-5, -2, -4, 1], -10, "DI", **RASKIN_OPTIONS)
    assert result.headline == "No fault found"
    assert {check.status for check in checks.values()} == {"sound"}


def test_audit_without_protocol_skips_result_and_assumes_no_default():
    result, checks = run_audit([-3, 2, 2], 1, "DI", format_name=None, system="utah")
    assert (result.headline, result.fault_count, result.outcome) == ("Result not checked", 0, None)
    assert {checks[topic].status for topic in ("result", "cutscores", "rule")} == {"not checked"}
    assert "Senter two-stage" in checks["result"].text
    assert "Utah traditional" not in checks["result"].text
    facts = dict(list_stated_facts(result.claim))
    unstated_names = ("Protocol", "Rule", "Cutscores", "Charts", "Series", "Format")
    assert {facts[name] for name in unstated_names} == {NOT_STATED}


def test_audit_does_not_infer_cutscores_from_rule_or_format():
    assert run_audit([-3, -1, 2, 0], -2, "DI", rule="tsr")[1]["result"].status == "not checked"


@pytest.mark.parametrize(
    ("subtotals", "term", "status"),
    [
        ([-4, -3, 0], "DI", "sound"),
        ([-4, -3, 0], "NDI", "fault"),
        ([-3, 5, 5], "DI", "not checked"),
    ],
)
def test_audit_without_rule_checks_result_only_if_all_rules_agree(subtotals, term, status):
    stated = {"system": "utah", "cutscores": Cutscores(-6, 6, -3)}
    assert run_audit(subtotals, None, term, None, **stated)[1]["result"].status == status


def test_audit_reports_arithmetic_error_that_changed_result():
    result, checks = run_audit([-3, -1, 2, 0], -6, "DI", **RASKIN_OPTIONS)
    assert result.fault_count == 2
    assert "add up to -2, not the stated -6" in checks["arithmetic"].text
    assert "the third subtotal had its sign reversed" in checks["arithmetic"].text
    assert "follows only from the wrong total" in checks["result"].text


def test_audit_names_other_rule_that_gives_stated_result():
    _, checks = run_audit([-3, 2, 2, 1], 2, "DI", system="utah", rule="tsr", alphas=Alphas())
    assert (checks["arithmetic"].status, checks["result"].status) == ("sound", "fault")
    assert "Senter two-stage" in checks["result"].text


def test_audit_flags_grand_total_rule_in_screening_series():
    result, checks = run_audit([-6, 6, 5, 4], 9, "NDI", **{**RASKIN_OPTIONS, "issue": "multiple"})
    assert [check.topic for check in result.checks if check.status != "sound"] == ["rule"]
    assert "truthful answers can outweigh a lie" in checks["rule"].text


@pytest.mark.parametrize(
    ("subtotals", "format_name", "stated", "expected_text"),
    [
        ([1, 1, 1], "Federal zone", {"rule": "ssr"}, "subtotal rule is unsuited"),
        ([1, 1], "DLST", {"rule": "gtr", "issue": "single"}, "for multiple-issue series only"),
        ([1, 1, 1], "You-Phase", {}, "has 2 relevant questions, not 3"),
    ],
)
def test_audit_flags_rule_or_question_count_invalid_for_format(
    subtotals, format_name, stated, expected_text
):
    assert expected_text in run_audit(subtotals, format_name=format_name, **stated)[1]["rule"].text


def test_audit_flags_unpublished_cutscores_of_saved_protocol():
    user_protocol = save_protocol(
        ProtocolOptions(name="Mine", system="ess", rule="gtr", cutscores=Cutscores(-1, 1))
    )
    for stated in (
        {"rule": "gtr", "cutscores": user_protocol.cutscores},
        {"named_protocol": user_protocol},
    ):
        result, checks = run_audit([-1, 0, 0], -1, "DI", None, **stated)
        assert (result.fault_count, checks["result"].status) == (1, "sound")
        assert "unpublished" in checks["cutscores"].text
        assert "Mine" not in [alternative.name for alternative in result.published]


@pytest.mark.parametrize(
    ("subtotals", "stated", "status"),
    [
        ([1, 1, 1], {"system": "utah", "rule": "gtr", "cutscores": Cutscores(-6, 6)}, "sound"),
        (
            [1, 1, 1],
            {"system": None, "named_protocol": find_protocol("Federal You-Phase, TES")},
            "fault",
        ),
        ([1, 1, 1], {"named_protocol": find_protocol("Raskin ESS grand total")}, "not checked"),
        ([1, 1, 1, 1], {"rule": "gtr", "cutscores": Cutscores(-4, 2)}, "sound"),
    ],
)
def test_audit_checks_source_of_cutscores(subtotals, stated, status):
    assert run_audit(subtotals, **stated)[1]["cutscores"].status == status


def test_audit_flags_out_of_range_subtotal():
    # ESS gives at most 1 + 2 + 1 + 1 points per chart.
    result, checks = run_audit([0, -16, 0, 0], -16, "DI", chart_count=3, **RASKIN_OPTIONS)
    assert (result.fault_count, checks["result"].status) == (1, "sound")
    assert "The second subtotal, -16, is impossible" in checks["subtotals"].text
    assert run_audit([0, -16, 0, 0])[0].fault_count == 0
    assert run_audit([0, -26, 0, 0])[0].fault_count == 1
    with pytest.raises(InputError, match="within"):
        run_audit([0, 10**30])
