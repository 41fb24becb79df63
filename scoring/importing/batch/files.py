"""Discovery of a batch's input files, and unique names for its output files."""

import re
import unicodedata
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scoring.cases.copies import CopyState, classify_copies, compute_copy_state
from scoring.common.errors import InputError, LockedError, WrongPassphraseError
from scoring.common.file_scan import FileScan, format_path
from scoring.common.output_guard import is_file
from scoring.common.paths import sanitize_stem
from scoring.common.progress import Progress
from scoring.store.case_file import SUFFIX, is_case_file, read_case, read_case_metadata
from scoring.store.encryption.keyring import require_secret
from scoring.store.encryption.keys import find_key
from scoring.tables.reader import TABLE_SUFFIXES

MAX_FILE_COUNT = 100_000
# Unsupported spreadsheet types are included, so that each is reported as an error.
_INPUT_SUFFIXES = (SUFFIX, *TABLE_SUFFIXES, ".xls", ".xlsb", ".ods")


class Omission(NamedTuple):
    """The reason that a batch does not score a path."""

    message: str
    is_failure: bool


class BatchFiles(NamedTuple):
    paths: list[Path]
    """The sheets, cases and omitted paths, in natural sort order (2 before 10)."""
    omissions: dict[Path, Omission]


def list_batch_files(directory: Path, progress: Progress) -> BatchFiles:
    """List the sheets and cases below `directory`, with the paths that must not be scored."""
    scan = FileScan(directory, _INPUT_SUFFIXES)
    paths: list[Path] = []
    for listing in scan:
        progress(0)
        paths += [Path(entry.path) for entry in scan.select_files(listing)]
        if len(paths) > MAX_FILE_COUNT:
            raise InputError(
                f"{directory} holds over {MAX_FILE_COUNT:,} files. Choose a subfolder."
            )
    case_paths = [path for path in paths if _is_readable_case(path)]
    if case_paths and (key := find_key(directory)):
        require_secret(key)  # Unlock once, or each case would prompt and fail separately.

    def format_name(file: str) -> str:
        return Path(file).relative_to(directory).as_posix()

    states, locked_files = _read_copy_states(case_paths, progress)
    messages = [
        *((path, message, False) for path, message in scan.skipped.items()),
        *((path, message, True) for path, message in (scan.failures | locked_files).items()),
        *(
            (file, status.format_message(file, format_name), status.relation == "conflict")
            for file, status in classify_copies(states).items()
        ),
    ]
    omissions = {
        Path(path): Omission(format_path(message), is_failure)
        for path, message, is_failure in messages
    }
    return BatchFiles(sorted({*paths, *omissions}, key=_get_natural_sort_key), omissions)


def _is_readable_case(path: Path) -> bool:
    with suppress(InputError):
        return is_file(path) and is_case_file(path)
    return False


def _read_copy_states(
    paths: list[Path], progress: Progress
) -> tuple[dict[str, CopyState], dict[str, str]]:
    """Return the state of each valid case whose id is not unique, and each locked file's error.

    A damaged file is skipped here, and reported when it is scored.
    """
    paths_by_id, locked_files = defaultdict(list), {}
    for path in paths:
        progress(0)
        try:
            paths_by_id[read_case_metadata(path, verify_seals=False).id].append(path)
        except (LockedError, WrongPassphraseError) as error:
            locked_files[str(path)] = str(error)  # A second read would prompt again.
        except InputError:
            continue
    states = {}
    for path in (path for copies in paths_by_id.values() if len(copies) > 1 for path in copies):
        progress(0)
        with suppress(InputError):
            states[str(path)] = compute_copy_state(read_case(path))
    return states, locked_files


def _get_natural_sort_key(path: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.as_posix().casefold()), str(path)


class FileNameAllocator:
    """An allocator of file names that are unique in a directory, ignoring letter case."""

    def __init__(self, directory: Path) -> None:
        try:
            directory.mkdir(parents=True, exist_ok=True)
            self._used_names = {_fold_name(path.name) for path in directory.iterdir()}
        except OSError as error:
            raise InputError(f"The folder {directory} cannot be used: {error.strerror}.") from error
        self._copy_counts: dict[str, int] = {}

    def allocate_name(self, text: str, suffix: str) -> str:
        stem = sanitize_stem(text)
        name = stem + suffix
        while _fold_name(name) in self._used_names:
            self._copy_counts[stem] = self._copy_counts.get(stem, 1) + 1
            name = f"{stem} ({self._copy_counts[stem]}){suffix}"
        self._used_names.add(_fold_name(name))
        return name


def _fold_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
