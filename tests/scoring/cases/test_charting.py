import random

import pytest

from scoring.cases.case import Case, Question, Series
from scoring.cases.chart_assignment import ChartAssignment, assign_charts
from scoring.cases.chart_checks import list_assignment_warnings
from scoring.cases.chart_questions import ChartFile, detect_question_format
from scoring.charts.formats.files import infer_setup
from scoring.charts.recording import ChartEvent, Recording
from scoring.common.errors import InputError
from scoring.series.formats import load_formats
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.sheet import create_blank_sheet
from scoring.store.attachments import create_attachment


def create_chart_file(labels, number=1, reply="No", text=""):
    events = (
        ChartEvent(label, 25 * n, 25 * n + 3, 25 * n + 4, reply, text)
        for n, label in enumerate(labels)
    )
    recording = Recording("chart", {}, tuple(events), "EXAM", "1", f"{number:02}A")
    return ChartFile(
        create_attachment(f"chart {number}", str(number).encode(), "chart"),
        recording,
        infer_setup(recording),
    )


def create_scored_series(labels, rng, **fields):
    sheet = create_blank_sheet(labels, "question", rng.randint(3, 5))
    sheet = sheet.with_cells(
        {cell_index: rng.randint(-3, 3) for cell_index, _ in sheet.iter_cells()}
    )
    return Series(
        protocol=resolve_protocol(ProtocolOptions(system="ess"), len(labels)), sheet=sheet, **fields
    )


@pytest.mark.parametrize(
    "question_format", load_formats().values(), ids=lambda question_format: question_format.id
)
def test_format_is_detected_from_its_first_chart(question_format):
    for version in question_format.versions:
        for labels in version.first_chart_orders.values():
            chart_labels = [{"I": "INT"}.get(label, label) for label in labels.split()]
            assert detect_question_format([create_chart_file(chart_labels)]) is question_format


def test_format_detection_requires_matching_sequence():
    assert (
        detect_question_format([create_chart_file(["4C", "5R", "6C", "7R", "9C", "10R"])]).id
        == "federal-zone"
    )
    assert detect_question_format([create_chart_file(["C4", "R5", "R7", "R10", "C9"])]) is None
    assert (
        detect_question_format([create_chart_file(["C1", "R1", "C2", "R2", "SY", "C3", "R3"])])
        is None
    )


def test_assign_charts_preserves_scores_and_warns_on_mismatch():
    rng, outcomes = random.Random(13), set()
    for _ in range(300):
        sheet_labels, chart_questions = (
            rng.sample(["R1", "R2", "R3", "R5"], rng.randint(2, 4)) for _ in range(2)
        )
        series = create_scored_series(sheet_labels, rng)
        numbers = rng.sample(range(1, 6), rng.randint(1, 3))
        chart_labels = [
            rng.choice([label, label[::-1], label.lower()]) for label in chart_questions
        ]
        assignment = ChartAssignment(
            series,
            [
                create_chart_file(["C4", *rng.sample(chart_labels, len(chart_labels))], n)
                for n in numbers
            ],
        )
        try:
            (assigned,) = assign_charts(Case(series=(series,)), [assignment], "Ann").series
        except InputError:
            assert set(chart_questions) - set(sheet_labels)
            outcomes.add("refused")
            continue
        assert assigned.sheet.scores == series.sheet.scores
        assert [sorted(label) for label in assigned.sheet.labels] == [
            sorted(label) for label in sheet_labels
        ]
        is_exact_match = set(sheet_labels) == set(chart_questions) and numbers == list(
            range(1, len(numbers) + 1)
        )
        assert bool(list_assignment_warnings(assignment)) != is_exact_match
        outcomes.add(is_exact_match)
    assert outcomes == {"refused", True, False}


def test_assign_charts_keeps_user_text_and_warns_on_difference():
    series = create_scored_series(
        ["R1", "R2"], random.Random(1), questions=(Question("Did you?", "No"),)
    )
    assignment = ChartAssignment(
        series, [create_chart_file(["C1", "R1", "R2"], reply="Yes", text="Were you?")]
    )
    (assigned,) = assign_charts(Case(series=(series,)), [assignment], "Ann").series
    assert assigned.questions == (Question("Did you?", "No"), Question("Were you?", "Yes"))
    assert [warning[:11] for warning in list_assignment_warnings(assignment)] == [
        'R1 reads "W',
        "R1 is answe",
    ]
