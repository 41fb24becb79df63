"""Tracings or printouts synchronized with a score sheet's cursor, independent of any case."""

from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from gui.widgets.controls import MARGIN, escape_mnemonics, format_tooltip
from gui.widgets.layouts import create_card, create_container, create_row
from gui.widgets.sheet.editor import SheetEditor
from gui.widgets.spin_boxes import disable_wheel
from gui.widgets.tracings.panel import TracingPanel
from gui.widgets.tracings.printout import PrintoutView
from gui.widgets.tracings.viewport import ChartViewport
from scoring.cases.case import Attachment
from scoring.charts.cell_locations import CellLocation, get_sensor_channels, locate_cells
from scoring.charts.labels import Channel
from scoring.charts.measurement.chart import Chart, QuestionPresentation
from scoring.common.formatting import format_list
from scoring.series.sheet import CellIndex

_SHEET_WIDTH_DIGITS = 44
_TAB_WIDTH = 130
_MAX_FULL_LABEL_TABS = 4


class ChartScoringView(QWidget):
    """Charts beside a sheet editor. Update the editor's sheet before calling `show_charts`.

    `side_widget` is placed to the right of the tracings. It contains the editor, and defaults to
    it.
    """

    panel_built = Signal()
    """Emitted when `panel` is created, for the first chart that is shown."""
    chart_shown = Signal()

    def __init__(self, editor: SheetEditor, side_widget: QWidget | None = None) -> None:
        super().__init__()
        self.editor, self._grid = editor, editor.grid
        self.charts: Mapping[int, Chart] = {}
        self.panel: TracingPanel | None = None
        self.printout = PrintoutView(self)
        self._sources: list[int | Attachment] = []
        self._spots: dict[tuple[int, int], CellLocation] = {}
        self._labels: tuple[str, ...] = ()
        self._synced_cursor: object = None
        self.tabs = disable_wheel(QTabBar())
        self.tabs.setAccessibleName("Charts and printouts")
        self.tabs.setDrawBase(False)
        self.tabs.setExpanding(False)
        self.tabs.setMinimumWidth(_TAB_WIDTH * 3 // 4)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.tabs.setStyleSheet("QTabBar::tab { padding: 5px 8px }")
        self._pages = QStackedWidget()
        self._pages.addWidget(self.printout)
        self._printout_tools = create_container(self.printout.toolbar)
        self._top_row = create_row((self.tabs, 1), self._printout_tools)
        editor.use_compact_layout()
        side_card = create_card(side_widget or editor)
        side_card.setFixedWidth(
            _SHEET_WIDTH_DIGITS * self.fontMetrics().horizontalAdvance("0") + 2 * MARGIN
        )
        self.setLayout(
            create_row((create_card(self._top_row, (self._pages, 1), spacing=4), 1), side_card)
        )
        self.setFocusProxy(editor)
        self.tabs.currentChanged.connect(self._on_tab_changed)
        self._grid.selectionModel().currentChanged.connect(self.sync_to_cursor)
        for shortcut, step in (("Ctrl+PgUp", -1), ("Ctrl+PgDown", 1)):
            context = Qt.ShortcutContext.WidgetWithChildrenShortcut
            QShortcut(
                QKeySequence(shortcut), self, partial(self._step_source, step), context=context
            )

    @property
    def source(self) -> int | Attachment | None:
        """The current chart number or printout, or None if there is neither."""
        return self._sources[self.tabs.currentIndex()] if self._sources else None

    def show_charts(
        self, charts: Mapping[int, Chart], printouts: Sequence[Attachment] = ()
    ) -> None:
        labels = self._grid.sheet.labels
        sources: list[int | Attachment] = [*charts, *printouts]
        if (charts, labels, sources) == (self.charts, self._labels, self._sources):
            self.sync_to_cursor()
            return
        has_same_recordings = [*map(_get_recording_key, charts.items())] == [
            *map(_get_recording_key, self.charts.items())
        ]
        previous_spots, previous_source = self._spots, self.source
        if self.panel and not has_same_recordings:
            self.panel.chart_viewport.reset()
        self.charts, self._labels, self._spots = charts, labels, locate_cells(charts, labels)
        self._grid.question_orders = self._compute_question_orders()
        if charts and self.panel is None:
            self._build_panel(next(iter(charts.values())))
        if sources != self._sources:
            self._populate_tabs(sources, previous_source if has_same_recordings else None)
        self._show_source()
        if not has_same_recordings or previous_spots != self._spots:
            self._synced_cursor = None
        self.sync_to_cursor()

    def _compute_question_orders(self) -> list[list[int]]:
        """Return each chart's sheet columns in the order asked, with unrecorded questions last."""

        def get_onset(chart: int, question: int) -> float:
            spot = self._spots.get((chart, question))
            return spot.relevant.onset if spot else float("inf")

        chart_count = max((chart + 1 for chart, _ in self._spots), default=0)
        return [
            sorted(range(len(self._labels)), key=partial(get_onset, n)) for n in range(chart_count)
        ]

    def _build_panel(self, chart: Chart) -> None:
        self.panel = panel = TracingPanel(chart, self)
        self._panel_tools = create_container(panel.toolbar)
        self._pages.addWidget(panel)
        self._top_row.addWidget(self._panel_tools)
        panel.add_command("Previous question", "PgUp", partial(self.step_question, -1))
        panel.add_command("Next question", "PgDown", partial(self.step_question, 1))
        panel.view.trace_clicked.connect(self._on_trace_clicked)
        self.panel_built.emit()

    def _populate_tabs(
        self, sources: list[int | Attachment], selected: int | Attachment | None
    ) -> None:
        self._sources = sources
        with QSignalBlocker(self.tabs):
            while self.tabs.count():
                self.tabs.removeTab(0)
            for source in sources:
                name = f"Chart {source}" if isinstance(source, int) else source.name
                tab_text = self.fontMetrics().elidedText(
                    name, Qt.TextElideMode.ElideMiddle, _TAB_WIDTH
                )
                if isinstance(source, int) and source > 1 and len(sources) > _MAX_FULL_LABEL_TABS:
                    tab_text = f" {source} "
                self.tabs.setTabToolTip(
                    self.tabs.addTab(escape_mnemonics(tab_text)), format_tooltip(name)
                )
            self.tabs.setCurrentIndex(sources.index(selected) if selected in sources else 0)

    def _show_source(self, *, draw: bool = True) -> None:
        source, panel = self.source, self.panel
        is_chart = isinstance(source, int)
        self._pages.setVisible(source is not None)
        self._printout_tools.setVisible(isinstance(source, Attachment))
        for shortcut in self.printout.shortcuts:
            shortcut.setEnabled(not is_chart)
        if panel:
            self._panel_tools.setVisible(is_chart)
            for command in panel.commands.values():
                command.setVisible(is_chart)
        if panel and isinstance(source, int):
            panel.chart_viewport.show_chart(self.charts[source])
            self._pages.setCurrentWidget(panel)
            self.chart_shown.emit()
            if draw:
                self._redraw_panel(panel)
        elif isinstance(source, Attachment):
            self._pages.setCurrentWidget(self.printout)
            self.printout.show_printout(source)

    def _step_source(self, step: int) -> None:
        self.tabs.setCurrentIndex(self.tabs.currentIndex() + step)

    def _on_tab_changed(self) -> None:
        """Show the selected source and move the cursor to its chart.

        This prevents entering a score against another chart's tracings.
        """
        self._show_source()
        chart_cells = [
            cell_index
            for cell_index, spot in self._map_cells_to_spots().items()
            if spot.chart == self.source
        ]
        cell_index, self._synced_cursor = self._grid.current_cell_index, None
        if chart_cells and cell_index._replace(row=0) not in chart_cells:
            self._grid.select_cell(chart_cells[0])
        if chart_cells:
            self.sync_to_cursor()
        elif isinstance(self.source, int):
            self._synced_cursor = self._get_cursor_state()

    def open_chart(self, chart_number: int, *, draw: bool = True) -> None:
        """Show the chart `chart_number` without moving the cursor."""
        if chart_number != self.source:
            with QSignalBlocker(self.tabs):
                self.tabs.setCurrentIndex(self._sources.index(chart_number))
            self._show_source(draw=draw)

    def _map_cells_to_spots(self) -> dict[CellIndex, CellLocation]:
        """Map each question's first-row cell to its spot, in the order asked.

        On a subtotal sheet, the cells map to the spots of the current chart.
        """
        sheet, spot_items = self._grid.sheet, sorted(self._spots.items(), key=lambda item: item[1])
        if sheet.level == "subtotal":
            return {CellIndex(0, 0, q): s for (_, q), s in spot_items if s.chart == self.source}
        return {
            CellIndex(chart, 0, q): s for (chart, q), s in spot_items if chart < len(sheet.scores)
        }

    def _find_spot(self, cell_index: CellIndex) -> CellLocation | None:
        return self._map_cells_to_spots().get(cell_index._replace(row=0))

    def _find_cell_index(
        self, chart_number: object, presentation: QuestionPresentation | None
    ) -> CellIndex | None:
        return next(
            (
                cell
                for cell, s in self._map_cells_to_spots().items()
                if s[:2] == (chart_number, presentation)
            ),
            None,
        )

    def _get_cursor_state(self) -> object:
        return self._grid.current_cell_index, self._grid.sheet.sensors, self._grid.sheet.level

    def sync_to_cursor(self) -> None:
        """Show the reactions of the selected cell.

        A printout is left unchanged, since the positions of its questions are unknown.
        """
        sensors, cell_index, panel = (
            self._grid.sheet.sensors,
            self._grid.current_cell_index,
            self.panel,
        )
        if (
            self._get_cursor_state() == self._synced_cursor
            or panel is None
            or not isinstance(self.source, int)
        ):
            return
        self._synced_cursor, spot = self._get_cursor_state(), self._find_spot(cell_index)
        if spot:
            self.open_chart(spot.chart, draw=False)
        panel.show_spot(spot)
        panel.chart_viewport.emphasized_channels = (
            get_sensor_channels(sensors[cell_index.row]) if sensors else ()
        )
        self._redraw_panel(panel)

    def select_cell(self, cell_index: CellIndex) -> None:
        """Select `cell_index` and show its reactions, replacing the current source and zoom."""
        if self.panel and (spot := self._find_spot(cell_index)):
            self.open_chart(spot.chart, draw=False)
            self._synced_cursor = self.panel.chart_viewport.spot = None
        self._grid.select_cell(cell_index)
        self.sync_to_cursor()
        self._focus_sheet()

    def _focus_sheet(self) -> None:
        """Focus the grid only if it is visible, so that a stray key cannot enter a score."""
        if self._grid.isVisible():
            self._grid.setFocus()

    def show_presentation(self, chart_number: int, presentation: QuestionPresentation) -> None:
        """Select the cell of a relevant question, or scroll any other question into view."""
        self.tabs.setCurrentIndex(self._sources.index(chart_number))
        if cell_index := self._find_cell_index(chart_number, presentation):
            self.select_cell(cell_index)
        elif self.panel:
            self.panel.chart_viewport.show_presentations([presentation])
            self.panel.set_layout("recorded")

    def _redraw_panel(self, panel: TracingPanel) -> None:
        panel.question_label.show_text(self._format_question_text(panel.chart_viewport))
        panel.view.redraw()

    def _format_question_text(self, viewport: ChartViewport) -> str:
        sheet, cell_index, spot = self._grid.sheet, self._grid.current_cell_index, viewport.spot
        if spot is None and all(question != cell_index.question for _, question in self._spots):
            return (
                f"{sheet.labels[cell_index.question]} is on none of the charts. If it has "
                "another label "
                "there, say which under Set up."
            )
        if spot is None:
            status = "is on another chart" if self._find_spot(cell_index) else "has no recording"
            return (
                f"The selected cell ({sheet.describe_cell(cell_index, self._grid.terms)}) {status}."
            )
        relevant, comparisons = (
            spot.relevant.label,
            format_list([item.label for item in spot.comparisons]),
        )
        question_text = " ".join(
            viewport.chart.recording.events[spot.relevant.event_index].text.split()
        )
        prefix = (
            f"Scoring {relevant} against {comparisons}."
            if comparisons
            else f"{relevant} has no comparison question near."
        )
        return f"{prefix}  {question_text}".strip()

    def step_question(self, step: int) -> None:
        """Select the first sensor of the relevant question `step` positions away, as asked."""
        cells, current_cell = (
            list(self._map_cells_to_spots()),
            self._grid.current_cell_index._replace(row=0),
        )
        if cells:
            position = cells.index(current_cell) + step if current_cell in cells else len(cells)
            self.select_cell(cells[min(max(position, 0), len(cells) - 1)])

    def _on_trace_clicked(
        self, presentation: QuestionPresentation | None, channel: Channel | None
    ) -> None:
        """Select the cell of a clicked relevant reaction, keeping the visible time range."""
        assert self.panel
        viewport, sensors, cell_index = (
            self.panel.chart_viewport,
            self._grid.sheet.sensors,
            self._grid.current_cell_index,
        )
        time_range = viewport.begin, viewport.end
        row = next(
            (i for i, sensor in enumerate(sensors) if channel in get_sensor_channels(sensor)), None
        )
        if cell := self._find_cell_index(self.source, presentation) or (
            viewport.spot and cell_index
        ):
            self._synced_cursor = None
            self._grid.select_cell(cell._replace(row=cell_index.row if row is None else row))
            self.sync_to_cursor()
        if channel:
            viewport.emphasized_channels = (
                (channel,) if row is None else get_sensor_channels(sensors[row])
            )
        viewport.set_time_range(*time_range)
        self._focus_sheet()
        self._redraw_panel(self.panel)


def _get_recording_key(item: tuple[int, Chart]) -> object:
    return item[0], item[1].recording
