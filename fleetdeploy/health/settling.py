"""Holds back a healthy judgement until the effects of a change have had time to show."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeGuard

from fleetdeploy.health.containers import EVENT_DELAY, containers_of
from fleetdeploy.health.custom import flagger
from fleetdeploy.health.custom.conditions import names_its_generation
from fleetdeploy.health.judge import Judgement, ObjectHealth, Snapshot, Subject, judge_object
from fleetdeploy.health.operated import on_behalf_of, workloads_of
from fleetdeploy.health.readiness import assess, is_custom
from fleetdeploy.health.states import Readiness
from fleetdeploy.health.waits import Wait
from fleetdeploy.health.workloads import probe_period, unprobed_in, wanted_pods
from fleetdeploy.model.objects import Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Disposition, Reason
from fleetdeploy.model.text import duration
from fleetdeploy.objects.conditions import section, terminating

_SILENT_OPERATOR = (
    "It was like this before the change, so nothing is undone for it. Check that its operator runs."
)

Before = Mapping[ObjectRef, Json | None]
"""Objects as they were before the write, or None for those that did not exist.

It covers custom resources, objects with a health rule, and the objects that Flagger tests.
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
    """Judges a release that was changed at the time `began`. Times are in seconds."""

    def __init__(
        self, subject: Subject, before: Before, began: float, tested: Before | None = None
    ) -> None:
        self._subject = subject
        self._settle = subject.policy.settle
        self._before = before
        self._was_ready = ready_before(subject, before)
        self._began = began
        self._tested = tested or {}
        """The objects that Flagger tests, as they were after the write."""
        self._ready_since: dict[ObjectRef, float] = {}

    def judge(self, snapshot: Snapshot, now: float) -> Judgement:
        """Judge the release, and wait for operators and for containers with no readiness probe."""
        return Judgement.of([self._judge(m, snapshot, now) for m in self._subject.objects])

    def _judge(self, manifest: Manifest, snapshot: Snapshot, now: float) -> ObjectHealth:
        health = judge_object(self._subject, manifest, snapshot)
        ref, live = manifest.ref, snapshot.live.get(manifest.ref)
        if live is None or not self._subject.awaits(manifest):
            return health
        if not health.waits and flagger.is_active(manifest):
            health = health.held_by(self._flagger_is_behind(ref, live, now))
            if health.waits:
                return health
        if ref in self._before and is_custom(ref):
            health = self._await_operator(health, live, now)
            return self._settle_guess(health, snapshot, now)
        if health.waits:
            self._ready_since.pop(ref, None)
            return health
        return health.held_by(self._unprobed_wait(ref, live, snapshot, now))

    def _flagger_is_behind(self, ref: ObjectRef, live: Json, now: float) -> Wait | None:
        """Wait while a Canary still shows the result of its test of an earlier version."""
        if ref not in self._before:
            # The run that made the change was cut off, so only time tells old results from new.
            needed = flagger.interval(live) + self._settle
            if self._settle and now - self._began < needed:
                return _settling(ref, f"Flagger may need {duration(needed)} to notice the change")
        elif (earlier := self._before[ref]) and not flagger.has_noticed(earlier, live):
            for tested in flagger.tested_by(earlier, self._subject.objects):
                if flagger.differs(self._before.get(tested.ref), self._tested.get(tested.ref)):
                    what = f"Flagger has not noticed the change to {tested.ref} yet"
                    return Wait(ref, Reason.LOOKS_UNHEALTHY, what, "Check that Flagger runs.")
        return None

    def _await_operator(self, health: ObjectHealth, live: Json, now: float) -> ObjectHealth:
        """Give an operator time to answer, and undo nothing for a failure that it had reported."""
        ref, before = health.ref, self._before[health.ref]
        if health.waits:
            if ref in self._was_ready or not _same_status(before, live) or terminating(live):
                return health
            return health.held_by(*map(_from_before, health.waits))
        if not self._settle or not _unanswered(before, live, health.readiness):
            return health
        if now - self._began < self._settle:
            return health.held_by(_settling(ref, "waiting for its operator to answer"))
        note = f"no operator reported on this change within {duration(self._settle)}"
        return replace(health, readiness=Readiness("present", note=note))

    def _settle_guess(self, health: ObjectHealth, snapshot: Snapshot, now: float) -> ObjectHealth:
        """Require a guessed healthy state to last for `health.settle`.

        The same is required of containers with no readiness probe in the object's workloads.
        """
        ref, live, waits = health.ref, snapshot.live[health.ref], []
        if not self._settle or not health.doubtful:
            self._ready_since.pop(ref, None)
            return health
        # A word such as `Created` may be only the operator's first step.
        passing_for = now - self._ready_since.setdefault(ref, now)
        if passing_for < self._settle and not _same_status(self._before[ref], live):
            what = f"has no Ready condition, so it must look well for {duration(self._settle)}"
            waits.append(_settling(ref, what))
        for workload in workloads_of(live, snapshot.around(ref)):
            if not assess(workload, workload.body).ready:
                self._ready_since.pop(workload.ref, None)
            elif wait := self._unprobed_wait(workload.ref, workload.body, snapshot, now):
                waits.append(on_behalf_of(ref, wait))
        if health.waits and now - self._began < self._settle:
            # The operator may be about to replace the workload that has failed.
            waits = [replace(wait, final=False) for wait in health.waits]
        elif health.waits:
            return health
        return health.held_by(*waits)

    def _unprobed_wait(
        self, ref: ObjectRef, live: Json, snapshot: Snapshot, now: float
    ) -> Wait | None:
        """Wait for a container with no readiness probe, which is ready as soon as it starts."""
        specs, around = unprobed_in(ref, live), snapshot.around(ref)
        if not self._settle or not specs or not wanted_pods(live):
            return None
        containers = containers_of(ref, live, around, snapshot.now)
        for container in containers:
            if failing := container.failing_liveness():
                return failing
        # The time for which the workload has been ready counts too. This bounds the wait if its
        # pods cannot be read, or a node's clock is ahead.
        ready_for = now - self._ready_since.setdefault(ref, now)
        for spec in specs:
            uptimes = [c.uptime() for c in containers if c.name == spec["name"]]
            uptime = min(uptimes) if len(uptimes) >= wanted_pods(live) else 0
            if max(uptime, ready_for) < self._uptime_needed(spec):
                what = f"container {spec['name']} has no readiness probe"
                return _settling(ref, f"{what}, so it must stay up for {duration(self._settle)}")
        return None

    def _uptime_needed(self, container: Json) -> float:
        """Return how long a container must stay up to count as healthy.

        That is `health.settle`, extended so that the event of a liveness probe which is due within
        that time can arrive.
        """
        probe = section(container, "livenessProbe")
        due: int = probe.get("initialDelaySeconds", 0) + probe_period(probe)
        event_arrives = due + EVENT_DELAY if probe and due <= self._settle else 0
        return max(self._settle, event_arrives)


def _settling(ref: ObjectRef, what: str) -> Wait:
    return Wait(ref, Reason.PROGRESSING, what, settling=True)


def _same_object(before: Json | None, live: Json) -> TypeGuard[Json]:
    return before is not None and before["metadata"]["uid"] == live["metadata"]["uid"]


def _same_status(before: Json | None, live: Json) -> bool:
    return _same_object(before, live) and before.get("status") == live.get("status")


def _unanswered(before: Json | None, live: Json, readiness: Readiness) -> bool:
    """Tell whether a passing object is new or changed, and its operator has not responded yet."""
    if not _same_object(before, live):
        return readiness.silent
    if before["metadata"].get("generation") == live["metadata"].get("generation"):
        return False
    return readiness.silent or (_same_status(before, live) and not names_its_generation(live))


def _from_before(wait: Wait) -> Wait:
    """Reword a wait whose cause predates the change, so that it ends nothing and undoes nothing."""
    if wait.reason.disposition is not Disposition.LEAVE:
        what = f"{wait.what} (its operator has said nothing new since the change)"
        wait = replace(wait, reason=Reason.LOOKS_UNHEALTHY, what=what, hint=_SILENT_OPERATOR)
    return replace(wait, final=False, back_off=None)
