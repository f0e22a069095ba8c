"""Keeps a release's claims on shared objects in step with its revisions."""

from collections.abc import Collection, Iterable
from functools import partial

from fleetdeploy.history import entries
from fleetdeploy.model.objects import Manifest, ObjectRef
from fleetdeploy.model.release import Contents, ReleaseId, Stored
from fleetdeploy.ownership import deletions
from fleetdeploy.ownership.deletion_guard import DeletionGuard
from fleetdeploy.ownership.deletions import Removal
from fleetdeploy.ownership.shared_objects import SharedObject
from fleetdeploy.ownership.sharing import Sharer
from fleetdeploy.release.pruning import Pruning
from fleetdeploy.release.steps import Operation
from fleetdeploy.rollout.target.context import Context, objects_locked


async def claim(
    context: Context,
    contents: Contents,
    chart_name: str,
    chart_version: str,
    *,
    overrule: bool,
    stale: Collection[ReleaseId] = (),
    staying: Collection[ObjectRef] = (),
) -> None:
    """Claim and write each shared object of these contents, under that object's lock.

    The objects in `staying` keep their content. `SharedObject.claim` explains the other options.
    """
    if not contents.shared:
        return
    await context.waiter.earlier.read(context.target.subject(Contents(shared=contents.shared)))
    await context.record(lambda record: entries.claiming(record, [m.ref for m in contents.shared]))
    ours = context.fleet.changeable_at(context.cluster)
    inventory = None if context.consent.adopt else context.fleet.name
    for manifest in contents.shared:
        sharer = Sharer(context.release, chart_version, manifest, chart_name)
        async with objects_locked(context, [manifest]):
            shared = SharedObject(context.cluster, manifest)
            await shared.claim(
                sharer,
                ours=ours,
                inventory=inventory,
                stale=stale,
                overrule=overrule,
                keep_content=manifest.ref in staying,
            )
        await context.cluster.crds.until_served([manifest])


async def restore(context: Context, goal: Stored, rollback: Operation) -> None:
    """Reset the claims on shared objects to those of an earlier revision.

    A shared CRD keeps its current schema if the earlier one would prune stored data.
    """
    losses = await Pruning(context.cluster.kube).losses(goal.contents.shared, rollback)
    context.progress.notes += (loss.rollback_note for loss in losses)
    staying = {loss.crd for loss in losses}
    await claim(
        context, goal.contents, goal.chart_name, goal.chart_version, overrule=False, staying=staying
    )


async def release(context: Context, claimed: Iterable[Manifest], keeping: Contents) -> None:
    """Give up the release's claims on shared objects, except on those in `keeping`.

    That includes the claims which an interrupted run has left behind.
    """
    cluster = context.cluster
    known = {manifest.ref: manifest for manifest in claimed}
    recorded = (Manifest(ref, {}) for ref in cluster.records.of(context.release).claims)
    left_over = deletions.leaving(recorded, (*known.values(), *keeping.shared))
    live = (await cluster.read(left_over, metadata_only=False)).objects
    leaving = deletions.leaving(known.values(), keeping.shared)
    for manifest in (*leaving, *(Manifest(ref, body) for ref, body in live.items())):
        if cluster.resource(manifest):
            async with objects_locked(context, [manifest]):
                may_delete = partial(_may_delete, context, manifest)
                await SharedObject(cluster, manifest).release(context.release, may_delete)
    gone = {manifest.ref for manifest in (*leaving, *left_over)}
    await context.record(lambda record: entries.released(record, gone))


async def _may_delete(context: Context, manifest: Manifest) -> bool:
    """Tell whether the last claimant may delete a shared object.

    --allow-data-loss does not apply, because the object's data may belong to any former claimant.
    """
    removal = Removal(context.release, [manifest], uninstall=True, shared=True)
    found = (await DeletionGuard(context.cluster).inspect(removal)).deletions
    if found.losses and not deletions.holds_data(manifest):
        context.cluster.warn(f"{manifest.ref} is no longer shared: it stays, as it may own data")
    return not (found.spared or found.losses)
