"""The `plan` command, which finds cutscores for given error tolerances or costs."""

from argparse import ArgumentParser, Namespace

from gui.cli.options import (
    add_design_options,
    build_protocol_options,
    get_question_count,
    parse_numbers,
)
from gui.cli.output import CommandOutput
from gui.cli.study_output import add_export_options, build_model_json, build_study_output
from gui.reports.content.accuracy.cutscores import build_plan_study
from gui.reports.content.accuracy.metrics import build_base_rate_json, serialize_metrics
from gui.reports.render.export import check_export_path
from montecarlo.accuracy import Accuracy
from montecarlo.design import Design
from montecarlo.planner import Costs, Tolerances, plan_cutscores
from scoring.common.errors import InputError
from scoring.series.named_protocols import save_protocol


def _parse_costs(text: str) -> Costs:
    return Costs(
        *parse_numbers(text, float, range(3, 4), "10,5,1 (false positive, false negative, INC)")
    )


def add_options(parser: ArgumentParser) -> None:
    parser.epilog = (
        "A multiple-issue series is planned for one lie, unless --deceptive-questions is given."
    )
    add_design_options(parser)
    add_argument = parser.add_argument_group("demand: tolerated rates, or costs").add_argument
    add_argument(
        "--false-positive", type=float, metavar="P", help="the most truthful examinees who may fail"
    )
    add_argument(
        "--false-negative", type=float, metavar="P", help="the most deceptive ones who may pass"
    )
    add_argument(
        "--inconclusive",
        type=float,
        metavar="P",
        help="the highest unweighted inconclusive rate (mean of the two groups); default: any",
    )
    add_argument(
        "--costs", type=_parse_costs, metavar="FP,FN,INC", help="the cost of each, at --base-rate"
    )
    parser.add_argument("--save", metavar="NAME", help="keep the answer as a local protocol")
    parser.add_argument("--replace", action="store_true", help="let --save replace one so named")
    add_export_options(parser)


def run_command(options: Namespace) -> CommandOutput:
    check_export_path(options.export)
    if conflicting_options := [
        name for name in ("alpha", "cutscores", "correction") if getattr(options, name)
    ]:
        raise InputError(
            f"The planner finds the cutscores itself. Leave out --{conflicting_options[0]}."
        )
    design = Design(options.charts, options.fixed, options.deceptive_questions)
    objective = _get_objective(options)
    plan_result = plan_cutscores(
        build_protocol_options(options),
        get_question_count(options),
        design,
        objective,
        options.base_rate,
    )
    study, saved_name, save_message = build_plan_study(plan_result), None, ""
    if options.save is not None:
        save_message = "\n\nNo protocol was saved."
        if plan_result.optimum:
            saved_name = save_protocol(
                plan_result.to_protocol_options(options.save), overwrite=options.replace
            ).name
            save_message = f'\n\nSaved as the local protocol "{saved_name}".'
    data = {
        **build_model_json(plan_result.template, plan_result.design, options.base_rate),
        "costs" if isinstance(objective, Costs) else "tolerances": {
            "false_positive": objective.false_positive,
            "false_negative": objective.false_negative,
            "inconclusive": objective.inconclusive,
        },
        "found": plan_result.optimum is not None,
        **_serialize_accuracy(plan_result.optimum),
        "expected_cost": plan_result.expected_cost,
        "nearest": _serialize_accuracy(plan_result.nearest) if plan_result.nearest else None,
        "searched": plan_result.searched_count,
        "meeting": plan_result.feasible_count,
        "saved": saved_name,
    }
    output = build_study_output(study, data, options)
    return output._replace(text=output.text + save_message)


def _get_objective(options: Namespace) -> Tolerances | Costs:
    rates = (options.false_positive, options.false_negative, options.inconclusive)
    if options.costs is not None:
        if rates != (None, None, None):
            raise InputError("Give tolerated rates or --costs, not both.")
        costs: Costs = options.costs
        return costs
    if None in rates[:2]:
        raise InputError(
            "Say what can be tolerated, with both --false-positive and --false-negative, or what "
            "each outcome costs, with --costs."
        )
    return Tolerances(*(rate for rate in rates if rate is not None))


def _serialize_accuracy(accuracy: Accuracy | None) -> dict[str, object]:
    return {
        "cutscores": accuracy.protocol.cutscores if accuracy else None,
        "metrics": serialize_metrics(accuracy.metrics) if accuracy else None,
        "at_base_rate": build_base_rate_json(accuracy.metrics) if accuracy else None,
    }
