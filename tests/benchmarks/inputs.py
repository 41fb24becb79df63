"""Synthetic cases for the benchmarks."""

import datetime as dt
import random
from copy import replace

from scoring.cases.finalization import finalize_case
from scoring.series.sheet import create_blank_sheet
from scoring.store.serialization import encode_case
from tests.support.cases import LABELS, build_case, build_review

CASE_COUNT = 10_000


def create_synthetic_case(index, rng):
    """Create a case scored per sensor. Nine in ten are final, and one in four is reviewed."""
    sheet = create_blank_sheet(LABELS)
    sheet = sheet.with_cells(
        {
            cell_index: rng.choice(sheet.get_allowed_scores("ess", cell_index.row))
            for cell_index, _ in sheet.iter_cells()
        }
    )
    case = build_case(
        number=f"2027-{index}",
        date=dt.date(2024, 1, 1) + dt.timedelta(rng.randrange(1000)),
        examinee=f"Invented Examinee {rng.randrange(10**6)}",
        examiner=f"Invented Examiner {index % 12}",
    )
    case = case.with_series(replace(case.series[0], sheet=sheet)).append_history(
        "Ann", *["A change."] * 6
    )
    if index % 4 == 0:
        case = replace(case, reviews=(build_review(case),))
    return finalize_case(case, "Ann") if index % 10 else case


def write_archive(directory, case_count):
    rng = random.Random(1)
    directory.mkdir(exist_ok=True)
    for index in range(case_count):
        (directory / f"{index}.cutscore").write_bytes(
            encode_case(create_synthetic_case(index, rng))
        )
    return directory
