"""The `import` command, which creates a case from a score sheet or chart files."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import get_args

from gui.cli.case_loading import list_policy_notes
from gui.cli.chart_options import add_chart_options, pop_plain_kind
from gui.cli.options import (
    add_sheet_options,
    build_import_overrides,
    build_protocol_options,
    build_sheet_protocol_options,
    create_option_type,
    parse_date_option,
)
from gui.cli.output import CommandOutput
from gui.reports.render.terminal import format_blocks
from scoring.cases.case import Case, CaseDetails, Conclusion, ConclusionKind, ExaminationKind
from scoring.cases.chart_assignment import ChartAssignment
from scoring.cases.chart_questions import collect_relevant_labels, detect_question_format
from scoring.cases.conclusions import WITHHOLDING_HEADLINES, set_conclusion
from scoring.cases.finalization import check_birth_date, format_date_warning
from scoring.cases.preferences import read_preferences
from scoring.charts.formats.files import is_chart_candidate
from scoring.common.dates import parse_birth_date, parse_time
from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.common.output_guard import is_directory, stat_if_exists
from scoring.importing.sheets.reader import (
    apply_default_details,
    import_case,
    prepare_imported_case,
)
from scoring.series.named_protocols import get_format_name
from scoring.series.protocol import resolve_protocol
from scoring.series.rules import ISSUE_NAMES, format_outcome
from scoring.store.case_file import is_case_file
from scoring.store.policies import find_policy
from scoring.store.saving import save_case

_TEXT_FIELDS = (
    *("number", "examinee", "identifier", "examiner", "licence", "agency", "requester"),
    *("purpose", "location", "instrument", "consent", "suitability", "case_facts"),
    *("pretest", "posttest", "admissions", "remarks"),
)
_KINDS: tuple[ExaminationKind, ...] = get_args(ExaminationKind)
_CONCLUSIONS: dict[str, ConclusionKind] = {k.replace(" ", "-"): k for k in get_args(ConclusionKind)}


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    help_text = "a score sheet (CSV, tab-separated text or .xlsx), or chart files or their folder"
    add_argument("files", type=Path, nargs="+", metavar="FILE", help=help_text)
    add_argument(
        "-o", "--output", type=Path, required=True, metavar="CASE", help="a new .cutscore file"
    )
    add_argument(
        "--unfinished", action="store_true", help="accept a sheet with scores still missing"
    )
    add_argument(
        "--yes", action="store_true", help="take charts despite the doubts that a refusal listed"
    )
    add_chart_options(parser, f"Or the kind of examination: {format_list(_KINDS, 'or')}")
    parser.set_defaults(series=None, column=())
    add_argument = parser.add_argument_group("details").add_argument
    for name in _TEXT_FIELDS:
        add_argument(f"--{name.replace('_', '-')}", metavar="TEXT")
    add_argument(
        "--private-note", dest="private_notes", metavar="TEXT", help="never printed or exported"
    )
    add_argument("--date", type=parse_date_option, metavar="DATE", help="of the examination")
    add_argument(
        "--birth-date",
        type=create_option_type(parse_birth_date),
        metavar="DATE",
        help="the examinee's",
    )
    add_argument("--start-time", metavar="TIME", help="such as 14:30")
    add_argument("--end-time", metavar="TIME")
    add_argument("--conclusion", metavar="TEXT", help="the examiner's, on the whole examination")
    add_argument(
        "--conclusion-kind", choices=_CONCLUSIONS, help="default other: the examiner's own words"
    )
    add_sheet_options(parser)


def _with_details(case: Case, options: Namespace, kind: ExaminationKind | None) -> Case:
    option_values = {name: getattr(options, name, None) for name in CaseDetails.__struct_fields__}
    option_values["kind"] = kind
    details = {name: value for name, value in option_values.items() if value is not None}
    details |= {
        name: parse_time(details[name]) for name in ("start_time", "end_time") if name in details
    }
    case = case.with_details(**details)
    check_birth_date(case.details)
    return case


def _with_conclusion(case: Case, options: Namespace) -> Case:
    reason = (options.conclusion or "").strip()
    if not (reason or options.conclusion_kind):
        return case
    conclusion = Conclusion(_CONCLUSIONS[options.conclusion_kind or "other"], reason)
    for series in case.series:
        if conclusion.kind in WITHHOLDING_HEADLINES and not series.try_compute_result():
            case = set_conclusion(case, conclusion, series)
    return set_conclusion(case, conclusion)


def _configure_series(
    options: Namespace, assignment: ChartAssignment, _is_new: bool
) -> ChartAssignment:
    """Set the format and protocol of `assignment`, inferring the format if --format is omitted."""
    question_format = options.format or detect_question_format(assignment.charts)
    protocol_options = build_protocol_options(
        Namespace(**vars(options) | {"format": question_format})
    )
    protocol = resolve_protocol(protocol_options, len(collect_relevant_labels(assignment.charts)))
    return assignment._replace(format=get_format_name(protocol_options), protocol=protocol)


def run_command(options: Namespace) -> CommandOutput:
    first_path, kind = options.files[0], pop_plain_kind(options, _KINDS)
    if is_case_file(first_path):
        raise InputError(f"{first_path.name} is a case file already.")
    if stat_if_exists(options.output):
        raise InputError(
            f"{options.output} exists, and import never replaces a file. Choose another name."
        )
    preferences = read_preferences()
    options.unit = find_policy(options.output)
    messages: list[str] = []
    if len(options.files) > 1 or is_directory(first_path) or is_chart_candidate(first_path):
        from gui.cli.chart_import import import_charts, read_chart_groups

        groups = read_chart_groups(options.files)
        case = options.unit.policy.apply_protocols(
            Case(series=(preferences.series_defaults.create_series(),))
        )
        case = _with_details(case, options, kind)
        case, messages = import_charts(
            case, groups, options, partial(_configure_series, options), preferences.user_name
        )
        if not any(series.charts for series in case.series):
            raise InputError(
                "\n".join([*messages, "No series can be scored, so no case was made."])
            )
        case = apply_default_details(_with_conclusion(case, options), preferences)
    else:
        if options.kind or options.channel:
            raise InputError(
                f"{first_path.name} is no chart, so it has no labels or channels to name."
            )
        case = import_case(
            first_path,
            build_sheet_protocol_options(options),
            options.charts,
            overrides=build_import_overrides(options),
            user_name=preferences.user_name,
            allow_incomplete=options.unfinished,
        )
        case = _with_conclusion(_with_details(case, options, kind), options)
        case = prepare_imported_case(case, first_path.name, preferences)
    save_case(options.output, case, None, preferences.user_name)
    blocks, entries = [], []
    for series in case.series:
        result, protocol = series.try_compute_result(), series.protocol
        notices = [*series.import_notices, *(result.notices if result else ())]
        outcome = format_outcome(result.outcome, protocol.issue) if result else "Unfinished"
        lines = [f"{series.name}: {outcome}", f"{ISSUE_NAMES[protocol.issue]}; {protocol}"]
        blocks.append("\n".join([*lines, *(f"Note: {notice}" for notice in notices)]))
        entries.append(
            {
                "name": series.name,
                "result": result and result.outcome,
                "issue": protocol.issue,
                "protocol": str(protocol),
                "notices": notices,
            }
        )
    notes = list_policy_notes(case, options.unit)
    warnings = [warning] if (warning := format_date_warning(case)) else []
    blocks = ["\n".join(messages)] if messages else blocks
    text = format_blocks(*blocks, *warnings, *notes, f"Wrote {options.output}.")
    data = {"output": str(options.output), "series": entries, "notices": messages + warnings}
    return CommandOutput(text, data | {"policy": notes})
