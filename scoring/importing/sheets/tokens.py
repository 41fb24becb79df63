"""Parsing and classification of the headings, labels and scores on a score sheet."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from scoring.series import scales
from scoring.series.engine import ARTIFACT_CODE, BLANK_CODE, INVALID_CODE
from scoring.series.scales import SENSOR_NAMES, Sensor
from scoring.series.sheet import MAX_LABEL_LENGTH
from scoring.tables.values import is_missing, normalize_keyword, normalize_name, parse_number

# A chart, sensor or question key is a zero-based index or one of these sentinels.
NONE, TOTAL, UNKNOWN = -1, -2, -3
CHART_KEY_STRIDE = 32
"""A chart key is the chart number times this, plus the letter suffix that R programs add (01A)."""

SENSORS = tuple(SENSOR_NAMES)
SCALES = tuple(scales.SCALES)
QUESTION_PREFIX = "Question: "
"""A heading prefix that marks the remaining text as a question label."""

Role = Literal[
    "exam", "examinee", "series", "scorer", "truth", "questions", "charts", "scale",
    "chart", "sensor", "question", "score", "total", "note",
]  # fmt: skip

AXES: tuple[Role, ...] = ("chart", "sensor", "question")

# If a table has two headings for one role, the one listed first has priority.
_HEADING_KEYWORDS: dict[Role, str] = {
    "exam": "exam examination examen case caso test file record id",
    "examinee": "examinee subject participant name",
    "series": "series serie",
    "scorer": "scorer scoredby rater reviewer evaluator examiner",
    "truth": "truth groundtruth confirmedtruth confirmed criterion criterionstate class label",
    "questions": "questions relevantquestions rqs",
    "charts": "charts",
    "scale": "scale system scoringsystem",
    "chart": "chart presentation run trial repetition grafico grafica",
    "sensor": "sensor sensors channel component parameter canal",
    "question": "question relevantquestion rq spot pregunta",
    "score": "score scores value points",
    "note": "note notes remark remarks comment comments date time year age gender result "
    "decision opinion call outcome status agency location format technique row no number index "
    "answer wording text questiontext mean average cutscore cutscores cutoff signature signed",
}
ROLE_BY_KEYWORD = {
    token: role for role, keywords in _HEADING_KEYWORDS.items() for token in keywords.split()
}
_HEADING_AFFIX_PATTERN = re.compile(
    r"(?:numberof|noof|num|n)?(.+?)(?:id|name|number|no|nr|count|label)?"
)

_SENSOR_PATTERNS: dict[Sensor, str] = {
    "upper": r"p2|(pneumo|resp)2|upper.*|.*upper|u(pneumo|p)|thora.*|.*thoracic|chest|tr",
    "lower": r"p1|(pneumo|resp)1|lower.*|.*lower|l(pneumo|p)|abdom.*|.*abdominal|ar",
    "respiration": r"resp(iration|iratory|iracion)?|p?neumo(graph)?s?|pn?|breathing",
    "eda": r"(auto|manual)?(eda|gsr|edr)|electrodermal(activity|response)?|skinconductance|e",
    "cardio": r"cardio(graph|vascular)?|cv|bp|bloodpressure|c",
    "vasomotor": r"vaso(motor)?|ple|ppg|(photo|finger)?pleth(ysmograph)?|v",
}
_TOTAL_PATTERN = re.compile(
    r"(sub|grand|g|spot|chart\d*|row|column|overall|question|test|exam|series|final)?"
    r"(totals?|totale|tot|sums?)(scores?)?"
)
_TOTAL_SYNONYMS = {
    "overall", "gesamt", "summe", "suma", "somme", "subtotales", "spotscore", "spotscores", "σ",
}  # fmt: skip
_CHART_PATTERN = re.compile(
    r"(?:chart|ch|c|run|test|trial|presentation|grafic[ao])?(?:no|number)?"
    r"(?:(\d{1,3})(?:st|nd|rd|th|([a-z]))?|(i{1,3}|iv|v))(?:chart)?",
    re.ASCII,
)
# Includes the Cyrillic and Greek homoglyphs of A.
_ARTIFACT_SIGNS = set("∅Øø⌀\u0410\u0430\u0391\u03b1")
_CHART_KEYWORD_PATTERN = re.compile("chart|presentation|test|trial|run|gr[aá]fic", re.IGNORECASE)
_ROMAN_NUMERALS = ("", "i", "ii", "iii", "iv", "v")
_ORDINALS = ("", "firstchart", "secondchart", "thirdchart", "fourthchart", "fifthchart")
_CHART_SUFFIX_PATTERN = re.compile(
    r"\s*\bof \d$|[\s(,–-]+\d{1,2}:\d\d(:\d\d)? ?([ap]m)?\)?$", re.IGNORECASE
)
_QUESTION_PATTERN = re.compile(
    r"(?:r|rq|q|relevant|relevantquestion|question|spot)[\s#.-]{0,2}(\d{1,3}[a-z]?)"
    r"|(\d{1,3}) ?rq?|(\d{1,2} ?r ?\d)"
)
_SEPARATOR_PATTERN = re.compile(r"[\s(\[:./_–—-]+")
_TOKEN_PATTERN = re.compile(r"(?:upper |lower )?[^\W\d_]+(?:[ #]{0,2}\d+)?|\d+", re.IGNORECASE)
_CACHE_SIZE = 4096
_UNSCORED_TYPES = (
    r"comparison|control|neutral|irrelevant|sacrifice|symptomatic|introductory|directedlie|"
    r"probablelie"
)
_COMPARISON_PATTERN = re.compile(
    rf"\d{{0,2}}(c|cq|dlc|plc|n|i|ir|sa|sr|sy|sym)\d{{1,2}}[a-z]?|\d{{1,2}}(c|cq|n|i|sa|sr|sy)"
    rf"|cq|sa|sr|sy|({_UNSCORED_TYPES})(relevant)?(questions?)?\d*"
)
_PRESENTATION_PATTERN = re.compile(r"(\d) ?([rc] ?\d)", re.IGNORECASE)
_CONSTANT_FORMULA = re.compile(r'= ?("?)([+\-−]? ?\d+(?:[.,]0+)?)\1')
_TRAILING_SIGN = re.compile(r"(\d+(?:[.,]0+)?) ?([+\-−–])")
_PRESENTATION_PREFIX = re.compile(r"(\d)[ ._-]?r ?(\d)(?![^\W_])", re.IGNORECASE)
_SUBTOTAL_AFFIX_PATTERN = re.compile(
    r"^(sub)?total[\W_]+|[\W_]+((sub)?totals?|sum)$", re.IGNORECASE
)


def parse_heading_keyword(text: str) -> str:
    """Return the known keyword in a heading such as "examName" or "Chart no.", or ""."""
    token = normalize_keyword(text)
    if token in ROLE_BY_KEYWORD:
        return token
    if text.casefold().startswith("note:"):
        return "note"
    match = _HEADING_AFFIX_PATTERN.fullmatch(token)
    return match[1] if match and match[1] in ROLE_BY_KEYWORD else ""


@lru_cache(_CACHE_SIZE)
def parse_heading_role(text: str) -> Role | None:
    if parse_question_label(text):
        return None
    if (label_parts := _split_description(text)) and ROLE_BY_KEYWORD.get(
        normalize_keyword(label_parts[1])
    ) == "note":
        return "note"
    return "total" if is_total(text) else ROLE_BY_KEYWORD.get(parse_heading_keyword(text))


def is_note(text: str) -> bool:
    """Return whether `text` starts a detail or remark: Date, Examiner, or any text with a colon."""
    if (
        parse_question_label(text)
        or is_total(text)
        or is_sensor_name(text)
        or parse_chart_key(text) >= 0
    ):
        return False
    return (
        ":" in text
        or " by " in f"{text} "
        or parse_heading_role(text) not in (None, "score", *AXES)
    )


def is_total(text: str) -> bool:
    token = normalize_keyword(text)
    return token in _TOTAL_SYNONYMS or bool(_TOTAL_PATTERN.fullmatch(token))


@lru_cache(_CACHE_SIZE)
def parse_question_label(text: str) -> str:
    """Return the label if `text` unambiguously names a relevant question, else "".

    Examples: R1, 5R, RQ2, "R10 (theft)" and "Question: Theft".
    """
    if text.casefold().startswith(QUESTION_PREFIX.casefold()):
        return text[len(QUESTION_PREFIX) :].strip()
    label = _SUBTOTAL_AFFIX_PATTERN.sub("", text) if len(text) < MAX_LABEL_LENGTH else text
    if _match_stem(label):
        return label
    if not (label_parts := _split_description(label)):
        return ""
    stem, description = label_parts
    if (
        ROLE_BY_KEYWORD.get(normalize_keyword(description)) == "note"
        or re.fullmatch(
            rf"({_UNSCORED_TYPES})(relevant)?(question)?|sr", normalize_keyword(description)
        )
        or (_match_stem(description) and not label.endswith(")"))
    ):
        return ""
    return label if len(label) <= MAX_LABEL_LENGTH else stem


@lru_cache(maxsize=1024)
def parse_question_stem(text: str) -> str:
    """Return a standard label without spacing or description: r10 for "R 10 (theft)"."""
    label = _SUBTOTAL_AFFIX_PATTERN.sub("", text) if len(text) < MAX_LABEL_LENGTH else text
    label_parts = _split_description(label)
    return _match_stem(label) or (_match_stem(label_parts[0]) if label_parts else "")


def _match_stem(text: str) -> str:
    stripped = text.casefold().strip(" +-−.:()[]")
    match = _QUESTION_PATTERN.fullmatch(stripped) if len(stripped) < MAX_LABEL_LENGTH else None
    return (
        normalize_keyword(f"r{match[1]}" if match[1] and stripped[0] == "r" else stripped)
        if match
        else ""
    )


def _split_description(text: str) -> tuple[str, str] | None:
    """Split `text` into a standard label and its description, or return None."""
    for separator in _SEPARATOR_PATTERN.finditer(text[:30]):
        label, description = text[: separator.start()], text[separator.end() :]
        if _match_stem(label) and any(map(str.isalpha, description)):
            return label, description
    return None


def is_comparison(text: str) -> bool:
    """Return whether `text` labels an unscored question, such as C4, N1, SR2 or Neutral."""
    label_parts = _split_description(text)
    parts = [label_parts[1]] if label_parts else [text, _SEPARATOR_PATTERN.split(text[:60])[0]]
    if not label_parts and any(map(_match_stem, _SEPARATOR_PATTERN.split(text[:60]))):
        return False  # C4/R5 is a relevant question with its comparison.
    return not parse_question_label(text) and any(
        _COMPARISON_PATTERN.fullmatch(normalize_keyword(p)) for p in parts
    )


@lru_cache(_CACHE_SIZE)
def parse_heading_parts(text: str) -> dict[Role, str]:
    """Return the parts of a heading that names two or three axes (2R1, "Chart 2 EDA"), else {}."""
    if match := _PRESENTATION_PATTERN.fullmatch(text):
        return {"chart": match[1], "question": match[2]}
    parts: dict[Role, str] = {}
    for token in filter(None, _TOKEN_PATTERN.findall(text) if len(text) < 60 else ()):
        if _match_stem(token):
            axis: Role = "question"
        elif is_sensor_name(token):
            axis = "sensor"
        elif parse_chart_key(token) >= 0:
            axis = "chart"
        else:
            return {}
        if axis in parts:
            return {}
        parts[axis] = token
    return {axis: parts[axis] for axis in AXES if axis in parts} if len(parts) > 1 else {}


def has_presentation_labels(texts: Iterable[str]) -> bool:
    """Return whether `texts` label one question in two presentations, as 1R1 and 2R1 do."""
    labels = {match.groups() for match in map(_PRESENTATION_PREFIX.match, texts) if match}
    return len({question for _, question in labels}) < len(labels)


@lru_cache(maxsize=1024)
def normalize_label(text: str) -> str:
    """Return a comparison key for a label; R1, "r 1" and "R1 (theft)" have the same key."""
    if text.casefold().startswith(QUESTION_PREFIX.casefold()):
        text = text[len(QUESTION_PREFIX) :]
    if stem := parse_question_stem(text):
        return stem
    return "".join(normalize_name(text).split()).rstrip(":+-−") if normalize_keyword(text) else text


def is_sensor_or_sensor_total(text: str) -> bool:
    return is_sensor_name(text) or is_sensor_name(_SUBTOTAL_AFFIX_PATTERN.sub("", text[:60]))


def normalize_heading(text: str) -> str:
    """Return a comparison key that is equal for spelling variants and synonyms of a heading."""
    role = parse_heading_role(text)
    if role in ("chart", "sensor", "question", "score", "total"):
        return f"\n{role}"
    return f"\n{parse_sensor_key(text)}" if is_sensor_name(text) else normalize_label(text)


def parse_chart_key(text: str) -> int:
    """Parse text such as 2, Chart 2, C2, 2nd, II or 02A into a chart key or a sentinel."""
    if not text:
        return NONE
    if is_total(text):
        return TOTAL
    if (number := parse_number(text, ",")) is not None:
        return (
            int(number) * CHART_KEY_STRIDE
            if number.is_integer() and 0 <= number < 1000
            else UNKNOWN
        )
    token = normalize_keyword(_CHART_SUFFIX_PATTERN.sub("", text[:60]))
    if not (match := _CHART_PATTERN.fullmatch(token)):
        return (
            _ORDINALS.index(token) * CHART_KEY_STRIDE if token and token in _ORDINALS else UNKNOWN
        )
    digits, letter, roman = match.groups()
    return int(digits or _ROMAN_NUMERALS.index(roman)) * CHART_KEY_STRIDE + (
        ord(letter) % CHART_KEY_STRIDE if letter else 0
    )


def is_chart_name(text: str) -> bool:
    """Return whether `text` has a chart number and a keyword such as "chart"."""
    return bool(_CHART_KEYWORD_PATTERN.search(text)) and parse_chart_key(text) >= 0


def is_sensor_name(text: str) -> bool:
    """Return whether `text` names a sensor by more than its initial."""
    return len(text) > 1 and parse_sensor_key(text) >= 0


@lru_cache(_CACHE_SIZE)
def parse_sensor_key(text: str) -> int:
    if not text:
        return NONE
    if is_total(text):
        return TOTAL
    # "Pneumo (P1)" is identified by its second part, and "EDA (GSR)" by either part.
    parts = [normalize_keyword(text), *map(normalize_keyword, re.split(r"[(/]", text[:60]))]
    sensor_keys = [
        SENSORS.index(sensor)
        for sensor, pattern in _SENSOR_PATTERNS.items()
        if any(re.fullmatch(pattern, part) for part in parts)
    ]
    if {SENSORS.index("upper"), SENSORS.index("lower")} <= set(sensor_keys):
        return SENSORS.index("respiration")
    return sensor_keys[0] if sensor_keys else UNKNOWN


def parse_score_number(text: str) -> float | None:
    """Return the number in a score cell, or None.

    Beyond `parse_number`, it accepts a trailing sign (1+) and a constant formula (=+1).
    """
    if (number := parse_number(text, ",")) is not None:
        return number
    if match := _CONSTANT_FORMULA.fullmatch(text):
        return parse_number(match[2], ",")
    match = _TRAILING_SIGN.fullmatch(text)
    return parse_number(match[2] + match[1], ",") if match else None


def parse_score(text: str) -> int:
    if not text:
        return BLANK_CODE
    if (number := parse_score_number(text)) is not None:
        return int(number) if number.is_integer() and abs(number) < ARTIFACT_CODE else INVALID_CODE
    # "#N/A" is a formula error, not an artifact mark.
    is_artifact = text in _ARTIFACT_SIGNS or (
        normalize_keyword(text) in ("a", "na", "art", "artifact", "artefact") and text[0].isalpha()
    )
    return ARTIFACT_CODE if is_artifact else INVALID_CODE


def parse_count(text: str) -> int:
    """Parse a question or chart count.

    Return NONE if it is missing and UNKNOWN if it is invalid.
    """
    value = parse_score(text)
    if 0 <= value < ARTIFACT_CODE:
        return value
    return NONE if is_missing(text) else UNKNOWN


def parse_scale_key(text: str) -> int:
    token = normalize_keyword(text)
    for key, definition in enumerate(scales.SCALES.values()):
        if token.startswith(definition.name_prefixes):
            return key
    return NONE if is_missing(text) else UNKNOWN


def quote_cell_text(text: str) -> str:
    """Return `text` quoted for a message, on one line and truncated to 40 characters."""
    line = " ".join(text.split())
    return f'"{line[:40]}…"' if len(line) > 41 else f'"{line}"'
