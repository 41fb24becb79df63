from copy import replace

import pytest

from scoring.cases.policy import NO_POLICY, Policy
from scoring.common.errors import LockedError
from scoring.store.backup.creation import create_backup
from scoring.store.backup.restoration import restore_backup
from scoring.store.encryption import directory_protection, keyring
from scoring.store.policies import POLICY_NAME, PolicyConflictError, find_policy, save_policy
from tests.support.encryption import CANARY_NAME, find_plaintext_leaks, protect_test_directory


def test_nearest_policy_applies_to_case_in_subdirectory(tmp_path):
    assert find_policy(tmp_path).directory is None
    save_policy(tmp_path, Policy(roster=("Amy Lin",), review_rate=0.2), NO_POLICY, "Chief")
    directory_policy = find_policy(tmp_path / "2027" / "a.cutscore")
    assert (
        directory_policy.directory,
        directory_policy.policy.roster,
        directory_policy.error_message,
    ) == (tmp_path, ("Amy Lin",), "")
    assert directory_policy.policy.changed_by == "Chief"


def test_save_policy_merges_concurrent_changes(tmp_path):
    base = save_policy(tmp_path, Policy(roster=("Amy Lin", "Bo Diaz")), NO_POLICY, "A")
    save_policy(tmp_path, replace(base, roster=("Amy Lin", "Cy Park"), unit="North"), base, "A")
    local = replace(base, roster=(*base.roster, "Di Roy"), review_rate=0.1)
    saved = save_policy(tmp_path, local, base, "B")
    assert saved == find_policy(tmp_path).policy
    assert saved.roster == ("Amy Lin", "Cy Park", "Di Roy")
    assert (saved.unit, saved.review_rate) == ("North", 0.1)


def test_save_policy_reports_conflict_and_writes_nothing(tmp_path):
    remote = save_policy(tmp_path, Policy(review_rate=0.5), NO_POLICY, "Amy Lin")
    with pytest.raises(PolicyConflictError, match="Amy Lin has also changed: review share"):
        save_policy(tmp_path, Policy(review_rate=0.1, unit="North"), NO_POLICY, "B")
    assert find_policy(tmp_path).policy == remote


@pytest.mark.parametrize(
    "data", [b"", b"{", b"\xff\x00", b"[" * 9999, b'{"review_share": 7}', b'{"roster": [" "]}']
)
def test_damaged_policy_is_reported_and_kept_when_replaced(tmp_path, data):
    (tmp_path / POLICY_NAME).write_bytes(data)
    directory_policy = find_policy(tmp_path)
    assert directory_policy.policy == NO_POLICY
    assert str(tmp_path / POLICY_NAME) in directory_policy.error_message
    save_policy(tmp_path, Policy(unit="North"), directory_policy.policy, "A")
    assert find_policy(tmp_path).policy.unit == "North"
    assert [path.read_bytes() for path in tmp_path.glob("*damaged*")] == [data]


def test_protected_policy_is_encrypted_and_restored_from_backup(tmp_path, fast_key_derivation):
    unit_directory, destination, target = directories = [
        tmp_path / name for name in ("unit", "drive", "other")
    ]
    for directory in directories:
        directory.mkdir()
    saved = save_policy(unit_directory, Policy(roster=(CANARY_NAME,)), Policy(), "Sam")
    recovery_key = protect_test_directory(unit_directory, locked=True)
    with pytest.raises(LockedError):
        find_policy(unit_directory)
    keyring.unlock_key([key := directory_protection.read_own_key(unit_directory)], recovery_key)
    assert not find_plaintext_leaks(unit_directory)
    saved = save_policy(unit_directory, replace(saved, unit="Invented unit"), saved, "Sam")
    protect_test_directory(target)
    restore_backup(create_backup(unit_directory, destination).directory, target)
    assert not find_plaintext_leaks(*directories)
    assert find_policy(target).policy == saved
    outcome = directory_protection.unprotect_directory(key)
    assert (outcome.changed_count, outcome.problems, find_plaintext_leaks(unit_directory)) == (
        0,
        [],
        [unit_directory / POLICY_NAME],
    )
