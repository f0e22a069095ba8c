"""Judges the workloads whose counts mislead: scaled to 0, on dead nodes, or scaling up."""

from collections.abc import Sequence

from fleetdeploy.health import workloads
from fleetdeploy.health.states import Readiness
from fleetdeploy.health.waits import Surroundings, Wait
from fleetdeploy.health.workloads import DAEMON_SET, REPLICATED, is_ready, pod_counts, wanted_pods
from fleetdeploy.model.objects import AUTOSCALERS, Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.text import listed
from fleetdeploy.objects.autoscalers import has_stopped, is_autoscaled
from fleetdeploy.objects.conditions import condition, section

# These reasons mean that a pod waits for the cluster or a registry, not for a fix to the release.
_NOT_ITS_FAULT = (
    Reason.UNSCHEDULABLE,
    Reason.IMAGE_PULL,
    Reason.CLAIM_UNBOUND,
    Reason.QUOTA_EXCEEDED,
)


def scaled_to_zero(
    manifest: Manifest, live: Json, chart: Sequence[Manifest], around: Surroundings
) -> Readiness | None:
    """Report a workload that is scaled to 0, unless the chart or an autoscaler intends that."""
    ref, asked = manifest.ref, section(manifest.body, "spec").get("replicas")
    if ref.group_kind not in REPLICATED or asked == 0 or not workloads.has_zero_replicas(live):
        return None
    if is_autoscaled(ref, _active_scalers(ref, chart, around)):
        return None
    if AUTOSCALERS in around.forbidden:
        # The workload serves nothing, so it cannot pass. An autoscaler may have scaled it down on
        # purpose, so nothing is undone.
        what = "is scaled to 0, and there is no right to see if an autoscaler did that"
        hint = "Scale it up again, or grant `list` on HorizontalPodAutoscalers."
        return Readiness(what, Reason.LOOKS_UNHEALTHY, final=True, hint=hint)
    if asked:
        reason, what = Reason.NOT_READY, f"is scaled to 0, and the chart asks for {asked}"
    else:
        # The chart does not set `replicas`, so the change is not the cause and an undo cannot help.
        reason, what = Reason.LOOKS_UNHEALTHY, "is scaled to 0, and no autoscaler manages it"
    hint = "Scale it up again, or set its replicas to 0 in the values."
    if is_autoscaled(ref, around.autoscalers or ()):
        hint = f"A HorizontalPodAutoscaler does not scale up from 0. {hint}"
    return Readiness(what, reason, final=around.autoscalers is not None, hint=hint)


def _active_scalers(ref: ObjectRef, chart: Sequence[Manifest], around: Surroundings) -> list[Json]:
    """List the objects near a workload that could scale it up from 0."""
    live = around.autoscalers or ()
    stopped = {scaler["metadata"]["name"] for scaler in live if has_stopped(scaler)}
    unread = around.autoscalers is None and AUTOSCALERS not in around.forbidden
    scalers = [scaler for scaler in live if not has_stopped(scaler)]
    for other in chart:
        in_doubt = other.ref.kind == AUTOSCALERS.kind and (unread or other.ref.name in stopped)
        if other.ref.namespace == ref.namespace and not in_doubt:
            scalers.append(other.body)
    return scalers


def ready_but_for_dead_nodes(ref: ObjectRef, live: Json, around: Surroundings) -> Readiness | None:
    """Pass a DaemonSet whose only unready pods are on nodes that are down."""
    if ref.group_kind != DAEMON_SET or not workloads.observed(live):
        return None
    down = {
        node["metadata"]["name"] for node in around.nodes if not condition(node, "Ready", "True")
    }
    pods, wanted = workloads.controlled(around.pods, live), wanted_pods(live)
    dead = sorted(down & {pod["spec"].get("nodeName") for pod in pods})
    rest = [pod for pod in pods if pod["spec"].get("nodeName") not in down]
    if not dead or any(not is_ready(pod) or workloads.due_for_update(pod, live) for pod in rest):
        return None
    needed = max(1, wanted - len(dead))
    if len(rest) < needed or pod_counts(live).available < len(rest):
        return None
    note = f"its pods on nodes that are not ready do not count: {listed(dead)}"
    return Readiness(f"{len(rest)} of {wanted} pods available", note=note)


def keeps_serving(
    manifest: Manifest, live: Json, around: Surroundings, causes: Sequence[Wait]
) -> bool:
    """Tell whether enough updated replicas serve, and the rest only wait for the cluster."""
    ref = manifest.ref
    if ref.group_kind not in REPLICATED or not workloads.current_pods(ref, live, around):
        return False
    if any(cause.reason not in _NOT_ITS_FAULT for cause in causes):
        return False
    total, updated, available = pod_counts(live)
    due = total if ref.kind == "Deployment" else min(total, workloads.pods_to_update(live))
    if updated < due:
        return False
    usual = wanted_pods(live)
    if ref.group_kind != DAEMON_SET:
        # An autoscaler may want many more, so go by what the chart asks for.
        asked = section(manifest.body, "spec").get("replicas")
        usual = min(usual, asked if isinstance(asked, int) else 1)
    return available >= max(1, usual / 2)
