"""Score sheet layouts. Every valid one has the subtotals -5, -2, -4, +1."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoring.common.errors import InputError
from tests.support.score_sheets import (
    compute_valid_subtotals,
    format_csv,
    generate_random_sheet,
    parse_examinations,
    pivot_sheets,
)

CHART_ROWS = "1,-3,0,-1,2\n2,-1,-2,-3,0\n3,-1,0,0,-1\n"
BASE_CSV = "Chart,R1,R2,R3,R4\n" + CHART_ROWS
SENSOR_BLOCKS = [
    "Resp,-1,0,0,0\nEDA,-2,0,-2,2\nCardio,0,0,1,0\n",
    "Resp,0,0,0,1\nEDA,0,-2,-2,0\nCardio,-1,0,-1,-1\n",
    "Resp,1,0,0,0\nEDA,-2,0,0,0\nCardio,0,0,0,-1\n",
]
TOTAL_ROWS = ["Total,-3,0,-1,2\n", "Total,-1,-2,-3,0\n", "Total,-1,0,0,-1\n"]


def build_sensor_csv(blocks):
    rows = (f"{n}," + block.replace("\n", "\n,")[:-1] for n, block in enumerate(blocks, 1))
    return "Chart,Sensor,R1,R2,R3,R4\n" + "".join(rows)


def join_blocks_with_heading(heading):
    return "".join(heading.format(n) + block for n, block in enumerate(SENSOR_BLOCKS, 1))


EQUIVALENT_LAYOUTS = {
    "details above": "Examinee:,Invented,Age:,34\nExam,2027-1\nCharts,3\n\n" + BASE_CSV,
    "notes below": BASE_CSV + "Result,DI\nSigned by the examiner\n",
    "free labels": "Chart,Theft,Drugs,Sex,Record\n" + CHART_ROWS + "\nTotal,-10",
    "numbers as labels": "Chart,4,5,7,8\n" + CHART_ROWS,
    "no corner": ",R1,R2,R3,R4\n" + CHART_ROWS,
    "wrong corner": "Question,5R,7R,9R,10R" + f"\n{CHART_ROWS}".replace("\n", "\nChart ", 3),
    "chart names": "Chart #,R1,R2,R3,R4\nIII,-1,0,0,-1\n1st,-3,0,-1,2\nC2,-1,-2,-3,0\n",
    "unused charts": BASE_CSV + "4,,,,\n5,,,,\n6,,,,\n",
    "right totals": BASE_CSV + "Subtotals,-5,-2,-4,+1\nGrand total,,,,-10\n",
    "totals first": "Chart,R1,R2,R3,R4\nTotal,-5,-2,-4,1\n" + CHART_ROWS,
    "header repeated": BASE_CSV.replace("\n3", "\nChart,R1,R2,R3,R4\n3"),
    "questions rotated": BASE_CSV.replace("3,-1,0,0,-1", "Chart,R4,R1,R2,R3\n3,-1,-1,0,0"),
    "row names from R": ",Chart,R1,R2,R3,R4\n1,1,-3,0,-1,2\n2,2,-1,-2,-3,0\n3,3,-1,0,0,-1\n",
    "numbered across": "Question,1,2,3,Total\nR1,-3,-1,-1,-5\nR2,0,-2,0,-2\nR3,-1,-3,0,-4\n"
    "R4,2,0,-1,1\nTotal,-2,-6,-2,-10\nChecked by someone\n",
    "bare subtotals": "R1,R2,R3,R4\n-5,-2,-4,1\n",
    "subtotals down": "Question,Subtotal\nR1,-5\nR2,-2\nR3,-4\nR4,1\nTotal,-10\n",
    "subtotals and total": "Chart,R1,R2,R3,R4\nSubtotal,-5,-2,-4,1\nTotal,-10\n",
    "subtotal headings": "Exam,R1 subtotal,R2 subtotal,R3 subtotal,R4 subtotal\nX,-5,-2,-4,1\n",
    "chart totals": build_sensor_csv(map(str.__add__, SENSOR_BLOCKS, TOTAL_ROWS, strict=True))
    + ",Subtotal,-5,-2,-4,1\n",
    "unused vasomotor": build_sensor_csv(block + "PLE,,,,\n" for block in SENSOR_BLOCKS),
    "one pneumo": build_sensor_csv(block.replace("Resp", "Pneumo (P1)") for block in SENSOR_BLOCKS),
    "chart in the corner": join_blocks_with_heading("Chart {},R1,R2,R3,R4\n"),
    "chart above the header": join_blocks_with_heading("Chart {}\nSensor,R1,R2,R3,R4\n"),
    "chart between blocks": "Sensor,R1,R2,R3,R4\n" + join_blocks_with_heading("Chart {}\n"),
}


@pytest.mark.parametrize("layout_name", EQUIVALENT_LAYOUTS)
def test_equivalent_layouts_yield_same_subtotals(layout_name):
    (examination,) = parse_examinations(EQUIVALENT_LAYOUTS[layout_name])
    assert (examination.error_message, examination.notices) == ("", ())
    assert sorted(compute_valid_subtotals(examination.sheet, "ess")) == [-5, -4, -2, 1]


def read_error_message(text):
    try:
        return next(
            examination.error_message
            for examination in parse_examinations(text)
            if examination.error_message
        )
    except InputError as error:
        return str(error)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (BASE_CSV.replace("-2", "-1.5"), 'row 3: Chart 2, R2: "-1.5" is not a score'),
        (BASE_CSV.replace("-2", "#N/A"), 'row 3: Chart 2, R2: "#N/A" is not a score'),
        (BASE_CSV.replace("-2", "-"), 'row 3: Chart 2, R2: "-" is not a score'),
        (BASE_CSV.replace("-2", "-6"), "row 3: Chart 2, R2: -6 is not allowed"),
        (BASE_CSV.replace("-2", "-2,0"), 'row 3: "0" stands in a column that has no heading'),
        (BASE_CSV.replace("\n3", "\n4"), "row 4: Chart 3 is missing"),
        (BASE_CSV.replace("\n3", "\n"), "row 4: These scores have no chart"),
        (BASE_CSV + "extra,0,0,0,0", 'row 5: "extra" is not a chart'),
        (BASE_CSV + "4,0,0,,", "row 5: 2 scores are blank"),
        (BASE_CSV + "4,0,0,0,0\n5,0,0,0,0\n6,0,0,0,0", "3 to 5 charts, not 6"),
        (BASE_CSV.replace("R2", "r1"), 'row 1: The label "r1" is taken'),
        ("Chart,R1,R2,R3,R4,R5\n1,0,0,0,0,0", "2 to 4 relevant questions, and 5 columns"),
        ("Exam,R1,R2,R3,Room\nX,-1,0,0,12", '"Room" may or may not be a relevant question'),
        ("Questions,Theft,Drugs,Debt\n3,-5,-2,1.5\n", '"1.5" is not a score'),
        ("R1,R2\n-1,0\n-2,0\n0,0", "may be charts or examinations"),
        ("Exam,R1,R2\nX,-1,0\nX,-2,0", "row 3 (X): This examination is repeated"),
        ("Exam,R1,R2,R3\nX,-1,0,", "Subtotal of R3 is blank"),
        ("Exam,Questions,R1,R2,R3\nX,2,-1,0,4", "said to have 2 questions, and has scores for 3"),
        ("Exam,Scale,R1,R2\nX,Utah,-1,0", "Scales cannot be mixed"),
        ("Chart,R1,R2\n1,,\n2,,\n3,,\nTotal,0,0", "6 scores are blank"),
        ("Sensor,R1,R2,R3,R4\n" + "".join(SENSOR_BLOCKS), "need a Chart column"),
        (
            build_sensor_csv(SENSOR_BLOCKS).replace(",EDA,0", ",Movement,0"),
            'row 6: "Movement" is not a known',
        ),
        (build_sensor_csv(SENSOR_BLOCKS).replace(",EDA,0,-2,-2,0\n", ""), "Chart 2, EDA, R1"),
        (
            build_sensor_csv(SENSOR_BLOCKS).replace("\n3,", "\n,"),
            "row 8: Chart 2, Respiration is repeated",
        ),
        (BASE_CSV + BASE_CSV, "row 6: Chart 1 is repeated"),
        ("Chart,R1,R2\n", "no scores"),
        (CHART_ROWS, "no header row"),
    ],
)
def test_invalid_sheet_error_includes_location_and_cause(text, expected_message):
    assert expected_message in read_error_message(text)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (BASE_CSV + "Grand total,-9", "Row 5: the grand total is written as -9 and sums to -10"),
        (
            "Chart,R1,R2,R3,R4,Sum\n" + CHART_ROWS.replace("-3,0\n", "-3,0,6\n"),
            "Row 3: the total of chart 2 is written as +6 and sums to -6",
        ),
        (
            build_sensor_csv([SENSOR_BLOCKS[0] + "Total,-3,1,-1,2\n", *SENSOR_BLOCKS[1:]]),
            "Row 5: the total of chart 1, R2 is written as +1 and sums to 0",
        ),
        ("R1,R2,R3,R4,Total\n-5,-2,-4,1,10", "the grand total is written as +10 and sums to -10"),
        ("Exam,R1,R2,R3,R4\nX,-5,-2,-4,1\nTotal,5,-2,-4,1", "the total of R1 is written as +5"),
        (BASE_CSV.replace("\n1,", "\n4,"), "Charts 2, 3 and 4 are numbered from 1"),
        ("Exam,R1,R2,R3,R4,Room\nX,-5,-2,-4,1,3", '"Room" was not read'),
        (
            "Chart,R1,<b>Money</b>,R3,R4\n" + CHART_ROWS,
            '"<b>Money</b>" is labeled unlike the others',
        ),
        ("Theft,Drugs,Debt,Fraud,Total\n-5,-2,-4,1,-10\n", '"Theft" equals the sum of the others'),
        ("Exam,Truth,R1,R2,R3,R4\nX,1,-5,-2,-4,1", 'The truth "1" is not understood'),
    ],
)
def test_unused_or_suspicious_data_adds_notice(text, expected_message):
    (examination,) = parse_examinations(text)
    assert compute_valid_subtotals(examination.sheet, "ess") == (-5, -2, -4, 1)
    (notice,) = examination.notices
    assert expected_message in notice


def test_combined_pneumo_row_is_verified_and_not_summed():
    block = "UPneumo,1,-1\nLPneumo,-1,-1\nPneumo,0,{}\nAutoEDA,2,0\nCardio,0,∅\n"
    text = build_sensor_csv([block.format(-1), block.format(0), block.format(-1)])
    (examination,) = parse_examinations(text.replace(",R3,R4", ""))
    assert compute_valid_subtotals(examination.sheet, "ess") == (6, -3)
    assert "chart 2, Respiration, R2 is written as 0 and sums to -1" in examination.notices[0]


def test_identity_columns_may_be_filled_once_per_block():
    first_row, other_rows = "1,-1,0\n", ",,,,2,0,0\n,,,,3,0,0\n"
    block_prefixes = ["X,1,Ann,guilty,", ",,Bo,,", ",2.0,Ann,,", "Y,1,Ann,Innocent,"]
    examinations = parse_examinations(
        "Exam,Series,Scorer,Truth,Chart,R1,R2\n"
        + "".join(s + first_row + other_rows for s in block_prefixes)
    )
    assert [
        (examination.name, examination.is_deceptive, examination.error_message)
        for examination in examinations
    ] == [
        ("X, Series 1, Ann", True, ""),
        ("X, Series 1, Bo", None, ""),
        ("X, Series 2, Ann", None, ""),
        ("Y, Series 1, Ann", False, ""),
    ]


def test_chart_count_column_overrides_option():
    examinations = parse_examinations(
        "Exam,Charts,R1,R2\nX,5,-22,0\nY,,-22,0\nZ,,-1,0", chart_count=4
    )
    assert [
        examination.sheet and examination.sheet.stated_chart_count for examination in examinations
    ] == [5, None, 4]
    assert "-20 to +20 over 4 charts" in examinations[1].error_message


@given(
    st.randoms(use_true_random=True),
    st.sampled_from(["sensor", "question", "subtotal"]),
    st.sampled_from(["Chart", "Sensor", "Question", None]),
    st.integers(2, 4),
)
def test_random_sheet_round_trips_in_every_layout(rng, level, column_axis, question_count):
    sheet = generate_random_sheet(rng, "utah", level, ["R5", "R7", "R10", "R2"][:question_count])
    header, *rows = pivot_sheets(
        [sheet], column_axis if column_axis != "Sensor" or sheet.sensors else None
    )
    (examination,) = parse_examinations(format_csv([header, *rows]), "utah")
    assert (examination.error_message, examination.sheet) == ("", sheet)
