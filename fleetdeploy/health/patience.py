"""Decides how long to watch what looks ready, and when to stop waiting. Times are in seconds."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from datetime import datetime

from fleetdeploy.health.custom.conditions import names_its_generation
from fleetdeploy.health.custom.flagger import tested_workloads
from fleetdeploy.health.judge import Judgement, Snapshot, Subject
from fleetdeploy.health.operated import on_behalf_of, workloads_of
from fleetdeploy.health.probes import EVENT_DELAY, failing_liveness, unprobed_in
from fleetdeploy.health.readiness import assess, is_custom
from fleetdeploy.health.states import Readiness
from fleetdeploy.health.waits import CRASHES, Wait, found
from fleetdeploy.health.workloads import current_pods, wanted_pods
from fleetdeploy.model.objects import Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Disposition, Reason
from fleetdeploy.model.text import duration
from fleetdeploy.objects.conditions import (
    condition,
    container_statuses,
    created,
    moment,
    section,
    terminating,
)

_NEVER_A_BLIP = (Reason.MISSING, Reason.TERMINATING, Reason.MISSING_CONFIG)
_SILENT_OPERATOR = (
    "It was like this before the change, so nothing is undone for it. Check that its operator runs."
)

Before = Mapping[ObjectRef, Json | None]
"""Objects as they were before the write, or None for those that did not exist.

It covers custom resources, objects with a health rule, and workloads that Flagger tests.
"""


def ready_before(subject: Subject, before: Before) -> set[ObjectRef]:
    """Find the objects that are known to have been ready before this wait."""
    ready = set()
    for manifest in subject.objects:
        earlier = before.get(manifest.ref)
        if earlier and assess(manifest, earlier, subject.policy.rules).ready:
            ready.add(manifest.ref)
    if subject.was_healthy:
        ready |= {manifest.ref for manifest in subject.objects} - before.keys()
    return ready


class Settling:
    """Holds back a healthy judgement until the effects of a change have had time to show."""

    def __init__(self, subject: Subject, before: Before, began: float) -> None:
        self._objects = subject.objects
        self._settle = subject.policy.settle
        self._before = before
        self._was_ready = ready_before(subject, before)
        self._began = began
        self._tested = tested_workloads(subject.objects)
        self._ready_since: dict[ObjectRef, float] = {}

    def review(self, judgement: Judgement, snapshot: Snapshot, now: float) -> Judgement:
        """Add waits for operators that have not answered and containers with no readiness probe.

        A failure that an operator reported before the change is reworded, so that it causes no
        undo.
        """
        waits = {wait.failure.object: wait for wait in judgement.waits}
        for manifest in self._objects:
            ref = manifest.ref
            if ref not in judgement.readiness:
                continue
            live = snapshot.live[ref]
            if ref not in waits and self._flagger_is_behind(ref, judgement, snapshot):
                what = f"Flagger has not noticed the change to {self._tested[ref].ref} yet"
                wait = found(ref, Reason.LOOKS_UNHEALTHY, what, "Check that Flagger runs.")
                judgement = judgement.revised(ref, wait)
            elif ref in self._before and is_custom(ref):
                judgement = self._hear_operator(judgement, ref, live, waits.get(ref), now)
                judgement = self._distrust_guess(judgement, ref, snapshot, now)
            elif ref in waits:
                self._ready_since.pop(ref, None)
            elif self._settle and (unproven := self._unproven(manifest, live, snapshot, now)):
                judgement = judgement.revised(ref, unproven)
        return judgement

    def _flagger_is_behind(self, ref: ObjectRef, judgement: Judgement, snapshot: Snapshot) -> bool:
        """Tell whether a Canary's status is unchanged although its workload's template changed."""
        workload = self._tested.get(ref)
        if workload is None or workload.ref not in judgement.readiness:
            return False
        earlier, live = self._before.get(workload.ref), snapshot.live[workload.ref]
        if not earlier or section(earlier, "spec", "template") == section(live, "spec", "template"):
            return False
        return _same_status(self._before.get(ref), snapshot.live[ref])

    def _hear_operator(
        self, judgement: Judgement, ref: ObjectRef, live: Json, wait: Wait | None, now: float
    ) -> Judgement:
        before = self._before[ref]
        if wait:
            if ref in self._was_ready or not _same_status(before, live) or terminating(live):
                return judgement
            return judgement.revised(ref, _from_before(wait))
        if not self._settle or not _unanswered(before, live, judgement.readiness[ref]):
            return judgement
        if now - self._began < self._settle:
            return judgement.revised(ref, _settling(ref, "waiting for its operator to answer"))
        note = f"{ref}: no operator reported on this change within {duration(self._settle)}"
        return replace(judgement.revised(ref, None), notes=(*judgement.notes, note))

    def _distrust_guess(
        self, judgement: Judgement, ref: ObjectRef, snapshot: Snapshot, now: float
    ) -> Judgement:
        """Require a guessed healthy state to last for `health.settle`.

        The same is required of containers with no readiness probe in the object's workloads.
        """
        if not self._settle or ref not in judgement.doubtful:
            self._ready_since.pop(ref, None)
            return judgement
        live, waits = snapshot.live[ref], []
        # A word such as `Created` may be only the operator's first step.
        passing_for = now - self._ready_since.setdefault(ref, now)
        if passing_for < self._settle and not _same_status(self._before[ref], live):
            what = f"has no Ready condition, so it must look well for {duration(self._settle)}"
            waits.append(_settling(ref, what))
        for workload in workloads_of(live, snapshot.around(ref)):
            if not assess(workload, workload.body).ready:
                self._ready_since.pop(workload.ref, None)
            elif unproven := self._unproven(workload, workload.body, snapshot, now):
                waits.append(on_behalf_of(ref, unproven))
        if not waits or any(wait.failure.object == ref for wait in judgement.waits):
            return judgement
        return judgement.revised(ref, min(waits, key=lambda wait: wait.rank))

    def _unproven(
        self, manifest: Manifest, live: Json, snapshot: Snapshot, now: float
    ) -> Wait | None:
        """Wait for a container with no readiness probe, which is ready as soon as it starts."""
        ref, around = manifest.ref, snapshot.around(manifest.ref)
        if not (containers := unprobed_in(ref, live)) or not wanted_pods(live):
            return None
        pods = current_pods(ref, live, around)
        for pod in pods:
            if failing := failing_liveness(ref, pod, around, snapshot.now):
                return failing
        # The time for which the workload has been ready counts too. This bounds the wait if its
        # pods cannot be read, or a node's clock is ahead.
        ready_for = now - self._ready_since.setdefault(ref, now)
        for container in containers:
            uptimes = [_uptime(pod, container["name"], snapshot) for pod in pods]
            uptime = min(uptimes) if len(pods) >= wanted_pods(live) else 0
            if max(uptime, ready_for) < self._needed(container):
                what = f"container {container['name']} has no readiness probe"
                return _settling(ref, f"{what}, so it must stay up for {duration(self._settle)}")
        return None

    def _needed(self, container: Json) -> float:
        """Return how long a container must stay up to count as healthy.

        That is `health.settle`, extended so that the event of a liveness probe which is due within
        that time can arrive.
        """
        probe = section(container, "livenessProbe")
        due: int = probe.get("initialDelaySeconds", 0) + probe.get("periodSeconds", 10)
        heard = due + EVENT_DELAY if probe and due <= self._settle else 0
        return max(self._settle, heard)


def _settling(ref: ObjectRef, what: str) -> Wait:
    return replace(found(ref, Reason.PROGRESSING, what, None), settling=True)


def _uptime(pod: Json, container: str, snapshot: Snapshot) -> float:
    status = next((entry for entry in container_statuses(pod) if entry["name"] == container), {})
    if not (running := section(status, "state", "running")):
        return 0
    # The API server sets the pod's creation time, which helps if the node's clock is behind.
    started = max(moment(running.get("startedAt")), created(pod), _noticed(pod))
    return (snapshot.now - started).total_seconds()


def _noticed(pod: Json) -> datetime:
    """Return when the kubelet saw a pod's containers start, going by `ContainersReady`.

    A busy kubelet sees a start late, and runs no probes until then. A readiness or startup probe
    delays that condition, so for a pod with either probe this returns a time long ago.
    """
    containers = (*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"])
    probed = any(spec.get("readinessProbe") or spec.get("startupProbe") for spec in containers)
    ready = {} if probed else condition(pod, "ContainersReady", "True")
    return moment(ready.get("lastTransitionTime"))


def _same_status(before: Json | None, live: Json) -> bool:
    if before is None or before["metadata"]["uid"] != live["metadata"]["uid"]:
        return False
    return before.get("status") == live.get("status")


def _unanswered(before: Json | None, live: Json, readiness: Readiness) -> bool:
    """Tell whether a passing object is new or changed, and its operator has not responded yet."""
    if before is None or before["metadata"]["uid"] != live["metadata"]["uid"]:
        return readiness.silent
    if before["metadata"].get("generation") == live["metadata"].get("generation"):
        return False
    return readiness.silent or (_same_status(before, live) and not names_its_generation(live))


def _from_before(wait: Wait) -> Wait:
    """Reword a wait whose cause predates the change, so that it is not final and undoes nothing."""
    failure = wait.failure
    if failure.disposition is not Disposition.LEAVE:
        message = f"{failure.message} (its operator has said nothing new since the change)"
        wait = wait.reworded(Reason.LOOKS_UNHEALTHY, message, _SILENT_OPERATOR)
    return replace(wait, final=False)


class StartupGrace:
    """Decides when to stop waiting for a target to become healthy, short of its timeout."""

    def __init__(
        self, grace: float, *, changed: bool, was_ready: Set[ObjectRef] = frozenset()
    ) -> None:
        self._grace = grace
        # A change that was just made may fix an old back-off, so the grace period then starts anew.
        self._changed = changed
        self._was_ready = was_ready
        self._since: dict[tuple[str, str], float] = {}
        self._excused: dict[tuple[str, str], str] = {}
        self._failed_since: dict[ObjectRef | None, float] = {}

    def exhausted_by(self, waits: Sequence[Wait], now: float) -> Wait | None:
        """Return the wait to give up on, if there is one.

        That is a final wait, or a back-off or a rule's `failed` that has lasted for `grace`.
        """
        # A rule's `failed` can hold for a long time while an object is first set up. So an object
        # that was not ready before gets the whole timeout.
        failing = {wait.failure.object for wait in waits if wait.failed_by_rule} & self._was_ready
        self._failed_since = {ref: self._failed_since.get(ref, now) for ref in failing}
        any_unstarted = any(wait.unstarted for wait in waits)
        hopeless = [wait for wait in waits if wait.final or self._overdue(wait, now, any_unstarted)]
        if not self._changed and all(wait.failure.reason is Reason.FORBIDDEN for wait in waits):
            hopeless = list(waits)  # Nothing was written that could grant the right.
        return hopeless[0] if hopeless else None

    def _overdue(self, wait: Wait, now: float, any_unstarted: bool) -> bool:
        failed_since = self._failed_since.get(wait.failure.object)
        if failed_since is not None and now - failed_since >= self._grace:
            return True
        back_off = wait.back_off
        if back_off is None:
            return False
        # Keep the start time of a back-off, because a crash loop looks healthy at each restart.
        key = (back_off.pod, back_off.container)
        if wait.failure.reason is Reason.CRASH_LOOP and wait.log:
            if any_unstarted:
                # Excuse this crash, because the container may need a workload that has not started
                # yet, such as its database.
                self._since[key], self._excused[key] = now, wait.log.run
            if self._excused.get(key) == wait.log.run:
                return False
        since = self._since.setdefault(key, now if self._changed else now - back_off.age)
        return not back_off.retrying and now - since >= self._grace


class SoakGrace:
    """Decides when a soak has failed: at once on a clear failure, or after `grace` of waiting."""

    def __init__(self, grace: float) -> None:
        self._grace = grace
        self._since: float | None = None
        self._certain_since: float | None = None

    def exhausted_by(self, waits: Sequence[Wait], now: float) -> Wait | None:
        """Return the wait that ends the soak, if there is one."""
        guesses = [wait for wait in waits if wait.failure.disposition is Disposition.LEAVE]
        if len(guesses) == len(waits):
            self._certain_since = None
        elif self._certain_since is None:
            self._certain_since = now
        if not waits:
            self._since = None
            return None
        if self._since is None:
            self._since = now
        for wait in waits:
            looping = wait.back_off is not None and not wait.back_off.retrying
            reason = wait.failure.reason
            if wait.final or (looping and reason in CRASHES) or reason in _NEVER_A_BLIP:
                return wait
        if now - self._since < self._grace:
            return None
        # A guess never causes an undo. So if there is a guess, blame a definite wait only if
        # definite waits have themselves lasted for `grace`.
        lasting = self._certain_since is not None and now - self._certain_since >= self._grace
        return waits[0] if lasting or not guesses else guesses[0]
