import itertools
import random

from gui.reports.content.review import tables
from gui.widgets.comparison_view import ComparisonView
from scoring.cases.case import Case, Series
from scoring.review.agreement import compute_weighted_kappa
from scoring.review.alignment import Scorer
from scoring.review.comparison import compare_scorings
from scoring.review.workflow import add_in_place_review, create_revision
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.result import score_sheet
from scoring.series.scales import list_sensors
from scoring.series.sheet import create_blank_sheet
from scoring.store.user_data.review_drafts import ReviewDraft
from tests.benchmarks.painting import process_until_painted
from tests.support.cases import LABELS

PROTOCOL = resolve_protocol(ProtocolOptions(system="utah"), 4)
DEFAULT_SHEET = create_blank_sheet(LABELS)
LARGEST_SHEET = create_blank_sheet(
    LABELS, chart_count=5, sensors=list_sensors(has_two_pneumos=True, has_vasomotor=True)
)


def fill_randomly(sheet, rng, low=-3, high=3):
    return sheet.with_cells(
        {cell_index: rng.randint(low, high) for cell_index, _ in sheet.iter_cells()}
    )


def add_review(case, sheet):
    draft = ReviewDraft(kind="internal", reviewer="Reviewer", protocol=PROTOCOL, sheet=sheet)
    return add_in_place_review(
        case, "internal", create_revision(case, case.series[0]), draft.to_rescoring()
    )


def test_worst_case_comparison_time(benchmark_runner):
    rng = random.Random(1)
    sheets = [fill_randomly(LARGEST_SHEET, rng, -3, -1), fill_randomly(LARGEST_SHEET, rng, 1, 3)]

    def build_comparison():
        comparison = compare_scorings(
            [Scorer("Scorer", score_sheet(sheet, PROTOCOL)) for sheet in sheets]
        )
        return tables.list_decisive_differences(comparison), tables.build_agreement_table(
            comparison
        )

    seconds = benchmark_runner.measure_min_time(build_comparison, 20)
    benchmark_runner.record_metric(
        "Comparison, 100 cells that all differ", 1000 * seconds, "ms", maximum=16
    )


def test_review_selection_latency(benchmark_runner, shell):
    rng = random.Random(1)
    case = Case(series=(Series(protocol=PROTOCOL, sheet=fill_randomly(DEFAULT_SHEET, rng)),))
    shell.document.load(
        add_review(
            add_review(case, fill_randomly(DEFAULT_SHEET, rng)), fill_randomly(DEFAULT_SHEET, rng)
        )
    )
    page = shell.show_workspace("review").reviews_page
    reviews = itertools.cycle(shell.document.case.reviews)

    def select_next_review():
        page.review_combo.select_value(next(reviews).id)
        process_until_painted()

    process_until_painted()
    page.findChild(ComparisonView).detail_tabs.setCurrentIndex(1)
    process_until_painted()
    benchmark_runner.record_latency(
        "Choosing a review, with its plots in view",
        benchmark_runner.collect_timings(select_next_review, 40),
        33,
    )


def test_weighted_kappa_against_scikit_learn(benchmark_runner):
    from sklearn.metrics import cohen_kappa_score

    rng = random.Random(1)
    first_scores, second_scores = ([rng.randint(-3, 3) for _ in range(100)] for _ in range(2))
    seconds = benchmark_runner.measure_min_time(
        lambda: compute_weighted_kappa(first_scores, second_scores), 50
    )
    baseline_seconds = benchmark_runner.measure_min_time(
        lambda: cohen_kappa_score(first_scores, second_scores, weights="quadratic"), 50
    )
    benchmark_runner.record_metric(
        "Weighted kappa, against scikit-learn", baseline_seconds / seconds, "x", minimum=2
    )
