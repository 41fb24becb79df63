"""Derivation of integer cutscores from tolerated error rates (alphas)."""

from functools import cache
from math import ceil, floor
from typing import Literal

from msgspec import Struct

from resources import RESOURCE_DIRECTORY
from scoring.common.errors import InputError
from scoring.common.storage import read_json
from scoring.series import essm
from scoring.series.reference import NormalDistribution, Reference, get_published_reference
from scoring.series.rules import RULES, Cutscores, Rule
from scoring.series.scales import Scale

Correction = Literal["both", "bonferroni", "sidak", "none"]
CORRECTION_NAMES: dict[Correction, str] = {
    "both": "Bonferroni and Šidák",
    "bonferroni": "Bonferroni",
    "sidak": "Šidák",
    "none": "None",
}
MIN_ALPHA = 1e-6
_SEARCH_RADIUS_SDS = 9


class Alphas(Struct, frozen=True, forbid_unknown_fields=True):
    deceptive: float = 0.05
    truthful: float = 0.05

    def __post_init__(self) -> None:
        for alpha in (self.deceptive, self.truthful):
            if not MIN_ALPHA <= alpha <= 0.5:
                raise InputError(
                    f"An alpha is a probability from .000001 to .5, such as .05; {alpha:g} is not."
                )


class _PublishedCutscore(
    Struct, frozen=True, rename={"cutscore_name": "cutscore", "question_count": "questions"}
):
    scale: Scale
    question_count: int
    cutscore_name: Literal["deceptive", "truthful", "subtotal"]
    alpha: float
    score: int


def apply_bonferroni(alpha: float, question_count: int) -> float:
    return alpha / question_count


def apply_sidak(alpha: float, question_count: int) -> float:
    return 1 - (1 - alpha) ** question_count


def correct_alphas(
    alphas: Alphas, correction: Correction | None, question_count: int
) -> tuple[float, float]:
    """Return the deceptive and truthful alphas after the subtotal rule's `correction`."""
    deceptive, truthful = alphas.deceptive, alphas.truthful
    return (
        apply_bonferroni(deceptive, question_count)
        if correction in ("both", "bonferroni")
        else deceptive,
        apply_sidak(truthful, question_count) if correction in ("both", "sidak") else truthful,
    )


def _get_score_range(distribution: NormalDistribution) -> range:
    radius = _SEARCH_RADIUS_SDS * distribution.sd
    return range(floor(distribution.mean - radius), ceil(distribution.mean + radius) + 1)


def _find_deceptive_cutscore(truthful: NormalDistribution, alpha: float) -> int:
    return max(
        score for score in _get_score_range(truthful) if truthful.compute_lower_tail(score) <= alpha
    )


def _find_truthful_cutscore(deceptive: NormalDistribution, alpha: float) -> int:
    return min(
        score
        for score in _get_score_range(deceptive)
        if deceptive.compute_upper_tail(score) <= alpha
    )


def derive_cutscores(
    reference: Reference,
    rule: Rule,
    question_count: int,
    alphas: Alphas,
    correction: Correction | None,
) -> Cutscores:
    """Compute cutscores from the distributions of `reference`, ignoring published values."""
    distributions = reference.compute_distributions(1 if rule == "ssr" else question_count)
    deceptive, truthful = correct_alphas(alphas, correction, question_count)
    return Cutscores(
        _find_deceptive_cutscore(distributions.truthful, deceptive),
        _find_truthful_cutscore(distributions.deceptive, truthful),
        _find_deceptive_cutscore(
            distributions.truthful, apply_bonferroni(deceptive, question_count)
        )
        if RULES[rule].has_subtotal_cutscore
        else None,
    )


@cache
def _load_published_cutscores() -> list[_PublishedCutscore]:
    path = RESOURCE_DIRECTORY / "references" / "printed-cutscores.json"
    return read_json(path, list[_PublishedCutscore], "a list of cutscores")


def find_published_cutscores(
    reference: Reference, rule: Rule, question_count: int, alphas: Alphas
) -> dict[str, int]:
    """Return the matching cutscores in Raskin and others (2015), by `Cutscores` field name."""
    if rule == "ssr" or reference != get_published_reference(reference.scale):
        return {}
    requested_alphas = {"deceptive": alphas.deceptive, "truthful": alphas.truthful}
    if RULES[rule].has_subtotal_cutscore:
        requested_alphas["subtotal"] = alphas.deceptive
    return {
        entry.cutscore_name: entry.score
        for entry in _load_published_cutscores()
        if (entry.scale, entry.question_count, entry.alpha)
        == (reference.scale, question_count, requested_alphas.get(entry.cutscore_name))
    }


def compute_multinomial_cutscores(rule: Rule, alphas: Alphas) -> Cutscores:
    is_subtotal_rule = rule == "ssr"
    return Cutscores(
        -essm.find_cutscore_magnitude(
            "deceptive subtotal" if is_subtotal_rule else "total", alphas.deceptive
        ),
        essm.find_cutscore_magnitude(
            "truthful subtotal" if is_subtotal_rule else "total", alphas.truthful
        ),
        -essm.find_cutscore_magnitude("two-stage subtotal", alphas.deceptive)
        if RULES[rule].has_subtotal_cutscore
        else None,
    )
