"""Naming of new series, and creation of sub-tests, retests and breakdowns."""

import itertools
from collections.abc import Sequence
from copy import replace

from scoring.cases.case import Question, Series
from scoring.cases.reuse import copy_unscored_series
from scoring.cases.series_records import SeriesRelation
from scoring.series.protocol import Protocol
from scoring.series.sheet import create_blank_sheet


def generate_series_name(existing_series: Sequence[Series], preferred_number: str = "") -> str:
    """Return an unused name such as "Series 2", trying `preferred_number` first."""
    numbers = itertools.chain(
        filter(None, [preferred_number.lstrip("0")]), itertools.count(len(existing_series) + 1)
    )
    names = (f"Series {number}" for number in numbers)
    return next(name for name in names if all(name != series.name for series in existing_series))


def create_retest(series: Series) -> Series:
    """Return a series with the same questions and protocol, and no scores or answers."""
    (retest,) = copy_unscored_series((series,))
    return replace(retest, relation=SeriesRelation(kind="retest", series_id=series.id))


def create_sub_test(series: Series) -> Series:
    """Return a series with the same format and protocol, and no relevant question text."""
    relation = SeriesRelation(kind="sub-test", series_id=series.id)
    return replace(create_retest(series), questions=(), relation=relation)


def create_breakdown(
    series: Series,
    question_index: int,
    format_name: str,
    labels: tuple[str, ...],
    protocol: Protocol,
) -> Series:
    """Return a series in `format_name` that starts with the text of question `question_index`."""
    return Series(
        format=format_name,
        questions=(Question(series.get_question(question_index).text),),
        protocol=protocol,
        sheet=create_blank_sheet(labels, series.sheet.level, sensors=series.sheet.sensors),
        relation=SeriesRelation(kind="breakdown", series_id=series.id, question=question_index),
    )


def find_lowest_question(series: Series) -> int:
    """Return the index of the lowest subtotal, the default for a breakdown, or 0 without a
    result.
    """
    result = series.try_compute_result()
    return result.subtotals.index(min(result.subtotals)) if result else 0


def list_failed_questions(series: Series) -> list[int]:
    """Return the indexes of the DI questions, lowest subtotal first; empty unless the rule is
    SSR.
    """
    result = series.try_compute_result()
    if result is None or result.protocol.rule != "ssr":
        return []
    failed = (index for index, outcome in enumerate(result.question_outcomes) if outcome == "DI")
    return sorted(failed, key=lambda index: result.subtotals[index])
