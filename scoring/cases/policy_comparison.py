"""Comparison of a case or another policy with a unit's policy. Deviations are only reported."""

from collections.abc import Iterator

from msgspec import to_builtins

from scoring.cases.case import Case, Series
from scoring.cases.policy import Policy
from scoring.series.alphas import Alphas
from scoring.series.formats import load_formats
from scoring.series.protocol import Protocol
from scoring.series.reference import get_published_reference
from scoring.series.rules import RULES
from scoring.series.scales import SYSTEM_NAMES


def list_policy_deviations(case: Case, policy: Policy) -> list[str]:
    """Return a sentence for each deviation from the current `policy`. None reveals a score."""
    examiner = " ".join(case.details.examiner.split())
    deviations = []
    if (
        examiner
        and policy.roster
        and policy.canonicalize_names([examiner])[examiner] not in policy.roster
    ):
        deviations.append(f"The examiner, {examiner}, is not on the unit's roster.")
    return deviations + [
        text for series in case.series for text in _iter_series_deviations(series, policy)
    ]


def format_policy_deviations(case: Case, policy: Policy) -> str:
    deviations, prefix = (
        list_policy_deviations(case, policy),
        "This case departs from the unit's policy",
    )
    if case.final and policy.changed_at and case.final.timestamp < policy.changed_at:
        prefix += ", which has been changed since the case was finalized"
    return " ".join([f"{prefix}.", *deviations]) if deviations else ""


def _describe_protocol(protocol: Protocol) -> str:
    name = (
        f'"{protocol.name}"' if protocol.name else f"the {RULES[protocol.rule].name.lower()} rule"
    )
    reference = protocol.reference
    reference_text = (
        f', on the reference "{reference.name}"' if reference and reference.is_local else ""
    )
    return (
        f"{name} ({SYSTEM_NAMES[protocol.system]}, cutscores "
        f"{protocol.cutscores_text}{reference_text})"
    )


def _get_decision_fields(protocol: Protocol) -> tuple[object, ...]:
    return protocol.scale, protocol.rule, protocol.cutscores, protocol.reference


def _iter_series_deviations(series: Series, policy: Policy) -> Iterator[str]:
    protocol = series.protocol
    if unit_protocol := policy.find_protocol(
        series.format, protocol.issue, protocol.question_count
    ):
        if _get_decision_fields(unit_protocol) != _get_decision_fields(protocol):
            yield (
                f"{series.name} uses {_describe_protocol(protocol)}, where the unit uses "
                f"{_describe_protocol(unit_protocol)}."
            )
    elif policy.formats or policy.protocols or policy.references:
        if _get_decision_fields(protocol) in map(
            _get_decision_fields, policy.list_unit_protocols(protocol.question_count)
        ):
            return
        if protocol.is_local or not (protocol.name or protocol.alphas == Alphas()):
            yield (
                f"{series.name} uses {_describe_protocol(protocol)}: neither published nor the "
                "unit's own."
            )
        if protocol.reference not in (get_published_reference(protocol.scale), *policy.references):
            yield f'{series.name} uses the reference "{protocol.reference_name}", not the unit\'s.'


_NOT_SET = "not set"


def describe_policy_differences(old: Policy, new: Policy) -> list[str]:
    """Return a line for each setting that differs, with those that decide results first."""
    old_settings, new_settings = _get_settings(old), _get_settings(new)
    lines = []
    for section, new_values in new_settings.items():
        old_values = old_settings[section]
        for label in old_values | new_values:
            before, after = old_values.get(label, _NOT_SET), new_values.get(label, _NOT_SET)
            if before != after:
                lines.append(f"{section}{label}: was {before}, would be {after}.")
    return lines


def _get_settings(policy: Policy) -> dict[str, dict[str, str]]:
    """Return each value of `policy` as text, by section and by its label within the section."""
    format_names = {item.id: item.name for item in load_formats().values()}
    sections: dict[str, object] = {
        "Protocol": {
            f"{format_names.get(rule.format, rule.format)} ({rule.protocol_options.issue} "
            "issue)": rule.protocol_options
            for rule in policy.formats
        },
        "Unit's protocol": {item.name: item for item in policy.protocols},
        "Reference": {item.name: item for item in policy.references},
        "Roster": dict.fromkeys(policy.roster, "listed"),
        "Merged spelling": {item.raw_name: item.name for item in policy.aliases},
        "Review share": None if policy.review_rate is None else f"{policy.review_rate:.1%}",
        "Unit": policy.unit,
        "Template": {item.name: item for item in policy.templates},
        "Report": policy.report,
    }
    return {section: dict(_flatten(to_builtins(value))) for section, value in sections.items()}


def _flatten(value: object, label: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _flatten(item, f"{label}, {name.replace('_', ' ')}")
    elif isinstance(value, list | tuple):
        for number, item in enumerate(value, 1):
            yield from _flatten(item, f"{label} {number}")
    elif value not in (None, ""):
        yield label, f'"{value}"' if isinstance(value, str) else str(value)
