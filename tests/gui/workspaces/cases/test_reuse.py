"""Tests of reusing a case for another examinee."""

import datetime as dt
from copy import replace

import pytest

from gui.window import file_controller
from scoring.cases.case import Conclusion, Question
from scoring.cases.finalization import set_ground_truth
from scoring.store.case_file import read_case
from scoring.store.saving import save_case
from tests.support.cases import TRUTHFUL_SCORES, build_case, build_review, rescore_case


@pytest.fixture
def original_path(shell, tmp_path, run_cli):
    """The path of Zebulon's open case, which has ground truth, a review and a blind copy."""
    case = build_case(
        examinee="Zebulon",
        birth_date=dt.date(1950, 1, 1),
        admissions="Zebulon took it.",
        private_notes="Zebulon wept.",
        location="Room 2",
    )
    series = replace(
        case.series[0],
        questions=(Question("Did you?", "No"),),
        conclusion=Conclusion("other", "Zebulon"),
    )
    case = set_ground_truth(
        case.with_series(series), series, "deceptive", "Zebulon confessed", "Ann"
    )
    path = tmp_path / "first.cutscore"
    save_case(path, replace(case, reviews=(build_review(case),)), None, "Ann")
    assert run_cli("blind", path, "-o", tmp_path / "copy.cutscore-review").exit_code == 0
    file_controller.open_case(shell, path)
    return path


def edit_details(shell, **details):
    shell.document.edit(shell.document.case.with_details(**details))


def assert_no_personal_data_copied(original_path, new_path):
    original_case, new_case = read_case(original_path), read_case(new_path)
    assert "Zebulon" not in new_path.read_text("utf-8")
    assert not {original_case.id, original_case.series[0].id} & {new_case.id, new_case.series[0].id}
    assert (
        new_case.truths,
        new_case.reviews,
        new_case.blind_copies,
        new_case.details.birth_date,
    ) == ((), (), (), None)
    assert [event.kind for event in new_case.history] == ["first saved", "series added"]
    assert (new_case.details.location, new_case.series[0].get_question(0).text) == (
        "Room 2",
        "Did you?",
    )
    return new_case


def test_new_case_like_current_copies_only_setup(
    shell, trigger_menu_action, dialog_driver, original_path
):
    trigger_menu_action("new_similar_case")
    dialog_driver.paths = [new_path := original_path.with_stem("second")]
    trigger_menu_action("save")
    new_case = assert_no_personal_data_copied(original_path, new_path)
    assert (new_case.details.number, new_case.series[0].sheet.is_blank) == ("", True)
    assert new_case.series[0].protocol == read_case(original_path).series[0].protocol


@pytest.mark.parametrize("command", ["save", "save_as"])
def test_save_for_other_examinee_creates_case_that_rejects_old_review(
    shell, trigger_menu_action, dialog_driver, original_path, run_cli, sheet_directory, command
):
    original_bytes, new_path = original_path.read_bytes(), original_path.with_stem("second")
    edit_details(shell, examinee="Other", number="15", admissions="Zebulon took it. None.")
    shell.document.edit(rescore_case(shell.document.case, TRUTHFUL_SCORES))
    dialog_driver.answers, dialog_driver.paths = ["another"], [new_path]
    trigger_menu_action(command)
    new_case = assert_no_personal_data_copied(original_path, new_path)
    assert (new_case.details.admissions, new_case.series[0].compute_result().outcome) == (
        "None.",
        "NDI",
    )
    assert original_path.read_bytes() == original_bytes
    copy_path, returned_path = (
        original_path.with_name(f"{name}.cutscore-review") for name in ("copy", "back")
    )
    run_cli(
        "rescore",
        copy_path,
        sheet_directory / "questions.csv",
        "--reviewer",
        "Ben",
        "-o",
        returned_path,
    )
    assert "for another case" in run_cli("join", returned_path, new_path).stderr
    assert run_cli("join", returned_path, original_path).exit_code == 0


def test_finalize_for_other_examinee_clears_unchanged_scores(
    shell, trigger_menu_action, dialog_driver, original_path
):
    edit_details(shell, examinee="Other")
    dialog_driver.answers, dialog_driver.paths = (
        ["another"],
        [new_path := original_path.with_stem("second")],
    )
    trigger_menu_action("finalize")
    new_case = assert_no_personal_data_copied(original_path, new_path)
    assert (new_case.final, new_case.series[0].sheet.is_blank) == (None, True)


def test_save_corrected_name_keeps_case_id_and_cancel_writes_nothing(
    shell, trigger_menu_action, dialog_driver, original_path
):
    original_case = read_case(original_path)
    edit_details(shell, examinee="Zebulun")
    dialog_driver.answers = [None, "another", "same"]
    dialog_driver.paths = [None]
    for _ in range(2):
        trigger_menu_action("save")
        assert (read_case(original_path), shell.document.case.series) == (
            original_case,
            original_case.series,
        )
    trigger_menu_action("save")
    new_case = read_case(original_path)
    assert (new_case.id, new_case.reviews, new_case.details.examinee) == (
        original_case.id,
        original_case.reviews,
        "Zebulun",
    )


def test_save_with_same_examinee_does_not_prompt(
    shell, trigger_menu_action, dialog_driver, original_path
):
    edit_details(shell, examinee=" ZEBULON", number="15", identifier="A-1")
    trigger_menu_action("save")
    assert (dialog_driver.messages, read_case(original_path).details.number) == ([], "15")
