"""The minimum artifact-free data that a series needs to have a result."""

from typing import override

from msgspec import Struct

from scoring.common.errors import InputError
from scoring.series.scales import BASE_CHART_COUNT

NUMBER_WORDS = {1: "one", 2: "two", 3: "three", 4: "four"}


class UsabilityRule(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={
        "includes_vasomotor": "vasomotor_counts",
        "min_presentation_count": "presentations",
        "min_sensor_count": "sensors",
    },
):
    """The criteria for a usable presentation, and the number that each question requires."""

    min_sensor_count: int
    """The minimum number of artifact-free sensors among respiration, EDA and cardio."""
    includes_vasomotor: bool
    """Whether the vasomotor sensor counts toward `min_sensor_count`."""
    min_presentation_count: int
    """The minimum number of usable presentations per question. Fewer gives no opinion."""

    def __post_init__(self) -> None:
        if not (
            1 <= self.min_sensor_count <= 3 and 1 <= self.min_presentation_count <= BASE_CHART_COUNT
        ):
            raise InputError("A usable question needs 1 to 3 sensors on 1 to 3 presentations")

    @override
    def __str__(self) -> str:
        """Describe the rule in complete sentences."""
        sensor_names = "its sensors" if self.includes_vasomotor else "respiration, EDA and cardio"
        return (
            f"A presentation is usable with a score free of artifact in at least "
            f"{NUMBER_WORDS[self.min_sensor_count]} of {sensor_names}. A question with fewer than "
            f"{NUMBER_WORDS[self.min_presentation_count]} usable presentations gives no "
            "opinion. This "
            "bound is Cutscore's own, not a published one."
        )


TWO_SENSOR_RULE = UsabilityRule(
    min_sensor_count=2, includes_vasomotor=False, min_presentation_count=2
)
"""The rule for all newly resolved protocols."""
ONE_SENSOR_RULE = UsabilityRule(
    min_sensor_count=1, includes_vasomotor=True, min_presentation_count=2
)
"""The rule for every series in a format 1 file."""
