"""User preferences: identity, letterhead and scoring defaults."""

import datetime as dt
import getpass
from contextlib import suppress
from copy import replace
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, convert

from scoring.cases.case import Case, CaseDetails, Series
from scoring.cases.report_style import ReportLayout, ReportStyle, StandardText
from scoring.common.errors import InputError
from scoring.common.output_guard import stat_if_exists
from scoring.common.paths import get_user_directory
from scoring.common.storage import read_json, write_json
from scoring.common.stored_fields import get_stored_fields
from scoring.series.formats import QuestionFormat, load_formats
from scoring.series.named_protocols import find_default_options, migrate_planned_question_count
from scoring.series.protocol import Protocol, ProtocolOptions, resolve_protocol
from scoring.series.scales import SCALE_BY_SYSTEM, Sensor, System, list_sensors
from scoring.series.sheet import Level, Sheet, create_blank_sheet

PaperSize = Literal["letter", "a4"]
LockMinutes = Literal[2, 5, 15, 30, 60, 0]

_MAX_TEXT_LENGTH = 32_767
"""The capacity of a text field, which is also the maximum path length on Windows."""
_MAX_LIST_LENGTH = 100


EntryDirection = Literal["across", "down"]


class FormatDefault(
    Struct,
    frozen=True,
    kw_only=True,
    rename={"protocol_options": "choice", "question_count": "questions"},
):
    """The user's default protocol for one format and scale. `format` is the format ID."""

    format: str
    question_count: int
    protocol_options: ProtocolOptions


class SeriesDefaults(
    Struct,
    frozen=True,
    kw_only=True,
    rename={"format_defaults": "answers", "protocol_options": "choice"},
):
    """The defaults of a new series.

    Only "Use for new cases" sets the format, protocol and layout.
    """

    format: str = "Utah four-question"
    labels: tuple[str, ...] = ("R1", "R2", "R3", "R4")
    level: Level = "sensor"
    sensors: tuple[Sensor, ...] = list_sensors()
    protocol_options: ProtocolOptions = ProtocolOptions(system="ess")
    direction: EntryDirection = "across"
    format_defaults: tuple[FormatDefault, ...] = ()

    def with_layout(self, sheet: Sheet) -> SeriesDefaults:
        return replace(self, level=sheet.level, sensors=sheet.sensors or list_sensors())

    def with_series_settings(self, series: Series) -> SeriesDefaults:
        """Return a copy with the settings of `series`, and its protocol as its format's default."""
        labels, options = series.sheet.labels, series.protocol.options
        updated = replace(self, format=series.format, labels=labels, protocol_options=options)
        format_defaults = self.format_defaults
        if question_format := load_formats().get(series.format):
            replaced = self._find_format_default(question_format, options.system)
            format_default = FormatDefault(
                format=question_format.id, question_count=len(labels), protocol_options=options
            )
            format_defaults = (
                *(entry for entry in format_defaults if entry is not replaced),
                format_default,
            )
        return replace(updated, format_defaults=format_defaults).with_layout(series.sheet)

    def find_protocol(
        self, question_format: QuestionFormat, system: System, question_count: int
    ) -> Protocol | None:
        """Return the user's default protocol for the format on the scale of `system`, or None."""
        if (format_default := self._find_format_default(question_format, system)) is None:
            return None
        options: ProtocolOptions | None = format_default.protocol_options
        if question_count != format_default.question_count:
            # Only the format's default protocol carries over to another question count.
            issue, scale = format_default.protocol_options.issue, SCALE_BY_SYSTEM[system]
            was_format_default = options == find_default_options(
                question_format, scale, issue, format_default.question_count
            )
            options = (
                find_default_options(question_format, scale, issue, question_count)
                if was_format_default
                else None
            )
        with suppress(InputError):
            return resolve_protocol(options, question_count) if options else None
        return None

    def _find_format_default(
        self, question_format: QuestionFormat, system: System
    ) -> FormatDefault | None:
        key = (question_format.id, SCALE_BY_SYSTEM[system])
        return next(
            (
                a
                for a in self.format_defaults
                if (a.format, SCALE_BY_SYSTEM[a.protocol_options.system]) == key
            ),
            None,
        )

    def migrate_legacy_protocol(self) -> SeriesDefaults:
        """Return a copy with release 1.0's default alphas replaced by the format's default
        protocol.
        """
        options, question_format = (
            migrate_planned_question_count(self.protocol_options),
            load_formats().get(self.format),
        )
        is_factory_default = (self.format, self.protocol_options) == (
            SeriesDefaults().format,
            SeriesDefaults().protocol_options,
        )
        if self.format_defaults or question_format is None or is_factory_default:
            return self
        question_count, base_options = (
            len(self.labels),
            ProtocolOptions(system=options.system, issue=options.issue),
        )
        with suppress(InputError):
            if resolve_protocol(options, question_count) == resolve_protocol(
                base_options, question_count
            ):
                options = (
                    find_default_options(
                        question_format, options.system, options.issue, question_count
                    )
                    or options
                )
        return replace(self, protocol_options=options)

    def with_factory_protocols(self) -> SeriesDefaults:
        """Return the factory format and protocols, with this sheet layout and typing direction."""
        return SeriesDefaults(level=self.level, sensors=self.sensors, direction=self.direction)

    def create_series(self, name: str = "Series 1") -> Series:
        return Series(
            name=name,
            format=self.format,
            protocol=resolve_protocol(self.protocol_options, len(self.labels)),
            sheet=create_blank_sheet(self.labels, self.level, sensors=self.sensors),
        )


class Preferences(
    Struct,
    frozen=True,
    kw_only=True,
    rename={
        "archive_directory": "archive",
        "backup_directory": "backups",
        "certificate_path": "certificate",
        "recent_files": "recent",
        "series_defaults": "habits",
        "unconfirmed_defaults": "unconfirmed_habits",
        "unprotected_directory": "left_unprotected",
    },
):
    examiner: str = ""
    licence: str = ""
    agency: str = ""
    instrument: str = ""
    logo: bytes = b""
    """A PNG image."""
    paper: PaperSize = "letter"
    report: ReportStyle = ReportStyle()
    theme: Literal["system", "light", "dark"] = "system"
    series_defaults: SeriesDefaults = SeriesDefaults()
    unconfirmed_defaults: SeriesDefaults | None = None
    """Defaults that release 2.0.0 or earlier saved without asking.

    They are offered, not applied.
    """
    recent_files: tuple[str, ...] = ()
    archive_directory: str = ""
    """The case directory that the Cases workspace shows."""
    unprotected_directory: str = ""
    """The directory for which the user declined protection."""
    lock_minutes: LockMinutes = 15
    """The idle minutes after which a window that holds a key locks; 0 disables locking."""
    backup_directory: str = ""
    """The destination directory of the last backup."""
    certificate_path: str = ""
    """The path of the signing certificate. Its passphrase is never stored."""

    @property
    def user_name(self) -> str:
        """The name recorded with this user's changes."""
        try:
            return self.examiner or getpass.getuser()
        except KeyError, OSError:
            return "unknown user"

    def get_signer_name(self, case: Case) -> str:
        """Return the name for finalizing or amending `case`.

        It is printed, so the OS login comes last.
        """
        return self.examiner or case.details.examiner.strip() or self.user_name

    def create_details(self) -> CaseDetails:
        return CaseDetails(
            examiner=self.examiner,
            licence=self.licence,
            agency=self.agency,
            instrument=self.instrument,
        )

    def create_case(self) -> Case:
        case = Case(details=self.create_details(), series=(self.series_defaults.create_series(),))
        return case.with_details(date=dt.date.today())

    def get_logo(self, agency: str) -> bytes:
        """Return the logo if `agency` is the user's agency, and otherwise no bytes."""
        return self.logo if agency == self.agency else b""

    def get_report_style(self, agency: str, layout: ReportLayout) -> ReportStyle:
        """Return the report style in `layout`, without the standard text if `agency` is another
        agency.
        """
        is_other_agency = agency and self.agency and agency != self.agency
        return replace(
            self.report,
            layout=layout,
            standard_text=StandardText() if is_other_agency else self.report.standard_text,
        )


def _get_preferences_path() -> Path:
    return get_user_directory() / "preferences.json"


def read_preferences() -> Preferences:
    return salvage_preferences()[0]


def salvage_preferences() -> tuple[Preferences, list[str]]:
    """Return the saved preferences, and the keys that were invalid and reset to their defaults."""
    path = _get_preferences_path()
    if not stat_if_exists(path):
        return Preferences(), []
    saved = read_json(path, dict[str, Any], f"readable (it is in {path.parent})")
    preferences, invalid_keys = _salvage_settings(saved)
    # This release always writes the key, so a file without it contains implicit defaults.
    if "unconfirmed_habits" not in saved:
        preferences = _suspend_implicit_defaults(preferences)
    return preferences, invalid_keys


def _suspend_implicit_defaults(preferences: Preferences) -> Preferences:
    """Move the stored format and protocols from `series_defaults` to `unconfirmed_defaults`."""
    stored_defaults = preferences.series_defaults
    factory = stored_defaults.with_factory_protocols()
    if stored_defaults == factory:
        return preferences
    return replace(preferences, series_defaults=factory, unconfirmed_defaults=stored_defaults)


def _salvage_settings(saved: dict[str, Any]) -> tuple[Preferences, list[str]]:
    if preferences := _try_parse_preferences(saved):
        return preferences, []
    names = [name for name in get_stored_fields(Preferences) if name in saved]
    valid_settings = {
        name: saved[name] for name in names if _try_parse_preferences({name: saved[name]})
    }
    invalid_keys = [name for name in names if name not in valid_settings]
    if "recent" in invalid_keys:
        valid_settings["recent"] = [
            p for p in _to_bounded_list(saved["recent"]) if _try_parse_preferences({"recent": [p]})
        ]
    if "habits" in invalid_keys and isinstance(series_defaults := saved["habits"], dict):
        # The format and its protocol are validated together; each per-format default separately.
        format_defaults = [
            a
            for a in _to_bounded_list(series_defaults.get("answers"))
            if _try_parse_preferences({"habits": {"answers": [a]}})
        ]
        repaired = series_defaults | {"answers": format_defaults}
        valid_settings["habits"] = (
            repaired
            if _try_parse_preferences({"habits": repaired})
            else {"answers": format_defaults}
        )
    return _try_parse_preferences(valid_settings) or Preferences(), invalid_keys


def _to_bounded_list(value: object) -> list[object]:
    return value[:_MAX_LIST_LENGTH] if isinstance(value, list) else []


def _try_parse_preferences(settings: dict[str, Any]) -> Preferences | None:
    """Return the parsed `settings`, or None if they are invalid or cannot start a case."""
    try:
        preferences = convert(settings, Preferences)
        preferences = replace(
            preferences, series_defaults=preferences.series_defaults.migrate_legacy_protocol()
        )
        for series_defaults in filter(
            None, (preferences.series_defaults, preferences.unconfirmed_defaults)
        ):
            series_defaults.with_series_settings(series_defaults.create_series())
    except Exception:
        return None
    paths = (preferences.archive_directory, *preferences.recent_files)
    texts = (
        *paths,
        preferences.examiner,
        preferences.licence,
        preferences.agency,
        preferences.instrument,
    )
    has_valid_texts = not any("\0" in text or len(text) > _MAX_TEXT_LENGTH for text in texts)
    return (
        preferences
        if has_valid_texts and len(preferences.recent_files) <= _MAX_LIST_LENGTH
        else None
    )


def update_preferences(**changes: Any) -> None:
    """Save only `changes`, preserving settings that another process has saved in the meantime."""
    try:
        saved = read_preferences()
    except InputError:
        saved = Preferences()
        with suppress(OSError):
            _get_preferences_path().replace(
                _get_preferences_path().with_name("preferences-unreadable.json")
            )
    write_preferences(replace(saved, **changes))


def write_preferences(preferences: Preferences) -> None:
    write_json(_get_preferences_path(), preferences, is_private=True)
