"""The page that audits the values stated in a third party's report for consistency."""

import datetime as dt
from collections.abc import Mapping, Sequence

from PySide6.QtWidgets import QLineEdit, QWidget

from gui.actions.export import ExportButton
from gui.app.shell import Shell
from gui.reports.content.blocks import Banner, Report, SmallPrint
from gui.reports.content.review.audit import (
    NOT_STATED,
    SCOPE_TEXT,
    build_audit_findings,
    build_audit_report,
)
from gui.widgets.block_view import BlockView
from gui.widgets.controls import ValueComboBox, create_button, create_label
from gui.widgets.fields import DATE_FORMAT, ParsedField
from gui.widgets.layouts import (
    create_card,
    create_column,
    create_form,
    create_row,
    create_scroll_area,
)
from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.review.audit import Audit, audit_claim
from scoring.review.audit_claims import MAX_AUDIT_DETAIL_LENGTH, RESULT_TERMS, AuditDetails, Claim
from scoring.series.alphas import Alphas
from scoring.series.formats import load_formats
from scoring.series.named_protocols import load_local_protocols_or_empty, load_published_protocols
from scoring.series.rules import ISSUE_NAMES, RULES, Cutscores, format_outcome
from scoring.series.scales import CHART_COUNTS, QUESTION_COUNTS, SYSTEM_NAMES
from scoring.tables.values import parse_number

_INSTRUCTIONS = "Type the report's subtotals. Then enter what else it states, and nothing more."
_CUTSCORE_NAMES = ("Deceptive", "Truthful", "Subtotal")


def _parse_numbers(fields: Sequence[QLineEdit], min_count: int = 0) -> list[float]:
    """Parse `fields` up to the last non-blank one.

    Raises InputError if a value is not a number, a blank precedes a value, or there are values but
    fewer than `min_count`.
    """
    texts = [field.text().strip() for field in fields]
    filled_count = max((position for position, text in enumerate(texts, 1) if text), default=0)
    numbers = []
    for field, text in zip(
        fields[: filled_count and max(filled_count, min_count)], texts, strict=False
    ):
        if not text:
            raise InputError(f"{field.accessibleName()} is blank.")
        if (number := parse_number(text)) is None:
            raise InputError(f'{field.accessibleName()}: "{text}" is not a number.')
        numbers.append(number)
    return numbers


def _parse_scores(fields: Sequence[QLineEdit], min_count: int = 0) -> list[int]:
    numbers = _parse_numbers(fields, min_count)
    for field, number in zip(fields, numbers, strict=False):
        if not number.is_integer():
            raise InputError(f'{field.accessibleName()}: "{field.text()}" is not a whole number.')
    return list(map(int, numbers))


class AuditPage(QWidget):
    """The audit form. Every control defaults to "Not stated", never to the user's own defaults."""

    manual_link = "unit.md#audit-of-a-report"

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self.audit_result: Audit | None = None
        self._report_date: dt.date | None = None
        self.title_edit = self._create_line_edit(
            "Report", "Its title or case number", MAX_AUDIT_DETAIL_LENGTH
        )
        self.examiner_edit = self._create_line_edit("Its examiner", "", MAX_AUDIT_DETAIL_LENGTH)
        self.auditor_edit = self._create_line_edit("Auditor", "", MAX_AUDIT_DETAIL_LENGTH)
        self.date_field = ParsedField[dt.date]("Its date", self._set_date, DATE_FORMAT)
        self.subtotal_edits = [
            self._create_line_edit(f"Subtotal {index + 1}") for index in range(QUESTION_COUNTS[-1])
        ]
        self.total_edit = self._create_line_edit("Stated total", NOT_STATED)
        self.cutscore_edits = [
            self._create_line_edit(f"{name} cutscore", name) for name in _CUTSCORE_NAMES
        ]
        self.alpha_edits = [
            self._create_line_edit(f"{name} alpha", name) for name in _CUTSCORE_NAMES[:2]
        ]
        self.term_combo = self._create_combo(
            "Stated result", {term: format_outcome(*RESULT_TERMS[term]) for term in RESULT_TERMS}
        )
        self.chart_count_combo = self._create_combo(
            "Charts", {count: str(count) for count in CHART_COUNTS}
        )
        self.format_combo = self._create_combo(
            "Question format",
            {question_format: name for name, question_format in load_formats().items()},
        )
        self.issue_combo = self._create_combo("Kind of series", ISSUE_NAMES)
        self.system_combo = self._create_combo("Scoring system", SYSTEM_NAMES)
        protocols = (*load_published_protocols(), *load_local_protocols_or_empty())
        self.protocol_combo = self._create_combo(
            "Named protocol", {protocol: protocol.name for protocol in protocols}
        )
        self.rule_combo = self._create_combo(
            "Rule", {rule_combo: definition.name for rule_combo, definition in RULES.items()}
        )
        self.findings_view, self.missing_label = BlockView(), create_label(role="muted")
        self.export_button = ExportButton(shell, self._build_export_report, "audit")
        findings_card = create_card(
            create_row((self.missing_label, 1), self.export_button), self.findings_view, None
        )
        self.setLayout(
            create_row(
                (create_scroll_area(create_column(self._create_entry_form())), 4),
                (create_scroll_area(create_column(findings_card)), 5),
            )
        )
        self.auditor_edit.setText(shell.preferences.examiner)
        self._update_audit()

    def _create_entry_form(self) -> QWidget:
        claim_form = create_form(
            {
                "Subtotals": create_row(*self.subtotal_edits, spacing=6),
                "Total": create_row(
                    (self.total_edit, 1),
                    create_label("Charts", wrap=False),
                    (self.chart_count_combo, 1),
                ),
                "Result": self.term_combo,
                "Format": self.format_combo,
                "Series": self.issue_combo,
                "System": self.system_combo,
                "Protocol": self.protocol_combo,
                "Rule": self.rule_combo,
                "Cutscores": create_row(*self.cutscore_edits, spacing=6),
                "Alphas": create_row(*self.alpha_edits, spacing=6),
            }
        )
        metadata_form = create_form(
            {
                "Report": self.title_edit,
                "Examiner": self.examiner_edit,
                "Dated": self.date_field,
                "Auditor": self.auditor_edit,
            }
        )
        return create_card(
            create_row(
                (create_label("What the report states", "heading"), 1),
                create_button("Clear", self._clear_form),
            ),
            claim_form,
            create_label("Which report it is", "heading"),
            metadata_form,
            None,
        )

    def _create_line_edit(self, name: str, placeholder: str = "", max_length: int = 8) -> QLineEdit:
        field = QLineEdit(maxLength=max_length, placeholderText=placeholder)
        field.setAccessibleName(name)
        field.setMinimumWidth(30)
        field.textChanged.connect(self._update_audit)
        return field

    def _create_combo[T](self, name: str, options: Mapping[T, str]) -> ValueComboBox[T | None]:
        choices: dict[T | None, str] = dict([(None, NOT_STATED), *options.items()])
        combo = ValueComboBox(name, choices)
        combo.setSizeAdjustPolicy(
            ValueComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        combo.setMinimumContentsLength(9)
        combo.value_selected.connect(self._update_audit)
        return combo

    def _set_date(self, date: dt.date | None) -> None:
        self._report_date = date

    def _clear_form(self) -> None:
        for field in self.findChildren(QLineEdit):
            if field is not self.auditor_edit:
                field.clear()
        for combo in self.findChildren(ValueComboBox):
            combo.select_value(None)
        self._report_date = None
        self.date_field.reset(None)
        self.subtotal_edits[0].setFocus()

    def _build_claim(self) -> Claim:
        subtotals = _parse_scores(self.subtotal_edits)
        if len(subtotals) < QUESTION_COUNTS[0]:
            raise InputError(_INSTRUCTIONS)
        claim = Claim(
            tuple(subtotals),
            next(iter(_parse_scores([self.total_edit])), None),
            self.term_combo.get_value(),
            self.chart_count_combo.get_value(),
            self.format_combo.get_value(),
            self.issue_combo.get_value(),
            self.system_combo.get_value(),
            self.protocol_combo.get_value(),
        )
        if claim.named_protocol:
            return claim
        cutscores, alphas = (
            _parse_scores(self.cutscore_edits, 2),
            _parse_numbers(self.alpha_edits, 2),
        )
        return claim._replace(
            rule=self.rule_combo.get_value(),
            cutscores=Cutscores(*cutscores) if cutscores else None,
            alphas=Alphas(*alphas) if alphas else None,
        )

    def _update_audit(self) -> None:
        for control in (self.rule_combo, *self.cutscore_edits, *self.alpha_edits):
            control.setEnabled(self.protocol_combo.get_value() is None)
        self.audit_result = None
        try:
            self.audit_result = audit_claim(self._build_claim())
            blocks = build_audit_findings(self.audit_result, with_symbols=True)
        except InputError as error:
            blocks = [Banner("Nothing checked yet", str(error)), SmallPrint(SCOPE_TEXT)]
        self.findings_view.show_blocks(blocks)
        required_fields = {
            "report": self.title_edit,
            "examiner": self.examiner_edit,
            "auditor": self.auditor_edit,
        }
        blank_names = [
            name
            for name, field in required_fields.items()
            if self.audit_result and not field.text().strip()
        ]
        self.missing_label.setText(
            f"For the PDF, name the {format_list(blank_names)}." if blank_names else ""
        )

    def _build_export_report(self) -> Report | None:
        title, examiner, auditor = (
            field.text().strip()
            for field in (self.title_edit, self.examiner_edit, self.auditor_edit)
        )
        if self.date_field.line_edit.rejection_reason:
            self.missing_label.setText(
                f"For the PDF, correct the date. {self.date_field.line_edit.rejection_reason}"
            )
            return None
        metadata = AuditDetails(title, examiner, self._report_date, auditor)
        return build_audit_report(self.audit_result, metadata) if self.audit_result else None
