"""Options shared by several commands, and their conversion to protocol options."""

import datetime as dt
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from copy import replace
from pathlib import Path
from typing import get_args

from msgspec.structs import asdict

from montecarlo.design import DEFAULT_BASE_RATE, Design
from scoring.common.dates import parse_date
from scoring.common.errors import InputError
from scoring.common.formatting import format_list
from scoring.importing.sheets.overrides import ImportOverrides, parse_labels
from scoring.importing.sheets.protocol_selection import add_dlst_options, get_dlst_format
from scoring.series.alphas import Alphas, Correction
from scoring.series.formats import QuestionFormat, find_format, load_formats
from scoring.series.named_protocols import FormatProtocolOptions, find_protocol
from scoring.series.protocol import Protocol, ProtocolOptions, resolve_protocol
from scoring.series.reference import read_reference, require_published_reference
from scoring.series.rules import RULES, Cutscores, Issue
from scoring.series.scales import BASE_CHART_COUNT, QUESTION_COUNTS, SCALE_BY_SYSTEM, SYSTEM_NAMES


def parse_numbers[T](
    text: str, parse_number: Callable[[str], T], allowed_counts: range, example: str
) -> list[T]:
    try:
        values = [parse_number(part) for part in text.replace("−", "-").split(",")]
    except ValueError:
        values = []
    if len(values) not in allowed_counts:
        raise ArgumentTypeError(f'"{text}" is not understood; write it like {example}')
    return values


def create_option_type[T](parse: Callable[[str], T]) -> Callable[[str], T]:
    """Wrap `parse` as an argparse type that reports an InputError after the option's name."""

    def parse_argument(text: str) -> T:
        try:
            return parse(text)
        except InputError as error:
            raise ArgumentTypeError(str(error)) from error

    return parse_argument


parse_date_option: Callable[[str], dt.date] = create_option_type(parse_date)


@create_option_type
def _parse_alphas(text: str) -> Alphas:
    values = parse_numbers(text, float, range(1, 3), "0.05,0.10 (deceptive, then truthful)")
    return Alphas(values[0], values[-1])


def _parse_cutscores(text: str) -> Cutscores:
    return Cutscores(*parse_numbers(text, int, range(2, 4), "--cutscores=-6,4,-3 (whole numbers)"))


def add_protocol_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("protocol")
    add = group.add_argument
    add("--system", type=str.lower, choices=SYSTEM_NAMES, help="the scoring system; never guessed")
    add(
        "--format",
        type=create_option_type(find_format),
        metavar="NAME",
        help="starts from that format's own protocol: "
        + ", ".join(question_format.id for question_format in load_formats().values()),
    )
    issue_help = "default: single; multiple for DLST, which labels such as 2R1 select"
    add("--issue", type=str.lower, choices=get_args(Issue), help=issue_help)
    add("--rule", type=str.lower, choices=RULES, help="default: tsr, or ssr for multiple issues")
    add(
        "--alpha", type=_parse_alphas, metavar="D,T", help="deceptive, truthful; default: 0.05,0.05"
    )
    add(
        "--correction",
        type=str.lower,
        choices=get_args(Correction),
        help="for ssr; default: both, or sidak for multiple issues",
    )
    add(
        "--cutscores",
        type=_parse_cutscores,
        metavar="D,T[,S]",
        help="deceptive, truthful and subtotal, as in --cutscores=-6,4,-3; replaces the alphas",
    )
    add("--protocol", metavar="NAME", help="a named protocol; see: cutscore protocols")
    add("--reference", type=Path, metavar="FILE", help="a local reference")
    parser.set_defaults(unit=None)  # A command on a case sets this to its directory's policy.


def add_subtotal_options(parser: ArgumentParser) -> None:
    add_protocol_options(parser)
    parser.add_argument(
        "--charts", type=int, metavar="N", help="the charts behind subtotals alone; default: 3"
    )


def add_sheet_options(parser: ArgumentParser) -> None:
    """Add the options of a command that reads score sheets."""
    add_subtotal_options(parser)
    add_import_override_options(parser)


def add_import_override_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading a sheet").add_argument
    add("--labels", metavar="R1,R2", help="the headings that are the relevant questions")
    add("--encoding", default="", metavar="NAME", help="of text that is not Unicode: cp1250, say")
    add("--hidden", choices=("include", "exclude"), help="hidden or struck-out scores")


def build_import_overrides(options: Namespace) -> ImportOverrides:
    labels = () if options.labels is None else parse_labels(options.labels)
    return ImportOverrides(labels, options.encoding, options.hidden)


def add_design_options(parser: ArgumentParser) -> None:
    """Add the options of a command that models accuracy."""
    add_protocol_options(parser)
    add = parser.add_argument_group("circumstances").add_argument
    add("--questions", type=int, metavar="K", help="2 to 4; default: 4, or the format's")
    add("--charts", type=int, default=BASE_CHART_COUNT, metavar="N", help="3 to 5; default: 3")
    add("--fixed", action="store_true", help="always run all charts, not only after an INC")
    add(
        "--base-rate",
        type=float,
        default=DEFAULT_BASE_RATE,
        metavar="P",
        help="the share of examinees who are deceptive; default: 0.5",
    )
    add(
        "--deceptive-questions",
        type=int,
        metavar="N",
        help="how many questions a deceptive examinee lies to; default: all",
    )


def build_protocol_options(options: Namespace) -> ProtocolOptions:
    """Combine the protocol arguments, --format and the unit's policy into protocol options."""
    explicit = build_explicit_protocol_options(options)
    question_format: QuestionFormat | None = options.format
    if question_format is None:
        return explicit
    if question_format.requires_issue and not options.issue:
        raise InputError(
            f"The {question_format.name} format serves for one issue or for several, which "
            "are decided "
            "differently. Say which: --issue single or --issue multiple."
        )
    issue = options.issue or (
        explicit.issue if explicit.issue in question_format.issues else question_format.issues[0]
    )
    policy_options = options.unit and options.unit.policy.find_protocol_options(
        question_format.name, issue
    )
    is_unspecified = explicit == ProtocolOptions(system=explicit.system, issue=explicit.issue)
    if (
        policy_options
        and is_unspecified
        and explicit.system in (policy_options.system, SCALE_BY_SYSTEM[policy_options.system])
    ):
        explicit = policy_options
    return FormatProtocolOptions(
        **asdict(replace(explicit, issue=issue)), question_format=question_format
    )


def build_sheet_protocol_options(options: Namespace) -> ProtocolOptions:
    """Return the protocol options for score sheets, in which DLST labels select that format.

    DLST labels are ignored if `options` names a format, a single issue, or a single-issue rule or
    local protocol.
    """
    protocol_options = build_protocol_options(options)
    is_single_issue = (
        options.issue == "single"
        or (protocol_options.is_local and protocol_options.issue == "single")
        or (protocol_options.rule and not RULES[protocol_options.rule].allows_multiple_issues)
    )
    if options.format or is_single_issue:
        return protocol_options
    dlst_options = Namespace(**vars(options) | {"format": get_dlst_format()})
    return add_dlst_options(protocol_options, build_protocol_options(dlst_options))


def get_question_count(options: Namespace, default: int = QUESTION_COUNTS[-1]) -> int:
    """Return --questions, else the format's maximum question count, else `default`."""
    if options.questions is None:
        return max(options.format.question_counts) if options.format else default
    return int(options.questions)


def build_explicit_protocol_options(options: Namespace) -> ProtocolOptions:
    """Return the protocol options given explicitly, without the defaults of --format."""
    reference = read_reference(options.reference) if options.reference else None
    if options.protocol:
        named_protocol = _resolve_named_protocol(options)
        return replace(
            named_protocol,
            issue=options.issue or named_protocol.issue,
            reference=reference or named_protocol.reference,
        )
    if not options.system:
        systems = format_list(list(SYSTEM_NAMES), "or")
        raise InputError(
            f"Say which system the scores follow: --system {systems}. It is never guessed."
        )
    return ProtocolOptions(
        system=options.system,
        issue=options.issue or "single",
        rule=options.rule,
        alphas=options.alpha,
        correction=options.correction,
        cutscores=options.cutscores,
        reference=reference,
    )


def _resolve_named_protocol(options: Namespace) -> ProtocolOptions:
    protocol = find_protocol(
        options.protocol, options.unit.policy.protocols if options.unit else ()
    )
    named_protocol = protocol.with_system(options.system or protocol.system)
    if named_protocol is None:
        raise InputError(
            f'The protocol "{protocol.name}" is for the {SYSTEM_NAMES[protocol.system]} scale, and '
            f"refuses {SYSTEM_NAMES[options.system]} scores."
        )
    protocol_values = {
        "rule": named_protocol.rule,
        "alpha": named_protocol.alphas,
        "correction": named_protocol.correction,
        "cutscores": named_protocol.cutscores,
    }
    for option, value in protocol_values.items():
        if getattr(options, option) not in (None, value):
            raise InputError(
                f'The protocol "{named_protocol.name}" conflicts with --{option}. Give one.'
            )
    return named_protocol


def build_modeling_protocol_options(options: Namespace) -> ProtocolOptions:
    """Return the protocol options of a command that models accuracy.

    Raises InputError if the scale has no reference data.
    """
    protocol_options = build_protocol_options(options)
    require_published_reference(SCALE_BY_SYSTEM[protocol_options.system])
    return protocol_options


def resolve_protocol_and_design(options: Namespace) -> tuple[Protocol, Design]:
    """Return the protocol and design specified by the options of `add_design_options`."""
    design = Design(options.charts, options.fixed, options.deceptive_questions)
    return resolve_protocol(
        build_modeling_protocol_options(options), get_question_count(options)
    ), design
