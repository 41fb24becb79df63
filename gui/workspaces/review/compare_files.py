"""The Compare with Files dialog, which selects a protocol and reads the score sheets."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from gui.app.form_dialog import DialogCanceledError, FormDialog
from gui.widgets.controls import ValueComboBox, create_label
from gui.widgets.layouts import create_column, create_form
from gui.widgets.sheet.override_editor import read_with_overrides
from scoring.cases.case import Series
from scoring.common.errors import InputError
from scoring.importing.sheets.overrides import ImportOverrides
from scoring.review.alignment import Scorer
from scoring.review.sources import list_reviewer_protocols, read_sheet_scorers
from scoring.series.protocol import Protocol
from scoring.series.rules import ISSUE_NAMES
from scoring.series.scales import SYSTEM_NAMES
from scoring.tables.reader import Grid, read_grids

_NO_PROTOCOL_MESSAGE = "No protocol for that system fits this series. Choose another system."


class CompareFilesDialog(FormDialog):
    """A dialog whose `scorings` holds the scorers and notices of each path once it is accepted."""

    def __init__(self, parent: QWidget, series: Series, paths: Sequence[Path]) -> None:
        self._series, self._paths = series, paths
        self.scorings: dict[Path, tuple[list[Scorer], list[str]]] = {}
        self.system_combo = ValueComboBox("Scoring system of the sheets", SYSTEM_NAMES)
        self.system_combo.set_value(series.protocol.system)
        self.protocol_combo = ValueComboBox[Protocol]("Protocol of the sheets", {})
        self.description_label = create_label(role="muted")
        self.description_label.setMinimumHeight(
            2 * self.description_label.fontMetrics().lineSpacing()
        )
        fields = create_form({"System": self.system_combo, "Protocol": self.protocol_combo})
        content = create_column(
            create_label("Choose how the sheets are scored."), fields, self.description_label
        )
        super().__init__(parent, "Compare with files", content, self._read_sheets, "Compare", 520)
        self.system_combo.value_selected.connect(self._list_protocols)
        self.protocol_combo.value_selected.connect(self._describe_protocol)
        self._list_protocols()

    def _list_protocols(self) -> None:
        series = self._series
        protocols = list_reviewer_protocols(
            series.protocol, self.system_combo.get_value(), series.format
        )
        self.protocol_combo.set_options(
            {protocol: protocol.display_name or str(protocol) for protocol in protocols}
        )
        if protocols:
            self.protocol_combo.set_value(protocols[0])
        self._describe_protocol()

    def _describe_protocol(self) -> None:
        protocol = self.protocol_combo.get_value() if self.protocol_combo.count() else None
        text = f"{ISSUE_NAMES[protocol.issue]}; {protocol}" if protocol else _NO_PROTOCOL_MESSAGE
        self.description_label.setText(text)

    def _read_sheets(self) -> None:
        if not self.protocol_combo.count():
            raise InputError(_NO_PROTOCOL_MESSAGE)
        protocol = self.protocol_combo.get_value()

        def score_sheet(
            path: Path, _: list[Grid], overrides: ImportOverrides
        ) -> tuple[list[Scorer], list[str]]:
            return read_sheet_scorers(path, protocol, overrides=overrides)

        for path in self._paths:
            read_task, task = partial(read_grids, path), partial(score_sheet, path)
            if (scoring := read_with_overrides(self, path.name, read_task, task)) is None:
                raise DialogCanceledError
            self.scorings[path] = scoring
