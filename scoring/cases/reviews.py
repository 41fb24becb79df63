"""Stored records of a case's reviews and blind copies."""

import datetime as dt
from functools import lru_cache
from hashlib import sha256
from typing import Literal

from msgspec import Struct

from scoring.common.errors import InputError
from scoring.series.protocol import Protocol
from scoring.series.result import Result, score_sheet
from scoring.series.sheet import Sheet

ReviewKind = Literal["self", "internal", "external", "blind"]
Verdict = Literal["supported", "not supported", "cannot be reviewed"]
Finding = Literal["satisfactory", "unsatisfactory", "not assessed"]

MAX_NAME_LENGTH = 200
REVIEW_KIND_DESCRIPTIONS: dict[ReviewKind, str] = {
    "self": "The examiner scored their own charts again.",
    "internal": "A colleague scored in the case file, with the original hidden until the lock.",
    "external": "Someone from outside the agency scored in the case file, with the original "
    "hidden until the lock.",
    "blind": "The reviewer scored a copy that held no scores, result, names or case facts.",
}
CHECKLIST_LABELS = {
    "format": "Test format",
    "relevant_questions": "Relevant questions",
    "comparison_questions": "Comparison questions",
    "data_quality": "Data quality",
}

_CODE_SYMBOLS = "23467FHLMRW"
"""Symbols that are distinct in speech and handwriting. The check symbol needs a prime count."""

score_sheet_cached = lru_cache(maxsize=64)(score_sheet)
"""Cached scoring, since a case repeats one sheet in its series, blind copy links and reviews."""


def compute_copy_code(copy_id: str) -> str:
    """Return a blind copy's short code, such as 7FH3-MR24.

    The check symbol detects one wrong symbol or one transposition.
    """
    base = len(_CODE_SYMBOLS)
    number = int.from_bytes(sha256(copy_id.encode(errors="replace")).digest())
    values = [number // base**position % base for position in range(7)]
    values.append(sum(weight * value for weight, value in enumerate(values, 1)) % base)
    code = "".join(_CODE_SYMBOLS[value] for value in values)
    return f"{code[:4]}-{code[4:]}"


def check_reviewer(name: str, licence: str, agency: str) -> None:
    if not name.strip():
        raise InputError("A review needs the reviewer's name.")
    if max(map(len, (name, licence, agency))) > MAX_NAME_LENGTH:
        raise InputError(
            f"A reviewer's name, license and agency have at most {MAX_NAME_LENGTH} characters each."
        )


class ScoringRevision(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={"amendment_count": "amendments", "series_id": "series"},
):
    """A snapshot of the examiner's scoring when it was submitted for review.

    It always has a result.
    """

    series_id: str
    amendment_count: int
    """The number of amendments that the case had at that time."""
    protocol: Protocol
    sheet: Sheet

    def __post_init__(self) -> None:
        self.compute_result()

    def compute_result(self) -> Result:
        return score_sheet_cached(self.sheet, self.protocol)


class ReviewStatement(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={"profile_name": "entered_under", "timestamp": "when", "user_name": "who"},
):
    """The reason for voiding a review, or the response to a "Not supported" verdict."""

    timestamp: dt.datetime
    user_name: str
    text: str
    profile_name: str = ""
    """For a voiding, the same as `SignOff.profile_name`."""

    def __post_init__(self) -> None:
        if not self.user_name.strip():
            raise InputError("Give your name. It is recorded with what you write.")
        if not self.text.strip():
            raise InputError("Write the reason or the answer. It cannot be left blank.")


class BlindCopyLink(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={
        "is_in_directory": "in_folder",
        "timestamp": "when",
        "user_name": "who",
        "withdrawn_at": "withdrawn",
    },
):
    """The link from a blind copy's random ID to its source revision, stored only in the case."""

    id: str
    timestamp: dt.datetime
    user_name: str
    revision: ScoringRevision
    reviewer: str = ""
    """The intended reviewer, if specified."""
    is_in_directory: bool = False
    """Whether it was assigned within the case directory instead of being exported as a file."""
    withdrawn_at: dt.datetime | None = None
    """The time at which it was withdrawn or reassigned."""


class Rescoring(
    Struct,
    frozen=True,
    kw_only=True,
    omit_defaults=True,
    forbid_unknown_fields=True,
    rename={
        "chart_requests": "requests",
        "late_change_count": "changed_after_request",
        "locked_at": "locked",
        "unscorable_reason": "obstacle",
        "was_resumed": "resumed",
    },
):
    """A reviewer's locked scores."""

    id: str
    reviewer: str
    licence: str = ""
    agency: str = ""
    locked_at: dt.datetime
    protocol: Protocol
    sheet: Sheet
    unscorable_reason: str = ""
    """The reason that the charts could not be scored.

    The sheet may be incomplete only if it is set.
    """
    was_resumed: bool = False
    """Whether scoring was interrupted and resumed before the lock."""
    notes: str = ""
    """Notes written before the examiner's scores were revealed."""
    chart_requests: tuple[bool, ...] = ()
    """For each request for another chart, whether one was available."""
    late_change_count: int = 0
    """The number of scores changed after a chart request."""

    def __post_init__(self) -> None:
        check_reviewer(self.reviewer, self.licence, self.agency)
        self.compute_result()

    def compute_result(self) -> Result | None:
        return None if self.unscorable_reason else score_sheet_cached(self.sheet, self.protocol)


class Checklist(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: Finding = "not assessed"
    relevant_questions: Finding = "not assessed"
    comparison_questions: Finding = "not assessed"
    data_quality: Finding = "not assessed"


class SignOff(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={"profile_name": "entered_under", "timestamp": "when", "user_name": "who"},
):
    """A signed verdict on whether the data support the examiner's conclusion."""

    timestamp: dt.datetime
    user_name: str
    checklist: Checklist
    verdict: Verdict
    reasons: str
    notes: str = ""
    profile_name: str = ""
    """The user name in the signing computer's preferences, if it is the examiner's."""

    def __post_init__(self) -> None:
        if not self.user_name.strip():
            raise InputError("A verdict needs the name of the person who gives it.")
        if not self.reasons.strip():
            raise InputError("A verdict needs its reasons.")


class Review(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={
        "cleared_names": "namesakes",
        "copy_id": "copy",
        "examiner_sign_off": "own_sign_off",
        "void_statement": "voided",
    },
):
    """A locked rescoring stored in a case. `sign_off` is added after the comparison."""

    kind: ReviewKind
    revision: ScoringRevision
    rescoring: Rescoring
    copy_id: str = ""
    """The ID of the blind copy that was scored; empty for an in-place review."""
    sign_off: SignOff | None = None
    examiner_sign_off: SignOff | None = None
    """The examiner's own earlier verdict, which `sign_off` replaced."""
    answer: ReviewStatement | None = None
    """The response to a "not supported" verdict."""
    void_statement: ReviewStatement | None = None
    cleared_names: tuple[str, ...] = ()
    """Names in this review that resemble the examiner's but are separate roster entries."""

    @property
    def id(self) -> str:
        return self.rescoring.id
