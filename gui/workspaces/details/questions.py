"""Question editor rows, and the card for the current series' relevant questions."""

from copy import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from gui.actions.series import set_question_count
from gui.app.document import Document
from gui.app.message_boxes import report_errors
from gui.app.shell import Shell
from gui.widgets.controls import ValueComboBox, create_label, set_label_text
from gui.widgets.fields import LineField, find_rejected_field
from gui.widgets.layouts import create_card, create_column, create_row
from scoring.cases.questions import list_questions, set_question
from scoring.cases.series_records import QuestionEntry
from scoring.common.errors import InputError
from scoring.series.formats import QUESTION_KIND_NAMES, QuestionKind
from scoring.series.scales import QUESTION_COUNTS
from scoring.series.sheet import MAX_LABEL_LENGTH

_RELEVANT_KINDS: dict[QuestionKind, str] = {"relevant": QUESTION_KIND_NAMES["relevant"]}
_UNSCORED_KINDS: dict[QuestionKind, str] = {
    kind: name for kind, name in QUESTION_KIND_NAMES.items() if kind != "relevant"
}
_COLUMN_STRETCHES = {"Label": 2, "Kind": 0, "Question, as asked": 16, "Answer": 2}


class QuestionRow:
    """Fields that edit the question last passed to `show_question`."""

    def __init__(self, rows: QuestionTable, index: int) -> None:
        description, on_edit = f"question {index + 1}", partial(rows.edit_question, self)
        self.question = QuestionEntry("", "relevant")
        self.label = LineField(f"Label of {description}", partial(on_edit, "label"))
        self.label.setMaxLength(MAX_LABEL_LENGTH)
        self.kind = ValueComboBox(f"Kind of {description}", QUESTION_KIND_NAMES, type_ahead=True)
        self.kind.value_selected.connect(partial(on_edit, "kind"))
        self.text = LineField(f"Wording of {description}", partial(on_edit, "text"))
        self.answer = LineField(f"Answer to {description}", partial(on_edit, "answer"))
        self.widgets: list[QWidget] = [self.label, self.kind, self.text, self.answer]

    def show_question(self, question: QuestionEntry, is_read_only: bool) -> None:
        self.question, is_relevant = question, question.kind == "relevant"
        self.kind.set_options(_RELEVANT_KINDS if is_relevant else _UNSCORED_KINDS)
        self.kind.set_value(question.kind)
        self.kind.setEnabled(not (is_read_only or is_relevant))
        for name in ("label", "text", "answer"):
            field: LineField = getattr(self, name)
            field.show_text(getattr(question, name))
            field.setReadOnly(is_read_only)


class QuestionTable(QWidget):
    """Editor for the current series' relevant questions or, with `whole_list`, all its
    questions.
    """

    def __init__(self, document: Document, *, whole_list: bool) -> None:
        super().__init__()
        self._document, self._is_whole_list = document, whole_list
        self.rows: list[QuestionRow] = []
        self.error_label = create_label(role="error")
        self._grid = QGridLayout()
        self._grid.setVerticalSpacing(4)
        for index, (heading, stretch) in enumerate(_COLUMN_STRETCHES.items()):
            if whole_list or stretch:
                self._grid.addWidget(create_label(heading, "muted", wrap=False), 0, index)
            self._grid.setColumnStretch(index, stretch)
        self.setLayout(create_column(self._grid))

    def create_row(self) -> QuestionRow:
        return QuestionRow(self, len(self.rows))

    def find_row(self, name: str) -> QuestionRow:
        return next(item for item in self.rows if item.question.label == name)

    def refresh(self) -> None:
        series = self._document.series
        questions = list_questions(series)
        if not self._is_whole_list:
            by_label = {
                question.label: question for question in questions if question.kind == "relevant"
            }
            questions = tuple(by_label[name] for name in series.sheet.labels)
        while len(self.rows) < len(questions):
            self._add_row(self.create_row())
        for index, question_row in enumerate(self.rows):
            if is_used := index < len(questions):
                question_row.show_question(questions[index], bool(self._document.read_only_reason))
            else:
                question_row.label.clear_rejection()
            for widget in question_row.widgets:
                widget.setVisible(
                    is_used and (self._is_whole_list or widget is not question_row.kind)
                )
        self._show_rejection()

    def _show_rejection(self) -> None:
        field = find_rejected_field(self)
        set_label_text(self.error_label, field.rejection_reason if field else "")

    def _add_row(self, question_row: QuestionRow) -> None:
        previous = self.rows[-1].widgets[-1] if self.rows else self
        self.rows.append(question_row)
        for index, widget in enumerate(question_row.widgets):
            self._grid.addWidget(widget, len(self.rows), index)
            _set_tab_order(previous, previous := widget)

    def edit_question(self, question_row: QuestionRow, field: str, value: Any) -> None:
        """Set `field` of the row's question.

        An invalid label stays in its field, with the error.
        """
        updated = replace(question_row.question, **{field: value})
        try:
            series = set_question(self._document.series, question_row.question.label, updated)
        except InputError as error:
            if field == "label":
                stored = question_row.question.label
                question_row.label.reject_text(f"{error} The label is still {stored}.", stored)
                self._show_rejection()
            else:
                set_label_text(self.error_label, str(error))
            return
        if field == "label":
            question_row.label.clear_rejection()
        self._show_rejection()
        self._document.edit_series(series, merge_key=(question_row, field))


def _set_tab_order(first: QWidget, second: QWidget) -> None:
    """Put `second` after `first` in tab order. Rows created later would otherwise come last."""
    policies = [(widget, widget.focusPolicy()) for widget in (first, second)]
    for widget, _ in policies:
        widget.setFocusPolicy(
            Qt.FocusPolicy.TabFocus
        )  # setTabOrder ignores widgets that cannot take focus.
    QWidget.setTabOrder(first, second)
    for widget, policy in policies:
        widget.setFocusPolicy(policy)


class RelevantQuestionsPanel(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self.name = LineField("Name of the series", self._rename_series)
        self.question_count = ValueComboBox(
            "Number of questions", {n: f"{n} questions" for n in QUESTION_COUNTS}
        )
        self.question_count.value_selected.connect(self._set_question_count)
        self.table = QuestionTable(shell.document, whole_list=False)
        title = create_label("Relevant questions of", "heading", wrap=False)
        top = create_row(title, self.name, self.question_count, None)
        self.setLayout(create_column(create_card(top, self.table, self.table.error_label)))

    def refresh(self) -> None:
        document = self._shell.document
        if self.name.text().strip() or not self.name.hasFocus():
            self.name.show_text(document.series.name)
        self.question_count.set_value(len(document.series.sheet.labels))
        for control in (self.name, self.question_count):
            control.setEnabled(not document.read_only_reason)
        self.table.refresh()

    def _rename_series(self, name: str) -> None:
        document = self._shell.document
        if name.strip():
            document.edit_series(replace(document.series, name=name), merge_key="series name")

    def _set_question_count(self, question_count: int) -> None:
        with report_errors(self):
            set_question_count(self._shell, question_count)
        self.refresh()
