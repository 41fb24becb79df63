"""The `log` command, which exports the examination log of a case directory."""

from argparse import ArgumentParser, Namespace, _ArgumentGroup
from pathlib import Path
from typing import get_args

from gui.cli.options import create_option_type
from gui.cli.output import EXIT_PARTIAL_FAILURE, CommandOutput
from gui.reports.content.blocks import format_notes
from gui.reports.render.terminal import format_blocks
from scoring.archive.listing import read_archive
from scoring.archive.log import build_examination_log
from scoring.archive.review_summary import REVIEW_STATES
from scoring.archive.search import CaseListing, CaseQuery
from scoring.common.dates import parse_date
from scoring.common.errors import InputError
from scoring.common.formatting import format_plural
from scoring.series.rules import Outcome
from scoring.store.case_file import SUFFIX
from scoring.store.policies import find_policy
from scoring.tables.writer import check_table_path, write_table

_parse_filter_date = create_option_type(lambda text: parse_date(text, earliest_year=1))


def add_date_options(group: _ArgumentGroup) -> None:
    add_argument = group.add_argument
    add_argument(
        "--from", dest="first", type=_parse_filter_date, metavar="DATE", help="this date or later"
    )
    add_argument(
        "--to", dest="last", type=_parse_filter_date, metavar="DATE", help="this date or earlier"
    )


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument(
        "folder", type=Path, metavar="FOLDER", help="a folder of cases; subfolders count too"
    )
    add_argument("-o", "--output", type=Path, required=True, metavar="OUT.csv", help="or OUT.xlsx")
    add_argument(
        "--no-names", action="store_true", help="leave out names, free text and file names"
    )
    filters = parser.add_argument_group("filters")
    add_date_options(filters)
    add_argument = filters.add_argument
    add_argument("--examiner", default="", metavar="NAME")
    add_argument(
        "--result", type=str.upper, choices=get_args(Outcome), help="of any series in the case"
    )
    add_argument(
        "--review",
        type=str.lower,
        choices=REVIEW_STATES,
        metavar="STATE",
        help=", ".join(REVIEW_STATES),
    )
    add_argument("--search", default="", metavar="WORDS")


def run_command(options: Namespace) -> CommandOutput:
    check_table_path(options.output)
    archive = read_archive(options.folder)
    if not archive.entries:
        raise InputError(f"{options.folder} holds no case files (*{SUFFIX}).")
    query = CaseQuery(
        options.search,
        options.first,
        options.last,
        options.examiner,
        options.result,
        options.review or "",
    )
    policy, _, policy_problem = find_policy(options.folder)
    listing = CaseListing(archive, policy)
    entries = [archive.entries[row] for row in listing.find_rows(query)]
    table = build_examination_log(archive, entries, include_names=not options.no_names)
    write_table(options.output, table)
    case_count = sum(not (entry.problem or entry.file in archive.copies) for entry in entries)
    problems = archive.problems
    if policy_problem and options.examiner:  # The policy defines the name's alternative spellings.
        problems.append(policy_problem)
    text = format_plural(
        "Wrote {path}: {count} case, one row a series.",
        "Wrote {path}: {count} cases, one row a series.",
        case_count,
        path=options.output,
    )
    data = {
        "output": str(options.output),
        "cases": case_count,
        "rows": len(table.rows),
        "problems": problems,
        "notices": archive.notices,
    }
    text = format_blocks(text, "\n".join(problems), format_notes(archive.notices))
    return CommandOutput(text, data, EXIT_PARTIAL_FAILURE if problems else 0)
