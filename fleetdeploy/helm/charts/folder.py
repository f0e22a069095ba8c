"""Reads a chart's folder as Helm does: links are followed, and .helmignore is obeyed.

`helm package` cannot do this for us. It refuses a chart whose dependencies are not there yet, and
it writes two versions of one dependency over each other.
"""

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fleetdeploy.helm.charts.archive import MOST_BYTES, Files, too_large, without_bom
from fleetdeploy.model.errors import InputError, Problem

_ALWAYS_IGNORED = "templates/.?*"
_CHARACTER = r"(?:\\.|[^\\\]-])"
_SPAN = re.compile(rf"({_CHARACTER})(?:-({_CHARACTER}))?")
_TOKEN = re.compile(rf"\[(\^?+)((?:{_CHARACTER}(?:-{_CHARACTER})?)+)\]|\\.|.")


@dataclass(frozen=True, slots=True)
class _Rule:
    """One line of .helmignore."""

    pattern: re.Pattern[str]
    whole_path: bool
    folders_only: bool
    negated: bool

    def ignores(self, path: str, is_folder: bool) -> bool:
        """Tell whether this line leaves a file or a folder out of the chart."""
        subject = path if self.whole_path else path.rpartition("/")[2]
        matches = (is_folder or not self.folders_only) and bool(self.pattern.fullmatch(subject))
        # Unlike in git, `!` brings nothing back: it ignores all that does not match.
        return matches != self.negated


def read_folder(root: Path) -> Files:
    """Return the files that Helm would load from a chart's folder. Raises InputError."""
    try:
        if not (root / "Chart.yaml").is_file():
            cause = f"{root} has no Chart.yaml" if root.is_dir() else f"there is no folder {root}"
            raise InputError(Problem(cause, "Name the folder that holds the chart's Chart.yaml."))
        sizes = dict(_walk(root, "", _rules(root / ".helmignore"), (root.resolve(),)))
        if sum(sizes.values()) > MOST_BYTES:
            raise too_large(f"the chart {root}", sizes)
        return {name: without_bom((root / name).read_bytes()) for name in sizes}
    except OSError as error:
        raise _unreadable(error.filename or root, error.strerror or str(error)) from None


def _walk(
    folder: Path, prefix: str, rules: list[_Rule], ancestors: tuple[Path, ...]
) -> Iterator[tuple[str, int]]:
    for path in sorted(folder.iterdir()):
        name = prefix + path.name
        is_folder = path.is_dir()
        if any(rule.ignores(name, is_folder) for rule in rules):
            continue
        if is_folder:
            real = path.resolve()
            if real in ancestors:
                raise _unreadable(path, "it links to a folder that contains it")
            yield from _walk(path, f"{name}/", rules, (*ancestors, real))
        elif stat.S_ISREG(path.stat().st_mode):
            yield name, path.stat().st_size
        else:
            raise _unreadable(path, "it is not a regular file")


def _unreadable(path: Path | str, why: str) -> InputError:
    hint = "Repair or remove it, or list it in the chart's .helmignore."
    return InputError(Problem(f"cannot read {path}: {why}", hint))


def _rules(file: Path) -> list[_Rule]:
    text = os.fsdecode(without_bom(file.read_bytes())) if file.is_file() else ""
    rules = [_rule(_ALWAYS_IGNORED)]
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line and not line.startswith("#"):
            try:
                rules.append(_rule(line))
            except ValueError:
                hint = "Use *, ? and complete [classes]. Helm has no **."
                cause = f"Helm does not accept the pattern {line!r}"
                raise InputError(Problem(cause, hint, str(file), number)) from None
    return rules


def _rule(line: str) -> _Rule:
    if "**" in line:
        raise ValueError(line)
    glob = line.removeprefix("!").removesuffix("/")
    pattern = "".join(map(_translate, _TOKEN.finditer(glob.removeprefix("/"))))
    return _Rule(re.compile(pattern), "/" in glob, line.endswith("/"), line.startswith("!"))


def _translate(token: re.Match[str]) -> str:
    """Translate one piece of a pattern of Go's `filepath.Match` to a regular expression."""
    if token[2]:
        spans = [(low[-1], (high or low)[-1]) for low, high in _SPAN.findall(token[2])]
        members = "".join(f"{re.escape(a)}-{re.escape(b)}" for a, b in spans if a <= b)
        # The NUL matches no file name. It keeps the class from being empty, and so invalid, when
        # all of its spans are backward, as in [z-a].
        return f"[{token[1]}\0{members}]"
    if token[0] in ("[", "\\"):
        raise ValueError(token.string)
    return {"*": "[^/]*", "?": "[^/]"}.get(token[0]) or re.escape(token[0][-1])
