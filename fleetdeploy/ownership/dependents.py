"""Finds what Kubernetes would delete along with an object: its dependents and its volume claims."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from fleetdeploy.model.discovery import Discovery
from fleetdeploy.model.graph import before, reverse
from fleetdeploy.model.objects import PODS, STATEFUL_SETS, VOLUME_CLAIMS, Json, Manifest, ObjectRef
from fleetdeploy.objects.conditions import mappings, section
from fleetdeploy.objects.manifests import group_kind

Losses = Mapping[ObjectRef, tuple[ObjectRef, ...]]
"""The data that is deleted with each object. An empty tuple means that we lack rights to tell."""


@dataclass(frozen=True, slots=True)
class Owner:
    """The object that an owner reference points to."""

    ref: ObjectRef
    uid: str


@dataclass(frozen=True, slots=True)
class Node:
    """A live object's uid and owners."""

    uid: str
    owners: tuple[Owner, ...] = ()


@dataclass(frozen=True)
class OwnerGraph:
    """The data in a cluster, and the chains of owners above it."""

    data: Collection[ObjectRef] = ()
    """The volume claims, volumes, namespaces and CRDs that have owners."""
    nodes: Mapping[ObjectRef, Node] = field(default_factory=dict)
    """The data, and all its owners that exist."""
    unreadable: Collection[ObjectRef] = ()
    unlisted: Collection[str | None] = ()
    """The namespaces whose claims we may not list. None stands for the whole cluster."""

    def data_below(self, owners: Iterable[ObjectRef]) -> list[ObjectRef]:
        """Return the data that these objects own, at any depth."""
        below = {ref for owner in owners for ref in before(self._owned, owner)}
        return sorted((ref for ref in below if ref in self.data), key=lambda ref: ref.sort_key)

    @cached_property
    def _owned(self) -> dict[ObjectRef, list[ObjectRef]]:
        owners = {ref: [owner.ref for owner in node.owners] for ref, node in self.nodes.items()}
        return reverse(owners)


@dataclass(frozen=True, slots=True)
class VolumeClaims:
    """The PersistentVolumeClaims that some objects create or use."""

    bound: Collection[ObjectRef] = ()
    unbound: Mapping[ObjectRef, str] = field(default_factory=dict)
    """The claims that have never been bound, with their uids."""
    hidden: bool = False
    """Whether listing claims failed in some namespace, so that there may be more."""

    @property
    def data(self) -> tuple[str, ...]:
        """The names of the claims that may hold data."""
        return (*map(str, self.bound), *(["a claim that you may not list"] if self.hidden else []))

    def is_empty(self, ref: ObjectRef) -> bool:
        """Tell whether a claim, or a StatefulSet with its claims, can be deleted without loss."""
        return ref in self.unbound or (ref.kind == "StatefulSet" and not self.data)


def node_of(ref: ObjectRef, live: Json, served: Discovery) -> Node:
    """Return a live object as a node of the graph."""
    return Node(live["metadata"]["uid"], tuple(_owners(ref, live, served)))


def _owners(ref: ObjectRef, live: Json, served: Discovery) -> Iterator[Owner]:
    for reference in live["metadata"].get("ownerReferences") or ():
        group, kind = group_kind(reference)
        resource = served.preferred(group, kind)
        namespace = None if resource and not resource.namespaced else ref.namespace
        yield Owner(ObjectRef(group, kind, namespace, reference["name"]), reference["uid"])


def is_ephemeral(ref: ObjectRef, node: Node) -> bool:
    """Tell whether this is the claim of a pod's `ephemeral` volume, which goes with the pod."""
    return ref.group_kind == VOLUME_CLAIMS.group_kind and any(
        owner.ref.group_kind == PODS.group_kind and ref.name.startswith(f"{owner.ref.name}-")
        for owner in node.owners
    )


def is_third_party(ref: ObjectRef) -> bool:
    """Tell whether an object is of a kind whose operator may keep data for it.

    That is narrower than not being built in. Kubernetes' add-ons under `k8s.io`, such as the
    Gateway API, are custom resources too, but removing a route must not need `--allow-data-loss`.
    """
    return "." in ref.group and not ref.group.endswith(".k8s.io")


def losses(deleted: Collection[ObjectRef], graph: OwnerGraph) -> Losses:
    """Return the data that the garbage collector would take along with each deleted object.

    Where we may not read claims or their owners, any deleted custom resource might own data, and
    so it is listed with an empty tuple.
    """
    found: dict[ObjectRef, tuple[ObjectRef, ...]] = {}
    custom = [ref for ref in deleted if is_third_party(ref)]
    may_own_data = [ref for ref in custom if ref.namespace in graph.unlisted]
    maybe_deleted = [ref for ref in graph.unreadable if _able_to_own(ref, custom)] if custom else []
    for data in graph.data_below([*deleted, *maybe_deleted]):
        for cause in _causes(data, deleted, graph, frozenset()) or ():
            if cause not in deleted:
                may_own_data += _able_to_own(cause, custom)
            elif cause != data:
                found[cause] = (*found.get(cause, ()), data)
    causes = sorted({*may_own_data, *found}, key=lambda ref: ref.sort_key)
    return {cause: found.get(cause, ()) for cause in causes}


def _able_to_own(ref: ObjectRef, candidates: Iterable[ObjectRef]) -> list[ObjectRef]:
    return [candidate for candidate in candidates if candidate.namespace in (None, ref.namespace)]


def _causes(
    ref: ObjectRef, deleted: Collection[ObjectRef], graph: OwnerGraph, path: frozenset[ObjectRef]
) -> set[ObjectRef] | None:
    """Return the deleted or unreadable objects that would cause `ref` to go, or None if it stays.

    The garbage collector deletes an object once its last owner is gone, so a cycle of owners stays.
    """
    if ref in graph.unreadable:
        return {ref}
    itself = {ref} if ref in deleted else None
    if ref in path or not (owners := graph.nodes[ref].owners):
        return itself
    causes = set(itself or ())
    for owner in owners:
        node = graph.nodes.get(owner.ref)
        if owner.ref in graph.unreadable or (node and node.uid == owner.uid):
            above = _causes(owner.ref, deleted, graph, path | {ref})
            if above is None:
                return itself
            causes |= above
    return causes


def has_claims(manifest: Manifest) -> bool:
    """Tell whether an object is a StatefulSet with volume claim templates."""
    templates = section(manifest.body, "spec").get("volumeClaimTemplates")
    return manifest.ref.group_kind == STATEFUL_SETS.group_kind and bool(templates)


def claim_prefixes(name: str, body: Json) -> list[str]:
    """Return the names of a StatefulSet's claims, without the ordinal that each ends with."""
    templates = mappings(section(body, "spec").get("volumeClaimTemplates"))
    return [f"{section(template, 'metadata').get('name')}-{name}-" for template in templates]


def deletes_claims(manifest: Manifest, when: str) -> bool:
    """Tell whether a StatefulSet deletes its claims `whenDeleted`, or `whenScaled`."""
    return has_claims(manifest) and _policy(manifest.body, when) == "Delete"


def scale_down_candidates(old: Iterable[Manifest], new: Iterable[Manifest]) -> Iterator[Manifest]:
    """Yield the StatefulSets that may lose claims by shrinking.

    Only the live StatefulSet can tell for sure, as someone may have changed its replicas or its
    retention policy.
    """
    before = {m.ref: m.body for m in old if has_claims(m)}
    for manifest in filter(has_claims, new):
        earlier = before.get(manifest.ref, {})
        if all(section(body, "spec").get("replicas") is None for body in (earlier, manifest.body)):
            continue  # Helm leaves the replicas to whoever scales it.
        shrinks = earlier and set(_ordinals(earlier)) - set(_ordinals(manifest.body))
        if shrinks or deletes_claims(manifest, "whenScaled"):
            yield manifest


def lost_claims(manifest: Manifest, live: Json) -> tuple[ObjectRef, ...]:
    """Return the claims that a live StatefulSet would delete on shrinking to this manifest."""
    if (_policy(manifest.body, "whenScaled") or _policy(live, "whenScaled")) != "Delete":
        return ()
    ref, staying = manifest.ref, _ordinals(manifest.body)
    return tuple(
        VOLUME_CLAIMS.ref(f"{prefix}{ordinal}", ref.namespace)
        for ordinal in _ordinals(live)
        if ordinal not in staying
        for prefix in claim_prefixes(ref.name, live)
    )


def _policy(body: Json, when: str) -> object:
    return section(body, "spec", "persistentVolumeClaimRetentionPolicy").get(when)


def _ordinals(body: Json) -> range:
    spec = section(body, "spec")
    start, count = section(spec, "ordinals").get("start"), spec.get("replicas")
    start = start if isinstance(start, int) else 0
    return range(start, start + (count if isinstance(count, int) else 1))
