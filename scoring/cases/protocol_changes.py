"""Descriptions of protocol changes made after scoring began, with the previous protocol's
result.
"""

from copy import replace

from scoring.cases.case import ProtocolChange, Series
from scoring.common.dates import format_timestamp
from scoring.series.result import Result
from scoring.series.rules import ISSUE_NAMES, Outcome, format_outcome


def _compute_previous_outcome(change: ProtocolChange, series: Series) -> Outcome | None:
    """Return the outcome of the current scores under the previous protocol, or None if invalid."""
    result = replace(series, protocol=change.previous_protocol).try_compute_result()
    return result.outcome if result else None


def describe_protocol_change(change: ProtocolChange, series: Series) -> str:
    previous = change.previous_protocol
    text = (
        f"On {format_timestamp(change.timestamp)}, after scoring began, {change.user_name} "
        "changed the "
        f"protocol. It had been: {previous} ({ISSUE_NAMES[previous.issue].lower()}, "
        f"{previous.question_count} questions, {previous.reference_name})."
    )
    if current_outcome := _compute_previous_outcome(change, series):
        text += (
            " Under it, the present scores give: "
            f"{format_outcome(current_outcome, previous.issue)}."
        )
    else:
        text += " The present scores do not fit it, so it gives no result now."
    if change.outcome is None:
        text += " The sheet gave no result at the time of the change."
    elif change.outcome != current_outcome:
        text += f" At the time it gave: {format_outcome(change.outcome, previous.issue)}."
    return text


def format_protocol_change_notice(series: Series) -> str:
    """Return the notice shown with the result, or "" if the protocol never changed."""
    if not series.protocol_changes:
        return ""
    previous_outcomes = dict.fromkeys(
        format_outcome(outcome, change.previous_protocol.issue)
        for change in series.protocol_changes
        if (outcome := _compute_previous_outcome(change, series) or change.outcome)
    )
    suffix = (
        f" Under the earlier protocol: {'; '.join(previous_outcomes)}." if previous_outcomes else ""
    )
    return f"The protocol was changed after scoring began.{suffix}"


def list_series_notices(series: Series, result: Result) -> list[str]:
    """Return the protocol change, import and result notices of `series`."""
    return list(
        filter(
            None, [format_protocol_change_notice(series), *series.import_notices, *result.notices]
        )
    )
