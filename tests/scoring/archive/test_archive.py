import datetime as dt
import os
import shutil
import stat
import time
from copy import replace
from pathlib import Path

import pytest

from scoring.archive import listing as archive
from scoring.archive.listing import read_archive
from scoring.archive.log import build_examination_log
from scoring.archive.search import COLUMNS, CaseListing, CaseQuery
from scoring.cases.case import Conclusion
from scoring.cases.finalization import finalize_case
from scoring.common.errors import InputError
from scoring.common.progress import CanceledError
from scoring.review.unit_statistics import compute_overview
from scoring.store.case_file import read_case, read_case_metadata, write_case
from scoring.store.serialization import encode_case
from scoring.store.user_data import index
from tests.support.cases import TRUTHFUL_SCORES, build_case, build_series, write_archive


@pytest.fixture
def directory(tmp_path):
    return write_archive(tmp_path)


@pytest.fixture
def read_file_names(monkeypatch):
    """The names of the files that are read, with the minimum file age for indexing disabled."""
    names = []
    monkeypatch.setattr(index, "MIN_STABLE_AGE_NS", -1)
    monkeypatch.setattr(
        archive,
        "read_case_metadata",
        lambda path, **kwargs: names.append(Path(path).name) or read_case_metadata(path, **kwargs),
    )
    return names


def test_archive_lists_damaged_file_and_intact_cases(directory):
    result = read_archive(directory)
    assert sorted(entry.number for entry in result.cases) == ["10", "11", "9"]
    assert [entry.problem[:22] for entry in result.damaged] == ["cut.cutscore is damage"]


def test_altered_final_case_is_listed_as_damaged(directory):
    path = directory / "nine.cutscore"
    path.write_bytes(path.read_bytes().replace(b"[-1, 0, -2, 1]", b"[3, 3, 3, 3]"))
    (entry,) = [entry for entry in read_archive(directory).entries if entry.path == path]
    assert (entry.is_final, entry.results, entry.status) == (False, "", "Damaged")


@pytest.mark.skipif(os.name == "nt", reason="needs links and pipes")
def test_archive_handles_pipes_links_and_invalid_file_names(directory, read_file_names):
    os.mkfifo(directory / "pipe.cutscore")
    (directory / "loop").symlink_to(directory)
    (directory / "broken.cutscore").symlink_to("nowhere")
    (directory / "._nine.cutscore").write_bytes(b"\0")
    write_case(directory / "\udcff.cutscore", build_case())
    for _ in range(2):
        result = read_archive(directory)
        assert (len(result.cases), len(result.damaged)) == (4, 3)
    assert CaseListing(result).rows[-1][-1] == "?.cutscore"


def test_archive_rereads_only_changed_files(directory, read_file_names):
    first_archive = read_archive(directory)
    read_file_names.clear()
    assert read_archive(directory) == first_archive
    assert read_file_names == ["cut.cutscore"]
    write_case(directory / "ten.cutscore", build_case(number="12"))
    (directory / "nine.cutscore").unlink()
    assert sorted(entry.number for entry in read_archive(directory).cases) == ["11", "12"]


def test_index_detects_change_with_same_size_and_mtime(directory, read_file_names):
    read_archive(directory)
    path = directory / "ten.cutscore"
    original_stat = path.stat()
    # Elapsed time is the condition: the file system's clock must advance before the write.
    time.sleep(0.02)
    path.write_bytes(encode_case(read_case(path).with_details(number="77")))
    assert path.stat().st_size == original_stat.st_size
    os.utime(path, ns=(original_stat.st_atime_ns, original_stat.st_mtime_ns))
    assert "77" in [entry.number for entry in read_archive(directory).cases]


def test_index_omits_recently_written_file(directory):
    read_archive(directory)
    assert index.read_index(directory, dict) == {}


def test_index_is_private_external_and_rebuilt_if_lost(directory, read_file_names, user_directory):
    original_paths = set(directory.rglob("*"))
    first_archive = read_archive(directory)
    assert set(directory.rglob("*")) == original_paths
    (file,) = (user_directory / "indexes").iterdir()
    assert os.name == "nt" or stat.S_IMODE(file.stat().st_mode) == 0o600
    file.write_bytes(file.read_bytes().replace(b"Invented", b"Imvented"))
    assert read_archive(directory) == first_archive
    file.unlink()
    assert read_archive(directory) == first_archive


def test_archive_counts_copy_once_and_reused_draft_separately(directory):
    draft = read_case(directory / "ten.cutscore")
    write_case(directory / "later.cutscore", finalize_case(draft, "Ann"))
    write_case(directory / "next.cutscore", draft.with_details(number="12"))
    shutil.copy(directory / "nine.cutscore", directory / "nine (2).cutscore")
    result = read_archive(directory)
    assert sorted(entry.path.stem for entry in result.cases) == ["eleven", "later", "next", "nine"]
    assert len(result.copies) == 2


def test_listing_can_be_canceled(directory):
    def cancel_after_start(proportion):
        if proportion:
            raise CanceledError

    with pytest.raises(CanceledError):
        read_archive(directory, cancel_after_start)


def test_archive_rejects_missing_or_oversized_directory(directory, monkeypatch):
    with pytest.raises(InputError, match="gone cannot be read"):
        read_archive(directory / "gone")
    monkeypatch.setattr(archive, "MAX_CASE_COUNT", 2)
    with pytest.raises(InputError, match="over 2 cases"):
        read_archive(directory)


def find_case_numbers(directory, query, column="Case", descending=False):
    listing = CaseListing(read_archive(directory))
    rows = listing.find_rows(query, COLUMNS.index(column), descending)
    return [listing.entries[row].number or "damaged" for row in rows]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (CaseQuery(), ["damaged", "9", "10", "11"]),
        (CaseQuery("DVORAK inv"), ["10"]),
        (CaseQuery("theft"), ["9"]),
        (CaseQuery("nobody"), []),
        (CaseQuery(start_date=dt.date(2027, 1, 2)), ["damaged", "9", "10"]),
        (CaseQuery(end_date=dt.date(2027, 1, 2)), ["damaged", "9", "11"]),
        (CaseQuery(examiner=" invented  EXAMINER"), ["damaged", "9", "11"]),
        (CaseQuery(result="DI"), ["damaged", "9"]),
        (CaseQuery(result="NDI"), ["damaged", "10", "11"]),
        (CaseQuery(review="awaiting verdict"), ["damaged", "9"]),
    ],
)
def test_listing_query_returns_matching_cases(directory, query, expected):
    assert find_case_numbers(directory, query) == expected


def test_listing_sorts_by_date_and_result(directory):
    assert find_case_numbers(directory, CaseQuery(), "Date", descending=True) == [
        "damaged",
        "10",
        "9",
        "11",
    ]
    assert find_case_numbers(directory, CaseQuery(), "Result") == ["damaged", "9", "11", "10"]


def test_date_filter_excludes_undated_case(directory):
    case = build_case(number="12")
    write_case(directory / "undated.cutscore", case.with_details(date=None))
    assert "12" in find_case_numbers(directory, CaseQuery())
    assert "12" not in find_case_numbers(directory, CaseQuery(end_date=dt.date.max))


def build_listing(directory, *cases):
    for number, case in enumerate(cases):
        write_case(directory / f"{number}.cutscore", case)
    return CaseListing(read_archive(directory))


def test_listing_shows_deciding_score(tmp_path):
    screening = build_series(((-2, 2, 1, 1), (-2, 1, 2, 1), (-1, 1, 1, 1)), "Two", issue="multiple")
    case = replace(build_case(), series=(build_series(), screening))
    assert screening.compute_result().grand_total == 6
    assert build_listing(tmp_path, case).entries[0].results == "DI -10; SR -5 on R1"


def test_no_opinion_overrides_result_in_listing_log_and_overview(tmp_path):
    case = build_case(TRUTHFUL_SCORES)
    withheld = replace(case.series[0], conclusion=Conclusion("no opinion", "Movement"))
    listing = build_listing(tmp_path, case.with_series(withheld))
    assert listing.entries[0].results == "No opinion (computed: NDI +12)"
    assert [listing.find_rows(CaseQuery(result=outcome)) for outcome in ("NO", "NDI")] == [[0], []]
    log = build_examination_log(listing.archive, listing.entries, include_names=False)
    row = dict(zip(log.header, log.rows[0], strict=True))
    assert (row["result"], row["computed_result"]) == ("NO", "NDI")
    assert compute_overview(listing.archive).unit.results == {"NO": 1}


def test_listing_flags_case_number_shared_by_two_examinees(tmp_path):
    people = [("7", "Ann"), ("7 ", "Ben"), ("8", "Cy"), ("8", " CY"), ("", "Di"), ("", "Ed")]
    listing = build_listing(tmp_path, *(build_case(number=n, examinee=name) for n, name in people))
    assert ["shared number" in row[1] for row in listing.rows] == [True] * 2 + [False] * 4


@pytest.mark.parametrize(
    "search_text",
    ["sheriff", "a-77", "3/4/1950", "march 1950", "post-conviction", "zanzibar", "doubtful"],
)
def test_search_covers_details_notes_and_conclusion(tmp_path, search_text):
    case = build_case(
        requester="The Sheriff",
        identifier="A-77",
        birth_date=dt.date(1950, 3, 4),
        kind="post-conviction",
        private_notes="Zanzibar",
    )
    case = replace(case, conclusion=Conclusion("other", "Doubtful"))
    assert build_listing(tmp_path, build_case(), case).find_rows(CaseQuery(search_text)) == [1]
