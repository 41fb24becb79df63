"""Inter-scorer agreement statistics. An undefined statistic is NaN."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from math import nan
from typing import Literal

from scoring.series.rules import Outcome

OutcomeAgreement = Literal["same", "opposite", "inconclusive", "no opinion"]
AGREEMENT_NAMES: dict[OutcomeAgreement, str] = {
    "same": "Same result",
    "opposite": "Opposite calls",
    "inconclusive": "A call against an inconclusive",
    "no opinion": "A result against no opinion",
}


def classify_agreement(first: Outcome, second: Outcome) -> OutcomeAgreement:
    if first == second:
        return "same"
    if "NO" in (first, second):
        return "no opinion"
    return "inconclusive" if "INC" in (first, second) else "opposite"


def compute_weighted_kappa(first: Sequence[int], second: Sequence[int]) -> float:
    """Return Cohen's kappa with quadratic weights on the difference in points.

    It is NaN if both scorers gave the same single score throughout.
    """
    pairs = list(zip(first, second, strict=True))
    observed = len(pairs) * sum((a - b) ** 2 for a, b in pairs)
    expected = len(pairs) * sum(a * a + b * b for a, b in pairs) - 2 * sum(first) * sum(second)
    return 1 - observed / expected if expected else nan


def compute_fleiss_kappa(subjects: Iterable[Sequence[Hashable]]) -> float:
    """Return Fleiss' kappa, given the ratings of each subject by two or more scorers.

    Subjects have equal weight, so their scorer counts may differ. It is NaN if all ratings are
    equal.
    """
    subject_count, agreement_sum = 0, 0.0
    proportion_sums: dict[Hashable, float] = {}
    for ratings in subjects:
        subject_count += 1
        scorer_count = len(ratings)
        for rating, rating_count in Counter(ratings).items():
            agreement_sum += rating_count * (rating_count - 1) / (scorer_count * (scorer_count - 1))
            proportion_sums[rating] = proportion_sums.get(rating, 0) + rating_count / scorer_count
    if len(proportion_sums) < 2:
        return nan
    expected = sum(
        (proportion_sum / subject_count) ** 2 for proportion_sum in proportion_sums.values()
    )
    return (agreement_sum / subject_count - expected) / (1 - expected)
