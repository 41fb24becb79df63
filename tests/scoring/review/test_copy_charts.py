import datetime as dt
import zlib
from copy import replace

import pytest

from scoring.cases.case import get_current_time
from scoring.cases.reviews import Rescoring
from scoring.charts.blinding import unpack_blind_charts
from scoring.charts.recording import ChartEvent
from scoring.charts.setup import Artifact
from scoring.common.errors import InputError
from scoring.review import workflow
from scoring.review.blind_charts import load_chart_stages
from scoring.store.attachments import read_attachment
from scoring.store.blind_copies import read_blind_copy, write_blind_copy
from scoring.store.charts import load_charts
from tests.support.charts import (
    DLST_LABELS,
    SHORT_LABELS,
    build_blind_copy,
    build_case_from_recordings,
    build_recording,
    build_short_recordings,
    build_synthetic_questions,
)


def test_blind_copy_is_independent_of_scores_and_artifacts():
    deceptive, truthful = (
        build_case_from_recordings(build_short_recordings(3)),
        build_case_from_recordings(build_short_recordings(3), score=2),
    )
    series = truthful.series[0]
    artifacts = (Artifact(begin=50, end=90, channels=("eda",), reason="Moved"),)
    marked_charts = tuple(
        replace(chart, setup=replace(chart.setup, artifacts=artifacts)) for chart in series.charts
    )
    first_copy, second_copy = (
        build_blind_copy(deceptive),
        build_blind_copy(truthful.with_series(replace(series, charts=marked_charts))),
    )
    assert (deceptive.series[0].compute_result().outcome, series.compute_result().outcome) == (
        "DI",
        "NDI",
    )
    assert replace(second_copy, id=first_copy.id, created=first_copy.created) == first_copy


def test_blind_copy_size_and_members_do_not_reveal_chart_count(tmp_path):
    sizes, compressed_sizes = set(), []
    for chart_count in (3, 4, 5):
        write_blind_copy(
            path := tmp_path / f"{chart_count}.cutscore-review",
            build_blind_copy(build_case_from_recordings(build_short_recordings(chart_count))),
        )
        sizes.add(path.stat().st_size)
        compressed_sizes.append(len(zlib.compress(path.read_bytes(), 1)))
        copy = read_blind_copy(path)
        assert [attachment.name for attachment in copy.attachments] == ["charts"]
        assert [len(stage) for stage in load_chart_stages(copy)] == list(range(3, chart_count + 1))
    assert len(sizes) == 1
    assert max(compressed_sizes) - min(compressed_sizes) < 200


def test_blind_copy_omits_typed_text_and_merge_restores_labels():
    named_recording = build_recording(
        [
            question._replace(text="Smith?")
            for question in build_synthetic_questions(["JONES", "SMITH", "C4", "R5"])
        ]
    )
    named_recording = replace(
        named_recording,
        signals={
            name.replace("PPG1", "Smith"): signal
            for name, signal in named_recording.signals.items()
        },
        events=(
            *named_recording.events[:2],
            ChartEvent("Smithy", 45, 45),
            *named_recording.events[2:],
        ),
        exam="Smith",
        instrument="Smith's",
        date=dt.date(2026, 1, 2),
    )
    case = build_case_from_recordings(
        [named_recording], -2, {"SMITH": "relevant", "JONES": "comparison"}, {"Smith": "vasomotor"}
    )
    series, copy = case.series[0], build_blind_copy(case)
    ((chart,),) = (stage.values() for stage in load_chart_stages(copy))
    assert (series.sheet.labels, copy.labels) == (("R5", "SMITH"), ("R1", "R2"))
    assert [event.label for event in chart.recording.events] == ["X", "C1", "R2", "C3", "R1", "XX"]
    assert "smith" not in f"{copy}{chart}".lower()
    assert chart.recording.date is None

    scores = replace(series.sheet, labels=copy.labels)
    rescoring = Rescoring(
        id="1", reviewer="Bo", locked_at=get_current_time(), protocol=copy.protocol, sheet=scores
    )
    linked_case = workflow.link_blind_copy(
        case, copy, workflow.create_revision(case, series), "Ann"
    )
    assert (
        workflow.merge_returned_review(linked_case, copy.with_scores(rescoring))
        .reviews[0]
        .rescoring.sheet
        == series.sheet
    )


def test_blind_chart_preserves_relative_measurements():
    case = build_case_from_recordings(
        [build_recording(build_synthetic_questions(SHORT_LABELS), rate=120)]
    )
    original_chart, blind_chart = (
        load_charts(case.series[0].charts, case.attachments)[1],
        load_chart_stages(build_blind_copy(case))[0][1],
    )
    for channel in ("upper", "eda", "cardio", "vasomotor"):
        expected, actual = (
            [reaction.value for (_, name), reaction in chart.reactions.items() if name == channel]
            for chart in (original_chart, blind_chart)
        )
        assert [v / expected[0] for v in expected] == pytest.approx(
            [v / actual[0] for v in actual], rel=1e-3
        )


def test_fourth_presentation_is_hidden_until_requested():
    standard_copy, extended_copy = (
        build_blind_copy(
            build_case_from_recordings(build_short_recordings(1, DLST_LABELS + extra_labels))
        )
        for extra_labels in ([], ["4R1", "4R2", "3C1"])
    )
    (only_stage,), (first_stage, second_stage) = (
        load_chart_stages(standard_copy),
        load_chart_stages(extended_copy),
    )
    assert standard_copy.attachments[0].size == extended_copy.attachments[0].size
    for stage in (only_stage, first_stage):
        last_event = stage[1].recording.events[-1]
        assert (last_event.label, len(stage[1].questions)) == ("C7", len(DLST_LABELS))
        assert stage[1].recording.duration == pytest.approx(last_event.begin + 20, abs=0.05)
    assert len(second_stage[1].questions) == len(DLST_LABELS) + 3


def test_unpacking_damaged_chart_block_raises_input_error():
    block = read_attachment(
        copy := build_blind_copy(build_case_from_recordings(build_short_recordings(1))).attachments[
            0
        ]
    )
    for damaged in (b"", block[:100], block[:50] + b"!" + block[51:], copy.name.encode()):
        with pytest.raises(InputError, match="damaged"):
            unpack_blind_charts(damaged)
