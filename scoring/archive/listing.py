"""Reads a directory of case files, recursively, as a list of summaries."""

import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from copy import replace
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from scoring.archive.case_summary import CaseSummary, summarize_case
from scoring.archive.stamps import read_stamps
from scoring.cases.copies import (
    CopyStatus,
    classify_copies,
    get_compared_files,
    is_redundant,
    is_same_examination,
)
from scoring.common.errors import InputError, LockedError, UnreachableError, WrongPassphraseError
from scoring.common.file_scan import FileScan, format_path
from scoring.common.progress import Progress, ignore_progress
from scoring.store.case_file import SUFFIX, read_case, read_case_metadata
from scoring.store.encryption.directory_protection import encrypt_copied_cases, unlock_directory_key
from scoring.store.encryption.file_protection import PLAIN, get_protection, is_same_protection
from scoring.store.saving import remove_temporary_files
from scoring.store.user_data.index import (
    ArchiveIndex,
    FileStamp,
    is_stamp_stable,
    read_index,
    write_index,
)
from scoring.tables.values import normalize_name

MAX_CASE_COUNT = 200_000
SHARED_NUMBER_MESSAGE = "Another examinee has a case with this number."
_UNSHARED_CHANGES_MESSAGE = (
    "{problem} {file} has changes that the intact copy, {intact_file}, lacks. "
    "See them with Cases > Compare copies."
)


class OmissionCounts(NamedTuple):
    """The number of an archive's paths that are not counted, by cause."""

    unreadable: int
    conflicting: int
    redundant: int
    """Identical, earlier and set-aside copies."""
    directories: int


@dataclass(frozen=True)
class Archive:
    directory: Path
    entries: tuple[CaseSummary, ...]
    """Every case file, intact or not, sorted by path."""
    is_protected: bool = False
    unencrypted_files: tuple[str, ...] = ()
    """Unencrypted cases in a protected directory that could not be encrypted."""
    skipped: Mapping[str, str] = field(default_factory=dict)
    """The message for each directory link or system directory that was not entered, by path."""

    @cached_property
    def damaged(self) -> tuple[CaseSummary, ...]:
        return tuple(entry for entry in self.entries if entry.problem)

    @cached_property
    def cases(self) -> tuple[CaseSummary, ...]:
        """The entries to count: each case once, and none whose copies conflict."""
        copies = self.copies
        return tuple(entry for entry in self.entries if not (entry.problem or entry.file in copies))

    @cached_property
    def copies(self) -> dict[str, CopyStatus]:
        """The status of each readable file that `cases` omits."""
        intact = (entry for entry in self.entries if not entry.problem)
        states = {entry.file: entry.copy_state for entry in intact if entry.copy_state}
        return classify_copies(states)

    @cached_property
    def diverged_copies(self) -> dict[str, str]:
        """The intact file for each damaged file with changes that no intact copy has."""
        damaged_states = {
            entry.file: entry.copy_state for entry in self.damaged if entry.copy_state
        }
        if not damaged_states:
            return {}
        intact = (*self.cases, *self.conflicts)
        intact_states = {entry.file: entry.copy_state for entry in intact if entry.copy_state}
        intact_files = {}
        for file, state in damaged_states.items():
            related = {
                other_file: other
                for other_file, other in intact_states.items()
                if is_same_examination(state, other)
            }
            if related and not any(is_redundant(state, other) for other in related.values()):
                intact_files[file] = next(iter(related))
        return intact_files

    def get_file_to_compare(self, entry: CaseSummary) -> str | None:
        """Return the copy that `entry` differs from and can be compared with, if there is one."""
        if status := self.copies.get(entry.file):
            return None if status.relation == "identical" else status.other_files[0]
        return self.diverged_copies.get(entry.file)

    @cached_property
    def conflicts(self) -> tuple[CaseSummary, ...]:
        """The entries that conflict with another."""
        files = {file for file, status in self.copies.items() if status.relation == "conflict"}
        return tuple(entry for entry in self.entries if entry.file in files)

    @property
    def problems(self) -> list[str]:
        """A message for each unreadable file and each conflict.

        If any exist, `cases` is incomplete.
        """
        conflicts = dict.fromkeys(map(self.describe_copy, self.conflicts))
        return [*map(self.describe_problem, self.damaged), *conflicts]

    @property
    def notices(self) -> list[str]:
        """A message for each redundant copy and each skipped directory. Neither is a failure."""
        copies = [
            status.format_message(file, self.format_name)
            for file, status in sorted(self.copies.items())
            if status.relation != "conflict"
        ]
        return [*copies, *self.skipped.values()]

    @property
    def omission_counts(self) -> OmissionCounts:
        redundant_count = len(self.copies) - len(self.conflicts)
        return OmissionCounts(
            len(self.damaged), len(self.conflicts), redundant_count, len(self.skipped)
        )

    def describe_problem(self, entry: CaseSummary) -> str:
        """Return the `problem` of `entry`, naming any intact copy that lacks its changes."""
        if intact_file := self.diverged_copies.get(entry.file):
            return _UNSHARED_CHANGES_MESSAGE.format(
                problem=entry.problem,
                file=self.format_entry_name(entry),
                intact_file=self.format_name(intact_file),
            )
        return entry.problem

    def describe_copy(self, entry: CaseSummary) -> str:
        """Return why `cases` omits the readable `entry`, or "" if it does not."""
        status = self.copies.get(entry.file)
        return status.format_message(entry.file, self.format_name) if status else ""

    @cached_property
    def _shared_numbers(self) -> frozenset[str]:
        named_entries = (
            entry for entry in self.cases if entry.number.strip() and entry.examinee.strip()
        )
        pairs = {
            (normalize_name(entry.number), normalize_name(entry.examinee))
            for entry in named_entries
        }
        examinee_counts = Counter(number for number, _ in pairs)
        return frozenset(
            number for number, examinee_count in examinee_counts.items() if examinee_count > 1
        )

    def has_shared_number(self, entry: CaseSummary) -> bool:
        """Return whether a case of another examinee has the case number of `entry`."""
        return bool(self._shared_numbers) and normalize_name(entry.number) in self._shared_numbers

    @cached_property
    def _prefix_length(self) -> int:
        return len(str(self.directory / "x")) - 1

    def format_entry_name(self, entry: CaseSummary) -> str:
        """Return the path of `entry` relative to the archive, for display."""
        return self.format_name(entry.file)

    def format_name(self, file: str) -> str:
        """Return the path `file` relative to the archive, for display."""
        return format_path(file[self._prefix_length :])


def read_archive(directory: Path, progress: Progress = ignore_progress) -> Archive:
    """Summarize the cases in `directory`, reading only files changed since the last listing.

    Attachments are read only if a case has several files, so that a damaged one is never chosen. A
    protected directory must be unlocked, and unencrypted cases in it are encrypted.
    """
    with suppress(OSError):  # A share may not resolve; the scan then reports any real error.
        directory = directory.resolve()
    listed_at = time.time_ns()
    key = unlock_directory_key(directory)
    scan = FileScan(directory, (SUFFIX,))
    stamps, unreadable = _scan_stamps(directory, scan, progress)
    cached_index = read_index(directory, dict[str, tuple[FileStamp, CaseSummary]])
    index: ArchiveIndex[CaseSummary] = {
        file: row
        for file, stamp in stamps.items()
        if (row := cached_index.get(file)) and row[0] == stamp
    }
    entries = {file: row[1] for file, row in index.items()}
    id_counts = Counter(entry.id for entry in entries.values())
    plain_files: dict[str, None] = {}
    skipped = {path: format_path(message) for path, message in sorted(scan.skipped.items())}

    def read_file(file: str, *, verify: bool = False) -> None:
        entry = _verify_entry(entries[file]) if verify else _read_entry(file, id_counts)
        entries[file] = entry
        index.pop(file, None)
        if entry.problem:
            return
        id_counts[entry.id] += 1
        # Cache only entries that have the same protection as the index file.
        if not is_same_protection(protection := get_protection(file), key or PLAIN):
            if protection is PLAIN:
                plain_files[file] = None
        elif (
            (stamp := stamps[file])
            and is_stamp_stable(stamp, listed_at)
            and format_path(file) == file
        ):
            index[file] = stamp, entry

    try:
        unread_files = [file for file in stamps if file not in index]
        for file_index, file in enumerate(unread_files):
            progress(file_index / len(unread_files))
            read_file(file)
        # The first file of each id was summarized before its copies were known.
        for file, entry in list(entries.items()):
            if not (entry.problem or entry.copy_state) and id_counts[entry.id] > 1:
                progress(1)
                read_file(file)
        unencrypted_files = tuple(encrypt_copied_cases(plain_files, progress))
        # Excluding a damaged file can change which of the remaining files are compared.
        while True:
            sorted_entries = sorted([*entries.values(), *unreadable], key=lambda entry: entry.file)
            archive = Archive(
                directory, tuple(sorted_entries), bool(key), unencrypted_files, skipped
            )
            compared_files = sorted(get_compared_files(archive.copies))
            unverified_files = [file for file in compared_files if not entries[file].is_verified]
            if not unverified_files:
                return archive
            for file in unverified_files:
                progress(1)
                read_file(file, verify=True)
    finally:
        if index != cached_index:
            write_index(directory, index)


def _read_entry(file: str, id_counts: Counter[str]) -> CaseSummary:
    try:
        case = read_case_metadata(file, verify_seals=False)
        return summarize_case(case, file, with_copy_state=case.id in id_counts)
    except InputError as error:
        return _summarize_error(file, error)


def _verify_entry(entry: CaseSummary) -> CaseSummary:
    """Read the file of `entry` with its seals and attachments, and return its new summary."""
    try:
        return replace(summarize_case(read_case(entry.path), entry.file), is_verified=True)
    except UnreachableError as error:
        return _summarize_error(entry.file, error)
    except InputError as error:
        return replace(_summarize_error(entry.file, error), copy_state=entry.copy_state)


def _summarize_error(file: str, error: InputError) -> CaseSummary:
    is_locked = isinstance(error, LockedError | WrongPassphraseError)
    return CaseSummary(file, format_path(str(error)), is_locked=is_locked)


def _scan_stamps(
    directory: Path, scan: FileScan, progress: Progress
) -> tuple[dict[str, FileStamp | None], list[CaseSummary]]:
    """Return the stamp of each case file, and an entry for each path that cannot be read."""
    stamps: dict[str, FileStamp | None] = {}
    problems = {}
    for listing in scan:
        progress(0)
        remove_temporary_files(listing.path, [entry.name for entry in listing.files])
        files = list(scan.select_files(listing))
        stamps |= read_stamps(listing.path, files)
        for entry in files:
            if entry.path not in stamps:
                problems[entry.path] = f"{entry.name} is not a readable file."
        if len(stamps) > MAX_CASE_COUNT:
            raise InputError(
                f"{directory} holds over {MAX_CASE_COUNT:,} cases. Choose a subfolder."
            )
    problems |= scan.failures
    return stamps, [CaseSummary(path, format_path(problem)) for path, problem in problems.items()]
