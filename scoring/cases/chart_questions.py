"""Extraction of questions from a series' charts, and detection of their question format."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

from scoring.cases.case import Attachment
from scoring.cases.series_records import QuestionEntry
from scoring.charts.formats.files import apply_setup_overrides
from scoring.charts.labels import (
    NON_QUESTION_KINDS,
    SCORED_KINDS,
    Channel,
    EventKind,
    normalize_question_labels,
)
from scoring.charts.measurement.measurement_table import list_relevant_labels
from scoring.charts.recording import Recording
from scoring.charts.setup import ChartSetup
from scoring.common.formatting import format_list
from scoring.series.formats import QuestionFormat, QuestionKind, load_formats
from scoring.series.scales import CHART_COUNTS, QUESTION_COUNTS
from scoring.tables.values import normalize_keyword

_RELEVANT_LABEL_PATTERN = re.compile(r"r*(\d+)r?")


class ChartFile(NamedTuple):
    """A chart's attachment, decoded recording and current setup."""

    attachment: Attachment
    recording: Recording
    setup: ChartSetup

    def with_overrides(
        self, kinds: Mapping[str, EventKind], channels: Mapping[str, Channel | None]
    ) -> ChartFile:
        return self._replace(
            setup=apply_setup_overrides(self.recording, self.setup, kinds, channels)
        )

    @property
    def number(self) -> int | None:
        """The chart number stated in the file, or None."""
        digits = re.match(r"[0-9]{1,9}", self.recording.chart)
        return int(digits[0]) if digits else None

    @property
    def questions(self) -> list[QuestionEntry]:
        """The questions in presentation order, with repeats and normalized labels (R1 for 2R1)."""
        kinds = self.setup.kinds
        events = [
            e
            for e in self.recording.events
            if kinds.get(e.label) not in (None, *NON_QUESTION_KINDS)
        ]
        scored_labels = [event.label for event in events if kinds[event.label] in SCORED_KINDS]
        names = dict(zip(scored_labels, normalize_question_labels(scored_labels), strict=True))
        return [
            QuestionEntry(
                names.get(event.label, event.label.upper()),
                cast(QuestionKind, kinds[event.label]),
                "" if event.text == event.label else event.text,
                event.reply,
            )
            for event in events
        ]

    @property
    def presentation_count(self) -> int:
        """The number of presentations: 1, unless every relevant question is repeated, as in
        DLST.
        """
        counts = Counter(
            question.label for question in self.questions if question.kind == "relevant"
        ).values()
        return max(counts) if min(counts, default=0) > 1 else 1


def collect_questions(charts: Sequence[ChartFile]) -> dict[str, QuestionEntry]:
    """Return the questions by label, joining differing texts or answers with " / "."""
    occurrences: dict[str, list[QuestionEntry]] = {}
    for occurrence in (question for chart in charts for question in chart.questions):
        occurrences.setdefault(occurrence.label, []).append(occurrence)
    return {
        label: QuestionEntry(
            label,
            group[0].kind,
            " / ".join(dict.fromkeys(question.text for question in group if question.text)),
            " / ".join(dict.fromkeys(question.answer for question in group if question.answer)),
        )
        for label, group in occurrences.items()
    }


def collect_relevant_labels(charts: Sequence[ChartFile]) -> list[str]:
    """Return the relevant question labels in numeric order."""
    questions = collect_questions(charts).items()
    return list_relevant_labels(
        [{label: question for label, question in questions if question.kind == "relevant"}]
    )


def normalize_relevant_label(label: str) -> str:
    """Return a comparison key that is equal for R5, 5R, r5 and 5(R)."""
    key = normalize_keyword(label)
    return f"r{match[1]}" if (match := _RELEVANT_LABEL_PATTERN.fullmatch(key)) else key


def get_unscorable_reason(charts: Sequence[ChartFile]) -> str:
    """Return the reason that `charts` fit no score sheet, or "" if they fit one."""
    relevant = collect_relevant_labels(charts)
    if len(relevant) not in QUESTION_COUNTS:
        description = f"{len(relevant)}: {format_list(relevant)}" if relevant else "none"
        return f"A score sheet has 2 to 4 relevant questions, and these charts have {description}."
    if unscorable_names := [
        chart.attachment.name for chart in charts if not collect_relevant_labels([chart])
    ]:
        return (
            f"{unscorable_names[0]} has no relevant question, so it has no place on the score "
            "sheet."
        )
    if (count := sum(chart.presentation_count for chart in charts)) > CHART_COUNTS[-1]:
        return f"A score sheet has at most 5 charts or presentations, and these are {count}."
    return ""


def detect_question_format(charts: Sequence[ChartFile]) -> QuestionFormat | None:
    """Return the format that matches the relevant labels and the first chart's sequence, or
    None.
    """
    labels = [normalize_relevant_label(label) for label in collect_relevant_labels(charts)]
    if len(labels) not in QUESTION_COUNTS:
        return None
    chart_kinds = {question.label: question.kind for question in charts[0].questions}.values()
    for question_format in load_formats().values():
        if len(
            labels
        ) not in question_format.question_counts or question_format.is_single_chart != (
            charts[0].presentation_count > 1
        ):
            continue
        for version in question_format.versions:
            format_kinds = [question.kind for question in version.list_questions(len(labels))]
            if (
                labels
                == [
                    normalize_relevant_label(label)
                    for label in version.list_relevant_labels(len(labels))
                ]
                and [k for k in chart_kinds if k in SCORED_KINDS]
                == [k for k in format_kinds if k in SCORED_KINDS]
                and ("symptomatic" in format_kinds or "symptomatic" not in chart_kinds)
            ):
                return question_format
    return None
