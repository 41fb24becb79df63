"""The container of a case or blind copy: plain JSON or, with attachments, a zip archive."""

import os
import struct
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, BinaryIO

from scoring.cases.case import Attachment
from scoring.cases.fingerprint import CaseIntegrityError
from scoring.common.errors import InputError
from scoring.common.output_guard import check_output
from scoring.common.paths import CASE_SUFFIX, REVIEW_SUFFIX
from scoring.store import disk
from scoring.store.attachments import (
    cache_file_if_intact,
    check_attachment_limits,
    retain_content,
    write_content,
)
from scoring.store.encryption.file_protection import PLAIN, Protection
from scoring.store.serialization import MAX_FILE_BYTES

_JSON_NAMES = {CASE_SUFFIX: "case.json", REVIEW_SUFFIX: "review.json"}
_END_RECORD_SIGNATURE = b"PK\x05\x06"
_END_RECORD_BYTES = 22
_LOCAL_HEADER = struct.Struct("<4s2xHH8xI4xHH")
_MAX_CENTRAL_DIRECTORY_BYTES = 100_000


def read_package[T](
    path: Path | str,
    decode: Callable[[bytes, str], T],
    get_attachments: Callable[[T], Sequence[Attachment]] | None = None,
) -> T:
    """Read the package at `path`, calling `decode` with its JSON and file name.

    Only the attachments that `get_attachments` returns are read.
    """
    file_name = os.path.basename(path)  # noqa: PTH119
    with disk.open_decrypted(path, None if get_attachments else _extract_json_member) as file:
        if file.read(2) == b"PK":
            return _read_zip(file, file_name, decode, get_attachments or (lambda _: ()))
        value = decode(disk.read_limited(file, MAX_FILE_BYTES, file_name), file_name)
    if get_attachments and (missing := get_attachments(value)):
        raise _create_damaged_error(file_name, f"its attachment {missing[0].name} is missing")
    return value


def _extract_json_member(prefix: bytearray) -> bytes | None:
    """Return the leading JSON member of a zip that Cutscore wrote, or None if `prefix` lacks it.

    This avoids decrypting the attachments.
    """
    if len(prefix) < _LOCAL_HEADER.size:
        return None
    signature, flags, method, size, name_length, extra_length = _LOCAL_HEADER.unpack_from(prefix)
    data_offset = _LOCAL_HEADER.size + name_length + extra_length
    is_json_member = (
        prefix[_LOCAL_HEADER.size : _LOCAL_HEADER.size + name_length].decode("latin-1")
        in _JSON_NAMES.values()
    )
    is_complete = (signature, flags, method) == (b"PK\x03\x04", 0, 0) and len(
        prefix
    ) >= data_offset + size
    return (
        bytes(prefix[data_offset : data_offset + size]) if is_json_member and is_complete else None
    )


def _read_zip[T](
    file: BinaryIO,
    file_name: str,
    decode: Callable[[bytes, str], T],
    get_attachments: Callable[[T], Sequence[Attachment]],
) -> T:
    import zipfile
    import zlib

    def open_member(member_name: str, max_bytes: int) -> IO[bytes]:
        """Open a zip member. At most `max_bytes` are unpacked, whatever size the zip declares."""
        entry = archive.getinfo(member_name)
        is_supported = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if entry.file_size > max_bytes or entry.header_offset < 0 or not is_supported:
            raise zipfile.BadZipFile
        return archive.open(entry)

    reason = "it is not a whole case file or blind copy"
    file.seek(max(0, file.seek(0, os.SEEK_END) - _END_RECORD_BYTES))
    end_record = file.read(_END_RECORD_BYTES)
    if (
        not end_record.startswith(_END_RECORD_SIGNATURE)
        or int.from_bytes(end_record[12:16], "little") > _MAX_CENTRAL_DIRECTORY_BYTES
    ):
        raise _create_damaged_error(file_name, reason)
    try:
        with zipfile.ZipFile(file) as archive:
            member_name = next(
                entry_name
                for entry_name in archive.namelist()
                if entry_name in _JSON_NAMES.values()
            )
            with open_member(member_name, MAX_FILE_BYTES) as member:
                value = decode(member.read(archive.getinfo(member_name).file_size + 1), file_name)
            check_attachment_limits(attachments := get_attachments(value))
            verified_sizes: dict[str, int] = {}
            for attachment in attachments:
                reason = f"its attachment {attachment.name} is missing or is not as it was attached"
                if verified_sizes.get(attachment.sha256) == attachment.size:
                    retain_content(attachment)
                    continue
                with open_member(f"attachments/{attachment.sha256}", attachment.size) as member:
                    if not cache_file_if_intact(attachment, member):
                        raise zipfile.BadZipFile
                verified_sizes[attachment.sha256] = attachment.size
    except (
        zipfile.BadZipFile,
        zlib.error,
        StopIteration,
        KeyError,
        EOFError,
        RuntimeError,
        UnicodeDecodeError,
    ) as error:
        raise _create_damaged_error(file_name, reason) from error
    return value


def _create_damaged_error(file_name: str, reason: str) -> CaseIntegrityError:
    return CaseIntegrityError(
        f"{file_name} is damaged: {reason}. It is left untouched; use a backup copy."
    )


def check_package_target(path: Path, kind: str, protection: Protection | None) -> Protection:
    """Return the protection that a package gets at `path`.

    Raises InputError if `path` is rejected.
    """
    check_output(path, kind, replaceable_type=kind)
    protection = disk.resolve_protection(path, protection)
    if protection is not PLAIN and (kind == REVIEW_SUFFIX) != (
        path.suffix.lower() == REVIEW_SUFFIX
    ):
        raise InputError(
            f"{path.name} was not written: once protected, its name must end in {kind}."
        )
    return protection


def write_package(
    path: Path,
    kind: str,
    data: bytes,
    attachments: Sequence[Attachment],
    protection: Protection | None = None,
) -> None:
    """Write the JSON `data` and uncompressed `attachments` to `path`.

    `kind` is `CASE_SUFFIX` or `REVIEW_SUFFIX`.
    """
    check_attachment_limits(attachments)
    protection = check_package_target(path, kind, protection)
    members = {f"attachments/{attachment.sha256}": attachment for attachment in attachments}

    def write_zip(file: BinaryIO) -> None:
        import zipfile

        with zipfile.ZipFile(file, "w") as archive:
            # Entries have no timestamp, which would reveal where a blind copy was made.
            archive.writestr(zipfile.ZipInfo(_JSON_NAMES[kind]), data)
            for member_name, attachment in members.items():
                with archive.open(zipfile.ZipInfo(member_name), "w") as member:
                    write_content(attachment, member)

    write_data = write_zip if members else lambda file: file.write(data)
    size = sum(attachment.size for attachment in members.values())
    disk.write_file(path, write_data, path, protection, expected_size=size)
