"""Checks every deletion for data loss, in the plan and again under the target's lock.

An ownerReference points from a dependent to its owner, so the search starts from the objects that
hold data and follows their owners. That takes one list for each kind that holds data, and one read
for each level of owners, however many other kinds the cluster has.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

from fleetdeploy.fleet.cluster import ClusterContext
from fleetdeploy.kube.bulk import Found, read_many
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.kube.http.contact import CLOCK_ERROR
from fleetdeploy.model.objects import (
    CRDS,
    NAMESPACES,
    VOLUME_CLAIMS,
    VOLUMES,
    Json,
    Manifest,
    ObjectRef,
    Resource,
)
from fleetdeploy.objects.conditions import created
from fleetdeploy.ownership import dependents, jobs
from fleetdeploy.ownership.deletions import (
    Deletions,
    LiveAtRemoval,
    Removal,
    classify,
    secrets_among,
)
from fleetdeploy.ownership.dependents import Node, OwnerGraph, VolumeClaims
from fleetdeploy.ownership.volume_claims import ClaimReader
from fleetdeploy.system.tasks import Once


@dataclass(frozen=True, slots=True)
class Inspection:
    """What the guard found out about one removal."""

    removal: Removal
    live: LiveAtRemoval
    deletions: Deletions
    jobs: list[tuple[Manifest, Json]]
    """The Jobs to delete so that they run again, with their live objects."""


class DeletionGuard:
    """Finds out what a change would delete on one cluster, and what data would go with it.

    A guard caches the lists that it reads, so targets that share a guard see the same snapshot.
    """

    def __init__(self, cluster: ClusterContext) -> None:
        self._cluster = cluster
        self.claims = ClaimReader(cluster.kube)
        self._graphs = Once[OwnerGraph]()

    async def inspect(self, removal: Removal, found: Found | None = None) -> Inspection:
        """Read the live objects, and classify what a removal would delete.

        Pass `found` if the removal's objects and hooks have just been read. Raises FailureError.
        """
        cluster = self._cluster
        found = found or await cluster.read((*removal.leaving, *removal.hooks))
        stale_jobs = await jobs.to_replace(cluster, removal.after, removal.before)
        shrinking = list(dependents.scale_down_candidates(removal.before, removal.after.objects))
        whole = (await cluster.read(shrinking, metadata_only=False)).objects
        live = LiveAtRemoval(
            found.objects,
            found.forbidden,
            [job.ref for job, _ in stale_jobs],
            [(m, whole[m.ref]) for m in shrinking if m.ref in whole],
        )
        # What would be deleted tells which owners and claims are worth reading.
        tentative = classify(removal, live)
        if deleted := (*tentative.pruned, *tentative.replaced):
            live = replace(live, owners=await self._owner_graph(deleted))
        if removal.is_undo or secrets_among(tentative.pruned, removal.release):
            live = replace(live, claims=await self._claims_given_up(removal, found))
        return Inspection(removal, live, classify(removal, live), stale_jobs)

    async def takes_data(self, ref: ObjectRef) -> bool:
        """Tell whether deleting an object would delete data. Raises FailureError."""
        return bool(dependents.losses({ref}, await self._owner_graph({ref})))

    async def _claims_given_up(self, removal: Removal, found: Found) -> VolumeClaims:
        """Return the claims of the objects that leave the release, even of those that have gone."""
        present = [found.objects[m.ref] for m in removal.leaving if m.ref in found.objects]
        moments = [created(live) - CLOCK_ERROR for live in present]
        since = min(filter(None, (*moments, removal.older_until)), default=None)
        claims = await self.claims.used_by(removal.leaving, since)
        # The change that is undone may have given the data a new password, even if the earlier
        # revision goes on using it.
        if removal.is_undo or not claims.data:
            return claims
        in_use = await self.claims.used_by(removal.after.objects, since)
        bound = [ref for ref in claims.bound if ref not in in_use.bound]
        return VolumeClaims(bound, hidden=claims.hidden and not in_use.hidden)

    async def _owner_graph(self, deleted: Collection[ObjectRef]) -> OwnerGraph:
        """Return the owners of all data that could go with these objects.

        An object can own only what is in its namespace, unless it is cluster-scoped.
        """
        places = {ref.namespace for ref in deleted}
        if None in places and not (await self._graph(None)).unlisted:
            places = {None}  # The whole cluster's graph includes every namespace's.
        graphs = [await self._graph(place) for place in places]
        if len(graphs) == 1:
            return graphs[0]
        return OwnerGraph(
            {ref for graph in graphs for ref in graph.data},
            {ref: node for graph in graphs for ref, node in graph.nodes.items()},
            {ref for graph in graphs for ref in graph.unreadable},
            {place for graph in graphs for place in graph.unlisted},
        )

    async def _graph(self, namespace: str | None) -> OwnerGraph:
        return await self._graphs.get(namespace, lambda: self._read_graph(namespace))

    async def _read_graph(self, namespace: str | None) -> OwnerGraph:
        data: dict[ObjectRef, Node] = {}
        unlisted = set()
        for kind in (VOLUME_CLAIMS,) if namespace else (VOLUME_CLAIMS, VOLUMES, NAMESPACES, CRDS):
            try:
                for live in await self._list(kind, namespace):
                    ref = kind.ref_of(live)
                    node = dependents.node_of(ref, live, self._cluster.served)
                    if node.owners and not dependents.is_ephemeral(ref, node):
                        data[ref] = node
            except ApiError as error:
                if error.status != 403:
                    raise
                unlisted.add(namespace)
        return OwnerGraph(data.keys(), *await self._with_owners(data), unlisted)

    async def _list(self, kind: Resource, namespace: str | None) -> list[Json]:
        if namespace:
            return await self.claims.in_namespace(namespace)
        return await self._cluster.kube.list(kind, None, metadata_only=True)

    async def _with_owners(
        self, data: dict[ObjectRef, Node]
    ) -> tuple[dict[ObjectRef, Node], set[ObjectRef]]:
        """Return the data with its owners at every level, and the owners that cannot be read."""
        kube, served = self._cluster.kube, self._cluster.served
        nodes = dict(data)
        level = data
        asked = set(data)
        unreadable: set[ObjectRef] = set()
        while refs := {owner.ref for node in level.values() for owner in node.owners} - asked:
            asked |= refs
            kinds = {ref: served.preferred(*ref.group_kind) for ref in refs}
            # A cluster-scoped object cannot have a namespaced owner, and the garbage collector
            # never deletes it because of such a reference.
            wanted = [
                (kind, ref)
                for ref, kind in kinds.items()
                if kind and kind.namespaced == bool(ref.namespace)
            ]
            found = await read_many(kube, wanted, metadata_only=True)
            unreadable |= found.forbidden | (refs - {ref for _, ref in wanted})
            level = {r: dependents.node_of(r, live, served) for r, live in found.objects.items()}
            nodes |= level
        return nodes, unreadable
