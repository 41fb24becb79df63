"""Synthetic cases for the tests of case files, the archive and the Cases workspace."""

import datetime as dt
from copy import replace

from scoring.cases.case import Case, CaseDetails, Series, get_current_time
from scoring.cases.finalization import finalize_case
from scoring.cases.reviews import Rescoring, Review, ScoringRevision
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.sheet import Sheet
from scoring.store.case_file import write_case

LABELS = ("R1", "R2", "R3", "R4")
DECEPTIVE_SCORES = ((-1, 0, -2, 1), (-2, -1, 0, 0), (-2, -1, -2, 0))
"""Chart scores with subtotals -5, -2, -4, +1 and total -10, which give DI."""
TRUTHFUL_SCORES = ((1, 2, 0, 1), (2, 1, 1, 0), (0, 1, 2, 1))
INCONCLUSIVE_SCORES = ((0, 0, 0, 1), (0, 0, 0, 0), (0, -1, 0, 0))


def build_sheet(charts):
    return Sheet(level="question", labels=LABELS, scores=tuple((row,) for row in charts))


def build_series(charts=DECEPTIVE_SCORES, name="Series 1", **protocol_options):
    protocol = resolve_protocol(ProtocolOptions(**{"system": "ess", **protocol_options}), 4)
    return Series(name=name, protocol=protocol, sheet=build_sheet(charts), has_begun=True)


def build_case(charts=DECEPTIVE_SCORES, **details):
    default_details = {
        "number": "2027-014",
        "date": dt.date(2027, 1, 2),
        "examinee": "Invented Examinee",
        "examiner": "Invented Examiner",
    }
    return Case(details=CaseDetails(**default_details | details), series=(build_series(charts),))


def rescore_case(case, charts):
    return case.with_series(
        case.series[0].with_revision("Invented Examiner", sheet=build_sheet(charts))
    )


def build_review(case, name="Invented Reviewer", charts=DECEPTIVE_SCORES):
    series = case.series[0]
    return Review(
        kind="internal",
        revision=ScoringRevision(
            series_id=series.id,
            amendment_count=len(case.amendments),
            protocol=series.protocol,
            sheet=series.sheet,
        ),
        rescoring=Rescoring(
            id=name,
            reviewer=name,
            locked_at=get_current_time(),
            protocol=series.protocol,
            sheet=build_sheet(charts),
        ),
    )


def write_archive(directory):
    """Write cases 9 (final, DI, reviewed), 10 (NDI) and 11 (INC and NDI), and one damaged file."""
    case_9 = finalize_case(build_case(number="9", purpose="Theft"), "Invented Examiner")
    write_case(directory / "nine.cutscore", replace(case_9, reviews=(build_review(case_9),)))
    case_10 = build_case(
        TRUTHFUL_SCORES,
        number="10",
        date=dt.date(2027, 2, 1),
        examinee="Invented Dvořák",
        examiner="=Invented Other",
    )
    write_case(directory / "ten.cutscore", case_10)
    case_11 = build_case(INCONCLUSIVE_SCORES, number="11", date=dt.date(2026, 12, 31))
    case_11 = replace(case_11, series=(*case_11.series, build_series(TRUTHFUL_SCORES, "Series 2")))
    (directory / "2026").mkdir()
    write_case(directory / "2026" / "eleven.CUTSCORE", case_11)
    (directory / "cut.cutscore").write_bytes((directory / "ten.cutscore").read_bytes()[:500])
    (directory / "notes.txt").write_text("Not a case.")
    return directory
