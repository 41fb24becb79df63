"""Table of all measurements of the current series."""

from collections.abc import Callable
from typing import override

from gui.actions.export import ExportButton
from gui.app.shell import Shell
from gui.reports.content.autoscoring import UNITS_NOTE, build_measurement_report, list_chart_notices
from gui.reports.content.blocks import Report, format_notes
from gui.reports.content.tracings import format_reaction
from gui.widgets.controls import create_label, set_label_text
from gui.widgets.layouts import create_card, create_column, create_row, create_scroll_area
from gui.widgets.lazy_pages import LivePage
from gui.widgets.table_view import ModelIndex, TableView
from scoring.charts.labels import CHANNEL_NAMES, KIND_NAMES, SCORED_KINDS
from scoring.charts.measurement.chart import Chart, QuestionPresentation
from scoring.charts.measurement.measurement_table import MEASURED_CHANNELS, list_measurements
from scoring.charts.setup import format_chart_time
from scoring.common.errors import InputError
from scoring.store.charts import load_charts
from scoring.tables.table import Table, TableValue

NO_RECORDINGS_TEXT = "This series has no recorded charts. A printout cannot be measured."


class MeasurementsPage(LivePage):
    def __init__(
        self, shell: Shell, on_row_activated: Callable[[int, QuestionPresentation], object]
    ) -> None:
        super().__init__(shell.document.changed)
        self._shell, self._on_row_activated = shell, on_row_activated
        self._charts: dict[int, Chart] = {}
        self._rows: list[tuple[int, QuestionPresentation]] = []
        self.table = TableView("Measurements")
        self.export_button = ExportButton(shell, self._build_report, "measurements")
        self.notices = create_label()
        hint = create_label(f"{UNITS_NOTE} Double-click a row to see its tracings.", "muted")
        self._notices_area = create_scroll_area(create_column(self.notices, None))
        self._notices_area.setMaximumHeight(5 * self.fontMetrics().lineSpacing())
        self.setLayout(
            create_column(
                create_card(
                    create_row((hint, 1), self.export_button), (self.table, 1), self._notices_area
                )
            )
        )
        self.table.activated.connect(self._open_row)

    @override
    def refresh(self) -> None:
        document = self._shell.document
        try:
            self._charts = charts = load_charts(document.series.charts, document.case.attachments)
            text = format_notes(list_chart_notices(charts)) if charts else NO_RECORDINGS_TEXT
        except InputError as error:
            self._charts, text = {}, str(error)
        set_label_text(self.notices, text)
        self._notices_area.setVisible(bool(text))
        charts = self._charts
        self._rows = [
            (n, item) for n in charts for item in charts[n].questions if item.kind in SCORED_KINDS
        ]
        channels = [
            c for c in MEASURED_CHANNELS if any(c in chart.channels for chart in charts.values())
        ]
        rows: list[list[TableValue]] = []
        for chart_number, presentation in self._rows:
            reactions = (
                charts[chart_number].reactions.get((presentation, channel)) for channel in channels
            )
            texts = (format_reaction(reaction) if reaction else "" for reaction in reactions)
            rows.append(
                [
                    chart_number,
                    presentation.label,
                    KIND_NAMES[presentation.kind],
                    format_chart_time(presentation.onset),
                    *texts,
                ]
            )
        header = [
            "Chart",
            "Question",
            "Kind",
            "Asked at",
            *map(CHANNEL_NAMES.__getitem__, channels),
        ]
        relevant_rows = [
            n for n, (_, presentation) in enumerate(self._rows) if presentation.kind == "relevant"
        ]
        self.table.show_table(Table("Measurements", header, rows, emphasized_rows=relevant_rows))

    def _build_report(self) -> Report | None:
        rows = list_measurements(self._shell.document.series.name, self._charts)
        return build_measurement_report(rows, list_chart_notices(self._charts)) if rows else None

    def _open_row(self, index: ModelIndex) -> None:
        self._on_row_activated(*self._rows[index.row()])
