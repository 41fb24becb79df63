"""The charts and printouts that are attached to a blind copy."""

import re
from collections.abc import Sequence

from scoring.cases.case import Attachment, Case, Series
from scoring.charts.blinding import pack_blind_charts, split_into_stages, unpack_blind_charts
from scoring.charts.measurement.chart import Chart
from scoring.store.attachments import create_attachment, read_attachment
from scoring.store.blind_copies import BlindCopy
from scoring.store.charts import load_charts

_ANONYMOUS_LABEL_PATTERN = re.compile(r"R[0-9]{1,2}|[0-9]{1,2}R", re.IGNORECASE)
_CODE_LABEL_PATTERN = re.compile(r"[A-Z]{0,2}[ .-]?[0-9]{1,3}[A-Z]{0,2}|R?[A-Z]", re.IGNORECASE)


def contains_words(labels: Sequence[str]) -> bool:
    """Return whether any label is more than a code such as R5a, Q3 or 43."""
    return not all(map(_CODE_LABEL_PATTERN.fullmatch, labels))


def anonymize_labels(labels: Sequence[str]) -> tuple[str, ...]:
    """Return `labels` if none can contain a name, otherwise R1, R2 and so on."""
    if all(map(_ANONYMOUS_LABEL_PATTERN.fullmatch, labels)):
        return tuple(labels)
    return tuple(f"R{number}" for number in range(1, len(labels) + 1))


def build_blind_attachments(
    case: Case, series: Series, printouts: Sequence[Attachment] = ()
) -> tuple[Attachment, ...]:
    """Return the re-encoded charts and the renamed printouts for a blind copy.

    The contents of a printout cannot be anonymized.
    """
    files = [
        create_attachment(f"Printout {number}", read_attachment(printout), "printout")
        for number, printout in enumerate(printouts, 1)
    ]
    if series.charts:
        charts, labels = load_charts(series.charts, case.attachments), series.sheet.labels
        files.insert(
            0,
            create_attachment(
                "charts", pack_blind_charts(charts, labels, anonymize_labels(labels)), "chart"
            ),
        )
    return tuple(files)


def load_chart_stages(copy: BlindCopy) -> list[dict[int, Chart]]:
    """Return the charts that the reviewer sees initially and after each request for another."""
    chart_attachment = next(
        (attachment for attachment in copy.attachments if attachment.kind == "chart"), None
    )
    return (
        split_into_stages(unpack_blind_charts(read_attachment(chart_attachment)))
        if chart_attachment
        else []
    )


def list_printouts(container: Case | BlindCopy) -> list[Attachment]:
    return [attachment for attachment in container.attachments if attachment.kind == "printout"]
