"""The controls for choosing a protocol."""

from collections.abc import Sequence
from copy import replace
from typing import Literal, override

from PySide6.QtCore import QLocale, Signal
from PySide6.QtWidgets import QDoubleSpinBox, QSpinBox, QWidget

from gui.app.file_dialogs import choose_file
from gui.app.message_boxes import report_errors
from gui.widgets.controls import ValueComboBox, create_label, set_help_text, set_label_text
from gui.widgets.layouts import create_column, create_container, create_form, create_row
from gui.widgets.spin_boxes import DoubleSpinBox, SpinBox, SpinInputTracker
from scoring.cases.policy import NO_POLICY, Policy
from scoring.common.errors import InputError
from scoring.common.formatting import format_signed
from scoring.series.alphas import CORRECTION_NAMES, MIN_ALPHA, Alphas
from scoring.series.named_protocols import list_named_protocols, load_published_protocols
from scoring.series.protocol import (
    MAX_CUTSCORE,
    Protocol,
    ProtocolOptions,
    get_default_correction,
    get_default_rule,
    resolve_protocol,
)
from scoring.series.reference import Reference, get_published_reference, read_reference
from scoring.series.rules import ISSUE_NAMES, RULES, Cutscores, Issue, Rule
from scoring.series.scales import SCALE_BY_SYSTEM, SYSTEM_NAMES, System

_CUTSCORE_SOURCES: dict[Literal["alphas", "typed"], str] = {
    "alphas": "From alphas",
    "typed": "Fixed scores",
}
_ReferenceOption = Reference | Literal["browse"] | None
_DEFAULT_SUBTOTAL_CUTSCORE = -3


class _CutscoreSpinBox(SpinBox):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setRange(-MAX_CUTSCORE, MAX_CUTSCORE)
        self.setAccessibleName(name)
        set_help_text(self, name)

    @override
    def textFromValue(self, value: int) -> str:
        return format_signed(value)


class _AlphaSpinBox(DoubleSpinBox):
    def __init__(self, name: str, help_text: str) -> None:
        super().__init__()
        self.setDecimals(6)
        self.setRange(MIN_ALPHA, 0.5)
        self.setSingleStep(0.01)
        self.setLocale(QLocale.c())
        self.setAccessibleName(name)
        set_help_text(self, f"{name}: {help_text}")

    @override
    def textFromValue(self, value: float) -> str:
        return f"{value:.6f}".rstrip("0").ljust(4, "0")


class ProtocolForm(QWidget):
    """A form that edits a protocol. `protocol` is None while `error_label` shows an error."""

    changed = Signal()

    def __init__(
        self, protocol: Protocol, *, is_planning: bool = False, policy: Policy = NO_POLICY
    ) -> None:
        """Create the form.

        With `is_planning`, hide the cutscore rows, which the planner computes.
        """
        super().__init__()
        self.protocol: Protocol | None = protocol
        self._question_count = protocol.question_count
        self._options = protocol.options
        self.accepts_any_question_count = False
        """Whether the question count is not yet known, and is validated later."""
        self._is_updating = False
        self._is_planning, self._policy = is_planning, policy
        self.named_protocol = ValueComboBox[ProtocolOptions | None]("Named protocol", {})
        self.system = ValueComboBox("Scoring system", SYSTEM_NAMES)
        self.issue = ValueComboBox("Kind of series", ISSUE_NAMES)
        self.rule = ValueComboBox(
            "Rule", {rule: definition.name for rule, definition in RULES.items()}
        )
        self.cutscore_source = ValueComboBox("Source of the cutscores", _CUTSCORE_SOURCES)
        self.alphas = [
            _AlphaSpinBox("Deceptive alpha", "the tolerated share of truthful examinees who fail."),
            _AlphaSpinBox("Truthful alpha", "the tolerated share of deceptive examinees who pass."),
        ]
        self.correction = ValueComboBox("Correction", CORRECTION_NAMES)
        set_help_text(self.correction, "Allows for each of several questions being able to decide.")
        self.cutscores = [_CutscoreSpinBox(f"{name} cutscore") for name in _CUTSCORE_NAMES]
        self.reference = ValueComboBox[_ReferenceOption]("Reference", {})
        set_help_text(self.reference, "How deceptive and truthful examinees are known to score.")
        self.error_label = create_label(role="error")
        self._alpha_row = _create_captioned_row(self.alphas)
        self._cutscore_row = _create_captioned_row(self.cutscores)
        rows: dict[str, QWidget] = {
            "Protocol": self.named_protocol,
            "System": self.system,
            "Series": self.issue,
            "Rule": self.rule,
            "Reference": self.reference,
            "Cutscores": self.cutscore_source,
            "Alphas": self._alpha_row,
            "Correction": self.correction,
            "Scores": self._cutscore_row,
        }
        self._form = create_form(rows)
        self.setLayout(create_column(self._form, self.error_label))
        for combo_box in (self.named_protocol, self.reference, self.rule):
            combo_box.setSizeAdjustPolicy(
                combo_box.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
            )
        self._connect_signals()
        self.set_protocol(protocol)

    def _connect_signals(self) -> None:
        self.named_protocol.value_selected.connect(self._on_named_protocol_selected)
        self.issue.value_selected.connect(self._on_issue_selected)
        self.reference.value_selected.connect(self._on_reference_selected)
        self.system.value_selected.connect(self._on_system_selected)
        for combo_box in (self.rule, self.cutscore_source, self.correction):
            combo_box.value_selected.connect(self._read_controls)
        boxes: list[QSpinBox | QDoubleSpinBox] = [*self.alphas, *self.cutscores]
        self._trackers = [SpinInputTracker(box) for box in boxes]
        for box in boxes:
            box.setKeyboardTracking(False)
            box.valueChanged.connect(self._read_controls)
            box.editingFinished.connect(self._check_typed_numbers)

    def _check_typed_numbers(self) -> None:
        """Set `protocol` to None while a spin box has reverted from rejected text."""
        tracker = next(
            (candidate for candidate in self._trackers if candidate.rejected_text is not None), None
        )
        if tracker:
            box, self.protocol = tracker.box, None
            set_label_text(
                self.error_label,
                f'{box.accessibleName()}: "{tracker.rejected_text}" is not a number from '
                f"{box.minimum():g} to {box.maximum():g}. Type it again.",
            )
            self.changed.emit()
        elif self.protocol is None:
            self._apply_options(self._options)

    @property
    def protocol_options(self) -> ProtocolOptions:
        """The options entered in the controls, even if they resolve to no valid protocol."""
        return self._options

    def set_protocol(self, protocol: Protocol) -> None:
        """Show `protocol` unchanged, and reload the list of named protocols."""
        try:
            self._named_protocols = list_named_protocols()
        except InputError as error:
            self._named_protocols = load_published_protocols()
            set_help_text(self.named_protocol, str(error))
        unit_protocols = {options.name: options for options in self._policy.protocols}
        self._named_protocols = (
            *(options for options in self._named_protocols if options.name not in unit_protocols),
            *unit_protocols.values(),
        )
        self._question_count = protocol.question_count
        self._options, self.protocol = protocol.options, protocol
        self._update_controls("")

    def set_question_count(self, question_count: int) -> None:
        self._question_count = question_count
        self._apply_options(self._options)

    def clear(self, system: System, issue: Issue) -> None:
        """Reset the form to the defaults for `system` and `issue`."""
        self._is_updating = True
        for box in self.cutscores:
            box.setValue(0)
        self._apply_options(ProtocolOptions(system=system, issue=issue))

    def set_cutscores(self, cutscores: Cutscores) -> None:
        """Replace the alphas with fixed `cutscores`, as when they are dragged on a plot."""
        self._apply_options(
            _strip_protocol_name(
                replace(self._options, cutscores=cutscores, alphas=None, correction=None)
            )
        )

    def _on_named_protocol_selected(self, options: ProtocolOptions | None) -> None:
        if options is None:
            self._apply_options(_strip_protocol_name(self._options))
            return
        if self.accepts_any_question_count and options.planned_question_count:
            self._question_count = options.planned_question_count
        options = options.with_system(self._options.system) or options
        self._apply_options(
            options if options.is_local else replace(options, issue=self._options.issue)
        )

    def _on_system_selected(self, system: System) -> None:
        if converted_options := self._options.with_system(system):
            self._apply_options(converted_options)
        elif get_published_reference(SCALE_BY_SYSTEM[system]):
            self._read_controls()
        else:
            # This scale has no reference to derive cutscores from, and another scale's do not
            # apply.
            self.clear(system, self._options.issue)

    def _on_issue_selected(self) -> None:
        issue = self.issue.get_value()
        if not RULES[self.rule.get_value()].allows_multiple_issues or not self._options.cutscores:
            self.rule.set_value(get_default_rule(issue))
            self.cutscore_source.set_value("alphas")
        self.correction.set_value(get_default_correction(issue))
        self._read_controls()

    def _on_reference_selected(self, selection: _ReferenceOption) -> None:
        if isinstance(selection, str):
            selection = self._options.reference
            with report_errors(self):
                if path := choose_file(self, "Local reference", {"Reference": [".json"]}):
                    selection = read_reference(path)
        self._apply_options(replace(self._options, reference=selection))

    def _read_controls(self) -> None:
        if self._is_updating:
            return
        system, rule, reference = (
            self.system.get_value(),
            self.rule.get_value(),
            self._options.reference,
        )
        is_fixed = self.cutscore_source.get_value() == "typed" or not _has_alphas(system, rule)
        scores = [box.value() for box in self.cutscores[: 2 + RULES[rule].has_subtotal_cutscore]]
        uses_correction = rule == "ssr" and not is_fixed and system != "essm"
        self._apply_options(
            ProtocolOptions(
                system=system,
                issue=self.issue.get_value(),
                rule=rule,
                alphas=None if is_fixed else Alphas(*(box.value() for box in self.alphas)),
                correction=self.correction.get_value() if uses_correction else None,
                cutscores=Cutscores(*scores) if is_fixed else None,
                reference=reference
                if reference and reference.scale == SCALE_BY_SYSTEM[system]
                else None,
            )
        )

    def _apply_options(self, options: ProtocolOptions) -> None:
        self._options, error_message = options, ""
        try:
            self.protocol = resolve_protocol(options, self._question_count)
        except InputError as error:
            self.protocol, error_message = None, str(error)
        self._update_controls(error_message)
        self.changed.emit()

    def _update_controls(self, error_message: str) -> None:
        self._is_updating = True
        for tracker in self._trackers:
            tracker.rejected_text = None
        options = self.protocol.options if self.protocol else self._options
        rule = options.rule or get_default_rule(options.issue)
        is_fixed = options.cutscores is not None or not _has_alphas(options.system, rule)
        self._update_combo_boxes(options)
        self.system.set_value(options.system)
        self.issue.set_value(options.issue)
        self.rule.set_value(rule)
        self.cutscore_source.set_value("typed" if is_fixed else "alphas")
        self.cutscore_source.setEnabled(_has_alphas(options.system, rule))
        self.correction.set_value(options.correction or get_default_correction(options.issue))
        alphas = options.alphas or Alphas()
        self.alphas[0].setValue(alphas.deceptive)
        self.alphas[1].setValue(alphas.truthful)
        if cutscores := self.protocol.cutscores if self.protocol else options.cutscores:
            for box, score in zip(
                self.cutscores, (*cutscores.to_tuple(), _DEFAULT_SUBTOTAL_CUTSCORE), strict=False
            ):
                box.setValue(score)
        self._cutscore_row.setEnabled(is_fixed)
        if subtotal := self.cutscores[-1].parentWidget():
            subtotal.setVisible(RULES[rule].has_subtotal_cutscore)
        uses_correction = rule == "ssr" and not is_fixed and options.system != "essm"
        for field in (self.named_protocol, self.cutscore_source, self._cutscore_row):
            self._form.setRowVisible(field, not self._is_planning)
        self._form.setRowVisible(self._alpha_row, not is_fixed and not self._is_planning)
        self._form.setRowVisible(self.correction, uses_correction and not self._is_planning)
        self.error_label.setText(error_message)
        self.error_label.setVisible(bool(error_message) and not self._is_planning)
        self._is_updating = False

    def _update_combo_boxes(self, options: ProtocolOptions) -> None:
        names: dict[ProtocolOptions | None, str] = {None: "Not a named protocol"}
        current = next(
            (entry for entry in self._named_protocols if entry.name == options.name), options
        )
        for entry in (*self._named_protocols, *[current] * bool(options.name)):
            origin = "the unit's" if entry in self._policy.protocols else "local"
            name = self.protocol.display_name if self.protocol and entry is current else entry.name
            names[entry] = f"{name} ({origin})" if entry.is_local else name
        self.named_protocol.set_options(names)
        self.named_protocol.set_value(current if options.name else None)
        references: dict[_ReferenceOption, str] = {
            None: "Published (Raskin and others, 2015)"
            if get_published_reference(SCALE_BY_SYSTEM[options.system])
            else "None for this scale"
        }
        matching_references = (
            r for r in self._policy.references if r.scale == SCALE_BY_SYSTEM[options.system]
        )
        for reference in filter(None, (*matching_references, options.reference)):
            references[reference] = f"Local: {reference.name}"
        self.reference.set_options({**references, "browse": "Open a local reference…"})
        self.reference.set_value(options.reference)


_CUTSCORE_NAMES = ("Deceptive", "Truthful", "Subtotal")


def _has_alphas(system: System, rule: Rule) -> bool:
    return rule != "federal" and get_published_reference(SCALE_BY_SYSTEM[system]) is not None


def _strip_protocol_name(options: ProtocolOptions) -> ProtocolOptions:
    return replace(
        options,
        name="",
        source="",
        is_local=False,
        has_borrowed_reference=False,
        planned_question_count=None,
    )


def _create_captioned_row(boxes: Sequence[QWidget]) -> QWidget:
    """Create a row of `boxes`, each captioned with the name of its cutscore."""
    pairs = zip(boxes, _CUTSCORE_NAMES, strict=False)
    cells = [
        create_container(create_column(box, create_label(name, "muted", wrap=False), spacing=1))
        for box, name in pairs
    ]
    return create_container(create_row(*((cell, 1) for cell in cells), spacing=6))
