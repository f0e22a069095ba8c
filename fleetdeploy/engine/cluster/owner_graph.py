"""Reads who owns the data near some objects.

Owner references point upward, so it starts from the data. That takes one list of each kind of
data, and one read for each level of owners, however many other kinds the cluster has.
"""

from collections.abc import Collection

from fleetdeploy.concurrency.once import Once
from fleetdeploy.engine.cluster.context import ClusterContext
from fleetdeploy.kube.bulk import read_many
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.objects import CRDS, NAMESPACES, VOLUME_CLAIMS, VOLUMES, ObjectRef
from fleetdeploy.rules.ownership import dependents
from fleetdeploy.rules.ownership.dependents import Node, OwnerGraph


class OwnerGraphs:
    """It reads each namespace once, so make a new one for a fresh look."""

    def __init__(self, cluster: ClusterContext) -> None:
        self._cluster = cluster
        self._graphs = Once[OwnerGraph]()

    async def below(self, deleted: Collection[ObjectRef]) -> OwnerGraph:
        """An object can own only what is in its namespace, unless it is cluster-scoped."""
        places = {ref.namespace for ref in deleted}
        graphs = [await self._of(None)] if None in places else []
        if not graphs or graphs[0].unlisted:
            graphs += [await self._of(place) for place in places - {None}]
        return OwnerGraph(
            {ref for graph in graphs for ref in graph.data},
            {ref: node for graph in graphs for ref, node in graph.nodes.items()},
            {ref for graph in graphs for ref in graph.unreadable},
            {place for graph in graphs for place in graph.unlisted},
        )

    async def _of(self, namespace: str | None) -> OwnerGraph:
        return await self._graphs.get(namespace, lambda: self._read(namespace))

    async def _read(self, namespace: str | None) -> OwnerGraph:
        kube, served = self._cluster.kube, self._cluster.served
        data: dict[ObjectRef, Node] = {}
        unlisted = set()
        for kind in (VOLUME_CLAIMS,) if namespace else (VOLUME_CLAIMS, VOLUMES, NAMESPACES, CRDS):
            try:
                for live in await kube.list(kind, namespace, metadata_only=True):
                    ref = kind.ref(live["metadata"]["name"], live["metadata"].get("namespace"))
                    node = dependents.node_of(ref, live, served)
                    if node.owners and not dependents.is_ephemeral(ref, node):
                        data[ref] = node
            except ApiError as error:
                if error.status != 403:
                    raise
                unlisted.add(namespace)
        return OwnerGraph(data.keys(), *await self._with_owners(data), unlisted)

    async def _with_owners(
        self, data: dict[ObjectRef, Node]
    ) -> tuple[dict[ObjectRef, Node], set[ObjectRef]]:
        """Also returns the owners that cannot be read."""
        kube, served = self._cluster.kube, self._cluster.served
        nodes, level, asked, unreadable = dict(data), data, set(data), set[ObjectRef]()
        while refs := {owner.ref for node in level.values() for owner in node.owners} - asked:
            asked |= refs
            kinds = {ref: served.preferred(*ref.group_kind) for ref in refs}
            # A cluster-scoped object cannot have a namespaced owner, and is never collected for it.
            wanted = {r: k for r, k in kinds.items() if k and k.namespaced == bool(r.namespace)}
            found = await read_many(kube, ((k, r) for r, k in wanted.items()), metadata_only=True)
            unreadable |= found.forbidden | (refs - wanted.keys())
            level = {r: dependents.node_of(r, live, served) for r, live in found.objects.items()}
            nodes |= level
        return nodes, unreadable
