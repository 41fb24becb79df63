"""Published AFMGQT survey rates, reported with the modeled rates of a subtotal rule."""

from functools import cache

from msgspec import Struct

from resources import RESOURCE_DIRECTORY
from scoring.common.formatting import format_list, format_percent
from scoring.common.storage import read_json
from scoring.series.protocol import Protocol


class SurveyRates(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Published rates for one scale. `accuracy` and `inconclusive` are unweighted means."""

    source: str
    scores: str
    false_positive: float | None = None
    false_negative: float | None = None
    accuracy: float
    inconclusive: float


@cache
def _load_survey() -> dict[str, SurveyRates]:
    path = RESOURCE_DIRECTORY / "published" / "apa-2011.json"
    return read_json(path, dict[str, SurveyRates], "a table of published rates")


def find_survey_rates(protocol: Protocol) -> SurveyRates | None:
    """Return the published rates for the scale of `protocol`, if it uses the subtotal rule."""
    return _load_survey().get(protocol.scale) if protocol.rule == "ssr" else None


def describe_survey_rates(protocol: Protocol) -> str:
    """Return the published rates for `protocol` with their source, or "" if there are none."""
    survey = find_survey_rates(protocol)
    if survey is None:
        return ""
    rates = (
        ("{rate} false positives", survey.false_positive),
        ("{rate} false negatives", survey.false_negative),
        ("{rate} unweighted accuracy", survey.accuracy),
        ("{rate} unweighted inconclusives", survey.inconclusive),
    )
    rate_list = format_list(
        [text.format(rate=format_percent(rate)) for text, rate in rates if rate is not None]
    )
    return (
        "Measured rates can be far from modeled ones. A survey of AFMGQT studies with 2 to 4 "
        f"questions, subtotal rules and {survey.scores} scores found {rate_list}. Source: "
        f"{survey.source}. Those studies may have used other cutscores, and their rates may not "
        "apply to other formats."
    )
