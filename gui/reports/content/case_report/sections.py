"""The registry of case report sections after the findings, and their configured order."""

from collections.abc import Callable, Collection
from copy import replace
from typing import NamedTuple

from gui.reports.content.case_report import calculations, examination, record
from gui.reports.content.case_report.context import Blocks, ReportContext
from scoring.cases.report_style import ReportLayout, ReportStyle, SectionVisibility

_ALL_LAYOUTS: tuple[ReportLayout, ...] = ("full", "letter")


class ReportSection(NamedTuple):
    title: str
    build_blocks: Callable[[ReportContext], Blocks]
    """Yields no blocks, not even a heading, if the case has no content for the section."""
    default_layouts: tuple[ReportLayout, ...] = ("full",)
    """The layouts that include the section by default."""
    required: bool = False
    statistical: bool = False
    """Whether the section has p-values, alphas or rates, and so never starts on page one."""


SECTIONS = {
    "admissions": ReportSection("Admissions", examination.build_admissions_section, _ALL_LAYOUTS),
    "questions": ReportSection(
        "Relevant questions", examination.build_relevant_questions_section, _ALL_LAYOUTS
    ),
    "case_facts": ReportSection("Case facts", examination.build_case_facts_section),
    "consent": ReportSection(
        "Consent and suitability", examination.build_consent_section, _ALL_LAYOUTS
    ),
    "pretest": ReportSection("Pre-test interview", examination.build_pretest_section),
    "testing": ReportSection(
        "Testing and scoring", examination.build_testing_section, _ALL_LAYOUTS
    ),
    "posttest": ReportSection("Post-test interview", examination.build_posttest_section),
    "remarks": ReportSection("Examiner's remarks", examination.build_remarks_section, _ALL_LAYOUTS),
    "question_list": ReportSection(
        "All questions, and the order asked", examination.build_all_questions_section
    ),
    "scores": ReportSection(
        "Scores and decision", calculations.build_scores_section, statistical=True
    ),
    "plots": ReportSection("Plots", calculations.build_plots_section, statistical=True),
    "protocol": ReportSection("Protocol", calculations.build_protocols_section, statistical=True),
    "protocol_changes": ReportSection(
        "Changes of protocol",
        record.build_protocol_changes_section,
        _ALL_LAYOUTS,
        required=True,
        statistical=True,
    ),
    "chart_changes": ReportSection(
        "Early looks, later changes and moved points",
        calculations.build_interventions_section,
        _ALL_LAYOUTS,
        required=True,
    ),
    "marked_scores": ReportSection(
        "Scores on marked artifacts",
        record.build_marked_scores_section,
        _ALL_LAYOUTS,
        required=True,
    ),
    "automatic_scores": ReportSection(
        "Automatic scores", calculations.build_autoscore_section, (), statistical=True
    ),
    "accuracy": ReportSection(
        "Accuracy and detection efficiency", calculations.build_accuracy_section, statistical=True
    ),
    "limits": ReportSection(
        "Limits", calculations.build_limits_section, _ALL_LAYOUTS, required=True
    ),
    "reviews": ReportSection("Reviews", record.build_reviews_section, _ALL_LAYOUTS, required=True),
    "attachments": ReportSection("Attachments", record.build_attachments_section, _ALL_LAYOUTS),
    "record": ReportSection(
        "Record and amendments", record.build_record_section, _ALL_LAYOUTS, required=True
    ),
    "signatures": ReportSection(
        "Closing and signatures", record.build_signatures_section, _ALL_LAYOUTS
    ),
    "charts": ReportSection("Appendix: the charts", calculations.build_appendix_section, ()),
}
"""The sections in default order, keyed by stored identifier. They are mutually independent."""


def resolve_sections(style: ReportStyle, layout: ReportLayout) -> list[SectionVisibility]:
    """Return each section once, in the order of `style`. Required sections are always shown."""
    visibility = {choice.section: choice.is_visible for choice in style.get_sections(layout)}
    order = [name for name in visibility if name in SECTIONS]
    index = 0
    for name in SECTIONS:
        if name not in visibility:
            order.insert(index, name)
        index = order.index(name) + 1
    return [
        SectionVisibility(
            name, section.required or visibility.get(name, layout in section.default_layouts)
        )
        for name in order
        for section in [SECTIONS[name]]
    ]


def with_sections_shown(style: ReportStyle, names: Collection[str]) -> ReportStyle:
    """Return a copy of `style` that also shows the sections `names` in its current layout."""
    choices = tuple(
        SectionVisibility(choice.section, choice.is_visible or choice.section in names)
        for choice in resolve_sections(style, style.layout)
    )
    return (
        replace(style, full=choices) if style.layout == "full" else replace(style, letter=choices)
    )
