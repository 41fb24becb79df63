"""Recursive directory traversal for backups, protection and listings."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from scoring.common.errors import UnreachableError

_SYSTEM_DIRECTORY_NAMES = frozenset(
    {
        "$recycle.bin",
        "system volume information",
        "lost+found",
        "#recycle",
        ".documentrevisions-v100",
        ".fseventsd",
        ".spotlight-v100",
        ".temporaryitems",
        ".trash",
        ".trashes",
    }
)
_HIDDEN_SYSTEM_ATTRIBUTES = stat.FILE_ATTRIBUTE_HIDDEN | stat.FILE_ATTRIBUTE_SYSTEM
_NAME_SURROGATE_BIT = 0x20000000


class DirectoryListing(NamedTuple):
    path: str
    files: list[os.DirEntry[str]]
    """Every entry that is neither a directory nor a link to one, in no particular order."""
    subdirectories: list[os.DirEntry[str]]
    """The directories to be listed next. Remove entries in place to prune the walk."""


class SkippedDirectory(NamedTuple):
    """A directory that was not entered. It is reported to the user, but is not a failure."""

    path: str
    reason: Literal["link", "system"]

    @property
    def message(self) -> str:
        if self.reason == "link":
            return f"{self.path} is a link to another folder, and was skipped."
        return f"{self.path} is a system folder, and was skipped."


class DirectoryFailure(NamedTuple):
    """A directory that could not be listed, which makes the walk incomplete."""

    path: str
    error: OSError

    @property
    def message(self) -> str:
        return f"The folder {self.path} cannot be read: {self.error.strerror}."


class DirectoryWalk:
    """An iterable over the listings of `root` and its descendants, in preorder.

    Directory links and junctions below `root` are not followed. `skipped` and `failures` are
    complete once the iteration has ended. Raises UnreachableError if `root` cannot be listed. With
    `include_dot_directories` false, directories named ".*" are neither entered nor reported.
    """

    def __init__(self, root: Path | str, *, include_dot_directories: bool = True) -> None:
        self.root = os.fspath(root)
        self.skipped: list[SkippedDirectory] = []
        self.failures: list[DirectoryFailure] = []
        self._include_dot_directories = include_dot_directories
        self._seen_paths: set[str] = set()

    def __iter__(self) -> Iterator[DirectoryListing]:
        self.skipped, self.failures, self._seen_paths = [], [], set()
        try:
            listing = self._list_directory(self.root)
        except OSError as error:
            raise UnreachableError(DirectoryFailure(self.root, error).message) from error
        yield listing
        pending = listing.subdirectories[::-1]
        while pending:
            entry = pending.pop()
            try:
                listing = self._list_directory(entry.path)
            except OSError as error:
                pending += self._handle_error(entry, error)
            else:
                yield listing
                pending += reversed(listing.subdirectories)

    def _list_directory(self, path: str) -> DirectoryListing:
        """List `path`, omitting the subdirectories that an earlier listing of it returned."""
        files: list[os.DirEntry[str]] = []
        directories: list[os.DirEntry[str]] = []
        with os.scandir(path) as entries:
            for entry in entries:
                try:
                    (directories if entry.is_dir() else files).append(entry)
                except OSError:  # A link whose target cannot be examined.
                    files.append(entry)
        subdirectories = []
        for entry in sorted(directories, key=lambda entry: entry.name):
            is_excluded = entry.name.startswith(".") and not self._include_dot_directories
            if is_excluded or entry.path in self._seen_paths:
                continue
            self._seen_paths.add(entry.path)
            if _is_directory_link(entry):
                self.skipped.append(SkippedDirectory(entry.path, "link"))
            else:
                subdirectories.append(entry)
        return DirectoryListing(path, files, subdirectories)

    def _handle_error(self, entry: os.DirEntry[str], error: OSError) -> list[os.DirEntry[str]]:
        """Record why `entry` was not listed. If it was renamed, return its new siblings instead."""
        if isinstance(error, PermissionError) and self._is_system_directory(entry):
            self.skipped.append(SkippedDirectory(entry.path, "system"))
            return []
        if isinstance(error, FileNotFoundError):  # Windows also raises it for an overlong path.
            parent = os.path.dirname(entry.path)  # noqa: PTH120 (entry paths stay as spelled)
            with suppress(OSError):
                if entry.name not in os.listdir(parent):  # noqa: PTH208
                    return self._list_directory(parent).subdirectories
        self.failures.append(DirectoryFailure(entry.path, error))
        return []

    def _is_system_directory(self, entry: os.DirEntry[str]) -> bool:
        names = Path(entry.path).relative_to(self.root).parts
        if any(name.lower() in _SYSTEM_DIRECTORY_NAMES for name in names):
            return True
        if sys.platform == "win32":
            attributes = entry.stat(follow_symlinks=False).st_file_attributes
            return attributes & _HIDDEN_SYSTEM_ATTRIBUTES == _HIDDEN_SYSTEM_ATTRIBUTES
        return False


def _is_directory_link(entry: os.DirEntry[str]) -> bool:
    """Return whether `entry` is a symbolic link, a junction or a mounted volume.

    OneDrive's directories are reparse points too, but their tags are not name surrogates.
    """
    if sys.platform == "win32":
        stat_result = entry.stat(follow_symlinks=False)
        is_reparse_point = bool(stat_result.st_file_attributes & stat.FILE_ATTRIBUTE_REPARSE_POINT)
        tag = stat_result.st_reparse_tag
        return is_reparse_point and (tag == 0 or bool(tag & _NAME_SURROGATE_BIT))
    return entry.is_symlink()
