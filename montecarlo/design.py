"""The test design (chart plan and lie count) for which accuracy is computed."""

from dataclasses import dataclass
from typing import override

from scoring.common.errors import InputError
from scoring.common.formatting import format_plural
from scoring.series.chart_terms import CHART_TERMS, ChartTerms
from scoring.series.scales import BASE_CHART_COUNT
from scoring.series.sheet import check_chart_count

DEFAULT_BASE_RATE = 0.5


@dataclass(frozen=True)
class Design:
    chart_count: int = BASE_CHART_COUNT
    is_fixed: bool = False
    """Whether all charts are always run.

    If false, charts after the third follow an inconclusive.
    """
    lie_count: int | None = None
    """The number of questions a deceptive examinee lies to, or None for all."""
    terms: ChartTerms = CHART_TERMS

    def __post_init__(self) -> None:
        check_chart_count(self.chart_count)

    @property
    def added_chart_count(self) -> int:
        return self.chart_count - BASE_CHART_COUNT

    @property
    def has_two_stages(self) -> bool:
        return self.added_chart_count > 0 and not self.is_fixed

    def resolve_lie_count(self, question_count: int) -> int:
        lie_count = question_count if self.lie_count is None else self.lie_count
        if not 1 <= lie_count <= question_count:
            raise InputError(
                f"A deceptive examinee lies to 1 to {question_count} of {question_count} "
                "questions, "
                f"not {lie_count}."
            )
        return lie_count

    @override
    def __str__(self) -> str:
        if not self.added_chart_count:
            template = self.terms.count_template
        else:
            template = (
                self.terms.fixed_count_template
                if self.is_fixed
                else self.terms.sequential_count_template
            )
        plan_text = template.format(count=self.chart_count)
        if self.lie_count is None:
            return plan_text
        lies_text = format_plural("one lie", "{count} lies", self.lie_count)
        return f"{plan_text}, {lies_text}"


def validate_base_rate(base_rate: float) -> None:
    if not 0 < base_rate < 1:
        raise InputError(
            f"The base rate is a share above 0 and below 1, such as .5; {base_rate:g} is not."
        )
