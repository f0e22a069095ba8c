"""Why one of a chart's objects is not ready, from its pods and the events around it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from fleetdeploy.model.objects import JOBS, PODS, Json, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.rules.health.findings import (
    Finding,
    Surroundings,
    event_lines,
    found,
    ignore_hint,
    last_seen,
)
from fleetdeploy.rules.health.pod_status import pod_findings
from fleetdeploy.rules.health.readiness import Readiness, observed, pods_to_update, wanted_pods
from fleetdeploy.rules.objects.conditions import (
    condition,
    created,
    explanation,
    section,
    terminating,
)

_REPLICATED = {
    ("apps", "Deployment"),
    ("apps", "StatefulSet"),
    ("apps", "DaemonSet"),
    ("apps", "ReplicaSet"),
    ("", "ReplicationController"),
}
_CRASHES = (Reason.CRASH_LOOP, Reason.OUT_OF_MEMORY)
_DEPLOYMENT_REVISION = "deployment.kubernetes.io/revision"
_JOB_FAILURES = ("BackoffLimitExceeded", "DeadlineExceeded", "PodFailurePolicy", "FailedIndexes")
_FAILED_HINT = "Fix the cause, then run again."


def runs_pods(ref: ObjectRef) -> bool:
    return ref.group_kind in _REPLICATED or ref.group_kind in (JOBS.group_kind, PODS.group_kind)


def failed_attempt(pod: Json) -> bool:
    """Whether this is a Job's pod that has failed."""
    owners = pod["metadata"].get("ownerReferences", ())
    failed = section(pod, "status").get("phase") == "Failed"
    return failed and any(owner["kind"] == JOBS.kind for owner in owners)


def diagnose(
    ref: ObjectRef, live: Json, readiness: Readiness, around: Surroundings, now: datetime
) -> list[Finding]:
    """The most telling first. Empty if the object is ready, and not just between two crashes."""
    pods = current_pods(ref, live, around)
    troubles = [each for pod in pods for each in pod_findings(ref, pod, around, now)]
    if ref.group_kind == JOBS.group_kind:
        # A Job has its own limit on attempts.
        troubles = [
            replace(each, back_off=None) if each.failure.reason in _CRASHES else each
            for each in troubles
        ]
    if readiness.reason is None:
        return [each for each in troubles if each.back_off and each.failure.reason in _CRASHES]

    hint = readiness.hint
    if readiness.reason in (Reason.NO_ADDRESS, Reason.NOT_READY) and not readiness.final:
        hint = f"{hint or 'Check its events and its controller.'} {ignore_hint(ref)}"
    warnings = around.warnings_about(live)
    own = found(ref, readiness.reason, readiness.summary, hint)
    own = replace(own, final=readiness.final, events=event_lines(warnings))
    if readiness.final:
        return [_with_last_crash(own, troubles)]
    troubles += _refusals(ref, live, pods, warnings)
    troubles += _blockers(ref, live, around)
    return sorted([*troubles, own], key=lambda each: each.rank)


def failed_and_vanished(ref: ObjectRef, around: Surroundings, since: datetime) -> Finding | None:
    """A Job that deletes itself can fail before anyone looks. Its events outlive it."""
    events = [
        each for each in around.warnings_named(ref.kind, ref.name) if last_seen(each) >= since
    ]
    for event in events:
        if event.get("reason") in _JOB_FAILURES:
            hint = "Raise its ttlSecondsAfterFinished to keep its log."
            finding = found(ref, Reason.JOB_FAILED, f"failed: {explanation(event)}", hint)
            return replace(finding, final=True, events=event_lines(events))
    return None


def _with_last_crash(failed: Finding, troubles: Sequence[Finding]) -> Finding:
    crash = next((each for each in troubles if each.failure.reason in _CRASHES), None)
    if crash is None:
        return replace(failed, failure=replace(failed.failure, hint=_FAILED_HINT))
    hint = crash.failure.hint if crash.failure.reason is Reason.OUT_OF_MEMORY else _FAILED_HINT
    how = crash.failure.message.removeprefix(f"{crash.failure.object}: ")
    message = f"{failed.failure.message}; {how}"
    failure = replace(failed.failure, message=message, hint=hint, evidence=crash.failure.evidence)
    return replace(failed, failure=failure, log=crash.log)


def current_pods(ref: ObjectRef, live: Json, around: Surroundings) -> list[Json]:
    """The pods that have to work, newest first. Those about to be replaced do not count."""
    if ref.group_kind == PODS.group_kind:
        return [live]
    if ref.group_kind == JOBS.group_kind:
        return _owned(around.pods, live)
    if ref.group_kind not in _REPLICATED or not observed(live):
        return []
    all_replaced = pods_to_update(live) == wanted_pods(live)
    owners = _owned(around.replica_sets, live) if ref.kind == "Deployment" else [live]
    if ref.kind == "Deployment" and all_replaced:
        revision = _annotation(live, _DEPLOYMENT_REVISION)
        owners = [each for each in owners if _annotation(each, _DEPLOYMENT_REVISION) == revision]
    return [
        pod
        for owner in owners
        for pod in _owned(around.pods, owner)
        if not terminating(pod)
        and section(pod, "status").get("phase") not in ("Failed", "Succeeded")
        and not _due_for_update(pod, live)
    ]


def _due_for_update(pod: Json, workload: Json) -> bool:
    labels = section(pod, "metadata", "labels")
    if not pods_to_update(workload):
        return False
    if workload["kind"] == "DaemonSet":
        generation = _annotation(workload, "deprecated.daemonset.template.generation")
        return labels.get("pod-template-generation") != generation
    if workload["kind"] == "StatefulSet":
        first = section(workload, "spec", "ordinals").get("start", 0)
        kept = first + wanted_pods(workload) - pods_to_update(workload)
        ordinal = pod["metadata"]["name"].rpartition("-")[2]
        outdated = labels.get("controller-revision-hash") != workload["status"].get(
            "updateRevision"
        )
        return bool(outdated) and ordinal.isdecimal() and int(ordinal) >= kept
    return False


def _refusals(
    ref: ObjectRef, live: Json, pods: Sequence[Json], warnings: Sequence[Json]
) -> Iterator[Finding]:
    """Pods that the API server would not let the controller create."""
    if not runs_pods(ref):
        return
    refusal = condition(live, "ReplicaFailure", "True") if observed(live) else {}
    if not refusal and len(pods) < wanted_pods(live):
        newest = created(pods[0] if pods else live)
        for event in warnings:
            if event.get("reason") == "FailedCreate" and last_seen(event) >= newest:
                refusal = event
    if not refusal:
        return
    cause = explanation(refusal).split(" is forbidden: ", 1)[-1]
    if "quota" in cause:
        reason, hint = Reason.QUOTA_EXCEEDED, "Raise the ResourceQuota, or fit the requests to it."
    else:
        reason, hint = Reason.POD_REFUSED, "Change the pod, or the policy that refuses it."
    yield found(ref, reason, f"cannot create pods: {cause}", hint)


def _blockers(ref: ObjectRef, live: Json, around: Surroundings) -> Iterator[Finding]:
    """An ordered StatefulSet replaces no pod while one is unready, not even the unready one."""
    if ref.group_kind != ("apps", "StatefulSet") or not observed(live):
        return
    if live["spec"].get("podManagementPolicy") == "Parallel":
        return
    for pod in _owned(around.pods, live):
        if _due_for_update(pod, live) and not (terminating(pod) or condition(pod, "Ready", "True")):
            name = pod["metadata"]["name"]
            what = f"pod {name} of an earlier revision is not ready, which blocks the update"
            hint = f"Delete it: kubectl delete pod {name} -n {ref.namespace}"
            yield found(ref, Reason.NOT_READY, what, hint)


def _owned(objects: Sequence[Json], owner: Json) -> list[Json]:
    uid = owner["metadata"]["uid"]
    owned = [
        obj
        for obj in objects
        if any(each["uid"] == uid for each in obj["metadata"].get("ownerReferences", ()))
    ]
    return sorted(owned, key=lambda obj: (created(obj), obj["metadata"]["name"]), reverse=True)


def _annotation(obj: Json, key: str) -> str | None:
    return section(obj, "metadata", "annotations").get(key)
