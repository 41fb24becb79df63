from copy import replace
from itertools import pairwise

import pytest

from gui.reports.content.blocks import FigureRow, Heading
from gui.reports.content.case_report import build_case_report, build_charts_report
from gui.reports.content.chart_pages import paginate_chart
from gui.reports.render.export import render_pdf
from scoring.cases.autoscoring import record_autoscore_view
from scoring.cases.case import Conclusion, get_current_time
from scoring.cases.finalization import amend_case, finalize_case
from scoring.cases.preferences import Preferences
from scoring.cases.report_style import ReportStyle, SectionVisibility
from scoring.charts.setup import Artifact, ReactionAdjustment
from scoring.importing.example_charts import create_chart_example
from scoring.series.sheet import CellIndex
from scoring.store.charts import load_charts
from tests.support.charts import build_chart, build_recording


@pytest.fixture(scope="module")
def case():
    """Return a fully scored case in which only the third chart has an artifact and a moved
    point.
    """
    case = create_chart_example()
    series, last_chart = case.series[0], case.series[0].charts[2]
    setup = replace(
        last_chart.setup,
        artifacts=(Artifact(begin=184, end=188, channels=("eda",), reason="Moved <b>twice"),),
        adjustments=(
            ReactionAdjustment(
                event_index=5,
                channel="eda",
                onset=132,
                peak=135,
                user_name="Ann",
                timestamp=get_current_time(),
            ),
        ),
    )
    sheet = series.sheet.with_cells({CellIndex(2, r, q): 0 for r in range(3) for q in range(3)})
    charts = (*series.charts[:2], replace(last_chart, setup=setup))
    return case.with_series(replace(series, sheet=sheet, charts=charts))


def create_style(**visibility):
    return ReportStyle(full=tuple(SectionVisibility(*item) for item in visibility.items()))


def record_view(case):
    series = case.series[0]
    return case.with_series(
        record_autoscore_view(series, load_charts(series.charts, case.attachments), "Bo")
    )


def replace_cells(case, cells):
    return case.with_series(replace(case.series[0], sheet=case.series[0].sheet.with_cells(cells)))


def list_headings(report):
    return [block.text for block in report.blocks if isinstance(block, Heading)]


@pytest.mark.parametrize("seconds", [115, 165])
def test_page_ranges_cover_chart_without_splitting_reactions(seconds):
    chart = build_chart(build_recording())
    time_ranges = paginate_chart(chart, seconds)
    assert (time_ranges[0][0], time_ranges[-1][1]) == (0, chart.recording.duration)
    assert all(previous[1] == following[0] for previous, following in pairwise(time_ranges))
    assert all(end - begin <= seconds for begin, end in time_ranges)
    for presentation in chart.questions:
        assert any(
            begin <= presentation.onset and presentation.onset + 15 <= end
            for begin, end in time_ranges
        )


def test_chart_pdf_uses_vectors_and_includes_questions_and_marks(case, read_pdf_pages):
    series = case.series[0]
    pdf = render_pdf(
        build_charts_report(case.with_series(replace(series, charts=series.charts[2:]))),
        Preferences(),
    )
    first_page, second_page = read_pdf_pages(pdf)
    assert b"/Subtype /Image" not in pdf
    assert "Did you take that laptop?" in first_page
    assert "(moved)" in first_page
    assert "Artifact, 3:04.0 to 3:08.0: Moved <b>twice" in second_page


def test_report_includes_autoscores_and_charts_only_if_enabled(case):
    assert "OSS-3" not in str(build_case_report(case, create_style(automatic_scores=True)).tables)
    case = record_view(case)
    default_report, extended_report = (
        build_case_report(case),
        build_case_report(case, create_style(automatic_scores=True, charts=True)),
    )
    assert "OSS-3" not in str(default_report.blocks)
    assert "Appendix: the charts" not in list_headings(default_report)
    assert list_headings(extended_report)[-1] == "Appendix: the charts"
    assert "not been checked against confirmed cases" in str(extended_report.blocks)
    assert "OSS-3" in str(extended_report.tables)
    assert len([block for block in extended_report.blocks if isinstance(block, FigureRow)]) >= 9


def test_report_of_incomplete_sheet_omits_autoscores(case):
    series = case.series[0]
    sheet = series.sheet.with_cells({CellIndex(2, 0, 0): None})
    case = case.with_series(
        replace(series, sheet=sheet, conclusion=Conclusion("terminated", "Ill"))
    )
    assert "OSS-3" not in str(build_case_report(case, create_style(automatic_scores=True)).blocks)


@pytest.mark.parametrize(
    "report_style", [create_style(chart_changes=False), ReportStyle(layout="letter")]
)
def test_report_always_includes_early_view_and_moved_point(case, report_style):
    report = build_case_report(
        replace_cells(
            record_view(replace_cells(case, {CellIndex(2, 0, 0): None})), {CellIndex(2, 0, 0): 0}
        ),
        report_style,
    )
    assert "Bo looked at the automatic scores" in str(report.blocks)
    assert [3, "R5", "EDA", "2:12.0 to 2:15.0", "Ann"] in [
        row[:5] for table in report.tables for row in table.rows
    ]


@pytest.mark.parametrize(
    "report_style", [create_style(chart_changes=False), ReportStyle(layout="letter")]
)
def test_report_always_lists_score_changed_after_autoscore_view(case, report_style):
    assert "automatic scores" not in str(build_case_report(record_view(case), report_style).blocks)
    final = finalize_case(case.with_details(examiner="Ann"), "Ann")
    for base_case in (record_view(case), amend_case(final, "Ann", "A slip")):
        text = str(
            build_case_report(
                replace_cells(base_case, {CellIndex(2, 1, 0): -2}), report_style
            ).blocks
        )
        assert "Changed since then: Chart 3, EDA, R5 from 0 to -2." in text
