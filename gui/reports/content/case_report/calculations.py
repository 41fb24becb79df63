"""The technical sections (scores, charts, protocol, accuracy) needed to reproduce a result."""

from collections.abc import Callable, Hashable

from gui.reports.content.accuracy.metrics import build_accuracy_blocks
from gui.reports.content.autoscoring import iter_autoscore_blocks, list_chart_notices
from gui.reports.content.blocks import (
    Block,
    BoldParagraph,
    FigureRow,
    Heading,
    KeyValueList,
    PageBreak,
    SmallPrint,
    format_notes,
)
from gui.reports.content.case_report.context import (
    Blocks,
    ReportContext,
    ensure_sentence_end,
    with_heading,
)
from gui.reports.content.chart_pages import iter_chart_pages
from gui.reports.content.result import (
    build_running_total_figure,
    build_score_figure,
    build_sheet_table,
    build_subtotals_figure,
    format_p_values,
)
from montecarlo.assessment import Assessment
from montecarlo.survey import describe_survey_rates
from scoring.cases.autoscoring import can_show_autoscore, compute_autoscore, list_changes_since_view
from scoring.cases.case import Case, Series
from scoring.cases.questions import get_artifact_reasons
from scoring.charts.autoscoring.series_scoring import AUTOSCORE_DISCLAIMER
from scoring.charts.labels import CHANNEL_NAMES
from scoring.charts.setup import format_time_range
from scoring.common.dates import format_timestamp
from scoring.common.formatting import format_plural
from scoring.series.narrative import build_narrative, list_limitations, list_protocol_details
from scoring.series.reshape import count_filled_cells
from scoring.series.scales import SENSOR_NAMES
from scoring.series.sheet import format_cell
from scoring.store.charts import load_charts
from scoring.tables.table import Table, TableValue

_STATISTICS_NOTE = (
    "How these figures relate to page one: a tail says how unusual one score would be on a "
    "reference curve{alphas}{odds}. Page one's rates count every way in which the whole rule can "
    "err, so they differ from these."
)
_ALPHAS_CLAUSE = "; an alpha is the threshold from which a cutscore was derived"
_ODDS_CLAUSE = "; the odds compare the score with chance alone"


def build_scores_section(context: ReportContext) -> Blocks:
    blocks: list[Block] = []
    for series, result in context.results:
        title = context.format_prefix(series)
        if result:
            blocks.append(build_sheet_table(result, f"{title}Score sheet"))
            narrative = build_narrative(result)
            decision = (
                narrative.scores,
                narrative.rule,
                narrative.decision,
                narrative.question_results,
                narrative.interim_result,
            )
            statistics = (narrative.interpretation, format_p_values(result), narrative.statistics)
            blocks += [" ".join(filter(None, part)) for part in (decision, statistics)]
        elif not series.sheet.is_blank:
            blocks.append(_build_partial_scores_table(series, f"{title}Scores recorded"))
        reasons = [
            "Reason for the artifact at "
            f"{series.sheet.describe_cell(cell_index, series.terms)}: {ensure_sentence_end(reason)}"
            for cell_index, reason in get_artifact_reasons(series).items()
        ]
        blocks += [
            format_notes([*series.import_notices, *(result.notices if result else ())]),
            *reasons,
        ]
    protocols = [
        series.protocol for series, assessment in context.assessments if assessment.design_accuracy
    ]
    if protocols:
        alphas = _ALPHAS_CLAUSE if any(protocol.alphas for protocol in protocols) else ""
        odds = _ODDS_CLAUSE if any(protocol.system == "essm" for protocol in protocols) else ""
        blocks.append(_STATISTICS_NOTE.format(alphas=alphas, odds=odds))
    return with_heading("Scores and decision" if context.assessments else "Scores", blocks)


def _build_partial_scores_table(series: Series, title: str) -> Table:
    """Build the score table of an incomplete series, without sums that could imply a result."""
    sheet = series.sheet
    rows = [
        [
            "Subtotal"
            if sheet.level == "subtotal"
            else series.terms.name_template.format(number=number),
            *([SENSOR_NAMES[sheet.sensors[row]]] if sheet.sensors else []),
            *map(format_cell, cells),
        ]
        for number, chart in enumerate(sheet.scores, 1)
        for row, cells in enumerate(chart)
        if any(cell is not None for cell in cells)
    ]
    header = ["", *(["Sensor"] if sheet.sensors else []), *sheet.labels]
    return Table(
        title, header, rows, ["These scores are listed for the record, and give no result."]
    )


def build_plots_section(context: ReportContext) -> Blocks:
    blocks: list[Block] = []
    for series, result in context.results:
        if result:
            protocol = series.protocol
            small_figures = [build_subtotals_figure(series.sheet, protocol, result)]
            small_figures += (
                [build_running_total_figure(protocol, result)] if result.presentation_scores else []
            )
            blocks += [
                context.build_subheading(series, min_space=200),
                FigureRow([build_score_figure(protocol, result)], 150),
            ]
            blocks.append(FigureRow(small_figures, 120))
    return with_heading("Plots", blocks, 240)


def _group_assessments(
    context: ReportContext, key: Callable[[Assessment], Hashable]
) -> list[tuple[list[Series], Assessment]]:
    """Group the scored series by `key`, so that shared content is printed once."""
    groups: dict[Hashable, tuple[list[Series], Assessment]] = {}
    for series, assessment in context.assessments:
        groups.setdefault(key(assessment), ([], assessment))[0].append(series)
    return list(groups.values())


def build_protocols_section(context: ReportContext) -> Blocks:
    blocks: list[Block] = []
    for group, assessment in _group_assessments(context, lambda item: item.result.protocol):
        blocks += [
            context.build_subheading(*group),
            KeyValueList(list_protocol_details(assessment.result.protocol)),
        ]
    return with_heading("Protocol", blocks, 150)


def build_accuracy_section(context: ReportContext) -> Blocks:
    blocks: list[Block] = []
    for group, assessment in _group_assessments(
        context, lambda item: (item.result.protocol, item.design)
    ):
        if accuracy_blocks := build_accuracy_blocks(assessment):
            blocks += [
                context.build_subheading(*group, min_space=300),
                _describe_quoted_column(assessment),
                *accuracy_blocks,
            ]
    return with_heading("Accuracy and detection efficiency", blocks, 440)


def _describe_quoted_column(assessment: Assessment) -> str:
    quoted = assessment.quoted_accuracy
    if quoted is None or assessment.result.outcome == "NO":
        return ""
    return (
        "Page one gives the false-positive and false-negative rates in the column "
        f'"{quoted.design}".'
    )


def build_limits_section(context: ReportContext) -> Blocks:
    """Yield the method's limitations; the letter layout has them all in small print."""
    protocols = [series.protocol for series, _ in context.assessments]
    paragraphs = list_limitations(protocols) if protocols else []
    if context.layout == "letter":
        surveys = dict.fromkeys(filter(None, map(describe_survey_rates, protocols)))
        parts = (paragraphs[:1], [*paragraphs[1:], *surveys])
        yield from with_heading("Limits", [SmallPrint(" ".join(part)) for part in parts if part])
    elif paragraphs:
        yield from (PageBreak(first_page_only=True), *with_heading("Limits", paragraphs))


def build_interventions_section(context: ReportContext) -> Blocks:
    """Yield the required disclosures: early autoscore views, later changes and moved points."""
    series_list = context.case.series
    view_messages = (
        f"{context.format_prefix(series)}{view.user_name or 'Someone'} looked at the "
        "automatic scores at "
        f"{format_timestamp(view.timestamp)}, before the score sheet was complete. "
        + format_plural(
            "It then had {count} score.",
            "It then had {count} scores.",
            count_filled_cells(view.sheet),
        )
        for series in series_list
        for view in series.autoscore_views
        if not view.is_complete
    )
    yield from with_heading("Early look at the automatic scores", view_messages)
    change_messages = filter(
        None, (_describe_changes_since_view(context, series) for series in series_list)
    )
    yield from with_heading("Scores changed after the automatic scores", change_messages)
    moved_tables = (
        _build_moved_points_table(context, series)
        for series in series_list
        if any(c.setup.adjustments for c in series.charts)
    )
    yield from with_heading("Measured points that were moved by hand", moved_tables)


def _describe_changes_since_view(context: ReportContext, series: Series) -> str:
    changes, is_since_final = list_changes_since_view(context.case, series)
    if not changes:
        return ""
    if is_since_final:
        view_text = "The automatic scores were open to view once the case was first final."
    else:
        view = series.autoscore_views[0]
        view_text = (
            f"{view.user_name or 'Someone'} first saw the automatic scores at "
            f"{format_timestamp(view.timestamp)}."
        )
    changes_text = "; ".join(change.format_message(series.terms) for change in changes)
    return f"{context.format_prefix(series)}{view_text} Changed since then: {changes_text}."


def _build_moved_points_table(context: ReportContext, series: Series) -> Table:
    rows: list[list[TableValue]] = [
        [
            number,
            chart.recording.events[point.event_index].label,
            CHANNEL_NAMES[point.channel],
            format_time_range(point.onset, point.peak),
            point.user_name,
            format_timestamp(point.timestamp),
        ]
        for number, chart in load_charts(series.charts, context.case.attachments).items()
        for point in chart.setup.adjustments
    ]
    header = ["Chart", "Question", "Channel", "Onset and peak", "Moved by", "When"]
    return Table(series.name if context.has_multiple_series else "", header, rows)


def build_autoscore_section(context: ReportContext) -> Blocks:
    case = context.case
    if not (charted_series := [series for series in case.series if series.charts]):
        return
    yield from (Heading("Automatic scores", 130), BoldParagraph(AUTOSCORE_DISCLAIMER))
    for series in charted_series:
        charts = load_charts(series.charts, case.attachments)
        yield context.build_subheading(series)
        if can_show_autoscore(case, series):
            autoscore = compute_autoscore(series, charts)
            notices = autoscore.notices + list_chart_notices(charts)
            yield from iter_autoscore_blocks(autoscore._replace(notices=notices))
        else:
            yield "A draft has them only once they have been opened under Charts > Second opinion."


def build_appendix_section(context: ReportContext) -> Blocks:
    if any(series.charts for series in context.case.series):
        yield from (PageBreak(), Heading("Appendix: the charts"))
        yield from iter_all_chart_pages(context.case, landscape=False)


def iter_all_chart_pages(case: Case, *, landscape: bool) -> Blocks:
    charts = (
        (series, number, chart)
        for series in case.series
        for number, chart in load_charts(series.charts, case.attachments).items()
    )
    for index, chart_args in enumerate(charts):
        yield from [PageBreak()] * bool(index)
        yield from iter_chart_pages(*chart_args, landscape=landscape)
