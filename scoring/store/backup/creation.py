"""Creation of dated, verified backups.

Encrypted files are copied unchanged, with their key file.
"""

import datetime as dt
import hashlib
import os
import shutil
import sys
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct, json

from scoring.cases.case import get_current_time
from scoring.common.atomic_write import replace_file
from scoring.common.errors import InputError, LockedError, UnreachableError
from scoring.common.file_access import extend_path, open_for_reading, retry_while_busy
from scoring.common.output_guard import (
    FILE_HEADER_BYTES,
    check_unencrypted_output,
    is_directory,
    stat_if_exists,
)
from scoring.common.paths import CASE_SUFFIX, REVIEW_SUFFIX
from scoring.common.progress import Progress, create_subtask_progress, ignore_progress
from scoring.common.storage import MEGABYTE, read_json
from scoring.store import disk
from scoring.store.backup.copying import (
    MANIFEST_FILE_NAME,
    BackupCopier,
    filter_key_files,
    list_files,
)
from scoring.store.blind_copies import read_blind_copy
from scoring.store.case_file import read_case
from scoring.store.encryption import age, keyring
from scoring.store.encryption.keys import BACKUP_PREFIX, ProtectionKey, find_key, read_key

UNFINISHED_PREFIX = "UNFINISHED "
"""The prefix of a backup's name until it has been verified."""
INCOMPLETE_SUFFIX = " INCOMPLETE"
"""The suffix of the name of a backup that omits an unreadable file."""

# On Windows, 0o700 sets an owner-only access list, which locks out colleagues and a new computer.
_DIRECTORY_MODE = 0o777 if sys.platform == "win32" else 0o700


class BackupManifest(Struct, frozen=True, kw_only=True, rename={"created_at": "made"}):
    format: Literal["cutscore backup"] = "cutscore backup"
    version: Literal[1] = 1
    created_at: dt.datetime
    files: dict[str, str]
    """The SHA-256 of each file by relative path; empty for a file that was not copied."""


class BackupResult(NamedTuple):
    directory: Path
    file_count: int
    is_protected: bool
    skipped_paths: list[str]
    """Directory links, system directories and special files. They are not failures."""
    damage_messages: list[str]
    """The error message of each case or review that fails to open. It is still copied."""
    unchecked_count: int
    """The number of cases and reviews not checked because no passphrase was available."""
    failure_messages: list[str]
    """The message for each file or directory that could not be copied."""
    protected_subdirectories: list[str]
    """The relative path of each subdirectory that is protected by a key file of its own."""

    @property
    def has_problems(self) -> bool:
        return bool(self.damage_messages or self.failure_messages)


def is_inside(path: Path, directory: Path) -> bool:
    """Return whether `path` is `directory` or a descendant of it, resolving links."""
    real_path = Path(os.path.realpath(path))
    return any(
        stat_if_exists(ancestor) and ancestor.samefile(directory)
        for ancestor in (real_path, *real_path.parents)
    )


def create_backup(
    directory: Path, destination: Path, progress: Progress = ignore_progress
) -> BackupResult:
    """Back up `directory` into a new subdirectory of `destination`.

    The subdirectory gets its final name only after every file has been read back and verified.
    """
    key = _validate_backup_paths(directory, destination)
    created_at = get_current_time()
    name = f"{BACKUP_PREFIX} {created_at:%Y-%m-%d %H.%M.%S}"
    staging_directory = destination / f"{UNFINISHED_PREFIX}{name} {os.urandom(2).hex()}"
    extend_path(staging_directory).mkdir(mode=_DIRECTORY_MODE)
    try:
        copier = BackupCopier(directory, staging_directory, key)
        copier.copy_all(create_subtask_progress(progress, 0, 6, 8))
        digests, failures = copier.digests, copier.listing.failures
        if not (digests or failures):
            raise InputError(f"{directory} is empty, so there is nothing to back up.")
        for index, (relative_path, digest) in enumerate(digests.items()):
            progress((6 + index / len(digests)) / 8)
            if compute_file_digest(staging_directory / relative_path) != digest:
                raise InputError(
                    f"No backup was made: {relative_path} did not read back as it was "
                    "written. The drive "
                    f"that holds {destination} may be failing."
                )
        damage_messages, unchecked_count = _check_records(
            directory, staging_directory, list(digests), create_subtask_progress(progress, 7, 1, 8)
        )
        nested_keys = _read_nested_keys(staging_directory, digests)
        if find_key(directory) != key:
            raise InputError(
                f"No backup was made: the protection of {directory} changed meanwhile."
            )
        progress(1)
        manifest = BackupManifest(
            created_at=created_at, files=dict.fromkeys(failures, "") | digests
        )
        replace_file(
            staging_directory / MANIFEST_FILE_NAME,
            lambda file: file.write(json.format(json.encode(manifest))),
        )
    except BaseException:
        shutil.rmtree(extend_path(staging_directory, always=True), ignore_errors=True)
        raise
    return BackupResult(
        directory=_rename_backup(staging_directory, name + (INCOMPLETE_SUFFIX if failures else "")),
        file_count=len(digests),
        is_protected=bool(key and key.is_active),
        skipped_paths=copier.listing.skipped,
        damage_messages=damage_messages,
        unchecked_count=unchecked_count,
        failure_messages=list(failures.values()),
        protected_subdirectories=[
            path for path, nested_key in nested_keys.items() if nested_key.is_active
        ],
    )


def list_nested_keys(directory: Path) -> list[ProtectionKey]:
    """Return the keys of the subdirectories of `directory`. Checking their cases requires them."""
    if not is_directory(directory):
        return []
    return list(_read_nested_keys(directory, list_files(directory).files).values())


def _read_nested_keys(directory: Path, relative_paths: Iterable[str]) -> dict[str, ProtectionKey]:
    """Return the key of each subdirectory whose key file is in `relative_paths`."""
    parents = (path.rpartition("/")[0] for path in filter_key_files(relative_paths))
    return {path: key for path in parents if path and (key := read_key(directory / path))}


def _rename_backup(directory: Path, name: str) -> Path:
    """Rename a verified backup to `name` and return its path, or the old path if renaming fails.

    Windows cannot rename a directory while a virus scanner has any file in it open.
    """
    paths = (directory.with_name(name if n == 1 else f"{name} ({n})") for n in count(1))
    try:
        path = next(path for path in paths if not stat_if_exists(extend_path(path)))
        retry_while_busy(lambda: extend_path(directory).rename(extend_path(path)))
    except OSError, UnreachableError:
        return directory
    return path


def _check_records(
    directory: Path, backup: Path, relative_paths: list[str], progress: Progress
) -> tuple[list[str], int]:
    """Return the error messages of damaged records, and the count of locked ones.

    A damaged case is copied exactly, so the user must be told to keep older backups.
    """
    damage_messages, unchecked_count = [], 0
    for index, relative_path in enumerate(relative_paths):
        progress(index / len(relative_paths))
        try:
            try:
                unchecked_count += not _check_record(directory / relative_path)
            except disk.MissingFileError:  # It was renamed or deleted after it was copied.
                unchecked_count += not _check_record(backup / relative_path)
        except InputError as error:
            damage_messages.append(
                f"In {Path(relative_path).parent}: {error}" if "/" in relative_path else str(error)
            )
    return damage_messages, unchecked_count


def _check_record(path: Path) -> bool:
    """Raise InputError if `path` is a damaged case or review. Return False if it is locked."""
    read_record = {CASE_SUFFIX: read_case, REVIEW_SUFFIX: read_blind_copy}.get(path.suffix.lower())
    if read_record is None:
        return True
    if age.has_own_passphrase(disk.read_stored_bytes(path := extend_path(path), FILE_HEADER_BYTES)):
        return False
    try:
        with keyring.use_prompt(None):
            read_record(path)
    except LockedError:
        return False
    return True


def _validate_backup_paths(directory: Path, destination: Path) -> ProtectionKey | None:
    for path in (directory, destination):
        if not is_directory(path):
            raise InputError(f"{path} is not a folder. If it is on a drive, is that plugged in?")
    if is_inside(destination, directory):
        raise InputError(
            f"A backup inside {directory} would be lost with it. Choose another folder, best on "
            "another drive."
        )
    if destination_key := find_key(destination):
        raise InputError(
            f"{destination_key.directory} is a protected folder of cases, or a backup of "
            "one. Choose a folder "
            "outside it."
        )
    if stat_if_exists(destination / MANIFEST_FILE_NAME):
        raise InputError(f"{destination} is itself a backup. Choose the folder that holds it.")
    if not (key := find_key(directory)):
        check_unencrypted_output(destination / BACKUP_PREFIX)
    return key


def compute_file_digest(path: Path) -> str:
    with open_for_reading(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_manifest(backup: Path) -> BackupManifest:
    """Read the manifest of `backup`. Raises InputError if it is not a finished, valid backup."""
    if not stat_if_exists(extend_path(backup / MANIFEST_FILE_NAME)):  # It is written last.
        if backup.resolve().name.startswith(UNFINISHED_PREFIX):
            raise InputError(f"{backup} was interrupted, and may lack cases. Use another backup.")
        raise InputError(
            f'{backup} is not a backup. Choose a folder whose name begins "Cutscore backup".'
        )
    manifest_path = extend_path(backup / MANIFEST_FILE_NAME)
    manifest = read_json(manifest_path, BackupManifest, "a backup's list of files", 200 * MEGABYTE)
    for path in map(Path, manifest.files):
        if path.anchor or ".." in path.parts or not path.name or "\0" in str(path):
            raise InputError(f"The list of files in {backup} is damaged: it names {str(path)!r}.")
    return manifest
