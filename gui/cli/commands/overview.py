"""The `overview` command, which reports unit statistics for a case directory."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

from gui.cli.commands.log import add_date_options
from gui.cli.output import EXIT_PARTIAL_FAILURE, CommandOutput
from gui.reports.content.blocks import format_notes
from gui.reports.content.review.annual.report import build_annual_report
from gui.reports.content.review.annual.tables import flatten_statistics
from gui.reports.render.export import check_export_path, export_report
from gui.reports.render.terminal import format_blocks
from scoring.archive.listing import read_archive
from scoring.archive.review_summary import compute_case_review_state
from scoring.common.errors import InputError
from scoring.review.unit_statistics import Period, compute_overview
from scoring.review.workload import GroupVolume, TurnaroundStats, VolumeBreakdown
from scoring.series.rules import Outcome
from scoring.store.case_file import SUFFIX
from scoring.store.policies import find_policy


def add_options(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument(
        "folder", type=Path, metavar="FOLDER", help="a folder of cases; subfolders count too"
    )
    add_argument("-o", "--output", type=Path, metavar="OUT.pdf", help="or OUT.xlsx or OUT.csv")
    add_argument("--period", type=str.lower, choices=get_args(Period), default="quarter")
    add_date_options(parser.add_argument_group("filters"))


def _serialize_volume(volume: GroupVolume) -> dict[str, object]:
    results = {outcome: volume.results[outcome] for outcome in get_args(Outcome)}
    return {
        "cases": volume.case_count,
        **results,
        "mixed": volume.results["mixed"],
        "admissions": volume.admission_count,
    }


def _serialize_volumes(volumes: VolumeBreakdown) -> dict[str, object]:
    groups = {
        "kinds": volumes.by_kind,
        "examiners": volumes.by_examiner,
        "periods": volumes.by_period,
    }
    rows = {
        key: [{"name": v.name, **_serialize_volume(v)} for v in group]
        for key, group in groups.items()
    }
    return {**_serialize_volume(volumes.total), **rows, "confirmed": volumes.confirmed}


def run_command(options: Namespace) -> CommandOutput:
    check_export_path(options.output)
    archive = read_archive(options.folder)
    if not archive.entries:
        raise InputError(f"{options.folder} holds no case files (*{SUFFIX}).")
    policy, _, policy_problem = find_policy(options.folder)
    unit_overview = compute_overview(
        archive, options.period, options.first, options.last, policy, policy_problem
    )
    report = build_annual_report(unit_overview)
    export_message = export_report(options.output, report)
    problems = archive.problems + [policy_problem] * bool(policy_problem)
    data = {
        "unit": flatten_statistics(unit_overview.unit),
        "examiners": list(map(flatten_statistics, unit_overview.examiners)),
        "periods": list(map(flatten_statistics, unit_overview.periods)),
        "examiner_periods": list(map(flatten_statistics, unit_overview.examiner_periods)),
        "fleiss_kappa": unit_overview.fleiss_kappa,
        "fleiss_series": unit_overview.panel_count,
        "queue": [
            {
                "file": entry.file,
                "number": entry.number,
                "state": compute_case_review_state(entry.review_summaries),
            }
            for entry in unit_overview.queue
        ],
        "problems": problems,
        "notices": [*archive.notices, *export_message.splitlines()[1:]],
        "single_issue": _serialize_volumes(unit_overview.volumes_by_purpose["single issue"]),
        "screening": _serialize_volumes(unit_overview.volumes_by_purpose["screening"]),
        "reviewers": [
            {
                "reviewer": name,
                "supported": verdicts["supported"],
                "not_supported": verdicts["not supported"],
                "days": _serialize_turnaround(turnaround),
            }
            for name, verdicts, turnaround in unit_overview.reviewers
        ],
        "days_to_final": _serialize_turnaround(unit_overview.final_turnaround),
        "days_to_verdict": _serialize_turnaround(unit_overview.verdict_turnaround),
        "spellings": unit_overview.spellings,
    }
    text = format_blocks(
        report.title,
        *report.blocks,
        "\n".join(problems),
        format_notes(archive.notices),
        export_message,
    )
    return CommandOutput(text, data, EXIT_PARTIAL_FAILURE if problems else 0)


def _serialize_turnaround(turnaround: TurnaroundStats | None) -> dict[str, float] | None:
    if turnaround is None:
        return None
    return {
        "completed": turnaround.completed_count,
        "median": turnaround.median,
        "nine_in_ten": turnaround.percentile_90,
        "longest": turnaround.maximum,
    }
