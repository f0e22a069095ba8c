"""Reads `hold` from the layers. Problems go to the report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fleetdeploy.inventory.assemble.roster import Member
from fleetdeploy.inventory.assemble.selector_index import by_cluster
from fleetdeploy.inventory.assemble.stack import Place
from fleetdeploy.inventory.parse.expressions import Lookup, Template
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope
from fleetdeploy.inventory.schema.fields import FLAG_WORDS
from fleetdeploy.inventory.schema.spec import InventorySpec
from fleetdeploy.model.fleet import HoldRule

_LONGEST_REASON = 1000
_LIFTING = {"", "null", "~", *(word for word, flag in FLAG_WORDS.items() if not flag)}
"""The texts of `hold` that lift an earlier one."""


def of_layers(scope: Scope, resolver: Resolver) -> str | None:
    """Return the reason for a target's hold, or None if its last `hold` lifts it."""
    template = next((layer.hold for layer in reversed(scope.layers) if layer.hold), None)
    return _reason(template, scope, resolver) if template else None


def rules(top: InventorySpec, members: Sequence[Member], resolver: Resolver) -> Iterator[HoldRule]:
    """Yield the holds as rules for releases that are no longer listed, the weakest first."""

    def of_place(member: Member, place: Place, selector: str = "") -> Iterator[HoldRule]:
        for key, template in _holds(place).items():
            scope = member.scope
            if place not in scope.layers:
                scope = replace(scope, layers=[*scope.layers, place])
            # A release that is no longer listed has no vars of its own, but its hold must still
            # apply. So the expressions that have no value are left out.
            known = (p for p in template.parts if isinstance(p, str) or scope.find(p) is not None)
            reason = _reason(Template(tuple(known), template.line), scope, resolver)
            yield HoldRule(member.spec.name, selector, key, reason)

    overrides = by_cluster(filter(_holds, top.overrides))
    for member in members:
        yield from of_place(member, top)
        for override in overrides.matching(member.scope.labels):
            yield from of_place(member, override, override.selector or "")
        yield from of_place(member, member.spec)
        for name, entry in member.namespaces.items():
            yield from of_place(member, entry, f"namespace={name}")


def _holds(place: Place) -> dict[str | None, Template]:
    """Return the holds that a place gives, by the release's key. None is for all releases."""
    layers = [(None, place), *place.releases.items()]
    return {key: layer.hold for key, layer in layers if layer.hold}


def _reason(template: Template, scope: Scope, resolver: Resolver) -> str | None:
    """Return a hold's reason on one line, or None if it lifts the hold, as a null var does."""
    if all(isinstance(part, Lookup) and scope.is_null(part) for part in template.parts):
        return None
    text = resolver.setting(template, scope) or ""
    reason = " ".join(text.lstrip()[:_LONGEST_REASON].split())
    return None if reason.lower() in _LIFTING else reason
