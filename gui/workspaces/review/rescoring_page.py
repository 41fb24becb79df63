"""The page on which a reviewer scores a series. It never receives the examiner's scores."""

from collections.abc import Callable
from copy import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLayout, QWidget

from gui.app.file_dialogs import choose_file
from gui.app.form_dialog import FormDialog
from gui.app.message_boxes import (
    ask_question,
    confirm_action,
    confirm_change,
    report_errors,
    show_information,
)
from gui.app.tasks import run_blocking_task
from gui.reports.content.result import build_score_figure
from gui.widgets.controls import ValueComboBox, create_button, create_label, set_label_text
from gui.widgets.layouts import create_card, create_column, create_row
from gui.widgets.plots.figure_view import FigureView
from gui.widgets.sheet.editor import SheetEditor
from gui.widgets.sheet.override_editor import read_with_overrides
from gui.workspaces.review.review_view import create_text_edit
from scoring.cases.reviews import Rescoring
from scoring.common.errors import InputError
from scoring.importing.sheets.layout import read_score_tables
from scoring.importing.sheets.overrides import ImportOverrides
from scoring.importing.sheets.reader import iter_examinations
from scoring.review.blind_charts import list_printouts
from scoring.review.sources import extract_reviewer_sheet, resolve_reviewer_protocol
from scoring.series.formats import get_chart_terms
from scoring.series.narrative import build_narrative
from scoring.series.reshape import count_charts, reshape_sheet
from scoring.series.result import score_sheet
from scoring.series.rules import ISSUE_NAMES
from scoring.series.scales import SYSTEM_NAMES, System
from scoring.series.sheet import Sheet
from scoring.store.blind_copies import BlindCopy
from scoring.store.user_data.review_drafts import (
    ChartRequest,
    ReviewDraft,
    delete_draft,
    save_draft,
)
from scoring.tables.reader import (
    PASTED_SOURCE_NAME,
    TABLE_SUFFIXES,
    Grid,
    parse_pasted_text,
    read_grids,
)

_AUTOSAVE_DELAY_MS = 250
_INSTRUCTIONS = (
    "Score every chart that you were given, from three to five; add charts as you need them."
)
_LOCK_WARNING = "Locked scores cannot be changed."


class RescoringTask(NamedTuple):
    """The data that a reviewer receives for a series, and the callbacks for the locked scores."""

    copy: BlindCopy
    draft_key: str
    """The key of the saved draft: the copy's id, or the series id for an in-place review."""
    source: Path | None
    """The path of the blind copy or the case."""
    on_lock: Callable[[Rescoring], bool]
    """Callback that records the locked scores. It returns False if the user cancels."""
    on_finished: Callable[[], object] | None = None
    """Callback that runs after a successful lock, once the page is closed."""

    @property
    def is_in_place(self) -> bool:
        return self.draft_key != self.copy.id


class RescoringPage(QWidget):
    finished = Signal(bool)
    """Emitted with whether the scores were locked."""
    _result_updated = Signal(int)

    def __init__(
        self, task: RescoringTask, draft: ReviewDraft, *, confirm_lock: bool = True
    ) -> None:
        """Create the page.

        `confirm_lock` is False after the first lock of a session, to skip the prompt.
        """
        super().__init__()
        self._confirm_lock = confirm_lock
        self._task, self.draft = task, draft
        self._undo_stack: list[ReviewDraft] = []
        self._redo_stack: list[ReviewDraft] = []
        self._autosave_timer = QTimer(self, singleShot=True, interval=_AUTOSAVE_DELAY_MS)
        self.editor = SheetEditor()
        self.editor.buttons.addWidget(create_button("Import…", self._import_sheet))
        self.system_combo = ValueComboBox("Scoring system", SYSTEM_NAMES)
        self.headline_label, self.summary_label = create_label(role="title"), create_label()
        self._protocol_label, self._save_error_label = (
            create_label(role="muted"),
            create_label(role="error"),
        )
        self._save_error_label.hide()
        self._plot = FigureView()
        self.lock_button = create_button(
            "Lock my scores" + "…" * confirm_lock, self._lock_scores, primary=True
        )
        self.unscorable_button = create_button("Cannot be scored…", self._mark_unscorable)
        self.leave_button = create_button("Leave…", self._leave_review)
        self.notes_edit = create_text_edit(
            "Notes", "Your notes on the charts, if any. They are locked too."
        )
        self.notes_edit.setPlainText(draft.notes)
        self.notes_edit.textChanged.connect(self._sync_notes)
        self._build_layout()
        self._autosave_timer.timeout.connect(self.save_draft)
        self.editor.edited.connect(self._on_sheet_edited)
        self.editor.grid.table_pasted.connect(self._paste_sheet)
        self.system_combo.value_selected.connect(self._set_system)
        standard_key = QKeySequence.StandardKey
        QShortcut(
            standard_key.Undo,
            self,
            lambda: self._move_in_history(self._undo_stack, self._redo_stack),
        )
        QShortcut(
            standard_key.Redo,
            self,
            lambda: self._move_in_history(self._redo_stack, self._undo_stack),
        )
        self.setFocusProxy(self.editor)
        self._update_view()
        self.editor.grid.select_first_blank()

    def _build_layout(self) -> None:
        task, draft = self._task, self.draft
        code_prefix = "" if task.is_in_place else f"Copy {task.copy.code}: "
        title = create_label(
            f"{code_prefix}{draft.kind.capitalize()} review by {draft.reviewer.strip()}", "heading"
        )
        in_place_text = "The examiner's scores are hidden until you lock yours."
        blind_copy_text = "This copy holds no scores or names" + (
            ", but for any on its printouts." if list_printouts(task.copy) else "."
        )
        description_label = create_label(
            in_place_text if task.is_in_place else blind_copy_text, "muted"
        )
        top_row = create_row(
            (create_column(title, description_label, spacing=0), 1),
            create_label("I score by", wrap=False),
            self.system_combo,
        )
        self.setLayout(
            self._create_charts_layout(top_row)
            if task.copy.attachments
            else self._create_sheet_layout(top_row)
        )

    def _create_charts_layout(self, top_row: QLayout) -> QLayout:
        """Create the layout in which tracings replace the plot, with the result in a row below."""
        from gui.workspaces.review.blind_charts import BlindChartsPanel

        request_outcomes = [request.was_granted for request in self.draft.requests]
        charts_panel = BlindChartsPanel(
            self._task.copy, self.editor, self.notes_edit, request_outcomes
        )
        charts_panel.request_answered.connect(self._on_request_answered)
        self._result_updated.connect(charts_panel.update_charts)
        self.headline_label = create_label(role="heading", wrap=False)
        self.summary_label.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 2)
        bottom_row = create_row(
            self.leave_button,
            self.headline_label,
            (self.summary_label, 1),
            self.unscorable_button,
            self.lock_button,
        )
        return create_column(
            top_row,
            (charts_panel, 1),
            self._save_error_label,
            bottom_row,
            self._protocol_label,
            spacing=6,
        )

    def _on_request_answered(self, is_granted: bool, shown_chart_count: int) -> None:
        sheet = self.draft.sheet
        self.draft = replace(
            self.draft, requests=(*self.draft.requests, ChartRequest(is_granted, sheet))
        )
        self._sync_notes()
        if (
            count_charts(sheet)
            < shown_chart_count
            <= get_chart_terms(self._task.copy.question_format).max_count
        ):
            self._edit_draft(
                replace(self.draft, sheet=reshape_sheet(sheet, chart_count=shown_chart_count))
            )
        self._update_view()
        if is_granted:
            self.editor.grid.select_first_blank()
        self.editor.setFocus()

    def _create_sheet_layout(self, top_row: QLayout) -> QLayout:
        result_card = create_card(
            create_label("Your result", "muted"),
            self.headline_label,
            self.summary_label,
            (self._plot, 1),
            self._protocol_label,
            self.notes_edit,
            self._save_error_label,
            create_row(self.leave_button, None, self.unscorable_button, self.lock_button),
            spacing=6,
        )
        self.summary_label.setMinimumHeight(4 * self.fontMetrics().lineSpacing())
        self.summary_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        return create_column(
            top_row, (create_row((create_card(self.editor), 1), (result_card, 1)), 1)
        )

    def _update_view(self) -> None:
        sheet, protocol, terms = (
            self.draft.sheet,
            self.draft.protocol,
            get_chart_terms(self._task.copy.question_format),
        )
        self.editor.show_sheet(sheet, protocol.scale, terms=terms)
        self.system_combo.set_value(protocol.system)
        format_parts = (self._task.copy.question_format, ISSUE_NAMES[protocol.issue])
        self._protocol_label.setText(" | ".join(filter(None, (*format_parts, str(protocol)))))
        result = None
        try:
            result = score_sheet(sheet, protocol, terms)
            narrative = build_narrative(result)
            headline, summary = (
                narrative.headline,
                f"{narrative.decision} {narrative.question_results}",
            )
        except InputError as error:
            headline, summary = "No result yet", _INSTRUCTIONS if sheet.is_blank else str(error)
        self.headline_label.setText(headline)
        self.summary_label.setText(summary)
        self.lock_button.setEnabled(result is not None)
        self._plot.show_figure(build_score_figure(protocol, result))
        self._result_updated.emit(result.chart_count if result else 0)

    def _edit_draft(self, draft: ReviewDraft, merge_undo: bool = False) -> None:
        if not merge_undo:
            self._undo_stack.append(self.draft)
        self._redo_stack.clear()
        self._set_draft(draft)

    def _move_in_history(
        self, source_stack: list[ReviewDraft], target_stack: list[ReviewDraft]
    ) -> None:
        if source_stack:
            target_stack.append(self.draft)
            self._set_draft(source_stack.pop())

    def _set_draft(self, draft: ReviewDraft) -> None:
        self.draft = replace(
            draft, requests=self.draft.requests
        )  # Chart requests cannot be undone.
        self._sync_notes()
        self._update_view()

    def _sync_notes(self) -> None:
        """Copy the notes into the draft and schedule an autosave.

        The notes editor has its own undo stack, so undoing a sheet edit does not change the notes.
        """
        self.draft = replace(self.draft, notes=self.notes_edit.toPlainText())
        if not self._autosave_timer.isActive():
            self._autosave_timer.start()

    def _on_sheet_edited(self, sheet: Sheet, merge_undo: bool) -> None:
        self._edit_draft(replace(self.draft, sheet=sheet), merge_undo)

    def _set_system(self, system: System) -> None:
        with report_errors(self):
            protocol = resolve_reviewer_protocol(
                self._task.copy.protocol, system, self._task.copy.question_format
            )
            question = [
                "The sheet has scores. Do you want to change how they are decided?",
                f"Now: {self.draft.protocol}",
                f"New: {protocol}",
            ]
            if self.draft.sheet.is_blank or confirm_change(self, question):
                self._edit_draft(replace(self.draft, protocol=protocol))
        self._update_view()
        self.editor.setFocus()

    def _import_sheet(self) -> None:
        if path := choose_file(self, "Import your score sheet", {"Score sheet": [*TABLE_SUFFIXES]}):
            self._load_sheet(partial(read_grids, path), path.name)

    def _paste_sheet(self, text: str) -> None:
        with report_errors(self):
            self._load_sheet(lambda _: [parse_pasted_text(text)], PASTED_SOURCE_NAME)

    def _load_sheet(self, grid_reader: Callable[[str], list[Grid]], source: str) -> None:
        def parse_sheet(
            grids: list[Grid], overrides: ImportOverrides
        ) -> tuple[Sheet, tuple[str, ...]]:
            layouts = read_score_tables(grids, source, overrides=overrides)
            examinations = iter_examinations(layouts, scale)
            sheet, notices = extract_reviewer_sheet(examinations, labels, source)
            return sheet, tuple(notices)

        scale, labels = self.draft.protocol.scale, self._task.copy.labels
        if not (imported := read_with_overrides(self, source, grid_reader, parse_sheet)):
            return
        sheet, notices = imported
        self._edit_draft(replace(self.draft, sheet=sheet))
        if notices:
            show_information(self, "\n\n".join(notices))

    def save_draft(self) -> bool:
        """Save the draft to disk. On failure, show the error on the page and return False."""
        self._autosave_timer.stop()
        try:
            if self.draft.is_empty:
                self._delete_draft()
            else:
                save_task = partial(save_draft, self._task.draft_key, self.draft, self._task.source)
                run_blocking_task(self, "Keeping your scores", save_task)
        except InputError as error:
            set_label_text(self._save_error_label, f"Your scores are only in this window. {error}")
            return False
        self._save_error_label.hide()
        return True

    def confirm_close(self) -> bool:
        warning = "Your unfinished scores could not be kept, and will be lost."
        return self.save_draft() or confirm_action(self, warning, "Go ahead")

    def _lock_scores(self) -> None:
        rescoring = self.draft.to_rescoring()
        extra_text = " The examiner's will then be shown beside them." * self._task.is_in_place
        extra_text += " You will not be asked again for the rest of your list." * bool(
            self._task.on_finished
        )
        is_confirmed = not self._confirm_lock or confirm_action(
            self, _LOCK_WARNING + extra_text, "Lock"
        )
        if is_confirmed and self._task.on_lock(rescoring):
            self._finish_review(locked=True)

    def _mark_unscorable(self) -> None:
        reason_edit = create_text_edit("Why the charts cannot be scored", line_count=6)

        def validate_reason() -> None:
            if not reason_edit.toPlainText().strip():
                raise InputError("Say why the charts cannot be scored.")

        advice = create_label(
            "Why can the charts not be scored? The review is locked without a result."
        )
        dialog = FormDialog(
            self, "Cannot be scored", create_column(advice, reason_edit), validate_reason, "Lock"
        )
        if dialog.run() and self._task.on_lock(self.draft.to_rescoring(reason_edit.toPlainText())):
            self._finish_review(locked=True)

    def _leave_review(self) -> None:
        if self.draft.is_empty:
            self._finish_review()
            return
        text = "Your scores are not locked. They can be kept on this computer for later."
        text += (
            " The record will then say that the review was interrupted." * self._task.is_in_place
        )
        answer = ask_question(self, text, {"keep": "Keep them", "discard": "Discard them"})
        if answer == "discard":
            self._finish_review()
        elif answer and self.confirm_close():
            self.finished.emit(False)

    def _finish_review(self, *, locked: bool = False) -> None:
        self._autosave_timer.stop()
        with report_errors(self):
            self._delete_draft()
        self.finished.emit(locked)

    def _delete_draft(self) -> None:
        delete_task = partial(delete_draft, self._task.draft_key, self.draft)
        run_blocking_task(self, "Deleting your unfinished scores", delete_task)
