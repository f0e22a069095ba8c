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
from fleetdeploy.health.workloads import controlled, has_ended
from fleetdeploy.model.objects import Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.objects.conditions import created, terminating


def depends_on_workloads(ref: ObjectRef, live: Json) -> bool:
    """Tell whether an object is healthy only if the workloads that it controls are."""
    # Skip objects with no status, such as a ServiceMonitor, to save the requests for workloads.
    reported = bool(ref.namespace and live.get("status"))
    return reported and is_custom(ref) and only_guessed(live)


def workloads_of(live: Json, around: Surroundings) -> list[Manifest]:
    """List the workloads and the bare pods that keep running for a custom resource."""
    # An evicted pod stays behind, although the operator has replaced it.
    found = (obj for obj in _made_for(live, around) if not _runs_once(obj) and not has_ended(obj))
    return [Manifest(reference(workload), workload) for workload in found]


def workload_waits(
    ref: ObjectRef, live: Json, around: Surroundings, now: datetime, *, was_healthy: bool
) -> Iterator[Wait]:
    """Find what holds up the workloads of a custom resource."""
    for workload in workloads_of(live, around):
        for wait in _waits(workload, around, now):
            if _is_failing(wait):
                yield on_behalf_of(ref, wait)
            elif not was_healthy:
                # An operator may keep a pod unready on purpose, or scale ahead of the nodes.
                yield _as_guess(ref, wait)


def job_waits(
    ref: ObjectRef, live: Json, around: Surroundings, now: datetime, since: datetime
) -> list[Wait]:
    """Report the newest Job or one-off pod of a custom resource, if it fails or cannot start.

    Operators keep failed ones as history, so one from before `since` or with a successor does not
    count. Nor does one that is running, because a backup may take hours.
    """
    jobs = [obj for obj in _made_for(live, around) if _runs_once(obj) and created(obj) >= since]
    if not jobs:
        return []
    newest = max(jobs, key=created)
    waits = _waits(Manifest(reference(newest), newest), around, now)
    return [_as_guess(ref, wait) for wait in waits if _is_failing(wait)]


def on_behalf_of(ref: ObjectRef, wait: Wait) -> Wait:
    """Attribute a workload's wait to the custom resource that controls the workload.

    `stuck_pod` is cleared, because we never delete an operator's pods.
    """
    return replace(wait, ref=ref, what=f"{wait.ref}: {wait.what}", stuck_pod=None)


def _made_for(live: Json, around: Surroundings) -> Iterator[Json]:
    """Yield the workloads, Jobs and pods that an object controls, or its custom resources do."""
    owners = [live]
    for owner in owners:
        owners += [found for found in controlled(around.owners, owner) if found not in owners]
        made = controlled([*around.workloads, *around.pods], owner)
        yield from (obj for obj in made if not terminating(obj))


def _is_failing(wait: Wait) -> bool:
    return wait.final or wait.back_off is not None


def _runs_once(obj: Json) -> bool:
    return obj["kind"] == "Job" or obj["spec"].get("restartPolicy") in ("Never", "OnFailure")


def _waits(workload: Manifest, around: Surroundings, now: datetime) -> list[Wait]:
    return diagnose(workload.ref, workload.body, assess(workload, workload.body), around, now)


def _as_guess(ref: ObjectRef, wait: Wait) -> Wait:
    hint = f"{wait.hint or ''} {ignore_hint(ref)}".strip()
    return on_behalf_of(ref, replace(wait, reason=Reason.LOOKS_UNHEALTHY, hint=hint, final=False))
