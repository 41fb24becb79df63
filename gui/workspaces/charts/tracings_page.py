"""Page that shows the current series' charts beside its score sheet."""

from collections.abc import Callable
from functools import partial
from typing import override

from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QMenu

from gui.actions.score_entry import ScoreEntryController
from gui.app.message_boxes import report_errors
from gui.app.shell import Shell
from gui.reports.content.case_summary import describe_protocols
from gui.reports.content.review.tables import format_result_and_total
from gui.widgets.controls import create_label, escape_mnemonics, set_help_text, set_label_text
from gui.widgets.layouts import create_column, create_container, create_row
from gui.widgets.lazy_pages import LazyTabs, LivePage
from gui.widgets.sheet.editor import SheetEditor
from gui.widgets.tracings.panel import create_tool_button
from gui.widgets.tracings.scoring_view import ChartScoringView
from gui.workspaces.charts import artifact_editing
from gui.workspaces.charts.artifact_editing import ChartMark, MarksPanel
from scoring.charts.cell_locations import get_sensor_channels
from scoring.charts.labels import CHANNEL_NAMES, Channel
from scoring.charts.measurement.chart import WINDOW_SECONDS, QuestionPresentation
from scoring.charts.setup import ReactionAdjustment
from scoring.common.errors import InputError
from scoring.series.scales import Sensor
from scoring.series.sheet import CellIndex
from scoring.store.charts import load_charts

_MARK_MARGIN_SECONDS = 25


class TracingsPage(LivePage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.document.changed)
        self._shell = shell
        self._failed_inputs: object = None
        self.editor = SheetEditor()
        self._score_entry = ScoreEntryController(shell, self.editor)
        self.progress_label, self.error_label = (
            create_label(role="heading", wrap=False),
            create_label(role="error"),
        )
        self.error_label.hide()
        # Fixed height, so that the sheet does not move when the reasons button is shown or hidden.
        self.progress_label.setFixedHeight(self._score_entry.reasons_button.sizeHint().height())
        self.marks = MarksPanel(shell)
        self._score_entry.reasons_button.setText("Reasons…")
        heading = create_row((self.progress_label, 1), self._score_entry.reasons_button)
        sheet = create_container(create_column(heading, (self.editor, 1), spacing=4))
        self.side_tabs = LazyTabs({"Score sheet": lambda: sheet, "Marks": lambda: self.marks})
        self.scoring_view = ChartScoringView(self.editor, self.side_tabs)
        self.setLayout(create_column(self.error_label, (self.scoring_view, 1)))
        self.setFocusProxy(self.editor)
        self.scoring_view.panel_built.connect(self._add_marking_controls)
        self.scoring_view.chart_shown.connect(self._show_suggestions)
        self.marks.mark_selected.connect(self._show_mark)
        self.side_tabs.currentChanged.connect(self._on_side_tab_changed)
        shell.document.loaded.connect(self._show_sheet)

    def _show_sheet(self) -> None:
        self.side_tabs.setCurrentIndex(0)

    @override
    def refresh(self) -> None:
        document = self._shell.document
        series, attachments = document.series, document.case.attachments
        if self._failed_inputs != (series.charts, attachments):
            try:
                charts, error_message, self._failed_inputs = (
                    load_charts(series.charts, attachments),
                    "",
                    None,
                )
            except InputError as error:
                charts, error_message, self._failed_inputs = (
                    {},
                    str(error),
                    (series.charts, attachments),
                )
            set_label_text(self.error_label, error_message)
        else:
            charts = {}
        self._score_entry.show_sheet()
        self.marks.show_marks(charts)
        if self.side_tabs.tabText(1) != self.marks.title:
            self.side_tabs.setTabText(1, self.marks.title)
        self.scoring_view.show_charts(
            charts, [attachment for attachment in attachments if attachment.kind == "printout"]
        )
        self._score_entry.position_cursor()
        result = series.try_compute_result()
        self.progress_label.setText(format_result_and_total(result) if result else "No result yet")
        set_help_text(self.progress_label, describe_protocols([series]))
        if panel := self.scoring_view.panel:
            panel.view.is_editable = not document.read_only_reason
            self.mark_button.setEnabled(not document.read_only_reason)

    def show_cell(self, chart: int, sensor: Sensor | None, question: int) -> None:
        """Go to the cell of the examiner's sheet whose row includes `sensor`, for any row
        layout.
        """
        sheet, channels = self.editor.sheet, set(get_sensor_channels(sensor) if sensor else ())
        rows = (
            n
            for n, row_sensor in enumerate(sheet.sensors)
            if channels & set(get_sensor_channels(row_sensor))
        )
        self.side_tabs.setCurrentIndex(0)
        self.scoring_view.select_cell(
            CellIndex(min(chart, len(sheet.scores) - 1), next(rows, 0), question)
        )
        if sensor and (panel := self.scoring_view.panel):
            panel.chart_viewport.emphasized_channels = get_sensor_channels(sensor)
            panel.view.redraw()

    def _on_side_tab_changed(self, index: int) -> None:
        """Focus the tab.

        For the sheet, return to the cursor's chart, which a mark may have changed.
        """
        (self.marks if index else self.editor).setFocus()
        if not index and isinstance(self.scoring_view.source, int):
            self.scoring_view.select_cell(self.editor.grid.current_cell_index)

    def _add_marking_controls(self) -> None:
        panel = self.scoring_view.panel
        assert panel
        description = (
            "Mark the calipers' stretch, or the question being scored, as an artifact (Ctrl+M)."
        )
        self.mark_button = create_tool_button("Artifact…", description, self.mark_artifact)
        panel.toolbar.insertWidget(panel.toolbar.count() - 1, self.mark_button)
        panel.add_command("Mark an artifact…", "Ctrl+M", self.mark_artifact)
        panel.add_command("Marks or score sheet", "F9", self._toggle_side_tab)
        panel.view.reaction_moved.connect(self._move_reaction)
        panel.view.menu_requested.connect(self._open_menu)

    def _toggle_side_tab(self) -> None:
        self.side_tabs.setCurrentIndex(1 - self.side_tabs.currentIndex())

    def _show_suggestions(self) -> None:
        if self.scoring_view.panel and isinstance(chart_number := self.scoring_view.source, int):
            self.scoring_view.panel.chart_viewport.suggested_artifacts = (
                self.marks.list_suggestions(chart_number)
            )

    def _show_mark(self, mark: ChartMark) -> None:
        if self.scoring_view.panel:
            self.scoring_view.open_chart(mark.chart)
            begin, end = mark.time_range
            self.scoring_view.panel.show_time_range(
                begin - _MARK_MARGIN_SECONDS, end + _MARK_MARGIN_SECONDS
            )

    def mark_artifact(self, seconds: float | None = None) -> None:
        panel, chart_number = self.scoring_view.panel, self.scoring_view.source
        assert panel
        assert isinstance(chart_number, int)
        viewport, channels = panel.chart_viewport, panel.chart_viewport.emphasized_channels
        if viewport.calipers and viewport.layout == "recorded":
            time_range, channels = viewport.calipers, ()
        elif (
            seconds is None
            and viewport.spot
            and viewport.is_visible(presentation := viewport.spot.relevant)
        ):
            time_range = (
                presentation.onset,
                min(presentation.onset + WINDOW_SECONDS, presentation.limit),
            )
        else:
            middle = (viewport.begin + viewport.end) / 2 if seconds is None else seconds
            time_range, channels = (middle - 1, middle + 1), ()
        if artifact_editing.prompt_artifact(
            self._shell, chart_number, viewport.chart, time_range, channels
        ):
            viewport.calipers = None
            panel.view.redraw()

    def _move_reaction(
        self, presentation: QuestionPresentation, channel: Channel, onset: float, peak: float
    ) -> None:
        if isinstance(chart_number := self.scoring_view.source, int):
            with report_errors(self):
                artifact_editing.move_reaction(
                    self._shell, chart_number, presentation, channel, (onset, peak)
                )

    def create_context_menu(self, channel: Channel | None, seconds: float) -> QMenu:
        """Return the context menu for `channel` at time `seconds` on the current chart."""
        menu, chart_number = QMenu(self), self.scoring_view.source

        def add_action(text: str, action: Callable[[], object]) -> None:
            def run_action() -> None:
                with report_errors(self):
                    action()

            menu.addAction(escape_mnemonics(text), run_action).setEnabled(
                not self._shell.document.read_only_reason
            )

        add_action("Mark an artifact…", partial(self.mark_artifact, seconds))
        for mark in self.marks.marks:
            (begin, end), item = mark.time_range, mark.item
            if mark.chart != chart_number or not begin - 1 <= seconds <= end + 1:
                continue
            if not isinstance(item, ReactionAdjustment):
                action_text = "Accept the artifact" if mark.is_suggested else "Remove the mark"
                add_action(
                    f'{action_text} "{item.reason}"', partial(self.marks.accept_or_remove, mark)
                )
            elif item.channel == channel:
                text = f"Put back the measured {CHANNEL_NAMES[item.channel]} onset and peak"
                add_action(text, partial(self.marks.accept_or_remove, mark))
        return menu

    def _open_menu(self, channel: Channel | None, seconds: float) -> None:
        menu = self.create_context_menu(channel, seconds)
        menu.aboutToHide.connect(menu.deleteLater)
        menu.popup(QCursor.pos())
