"""Versions and ranges, read as Helm reads them, which is not quite as npm or pip do."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from fleetdeploy.model.errors import InputError, Problem

_LABEL = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_NUMBER = r"[0-9]{1,20}"
_SUFFIX = rf"(?:-({_LABEL}))?(?:\+{_LABEL})?"
_VERSION = re.compile(rf"v?({_NUMBER}(?:\.{_NUMBER}){{0,2}}){_SUFFIX}")
_PATTERN = rf"v?((?:{_NUMBER}|[xX*])(?:\.(?:{_NUMBER}|[xX*])){{0,2}}){_SUFFIX}"
_TERM = re.compile(rf" *(!=|>=|=>|<=|=<|~>|[=<>~^]|) *{_PATTERN}(?: *,(?= *\S)| +|\Z)")
_SYNONYMS = {"": "=", "=>": ">=", "=<": "<=", "~>": "~"}


class _Version(NamedTuple):
    """A version that compares in the order of semantic versioning."""

    numbers: tuple[int, ...]
    stable: bool
    prerelease: tuple[tuple[bool, int, str], ...]


def _version(numbers: list[int], prerelease: str | None) -> _Version:
    labels = prerelease.split(".") if prerelease else []
    return _Version(
        (*numbers, 0, 0, 0)[:3],
        not labels,
        tuple(map(_label_order, labels)),
    )


def _label_order(label: str) -> tuple[bool, int, str]:
    """Return a key that sorts numbers by their size, and before all words."""
    return (False, len(label), label) if label.isdigit() else (True, 0, label)


def _parse(text: str) -> _Version | None:
    found = _VERSION.fullmatch(text)
    return _version([int(part) for part in found[1].split(".")], found[2]) if found else None


@dataclass(frozen=True, slots=True)
class _Term:
    """One comparison in a range, such as `>=1.2`."""

    operator: str
    bound: _Version
    given: int
    """How many of the three numbers were written out. The rest are wildcards."""

    def admits(self, version: _Version) -> bool:
        """Tell whether a version meets this comparison.

        The cases with wildcards copy what Helm's library, Masterminds/semver, does even where that
        is odd. For example, `<=*` admits only 0.0.x, and `!=*` admits all but 0.0.0.
        """
        bound, given = self.bound, self.given
        # A bound with wildcards, such as 1.2.x, covers every version that starts with its numbers.
        within = version == bound if given == 3 else self._same_start(version, given or 1)
        match self.operator:
            case ">=":
                return version >= bound
            case "<":
                return version < bound
            case ">":
                return version > bound and not (given and within)
            case "<=":
                return version < bound or (within if given else self._same_start(version, 2))
            case "!=" if given == 2:
                return not within or version.prerelease != bound.prerelease
            case "!=":
                return not within if given else version != bound
            case "=" if given == 3:
                return within
            case "^":
                # The numbers up to the first that is not 0 must stay the same.
                first = next((place for place, n in enumerate(bound.numbers, 1) if n), 3)
                return version >= bound and self._same_start(version, min(first, given or 3))
            case _:  # `~`, or `=` with wildcards. Helm reads `~0.0.0` as any version.
                anything = given == 3 and not any(bound.numbers)
                return version >= bound and (anything or self._same_start(version, min(given, 2)))

    def _same_start(self, version: _Version, places: int) -> bool:
        return version.numbers[:places] == self.bound.numbers[:places]


class Range:
    """A range of versions, such as `1.2.3`, `~1.2`, `>=1.0 <2.0 || 3.x` or `1.2 - 1.4`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._choices = [self._terms(choice) for choice in text.split("||")]

    def _terms(self, choice: str) -> list[_Term]:
        rest = re.sub(r"([^\s,]+) +- +([^\s,]+)", r">=\1 <=\2", choice.strip())
        terms: list[_Term] = []
        while rest or not terms:
            found = _TERM.match(rest)
            if not found:
                raise InputError(
                    Problem(
                        f"{self.text!r} is not a chart version or a range of versions",
                        "Write a version such as 1.2.3, or a range such as ~1.2 or '>=1.0 <2.0'.",
                    )
                )
            numbers = [int(n) for n in re.split("[xX*]", found[2])[0].split(".") if n]
            operator = _SYNONYMS.get(found[1], found[1])
            terms.append(_Term(operator, _version(numbers, found[3]), len(numbers)))
            rest = rest[found.end() :]
        return terms

    def admits(self, text: str) -> bool:
        """Tell whether a version is in the range.

        A prerelease matches only if the range itself names a prerelease.
        """
        version = _parse(text)
        return version is not None and any(
            (version.stable or any(term.bound.prerelease for term in terms))
            and all(term.admits(version) for term in terms)
            for terms in self._choices
        )

    def best(self, versions: Iterable[str]) -> str | None:
        """Return the version that Helm would choose: the one named exactly, or else the newest."""
        admitted = [version for version in newest_first(versions) if self.admits(version)]
        return self.text if self.text in admitted else next(iter(admitted), None)


def is_exact(text: str) -> bool:
    """Tell whether a text names one version. `1.2` does not, as Helm reads it as a range."""
    found = _VERSION.fullmatch(text)
    return found is not None and found[1].count(".") == 2


def is_newer(text: str, than: str) -> bool:
    """Tell whether `text` is a later version than `than`. False if either is not a version."""
    version, other = _parse(text), _parse(than)
    return version is not None and other is not None and version > other


def newest_first(versions: Iterable[str]) -> list[str]:
    """Sort versions from the newest down, and drop texts that are no version."""
    parsed = {text: version for text in versions if (version := _parse(text))}
    return sorted(parsed, key=parsed.__getitem__, reverse=True)
