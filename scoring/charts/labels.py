"""Conventional meanings of event labels and vendor channel names."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from scoring.series.formats import QuestionKind
from scoring.tables.values import normalize_keyword

Channel = Literal["upper", "lower", "eda", "cardio", "vasomotor", "activity"]
EventKind = Literal[QuestionKind, "announcement", "annotation"]

CHANNEL_NAMES: dict[Channel, str] = {
    "upper": "Chest",
    "lower": "Abdomen",
    "eda": "EDA",
    "cardio": "Cardio",
    "vasomotor": "Vasomotor",
    "activity": "Activity",
}
"""Display names in the conventional top-to-bottom order of a chart."""
KIND_NAMES: dict[EventKind, str] = {
    "relevant": "Relevant",
    "comparison": "Comparison",
    "neutral": "Neutral",
    "introductory": "Introductory",
    "sacrifice": "Sacrifice relevant",
    "symptomatic": "Symptomatic",
    "announcement": "Start or end",
    "annotation": "Annotation",
}
SCORED_KINDS: tuple[EventKind, ...] = ("relevant", "comparison")
NON_QUESTION_KINDS: tuple[EventKind, ...] = ("announcement", "annotation")

CHANNEL_ALIASES: dict[Channel, tuple[str, ...]] = {
    "upper": ("UPneumo", "upper", "chest", "thorax", "thoracic", "RespChest", "resp", "rsp"),
    "lower": ("LPneumo", "lower", "abdomen", "abdominal", "RespAbdomen"),
    "eda": ("EDA1", "eda", "gsr"),
    "cardio": ("Cardio1", "cardio"),
    "vasomotor": ("PPG1", "PLE1", "ppg", "ple", "pl", "pa", "pleth", "vasomotor"),
    "activity": ("Move1", "se", "ms", "sm", "Move2", "move", "activity"),
}
"""The signal names of each channel, in order of priority."""

# The first match wins, so 1C is a neutral question and 4C a comparison question.
_KIND_PATTERNS: dict[EventKind, str] = {
    "announcement": r"x{1,3}",
    "sacrifice": r"\d*(sr|sa|sac)\d*",
    "symptomatic": r"\d*(sy|sym)\d*|e\d+|\d+e",
    "introductory": r"\d*int\d*",
    "neutral": r"\d+|1[a-d]|\d+[ni]\d*|(n|i|ir|irr)\d+[a-d]?|\d+ir|n|ir",
    "relevant": r"r?r\d+[rab]?|\d+r\d*",
    "comparison": r"c?c\d+[cab]?|\d+c\d*|\d*(dlc|dc|plc)\d*",
    "annotation": r"mv|t|ct|c|db|sw|sn|os|wr|mi|bi|ai|ee|isn|y|l|slp",
}
_PRESENTATION_LABEL_PATTERN = re.compile(r"\d+([RC]\d+)")


def infer_event_kind(label: str) -> EventKind | None:
    """Return the conventional kind of `label`, or None if it matches no convention."""
    key = normalize_keyword(label)
    return next(
        (kind for kind, pattern in _KIND_PATTERNS.items() if re.fullmatch(pattern, key)), None
    )


def infer_channels(names: Sequence[str]) -> dict[Channel, str]:
    """Return the signal name for each channel. Ambiguous names (Aux01, EDA2) are not assigned."""
    name_by_key = {normalize_keyword(name): name for name in names}
    candidates = {
        channel: [name_by_key[key] for key in map(normalize_keyword, aliases) if key in name_by_key]
        for channel, aliases in CHANNEL_ALIASES.items()
    }
    return {channel: matches[0] for channel, matches in candidates.items() if matches}


def find_unknown_signals(names: Iterable[str]) -> list[str]:
    """Return the `names` with no fixed meaning, such as Aux01. A second EDA or cuff is known."""
    known_keys = {
        "eda2",
        "fc",
        *(normalize_keyword(name) for aliases in CHANNEL_ALIASES.values() for name in aliases),
    }
    return [name for name in names if normalize_keyword(name) not in known_keys]


def normalize_question_labels(labels: Sequence[str]) -> list[str]:
    """Return `labels` in uppercase, without presentation prefixes if questions repeat (2R1 is
    R1).
    """
    upper_labels = [label.upper() for label in labels]
    base_labels = {
        label: match[1]
        for label in upper_labels
        if (match := _PRESENTATION_LABEL_PATTERN.fullmatch(label))
    }
    has_repeats = max(Counter(base_labels.values()).values(), default=0) > 1
    return (
        [base_labels.get(label, label) for label in upper_labels] if has_repeats else upper_labels
    )
