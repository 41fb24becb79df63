"""The synthetic example case with charts. Its signals are generated each time it is opened."""

import datetime as dt
from copy import replace

import numpy as np

from scoring.cases.case import Case, CaseDetails, Series
from scoring.cases.chart_assignment import ChartAssignment, assign_charts
from scoring.cases.chart_questions import ChartFile
from scoring.cases.examples import EXAMPLE_DETAILS
from scoring.charts.formats.files import infer_setup
from scoring.charts.formats.ncca_writer import format_ncca_file_name, write_ncca
from scoring.charts.recording import ChartEvent, Recording, SampleArray, Signal
from scoring.charts.synthetic import SyntheticQuestion, synthesize_recording
from scoring.series.formats import find_format
from scoring.series.named_protocols import FormatProtocolOptions
from scoring.series.protocol import resolve_protocol
from scoring.series.scales import list_sensors
from scoring.series.sheet import Sheet
from scoring.store.attachments import create_attachment

_DATE = dt.date(2026, 11, 16)
_QUESTIONS = {
    "N1": ("Is today Monday?", "Yes"),
    "SA2": (
        "Regarding that missing laptop, do you intend to answer each question truthfully?",
        "Yes",
    ),
    "SY3": ("Do you believe that I will ask only the questions that we reviewed?", "Yes"),
    "C4": ("Before this year, did you ever take something that was not yours?", "No"),
    "R5": ("Did you take that laptop?", "No"),
    "C6": ("Before this job, did you ever lie to someone who trusted you?", "No"),
    "R7": ("Did you take that laptop from the storeroom on November 6?", "No"),
    "SY8": ("Is there something else that you are afraid I will ask about?", "No"),
    "C9": ("Before age 25, did you ever break a rule and hide it?", "No"),
    "R10": ("Do you know where that laptop is now?", "No"),
}
_REACTIONS = (
    {"C4": (0.6, 0.5, 0.2), "R5": (1.1, 0.9, 0.9), "C6": (0.5, 0.4, 0.1)}
    | {"R7": (0.9, 0.4, 0.2), "C9": (0.7, 0.3, 0.2), "R10": (0.5, 0.7, 0.2)},
    {"C6": (0.5, 0.8, 0.1), "R5": (0.9, 0.5, 0.2), "C9": (0.4, 0.4, 0.2)}
    | {"R7": (1.0, 0.8, 1.0), "C4": (0.6, 0.4, 0.2), "R10": (0.6, 0.4, 0.2)},
    {"C9": (0.5, 0.3, 0.2), "R5": (0.8, 0.7, 0.2), "C4": (0.4, 0.4, 0.1)}
    | {"R7": (0.7, 0.5, 0.2), "C6": (0.4, 0.5, 0.1), "R10": (0.9, 0.5, 0.9)},
)
"""The EDA, cardio and respiration response strengths by question, for each chart."""
_SCORES = (
    ((-1, 0, 0), (-2, -2, 2), (-1, 0, -1)),
    ((0, -1, 0), (-2, -2, 0), (1, -1, 0)),
    ((None,) * 3,) * 3,
)


def create_chart_example() -> Case:
    """Return a case with two scored charts, and an unscored third that contains artifacts."""
    question_format = find_format("federal-zone")
    rng = np.random.default_rng(2026)
    charts = []
    for number, order in enumerate(question_format.versions[0].build_chart_orders(3), 1):
        responses = []
        for label in order:
            eda, cardio, pneumo = _REACTIONS[number - 1].get(label, (0.25, 0.15, 0.0))
            responses.append(SyntheticQuestion(label, eda, cardio, pneumo, eda, *_QUESTIONS[label]))
        recording = replace(synthesize_recording(responses, rng, chart=number), date=_DATE)
        recording = _add_artifacts(recording) if number == len(_REACTIONS) else recording
        file = create_attachment(format_ncca_file_name(recording), write_ncca(recording), "chart")
        charts.append(ChartFile(file, recording, infer_setup(recording)))
    series = Series(
        format=question_format.name,
        protocol=resolve_protocol(
            FormatProtocolOptions(system="ess", question_format=question_format), 3
        ),
        sheet=Sheet(
            level="sensor", labels=question_format.labels, sensors=list_sensors(), scores=_SCORES
        ),
        has_begun=True,
    )
    case = Case(
        details=CaseDetails(number="EXAMPLE-10", date=_DATE), series=(series,)
    ).with_details(
        examinee="Invented Examinee F",
        kind="criminal",
        purpose="Invented example: to test the examinee's denial of taking a laptop from a "
        "storeroom. The charts were drawn by a program, and no person was recorded.",
        **EXAMPLE_DETAILS,
    )
    return assign_charts(case, [ChartAssignment(series, charts)], "")


def _add_artifacts(recording: Recording) -> Recording:
    """Return `recording` with an annotated movement during R7 and a deep breath after C6."""
    onsets = {event.label: event.begin for event in recording.events}
    rate, pneumo = recording.signals["UPneumo"]
    time = np.arange(len(pneumo)) / rate

    def create_pulse(center: float, width_seconds: float) -> SampleArray:
        return np.asarray(np.exp(-(((time - center) / width_seconds) ** 2)))

    movement_time = onsets["R7"] + 7
    movement = create_pulse(movement_time, 1.1) * np.sin(9 * time)
    in_window = np.abs(time - onsets["C6"] - 19) < 2.2
    breath = create_pulse(float(time[in_window][np.argmax(pneumo[in_window])]), 1.2)
    offsets = {
        "UPneumo": 2.9 * breath + 0.5 * movement,
        "LPneumo": 2.5 * breath + 0.4 * movement,
        "Cardio1": 1.5 * create_pulse(movement_time, 1.4) + 0.7 * movement,
        "Move1": 1.2 * movement,
    }
    signals = {
        name: Signal(rate, signal.values + offsets.get(name, 0))
        for name, signal in recording.signals.items()
    }
    events = sorted(
        (*recording.events, ChartEvent("MV", movement_time + 1, movement_time + 1)),
        key=lambda e: e.begin,
    )
    return replace(recording, signals=signals, events=tuple(events))
