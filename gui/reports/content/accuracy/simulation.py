"""Report content for a simulation: metrics and their distributions across studies."""

from math import isnan

from gui.reports.content.accuracy.metrics import EXPLANATIONS, describe_weighting, format_base_rate
from gui.reports.content.accuracy.study import Study, list_model_facts
from gui.reports.content.figure import Axis, Box, Figure, Mark, ReferenceLine
from montecarlo.assessment import list_cautions
from montecarlo.metrics import METRICS
from montecarlo.simulation import (
    DECISION_TIMING_NAMES,
    DEFAULT_NOISE,
    SimulationConfig,
    SimulationResult,
)
from scoring.common.formatting import format_decimal, format_percent, format_plural
from scoring.tables.table import Table, TableValue


def build_simulation_study(result: SimulationResult) -> Study:
    config, protocol = result.config, result.config.protocol
    return Study(
        "Simulated studies",
        _describe_finding(result),
        [*list_model_facts(protocol, config.design, config.base_rate), *_list_settings(config)],
        [_build_metrics_table(result)],
        [build_histogram_figure(result, name) for name in METRICS],
        list_cautions(result.accuracy, is_simulated=True),
        [protocol],
    )


def _describe_finding(result: SimulationResult) -> str:
    config, metrics = result.config, result.metrics
    correct, unweighted = metrics["correct_at_base_rate"], metrics["accuracy"]
    undefined_count = result.distributions["accuracy"].undefined_count
    sentences = []
    if not isnan(correct.value):
        sentences.append(
            format_plural(
                "Over {count} study of {cases:,} cases at a base rate of {base_rate}, {correct} of "
                "decided results were right and {inconclusive} of results were inconclusive.",
                "Over {count} studies of {cases:,} cases at a base rate of {base_rate}, {correct} "
                "of decided results were right and {inconclusive} of results were inconclusive.",
                config.iteration_count,
                cases=config.case_count,
                base_rate=format_base_rate(config.base_rate),
                correct=format_percent(correct.value),
                inconclusive=format_percent(metrics["inconclusive_at_base_rate"].value),
            )
        )
    if undefined_count == config.iteration_count:
        sentences.append(
            format_plural(
                "In {count} study of {cases:,} cases, there was no accuracy: it had a group with "
                "no decided case.",
                "In {count} studies of {cases:,} cases, no study had an accuracy: each had a group "
                "with no decided case.",
                config.iteration_count,
                cases=config.case_count,
            )
        )
        return " ".join(sentences)
    sentences.append(
        f"Unweighted accuracy was {format_percent(unweighted.value)}, and lay between "
        f"{format_percent(unweighted.low)} and {format_percent(unweighted.high)} in 95% of "
        "the studies."
    )
    if undefined_count:
        sentences.append(
            format_plural(
                "That range leaves out {count} study in which a group had no decided case.",
                "That range leaves out {count} studies in which a group had no decided case.",
                undefined_count,
            )
        )
    return " ".join(sentences)


def _list_settings(config: SimulationConfig) -> list[tuple[str, str]]:
    reference = config.modeled_protocol.required_reference
    correlations = [
        format_decimal(group.correlation, 2) for group in (reference.deceptive, reference.truthful)
    ]
    correlation = f"{correlations[0]} between questions"
    if correlations[0] != correlations[1]:
        correlation += f" if deceptive and {correlations[1]} if truthful"
    source_note = (
        "the reference's own" if config.correlation is None else "the total's SD unchanged"
    )
    facts = [("Correlation", f"{correlation} ({source_note})")]
    if config.design.added_chart_count:
        noise = f"each has {format_decimal(config.noise)} of a subtotal's SD"
        if config.noise == DEFAULT_NOISE:
            noise += ", as each of the first three has"
        facts.append(
            (
                "Added charts",
                f"Looked at {DECISION_TIMING_NAMES[config.decision_timing].lower()}; {noise}",
            )
        )
    size = f"{config.iteration_count:,} of {config.case_count:,} cases each"
    return [*facts, ("Studies", size), ("Seed", str(config.seed))]


def _build_metrics_table(result: SimulationResult) -> Table:
    exact = result.exact_values
    rows: list[tuple[TableValue, ...]] = []
    for name, metric in METRICS.items():
        (value, low, high), distribution = result.metrics[name], result.distributions[name]
        values = [value, exact[name]] if exact else [value]
        rows.append(
            (
                metric.name,
                *values,
                distribution.mean,
                distribution.sd,
                low,
                high,
                distribution.undefined_count,
            )
        )
    exact_note = (
        "Exact is the same model worked out without sampling."
        if exact
        else "There is no exact figure for this model of added charts."
    )
    weighting = describe_weighting(f"a base rate of {format_base_rate(result.config.base_rate)}")
    return Table(
        "Measures across the studies",
        ["Measure", "Overall", *["Exact"] * bool(exact), "Mean", "SD", "2.5%", "97.5%", "Left out"],
        rows,
        [
            f"Overall counts all {result.config.examination_count:,} examinations together. "
            f"{exact_note} Mean, SD and the two limits describe single studies. A study in which a "
            "measure has nothing to divide by is left out of them, and counted. "
            f"{weighting} These studies draw their cases at that base rate, so their limits can "
            "differ from the intervals in Explore and in reports, which assume 100 cases at 50%."
        ],
        EXPLANATIONS,
    )


def build_histogram_figure(result: SimulationResult, name: str) -> Figure:
    metric, distribution, estimate = METRICS[name], result.distributions[name], result.metrics[name]
    edges, proportions = distribution.edges.tolist(), distribution.proportions.tolist()
    marks: list[Mark] = [
        Box(left, right, 0, proportion, "purple", 0.45)
        for left, right, proportion in zip(edges, edges[1:], proportions, strict=False)
        if proportion
    ]
    axis_values = list(edges)
    if marks:
        axis_values.append(estimate.value)
        marks += [
            ReferenceLine(estimate.low, label="95% of studies"),
            ReferenceLine(estimate.high),
            ReferenceLine(
                estimate.value, format_decimal(estimate.value), "ink", "solid", is_emphasized=True
            ),
        ]
    exclusion_note = format_plural(
        "{count} study is left out as undefined.",
        "{count} studies are left out as undefined.",
        distribution.undefined_count,
    )
    return Figure(
        metric.name,
        Axis.from_values("Value in one study", axis_values, "decimal"),
        Axis("Studies", 0, 1.25 * max(proportions) or 1, "percent"),
        marks,
        f"{metric.explanation} {exclusion_note}"
        if distribution.undefined_count
        else metric.explanation,
    )
