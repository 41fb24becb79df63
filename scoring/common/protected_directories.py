"""Detection of directories that must not receive unencrypted data. It needs no key or password.

Any one indicator is sufficient, so that losing a key file cannot end protection: the key file, the
marker file, this computer's record of the key, or a case encrypted with a directory key. A case is
also rejected on weaker indicators: an encrypted review in the directory, or encrypted cases in an
adjacent one.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Final

import msgspec

from scoring.common.atomic_write import is_not_found_error, replace_file
from scoring.common.directories import DirectoryWalk
from scoring.common.errors import InputError, UnreachableError
from scoring.common.file_access import open_for_reading
from scoring.common.paths import (
    AGE_HEADER,
    CASE_SUFFIX,
    POLICY_FILE_NAME,
    REVIEW_SUFFIX,
    get_user_directory,
)

KEY_FILE_NAME: Final = ".cutscore-key"
MARKER_FILE_NAME: Final = ".cutscore-protected"
"""The name of a file next to the key file, by which any computer can detect a lost key file."""
PASSWORD_HEADER: Final = AGE_HEADER + b"\n-> scrypt "
"""The header of an age file that is encrypted with a password rather than a directory key."""
REPAIR_INSTRUCTIONS: Final = (
    "Put the key file back from a backup, or repair it under Tools > Folder protection "
    "(cutscore protect --recover)."
)

_MARKER_TEXT = b"Cutscore encrypts the cases in this folder. Keep .cutscore-key with them.\n"
_MAX_ADJACENT_DIRECTORY_COUNT = 100
_MAX_ADJACENT_ENTRY_COUNT = 1000
_MAX_ADJACENT_HEADER_COUNT = 5
_LARGE_DIRECTORY_ENTRY_COUNT = 200
_LARGE_DIRECTORY_TTL_SECONDS = 2
_next_scan_times: dict[Path, float] = {}
"""The monotonic time of the next scan of each large directory that has no encrypted case."""


class _RecordedKey(msgspec.Struct, rename={"directory": "place"}):
    state: str = "protected"
    directory: bytes = b""


class _KeyRecordSubset(msgspec.Struct):
    """The subset of the stored key state that identifies a protected directory."""

    key: _RecordedKey


def get_ancestors(directory: Path) -> list[Path]:
    """Return `directory` and its ancestors, nearest first, as named and with links resolved."""
    unresolved = Path(os.path.abspath(directory))  # noqa: PTH100 (keeps links unresolved)
    resolved = Path(os.path.realpath(directory))
    return list(dict.fromkeys((unresolved, *unresolved.parents, resolved, *resolved.parents)))


def write_marker(directory: Path) -> None:
    """Create the marker file in `directory` unless it exists or cannot be written."""
    with suppress(InputError):
        if not _path_exists(marker := directory / MARKER_FILE_NAME):
            replace_file(marker, lambda file: file.write(_MARKER_TEXT))


def uses_directory_key(path: Path | str) -> bool:
    """Return whether `path` is an age file encrypted with a directory key. May raise OSError."""
    return _is_directory_key_header(_read_header(path))


def iterate_records(directory: Path) -> Iterator[Path]:
    """Yield the files below `directory` that are named as a case, a review or a policy.

    Subdirectories that have a key file of their own are skipped.
    """
    walk = DirectoryWalk(directory)
    for listing in walk:
        if listing.path != walk.root and any(file.name == KEY_FILE_NAME for file in listing.files):
            listing.subdirectories.clear()
            continue
        for entry in listing.files:
            is_record = entry.name.lower().endswith(
                (CASE_SUFFIX, REVIEW_SUFFIX)
            ) or entry.name.startswith(POLICY_FILE_NAME)
            if is_record and os.path.isfile(entry):  # noqa: PTH113
                yield Path(entry)


def find_lost_key_directory(ancestors: Iterable[Path]) -> Path | None:
    """Return the first of `ancestors`, which have no key file, whose protection was not removed."""
    recorded_directories = _read_recorded_directories()
    for directory in ancestors:
        if _path_exists(directory / MARKER_FILE_NAME):
            return directory
        if directory in recorded_directories and not _was_decrypted(directory):
            return directory
    return None


def format_lost_key_message(directory: Path) -> str:
    return (
        f"{directory} was protected, but has no key file ({KEY_FILE_NAME}). If it is on a drive "
        f"or a share, connect that. {REPAIR_INSTRUCTIONS} If it no longer holds protected "
        "cases, protect "
        "it again or remove its protection there (cutscore protect, or cutscore unprotect)."
    )


def get_unencrypted_write_error(path: Path) -> str | None:
    """Return why `path` must not hold unencrypted data, or None if it may."""
    ancestors = get_ancestors(path.parent)
    if path.is_symlink():
        ancestors += Path(os.path.realpath(path)).parents
    for directory in ancestors:
        if _path_exists(directory / KEY_FILE_NAME):
            return (
                f"{directory} is a protected folder, and this file would not be encrypted. Choose "
                "a folder outside it. Only a PDF with its own password can be exported there."
            )
    if lost_directory := find_lost_key_directory(ancestors):
        return format_lost_key_message(lost_directory)
    for directory in ancestors:
        if case_name := _find_encrypted_case(directory):
            return format_orphaned_file_message(directory / case_name)
    if path.name.lower().endswith(CASE_SUFFIX):
        return get_unencrypted_case_error(Path(os.path.realpath(path.parent)))
    if path.name.lower().endswith(REVIEW_SUFFIX):
        return None
    directory = Path(os.path.realpath(path.parent))
    error = _get_adjacent_cases_error(directory, (directory,))
    return None if error is None or _has_unencrypted_case(directory) else error


def get_unencrypted_case_error(directory: Path) -> str | None:
    """Return why `directory` must not receive its first unencrypted case, or None if it may.

    The indicators are a review in it that uses a directory key, or such cases in at least half of
    its subdirectories or siblings, as in a protected tree that was copied without its key file.
    They are ignored if `directory` already contains an unencrypted case.
    """
    if _has_unencrypted_case(directory):
        return None
    if review := _find_orphaned_file(_iterate_headers(directory, REVIEW_SUFFIX)):
        return format_orphaned_file_message(review)
    return _get_adjacent_cases_error(directory, (directory, directory.parent))


def _has_unencrypted_case(directory: Path) -> bool:
    headers = _iterate_headers(directory, CASE_SUFFIX)
    return any(not header.startswith(AGE_HEADER) for _, header in headers)


def _get_adjacent_cases_error(directory: Path, parents: Iterable[Path]) -> str | None:
    """Return an error if at least half of a parent's other subdirectories hold orphaned cases."""
    for parent in parents:
        adjacent = [path for path in _iterate_subdirectories(parent) if path != directory]
        samples = (
            _iterate_headers(path, CASE_SUFFIX, _MAX_ADJACENT_ENTRY_COUNT) for path in adjacent
        )
        orphans = (
            _find_orphaned_file(islice(sample, _MAX_ADJACENT_HEADER_COUNT)) for sample in samples
        )
        if (cases := list(filter(None, orphans))) and 2 * len(cases) >= len(adjacent):
            return format_orphaned_file_message(cases[0])
    return None


def _find_orphaned_file(headers: Iterable[tuple[Path, bytes]]) -> Path | None:
    return next((path for path, header in headers if _is_directory_key_header(header)), None)


def format_orphaned_file_message(path: Path) -> str:
    """Return recovery instructions for `path`, which uses a directory key but has no key file."""
    return (
        f"Move {path} back to its protected folder. It is encrypted, but {path.parent} has no key "
        f"file ({KEY_FILE_NAME}). If the key file was lost: {REPAIR_INSTRUCTIONS}"
    )


def _iterate_subdirectories(directory: Path) -> Iterator[Path]:
    """Yield a bounded number of direct subdirectories that have no key file and no marker file."""
    with suppress(OSError), os.scandir(directory) as entries:
        subdirectories = (Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False))
        for path in islice(subdirectories, _MAX_ADJACENT_DIRECTORY_COUNT):
            if not any(os.path.lexists(path / name) for name in (KEY_FILE_NAME, MARKER_FILE_NAME)):
                yield path


def _iterate_headers(
    directory: Path, suffix: str, max_entry_count: int | None = None
) -> Iterator[tuple[Path, bytes]]:
    """Yield the path and header of each readable file in `directory` that ends with `suffix`."""
    with suppress(OSError), os.scandir(directory) as entries:
        for entry in islice(entries, max_entry_count):
            with suppress(OSError):
                is_match = entry.name.lower().endswith(suffix) and not entry.name.startswith("._")
                if is_match and entry.is_file() and (header := _read_header(entry.path)):
                    yield Path(entry), header


def _read_header(path: Path | str) -> bytes:
    with open_for_reading(path) as file:
        return file.read(len(PASSWORD_HEADER))


def _is_directory_key_header(header: bytes) -> bool:
    return header.startswith(AGE_HEADER) and header != PASSWORD_HEADER


def _path_exists(path: Path) -> bool:
    """Return whether `path` exists. Raises UnreachableError if its drive is unreachable."""
    try:
        path.lstat()
    except OSError as error:
        # An ancestor of the user's directory may deny all access.
        if is_not_found_error(error) or isinstance(error, PermissionError):
            return False
        raise UnreachableError(f"{path.parent} cannot be reached: {error.strerror}.") from error
    return True


def _read_recorded_directories() -> set[Path]:
    """Return the directories that this computer's key records list as protected."""
    directories = set()
    with suppress(OSError):
        for path in (get_user_directory() / "keys").glob("*.json"):
            with suppress(OSError, msgspec.DecodeError):
                key = msgspec.json.decode(path.read_bytes(), type=_KeyRecordSubset).key
                if key.directory and key.state in ("protecting", "protected"):
                    directories.add(Path(os.fsdecode(key.directory)))
    return directories


def _was_decrypted(directory: Path) -> bool:
    """Return whether `directory` contains records, none of which uses a directory key.

    `unprotect` on another computer leaves it in this state.
    """
    has_records = False
    try:
        for path in iterate_records(directory) if _path_exists(directory) else ():
            if uses_directory_key(path):
                return False
            has_records = True
    except OSError:
        return False
    return has_records


def _find_encrypted_case(directory: Path) -> str | None:
    """Return the name of a case or policy directly in `directory` that uses a directory key.

    Each file's header is read once while it is unchanged. For a large directory, a negative result
    is cached briefly, so that writing many files is not quadratic.
    """
    if time.monotonic() < _next_scan_times.get(directory, 0):
        return None
    entry_count = 0
    with suppress(OSError), os.scandir(directory) as entries:
        for entry in entries:
            entry_count += 1
            if entry.name.lower().endswith(CASE_SUFFIX) or entry.name == POLICY_FILE_NAME:
                with suppress(OSError):
                    if entry.is_file():
                        stat_result = entry.stat()
                        changed_ns = max(stat_result.st_ctime_ns, stat_result.st_mtime_ns)
                        if _uses_directory_key_cached(entry.path, changed_ns, stat_result.st_size):
                            return entry.name
    if entry_count > _LARGE_DIRECTORY_ENTRY_COUNT:
        _next_scan_times[directory] = time.monotonic() + _LARGE_DIRECTORY_TTL_SECONDS
    return None


@lru_cache(maxsize=100_000)
def _uses_directory_key_cached(path: str, _changed_ns: int, _size: int) -> bool:
    return uses_directory_key(path)
