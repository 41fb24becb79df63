"""Pages of the unit policy dialog: people, protocols and references, templates and report style."""

from collections.abc import Callable, Iterable, Sequence
from copy import replace

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QLineEdit,
    QListWidget,
    QPlainTextEdit,
    QTabWidget,
    QWidget,
)

from gui.app.file_dialogs import choose_file
from gui.app.form_dialog import FormDialog
from gui.app.tasks import run_blocking_task
from gui.dialogs.report_style import LAYOUT_NAMES, SectionListPanel, WordingForm
from gui.widgets.controls import MARGIN, ValueComboBox, create_button, create_label, format_tooltip
from gui.widgets.layouts import create_column, create_form, create_row
from gui.widgets.protocol_form import ProtocolForm
from gui.widgets.spin_boxes import disable_wheel
from scoring.cases.person_names import normalize_person_name
from scoring.cases.policy import FormatRule, NameAlias, Policy
from scoring.cases.report_style import ReportStyle
from scoring.cases.templates import Template
from scoring.common.errors import InputError
from scoring.series.formats import QuestionFormat, load_formats
from scoring.series.named_protocols import list_applicable_protocols, to_local_protocol
from scoring.series.protocol import Protocol, ProtocolOptions
from scoring.series.reference import Reference, read_reference
from scoring.series.rules import ISSUE_NAMES, Issue
from scoring.series.scales import SCALES, SYSTEM_NAMES
from scoring.store.user_data.templates import load_templates

_NO_PROTOCOL_TEXT = "Left to the examiner"

_TEMPLATES_HINT = (
    "Everyone finds these under File > Templates. To make one, set up a case, choose "
    "Save as a template there, and then add it here. It replaces one of the same name."
)


class ItemListPanel[T](QWidget):
    """Titled list with a button that calls `on_action` with the selected item."""

    def __init__(
        self,
        title: str,
        format_item: Callable[[T], str],
        on_action: Callable[[T], object],
        *extra_widgets: QWidget,
        action_text: str = "Remove",
    ) -> None:
        super().__init__()
        self._format_item = format_item
        self.items: list[T] = []
        self.list = QListWidget()
        self.list.setAccessibleName(title)
        self.list.setMinimumHeight(3 * self.fontMetrics().lineSpacing())
        self.action_button = create_button(
            action_text, lambda: on_action(self.items[self.list.currentRow()])
        )
        self.list.currentRowChanged.connect(self._update_action_button)
        buttons = create_row(*extra_widgets, self.action_button, None)
        self.setLayout(
            create_column(create_label(title, "heading"), (self.list, 1), buttons, spacing=4)
        )
        self._update_action_button()

    def set_items(self, items: Iterable[T]) -> None:
        self.items = list(items)
        self.list.clear()
        self.list.addItems([self._format_item(item) for item in self.items])
        for index in range(self.list.count()):
            list_item = self.list.item(index)
            list_item.setToolTip(format_tooltip(list_item.text()))

    def _update_action_button(self) -> None:
        self.action_button.setEnabled(self.list.currentRow() >= 0)


def _create_name_combo_box(name: str) -> QComboBox:
    combo_box = disable_wheel(QComboBox(editable=True))
    combo_box.setAccessibleName(name)
    combo_box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
    combo_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return combo_box


def _format_spelling(spelling: NameAlias) -> str:
    return f'"{spelling.raw_name}" as {spelling.name}'


class PeoplePage(QWidget):
    """Editor for the roster and the merged spellings of names.

    `names` lists every occurrence of a name in the directory's cases, including duplicates.
    """

    def __init__(self, policy: Policy, names: Sequence[str]) -> None:
        super().__init__()
        self._names = [name for name in names if normalize_person_name(name)]
        self._spellings = policy.aliases
        self.roster = QPlainTextEdit(tabChangesFocus=True, placeholderText="One name a line")
        self.roster.setAccessibleName("Roster")
        self.roster.setPlainText("\n".join(policy.roster))
        self.add_names_button = create_button("Add the names in the cases", self._add_case_names)
        self.suggestion_list = ItemListPanel(
            "Likely to be one person", _format_spelling, self._merge_spelling, action_text="Merge"
        )
        self.merged_list = ItemListPanel(
            "Merged", _format_spelling, self._unmerge_spelling, action_text="Undo the merge"
        )
        self.spelling_box, self.person_box = (
            _create_name_combo_box("Spelling"),
            _create_name_combo_box("Person"),
        )
        self.merge_button = create_button("Merge", self._merge_entered_spelling)
        left = create_column(
            create_label("Roster", "heading"), (self.roster, 1), self.add_names_button, spacing=4
        )
        right = create_column(
            create_label(
                "A merge counts two spellings as one person. No case is changed.", "muted"
            ),
            (self.suggestion_list, 1),
            create_row(
                create_label("Count"),
                (self.spelling_box, 1),
                create_label("as"),
                (self.person_box, 1),
                self.merge_button,
            ),
            (self.merged_list, 1),
        )
        self.setLayout(create_row((left, 2), (right, 3), margin=MARGIN, spacing=16))
        self._load_policy(policy)

    def build_policy(self) -> Policy:
        """Return a policy that contains only the roster and the spellings."""
        lines = (" ".join(line.split()) for line in self.roster.toPlainText().splitlines())
        roster = {normalize_person_name(name): name for name in lines if name}
        return Policy(roster=tuple(roster.values()), aliases=self._spellings)

    def _load_policy(self, policy: Policy) -> None:
        self._spellings = policy.aliases
        self.roster.setPlainText("\n".join(policy.roster))
        self.merged_list.set_items(policy.aliases)
        self.suggestion_list.set_items(policy.suggest_aliases(self._names))
        for combo_box in (self.spelling_box, self.person_box):
            combo_box.clear()
            combo_box.addItems(sorted({*self._names, *policy.roster}, key=str.casefold))
            combo_box.setCurrentIndex(-1)

    def _add_case_names(self) -> None:
        """Add the cases' names to the roster, except likely misspellings.

        The roster would count a misspelling as a second person.
        """
        policy = self.build_policy()
        suspected_misspellings = {
            spelling.raw_name for spelling in policy.suggest_aliases(self._names)
        }
        case_names = sorted(
            set(policy.canonicalize_names(self._names).values()) - suspected_misspellings,
            key=str.casefold,
        )
        self._load_policy(
            replace(policy, roster=tuple(dict.fromkeys((*policy.roster, *case_names))))
        )

    def _merge_spelling(self, spelling: NameAlias) -> None:
        self._load_policy(self.build_policy().with_alias(spelling.raw_name, spelling.name))

    def _merge_entered_spelling(self) -> None:
        spelling = NameAlias(
            self.spelling_box.currentText().strip(), self.person_box.currentText().strip()
        )
        if not (spelling.raw_name and spelling.name):
            raise InputError("Give both the spelling and the person whom it stands for.")
        self._merge_spelling(spelling)

    def _unmerge_spelling(self, spelling: NameAlias) -> None:
        remaining = tuple(other for other in self._spellings if other != spelling)
        self._load_policy(replace(self.build_policy(), aliases=remaining))


def _format_protocol(options: ProtocolOptions) -> str:
    return f"{options.name} ({SYSTEM_NAMES[options.system]})"


class ProtocolsPage(QWidget):
    """Editor for the unit's protocols, its references and the protocol of each format.

    `default_protocol` supplies the initial values of a new unit protocol.
    """

    def __init__(self, policy: Policy, default_protocol: Protocol) -> None:
        super().__init__()
        self._default_protocol, self._original_rules = default_protocol, policy.formats
        self.add_protocol_button = create_button("Add…", self._add_protocol)
        self.add_reference_button = create_button("Add…", self._add_reference)
        self.protocols = ItemListPanel(
            "The unit's own protocols",
            _format_protocol,
            self._remove_protocol,
            self.add_protocol_button,
        )
        self.references = ItemListPanel[Reference](
            "Its references",
            lambda reference: reference.name,
            self._remove_reference,
            self.add_reference_button,
        )
        self.protocols.set_items(policy.protocols)
        self.references.set_items(policy.references)
        self.combo_boxes: dict[tuple[str, Issue], ValueComboBox[ProtocolOptions | None]] = {}
        rows: dict[str, QWidget] = {}
        for question_format in load_formats().values():
            for issue in question_format.issues:
                name = f"{question_format.name}, {ISSUE_NAMES[issue].lower()}"
                rows[name] = self.combo_boxes[question_format.id, issue] = combo_box = (
                    ValueComboBox[ProtocolOptions | None](name, {})
                )
                combo_box.setSizeAdjustPolicy(
                    ValueComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
                )
        self._populate_combo_boxes(policy.formats)
        left = create_column(
            create_label("The protocol that each format takes", "heading"), create_form(rows), None
        )
        right = create_column(self.protocols, self.references)
        self.setLayout(create_row((left, 5), (right, 2), margin=MARGIN, spacing=16))

    def get_rules(self) -> tuple[FormatRule, ...]:
        """Return the selected format rules, plus existing rules for formats unknown to this
        version.
        """
        selections = (
            (name, combo_box.get_value()) for (name, _), combo_box in self.combo_boxes.items()
        )
        unknown_rules = (rule for rule in self._original_rules if rule.key not in self.combo_boxes)
        return (
            *(
                FormatRule(format=name, protocol_options=options)
                for name, options in selections
                if options
            ),
            *unknown_rules,
        )

    def _list_compatible_options(
        self, question_format: QuestionFormat, issue: Issue
    ) -> list[ProtocolOptions]:
        unit_protocols = tuple(self.protocols.items)
        protocols = (
            protocol
            for scale in SCALES
            for question_count in question_format.question_counts
            for protocol in list_applicable_protocols(
                question_format, scale, issue, question_count, unit_protocols
            )
        )
        return [protocol.options for protocol in protocols if protocol.name]

    def _populate_combo_boxes(self, rules: tuple[FormatRule, ...]) -> None:
        options_by_subject = {rule.key: rule.protocol_options for rule in rules}
        for question_format in load_formats().values():
            for issue in question_format.issues:
                combo_box, current = (
                    self.combo_boxes[question_format.id, issue],
                    options_by_subject.get((question_format.id, issue)),
                )
                candidates = filter(
                    None, (*self._list_compatible_options(question_format, issue), current)
                )
                combo_box.set_options(
                    {
                        None: _NO_PROTOCOL_TEXT,
                        **{options: _format_protocol(options) for options in candidates},
                    }
                )
                combo_box.set_value(current)

    def _add_protocol(self) -> None:
        name = QLineEdit()
        protocol_form = ProtocolForm(
            self._default_protocol, policy=Policy(references=tuple(self.references.items))
        )

        def add_protocol() -> None:
            name.setFocus()  # Commit any spin box edit in progress.
            if protocol_form.protocol is None:
                raise InputError(protocol_form.error_label.text())
            options = protocol_form.protocol.options
            title = name.text().strip() or options.name * options.is_local
            new_options = to_local_protocol(
                replace(options, name=title, source=options.source * options.is_local)
            )
            if new_options.name.casefold() in (
                existing.name.casefold() for existing in self.protocols.items
            ):
                raise InputError(f'The unit already has a protocol named "{new_options.name}".')
            self.protocols.set_items([*self.protocols.items, new_options])
            self._populate_combo_boxes(self.get_rules())

        note = create_label("It is marked as local wherever it is shown or printed.", "muted")
        content = create_column(create_form({"Name": name}), protocol_form, None, note)
        FormDialog(self, "Add a protocol of the unit's", content, add_protocol, "Add it", 500).run()

    def _remove_protocol(self, options: ProtocolOptions) -> None:
        if any(rule.protocol_options.name == options.name for rule in self.get_rules()):
            raise InputError(f'A format takes "{options.name}". First give that format another.')
        self.protocols.set_items(other for other in self.protocols.items if other != options)
        self._populate_combo_boxes(self.get_rules())

    def _add_reference(self) -> None:
        if path := choose_file(self, "Local reference", {"Reference": [".json"]}):
            reference = read_reference(path)
            if reference.name in (existing.name for existing in self.references.items):
                raise InputError(f'The unit already has a reference named "{reference.name}".')
            self.references.set_items([*self.references.items, reference])

    def _remove_reference(self, reference: Reference) -> None:
        self.references.set_items(other for other in self.references.items if other != reference)


class TemplatesPage(QWidget):
    def __init__(self, window: QWidget, policy: Policy) -> None:
        super().__init__()
        try:
            self._user_templates, hint = (
                run_blocking_task(window, "Reading your templates", load_templates),
                _TEMPLATES_HINT,
            )
        except InputError as error:
            self._user_templates, hint = [], str(error)
        self.user_templates_box = ValueComboBox(
            "Your templates", dict(enumerate(template.name for template in self._user_templates))
        )
        self.add_button = create_button("Add this one of yours", self._add_template)
        for control in (self.user_templates_box, self.add_button):
            control.setEnabled(bool(self._user_templates))
        self.templates = ItemListPanel[Template](
            "The unit's templates",
            lambda template: template.name,
            self._remove_template,
            self.user_templates_box,
            self.add_button,
        )
        self.templates.set_items(policy.templates)
        self.setLayout(
            create_column((self.templates, 1), create_label(hint, "muted"), margin=MARGIN)
        )

    def _add_template(self) -> None:
        template = self._user_templates[self.user_templates_box.get_value()]
        self._remove_template(template)
        self.templates.set_items([*self.templates.items, template])

    def _remove_template(self, template: Template) -> None:
        self.templates.set_items(t for t in self.templates.items if t.name != template.name)


class ReportStylePage(QWidget):
    """Editor for the unit's report style, initialized from `user_style` if the policy has none."""

    def __init__(self, policy: Policy, user_style: ReportStyle) -> None:
        super().__init__()
        style, tabs = policy.report or user_style, QTabWidget()
        self.apply_checkbox = QCheckBox(
            "Use these sections and wording for every case in the folder"
        )
        self.sections = {layout: SectionListPanel(style, layout) for layout in LAYOUT_NAMES}
        self.wording = WordingForm(style.standard_text, "This wording goes on both layouts.")
        tabs.addTab(self.wording, "Standard wording")
        for layout, sections in self.sections.items():
            tabs.addTab(sections, LAYOUT_NAMES[layout])
        tabs.setEnabled(False)
        self.apply_checkbox.toggled.connect(tabs.setEnabled)
        self.apply_checkbox.setChecked(policy.report is not None)
        self.setLayout(create_column(self.apply_checkbox, (tabs, 1), margin=MARGIN))

    def get_report_style(self) -> ReportStyle | None:
        if not self.apply_checkbox.isChecked():
            return None
        full, letter = self.sections["full"].get_sections(), self.sections["letter"].get_sections()
        return ReportStyle(standard_text=self.wording.get_wording(), full=full, letter=letter)
