"""Saves a case with locking and a three-way merge, so that concurrent edits are not lost."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from copy import replace
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from scoring.cases.case import Case
from scoring.cases.history import iter_changes
from scoring.cases.merging import (
    MergeConflictError,
    has_only_additions,
    merge_additions,
    merge_value,
)
from scoring.common.atomic_write import TEMP_FILE_SUFFIX, remove_stale_temp_files
from scoring.common.dates import format_timestamp
from scoring.common.errors import InputError, LockedError, UnreachableError, WrongPassphraseError
from scoring.common.file_access import extend_path
from scoring.common.output_guard import stat_if_exists
from scoring.store.case_file import SUFFIX, read_case, read_case_metadata, write_case
from scoring.store.disk import MissingFileError, resolve_protection
from scoring.store.encryption.file_protection import Protection, get_protection, is_same_protection

LOCK_NAME = ".cutscore-lock"
LOCK_TIMEOUT_SECONDS = 3

_get_content = attrgetter("id", "content", "final", "amendments")


class ConflictError(InputError):
    """The file holds changes that this save would overwrite."""


class SaveResult(NamedTuple):
    case: Case
    """The case as stored in the file."""
    was_merged: bool
    """Whether concurrent changes by another user were merged."""


def save_case(
    path: Path,
    case: Case,
    base: Case | None,
    user_name: str,
    *,
    save_as: bool = False,
    protection: Protection | None = None,
) -> SaveResult:
    """Write `case` to `path`, and append its changes since `base` to its history.

    `base` is the case as last read or saved. Concurrent changes in the file are merged. Raises
    ConflictError if they conflict, if the file holds another case, or if it is missing and
    `save_as` is false. `protection` applies where the location requires none: see
    `resolve_protection`.
    """
    _check_seal(base, case)
    resolve_protection(path, protection)  # Prompt for any passphrase before acquiring the lock.
    with lock_directory(path):
        remote = _read_stored_case(path, case, base)
        if remote is None and base and not save_as:
            raise ConflictError(f"The case was not saved. {_format_missing_message(path)}")
        if remote is None or remote == base:
            result = SaveResult(case, was_merged=False)
        else:
            result = SaveResult(_merge_or_raise(path, base, case, remote), was_merged=True)
        case = result.case.append_history(user_name, *iter_changes(base, case))
        # The attachment contents in the file were not verified.
        if case != remote or case.all_attachments or not _has_required_protection(path, protection):
            write_case(path, case, protection)
    return result._replace(case=case)


def update_case(path: Path, transform: Callable[[Case], Case], user_name: str) -> Case:
    """Read the case at `path`, apply `transform` and write the result, under the directory lock."""
    resolve_protection(path)
    with lock_directory(path):
        base = read_case(path)
        case = transform(base)
        _check_seal(base, case)
        case = case.append_history(user_name, *iter_changes(base, case))
        write_case(path, case)
    return case


def _has_required_protection(path: Path, requested: Protection | None) -> bool:
    return is_same_protection(get_protection(path), resolve_protection(path, requested))


def is_descendant(later: Case, earlier: Case) -> bool:
    """Return whether `later` is the same case as `earlier` and its history extends that of
    `earlier`.
    """
    return later.id == earlier.id and later.history[: len(earlier.history)] == earlier.history


def _check_seal(base: Case | None, case: Case) -> None:
    if base and (
        case.version < base.version
        or (base.final and case.get_version(base.version).final != base.final)
    ):
        raise InputError("The case was not saved: a final version is changed only by amending it.")


def read_newer_case(path: Path, saved_case: Case) -> Case | None:
    """Return the case at `path` if it has changed since `saved_case`, otherwise None.

    Raises `ConflictError` if the file no longer holds the case, so `saved_case` may be the only
    copy.
    """
    try:
        if read_case_metadata(path) == saved_case:
            return None
        remote = read_case(path)
    except MissingFileError as error:
        raise ConflictError(_format_missing_message(path)) from error
    except UnreachableError:
        raise
    except InputError as error:
        raise ConflictError(str(error)) from error
    if not is_descendant(remote, saved_case):
        raise ConflictError(_format_replaced_message(path))
    return remote


def _format_missing_message(path: Path) -> str:
    return f"{path.name} is no longer in {path.parent}: it has been moved, renamed or deleted."


def _format_replaced_message(path: Path) -> str:
    return f"{path.name} has been replaced by an older or a different copy."


def remove_temporary_files(
    directory: Path | str, names: Iterable[str] = (TEMP_FILE_SUFFIX,)
) -> None:
    """Delete the temporary files of interrupted saves in `directory`, if `names` includes any."""
    if any(name.endswith(TEMP_FILE_SUFFIX) for name in names):
        with suppress(InputError), lock_directory(Path(directory, LOCK_NAME)):
            pass


@contextmanager
def lock_directory(path: Path, *, clean_up: bool = True) -> Iterator[None]:
    """Lock the directory of `path`, so that a save's conflict check and write are atomic.

    If `clean_up`, also delete abandoned temporary files. Raises InputError on a timeout.
    """
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        # If the lock file cannot be created, the write either succeeds or reports the error.
        with suppress(OSError):
            directory = path.resolve().parent
            try:
                if stat_if_exists(directory):
                    lock_path = extend_path(directory / LOCK_NAME)
                    stack.enter_context(FileLock(lock_path, LOCK_TIMEOUT_SECONDS, mode=0o666))
                    if clean_up:
                        remove_stale_temp_files(directory, inactive_suffix=SUFFIX)
            except Timeout as error:
                raise InputError(
                    f"{path.name} was not saved: someone else is saving in that folder. Try again."
                ) from error
        yield


def _read_stored_case(path: Path, case: Case, base: Case | None) -> Case | None:
    try:
        remote = read_case_metadata(path)
        if remote != base and remote.all_attachments:
            remote = read_case(path)
    except MissingFileError:
        return None
    except LockedError, WrongPassphraseError:
        raise
    except InputError as error:
        raise ConflictError(f"The case was not saved. {error}") from error
    if remote.id != case.id:
        raise ConflictError(f"The case was not saved: {path.name} holds another case.")
    return remote


def _merge_or_raise(path: Path, base: Case | None, local: Case, remote: Case) -> Case:
    with suppress(MergeConflictError):
        if base and is_descendant(remote, base):
            return _merge_cases(base, local, remote)
    if base and is_descendant(base, remote):
        raise ConflictError(f"The case was not saved. {_format_replaced_message(path)}")
    if base and local.final and not base.final and has_only_additions(base, remote):
        raise ConflictError(
            f"The case was not finalized: files or a view of computer scores were added to "
            f"{path.name} meanwhile. Save the case, check it, and finalize it again."
        )
    last_entry = remote.history[-1] if remote.history else None
    author_text = (
        f" It was last saved by {last_entry.user_name} on {format_timestamp(last_entry.timestamp)}."
        if last_entry
        else ""
    )
    raise ConflictError(
        f"The case was not saved: {path.name} holds changes that are not in this "
        f"window.{author_text}"
    )


def _merge_cases(base: Case, local: Case, remote: Case) -> Case:
    """Merge three cases, taking details and scores from one side only.

    Mixing them would produce a case that no user has seen. Only attachments, charts and autoscore
    views are added to the other side's edits.
    """
    try:
        content = merge_value(_get_content(base), _get_content(local), _get_content(remote))
        merged = local if content == _get_content(local) else remote
    except MergeConflictError:
        merged = merge_additions(base, local, remote)
    return replace(
        merged,
        truths=_merge_records(base.truths, local.truths, remote.truths, "series_id"),
        reviews=_merge_records(base.reviews, local.reviews, remote.reviews, "id"),
        blind_copies=_merge_records(
            base.blind_copies, local.blind_copies, remote.blind_copies, "id"
        ),
        history=remote.history + local.history[len(base.history) :],
    )


def _merge_records[T](
    base: tuple[T, ...], local: tuple[T, ...], remote: tuple[T, ...], key: str
) -> tuple[T, ...]:
    base_by_key, local_by_key, remote_by_key = (
        {getattr(record, key): record for record in records} for records in (base, local, remote)
    )
    merged = (
        merge_value(base_by_key.get(name), local_by_key.get(name), remote_by_key.get(name))
        for name in remote_by_key | local_by_key
    )
    return tuple(record for record in merged if record is not None)
