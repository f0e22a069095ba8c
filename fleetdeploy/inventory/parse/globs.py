"""Finds the files that match a glob.

The standard library's `glob` skips a folder that it cannot read, which would silently drop values.
It also lists a folder again for each pattern, and every target can have its own pattern. So this
module walks the folders itself, and uses `fnmatch` for single names.
"""

import os
import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from fleetdeploy.inventory.parse.errors import ProblemError, quoted

WILDCARD = re.compile(r"[*?\[]")

_MOST_NAMES = 100_000
_ABSENT = (FileNotFoundError, NotADirectoryError)


def is_absent(path: Path) -> bool:
    """Tell whether nothing is at a path.

    A broken link, or a file that may not be looked at, counts as there, so that reading it fails.
    """
    try:
        path.lstat()
    except (OSError, ValueError) as error:
        return isinstance(error, _ABSENT)
    return False


class Globs:
    """Matches patterns, and lists each folder once.

    Names are relative to `root`, or absolute, or start with `~`.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._listings: dict[str, list[str]] = {}

    def path(self, name: str) -> Path:
        """Return the path that a name stands for, starting from the root folder."""
        return self._root / expanded(name)

    def matches(self, pattern: str, folder: str = "") -> list[str]:
        """Return the sorted names of the matching files, from `folder`. Raises ProblemError."""
        if pattern.startswith(("/", "~")):
            folder = ""
        names = {"/" if pattern.startswith("/") else folder}
        parts = [part for part in pattern.split("/") if part]
        if parts[-1:] == ["**"]:
            parts.append("*")
        for part in parts:
            # Links and `..` can multiply the names at every step.
            names = set(islice(self._step(names, part), _MOST_NAMES + 1))
            if len(names) > _MOST_NAMES:
                cause = f"{quoted(pattern)} goes through more than {_MOST_NAMES:,} names"
                raise ProblemError(cause, "Write a narrower glob.", topic="too large")
        return sorted(
            name.removeprefix(posixpath.join(folder, ""))
            for name in names
            if not (is_absent(self.path(name)) or os.path.isdir(self.path(name)))  # noqa: PTH112
        )

    def _step(self, folders: set[str], part: str) -> Iterator[str]:
        """Yield the names that one part of a pattern leads to from these folders."""
        if part != "**":
            for folder in folders:
                yield from self._children(folder, part)
            return
        waiting, seen = list(folders), set(folders)
        while waiting:
            folder = waiting.pop()
            yield folder
            for child in set(self._children(folder, "*")) - seen:
                if os.path.isdir(path := self.path(child)) and not path.is_symlink():  # noqa: PTH112
                    seen.add(child)
                    waiting.append(child)

    def _children(self, folder: str, pattern: str) -> Iterator[str]:
        start = WILDCARD.split(pattern)[0]
        if start == pattern:
            yield posixpath.join(folder, pattern)
            return
        names = self._listing(folder)
        for name in names[bisect_left(names, start) : bisect_left(names, f"{start}\U0010ffff")]:
            # As in a shell, a leading wildcard skips dotfiles, such as an editor's swap files.
            hidden = not start and name.startswith(".")
            # Tenants' patterns differ in their literal prefix. Without it they are equal, so
            # `fnmatch` compiles only one regular expression.
            if not hidden and fnmatchcase(name.removeprefix(start), pattern.removeprefix(start)):
                yield posixpath.join(folder, name)

    def _listing(self, folder: str) -> list[str]:
        if folder not in self._listings:
            try:
                self._listings[folder] = sorted(os.listdir(self.path(folder)))  # noqa: PTH208
            except _ABSENT:
                self._listings[folder] = []
            except (OSError, ValueError) as error:
                reason = getattr(error, "strerror", None) or "not a valid name"
                cause = f"cannot list {quoted(folder or '.')}: {reason.lower()}"
                raise ProblemError(cause, "Check the folder.", topic="unreadable") from None
        return self._listings[folder]


def expanded(name: str) -> str:
    """Return a name with its leading `~` replaced by the home folder."""
    # Path.expanduser raises for an unknown user. This keeps the name, which then fails as a missing
    # file.
    return os.path.expanduser(name) if name.isprintable() else name  # noqa: PTH111
