"""Dialog that shows a case's change history."""

from functools import partial
from itertools import groupby

from PySide6.QtGui import QFont, QTextBlockFormat, QTextCharFormat
from PySide6.QtWidgets import QDialog, QTextEdit, QWidget

from gui.app.shell import Shell
from gui.widgets.controls import MARGIN, create_button, create_label
from gui.widgets.layouts import create_column, create_row
from gui.widgets.lazy_pages import LazyTabs
from scoring.cases.finalization import describe_finalization_status
from scoring.cases.fingerprint import format_fingerprint
from scoring.cases.history import iter_changes
from scoring.common.dates import format_timestamp

CHANGES_TAB, VERSIONS_TAB = "Changes", "Earlier versions"


class HistoryDialog(QDialog):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.setWindowTitle("History")
        case = shell.document.case
        fingerprint_line = (
            f"\nFingerprint: {format_fingerprint(case.final.fingerprint)}" if case.final else ""
        )
        self.tabs = LazyTabs(
            {
                CHANGES_TAB: partial(_create_changes_view, shell),
                VERSIONS_TAB: partial(self._create_versions_page, shell),
            }
        )
        self.tabs.setTabVisible(1, bool(case.amendments))
        self.setLayout(
            create_column(
                create_label(describe_finalization_status(case) + fingerprint_line),
                (self.tabs, 1),
                create_row(None, create_button("Close", self.reject)),
                margin=MARGIN,
            )
        )
        self.resize(min(920, shell.width() - 40), shell.height() - 80)

    def _create_versions_page(self, shell: Shell) -> QWidget:
        from gui.actions.earlier_versions import EarlierVersionsPage

        page = EarlierVersionsPage(shell)
        self.finished.connect(page.job_bar.cancel)
        return page


def _create_changes_view(shell: Shell) -> QTextEdit:
    """Return a view of the history, with unsaved changes first and then saves, newest first."""
    case = shell.document.case
    saves = [
        (f"{format_timestamp(timestamp)}, {user_name}", [event.description for event in events])
        for (timestamp, user_name), events in groupby(
            case.history, lambda event: (event.timestamp, event.user_name)
        )
    ]
    if shell.document.saved_case is None:
        saves.append(("Not saved yet", ["The history is written each time the case is saved."]))
    elif unsaved := list(map(str, iter_changes(shell.document.saved_case, case))):
        saves.append(("Not saved yet", unsaved))
    view = QTextEdit(readOnly=True, tabChangesFocus=True)
    view.setAccessibleName("Changes")
    cursor, bold_format = view.textCursor(), QTextCharFormat()
    bold_format.setFontWeight(QFont.Weight.DemiBold)
    heading_format, line_format = QTextBlockFormat(), QTextBlockFormat()
    heading_format.setTopMargin(10)
    line_format.setLeftMargin(16)
    line_format.setTopMargin(2)
    cursor.beginEditBlock()
    for title, lines in reversed(saves):
        if not cursor.atStart():
            cursor.insertBlock(heading_format)
        cursor.insertText(title, bold_format)
        for text in lines:
            cursor.insertBlock(line_format, QTextCharFormat())
            cursor.insertText(text)
    cursor.endEditBlock()
    view.moveCursor(cursor.MoveOperation.Start)
    return view
