"""The Report workspace: a print preview of the PDF report."""

from copy import replace
from typing import override

from PySide6.QtWidgets import QStackedWidget

from gui.actions.case_status import show_finalize_dialog
from gui.actions.preferences import PAPER_LABELS
from gui.actions.report_export import (
    create_report_renderer,
    export_report,
    export_secured_pdf,
    export_word,
    print_report,
)
from gui.app.shell import Shell
from gui.dialogs.report_style import LAYOUT_NAMES, ReportStyleDialog
from gui.widgets.controls import (
    ValueComboBox,
    create_button,
    create_label,
    set_help_text,
    set_label_text,
)
from gui.widgets.job_bar import JobBar
from gui.widgets.layouts import create_column, create_empty_state, create_row
from gui.widgets.lazy_pages import LivePage
from gui.widgets.pdf_pages import PdfPreview
from scoring.cases.report_style import ReportLayout
from scoring.common.formatting import format_plural

_ZOOM_LEVELS = {0.75: "75%", 1.0: "100%", 1.25: "125%", 1.5: "150%"}


class ReportWorkspace(LivePage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.document.changed, shell.preferences_changed, shell.policy_changed)
        self._shell = shell
        self.paper_combo, self.zoom_combo = (
            ValueComboBox("Paper", PAPER_LABELS),
            ValueComboBox("Zoom", _ZOOM_LEVELS),
        )
        self.zoom_combo.set_value(1.0)
        self.paper_combo.value_selected.connect(lambda paper: shell.set_preferences(paper=paper))
        self.zoom_combo.value_selected.connect(self.refresh)
        self.export_button = create_button(
            "Export PDF…", lambda: export_report(shell), primary=True
        )
        self.secure_button = create_button("Sign or lock…", lambda: export_secured_pdf(shell))
        set_help_text(
            self.secure_button, "Export the PDF with your digital signature, a password or both."
        )
        self.word_button = create_button("Export for Word…", lambda: export_word(shell))
        set_help_text(
            self.word_button, "An editable copy, which says that it is one and has no fingerprint."
        )
        self.layout_combo = ValueComboBox("Layout", LAYOUT_NAMES)
        self.layout_combo.value_selected.connect(self._set_layout)
        self.customize_button = create_button(
            "Sections and wording…", lambda: ReportStyleDialog(shell).run()
        )
        self._print_button = create_button("Print…", lambda: print_report(shell))
        self._finalize_button = create_button("Finalize…", lambda: show_finalize_dialog(shell))
        self.status_label, self.error_label = create_label(role="muted"), create_label(role="error")
        self.job_bar, self.preview = JobBar(shell.jobs), PdfPreview()
        self._empty_state = create_empty_state(
            "There is no report yet",
            "Every series needs a result, or a conclusion that says why it has none.",
            create_button(
                "Go to the score sheet", lambda: shell.show_workspace("score").setFocus()
            ),
        )
        self._stack = QStackedWidget()
        self._stack.addWidget(self.preview)
        self._stack.addWidget(self._empty_state)
        actions = create_row(
            self.export_button,
            self.secure_button,
            self.word_button,
            self._print_button,
            self._finalize_button,
        )
        toolbar = create_row(
            actions,
            None,
            create_label("Layout", wrap=False),
            self.layout_combo,
            self.customize_button,
        )
        footer = create_row(
            (self.status_label, 1),
            self.job_bar,
            create_label("Paper", wrap=False),
            self.paper_combo,
            self.zoom_combo,
        )
        self.setLayout(create_column(toolbar, self.error_label, (self._stack, 1), footer))
        self.setFocusProxy(self.preview)

    def _set_layout(self, layout: ReportLayout) -> None:
        self._shell.set_preferences(report=replace(self._shell.preferences.report, layout=layout))

    @override
    def refresh(self) -> None:
        build_pdf = create_report_renderer(self._shell)
        self.paper_combo.set_value(self._shell.preferences.paper)
        self.layout_combo.set_value(self._shell.preferences.report.layout)
        self.customize_button.setEnabled(self._shell.directory_policy.policy.report is None)
        self._finalize_button.setVisible(self._shell.document.case.final is None)
        self._show_preview(b"")  # Clear the stale preview while the new one is built.
        self.job_bar.start(
            "Laying out", lambda _: build_pdf(), self._show_preview, self._show_error
        )

    def _show_preview(self, pdf: bytes, error_message: str = "") -> None:
        self.preview.show_pdf(pdf, self.zoom_combo.get_value())
        self._stack.setCurrentWidget(self._empty_state if error_message else self.preview)
        set_label_text(self.error_label, error_message)
        self.status_label.setText(self._format_status() if pdf else "")
        for control in (
            self.export_button,
            self.secure_button,
            self.word_button,
            self._print_button,
            self._finalize_button,
        ):
            control.setEnabled(not error_message)

    def _format_status(self) -> str:
        case, preferences = self._shell.document.case, self._shell.preferences
        page_count = self.preview.page_count
        status = (
            format_plural("{count} page.", "{count} pages.", page_count)
            if case.final
            else format_plural(
                "{count} page, marked as a draft until the case is final.",
                "{count} pages, marked as a draft until the case is final.",
                page_count,
            )
        )
        user_style = preferences.report
        if self._shell.directory_policy.policy.report:
            status += " The unit's policy sets the sections and wording."
        elif (
            preferences.get_report_style(case.details.agency, user_style.layout).standard_text
            != user_style.standard_text
        ):
            status += " Your standard wording is left off, since the case names another agency."
        return status

    def _show_error(self, error_message: str) -> None:
        self._show_preview(b"", error_message)
