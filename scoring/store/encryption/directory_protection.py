"""Enables and removes directory protection, and changes its passphrase.

The key file is written first and deleted last, and each case is replaced atomically. Every case is
therefore always readable, and an interrupted operation can be repeated.
"""

import hashlib
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import replace
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from scoring.common.atomic_write import TEMP_FILE_SUFFIX, replace_file
from scoring.common.directories import DirectoryWalk
from scoring.common.errors import InputError, format_os_error
from scoring.common.file_access import extend_path, retry_while_busy
from scoring.common.output_guard import (
    FILE_HEADER_BYTES,
    INTERNAL_FILE_PREFIX,
    detect_record_type,
    is_directory,
)
from scoring.common.paths import AGE_HEADER, CASE_SUFFIX, POLICY_FILE_NAME, REVIEW_SUFFIX
from scoring.common.progress import Progress, ignore_progress
from scoring.common.protected_directories import MARKER_FILE_NAME, iterate_records, write_marker
from scoring.store import disk
from scoring.store.encryption import age, keyring
from scoring.store.encryption.file_protection import PLAIN, record_protection
from scoring.store.encryption.keys import (
    KEY_FILE,
    DamagedKeyError,
    LostKeyError,
    ProtectionKey,
    check_key_not_lost,
    clear_protection_records,
    find_key,
    find_recorded_key,
    list_key_records,
    read_key,
    record_key,
    to_absolute_path,
    write_key,
)
from scoring.store.policies import find_nearest_pending_policy
from scoring.store.policy_acceptance import (
    ACCEPTED_POLICY_NAME,
    PendingPolicy,
    find_pending_policy,
    is_encrypted_file,
    update_accepted_copy,
)
from scoring.store.saving import lock_directory
from scoring.store.spooling import CHUNK_BYTES, create_buffer
from scoring.store.user_data import private_data_cleanup

MAX_FILE_COUNT = 500_000
_BATCH_SECONDS = 0.5
_PAUSE_SECONDS = 0.06
_FILE_MANAGER_FILES = (".DS_Store", ".directory", ".localized")


@dataclass
class ProtectionOutcome:
    changed_count: int = 0
    unchanged_count: int = 0
    """The number of cases and reviews that were already in the target state."""
    other_files: list[Path] = field(default_factory=list)
    """Files that are neither cases nor reviews, such as reports. They are not modified."""
    separately_protected: list[Path] = field(default_factory=list)
    """Files with their own passphrase, and subdirectories with their own key."""
    problems: list[str] = field(default_factory=list)
    skipped_directories: list[str] = field(default_factory=list)
    """A message for each directory link and system directory. These are not failures."""
    pending_policies: list[PendingPolicy] = field(default_factory=list)
    """Unencrypted policies that a user must accept or reject."""


def read_own_key(directory: Path) -> ProtectionKey | None:
    """Return the key of `directory`, or None if it is unprotected.

    Raises InputError if it is inside a protected directory. If its key file is lost, it counts as
    unprotected only if no file needs that key.
    """
    if not is_directory(directory):
        raise InputError(f"{directory} is not a folder.")
    try:
        key = find_key(directory)
    except LostKeyError as error:
        if not error.directory.samefile(directory):
            raise
        check_unencrypted(directory)
        return None
    if key and not key.directory.samefile(directory):
        raise InputError(
            f"{directory} is inside the protected folder {key.directory}, and shares its "
            "protection."
        )
    return key


def begin_protection(
    directory: Path, passphrase: str, secret: age.SecretKey | None = None
) -> ProtectionKey:
    """Create and unlock the key of `directory`. Files saved there afterward are encrypted."""
    keyring.check_passphrase(passphrase)
    read_own_key(directory)
    check_unencrypted(directory)
    secret = secret or age.SecretKey()
    key = keyring.create_key(passphrase, secret)
    key = replace(key, directory_bytes=os.fsencode(to_absolute_path(directory)), state="protecting")
    with lock_directory(directory / KEY_FILE):
        if read_own_key(directory):
            raise InputError(f"{directory} is protected already.")
        write_key(key)
    keyring.add_unlocked_key(key, secret)
    return key


def check_unencrypted(directory: Path) -> None:
    check_key_not_lost(directory, iterate_records(directory))


def _has_record_suffix(path: Path) -> bool:
    return path.suffix.lower() in (CASE_SUFFIX, REVIEW_SUFFIX) and path.is_file()


def get_recovery_key(key: ProtectionKey) -> str:
    return keyring.require_secret(key).text


def protect_directory(
    key: ProtectionKey, progress: Progress = ignore_progress
) -> ProtectionOutcome:
    """Encrypt every unencrypted case and review in the directory of `key`, recursively."""
    keyring.require_secret(key)
    if key.state == "unprotecting":
        key = _update_key(key, state="protecting")
    write_marker(key.directory)
    private_data_cleanup.protect_private_data(key, was_unlocked=True)
    outcome = _convert_all(key, progress, should_encrypt=True)
    outcome.problems += _find_conflicting_keys(key)
    if not outcome.problems and key.state != "protected":
        _update_key(key, state="protected")
    nearest_policy = find_nearest_pending_policy(key.directory)
    if nearest_policy and nearest_policy.path not in [
        pending.path for pending in outcome.pending_policies
    ]:
        outcome.pending_policies.append(nearest_policy)
    return outcome


def unprotect_directory(
    key: ProtectionKey, progress: Progress = ignore_progress
) -> ProtectionOutcome:
    """Decrypt the directory of `key`, and delete its key file only if no problem occurred."""
    keyring.require_secret(key)
    key = _update_key(key, state="unprotecting")
    outcome = _convert_all(key, progress, should_encrypt=False)
    if not outcome.problems:
        private_data_cleanup.unprotect_private_data(key)
        with lock_directory(key.directory / KEY_FILE):
            if read_key(key.directory) != key:
                raise InputError(f"Someone else has changed the protection of {key.directory}.")
            (key.directory / MARKER_FILE_NAME).unlink(missing_ok=True)
            (key.directory / KEY_FILE).unlink()
        clear_protection_records(key.directory)
        record_key(replace(key, state="ended"))
    return outcome


def change_passphrase(key: ProtectionKey, passphrase: str) -> None:
    """Encrypt the secret key with a new `passphrase`. The cases and recovery key are unchanged."""
    keyring.check_passphrase(passphrase)
    secret = keyring.require_secret(key)
    keyring.add_unlocked_key(
        _update_key(key, wrapped_secret=keyring.create_key(passphrase, secret).wrapped_secret),
        secret,
    )


def recover_key(directory: Path, recovery_key: str, passphrase: str) -> None:
    """Set a new `passphrase` using `recovery_key`, even if the key file is damaged or missing.

    In that case `recovery_key` may be the old passphrase, if this computer has a record of the key.
    """
    keyring.check_passphrase(passphrase)
    key = None
    with suppress(DamagedKeyError):
        key = read_own_key(directory)
    if not (key or keyring.is_recovery_key(recovery_key)) and (
        cached_key := find_recorded_key(directory)
    ):
        keyring.unlock_key([cached_key], recovery_key)
        recovery_key = get_recovery_key(cached_key)
    secret = keyring.parse_recovery_key(recovery_key)
    if not (key.recipient == secret.recipient if key else _is_directory_secret(directory, secret)):
        raise InputError(f"That is not the recovery key of {directory}.")
    recovered_key = keyring.create_key(passphrase, secret)
    recovered_key = replace(
        recovered_key,
        directory_bytes=os.fsencode(to_absolute_path(directory)),
        state=key.state if key else recovered_key.state,
    )
    with lock_directory(directory / KEY_FILE):
        write_key(recovered_key)
    keyring.add_unlocked_key(recovered_key, secret)


def _is_directory_secret(directory: Path, secret: age.SecretKey) -> bool:
    for path in iterate_records(directory):
        with suppress(InputError):
            _check_key_opens(path, secret)
            return True
    return any(
        key_record.key.recipient == secret.recipient
        and key_record.key.directory == to_absolute_path(directory)
        for key_record in list_key_records()
        if key_record.key.is_active
    )


def unlock_directory_key(directory: Path) -> ProtectionKey | None:
    """Unlock the key that covers `directory`, and return it if it is active, otherwise None."""
    key = find_key(directory)
    if key:
        with suppress(InputError, OSError):
            private_data_cleanup.clean_up_private_data()
        keyring.require_secret(key)
    return key if key and key.is_active else None


def encrypt_copied_cases(paths: Iterable[str], progress: Progress = ignore_progress) -> list[str]:
    """Encrypt unencrypted cases copied into a protected directory. Return the paths that failed."""
    failed_paths = []
    for path in paths:
        progress(1)
        try:
            with lock_directory(Path(path), clean_up=False):
                if (key := find_key(Path(path).parent)) and key.is_active:
                    _convert_file(Path(path), key, ProtectionOutcome(), should_encrypt=True)
        except InputError, OSError:
            failed_paths.append(path)
    return failed_paths


def _find_conflicting_keys(key: ProtectionKey) -> list[str]:
    """Return a message for each other key that a sync service stored beside the key file."""
    problems = []
    for path in sorted(key.directory.glob(f"*{KEY_FILE}*")):
        with suppress(InputError):
            if (
                other_key := read_key(key.directory, path.name)
            ) and other_key.recipient != key.recipient:
                problems.append(
                    f"{path} is a second key: two computers have each protected this folder. Move "
                    "it, with any case that this folder's passphrase does not open, to an empty "
                    f"folder, and rename it {KEY_FILE}. There the other passphrase opens those "
                    "cases."
                )
    return problems


def _update_key(key: ProtectionKey, **changes: Any) -> ProtectionKey:
    with lock_directory(key.directory / KEY_FILE):
        current_key = read_key(key.directory)
        if current_key is None or current_key.recipient != key.recipient:
            raise InputError(f"Someone else has changed the protection of {key.directory}.")
        write_key(updated_key := replace(current_key, **changes))
    return updated_key


def _iter_directory_files(root: Path, outcome: ProtectionOutcome) -> Iterator[list[Path]]:
    """Yield the file paths of each directory that the key of `root` covers, without following
    links.
    """
    walk = DirectoryWalk(root)
    for listing in walk:
        directory, names = Path(listing.path), [entry.name for entry in listing.files]
        if directory != root and KEY_FILE in names:
            outcome.separately_protected.append(directory)
            listing.subdirectories.clear()
            continue
        try:
            if any(".cutscore" in name.lower() for name in names):
                names = _list_between_saves(directory, outcome)
        except (InputError, OSError) as error:
            outcome.problems.append(_format_error(error))
            continue
        included_names = (
            name
            for name in names
            if name.startswith(POLICY_FILE_NAME) or not name.startswith(INTERNAL_FILE_PREFIX)
        )
        yield [directory / name for name in sorted(included_names)]
    outcome.problems += [failure.message for failure in walk.failures]
    outcome.skipped_directories += [skipped.message for skipped in walk.skipped]


def _list_between_saves(directory: Path, outcome: ProtectionOutcome) -> list[str]:
    """Return the file names in `directory`, and delete the temporary files of killed writes.

    It acquires the directory lock, so any save that began before the key changed has finished.
    """
    names = []
    with lock_directory(directory / KEY_FILE, clean_up=False):
        for entry in next(iter(DirectoryWalk(directory))).files:
            if not (entry.name.startswith(".") and entry.name.endswith(TEMP_FILE_SUFFIX)):
                names.append(entry.name)
                continue
            try:
                retry_while_busy(partial(extend_path(entry.path).unlink, missing_ok=True))
            except OSError as error:
                outcome.problems.append(
                    f"The temporary file {entry.path} may be unencrypted, and cannot be deleted: "
                    f"{error.strerror}."
                )
    return names


def _convert_all(
    key: ProtectionKey, progress: Progress, *, should_encrypt: bool
) -> ProtectionOutcome:
    outcome, path_groups, total_count = ProtectionOutcome(), [], 0
    for paths in _iter_directory_files(key.directory, outcome):
        progress(0)
        path_groups.append(paths)
        if (total_count := total_count + len(paths)) > MAX_FILE_COUNT:
            raise InputError(
                f"{key.directory} holds over {MAX_FILE_COUNT:,} files. Choose a subfolder."
            )
    visited_count = 0
    for paths in path_groups:
        visited_count += len(paths)
        pending_paths = [path for path in paths if _is_record(path, outcome)][::-1]
        while pending_paths:
            progress((visited_count - len(pending_paths)) / total_count)
            _convert_batch(pending_paths, key, outcome, should_encrypt=should_encrypt)
    return outcome


def _is_record(path: Path, outcome: ProtectionOutcome) -> bool:
    try:
        if detect_record_type(path):
            return True
        if path.name not in _FILE_MANAGER_FILES:
            outcome.other_files.append(path)
    except (InputError, OSError) as error:
        outcome.problems.append(_format_error(error))
    return False


def _convert_batch(
    pending_paths: list[Path],
    key: ProtectionKey,
    outcome: ProtectionOutcome,
    *,
    should_encrypt: bool,
) -> None:
    """Convert `pending_paths` for up to `_BATCH_SECONDS`, then release the lock for other saves."""
    with lock_directory(pending_paths[-1], clean_up=False):
        current_key = read_key(key.directory)
        if not current_key or (current_key.recipient, current_key.is_active) != (
            key.recipient,
            should_encrypt,
        ):
            raise InputError(f"Someone else has changed the protection of {key.directory}.")
        deadline = time.monotonic() + _BATCH_SECONDS
        while pending_paths and time.monotonic() < deadline:
            try:
                path = pending_paths.pop()
                convert_file = (
                    _convert_policy if path.name.startswith(POLICY_FILE_NAME) else _convert_file
                )
                convert_file(path, current_key, outcome, should_encrypt=should_encrypt)
            except disk.MissingFileError:
                continue
            except (InputError, OSError) as error:
                outcome.problems.append(_format_error(error))
    if pending_paths:
        time.sleep(_PAUSE_SECONDS)


def _convert_policy(
    path: Path, key: ProtectionKey, outcome: ProtectionOutcome, *, should_encrypt: bool
) -> None:
    """Convert a policy file without counting it in `outcome`. Encryption does not accept it."""
    if path.name == ACCEPTED_POLICY_NAME:
        if not (should_encrypt and is_encrypted_file(path)):
            path.unlink(missing_ok=True)
    elif should_encrypt and path.name == POLICY_FILE_NAME:
        if pending := find_pending_policy(path, key):
            outcome.pending_policies.append(pending)
            return
        _convert_file(path, key, ProtectionOutcome(), should_encrypt=True)
        _check_key_opens(path, keyring.require_secret(key))
        update_accepted_copy(path.parent)
    else:
        _convert_file(path, key, ProtectionOutcome(), should_encrypt=should_encrypt)


def _convert_file(
    path: Path, key: ProtectionKey, outcome: ProtectionOutcome, *, should_encrypt: bool
) -> None:
    """Encrypt or decrypt `path` without parsing it, so that a damaged case is preserved too."""
    secret, header = keyring.require_secret(key), disk.read_stored_bytes(path, FILE_HEADER_BYTES)
    if age.has_own_passphrase(header):
        outcome.separately_protected.append(path)
        return
    if header.startswith(AGE_HEADER) == should_encrypt:
        if should_encrypt and _has_record_suffix(path):
            _check_key_opens(path, secret)
        outcome.unchanged_count += 1
        return
    if should_encrypt and not Path(os.path.realpath(path)).is_relative_to(
        os.path.realpath(key.directory)
    ):
        raise InputError(f"{path} is a link to a file outside the folder, which is left as it is.")
    try:
        converted = (
            _encrypt_verified(path, secret) if should_encrypt else _decrypt_file(path, secret)
        )
    except (age.CorruptDataError, age.WrongKeyError) as error:
        if not (should_encrypt or _has_record_suffix(path)):  # An age file of another program.
            return
        raise InputError(
            f"{path} is damaged, or is under another folder's key. Move it out of the folder."
        ) from error
    converted.seek(0)
    replace_file(path, partial(shutil.copyfileobj, converted))
    record_protection(path, key if should_encrypt else PLAIN)
    outcome.changed_count += 1


def _encrypt_verified(path: Path, secret: age.SecretKey) -> BinaryIO:
    """Return the ciphertext of `path`. Raises CorruptDataError if the round trip differs."""
    expected, actual = hashlib.sha256(), hashlib.sha256()
    with disk.open_stored(path) as file:
        ciphertext = create_buffer(disk.check_size(file, disk.MAX_ENCRYPTED_BYTES, path.name))
        age.encrypt_into(ciphertext, file, secret.recipient)
        file.seek(0)
        while chunk := file.read(CHUNK_BYTES):
            expected.update(chunk)
    ciphertext.seek(0)
    secret.decrypt_stream(ciphertext, actual.update)
    if actual.digest() != expected.digest():
        raise age.CorruptDataError
    return ciphertext


def _decrypt_file(path: Path, secret: age.SecretKey) -> BinaryIO:
    with disk.open_stored(path) as file:
        plaintext = create_buffer(disk.check_size(file, disk.MAX_ENCRYPTED_BYTES, path.name))
        secret.decrypt_stream(file, plaintext.write)
    return plaintext


def _check_key_opens(path: Path, secret: age.SecretKey) -> None:
    """Raise InputError unless `secret` decrypts the start of the file at `path`."""
    try:
        with disk.open_stored(path) as file:
            secret.decrypt_part(file, bytes)
    except age.WrongKeyError as error:
        raise InputError(
            f"{path} is under another key, and this folder's passphrase and recovery key do not "
            "open it. It came from another protected folder, or two computers each protected this "
            "one. Move it out of the folder, open it with its own passphrase, and save it here "
            "again."
        ) from error
    except age.CorruptDataError as error:
        raise InputError(f"{path} is damaged. Replace it from a backup.") from error


def _format_error(error: InputError | OSError) -> str:
    return format_os_error(error) if isinstance(error, OSError) else str(error)
