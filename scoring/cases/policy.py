"""A unit's policy: roster, protocols, standard text and review rate."""

import datetime as dt
from collections import Counter
from collections.abc import Iterable
from copy import replace
from functools import lru_cache
from itertools import combinations
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from scoring.cases.case import Case
from scoring.cases.person_names import (
    group_names,
    is_same_person,
    is_similar_name,
    normalize_person_name,
)
from scoring.cases.preferences import Preferences
from scoring.cases.report_style import ReportLayout, ReportStyle
from scoring.cases.reviews import MAX_NAME_LENGTH
from scoring.cases.templates import Template
from scoring.common.errors import InputError
from scoring.series.formats import load_formats
from scoring.series.protocol import Protocol, ProtocolOptions, resolve_protocol
from scoring.series.reference import Reference
from scoring.series.rules import Issue

MAX_ROSTER_SIZE = 1000
_MAX_COMPARED_NAMES = 300


class NameAlias(Struct, frozen=True, forbid_unknown_fields=True, rename={"raw_name": "typed"}):
    """An alternative spelling of a person's name, confirmed by a supervisor."""

    raw_name: str
    name: str


class FormatRule(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={"protocol_options": "choice"},
):
    """The unit's protocol for one issue type of a format. `format` is the format ID."""

    format: str
    protocol_options: ProtocolOptions

    @property
    def key(self) -> tuple[str, Issue]:
        return self.format, self.protocol_options.issue


@lru_cache(maxsize=256)
def _try_resolve_protocol(options: ProtocolOptions, question_count: int) -> Protocol | None:
    """Return the resolved protocol, or None if `options` is invalid for `question_count`."""
    try:
        return resolve_protocol(options, question_count)
    except InputError:
        return None


class Policy(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={"aliases": "spellings", "changed_at": "changed", "review_rate": "review_share"},
):
    """A unit's settings. Empty fields are left to each examiner; `Policy()` sets nothing."""

    version: Literal[1] = 1
    unit: str = ""
    roster: tuple[str, ...] = ()
    aliases: tuple[NameAlias, ...] = ()
    review_rate: float | None = None
    """The proportion of cases, from 0 to 1, sampled at random for review."""
    protocols: tuple[ProtocolOptions, ...] = ()
    """The unit's own named protocols."""
    references: tuple[Reference, ...] = ()
    formats: tuple[FormatRule, ...] = ()
    templates: tuple[Template, ...] = ()
    report: ReportStyle | None = None
    changed_by: str = ""
    changed_at: dt.datetime | None = None

    def __post_init__(self) -> None:
        if self.review_rate is not None and not 0 <= self.review_rate <= 1:
            raise InputError("The review share is from 0% to 100%.")
        if max(len(self.roster), len(self.aliases)) > MAX_ROSTER_SIZE:
            raise InputError(
                f"A policy has at most {MAX_ROSTER_SIZE:,} names and as many spellings."
            )
        alias_names = (name for alias in self.aliases for name in (alias.raw_name, alias.name))
        for name in (*self.roster, *alias_names):
            if len(name) > MAX_NAME_LENGTH or not normalize_person_name(name):
                raise InputError(
                    f'"{name:.40}" is not a name of 1 to {MAX_NAME_LENGTH} characters.'
                )

    def find_protocol_options(self, format_name: str, issue: Issue) -> ProtocolOptions | None:
        """Return the unit's protocol options for `format_name` and `issue`, or None if it sets
        none.
        """
        question_format = load_formats().get(format_name) if self.formats else None
        return next(
            (
                r.protocol_options
                for r in self.formats
                if question_format and r.key == (question_format.id, issue)
            ),
            None,
        )

    def find_protocol(self, format_name: str, issue: Issue, question_count: int) -> Protocol | None:
        options = self.find_protocol_options(format_name, issue)
        return _try_resolve_protocol(options, question_count) if options else None

    def list_unit_protocols(self, question_count: int) -> list[Protocol]:
        return [
            protocol
            for options in self.protocols
            if (protocol := _try_resolve_protocol(options, question_count))
        ]

    def apply_protocols(self, case: Case) -> Case:
        """Return `case` with the unit's protocol on each series whose scoring has not begun."""
        for series in case.series:
            unit_protocol = self.find_protocol(
                series.format, series.protocol.issue, series.protocol.question_count
            )
            if unit_protocol and not series.has_begun and series.sheet.is_blank:
                case = case.with_series(replace(series, protocol=unit_protocol))
        return case

    def get_report_style(
        self, preferences: Preferences, case: Case, layout: ReportLayout
    ) -> ReportStyle:
        """Return the unit's report style if it has one, and otherwise the user's."""
        if self.report is None:
            return preferences.get_report_style(case.details.agency, layout)
        return replace(self.report, layout=layout)

    def resolve_name(self, raw_name: str) -> str:
        """Return the name that `raw_name` is an alias of, in its roster spelling, or else
        `raw_name`.
        """
        name, merged = (
            raw_name,
            {normalize_person_name(alias.raw_name): alias.name for alias in self.aliases},
        )
        while normalize_person_name(name) in merged:  # Concurrent merges can create alias chains.
            name = merged.pop(normalize_person_name(name))
        return self._find_roster_name(name) or " ".join(name.split())

    def _find_roster_name(self, name: str) -> str | None:
        key = normalize_person_name(name)
        return next(
            (
                roster_name
                for roster_name in self.roster
                if normalize_person_name(roster_name) == key
            ),
            None,
        )

    def _are_distinct(self, first: str, second: str) -> bool:
        """Return whether the names are two separate roster entries, however similar."""
        return len({self._find_roster_name(first), self._find_roster_name(second)} - {None}) == 2

    def is_same_person(self, first: str, second: str) -> bool:
        """Return whether two names could refer to one person.

        Used to check reviewer independence.
        """
        left, right = self.resolve_name(first), self.resolve_name(second)
        return not self._are_distinct(left, right) and any(
            is_same_person(a, b)
            for a in self._list_spellings(left)
            for b in self._list_spellings(right)
        )

    def _list_spellings(self, name: str) -> list[str]:
        key = normalize_person_name(name)
        return [
            name,
            *(alias.raw_name for alias in self.aliases if normalize_person_name(alias.name) == key),
        ]

    def canonicalize_names(self, names: Iterable[str]) -> dict[str, str]:
        """Return the canonical name for each of `names`, for use in statistics."""
        raw_counts = Counter(names)
        merged = {name: self.resolve_name(name) for name in raw_counts}
        usage_counts: Counter[str] = Counter()
        for name, count in raw_counts.items():
            usage_counts[merged[name]] += count
        display_names: dict[str, str] = {}
        for group in group_names(dict.fromkeys((*self.roster, *usage_counts)), self._are_distinct):
            best = max(
                group,
                key=lambda n: (n in self.roster, len(normalize_person_name(n)), usage_counts[n]),
            )
            display_names |= dict.fromkeys(group, best)
        return {name: display_names[merged[name]] for name in raw_counts}

    def suggest_aliases(self, names: Iterable[str]) -> list[NameAlias]:
        """Return pairs of separately counted names that may be one person, the rarer as the
        alias.
        """
        all_names = [*names, *self.roster]
        usage_counts = Counter(map(self.canonicalize_names(all_names).__getitem__, all_names))
        ranked = sorted(usage_counts, key=lambda name: (name in self.roster, usage_counts[name]))[
            -_MAX_COMPARED_NAMES:
        ]
        pairs = combinations(ranked, 2)
        return [
            NameAlias(*pair)
            for pair in pairs
            if is_similar_name(*pair) and not self._are_distinct(*pair)
        ]

    def with_alias(self, raw_name: str, name: str) -> Policy:
        """Return a copy in which `raw_name` and its aliases are aliases of `name`."""
        key = normalize_person_name(raw_name)
        remaining = replace(
            self,
            aliases=tuple(
                alias for alias in self.aliases if normalize_person_name(alias.raw_name) != key
            ),
        )
        target = remaining.resolve_name(name)
        if normalize_person_name(target) == key:
            raise InputError(f'"{raw_name}" and "{name}" are already counted as one person.')
        updated_aliases = (
            replace(alias, name=target) if normalize_person_name(alias.name) == key else alias
            for alias in remaining.aliases
        )
        roster = dict.fromkeys(
            target if normalize_person_name(entry) == key else entry for entry in self.roster
        )
        alias = NameAlias(" ".join(raw_name.split()), target)
        return replace(self, roster=tuple(roster), aliases=(*updated_aliases, alias))


NO_POLICY = Policy()


class DirectoryPolicy(NamedTuple):
    policy: Policy = NO_POLICY
    directory: Path | None = None
    """The directory of the policy file, or None if there is none."""
    error_message: str = ""
    """The reason that the file is unusable, in which case no policy applies."""
