"""Answers questions about a live workload and its pods, such as which pods are up to date."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from fleetdeploy.health.waits import Surroundings
from fleetdeploy.model.objects import JOBS, PODS, STATEFUL_SETS, Json, ObjectRef
from fleetdeploy.objects.conditions import (
    condition,
    container_statuses,
    created,
    moment,
    section,
    terminating,
)

FINAL_PHASES = ("Succeeded", "Failed")
"""The phases of a pod that has ended."""
DAEMON_SET = ("apps", "DaemonSet")
STATEFUL_SET = STATEFUL_SETS.group_kind
REPLICATED = {
    ("apps", "Deployment"),
    STATEFUL_SET,
    DAEMON_SET,
    ("apps", "ReplicaSet"),
    ("", "ReplicationController"),
}
_DEPLOYMENT_REVISION = "deployment.kubernetes.io/revision"
_LATELY = timedelta(minutes=1)
_LONGEST_CRASH_CYCLE = timedelta(minutes=10)


class PodCounts(NamedTuple):
    """How many pods a workload has, according to its status."""

    total: int
    updated: int
    available: int


def observed(workload: Json) -> bool:
    """Tell whether a workload's status describes its current spec."""
    seen: int = section(workload, "status").get("observedGeneration", 0)
    return seen >= int(workload["metadata"].get("generation", 1))


def wanted_pods(workload: Json) -> int:
    """Return how many pods a workload should have."""
    if workload["kind"] == "DaemonSet":
        return status_count(workload, "desiredNumberScheduled")
    return int(section(workload, "spec").get("replicas", 1))


def has_zero_replicas(obj: Json) -> bool:
    """Tell whether an object's spec sets `replicas` to 0."""
    return section(obj, "spec").get("replicas") == 0


def pods_to_update(workload: Json) -> int:
    """Return how many pods the controller will move to the new revision by itself."""
    strategy = section(workload, "spec", "updateStrategy")
    if strategy.get("type") == "OnDelete" or section(workload, "spec").get("paused"):
        return 0
    partition: int = section(strategy, "rollingUpdate").get("partition", 0)
    return max(0, wanted_pods(workload) - partition)


def pod_counts(workload: Json) -> PodCounts:
    """Read a workload's counts, which each kind names in its own way."""
    if workload["kind"] == "DaemonSet":
        fields = "currentNumberScheduled", "updatedNumberScheduled", "numberAvailable"
    else:
        fields = "replicas", "updatedReplicas", "availableReplicas"
    total, updated, available = (status_count(workload, field) for field in fields)
    if workload["kind"] in ("ReplicaSet", "ReplicationController"):
        updated = wanted_pods(workload)  # These have no revisions.
    return PodCounts(total, updated, available)


def status_count(live: Json, field: str) -> int:
    """Return a count from the status, which leaves out those that are zero."""
    return int(section(live, "status").get(field) or 0)


def runs_pods(ref: ObjectRef) -> bool:
    """Tell whether an object is a workload, a Job or a Pod."""
    return ref.group_kind in REPLICATED or ref.group_kind in (JOBS.group_kind, PODS.group_kind)


def is_ready(pod: Json) -> bool:
    """Tell whether a pod is ready, and is not being deleted."""
    return bool(condition(pod, "Ready", "True")) and not terminating(pod)


def has_ended(pod: Json) -> bool:
    """Tell whether a pod has succeeded or failed for good."""
    return section(pod, "status").get("phase") in FINAL_PHASES


def has_succeeded(obj: Json) -> bool:
    """Tell whether a pod or a Job has done its work. A ready pod or a suspended Job has not."""
    phase = section(obj, "status").get("phase")
    return phase == "Succeeded" or bool(condition(obj, "Complete", "True"))


def has_started(pod: Json) -> bool:
    """Tell whether any of a pod's containers has ever run."""
    return any(
        status.get("containerID") or status.get("lastState") for status in container_statuses(pod)
    )


def failed_attempt(pod: Json) -> bool:
    """Tell whether this is a Job's pod that has failed."""
    owners = pod["metadata"].get("ownerReferences", ())
    failed = section(pod, "status").get("phase") == "Failed"
    return failed and any(owner["kind"] == JOBS.kind for owner in owners)


def claims_of(pod: Json) -> list[str]:
    """List the names of the volume claims that a pod mounts."""
    volumes = pod["spec"].get("volumes", [])
    claims = (section(volume, "persistentVolumeClaim").get("claimName") for volume in volumes)
    return [name for name in claims if name]


def container_specs(pod: Json) -> list[Json]:
    """List the init containers and the containers of a pod."""
    return [*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"]]


def probe_period(probe: Json) -> int:
    """Return the seconds between two runs of a probe."""
    return int(probe.get("periodSeconds", 10))


def unprobed(pod: Json) -> list[Json]:
    """List the long-running containers of a pod or a template that have no readiness probe."""
    spec = pod["spec"]
    sidecars = [c for c in spec.get("initContainers", ()) if c.get("restartPolicy") == "Always"]
    return [c for c in (*sidecars, *spec["containers"]) if not c.get("readinessProbe")]


def unprobed_in(ref: ObjectRef, live: Json) -> list[Json]:
    """List an object's containers that have no readiness probe.

    A Job yields none, because it is judged by whether it completes.
    """
    if ref.group_kind in REPLICATED:
        return unprobed(live["spec"]["template"])
    running = ref.group_kind == PODS.group_kind and live["status"].get("phase") == "Running"
    return unprobed(live) if running else []


def may_be_between_crashes(ref: ObjectRef, live: Json, now: datetime, *, was_healthy: bool) -> bool:
    """Tell whether a ready workload could be crash-looping, which only its pods would show."""
    if ref.group_kind not in REPLICATED or not unprobed_in(ref, live):
        return False
    return not was_healthy or now - _available_since(live) < _LATELY


def was_down_lately(live: Json, now: datetime) -> bool:
    """Tell whether a Deployment has lately been unavailable, after its rollout had ended."""
    rolled_out = moment(condition(live, "Progressing").get("lastUpdateTime"))
    return _available_since(live) > max(rolled_out, now - _LONGEST_CRASH_CYCLE)


def current_pods(ref: ObjectRef, live: Json, around: Surroundings) -> list[Json]:
    """List the pods that decide an object's health, newest first, without outdated pods."""
    if ref.group_kind == PODS.group_kind:
        return [live]
    if ref.group_kind == JOBS.group_kind:
        return controlled(around.pods, live)
    if ref.group_kind not in REPLICATED or not observed(live):
        return []
    all_replaced = pods_to_update(live) == wanted_pods(live)
    owners = controlled(around.replica_sets, live) if ref.kind == "Deployment" else [live]
    if ref.kind == "Deployment" and all_replaced:
        revision = _annotation(live, _DEPLOYMENT_REVISION)
        owners = [owner for owner in owners if _annotation(owner, _DEPLOYMENT_REVISION) == revision]
    return [
        pod
        for owner in owners
        for pod in controlled(around.pods, owner)
        if not terminating(pod) and not has_ended(pod) and not due_for_update(pod, live)
    ]


def blocking_pod(ref: ObjectRef, live: Json, around: Surroundings) -> Json | None:
    """Find the outdated, unready pod at which an ordered StatefulSet's update has stopped."""
    if ref.group_kind != STATEFUL_SET or not observed(live):
        return None
    if live["spec"].get("podManagementPolicy") == "Parallel":
        return None
    unready = (pod for pod in controlled(around.pods, live) if not is_ready(pod))
    first = min(unready, key=_ordinal, default=None)
    return first if first and due_for_update(first, live) and not terminating(first) else None


def due_for_update(pod: Json, workload: Json) -> bool:
    """Tell whether a DaemonSet or a StatefulSet is going to replace this pod."""
    labels = section(pod, "metadata", "labels")
    if not pods_to_update(workload):
        return False
    if workload["kind"] == "DaemonSet":
        # After a rollback, pods with an earlier generation's label can have the current template.
        if pod_counts(workload).updated >= wanted_pods(workload):
            return False
        generation = _annotation(workload, "deprecated.daemonset.template.generation")
        return labels.get("pod-template-generation") != generation
    if workload["kind"] == "StatefulSet":
        first = section(workload, "spec", "ordinals").get("start", 0)
        kept: int = first + wanted_pods(workload) - pods_to_update(workload)
        revision = workload["status"].get("updateRevision")
        return labels.get("controller-revision-hash") != revision and _ordinal(pod) >= kept
    return False


def controlled(objects: Sequence[Json], owner: Json) -> list[Json]:
    """List the objects that the owner controls, newest first."""
    uid = owner["metadata"]["uid"]
    found = [
        obj
        for obj in objects
        for link in obj["metadata"].get("ownerReferences", ())
        if link["uid"] == uid and link.get("controller")
    ]
    return sorted(found, key=lambda obj: (created(obj), obj["metadata"]["name"]), reverse=True)


def _available_since(live: Json) -> datetime:
    return moment(condition(live, "Available").get("lastTransitionTime"))


def _ordinal(pod: Json) -> int:
    suffix = pod["metadata"]["name"].rpartition("-")[2]
    return int(suffix) if suffix.isdecimal() else -1


def _annotation(obj: Json, key: str) -> str | None:
    return section(obj, "metadata", "annotations").get(key)
