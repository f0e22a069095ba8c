"""Works out which releases go to which namespace, and what each depends on there.

An inventory with one `chart` is a stack of one release, which has no key.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from fleetdeploy.inventory.assemble.selector_index import SelectorIndex
from fleetdeploy.inventory.parse.errors import ProblemError, Report, suggest
from fleetdeploy.inventory.schema.layer_spec import Layer
from fleetdeploy.inventory.schema.release_spec import PlaceLayer
from fleetdeploy.inventory.schema.spec import ClusterSpec, InventorySpec, NamespaceSpec
from fleetdeploy.model.fleet import Target, with_cluster
from fleetdeploy.objects import selectors

_OF_ONE_RELEASE = ("values", "values_files", "release", "chart_version")

Place = InventorySpec | PlaceLayer
"""A layer that can have `releases`: the top level, an override, a cluster or a namespace."""


class Slot(NamedTuple):
    """One release in one namespace, before any layer is applied."""

    key: str | None
    labels: Mapping[str, str]
    cluster: ClusterSpec
    entry: NamespaceSpec | None
    """The namespace's own layer. None for a release with `per: cluster`."""

    @property
    def target(self) -> Target:
        """A bare target, with only its cluster, namespace, key and labels."""
        name, namespace = self.cluster.name, self.labels["namespace"]
        return Target(name, namespace, key=self.key, per_cluster=not self.entry, labels=self.labels)


def cluster_slots(top: InventorySpec, cluster: ClusterSpec) -> Iterator[Slot]:
    """Yield the slots of a cluster's `per: cluster` releases."""
    for key, release in top.releases.items():
        if release.per == "cluster":
            labels = _labels(cluster, str(release.namespace), {})
            if selectors.matches(release.selector, labels):
                yield Slot(key, labels, cluster, None)


def tenant_slots(
    top: InventorySpec, cluster: ClusterSpec, entries: Iterable[NamespaceSpec]
) -> Iterator[Slot]:
    """Yield the slots of these namespaces of a cluster."""
    for_tenants = SelectorIndex(
        (release.selector, key) for key, release in top.releases.items() if release.per != "cluster"
    )
    for entry in entries:
        labels = _labels(cluster, entry.name, entry.labels)
        for key in for_tenants.matching(labels) if top.is_stack else [None]:
            yield Slot(key, labels, cluster, entry)


def _labels(cluster: ClusterSpec, namespace: str, own: dict[str, str]) -> dict[str, str]:
    """Return what selectors see of a namespace. Its own labels win over the cluster's."""
    return with_cluster(cluster.labels | own, cluster.name) | {"namespace": namespace}


def for_release(places: Iterable[Place | None], key: str | None) -> list[Layer]:
    """Return the places' layers, each followed by what it says of this release under `releases`."""
    layers: list[Layer] = []
    for place in filter(None, places):
        layers.append(place)
        if key and key in place.releases:
            layers.append(place.releases[key])
    return layers


def with_releases(places: Iterable[Place]) -> list[Layer]:
    """Return the places' layers, each followed by all that it says under `releases`."""
    return [layer for place in places for layer in (place, *place.releases.values())]


def linked(top: InventorySpec, targets: Sequence[Target], report: Report) -> list[Target]:
    """Resolve each target's `needs` to target ids, and report clashing release names.

    A needed release is looked for in the target's namespace first, and then among the cluster's
    `per: cluster` releases.
    """
    if not top.releases:
        return list(targets)
    in_place = {(target.place, target.key): target.id for target in targets}
    in_cluster = {(t.cluster, t.key): t.id for t in targets if t.per_cluster}
    names: dict[tuple[str, str | None], Target] = {}
    found = []
    for target in targets:
        release, needs = top.releases[str(target.key)], []
        for key in dict.fromkeys(release.needs):
            if met := in_place.get((target.place, key)) or in_cluster.get((target.cluster, key)):
                needs.append(met)
            elif key in top.releases:
                cause = f"`{target.key}` needs `{key}`, which does not go there"
                hint = f"Compare the `selector` and `per` of `{target.key}` and `{key}`."
                error = ProblemError(cause, hint, topic=key)
                report.add(error, release.line, target.place, release)
        if (other := names.setdefault((target.place, target.release), target)) is not target:
            cause = f"`{other.key}` and `{target.key}` both have the release name {target.release}"
            error = ProblemError(cause, "Give one another `release`.", topic="name")
            report.add(error, release.line, target.place, release)
        found.append(replace(target, needs=tuple(needs)))
    return found


def check_stack(top: InventorySpec, report: Report) -> None:
    """Report misplaced keys, unknown releases, and cycles in `needs`."""
    if top.is_stack and top.chart:
        hint = "Move the chart under `releases`, with its release's name as the key."
        report.add(ProblemError("`chart` and `releases` do not go together", hint, top.chart.line))
    if top.is_stack and not top.gives("name"):
        hint = "Add one. If releases exist already, use the name of the chart that they had."
        report.add(ProblemError("an inventory with `releases` needs a `name`", hint, top.line))
    for place in top.places:
        _check_place(place, top, report)
    for release in top.releases.values():
        for key in release.needs:
            _check_key(key, top, report, release.line)
    try:
        TopologicalSorter({key: release.needs for key, release in top.releases.items()}).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        cause = f"the releases need each other in a cycle: {' needs '.join(cycle)}"
        report.add(ProblemError(cause, "Take one out of `needs`.", top.releases[cycle[0]].line))


def _check_place(place: Place, top: InventorySpec, report: Report) -> None:
    for key in place.gives(*_OF_ONE_RELEASE) if top.is_stack else ():
        cause = f"`{key}` belongs to one release of the stack"
        report.add(ProblemError(cause, f"Write it as `releases.KEY.{key}`.", place.line))
    for key, layer in place.releases.items():
        _check_key(key, top, report, layer.line)
        release = top.releases.get(key)
        if isinstance(place, NamespaceSpec) and release and release.per == "cluster":
            cause = f"`{key}` is one release for the whole cluster, so no namespace can set it"
            report.add(ProblemError(cause, "Move this to the cluster.", layer.line))


def _check_key(key: str, top: InventorySpec, report: Report, line: int) -> None:
    if key not in top.releases and key not in report.unread_keys:
        hint = suggest(key, top.releases, "Define it under `releases` at the top level.")
        report.add(ProblemError(f"there is no release `{key}`", hint, line))
