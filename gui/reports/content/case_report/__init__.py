"""The case report, in letter or full layout. Page one is a self-contained lay summary."""

from collections.abc import Iterator

from gui.reports.content.blocks import Block, PageBreak, Report
from gui.reports.content.case_report.calculations import iter_all_chart_pages
from gui.reports.content.case_report.context import ReportContext
from gui.reports.content.case_report.findings import build_findings_section
from gui.reports.content.case_report.record import format_stamp
from gui.reports.content.case_report.sections import SECTIONS, resolve_sections
from scoring.cases.case import Case
from scoring.cases.finalization import SupersededCase
from scoring.cases.report_style import ReportStyle
from scoring.common.errors import InputError

TITLE = "Polygraph examination report"
_DEFAULT_STYLE = ReportStyle()


def build_case_report(case: Case, style: ReportStyle = _DEFAULT_STYLE) -> Report:
    """Build the report of `case`.

    Raises InputError if a series has no result and no conclusion that explains why.
    """
    details, wording, stamp_text = case.details, style.standard_text, format_stamp(case)
    context = ReportContext.from_case(case, style)
    return Report(
        wording.title.strip() or TITLE,
        stamp=stamp_text,
        blocks=[*build_findings_section(context), *_iter_section_blocks(context, style)],
        footer=_format_footer(case),
        agency=details.agency,
        address=wording.address,
        notice=wording.notice,
        editable=True,
        signable=case.final is not None and not isinstance(case, SupersededCase),
    )


def build_charts_report(case: Case) -> Report:
    """Build a report of the charts without scores, suitable for scoring on paper."""
    if not any(series.charts for series in case.series):
        raise InputError("The case has no recorded charts to print. Import them first.")
    return Report(
        "Polygraph charts",
        list(iter_all_chart_pages(case, landscape=True)),
        footer=_format_footer(case),
        stamp=format_stamp(case),
        agency=case.details.agency,
        landscape=True,
        editable=True,
    )


def _format_footer(case: Case) -> str:
    fields = (("Case ", case.details.number), ("Examinee: ", case.details.examinee))
    return "\n".join(name + " ".join(text.split()) for name, text in fields if text.strip())


def _iter_section_blocks(context: ReportContext, style: ReportStyle) -> Iterator[Block]:
    for choice in resolve_sections(style, style.layout):
        section = SECTIONS[choice.section]
        if choice.is_visible and (blocks := list(section.build_blocks(context))):
            if section.statistical:
                yield PageBreak(first_page_only=True)
            yield from blocks
