"""Benchmarks of a 10,000-case archive: listing, filtering and window responsiveness."""

import datetime as dt
import random
import sys
import time
from copy import replace
from itertools import pairwise

from PySide6.QtCore import QEventLoop, QTimer

from gui.reports.content.review.annual.report import build_annual_report
from scoring.archive.listing import read_archive
from scoring.archive.search import COLUMNS, CaseListing, CaseQuery
from scoring.common.storage import write_atomically
from scoring.review.unit_statistics import compute_overview
from scoring.store.attachments import create_attachment
from scoring.store.case_file import read_case
from scoring.store.saving import save_case
from scoring.store.user_data.recovery import RecoveryFile
from tests.benchmarks.inputs import CASE_COUNT, create_synthetic_case


def test_cached_listing_filter_and_sort_time(benchmark_runner, archive):
    assert len(read_archive(archive).cases) == CASE_COUNT
    cached_seconds = benchmark_runner.measure_min_time(
        lambda: CaseListing(read_archive(archive)).find_rows(CaseQuery()), 3
    )
    benchmark_runner.record_metric("List 10,000 cases again", cached_seconds, "s", maximum=1)
    seconds = benchmark_runner.measure_min_time(
        lambda: build_annual_report(compute_overview(read_archive(archive))), 3
    )
    benchmark_runner.record_metric("Annual report on them", seconds, "s", maximum=1)
    process_seconds = benchmark_runner.measure_process(
        sys.executable, "main.py", "overview", archive, repeat_count=2
    )
    benchmark_runner.record_metric(
        "`overview` on them, whole process", process_seconds, "s", maximum=1.5
    )
    listing = CaseListing(read_archive(archive))
    queries = [
        CaseQuery("i"),
        CaseQuery("invented examinee 12"),
        CaseQuery("", dt.date(2024, 1, 1), dt.date(2027, 1, 1), "", "DI", "not reviewed"),
    ]
    max_seconds = max(
        benchmark_runner.measure_min_time(lambda query=query: listing.find_rows(query))
        for query in queries
    )
    benchmark_runner.record_metric("Filter 10,000 cases", max_seconds * 1000, "ms", maximum=50)
    max_seconds = max(
        benchmark_runner.measure_min_time(
            lambda column=column: listing.find_rows(CaseQuery(), column), 1
        )
        for column in range(len(COLUMNS))
    )
    benchmark_runner.record_metric(
        "Sort 10,000 cases, slowest column", max_seconds * 1000, "ms", maximum=50
    )


def test_uncached_listing_time_against_json_loads(benchmark_runner, archive, user_directory):
    baseline_script = (
        "import json, pathlib, sys\n"
        "for each in pathlib.Path(sys.argv[1]).iterdir(): json.loads(each.read_bytes())"
    )
    listing_script = (
        "import pathlib, shutil, sys\n"
        "from scoring.archive.listing import read_archive\n"
        "shutil.rmtree(sys.argv[2], ignore_errors=True)\n"
        "read_archive(pathlib.Path(sys.argv[1]))"
    )
    commands = [
        (sys.executable, "-c", code, archive, user_directory / "indexes")
        for code in (baseline_script, listing_script)
    ]
    baseline_seconds, listing_seconds = benchmark_runner.measure_processes(
        *commands, repeat_count=2
    )
    detail = f"{listing_seconds:.2f} s; json.loads of the same files: {baseline_seconds:.2f} s"
    benchmark_runner.record_metric(
        "First listing, whole process",
        listing_seconds / baseline_seconds,
        "x",
        maximum=2,
        detail=detail,
    )


def test_case_save_read_and_recovery_time(benchmark_runner, tmp_path):
    path, case = tmp_path / "a.cutscore", create_synthetic_case(0, random.Random(1))
    saved_cases = [save_case(path, case, None, "Ann").case]

    def save_edit():
        edited_case = saved_cases[-1].with_details(number=str(len(saved_cases)))
        saved_cases.append(save_case(path, edited_case, saved_cases[-1], "Ann").case)

    benchmark_runner.record_metric(
        "Save a case", benchmark_runner.measure_wall_time(save_edit) * 1000, "ms", maximum=50
    )
    benchmark_runner.record_metric(
        "Read a case",
        benchmark_runner.measure_min_time(lambda: read_case(path)) * 1000,
        "ms",
        maximum=16,
    )
    recovery = RecoveryFile()
    recovery_seconds = benchmark_runner.measure_wall_time(lambda: recovery.write(case, case, path))
    recovery.discard()
    benchmark_runner.record_metric("Keep unsaved work", recovery_seconds * 1000, "ms", maximum=16)


def test_case_with_charts_save_and_read_time(benchmark_runner, tmp_path):
    rng, path = random.Random(1), tmp_path / "a.cutscore"
    charts = [rng.randbytes(size) for size in range(1_000_000, 3_000_001, 500_000)]
    case = replace(
        create_synthetic_case(0, rng),
        attachments=tuple(create_attachment("c", chart_data) for chart_data in charts),
    )
    saved_cases = [save_case(path, case, None, "Ann").case]

    def save_edit():
        edited_case = saved_cases[-1].with_details(number=str(len(saved_cases)))
        saved_cases.append(save_case(path, edited_case, saved_cases[-1], "Ann").case)

    data = b"".join(charts)
    baseline_seconds = benchmark_runner.measure_wall_time(
        lambda: write_atomically(tmp_path / "plain", data)
    )
    detail = f"writing the same 10 MB plainly: {baseline_seconds * 1000:.0f} ms"
    benchmark_runner.record_metric(
        "Save with five charts",
        benchmark_runner.measure_wall_time(save_edit) * 1000,
        "ms",
        maximum=50,
        detail=detail,
    )
    benchmark_runner.record_metric(
        "Read with five charts",
        benchmark_runner.measure_min_time(lambda: read_case(path)) * 1000,
        "ms",
    )


def test_window_latency_while_listing_and_searching(benchmark_runner, archive, shell):
    tick_times = []
    timer = QTimer(shell, interval=5, timeout=lambda: tick_times.append(time.perf_counter()))
    workspace = shell.show_workspace("cases")
    shell.set_preferences(archive_directory=str(archive))
    timer.start()
    loop = QEventLoop()
    timer.timeout.connect(lambda: shell.jobs.is_busy or loop.quit())
    loop.exec()
    timer.stop()
    assert len(workspace.list.entries) == CASE_COUNT
    max_pause = max(next_time - previous_time for previous_time, next_time in pairwise(tick_times))
    benchmark_runner.record_metric(
        "Longest pause of the window while listing", max_pause * 1000, "ms", maximum=100
    )

    def run_searches():
        for text in ("i", "invented", "invented 12", ""):
            workspace.filters.search.setText(text)
            workspace.list.viewport().repaint()

    benchmark_runner.record_metric(
        "Search 10,000 cases and repaint",
        benchmark_runner.measure_min_time(run_searches) * 250,
        "ms",
        maximum=50,
    )
