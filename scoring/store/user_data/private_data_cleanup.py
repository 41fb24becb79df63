"""Applies a directory's protection to the copies of its case data in the user directory."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from scoring.cases.preferences import read_preferences, update_preferences
from scoring.common.atomic_write import TEMP_FILE_SUFFIX, replace_file
from scoring.common.errors import InputError
from scoring.common.output_guard import get_file_identity
from scoring.common.paths import get_user_directory
from scoring.common.storage import decode_json
from scoring.store import TEMPLATES_FILE_NAME, get_recovery_directory
from scoring.store.encryption.file_protection import (
    PRIVATE_COPY_PREFIX,
    decrypt_private_copy,
    encrypt_private_copy,
)
from scoring.store.encryption.keys import ProtectionKey, find_key, list_key_records, record_key


class _RecoveryHeader(Struct):
    path: bytes


def clean_up_private_data() -> None:
    """Run `protect_private_data` once for each recorded active key, whoever created it."""
    for key_record in list_key_records():
        if key_record.key.is_active and not key_record.is_cleaned_up:
            protect_private_data(key_record.key, was_unlocked=key_record.was_unlocked)


def refresh_protection(directories: Iterable[Path]) -> bool:
    """Reread the keys of `directories`, clean up private data, and return whether any is protected.

    Another user may have protected one since the last read.
    """
    keys = [find_key(directory) for directory in directories]
    clean_up_private_data()
    return any(keys)


def protect_private_data(key: ProtectionKey, *, was_unlocked: bool) -> None:
    """Delete caches, and encrypt unsaved work, review drafts and templates with `key`.

    Data of unknown origin is encrypted only if `was_unlocked`. Otherwise, browsing another user's
    directory would make this user's own data unreadable.
    """
    user_directory = get_user_directory()
    for path in (
        *user_directory.glob("indexes/*"),
        *user_directory.glob("preferences-unreadable.json"),
    ):
        path.unlink(missing_ok=True)
    for path in user_directory.rglob(f".*{TEMP_FILE_SUFFIX}"):
        if path.parent in (user_directory, get_recovery_directory()):
            path.unlink(missing_ok=True)
    case_paths = {
        path.stem: _read_case_path(path) for path in get_recovery_directory().glob("*.json")
    }
    for path in _list_private_files():
        case_path = case_paths.get(path.name.partition(".")[0])
        if _is_covered(case_path, key) if case_path else was_unlocked:
            _convert_private_file(path, key, should_encrypt=True)
    with suppress(InputError):
        recent = read_preferences().recent_files
        if (
            remaining := tuple(
                recent_path for recent_path in recent if not _is_covered(recent_path, key)
            )
        ) != recent:
            update_preferences(recent_files=remaining)
    record_key(key, is_cleaned_up=True)


def unprotect_private_data(key: ProtectionKey) -> None:
    """Decrypt the private copies under `key`, whose protection is being removed."""
    for path in _list_private_files():
        with suppress(InputError):
            _convert_private_file(path, key, should_encrypt=False)


def _list_private_files() -> list[Path]:
    recovery_paths = (
        path for path in get_recovery_directory().glob("[!.]*") if path.suffix != ".lock"
    )
    return [
        *recovery_paths,
        *get_user_directory().glob("review-*.json"),
        get_user_directory() / TEMPLATES_FILE_NAME,
    ]


def _is_covered(path: str, key: ProtectionKey) -> bool:
    is_inside = Path(os.path.realpath(path)).is_relative_to(os.path.realpath(key.directory))
    return is_inside or key.covers_path(path)


def _read_case_path(recovery_path: Path) -> str:
    with suppress(InputError, OSError):
        path_bytes = decode_json(
            recovery_path.read_bytes(), recovery_path.name, _RecoveryHeader, "unsaved work"
        ).path
        return os.fsdecode(path_bytes)
    return ""


def _convert_private_file(path: Path, key: ProtectionKey, *, should_encrypt: bool) -> None:
    """Encrypt or decrypt `path`, unless a running window replaces or deletes it meanwhile."""
    with suppress(FileNotFoundError):
        initial_identity, data = get_file_identity(path.stat()), path.read_bytes()
        if should_encrypt and not data.startswith(PRIVATE_COPY_PREFIX):
            data = encrypt_private_copy(data, key)
        elif not should_encrypt and data.startswith(PRIVATE_COPY_PREFIX + key.recipient.encode()):
            data = decrypt_private_copy(data, path.name)
        else:
            return
        if get_file_identity(path.stat()) == initial_identity:
            replace_file(path, lambda file: file.write(data), is_private=True)
