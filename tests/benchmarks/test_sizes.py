"""Benchmarks of each command and window action, on typical inputs and on ten times their size."""

import csv
import shutil
import subprocess
import sys
import time
from copy import replace
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QTabWidget

from gui.window.side_bar import WORKSPACE_CAPTIONS
from scoring.cases.examples import load_example_cases, load_example_examinations
from scoring.cases.finalization import finalize_case
from scoring.importing.sheets.export import export_sheets
from scoring.store.attachments import read_attachment
from scoring.store.case_file import write_case
from tests.benchmarks.inputs import write_archive
from tests.support.charts import build_case_with_charts
from tests.support.encryption import PASSPHRASE
from tests.support.signatures import SIGNING_PASSPHRASE, write_certificate
from tests.support.tabs import open_tab
from tests.support.x_server import run_x_server, wait_for_window

ROOT = Path(__file__).parent.parent.parent
SCALES = {"usual": 1, "tenfold": 10}
COMMANDS = [
    "score {}/case.cutscore",
    "report {}/case.cutscore -o {}/out.pdf",
    "report {}/whole.cutscore --layout letter -o {}/out.pdf",
    "report {}/whole.cutscore -o {}/out.docx",
    "report {}/final.cutscore --sign {}/me.p12 --password -o {}/out.pdf",
    "report {}/charted.cutscore --with-charts -o {}/out.pdf",
    "measure {}/charts -o {}/out.csv",
    "autoscore {}/charted.cutscore",
    "backup {}/archive -o {}/backups",
    "protect {}/unit",
    "import {}/sheet.xlsx --system utah -o {}/out.cutscore",
    "export {}/case.cutscore -o {}/out.xlsx",
    "verify {}/case.cutscore --history",
    "blind {}/case.cutscore --series 1 -o {}/out.cutscore-review",
    "compare {}/scorers.csv --system ess -o {}/out.pdf",
    "batch {}/confirmed.csv --system ess -o {}/out.xlsx",
    "batch {}/archive -o {}/out.csv",
    "log {}/archive -o {}/out.xlsx",
    "overview {}/archive -o {}/out.pdf",
    "bootstrap {}/confirmed.csv --system ess",
    "validate {}/features.csv --label truth --group speaker",
    "validate {}/features.csv --label truth --group speaker --model knn",
    "simulate --system ess --charts 5 --iterations {n}000",
    "optimism --sizes 40:240:10 --runs {n}00",
]


def write_rows(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])


def write_examinations(directory, scale):
    """Write cases with 1,000 * `scale` interview words, and three charts at 30 * `scale` Hz."""
    full_case = next(iter(load_example_examinations().values())).build_case()
    interview_text = "\n\n".join(
        ["The examinee gave an invented account of the invented day. " * 10] * 10 * scale
    )
    write_case(directory / "whole.cutscore", full_case.with_details(pretest=interview_text))
    write_case(
        directory / "final.cutscore",
        finalize_case(full_case.with_details(pretest=interview_text), "Ann"),
    )
    case_with_charts = build_case_with_charts(rate=30 * scale)
    series = case_with_charts.series[0]
    sheet = series.sheet.with_cells({cell_index: 0 for cell_index, _ in series.sheet.iter_cells()})
    write_case(
        directory / "charted.cutscore", case_with_charts.with_series(replace(series, sheet=sheet))
    )
    (directory / "charts").mkdir()
    for attachment in case_with_charts.attachments:
        (directory / "charts" / attachment.name).write_bytes(read_attachment(attachment))
    write_certificate(directory / "me.p12")


def write_inputs(directory, scale):
    """Write inputs with, per unit of `scale`: 1 five-chart series, 3 scorers, 200 cases, 200
    rows.
    """
    write_examinations(directory, scale)
    case, rng = list(load_example_cases().values())[1].build_case(), np.random.default_rng(scale)
    series = [replace(case.series[0], id=f"{k:032x}", name=f"Series {k + 1}") for k in range(scale)]
    write_case(directory / "case.cutscore", replace(case, series=tuple(series)))
    export_sheets(directory / "sheet.xlsx", series)
    write_archive(directory / "archive", 200 * scale)
    shutil.copytree(directory / "archive", directory / "unit")
    (directory / "backups").mkdir()
    scorings = [[f"S{k // 3}", k % 3 + 1, *rng.integers(-3, 4, 4)] for k in range(9 * scale)]
    write_rows(directory / "scorers.csv", "Scorer Chart R1 R2 R3 R4", scorings)
    truths = ["deceptive", "truthful"] * 100 * scale
    subtotals = (
        rng.normal(np.resize([-3, 3], 200 * scale)[:, None], 4, (200 * scale, 4))
        .round()
        .clip(-15, 15)
    )
    confirmed_rows = [[f"E{k}", truth, *subtotals[k]] for k, truth in enumerate(truths)]
    write_rows(directory / "confirmed.csv", "Exam Truth R1 R2 R3 R4", confirmed_rows)
    features = [[f"P{k // 4}", truth, *rng.normal(size=8)] for k, truth in enumerate(truths)]
    write_rows(directory / "features.csv", "speaker truth a b c d e f g h", features)
    return directory


@pytest.fixture(scope="module")
def input_directories(tmp_path_factory):
    return {n: write_inputs(tmp_path_factory.mktemp(size), n) for size, n in SCALES.items()}


@pytest.mark.parametrize("command", COMMANDS)
def test_command_time_at_tenfold_input_size(
    benchmark_runner, input_directories, command, monkeypatch
):
    monkeypatch.setenv("CUTSCORE_SIGNING_PASSPHRASE", SIGNING_PASSPHRASE)
    for name in ("PDF_PASSWORD", "PASSPHRASE", "NEW_PASSPHRASE"):
        monkeypatch.setenv(f"CUTSCORE_{name}", PASSPHRASE)

    def measure_command(n):
        for stale_output in input_directories[n].glob("out.*"):
            stale_output.unlink()
        arguments = [template.format(input_directories[n], n=n) for template in command.split()]
        return benchmark_runner.measure_process(
            sys.executable, "main.py", *arguments, repeat_count=1
        )

    base_seconds, scaled_seconds = map(measure_command, input_directories)
    metric_name = f"`{command.replace('{}/', '').format(n=1)}`, tenfold"
    detail = f"{scaled_seconds:.2f} s against {base_seconds:.2f} s"
    benchmark_runner.record_metric(
        metric_name, scaled_seconds / base_seconds, "x", maximum=10, detail=detail
    )


def measure_window_actions(benchmark_runner, shell, trigger_menu_action, dialog_driver, directory):
    """Return the seconds taken by each action, and by the first display of each page."""

    def measure_action(action):
        start = benchmark_runner.get_cpu_time()
        action()
        QApplication.processEvents()
        while shell.jobs.is_busy:
            time.sleep(0.005)
            QApplication.processEvents()
        return benchmark_runner.get_cpu_time() - start

    shell.set_preferences(archive_directory=str(directory / "archive"))
    action_timings, page_timings = {}, {}
    for command_id, name in {
        "open_case": "case.cutscore",
        "save_as": "w.cutscore",
        "export_pdf": "w.pdf",
        "export_word": "w.docx",
        "export_sheet": "w.xlsx",
    }.items():
        dialog_driver.paths.append(directory / name)
        action_timings[command_id] = measure_action(
            lambda command_id=command_id: trigger_menu_action(command_id)
        )
    for name in WORKSPACE_CAPTIONS:
        page_timings[name] = measure_action(lambda name=name: shell.show_workspace(name))
        if tabs := shell.get_workspace(name).findChild(QTabWidget):
            for tab in range(1, tabs.count()):
                seconds = measure_action(lambda tab=tab, tabs=tabs: tabs.setCurrentIndex(tab))
                page_timings[f"{name}, {tabs.tabText(tab)}"] = seconds
    queue_page = open_tab(shell.show_workspace("review").findChild(QTabWidget), "Queue")
    action_timings["Select the whole queue"] = measure_action(queue_page.select_all_button.click)
    for name, workspace in (("charted", "charts"), ("whole", "report")):
        shell.show_workspace(workspace)
        open_file = partial(shell.open_case, directory / f"{name}.cutscore")
        action_timings[f"Open a case in {workspace}"] = measure_action(open_file)
    details_workspace = shell.show_workspace("details")
    open_tab(details_workspace.tabs, "Interview")
    type_character = partial(QTest.keyClicks, details_workspace.fields["pretest"], "x")
    action_timings["Type in the interview"] = median(
        measure_action(type_character) for _ in range(15)
    )
    assert shell.document.case.details.pretest.count("x" * 15) == 1
    assert dialog_driver.messages == []
    return action_timings, page_timings


@pytest.mark.parametrize(("size", "n"), SCALES.items())
def test_window_action_and_page_latency(
    benchmark_runner, input_directories, shell, trigger_menu_action, dialog_driver, size, n
):
    action_timings, page_timings = measure_window_actions(
        benchmark_runner, shell, trigger_menu_action, dialog_driver, input_directories[n]
    )
    slowest_pages = dict(sorted(page_timings.items(), key=lambda item: -item[1])[:4])
    for metric_name, timings in (
        ("action", action_timings),
        (f"first view of {len(page_timings)} pages", slowest_pages),
    ):
        detail = "; ".join(f"{name} {1000 * seconds:.0f} ms" for name, seconds in timings.items())
        seconds = max(timings.values())
        benchmark_runner.record_metric(
            f"Window, {size}: slowest {metric_name}", seconds, "s", maximum=1, detail=detail
        )


@pytest.mark.skipif(not (ROOT / "dist" / "cutscore").is_dir(), reason="needs `make frozen`")
def test_frozen_startup_time_against_installed(benchmark_runner, monkeypatch):
    def measure_startup(program):
        start_time = time.perf_counter()
        with subprocess.Popen([program]) as process:
            wait_for_window("- Cutscore")
            seconds = time.perf_counter() - start_time
            process.kill()
        # An idle interval between measurements, while the X server destroys the window.
        time.sleep(0.2)
        return seconds

    programs = (ROOT / "dist" / "cutscore" / "cutscore", Path(sys.executable).with_name("cutscore"))
    with run_x_server(monkeypatch):
        rounds = [[measure_startup(program) for program in programs] for _ in range(3)]
    frozen_seconds, installed_seconds = map(min, zip(*rounds, strict=True))
    detail = f"{frozen_seconds:.2f} s against {installed_seconds:.2f} s"
    benchmark_runner.record_metric(
        "Frozen start, against installed",
        frozen_seconds / installed_seconds,
        "x",
        maximum=1.5,
        detail=detail,
    )
