"""Encodes a case as format 2 JSON, and decodes formats 1 and 2.

Format 1 needs no migration: each field that it lacks has a default with the format 1 meaning.
"""

import codecs
import hashlib
import re
from typing import Final, Literal

import msgspec

from resources import __version__
from scoring.cases.case import Case
from scoring.cases.fingerprint import CaseIntegrityError, check_integrity
from scoring.common.errors import InputError
from scoring.common.output_guard import FILE_HEADER_BYTES, detect_file_type
from scoring.common.paths import CASE_SUFFIX, REVIEW_SUFFIX
from scoring.common.storage import MEGABYTE

FORMAT: Final = "cutscore case"
VERSION: Final = 2
MAX_FILE_BYTES = 5 * MEGABYTE

_SCORE_ROW_PATTERN = re.compile(rb'\[\n(?: +(?:-?\d+|"A"|null),?\n)+ +\]')
_DECODE_ERRORS = (msgspec.DecodeError, RecursionError, UnicodeDecodeError)


class _CaseFileHeader(msgspec.Struct):
    """The fields that are common to every format version."""

    format: str
    version: int


class _CaseFile(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    format: Literal["cutscore case"]
    version: Literal[1, 2]
    written_by: str
    checksum: str | None = None
    case: Case


_decode_file = msgspec.json.Decoder(_CaseFile).decode


def _compute_checksum(case: object) -> str:
    """Return the SHA-256 of `case` as sorted JSON.

    Plain JSON values make it independent of spacing, escapes and fields added later.
    """
    return hashlib.sha256(msgspec.json.encode(case, order="sorted")).hexdigest()


def decode_case(data: bytes, file_name: str, *, verify_seals: bool = True) -> Case:
    """Decode a case. Raises InputError if it is damaged, too new, or altered after finalization.

    With `verify_seals=False`, the file checksum is verified instead of the fingerprints, so a
    listing shows a final case's sealed results without recomputing them.
    """
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        file = _decode_file(data)
    except _DECODE_ERRORS as error:
        raise InputError(
            f"{file_name} {_describe_decode_error(data, error)} The file is left untouched."
        ) from error
    if verify_seals or file.checksum is None:
        check_integrity(file.case, file_name)
    # Hashing the decoded case is faster, and matches unless fields were added after the save.
    if file.checksum not in (
        None,
        _compute_checksum(file.case),
    ) and file.checksum != _compute_checksum(msgspec.json.decode(data)["case"]):
        raise CaseIntegrityError(
            f"{file_name} has been altered or damaged since it was saved: it no longer gives its "
            "checksum. The file is left untouched; use a backup copy."
        )
    return file.case


def _describe_decode_error(data: bytes, error: Exception) -> str:
    if not data.strip():
        return "is damaged: it is empty."
    try:
        header = msgspec.json.decode(data, type=_CaseFileHeader)
    except _DECODE_ERRORS:
        header = None
    if detect_file_type(data[:FILE_HEADER_BYTES]) == REVIEW_SUFFIX:
        return "is a blind copy or a returned review, not a case."
    if not (
        header.format == FORMAT
        if header
        else detect_file_type(data[:FILE_HEADER_BYTES]) == CASE_SUFFIX
    ):
        return "is not a Cutscore case file, or is damaged from its first line."
    if header and header.version > VERSION:
        return (
            f"was saved by a newer Cutscore (file format {header.version}; this one reads up to "
            f"{VERSION}). Update Cutscore to open it."
        )
    return f"is damaged ({str(error)[:300]})."


def encode_case(case: Case) -> bytes:
    """Return the file contents for `case`, after verifying that they decode."""
    try:
        checksum = _compute_checksum(msgspec.json.decode(msgspec.json.encode(case)))
        release = f"Cutscore {__version__}"
        data = msgspec.json.encode(
            _CaseFile(
                format=FORMAT, version=VERSION, written_by=release, checksum=checksum, case=case
            )
        )
        check_integrity(_decode_file(data).case, "The case")
    except (UnicodeEncodeError, msgspec.ValidationError) as error:
        raise InputError(f"The case cannot be saved as it stands ({error}).") from error
    except CaseIntegrityError as error:
        raise CaseIntegrityError(
            "The case was not saved: it has changed since it was finalized."
        ) from error
    data = _SCORE_ROW_PATTERN.sub(_collapse_score_row, msgspec.json.format(data)) + b"\n"
    if len(data) > MAX_FILE_BYTES:
        raise InputError(
            f"The case was not saved: it is over the limit of {MAX_FILE_BYTES // MEGABYTE} MB. "
            "Shorten its longest text."
        )
    return data


def _collapse_score_row(row_match: re.Match[bytes]) -> bytes:
    return b"[" + b" ".join(row_match[0].split()[1:-1]) + b"]"
