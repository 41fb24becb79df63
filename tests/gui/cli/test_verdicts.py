"""Tests of the review commands: batches of blind copies, verdicts, answers and voiding."""

import datetime as dt
import json
import re
import shutil
from copy import replace
from pathlib import Path

import pytest

from gui.reports.content.review.summary import build_reviews_table
from resources import RESOURCE_DIRECTORY
from scoring.archive.review_summary import PENDING_STATES, summarize_case_reviews
from scoring.cases.case import Conclusion
from scoring.cases.policy import NameAlias, Policy
from scoring.cases.preferences import update_preferences
from scoring.review.workflow import create_comparison_copy
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.rules import Cutscores
from scoring.store.blind_copies import read_blind_copy, write_blind_copy
from scoring.store.case_file import read_case, write_case
from scoring.store.encryption.directory_protection import read_own_key
from scoring.store.encryption.file_protection import create_file_passphrase, reset_protection_state
from scoring.store.encryption.keyring import unlock_key
from scoring.store.policies import POLICY_NAME
from scoring.store.saving import update_case
from tests.support.case_copies import list_review_files
from tests.support.cases import INCONCLUSIVE_SCORES, TRUTHFUL_SCORES, build_case, build_review
from tests.support.encryption import PASSPHRASE, is_encrypted, protect_test_directory
from tests.support.reviews import add_sign_off, write_policy

REVIEWER_SHEET = RESOURCE_DIRECTORY / "examples" / "review-reviewer.csv"
RELEASE_1_DIRECTORY = Path(__file__).parents[2] / "scoring" / "store" / "formats" / "release-1"


@pytest.fixture
def case_path(tmp_path):
    path, case = tmp_path / "unit" / "a.cutscore", build_case(examiner="Julia M. Ortiz")
    path.parent.mkdir()
    write_case(
        path, replace(case, reviews=(build_review(case, "Rita Reviewer", INCONCLUSIVE_SCORES),))
    )
    return path


@pytest.fixture
def run_verdict(run_cli):
    def run_command(path, signer, verdict="supported", *options):
        return run_cli(
            "verdict", path, "--verdict", verdict, "--reasons", "Why.", "--by", signer, *options
        )

    return run_command


def read_series_summary(path):
    return summarize_case_reviews(read_case(path))[0]


def is_rejected(result, message):
    return result.exit_code == 2 and message in result.stderr and not result.stdout


@pytest.mark.parametrize(
    "name", ["julia m. ortiz", " Julia  Ortiz", "J. Ortiz", "Ortiz, Julia", "ORTIZ, J.", "Jo Vega"]
)
def test_verdict_and_void_by_examiner_are_rejected(run_cli, run_verdict, case_path, name):
    write_policy(case_path.parent, Policy(aliases=(NameAlias("Jo Vega", "Julia M. Ortiz"),)))
    before = case_path.read_bytes()
    assert is_rejected(run_verdict(case_path, name), "their own case")
    assert is_rejected(
        run_cli("void", case_path, "--review", 1, "--reasons", "No.", "--by", name), "own"
    )
    assert case_path.read_bytes() == before


def test_verdict_by_similar_name_listed_on_roster_is_accepted(run_verdict, case_path):
    write_policy(case_path.parent, Policy(roster=("Julia M. Ortiz", "Julia Ortiz")))
    assert "Supported, by Julia Ortiz." in run_verdict(case_path, "Julia Ortiz").stdout
    assert read_series_summary(case_path).state == "supported"
    assert "listed them as two people" in build_reviews_table(read_case(case_path)).notes[0]


def test_verdict_with_unreadable_policy_is_rejected(run_verdict, case_path):
    (case_path.parent / POLICY_NAME).write_text("{")
    assert is_rejected(run_verdict(case_path, "Jo Vega"), "cannot tell who the examiner is")


def test_not_supported_verdict_is_on_first_page_until_voided(
    run_cli, run_verdict, case_path, read_pdf_pages
):
    def render_pages(layout="full"):
        assert run_cli("report", case_path, "--layout", layout, "-o", pdf).exit_code == 0
        return read_pdf_pages(pdf)

    pdf = case_path.with_suffix(".pdf")
    run_verdict(case_path, "Sam Supervisor", "not-supported", "--unsatisfactory", "data-quality")
    assert read_case(case_path).reviews[0].sign_off.checklist.data_quality == "unsatisfactory"
    assert is_rejected(
        run_verdict(case_path, "Sam Supervisor", "supported", "--review", 1), "signed already"
    )
    assert "It has not been answered" in run_cli("finalize", case_path).stdout
    for layout in ("full", "letter"):
        assert re.search("Not supported.*Sam Supervisor", render_pages(layout)[0])
    assert "Not supported, by Sam Supervisor" in " ".join(render_pages())
    run_cli("answer", case_path, "--review", 1, "--text", "Retested.", "--by", "Julia Ortiz")
    assert re.search("Not supported.*Julia Ortiz answered", render_pages()[0])

    void_command = (
        "void",
        case_path,
        "--reasons",
        "Wrong charts.",
        "--by",
        "Sam Supervisor",
        "--review",
    )
    assert is_rejected(run_cli(*void_command, 0), "no review 0")
    assert run_cli(*void_command, 1, "--json").json["state"] == "not reviewed"
    assert is_rejected(run_cli(*void_command, 1), "void already")
    assert (
        read_series_summary(case_path).reviews,
        read_series_summary(case_path).voided_count,
    ) == ((), 1)
    assert "do not support" not in render_pages()[0]
    assert "Wrong charts." in " ".join(render_pages())
    assert "voided by Sam Supervisor: Wrong charts." in read_case(case_path).history[-1].description


def test_cannot_be_reviewed_verdict_leaves_case_awaiting_review(
    run_cli, run_verdict, case_path, tmp_path
):
    run_verdict(case_path, "Rita Reviewer", "cannot-be-reviewed")
    assert (
        read_series_summary(case_path).reviews,
        read_series_summary(case_path).state in PENDING_STATES,
    ) == ((), True)
    assert (
        len(run_cli("blind", case_path.parent, "-o", tmp_path / "out", "--json").json["copies"])
        == 1
    )


def test_format_1_verdict_by_examiner_is_flagged_and_replaceable(
    run_cli, run_verdict, tmp_path, read_pdf_pages
):
    data, path = (
        json.loads((RELEASE_1_DIRECTORY / "reviewed.cutscore").read_bytes()),
        tmp_path / "a.cutscore",
    )
    data["case"]["reviews"][0]["sign_off"]["who"] = "Examiner, Invented"
    path.write_text(json.dumps(data))
    assert (read_series_summary(path).state, read_series_summary(path).reviews[0].verdict) == (
        "awaiting verdict",
        None,
    )
    for command in ("report", "compare"):
        run_cli(command, path, "-o", tmp_path / "a.pdf")
        assert "own verdict, which does not count" in " ".join(read_pdf_pages(tmp_path / "a.pdf"))
    assert run_verdict(path, "Invented Reviewer").exit_code == 0
    assert read_series_summary(path).state == "supported"
    assert read_case(path).reviews[0].examiner_sign_off.user_name == "Examiner, Invented"


def test_format_1_review_merges_from_directory_and_accepts_verdict(run_cli, run_verdict, tmp_path):
    directory = shutil.copytree(RELEASE_1_DIRECTORY, tmp_path / "old")
    (joined,) = run_cli(
        "join", directory, directory, "--comparisons", tmp_path / "c", "--json"
    ).json["joined"]
    assert joined["code"] == read_blind_copy(directory / "blind.cutscore-review").code
    run_verdict(list_review_files(tmp_path / "c")[0], "Olga Outside")
    assert run_cli("join", tmp_path / "c", directory).exit_code == 0
    assert (
        read_case(directory / "reviewed.cutscore").reviews[1].sign_off.user_name == "Olga Outside"
    )


def test_directory_review_round_trip_merges_scores_then_verdicts(
    run_cli, run_verdict, case_path, tmp_path, read_pdf_pages
):
    directory, outbox = case_path.parent, tmp_path / "out"
    write_case(directory / "di.cutscore", build_case(number="1"))
    write_case(
        directory / "ndi.cutscore", build_case(TRUTHFUL_SCORES, number="2", examinee="Another")
    )
    sent = run_cli(
        "blind", directory, "-o", outbox, "--slips", tmp_path / "slips.pdf", "--json"
    ).json
    assert [Path(entry["case"]).stem for entry in sent["copies"]] == ["di", "ndi"]
    assert len(read_pdf_pages(tmp_path / "slips.pdf")) == 2
    copies = list_review_files(outbox)
    assert len({re.sub(r'"(id|created)": "[^"]+"', "", path.read_text()) for path in copies}) == 1
    assert run_cli("blind", directory, "-o", outbox, "--json").json["copies"] == []
    assert is_rejected(run_cli("join", outbox, directory), "holds no review")

    for number, copy in enumerate(copies):
        returned = outbox / f"{number}.cutscore-review"
        run_cli("rescore", copy, REVIEWER_SHEET, "--reviewer", "Olga Outside", "-o", returned)
        assert is_rejected(run_verdict(returned, "Olga Outside"), "Return your locked scores first")
    (outbox / "cut.cutscore-review").write_text("{")
    result = run_cli("join", outbox, directory, "--comparisons", outbox, "--json")
    assert (result.exit_code, len(result.json["joined"]), len(result.json["problems"])) == (1, 2, 1)
    for comparison in result.json["comparisons"]:
        assert is_rejected(run_verdict(comparison, "I. Examiner"), "their own case")
        assert run_verdict(comparison, "Olga Outside", "not-supported").exit_code == 0
    second_join = run_cli("join", outbox, directory, "--json").json
    assert [entry["verdict"] for entry in second_join["joined"]] == ["not supported"] * 2
    assert len(second_join["already_joined"]) == 2


def test_blind_copy_uses_first_declared_protocol(run_cli, tmp_path):
    case, path, copy = build_case(INCONCLUSIVE_SCORES), tmp_path / "a.cutscore", tmp_path / "copy"
    changed_protocol = resolve_protocol(
        ProtocolOptions(system="ess", rule="gtr", cutscores=Cutscores(-4, 0)), 4
    )
    write_case(path, case.with_series(case.series[0].with_revision("E", protocol=changed_protocol)))
    run_cli("blind", path, "-o", copy)
    assert read_blind_copy(copy).protocol == case.series[0].protocol
    run_cli("rescore", copy, REVIEWER_SHEET, "--reviewer", "Rita Reviewer", "-o", tmp_path / "back")
    assert "changed after scoring began" in run_cli("join", tmp_path / "back", path).stdout
    assert "Declared first: " in run_cli("compare", path).stdout


def test_verdict_with_multiple_pending_reviews_requires_review_option(run_verdict, case_path):
    stored = read_case(case_path)
    decided = add_sign_off(build_review(stored, "Third Person"), "supported")
    write_case(
        case_path,
        replace(stored, reviews=(*stored.reviews, build_review(stored, "Bo Second"), decided)),
    )
    assert is_rejected(run_verdict(case_path, "Sam Supervisor"), "Reviews 1 and 2 await")
    assert (
        run_verdict(case_path, "Sam Supervisor", "supported", "--review", 2, "--json").json[
            "review"
        ]
        == 2
    )


def edit_case(path, change):
    update_case(path, change, "Julia M. Ortiz")


@pytest.mark.parametrize("examiner_name", ["", "Somebody Else"])
def test_examiner_is_still_rejected_after_name_is_changed(
    run_cli, run_verdict, case_path, examiner_name
):
    edit_case(case_path, lambda stored: stored.with_details(examiner=examiner_name))
    assert is_rejected(run_verdict(case_path, "Julia Ortiz"), "their own case")
    assert is_rejected(
        run_cli("void", case_path, "--review", 1, "--reasons", "x", "--by", "Ortiz"), "own"
    )


def test_verdict_stays_valid_after_examiner_is_renamed_to_reviewer(case_path):
    stored = read_case(case_path)
    review = add_sign_off(stored.reviews[0], "not supported", "Rita Reviewer")
    earlier = replace(review.sign_off, timestamp=review.sign_off.timestamp - dt.timedelta(days=1))
    write_case(case_path, replace(stored, reviews=(replace(review, sign_off=earlier),)))
    edit_case(case_path, lambda stored: stored.with_details(examiner="Rita Reviewer"))
    edit_case(case_path, lambda stored: stored.with_details(examiner="Julia M. Ortiz"))
    assert read_series_summary(case_path).state == "not supported"


def test_verdict_by_case_creator_without_examiner_name_is_rejected(
    run_cli, run_verdict, tmp_path, read_pdf_pages, monkeypatch
):
    path, copy, returned = (tmp_path / name for name in ("a.cutscore", "copy", "back"))
    monkeypatch.setenv("LOGNAME", "jortiz")
    (sheet := tmp_path / "sheet.csv").write_text("R1,R2,R3,R4\n-5,-2,-4,1\n")
    run_cli("import", sheet, "--system", "ess", "-o", path)
    monkeypatch.setenv("LOGNAME", "supervisor")
    run_cli("blind", path, "-o", copy := copy.with_suffix(".cutscore-review"))
    returned = returned.with_suffix(copy.suffix)
    run_cli("rescore", copy, REVIEWER_SHEET, "--reviewer", "Rita Reviewer", "-o", returned)
    run_cli("join", returned, path)
    assert not read_case(path).details.examiner
    assert is_rejected(run_verdict(path, "Julia Ortiz"), "Enter the examiner under Details")
    assert run_verdict(path, "Rita Reviewer").exit_code == 0
    for command in ("report", "compare"):
        run_cli(command, path, "-o", pdf := tmp_path / f"{command}.pdf")
        assert "The case names no examiner" in " ".join(read_pdf_pages(pdf))


def test_void_from_examiner_computer_is_flagged_in_report(run_cli, case_path, read_pdf_pages):
    update_preferences(examiner="Julia Ortiz")
    run_cli(
        "void", case_path, "--review", 1, "--reasons", "Wrong charts.", "--by", "Sam Supervisor"
    )
    run_cli("report", case_path, "-o", pdf := case_path.with_suffix(".pdf"))
    assert "computer set up for the examiner, Julia Ortiz" in " ".join(read_pdf_pages(pdf))


def test_review_report_flags_changed_conclusion_and_policy_violation(
    run_cli, run_verdict, case_path, read_pdf_pages
):
    def render_first_page():
        run_cli("compare", case_path, "-o", pdf := case_path.with_suffix(".pdf"))
        return read_pdf_pages(pdf)[0]

    write_policy(case_path.parent, Policy(roster=("Rita Reviewer",)))
    run_verdict(case_path, "Rita Reviewer")
    edit_case(case_path, lambda stored: replace(stored, conclusion=Conclusion("concurs")))
    assert "is not on the unit's roster" in (text := render_first_page())
    assert "after this verdict" not in text
    assert read_series_summary(case_path).state == "supported"
    edit_case(
        case_path,
        lambda stored: replace(stored, conclusion=Conclusion("differs", "I believe him.", "NDI")),
    )
    assert "The examiner's conclusion was changed after this verdict." in render_first_page()
    assert read_series_summary(case_path).state == "changed since review"
    second_review = build_review(read_case(case_path), "Rita Reviewer", INCONCLUSIVE_SCORES)
    second_review = replace(second_review, rescoring=replace(second_review.rescoring, id="again"))
    edit_case(case_path, lambda stored: replace(stored, reviews=(*stored.reviews, second_review)))
    run_verdict(case_path, "Rita Reviewer")
    assert read_series_summary(case_path).state == "supported"


def test_protected_review_files_require_only_latest_passphrase(
    run_cli, run_verdict, tmp_path, fast_key_derivation, monkeypatch
):
    (directory := tmp_path / "unit").mkdir()
    write_case(path := directory / "a.cutscore", build_case())
    protect_test_directory(directory)
    monkeypatch.setenv("CUTSCORE_PASSPHRASE", PASSPHRASE)
    monkeypatch.setenv("CUTSCORE_FILE_PASSPHRASE", "the first passphrase")
    outbox = tmp_path / "box"
    assert run_cli("blind", directory, "-o", outbox, "--passphrase").exit_code == 0
    (copy,) = list_review_files(outbox)
    returned = outbox / copy.name.replace("blind", "returned")
    run_cli("rescore", copy, REVIEWER_SHEET, "--reviewer", "Rita Reviewer", "-o", returned)
    assert run_cli("join", outbox, directory).exit_code == 0
    unlock_key([read_own_key(directory)], PASSPHRASE)
    stored = read_case(path)
    comparison = create_comparison_copy(stored, stored.reviews[0])
    write_blind_copy(
        sent := outbox / comparison.file_name, comparison, create_file_passphrase("the second one")
    )
    monkeypatch.setenv("CUTSCORE_FILE_PASSPHRASE", "the second one")
    reset_protection_state()
    assert run_verdict(sent, "Rita Reviewer").exit_code == 0
    reset_protection_state()
    assert [
        entry["verdict"] for entry in run_cli("join", outbox, directory, "--json").json["joined"]
    ] == ["supported"]
    assert [is_encrypted(file) for file in list_review_files(outbox)] == [True] * 4
