import errno
import io
import json
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import replace
from pathlib import Path

import pytest
from filelock import FileLock

from scoring.cases.finalization import amend_case, finalize_case, set_ground_truth
from scoring.common import atomic_write
from scoring.common.errors import InputError
from scoring.store import saving
from scoring.store.case_file import read_case
from scoring.store.saving import ConflictError, save_case, update_case
from tests.support.cases import (
    INCONCLUSIVE_SCORES,
    TRUTHFUL_SCORES,
    build_case,
    build_review,
    rescore_case,
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "case.cutscore"


@pytest.fixture
def saved_case(path):
    return save_case(path, build_case(number="0"), None, "Ann").case


def with_review(case, name):
    return replace(case, reviews=(*case.reviews, build_review(case, name)))


@pytest.mark.skipif(
    not (hasattr(os, "fork") or os.environ.get("CUTSCORE_SLOW_TESTS")),
    reason="200 fresh processes take minutes: set CUTSCORE_SLOW_TESTS=1",
)
def test_save_loses_no_data_in_200_kills(path, saved_case):
    script = Path(__file__).with_name("kill_while_saving.py")
    process = subprocess.run([sys.executable, script, path, "200"], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    results, temp_file_counts = json.loads(process.stdout)
    assert len(results) == 200
    for confirmed_number, number, event_count, remarks_length in results:
        assert number in (confirmed_number, confirmed_number + 1)
        assert (event_count, remarks_length) == (number, 200_000)
    assert results[-1][1] > results[0][1]
    assert any(temp_file_counts), "no kill fell inside a write"
    assert max(temp_file_counts) == 1
    update_case(path, lambda case: case, "Ann")
    assert not list(path.parent.glob(".*-draft"))


def create_failing_function(code):
    def raise_os_error(*_arguments, **_keywords):
        raise OSError(code, os.strerror(code))

    return raise_os_error


def create_failing_open(step, code):
    class FailingWriter(io.BufferedWriter):
        def write(self, data):
            if step == "write":
                super().write(data[: len(data) // 2])
                create_failing_function(code)()
            return super().write(data)

        def flush(self):
            super().flush()
            if step == "flush":
                create_failing_function(code)()

        def close(self):
            was_open = not self.closed
            super().close()
            if step == "close" and was_open:
                create_failing_function(code)()

    return lambda name, mode, opener: FailingWriter(io.FileIO(name, mode, opener=opener))


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS, errno.EACCES, errno.EIO])
@pytest.mark.parametrize("step", ["create", "write", "flush", "sync", "close", "rename"])
def test_save_failure_at_each_step_keeps_previous_file(path, saved_case, monkeypatch, step, code):
    original_bytes, edited = path.read_bytes(), rescore_case(saved_case, TRUTHFUL_SCORES)
    with monkeypatch.context() as patch:
        patch.setattr(atomic_write.time, "sleep", lambda _seconds: None)
        if step in ("create", "sync", "rename"):
            name = {"create": "open", "sync": "fsync", "rename": "replace"}[step]
            patch.setattr(os, name, create_failing_function(code))
        else:
            patch.setattr(atomic_write, "open", create_failing_open(step, code), raising=False)
        with pytest.raises(InputError, match=f"case.cutscore was not written: {os.strerror(code)}"):
            save_case(path, edited, saved_case, "Ann")
    assert path.read_bytes() == original_bytes
    assert not list(path.parent.glob("*-draft"))
    assert save_case(path, edited, saved_case, "Ann").case == read_case(path)


@pytest.mark.parametrize("name", ["chmod", "chown"])
def test_save_succeeds_when_chmod_or_chown_fails(path, saved_case, monkeypatch, name):
    monkeypatch.setattr(os, name, create_failing_function(errno.EPERM), raising=False)
    save_case(path, saved_case.with_details(number="1"), saved_case, "Ann")
    assert read_case(path).details.number == "1"


def test_save_retries_temporarily_busy_file(path, saved_case, monkeypatch):
    attempts = iter(
        [create_failing_function(errno.EACCES), create_failing_function(errno.EACCES), os.replace]
    )
    monkeypatch.setattr(os, "replace", lambda *names: next(attempts)(*names))
    save_case(path, saved_case.with_details(number="1"), saved_case, "Ann")
    assert read_case(path).details.number == "1"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_save_keeps_file_permissions(path, saved_case):
    path.chmod(0o660)
    save_case(path, saved_case.with_details(number="1"), saved_case, "Ann")
    assert stat.S_IMODE(path.stat().st_mode) == 0o660


def test_save_reports_missing_directory_without_creating_it(tmp_path):
    with pytest.raises(InputError, match=r"share.case\.cutscore was not written"):
        save_case(tmp_path / "share" / "case.cutscore", build_case(), None, "Ann")
    assert not list(tmp_path.iterdir())


def test_concurrent_score_changes_raise_conflict(path, saved_case):
    remote = save_case(path, rescore_case(saved_case, TRUTHFUL_SCORES), saved_case, "Ben").case
    with pytest.raises(ConflictError, match="last saved by Ben"):
        save_case(path, rescore_case(saved_case, INCONCLUSIVE_SCORES), saved_case, "Ann")
    assert read_case(path) == remote


def test_saving_draft_over_finalized_case_raises_conflict(path, saved_case):
    update_case(path, lambda case: finalize_case(case, "Ben"), "Ben")
    with pytest.raises(ConflictError):
        save_case(path, saved_case.with_details(remarks="Late"), saved_case, "Ann")


def test_save_merges_nonconflicting_changes(path, saved_case):
    update_case(path, lambda case: with_review(case, "Ben"), "Ben")
    local = set_ground_truth(
        with_review(saved_case, "Cy"), saved_case.series[0], "deceptive", "Confession", "Ann"
    )
    case, was_merged = save_case(path, local.with_details(remarks="Mine"), saved_case, "Ann")
    assert was_merged
    assert case == read_case(path)
    assert [review.id for review in case.reviews] == ["Ben", "Cy"]
    assert (case.details.remarks, len(case.truths)) == ("Mine", 1)
    assert [event.user_name for event in case.history[len(saved_case.history) :]] == [
        "Ben",
        *["Ann"] * 3,
    ]


def test_opposite_ground_truths_raise_conflict(path, saved_case):
    series = saved_case.series[0]
    save_case(
        path, set_ground_truth(saved_case, series, "truthful", "Alibi", "Ben"), saved_case, "Ben"
    )
    with pytest.raises(ConflictError):
        save_case(
            path,
            set_ground_truth(saved_case, series, "deceptive", "Confession", "Ann"),
            saved_case,
            "Ann",
        )


def test_parallel_saves_keep_all_reviews(path, saved_case):
    def save_review(name):
        return save_case(path, with_review(saved_case, name), saved_case, name)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(save_review, "ABCDEF"))
    assert sorted(review.id for review in read_case(path).reviews) == list("ABCDEF")


def test_save_reports_lock_timeout(path, saved_case, monkeypatch):
    monkeypatch.setattr(saving, "LOCK_TIMEOUT_SECONDS", 0)
    with FileLock(path.with_name(saving.LOCK_NAME)), pytest.raises(InputError, match="Try again"):
        save_case(path, saved_case.with_details(number="1"), saved_case, "Ann")


@pytest.mark.parametrize(
    "content", [b"", b'{"format": "cutscore case", "version": 2}', b'{"format": "cutscore case", ']
)
def test_save_does_not_overwrite_damaged_or_newer_file(path, saved_case, content):
    path.write_bytes(content)
    with pytest.raises(ConflictError, match=r"case\.cutscore"):
        save_case(path, saved_case, saved_case, "Ann")
    assert path.read_bytes() == content


def test_save_does_not_overwrite_another_case(path, saved_case):
    with pytest.raises(ConflictError, match="holds another case"):
        save_case(path, build_case(), None, "Ann")


def test_final_case_changes_only_by_amendment(path, saved_case):
    final = save_case(path, finalize_case(saved_case, "Ann"), saved_case, "Ann").case
    with pytest.raises(InputError, match="only by amending"):
        save_case(path, replace(final, final=None), final, "Ann")
    with pytest.raises(InputError, match="changed since it was finalized"):
        save_case(path, rescore_case(final, TRUTHFUL_SCORES), final, "Ann")
    assert save_case(path, amend_case(final, "Ann", "A slip"), final, "Ann").case.version == 2


def test_save_without_changes_does_not_rewrite_file(path, saved_case):
    inode = path.stat().st_ino
    assert save_case(path, saved_case, saved_case, "Ann").case == saved_case
    assert path.stat().st_ino == inode
