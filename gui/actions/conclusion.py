"""Dialog that records the examiner's conclusion, shown beside the computed result."""

from typing import Literal

from PySide6.QtWidgets import QPlainTextEdit, QRadioButton

from gui.app.form_dialog import FormDialog
from gui.app.shell import Shell
from gui.reports.content.case_summary import describe_protocols, format_result, get_issue
from gui.widgets.controls import ValueComboBox, create_label, escape_mnemonics, set_label_text
from gui.widgets.layouts import create_column, create_form, create_row
from scoring.cases.case import Conclusion, ConclusionKind, Series
from scoring.cases.conclusions import WITHHOLDING_HEADLINES, set_conclusion
from scoring.common.errors import InputError
from scoring.series.rules import format_outcome

_KIND_LABELS: dict[ConclusionKind, str] = {
    "concurs": "I concur with the computed result",
    "differs": "I differ from the computed result",
    "no opinion": "I give no opinion",
    "terminated": "The test was terminated",
    "not cooperating": "The examinee did not cooperate",
    "countermeasures suspected": "I suspect countermeasures",
    "other": "Other, in my own words",
}
_ExaminerOutcome = Literal["DI", "NDI", "INC"] | None
_EXAMINER_OUTCOMES: tuple[_ExaminerOutcome, ...] = (None, "DI", "NDI", "INC")
_MAX_LINE_COUNT = 6


def format_series_results(series: tuple[Series, ...]) -> str:
    """Return one result line per series, truncated to `_MAX_LINE_COUNT` lines."""
    lines = [f"{item.name[:40]}: {format_result(item)}" for item in series]
    if len(lines) > _MAX_LINE_COUNT:
        lines[_MAX_LINE_COUNT - 1 :] = ["The other series are listed under Details > Series."]
    return "\n".join(lines)


class ConclusionDialog(FormDialog):
    """Dialog for the examiner's conclusion. It has no default, so the user must select one."""

    def __init__(self, shell: Shell, *, whole_case: bool) -> None:
        self._document = shell.document
        self.series_radio = QRadioButton(
            escape_mnemonics(f"{shell.document.series.name[:40]} alone")
        )
        self.case_radio = QRadioButton("The whole examination")
        (self.case_radio if whole_case else self.series_radio).setChecked(True)
        self.result_label, self._effect_label = (
            create_label(role="heading"),
            create_label(role="muted"),
        )
        self.protocols = create_label(role="muted")
        self.kind = ValueComboBox[ConclusionKind | None]("Conclusion", {None: ""})
        self.outcome = ValueComboBox[_ExaminerOutcome]("My own result", {None: ""})
        self.reason = QPlainTextEdit()
        self.reason.setTabChangesFocus(True)
        self._effect_label.setMinimumHeight(2 * shell.fontMetrics().lineSpacing())
        fields = create_form(
            {
                "About": create_row(self.series_radio, self.case_radio, None),
                "Conclusion": self.kind,
                "My own result": self.outcome,
                "Reason": self.reason,
            }
        )
        content = create_column(self.result_label, self.protocols, fields, self._effect_label)
        super().__init__(
            shell, "Examiner's conclusion", content, self._record_conclusion, "Record", 560
        )
        self._loaded_values: tuple[object, ...] = self._entered_values
        self._on_subject_changed()
        self.case_radio.toggled.connect(self._on_subject_changed)
        self.kind.value_selected.connect(self._on_kind_changed)
        self.kind.setFocus()

    @property
    def _series(self) -> Series | None:
        return None if self.case_radio.isChecked() else self._document.series

    @property
    def _recorded_conclusion(self) -> Conclusion | None:
        return self._series.conclusion if self._series else self._document.case.conclusion

    @property
    def _entered_values(self) -> tuple[object, ...]:
        return self.kind.get_value(), self.outcome.get_value(), self.reason.toPlainText()

    def _on_subject_changed(self) -> None:
        """Load the selected subject's results and conclusion, but keep any edits by the user."""
        case, series, conclusion = self._document.case, self._series, self._recorded_conclusion
        is_unedited = self._entered_values == self._loaded_values
        subject = (series,) if series else case.series
        self.result_label.setText(format_series_results(subject))
        set_label_text(self.protocols, describe_protocols(subject))
        options: dict[ConclusionKind | None, str] = {
            None: "None: withdraw my conclusion" if conclusion else "Choose…"
        }
        options.update(_KIND_LABELS.items())
        self.kind.set_options(options)
        issue = get_issue(case, series)
        self.outcome.set_options(
            {item: format_outcome(item, issue) if item else "None" for item in _EXAMINER_OUTCOMES}
        )
        if is_unedited:
            self.kind.set_value(conclusion.kind if conclusion else None)
            self.outcome.set_value(conclusion.outcome if conclusion else None)
            self.reason.setPlainText(conclusion.reason if conclusion else "")
            self._loaded_values = self._entered_values
        self._on_kind_changed()

    def _on_kind_changed(self) -> None:
        kind = self.kind.get_value()
        self.outcome.setEnabled(kind == "differs")
        self.reason.setPlaceholderText("Optional" if kind == "concurs" else "Printed in the report")
        self._effect_label.setText(
            "This leads the report, and is what lists and counts show. Any computed result is "
            "printed beside it."
            if kind in WITHHOLDING_HEADLINES
            else "Your conclusion is printed beside the computed result. It never replaces it."
        )

    def _record_conclusion(self) -> None:
        kind = self.kind.get_value()
        if kind is None and not self._recorded_conclusion:
            raise InputError("Choose your conclusion. The report prints it before your reason.")
        examiner_outcome = self.outcome.get_value() if kind == "differs" else None
        conclusion = (
            Conclusion(kind, self.reason.toPlainText().strip(), examiner_outcome) if kind else None
        )
        self._document.edit(set_conclusion(self._document.case, conclusion, self._series))


def show_conclusion_dialog(shell: Shell, *, whole_case: bool = False) -> None:
    """Prompt for a conclusion. `whole_case` preselects the examination, not the current series."""
    ConclusionDialog(shell, whole_case=whole_case).run()
    if shell.current_workspace == "score":
        shell.show_workspace("score").setFocus()
