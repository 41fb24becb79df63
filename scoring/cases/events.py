"""History events as structured data, formatted as text only for display."""

import datetime as dt
from contextlib import suppress
from typing import Literal, Self, override

import msgspec
from msgspec import Struct

from scoring.common.dates import format_date, format_time
from scoring.common.formatting import format_plural, format_signed
from scoring.series.chart_terms import CHART_TERMS, PRESENTATION_TERMS, ChartTerms
from scoring.series.protocol import Protocol
from scoring.series.result import Result
from scoring.series.rules import Issue, Outcome, get_outcome_abbreviation
from scoring.series.scales import SENSOR_NAMES, Sensor
from scoring.series.sheet import Cell, format_cell

_Scalar = str | int | float | bool | None
HistoryValue = _Scalar | tuple[_Scalar | tuple[_Scalar, ...], ...]
ChangeKind = Literal[
    "note",
    "first saved",
    "imported",
    "entered",
    "cleared",
    "changed",
    "extended",
    "private",
    "series added",
    "series removed",
    "series reordered",
    "listed",
    "unlisted",
    "protocol",
    "protocol restored",
    "scores changed",
    "scores entered",
    "result",
    "finalized",
    "amended",
    "truth recorded",
    "truth withdrawn",
    "blind copy",
    "review locked",
    "review joined",
    "review signed",
    "review answered",
    "review voided",
    "assigned",
    "copy withdrawn",
    "chart added",
    "chart removed",
    "artifact marked",
    "artifact unmarked",
    "reaction moved",
    "reaction put back",
    "early look",
    "look",
]

_MESSAGE_TEMPLATES: dict[ChangeKind, str] = {
    "note": "{note}",
    "first saved": "First saved.",
    "imported": "Scores imported from {item}.",
    "entered": '{field} entered: "{new}".',
    "cleared": '{field} cleared. It was "{old}".',
    "changed": '{field} changed from "{old}" to "{new}".',
    "extended": 'added to the {field}: "{new}".',
    "private": "{field} changed.",
    "series added": "{item} added: {result}, under {protocol}.",
    "series removed": "{item} removed. It was {result}, under {protocol}.",
    "series reordered": "the series were put in another order: {new}.",
    "listed": '{field}: "{item}" added.',
    "unlisted": '{field}: "{item}" removed.',
    "protocol": 'protocol changed from "{old_protocol}" to "{new_protocol}".',
    "protocol restored": "protocol changed and changed back.",
    "result": "now {result}; it was {old_result}.",
    "finalized": "Version {item} finalized. Fingerprint {new}.",
    "amended": "Amended, beginning version {item}: {new}",
    "truth recorded": "ground truth recorded as {item} ({new}).",
    "truth withdrawn": "ground truth withdrawn. It was {item}.",
    "blind copy": "blind copy written.",
    "review locked": "{field} review by {item} locked.",
    "review joined": "{field} review by {item} joined.",
    "review signed": '{field} review by {item} signed off by {old} as "{new}".',
    "review answered": "the verdict on the review by {item} answered by {old}: {new}",
    "review voided": "{field} review by {item} voided by {old}: {new}",
    "assigned": "blind copy {new} sent to {item}.",
    "copy withdrawn": "blind copy {new} withdrawn.",
    "chart added": "the recording of chart {item} was added.",
    "chart removed": "the recording of chart {item} was removed.",
    "artifact marked": 'artifact marked on chart {item}, from {old}: "{new}".',
    "artifact unmarked": 'artifact mark removed from chart {item}. It was from {old}: "{new}".',
    "reaction moved": "the {field} reaction on chart {item} was placed by hand, from {new}.",
    "reaction put back": "the {field} reaction on chart {item} is no longer placed from {old}.",
    "look": "{item} looked at the automatic scores, with the sheet complete.",
}
_FIELD_NAMES = {
    "details.number": "case number",
    "details.licence": "license",
    "details.kind": "kind of examination",
    "details.birth_date": "date of birth",
    "details.pretest": "pre-test",
    "details.posttest": "post-test",
    "orders": "order of the questions",
    "other_questions.text": "wording of {item}",
    "other_questions.answer": "answer to {item}",
    "questions.text": "wording of {item}",
    "questions.answer": "answer to {item}",
    "opinion.kind": "examiner's opinion",
    "opinion.reason": "reason for the examiner's opinion",
    "opinion.outcome": "examiner's own result",
    "opinion.given_on": "computed result behind the opinion",
    "conclusion.kind": "conclusion on the examination",
    "conclusion.reason": "reason for the conclusion",
    "conclusion.outcome": "examiner's own result",
    "conclusion.given_on": "computed results behind the conclusion",
    "artifact_reason": "reason for the artifact at {item}",
    "follows_from": "earlier series that it follows from",
    "relation.kind": "relation",
    "sheet.charts": "charts",
    "sheet.presentations": "presentations",
    "charts.channels": "channels of chart {item}",
    "charts.kinds": "kinds of question on chart {item}",
    "charts.eda_high_passed": "EDA filtering by the instrument on chart {item}",
    "charts.number": "number of a recorded chart",
    "sheet.level": "level of the scores",
    "sheet.labels": "question labels",
    "attachments.sha256": "SHA-256 of {item}",
}
"""Display names of fields. Any other field's name is derived from its key."""


class StoredResult(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A snapshot of a result, stored so that it need not be recomputed."""

    outcome: Outcome
    issue: Issue
    subtotals: tuple[int, ...]
    questions: tuple[Outcome, ...]
    charts: int
    decided_by: str | None

    @classmethod
    def from_result(cls, result: Result) -> Self:
        return cls(
            outcome=result.outcome,
            issue=result.protocol.issue,
            subtotals=result.subtotals,
            questions=result.question_outcomes,
            charts=result.chart_count,
            decided_by=result.deciding_label,
        )

    @override
    def __str__(self) -> str:
        subtotals, total = (
            ", ".join(map(format_signed, self.subtotals)),
            format_signed(sum(self.subtotals)),
        )
        return (
            f"{get_outcome_abbreviation(self.outcome, self.issue)} (subtotals {subtotals}; "
            f"total {total})"
        )


ScoringStatus = StoredResult | Literal["not scored", "partly scored"]


class ScoreChange(Struct, frozen=True, forbid_unknown_fields=True):
    """A change to one cell. `chart` is 1-based, and None for a subtotal."""

    chart: int | None
    sensor: Sensor | None
    label: str
    old: Cell
    new: Cell

    def format_message(self, terms: ChartTerms) -> str:
        chart = (
            f"{terms.name_template.format(number=self.chart)}, " if self.chart else "Subtotal of "
        )
        sensor = f"{SENSOR_NAMES[self.sensor]}, " if self.sensor else ""
        old, new = format_cell(self.old), format_cell(self.new) or "blank"
        return f"{chart}{sensor}{self.label} from {old} to {new}"


class Change(
    Struct,
    frozen=True,
    kw_only=True,
    omit_defaults=True,
    forbid_unknown_fields=True,
    rename={"is_single_chart": "one_chart"},
):
    """One difference between two saves. `str` formats it as a sentence."""

    kind: ChangeKind = "note"
    note: str = msgspec.field(default="", name="what")
    """Preformatted text, as in all events of file format 1."""
    series: str = ""
    """The series name at the time of the change."""
    field: str = ""
    """The dotted path of stored keys, such as "details.number"."""
    item: str = ""
    """The affected item: a question label, file name, version or reviewer."""
    old: HistoryValue = None
    new: HistoryValue = None
    protocols: tuple[Protocol, ...] = ()
    results: tuple[ScoringStatus, ...] = ()
    """The previous value, if any, then the new one; `protocols` has the same order."""
    scores: tuple[ScoreChange, ...] = ()
    is_single_chart: bool = False
    """Whether the sheet's charts were presentations on one chart."""

    @override
    def __str__(self) -> str:
        protocols = [f"{p}, {p.issue} issue, {p.reference_name}" for p in self.protocols] or [""]
        if len({protocol.usability_rule for protocol in self.protocols}) > 1:
            protocols[-1] += ", with another rule for a usable presentation"
        results = self.results or ("",)
        text = self._format_score_message() or _MESSAGE_TEMPLATES[self.kind].format(
            note=self.note,
            field=self._format_field_name(),
            item=self.item,
            old=self._format_field_value(self.old),
            new=self._format_field_value(self.new),
            protocol=self.protocols[-1] if self.protocols else "",
            old_protocol=protocols[0],
            new_protocol=protocols[-1],
            old_result=results[0],
            result=results[-1],
        )
        if self.series:
            return f"{self.series}: {text}"
        return text if self.note else text[:1].upper() + text[1:]

    def _format_score_message(self) -> str:
        """Return the message of an event that counts scores, or "" for any other kind."""
        count = self.new if isinstance(self.new, int) else len(self.scores)
        if self.kind == "scores entered":
            return format_plural("{count} score entered.", "{count} scores entered.", count)
        if self.kind == "scores changed":
            terms = PRESENTATION_TERMS if self.is_single_chart else CHART_TERMS
            scores = "; ".join(change.format_message(terms) for change in self.scores)
            return format_plural(
                "{count} score changed: {scores}.",
                "{count} scores changed: {scores}.",
                count,
                scores=scores,
            )
        if self.kind == "early look":
            return format_plural(
                "{who} looked at the automatic scores early, with {count} score entered.",
                "{who} looked at the automatic scores early, with {count} scores entered.",
                count,
                who=self.item,
            )
        return ""

    def _format_field_value(self, value: HistoryValue) -> str:
        with suppress(ValueError):
            if self.field in ("details.date", "details.birth_date"):
                return format_date(dt.date.fromisoformat(str(value)))
            if self.field in ("details.start_time", "details.end_time"):
                return format_time(dt.time.fromisoformat(str(value)))
        return _format_value(value)

    def _format_field_name(self) -> str:
        if self.field in _FIELD_NAMES:
            return _FIELD_NAMES[self.field].format(item=self.item)
        name = self.field.removeprefix("details.").replace(".", " ").replace("_", " ")
        return f"{name} ({self.item})" if self.item and "." in self.field else name


class HistoryEvent(
    Change, frozen=True, kw_only=True, rename={"timestamp": "when", "user_name": "who"}
):
    """A change in a case's history, with its timestamp and user name."""

    timestamp: dt.datetime
    user_name: str

    @property
    def description(self) -> str:
        return str(self)


def _format_value(value: HistoryValue) -> str:
    if not isinstance(value, tuple):
        return "none" if value is None else str(value)
    return ("; " if value and isinstance(value[0], tuple) else ", ").join(map(_format_value, value))
