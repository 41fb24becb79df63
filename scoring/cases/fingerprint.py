"""The fingerprint of a final case: SHA-256 of a canonical form that no release may change.

Form 2 includes every field that differs from its default, so a new struct field is covered
automatically and changes no existing fingerprint. docs/file-formats.md specifies both forms.
"""

import datetime as dt
import hashlib
import json
import re
from collections.abc import Iterator

from msgspec import NODEFAULT, Struct, to_builtins

from scoring.cases.case import (
    Case,
    CaseContent,
    CaseDetails,
    Conclusion,
    Finalization,
    ProtocolChange,
    Question,
    Series,
)
from scoring.common.errors import InputError
from scoring.common.stored_fields import get_stored_fields, get_stored_value
from scoring.series.alphas import Alphas
from scoring.series.protocol import Protocol
from scoring.series.reference import GroupParameters, OutOfSampleAccuracy, Reference
from scoring.series.rules import Cutscores
from scoring.series.sheet import Sheet

FINGERPRINT_LENGTH = 64
FINGERPRINT_GUARANTEE_TEXT = (
    "A match shows that a case file holds the same details, scores, protocol, reference, "
    "opinion and attachments as when that fingerprint was made."
)
FINGERPRINT_LIMITS_TEXT = (
    "It does not prove that the scores or the result are right, that nothing was changed before "
    "the case was finalized, or who finalized it and when: names are as typed and times come from "
    "the computer's clock. It is not a signature, so the check is best made against a report that "
    "was kept apart from the file. A report's own pages are checked by comparing them with a fresh "
    "report from the file. "
    "Reviews, ground truth and the history are not covered."
)


class CaseIntegrityError(InputError):
    """A stored case does not match its fingerprint, its finalized results or its checksum."""


_RECORD_FIELDS = ("truths", "reviews", "blind_copies", "history", "by")
"""The stored keys that may change after finalization: records and the superseding amendment."""

_FORM_1_FIELDS: dict[type[Struct], str] = {
    CaseDetails: "number date examinee purpose location instrument examiner licence agency "
    "base_rate remarks",
    Series: "id name format questions protocol sheet opinion protocol_changes import_notices",
    Question: "text answer",
    Conclusion: "kind reason",
    ProtocolChange: "when who before outcome",
    Sheet: "level labels sensors stated_charts scores",
    Protocol: "name system issue rule questions cutscores alphas correction reference source "
    "local borrows_reference",
    Cutscores: "deceptive truthful subtotal",
    Alphas: "deceptive truthful",
    Reference: "name scale questions deceptive truthful cases origin local out_of_sample",
    GroupParameters: "mean sd correlation",
    OutOfSampleAccuracy: "method protocol accuracy low high inconclusive",
}
"""The ordered stored keys of each struct in file format 1. Never add to this."""


def compute_fingerprint(case: Case, finalization: Finalization) -> str:
    """Return the fingerprint of `case` under `finalization`, ignoring its `fingerprint` field."""
    canonical_form = (
        _build_form_1(case, finalization)
        if finalization.form == 1
        else _build_form_2(case, finalization)
    )
    text = json.dumps(canonical_form, separators=(",", ":"), sort_keys=True)
    return hashlib.sha256(text.encode("ascii")).hexdigest()


def _build_form_2(case: Case, finalization: Finalization) -> list[object]:
    return [
        "cutscore fingerprint 2",
        _canonicalize(case, "final", "amendments", *_RECORD_FIELDS),
        _canonicalize(finalization, "fingerprint"),
        [
            _canonicalize(amendment, *get_stored_fields(CaseContent))
            for amendment in case.amendments
        ],
    ]


def _canonicalize(value: object, *excluded_keys: str) -> object:
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, Struct):
        return {
            name: _canonicalize(get_stored_value(value, name))
            for name in _iter_non_default_keys(value, *excluded_keys)
        }
    if isinstance(value, tuple):
        return [_canonicalize(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return to_builtins(value)


def _iter_non_default_keys(struct: Struct, *excluded_keys: str) -> Iterator[str]:
    """Yield the keys of fields that differ from their default or, if they have none, are not
    empty.
    """
    for name, field in get_stored_fields(type(struct)).items():
        if name not in excluded_keys:
            value, default = getattr(struct, field.name), field.default
            is_empty = value is False or value in (None, "", ())
            if not (is_empty if default is NODEFAULT else value == default):
                yield name


def _build_form_1(case: Case, finalization: Finalization) -> list[object]:
    """Return form 1, appending keys that format 1 lacked so that they invalidate an old
    fingerprint.
    """
    return [
        "cutscore fingerprint 1",
        *map(
            _serialize_form_1,
            (case.id, finalization.timestamp, finalization.user_name, case.details, case.series),
        ),
        [
            _serialize_form_1((a.timestamp, a.user_name, a.reason, a.final.fingerprint))
            for a in case.amendments
        ],
        *_iter_non_default_keys(
            case, "id", "details", "series", "final", "amendments", *_RECORD_FIELDS
        ),
        *_iter_non_default_keys(finalization, "when", "who", "fingerprint"),
    ]


def _serialize_form_1(value: object) -> object:
    if isinstance(value, Struct):
        struct_type = next(base for base in type(value).__mro__ if base in _FORM_1_FIELDS)
        names = _FORM_1_FIELDS[struct_type].split()
        added_keys = _iter_non_default_keys(value, "begun", *names)
        return [*(_serialize_form_1(get_stored_value(value, name)) for name in names), *added_keys]
    if isinstance(value, tuple):
        return [_serialize_form_1(item) for item in value]
    return value.isoformat() if isinstance(value, dt.date) else value


def find_altered_versions(case: Case) -> list[int]:
    """Return the numbers of the final versions that no longer match their fingerprints."""
    return [
        version.version
        for version in case.versions
        if version.final
        and compute_fingerprint(version, version.final) != version.final.fingerprint
    ]


def check_integrity(case: Case, name: str) -> None:
    """Raise CaseIntegrityError unless each final version matches its fingerprint and results.

    `name` identifies the case in the message.
    """
    if altered := find_altered_versions(case):
        part = "its content" if altered[0] == case.version else f"its version {altered[0]}"
        raise CaseIntegrityError(
            f"{name} has been altered or damaged since it was finalized: {part} no longer gives "
            "the fingerprint recorded for it. The file is left untouched; use a backup copy."
        )
    check_final_results(case, name)


def check_final_results(case: Case, name: str) -> None:
    """Raise CaseIntegrityError if a finalized result differs from the one this release computes."""
    for version in case.versions:
        if version.final and version.final.form > 1:
            if len(version.final.results) != len(version.series):
                raise CaseIntegrityError(
                    f"{name} is damaged: its seal does not hold a result a series."
                )
            for series, stored in zip(version.series, version.final.results, strict=True):
                if (computed := series.compute_stored_result()) != stored:
                    raise CaseIntegrityError(
                        f"{name} is not opened, because this release does not work out the result "
                        f"that is sealed in it. {series.name} was finalized as "
                        f"{stored or 'having no result'}, and would now have "
                        f"{computed or 'no result'}. The sealed result stands, and the file "
                        "is left "
                        "untouched. Open it with the release that finalized it."
                    )


def format_fingerprint(digits: str) -> str:
    """Return `digits` in groups of four, for printing."""
    return " ".join(digits[start : start + 4] for start in range(0, len(digits), 4))


def parse_fingerprint(text: str) -> str:
    """Return the lowercase hex digits of `text`, ignoring separators.

    Raises InputError if invalid.
    """
    digits = re.sub(r"[\s:-]", "", text).lower()
    if invalid_match := re.search(r"[^0-9a-f]", digits):
        raise InputError(f'A fingerprint holds only 0 to 9 and a to f, not "{invalid_match[0]}".')
    if len(digits) != FINGERPRINT_LENGTH:
        raise InputError(
            f"A fingerprint has {FINGERPRINT_LENGTH} characters; this has {len(digits)}."
        )
    return digits
