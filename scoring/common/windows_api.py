"""The Win32 calls that the standard library does not wrap. Import it on Windows only."""

import ctypes
import msvcrt
import os
import struct
import sys
from ctypes import byref, wintypes

from scoring.common import file_access

assert sys.platform == "win32"

_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
_advapi32 = ctypes.WinDLL("advapi32", use_last_error=True)

_SE_FILE_OBJECT = 1
_SE_DACL_PROTECTED = 0x1000
_DACL_SECURITY_INFORMATION = 4
_PROTECTED_DACL_SECURITY_INFORMATION = 0x80000000
_UNPROTECTED_DACL_SECURITY_INFORMATION = 0x20000000
_DELETE_ACCESS = 0x10000
_FILE_RENAME_INFO_EX = 22
_RENAME_REPLACE_WITH_POSIX_SEMANTICS = 3
_MB_ICONERROR = 0x10


def copy_access_list(source: str, target: str) -> None:
    """Give `target` the DACL of `source`, if the file system has DACLs and permits the change."""
    dacl, descriptor = wintypes.LPVOID(), wintypes.LPVOID()
    outputs = (None, None, byref(dacl), None, byref(descriptor))
    if _advapi32.GetNamedSecurityInfoW(
        source, _SE_FILE_OBJECT, _DACL_SECURITY_INFORMATION, *outputs
    ):
        return
    try:
        control, revision = wintypes.WORD(), wintypes.DWORD()
        _advapi32.GetSecurityDescriptorControl(descriptor, byref(control), byref(revision))
        inheritance = (
            _PROTECTED_DACL_SECURITY_INFORMATION
            if control.value & _SE_DACL_PROTECTED
            else _UNPROTECTED_DACL_SECURITY_INFORMATION
        )
        information = wintypes.DWORD(_DACL_SECURITY_INFORMATION | inheritance)
        if dacl:  # Setting a null DACL would grant everyone full access.
            _advapi32.SetNamedSecurityInfoW(
                target, _SE_FILE_OBJECT, information, None, None, dacl, None
            )
    finally:
        _kernel32.LocalFree(descriptor)


def encrypt_with_efs(path: str) -> None:
    """Encrypt the closed file at `path` with Windows' Encrypting File System."""
    if not _advapi32.EncryptFileW(path):
        raise ctypes.WinError(ctypes.get_last_error())


def replace_open_file(source: str, target: str) -> bool:
    """Rename `source` over `target` while readers that share delete access still hold `target`.

    Returns False on failure. Only local NTFS volumes support this rename.
    """
    name = os.path.abspath(target).encode("utf-16-le", "surrogatepass")  # noqa: PTH100
    # FILE_RENAME_INFO: Flags, RootDirectory, FileNameLength, and FileName with its terminator.
    header = struct.pack("IPI", _RENAME_REPLACE_WITH_POSIX_SEMANTICS, 0, len(name))
    information = header + name + bytes(2)
    try:
        handle = wintypes.HANDLE(file_access.create_shared_handle(source, _DELETE_ACCESS))
    except OSError:
        return False
    try:
        buffer = ctypes.create_string_buffer(information)
        return bool(
            _kernel32.SetFileInformationByHandle(handle, _FILE_RENAME_INFO_EX, buffer, len(buffer))
        )
    finally:
        _kernel32.CloseHandle(handle)


def is_console(descriptor: int) -> bool:
    """Return whether `descriptor` is a console. `isatty` is also true of NUL and serial ports."""
    handle = wintypes.HANDLE(msvcrt.get_osfhandle(descriptor))
    return bool(_kernel32.GetConsoleMode(handle, byref(wintypes.DWORD())))


def show_error_box(message: str) -> None:
    """Show `message` in a native message box, which needs neither a console nor Qt."""
    ctypes.WinDLL("user32").MessageBoxW(None, message, "Cutscore", _MB_ICONERROR)
