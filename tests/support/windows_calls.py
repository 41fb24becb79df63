"""Win32 calls that simulate file access by virus scanners, other users and administrators."""

import ctypes
import sys
import threading
from contextlib import contextmanager

import pytest

windows_only = pytest.mark.skipif(sys.platform != "win32", reason="it makes Win32 calls")

SHARE_NONE, SHARE_READ_WRITE, SHARE_ALL = 0, 3, 7
_BACKUP_SEMANTICS = 0x02000000
_ACCESS_DACL = 4


def _open_handle(path, share_mode):
    import _winapi

    return _winapi.CreateFile(
        str(path), _winapi.GENERIC_READ, share_mode, 0, _winapi.OPEN_EXISTING, _BACKUP_SEMANTICS, 0
    )


@contextmanager
def hold_open(path, share_mode=SHARE_READ_WRITE, release_after_seconds=None):
    """Keep a handle to the file or directory until the block ends or the delay has passed."""
    import _winapi

    handle, released = _open_handle(path, share_mode), threading.Event()

    def close_handle():
        released.wait(release_after_seconds)
        _winapi.CloseHandle(handle)

    (thread := threading.Thread(target=close_handle)).start()
    try:
        yield
    finally:
        released.set()
        thread.join()


def set_hidden_system_attributes(path):
    assert ctypes.windll.kernel32.SetFileAttributesW(str(path), 6)


def get_access_list(path):
    """Return the DACL of `path` in SDDL."""
    advapi32, size, text = ctypes.windll.advapi32, ctypes.c_ulong(), ctypes.c_wchar_p()
    descriptor = ctypes.create_string_buffer(4096)
    assert advapi32.GetFileSecurityW(str(path), _ACCESS_DACL, descriptor, 4096, ctypes.byref(size))
    assert advapi32.ConvertSecurityDescriptorToStringSecurityDescriptorW(
        descriptor, 1, _ACCESS_DACL, ctypes.byref(text), None
    )
    return text.value


def set_access_list(path, sddl):
    advapi32, descriptor = ctypes.windll.advapi32, ctypes.c_void_p()
    assert advapi32.ConvertStringSecurityDescriptorToSecurityDescriptorW(
        sddl, 1, ctypes.byref(descriptor), None
    )
    assert advapi32.SetFileSecurityW(str(path), _ACCESS_DACL, descriptor)


def find_absent_drive():
    drive_mask = ctypes.windll.kernel32.GetLogicalDrives()
    return next(f"{chr(65 + index)}:\\" for index in range(16, 26) if not drive_mask >> index & 1)
