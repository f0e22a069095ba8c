"""Finds the entries whose selectors match a set of labels, without trying every entry."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Generic, TypeVar

from fleetdeploy.inventory.schema.spec import OverrideSpec
from fleetdeploy.objects import selectors

T = TypeVar("T")

_Label = tuple[str, str | None]
"""A key and a value. None stands for any value."""


class SelectorIndex(Generic[T]):
    """Files entries under the labels that their selectors require, in the order of their keys.

    Every tenant may have its own override, so trying each entry on each target would be too slow.
    """

    def __init__(self, entries: Iterable[tuple[str | None, T]]) -> None:
        """Index pairs of a selector and an entry. An entry with no selector matches everything."""
        self._entries = [(selectors.terms(text), entry) for text, entry in entries]
        self._positions: dict[tuple[_Label, ...], list[int]] = {(): []}
        """The entries that require just these labels. Each start of a path is a path too."""
        for position, (terms, _) in enumerate(self._entries):
            for path in _paths(terms):
                for length in range(len(path) + 1):
                    self._positions.setdefault(path[:length], [])
                self._positions[path].append(position)

    def matching(self, labels: Mapping[str, str]) -> list[T]:
        """Return the entries that match, in the order in which they were given."""
        if not self._entries:
            return []
        paths: list[tuple[_Label, ...]] = [()]
        for key in sorted(labels):
            longer = [(*path, (key, value)) for path in paths for value in (labels[key], None)]
            paths += [path for path in longer if path in self._positions]
        positions = sorted(position for path in paths for position in self._positions[path])
        candidates = (self._entries[position] for position in positions)
        return [entry for terms, entry in candidates if all(t.matches(labels) for t in terms)]


def by_cluster(overrides: Iterable[OverrideSpec]) -> SelectorIndex[OverrideSpec]:
    """Index overrides by the clusters that their selectors name, and by nothing else."""
    return SelectorIndex((_cluster_term(layer.selector), layer) for layer in overrides)


def _cluster_term(selector: str | None) -> str | None:
    for term in selectors.terms(selector):
        if term.key == "cluster" and term.operator == "in" and any(term.values):
            return f"cluster in ({','.join(term.values)})"
    return None


def _paths(terms: Sequence[selectors.Term]) -> Iterable[tuple[_Label, ...]]:
    """Return lists of labels, such that whatever matches the terms has all of exactly one list."""
    required = [term for term in terms if term.operator not in ("notin", "absent")]
    longest = max(required, key=lambda term: len(term.values), default=None)
    choices: dict[str, list[_Label]] = {}
    for term in required:
        # Of the terms with several values, only the longest is indexed by value. Indexing them all
        # would multiply the number of paths.
        if term.operator == "in" and (len(term.values) == 1 or term == longest):
            choices[term.key] = [(term.key, value) for value in term.values]
        else:
            choices.setdefault(term.key, [(term.key, None)])
    return product(*(choices[key] for key in sorted(choices)))
