"""A brief summary of a case: each computed result and the examiner's conclusion."""

from collections.abc import Iterator, Sequence

from gui.reports.content.blocks import Block, format_notes
from montecarlo.assessment import Assessment
from scoring.cases.case import Case, Series
from scoring.cases.conclusions import (
    WITHHOLDING_HEADLINES,
    is_conclusion_outdated,
    resolve_primary_result,
)
from scoring.cases.protocol_changes import list_series_notices
from scoring.common.formatting import format_list, format_signed
from scoring.series.narrative import build_narrative
from scoring.series.rules import ISSUE_NAMES, Issue, format_outcome

_OUTDATED_NOTICE = "The result has changed since your conclusion. Give it again."


def iter_summary_blocks(case: Case) -> Iterator[Block]:
    """Yield the summary of `case`, starting with any conclusion that withholds the result."""
    if overriding := resolve_primary_result(case).conclusion:
        yield f"Examiner's conclusion: {WITHHOLDING_HEADLINES[overriding.kind]}."
    for series in case.series:
        result, protocol = series.try_compute_result(), series.protocol
        if result:
            yield (
                f"{series.name}: {format_outcome(result.outcome, protocol.issue)}\n"
                f"{ISSUE_NAMES[protocol.issue]}; {protocol}"
            )
            yield build_narrative(result).paragraph
            yield format_notes(list_series_notices(series, result))
        else:
            yield f"{series.name}: {format_result(series)}"
        if series.conclusion:
            yield f"Examiner's own opinion: {format_conclusion(case, series)}"
        if result:
            yield Assessment(result, case.details.base_rate).summary
    if case.conclusion:
        yield f"Examiner's conclusion on the examination: {format_conclusion(case, None)}"


def format_result(series: Series) -> str:
    """Format the computed result of `series` with its deciding score."""
    result = series.try_compute_result()
    if result is None:
        return "No computed result"
    term = format_outcome(result.outcome, series.protocol.issue)
    if result.outcome == "NO":
        return term
    if (question := result.deciding_question_index) is not None:
        return f"{term}, {format_signed(result.subtotals[question])} on {result.labels[question]}"
    return f"{term}, total {format_signed(result.grand_total)}"


def describe_protocols(series_list: Sequence[Series]) -> str:
    """Return one line for each distinct protocol among the series that have a result."""
    names_by_protocol: dict[str, list[str]] = {}
    for series in series_list:
        if series.try_compute_result():
            names_by_protocol.setdefault(str(series.protocol), []).append(series.name)
    if len(names_by_protocol) == 1:
        return f"Protocol: {next(iter(names_by_protocol))}."
    return "\n".join(
        f"Protocol of {format_list(names)}: {protocol}."
        for protocol, names in names_by_protocol.items()
    )


def format_computed_result(series: Series) -> str:
    text = format_result(series)
    return f"Computed result: {text}" if series.try_compute_result() else text


def get_issue(case: Case, series: Series | None) -> Issue:
    """Return the issue type of `series`, or of the last series if `series` is None."""
    return (series or case.series[-1]).protocol.issue


def format_conclusion(case: Case, series: Series | None) -> str:
    """Format the conclusion on `series`, or on the examination if None; "" if there is none."""
    conclusion = series.conclusion if series else case.conclusion
    if conclusion is None:
        return ""
    examiner_result = (
        f"Own result: {format_outcome(conclusion.outcome, get_issue(case, series))}."
        if conclusion.outcome
        else ""
    )
    outdated = _OUTDATED_NOTICE * is_conclusion_outdated(case, series)
    return " ".join(
        filter(
            None, (f"{conclusion.kind.capitalize()}.", examiner_result, conclusion.reason, outdated)
        )
    )


def list_conclusion_notes(case: Case, series: Series) -> list[str]:
    """Return the conclusions on `series` and on the examination that include a reason."""
    entries = (
        ("Examiner's conclusion", series.conclusion, series),
        ("On the whole examination", case.conclusion, None),
    )
    return [
        f"{title}: {format_conclusion(case, target)}"
        for title, conclusion, target in entries
        if conclusion and conclusion.reason
    ]


def format_concurrence(case: Case, series: Series) -> str:
    """Return one line on whether the examiner concurs with the result, or "" if not stated."""
    if is_conclusion_outdated(case, series) or is_conclusion_outdated(case):
        return _OUTDATED_NOTICE
    if case.conclusion and case.conclusion.kind == "differs":
        return "The examiner differs on the examination as a whole."
    conclusion = series.conclusion or case.conclusion
    texts_by_kind = {"concurs": "The examiner concurs.", "differs": "The examiner differs."}
    return texts_by_kind.get(conclusion.kind, "") if conclusion else ""
