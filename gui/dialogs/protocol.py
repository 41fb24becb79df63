"""Dialogs that select a series' protocol from those compatible with its format, or define one."""

from collections.abc import Callable, Sequence
from copy import replace

from PySide6.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QGridLayout,
    QLineEdit,
    QPushButton,
    QRadioButton,
    QWidget,
)

from gui.app.form_dialog import FormDialog
from gui.app.message_boxes import confirm_action
from gui.app.shell import Shell
from gui.reports.content.accuracy.protocol_comparison import (
    RATE_HEADINGS,
    describe_rate_sources,
    format_rates,
)
from gui.widgets.controls import create_button, create_label, escape_mnemonics, set_label_text
from gui.widgets.layouts import (
    create_column,
    create_container,
    create_form,
    create_row,
    create_scroll_area,
)
from gui.widgets.protocol_form import ProtocolForm
from scoring.cases.case import Series
from scoring.cases.policy import NO_POLICY, Policy
from scoring.common.errors import InputError
from scoring.series.formats import OTHER_FORMAT, QuestionFormat, load_formats
from scoring.series.named_protocols import (
    delete_protocol,
    find_default_options,
    list_applicable_protocols,
    load_local_protocols_or_empty,
    save_protocol,
)
from scoring.series.narrative import describe_rule
from scoring.series.protocol import Protocol, resolve_protocol
from scoring.series.rules import RULES, Issue
from scoring.series.scales import SCALE_BY_SYSTEM, SYSTEM_NAMES, System

LATE_CHANGE_WARNING = (
    "Scoring has begun. A change is recorded, and the report prints it with the result under the "
    "earlier protocol."
)
_USE_AS_DEFAULT_TEXT = "Use this format and protocol for new cases"
_ISSUE_DESCRIPTIONS: dict[Issue, str] = {
    "single": "One issue: a lie to one question means a lie to all",
    "multiple": "Several issues: each question could be a lie on its own",
}
_LIST_LINE_COUNT = 17


class ProtocolSelectionDialog(FormDialog):
    """Dialog that lists a format's compatible protocols and stores the selection in `protocol`.

    It shows no result, so that a protocol cannot be selected for its outcome.
    """

    def __init__(
        self,
        parent: QWidget,
        series: Series,
        question_format: QuestionFormat,
        system: System,
        question_count: int,
        base_rate: float,
        policy: Policy = NO_POLICY,
    ) -> None:
        self._base_rate, self._policy = base_rate, policy
        self._format, self._system, self._question_count = question_format, system, question_count
        self._is_same_scale = series.protocol.scale == SCALE_BY_SYSTEM[system]
        self._current_protocol = series.protocol if series.format == question_format.name else None
        self.protocol: Protocol | None = None
        self.protocol_buttons: dict[Protocol, QRadioButton] = {}
        self.issue_buttons = {
            issue: QRadioButton(_ISSUE_DESCRIPTIONS[issue]) for issue in question_format.issues
        }
        self._scroll_area, self._note_label = (
            create_scroll_area(create_column()),
            create_label(role="muted"),
        )
        self._scroll_area.setMinimumHeight(_LIST_LINE_COUNT * parent.fontMetrics().lineSpacing())
        name, scale = question_format.name or "Other format", SYSTEM_NAMES[SCALE_BY_SYSTEM[system]]
        content = create_column(
            create_label(f"{name}, {question_count} questions, {scale} scores", "heading")
        )
        self.use_as_default = QCheckBox(_USE_AS_DEFAULT_TEXT)
        if is_scored := series.has_begun or not series.sheet.is_blank:
            content.addWidget(create_label(LATE_CHANGE_WARNING, "error"))
        issue_panel = create_container(
            create_column(
                create_label("What does this series cover?"), *self.issue_buttons.values()
            )
        )
        if len(question_format.issues) == 1:
            issue_panel.hide()
        content.addLayout(
            create_column(
                issue_panel, (self._scroll_area, 1), self._note_label, self.use_as_default
            ),
            1,
        )
        super().__init__(
            parent, "Choose the protocol", content, self._validate_selection, "Use it", 760
        )
        if is_scored:  # An Enter typed after a score must not accept the preselected protocol.
            buttons = self.findChildren(QPushButton)
            next(
                candidate for candidate in buttons if candidate is not self.accept_button
            ).setDefault(True)
        for issue_button in self.issue_buttons.values():
            issue_button.toggled.connect(self._show_protocols)
        if self._current_protocol:
            self.issue_buttons.get(
                self._current_protocol.issue, self.issue_buttons[question_format.issues[0]]
            ).setChecked(True)
        elif not question_format.requires_issue:
            self.issue_buttons[question_format.issues[0]].setChecked(True)
        if self._issue is None:
            self._show_protocols()

    @property
    def _issue(self) -> Issue | None:
        return next(
            (issue for issue, radio in self.issue_buttons.items() if radio.isChecked()), None
        )

    def _show_protocols(self) -> None:
        issue = self._issue
        self.protocol_buttons = {}
        if issue is None:
            placeholder = create_label(
                "The protocols that fit appear here once you have said which.", "muted"
            )
            self._scroll_area.setWidget(create_container(create_column(placeholder, None)))
            return
        criteria = (self._format, self._system, issue, self._question_count)
        default_options = find_default_options(*criteria)
        protocols = list_applicable_protocols(
            *criteria, self._policy.protocols + load_local_protocols_or_empty()
        )
        annotations = {default_options.name: "the format's own"} if default_options else {}
        required = self._policy.find_protocol(self._format.name, issue, self._question_count)
        if required and required.scale == SCALE_BY_SYSTEM[self._system]:
            default_options, protocols = (
                required.options,
                list(dict.fromkeys((required, *protocols))),
            )
            annotations[required.name] = "the unit's"
        self._scroll_area.setWidget(self._build_table(protocols, annotations))
        # If the user selected another system on the same scale, preselect a protocol of that
        # system.
        is_other_system = (
            self._current_protocol
            and self._is_same_scale
            and self._current_protocol.system != self._system
        )
        for protocol in protocols if default_options else ():
            if not is_other_system or protocol.system == self._system:
                self.protocol_buttons[protocol].setChecked(True)
                break
        notes = [
            describe_rate_sources(protocols, self._base_rate),
            ""
            if default_options
            else "None of these was published for this format, so none is preselected.",
        ]
        set_label_text(self._note_label, " ".join(filter(None, notes)))

    def _build_table(self, protocols: Sequence[Protocol], annotations: dict[str, str]) -> QWidget:
        grid = QGridLayout()
        grid.setHorizontalSpacing(18)
        grid.setColumnStretch(0, 1)
        table = create_container(create_column(grid, None))
        table.setObjectName("clear")
        group = QButtonGroup(table)
        headings = ("Protocol and source", "Cutscores", *RATE_HEADINGS.values())
        for column_index, heading in enumerate(headings):
            grid.addWidget(create_label(heading, "muted", wrap=False), 0, column_index)
        for row_index, protocol in enumerate(protocols, 1):
            name = protocol.display_name or f"Derived from alphas of .05{protocol.scaling_suffix}"
            title = (
                f"{name} ({annotations[protocol.name]})" if protocol.name in annotations else name
            )
            radio_button = self.protocol_buttons[protocol] = QRadioButton(escape_mnemonics(title))
            group.addButton(radio_button)
            source = create_label(_format_source(protocol), "muted")
            source.setIndent(22)
            grid.addLayout(create_column(radio_button, source, spacing=0), row_index, 0)
            cells = (str(protocol.cutscores), *format_rates(protocol, self._base_rate))
            for column_index, text in enumerate(cells, 1):
                grid.addWidget(create_label(text, wrap=False), row_index, column_index)
        return table

    def _validate_selection(self) -> None:
        if self._issue is None:
            raise InputError("Say whether the series covers one issue or several.")
        self.protocol = next(
            (p for p, radio in self.protocol_buttons.items() if radio.isChecked()), None
        )
        if self.protocol is None:
            raise InputError("Choose one of the protocols.")


def _format_source(protocol: Protocol) -> str:
    source = "Local, and unpublished" if protocol.is_local else protocol.source or "Unpublished"
    if protocol.has_scaled_cutscores and protocol.name and not protocol.is_local:
        source = f"Not printed in {protocol.source}"
    return f"{RULES[protocol.rule].name} rule. {source}."


class ProtocolDialog(FormDialog):
    """Editor for a series' protocol.

    It shows no result, so that a protocol cannot be selected for its outcome.
    """

    def __init__(
        self, parent: Shell, series: Series, on_accept: Callable[[Protocol], None]
    ) -> None:
        self.form = ProtocolForm(series.protocol, policy=parent.directory_policy.policy)
        self._policy, self._base_rate = (
            parent.directory_policy.policy,
            parent.document.case.details.base_rate,
        )
        self._series, self._format = series, load_formats().get(series.format, OTHER_FORMAT)
        self._scale_and_issue = (series.protocol.scale, series.protocol.issue)
        self._rule_label, self._hint_label = create_label(), create_label(role="muted")
        self._rule_label.setMinimumHeight(4 * parent.fontMetrics().lineSpacing())
        self._save_button = create_button("Save as a named protocol…", self._save_named_protocol)
        self._delete_button = create_button("Delete", self._delete_named_protocol)
        self.compare_button = create_button("Compare those that fit…", self._compare_protocols)
        buttons = create_row(self.compare_button, self._save_button, self._delete_button, None)
        self.use_as_default = QCheckBox(_USE_AS_DEFAULT_TEXT)
        content = create_column(
            self.form, self._rule_label, self._hint_label, None, self.use_as_default, buttons
        )
        if series.has_begun or not series.sheet.is_blank:
            content.insertWidget(0, create_label(LATE_CHANGE_WARNING, "error"))
        super().__init__(
            parent, "Protocol", content, lambda: on_accept(self._get_protocol()), "Use it", 500
        )
        self.form.changed.connect(self._update_description)
        for combo_box in (self.form.system, self.form.issue, self.form.named_protocol):
            combo_box.value_selected.connect(self._apply_default_protocol)
        self._update_description()

    def _get_protocol(self) -> Protocol:
        self.accept_button.setFocus()  # Commit any spin box edit in progress.
        if self.form.protocol is None:
            raise InputError(self.form.error_label.text())
        return self.form.protocol

    def _update_description(self) -> None:
        protocol = self.form.protocol
        self._rule_label.setText(describe_rule(protocol) if protocol else "")
        self._save_button.setEnabled(protocol is not None)
        unit_protocol_names = [options.name for options in self._policy.protocols]
        self._delete_button.setVisible(
            bool(protocol and protocol.is_local and protocol.name not in unit_protocol_names)
        )
        system, issue = self.form.protocol_options.system, self.form.protocol_options.issue
        default_options = find_default_options(
            self._format, system, issue, self._series.protocol.question_count
        )
        hint = (
            f'The {self._format.name} format starts from "{default_options.name}".'
            if default_options
            else ""
        )
        if required := self._policy.find_protocol_options(self._format.name, issue):
            hint = f'The unit uses "{required.name}" for such a series.'
        set_label_text(self._hint_label, hint)
        self._fit_height()

    def _apply_default_protocol(self) -> None:
        """Load the unit's or format's default protocol when the scale or issue type changes.

        Otherwise the form would derive cutscores from alphas.
        """
        options, question_count = self.form.protocol_options, self._series.protocol.question_count
        previous, self._scale_and_issue = (
            self._scale_and_issue,
            (SCALE_BY_SYSTEM[options.system], options.issue),
        )
        default_options = find_default_options(
            self._format, options.system, options.issue, question_count
        )
        required = self._policy.find_protocol(self._format.name, options.issue, question_count)
        default_options = (
            required.options
            if required and required.scale == SCALE_BY_SYSTEM[options.system]
            else default_options
        )
        if default_options and previous != self._scale_and_issue and not options.name:
            self.form.set_protocol(resolve_protocol(default_options, question_count))
            self._update_description()

    def _fit_height(self) -> None:
        """Set the minimum height to fit the content.

        Qt does not grow a dialog for wrapped text or added rows; it compresses the fields.
        """
        if layout := self.layout():
            layout.activate()
            self.setMinimumHeight(layout.totalHeightForWidth(self.minimumWidth()))

    def _compare_protocols(self) -> None:
        series, system = self._series, self.form.protocol_options.system
        series = replace(series, protocol=self.form.protocol or series.protocol)
        dialog = ProtocolSelectionDialog(
            self,
            series,
            self._format,
            system,
            series.protocol.question_count,
            self._base_rate,
            self._policy,
        )
        dialog.use_as_default.hide()
        if dialog.run() and dialog.protocol:
            self.form.set_protocol(dialog.protocol)
            self._update_description()

    def _save_named_protocol(self) -> None:
        protocol, name = self._get_protocol(), QLineEdit()

        def on_save() -> None:
            saved = save_protocol(replace(protocol.options, name=name.text(), source=""))
            self.form.set_protocol(resolve_protocol(saved, protocol.question_count))
            self._update_description()

        note = create_label("It will be marked as local wherever it is shown or printed.", "muted")
        FormDialog(
            self, "Save protocol", create_column(create_form({"Name": name}), note), on_save, "Save"
        ).run()

    def _delete_named_protocol(self) -> None:
        protocol = self._get_protocol()
        if confirm_action(
            self, f'Delete "{protocol.name}"? Cases that use it keep their copy.', "Delete"
        ):
            delete_protocol(protocol.name)
            self.form.set_protocol(
                replace(protocol, name="", source="", is_local=False, is_planned=False)
            )
            self._update_description()
