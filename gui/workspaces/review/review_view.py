"""The view of one review: the comparison, next to the checklist, notes and verdict."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import get_args, override

from PySide6.QtCore import QSize, QTimer, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QButtonGroup, QLineEdit, QPlainTextEdit, QRadioButton, QWidget

from gui.app.message_boxes import confirm_action
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from gui.reports.content.review import summary
from gui.reports.content.review.summary import VERDICT_MEANINGS
from gui.widgets.comparison_view import ComparisonView
from gui.widgets.controls import (
    ValueComboBox,
    create_button,
    create_label,
    set_help_text,
    set_label_text,
)
from gui.widgets.layouts import (
    TextScrollArea,
    create_card,
    create_column,
    create_container,
    create_form,
    create_row,
    create_scroll_area,
)
from scoring.cases.case import Case, get_current_time
from scoring.cases.person_names import is_same_person
from scoring.cases.reviews import CHECKLIST_LABELS, Checklist, Finding, Review, SignOff, Verdict
from scoring.cases.verdicts import PersonMatcher, is_examiner
from scoring.common.errors import InputError
from scoring.review.comparison import Comparison
from scoring.review.verdicts import lacks_verdict
from scoring.store.user_data.review_drafts import (
    VerdictDraft,
    delete_verdict_draft,
    load_verdict_draft,
    save_verdict_draft,
)

_SIDE_PANEL_WIDTH_CHARS = 46
_AUTOSAVE_DELAY_MS = 500


class _CompactTextEdit(QPlainTextEdit):
    @override
    def sizeHint(self) -> QSize:
        """Return the minimum height as the hint, so that the editor grows only with a stretch
        factor.
        """
        return QSize(super().sizeHint().width(), self.minimumHeight())


def create_text_edit(name: str, placeholder: str = "", line_count: int = 2) -> QPlainTextEdit:
    text_edit = _CompactTextEdit()
    text_edit.setAccessibleName(name)
    text_edit.setPlaceholderText(placeholder or name)
    text_edit.setTabChangesFocus(True)
    text_edit.setMinimumHeight(line_count * text_edit.fontMetrics().lineSpacing() + 12)
    return text_edit


class _VerdictRadioButton(QRadioButton):
    mouse_selected = Signal()
    """Emitted for mouse clicks only, so that the arrow keys keep moving between the buttons."""

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if self.isChecked():
            self.mouse_selected.emit()


class VerdictForm(QWidget):
    """The verdict form. Each review's unsigned input is saved to disk separately until signed."""

    def __init__(
        self, shell: Shell, on_sign: Callable[[SignOff], object], on_next: Callable[[], object]
    ) -> None:
        super().__init__()
        self._on_sign, self._on_next = on_sign, on_next
        self._review_id = ""
        self._source: Path | None = None
        self._saved_draft = VerdictDraft("")
        self._autosave_timer = QTimer(self, singleShot=True, interval=_AUTOSAVE_DELAY_MS)
        self._autosave_timer.timeout.connect(self._save_draft)
        self._save_error_label = create_label(role="error")
        findings: dict[Finding, str] = {
            finding: finding.capitalize() for finding in get_args(Finding)
        }
        self.checklist_combos = {
            key: ValueComboBox(name, findings) for key, name in CHECKLIST_LABELS.items()
        }
        self.all_satisfactory_button = create_button(
            "All satisfactory", partial(self._set_all_findings, "satisfactory")
        )
        self._verdict_group = QButtonGroup(self)
        self.verdict_buttons: dict[Verdict, _VerdictRadioButton] = {}
        for verdict in get_args(Verdict):
            self.verdict_buttons[verdict] = radio_button = _VerdictRadioButton(verdict.capitalize())
            set_help_text(radio_button, VERDICT_MEANINGS[verdict])
            self._verdict_group.addButton(radio_button)
        self.reasons_edit = create_text_edit("Reasons", "Reasons for the verdict")
        self.notes_edit = create_text_edit("Notes", "Notes for the examiner, if any", 1)
        self.signer_edit = QLineEdit()
        self._barred_label = create_label(role="muted")
        self.sign_button = create_button("Sign", self._sign_verdict)
        self.sign_and_next_button = create_button(
            "Sign, then next case", self._sign_and_open_next, primary=True
        )
        for action_button in (self.sign_button, self.sign_and_next_button):
            set_help_text(action_button, "A signed verdict cannot be changed.")
        for radio_button in self.verdict_buttons.values():
            radio_button.mouse_selected.connect(self.reasons_edit.setFocus)
        checklist_form = create_form(
            {CHECKLIST_LABELS[key]: combo for key, combo in self.checklist_combos.items()}
        )
        checklist_form.setVerticalSpacing(3)
        self.setLayout(
            create_column(
                create_row(
                    create_label("Checklist", "heading"), None, self.all_satisfactory_button
                ),
                checklist_form,
                create_label("Do the data support the examiner's conclusion?", "heading"),
                create_column(*self.verdict_buttons.values(), spacing=1),
                (self.reasons_edit, 2),
                (self.notes_edit, 1),
                create_form({"Given by": self.signer_edit}),
                self._barred_label,
                self._save_error_label,
                create_row(None, self.sign_button, self.sign_and_next_button),
                spacing=5,
            )
        )
        self._save_error_label.hide()
        for text_edit in (self.reasons_edit, self.notes_edit):
            text_edit.textChanged.connect(self._autosave_timer.start)
        shell.close_guards.append(self._confirm_close)

    def load_review(
        self, review_id: str, source: Path | None, signer: str, *, is_barred: bool, has_next: bool
    ) -> None:
        """Save the current draft and load the draft of `review_id`.

        `is_barred` is True if the user is the examiner, and `has_next` if another case follows.
        """
        set_label_text(
            self._barred_label,
            "The examiner cannot give the verdict on their own case." * is_barred,
        )
        self.sign_and_next_button.setVisible(has_next)
        if review_id == self._review_id:
            return
        self._save_draft()
        draft = VerdictDraft(signer)
        with suppress(InputError):
            load_task = partial(load_verdict_draft, review_id, source)
            draft = run_blocking_task(self, "Looking for your notes", load_task) or draft
        self._review_id, self._source, self._saved_draft = review_id, source, draft
        for key, combo in self.checklist_combos.items():
            combo.set_value(getattr(draft.checklist, key))
        self._verdict_group.setExclusive(False)
        for verdict, radio_button in self.verdict_buttons.items():
            radio_button.setChecked(verdict == draft.verdict)
        self._verdict_group.setExclusive(True)
        for text_edit, text in ((self.reasons_edit, draft.reasons), (self.notes_edit, draft.notes)):
            if text_edit.toPlainText() != text:
                text_edit.setPlainText(text)
        self.signer_edit.setText(draft.signer)

    def _save_draft(self) -> bool:
        """Save the draft to disk. On failure, show the error in the form and return False."""
        self._autosave_timer.stop()
        if self._review_id and (draft := self._build_draft()) != self._saved_draft:
            try:
                save_task = partial(save_verdict_draft, self._review_id, draft, self._source)
                run_blocking_task(self, "Keeping your notes", save_task)
            except InputError as error:
                set_label_text(
                    self._save_error_label, f"What you have typed is only in this window. {error}"
                )
                return False
            self._saved_draft = draft
        self._save_error_label.hide()
        return True

    def _confirm_close(self) -> bool:
        warning = "Your unsigned verdict could not be kept, and will be lost."
        return self._save_draft() or confirm_action(self, warning, "Go ahead")

    def _set_all_findings(self, finding: Finding) -> None:
        for combo in self.checklist_combos.values():
            combo.set_value(finding)

    def _build_draft(self) -> VerdictDraft:
        return VerdictDraft(
            self.signer_edit.text(),
            Checklist(**{key: combo.get_value() for key, combo in self.checklist_combos.items()}),
            next(
                (
                    key
                    for key, radio_button in self.verdict_buttons.items()
                    if radio_button.isChecked()
                ),
                None,
            ),
            self.reasons_edit.toPlainText(),
            self.notes_edit.toPlainText(),
        )

    def _sign_verdict(self) -> object:
        """Sign the verdict, and return False if it could not be saved."""
        draft = self._build_draft()
        if draft.verdict is None:
            raise InputError("Choose a verdict.")
        review_id = self._review_id
        self._save_draft()
        is_signed = self._on_sign(
            SignOff(
                timestamp=get_current_time(),
                user_name=draft.signer.strip(),
                checklist=draft.checklist,
                verdict=draft.verdict,
                reasons=draft.reasons.strip(),
                notes=draft.notes.strip(),
            )
        )
        if is_signed:
            self._saved_draft = self._build_draft()
            delete_verdict_draft(review_id)
        return is_signed

    def _sign_and_open_next(self) -> None:
        if self._sign_verdict():
            self._on_next()


class ReviewView(QWidget):
    def __init__(self, form: VerdictForm, *footer_buttons: QWidget) -> None:
        super().__init__()
        self.comparison_view, self.form = ComparisonView(), form
        self.verdict_label, self.reasons_label, self.record_label = (
            create_label(role="heading"),
            create_label(),
            create_label(role="muted"),
        )
        self._reasons_panel = create_container(create_column(self.reasons_label, None))
        record_panel = TextScrollArea(self.record_label, min_lines=4, max_lines=9)
        content = create_column(
            self.verdict_label, (self._reasons_panel, 1), (form, 1), record_panel, spacing=6
        )
        self._side_panel = create_card(
            (create_scroll_area(content, shrink_first=True), 1),
            create_row(*footer_buttons, None),
            spacing=4,
        )
        self._side_panel.setFixedWidth(
            _SIDE_PANEL_WIDTH_CHARS * self.fontMetrics().horizontalAdvance("0")
        )
        self.setLayout(create_row((self.comparison_view, 1), self._side_panel))

    def show_review(
        self,
        case: Case,
        review: Review,
        source: Path | None,
        user_name: str,
        *,
        has_next: bool,
        is_same_person: PersonMatcher = is_same_person,
    ) -> None:
        """Show `review`, with `user_name` as the default signer.

        `has_next` is True if a case follows.
        """
        self.comparison_view.show_review(case, review)
        needs_verdict = lacks_verdict(case, review, is_same_person)
        has_outcome = bool(review.sign_off or review.void_statement)
        set_label_text(
            self.verdict_label,
            summary.format_verdict(case, review, is_same_person) if has_outcome else "",
        )
        self.reasons_label.setText("\n\n".join(summary.list_verdict_paragraphs(review)))
        self.record_label.setText(summary.format_review_kind(case, review))
        self._reasons_panel.setVisible(has_outcome)
        self.form.setVisible(needs_verdict)
        if needs_verdict:
            is_barred = is_examiner(case, user_name, is_same_person)
            self.form.load_review(
                review.id,
                source,
                "" if is_barred else user_name,
                is_barred=is_barred,
                has_next=has_next,
            )
        self._side_panel.show()

    def show_comparison(self, comparison: Comparison) -> None:
        """Show a comparison that is not a recorded review, without the side panel."""
        self.comparison_view.show_comparison(comparison)
        self._side_panel.hide()
