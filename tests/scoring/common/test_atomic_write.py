import os
import struct

import pytest

from scoring.common import atomic_write

ACCESS_ACL_NAME, DEFAULT_ACL_NAME = "system.posix_acl_access", "system.posix_acl_default"
UNDEFINED_ID = 0xFFFFFFFF
# Layout of Linux's posix_acl_xattr.h: the owner and user 1234 may write; the group has no access.
ACL_ENTRIES = (
    (1, 6, UNDEFINED_ID),
    (2, 6, 1234),
    (4, 0, UNDEFINED_ID),
    (16, 6, UNDEFINED_ID),
    (32, 0, UNDEFINED_ID),
)
ACL_BYTES = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in ACL_ENTRIES)


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "a.cutscore").write_bytes(b"old")
    return path


def replace_content(path):
    atomic_write.replace_file(path, lambda file: file.write(b"new"))


def set_acl(path, name):
    try:
        os.setxattr(path, name, ACL_BYTES)
    except AttributeError, OSError:
        pytest.skip("this file system has no POSIX access lists")


def test_replace_file_preserves_acl(path):
    set_acl(path, ACCESS_ACL_NAME)
    replace_content(path)
    assert (path.read_bytes(), os.getxattr(path, ACCESS_ACL_NAME)) == (b"new", ACL_BYTES)


def test_replace_file_does_not_inherit_default_acl(path):
    set_acl(path.parent, DEFAULT_ACL_NAME)
    replace_content(path)
    assert ACCESS_ACL_NAME not in os.listxattr(path)


def test_temp_file_cleanup_removes_only_stale_or_inactive_files(tmp_path):
    names = (".a.pdf.cutscore-draft", ".b.cutscore.cutscore-draft", ".c.pdf.cutscore-draft")
    for name in names:
        (tmp_path / name).touch()
    os.utime(tmp_path / names[0], (0, 0))
    atomic_write.remove_stale_temp_files(tmp_path, inactive_suffix=".cutscore")
    assert [entry.name for entry in tmp_path.iterdir()] == [names[2]]
