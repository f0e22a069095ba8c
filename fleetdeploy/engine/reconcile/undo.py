"""Takes a release back to an earlier revision, or out of the cluster. Both raise FailureError."""

from collections.abc import Callable, Iterable
from functools import partial

import anyio

from fleetdeploy.engine.reconcile import shared_owners, stale_jobs
from fleetdeploy.engine.reconcile.context import Turn
from fleetdeploy.engine.work import Work
from fleetdeploy.helm.commands import WriteOptions
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.events import Step
from fleetdeploy.model.objects import Manifest, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import Contents, Revision, Stored
from fleetdeploy.rules.ownership import prune
from fleetdeploy.rules.release import labels, records, release_state
from fleetdeploy.rules.release.release_state import ReleaseState

Expendable = Callable[[ObjectRef], bool]
"""Whether the data in this object may be deleted."""

_POLL = 0.25


async def settle_pending(turn: Turn) -> None:
    history = turn.work.history
    if release_state.state_of(history) is ReleaseState.PENDING:
        last = history[-1]
        left = f"revision {last.number} was left {last.status}"
        certain = turn.locked or turn.fleet.request.recover_pending
        if not (certain or labels.is_of_run(last, turn.fleet.run)):
            message = f"{left}, and with no lock there is no telling whether its run has ended"
            hint = "If it has, run again with --recover-pending."
            raise FailureError(Failure(Reason.RELEASE_PENDING, message, hint))
        turn.step(Step.RECOVERING, left)
        await turn.site.releases.mark_failed(turn.release, last.number, "Abandoned while pending")
        turn.work.history = release_state.settled(history)


async def roll_back(
    turn: Turn, run: str, revision: Revision, expendable: Expendable
) -> list[ObjectRef]:
    """Undoes `run`. Returns, once the release is healthy again, the volumes left in place."""
    site, release, work = turn.site, turn.release, turn.work
    last, standing = await _last_revision(work)
    goal = await site.releases.read(release, revision.number)
    live = (await site.read((*standing, *goal.contents.objects))).objects

    taken = {ref for ref, found in live.items() if prune.is_theirs(found, release)}
    if theirs := taken & {m.ref for m in goal.contents.objects}:
        await site.releases.amend(release, revision.number, drop=theirs)
        goal = await site.releases.read(release, revision.number)
    fates = prune.classify(prune.leaving(standing, goal.contents.objects), live, release)
    kept = [ref for ref in fates.data if not expendable(ref)]
    # Helm 3 refuses to roll back to an object that exists, unless the last revision has it too.
    existing = [m for m in (*standing, *goal.contents.objects) if m.ref in live]
    await _set_manifest(turn, last, existing, {*fates.spared, *kept})

    # A rollback copies its labels from the goal, and takes none on the command line.
    number = last.revision.number + 1
    inputs = labels.inputs_of(goal.revision) or ""
    stamp = labels.stamp(turn.fleet.name, run, number, inputs)
    del stamp[labels.INVENTORY]  # A takeover that is undone must be asked for again.
    await site.releases.label(release, revision, stamp)

    await shared_owners.claim(turn, goal.contents, goal.chart_version, leading=False)
    hooks = goal.contents.hooks_for("pre-rollback", "post-rollback")
    async with turn.holding(turn.abroad((*goal.contents.objects, *hooks))):
        await stale_jobs.clear_the_way(turn, goal.contents, last.contents, hooks)
        how = WriteOptions(turn.time_left, bool(hooks), goal.server_side, queueing=turn.untimed)
        command = partial(site.helm.rollback, release, revision.number, how)
        await turn.helm("rollback", goal.contents, command)
    stored = await turn.written(number)
    await shared_owners.release(
        turn, (*last.contents.shared, *work.contents.shared), stored.contents
    )
    await turn.until_healthy(stored.contents)
    await site.records.update(release, lambda r: records.restored(r, revision, stored.revision))
    return kept


async def remove(
    turn: Turn, expendable: Expendable, *, hooks: bool = True, keep_history: bool = False
) -> list[ObjectRef]:
    """Returns, once the objects have gone, the volumes that it left in place."""
    site, release, work = turn.site, turn.release, turn.work
    last, standing = await _last_revision(work)
    live = (await site.read(standing)).objects
    fates = prune.classify(standing, live, release, uninstall=True)
    kept = [ref for ref in fates.data if not expendable(ref)]
    await _set_manifest(turn, last, [m for m in standing if m.ref in live], {*fates.spared, *kept})

    # A chart's delete hooks may well wipe the data that we have just spared.
    running = last.contents.hooks_for("pre-delete", "post-delete") if hooks and not kept else ()
    async with turn.holding(turn.abroad(running)):
        await stale_jobs.clear_the_way(turn, Contents(), Contents(), running)
        how = WriteOptions(
            turn.time_left, bool(running), False, no_hooks=not running, queueing=turn.untimed
        )
        command = partial(site.helm.uninstall, release, how, keep_history=keep_history)
        await turn.helm("delete", last.contents, command)
    work.history, work.current, work.strays = (), None, []
    await shared_owners.release(turn, (*last.contents.shared, *work.contents.shared), Contents())

    # An install that follows would adopt an object that is about to vanish.
    deleted = {*fates.ordinary, *fates.data} - {*kept}
    going = [m for m in standing if m.ref in deleted]
    while going := [m for m in going if await _is_there(turn, m, live[m.ref]["metadata"]["uid"])]:
        ref = going[0].ref
        hint = "See which finalizer holds it, and whether that finalizer's controller runs."
        turn.waiting_for(Failure(Reason.TERMINATING, f"{ref}: still being deleted", hint, ref))
        await anyio.sleep(_POLL)
    return kept


async def _is_there(turn: Turn, manifest: Manifest, uid: str) -> bool:
    found = (await turn.site.read([manifest])).objects.get(manifest.ref)
    return found is not None and found["metadata"]["uid"] == uid


async def standing_objects(work: Work) -> list[Manifest]:
    return (await _last_revision(work))[1]


async def _last_revision(work: Work) -> tuple[Stored, list[Manifest]]:
    """With all the objects that may be standing."""
    releases = work.site.releases
    last = await releases.read(work.release, work.history[-1].number)
    if not release_state.standing(work.history):
        return last, []
    return last, [*last.contents.objects, *await releases.strays(work.release, work.history, last)]


async def _set_manifest(
    turn: Turn, last: Stored, existing: Iterable[Manifest], spared: set[ObjectRef]
) -> None:
    unlisted = {m.ref: m.body for m in prune.leaving(existing, last.contents.objects)}
    add = [body for ref, body in unlisted.items() if ref not in spared]
    await turn.site.releases.amend(turn.release, last.revision.number, drop=spared, add=add)
