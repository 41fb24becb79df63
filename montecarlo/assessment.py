"""A series result combined with the accuracy of its protocol."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import isnan

from montecarlo.accuracy import Accuracy, compute_accuracy
from montecarlo.design import DEFAULT_BASE_RATE, Design
from montecarlo.metrics import Estimate
from montecarlo.survey import describe_survey_rates
from scoring.common.formatting import (
    format_decimal,
    format_list,
    format_percent,
    format_plural,
    format_probability,
)
from scoring.series.narrative import describe_scaling
from scoring.series.protocol import Protocol
from scoring.series.reference import format_no_reference_message
from scoring.series.result import Result


@dataclass(frozen=True)
class Assessment:
    result: Result
    base_rate: float = DEFAULT_BASE_RATE

    @property
    def design(self) -> Design:
        """The chart plan that this series followed."""
        return Design(
            self.result.chart_count,
            is_fixed=self.result.has_charts_after_decision,
            terms=self.result.terms,
        )

    @property
    def design_accuracy(self) -> Accuracy | None:
        """The accuracy under `design`, or None if the scale has no reference."""
        return (
            self._compute_design_accuracy(self.design) if self.result.protocol.reference else None
        )

    @property
    def one_lie_accuracy(self) -> Accuracy | None:
        """The accuracy with exactly one lie, or None unless the series is multiple-issue."""
        return self.quoted_accuracy if self.result.protocol.issue == "multiple" else None

    @property
    def quoted_accuracy(self) -> Accuracy | None:
        """The accuracy quoted in reports of this series, or None without a reference."""
        protocol = self.result.protocol
        if not protocol.reference:
            return None
        return compute_quoted_accuracy(protocol, self.design, self.base_rate)

    @property
    def plan_accuracies(self) -> list[Accuracy]:
        """The accuracies for three charts, the maximum count and `design`, without duplicates."""
        terms = self.result.terms
        designs = dict.fromkeys(
            [Design(terms=terms), Design(terms.max_count, terms=terms), self.design]
        )
        return [
            self._compute_design_accuracy(design)
            for design in designs
            if self.result.protocol.reference
        ]

    @property
    def one_lie_plan_accuracies(self) -> list[Accuracy]:
        plan_accuracies = self.plan_accuracies if self.one_lie_accuracy else []
        return [
            self._compute_design_accuracy(replace(accuracy.design, lie_count=1))
            for accuracy in plan_accuracies
        ]

    def _compute_design_accuracy(self, design: Design) -> Accuracy:
        return compute_accuracy(self.result.protocol, design, self.base_rate)

    @property
    def summary(self) -> str:
        """The accuracy summary text that is displayed with the result."""
        design_accuracy, quoted_accuracy = self.design_accuracy, self.quoted_accuracy
        if design_accuracy is None or quoted_accuracy is None:
            return format_no_reference_message(self.result.protocol.scale)
        metrics = quoted_accuracy.metrics
        unweighted, efficiency = metrics["accuracy"], metrics["detection_efficiency"]
        sentences = [
            f"Modeled accuracy of this protocol ({quoted_accuracy.design}): "
            f"{describe_errors(quoted_accuracy)}",
            describe_results(metrics, self.base_rate),
            f"Unweighted accuracy is {format_percent(unweighted.value)} (95% interval "
            f"{format_percent(unweighted.low)} to {format_percent(unweighted.high)}). "
            "Detection efficiency is "
            f"{format_decimal(efficiency.value, 2)} ({format_decimal(efficiency.low, 2)} to "
            f"{format_decimal(efficiency.high, 2)}).",
        ]
        if self.one_lie_accuracy:
            sentences.append(
                "Sensitivity is "
                f"{format_percent(design_accuracy.metrics['sensitivity'].value)} when every "
                "answer is "
                f"a lie, and {format_percent(metrics['sensitivity'].value)} when only one is. "
                "These rates are estimated from single-issue tests."
            )
        return " ".join([*sentences, *_list_protocol_cautions(quoted_accuracy)])


def get_quoted_design(protocol: Protocol, design: Design) -> Design:
    """Return `design` with one lie for a multiple-issue series, the hardest case to detect."""
    return replace(design, lie_count=1 if protocol.issue == "multiple" else None)


def compute_quoted_accuracy(protocol: Protocol, design: Design, base_rate: float) -> Accuracy:
    """Return the accuracy that is quoted for a series under `protocol`."""
    return compute_accuracy(protocol, get_quoted_design(protocol, design), base_rate)


def describe_errors(accuracy: Accuracy) -> str:
    """Return a sentence with the false-positive and false-negative rates of `compute_accuracy`."""
    template = (
        "{false_positive} of truthful examinees would fail, and {false_negative} of those who lie "
        "to one question would pass."
        if accuracy.design.lie_count == 1
        else "{false_positive} of truthful examinees would fail, and {false_negative} of deceptive "
        "ones would pass."
    )
    return template.format(
        false_positive=format_percent(accuracy.metrics["false_positive"].value),
        false_negative=format_percent(accuracy.metrics["false_negative"].value),
    )


def describe_results(metrics: Mapping[str, Estimate], base_rate: float) -> str:
    """Return a sentence with the correct and inconclusive proportions at `base_rate`."""
    correct = metrics["correct_at_base_rate"].value
    if isnan(correct):
        return "No result would be decided."
    return (
        f"If {100 * base_rate:g}% of examinees are deceptive, {format_percent(correct)} of decided "
        "results would be right and "
        f"{format_percent(metrics['inconclusive_at_base_rate'].value)} of "
        "results would be inconclusive."
    )


def list_cautions(accuracy: Accuracy, *, is_simulated: bool = False) -> list[str]:
    """Return the cautions that must be displayed with `compute_accuracy`."""
    scaling_caution = describe_scaling(accuracy.protocol)
    protocol_cautions = _list_protocol_cautions(accuracy, is_simulated=is_simulated)
    return [*protocol_cautions, scaling_caution] if scaling_caution else protocol_cautions


def _list_protocol_cautions(accuracy: Accuracy, *, is_simulated: bool = False) -> list[str]:
    """Return the cautions except the one on scaling, which a result's notices already include."""
    protocol = accuracy.protocol
    reference = protocol.required_reference
    cautions = []
    if survey_text := describe_survey_rates(protocol):
        cautions.append(f"The modeled rates come from the {reference.citation}. {survey_text}")
    if protocol.system == "essm":
        template = (
            "An ESS-Multinomial alpha is not an error rate: on the {reference}, the simulated "
            "false-positive rate is {rate} ({design})."
            if is_simulated
            else "An ESS-Multinomial alpha is not an error rate: on the {reference}, the modeled "
            "false-positive rate is {rate} ({design})."
        )
        rate = format_probability(accuracy.metrics["false_positive"].value)
        design = replace(accuracy.design, lie_count=None)
        cautions.append(template.format(reference=reference.name, rate=rate, design=design))
    if protocol.has_borrowed_reference or protocol.rule == "federal":
        cautions.append(
            "Cutscore has no reference data for federal scoring, so its accuracy rests on the "
            f"{reference.name}."
        )
    if reference.is_local:
        cautions.append(describe_local_reference(protocol))
    return cautions


def label_cautions(columns: Mapping[str, Accuracy]) -> list[str]:
    """Return the distinct cautions, prefixed with their column names if `columns` has several."""
    names_by_caution: dict[str, list[str]] = {}
    for name, accuracy in columns.items():
        for caution in list_cautions(accuracy):
            names_by_caution.setdefault(caution, []).append(name)
    if len(columns) == 1:
        return list(names_by_caution)
    return [
        format_plural(
            "Column {names}: {caution}",
            "Columns {names}: {caution}",
            len(names),
            names=format_list(names),
            caution=caution,
        )
        for caution, names in names_by_caution.items()
    ]


def describe_local_reference(protocol: Protocol) -> str:
    reference = protocol.required_reference
    text = (
        f'The reference "{reference.name}" is local and rests on {reference.case_count:,} cases. '
        "Figures modeled on the cases that it was fitted to are optimistic"
    )
    if out_of_sample := reference.out_of_sample:
        text += (
            "; the figure to quote is its unweighted accuracy on held-out cases, "
            f"{format_percent(out_of_sample.accuracy)} (95% interval "
            f"{format_percent(out_of_sample.lower_limit)} to "
            f"{format_percent(out_of_sample.upper_limit)}), "
            f"with {format_percent(out_of_sample.inconclusive_rate)} unweighted "
            f"inconclusives ({out_of_sample.method}; "
            f"{out_of_sample.protocol})"
        )
    return f"{text}."
