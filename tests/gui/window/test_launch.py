"""Tests that no stored data prevents startup, and that an invalid setting affects no other."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PySide6.QtWidgets import QApplication

from scoring.cases.preferences import Preferences, SeriesDefaults, read_preferences

VALID_PREFERENCES = {"examiner": "Invented examiner", "paper": "a4"}
FORMAT_DEFAULT = {"format": "afmgqt", "questions": 4, "choice": {"system": "ess"}}


@pytest.fixture
def launch_window(request, qtbot):
    def launch(*workspaces):
        shell = request.getfixturevalue("shell")
        notice = shell.statusBar().currentMessage()
        for name in (*workspaces, "score"):
            shell.show_workspace(name)
            QApplication.processEvents()
            request.getfixturevalue("wait_for_jobs")()
        assert shell.get_workspace("score").editor.grid.isVisible()
        return shell, notice

    return launch


@pytest.mark.parametrize(
    "invalid_setting",
    [
        {"theme": "sepia"},
        {"logo": "not base 64!"},
        {"logo": "AAAA"},
        {"archive": "a\0b"},
        {"agency": "x" * 100_000},
        {"recent": [1, "a\0b"]},
        {"habits": {"labels": ["R1"] * 4}},
        {"habits": {"sensors": ["eda", "eda"]}},
        {"habits": {"choice": {"system": "gone"}}},
        {"habits": {"choice": {"system": "ess", "rule": "federal"}}},
        {"habits": {"answers": [FORMAT_DEFAULT | {"choice": {"system": "gone"}}]}},
    ],
    ids=lambda invalid_setting: str(invalid_setting)[:50],
)
def test_launch_reports_invalid_setting_and_keeps_valid_ones(
    user_directory, launch_window, invalid_setting
):
    (user_directory / "preferences.json").write_text(
        json.dumps(VALID_PREFERENCES | invalid_setting)
    )
    shell, notice = launch_window()
    assert shell.preferences == Preferences(**VALID_PREFERENCES)
    assert next(iter(invalid_setting)) in notice
    shell.set_preferences(instrument="Invented")
    assert read_preferences().examiner == VALID_PREFERENCES["examiner"]


def test_read_preferences_keeps_valid_list_entries(user_directory):
    series_defaults = {"labels": [], "answers": [7, FORMAT_DEFAULT]}
    saved = {"recent": [7, "a"], "habits": series_defaults, "unconfirmed_habits": None}
    (user_directory / "preferences.json").write_text(json.dumps(saved))
    preferences = read_preferences()
    assert (preferences.recent_files, preferences.series_defaults.labels) == (
        ("a",),
        SeriesDefaults().labels,
    )
    assert [answer.format for answer in preferences.series_defaults.format_defaults] == ["afmgqt"]


@pytest.mark.parametrize("data", [b"", b'{"examiner": "Inv', b"[" * 100_000, b"\xff\0"], ids=len)
def test_launch_succeeds_with_damaged_user_files(
    user_directory, launch_window, dialog_driver, data
):
    (user_directory / "recovery").mkdir()
    for name in ("preferences.json", "protocols.json", "recovery/left.json"):
        (user_directory / name).write_bytes(data)
    shell, _ = launch_window("accuracy")
    shell.set_preferences(paper="a4")
    assert (user_directory / "preferences-unreadable.json").read_bytes() == data
    assert "could not be restored" in dialog_driver.messages[0]


def test_launch_succeeds_with_files_and_directories_swapped(user_directory, launch_window):
    for name in ("preferences.json", "protocols.json"):
        (user_directory / name).mkdir()
    (user_directory / "recovery").touch()
    shell, _ = launch_window("accuracy")
    assert shell.preferences == Preferences()


def test_launch_succeeds_when_user_directory_cannot_be_created(
    user_directory, launch_window, monkeypatch
):
    (user_directory / "file").touch()
    monkeypatch.setenv("CUTSCORE_HOME", str(user_directory / "file" / "below"))
    shell, _ = launch_window()
    shell.set_preferences(paper="a4")
    assert shell.preferences.paper == "a4"


def test_launch_succeeds_with_missing_archive_recent_case_and_format(user_directory, launch_window):
    stale_settings = {
        "archive": str(user_directory / "gone"),
        "recent": ["gone"],
        "habits": {"format": "Gone"},
    }
    (user_directory / "preferences.json").write_text(
        json.dumps(stale_settings | {"unconfirmed_habits": None})
    )
    shell, _ = launch_window("cases", "details")
    assert shell.document.series.format == "Gone"


FIELD_NAMES = st.sampled_from(
    [*SeriesDefaults.__struct_encode_fields__, "system", "rule", "alphas", "cutscores"]
)
JSON_VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["ess", "gtr", "R1", "eda", "", "\0"]),
    lambda children: (
        st.lists(children, max_size=4) | st.dictionaries(FIELD_NAMES, children, max_size=4)
    ),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.sampled_from(["habits", "recent", "archive", "logo"]), JSON_VALUES))
def test_new_case_succeeds_with_arbitrary_saved_preferences(user_directory, saved):
    (user_directory / "preferences.json").write_text(json.dumps(VALID_PREFERENCES | saved))
    assert read_preferences().create_case().details.examiner == VALID_PREFERENCES["examiner"]
