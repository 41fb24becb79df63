"""The command-line entry point. Without arguments, it opens the window."""

import argparse
import io
import os
import re
import sys
from collections import Counter
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn, override

import msgspec

from gui.cli import passphrases
from gui.cli.gc_tuning import pause_gc
from gui.cli.output import CommandOutput
from resources import __version__
from scoring.common import output_guard
from scoring.common.errors import InputError, format_os_error
from scoring.common.paths import CASE_SUFFIX, REVIEW_SUFFIX

COMMANDS = {
    "score": "Score a sheet or a case file",
    "report": "Write the case report or letter, as a PDF or for Word",
    "countersign": "Add the second signature to a signed PDF",
    "certificate": "Make a self-signed certificate for signing PDFs",
    "accuracy": "Exact accuracy of a protocol, with 95% intervals",
    "protocols": "List the named protocols",
    "open": "Open the window on a case",
    "import": "Make a case file from a score sheet",
    "export": "Write a case's score sheet as CSV or .xlsx",
    "attach": "Store charts or documents in a case file",
    "extract": "Write a case's attachments out again",
    "finalize": "Lock a case and give it its fingerprint",
    "verify": "Check a case file against a report's fingerprint",
    "log": "Export the examination log of a folder of cases",
    "protect": "Encrypt a folder's cases, or change its passphrase",
    "unprotect": "Decrypt a protected folder's cases",
    "backup": "Write a verified, dated copy of a folder of cases",
    "restore": "Bring cases back from a backup, keeping any newer ones",
    "send": "Copy a case or a blind copy under a passphrase of its own",
    "measure": "Measure the reactions on recorded charts",
    "autoscore": "Give a second opinion on charts: OSS-3 and suggested ESS scores",
    "batch": "Score a table or a folder of examinations",
    "blind": "Write blind copies of a case, or a folder of them",
    "rescore": "Fill a blind copy from a score sheet and lock it",
    "join": "Join returned reviews to their cases",
    "verdict": "Give the verdict on a review",
    "answer": 'Answer a verdict of "Not supported"',
    "void": "Set a mistaken review aside",
    "compare": "Compare two or more scorings of one series",
    "audit": "Check the arithmetic and rule of someone else's report",
    "overview": "Write the annual report on a folder of cases",
    "simulate": "Simulate studies, examination by examination",
    "reproduce": "Recompute the tables of Raskin and others (2015)",
    "lookup": "Print a reference as a look-up table",
    "plan": "Find the cutscores that meet given tolerances or costs",
    "bootstrap": "Build a local reference from confirmed cases",
    "validate": "Cross-validate a classifier on a labeled table",
    "optimism": "Estimate how much training-set accuracy is inflated",
    "cues": "Measure voice and face cues in recordings",
}
EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130
_OUTPUT_OPTIONS = ("output", "export", "save", "pdf")

# Control characters in user text are replaced, to prevent terminal escape injection.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SURROGATES = re.compile("[\ud800-\udfff]")


class _Parser(argparse.ArgumentParser):
    @override
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _parse_arguments(arguments: list[str]) -> argparse.Namespace:
    """Parse `arguments`, importing only the selected command's module to reduce startup time."""
    if undecoded := next(filter(_SURROGATES.search, arguments), None):
        raise InputError(f"{undecoded} holds bytes that are not text in this terminal's encoding.")
    parser = _Parser(
        prog="cutscore",
        description="Score, review and assess polygraph examinations. "
        "With no command, the window opens.",
    )
    parser.add_argument("--version", action="version", version=f"Cutscore {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name in arguments[:1] if arguments[0] in COMMANDS else COMMANDS:
        summary = COMMANDS[name]
        command = commands.add_parser(name, help=summary.replace("%", "%%"), description=summary)
        if name == arguments[0]:
            module = import_module(f"gui.cli.commands.{'import_' if name == 'import' else name}")
            module.add_options(command)
            command.add_argument("--json", action="store_true", help="print one JSON object")
            command.set_defaults(run=module.run_command)
    options = parser.parse_args(arguments)
    if sys.platform == "win32":
        from gui.cli.wildcards import expand_wildcards

        expand_wildcards(commands.choices[options.command], options)
    return options


def _check_path_arguments(options: argparse.Namespace) -> None:
    """Register each file that is named twice as an input, and check the output paths.

    The output guard checks every write anyway. Checking here reports the error before the command
    runs.
    """
    file_arguments = [
        (name, path, status)
        for name, value in vars(options).items()
        for path in (value if isinstance(value, list) else [value])
        if isinstance(path, Path)
        and (status := output_guard.stat_if_exists(path))
        and not path.is_dir()
    ]
    file_counts = Counter(output_guard.get_file_identity(status) for _, _, status in file_arguments)
    output_guard.unregister_input()
    for name, path, status in file_arguments:
        if file_counts[output_guard.get_file_identity(status)] > 1:
            output_guard.register_input(status)
        if name in _OUTPUT_OPTIONS:
            output_guard.check_output(path, replaceable_type=REVIEW_SUFFIX)


def _report_error(message: str, command: str) -> None:
    """Print `message`, or show it in a message box if cutscore-window.exe has no console.

    Commands other than `open` may run unattended, so they never show a message box.
    """
    if sys.stderr:
        print(_CONTROL_CHARACTERS.sub("?", f"cutscore: {message}"), file=sys.stderr)
    elif sys.platform == "win32" and (command == "open" or command not in COMMANDS):
        from scoring.common.windows_api import show_error_box

        show_error_box(_CONTROL_CHARACTERS.sub("?", message))


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv) or ["open"]
    if arguments[0].lower().endswith((CASE_SUFFIX, REVIEW_SUFFIX)):
        arguments.insert(0, "open")  # From "Open with", or a file dropped on the program.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with pause_gc():
            options = _parse_arguments(arguments)
        _check_path_arguments(options)
        with passphrases.prompt_when_locked():
            output: CommandOutput = options.run(options)
        if options.json and sys.stdout:
            sys.stdout.buffer.write(msgspec.json.encode(output.data) + b"\n")
        elif output.text:
            print(_CONTROL_CHARACTERS.sub("?", output.text), flush=True)
    except InputError as error:
        _report_error(str(error), arguments[0])
        return EXIT_BAD_INPUT
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except MemoryError:
        message = "There is not enough free memory. Close other programs and try again."
        _report_error(message, arguments[0])
        return EXIT_BAD_INPUT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        _report_error(format_os_error(error), arguments[0])
        return EXIT_BAD_INPUT
    return output.status


if __name__ == "__main__":
    sys.exit(main())
