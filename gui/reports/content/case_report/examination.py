"""The narrative sections of a case report: the examination and its questions."""

from collections.abc import Sequence

from gui.reports.content.blocks import Block, KeyValueList, SmallPrint
from gui.reports.content.case_report.context import (
    Blocks,
    ReportContext,
    format_series_names,
    with_heading,
)
from scoring.cases.case import Series
from scoring.cases.conclusions import find_withholding_conclusion
from scoring.cases.questions import find_unasked_labels, list_questions
from scoring.common.formatting import format_list, format_plural, format_signed
from scoring.series.formats import QUESTION_KIND_NAMES
from scoring.series.narrative import build_narrative
from scoring.series.result import Result
from scoring.series.rules import RULES, get_outcome_name
from scoring.series.scales import SYSTEM_NAMES
from scoring.tables.table import Table

_SENSOR_DESCRIPTIONS = {
    **dict.fromkeys(("respiration", "upper", "lower"), "breathing"),
    "eda": "electrodermal activity",
    "cardio": "cardiovascular activity",
    "vasomotor": "fingertip blood volume",
}
_METHOD_DESCRIPTION = (
    "Reactions to the relevant questions are scored against reactions to comparison questions. "
    "Negative scores point to deception, and positive scores to truthfulness."
)


def build_admissions_section(context: ReportContext) -> Blocks:
    return with_heading("Admissions", [context.case.details.admissions.strip()], 50)


def build_case_facts_section(context: ReportContext) -> Blocks:
    return with_heading("Case facts", [context.case.details.case_facts.strip()])


def build_consent_section(context: ReportContext) -> Blocks:
    details = context.case.details
    parts = {"consent": details.consent.strip(), "suitability": details.suitability.strip()}
    title = format_list([name for name, text in parts.items() if text]).capitalize()
    return with_heading(title, parts.values())


def build_pretest_section(context: ReportContext) -> Blocks:
    return with_heading("Pre-test interview", [context.case.details.pretest.strip()])


def build_posttest_section(context: ReportContext) -> Blocks:
    return with_heading("Post-test interview", [context.case.details.posttest.strip()])


def build_remarks_section(context: ReportContext) -> Blocks:
    return with_heading("Examiner's remarks", [context.case.details.remarks.strip()], 50)


def build_testing_section(context: ReportContext) -> Blocks:
    """Describe the format, the scoring method and the deciding score, without statistics."""
    results = [result for _, result in context.results if result]
    sensors = {_describe_sensors(result) for result in results}
    shared_sensors = sensors.pop() if len(sensors) == 1 else ""
    blocks: list[Block] = [f"{shared_sensors} {_METHOD_DESCRIPTION}".strip() if results else ""]
    notices: dict[str, list[Series]] = {}
    for series, result in context.results:
        sentences = [_describe_format(series), _describe_unscored(context, series)]
        if result:
            sentences[1:] = [
                "" if shared_sensors else _describe_sensors(result),
                _describe_scoring(result),
            ]
        for notice in _list_notices(context, series, result):
            notices.setdefault(notice, []).append(series)
        blocks.append(context.format_prefix(series) + " ".join(filter(None, sentences)))
    for notice, group in notices.items():
        series_suffix = f" on {format_series_names(group)}" if context.has_multiple_series else ""
        blocks.append(SmallPrint(f"Note{series_suffix}: {notice}"))
    return with_heading("Testing and scoring", blocks)


def _list_notices(context: ReportContext, series: Series, result: Result | None) -> list[str]:
    """Return the notices not shown with the findings or, in the full report, with the scores."""
    notices = list(series.import_notices)
    if result and context.layout == "letter":
        alert_notices = (result.later_charts_notice, result.scale_notice)
        notices += [notice for notice in result.notices if notice not in alert_notices]
    return notices


def _describe_format(series: Series) -> str:
    issue = "a single issue" if series.protocol.issue == "single" else "multiple issues"
    format_clause = f", in the {series.format} format" if series.format else ""
    return f"The test covered {issue}{format_clause}."


def _describe_unscored(context: ReportContext, series: Series) -> str:
    conclusion = find_withholding_conclusion(context.case, series)
    if conclusion and conclusion.kind == "terminated":
        return "It was terminated, and no result was computed."
    return "No result was computed."


def _describe_sensors(result: Result) -> str:
    sheet = result.sheet
    scored_rows = {cell_index.row for cell_index, cell in sheet.iter_cells() if cell is not None}
    descriptions = dict.fromkeys(
        _SENSOR_DESCRIPTIONS[sensor] for n, sensor in enumerate(sheet.sensors) if n in scored_rows
    )
    return (
        f"The recordings scored were of {format_list(list(descriptions))}." if descriptions else ""
    )


def _describe_scoring(result: Result) -> str:
    protocol, sheet = result.protocol, result.sheet
    is_count_assumed = sheet.level == "subtotal" and sheet.stated_chart_count is None
    charts_clause = (
        ""
        if is_count_assumed
        else f" over {result.terms.count_template.format(count=result.chart_count)}"
    )
    system = f"{SYSTEM_NAMES[protocol.system]} " if protocol.system != protocol.scale else ""
    rule = f"{system}{RULES[protocol.rule].name.lower()} rule"
    name = protocol.display_name
    protocol_phrase = f'the protocol "{name}"' if name else f"the {rule}{protocol.scaling_suffix}"
    pairs = zip(result.labels, result.subtotals, strict=True)
    subtotals = format_list([f"{label} {format_signed(score)}" for label, score in pairs])
    return (
        f"It was scored{charts_clause} on the {SYSTEM_NAMES[protocol.scale]} scale, under "
        f"{protocol_phrase}. "
        f"The questions' subtotals are {subtotals}. {build_narrative(result).decision}"
    )


def _build_nonempty_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], bold_rows: Sequence[int] = ()
) -> Table:
    """Build a table that omits the columns whose cells are all blank."""
    column_indices = [n for n in range(len(header)) if any(row[n].strip() for row in rows)]
    cells = [[row[n] for n in column_indices] for row in rows]
    return Table(
        "", [header[n] for n in column_indices], cells, emphasized_rows=bold_rows, is_prose=True
    )


def build_relevant_questions_section(context: ReportContext) -> Blocks:
    """Build the table of relevant questions, with per-question results under the subtotal rule."""
    rows = []
    by_question = any(series.protocol.rule == "ssr" for series in context.case.series)
    for series, result in context.results:
        show_results = by_question and not find_withholding_conclusion(context.case, series)
        for n, label in enumerate(series.sheet.labels):
            name, question = (
                series.name if context.has_multiple_series and not n else "",
                series.get_question(n),
            )
            term = (
                get_outcome_name(result.question_outcomes[n], series.protocol.issue)
                if result and show_results
                else ""
            )
            rows.append((name, label, question.text, question.answer, term))
    table = _build_nonempty_table(
        ("Series", "Label", "Question", "Answer", "Computed result"), rows
    )
    has_content = any(any(map(str.strip, row[2:])) for row in rows)
    return with_heading("Relevant questions", [table] if has_content else [], 90)


def build_all_questions_section(context: ReportContext) -> Blocks:
    blocks: list[Block] = []
    for series in context.case.series:
        if series.other_questions or series.orders:
            blocks += [
                context.build_subheading(series, min_space=200),
                *_iter_question_blocks(series),
            ]
    if blocks:
        blocks.append(SmallPrint("Only the relevant questions, in bold, receive scores."))
    return with_heading("All questions, and the order asked", blocks, 220)


def _iter_question_blocks(series: Series) -> Blocks:
    unasked_labels = find_unasked_labels(series)
    questions = [
        question for question in list_questions(series) if question.label not in unasked_labels
    ]
    rows = [
        (question.label, QUESTION_KIND_NAMES[question.kind], question.text, question.answer)
        for question in questions
    ]
    bold_rows = [n for n, question in enumerate(questions) if question.kind == "relevant"]
    yield _build_nonempty_table(("Label", "Kind", "Question", "Answer"), rows, bold_rows)
    scored_charts = {
        cell_index.chart for cell_index, cell in series.sheet.iter_cells() if cell is not None
    }
    orders = []
    for chart, order in enumerate(series.orders):
        # The order may have been prefilled from the format for a chart that was never run.
        is_unscored = series.sheet.level != "subtotal" and chart not in scored_charts
        prefix = "Not scored. Order listed for it: " if is_unscored else ""
        orders += [(f"Chart {chart + 1}", prefix + ", ".join(order))] if order else []
    yield KeyValueList(orders, has_short_names=True)
    if unasked_labels:
        yield SmallPrint(
            format_plural(
                "{count} listed question is in no chart's order and has no answer. It is omitted.",
                "{count} listed questions are in no chart's order and have no answer. They are "
                "omitted.",
                len(unasked_labels),
            )
        )
