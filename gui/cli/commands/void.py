"""The `void` command, which marks a review as void."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gui.cli.output import CommandOutput
from gui.reports.content.review.summary import VOID_REVIEW_NOTE
from gui.reports.render.terminal import format_blocks
from scoring.archive.review_summary import compute_case_review_state, summarize_case_reviews
from scoring.cases.case import Case, get_current_time
from scoring.cases.preferences import read_preferences
from scoring.cases.reviews import ReviewStatement
from scoring.review.verdicts import get_review_by_number, load_person_matcher, void_review
from scoring.store.saving import update_case


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument("case", type=Path, metavar="CASE", help="a case file")
    add_argument(
        "--review", type=int, required=True, metavar="N", help="from 1, as in the case report"
    )
    add_argument("--reasons", required=True, metavar="TEXT", help="why the review is mistaken")
    add_argument(
        "--by", required=True, metavar="NAME", help="who voids it; never the case's examiner"
    )


def run_command(options: Namespace) -> CommandOutput:
    path, review_number = options.case, options.review
    user_name, text = read_preferences().examiner, options.reasons.strip()
    statement = ReviewStatement(
        timestamp=get_current_time(),
        user_name=options.by.strip(),
        text=text,
        profile_name=user_name,
    )
    is_same_person = load_person_matcher(path)

    def mark_void(case: Case) -> Case:
        return void_review(
            case, get_review_by_number(case, review_number), statement, is_same_person
        )

    case = update_case(path, mark_void, user_name or statement.user_name)
    state = compute_case_review_state(summarize_case_reviews(case))
    text = format_blocks(
        f"Review {review_number} of {path.name} is void. {VOID_REVIEW_NOTE}", f"State now: {state}."
    )
    return CommandOutput(text, {"case": str(path), "review": review_number, "state": state})
