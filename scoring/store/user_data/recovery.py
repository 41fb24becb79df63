"""Crash recovery files for unsaved work, stored in the user directory."""

import datetime as dt
import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
from filelock import BaseFileLock, FileLock

from scoring.cases.case import Case, generate_id, get_current_time
from scoring.cases.fingerprint import check_integrity
from scoring.common.atomic_write import remove_stale_temp_files
from scoring.common.errors import InputError
from scoring.common.output_guard import stat_if_exists
from scoring.common.storage import decode_json
from scoring.store import get_recovery_directory, list_recovery_files
from scoring.store.attachments import MAX_ATTACHMENT_BYTES, cache_if_intact, read_attachment
from scoring.store.disk import read_private, write_private
from scoring.store.encryption.file_protection import find_private_copy_key
from scoring.store.serialization import MAX_FILE_BYTES


class UnsavedWork(
    msgspec.Struct, frozen=True, kw_only=True, rename={"saved_case": "saved", "timestamp": "when"}
):
    timestamp: dt.datetime
    path: bytes
    """The path of the case file, or empty. Bytes, because a path may not be valid Unicode."""
    saved_case: Case | None
    """The case as last saved: the merge base that preserves its history and other users' changes.
    """
    case: Case

    @property
    def file(self) -> Path | None:
        return Path(os.fsdecode(self.path)) if self.path else None


class RecoveryFile:
    """The unsaved work of one window.

    The window holds the file's lock until it exits or crashes.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._path, self._id = path, generate_id()
        self._write_lock = threading.Lock()
        self._is_discarded = False
        self._written_hashes: set[str] = set()
        self._recipient: str | None = None

    @cached_property
    def path(self) -> Path:
        """The file path, resolved lazily so that the GUI thread can construct this object."""
        return self._path or get_recovery_directory() / f"{self._id}.json"

    @cached_property
    def _lock(self) -> BaseFileLock:
        return FileLock(self.path.with_suffix(".lock"), timeout=0, mode=0o600, thread_local=False)

    def try_lock(self) -> bool:
        """Acquire the file lock. Return False if another running window holds it."""
        with suppress(OSError):
            self.path.parent.mkdir(mode=0o700, exist_ok=True)
            if not self._lock.is_locked:
                self._lock.acquire()
        return self._lock.is_locked

    def write(self, case: Case, saved_case: Case | None, case_path: Path | None) -> None:
        """Write the unsaved `case`, and each attachment once to a separate file. Thread-safe."""
        unsaved_work = UnsavedWork(
            timestamp=get_current_time(),
            path=os.fsencode(case_path or ""),
            saved_case=saved_case,
            case=case,
        )
        try:
            data = msgspec.json.encode(unsaved_work)
        except UnicodeEncodeError as error:
            raise InputError("The case holds a character that cannot be stored.") from error
        with self._write_lock:
            if self._is_discarded:
                return
            self.try_lock()
            key = find_private_copy_key(case_path)
            if (recipient := key.recipient if key else None) != self._recipient:
                self._recipient, self._written_hashes = recipient, set()
            for attachment in case.all_attachments:
                if attachment.sha256 not in self._written_hashes:
                    write_private(
                        self._get_attachment_path(attachment.sha256),
                        read_attachment(attachment),
                        owner_path=case_path,
                    )
                    self._written_hashes.add(attachment.sha256)
            write_private(self.path, data, owner_path=case_path)

    def _get_attachment_path(self, sha256: str) -> Path:
        return self.path.with_suffix(f".{sha256}.attachment")

    def read(self) -> UnsavedWork:
        data = read_private(self.path, 4 * MAX_FILE_BYTES)
        unsaved_work = decode_json(data, self.path.name, UnsavedWork, "readable unsaved work")
        check_integrity(unsaved_work.case, self.path.name)
        for attachment in unsaved_work.case.all_attachments:
            if not cache_if_intact(
                attachment,
                read_private(self._get_attachment_path(attachment.sha256), MAX_ATTACHMENT_BYTES),
            ):
                raise InputError(
                    f"The attachment {attachment.name} in {self.path.name} is damaged."
                )
        return unsaved_work

    def release(self) -> None:
        """Release the lock and keep the file, so that a later launch offers to recover it."""
        self._lock.release()

    def quarantine(self) -> Path:
        """Rename an unreadable file so that it is not offered again, and return the new path."""
        new_path = self.path.replace(self.path.with_suffix(".unreadable"))
        self._unlock()
        return new_path

    def discard(self) -> None:
        with self._write_lock, suppress(OSError):
            self._is_discarded = True
            self.path.unlink(missing_ok=True)
            for attachment in self.path.parent.glob(self._get_attachment_path("*").name):
                attachment.unlink()
        self._unlock()

    def _unlock(self) -> None:
        if self._lock.is_locked:
            self.release()
            with suppress(OSError):
                self.path.with_suffix(".lock").unlink()


def iter_abandoned_files() -> Iterator[RecoveryFile]:
    """Yield the recovery files of windows that are no longer running, locking each one first."""
    remove_stale_temp_files(get_recovery_directory())
    for path in sorted(list_recovery_files()):
        file = RecoveryFile(path)
        if file.try_lock():
            if stat_if_exists(path):
                yield file
            else:
                file.discard()
