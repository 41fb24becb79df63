"""Resolution of a conflict between two copies of a case. No file is deleted or replaced."""

from contextlib import suppress
from copy import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from scoring.cases.case import Case, generate_id
from scoring.cases.conclusions import summarize_result
from scoring.cases.copies import SEPARATE_FIELD, SET_ASIDE_FIELD, compute_copy_state
from scoring.cases.events import Change, HistoryEvent
from scoring.cases.reviews import Review
from scoring.common.errors import InputError, UnreachableError
from scoring.common.file_scan import format_path
from scoring.common.output_guard import stat_if_exists
from scoring.store.case_file import read_case, read_case_metadata
from scoring.store.encryption.file_protection import PLAIN, get_protection
from scoring.store.saving import lock_directory, update_case

_SET_ASIDE_SUFFIX = " (set aside)"


class CaseCopy(NamedTuple):
    """A file path, and the case that the file held when it was displayed."""

    path: Path
    case: Case
    is_damaged: bool = False
    """Whether an attachment is damaged. Such a copy can be set aside, but not kept."""


class ConflictResolution(NamedTuple):
    kept_copy: CaseCopy
    set_aside_path: Path


def read_case_copy(path: Path) -> CaseCopy:
    """Read `path` with its attachments. Raises InputError if more than an attachment is damaged."""
    try:
        return CaseCopy(path, read_case(path))
    except UnreachableError:
        raise
    except InputError:
        return CaseCopy(path, read_case_metadata(path), is_damaged=True)


def get_unshared_events(case: Case, other: Case) -> tuple[HistoryEvent, ...]:
    """Return the history of `case` from the first event that `other` does not have."""
    pairs = enumerate(zip(case.history, other.history, strict=False))
    start_index = next(
        (index for index, (event, other_event) in pairs if event != other_event), len(other.history)
    )
    return case.history[start_index:]


def merge_records(kept: Case, rejected: Case) -> Case:
    """Return `kept` with the reviews, blind copies and ground truths that only `rejected` has.

    If a record differs, `kept` takes precedence. A "supported" verdict applies to a conclusion, so
    it is copied only if both cases have the same content.
    """
    series_ids = {series.id for series in kept.series}
    excluded = [
        review
        for review in rejected.reviews
        if kept.content != rejected.content and _is_supported(review)
    ]
    reviews = {review.id: review for review in kept.reviews}
    for review in rejected.reviews:
        if review.revision.series_id in series_ids and review not in excluded:
            reviews[review.id] = _select_later_record(reviews.get(review.id), review)
    links = {link.id: link for link in kept.blind_copies}
    excluded_copy_ids = {review.copy_id for review in excluded}
    for link in rejected.blind_copies:
        if link.revision.series_id in series_ids and link.id not in excluded_copy_ids:
            links[link.id] = _select_later_record(links.get(link.id), link)
    truths = {truth.series_id: truth for truth in kept.truths}
    if all(event.kind != "truth withdrawn" for event in get_unshared_events(kept, rejected)):
        for truth in rejected.truths:
            if truth.series_id in series_ids:
                truths.setdefault(truth.series_id, truth)
    return replace(
        kept,
        reviews=tuple(reviews.values()),
        blind_copies=tuple(links.values()),
        truths=tuple(truths.values()),
    )


def _is_supported(review: Review) -> bool:
    return review.sign_off is not None and review.sign_off.verdict == "supported"


def _select_later_record[T: Struct](kept_record: T | None, other_record: T) -> T:
    """Return `other_record` if it only fills empty fields of `kept_record`, else `kept_record`."""
    if kept_record is None:
        return other_record
    is_extended = all(
        value == getattr(other_record, name) for name, value in asdict(kept_record).items() if value
    )
    return other_record if is_extended else kept_record


def keep_copy(kept: CaseCopy, rejected: CaseCopy, user_name: str) -> ConflictResolution:
    """Record in `kept` that it supersedes `rejected`, then add a suffix to the name of `rejected`.

    The record alone resolves the conflict, so a failed rename or a crash leaves it resolved.
    `rejected` keeps its bytes, its directory and its key. Raises InputError if either file has
    changed, or if protected data would be written to an unencrypted file.
    """
    _check_unchanged(rejected, read_case_metadata(rejected.path))
    if get_protection(rejected.path) is not PLAIN and get_protection(kept.path) is PLAIN:
        raise InputError(
            f"{rejected.path.name} is protected and {kept.path.name} is not. Move the copy that "
            "you want to keep into a protected folder, then compare them again."
        )
    results = "; ".join(summarize_result(rejected.case, series) for series in rejected.case.series)
    note = Change(
        note=f'This copy was kept, and the conflicting copy "{format_path(rejected.path.name)}" '
        f"was set aside. That copy gave: {results}.",
        field=SET_ASIDE_FIELD,
        item=compute_copy_state(rejected.case).digest,
    )

    def record_choice(case: Case) -> Case:
        _check_unchanged(kept, case)
        return merge_records(case, rejected.case).append_history(user_name, note)

    case = update_case(kept.path, record_choice, user_name)
    set_aside_path = _rename_file(
        rejected.path, _get_unmarked_stem(rejected.path), _SET_ASIDE_SUFFIX
    )
    kept_path = kept.path
    if (stem := _get_unmarked_stem(kept_path)) != kept_path.stem:
        kept_path = _rename_file(kept_path, stem, "")
    return ConflictResolution(CaseCopy(kept_path, case), set_aside_path)


def separate_copy(separated: CaseCopy, other: CaseCopy, user_name: str) -> CaseCopy:
    """Record in `separated` that it is a different examination from `other`, so both are counted.

    Raises InputError if either file has changed, or if the two share a finalized version.
    """
    if has_same_seal(separated.case, other.case):
        raise InputError("Both copies hold the same finalized examination. Keep one of them.")
    _check_unchanged(other, read_case_metadata(other.path))
    note = Change(
        note=f'Recorded as another examination than "{format_path(other.path.name)}".',
        field=SEPARATE_FIELD,
        item=generate_id(),
    )

    def record_choice(case: Case) -> Case:
        _check_unchanged(separated, case)
        return case.append_history(user_name, note)

    return CaseCopy(separated.path, update_case(separated.path, record_choice, user_name))


def has_same_seal(first: Case, second: Case) -> bool:
    """Return whether both cases are final with the same seal, and thus the same examination."""
    return first.final is not None and first.final == second.final


def _check_unchanged(displayed: CaseCopy, current: Case) -> None:
    if current != displayed.case:
        raise InputError(
            f"{displayed.path.name} has changed since it was compared, so nothing was recorded. "
            "Cancel, and compare the copies again."
        )


def _get_unmarked_stem(path: Path) -> str:
    return path.stem.removesuffix(_SET_ASIDE_SUFFIX) or path.stem


def _rename_file(path: Path, stem: str, suffix: str) -> Path:
    """Rename `path` to an unused name built from `stem` and `suffix`. Return `path` on failure."""
    stems = (f"{stem} ({number}){suffix}" if number > 1 else stem + suffix for number in count(1))
    with suppress(InputError, OSError), lock_directory(path, clean_up=False):
        targets = map(path.with_stem, stems)
        return path.rename(next(target for target in targets if not stat_if_exists(target)))
    return path
