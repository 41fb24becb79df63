"""The key file of a protected directory, and this computer's records of known keys.

Neither holds a plaintext secret. A record allows unsaved work to be encrypted without accessing a
share that may be offline, and decrypted after the directory is deleted.
"""

import hashlib
import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from copy import replace
from pathlib import Path
from typing import Final, Literal

from msgspec import Struct, json

from scoring.common.atomic_write import is_not_found_error, replace_file
from scoring.common.errors import InputError, UnreachableError
from scoring.common.file_access import open_for_reading
from scoring.common.output_guard import is_directory
from scoring.common.paths import get_user_directory
from scoring.common.protected_directories import (
    KEY_FILE_NAME,
    MARKER_FILE_NAME,
    REPAIR_INSTRUCTIONS,
    find_lost_key_directory,
    format_lost_key_message,
    get_ancestors,
    uses_directory_key,
    write_marker,
)
from scoring.common.storage import decode_json, write_json

KEY_FILE: Final = KEY_FILE_NAME
BACKUP_PREFIX = "Cutscore backup"
"""The name prefix of every backup directory."""
ProtectionState = Literal["protecting", "protected", "unprotecting", "ended"]

_MAX_KEY_FILE_BYTES = 10_000


class DamagedKeyError(InputError):
    """A directory's key file is missing or unusable."""

    def __init__(self, message: str, directory: Path) -> None:
        super().__init__(message)
        self.directory = directory


class LostKeyError(DamagedKeyError):
    """A directory that was protected has no key file."""


class ProtectionKey(
    Struct,
    frozen=True,
    kw_only=True,
    rename={"directory_bytes": "place", "wrapped_secret": "wrapped"},
):
    recipient: str
    """The public key, which is sufficient for encryption."""
    wrapped_secret: bytes
    """The secret key as an age file under the passphrase. Empty if no key file was found."""
    state: ProtectionState = "protected"
    directory_bytes: bytes = b""
    """The path of the key's directory, or empty. Bytes, because a path may not be valid Unicode."""

    @property
    def directory(self) -> Path:
        return Path(os.fsdecode(self.directory_bytes))

    @property
    def is_active(self) -> bool:
        return bool(self.directory_bytes) and self.state in ("protecting", "protected")

    def covers_path(self, path: Path | str) -> bool:
        """Return whether `path` is in the key's directory, comparing paths without disk access."""
        return bool(self.directory_bytes) and to_absolute_path(path).is_relative_to(self.directory)


class _KeyFile(Struct, kw_only=True):
    format: Literal["cutscore key"] = "cutscore key"
    version: Literal[1] = 1
    state: Literal["protecting", "protected", "unprotecting"]
    recipient: str
    key: bytes
    crc32: int
    """A checksum that distinguishes a damaged key from a wrong passphrase."""


class KnownKeyRecord(
    Struct,
    frozen=True,
    kw_only=True,
    rename={"is_cleaned_up": "cleared", "was_unlocked": "unlocked"},
):
    key: ProtectionKey
    was_unlocked: bool = False
    """Whether this user has ever entered the key's passphrase."""
    is_cleaned_up: bool = False
    """Whether data from before the protection has been removed from the user directory."""


def to_absolute_path(path: Path | str) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (resolve would ask the drive)


def _compute_crc(recipient: str, wrapped_secret: bytes) -> int:
    return zlib.crc32(recipient.encode() + wrapped_secret)


def write_key(key: ProtectionKey) -> None:
    assert key.state != "ended"
    crc = _compute_crc(key.recipient, key.wrapped_secret)
    key_file = _KeyFile(state=key.state, recipient=key.recipient, key=key.wrapped_secret, crc32=crc)
    data = json.format(json.encode(key_file)) + b"\n"
    replace_file(key.directory / KEY_FILE, lambda file: file.write(data))
    record_key(key)
    if key.is_active:
        write_marker(key.directory)


def clear_protection_records(directory: Path) -> None:
    """Delete the marker file of `directory`, and mark this computer's records of its key as
    ended.
    """
    (directory / MARKER_FILE_NAME).unlink(missing_ok=True)
    resolved = Path(os.path.realpath(directory))
    for key_record in list_key_records():
        is_inside = Path(os.path.realpath(key_record.key.directory)).is_relative_to(resolved)
        if (
            key_record.key.is_active
            and is_inside
            and not os.path.lexists(key_record.key.directory / KEY_FILE)
        ):
            record_key(replace(key_record.key, state="ended"))


def read_key(directory: Path, file_name: str = KEY_FILE) -> ProtectionKey | None:
    """Return the key in `directory` itself, or None. Raises DamagedKeyError if it is invalid."""
    path = directory / file_name
    try:
        with open_for_reading(path) as file:
            data = file.read(_MAX_KEY_FILE_BYTES)
    except OSError as error:
        # The user may have no access to an ancestor directory.
        if is_not_found_error(error) or (
            isinstance(error, PermissionError) and not os.path.lexists(path)
        ):
            return None
        raise UnreachableError(f"{path} cannot be read: {error.strerror}.") from error
    with suppress(InputError):
        key_file = decode_json(data, KEY_FILE, _KeyFile, "a key")
        if key_file.crc32 == _compute_crc(key_file.recipient, key_file.key):
            directory_bytes = os.fsencode(to_absolute_path(directory))
            return ProtectionKey(
                recipient=key_file.recipient,
                wrapped_secret=key_file.key,
                state=key_file.state,
                directory_bytes=directory_bytes,
            )
    raise DamagedKeyError(
        f"The key file {path} is damaged, or is from a newer Cutscore. Put it back from a backup, "
        "or set a new passphrase with the recovery key.",
        directory,
    )


def find_key(directory: Path) -> ProtectionKey | None:
    """Read the key of `directory` or of its nearest protected ancestor, and update the key records.

    Raises LostKeyError if there is no key file although the protection was never removed.
    """
    absolute_path, ancestors = to_absolute_path(directory), get_ancestors(directory)
    key = next(filter(None, map(read_key, ancestors)), None)
    if key is None and (lost_directory := find_lost_key_directory(ancestors)):
        if is_directory(lost_directory):
            raise LostKeyError(format_lost_key_message(lost_directory), lost_directory)
        return None  # The drive may be disconnected; the output guard still rejects the path.
    with suppress(OSError):
        for key_record in list_key_records():
            if _has_ended(key_record.key, absolute_path, key):
                with suppress(InputError):
                    record_key(replace(key_record.key, state="ended"))
    with suppress(InputError, OSError):
        if key:
            record_key(key)
            if not key.covers_path(
                absolute_path
            ):  # Reached through a link: record the key under that path too.
                record_key(replace(key, directory_bytes=os.fsencode(absolute_path)))
    return key


def check_key_not_lost(directory: Path, files: Iterable[Path]) -> None:
    """Raise DamagedKeyError if any of `files` needs a directory key, which `directory` lacks."""
    for path in files:
        is_encrypted = False
        with suppress(OSError):
            is_encrypted = uses_directory_key(path)
        if is_encrypted:
            raise DamagedKeyError(
                f"{path.name} is encrypted, but {directory} has no key file ({KEY_FILE}). "
                f"{REPAIR_INSTRUCTIONS} If the case came from another protected folder, "
                "move it back.",
                directory,
            )


def _has_ended(
    recorded_key: ProtectionKey, directory: Path, current_key: ProtectionKey | None
) -> bool:
    if not (recorded_key.is_active and recorded_key.covers_path(directory)):
        return False
    return not current_key or (
        current_key.directory_bytes == recorded_key.directory_bytes
        and current_key.recipient != recorded_key.recipient
    )


def _get_record_path(key: ProtectionKey) -> Path:
    name = hashlib.sha256(key.recipient.encode() + key.directory_bytes).hexdigest()[:32]
    return get_user_directory() / "keys" / f"{name}.json"


def _read_key_record(path: Path) -> KnownKeyRecord | None:
    with suppress(InputError, OSError):
        return decode_json(path.read_bytes(), path.name, KnownKeyRecord, "a key")
    return None


def record_key(key: ProtectionKey, **changes: bool) -> None:
    path = _get_record_path(key)
    previous_record = _read_key_record(path)
    key_record = replace(previous_record or KnownKeyRecord(key=key), key=key, **changes)
    if previous_record and key_record.was_unlocked and not previous_record.was_unlocked:
        key_record = replace(key_record, is_cleaned_up=False)
    if key_record != previous_record:
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, exist_ok=True)
        write_json(path, key_record, is_private=True)


def list_key_records() -> list[KnownKeyRecord]:
    """Return the key records, most recent first.

    Backup keys come last, because their passphrases may be forgotten.
    """
    paths = sorted(
        (get_user_directory() / "keys").glob("*.json"), key=os.path.getmtime, reverse=True
    )
    key_records = filter(None, map(_read_key_record, paths))
    return sorted(
        key_records, key=lambda key_record: key_record.key.directory.name.startswith(BACKUP_PREFIX)
    )


def find_recorded_key(path: Path | str) -> ProtectionKey | None:
    """Return the innermost active key that covers `path` according to this computer's records."""
    keys = (
        key_record.key
        for key_record in list_key_records()
        if key_record.key.is_active and key_record.key.covers_path(path)
    )
    return max(keys, key=lambda key: len(key.directory_bytes), default=None)
