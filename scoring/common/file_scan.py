"""Recursive search for files by suffix, with a report of every skipped path."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from scoring.common.atomic_write import TEMP_FILE_SUFFIX
from scoring.common.directories import DirectoryListing, DirectoryWalk
from scoring.common.errors import UnreachableError
from scoring.common.output_guard import INTERNAL_FILE_PREFIX, detect_record_type
from scoring.common.paths import CASE_SUFFIX, REVIEW_SUFFIX

_RECYCLE_BIN_NAMES = frozenset({"$recycle.bin", "#recycle", "@recycle"})
_ICLOUD_SUFFIX = ".icloud"
_METADATA_PREFIXES = ("._", "~$")
"""The prefixes of macOS and Office metadata files, which share the original file's suffix."""
_RECORD_SUFFIX = re.compile(r"\.cutscore(-review)?(?![a-z]|-(?:key|lock|policy|protected|backup))")
_DERIVED_SUFFIXES = (
    *(".pdf", ".docx", ".xlsx", ".csv", ".tsv", ".txt", ".json", ".png", ".svg", ".zip"),
    *(".lnk", ".md5", ".sha256", ".sig", "zone.identifier"),
)
"""The suffixes of exports, shortcuts and checksums, which may be named after a case file."""


class FileScan:
    """An iterable over the listings below `root`, each to be filtered with `select_files`.

    `skipped` and `failures` map paths to messages, and are complete once the iteration has ended. A
    failure means that files may be missing from the result. A skipped path does not.
    """

    def __init__(self, root: Path, suffixes: tuple[str, ...]) -> None:
        self.skipped: dict[str, str] = {}
        self.failures: dict[str, str] = {}
        self._root, self._suffixes = root, suffixes

    def __iter__(self) -> Iterator[DirectoryListing]:
        walk = DirectoryWalk(self._root)
        for listing in walk:
            listing.subdirectories[:] = filter(self._accept_directory, listing.subdirectories)
            yield listing
        self.skipped |= {skipped.path: skipped.message for skipped in walk.skipped}
        self.failures |= {failure.path: failure.message for failure in walk.failures}

    def select_files(self, listing: DirectoryListing) -> Iterator[os.DirEntry[str]]:
        """Yield the visible entries of `listing` whose names end in one of the suffixes."""
        for entry in listing.files:
            name = entry.name.lower()
            if name.startswith(_METADATA_PREFIXES):
                continue
            if name.endswith(self._suffixes):
                if not name.startswith("."):
                    yield entry
                    continue
                self.failures[entry.path] = (
                    f"{entry.path} was not read, because its name begins with a period. Rename it."
                )
            elif name.startswith(".") and name.removesuffix(_ICLOUD_SUFFIX).endswith(
                self._suffixes
            ):
                self.failures[entry.path] = f"{entry.path} has not been downloaded from iCloud."
            elif (suffix := _find_embedded_suffix(entry)) and suffix in self._suffixes:
                self.failures[entry.path] = (
                    f"{entry.path} was not read, because its name does not end in {suffix}. "
                    "Rename it, or move it out of this folder."
                )

    def _accept_directory(self, entry: os.DirEntry[str]) -> bool:
        if entry.name.lower() in _RECYCLE_BIN_NAMES:
            self.skipped[entry.path] = f"{entry.path} holds deleted files, and was skipped."
        elif entry.name.startswith("."):
            self.skipped[entry.path] = f"{entry.path} is a hidden folder, and was skipped."
        return entry.path not in self.skipped


def _find_embedded_suffix(entry: os.DirEntry[str]) -> str | None:
    """Return `CASE_SUFFIX` or `REVIEW_SUFFIX` if the name of `entry` contains it.

    Returns None for Cutscore's internal files, and for an export such as "q.cutscore.pdf".
    """
    name = entry.name.lower()
    if CASE_SUFFIX not in name or TEMP_FILE_SUFFIX in name or name.startswith(INTERNAL_FILE_PREFIX):
        return None
    if not (review_matches := _RECORD_SUFFIX.findall(name)):
        return None
    suffix = REVIEW_SUFFIX if review_matches[-1] else CASE_SUFFIX
    try:
        is_derived = (
            name.endswith(_DERIVED_SUFFIXES) and detect_record_type(Path(entry.path)) != suffix
        )
    except UnreachableError:  # An export that another program has open, for example.
        return None
    return None if is_derived else suffix


def format_path(text: str) -> str:
    """Return `text` with the undecodable bytes of any file name in it replaced."""
    return text.encode(errors="replace").decode()
