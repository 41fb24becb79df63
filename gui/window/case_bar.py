"""Bar above the case workspaces, with selectors for the series, format, system and protocol."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from gui.actions.series import choose_protocol, set_format, set_system
from gui.app.message_boxes import report_errors
from gui.app.shell import Shell
from gui.widgets.controls import (
    ValueComboBox,
    create_button,
    create_label,
    escape_mnemonics,
    set_help_text,
)
from gui.widgets.layouts import create_row
from scoring.series.formats import load_formats
from scoring.series.rules import ISSUE_NAMES, RULES
from scoring.series.scales import SYSTEM_NAMES

_NUMBER_WIDTH = 170
_PROTOCOL_WIDTH = 175


class CaseBar(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self._displayed_state: object = None
        self._number_label, self._status_label = (
            create_label(role="heading", wrap=False),
            create_label(role="muted", wrap=False),
        )
        self.series = ValueComboBox[str]("Series", {})
        self.series.setSizeAdjustPolicy(ValueComboBox.SizeAdjustPolicy.AdjustToContents)
        self.series.setMaximumWidth(170)
        self.format = ValueComboBox[str]("Question format", {})
        self.format.setSizeAdjustPolicy(ValueComboBox.SizeAdjustPolicy.AdjustToContents)
        self.format.setMaximumWidth(190)
        self.system = ValueComboBox("Scoring system", SYSTEM_NAMES)
        self.protocol = create_button(
            "", lambda: self._apply_change(lambda: choose_protocol(shell))
        )
        self.protocol.setAccessibleName("Rule and cutscores")
        self.setLayout(
            create_row(
                self._number_label,
                self._status_label,
                self.series,
                None,
                self.format,
                self.system,
                self.protocol,
            )
        )
        self.series.value_selected.connect(
            lambda series_id: self._apply_change(lambda: shell.document.select_series(series_id))
        )
        self.format.value_selected.connect(
            lambda name: self._apply_change(lambda: set_format(shell, name))
        )
        self.system.value_selected.connect(
            lambda system: self._apply_change(lambda: set_system(shell, system))
        )
        shell.document.changed.connect(self._on_document_changed)
        self._on_document_changed()

    def _apply_change(self, change: Callable[[], None]) -> None:
        with report_errors(self):
            change()
        self._update_controls()
        if self._shell.current_workspace in ("score", "charts"):
            self._shell.show_workspace(self._shell.current_workspace).setFocus()

    def _on_document_changed(self) -> None:
        case, series = self._shell.document.case, self._shell.document.series
        series_names = [(item.id, item.name) for item in case.series]
        state = (
            case.details.number,
            self._shell.document.path,
            case.final,
            case.version,
            series_names,
            series.id,
            series.format,
            series.protocol,
        )
        if state != self._displayed_state:
            self._displayed_state = state
            self._update_controls()

    def _update_controls(self) -> None:
        case, series = self._shell.document.case, self._shell.document.series
        protocol = series.protocol
        path = self._shell.document.path
        number = " ".join(case.details.number.split()) or (path.stem if path else "New case")
        elide_text = self._number_label.fontMetrics().elidedText
        self._number_label.setText(elide_text(number, Qt.TextElideMode.ElideRight, _NUMBER_WIDTH))
        if case.version == 1:
            self._status_label.setText("Final" if case.final else "Draft")
        else:
            template = "Final, version {number}" if case.final else "Draft, version {number}"
            self._status_label.setText(template.format(number=case.version))
        self.series.set_options({item.id: item.name for item in case.series})
        self.series.set_value(series.id)
        self.format.set_options(
            {name: name or "Other format" for name in (*load_formats(), "", series.format)}
        )
        self.format.set_value(series.format)
        self.system.set_value(protocol.system)
        name = self.fontMetrics().elidedText(
            protocol.name or RULES[protocol.rule].name, Qt.TextElideMode.ElideRight, _PROTOCOL_WIDTH
        )
        issue = ISSUE_NAMES[protocol.issue]
        scaled = " (scaled)" if protocol.has_scaled_cutscores else ""
        self.protocol.setText(
            escape_mnemonics(f"{issue} | {name}  {protocol.cutscores}{scaled}  …")
        )
        set_help_text(self.protocol, f"{protocol}. Click to change the rule or the cutscores.")
        for control in (self.format, self.system, self.protocol):
            control.setEnabled(not case.final)
