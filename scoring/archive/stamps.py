"""File stamps (times, size and inode), which the index uses to detect changed files."""

import os
import struct
import sys
from collections.abc import Iterable

from scoring.store.user_data.index import FileStamp, to_file_stamp

_FILE_FULL_DIRECTORY_INFO = 14
_FILE_LIST_DIRECTORY = 1
_FILE_SHARE_ALL = 7
_FILE_FLAG_BACKUP_SEMANTICS = 0x0200_0000
_BUFFER_BYTES = 65_536
_ENTRY_HEADER = struct.Struct("<I28xq20xI4x")
"""NextEntryOffset, ChangeTime and FileNameLength of a FILE_FULL_DIR_INFO."""
_UNIX_EPOCH_FILETIME = 116_444_736_000_000_000
_NANOSECONDS_PER_TICK = 100


def read_stamps(directory: str, entries: Iterable[os.DirEntry[str]]) -> dict[str, FileStamp | None]:
    """Return the stamp of each of `entries` by path, or None if a change might not alter it.

    An entry that is not a readable regular file is omitted.
    """
    stamps: dict[str, FileStamp | None] = {}
    change_times: dict[str, int] | None = None
    for entry in entries:
        try:
            if not entry.is_file():
                continue
            stamp = stamps[entry.path] = to_file_stamp(entry.stat())
        except OSError:
            continue
        if sys.platform == "win32":
            # On Windows, st_ctime is the creation time, which an edit does not change.
            if change_times is None:
                change_times = _read_change_times(directory)
            change_time = None if entry.is_symlink() else change_times.get(entry.name)
            stamps[entry.path] = (stamp[0], change_time, *stamp[2:]) if change_time else None
    return stamps


if sys.platform == "win32":
    import _winapi
    import ctypes

    def _read_change_times(directory: str) -> dict[str, int]:
        """Return each entry's ChangeTime, in nanoseconds since 1970, without opening any file.

        An entry is omitted if the query fails or its file system, such as FAT, has no such time.
        """
        change_times: dict[str, int] = {}
        try:
            handle = _winapi.CreateFile(
                directory,
                _FILE_LIST_DIRECTORY,
                _FILE_SHARE_ALL,
                _winapi.NULL,
                _winapi.OPEN_EXISTING,
                _FILE_FLAG_BACKUP_SEMANTICS,
                _winapi.NULL,
            )
        except OSError:
            return change_times
        buffer = ctypes.create_string_buffer(_BUFFER_BYTES)
        try:
            while ctypes.windll.kernel32.GetFileInformationByHandleEx(
                ctypes.c_void_p(handle), _FILE_FULL_DIRECTORY_INFO, buffer, _BUFFER_BYTES
            ):
                change_times |= _parse_change_times(buffer.raw)
        finally:
            _winapi.CloseHandle(handle)
        return change_times


def _parse_change_times(data: bytes) -> dict[str, int]:
    change_times, offset = {}, 0
    while True:
        next_offset, ticks, name_length = _ENTRY_HEADER.unpack_from(data, offset)
        name_start = offset + _ENTRY_HEADER.size
        name = data[name_start : name_start + name_length].decode("utf-16-le", "surrogatepass")
        if ticks > _UNIX_EPOCH_FILETIME:
            change_times[name] = (ticks - _UNIX_EPOCH_FILETIME) * _NANOSECONDS_PER_TICK
        if not next_offset:
            return change_times
        offset += next_offset
