"""Reference distributions of deceptive and truthful examinees' scores over three charts."""

from functools import cache
from math import erfc, sqrt
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct, convert

from scoring.common.errors import InputError
from scoring.common.storage import MEGABYTE, read_json
from scoring.series.scales import SCALES, Scale
from scoring.series.sheet import check_question_count

MAX_CORRELATION = 0.95
MAX_ABSOLUTE_MEAN = 150
SD_LIMITS = (1, 50)


class NormalDistribution(NamedTuple):
    """A normal distribution. Its tail probabilities have no continuity correction."""

    mean: float
    sd: float

    def compute_lower_tail(self, score: float) -> float:
        return erfc((self.mean - score) / (self.sd * sqrt(2))) / 2

    def compute_upper_tail(self, score: float) -> float:
        return erfc((score - self.mean) / (self.sd * sqrt(2))) / 2


class ReferenceDistributions(NamedTuple):
    deceptive: NormalDistribution
    truthful: NormalDistribution


class GroupParameters(Struct, frozen=True, forbid_unknown_fields=True):
    """The mean and SD of one group's grand total, and the correlation between subtotals."""

    mean: float
    sd: float
    correlation: float = 0.0

    def __post_init__(self) -> None:
        if not (abs(self.mean) <= MAX_ABSOLUTE_MEAN and SD_LIMITS[0] <= self.sd <= SD_LIMITS[1]):
            raise InputError(
                f"A grand total with mean {self.mean:g} and SD {self.sd:g} cannot be a reference: "
                f"the mean is within ±{MAX_ABSOLUTE_MEAN} and the SD {SD_LIMITS[0]} to "
                f"{SD_LIMITS[1]}"
            )
        if not 0 <= self.correlation <= MAX_CORRELATION:
            raise InputError(f"The correlation between questions is 0 to {MAX_CORRELATION}")

    def compute_sd_ratio(self, question_count: int) -> float:
        """Return the SD of a total of `question_count` subtotals, divided by the SD of one."""
        return sqrt(question_count * (1 + (question_count - 1) * self.correlation))


class OutOfSampleAccuracy(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={"inconclusive_rate": "inconclusive", "lower_limit": "low", "upper_limit": "high"},
):
    """The accuracy of a local reference on held-out cases."""

    method: str
    protocol: str
    accuracy: float
    lower_limit: float
    upper_limit: float
    inconclusive_rate: float


class Reference(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={"case_count": "cases", "is_local": "local", "question_count": "questions"},
):
    version: Literal[1] = 1
    name: str
    scale: Scale
    question_count: int
    deceptive: GroupParameters
    truthful: GroupParameters
    case_count: int
    origin: str
    """The source of the cases, as a phrase: "100 confirmed field examinations (...)"."""
    is_local: bool = True
    out_of_sample: OutOfSampleAccuracy | None = None

    def __post_init__(self) -> None:
        check_question_count(self.question_count)
        if self.scale not in SCALES:
            raise InputError(f'"{self.scale:.40}" is not a scale that this version knows')
        if self.deceptive.mean >= self.truthful.mean:
            raise InputError("A reference's deceptive mean must lie below its truthful mean")

    @property
    def citation(self) -> str:
        """The name, followed by the publication if the reference is a published one."""
        return self.name if self.is_local else f"{self.name} of Raskin and others (2015)"

    def compute_distributions(self, question_count: int) -> ReferenceDistributions:
        """Return the distributions of a total of `question_count` subtotals.

        Pass 1 for a subtotal.
        """
        return ReferenceDistributions(
            *(
                NormalDistribution(
                    group.mean * question_count / self.question_count,
                    group.sd
                    * group.compute_sd_ratio(question_count)
                    / group.compute_sd_ratio(self.question_count),
                )
                for group in (self.deceptive, self.truthful)
            )
        )


def read_reference(path: Path) -> Reference:
    return read_json(path, Reference, "a Cutscore reference that this version reads", MEGABYTE)


@cache
def get_published_reference(scale: Scale) -> Reference | None:
    """Return the built-in reference for `scale`, or None if it has none."""
    return convert(SCALES[scale].reference, Reference | None)


def format_no_reference_message(scale: Scale) -> str:
    return (
        f"Cutscore has no reference data for {SCALES[scale].name} scores, so it gives no tail "
        "probability, error rate or accuracy for them, and borrows none from another scale."
    )


def require_published_reference(scale: Scale) -> Reference:
    """Return the built-in reference for `scale`. Raises InputError if it has none."""
    if reference := get_published_reference(scale):
        return reference
    raise InputError(format_no_reference_message(scale))
