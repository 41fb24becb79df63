"""Dialogs for Tools > Unit policy."""

from collections.abc import Sequence
from copy import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QRadioButton, QTabWidget

from gui.actions.directory_protection import choose_cases_directory
from gui.app.form_dialog import FormDialog
from gui.app.message_boxes import ask_question, confirm_action
from gui.app.shell import Shell
from gui.app.tasks import TaskCanceledError, run_blocking_task
from gui.dialogs.policy_pages import PeoplePage, ProtocolsPage, ReportStylePage, TemplatesPage
from gui.reports.content.protection import describe_pending_policy
from gui.widgets.controls import create_label, set_help_text
from gui.widgets.layouts import create_column, create_row
from gui.widgets.spin_boxes import DoubleSpinBox
from scoring.archive.listing import read_archive
from scoring.cases.policy import Policy
from scoring.cases.reviews import MAX_NAME_LENGTH
from scoring.common.dates import format_timestamp
from scoring.review.unit_statistics import iter_person_names
from scoring.store.policies import (
    PolicyConflictError,
    find_nearest_pending_policy,
    find_policy,
    merge_policies,
    resolve_pending_policy,
    save_policy,
)
from scoring.store.policy_acceptance import PendingPolicy


class PolicyDialog(FormDialog):
    def __init__(self, shell: Shell, directory: Path, policy: Policy, names: Sequence[str]) -> None:
        self._shell, self._directory, self._original = shell, directory, policy
        self.unit = QLineEdit(policy.unit, maxLength=MAX_NAME_LENGTH)
        self.unit.setAccessibleName("Unit")
        self.unit.setPlaceholderText("Its name, for the annual report")
        self.review_percent = DoubleSpinBox(maximum=100, decimals=1, singleStep=5, suffix="%")
        self.review_percent.setSpecialValueText("Not set")
        self.review_percent.setValue(100 * (policy.review_rate or 0))
        self.review_percent.setAccessibleName("Review share")
        set_help_text(
            self.review_percent, "The share of cases that the review queue draws at random."
        )
        self._initial_percent = self.review_percent.value()
        self.people = PeoplePage(policy, names)
        self.protocols = ProtocolsPage(policy, shell.document.series.protocol)
        self.templates = TemplatesPage(shell, policy)
        self.report = ReportStylePage(policy, shell.preferences.report)
        self.tabs = QTabWidget()
        pages = (self.people, self.protocols, self.templates, self.report)
        for page, name in zip(pages, ("People", "Protocols", "Templates", "Reports"), strict=True):
            self.tabs.addTab(page, name)
        description = (
            f"It holds for everyone who opens a case in {directory}, or in a folder below it."
        )
        if policy.changed_at:
            description += (
                f" Last changed by {policy.changed_by} at {format_timestamp(policy.changed_at)}."
            )
        header_row = create_row(
            create_label("Unit"),
            (self.unit, 1),
            create_label("Review share", wrap=False),
            self.review_percent,
        )
        content = create_column(create_label(description, "muted"), header_row, (self.tabs, 1))
        super().__init__(shell, "Unit policy", content, self._save_policy, "Save for the unit", 880)
        self.resize(900, 590)

    def _build_policy(self) -> Policy:
        people, proportion = self.people.build_policy(), self._original.review_rate
        self.review_percent.interpretText()
        if self.review_percent.value() != self._initial_percent:
            proportion = round(self.review_percent.value() / 100, 3) or None
        return replace(
            self._original,
            unit=self.unit.text().strip(),
            review_rate=proportion,
            roster=people.roster,
            aliases=people.aliases,
            protocols=tuple(self.protocols.protocols.items),
            references=tuple(self.protocols.references.items),
            formats=self.protocols.get_rules(),
            templates=tuple(self.templates.templates.items),
            report=self.report.get_report_style(),
        )

    def _write_policy(self, policy: Policy, base: Policy) -> None:
        task = partial(
            save_policy, self._directory, policy, base, self._shell.preferences.user_name
        )
        run_blocking_task(self, "Saving the policy", task)

    def _save_policy(self) -> None:
        edited = self._build_policy()
        try:
            self._write_policy(edited, self._original)
        except PolicyConflictError as conflict:
            stored = conflict.remote
            question = f"{conflict} Whose change should stand there? All other changes are kept."
            answer = ask_question(self, question, {"theirs": "Keep theirs", "mine": "Use mine"})
            if answer is None:
                raise TaskCanceledError from conflict
            versions = (edited, stored) if answer == "mine" else (stored, edited)
            self._write_policy(merge_policies(self._original, *versions)[0], stored)
        for window in self._shell.windows:
            window.policy_invalidated.emit()
        self._shell.show_status("The unit's policy is saved.")


def edit_policy(shell: Shell) -> None:
    """Edit the open case's unit policy if it has one, otherwise that of the cases directory."""
    cases_directory = shell.preferences.archive_directory
    for path in filter(
        None, (shell.document.path, Path(cases_directory) if cases_directory else None)
    ):
        task = partial(find_nearest_pending_policy, path)
        if pending := run_blocking_task(shell, "Reading the policy", task):
            PolicyAcceptanceDialog(shell, pending).run()
            return
    directory = shell.directory_policy.directory or (
        Path(cases_directory) if cases_directory else None
    )
    if not (directory := directory or choose_cases_directory(shell, "The unit's folder of cases")):
        return
    loaded = run_blocking_task(shell, "Reading the policy", partial(find_policy, directory))
    replace_prompt = (
        f"{loaded.error_message} If you save a new policy, that file is kept under another name."
    )
    if loaded.error_message and not confirm_action(shell, replace_prompt, "Start a new policy"):
        return
    directory = loaded.directory or directory
    cases = run_blocking_task(shell, "Reading the cases", partial(read_archive, directory))
    PolicyDialog(shell, directory, loaded.policy, list(iter_person_names(cases))).run()


class PolicyAcceptanceDialog(FormDialog):
    def __init__(self, shell: Shell, pending: PendingPolicy) -> None:
        self._shell, self._pending = shell, pending
        heading, *differences = describe_pending_policy(pending)
        self.differences = QPlainTextEdit("\n".join(differences), readOnly=True)
        self.differences.setAccessibleName("Differences")
        self.differences.setTabChangesFocus(True)
        self.reject_option = QRadioButton("Reject the changes, and keep the policy as it was")
        self.accept_option = QRadioButton("Accept the changes under my name")
        self.reject_option.setChecked(True)
        self.accept_option.setEnabled(pending.proposed is not None)
        content = create_column(
            create_label(heading), (self.differences, 1), self.reject_option, self.accept_option
        )
        super().__init__(shell, "Review policy changes", content, self._apply_decision, width=720)

    def _apply_decision(self) -> None:
        user_name, accept = self._shell.preferences.user_name, self.accept_option.isChecked()
        task = partial(resolve_pending_policy, self._pending, user_name, accept=accept)
        run_blocking_task(self, "Saving the policy", task)
        for window in self._shell.windows:
            window.policy_invalidated.emit()
        self._shell.show_status(
            "The changes were accepted." if accept else "The changes were rejected."
        )
