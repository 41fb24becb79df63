"""Warnings to confirm and notices to display before charts are added to a case."""

import itertools
import re
from collections.abc import Iterator, Sequence

from scoring.cases.case import Case, CaseDetails
from scoring.cases.chart_assignment import ChartAssignment
from scoring.cases.chart_questions import ChartFile, collect_questions, collect_relevant_labels
from scoring.charts.labels import CHANNEL_NAMES, Channel
from scoring.common.dates import format_date
from scoring.common.formatting import format_list
from scoring.series.reshape import count_charts
from scoring.tables.values import normalize_keyword

REQUIRED_CHANNELS: tuple[Channel, ...] = ("upper", "lower", "eda", "cardio")
_NON_NAME_PATTERN = re.compile(
    r"case|exam|(re)?test|screening|series|charts?|poly(graph)?|pf|no|mrs?|ms|dr|jr|sr"
)


def list_identity_warnings(
    case: Case, existing_charts: Sequence[ChartFile], new_charts: Sequence[ChartFile]
) -> list[str]:
    """Return warnings if `new_charts` appear to be from another examination than `case`."""
    existing_names, names = (
        dict.fromkeys(c.recording.exam for c in charts) for charts in (existing_charts, new_charts)
    )
    unknown_names = [
        name
        for name in names
        if name and normalize_keyword(name) not in map(normalize_keyword, existing_names)
    ]
    quoted_names = [f'"{name}"' for name in (*existing_names, *unknown_names) if name]
    warnings = []
    if unknown_names and len(quoted_names) > 1:
        warnings.append(
            f"The case would hold charts of different examinations: {format_list(quoted_names)}."
        )
    details = case.details
    warnings += [
        f'The charts are named "{name}", and the examinee is {details.examinee}.'
        for name in unknown_names
        if _is_another_person(name, details)
    ]
    dates = sorted({chart.recording.date for chart in new_charts if chart.recording.date})
    if dates and len({*dates, details.date or dates[0]}) > 1:
        case_date_text = f", and the case {format_date(details.date)}" if details.date else ""
        warnings.append(
            f"The charts are dated {format_list([format_date(d) for d in dates])}{case_date_text}."
        )
    return warnings


def _extract_name_tokens(text: str) -> list[str]:
    tokens = map(normalize_keyword, re.findall(r"[^\W\d_]{2,}", text))
    return [token for token in tokens if not _NON_NAME_PATTERN.fullmatch(token)]


def _is_another_person(exam: str, details: CaseDetails) -> bool:
    """Return whether `exam` names someone other than the examinee.

    "Doe_John" is not Jane Doe; a code such as PF0104 is not a name.
    """
    examinee_tokens, exam_tokens = (
        _extract_name_tokens(details.examinee),
        _extract_name_tokens(exam),
    )
    if (
        not examinee_tokens
        or len(exam_tokens) < 2
        or normalize_keyword(exam) in map(normalize_keyword, (details.number, details.identifier))
    ):
        return False
    return len(set(examinee_tokens) & set(exam_tokens)) < min(len(examinee_tokens), 2)


def list_assignment_warnings(assignment: ChartAssignment) -> list[str]:
    """Return warnings about charts that may be paired with the wrong scores or question text."""
    series = assignment.series
    if not assignment.charts:
        return []
    warnings = [*_iter_text_warnings(assignment), *_iter_series_warnings(assignment)]
    if not series.sheet.is_blank:
        warnings += _iter_position_warnings(assignment)
        column_by_label = assignment.column_by_label
        if None not in column_by_label.values():
            warnings += [
                f"{series.name} has a column {label}, which is on none of the charts."
                for label in series.sheet.labels
                if label not in column_by_label.values()
            ]
    return warnings


def _iter_series_warnings(assignment: ChartAssignment) -> Iterator[str]:
    existing_hashes = {chart.sha256 for chart in assignment.series.charts}
    for first, second in itertools.combinations(assignment.charts, 2):
        names = f"{first.attachment.name} and {second.attachment.name}"
        if {first.attachment.sha256, second.attachment.sha256} <= existing_hashes:
            continue
        if first.recording.series.lstrip("0") != second.recording.series.lstrip("0"):
            yield f"{names} say that they are of different series."
            return
        if first.recording.chart and first.recording.chart == second.recording.chart:
            yield f"{names} both say that they are chart {first.recording.chart}."


def _is_consecutive_run(assignment: ChartAssignment) -> bool:
    """Return whether the charts are numbered consecutively and are as many as the scored charts.

    An example is charts 2, 3 and 4 after an acquaintance test.
    """
    first, count = assignment.charts[0].number or 0, count_charts(assignment.series.sheet)
    return [chart.number for chart in assignment.charts] == list(range(first, first + count))


def _iter_position_warnings(assignment: ChartAssignment) -> Iterator[str]:
    series = assignment.series
    previous_numbers = {chart.sha256: number for number, chart in enumerate(series.charts, 1)}
    if not previous_numbers and _is_consecutive_run(assignment):
        return
    for position, chart in enumerate(assignment.charts, 1):
        name, previous_number = chart.attachment.name, previous_numbers.get(chart.attachment.sha256)
        consequence = f"It would stand beside the scores of chart {position} of {series.name}."
        if previous_number not in (None, position):
            yield f"{name} was chart {previous_number}, and no score moves with it. {consequence}"
        elif previous_number is None and chart.number is None:
            yield f"{name} does not say which chart it is. {consequence}"
        elif previous_number is None and chart.number != position:
            yield f"{name} says that it is chart {chart.number}. {consequence}"


def _iter_text_warnings(assignment: ChartAssignment) -> Iterator[str]:
    series, chart_questions = assignment.series, collect_questions(assignment.charts)
    labels = {column: label for label, column in assignment.column_by_label.items()}
    is_unchanged = [chart.sha256 for chart in series.charts] == [
        c.attachment.sha256 for c in assignment.charts
    ]
    for index, column in enumerate(series.sheet.labels):
        user_text, chart_question = (
            series.get_question(index).text,
            chart_questions.get(labels.get(column, "")),
        )
        if user_text and not chart_question and series.sheet.is_blank:
            yield f'{column} is on none of the charts, so its wording goes: "{user_text}"'
        elif (
            user_text
            and chart_question
            and chart_question.text
            and normalize_keyword(user_text) != normalize_keyword(chart_question.text)
            and not is_unchanged
        ):
            yield (
                f'{chart_question.label} reads "{chart_question.text}" on the charts. '
                f'{series.name} has "{user_text}", '
                "which is kept."
            )
        answer = series.get_question(index).answer
        if (
            chart_question
            and not is_unchanged
            and {normalize_keyword(answer), normalize_keyword(chart_question.answer)}
            == {"yes", "no"}
        ):
            yield (
                f'{chart_question.label} is answered "{chart_question.answer}" on the '
                f"charts. {series.name} has "
                f'"{answer}", which is kept.'
            )


def list_assignment_notices(assignment: ChartAssignment) -> list[str]:
    """Return informational notices about `assignment`, which need no confirmation."""
    charts, relevant = assignment.charts, collect_relevant_labels(assignment.charts)
    notices = []
    for position, chart in enumerate(charts, 1):
        if chart.number not in (None, position) and (
            assignment.series.sheet.is_blank or _is_consecutive_run(assignment)
        ):
            notices.append(
                f"{chart.attachment.name} is numbered {chart.number}, and becomes chart {position}."
            )
        if missing_labels := [
            label for label in relevant if label not in collect_relevant_labels([chart])
        ]:
            notices.append(f"Not asked on chart {position}: {format_list(missing_labels)}.")
        if missing_channels := [
            CHANNEL_NAMES[c] for c in REQUIRED_CHANNELS if c not in chart.setup.channels
        ]:
            notices.append(f"Not on chart {position}: {format_list(missing_channels)}.")
    used = {name for chart in charts for name in chart.setup.channels.values()}
    signals = dict.fromkeys(name for chart in charts for name in chart.recording.signals)
    if unused := [name for name in signals if name not in used]:
        notices.append(f"Kept in the files, and not shown or measured: {format_list(unused)}.")
    for label, question in collect_questions(charts).items():
        if question.kind == "relevant" and " / " in question.text + question.answer:
            notices.append(f"{label} was not worded or answered alike each time.")
    if not assignment.series.sheet.is_blank:
        notices += [
            f"The sheet's column {column} is relabeled {label}, and keeps its scores."
            for label, column in assignment.column_by_label.items()
            if column not in (None, label)
        ]
    return notices
