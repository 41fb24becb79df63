"""Dialogs that choose files and directories, and the paths of dropped files."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import (
    QFileDialog,
    QWidget,
)

from gui.app.message_boxes import confirm_action, report_errors
from gui.app.tasks import run_blocking_task
from scoring.common.output_guard import check_unencrypted_output, stat_if_exists
from scoring.common.paths import CASE_SUFFIX, REVIEW_SUFFIX
from scoring.store.encryption.keys import find_recorded_key

FileTypes = Mapping[str, Sequence[str]]
"""File type names, each mapped to its suffixes: {"PDF": [".pdf"]}."""

CASE_FILE_TYPES = {"Cutscore case": [CASE_SUFFIX]}
PDF_FILE_TYPES = {"PDF": [".pdf"]}


def _run_file_dialog(dialog: QFileDialog) -> list[Path]:
    paths = [Path(name) for name in dialog.selectedFiles()] if dialog.exec() else []
    dialog.deleteLater()
    return paths


def _create_file_dialog(parent: QWidget, title: str, file_types: FileTypes) -> QFileDialog:
    dialog = QFileDialog(parent, title)
    dialog.setNameFilters(
        [
            f"{name} ({' '.join(f'*{extension}' for extension in extensions)})"
            for name, extensions in file_types.items()
        ]
    )
    return dialog


def choose_files(
    parent: QWidget, title: str, file_types: FileTypes, *, multiple: bool = True
) -> list[Path]:
    dialog = _create_file_dialog(parent, title, {**file_types, "All files": [""]})
    modes = QFileDialog.FileMode
    dialog.setFileMode(modes.ExistingFiles if multiple else modes.ExistingFile)
    return _run_file_dialog(dialog)


def choose_file(parent: QWidget, title: str, file_types: FileTypes) -> Path | None:
    return next(iter(choose_files(parent, title, file_types, multiple=False)), None)


def choose_directory(parent: QWidget, title: str, initial_directory: str = "") -> Path | None:
    dialog = QFileDialog(parent, title, initial_directory)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    return next(iter(_run_file_dialog(dialog)), None)


def choose_save_path(
    parent: QWidget,
    title: str,
    file_types: FileTypes,
    suggested_path: str | Path,
    *,
    encrypted: bool = False,
) -> Path | None:
    """Prompt for an output path with a suffix from `file_types`. Return None if canceled.

    Replacing a file requires confirmation. A protected directory is rejected, and the dialog shown
    again, unless the file is a case or a review or is `encrypted` with its own password.
    """
    suffixes = (suffix for extensions in file_types.values() for suffix in extensions)
    is_unencrypted = not encrypted and {CASE_SUFFIX, REVIEW_SUFFIX}.isdisjoint(suffixes)
    while (
        path := _run_save_dialog(parent, title, file_types, suggested_path, is_unencrypted)
    ) and is_unencrypted:
        with report_errors(parent):
            run_blocking_task(
                parent, f"Looking in {path.parent}", partial(check_unencrypted_output, path)
            )
            break
        suggested_path = Path.home() / path.name
    return path


def _run_save_dialog(
    parent: QWidget,
    title: str,
    file_types: FileTypes,
    suggested_path: str | Path,
    is_unencrypted: bool,
) -> Path | None:
    dialog = _create_file_dialog(parent, title, file_types)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    filters = dialog.nameFilters()
    suffixes = {
        name: extensions[0] for name, extensions in zip(filters, file_types.values(), strict=True)
    }
    dialog.setDefaultSuffix(suffixes[filters[0]])
    dialog.filterSelected.connect(lambda name: dialog.setDefaultSuffix(suffixes[name]))
    if (directory := Path(suggested_path).parent) != Path():
        dialog.setDirectory(str(directory))  # Windows' dialog keeps only the name from selectFile.
    if is_unencrypted and find_recorded_key(dialog.directory().absolutePath()):
        dialog.setDirectory(str(Path.home()))
    dialog.selectFile(Path(suggested_path).name)
    if not (path := next(iter(_run_file_dialog(dialog)), None)):
        return None
    if not any(path.suffix.lower() in extensions for extensions in file_types.values()):
        path = path.with_name(f"{path.name}.{dialog.defaultSuffix()}")
        existing_stat = run_blocking_task(
            parent, f"Looking for {path.name}", partial(stat_if_exists, path)
        )
        if existing_stat and not confirm_action(
            parent, f"{path.name} already exists.", "Replace it"
        ):
            return None
    return path


def get_dropped_files(event: QDropEvent) -> list[Path]:
    return [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]


def accept_as_copy(event: QDropEvent) -> None:
    """Accept `event` as a copy, so that the file manager does not delete the source file."""
    event.setDropAction(Qt.DropAction.CopyAction)
    event.accept()
