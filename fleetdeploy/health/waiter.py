"""Waits for one target to become healthy or unhealthy, and reports what holds it up."""

import math
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from dataclasses import replace
from datetime import datetime
from functools import partial

import anyio

from fleetdeploy.health import pod_logs
from fleetdeploy.health.canaries import with_canaries
from fleetdeploy.health.earlier_status import EarlierStatus
from fleetdeploy.health.hook_progress import HookRun, as_deadlock
from fleetdeploy.health.idle_images import idle_images
from fleetdeploy.health.judge import Judgement, Snapshot, Subject, judge
from fleetdeploy.health.patience import SoakGrace, StartupGrace
from fleetdeploy.health.pod_logs import PodLogs
from fleetdeploy.health.readiness import is_custom
from fleetdeploy.health.settling import Settling, ready_before
from fleetdeploy.health.status_watcher import Judge, StatusWatcher, WatchContext
from fleetdeploy.health.waits import LogSource, Wait
from fleetdeploy.kube.http.contact import CLOCK_ERROR
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.events import Event, ObjectStatus, TargetOutput, TargetWaiting
from fleetdeploy.model.objects import Json, Manifest, ObjectRef
from fleetdeploy.model.record import IdleImages
from fleetdeploy.model.release import TEST

_LONGEST_BLIND_SOAK = 30.0
# After so long, a workload that is not ready may be waiting for a post hook.
_STALLED = 3.0

Patience = StartupGrace | SoakGrace
Unstick = Callable[[ObjectRef, Json], Awaitable[None]]
Uncounted = Callable[[], AbstractContextManager[None]]


class Waiter:
    """Follows one target through a run, and emits an event whenever its wait changes."""

    def __init__(
        self,
        context: WatchContext,
        target: str,
        subject: Subject,
        *,
        grace: float,
        emit: Callable[[Event], None],
    ) -> None:
        self.waiting_for: Failure | None = None
        """The latest diagnosis, with its evidence. It is kept after the wait has ended."""
        self.notes: tuple[str, ...] = ()
        """The latest wait's notes about objects that passed despite a flaw."""
        self.saw_edits = False
        """Whether the spec of an object changed during the latest wait for health."""
        self.idle_images: IdleImages = {}
        """The images that no pod ran at the end of the latest wait for health."""
        self.earlier = EarlierStatus(context.cluster)
        self._context = context
        self._kube = context.cluster.kube
        self._now = self._kube.contact.now
        """This clock stops during an outage, so that an outage uses up no `grace` or `settle`."""
        self._grace = grace
        self._emit = emit
        self._target = target
        self._subject = subject
        self._began = self._earliest_server_time()
        self._applied_at: datetime | None = None
        self._resumed = False
        self._watcher: StatusWatcher | None = None
        self._logs = PodLogs(self._kube, self._tell_log)
        self._told: tuple[Failure | None, tuple[ObjectStatus, ...]] = (None, ())
        self._told_events: set[str] = set()

    @property
    def in_contact(self) -> bool:
        """Whether the cluster answers, as far as the current wait can tell."""
        return self._watcher is None or self._watcher.in_contact

    def expect(self, subject: Subject, *, applied: bool = False, resumed: bool = False) -> None:
        """Set the revision that the next wait is about.

        With `applied`, this run has just written its objects, so they are known to exist. With
        `resumed`, an attempt that was cut off wrote them, so they have yet to settle.
        """
        self._resumed = resumed
        self._subject = subject
        self._logs = PodLogs(self._kube, self._tell_log)
        self._applied_at = self._began if applied else None

    def report_wait(self, waiting_for: Failure | None) -> None:
        """Report a wait that the caller does itself."""
        if waiting_for != self.waiting_for:
            self.waiting_for = waiting_for
            self._emit(TargetWaiting(self._target, waiting_for))

    async def before_writing(self, subject: Subject) -> None:
        """Read custom resources before a write, to tell an old status from a new one later."""
        self.expect(subject)
        self.waiting_for = self._watcher = None
        self._began = self._earliest_server_time()
        await self.earlier.read(subject)

    async def until_hook_succeeds(self, hook: Manifest, uid: str | None, *, is_test: bool) -> None:
        """Wait for a Job or Pod hook. Raises FailureError if it fails.

        A test fails early if it cannot start. Any other hook gets the whole timeout, because its
        image may yet arrive, and giving up would leave a revision half made.
        """
        run = HookRun(hook, uid, TEST if is_test else "hook", self._earliest_server_time())
        patience = StartupGrace(self._grace if is_test else math.inf, changed=True)
        logs: list[str] = []
        async with self._watching([hook]) as watcher:
            failure = await self._until_clear(watcher, run.judge, patience)
            if is_test:
                await watcher.investigate([hook.ref])
                for source in run.logs(watcher.snapshot):
                    if log := await pod_logs.tail(self._kube, source):
                        self._tell_log(source, log)
                        logs += log
        if failure:
            others = (line for line in failure.evidence if line not in logs)
            raise FailureError(replace(failure, evidence=(*others, *logs)))

    async def until_ready_for(self, post_hooks: Sequence[Manifest]) -> None:
        """Wait for what `helm --wait` waits for, whatever the inventory's health settings say."""
        policy = replace(self._subject.policy, wait=True, ignore=(), rules=())
        subject = replace(self._subject, policy=policy)
        # A Job or a custom resource may itself be waiting for the hooks.
        workloads = (m for m in subject.objects if not (is_custom(m.ref) or m.ref.kind == "Job"))
        subject = replace(subject, objects=tuple(filter(subject.awaits, workloads)))
        stalled_from = anyio.current_time() + _STALLED

        def by(snapshot: Snapshot) -> Judgement:
            waits = judge(subject, snapshot).waits
            if anyio.current_time() < stalled_from:
                return Judgement(waits)
            return Judgement(tuple(as_deadlock(wait, post_hooks) for wait in waits))

        async with self._watching(subject.objects) as watcher:
            await self._until_clear(watcher, by, patience=None)

    async def until_healthy(
        self, unstick: Unstick | None = None, uncounted: Uncounted = nullcontext
    ) -> Failure | None:
        """Wait until the target is healthy and return None, or return a failure that will not heal.

        Raises if the first read fails. `unstick` is called with each pod that blocks its workload's
        rollout. `uncounted` is entered for each pause in which only `health.settle` is waited for.
        """
        self.waiting_for = None
        subject = await with_canaries(self._context.cluster, self._subject)
        before, applied = self.earlier.objects, self._applied_at is not None
        was_ready = ready_before(subject, before)
        patience = StartupGrace(self._grace, changed=applied, was_ready=was_ready)
        watched, others = subject.split()
        async with self._watching(watched, () if applied else others) as watcher:
            by: Judge = partial(judge, subject)
            if applied or self._resumed:
                settling = Settling(subject, before, self._now(), await self.earlier.tested_now())
                by = partial(self._judge_change, settling)
            generations = _generations(watcher.snapshot)
            failure = await self._until_clear(watcher, by, patience, unstick, uncounted)
            self.saw_edits = _generations(watcher.snapshot) != generations
            self.idle_images = idle_images(subject, watcher.snapshot.live)
        return failure

    async def until_unhealthy(self) -> Failure:
        """Watch the target during a soak, and return the failure that ends the soak.

        Raises if the cluster stays unreachable, because an unobserved soak proves nothing.
        """
        subject = await with_canaries(self._context.cluster, self._subject)
        by = partial(judge, replace(subject, was_healthy=True))
        patience = SoakGrace(self._grace)
        async with self._watching(*subject.split()) as watcher:
            last_contact = anyio.current_time()
            while True:
                if watcher.error is None:
                    last_contact = anyio.current_time()
                elif anyio.current_time() - last_contact > _LONGEST_BLIND_SOAK:
                    raise watcher.error
                judgement = await watcher.judge(by, explain=True)
                await self._tell(next(iter(judgement.waits), None), judgement.objects)
                if failure := await self._give_up(watcher, by, judgement, patience):
                    return failure
                await watcher.pause()
                await watcher.look()

    @asynccontextmanager
    async def _watching(
        self, watched: Sequence[Manifest], present: Sequence[Manifest] = ()
    ) -> AsyncIterator[StatusWatcher]:
        with StatusWatcher(self._context, watched, present) as self._watcher:
            await self._watcher.start()
            yield self._watcher
        # A wait that has timed out keeps its watcher, which tells whether contact was lost.
        self._watcher = None

    async def _until_clear(
        self,
        watcher: StatusWatcher,
        by: Judge,
        patience: StartupGrace | None,
        unstick: Unstick | None = None,
        uncounted: Uncounted = nullcontext,
    ) -> Failure | None:
        """Return None once a fresh look finds no wait, or the failure that exhausts `patience`."""
        while True:
            judgement = await watcher.judge(by)
            await self._tell(next(iter(judgement.waits), None), judgement.objects)
            if not judgement.waits and watcher.error is None:
                self.notes = judgement.notes
                return None
            if patience and (failure := await self._give_up(watcher, by, judgement, patience)):
                return failure
            for wait in judgement.waits:
                if unstick and wait.stuck_pod and not watcher.error:
                    await unstick(wait.ref, wait.stuck_pod)
            settling = not watcher.error and all(wait.settling for wait in judgement.waits)
            with uncounted() if settling else nullcontext():
                await watcher.pause()
            await watcher.look()

    def _earliest_server_time(self) -> datetime:
        """Return the earliest time that the server's clock can show now."""
        return self._kube.now() - CLOCK_ERROR

    def _judge_change(self, settling: Settling, snapshot: Snapshot) -> Judgement:
        return settling.judge(replace(snapshot, applied_at=self._applied_at), self._now())

    async def _give_up(
        self, watcher: StatusWatcher, by: Judge, judgement: Judgement, patience: Patience
    ) -> Failure | None:
        wait = patience.exhausted_by(judgement.waits, self._now())
        if wait and not wait.final:
            # Read everything afresh before giving up, as a slow or dead watch may hide a recovery.
            await watcher.look_afresh()
            judgement = by(watcher.snapshot)
            wait = patience.exhausted_by(judgement.waits, self._now())
        if wait is None or (watcher.error and not wait.final):
            return None
        return await self._tell(wait, judgement.objects)

    async def _tell(self, wait: Wait | None, objects: tuple[ObjectStatus, ...]) -> Failure | None:
        self.waiting_for = await self._logs.complete(wait) if wait else None
        events = wait.events if wait else ()
        if news := tuple(line for line in events if line not in self._told_events):
            self._told_events.update(news)
            self._emit(TargetOutput(self._target, "events", news))
        if (self.waiting_for, objects) != self._told:
            self._told = (self.waiting_for, objects)
            self._emit(TargetWaiting(self._target, self.waiting_for, objects))
        return self.waiting_for

    def _tell_log(self, source: LogSource, lines: tuple[str, ...]) -> None:
        self._emit(TargetOutput(self._target, "logs", lines, f"{source.pod}/{source.container}"))


def _generations(snapshot: Snapshot) -> dict[ObjectRef, object]:
    return {ref: live["metadata"].get("generation") for ref, live in snapshot.live.items()}
