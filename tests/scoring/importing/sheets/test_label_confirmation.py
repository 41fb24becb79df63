"""Tests of word labels, DLST labels, score spellings and pivot tables. "|" separates rows."""

import random

import pytest

from scoring.common.errors import InputError
from scoring.importing.sheets.labels import UnconfirmedLabelsError
from scoring.importing.sheets.tokens import parse_score
from scoring.series.engine import INVALID_CODE
from tests.support.score_sheets import compute_valid_subtotals, format_csv, parse_examinations

CHART_ROWS = "1,-2,1,-1|2,-1,2,0|3,-3,0,-1"


def read_subtotals(text, scale="ess"):
    examination = parse_examinations(text.replace("|", "\n"), scale)[0]
    assert examination.error_message == ""
    return compute_valid_subtotals(examination.sheet, scale)


def create_sensor_sheet(last_column):
    rows = zip(["Pneumo,0,1", "EDA,-2,2", "Cardio,0,-1"], last_column, strict=True)
    chart = "|".join(f"{{0}},{row},{value}" for row, value in rows)
    return "Chart,Sensor,Theft,Drugs,Other|" + "|".join(map(chart.format, "123"))


@pytest.mark.parametrize(
    "text",
    [
        "Theft,Drugs,Room|-3,-3,14",
        "Room,Theft,Drugs,Money|2,-3,-3,-4",
        "R1,Drugs,Room|-3,-3,14",
        "Theft,Drugs,Total,Room|-3,-3,-6,14",
        "Theft,Drugs,Room,Total|-3,-3,14,-6",
        "Theft,Drugs,Total,Artifacts|-3,-3,-6,0",
        "Exam,Theft,Drugs,Room|A,-3,-3,14|B,4,4,2",
        "Exam,Theft,Drugs,Artifacts,Total|A,-3,-3,0,-6|B,4,4,2,8",
        f"Chart,Theft,Drugs,Drift|{CHART_ROWS}",
        "Chart,Theft,Drugs,Quality|1,-2,-1,3|2,-1,-2,3|3,-1,-1,4|Total,-4,-4,10",
        "Chart,Theft,Drugs,Quality|1,-2,-1,3|2,-1,-2,3|3,-1,-1,4|Total,-4,-4,",
        ",Chart 1,Chart 2,Chart 3|Theft,-2,-1,-1|Drugs,-1,-2,-1|Quality,3,3,4",
        "Item,Chart 1,Chart 2,Chart 3|Theft,-2,-1,-1|Drugs,-1,-2,-1|Quality,3,3,4",
        "Question,Subtotal|Theft,-3|Drugs,-3|Room:,14",
        "Question,Subtotal|Theft,-3|Drugs,-3||Age,34",
        create_sensor_sheet([3, 2, 3]),
        create_sensor_sheet([0, 1, 0]),
    ],
)
def test_unconfirmed_word_labels_are_rejected(text):
    with pytest.raises(UnconfirmedLabelsError) as error:
        read_subtotals(text, "utah")
    assert "Drugs" in error.value.labels


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Theft,Drugs|-3,-3", (-3, -3)),
        ("Theft,Drugs,Money,Total|-3,-3,4,-2", (-3, -3, 4)),
        ("Theft,Drugs,Money,Total|-3,-4,0,-7", (-3, -4, 0)),
        ("Questions,Theft,Drugs,Money|3,-3,-3,4", (-3, -3, 4)),
        ("Question: Theft,Question: Drugs,Question: Money|-3,-3,4", (-3, -3, 4)),
        ("Question,Subtotal|Theft,-3|Drugs,-3|Money,4", (-3, -3, 4)),
        ("Question,Theft,Drugs,Money|Subtotal,-3,-3,4", (-3, -3, 4)),
        ("Chart,Theft,Drugs,Money,Total|1,-2,1,-1,-2|2,-1,2,0,1|3,-3,0,-1,-4", (-6, 3, -2)),
        (f"Chart,Theft,Drugs,Money|{CHART_ROWS}|Total,-5", (-6, 3, -2)),
        (f"Chart,Theft,Drugs,Money|{CHART_ROWS}|Subtotal,-6,3,-2|Grand total,,,-5", (-6, 3, -2)),
        ("Chart,Theft,Drugs,Money|1,-2,1,-1|2,-1,-2,0|3,-3,0,-1|Total,-6,-1,-2", (-6, -1, -2)),
        (
            f"Chart,Theft,Drugs,Money|{CHART_ROWS}||Question,Total|Theft,-6|Drugs,3|Money,-2",
            (-6, 3, -2),
        ),
        (
            ",Chart 1,Chart 2,Chart 3|Theft,-2,-1,-3|Drugs,1,2,0|Money,-1,0,-1|Total,-2,1,-4",
            (-6, 3, -2),
        ),
        (create_sensor_sheet([-1, 2, 1]), (-6, 6, 6)),
        (create_sensor_sheet([1, 2, 0]), (-6, 6, 9)),
    ],
)
def test_confirmed_word_labels_are_read(text, expected):
    assert read_subtotals(text) == expected


def test_word_label_first_used_late_in_table_is_rejected():
    rows = [f"E{n},{label},-1,0,1" for n in range(250) for label in ("Theft", "Drugs")]
    with pytest.raises(UnconfirmedLabelsError, match='"Quality"'):
        parse_examinations(
            "\n".join(["Exam,Item,Chart 1,Chart 2,Chart 3", *rows, "E249,Quality,3,3,4"])
        )


def test_random_unrelated_column_is_never_scored():
    for seed in range(200):
        rng = random.Random(seed)
        labels = ["Theft", "Drugs", "Money"][: rng.randint(2, 3)]
        index, has_total = rng.randint(0, len(labels)), rng.random() < 0.5
        rows = [["Chart", *labels[:index], "Quality", *labels[index:], *["Total"] * has_total]]
        for chart in (1, 2, 3):
            scores = [rng.randint(-4, 4) for _ in labels]
            quality, total = rng.randint(chart == 1, 4), [sum(scores)] * has_total
            rows.append([chart, *scores[:index], quality, *scores[index:], *total])
        try:
            (examination,) = parse_examinations(format_csv(rows))
        except InputError:
            continue
        assert examination.sheet.labels == tuple(labels), rows


def test_subtotal_equal_to_sum_of_others_is_read_without_notice():
    (examination,) = parse_examinations("R1,R2,R3,R4\n-1,-1,-1,-3")
    assert compute_valid_subtotals(examination.sheet, "ess") == (-1, -1, -1, -3)
    assert examination.notices == ()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1R1,1R2,2R1,2R2,3R1,3R2|-1,4,-1,3,-1,3", True),
        ("1r3,1r4,2r3,2r4,3r3,3r4|-1,4,-1,3,-1,3", True),
        ("Question,Score|1R1,-1|1R2,4|2R1,-1|2R2,3|3R1,-1|3R2,3", True),
        ("1-R1,1-R2,2-R1,2-R2,3-R1,3-R2|-1,4,-1,3,-1,3", True),
        ("Chart,1R1,1R2|1,-1,4|2,-1,3|3,-1,3", True),
        ("Chart,R1,R2|1,-1,4|2,-1,3|3,-1,3", False),
        ("1R5,1R7,2R5,2R7,3R5,3R7|-1,4,-1,3,-1,3", False),
        ("Chart,5R1,8R2|1,-1,4|2,-1,3|3,-1,3", False),
    ],
)
def test_dlst_labels_are_detected(text, expected):
    (examination,) = parse_examinations(text.replace("|", "\n"))
    assert (examination.error_message, examination.has_dlst_labels) == ("", expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[(text, 1) for text in ("=+1", "=1", "= +1", '="+1"', "1+", "1 +", "1.0+")],
        *[(text, -2) for text in ("=-2", "=−2", '="-2"', "2 -")],
        *[
            (text, INVALID_CODE)
            for text in ("=1+1", "-1+", "+1+", "1++", "=A1", "=", "1.5+", '="1')
        ],
    ],
)
def test_score_value_accepts_only_unambiguous_signs_and_formulas(text, expected):
    assert parse_score(text) == expected


@pytest.mark.parametrize(
    "header",
    [
        ",R1,,,R2,,|Sensor,Pneumo,EDA,Cardio,Pneumo,EDA,Cardio|Chart,,,,,,",
        "Question,R1,R1,R1,R2,R2,R2|Sensor,Pneumo,EDA,Cardio,Pneumo,EDA,Cardio|Chart,,,,,,",
        "Question,R1,,,R2,,|Sensor,Pneumo,EDA,Cardio,Pneumo,EDA,Cardio",
        ",R1,,,R2,,|Chart,Pneumo,EDA,Cardio,Pneumo,EDA,Cardio",
    ],
)
def test_pivot_table_with_sensors_under_questions_is_read(header):
    rows = "|".join(f"{chart},0,-2,0,1,0,0" for chart in (1, 2, 3))
    assert read_subtotals(f"{header}|{rows}") == (-6, 3)


def test_pivot_table_with_offset_and_note_column_is_read():
    header = ",,R1,,,R2,,,Notes|,Sensor,Pneumo,EDA,Cardio,Pneumo,EDA,Cardio,|,Chart,,,,,,,checked"
    rows = "|".join(f",{chart},0,-2,0,1,0,0,checked" for chart in (1, 2, 3))
    assert read_subtotals(f"{header}|{rows}") == (-6, 3)


def test_pivot_table_with_questions_under_charts_is_read():
    header = "Chart,1,,2,,3,|Question,R1,R2,R1,R2,R1,R2|Sensor,,,,,,"
    rows = "Pneumo,0,1,0,1,0,1|EDA,-2,0,-2,0,-2,0|Cardio,0,0,0,0,0,0"
    assert read_subtotals(f"{header}|{rows}") == (-6, 3)
