"""Lay descriptions of the results and the examiner's conclusions, linking related series."""

from collections.abc import Iterator

from gui.reports.content.case_report.context import (
    ReportContext,
    ensure_sentence_end,
    format_series_names,
)
from gui.reports.content.palette import OUTCOME_COLORS, Color
from scoring.cases.case import Case, Conclusion, ConclusionKind, Series
from scoring.cases.conclusions import (
    find_source_series,
    find_withholding_conclusion,
    is_conclusion_outdated,
    resolve_primary_result,
)
from scoring.common.formatting import format_list
from scoring.series.result import Result
from scoring.series.rules import Outcome, format_outcome

NO_RESULT = "No computed result"
_WITHHOLDING_TEXTS: dict[ConclusionKind, tuple[str, str]] = {
    "countermeasures suspected": (
        "Countermeasures suspected: no opinion",
        "The examiner suspects countermeasures, and gives no opinion on truthfulness.",
    ),
    "not cooperating": (
        "Not cooperating: no opinion",
        "The examiner found that the examinee was not cooperating, and gives no opinion on "
        "truthfulness.",
    ),
    "terminated": (
        "Terminated: no opinion",
        "Testing was terminated, and the examiner gives no opinion on truthfulness.",
    ),
    "no opinion": ("No opinion", "The examiner gives no opinion on truthfulness."),
}
"""The headline and sentence for each conclusion that withholds the result."""
_OUTCOME_EXPLANATIONS: dict[Outcome, str] = {
    "DI": "The reactions meet the method's criteria for deception.",
    "NDI": "The reactions meet the method's criteria for truthful answers.",
    "INC": "The reactions meet the criteria for neither result. That is not evidence of "
    "deception, or of truthfulness.",
    "NO": "There is too little usable data for a result.",
}
_NOT_PROOF_CLAUSE = "which alone do not establish deception"


def format_result_term(result: Result | None) -> str:
    return format_outcome(result.outcome, result.protocol.issue) if result else NO_RESULT


_OVERRIDDEN_NOTE = "The conclusion on the whole examination, which is no opinion, takes precedence."
_EXCEPTION_NOTE = "That does not apply to a series on which the examiner gives no opinion."


def build_headline(context: ReportContext) -> tuple[str, Color]:
    """Return the headline and its color: one line per distinct result, withholding first.

    No combined result is derived from several series.
    """
    case, overriding = context.case, find_withholding_conclusion(context.case)
    groups: dict[str, list[Series]] = (
        {_WITHHOLDING_TEXTS[overriding.kind][0]: []} if overriding else {}
    )
    for series, result in context.results:
        withheld = find_withholding_conclusion(case, series)
        groups.setdefault(
            _WITHHOLDING_TEXTS[withheld.kind][0] if withheld else format_result_term(result), []
        ).append(series)
    lines = list(groups)
    if len(groups) > 1:
        lines = [f"{format_series_names(series)} — {text}" for text, series in groups.items()]
    if disagreements := _list_disagreements(context):
        lines = [f"Computed result: {lines[0]}"] if len(lines) == 1 and not overriding else lines
        lines += disagreements
    outcome = resolve_primary_result(case).outcome
    return "\n".join(lines), OUTCOME_COLORS[outcome] if outcome and not disagreements else "ink"


def _list_disagreements(context: ReportContext) -> list[str]:
    case, lines = context.case, []
    for series in (*case.series, None):
        conclusion = series.conclusion if series else case.conclusion
        is_current = not is_conclusion_outdated(case, series) and not (
            series and find_withholding_conclusion(case, series)
        )
        if conclusion and conclusion.kind == "differs" and is_current:
            series_suffix = f" on {series.name}" if series and context.has_multiple_series else ""
            result_suffix = (
                f": {_format_examiner_result(case, series, conclusion)}"
                if conclusion.outcome
                else ""
            )
            lines.append(f"The examiner differs{series_suffix}{result_suffix}")
    return list(dict.fromkeys(lines))


def _format_examiner_result(case: Case, series: Series | None, conclusion: Conclusion) -> str:
    issues = {member.protocol.issue for member in ((series,) if series else case.series)}
    return format_outcome(
        conclusion.outcome or "NO", "multiple" if "multiple" in issues else "single"
    )


def iter_result_paragraphs(context: ReportContext) -> Iterator[str]:
    """Yield a paragraph per series, and the conclusion on the whole examination."""
    case, overall = context.case, _describe_conclusion(context, None)
    overall_first = bool(case.conclusion and case.conclusion.kind in _WITHHOLDING_TEXTS)
    if overall_first:
        yield overall
    if context.has_multiple_series and (concurrence := _describe_full_concurrence(context)):
        yield from (
            f"{_format_introduction(case, s)} {_explain_result(r)}" for s, r in context.results if r
        )
        yield concurrence
        return
    text = ""
    for series, result in context.results:
        conclusion_text = _describe_conclusion(context, series)
        if find_withholding_conclusion(case, series):
            conclusion_first = series.conclusion and series.conclusion.kind in _WITHHOLDING_TEXTS
            parts = (
                [conclusion_text, _describe_withheld_result(result)]
                if conclusion_first
                else [_describe_withheld_result(result), conclusion_text]
            )
        else:
            parts = [
                _explain_result(result) if result else "No result was computed.",
                conclusion_text,
            ]
        text = " ".join(filter(None, parts))
        yield (
            f"{_format_introduction(case, series)} {text}" if context.has_multiple_series else text
        )
    if (
        overall
        and not overall_first
        and (context.has_multiple_series or not text.endswith(overall))
    ):
        yield overall


def describe_withheld_results(context: ReportContext) -> str:
    """Return the computed results that a withholding conclusion omits from the headline."""
    groups: dict[str, list[Series]] = {}
    for series, result in context.results:
        if find_withholding_conclusion(context.case, series):
            groups.setdefault(_describe_withheld_result(result), []).append(series)
    lines = (
        f"{format_series_names(group)}: {text}" if context.has_multiple_series else text
        for text, group in groups.items()
    )
    return "\n".join(lines)


def _describe_full_concurrence(context: ReportContext) -> str:
    """Return one sentence if all conclusions are current concurrences without a reason, else ""."""
    case = context.case
    conclusions = [series.conclusion for series in case.series] + [case.conclusion] * bool(
        case.conclusion
    )
    all_concur = all(
        conclusion and conclusion.kind == "concurs" and not conclusion.reason.strip()
        for conclusion in conclusions
    )
    any_outdated = any(is_conclusion_outdated(case, series) for series in (*case.series, None))
    return (
        "The examiner concurs with every computed result."
        if all_concur and not any_outdated
        else ""
    )


def _format_introduction(case: Case, series: Series) -> str:
    source, relation = find_source_series(case, series), series.relation
    if source is None or relation is None:
        return f"{series.name}:"
    if relation.question is not None:
        label = source.sheet.labels[relation.question]
        return f"{series.name} then tested question {label} of {source.name} more closely."
    if relation.kind == "retest":
        return f"{series.name} was a retest of {source.name}."
    return f"{series.name} was a further part of the same test as {source.name}."


def _describe_withheld_result(result: Result | None) -> str:
    if result is None:
        return "No result was computed, and none should be inferred."
    return f"For the record, the computed result is: {format_result_term(result)}."


def _explain_result(result: Result) -> str:
    if result.protocol.issue == "single" or result.outcome in ("INC", "NO"):
        return _OUTCOME_EXPLANATIONS[result.outcome]
    if result.outcome == "NDI":
        return "No relevant question drew significant reactions."
    if result.protocol.rule != "ssr":
        return f"The series drew significant reactions, {_NOT_PROOF_CLAUSE}."
    significant_labels = [
        label
        for label, outcome in zip(result.labels, result.question_outcomes, strict=True)
        if outcome == "DI"
    ]
    return f"{format_list(significant_labels)} drew significant reactions, {_NOT_PROOF_CLAUSE}."


def _describe_conclusion(context: ReportContext, series: Series | None) -> str:
    """Describe the conclusion on `series`, or on the whole examination if `series` is None."""
    case = context.case
    conclusion = series.conclusion if series else case.conclusion
    if conclusion is None:
        return ""
    if is_conclusion_outdated(case, series):
        return "A result has changed since the examiner gave a conclusion, which no longer stands."
    is_overall = context.has_multiple_series and series is None
    computed = "the computed results" if is_overall else "the computed result"
    reason = ensure_sentence_end(conclusion.reason)
    if conclusion.kind == "concurs":
        text = f"The examiner concurs with {computed}. {reason}".strip()
    elif conclusion.kind == "other":
        text = f"The examiner's conclusion: {reason}"
    elif conclusion.kind == "differs":
        result_suffix = (
            f", and concludes: {_format_examiner_result(case, series, conclusion)}"
            if conclusion.outcome
            else ""
        )
        text = f"The examiner differs from {computed}{result_suffix}. Reason: {reason}"
    else:
        text = f"{_WITHHOLDING_TEXTS[conclusion.kind][1]} Reason: {reason}"
    if conclusion.needs_result and find_withholding_conclusion(case, series):
        text += f" {_OVERRIDDEN_NOTE if series else _EXCEPTION_NOTE}"
    return f"The examination as a whole: {text}" if is_overall else text
