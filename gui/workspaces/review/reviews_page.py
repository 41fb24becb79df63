"""The page that starts, lists and signs off the reviews of the current series."""

from collections.abc import Callable
from copy import replace
from functools import partial
from typing import override

from PySide6.QtWidgets import QMenu, QPushButton, QStackedWidget, QWidget

from gui.actions.export import ExportButton
from gui.app.file_dialogs import choose_files
from gui.app.shell import Shell
from gui.app.tasks import run_blocking_task
from gui.reports.content.blocks import Report
from gui.reports.content.review.reports import build_comparison_report, build_review_report
from gui.reports.content.review.summary import VOID_REVIEW_NOTE, format_verdict
from gui.widgets.controls import ValueComboBox, create_button, create_label, create_menu_button
from gui.widgets.layouts import create_card, create_column, create_container, create_row
from gui.widgets.lazy_pages import LivePage
from gui.workspaces.review import actions, queue_actions, worklist
from gui.workspaces.review.compare_files import CompareFilesDialog
from gui.workspaces.review.dialogs import prompt_statement
from gui.workspaces.review.review_view import ReviewView, VerdictForm
from gui.workspaces.review.session import ReviewSessionView
from scoring.archive.review_summary import find_blind_link, list_outstanding_copies
from scoring.cases.case import Case
from scoring.cases.person_names import is_same_person
from scoring.cases.policy_comparison import format_policy_deviations
from scoring.cases.reviews import Review, ReviewStatement, SignOff, compute_copy_code
from scoring.cases.verdicts import PersonMatcher, list_adverse_reviews
from scoring.common.dates import format_date
from scoring.common.errors import InputError
from scoring.common.paths import sanitize_stem
from scoring.review import verdicts, workflow
from scoring.review.alignment import Scorer
from scoring.review.comparison import Comparison, compare_scorings
from scoring.review.sources import build_case_scorer
from scoring.store.case_file import SUFFIX, is_case_file, read_case
from scoring.tables.reader import TABLE_SUFFIXES


class ReviewsPage(LivePage):
    def __init__(self, shell: Shell, session: ReviewSessionView) -> None:
        super().__init__(shell.document.changed)
        self._shell, self._session = shell, session
        self._is_same_person: PersonMatcher = is_same_person
        self._reviews: dict[str, Review] = {}
        self._file_comparisons: dict[str, Comparison] = {}
        """Unsaved comparisons with other files, by display name."""
        self._compared_series: object = None
        self.review_combo = ValueComboBox[str]("Review to show", {})
        self.review_combo.setSizeAdjustPolicy(
            ValueComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.next_case_button = create_button("Next case", partial(worklist.open_next_case, shell))
        self.answer_button = create_button("Answer…", self._answer_verdict, primary=True)
        self.void_button = create_button("Void this review…", self._void_review)
        self.disclose_button = create_button("Send the comparison…", self._send_comparison)
        self.form = VerdictForm(shell, self._sign_verdict, partial(worklist.open_next_case, shell))
        self.export_button = ExportButton(shell, self._build_export_report)
        self.view = ReviewView(
            self.form, self.void_button, self.answer_button, self.disclose_button
        )
        self._status_label = create_label(role="muted")
        self.action_buttons: dict[str, QPushButton] = {}
        more_button = create_menu_button("Another review")
        self._stack = QStackedWidget()
        self._stack.addWidget(self._create_empty_state(more_button.menu()))
        top_row = create_row(
            (self.review_combo, 1), more_button, self.export_button, self.next_case_button
        )
        self._stack.addWidget(create_container(create_column(top_row, (self.view, 1))))
        self.setLayout(create_column(self._stack))
        self.review_combo.value_selected.connect(self._show_selected_review)

    def _create_empty_state(self, menu: QMenu) -> QWidget:
        """Create the cards of available actions, and add the same actions to `menu`.

        No score is shown.
        """
        shell = self._shell

        def create_action_button(text: str, action: Callable[[], object]) -> QPushButton:
            self.action_buttons[text] = create_button(f"{text}…", action)
            menu.addAction(f"{text}…").triggered.connect(self.action_buttons[text].click)
            return self.action_buttons[text]

        def create_option_card(
            title: str, description: str, *buttons: QPushButton
        ) -> tuple[QWidget, int]:
            menu.addSeparator()
            return create_card(
                create_label(title, "heading"), create_label(description), None, *buttons
            ), 1

        option_cards = [
            create_option_card(
                "Send it out blind",
                "The copy holds no scores, result or names. The reviewer scores it, locks it and "
                "returns it. To assign or send many at once, use the Queue.",
                create_action_button("Write blind copy", partial(actions.export_blind_copy, shell)),
                create_action_button("Save its cover slip", self._save_cover_slip),
                create_action_button("Join returned review", partial(actions.import_review, shell)),
            ),
            create_option_card(
                "Review it here",
                "The examiner's scores and result are hidden until you lock your own. A case "
                "opened from here is never shown to you first.",
                create_action_button(
                    "Review this series", partial(actions.start_in_place_review, shell)
                ),
                create_action_button(
                    "Open a case unseen", partial(actions.open_case_for_review, shell)
                ),
            ),
            create_option_card(
                "Work from other files",
                "Score a blind copy that you were sent, or set this series beside other score "
                "sheets without making a record.",
                create_action_button("Open a blind copy", partial(actions.open_review_file, shell)),
                create_action_button("Compare with files", self._compare_files),
            ),
        ]
        title = create_label("This series has no review yet", "title")
        center_column = create_column(
            None,
            title,
            self._status_label,
            create_row(*option_cards, spacing=12),
            None,
            None,
            spacing=10,
        )
        return create_container(create_row(None, (center_column, 14), None))

    @property
    def review(self) -> Review | None:
        return (
            self._reviews.get(self.review_combo.get_value()) if self.review_combo.count() else None
        )

    @override
    def refresh(self) -> None:
        case, series = self._shell.document.case, self._shell.document.series
        self._is_same_person = worklist.load_person_matcher(self._shell, self._shell.document.path)
        if series != self._compared_series:
            self._file_comparisons, self._compared_series = {}, series
        self._reviews = {
            review.id: review
            for review in reversed(case.reviews)
            if workflow.find_revision_series(case, review.revision) in (series, None)
        }
        names = {
            key: _format_review_name(case, review, self._is_same_person)
            for key, review in self._reviews.items()
        }
        self.review_combo.set_options(names | {name: name for name in self._file_comparisons})
        copy_descriptions = [
            f"Copy {compute_copy_code(link.id)} went to {link.reviewer or 'a reviewer'} on "
            f"{format_date(link.timestamp.date())}."
            for link in list_outstanding_copies(case, series)[-3:]
        ]
        self._status_label.setText(
            " ".join(copy_descriptions)
            or "A reviewer scores the charts again, and says whether they support the result."
        )
        self._stack.setCurrentIndex(bool(self.review_combo.count()))
        if self.review_combo.count():
            self._show_selected_review()

    def show_review(self, review_id: str) -> None:
        document = self._shell.document
        review = next(candidate for candidate in document.case.reviews if candidate.id == review_id)
        if workflow.find_revision_series(document.case, review.revision):
            document.select_series(review.revision.series_id)
        self.refresh()
        self.review_combo.select_value(review_id)

    def _show_selected_review(self) -> None:
        case, review, has_next = (
            self._shell.document.case,
            self.review,
            bool(self._session.upcoming_items),
        )
        self.next_case_button.setVisible(has_next)
        if review is None:
            self.view.show_comparison(self._file_comparisons[self.review_combo.get_value()])
            return
        user_name = (
            review.rescoring.reviewer
            if review.id == self._session.last_locked_review_id
            else self._session.reviewer
        )
        source = self._shell.document.path
        self.view.show_review(
            case, review, source, user_name, has_next=has_next, is_same_person=self._is_same_person
        )
        self.void_button.setVisible(review.void_statement is None)
        self.answer_button.setVisible(
            review.answer is None and review in list_adverse_reviews(case)
        )
        link = find_blind_link(case, review.copy_id)
        is_sent_as_file = link is not None and not link.is_in_directory
        self.disclose_button.setVisible(
            is_sent_as_file and verdicts.lacks_verdict(case, review, self._is_same_person)
        )

    def _save_cover_slip(self) -> None:
        document = self._shell.document
        outstanding_links = list_outstanding_copies(document.case, document.series)
        if not outstanding_links:
            raise InputError("No blind copy of this series is out. Write one first.")
        queue_actions.save_cover_slips(
            self._shell, [(compute_copy_code(link.id), link.reviewer) for link in outstanding_links]
        )

    def _send_comparison(self) -> None:
        assert self.review is not None
        actions.write_comparison(self._shell, self.review)

    def _load_person_matcher(self) -> PersonMatcher:
        read_task = partial(verdicts.load_person_matcher, self._shell.document.path)
        return run_blocking_task(self, "Reading the unit's policy", read_task)

    def _sign_verdict(self, sign_off: SignOff) -> bool:
        shell, review = self._shell, self.review
        assert review is not None
        sign_off = replace(sign_off, profile_name=shell.preferences.examiner)
        case = verdicts.sign_review(
            shell.document.case, review, sign_off, self._load_person_matcher()
        )
        return actions.commit_review_step(shell, case, "The verdict is signed and saved.")

    def _answer_verdict(self) -> None:
        description = (
            'Say what was done about "Not supported", or why the result stands. The verdict stays '
            "on page one of the case report, and your answer cannot be changed."
        )
        on_accept = partial(self._record_statement, verdicts.answer_verdict, "The answer is saved.")
        prompt_statement(
            self._shell, "Answer the verdict", description, "Answer", "Record it", on_accept
        )

    def _void_review(self) -> None:
        is_same_person, user_name = self._load_person_matcher(), self._shell.preferences.examiner

        def apply_void(case: Case, review: Review, reason: ReviewStatement) -> Case:
            return verdicts.void_review(
                case, review, replace(reason, profile_name=user_name), is_same_person
            )

        on_accept = partial(self._record_statement, apply_void, "The review is void.")
        description = f"{VOID_REVIEW_NOTE} This cannot be undone."
        prompt_statement(
            self._shell, "Void the review", description, "Reason", "Void it", on_accept
        )

    def _record_statement(
        self,
        update: Callable[[Case, Review, ReviewStatement], Case],
        success_message: str,
        statement: ReviewStatement,
    ) -> None:
        assert self.review is not None
        case = update(self._shell.document.case, self.review, statement)
        if not actions.commit_review_step(self._shell, case, success_message):
            raise InputError("Nothing is recorded until the case is saved.")

    def _compare_files(self) -> None:
        case, series = self._shell.document.case, self._shell.document.series
        examiner_scorer = Scorer(
            case.details.examiner or "Examiner",
            workflow.create_revision(case, series).compute_result(),
        )
        paths = choose_files(self, "Compare with", {"Sheets and cases": [*TABLE_SUFFIXES, SUFFIX]})
        cases = run_blocking_task(
            self,
            "Reading the files",
            lambda: {path: read_case(path) for path in paths if is_case_file(path)},
        )
        scorings = {
            path: ([build_case_scorer(other_case, None, path.name)], list[str]())
            for path, other_case in cases.items()
        }
        if sheet_paths := [path for path in paths if path not in cases]:
            dialog = CompareFilesDialog(self, series, sheet_paths)
            if not dialog.run():
                return
            scorings |= dialog.scorings
        if not paths:
            return
        notes = [note for path in paths for note in scorings[path][1]]
        comparison = compare_scorings(
            [examiner_scorer, *(scorer for path in paths for scorer in scorings[path][0])], notes
        )
        for scorer in comparison.scorers[1:]:
            other_scorers = [
                other_scorer
                for other_scorer in comparison.scorers[1:]
                if other_scorer is not scorer
            ]
            name = f"{scorer.name} | compared from a file, not on record"
            self._file_comparisons[name] = compare_scorings(
                [examiner_scorer, scorer, *other_scorers], notes
            )
        self.refresh()
        self.review_combo.select_value(name)

    def _build_export_report(self) -> Report:
        case, review = self._shell.document.case, self.review
        kind = "review" if review else "comparison"
        self.export_button.name = f"{sanitize_stem(case.details.number or 'case')} {kind}"
        if review is None:
            return build_comparison_report(self._file_comparisons[self.review_combo.get_value()])
        return build_review_report(
            case, review, format_policy_deviations(case, self._shell.directory_policy.policy)
        )


def _format_review_name(case: Case, review: Review, is_same_person: PersonMatcher) -> str:
    rescoring = review.rescoring
    parts = [rescoring.reviewer, f"{review.kind} review", format_date(rescoring.locked_at.date())]
    outdated_parts = ["of an earlier version"] * bool(
        workflow.describe_changes_since_review(case, review)
    )
    number = case.reviews.index(review) + 1
    return f"{number}. " + " | ".join(
        [*parts, *outdated_parts, format_verdict(case, review, is_same_person)]
    )
