"""Matches the status of a Gateway API route or policy with the parents that its spec names.

A controller writes only the status entries for its own Gateways. So the entry for a former parent
can stay behind, and a parent that does not exist never gets an entry.
"""

from fleetdeploy.health.states import behind
from fleetdeploy.model.objects import Json
from fleetdeploy.objects.conditions import mappings, section
from fleetdeploy.objects.manifests import group_kind

_GATEWAY_API = "gateway.networking.k8s.io"
_LISTENER = {"sectionName", "port"}


def with_named_parents(live: Json) -> Json:
    """Return the object with status entries for just the parents or ancestors in its spec."""
    status = section(live, "status")
    parents, ancestors = mappings(status.get("parents")), mappings(status.get("ancestors"))
    is_route = group_kind(live)[0] == _GATEWAY_API and "parentRefs" in section(live, "spec")
    if is_route or any("parentRef" in entry for entry in parents):
        return {**live, "status": {**status, "parents": _parents(live, parents)}}
    if any("ancestorRef" in entry for entry in ancestors):
        return {**live, "status": {**status, "ancestors": _ancestors(live, ancestors)}}
    return live


def _parents(route: Json, entries: list[Json]) -> list[Json]:
    parents = mappings(section(route, "spec").get("parentRefs"))
    if not parents:
        return _current(route, entries)  # A default Gateway may have accepted the route.
    kept = []
    for parent in parents:
        if answers := _answers(route, parent, entries, "parentRef"):
            kept += answers
        elif parent.get("kind") != "Service":  # A Service parent need not write a status entry.
            kept.append(_unanswered(parent))
    return kept


def _ancestors(policy: Json, entries: list[Json]) -> list[Json]:
    spec = section(policy, "spec")
    targets = mappings(spec.get("targetRefs")) or mappings([spec.get("targetRef")])
    answers = [_answers(policy, target, entries, "ancestorRef") for target in targets]
    # The spec names the ancestors only if the policy targets Gateways. Otherwise, only
    # observedGeneration shows which entries are out of date.
    if not any(answers) or any(target.get("kind") != "Gateway" for target in targets):
        return _current(policy, entries) or entries
    kept = []
    for target, found in zip(targets, answers, strict=True):
        kept += found or [_unanswered(target)]
    return kept


def _answers(live: Json, parent: Json, entries: list[Json], key: str) -> list[Json]:
    """Return the status entries about one parent, preferring those of the current generation."""
    exact, loose = [], []
    for entry in entries:
        named = section(entry, key)
        if _identity(live, named) != _identity(live, parent):
            continue
        if all(named.get(field) == parent.get(field) for field in _LISTENER):
            exact.append(entry)
        # Not every controller repeats the section and the port.
        elif all(named[f] == parent[f] for f in named.keys() & parent.keys() & _LISTENER):
            loose.append(entry)
    return _current(live, exact or loose) or exact or loose


def _unanswered(parent: Json) -> Json:
    """Make a placeholder status entry for a parent whose controller has written none."""
    name = f"{parent.get('kind') or 'Gateway'} {parent.get('name')}"
    if parent.get("sectionName"):
        name += f" (section {parent['sectionName']})"
    message = f"its parent {name} has not answered, and may not exist"
    return {"conditions": [{"type": "Accepted", "status": "Unknown", "message": message}]}


def _current(live: Json, entries: list[Json]) -> list[Json]:
    """Keep the entries that are not about an earlier spec."""
    return [
        entry
        for entry in entries
        if not all(behind(live, condition) for condition in mappings(entry.get("conditions")))
    ]


def _identity(live: Json, ref: Json) -> tuple[object, ...]:
    namespace = ref.get("namespace") or live["metadata"].get("namespace")
    return ref.get("kind") or "Gateway", namespace, ref.get("name")
