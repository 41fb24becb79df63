"""Published and locally saved protocols, and their selection for a question format."""

import re
from contextlib import suppress
from copy import replace
from functools import cache
from pathlib import Path
from typing import override

from resources import RESOURCE_DIRECTORY
from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.common.output_guard import stat_if_exists
from scoring.common.paths import get_user_directory
from scoring.common.storage import read_json, write_json
from scoring.series.formats import QuestionFormat, load_formats
from scoring.series.protocol import Protocol, ProtocolOptions, resolve_protocol
from scoring.series.rules import ISSUE_NAMES, RULES, Cutscores, Issue, Rule
from scoring.series.scales import SCALE_BY_SYSTEM, SYSTEM_NAMES, Scale, System

MAX_PROTOCOL_NAME_LENGTH = 80
_LEGACY_PLAN_PATTERN = re.compile(r"Planned locally for (\d) questions")


@cache
def load_published_protocols() -> tuple[ProtocolOptions, ...]:
    return read_json(
        RESOURCE_DIRECTORY / "protocols.json", tuple[ProtocolOptions, ...], "a list of protocols"
    )


def _get_local_protocols_path() -> Path:
    return get_user_directory() / "protocols.json"


def load_local_protocols() -> tuple[ProtocolOptions, ...]:
    path = _get_local_protocols_path()
    if not stat_if_exists(path):
        return ()
    saved_protocols = read_json(
        path, tuple[ProtocolOptions, ...], f"a list of protocols (in {path.parent})"
    )
    return tuple(
        migrate_planned_question_count(replace(options, is_local=True))
        for options in saved_protocols
    )


def migrate_planned_question_count(options: ProtocolOptions) -> ProtocolOptions:
    """Set `planned_question_count` from `source`, the only field where release 1.0 stored it."""
    match = _LEGACY_PLAN_PATTERN.match(options.source)
    return replace(options, planned_question_count=int(match[1])) if match else options


def load_local_protocols_or_empty() -> tuple[ProtocolOptions, ...]:
    """Return the local protocols, or () if their file is damaged, so published ones stay usable."""
    try:
        return load_local_protocols()
    except InputError:
        return ()


def list_named_protocols() -> tuple[ProtocolOptions, ...]:
    return load_published_protocols() + load_local_protocols()


def _tokenize_name(name: str) -> list[str]:
    """Split `name` into case-folded tokens.

    Punctuation is dropped, except a number's minus sign.
    """
    return re.findall(r"(?<!\w)-\d+|[^\W_]+", name.casefold())


def find_protocol(name: str, unit_protocols: tuple[ProtocolOptions, ...] = ()) -> ProtocolOptions:
    """Return the protocol called `name`, or else the only published one that has all its tokens.

    `unit_protocols` take precedence over the user's local ones. Raises InputError if there is no
    unique match.
    """
    tokens = _tokenize_name(name)
    published = load_published_protocols()
    if exact_matches := [
        options for options in published + unit_protocols if _tokenize_name(options.name) == tokens
    ]:
        return exact_matches[0]
    if local_matches := [
        options for options in load_local_protocols() if _tokenize_name(options.name) == tokens
    ]:
        return local_matches[0]
    matches = [
        options
        for options in published
        if tokens and set(tokens) <= set(_tokenize_name(options.name))
    ]
    if len(matches) == 1:
        return matches[0]
    names = format_list(
        [f'"{options.name}"' for options in matches or list_named_protocols() + unit_protocols],
        "or",
    )
    reason = "fits several protocols" if matches else "is not a named protocol"
    raise InputError(f'"{name}" {reason}. Choose {names}.')


def to_local_protocol(options: ProtocolOptions) -> ProtocolOptions:
    """Return `options` marked as local. Raises InputError if its name is invalid or published."""
    local_options = replace(options, name=options.name.strip(), is_local=True)
    tokens = _tokenize_name(local_options.name)
    if not tokens or len(local_options.name) > MAX_PROTOCOL_NAME_LENGTH:
        raise InputError(
            f"A protocol needs a name of 1 to {MAX_PROTOCOL_NAME_LENGTH} letters or digits."
        )
    if any(_tokenize_name(published.name) == tokens for published in load_published_protocols()):
        raise InputError(f'"{local_options.name}" is a published protocol. Choose another name.')
    return local_options


def save_protocol(options: ProtocolOptions, *, overwrite: bool = False) -> ProtocolOptions:
    """Save `options` as a local protocol and return it. Replacing one requires `overwrite`."""
    local_options, tokens = to_local_protocol(options), _tokenize_name(options.name)
    existing = load_local_protocols()
    remaining = [protocol for protocol in existing if _tokenize_name(protocol.name) != tokens]
    if len(remaining) < len(existing) and not overwrite:
        raise InputError(f'A local protocol is already named "{local_options.name}".')
    write_json(_get_local_protocols_path(), [*remaining, local_options], is_private=True)
    return local_options


def delete_protocol(name: str) -> None:
    """Delete the local protocol called `name`. Cases that use it keep their own copy."""
    write_json(
        _get_local_protocols_path(),
        [options for options in load_local_protocols() if options.name != name],
        is_private=True,
    )


def find_default_options(
    question_format: QuestionFormat, system: System, issue: Issue, question_count: int
) -> ProtocolOptions | None:
    """Return the format's default published protocol, or None if the user must select one.

    Its system may differ from `system`: ESS scores often default to ESS-Multinomial.
    """
    defaults = (
        entry
        for entry in question_format.default_protocols
        if entry.issue == issue and question_count in entry.question_counts
    )
    for name in next((entry.protocol_names for entry in defaults), ()):
        if options := _adapt_to_scale(find_protocol(name), SCALE_BY_SYSTEM[system]):
            if system not in (options.system, SCALE_BY_SYSTEM[system]):
                return next(
                    iter(_list_published_options(question_format, system, issue, question_count)),
                    None,
                )
            return replace(options, issue=issue)
    return None


def list_applicable_protocols(
    question_format: QuestionFormat,
    system: System,
    issue: Issue,
    question_count: int,
    local_protocols: tuple[ProtocolOptions, ...] = (),
) -> list[Protocol]:
    """Return every protocol that applies to the series on the scale of `system`, default first."""
    scale = SCALE_BY_SYSTEM[system]
    systems = [candidate for candidate in SYSTEM_NAMES if SCALE_BY_SYSTEM[candidate] == scale]
    candidates = [
        find_default_options(question_format, system, issue, question_count),
        *(
            options
            for scale_system in systems
            for options in _list_published_options(
                question_format, scale_system, issue, question_count
            )
        ),
        ProtocolOptions(system=scale, issue=issue) if issue == "multiple" else None,
        *(
            options
            for options in local_protocols
            if (SCALE_BY_SYSTEM[options.system], options.issue) == (scale, issue)
        ),
    ]
    protocols = []
    for options in dict.fromkeys(filter(None, candidates)):
        with suppress(InputError):  # Alphas without a reference, or another question count.
            protocols.append(resolve_protocol(options, question_count))
    return protocols


def _adapt_to_scale(options: ProtocolOptions, scale: Scale) -> ProtocolOptions | None:
    return options if SCALE_BY_SYSTEM[options.system] == scale else options.with_system(scale)


def _list_published_options(
    question_format: QuestionFormat, system: System, issue: Issue, question_count: int
) -> list[ProtocolOptions]:
    """Return the published protocols whose rule suits the format, or all allowed ones if none
    does.
    """
    allowed = [
        replace(options, issue=issue)
        for published in load_published_protocols()
        if (options := published.with_system(system))
        and options.rule
        and (issue == "single" or RULES[options.rule].allows_multiple_issues)
        and question_count in (get_intended_question_counts(options.name) or {question_count})
    ]
    return [
        options
        for options in allowed
        if options.rule in question_format.list_applicable_rules(issue)
    ] or allowed


def get_intended_question_counts(protocol_name: str) -> set[int]:
    """Return the question counts of the formats for which `protocol_name` was designed."""
    return {
        n
        for entry in load_formats().values()
        if entry.protocol_name == protocol_name
        for n in entry.question_counts
    }


class FormatProtocolOptions(
    ProtocolOptions,
    frozen=True,
    kw_only=True,
    rename={"is_explicit": "as_stated", "question_format": "format"},
):
    """Protocol options whose unset fields come from the format's default protocol."""

    question_format: QuestionFormat
    is_explicit: bool = False
    """Whether the options are complete, and inherit nothing from the format's default protocol."""

    @override
    def with_question_count(self, question_count: int) -> ProtocolOptions:
        question_format = self.question_format
        if self.issue not in question_format.issues:
            issue_name = ISSUE_NAMES[question_format.issues[0]].lower()
            raise InputError(
                f"The {question_format.name} format has only one kind of series: {issue_name}."
            )
        question_format.check_question_count(question_count)
        requested = ProtocolOptions(
            **{name: getattr(self, name) for name in ProtocolOptions.__struct_fields__}
        )
        default = find_default_options(question_format, self.system, self.issue, question_count)
        if self.name or self.is_explicit:
            return requested.with_question_count(question_count)
        if default is None and not self.cutscores:
            names = [
                options.name
                for options in _list_published_options(
                    question_format, self.system, self.issue, question_count
                )
            ]
            raise InputError(
                f"The {question_format.name} format has no published protocol for one issue on the "
                f"{SYSTEM_NAMES[self.system]} scale. Give the cutscores, or name a protocol"
                + (f', such as "{names[0]}".' if names else ".")
            )
        return (
            _apply_overrides(default, requested, question_format, question_count)
            if default
            else requested
        )


def _apply_overrides(
    default: ProtocolOptions,
    requested: ProtocolOptions,
    question_format: QuestionFormat,
    question_count: int,
) -> ProtocolOptions:
    """Merge `requested` into `default`. A modified protocol loses its published name."""
    rule = requested.rule or default.rule
    if requested.cutscores:
        is_unchanged = (rule, requested.cutscores) == (default.rule, default.cutscores)
        modified = replace(requested, rule=rule)
    else:
        is_unchanged = rule == default.rule and requested.alphas in (None, default.alphas)
        modified = replace(requested, system=default.system, rule=rule)
    if is_unchanged and not requested.correction:
        return replace(default, reference=requested.reference)
    if requested.cutscores or requested.alphas or default.alphas or rule is None:
        return modified
    # Derived cutscores replace published ones only on request.
    reused_cutscores = _adapt_cutscores(default, rule)
    for candidate in _list_published_options(
        question_format, default.system, default.issue, question_count
    ):
        if (
            candidate.rule == rule
            and candidate.cutscores
            and reused_cutscores in (None, candidate.cutscores)
        ):
            return replace(
                candidate, reference=requested.reference, correction=requested.correction
            )
    if reused_cutscores is None:
        raise InputError(
            f'The protocol "{default.name}" has no cutscores for the '
            f"{RULES[rule].name.lower()} rule. "
            "Give the cutscores or the alphas too."
        )
    return replace(
        modified, cutscores=reused_cutscores, has_borrowed_reference=default.has_borrowed_reference
    )


def _adapt_cutscores(default: ProtocolOptions, rule: Rule) -> Cutscores | None:
    """Return the cutscores of `default` for `rule`, or None if `rule` uses different scores."""
    required_count = 2 + RULES[rule].has_subtotal_cutscore
    scores = default.cutscores.to_tuple() if default.cutscores else ()
    if len(scores) < required_count or (rule == "ssr") != (default.rule == "ssr"):
        return None
    return Cutscores(*scores[:required_count])


def get_format_name(options: ProtocolOptions) -> str:
    """Return the format name to store in a series created with `options`; empty if it has none."""
    return options.question_format.name if isinstance(options, FormatProtocolOptions) else ""
