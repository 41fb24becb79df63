import numpy as np
import pytest
import xlsxwriter

from montecarlo.validation.columns import read_columns
from montecarlo.validation.roles import guess_label_column
from montecarlo.validation.selection import (
    ColumnSelection,
    select_sample,
    select_test_sample,
    split_cue_sets,
)
from scoring.common.errors import InputError

ROW_COUNT = 24
VALUES = [round(0.37 * row % 1.9, 2) for row in range(ROW_COUNT)]
LABELS = ["deceptive"] * 12 + ["truthful"] * 12
PERSON_IDS = [f"P{row // 4}" for row in range(ROW_COUNT)]
CLIP_IDS = [f"clip{row // 2}" for row in range(ROW_COUNT)]


@pytest.fixture
def create_table(tmp_path):
    def create_table(separator=",", **columns):
        columns = {"a": VALUES, "class": LABELS} | columns
        lines = [columns, *zip(*columns.values(), strict=True)]
        path = tmp_path / "table.csv"
        path.write_text("\n".join(separator.join(map(str, line)) for line in lines), "utf-8")
        return read_columns(path)

    return create_table


def build_sample(table, **options):
    return select_sample(table, ColumnSelection("class", **options))[0]


def replace_cell(cells, row, cell):
    return [*cells[:row], cell, *cells[row + 1 :]]


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("id", range(500, 500 + 7 * ROW_COUNT, 7), "identifier"),
        ("Case No.", range(900, 900 + ROW_COUNT), "identifier"),
        ("order", range(1, ROW_COUNT + 1), "row number"),
        ("remark", ["fine", "late"] * 12, "text"),
        ("start", VALUES, "bookkeeping"),
        ("blink_rate", [""] * ROW_COUNT, "empty"),
    ],
)
def test_non_feature_column_is_excluded_with_notice(create_table, name, cells, reason):
    sample = build_sample(create_table(**{name: cells}))
    assert sample.feature_names == ("a",)
    assert sample.notices == (f"Not used as features: {name} ({reason}).",)


def test_requested_feature_overrides_automatic_exclusion(create_table):
    assert build_sample(create_table(start=VALUES), features=["start"]).feature_names == ("start",)


def test_yes_no_parse_as_numbers_and_blanks_as_nan(create_table):
    sample = build_sample(create_table(b=["Yes", "no", "", "N/A"] * 6))
    np.testing.assert_array_equal(sample.features[:4, 1], [1, 0, np.nan, np.nan])
    assert "lacks 12 of its 48 values" in sample.notices[0]


def test_read_columns_parses_decimal_commas(create_table):
    comma_cells = [str(value).replace(".", ",") for value in VALUES]
    sample = build_sample(create_table(";", a=comma_cells, b=["1.234", "1,234"] * 12))
    assert sample.features[:, 0].tolist() == VALUES
    assert sample.features[:2, 1].tolist() == [1234, 1.234]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": replace_cell(VALUES, 3, "high")}, 'row 5, column "a": "high" is not a number'),
        (
            {"a": replace_cell(VALUES, 3, "1e999")},
            'row 5, column "a": "1e999" is outside the limits',
        ),
        ({"a": replace_cell(VALUES, 3, "inf")}, '"inf" is not a number'),
        ({"b": ["12%"] * ROW_COUNT}, 'row 2, column "b": "12%" is not a number'),
        ({"a": ['"1,234"', "5"] * 12}, "decimal comma or a thousands separator"),
        ({"class": replace_cell(LABELS, 6, "")}, 'row 8, column "class": the label is missing'),
        (
            {"class": replace_cell(LABELS, 6, "unsure")},
            'row 8, column "class": "unsure" is a third',
        ),
        ({"class": ["lie"] * ROW_COUNT}, "only one class"),
        ({"a": [""] * ROW_COUNT}, "has no feature"),
        ({" a": VALUES}, 'more than one column headed "a"'),
    ],
)
def test_invalid_table_error_includes_location(create_table, columns, message):
    with pytest.raises(InputError, match=message):
        build_sample(create_table(**columns))


def test_group_names_ignore_case_and_whitespace(create_table):
    person_ids = ["Invented A", "invented\u00a0a", "INVENTED  A", "Invented B"] * 6
    assert build_sample(create_table(who=person_ids), group="who").group_count == 2


def test_missing_group_error_includes_location(create_table):
    with pytest.raises(InputError, match='row 3, column "who": the group is missing'):
        build_sample(create_table(who=replace_cell(PERSON_IDS, 1, "")), group="who")


@pytest.mark.parametrize(
    ("pair", "deceptive_label", "is_assumed"),
    [
        (("Lie", "TRUTH"), None, False),
        (("guilty", "innocent"), None, False),
        (("lie", "true"), None, False),
        (("1", "0"), None, True),
        (("yes", "no"), None, True),
        (("-1", "1"), "-1", False),
        (("Fabricated", "real"), "fabricated", False),
    ],
)
def test_label_parsing_accepts_common_spellings(create_table, pair, deceptive_label, is_assumed):
    sample = build_sample(
        create_table(**{"class": [pair[0]] * 12 + [pair[1]] * 12}), deceptive=deceptive_label
    )
    assert sample.deceptive.tolist() == [True] * 12 + [False] * 12
    assert any("is taken to mean deceptive" in notice for notice in sample.notices) == is_assumed


def test_code_1_under_truthful_heading_means_truthful(create_table):
    sample, _ = select_sample(create_table(truthful=[1, 0] * 12), ColumnSelection("truthful"))
    assert sample.classes == ("1", "0")


def test_guess_label_column_prefers_truth_labels(create_table):
    assert guess_label_column(create_table(outcome=VALUES)).name == "class"


@pytest.mark.parametrize("person_ids", [PERSON_IDS, [row // 4 + 1 for row in range(ROW_COUNT)]])
def test_group_detection_prefers_person_to_clip_column(create_table, person_ids):
    sample = build_sample(create_table(clip=CLIP_IDS, **{"Subject ID": person_ids}))
    assert (sample.group, sample.group_count, sample.feature_names) == ("Subject ID", 6, ("a",))
    assert '"Subject ID" looks like a group (24 rows share 6 values)' in sample.notices[0]


def test_group_detection_prefers_few_speakers_to_files(create_table):
    assert (
        build_sample(create_table(file=CLIP_IDS, source=["A"] * 8 + ["B"] * 8 + ["C"] * 8)).group
        == "source"
    )


def test_group_detection_ignores_experiment_arms(create_table):
    assert build_sample(create_table(group=["control", "treated"] * 12)).group is None


def test_ignored_group_column_is_unused_with_notice(create_table):
    sample = build_sample(create_table(speaker=PERSON_IDS), ignore=["speaker"])
    assert sample.group is None
    assert '"speaker" looks like a group' in sample.notices[0]


@pytest.mark.parametrize(
    "cells", [PERSON_IDS, [(row // 2 * 5) % 12 + 0.5 for row in range(ROW_COUNT)]]
)
def test_group_like_column_adds_notice(create_table, cells):
    sample = build_sample(create_table(b=cells))
    assert sample.group is None
    assert '"b" looks like a group' in sample.notices[0]


def test_only_group_coarser_than_declared_adds_notice(create_table):
    table = create_table(clip=CLIP_IDS, speaker=PERSON_IDS)
    assert '"speaker" looks like a group' in build_sample(table, group="clip").notices[0]
    assert build_sample(table, group="speaker", ignore=["clip"]).notices == ()


def test_column_terms_accept_list_pattern_and_range(create_table):
    table = create_table(gazeUp=VALUES, gazeDown=VALUES, b=VALUES, c=VALUES, **{"d: left": VALUES})
    assert build_sample(table, features=["GAZE*,A"]).feature_names == ("a", "gazeUp", "gazeDown")
    assert build_sample(table, ignore=["gazeDown:c"]).feature_names == ("a", "gazeUp", "d: left")
    assert build_sample(table, features=["d: left"]).feature_names == ("d: left",)
    with pytest.raises(InputError, match=r'no column "e" to ignore\. Its columns are a, class'):
        build_sample(table, ignore=["e"])


def test_feature_sets_determine_selected_features(create_table):
    sample, sets = select_sample(
        create_table(b=VALUES, c=VALUES), ColumnSelection("class", sets={"x": ["a"], "y": ["b"]})
    )
    assert (sample.feature_names, sets) == (("a", "b"), {"x": ["a"], "y": ["b"]})


def test_split_cue_sets_separates_voice_and_face_measures():
    names = ["pitch_mean", "speech_rate", "blink_rate", "shape_1"]
    assert split_cue_sets(names) == {"verbal": names[:2], "nonverbal": names[2:]}
    assert split_cue_sets([*names, "earnings"]) == split_cue_sets(names[:2]) == {}


def test_select_test_sample_matches_column_names_and_classes(create_table):
    training = build_sample(create_table(b=VALUES[::-1], **{"class": [1, 0] * 12}), deceptive="0")
    test_table = create_table(extra=VALUES, B=[7] * ROW_COUNT, **{"class": [0] * ROW_COUNT})
    test_sample = select_test_sample(test_table, training)
    assert (test_sample.feature_names, test_sample.features[0].tolist()) == (("a", "b"), [0, 7])
    assert test_sample.deceptive.all()
    with pytest.raises(InputError, match='no column "b" for a feature of the classifier'):
        select_test_sample(create_table(), training)
    with pytest.raises(InputError, match="say which is deceptive"):
        select_test_sample(create_table(b=VALUES, **{"class": ["x", "y"] * 12}), training)


def create_random_table(create_table, **columns):
    row_count = len(next(iter(columns.values())))
    values = np.random.default_rng(0).normal(size=row_count).round(3)
    return create_table(
        a=values, **{"class": ["deceptive", "truthful"] * (row_count // 2)}, **columns
    )


@pytest.mark.parametrize("name", ["num", "No", "number", "nr", "index", "PERSON", "source", "pp"])
@pytest.mark.parametrize("group", [None, "speaker"])
def test_count_column_with_id_like_heading_is_feature(create_table, name, group):
    rng = np.random.default_rng(1)
    for counts in (rng.integers(6, size=120), rng.poisson(0.2, 120), rng.poisson(9, 120)):
        speakers = {"speaker": np.arange(120) // 4} if group else {}
        sample = build_sample(
            create_random_table(create_table, **{name: counts}, **speakers), group=group
        )
        assert (sample.feature_names, sample.group) == (("a", name), group)
        assert (f"for its values: {name}." in "".join(sample.notices)) == (name != "index")


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        *((name, np.arange(120) // 4) for name in ("num", "person", "subject")),
        *((name, np.arange(120) % 30) for name in ("No", "person", "code")),
        ("subject", np.arange(120) // 24),
        ("subject", np.random.default_rng(2).integers(1, 40, 120)),
        *((name, np.random.default_rng(2).poisson(3, 120)) for name in ("speaker", "person_id")),
    ],
)
def test_group_detection_accepts_numeric_person_ids(create_table, name, codes):
    sample = build_sample(create_random_table(create_table, **{name: codes}))
    assert (sample.feature_names, sample.group) == (("a",), name)


def build_class_cells(deceptive, truthful):
    return (deceptive * 12)[:12] + (truthful * 12)[:12]


@pytest.mark.parametrize(
    "copied_cells",
    [
        build_class_cells([1], [0]),
        build_class_cells([0], [1]),
        build_class_cells([-2.5], ["7", "7.0"]),
        build_class_cells(["no", "No"], ["yes"]),
        build_class_cells(["fabricated"], ["real"]),
        build_class_cells([1, 1, ""], [2, "NA", 2]),
        build_class_cells([1, 2], [""]),
    ],
)
@pytest.mark.parametrize("features", [(), ["*"], ["a,b"]])
def test_label_copy_is_excluded_with_notice(create_table, copied_cells, features):
    sample = build_sample(create_table(b=copied_cells), features=features)
    assert sample.feature_names == ("a",)
    assert sample.notices == (
        'Left out as a copy of the label "class", which would give the answer away: b.',
    )


def test_label_recoding_is_feature_only_if_requested_by_name(create_table):
    table = create_table(b=build_class_cells([1, 3], [2, 4]), c=build_class_cells([1], [0]))
    assert build_sample(table).feature_names == ("a",)
    assert build_sample(table, features=["a", "b", "c"]).feature_names == ("a", "b")


def test_separating_measurement_is_not_label_copy(create_table):
    assert build_sample(create_table(b=[row + 0.5 for row in range(ROW_COUNT)])).feature_names == (
        "a",
        "b",
    )


def test_chance_agreement_is_not_label_copy(create_table):
    small_table = create_table(a=[1, 1, 1, 0, 0, 0], **{"class": LABELS[9:15]})
    assert build_sample(small_table).feature_names == ("a",)


@pytest.mark.parametrize(
    "row", ["truthful,3,3,0.{}", "lie,3,4,1.{}", "1,0.{},7", "S{},truth,NA,2.5", "yes;0,{};2"]
)
def test_read_columns_rejects_table_without_header(tmp_path, row):
    (path := tmp_path / "bare.csv").write_text("\n".join(map(row.format, range(ROW_COUNT))))
    with pytest.raises(InputError, match=r"bare\.csv seems to have no header"):
        read_columns(path)


@pytest.mark.parametrize("header", ["class,10,20,40", "truth,1,2,3", "0,1,2,3"])
def test_read_columns_accepts_numeric_headings(tmp_path, header):
    row_count = [f"{('lie', 'truth')[row % 2]},{value},1,2" for row, value in enumerate(VALUES)]
    (path := tmp_path / "numbered.csv").write_text("\n".join([header, *row_count]))
    assert [column.name for column in read_columns(path).columns] == header.split(",")


def test_read_columns_selects_worksheet_with_label(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "study.xlsx") as workbook:
        workbook.add_worksheet("Empty")
        for name, heading in (("Speakers", "age"), ("Statements", "Truth")):
            sheet = workbook.add_worksheet(name)
            sheet.write_column(0, 0, [heading, *LABELS])
            sheet.write_column(0, 1, ["a", *VALUES])
    for label, worksheet in (("truth", "Statements"), (None, "Statements"), ("age", "Speakers")):
        assert read_columns(path, label=label).source == f'study.xlsx, worksheet "{worksheet}"'
    with pytest.raises(InputError, match="several worksheets"):
        read_columns(path, label="a")
