"""Size-limited reads and atomic writes of bytes and JSON, with user-facing errors."""

import os
from pathlib import Path

import msgspec

from scoring.common.atomic_write import replace_file
from scoring.common.errors import InputError
from scoring.common.file_access import open_for_reading
from scoring.common.output_guard import (
    FILE_HEADER_BYTES,
    check_output,
    check_unencrypted_output,
    detect_file_type,
    register_input,
    register_output,
)

MEGABYTE = 1_000_000


def read_input_file(path: Path, max_bytes: int) -> bytes:
    """Return the bytes of `path`, and register it as an input that no output may replace.

    Raises InputError if it is unreadable, or exceeds `max_bytes`, without reading it all.
    """
    try:
        with open_for_reading(path) as file:
            register_input(stat_result := os.fstat(file.fileno()))
            size = stat_result.st_size
            data = file.read(size + 1 if size else max_bytes + 1) if size <= max_bytes else b""
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    if max(size, len(data)) > max_bytes:
        raise InputError(f"{path.name} is larger than the limit of {max_bytes / MEGABYTE:g} MB.")
    return data


def write_atomically(
    path: Path, data: bytes, *, is_private: bool = False, is_encrypted: bool = False
) -> None:
    """Validate the output `path`, and write `data` to it atomically.

    `is_private` skips validation, for files in the user directory. `is_encrypted` means that `data`
    has its own password, and so may go into a protected directory.
    """
    if not is_private:
        check_output(path, detect_file_type(data[:FILE_HEADER_BYTES]))
        if not is_encrypted:
            check_unencrypted_output(path)
    replace_file(path, lambda file: file.write(data), is_private=is_private)
    register_output(path)


def read_json[T](
    path: Path, value_type: type[T], description: str, max_bytes: int = 20 * MEGABYTE
) -> T:
    """Decode the JSON file at `path` as `value_type`. `description` names that type in errors."""
    return decode_json(read_input_file(path, max_bytes), path.name, value_type, description)


def decode_json[T](data: bytes, source_name: str, value_type: type[T], description: str) -> T:
    try:
        return msgspec.json.decode(data.removeprefix(b"\xef\xbb\xbf"), type=value_type)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise InputError(f"{source_name} is not {description}: {error}.") from error


def write_json(path: Path, value: object, *, is_private: bool = False) -> None:
    write_atomically(
        path, msgspec.json.format(msgspec.json.encode(value)) + b"\n", is_private=is_private
    )
