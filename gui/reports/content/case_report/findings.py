"""The fixed top of page one: the examinee's details and the result."""

from gui.reports.content.blocks import Banner, BoldParagraph, Heading, KeyValueList, Subheading
from gui.reports.content.case_report.conclusions import (
    build_headline,
    describe_withheld_results,
    iter_result_paragraphs,
)
from gui.reports.content.case_report.context import (
    Blocks,
    ReportContext,
    format_series_names,
    with_heading,
)
from gui.reports.content.review.summary import describe_adverse_reviews
from montecarlo.assessment import Assessment
from montecarlo.survey import find_survey_rates
from scoring.cases.case import CaseDetails, ExaminationKind, Series
from scoring.cases.finalization import SupersededCase
from scoring.cases.protocol_changes import format_protocol_change_notice
from scoring.common.dates import format_date, format_time
from scoring.series.protocol import Protocol
from scoring.series.scales import SCALES

_EXAMINATION_KIND_NAMES: dict[ExaminationKind | None, str] = {
    "criminal": "Criminal investigation",
    "pre-employment": "Pre-employment screening",
    "post-conviction": "Post-conviction",
}
_MAX_INLINE_PURPOSE_LENGTH = 300
_MAX_INLINE_SUMMARY_LENGTH = 1200
"""Longer text is placed after the error rates, so that they stay on page one."""

_ERROR_WARNING = "A polygraph result can be wrong."
_ESTIMATES_NOTE = (
    "The others would get a correct or an inconclusive result. These are estimates from a model "
    "of past examinations, not the chance that this result is wrong."
)
_CITED_ESTIMATES_NOTE = (
    "The others would get a correct or an inconclusive result. These are estimates from a model "
    "of past examinations (Raskin and others, 2015), not the chance that this result is wrong."
)
_SCREENING_NOTE = "For screening, the rates are estimated from single-issue tests."
_SURVEY_ERRORS = (
    "In the American Polygraph Association's 2011 AFMGQT survey, whose cutscores may differ, {} "
    "truthful people failed and {} deceptive people passed."
)
_SURVEY_ACCURACY = (
    "In the American Polygraph Association's 2011 AFMGQT survey, whose cutscores may differ, {} "
    "decisions on {scores} scores were right and {} tests were inconclusive (unweighted means of "
    "truthful and deceptive people)."
)


def build_findings_section(context: ReportContext) -> Blocks:
    details, summary = context.case.details, "\n".join(iter_result_paragraphs(context))
    purpose = details.purpose.strip()
    purpose_fits, summary_fits = (
        _is_within_length(purpose, _MAX_INLINE_PURPOSE_LENGTH),
        _is_within_length(summary, _MAX_INLINE_SUMMARY_LENGTH),
    )
    yield _build_details_list(details)
    yield (
        KeyValueList([("Purpose", purpose)], has_short_names=True)
        if purpose and purpose_fits
        else ""
    )
    yield context.wording.opening
    title, color = build_headline(context)
    yield Heading("Result")
    yield Banner(title, summary if summary_fits else describe_withheld_results(context), color)
    yield from map(BoldParagraph, _list_alerts(context))
    if statement := describe_error_rates(context):
        yield from (Subheading("How often the method errs"), statement)
    yield from with_heading("Findings and conclusion", ["" if summary_fits else summary])
    yield from with_heading("Purpose", ["" if purpose_fits else purpose])


def _is_within_length(text: str, max_length: int) -> bool:
    return len(text) + 50 * text.count("\n") <= max_length


def _build_details_list(details: CaseDetails) -> KeyValueList:
    pairs = [
        ("Examinee", details.examinee),
        ("Case", details.number),
        ("Date of birth", format_date(details.birth_date)),
        ("Date", format_date(details.date)),
        ("Identifier", details.identifier),
        _format_times(details),
        ("Requested by", details.requester),
        ("Location", details.location),
        ("Examination", _EXAMINATION_KIND_NAMES.get(details.kind, "")),
        ("Instrument", details.instrument),
        ("Examiner", details.examiner),
        ("License", details.licence),
    ]
    return KeyValueList(
        [(name, text.strip()) for name, text in pairs if text.strip()], 2, has_short_names=True
    )


def _format_times(details: CaseDetails) -> tuple[str, str]:
    start, end = details.start_time, details.end_time
    if start and end:
        overnight = " the next day" if end < start else ""
        return "Local time", f"{format_time(start)} to {format_time(end)}{overnight}"
    return ("Began", format_time(start)) if start else ("Ended", format_time(end))


def _list_alerts(context: ReportContext) -> list[str]:
    """Return the warnings shown with the result. Later sections give the details."""
    case, alerts = context.case, []
    if isinstance(case, SupersededCase):
        alerts.append("This version of the report no longer stands: the case was later amended.")
    alerts += describe_adverse_reviews(case)
    for series, result in context.results:
        cautions = [format_protocol_change_notice(series)]
        cautions += [result.later_charts_notice, result.scale_notice] if result else []
        alerts += [context.format_prefix(series) + caution for caution in cautions if caution]
    if case.amendments:
        alerts.append(
            f"This is version {case.version} of the report. It amends version {case.version - 1}, "
            "and the changes are listed under Record."
        )
    return alerts


def describe_error_rates(context: ReportContext) -> str:
    """Return the paragraph on error rates, or "" if no series has a result other than NO."""
    assessed = [
        (series, assessment)
        for series, assessment in context.assessments
        if assessment.result.outcome != "NO"
    ]
    groups: dict[tuple[bool, str], list[Series]] = {}
    for series, assessment in assessed:
        groups.setdefault(
            (assessment.design_accuracy is not None, _describe_rates(assessment)), []
        ).append(series)
    if not groups:
        return ""
    sentences = [_ERROR_WARNING]
    for (_, rates), group in sorted(groups.items(), key=lambda item: not item[0][0]):
        covers_all = len(group) == len(context.results)
        method = "this method" if covers_all else f"the method of {format_series_names(group)}"
        sentences.append(f"With {method}, {rates}")
    protocols = [series.protocol for series, _ in assessed if series.protocol.reference]
    if protocols:
        # When survey rates are quoted, also cite the source of the modeled rates.
        is_cited = any(
            find_survey_rates(protocol) and not protocol.required_reference.is_local
            for protocol in protocols
        )
        index = 1 + sum(has_estimate for has_estimate, _ in groups)
        sentences.insert(index, _CITED_ESTIMATES_NOTE if is_cited else _ESTIMATES_NOTE)
    if len(protocols) > 1:
        sentences.append("Each rate is for one series alone.")
    if any(protocol.issue == "multiple" for protocol in protocols):
        sentences.append(_SCREENING_NOTE)
    sentences += dict.fromkeys(map(_describe_reference_basis, protocols))
    sentences += dict.fromkeys(map(_describe_published_rates, protocols))
    return " ".join(filter(None, sentences))


def _describe_published_rates(protocol: Protocol) -> str:
    """Describe the survey rates for `protocol` as counts per 100, or return "" if there are
    none.
    """
    survey = find_survey_rates(protocol)
    if survey is None:
        return ""
    if survey.false_positive is None or survey.false_negative is None:
        template = _SURVEY_ACCURACY
        rates = (survey.accuracy, survey.inconclusive)
    else:
        template = _SURVEY_ERRORS
        rates = (survey.false_positive, survey.false_negative)
    counts = (f"{round(100 * rate)} in 100" for rate in rates)
    return template.format(*counts, scores=survey.scores)


def _describe_rates(assessment: Assessment) -> str:
    """Describe the modeled error rates. Screening assumes one lie, the hardest case to detect."""
    quoted = assessment.quoted_accuracy
    if quoted is None:
        scale = SCALES[assessment.result.protocol.scale].name
        return (
            f"no error rate is available: the scoring software has no reference data for "
            f"{scale} scores, and borrows none from another scale."
        )
    false_positives = _format_per_hundred(quoted.metrics["false_positive"].value)
    false_negatives = _format_per_hundred(quoted.metrics["false_negative"].value)
    if assessment.one_lie_accuracy:
        return (
            f"{false_positives} truthful people would wrongly show significant reactions, "
            f"and {false_negatives} "
            "people who lie to one question would wrongly show none."
        )
    return (
        f"{false_positives} truthful people would wrongly be found deceptive, and "
        f"{false_negatives} deceptive "
        "people would wrongly be found truthful."
    )


def _format_per_hundred(proportion: float) -> str:
    if proportion < 0.005:
        return "fewer than 1 in 100"
    return "over 99 in 100" if proportion >= 0.995 else f"about {round(100 * proportion)} in 100"


def _describe_reference_basis(protocol: Protocol) -> str:
    reference = protocol.required_reference
    if reference.is_local:
        return (
            f"The model was fitted to {reference.case_count:,} local cases, and is likely "
            "to understate "
            "the errors in new ones."
        )
    if protocol.has_borrowed_reference or protocol.rule == "federal":
        return (
            f"For federal scoring, the estimate rests on the {reference.name}, whose examinations "
            "were scored by another method."
        )
    return ""
