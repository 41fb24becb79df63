"""Create or update a virtual environment that holds Cutscore and its pinned libraries.

Usage: create_environment.py DIRECTORY [EXTRAS], where EXTRAS is comma-separated.

This runs before anything is installed, and must be able to tell an old interpreter that it is too
old. It therefore uses only the standard library, and no syntax newer than Python 3.6.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONSTRAINTS_PATH = ROOT / "packaging" / "constraints.txt"
MIN_PYTHON_VERSION = (3, 14)
SOURCES = ("main.py", "gui", "montecarlo", "resources", "scoring")


def check_python_version(version: "tuple[int, int]") -> None:
    """Exit with a message if `version` is below `MIN_PYTHON_VERSION`."""
    if version < MIN_PYTHON_VERSION:
        required = ".".join(map(str, MIN_PYTHON_VERSION))
        sys.exit(
            f"Cutscore needs Python {required} or later, and {sys.executable} is Python "
            f"{version[0]}.{version[1]}. Install a newer Python and name it, as in:\n\n"
            f"    make run PYTHON=python{required}\n"
        )


def get_interpreter(directory: Path) -> Path:
    return directory / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def is_current(directory: Path) -> bool:
    """Return whether `directory` is a working environment of the running Python's minor version."""
    config = directory / "pyvenv.cfg"
    if not config.is_file() or not get_interpreter(directory).exists():
        return False
    lines = config.read_text("utf-8").splitlines()
    settings = {key.strip(): value.strip() for key, _, value in (x.partition("=") for x in lines)}
    # venv writes "version", and uv writes "version_info".
    version = settings.get("version") or settings.get("version_info", "")
    return version.split(".")[:2] == [str(part) for part in sys.version_info[:2]]


def create_environment(directory: Path) -> None:
    """Create an empty environment, replacing one that another Python version made."""
    if (directory / "pyvenv.cfg").is_file():
        print(f"Rebuilding {directory}, which another version of Python made.", flush=True)
    elif directory.exists() and any(directory.iterdir()):
        sys.exit(f"{directory} is not a virtual environment. Move it away, then try again.")
    # Debian's Python has no ensurepip, so the running Python's pip installs into it.
    venv.create(directory, clear=True, symlinks=os.name != "nt")


def install_project(directory: Path, extras: str) -> None:
    """Install Cutscore with `extras`, unless the same requirements are already installed."""
    requirements = (ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS_PATH.read_bytes()
    digest = hashlib.sha256(requirements + os.fsencode(ROOT)).hexdigest()
    stamp = directory / f"installed-{extras or 'app'}"
    if stamp.is_file() and stamp.read_text("ascii") == digest:
        return
    print(f"Installing Cutscore's libraries into {directory}.", flush=True)
    interpreter = str(get_interpreter(directory).absolute())
    pip = [sys.executable, "-m", "pip", "--python", interpreter, "install"]
    options = ["--only-binary", ":all:", "--constraint", str(CONSTRAINTS_PATH)]
    project = f"{ROOT}[{extras}]" if extras else str(ROOT)
    if subprocess.run([*pip, *options, "--editable", project], check=False).returncode:
        sys.exit("The libraries could not be installed. The lines above give the cause.")
    # An editable install leaves the source uncompiled, which slows every start.
    subprocess.run([interpreter, "-m", "compileall", "-q", *SOURCES], cwd=ROOT, check=True)
    for stamp_path in {stamp, directory / "installed-app"}:
        stamp_path.write_text(digest, "ascii")


def main(directory: str, extras: str = "") -> None:
    check_python_version((sys.version_info.major, sys.version_info.minor))
    if not is_current(Path(directory)):
        create_environment(Path(directory))
    install_project(Path(directory), extras)


if __name__ == "__main__":
    main(*sys.argv[1:])
