"""Messages about files omitted from a listing or report, without identifying details."""

from scoring.archive.listing import OmissionCounts
from scoring.common.formatting import format_plural


def format_failures(counts: OmissionCounts) -> str:
    """Return the sentences for unreadable and conflicting files, or "" if there are none."""
    unreadable = format_plural(
        "{count} file or folder cannot be read.",
        "{count} files or folders cannot be read.",
        counts.unreadable,
    )
    conflicting = f"{counts.conflicting:,} files are conflicting copies, and none of them is used."
    sentences = [unreadable] * bool(counts.unreadable) + [conflicting] * bool(counts.conflicting)
    return " ".join(["Cases may be missing.", *sentences]) if sentences else ""


def format_notices(counts: OmissionCounts) -> str:
    """Return the sentences for redundant copies and skipped directories, or "" without any."""
    copies = format_plural(
        "{count} identical, earlier or set-aside copy of a case was skipped.",
        "{count} identical, earlier or set-aside copies of cases were skipped.",
        counts.redundant,
    )
    directories = format_plural(
        "{count} folder link, hidden folder or system folder was skipped.",
        "{count} folder links, hidden folders or system folders were skipped.",
        counts.directories,
    )
    return " ".join([copies] * bool(counts.redundant) + [directories] * bool(counts.directories))
