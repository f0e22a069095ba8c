"""Warns when a tenant's own values file is overridden by later values that tenants share."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fleetdeploy.inventory.assemble.stack import Place, with_releases
from fleetdeploy.inventory.resolve.scope import Scope
from fleetdeploy.inventory.schema.layer_spec import Layer, ValuesFileSpec
from fleetdeploy.inventory.schema.spec import InventorySpec
from fleetdeploy.model.fleet import ValuesLayer
from fleetdeploy.model.objects import Json
from fleetdeploy.model.text import listed
from fleetdeploy.objects.helm_yaml import values_documents


class GivenValues(NamedTuple):
    """One of a target's values files, and the part of the inventory that gives it."""

    values: ValuesLayer
    layer: Layer
    line: int
    for_tenant: bool
    """Whether the tenant's name or its own vars chose the file."""


def is_for_tenant(spec: ValuesFileSpec, layer: Layer, scope: Scope) -> bool:
    """Tell whether a shared `valuesFiles` entry names a different file for each tenant."""
    entry = scope.namespace_entry if spec.lookups else None
    if entry is None or layer is entry or layer in entry.releases.values():
        return False
    return any(
        lookup.root == "namespace"
        or (lookup.root == "vars" and entry.vars.get(lookup.name) is not None)
        for lookup in spec.lookups
    )


class LostValues:
    """Collects the overridden keys of all targets, so that each entry is warned of only once."""

    def __init__(self, spec: InventorySpec) -> None:
        shared: list[Place] = [spec, *(layer for layer in spec.overrides if not layer.selector)]
        if len(spec.clusters) == 1:
            shared += spec.clusters
        self._shared = set(with_releases(shared))
        self._pairs: list[tuple[GivenValues, ValuesLayer]] = []
        """Each tenant's own file, with later values that may override it."""

    def note(self, given: Sequence[GivenValues]) -> None:
        """Remember where shared values follow a tenant's own file. `given` is in Helm's order."""
        own: list[GivenValues] = []
        for later in given:
            if later.for_tenant:
                own.append(later)
                continue
            for earlier in own:
                if later.layer is earlier.layer or later.layer in self._shared:
                    self._pairs.append((earlier, later.values))

    def warnings(self) -> Iterator[tuple[str, int]]:
        """Yield each warning with its line.

        This parses the values, so call it only after their size limits have been checked.
        """
        found: dict[tuple[int, str], dict[str, None]] = defaultdict(dict)
        for own, later in self._pairs:
            for key in _lost_keys(own.values, later):
                found[own.line, later.origin][f"`{key}` of {own.values.origin}"] = None
        for (line, winner), lost in found.items():
            cause = f"{winner} applies later, and overrides {listed(list(lost), 3)}."
            hint = "To let each tenant's file win, list it in a later layer, such as an override."
            yield f"{cause} {hint}", line


def _lost_keys(earlier: ValuesLayer, later: ValuesLayer) -> Iterator[str]:
    for own in values_documents(earlier.content):
        for shared in values_documents(later.content):
            yield from _differing(own, shared)


def _differing(own: Json, shared: Json) -> Iterator[str]:
    for key, value in own.items():
        if isinstance(value, dict) and isinstance(shared.get(key), dict):
            yield from (f"{key}.{below}" for below in _differing(value, shared[key]))
        elif shared.get(key, value) != value:
            yield key
