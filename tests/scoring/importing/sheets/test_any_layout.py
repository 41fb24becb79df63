"""Randomized test: any layout of one examination yields its subtotals or is rejected."""

import random
from collections import Counter
from itertools import product

from scoring.common.errors import InputError
from tests.support.score_sheets import compute_valid_subtotals, format_csv, parse_examinations

SENSORS = {"Pneumo": (-1, 0, 1), "EDA": (-2, 0, 2), "Cardio": (-1, 0, 1)}
STANDARD_LABELS = [
    ["R1", "R2", "R3", "R4"],
    ["5R", "7R", "9R", "10R"],
    ["R4 (theft)", "R5", "R7 Plan", "R8"],
]
CUSTOM_LABELS = ["Theft", "Money", "Plan", "Arson"]
TOTAL_HEADINGS = ["Total", "Tot", "Sub-total", "GT", "Итого", "合計", "Yhteensä", "Net", ""]
NOTES = [["Checked by the examiner"], ["Age:", 34], ["Result", "DI"], ["Date", "2027-01-02"]]


def create_random_table(rng):
    """Return the rows, each question's expected subtotal, and whether the table is unambiguous."""
    has_custom_labels = rng.random() < 0.25
    labels = (CUSTOM_LABELS if has_custom_labels else rng.choice(STANDARD_LABELS))[
        : rng.randint(2, 4)
    ]
    charts = [f"Chart {n + 1}" for n in range(rng.randint(3, 5))]
    sensors = list(SENSORS) if rng.random() < 0.5 else []
    axes = {"Chart": charts, "Sensor": sensors, "Question": labels}
    axes = {name: texts for name, texts in axes.items() if texts}
    scores = {
        frozenset(coordinates): rng.choice(SENSORS[coordinates[1]] if sensors else range(-4, 5))
        for coordinates in product(*axes.values())
    }

    def sum_scores(*names):
        return sum(score for coordinates, score in scores.items() if coordinates >= set(names))

    order = rng.sample(list(axes), len(axes))
    split = rng.randint(1, len(order) - 1)
    row_axes, column_axes = order[:split], order[split:]
    total_offsets, is_unambiguous = {}, not has_custom_labels
    for axis in (row_axes[-1], column_axes[-1]):
        if rng.random() < 0.5:
            heading = rng.choice(TOTAL_HEADINGS)
            # With custom labels, a wrong total under an unknown heading is read as another
            # question.
            offset = rng.choice([0, 0, 0, 1]) if not has_custom_labels or heading == "Total" else 0
            total_offsets[axis, heading] = offset
            axes[axis] = [*axes[axis]]
            axes[axis].insert(rng.choice([0, 1, 9, 9, 9]), (axis, heading))
            is_unambiguous &= heading in TOTAL_HEADINGS[:3]
    if rng.random() < 0.3 and len(column_axes) == 1:
        axes["Question"] = [*axes["Question"]]
        axes["Question"].insert(rng.randrange(3), ("", rng.choice(["C4", "6C", "N1", "SR2"])))

    def compute_cell(coordinates):
        extra_labels = [label for label in coordinates if isinstance(label, tuple)]
        if any(not axis for axis, _ in extra_labels):
            return 0
        return sum_scores(*(e for e in coordinates if e not in extra_labels)) + sum(
            total_offsets[e] for e in extra_labels
        )

    def get_label_text(name):
        return name if isinstance(name, str) else name[1]

    columns = list(product(*(axes[axis] for axis in column_axes)))
    corner_cells = row_axes if rng.random() < 0.7 else [""] * len(row_axes)
    rows = [[*corner_cells, *(get_label_text(column[-1]) for column in columns)]]
    if len(column_axes) > 1:
        is_merged = rng.random() < 0.5
        width = len(axes[column_axes[-1]])
        banner = [c[0] if n % width == 0 or not is_merged else "" for n, c in enumerate(columns)]
        rows.insert(0, [""] * len(row_axes) + banner)
    is_rotated, omits_repeats, previous_label = (
        rng.random() < 0.3 and len(column_axes) == 1,
        rng.random() < 0.5,
        None,
    )
    for coordinates in product(*(axes[axis] for axis in row_axes)):
        names = list(map(get_label_text, coordinates))
        if is_rotated and previous_label is not None and coordinates[0] != previous_label:
            columns = [*columns[1:], columns[0]]
            change_case = rng.choice([str, str.lower, str.upper])
            rows.append(
                [
                    change_case(label)
                    for label in (*corner_cells, *(get_label_text(c[-1]) for c in columns))
                ]
            )
        if omits_repeats and len(row_axes) > 1 and coordinates[0] == previous_label:
            names[0] = ""
        previous_label = coordinates[0]
        rows.append([*names, *(compute_cell((*coordinates, *column)) for column in columns)])
    if rng.random() < 0.3:
        rows[-1] += ["", "the examinee coughed"]
    rows = [["Invented examination"], []] * rng.randint(0, 1) + rows
    rows += [[]] * rng.randint(0, 1) + rng.sample(NOTES, rng.randint(0, 2))
    return rows, {label: sum_scores(label) for label in labels}, is_unambiguous


def read_subtotals_or_error(rows):
    try:
        examinations = parse_examinations(format_csv(rows))
    except InputError as error:
        return str(error)
    if problems := [
        examination.error_message for examination in examinations if examination.error_message
    ]:
        return problems[0]
    return [
        dict(zip(e.sheet.labels, compute_valid_subtotals(e.sheet, "ess"), strict=True))
        for e in examinations
    ]


def test_random_layout_yields_expected_subtotals_or_error():
    counts = Counter()
    for seed in range(400):
        rows, subtotals, is_unambiguous = create_random_table(random.Random(seed))
        actual = read_subtotals_or_error(rows)
        assert actual == [subtotals] or (isinstance(actual, str) and not is_unambiguous), (
            actual,
            format_csv(rows),
        )
        counts[actual == [subtotals]] += 1
    assert counts[True] > 3 * counts[False]
