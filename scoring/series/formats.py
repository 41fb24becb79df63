"""Question formats: their questions, the order on each chart, and their applicable rules."""

import re
from collections import deque
from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

from msgspec import Struct

from resources import RESOURCE_DIRECTORY
from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.common.storage import read_json
from scoring.series.chart_terms import CHART_TERMS, PRESENTATION_TERMS, ChartTerms
from scoring.series.reshape import count_charts
from scoring.series.rules import RULES, Issue, Rule
from scoring.series.scales import BASE_CHART_COUNT, QUESTION_COUNTS
from scoring.series.sheet import Sheet

QuestionKind = Literal[
    "neutral", "introductory", "sacrifice", "symptomatic", "comparison", "relevant"
]
QUESTION_KIND_NAMES: dict[QuestionKind, str] = {
    "neutral": "Neutral",
    "introductory": "Introductory",
    "sacrifice": "Sacrifice relevant",
    "symptomatic": "Symptomatic",
    "comparison": "Comparison",
    "relevant": "Relevant",
}
_KIND_BY_PREFIX: dict[str, QuestionKind] = {
    "N": "neutral",
    "I": "introductory",
    "SA": "sacrifice",
    "SY": "symptomatic",
    "C": "comparison",
    "R": "relevant",
}
"""The question kind for each label prefix in `formats.json`."""


class FormatQuestion(NamedTuple):
    label: str
    kind: QuestionKind


class FormatVersion(
    Struct,
    frozen=True,
    eq=False,
    forbid_unknown_fields=True,
    rename={"first_chart_orders": "first_charts", "rotating_kinds": "rotating"},
):
    """A variant of a format's question labels and order."""

    id: str
    name: str
    rotating_kinds: tuple[QuestionKind, ...]
    first_chart_orders: dict[int, str]
    """The space-separated labels on the first chart, by the number of relevant questions."""
    fourth_presentation: str = ""
    """The labels of the optional fourth presentation, for a single-chart format."""

    def list_questions(self, relevant_count: int) -> tuple[FormatQuestion, ...]:
        """Return the distinct questions in order of first presentation."""
        labels = dict.fromkeys(self.first_chart_orders[relevant_count].split())
        return tuple(
            FormatQuestion(label, _KIND_BY_PREFIX[label.rstrip("0123456789")]) for label in labels
        )

    def list_relevant_labels(self, relevant_count: int) -> tuple[str, ...]:
        return tuple(
            label for label, kind in self.list_questions(relevant_count) if kind == "relevant"
        )

    def build_chart_orders(
        self, relevant_count: int, presentation_count: int = BASE_CHART_COUNT
    ) -> tuple[tuple[str, ...], ...]:
        """Return the label order of each chart. Each rotating kind shifts one position per chart.

        DLST returns a single chart, on which a label occurs once per presentation.
        """
        if self.fourth_presentation:
            extra_labels = self.fourth_presentation if presentation_count > BASE_CHART_COUNT else ""
            return ((*self.first_chart_orders[relevant_count].split(), *extra_labels.split()),)
        questions = self.list_questions(relevant_count)
        orders = []
        for chart_index in range(presentation_count):
            queues = {kind: deque(n for n, k in questions if k == kind) for _, kind in questions}
            for kind in self.rotating_kinds:
                queues[kind].rotate(-chart_index)
            orders.append(tuple(queues[kind].popleft() for _, kind in questions))
        return tuple(orders)


class DefaultProtocols(
    Struct,
    frozen=True,
    forbid_unknown_fields=True,
    rename={"protocol_names": "protocols", "question_counts": "questions"},
):
    """A format's default published protocols, one per scale, for an issue and question counts."""

    issue: Issue
    protocol_names: tuple[str, ...]
    question_counts: tuple[int, ...] = tuple(QUESTION_COUNTS)


class QuestionFormat(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={
        "default_protocols": "starts",
        "is_single_chart": "one_chart",
        "protocol_name": "protocol",
        "question_counts": "questions",
        "requires_issue": "needs_issue",
    },
):
    """A question format. The first items of `issues` and `versions` are the defaults."""

    id: str
    name: str
    """The name that case files store and fingerprint. It must not change."""
    aliases: tuple[str, ...] = ()
    labels: tuple[str, ...]
    """The labels of the relevant questions in the default version."""
    question_counts: tuple[int, ...]
    """The allowed numbers of relevant questions."""
    issues: tuple[Issue, ...]
    requires_issue: bool = False
    """Whether the issue type has no default, because both types are common."""
    is_single_chart: bool = False
    """Whether all presentations are on one chart."""
    rules: tuple[Rule, ...]
    protocol_name: str = ""
    """The name of the federal protocol designed for the format; empty if there is none."""
    default_protocols: tuple[DefaultProtocols, ...] = ()
    versions: tuple[FormatVersion, ...] = ()

    def list_applicable_rules(self, issue: Issue) -> tuple[Rule, ...]:
        if issue == "single":
            return self.rules
        other_rules = (
            rule for rule in self.rules if RULES[rule].allows_multiple_issues and rule != "ssr"
        )
        return ("ssr", *other_rules)

    def check_question_count(self, question_count: int) -> None:
        if question_count not in self.question_counts:
            counts = format_list([str(count) for count in self.question_counts], "or")
            raise InputError(
                f"The {self.name} format has {counts} relevant questions, not {question_count}."
            )

    def find_version(self, labels: Sequence[str]) -> FormatVersion:
        """Return the version whose relevant questions have `labels`, or else the default
        version.
        """
        self.check_question_count(len(labels))
        matches = (v for v in self.versions if v.list_relevant_labels(len(labels)) == tuple(labels))
        return next(matches, self.versions[0])


OTHER_FORMAT = QuestionFormat(
    id="other",
    name="",
    labels=(),
    question_counts=tuple(QUESTION_COUNTS),
    issues=("single", "multiple"),
    rules=tuple(RULES),
)
"""The placeholder for any format that is not built in. It has no protocol or questions."""


@cache
def load_formats() -> dict[str, QuestionFormat]:
    """Return the built-in formats, keyed by the name that a series stores."""
    formats = read_json(
        RESOURCE_DIRECTORY / "formats.json", list[QuestionFormat], "a list of formats"
    )
    return {question_format.name: question_format for question_format in formats}


def get_chart_terms(format_name: str) -> ChartTerms:
    """Return the terms for the repetitions of `format_name`: charts or presentations."""
    return (
        PRESENTATION_TERMS
        if load_formats().get(format_name, OTHER_FORMAT).is_single_chart
        else CHART_TERMS
    )


def get_chart_count_error(format_name: str, sheet: Sheet) -> str:
    """Return a message if `sheet` has more charts than `format_name` allows; otherwise empty."""
    terms = get_chart_terms(format_name)
    exceeds_limit = any(
        cell is not None and index.chart >= terms.max_count for index, cell in sheet.iter_cells()
    )
    if not exceeds_limit and (sheet.stated_chart_count or 0) <= terms.max_count:
        return ""
    return (
        f"The {format_name} format has at most "
        f"{terms.count_template.format(count=terms.max_count)}, and this sheet "
        f"has {count_charts(sheet)}. Check the format and the sheet."
    )


def _normalize_name(name: str) -> str:
    normalized = re.sub(r"[\W_]|questions?$|format$", "", name.strip().casefold())
    return normalized.replace("4", "four").replace("3", "three")


def find_format(name: str) -> QuestionFormat:
    """Return the format called `name`, ignoring case, spaces and hyphens, or raise InputError."""
    for candidate in load_formats().values():
        if _normalize_name(name) in map(_normalize_name, (candidate.name, *candidate.aliases)):
            return candidate
    names = format_list([candidate.id for candidate in load_formats().values()], "or")
    raise InputError(f'"{name}" is not a known format. Choose {names}.')
