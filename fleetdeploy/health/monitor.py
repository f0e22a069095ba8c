"""Checks the health of one cluster's targets: many at once, or each with its own waiter."""

from collections.abc import AsyncIterator, Callable, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Self

from fleetdeploy.health.canaries import with_canaries
from fleetdeploy.health.diagnosis import repeated_crashes
from fleetdeploy.health.idle_images import idle_images
from fleetdeploy.health.judge import Snapshot, Subject, Verdict, judge
from fleetdeploy.health.pending_pvcs import PendingPvcs
from fleetdeploy.health.pod_logs import PodLogs
from fleetdeploy.health.status_watcher import RelatedViews, WatchContext
from fleetdeploy.health.waiter import Waiter
from fleetdeploy.health.workloads import REPLICATED, was_down_lately
from fleetdeploy.kube.cluster_info import ClusterInfo
from fleetdeploy.kube.watches import Watches
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.events import Event
from fleetdeploy.system.tasks import background, for_each

_DIAGNOSES_AT_ONCE = 4
_LISTS_AT_ONCE = 16


class HealthMonitor:
    """Checks targets on one cluster, while it is `running`."""

    def __init__(self, cluster: ClusterInfo, grace: float, emit: Callable[[Event], None]) -> None:
        self._cluster = cluster
        self._kube = cluster.kube
        self._grace = grace
        self._emit = emit

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        """Keep the watches that the cluster's targets share open during the block."""
        async with background() as tasks:
            watches, pvcs = Watches(self._kube, tasks), PendingPvcs(self._kube)
            self._context = WatchContext(self._cluster, watches, pvcs)
            yield self

    def waiter(self, target: str, subject: Subject) -> Waiter:
        """Make a waiter that follows one target."""
        return Waiter(self._context, target, subject, grace=self._grace, emit=self._emit)

    async def check(
        self, subjects: Mapping[str, Subject], *, every_pod: bool = False
    ) -> dict[str, Verdict]:
        """Look once at many targets, and diagnose those that are not healthy.

        Only its pods show that a ready workload keeps crashing. To save requests, they are read
        only if the workload gives cause for doubt, or with `every_pod`.
        """
        subjects = dict(subjects)
        verdicts: dict[str, Verdict] = {}

        async def add_canaries(target: str) -> None:
            subjects[target] = await with_canaries(self._cluster, subjects[target])

        async def decide(target: str) -> None:
            verdicts[target] = await self._verdict(subjects[target], snapshot, every_pod=every_pod)

        await for_each(list(subjects), add_canaries, _LISTS_AT_ONCE)
        snapshot = await self._survey(subjects.values())
        await for_each(subjects, decide, _DIAGNOSES_AT_ONCE)
        return {target: verdicts[target] for target in subjects}

    async def _survey(self, subjects: Collection[Subject]) -> Snapshot:
        awaited = [m for subject in subjects for m in subject.objects if subject.awaits(m)]
        refs = {manifest.ref for manifest in awaited}
        rest = [m for subject in subjects for m in subject.objects if m.ref not in refs]
        whole = await self._cluster.read(awaited, metadata_only=False)
        bare = await self._cluster.read(rest, metadata_only=True)
        return Snapshot(
            self._kube.now(),
            {**bare.objects, **whole.objects},
            forbidden=whole.forbidden | bare.forbidden,
            idle_pvcs=await self._context.pvcs.idle(whole.objects),
        )

    async def _verdict(self, subject: Subject, snapshot: Snapshot, *, every_pod: bool) -> Verdict:
        judgement, live, now = judge(subject, snapshot), snapshot.live, snapshot.now
        awaited = (
            m.ref for m in subject.objects if m.ref.group_kind in REPLICATED and subject.awaits(m)
        )
        doubted = [
            ref for ref in awaited if ref in live and (every_pod or was_down_lately(live[ref], now))
        ]
        suspects = {ref: live.get(ref) for ref in (*judgement.unready, *doubted) if ref.namespace}
        if suspects:
            related = RelatedViews(self._cluster)
            with suppress(FailureError):  # The verdict only lacks detail if this read fails.
                await related.read(suspects)
            snapshot = replace(snapshot, surroundings=related.surroundings())
            judgement = judge(subject, snapshot)
        waits = list(judgement.waits)
        for ref in doubted:
            waits += repeated_crashes(ref, live[ref], snapshot.around(ref), now)
        if not waits:
            return Verdict(None, notes=judgement.notes, idle_images=idle_images(subject, live))
        return Verdict(await PodLogs(self._kube).complete(waits[0]), judgement.missing)
