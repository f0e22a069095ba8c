"""Decides whether to delete a Job or Pod hook that a run has stopped waiting for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from fleetdeploy.health import workloads
from fleetdeploy.model.objects import PODS, Json
from fleetdeploy.objects.conditions import container_statuses, job_failure, section, terminating


@dataclass(frozen=True, slots=True)
class Seen:
    """A snapshot of a hook and its pods."""

    hook: Json
    pods: Sequence[Json]
    """The hook's pods, read after the hook. For a Pod hook, that is the hook itself."""
    events: Sequence[Json] = ()
    """The events of the pods."""
    deleted: Collection[str] = ()
    """The uids of the pods that we have deleted."""


@dataclass(frozen=True, slots=True)
class Verdict:
    """What to do with a hook: delete these objects, or leave it."""

    delete: Sequence[Json] = ()
    """Each is deleted only if it is still as it was seen."""
    left: str = ""
    """Why the hook is left in place, and what it may still do."""


STARTED = Verdict(left="it has started, and may still be running")


def in_doubt(why: str) -> Verdict:
    """Return the verdict that leaves a hook because it may have started."""
    return Verdict(left=f"it may be running, or start later ({why})")


def has_ended(live: Json) -> bool:
    """Tell whether a Job or a Pod has succeeded or failed."""
    if live["kind"] == PODS.kind:
        return workloads.has_ended(live)
    return bool(job_failure(live)) or workloads.has_succeeded(live)


def decide(seen: Seen, uid: str, *, may_delete: bool) -> Verdict:
    """Decide what becomes of the hook that was first seen with this uid.

    A Job is deleted only after its waiting pods have been. Deleting or suspending the Job first
    would make a controller delete the pods without a precondition, even a pod that has just
    started.
    """
    hook = seen.hook
    if hook["metadata"]["uid"] != uid:
        return in_doubt("someone has made it anew")
    # A kubelet reports no status while it pulls the next container's image, but it sends events.
    has_start_event = any(event.get("reason") == "Started" for event in seen.events)
    if has_start_event or any(map(workloads.has_started, seen.pods)):
        return STARTED
    pods = [pod for pod in seen.pods if pod["metadata"]["uid"] not in seen.deleted]
    if _pods_counted(hook) > len(pods) + len(seen.deleted):
        return in_doubt("not all of its pods can be found")
    if not all(map(is_waiting, pods)):
        return in_doubt("its node has not said whether it started")
    if not may_delete:
        return Verdict(left="it has not started, and may yet")
    return Verdict(delete=[pod for pod in pods if not terminating(pod)] or [hook])


def _pods_counted(job: Json) -> int:
    status = section(job, "status")
    uncounted = sum(map(len, section(status, "uncountedTerminatedPods").values()))
    return uncounted + sum(int(status.get(key, 0)) for key in ("active", "succeeded", "failed"))


def is_waiting(pod: Json) -> bool:
    """Tell whether all of a pod's containers are waiting, or it has no node yet."""
    states = [section(container, "state") for container in container_statuses(pod)]
    if not states:
        return not pod["spec"].get("nodeName")
    return all("waiting" in state for state in states)
