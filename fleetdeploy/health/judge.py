"""Judges the health of a whole release, from what was seen of its objects."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import filterfalse
from typing import Self

from fleetdeploy.health.custom.user_rules import rule_for
from fleetdeploy.health.diagnosis import diagnose, failed_and_vanished
from fleetdeploy.health.operated import depends_on_workloads, job_waits, workload_waits
from fleetdeploy.health.readiness import assess, is_judged, presence, vanishes
from fleetdeploy.health.replicas import keeps_serving, ready_but_for_dead_nodes, scaled_to_zero
from fleetdeploy.health.states import Readiness
from fleetdeploy.health.waits import Surroundings, Wait, ignore_hint
from fleetdeploy.health.workloads import may_be_between_crashes
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.events import ObjectStatus
from fleetdeploy.model.fleet import HealthPolicy
from fleetdeploy.model.objects import Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import IdleImages


@dataclass(frozen=True, slots=True)
class Subject:
    """A revision of a release, and how its health is to be judged."""

    namespace: str
    release: str
    objects: tuple[Manifest, ...]
    policy: HealthPolicy
    was_healthy: bool = False
    """Whether this revision has been healthy before.

    If so, a workload that keeps serving passes although a pod waits, for example for a node.
    """
    optional: Set[ObjectRef] = frozenset()
    """Those of `objects` that count only while they exist: hooks, and other releases' Canaries."""

    def awaits(self, manifest: Manifest) -> bool:
        """Tell whether the object has to be ready, and not only present."""
        return is_judged(manifest, self.policy.rules) and not self.excuses(manifest.ref)

    def split(self) -> tuple[list[Manifest], list[Manifest]]:
        """Return the objects that have to be ready, and those that only have to exist."""
        return list(filter(self.awaits, self.objects)), list(filterfalse(self.awaits, self.objects))

    def excuses(self, ref: ObjectRef) -> bool:
        """Tell whether the inventory turns the object's health check off."""
        return not self.policy.wait or any(pattern.matches(ref) for pattern in self.policy.ignore)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """What has been seen of a cluster. An object that is neither live nor forbidden is absent."""

    now: datetime
    live: Mapping[ObjectRef, Json]
    forbidden: Set[ObjectRef] = frozenset()
    departed: Mapping[ObjectRef, Json] = field(default_factory=dict)
    """The last state of objects that were deleted while we watched."""
    idle_pvcs: Set[ObjectRef] = frozenset()
    """Volume claims that will be bound only when a pod uses them."""
    surroundings: Mapping[str, Surroundings] = field(default_factory=dict)
    applied_at: datetime | None = None
    """When this run began to write the objects, or None if it has not written them.

    If it is set, objects that only have to exist are taken to be present without being read.
    """

    def around(self, ref: ObjectRef) -> Surroundings:
        """Return what was read about the object's namespace."""
        return self.surroundings.get(ref.namespace or "") or Surroundings()


@dataclass(frozen=True, slots=True)
class Verdict:
    """The result of one look at a target's health."""

    waiting_for: Failure | None
    """None when the target is healthy."""
    missing: tuple[ObjectRef, ...] = ()
    """The objects that should exist, and do not."""
    notes: tuple[str, ...] = ()
    idle_images: IdleImages = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class ObjectHealth:
    """The state of one object, and what holds it up."""

    ref: ObjectRef
    readiness: Readiness
    waits: Sequence[Wait] = ()
    doubtful: bool = False
    """Whether its pods and events may show a failure that its own state hides."""

    def held_by(self, *waits: Wait | None) -> Self:
        """Return a copy with these waits in place of its own, unless there are none."""
        ranked = sorted(filter(None, waits), key=lambda wait: wait.rank)
        if not ranked:
            return self
        return replace(self, readiness=Readiness(ranked[0].what, ranked[0].reason), waits=ranked)


@dataclass(frozen=True, slots=True)
class Judgement:
    """The state of each of a release's objects, and what holds the release up."""

    waits: tuple[Wait, ...] = ()
    """What holds the release up, the most informative first. Empty if the release is healthy."""
    objects: tuple[ObjectStatus, ...] = ()
    notes: tuple[str, ...] = ()
    """Notes for the user about objects that passed despite a flaw."""
    doubtful: Set[ObjectRef] = frozenset()

    @classmethod
    def of(cls, objects: Sequence[ObjectHealth]) -> Self:
        """Sum up the health of a release's objects."""
        waits = (wait for obj in objects for wait in obj.waits)
        return cls(
            waits=tuple(sorted(waits, key=lambda wait: wait.rank)),
            objects=tuple(ObjectStatus(o.ref, not o.waits, o.readiness.summary) for o in objects),
            notes=tuple(f"{o.ref}: {o.readiness.note}" for o in objects if o.readiness.note),
            doubtful={obj.ref for obj in objects if obj.doubtful},
        )

    @property
    def missing(self) -> tuple[ObjectRef, ...]:
        """The objects that should exist, and do not."""
        return tuple(wait.ref for wait in self.waits if wait.reason is Reason.MISSING)

    @property
    def unready(self) -> set[ObjectRef]:
        """The unready or doubtful objects, whose pods and events are worth reading."""
        obvious = (Reason.MISSING, Reason.FORBIDDEN, Reason.TERMINATING)
        return {*self.doubtful, *(wait.ref for wait in self.waits if wait.reason not in obvious)}


def judge(subject: Subject, snapshot: Snapshot) -> Judgement:
    """Judge every object of a release by one snapshot."""
    return Judgement.of([judge_object(subject, manifest, snapshot) for manifest in subject.objects])


def judge_object(subject: Subject, manifest: Manifest, snapshot: Snapshot) -> ObjectHealth:
    """Judge one object of a release."""
    ref, awaited = manifest.ref, subject.awaits(manifest)
    if ref in snapshot.forbidden and subject.excuses(ref):
        return ObjectHealth(ref, Readiness("not checked: no right to read it"))
    if awaited and ref in snapshot.live:
        return _assess(subject, manifest, snapshot)
    if ref in subject.optional:
        return ObjectHealth(ref, Readiness("not checked: it need not exist"))
    if snapshot.applied_at and not awaited:
        readiness = Readiness("present")
    elif ref in snapshot.forbidden:
        what = "no right to read it, so its health is unknown"
        hint = f"Grant {'get, list and watch' if awaited else 'get'} on it. {ignore_hint(ref)}"
        readiness = Readiness(what, Reason.FORBIDDEN, hint=hint)
    elif ref in snapshot.live:
        readiness = presence(snapshot.live[ref])
    else:
        return _absent(manifest, snapshot)
    if readiness.reason is None or (readiness.reason is Reason.TERMINATING and vanishes(manifest)):
        return ObjectHealth(ref, readiness)
    wait = Wait(ref, readiness.reason, readiness.summary, readiness.hint)
    return ObjectHealth(ref, readiness, [wait])


def _assess(subject: Subject, manifest: Manifest, snapshot: Snapshot) -> ObjectHealth:
    """Judge an object that exists and has to be ready."""
    ref, now, was_healthy = manifest.ref, snapshot.now, subject.was_healthy
    live, around = snapshot.live[ref], snapshot.around(ref)
    readiness = assess(manifest, live, subject.policy.rules)
    if rule_for(ref, subject.policy.rules):
        # The user's rule decides alone, so none of the special cases below applies.
        failing = readiness.reason is Reason.NOT_READY
        waits = diagnose(ref, live, readiness, around, now)
        waits = [replace(wait, failed_by_rule=failing) for wait in waits]
    elif depends_on_workloads(ref, live):
        waits = diagnose(ref, live, readiness, around, now)
        waits += workload_waits(ref, live, around, now, was_healthy=was_healthy)
        if snapshot.applied_at:
            waits += job_waits(ref, live, around, now, since=snapshot.applied_at)
        return ObjectHealth(ref, readiness, doubtful=readiness.ready).held_by(*waits)
    else:
        if readiness.ready:
            readiness = scaled_to_zero(manifest, live, subject.objects, around) or readiness
        elif readiness.reason is Reason.CLAIM_UNBOUND and ref in snapshot.idle_pvcs:
            readiness = Readiness("will be bound when a pod uses it")
        elif readiness.reason is Reason.PROGRESSING:
            readiness = ready_but_for_dead_nodes(ref, live, around) or readiness
        waits = diagnose(ref, live, readiness, around, now)
        if was_healthy and readiness.reason in (Reason.PROGRESSING, Reason.NOT_READY):
            causes = [wait for wait in waits if wait.what != readiness.summary]
            if keeps_serving(manifest, live, around, causes):
                note = "; ".join([readiness.summary, *(wait.what for wait in causes[:1])])
                readiness, waits = Readiness(readiness.summary, note=note), []
    doubtful = readiness.ready and may_be_between_crashes(ref, live, now, was_healthy=was_healthy)
    return ObjectHealth(ref, readiness, waits, doubtful)


def _absent(manifest: Manifest, snapshot: Snapshot) -> ObjectHealth:
    ref, around = manifest.ref, snapshot.around(manifest.ref)
    last = snapshot.departed.get(ref)
    if last and (readiness := assess(manifest, last)).final:
        return ObjectHealth(ref, readiness, diagnose(ref, last, readiness, around, snapshot.now))
    gone = ObjectHealth(ref, Readiness("finished and removed"))
    if not vanishes(manifest):
        hint = "Something deleted it. Run again to restore it."
        return gone.held_by(Wait(ref, Reason.MISSING, "does not exist", hint))
    if snapshot.applied_at is None:
        return gone
    # If a Job went before we ever saw it, only its events say how it ended.
    gone = replace(gone, doubtful=last is None)
    return gone.held_by(failed_and_vanished(ref, around, snapshot.applied_at))
