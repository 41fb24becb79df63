"""Dialog for the examiner's details and preferences."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QLineEdit

from gui.actions.series_defaults import describe_defaults
from gui.app.file_dialogs import choose_file
from gui.app.form_dialog import FormDialog
from gui.app.shell import Shell
from gui.widgets.controls import ValueComboBox, create_button, create_label
from gui.widgets.layouts import create_column, create_form, create_row
from scoring.cases.preferences import PaperSize, SeriesDefaults

EXAMINER_FIELDS = {
    "examiner": "Examiner",
    "licence": "License",
    "agency": "Agency",
    "instrument": "Instrument",
}
PAPER_LABELS: dict[PaperSize, str] = {"letter": "US Letter", "a4": "A4"}
_THEME_LABELS = {"system": "Follow the system", "light": "Light", "dark": "Dark"}
_IMAGE_FILE_TYPES = {"Image": [".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp"]}


class PreferencesDialog(FormDialog):
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        saved = shell.preferences
        self.fields = {field: QLineEdit(getattr(saved, field)) for field in EXAMINER_FIELDS}
        self.paper, self.theme = (
            ValueComboBox("Paper", PAPER_LABELS),
            ValueComboBox("Theme", _THEME_LABELS),
        )
        self.paper.set_value(saved.paper)
        self.theme.set_value(saved.theme)
        self._logo_preview = create_label(role="muted", wrap=False)
        self._show_logo(saved.logo)
        self.choose_logo_button = create_button("Choose…", self._choose_logo)
        logo = create_row(
            (self._logo_preview, 1),
            self.choose_logo_button,
            create_button("Remove", lambda: self._show_logo(b"")),
        )
        self._should_restore_defaults = False
        self.defaults_label = create_label(describe_defaults(saved.series_defaults), "muted")
        self.restore_defaults_button = create_button("Restore Defaults", self._restore_defaults)
        texts = {name: self.fields[field] for field, name in EXAMINER_FIELDS.items()}
        content = create_column(
            create_label(
                "New cases start with these. The logo goes on your own agency's reports.", "muted"
            ),
            create_form({**texts, "Logo": logo, "Paper": self.paper, "Theme": self.theme}),
            create_row((self.defaults_label, 1), self.restore_defaults_button),
        )
        super().__init__(
            shell, "My details and preferences", content, self._save_preferences, "Save"
        )

    def _restore_defaults(self) -> None:
        self._should_restore_defaults = True
        self.defaults_label.setText(describe_defaults(SeriesDefaults()))

    def _choose_logo(self) -> None:
        from gui.reports.render.logo import read_logo

        if path := choose_file(self, "Agency logo", _IMAGE_FILE_TYPES):
            self._show_logo(read_logo(path))

    def _show_logo(self, logo: bytes) -> None:
        self._logo, pixmap = logo, QPixmap()
        if logo and pixmap.loadFromData(logo):
            aspect_mode, transform_mode = (
                Qt.AspectRatioMode.KeepAspectRatio,
                Qt.TransformationMode.SmoothTransformation,
            )
            self._logo_preview.setPixmap(pixmap.scaled(140, 44, aspect_mode, transform_mode))
        else:
            self._logo_preview.setText("None")

    def _save_preferences(self) -> None:
        shell = self._shell
        texts = {field: widget.text().strip() for field, widget in self.fields.items()}
        shell.set_preferences(
            **texts, logo=self._logo, paper=self.paper.get_value(), theme=self.theme.get_value()
        )
        if self._should_restore_defaults:
            series_defaults = SeriesDefaults(direction=shell.preferences.series_defaults.direction)
            shell.set_preferences(series_defaults=series_defaults, unconfirmed_defaults=None)
        document = shell.document
        if document.path is None and not document.read_only_reason:
            missing_details = {
                name: text
                for name, text in texts.items()
                if not getattr(document.case.details, name)
            }
            # An unmodified case must stay unmodified.
            apply_case = document.edit if document.is_modified else document.load
            apply_case(document.case.with_details(**missing_details))


def edit_preferences(shell: Shell) -> None:
    PreferencesDialog(shell).run()
