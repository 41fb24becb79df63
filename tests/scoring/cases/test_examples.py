import pytest

from scoring.cases.conclusions import summarize_result
from scoring.cases.examples import load_example_cases, load_example_examinations
from scoring.cases.finalization import finalize_case, list_missing_details
from scoring.cases.questions import list_questions


def test_example_examinations_match_hand_computed_results():
    cases = [example.build_case() for example in load_example_examinations().values()]
    assert [[summarize_result(case, series) for series in case.series] for case in cases] == [
        ["DI -14"],
        ["NSR +4 on R2", "SR -6 on R2", "DI -11"],
        ["NSR +4 on R5"],
        ["NDI +9"],
        ["Terminated"],
    ]
    assert all(case.series[0].protocol.name for case in cases)


@pytest.mark.parametrize("example", (load_example_cases() | load_example_examinations()).values())
def test_example_is_marked_as_fictional_and_can_be_finalized(example):
    case = finalize_case(example.build_case(), "Invented examiner")
    assert not list_missing_details(case)
    assert case.details.examinee.startswith("Invented")
    assert case.details.purpose.startswith("Invented example")
    assert all(q.text and q.answer for series in case.series for q in list_questions(series))
