"""File opening, renaming and path helpers that give Windows POSIX-like behavior."""

import os
import sys
import time
from collections.abc import Callable
from io import BufferedReader
from pathlib import Path

BUSY_TIMEOUT_SECONDS = 10.0
"""The timeout for a rename while another program has the file open."""

_OPEN_TIMEOUT_SECONDS = 2.0
_RETRY_INTERVAL_SECONDS = 0.02
_MAX_DIRECTORY_PATH_LENGTH = 247
_EXTENDED_PREFIX = "\\\\?\\"
_DEVICE_PREFIX = "\\\\.\\"
_FILE_SHARE_READ_WRITE_DELETE = 7
_ERROR_FILE_NOT_FOUND = 2
_ERROR_PATH_NOT_FOUND = 3
_ERROR_SHARING_VIOLATION = 32


def extend_path(path: Path | str, *, always: bool = False) -> Path:
    r"""Return `path`, with the \\?\ prefix if it is too long for Windows without one.

    `always` is for a directory whose descendants may be too long.
    """
    return Path(_extend_name(os.fspath(path), always=always))


def _extend_name(name: str, *, always: bool = False) -> str:
    if sys.platform == "win32" and not name.startswith((_EXTENDED_PREFIX, _DEVICE_PREFIX)):
        absolute = os.path.abspath(name)  # noqa: PTH100 (the prefix turns off normalization)
        if always or len(absolute) > _MAX_DIRECTORY_PATH_LENGTH:
            is_unc = absolute.startswith("\\\\")
            return _EXTENDED_PREFIX + (f"UNC{absolute[1:]}" if is_unc else absolute)
    return name


def retry_while_busy[T](
    operation: Callable[[], T],
    timeout_seconds: float | None = None,
    is_busy: Callable[[PermissionError], bool] = lambda _: True,
) -> T:
    """Call `operation` until it stops raising PermissionError or `timeout_seconds` have passed.

    Windows and SMB shares raise it while a virus scanner or another user has the file open.
    """
    timeout_seconds = BUSY_TIMEOUT_SECONDS if timeout_seconds is None else timeout_seconds
    deadline = time.monotonic() + timeout_seconds
    for _ in range(round(timeout_seconds / _RETRY_INTERVAL_SECONDS)):
        try:
            return operation()
        except PermissionError as error:
            if not is_busy(error) or time.monotonic() > deadline:
                raise
        time.sleep(_RETRY_INTERVAL_SECONDS)
    return operation()


def open_for_reading(path: Path | str) -> BufferedReader:
    """Open `path` in binary mode without keeping others from renaming or replacing it.

    On Windows, `open` does not share delete access. It therefore blocks a save or a rename, and
    fails itself while one is in progress.
    """
    if sys.platform == "win32":
        return open(path, "rb", opener=_open_shared)
    return open(path, "rb")  # noqa: PTH123 (a listing has no time to make Paths)


if sys.platform == "win32":
    import _winapi
    import msvcrt

    def create_shared_handle(name: str, access: int) -> int:
        """Return a handle to the existing file `name` that shares read, write and delete access."""
        share_mode, disposition = _FILE_SHARE_READ_WRITE_DELETE, _winapi.OPEN_EXISTING
        return _winapi.CreateFile(_extend_name(name), access, share_mode, 0, disposition, 0, 0)

    def _open_shared(name: str, _flags: int) -> int:
        try:
            handle = retry_while_busy(
                lambda: create_shared_handle(os.fspath(name), _winapi.GENERIC_READ),
                _OPEN_TIMEOUT_SECONDS,
                lambda error: error.winerror == _ERROR_SHARING_VIOLATION,
            )
        except OSError as error:
            error.filename = name
            raise
        return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)


def is_volume_unreachable(error: OSError) -> bool:
    """Return whether a FileNotFoundError is about a Windows drive or share, and not a file.

    Errors from `open` carry no `winerror`, and an absent drive letter gives the same code as an
    absent directory. In both cases, the root of the volume is examined.
    """
    code: int | None = getattr(error, "winerror", None)
    if code not in (None, _ERROR_PATH_NOT_FOUND):
        return code != _ERROR_FILE_NOT_FOUND
    if sys.platform == "win32" and isinstance(error.filename, str | Path):
        try:
            Path(Path(error.filename).absolute().anchor).stat()
        except OSError as root_error:
            return not isinstance(root_error, PermissionError)
    return False
