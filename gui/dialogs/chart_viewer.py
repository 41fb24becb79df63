"""Viewer for a single chart that is not yet imported or has no score sheet."""

from copy import replace

from PySide6.QtWidgets import QDialog, QWidget

from gui.widgets.controls import MARGIN, create_button
from gui.widgets.layouts import create_column, create_row
from gui.widgets.tracings.panel import TracingPanel
from scoring.cases.chart_questions import ChartFile
from scoring.charts.labels import EventKind
from scoring.charts.measurement.chart import Chart
from scoring.common.errors import InputError


class ChartViewerDialog(QDialog):
    """Dialog that displays one chart.

    Event labels without an assigned kind are drawn as neutral.
    """

    def __init__(self, parent: QWidget, chart_file: ChartFile) -> None:
        attachment, recording, setup = chart_file
        if not setup.channels:
            raise InputError("Under Channels, say what at least one of its signals is.")
        super().__init__(parent)
        default_kinds: dict[str, EventKind] = {event.label: "neutral" for event in recording.events}
        self.panel = TracingPanel(
            Chart(recording, replace(setup, kinds=default_kinds | setup.kinds)), self
        )
        self.setWindowTitle(attachment.name)
        toolbar = create_row(self.panel.toolbar, None, create_button("Close", self.accept))
        self.setLayout(create_column((self.panel, 1), toolbar, margin=MARGIN))
        self.panel.layout_combo_box.hide()
        self.resize(parent.window().size())
        self.panel.show_time_range(0, recording.duration)
