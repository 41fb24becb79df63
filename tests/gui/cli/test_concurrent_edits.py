"""Tests of `attach` and `autoscore` on a case that is open in a window with unsaved edits."""

from copy import replace

import pytest

from gui.actions import saving
from scoring.cases.case import Question
from scoring.cases.finalization import finalize_case
from scoring.charts.formats.ncca_writer import format_ncca_file_name, write_ncca
from scoring.series.sheet import CellIndex, create_blank_sheet
from scoring.store.attachments import read_attachment
from scoring.store.case_file import read_case
from scoring.store.saving import ConflictError, save_case, update_case
from tests.support.cases import TRUTHFUL_SCORES, build_case, rescore_case
from tests.support.charts import (
    build_case_from_recordings,
    build_recording,
    build_short_recordings,
    build_synthetic_questions,
)

LABELS = ["N1", "C1", "R1", "R2", "C2", "R3", "R4", "C3"]


@pytest.fixture
def case_path(tmp_path):
    return tmp_path / "a.cutscore"


def write_chart_files(directory, chart_count, labels=LABELS):
    charts = [
        build_recording(build_synthetic_questions(labels), number)
        for number in range(1, chart_count + 1)
    ]
    for chart in charts:
        (directory / format_ncca_file_name(chart)).write_bytes(write_ncca(chart))
    return [directory / format_ncca_file_name(chart) for chart in charts]


def set_first_score(case, score):
    series = case.series[0]
    sheet = series.sheet.with_cells({CellIndex(0, 0, 0): score})
    return case.with_series(series.with_revision("Ann", sheet=sheet))


def test_window_save_merges_attachment_and_autoscore_view(
    shell, trigger_menu_action, run_cli, case_path
):
    base = save_case(
        case_path, build_case_from_recordings(build_short_recordings(3)), None, "Ann"
    ).case
    shell.document.load(base, case_path)
    shell.document.edit(edited := set_first_score(base, 1).with_details(purpose="Theft"))
    (document := case_path.with_name("consent.txt")).write_text("Invented consent")
    assert run_cli("attach", case_path, document).exit_code == 0
    assert run_cli("autoscore", case_path).exit_code == 0
    assert saving.commit_case(shell, shell.document.case)
    merged = read_case(case_path)
    assert (shell.document.case, shell.document.is_modified) == (merged, False)
    assert (merged.details, merged.series[0].sheet) == (edited.details, edited.series[0].sheet)
    assert read_attachment(merged.attachments[-1]) == b"Invented consent"
    assert [view.sheet for view in merged.series[0].autoscore_views] == [base.series[0].sheet]
    assert [event.kind for event in merged.history].count("look") == 1


def test_save_merges_attached_charts_with_new_scores_and_wording(run_cli, case_path):
    base = save_case(case_path, build_case(date=None), None, "Ann").case
    edited = rescore_case(base, TRUTHFUL_SCORES).with_details(instrument="Typed")
    edited = edited.with_series(replace(edited.series[0], questions=(Question("Typed?"),)))
    assert (
        run_cli("attach", case_path, *write_chart_files(case_path.parent, 4), "--yes").exit_code
        == 0
    )
    remote = read_case(case_path)
    assert save_case(case_path, edited, base, "Ann").was_merged
    merged = read_case(case_path)
    series = merged.series[0]
    assert (len(series.charts), len(series.sheet.scores), series.compute_result().grand_total) == (
        4,
        4,
        12,
    )
    assert (series.get_question(0).text, series.get_question(1)) == (
        "Typed?",
        remote.series[0].get_question(1),
    )
    assert (merged.details.instrument, merged.details.date) == ("Typed", remote.details.date)


def test_save_rejects_scores_for_questions_replaced_by_charts(run_cli, case_path):
    case = build_case()
    sheet = create_blank_sheet(case.series[0].sheet.labels, "question")
    case = case.with_series(replace(case.series[0], sheet=sheet, has_begun=False))
    base = save_case(case_path, case, None, "Ann").case
    charts = write_chart_files(case_path.parent, 3, ["N1", "C4", "R5", "C6", "R7"])
    options = ("--series", "1", "--issue", "single", "--yes")
    assert run_cli("attach", case_path, *charts, *options).exit_code == 0
    with pytest.raises(ConflictError):
        save_case(case_path, set_first_score(base, 1), base, "Ann")
    merged = save_case(case_path, base.with_details(purpose="Theft"), base, "Ann").case
    assert (merged.series[0].sheet.labels, merged.details.purpose) == (("R5", "R7"), "Theft")


def test_save_rejects_concurrent_attachment_with_score_change(run_cli, case_path):
    base = save_case(case_path, build_case(), None, "Ann").case
    assert (
        run_cli("attach", case_path, *write_chart_files(case_path.parent, 3), "--yes").exit_code
        == 0
    )
    update_case(case_path, lambda case: set_first_score(case, 2), "Ben")
    with pytest.raises(ConflictError, match="last saved by Ben"):
        save_case(case_path, base.with_details(purpose="Theft"), base, "Ann")


def test_finalize_after_concurrent_autoscore_requires_save_first(run_cli, case_path):
    base = save_case(
        case_path, build_case_from_recordings(build_short_recordings(3)), None, "Ann"
    ).case
    assert run_cli("autoscore", case_path).exit_code == 0
    with pytest.raises(ConflictError, match="Save the case, check it, and finalize it again"):
        save_case(case_path, finalize_case(base, "Ann"), base, "Ann")


def test_autoscore_help_says_viewing_is_recorded(run_cli, capsys):
    with pytest.raises(SystemExit):
        run_cli("autoscore", "--help")
    assert "is recorded in the case file" in " ".join(capsys.readouterr().out.split())
