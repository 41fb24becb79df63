"""Cases workspace, which searches and opens a directory's cases and exports their log."""

from functools import partial
from pathlib import Path
from typing import override

from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QStackedWidget, QWidget

from gui.actions.export import TABLE_FILE_TYPES
from gui.app.file_dialogs import choose_save_path
from gui.app.shell import Shell
from gui.reports.content.omissions import format_failures
from gui.reports.content.protection import PROTECTION_PROMPT
from gui.widgets.controls import (
    create_button,
    create_label,
    create_menu_button,
    set_help_text,
    set_label_text,
)
from gui.widgets.job_bar import JobBar
from gui.widgets.layouts import (
    create_card,
    create_column,
    create_container,
    create_empty_state,
    create_row,
)
from gui.workspaces.cases.case_list import CaseFilterBar, CaseListView
from scoring.archive.case_summary import CaseSummary
from scoring.archive.listing import SHARED_NUMBER_MESSAGE, Archive, read_archive
from scoring.archive.search import CaseListing
from scoring.common.errors import InputError
from scoring.common.formatting import format_plural
from scoring.common.progress import Progress
from scoring.store.policies import find_policy

_NO_DIRECTORY_TEXTS = (
    "Keep your cases in one folder",
    "Choose the folder where you, or your whole unit, save cases. They are listed here, with those "
    "in its subfolders, to search, open and log.",
)
_NOT_LISTED_TEXTS = ("Not listed yet", "The cases appear once the folder has been read.")
_MAX_SKIPPED_SHOWN = 3


class CasesWorkspace(QWidget):
    """Workspace that rereads the cases directory each time it is shown."""

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self._directory = ""
        self._listing: CaseListing | None = None
        self.filters, self.list = CaseFilterBar(), CaseListView()
        self._read_job_bar, self._export_job_bar = JobBar(shell.jobs), JobBar(shell.jobs)
        self._directory_label = create_label(role="muted", wrap=False)
        self._directory_label.setSizePolicy(
            QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred
        )
        self.count_label, self.error_label = create_label(role="muted"), create_label(role="error")
        self._open_button = create_button("Open", self._open_selected, primary=True)
        self._new_window_button = create_button("Open in a new window", self._open_in_new_window)
        self._truth_button = create_button("Ground truth…", self._record_truth)
        self._compare_button = create_button("Compare copies…", self._compare_copies)
        self._compare_button.hide()
        self.details_label = create_label(role="muted")
        self._refresh_button = create_button("Refresh", self.refresh)
        self._retry_button = create_button("Try again", self.refresh)
        self._retry_button.hide()
        choose_button = create_button("Choose folder…", self._choose_directory, primary=True)
        self._empty_page = create_empty_state(
            *_NO_DIRECTORY_TEXTS, self._retry_button, choose_button
        )
        self._pages = QStackedWidget()
        self.protection_button = create_button("Protection…", self._manage_protection)
        self.protection_banner = create_card(
            create_row(
                (create_label(PROTECTION_PROMPT), 1),
                create_button("Protect this folder…", self._manage_protection, primary=True),
                create_button("Not now", self._decline_protection),
            )
        )
        self.protection_banner.hide()
        self._build_layout()
        self.filters.changed.connect(self._apply_filters)
        self.list.sort_changed.connect(self._apply_filters)
        self.list.activated.connect(self._activate_selected)
        self.list.selectionModel().selectionChanged.connect(self._show_selection)
        self.filters.search.returnPressed.connect(self._focus_first_result)
        shell.preferences_changed.connect(self._on_preferences_changed)
        shell.protection_changed.connect(self._reset_listing)
        self.setFocusProxy(self.filters.search)
        keys = QKeySequence.StandardKey
        QShortcut(keys.Find, self).activated.connect(self.filters.search.setFocus)
        QShortcut(keys.Refresh, self).activated.connect(self.refresh)

    def _build_layout(self) -> None:
        export = create_menu_button("Export log")
        self.export_menu = export.menu()
        self.export_menu.addAction("With names…", partial(self._export_log, include_names=True))
        self.export_menu.addAction("Without names…", partial(self._export_log, include_names=False))
        buttons = (export, self._truth_button, self._new_window_button, self._open_button)
        footer = create_row((self.count_label, 2), (self._export_job_bar, 1), *buttons)
        self._pages.addWidget(self._empty_page)
        message_row = create_row(
            (create_column(self.error_label, self.details_label), 1), self._compare_button
        )
        self._pages.addWidget(
            create_container(create_column(self.filters, (self.list, 1), message_row, footer))
        )
        header = create_row(
            create_label("Cases", "title", wrap=False),
            (self._directory_label, 1),
            (self._read_job_bar, 1),
            self._refresh_button,
            self.protection_button,
            create_button("Choose folder…", self._choose_directory),
        )
        self.setLayout(create_column(header, self.protection_banner, (self._pages, 1)))

    @override
    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.refresh()

    def _choose_directory(self) -> None:
        from gui.actions.directory_protection import choose_cases_directory

        choose_cases_directory(self._shell)

    def _manage_protection(self) -> None:
        from gui.actions.directory_protection import manage_protection

        manage_protection(self._shell)

    def _decline_protection(self) -> None:
        self._shell.set_preferences(unprotected_directory=self._directory)
        self.protection_banner.hide()

    def _reset_listing(self) -> None:
        """Discard the listing and reload it, because its decryption key may have been cleared."""
        self._read_job_bar.cancel()
        self.filters.search.clear()
        self._directory = ""
        if self._listing:
            self.list.show_rows(CaseListing(Archive(Path(), ())), [])
        if self._shell.preferences.archive_directory:
            self._show_empty_state(*_NOT_LISTED_TEXTS)
        if self.isVisible():
            self.refresh()

    def _on_preferences_changed(self) -> None:
        if self.isVisible() and self._shell.preferences.archive_directory != self._directory:
            self.refresh()

    def refresh(self) -> None:
        directory = self._shell.preferences.archive_directory
        if directory != self._directory:
            self._directory = directory
            self._show_empty_state(*_NOT_LISTED_TEXTS)
        self._directory_label.setText(directory and (Path(directory).name or directory))
        set_help_text(self._directory_label, directory)
        self._refresh_button.setEnabled(bool(directory))
        if directory:
            self._read_job_bar.start(
                "Reading…",
                partial(_read_listing, Path(directory)),
                self._show_listing,
                self._show_error,
            )

    def _show_error(self, message: str) -> None:
        self._show_empty_state("The cases cannot be listed", message, can_retry=True)

    def _show_empty_state(self, title: str, hint: str, *, can_retry: bool = False) -> None:
        self._retry_button.setVisible(can_retry)
        self._listing = None
        self.protection_banner.hide()
        for text_label, text in zip(
            self._empty_page.findChildren(QLabel), (title, hint), strict=True
        ):
            text_label.setText(text)
        self._pages.setCurrentIndex(0)

    def _show_listing(self, listing: CaseListing) -> None:
        self._show_cases(listing)
        is_declined = self._shell.preferences.unprotected_directory == self._directory
        self.protection_banner.setVisible(not (listing.archive.is_protected or is_declined))

    def _show_cases(self, listing: CaseListing) -> None:
        if not listing.entries:
            hint = "Cases that you save in this folder, or below it, are listed here."
            hint = f"{hint} {_describe_selection(listing.archive, None)[1]}".strip()
            self._show_empty_state("This folder has no cases yet", hint)
            return
        is_first_listing = self._listing is None
        self._listing = listing
        self.filters.set_examiners(listing.list_examiners())
        self._pages.setCurrentIndex(1)
        self._apply_filters()
        if is_first_listing and self.isVisible():
            self.setFocus()

    def _apply_filters(self) -> None:
        if not (listing := self._listing):
            return
        try:
            self.list.show_cases(listing, self.filters.build_query())
        except InputError as error:
            self.list.show_rows(listing, [])
            self.count_label.setText(str(error))
        else:
            self.count_label.setText(_format_counts(listing, self.list.entries))
        self._show_selection()

    def _show_selection(self) -> None:
        entry = self.list.selected
        problem, details = "", ""
        if self._listing:
            problem, details = _describe_selection(self._listing.archive, entry)
        set_label_text(self.error_label, problem)
        set_label_text(self.details_label, details)
        self._compare_button.setVisible(self._get_copy_to_compare() is not None)
        for action in (self._open_button, self._new_window_button, self._truth_button):
            action.setEnabled(bool(entry and (entry.is_locked or not entry.problem)))

    def _get_copy_to_compare(self) -> CaseSummary | None:
        """Return the selection if it differs from another copy. With none, return any conflict."""
        if self._listing is None:
            return None
        archive, entry = self._listing.archive, self.list.selected
        if entry is None:
            return next(
                filter(archive.get_file_to_compare, archive.conflicts + archive.damaged), None
            )
        return entry if archive.get_file_to_compare(entry) else None

    def _compare_copies(self) -> None:
        from gui.workspaces.cases.conflict_dialog import resolve_conflict

        if self._listing and (entry := self._get_copy_to_compare()):
            try:
                resolve_conflict(self._shell, self._listing.archive, entry)
            finally:
                self.refresh()

    def _activate_selected(self) -> None:
        is_conflict = self._listing and self.list.selected in self._listing.archive.conflicts
        (self._compare_button if is_conflict else self._open_button).click()

    def _focus_first_result(self) -> None:
        self.list.selectRow(0)
        self.list.setFocus()

    def _open_selected(self) -> bool:
        """Open the selected case. If it is already open, keep its unsaved changes."""
        entry, shell = self.list.selected, self._shell
        if entry is None:
            return False
        if shell.document.is_modified and shell.document.path == entry.path:
            shell.show_workspace("score").setFocus()
            return True
        return shell.open_case(entry.path)

    def _open_in_new_window(self) -> None:
        if selected := self.list.selected:
            self._shell.open_window(selected.path)

    def _record_truth(self) -> None:
        from gui.actions.case_status import show_ground_truth_dialog

        if self._open_selected():
            self._shell.show_workspace("cases")
            show_ground_truth_dialog(self._shell)
            self.refresh()

    def _export_log(self, *, include_names: bool) -> None:
        """Export the displayed cases, in display order, as an examination log."""
        from scoring.archive.log import build_examination_log
        from scoring.tables.writer import write_table

        listing, entries = self._listing, self.list.entries
        path = choose_save_path(
            self, "Export the examination log", TABLE_FILE_TYPES, "examination log"
        )
        if not (listing and path):
            return

        def write_log(progress: Progress) -> str:
            write_table(
                path,
                build_examination_log(listing.archive, entries, include_names=include_names),
                progress,
            )
            return f"Wrote {path.name}: {_format_counts(listing, entries)}."

        self._export_job_bar.start("Writing the log…", write_log, self._shell.show_status)


def _read_listing(directory: Path, progress: Progress) -> CaseListing:
    return CaseListing(read_archive(directory, progress), find_policy(directory).policy)


def _describe_selection(archive: Archive, entry: CaseSummary | None) -> tuple[str, str]:
    """Return the problem and the details to show for `entry`, or for `archive` if it is None."""
    if entry is None:
        skipped = list(archive.skipped.values())
        overflow_note = ["The exported log names the rest."] * (len(skipped) > _MAX_SKIPPED_SHOWN)
        problem = format_failures(archive.omission_counts) if archive.conflicts else ""
        if not problem and archive.diverged_copies:
            problem = archive.describe_problem(
                next(filter(archive.get_file_to_compare, archive.damaged))
            )
        return problem, " ".join([*skipped[:_MAX_SKIPPED_SHOWN], *overflow_note])
    if entry.problem:
        return archive.describe_problem(entry), ""
    if copy_message := archive.describe_copy(entry):
        is_conflict = archive.copies[entry.file].relation == "conflict"
        return (copy_message, "") if is_conflict else ("", copy_message)
    return SHARED_NUMBER_MESSAGE * archive.has_shared_number(entry), f"Protocol: {entry.protocols}."


def _format_counts(listing: CaseListing, visible_entries: list[CaseSummary]) -> str:
    archive = listing.archive
    damaged_count, total_count = len(archive.damaged), len(archive.cases)
    readable_count = sum(
        not (entry.problem or entry.file in archive.copies) for entry in visible_entries
    )
    parts = [
        format_plural("{count} case", "{count} cases", total_count)
        if readable_count == total_count
        else format_plural(
            "{shown:,} of {count} case",
            "{shown:,} of {count} cases",
            total_count,
            shown=readable_count,
        )
    ]
    locked_count = sum(summary.is_locked for summary in listing.archive.damaged)
    if count := damaged_count - locked_count:
        parts.append(
            format_plural(
                "{count} file damaged or unreadable", "{count} files damaged or unreadable", count
            )
        )
    if locked_count:
        parts.append(format_plural("{count} file locked", "{count} files locked", locked_count))
    omitted = archive.omission_counts
    if count := omitted.conflicting:
        parts.append(f"{count:,} files in conflict")
    if count := omitted.redundant:
        parts.append(format_plural("{count} copy not counted", "{count} copies not counted", count))
    if count := omitted.directories:
        parts.append(format_plural("{count} folder skipped", "{count} folders skipped", count))
    if count := len(listing.archive.unencrypted_files):
        parts.append(
            format_plural(
                "{count} file could not be encrypted", "{count} files could not be encrypted", count
            )
        )
    return "; ".join(parts)
