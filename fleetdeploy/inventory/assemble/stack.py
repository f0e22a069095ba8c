"""Works out which releases go to which namespace, and what each depends on there.

An inventory with one `chart` is a stack of one release, which has no key.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

from fleetdeploy.inventory.assemble.selector_index import SelectorIndex
from fleetdeploy.inventory.parse.errors import ProblemError, Report, suggest
from fleetdeploy.inventory.schema.layer_spec import Layer
from fleetdeploy.inventory.schema.release_spec import PlaceLayer, ReleaseLayer
from fleetdeploy.inventory.schema.spec import ClusterSpec, InventorySpec, NamespaceSpec
from fleetdeploy.model.fleet import Target
from fleetdeploy.objects import selectors

_OF_ONE_RELEASE = ("values", "values_files", "release", "chart_version")


@dataclass(frozen=True, slots=True)
class Slot:
    """One release in one namespace, before any layer is applied."""

    target: Target
    """A bare target, with only its cluster, namespace, key and labels."""
    own_layers: tuple[PlaceLayer, ...]

    def layers(self, top: InventorySpec, overrides: Sequence[Layer]) -> list[Layer]:
        """Return the layers that the target gets, the weakest first."""
        keys = [self.target.key] if self.target.key else []
        return with_releases((top, *overrides, *self.own_layers), keys)


def slots(
    top: InventorySpec, cluster: ClusterSpec, entries: Iterable[NamespaceSpec | None]
) -> Iterator[Slot]:
    """Yield the slots of these namespaces.

    None stands for the cluster itself, which gets the releases with `per: cluster`.
    """
    for_tenants = SelectorIndex(
        (release.selector, key) for key, release in top.releases.items() if release.per != "cluster"
    )
    for entry in entries:
        if entry is None:
            yield from _cluster_slots(top, cluster)
        elif top.is_stack:
            for key in for_tenants.matching(_labels(cluster, entry, entry.name)):
                yield _slot(cluster, entry, entry.name, key)
        else:
            yield _slot(cluster, entry, entry.name, None)


def _cluster_slots(top: InventorySpec, cluster: ClusterSpec) -> Iterator[Slot]:
    for key, release in top.releases.items():
        if release.per == "cluster":
            slot = _slot(cluster, None, release.namespace or "", key)
            if selectors.matches(release.selector, slot.target.labels):
                yield slot


def _labels(cluster: ClusterSpec, own: NamespaceSpec | None, namespace: str) -> dict[str, str]:
    built_in = {"cluster": cluster.name, "namespace": namespace}
    return {**cluster.labels, **(own.labels if own else {}), **built_in}


def _slot(cluster: ClusterSpec, own: NamespaceSpec | None, namespace: str, key: str | None) -> Slot:
    labels = _labels(cluster, own, namespace)
    target = Target(cluster.name, namespace, key=key, per_cluster=own is None, labels=labels)
    return Slot(target, (cluster, own) if own else (cluster,))


def every_layer(top: InventorySpec) -> list[Layer]:
    """Return the top level, and every override, cluster and listed namespace."""
    own = (layer for cluster in top.clusters for layer in (cluster, *cluster.namespaces))
    return [top, *top.overrides, *top.namespaces, *own]


def release_layers(layer: Layer, keys: Collection[str]) -> Iterator[tuple[str, ReleaseLayer]]:
    """Yield what a layer says under `releases` for these keys, each with its key."""
    if keys and isinstance(layer, PlaceLayer | InventorySpec):
        # Both `keys` and `layer.releases` can be long, so loop over the shorter.
        for key in keys if len(keys) < len(layer.releases) else layer.releases:
            if key in keys and key in layer.releases:
                yield key, layer.releases[key]


def of_releases(layers: Iterable[Layer], keys: Collection[str]) -> list[ReleaseLayer]:
    """Return what these layers say under `releases` for these keys."""
    return [part for layer in layers for _, part in release_layers(layer, keys)]


def with_releases(layers: Iterable[Layer], keys: Collection[str]) -> list[Layer]:
    """Return the layers, each followed by what it says under `releases` for these keys."""
    if not keys:
        return list(layers)
    return [part for layer in layers for part in (layer, *of_releases([layer], keys))]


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
    for error in (*_of_top_level(top), *_of_layers(top, report), *_of_needs(top, report)):
        report.add(error)


def _of_top_level(top: InventorySpec) -> Iterator[ProblemError]:
    if top.is_stack and top.chart:
        hint = "Move the chart under `releases`, with its release's name as the key."
        yield ProblemError("`chart` and `releases` do not go together", hint, line=top.chart.line)
    if top.is_stack and not top.gives("name"):
        hint = "Add one. If releases exist already, use the name of the chart that they had."
        yield ProblemError("an inventory with `releases` needs a `name`", hint, line=top.line)


def _of_layers(top: InventorySpec, report: Report) -> Iterator[ProblemError]:
    misplaced = _OF_ONE_RELEASE if top.is_stack else ()
    for layer in every_layer(top):
        for key in layer.gives(*misplaced):
            cause = f"`{key}` belongs to one release of the stack"
            yield ProblemError(cause, f"Write it as `releases.KEY.{key}`.", line=layer.line)
        for key, part in layer.releases.items() if isinstance(layer, PlaceLayer) else ():
            if key not in top.releases:
                yield from _unknown(key, top, report, part.line)
            elif isinstance(layer, NamespaceSpec) and top.releases[key].per == "cluster":
                cause = f"`{key}` is one release for the whole cluster, so no namespace can set it"
                yield ProblemError(cause, "Move this to the cluster.", line=part.line)


def _of_needs(top: InventorySpec, report: Report) -> Iterator[ProblemError]:
    for release in top.releases.values():
        for key in release.needs:
            if key not in top.releases:
                yield from _unknown(key, top, report, release.line)
    try:
        TopologicalSorter({key: release.needs for key, release in top.releases.items()}).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        cause = f"the releases need each other in a cycle: {' needs '.join(cycle)}"
        yield ProblemError(cause, "Take one out of `needs`.", line=top.releases[cycle[0]].line)


def _unknown(key: str, top: InventorySpec, report: Report, line: int) -> Iterator[ProblemError]:
    if key not in report.unread_keys:
        hint = suggest(key, top.releases, "Define it under `releases` at the top level.")
        yield ProblemError(f"there is no release `{key}`", hint, line=line)
