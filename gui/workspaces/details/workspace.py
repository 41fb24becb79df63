"""The Details workspace: the examination record, with the essential fields on the first tab."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import override

from PySide6.QtCore import QTimer
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent
from PySide6.QtWidgets import QWidget

from gui.actions import templates
from gui.app.file_dialogs import accept_as_copy, get_dropped_files
from gui.app.message_boxes import report_errors
from gui.app.shell import Shell
from gui.widgets.controls import create_button, create_label, create_menu_button, set_label_text
from gui.widgets.fields import LineField, ParsedField, find_rejected_field
from gui.widgets.layouts import create_column, create_container, create_row
from gui.widgets.lazy_pages import LazyTabs, LivePage
from gui.workspaces.details import pages
from gui.workspaces.details.documents import DOCUMENT_SUFFIXES, DocumentsPage, attach_documents
from gui.workspaces.details.pages import FieldEditors
from gui.workspaces.details.question_list import QuestionListPage
from gui.workspaces.details.series import SeriesPage
from scoring.cases.case import Case
from scoring.cases.placeholders import fill_placeholders, list_unfilled_placeholders
from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.common.paths import CASE_SUFFIX, REVIEW_SUFFIX

_MAX_LISTED_PLACEHOLDERS = 3
_BACKGROUND_FIELDS = (
    *("kind", "requester", "start_time", "end_time", "case_facts"),
    *("birth_date", "identifier", "consent", "suitability"),
)
_INTERVIEW_FIELDS = ("pretest", "posttest", "admissions", "remarks")


class DetailsWorkspace(LivePage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.document.changed)
        self._shell = shell
        self._series_id = shell.document.series.id
        shell.document.changed.connect(
            self._on_series_changed
        )  # Must be connected before the pages' slots.
        self.fields = FieldEditors(shell.document)
        self._create_documents_page = partial(DocumentsPage, shell)
        page_factories: dict[str, Callable[[], QWidget]] = {
            "Essentials": partial(pages.EssentialsPage, shell, self.fields),
            "Background": partial(pages.BackgroundPage, shell, self.fields),
            "Interview": partial(pages.create_interview_page, self.fields),
            "Question list": partial(QuestionListPage, shell),
            "Series": partial(SeriesPage, shell),
            "Documents": self._create_documents_page,
            "Private notes": partial(pages.create_private_notes_page, self.fields),
        }
        self._tab_names = list(page_factories)
        self.tabs = LazyTabs(page_factories)
        self.templates_button = create_menu_button("Templates")
        menu = self.templates_button.menu()
        menu.addAction("New from a template…", partial(templates.choose_template, shell))
        menu.addAction("Save as a template…", partial(templates.save_as_template, shell))
        self.tabs.setCornerWidget(self.templates_button)
        self._read_only_label, self.placeholder_label = (
            create_label(role="error"),
            create_label(role="error"),
        )
        self.fill_in_button = create_button("Fill in from the details", self._fill_placeholders)
        self._placeholder_row = create_container(
            create_row((self.placeholder_label, 1), self.fill_in_button)
        )
        self.setLayout(
            create_column(self._read_only_label, self._placeholder_row, (self.tabs, 1), spacing=4)
        )
        self.setAcceptDrops(True)
        self._update_focus_proxy()
        self.tabs.currentChanged.connect(self._update_focus_proxy)
        shell.document.loaded.connect(self._reset_view)
        shell.check_inputs = self._check_inputs

    def _check_inputs(self) -> None:
        """Show the first field whose text was rejected, and raise `InputError` with the reason."""
        field = find_rejected_field(self)
        if field is None or self._shell.document.read_only_reason or self._shell.is_concealed:
            return
        message = (
            f"{field.accessibleName()}: {field.rejection_reason} Correct or clear it under Details."
        )
        self._shell.show_workspace("details")
        for index in range(self.tabs.count()):
            if (tab := self.tabs.widget(index)) and tab.isAncestorOf(field):
                self.tabs.setCurrentIndex(index)
        field.setFocus()
        raise InputError(message)

    def _on_series_changed(self) -> None:
        """Clear rejected question labels and orders if the current series has changed."""
        if (series_id := self._shell.document.series.id) != self._series_id:
            self._series_id = series_id
            self._clear_series_rejections()

    def _clear_series_rejections(self) -> None:
        for field in self.findChildren(LineField):
            if not isinstance(field.parent(), ParsedField):
                field.clear_rejection()

    @override
    def refresh(self) -> None:
        document = self._shell.document
        case, placeholders = document.case, list_unfilled_placeholders(document.case)
        set_label_text(self._read_only_label, document.read_only_reason)
        self.fields.refresh()
        listed_placeholders = placeholders[:_MAX_LISTED_PLACEHOLDERS] + ["others"] * (
            len(placeholders) > _MAX_LISTED_PLACEHOLDERS
        )
        self.placeholder_label.setText(
            f"Still to be filled in: {format_list(listed_placeholders)}." if placeholders else ""
        )
        self._placeholder_row.setVisible(bool(placeholders) and not document.read_only_reason)
        self.fill_in_button.setEnabled(bool(placeholders) and fill_placeholders(case) != case)
        for tab_index, content in enumerate(self._list_tab_contents(case), 1):
            self.tabs.setTabText(tab_index, self._tab_names[tab_index] + " •" * bool(content))

    def _list_tab_contents(self, case: Case) -> list[object]:
        """Return a value for each tab after the first, truthy if the tab has content.

        Such tabs are marked with a dot, so that the user notices everything that will be printed.
        """
        details, series = case.details, self._shell.document.series
        return [
            any(getattr(details, field) for field in _BACKGROUND_FIELDS),
            any(getattr(details, field) for field in _INTERVIEW_FIELDS),
            series.other_questions or series.orders,
            case.series[1:],
            any(attachment.kind == "document" for attachment in case.attachments),
            details.private_notes,
        ]

    def _update_focus_proxy(self) -> None:
        self.setFocusProxy(self.tabs if self.tabs.currentIndex() else self.fields["number"])

    def _reset_view(self) -> None:
        self.fields.reset_partial_input()
        self._clear_series_rejections()
        self.tabs.setCurrentIndex(0)

    def _fill_placeholders(self) -> None:
        self._shell.document.edit(fill_placeholders(self._shell.document.case))

    def _get_dropped_documents(self, event: QDropEvent) -> list[Path]:
        """Return the dropped files to attach as documents.

        Files that the main window can open are left to it, except score sheets dropped on the
        Documents tab.
        """
        paths = get_dropped_files(event)
        suffixes = {path.suffix.lower() for path in paths}
        if isinstance(self.tabs.current_page, DocumentsPage):
            return [] if suffixes & {CASE_SUFFIX, REVIEW_SUFFIX} else paths
        return paths if suffixes <= set(DOCUMENT_SUFFIXES) else []

    @override
    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self._accept_drop(event)

    @override
    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        self._accept_drop(event)

    @override
    def dropEvent(self, event: QDropEvent) -> None:
        if paths := self._accept_drop(event):
            # Deferred, so that a modal dialog does not block the drag source application.
            QTimer.singleShot(0, self, partial(self._attach_documents, paths))

    def _accept_drop(self, event: QDropEvent) -> list[Path]:
        if paths := self._get_dropped_documents(event):
            accept_as_copy(event)
        else:
            event.ignore()
        return paths

    def _attach_documents(self, paths: list[Path]) -> None:
        self.tabs.show_page(self._create_documents_page)
        with report_errors(self):
            attach_documents(self._shell, paths)
