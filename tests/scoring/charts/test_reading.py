import datetime as dt
import io
import os
from dataclasses import replace

import edfio
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.charts.formats.files import (
    decode_recording,
    find_chart_files,
    group_by_series,
    infer_setup,
)
from scoring.charts.formats.ncca_writer import write_ncca
from scoring.charts.labels import infer_channels, infer_event_kind, normalize_question_labels
from scoring.charts.recording import ChartEvent, Signal
from scoring.common.errors import InputError
from tests.support.charts import EVENT_TIMING, build_chart, build_ncca_lines, build_recording

FUZZ_EXAMPLE_COUNT = int(os.environ.get("CUTSCORE_FUZZ", 300))
FIRST_SAMPLE_LINE = 25
"""The line number of the first sample in the minimal file."""


def decode_lines(lines, name="chart", end="\n", encoding="utf-8"):
    return decode_recording((end.join(lines) + end).encode(encoding), name)


def replace_in_lines(old, new, lines=None):
    lines = lines or build_ncca_lines()
    assert any(old in line for line in lines)
    return [line.replace(old, new) for line in lines]


def test_ncca_reader_parses_fixed_columns():
    chart = decode_lines(build_ncca_lines())
    assert (chart.exam, chart.series, chart.chart) == ("TEST", "2", "3")
    assert chart.date == dt.date(2026, 3, 5)
    assert chart.signals["EDA1"].values.tolist() == list(range(2001, 2061))
    assert chart.events[2] == ChartEvent("R5", 30 / 30, 40 / 30, 43 / 30, "No", "Words of R5")


@pytest.mark.parametrize(
    "data",
    [
        "\r\n".join(build_ncca_lines()).encode(),
        "\r".join(build_ncca_lines()).encode(),
        "\n".join(line.strip() and line + "   " for line in build_ncca_lines()).encode(),
        b"\xef\xbb\xbf" + "\n".join([*build_ncca_lines(), "", " ", "\x1a"]).encode(),
        "\n".join(replace_in_lines("(Hz)- ", "(Hz) - ")).encode(),
    ],
)
def test_ncca_reader_ignores_line_endings_and_padding(data):
    chart, clean = decode_recording(data, "chart"), decode_lines(build_ncca_lines())
    assert chart.events == clean.events
    assert np.array_equal(chart.signals["Cardio1"].values, clean.signals["Cardio1"].values)


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_ncca_multiline_statement_preserves_accents(encoding):
    lines = replace_in_lines("Words of R5", "¿Robó usted\n      el dinero?")
    assert decode_lines(lines, encoding=encoding).events[2].text == "¿Robó usted el dinero?"


def test_ncca_limestone_file_is_identified_by_file_name():
    lines = [line for line in replace_in_lines("Lafayette", "Limestone") if "Words" not in line]
    chart = decode_lines(lines, "D%-Someone_E004C005.01A")
    assert (chart.exam, chart.series, chart.chart) == ("Someone", "4", "5")
    assert infer_setup(chart).eda_high_passed


def test_ncca_missing_values_are_nan_and_empty_channel_is_dropped():
    lines = build_ncca_lines()
    samples = [line[:24] + f"{-9.9:>11}" + line[35:] for line in lines[FIRST_SAMPLE_LINE - 1 :]]
    samples[4] = samples[4][:46]
    samples[5] = samples[5][:-3]
    samples[6] = samples[6][:35] + f"{'NaN':>11}" + samples[6][46:]
    samples[7] = samples[7][:35] + " " * 11 + samples[7][46:]
    signals = decode_lines([*lines[: FIRST_SAMPLE_LINE - 1], *samples]).signals
    assert list(signals) == ["EDA1", "Cardio1"]
    assert np.flatnonzero(np.isnan(signals["Cardio1"].values)).tolist() == [4, 5]
    assert np.flatnonzero(np.isnan(signals["EDA1"].values)).tolist() == [6, 7]


@given(st.text(" -+.0159eE", max_size=8) | st.floats(-9e5, 9e5).map("{:.3f}".format), st.booleans())
def test_ncca_value_matches_python_float_or_is_rejected(text, is_left_aligned):
    lines = replace_in_lines("     2017.0", text.ljust(11) if is_left_aligned else text.rjust(11))
    try:
        expected = float(text.strip() or "nan")
    except ValueError:
        expected = np.inf
    if abs(expected) > 1e15:
        with pytest.raises(InputError, match="line 41"):
            decode_lines(lines)
    else:
        value = decode_lines(lines).signals["EDA1"].values[16]
        assert np.array_equal(value, np.nan if expected == -9.9 else expected, equal_nan=True)


def test_ncca_annotation_inside_question_is_read():
    chart = decode_lines(
        build_ncca_lines((*EVENT_TIMING[:3], ("MV", 35, None, None), EVENT_TIMING[3]))
    )
    assert [event.label for event in chart.events] == ["X", "C4", "R5", "MV", "XX"]
    assert chart.events[2].reply == "No"
    assert [question.position for question in build_chart(chart).questions] == [1, 2]


@pytest.mark.parametrize("answer", ["  ", "35"])
def test_missing_or_early_answer_defaults_to_question_end(answer):
    chart = build_chart(decode_lines(replace_in_lines("40         44", f"40         {answer}")))
    assert chart.questions[1].answer == (41 - 1) / 30


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (build_ncca_lines()[:-7], "line 77: the samples end after 53 of the 60"),
        (build_ncca_lines()[:15], "line 16: the samples have not begun"),
        ([*build_ncca_lines(), build_ncca_lines()[-1]], "line 85: there are more samples"),
        (
            replace_in_lines("         31         40", "         32         40"),
            "line 55: sample 31 is",
        ),
        (
            replace_in_lines("         31         40", "         30         40"),
            "line 54: .* has no label",
        ),
        (
            replace_in_lines("------R5", "------R7"),
            'line 55: .* "R7", but the timing table puts "R5"',
        ),
        (replace_in_lines("R5         31", "C6         31"), 'line 21: event 3 is "C6" here'),
        (
            replace_in_lines("40         44", "40         46"),
            "line 68: the timing table has no answer",
        ),
        (replace_in_lines("55         58", "55         99"), "line 22: XX does not run forward"),
        (replace_in_lines("    12 00:", "    13 00:"), "line 36: sample 12 should stand here"),
        (replace_in_lines("2017.0", "20x7.0"), 'line 41: "20x7.0", under EDA1, is not a number'),
        (replace_in_lines("2017.0", "   inf"), 'line 41: "inf", under EDA1, is not a number'),
        (replace_in_lines("2017.0", "2017.0  "), "line 41: the row is longer"),
        (replace_in_lines("3017.0", "3017.0     4017.0"), "line 41: the row is longer"),
        (replace_in_lines("Rate (Hz): 30", "Rate (Hz): 60"), "line 84: the time .* does not fit"),
        (replace_in_lines("Rate (Hz): 30", "Rate (Hz): fast"), "line 6: .* is not a number"),
        (replace_in_lines("    Cardio1", "       EDA1"), "line 24: two columns have the same"),
        (replace_in_lines("    UPneumo", ""), "line 24: the samples have 2 channels"),
        (replace_in_lines("samples: 60", "samples: 900000"), "longer than the limit"),
        (["R1,R2", "1,2"], "line 1: this is not a chart"),
    ],
)
def test_ncca_invalid_file_error_includes_line_number(lines, message):
    with pytest.raises(InputError, match=message):
        decode_lines(lines)


def build_edf(annotations=(("C4", 1, 2), ("No", 3.5, None), ("MV", 4, None), ("R5", 5, 2))):
    signals = [
        edfio.EdfSignal(np.arange(10.0 * rate), rate, label=label)
        for label, rate in (("EDA", 10), ("Chest", 20), ("ECG", 50))
    ]
    edf_annotations = [
        edfio.EdfAnnotation(onset, length, text) for text, onset, length in annotations
    ]
    edfio.Edf(signals, annotations=edf_annotations).write(buffer := io.BytesIO())
    return buffer.getvalue()


def test_edf_reader_preserves_sample_rates_and_answers():
    chart = decode_recording(build_edf(), "exam chart 2.edf")
    assert (chart.exam, chart.chart, chart.date) == ("exam", "2", None)
    assert infer_setup(chart).channels == {"upper": "Chest", "eda": "EDA"}
    assert chart.signals["Chest"].rate == 20
    assert chart.signals["EDA"].values == pytest.approx(np.arange(100), abs=0.01)
    assert chart.events == (
        ChartEvent("C4", 1, 3, 3.5, "No"),
        ChartEvent("MV", 4, 4),
        ChartEvent("R5", 5, 7),
    )


def test_edf_truncated_file_is_rejected():
    with pytest.raises(InputError, match="cut off"):
        decode_recording(build_edf()[:-200], "a.edf")


def corrupt_bytes(clean):
    """Return a strategy that replaces, inserts and deletes bytes of `clean`, possibly at its
    end.
    """
    fragment = st.one_of(
        st.binary(max_size=3), st.text(" 0123456789.-\n:eRC", max_size=4).map(str.encode)
    )
    edit = st.tuples(st.integers(0, len(clean)), st.sampled_from([None, None, 0, 1, 60]), fragment)

    def apply_edits(edits):
        data = clean
        for offset, removed, added in edits:
            data = (
                data[:offset]
                + added
                + data[offset + (len(added) if removed is None else removed) :]
            )
        return data

    return st.lists(edit, min_size=1, max_size=3).map(apply_edits)


@settings(max_examples=FUZZ_EXAMPLE_COUNT)
@given(corrupt_bytes("\n".join(build_ncca_lines()).encode()))
def test_ncca_corruption_is_rejected_or_preserves_event_times(data):
    try:
        chart = decode_recording(data, "chart")
    except InputError as error:
        assert str(error).startswith("chart")  # noqa: PT017
    else:
        rate = next(iter(chart.signals.values())).rate
        assert [(round(e.begin * rate) + 1, round(e.end * rate)) for e in chart.events] == [
            (begin, end) for _, begin, end, _ in EVENT_TIMING
        ]


@settings(max_examples=FUZZ_EXAMPLE_COUNT)
@given(corrupt_bytes(build_edf()))
def test_edf_corruption_is_rejected_or_yields_finite_values(data):
    try:
        chart = decode_recording(data, "chart")
    except InputError as error:
        assert str(error).startswith("chart")  # noqa: PT017
    else:
        assert all(np.isfinite(signal.values).all() for signal in chart.signals.values())


def test_ncca_round_trip_preserves_measurements():
    original = build_recording(rate=60)
    slow_signal = Signal(15, original.signals["EDA1"].values[::4])
    original = replace(original, signals={**original.signals, "EDA1": slow_signal})
    decoded = decode_recording(write_ncca(original), "chart")
    assert [(e.label, e.reply) for e in decoded.events] == [
        (e.label, e.reply) for e in original.events
    ]
    for channel in ("upper", "eda", "cardio"):
        old, new = (
            np.array(
                [r.value for (_, c), r in build_chart(source).reactions.items() if c == channel]
            )
            for source in (original, decoded)
        )
        assert new / new[0] == pytest.approx(old / old[0], rel=0.01)


@pytest.mark.parametrize(
    ("kinds", "labels"),
    [
        ({"announcement"}, "X,XX"),
        ({"relevant"}, "R5,5R,R5R,5(R),R R5,1R1,3R2,r10,R33"),
        ({"comparison"}, "C4,4C,C C4,DLC,DC,1C1,2C2,C46"),
        ({"sacrifice"}, "SR,2SR,SA2"),
        ({"neutral", "introductory"}, "N1,1,1A,1C,I1,IR1,INT,13"),
        ({"symptomatic"}, "SY3,E3"),
        ({"annotation"}, "MV,T,CT,C,DB,SW,SN,OS,WR"),
        ({None}, "Q7,R,KEY"),
    ],
)
def test_infer_event_kind_follows_label_conventions(kinds, labels):
    assert {infer_event_kind(label) for label in labels.split(",")} == kinds


def test_presentation_prefix_is_removed_only_if_questions_repeat():
    assert normalize_question_labels(["1C1", "1R1", "2R1", "N1"]) == ["C1", "R1", "R1", "N1"]
    assert normalize_question_labels(["4C1", "5R1", "8R2"]) == ["4C1", "5R1", "8R2"]


def test_infer_channels_skips_ambiguous_names():
    channels = infer_channels(["upneumo", "EDA2", "FC", "Aux01", "PL", "Move2", "Move1"])
    assert channels == {"upper": "upneumo", "vasomotor": "PL", "activity": "Move1"}


def test_answered_question_of_unknown_kind_raises_input_error():
    with pytest.raises(InputError, match='say what kind of question "Q5" is'):
        build_chart(decode_lines(replace_in_lines("R5", "Q5")))


def test_group_by_series_sorts_charts_and_rejects_duplicate():
    base_recording = decode_lines(build_ncca_lines())
    charts = [
        replace(base_recording, series=s, chart=c)
        for s, c in (("2", "10"), ("1", "01A"), ("2", "2"))
    ]
    assert {name: list(group) for name, group in group_by_series(charts).items()} == {
        "TEST-1": [1],
        "TEST-2": [2, 10],
    }
    with pytest.raises(InputError, match="the same chart of the same series"):
        group_by_series([base_recording, replace(base_recording, source="copy")])


def test_find_chart_files_detects_charts_by_content(tmp_path):
    (tmp_path / "notes.txt").write_text("R1,R2")
    with pytest.raises(InputError, match="holds no chart"):
        find_chart_files([tmp_path])
    (tmp_path / "anything").write_text("\n".join(build_ncca_lines()))
    assert find_chart_files([tmp_path]) == [tmp_path / "anything"]
