"""Reads and writes case files."""

from functools import partial
from pathlib import Path

from scoring.cases.case import Case
from scoring.common.output_guard import detect_record_type
from scoring.common.paths import CASE_SUFFIX
from scoring.store.encryption.file_protection import Protection
from scoring.store.package import read_package, write_package
from scoring.store.serialization import decode_case, encode_case

SUFFIX = CASE_SUFFIX


def is_case_file(path: Path) -> bool:
    """Return whether `path` has the suffix or the header of a case file."""
    return path.suffix.lower() == SUFFIX or detect_record_type(path) == CASE_SUFFIX


def read_case(path: Path) -> Case:
    """Read a case with its attachments.

    Raises InputError, naming the file, if it is damaged, too new, or altered after finalization.
    """
    return read_package(path, decode_case, lambda case: case.all_attachments)


def read_case_metadata(path: Path | str, *, verify_seals: bool = True) -> Case:
    """Read a case without reading or verifying its attachment contents."""
    return read_package(path, partial(decode_case, verify_seals=verify_seals))


def write_case(path: Path, case: Case, protection: Protection | None = None) -> None:
    write_package(path, CASE_SUFFIX, encode_case(case), case.all_attachments, protection)
