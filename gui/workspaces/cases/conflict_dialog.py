"""Dialog that compares two conflicting copies of a case and records the user's choice."""

from functools import partial
from pathlib import Path
from typing import override

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHeaderView, QRadioButton, QTableWidget, QTableWidgetItem

from gui.app.form_dialog import FormDialog
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from gui.reports.content.conflicts import build_comparison
from gui.widgets.controls import create_label
from gui.widgets.layouts import create_column
from scoring.archive.case_summary import CaseSummary
from scoring.archive.conflict_resolution import (
    CaseCopy,
    has_same_seal,
    keep_copy,
    read_case_copy,
    separate_copy,
)
from scoring.archive.listing import Archive
from scoring.common.errors import InputError
from scoring.tables.table import Table

_EXPLANATION = (
    "The copy that you set aside is not deleted: it stays in its folder, and is no longer counted. "
    "The copy that you keep records your choice, and takes over the reviews and ground truth that "
    'it lacks. A verdict of "Supported" is taken over only if the copies otherwise agree.'
)
_DAMAGED_COPY = "Copy {number} has a damaged attachment, so it cannot be kept."
_LABEL_COLUMN_WIDTH = 190


def resolve_conflict(shell: Shell, archive: Archive, entry: CaseSummary) -> None:
    """Compare `entry` with the file that `archive.get_file_to_compare` returns for it."""
    other_file = archive.get_file_to_compare(entry)
    assert other_file
    files = sorted([entry.file, other_file], key=len)
    paths = list(map(Path, files))
    _check_saved(shell, paths)
    first, second = run_blocking_task(
        shell, "Reading the copies", lambda: list(map(read_case_copy, paths))
    )
    names = archive.format_name(files[0]), archive.format_name(files[1])
    ConflictDialog(shell, first, second, names).run()


def _check_saved(shell: Shell, paths: list[Path]) -> None:
    for window in shell.windows:
        if (path := window.document.path) and window.document.is_modified and path in paths:
            raise InputError(f"{path.name} is open with unsaved changes. Save or close it first.")


class ConflictDialog(FormDialog):
    """Side-by-side comparison of two copies.

    It has no default choice, so Enter resolves nothing.
    """

    def __init__(
        self, shell: Shell, first: CaseCopy, second: CaseCopy, names: tuple[str, str]
    ) -> None:
        self._shell, self._first, self._second = shell, first, second
        self.table = _ComparisonTable(build_comparison(first.case, second.case, names))
        self.keep_first_radio = QRadioButton("Keep copy &1, and set aside copy 2")
        self.keep_second_radio = QRadioButton("Keep copy &2, and set aside copy 1")
        self.keep_both_radio = QRadioButton("These are two &different examinations. Count both.")
        self.keep_first_radio.setEnabled(not first.is_damaged)
        self.keep_second_radio.setEnabled(not second.is_damaged)
        self.keep_both_radio.setEnabled(
            not (first.is_damaged or second.is_damaged or has_same_seal(first.case, second.case))
        )
        damage_labels = [
            create_label(_DAMAGED_COPY.format(number=number), "error")
            for number, copy in enumerate((first, second), 1)
            if copy.is_damaged
        ]
        content = create_column(
            (self.table, 1),
            *damage_labels,
            self.keep_first_radio,
            self.keep_second_radio,
            self.keep_both_radio,
            create_label(_EXPLANATION, "muted"),
        )
        super().__init__(shell, "Compare copies", content, self._apply_choice)
        self.resize(min(1000, shell.width() - 40), shell.height() - 60)

    def _apply_choice(self) -> None:
        if self.keep_first_radio.isChecked():
            self._keep_copy(self._first, self._second)
        elif self.keep_second_radio.isChecked():
            self._keep_copy(self._second, self._first)
        elif self.keep_both_radio.isChecked():
            self._separate_copies()
        else:
            raise InputError("Choose the copy to keep.")

    def _keep_copy(self, kept: CaseCopy, rejected: CaseCopy) -> None:
        task = partial(keep_copy, kept, rejected, self._shell.preferences.user_name)
        resolution = run_blocking_task(self, f"Saving {kept.path.name}", task)
        self._reload_windows([kept.path, rejected.path], resolution.kept_copy)
        self._shell.show_status(
            f"Kept {resolution.kept_copy.path.name}. The other copy is "
            f"{resolution.set_aside_path.name}."
        )

    def _separate_copies(self) -> None:
        task = partial(separate_copy, self._second, self._first, self._shell.preferences.user_name)
        separated = run_blocking_task(self, f"Saving {self._second.path.name}", task)
        self._reload_windows([separated.path], separated)
        self._shell.show_status("Both examinations are now counted.")

    def _reload_windows(self, paths: list[Path], current: CaseCopy) -> None:
        """Show `current` in the first window that has one of `paths` open, and clear any other."""
        documents = [
            window.document for window in self._shell.windows if window.document.path in paths
        ]
        for document in documents[:1]:
            document.load(current.case, current.path)
        for document in documents[1:]:
            document.load(self._shell.preferences.create_case())


class _ComparisonTable(QTableWidget):
    """Read-only table with word wrap, because two texts may differ only at their ends."""

    def __init__(self, table: Table) -> None:
        super().__init__(len(table.rows), len(table.header))
        self.setAccessibleName(table.title)
        self.setHorizontalHeaderLabels(table.header)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.setVerticalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
        self.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.setTabKeyNavigation(False)
        self.setAlternatingRowColors(True)
        self.setShowGrid(False)
        self.verticalHeader().hide()
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setSectionsClickable(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Fixed)
        header.resizeSection(0, _LABEL_COLUMN_WIDTH)
        bold_font = self.font()
        bold_font.setBold(True)
        for row_index, values in enumerate(table.rows):
            for column_index, value in enumerate(values):
                item = QTableWidgetItem(str(value))
                item.setTextAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop)
                if row_index in table.emphasized_rows:
                    item.setFont(bold_font)
                self.setItem(row_index, column_index, item)

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.resizeRowsToContents()
