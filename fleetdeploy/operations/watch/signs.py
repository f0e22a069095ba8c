"""Learns from a few watches which targets of a cluster are locked, and which may have changed."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import anyio
from anyio.abc import TaskGroup

from fleetdeploy.fleet.cluster import ClusterContext
from fleetdeploy.fleet.fleet import BoundTarget
from fleetdeploy.fleet.locks import release_key
from fleetdeploy.history import store
from fleetdeploy.kube import feed, locks
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.objects import CONFIG_MAPS, LEASES, WORKLOADS, Json, Manifest, Resource
from fleetdeploy.objects.conditions import moment, section
from fleetdeploy.release import labels

_WORKLOAD_KINDS = {resource.group_kind for resource in WORKLOADS}


@dataclass(frozen=True, slots=True)
class Lock:
    """The run that holds a target's lock, and since when."""

    holder: str
    since: datetime


class Signs:
    """Collects the ids of the targets that are worth reading again."""

    def __init__(
        self,
        cluster: ClusterContext,
        targets: Sequence[BoundTarget],
        state_namespace: str,
        tasks: TaskGroup,
    ) -> None:
        self._cluster = cluster
        self._state_namespace = state_namespace
        self._tasks = tasks
        self._feed = partial(feed.follow, cluster.kube, interrupted=self._mark_all_due)
        self._by_release = {target.release: target.id for target in targets}
        self._by_lease = {release_key(target.release).name: target.id for target in targets}
        self._by_record = {store.record_name(target.release): target.id for target in targets}
        self._leases: dict[str, dict[str, Json]] = {}
        """The Leases by target and namespace. A target's lock has a Lease in two namespaces."""
        self._followed: set[Resource] = set()
        self._due: set[str] = set()
        self._any_due = anyio.Event()

    async def start(self) -> None:
        """Start to follow the locks and the targets' records."""
        self._tasks.start_soon(self._follow_locks)
        await self._start_watch(
            CONFIG_MAPS, self._state_namespace, store.RECORD_LABEL, self._record_changed
        )

    async def follow_workloads(self, manifests: Iterable[Manifest]) -> None:
        """Start to follow the kinds of workload among these objects, once for each kind."""
        workloads = (m for m in manifests if m.ref.group_kind in _WORKLOAD_KINDS)
        served = set(filter(None, map(self._cluster.resource, workloads)))
        for resource in served - self._followed:
            self._followed.add(resource)
            await self._start_watch(
                resource, None, f"{labels.MANAGED_BY}=Helm", self._workload_changed
            )

    def locks(self) -> dict[str, Lock]:
        """Return the locks by target, without those that a dead run has left behind."""
        now = self._cluster.kube.now()
        return {
            target: Lock(locks.holder_of(lease), moment(section(lease, "spec").get("acquireTime")))
            for target, leases in self._leases.items()
            for lease in leases.values()
            if locks.may_be_in_use(lease, now)
        }

    async def wait(self, seconds: float) -> set[str]:
        """Wait up to `seconds` for a change, and return the targets that may have changed."""
        with anyio.move_on_after(seconds):
            await self._any_due.wait()
        due, self._due, self._any_due = self._due, set(), anyio.Event()
        return due

    async def _follow_locks(self) -> None:
        # Watch all namespaces if allowed, because a run with no rights in the state namespace takes
        # only the Lease in the release's namespace.
        follow = partial(self._feed, changed=self._lease_changed, started=self._leases_listed)
        for namespace in (None, self._state_namespace):
            with suppress(ApiError):
                await follow(LEASES, namespace, locks.FORMAT_LABEL)
        self._cluster.warn(f"locks are not shown: no right to watch Leases in {namespace}")

    async def _start_watch(
        self, resource: Resource, namespace: str | None, selector: str, changed: feed.Listener
    ) -> None:
        """Follow a kind in the background, and return once no change to it can be missed."""
        ready = anyio.Event()

        async def follow() -> None:
            with suppress(ApiError):
                await self._feed(resource, namespace, selector, changed=changed, ready=ready)
            where = f"in {namespace}" if namespace else "across the cluster"
            self._cluster.warn(
                f"changes to {resource.plural} show late: no right to watch them {where}"
            )

        self._tasks.start_soon(follow)
        await ready.wait()

    def _leases_listed(self, leases: list[Json]) -> None:
        self._mark_due(self._leases)
        self._leases = {}
        for lease in leases:
            self._lease_changed(lease, deleted=False)

    def _lease_changed(self, live: Json, *, deleted: bool) -> None:
        target = self._by_lease.get(live["metadata"]["name"])
        if target is None:
            return
        leases = self._leases.setdefault(target, {})
        leases[live["metadata"]["namespace"]] = live
        if deleted:
            del leases[live["metadata"]["namespace"]]
        if not leases:
            del self._leases[target]
        self._mark_due([target])

    def _record_changed(self, live: Json, *, deleted: bool) -> None:
        self._mark_due([self._by_record.get(live["metadata"]["name"])])

    def _workload_changed(self, live: Json, *, deleted: bool) -> None:
        owner = labels.owner(live)
        self._mark_due([self._by_release.get(owner)] if owner else [])

    def _mark_all_due(self) -> None:
        self._mark_due(self._by_release.values())

    def _mark_due(self, targets: Iterable[str | None]) -> None:
        self._due.update(filter(None, targets))
        if self._due:
            self._any_due.set()
