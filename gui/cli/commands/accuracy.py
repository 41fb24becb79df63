"""The `accuracy` command, which computes a protocol's modeled accuracy."""

from argparse import ArgumentParser, Namespace

from gui.cli.options import add_design_options, resolve_protocol_and_design
from gui.cli.output import CommandOutput
from gui.cli.study_output import add_export_options, build_model_json, build_study_output
from gui.reports.content.accuracy.cutscores import build_analysis_study
from gui.reports.content.accuracy.metrics import build_base_rate_json, serialize_metrics
from gui.reports.render.export import check_export_path
from montecarlo.planner import analyze_protocol


def add_options(parser: ArgumentParser) -> None:
    add_design_options(parser)
    add_export_options(parser)


def run_command(options: Namespace) -> CommandOutput:
    check_export_path(options.export)
    protocol, design = resolve_protocol_and_design(options)
    exploration = analyze_protocol(protocol, design, options.base_rate)
    accuracy = exploration.accuracy
    data = {
        **build_model_json(protocol, design, options.base_rate),
        "cutscores": protocol.cutscores,
        "scaled": protocol.has_scaled_cutscores,
        "metrics": serialize_metrics(accuracy.metrics),
        "at_base_rate": build_base_rate_json(accuracy.metrics),
    }
    if exploration.one_lie_accuracy:
        data["metrics_with_one_lie"] = serialize_metrics(exploration.one_lie_accuracy.metrics)
        data["at_base_rate_with_one_lie"] = build_base_rate_json(
            exploration.one_lie_accuracy.metrics
        )
    return build_study_output(build_analysis_study(exploration), data, options)
