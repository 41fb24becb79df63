import datetime as dt
from copy import replace
from math import isnan
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats import inter_rater

from gui.reports.content.review.annual.tables import build_verdicts_table
from gui.reports.content.review.annual.text import (
    format_fleiss_kappa,
    format_omissions,
    iter_summary_paragraphs,
)
from scoring.archive.case_summary import CaseSummary, summarize_case
from scoring.archive.listing import Archive
from scoring.archive.search import CaseListing, CaseQuery
from scoring.cases.case import Conclusion, get_current_time
from scoring.cases.conclusions import resolve_primary_result, set_conclusion
from scoring.cases.finalization import finalize_case, set_ground_truth
from scoring.cases.policy import NO_POLICY
from scoring.cases.reviews import Checklist, ReviewStatement, SignOff
from scoring.common.errors import InputError
from scoring.review.unit_statistics import compute_overview
from tests.support.cases import (
    DECEPTIVE_SCORES,
    INCONCLUSIVE_SCORES,
    TRUTHFUL_SCORES,
    build_case,
    build_review,
    build_series,
)


def make_reviewed_case(charts, *rescorings, **details):
    case = build_case(charts, **details)
    reviews = [build_review(case, f"Reviewer {n}", scores) for n, scores in enumerate(rescorings)]
    return replace(case, reviews=tuple(reviews))


def with_verdict(case, verdict, signer="Supervisor", days=0, **changes):
    timestamp = get_current_time() + dt.timedelta(days)
    sign_off = SignOff(
        timestamp=timestamp, user_name=signer, checklist=Checklist(), verdict=verdict, reasons="Why"
    )
    return replace(case, reviews=(replace(case.reviews[0], sign_off=sign_off, **changes),))


def shift_scores(points):
    return ((DECEPTIVE_SCORES[0][0] + points, *DECEPTIVE_SCORES[0][1:]), *DECEPTIVE_SCORES[1:])


def build_overview(cases, *arguments):
    entries = [summarize_case(case, f"{number}.cutscore") for number, case in enumerate(cases)]
    return compute_overview(
        Archive(Path(), (*entries, CaseSummary("bad.cutscore", "damaged"))), *arguments
    )


def test_rate_and_bias_intervals_match_scipy():
    deltas = [0, 1, 3, -2, 2, 4]
    cases = [make_reviewed_case(DECEPTIVE_SCORES, shift_scores(delta)) for delta in deltas]
    cases += [
        make_reviewed_case(INCONCLUSIVE_SCORES, TRUTHFUL_SCORES),
        build_case(INCONCLUSIVE_SCORES),
        build_case(TRUTHFUL_SCORES),
    ]
    row = build_overview(cases).examiners[0]
    assert row.results == {"DI": 6, "INC": 2, "NDI": 1}
    assert row.inconclusive == pytest.approx((2 / 9, *stats.binomtest(2, 9).proportion_ci(), 9))
    assert row.concurrence == pytest.approx((6 / 7, *stats.binomtest(6, 7).proportion_ci(), 7))
    differences = [-delta for delta in deltas] + [-12]
    interval = stats.ttest_1samp(differences, 0).confidence_interval()
    assert row.bias == pytest.approx((np.mean(differences), *interval, 7))


def test_small_sample_gives_wide_intervals_and_flags_no_examiner():
    varied_cases = [
        make_reviewed_case(DECEPTIVE_SCORES, shift_scores(delta)) for delta in (-3, -1, 0, 1, 3)
    ]
    identical_cases = [
        make_reviewed_case(DECEPTIVE_SCORES, shift_scores(2), examiner="New") for _ in range(2)
    ]
    result = build_overview(
        [
            *varied_cases,
            *identical_cases,
            make_reviewed_case(DECEPTIVE_SCORES, TRUTHFUL_SCORES, examiner="Once"),
        ]
    )
    _, two_review_row, one_review_row = result.examiners
    assert two_review_row.bias.low < -2 < 0 < two_review_row.bias.high
    assert isnan(one_review_row.bias.low)
    assert one_review_row.concurrence[:3] == pytest.approx((0, 0, 0.975))
    assert {cell for row in build_verdicts_table(result).rows for cell in row[-2:]} == {
        "too few reviews"
    }


def test_concurrence_counts_series_with_several_reviews_once():
    unit = build_overview(
        [
            make_reviewed_case(
                DECEPTIVE_SCORES,
                DECEPTIVE_SCORES,
                INCONCLUSIVE_SCORES,
                TRUTHFUL_SCORES,
                DECEPTIVE_SCORES,
            )
        ]
    ).unit
    assert (unit.concurrence.value, unit.concurrence.series_count) == (0.5, 1)
    assert unit.agreement_counts == {"same": 2, "inconclusive": 1, "opposite": 1}


def test_fleiss_kappa_of_results_equals_statsmodels():
    charts = [DECEPTIVE_SCORES, INCONCLUSIVE_SCORES, TRUTHFUL_SCORES]
    ratings = np.array([[0, 0, 0], [0, 0, 1], [2, 2, 2], [1, 2, 2], [1, 1, 0]])
    result = build_overview(
        [
            *(make_reviewed_case(*(charts[n] for n in row)) for row in ratings),
            make_reviewed_case(*charts[:2]),
        ]
    )
    expected = inter_rater.fleiss_kappa(inter_rater.aggregate_raters(ratings)[0])
    assert (result.panel_count, result.fleiss_kappa) == (5, pytest.approx(expected))
    assert "undefined" in format_fleiss_kappa(build_overview([build_case()]))


def test_overview_groups_by_examiner_and_period_and_sorts_queue():
    reviewed_case = make_reviewed_case(
        DECEPTIVE_SCORES, DECEPTIVE_SCORES, date=dt.date(2026, 3, 31)
    )
    cases = [
        build_case(number="later", date=dt.date(2026, 4, 1), examiner="invented  examiner"),
        build_case(number="undated", date=None, examiner=""),
        with_verdict(reviewed_case, "supported"),
        make_reviewed_case(
            DECEPTIVE_SCORES, DECEPTIVE_SCORES, number="oldest", date=dt.date(2026, 1, 1)
        ),
        build_case(((None,) * 4,) * 3, number="unscored"),
    ]
    result = build_overview(cases)
    assert [entry.number for entry in result.queue] == ["oldest", "later", "undated"]
    assert [(row.examiner, row.period, row.case_count) for row in result.examiner_periods] == [
        ("No examiner named", "No date", 1),
        ("Invented Examiner", "2026 Q1", 2),
        ("Invented Examiner", "2026 Q2", 1),
    ]
    assert "1 unreadable file" in format_omissions(result)
    monthly_result = build_overview(cases, "month", dt.date(2026, 3, 31), dt.date(2026, 4, 1))
    assert [row.period for row in monthly_result.periods] == ["2026-03", "2026-04"]
    with pytest.raises(InputError, match="after the last"):
        build_overview(cases, "year", dt.date(2027, 1, 1), dt.date(2026, 1, 1))


def test_no_opinion_is_not_counted_as_computed_result():
    case = build_case(TRUTHFUL_SCORES)
    withheld = set_conclusion(case, Conclusion("no opinion", "Unwell"), case.series[0])
    retested = replace(
        build_case(INCONCLUSIVE_SCORES),
        series=(build_series(INCONCLUSIVE_SCORES), build_series(TRUTHFUL_SCORES)),
    )
    cases = [withheld, retested, build_case(TRUTHFUL_SCORES)]
    assert [summarize_case(case, "").reported_outcome for case in cases] == [
        resolve_primary_result(case).outcome for case in cases
    ]
    result = build_overview(cases)
    assert result.volumes_by_purpose["single issue"].total.results == {
        "NO": 1,
        "mixed": 1,
        "NDI": 1,
    }
    assert (result.unit.results, result.no_opinion_counts) == (
        {"NO": 1, "INC": 1, "NDI": 2},
        {"no opinion": 1},
    )


def test_overview_separates_screening_and_counts_admissions():
    multiple_issue_case = replace(
        build_case(kind="post-conviction"), series=(build_series(issue="multiple"),)
    )
    cases = [
        multiple_issue_case,
        build_case(TRUTHFUL_SCORES, kind="pre-employment"),
        build_case(kind="criminal", admissions="Took the invented ring."),
        build_case(kind="post-conviction"),
    ]
    result = build_overview(cases)
    kinds = {
        purpose: [volume.name for volume in volumes.by_kind]
        for purpose, volumes in result.volumes_by_purpose.items()
    }
    assert kinds == {
        "single issue": ["criminal", "post-conviction"],
        "screening": ["post-conviction", "pre-employment"],
    }
    assert next(iter_summary_paragraphs(result)) == (
        "Of 2 single-issue examinations, 2 indicated deception. An admission is on record in 1."
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, False) for text in ("", "None.", "n/a", "The examinee made no admissions.")),
        *(
            (text, False)
            for text in ("He did not admit it.", "She admitted nothing. No admission.")
        ),
        *((text, True) for text in ("Took $40.", "No admission at first; later he confessed.")),
    ],
)
def test_summary_does_not_count_negated_admission(text, expected):
    assert summarize_case(build_case(admissions=text), "").has_admission == expected


def test_overview_merges_examiner_name_with_initial():
    names = ["Julia Ortiz", "J. Ortiz", "ORTIZ, Julia", "Bob Hale", "Robert Hale"]
    cases = [build_case(examiner=name) for name in names]
    assert [row.case_count for row in build_overview(cases).examiners] == [1, 3, 1]
    merged = build_overview(
        cases, "year", None, None, NO_POLICY.with_alias("Bob Hale", "Robert Hale")
    )
    assert [(row.examiner, row.case_count) for row in merged.examiners] == [
        ("Julia Ortiz", 3),
        ("Robert Hale", 2),
    ]
    assert merged.spellings == {"Bob Hale": "Robert Hale", "J. Ortiz": "Julia Ortiz"}


def test_overview_counts_only_valid_independent_verdicts():
    def make_decided_case(verdict, **changes):
        return with_verdict(
            make_reviewed_case(DECEPTIVE_SCORES, TRUTHFUL_SCORES, examiner="Robert Hale"),
            verdict,
            **changes,
        )

    cases = [
        make_decided_case("supported", days=2),
        make_decided_case("not supported", days=5),
        make_decided_case("supported", signer="Bob Hale"),
        make_decided_case("cannot be reviewed"),
        make_decided_case(
            "not supported",
            void_statement=ReviewStatement(
                timestamp=get_current_time(), user_name="Chief", text="Wrong charts"
            ),
        ),
    ]
    result = build_overview(
        cases, "year", None, None, NO_POLICY.with_alias("Bob Hale", "Robert Hale")
    )
    row, [reviewer] = result.examiners[0], result.reviewers
    assert row.verdicts == reviewer.verdicts == {"supported": 1, "not supported": 1}
    assert (row.decided_count, row.unanswered_count, row.unreviewable_count, row.voided_count) == (
        2,
        1,
        1,
        1,
    )
    assert (row.concurrence.series_count, reviewer.turnaround) == (3, (2, 3.5, 5, 5))


def test_overview_reports_turnaround_and_ground_truth():
    cases = []
    for days, charts in enumerate(
        [DECEPTIVE_SCORES] * 7 + [TRUTHFUL_SCORES] * 2 + [INCONCLUSIVE_SCORES], 1
    ):
        case = finalize_case(
            build_case(charts, date=get_current_time().date() - dt.timedelta(days)), "E"
        )
        cases.append(set_ground_truth(case, case.series[0], "deceptive", "Video", "E"))
    result = build_overview(cases)
    assert result.final_turnaround == (10, 5.5, 9, 10)
    truth_text = list(iter_summary_paragraphs(result))[-1]
    assert "right in 7, wrong in 2 and undecided in 1" in truth_text
    assert "not the unit's accuracy" in truth_text


def test_listing_examiner_filter_matches_name_variants():
    names = ["Robert Hale", "R. Hale", "Bob Hale", "Amy Lin"]
    entries = tuple(summarize_case(build_case(examiner=name), name) for name in names)
    listing = CaseListing(Archive(Path(), entries), NO_POLICY.with_alias("Bob Hale", "Robert Hale"))
    assert listing.list_examiners() == ["Amy Lin", "Robert Hale"]
    assert listing.find_rows(CaseQuery(examiner="hale, bob")) == [0, 1, 2]
