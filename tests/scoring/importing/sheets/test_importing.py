import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xlsxwriter import Workbook

from scoring.cases.case import Series
from scoring.common.errors import InputError
from scoring.importing.sheets.export import export_sheets
from scoring.importing.sheets.reader import import_case, read_examinations
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from tests.support.score_sheets import sheet_strategy

ESS = ProtocolOptions(system="ess", rule="tsr")
VALID_FILE_NAMES = [
    "questions.csv", "questions-across.csv", "workbook.xlsx", "sensors.csv", "subtotals.csv",
    "two-pneumos-and-artifact.csv", "european-excel.csv", "pasted-from-word.txt",
    "r-scoresheet.csv", "wrong-total.csv",
]  # fmt: skip


@pytest.fixture(scope="module")
def temp_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


@pytest.mark.parametrize("name", VALID_FILE_NAMES)
def test_import_valid_sheet_yields_expected_result(sheet_directory, name):
    (series,) = import_case(sheet_directory / name, ESS).series
    result = series.compute_result()
    assert (result.subtotals, result.grand_total, result.outcome) == ((-5, -2, -4, 1), -10, "DI")
    wrong_total_notices = (
        "Row 5: the subtotal of R2 is written as +2 and sums to -2. The sum is used.",
    )
    if name == "european-excel.csv":
        (notice,) = series.import_notices
        assert "not Unicode, and was read as Windows Western" in notice
    else:
        assert series.import_notices == (wrong_total_notices if name == "wrong-total.csv" else ())


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [
        ("bad-blank.csv", ", row 3: Chart 2, R2 is blank"),
        ("bad-eda.csv", ", row 6: Chart 2, EDA, R2: -1 is not allowed"),
        ("bad-repeated-chart.csv", ", row 4: Chart 2 is repeated"),
        ("bad-two-charts.csv", ": The sheet has 2 charts; a result needs at least 3"),
    ],
)
def test_import_invalid_sheet_reports_location_and_cause(sheet_directory, name, expected_message):
    with pytest.raises(InputError, match=name + expected_message):
        import_case(sheet_directory / name, ESS)


def test_import_multiple_examinations_creates_series_with_truth(sheet_directory):
    case = import_case(sheet_directory / "many-exams.csv", ESS)
    assert [series.compute_result().outcome for series in case.series] == [
        "DI",
        "NDI",
        "DI",
        "INC",
        "NDI",
    ]
    assert [series.protocol.question_count for series in case.series] == [4, 4, 4, 4, 3]
    truths = [truth and truth.state for truth in map(case.find_truth, case.series)]
    assert truths == ["deceptive", "truthful", "deceptive", "truthful", None]


def test_import_does_not_use_examinee_name_as_case_number(tmp_path, sheet_directory):
    assert import_case(sheet_directory / "r-scoresheet.csv", ESS).details.number == "X14"
    (tmp_path / "s.csv").write_text("Examinee,R1,R2\nInvented Examinee,-1,-2")
    case = import_case(tmp_path / "s.csv", ESS)
    assert (case.details.number, case.details.examinee) == ("", "Invented Examinee")
    assert case.series[0].name == "Series 1"


def test_import_creates_series_per_worksheet_and_reports_skipped(tmp_path):
    with Workbook(tmp_path / "b.xlsx") as workbook:
        for name, header in [("First", ["R1", "R2"]), ("Costs", []), ("Second", ["R5", "R7"])]:
            sheet = workbook.add_worksheet(name)
            sheet.write_row(0, 0, header)
            sheet.write_row(1, 0, [-3, 4])
    first, second = import_case(tmp_path / "b.xlsx", ESS).series
    assert (first.name, second.name, second.sheet.labels) == ("First", "Second", ("R5", "R7"))
    assert '"Costs"' in first.import_notices[0]


def test_import_too_many_examinations_suggests_batch(tmp_path):
    (tmp_path / "s.csv").write_text("R1,R2\n" + "1,2\n" * 51)
    with pytest.raises(InputError, match=r"51 examinations.*batch"):
        import_case(tmp_path / "s.csv", ESS)


LABEL = st.sampled_from(
    ["R1", "R2", "5R", "R10", "Chart", "Chart 1", "EDA", "Note", "Sum", "1", "-2", "=A1", "a,b;c",
     'say "no"', "Łódź", "Question: x", "R1 total", "Series"]
)  # fmt: skip
LABELS = st.lists(LABEL, min_size=2, max_size=4, unique=True) | st.permutations(["R1", "R2", "R3"])
NAMES = st.lists(
    st.sampled_from(["Series 1", "Series 2", "=B", "Retest, é"]), min_size=3, unique=True
)


@settings(max_examples=120)
@given(
    st.lists(sheet_strategy(LABELS), min_size=1, max_size=3),
    NAMES,
    st.sampled_from(["csv", "xlsx"]),
)
def test_exported_sheets_round_trip(temp_directory, sheets, names, suffix):
    exported_series = [
        Series(name=name, sheet=sheet, protocol=resolve_protocol(ESS, len(sheet.labels)))
        for name, sheet in zip(names, sheets, strict=False)
    ]
    export_sheets(temp_directory / f"s.{suffix}", exported_series)
    imported_series = import_case(temp_directory / f"s.{suffix}", ESS, allow_incomplete=True).series
    assert [(series.name, series.sheet, series.import_notices) for series in imported_series] == [
        (series.name, series.sheet, ()) for series in exported_series
    ]


def assert_read_or_rejected(path):
    try:
        examinations = list(read_examinations(path, "ess"))
    except InputError as error:
        messages = [str(error)]
    else:
        assert examinations
        assert all(examination.sheet or examination.error_message for examination in examinations)
        messages = [
            examination.error_message for examination in examinations if examination.error_message
        ]
    assert all(message.startswith(path.name) for message in messages)


@given(
    st.binary() | st.binary().map(b"Chart,R1,R2\n".__add__) | st.binary().map(b"\xff\xfe".__add__)
)
def test_arbitrary_bytes_yield_result_or_input_error(temp_directory, data):
    (temp_directory / "any.csv").write_bytes(data)
    assert_read_or_rejected(temp_directory / "any.csv")


@settings(max_examples=200)
@given(st.sampled_from(VALID_FILE_NAMES), st.randoms(use_true_random=True))
def test_corrupted_sheet_yields_result_or_input_error(temp_directory, sheet_directory, name, rng):
    data = bytearray((sheet_directory / name).read_bytes())
    fragments = [
        b"",
        b",",
        b"\n",
        b'"',
        b"9",
        b"Total",
        b"Chart 2",
        b"Question",
        b"R1",
        rng.randbytes(2),
    ]
    for _ in range(rng.randint(1, 4)):
        offset = rng.randrange(len(data))
        data[offset : offset + rng.randrange(6)] = rng.choice(fragments)
    (temp_directory / "damaged").write_bytes(data)
    assert_read_or_rejected(temp_directory / "damaged")


@pytest.mark.parametrize("heading", ["Exam", "Series", "Scorer"])
def test_import_groups_names_ignoring_case_and_whitespace(tmp_path, heading):
    names = ["Ann B", "Ann B", "Ann B", "ANN\u00a0B", "ann  b"]
    rows = [f"{name},{chart},1,{chart % 2}" for chart, name in enumerate(names, 1)]
    path = tmp_path / "retyped.csv"
    path.write_text("\n".join([f"{heading},Chart,R1,R2", *rows]), "utf-8")
    (series,) = import_case(path, ESS).series
    assert (series.compute_result().chart_count, series.compute_result().subtotals) == (5, (5, 3))
