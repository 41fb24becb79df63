"""Reads a set of review files, and merges the returned ones into their cases."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, get_args

from scoring.archive.listing import read_archive
from scoring.cases.case import Case
from scoring.cases.person_names import is_same_person
from scoring.cases.verdicts import PersonMatcher
from scoring.common.errors import InputError, LockedError
from scoring.common.file_scan import FileScan, format_path
from scoring.common.formatting import format_list
from scoring.common.output_guard import is_directory
from scoring.common.progress import Progress, ignore_progress
from scoring.review import workflow
from scoring.store.blind_copies import (
    SUFFIX,
    BlindCopy,
    ReviewFileStage,
    is_superseded,
    read_blind_copy_metadata,
)
from scoring.store.saving import update_case
from scoring.tables.values import normalize_name


class ReviewFileSet(NamedTuple):
    copies: dict[Path, BlindCopy]
    """The copies by path, without attachment contents, in merge order."""
    problems: list[str]
    notices: Sequence[str] = ()
    """A message for each directory link or system directory that was not entered."""

    @property
    def returns(self) -> dict[Path, BlindCopy]:
        return {path: copy for path, copy in self.copies.items() if copy.is_return}


class CaseLookup(NamedTuple):
    """The case files that returned reviews can be merged into, by blind copy identifier."""

    paths: Mapping[str, Path]
    conflict_messages: Mapping[str, str] = {}
    """The error message for each blind copy that matches several case files."""
    problems: Sequence[str] = ()
    notices: Sequence[str] = ()
    """`problems` and `notices` are those of the archive."""

    def find_case(self, copy_id: str) -> Path | None:
        """Return the case file that sent `copy_id`. Raises InputError if several files match."""
        if copy_id in self.conflict_messages:
            raise InputError(self.conflict_messages[copy_id])
        return self.paths.get(copy_id)


class MergedReview(NamedTuple):
    file: Path
    copy: BlindCopy
    case_file: Path
    case: Case


class MergeResult(NamedTuple):
    merged: list[MergedReview]
    already_merged: list[Path]
    """The returned files that were merged earlier."""
    problems: list[str]


def read_review_files(paths: Iterable[Path]) -> ReviewFileSet:
    """Read `paths`, each a review file or a directory that is searched recursively."""
    copies = {}
    problems: list[str] = []
    notices: list[str] = []
    for path in paths:
        files = [path]
        if is_directory(path):
            scan = FileScan(path, (SUFFIX,))
            files = sorted(Path(entry) for listing in scan for entry in scan.select_files(listing))
            problems += map(format_path, scan.failures.values())
            notices += map(format_path, scan.skipped.values())
        for file in files:
            try:
                if not is_superseded(file, files):
                    copies[file] = read_blind_copy_metadata(file)
            except LockedError:
                raise
            except InputError as error:
                problems.append(str(error))
    stage_order: Sequence[ReviewFileStage] = get_args(ReviewFileStage)
    sorted_copies = dict(sorted(copies.items(), key=lambda item: stage_order.index(item[1].stage)))
    return ReviewFileSet(sorted_copies, problems, notices)


def build_case_lookup(directory: Path, progress: Progress = ignore_progress) -> CaseLookup:
    """Find the case of each blind copy that was created from a case in or below `directory`."""
    archive = read_archive(directory, progress)
    paths: dict[str, Path] = {}
    conflict_messages = {}
    for entry in (*archive.cases, *archive.conflicts):
        for copy_id in (
            copy_id for summary in entry.review_summaries for copy_id in summary.copy_ids
        ):
            if conflict := archive.describe_copy(entry):
                conflict_messages[copy_id] = conflict
            elif (other_path := paths.setdefault(copy_id, entry.path)) != entry.path:
                conflict_messages[copy_id] = (
                    f"{archive.format_name(str(other_path))} and "
                    f"{archive.format_entry_name(entry)} both record "
                    "this blind copy. Join the review to one of those files."
                )
    paths = {copy_id: path for copy_id, path in paths.items() if copy_id not in conflict_messages}
    return CaseLookup(paths, conflict_messages, archive.problems, archive.notices)


def _find_conflicting_returns(returns: Mapping[Path, BlindCopy]) -> dict[Path, str]:
    """Return a message for each file that disagrees with another return of the same reviewer."""
    files_by_key = defaultdict(list)
    for file, copy in returns.items():
        files_by_key[copy.id, copy.stage, normalize_name(copy.require_rescoring().reviewer)].append(
            file
        )
    messages: dict[Path, str] = {}
    for files in files_by_key.values():
        contents = [(returns[file].rescoring, returns[file].sign_off) for file in files]
        if any(content != contents[0] for content in contents):
            message = (
                f"{format_list([file.name for file in files])} are conflicting returns of "
                "one review. "
                "Join the right one by itself."
            )
            messages |= dict.fromkeys(files, message)
    return messages


def merge_all_returns(
    file_set: ReviewFileSet,
    cases: CaseLookup,
    user_name: str,
    person_matcher: PersonMatcher = is_same_person,
    progress: Progress = ignore_progress,
) -> MergeResult:
    """Merge every returned file into its case.

    A failure is recorded, and does not stop the rest.
    """
    conflicts = _find_conflicting_returns(file_set.returns)
    returns = {file: copy for file, copy in file_set.returns.items() if file not in conflicts}
    problems = [*file_set.problems, *dict.fromkeys(conflicts.values()), *cases.problems]
    result = MergeResult([], [], problems)

    def merge_return(file: Path, copy: BlindCopy) -> None:
        if (path := cases.find_case(copy.id)) is None:
            raise InputError(f"No case in the folder of cases sent out the copy {copy.code}.")
        case = update_case(
            path, lambda case: workflow.merge_returned_review(case, copy, person_matcher), user_name
        )
        result.merged.append(MergedReview(file, copy, path, case))

    for index, (file, copy) in enumerate(returns.items()):
        progress(index / len(returns))
        try:
            merge_return(file, copy)
        except workflow.AlreadyMergedError:
            result.already_merged.append(file)
        except InputError as error:
            result.problems.append(f"{file.name}: {error}")
    return result
