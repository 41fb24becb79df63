"""The `report` command, which writes a case's full report or letter as a PDF or Word document."""

from argparse import ArgumentParser, Namespace
from copy import replace
from pathlib import Path
from typing import get_args

from gui.cli.case_loading import list_policy_notes, load_case
from gui.cli.options import add_sheet_options, parse_date_option
from gui.cli.output import CommandOutput
from gui.cli.signing_options import (
    add_signing_options,
    apply_replace_option,
    export_with_signing_options,
)
from gui.reports.content.case_report import build_case_report, build_charts_report
from gui.reports.content.case_report.sections import with_sections_shown
from gui.reports.render.export import DOCUMENT_RENDERERS, check_export_path
from gui.reports.render.logo import read_logo
from scoring.cases.case import Case
from scoring.cases.finalization import get_case_version
from scoring.cases.policy import NO_POLICY
from scoring.cases.preferences import PaperSize, read_preferences
from scoring.cases.report_style import ReportLayout
from scoring.common.errors import InputError
from scoring.store.case_file import is_case_file

_TEXT_FIELDS = (
    "number",
    "examinee",
    "examiner",
    "licence",
    "agency",
    "purpose",
    "location",
    "instrument",
)


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument("file", type=Path, metavar="FILE", help="a score sheet or a case file")
    add_argument("-o", "--output", type=Path, required=True, metavar="OUT.pdf|OUT.docx")
    add_argument(
        "--layout",
        type=str.lower,
        choices=get_args(ReportLayout),
        default="full",
        help="default: full",
    )
    add_argument(
        "--paper", type=str.lower, choices=get_args(PaperSize), help="default: as in the window"
    )
    add_argument(
        "--logo", type=Path, metavar="IMAGE", help="default: your own, on your agency's cases"
    )
    add_argument(
        "--as-of", type=int, metavar="N", help="print an earlier version of an amended case"
    )
    add_argument = parser.add_argument_group("for a case with recorded charts").add_argument
    add_argument("--with-charts", action="store_true", help="add the charts as an appendix")
    add_argument(
        "--with-automatic-scores", action="store_true", help="add the machine's second opinion"
    )
    add_argument("--only-charts", action="store_true", help="print the charts alone, with no score")
    add_argument = parser.add_argument_group("details, for a score sheet").add_argument
    for name in _TEXT_FIELDS:
        add_argument(f"--{name}", metavar="TEXT")
    add_argument("--date", type=parse_date_option, metavar="DATE")
    add_argument("--base-rate", type=float, metavar="P", help="for PPV and NPV; default: 0.5")
    add_signing_options(parser)
    add_sheet_options(parser)


def run_command(options: Namespace) -> CommandOutput:
    with apply_replace_option(options):
        check_export_path(options.output, DOCUMENT_RENDERERS, encrypted=options.password)
    case = load_case(options.file, options)
    if options.as_of is not None:
        case = get_case_version(case, options.as_of)
    option_values = {name: getattr(options, name) for name in (*_TEXT_FIELDS, "date", "base_rate")}
    if details := {name: value for name, value in option_values.items() if value is not None}:
        if is_case_file(options.file):
            option = next(iter(details)).replace("_", "-")
            raise InputError(f"{options.file.name} carries its own details. Leave --{option} out.")
        case = case.with_details(**details)
    preferences = read_preferences()
    policy = options.unit.policy if options.unit else NO_POLICY
    style = policy.get_report_style(preferences, case, options.layout)
    if options.logo:
        preferences = replace(preferences, logo=read_logo(options.logo), agency=case.details.agency)
    preferences = replace(preferences, paper=options.paper or preferences.paper)
    section_flags = {
        "charts": options.with_charts,
        "automatic_scores": options.with_automatic_scores,
    }
    if sections := [name for name, is_requested in section_flags.items() if is_requested]:
        if options.only_charts:
            raise InputError("--only-charts prints nothing else. Leave the --with option out.")
        if not any(series.charts for series in case.series):
            raise InputError(f"{options.file.name} has no recorded charts. Add them with `attach`.")
        style = with_sections_shown(style, sections)
    if options.with_automatic_scores:
        case = _record_autoscore_views(options.file, case)
    report = build_charts_report(case) if options.only_charts else build_case_report(case, style)
    export_message = export_with_signing_options(options, report, preferences)
    notes = list_policy_notes(case, options.unit)
    data = {
        "output": str(options.output),
        "policy": notes,
        "notices": export_message.splitlines()[1:],
    }
    return CommandOutput("\n".join([*notes, export_message]), data)


def _record_autoscore_views(path: Path, case: Case) -> Case:
    """Record an autoscore view for fully scored series only, so that a report allows no early
    view.
    """
    from gui.cli.chart_options import save_autoscore_view
    from scoring.cases.autoscoring import can_show_autoscore, is_fully_scored
    from scoring.store.charts import load_charts

    unviewed_series = (
        series for series in case.series if series.charts and not can_show_autoscore(case, series)
    )
    scored_series = [
        series
        for series in unviewed_series
        if is_fully_scored(series, load_charts(series.charts, case.attachments))
    ]
    return save_autoscore_view(path, case, scored_series)
