"""The Score workspace: the score sheet on the left and its result on the right."""

from copy import replace
from typing import override

from gui.actions.conclusion import show_conclusion_dialog
from gui.actions.examples import open_charts_example, populate_examples_menu
from gui.actions.score_entry import ScoreEntryController
from gui.actions.series import create_follow_up_button
from gui.actions.series_defaults import UnconfirmedDefaultsBanner
from gui.app.shell import Shell
from gui.widgets.controls import create_button, create_menu_button
from gui.widgets.layouts import create_card, create_column, create_row
from gui.widgets.lazy_pages import LivePage
from gui.widgets.sheet.editor import SheetEditor
from gui.widgets.sheet.model import compute_question_orders
from gui.workspaces.score.result_panel import ResultPanel
from scoring.cases.preferences import EntryDirection
from scoring.series.formats import OTHER_FORMAT, load_formats


class ScoreWorkspace(LivePage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.document.changed)
        self._shell = shell
        self.editor = SheetEditor()
        self.examples_button = create_menu_button("Examples")
        populate_examples_menu(shell, self.examples_button.menu())
        self._entry = ScoreEntryController(shell, self.editor)
        self.reasons_button = self._entry.reasons_button
        self.editor.buttons.addWidget(self.reasons_button)
        self.editor.buttons.addWidget(self.examples_button)
        self.conclusion_button = create_button("Conclusion…", lambda: show_conclusion_dialog(shell))
        self.conclusion_button.setAccessibleName("Record the examiner's conclusion")
        self.follow_up_button = create_follow_up_button(shell)
        self.tour_button = create_button("See an example", lambda: open_charts_example(shell))
        self.from_charts_button = create_button(
            "Start from chart files", lambda: shell.show_workspace("charts").setFocus()
        )
        self.result_panel = ResultPanel(
            self.from_charts_button, self.tour_button, self.follow_up_button, self.conclusion_button
        )
        self.defaults_banner = UnconfirmedDefaultsBanner(shell, self)
        sheet_and_result = create_row((create_card(self.editor), 4), (self.result_panel, 5))
        self.setLayout(create_column(self.defaults_banner, (sheet_and_result, 1)))
        self.setFocusProxy(self.editor)
        self.editor.direction.value_selected.connect(self._save_direction)

    @override
    def refresh(self) -> None:
        document = self._shell.document
        series = document.series
        self._entry.show_sheet()
        self.editor.set_direction(self._shell.preferences.series_defaults.direction)
        is_single_chart = load_formats().get(series.format, OTHER_FORMAT).is_single_chart
        grid, previous_order = self.editor.grid, self.editor.grid.question_orders
        grid.question_orders = compute_question_orders(
            series.sheet.labels, series.orders, one_chart=is_single_chart
        )
        if grid.question_orders != previous_order and grid.direction == "down":
            grid.select_first_blank()
        self._entry.position_cursor()
        # With the presentation buttons visible, only one more button fits.
        self.examples_button.setVisible(self.reasons_button.isHidden() or not is_single_chart)
        # An unmodified new case has nothing to conclude or follow up, so show the start buttons.
        is_untouched = not (document.path or document.is_modified) and series.sheet.is_blank
        for control in (self.from_charts_button, self.tour_button):
            control.setVisible(is_untouched)
        for control in (self.follow_up_button, self.conclusion_button):
            control.setVisible(not is_untouched)
        self.conclusion_button.setEnabled(not document.read_only_reason)
        self.follow_up_button.setEnabled(not document.read_only_reason)
        self.result_panel.show_series(document.case, series)

    def _save_direction(self, direction: EntryDirection) -> None:
        series_defaults = replace(self._shell.preferences.series_defaults, direction=direction)
        self._shell.set_preferences(series_defaults=series_defaults)
