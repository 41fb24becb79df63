import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractSpinBox, QComboBox, QLabel, QPushButton, QScrollArea

from gui.widgets.plots.figure_view import FigureView
from gui.widgets.table_view import TableView
from gui.workspaces.research.validation_pages import EXAMPLE_PATH
from montecarlo.validation.performance import ValidationScheme
from tests.support.tabs import open_tab
from tests.support.waiting import wait_for_layout

NEW_SAMPLE_PATH = EXAMPLE_PATH.with_stem("invented-statements-new")


@pytest.fixture
def workspace(shell):
    return shell.show_workspace("research")


@pytest.fixture
def page(workspace, wait_for_jobs):
    """The cross-validation page with the example table open."""
    click_button(workspace, "Try an invented example")
    wait_for_jobs()
    return workspace.cross_validation_page


@pytest.fixture
def run_page(wait_for_jobs):
    def click_run_and_wait(page):
        page.run_button.click()
        wait_for_jobs()

    return click_run_and_wait


def click_button(parent, text):
    next(
        button
        for button in parent.findChildren(QPushButton)
        if button.text() == text and button.isVisible()
    ).click()


def get_visible_text(widget):
    return " ".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())


def find_feature_item(page, name):
    return page.feature_list.tree.findItems(name, Qt.MatchFlag.MatchStartsWith)[0]


def trigger_export(page_or_results, dialog_driver, action_text, path):
    dialog_driver.paths.append(path)
    actions = page_or_results.export_button.populate_menu().actions()
    next(action for action in actions if action.text().startswith(action_text)).trigger()


def test_validation_detects_columns_and_matches_cli(page, run_page, run_cli):
    assert page.roles_form.get_roles() == ("truth", "speaker", None)
    assert len(page.feature_list.list_checked_features()) == 8
    assert "160 rows in 40 groups" in get_visible_text(page)
    run_page(page)
    cli_output = run_cli("validate", EXAMPLE_PATH, "--label", "truth", "--group", "speaker").stdout
    assert page.result_view.accuracy_cards.findChild(QLabel).text() in cli_output
    assert page.result_view.accuracy_cards.findChild(TableView).table.rows[3][:3] == [
        "Leave group out (quote this)",
        124,
        160,
    ]


def test_validation_warns_of_undeclared_group_before_run(page, wait_for_jobs, run_page):
    page.roles_form.group_combo.select_value("")
    wait_for_jobs()
    assert '"speaker" looks like a group' in get_visible_text(page)
    run_page(page)
    assert page.result_view.validation.primary_scheme is ValidationScheme.LEAVE_ONE_OUT
    assert '"speaker" looks like a group' in get_visible_text(page)


def test_setting_change_clears_result(page, run_page, wait_for_jobs):
    for change in (
        lambda: find_feature_item(page, "nods").setCheckState(0, Qt.CheckState.Unchecked),
        lambda: page.plan_form.model_combo.select_value("knn"),
        lambda: page.plan_form.neighbor_count_spin.setValue(5),
        page.plan_form.scale_checkbox.toggle,
        lambda: page.plan_form.seed_spin.setValue(3),
    ):
        run_page(page)
        assert page.result_view.accuracy_cards.findChild(QLabel).isVisible()
        change()
        assert not page.result_view.accuracy_cards.findChild(QLabel).isVisible()
        assert page.result_view.build_export_report() is None
    run_page(page)
    classifier = page.result_view.validation.classifier
    assert (classifier.plan.k, classifier.plan.scale, classifier.plan.seed) == (5, False, 3)
    assert "nods" not in classifier.features


def test_canceled_run_shows_no_result(page, wait_for_jobs):
    page.run_button.click()
    click_button(page, "Cancel")
    wait_for_jobs()
    assert page.result_view.validation is None
    assert "Before the run" in get_visible_text(page)


def test_result_compares_sets_and_matrix_follows_selected_scheme(page, run_page):
    for set_name, names in (("verbal", ["details", "senses"]), ("nonverbal", ["smiles", "nods"])):
        page.feature_list.tree.clearSelection()
        for name in names:
            find_feature_item(page, name).setSelected(True)
        page.feature_list.assign_set(set_name)
    run_page(page)
    rows = page.result_view.plan_cards.findChild(TableView).table.rows
    assert [row[:2] for row in rows] == [["verbal", 2], ["nonverbal", 2], ["all features", 8]]
    page.result_view.scheme_combo.select_value(ValidationScheme.TRAINING)
    matrix = page.result_view.confusion_block.view.table.rows
    assert matrix[0][1] + matrix[1][2] == 137


def test_input_errors_are_shown_inline(page, wait_for_jobs, run_page, dialog_driver):
    find_feature_item(page, "id").setCheckState(0, Qt.CheckState.Checked)
    wait_for_jobs()
    assert 'row 2, column "id"' in page.result_view.error_label.text()
    click_button(page, "None")
    assert page.result_view.error_label.text() == "Check at least one feature."
    click_button(page, "All")
    page.plan_form.fold_count_spin.setValue(500)
    run_page(page)
    assert "fewer cases than folds" in page.result_view.error_label.text()
    assert dialog_driver.messages == []


def test_unreadable_table_keeps_current_table(page, wait_for_jobs, dialog_driver, tmp_path):
    page.open_table(tmp_path / "absent.csv")
    wait_for_jobs()
    assert "cannot be read" in dialog_driver.messages[0]
    assert page.roles_form.label_combo.get_value() == "truth"


def test_custom_labels_show_deceptive_value_selector(page, wait_for_jobs, run_page, tmp_path):
    coded_path = tmp_path / "coded.csv"
    coded_path.write_text(
        EXAMPLE_PATH.read_text().replace("deceptive", "a").replace("truthful", "b")
    )
    page.open_table(coded_path)
    wait_for_jobs()
    assert page.roles_form.deceptive_combo.isVisible()
    page.roles_form.deceptive_combo.select_value("a")
    run_page(page)
    assert page.result_view.validation.classifier.classes == ("b", "a")


def test_cue_table_opens_with_roles_and_sets_preselected(
    workspace, wait_for_jobs, run_page, tmp_path
):
    rows = [
        f"{n}.wav,S{n // 2},{('deceptive', 'truthful')[n // 2 % 2]},0,2,1,1,{n % 7},{n % 3},"
        for n in range(20)
    ]
    header = "file,source,label,start,end,voice_share,face_share,pitch_mean,blink_rate,shape_1"
    (tmp_path / "cues.csv").write_text("\n".join([header, *rows]))
    open_tab(workspace.tabs, "Voice and face").table_saved.emit(tmp_path / "cues.csv")
    wait_for_jobs()
    page = workspace.cross_validation_page
    assert page.isVisible()
    assert page.roles_form.get_roles() == ("label", "source", None)
    assert page.feature_list.get_feature_sets() == {
        "verbal": ["pitch_mean"],
        "nonverbal": ["blink_rate"],
    }
    run_page(page)
    assert page.result_view.validation.sets[-1].name == "both"


def test_saved_classifier_reproduces_test_sample_accuracy(
    workspace, page, wait_for_jobs, run_page, dialog_driver, tmp_path
):
    classifier_path = tmp_path / "classifier.json"
    page.plan_form.model_combo.select_value("knn")
    page.open_test_table(NEW_SAMPLE_PATH)
    wait_for_jobs()
    run_page(page)
    dialog_driver.answers.append(True)
    dialog_driver.paths.append(classifier_path)
    page.result_view.save_button.click()
    assert "every training row" in dialog_driver.messages[0]
    saved_page = open_tab(workspace.tabs, "Saved classifier")
    assert not saved_page.run_button.isEnabled()
    saved_page.open_table(NEW_SAMPLE_PATH)
    saved_page.open_classifier(classifier_path)
    wait_for_jobs()
    assert "K nearest neighbors" in get_visible_text(saved_page)
    run_page(saved_page)
    assert (
        saved_page.result_view.accuracy_cards.findChild(QLabel).text()
        == page.result_view.accuracy_cards.findChild(QLabel).text()
    )
    assert (
        saved_page.result_view.accuracy_cards.findChild(QLabel)
        .text()
        .startswith("Accuracy on a new sample")
    )


def test_results_export_to_pdf_csv_and_svg(
    page, run_page, dialog_driver, tmp_path, read_pdf_pages, run_cli
):
    run_page(page)
    trigger_export(page.result_view, dialog_driver, "PDF", tmp_path / "out.pdf")
    trigger_export(page.result_view, dialog_driver, "Tables", tmp_path / "out.csv")
    trigger_export(page.result_view, dialog_driver, "Plot: ROC", tmp_path / "out.svg")
    assert (
        page.result_view.accuracy_cards.findChild(QLabel).text()
        in read_pdf_pages(tmp_path / "out.pdf")[0]
    )
    assert "leave_group_out,all features,yes,124,160,0.775" in (tmp_path / "out.csv").read_text()
    cli_output_path = tmp_path / "command.csv"
    run_cli(
        "validate", EXAMPLE_PATH, "--label", "truth", "--group", "speaker", "-o", cli_output_path
    )
    assert cli_output_path.read_bytes() == (tmp_path / "out.csv").read_bytes()
    assert "False positives" in (tmp_path / "out.svg").read_text()


def test_optimism_page_matches_cli(
    workspace, run_page, dialog_driver, tmp_path, read_pdf_pages, run_cli
):
    page = open_tab(workspace.tabs, "Optimism")
    page.max_size_spin.setValue(400)
    page.run_count_spin.setValue(10)
    run_page(page)
    assert (
        page.result_cards.findChild(QLabel).text()
        in run_cli("optimism", "--cases", 80, "--reported", 75).stdout
    )
    assert sum(plot.isVisible() for plot in page.findChildren(FigureView)) == 3
    trigger_export(page, dialog_driver, "PDF", tmp_path / "out.pdf")
    assert page.result_cards.findChild(QLabel).text() in read_pdf_pages(tmp_path / "out.pdf")[0]
    page.min_size_spin.setValue(500)
    assert not page.result_cards.isVisible()
    run_page(page)
    assert "smallest to the largest" in dialog_driver.messages[0]


def test_pages_have_accessible_names_and_no_clipping(shell, workspace, page, run_page):
    page.plan_form.model_combo.select_value("knn")
    run_page(page)
    for name in ("Cross-validation", "Saved classifier", "Optimism"):
        tab = open_tab(workspace.tabs, name)
        wait_for_layout(shell)
        for widget_type in (QAbstractSpinBox, QComboBox):
            assert all(control.accessibleName() for control in tab.findChildren(widget_type))
        for area in tab.findChildren(QScrollArea):
            assert not area.isVisible() or area.horizontalScrollBar().maximum() == 0
    assert (shell.width(), shell.height()) == (1280, 720)


def test_label_duplicates_are_unchecked_until_label_changes(page, wait_for_jobs, tmp_path):
    rows = [
        f"{('lie', 'truth')[n % 2]},{1 - n % 2},{n % 4},{n % 3 // 2},{n / 7}" for n in range(40)
    ]
    (path := tmp_path / "copies.csv").write_text("\n".join(["truth,lied,arm,tired,pauses", *rows]))
    page.open_table(path)
    wait_for_jobs()
    assert page.feature_list.list_checked_features() == ["tired", "pauses"]
    assert find_feature_item(page, "arm").text(0) == "arm (copy of the label)"
    page.roles_form.label_combo.select_value("tired")
    wait_for_jobs()
    assert page.feature_list.list_checked_features() == ["lied", "arm", "pauses"]
