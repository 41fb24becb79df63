"""The examiner's conclusions, relations between series, and the primary result of a report."""

from copy import replace
from typing import NamedTuple

from scoring.cases.case import Case, Conclusion, ConclusionKind, Series
from scoring.cases.events import StoredResult
from scoring.cases.series_records import SeriesRelation
from scoring.common.errors import InputError
from scoring.common.formatting import format_signed
from scoring.series.result import Result
from scoring.series.rules import Outcome, get_outcome_abbreviation

WITHHOLDING_HEADLINES: dict[ConclusionKind, str] = {
    "countermeasures suspected": "Countermeasures suspected",
    "not cooperating": "Not cooperating",
    "terminated": "Terminated",
    "no opinion": "No opinion",
}
"""The headlines of the conclusion kinds that withhold a result, in order of precedence."""


class PrimaryResult(NamedTuple):
    """The result that a report shows first and that lists and statistics use."""

    outcome: Outcome | None
    """NO if a conclusion takes precedence; None if there is no result or the series disagree."""
    conclusion: Conclusion | None
    """The conclusion that takes precedence over the computed results, if any."""
    computed_results: tuple[Result | None, ...]
    """One result per series, which is always shown even if `conclusion` is set."""


def resolve_primary_result(case: Case, series: Series | None = None) -> PrimaryResult:
    """Return the primary result of `series`, or of the whole case if `series` is None.

    A withholding conclusion takes precedence over the computed result; "concurs" and "differs" do
    not. The examination's conclusion applies to every series. A series' conclusion also applies to
    the case, unless that series was retested and countermeasures are not suspected.
    """
    selected_series = (series,) if series else case.series
    computed = tuple(item.try_compute_result() for item in selected_series)
    if conclusion := find_withholding_conclusion(case, series):
        return PrimaryResult("NO", conclusion, computed)
    outcomes = (
        set(_compute_outcomes(selected_series))
        if series
        else {resolve_primary_result(case, s).outcome for s in selected_series}
    )
    return PrimaryResult(outcomes.pop() if len(outcomes) == 1 else None, None, computed)


def find_withholding_conclusion(case: Case, series: Series | None = None) -> Conclusion | None:
    """Return the highest-priority withholding conclusion, or None, without scoring any sheet."""
    selected_series = (series,) if series else case.series
    if not (case.conclusion or any(item.conclusion for item in selected_series)):
        return None
    relations = () if series else (item.relation for item in case.series)
    retested_ids = {
        relation.series_id for relation in relations if relation and relation.kind == "retest"
    }
    conclusions = [case.conclusion] + [
        item.conclusion
        for item in selected_series
        if item.conclusion
        and (item.id not in retested_ids or item.conclusion.kind == "countermeasures suspected")
    ]
    candidates = (
        conclusion
        for conclusion in conclusions
        if conclusion and conclusion.kind in WITHHOLDING_HEADLINES
    )
    return min(
        candidates,
        key=lambda conclusion: list(WITHHOLDING_HEADLINES).index(conclusion.kind),
        default=None,
    )


def compute_reportable_result(case: Case, series: Series) -> Result | None:
    """Return the result of `series`, or None if a withholding conclusion explains its absence.

    Raises `InputError` if there is neither.
    """
    return (
        series.try_compute_result()
        if find_withholding_conclusion(case, series)
        else series.compute_reportable_result()
    )


def get_recorded_result(case: Case, series: Series) -> StoredResult | None:
    """Return the finalized result if there is one, which avoids scoring, or else the computed
    one.
    """
    final_results = case.final.results if case.final else ()
    for item, result in zip(case.series, final_results, strict=False):
        if item is series:
            return result
    return series.compute_stored_result()


def summarize_result(case: Case, series: Series) -> str:
    """Return the primary result of `series` with its deciding score: "DI -10", "SR -5 on R2"."""
    conclusion, result = (
        find_withholding_conclusion(case, series),
        get_recorded_result(case, series),
    )
    result_text = ""
    if result:
        result_text = get_outcome_abbreviation(result.outcome, series.protocol.issue)
        if result.outcome != "NO":
            subtotals = dict(zip(series.sheet.labels, result.subtotals, strict=False))
            if result.decided_by in subtotals:
                result_text += (
                    f" {format_signed(subtotals[result.decided_by])} on {result.decided_by}"
                )
            else:
                result_text += f" {format_signed(sum(result.subtotals))}"
    if conclusion:
        return WITHHOLDING_HEADLINES[conclusion.kind] + (
            f" (computed: {result_text})" if result_text else ""
        )
    applicable_conclusion = series.conclusion or case.conclusion
    differs = applicable_conclusion and applicable_conclusion.kind == "differs"
    return (
        f"{result_text} (examiner differs)"
        if result_text and differs
        else result_text or "No result"
    )


def _compute_outcomes(series: tuple[Series, ...]) -> tuple[Outcome | None, ...]:
    return tuple(
        result.outcome if (result := item.try_compute_result()) else None for item in series
    )


def set_conclusion(case: Case, conclusion: Conclusion | None, series: Series | None = None) -> Case:
    """Return `case` with `conclusion` on `series` or on the examination; None withdraws it.

    A "concurs" or "differs" conclusion records the current outcomes, for `is_conclusion_outdated`.
    """
    if conclusion and conclusion.needs_result:
        outcomes = _compute_outcomes((series,) if series else case.series)
        if not any(outcomes):
            raise InputError("There is no computed result yet to concur with or differ from.")
        if set(outcomes) == {conclusion.outcome}:
            raise InputError("That is the computed result. Concur with it, or give another.")
        conclusion = replace(conclusion, computed_outcomes=outcomes)
    if series:
        return case.with_series(replace(series, conclusion=conclusion))
    return replace(case, conclusion=conclusion)


def is_conclusion_outdated(case: Case, series: Series | None = None) -> bool:
    """Return whether the outcomes have changed since the examiner concurred or differed."""
    conclusion = series.conclusion if series else case.conclusion
    if not (conclusion and conclusion.computed_outcomes):
        return False
    return conclusion.computed_outcomes != _compute_outcomes((series,) if series else case.series)


def set_relation(case: Case, series: Series, relation: SeriesRelation | None) -> Case:
    """Return `case` with `relation` set on `series`.

    Raises InputError if the relation is invalid.
    """
    changed = replace(series, relation=relation)
    if relation and not find_source_series(case, changed):
        raise InputError(
            f"{series.name} can follow only from an earlier series of this case. A breakdown, and "
            "nothing else, also names one of that series' relevant questions."
        )
    return case.with_series(changed)


def find_source_series(case: Case, series: Series) -> Series | None:
    """Return the earlier series that `series` relates to, or None if it or its question is
    missing.
    """
    if not (relation := series.relation):
        return None
    earlier = case.series[: [item.id for item in case.series].index(series.id)]
    source = next((item for item in earlier if item.id == relation.series_id), None)
    if source and relation.kind == "breakdown":
        return source if relation.question in range(len(source.sheet.labels)) else None
    return source if relation.question is None else None
