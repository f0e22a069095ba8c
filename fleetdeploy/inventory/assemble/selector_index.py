"""Finds the entries whose selectors match a set of labels, without trying every entry."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Generic, TypeVar

from fleetdeploy.objects import selectors
from fleetdeploy.objects.selectors import Selector

T = TypeVar("T")

_Label = tuple[str, str | None]
"""A key and a value. None stands for any value."""


@dataclass(slots=True)
class _Branch:
    """A node of the tree, which is reached through a list of labels."""

    positions: list[int] = field(default_factory=list)
    """The positions of the entries that need just those labels."""
    branches: dict[_Label, "_Branch"] = field(default_factory=lambda: defaultdict(_Branch))


class SelectorIndex(Generic[T]):
    """Indexes entries in a tree, by the labels that their selectors require.

    Every tenant may have its own override, so trying each entry on each target would be too slow.
    """

    def __init__(self, entries: Iterable[tuple[str | None, T]]) -> None:
        """Index pairs of a selector and an entry. An entry with no selector matches everything."""
        self._entries = [(Selector(selectors.terms(text)), entry) for text, entry in entries]
        self._root = _Branch()
        for position, (selector, _) in enumerate(self._entries):
            for path in _paths(selector):
                branch = self._root
                for label in path:
                    branch = branch.branches[label]
                branch.positions.append(position)

    def matching(self, labels: Mapping[str, str]) -> list[T]:
        """Return the entries that match, in the order in which they were given."""
        positions: set[int] = set()
        waiting = [self._root]
        while waiting:
            branch = waiting.pop()
            positions.update(branch.positions)
            if branch.branches:
                steps = (*labels.items(), *((key, None) for key in labels))
                waiting += (branch.branches[step] for step in steps if step in branch.branches)
        candidates = (self._entries[position] for position in sorted(positions))
        return [entry for selector, entry in candidates if selector.matches(labels)]


def cluster_part(selector: str | None) -> str | None:
    """Return the term of a selector that names its clusters, or None if it names none."""
    for term in selectors.terms(selector):
        if term.key == "cluster" and term.operator == "in" and any(term.values):
            return f"cluster in ({','.join(term.values)})"
    return None


def _paths(selector: Selector) -> Iterable[tuple[_Label, ...]]:
    """Return the paths in the tree under which a selector is filed.

    Whatever the selector matches has all the labels of at least one of these paths.
    """
    terms = [term for term in selector.requirements if term.operator not in ("notin", "absent")]
    terms.sort(key=lambda term: len(term.values))
    choices: list[list[_Label]] = []
    for term in terms:
        # Of the terms with several values, only the longest is indexed by value. Indexing them all
        # would multiply the number of paths.
        if term.operator == "in" and (len(term.values) == 1 or term is terms[-1]):
            choices.append([(term.key, value) for value in term.values])
        else:
            choices.append([(term.key, None)])
    return product(*choices)
