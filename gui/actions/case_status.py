"""Case menu commands: finalize, amend, ground truth, history and fingerprint check."""

from contextlib import suppress
from copy import replace
from functools import partial

from PySide6.QtWidgets import QDialog, QLineEdit, QPlainTextEdit

from gui.actions.conclusion import format_series_results
from gui.actions.history import HistoryDialog
from gui.actions.saving import commit_case, load_case
from gui.app.file_dialogs import CASE_FILE_TYPES, choose_file
from gui.app.form_dialog import FormDialog, run_dialog
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from gui.reports.content.case_summary import describe_protocols
from gui.reports.content.marked_scores import MARKED_SCORES_NOTICE, describe_marked_scores
from gui.reports.content.review.summary import describe_adverse_reviews
from gui.widgets.controls import MARGIN, ValueComboBox, create_button, create_label
from gui.widgets.layouts import TextScrollArea, create_card, create_column, create_form, create_row
from scoring.cases.case import Case, TruthState
from scoring.cases.conclusions import WITHHOLDING_HEADLINES, find_withholding_conclusion
from scoring.cases.finalization import (
    amend_case,
    check_can_finalize,
    finalize_case,
    format_date_warning,
    list_missing_details,
    set_ground_truth,
    verify_fingerprint,
)
from scoring.cases.fingerprint import (
    FINGERPRINT_GUARANTEE_TEXT,
    FINGERPRINT_LENGTH,
    FINGERPRINT_LIMITS_TEXT,
)
from scoring.cases.policy_comparison import format_policy_deviations
from scoring.cases.reuse import create_similar_case, has_identity_changed
from scoring.common.dates import format_date
from scoring.common.errors import InputError, UnreachableError
from scoring.common.formatting import format_list
from scoring.store.case_file import read_case_metadata

_TRUTH_LABELS: dict[TruthState | None, str] = {
    None: "Not confirmed",
    "deceptive": "Deceptive, to at least one relevant question",
    "truthful": "Truthful, to every relevant question",
}


def _commit_or_raise(shell: Shell, case: Case, consequence: str) -> None:
    """Save `case`, or raise InputError so that the dialog stays open with its input."""
    if not commit_case(shell, case):
        raise InputError(f"The case was not saved, so {consequence}.")


def start_similar_case(shell: Shell) -> None:
    hint = "This new case has the same questions and protocol, and no examinee or scores."
    shell.start_case(create_similar_case(shell.document.case, shell.preferences), "details", hint)


def show_finalize_dialog(shell: Shell) -> None:
    shell.check_inputs()
    saved, case = shell.document.saved_case, shell.document.case
    # Resolve a change of examinee before finalizing.
    if saved and has_identity_changed(saved, case, save_as=False) and not commit_case(shell, case):
        return
    case = shell.document.case
    # Select the series without a result, because the error refers to the current series'
    # conclusion.
    for series in case.series:
        if not (
            series.conclusion
            or find_withholding_conclusion(case, series)
            or series.try_compute_result()
        ):
            shell.document.select_series(series.id)
            break
    check_can_finalize(case)
    name_field = QLineEdit(shell.preferences.get_signer_name(case))
    content = create_column(
        create_label(_format_results(case), "heading"),
        create_label(describe_protocols(case.series), "muted"),
        create_label(
            "Finalizing saves the case and locks its record, scores, protocol and conclusions. The "
            "report then carries a fingerprint in place of the draft mark. A later change needs "
            "an amendment, with a reason."
        ),
    )
    if missing_fields := list_missing_details(case):
        content.addWidget(
            create_label(f"Not filled in under Details: {format_list(missing_fields)}.", "error")
        )
    if warning := format_date_warning(case):
        content.addWidget(
            create_label(f"{warning} To correct it, cancel and go to Details.", "error")
        )
    if marked_scores := describe_marked_scores(case):
        listing = TextScrollArea(create_label("\n".join(marked_scores)), min_lines=1, max_lines=6)
        content.addLayout(
            create_column(create_label(MARKED_SCORES_NOTICE, "error"), listing, spacing=2)
        )
    if policy_warning := shell.directory_policy.error_message or format_policy_deviations(
        case, shell.directory_policy.policy
    ):
        content.addWidget(create_label(policy_warning[:900], "error"))
    if adverse_reviews := describe_adverse_reviews(_load_saved_reviews(shell, case)):
        report_note = "Page one of the report says so, whether or not the case is final."
        content.insertWidget(
            2, create_label("\n".join([*adverse_reviews[-3:], report_note]), "error")
        )
    date_label = create_label(format_date(case.details.date) or "Not recorded")
    content.addLayout(create_form({"Examined on": date_label, "Finalized by": name_field}))

    def on_accept() -> None:
        _commit_or_raise(
            shell,
            finalize_case(_require_unchanged(shell, case), name_field.text()),
            "it is still a draft",
        )
        shell.show_status("The case is final and saved. Its report now carries the fingerprint.")

    accept_text = "Finalize with that date" if warning else "Finalize and save"
    accept_text = "Finalize despite the review" if adverse_reviews else accept_text
    FormDialog(shell, "Finalize the case", content, on_accept, accept_text, 520).run()


def _load_saved_reviews(shell: Shell, case: Case) -> Case:
    """Return `case` with the reviews in its file, which may be newer than this window's copy."""
    if path := shell.document.path:
        with suppress(InputError):  # The subsequent save reports the file error.
            stored_case = run_blocking_task(
                shell, f"Checking {path.name}", partial(read_case_metadata, path)
            )
            return replace(case, reviews=stored_case.reviews) if stored_case.id == case.id else case
    return case


def _format_results(case: Case) -> str:
    withholding_conclusion = find_withholding_conclusion(case)
    return (
        f"{WITHHOLDING_HEADLINES[withholding_conclusion.kind]}\n" if withholding_conclusion else ""
    ) + format_series_results(case.series)


def _require_unchanged(shell: Shell, case: Case) -> Case:
    """Return `case`, or raise InputError if it is no longer the open case.

    A save conflict can load another user's version while a dialog is open.
    """
    if shell.document.case != case:
        raise InputError("The case has changed since this dialog opened. Cancel, and look at it.")
    return case


def show_amend_dialog(shell: Shell) -> None:
    case, reason = shell.document.case, QPlainTextEdit()
    reason.setTabChangesFocus(True)
    reason.setMaximumHeight(110)
    name_field = QLineEdit(shell.preferences.get_signer_name(case))
    content = create_column(
        create_label(
            f"Version {case.version} stays in the file, where it can be read and printed. The "
            f"case reopens as a draft of version {case.version + 1}, and its report states your "
            "reason and the earlier result. An amendment cannot be undone."
        ),
        create_form({"Reason": reason, "Amended by": name_field}),
    )

    def on_accept() -> None:
        reopened = amend_case(
            _require_unchanged(shell, case), name_field.text(), reason.toPlainText()
        )
        _commit_or_raise(shell, reopened, "it is not amended")
        shell.show_status(
            f"Version {reopened.version} is a draft. Make the change, then finalize it."
        )

    FormDialog(shell, "Amend the final case", content, on_accept, "Amend", 520).run()


def show_ground_truth_dialog(shell: Shell) -> None:
    case = shell.document.case
    series = ValueComboBox("Series", {item.id: item.name for item in case.series})
    series.set_value(shell.document.series.id)
    state, basis = ValueComboBox("Ground truth", _TRUTH_LABELS), QLineEdit()
    basis.setPlaceholderText("Such as a corroborated confession, or physical evidence")
    series_by_id = {item.id: item for item in case.series}

    def load_truth() -> None:
        truth = case.find_truth(series_by_id[series.get_value()])
        state.set_value(truth.state if truth else None)
        basis.setText(truth.basis if truth else "")

    def on_accept() -> None:
        selected_series, user_name = series_by_id[series.get_value()], shell.preferences.user_name
        updated_case = set_ground_truth(
            _require_unchanged(shell, case),
            selected_series,
            state.get_value(),
            basis.text(),
            user_name,
        )
        if updated_case != case:
            _commit_or_raise(shell, updated_case, "the ground truth is not recorded")

    series.value_selected.connect(load_truth)
    load_truth()
    content = create_column(
        create_label(
            "Record only what evidence other than the test has established. It alters neither "
            "the result nor the fingerprint. Confirmed cases can be used to build a local "
            "reference.",
            "muted",
        ),
        create_form({"Series": series, "The examinee was": state, "Evidence": basis}),
    )
    FormDialog(shell, "Confirmed ground truth", content, on_accept, "Record and save", 560).run()


def show_history(shell: Shell) -> None:
    run_dialog(HistoryDialog(shell))


def show_fingerprint_dialog(shell: Shell) -> None:
    run_dialog(FingerprintDialog(shell))


class FingerprintDialog(QDialog):
    """Dialog that verifies a fingerprint as it is typed, against the file and not the open case."""

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.setWindowTitle("Check a fingerprint")
        self._shell, self._path = shell, shell.document.path
        self._case: Case | InputError | None = None
        self._file_name_field = QLineEdit(readOnly=True, placeholderText="No file chosen")
        self._file_name_field.setAccessibleName("Case file")
        self.fingerprint_field = QLineEdit(
            placeholderText="Type or paste it from the report's Record section"
        )
        self.headline, self.explanation = create_label(role="heading"), create_label()
        file_row = create_row(
            (self._file_name_field, 1), create_button("Choose…", self._choose_file)
        )
        self.setLayout(
            create_column(
                create_form({"Case file": file_row, "Fingerprint": self.fingerprint_field}),
                (create_card(self.headline, self.explanation, None), 1),
                create_label(f"{FINGERPRINT_GUARANTEE_TEXT} {FINGERPRINT_LIMITS_TEXT}", "muted"),
                create_row(None, create_button("Close", self.reject)),
                margin=MARGIN,
                spacing=12,
            )
        )
        self.resize(self.fontMetrics().horizontalAdvance("0000 " * 16) + 170, 360)
        self.fingerprint_field.textChanged.connect(lambda: self._verify_fingerprint())
        self.fingerprint_field.setFocus()
        self._verify_fingerprint(reload=True)

    def _choose_file(self) -> None:
        self._path = choose_file(self, "Case file to check", CASE_FILE_TYPES) or self._path
        self._verify_fingerprint(reload=True)

    def _verify_fingerprint(self, *, reload: bool = False) -> None:
        """Verify the entered text.

        Read the file only if `reload` is set or the entry is complete.
        """
        entered_text = self.fingerprint_field.text()
        if self._path and (reload or sum(map(str.isalnum, entered_text)) == FINGERPRINT_LENGTH):
            self._file_name_field.setText(self._path.name)
            try:
                self._case = load_case(self._shell, self._path)
            except InputError as error:
                self._case = error
        headline, explanation = _describe_verification(self._case, entered_text)
        self.headline.setText(headline)
        self.explanation.setText(explanation)


def _describe_verification(case: Case | InputError | None, entered_text: str) -> tuple[str, str]:
    if case is None:
        return "Not checked yet", "Choose the case file that the report is said to come from."
    if isinstance(case, UnreachableError):
        return "Not checked yet", str(case)
    if isinstance(case, InputError):
        return "The file fails the check.", str(case)
    if not entered_text.strip():
        return "Not checked yet", "Enter the fingerprint that is printed on the report."
    try:
        check = verify_fingerprint(case, entered_text)
    except InputError as error:
        return "Not checked yet", str(error)
    return check.headline, check.message
