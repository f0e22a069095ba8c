"""Which target comes before which. One graph serves a rollout and, reversed, its undoing."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from graphlib import TopologicalSorter

from fleetdeploy.model.fleet import Target

Graph = Mapping[str, Sequence[str]]
"""For each target, those that come before it."""


def of_needs(targets: Iterable[Target]) -> Graph:
    return {target.id: target.needs for target in targets if target.needs}


def reverse(graph: Graph) -> Graph:
    turned: dict[str, list[str]] = {}
    for target, earlier in graph.items():
        for each in earlier:
            turned.setdefault(each, []).append(target)
    return turned


def in_order(graph: Graph) -> list[str]:
    return list(TopologicalSorter(graph).static_order())


def before(graph: Graph, target: str, stop_at: Collection[str] = ()) -> list[str]:
    """All that come before the target, the nearest first, but none by way of `stop_at`."""
    found, seen = list(graph.get(target, ())), set(graph.get(target, ()))
    for each in found:
        further = [] if each in stop_at else [t for t in graph.get(each, ()) if t not in seen]
        seen.update(further)
        found += further
    return found


def among(graph: Graph, targets: Collection[str]) -> Graph:
    """Two targets keep their order when one between them is left out."""
    return {t: [each for each in before(graph, t, targets) if each in targets] for t in targets}
