"""Dialogs for the reviewer's identity, initial sheet, printouts and signed statements.

Printouts cannot be anonymized, so none is sent or shown without confirmation.
"""

from collections.abc import Callable, Sequence
from copy import replace

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from gui.app.form_dialog import FormDialog
from gui.app.message_boxes import ask_question
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from gui.widgets.controls import ValueComboBox, create_label, escape_mnemonics, set_label_text
from gui.widgets.layouts import create_column, create_form, create_scroll_area
from gui.workspaces.review.rescoring_page import RescoringTask
from gui.workspaces.review.review_view import create_text_edit
from scoring.cases.case import Attachment, get_current_time
from scoring.cases.person_names import is_same_person
from scoring.cases.reviews import ReviewKind, ReviewStatement, check_reviewer
from scoring.review.sources import resolve_reviewer_protocol
from scoring.series.sheet import create_blank_sheet
from scoring.store.user_data.review_drafts import ReviewDraft, load_drafts
from scoring.tables.values import normalize_name

_REVIEW_KIND_NAMES: dict[ReviewKind, str] = {
    "internal": "Internal: a colleague of the examiner",
    "external": "External: from outside the agency",
    "self": "Self: I am the examiner",
}
_IN_PLACE_TEXT = "The examiner's scores and result stay hidden until you lock your own."
_BLIND_COPY_TEXT = (
    "This blind copy holds no scores. You score the charts, lock, and return one file."
)

_PRINTOUT_WARNING = (
    "A printout is sent as it is. It may show names, dates, wording, the examiner's marks or "
    "scores, and how many charts were run. Check only those that you have looked through."
)


class ReviewerDialog(FormDialog):
    """The reviewer identity dialog. `draft` is that reviewer's unfinished sheet, or a blank one."""

    def __init__(
        self, shell: Shell, task: RescoringTask, is_examiner: Callable[[str], bool]
    ) -> None:
        self._shell, self._task, self._is_examiner = shell, task, is_examiner
        self._drafts = _load_drafts(shell, task)
        drafts = list(self._drafts.values())
        self.draft: ReviewDraft | None = None
        preferences = shell.preferences
        self.name_edit = QLineEdit(drafts[0].reviewer if drafts else preferences.examiner)
        self.license_edit = QLineEdit(drafts[0].licence if drafts else preferences.licence)
        self.agency_edit = QLineEdit(drafts[0].agency if drafts else preferences.agency)
        self.kind_combo = ValueComboBox("Kind of review", _REVIEW_KIND_NAMES)
        self._resume_label = create_label()
        fields: dict[str, QWidget] = {
            "Your name": self.name_edit,
            "License": self.license_edit,
            "Agency": self.agency_edit,
        }
        if task.is_in_place:
            fields["Kind of review"] = self.kind_combo
        content = create_column(
            create_label(_IN_PLACE_TEXT if task.is_in_place else _BLIND_COPY_TEXT),
            create_form(fields),
            self._resume_label,
        )
        super().__init__(shell, "Begin a review", content, self._build_draft, "Begin")
        self.name_edit.textChanged.connect(self._on_name_changed)
        self._on_name_changed()

    def _on_name_changed(self) -> None:
        key = normalize_name(self.name_edit.text())
        is_self_review = self._is_examiner(self.name_edit.text())
        saved_draft = self._drafts.get(key)
        if is_self_review:
            self.kind_combo.set_value("self")
        elif saved_draft and saved_draft.kind in _REVIEW_KIND_NAMES:
            self.kind_combo.set_value(saved_draft.kind)
        elif not self.kind_combo.isEnabled():
            self.kind_combo.set_value("internal")
        self.kind_combo.setEnabled(not is_self_review)
        set_label_text(
            self._resume_label, "Your unfinished scores will be restored." if saved_draft else ""
        )

    def _build_draft(self) -> None:
        check_reviewer(self.name_edit.text(), self.license_edit.text(), self.agency_edit.text())
        draft = replace(
            _create_blank_draft(self._shell, self._task, self.name_edit.text()),
            kind=self.kind_combo.get_value() if self._task.is_in_place else "blind",
            licence=self.license_edit.text(),
            agency=self.agency_edit.text(),
        )
        self.draft = _resume_draft(self._task, draft, self._drafts)


def prompt_reviewer(
    shell: Shell, task: RescoringTask, is_examiner: Callable[[str], bool] = lambda _: False
) -> ReviewDraft | None:
    dialog = ReviewerDialog(shell, task, is_examiner)
    return dialog.draft if dialog.run() else None


def load_or_create_draft(shell: Shell, task: RescoringTask, reviewer: str) -> ReviewDraft:
    """Return the saved or a blank draft for a known `reviewer`, without prompting."""
    preferences = shell.preferences
    licence, agency = (
        (preferences.licence, preferences.agency)
        if is_same_person(preferences.examiner, reviewer)
        else ("", "")
    )
    draft = replace(_create_blank_draft(shell, task, reviewer), licence=licence, agency=agency)
    return _resume_draft(task, draft, _load_drafts(shell, task))


def _load_drafts(shell: Shell, task: RescoringTask) -> dict[str, ReviewDraft]:
    """Return each reviewer's unfinished draft by name key, most recent first."""
    drafts = run_blocking_task(
        shell, "Looking for unfinished scores", lambda: load_drafts(task.draft_key, task.source)
    )
    return {
        normalize_name(draft.reviewer): draft
        for draft in drafts
        if draft.sheet.labels == task.copy.labels
    }


def _create_blank_draft(shell: Shell, task: RescoringTask, reviewer: str) -> ReviewDraft:
    """Create a blank draft from the reviewer's defaults, never from the examiner's chart count."""
    series_defaults = shell.preferences.series_defaults
    sheet = create_blank_sheet(
        task.copy.labels, series_defaults.level, sensors=series_defaults.sensors
    )
    return ReviewDraft(kind="blind", reviewer=reviewer, protocol=task.copy.protocol, sheet=sheet)


def _resume_draft(
    task: RescoringTask, draft: ReviewDraft, drafts: dict[str, ReviewDraft]
) -> ReviewDraft:
    saved_draft, copy = drafts.get(normalize_name(draft.reviewer)), task.copy
    if saved_draft is None:
        return draft
    protocol = resolve_reviewer_protocol(
        copy.protocol, saved_draft.protocol.system, copy.question_format
    )
    return replace(
        draft, protocol=protocol, sheet=saved_draft.sheet, notes=saved_draft.notes, was_resumed=True
    )


def prompt_statement(
    shell: Shell,
    title: str,
    advice: str,
    field_name: str,
    accept_text: str,
    on_accept: Callable[[ReviewStatement], object],
) -> None:
    """Prompt for a signed statement. The dialog stays open if `on_accept` rejects it."""
    text_edit, name_edit = (
        create_text_edit(field_name, line_count=6),
        QLineEdit(shell.preferences.examiner),
    )

    def submit_statement() -> None:
        on_accept(
            ReviewStatement(
                timestamp=get_current_time(),
                user_name=name_edit.text().strip(),
                text=text_edit.toPlainText().strip(),
            )
        )

    content = create_column(
        create_label(advice), (text_edit, 1), create_form({"Your name": name_edit})
    )
    FormDialog(shell, title, content, submit_statement, accept_text, 520).run()


def choose_printouts_to_send(
    parent: QWidget, printouts: Sequence[Attachment]
) -> list[Attachment] | None:
    """Return the printouts that the sender selects, or None if the dialog is canceled."""
    if not printouts:
        return []
    checkboxes = {printout: QCheckBox(escape_mnemonics(printout.name)) for printout in printouts}
    content = create_column(
        create_label(_PRINTOUT_WARNING),
        create_scroll_area(create_column(*checkboxes.values(), None)),
    )
    dialog = FormDialog(parent, "Send printouts too?", content, lambda: None, "Continue")
    return (
        [printout for printout, checkbox in checkboxes.items() if checkbox.isChecked()]
        if dialog.run()
        else None
    )


def choose_printouts_to_show(
    parent: QWidget, printouts: list[Attachment]
) -> list[Attachment] | None:
    """Return the printouts to show in an in-place review, or None if the reviewer cancels."""
    if not printouts:
        return []
    text = "This case has printouts of its charts. They may show the examiner's marks or scores."
    answer = ask_question(parent, text, {"hide": "Score without them", "show": "Show them"})
    return None if answer is None else printouts * (answer == "show")
