"""Benchmarks of the accuracy tools against NumPy and SciPy baselines and latency targets."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from montecarlo import planner
from montecarlo.accuracy import compute_accuracy, compute_score_distribution
from montecarlo.bootstrap import BootstrapConfig, run_bootstrap
from montecarlo.confirmed_cases import read_confirmed_cases
from montecarlo.design import Design
from montecarlo.metrics import compute_intervals, compute_metrics
from montecarlo.published_tables import reproduce_tables
from montecarlo.resampling import bootstrap_parameters
from montecarlo.simulation import SimulationConfig, run_simulation
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.reference import GroupParameters, Reference
from tests.benchmarks.painting import process_until_painted
from tests.support.tabs import open_tab

UTAH_OPTIONS = ProtocolOptions(system="utah")
STUDY_COUNT, CASE_COUNT = 20_000, 100


def with_cleared_caches(task):
    def run_uncached():
        for cached_function in (compute_accuracy, compute_score_distribution):
            cached_function.cache_clear()
        task()

    return run_uncached


def run_baseline_simulation(chart_count, correlation):
    """Simulate the same studies with a straightforward NumPy implementation, as the baseline."""
    rng = np.random.default_rng(1)
    deceptive = rng.random(STUDY_COUNT * CASE_COUNT) < 0.5
    mean = np.where(deceptive, -2.75, 3.25)[:, None]
    sd = np.where(deceptive, 4.5, 5.0)[:, None] / (1 + 3 * correlation) ** 0.5

    def draw_scores(mean, sd):
        z = rng.standard_normal((len(mean), 4))
        if correlation:
            z = (1 - correlation) ** 0.5 * z + correlation**0.5 * rng.standard_normal(mean.shape)
        return np.rint(mean + sd * z)

    def classify_scores(scores):
        total = scores.sum(axis=1)
        return np.where(total >= 4, 2, np.where((total <= -4) | (scores.min(axis=1) <= -10), 0, 1))

    scores = draw_scores(mean, sd)
    results = classify_scores(scores)
    if chart_count == 5:
        is_inconclusive = results == 1
        results[is_inconclusive] = classify_scores(
            scores[is_inconclusive]
            + draw_scores(mean[is_inconclusive] * 2 / 3, sd[is_inconclusive] * (2 / 3) ** 0.5)
        )
    cells = 6 * (np.arange(len(results)) // CASE_COUNT) + 3 * ~deceptive + results
    return compute_intervals(
        compute_metrics(np.bincount(cells, minlength=6 * STUDY_COUNT).reshape(-1, 2, 3), 0.5)
    )


@pytest.mark.parametrize(("chart_count", "correlation"), [(3, 0), (5, 0), (3, 0.4)])
def test_simulation_throughput_against_numpy(benchmark_runner, chart_count, correlation):
    settings = SimulationConfig(
        resolve_protocol(UTAH_OPTIONS, 4),
        Design(chart_count),
        iteration_count=STUDY_COUNT,
        correlation=correlation or None,
    )
    actual_intervals = [metric[1:] for metric in run_simulation(settings).metrics.values()]
    assert np.array(actual_intervals) == pytest.approx(
        run_baseline_simulation(chart_count, correlation), abs=0.01
    )
    baseline_seconds = benchmark_runner.measure_wall_time(
        lambda: run_baseline_simulation(chart_count, correlation)
    )
    single_thread_seconds = benchmark_runner.measure_wall_time(
        lambda: run_simulation(settings, thread_count=1)
    )
    seconds = benchmark_runner.measure_wall_time(lambda: run_simulation(settings))
    benchmark_runner.record_metric(
        f"simulate, {chart_count} charts, correlation {correlation}, against plain NumPy",
        baseline_seconds / seconds,
        "x",
        minimum=3,
        detail=f"{STUDY_COUNT * CASE_COUNT / seconds / 1e6:.0f} million/s; one thread "
        f"{baseline_seconds / single_thread_seconds:.1f}x",
    )


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
@pytest.mark.parametrize("case_count", [100, 100_000])
def test_memory_for_100_million_examinations(benchmark_runner, case_count):
    options = (
        f"simulate --system utah --charts 5 --cases {case_count} --iterations {10**8 // case_count}"
    )
    script = f"import main; main.main({options.split()}); print(open('/proc/self/status').read())"
    stdout = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "100,000,000 examinations" in stdout
    peak_megabytes = int(stdout.split("VmHWM:")[1].split()[0]) / 1000
    benchmark_runner.record_metric(
        f"simulate 100 million, {case_count:,} a study: peak memory",
        peak_megabytes,
        "MB",
        maximum=300,
    )


@pytest.mark.parametrize(
    ("rule", "chart_count", "cutscore_name"),
    [
        ("tsr", 3, "deceptive"),
        ("tsr", 5, "deceptive"),
        ("tsr", 5, "subtotal"),
        ("ssr", 5, "deceptive"),
    ],
)
def test_cutscore_drag_latency(benchmark_runner, shell, rule, chart_count, cutscore_name):
    page = open_tab(shell.show_workspace("accuracy").tabs, "Explore")
    page.panel.form.rule.select_value(rule)
    page.panel.charts.select_value(Design(chart_count))
    process_until_painted()
    scores = iter(range(0, -30, -1))

    def drag_one_step():
        page.curves.dragged.emit(cutscore_name, next(scores))
        process_until_painted()

    timings = benchmark_runner.collect_timings(drag_one_step, 30)
    assert getattr(page.exploration.accuracy.protocol.cutscores, cutscore_name) == -29
    benchmark_runner.record_latency(
        f"drag the {cutscore_name} cutscore, {rule}, {chart_count} charts", timings, 33
    )


@pytest.mark.parametrize("rule", ["tsr", "federal", "ssr"])
def test_plan_search_time(benchmark_runner, rule):
    protocol_options, tolerances = (
        ProtocolOptions(system="utah", rule=rule),
        planner.Tolerances(0.05, 0.05),
    )
    seconds = benchmark_runner.measure_min_time(
        with_cleared_caches(
            lambda: planner.plan_cutscores(protocol_options, 4, Design(5), tolerances)
        ),
        3,
    )
    benchmark_runner.record_metric(
        f"plan over all {rule} cutscores, up to 5 charts", seconds, "s", maximum=1
    )


@pytest.mark.parametrize("rule", ["tsr", "federal"])
def test_plan_search_time_with_correlated_reference(benchmark_runner, rule):
    groups = {"deceptive": GroupParameters(-9, 9, 0.25), "truthful": GroupParameters(8, 10, 0.37)}
    local_reference = Reference(
        name="Invented", scale="utah", question_count=4, case_count=100, origin="", **groups
    )

    def measure_plan(reference):
        protocol_options = ProtocolOptions(system="utah", rule=rule, reference=reference)
        tolerances = planner.Tolerances(0.1, 0.1)
        return benchmark_runner.measure_min_time(
            with_cleared_caches(
                lambda: planner.plan_cutscores(protocol_options, 4, Design(5), tolerances)
            ),
            3,
        )

    correlated_seconds, independent_seconds = measure_plan(local_reference), measure_plan(None)
    benchmark_runner.record_metric(
        f"plan over all {rule} cutscores, a correlated reference",
        correlated_seconds,
        "s",
        maximum=0.5,
        detail=f"the published one: {independent_seconds:.2f} s",
    )


def test_table_reproduction_time(benchmark_runner):
    benchmark_runner.record_metric(
        "reproduce all six tables",
        benchmark_runner.measure_min_time(with_cleared_caches(reproduce_tables), 3),
        "s",
        maximum=1,
    )


@pytest.mark.parametrize(
    "command",
    [
        "simulate --system ess",
        "reproduce",
        "plan --system ess --charts 5 --false-positive 0.05 --false-negative 0.05",
        "bootstrap resources/examples/invented-confirmed-cases.csv --system ess",
    ],
)
def test_command_process_time(benchmark_runner, command):
    seconds = benchmark_runner.measure_process(
        sys.executable, "main.py", *command.split(), repeat_count=3
    )
    benchmark_runner.record_metric(
        f"cutscore {command.split()[0]}, whole process", seconds, "s", maximum=1
    )


@pytest.mark.parametrize("size", [200, 2000])
def test_bootstrap_time_against_scipy(benchmark_runner, tmp_path, size):
    rng, path = np.random.default_rng(1), tmp_path / "cases.csv"
    lines = ["Exam,Truth,R1,R2,R3,R4"]
    for index in range(2 * size):
        truth, mean = ("deceptive", -3) if index % 2 else ("truthful", 3)
        scores = np.rint(rng.normal(rng.normal(mean, 2.5), 3.5, 4)).astype(int)
        lines.append(",".join(map(str, [index, truth, *scores])))
    path.write_text("\n".join(lines))
    cases = read_confirmed_cases(path, "utah")

    def bootstrap_with_scipy():
        def compute_parameters(*questions, axis):
            total, variance = (
                sum(questions),
                sum(question_scores.var(axis) for question_scores in questions),
            )
            return total.mean(axis), total.std(axis), (total.var(axis) / variance - 1) / 3

        for group in cases.groups:
            stats.bootstrap(
                group.T, compute_parameters, n_resamples=2000, paired=True, method="percentile"
            )

    def bootstrap_with_cutscore():
        return [
            bootstrap_parameters(group, 4, "examinations", 2000, False, rng)
            for group in cases.groups
        ]

    total_seconds = benchmark_runner.measure_min_time(
        with_cleared_caches(lambda: run_bootstrap(cases, BootstrapConfig(UTAH_OPTIONS))), 3
    )
    read_seconds = benchmark_runner.measure_min_time(lambda: read_confirmed_cases(path, "utah"), 3)
    benchmark_runner.record_metric(
        f"bootstrap intervals, {size:,} cases a group, against SciPy",
        benchmark_runner.measure_min_time(bootstrap_with_scipy, 3)
        / benchmark_runner.measure_min_time(bootstrap_with_cutscore, 3),
        "x",
        minimum=2,
        detail=f"with folds and accuracy {1000 * total_seconds:.0f} ms; reading "
        f"{1000 * read_seconds:.0f} ms",
    )
