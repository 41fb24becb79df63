"""A side-by-side comparison of two conflicting copies of a case."""

from collections.abc import Iterator
from itertools import groupby

from msgspec.structs import asdict

from scoring.archive.conflict_resolution import get_unshared_events
from scoring.cases.case import Case, Series
from scoring.cases.conclusions import summarize_result
from scoring.cases.reviews import compute_copy_code
from scoring.common.dates import format_date, format_timestamp
from scoring.series.sheet import format_cell
from scoring.tables.table import Table

_DETAIL_LABELS = {
    "number": "Case number",
    "licence": "License",
    "kind": "Kind of examination",
    "birth_date": "Date of birth",
    "pretest": "Pre-test",
    "posttest": "Post-test",
}
_ABSENT = "None"

type _Field = tuple[tuple[object, ...], str, str]
"""A field's matching key, label and value."""


def build_comparison(first: Case, second: Case, names: tuple[str, str]) -> Table:
    """Return a table of both summaries, the differing values and each copy's unshared history.

    Summary rows that differ are bold.
    """
    summary_rows = _pair_fields(_list_summary(first), _list_summary(second))
    value_rows = _pair_fields(_list_values(first), _list_values(second))
    rows = [
        ("File", *names),
        ("Last saved", _format_last_save(first), _format_last_save(second)),
        *summary_rows,
        *(row for row in value_rows if row[1] != row[2]),
        ("Saved only in this copy", _format_events(first, second), _format_events(second, first)),
    ]
    bold_rows = [index for index, row in enumerate(summary_rows, 2) if row[1] != row[2]]
    return Table("Conflicting copies", ("", "Copy 1", "Copy 2"), rows, emphasized_rows=bold_rows)


def _pair_fields(first: Iterator[_Field], second: Iterator[_Field]) -> list[tuple[str, str, str]]:
    rows: dict[tuple[object, ...], list[str]] = {}
    for column, fields in enumerate((first, second), 1):
        for key, label, value in fields:
            rows.setdefault(key, [label, _ABSENT, _ABSENT])[column] = value or _ABSENT
    return [(label, left, right) for label, left, right in rows.values()]


def _format_label(case: Case, series: Series, label: str) -> str:
    return f"{series.name}: {label}" if case.series[1:] else label


def _list_summary(case: Case) -> Iterator[_Field]:
    details = case.details
    identity = filter(None, (details.number, details.examinee, format_date(details.date)))
    yield ("case",), "Case", "; ".join(identity)
    status = f"Finalized by {case.final.user_name}" if case.final else "Draft"
    yield ("status",), "Status", f"{status}, version {case.version}" if case.amendments else status
    for series in case.series:
        yield (
            (series.id, "result"),
            _format_label(case, series, "Result"),
            summarize_result(case, series),
        )
        yield (series.id, "protocol"), _format_label(case, series, "Protocol"), str(series.protocol)


def _list_values(case: Case) -> Iterator[_Field]:
    for name, value in asdict(case.details).items():
        label = _DETAIL_LABELS.get(name, name.replace("_", " ").capitalize())
        yield ("details", name), label, "" if value is None else str(value)
    yield ("conclusion",), "Conclusion on the examination", str(case.conclusion or "")
    for series in case.series:
        for key, label, value in _list_series_values(case, series):
            yield (series.id, *key), _format_label(case, series, label), value
    for attachment in case.attachments:
        yield ("attachment", attachment.sha256), "Attachment", attachment.name
    for version, amendment in enumerate(case.amendments, 1):
        yield ("amendment", version), f"Reason for amending version {version}", amendment.reason
    for link in case.blind_copies:
        state = "Withdrawn" if link.withdrawn_at else "Sent"
        yield ("blind copy", link.id), f"Blind copy {compute_copy_code(link.id)}", state
    for review in case.reviews:
        verdict = review.sign_off.verdict.capitalize() if review.sign_off else "Awaiting verdict"
        state = (
            "Void"
            if review.void_statement
            else f"{verdict} (answered)"
            if review.answer
            else verdict
        )
        yield ("review", review.id), f"Review by {review.rescoring.reviewer}", state


def _list_series_values(case: Case, series: Series) -> Iterator[_Field]:
    yield ("name",), "Name of the series", series.name
    yield ("opinion",), "Conclusion", str(series.conclusion or "")
    for index, label in enumerate(series.sheet.labels):
        question = series.get_question(index)
        yield ("wording", label), f"Wording of {label}", question.text
        yield ("answer", label), f"Answer to {label}", question.answer
    for cell_index, cell in series.sheet.iter_cells():
        name = series.sheet.describe_cell(cell_index, series.terms)
        yield (
            ("cell", series.sheet.describe_cell(cell_index)),
            name[:1].upper() + name[1:],
            format_cell(cell),
        )
    truth = case.find_truth(series)
    yield ("truth",), "Ground truth", f"{truth.state.capitalize()} ({truth.basis})" if truth else ""


def _format_last_save(case: Case) -> str:
    if not case.history:
        return "Not recorded"
    return f"{format_timestamp(case.history[-1].timestamp)}, {case.history[-1].user_name}"


def _format_events(case: Case, other: Case) -> str:
    saves = groupby(
        get_unshared_events(case, other), lambda event: (event.timestamp, event.user_name)
    )
    paragraphs = (
        "\n".join(
            [
                f"{format_timestamp(timestamp)}, {user_name}:",
                *(event.description for event in events),
            ]
        )
        for (timestamp, user_name), events in saves
    )
    return "\n\n".join(paragraphs) or "Nothing"
