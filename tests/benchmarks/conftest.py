"""Benchmark fixtures. Benchmarks run with `make bench` and compare with a same-run baseline.

Timings use CPU time, which other processes affect least. I/O-bound or multithreaded tasks use wall
time, through `measure_wall_time`.
"""

import os
import resource
import shutil
import statistics
import subprocess
import time
from pathlib import Path

import pytest

# Idle BLAS threads busy-wait, which would count as CPU time.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

ROOT = Path(__file__).parent.parent.parent
TIME_BUDGET_SECONDS = 1.5
_summary_rows = []


class BenchmarkRunner:
    def get_cpu_time(self):
        """Return the CPU time in seconds of this process and its reaped children."""
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    def measure_once(self, task, clock=None):
        clock = clock or self.get_cpu_time
        start = clock()
        task()
        return clock() - start

    def collect_timings(self, task, repeat_count):
        return [self.measure_once(task) for _ in range(repeat_count)]

    def measure_min_time(self, task, repeat_count=5, clock=None):
        """Return the minimum duration of `task()` in seconds.

        Repeats stop at TIME_BUDGET_SECONDS.
        """
        timings = []
        while len(timings) < repeat_count and sum(timings) < TIME_BUDGET_SECONDS:
            timings.append(self.measure_once(task, clock))
        return min(timings)

    def measure_wall_time(self, task, repeat_count=5):
        return self.measure_min_time(task, repeat_count, time.perf_counter)

    def measure_process(self, *command, repeat_count=3):
        """Return the minimum CPU time of a subprocess, in seconds."""
        arguments = [str(part) for part in command]
        return self.measure_min_time(
            lambda: subprocess.run(arguments, cwd=ROOT, check=True, stdout=subprocess.DEVNULL),
            repeat_count,
        )

    def measure_processes(self, *commands, repeat_count=5):
        """Return the minimum CPU time of each command, interleaving runs to equalize system
        load.
        """
        rounds = [
            [self.measure_process(*command, repeat_count=1) for command in commands]
            for _ in range(repeat_count)
        ]
        return [min(timings) for timings in zip(*rounds, strict=True)]

    def record_metric(self, name, value, unit, *, maximum=None, minimum=None, detail=""):
        """Add a row to the summary table. A missed target is reported there and fails no test."""
        assert value >= 0
        target, is_met = "", True
        if maximum is not None:
            target, is_met = f"at most {maximum:g}", value <= maximum
        if minimum is not None:
            target, is_met = f"at least {minimum:g}", value >= minimum
        verdict = "" if is_met else "MISSED"
        _summary_rows.append(f"| {name} | {value:.3g} {unit} | {target} {verdict} | {detail} |")

    def record_latency(self, name, timings, max_milliseconds):
        """Add a row for the 95th percentile of `timings`, which are in seconds."""
        percentiles = statistics.quantiles(
            [1000 * seconds for seconds in timings], n=20, method="inclusive"
        )
        detail = f"median {percentiles[9]:.1f} ms"
        self.record_metric(
            f"{name}, 95th percentile",
            percentiles[-1],
            "ms",
            maximum=max_milliseconds,
            detail=detail,
        )


@pytest.fixture(scope="session")
def benchmark_runner():
    return BenchmarkRunner()


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """A directory of 10,000 cases whose modification times are old enough to be indexed."""
    from scoring.store.user_data.index import MIN_STABLE_AGE_NS
    from tests.benchmarks.inputs import CASE_COUNT, write_archive

    directory = write_archive(tmp_path_factory.mktemp("archive"), CASE_COUNT)
    # Elapsed time is the condition: the index skips files that were just modified.
    time.sleep(MIN_STABLE_AGE_NS / 1e9)
    yield directory
    shutil.rmtree(directory)


def pytest_terminal_summary(terminalreporter):
    if _summary_rows:
        terminalreporter.section("benchmarks")
        terminalreporter.line("| What | Measured | Target | Detail |\n|---|---|---|---|")
        for line in _summary_rows:
            terminalreporter.line(line)
