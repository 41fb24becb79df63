"""Tracks the protection of each file, and encrypts and decrypts file contents."""

import io
import os
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from itertools import filterfalse
from pathlib import Path
from typing import BinaryIO

from scoring.cases.fingerprint import CaseIntegrityError
from scoring.cases.preferences import read_preferences
from scoring.common.errors import InputError, LockedError, WrongPassphraseError
from scoring.common.output_guard import temp_files_disabled
from scoring.store.encryption import age, keyring
from scoring.store.encryption.keyring import FilePassphrase
from scoring.store.encryption.keys import (
    DamagedKeyError,
    ProtectionKey,
    find_key,
    find_recorded_key,
    list_key_records,
    record_key,
)
from scoring.store.spooling import create_buffer


class NoProtection(Enum):
    PLAIN = "plain"


PLAIN = NoProtection.PLAIN
Protection = ProtectionKey | FilePassphrase | NoProtection
PartExtractor = Callable[[bytearray], bytes | None]

PRIVATE_COPY_PREFIX = b"cutscore-key "
"""The prefix of the header line that names the key of an encrypted file in the user directory."""

_MAX_KEY_ATTEMPTS = 3
_protection_by_path: dict[str, ProtectionKey | FilePassphrase] = {}


def get_protection(path: Path | str | None) -> Protection:
    """Return the protection of `path` when this process last read or wrote it, without disk
    access.
    """
    if not (path and _protection_by_path):
        return PLAIN
    return _protection_by_path.get(os.path.abspath(path), PLAIN)  # noqa: PTH100


def is_protected(path: Path) -> bool:
    """Return whether `path` is protected according to local records, without accessing its
    drive.
    """
    return get_protection(path) is not PLAIN or find_recorded_key(path) is not None


def get_required_protection(path: Path | None) -> Protection:
    """Return the protection that data derived from `path` keeps unless the user removes it.

    It does not access the drive of `path`.
    """
    protection = get_protection(path)
    return find_private_copy_key(path) or PLAIN if protection is PLAIN else protection


def is_same_protection(first: Protection, second: Protection) -> bool:
    """Return whether two protections are equal. Keys are compared by recipient only."""
    if isinstance(first, ProtectionKey) and isinstance(second, ProtectionKey):
        return first.recipient == second.recipient
    return first is second


def record_protection(path: Path | str, protection: Protection) -> None:
    if protection is not PLAIN:
        _protection_by_path[os.path.abspath(path)] = protection  # noqa: PTH100
    elif _protection_by_path:
        _protection_by_path.pop(os.path.abspath(path), None)  # noqa: PTH100


def reset_protection_state() -> None:
    """Clear all recorded protections and unlocked keys at the end of a run."""
    _protection_by_path.clear()
    keyring.clear_keyring()


def create_file_passphrase(passphrase: str) -> FilePassphrase:
    """Validate `passphrase`, and return it as the protection of a file to be sent."""
    keyring.check_passphrase(passphrase)
    return FilePassphrase(passphrase)


def read_directory_protection(path: Path) -> ProtectionKey | NoProtection | None:
    """Return the protection that the directory of `path` requires, or None if it has no key."""
    directory = Path(os.path.realpath(path)).parent if path.is_symlink() else path.parent
    key = find_key(directory)
    return key if key is None or key.is_active else PLAIN


def find_private_copy_key(owner_path: Path | None) -> ProtectionKey | None:
    """Return the key for a copy of `owner_path` in the user directory, or None.

    It does not access the drive of `owner_path`, which may be unresponsive. Data without a file
    uses the key of the cases directory, or else any key that the user has unlocked.
    """
    if owner_path:
        protection = get_protection(owner_path)
        if protection is PLAIN:
            return find_recorded_key(owner_path)
        key = protection.key if isinstance(protection, FilePassphrase) else protection
        if not any(key_record.key.recipient == key.recipient for key_record in list_key_records()):
            record_key(key)
        return key
    with suppress(InputError):
        if (archive := read_preferences().archive_directory) and (
            archive_key := find_recorded_key(archive)
        ):
            return archive_key
    return next(
        (
            key_record.key
            for key_record in list_key_records()
            if key_record.was_unlocked and key_record.key.is_active
        ),
        None,
    )


def prepare_private_key(path: Path) -> None:
    """Derive the private copy key of a file with its own passphrase in advance.

    Derivation takes seconds, and would otherwise interrupt the first edit.
    """
    if isinstance(get_protection(path), FilePassphrase):
        find_private_copy_key(path)


def encrypt_data(data: bytes, protection: ProtectionKey | FilePassphrase, file_name: str) -> bytes:
    """Encrypt `data` under `protection`, unlocking it first so that no unverified key is used."""
    if isinstance(protection, ProtectionKey):
        return age.encrypt_bytes(data, keyring.require_secret(protection, file_name).recipient)
    if not protection.text:
        keyring.require_secret(protection.key, file_name)
    if not (protection.cached_pair and protection.cached_pair[1] == data):
        protection.cached_pair = age.encrypt_with_passphrase(data, protection.text), data
    return protection.cached_pair[0]


def encrypt_private_copy(data: bytes, key: ProtectionKey) -> bytes:
    """Return `data` encrypted as a private copy. `key` need not be unlocked."""
    write_private_copy(buffer := io.BytesIO(), data, key)
    return buffer.getvalue()


def write_private_copy(file: BinaryIO, data: bytes, key: ProtectionKey) -> None:
    """Write the header line that names `key`, then `data` encrypted under it."""
    file.write(PRIVATE_COPY_PREFIX + key.recipient.encode() + b"\n")
    age.encrypt_into(file, data, key.recipient)


def decrypt_private_copy(data: bytes, file_name: str) -> bytes:
    recipient, _, content = data.removeprefix(PRIVATE_COPY_PREFIX).partition(b"\n")
    keys = [key for key, _ in keyring.list_unlocked_keys()] + [
        key_record.key for key_record in list_key_records()
    ]
    key = next((candidate for candidate in keys if candidate.recipient.encode() == recipient), None)
    with suppress(age.CorruptDataError, age.WrongKeyError):
        if key:
            return keyring.require_secret(key, "Work that Cutscore has kept").decrypt(content)
    raise _create_damaged_error(file_name)


def decrypt_data(path: Path | str, data: bytes) -> bytes:
    if age.has_own_passphrase(data):
        return _decrypt_with_file_passphrase(Path(path), data)
    return _decrypt_with_keyring(path, lambda secret: secret.decrypt(data))


def decrypt_file_part(path: Path | str, file: BinaryIO, extract_part: PartExtractor) -> bytes:
    def try_decrypt(secret: age.SecretKey) -> bytes:
        file.seek(0)
        return secret.decrypt_part(file, extract_part)

    return _decrypt_with_keyring(path, try_decrypt)


def decrypt_to_spool(path: Path | str, file: BinaryIO) -> BinaryIO:
    """Decrypt all of `file`, which is encrypted with a directory key, into a buffer."""

    def try_decrypt(secret: age.SecretKey) -> BinaryIO:
        buffer = create_buffer(file.seek(0, os.SEEK_END))
        file.seek(0)
        secret.decrypt_stream(file, buffer.write)
        buffer.seek(0)
        return buffer

    return _decrypt_with_keyring(path, try_decrypt)


def _decrypt_with_keyring[T](path: Path | str, try_decrypt: Callable[[age.SecretKey], T]) -> T:
    try:
        for key, secret in keyring.list_unlocked_keys():
            try:
                data = try_decrypt(secret)
            except age.WrongKeyError:
                continue
            record_protection(path, key)
            return data
    except age.CorruptDataError as error:
        raise _create_damaged_error(Path(path).name) from error
    _unlock_key_for_file(Path(path), try_decrypt)
    return _decrypt_with_keyring(path, try_decrypt)


def _unlock_key_for_file(path: Path, try_decrypt: Callable[[age.SecretKey], object]) -> None:
    """Unlock a key for `path`, which no unlocked key decrypts.

    An age file does not identify its recipient, so the key is inferred from the file's directory.
    """
    directory_key = None
    with suppress(DamagedKeyError):
        directory_key = find_key(path.parent)
    if directory_key and keyring.is_unlocked(directory_key):
        raise CaseIntegrityError(
            f"{path.name} is damaged, or was copied from another protected folder: this folder's "
            "key does not open it. It is left untouched; use a backup copy, or open it in that "
            "other folder."
        )
    if directory_key:
        keyring.require_secret(directory_key, path.name)
        return

    def try_passphrase(passphrase: str) -> None:
        known_keys = [
            key_record.key for key_record in list_key_records() if key_record.key.directory_bytes
        ]
        if not keyring.is_recovery_key(passphrase):
            locked_keys: dict[bytes, ProtectionKey] = {}
            for key in filterfalse(keyring.is_unlocked, known_keys):
                locked_keys.setdefault(key.wrapped_secret, key)
            if not locked_keys:
                raise WrongPassphraseError(
                    f"No passphrase opens {path.name} here: it is apart from its folder's key "
                    "file, or is damaged. Put it back in that folder, or give the recovery key."
                )
            keyring.unlock_key(list(locked_keys.values())[:_MAX_KEY_ATTEMPTS], passphrase)
            return
        secret = keyring.parse_recovery_key(passphrase)
        try:
            try_decrypt(secret)
        except age.WrongKeyError as error:
            raise WrongPassphraseError(f"That recovery key does not open {path.name}.") from error
        except age.CorruptDataError as error:
            raise _create_damaged_error(path.name) from error
        unwrapped_key = ProtectionKey(recipient=secret.recipient, wrapped_secret=b"")
        keyring.add_unlocked_key(
            next(
                (key for key in known_keys if key.recipient == unwrapped_key.recipient),
                unwrapped_key,
            ),
            secret,
        )

    owner = "the protected folder that it came from"
    message = f"{path.name} is locked, and needs the passphrase or the recovery key of {owner}."
    keyring.request_unlock(LockedError(message, owner, try_passphrase))


def _decrypt_with_file_passphrase(path: Path, data: bytes) -> bytes:
    def try_passphrase(passphrase: str) -> None:
        try:
            plaintext = age.decrypt_with_passphrase(
                data, passphrase.encode(errors="replace").decode()
            )
        except age.WrongKeyError as error:
            raise WrongPassphraseError("That passphrase is wrong.") from error
        except age.CorruptDataError as error:
            raise _create_damaged_error(path.name) from error
        protection = get_protection(path)
        if not (isinstance(protection, FilePassphrase) and protection.text == passphrase):
            protection = FilePassphrase(passphrase)
        protection.cached_pair = data, plaintext
        temp_files_disabled.set()
        record_protection(path, protection)

    def get_cached_plaintext() -> bytes | None:
        protection = get_protection(path)
        cached_pair = protection.cached_pair if isinstance(protection, FilePassphrase) else None
        return cached_pair[1] if cached_pair and cached_pair[0] == data else None

    # Files sent together share a passphrase, so try the most recent one first.
    recent_protections = (get_protection(path), *reversed(_protection_by_path.values()))
    recent_passphrase = next(
        (
            candidate
            for candidate in recent_protections
            if isinstance(candidate, FilePassphrase) and candidate.text
        ),
        None,
    )
    if get_cached_plaintext() is None and recent_passphrase:
        with suppress(WrongPassphraseError):
            try_passphrase(recent_passphrase.text)
    if get_cached_plaintext() is None:
        message = f"{path.name} is locked, and needs the passphrase that its sender chose."
        keyring.request_unlock(
            LockedError(message, f"the file {path}", try_passphrase, is_file_passphrase=True)
        )
    return get_cached_plaintext() or b""


def _create_damaged_error(file_name: str) -> CaseIntegrityError:
    return CaseIntegrityError(
        f"{file_name} is damaged: it has changed since it was encrypted. It is left "
        "untouched; use a "
        "backup copy."
    )
