"""License notices for everything in the frozen build. A missing license fails the build."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from importlib.metadata import Distribution, distributions
from pathlib import Path

from rust_crates import format_crate_notices

PACKAGING_DIRECTORY = Path(__file__).resolve().parent

_LICENSE_FILE_PATTERN = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_CODE_SUFFIXES = (".py", ".pyc", ".pyi", ".so", ".pyd", ".dll", ".dylib")
# Qt's wheels contain no license, or only the commercial one. The LGPL supplements the GPL.
_QT_PACKAGE_PATTERN = re.compile(r"pyside6|shiboken6", re.IGNORECASE)
_LGPL_FILES = [
    PACKAGING_DIRECTORY / "licenses" / "LGPL-3.0.txt",
    PACKAGING_DIRECTORY / "licenses" / "GPL-3.0.txt",
]
_PREFACE = """Cutscore includes the software below, each under its own license.

Qt, PySide6 and Shiboken6 (copyright The Qt Company Ltd. and other contributors) and python-bidi
are used under the GNU Lesser General Public License. They are unchanged. The Qt and PySide6
libraries are separate files in _internal/, which you may replace; their source is published at
code.qt.io. Qt holds third-party code of its own, listed at doc.qt.io under "Third-Party Code Used
in Qt". certifi is used unchanged under the Mozilla Public License; its source is published at
github.com/certifi/python-certifi.
"""


def build_notices(bundled_paths: Iterable[str]) -> str:
    """Return the license notices for the files whose source paths are `bundled_paths`."""
    paths = set(map(_normalize_path, bundled_paths))
    python_licenses = [
        Path(directory, name)
        for directory in (sysconfig.get_path("stdlib"), sys.base_prefix)
        for name in ("LICENSE.txt", "LICENSE_PYTHON.txt")  # The second is conda's, on Windows.
    ]
    crate_notices = {}
    licenses = {
        f"Python {sys.version.split()[0]}": python_licenses,
        "DejaVu fonts": [PACKAGING_DIRECTORY.parent / "resources" / "fonts" / "LICENSE.txt"],
    }
    for package in sorted(distributions(), key=lambda package: package.name.lower()):
        package_paths = paths & {
            _normalize_path(str(file.locate())) for file in package.files or ()
        }
        paths -= package_paths
        if package_paths and package.name != "cutscore":
            title = f"{package.name} {package.version}"
            licenses[title] = _find_license_files(package)
            crate_notices[title] = format_crate_notices(package)
    for path in sorted(map(Path, paths)):
        if path.is_relative_to(_normalize_path(sysconfig.get_path("purelib"))):
            raise SystemExit(f"{path} belongs to no installed package, so its license is unknown.")
        if path.is_relative_to("/usr/lib") and re.match(r"lib.*\.so", path.name):
            licenses[path.name] = _find_copyright_files(path)
    sections = (
        f"{_format_section(title, files)}\n{crate_notices.get(title, '')}"
        for title, files in licenses.items()
    )
    return "\n".join([_PREFACE, *sections])


def _normalize_path(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))


def _find_license_files(package: Distribution) -> list[Path]:
    if _QT_PACKAGE_PATTERN.match(package.name):
        return _LGPL_FILES
    files = [file for file in package.files or () if _LICENSE_FILE_PATTERN.search(str(file))]
    fallback_path = PACKAGING_DIRECTORY / "licenses" / f"{package.name}.txt"
    return [
        *(Path(file.locate()) for file in files if file.suffix not in _CODE_SUFFIXES),
        fallback_path,
    ]


def _find_copyright_files(library: Path) -> list[Path]:
    """Return candidate license files for `library`: the one in licenses/, and Debian's."""
    files = [PACKAGING_DIRECTORY / "licenses" / f"{library.name.partition('.')[0]}.txt"]
    if shutil.which("dpkg-query"):
        command = ["dpkg-query", "--search", f"*/{library.name}"]
        owners = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        files.append(Path("/usr/share/doc", owners.partition(":")[0], "copyright"))
    return files


def _format_section(title: str, files: list[Path]) -> str:
    texts = [file.read_text("utf-8", "replace") for file in files if file.is_file()]
    if not any(map(str.strip, texts)):
        raise SystemExit(
            f"{title} is bundled and has no license text. Supply it as packaging/licenses/NAME.txt."
        )
    return "\n".join(["=" * 80, title, "=" * 80, *dict.fromkeys(texts)])
