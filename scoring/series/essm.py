"""ESS-Multinomial (Nelson 2017): odds under a null model of uniformly random scores."""

from functools import cache
from math import ceil, tan
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.common.errors import InputError
from scoring.common.formatting import format_alpha
from scoring.series.scales import get_sensor_scores, list_sensors

MultinomialScoreKind = Literal[
    "total", "two-stage subtotal", "deceptive subtotal", "truthful subtotal"
]

# The number of convolved presentations, the Clopper-Pearson n, and the exponent of the odds.
_MODEL_PARAMETERS: dict[MultinomialScoreKind, tuple[int, int, float]] = {
    "total": (15, 75, 1),
    "two-stage subtotal": (5, 25, 1 / 3),
    "deceptive subtotal": (5, 25, 1),
    "truthful subtotal": (5, 25, 3),
}
_QUADRATURE_STEP_COUNT = 16_384


class Odds(NamedTuple):
    """Odds to 1 in the direction of the score's sign, and their one-sided lower limit."""

    value: float
    lower_limit: float


@cache
def _compute_odds_table(presentation_count: int) -> NDArray[np.float64]:
    """Return the odds, indexed by absolute score. The distribution is symmetric."""
    pmf = np.ones(1)
    for sensor in list_sensors(has_vasomotor=True) * presentation_count:
        scores = get_sensor_scores("ess", sensor)
        probabilities = np.zeros(2 * scores[-1] + 1)
        probabilities[np.add(scores, scores[-1])] = 1 / len(scores)
        pmf = np.convolve(pmf, probabilities)
    mid_p_values = (np.cumsum(pmf) - pmf / 2)[len(pmf) // 2 :: -1]
    odds: NDArray[np.float64] = (1 - mid_p_values) / mid_p_values
    odds[0] = 1
    return odds


@cache
def _build_quadrature_grid() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the interval edges from pi/2 down to 0, and the log sine of each midpoint."""
    edges = np.linspace(np.pi / 2, 0, _QUADRATURE_STEP_COUNT + 1)
    return edges, np.log(np.sin((edges[1:] + edges[:-1]) / 2))


def compute_f_quantile(df1: int, df2: int, alpha: float) -> float:
    """Return the upper `alpha` quantile of the F(`df1`, `df2`) distribution, to six digits.

    It is integrated numerically because importing SciPy would double the run time of the score
    command. With F proportional to the squared tangent of an angle, the angle's density is smooth
    and bounded.
    """
    edges, log_sines = _build_quadrature_grid()
    # The grid is symmetric, so its cosines are its sines in reverse order.
    upper_tail = np.cumsum(np.exp((df1 - 1) * log_sines + (df2 - 1) * log_sines[::-1]))
    angle = np.interp(alpha * upper_tail[-1], upper_tail, edges[1:])
    return df2 / df1 * tan(angle) ** 2


def compute_odds(score: int, score_kind: MultinomialScoreKind, alpha: float) -> Odds:
    """Return the odds of `score`, clamped to the model's range, and their lower limit at
    `alpha`.
    """
    presentation_count, n, exponent = _MODEL_PARAMETERS[score_kind]
    table = _compute_odds_table(presentation_count)
    value = float(table[min(abs(score), len(table) - 1)] ** exponent)
    failure_count = n / (1 + value)
    x = n - failure_count
    # Both degrees of freedom use `failure_count`, which stays precise for very large odds.
    quantile = compute_f_quantile(
        int(2 * failure_count) + 2, 2 * n - ceil(2 * failure_count), alpha
    )
    return Odds(value, x / ((failure_count + 1) * quantile))


def find_cutscore_magnitude(score_kind: MultinomialScoreKind, alpha: float) -> int:
    """Return the smallest absolute score whose lower limit exceeds odds of 1."""
    for magnitude in range(1, len(_compute_odds_table(_MODEL_PARAMETERS[score_kind][0]))):
        if compute_odds(magnitude, score_kind, alpha).lower_limit > 1:
            return magnitude
    raise InputError(
        f"No ESS-Multinomial {score_kind} can reach an alpha of {format_alpha(alpha)}."
    )
