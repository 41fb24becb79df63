"""Loading of confirmed cases from a table or archive, as subtotals of the first three charts."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import nan
from pathlib import Path
from typing import NamedTuple

import numpy as np

from montecarlo.metrics import FloatArray
from montecarlo.validation.folds import BoolArray, IndexArray, argsort_by_content
from scoring.archive.listing import read_archive
from scoring.archive.review_summary import get_first_subtotals
from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.common.output_guard import is_directory
from scoring.common.progress import Progress, ignore_progress
from scoring.importing.sheets.overrides import NO_OVERRIDES, ImportOverrides
from scoring.importing.sheets.reader import read_examinations
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.reference import require_published_reference
from scoring.series.result import score_sheet
from scoring.series.scales import QUESTION_COUNTS, SYSTEM_NAMES, Scale
from scoring.tables.values import is_missing

MIN_GROUP_SIZE = 20
"""With fewer cases per group, the uncertainty of an SD exceeds a third of its value."""
MAX_CASE_COUNT = 200_000


@dataclass(frozen=True)
class ConfirmedCases:
    """Confirmed cases, sorted so that the source's row and column order has no effect."""

    source: str
    scale: Scale
    subtotals: FloatArray
    """`[case, question]`, NaN where a case has fewer than four questions."""
    is_deceptive: BoolArray
    exclusions: tuple[str, ...] = ()
    """Descriptions of the excluded series, such as "3 with no confirmed truth"."""
    problems: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    """`problems` and `notices` are copied from the `Archive`, if the source is one."""

    @property
    def question_counts(self) -> IndexArray:
        """The question count of each case."""
        counts: IndexArray = (~np.isnan(self.subtotals)).sum(axis=1)
        return counts

    @property
    def modal_question_count(self) -> int:
        """The most frequent question count."""
        return int(np.bincount(self.question_counts).argmax())

    @property
    def group_sizes(self) -> tuple[int, int]:
        """The deceptive and truthful case counts."""
        deceptive_count = int(self.is_deceptive.sum())
        return deceptive_count, len(self.is_deceptive) - deceptive_count

    @property
    def groups(self) -> tuple[FloatArray, FloatArray]:
        return self.subtotals[self.is_deceptive], self.subtotals[~self.is_deceptive]


class SourceSeries(NamedTuple):
    """A series read from a source, either usable or excluded."""

    case_id: str
    is_deceptive: bool | None
    subtotals: tuple[int, ...]
    exclusion_reason: str = ""
    """A phrase that follows a count in messages; empty if the series is usable."""


def read_confirmed_cases(
    path: Path,
    scale: Scale | None,
    chart_count: int | None = None,
    progress: Progress = ignore_progress,
    *,
    overrides: ImportOverrides = NO_OVERRIDES,
) -> ConfirmedCases:
    """Read confirmed cases from an archive directory or a table file.

    `scale` is required for a table; archived cases store their own scale.
    """
    if is_directory(path):
        return _read_archive_cases(path, scale, progress)
    if scale is None:
        raise InputError(
            "Say which system the scores follow: --system utah, ess or essm. It is never guessed."
        )
    return build_confirmed_cases(
        path.name, scale, _iter_table_series(path, scale, chart_count, progress, overrides)
    )


def build_confirmed_cases(
    source: str, scale: Scale, source_series: Iterable[SourceSeries]
) -> ConfirmedCases:
    """Build the data set from the first usable series of each case.

    Further series and scorings of a case are excluded because they are not independent.
    """
    series_by_case: dict[str, SourceSeries] = {}
    reason_counts: Counter[str] = Counter()
    for series in source_series:
        if exclusion_reason := series.exclusion_reason or "with no confirmed truth" * (
            series.is_deceptive is None
        ):
            reason_counts[exclusion_reason] += 1
        elif series_by_case.setdefault(series.case_id, series) is not series:
            reason_counts["repeating a case that is already counted"] += 1
        if len(series_by_case) > MAX_CASE_COUNT:
            raise InputError(f"{source} has over {MAX_CASE_COUNT:,} confirmed cases, the limit.")
    exclusions = tuple(f"{count:,} {reason}" for reason, count in reason_counts.items())
    is_deceptive = np.array([series.is_deceptive for series in series_by_case.values()], dtype=bool)
    _validate_group_sizes(source, int(is_deceptive.sum()), int((~is_deceptive).sum()), exclusions)
    max_question_count = QUESTION_COUNTS[-1]
    subtotals = np.array(
        [(*series.subtotals, nan, nan)[:max_question_count] for series in series_by_case.values()],
        float,
    )
    subtotals.sort(axis=1)
    order = argsort_by_content(subtotals, is_deceptive)
    return ConfirmedCases(source, scale, subtotals[order], is_deceptive[order], exclusions)


def _validate_group_sizes(
    source: str, deceptive_count: int, truthful_count: int, exclusions: tuple[str, ...]
) -> None:
    if min(deceptive_count, truthful_count) >= MIN_GROUP_SIZE:
        return
    if not deceptive_count + truthful_count:
        problem = "has no usable case that is confirmed as deceptive or truthful"
    elif not (deceptive_count and truthful_count):
        group_name = "deceptive" if deceptive_count else "truthful"
        problem = f"has one group only: every confirmed case is {group_name}"
    else:
        problem = (
            f"has too few confirmed cases: {deceptive_count} deceptive and {truthful_count} "
            "truthful"
        )
    exclusions_text = f" Left out: {format_list(exclusions)}." if exclusions else ""
    raise InputError(
        f"{source} {problem}. A reference needs at least {MIN_GROUP_SIZE} in each "
        f"group.{exclusions_text}"
    )


def _get_exclusion_reason(outcome: str | None, subtotals: tuple[int, ...]) -> str:
    if outcome in (None, "NO"):
        return "with no result or no opinion"
    return "" if subtotals else "whose first three charts cannot be told from the rest"


def _iter_table_series(
    path: Path,
    scale: Scale,
    chart_count: int | None,
    progress: Progress,
    overrides: ImportOverrides,
) -> Iterator[SourceSeries]:
    require_published_reference(scale)
    protocols = {
        count: resolve_protocol(ProtocolOptions(system=scale), count) for count in QUESTION_COUNTS
    }
    truths: dict[tuple[str, str], bool] = {}
    for index, examination in enumerate(
        read_examinations(path, scale, chart_count, progress, overrides)
    ):
        case_id = examination.exam or f"\n{index}"
        if examination.is_deceptive is None:
            reason = "" if is_missing(examination.truth_text) else "whose truth is not understood"
            yield SourceSeries(case_id, None, (), reason)
            continue
        if examination.error_message or not examination.sheet:
            raise InputError(
                f"{examination.error_message} A reference needs valid scores, all on one scale."
            )
        if (
            truths.setdefault((case_id, examination.series), examination.is_deceptive)
            != examination.is_deceptive
        ):
            raise InputError(
                f"{path.name}: {examination.exam} is given as deceptive and as truthful."
            )
        result = score_sheet(examination.sheet, protocols[len(examination.sheet.labels)])
        subtotals = get_first_subtotals(result)
        yield SourceSeries(
            case_id,
            examination.is_deceptive,
            subtotals,
            _get_exclusion_reason(result.outcome, subtotals),
        )


def _read_archive_cases(directory: Path, scale: Scale | None, progress: Progress) -> ConfirmedCases:
    archive = read_archive(directory, progress)
    source = archive.directory.name
    omission_counts = archive.omission_counts
    reason_counts = {
        "in unreadable files": omission_counts.unreadable,
        "in conflicting copies of a case": omission_counts.conflicting,
        "in identical, earlier or set-aside copies of a case": omission_counts.redundant,
        "skipped as a folder link, hidden folder or system folder": omission_counts.directories,
    }
    source_series = [
        SourceSeries("", None, (), reason) for reason in Counter(reason_counts).elements()
    ]
    scale_counts: Counter[Scale] = Counter()
    for entry in archive.cases:
        for facts in entry.review_summaries:
            exclusion_reason = (
                _get_exclusion_reason(facts.outcome, facts.first_subtotals) if facts.truth else ""
            )
            if facts.truth and facts.issue == "multiple":
                exclusion_reason = "of multiple issues, where the truth of each answer is not known"
            if facts.truth and not exclusion_reason:
                scale_counts[facts.scale] += 1
            is_deceptive = facts.truth == "deceptive" if facts.truth else None
            source_series.append(
                SourceSeries(entry.file, is_deceptive, facts.first_subtotals, exclusion_reason)
            )
    scales_text = format_list(
        [f"{count:,} {SYSTEM_NAMES[series_scale]}" for series_scale, count in scale_counts.items()]
    )
    if len(scale_counts) > 1:
        raise InputError(
            f"{source} has mixed scales: {scales_text} confirmed series. A reference describes one "
            "scale, so choose a folder that holds only one."
        )
    if scale and scale_counts and scale not in scale_counts:
        raise InputError(
            f"{source} has {scales_text} confirmed series and no {SYSTEM_NAMES[scale]} ones."
        )
    cases = build_confirmed_cases(source, next(iter(scale_counts), "utah"), source_series)
    return replace(cases, problems=tuple(archive.problems), notices=tuple(archive.notices))
