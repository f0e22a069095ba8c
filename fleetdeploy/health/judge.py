"""Judges the health of a whole release, from what was seen of its objects."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from datetime import datetime

from fleetdeploy.health.custom.user_rules import rule_for
from fleetdeploy.health.diagnosis import diagnose, failed_and_vanished
from fleetdeploy.health.operated import depends_on_workloads, workload_waits
from fleetdeploy.health.probes import may_be_between_crashes
from fleetdeploy.health.readiness import assess, has_readiness, presence, vanishes
from fleetdeploy.health.replicas import keeps_serving, ready_but_for_dead_nodes, scaled_to_zero
from fleetdeploy.health.states import Readiness
from fleetdeploy.health.waits import Surroundings, Wait, found, ignore_hint
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.events import ObjectStatus
from fleetdeploy.model.fleet import HealthPolicy
from fleetdeploy.model.objects import VOLUME_CLAIMS, Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Reason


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

    def awaits(self, manifest: Manifest) -> bool:
        """Tell whether the object has to be ready, and not only present."""
        judged = has_readiness(manifest) or rule_for(manifest.ref, self.policy.rules) is not None
        return judged and not self.excuses(manifest.ref)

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


@dataclass(frozen=True, slots=True)
class Judgement:
    """The state of each of a release's objects, and what holds the release up."""

    waits: tuple[Wait, ...]
    """What holds the release up, the most informative first. Empty if the release is healthy."""
    objects: tuple[ObjectStatus, ...]
    readiness: Mapping[ObjectRef, Readiness]
    """The readiness of each object that exists and has to be ready."""
    notes: tuple[str, ...] = ()
    """Notes for the user about objects that passed despite a flaw."""
    doubtful: Set[ObjectRef] = frozenset()
    """Objects that look ready, but may be between two crashes or control a failing workload."""

    def revised(self, ref: ObjectRef, wait: Wait | None) -> "Judgement":
        """Return a copy in which this wait replaces the object's waits. With None, it passes."""
        others = [other for other in self.waits if other.failure.object != ref]
        what = wait.failure.what if wait else "present"
        status = ObjectStatus(ref, wait is None, what)
        return replace(
            self,
            waits=_ranked([*others, wait] if wait else others),
            objects=tuple(status if other.object == ref else other for other in self.objects),
        )

    @property
    def missing(self) -> tuple[ObjectRef, ...]:
        """The objects that should exist, and do not."""
        failures = (wait.failure for wait in self.waits)
        return tuple(f.object for f in failures if f.object and f.reason is Reason.MISSING)

    @property
    def unready(self) -> set[ObjectRef]:
        """The unready or doubtful objects, whose pods and events are worth reading."""
        plain = (Reason.MISSING, Reason.FORBIDDEN, Reason.TERMINATING)
        failures = (wait.failure for wait in self.waits)
        return {*self.doubtful, *(f.object for f in failures if f.object and f.reason not in plain)}


def judge(subject: Subject, snapshot: Snapshot) -> Judgement:
    """Judge every object of a release by one snapshot."""
    waits: list[Wait] = []
    objects, assessed = [], {}
    for manifest in subject.objects:
        ref, awaited = manifest.ref, subject.awaits(manifest)
        if ref in snapshot.forbidden and subject.excuses(ref):
            objects.append(ObjectStatus(ref, True, "not checked: no right to read it"))
            continue
        if awaited and ref in snapshot.live:
            assessed[ref], causes = _assess(subject, manifest, snapshot)
            summary = assessed[ref].summary
        else:
            summary, causes = _presence(manifest, awaited, snapshot)
        waits += causes
        objects.append(ObjectStatus(ref, not causes, summary))
    notes = tuple(f"{ref}: {state.note}" for ref, state in assessed.items() if state.note)
    doubtful = {
        ref
        for ref, state in assessed.items()
        if state.ready and _is_doubtful(subject, ref, snapshot)
    }
    return Judgement(_ranked(waits), tuple(objects), assessed, notes, doubtful)


def _is_doubtful(subject: Subject, ref: ObjectRef, snapshot: Snapshot) -> bool:
    live = snapshot.live[ref]
    if depends_on_workloads(ref, live):
        return rule_for(ref, subject.policy.rules) is None
    return may_be_between_crashes(ref, live, snapshot.now, was_healthy=subject.was_healthy)


def _ranked(waits: list[Wait]) -> tuple[Wait, ...]:
    # At equal rank a claim's own wait says more than that of the pod which waits for it.
    return tuple(sorted(waits, key=lambda wait: (wait.rank, not _about_claim(wait))))


def _assess(
    subject: Subject, manifest: Manifest, snapshot: Snapshot
) -> tuple[Readiness, list[Wait]]:
    ref = manifest.ref
    live, around = snapshot.live[ref], snapshot.around(ref)
    readiness = assess(manifest, live, subject.policy.rules)
    if rule_for(ref, subject.policy.rules):
        # The user's rule decides alone, so none of the special cases below applies.
        waits = diagnose(ref, live, readiness, around, snapshot.now)
        failing = readiness.reason is Reason.NOT_READY
        return readiness, [replace(wait, failed_by_rule=failing) for wait in waits]
    if depends_on_workloads(ref, live):
        waits = diagnose(ref, live, readiness, around, snapshot.now)
        waits += workload_waits(ref, live, around, snapshot.now, was_healthy=subject.was_healthy)
        summary = _ranked(waits)[0].failure.what if waits else readiness.summary
        return replace(readiness, summary=summary), waits
    if readiness.ready:
        readiness = scaled_to_zero(manifest, live, subject.objects, around) or readiness
    elif readiness.reason is Reason.CLAIM_UNBOUND and ref in snapshot.idle_pvcs:
        readiness = Readiness("will be bound when a pod uses it")
    elif readiness.reason is Reason.PROGRESSING:
        readiness = ready_but_for_dead_nodes(ref, live, around) or readiness
    waits = diagnose(ref, live, readiness, around, snapshot.now)
    if subject.was_healthy and readiness.reason in (Reason.PROGRESSING, Reason.NOT_READY):
        causes = [wait for wait in waits if wait.failure.what != readiness.summary]
        if keeps_serving(manifest, live, around, causes):
            why = [wait.failure.what for wait in causes[:1]]
            return Readiness(readiness.summary, note="; ".join([readiness.summary, *why])), []
    return readiness, waits


def _presence(manifest: Manifest, awaited: bool, snapshot: Snapshot) -> tuple[str, list[Wait]]:
    ref = manifest.ref
    if snapshot.applied_at and not awaited:
        return "present", []
    if ref in snapshot.forbidden:
        hint = f"Grant {'get, list and watch' if awaited else 'get'} on it. {ignore_hint(ref)}"
        what = "no right to read it, so its health is unknown"
        return what, [found(ref, Reason.FORBIDDEN, what, hint)]
    live = snapshot.live.get(ref)
    if live is None:
        return _absent(manifest, snapshot)
    readiness = presence(live)
    if readiness.reason is None or vanishes(manifest):
        return readiness.summary, []
    return readiness.summary, [found(ref, readiness.reason, readiness.summary, readiness.hint)]


def _absent(manifest: Manifest, snapshot: Snapshot) -> tuple[str, list[Wait]]:
    ref, around = manifest.ref, snapshot.around(manifest.ref)
    last = snapshot.departed.get(ref)
    if last and (readiness := assess(manifest, last)).final:
        return readiness.summary, diagnose(ref, last, readiness, around, snapshot.now)
    if not vanishes(manifest):
        hint = "Something deleted it. Run again to restore it."
        return "does not exist", [found(ref, Reason.MISSING, "does not exist", hint)]
    since = snapshot.applied_at
    if since and (failed := failed_and_vanished(ref, around, since)):
        return "failed", [failed]
    return "finished and removed", []


def _about_claim(wait: Wait) -> bool:
    return wait.failure.object is not None and wait.failure.object.kind == VOLUME_CLAIMS.kind
