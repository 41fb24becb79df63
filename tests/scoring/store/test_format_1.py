"""Compatibility with every file type of release 1.0.0.

The files are synthetic, never regenerated.
"""

import json
import shutil
from copy import replace
from pathlib import Path

import pytest

from resources import RESOURCE_DIRECTORY
from scoring.cases.finalization import amend_case, finalize_case
from scoring.cases.preferences import read_preferences
from scoring.series.named_protocols import find_protocol
from scoring.series.protocol import resolve_protocol
from scoring.series.reference import read_reference
from scoring.series.result import score_sheet
from scoring.store.blind_copies import read_blind_copy
from scoring.store.case_file import read_case
from scoring.store.saving import save_case, update_case
from scoring.store.user_data.recovery import iter_abandoned_files
from scoring.store.user_data.review_drafts import load_drafts
from tests.support.cases import build_review

FINGERPRINTS = {
    "final": "d961ee2d590e83ad952bcab70ddcfe9b0894dff10a7aef21a6c3c8e14a303554",
    "artifacts": "f1e1a61ec02448a536ccc9ae1bd7907902f60dac3cece1e8126b84c39bfee564",
    "amended": "e30174e54d21aafe4ee65ae61bb7de8e932a6d49bef526cd108f02b4fc7b4244",
    "reviewed": "89bfb81d78c81ee45a1f6036ee32715faf9d06fe54887055b51ecac81f697bb0",
}
CLEAN_SUBTOTALS, ARTIFACT_SUBTOTALS = (-5, -2, -4, 1), (-4, -4, -4, -2)


@pytest.fixture
def release_directory(tmp_path, user_directory):
    directory = shutil.copytree(Path(__file__).parent / "formats" / "release-1", tmp_path / "old")
    shutil.copytree(directory / "home", user_directory, dirs_exist_ok=True)
    return directory


@pytest.mark.parametrize("name", ["draft", *FINGERPRINTS])
def test_case_keeps_result_and_history_when_saved_as_format_2(release_directory, name):
    path = release_directory / f"{name}.cutscore"
    expected_history = [event["what"] for event in json.loads(path.read_bytes())["case"]["history"]]
    case = read_case(path)
    result = case.series[0].compute_result()
    assert result.outcome == "DI"
    assert result.subtotals == (
        CLEAN_SUBTOTALS if name in ("draft", "final") else ARTIFACT_SUBTOTALS
    )
    save_case(new_path := release_directory / "again.cutscore", case, case, "Ann", save_as=True)
    assert json.loads(new_path.read_bytes())["version"] == 2
    assert read_case(new_path) == case
    assert [event.description for event in read_case(new_path).history] == expected_history


@pytest.mark.parametrize(("name", "fingerprint"), FINGERPRINTS.items())
def test_fingerprint_verifies_after_review_and_amendment(
    release_directory, run_cli, name, fingerprint
):
    path = release_directory / f"{name}.cutscore"
    for change in (
        lambda case: case,
        lambda case: replace(case, reviews=(*case.reviews, build_review(case))),
        lambda case: amend_case(case, "Ann", "Another room").with_details(location="Room 4"),
        lambda case: finalize_case(case, "Ann"),
    ):
        update_case(path, change, "Ann")
        assert run_cli("verify", path, fingerprint, "--json").json["matches"]
    assert read_case(path).final.results[0].outcome == "DI"


def test_stored_protocols_keep_release_1_artifact_rule(release_directory):
    series = read_case(release_directory / "artifacts.cutscore").series[0]
    assert [cell for _, cell in series.sheet.iter_cells()].count("A") == 40
    assert score_sheet(series.sheet, resolve_protocol(series.protocol.options, 4)).outcome == "NO"
    reviewed, copy = (
        read_case(release_directory / "reviewed.cutscore"),
        read_blind_copy(release_directory / "blind.cutscore-review"),
    )
    (recovery,) = iter_abandoned_files()
    protocols = [
        series.protocol_changes[0].previous_protocol,
        read_case(release_directory / "amended.cutscore").amendments[0].series[0].protocol,
        reviewed.reviews[0].revision.protocol,
        reviewed.reviews[0].rescoring.protocol,
        reviewed.blind_copies[0].revision.protocol,
        copy.protocol,
        read_blind_copy(release_directory / "returned.cutscore-review").rescoring.protocol,
        load_drafts(copy.id)[0].protocol,
        recovery.read().case.series[0].protocol,
    ]
    recovery.release()
    assert [score_sheet(series.sheet, protocol).outcome for protocol in protocols] == ["DI"] * 9


def test_returned_review_merges_into_case(release_directory, run_cli):
    path = release_directory / "reviewed.cutscore"
    assert run_cli("join", release_directory / "returned.cutscore-review", path).exit_code == 0
    case = read_case(path)
    assert [review.rescoring.compute_result().outcome for review in case.reviews] == ["DI", "DI"]
    assert case.final.fingerprint == FINGERPRINTS["reviewed"]


def test_reference_protocols_and_preferences_load(release_directory):
    expected_reference = (
        read_case(release_directory / "final.cutscore").series[0].protocol.reference
    )
    assert read_reference(release_directory / "reference.json") == expected_reference
    assert resolve_protocol(find_protocol("Invented unit standard"), 4).cutscores.to_tuple() == (
        -4,
        2,
        -10,
    )
    preferences = read_preferences()
    case = replace(preferences, series_defaults=preferences.unconfirmed_defaults).create_case()
    assert (case.details.licence, case.series[0].sheet.labels) == ("EXAMPLE-0", ("R5", "R7"))
    assert (case.series[0].protocol.system, case.series[0].protocol.rule) == ("utah", "gtr")


def test_stored_classifier_gives_same_predictions(release_directory, run_cli):
    table = RESOURCE_DIRECTORY / "examples" / "invented-statements-new.csv"
    result = run_cli(
        "validate", table, "--classifier", release_directory / "classifier.json", "--json"
    )
    assert (result.json["independent"]["correct"], result.json["independent"]["n"]) == (63, 80)
