"""The record sections of a case report: reviews, attachments, seal, amendments, signatures."""

from gui.reports.content.blocks import (
    Heading,
    KeyValueList,
    SealedBlocks,
    Signatures,
    SmallPrint,
    Subheading,
)
from gui.reports.content.case_report.context import Blocks, ReportContext, with_heading
from gui.reports.content.case_summary import describe_protocols
from gui.reports.content.marked_scores import MARKED_SCORES_NOTICE, describe_marked_scores
from gui.reports.content.review.summary import SCORES_UNCHANGED_NOTE, build_reviews_table
from scoring.cases.case import AttachmentKind, Case, Series
from scoring.cases.conclusions import WITHHOLDING_HEADLINES, find_withholding_conclusion
from scoring.cases.events import Change
from scoring.cases.finalization import SupersededCase, describe_finalization_status
from scoring.cases.fingerprint import (
    FINGERPRINT_GUARANTEE_TEXT,
    FINGERPRINT_LIMITS_TEXT,
    find_altered_versions,
    format_fingerprint,
)
from scoring.cases.history import format_scoring_status, iter_changes
from scoring.cases.protocol_changes import describe_protocol_change
from scoring.common.dates import format_timestamp
from scoring.common.errors import InputError
from scoring.common.formatting import format_plural
from scoring.tables.table import Table

_ATTACHMENT_KIND_NAMES: dict[AttachmentKind, str] = {
    "document": "Document",
    "chart": "Chart recording",
    "printout": "Chart printout",
}
_BRIEF_FINGERPRINT_NOTE = (
    "A match shows that the case is unchanged since, and not that its result is right."
)
_VERIFY_INSTRUCTIONS = (
    "To check a case file against it, choose Tools > Check a fingerprint in Cutscore."
)


def format_stamp(case: Case) -> str:
    """Return the status text for every page. Raises InputError if a final version was altered."""
    if find_altered_versions(case):
        raise InputError("The case has changed since it was finalized, and is not printed.")
    if isinstance(case, SupersededCase):
        return f"SUPERSEDED: version {case.version} has been amended"
    if not case.final:
        return "DRAFT: this case is not final"
    return f"AMENDED: version {case.version}" if case.amendments else ""


def build_protocol_changes_section(context: ReportContext) -> Blocks:
    lines = [
        context.format_prefix(series) + describe_protocol_change(change, series)
        for series in context.case.series
        for change in series.protocol_changes
    ]
    return with_heading("Changes of protocol after scoring began", lines)


def build_marked_scores_section(context: ReportContext) -> Blocks:
    lines = describe_marked_scores(context.case)
    return with_heading(
        "Scores on marked artifacts", [MARKED_SCORES_NOTICE, *lines] if lines else []
    )


def build_reviews_section(context: ReportContext) -> Blocks:
    case = context.case
    note = SmallPrint(f"{SCORES_UNCHANGED_NOTE} Each has a report of its own.")
    return with_heading("Reviews", [build_reviews_table(case), note] if case.reviews else [], 100)


def build_attachments_section(context: ReportContext) -> Blocks:
    files = context.case.attachments
    rows = [
        (
            attachment.name,
            _ATTACHMENT_KIND_NAMES[attachment.kind],
            format_plural("{count} byte", "{count} bytes", attachment.size),
        )
        for attachment in files
    ]
    note = "These files are kept in the case file, and are not part of this document."
    table = Table("", ("File", "Kind", "Size"), rows, [note], is_prose=True)
    return with_heading("Attachments", [table] if rows else [])


def build_record_section(context: ReportContext) -> Blocks:
    """Yield the section that states whether the case is a draft, final, amended or superseded."""
    case, is_full = context.case, context.layout == "full"
    yield from (Heading("Record", 100 if case.final else 50), describe_finalization_status(case))
    # Name the protocol in this required section, since the other sections can be disabled.
    if protocols := describe_protocols(case.series):
        yield SmallPrint(protocols)
    if case.final:
        full_note = f"{FINGERPRINT_GUARANTEE_TEXT} {FINGERPRINT_LIMITS_TEXT}"
        small_print = f"{_VERIFY_INSTRUCTIONS} {full_note if is_full else _BRIEF_FINGERPRINT_NOTE}"
        yield SealedBlocks(
            [
                _build_fingerprint_block("Fingerprint", case.final.fingerprint),
                SmallPrint(small_print),
            ]
        )
    for version in range(1, case.version):
        yield from _iter_amendment_blocks(case, version)
    if not is_full:
        yield SmallPrint("This letter is a summary. The full report of the case gives the details.")


def _build_fingerprint_block(name: str, digits: str) -> KeyValueList:
    return KeyValueList([(name, format_fingerprint(digits))])


def _iter_amendment_blocks(case: Case, version: int) -> Blocks:
    """Yield the amendment that replaced `version`, with the changes it made."""
    amendment = case.amendments[version - 1]
    seal, after = amendment.final, case.get_version(version + 1)
    before = Case(**amendment.content)
    all_changes = iter_changes(before, Case(**after.content))
    change_lines = [str(change) for change in all_changes if _is_reported(change)]
    results = "\n".join(
        f"{series.name}: {_format_earlier_result(before, series)}" for series in before.series
    )
    yield Subheading(f"Amendment {version}, which replaced version {version}", 110)
    yield KeyValueList(
        [
            ("Amended", f"{format_timestamp(amendment.timestamp)} by {amendment.user_name}"),
            ("Reason", amendment.reason),
            ("What changed", "\n".join(change_lines) or "Nothing that a report shows."),
            (
                f"Version {version}",
                f"Finalized {format_timestamp(seal.timestamp)} by {seal.user_name}",
            ),
            ("Its results", f"{results}\n{describe_protocols(before.series)}".rstrip()),
        ]
    )
    yield SealedBlocks([_build_fingerprint_block("Its fingerprint", seal.fingerprint)])


def _format_earlier_result(case: Case, series: Series) -> str:
    """Format the result of `series`, preceded by any conclusion that withheld it."""
    computed, conclusion = format_scoring_status(series), find_withholding_conclusion(case, series)
    if conclusion is None:
        return computed
    return WITHHOLDING_HEADLINES[conclusion.kind] + (
        f"; computed: {computed}" if series.try_compute_result() else ""
    )


def _is_reported(change: Change) -> bool:
    """Return false for private changes and for the hash of an added or removed attachment."""
    is_redundant_hash = change.field == "attachments.sha256" and change.kind != "changed"
    return change.kind != "private" and not is_redundant_hash


def build_signatures_section(context: ReportContext) -> Blocks:
    details = context.case.details
    license = details.licence.strip() and f"license {details.licence.strip()}"
    examiner = ", ".join(filter(None, [details.examiner.strip(), license]))
    roles = [f"Examiner: {examiner}" if examiner else "Examiner"]
    roles += ["Reviewer or supervisor"] if context.layout == "full" else []
    yield context.wording.closing
    yield Signatures(roles, context.wording.attestation)
