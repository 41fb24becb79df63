"""Validation of output paths, applied to every write so that callers need not repeat it.

An output never replaces a case, a review, an internal file or an input, and never has the suffix of
another file type. Unencrypted data is never written into a protected directory.
"""

import os
import re
import stat
import threading
from contextlib import suppress
from pathlib import Path
from typing import Final

from scoring.common.atomic_write import is_not_found_error
from scoring.common.errors import InputError, UnreachableError
from scoring.common.file_access import open_for_reading
from scoring.common.paths import AGE_HEADER, CASE_SUFFIX, POLICY_FILE_NAME, REVIEW_SUFFIX
from scoring.common.protected_directories import get_unencrypted_write_error
from scoring.common.signed_pdf import check_signed_pdf_replacement

INTERNAL_FILE_PREFIX: Final = ".cutscore-"
"""The name prefix of Cutscore's per-directory metadata files."""
FILE_HEADER_BYTES = 200
"""The number of leading bytes that identify a file's type."""

_JSON_SIGNATURE = rb"(\xef\xbb\xbf)?\s*\{\s*"
_ZIP_SIGNATURE = rb"PK\x03\x04"
# File types are identified by their canonical suffix. Content with no signature is plain text.
_SIGNATURES = {
    CASE_SUFFIX: _JSON_SIGNATURE
    + rb'"format"\s*:\s*"cutscore case"|'
    + _ZIP_SIGNATURE
    + rb".{26}case\.json",
    REVIEW_SUFFIX: _JSON_SIGNATURE
    + rb'"format"\s*:\s*"cutscore-review"|'
    + _ZIP_SIGNATURE
    + rb".{26}review\.json",
    ".json": _JSON_SIGNATURE + rb'"|\[\s*[{\]]',
    ".pdf": rb"%PDF-",
    ".zip": _ZIP_SIGNATURE,
    ".png": rb"\x89PNG",
    ".svg": rb"<\?xml|<svg",
}
_FILE_TYPES_BY_SUFFIX = {
    **{suffix: (suffix,) for suffix in _SIGNATURES},
    **dict.fromkeys((".csv", ".tsv"), (".txt",)),
    **dict.fromkeys((".xlsx", ".docx"), (".zip",)),
    **dict.fromkeys((".xls", ".ods", ".doc", ".jpg", ".jpeg", ".p12", ".wav", ".mp3", ".mp4"), ()),
    ".txt": (".txt", ".json"),
    ".json": (".json", CASE_SUFFIX, REVIEW_SUFFIX),
}
_RECORD_DESCRIPTIONS = {CASE_SUFFIX: "a case file", REVIEW_SUFFIX: "a blind copy or a review"}

temp_files_disabled = threading.Event()
"""The event that is set once this process unlocks anything. Outputs then use no temporary files."""

_input_identities: set[tuple[int, ...]] = set()
_output_identities: set[tuple[int, ...]] = set()


def stat_if_exists(path: Path) -> os.stat_result | None:
    """Return the stat result of `path`, or None if it does not exist.

    Raises UnreachableError for any other failure, such as an unresponsive network share.
    """
    try:
        return path.stat()
    except OSError as error:
        if is_not_found_error(error):
            return None
        raise UnreachableError(f"{path} cannot be reached: {error.strerror}.") from error


def is_directory(path: Path) -> bool:
    stat_result = stat_if_exists(path)
    return stat_result is not None and stat.S_ISDIR(stat_result.st_mode)


def is_file(path: Path) -> bool:
    stat_result = stat_if_exists(path)
    return stat_result is not None and stat.S_ISREG(stat_result.st_mode)


def check_unencrypted_output(path: Path) -> None:
    """Raise InputError if `path` is in a protected directory, or next to cases from one."""
    if reason := get_unencrypted_write_error(path):
        raise InputError(f"{path.name} was not written. {reason}")


def check_output_directory(output_path: Path, *, is_encrypted: bool = False) -> None:
    """Raise InputError if the directory of `output_path` is missing or protected.

    Call it before a long task. `is_encrypted` means that the output will have its own password.
    """
    if not is_encrypted:
        check_unencrypted_output(output_path)
    if not is_directory(output_path.parent):
        raise InputError(
            f"{output_path} cannot be written: there is no folder {output_path.parent}."
        )


def detect_file_type(header: bytes) -> str:
    """Return the canonical suffix of a file that starts with `header`."""
    return next(
        (
            file_type
            for file_type, pattern in _SIGNATURES.items()
            if re.match(pattern, header, re.S)
        ),
        ".txt",
    )


def detect_record_type(path: Path) -> str | None:
    """Return `CASE_SUFFIX` or `REVIEW_SUFFIX` by the file's content, then its name; else None.

    An encrypted file counts as a case unless it is named as a review. A policy file returns
    `POLICY_FILE_NAME`: it is a record too, since its templates are made from cases.
    """
    if path.name.startswith(POLICY_FILE_NAME):
        return POLICY_FILE_NAME
    stat_result, header = stat_if_exists(path), b""
    if stat_result and stat.S_ISREG(stat_result.st_mode):
        try:
            with open_for_reading(path) as file:
                header = file.read(FILE_HEADER_BYTES)
        except OSError as error:
            raise UnreachableError(f"{path} cannot be read: {error.strerror}.") from error
    candidates = (
        detect_file_type(header),
        path.suffix.lower(),
        CASE_SUFFIX if header.startswith(AGE_HEADER) else None,
    )
    return next((file_type for file_type in candidates if file_type in _RECORD_DESCRIPTIONS), None)


def get_file_identity(stat_result: os.stat_result) -> tuple[int, ...]:
    """Return a key that is equal for all paths to one file, until the file is modified."""
    return stat_result.st_dev, stat_result.st_ino, stat_result.st_size, stat_result.st_mtime_ns


def register_input(stat_result: os.stat_result) -> None:
    """Protect a file from replacement by outputs, unless this process wrote it."""
    if get_file_identity(stat_result) not in _output_identities:
        _input_identities.add(get_file_identity(stat_result))


def register_output(path: Path) -> None:
    with suppress(OSError):
        _output_identities.add(get_file_identity(path.stat()))


def unregister_input(path: Path | None = None) -> None:
    """Allow outputs to replace `path` again. If `path` is None, clear all inputs and outputs."""
    if path is None:
        _input_identities.clear()
        _output_identities.clear()
    elif stat_result := stat_if_exists(path):
        _input_identities.discard(get_file_identity(stat_result))


def check_output(
    path: Path, file_type: str | None = None, *, replaceable_type: str | None = None
) -> None:
    """Raise InputError if an output of `file_type` (None if unknown) must not go to `path`.

    `replaceable_type` is the record type that may be overwritten. Only the store passes it.
    """
    suffix, stat_result = path.suffix.lower(), stat_if_exists(path)
    record_type = stat_result and detect_record_type(path)
    if path.name.lower().startswith(INTERNAL_FILE_PREFIX):
        reason = "is a name that Cutscore keeps for a folder's own files"
    elif record_type and record_type != replaceable_type:
        reason = f"is {_RECORD_DESCRIPTIONS[record_type]}, and is never replaced"
    elif (
        stat_result
        and record_type != CASE_SUFFIX
        and get_file_identity(stat_result) in _input_identities
    ):
        reason = "is also an input"
    elif file_type and file_type not in _FILE_TYPES_BY_SUFFIX.get(suffix, (file_type,)):
        reason = f"was not written: {suffix} is the ending of another kind of file"
    else:
        if file_type and stat_result and stat.S_ISREG(stat_result.st_mode):
            check_signed_pdf_replacement(path)
        return
    raise InputError(f"{path} {reason}. Choose another name.")
