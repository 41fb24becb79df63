"""The rates shown in the protocol chooser, identical to those in the Score workspace."""

from collections.abc import Sequence

from gui.reports.content.accuracy.metrics import format_base_rate
from montecarlo.assessment import compute_quoted_accuracy
from montecarlo.design import Design
from montecarlo.survey import describe_survey_rates
from scoring.common.formatting import format_percent
from scoring.series.protocol import Protocol
from scoring.series.reference import format_no_reference_message
from scoring.series.rules import Issue

RATE_HEADINGS = {
    "false_positive": "Truthful\nwho fail",
    "false_negative": "Deceptive\nwho pass",
    "inconclusive_at_base_rate": "Inconclusive",
}
_ASSUMPTIONS: dict[Issue, str] = {
    "single": "The rates are modeled for three charts and a base rate of {base_rate}, and not "
    "measured in the field. Source: {references}.",
    "multiple": "The rates are modeled for three charts, a base rate of {base_rate} and a lie to "
    "one question only. They are estimated from single-issue tests. Source: {references}.",
}


def format_rates(protocol: Protocol, base_rate: float) -> list[str]:
    """Return a cell for each of `RATE_HEADINGS`, for three charts at `base_rate`."""
    if protocol.reference is None:
        return ["Unknown"] * len(RATE_HEADINGS)
    metrics = compute_quoted_accuracy(protocol, Design(), base_rate).metrics
    return [format_percent(metrics[name].value) for name in RATE_HEADINGS]


def describe_rate_sources(protocols: Sequence[Protocol], base_rate: float) -> str:
    """Return the assumptions and sources of the rates. `protocols` share scale and issue."""
    if not protocols:
        return ""
    references = dict.fromkeys(
        protocol.reference.citation for protocol in protocols if protocol.reference
    )
    if not references:
        return format_no_reference_message(protocols[0].scale)
    assumptions = _ASSUMPTIONS[protocols[0].issue].format(
        base_rate=format_base_rate(base_rate), references="; ".join(references)
    )
    surveys = dict.fromkeys(filter(None, map(describe_survey_rates, protocols)))
    return " ".join([assumptions, *surveys])
