"""Warns if a change removes an operator, which its custom resources need for their cleanup."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from fleetdeploy.model.discovery import Discovery
from fleetdeploy.model.objects import CRDS, WORKLOADS, Json, ObjectRef, Resource
from fleetdeploy.model.text import listed
from fleetdeploy.objects.conditions import section
from fleetdeploy.objects.manifests import group_kind
from fleetdeploy.ownership import dependents
from fleetdeploy.ownership.deletions import Deletions, Removal, leaving
from fleetdeploy.ownership.sharing import RBAC

_WORKLOADS = {kind.group_kind for kind in WORKLOADS}
_ROLES = {(RBAC, kind) for kind in ("Role", "ClusterRole")}


def removed_workloads(removal: Removal, deletions: Deletions) -> list[ObjectRef]:
    """Return the workloads that a change deletes.

    Returns nothing if the change also adds a workload, which may be the same one renamed.
    """
    added = leaving(removal.after.objects, removal.before)
    if any(m.ref.group_kind in _WORKLOADS for m in added):
        return []
    return [ref for ref in deletions.pruned if ref.group_kind in _WORKLOADS]


def operated_kinds(bodies: Iterable[Json], served: Discovery) -> list[Resource]:
    """Return the custom kinds that a release defines, or whose status or finalizers it writes."""
    names = {name for body in bodies for name in _operated(body)}
    kinds = {r.group_kind for r in served.resources if (r.group, r.plural) in names}
    found = (served.preferred(*kind) for kind in sorted(kinds))
    return [kind for kind in found if kind and dependents.is_third_party(kind.ref(""))]


def _operated(body: Json) -> Iterator[tuple[object, object]]:
    if group_kind(body) == CRDS.group_kind:
        spec = section(body, "spec")
        yield spec.get("group"), section(spec, "names").get("plural")
    elif group_kind(body) in _ROLES:
        for rule in filter(None, body.get("rules") or ()):
            for resource in rule.get("resources") or ():
                plural, _, part = str(resource).partition("/")
                if part in ("status", "finalizers"):
                    yield from ((group, plural) for group in rule.get("apiGroups") or ())


def outliving(live: Mapping[ObjectRef, Json], gone: Collection[ObjectRef]) -> dict[ObjectRef, Json]:
    """Return what is left once some objects have gone, along with all that they own."""
    left = dict(live)
    going = [ref for ref in live if ref in gone]
    uids = set()
    while going:
        uids |= {left.pop(ref)["metadata"]["uid"] for ref in going}
        owners = {ref: body["metadata"].get("ownerReferences") for ref, body in left.items()}
        going = [ref for ref, refs in owners.items() if refs and {o["uid"] for o in refs} <= uids]
    return left


def warning(workloads: Sequence[ObjectRef], resources: Sequence[ObjectRef]) -> str | None:
    """Return the warning that these custom resources may be losing their operator."""
    if not resources:
        return None
    names = [ref.with_namespace for ref in resources]
    return (
        f"{listed([str(ref) for ref in workloads], 3)} may be the operator of custom resources "
        f"that still exist, and nothing would run their finalizers: {listed(names, 3)}"
    )
