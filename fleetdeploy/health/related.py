"""Chooses the pods, events and other objects to read about one of a chart's objects."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import filterfalse

from fleetdeploy.health import workloads
from fleetdeploy.health.containers import CANNOT_PULL
from fleetdeploy.health.custom.status import read_status
from fleetdeploy.health.operated import depends_on_workloads, workloads_of
from fleetdeploy.health.readiness import assess
from fleetdeploy.health.waits import Surroundings
from fleetdeploy.health.workloads import is_ready, may_be_between_crashes, unprobed
from fleetdeploy.model.discovery import Discovery
from fleetdeploy.model.objects import (
    AUTOSCALERS,
    EVENTS,
    JOBS,
    NODES,
    PODS,
    REPLICA_SETS,
    VOLUME_CLAIMS,
    WORKLOADS,
    Json,
    ObjectRef,
    Resource,
)
from fleetdeploy.objects.built_in import is_built_in
from fleetdeploy.objects.conditions import (
    condition,
    container_statuses,
    created,
    job_failure,
    section,
    terminating,
)

# Replicas fail alike, so the events of a few explain them all.
_PODS_EXPLAINED = 3
_WORKLOADS_EXPLAINED = 3
_MOST_NODES = 50
_YOUNG = timedelta(minutes=5)
_SELECTOR_TERMS = {
    "In": "{key} in ({values})",
    "NotIn": "{key} notin ({values})",
    "Exists": "{key}",
    "DoesNotExist": "!{key}",
}


@dataclass(frozen=True, slots=True)
class Query:
    """A request for the objects of one kind, by name or by selector."""

    resource: Resource
    namespace: str | None
    name: str | None = None
    labels: str = ""
    fields: str = ""


def related(
    ref: ObjectRef, live: Json | None, around: Surroundings, now: datetime, discovery: Discovery
) -> Iterator[Query]:
    """List the queries for the objects that explain an object's state.

    The results can lead to more queries, as pods lead to their events.
    """
    if live and depends_on_workloads(ref, live):
        yield from _operated(ref, live, around, now, discovery)
        if read_status(live, live).ready:
            return
    if live is None or not workloads.runs_pods(ref):
        yield _events(ref.namespace, ref.kind, ref.name)
        return
    if ref.group_kind != PODS.group_kind:
        yield Query(PODS, ref.namespace, labels=pod_selector(ref, live))
    pods = workloads.current_pods(ref, live, around)
    if ref.kind == "Deployment":
        yield Query(REPLICA_SETS, ref.namespace, labels=pod_selector(ref, live))
    elif len(pods) < workloads.wanted_pods(live) or job_failure(live):
        yield _events(ref.namespace, ref.kind, ref.name)
    if ref.group_kind in workloads.REPLICATED and workloads.has_zero_replicas(live):
        yield Query(AUTOSCALERS, ref.namespace)
    if ref.group_kind == workloads.DAEMON_SET:
        stranded = filter(_node_may_be_down, workloads.controlled(around.pods, live))
        nodes = {pod["spec"].get("nodeName") for pod in stranded}
        yield from (Query(NODES, None, name) for name in sorted(nodes - {None})[:_MOST_NODES])
    doubtful = [pod for pod in pods if _may_have_warnings(pod, now)]
    # Only its events show that a pod is pulling again.
    for pod in doubtful[:_PODS_EXPLAINED] + list(filter(_cannot_pull, pods)):
        yield _events(ref.namespace, PODS.kind, pod["metadata"]["name"])
        if condition(pod, "PodScheduled", "False"):
            for name in workloads.claims_of(pod):
                yield _events(ref.namespace, VOLUME_CLAIMS.kind, name)


def _operated(
    ref: ObjectRef, live: Json, around: Surroundings, now: datetime, discovery: Discovery
) -> Iterator[Query]:
    """List the queries that find the workloads of a custom resource, and explain them."""
    yield from (Query(resource, ref.namespace) for resource in (*WORKLOADS, JOBS, PODS))
    # A namespace may keep thousands of finished Jobs and pods, each with an owner of its own.
    unfinished = filterfalse(workloads.has_succeeded, (*around.workloads, *around.pods))
    for obj in (*unfinished, *around.owners):
        for link in obj["metadata"].get("ownerReferences", ()):
            resource = discovery.exact(link["apiVersion"], link["kind"])
            custom = resource and resource.namespaced and not is_built_in(resource.group)
            if resource and custom and link["uid"] != live["metadata"]["uid"]:
                yield Query(resource, ref.namespace, link["name"])
    made = workloads_of(live, around)
    suspects = [m for m in made if not assess(m, m.body).ready]
    suspects += [m for m in made if may_be_between_crashes(m.ref, m.body, now, was_healthy=True)]
    for workload in suspects[:_WORKLOADS_EXPLAINED]:
        yield from related(workload.ref, workload.body, around, now, discovery)


def _events(namespace: str | None, kind: str, name: str) -> Query:
    return Query(EVENTS, namespace, fields=f"involvedObject.kind={kind},involvedObject.name={name}")


def pod_selector(ref: ObjectRef, live: Json) -> str:
    """Write the label selector of a workload's or a Job's pods."""
    selector = section(live, "spec", "selector")
    if ref.group_kind == JOBS.group_kind and not live["spec"].get("manualSelector"):
        # Unlike the Job's own selector, this label is the same in every namespace, so the watch can
        # be shared.
        return f"job-name={ref.name}"
    if ref.kind == "ReplicationController":
        selector = {"matchLabels": selector}
    terms = [f"{key}={value}" for key, value in section(selector, "matchLabels").items()]
    for term in selector.get("matchExpressions") or ():
        values = ",".join(term.get("values") or ())
        terms.append(_SELECTOR_TERMS[term["operator"]].format(key=term["key"], values=values))
    return ",".join(sorted(terms))


def _cannot_pull(pod: Json) -> bool:
    states = (section(status, "state", "waiting") for status in container_statuses(pod))
    return any(state.get("reason") in CANNOT_PULL for state in states)


def _node_may_be_down(pod: Json) -> bool:
    """Tell whether a pod's node may be down: the pod is terminating, or unready for no cause."""
    containers = section(pod, "status").get("containerStatuses", ())
    unexplained = not container_statuses(pod) or all(status.get("ready") for status in containers)
    return terminating(pod) or (not is_ready(pod) and unexplained)


def _may_have_warnings(pod: Json, now: datetime) -> bool:
    if not is_ready(pod):
        return not workloads.has_succeeded(pod)
    # With no readiness probe, a container that fails its liveness probe is still ready.
    return now - created(pod) < _YOUNG and any(c.get("livenessProbe") for c in unprobed(pod))
