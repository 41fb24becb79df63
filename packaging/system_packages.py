"""Install Qt's system libraries, or print the command that installs them.

An argument of the form PROGRAM=PACKAGE also requests a program, and "libpython" requests the
library that PyInstaller needs. This runs before anything is installed, so it uses only the standard
library.
"""

import os
import shutil
import subprocess
import sys
from ctypes.util import find_library
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from gui.window.system_libraries import find_missing_libraries


def try_install_packages(packages: list[str]) -> bool:
    if not shutil.which("apt-get"):
        return False
    prefix = []
    if os.geteuid() != 0:
        if not shutil.which("sudo"):
            return False
        prefix = ["sudo"] if sys.stdin.isatty() else ["sudo", "--non-interactive"]
    print(f"Installing system packages: {' '.join(packages)}", flush=True)
    apt = [*prefix, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    subprocess.run([*apt, "update"], check=False)
    command = [*apt, "install", "--no-install-recommends", *packages]
    return subprocess.run(command, check=False, stdout=subprocess.DEVNULL).returncode == 0


def main(arguments: list[str]) -> str | None:
    if sys.platform != "linux":
        return None
    program_packages = dict(pair.split("=") for pair in arguments if "=" in pair)
    packages = [*find_missing_libraries().values()]
    packages += [
        package for program, package in program_packages.items() if not shutil.which(program)
    ]
    # Debian packages libpython separately from Python.
    python = f"python{sys.version_info.major}.{sys.version_info.minor}"
    if "libpython" in arguments and sys.base_prefix == "/usr" and not find_library(python):
        packages.append(f"lib{python}")
    if not packages or try_install_packages(packages):
        return None
    return (
        "Cutscore needs system packages that it could not install. Have an administrator run "
        "this line (or your distribution's equivalent), then try again:\n\n"
        f"    sudo apt-get update && sudo apt-get install {' '.join(packages)}\n"
    )


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
