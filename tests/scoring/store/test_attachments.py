import gc
import json
import random
import zipfile
from copy import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoring.archive.listing import read_archive
from scoring.cases.finalization import amend_case, finalize_case
from scoring.common.errors import InputError
from scoring.review.workflow import create_blind_copy
from scoring.store import attachments, get_recovery_directory
from scoring.store.attachments import create_attachment, extract_attachments, read_attachment
from scoring.store.blind_copies import is_review_file, read_blind_copy, write_blind_copy
from scoring.store.case_file import is_case_file, read_case, read_case_metadata, write_case
from scoring.store.saving import save_case, update_case
from scoring.store.user_data.recovery import RecoveryFile, iter_abandoned_files
from tests.support.cases import TRUTHFUL_SCORES, build_case, build_review, rescore_case

CHART_DATA = random.Random(1).randbytes(3000)


@pytest.fixture(autouse=True)
def _empty_content_cache():
    """Clear the attachment cache, so that no test depends on contents loaded by an earlier one."""
    attachments._contents.clear()


def with_chart(case, data=CHART_DATA, name="chart 1.txt"):
    return replace(case, attachments=(*case.attachments, create_attachment(name, data, "chart")))


def read_attachment_contents(path):
    attachments._contents.clear()
    return [read_attachment(attachment) for attachment in read_case(path).all_attachments]


@pytest.fixture
def path(tmp_path):
    save_case(path := tmp_path / "a.cutscore", with_chart(build_case()), None, "Ann")
    attachments._contents.clear()
    return path


def test_case_file_is_zip_only_with_attachments(path):
    with zipfile.ZipFile(path) as archive:
        (attachment_json,) = json.loads(archive.read("case.json"))["case"]["attachments"]
        assert archive.read(f"attachments/{attachment_json['sha256']}") == CHART_DATA
    renamed = path.rename(path.with_suffix(".bak"))
    assert is_case_file(renamed)
    update_case(renamed, lambda case: replace(case, attachments=()), "Ann")
    assert json.loads(renamed.read_bytes())["case"]["attachments"] == []


def test_attachment_content_is_freed_with_last_case_reference(path):
    case = read_case(path)
    attachment_copy = replace(case.attachments[0])
    del case
    gc.collect()
    with pytest.raises(InputError, match="has not been read"):
        read_attachment(attachment_copy)


def test_save_as_keeps_attachments_after_source_is_deleted(path):
    case = read_case(path)
    path.unlink()
    gc.collect()
    save_case(new_path := path.with_name("b.cutscore"), case, case, "Ann", save_as=True)
    assert read_attachment_contents(new_path) == [CHART_DATA]


def test_merge_keeps_attachments_of_both_sides(path):
    base = read_case(path)
    update_case(path, lambda case: with_chart(case, b"theirs"), "Ben")
    gc.collect()
    merged = save_case(path, replace(base, reviews=(build_review(base),)), base, "Ann").case
    gc.collect()
    update_case(
        path, lambda case: replace(case, reviews=(*case.reviews, build_review(case, "C"))), "C"
    )
    assert save_case(path, with_chart(merged, b"mine"), merged, "Ann").was_merged
    assert read_attachment_contents(path) == [CHART_DATA, b"theirs", b"mine"]


def test_earlier_version_keeps_attachment_removed_by_amendment(path):
    update_case(path, lambda case: finalize_case(case, "Ann"), "Ann")
    update_case(path, lambda case: replace(amend_case(case, "Ann", "Wrong"), attachments=()), "Ann")
    assert read_attachment_contents(path) == [CHART_DATA]


def test_recovery_file_writes_attachments_once_and_restores_them():
    file, case = RecoveryFile(), with_chart(build_case())
    file.write(case, None, None)
    (attachment_path,) = get_recovery_directory().glob("*.attachment")
    inode = attachment_path.stat().st_ino
    file.write(rescore_case(case, TRUTHFUL_SCORES), None, None)
    assert attachment_path.stat().st_ino == inode
    file.release()
    attachments._contents.clear()
    (abandoned_file,) = iter_abandoned_files()
    assert [
        read_attachment(attachment) for attachment in abandoned_file.read().case.attachments
    ] == [CHART_DATA]
    abandoned_file.discard()
    abandoned_file.write(case, None, None)
    assert not list(get_recovery_directory().iterdir())


def test_blind_copy_round_trips_attachments(tmp_path):
    case = build_case()
    copy = replace(
        create_blind_copy(case, case.series[0]),
        attachments=(create_attachment("1", CHART_DATA, "chart"),),
    )
    write_blind_copy(path := tmp_path / "copy", copy)
    attachments._contents.clear()
    assert is_review_file(path)
    assert [read_attachment(attachment) for attachment in read_blind_copy(path).attachments] == [
        CHART_DATA
    ]
    with pytest.raises(InputError, match="not a case"):
        read_case(path)


def test_damaged_attachment_fails_read_case_but_not_listing(path):
    path.write_bytes(path.read_bytes().replace(CHART_DATA[:20], bytes(20)))
    with pytest.raises(InputError, match=r"damaged: its attachment chart 1\.txt"):
        read_case(path)
    assert len(read_archive(path.parent).cases) == 1


def test_corrupted_zip_raises_input_error_or_reads_same_case(tmp_path):
    write_case(path := tmp_path / "a.cutscore", case := with_chart(build_case(), b"A chart"))
    original_bytes = path.read_bytes()
    for offset in (*range(60), *range(len(original_bytes) - 320, len(original_bytes))):
        flipped = (
            original_bytes[:offset]
            + bytes([original_bytes[offset] ^ 0x81])
            + original_bytes[offset + 1 :]
        )
        for data in (flipped, original_bytes[:offset]):
            path.write_bytes(data)
            try:
                actual = read_case(path)
            except InputError:
                continue
            assert (actual, read_attachment(actual.attachments[0])) == (case, b"A chart")


@pytest.mark.parametrize("member", ["case.json", "attachments/"])
@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_oversized_zip_member_is_not_decompressed(path, member, method, monkeypatch):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            is_oversized = name.startswith(member)
            archive.writestr(
                name, data + b" " * 6_000_000 * is_oversized, method if is_oversized else None
            )
    read_sizes, original_read = [], zipfile.ZipExtFile.read
    monkeypatch.setattr(
        zipfile.ZipExtFile, "read", lambda f, n: read_sizes.append(n) or original_read(f, n)
    )
    with pytest.raises(InputError, match="damaged"):
        read_case(path)
    assert sum(read_sizes) < 10_000


def test_extracted_json_reports_missing_attachment(path):
    with zipfile.ZipFile(path) as archive:
        data = archive.read("case.json")
    path.write_bytes(data)
    with pytest.raises(InputError, match=r"chart 1\.txt is missing"):
        read_case(path)


def test_save_over_attachment_limit_fails_and_keeps_file(path):
    case = read_case(path)
    excess_attachments = tuple(
        create_attachment(str(number), b"%d" % number) for number in range(201)
    )
    with pytest.raises(InputError, match="at most 200 attachments"):
        save_case(path, replace(case, attachments=excess_attachments), case, "Ann")
    assert read_case_metadata(path) == case


@given(st.lists(st.text("aA./\\: \0é") | st.sampled_from(["CON", "..", "é" * 300]), max_size=4))
def test_extract_writes_unique_files_inside_directory(tmp_path_factory, names):
    directory = tmp_path_factory.mktemp("out")
    paths = extract_attachments(
        [create_attachment(name, b"%d" % n) for n, name in enumerate(names)], directory
    )
    assert [path.read_bytes() for path in paths] == [b"%d" % n for n in range(len(names))]
    assert len({path.name.casefold() for path in directory.iterdir()}) == len(names)
