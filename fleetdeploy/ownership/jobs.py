"""Finds the Jobs to delete before a write, since a Job cannot change and does not run twice."""

from collections.abc import Sequence

from fleetdeploy.fleet.cluster import ClusterContext
from fleetdeploy.health.related import pod_selector
from fleetdeploy.health.workloads import controlled
from fleetdeploy.kube import failures
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.objects import JOBS, PODS, Json, Manifest
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import Contents
from fleetdeploy.objects.conditions import container_statuses, job_failure, section
from fleetdeploy.objects.fields import unmet
from fleetdeploy.objects.merge import as_patch
from fleetdeploy.ownership.unfinished_hook import has_ended, is_waiting

_NO_IMAGE = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName")


async def to_replace(
    cluster: ClusterContext, new: Contents, old: Sequence[Manifest]
) -> list[tuple[Manifest, Json]]:
    """Return the Jobs that have changed or failed, with their live objects.

    `old` holds the objects of every revision that may have created the Jobs. Raises FailureError if
    a Job that has changed is still running.
    """
    jobs = [m for m in new.objects if m.ref.group_kind == JOBS.group_kind]
    live = (await cluster.read(jobs, metadata_only=False)).objects
    found = []
    for job in jobs:
        if job.ref not in live:
            continue
        before = [section(m.body, "spec") for m in old if m.ref == job.ref]
        if job_failure(live[job.ref]) or await _has_changed(cluster, job, before, live[job.ref]):
            if await _is_running(cluster, live[job.ref]):
                message = f"{job.ref}: its template has changed, but it is still running"
                hint = "Run again when it has finished, or delete it."
                raise FailureError(Failure(Reason.JOB_RUNNING, message, hint, job.ref))
            found.append((job, live[job.ref]))
    return found


async def _has_changed(
    cluster: ClusterContext, job: Manifest, before: Sequence[Json], live: Json
) -> bool:
    """Tell whether a Job has changed in a field that cannot be updated.

    Only the API server can tell, because it fills in defaults. The dry run sends just the fields
    that the chart has changed, since admission may have modified the others.
    """
    wanted = section(job.body, "spec")
    spec = {} if before else {path[0]: wanted[path[0]] for path, *_ in unmet(wanted, live["spec"])}
    for old in before:
        patch = as_patch(old, wanted, full=True)
        spec |= {key: value for key, value in patch.items() if old.get(key) != wanted.get(key)}
    if not spec:
        return False
    try:
        await cluster.kube.patch(
            JOBS, job.ref.name, job.ref.namespace, {"spec": spec}, dry_run=True
        )
    except ApiError as error:
        return failures.is_immutable(error.api_status)
    return False


async def _is_running(cluster: ClusterContext, live: Json) -> bool:
    """Tell whether a Job may be running. Pods that cannot pull an image do not count."""
    if has_ended(live):
        return False
    try:
        pods = await read_pods(cluster, live)
    except ApiError:
        return True
    is_stuck = bool(pods) and all(map(_lacks_image, pods))
    return not is_stuck


async def read_pods(cluster: ClusterContext, live: Json) -> list[Json]:
    """Return the pods of a Job, or a Pod itself. Raises FailureError."""
    if live["kind"] == PODS.kind:
        return [live]
    ref = JOBS.ref_of(live)
    selector = pod_selector(ref, live)
    return controlled(await cluster.kube.list(PODS, ref.namespace, labels=selector), live)


def _lacks_image(pod: Json) -> bool:
    waits = (section(container, "state", "waiting") for container in container_statuses(pod))
    return any(wait.get("reason") in _NO_IMAGE for wait in waits) and is_waiting(pod)
