from copy import replace

from gui.widgets.sheet.import_options import SheetOptionsForm
from gui.workspaces.review.audit_page import AuditPage
from scoring.series.named_protocols import find_protocol

ZONE_PROTOCOL = find_protocol("Federal zone comparison")


def test_three_position_import_does_not_inherit_default_cutscores(shell):
    options = SheetOptionsForm(shell)
    options.system.select_value("three-position")
    assert options.protocol_form.protocol is None
    assert "give the cutscores" in options.protocol_form.error_label.text()
    assert [spin_box.value() for spin_box in options.protocol_form.cutscores] == [0, 0, 0]
    options.protocol_form.named_protocol.select_value(ZONE_PROTOCOL)
    assert options.get_protocol_options() == ZONE_PROTOCOL.with_system("three-position")


def test_audit_page_opens_with_three_position_default(shell):
    series_defaults = replace(
        shell.preferences.series_defaults,
        protocol_options=ZONE_PROTOCOL.with_system("three-position"),
    )
    shell.set_preferences(series_defaults=series_defaults)
    assert AuditPage(shell).system_combo.get_value() is None
