"""Protocols: the system, rule, cutscores and reference by which a series is decided."""

from copy import replace
from functools import lru_cache
from typing import override

from msgspec import Struct

from scoring.common.errors import InputError
from scoring.common.formatting import format_alpha, format_list, format_signed
from scoring.series.alphas import (
    Alphas,
    Correction,
    compute_multinomial_cutscores,
    derive_cutscores,
    find_published_cutscores,
)
from scoring.series.reference import (
    Reference,
    format_no_reference_message,
    get_published_reference,
)
from scoring.series.rules import RULES, Cutscores, Issue, Rule
from scoring.series.scales import SCALE_BY_SYSTEM, SCALES, SYSTEM_NAMES, Scale, System, check_system
from scoring.series.sheet import check_question_count
from scoring.series.usability import ONE_SENSOR_RULE, TWO_SENSOR_RULE, UsabilityRule

MAX_CUTSCORE = 240
"""The maximum absolute grand total: four questions, five charts, twelve points each."""


class ProtocolOptions(
    Struct,
    frozen=True,
    kw_only=True,
    omit_defaults=True,
    forbid_unknown_fields=True,
    rename={
        "has_borrowed_reference": "borrows_reference",
        "is_local": "local",
        "planned_question_count": "planned_for",
    },
):
    """The requested protocol settings.

    Unset fields take defaults; `cutscores` override `alphas`.
    """

    name: str = ""
    system: System
    issue: Issue = "single"
    rule: Rule | None = None
    alphas: Alphas | None = None
    correction: Correction | None = None
    cutscores: Cutscores | None = None
    reference: Reference | None = None
    source: str = ""
    """The citation of a published protocol, or the derivation of a local one."""
    is_local: bool = False
    has_borrowed_reference: bool = False
    """Whether the scoring method has no reference, so that its accuracy uses another method's."""
    planned_question_count: int | None = None
    """The question count for which the planner computed the cutscores. No other is accepted."""

    def __post_init__(self) -> None:
        check_system(self.system)

    def with_question_count(self, question_count: int) -> ProtocolOptions:
        """Return the options for `question_count`. Raises InputError if they do not support it."""
        if self.planned_question_count not in (None, question_count):
            raise InputError(
                f'The protocol "{self.name}" was planned for {self.planned_question_count} '
                "questions, and its "
                f"limits do not hold for {question_count}. Choose another, or plan one for "
                f"{question_count}."
            )
        return self

    def with_system(self, system: System) -> ProtocolOptions | None:
        """Return this named protocol for `system`, or None if `system` does not support it."""
        if system == self.system:
            return self
        scales = (SCALES.get(name) for name in (system, self.system))
        if self.is_local or not all(
            scale and self.name in scale.shared_protocols for scale in scales
        ):
            return None
        has_reference = get_published_reference(system) is not None
        return replace(self, system=system, reference=None, has_borrowed_reference=has_reference)


class Protocol(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={
        "has_borrowed_reference": "borrows_reference",
        "is_local": "local",
        "is_planned": "planned",
        "question_count": "questions",
        "usability_rule": "usable",
    },
):
    """Fully resolved protocol options. A case stores all fields, so its result never changes."""

    name: str = ""
    system: System
    issue: Issue
    rule: Rule
    question_count: int
    cutscores: Cutscores
    alphas: Alphas | None = None
    correction: Correction | None = None
    reference: Reference | None
    """The reference, or None if the scale has none. There are then no p-values or accuracy."""
    source: str = ""
    is_local: bool = False
    has_borrowed_reference: bool = False
    is_planned: bool = False
    """Whether the cutscores come from the planner, and are valid only for `question_count`."""
    usability_rule: UsabilityRule = ONE_SENSOR_RULE
    """The usability rule.

    The default is for format 1 files; `resolve_protocol` sets the current one.
    """

    def __post_init__(self) -> None:
        check_system(self.system)
        check_question_count(self.question_count)
        _check_rule(self.rule, self.issue)
        _check_cutscores(self.rule, self.cutscores)
        if self.alphas and not self.reference:
            raise InputError(_format_missing_cutscores_error(self.system))
        if self.reference and self.reference.scale != self.scale:
            raise InputError(
                f'The reference "{self.reference.name}" describes '
                f"{SYSTEM_NAMES[self.reference.scale]} scores, not {SYSTEM_NAMES[self.scale]}."
            )

    @property
    def scale(self) -> Scale:
        return SCALE_BY_SYSTEM[self.system]

    @property
    def required_reference(self) -> Reference:
        """The reference. Raises InputError if there is none."""
        if self.reference is None:
            raise InputError(format_no_reference_message(self.scale))
        return self.reference

    @property
    def reference_name(self) -> str:
        return self.reference.name if self.reference else "no reference"

    @property
    def has_derived_cutscores(self) -> bool:
        """Whether the cutscores were computed from alphas on the distributions of `reference`."""
        return self.alphas is not None and self.system != "essm"

    @property
    def has_scaled_reference(self) -> bool:
        """Whether `reference` describes a number of questions other than `question_count`."""
        return self.reference is not None and self.reference.question_count != self.question_count

    @property
    def has_scaled_cutscores(self) -> bool:
        """Whether the cutscores were derived from a scaled reference, and so are unpublished."""
        return self.has_derived_cutscores and self.has_scaled_reference

    @property
    def scaling_suffix(self) -> str:
        """The suffix " (scaled from 4 questions)" for scaled cutscores; otherwise empty."""
        if not self.has_scaled_cutscores:
            return ""
        return f" (scaled from {self.required_reference.question_count} questions)"

    @property
    def display_name(self) -> str:
        """`name`, qualified if its source does not print these cutscores. Empty if unnamed."""
        if not self.name:
            return ""
        is_refitted = self.has_derived_cutscores and self.required_reference.is_local
        name = (
            f"{self.name} on a local reference" if is_refitted and not self.is_local else self.name
        )
        return name + self.scaling_suffix

    @property
    def cutscores_text(self) -> str:
        """The cutscores, marked if scaled. For use where `display_name` is not shown."""
        return f"{self.cutscores}{self.scaling_suffix}"

    @property
    def options(self) -> ProtocolOptions:
        """The options that resolve to this protocol."""
        return ProtocolOptions(
            name=self.name,
            system=self.system,
            issue=self.issue,
            rule=self.rule,
            alphas=self.alphas,
            correction=self.correction,
            cutscores=None if self.alphas else self.cutscores,
            reference=None
            if self.reference == get_published_reference(self.scale)
            else self.reference,
            source=self.source,
            is_local=self.is_local,
            has_borrowed_reference=self.has_borrowed_reference,
            planned_question_count=self.question_count if self.is_planned else None,
        )

    def with_question_count(self, question_count: int) -> Protocol:
        return (
            self
            if question_count == self.question_count
            else resolve_protocol(self.options, question_count, self.usability_rule)
        )

    def with_system(self, system: System) -> Protocol:
        """Return the protocol for `system`, keeping alphas and shared protocols but no other
        cutscores.
        """
        if system == self.system:
            return self
        options = self.options.with_system(system) or ProtocolOptions(
            system=system,
            issue=self.issue,
            rule=None if self.rule == "federal" else self.rule,
            alphas=self.alphas,
            correction=None if system == "essm" else self.correction,
            reference=self.options.reference if SCALE_BY_SYSTEM[system] == self.scale else None,
        )
        return resolve_protocol(options, self.question_count, self.usability_rule)

    @override
    def __str__(self) -> str:
        """Return a one-line summary: ESS, two-stage rule, alphas .05/.05, cutscores -4, +5, -10."""
        parts = [SYSTEM_NAMES[self.system], f"{RULES[self.rule].name.lower()} rule"]
        if self.alphas:
            alphas_text = (
                f"{format_alpha(self.alphas.deceptive)}/{format_alpha(self.alphas.truthful)}"
            )
            parts.append(f"alphas {alphas_text}")
        parts.append(f"cutscores {self.cutscores if self.name else self.cutscores_text}")
        return f"{self.display_name}: {', '.join(parts)}" if self.name else ", ".join(parts)


def get_default_rule(issue: Issue) -> Rule:
    return "tsr" if issue == "single" else "ssr"


def get_default_correction(issue: Issue) -> Correction:
    """Return the correction for `issue`.

    Multiple issues omit Bonferroni, which would remove most of the sensitivity to a single lie.
    """
    return "both" if issue == "single" else "sidak"


def resolve_protocol(
    options: ProtocolOptions, question_count: int, usability_rule: UsabilityRule = TWO_SENSOR_RULE
) -> Protocol:
    """Apply defaults to `options` and compute its cutscores for `question_count`.

    Raises InputError if the options are inconsistent or insufficient.
    """
    check_question_count(question_count)
    options = options.with_question_count(question_count)
    rule = options.rule or get_default_rule(options.issue)
    _check_rule(rule, options.issue)
    reference = options.reference or get_published_reference(SCALE_BY_SYSTEM[options.system])
    correction = _resolve_correction(options, rule)
    cutscores, alphas = options.cutscores, None
    if cutscores is None:
        if reference is None:
            raise InputError(_format_missing_cutscores_error(options.system))
        if rule == "federal":
            raise InputError(
                "The federal zone rule has no alphas. Give its cutscores or a named protocol."
            )
        alphas = options.alphas or Alphas()
        if options.system == "essm":
            cutscores = compute_multinomial_cutscores(rule, alphas)
        else:
            cutscores = replace(
                derive_cutscores(reference, rule, question_count, alphas, correction),
                **find_published_cutscores(reference, rule, question_count, alphas),
            )
    return Protocol(
        name=options.name,
        system=options.system,
        issue=options.issue,
        rule=rule,
        question_count=question_count,
        cutscores=cutscores,
        alphas=alphas,
        correction=correction,
        reference=reference,
        source=options.source,
        is_local=options.is_local,
        has_borrowed_reference=options.has_borrowed_reference,
        is_planned=options.planned_question_count is not None,
        usability_rule=usability_rule,
    )


def _format_missing_cutscores_error(system: System) -> str:
    scale = SCALES[SCALE_BY_SYSTEM[system]]
    names = format_list([f'"{name}"' for name in scale.shared_protocols], "or")
    return f"{scale.name} scores have no reference from which to derive cutscores. " + (
        f"Choose a format that has a protocol for them, name a protocol ({names}), or give "
        "the cutscores."
        if names
        else "Give the cutscores."
    )


def _resolve_correction(options: ProtocolOptions, rule: Rule) -> Correction | None:
    if rule != "ssr":
        reason = "Only the subtotal rule (ssr) has a correction to choose."
    elif options.cutscores:
        reason = "A correction applies to alphas, and the cutscores given replace them."
    elif options.system == "essm":
        reason = "ESS-Multinomial has its correction built in, and no other to choose."
    else:
        return options.correction or get_default_correction(options.issue)
    if options.correction:
        raise InputError(reason)
    return None


def _check_rule(rule: Rule, issue: Issue) -> None:
    if issue == "multiple" and not RULES[rule].allows_multiple_issues:
        raise InputError(
            f"The {RULES[rule].name.lower()} rule ({rule}) is refused for a multiple-issue series: "
            "truthful answers can outweigh a lie to one question. Use the subtotal rule (ssr)."
        )


@lru_cache(maxsize=256)
def _check_cutscores(rule: Rule, cutscores: Cutscores) -> None:
    name = f"{RULES[rule].name.lower()} rule"
    if any(abs(score) > MAX_CUTSCORE for score in cutscores.to_tuple()):
        raise InputError(f"Cutscores lie within ±{MAX_CUTSCORE}; {cutscores} do not.")
    if cutscores.deceptive >= cutscores.truthful:
        raise InputError(
            "The cutscores meet or cross: the deceptive cutscore, "
            f"{format_signed(cutscores.deceptive)}, "
            f"must lie below the truthful cutscore, {format_signed(cutscores.truthful)}."
        )
    if RULES[rule].has_subtotal_cutscore != (cutscores.subtotal is not None):
        raise InputError(
            f"The {name} needs three cutscores: deceptive, truthful and subtotal."
            if cutscores.subtotal is None
            else f"The {name} takes two cutscores only: deceptive and truthful."
        )
    if cutscores.subtotal is not None and cutscores.subtotal > 0:
        raise InputError(
            f"The subtotal cutscore, {format_signed(cutscores.subtotal)}, is positive. "
            "Only a subtotal of zero or below can point to deception."
        )
