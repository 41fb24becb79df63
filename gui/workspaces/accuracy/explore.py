"""Explore page: live accuracy metrics for the edited protocol, beside pinned protocols."""

from copy import replace
from typing import override

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QBoxLayout, QListWidget, QWidget

from gui.reports.content.accuracy.cutscores import (
    MAX_PINNED_COUNT,
    build_analysis_study,
    describe_pinned,
)
from gui.reports.content.accuracy.metrics import build_reference_figure
from gui.reports.content.blocks import KeyValueList
from gui.reports.content.result import create_case_level
from gui.widgets.controls import create_button, create_label, set_help_text
from gui.widgets.layouts import create_card, create_column, create_row
from gui.widgets.plots.figure_view import FigureView
from gui.widgets.table_view import TableView
from gui.workspaces.accuracy.page import AccuracyContext, AccuracyModel, ModelPanel, StudyPage
from montecarlo.accuracy import Accuracy
from montecarlo.planner import ProtocolAnalysis, analyze_protocol, is_slow
from scoring.common.errors import InputError
from scoring.series.protocol import MAX_CUTSCORE

_WIDE_LAYOUT_SAMPLE = "0" * 144
_HINT = "Drag a cutscore to move it. Point at a curve or a measure to see what it means."
_UNMARKED_HINT = (
    "Drag a cutscore to move it. The open case has another scale or number of questions, so its "
    "score is not marked."
)


class PinnedProtocolsPanel(QWidget):
    changed = Signal()
    recalled = Signal(object)
    """Emitted with the model of the pinned protocol to restore."""

    def __init__(self) -> None:
        super().__init__()
        self.accuracies: list[Accuracy] = []
        self.list = QListWidget()
        self.list.setWordWrap(True)
        self.list.setAccessibleName("Pinned protocols")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setFixedHeight(8 * self.fontMetrics().height())
        self.recall_button = create_button("Go back to it", self._recall_selected)
        self.unpin_button = create_button("Unpin", self._unpin_selected)
        heading = create_row(
            (create_label("Pinned", "heading"), 1), self.recall_button, self.unpin_button
        )
        self.setLayout(create_column(create_card(heading, self.list, spacing=4)))
        self.hide()

    def can_pin(self, accuracy: Accuracy) -> bool:
        pinned = [AccuracyModel.from_accuracy(entry) for entry in self.accuracies]
        return (
            len(pinned) < MAX_PINNED_COUNT and AccuracyModel.from_accuracy(accuracy) not in pinned
        )

    def add_pin(self, accuracy: Accuracy) -> None:
        self.accuracies.append(accuracy)
        self._update_list()

    def _unpin_selected(self) -> None:
        del self.accuracies[self.list.currentRow()]
        self._update_list()

    def _recall_selected(self) -> None:
        self.recalled.emit(AccuracyModel.from_accuracy(self.accuracies[self.list.currentRow()]))

    def _update_list(self) -> None:
        self.list.clear()
        self.list.addItems(
            [f"{letter}. {description}" for letter, description in describe_pinned(self.accuracies)]
        )
        self.list.setCurrentRow(len(self.accuracies) - 1)
        self.setVisible(bool(self.accuracies))
        self.changed.emit()


class ExplorePage(StudyPage):
    def __init__(self, context: AccuracyContext) -> None:
        super().__init__(context, "accuracy")
        self.exploration: ProtocolAnalysis | None = None
        self.panel, self.pins = ModelPanel(context), PinnedProtocolsPanel()
        self.pin_button = create_button("Pin", self._pin_current)
        set_help_text(
            self.pin_button, "Keeps this protocol's figures beside those of the next that you try."
        )
        self.curves, self.subtotal = FigureView(min_height=150), FigureView(min_height=150)
        self.per_thousand_plot = FigureView(min_height=125)
        self.predictive_plot, self.tradeoff_plot = (
            FigureView(min_height=185),
            FigureView(min_height=185),
        )
        self.table = TableView("Accuracy", fit_height=True)
        self._intervals_label = create_label(
            "In brackets: where 95% of studies of 100 cases would fall.", "muted"
        )
        plots = create_column(
            self.per_thousand_plot, (create_row(self.predictive_plot, self.tradeoff_plot), 1)
        )
        self._results_layout = create_row(
            (create_column(self.table, self._intervals_label, None, spacing=4), 2), (plots, 3)
        )
        curves = create_row((self.curves, 2), (self.subtotal, 1))
        self._hint_label = create_label(_HINT, "muted")
        self.build_layout(
            [self.panel, self.pins],
            [
                (create_card((curves, 1), self._hint_label, spacing=2), 2),
                (create_card(self._results_layout), 3),
            ],
            actions=[self.pin_button],
        )
        self.panel.changed.connect(self.refresh)
        self.pins.changed.connect(self.refresh)
        self.pins.recalled.connect(self.panel.show_model)
        self.curves.dragged.connect(self._on_cutscore_dragged)
        self.subtotal.dragged.connect(self._on_cutscore_dragged)
        self._shell = context.shell
        self._shell.document.changed.connect(self._show_figures)
        self.refresh()

    def refresh(self) -> None:
        """Recompute the metrics.

        Slow models run one job at a time, so a drag starts no extra threads.
        """
        try:
            model = self.panel.get_model()
            exploration = (
                None if is_slow(model.protocol, model.design) else analyze_protocol(*model)
            )
        except InputError as error:
            self.show_error(str(error))
            return
        if exploration:
            if self.job_bar.is_running:
                self.job_bar.cancel()
            self._show_exploration(exploration)
        elif not self.job_bar.is_running:
            if self.study:
                self.summary_label.setText(
                    "The figures below are still those of the earlier settings."
                )
            self.disable_actions()
            self.job_bar.start(
                "Working it out…",
                lambda _: analyze_protocol(*model),
                self._on_exploration_finished,
                self.show_error,
            )

    def _on_exploration_finished(self, exploration: ProtocolAnalysis) -> None:
        self._show_exploration(exploration)
        if AccuracyModel.from_accuracy(exploration.accuracy) != self.panel.get_model():
            self.refresh()

    def _show_exploration(self, exploration: ProtocolAnalysis) -> None:
        self.exploration = exploration
        study = build_analysis_study(exploration, self.pins.accuracies)
        self.show_study(study)
        self.pin_button.setEnabled(self.pins.can_pin(exploration.accuracy))
        self._show_figures()
        table = study.tables[0]
        self.table.show_table(table)
        set_help_text(self._intervals_label, " ".join(table.notes))
        self._update_layout_direction()

    def _show_figures(self) -> None:
        """Show the study's plots, with the open case's score marked if it is on the same curves."""
        if not (self.exploration and self.study and self.isVisible()):
            return
        protocol, figures = self.exploration.accuracy.protocol, list(self.study.figures)
        result = (
            None if self._shell.is_concealed else self._shell.document.series.try_compute_result()
        )
        level = create_case_level(result, protocol) if result else None
        if level:
            figures[0] = build_reference_figure(protocol, [level], draggable=True)
        self._hint_label.setText(
            _UNMARKED_HINT if result and result.outcome != "NO" and not level else _HINT
        )
        views = [
            self.curves,
            self.per_thousand_plot,
            self.predictive_plot,
            self.tradeoff_plot,
            self.subtotal,
        ]
        notes = KeyValueList(self.study.settings).lines
        for view, figure in zip(views, figures, strict=False):
            view.show_figure(replace(figure, notes=notes))
        self.subtotal.setVisible(len(figures) == len(views))

    @override
    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._show_figures()

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._update_layout_direction()

    def _update_layout_direction(self) -> None:
        """Lay out the plots beside the table if both fit, otherwise below it."""
        is_narrow = self.width() < self.fontMetrics().horizontalAdvance(_WIDE_LAYOUT_SAMPLE)
        is_stacked = is_narrow or len(self.table.table.header) > 2
        directions = QBoxLayout.Direction
        self._results_layout.setDirection(
            directions.TopToBottom if is_stacked else directions.LeftToRight
        )

    def _pin_current(self) -> None:
        if self.exploration:
            self.pins.add_pin(self.exploration.accuracy)

    def _on_cutscore_dragged(self, handle: str, value: float) -> None:
        """Move cutscore `handle` to `value`, clamped to preserve their order and a subtotal <=
        0.
        """
        if (protocol := self.panel.form.protocol) is None:
            return
        cutscores = protocol.cutscores
        low, high = {
            "deceptive": (-MAX_CUTSCORE, cutscores.truthful - 1),
            "truthful": (cutscores.deceptive + 1, MAX_CUTSCORE),
            "subtotal": (-MAX_CUTSCORE, 0),
        }[handle]
        moved = replace(cutscores, **{handle: min(max(round(value), low), high)})
        if moved != cutscores:
            self.panel.form.set_cutscores(moved)
