"""The page that shows the case's series, their relations and the examiner's conclusions."""

from functools import partial
from typing import override

from PySide6.QtWidgets import QSizePolicy, QWidget

from gui.actions.conclusion import show_conclusion_dialog
from gui.actions.series import add_series, create_follow_up_button, remove_series
from gui.app.message_boxes import report_errors
from gui.app.shell import Shell
from gui.reports.content.case_summary import describe_protocols, format_conclusion, format_result
from gui.widgets.controls import ValueComboBox, create_button, create_label, set_label_text
from gui.widgets.layouts import create_card, create_column, create_row, create_scroll_area
from gui.widgets.lazy_pages import LivePage
from scoring.cases.case import Case, Series
from scoring.cases.conclusions import set_relation
from scoring.cases.series_records import SeriesRelation
from scoring.common.formatting import truncate_text

_MAX_NAME_LENGTH = 40
_MAX_CONCLUSION_LENGTH = 300


class ConclusionPanel(QWidget):
    """The computed results and the conclusion of one series or of the whole examination."""

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self.series: Series | None = None
        self._name_label, self.result_label, self.conclusion_label = (
            create_label(),
            create_label(),
            create_label(),
        )
        self.conclusion_button = create_button("Conclusion…", self._edit_conclusion)
        self.protocol_label = create_label(role="muted")
        summary_row = create_row(
            (self._name_label, 2),
            (self.result_label, 4),
            (self.conclusion_label, 6),
            self.conclusion_button,
        )
        self.setLayout(create_column(summary_row, self.protocol_label, spacing=0))
        for text_label in (self._name_label, self.result_label, self.conclusion_label):
            text_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
            text_label.setWordWrap(True)

    def show_subject(self, series: Series | None) -> None:
        document, self.series = self._shell.document, series
        case, name = document.case, series.name if series else "Whole examination"
        self._name_label.setText(name[:_MAX_NAME_LENGTH])
        self.result_label.setText(
            "; ".join(map(format_result, (series,) if series else case.series))
        )
        set_label_text(self.protocol_label, describe_protocols([series]) if series else "")
        text = " ".join(format_conclusion(case, series).split()) or "No conclusion given"
        self.conclusion_label.setText(truncate_text(text, _MAX_CONCLUSION_LENGTH))
        self.conclusion_button.setAccessibleName(f"Conclusion: {name}")
        self.conclusion_button.setEnabled(not document.read_only_reason)

    def _edit_conclusion(self) -> None:
        if self.series:
            self._shell.document.select_series(self.series.id)
        show_conclusion_dialog(self._shell, whole_case=self.series is None)


def _list_relation_options(case: Case, series: Series) -> dict[SeriesRelation | None, str]:
    """Return the possible relations of `series` to earlier series, with their display text."""
    options: dict[SeriesRelation | None, str] = {None: "Stands alone"}
    for earlier_series in case.series[: case.series.index(series)]:
        name = earlier_series.name[:_MAX_NAME_LENGTH]
        options[SeriesRelation(kind="sub-test", series_id=earlier_series.id)] = (
            f"Sub-test, following {name}"
        )
        options[SeriesRelation(kind="retest", series_id=earlier_series.id)] = f"Retest of {name}"
        for question_index, question in enumerate(earlier_series.sheet.labels):
            breakdown = SeriesRelation(
                kind="breakdown", series_id=earlier_series.id, question=question_index
            )
            options[breakdown] = f"Breakdown of {question} in {name}"
    options.setdefault(series.relation, "Follows from a series or question that has gone")
    return options


class _SeriesCard(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell, self._series_id = shell, ""
        self._format_label = create_label(role="muted", wrap=False)
        self.conclusion_panel = ConclusionPanel(shell)
        self.relation_combo = ValueComboBox[SeriesRelation | None]("How the series is related", {})
        self.relation_combo.setSizeAdjustPolicy(ValueComboBox.SizeAdjustPolicy.AdjustToContents)
        self.relation_combo.value_selected.connect(self._set_relation)
        self.follow_up_button = create_follow_up_button(
            shell, lambda: shell.document.select_series(self._series_id)
        )
        self.remove_button = create_button("Remove", self._remove_series)
        controls = create_row(
            self.relation_combo, self._format_label, None, self.follow_up_button, self.remove_button
        )
        self.setLayout(create_column(create_card(self.conclusion_panel, controls)))

    def show_series(self, series: Series) -> None:
        document, self._series_id = self._shell.document, series.id
        self.conclusion_panel.show_subject(series)
        self._format_label.setText(series.format[:_MAX_NAME_LENGTH])
        self.relation_combo.set_options(_list_relation_options(document.case, series))
        self.relation_combo.set_value(series.relation)
        self.relation_combo.setEnabled(
            not document.read_only_reason and self.relation_combo.count() > 1
        )
        self.follow_up_button.setEnabled(not document.read_only_reason)
        self.remove_button.setEnabled(
            not document.read_only_reason and len(document.case.series) > 1
        )

    def _set_relation(self, relation: SeriesRelation | None) -> None:
        document = self._shell.document
        document.select_series(self._series_id)
        with report_errors(self):
            document.edit(set_relation(document.case, document.series, relation))

    def _remove_series(self) -> None:
        self._shell.document.select_series(self._series_id)
        remove_series(self._shell)


class SeriesPage(LivePage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.document.changed)
        self._shell = shell
        self.cards: list[_SeriesCard] = []
        self._card_layout = create_column()
        self.add_button = create_button("Add an unrelated series", partial(add_series, shell))
        self.examination_panel = ConclusionPanel(shell)
        scroll_area = create_scroll_area(
            create_column(self._card_layout, create_row(self.add_button, None), None)
        )
        self.setLayout(create_column((scroll_area, 1), create_card(self.examination_panel)))

    @override
    def refresh(self) -> None:
        document = self._shell.document
        series = document.case.series
        while len(self.cards) < len(series):
            self.cards.append(_SeriesCard(self._shell))
            self._card_layout.addWidget(self.cards[-1])
        for index, series_card in enumerate(self.cards):
            series_card.setVisible(index < len(series))
            if index < len(series):
                series_card.show_series(series[index])
        self.add_button.setEnabled(not document.read_only_reason)
        self.examination_panel.show_subject(None)
