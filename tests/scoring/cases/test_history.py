import datetime as dt
from copy import replace

import msgspec
import pytest
from msgspec.structs import asdict

from scoring.cases import history
from scoring.cases.case import Attachment, CaseDetails, Conclusion, Question, Series
from scoring.cases.finalization import amend_case, finalize_case, set_ground_truth
from scoring.cases.history import preserve_protocol_changes
from scoring.common.dates import format_timestamp
from scoring.common.errors import InputError
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from tests.support.cases import (
    DECEPTIVE_SCORES,
    TRUTHFUL_SCORES,
    build_case,
    build_review,
    build_series,
    rescore_case,
)

GRAND_TOTAL_PROTOCOL = resolve_protocol(ProtocolOptions(system="ess", rule="gtr"), 4)


def format_changes(before, after):
    return map(str, history.iter_changes(before, after))


def change_rule(case):
    return case.with_series(case.series[0].with_revision("Ann", protocol=GRAND_TOTAL_PROTOCOL))


def test_unchanged_case_yields_no_changes():
    case = finalize_case(build_case(), "Ann")
    assert list(format_changes(case, case)) == []


def test_score_change_records_cells_and_new_result():
    before = build_case()
    after = rescore_case(before, ((4, 0, 2, 1), *DECEPTIVE_SCORES[1:]))
    assert list(format_changes(before, after)) == [
        "Series 1: 2 scores changed: Chart 1, R1 from -1 to +4; Chart 1, R3 from -2 to +2.",
        "Series 1: now INC (subtotals 0, -2, 0, +1; total -1); "
        "it was DI (subtotals -5, -2, -4, +1; total -10).",
    ]


def test_detail_change_records_old_value():
    before = build_case(remarks="First.")
    after = before.with_details(number="7", examinee="", purpose="Theft", remarks="First. Next.")
    assert list(format_changes(before, after)) == [
        'Case number changed from "2027-014" to "7".',
        'Examinee cleared. It was "Invented Examinee".',
        'Purpose entered: "Theft".',
        'Added to the remarks: "Next.".',
    ]


@pytest.mark.parametrize(
    ("change", "expected_text"),
    [
        ({"name": "Second"}, 'name changed from "Series 1" to "Second"'),
        ({"format": "You-Phase"}, 'format entered: "You-Phase"'),
        ({"questions": (Question(), Question("Did you?"))}, 'wording of R2 entered: "Did you?"'),
        ({"questions": (Question(answer="No"),)}, 'answer to R1 entered: "No"'),
        ({"import_notices": ("A wrong total",)}, 'import notices entered: "A wrong total"'),
        ({"protocol": GRAND_TOTAL_PROTOCOL}, 'to "ESS, grand total rule'),
    ],
)
def test_series_field_change_is_recorded(change, expected_text):
    before = build_case()
    (line,) = format_changes(before, before.with_series(replace(before.series[0], **change)))
    assert expected_text in line


def test_series_removal_records_its_result():
    after = build_case()
    before = replace(after, series=(*after.series, build_series(TRUTHFUL_SCORES, "Series 2")))
    (line,) = format_changes(before, after)
    assert line.startswith("Series 2 removed. It was NDI (subtotals +3, +4, +3, +2; total +12)")


def test_multiple_versions_in_one_save_are_recorded_in_order():
    before = build_case()
    reopened = amend_case(finalize_case(before, "Ann"), "Ann", "Wrong number")
    lines = list(format_changes(before, finalize_case(reopened.with_details(number="7"), "Ann")))
    assert [line[:20] for line in lines] == [
        "Version 1 finalized.",
        "Amended, beginning v",
        "Case number changed ",
        "Version 2 finalized.",
    ]


def test_truth_and_reviews_are_recorded():
    before = build_case()
    after = set_ground_truth(before, before.series[0], "deceptive", "Confession", "Ann")
    assert list(format_changes(before, replace(after, reviews=(build_review(before),)))) == [
        "Series 1: ground truth recorded as deceptive (Confession).",
        "Series 1: internal review by Invented Reviewer locked.",
    ]
    assert list(format_changes(after, before)) == [
        "Series 1: ground truth withdrawn. It was deceptive."
    ]


def test_undo_past_save_keeps_protocol_change_and_records_revert():
    original = build_case()
    saved = change_rule(original)
    restored = preserve_protocol_changes(original, saved, "Ben")
    series = restored.series[0]
    assert series.protocol.rule == "tsr"
    assert [
        (change.user_name, change.previous_protocol.rule) for change in series.protocol_changes
    ] == [
        ("Ann", "tsr"),
        ("Ben", "gtr"),
    ]


def test_unsaved_protocol_change_is_removed_by_undo_and_kept_by_redo():
    saved = build_case()
    changed = change_rule(saved)
    assert preserve_protocol_changes(saved, saved, "Ben") == saved
    assert preserve_protocol_changes(changed, saved, "Ben") == changed


def test_finalize_without_result_requires_conclusion():
    case = build_case((*DECEPTIVE_SCORES[:2], (None,) * 4))
    with pytest.raises(InputError, match=r"Series 1: 4 scores are blank"):
        finalize_case(case, "Ann")
    stopped = replace(case.series[0], conclusion=Conclusion("terminated", "The examinee left."))
    assert finalize_case(case.with_series(stopped), "Ann").final.user_name == "Ann"


def test_amend_requires_reason_and_preserves_earlier_version():
    final = finalize_case(build_case(), "Ann")
    with pytest.raises(InputError, match="needs a reason"):
        amend_case(final, "Ann", " ")
    assert (
        rescore_case(amend_case(final, "Ann", "Rescored"), TRUTHFUL_SCORES).get_version(1) == final
    )


@pytest.mark.parametrize(
    ("timestamp", "text"),
    [
        ("2027-01-14T09:30:59-06:00", "January 14, 2027, 9:30 AM (UTC-06:00)"),
        ("2027-01-14T00:05+05:30", "January 14, 2027, 12:05 AM (UTC+05:30)"),
    ],
)
def test_timestamp_is_formatted_with_utc_offset(timestamp, text):
    assert format_timestamp(dt.datetime.fromisoformat(timestamp)) == text


def test_protocol_reverted_between_saves_is_recorded():
    before = build_case()
    changed_series = change_rule(before).series[0]
    after = before.with_series(
        changed_series.with_revision("Ann", protocol=before.series[0].protocol)
    )
    assert list(format_changes(before, after)) == ["Series 1: protocol changed and changed back."]


def test_conclusion_and_attachment_are_recorded():
    before = build_case()
    after = before.with_series(
        replace(before.series[0], conclusion=Conclusion("terminated", "Unwell"))
    )
    after = replace(after, attachments=(Attachment(name="consent.pdf", sha256="a" * 64, size=3),))
    lines = list(format_changes(before, after))
    assert lines[:2] == [
        'Attachments: "consent.pdf" added.',
        f'SHA-256 of consent.pdf entered: "{"a" * 64}".',
    ]
    assert lines[-2:] == [
        """Series 1: examiner's opinion entered: "terminated".""",
        """Series 1: reason for the examiner's opinion entered: "Unwell".""",
    ]


def test_change_serializes_values_without_message_text():
    (change,) = history.iter_changes(before := build_case(), before.with_details(number="7"))
    assert msgspec.to_builtins(change) == {
        "kind": "changed",
        "field": "details.number",
        "old": "2027-014",
        "new": "7",
    }


class Pause(msgspec.Struct, frozen=True):
    minutes: int
    private_notes: str = ""


class LaterDetails(CaseDetails, frozen=True):
    room_temperature: float | None = None


class LaterSeries(Series, frozen=True):
    pauses: tuple[Pause, ...] = ()


def test_new_struct_field_is_recorded_automatically():
    case = build_case()
    details, series = LaterDetails(**asdict(case.details)), LaterSeries(**asdict(case.series[0]))
    before = replace(case, details=details, series=(series,))
    paused = replace(series, pauses=(Pause(5, "A secret"),))
    after = before.with_details(room_temperature=21.5).with_series(paused)
    assert list(format_changes(before, after)) == [
        'Room temperature entered: "21.5".',
        'Series 1: pauses minutes entered: "5".',
        "Series 1: pauses private notes changed.",
    ]
    assert b"secret" not in msgspec.json.encode(list(history.iter_changes(before, after)))
