"""Classification of copies in an archive, and resolution of conflicts."""

import datetime as dt
import random
import shutil
from copy import replace

import pytest

from scoring.archive import listing
from scoring.archive.conflict_resolution import keep_copy, read_case_copy, separate_copy
from scoring.archive.listing import read_archive
from scoring.cases.case import get_current_time
from scoring.cases.copies import classify_copies, compute_copy_state
from scoring.cases.finalization import amend_case, finalize_case, set_ground_truth
from scoring.cases.reviews import Checklist, SignOff
from scoring.common.errors import InputError
from scoring.store.case_file import read_case, write_case
from scoring.store.saving import update_case
from scoring.store.user_data import index
from tests.support.case_copies import (
    COPY_NAME,
    ORIGINAL_NAME,
    finalize_file,
    save_new_case,
    write_conflict,
    write_two_copies,
)
from tests.support.cases import (
    INCONCLUSIVE_SCORES,
    TRUTHFUL_SCORES,
    build_case,
    build_review,
    rescore_case,
)
from tests.support.encryption import (
    CANARY_NAME,
    find_plaintext_leaks,
    is_encrypted,
    protect_test_directory,
)

CONFLICT_RELATIONS = {ORIGINAL_NAME: "conflict", COPY_NAME: "conflict"}


def get_relations(directory):
    archive = read_archive(directory)
    return {archive.format_name(file): status.relation for file, status in archive.copies.items()}


def get_results(directory):
    return sorted(entry.results for entry in read_archive(directory).cases)


def rescore_as_truthful(case):
    return rescore_case(case, TRUTHFUL_SCORES)


def add_review(case, verdict=None):
    review = build_review(case)
    if verdict:
        sign_off = SignOff(
            timestamp=get_current_time(),
            user_name="Rita",
            checklist=Checklist(),
            verdict=verdict,
            reasons="Invented.",
        )
        review = replace(review, sign_off=sign_off)
    return replace(case, reviews=(*case.reviews, review))


def add_truth(case, state="deceptive"):
    return set_ground_truth(case, case.series[0], state, "Invented basis", "Ann")


def change_details(**details):
    return lambda case: case.with_details(**details)


def keep_file(kept_path, rejected_path):
    return keep_copy(read_case_copy(kept_path), read_case_copy(rejected_path), "Sue")


EDITS = {
    "scores": rescore_as_truthful,
    "finalization": lambda case: finalize_case(case, "Ben"),
    "review": add_review,
    "truth": add_truth,
    "private notes": change_details(private_notes="Invented"),
    "examinee": change_details(examinee="Corrected Name"),
}
IDENTITY_EDITS = {
    "number": change_details(number="2027-041"),
    "date": change_details(date=dt.date(2027, 1, 3)),
    "all": change_details(number="41", examinee="Corrected Name", date=dt.date(2027, 1, 3)),
}


def test_identical_copy_is_counted_once(tmp_path):
    write_two_copies(tmp_path)
    assert get_relations(tmp_path) == {COPY_NAME: "identical"}
    assert get_results(tmp_path) == ["DI -10"]


@pytest.mark.parametrize("edit_name", EDITS)
def test_edited_copy_supersedes_unedited_copy(tmp_path, edit_name):
    _, copy = write_two_copies(tmp_path)
    update_case(copy, EDITS[edit_name], "Ben")
    assert get_relations(tmp_path) == {ORIGINAL_NAME: "earlier"}


@pytest.mark.parametrize("edit_name", [*EDITS, *IDENTITY_EDITS])
def test_copies_edited_on_both_sides_conflict(tmp_path, edit_name):
    original, copy = write_two_copies(tmp_path)
    update_case(original, change_details(remarks="Invented"), "Ann")
    update_case(copy, (EDITS | IDENTITY_EDITS)[edit_name], "Ben")
    assert get_relations(tmp_path) == CONFLICT_RELATIONS
    assert get_results(tmp_path) == []


@pytest.mark.parametrize("edit_name", IDENTITY_EDITS)
def test_later_state_with_another_number_or_date_conflicts(tmp_path, edit_name):
    _, copy = write_two_copies(tmp_path)
    update_case(copy, IDENTITY_EDITS[edit_name], "Ben")
    assert get_relations(tmp_path) == CONFLICT_RELATIONS


def test_amendment_supersedes_only_copies_with_same_seal(tmp_path):
    original, copy = write_conflict(tmp_path)
    shutil.copy(original, tmp_path / "old.cutscore")
    update_case(
        original, lambda case: IDENTITY_EDITS["date"](amend_case(case, "Ann", "Date")), "Ann"
    )
    assert get_relations(tmp_path) == CONFLICT_RELATIONS | {"old.cutscore": "earlier"}
    copy.unlink()
    assert get_relations(tmp_path) == {"old.cutscore": "earlier"}


def test_different_seals_conflict_despite_history_prefix(tmp_path):
    draft = build_case().append_history("Ann", "One")
    write_case(tmp_path / ORIGINAL_NAME, finalize_case(draft, "Ann"))
    write_case(
        tmp_path / COPY_NAME,
        finalize_case(rescore_as_truthful(draft), "Ann").append_history("Ann", "Two"),
    )
    assert get_relations(tmp_path) == CONFLICT_RELATIONS


def test_archive_counts_each_case_from_shared_blank_template(tmp_path):
    template = save_new_case(tmp_path / "t.cutscore", build_case(number="", examinee=""))
    for number, examinee in (("1", "Al"), ("2", "Al"), ("", "Bo"), ("", "Cy")):
        path = shutil.copy(template, tmp_path / f"{number}{examinee}.cutscore")
        update_case(path, change_details(number=number, examinee=examinee), "Ann")
    assert get_relations(tmp_path) == {"t.cutscore": "earlier"}
    assert len(get_results(tmp_path)) == 4


@pytest.mark.parametrize("seed", range(30))
def test_classify_copies_matches_random_save_tree(seed):
    rng = random.Random(seed)
    cases, ancestors = [build_case().append_history("Ann", "Root")], [set()]
    for node in range(1, 7):
        parent = rng.randrange(node)
        cases.append(cases[parent].with_details(remarks=str(node)).append_history("Ann", str(node)))
        ancestors.append(ancestors[parent] | {parent})
    nodes = rng.sample(range(7), rng.randint(2, 5))
    leaves = {node for node in nodes if all(node not in ancestors[other] for other in nodes)}
    expected = {str(node): "earlier" for node in nodes if node not in leaves}
    if len(leaves) > 1:
        expected |= {str(node): "conflict" for node in leaves}
    statuses = classify_copies({str(node): compute_copy_state(cases[node]) for node in nodes})
    assert {file: status.relation for file, status in statuses.items()} == expected


def test_index_detects_and_caches_new_conflict(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "MIN_STABLE_AGE_NS", -1)
    _, copy = write_conflict(tmp_path)
    moved_path = copy.rename(tmp_path / "absent")
    assert get_results(tmp_path) == ["DI -10"]
    moved_path.rename(copy)
    assert get_relations(tmp_path) == CONFLICT_RELATIONS
    monkeypatch.setattr(listing, "read_case_metadata", None)
    assert get_relations(tmp_path) == CONFLICT_RELATIONS


def test_keep_copy_preserves_rejected_bytes_and_kept_seal(tmp_path):
    original, copy = write_conflict(tmp_path)
    rejected_bytes, seal = original.read_bytes(), read_case(copy).final
    resolution = keep_file(copy, original)
    assert resolution.set_aside_path == tmp_path / "14 (set aside).cutscore"
    assert resolution.set_aside_path.read_bytes() == rejected_bytes
    kept = read_case(copy)
    assert (kept.final, kept.history[-1].user_name) == (seal, "Sue")
    assert kept.history[-1].description == (
        'This copy was kept, and the conflicting copy "14.cutscore" was set aside. '
        "That copy gave: DI -10."
    )
    assert get_relations(tmp_path) == {"14 (set aside).cutscore": "set aside"}
    assert (get_results(tmp_path), read_archive(tmp_path).problems) == (["NDI +12"], [])


def test_keep_copy_does_not_overwrite_existing_set_aside_name(tmp_path):
    original, copy = write_conflict(tmp_path)
    save_new_case(tmp_path / "14 (set aside).cutscore", build_case(INCONCLUSIVE_SCORES, number="7"))
    assert keep_file(copy, original).set_aside_path.name == "14 (2) (set aside).cutscore"
    assert get_results(tmp_path) == ["INC 0", "NDI +12"]


def test_renamed_set_aside_copy_stays_excluded_until_edited(tmp_path):
    original, copy = write_conflict(tmp_path)
    keep_file(original, copy).set_aside_path.rename(copy)
    assert get_relations(tmp_path) == {COPY_NAME: "set aside"}
    update_case(copy, add_truth, "Ben")
    assert get_relations(tmp_path) == CONFLICT_RELATIONS


def test_keep_copy_reverses_an_earlier_choice(tmp_path):
    original, copy = write_conflict(tmp_path)
    resolution = keep_file(keep_file(copy, original).set_aside_path, copy)
    assert (resolution.kept_copy.path, get_results(tmp_path)) == (original, ["DI -10"])


def test_three_conflicting_copies_need_two_resolutions(tmp_path):
    original, copy = write_conflict(tmp_path)
    third = shutil.copy(copy, tmp_path / "third.cutscore")
    update_case(third, add_truth, "Cy")
    update_case(copy, add_review, "Di")
    keep_file(copy, third)
    assert get_results(tmp_path) == []
    keep_file(original, copy)
    assert get_results(tmp_path) == ["DI -10"]


@pytest.mark.parametrize(
    ("is_rescored", "verdict", "expected_verdicts"),
    [
        (False, "supported", ["supported"]),
        (True, "supported", []),
        (True, "not supported", ["not supported"]),
    ],
)
def test_keep_copy_merges_reviews_and_truth(tmp_path, is_rescored, verdict, expected_verdicts):
    original, copy = write_two_copies(tmp_path)
    update_case(original, lambda case: add_truth(add_review(case, verdict)), "Ann")
    update_case(
        copy,
        rescore_as_truthful if is_rescored else lambda case: case.append_history("Ben", "Seen"),
        "Ben",
    )
    kept = keep_file(copy, original).kept_copy.case
    assert [review.sign_off.verdict for review in kept.reviews] == expected_verdicts
    assert [truth.state for truth in kept.truths] == ["deceptive"]


def test_keep_copy_does_not_restore_a_withdrawn_truth(tmp_path):
    original, copy = write_two_copies(tmp_path, add_truth(build_case()))
    update_case(original, lambda case: add_truth(case, None), "Ann")
    update_case(copy, rescore_as_truthful, "Ben")
    assert keep_file(original, copy).kept_copy.case.truths == ()


@pytest.mark.parametrize("resolve", [keep_copy, separate_copy])
@pytest.mark.parametrize("changed_index", [0, 1])
def test_resolution_rejects_file_changed_since_comparison(tmp_path, resolve, changed_index):
    paths = write_conflict(tmp_path)
    copies = list(map(read_case_copy, paths))
    update_case(paths[changed_index], add_truth, "Cy")
    with pytest.raises(InputError, match="has changed since it was compared"):
        resolve(*copies, "Sue")
    assert get_relations(tmp_path) == CONFLICT_RELATIONS


def test_separate_copy_counts_both(tmp_path):
    separate_copy(*map(read_case_copy, write_conflict(tmp_path)), "Sue")
    assert get_results(tmp_path) == ["DI -10", "NDI +12"]


def test_separate_copy_rejects_copies_with_same_seal(tmp_path):
    paths = write_two_copies(tmp_path, finalize_case(build_case(), "Ann"))
    update_case(paths[0], add_truth, "Ann")
    update_case(paths[1], add_review, "Ben")
    with pytest.raises(InputError, match="same finalized examination"):
        separate_copy(*map(read_case_copy, paths), "Sue")


@pytest.mark.usefixtures("fast_key_derivation")
def test_keep_copy_leaves_both_files_encrypted(tmp_path, user_directory):
    original, copy = write_two_copies(tmp_path, build_case(examinee=CANARY_NAME))
    finalize_file(original)
    update_case(copy, rescore_as_truthful, "Ben")
    protect_test_directory(tmp_path)
    resolution = keep_file(original, copy)
    assert (is_encrypted(original), is_encrypted(resolution.set_aside_path)) == (True, True)
    assert (get_results(tmp_path), find_plaintext_leaks(tmp_path, user_directory)) == (
        ["DI -10"],
        [],
    )


@pytest.mark.usefixtures("fast_key_derivation")
def test_keep_copy_rejects_merging_encrypted_into_unencrypted(tmp_path):
    original, copy = write_conflict(tmp_path)
    (protected_directory := tmp_path / "protected").mkdir()
    copy = copy.rename(protected_directory / COPY_NAME)
    protect_test_directory(protected_directory)
    with pytest.raises(InputError, match=r"is protected and 14\.cutscore is not"):
        keep_file(original, copy)
