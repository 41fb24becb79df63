"""Verification of the attachments of a case that has several files."""

import shutil
from copy import replace
from pathlib import Path

import pytest

from scoring.archive import listing
from scoring.archive.conflict_resolution import keep_copy, read_case_copy
from scoring.archive.listing import read_archive
from scoring.cases.finalization import set_ground_truth
from scoring.common.errors import InputError
from scoring.store.attachments import create_attachment
from scoring.store.case_file import read_case, write_case
from scoring.store.saving import update_case
from scoring.store.user_data import index
from tests.support.case_copies import (
    build_case_with_attachment,
    damage_attachment,
    finalize_file,
    write_conflict,
    write_two_copies,
)
from tests.support.cases import build_case
from tests.support.encryption import protect_test_directory


@pytest.fixture
def verified_names(monkeypatch):
    names = []
    monkeypatch.setattr(index, "MIN_STABLE_AGE_NS", -1)
    monkeypatch.setattr(
        listing, "read_case", lambda path: names.append(path.name) or read_case(path)
    )
    return names


def get_names(entries):
    return [Path(entry.file).name for entry in entries]


@pytest.mark.parametrize("damaged_index", [0, 1])
@pytest.mark.parametrize("relation", ["identical", "earlier", "conflict"])
def test_read_archive_with_damaged_copy_counts_intact_copy(tmp_path, relation, damaged_index):
    write_copies = write_conflict if relation == "conflict" else write_two_copies
    paths = write_copies(tmp_path, build_case_with_attachment())
    if relation == "earlier":
        finalize_file(paths[1])
    damaged, intact = paths[damaged_index], paths[1 - damaged_index]
    damage_attachment(damaged)
    archive = read_archive(tmp_path)
    assert (get_names(archive.cases), archive.notices) == ([intact.name], [])
    (problem,) = archive.problems
    assert problem.startswith(f"{damaged.name} is damaged: its attachment consent.txt")
    is_diverged = relation == "conflict" or (relation, damaged_index) == ("earlier", 1)
    assert (f"has changes that the intact copy, {intact.name}, lacks" in problem) == is_diverged


def test_read_archive_with_every_copy_damaged_counts_none(tmp_path):
    for path in write_two_copies(tmp_path, build_case_with_attachment()):
        damage_attachment(path)
    archive = read_archive(tmp_path)
    assert (archive.cases, len(archive.problems)) == ((), 2)


def test_read_archive_with_damaged_third_copy_reports_conflict(tmp_path):
    original, copy = write_conflict(tmp_path, build_case_with_attachment())
    damage_attachment(shutil.copy(original, tmp_path / "z.cutscore"))
    archive = read_archive(tmp_path)
    assert (archive.cases, get_names(archive.damaged)) == ((), ["z.cutscore"])
    assert set(get_names(archive.conflicts)) == {original.name, copy.name}


@pytest.mark.usefixtures("fast_key_derivation")
def test_read_archive_detects_damaged_copy_in_protected_directory(tmp_path):
    original, copy = write_two_copies(tmp_path, build_case_with_attachment())
    damaged_bytes = damage_attachment(original)
    original.unlink()
    protect_test_directory(tmp_path)
    original.write_bytes(damaged_bytes)
    archive = read_archive(tmp_path)
    assert (get_names(archive.cases), get_names(archive.damaged)) == ([copy.name], [original.name])


def test_read_archive_reads_no_attachment_of_single_file_cases(tmp_path, verified_names):
    template = build_case_with_attachment()
    write_case(tmp_path / "other.cutscore", build_case_with_attachment())
    for number in "12":
        write_case(tmp_path / f"{number}.cutscore", template.with_details(number=number))
    assert (len(read_archive(tmp_path).cases), verified_names) == (3, [])


def test_read_archive_verifies_copies_again_only_after_a_change(tmp_path, verified_names):
    original, copy = write_two_copies(tmp_path, build_case_with_attachment())
    read_archive(tmp_path)
    read_archive(tmp_path)
    assert sorted(verified_names) == sorted([original.name, copy.name])
    damage_attachment(original)
    assert get_names(read_archive(tmp_path).cases) == [copy.name]


def test_keep_copy_merges_truth_from_damaged_copy(tmp_path):
    original, copy = write_conflict(tmp_path, build_case_with_attachment())
    update_case(
        original,
        lambda case: set_ground_truth(case, case.series[0], "deceptive", "Basis", "Ann"),
        "Ann",
    )
    damaged_bytes = damage_attachment(original)
    resolution = keep_copy(read_case_copy(copy), read_case_copy(original), "Sue")
    assert [truth.state for truth in read_case(copy).truths] == ["deceptive"]
    assert resolution.set_aside_path.read_bytes() == damaged_bytes


def test_keep_copy_rejects_damaged_kept_copy(tmp_path):
    original, copy = write_conflict(tmp_path, build_case_with_attachment())
    contents = [damage_attachment(original), copy.read_bytes()]
    with pytest.raises(InputError, match="is damaged"):
        keep_copy(read_case_copy(original), read_case_copy(copy), "Sue")
    assert [original.read_bytes(), copy.read_bytes()] == contents


@pytest.mark.usefixtures("fast_key_derivation")
def test_keep_copy_sets_aside_a_copy_with_damaged_ciphertext(tmp_path):
    case = replace(build_case(), attachments=(create_attachment("scan.bin", bytes(1_000_000)),))
    original, copy = write_conflict(tmp_path, case)
    protect_test_directory(tmp_path)
    damaged_bytes = bytearray(original.read_bytes())
    damaged_bytes[700_000] ^= 1
    original.write_bytes(damaged_bytes)
    assert get_names(read_archive(tmp_path).cases) == [copy.name]
    resolution = keep_copy(read_case_copy(copy), read_case_copy(original), "Sue")
    assert resolution.set_aside_path.read_bytes() == damaged_bytes
