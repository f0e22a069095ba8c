"""Fetches secrets before any target needs them, and secrets that are listed only to be masked."""

from dataclasses import replace

from fleetdeploy.inventory.resolve.demand import Effort
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope, is_fixed, secret_names
from fleetdeploy.inventory.schema.layer_spec import Layer, SecretSpec
from fleetdeploy.inventory.schema.spec import InventorySpec


def fetch_ahead(part: object, resolver: Resolver, scope: Scope) -> None:
    """Fetch the secrets that a part of the inventory uses, if all namespaces share them.

    This is done before clusters list their namespaces, since a command may need the terminal.
    """
    for name in dict.fromkeys(secret_names(part)):
        source = scope.secret(name)
        if source and is_fixed(source):
            with resolver.report.catching():
                resolver.secret(source, scope)


class UnusedSecrets:
    """Fetches the secrets that no expression uses, which are listed only to be masked.

    Each is fetched once, however many targets have it in their layers.
    """

    def __init__(self, spec: InventorySpec, resolver: Resolver) -> None:
        self._resolver = resolver
        self._used_inline = frozenset(secret_names(spec))
        self._not_noted: dict[tuple[Layer, Effort], dict[str, SecretSpec]] = {}
        self._to_fetch: list[tuple[str, SecretSpec, Scope]] = []

    def note(self, scope: Scope) -> None:
        """Remember the secrets of a target that are not replaced by a later layer."""
        for layer in scope.layers:
            if not layer.secrets:
                continue
            key = layer, scope.effort
            candidates = self._not_noted.get(key, layer.secrets)
            self._not_noted[key] = {}
            for name, source in candidates.items():
                if scope.secret(name) is not source:
                    self._not_noted[key][name] = source  # Another target may not replace it.
                elif is_fixed(source):
                    self._to_fetch.append((name, source, replace(scope, subject=None)))

    def fetch(self) -> None:
        """Fetch the noted secrets. Call this after the files with `expand: true` have been read."""
        resolver = self._resolver
        used = self._used_inline.union(secret_names(resolver.expandable_files))
        for name, source, scope in self._to_fetch:
            # A secret that an expression uses is fetched by its targets, and only if they are
            # selected, so withhold it here.
            effort = Effort.WITHHOLD if name in used else scope.effort
            with resolver.report.catching():
                resolver.secret(source, scope.with_effort(effort))
        self._to_fetch.clear()
