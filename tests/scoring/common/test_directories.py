import errno
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from scoring.common.directories import DirectoryWalk
from scoring.common.errors import UnreachableError
from tests.support.windows_calls import (
    SHARE_NONE,
    hold_open,
    set_hidden_system_attributes,
    windows_only,
)


@pytest.fixture
def root(tmp_path):
    for name in ("top", "a/first", "b/c/second", ".hidden/third"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


def list_names(walk):
    return sorted(entry.name for listing in walk for entry in listing.files)


@contextmanager
def deny_listing(directory):
    """Make `directory` unlistable: by an exclusive handle on Windows, elsewhere by a mock.

    Permission bits would not work, since tests may run as root.
    """
    scandir = os.scandir

    def fake_scandir(path):
        if Path(path) == directory:
            raise PermissionError(errno.EACCES, "Permission denied")
        return scandir(path)

    if sys.platform == "win32":
        with hold_open(directory, SHARE_NONE):
            yield
    else:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(os, "scandir", fake_scandir)
            yield


def test_walk_lists_same_files_as_os_walk(root):
    expected = sorted(name for _, _, names in os.walk(root) for name in names)
    assert list_names(DirectoryWalk(root)) == expected
    assert "third" not in list_names(DirectoryWalk(root, include_dot_directories=False))


def test_walk_omits_pruned_subdirectories(root):
    paths = []
    for listing in DirectoryWalk(root):
        paths.append(listing.path)
        listing.subdirectories.clear()
    assert paths == [str(root)]


def test_walk_reports_directory_link_without_following_it(root):
    if sys.platform == "win32":
        import _winapi

        try:
            _winapi.CreateJunction(str(root), str(root / "loop"))
        except OSError:
            pytest.skip("Wine 8 cannot create junctions")
    else:
        (root / "loop").symlink_to(root)
    walk = DirectoryWalk(root)
    assert list_names(walk) == ["first", "second", "third", "top"]
    assert (walk.skipped, walk.failures) == ([(str(root / "loop"), "link")], [])


def test_walk_reports_unlistable_directory_as_failure(root):
    with deny_listing(root / "b"):
        assert list_names(walk := DirectoryWalk(root)) == ["first", "third", "top"]
    assert ([failure.path for failure in walk.failures], walk.skipped) == ([str(root / "b")], [])


@pytest.mark.parametrize("name", ["System Volume Information", "lost+found", "$RECYCLE.BIN/S-1-5"])
def test_walk_skips_unlistable_system_directory(root, name):
    (root / name).mkdir(parents=True)
    with deny_listing(root / name):
        list_names(walk := DirectoryWalk(root))
    assert (walk.skipped, walk.failures) == ([(str(root / name), "system")], [])


@windows_only
def test_walk_skips_unlistable_directory_with_system_attributes(root):
    (directory := root / "My Music").mkdir()
    set_hidden_system_attributes(directory)
    with deny_listing(directory):
        list_names(walk := DirectoryWalk(root))
    assert (walk.skipped, walk.failures) == ([(str(directory), "system")], [])


def test_walk_follows_directory_renamed_before_it_is_listed(root):
    listings = iter(walk := DirectoryWalk(root))
    next(listings)
    (root / "b").rename(root / "renamed")
    assert (list_names(listings), walk.failures) == (["first", "second", "third"], [])


def test_walk_raises_if_root_is_unlistable(root):
    with pytest.raises(UnreachableError, match="absent cannot be read"):
        list(DirectoryWalk(root / "absent"))
