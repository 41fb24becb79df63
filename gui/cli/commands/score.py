"""The `score` command, which prints the results of a score sheet or case file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gui.cli.case_loading import list_policy_notes, load_case
from gui.cli.options import add_sheet_options
from gui.cli.output import CommandOutput
from gui.reports.content.case_summary import iter_summary_blocks
from gui.reports.render.terminal import format_blocks
from montecarlo.assessment import Assessment
from montecarlo.survey import find_survey_rates
from scoring.cases.case import Series
from scoring.cases.conclusions import compute_reportable_result
from scoring.cases.protocol_changes import list_series_notices
from scoring.common.errors import InputError
from scoring.series.narrative import build_narrative


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a score sheet or a case file")
    add_sheet_options(parser)


def run_command(options: Namespace) -> CommandOutput:
    case = load_case(options.file, options)
    try:
        results = [compute_reportable_result(case, series) for series in case.series]
    except InputError as error:
        raise InputError(f"{options.file.name}, {error}") from error
    departures = list_policy_notes(case, options.unit)
    if not options.json:
        return CommandOutput(format_blocks(*iter_summary_blocks(case), *departures), {})
    entries = [
        _serialize_series(series, Assessment(result, case.details.base_rate))
        if result
        else {"name": series.name, "result": None, "opinion": series.conclusion}
        for series, result in zip(case.series, results, strict=True)
    ]
    optional_fields = {"conclusion": case.conclusion, "policy": departures}
    return CommandOutput(
        "", {"series": entries} | {key: value for key, value in optional_fields.items() if value}
    )


def _serialize_series(series: Series, assessment: Assessment) -> dict[str, object]:
    result, protocol = assessment.result, series.protocol
    evidence, interim_result = result.evidence, result.interim_result
    entry: dict[str, object] = {
        "name": series.name,
        "format": series.format or None,
        "protocol": str(protocol),
        "system": protocol.system,
        "issue": protocol.issue,
        "rule": protocol.rule,
        "result": result.outcome,
        "grand_total": result.grand_total,
        "subtotals": dict(zip(result.labels, result.subtotals, strict=True)),
        "questions": dict(zip(result.labels, result.question_outcomes, strict=True)),
        "charts": result.chart_count,
        "cutscores": protocol.cutscores,
        "scaled": protocol.has_scaled_cutscores,
        "tail_if_truthful": result.p_value_if_truthful,
        "tail_if_deceptive": result.p_value_if_deceptive,
        "decided_by": result.deciding_label,
        "deciding_tail": evidence and evidence.p_value,
        "after_three_charts": interim_result
        and {"result": interim_result.outcome, "grand_total": sum(interim_result.subtotals)},
        "opinion": series.conclusion,
        "narrative": build_narrative(result).paragraph,
        "notices": list_series_notices(series, result),
    }
    if protocol.system == "essm" and (accuracy := assessment.design_accuracy):
        odds = evidence and evidence.odds
        entry["odds"], entry["odds_lower"] = odds or (None, None)
        entry["modelled_false_positive"] = accuracy.metrics["false_positive"].value
        entry["published_rates"] = find_survey_rates(protocol)
    return entry
