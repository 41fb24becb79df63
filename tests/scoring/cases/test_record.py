"""Tests of conclusions, series relations, the question list and artifact reasons."""

import datetime as dt
from copy import replace

import pytest

from scoring.cases.case import Conclusion
from scoring.cases.conclusions import (
    find_source_series,
    is_conclusion_outdated,
    resolve_primary_result,
    set_conclusion,
    set_relation,
)
from scoring.cases.finalization import amend_case, finalize_case
from scoring.cases.fingerprint import find_altered_versions
from scoring.cases.history import iter_changes
from scoring.cases.questions import (
    get_artifact_reasons,
    list_questions,
    prefill_questions,
    set_artifact_reason,
    set_chart_order,
    set_question,
)
from scoring.cases.series_records import QuestionEntry, SeriesRelation
from scoring.common.errors import InputError
from scoring.series.sheet import CellIndex
from scoring.store.serialization import decode_case, encode_case
from tests.support.cases import (
    DECEPTIVE_SCORES,
    TRUTHFUL_SCORES,
    build_case,
    build_series,
    rescore_case,
)


def create_two_series_case(first=DECEPTIVE_SCORES):
    case = build_case(first)
    return replace(case, series=(*case.series, build_series(TRUTHFUL_SCORES, "Series 2")))


def create_utah_series():
    return prefill_questions(replace(build_series(), format="Utah four-question"))


@pytest.mark.parametrize(
    ("kind", "outcome"),
    [
        ("concurs", "NDI"),
        ("differs", "NDI"),
        ("other", "NDI"),
        ("no opinion", "NO"),
        ("terminated", "NO"),
        ("not cooperating", "NO"),
        ("countermeasures suspected", "NO"),
    ],
)
@pytest.mark.parametrize("on_series", [True, False])
def test_withholding_conclusion_overrides_but_keeps_computed_result(kind, outcome, on_series):
    case = build_case(TRUTHFUL_SCORES)
    case = set_conclusion(case, Conclusion(kind, "A reason"), case.series[0] if on_series else None)
    for primary in (resolve_primary_result(case), resolve_primary_result(case, case.series[0])):
        assert (primary.outcome, primary.computed_results[0].outcome) == (outcome, "NDI")
        assert bool(primary.conclusion) == (outcome == "NO")


def test_case_outcome_is_none_if_series_disagree():
    assert resolve_primary_result(create_two_series_case()).outcome is None
    assert resolve_primary_result(create_two_series_case(TRUTHFUL_SCORES)).outcome == "NDI"


@pytest.mark.parametrize(
    ("kind", "outcome"), [("no opinion", None), ("countermeasures suspected", "NO")]
)
def test_retest_supersedes_no_opinion_but_not_countermeasures(kind, outcome):
    case = create_two_series_case(TRUTHFUL_SCORES)
    case = set_conclusion(case, Conclusion(kind, "Movement"), case.series[0])
    assert resolve_primary_result(case).outcome == "NO"
    case = set_relation(
        case, case.series[1], SeriesRelation(kind="retest", series_id=case.series[0].id)
    )
    assert resolve_primary_result(case).outcome == outcome
    assert [resolve_primary_result(case, series).outcome for series in case.series] == ["NO", "NDI"]


@pytest.mark.parametrize("on_series", [True, False])
def test_concurrence_is_outdated_after_result_changes(on_series):
    case = build_case()
    case = set_conclusion(case, Conclusion("concurs"), case.series[0] if on_series else None)
    assert finalize_case(case, "Ann").final
    changed = rescore_case(case, TRUTHFUL_SCORES)
    assert is_conclusion_outdated(changed, changed.series[0] if on_series else None)
    with pytest.raises(InputError, match="Give the conclusion again"):
        finalize_case(changed, "Ann")


def test_conclusion_without_required_result_or_reason_is_rejected():
    unfinished = build_case((*DECEPTIVE_SCORES[:2], (None,) * 4))
    with pytest.raises(InputError, match="no computed result yet"):
        set_conclusion(unfinished, Conclusion("concurs"))
    with pytest.raises(InputError, match="blank"):
        replace(unfinished.series[0], conclusion=Conclusion("concurs")).compute_reportable_result()
    with pytest.raises(InputError, match="needs a reason"):
        Conclusion("differs")
    with pytest.raises(InputError, match="That is the computed result"):
        set_conclusion(build_case(), Conclusion("differs", "A reason", "DI"))


def test_relation_requires_existing_earlier_series():
    case = create_two_series_case()
    first, second = case.series
    for series, relation in (
        (first, SeriesRelation(kind="retest", series_id=second.id)),
        (second, SeriesRelation(kind="retest", series_id=second.id)),
        (second, SeriesRelation(kind="breakdown", series_id=first.id)),
        (second, SeriesRelation(kind="breakdown", series_id=first.id, question=4)),
    ):
        with pytest.raises(InputError, match="only from an earlier series"):
            set_relation(case, series, relation)
    case = set_relation(
        case, second, SeriesRelation(kind="breakdown", series_id=first.id, question=0)
    )
    assert find_source_series(case, case.series[1]) == first
    with pytest.raises(InputError, match="no longer there"):
        finalize_case(replace(case, series=case.series[1:]), "Ann")


def test_prefill_adds_format_questions_and_keeps_user_text():
    series = set_question(
        create_utah_series(), "C1", QuestionEntry("C1", "comparison", "Ever?", "No")
    )
    questions = list_questions(prefill_questions(series))
    assert " ".join(question.label for question in questions) == "I SA N1 C1 R1 R2 C2 R3 R4 C3 N2"
    assert questions[3] == QuestionEntry("C1", "comparison", "Ever?", "No")
    assert " ".join(series.orders[1]) == "I SA N2 C2 R2 R3 C3 R4 R1 C1 N1"
    assert [question.label for question in list_questions(build_series())] == [
        "R1",
        "R2",
        "R3",
        "R4",
    ]


def test_relabeling_question_updates_every_order():
    series = set_question(create_utah_series(), "R1", QuestionEntry("R5", "relevant", "Did you?"))
    series = set_question(set_question(series, "I", None), None, QuestionEntry("N3", "neutral"))
    series = series.with_revision(
        "Ann", sheet=replace(series.sheet, labels=("R5", "R6", "R3", "R4"))
    )
    assert " ".join(series.orders[1]) == "SA N2 C2 R6 R3 C3 R4 R5 C1 N1"
    assert (series.get_question(0).text, list_questions(series)[-1].label) == ("Did you?", "N3")
    assert series.compute_result().subtotals == (-5, -2, -4, 1)


@pytest.mark.parametrize(
    ("change", "expected_message"),
    [
        (lambda s: set_chart_order(s, 0, ["R1", "R9"]), '"R9", which is not in'),
        (lambda s: set_chart_order(s, 5, ["R1"]), "at most 5 charts"),
        (lambda s: set_question(s, "C1", QuestionEntry("r1", "comparison")), "Two questions"),
        (lambda s: set_question(s, None, QuestionEntry(" ", "neutral")), "needs a label"),
        (lambda s: set_question(s, "R1", None), "on the score sheet"),
        (
            lambda s: set_artifact_reason(s, CellIndex(0, 0, 0), "Cough"),
            "not marked as an artifact",
        ),
    ],
)
def test_inconsistent_question_list_is_rejected(change, expected_message):
    with pytest.raises(InputError, match=expected_message):
        change(create_utah_series())


def test_clearing_artifact_removes_its_reason():
    cell_index, series = CellIndex(0, 0, 1), build_series(((-1, "A", -2, 1), *DECEPTIVE_SCORES[1:]))
    series = set_artifact_reason(series, cell_index, " Cough ")
    assert get_artifact_reasons(series) == {cell_index: "Cough"}
    assert not series.with_revision(
        "Ann", sheet=series.sheet.with_cells({cell_index: 0})
    ).artifact_reasons


def test_finalize_rejects_birth_date_after_examination():
    with pytest.raises(InputError, match="January 2, 2027, is not before"):
        finalize_case(build_case(birth_date=dt.date(2027, 1, 2)), "Ann")


def test_full_record_survives_encoding_finalization_and_amendment():
    before = replace(
        create_two_series_case(),
        series=(build_series(), build_series((("A", 2, 0, 1),) * 3, "Two")),
    )
    first, second = before.series
    case = before.with_series(prefill_questions(replace(first, format="Utah four-question")))
    second = set_artifact_reason(second, CellIndex(0, 0, 0), "Cough")
    case = set_relation(
        case, second, SeriesRelation(kind="breakdown", series_id=first.id, question=0)
    )
    case = case.with_details(kind="criminal", start_time=dt.time(0, 0), private_notes="A secret")
    case = finalize_case(set_conclusion(case, Conclusion("differs", "Poor data", "INC")), "Ann")
    case = amend_case(case, "Ann", "A reason")
    case = case.append_history("Ann", *iter_changes(before, case))
    assert decode_case(encode_case(case), "") == case
    assert case.get_version(1).conclusion.outcome == "INC"
    assert find_altered_versions(replace(case.get_version(1), conclusion=None)) == [1]
    lines = [event.description for event in case.history]
    assert {
        "Private notes changed.",
        'Series 1: other questions: "C1" added.',
        'Two: reason for the artifact at Chart 1, R1 entered: "Cough".',
        'Two: earlier series that it follows from entered: "Series 1, R1".',
    } <= set(lines)
    assert b"secret" not in encode_case(case.with_details(private_notes="")).split(b'"history"')[1]
