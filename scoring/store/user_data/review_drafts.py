"""A reviewer's unlocked scores, stored in the user directory for crash recovery."""

from contextlib import suppress
from hashlib import sha256
from os.path import getmtime
from pathlib import Path

from msgspec import Struct, json

from scoring.cases.case import generate_id, get_current_time
from scoring.cases.history import index_scores_by_name, iter_score_changes
from scoring.cases.reviews import Checklist, Rescoring, ReviewKind, Verdict
from scoring.common.paths import get_user_directory
from scoring.common.storage import MEGABYTE, decode_json
from scoring.series.protocol import Protocol
from scoring.series.sheet import Sheet
from scoring.store.disk import read_private, write_private
from scoring.store.encryption.file_protection import find_private_copy_key
from scoring.tables.values import normalize_name


class ChartRequest(
    Struct, frozen=True, forbid_unknown_fields=True, rename={"was_granted": "given"}
):
    """A reviewer's request for another chart, with their sheet at that time."""

    was_granted: bool
    sheet: Sheet


class ReviewDraft(
    Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename={"was_resumed": "resumed"}
):
    kind: ReviewKind
    reviewer: str
    licence: str = ""
    agency: str = ""
    protocol: Protocol
    sheet: Sheet
    was_resumed: bool = False
    notes: str = ""
    requests: tuple[ChartRequest, ...] = ()

    @property
    def is_empty(self) -> bool:
        return self.sheet.is_blank and not self.notes.strip() and not self.requests

    def to_rescoring(self, obstacle: str = "") -> Rescoring:
        """Return the draft as locked scores.

        Raises `InputError` if there is no reviewer name, or neither a result nor an `obstacle`.
        """
        score_snapshots = (
            index_scores_by_name(request.sheet) for request in reversed(self.requests)
        )
        scores_at_request = {
            cell_key: cell for scores in score_snapshots for cell_key, cell in scores.items()
        }
        return Rescoring(
            id=generate_id(),
            reviewer=self.reviewer.strip(),
            licence=self.licence.strip(),
            agency=self.agency.strip(),
            locked_at=get_current_time(),
            protocol=self.protocol,
            sheet=self.sheet,
            unscorable_reason=obstacle.strip(),
            was_resumed=self.was_resumed,
            notes=self.notes.strip(),
            chart_requests=tuple(request.was_granted for request in self.requests),
            late_change_count=len(
                [*iter_score_changes(scores_at_request, index_scores_by_name(self.sheet))]
            ),
        )


class VerdictDraft(Struct, frozen=True, forbid_unknown_fields=True):
    """The form values of an unsigned verdict."""

    signer: str
    checklist: Checklist = Checklist()
    verdict: Verdict | None = None
    reasons: str = ""
    notes: str = ""


def _hash_for_file_name(text: str) -> str:
    """Return a short hash of `text`, an identifier or user name that is unsafe as a file name."""
    return sha256(text.encode(errors="replace")).hexdigest()[:20]


def _get_draft_path(subject_id: str, draft: ReviewDraft) -> Path:
    return (
        get_user_directory() / f"review-{_hash_for_file_name(subject_id)}"
        f"-{_hash_for_file_name(normalize_name(draft.reviewer))}.json"
    )


def save_draft(subject_id: str, draft: ReviewDraft, source_path: Path | None = None) -> None:
    """Save one reviewer's `draft` for the blind copy or series `subject_id` in `source_path`."""
    write_private(_get_draft_path(subject_id, draft), json.encode(draft), owner_path=source_path)


def _prepare_key(source_path: Path | None) -> None:
    """Derive the key for `source_path` in advance, because that can take seconds and block
    typing.
    """
    find_private_copy_key(source_path)


def load_drafts(subject_id: str, source_path: Path | None = None) -> list[ReviewDraft]:
    """Return the saved drafts for `subject_id`, most recent first."""
    _prepare_key(source_path)
    directory = get_user_directory()
    paths = sorted(
        directory.glob(f"review-{_hash_for_file_name(subject_id)}-*.json"),
        key=getmtime,
        reverse=True,
    )
    description = f"a readable unfinished review (it is in {directory})"
    return [
        decode_json(read_private(path, MEGABYTE), path.name, ReviewDraft, description)
        for path in paths
    ]


def delete_draft(subject_id: str, draft: ReviewDraft) -> None:
    with suppress(OSError):
        _get_draft_path(subject_id, draft).unlink()


def _get_verdict_path(review_id: str) -> Path:
    return get_user_directory() / f"review-verdict-{_hash_for_file_name(review_id)}.json"


def save_verdict_draft(review_id: str, draft: VerdictDraft, source_path: Path | None) -> None:
    """Save the verdict `draft` of the review `review_id` in the file `source_path`."""
    write_private(_get_verdict_path(review_id), json.encode(draft), owner_path=source_path)


def load_verdict_draft(review_id: str, source_path: Path | None) -> VerdictDraft | None:
    _prepare_key(source_path)
    if not (path := _get_verdict_path(review_id)).is_file():
        return None
    return decode_json(read_private(path, MEGABYTE), path.name, VerdictDraft, "an unsigned verdict")


def delete_verdict_draft(review_id: str) -> None:
    with suppress(OSError):
        _get_verdict_path(review_id).unlink()
