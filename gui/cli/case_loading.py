"""Loading of a command's FILE argument, a case file or a score sheet, as a case."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from gui.cli.options import (
    build_explicit_protocol_options,
    build_import_overrides,
    build_sheet_protocol_options,
)
from scoring.cases.case import Case, Series
from scoring.common.errors import InputError
from scoring.importing.sheets.reader import import_case
from scoring.series.reference import read_reference
from scoring.store.case_file import is_case_file, read_case

if TYPE_CHECKING:  # Deferred to reduce startup time when scoring a sheet.
    from scoring.cases.policy import DirectoryPolicy


def load_case(path: Path, options: Namespace) -> Case:
    """Load the case file or score sheet at `path`, with `options` from `add_sheet_options`.

    Raises InputError if an option conflicts with the protocol stored in a case file.
    """
    if not is_case_file(path):
        return import_case(
            path,
            build_sheet_protocol_options(options),
            options.charts,
            overrides=build_import_overrides(options),
        )
    from scoring.store.policies import find_policy

    case, options.unit = read_case(path), find_policy(path)
    for series in case.series:
        if option := _find_conflicting_option(options, series):
            raise InputError(
                f"{path.name} carries its own protocol ({series.protocol}), which --{option} "
                "cannot overrule. Leave that option out."
            )
    return case


def list_policy_notes(case: Case, directory_policy: DirectoryPolicy | None) -> list[str]:
    """Return the deviations of `case` from the unit's policy, or the reason the policy is
    unusable.
    """
    if directory_policy is None:
        return []
    from scoring.cases.policy_comparison import list_policy_deviations

    deviations = list_policy_deviations(case, directory_policy.policy)
    return (
        [directory_policy.error_message]
        if directory_policy.error_message
        else [f"Departs from the unit's policy: {deviation}" for deviation in deviations]
    )


def _find_conflicting_option(options: Namespace, series: Series) -> str | None:
    protocol = series.protocol
    pairs = {
        "format": (options.format and options.format.name, series.format),
        "system": (options.system, protocol.system),
        "issue": (options.issue, protocol.issue),
        "rule": (options.rule, protocol.rule),
        "alpha": (options.alpha, protocol.alphas),
        "correction": (options.correction, protocol.correction),
        "cutscores": (options.cutscores, protocol.cutscores),
        "protocol": (
            options.protocol and build_explicit_protocol_options(options).name,
            protocol.name,
        ),
        "reference": (options.reference and read_reference(options.reference), protocol.reference),
    }
    return next(
        (
            option
            for option, (requested, stored) in pairs.items()
            if requested and requested != stored
        ),
        None,
    )
