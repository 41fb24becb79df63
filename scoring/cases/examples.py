"""The fictional example cases that ship with the product."""

from copy import replace
from functools import cache
from typing import Any

from msgspec import Struct

from resources import RESOURCE_DIRECTORY
from scoring.cases.case import Case, CaseDetails, Conclusion, Series
from scoring.cases.conclusions import set_conclusion, set_relation
from scoring.cases.questions import list_questions, prefill_questions, set_question
from scoring.cases.series_records import ArtifactReason, RelationKind, SeriesRelation
from scoring.common.storage import read_json
from scoring.series.formats import load_formats
from scoring.series.named_protocols import find_default_options
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.sheet import Sheet

EXAMPLE_DETAILS: dict[str, Any] = {
    "location": "Invented location",
    "instrument": "Invented instrument",
    "examiner": "Invented examiner",
    "licence": "EXAMPLE-0",
    "agency": "Invented agency",
    "remarks": "This case is an invented example. It describes no real person or event.",
}


class ExampleSeries(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={
        "breakdown_question": "broken_down",
        "conclusion": "opinion",
        "order_count": "charts_asked",
        "protocol_options": "choice",
        "uses_format_protocol": "own_protocol",
    },
):
    name: str = "Series 1"
    format: str
    protocol_options: ProtocolOptions
    uses_format_protocol: bool = False
    """Whether to use the format's default protocol for the system and issue of `protocol_options`.
    """
    questions: dict[str, tuple[str, str]]
    """Text and answer by label. If unscored questions are included, the standard order applies."""
    order_count: int | None = None
    sheet: Sheet
    artifact_reasons: tuple[ArtifactReason, ...] = ()
    relation: RelationKind | None = None
    """The relation to the previous series."""
    breakdown_question: int | None = None
    conclusion: Conclusion | None = None

    def build_series(self) -> Series:
        options, count = self.protocol_options, len(self.sheet.labels)
        if self.uses_format_protocol:
            options = (
                find_default_options(
                    load_formats()[self.format], options.system, options.issue, count
                )
                or options
            )
        series = Series(
            name=self.name,
            format=self.format,
            protocol=resolve_protocol(options, count),
            sheet=self.sheet,
            has_begun=True,
            artifact_reasons=self.artifact_reasons,
        )
        if len(self.questions) > count:
            series = prefill_questions(series)
        for question in list_questions(series):
            text, answer = self.questions[question.label]
            series = set_question(
                series, question.label, replace(question, text=text, answer=answer)
            )
        return replace(series, orders=series.orders[: self.order_count])


class ExampleCase(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    details: CaseDetails
    series: tuple[ExampleSeries, ...]
    conclusion: Conclusion | None = None

    def build_case(self) -> Case:
        details = replace(self.details, **EXAMPLE_DETAILS)
        case = Case(
            details=details, series=tuple(example.build_series() for example in self.series)
        )
        for index, example in enumerate(self.series):
            if example.relation:
                previous_id = case.series[index - 1].id
                relation = SeriesRelation(
                    kind=example.relation,
                    series_id=previous_id,
                    question=example.breakdown_question,
                )
                case = set_relation(case, case.series[index], relation)
            case = set_conclusion(case, example.conclusion, case.series[index])
        return set_conclusion(case, self.conclusion)


@cache
def load_example_cases() -> dict[str, ExampleCase]:
    """Return the example score sheets with their questions, by display title."""
    return _read_examples("cases.json")


@cache
def load_example_examinations() -> dict[str, ExampleCase]:
    """Return the complete example examinations, from consent to conclusion, by title."""
    return _read_examples("examinations.json")


def _read_examples(name: str) -> dict[str, ExampleCase]:
    return read_json(
        RESOURCE_DIRECTORY / "examples" / name, dict[str, ExampleCase], "a list of examples"
    )
