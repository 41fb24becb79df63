"""The scoring scales of resources/scales.json, their sensors and the scores that each allows."""

from functools import cache
from typing import Any, Literal

from msgspec import Struct
from numpy.typing import NDArray

from resources import RESOURCE_DIRECTORY
from scoring.common.errors import InputError
from scoring.common.storage import read_json

Scale = str
"""A key of `SCALES`."""
System = str
"""A key of `SYSTEM_NAMES`: a scale, or another way to set cutscores for a scale's scores."""
Sensor = Literal["respiration", "upper", "lower", "eda", "cardio", "vasomotor"]


class SensorScores(Struct, frozen=True, forbid_unknown_fields=True):
    """The allowed scores for each sensor, in ascending order."""

    respiration: tuple[int, ...]
    eda: tuple[int, ...]
    cardio: tuple[int, ...]
    vasomotor: tuple[int, ...]


class ScaleDefinition(
    Struct, frozen=True, forbid_unknown_fields=True, rename={"name_prefixes": "words"}
):
    name: str
    scores: SensorScores
    name_prefixes: tuple[str, ...] = ()
    """The prefixes that identify it in a table's Scale column, in lower case without punctuation.
    """
    other_systems: dict[System, str] = {}
    shared_protocols: tuple[str, ...] = ()
    """The published protocols whose cutscores apply to every scale that lists them."""
    narrower_scale: Scale | None = None
    """A scale whose scores are a subset of this one's, so that the two can be confused."""
    reference: dict[str, object] | None = None
    """The content of a reference file. A scale without one has no alphas, p-values or accuracy."""


SCALES = read_json(
    RESOURCE_DIRECTORY / "scales.json", dict[Scale, ScaleDefinition], "a list of scales"
)
SYSTEM_NAMES: dict[System, str] = {
    system: name
    for scale, definition in SCALES.items()
    for system, name in {scale: definition.name, **definition.other_systems}.items()
}
SCALE_BY_SYSTEM: dict[System, Scale] = {
    system: scale
    for scale, definition in SCALES.items()
    for system in (scale, *definition.other_systems)
}
SENSOR_NAMES: dict[Sensor, str] = {
    "respiration": "Respiration",
    "upper": "Upper respiration",
    "lower": "Lower respiration",
    "eda": "EDA",
    "cardio": "Cardio",
    "vasomotor": "Vasomotor",
}

QUESTION_COUNTS = range(2, 5)
CHART_COUNTS = range(3, 6)
BASE_CHART_COUNT = 3
"""The number of charts that the references describe, and after which a series is first scored."""


def list_sensors(
    *, has_two_pneumos: bool = False, has_vasomotor: bool = False
) -> tuple[Sensor, ...]:
    """Return the sensors of one chart, in score sheet row order."""
    pneumos: tuple[Sensor, ...] = ("upper", "lower") if has_two_pneumos else ("respiration",)
    optional: tuple[Sensor, ...] = ("vasomotor",) if has_vasomotor else ()
    return (*pneumos, "eda", "cardio", *optional)


def check_system(system: System) -> None:
    if system not in SYSTEM_NAMES:
        raise InputError(f'"{system:.40}" is not a scoring system that this version knows')


def get_sensor_scores(scale: Scale, sensor: Sensor) -> tuple[int, ...]:
    """Return the scores that `scale` allows for `sensor`, in ascending order."""
    scores: tuple[int, ...] = getattr(
        SCALES[scale].scores, "respiration" if sensor in ("upper", "lower") else sensor
    )
    return scores


@cache
def compute_subtotal_range(scale: Scale, chart_count: int = 1) -> range:
    """Return the range of one question's sum over all sensors and `chart_count` charts."""
    scores = [get_sensor_scores(scale, sensor) for sensor in list_sensors(has_vasomotor=True)]
    return range(chart_count * sum(map(min, scores)), chart_count * sum(map(max, scores)) + 1)


def combine_pneumos[S: (int, float, NDArray[Any])](upper: S, lower: S) -> S:
    """Return 0 if the signs are opposite; otherwise the score with the larger magnitude."""
    dominant = upper * (abs(upper) >= abs(lower)) + lower * (abs(upper) < abs(lower))
    combined: S = dominant * (upper * lower >= 0)
    return combined
