"""The panel that shows the charts of a blind copy to the reviewer."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from gui.widgets.controls import create_button, create_label, set_help_text
from gui.widgets.layouts import create_column, create_container, create_row
from gui.widgets.sheet.editor import SheetEditor
from gui.widgets.tracings.scoring_view import ChartScoringView
from scoring.review.blind_charts import list_printouts, load_chart_stages
from scoring.series.scales import BASE_CHART_COUNT
from scoring.store.blind_copies import BlindCopy

_REQUEST_HELP_TEXT = (
    "Score what you see first. You can then ask for more, as an examiner would after an "
    "inconclusive result. The review records that you asked. "
    "Every copy has this button, whether or not more was recorded."
)


class BlindChartsPanel(QWidget):
    """A blind copy's charts. The chart count is not revealed until the reviewer requests more."""

    request_answered = Signal(bool, int)
    """Emitted with whether the request added a chart or presentation, and the count now shown."""

    def __init__(
        self,
        copy: BlindCopy,
        editor: SheetEditor,
        footer: QWidget,
        request_outcomes: Sequence[bool],
    ) -> None:
        super().__init__()
        self._stages, self._printouts = load_chart_stages(copy), list_printouts(copy)
        self._stage_index = min(sum(request_outcomes), max(len(self._stages) - 1, 0))
        self._is_exhausted = not all(request_outcomes)
        self.request_button = create_button("Ask for more", self._request_next_stage)
        set_help_text(self.request_button, _REQUEST_HELP_TEXT)
        self.reply_label = create_label(role="muted")
        request_row = create_container(create_row(self.request_button, (self.reply_label, 1)))
        self.scoring_view = ChartScoringView(
            editor, create_container(create_column((editor, 1), request_row, footer, spacing=6))
        )
        self.setLayout(create_column(self.scoring_view))
        request_row.setVisible(bool(self._stages))

    def update_charts(self, scored_chart_count: int) -> None:
        """Show the current stage's charts and update the request button.

        `scored_chart_count` is the number of charts in the reviewer's result, or 0 without a
        result.
        """
        charts = self._stages[self._stage_index] if self._stages else {}
        self.scoring_view.show_charts(charts, self._printouts)
        can_request = scored_chart_count >= BASE_CHART_COUNT + self._stage_index
        self.request_button.setEnabled(can_request and not self._is_exhausted)
        hint_text = "" if can_request else "First score all that is shown."
        self.reply_label.setText("Nothing more was recorded." if self._is_exhausted else hint_text)

    def _request_next_stage(self) -> None:
        if self._stage_index + 1 == len(self._stages):
            self._is_exhausted = True
        else:
            self._stage_index += 1
        self.request_answered.emit(not self._is_exhausted, BASE_CHART_COUNT + self._stage_index)
