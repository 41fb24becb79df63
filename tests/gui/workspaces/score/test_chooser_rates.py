"""Tests that the format dialog and the Score workspace show the same rates."""

from copy import replace

import pytest
from PySide6.QtWidgets import QLabel

from gui.dialogs.protocol import ProtocolSelectionDialog
from scoring.cases.case import Case, CaseDetails, Series
from scoring.series.formats import load_formats
from scoring.series.named_protocols import find_protocol
from scoring.series.protocol import resolve_protocol
from scoring.series.sheet import Sheet


@pytest.mark.parametrize(("base_rate", "expected"), [(0.5, "27%"), (0.1, "29%")])
def test_dlst_inconclusive_rate_is_equal_in_chooser_and_score(shell, qtbot, base_rate, expected):
    protocol = resolve_protocol(
        replace(find_protocol("ESS-Multinomial subtotal"), issue="multiple"), 2
    )
    sheet = Sheet(level="question", labels=("R1", "R2"), scores=(((-2, 1),),) * 3)
    series = Series(name="Series 1", format="DLST", protocol=protocol, sheet=sheet)
    shell.document.edit(Case(details=CaseDetails(base_rate=base_rate), series=(series,)))
    summary = shell.show_workspace("score").result_panel.tabs.current_page.accuracy_label
    qtbot.waitUntil(lambda: f"{expected} of results would be inconclusive" in summary.text())
    dialog = ProtocolSelectionDialog(shell, series, load_formats()["DLST"], "essm", 2, base_rate)
    qtbot.addWidget(dialog)
    texts = [label.text() for label in dialog.findChildren(QLabel)]
    index = texts.index("-3, +1")
    assert texts[index + 1 : index + 4] == ["23%", "17%", expected]
    assert any("American Polygraph Association (2011)" in text for text in texts)
