"""Installs or upgrades one release, up to the moment that Helm has finished."""

from contextlib import suppress
from dataclasses import replace

from fleetdeploy.engine.cluster import groundwork
from fleetdeploy.engine.cluster.shared_objects import SharedObject
from fleetdeploy.engine.plan import ownership
from fleetdeploy.engine.plan.preflight import doomed, hook_events
from fleetdeploy.engine.reconcile import shared_owners, stale_jobs
from fleetdeploy.engine.reconcile.context import Turn
from fleetdeploy.engine.work import Wanted, Work
from fleetdeploy.helm.commands import WriteOptions
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.events import Step
from fleetdeploy.model.objects import VOLUME_CLAIMS, Manifest, ObjectRef
from fleetdeploy.model.plan import Action
from fleetdeploy.model.release import Contents, Stored
from fleetdeploy.rules.objects.fields import merge_patch
from fleetdeploy.rules.ownership import prune, sharing
from fleetdeploy.rules.release import labels


async def apply(turn: Turn, wanted: Wanted) -> Stored:
    """Raises FailureError."""
    work, site, fleet = turn.work, turn.site, turn.fleet
    contents, install = work.contents, work.action is Action.INSTALL
    pre, post = hook_events(work.action)
    hooks = contents.hooks_for(pre, post)
    number = (work.revision or 0) + 1
    stamp = labels.stamp(fleet.name, fleet.run, number, wanted.fingerprint)
    stamp |= {labels.INSTALLED: str(number)} if install else {}
    waits = fleet.inventory.rollout.hooks == "after-ready" and bool(contents.hooks_for(post))

    turn.step(Step.APPLYING, f"{wanted.inputs.chart.name} {wanted.inputs.chart.version}")
    await groundwork.make_crds(site, contents.crds)
    await shared_owners.claim(turn, contents, wanted.inputs.chart.version, leading=True)
    if work.current and contents.shared:
        # Sharing an object takes it out of the revisions of the release that owned it.
        work.current = await site.releases.read(work.release, work.current.revision.number)

    # Helm's own check of owners races, so it runs under a lock on all that others could claim.
    async with turn.holding(turn.abroad((*contents.objects, *hooks))):
        await _check_owners(turn, hooks)
        await _guard_deletions(turn)
        await stale_jobs.clear_the_way(turn, contents, work.held, hooks)
        if install and not work.server_side:
            await _undo_failed_fields(work)
        how = WriteOptions(
            turn.time_left, bool(hooks), work.server_side, waits, queueing=turn.untimed
        )
        await turn.helm(
            "install" if install else "upgrade",
            contents,
            lambda: site.helm.apply(wanted.inputs, contents, stamp, how, install=install),
            waits=waits,
        )
    stored = await turn.written(number)
    await shared_owners.release(turn, work.held.shared, stored.contents)
    return stored


async def absent_data(work: Work) -> set[ObjectRef]:
    """The volumes that this run is about to make, which alone a cleanup may delete."""
    holders = [m for m in work.contents.objects if prune.holds_data(m) and _starts_empty(m)]
    found = await work.site.read(holders)
    absent = {m.ref for m in holders} - found.objects.keys() - found.forbidden
    for ref in [ref for ref in absent if ref.kind == "StatefulSet"]:
        # A new StatefulSet takes over the claims that an earlier one of its name left.
        absent.remove(ref)
        with suppress(ApiError):
            existing = await work.site.kube.list(VOLUME_CLAIMS, ref.namespace, metadata_only=True)
            if not any(f"-{ref.name}-" in each["metadata"]["name"] for each in existing):
                absent.add(ref)
    return absent


def _starts_empty(holder: Manifest) -> bool:
    """A volume, or a claim that picks one, can be new while the data behind it is not."""
    spec = holder.body.get("spec") or {}
    if holder.ref.group_kind == VOLUME_CLAIMS.group_kind:
        return not (spec.get("volumeName") or spec.get("selector"))
    return holder.ref.kind != "PersistentVolume"


async def _check_owners(turn: Turn, hooks: tuple[Manifest, ...]) -> None:
    """Again, for another run may have taken an object since the plan."""
    work = turn.work
    unshared = [m for m in work.contents.objects if any(m.ref == s.ref for s in work.held.shared)]
    objects = (*turn.abroad(work.contents.objects), *unshared)
    contested = Contents(objects=objects, hooks=tuple(turn.abroad(hooks)))
    result = await ownership.contest(turn.site, [replace(work.claimant(), contents=contested)], ())
    if result.clashes:
        raise FailureError(ownership.failure_of(result.clashes[0]))
    for manifest in objects:
        if sharing.is_shared(result.found.objects.get(manifest.ref, {})):
            await SharedObject(turn.site, manifest).hand_back(work.release)


async def _guard_deletions(turn: Turn) -> None:
    work, site = turn.work, turn.site
    leaving = doomed(work)
    live = (await site.read(leaving)).objects
    fates = prune.classify(leaving, live, work.release)
    if not turn.fleet.request.allow_data_loss and (loss := prune.data_loss(fates.data)):
        raise FailureError(loss)
    if work.current is None:
        return
    # An upgrade knows only the revision in service, and an install over a failed one none.
    forgotten = leaving
    if work.action is not Action.INSTALL:
        await site.releases.amend(work.release, work.current.revision.number, drop=fates.spared)
        forgotten = prune.leaving(leaving, work.held.objects)
    for manifest in forgotten:
        ref, kind = manifest.ref, site.resource(manifest)
        if kind and ref in (*fates.ordinary, *fates.data) and labels.owner(live[ref]):
            await site.kube.delete(kind, ref.name, ref.namespace, uid=live[ref]["metadata"]["uid"])


async def _undo_failed_fields(work: Work) -> None:
    """Helm 3 adopts a failed install's objects, but keeps the fields that the chart now drops."""
    old = {m.ref: m.body for m in work.held.objects}
    for manifest in work.contents.objects:
        ref, resource = manifest.ref, work.site.resource(manifest)
        if resource and old.get(ref, manifest.body) != manifest.body:
            patch = merge_patch(*(labels.owned(b, work.release) for b in (old[ref], manifest.body)))
            with suppress(ApiError):  # It was never made, or Helm will report the same.
                await work.site.kube.patch(resource, ref.name, ref.namespace, patch)
