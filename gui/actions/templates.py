"""Dialogs that save the open case as a template and create a case from a template."""

from copy import replace
from functools import partial

from PySide6.QtWidgets import QCheckBox, QLineEdit, QListWidget, QPlainTextEdit

from gui.app.form_dialog import FormDialog
from gui.app.message_boxes import confirm_action, report_errors
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from gui.widgets.controls import create_button, create_label
from gui.widgets.layouts import create_column, create_form, create_row, create_scroll_area
from scoring.cases import templates
from scoring.cases.placeholders import PARAGRAPH_LABELS, insert_placeholders
from scoring.cases.questions import list_questions
from scoring.cases.reuse import create_case_for_same_examinee
from scoring.cases.templates import Template
from scoring.common.errors import InputError
from scoring.store.user_data.templates import (
    delete_template,
    find_saved_template,
    load_templates,
    save_template,
)

_READING_TEXT, _WRITING_TEXT = "Reading the templates", "Saving the templates"


def _format_template(template: Template) -> str:
    details = template.details
    fields = {"Purpose": details.purpose, "Requested by": details.requester}
    fields |= {"Location": details.location, "Kind": (details.kind or "").capitalize()}
    parts = ["\n".join(f"{name}: {text}" for name, text in fields.items() if text)]
    for series in template.series:
        question_lines = (
            f"{question.label}  {question.text}"
            for question in list_questions(series)
            if question.text
        )
        title = f"{series.name}: {series.format or 'Other format'}. {series.protocol}"
        parts.append("\n".join((title, *question_lines)))
    for field, name in PARAGRAPH_LABELS.items():
        if getattr(details, field):
            parts.append(f"{name}: {getattr(details, field)}")
    return "\n\n".join(filter(None, parts))


def _create_text_box(name: str, text: str = "", *, read_only: bool = False) -> QPlainTextEdit:
    box = QPlainTextEdit(readOnly=read_only, tabChangesFocus=True)
    box.setAccessibleName(name)
    box.setPlainText(text)
    return box


class SaveTemplateDialog(FormDialog):
    """Dialog that saves a template with only the checked paragraphs.

    Only the author can tell whether a paragraph is specific to one examinee.
    """

    def __init__(self, shell: Shell) -> None:
        self._shell, case = shell, shell.document.case
        self.name = QLineEdit(maxLength=templates.MAX_TEMPLATE_NAME_LENGTH)
        self.name.setPlaceholderText("Such as Police applicant screening")
        self.checkboxes: dict[str, QCheckBox] = {}
        self.texts: dict[str, QPlainTextEdit] = {}
        paragraphs = create_column(spacing=4)
        for field, name in PARAGRAPH_LABELS.items():
            if text := getattr(case.details, field).strip():
                self.checkboxes[field] = QCheckBox(name)
                self.texts[field] = _create_text_box(name, insert_placeholders(text, case.details))
                self.texts[field].setFixedHeight(4 * shell.fontMetrics().lineSpacing() + 8)
                paragraphs.addLayout(
                    create_column(self.checkboxes[field], self.texts[field], spacing=2)
                )
        fixed_text = _format_template(templates.create_template(case, "Unnamed", {}))
        hint = "Check those that would be true of anyone, and reword them if need be."
        paragraph_column = create_column(
            create_label("Standard paragraphs", "heading"),
            create_label(hint if self.checkboxes else "This case has none.", "muted"),
            (create_scroll_area(create_column(paragraphs, None)), 1),
        )
        fixed_column = create_column(
            create_label("Always kept", "heading"),
            _create_text_box("Kept", fixed_text, read_only=True),
        )
        content = create_column(
            create_form({"Name": self.name}),
            create_label(
                "The examinee, answers, scores, admissions, private notes and documents are left "
                "out. Where the wording names the examinee it gets a blank, such as [name]. Read "
                "it for anything else that is about them, such as a nickname or an address.",
                "muted",
            ),
            (create_row((fixed_column, 1), (paragraph_column, 1), spacing=12), 1),
        )
        super().__init__(
            shell, "Save as a template", content, self._save_template, "Save template", 860
        )
        self.resize(860, 560)

    def _save_template(self) -> None:
        checked = [field for field, box in self.checkboxes.items() if box.isChecked()]
        paragraphs = {field: self.texts[field].toPlainText() for field in checked}
        template = templates.create_template(
            self._shell.document.case, self.name.text(), paragraphs
        )
        existing = run_blocking_task(
            self, _READING_TEXT, partial(find_saved_template, template.name)
        )
        should_replace = existing and confirm_action(
            self, f'There is a template named "{existing.name}".', "Replace it"
        )
        task = partial(
            save_template, template, replaced_name=template.name if should_replace else ""
        )
        run_blocking_task(self, _WRITING_TEXT, task)
        self._shell.show_status("The template is saved. Start from it under File > Templates.")


class TemplateSelectionDialog(FormDialog):
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._templates: list[Template] = []
        self._unit_templates = shell.directory_policy.policy.templates
        self.list, self.contents = QListWidget(), _create_text_box("Contents", read_only=True)
        self.list.setAccessibleName("Templates")
        self.contents.setPlaceholderText(
            "You have no templates yet. Set up a case as you like it, then choose File > "
            "Templates > Save as a template."
        )
        self.rename_button, self.delete_button = (
            create_button("Rename…", self._rename_template),
            create_button("Delete", self._delete_template),
        )
        left = create_column(
            (self.list, 1), create_row(self.rename_button, self.delete_button, None)
        )
        content = create_row((left, 2), (self.contents, 3))
        super().__init__(
            shell, "New from a template", content, self._create_case, "Start a case", 760
        )
        self.resize(760, 440)
        self.list.currentRowChanged.connect(self._show_current)
        self.list.itemDoubleClicked.connect(self.accept)
        self._reload_templates()

    @property
    def _current_template(self) -> Template:
        return self._templates[self.list.currentRow()]

    def _reload_templates(self, current: str = "") -> None:
        self.list.clear()
        user_templates = run_blocking_task(self._shell, _READING_TEXT, load_templates)
        self._templates = [*self._unit_templates, *user_templates]
        names = [f"{t.name} (the unit's)" for t in self._unit_templates] + [
            t.name for t in user_templates
        ]
        self.list.addItems(names)
        self.list.setCurrentRow(names.index(current) if current in names else 0)
        self._show_current()

    def _show_current(self) -> None:
        has_selection = self.list.currentRow() >= 0
        self.contents.setPlainText(
            _format_template(self._current_template) if has_selection else ""
        )
        self.accept_button.setEnabled(has_selection)
        for widget in (self.rename_button, self.delete_button):
            widget.setEnabled(self.list.currentRow() >= len(self._unit_templates))

    def _rename_template(self) -> None:
        old = self._current_template
        name = QLineEdit(old.name, maxLength=templates.MAX_TEMPLATE_NAME_LENGTH)

        def on_save() -> None:
            renamed = replace(old, name=name.text().strip())
            run_blocking_task(
                self, _WRITING_TEXT, partial(save_template, renamed, replaced_name=old.name)
            )
            self._reload_templates(name.text().strip())

        FormDialog(
            self, "Rename the template", create_form({"Name": name}), on_save, "Rename"
        ).run()

    def _delete_template(self) -> None:
        name = self._current_template.name
        if confirm_action(
            self, f'The template "{name}" will be deleted. No case changes.', "Delete it"
        ):
            run_blocking_task(self, _WRITING_TEXT, partial(delete_template, name))
            self._reload_templates()

    def _create_case(self) -> None:
        shell = self._shell
        hint = "Check that the template's questions and paragraphs suit this examinee."
        shell.start_case(
            templates.create_case_from_template(self._current_template, shell.preferences),
            "details",
            hint,
        )


def save_as_template(shell: Shell) -> None:
    with report_errors(shell):
        SaveTemplateDialog(shell).run()


def choose_template(shell: Shell) -> None:
    with report_errors(shell):
        TemplateSelectionDialog(shell).run()


def create_case_for_examinee(shell: Shell) -> None:
    details = shell.document.case.details
    if not (details.examinee.strip() or details.identifier.strip()):
        raise InputError("This case names no examinee. Open one of their cases first.")
    hint = "This new case has the same examinee and questions. Give it its own number."
    shell.start_case(
        create_case_for_same_examinee(shell.document.case, shell.preferences), "details", hint
    )
