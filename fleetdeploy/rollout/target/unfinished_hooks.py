"""Deals with the Job and Pod hooks that an earlier attempt has left unfinished.

A hook that has started is never deleted, as it may be halfway through a migration. A hook that has
not started is deleted, because it could otherwise run later against the wrong revision.
"""

from collections.abc import Collection, Iterable, Mapping

import anyio

from fleetdeploy.fleet.cluster import ClusterContext
from fleetdeploy.health.hook_progress import takes_time
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.objects import EVENTS, JOBS, PODS, Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import TEST
from fleetdeploy.objects.conditions import created, terminating
from fleetdeploy.objects.manifests import group_kind, hook_of
from fleetdeploy.ownership import jobs
from fleetdeploy.ownership.deletion_guard import DeletionGuard
from fleetdeploy.ownership.deletions import is_kept
from fleetdeploy.ownership.unfinished_hook import Seen, Verdict, decide, has_ended, in_doubt
from fleetdeploy.release.hooks import is_replaced
from fleetdeploy.release.steps import Operation, Verb
from fleetdeploy.rollout.target.context import Context

_KINDS = {kind.group_kind: kind for kind in (JOBS, PODS)}
_MOST_TRIES = 12
_RETRY_PAUSE = 0.25
_POLL = 1.0


async def wait_for(context: Context, operation: Operation) -> None:
    """Wait until no earlier hook is at work, under a timeout of its own. Raises FailureError."""
    await _wait(context, await _unfinished(context, operation))


async def before_undo(context: Context, operation: Operation, *, wait: bool) -> Operation:
    """Deal with unfinished hooks before a rollback or an uninstall, and return the operation.

    The undo's own hooks may have to replace a hook that is still running. With `wait`, the undo
    waits for that hook to end. Otherwise the returned operation runs no hooks.
    """
    own = {manifest.ref for manifest in operation.manifests(Verb.RUN_HOOKS)}
    hooks = await _unfinished(context, operation)
    if wait:
        await _wait(context, {ref: hooks.pop(ref) for ref in own & hooks.keys()})
    for ref, hook in hooks.items():
        stays = await _settle_noting(context, ref, hook, may_delete=not is_kept(hook))
        if stays and ref in own:
            context.progress.notes.append(
                f"the undo ran no hooks, as one would have replaced {ref}"
            )
            operation = operation.without(own, Verb.RUN_HOOKS)
    return operation


async def note(context: Context) -> None:
    """Add a note for each unfinished hook of a failed attempt that will not be undone."""
    for ref, hook in (await _unfinished(context, Operation(""))).items():
        await _settle_noting(context, ref, hook, may_delete=False)


async def _unfinished(context: Context, operation: Operation) -> dict[ObjectRef, Json]:
    """Return the live hooks that an operation would replace, or that a failed revision has left."""
    replaced = [
        manifest
        for step in operation.steps
        for manifest in step.manifests
        if step.verb is Verb.RUN_HOOKS and is_replaced(manifest, step.event)
    ]
    found = await _read_unfinished(context, replaced)
    if operation.name == TEST:
        return found
    # Look at two revisions, because a rollback may have followed the one that failed.
    for revision in context.progress.history[-2:]:
        if revision.status not in ("deployed", "superseded", "uninstalled"):
            stored = await context.cluster.releases.read(context.release, revision.number)
            left = await _read_unfinished(context, stored.contents.hooks)
            found |= {ref: live for ref, live in left.items() if created(live) >= revision.created}
    return found


async def _read_unfinished(context: Context, hooks: Iterable[Manifest]) -> dict[ObjectRef, Json]:
    found = await context.cluster.read(filter(takes_time, hooks), metadata_only=False)
    return {
        ref: live
        for ref, live in found.objects.items()
        if hook_of(live) and not has_ended(live) and not terminating(live)
    }


async def _wait(context: Context, hooks: Mapping[ObjectRef, Json]) -> None:
    if not hooks:
        return
    with context.deadline.paused(), context.deadline.running():
        for ref, hook in hooks.items():
            while (verdict := await _settle(context, ref, hook, may_delete=True)).left:
                message = f"{ref}: the hook of an earlier run is still running"
                hint = "It is never replaced. Run again when it has ended, or delete it to go on."
                wait = Failure(Reason.HOOK_RUNNING, message, hint, ref, (verdict.left,))
                context.waiter.report_wait(wait)
                await anyio.sleep(_POLL)
    context.waiter.report_wait(None)


async def _settle_noting(context: Context, ref: ObjectRef, hook: Json, *, may_delete: bool) -> bool:
    """Call `_settle`, note the result, and tell whether the hook stays. This never fails."""
    try:
        verdict = await _settle(context, ref, hook, may_delete=may_delete)
    except FailureError as error:
        verdict = in_doubt(str(error))
    if verdict.left:
        context.progress.notes.append(f"{ref}: the hook was left, and {verdict.left}")
    elif verdict.delete:
        context.progress.notes.append(f"{ref}: the hook had not started, and was deleted")
    return bool(verdict.left)


async def _settle(context: Context, ref: ObjectRef, seen: Json, *, may_delete: bool) -> Verdict:
    """Delete a hook if it has not started, and return the verdict that was carried out last."""
    cluster, kind, uid = context.cluster, _KINDS[ref.group_kind], seen["metadata"]["uid"]
    deleted: set[str] = set()
    for _ in range(_MOST_TRIES):
        hook = await cluster.kube.get(kind, ref.name, ref.namespace)
        # A Job may have failed only because we deleted its pod, and must then still be deleted.
        if hook is None or (has_ended(hook) and not deleted):
            return Verdict()
        try:
            verdict = decide(await _snapshot(cluster, hook, deleted), uid, may_delete=may_delete)
        except ApiError as error:
            return in_doubt(str(error))
        if verdict.left:
            return verdict
        if why := await _reason_to_keep(context, ref, verdict):
            return in_doubt(why)
        for live in verdict.delete:
            if await cluster.kube.delete_unchanged(_KINDS[group_kind(live)], live):
                deleted.add(live["metadata"]["uid"])
        if uid in deleted:
            return verdict
        await anyio.sleep(_RETRY_PAUSE)
    return in_doubt("it kept changing")


async def _snapshot(cluster: ClusterContext, hook: Json, deleted: Collection[str]) -> Seen:
    pods = await jobs.read_pods(cluster, hook)
    events = []
    for meta in (pod["metadata"] for pod in pods):
        about = f"involvedObject.uid={meta['uid']}"
        events += await cluster.kube.list(EVENTS, meta["namespace"], fields=about)
    return Seen(hook, pods, events, deleted)


async def _reason_to_keep(context: Context, hook: ObjectRef, verdict: Verdict) -> str | None:
    """Return the reason why a hook must not be deleted, if there is one.

    This is checked before any deletion, so that a Job never loses its pods and then has to stay.
    """
    cluster = context.cluster
    if not await cluster.kube.allowed("delete", _KINDS[hook.group_kind], hook.namespace, hook.name):
        return "you may not delete it"
    guard = DeletionGuard(cluster)
    deleted = (_KINDS[group_kind(live)].ref_of(live) for live in verdict.delete)
    for ref in {hook, *deleted}:
        if await guard.takes_data(ref):
            return "deleting it would delete data that it owns"
    return "the lock was lost" if context.lock.is_lost() else None
