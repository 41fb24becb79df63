"""Commands that add or remove a series, change its format or protocol, or add a follow-up."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import replace
from functools import partial
from typing import NamedTuple

from PySide6.QtWidgets import QMenu, QPushButton

from gui.actions.series_defaults import describe_method, set_default_series
from gui.app.form_dialog import FormDialog
from gui.app.message_boxes import confirm_action, confirm_change, report_errors
from gui.app.shell import Shell
from gui.widgets.controls import (
    ValueComboBox,
    create_label,
    create_menu_button,
    escape_mnemonics,
    set_help_text,
)
from gui.widgets.layouts import create_column, create_form
from scoring.cases.case import Series
from scoring.cases.conclusions import find_source_series
from scoring.cases.follow_ups import (
    create_breakdown,
    create_retest,
    create_sub_test,
    find_lowest_question,
    generate_series_name,
    list_failed_questions,
)
from scoring.cases.preferences import SeriesDefaults
from scoring.cases.questions import (
    check_questions,
    check_recorded_labels_unchanged,
    clear_question_order,
    describe_data_loss,
    list_questions,
    prefill_questions,
    remove_prefilled_questions,
    remove_surplus_questions,
)
from scoring.common.errors import InputError
from scoring.common.formatting import truncate_text
from scoring.series.formats import (
    OTHER_FORMAT,
    QuestionFormat,
    get_chart_count_error,
    get_chart_terms,
    load_formats,
)
from scoring.series.protocol import Protocol, ProtocolOptions, resolve_protocol
from scoring.series.reshape import count_charts, reshape_sheet
from scoring.series.scales import SCALE_BY_SYSTEM, System

_MAX_QUESTION_TEXT_LENGTH = 70
_BREAKDOWN_FORMAT = "You-Phase"


class ProtocolSelection(NamedTuple):
    protocol: Protocol
    was_prompted: bool = False
    """Whether the user just selected the protocol in a dialog."""
    use_as_default: bool = False
    """Whether the user checked "Use this format and protocol for new cases"."""


def _apply_selection(shell: Shell, series: Series, selection: ProtocolSelection) -> None:
    revised = series.with_revision(shell.preferences.user_name, protocol=selection.protocol)
    shell.document.edit_series(revised)
    if selection.use_as_default:
        set_default_series(shell, revised)


def _ask_for_protocol(
    shell: Shell,
    series: Series,
    question_format: QuestionFormat,
    system: System,
    question_count: int,
    *,
    offer_default: bool = True,
) -> ProtocolSelection | None:
    """Prompt for one of the compatible protocols. Return None if the user cancels."""
    from gui.dialogs.protocol import ProtocolSelectionDialog

    base_rate = shell.document.case.details.base_rate
    dialog = ProtocolSelectionDialog(
        shell,
        series,
        question_format,
        system,
        question_count,
        base_rate,
        shell.directory_policy.policy,
    )
    dialog.use_as_default.setVisible(offer_default)
    if not dialog.run() or dialog.protocol is None:
        return None
    return ProtocolSelection(dialog.protocol, True, dialog.use_as_default.isChecked())


def select_default_protocol(
    shell: Shell,
    series: Series,
    question_format: QuestionFormat,
    system: System,
    question_count: int,
    *,
    series_defaults: SeriesDefaults | None = None,
    offer_default: bool = True,
) -> ProtocolSelection | None:
    """Return the unit's protocol, else the user's default, else prompt. Return None on Cancel.

    `series_defaults` replaces the user's defaults for this call.
    """
    user_default = (series_defaults or shell.preferences.series_defaults).find_protocol(
        question_format, system, question_count
    )
    if user_default or not question_format.requires_issue:
        issue = user_default.issue if user_default else question_format.issues[0]
        required = shell.directory_policy.policy.find_protocol(
            question_format.name, issue, question_count
        )
        # Existing scores keep their scale.
        if required and (required.scale == SCALE_BY_SYSTEM[system] or series.sheet.is_blank):
            return ProtocolSelection(required)
    if user_default:
        return ProtocolSelection(user_default)
    return _ask_for_protocol(
        shell, series, question_format, system, question_count, offer_default=offer_default
    )


def _confirm_selection(
    shell: Shell, series: Series, format_name: str, selection: ProtocolSelection
) -> bool:
    """Confirm a format or protocol change to a scored `series`, unless it was just prompted for."""
    if selection.was_prompted or (series.sheet.is_blank and not series.has_begun):
        return True
    protocol = selection.protocol
    return confirm_change(
        shell,
        [
            f"{series.name} has scores. Do you want to change how they are decided?",
            f"Now: {describe_method(series.format, series.protocol)}",
            f"New: {describe_method(format_name, protocol)}",
            "A change of protocol is recorded, and the report prints it.",
        ],
    )


def _apply_format(shell: Shell, name: str, labels: Sequence[str], *, keep_order: bool) -> None:
    """Apply format `name`, its protocol and `labels` to the current series, confirming data
    loss.
    """
    series, question_format = shell.document.series, load_formats().get(name)
    check_recorded_labels_unchanged(series, labels)
    sheet = reshape_sheet(series.sheet, labels=labels)
    if error_message := get_chart_count_error(name, sheet):
        raise InputError(error_message)
    if count_charts(sheet) > (max_chart_count := get_chart_terms(name).max_count):
        sheet = reshape_sheet(sheet, chart_count=max_chart_count)
    if not keep_order or name != series.format:
        base = clear_question_order(series, name, labels)
    else:
        base = (
            remove_surplus_questions(remove_prefilled_questions(series), labels)
            if question_format
            else series
        )

    def build_series(protocol: Protocol | None) -> Series:
        revised = replace(base, format=name, questions=base.questions[: len(labels)]).with_revision(
            shell.preferences.user_name, sheet=sheet, protocol=protocol
        )
        if series.orders and not remove_prefilled_questions(series).orders and not revised.orders:
            with suppress(InputError):
                revised = prefill_questions(revised)
        check_questions(revised)
        return revised

    # Data loss does not depend on the protocol, and the current one may reject the new count.
    placeholder = resolve_protocol(ProtocolOptions(system="ess"), len(labels))
    if not confirm_change(shell, describe_data_loss(series, build_series(placeholder))):
        return
    selection: ProtocolSelection | None
    if question_format:
        series_defaults = (
            shell.preferences.series_defaults.with_series_settings(series)
            if name == series.format
            else None
        )
        scale = series.protocol.scale
        selection = select_default_protocol(
            shell, series, question_format, scale, len(labels), series_defaults=series_defaults
        )
    else:
        selection = ProtocolSelection(series.protocol.with_question_count(len(labels)))
    if selection and _confirm_selection(shell, series, name, selection):
        _apply_selection(shell, build_series(selection.protocol), selection)


def set_format(shell: Shell, name: str) -> None:
    """Apply format `name` with its protocol, and its labels unless recorded charts define them."""
    series, question_format = shell.document.series, load_formats().get(name)
    labels = series.sheet.labels
    if question_format and series.charts:
        question_format.check_question_count(len(labels))
    elif question_format:
        labels = (
            question_format.labels[: len(labels)]
            if len(labels) in question_format.question_counts
            else question_format.labels
        )
    _apply_format(shell, name, labels, keep_order=False)


def set_question_count(shell: Shell, question_count: int) -> None:
    """Set the question count, switching to "Other format" if the format does not allow it."""
    series = shell.document.series
    question_format, current_labels = load_formats().get(series.format), series.sheet.labels
    candidates = (
        *(question_format.labels if question_format else ()),
        *(f"R{n}" for n in range(1, 9)),
    )
    other_labels = (question.label for question in series.other_questions)
    used_labels = {name.strip().casefold() for name in (*current_labels, *other_labels)}
    labels = (
        *current_labels,
        *dict.fromkeys(n for n in candidates if n.casefold() not in used_labels),
    )[:question_count]
    name = (
        ""
        if question_format and question_count not in question_format.question_counts
        else series.format
    )
    _apply_format(shell, name, labels, keep_order=True)


def set_system(shell: Shell, system: System) -> None:
    """Change the scoring system, using the user's default protocol for it or else prompting."""
    series = shell.document.series
    question_format, current = load_formats().get(series.format), series.protocol
    protocol = None
    if question_format:
        protocol = shell.preferences.series_defaults.find_protocol(
            question_format, system, current.question_count
        )
        # Selecting another scale matches any system on it. Otherwise the system must match exactly.
        accepts_any_system = system == SCALE_BY_SYSTEM[system] != current.scale
        if protocol and (
            protocol.issue != current.issue or not (accepts_any_system or protocol.system == system)
        ):
            protocol = None
    elif current.alphas or current.options.with_system(system):
        with suppress(InputError):
            protocol = current.with_system(system)
    selection = (
        ProtocolSelection(protocol)
        if protocol
        else _ask_for_protocol(
            shell, series, question_format or OTHER_FORMAT, system, current.question_count
        )
    )
    if selection and _confirm_selection(shell, series, series.format, selection):
        _apply_selection(shell, series, selection)


def choose_protocol(shell: Shell) -> None:
    from gui.dialogs.protocol import ProtocolDialog

    series = shell.document.series

    def apply_protocol(protocol: Protocol) -> None:
        selection = ProtocolSelection(protocol, True, dialog.use_as_default.isChecked())
        _apply_selection(shell, series, selection)

    dialog = ProtocolDialog(shell, series, apply_protocol)
    dialog.run()


def add_series(shell: Shell) -> None:
    append_series(
        shell,
        shell.preferences.series_defaults.with_series_settings(
            shell.document.series
        ).create_series(),
    )


def append_series(shell: Shell, new_series: Series) -> None:
    """Append `new_series` under a unique name, and show the Score workspace unless in Details."""
    document = shell.document
    name = generate_series_name(document.case.series)
    document.edit(
        replace(document.case, series=(*document.case.series, replace(new_series, name=name)))
    )
    document.select_series(new_series.id)
    if shell.current_workspace != "details":
        shell.show_workspace("score").setFocus()


def remove_series(shell: Shell) -> None:
    case, series = shell.document.case, shell.document.series
    if len(case.series) == 1:
        raise InputError("A case keeps at least one series.")
    if any(review.revision.series_id == series.id for review in case.reviews):
        raise InputError(f"{series.name} has been reviewed, so it stays in the case.")
    if follow_up := next(
        (other for other in case.series if find_source_series(case, other) == series), None
    ):
        raise InputError(
            f"{follow_up.name} follows from {series.name}. First remove it, or change how it is "
            "related, under Details > Series."
        )
    questions = list_questions(series)
    is_empty = series.sheet.is_blank and not series.charts and not any(q.text for q in questions)
    if is_empty or confirm_action(
        shell, f"{series.name} has scores, wording or charts.", "Remove it"
    ):
        remaining = tuple(other for other in case.series if other is not series)
        shell.document.edit(replace(case, series=remaining))


def populate_follow_up_menu(shell: Shell, menu: QMenu) -> None:
    series = shell.document.series
    failed_indexes = list_failed_questions(series)
    breakdown = (
        f"Breakdown of {series.sheet.labels[failed_indexes[0]]}…"
        if failed_indexes
        else "Breakdown…"
    )
    commands: dict[str, Callable[[], object]] = {
        breakdown: lambda: BreakdownDialog(shell).run(),
        "Retest, with the same questions": lambda: append_series(shell, create_retest(series)),
        "Sub-test, with other questions": lambda: append_series(shell, create_sub_test(series)),
    }
    for text, command in commands.items():
        action = menu.addAction(escape_mnemonics(text), partial(_run_follow_up, shell, command))
        action.setEnabled(not shell.document.read_only_reason)


def create_follow_up_button(
    shell: Shell, on_open: Callable[[], object] = lambda: None
) -> QPushButton:
    """Return a button with the current series' follow-up menu.

    `on_open` runs before it is built.
    """
    widget = create_menu_button("Follow up")
    set_help_text(widget, "Add a breakdown, a retest or a sub-test of this series.")
    menu = widget.menu()
    for slot in (on_open, menu.clear, partial(populate_follow_up_menu, shell, menu)):
        menu.aboutToShow.connect(slot)
    return widget


def _run_follow_up(shell: Shell, command: Callable[[], object]) -> None:
    shell.ensure_case_visible()
    with report_errors(shell):
        command()


def _format_question(series: Series, index: int) -> str:
    text = truncate_text(series.get_question(index).text, _MAX_QUESTION_TEXT_LENGTH)
    failed_suffix = " (failed)" * (index in list_failed_questions(series))
    return f"{series.sheet.labels[index]}{failed_suffix}  {text}".strip()


class BreakdownDialog(FormDialog):
    def __init__(self, shell: Shell) -> None:
        self._shell, series = shell, shell.document.series
        indexes = range(len(series.sheet.labels))
        self.question = ValueComboBox("Question", {n: _format_question(series, n) for n in indexes})
        self.question.set_value(find_lowest_question(series))
        format_options = {
            (name, question_count): f"{name}, {question_count} relevant questions"
            for name, candidate in load_formats().items()
            for question_count in candidate.question_counts
        }
        self.format = ValueComboBox("Format", format_options)
        self.format.set_value(
            next(option for option in format_options if option[0] == _BREAKDOWN_FORMAT)
        )
        content = create_column(
            create_label(
                f"A new series looks further into one question of {series.name}.", "muted"
            ),
            create_form({"Question": self.question, "Format": self.format}),
            create_label(
                "Its first question starts with that wording. Change it under Details.", "muted"
            ),
        )
        super().__init__(
            shell, "Add a breakdown", content, self._add_breakdown, "Add the series", 560
        )

    def _add_breakdown(self) -> None:
        shell, (name, question_count) = self._shell, self.format.get_value()
        source, question_format = shell.document.series, load_formats()[name]
        unscored = replace(create_retest(source), format="")
        scale = source.protocol.scale
        if selection := select_default_protocol(
            shell, unscored, question_format, scale, question_count, offer_default=False
        ):
            labels = question_format.labels[:question_count]
            new_series = create_breakdown(
                source, self.question.get_value(), name, labels, selection.protocol
            )
            append_series(shell, new_series)
