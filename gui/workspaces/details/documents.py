"""Page of the case's attached documents, which are rendered from memory without temporary files."""

from collections.abc import Sequence
from copy import replace
from functools import partial
from pathlib import Path
from typing import override

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QListWidget, QScrollArea, QSpinBox, QWidget

from gui.app.file_dialogs import choose_files, choose_save_path
from gui.app.message_boxes import confirm_action
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from gui.widgets.controls import create_button, create_label
from gui.widgets.layouts import create_card, create_column, create_row
from gui.widgets.lazy_pages import LivePage
from scoring.cases.case import Attachment
from scoring.common.errors import InputError
from scoring.common.output_guard import detect_record_type
from scoring.common.paths import sanitize_file_name
from scoring.common.storage import MEGABYTE, write_atomically
from scoring.store.attachments import attach_file, check_attachment_limits, read_attachment

DOCUMENT_SUFFIXES = (
    ".pdf",
    ".png",
    ".jpg",
    ".jpeg",
    ".tif",
    ".tiff",
    ".doc",
    ".docx",
    ".odt",
    ".rtf",
)

_MAX_PIXELS = 2_500_000
"""Pixel count of a US Letter page at about 160 dpi."""
_NO_PREVIEW_TEXT = (
    "This file cannot be shown here: it is not a PDF or a picture, or it is locked, damaged or "
    "very large. Save a copy to open it in another program."
)


def _read_attachments(paths: Sequence[Path]) -> list[Attachment]:
    attachments: list[Attachment] = []
    for path in paths:
        if detect_record_type(path):
            raise InputError(f"{path.name} is a case or a review, which is opened, not attached.")
        attachments.append(attach_file(path))
        check_attachment_limits(attachments)
    return attachments


def attach_documents(shell: Shell, paths: Sequence[Path]) -> None:
    """Attach the files in `paths` to the open case. If any fails, attach none."""
    document = shell.document
    document.check_editable()
    attachments = run_blocking_task(
        shell, "Reading the documents", partial(_read_attachments, paths)
    )
    case = document.case
    check_attachment_limits((*case.all_attachments, *attachments))
    document.edit(
        replace(case, attachments=tuple(dict.fromkeys((*case.attachments, *attachments))))
    )
    is_unchanged = document.case == case
    shell.show_status(
        "That is attached already." if is_unchanged else "Attached. Save the case to keep it."
    )


def _format_size(size: int) -> str:
    return f"{size / MEGABYTE:.1f} MB" if size >= MEGABYTE else f"{-(-size // 1000)} KB"


class DocumentsPage(LivePage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.document.changed)
        self._shell = shell
        self._attachments: list[Attachment] = []
        self.list = QListWidget()
        self.list.setAccessibleName("Attached documents")
        self.list.setWordWrap(True)
        self.attach_button = create_button("Attach…", self._attach_files, primary=True)
        self.save_copy_button = create_button("Save a copy…", self._save_copy)
        self.remove_button = create_button("Remove", self._remove_current)
        self.view = DocumentView()
        hint = create_label(
            "Drop files here, such as a signed consent form. They are kept inside the case file, "
            "and its fingerprint covers them.",
            "muted",
        )
        buttons = create_row(self.attach_button, self.save_copy_button, self.remove_button, None)
        self.setLayout(
            create_row(
                (create_card(buttons, (self.list, 1), hint), 1), (create_card((self.view, 1)), 2)
            )
        )
        self.list.currentRowChanged.connect(self._show_current)

    @property
    def _current_attachment(self) -> Attachment | None:
        index = self.list.currentRow()
        return self._attachments[index] if 0 <= index < len(self._attachments) else None

    @override
    def refresh(self) -> None:
        document = self._shell.document
        attachments = [
            attachment for attachment in document.case.attachments if attachment.kind == "document"
        ]
        if attachments != self._attachments:
            self.list.clear()
            self._attachments = attachments
            self.list.addItems(
                [
                    f"{attachment.name}  ({_format_size(attachment.size)})"
                    for attachment in attachments
                ]
            )
            self.list.setCurrentRow(len(attachments) - 1)
        self.attach_button.setEnabled(not document.read_only_reason)
        self._show_current()

    def _show_current(self) -> None:
        current = self._current_attachment
        self.save_copy_button.setEnabled(current is not None)
        self.remove_button.setEnabled(
            current is not None and not self._shell.document.read_only_reason
        )
        self.view.show_attachment(current)

    def _attach_files(self) -> None:
        if paths := choose_files(
            self, "Attach documents", {"Documents and pictures": DOCUMENT_SUFFIXES}
        ):
            attach_documents(self._shell, paths)

    def _save_copy(self) -> None:
        if current := self._current_attachment:
            name = Path(sanitize_file_name(current.name))
            if path := choose_save_path(
                self, "Save a copy", {"As attached": [name.suffix.lower()]}, name
            ):
                write = partial(write_atomically, path, read_attachment(current))
                run_blocking_task(self, f"Writing {path.name}", write)
                self._shell.show_status(f"A copy is saved as {path}.")

    def _remove_current(self) -> None:
        current, document = self._current_attachment, self._shell.document
        if current and confirm_action(
            self, f"{current.name} will be taken out of the case.", "Remove it"
        ):
            remaining = tuple(
                attachment for attachment in document.case.attachments if attachment != current
            )
            document.edit(replace(document.case, attachments=remaining))


def _render_page(file: Attachment, index: int) -> tuple[QImage, int]:
    """Return page `index` of `file` and the page count, or a null image and 0 on failure."""
    from gui.reports.render.images import check_printout, render_printout_page
    from gui.widgets.pdf_pages import to_qimage

    data = read_attachment(file)
    try:
        page_count = check_printout(data, file.name)
        return to_qimage(render_printout_page(data, file.name, index, _MAX_PIXELS)), page_count
    except InputError:
        return QImage(), 0


class DocumentView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._attachment: Attachment | None = None
        self.image = QImage()
        self.page = QSpinBox(minimum=1, prefix="Page ")
        self.page.setAccessibleName("Page of the document")
        self.image_label = create_label(role="muted")
        self.image_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._scroll_area = QScrollArea(widgetResizable=True)
        self._scroll_area.setAccessibleName("The document")
        self._scroll_area.setFrameShape(QScrollArea.Shape.NoFrame)
        self._scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scroll_area.setWidget(self.image_label)
        self._scroll_area.installEventFilter(self)
        self.setLayout(
            create_column(create_row(None, self.page, None), (self._scroll_area, 1), spacing=4)
        )
        self.page.valueChanged.connect(self._load_page)
        self._load_page()

    def show_attachment(self, attachment: Attachment | None) -> None:
        if attachment != self._attachment:
            self._attachment = None
            self.page.setValue(1)
            self._attachment = attachment
            self._load_page()

    def _load_page(self) -> None:
        attachment, page_count, self.image = self._attachment, 0, QImage()
        if attachment:
            self.image, page_count = _render_page(attachment, self.page.value() - 1)
        if page_count > 1:
            self.page.setMaximum(page_count)
            self.page.setSuffix(f" of {page_count}")
        self.page.setVisible(page_count > 1)
        self.image_label.setText(_NO_PREVIEW_TEXT if attachment else "No document is attached.")
        self._scale_image()
        self._scroll_area.verticalScrollBar().setValue(0)

    def _scale_image(self) -> None:
        if not self.image.isNull():
            pixel_ratio = self.devicePixelRatioF()
            available_width = (
                self._scroll_area.width() - self._scroll_area.verticalScrollBar().sizeHint().width()
            )
            width = max(1, min(self.image.width(), int(available_width * pixel_ratio)))
            transform_mode = Qt.TransformationMode.SmoothTransformation
            pixmap = QPixmap.fromImage(self.image.scaledToWidth(width, transform_mode))
            pixmap.setDevicePixelRatio(pixel_ratio)
            self.image_label.setPixmap(pixmap)

    @override
    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._scale_image()
        return False
