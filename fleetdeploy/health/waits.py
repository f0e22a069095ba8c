"""Describes what a target can be waiting for, and the facts that a diagnosis works from."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import VOLUME_CLAIMS, Json, ObjectRef, Resource
from fleetdeploy.model.reasons import Reason
from fleetdeploy.objects.conditions import explanation, moment, section

# Causes come before their effects: an unbound claim also makes its pod unschedulable.
_MOST_TELLING_FIRST = (
    Reason.INVALID_IMAGE,
    Reason.JOB_FAILED,
    Reason.POD_FAILED,
    Reason.MISSING,
    Reason.TERMINATING,
    Reason.IMAGE_PULL,
    Reason.OUT_OF_MEMORY,
    Reason.CRASH_LOOP,
    Reason.MISSING_CONFIG,
    Reason.QUOTA_EXCEEDED,
    Reason.POD_REFUSED,
    Reason.FORBIDDEN,
    Reason.CLAIM_UNBOUND,
    Reason.UNSCHEDULABLE,
    Reason.PROBE_FAILING,
    Reason.NO_ADDRESS,
    Reason.NOT_READY,
    Reason.PROGRESSING,
    # These two reasons never cause an undo. They come last, so that they are reported only if
    # nothing else is wrong.
    Reason.RULE_ERROR,
    Reason.LOOKS_UNHEALTHY,
)


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What was read about the objects of one namespace. A kind that we may not read is empty."""

    pods: Sequence[Json] = ()
    replica_sets: Sequence[Json] = ()
    events: Sequence[Json] = ()
    nodes: Sequence[Json] = ()
    autoscalers: Sequence[Json] | None = None
    """None until the namespace's autoscalers have been read."""
    forbidden: Set[Resource] = frozenset()
    workloads: Sequence[Json] = ()
    """The namespace's workloads and Jobs, which are read only for a custom resource."""
    owners: Sequence[Json] = ()
    """The custom resources that own the namespace's workloads and pods, directly or not."""

    def events_about(self, obj: Json) -> list[Json]:
        """List the events about an object, oldest first."""
        uid = obj["metadata"]["uid"]
        found = (event for event in self.events if event["involvedObject"].get("uid") == uid)
        return sorted(found, key=last_seen)

    def warnings_about(self, obj: Json) -> list[Json]:
        """List the warnings about an object, oldest first."""
        return _warnings(self.events_about(obj))

    def warnings_named(self, kind: str, name: str) -> list[Json]:
        """List the warnings about the object of this kind and name, oldest first."""
        wanted = {"kind": kind, "name": name}.items()
        found = (event for event in self.events if wanted <= event["involvedObject"].items())
        return _warnings(sorted(found, key=last_seen))


def _warnings(events: Sequence[Json]) -> list[Json]:
    return [event for event in events if event.get("type") != "Normal"]


@dataclass(frozen=True, slots=True)
class LogSource:
    """The log of one container."""

    namespace: str
    pod: str
    container: str
    previous: bool
    run: str
    """A key that changes whenever the log is worth reading again, as after a restart."""

    @classmethod
    def of(cls, pod: Json, container: str, run: str = "", *, previous: bool = False) -> Self:
        """Name the log of a container in a pod."""
        return cls(pod["metadata"]["namespace"], pod["metadata"]["name"], container, previous, run)


@dataclass(frozen=True, slots=True)
class BackOff:
    """A container that the kubelet keeps trying to start."""

    pod: str
    """The pod's uid."""
    container: str
    age: float
    """How many seconds the back-off has lasted, according to the pod's status."""
    retrying: bool = False
    """The current attempt may yet succeed."""


@dataclass(frozen=True, slots=True)
class Wait:
    """Something that holds a target up, and becomes its failure if it lasts."""

    ref: ObjectRef
    reason: Reason
    what: str
    """The message, without the object's name."""
    hint: str | None = None
    evidence: tuple[str, ...] = ()
    final: bool = False
    back_off: BackOff | None = None
    log: LogSource | None = None
    events: tuple[str, ...] = ()
    unstarted: bool = False
    """The workload has pods, and none of them has run yet."""
    settling: bool = False
    """Nothing is wrong, but `health.settle` is not over."""
    failed_by_rule: bool = False
    """The `failed` expression of the object's health rule is true."""
    stuck_pod: Json | None = None
    """The rollout cannot go on until this pod is deleted."""
    role: str = ""
    """A word that the message adds to the object's name, such as "hook"."""

    @property
    def failure(self) -> Failure:
        """The failure that the wait would become."""
        name = f"{self.ref} ({self.role})" if self.role else self.ref
        return Failure(self.reason, f"{name}: {self.what}", self.hint, self.ref, self.evidence)

    @property
    def is_crash(self) -> bool:
        """Whether a container has crashed, or has run out of memory."""
        return self.reason in (Reason.CRASH_LOOP, Reason.OUT_OF_MEMORY)

    @property
    def rank(self) -> tuple[bool, int, bool]:
        """A key that sorts final waits first, and then causes before their effects."""
        # A claim's own wait says more than that of the pod which waits for it.
        is_no_claim = self.ref.kind != VOLUME_CLAIMS.kind
        return not self.final, _MOST_TELLING_FIRST.index(self.reason), is_no_claim


def ignore_hint(ref: ObjectRef) -> str:
    """Write the hint that says how to stop waiting for an object."""
    line = f"health: {{ignore: [{{kind: {ref.kind}, name: {ref.name}}}]}}"
    return f"If that is by design, add this to the inventory: {line}"


def last_seen(event: Json) -> datetime:
    """Return when an event last happened."""
    return moment(
        section(event, "series").get("lastObservedTime")
        or event.get("lastTimestamp")
        or event.get("eventTime")
    )


def event_lines(events: Sequence[Json]) -> tuple[str, ...]:
    """Format the last five distinct events as evidence."""
    lines = []
    for event in events:
        about = f"{event['involvedObject'].get('kind')}/{event['involvedObject'].get('name')}"
        lines.append(f"{about}: {event.get('reason')}: {explanation(event)}")
    newest_first = list(dict.fromkeys(reversed(lines)))
    return tuple(reversed(newest_first[:5]))


PROGRESS = frozenset({Reason.PROGRESSING, Reason.HOOK_RUNNING})
"""The waits in which nothing looks wrong."""

# A healthy rollout can show these reasons for a while, so they are shown as trouble only if they
# last.
USUAL_AT_FIRST = frozenset(
    {
        Reason.CLAIM_UNBOUND,
        Reason.LOOKS_UNHEALTHY,
        Reason.MISSING,
        Reason.NO_ADDRESS,
        Reason.NOT_READY,
        Reason.PROBE_FAILING,
        Reason.RULE_ERROR,
        Reason.TERMINATING,
    }
)
