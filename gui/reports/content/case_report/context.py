"""The context and helpers shared by the sections of a case report."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from gui.reports.content.blocks import Block, Heading, Subheading
from montecarlo.assessment import Assessment
from scoring.cases.case import Case, Series
from scoring.cases.conclusions import compute_reportable_result
from scoring.cases.report_style import ReportLayout, ReportStyle, StandardText
from scoring.common.formatting import format_list
from scoring.series.result import Result

Blocks = Iterator[Block]
_MAX_LISTED_NAMES = 6


class ReportContext(NamedTuple):
    case: Case
    layout: ReportLayout
    wording: StandardText
    results: list[tuple[Series, Result | None]]

    @classmethod
    def from_case(cls, case: Case, style: ReportStyle) -> Self:
        results = [(series, compute_reportable_result(case, series)) for series in case.series]
        return cls(case, style.layout, style.standard_text, results)

    @property
    def has_multiple_series(self) -> bool:
        return len(self.results) > 1

    @property
    def assessments(self) -> list[tuple[Series, Assessment]]:
        """The series that have a result, each paired with its assessment."""
        base_rate = self.case.details.base_rate
        return [
            (series, Assessment(result, base_rate)) for series, result in self.results if result
        ]

    def format_prefix(self, series: Series) -> str:
        """Return the name of `series` as a line prefix, or "" if the case has one series."""
        return f"{series.name}: " if self.has_multiple_series else ""

    def build_subheading(self, *series: Series, min_space: float = 60) -> Block:
        return (
            Subheading(format_list([member.name for member in series]), min_space)
            if self.has_multiple_series
            else ""
        )


def format_series_names(series: list[Series]) -> str:
    """Return the names of `series` as a list, or their count above `_MAX_LISTED_NAMES`."""
    if len(series) > _MAX_LISTED_NAMES:
        return f"{len(series)} series"
    return format_list([member.name for member in series])


def with_heading(title: str, blocks: Iterable[Block], min_space: float = 70) -> Blocks:
    """Yield a heading followed by the non-empty `blocks`, or nothing if all are empty."""
    if nonempty_blocks := [
        block for block in blocks if not isinstance(block, str) or block.strip()
    ]:
        yield from (Heading(title, min_space), *nonempty_blocks)


def ensure_sentence_end(text: str) -> str:
    """Strip `text` and append a period unless it is empty or already ends a sentence."""
    text = text.strip()
    return text if not text or text.rstrip("\"')”’")[-1:] in ".?!" else f"{text}."
