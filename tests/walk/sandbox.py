"""A sandbox that confines the walk's writes to its directory and blocks printing and opening
URLs.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from PySide6.QtGui import QDesktopServices
from PySide6.QtPrintSupport import QPageSetupDialog, QPrintDialog, QPrintPreviewDialog
from PySide6.QtWidgets import QFileDialog

from resources import RESOURCE_DIRECTORY

WRITE_FLAGS = os.O_WRONLY | os.O_RDWR
PATH_ARGUMENTS_BY_EVENT = {"os.remove": [0], "os.rmdir": [0], "os.rename": [0, 1], "os.mkdir": [0]}


def enter_sandbox(directory):
    """Set up the sandbox in `directory`, and return the directory of files to open and save."""
    file_directory = directory / "files"
    shutil.copytree(RESOURCE_DIRECTORY / "examples", file_directory)
    shutil.copytree(RESOURCE_DIRECTORY.parent / "tests" / "sheets", file_directory / "sheets")
    os.environ["CUTSCORE_HOME"] = str(directory / "home")
    tempfile.tempdir = str(directory)
    os.chdir(file_directory)
    for dialog in (QPrintDialog, QPrintPreviewDialog, QPageSetupDialog):
        dialog.exec = lambda _: 0
    QDesktopServices.openUrl = lambda _: True

    def check_audit_event(event, arguments):
        is_write = event == "open" and arguments[2] & WRITE_FLAGS
        for argument_index in [0] if is_write else PATH_ARGUMENTS_BY_EVENT.get(event, ()):
            if (
                not isinstance(arguments[argument_index], int)
                and arguments[argument_index] != os.devnull
            ):
                path = Path(os.fsdecode(arguments[argument_index])).resolve()
                is_allowed = path.is_relative_to(directory) or "__pycache__" in path.parts
                assert is_allowed, f"the walk would write to {path}"

    sys.addaudithook(check_audit_event)
    return file_directory


def choose_random_paths(dialog, file_directory, rng):
    """Return a random selection for a file dialog, usually a file that matches its filter."""
    if rng.random() < 0.1:
        return []
    all_paths = sorted(path for path in file_directory.rglob("*") if not path.name.startswith("."))
    if dialog.fileMode() == QFileDialog.FileMode.Directory:
        return [rng.choice([file_directory, *filter(Path.is_dir, all_paths)])]
    is_save_dialog = dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave
    filters = dialog.nameFilters()
    suffixes = (
        rng.choice(filters if is_save_dialog else filters[:1]).rpartition("(")[2][:-1].split()
    )
    if is_save_dialog and rng.random() < 0.85:
        return [
            file_directory / "archive" / f"{rng.randrange(10**6)}{rng.choice(suffixes).strip('*')}"
        ]
    matching_paths = [path for path in all_paths if f"*{path.suffix}" in suffixes]
    file_paths = list(filter(Path.is_file, all_paths))
    return [rng.choice(matching_paths if matching_paths and rng.random() < 0.85 else file_paths)]
