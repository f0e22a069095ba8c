"""Jobs cannot be changed, and do not run twice. A finished one that is in the way is deleted."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta

import anyio

from fleetdeploy.engine.cluster.context import ClusterContext
from fleetdeploy.engine.plan.dry_run import must_be_replaced
from fleetdeploy.engine.reconcile.context import Turn
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.objects import JOBS, PODS, Json, Manifest
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import Contents
from fleetdeploy.rules.health.hook_progress import takes_time
from fleetdeploy.rules.objects.conditions import (
    condition,
    container_statuses,
    created,
    job_failure,
    section,
)
from fleetdeploy.rules.objects.manifests import HOOK, metadata
from fleetdeploy.rules.ownership.prune import is_precious

_POLL = 0.5
_NO_IMAGE = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName")


async def in_the_way(
    site: ClusterContext, new: Contents, old: Contents
) -> list[tuple[Manifest, Json]]:
    """Finished Jobs that changed, or that failed. Raises FailureError for one that still runs."""
    jobs = [m for m in new.objects if m.ref.group_kind == JOBS.group_kind]
    live = (await site.read(jobs, metadata_only=False)).objects
    found = []
    for job in (job for job in jobs if job.ref in live):
        before = next((m for m in old.objects if m.ref == job.ref), None)
        if job_failure(live[job.ref]) or await must_be_replaced(site, job, before):
            if await _is_running(site, live[job.ref]):
                message = f"{job.ref}: its template has changed, but it is still running"
                hint = "Run again when it has finished, or delete it."
                raise FailureError(Failure(Reason.JOB_RUNNING, message, hint, job.ref))
            found.append((job, live[job.ref]))
    return found


async def clear_the_way(
    turn: Turn, new: Contents, old: Contents, hooks: Iterable[Manifest]
) -> None:
    for job, live in await in_the_way(turn.site, new, old):
        await _delete(turn.site, job, live)
    for hook in hooks:
        if takes_time(hook):
            await _let_finish(turn, hook)
        # Helm deletes these only after success, and then fails on the ones that a failure left.
        policies = hook.hook.delete_policies if hook.hook else frozenset()
        if "hook-succeeded" in policies and "before-hook-creation" not in policies:
            await _delete_leftover(turn.site, hook)


async def _let_finish(turn: Turn, hook: Manifest) -> None:
    """Helm would delete a hook that an interrupted run left at work. It gets its full timeout."""
    site, timeout = turn.site, timedelta(seconds=turn.work.target.timeout)
    with turn.untimed():
        while (live := await _read(site, hook)) and await _is_running(site, live):
            if site.kube.now() > created(live) + timeout:
                break
            message = f"{hook.ref}: the hook of an earlier run is still running"
            hint = "It is replaced when it ends or reaches the timeout. Delete it to go on at once."
            turn.waiting_for(Failure(Reason.HOOK_RUNNING, message, hint, hook.ref))
            await anyio.sleep(_POLL)
    turn.waiting_for(None)


async def _delete_leftover(site: ClusterContext, hook: Manifest) -> None:
    while live := await _read(site, hook):
        if HOOK not in metadata(live, "annotations") or is_precious(hook):
            return
        await _delete(site, hook, live)
        await anyio.sleep(_POLL)


async def _read(site: ClusterContext, manifest: Manifest) -> Json | None:
    return (await site.read([manifest], metadata_only=False)).objects.get(manifest.ref)


async def _delete(site: ClusterContext, manifest: Manifest, live: Json) -> None:
    resource, ref = site.resource(manifest), manifest.ref
    assert resource
    await site.kube.delete(resource, ref.name, ref.namespace, uid=live["metadata"]["uid"])


async def _is_running(site: ClusterContext, live: Json) -> bool:
    """For a Job or a Pod. One that has never got its image has done no work that could be lost."""
    status, meta = section(live, "status"), live["metadata"]
    if "template" not in live["spec"]:
        return status.get("phase") not in ("Succeeded", "Failed") and not _lacks_image(live)
    if job_failure(live) or condition(live, "Complete", "True"):
        return False
    pods = []
    with suppress(ApiError):
        selector = f"batch.kubernetes.io/controller-uid={meta['uid']}"
        pods = await site.kube.list(PODS, meta["namespace"], labels=selector)
    return not (pods and all(map(_lacks_image, pods)))


def _lacks_image(pod: Json) -> bool:
    states = [section(container, "state") for container in container_statuses(pod)]
    reasons = (section(state, "waiting").get("reason") for state in states)
    return all("waiting" in each for each in states) and any(each in _NO_IMAGE for each in reasons)
