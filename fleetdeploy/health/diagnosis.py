"""Explains why one of a chart's objects is not ready, from its pods and the events around it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from fleetdeploy.health import workloads
from fleetdeploy.health.containers import ABSENT_CONFIG, CONFIG_HINT, Container, containers_of
from fleetdeploy.health.states import Readiness
from fleetdeploy.health.waits import Surroundings, Wait, event_lines, ignore_hint, last_seen
from fleetdeploy.model.objects import JOBS, VOLUME_CLAIMS, Json, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.objects.conditions import (
    condition,
    container_statuses,
    created,
    explanation,
    moment,
)

_SETUP_FAILURES = ("FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox")
_JOB_FAILURES = (
    "BackoffLimitExceeded",
    "DeadlineExceeded",
    "PodFailurePolicy",
    "FailedIndexes",
    "MaxFailedIndexesExceeded",
)
_MAY_YET_RECOVER = timedelta(seconds=10)


def diagnose(
    ref: ObjectRef, live: Json, readiness: Readiness, around: Surroundings, now: datetime
) -> list[Wait]:
    """List what holds up an object, the most informative cause first.

    A ready object has a wait only if one of its containers is between two crashes.
    """
    pods = workloads.current_pods(ref, live, around)
    causes = [wait for pod in pods for wait in _pod_waits(ref, pod, around, now)]
    if ref.group_kind == JOBS.group_kind:
        # Do not give up on a Job's crashing pods, because its backoffLimit decides when it fails.
        causes = [replace(wait, back_off=None) if wait.is_crash else wait for wait in causes]
    crashes = [wait for wait in causes if wait.is_crash]
    if readiness.reason is None:
        return [wait for wait in crashes if wait.back_off]

    warnings = around.warnings_about(live)
    own = Wait(ref, readiness.reason, readiness.summary, readiness.hint, final=readiness.final)
    own = replace(own, events=event_lines(warnings))
    if own.final and crashes:
        crash, what = crashes[0], f"{own.what}; {crashes[0].what}"
        return [replace(own, what=what, hint=crash.hint, evidence=crash.evidence, log=crash.log)]
    if own.final:
        return [own]
    if own.reason in (Reason.NO_ADDRESS, Reason.NOT_READY):
        hint = own.hint or "See whether its controller runs."
        own = replace(own, hint=hint if workloads.runs_pods(ref) else f"{hint} {ignore_hint(ref)}")
    causes += _refusals(ref, live, pods, warnings)
    if pod := workloads.blocking_pod(ref, live, around):
        causes.append(_blocked(ref, pod, now))
    own = replace(own, unstarted=bool(pods) and not any(map(workloads.has_started, pods)))
    return sorted([*causes, own], key=lambda wait: wait.rank)


def repeated_crashes(ref: ObjectRef, live: Json, around: Surroundings, now: datetime) -> list[Wait]:
    """List a ready workload's containers that are up now, but keep crashing."""
    containers = containers_of(ref, live, around, now)
    return list(filter(None, (container.keeps_crashing() for container in containers)))


def failed_and_vanished(ref: ObjectRef, around: Surroundings, since: datetime) -> Wait | None:
    """Find out from its events whether a Job failed, after its TTL has deleted it."""
    events = [e for e in around.warnings_named(ref.kind, ref.name) if last_seen(e) >= since]
    for event in events:
        if event.get("reason") in _JOB_FAILURES:
            what = f"failed: {explanation(event)}"
            hint = "Raise its ttlSecondsAfterFinished to keep its log."
            return Wait(ref, Reason.JOB_FAILED, what, hint, final=True, events=event_lines(events))
    return None


def _pod_waits(owner: ObjectRef, pod: Json, around: Surroundings, now: datetime) -> list[Wait]:
    """List what holds up one pod, as waits of the object that owns it."""
    warnings = around.warnings_about(pod)
    if unplaced := condition(pod, "PodScheduled", "False"):
        waits = [_unscheduled(owner, pod, explanation(unplaced))]
        if waits[0].reason is Reason.CLAIM_UNBOUND:
            for name in workloads.claims_of(pod):
                warnings += around.warnings_named(VOLUME_CLAIMS.kind, name)
    else:
        waits = list(_setup_failure(owner, pod, around))
        containers = (Container(owner, pod, s, around, now) for s in container_statuses(pod))
        waits += filter(None, (container.wait() for container in containers))
    return [replace(wait, events=event_lines(warnings)) for wait in waits]


def _unscheduled(owner: ObjectRef, pod: Json, cause: str) -> Wait:
    cause = cause.partition(" preemption:")[0].rstrip(".")
    if "persistentvolumeclaim" in cause.lower():
        what = f"its pod waits for the volume claim {', '.join(workloads.claims_of(pod))}"
        hint = "Check that the claim and its StorageClass exist, and that the provisioner runs."
        return Wait(owner, Reason.CLAIM_UNBOUND, what, hint, (cause,))
    hint = "Add a node that fits, or relax the pod's requests, selectors or tolerations."
    return Wait(owner, Reason.UNSCHEDULABLE, f"no node takes its pod: {cause}", hint)


def _setup_failure(owner: ObjectRef, pod: Json, around: Surroundings) -> Iterator[Wait]:
    """Report a failure to set up a pod's volumes or sandbox, which only its events show."""
    started = any(status.get("containerID") for status in container_statuses(pod))
    if started or condition(pod, "PodReadyToStartContainers", "True"):
        return
    events = around.events_about(pod)
    causes = [explanation(event) for event in events if event.get("reason") in _SETUP_FAILURES]
    if absent := [cause for cause in causes if ABSENT_CONFIG.search(cause)]:
        what = f"cannot mount a volume: {absent[-1].rpartition(' : ')[2]}"
        yield Wait(owner, Reason.MISSING_CONFIG, what, CONFIG_HINT)
    elif causes:
        hint = "Check the node's storage and network plugins."
        yield Wait(owner, Reason.NOT_READY, f"its pod cannot start: {causes[-1]}", hint)


def _refusals(
    ref: ObjectRef, live: Json, pods: Sequence[Json], warnings: Sequence[Json]
) -> Iterator[Wait]:
    """Report pods that the API server would not let the controller create."""
    if not workloads.runs_pods(ref):
        return
    refusal = condition(live, "ReplicaFailure", "True") if workloads.observed(live) else {}
    if not refusal and len(pods) < workloads.wanted_pods(live):
        newest = created(pods[0] if pods else live)
        for event in warnings:
            if event.get("reason") == "FailedCreate" and last_seen(event) >= newest:
                refusal = event
    if not refusal:
        return
    cause = explanation(refusal).split(" is forbidden: ", 1)[-1]
    if "quota" in cause:
        reason, hint = Reason.QUOTA_EXCEEDED, "Raise the ResourceQuota, or fit the requests to it."
    elif "not found" in cause and "service account" in cause:
        reason, hint = Reason.POD_REFUSED, "Create the ServiceAccount, or correct its name."
    else:
        reason, hint = Reason.POD_REFUSED, "Change the pod, or the policy that refuses it."
    yield Wait(ref, reason, f"cannot create pods: {cause}", hint)


def _blocked(ref: ObjectRef, pod: Json, now: datetime) -> Wait:
    name = pod["metadata"]["name"]
    what = f"pod {name} of an earlier revision is not ready, which blocks the update"
    hint = f"Delete it: kubectl delete pod {name} -n {ref.namespace}"
    since = max(created(pod), moment(condition(pod, "Ready").get("lastTransitionTime")))
    stuck = pod if now - since >= _MAY_YET_RECOVER else None
    return Wait(ref, Reason.NOT_READY, what, hint, stuck_pod=stuck)
