"""Text summaries of a protocol's rates for the Explore and Plan pages."""

from montecarlo.accuracy import Accuracy
from montecarlo.assessment import describe_errors, describe_results
from montecarlo.planner import ProtocolAnalysis
from scoring.common.formatting import format_percent


def describe_rates(accuracy: Accuracy) -> str:
    """Describe the error rates of `accuracy` and the result proportions at its base rate."""
    return f"{describe_errors(accuracy)} {describe_results(accuracy.metrics, accuracy.base_rate)}"


def describe_analysis(analysis: ProtocolAnalysis) -> str:
    """Describe the rates of `analysis`, with the one-lie rates first for multiple issues."""
    accuracy, one_lie_accuracy = analysis.accuracy, analysis.one_lie_accuracy
    cutscores = accuracy.protocol.cutscores_text
    if one_lie_accuracy is None:
        return f"Cutscores {cutscores}: {describe_rates(accuracy)}"
    all_lies_rates = {
        name: format_percent(estimate.value) for name, estimate in accuracy.metrics.items()
    }
    return (
        f"Cutscores {cutscores}, if only one answer is a lie: {describe_rates(one_lie_accuracy)} "
        f"Sensitivity is {format_percent(one_lie_accuracy.metrics['sensitivity'].value)}. "
        "If every answer is a "
        f"lie, {all_lies_rates['sensitivity']} of deceptive examinees would fail and "
        f"{all_lies_rates['false_negative']} would pass, and "
        f"{all_lies_rates['inconclusive_at_base_rate']} of "
        "results would be inconclusive."
    )


def describe_planned(accuracy: Accuracy) -> str:
    """Describe the rates of `accuracy`, including the unweighted inconclusive rate."""
    inconclusive = format_percent(accuracy.metrics["inconclusive"].value)
    return f"{describe_rates(accuracy)} The unweighted inconclusive rate is {inconclusive}."
