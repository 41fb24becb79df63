"""Reproduction of the tables of Raskin, Honts, Nelson and Handler (2015).

Tables 1 to 6 are compared with computed values. The appendix lookup tables, which list two p-values
per score, can be generated for any reference.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from math import ceil, floor
from typing import Literal, NamedTuple

from msgspec import Struct

from montecarlo.accuracy import DEFAULT_SEED, compute_accuracy
from montecarlo.design import Design
from montecarlo.metrics import Estimate
from montecarlo.simulation import INFERRED_NOISE, SimulationConfig, run_simulation, validate_seed
from resources import RESOURCE_DIRECTORY
from scoring.common.errors import InputError
from scoring.common.progress import Progress, ignore_progress
from scoring.common.storage import read_json
from scoring.series import essm
from scoring.series.protocol import Protocol, ProtocolOptions, resolve_protocol
from scoring.series.result import compute_multinomial_odds

DiscrepancyReason = Literal[
    "added charts", "subtotal cutscores", "repeated column", "misprinted mean", "misprinted limit"
]

QUESTION_COUNT = 4
TABLE_NUMBERS = range(1, 7)
AGREEMENT_TOLERANCE = 0.03
"""The maximum difference from a printed value that counts as agreement."""
INFERRED_STUDY_COUNT = 5000
DISCREPANCY_EXPLANATIONS: dict[DiscrepancyReason, str] = {
    "added charts": (
        "The paper does not say how it modeled added charts. Its error rates do not rise with a "
        "second look, as they must when added charts are as noisy as the first three, which is "
        "our default. The inferred setting looks after each added chart and gives that chart a "
        "third of a subtotal's SD; it is our reading of the tables, not a stated method."
    ),
    "subtotal cutscores": (
        "The paper does not print its subtotal cutscores, and those that its alphas give do not "
        "yield its rates. Its finding holds: uncorrected, false positives soar, and corrected, "
        "specificity stays under .5."
    ),
    "repeated column": (
        "The printed ESS column repeats the Utah column digit for digit, although the ESS "
        "reference gives other cutscores."
    ),
    "misprinted mean": (
        "The printed mean cannot be right: with it the truthful examinees' results add up to "
        "more than 1."
    ),
    "misprinted limit": "The printed upper limit, .00, lies below its own mean.",
}

_LOOKUP_RANGE_SDS = 3.1
"""Beyond this many SDs, a p-value is below .001."""


class PrintedCell(NamedTuple):
    """A cell's printed text, such as .94, <.01 or >.99. Fields missing from our copy are empty."""

    mean: str
    sd: str
    low: str
    high: str


class _PublishedColumn(
    Struct, frozen=True, rename={"chart_count": "charts", "protocol_options": "choice"}
):
    label: str
    protocol_options: ProtocolOptions
    chart_count: int
    printed: dict[str, PrintedCell]
    reason: DiscrepancyReason | None = None
    misprints: dict[str, Literal["mean", "high"]] = {}


class _PublishedTable(Struct, frozen=True):
    number: int
    subject: str
    columns: list[_PublishedColumn]


class _Paper(Struct, frozen=True):
    source: str
    tables: list[_PublishedTable]


def compute_difference(computed: float, printed: str) -> float | None:
    """Return `computed` minus `printed`, or None if `printed` is empty.

    A value that satisfies a printed bound, such as <.01, has a difference of 0.
    """
    if not printed:
        return None
    delta = computed - float(printed.lstrip("<>"))
    return {"<": max(delta, 0.0), ">": min(delta, 0.0)}.get(printed[0], delta)


class ComparedCell(NamedTuple):
    """A printed cell and the corresponding computed estimates."""

    label: str
    protocol: Protocol
    design: Design
    metric: str
    printed: PrintedCell
    computed: Estimate
    """The exact estimate, with the default model of added charts."""
    inferred: Estimate | None
    """The simulated estimate, with the inferred model of added charts; None for three charts."""
    reason: DiscrepancyReason | None
    """The cause of the discrepancy, or None if the values agree."""

    @property
    def difference(self) -> float | None:
        return compute_difference(self.computed.value, self.printed.mean)

    @property
    def inferred_difference(self) -> float | None:
        return compute_difference(self.inferred.value, self.printed.mean) if self.inferred else None


@dataclass(frozen=True)
class ReproducedTable:
    number: int
    subject: str
    source: str
    seed: int
    comparisons: tuple[ComparedCell, ...]

    @property
    def reasons(self) -> list[DiscrepancyReason]:
        return list(dict.fromkeys(cell.reason for cell in self.comparisons if cell.reason))


@cache
def _load_paper() -> _Paper:
    return read_json(
        RESOURCE_DIRECTORY / "published" / "raskin-2015.json", _Paper, "the paper's tables"
    )


def get_table_subjects() -> dict[int, str]:
    """Return the subject of each table, keyed by table number."""
    return {table.number: table.subject for table in _load_paper().tables}


def reproduce_tables(
    table_numbers: Collection[int] = TABLE_NUMBERS,
    seed: int = DEFAULT_SEED,
    progress: Progress = ignore_progress,
) -> list[ReproducedTable]:
    validate_seed(seed)
    if unknown_numbers := set(table_numbers) - set(TABLE_NUMBERS):
        raise InputError(f"The paper has Tables 1 to 6, and no Table {min(unknown_numbers)}.")

    @cache
    def simulate_inferred(protocol: Protocol, design: Design) -> dict[str, Estimate]:
        if not design.added_chart_count:
            return {}
        settings = SimulationConfig(
            protocol,
            design,
            iteration_count=INFERRED_STUDY_COUNT,
            seed=seed,
            decision_timing="each",
            noise=INFERRED_NOISE,
        )
        return run_simulation(settings).metrics

    tables = [table for table in _load_paper().tables if table.number in table_numbers]
    reproduced = []
    for index, table in enumerate(tables):
        progress(index / len(tables))
        comparisons = []
        for column in table.columns:
            protocol, design = (
                resolve_protocol(column.protocol_options, QUESTION_COUNT),
                Design(column.chart_count),
            )
            computed = compute_accuracy(protocol, design).metrics
            for name, printed in column.printed.items():
                estimates = (computed[name], simulate_inferred(protocol, design).get(name))
                reason = _find_discrepancy_reason(column, name, computed[name].value)
                comparisons.append(
                    ComparedCell(column.label, protocol, design, name, printed, *estimates, reason)
                )
        reproduced.append(
            ReproducedTable(
                table.number, table.subject, _load_paper().source, seed, tuple(comparisons)
            )
        )
    return reproduced


def _find_discrepancy_reason(
    column: _PublishedColumn, metric: str, computed: float
) -> DiscrepancyReason | None:
    if misprinted_field := column.misprints.get(metric):
        return "misprinted mean" if misprinted_field == "mean" else "misprinted limit"
    delta = compute_difference(computed, column.printed[metric].mean)
    return column.reason if delta is not None and abs(delta) > AGREEMENT_TOLERANCE else None


class LookupRow(NamedTuple):
    score: int
    p_value_if_truthful: float
    p_value_if_deceptive: float
    odds: essm.Odds | None
    """For ESS-Multinomial only."""
    cutscore: str
    """The name of the protocol cutscore that equals `score`, or empty."""


def build_lookup_rows(protocol: Protocol) -> list[LookupRow]:
    """Return a row per grand total (subtotal under the subtotal rule), out to p-values below
    .001.
    """
    by_subtotal = protocol.rule == "ssr"
    deceptive, truthful = protocol.required_reference.compute_distributions(
        1 if by_subtotal else protocol.question_count
    )
    cutscores = protocol.cutscores
    cutscore_labels = {cutscores.deceptive: "deceptive", cutscores.truthful: "truthful"}
    if cutscores.subtotal is not None and protocol.alphas and protocol.system != "essm":
        # Only an alpha-derived subtotal cutscore is based on the grand-total distribution.
        existing_label = cutscore_labels.get(cutscores.subtotal)
        cutscore_labels[cutscores.subtotal] = (
            f"{existing_label} and subtotal" if existing_label else "subtotal"
        )
    min_score = min(floor(truthful.mean - _LOOKUP_RANGE_SDS * truthful.sd), *cutscore_labels)
    max_score = max(ceil(deceptive.mean + _LOOKUP_RANGE_SDS * deceptive.sd), *cutscore_labels)
    return [
        LookupRow(
            score,
            truthful.compute_lower_tail(score),
            deceptive.compute_upper_tail(score),
            compute_multinomial_odds(score, protocol, by_subtotal)
            if protocol.system == "essm"
            else None,
            cutscore_labels.get(score, ""),
        )
        for score in range(min_score, max_score + 1)
    ]
