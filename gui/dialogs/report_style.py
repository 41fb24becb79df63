"""Dialog for an agency's selection and order of report sections and its standard wording."""

from copy import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
    QTabWidget,
    QWidget,
)

from gui.app.form_dialog import FormDialog
from gui.app.shell import Shell
from gui.reports.content.case_report import TITLE
from gui.reports.content.case_report.sections import SECTIONS, resolve_sections
from gui.widgets.controls import MARGIN, create_button, create_label
from gui.widgets.layouts import create_column, create_form, create_row
from scoring.cases.report_style import (
    STANDARD_TEXT_LIMITS,
    ReportLayout,
    ReportStyle,
    SectionVisibility,
    StandardText,
)

LAYOUT_NAMES: dict[ReportLayout, str] = {"full": "Full report", "letter": "Letter"}
_WORDING_FIELDS = {
    "title": ("Title", TITLE),
    "address": ("Address", "Under the agency's name"),
    "opening": ("Opening", "A paragraph above the result"),
    "closing": ("Closing", "Paragraphs at the end"),
    "attestation": ("Attestation", "What the examiner signs, just above the signature"),
    "notice": ("Notice", "One line at the foot of every page, such as a confidentiality marking"),
}
_FIXED_SECTIONS_NOTE = (
    "Every report opens with the particulars, the result and conclusion, how often the method "
    "errs, and any adverse review or change of protocol. Checked sections follow in this order. "
    "A section with nothing in it is left out."
)
_WORDING_SCOPE_NOTE = (
    "This wording goes on both layouts, and never on a case that names another agency."
)
_SECTION_ROLE = Qt.ItemDataRole.UserRole
_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class SectionListPanel(QWidget):
    """Checkable, reorderable list of one layout's sections."""

    def __init__(self, style: ReportStyle, layout: ReportLayout) -> None:
        super().__init__()
        self._default_sections = resolve_sections(ReportStyle(), layout)
        self.list = QListWidget()
        self.list.setAccessibleName(f"Sections of the {LAYOUT_NAMES[layout].lower()}")
        self.list.setDragDropMode(QListWidget.DragDropMode.InternalMove)
        self.up_button = create_button("Move up", lambda: self._move_section(-1))
        self.down_button = create_button("Move down", lambda: self._move_section(1))
        self.restore_button = create_button(
            "Restore the usual", lambda: self._populate_list(self._default_sections)
        )
        self.list.currentRowChanged.connect(self._update_buttons)
        self.list.model().rowsMoved.connect(self._update_buttons)
        buttons = create_column(self.up_button, self.down_button, None, self.restore_button)
        self.setLayout(
            create_column(
                create_label(_FIXED_SECTIONS_NOTE, "muted"),
                create_row((self.list, 1), buttons),
                margin=MARGIN,
            )
        )
        self._populate_list(resolve_sections(style, layout))

    def _populate_list(self, settings: list[SectionVisibility]) -> None:
        self.list.clear()
        for setting in settings:
            section = SECTIONS[setting.section]
            item = QListWidgetItem(section.title)
            item.setData(_SECTION_ROLE, setting.section)
            item.setCheckState(_CHECKED if setting.is_visible else _UNCHECKED)
            if section.required:
                item.setText(f"{section.title} (always included)")
                item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsUserCheckable)
            self.list.addItem(item)
        self.list.setCurrentRow(0)

    def _update_buttons(self) -> None:
        self.up_button.setEnabled(self.list.currentRow() > 0)
        self.down_button.setEnabled(0 <= self.list.currentRow() < self.list.count() - 1)

    def _move_section(self, offset: int) -> None:
        index = self.list.currentRow()
        self.list.insertItem(index + offset, self.list.takeItem(index))
        self.list.setCurrentRow(index + offset)
        self._update_buttons()

    def get_sections(self) -> tuple[SectionVisibility, ...]:
        """Return the section settings, or an empty tuple if they equal the defaults.

        Defaults are not stored, so that a later release can change them.
        """
        items = map(self.list.item, range(self.list.count()))
        settings = [
            SectionVisibility(item.data(_SECTION_ROLE), item.checkState() == _CHECKED)
            for item in items
        ]
        return () if settings == self._default_sections else tuple(settings)


class WordingForm(QWidget):
    def __init__(self, wording: StandardText, note: str = _WORDING_SCOPE_NOTE) -> None:
        super().__init__()
        self.fields: dict[str, QLineEdit | QPlainTextEdit] = {}
        for name, (_, placeholder) in _WORDING_FIELDS.items():
            field: QLineEdit | QPlainTextEdit
            if STANDARD_TEXT_LIMITS[name][1] == 1:
                field = QLineEdit(getattr(wording, name))
            else:
                field = QPlainTextEdit(getattr(wording, name))
                field.setTabChangesFocus(True)
                field.setMinimumHeight(3 * field.fontMetrics().lineSpacing())
            field.setPlaceholderText(placeholder)
            self.fields[name] = field
        rows = create_form({_WORDING_FIELDS[name][0]: field for name, field in self.fields.items()})
        self.setLayout(create_column(create_label(note, "muted"), (rows, 1), margin=MARGIN))

    def get_wording(self) -> StandardText:
        """Return the entered wording. Raises `InputError` if a text exceeds its length limit."""
        texts = {
            name: field.text() if isinstance(field, QLineEdit) else field.toPlainText()
            for name, field in self.fields.items()
        }
        return StandardText(**{name: text.strip() for name, text in texts.items()})


class ReportStyleDialog(FormDialog):
    def __init__(self, shell: Shell) -> None:
        self._shell, style = shell, shell.preferences.report
        self.sections = {layout: SectionListPanel(style, layout) for layout in LAYOUT_NAMES}
        self.wording, self.tabs = WordingForm(style.standard_text), QTabWidget()
        for layout, sections in self.sections.items():
            self.tabs.addTab(sections, LAYOUT_NAMES[layout])
        self.tabs.addTab(self.wording, "Standard wording")
        self.tabs.setCurrentWidget(self.sections[style.layout])
        super().__init__(
            shell, "Sections and wording", create_column(self.tabs), self._save_style, "Save", 620
        )
        self.resize(640, 600)

    def _save_style(self) -> None:
        full, letter = self.sections["full"].get_sections(), self.sections["letter"].get_sections()
        style = replace(
            self._shell.preferences.report,
            standard_text=self.wording.get_wording(),
            full=full,
            letter=letter,
        )
        self._shell.set_preferences(report=style)
