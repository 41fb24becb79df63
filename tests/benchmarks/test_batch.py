"""Benchmarks of the batch command against a copy of the same table with the csv module."""

import csv
import os
import subprocess
import sys
import time

import numpy as np
import pytest

from tests.support.score_sheets import MEMORY_LIMITED_SCRIPT, OVERSIZED_FILES

CSV_COPY_SCRIPT = """
import csv, sys
with open(sys.argv[1], newline="") as source, open(sys.argv[2], "w", newline="") as copy:
    csv.writer(copy).writerows(csv.reader(source))
"""
LABELS = ["R1", "R2", "R3", "R4"]
EXAMINATION_COUNT = 200_000


def iter_subtotal_rows(examination_count, rng):
    yield ["Exam", "Truth", "Questions", *LABELS]
    for index, scores in enumerate(rng.integers(-9, 10, (examination_count, 4)).tolist()):
        yield [f"E-{index:06}", ("deceptive", "truthful")[index % 2], 4, *scores]


def iter_question_rows(examination_count, rng):
    yield ["Exam", "Chart", *LABELS]
    for index, scores in enumerate(rng.integers(-3, 4, (3 * examination_count, 4)).tolist()):
        yield [f"E-{index // 3:06}", index % 3 + 1, *scores]


def iter_sensor_rows(examination_count, rng):
    yield ["Exam", "Chart", "Sensor", *LABELS]
    row_keys = [(chart, sensor) for chart in (1, 2, 3) for sensor in ("Pneumo", "EDA", "Cardio")]
    weights = np.array([1, 2, 1] * 3)[:, None]
    for index in range(examination_count):
        scores = (rng.integers(-1, 2, (9, 4)) * weights).tolist()
        yield from (
            [f"E-{index:06}", *row_key, *row] for row_key, row in zip(row_keys, scores, strict=True)
        )


def write_input_table(path, generate_rows, examination_count):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(generate_rows(examination_count, np.random.default_rng(1)))
    return path


def build_batch_command(source):
    output = source.with_name("results.csv")
    return [sys.executable, "-m", "main", "batch", source, "-o", output, "--system", "ess"]


def measure_peak_megabytes(command):
    """Return the peak RSS in MB, sampled externally: a child's own peak includes its parent's
    size.
    """
    psutil = pytest.importorskip("psutil")
    with subprocess.Popen(list(map(os.fspath, command)), stdout=subprocess.DEVNULL) as child:
        process, peak_bytes = psutil.Process(child.pid), 0
        while child.poll() is None:
            peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(0.002)
    assert child.returncode == 0
    return peak_bytes / 1e6


@pytest.mark.parametrize(
    ("layout", "generate_rows"),
    [
        ("one a row", iter_subtotal_rows),
        ("per chart", iter_question_rows),
        ("per sensor", iter_sensor_rows),
    ],
)
def test_batch_time_and_memory_for_200_000_examinations(
    benchmark_runner, tmp_path, layout, generate_rows
):
    large_path = write_input_table(tmp_path / "large.csv", generate_rows, EXAMINATION_COUNT)
    small_path = write_input_table(tmp_path / "small.csv", generate_rows, EXAMINATION_COUNT // 10)
    copy_command = [sys.executable, "-c", CSV_COPY_SCRIPT, large_path, tmp_path / "copy.csv"]
    small_seconds, copy_seconds, large_seconds = benchmark_runner.measure_processes(
        build_batch_command(small_path),
        copy_command,
        build_batch_command(large_path),
        repeat_count=3 if layout == "one a row" else 1,
    )
    with (tmp_path / "results.csv").open() as results:
        assert sum(bool(row["result"]) for row in csv.DictReader(results)) == EXAMINATION_COUNT

    metric_name = f"Batch of 200,000, {layout}"
    detail = f"{large_seconds:.2f} s against {copy_seconds:.2f} s"
    max_ratio = 3 if layout == "one a row" else 4
    benchmark_runner.record_metric(
        f"{metric_name}: against a csv copy",
        large_seconds / copy_seconds,
        "x",
        maximum=max_ratio,
        detail=detail,
    )
    benchmark_runner.record_metric(
        f"{metric_name}: against 20,000",
        large_seconds / small_seconds,
        "x",
        maximum=11,
        detail=f"{small_seconds:.2f} s",
    )
    benchmark_runner.record_metric(
        f"{metric_name}: memory",
        measure_peak_megabytes(build_batch_command(large_path)),
        "MB",
        maximum=500,
    )


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_oversized_sheet_rejection_time_under_memory_limit(
    benchmark_runner, tmp_path, sheet_directory
):
    def assert_rejected():
        process = subprocess.run(
            [sys.executable, "-c", MEMORY_LIMITED_SCRIPT, path], capture_output=True, check=False
        )
        assert process.returncode == 2

    path, seconds = tmp_path / "large", {}
    for kind, (build_file, _) in OVERSIZED_FILES.items():
        path.write_bytes(build_file(sheet_directory / "workbook.xlsx"))
        seconds[kind] = benchmark_runner.measure_min_time(assert_rejected, repeat_count=1)
    slowest_kind = max(seconds, key=seconds.get)
    metric_name = f"Slowest of {len(seconds)} oversized sheets to be refused, in 1 GB"
    benchmark_runner.record_metric(
        metric_name, seconds[slowest_kind], "s", maximum=1, detail=slowest_kind
    )
