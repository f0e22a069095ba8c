"""Judges the workloads that an operator runs for a custom resource whose status proves little.

A phase such as `Running` often means only that the operator has created the workloads.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from fleetdeploy.health.custom.status import only_guessed
from fleetdeploy.health.diagnosis import diagnose
from fleetdeploy.health.readiness import assess, is_custom, reference
from fleetdeploy.health.waits import Surroundings, Wait, ignore_hint
from fleetdeploy.health.workloads import controlled
from fleetdeploy.model.objects import Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.objects.conditions import terminating


def depends_on_workloads(ref: ObjectRef, live: Json) -> bool:
    """Tell whether an object is healthy only if the workloads that it controls are."""
    # Skip objects with no status, such as a ServiceMonitor, to save the requests for workloads.
    reported = bool(ref.namespace and live.get("status"))
    return reported and is_custom(ref) and only_guessed(live)


def workloads_of(live: Json, around: Surroundings) -> list[Manifest]:
    """List the workloads that an object controls, also through other custom resources."""
    owners = [live]
    for owner in owners:
        owners += [found for found in controlled(around.owners, owner) if found not in owners]
    return [
        Manifest(reference(workload), workload)
        for owner in owners
        for workload in controlled(around.workloads, owner)
        if not terminating(workload)
    ]


def workload_waits(
    ref: ObjectRef, live: Json, around: Surroundings, now: datetime, *, was_healthy: bool
) -> Iterator[Wait]:
    """Find what holds up the workloads of a custom resource."""
    for workload in workloads_of(live, around):
        readiness = assess(workload, workload.body)
        for wait in diagnose(workload.ref, workload.body, readiness, around, now):
            if wait.final or wait.back_off:
                yield on_behalf_of(ref, wait)
            elif not was_healthy:
                # An operator may keep a pod unready on purpose, or scale ahead of the nodes.
                hint = f"{wait.failure.hint or ''} {ignore_hint(ref)}".strip()
                guess = wait.reworded(Reason.LOOKS_UNHEALTHY, wait.failure.message, hint)
                yield on_behalf_of(ref, guess)


def on_behalf_of(ref: ObjectRef, wait: Wait) -> Wait:
    """Attribute a workload's wait to the custom resource that controls the workload.

    `stuck_pod` is cleared, because we never delete an operator's pods.
    """
    failure = replace(wait.failure, message=f"{ref}: {wait.failure.message}", object=ref)
    return replace(wait, failure=failure, stuck_pod=None)
