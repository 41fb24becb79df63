import os
import re
import threading
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.command_result import CliResult
from tests.support.dialog_driver import DialogDriver

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

JOB_TIMEOUT_MS = 30_000
ROOT = Path(__file__).parent.parent
if os.name == "nt":  # Qt's offscreen platform finds no system fonts on Windows.
    os.environ.setdefault("QT_QPA_FONTDIR", str(ROOT / "resources" / "fonts"))


@pytest.fixture(autouse=True)
def user_directory(tmp_path_factory, monkeypatch):
    """A per-test directory for preferences, protocols and recovery files."""
    directory = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("CUTSCORE_HOME", str(directory))
    return directory


@pytest.fixture(autouse=True)
def _key_cache_cleanup():
    from scoring.store.encryption import file_protection

    yield
    file_protection.reset_protection_state()


@pytest.fixture
def fast_key_derivation(monkeypatch):
    """Replace slow key stretching with a fast stub. See `tests.support.encryption`."""
    from tests.support.encryption import stub_key_stretching

    stub_key_stretching(monkeypatch.setattr)


@pytest.fixture(autouse=True)
def _thread_leak_check():
    initial_threads = set(threading.enumerate())
    yield
    leaked_threads = [
        thread
        for thread in set(threading.enumerate()) - initial_threads
        if not thread.name.startswith("Dummy")
    ]
    assert not leaked_threads


@pytest.fixture(scope="session")
def public_data_directory():
    """The public data directory next to the checkout. Skips the test if it is absent."""
    directory = ROOT.parent / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("the public data is not beside this checkout")
    return directory


@pytest.fixture(scope="session")
def sheet_directory():
    return ROOT / "tests" / "sheets"


@pytest.fixture
def run_cli(capsys):
    """Return a function that runs the command line in this process."""
    from main import main

    def run_main(*arguments):
        exit_code = main([str(argument) for argument in arguments])
        return CliResult(exit_code, *capsys.readouterr())

    return run_main


@pytest.fixture(scope="session")
def read_pdf_pages():
    """Return a function that reads the text of each PDF page, with whitespace collapsed."""
    import pypdfium2

    def read_pages(source):
        with pypdfium2.PdfDocument(source) as pdf:
            return [" ".join(page.get_textpage().get_text_range().split()) for page in pdf]

    return read_pages


@pytest.fixture
def dialog_driver(monkeypatch):
    """A DialogDriver. Queue `answers`, `paths` and `form_handlers`, and read `messages`.

    Each form handler is a function that receives a FormDialog.
    """
    from gui.app import file_dialogs, form_dialog, message_boxes

    dialog_driver = DialogDriver()
    monkeypatch.setattr(message_boxes, "_show_message_box", dialog_driver.answer_message_box)
    monkeypatch.setattr(file_dialogs, "_run_file_dialog", dialog_driver.choose_paths)
    monkeypatch.setattr(
        form_dialog.FormDialog, "exec", lambda dialog: dialog_driver.fill_form(dialog)
    )
    return dialog_driver


@pytest.fixture(scope="session")
def standard_font(qapp):
    """Set a bundled font, so that layout tests use the same font on every system."""
    from PySide6.QtGui import QFont, QFontDatabase

    for file in (ROOT / "resources" / "fonts").glob("*.ttf"):
        QFontDatabase.addApplicationFont(str(file))
    qapp.setFont(QFont("DejaVu Sans", 9))


@pytest.fixture
def shell(qtbot, dialog_driver, standard_font):
    """The main window, shown and active at 1280x720."""
    from PySide6.QtCore import QEvent
    from PySide6.QtWidgets import QApplication

    from gui.window.launch import open_main_window

    window = open_main_window()
    window.resize(1280, 720)
    with qtbot.waitActive(window):
        window.activateWindow()
    yield window
    for open_window in list(window.windows):
        open_window.confirm_close_case = lambda: True
        open_window.close()
        open_window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def trigger_menu_action(shell):
    """Return a function that triggers the enabled menu command whose ID is `command_id`."""

    def trigger_action(command_id):
        actions = {action.objectName(): action for action in shell.menus.actions.values()}
        assert actions[command_id].isEnabled()
        actions[command_id].trigger()

    return trigger_action


@pytest.fixture
def wait_for_jobs(shell, qtbot):
    """Return a function that processes events until `shell` has no background job."""
    return lambda: qtbot.waitUntil(lambda: not shell.jobs.is_busy, timeout=JOB_TIMEOUT_MS)


@pytest.fixture(scope="session")
def manual_scripts():
    """The concatenated `sh` blocks of each manual page, in the order of the manual's index."""
    docs = ROOT / "docs"
    pages = re.findall(r"^\| \[.+?\]\((\S+?\.md)\)", (docs / "README.md").read_text("utf-8"), re.M)
    blocks = {
        page: re.findall(r"^```sh\n(.*?)^```", (docs / page).read_text("utf-8"), re.M | re.S)
        for page in pages
    }
    return {page: "".join(page_blocks) for page, page_blocks in blocks.items() if page_blocks}
