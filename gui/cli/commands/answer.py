"""The `answer` command, which records a response to a review's verdict."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gui.cli.output import CommandOutput
from scoring.cases.case import Case, get_current_time
from scoring.cases.preferences import read_preferences
from scoring.cases.reviews import ReviewStatement
from scoring.review.verdicts import answer_verdict, get_review_by_number
from scoring.store.saving import update_case


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument("case", type=Path, metavar="CASE", help="a case file")
    add_argument(
        "--review", type=int, required=True, metavar="N", help="from 1, as in the case report"
    )
    add_argument(
        "--text", required=True, metavar="TEXT", help="what was done, or why the result stands"
    )
    add_argument("--by", required=True, metavar="NAME", help="who answers")


def run_command(options: Namespace) -> CommandOutput:
    path, review_number = options.case, options.review
    answer = ReviewStatement(
        timestamp=get_current_time(), user_name=options.by.strip(), text=options.text.strip()
    )

    def record_answer(case: Case) -> Case:
        return answer_verdict(case, get_review_by_number(case, review_number), answer)

    update_case(path, record_answer, read_preferences().examiner or answer.user_name)
    text = (
        f"Review {review_number} of {path.name} is answered. Its verdict stays in the case report."
    )
    return CommandOutput(text, {"case": str(path), "review": review_number})
