"""Offline manual viewer and the About box."""

import re
from typing import override

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QTextDocument
from PySide6.QtWidgets import QDialog, QListWidget, QListWidgetItem, QTextBrowser, QWidget

from gui.app.message_boxes import show_information
from gui.app.shell import Shell, WorkspaceId
from gui.widgets.controls import MARGIN
from gui.widgets.layouts import create_row
from resources import RESOURCE_DIRECTORY, __version__

# The manual is a package resource when installed, and docs/ in a source checkout.
MANUAL_DIRECTORY = (
    RESOURCE_DIRECTORY / "manual"
    if (RESOURCE_DIRECTORY / "manual").is_dir()
    else RESOURCE_DIRECTORY.parent / "docs"
)
FIRST_PAGE = "first-examination.md"
_WORKSPACE_PAGES: dict[WorkspaceId, str] = {
    "cases": "cases.md",
    "score": "scoring.md",
    "details": "record.md",
    "charts": "charts.md",
    "review": "review.md",
    "report": "reports.md",
    "accuracy": "accuracy.md",
    "research": "validation.md",
}
_MAX_IMAGE_WIDTH = 760


def read_table_of_contents() -> list[tuple[str, str]]:
    """Return the manual's index as (title, file name) pairs. A group heading has an empty name."""
    index = (MANUAL_DIRECTORY / "README.md").read_text(encoding="utf-8")
    entries = re.findall(r"^(?:## (.+)|\| \[(.+?)\]\((\S+?\.md)\))", index, re.M)
    return [(heading or title, name) for heading, title, name in entries]


def to_anchor(heading: str) -> str:
    """Return the URL fragment for `heading`, as GitHub generates it."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


class _ManualBrowser(QTextBrowser):
    @override
    def loadResource(self, resource_type: int, name: QUrl | str) -> object:
        if resource_type != QTextDocument.ResourceType.ImageResource.value:
            return super().loadResource(resource_type, name)
        pixel_ratio, image = (
            self.devicePixelRatioF(),
            QImage(str(MANUAL_DIRECTORY / QUrl(name).path())),
        )
        width = min(image.width(), round(_MAX_IMAGE_WIDTH * pixel_ratio))
        image = image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(pixel_ratio)
        return image


class ManualDialog(QDialog):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.setWindowTitle("Cutscore manual")
        entries = read_table_of_contents()
        self._file_names = [name for _, name in entries]
        self.pages, self.browser = QListWidget(), _ManualBrowser()
        self.pages.setAccessibleName("Pages")
        for title, name in entries:
            item = QListWidgetItem(f"  {title}" if name else title, self.pages)
            if not name:
                font = item.font()
                font.setBold(True)
                item.setFont(font)
                item.setFlags(Qt.ItemFlag.NoItemFlags)
        self.pages.setSpacing(1)
        self.pages.setFixedWidth(self.pages.sizeHintForColumn(0) + 24)
        self.browser.setAccessibleName("Manual page")
        self.browser.setOpenLinks(False)
        self.browser.document().setDocumentMargin(16)
        self.pages.currentRowChanged.connect(self._load_page)
        self.browser.anchorClicked.connect(lambda link: self.open_link(link.toString()))
        self.setLayout(create_row(self.pages, (self.browser, 1), margin=MARGIN))
        self.resize(1060, 660)

    def open_link(self, link: str) -> None:
        """Navigate to the page or heading in `link`, or open a sample PDF in the system viewer."""
        name, _, heading = link.partition("#")
        if name.endswith(".pdf"):
            QDesktopServices.openUrl(QUrl.fromLocalFile(MANUAL_DIRECTORY / name))
        elif not name:
            self._scroll_to_heading(heading)
        elif name in self._file_names:
            self.pages.setCurrentRow(self._file_names.index(name))
            self._scroll_to_heading(heading)

    def _scroll_to_heading(self, heading: str) -> None:
        document, top = self.browser.document(), 0.0
        for block in map(document.findBlockByNumber, range(document.blockCount())):
            if block.blockFormat().headingLevel() and to_anchor(block.text()) == heading:
                document.size()  # Forces layout of the whole page, which sets the scroll range.
                top = document.documentLayout().blockBoundingRect(block).top()
                break
        self.browser.verticalScrollBar().setValue(round(top))

    def _load_page(self, index: int) -> None:
        self.browser.setMarkdown(
            (MANUAL_DIRECTORY / self._file_names[index]).read_text(encoding="utf-8")
        )


def _show_link(shell: Shell, link: str) -> None:
    manual = shell.findChild(ManualDialog) or ManualDialog(shell)
    manual.show()
    manual.open_link(link)
    manual.raise_()
    manual.activateWindow()


def show_manual(shell: Shell) -> None:
    """Open the manual at the `manual_link` of a visible widget, or else the workspace's page."""
    widgets = (widget for widget in shell.findChildren(QWidget) if widget.isVisible())
    link = next(filter(None, (getattr(widget, "manual_link", "") for widget in widgets)), None)
    _show_link(shell, link or _WORKSPACE_PAGES[shell.current_workspace])


def show_first_page(shell: Shell) -> None:
    _show_link(shell, FIRST_PAGE)


def show_about(shell: Shell) -> None:
    show_information(
        shell,
        f"Cutscore {__version__}\n\nScoring, review and accuracy analysis for polygraph "
        "examinations. It never uses the network.\n\nThe reference distributions are from Raskin, "
        "Honts, Nelson and Handler (2015), and ESS-Multinomial is from Nelson (2017). The window "
        "uses Qt through PySide6, under the GNU LGPL version 3.",
    )
