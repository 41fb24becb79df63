"""All reading and writing of case data, with encryption applied.

`open_decrypted` decrypts any encrypted file. `write_file` encrypts as the file's directory
requires, and `write_private` as the location of the data's source requires.
"""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from scoring.common.atomic_write import is_not_found_error, replace_file
from scoring.common.errors import InputError, UnreachableError
from scoring.common.file_access import open_for_reading
from scoring.common.output_guard import INTERNAL_FILE_PREFIX, check_unencrypted_output, is_file
from scoring.common.paths import AGE_HEADER, POLICY_FILE_NAME
from scoring.common.protected_directories import write_marker
from scoring.common.storage import MEGABYTE
from scoring.store.encryption import age, file_protection, keyring
from scoring.store.encryption.file_protection import (
    PLAIN,
    PRIVATE_COPY_PREFIX,
    PartExtractor,
    Protection,
)
from scoring.store.encryption.keys import KEY_FILE, ProtectionKey
from scoring.store.spooling import create_buffer

MAX_ENCRYPTED_BYTES = 300 * MEGABYTE
_HEADER_BYTES = 40
_STREAMING_THRESHOLD_BYTES = 150_000


class MissingFileError(InputError):
    """The file does not exist."""


@contextmanager
def open_stored(path: Path | str) -> Iterator[BinaryIO]:
    """Open `path` without decrypting it. Raises MissingFileError or UnreachableError."""
    try:
        with open_for_reading(path) as file:
            yield file
    except OSError as error:
        error_type = MissingFileError if is_not_found_error(error) else UnreachableError
        raise error_type(f"{path} cannot be read: {error.strerror}.") from error


def read_stored_bytes(path: Path, byte_count: int | None = None) -> bytes:
    """Return the first `byte_count` bytes of `path`, or all of them, without decrypting."""
    with open_stored(path) as file:
        return (
            file.read(byte_count)
            if byte_count
            else read_limited(file, MAX_ENCRYPTED_BYTES, path.name)
        )


@contextmanager
def open_decrypted(
    path: Path | str, extract_part: PartExtractor | None = None
) -> Iterator[BinaryIO]:
    """Open the plaintext of `path` as a seekable file.

    For a large encrypted file, it may hold only the prefix that `extract_part` returns.
    """
    with open_stored(path) as file:
        header = file.read(_HEADER_BYTES)
        file.seek(0)
        if not header.startswith((AGE_HEADER, PRIVATE_COPY_PREFIX)):
            file_protection.record_protection(path, PLAIN)
            yield file
            return
        file_name, size = os.path.basename(path), file.seek(0, os.SEEK_END)  # noqa: PTH119
        plaintext: BinaryIO
        if header.startswith(PRIVATE_COPY_PREFIX):
            data = read_limited(file, MAX_ENCRYPTED_BYTES, file_name)
            plaintext = io.BytesIO(file_protection.decrypt_private_copy(data, file_name))
        elif not (
            _STREAMING_THRESHOLD_BYTES < size <= MAX_ENCRYPTED_BYTES and _uses_directory_key(header)
        ):
            data = read_limited(file, MAX_ENCRYPTED_BYTES, file_name)
            plaintext = io.BytesIO(file_protection.decrypt_data(path, data))
        elif extract_part:
            plaintext = io.BytesIO(file_protection.decrypt_file_part(path, file, extract_part))
        else:
            plaintext = file_protection.decrypt_to_spool(path, file)
    yield plaintext


def _uses_directory_key(header: bytes) -> bool:
    return not age.has_own_passphrase(header)


def resolve_protection(path: Path, requested: Protection | None = None) -> Protection:
    """Return the protection that a file written to `path` gets, and unlock its key.

    Only a file passphrase overrides a protected directory. Elsewhere `requested` applies, but an
    overwritten file never loses its protection.
    """
    if path.name.startswith(INTERNAL_FILE_PREFIX) and not path.name.startswith(POLICY_FILE_NAME):
        return PLAIN
    result = requested
    if not isinstance(requested, keyring.FilePassphrase):
        required = file_protection.read_directory_protection(path)
        result = required if isinstance(required, ProtectionKey) else requested or required
        if required is None and not isinstance(result, ProtectionKey):
            result = (
                _read_current_protection(path) or requested or file_protection.get_protection(path)
            )
    result = result or PLAIN
    if isinstance(result, ProtectionKey):
        keyring.require_secret(result, path.name)
    return result


def _read_current_protection(path: Path) -> Protection | None:
    try:
        if not read_stored_bytes(path, _HEADER_BYTES).startswith(AGE_HEADER):
            return PLAIN
    except MissingFileError:
        return None
    with open_decrypted(path, bytes):
        return file_protection.get_protection(path)


def write_file(
    path: Path,
    write_data: Callable[[BinaryIO], object],
    owner_path: Path,
    requested: Protection | None = None,
    *,
    expected_size: int = 0,
) -> None:
    """Write `path` atomically through `write_data`, encrypting it as required.

    `owner_path` is `path` itself, or the source file or directory of a private copy. A large
    `expected_size` spools the plaintext to disk during encryption.
    """
    if owner_path != path:
        write_private(path, _collect_bytes(write_data), owner_path)
        return
    protection = resolve_protection(path, requested)
    if protection is PLAIN:
        check_plain_write(path)
        replace_file(path, write_data)
    elif isinstance(protection, ProtectionKey):  # The key is unlocked, and therefore verified.
        write_data(plaintext := create_buffer(expected_size))
        plaintext.seek(0)
        replace_file(path, lambda file: age.encrypt_into(file, plaintext, protection.recipient))
        if (
            protection.is_active
            and protection.covers_path(path)
            and is_file(protection.directory / KEY_FILE)
        ):
            write_marker(protection.directory)
    else:
        data = file_protection.encrypt_data(_collect_bytes(write_data), protection, path.name)
        replace_file(path, lambda file: file.write(data))
    file_protection.record_protection(path, protection)


def check_plain_write(path: Path) -> None:
    """Raise InputError unless a case, a review or a policy may be unencrypted at `path`."""
    try:
        check_unencrypted_output(path)
    except InputError as error:
        if file_protection.read_directory_protection(path) is not PLAIN:
            raise
        raise InputError(
            f"{path.name} was not written: the removal of this folder's protection has not "
            "finished. Finish it, or protect the folder again, under Tools > Folder protection."
        ) from error


def _collect_bytes(write_data: Callable[[BinaryIO], object]) -> bytes:
    write_data(buffer := io.BytesIO())
    return buffer.getvalue()


def read_limited(file: BinaryIO, max_bytes: int, file_name: str) -> bytes:
    """Return all bytes of `file`. Raises InputError, without reading, above `max_bytes`."""
    return file.read(check_size(file, max_bytes, file_name))


def check_size(file: BinaryIO, max_bytes: int, file_name: str) -> int:
    """Return the size of `file` and rewind it. Raises InputError if it exceeds `max_bytes`."""
    size = file.seek(0, os.SEEK_END)
    if size > max_bytes:
        raise InputError(f"{file_name} is larger than the limit of {max_bytes / MEGABYTE:g} MB.")
    file.seek(0)
    return size


def read_private(path: Path, max_bytes: int) -> bytes:
    with open_decrypted(path) as file:
        return read_limited(file, max_bytes, path.name)


def write_private(path: Path, data: bytes, owner_path: Path | None) -> None:
    """Write `data` in the user directory, encrypted if `owner_path` is protected.

    `owner_path` is None for a case that has no file yet.
    """
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, exist_ok=True)
    if key := file_protection.find_private_copy_key(owner_path):
        replace_file(
            path, partial(file_protection.write_private_copy, data=data, key=key), is_private=True
        )
    else:
        replace_file(path, lambda file: file.write(data), is_private=True)
