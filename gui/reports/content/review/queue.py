"""Text and tables for the review queue, dispatches and merges. None shows a score or a result."""

import datetime as dt
from collections.abc import Sequence

from scoring.common.dates import format_date
from scoring.common.formatting import format_plural
from scoring.review.queue import QueueRow, QueueStage, ReviewStep, ReviewTask, is_sampled
from scoring.review.returns import MergeResult
from scoring.review.sending import SendResult
from scoring.tables.table import Table
from scoring.tables.values import normalize_name

STAGE_NAMES: dict[QueueStage, str] = {
    "unsent": "To send",
    "out": "With reviewers",
    "returned": "Awaiting verdict",
    "follow-up": "Not supported",
    "done": "Done",
}
STAGE_ADVICE: dict[QueueStage, str] = {
    "unsent": "Select cases, then assign them to a colleague or send them out as files.",
    "out": "Colleagues find these under My reviews. Join the files that others return.",
    "returned": "The reviewer's scores are locked. Send an outside reviewer the comparison to "
    "decide on, or open it and decide yourself.",
    "follow-up": "Each stays here until someone opens it and answers it.",
    "done": "Supported, or not supported and answered.",
}
_STEP_NAMES: dict[ReviewStep, str] = {
    "score": "To score",
    "decide": "Your verdict is awaited",
    "returned": "Scores locked",
    "signed": "Verdict given",
}
_MAX_PROBLEM_COUNT = 12


def format_case_name(line: QueueRow) -> str:
    """Return the case number or file stem, followed by the series name if the case has several."""
    entry = line.entry
    name = entry.number.strip() or entry.path.stem
    return f"{name}, {line.series_name}" if entry.series[1:] else name


def build_queue_table(lines: Sequence[QueueRow], sample_rate: float, today: dt.date) -> Table:
    header = ("Case", "Examined", "Examiner", "State", "Reviewer", "Code", "Sent", "Age in days")
    rows = [
        (
            format_case_name(line),
            format_date(line.entry.date),
            line.entry.examiner,
            line.state.capitalize()
            + " (random sample)" * (line.stage == "unsent" and is_sampled(line.entry, sample_rate)),
            line.assignment.reviewer if line.assignment else "",
            line.code,
            format_date(line.assignment.sent_date) if line.assignment else "",
            line.compute_age_days(today),
        )
        for line in lines
    ]
    return Table("Review queue", header, rows)


def filter_queue_lines(lines: list[QueueRow], query: str) -> list[QueueRow]:
    """Return the `lines` whose case, examiner, reviewer or code contain every word of `query`.

    A code matches with or without its hyphen.
    """
    query_terms = normalize_name(query).split()

    def build_search_text(line: QueueRow) -> str:
        reviewer, code = line.assignment.reviewer if line.assignment else "", line.code
        parts = (format_case_name(line), line.entry.examiner, reviewer, code, code.replace("-", ""))
        return normalize_name(" ".join(parts))

    if not query_terms:
        return lines
    return [line for line in lines if all(map(build_search_text(line).__contains__, query_terms))]


def format_sample_status(count: int, sample_rate: float) -> str:
    return (
        f"In the unit's random sample and not yet sent: {count:,}. Each case has one draw, with a "
        f"chance of {100 * sample_rate:g}%, so asking again never changes the choice."
    )


def build_review_tasks_table(tasks: Sequence[ReviewTask]) -> Table:
    rows = [
        (
            task.code or "None",
            _STEP_NAMES[task.step],
            format_date(task.sent_date),
            "Sent as a file" if task.is_file else "The unit's folder",
        )
        for task in tasks
    ]
    return Table("My reviews", ("Code", "State", "Sent", "From"), rows)


def build_dispatch_table(dispatch: SendResult) -> Table:
    rows = [(sent_copy.copy.code, format_case_name(sent_copy.row)) for sent_copy in dispatch.sent]
    return Table("", ("Code", "Case"), rows, ["Keep this list from the reviewer."])


def format_merge_result(merge_result: MergeResult) -> str:
    verdict_count = sum(merged.copy.stage == "verdict" for merged in merge_result.merged)
    review_count, duplicate_count = (
        len(merge_result.merged) - verdict_count,
        len(merge_result.already_merged),
    )
    parts = [
        format_plural(
            "Joined {count} review and {verdicts}.",
            "Joined {count} reviews and {verdicts}.",
            review_count,
            verdicts=format_plural("{count} verdict", "{count} verdicts", verdict_count),
        )
    ]
    if duplicate_count:
        parts.append(
            format_plural(
                "Passed over {count} file that had been joined before.",
                "Passed over {count} files that had been joined before.",
                duplicate_count,
            )
        )
    return " ".join(parts)


def format_problems(
    heading: str, problems: Sequence[str], max_count: int = _MAX_PROBLEM_COUNT
) -> str:
    """Return `heading` and up to `max_count` of `problems`, one per line, or "" if there are
    none.
    """
    overflow_lines = [f"And {len(problems) - max_count:,} more."] * (len(problems) > max_count)
    return "\n".join([heading, *problems[:max_count], *overflow_lines]) if problems else ""
