"""Examines containers with no readiness probe, which count as ready as soon as they run."""

from dataclasses import replace
from datetime import datetime, timedelta

from fleetdeploy.health.waits import (
    LogSource,
    Surroundings,
    Wait,
    about_container,
    event_lines,
    found,
    last_seen,
)
from fleetdeploy.health.workloads import REPLICATED
from fleetdeploy.model.objects import PODS, Json, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.objects.conditions import (
    condition,
    container_statuses,
    explanation,
    moment,
    section,
)

EVENT_DELAY = 4
"""Seconds for the event of a probe to be written, and then read."""
_LATELY = timedelta(minutes=1)


def unprobed(pod: Json) -> list[Json]:
    """List the long-running containers of a pod or a template that have no readiness probe."""
    spec = pod["spec"]
    sidecars = [c for c in spec.get("initContainers", ()) if c.get("restartPolicy") == "Always"]
    return [
        container
        for container in (*sidecars, *spec["containers"])
        if not container.get("readinessProbe")
    ]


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
    available_since = moment(condition(live, "Available").get("lastTransitionTime"))
    return not was_healthy or now - available_since < _LATELY


def failing_liveness(
    owner: ObjectRef, pod: Json, around: Surroundings, now: datetime
) -> Wait | None:
    """Find a container that has no readiness probe and is failing its liveness probe.

    Such a container stays ready until the kubelet kills it, so only events show the failure.
    """
    statuses = {status["name"]: status for status in container_statuses(pod)}
    for spec in unprobed(pod):
        name, probe = spec["name"], section(spec, "livenessProbe")
        status = statuses.get(name, {})
        if not (running := section(status, "state", "running")):
            continue
        began = moment(running.get("startedAt"))
        last_end = moment(section(status, "lastState", "terminated").get("finishedAt"))
        interval = probe.get("periodSeconds", 10) + probe.get("timeoutSeconds", 1) + EVENT_DELAY
        for event in about_container(around.events_about(pod), name):
            reason, seen = event.get("reason"), last_seen(event)
            failed = reason == "Unhealthy" and explanation(event).startswith("Liveness")
            recent = failed and (now - seen).total_seconds() <= interval
            if seen >= began and seen > last_end and (recent or reason == "Killing"):
                what = f"container {name} fails its liveness probe"
                hint = "Check the probe's path and port. A slow starter needs a startup probe."
                wait = found(owner, Reason.PROBE_FAILING, what, hint)
                log = LogSource.of(pod, name, run=f"{began} {reason}")
                return replace(wait, log=log, events=event_lines(around.warnings_about(pod)))
    return None
