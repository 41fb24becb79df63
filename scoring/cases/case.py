"""The immutable case model: details, series and associated records.

A stored field's default is part of the file format and must not change: older files decode to it,
and fingerprints omit it.
"""

import datetime as dt
import os
from copy import replace
from typing import Annotated, Any, Literal, override

from msgspec import Meta, Struct, field
from msgspec.structs import asdict

from scoring.cases.events import Change, HistoryEvent, StoredResult
from scoring.cases.reviews import BlindCopyLink, Review, score_sheet_cached
from scoring.cases.series_records import (
    ArtifactReason,
    AutoscoreView,
    QuestionEntry,
    RecordedChart,
    SeriesRelation,
    remap_artifact_reasons,
)
from scoring.common.errors import InputError
from scoring.series.chart_terms import ChartTerms
from scoring.series.formats import get_chart_terms
from scoring.series.protocol import Protocol
from scoring.series.result import Result
from scoring.series.rules import Outcome
from scoring.series.scales import QUESTION_COUNTS
from scoring.series.sheet import Sheet, check_question_count

ExaminationKind = Literal["criminal", "pre-employment", "post-conviction", "other"]
ConclusionKind = Literal[
    "concurs",
    "differs",
    "no opinion",
    "terminated",
    "not cooperating",
    "countermeasures suspected",
    "other",
]
AttachmentKind = Literal["document", "chart", "printout"]
TruthState = Literal["deceptive", "truthful"]

MAX_SERIES_COUNT = 50
PRIVATE_FIELDS = frozenset({"private_notes"})
"""Fields whose text is never printed, exported, sent for review or recorded in the history."""


def generate_id() -> str:
    return os.urandom(16).hex()


def get_current_time() -> dt.datetime:
    """Return the current local time with its UTC offset, truncated to seconds."""
    return dt.datetime.now().astimezone().replace(microsecond=0)


class CaseDetails(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    number: str = ""
    date: dt.date | None = None
    examinee: str = ""
    purpose: str = ""
    location: str = ""
    instrument: str = ""
    examiner: str = ""
    licence: str = ""
    agency: str = ""
    base_rate: float = 0.5
    """The assumed proportion of deceptive examinees, used for PPV and NPV but not for results."""
    remarks: str = ""
    kind: ExaminationKind | None = None
    requester: str = ""
    birth_date: dt.date | None = None
    identifier: str = ""
    """The examinee's identifier, such as an applicant or offender number."""
    start_time: dt.time | None = None
    end_time: dt.time | None = None
    """Both times are local. An `end_time` before `start_time` is on the next day."""
    consent: str = ""
    suitability: str = ""
    case_facts: str = ""
    pretest: str = ""
    posttest: str = ""
    admissions: str = ""
    private_notes: str = ""

    def __post_init__(self) -> None:
        if not 0 <= self.base_rate <= 1:
            raise InputError(f"A base rate is a share from 0 to 1; {self.base_rate:g} is not.")

    @property
    def duration_minutes(self) -> int | None:
        """The duration of the examination, or None if either time is missing."""
        start, end = self.start_time, self.end_time
        if start is None or end is None:
            return None
        return (60 * (end.hour - start.hour) + end.minute - start.minute) % (24 * 60)


class Question(Struct, frozen=True, forbid_unknown_fields=True):
    text: str = ""
    answer: str = ""


class Conclusion(
    Struct,
    frozen=True,
    omit_defaults=True,
    forbid_unknown_fields=True,
    rename={"computed_outcomes": "given_on"},
):
    """The examiner's conclusion, on a series or the whole examination. See `conclusions`."""

    kind: ConclusionKind
    reason: str = ""
    outcome: Literal["DI", "NDI", "INC"] | None = None
    """The examiner's own outcome, optional and only for the kind "differs"."""
    computed_outcomes: tuple[Outcome | None, ...] = ()
    """The computed outcomes, one per series, at the time of the conclusion."""

    def __post_init__(self) -> None:
        if self.kind != "concurs" and not self.reason.strip():
            raise InputError("An examiner's opinion needs a reason.")
        if self.outcome and self.kind != "differs":
            raise InputError("Only an examiner who differs gives a result of their own.")

    @property
    def needs_result(self) -> bool:
        """Whether the conclusion refers to a computed result, and so cannot replace one."""
        return self.kind in ("concurs", "differs")

    @override
    def __str__(self) -> str:
        return f"{self.kind.capitalize()}. {self.reason}".rstrip()


class ProtocolChange(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={"previous_protocol": "before", "timestamp": "when", "user_name": "who"},
):
    """A protocol that was replaced after scoring began."""

    timestamp: dt.datetime
    user_name: str
    previous_protocol: Protocol
    outcome: Outcome | None
    """The previous protocol's outcome at the time of the change; None if the sheet was incomplete.
    """


class Series(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={"autoscore_views": "early_looks", "conclusion": "opinion", "has_begun": "begun"},
):
    id: str = field(default_factory=generate_id)
    name: str = "Series 1"
    format: str = ""
    questions: tuple[Question, ...] = ()
    """The question texts in the order of the sheet's labels. Trailing ones may be omitted."""
    protocol: Protocol
    sheet: Sheet
    conclusion: Conclusion | None = None
    has_begun: bool = False
    """Whether a score was ever entered, even if the sheet has been cleared since."""
    protocol_changes: tuple[ProtocolChange, ...] = ()
    import_notices: tuple[str, ...] = ()
    """Notices from importing the scores, such as a wrong written total."""
    other_questions: tuple[QuestionEntry, ...] = ()
    """The unscored questions."""
    orders: tuple[tuple[str, ...], ...] = ()
    """The labels in presentation order for each chart; empty if not recorded."""
    artifact_reasons: tuple[ArtifactReason, ...] = ()
    relation: SeriesRelation | None = None
    charts: tuple[RecordedChart, ...] = ()
    """The recorded charts in chronological order."""
    autoscore_views: tuple[AutoscoreView, ...] = ()
    """The recorded views of the automatic scores. Undo never removes one."""

    def __post_init__(self) -> None:
        if len(self.questions) > QUESTION_COUNTS[-1]:
            check_question_count(len(self.questions))

    @property
    def terms(self) -> ChartTerms:
        return get_chart_terms(self.format)

    def compute_result(self) -> Result:
        """Score the sheet. Raises `InputError` if it is incomplete or invalid."""
        return score_sheet_cached(self.sheet, self.protocol, self.terms)

    def compute_reportable_result(self) -> Result | None:
        """Return the result, or None if the examiner's conclusion replaces a missing one.

        Raises `InputError` if there is neither.
        """
        try:
            return self.compute_result()
        except InputError as error:
            if self.conclusion and not self.conclusion.needs_result:
                return None
            raise InputError(f"{self.name}: {error}") from error

    def try_compute_result(self) -> Result | None:
        try:
            return self.compute_result()
        except InputError:
            return None

    def compute_stored_result(self) -> StoredResult | None:
        result = self.try_compute_result()
        return StoredResult.from_result(result) if result else None

    def get_question(self, index: int) -> Question:
        return self.questions[index] if index < len(self.questions) else Question()

    def with_revision(
        self, user_name: str, *, sheet: Sheet | None = None, protocol: Protocol | None = None
    ) -> Series:
        """Return a copy with `sheet` or `protocol`, recording a protocol change after scoring
        began.

        All changes of scores or protocol must use this method.
        """
        sheet = sheet or self.sheet
        protocol = (protocol or self.protocol).with_question_count(len(sheet.labels))
        has_begun = self.has_begun or not self.sheet.is_blank
        changes = self.protocol_changes
        if has_begun and _get_decision_fields(protocol) != _get_decision_fields(self.protocol):
            result = self.try_compute_result()
            outcome = result.outcome if result else None
            changes += (
                ProtocolChange(
                    timestamp=get_current_time(),
                    user_name=user_name,
                    previous_protocol=self.protocol,
                    outcome=outcome,
                ),
            )
        return replace(
            self,
            sheet=sheet,
            protocol=protocol,
            has_begun=has_begun or not sheet.is_blank,
            protocol_changes=changes,
            orders=_relabel_orders(self.orders, self.sheet.labels, sheet.labels),
            artifact_reasons=remap_artifact_reasons(self.artifact_reasons, sheet),
        )


def _relabel_orders(
    orders: tuple[tuple[str, ...], ...], old_labels: tuple[str, ...], new_labels: tuple[str, ...]
) -> tuple[tuple[str, ...], ...]:
    """Return `orders` with relevant questions relabeled, and removed questions dropped."""
    renamed = dict.fromkeys(old_labels, "") | dict(zip(old_labels, new_labels, strict=False))
    return tuple(
        tuple(filter(None, map(renamed.get, order, order, strict=True))) for order in orders
    )


def _get_decision_fields(protocol: Protocol) -> tuple[object, ...]:
    names = ("system", "issue", "rule", "cutscores", "reference", "usability_rule")
    return tuple(getattr(protocol, name) for name in names)


class Attachment(Struct, frozen=True, kw_only=True, weakref=True, forbid_unknown_fields=True):
    """A file attached to the case. The store holds its bytes under `sha256`."""

    name: str
    sha256: Annotated[str, Meta(pattern="^[0-9a-f]{64}$", max_length=64)]
    size: Annotated[int, Meta(ge=0)]
    """The size in bytes."""
    kind: AttachmentKind = "document"


class CaseContent(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The part of a case that finalization locks and an amendment preserves."""

    details: CaseDetails = CaseDetails()
    series: tuple[Series, ...]
    attachments: tuple[Attachment, ...] = ()
    conclusion: Conclusion | None = None
    """The conclusion on the examination as a whole."""

    def __post_init__(self) -> None:
        if not 1 <= len(self.series) <= MAX_SERIES_COUNT:
            raise InputError(
                f"A case has 1 to {MAX_SERIES_COUNT} series, not {len(self.series):,}."
            )
        if len({series.id for series in self.series}) < len(self.series):
            raise InputError("Two series of the case have the same identifier.")

    @property
    def content(self) -> dict[str, Any]:
        """The `CaseContent` fields, as keyword arguments for `replace` or `Case`."""
        return {name: getattr(self, name) for name in CaseContent.__struct_fields__}


class Finalization(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={"timestamp": "when", "user_name": "who"},
):
    """The record of a case's finalization. In file format 1 it has form 1 and no results."""

    timestamp: dt.datetime
    user_name: str
    form: Literal[1, 2] = 1
    results: tuple[StoredResult | None, ...] = ()
    """One result per series; None where the examiner's conclusion replaces it."""
    fingerprint: str


class Amendment(
    CaseContent, frozen=True, kw_only=True, rename={"timestamp": "when", "user_name": "who"}
):
    """The reopening of a final case, with a full copy of the replaced version."""

    timestamp: dt.datetime
    user_name: str
    reason: str
    final: Finalization

    @override
    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.reason.strip():
            raise InputError("An amendment needs a reason.")


class GroundTruth(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={"series_id": "series", "timestamp": "when", "user_name": "who"},
):
    """The ground truth of one series, confirmed later by evidence independent of the test."""

    series_id: str
    state: TruthState
    basis: str
    timestamp: dt.datetime
    user_name: str

    def __post_init__(self) -> None:
        if not self.basis.strip():
            raise InputError("Say how the ground truth was confirmed.")


class Case(CaseContent, frozen=True, kw_only=True):
    """The case content, its finalizations, and the records that can be added after finalization."""

    id: str = field(default_factory=generate_id)
    final: Finalization | None = None
    amendments: tuple[Amendment, ...] = ()
    truths: tuple[GroundTruth, ...] = ()
    reviews: tuple[Review, ...] = ()
    blind_copies: tuple[BlindCopyLink, ...] = ()
    history: tuple[HistoryEvent, ...] = ()

    @property
    def version(self) -> int:
        """The version number: 1 for the original, plus 1 per amendment."""
        return len(self.amendments) + 1

    @property
    def versions(self) -> list[Case]:
        """All versions, from the oldest to this one."""
        return [self.get_version(version) for version in range(1, self.version + 1)]

    @property
    def all_attachments(self) -> tuple[Attachment, ...]:
        """The attachments of all versions, whose bytes must all be retained."""
        earlier = (
            attachment for amendment in self.amendments for attachment in amendment.attachments
        )
        return (*earlier, *self.attachments)

    def get_version(self, version: int) -> Case:
        """Return the case as finalized in `version`, for reading or printing."""
        if version == self.version:
            return self
        earlier = self.amendments[version - 1]
        amendments = self.amendments[: version - 1]
        return type(self)(id=self.id, final=earlier.final, amendments=amendments, **earlier.content)

    def find_truth(self, series: Series) -> GroundTruth | None:
        return next((truth for truth in self.truths if truth.series_id == series.id), None)

    def with_series(self, changed: Series) -> Case:
        """Return a copy in which `changed` replaces the series with the same ID."""
        series = tuple(changed if series.id == changed.id else series for series in self.series)
        return replace(self, series=series)

    def with_details(self, **changes: Any) -> Case:
        return replace(self, details=replace(self.details, **changes))

    def append_history(self, user_name: str, *changes: Change | str) -> Case:
        """Return a copy with `changes` appended to the history. A string is recorded as a note."""
        timestamp = get_current_time()
        normalized = (
            Change(note=change) if isinstance(change, str) else change for change in changes
        )
        events = tuple(
            HistoryEvent(timestamp=timestamp, user_name=user_name, **asdict(change))
            for change in normalized
        )
        return replace(self, history=self.history + events)
