from copy import replace
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from scoring.archive.case_summary import CaseSummary, summarize_case
from scoring.archive.listing import Archive
from scoring.cases.case import get_current_time
from scoring.cases.policy import NameAlias, Policy
from scoring.cases.reviews import ReviewStatement, compute_copy_code
from scoring.review.queue import build_queue, is_sampled
from tests.support.cases import TRUTHFUL_SCORES, build_case, build_review, rescore_case
from tests.support.reviews import add_sign_off

NOTE = ReviewStatement(timestamp=get_current_time(), user_name="Sam Supervisor", text="Because.")
SYMBOLS = "23467FHLMRW"


def list_queue_states(case, *reviews, policy=None):
    archive = Archive(Path(), (summarize_case(replace(case, reviews=reviews), "a"),))
    return [row.state for row in build_queue(archive, (policy or Policy()).is_same_person)]


def test_queue_requires_independent_verdict_on_current_scores():
    case = build_case()
    review = build_review(case)
    assert list_queue_states(case) == ["not reviewed"]
    assert list_queue_states(case, review) == ["awaiting verdict"]
    assert list_queue_states(case, add_sign_off(review, "supported")) == ["supported"]
    assert list_queue_states(case, add_sign_off(review, "supported", "Examiner, I.")) == [
        "awaiting verdict"
    ]
    assert list_queue_states(case, add_sign_off(review, "cannot be reviewed")) == [
        "cannot be reviewed"
    ]
    assert list_queue_states(
        case, replace(add_sign_off(review, "supported"), void_statement=NOTE)
    ) == ["not reviewed"]
    assert list_queue_states(
        case, add_sign_off(build_review(case, "I. Examiner"), "supported")
    ) == ["self-review only"]
    assert list_queue_states(
        rescore_case(case, TRUTHFUL_SCORES), add_sign_off(review, "supported")
    ) == ["changed since review"]


def test_merged_examiner_spelling_returns_case_to_queue():
    case, merged_policy = (
        build_case(),
        Policy(aliases=(NameAlias("Ivy Maiden", "Invented Examiner"),)),
    )
    self_signed = add_sign_off(build_review(case), "supported", "Ivy Maiden")
    self_scored = add_sign_off(build_review(case, "Ivy Maiden"), "supported")
    assert (
        list_queue_states(case, self_signed)
        == list_queue_states(case, self_scored)
        == ["supported"]
    )
    assert list_queue_states(case, self_signed, policy=merged_policy) == ["awaiting verdict"]
    assert list_queue_states(case, self_scored, policy=merged_policy) == ["self-review only"]


def test_not_supported_verdict_stays_in_queue_until_answered():
    case = build_case()
    adverse, other = (
        add_sign_off(build_review(case), "not supported"),
        build_review(case, "Bo Second"),
    )
    assert list_queue_states(case, adverse, add_sign_off(other, "supported")) == [
        "not supported",
        "supported",
    ]
    assert list_queue_states(rescore_case(case, TRUTHFUL_SCORES), adverse) == [
        "not supported",
        "changed since review",
    ]
    assert list_queue_states(case, replace(adverse, answer=NOTE)) == ["answered"]


def test_sample_matches_proportion_and_grows_monotonically():
    entries = [CaseSummary("a", id=f"{number:032x}") for number in range(5000)]
    small_sample, large_sample = (
        {entry.id for entry in entries if is_sampled(entry, proportion)}
        for proportion in (0.1, 0.2)
    )
    assert small_sample < large_sample
    assert abs(len(small_sample) - 500) < 3 * (5000 * 0.1 * 0.9) ** 0.5
    assert all(is_sampled(entry, 1) and not is_sampled(entry, 0) for entry in entries)


def is_valid_code(text):
    *values, check_digit = map(SYMBOLS.index, text)
    return sum(weight * value for weight, value in enumerate(values, 1)) % 11 == check_digit


@given(st.text(), st.integers(0, 7), st.integers(0, 7), st.sampled_from(SYMBOLS))
def test_copy_code_detects_substitution_and_transposition(
    identifier, first_index, second_index, symbol
):
    code = list(compute_copy_code(identifier).replace("-", ""))
    misread, swapped = code.copy(), code.copy()
    misread[first_index] = symbol
    swapped[first_index], swapped[second_index] = code[second_index], code[first_index]
    for candidate in (code, misread, swapped):
        assert is_valid_code(candidate) == (candidate == code)
