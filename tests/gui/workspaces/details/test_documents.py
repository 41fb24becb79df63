import tempfile

import pytest
from PIL import Image
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from gui.workspaces.details.documents import DocumentView
from scoring.store.attachments import attach_file, read_attachment
from scoring.store.case_file import read_case
from tests.support.tabs import open_tab


@pytest.fixture
def document_directory(tmp_path):
    red_image, blue_image = (Image.new("RGB", (200, 260), color) for color in ("red", "blue"))
    red_image.save(tmp_path / "consent.pdf", save_all=True, append_images=[blue_image])
    blue_image.save(tmp_path / "license.png")
    (tmp_path / "broken.pdf").write_bytes(b"%PDF-1.7 and no more")
    return tmp_path


def drop_files(widget, *paths):
    mime_data = QMimeData()
    mime_data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    actions = Qt.DropAction.MoveAction | Qt.DropAction.CopyAction
    for event_type in (QDragEnterEvent, QDropEvent):
        event = event_type(
            QPointF(9, 9),
            actions,
            mime_data,
            Qt.MouseButton.LeftButton,
            Qt.KeyboardModifier.ShiftModifier,
        )
        QApplication.sendEvent(widget, event)
    QApplication.processEvents()
    return event.dropAction()


def test_documents_page_attaches_previews_copies_and_removes(
    shell,
    details_workspace,
    dialog_driver,
    trigger_menu_action,
    document_directory,
    tmp_path_factory,
    monkeypatch,
):
    monkeypatch.setattr(tempfile, "tempdir", str(temp_directory := tmp_path_factory.mktemp("temp")))
    page = open_tab(details_workspace.tabs, "Documents")
    dialog_driver.paths.append(
        [document_directory / name for name in ("license.png", "consent.pdf", "broken.pdf")]
    )
    page.attach_button.click()
    assert "cannot be shown here" in page.view.image_label.text()
    page.list.setCurrentRow(1)
    assert page.view.image.pixelColor(50, 50).red() > 200
    page.view.page.stepUp()
    assert page.view.image.pixelColor(50, 50).blue() > 200
    dialog_driver.paths += [document_directory / "copy.pdf", document_directory / "a.cutscore"]
    page.save_copy_button.click()
    assert (document_directory / "copy.pdf").read_bytes() == (
        document_directory / "consent.pdf"
    ).read_bytes()
    dialog_driver.answers.append(True)
    page.remove_button.click()
    page.list.setCurrentRow(0)
    assert page.view.image.size().toTuple() == (200, 260)
    trigger_menu_action("save")
    image_attachment, broken_attachment = read_case(document_directory / "a.cutscore").attachments
    assert (read_attachment(image_attachment), broken_attachment.name) == (
        (document_directory / "license.png").read_bytes(),
        "broken.pdf",
    )
    assert list(temp_directory.iterdir()) == []


def test_repeated_drop_attaches_once_with_copy_action(shell, details_workspace, document_directory):
    for _ in range(2):
        assert (
            drop_files(details_workspace, document_directory / "consent.pdf")
            == Qt.DropAction.CopyAction
        )
    assert [attachment.name for attachment in shell.document.case.attachments] == ["consent.pdf"]
    assert details_workspace.tabs.current_page.list.count() == 1


def test_drop_with_unreadable_file_attaches_nothing(
    shell, details_workspace, document_directory, dialog_driver
):
    drop_files(
        details_workspace, document_directory / "consent.pdf", document_directory / "gone.pdf"
    )
    assert "gone.pdf cannot be read" in dialog_driver.messages[-1]
    assert shell.document.case.attachments == ()


def test_save_copy_without_extension_keeps_entered_name(
    shell, details_workspace, document_directory, dialog_driver
):
    (document_directory / "NOTES").write_bytes(b"plain")
    page = open_tab(details_workspace.tabs, "Documents")
    drop_files(details_workspace, document_directory / "NOTES")
    dialog_driver.paths.append(document_directory / "kept")
    page.save_copy_button.click()
    assert (document_directory / "kept").read_bytes() == b"plain"


@pytest.mark.parametrize("suffix", ["jpg", "tif", "webp", "gif", "bmp"])
def test_document_view_displays_each_image_format(qtbot, tmp_path, suffix):
    Image.new("RGB", (200, 260), "blue").save(path := tmp_path / f"scan.{suffix}")
    qtbot.addWidget(view := DocumentView())
    view.show_attachment(attach_file(path))
    assert view.image.size().toTuple() == (200, 260)
    assert view.image.pixelColor(50, 50).blue() > 200
