"""Signs and answers verdicts, and voids reviews. No record is ever deleted."""

from copy import replace
from pathlib import Path

from scoring.cases.case import Case
from scoring.cases.person_names import is_same_person
from scoring.cases.reviews import Review, ReviewStatement, SignOff
from scoring.cases.verdicts import (
    PersonMatcher,
    find_cleared_names,
    get_effective_verdict,
    is_examiner,
    list_adverse_reviews,
    list_examiner_names,
)
from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.store.policies import find_policy


def load_person_matcher(path: Path | None) -> PersonMatcher:
    """Return the name comparison function of the policy for `path`.

    Raises InputError if the policy has a problem, because the examiner cannot be identified.
    """
    directory_policy = find_policy(path)
    if directory_policy.error_message:
        raise InputError(
            f"Cutscore cannot tell who the examiner is. {directory_policy.error_message}"
        )
    return directory_policy.policy.is_same_person


def get_review_by_number(case: Case, number: int) -> Review:
    """Return review `number`, counted from 1 as in the case report."""
    if not 1 <= number <= len(case.reviews):
        raise InputError(f"The case has no review {number}; it has {len(case.reviews)}.")
    return case.reviews[number - 1]


def lacks_verdict(
    case: Case, review: Review, person_matcher: PersonMatcher = is_same_person
) -> bool:
    return not review.void_statement and get_effective_verdict(case, review, person_matcher) is None


def find_pending_review(case: Case, person_matcher: PersonMatcher = is_same_person) -> Review:
    """Return the only review without a verdict. Self-reviews count only if there is no other."""
    pending = [review for review in case.reviews if lacks_verdict(case, review, person_matcher)]
    pending = [review for review in pending if review.kind != "self"] or pending
    if not pending:
        raise InputError(
            "No review of this case awaits a verdict. A verdict follows a locked rescoring, and "
            "a signed one cannot be changed."
        )
    if pending[1:]:
        numbers = format_list([str(case.reviews.index(review) + 1) for review in pending])
        raise InputError(f"Reviews {numbers} await a verdict. Choose one with --review.")
    return pending[0]


def sign_review(
    case: Case, review: Review, sign_off: SignOff, person_matcher: PersonMatcher = is_same_person
) -> Case:
    stored = _require_stored_review(case, review)
    _check_not_examiner(case, sign_off.user_name, person_matcher, "give the verdict on")
    if not lacks_verdict(case, stored, person_matcher):
        raise InputError("This review is signed already. Another verdict needs another review.")
    if stored.rescoring.unscorable_reason and sign_off.verdict == "supported":
        raise InputError("Charts that the reviewer could not score cannot support a conclusion.")
    if not is_examiner(case, sign_off.profile_name, person_matcher):
        sign_off = replace(sign_off, profile_name="")
    known_namesakes = tuple(
        dict.fromkeys(stored.cleared_names + find_cleared_names(case, sign_off.user_name))
    )
    signed_review = replace(
        stored, sign_off=sign_off, examiner_sign_off=stored.sign_off, cleared_names=known_namesakes
    )
    return _replace_review(case, signed_review)


def answer_verdict(case: Case, review: Review, answer: ReviewStatement) -> Case:
    stored = _require_stored_review(case, review)
    if stored not in list_adverse_reviews(case):
        raise InputError('Only a verdict of "Not supported" is answered.')
    if stored.answer:
        raise InputError(f"{stored.answer.user_name} has answered this verdict already.")
    return _replace_review(case, replace(stored, answer=answer))


def void_review(
    case: Case,
    review: Review,
    reason: ReviewStatement,
    person_matcher: PersonMatcher = is_same_person,
) -> Case:
    """Return `case` with `review` voided for `reason`.

    An examiner may void only their own rescoring, and only before it has an independent verdict.
    """
    stored = _require_stored_review(case, review)
    if stored.kind != "self" or get_effective_verdict(case, stored, person_matcher):
        _check_not_examiner(case, reason.user_name, person_matcher, "void a review of")
    if stored.kind == "self" or not is_examiner(case, reason.profile_name, person_matcher):
        reason = replace(reason, profile_name="")
    return _replace_review(case, replace(stored, void_statement=reason))


def _check_not_examiner(case: Case, name: str, person_matcher: PersonMatcher, action: str) -> None:
    if not is_examiner(case, name, person_matcher):
        return
    advice = (
        "If you are someone else, give your full name."
        if list_examiner_names(case)
        else "They made the case, and it names nobody else. Enter the examiner under Details."
    )
    raise InputError(
        f'The examiner cannot {action} their own case, and "{name}" is taken to be this '
        f"case's examiner. {advice}"
    )


def _require_stored_review(case: Case, review: Review) -> Review:
    """Return the version of `review` in `case`. Raises InputError if it is missing or void."""
    stored = next((candidate for candidate in case.reviews if candidate.id == review.id), None)
    if stored is None:
        raise InputError("This review is not in the case. Join its locked scores first.")
    if stored.void_statement:
        raise InputError(
            f"This review is void already: {stored.void_statement.user_name} set it aside."
        )
    return stored


def _replace_review(case: Case, updated: Review) -> Case:
    reviews = tuple(updated if review.id == updated.id else review for review in case.reviews)
    return replace(case, reviews=reviews)
