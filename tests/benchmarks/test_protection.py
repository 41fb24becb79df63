"""Benchmarks of protected cases against the same operations on unencrypted files."""

import random
import shutil
import time
from copy import replace

from scoring.archive.listing import read_archive
from scoring.store.attachments import create_attachment
from scoring.store.encryption import age, directory_protection
from scoring.store.saving import save_case
from scoring.store.user_data.index import MIN_STABLE_AGE_NS
from tests.benchmarks.inputs import CASE_COUNT, create_synthetic_case
from tests.support.encryption import PASSPHRASE


def create_directories(tmp_path):
    plain_directory, protected_directory = tmp_path / "plain", tmp_path / "protected"
    plain_directory.mkdir()
    protected_directory.mkdir()
    return (
        plain_directory,
        protected_directory,
        directory_protection.begin_protection(protected_directory, PASSPHRASE),
    )


def test_protected_listing_time_against_unencrypted(benchmark_runner, archive, tmp_path):
    _, protected_directory, key = create_directories(tmp_path)
    for path in archive.iterdir():
        (protected_directory / path.name).write_bytes(
            age.encrypt_bytes(path.read_bytes(), key.recipient)
        )
    # Elapsed time is the condition: the index skips files that were just modified.
    time.sleep(MIN_STABLE_AGE_NS / 1e9)

    def measure_listing(directory):
        start = time.process_time()
        assert len(read_archive(directory).cases) == CASE_COUNT
        return time.process_time() - start

    # Opening a protected directory clears every index, so it is listed first.
    timings = [
        measure_listing(directory)
        for directory in (protected_directory, archive, protected_directory, archive)
    ]
    for metric_name, (duration, baseline) in {
        "no index": timings[:2],
        "again": timings[2:],
    }.items():
        detail = f"{duration:.2f} s; plain cases: {baseline:.2f} s"
        metric_name = f"List 10,000 protected cases, {metric_name}"
        benchmark_runner.record_metric(
            metric_name, duration / baseline, "x", maximum=2, detail=detail
        )
    shutil.rmtree(tmp_path)


def test_protected_save_time_with_five_charts(benchmark_runner, tmp_path):
    (plain_directory, protected_directory, _), rng = create_directories(tmp_path), random.Random(1)
    charts = (rng.randbytes(size) for size in range(1_000_000, 3_000_001, 500_000))
    case = replace(
        create_synthetic_case(0, rng),
        attachments=tuple(create_attachment("c", chart_data) for chart_data in charts),
    )

    def measure_save_ms(path):
        saved_cases = [save_case(path, case, None, "Ann").case]

        def save_edit():
            edited_case = saved_cases[-1].with_details(number=str(len(saved_cases)))
            saved_cases.append(save_case(path, edited_case, saved_cases[-1], "Ann").case)

        return benchmark_runner.measure_wall_time(save_edit) * 1000

    baseline, duration = (
        measure_save_ms(plain_directory / "a.cutscore"),
        measure_save_ms(protected_directory / "a.cutscore"),
    )
    detail = f"unprotected: {baseline:.0f} ms"
    benchmark_runner.record_metric(
        "Save a protected case with five charts", duration, "ms", maximum=50, detail=detail
    )
