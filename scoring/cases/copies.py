"""Classification of files that contain the same case: identical, earlier, set aside or conflict.

All code that reads a case directory uses `classify_copies`.
"""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from hashlib import blake2b
from typing import Literal, NamedTuple

from msgspec import Struct, json

from scoring.cases.case import Case, CaseContent
from scoring.common.formatting import format_list
from scoring.tables.values import normalize_name

SET_ASIDE_FIELD = "copies.set_aside"
"""The `field` of a history note whose `item` is the `digest` of a copy that was not chosen."""
SEPARATE_FIELD = "copies.separate"
"""The `field` of a history note that marks a copy as a separate examination, with a random `item`.
"""

_MAX_LISTED_FILES = 5

CopyRelation = Literal["identical", "earlier", "set aside", "conflict"]

_MESSAGES: dict[CopyRelation, str] = {
    "identical": "{file} is an identical copy of {others}, and is not counted.",
    "earlier": "{file} is an earlier copy of {others}, and is not counted.",
    "set aside": "{file} was set aside in favor of {others}, and is not counted.",
    "conflict": "{files} are conflicting copies of one case. The case is not counted until "
    "someone chooses between them, with Cases > Compare copies.",
}


class CopyState(Struct, frozen=True, array_like=True, gc=False):
    """The properties of one file that `classify_copies` compares, with normalized names and
    numbers.
    """

    lineage: str
    """The case ID, followed by the ID of its latest `SEPARATE_FIELD` note."""
    digest: str
    """The digest of the whole case."""
    number: str
    date: dt.date | None
    original_number: str
    original_examinee: str
    """Like `original_number`, the value before any correction recorded in the history."""
    history: bytes
    """The concatenated digests of the events, so that a prefix of a history is a prefix of this."""
    fingerprints: tuple[str, ...]
    contents: tuple[bytes, ...]
    """The digest of each version's content, the oldest first."""
    records: frozenset[bytes]
    """The digests of the reviews, blind copies and ground truths."""
    rejected_digests: frozenset[str]
    """The `digest` of each copy that was set aside in favor of this one."""


class CopyStatus(NamedTuple):
    """The reason that a file is not counted."""

    relation: CopyRelation
    other_files: tuple[str, ...]
    """The file that supersedes it or, in a conflict, the files that it conflicts with."""

    def format_message(self, file: str, format_name: Callable[[str], str]) -> str:
        """Return the sentence for `file`. All files of one conflict get the same sentence."""
        files = sorted([file, *self.other_files])
        names = list(map(format_name, files[:_MAX_LISTED_FILES]))
        if len(files) > _MAX_LISTED_FILES:
            names.append(f"{len(files) - _MAX_LISTED_FILES:,} more")
        return _MESSAGES[self.relation].format(
            file=format_name(file),
            others=format_name(self.other_files[0]),
            files=format_list(names),
        )


def _compute_digest(value: object) -> bytes:
    return blake2b(json.encode(value, order="sorted"), digest_size=16).digest()


def _get_original_value(case: Case, name: str) -> str:
    """Return the detail `name` as it was before the first recorded correction.

    A changed examinee keeps the case ID only if the user confirms it as a correction. Release 1.0
    did not ask, but its history has only notes, which never match here.
    """
    field = f"details.{name}"
    old_values = (event.old for event in case.history if event.field == field and event.old)
    return normalize_name(str(next(old_values, getattr(case.details, name))))


def compute_copy_state(case: Case) -> CopyState:
    versions: tuple[CaseContent, ...] = (*case.amendments, case)
    finalizations = (*(amendment.final for amendment in case.amendments), case.final)
    separations = [event.item for event in case.history if event.field == SEPARATE_FIELD]
    return CopyState(
        lineage=" ".join([case.id, *separations[-1:]]),
        digest=_compute_digest(case).hex(),
        number=normalize_name(case.details.number),
        date=case.details.date,
        original_number=_get_original_value(case, "number"),
        original_examinee=_get_original_value(case, "examinee"),
        history=b"".join(map(_compute_digest, case.history)),
        fingerprints=tuple(
            finalization.fingerprint for finalization in finalizations if finalization
        ),
        contents=tuple(_compute_digest(version.content) for version in versions),
        records=frozenset(map(_compute_digest, (*case.reviews, *case.blind_copies, *case.truths))),
        rejected_digests=frozenset(
            event.item for event in case.history if event.field == SET_ASIDE_FIELD
        ),
    )


def is_same_examination(first: CopyState, second: CopyState) -> bool:
    """Return whether two states may record the same examination.

    The ID alone is insufficient, because a case that is reused as a template keeps its ID.
    """
    if first.lineage != second.lineage:
        return False
    has_examinees = bool(first.original_examinee and second.original_examinee)
    is_same_examinee = first.original_examinee == second.original_examinee
    if first.original_number and second.original_number:
        is_same_number = first.original_number == second.original_number
        return is_same_number and (is_same_examinee or first.date == second.date)
    return is_same_examinee if has_examinees else first.date == second.date


def is_earlier_state(earlier: CopyState, later: CopyState) -> bool:
    """Return whether `later` differs from `earlier` and provably contains all of its changes."""
    version = len(earlier.contents)
    is_continued = (
        earlier.lineage.partition(" ")[0] == later.lineage.partition(" ")[0]
        and earlier.digest != later.digest
        and version <= len(later.contents)
        and later.history.startswith(earlier.history)
        and later.fingerprints[: len(earlier.fingerprints)] == earlier.fingerprints
    )
    if not is_continued:
        return False
    if 0 < len(earlier.history) < len(later.history):
        return True
    # The histories do not establish an order, so accept only pure additions.
    if earlier.contents[-1] != later.contents[version - 1] or not earlier.records <= later.records:
        return False
    return _measure_progress(earlier) != _measure_progress(later)


def _measure_progress(state: CopyState) -> tuple[int, ...]:
    return len(state.contents), len(state.fingerprints), len(state.history), len(state.records)


def _is_superseded_by(earlier: CopyState, later: CopyState) -> bool:
    """Return whether `later` supersedes `earlier`.

    Unless it was amended, a later state with another number, date or examinee may be a second
    examination saved under a new file name, so it is reported as a conflict.
    """
    is_amended = len(earlier.contents) < len(later.contents)
    is_same_identity = (
        earlier.number in ("", later.number)
        and earlier.date in (None, later.date)
        and earlier.original_examinee in ("", later.original_examinee)
    )
    return (is_amended or is_same_identity) and is_earlier_state(earlier, later)


def is_redundant(state: CopyState, other: CopyState) -> bool:
    """Return whether `state` is identical to `other`, earlier than it, or set aside for it."""
    return state.digest in {other.digest, *other.rejected_digests} or _is_superseded_by(
        state, other
    )


def get_compared_files(statuses: Mapping[str, CopyStatus]) -> set[str]:
    """Return every file that `statuses` refers to. The caller must fully verify each of them."""
    return {*statuses, *(file for status in statuses.values() for file in status.other_files)}


def classify_copies(states: Mapping[str, CopyState]) -> dict[str, CopyStatus]:
    """Return the status of each file in `states` that must not be counted.

    The result does not depend on the order of `states`. Among identical files, the one with the
    shortest path is counted.
    """
    statuses: dict[str, CopyStatus] = {}
    file_by_digest: dict[str, str] = {}
    for file in sorted(states, key=lambda file: (len(file), file)):
        if (original := file_by_digest.setdefault(states[file].digest, file)) != file:
            statuses[file] = CopyStatus("identical", (original,))
    related_files = _find_related_files({file: states[file] for file in file_by_digest.values()})
    rejected_files = {
        file_by_digest[digest]: file
        for file in sorted(related_files, key=lambda file: _measure_progress(states[file]))
        for digest in states[file].rejected_digests & file_by_digest.keys()
    }
    for file, other_files in related_files.items():
        successors = [
            other for other in other_files if _is_superseded_by(states[file], states[other])
        ]
        if file in rejected_files:
            statuses[file] = CopyStatus("set aside", (rejected_files[file],))
        elif successors:
            latest = max(successors, key=lambda other: _measure_progress(states[other]))
            statuses[file] = CopyStatus("earlier", (latest,))
    latest_files = related_files.keys() - statuses.keys()
    for file in latest_files:
        if conflicting_files := tuple(
            other for other in related_files[file] if other in latest_files
        ):
            statuses[file] = CopyStatus("conflict", conflicting_files)
    return statuses


def _find_related_files(states: Mapping[str, CopyState]) -> dict[str, list[str]]:
    """Return, for each file, the sorted other files that may record the same examination.

    Only files with a common number, examinee or date are compared, since thousands of cases may
    descend from one template.
    """

    def get_keys(state: CopyState) -> Iterable[tuple[str, str, object]]:
        yield state.lineage, "date", state.date
        if state.original_number:
            yield state.lineage, "number", state.original_number
        if state.original_examinee:
            yield state.lineage, "examinee", state.original_examinee

    files_by_key = defaultdict(list)
    for file, state in states.items():
        for key in get_keys(state):
            files_by_key[key].append(file)
    return {
        file: sorted(
            other
            for other in {other for key in get_keys(state) for other in files_by_key[key]}
            if other != file and is_same_examination(state, states[other])
        )
        for file, state in states.items()
    }
