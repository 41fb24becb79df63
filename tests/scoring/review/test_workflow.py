import json
import re
from copy import replace

import msgspec
import pytest

from scoring.archive.review_summary import compute_case_review_state, summarize_case_reviews
from scoring.cases.case import Case, CaseDetails, Conclusion, Question, Series, get_current_time
from scoring.cases.finalization import amend_case, finalize_case
from scoring.cases.fingerprint import find_altered_versions
from scoring.cases.reviews import Checklist, SignOff
from scoring.common.errors import InputError
from scoring.review import workflow
from scoring.review.verdicts import sign_review
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.reference import GroupParameters, OutOfSampleAccuracy, Reference
from scoring.series.scales import list_sensors
from scoring.series.sheet import Sheet, create_blank_sheet
from scoring.store.blind_copies import is_review_file, read_blind_copy, write_blind_copy
from scoring.store.serialization import decode_case, encode_case
from scoring.store.user_data.review_drafts import ReviewDraft, delete_draft, load_drafts, save_draft
from tests.support.cases import (
    DECEPTIVE_SCORES,
    LABELS,
    TRUTHFUL_SCORES,
    build_case,
    build_sheet,
    rescore_case,
)


def send_blind_copy(case):
    series = case.series[0]
    copy = workflow.create_blind_copy(case, series)
    return workflow.link_blind_copy(
        case, copy, workflow.create_revision(case, series), "Sender"
    ), copy


def make_returned_copy(copy, charts=DECEPTIVE_SCORES, reviewer="Invented Reviewer"):
    draft = ReviewDraft(
        kind="blind", reviewer=reviewer, protocol=copy.protocol, sheet=build_sheet(charts)
    )
    return replace(copy, rescoring=draft.to_rescoring())


def make_sign_off(verdict="supported"):
    return SignOff(
        timestamp=get_current_time(),
        user_name="Signer",
        checklist=Checklist(),
        verdict=verdict,
        reasons="Because.",
    )


def get_review_state(case):
    return compute_case_review_state(summarize_case_reviews(case))


def make_marked_case(marker, sheet, case_count):
    """Return a case with `marker` in every text field, including its protocol's and reference's."""
    reference = Reference(
        name=marker,
        scale="ess",
        question_count=4,
        deceptive=GroupParameters(-12, 9),
        truthful=GroupParameters(11, 9),
        case_count=case_count,
        origin=marker,
        out_of_sample=OutOfSampleAccuracy(
            method=marker,
            protocol=marker,
            accuracy=case_count / 100,
            lower_limit=0,
            upper_limit=1,
            inconclusive_rate=0,
        ),
    )
    options = ProtocolOptions(
        name=marker, source=marker, is_local=True, system="ess", reference=reference
    )
    series = Series(
        name=marker,
        format=marker,
        questions=(Question(marker, marker),) * 4,
        protocol=resolve_protocol(options, 4),
        sheet=sheet,
        conclusion=Conclusion("other", marker),
        import_notices=(marker,),
    )
    texts = {
        field.name: marker for field in msgspec.structs.fields(CaseDetails) if field.type is str
    }
    return Case(details=CaseDetails(**texts), series=(series,)).append_history(marker, marker)


def test_blind_copies_of_different_cases_differ_only_in_id_and_time(tmp_path):
    five_charts = Sheet(
        level="sensor",
        labels=LABELS,
        sensors=list_sensors(has_two_pneumos=True, has_vasomotor=True),
        scores=(((1,) * 4, (1,) * 4, (2,) * 4, (1,) * 4, ("A",) * 4),) * 5,
    )
    first = make_marked_case("Alpha", build_sheet(DECEPTIVE_SCORES), 40)
    second = amend_case(
        finalize_case(make_marked_case("Omega", five_charts, 90), "Omega"), "Omega", "Omega"
    )
    file_texts = []
    for case in (first, second, second):
        write_blind_copy(tmp_path / "copy", send_blind_copy(case)[1])
        file_texts.append((tmp_path / "copy").read_text())
        assert not re.search(f"Alpha|Omega|{case.id}|{case.series[0].id}", file_texts[-1])
    assert len({json.loads(text)["id"] for text in file_texts}) == 3
    assert json.loads(file_texts[0])["created"].endswith("Z")
    assert len({re.sub(r'"(id|created)": "[^"]+"', "", text) for text in file_texts}) == 1
    assert (
        read_blind_copy(tmp_path / "copy").protocol.cutscores == second.series[0].protocol.cutscores
    )


def test_full_review_workflow_leaves_final_case_unchanged():
    original = finalize_case(build_case(), "Invented Examiner")
    assert get_review_state(original) == "not reviewed"
    case, copy = send_blind_copy(original)
    assert get_review_state(case) == "sent for review"
    case = workflow.merge_returned_review(case, make_returned_copy(copy, TRUTHFUL_SCORES))
    assert (get_review_state(case), case.reviews[0].kind) == ("awaiting verdict", "blind")
    case = sign_review(case, case.reviews[0], make_sign_off("not supported"))
    assert get_review_state(case) == "not supported"
    assert (case.series, case.final) == (original.series, original.final)
    assert not find_altered_versions(case)
    assert decode_case(encode_case(case), "case") == case
    with pytest.raises(InputError, match="signed already"):
        sign_review(case, case.reviews[0], make_sign_off())


def test_merge_rejects_unlocked_foreign_and_duplicate_returns():
    case, copy = send_blind_copy(build_case())
    with pytest.raises(InputError, match="no locked scores"):
        workflow.merge_returned_review(case, copy)
    with pytest.raises(InputError, match="for another case"):
        workflow.merge_returned_review(send_blind_copy(build_case())[0], make_returned_copy(copy))
    returned_copy = make_returned_copy(copy)
    case = workflow.merge_returned_review(case, returned_copy)
    with pytest.raises(InputError, match="already joined"):
        workflow.merge_returned_review(case, returned_copy)
    with pytest.raises(InputError, match="already returned"):
        workflow.merge_returned_review(
            case, make_returned_copy(copy, TRUTHFUL_SCORES, "invented  REVIEWER")
        )
    assert (
        len(
            workflow.merge_returned_review(
                case, make_returned_copy(copy, reviewer="Another")
            ).reviews
        )
        == 2
    )


def test_review_before_amendment_is_outdated_and_keeps_revision():
    case, copy = send_blind_copy(finalize_case(build_case(), "E"))
    case = workflow.merge_returned_review(
        amend_case(case, "E", "A wrong name."), make_returned_copy(copy, TRUTHFUL_SCORES)
    )
    assert "left these scores and their protocol alone" in workflow.describe_changes_since_review(
        case, case.reviews[0]
    )
    case = rescore_case(case, TRUTHFUL_SCORES)
    assert "before an amendment to the examiner's scores" in workflow.describe_changes_since_review(
        case, case.reviews[0]
    )
    summary = summarize_case_reviews(case)[0]
    assert (summary.outcome, summary.state) == ("NDI", "changed since review")
    assert (summary.reviews[0].original, summary.reviews[0].total_difference) == ("DI", -22)


def test_review_by_examiner_is_recorded_as_self_review():
    case, copy = send_blind_copy(build_case())
    case = workflow.merge_returned_review(
        case, make_returned_copy(copy, reviewer=" invented examiner")
    )
    assert (case.reviews[0].kind, get_review_state(case)) == ("self", "self-review only")
    assert summarize_case_reviews(case)[0].reviews == ()


def test_locking_incomplete_sheet_requires_obstacle():
    case, copy = send_blind_copy(build_case())
    draft = ReviewDraft(
        kind="blind", reviewer="R", protocol=copy.protocol, sheet=create_blank_sheet(LABELS)
    )
    with pytest.raises(InputError, match="blank"):
        draft.to_rescoring("  ")
    case = workflow.merge_returned_review(
        case, replace(copy, rescoring=draft.to_rescoring("The EDA trace is flat."))
    )
    with pytest.raises(InputError, match="cannot support"):
        sign_review(case, case.reviews[0], make_sign_off())
    case = sign_review(case, case.reviews[0], make_sign_off("cannot be reviewed"))
    assert get_review_state(case) == "cannot be reviewed"


def test_returned_file_is_validated_and_never_overwritten(tmp_path):
    path, copy = tmp_path / "any name.txt", send_blind_copy(build_case())[1]
    write_blind_copy(tmp_path / "returned", make_returned_copy(copy))
    (tmp_path / "returned").rename(path)
    assert is_review_file(path)
    with pytest.raises(InputError, match="locked review"):
        write_blind_copy(path, copy)
    data = json.loads(path.read_text())
    data["rescoring"]["sheet"]["scores"][0][0][0] = 9
    path.write_text(json.dumps(data))
    with pytest.raises(InputError, match=r"Chart 1, R1: \+9 is not allowed"):
        read_blind_copy(path)


def test_draft_with_path_like_identifier_stays_in_user_directory(user_directory):
    protocol = resolve_protocol(ProtocolOptions(system="ess"), 4)
    draft = ReviewDraft(
        kind="blind", reviewer="", protocol=protocol, sheet=create_blank_sheet(LABELS)
    )
    save_draft("../a/b", draft)
    assert (load_drafts("../a/b"), load_drafts("other")) == ([draft], [])
    assert len(list(user_directory.iterdir())) == 1
    delete_draft("../a/b", draft)
    assert not list(user_directory.iterdir())
