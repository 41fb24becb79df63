"""Dialog that previews charts and printouts before they are imported into a case."""

from copy import replace
from typing import NamedTuple

from PySide6.QtWidgets import QCheckBox, QTabWidget

from gui.actions.chart_import.file_classification import ClassifiedFiles
from gui.actions.chart_import.series_page import SeriesImportPage
from gui.actions.series import select_default_protocol
from gui.app.form_dialog import DialogCanceledError, FormDialog
from gui.app.shell import Shell
from gui.widgets.controls import ValueComboBox, create_label, escape_mnemonics, set_label_text
from gui.widgets.layouts import create_column, create_container, create_row, create_scroll_area
from scoring.cases.case import Attachment, Case, Series
from scoring.cases.chart_assignment import ChartAssignment, assign_charts
from scoring.cases.chart_checks import (
    list_assignment_notices,
    list_assignment_warnings,
    list_identity_warnings,
)
from scoring.cases.chart_questions import collect_relevant_labels, get_unscorable_reason
from scoring.cases.follow_ups import generate_series_name
from scoring.common.errors import InputError
from scoring.importing.charts import (
    EXCLUDE,
    KEEP_UNSCORED,
    UNSPECIFIED,
    ChartImportPlan,
    list_case_charts,
    suggest_destinations,
)
from scoring.series.formats import OTHER_FORMAT, load_formats
from scoring.store.attachments import check_attachment_limits, create_attachment, read_attachment

_ROLE_LABELS = {
    "printout": "A printout of charts",
    "document": "Another document",
    EXCLUDE: "Leave out",
}
_MESSAGE_LINE_COUNT = 6


class ImportedCharts(NamedTuple):
    case: Case
    first_series_id: str | None
    """ID of the first series that received charts."""
    new_defaults: list[Series]
    """Series whose format and protocol the user selected as the default for new cases."""


class ChartImportDialog(FormDialog):
    """Import preview. With `is_setup`, it edits the case's files and removes the excluded ones."""

    def __init__(self, shell: Shell, files: ClassifiedFiles, *, is_setup: bool = False) -> None:
        document = shell.document
        targets = {True: "A new case"}
        if not document.read_only_reason:
            name = document.path.name if document.path else document.case.details.number
            targets[False] = f"The open case, {name[:40]}" if name else "The open case"
        self.target = ValueComboBox[bool]("Case", targets)
        use_open_case = is_setup or document.path or document.is_modified or not files.groups
        self.target.set_value(not (use_open_case and False in targets))
        self.tabs = QTabWidget()
        self.read_errors_label, self.error_label = (
            create_label(role="error"),
            create_label(role="error"),
        )
        self.warnings_label, self.notes_label = create_label(), create_label(role="muted")
        self.confirm_checkbox = QCheckBox("I have checked this, and it is right")
        messages = create_scroll_area(
            create_column(
                self.error_label,
                self.read_errors_label,
                self.warnings_label,
                self.notes_label,
                None,
                spacing=3,
            )
        )
        messages.setFixedHeight(_MESSAGE_LINE_COUNT * shell.fontMetrics().lineSpacing())
        read_only_label = create_label(
            document.read_only_reason and "The open case is final, and takes no file.", "muted"
        )
        target_row = create_container(
            create_row(create_label("Put them in", wrap=False), self.target, (read_only_label, 1))
        )
        content = create_column(target_row, (self.tabs, 1), messages, self.confirm_checkbox)
        title, accept_text = (
            ("Set up the charts", "Apply") if is_setup else ("Import charts", "Import")
        )
        super().__init__(shell, title, content, self._apply_import, accept_text)
        target_row.setVisible(not is_setup)
        self._shell, self._files, self._is_setup = shell, files, is_setup
        self._messages = messages
        self._default_series_ids: set[str] = set()
        self.outcome: ImportedCharts | None = None
        self.pages: dict[str, SeriesImportPage] = {}
        self.roles: dict[Attachment, ValueComboBox[str]] = {}
        read_errors = "".join(f"\n{problem}" for problem in files.problems)
        set_label_text(
            self.read_errors_label, read_errors and f"Not read, and so not imported:{read_errors}"
        )
        self.resize(min(1040, shell.width()), min(700, shell.height()))
        self.target.value_selected.connect(self._rebuild_pages)
        self.confirm_checkbox.toggled.connect(self._refresh)
        self._rebuild_pages()

    @property
    def is_new_case(self) -> bool:
        return self.target.get_value()

    def _rebuild_pages(self) -> None:
        shell, groups = self._shell, self._files.groups
        blank_case = shell.preferences.create_case().with_details(date=None)
        self._case = case = blank_case if self.is_new_case else shell.document.case
        self._existing_charts = list_case_charts(case)
        while page := self.tabs.widget(0):
            self.tabs.removeTab(0)
            page.deleteLater()
        self.pages = {}
        if self._is_setup and (series := shell.document.series).charts:
            self.pages[series.name] = SeriesImportPage(
                ChartImportPlan(case, [], series.id, series), has_fixed_destination=True
            )
        group_destinations = (
            dict.fromkeys(groups, KEEP_UNSCORED)
            if self._is_setup
            else suggest_destinations(case, groups)
        )
        for name, target in group_destinations.items():
            new_series = shell.preferences.series_defaults.create_series()
            destination = target.id if isinstance(target, Series) else target or UNSPECIFIED
            title = f"{name} (not scored)" if self._is_setup else name
            self.pages[title] = SeriesImportPage(
                ChartImportPlan(case, groups[name], destination, new_series)
            )
        for name, series_page in self.pages.items():
            self.tabs.addTab(series_page, escape_mnemonics(name))
            series_page.changed.connect(self._refresh)
        scored_items = (
            series_page
            for series_page in self.pages.values()
            if series_page.plan.destination != KEEP_UNSCORED
        )
        if first_page := next(scored_items, None):
            self.tabs.setCurrentWidget(first_page)
        self.roles = {
            printout: ValueComboBox(printout.name, _ROLE_LABELS)
            for printout in self._files.printouts
        }
        if self.roles:
            rows = (
                create_row(role, (create_label(file.name), 1)) for file, role in self.roles.items()
            )
            self.tabs.addTab(
                create_scroll_area(create_column(*rows, None, margin=8)),
                f"Printouts ({len(self.roles)})",
            )
        self._refresh()

    def _list_assignments(self) -> list[tuple[ChartImportPlan, ChartAssignment]]:
        """Return each plan with its chart assignment. Each new series gets a unique name."""
        existing_series, assignments = list(self._case.series), []
        for plan in (page.plan for page in self.pages.values()):
            if not (assignment := plan.build_placement()):
                continue
            if (series := assignment.series) not in self._case.series:
                name = generate_series_name(existing_series, assignment.charts[0].recording.series)
                existing_series.append(series := replace(series, name=name))
            assignments.append((plan, assignment._replace(series=series)))
        return assignments

    def _refresh(self) -> None:
        assignments = [assignment for _, assignment in self._list_assignments()]
        plans = {name: page.plan for name, page in self.pages.items()}
        added = [chart for plan in plans.values() for chart in plan.added_charts]
        warnings = list_identity_warnings(self._case, self._existing_charts, added)
        warnings += [
            warning
            for assignment in assignments
            for warning in list_assignment_warnings(assignment)
        ]
        warnings += [
            f"{file.name} will be removed from the case."
            for plan in plans.values()
            for file in plan.list_attachments(EXCLUDE)
            if file in self._case.attachments
        ]
        if "\n".join(warnings) != self.warnings_label.text():
            set_label_text(self.warnings_label, "\n".join(warnings))
            self.confirm_checkbox.setChecked(False)
        self.warnings_label.setVisible(bool(warnings))
        self.confirm_checkbox.setVisible(bool(warnings))
        notes = [note for assignment in assignments for note in list_assignment_notices(assignment)]
        notes += [
            f"{name} is kept with the case, and gets no score sheet. "
            f"{get_unscorable_reason(plan.charts)}"
            for name, plan in plans.items()
            if plan.destination == KEEP_UNSCORED
        ]
        set_label_text(
            self.notes_label, "\n".join(filter(None, (*notes, self._files.skipped_notice)))
        )
        error_message = self._get_validation_error(assignments)
        set_label_text(self.error_label, error_message)
        self._messages.setVisible(
            any(
                e.text()
                for e in (
                    self.error_label,
                    self.read_errors_label,
                    self.warnings_label,
                    self.notes_label,
                )
            )
        )
        self.accept_button.setEnabled(
            not error_message and (self.confirm_checkbox.isChecked() or not warnings)
        )

    def _get_validation_error(self, assignments: list[ChartAssignment]) -> str:
        for name, page in self.pages.items():
            try:
                page.plan.validate()
            except InputError as error:
                return f"{name}: {error}" if len(self.pages) > 1 else str(error)
        if len({assignment.series.id for assignment in assignments}) < len(assignments):
            return "Two sets of charts go to the same series. Import one, and then the other."
        try:
            scored_items = [
                assignment for assignment in assignments if not assignment.series.sheet.is_blank
            ]
            assign_charts(self._case, scored_items, "")
        except InputError as error:
            return str(error)
        return ""

    def _apply_import(self) -> None:
        shell = self._shell
        self._default_series_ids.clear()
        assignments = [
            self._resolve_protocol(plan, assignment)
            for plan, assignment in self._list_assignments()
        ]
        plans = [page.plan for page in self.pages.values()]
        retained_files = [file for plan in plans for file in plan.list_attachments(KEEP_UNSCORED)]
        removed_files = [file for plan in plans for file in plan.list_attachments(EXCLUDE)]
        for file, role in self.roles.items():
            if role.get_value() == "printout":
                retained_files.append(file)
            else:
                removed_files.append(file)
                retained_files += [create_attachment(file.name, read_attachment(file))] * (
                    role.get_value() == "document"
                )
        case = self._case
        if self._is_setup:
            case = replace(
                case, attachments=tuple(a for a in case.attachments if a not in removed_files)
            )
        case = assign_charts(case, assignments, shell.preferences.user_name, retained_files)
        check_attachment_limits(case.all_attachments)
        if self.is_new_case and not shell.confirm_close_case():
            raise DialogCanceledError("The open case stays.")
        first_series_id = next((assignment.series.id for assignment in assignments), None)
        self.outcome = ImportedCharts(
            case,
            first_series_id,
            [series for series in case.series if series.id in self._default_series_ids],
        )

    def _resolve_protocol(
        self, plan: ChartImportPlan, assignment: ChartAssignment
    ) -> ChartAssignment:
        """Return `assignment` with its protocol, prompting unless the unit or user has a
        default.
        """
        series, name = assignment.series, plan.format_name
        is_new_series = self.is_new_case or series not in self._case.series
        if not assignment.charts or not (is_new_series or assignment.needs_protocol(name)):
            return assignment
        question_format = load_formats().get(name, OTHER_FORMAT)
        criteria = (
            question_format,
            series.protocol.scale,
            len(collect_relevant_labels(assignment.charts)),
        )
        if (selection := select_default_protocol(self._shell, series, *criteria)) is None:
            raise DialogCanceledError("No protocol was chosen.")
        if selection.use_as_default:
            self._default_series_ids.add(series.id)
        return assignment._replace(format=name, protocol=selection.protocol)
