"""The unit policy file, which applies to a cases directory and all its subdirectories."""

import os
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from copy import replace
from operator import attrgetter
from pathlib import Path
from typing import Any, cast

import msgspec

from scoring.cases.case import get_current_time
from scoring.cases.person_names import normalize_person_name
from scoring.cases.policy import NO_POLICY, DirectoryPolicy, Policy
from scoring.common.errors import InputError, LockedError, UnreachableError, WrongPassphraseError
from scoring.common.output_guard import is_directory, stat_if_exists
from scoring.common.paths import POLICY_FILE_NAME
from scoring.common.storage import MEGABYTE
from scoring.common.stored_fields import get_stored_fields
from scoring.store.disk import MissingFileError, read_private, write_file
from scoring.store.encryption.keyring import require_secret
from scoring.store.encryption.keys import find_key
from scoring.store.policy_acceptance import (
    ACCEPTED_POLICY_NAME,
    MAX_POLICY_BYTES,
    PendingPolicy,
    find_pending_policy,
    is_encrypted_file,
    read_accepted_policy,
    read_policy_file,
    update_accepted_copy,
)
from scoring.store.saving import ConflictError, lock_directory

POLICY_NAME = POLICY_FILE_NAME
DAMAGED_NAME = f"{POLICY_FILE_NAME}-damaged"
MAX_POLICY_FILE_BYTES = MAX_POLICY_BYTES

_ITEM_KEY_FUNCTIONS: dict[str, Callable[[Any], Hashable]] = {
    "roster": normalize_person_name,
    "spellings": lambda spelling: normalize_person_name(spelling.raw_name),
    "formats": attrgetter("key"),
}
"""The key function of each list field whose items are not identified by `name`."""


def find_policy(path: Path | None) -> DirectoryPolicy:
    """Return the nearest policy at or above the case file or directory `path`.

    It raises only for a missing or wrong passphrase. A policy that awaits acceptance is reported in
    `problem`, and the last accepted one is returned.
    """
    if path is None:
        return DirectoryPolicy()
    start_path = Path(os.path.abspath(path))  # noqa: PTH100 (a share may refuse to resolve a path)
    problem = ""
    for directory in (start_path, *start_path.parents):
        try:
            if not _has_policy(directory):
                continue
            if not (pending := _find_pending_for(start_path, directory)):
                return DirectoryPolicy(read_policy(directory), directory, problem)
            problem = problem or pending.message
            if pending.accepted:
                return DirectoryPolicy(pending.accepted, pending.directory, problem)
        except LockedError, WrongPassphraseError:
            raise
        except InputError as error:
            return _get_fallback_policy(directory, error)
    return DirectoryPolicy(error_message=problem)


def _get_fallback_policy(directory: Path, error: InputError) -> DirectoryPolicy:
    """Return the accepted copy, if any, of a policy that could not be read because of `error`."""
    with suppress(InputError):
        if accepted := read_accepted_policy(directory):
            problem = f"The unit's last saved policy is in use, in place of its file. {error}"
            return DirectoryPolicy(accepted, directory, problem)
    return DirectoryPolicy(
        directory=directory, error_message=f"The unit's policy is not in use. {error}"
    )


def _find_pending_for(path: Path, policy_directory: Path) -> PendingPolicy | None:
    """Return the policy in `policy_directory` if it awaits acceptance for `path`."""
    policy_path = policy_directory / POLICY_NAME
    if is_encrypted_file(policy_path) or not stat_if_exists(policy_path):
        return None
    return find_pending_policy(policy_path, find_key(path if is_directory(path) else path.parent))


def find_nearest_pending_policy(path: Path) -> PendingPolicy | None:
    """Return the nearest policy of the case or directory `path`, if it awaits acceptance."""
    start = Path(os.path.abspath(path))  # noqa: PTH100 (as in find_policy)
    directory = next(filter(_has_policy, (start, *start.parents)), None)
    return _find_pending_for(start, directory) if directory else None


def resolve_pending_policy(pending: PendingPolicy, user_name: str, *, accept: bool) -> None:
    """Save the proposed policy as `user_name` if `accept`, or else restore the last accepted one.

    A rejected file is kept, encrypted, under another name. One above the directory is not modified.
    """
    path = pending.directory / POLICY_NAME
    if key := find_key(pending.directory):
        require_secret(key)
    if accept and pending.proposed is None:
        raise InputError(f"{pending.path} is damaged, and can only be rejected.")
    with lock_directory(path):
        current = find_nearest_pending_policy(pending.directory)
        if current is None or current.proposed != pending.proposed:
            raise ConflictError(f"{pending.path} has changed meanwhile. Review it again.")
        if accept and pending.proposed:
            _write_policy(
                path, replace(pending.proposed, changed_by=user_name, changed_at=get_current_time())
            )
            return
        if is_own_file := stat_if_exists(path) is not None:
            data = read_private(path, MAX_POLICY_FILE_BYTES)
            rejected_path = path.with_name(
                f"{POLICY_FILE_NAME}-rejected-{get_current_time():%Y%m%d-%H%M%S}"
            )
            write_file(rejected_path, lambda file: file.write(data), owner_path=rejected_path)
        if is_own_file and pending.accepted is None:
            path.unlink()
        else:
            _write_policy(path, pending.accepted or NO_POLICY)


def _write_policy(path: Path, policy: Policy) -> None:
    data = msgspec.json.format(msgspec.json.encode(policy)) + b"\n"
    if len(data) > MAX_POLICY_FILE_BYTES:
        raise InputError(f"A policy has at most {MAX_POLICY_FILE_BYTES / MEGABYTE:g} MB.")
    write_file(path, lambda file: file.write(data), owner_path=path)
    update_accepted_copy(path.parent)


def _has_policy(directory: Path) -> bool:
    """Return whether `directory` has a policy file.

    An access-denied directory has none. Raises UnreachableError for other I/O errors.
    """
    try:
        return any(stat_if_exists(directory / name) for name in (POLICY_NAME, ACCEPTED_POLICY_NAME))
    except UnreachableError as error:
        if isinstance(error.__cause__, PermissionError | NotADirectoryError):
            return False
        raise


def read_policy(directory: Path) -> Policy:
    try:
        return read_policy_file(directory / POLICY_NAME)
    except (
        MissingFileError
    ):  # Deleting the file needs no password, so the accepted copy still applies.
        return read_accepted_policy(directory) or NO_POLICY


def save_policy(directory: Path, policy: Policy, base: Policy, user_name: str) -> Policy:
    """Merge the changes from `base` to `policy` into the policy file, and return the result.

    Raises `ConflictError` and writes nothing if another user changed the same item. A damaged file
    is kept under another name.
    """
    path = directory / POLICY_NAME
    with lock_directory(path):
        if _has_policy(directory) and (pending := _find_pending_for(directory, directory)):
            raise ConflictError(f"The policy was not saved. {pending.message}")
        try:
            remote = read_policy(directory)
        except UnreachableError:
            raise
        except InputError:
            _rename_damaged_file(path)
            remote = base
        merged, conflicts = merge_policies(base, policy, remote)
        if conflicts:
            raise PolicyConflictError(remote, conflicts)
        merged = replace(merged, changed_by=user_name, changed_at=get_current_time())
        _write_policy(path, merged)
    return merged


def _rename_damaged_file(path: Path) -> None:
    try:
        path.replace(path.with_name(f"{DAMAGED_NAME}-{get_current_time():%Y%m%d-%H%M%S}"))
    except OSError as error:
        raise UnreachableError(f"{path} cannot be set aside: {error.strerror}.") from error


class PolicyConflictError(ConflictError):
    """Another user has made conflicting changes to the same parts of the policy."""

    def __init__(self, remote: Policy, conflicts: list[str]) -> None:
        user_name = remote.changed_by or "Someone else"
        super().__init__(
            f"The policy was not saved. {user_name} has also changed: {'; '.join(conflicts)}."
        )
        self.remote = remote


def merge_policies(base: Policy, local: Policy, remote: Policy) -> tuple[Policy, list[str]]:
    """Merge three policies item by item, and return the result and the conflicting field paths.

    `local` takes precedence in a conflict.
    """
    conflicts: list[str] = []

    def merge_field(versions: Sequence[Any], *field_path: str) -> Any:
        base_value, local_value, remote_value = versions
        if local_value == base_value:
            return remote_value
        if remote_value in (base_value, local_value):
            return local_value
        if len(field_path) < 2 and all(isinstance(version, msgspec.Struct) for version in versions):
            merged_fields = {
                field.name: merge_field(
                    [getattr(version, field.name) for version in versions], *field_path, key
                )
                for key, field in get_stored_fields(
                    cast(type[msgspec.Struct], type(local_value))
                ).items()
            }
            return replace(local_value, **merged_fields)
        if len(field_path) == 1 and isinstance(local_value, tuple):
            key = _ITEM_KEY_FUNCTIONS.get(field_path[0], attrgetter("name"))
            item_maps = [{key(item): item for item in version} for version in versions]
            merged_items = (
                merge_field([item_map.get(name) for item_map in item_maps], *field_path, str(name))
                for name in item_maps[2] | item_maps[1]
            )
            return tuple(item for item in merged_items if item is not None)
        conflicts.append(", ".join(field_path).replace("_", " "))
        return local_value

    return merge_field((base, local, remote)), conflicts
