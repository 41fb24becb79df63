# PyInstaller's recipe. Run packaging/freeze.py, which prepares the icon and adds the notices.
import re
import sys
from pathlib import Path

ROOT = Path(SPECPATH).parent
sys.path[:0] = [str(ROOT), SPECPATH]
from notices import build_notices
from resources import __version__
from unused_files import is_unused

# Commands, workspaces and menu entries are imported by name, which PyInstaller cannot see.
OWN = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in ("gui", "montecarlo", "scoring")
    for path in (ROOT / package).rglob("*.py")
]
DATA = [
    (str(path), str(Path(target) / path.parent.relative_to(ROOT / source)))
    for source, target in (("resources", "resources"), ("docs", "resources/manual"))
    for path in (ROOT / source).rglob("*")
    if path.is_file() and not {"__pycache__", "models"} & set(path.relative_to(ROOT).parts)
]
# The cues extra holds GPL code and stays out. The rest is unused, or only for development.
# ssl must stay in: pyHanko imports its network code, though Cutscore never calls that.
EXCLUDED = """
    av cv2 parselmouth readline tkinter
    pandas sklearn statsmodels matplotlib pytest hypothesis mypy setuptools pygments rich psutil
    PySide6.QtNetwork PySide6.QtQml PySide6.QtQuick PySide6.QtSql PySide6.QtDBus
    aiohttp._http_parser aiohttp._http_writer aiohttp._websocket.mask aiohttp._websocket.reader_c
    lxml.html lxml.isoschematron lxml.objectify lxml.sax
    pyqtgraph.opengl pyqtgraph.examples PIL._avif PIL.AvifImagePlugin PIL.ImageTk
    scipy.cluster scipy.fft scipy.integrate scipy.interpolate scipy.io scipy.ndimage
    scipy.optimize scipy.signal scipy.spatial scipy.stats scipy.sparse.csgraph scipy.sparse.linalg
""".split()


def needed(entry):
    """On Linux, Qt's system libraries come from the user's system, to match its drivers."""
    name, source, _ = entry
    system = sys.platform == "linux" and source.startswith(("/lib", "/usr/lib"))
    for_python = "python" in source or re.match(r"lib(ffi|bz2|lzma|expat|mpdec|uuid|ssl|crypto)", name)
    return not is_unused(name) and (not system or for_python)


def prefer_python_library(entry):
    """Replace a system library by Python's own copy, which its modules were linked against."""
    name, source, kind = entry
    own_copy = Path(sys.base_prefix, "lib", name)
    is_shadowed = source.startswith(("/lib", "/usr/lib")) and own_copy.is_file()
    return (name, str(own_copy), kind) if is_shadowed else entry


def windows_version():
    from PyInstaller.utils.win32 import versioninfo as info

    numbers = (*map(int, __version__.split(".")), 0)
    strings = {"ProductName": "Cutscore", "FileDescription": "Cutscore"}
    strings |= {"ProductVersion": __version__, "FileVersion": __version__}
    table = info.StringTable("040904B0", [info.StringStruct(*pair) for pair in strings.items()])
    language = info.VarFileInfo([info.VarStruct("Translation", [0x0409, 1200])])
    fixed = info.FixedFileInfo(filevers=numbers, prodvers=numbers)
    return info.VSVersionInfo(fixed, [info.StringFileInfo([table]), language])


found = Analysis(
    [str(ROOT / "main.py")],
    datas=DATA,
    hiddenimports=OWN,
    excludes=EXCLUDED,
    # python-docx opens docx/parts/../templates, so the folder docx/parts must exist.
    module_collection_mode={"docx.parts": "pyz+py"},
)
files = [prefer_python_library(entry) for entry in found.binaries + found.datas if needed(entry)]
# A link's entry gives its target within the folder, and a namespace package has no file.
entries = [*found.pure, *found.scripts, *files]
sources = [source for _, source, _ in entries if source and Path(source).is_file()]
(ROOT / "build" / "THIRD-PARTY-NOTICES.txt").write_text(build_notices(sources), "utf-8")
archive = PYZ(found.pure)
options = {"exclude_binaries": True, "upx": False}
if sys.platform == "win32":
    options |= {"icon": str(ROOT / "build" / "cutscore.ico"), "version": windows_version()}
programs = [EXE(archive, found.scripts, name="cutscore", console=True, **options)]
if sys.platform == "win32":
    programs.append(EXE(archive, found.scripts, name="cutscore-window", console=False, **options))
COLLECT(*programs, files, name="cutscore", upx=False)
