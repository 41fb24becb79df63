"""Menu bar, Edit commands, and priority of window shortcuts over input fields."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Literal, NamedTuple, override

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from gui.actions import conclusion, examples, series, series_defaults
from gui.app.file_dialogs import choose_file
from gui.app.message_boxes import report_errors
from gui.app.shell import Shell, WorkspaceId
from gui.window import file_controller, locking, manual
from gui.window.lazy_imports import actions, dialogs, workspaces
from gui.window.side_bar import WORKSPACE_CAPTIONS

_STANDARD_KEY = QKeySequence.StandardKey


def undo_edit(shell: Shell) -> None:
    shell.ensure_case_visible()
    shell.document.undo()


def redo_edit(shell: Shell) -> None:
    shell.ensure_case_visible()
    shell.document.redo()


def copy_selection(shell: Shell) -> None:
    _send_shortcut(shell, QKeySequence.StandardKey.Copy)


def paste_clipboard(shell: Shell) -> None:
    _send_shortcut(shell, QKeySequence.StandardKey.Paste)


def _send_shortcut(shell: Shell, key: QKeySequence.StandardKey) -> None:
    """Send the key press for `key` to the focused widget."""
    combination = QKeySequence(key)[0]  # type: ignore[index]
    if widget := shell.focusWidget():
        event = QKeyEvent(QEvent.Type.KeyPress, combination.key(), combination.keyboardModifiers())
        QApplication.sendEvent(widget, event)


class ShortcutPriorityFilter(QObject):
    """Event filter that gives window shortcuts priority over input fields.

    On Linux, for example, a field otherwise handles Ctrl+E as end of line.
    """

    def __init__(self, window: QWidget, shortcuts: list[QKeySequence]) -> None:
        super().__init__(window)
        self._window, self._shortcuts = window, shortcuts
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._on_focus_changed)

    def _on_focus_changed(self, old: QWidget | None, new: QWidget | None) -> None:
        if old:
            old.removeEventFilter(self)
        if new and new.window() is self._window:
            new.installEventFilter(self)

    @override
    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            return QKeySequence(event.keyCombination()) in self._shortcuts
        return False


class MenuCommand(NamedTuple):
    id: str
    """The stable identifier, which is also the `objectName` of the QAction."""
    text: str
    handler: Callable[[Shell], object]
    shortcut: str | QKeySequence.StandardKey = ""
    enabled_when: Literal["always", "visible", "case", "draft", "final", "undo", "redo"] = "visible"
    """Condition that enables the command. A blind review disables all but "always".

    "case", "draft" and "final" commands modify the case, so they display it first.
    """
    copies_case: bool = False
    """Whether the command copies the case's details, and so fails while a field is invalid."""


class DynamicSubmenu(NamedTuple):
    id: str
    """The stable identifier, which is also the `objectName` of the QAction."""
    text: str
    populate: Callable[[Shell, QMenu], object]
    """Callback that populates the submenu each time it opens."""
    enabled_when: Literal["visible"] = "visible"


class MenuGroup(NamedTuple):
    """Submenu with a fixed list of commands."""

    text: str
    commands: tuple[MenuCommand, ...]


def _open_in_new_window(shell: Shell) -> None:
    from scoring.store.case_file import SUFFIX

    if path := choose_file(shell, "Open in a new window", {"Cases": [SUFFIX]}):
        shell.open_window(path)


def _quit_application(shell: Shell) -> None:
    """Close each window, prompting for its unsaved changes.

    A review window closes last, because closing it reveals the others.
    """
    for window in sorted(shell.windows, key=lambda window: window.is_reviewing):
        window.bring_to_front()
        if not window.close():
            return


MENUS: dict[str, list[MenuCommand | DynamicSubmenu | MenuGroup | None]] = {
    "&File": [
        MenuCommand("new_case", "&New case", file_controller.create_case, _STANDARD_KEY.New),
        MenuCommand("open_case", "&Open…", file_controller.open_case, _STANDARD_KEY.Open),
        DynamicSubmenu("open_recent", "Open &recent", file_controller.populate_recent_menu),
        DynamicSubmenu("open_example", "Open e&xample", examples.populate_examples_menu),
        MenuGroup(
            "&Templates",
            (
                MenuCommand(
                    "new_from_template", "New from a &template…", actions.templates.choose_template
                ),
                MenuCommand(
                    "new_similar_case",
                    "New case &like this one",
                    actions.case_status.start_similar_case,
                    copies_case=True,
                ),
                MenuCommand(
                    "new_test_for_examinee",
                    "New test for this &examinee",
                    actions.templates.create_case_for_examinee,
                    copies_case=True,
                ),
                MenuCommand(
                    "save_as_template",
                    "&Save as a template…",
                    actions.templates.save_as_template,
                    copies_case=True,
                ),
            ),
        ),
        None,
        MenuCommand("save", "&Save", file_controller.save_case, _STANDARD_KEY.Save),
        MenuCommand("save_as", "Save &as…", file_controller.save_case_as, "Ctrl+Shift+S"),
        None,
        MenuCommand(
            "import_charts",
            "Import &charts…",
            actions.chart_import.commands.import_charts,
            "Ctrl+Shift+I",
        ),
        MenuCommand(
            "import_sheet", "&Import score sheet…", actions.sheet_import.import_sheet, "Ctrl+I"
        ),
        None,
        MenuCommand(
            "export_pdf", "&Export report as PDF…", actions.report_export.export_report, "Ctrl+E"
        ),
        MenuCommand("export_word", "Export report for &Word…", actions.report_export.export_word),
        MenuCommand(
            "export_sheet",
            "Export score s&heet…",
            actions.sheet_import.export_sheet,
            copies_case=True,
        ),
        MenuCommand(
            "print_report",
            "&Print report…",
            actions.report_export.print_report,
            _STANDARD_KEY.Print,
        ),
        None,
        MenuCommand("quit", "&Quit", _quit_application, "Ctrl+Q", "always"),
    ],
    "&Edit": [
        MenuCommand("undo", "&Undo", undo_edit, _STANDARD_KEY.Undo, "undo"),
        MenuCommand("redo", "&Redo", redo_edit, _STANDARD_KEY.Redo, "redo"),
        None,
        # The focused widget handles these keys, so the text only displays the shortcut.
        MenuCommand("copy", "&Copy\tCtrl+C", copy_selection, enabled_when="always"),
        MenuCommand("paste", "&Paste\tCtrl+V", paste_clipboard, enabled_when="always"),
    ],
    "&Case": [
        MenuCommand("add_series", "&Add series", series.add_series, "Ctrl+T", "draft"),
        DynamicSubmenu("add_follow_up", "Add a follow-&up series", series.populate_follow_up_menu),
        MenuCommand("remove_series", "&Remove series", series.remove_series, enabled_when="draft"),
        None,
        MenuCommand("choose_protocol", "&Protocol…", series.choose_protocol, "Ctrl+R", "draft"),
        MenuCommand(
            "set_series_defaults",
            "Use for &new cases…",
            series_defaults.confirm_default_series,
            enabled_when="case",
        ),
        MenuCommand(
            "set_up_charts",
            "&Set up the charts…",
            actions.chart_import.commands.set_up_charts,
            enabled_when="draft",
        ),
        MenuCommand(
            "record_conclusion",
            "Examiner's &conclusion…",
            conclusion.show_conclusion_dialog,
            "Ctrl+K",
            "draft",
        ),
        None,
        MenuCommand(
            "finalize", "&Finalize…", actions.case_status.show_finalize_dialog, enabled_when="draft"
        ),
        MenuCommand(
            "amend", "A&mend…", actions.case_status.show_amend_dialog, enabled_when="final"
        ),
        MenuCommand("show_history", "&History…", actions.case_status.show_history, "Ctrl+Shift+H"),
        MenuCommand(
            "record_ground_truth",
            "Confirmed ground &truth…",
            actions.case_status.show_ground_truth_dialog,
            enabled_when="case",
        ),
        None,
        MenuCommand(
            "write_blind_copy",
            "Write &blind copy…",
            workspaces.review.actions.export_blind_copy,
            enabled_when="case",
            copies_case=True,
        ),
        MenuCommand(
            "import_review", "&Join returned review…", workspaces.review.actions.import_review
        ),
        MenuCommand(
            "send_encrypted_copy",
            "S&end a copy under a passphrase…",
            actions.export_encryption.send_case_copy,
            copies_case=True,
        ),
    ],
    "&Tools": [
        MenuCommand("score_batch", "Score a &batch…", actions.batch.show_batch_dialog),
        MenuCommand(
            "check_fingerprint",
            "Check a &fingerprint…",
            actions.case_status.show_fingerprint_dialog,
        ),
        None,
        MenuCommand(
            "create_certificate",
            "Make a signing &certificate…",
            dialogs.signing.prompt_new_certificate,
        ),
        MenuCommand(
            "add_second_signature",
            "Add a &second signature to a PDF…",
            dialogs.signing.add_second_signature,
        ),
        None,
        MenuCommand("back_up", "Back &up now…", actions.backup.show_backup_dialog),
        MenuCommand(
            "restore_backup", "&Restore from a backup…", actions.backup.show_restore_dialog
        ),
        MenuCommand(
            "manage_protection",
            "Folder &protection…",
            actions.directory_protection.manage_protection,
        ),
        None,
        MenuCommand("edit_policy", "Unit polic&y…", actions.policy.edit_policy),
        MenuCommand(
            "edit_preferences",
            "&My details and preferences…",
            actions.preferences.edit_preferences,
            "Ctrl+,",
            "always",
        ),
    ],
    "&Window": [
        MenuCommand("new_window", "&New window", lambda shell: shell.open_window(), "Ctrl+Shift+N"),
        MenuCommand(
            "open_in_new_window", "&Open in a new window…", _open_in_new_window, "Ctrl+Shift+O"
        ),
        MenuCommand("close_window", "&Close window", Shell.close, "Ctrl+W", "always"),
        None,
        MenuCommand("lock", "&Lock Cutscore", locking.lock_application, "Ctrl+L", "always"),
    ],
    "&Help": [
        MenuCommand(
            "show_tutorial",
            "&Your first examination",
            manual.show_first_page,
            enabled_when="always",
        ),
        MenuCommand("show_manual", "&Manual", manual.show_manual, "F1", "always"),
        MenuCommand("show_about", "&About Cutscore", manual.show_about, enabled_when="always"),
    ],
}


class MenuController:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self.actions: dict[MenuCommand | DynamicSubmenu, QAction] = {}
        for title, commands in MENUS.items():
            self._populate_menu(shell.menuBar().addMenu(title), commands)
        for number, name in enumerate(WORKSPACE_CAPTIONS, 1):
            action = QAction(shell, shortcut=QKeySequence(f"Ctrl+{number}"))
            action.triggered.connect(lambda _=False, name=name: self._switch_workspace(name))
            shell.addAction(action)
        # A field that is not part of the case keeps its own undo and redo.
        priority_actions = [
            a for command, a in self.actions.items() if command.enabled_when not in ("undo", "redo")
        ]
        ShortcutPriorityFilter(
            shell, [keys for a in priority_actions + shell.actions() for keys in a.shortcuts()]
        )
        shell.document.changed.connect(self.update_actions)
        self.update_actions()

    def _populate_menu(
        self, menu: QMenu, commands: Iterable[MenuCommand | DynamicSubmenu | MenuGroup | None]
    ) -> None:
        for command in commands:
            if command is None:
                menu.addSeparator()
            elif isinstance(command, MenuGroup):
                submenu = QMenu(command.text, menu)
                menu.addMenu(submenu)
                self._populate_menu(submenu, command.commands)
            else:
                self.actions[command] = self._add_action(menu, command)
                self.actions[command].setObjectName(command.id)

    def _add_action(self, menu: QMenu, command: MenuCommand | DynamicSubmenu) -> QAction:
        if isinstance(command, DynamicSubmenu):
            submenu = QMenu(command.text, menu)
            menu.addMenu(submenu)
            submenu.aboutToShow.connect(submenu.clear)
            submenu.aboutToShow.connect(partial(command.populate, self._shell, submenu))
            return submenu.menuAction()
        action = menu.addAction(command.text)
        if isinstance(command.shortcut, str):
            action.setShortcut(command.shortcut)
        else:
            action.setShortcuts(command.shortcut)
        action.triggered.connect(lambda: self._run_command(command))
        return action

    def _run_command(self, command: MenuCommand) -> None:
        with report_errors(self._shell):
            if command.enabled_when in ("draft", "final", "case"):
                self._shell.ensure_case_visible()
            if command.copies_case:
                self._shell.check_inputs()
            command.handler(self._shell)

    def _switch_workspace(self, name: WorkspaceId) -> None:
        if not self._shell.is_concealed:
            self._shell.show_workspace(name).setFocus()

    def update_actions(self) -> None:
        document, is_visible = self._shell.document, not self._shell.is_concealed
        is_final = document.case.final is not None
        is_enabled = {
            "always": True,
            "visible": is_visible,
            "case": is_visible,
            "draft": is_visible and not is_final,
            "final": is_visible and is_final,
            "undo": is_visible and document.can_undo,
            "redo": is_visible and document.can_redo,
        }
        for command, action in self.actions.items():
            action.setEnabled(is_enabled[command.enabled_when])
