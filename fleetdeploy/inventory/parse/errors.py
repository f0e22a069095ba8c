"""Collects an inventory's errors with their files and lines, so that one pass shows them all."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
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


class FileLine(int):
    """A line number that knows its file. Line 0 stands for the whole file.

    It can be passed as any line number, so a problem is reported in the right file, and a relative
    path starts from that file's folder.
    """

    file: str
    """The file's name in messages."""
    folder: str
    """The file's folder, relative to the inventory's."""

    def __new__(cls, number: int, file: str = "", folder: str = "") -> Self:
        line = super().__new__(cls, number)
        line.file, line.folder = file, folder
        return line


def file_of(line: int | None) -> str:
    """Return the name of the file that a line is in, or "" if the line is in none."""
    return line.file if isinstance(line, FileLine) else ""


def folder_of(line: int) -> str:
    """Return the folder of the file that a line is in, relative to the inventory's."""
    return line.folder if isinstance(line, FileLine) else ""


def relative_to_inventory(name: str, line: int) -> str:
    """Return the name of a file that is given on this line, as seen from the inventory's folder."""
    return name if name.startswith("~") else posixpath.join(folder_of(line), name)


def describe_line(line: int, seen_from: int) -> str:
    """Return "line 3", or "line 3 of FILE" if `seen_from` is a line of another file."""
    file = file_of(line)
    return f"line {line}" if file == file_of(seen_from) else f"line {line} of {file}"


class ProblemError(Exception):
    """A problem on its way to the report, which fills in the line if it is missing.

    A problem that can hit many targets has a `topic`. Problems with the same line and topic are
    reported once, with the targets' names, even if their wording differs.
    """

    def __init__(self, cause: str, hint: str, line: int | None = None, *, topic: str = "") -> None:
        super().__init__(cause)
        self.cause, self.hint, self.line, self.topic = cause, hint, line, topic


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
        self.warnings: dict[str, None] = {}
        """The warnings so far, in order, each with its file and line."""
        self._expanded_bytes = 0
        self._problems: dict[object, tuple[Problem, dict[str, None]]] = {}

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
        return file_of(line) or self.file, int(line) if line else None

    def where(self, line: int) -> str:
        """Return a line as `file:number`."""
        return "{}:{}".format(*self.position(line))

    def has_problem_in(self, file: str) -> bool:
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
        position = self.position(line if error.line is None else error.line)
        key = position, (error.topic, entry) if error.topic else error.cause
        problem = Problem(error.cause, error.hint, *position)
        _, subjects = self._problems.setdefault(key, (problem, {}))
        if subject and error.topic:
            subjects[subject] = None

    @contextmanager
    def catching(
        self, line: int | None = None, subject: str | None = None, entry: object = None
    ) -> Iterator[None]:
        """Record a ProblemError of the block, as `add` does, and suppress it or a Consequence."""
        try:
            yield
        except ProblemError as error:
            self.add(error, line, subject, entry)
        except Consequence:
            pass

    def refuse(self, error: ProblemError, subject: str | None = None) -> NoReturn:
        """Record that a limit was passed, and raise InputError without looking any further."""
        self.add(error, subject=subject)
        raise self.error()

    def check_target_count(self, count: int, line: int) -> None:
        """Raise InputError if `count` is over the limit on targets."""
        if count > MAX_TARGETS:
            cause = f"there are more than {MAX_TARGETS:,} targets"
            self.refuse(ProblemError(cause, "Split the fleet into several inventories.", line))

    def check_expanded(self, total: int, line: int) -> None:
        """Raise InputError if `total` is over the limit on what aliases and expressions yield."""
        if total > MAX_EXPANDED_BYTES:
            limit = f"{MAX_EXPANDED_BYTES >> 20} MiB"
            cause = f"aliases and expressions yield more than {limit} for all targets"
            hint = "Keep large values apart from those that differ, or split the inventory."
            self.refuse(ProblemError(cause, hint, line))

    def count_expanded(self, size: int, line: int) -> None:
        """Add to the bytes that aliases and expressions yield, and refuse too many."""
        self._expanded_bytes += size
        self.check_expanded(self._expanded_bytes, line)

    def located(self, text: str, line: int | None) -> str:
        """Return a warning with its file and line in front."""
        return str(Problem(text, None, *self.position(line)))

    def warn(self, text: str, line: int | None) -> None:
        """Record a warning, unless it is there already."""
        self.warnings[self.located(text, line)] = None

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


def closest(word: str, choices: Iterable[str]) -> str | None:
    """Return the choice that a word is most likely a typo of, if there is one."""
    by_lower_case = {choice.lower(): choice for choice in islice(choices, MOST_CANDIDATES)}
    matches = get_close_matches(word[:100].lower(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str], otherwise: str) -> str:
    """Return a hint that offers the closest choice, or `otherwise` if none is close."""
    match = closest(word, choices)
    return f"Did you mean `{match}`?" if match else otherwise


def offer(word: str, choices: Collection[str]) -> str:
    """Return a hint that offers the closest choice, or all of them if none is close."""
    return suggest(word, choices, f"Use one of: {', '.join(choices)}.")


def quoted(text: str) -> str:
    """Return a user's text in backticks, shortened, and with invisible characters spelled out."""
    shown = _INVISIBLE.sub(lambda found: f"<U+{ord(found[0]):04X}>", text[:100])
    return f"`{shown}...`" if len(text) > 100 else f"`{shown}`"
