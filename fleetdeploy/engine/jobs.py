"""Jobs cannot be changed, and do not run twice. A finished one that is in the way is deleted."""

from collections.abc import Iterable

import anyio

from fleetdeploy.engine.dry_run import must_be_replaced
from fleetdeploy.engine.site import Site
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.objects import JOBS, PODS, Json, Manifest
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import Contents
from fleetdeploy.rules.deletions import is_precious
from fleetdeploy.rules.manifests import HOOK, metadata

_POLL = 0.5


async def in_the_way(site: Site, new: Contents, old: Contents) -> list[tuple[Manifest, Json]]:
    """Finished Jobs that changed, or that failed. Raises FailureError for one that still runs."""
    jobs = [m for m in new.objects if m.ref.group_kind == JOBS.group_kind]
    live = (await site.read(jobs, metadata_only=False)).objects
    found = []
    for job in (job for job in jobs if job.ref in live):
        ending = _ending(live[job.ref])
        before = next((m for m in old.objects if m.ref == job.ref), None)
        if ending == "Failed" or await must_be_replaced(site, job, before):
            if ending is None:
                message = f"{job.ref}: its template has changed, but it is still running"
                hint = "Run again when it has finished, or delete it."
                raise FailureError(Failure(Reason.JOB_RUNNING, message, hint, job.ref))
            found.append((job, live[job.ref]))
    return found


async def clear_the_way(
    site: Site, new: Contents, old: Contents, hooks: Iterable[Manifest]
) -> None:
    for job, live in await in_the_way(site, new, old):
        await _delete(site, job, live)
    # Helm deletes these only after success, and then fails on the ones that a failure left.
    for hook in hooks:
        policies = hook.hook.delete_policies if hook.hook else frozenset()
        if "hook-succeeded" in policies and "before-hook-creation" not in policies:
            await _delete_leftover(site, hook)


async def _delete_leftover(site: Site, hook: Manifest) -> None:
    while live := (await site.read([hook], metadata_only=False)).objects.get(hook.ref):
        if HOOK not in metadata(live, "annotations") or is_precious(hook):
            return
        if hook.ref.group_kind not in (JOBS.group_kind, PODS.group_kind) or _ending(live):
            await _delete(site, hook, live)
        await anyio.sleep(_POLL)


async def _delete(site: Site, manifest: Manifest, live: Json) -> None:
    resource, ref = site.resource(manifest), manifest.ref
    assert resource
    await site.kube.delete(resource, ref.name, ref.namespace, uid=live["metadata"]["uid"])


def _ending(live: Json) -> str | None:
    status = live.get("status") or {}
    met = {each["type"] for each in status.get("conditions") or () if each["status"] == "True"}
    endings = (met | {status.get("phase")}) & {"Complete", "Succeeded", "Failed"}
    return str(endings.pop()) if endings else None
