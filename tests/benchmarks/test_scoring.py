import subprocess
import sys
from copy import replace

import numpy as np
import pytest

from gui.reports.render.export import render_case_pdf
from gui.workspaces.score.result_panel import ResultPanel
from montecarlo.accuracy import compute_accuracy, compute_score_distribution
from montecarlo.design import Design
from scoring.cases.examples import load_example_cases, load_example_examinations
from scoring.cases.preferences import Preferences
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.sheet import CellIndex
from tests.benchmarks.painting import PaintRecorder, process_until_painted

SMALL_CASE, LARGE_CASE, *_ = (example.build_case() for example in load_example_cases().values())

BASELINE_WINDOW_SCRIPT = """
import os
from PySide6.QtWidgets import QApplication, QMainWindow
import pyqtgraph as pg
application = QApplication([])
window, plot = QMainWindow(), pg.PlotWidget()
plot.plot([1, 3, 2])
window.setCentralWidget(plot)
window.resize(1280, 780)
window.show()
application.processEvents()
window.repaint()
os._exit(0)
"""
APP_WINDOW_SCRIPT = """
import os
from PySide6.QtWidgets import QApplication
def paint_and_exit(application):
    application.processEvents()
    application.activeWindow().repaint()
    os._exit(0)
QApplication.exec = paint_and_exit
import main
main.main([])
"""
HEAVY_MODULES_SCRIPT = """
import sys
def print_memory_and_modules():
    heavy = "docx pyhanko pyqtgraph pyrage reportlab scipy scoring.charts.measurement.chart".split()
    loaded = [name for name in heavy if name in sys.modules]
    import psutil
    print(psutil.Process().memory_info().rss / 1e6, *loaded, flush=True)
"""
EDIT_LOOP_SCRIPT = """
import psutil
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from gui.window.launch import open_main_window
from scoring.cases.examples import load_example_cases
from scoring.series.sheet import CellIndex
application = QApplication([])
shell = open_main_window()
shell.document.load(next(iter(load_example_cases().values())).build_case())
grid = shell.get_workspace("score").editor.grid
for edit in range(2001):
    grid.select_cell(CellIndex(edit % 3, 0, edit % 4))
    QTest.keyClicks(grid, ("1", "0", "-1")[edit // 12 % 3])
    application.processEvents()
    application.processEvents()
    if edit in (500, 2000):
        print(psutil.Process().memory_info().rss / 1e6, flush=True)
os._exit(0)
"""


@pytest.mark.parametrize(
    ("size", "case"), [("3 charts", SMALL_CASE), ("5 charts, 5 sensors", LARGE_CASE)]
)
def test_keystroke_to_paint_latency(benchmark_runner, shell, qtbot, size, case):
    shell.document.load(case)
    grid, text_timings, plot_timings = shell.get_workspace("score").editor.grid, [], []
    paint_recorder = PaintRecorder(
        benchmark_runner.get_cpu_time, shell.findChild(ResultPanel).summary_label
    )
    for edit_index in range(180):
        grid.select_cell(CellIndex(edit_index % 3, 0, edit_index // 3 % 3))
        process_until_painted()
        paint_recorder.timestamp, start = None, benchmark_runner.get_cpu_time()
        qtbot.keyClicks(grid, ("1", "0", "-1")[edit_index // 9 % 3])
        process_until_painted()
        plot_timings.append(benchmark_runner.get_cpu_time() - start)
        if paint_recorder.timestamp:
            text_timings.append(paint_recorder.timestamp - start)
    assert len(text_timings) > 50
    benchmark_runner.record_latency(f"Keystroke to result text, {size}", text_timings, 16)
    benchmark_runner.record_latency(f"Keystroke to plots, {size}", plot_timings, 33)


def test_launch_time_against_minimal_window(benchmark_runner):
    seconds, baseline_seconds = benchmark_runner.measure_processes(
        [sys.executable, "-c", APP_WINDOW_SCRIPT], [sys.executable, "-c", BASELINE_WINDOW_SCRIPT]
    )
    detail = f"{seconds:.2f} s against {baseline_seconds:.2f} s"
    benchmark_runner.record_metric(
        "Launch, against a bare window with a plot",
        seconds / baseline_seconds,
        "x",
        maximum=1.4,
        detail=detail,
    )


def run_baseline_simulation():
    rng = np.random.default_rng(0)
    deceptive = rng.random((1000, 100)) < 0.5
    mean, sd = np.where(deceptive, -3, 2.75)[..., None], np.where(deceptive, 5, 4.5)[..., None]
    subtotals = np.rint(rng.normal(mean, sd, (1000, 100, 4)))
    total = subtotals.sum(axis=2)
    passes = total >= 5
    fails = (total <= -4) | (~passes & (subtotals.min(axis=2) <= -10))
    (tp, fn), (fp, tn) = (
        [(result & group).sum(axis=1) / group.sum(axis=1) for result in (fails, passes)]
        for group in (deceptive, ~deceptive)
    )
    balanced_accuracy = (tp / (tp + fn) + tn / (tn + fp)) / 2
    efficiency = (tn - fp + tp - fn) / np.sqrt(2 * (tp + fn + tn + fp) - (fn - tp + tn - fp) ** 2)
    metrics = [
        tp,
        tn,
        fn,
        fp,
        1 - tp - fn,
        1 - tn - fp,
        balanced_accuracy,
        tp / (tp + fp),
        tn / (tn + fn),
    ]
    return np.quantile([*metrics, efficiency], [0.025, 0.975], axis=1)


def test_accuracy_time_against_numpy_simulation(benchmark_runner):
    protocol = resolve_protocol(ProtocolOptions(system="ess"), 4)

    def compute_uncached(design):
        compute_score_distribution.cache_clear()
        compute_accuracy.__wrapped__(protocol, design)

    seconds, baseline_seconds = (
        benchmark_runner.measure_min_time(lambda: compute_uncached(Design()), 200),
        benchmark_runner.measure_min_time(run_baseline_simulation, 20),
    )
    detail = f"{1000 * seconds:.2f} ms against {1000 * baseline_seconds:.1f} ms"
    metric_name = "Three-chart accuracy with intervals, against a NumPy simulation"
    benchmark_runner.record_metric(
        metric_name, baseline_seconds / seconds, "x faster", minimum=10, detail=detail
    )
    benchmark_runner.record_metric(
        "The same with two looks",
        1000 * benchmark_runner.measure_min_time(lambda: compute_uncached(Design(5)), 20),
        "ms",
    )


@pytest.mark.parametrize("system", ["utah", "ess", "essm"])
def test_score_command_time_against_numpy_import(benchmark_runner, sheet_directory, system):
    seconds, baseline_seconds = benchmark_runner.measure_processes(
        [sys.executable, "main.py", "score", sheet_directory / "sensors.csv", "--system", system],
        [sys.executable, "-c", "import numpy"],
    )
    benchmark_runner.record_metric(
        f"`score --system {system}`, against importing NumPy",
        seconds / baseline_seconds,
        "x",
        maximum=2 if system == "essm" else 2.5,
        detail=f"{seconds:.2f} s against {baseline_seconds:.2f} s",
    )


def test_report_generation_time(benchmark_runner, sheet_directory, tmp_path):
    def render_uncached(case):
        compute_accuracy.cache_clear()
        compute_score_distribution.cache_clear()
        render_case_pdf(Preferences(), case)

    ten_series_case = replace(
        LARGE_CASE, series=tuple(replace(LARGE_CASE.series[0], id=str(n)) for n in range(10))
    )
    for size, case, max_seconds in (
        ("3 charts", SMALL_CASE, 0.2),
        ("5 charts", LARGE_CASE, 0.2),
        ("a whole examination", next(iter(load_example_examinations().values())).build_case(), 0.2),
        ("10 series", ten_series_case, None),
    ):
        seconds = benchmark_runner.measure_min_time(lambda case=case: render_uncached(case))
        benchmark_runner.record_metric(
            f"One report, {size}, libraries loaded", seconds, "s", maximum=max_seconds
        )
    command = (
        "report",
        sheet_directory / "sensors.csv",
        "--system",
        "ess",
        "-o",
        tmp_path / "a.pdf",
    )
    benchmark_runner.record_metric(
        "`report`, whole process",
        benchmark_runner.measure_process(sys.executable, "main.py", *command),
        "s",
    )


@pytest.mark.parametrize("entry_point", ["launch", "`score`"])
def test_startup_imports_no_heavy_modules(benchmark_runner, sheet_directory, entry_point):
    window_script = APP_WINDOW_SCRIPT.replace("os._exit", "print_memory_and_modules(); os._exit")
    arguments = ["score", str(sheet_directory / "sensors.csv"), "--system", "essm"]
    command = f"import main; main.main({arguments}); print_memory_and_modules()"
    script = HEAVY_MODULES_SCRIPT + (window_script if entry_point == "launch" else command)
    process = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, check=True, text=True
    )
    megabytes, *loaded_modules = process.stdout.splitlines()[-1].split()
    assert loaded_modules == (["pyqtgraph"] if entry_point == "launch" else [])
    benchmark_runner.record_metric(f"Memory after {entry_point}", float(megabytes), "MB")


def test_window_memory_after_2000_edits(benchmark_runner):
    process = subprocess.run(
        [sys.executable, "-c", f"import os{EDIT_LOOP_SCRIPT}"], capture_output=True, check=True
    )
    initial_megabytes, final_megabytes = map(float, process.stdout.split())
    benchmark_runner.record_metric(
        "Window memory after 2,000 edits", final_megabytes, "MB", maximum=250
    )
    benchmark_runner.record_metric(
        "The same, against after 500", final_megabytes / initial_megabytes, "x", maximum=1.02
    )
