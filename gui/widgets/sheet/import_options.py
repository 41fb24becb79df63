"""The form for the format and protocol of score sheets in an import or a batch."""

from msgspec.structs import asdict
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from gui.app.shell import Shell
from gui.widgets.controls import ValueComboBox, create_label, set_help_text
from gui.widgets.layouts import create_column, create_container, create_form
from gui.widgets.protocol_form import ProtocolForm
from scoring.common.errors import InputError
from scoring.importing.sheets.protocol_selection import add_dlst_options, get_dlst_format
from scoring.series.formats import load_formats
from scoring.series.named_protocols import FormatProtocolOptions, find_default_options
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.rules import ISSUE_NAMES, Issue
from scoring.series.scales import CHART_COUNTS, SCALE_BY_SYSTEM, SYSTEM_NAMES, System

CHOOSE_SYSTEM_MESSAGE = "Choose the scoring system. It is never guessed from the scores."


class SheetOptionsForm(QWidget):
    """Options for imported sheets. The protocol form is hidden until `has_system` is true."""

    changed = Signal()

    def __init__(self, shell: Shell, *, has_system: bool = False) -> None:
        super().__init__()
        series_defaults, policy = shell.preferences.series_defaults, shell.directory_policy.policy
        # Only a paste belongs to the open series. A file must not inherit that series' protocol.
        series = shell.document.series if has_system else series_defaults.create_series()
        default_protocol = series.protocol
        self._default_protocol, self._series_defaults, self.has_system = (
            default_protocol,
            series_defaults,
            has_system,
        )
        self._is_dlst_series = has_system and series.format == get_dlst_format().name
        self._is_issue_stated = False
        self._system, self._question_count = (
            default_protocol.system,
            default_protocol.question_count,
        )
        self._initial_options: ProtocolOptions | None = None
        self.format = ValueComboBox("Question format", _list_format_options())
        set_help_text(self.format, "A format brings its own protocol, which you can then change.")
        systems: dict[System | None, str] = dict([(None, "Choose…"), *SYSTEM_NAMES.items()])
        self.system = ValueComboBox("Scoring system", systems)
        self.protocol_form = ProtocolForm(default_protocol, policy=policy)
        self.protocol_form.accepts_any_question_count = True
        counts: dict[int | None, str] = {count: f"{count} charts" for count in CHART_COUNTS}
        self.chart_count = ValueComboBox(
            "Charts behind subtotals", {None: "3 charts, assumed", **counts}
        )
        set_help_text(
            self.chart_count, "For subtotals alone, where the table does not give their charts."
        )
        self._system_panel = create_container(
            create_column(
                create_form({"System": self.system}), create_label(CHOOSE_SYSTEM_MESSAGE, "muted")
            )
        )
        self._chart_count_panel = create_container(
            create_form({"Subtotals cover": self.chart_count})
        )
        self.setLayout(
            create_column(
                create_form({"Format": self.format}),
                self._system_panel,
                self.protocol_form,
                self._chart_count_panel,
                None,
            )
        )
        self._update_visibility()
        self.system.value_selected.connect(self._on_system_selected)
        self.format.value_selected.connect(self._on_format_selected)
        self.protocol_form.system.value_selected.connect(self._on_form_system_selected)
        self.protocol_form.issue.value_selected.connect(self._on_form_issue_selected)
        fields = self.protocol_form
        for combo_box in (
            self.format,
            fields.named_protocol,
            fields.issue,
            fields.rule,
            fields.cutscore_source,
        ):
            combo_box.value_selected.connect(self._mark_issue_stated)
        self.protocol_form.changed.connect(self.changed)
        self.chart_count.value_selected.connect(self.changed)

    def get_protocol_options(self) -> ProtocolOptions:
        """Return the selected protocol options.

        Raises InputError if they are missing or invalid.
        """
        if not self.has_system:
            raise InputError(CHOOSE_SYSTEM_MESSAGE)
        if self.protocol_form.protocol is None:
            raise InputError(self.protocol_form.error_label.text())
        options, selection = self.protocol_form.protocol.options, self.format.get_value()
        if selection is None:
            if self._is_dlst_series or (self._is_issue_stated and options.issue == "single"):
                return options
            return add_dlst_options(options, self._get_dlst_protocol_options(options))
        question_format = load_formats()[selection[0]]
        if options == find_default_options(
            question_format, self._system, options.issue, self.protocol_form.protocol.question_count
        ):
            # A batch then uses the format's protocol for each sheet's question count.
            return FormatProtocolOptions(
                system=self._system, issue=options.issue, question_format=question_format
            )
        return FormatProtocolOptions(
            **asdict(options), question_format=question_format, is_explicit=True
        )

    def set_question_count(self, question_count: int) -> None:
        is_unmodified = self.protocol_form.protocol_options == self._initial_options
        self._question_count = question_count
        self.protocol_form.set_question_count(question_count)
        if is_unmodified:
            self._apply_format_defaults()

    def set_dlst_labels(self, has_dlst_labels: bool) -> None:
        """Select the DLST format for sheets with its labels, unless the user chose otherwise."""
        is_stated = self.format.get_value() or self._is_issue_stated or self._is_dlst_series
        if has_dlst_labels and not is_stated:
            self.format.set_value(_get_dlst_option())
            self._on_format_selected()

    def _get_dlst_protocol_options(self, options: ProtocolOptions) -> ProtocolOptions:
        """Return the protocol options for sheets with DLST labels, given the form's `options`."""
        dlst = get_dlst_format()
        if self._is_issue_stated:
            return FormatProtocolOptions(**asdict(options), question_format=dlst, is_explicit=True)
        if default := self._series_defaults.find_protocol(
            dlst, options.system, dlst.question_counts[0]
        ):
            return FormatProtocolOptions(
                **asdict(default.options), question_format=dlst, is_explicit=True
            )
        return FormatProtocolOptions(
            system=options.system, issue=dlst.issues[0], question_format=dlst
        )

    def _mark_issue_stated(self) -> None:
        """Record that the user chose the kind of series, or something that depends on it."""
        self._is_issue_stated = True
        is_single_issue = self.has_system and self.protocol_form.protocol_options.issue == "single"
        if is_single_issue and self.format.get_value() == _get_dlst_option():
            self.format.set_value(None)  # The DLST format has no single-issue series.
        self.changed.emit()

    def set_chart_count_visible(self, is_visible: bool) -> None:
        self._chart_count_panel.setVisible(is_visible)

    def _on_system_selected(self, system: System) -> None:
        try:
            self.protocol_form.set_protocol(
                (self.protocol_form.protocol or self._default_protocol).with_system(system)
            )
        except InputError:
            self.protocol_form.system.select_value(
                system
            )  # The form then shows what this system requires.
        self.has_system, self._system = True, system
        self._apply_format_defaults()
        self._update_visibility()
        self.protocol_form.system.setFocus()
        self.changed.emit()

    def _on_format_selected(self) -> None:
        self._apply_format_defaults()
        self.changed.emit()

    def _on_form_system_selected(self, system: System) -> None:
        if SCALE_BY_SYSTEM[system] != SCALE_BY_SYSTEM[self._system]:
            self._system = system
            self._on_format_selected()

    def _on_form_issue_selected(self, issue: Issue) -> None:
        if (selection := self.format.get_value()) and (
            selection[0],
            issue,
        ) in _list_format_options():
            self.format.select_value((selection[0], issue))

    def _apply_format_defaults(self) -> None:
        """Show the user's default protocol for the format, or else the format's protocol."""
        if not (self.has_system and (selection := self.format.get_value())):
            return
        question_format, issue = load_formats()[selection[0]], selection[1]
        count = (
            self._question_count
            if self._question_count in question_format.question_counts
            else max(question_format.question_counts)
        )
        protocol = self._series_defaults.find_protocol(question_format, self._system, count)
        if protocol is None or protocol.issue != issue:
            format_options = find_default_options(question_format, self._system, issue, count)
            protocol = resolve_protocol(format_options, count) if format_options else None
        if protocol:
            self.protocol_form.set_protocol(protocol)
        else:
            self.protocol_form.clear(self._system, issue)
        self._initial_options = self.protocol_form.protocol_options

    def _update_visibility(self) -> None:
        self._system_panel.setVisible(not self.has_system)
        self.protocol_form.setVisible(self.has_system)


def _get_dlst_option() -> tuple[str, Issue]:
    dlst = get_dlst_format()
    return dlst.name, dlst.issues[0]


def _list_format_options() -> dict[tuple[str, Issue] | None, str]:
    """Return the format combo box options, with one entry per format and issue type.

    The issue type is therefore never assumed.
    """
    options: dict[tuple[str, Issue] | None, str] = {None: "Not stated"}
    for name, question_format in load_formats().items():
        for issue in question_format.issues:
            suffix = f", {ISSUE_NAMES[issue].lower()}" if len(question_format.issues) > 1 else ""
            options[name, issue] = name + suffix
    return options
