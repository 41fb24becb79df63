"""Plots and tables of one series' result. If there is no result, plots show only the cutscores."""

from math import ceil, floor

from gui.reports.content.accuracy.metrics import build_reference_figure, build_score_marker
from gui.reports.content.blocks import Block, KeyValueList, Subheading
from gui.reports.content.figure import Axis, Box, Figure, Line, Mark, ReferenceLine, TextMark
from gui.reports.content.palette import Color
from scoring.cases.case import Series
from scoring.cases.protocol_changes import describe_protocol_change
from scoring.common.formatting import format_probability, format_signed
from scoring.series.chart_terms import CHART_TERMS
from scoring.series.engine import sum_columns
from scoring.series.narrative import list_protocol_details
from scoring.series.protocol import Protocol
from scoring.series.result import Result
from scoring.series.rules import FEDERAL_MIN_SUBTOTAL, get_outcome_abbreviation
from scoring.series.scales import BASE_CHART_COUNT, SENSOR_NAMES
from scoring.series.sheet import Sheet, format_cell
from scoring.tables.table import Table, TableValue

_CUTSCORE_COLORS: tuple[Color, Color] = ("deceptive", "truthful")


def build_protocol_blocks(series: Series, result: Result | None) -> list[Block]:
    """Return blocks for the protocol, the grand total's p-values and any protocol changes."""
    facts = [("Format", series.format), *list_protocol_details(series.protocol)]
    facts.append(("Tails", format_p_values(result) if result else ""))
    changes = [describe_protocol_change(change, series) for change in series.protocol_changes]
    heading = Subheading("Changes of protocol after scoring began") if changes else ""
    return [KeyValueList([(name, text) for name, text in facts if text]), heading, *changes]


def format_p_values(result: Result) -> str:
    """Return both p-values of the grand total as a sentence.

    Returns "" unless the grand total decided the result and the protocol has a reference.
    """
    low, high = result.p_value_if_truthful, result.p_value_if_deceptive
    if (
        not result.evidence
        or result.evidence.question_index is not None
        or low is None
        or high is None
    ):
        return ""
    return (
        f"Of the truthful curve, {format_probability(low)} lies at or below the total; of "
        "the deceptive "
        f"curve, {format_probability(high)} lies at or above it."
    )


def build_questions_table(series: Series) -> Table:
    """Return a table of the relevant questions and their answers."""
    questions = map(series.get_question, range(len(series.sheet.labels)))
    rows = [
        (label, question.text, question.answer)
        for label, question in zip(series.sheet.labels, questions, strict=True)
    ]
    return Table("", ("Label", "Question", "Answer"), rows, is_prose=True)


def build_score_figure(protocol: Protocol, result: Result | None) -> Figure:
    """Return the reference curves, marked with the score that the decision rule evaluates."""
    if result is None or result.outcome == "NO":
        return build_reference_figure(protocol)
    if protocol.rule == "ssr":
        return build_reference_figure(
            protocol, [build_score_marker(min(result.subtotals), "Lowest subtotal")]
        )
    return build_reference_figure(protocol, [build_score_marker(result.grand_total, "This total")])


def create_case_level(result: Result, protocol: Protocol) -> ReferenceLine | None:
    """Return the score of `result` that `protocol` would judge, or None if it is not comparable."""
    is_comparable = (
        result.protocol.scale == protocol.scale and len(result.labels) == protocol.question_count
    )
    if not is_comparable or result.outcome == "NO":
        return None
    if protocol.rule == "ssr":
        return build_score_marker(min(result.subtotals), "Open case, lowest subtotal")
    return build_score_marker(result.grand_total, "Open case")


def _build_score_axis(scores: list[int]) -> Axis:
    """Return an axis with limits at multiples of 5, so that it rarely changes during score
    entry.
    """
    min_score, max_score = min([0, *scores]), max([0, *scores])
    margin = 0.18 * (max_score - min_score) + 1
    low, high = min_score - margin, max_score + margin
    return Axis("", 5 * floor(low / 5), 5 * ceil(high / 5), "signed")


def _build_cutscore_level(score: int, color: Color) -> ReferenceLine:
    is_below = color == "deceptive"
    return ReferenceLine(
        score, format_signed(score), color, axis="y", side="low" if is_below else "high"
    )


def _build_score_note(index: int, score: int) -> TextMark:
    return TextMark(
        index, score, format_signed(score), "below" if score < 0 else "above", bold=True
    )


def _build_category_axis(names: list[str]) -> Axis:
    """Return an axis of `names` with a right margin for the cutscore labels."""
    return Axis("", -0.5, len(names) * 1.1 - 0.5, ticks=list(enumerate(names)))


def build_subtotals_figure(sheet: Sheet, protocol: Protocol, result: Result | None) -> Figure:
    cutscores = protocol.cutscores
    low = cutscores.deceptive if protocol.rule == "ssr" else cutscores.subtotal
    high = {"ssr": cutscores.truthful, "federal": FEDERAL_MIN_SUBTOTAL}.get(protocol.rule)
    subtotals = result.subtotals if result else ()
    marks: list[Mark] = [ReferenceLine(0, color="grid", dash="solid", axis="y")]
    for index, subtotal in enumerate(subtotals):
        meets_cutscore = low is not None and subtotal <= low
        color: Color = "deceptive" if meets_cutscore else "neutral"
        marks.append(Box(index - 0.3, index + 0.3, 0, subtotal, color, 0.4, hatched=meets_cutscore))
        marks.append(_build_score_note(index, subtotal))
    levels = [
        _build_cutscore_level(score, color)
        for score, color in zip((low, high), _CUTSCORE_COLORS, strict=True)
        if score is not None
    ]
    return Figure(
        "Subtotals",
        _build_category_axis(list(sheet.labels)),
        _build_score_axis([*subtotals, *(round(level.value) for level in levels)]),
        [*marks, *levels],
        "Each question's subtotal. "
        + (
            "A dashed line is a subtotal cutscore; a hatched bar is at or below the deceptive one."
            if levels
            else "The grand total rule has no subtotal cutscore."
        ),
        [str(protocol)],
    )


def build_running_total_figure(protocol: Protocol, result: Result | None) -> Figure:
    terms = result.terms if result else CHART_TERMS
    totals = result.running_totals if result else ()
    cutscores = () if protocol.rule == "ssr" else protocol.cutscores.to_tuple()[:2]
    marks: list[Mark] = [
        ReferenceLine(0, color="grid", dash="solid", axis="y"),
        *map(_build_cutscore_level, cutscores, _CUTSCORE_COLORS, strict=False),
        Line(range(len(totals)), totals, marker="circle"),
        *(_build_score_note(chart, total) for chart, total in enumerate(totals)),
    ]
    y_axis = _build_score_axis([*totals, *cutscores, 0])
    if result and not totals:
        marks.append(TextMark(1, y_axis.high, "Subtotals alone", "below", "muted"))
    chart_numbers = range(1, max(len(totals), BASE_CHART_COUNT) + 1)
    return Figure(
        terms.running_total_title if result else "Running total",
        _build_category_axis([str(chart) for chart in chart_numbers]),
        y_axis,
        marks,
        terms.running_total_caption,
        [str(protocol)],
    )


def build_sheet_table(result: Result, title: str = "Score sheet") -> Table:
    """Return the score sheet and its sums as a table, omitting unused rows."""
    sheet = result.sheet
    rows: list[list[TableValue]] = []
    bold_indexes = []
    for chart, sums in enumerate(result.presentation_scores):
        name, total = (
            result.terms.name_template.format(number=chart + 1),
            format_signed(sum(sum_columns((sums,)))),
        )
        for sensor, cells in zip(sheet.sensors, sheet.scores[chart], strict=False):
            if cells[0] is not None:
                rows.append([name, SENSOR_NAMES[sensor], *map(format_cell, cells), None])
                name = ""
        bold_indexes += [len(rows)] * bool(sheet.sensors)
        rows.append([name, "Sum" if sheet.sensors else "", *map(format_cell, sums), total])
    bold_indexes.append(len(rows))
    rows.append(
        ["Subtotal", "", *map(format_signed, result.subtotals), format_signed(result.grand_total)]
    )
    terms = [
        get_outcome_abbreviation(outcome, result.protocol.issue)
        for outcome in result.question_outcomes
    ]
    rows.append(
        ["Result", "", *terms, get_outcome_abbreviation(result.outcome, result.protocol.issue)]
    )
    notes = ["Negative scores point to deception."]
    if any(cell == "A" for _, cell in sheet.iter_cells()):
        notes.append("A marks an artifact, which adds nothing.")
    if "upper" in sheet.sensors:
        notes.append(
            "Upper and lower respiration are combined, not added: opposite signs give 0, and "
            "otherwise the score further from zero stands."
        )
    if result.protocol.rule != "ssr":
        notes.append("Under this rule every question takes the series' result.")
    table: list[list[TableValue]] = [["", "Sensor", *result.labels, "Total"], *rows]
    if not sheet.sensors:
        table = [[row[0], *row[2:]] for row in table]
    header = [str(name) for name in table[0]]
    return Table(title, header, table[1:], [" ".join(notes)], emphasized_rows=bold_indexes)
