"""Reads `hold` from the layers. Problems go to the report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from fleetdeploy.inventory.assemble.roster import Member
from fleetdeploy.inventory.assemble.selector_index import SelectorIndex, cluster_part
from fleetdeploy.inventory.assemble.stack import release_layers
from fleetdeploy.inventory.parse.expressions import Template
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope
from fleetdeploy.inventory.schema.layer_spec import Layer
from fleetdeploy.inventory.schema.spec import InventorySpec, NamespaceSpec, OverrideSpec
from fleetdeploy.model.fleet import HoldRule

_LONGEST_REASON = 1000
_LIFTING = ("", "false", "no", "off", "null", "~")


class _Hold(NamedTuple):
    """One `hold`, with the layer that gives it and the releases that it is for."""

    layer: Layer
    selector: str
    key: str | None
    reason: Template


def of_layers(scope: Scope, resolver: Resolver) -> str | None:
    """Return the reason for a target's hold, or None if its last `hold` lifts it."""
    template = next((layer.hold for layer in reversed(scope.layers) if layer.hold), None)
    return _reason(template, scope, resolver) if template else None


def rules(top: InventorySpec, members: Sequence[Member], resolver: Resolver) -> Iterator[HoldRule]:
    """Yield the holds as rules for releases that are no longer listed, the weakest first."""
    general = list(_given(top, top))
    for override in top.overrides:
        general += _given(top, override, override.selector or "")
    by_cluster = SelectorIndex((cluster_part(hold.selector), hold) for hold in general)
    for member in members:
        shared = by_cluster.matching({"cluster": member.spec.name})
        own = list(_given(top, member.spec))
        for name, entry in member.namespaces.items():
            own += _given(top, entry, f"namespace={name}")
        for layer, selector, key, template in (*shared, *own):
            scope = member.scope
            if isinstance(layer, OverrideSpec | NamespaceSpec):
                scope = replace(scope, layers=[*scope.layers, layer])
            reason = _reason(_known_parts(template, scope), scope, resolver)
            yield HoldRule(member.spec.name, selector, key, reason)


def _given(top: InventorySpec, layer: Layer, selector: str = "") -> Iterator[_Hold]:
    if layer.hold:
        yield _Hold(layer, selector, None, layer.hold)
    for key, part in release_layers(layer, top.releases):
        if part.hold:
            yield _Hold(layer, selector, key, part.hold)


def _known_parts(template: Template, scope: Scope) -> Template:
    """Return the template without the expressions that have no value in this scope.

    A release that is no longer listed has no vars of its own, but its hold must still apply.
    """
    known = (p for p in template.parts if isinstance(p, str) or scope.find(p) is not None)
    return replace(template, parts=tuple(known))


def _reason(template: Template, scope: Scope, resolver: Resolver) -> str | None:
    if all(not isinstance(part, str) and scope.is_null(part) for part in template.parts):
        return None
    with resolver.report.catching(template.line, scope.subject, template):
        text = resolver.public(template, scope).lstrip()[:_LONGEST_REASON]
        reason = " ".join(text.split())
        return None if reason.lower() in _LIFTING else reason
    return None
