"""Follows the objects of one target, and on request the pods and events near them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import anyio

from fleetdeploy.health.judge import Judgement, Snapshot
from fleetdeploy.health.pending_pvcs import PendingPvcs
from fleetdeploy.health.related import Query, related
from fleetdeploy.health.waits import Surroundings
from fleetdeploy.health.workloads import failed_attempt, runs_pods
from fleetdeploy.kube.bulk import Found
from fleetdeploy.kube.client import Kube
from fleetdeploy.kube.cluster_info import ClusterInfo
from fleetdeploy.kube.watches import View, Watches
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.objects import (
    AUTOSCALERS,
    EVENTS,
    JOBS,
    NODES,
    PODS,
    REPLICA_SETS,
    WORKLOADS,
    Json,
    Manifest,
    ObjectRef,
    Resource,
)
from fleetdeploy.objects.built_in import is_built_in
from fleetdeploy.objects.conditions import terminating
from fleetdeploy.system.tasks import for_each

# Only these related kinds are watched. The others merely explain a wait, so they are polled to save
# connections.
_WATCHED = (PODS, REPLICA_SETS)

# Most targets and hooks are ready within this many seconds, and then no pod or event is read.
_EXPLAIN_AFTER = 1.0

# The shortest pause between looks, however busy the namespace, and the usual pause if nothing
# changes. Both are in seconds.
_SHORTEST_PAUSE, _TICK = 0.05, 0.5
# A look after no change only checks deadlines. All watchers together take at most this many such
# looks each second, to bound the CPU used.
_TICKS_PER_SECOND = 100
_PRESENCE_POLL = 2.0

Judge = Callable[[Snapshot], Judgement]


async def _refresh(kube: Kube, views: Iterable[View]) -> None:
    """Read again the views that are stale."""
    if stale := [view for view in views if view.stale]:
        await for_each(stale, lambda view: view.refresh(kube))


class RelatedViews:
    """Reads the pods and events that explain some objects, and with `watches` follows them."""

    def __init__(
        self,
        cluster: ClusterInfo,
        watches: Watches | None = None,
        changed: Callable[[], None] = lambda: None,
    ) -> None:
        self.views: dict[Query, View] = {}
        self._cluster = cluster
        self._watches = watches
        self._changed = changed
        self._read: set[Query] = set()
        self._failed_attempts: dict[str | None, dict[str, Json]] = defaultdict(dict)

    async def read(self, about: Mapping[ObjectRef, Json | None]) -> None:
        """Refresh the stale views, and add views until the results lead to no new queries."""
        while True:
            await _refresh(self._cluster.kube, self.views.values())
            self._read = set(self.views)
            around, now = self.surroundings(), self._cluster.kube.now()
            discovery = self._cluster.served
            wanted = {
                query
                for ref, live in about.items()
                for query in related(
                    ref, live, around.get(ref.namespace or "", Surroundings()), now, discovery
                )
            }
            self._keep(wanted)
            if wanted <= self._read:
                return

    def close(self) -> None:
        """Stop following everything."""
        self._keep(set())

    def surroundings(self) -> dict[str, Surroundings]:
        """Return what has been read, by namespace."""
        namespaces = {query.namespace for query in self.views}
        return {namespace: self._around(namespace) for namespace in namespaces if namespace}

    def _around(self, namespace: str) -> Surroundings:
        found: dict[Resource, dict[str, Json]] = {}
        forbidden = set()
        for query, view in self.views.items():
            if query in self._read and query.namespace in (namespace, None):
                found.setdefault(query.resource, {}).update(view.objects)
                if view.forbidden:
                    forbidden.add(query.resource)
        pods, failed = found.get(PODS, {}), self._failed_attempts[namespace]
        # A Job can be deleted the moment it fails, and only its pods say how they ended.
        failed |= {name: pod for name, pod in pods.items() if failed_attempt(pod)}
        lists = {resource: list(objects.values()) for resource, objects in found.items()}
        return Surroundings(
            pods=list((failed | pods).values()),
            replica_sets=lists.get(REPLICA_SETS, ()),
            events=lists.get(EVENTS, ()),
            nodes=lists.get(NODES, ()),
            autoscalers=lists.get(AUTOSCALERS),
            forbidden=forbidden,
            workloads=[obj for resource in (*WORKLOADS, JOBS) for obj in lists.get(resource, ())],
            owners=[obj for kind in lists if not is_built_in(kind.group) for obj in lists[kind]],
        )

    def _keep(self, wanted: set[Query]) -> None:
        for query, view in list(self.views.items()):
            if self._watches and (view.forbidden or query not in wanted):
                self._watches.discard(view)
            if query not in wanted:
                del self.views[query]
        for query in wanted - self.views.keys():
            view = self.views[query] = View(
                query.resource,
                query.namespace,
                self._changed,
                name=query.name,
                labels=query.labels,
                fields=query.fields,
            )
            if self._watches:
                self._watches.add(view, polled=query.resource not in _WATCHED)


@dataclass(frozen=True, slots=True)
class WatchContext:
    """What all the status watchers on one cluster share."""

    cluster: ClusterInfo
    watches: Watches
    pvcs: PendingPvcs


class StatusWatcher:
    """Watches the `watched` objects, and polls for the `present` objects until they exist."""

    _pausing: ClassVar[int] = 0
    """How many of this process's watchers are in `pause`."""

    def __init__(
        self, context: WatchContext, watched: Sequence[Manifest], present: Sequence[Manifest] = ()
    ) -> None:
        self.snapshot = Snapshot(context.cluster.kube.now(), {})
        """What the last look saw."""
        self.error: FailureError | None = None
        """The error that left the snapshot stale, if there was one."""
        self._context = context
        self._watched, self._present = watched, present
        self._views: dict[ObjectRef, View] = {}
        self._suspects: set[ObjectRef] = set()
        self._related = RelatedViews(context.cluster, context.watches, self._wake)
        self._presence = Found()
        self._next_presence_read = 0.0
        self._explain_from = 0.0
        self._news = anyio.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for view in self._views.values():
            self._context.watches.discard(view)
        self._related.close()

    @property
    def in_contact(self) -> bool:
        """Whether the last look and every watch reached the cluster."""
        return self.error is None and all(view.in_contact for view in self._views.values())

    async def start(self) -> None:
        """Start watching and take the first look. Raise if the cluster does not answer."""
        cluster = self._context.cluster
        if not all(map(cluster.served.resource_of, (*self._watched, *self._present))):
            await cluster.rediscover()
        for manifest in self._watched:
            ref, resource = manifest.ref, cluster.served.resource_of(manifest)
            if resource and ref not in self._views:
                self._views[ref] = View(resource, ref.namespace, self._wake, name=ref.name)
                self._context.watches.add(self._views[ref])
        await self.look()
        self._explain_from = anyio.current_time() + _EXPLAIN_AFTER
        if self.error:
            raise self.error

    async def look(self) -> None:
        """Take a new snapshot. If the cluster does not answer, it is stale and `error` is set."""
        self._news = anyio.Event()
        kube, idle_pvcs = self._context.cluster.kube, self.snapshot.idle_pvcs
        try:
            await _refresh(kube, self._views.values())
            await self._related.read({ref: self._last_seen(ref) for ref in self._suspects})
            await self._read_presence()
            idle_pvcs = await self._context.pvcs.idle(self._live())
            self.error = None
        except FailureError as error:
            self.error = error
        views = self._views.items()
        self.snapshot = Snapshot(
            kube.now(),
            {**self._presence.objects, **self._live()},
            forbidden=self._presence.forbidden | {ref for ref, view in views if view.forbidden},
            departed={ref: view.departed for ref, view in views if view.departed},
            idle_pvcs=idle_pvcs,
            surroundings=self._related.surroundings(),
        )

    async def judge(self, by: Judge, *, explain: bool = False) -> Judgement:
        """Judge the snapshot, after reading the pods and events that the judgement calls for.

        Those of objects that are merely unready are read only after a while, or with `explain`.
        """
        judgement = by(self.snapshot)
        is_urgent = any(wait.final or wait.settling for wait in judgement.waits)
        explain = explain or is_urgent or anyio.current_time() >= self._explain_from
        if await self.investigate(judgement.unready if explain else judgement.doubtful):
            return by(self.snapshot)
        return judgement

    async def pause(self) -> None:
        """Wait until a watched object changes, or it is time to check deadlines again."""
        await anyio.sleep(_SHORTEST_PAUSE)
        StatusWatcher._pausing += 1
        try:
            with anyio.move_on_after(max(_TICK, StatusWatcher._pausing / _TICKS_PER_SECOND)):
                await self._news.wait()
        finally:
            StatusWatcher._pausing -= 1

    async def investigate(self, refs: Iterable[ObjectRef]) -> bool:
        """Follow the pods and events of these objects. If any is new, look and return True."""
        # Keep following a workload's pods, because a crash loop looks healthy at each restart.
        known = self._suspects
        self._suspects = {ref for ref in refs if ref.namespace} | set(filter(runs_pods, known))
        if self._suspects <= known:
            return False
        await self.look()
        return True

    async def look_afresh(self) -> None:
        """Take a new snapshot without trusting the watches."""
        self._next_presence_read = 0
        for view in (*self._views.values(), *self._related.views.values()):
            view.mark_stale()
        await self.look()

    async def _read_presence(self) -> None:
        """Read the `present` objects that have not been seen yet, or that are being deleted."""
        if not self._present or anyio.current_time() < self._next_presence_read:
            return
        found = await self._context.cluster.read(self._present)
        self._next_presence_read = anyio.current_time() + _PRESENCE_POLL
        for manifest in self._present:
            self._presence.objects.pop(manifest.ref, None)
        self._presence.objects |= found.objects
        self._presence.forbidden |= found.forbidden
        seen = found.forbidden | {ref for ref, obj in found.objects.items() if not terminating(obj)}
        self._present = [manifest for manifest in self._present if manifest.ref not in seen]

    def _live(self) -> Mapping[ObjectRef, Json]:
        views = self._views.items()
        return {ref: view.objects[ref.name] for ref, view in views if ref.name in view.objects}

    def _last_seen(self, ref: ObjectRef) -> Json | None:
        view = self._views.get(ref)
        return view.objects.get(ref.name, view.departed) if view else None

    def _wake(self) -> None:
        self._news.set()
