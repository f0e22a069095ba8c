"""The graph of the order between targets. A rollout follows it, and an undo reverses it."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from functools import cache
from graphlib import TopologicalSorter
from typing import TypeVar

from fleetdeploy.model.fleet import Target

Node = TypeVar("Node", bound=Hashable)

Graph = Mapping[str, Sequence[str]]
"""For each target, those that come before it."""


def of_needs(targets: Iterable[Target]) -> Graph:
    """Return the graph of the targets' dependencies."""
    return {target.id: target.needs for target in targets if target.needs}


def reverse(graph: Mapping[Node, Sequence[Node]]) -> dict[Node, list[Node]]:
    """Return the graph with every edge turned round."""
    turned: dict[Node, list[Node]] = {}
    for target, earlier in graph.items():
        for dependency in earlier:
            turned.setdefault(dependency, []).append(target)
    return turned


def in_order(graph: Graph) -> list[str]:
    """Return the targets of a graph, each after all that come before it."""
    return list(TopologicalSorter(graph).static_order())


def before(
    graph: Mapping[Node, Sequence[Node]], target: Node, stop_at: Collection[Node] = ()
) -> list[Node]:
    """Return all that come before a target, the nearest first, without looking past `stop_at`."""
    found = list(graph.get(target, ()))
    seen = set(found)
    # The list grows while it is walked, which makes the search breadth first.
    for earlier in found:
        if earlier not in stop_at:
            further = [other for other in graph.get(earlier, ()) if other not in seen]
            seen.update(further)
            found += further
    return found


def among(graph: Graph, targets: Collection[str]) -> Graph:
    """Return the graph of only these targets.

    If A comes before B and B before C, then A still comes before C when B is left out.
    """
    earlier = {target: before(graph, target, stop_at=targets) for target in targets}
    return {target: [other for other in earlier[target] if other in targets] for target in targets}


def in_layers(graph: Graph, targets: Iterable[str]) -> list[dict[str, frozenset[str]]]:
    """Sort targets into layers by depth, each with all the targets that come before it."""

    @cache
    def depth(target: str) -> int:
        return max((depth(earlier) + 1 for earlier in graph.get(target, ())), default=0)

    layers: dict[int, dict[str, frozenset[str]]] = {}
    for target in targets:
        layers.setdefault(depth(target), {})[target] = frozenset(before(graph, target))
    return [layers[number] for number in sorted(layers)]
