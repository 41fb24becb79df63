"""Copying of a directory into a backup, tolerating concurrent saves, renames and deletions."""

import hashlib
import io
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from scoring.common.atomic_write import TEMP_FILE_SUFFIX, is_not_found_error
from scoring.common.directories import DirectoryWalk
from scoring.common.errors import InputError, LockedError, UnreachableError
from scoring.common.file_access import extend_path, open_for_reading, retry_while_busy
from scoring.common.output_guard import (
    FILE_HEADER_BYTES,
    detect_record_type,
    get_file_identity,
    stat_if_exists,
)
from scoring.common.paths import AGE_HEADER, CASE_SUFFIX, REVIEW_SUFFIX
from scoring.common.progress import Progress, ignore_progress
from scoring.common.protected_directories import MARKER_FILE_NAME, format_orphaned_file_message
from scoring.common.storage import MEGABYTE
from scoring.store import disk
from scoring.store.encryption import file_protection
from scoring.store.encryption.directory_protection import MAX_FILE_COUNT
from scoring.store.encryption.keys import (
    KEY_FILE,
    DamagedKeyError,
    ProtectionKey,
    check_key_not_lost,
    read_key,
)
from scoring.store.saving import LOCK_NAME

MANIFEST_FILE_NAME = ".cutscore-backup"

_EXCLUDED_NAMES = (LOCK_NAME, MANIFEST_FILE_NAME, MARKER_FILE_NAME)
_CHUNK_BYTES = 4 * MEGABYTE
_MAX_PASS_COUNT = 20


@dataclass
class FileListing:
    """The contents of a directory tree. Keys are POSIX paths relative to its root."""

    files: dict[str, Path] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    """Directory links, system directories and special files. They are not failures."""
    failures: dict[str, str] = field(default_factory=dict)
    """The message for each directory or case that could not be examined."""


def list_files(directory: Path, progress: Progress = ignore_progress) -> FileListing:
    """List the files below `directory`, without locks, markers, temporary files and manifests."""
    result, walk = FileListing(), DirectoryWalk(directory)

    def get_relative_path(path: str) -> str:
        return Path(path).relative_to(directory).as_posix()

    for listing in walk:
        progress(0)
        for entry in sorted(listing.files, key=lambda entry: entry.name):
            name, relative_path = entry.name, get_relative_path(entry.path)
            if name in _EXCLUDED_NAMES or (
                name.startswith(".") and name.endswith(TEMP_FILE_SUFFIX)
            ):
                continue
            if relative_path.encode(errors="replace").decode() != relative_path:
                raise InputError(f"The name of {entry.path} is not valid text. Rename it.")
            if entry.is_file(follow_symlinks=False) or os.path.isfile(entry):  # noqa: PTH113
                result.files[relative_path] = Path(entry.path)
            elif name.lower().endswith((CASE_SUFFIX, REVIEW_SUFFIX)):
                result.failures[relative_path] = f"{entry.path} is not a readable file."
            else:
                result.skipped.append(relative_path)
        if len(result.files) > MAX_FILE_COUNT:
            raise InputError(
                f"{directory} holds over {MAX_FILE_COUNT:,} files. Choose a subfolder."
            )
    result.skipped += [get_relative_path(skipped.path) for skipped in walk.skipped]
    result.failures |= {
        get_relative_path(failure.path): failure.message for failure in walk.failures
    }
    return result


def filter_key_files(names: Iterable[str]) -> list[str]:
    """Return the key file paths in `names`, outermost first."""
    return sorted((name for name in names if name.rpartition("/")[2] == KEY_FILE), key=len)


def is_encrypted(path: Path) -> bool:
    return disk.read_stored_bytes(path, FILE_HEADER_BYTES).startswith(AGE_HEADER)


class BackupCopier:
    """A copier of `directory` into `output_directory` that repeats until no file has moved."""

    def __init__(self, directory: Path, output_directory: Path, key: ProtectionKey | None) -> None:
        self._directory, self._output_directory, self._key = directory, output_directory, key
        self._identities: dict[str, tuple[int, ...]] = {}
        self.listing = FileListing()
        """The last listing. Its `failures` include the files that could not be copied."""
        self.digests: dict[str, str] = {}
        """The SHA-256 of each copy, by relative path."""

    def copy_all(self, progress: Progress) -> None:
        """Copy all files.

        A file that is renamed during the copy is copied once, under its new name.
        """
        pass_progress: Progress = progress
        for pass_index in range(_MAX_PASS_COUNT):
            previous_paths = self.listing.files.keys()
            self.listing = list_files(self._directory, pass_progress)
            if self._key:  # The key file may be in a parent directory.
                self.listing.files[KEY_FILE] = self._key.directory / KEY_FILE
            moved_paths = self._copy_changed_files(pass_progress)
            moved_paths += previous_paths - self.listing.files.keys()
            if pass_index and not moved_paths:
                self._remove_stale_copies()
                return
            pass_progress = lambda _: progress(1)  # noqa: E731
        for relative_path in moved_paths:  # Keep the stale copies, which may be the only ones.
            message = f"{relative_path} was being moved or renamed, and may be missing."
            self.listing.failures[relative_path] = message

    def _copy_changed_files(self, progress: Progress) -> list[str]:
        """Copy the listed files that are new or changed. Return those that no longer exist."""
        files, missing_paths, key_error = self.listing.files, [], None
        keys = {Path(path).parent: read_key(files[path].parent) for path in filter_key_files(files)}
        for index, (relative_path, source) in enumerate(files.items()):
            progress(proportion := index / len(files))
            parents = Path(relative_path).parents
            key = next((keys[parent] for parent in parents if parent in keys), self._key)
            try:
                self._copy_file(relative_path, source, key, lambda: progress(proportion))
            except disk.MissingFileError:
                missing_paths.append(relative_path)
            except LockedError:
                raise
            except DamagedKeyError as error:
                key_error = key_error or error
                self.listing.failures[relative_path] = format_orphaned_file_message(source)
            except UnreachableError as error:
                if source.name == KEY_FILE:  # No encrypted case could be restored without it.
                    raise
                self.listing.failures[relative_path] = str(error)
        if key_error and not any(
            path.lower().endswith((CASE_SUFFIX, REVIEW_SUFFIX)) for path in self.digests
        ):
            raise key_error  # Every record lacks a key, so the directory has lost its key file.
        return missing_paths

    def _copy_file(
        self,
        relative_path: str,
        source: Path,
        key: ProtectionKey | None,
        check_canceled: Callable[[], None],
    ) -> None:
        source = extend_path(source)
        if (status := stat_if_exists(source)) is None:
            raise disk.MissingFileError(f"{source} no longer exists.")
        if self._identities.get(relative_path) == get_file_identity(status):
            return
        target, digest = extend_path(self._output_directory / relative_path), hashlib.sha256()
        with _open_source(source, key) as source_file:
            self._remove_copy(relative_path)
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with target.open("xb") as target_file:
                    while chunk := _read_chunk(source_file, source):
                        check_canceled()
                        digest.update(chunk)
                        target_file.write(chunk)
                    target_file.flush()
                    os.fsync(target_file.fileno())
            except UnreachableError:
                retry_while_busy(target.unlink)
                raise
        self.digests[relative_path] = digest.hexdigest()
        self._identities[relative_path] = get_file_identity(status)

    def _remove_copy(self, relative_path: str) -> None:
        if self.digests.pop(relative_path, None):
            del self._identities[relative_path]
            retry_while_busy(extend_path(self._output_directory / relative_path).unlink)

    def _remove_stale_copies(self) -> None:
        """Remove the copies of files that were renamed or deleted after they were copied."""
        if not self.listing.failures:  # Otherwise, the new name may be what could not be read.
            for relative_path in self.digests.keys() - self.listing.files.keys():
                self._remove_copy(relative_path)


def _open_source(source: Path, key: ProtectionKey | None) -> BinaryIO:
    """Open `source`, encrypting it if it is a plaintext case in a protected directory.

    A plaintext policy is not encrypted, since that would mark it as accepted. Raises
    DamagedKeyError for an encrypted case without a `key`, which could not be restored.
    """
    if key is None and source.suffix.lower() in (CASE_SUFFIX, REVIEW_SUFFIX):
        check_key_not_lost(source.parent, [source])
    if (
        key
        and key.is_active
        and not is_encrypted(source)
        and detect_record_type(source) in (CASE_SUFFIX, REVIEW_SUFFIX)
    ):
        return io.BytesIO(
            file_protection.encrypt_data(disk.read_stored_bytes(source), key, source.name)
        )
    try:
        return open_for_reading(source)
    except OSError as error:
        error_type = disk.MissingFileError if is_not_found_error(error) else UnreachableError
        raise error_type(f"{source} cannot be read: {error.strerror}.") from error


def _read_chunk(file: BinaryIO, path: Path) -> bytes:
    try:
        return file.read(_CHUNK_BYTES)
    except OSError as error:
        raise UnreachableError(f"{path} cannot be read: {error.strerror}.") from error
