"""Realistic sheet layouts. "|" separates rows; every valid layout has subtotals -6 and +3."""

import pytest
from xlsxwriter import Workbook

from scoring.common.errors import InputError
from scoring.importing.sheets.reader import import_case
from scoring.series.protocol import ProtocolOptions

VALID_LAYOUTS = {
    "a total beside numbered labels": "Chart,Frage 1,Frage 2,Alles|1,-2,1,-1|2,-1,2,1|3,-3,0,-3",
    "a total row in Finnish": "Chart,R1,R2|1,-2,1|2,-1,2|3,-3,0|Yhteensä,-6,3|Kaikki,-3|",
    "subtotals listed below": "Chart,R1,R2|1,-2,1|2,-1,2|3,-3,0||R1,-6|R2,3|Total,-3|",
    "a summary above": "Question,Total|R1,-6|R2,3||Chart,R1,R2|1,-2,1|2,-1,2|3,-3,0|",
    "cutscores below": "Chart,R1,R2|1,-2,1|2,-1,2|3,-3,0|Cutscores,-3,3|",
    "wordings below": "Question,Chart 1,Chart 2,Chart 3|R1,-2,-1,-3|R2,1,2,0||R1,Did you take it?|"
    "R2,Did you plan it?|",
    "details beside": "Chart,R1,R2,,Age:,34|1,-2,1,,Examiner:,Ann|2,-1,2,,Room:,4|3,-3,0|",
    "a summary beside": "Chart,R1,R2,,Question,Total|1,-2,1,,R1,-6|2,-1,2,,R2,3|3,-3,0|",
    "cuff pressure": "Chart,Cuff,R1,R2|1,65,-2,1|2,70,-1,2|3,60,-3,0|",
    "sensor totals beside": "Chart,R1,R2,Pneumo,EDA,Cardio|1,-2,1,1,-2,0|2,-1,2,1,0,0|"
    "3,-3,0,-1,-2,0|",
    "dashes for comparisons": "Question,Chart 1,Chart 2,Chart 3|C4,-,-,-|R5,-2,-1,-3|"
    "C6,x,x,x|R7,1,2,0|",
    "a column of types": "Question,Type,Chart 1,Chart 2,Chart 3|Q4,Comparison,0,0,0|"
    "Q5,Relevant,-2,-1,-3|"
    "Q6,Comparison,0,0,0|Q7,Relevant,1,2,0|",
    "DLST in rows": "Question,Pneumo,EDA,Cardio|1R1,0,-2,0|1R2,1,0,0|1C2,,,|2R1,0,-2,0|2R2,1,0,0|"
    "3R1,0,-2,0|3R2,1,0,0|Total,3,-6,0|",
    "DLST with its sequence": "Sensor,1C1,1R1,1R2,1C2,2R1,2R2,2C1,3R1,3R2,2C2|"
    "Pneumo,,0,1,,0,1,,0,1,|"
    "EDA,,-2,0,,-2,0,,-2,0,|Cardio,,0,0,,0,0,,0,0,|Total,,-2,1,,-2,1,,-2,1|",
    "compound headings": "Chart,R1 Pneumo,R1 EDA,R1 Cardio,R2 Pneumo,R2 EDA,R2 Cardio|"
    "1,0,-2,0,1,0,0|"
    "2,0,-2,0,1,0,0|3,0,-2,0,1,0,0|",
    "totals under a banner": ",Chart 1,,Chart 2,,Chart 3,,Gesamtwert,|"
    "Sensor,R1,R2,R1,R2,R1,R2,R1,R2|"
    "Pneumo,0,1,0,1,0,1,0,3|EDA,-2,0,-2,0,-2,0,-6,0|Cardio,0,0,0,0,0,0,0,0|",
    "tables side by side": "Chart 1,,,,Chart 2,,,,Chart 3|,R1,R2,,,R1,R2,,,R1,R2|"
    "Pneumo,0,1,,Pneumo,0,1,,Pneumo,0,1|EDA,-2,0,,EDA,-2,0,,EDA,-2,0|"
    "Cardio,0,0,,Cardio,0,0,,Cardio,0,0|",
    "charts over their labels": "Chart 1,,Chart 2,,Chart 3,|R1,-2,R2,2,R1,-3|R2,1,R1,-1,R2,0|",
    "unheaded labels for each chart": ",Chart 1,,Chart 2,,Chart 3|R1,-2,R2,2,R1,-3|"
    "R2,1,R1,-1,R2,0|",
    "labels under another word": "Question,Chart 1,Order,Chart 2,Order,Chart 3|"
    "R1,-2,R2,2,R1,-3|R2,1,R1,-1,R2,0|",
    "a table for each chart": "Question,Chart 1|R1,-2|R2,1|Question,Chart 2|R2,2|R1,-1|"
    "Question,Chart 3|R1,-3|R2,0|",
    "a chart's number beside the word": "Chart,1|Sensor,R1,R2|Pneumo,0,1|EDA,-2,0|"
    "Cardio,0,0|Chart,2|Sensor,R1,R2|Pneumo,0,1|"
    "EDA,-2,0|Cardio,0,0|Chart,3|Sensor,R1,R2|Pneumo,0,1|EDA,-2,0|Cardio,0,0|",
    "numbers rotated": "Chart,5,7|1,-2,1|Chart,7,5|2,2,-1|Chart,5,7|3,-3,0|",
    "own labels rotated": "Chart,Theft,Money|1,-2,1|Order,Money,Theft|2,2,-1|,Theft,Money|3,-3,0|",
    "with their comparisons": "Chart,C4/R5,C6/R7|1,-2,1|2,-1,2|3,-3,0|",
}
AMBIGUOUS_LAYOUTS = {
    '"Alles" may or may not': "Chart,4,7,Alles|1,-2,1,3|2,-1,2,2|3,-3,0,0",
    "may or may not": "Chart,R1,R2,Running|1,-2,1,-1|2,-1,2,0|3,-3,0,-3|",
    '"Pneumo total" is a sensor': "Chart,Pneumo total,EDA total,Cardio total|1,0,-2,1|"
    "2,0,-2,1|3,0,-2,1|",
    '"Plan" is not labeled': "Question,Chart 1,Chart 2,Chart 3|R1,-2,-1,-3|R2,1,2,0|Plan,,,|",
    "Planned the theft": "Question,Chart 1,Chart 2,Chart 3|Took the money,-2,-1,-3|"
    "Planned the theft,,,|"
    "Knows the thief,1,2,0|",
    "one presentation": "Exam,1R1,1R2|A,-2,1|",
    "may number the charts": "Durchgang,R1,R2|1,-2,1|2,-1,2|3,-3,0|",
    "columns for one question": "Chart,Theft +,Theft -,Money +,Money -|1,0,2,1,0|2,0,1,2,0|"
    "3,0,3,0,0|",
}


def import_series(path, text=None):
    if text:
        path.write_text(text.replace("|", "\n"), "utf-8")
    (series,) = import_case(path, ProtocolOptions(system="ess")).series
    return series


@pytest.mark.parametrize("name", VALID_LAYOUTS)
def test_valid_layout_yields_expected_subtotals(tmp_path, name):
    series = import_series(tmp_path / "s.csv", VALID_LAYOUTS[name])
    assert series.compute_result().subtotals == (-6, 3)
    assert "written as" not in str(series.import_notices)


@pytest.mark.parametrize("expected_message", AMBIGUOUS_LAYOUTS)
def test_ambiguous_layout_is_rejected(tmp_path, expected_message):
    with pytest.raises(InputError, match=expected_message):
        import_series(tmp_path / "s.csv", AMBIGUOUS_LAYOUTS[expected_message])


def test_label_style_may_differ_between_examinations(tmp_path):
    rows = "Exam,Question,Score|A,R1,-6|A,R2,3|A,Alles,-3|B,Theft,-6|B,Money,3"
    (tmp_path / "s.csv").write_text(rows.replace("|", "\n"))
    case = import_case(tmp_path / "s.csv", ProtocolOptions(system="ess"))
    assert [series.compute_result().subtotals for series in case.series] == [(-6, 3), (-6, 3)]


@pytest.mark.parametrize("labels", [("R1", "R2"), ("Theft", "Money")])
@pytest.mark.parametrize("worksheet_name", ["Chart {}", "C{}", "Test {}", "banner {}"])
@pytest.mark.parametrize("has_question_rows", [False, True])
def test_per_chart_worksheets_with_rotation_and_summary_are_merged(
    tmp_path, labels, worksheet_name, has_question_rows
):
    lines = [[labels[0], 0, -2, 0], [labels[1], 1, 0, 0]]
    with Workbook(tmp_path / "b.xlsx") as workbook:
        summary = workbook.add_worksheet("Summary")
        for index, cells in enumerate([["Question", "Total"], [labels[0], -6], [labels[1], 4]]):
            summary.write_row(index, 0, cells)
        for chart in (1, 2, 3):
            sheet = workbook.add_worksheet(worksheet_name.format(chart))
            if worksheet_name.startswith("banner"):
                sheet.write(0, 0, f"Chart {chart}")
            corner_text = "Question" if has_question_rows else "Sensor"
            for index, cells in enumerate([[corner_text, "Pneumo", "EDA", "Cardio"], *lines]):
                sheet.write_row(index + 1, 0, cells) if has_question_rows else sheet.write_column(
                    1, index, cells
                )
            lines.reverse()
    series = import_series(tmp_path / "b.xlsx")
    assert series.compute_result().subtotals == (-6, 3)
    assert "is written as +4 and sums to +3" in series.import_notices[0]
