"""Assignment of recorded charts to a case's series, without moving or dropping any score."""

import itertools
from collections.abc import Mapping, Sequence
from copy import replace
from typing import NamedTuple

from scoring.cases.case import Attachment, Case, Question, Series
from scoring.cases.chart_questions import (
    ChartFile,
    collect_questions,
    collect_relevant_labels,
    detect_question_format,
    get_unscorable_reason,
    normalize_relevant_label,
)
from scoring.cases.questions import check_questions
from scoring.cases.series_records import RecordedChart
from scoring.charts.measurement.chart import Chart
from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.series.formats import load_formats
from scoring.series.protocol import Protocol
from scoring.series.reshape import count_charts, reshape_sheet
from scoring.series.scales import BASE_CHART_COUNT, list_sensors
from scoring.series.sheet import Sheet, create_blank_sheet


class ChartAssignment(NamedTuple):
    """The charts to assign to one series."""

    series: Series
    """The series in its current state. It is added if the case does not contain it."""
    charts: Sequence[ChartFile]
    """All charts of the series, in score sheet order."""
    columns: Mapping[str, str] = {}
    """The user's mapping from the charts' relevant question labels to the sheet's labels."""
    format: str | None = None
    protocol: Protocol | None = None
    """The new protocol. For this and `format`, None keeps the current value."""

    @property
    def column_by_label(self) -> dict[str, str | None]:
        """The sheet column of each relevant question on the charts, or None if unknown."""
        labels_by_key: dict[str, list[str]] = {}
        for label in self.series.sheet.labels:
            labels_by_key.setdefault(normalize_relevant_label(label), []).append(label)
        unique_labels = {
            key: labels[0] for key, labels in labels_by_key.items() if len(labels) == 1
        }
        return {
            label: self.columns.get(label, unique_labels.get(normalize_relevant_label(label)))
            for label in collect_relevant_labels(self.charts)
        }

    @property
    def suggested_format(self) -> str:
        """The name of the format that the charts match, or else the series' format if
        compatible.
        """
        series = self.series
        if not series.sheet.is_blank or (series.charts and self._has_same_question_count):
            return series.format
        if question_format := detect_question_format(self.charts):
            return question_format.name
        current_format = load_formats().get(series.format)
        has_same_labels = self._has_same_question_count and set(
            self.column_by_label.values()
        ) == set(series.sheet.labels)
        is_planned = has_same_labels and any(question.text for question in series.questions)
        return series.format if current_format is None or is_planned else ""

    def needs_protocol(self, format: str) -> bool:
        """Return whether the series needs a new protocol because its format or question count
        changes.
        """
        return self.series.sheet.is_blank and (
            format != self.series.format or not self._has_same_question_count
        )

    @property
    def _has_same_question_count(self) -> bool:
        return len(collect_relevant_labels(self.charts)) == len(self.series.sheet.labels)


def assign_charts(
    case: Case,
    assignments: Sequence[ChartAssignment],
    user_name: str,
    extra_attachments: Sequence[Attachment] = (),
) -> Case:
    """Return `case` with `assignments` applied and `extra_attachments`, of no series, attached.

    A chart that is removed from its series is also removed from the attachments.
    """
    series_by_id = {item.id: item for item in case.series}
    series_by_id |= {
        assignment.series.id: _apply_assignment(assignment, user_name) for assignment in assignments
    }
    used_hashes = [chart.sha256 for series in series_by_id.values() for chart in series.charts]
    if len(set(used_hashes)) < len(used_hashes):
        raise InputError("One chart file cannot stand in two places of a case.")
    removed_hashes = {chart.sha256 for series in case.series for chart in series.charts} - set(
        used_hashes
    )
    charts = [chart for assignment in assignments for chart in assignment.charts]
    files = (
        *(a for a in case.attachments if a.sha256 not in removed_hashes),
        *(c.attachment for c in charts),
    )
    case = replace(
        case,
        series=tuple(series_by_id.values()),
        attachments=tuple(dict.fromkeys((*files, *extra_attachments))),
    )
    dates = {chart.recording.date for chart in charts} - {None}
    instruments = {chart.recording.instrument for chart in charts} - {""}
    return case.with_details(
        date=case.details.date or (dates.pop() if len(dates) == 1 else None),
        instrument=case.details.instrument or format_list(sorted(instruments)),
    )


def _apply_assignment(assignment: ChartAssignment, user_name: str) -> Series:
    series, charts = assignment.series, assignment.charts
    if not charts:
        return replace(series, charts=())
    for chart in charts:
        Chart(
            chart.recording, chart.setup
        )  # Raises for an unclassified label or a missing channel.
    if reason := get_unscorable_reason(charts):
        raise InputError(reason)
    chart_questions, column_by_label = collect_questions(charts), assignment.column_by_label
    sheet = (
        _build_blank_sheet(assignment)
        if series.sheet.is_blank
        else _relabel_scored_sheet(assignment)
    )
    user_questions = {label: series.get_question(n) for n, label in enumerate(series.sheet.labels)}
    questions = []
    for label in sheet.labels:
        user_question = user_questions.get(column_by_label.get(label, label) or "", Question())
        chart_question = chart_questions.get(label, user_question)
        questions.append(
            Question(
                user_question.text or chart_question.text,
                user_question.answer or chart_question.answer,
            )
        )
    unscored = {
        label: question
        for label, question in chart_questions.items()
        if question.kind != "relevant"
    }
    for question in series.other_questions:
        label = question.label.upper()
        if label in unscored:
            recorded = unscored[label]
            unscored[label] = replace(
                recorded,
                text=question.text or recorded.text,
                answer=question.answer or recorded.answer,
            )
        elif question.text and label not in map(str.upper, sheet.labels):
            unscored[label] = question
    known_labels = {*sheet.labels, *(question.label for question in unscored.values())}
    keeps_orders = len(charts) >= len(series.charts) and assignment.format in (None, series.format)
    later_orders = series.orders[len(charts) :] if keeps_orders else ()
    series = replace(
        series.with_revision(user_name, sheet=sheet, protocol=assignment.protocol),
        format=series.format if assignment.format is None else assignment.format,
        questions=tuple(questions),
        other_questions=tuple(unscored.values()),
        orders=(
            *(tuple(question.label for question in chart.questions) for chart in charts),
            *itertools.takewhile(known_labels.issuperset, later_orders),
        ),
        charts=tuple(RecordedChart(sha256=c.attachment.sha256, setup=c.setup) for c in charts),
    )
    check_questions(series)
    return series


def _build_blank_sheet(assignment: ChartAssignment) -> Sheet:
    """Return a blank sheet for the charts in the current layout, minus an unrecorded vasomotor
    row.
    """
    sheet, charts = assignment.series.sheet, assignment.charts
    has_vasomotor = any("vasomotor" in chart.setup.channels for chart in charts)
    sensors = list_sensors(
        has_two_pneumos="upper" in sheet.sensors,
        has_vasomotor=has_vasomotor and "vasomotor" in sheet.sensors,
    )
    chart_count = max(sum(chart.presentation_count for chart in charts), BASE_CHART_COUNT)
    return create_blank_sheet(collect_relevant_labels(charts), sheet.level, chart_count, sensors)


def _relabel_scored_sheet(assignment: ChartAssignment) -> Sheet:
    """Return the sheet with the charts' question labels and enough charts, preserving all
    scores.
    """
    series, column_by_label = assignment.series, assignment.column_by_label
    sheet = series.sheet
    if unmatched := [
        label for label, column in column_by_label.items() if column not in sheet.labels
    ]:
        raise InputError(
            f"{series.name} has scores under {format_list(sheet.labels)}, and the charts have "
            f"{format_list(list(column_by_label))}. Say which column {unmatched[0]} was "
            "scored in, or put the charts "
            "in a new series."
        )
    label_by_column = {column: label for label, column in column_by_label.items()}
    if len(label_by_column) < len(column_by_label):
        raise InputError("Two questions of the charts cannot share a column of the score sheet.")
    current_count = count_charts(sheet)
    if sheet.level != "subtotal" and current_count < (
        required_count := sum(c.presentation_count for c in assignment.charts)
    ):
        sheet = reshape_sheet(sheet, chart_count=required_count)
    return replace(sheet, labels=tuple(label_by_column.get(label, label) for label in sheet.labels))
