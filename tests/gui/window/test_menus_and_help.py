import re
from collections import Counter
from pathlib import Path

import pytest
from PySide6.QtGui import QAction, QDesktopServices, QShortcut
from PySide6.QtWidgets import QMenu

from gui.dialogs import signing
from gui.window.manual import MANUAL_DIRECTORY, ManualDialog, read_table_of_contents, to_anchor
from gui.window.menus import MENUS
from gui.window.side_bar import WORKSPACE_CAPTIONS
from scoring.importing.example_charts import create_chart_example
from tests.support.tabs import open_tab

PAGES = sorted(MANUAL_DIRECTORY.glob("*.md"))


def test_menus_have_at_most_15_entries_with_unique_mnemonics(shell):
    for menu in (shell.menuBar(), *shell.menuBar().findChildren(QMenu)):
        texts = [action.text() for action in menu.actions() if not action.isSeparator()]
        assert len(texts) <= 15
        letters = {text[text.index("&") + 1].lower() for text in texts}
        assert len(letters) == len(texts), texts


@pytest.mark.parametrize("name", WORKSPACE_CAPTIONS)
def test_workspace_shortcuts_do_not_conflict_with_menus(shell, name):
    """Qt triggers neither command when two have the same shortcut."""
    shell.document.load(create_chart_example())
    workspace = shell.show_workspace(name)
    workspace_shortcuts = [
        child_action.shortcuts() for child_action in workspace.findChildren(QAction)
    ]
    workspace_shortcuts += [shortcut.keys() for shortcut in workspace.findChildren(QShortcut)]
    menu_shortcut_counts = Counter(
        keys.toString()
        for action in (*shell.menus.actions.values(), *shell.actions())
        for keys in action.shortcuts()
    )
    assert set(menu_shortcut_counts.values()) == {1}
    assert not {keys.toString() for sequences in workspace_shortcuts for keys in sequences} & set(
        menu_shortcut_counts
    )


def test_first_screen_button_opens_charts_workspace(shell):
    score = shell.show_workspace("score")
    assert score.from_charts_button.isVisible()
    score.from_charts_button.click()
    assert shell.current_workspace == "charts"
    shell.document.edit(shell.document.case.with_details(number="1"))
    shell.show_workspace("score")
    assert (score.from_charts_button.isVisible(), score.conclusion_button.isVisible()) == (
        False,
        True,
    )


def test_setting_examiner_leaves_new_case_unmodified(shell, trigger_menu_action, dialog_driver):
    dialog_driver.form_handlers.append(
        lambda dialog: dialog.fields["examiner"].setText("Invented Examiner")
    )
    trigger_menu_action("edit_preferences")
    assert shell.document.case.details.examiner == "Invented Examiner"
    assert not shell.document.is_modified
    assert shell.show_workspace("score").from_charts_button.isVisible()


def test_certificate_dialog_suggests_home_directory(
    shell, trigger_menu_action, dialog_driver, monkeypatch
):
    suggested_paths = []
    monkeypatch.setattr(
        signing, "choose_save_path", lambda *args, **_: suggested_paths.append(args[-1])
    )

    def fill_certificate_form(dialog):
        for field in (dialog.name, dialog.passphrase, dialog.confirmation):
            field.setText("Invented Examiner")

    dialog_driver.form_handlers.append(fill_certificate_form)
    trigger_menu_action("create_certificate")
    assert [path.parent for path in suggested_paths] == [Path.home()]


def get_visible_heading(shell):
    browser = shell.findChild(ManualDialog).browser
    corner = browser.viewport().rect().topLeft()
    corner.setY(20)
    return browser.cursorForPosition(corner).block().text()


@pytest.mark.parametrize(
    ("name", "tab", "heading"),
    [
        ("cases", None, "Cases"),
        ("score", None, "Scoring"),
        ("details", None, "Details"),
        ("charts", None, "Charts"),
        ("review", None, "Quality-control review"),
        ("review", "Annual report", "The annual report"),
        ("report", None, "Reports"),
        ("accuracy", None, "Accuracy"),
        ("research", None, "Validation"),
        ("research", "Voice and face", "Voice and face cues"),
    ],
)
def test_manual_opens_at_page_for_current_workspace(shell, trigger_menu_action, name, tab, heading):
    workspace = shell.show_workspace(name)
    if tab:
        open_tab(workspace.tabs, tab)
    trigger_menu_action("show_manual")
    assert get_visible_heading(shell).startswith(heading)


def test_manual_opens_first_page_and_follows_links(shell, trigger_menu_action, monkeypatch):
    trigger_menu_action("show_tutorial")
    assert get_visible_heading(shell) == "Your first examination"
    manual, opened_files = shell.findChild(ManualDialog), []
    for name in filter(None, (name for _, name in read_table_of_contents())):
        manual.open_link(name)
        assert len(manual.browser.toPlainText()) > 200
    manual.open_link("cases.md#shared-folders")
    assert get_visible_heading(shell) == "Shared folders"
    manual.open_link("#history")
    assert get_visible_heading(shell) == "History"
    monkeypatch.setattr(
        QDesktopServices, "openUrl", lambda url: opened_files.append(url.fileName())
    )
    manual.open_link("sample-letter.pdf")
    assert opened_files == ["sample-letter.pdf"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_manual_links_refer_to_existing_headings(page):
    for name, fragment in re.findall(r"\]\(([\w.-]*)#([^)]+)\)", page.read_text("utf-8")):
        text = (MANUAL_DIRECTORY / name if name else page).read_text("utf-8")
        assert fragment in map(to_anchor, re.findall(r"^#+ (.+)", text, re.M)), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_manual_refers_to_existing_menu_entries(page):
    text = " ".join(page.read_text("utf-8").split())
    for title, commands in MENUS.items():
        entries = tuple(
            command.text.replace("&", "").rstrip("…") for command in commands if command
        )
        for reference in re.findall(rf"(?<!> ){title[1:]} > (.{{,40}})", text):
            assert reference.startswith(entries), reference
