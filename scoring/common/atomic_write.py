"""Atomic file replacement. It applies no output checks: use `storage` or the store for outputs."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import BinaryIO

from scoring.common.errors import InputError
from scoring.common.file_access import extend_path, is_volume_unreachable, retry_while_busy

TEMP_FILE_SUFFIX = ".cutscore-draft"
cancellation_check: ContextVar[Callable[[], bool]] = ContextVar("given_up", default=lambda: False)
"""A callback that returns whether this thread's task was canceled. If so, no file is replaced."""

_STALE_AGE_SECONDS = 60
_ACL_ATTRIBUTE_NAMES = ("system.posix_acl_access", "system.nfs4_acl")


def replace_file(
    path: Path, write_content: Callable[[BinaryIO], object], *, is_private: bool = False
) -> None:
    """Replace `path` atomically with the bytes that `write_content` writes.

    With `is_private`, only the owner can access the file. Raises InputError if the write fails,
    leaving any existing file unchanged.
    """
    temp_path = None
    try:
        target = extend_path(os.path.realpath(path))
        existing_stat = _stat_replaceable_file(target)
        temp_name = f".{os.urandom(6).hex()}{path.suffix[:20].lower()}{TEMP_FILE_SUFFIX}"
        temp_path = extend_path(target.with_name(temp_name))
        new_mode = 0o600 if is_private or existing_stat else 0o666
        with open(
            temp_path, "xb", opener=lambda name, flags: os.open(name, flags, new_mode)
        ) as file:
            write_content(file)
            file.flush()
            os.fsync(file.fileno())
        if existing_stat and not is_private:
            _copy_permissions(temp_path, target, existing_stat)
        retry_while_busy(partial(_rename_over_target, temp_path, target))
    except OSError as error:
        is_busy = isinstance(error, PermissionError) and error.filename2 is not None
        advice = " If another program has it open, close it there and try again." if is_busy else ""
        raise InputError(
            f"{path} was not written: {error.strerror}. Any earlier file there is unchanged."
            + advice
        ) from error
    finally:
        with suppress(OSError):
            if temp_path:
                temp_path.unlink()
    _sync_directory(target.parent)


def _stat_replaceable_file(target: Path) -> os.stat_result | None:
    try:
        existing_stat = target.stat()
    except OSError as error:
        if is_not_found_error(error):
            return None
        raise
    if not stat.S_ISREG(existing_stat.st_mode):
        raise InputError(f"{target} was not written: it is not an ordinary file.")
    if not os.access(target, os.W_OK):
        raise InputError(f"{target} was not written: it is read-only.")
    return existing_stat


def is_not_found_error(error: OSError) -> bool:
    """Return whether `error` reports a missing file on a reachable drive or share."""
    is_missing = isinstance(error, FileNotFoundError | NotADirectoryError)
    return is_missing and not is_volume_unreachable(error)


def _copy_permissions(temp_path: Path, target: Path, existing_stat: os.stat_result) -> None:
    """Copy the owner, mode and ACLs of `target` to `temp_path`.

    Some shares do not support modes.
    """
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(temp_path, -1, existing_stat.st_gid)
            os.chown(temp_path, existing_stat.st_uid, -1)
    with suppress(OSError):
        temp_path.chmod(stat.S_IMODE(existing_stat.st_mode))
    if sys.platform == "win32":
        from scoring.common.windows_api import copy_access_list, encrypt_with_efs

        if existing_stat.st_file_attributes & stat.FILE_ATTRIBUTE_ENCRYPTED:
            retry_while_busy(partial(encrypt_with_efs, str(temp_path)))
        copy_access_list(str(target), str(temp_path))
    if sys.platform == "linux":
        for name in _ACL_ATTRIBUTE_NAMES:
            try:
                acl = os.getxattr(target, name)
            except OSError as error:
                if error.errno not in (errno.ENODATA, errno.ENOTSUP):
                    raise
                with suppress(OSError):
                    os.removexattr(temp_path, name)  # It may have an inherited ACL.
            else:
                os.setxattr(temp_path, name, acl)


def _rename_over_target(temp_path: Path, target: Path) -> None:
    """Rename `temp_path` over `target` atomically, so that `target` always exists.

    ReplaceFileW is not used: it renames twice, and can leave the old file under another name.
    """
    if cancellation_check.get()():
        raise InputError(f"{target.name} was not written, since that was canceled.")
    try:
        temp_path.replace(target)
    except PermissionError:
        if sys.platform == "win32":
            from scoring.common.windows_api import replace_open_file

            if replace_open_file(str(temp_path), str(target)):
                return
        raise


def remove_stale_temp_files(directory: Path, inactive_suffix: str = "") -> None:
    """Delete the temporary files that terminated processes left in `directory`.

    Files newer than `_STALE_AGE_SECONDS` may be in use and are kept, unless they have
    `inactive_suffix`, which the caller guarantees that no process is writing.
    """
    with suppress(OSError):
        for name in os.listdir(directory):  # noqa: PTH208 (a Path for each of 10,000 files is slow)
            if name.endswith(TEMP_FILE_SUFFIX) and name.startswith("."):
                with suppress(OSError):
                    is_inactive = inactive_suffix and name.endswith(
                        inactive_suffix + TEMP_FILE_SUFFIX
                    )
                    temp_path = extend_path(directory / name)
                    if is_inactive or time.time() - temp_path.stat().st_mtime > _STALE_AGE_SECONDS:
                        temp_path.unlink()


def _sync_directory(directory: Path) -> None:
    """Flush `directory` so that a rename is durable. Does nothing on Windows and some shares."""
    with suppress(OSError):
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
