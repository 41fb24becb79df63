"""Build dist/cutscore/, a standalone distribution that runs without Python."""

import shutil
import subprocess
import sys
from pathlib import Path

from PIL import ImageQt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

PACKAGING_DIRECTORY = Path(__file__).resolve().parent
ROOT = PACKAGING_DIRECTORY.parent
OUTPUT_DIRECTORY = ROOT / "dist" / "cutscore"
MAX_MEGABYTES = 300


def write_icon() -> None:
    image = QImage(256, 256, QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(str(ROOT / "resources" / "icons" / "cutscore.svg")).render(painter)
    (ROOT / "build").mkdir(exist_ok=True)
    ImageQt.fromqimage(image).save(ROOT / "build" / "cutscore.ico")


def main() -> str | None:
    write_icon()
    command = [sys.executable, "-m", "PyInstaller", "--noconfirm", "--log-level=WARN"]
    subprocess.run([*command, str(PACKAGING_DIRECTORY / "cutscore.spec")], cwd=ROOT, check=True)
    shutil.copy(ROOT / "build" / "THIRD-PARTY-NOTICES.txt", OUTPUT_DIRECTORY)
    if sys.platform == "linux":
        # Python's own libraries may carry debugging symbols. Stripping a wheel's can break them.
        python_libraries = [
            *OUTPUT_DIRECTORY.glob("_internal/libpython*"),
            *OUTPUT_DIRECTORY.glob("_internal/python3*/*/*.so"),
        ]
        if python_libraries:
            subprocess.run(["strip", "--strip-debug", *python_libraries], check=True)
        for name in ("add-to-desktop.sh", "cutscore.desktop", "cutscore-mime.xml"):
            shutil.copy(PACKAGING_DIRECTORY / name, OUTPUT_DIRECTORY)
    megabytes = sum(path.lstat().st_size for path in OUTPUT_DIRECTORY.rglob("*")) / 1e6
    print(f"Built {OUTPUT_DIRECTORY.relative_to(ROOT)}: {megabytes:.0f} MB.")
    return f"That is over {MAX_MEGABYTES} MB." if megabytes > MAX_MEGABYTES else None


if __name__ == "__main__":
    sys.exit(main())
