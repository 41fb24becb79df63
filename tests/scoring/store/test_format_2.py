"""Compatibility with every file type of release 2.0.0.

The files are synthetic, never regenerated.
"""

import json
import shutil
import zipfile
from pathlib import Path

import msgspec
import pytest

from scoring.cases.case import CaseDetails
from scoring.cases.preferences import Preferences
from scoring.cases.templates import create_case_from_template
from scoring.common.errors import LockedError
from scoring.review.blind_charts import load_chart_stages
from scoring.store.attachments import read_attachment
from scoring.store.blind_copies import read_blind_copy
from scoring.store.case_file import read_case
from scoring.store.charts import load_charts
from scoring.store.policies import POLICY_NAME, read_policy
from scoring.store.saving import save_case
from scoring.store.user_data.templates import load_templates

FINGERPRINTS = {
    "final": "b7af2ba3d7ea9cd0e77411baae0901ec2df0582d0ca06e5f2cd059098880c0c1",
    "amended": "4aef7bf754f332fdf8aa53d7f377ca1e1d99085a59d249d9078a580a9ec82e2c",
    "reviewed": "7a4a933f5803892ac491acd0f604b8472ea7db1210ebbd41da63e1374b22efb8",
    "charts": "dc7e4ab96bb9941f9ad620bf4cd35ce34677daedd55c663037b29e5f2c64b374",
}
OUTCOMES = {
    "draft": [None],
    "final": ["NDI", "DI", "DI", "DI", "NDI", "DI"],
    "amended": ["INC"],
    "reviewed": ["DI"],
    "charts": ["DI"],
}
RECOVERY_KEY = "AGE-SECRET-KEY-1MFKK4QCU0CSL8E5Q2ZJ8ZWAF8G936EMATK7J82GXP04PZGMDKNZQSK5CV6"
"""The key of the synthetic test directory only."""


@pytest.fixture
def release_directory(tmp_path, user_directory):
    directory = shutil.copytree(Path(__file__).parent / "formats" / "release-2", tmp_path / "old")
    shutil.copytree(directory / "home", user_directory, dirs_exist_ok=True)
    return directory


def read_stored_json(path):
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as package:
            return json.loads(package.read(package.namelist()[0]))
    return json.loads(path.read_bytes())


def assert_contains_stored(loaded, stored):
    """Assert that `loaded` has every value in `stored`. A later release may add keys."""
    if isinstance(loaded, msgspec.Struct):
        loaded = json.loads(msgspec.json.encode(loaded))
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_contains_stored(loaded[key], value)
    elif isinstance(stored, list):
        for pair in zip(loaded, stored, strict=True):
            assert_contains_stored(*pair)
    else:
        assert loaded == stored


@pytest.mark.parametrize(("name", "outcomes"), OUTCOMES.items())
def test_case_loads_all_fields_and_round_trips(release_directory, name, outcomes):
    case = read_case(path := release_directory / f"{name}.cutscore")
    assert_contains_stored(case, read_stored_json(path)["case"])
    results = [series.try_compute_result() for series in case.series]
    assert [result and result.outcome for result in results] == outcomes
    save_case(new_path := release_directory / "again.cutscore", case, case, "Ann", save_as=True)
    assert read_case(new_path) == case


@pytest.mark.parametrize(("name", "fingerprint"), FINGERPRINTS.items())
def test_stored_fingerprint_verifies(release_directory, run_cli, name, fingerprint):
    assert run_cli("verify", release_directory / f"{name}.cutscore", fingerprint, "--json").json[
        "matches"
    ]


def test_fixtures_cover_all_details_and_earlier_version(release_directory):
    details = read_stored_json(release_directory / "final.cutscore")["case"]["details"]
    assert len(details) == 24
    assert all(value != getattr(CaseDetails(), key) for key, value in details.items())
    first_version = read_case(release_directory / "amended.cutscore").get_version(1)
    assert first_version.series[0].compute_result().subtotals == (-5, -2, -4, 1)


def test_chart_and_document_attachments_load(release_directory):
    case = read_case(release_directory / "charts.cutscore")
    (document,) = [attachment for attachment in case.attachments if attachment.kind == "document"]
    assert read_attachment(document) == b"An invented consent form.\n"
    (chart,) = load_charts(case.series[0].charts, case.attachments).values()
    assert [event.label for event in chart.recording.events] == ["X", "R5", "C6", "R7", "XX"]


@pytest.mark.parametrize("name", ["blind", "returned", "comparison", "verdict"])
def test_review_file_loads_all_fields(release_directory, name):
    path = release_directory / f"{name}.cutscore-review"
    assert_contains_stored(read_blind_copy(path), read_stored_json(path))


def test_blind_copy_chart_loads(release_directory):
    (stage,) = load_chart_stages(read_blind_copy(release_directory / "blind.cutscore-review"))
    assert {"R5", "R7"} <= {event.label for event in stage[1].recording.events}


def test_returned_review_and_verdict_merge_into_case(release_directory, run_cli):
    path = release_directory / "reviewed.cutscore"
    for name in ("returned", "verdict"):
        assert run_cli("join", release_directory / f"{name}.cutscore-review", path).exit_code == 0
    case = read_case(path)
    answered, voided, merged = case.reviews
    assert (answered.sign_off.verdict, answered.answer.text) == (
        "not supported",
        "An invented answer.",
    )
    assert voided.void_statement.user_name == "Invented Supervisor"
    assert (merged.sign_off.verdict, merged.sign_off.user_name) == ("supported", "Second Scorer")
    assert case.final.fingerprint == FINGERPRINTS["reviewed"]


def test_policy_and_template_load_and_create_case(release_directory):
    policy = read_policy(release_directory / "unit")
    assert_contains_stored(policy, read_stored_json(release_directory / "unit" / POLICY_NAME))
    assert policy.resolve_name("Vented") == "Invented Examiner"
    assert policy.find_protocol("Utah four-question", "single", 4).rule == "gtr"
    (template,) = load_templates()
    assert_contains_stored(
        template, read_stored_json(release_directory / "home" / "templates.json")["templates"][0]
    )
    assert create_case_from_template(template, Preferences()).details.consent == "[name] consented."


@pytest.mark.parametrize(
    ("name", "secret"),
    [
        ("protected/amended.cutscore", "an invented folder passphrase"),
        ("protected/amended.cutscore", RECOVERY_KEY),
        ("sent.cutscore", "an invented file passphrase"),
    ],
    ids=["folder", "recovery key", "own passphrase"],
)
def test_encrypted_case_opens_only_with_secret(
    release_directory, run_cli, monkeypatch, name, secret
):
    with pytest.raises(LockedError):
        read_case(release_directory / name)
    monkeypatch.setenv("CUTSCORE_PASSPHRASE", secret)
    assert run_cli("verify", release_directory / name, FINGERPRINTS["amended"], "--json").json[
        "matches"
    ]


def test_protected_policy_decrypts(release_directory, run_cli, monkeypatch):
    monkeypatch.setenv("CUTSCORE_PASSPHRASE", RECOVERY_KEY)
    assert run_cli("unprotect", release_directory / "protected").exit_code == 0
    assert (
        read_stored_json(release_directory / "protected" / POLICY_NAME)["unit"] == "Invented unit"
    )
