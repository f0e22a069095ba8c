"""Decides whether one live object is ready, from that object and its rendered manifest."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from fleetdeploy.health.custom.status import read_status
from fleetdeploy.health.custom.user_rules import read_by_rule, rule_for
from fleetdeploy.health.states import SILENT, UNOBSERVED, Readiness, behind, failed, progressing
from fleetdeploy.health.workloads import (
    REPLICATED,
    observed,
    pod_counts,
    pods_to_update,
    status_count,
    wanted_pods,
)
from fleetdeploy.model.fleet import HealthRule
from fleetdeploy.model.objects import JOBS, Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.objects.built_in import is_built_in
from fleetdeploy.objects.conditions import condition, explanation, job_failure, section, terminating
from fleetdeploy.objects.manifests import group_kind


def vanishes(manifest: Manifest) -> bool:
    """Tell whether Kubernetes deletes the object once its work is done."""
    lifetime = section(manifest.body, "spec").get("ttlSecondsAfterFinished")
    return manifest.ref.group_kind == JOBS.group_kind and lifetime is not None


def presence(live: Json) -> Readiness:
    """Judge an object that only has to exist, which fails if it is being deleted."""
    if not terminating(live):
        return Readiness("present")
    finalizers = ", ".join(live["metadata"].get("finalizers") or ())
    held = f"It is held by the finalizers {finalizers}. " if finalizers else ""
    return Readiness(
        "is being deleted", Reason.TERMINATING, hint=f"{held}Run again once it is gone."
    )


def has_readiness(manifest: Manifest) -> bool:
    """Tell whether an object has to be ready by our own rules, and not only to exist."""
    if manifest.ref.group_kind == ("", "Service"):
        return section(manifest.body, "spec").get("type") == "LoadBalancer"
    return manifest.ref.group_kind in _RULES or not is_built_in(manifest.ref.group)


def is_judged(manifest: Manifest, rules: Sequence[HealthRule]) -> bool:
    """Tell whether our own rules or one of the user's say when an object is ready."""
    return has_readiness(manifest) or rule_for(manifest.ref, rules) is not None


def is_custom(ref: ObjectRef) -> bool:
    """Tell whether an object is a custom resource."""
    return ref.group_kind not in _RULES and not is_built_in(ref.group)


def assess(manifest: Manifest, live: Json, rules: Sequence[HealthRule] = ()) -> Readiness:
    """Judge a live object by the user's rule for its kind, or else by our own."""
    if rule := rule_for(manifest.ref, rules):
        readiness = read_by_rule(rule, live)
    elif read := _RULES.get(manifest.ref.group_kind):
        readiness = read(live, section(manifest.body, "spec"))
    else:
        readiness = read_status(live, manifest.body)
    if terminating(live) and not readiness.final and not (readiness.ready and vanishes(manifest)):
        return presence(live)
    return readiness


def _rollout(live: Json, _rendered_spec: Json) -> Readiness:
    """Judge a workload by its pod counts.

    `maxUnavailable` is ignored, because it could let a workload pass with its only replica down.
    """
    total, updated, available = pod_counts(live)
    wanted, due = wanted_pods(live), pods_to_update(live)
    noun = "pods" if live["kind"] == "DaemonSet" else "replicas"
    if not observed(live):
        return UNOBSERVED
    if updated < due:
        return progressing(f"{updated} of {due} {noun} updated")
    if total > wanted:
        # Old pods count as available, so the available count means nothing until they have gone.
        return progressing(f"{total - wanted} of {total} {noun} still to go")
    summary = f"{available} of {wanted} {noun} available"
    delay = section(live, "spec").get("minReadySeconds")
    ready = status_count(live, "numberReady" if live["kind"] == "DaemonSet" else "readyReplicas")
    if delay and available < min(ready, wanted):
        summary += f", as a pod must first be ready for its minReadySeconds of {delay}"
    return Readiness(summary, Reason.PROGRESSING if available < wanted else None)


def _deployment(live: Json, rendered_spec: Json) -> Readiness:
    counts, rollout = pod_counts(live), _rollout(live, rendered_spec)
    if not observed(live):
        return rollout
    if section(live, "spec").get("paused"):
        has_pods_to_update = counts.updated < max(counts.total, wanted_pods(live))
        if has_pods_to_update and not rendered_spec.get("paused"):
            hint = "Resume it with `kubectl rollout resume`."
            return Readiness(
                "is paused, so the change is not rolled out", Reason.NOT_READY, hint=hint
            )
        return Readiness(f"paused, {rollout.summary}", rollout.reason)
    stuck = condition(live, "Progressing").get("reason") == "ProgressDeadlineExceeded"
    if stuck and not rollout.ready:
        return failed(f"passed its progress deadline, {rollout.summary}")
    return rollout


def _job(live: Json, rendered_spec: Json) -> Readiness:
    if failure := job_failure(live):
        return Readiness(f"failed: {explanation(failure)}", Reason.JOB_FAILED, final=True)
    if condition(live, "Complete", "True"):
        return Readiness("complete")
    spec = section(live, "spec")
    if spec.get("suspend") and rendered_spec.get("suspend"):
        return Readiness("suspended by the chart")
    if spec.get("suspend"):
        hint = "The chart does not suspend it. Resume it, or wait for whatever queued it."
        return Readiness("is suspended", Reason.NOT_READY, hint=hint)
    summary = f"{status_count(live, 'succeeded')} of {spec.get('completions', 1)} completions"
    return progressing(summary)


def _pod(live: Json, _rendered_spec: Json) -> Readiness:
    status = section(live, "status")
    if status.get("phase") == "Succeeded":
        return Readiness("completed")
    if status.get("phase") == "Failed":
        cause = f": {explanation(status)}" if status.get("reason") else ""
        return Readiness(f"failed{cause}", Reason.POD_FAILED, final=True)
    if behind(live, status):
        return UNOBSERVED
    if condition(live, "Ready", "True"):
        return Readiness("ready")
    return progressing("is not ready yet")


def _claim(live: Json, _rendered_spec: Json) -> Readiness:
    phase = section(live, "status").get("phase")
    if phase == "Bound":
        return Readiness("bound")
    if phase == "Lost":
        return Readiness("has lost its volume", Reason.NOT_READY, hint="Restore the volume.")
    name = section(live, "spec").get("storageClassName")
    hint = (
        f"Check that the StorageClass {name} exists and that its provisioner runs."
        if name
        else "It has no StorageClass: name one in the values, or create a volume that fits."
    )
    return Readiness("is not bound to a volume", Reason.CLAIM_UNBOUND, hint=hint)


def _service(live: Json, _rendered_spec: Json) -> Readiness:
    spec = section(live, "spec")
    if spec.get("type") != "LoadBalancer":
        return Readiness("present")
    if section(live, "status", "loadBalancer").get("ingress") or spec.get("externalIPs"):
        return Readiness("has an address")
    hint = "Check the cluster's load balancer controller and its quota, or use another type."
    return Readiness("the load balancer has no address", Reason.NO_ADDRESS, hint=hint)


def _definition(live: Json, _rendered_spec: Json) -> Readiness:
    if refused := condition(live, "NamesAccepted", "False"):
        return failed(f"its names are refused: {explanation(refused)}")
    if condition(live, "Established", "True"):
        return Readiness("established")
    return progressing("is not established yet")


def _api_service(live: Json, _rendered_spec: Json) -> Readiness:
    return read_status(live, rendered={}) if condition(live, "Available") else UNOBSERVED


_RULES: dict[tuple[str, str], Callable[[Json, Json], Readiness]] = {
    **dict.fromkeys(REPLICATED, _rollout),
    ("apps", "Deployment"): _deployment,
    ("batch", "Job"): _job,
    ("", "Pod"): _pod,
    ("", "PersistentVolumeClaim"): _claim,
    ("", "Service"): _service,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _definition,
    ("apiregistration.k8s.io", "APIService"): _api_service,
}


def reference(obj: Json) -> ObjectRef:
    """Return the group, kind, namespace and name of a saved object."""
    metadata = obj["metadata"]
    return ObjectRef(*group_kind(obj), metadata.get("namespace"), str(metadata.get("name") or ""))


def read_saved(obj: Json, rules: Sequence[HealthRule]) -> Readiness:
    """Judge an object from a file, as if a chart had asked for exactly that."""
    manifest = Manifest(reference(obj), obj)
    if is_judged(manifest, rules):
        readiness = assess(manifest, obj, rules)
    else:
        readiness = presence(obj) if terminating(obj) else SILENT
    if readiness.silent:
        return replace(readiness, summary="there is nothing to judge it by")
    return readiness
