"""Collects an inventory's errors with their files and lines, so that one pass shows them all."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import islice
from typing import NoReturn, Self

from fleetdeploy.masking.masker import Masker
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.text import listed

MOST_PROBLEMS = 100
MOST_CANDIDATES = 1000
MOST_SUGGESTIONS = 20
"""How many wrong names of one kind get a search for a similar name, which is slow."""
MAX_TARGETS = 50_000
MAX_EXPANDED_BYTES = 256 * 2**20
"""The limit on all text that aliases and expressions yield. What targets share counts once."""

# Text that is pasted from a web page or a spreadsheet often has these invisible characters.
_INVISIBLE = re.compile(r"[\xa0\xad\u200b-\u200f\u202a-\u202f\u2060\ufeff]")


class IncludedLine(int):
    """A line number that knows its file, for a file other than the inventory.

    It can be passed as any line number, so a problem is reported in the right file, and a relative
    path starts from that file's folder.
    """

    file: str
    """The file's name in messages."""
    folder: str
    """The file's folder, as the inventory would name it."""

    def __new__(cls, number: int, file: str = "", folder: str = "") -> Self:
        line = super().__new__(cls, number)
        line.file, line.folder = file, folder
        return line


def file_of(line: int | None, inventory: str) -> str:
    """Return the name of the file that a line is in."""
    return line.file if isinstance(line, IncludedLine) else inventory


def folder_of(line: int) -> str:
    """Return the folder of the file that a line is in, relative to the inventory's."""
    return line.folder if isinstance(line, IncludedLine) else ""


def from_inventory(name: str, line: int) -> str:
    """Return how the inventory itself would name a file that is named on this line."""
    return name if name.startswith("~") else posixpath.join(folder_of(line), name)


def mention(line: int, seen_from: int, inventory: str) -> str:
    """Return "line 3", or "line 3 of FILE" if `seen_from` is a line of another file."""
    file = file_of(line, inventory)
    return f"line {line}" if file == file_of(seen_from, inventory) else f"line {line} of {file}"


class ProblemError(Exception):
    """A problem on its way to the report, which fills in the file and line if they are missing.

    A problem that can hit many targets has a `topic`. Problems with the same line and topic are
    reported once, with the targets' names, even if their wording differs.
    """

    def __init__(
        self,
        cause: str,
        hint: str | None = None,
        *,
        file: str | None = None,
        line: int | None = None,
        topic: str | None = None,
    ) -> None:
        super().__init__(cause)
        self.problem = Problem(cause, hint, file, line)
        self.topic = topic


class Consequence(Exception):
    """Something cannot be worked out because of a problem that has been reported."""


class Report:
    """The problems and warnings of one inventory, and how near it is to its limits."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.unread_keys: set[str] = set()
        """The names in parts that could not be read. A reference to one is not reported again."""
        self.secrets: set[str] = set()
        """The texts to mask, as far as they have been resolved."""
        self.listed_namespaces = 0
        self._expanded_bytes = 0
        self._problems: dict[object, tuple[Problem, dict[str, None]]] = {}
        self._warnings: dict[str, None] = {}

    @property
    def warnings(self) -> tuple[str, ...]:
        """The warnings so far, each with its file and line."""
        return tuple(self._warnings)

    @property
    def failed(self) -> bool:
        """Whether any problem has been recorded."""
        return bool(self._problems)

    @property
    def is_full(self) -> bool:
        """Whether there are more problems than are shown, so that slow hints can be skipped."""
        return len(self._problems) > MOST_PROBLEMS

    def position(self, line: int | None) -> tuple[str, int | None]:
        """Return the file and the plain number of a line."""
        return file_of(line, self.file), line and int(line)

    def mentions(self, file: str) -> bool:
        """Tell whether a problem was found in this file."""
        return any(problem.file == file for problem, _ in self._problems.values())

    def add(
        self,
        error: ProblemError,
        line: int | None = None,
        subject: str | None = None,
        entry: object = None,
    ) -> None:
        """Record a problem.

        `subject` is the target that it hit. `entry` tells apart the entries of one line.
        """
        problem = error.problem
        if problem.file is None:
            problem = Problem(problem.cause, problem.hint, *self.position(problem.line or line))
        about = (error.topic, entry) if error.topic else problem.cause
        key = problem.file, problem.line, about
        _, subjects = self._problems.setdefault(key, (problem, {}))
        if subject and error.topic:
            subjects[subject] = None

    def refuse(self, error: ProblemError, line: int, subject: str | None = None) -> NoReturn:
        """Record that a limit was passed, and raise InputError without looking any further."""
        self.add(error, line, subject)
        raise self.error()

    def check_target_count(self, count: int, line: int, file: str | None = None) -> None:
        """Raise InputError if `count` is over the limit on targets."""
        if count > MAX_TARGETS:
            cause = f"there are more than {MAX_TARGETS:,} targets"
            hint = "Split the fleet into several inventories."
            self.refuse(ProblemError(cause, hint, file=file, line=line), line)

    def count_expanded(self, size: int, line: int) -> None:
        """Add to the bytes that aliases and expressions yield, and refuse too many."""
        self._expanded_bytes += size
        if self._expanded_bytes > MAX_EXPANDED_BYTES:
            limit = f"{MAX_EXPANDED_BYTES >> 20} MiB"
            cause = f"aliases and expressions yield more than {limit} for all targets"
            hint = "Keep large values apart from those that differ, or split the inventory."
            self.refuse(ProblemError(cause, hint), line)

    def warn(self, text: str, line: int | None, file: str | None = None) -> None:
        """Record a warning, unless it is there already."""
        self._warnings[str(Problem(text, None, file or file_of(line, self.file), line))] = None

    def catching(
        self, line: int | None = None, subject: str | None = None, entry: object = None
    ) -> "_Catching":
        """Return a context manager that records a ProblemError and suppresses it.

        It suppresses a Consequence too. The arguments are those of `add`.
        """
        return _Catching(self, line, subject, entry)

    def error(self) -> InputError:
        """Return one error with the problems in the order of their lines, and secrets masked."""
        problems = [
            replace(problem, cause=f"{problem.cause} (for {listed(list(subjects), 3)})")
            if subjects
            else problem
            for problem, subjects in self._problems.values()
        ]
        problems.sort(key=lambda p: (p.file != self.file, p.file or "", p.line or 0))
        if (hidden := len(problems) - MOST_PROBLEMS) > 0:
            problems[MOST_PROBLEMS:] = [Problem(f"{hidden} more problems are not shown")]
        mask = Masker(self.secrets).text
        return InputError(
            *(replace(p, cause=mask(p.cause), hint=p.hint and mask(p.hint)) for p in problems)
        )


@dataclass(slots=True)
class _Catching:
    """Implements `Report.catching`. With `@contextmanager`, every expression would be slower."""

    report: Report
    line: int | None
    subject: str | None
    entry: object

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, ProblemError):
            self.report.add(error, self.line, self.subject, self.entry)
        return isinstance(error, ProblemError | Consequence)


def closest(word: str, choices: Iterable[str]) -> str | None:
    """Return the choice that a word is most likely a typo of, if there is one."""
    by_lower_case = {choice.lower(): choice for choice in islice(choices, MOST_CANDIDATES)}
    matches = get_close_matches(word[:100].lower(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str], otherwise: str) -> str:
    """Return a hint that offers the closest choice, or `otherwise` if none is close."""
    match = closest(word, choices)
    return f"Did you mean `{match}`?" if match else otherwise


def quoted(text: str) -> str:
    """Return a user's text in backticks, shortened, and with invisible characters spelled out."""
    shown = _INVISIBLE.sub(lambda found: f"<U+{ord(found[0]):04X}>", text[:100])
    return f"`{shown}...`" if len(text) > 100 else f"`{shown}`"
