"""Classification of a score table's columns, by heading and then by content."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

from scoring.common.errors import InputError
from scoring.importing.sheets.blocks import TableBlock
from scoring.importing.sheets.labels import (
    QUESTION_LABEL_KINDS,
    SPECIFY_LABELS_HINT,
    WORD_LABEL_KINDS,
    SumDetector,
    UnconfirmedLabelsError,
    classify_labels,
    format_labels,
    list_label_notices,
)
from scoring.importing.sheets.overrides import ImportOverrides
from scoring.importing.sheets.tokens import (
    AXES,
    NONE,
    QUESTION_PREFIX,
    ROLE_BY_KEYWORD,
    TOTAL,
    UNKNOWN,
    Role,
    is_chart_name,
    is_comparison,
    is_note,
    is_sensor_name,
    is_total,
    normalize_label,
    parse_chart_key,
    parse_heading_keyword,
    parse_heading_role,
    parse_question_label,
    parse_score,
    parse_sensor_key,
    quote_cell_text,
)
from scoring.series.engine import ARTIFACT_CODE, BLANK_CODE
from scoring.series.scales import CHART_COUNTS, QUESTION_COUNTS
from scoring.series.sheet import check_labels

MAX_SCORE_COLUMN_COUNT = 40
_AMBIGUOUS_ROLES: tuple[Role, ...] = ("note", "exam", "examinee", "scale", "scorer")
_SAMPLE_SIZE = 60
_MAX_SUMMED_ROWS = 2_000
_MAX_SCORE = 40


class ScoreColumn(NamedTuple):
    """A column of scores or totals, and the chart, sensor or question key of its heading."""

    column_index: int
    key: int


@dataclass
class ColumnLayout:
    roles: dict[Role, int] = field(default_factory=dict)
    header_axis: Role | None = None
    """The axis that the headings name: chart, sensor or question.

    None for a single score column.
    """
    score_columns: list[ScoreColumn] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    word_label_keys: set[int] = field(default_factory=set)
    """The indexes into `labels` of arbitrary words that were classified as questions."""
    unlabeled_indexes: list[int] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


class _ColumnClassifier:
    def __init__(self, block: TableBlock, overrides: ImportOverrides) -> None:
        self.block, self.header, self.body, self.overrides = (
            block,
            block.header,
            block.body,
            overrides,
        )
        self.columns = ColumnLayout()
        self.total_indexes: list[int] = []
        self.other_indexes: list[int] = []
        self.specified_indexes = [
            index for index, text in enumerate(self.header) if overrides.has_label(text)
        ]
        standard_indexes = [
            index for index, text in enumerate(self.header) if parse_question_label(text)
        ]
        self.label_indexes = sorted({*standard_indexes, *self.specified_indexes})

    def raise_error(self, message: str) -> NoReturn:
        raise InputError(f"{self.block.location}: {message}")

    def sample_texts(self, index: int) -> list[str]:
        return [
            text for text in self.body.decode_texts(self.body.codes[:_SAMPLE_SIZE, index]) if text
        ]

    def list_values(self, index: int) -> list[int]:
        """Return the distinct non-empty cells of column `index`, parsed as scores."""
        texts = self.body.decode_texts(
            self.body.find_unique_codes(self.body.codes[:, index])[:1000]
        )
        return [parse_score(text) for text in texts if text]

    def has_scores(self, index: int) -> bool:
        values = [value for value in self.list_values(index) if value <= ARTIFACT_CODE]
        return any(value <= _MAX_SCORE or value == ARTIFACT_CODE for value in values)

    def build_sums(self, indexes: list[int]) -> SumDetector:
        codes = self.body.codes[:_MAX_SUMMED_ROWS, indexes]
        return SumDetector.from_columns(self.body.map_texts(codes, parse_score))

    def assign_roles(self) -> None:
        indexes_by_role: dict[Role, list[int]] = {}
        for index, heading in enumerate(self.header):
            role = "note" if self.is_detail(index) else parse_heading_role(heading)
            if index in self.label_indexes:
                role = None
            elif role in (None, "questions", "charts", *AXES):
                role = self.infer_role(index) or role
            elif role == "exam" and self.infer_role(index) == "chart":
                role = "chart" if "chart" in "".join(self.sample_texts(index)).casefold() else role
            if role in _AMBIGUOUS_ROLES and self.is_custom_score_column(index):
                role = None
            if role == "total" and len(self.label_indexes) > 1 and self.is_question_list(index - 1):
                self.skip_column(index)  # An adjacent summary, with unrelated rows.
            elif role == "total":
                self.total_indexes.append(index)
            elif role is None:
                (self.other_indexes if heading else self.columns.unlabeled_indexes).append(index)
            elif role != "note" and (role != "question" or len(self.label_indexes) < 2):
                indexes_by_role.setdefault(role, []).append(index)
        order = [*ROLE_BY_KEYWORD, ""]
        for role, indexes in indexes_by_role.items():
            indexes.sort(key=lambda index: order.index(parse_heading_keyword(self.header[index])))
            if role == "score" and len(indexes) > 1:
                self.raise_error("several columns are headed as the score. Keep one.")
            self.columns.roles[role] = indexes[0]
        self.resolve_test_columns(indexes_by_role.get("exam", []))
        self.resolve_first_column()

    def is_question_list(self, index: int) -> bool:
        return index > self.label_indexes[-1] and self.infer_role(index) == "question"

    def is_detail(self, index: int) -> bool:
        """Return whether column `index` is part of a name-value list beside the scores: "Age:",
        34.
        """
        for name_index in (index, index - 1):
            texts = [
                text for text in (self.header[name_index], *self.sample_texts(name_index)) if text
            ]
            is_separated = name_index > 0 and not (
                self.header[name_index - 1] or self.sample_texts(name_index - 1)
            )
            has_colons = all(text.endswith(":") for text in texts)
            if (
                name_index > 0
                and texts
                and (is_separated or has_colons)
                and all(map(is_note, texts))
            ):
                return name_index == index or not parse_question_label(self.header[index])
        return False

    def is_custom_score_column(self, index: int) -> bool:
        """Return whether a heading such as Record or Time is a custom question label above
        scores.
        """
        if len(self.label_indexes) > 1 or parse_heading_keyword(self.header[index]) in (
            "note",
            "notes",
        ):
            return False
        values = self.list_values(index)
        return min(values, default=0) < 0 and all(value <= ARTIFACT_CODE for value in values)

    def infer_role(self, index: int) -> Role | None:
        texts = self.sample_texts(index)
        labels = [text for text in texts if not is_total(text) and not is_note(text)]
        if texts and all(map(is_total, texts)):
            return "chart"
        if 2 * sum(map(is_chart_name, labels)) > len(labels):
            return "chart"
        has_initials = {"P", "E", "C"} <= {text.upper() for text in labels}
        if has_initials or 2 * sum(map(is_sensor_name, labels)) > len(labels):
            return "sensor"
        relevant = [
            text for text in labels if parse_question_label(text) or self.overrides.has_label(text)
        ]
        if relevant and 2 * (len(relevant) + sum(map(is_comparison, labels))) > len(labels):
            # Question text may also start with a label, and numbers may be scores.
            return (
                "question" if not all(parse_score(text) < BLANK_CODE for text in labels) else None
            )
        return None

    def resolve_test_columns(self, exam_indexes: list[int]) -> None:
        """Decide whether a column headed "Test" numbers charts or examinations."""
        roles = self.columns.roles
        for index in exam_indexes:
            if parse_heading_keyword(self.header[index]) != "test" or "chart" in roles:
                continue
            if self.has_chart_numbers(index, 2) and not any(map(is_chart_name, self.header)):
                if len(exam_indexes) == 1 and "sensor" not in roles and not self.overrides.labels:
                    self.raise_error(
                        f"the column {quote_cell_text(self.header[index])} may number charts or "
                        'examinations. Head it "Chart" or "Exam", or say which in the import '
                        "preview. With --labels it is taken for charts."
                    )
                roles["chart"] = index
                if roles["exam"] == index:
                    roles.pop("exam")
                    if len(exam_indexes) > 1:
                        roles["exam"] = exam_indexes[1]

    def resolve_first_column(self) -> None:
        """Assign the first column, if its heading is unknown or blank, to the axis that is
        missing.
        """
        roles, unlabeled = self.columns.roles, self.columns.unlabeled_indexes
        if "charts" in roles and "chart" not in roles and self.is_sequence(roles["charts"]):
            roles["chart"] = roles.pop("charts")
        filled = [index for index in range(len(self.header)) if self.sample_texts(index)]
        first = next((index for index in filled if index not in roles.values()), None)
        if first is not None and parse_heading_keyword(self.header[first]) in ("no", "number"):
            if "question" not in roles and sum(map(is_chart_name, self.header)) > 1:
                roles["question"] = first
            return
        if (
            first not in (*unlabeled, *self.other_indexes)
            or first in self.label_indexes
            or first is None
        ):
            return
        headings = [text for index, text in enumerate(self.header) if index > first]
        chart_count, sensor_count = (
            sum(map(is_chart_name, headings)),
            sum(map(is_sensor_name, headings)),
        )
        is_text = not any(parse_score(text) < BLANK_CODE for text in self.sample_texts(first))
        if (
            "question" not in roles
            and len(self.label_indexes) < 2
            and (
                (chart_count > 1 and not is_chart_name(self.header[first]))
                or (
                    sensor_count > 1
                    and parse_sensor_key(self.header[first]) < 0
                    and (is_text or "chart" in roles)
                )
            )
        ):
            roles["question"] = first
        elif first in unlabeled and first == filled[0] and self.is_sequence(first):
            if not roles.keys() & {"chart", "question", "exam", "examinee", "truth", "series"}:
                roles["chart"] = first
        elif "chart" not in roles and not chart_count and self.has_chart_numbers(first):
            if "sensor" not in roles and sensor_count < 2 and not self.overrides.labels:
                self.raise_error(
                    f"the column {quote_cell_text(self.header[first])} may number the "
                    "charts or hold "
                    f"scores. {SPECIFY_LABELS_HINT}"
                )
            roles["chart"] = first
        else:
            return
        (unlabeled if first in unlabeled else self.other_indexes).remove(first)

    def is_sequence(self, index: int) -> bool:
        numbers = [parse_score(text) for text in self.sample_texts(index) if not is_total(text)]
        return list(dict.fromkeys(numbers))[:2] in ([0, 1], [1, 2])

    def has_chart_numbers(self, index: int, min_count: int = CHART_COUNTS[0]) -> bool:
        keys = [
            key for key in dict.fromkeys(map(parse_chart_key, self.sample_texts(index))) if key >= 0
        ]
        return min_count <= len(keys) <= CHART_COUNTS[-1] and keys == [
            parse_chart_key(str(n + 1)) for n in range(len(keys))
        ]

    def read_question_columns(self) -> None:
        columns = self.columns
        if missing := set(map(normalize_label, self.overrides.labels)) - set(
            map(normalize_label, self.header)
        ):
            label = next(text for text in self.overrides.labels if normalize_label(text) in missing)
            self.raise_error(
                f"no column is headed {quote_cell_text(label)}, which was given as a label."
            )
        candidates = [
            i for i in self.other_indexes if i in self.label_indexes or self.is_possible_question(i)
        ]
        headings = [self.header[index] for index in candidates]
        kinds = classify_labels(headings, lambda: self.build_sums(candidates), self.overrides)
        has_max_questions = (
            kinds.count("question") >= QUESTION_COUNTS[-1] and len(self.label_indexes) > 1
        )
        questions: list[int] = []
        for index, heading, kind in zip(candidates, headings, kinds, strict=True):
            values = self.list_values(index)
            if kind == "ambiguous" and not (has_max_questions and min(values, default=0) >= 0):
                raise UnconfirmedLabelsError(
                    f"{self.block.location}: the column {quote_cell_text(heading)} may or "
                    "may not be a "
                    "relevant question: it could be a total or a note. The columns of numbers are "
                    f"{format_labels(headings)}. {SPECIFY_LABELS_HINT}",
                    headings,
                )
            if kind == "other" and len(self.label_indexes) < 2:
                self.raise_error(
                    f"the column {quote_cell_text(heading)} is a sensor's, a chart's or a "
                    "sign's, not a "
                    "question's. Scores are needed for each relevant question."
                )
            if kind in WORD_LABEL_KINDS:
                columns.word_label_keys.add(len(questions))
            if kind in QUESTION_LABEL_KINDS:
                questions.append(index)
            elif kind == "total":
                self.total_indexes.append(index)
            if kind != "comparison" or any(0 != value < ARTIFACT_CODE for value in values):
                columns.notices += list_label_notices(heading, kind)
        self.assign_questions(questions)

    def assign_questions(self, questions: list[int]) -> None:
        columns = self.columns
        if len(questions) < QUESTION_COUNTS[0]:
            self.raise_error(
                "the header needs a column for each of 2 to 4 relevant questions, such as R1 and "
                "R2, or a Question column. A grand total alone is not enough: subtotals are needed."
            )
        headings = [self.header[index] for index in questions]
        columns.header_axis = "question"
        columns.labels = [parse_question_label(heading) or heading for heading in headings]
        if len(questions) > QUESTION_COUNTS[-1] and "questions" not in columns.roles:
            raise UnconfirmedLabelsError(
                f"{self.block.location}: a series has 2 to 4 relevant questions, and "
                f"{len(questions)} "
                f"columns hold scores: {format_labels(columns.labels)}. {SPECIFY_LABELS_HINT}",
                headings,
            )
        try:
            check_labels(tuple(columns.labels[: QUESTION_COUNTS[-1]]))
        except InputError as error:
            self.raise_error(str(error))
        if "chart" not in columns.roles and all(re.fullmatch(r"\dR\d", text) for text in headings):
            self.raise_error("these are the scores of one presentation, and a series has 3 to 5.")
        heading_by_key: dict[str, str] = {}
        for heading in headings:
            other = heading_by_key.setdefault(normalize_label(heading), heading)
            if other != heading and not heading.startswith(QUESTION_PREFIX):
                self.raise_error(
                    f"{quote_cell_text(other)} and {quote_cell_text(heading)} are columns "
                    "for one question. Each "
                    "question needs one column of signed scores."
                )
        columns.score_columns = [ScoreColumn(index, key) for key, index in enumerate(questions)]

    def is_possible_question(self, index: int) -> bool:
        """Return whether a column with an unrecognized heading may be a question; if not, skip
        it.
        """
        text_cells = [text for text in self.sample_texts(index) if sum(map(str.isalpha, text)) > 2]
        if self.has_scores(index) or (len(self.label_indexes) < 2 and not text_cells):
            return True
        self.skip_column(index)
        return False

    def read_question_rows(self) -> None:
        columns, roles = self.columns, self.columns.roles
        sensors = self.select_score_columns([parse_sensor_key(text) for text in self.header])
        charts = self.select_score_columns([parse_chart_key(text) for text in self.header])
        if len(sensors) > 1 and "sensor" not in roles:
            columns.header_axis, columns.score_columns = "sensor", sensors
        elif charts and "chart" not in roles:
            columns.header_axis, columns.score_columns = "chart", charts
        elif "score" in roles or self.total_indexes:
            index = roles.pop("score") if "score" in roles else self.total_indexes[0]
            columns.score_columns, self.total_indexes = [ScoreColumn(index, NONE)], []
        else:
            self.raise_error(
                "beside the Question column, the header needs a column for each chart (Chart 1, "
                "Chart 2), or for each sensor, or one headed Score."
            )
        for index in sorted(
            set(self.other_indexes) - {column.column_index for column in columns.score_columns}
        ):
            if not self.has_scores(index):
                self.skip_column(index)
            elif self.is_sum(index):
                self.total_indexes.append(index)
                columns.notices += list_label_notices(self.header[index], "total")
            elif columns.header_axis:
                columns.score_columns.append(ScoreColumn(index, UNKNOWN))
            else:
                self.raise_error(
                    f"the column {quote_cell_text(self.header[index])} holds numbers but is "
                    "not known as a "
                    'score. Head it "Note", or leave it out in the import preview.'
                )

    def is_sum(self, index: int) -> bool:
        scores = [column.column_index for column in self.columns.score_columns if column.key >= 0]
        return len(scores) > 1 and self.build_sums([index, *scores]).is_sum(
            0, range(1, len(scores) + 1)
        )

    def select_score_columns(self, keys: list[int]) -> list[ScoreColumn]:
        return [
            ScoreColumn(i, key)
            for i, key in enumerate(keys)
            if key >= 0 and i in self.other_indexes
        ]

    def skip_column(self, index: int) -> None:
        is_below_max = len(self.label_indexes) < QUESTION_COUNTS[-1]
        has_numbers = any(value < BLANK_CODE for value in self.list_values(index))
        if has_numbers or (is_below_max and not is_comparison(self.header[index])):
            self.columns.notices += list_label_notices(self.header[index], "other")


def read_columns(block: TableBlock, overrides: ImportOverrides) -> ColumnLayout:
    classifier = _ColumnClassifier(block, overrides)
    classifier.assign_roles()
    columns = classifier.columns
    if "question" in columns.roles:
        classifier.read_question_rows()
    else:
        classifier.read_question_columns()
    if "score" in columns.roles:
        classifier.total_indexes.append(columns.roles.pop("score"))
    classifier.total_indexes += filter(
        classifier.is_sum, columns.unlabeled_indexes[:MAX_SCORE_COLUMN_COUNT]
    )
    columns.unlabeled_indexes = [
        index for index in columns.unlabeled_indexes if index not in classifier.total_indexes
    ]
    columns.score_columns += [ScoreColumn(index, TOTAL) for index in classifier.total_indexes]
    if len(columns.score_columns) > MAX_SCORE_COLUMN_COUNT:
        classifier.raise_error(
            f"there are more than the limit of {MAX_SCORE_COLUMN_COUNT} columns of scores."
        )
    present_roles = {columns.header_axis, *columns.roles}
    if "sensor" in present_roles and "chart" not in present_roles:
        classifier.raise_error(
            "scores by sensor need a Chart column that says which chart each is from."
        )
    return columns
