"""Check for the Linux libraries that Qt requires. Qt itself aborts and names the wrong library."""

import ctypes
import json
import os
import sys

from resources import RESOURCE_DIRECTORY
from scoring.common.errors import InputError


def find_missing_libraries(*, x11: bool = True) -> dict[str, str]:
    """Return a mapping from each library that cannot be loaded to its Debian package."""
    required: dict[str, str] = json.loads(
        (RESOURCE_DIRECTORY / "system-libraries.json").read_bytes()
    )
    missing = {}
    for library, package in required.items():
        if x11 or not any(part in package for part in ("xcb", "x11")):
            try:
                ctypes.CDLL(library)
            except OSError:
                missing[library] = package
    return missing


def check_system_requirements() -> None:
    if sys.platform != "linux":
        return
    platform = os.environ.get("QT_QPA_PLATFORM") or (
        "wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
    )
    if missing := find_missing_libraries(x11=platform == "xcb"):
        raise InputError(
            f"The window needs system libraries that are missing: {', '.join(missing)}. On Debian "
            f"or Ubuntu, run: sudo apt-get install {' '.join(missing.values())}"
        )
    if platform == "xcb" and not os.environ.get("DISPLAY"):
        raise InputError("There is no screen for the window. For commands, see: cutscore --help")
