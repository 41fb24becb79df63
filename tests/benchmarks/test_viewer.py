"""Benchmarks of Charts workspace actions, each timed until its repaint."""

import itertools
import time

import numpy as np
import pytest

from gui.window.file_controller import save_case
from scoring.store.case_file import write_case
from tests.benchmarks.painting import process_until_painted
from tests.support.charts import ZONE_LABELS, build_case_with_charts, build_synthetic_questions


def measure_until_painted(action, clock=time.process_time):
    start = clock()
    action()
    process_until_painted()
    return clock() - start


def open_tracings(shell, case):
    shell.document.load(case)
    page = shell.show_workspace("charts").pages.tracings
    measure_until_painted(page.setFocus)
    return page


def create_long_case():
    neutral_questions = build_synthetic_questions([f"N{number}" for number in range(11, 47)])
    return build_case_with_charts(
        neutral_questions[:18] + build_synthetic_questions(ZONE_LABELS) + neutral_questions[18:],
        chart_count=1,
        rate=360,
    )


@pytest.mark.parametrize(
    ("size", "create_case"),
    [
        ("five-minute charts", build_case_with_charts),
        ("20 minutes at 360 samples a second", create_long_case),
    ],
)
def test_navigation_latency(benchmark_runner, shell, qtbot, size, create_case):
    page = open_tracings(shell, create_case())
    commands, grid = page.scoring_view.panel.commands, page.editor.grid
    command_sequences = {
        "Pan": ["Later"] * 10 + ["Earlier"] * 10,
        "Zoom": ["Zoom out"] * 7 + ["Zoom in"] * 9 + ["Zoom out"] * 2,
        "Next question": ["Next question"] * 2 + ["Previous question"] * 2,
    }
    timings = {
        name: [
            measure_until_painted(commands[command_name].trigger)
            for command_name in itertools.islice(itertools.cycle(sequence), 60)
        ]
        for name, sequence in command_sequences.items()
    }
    keys = ("0" * 8 + "/" * 8) * 8
    timings["Keystroke"] = [
        measure_until_painted(lambda key=key: qtbot.keyClicks(grid, key)) for key in keys
    ]
    for name, samples in timings.items():
        p95_ms, detail = (
            1000 * np.percentile(samples, 95),
            f"median {1000 * np.median(samples):.1f} ms",
        )
        benchmark_runner.record_metric(
            f"{name}, {size}, 95th percentile", p95_ms, "ms", maximum=16, detail=detail
        )


def test_open_and_save_time_with_five_charts(benchmark_runner, shell, qtbot, tmp_path):
    page, open_timings, save_timings = open_tracings(shell, build_case_with_charts()), [], []
    for seed in range(2, 6):
        write_case(
            path := tmp_path / f"{seed}.cutscore", build_case_with_charts(chart_count=5, seed=seed)
        )
        open_timings.append(measure_until_painted(lambda path=path: shell.open_case(path)))
        assert len(page.scoring_view.charts) == 5
        qtbot.keyClicks(page.editor.grid, "0")
        save_timings.append(measure_until_painted(lambda: save_case(shell), time.perf_counter))
        assert not shell.document.is_modified
    benchmark_runner.record_metric(
        "Opening a case with five charts, to painted tracings", min(open_timings), "s", maximum=0.3
    )
    benchmark_runner.record_metric(
        "Saving a score in it", 1000 * min(save_timings), "ms", maximum=50
    )
