"""Details pages that edit the case's fields and stay synchronized with the open case."""

from functools import partial
from typing import override

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QDoubleSpinBox, QFormLayout, QLayout, QWidget

from gui.actions.preferences import EXAMINER_FIELDS, edit_preferences
from gui.app.document import Document
from gui.app.shell import Shell
from gui.widgets.controls import (
    ValueComboBox,
    create_button,
    create_label,
    set_help_text,
    set_label_text,
)
from gui.widgets.fields import (
    BIRTH_DATE_FORMAT,
    DATE_FORMAT,
    TIME_FORMAT,
    LineField,
    ParsedField,
    TextField,
)
from gui.widgets.layouts import (
    create_card,
    create_column,
    create_container,
    create_form,
    create_row,
    create_scroll_area,
)
from gui.widgets.lazy_pages import LivePage
from gui.widgets.spin_boxes import DoubleSpinBox
from gui.workspaces.details.questions import RelevantQuestionsPanel
from gui.workspaces.details.series import ConclusionPanel
from scoring.cases.case import CaseDetails, ExaminationKind
from scoring.cases.finalization import check_birth_date, get_examinee_age
from scoring.cases.placeholders import PARAGRAPH_LABELS
from scoring.common.errors import InputError

_LINE_FIELDS = {
    "number": "Case number",
    "examinee": "Examinee",
    "purpose": "Purpose",
    "location": "Location",
    "requester": "Requested by",
    "identifier": "Identifier",
    **EXAMINER_FIELDS,
}
_DATE_FIELDS = {"date": "Date", "birth_date": "Date of birth"}
_TIME_FIELDS = {"start_time": "Started", "end_time": "Ended"}
_TEXT_FIELDS = {**PARAGRAPH_LABELS, "admissions": "Admissions", "private_notes": "Private notes"}
_FIELD_LABELS = {
    **_LINE_FIELDS,
    **_DATE_FIELDS,
    **_TIME_FIELDS,
    **_TEXT_FIELDS,
    "kind": "Kind",
    "base_rate": "Base rate",
}
_PLACEHOLDERS = {
    "identifier": "Such as an applicant or offender number",
    "consent": "How the examinee was advised, and agreed to be tested",
    "suitability": "Health, sleep, medication, and whether the examinee was fit to be tested",
    "case_facts": "What was known or alleged before the examination",
    "pretest": "What was discussed before the charts were collected",
    "posttest": "What was discussed afterward",
    "admissions": "What the examinee admitted, and when",
    "remarks": "Anything else that the report should say",
}
_KIND_LABELS: dict[ExaminationKind | None, str] = {
    None: "Not stated",
    "criminal": "Criminal",
    "pre-employment": "Pre-employment",
    "post-conviction": "Post-conviction",
    "other": "Other",
}


class FieldEditors(dict[str, QWidget]):
    """Mapping from field name to editor widget. Each widget is created on first access."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document

    def __missing__(self, field: str) -> QWidget:
        self[field] = self._create_editor(field)
        self._update_editor(field)
        return self[field]

    def build_form(self, *fields: str) -> QFormLayout:
        return create_form({_FIELD_LABELS[field]: self[field] for field in fields})

    def build_paragraph(self, field: str) -> tuple[QLayout, int]:
        """Return the layout of a text field under its heading, and its stretch factor."""
        return create_column(
            create_label(_FIELD_LABELS[field], "heading"), (self[field], 1), spacing=4
        ), 1

    def refresh(self) -> None:
        for field in self:
            self._update_editor(field)

    def reset_partial_input(self) -> None:
        """Reset the date and time fields, so that partial input does not carry over to another
        case.
        """
        for field, widget in self.items():
            if isinstance(widget, ParsedField):
                widget.reset(getattr(self._document.case.details, field))

    def _create_editor(self, field: str) -> QWidget:
        name, on_edit, placeholder = (
            _FIELD_LABELS[field],
            partial(self._set_field, field),
            _PLACEHOLDERS.get(field, ""),
        )
        if field in _LINE_FIELDS:
            return LineField(name, on_edit, placeholder)
        if field in _TEXT_FIELDS:
            text = TextField(name, on_edit, placeholder)
            text.setMinimumHeight(60)
            return text
        if field in _DATE_FIELDS:
            return ParsedField(
                name, on_edit, BIRTH_DATE_FORMAT if field == "birth_date" else DATE_FORMAT
            )
        if field in _TIME_FIELDS:
            return ParsedField(name, on_edit, TIME_FORMAT)
        if field == "kind":
            kind = ValueComboBox("Kind of examination", _KIND_LABELS)
            kind.value_selected.connect(on_edit)
            return kind
        base_rate_box = DoubleSpinBox(decimals=1, minimum=0.1, maximum=99.9, suffix="% deceptive")
        base_rate_box.valueChanged.connect(lambda percent: on_edit(percent / 100))
        set_help_text(
            base_rate_box,
            "The share of such examinees whom you take to be deceptive. It sets PPV, NPV and the "
            "figures per 1,000 examinees, and never the result.",
        )
        return base_rate_box

    def _update_editor(self, field: str) -> None:
        widget, is_read_only = self[field], bool(self._document.read_only_reason)
        value = getattr(self._document.case.details, field)
        if isinstance(widget, LineField | TextField):
            widget.show_text(value)
            widget.setReadOnly(is_read_only)
        elif isinstance(widget, ParsedField):
            widget.show_value(value)
            widget.line_edit.setReadOnly(is_read_only)
        else:
            widget.setEnabled(not is_read_only)
            if isinstance(widget, ValueComboBox):
                widget.set_value(value)
            elif isinstance(widget, QDoubleSpinBox) and abs(widget.value() - 100 * value) > 1e-9:
                with QSignalBlocker(widget):
                    widget.setValue(100 * value)

    def _set_field(self, field: str, value: object) -> None:
        document = self._document
        document.edit(document.case.with_details(**{field: value}), merge_key=("details", field))


class EssentialsPage(LivePage):
    """Page with the fields that a simple case requires."""

    def __init__(self, shell: Shell, editors: FieldEditors) -> None:
        super().__init__(shell.document.changed)
        self._document = shell.document
        case_form = editors.build_form("number", "examinee", "purpose", "location", "date")
        save_defaults_button = create_button(
            "Use on all my new cases", partial(_save_examiner_defaults, shell)
        )
        preferences_button = create_button(
            "Logo and preferences…", partial(edit_preferences, shell)
        )
        examiner = (
            editors.build_form(*EXAMINER_FIELDS),
            create_row(save_defaults_button, preferences_button, None),
        )
        top = create_row(
            (create_card(create_label("Examination", "heading"), case_form, None), 1),
            (create_card(create_label("Examiner", "heading"), *examiner, None), 1),
        )
        self.questions = RelevantQuestionsPanel(shell)
        self.series_conclusion, self.case_conclusion = (
            ConclusionPanel(shell),
            ConclusionPanel(shell),
        )
        conclusions = create_card(
            create_label("Conclusions", "heading"), self.series_conclusion, self.case_conclusion
        )
        self.setLayout(
            create_column(create_scroll_area(create_column(top, self.questions, conclusions, None)))
        )

    @override
    def refresh(self) -> None:
        self.questions.refresh()
        self.series_conclusion.show_subject(self._document.series)
        self.case_conclusion.show_subject(None)


def _save_examiner_defaults(shell: Shell) -> None:
    details = shell.document.case.details
    shell.set_preferences(**{field: getattr(details, field) for field in EXAMINER_FIELDS})
    shell.show_status("New cases will start with these examiner details.")


class BackgroundPage(LivePage):
    def __init__(self, shell: Shell, editors: FieldEditors) -> None:
        super().__init__(shell.document.changed)
        self._document = shell.document
        self.duration_label, self.age_label = create_label(role="muted"), create_label(role="muted")
        examination_form = editors.build_form(
            "kind", "requester", "base_rate", "start_time", "end_time"
        )
        examinee_form = editors.build_form("birth_date", "identifier")
        examination = (
            create_label("Examination", "heading"),
            examination_form,
            self.duration_label,
        )
        examinee = (create_label("Examinee", "heading"), examinee_form, self.age_label)
        cards = create_row(
            (create_card(*examination, editors.build_paragraph("case_facts")), 1),
            (create_card(*examinee, *map(editors.build_paragraph, ("consent", "suitability"))), 1),
        )
        self.setLayout(cards)

    @override
    def refresh(self) -> None:
        details = self._document.case.details
        set_label_text(self.duration_label, _format_duration(details))
        set_label_text(self.age_label, _format_age(details))


def _format_duration(details: CaseDetails) -> str:
    """Describe the examination's duration, which exposes an AM/PM entry error."""
    start, end, minutes = details.start_time, details.end_time, details.duration_minutes
    if start is None or end is None or minutes is None:
        return ""
    duration = f"{minutes // 60} h {minutes % 60} min"
    return (
        f"It lasted {duration}, and ended on the next day."
        if end < start
        else f"It lasted {duration}."
    )


def _format_age(details: CaseDetails) -> str:
    """Describe the examinee's age, which exposes a birth date in the wrong century."""
    if (age := get_examinee_age(details)) is None:
        return ""
    try:
        check_birth_date(details)
    except InputError as error:
        return str(error)
    return f"Age at the examination: {age}."


def create_interview_page(editors: FieldEditors) -> QWidget:
    pairs = (("pretest", "posttest"), ("admissions", "remarks"))
    rows = [(create_row(*map(editors.build_paragraph, pair), spacing=12), 1) for pair in pairs]
    return create_container(create_column(create_card(*rows)))


def create_private_notes_page(editors: FieldEditors) -> QWidget:
    heading = create_label("Never printed, exported or sent for review", "heading")
    caveat = create_label(
        "These notes stay in the case file, and the search in Cases finds them. Anyone who can "
        "open that file can read them, and they are locked when the case is finalized.",
        "muted",
    )
    return create_container(
        create_column(create_card(heading, caveat, (editors["private_notes"], 1)))
    )
