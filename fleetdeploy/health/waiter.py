"""Waits for one target to become healthy or unhealthy, and reports what holds it up."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import datetime

import anyio

from fleetdeploy.health.custom.flagger import tested_workloads
from fleetdeploy.health.custom.user_rules import rule_for
from fleetdeploy.health.hook_progress import as_deadlock
from fleetdeploy.health.hook_watcher import HookWatcher
from fleetdeploy.health.judge import Judgement, Snapshot, Subject, judge
from fleetdeploy.health.patience import Settling, SoakGrace, StartupGrace, ready_before
from fleetdeploy.health.pod_logs import PodLogs
from fleetdeploy.health.readiness import is_custom, vanishes
from fleetdeploy.health.status_watcher import EXPLAIN_AFTER, StatusWatcher, WatchContext
from fleetdeploy.health.waits import LogSource, Wait
from fleetdeploy.kube.http.contact import CLOCK_ERROR
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.events import Event, ObjectStatus, TargetOutput, TargetWaiting
from fleetdeploy.model.objects import Json, Manifest, ObjectRef
from fleetdeploy.model.release import TEST

_LONGEST_BLIND_SOAK = 30.0
# After so long, a workload that is not ready may be waiting for a post hook.
_STALLED = 3.0


class EarlierStatus:
    """Remembers custom resources as they were before a write, to tell old status from new."""

    def __init__(self, context: WatchContext) -> None:
        self.objects: dict[ObjectRef, Json | None] = {}
        """Each object as it was before the write, or None if it did not exist."""
        self._context = context
        self._written: dict[ObjectRef, Json] = {}

    async def read(self, subject: Subject) -> None:
        """Read the objects ahead of a write. A repeated write keeps the first reading."""
        wanted = [
            manifest
            for manifest in subject.objects
            if (is_custom(manifest.ref) or rule_for(manifest.ref, subject.policy.rules))
            and subject.awaits(manifest)
            and self._written.get(manifest.ref) != manifest.body
        ]
        # Read a Canary's workload only before the first write. An undo then shows no change to wait
        # for, which is right because Flagger does not test a return to the version it last
        # promoted.
        tested = tested_workloads(subject.objects).values()
        wanted += [manifest for manifest in tested if manifest.ref not in self.objects]
        if not wanted:
            return
        found = await self._context.cluster.read(wanted, metadata_only=False)
        for manifest in wanted:
            self.objects[manifest.ref] = found.objects.get(manifest.ref)
            self._written[manifest.ref] = manifest.body


class Waiter:
    """Follows one target through a run, and emits an event whenever its wait changes."""

    def __init__(
        self,
        context: WatchContext,
        grace: float,
        emit: Callable[[Event], None],
        target: str,
        subject: Subject,
    ) -> None:
        self.waiting_for: Failure | None = None
        """The latest diagnosis, with its evidence. It is kept after the wait has ended."""
        self.notes: tuple[str, ...] = ()
        """The latest wait's notes about objects that passed despite a flaw."""
        self.saw_edits = False
        """Whether the spec of an object changed during the latest wait for health."""
        self.earlier = EarlierStatus(context)
        self._context = context
        self._now = context.kube.contact.now
        """This clock stops during an outage, so that an outage uses up no `grace` or `settle`."""
        self._grace = grace
        self._emit = emit
        self._target = target
        self._subject = subject
        self._began = context.kube.now() - CLOCK_ERROR
        self._applied_at: datetime | None = None
        self._resumed = False
        self._watcher: StatusWatcher | None = None
        self._settling: Settling | None = None
        self._logs = PodLogs(context.kube, self._tell_log)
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
        self._logs = PodLogs(self._context.kube, self._tell_log)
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
        self._began = self._context.kube.now() - CLOCK_ERROR
        await self.earlier.read(subject)

    async def until_hook_succeeds(self, hook: Manifest, uid: str | None, *, is_test: bool) -> None:
        """Wait for a Job or Pod hook. Raises FailureError if it fails.

        A test fails early if it cannot start. Any other hook gets the whole timeout, because its
        image may yet arrive, and giving up would leave a revision half made.
        """
        watch = HookWatcher(self._context, hook, uid, self._tell, TEST if is_test else "hook")
        patience = StartupGrace(self._grace, changed=True) if is_test else None
        with watch.watcher as self._watcher:
            failure = await watch.until_ended(patience)
            logs = await watch.logs(self._tell_log) if is_test else []
        self._watcher = None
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
        began = anyio.current_time()
        with StatusWatcher(self._context, subject.objects) as watcher:
            self._watcher, snapshot = watcher, await watcher.start()
            while (judgement := judge(subject, snapshot)).waits or watcher.error:
                wait, waited = next(iter(judgement.waits), None), anyio.current_time() - began
                if waited >= EXPLAIN_AFTER:
                    watcher.investigate(judgement.unready)
                if wait and waited >= _STALLED:
                    wait = as_deadlock(wait, post_hooks)
                await self._tell(wait)
                await watcher.pause()
                snapshot = await watcher.look()
        self._watcher = None
        await self._tell(None)

    async def until_healthy(
        self,
        unstick: Callable[[ObjectRef, Json], Awaitable[None]] | None = None,
        uncounted: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> Failure | None:
        """Wait until the target is healthy and return None, or return a failure that will not heal.

        Raises if the first read fails. `unstick` is called with each pod that blocks its workload's
        rollout. `uncounted` is entered for each pause in which only `health.settle` is waited for.
        """
        applied = self._applied_at is not None
        was_ready = ready_before(self._subject, self.earlier.objects)
        patience = StartupGrace(self._grace, changed=applied, was_ready=was_ready)
        with self._open() as watcher:
            snapshot = await watcher.start()
            explain_from, generations = anyio.current_time() + EXPLAIN_AFTER, _generations(snapshot)
            if applied or self._resumed:
                self._settling = Settling(self._subject, self.earlier.objects, self._now())
            while True:
                judgement = await self._judge(
                    watcher, snapshot, anyio.current_time() >= explain_from
                )
                if not judgement.waits and watcher.error is None:
                    self.saw_edits = _generations(snapshot) != generations
                    self.notes = judgement.notes
                    return None
                if failure := await self._give_up(watcher, judgement, patience):
                    return failure
                for wait in judgement.waits:
                    if unstick and wait.stuck_pod and wait.failure.object and not watcher.error:
                        await unstick(wait.failure.object, wait.stuck_pod)
                settling = not watcher.error and all(w.settling for w in judgement.waits)
                with uncounted() if settling else nullcontext():
                    await watcher.pause()
                snapshot = await watcher.look()

    async def until_unhealthy(self) -> Failure:
        """Watch the target during a soak, and return the failure that ends the soak.

        Raises if the cluster stays unreachable, because an unobserved soak proves nothing.
        """
        self._applied_at = None
        self._subject = replace(self._subject, was_healthy=True)
        patience = SoakGrace(self._grace)
        with self._open() as watcher:
            snapshot = await watcher.start()
            last_contact = anyio.current_time()
            while True:
                if watcher.error is None:
                    last_contact = anyio.current_time()
                elif anyio.current_time() - last_contact > _LONGEST_BLIND_SOAK:
                    raise watcher.error
                judgement = await self._judge(watcher, snapshot, explain=True)
                if failure := await self._give_up(watcher, judgement, patience):
                    return failure
                await watcher.pause()
                snapshot = await watcher.look()

    def _open(self) -> StatusWatcher:
        subject = self._subject
        watched = [manifest for manifest in subject.objects if subject.awaits(manifest)]
        rest = [manifest for manifest in subject.objects if not subject.awaits(manifest)]
        self.waiting_for = self._settling = None
        self._watcher = StatusWatcher(self._context, watched, () if self._applied_at else rest)
        return self._watcher

    async def _judge(self, watcher: StatusWatcher, snapshot: Snapshot, explain: bool) -> Judgement:
        judgement = self._judgement(snapshot)
        explain = explain or any(wait.final or wait.settling for wait in judgement.waits)
        suspects = judgement.unready if explain else set(judgement.doubtful)
        if self._applied_at:
            jobs = {m.ref for m in self._subject.objects if vanishes(m) and self._subject.awaits(m)}
            suspects |= jobs - snapshot.live.keys() - snapshot.departed.keys()
        if watcher.investigate(suspects):
            judgement = self._judgement(await watcher.look())
        await self._tell(next(iter(judgement.waits), None), judgement.objects)
        return judgement

    def _judgement(self, snapshot: Snapshot) -> Judgement:
        judgement = judge(self._subject, replace(snapshot, applied_at=self._applied_at))
        if self._settling is None:
            return judgement
        return self._settling.review(judgement, snapshot, self._now())

    async def _give_up(
        self, watcher: StatusWatcher, judgement: Judgement, limit: StartupGrace | SoakGrace
    ) -> Failure | None:
        wait = limit.exhausted_by(judgement.waits, self._now())
        if wait and not wait.final:
            # Read everything afresh before giving up, as a slow or dead watch may hide a recovery.
            watcher.doubt()
            judgement = self._judgement(await watcher.look())
            wait = limit.exhausted_by(judgement.waits, self._now())
        if wait is None or (watcher.error and not wait.final):
            return None
        return await self._tell(wait, judgement.objects)

    async def _tell(
        self, wait: Wait | None, objects: tuple[ObjectStatus, ...] = ()
    ) -> Failure | None:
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
