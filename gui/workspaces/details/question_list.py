"""Page for the current series' full question list and the question order of each chart."""

from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from typing import override

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QToolButton

from gui.actions.series import set_question_count
from gui.app.message_boxes import ask_question, confirm_action, report_errors
from gui.app.shell import Shell
from gui.widgets.controls import create_button, create_label, set_help_text, set_label_text
from gui.widgets.fields import LineField
from gui.widgets.layouts import (
    create_card,
    create_column,
    create_form,
    create_row,
    create_scroll_area,
)
from gui.widgets.lazy_pages import LivePage
from gui.workspaces.details.questions import QuestionRow, QuestionTable
from scoring.cases import questions
from scoring.common.errors import InputError
from scoring.series.chart_terms import CHART_TERMS
from scoring.series.formats import OTHER_FORMAT, FormatVersion, QuestionFormat, load_formats
from scoring.series.reshape import count_charts
from scoring.series.scales import CHART_COUNTS, QUESTION_COUNTS

_REPLACE_ORDERS_PROMPT = "The orders that are recorded will give way to the format's usual ones."


class _QuestionListTable(QuestionTable):
    """Question rows that can be moved and removed with buttons or shortcuts."""

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.document, whole_list=True)
        self._shell = shell
        self._commands: dict[tuple[str, str, str], Callable[[QuestionRow], None]] = {
            ("↑", "Ask it earlier", "Alt+Up"): partial(self._move_question, -1),
            ("↓", "Ask it later", "Alt+Down"): partial(self._move_question, 1),
            ("×", "Remove it", "Alt+Del"): self._remove_question,
        }
        self._buttons: list[QToolButton] = []
        for (_, _, keys), command in self._commands.items():
            shortcut = QShortcut(
                QKeySequence(keys), self, partial(self._run_on_focused_row, command)
            )
            shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)

    @override
    def create_row(self) -> QuestionRow:
        question_row = super().create_row()
        for (symbol, name, keys), command in self._commands.items():
            tool_button = QToolButton(autoRaise=True)
            tool_button.setText(symbol)
            tool_button.setAccessibleName(name)
            tool_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            set_help_text(tool_button, f"{name} ({keys})")
            tool_button.clicked.connect(partial(self._run_command, command, question_row))
            question_row.widgets.append(tool_button)
            self._buttons.append(tool_button)
        return question_row

    @override
    def refresh(self) -> None:
        super().refresh()
        for widget in self._buttons:
            widget.setEnabled(not self._shell.document.read_only_reason)

    def _run_on_focused_row(self, command: Callable[[QuestionRow], None]) -> None:
        if question_row := next(
            (item for item in self.rows if self.focusWidget() in item.widgets), None
        ):
            self._run_command(command, question_row)

    def _run_command(
        self, command: Callable[[QuestionRow], None], question_row: QuestionRow, *_: object
    ) -> None:
        with report_errors(self):
            command(question_row)

    def _move_question(self, offset: int, question_row: QuestionRow) -> None:
        document, name = self._shell.document, question_row.question.label
        document.edit_series(questions.move_question(document.series, name, offset))
        self.find_row(name).text.setFocus()

    def _remove_question(self, question_row: QuestionRow) -> None:
        document, name = self._shell.document, question_row.question.label
        labels = document.series.sheet.labels
        if name not in labels:
            document.edit_series(questions.set_question(document.series, name, None))
        elif len(labels) == QUESTION_COUNTS[0]:
            raise InputError(f"A series keeps at least {len(labels)} relevant questions.")
        elif name != labels[-1]:
            raise InputError(
                f"Only the score sheet's last relevant question, {labels[-1]}, can be removed, so "
                "that no score changes its column."
            )
        else:
            set_question_count(self._shell, len(labels) - 1)


class QuestionListPage(LivePage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.document.changed)
        self._shell, self._document = shell, shell.document
        self._title = create_label(role="heading", wrap=False)
        self.prefill_button = create_button(
            "Fill in from the format", self._prefill_questions, primary=True
        )
        self.add_button = create_button("Add a question", self._add_question)
        self.add_relevant_button = create_button(
            "Add a relevant question", self._add_relevant_question
        )
        self.table = _QuestionListTable(shell)
        self.orders = [
            LineField(f"Order on chart {n + 1}", partial(self._on_order_edited, n), "Not recorded")
            for n in range(CHART_COUNTS[-1])
        ]
        for field in self.orders:
            field.editingFinished.connect(self.refresh)
        self._previous_order: tuple[str, ...] | None = None
        """Value of the order being edited, from before the edit began."""
        self._orders_form = create_form(
            {
                CHART_TERMS.name_template.format(number=n): field
                for n, field in enumerate(self.orders, 1)
            }
        )
        self.order_error_label = create_label(role="error")
        top = create_row(
            self._title, None, self.prefill_button, self.add_button, self.add_relevant_button
        )
        hint = create_label(
            "Type the labels as they were asked. The list above follows chart 1, and Type down on "
            "the score sheet follows each chart.",
            "muted",
        )
        order = create_row(create_label("Order asked", "heading", wrap=False), (hint, 1))
        scroll_area = create_scroll_area(create_column(self.table, None))
        self.setLayout(
            create_column(
                (create_card(top, (scroll_area, 1), self.table.error_label, spacing=4), 1),
                create_card(order, self._orders_form, self.order_error_label, spacing=4),
            )
        )

    @property
    def _format(self) -> QuestionFormat:
        return load_formats().get(self._document.series.format, OTHER_FORMAT)

    @override
    def refresh(self) -> None:
        series, is_read_only = self._document.series, bool(self._document.read_only_reason)
        self._title.setText(f"Questions of {series.name[:40]}")
        self.table.refresh()
        self.prefill_button.setEnabled(not is_read_only and bool(self._format.versions))
        self.add_button.setEnabled(not is_read_only)
        self.add_relevant_button.setEnabled(
            not is_read_only and len(series.sheet.labels) < QUESTION_COUNTS[-1]
        )
        row_count = max(
            1 if self._format.is_single_chart else count_charts(series.sheet), len(series.orders)
        )
        self._previous_order = None
        for chart_index, field in enumerate(self.orders):
            if chart_index >= row_count:
                field.clear_rejection()
            field.show_text(questions.format_order(self._get_order(chart_index)))
            field.setReadOnly(is_read_only)
            self._orders_form.setRowVisible(chart_index, chart_index < row_count)
        self._show_rejection()

    def _show_rejection(self) -> None:
        rejections = (field.rejection_reason for field in self.orders if field.rejection_reason)
        set_label_text(self.order_error_label, next(rejections, ""))

    def _get_order(self, chart_index: int) -> tuple[str, ...]:
        return next(iter(self._document.series.orders[chart_index:]), ())

    def _prefill_questions(self) -> None:
        series, versions = self._document.series, self._format.versions
        version: FormatVersion | None = None
        if len(versions) > 1:
            question_count, matching = (
                len(series.sheet.labels),
                self._format.find_version(series.sheet.labels),
            )
            candidates = sorted(versions, key=lambda item: item is not matching)
            lines = "\n".join(
                f"{item.name}:  {item.first_chart_orders[question_count]}" for item in candidates
            )
            text = f"Which {series.format} is it? Wording and scores are kept.\n\n{lines}"
            if (
                version := ask_question(self, text, {item: item.name for item in candidates})
            ) is None:
                return
        prefilled_series = questions.prefill_questions(series, version)
        user_orders = questions.remove_prefilled_questions(series).orders
        loses_orders = any(
            old and old != new for old, new in zip_longest(user_orders, prefilled_series.orders)
        )
        if loses_orders and not confirm_action(self, _REPLACE_ORDERS_PROMPT, "Replace them"):
            return
        self._document.edit_series(prefilled_series)
        self._shell.show_status(
            "These are the usual orders. Change any chart that was asked otherwise."
        )
        self.table.rows[0].text.setFocus()

    def _add_question(self) -> None:
        series = questions.add_comparison_question(self._document.series)
        self._document.edit_series(series)
        field = self.table.find_row(series.other_questions[-1].label).label
        field.selectAll()
        field.setFocus()

    def _add_relevant_question(self) -> None:
        set_question_count(self._shell, len(self._document.series.sheet.labels) + 1)

    def _on_order_edited(self, chart_index: int, text: str) -> None:
        """Store the order if `text` parses.

        Otherwise keep the previous order and show the error.
        """
        series, field = self._document.series, self.orders[chart_index]
        previous_order = (
            self._get_order(chart_index) if self._previous_order is None else self._previous_order
        )
        cursor, rejection = field.cursorPosition(), ""
        field.clear_rejection()
        try:
            updated_series = questions.set_chart_order(
                series, chart_index, questions.parse_order(series, text)
            )
        except InputError as error:
            updated_series = questions.set_chart_order(series, chart_index, previous_order)
            rejection = f"{error} The order of chart {chart_index + 1} is unchanged."
        self._document.edit_series(updated_series, merge_key=("order", chart_index))
        field.show_text(text)
        field.reject_text(rejection, questions.format_order(previous_order))
        field.setCursorPosition(cursor)
        self._previous_order = previous_order
