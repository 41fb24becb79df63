"""Fuzzy matching of personal names.

Matching ignores case, accents, spacing, punctuation, titles and "Last, First" order.
`is_same_person` matches "J. Ortiz" to any Ortiz whose name begins with J, so that nobody reviews
their own case. `group_names` groups it with "Julia Ortiz" only if no other name matches, so that
work is not misattributed.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

_TITLES = frozenset(
    {"agent", "capt", "cpl", "dep", "deputy", "det", "detective", "dr", "examiner", "inv"}
    | {"investigator", "lt", "mr", "mrs", "ms", "ofc", "officer", "sergeant", "sgt", "special"}
)
_CREDENTIALS = frozenset({"cfe", "cpe", "esq", "lpe", "mba", "pcsot", "phd", "psyd"})
_GENERATIONS = frozenset({"jr", "sr", "ii", "iii", "iv"})


class _ParsedName(NamedTuple):
    tokens: tuple[str, ...]
    """The name tokens, with the family name last."""
    generation: str


@lru_cache(maxsize=4096)
def _parse_name(name: str) -> _ParsedName:
    text = unicodedata.normalize("NFKD", name).casefold()
    text = "".join(c for c in text if not unicodedata.combining(c) and c not in "'’")
    parts = [re.findall(r"[^\W_]+", part) for part in text.split(",")]
    parts[1:] = [part for part in parts[1:] if "".join(part) not in _CREDENTIALS]
    generation = ""
    for part in parts:
        while len(part) > 1 and part[0] in _TITLES:
            del part[0]
        is_suffix = len(part) > 1 or len(parts) > 2 or len(parts[0]) > 1
        if part and part[-1] in _GENERATIONS and is_suffix:
            generation = part.pop()
    tokens = [token for part in (*parts[1:], parts[0]) for token in part]
    return _ParsedName(tuple(token for token in tokens if token not in _CREDENTIALS), generation)


def normalize_person_name(name: str) -> str:
    """Return a key that is equal for all spellings of a full name. An initial gives another key."""
    tokens, generation = _parse_name(name)
    return "".join((*tokens, generation))


def _is_token_match(first: str, second: str) -> bool:
    shorter, longer = sorted((first, second), key=len)
    return shorter == longer or (len(shorter) == 1 and longer.startswith(shorter))


def _is_prefix_pair(first: str, second: str) -> bool:
    """Return whether one argument is a proper prefix of the other, as Dan is of Daniel."""
    return first != second and (first.startswith(second) or second.startswith(first))


def _is_sequence_match(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """Return whether the first and last tokens match, and the longer name has all middle tokens."""
    shorter, longer = sorted((first, second), key=len)
    if len(shorter) < 2 or not (
        _is_token_match(shorter[0], longer[0]) and _is_token_match(shorter[-1], longer[-1])
    ):
        return False
    middle = iter(longer[1:-1])
    return all(
        any(_is_token_match(token, candidate) for candidate in middle) for token in shorter[1:-1]
    )


def _is_generation_match(first: _ParsedName, second: _ParsedName) -> bool:
    return len({first.generation, second.generation} - {""}) < 2


@lru_cache(maxsize=4096)
def is_same_person(first: str, second: str) -> bool:
    """Return whether two names could refer to one person. Ambiguous pairs match."""
    left, right = _parse_name(first), _parse_name(second)
    if not (left.tokens and right.tokens):
        return first.strip() == second.strip()
    if normalize_person_name(first) == normalize_person_name(second):
        return True
    shorter, longer = sorted((left.tokens, right.tokens), key=len)
    if len(shorter) == 1:  # A first or family name alone, initials, or a login such as jortiz.
        initials = "".join(token[0] for token in longer)
        is_match = shorter[0] in (longer[0], longer[-1], initials, initials[0] + longer[-1])
    else:
        rotations = (shorter, (*shorter[1:], shorter[0]), (shorter[-1], *shorter[:-1]))
        # "Ana Ruiz" may also be "Ana Ruiz-Vega" without her second family name.
        is_match = (
            any(_is_sequence_match(candidate, longer) for candidate in rotations)
            or shorter == longer[: len(shorter)]
        )
        is_match = is_match or (
            shorter[-1] == longer[-1] and _is_prefix_pair(shorter[0], longer[0])
        )
    return is_match and _is_generation_match(left, right)


def group_names(names: Iterable[str], are_distinct: Callable[[str, str], bool]) -> list[list[str]]:
    """Group `names` by person. An ambiguous name or a lone family name forms its own group.

    `are_distinct` returns whether two names are known to refer to different people.
    """
    spellings: defaultdict[str, list[str]] = defaultdict(list)
    for name in names:
        spellings[normalize_person_name(name)].append(name)
    families: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for first, *_ in spellings.values():
        families[_parse_name(first).tokens[-1:]].append(first)

    def is_match(first: str, second: str) -> bool:
        left, right = _parse_name(first), _parse_name(second)
        is_similar = _is_sequence_match(left.tokens, right.tokens) and _is_generation_match(
            left, right
        )
        return first == second or (is_similar and not are_distinct(first, second))

    groups: defaultdict[str, list[str]] = defaultdict(list)
    for family in families.values():
        matches = {
            name: [candidate for candidate in family if is_match(name, candidate)]
            for name in family
        }
        unambiguous = {
            name
            for name in family
            if all(is_match(*pair) for pair in combinations(matches[name], 2))
        }
        for name in family:
            group_key = (
                next(candidate for candidate in matches[name] if candidate in unambiguous)
                if name in unambiguous
                else name
            )
            groups[group_key] += spellings[normalize_person_name(name)]
    return list(groups.values())


def is_similar_name(first: str, second: str) -> bool:
    """Return whether to suggest merging two names: a match, an abbreviation (Dan, Daniel) or a
    typo.
    """
    from difflib import SequenceMatcher

    left, right = _parse_name(first).tokens, _parse_name(second).tokens
    if not (left and right):
        return False
    is_abbreviation = left[-1] == right[-1] and left[0][:3] == right[0][:3]
    matcher = SequenceMatcher(None, normalize_person_name(first), normalize_person_name(second))
    is_typo = matcher.quick_ratio() >= 0.88 and matcher.ratio() >= 0.88
    return is_abbreviation or is_typo or is_same_person(first, second)
