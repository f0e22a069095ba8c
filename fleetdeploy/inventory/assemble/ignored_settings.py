"""Warns of the settings in an inventory that have no effect."""

import os
from collections import ChainMap
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

from fleetdeploy.inventory.assemble.selector_index import SelectorIndex
from fleetdeploy.inventory.parse.errors import MOST_SUGGESTIONS, describe_line, file_of, suggest
from fleetdeploy.inventory.parse.expressions import Lookup
from fleetdeploy.inventory.parse.inline_values import InlineValues
from fleetdeploy.inventory.resolve.scope import lookups, templates
from fleetdeploy.inventory.schema.layer_spec import Layer
from fleetdeploy.inventory.schema.release_spec import PlaceLayer, ReleaseSpec
from fleetdeploy.inventory.schema.spec import ClusterSpec, InventorySpec, OverrideSpec
from fleetdeploy.model.fleet import ChartSource, Target

_Warning = tuple[str, int]
"""A warning's text and its line."""

_READ_ONCE_PER_CLUSTER = (
    "context",
    "kubeconfig",
    "server",
    "token",
    "ca_file",
    "ca_data",
    "namespaces_from",
)


def warnings(spec: InventorySpec, chart: ChartSource | None) -> Iterator[_Warning]:
    """Yield the warnings about ineffective settings that do not depend on the targets."""
    yield from _chart_version(spec)
    below_top = _definitions(layer for layer in spec.layers if layer is not spec)
    # `chart.version` is read for each target, like `chartVersion`.
    source = spec.chart.replaced(version=None) if spec.chart else None
    for key, part in (("chart", source), ("helm", spec.helm), ("notify", spec.notify)):
        yield from _shadowed(f"`{key}` is the same for all targets", part, below_top)
    in_overrides = _definitions(spec.overrides)
    in_namespaces = {owner: _definitions(owner.namespaces) for owner in (spec, *spec.clusters)}
    for cluster in spec.clusters:
        own = in_namespaces[spec.namespace_owner(cluster)]
        parts = [getattr(cluster, key) for key in _READ_ONCE_PER_CLUSTER]
        yield from _shadowed("a cluster is read once", parts, ChainMap(in_overrides, own))
    if spec.has_namespaces and all(cluster.has_namespaces for cluster in spec.clusters):
        yield "the top level's namespaces are not used, as each cluster has its own.", spec.line
    if spec.chart and chart and chart.is_local:
        for login in filter(None, (spec.chart.username, spec.chart.password)):
            yield "a local chart needs no login, and its dependencies never get it.", login.line
    if spec.helm.binary and os.environ.get("FLEETDEPLOY_HELM"):
        yield "`helm.binary` is not used, as FLEETDEPLOY_HELM is set.", spec.helm.binary.line
    if spec.helm.no_hooks and spec.rollout.hooks == "after-ready":
        yield "`rollout.hooks` has no effect under `helm.noHooks`.", spec.rollout.line


def unmatched(
    spec: InventorySpec, targets: Sequence[Target], applied: Container[Layer]
) -> Iterator[_Warning]:
    """Yield a warning for each selector and `releases` entry that serves no target.

    `applied` holds the layers that apply to at least one target.
    """
    layers: list[OverrideSpec | ReleaseSpec] = [*spec.overrides, *spec.releases.values()]
    unused = [layer for layer in layers if layer not in applied]
    written = [(layer.selector, layer.line) for layer in unused if layer.selector]
    written += [(wave.selector, wave.line) for wave in spec.rollout.waves if wave.selector]
    index = SelectorIndex((selector, selector) for selector, _ in written)
    matched = {selector for target in targets for selector in index.matching(target.labels)}
    for selector, line in written:
        if selector not in matched:
            yield f"no target matches {selector}.", line
    for layer in spec.places:
        if isinstance(layer, PlaceLayer) and layer in applied:
            for key, part in layer.releases.items():
                if part not in applied:
                    yield f"`releases.{key}` has no effect, as `{key}` does not go here.", part.line


def _chart_version(spec: InventorySpec) -> Iterator[_Warning]:
    def replaces_version(cluster: ClusterSpec) -> bool:
        owner = spec.namespace_owner(cluster)
        each_has_one = all(namespace.chart_version for namespace in owner.namespaces)
        return bool(cluster.chart_version) or (each_has_one and not owner.namespaces_from)

    version = spec.chart.version if spec.chart else None
    is_replaced = spec.chart_version or all(map(replaces_version, spec.clusters))
    unused = [version] if is_replaced else []
    releases = spec.release_layers
    unused += [layer.chart.version for layer in releases if layer.chart and layer.chart_version]
    for version in filter(None, unused):
        yield (
            "`chart.version` applies to no target, as each has a `chartVersion`, which wins. "
            "Remove one of the two.",
            version.line,
        )


def expands_files(spec: InventorySpec) -> bool:
    """Tell whether any file has `expand: true`, and so may read vars too."""
    return any(entry.expand for layer in spec.layers for entry in layer.file_entries)


def unread_vars(spec: InventorySpec, files: list[InlineValues]) -> Iterator[_Warning]:
    """Yield a warning for each var that neither the inventory nor its expanded files read."""
    # An included file may serve other inventories too, which read other vars.
    own = [layer for layer in spec.layers if file_of(layer.line) == file_of(spec.line)]
    lines = {name: layer.line for layer in reversed(own) for name in layer.vars.values}
    if not lines:
        return
    used = [lookup for lookup in lookups([spec, files]) if lookup.root == "vars"]
    read = {name for lookup in used for name in (lookup.name, lookup.outermost.name)}
    candidates = sorted(read)
    for count, name in enumerate(sorted(lines.keys() - read)):
        similar = candidates if count < MOST_SUGGESTIONS else ()
        hint = suggest(name, similar, "Helm sees only `values`.")
        yield f"no expression reads `vars.{name}`. {hint}", lines[name]


def _definitions(layers: Iterable[Layer]) -> dict[Lookup, int]:
    """Return the line of the first layer that defines each var and each secret."""
    lines: dict[Lookup, int] = {}
    for layer in layers:
        for root, names in (("vars", layer.vars.values), ("secrets", layer.secrets)):
            for name in names:
                lines.setdefault(Lookup(root, name), layer.line)
    return lines


def _shadowed(why: str, part: object, definitions: Mapping[Lookup, int]) -> Iterator[_Warning]:
    """Warn of each var or secret that `part` reads, and that a layer it cannot see defines."""
    for template in templates(part):
        for lookup in template.lookups:
            if line := definitions.get(lookup) or definitions.get(lookup.outermost):
                there = describe_line(line, template.line)
                yield f"{why}, so `{lookup}` of {there} is not used here.", template.line
