import csv
from copy import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from scoring.common.errors import InputError
from scoring.series import essm
from scoring.series.alphas import Alphas, derive_cutscores
from scoring.series.formats import load_formats
from scoring.series.named_protocols import (
    delete_protocol,
    find_protocol,
    load_local_protocols,
    save_protocol,
)
from scoring.series.narrative import describe_cutscore_source
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.reference import get_published_reference
from scoring.series.rules import Cutscores


def resolve_cutscores(question_count=4, **options):
    return resolve_protocol(ProtocolOptions(**options), question_count).cutscores.to_tuple()


@pytest.mark.parametrize(
    ("system", "rule", "correction", "expected"),
    [
        ("utah", "tsr", None, [(-4, 4, -10), (-5, 5, -9), (-6, 5, -8)]),
        ("utah", "tsr-subtotal-first", None, [(-4, 4, -10), (-5, 5, -9), (-6, 5, -8)]),
        ("ess", "tsr", None, [(-4, 5, -10), (-5, 6, -9), (-5, 6, -7)]),
        ("utah", "ssr", "none", [(-5, 5)] * 3),
        ("utah", "ssr", "both", [(-8, 2), (-8, 3), (-7, 4)]),
        ("ess", "ssr", "none", [(-5, 6)] * 3),
        ("ess", "ssr", "both", [(-8, 2), (-7, 3), (-7, 4)]),
    ],
)
def test_cutscores_derived_from_default_alphas_match_expected(system, rule, correction, expected):
    actual = [
        resolve_cutscores(k, system=system, rule=rule, correction=correction) for k in (4, 3, 2)
    ]
    assert actual == expected


def test_default_rule_and_correction_depend_on_issue():
    assert resolve_cutscores(system="utah") == (-4, 4, -10)
    assert resolve_cutscores(system="utah", rule="ssr") == (-8, 2)
    assert resolve_cutscores(system="utah", issue="multiple") == (-5, 2)


def test_published_cutscore_overrides_derived_and_is_cited():
    alphas = Alphas(0.05, 0.10)
    protocol = resolve_protocol(ProtocolOptions(system="ess", alphas=alphas), 4)
    assert protocol.cutscores == Cutscores(-4, 2, -10)
    assert derive_cutscores(protocol.reference, "tsr", 4, alphas, None).truthful == 1
    assert (
        "is +2, as Raskin and others (2015) print it; the curve alone gives +1"
        in describe_cutscore_source(protocol)
    )


@given(st.floats(0.001, 0.09), st.floats(0.001, 0.09), st.integers(2, 4))
def test_derived_cutscore_is_least_extreme_score_within_alpha(deceptive_alpha, truthful_alpha, k):
    alphas = Alphas(deceptive_alpha, truthful_alpha)
    low, high = derive_cutscores(get_published_reference("utah"), "gtr", k, alphas, None).to_tuple()
    truthful, deceptive = norm(13 * k / 4, 5 * k**0.5), norm(-11 * k / 4, 4.5 * k**0.5)
    assert truthful.cdf(low) <= deceptive_alpha < truthful.cdf(low + 1)
    assert deceptive.sf(high) <= truthful_alpha < deceptive.sf(high - 1)


@pytest.mark.parametrize(
    ("alpha", "two_stage", "by_subtotal"),
    [(0.01, (-4, 4, -9), (-4, 2)), (0.05, (-3, 3, -7), (-3, 1)), (0.10, (-2, 2, -6), (-2, 1))],
)
@pytest.mark.parametrize("question_count", [2, 3, 4])
def test_multinomial_cutscores_match_published_values(
    alpha, two_stage, by_subtotal, question_count
):
    alphas = Alphas(alpha, alpha)
    assert resolve_cutscores(question_count, system="essm", alphas=alphas) == two_stage
    assert (
        resolve_cutscores(question_count, system="essm", rule="ssr", alphas=alphas) == by_subtotal
    )


def test_multinomial_odds_match_nelson_tables(public_data_directory):
    def read_rows(name):
        return list(csv.DictReader((public_data_directory / name).read_text().splitlines()))

    def assert_odds(row, score_kind, odds_column, limit_column, tolerance=0.01):
        actual = essm.compute_odds(int(row["score"]), score_kind, 0.05)
        assert actual.value == pytest.approx(float(row[odds_column]), rel=tolerance)
        assert actual.lower_limit == pytest.approx(float(row[limit_column]), rel=0.015)

    for row in read_rows("essm-grand-total.csv"):
        assert_odds(row, "total", "odds", "oddsLL05")
    for row in read_rows("essm-subtotal.csv"):
        assert_odds(row, "deceptive subtotal", "odds", "oddsLL05")
        if int(row["score"]) > 0:
            assert_odds(row, "truthful subtotal", "oddsM", "oddsMLL05", 0.03)
        else:
            assert_odds(row, "two-stage subtotal", "oddsM", "oddsMLL05")


def test_multinomial_odds_clamp_out_of_range_scores():
    assert essm.compute_odds(-100, "total", 0.05) == essm.compute_odds(75, "total", 0.05)
    assert 7 < essm.compute_odds(25, "truthful subtotal", 0.05).lower_limit < 8


@pytest.mark.parametrize(
    ("name", "rule", "expected"),
    [
        ("Utah traditional", "gtr", (-6, 6)),
        ("senter-two-stage", "tsr", (-6, 6, -3)),
        ("Evidentiary", "tsr", (-6, 4, -3)),
        ("Federal zone comparison", "federal", (-6, 6, -3)),
        ("Federal You-Phase", "federal", (-4, 4, -3)),
        ("TES", "federal", (-4, 4, -3)),
        ("FEDERAL AFMGQT", "ssr", (-3, 3)),
        ("Raskin ESS two-stage", "tsr", (-4, 5, -10)),
    ],
)
def test_named_protocol_resolves_to_expected_rule_and_cutscores(name, rule, expected):
    protocol = resolve_protocol(find_protocol(name), 4)
    assert (protocol.rule, protocol.cutscores.to_tuple()) == (rule, expected)


def test_find_protocol_ambiguous_name_lists_candidates():
    with pytest.raises(InputError, match=r"several protocols.*Federal AFMGQT"):
        find_protocol("federal")


def test_save_protocol_marks_local_and_rejects_existing_name():
    options = ProtocolOptions(name="Unit 7", system="ess", rule="gtr", cutscores=Cutscores(-5, 3))
    save_protocol(options)
    assert find_protocol("unit 7") == replace(options, is_local=True)
    assert "unpublished" in describe_cutscore_source(resolve_protocol(find_protocol("Unit 7"), 3))
    with pytest.raises(InputError, match="already named"):
        save_protocol(options)
    with pytest.raises(InputError, match="published protocol"):
        save_protocol(replace(options, name="utah TRADITIONAL"))
    delete_protocol("Unit 7")
    assert load_local_protocols() == ()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "gtr", "cutscores": Cutscores(4, -4)}, "meet or cross"),
        ({"rule": "gtr", "cutscores": Cutscores(2, 2)}, "meet or cross"),
        ({"rule": "gtr", "alphas": Alphas(0.3, 0.3)}, "meet or cross"),
        ({"rule": "gtr", "cutscores": Cutscores(-4, 4, -3)}, "two cutscores"),
        ({"cutscores": Cutscores(-4, 4)}, "three cutscores"),
        ({"cutscores": Cutscores(-4, 4, 3)}, "positive"),
        ({"rule": "federal"}, "no alphas"),
        ({"issue": "multiple", "rule": "gtr"}, "multiple-issue"),
        ({"issue": "multiple", "rule": "tsr"}, "multiple-issue"),
        ({"issue": "multiple", "rule": "tsr-subtotal-first"}, "multiple-issue"),
        ({"correction": "none"}, "Only the subtotal rule"),
        ({"system": "essm", "rule": "ssr", "correction": "both"}, "built in"),
        ({"reference": get_published_reference("ess")}, "describes ESS scores"),
    ],
)
def test_resolve_protocol_rejects_invalid_options(options, message):
    with pytest.raises(InputError, match=message):
        resolve_protocol(ProtocolOptions(**{"system": "utah", **options}), 4)


def test_first_rule_of_every_format_resolves_to_protocol():
    assert len(load_formats()) == 6
    for entry in load_formats().values():
        for issue in entry.issues:
            rule = entry.list_applicable_rules(issue)[0]
            assert resolve_protocol(
                ProtocolOptions(system="ess", issue=issue, rule=rule), len(entry.labels)
            )
        if entry.protocol_name:
            assert find_protocol(entry.protocol_name).rule in entry.rules
