"""Builders of synthetic charts and of cases that contain them."""

import numpy as np

from scoring.cases.case import Case, Series
from scoring.cases.chart_assignment import ChartAssignment, assign_charts
from scoring.cases.chart_questions import ChartFile, collect_relevant_labels
from scoring.cases.series_records import RecordedChart
from scoring.charts.formats.files import decode_recording, infer_setup
from scoring.charts.formats.ncca_writer import format_ncca_file_name, write_ncca
from scoring.charts.measurement.chart import Chart
from scoring.charts.synthetic import SyntheticQuestion, synthesize_recording
from scoring.review import workflow
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.sheet import create_blank_sheet
from scoring.store.attachments import create_attachment

SHORT_LABELS = ["N1", "C4", "R5", "C6", "R7"]


def build_case_from_recordings(recordings, score=-2, kinds=None, channels=None):
    files = []
    for recording in recordings:
        data = write_ncca(recording)
        decoded = decode_recording(data, "Smith.01A")
        file = ChartFile(
            create_attachment("Smith.01A", data, "chart"), decoded, infer_setup(decoded)
        )
        files.append(file.with_overrides(kinds or {}, channels or {}))
    sheet = create_blank_sheet(collect_relevant_labels(files), "question")
    sheet = sheet.with_cells({cell_index: score for cell_index, _ in sheet.iter_cells()})
    series = Series(
        protocol=resolve_protocol(ProtocolOptions(system="ess"), len(sheet.labels)), sheet=sheet
    )
    return assign_charts(Case(series=(series,)), [ChartAssignment(series, files)], "")


def build_short_recordings(chart_count, labels=SHORT_LABELS):
    return [
        build_recording(build_synthetic_questions(labels), chart_number)
        for chart_number in range(1, chart_count + 1)
    ]


def build_blind_copy(case):
    return workflow.create_blind_copy(case, case.series[0])


ZONE_LABELS = ["N1", "SA2", "SY3", "C4", "R5", "C6", "R7", "SY8", "C9", "R10"]
DLST_LABELS = [
    "N1",
    "N2",
    "SA3",
    "1C1",
    "1R1",
    "1R2",
    "1C2",
    "2R1",
    "2R2",
    "2C1",
    "3R1",
    "3R2",
    "2C2",
]


def build_synthetic_questions(labels=ZONE_LABELS, relevant_strength=1.0, comparison_strength=0.5):
    def get_strength(label):
        return relevant_strength if "R" in label else comparison_strength if "C" in label else 0.2

    return [SyntheticQuestion(label, *[get_strength(label)] * 4) for label in labels]


def build_recording(questions=None, chart_number=1, seed=1, **options):
    rng = np.random.default_rng([seed, chart_number])
    return synthesize_recording(
        questions or build_synthetic_questions(), rng, chart=chart_number, **options
    )


def build_chart(recording):
    return Chart(recording, infer_setup(recording))


def write_charts(directory, questions=None, chart_count=3):
    """Write a series of chart files and return their paths.

    The default `questions` are deceptive.
    """
    directory.mkdir(exist_ok=True)
    recordings = [
        build_recording(questions, chart_number) for chart_number in range(1, chart_count + 1)
    ]
    for recording in recordings:
        (directory / format_ncca_file_name(recording)).write_bytes(write_ncca(recording))
    return [directory / format_ncca_file_name(recording) for recording in recordings]


EVENT_TIMING = (("X", 3, 6, None), ("C4", 11, 20, 23), ("R5", 31, 40, 44), ("XX", 55, 58, None))


def build_ncca_lines(timing=EVENT_TIMING, channels=("UPneumo", "EDA1", "Cardio1"), sample_count=60):
    """Return the lines of a two-second chart in which sample n of channel c is 1000 * c + n."""
    labels = [""] * sample_count
    for label, begin, end, answer in timing:
        labels[begin - 1 : end or begin] = [label] * ((end or begin) - begin + 1)
        if answer:
            labels[answer - 1] = "No"
    return [
        "Name of this file: D&-TEST-2.03A",
        "Instrument: Lafayette Windows",
        "Chart Date: 05Mar26",
        "Examination Number: 2",
        "Chart Number: 3",
        "Fastest Sample Rate (Hz): 30",
        f"Number of samples: {sample_count}",
        *(f"Sample Rate (Hz)- {name}: 30" for name in channels),
        " ",
        "Event    Label Statement",
        *(f"{n:02}    {row[0]:>8} Words of {row[0]}" for n, row in enumerate(timing, 1)),
        " ",
        "Event    Label      Begin        End     Answer",
        *(
            f"{n:02}    {label:>8}{begin:>11}{end or '':>11}{answer or '':>11}"
            for n, (label, begin, end, answer) in enumerate(timing, 1)
        ),
        " ",
        "Sample     Time    Label" + "".join(f"{name:>11}" for name in channels),
        *(
            f"{n:>6} 00:{(n - 1) / 30:05.2f} {label:->8}"
            + "".join(f"{1000 * c + n:>11.1f}" for c in range(1, len(channels) + 1))
            for n, label in enumerate(labels, 1)
        ),
    ]


def build_case_with_charts(
    questions=None, chart_count=3, labels=("R5", "R7", "R10"), sheet_chart_count=None, **options
):
    """Build a case with synthetic charts and a blank ESS sheet.

    `questions` may be one list per chart.
    """
    questions_by_chart = (
        questions if questions and isinstance(questions[0], list) else [questions] * chart_count
    )
    recordings = [
        build_recording(chart_questions, chart_number, **options)
        for chart_number, chart_questions in enumerate(questions_by_chart, 1)
    ]
    files = [
        create_attachment(format_ncca_file_name(recording), write_ncca(recording), "chart")
        for recording in recordings
    ]
    series = Series(
        protocol=resolve_protocol(ProtocolOptions(system="essm"), len(labels)),
        sheet=create_blank_sheet(labels, chart_count=sheet_chart_count or max(len(recordings), 3)),
        charts=tuple(
            RecordedChart(sha256=file.sha256, setup=infer_setup(recording))
            for file, recording in zip(files, recordings, strict=True)
        ),
    )
    return Case(series=(series,), attachments=tuple(files))
