"""Benchmarks of reading, measuring and scoring five-minute, six-channel charts at 30 Hz."""

import io
import sys

import numpy as np
import pytest

from scoring.charts.formats.files import decode_recording
from scoring.charts.formats.ncca_writer import write_ncca
from tests.support.charts import build_chart, build_recording, write_charts


def test_autoscore_process_time_against_scipy_import(benchmark_runner, tmp_path):
    seconds, baseline_seconds = benchmark_runner.measure_processes(
        (sys.executable, "main.py", "autoscore", *write_charts(tmp_path)),
        (sys.executable, "-c", "import scipy.signal"),
        repeat_count=3,
    )
    detail = f"{seconds:.2f} s against {baseline_seconds:.2f} s"
    metric_name = "autoscore on three charts, over importing scipy.signal"
    benchmark_runner.record_metric(
        metric_name, seconds / baseline_seconds, "x", maximum=1.3, detail=detail
    )


@pytest.mark.filterwarnings("ignore")
def test_chart_measurement_time_against_neurokit(benchmark_runner):
    neurokit = pytest.importorskip("neurokit2", reason="NeuroKit2 is a baseline, not a dependency")
    chart_recording = build_recording()

    def process_with_neurokit():
        neurokit.eda_process(chart_recording.signals["EDA1"].values, sampling_rate=30)
        neurokit.rsp_process(chart_recording.signals["UPneumo"].values, sampling_rate=30)
        neurokit.ppg_process(chart_recording.signals["PPG1"].values, sampling_rate=30)

    seconds, baseline_seconds = (
        benchmark_runner.measure_min_time(lambda: build_chart(chart_recording).reactions, 20),
        benchmark_runner.measure_min_time(process_with_neurokit, 3),
    )
    detail = f"{1000 * seconds:.1f} ms against {1000 * baseline_seconds:.0f} ms"
    metric_name = "Filtering and measuring a chart, faster than NeuroKit2"
    benchmark_runner.record_metric(
        metric_name, baseline_seconds / seconds, "x", minimum=20, detail=detail
    )


def test_chart_read_time_against_loadtxt(benchmark_runner):
    data = write_ncca(build_recording())
    samples = data[data.index(b"Sample     Time") :].partition(b"\n")[2]
    seconds = benchmark_runner.measure_min_time(lambda: decode_recording(data, "chart"), 20)
    baseline_seconds = benchmark_runner.measure_min_time(
        lambda: np.loadtxt(io.BytesIO(samples), usecols=range(3, 9)), 20
    )
    detail = f"{1000 * seconds:.1f} ms against {1000 * baseline_seconds:.1f} ms"
    metric_name = "Reading a chart, over numpy.loadtxt on its samples alone"
    benchmark_runner.record_metric(
        metric_name, seconds / baseline_seconds, "x", maximum=1.5, detail=detail
    )
