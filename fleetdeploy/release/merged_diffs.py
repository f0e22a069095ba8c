"""Merges diffs that differ only in their namespace, by writing `<namespace>` in its place."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from fleetdeploy.model.plan import ObjectChange

_PLACEHOLDER = "<namespace>"
# Where every tenant's diff is different, this keeps the search linear.
_MOST_CANDIDATES = 20

Sighting = tuple[ObjectChange, str]
"""A change, and the namespace of the target that has it."""


def merged(sightings: Iterable[Sighting]) -> dict[Sighting, ObjectChange]:
    """Return the change to show for each sighting.

    That is a pattern with `<namespace>` if several namespaces share it, or else the change itself.
    """
    own_patterns = {sighting: _pattern(*sighting) for sighting in dict.fromkeys(sightings)}
    candidates = _candidates(_namespaces_of(own_patterns))
    chosen = {}
    for (change, namespace), own in own_patterns.items():
        # The namespace's name may also occur by chance, as in an image's name. Another target's
        # pattern may then fit better than this target's own.
        others = candidates[_shape(change)] if own != change else []
        fitting = (pattern for pattern in others if _fits(pattern, change, namespace))
        chosen[change, namespace] = next(fitting, own)
    namespaces = _namespaces_of(chosen)
    return {
        (change, namespace): pattern if len(namespaces[pattern]) > 1 else change
        for (change, namespace), pattern in chosen.items()
    }


def _namespaces_of(patterns: Mapping[Sighting, ObjectChange]) -> dict[ObjectChange, set[str]]:
    found: dict[ObjectChange, set[str]] = defaultdict(set)
    for (_, namespace), pattern in patterns.items():
        found[pattern].add(namespace)
    return found


def _candidates(namespaces: Mapping[ObjectChange, set[str]]) -> dict[object, list[ObjectChange]]:
    """Index the patterns by shape. The most widespread come first, and then the most literal."""

    def rank(pattern: ObjectChange) -> tuple[int, int]:
        placeholders = sum(text.count(_PLACEHOLDER) for text in _texts(pattern))
        return -len(namespaces[pattern]), placeholders

    by_shape: dict[object, list[ObjectChange]] = defaultdict(list)
    for pattern in sorted(namespaces, key=rank):
        alike = by_shape[_shape(pattern)]
        if len(alike) < _MOST_CANDIDATES:
            alike.append(pattern)
    return by_shape


def _shape(change: ObjectChange) -> object:
    """Return what a change has in common with any pattern that fits it."""
    return change.title.partition("/")[0], change.change, change.diff.count("\n")


def _texts(change: ObjectChange) -> tuple[str, str, str]:
    return change.title, change.diff, change.summary


def _pattern(change: ObjectChange, namespace: str) -> ObjectChange:
    if not any(namespace in text for text in _texts(change)):
        return change
    word = re.compile(rf"(?<![A-Za-z0-9]){re.escape(namespace)}(?![A-Za-z0-9])")
    title, diff, summary = (word.sub(_PLACEHOLDER, text) for text in _texts(change))
    return replace(change, title=title, diff=diff, summary=summary)


def _fits(pattern: ObjectChange, change: ObjectChange, namespace: str) -> bool:
    """Tell whether the pattern, with this namespace put in, is the change."""
    pairs = zip(_texts(pattern), _texts(change), strict=True)
    return all(general.replace(_PLACEHOLDER, namespace) == own for general, own in pairs)
