"""Waits until a release is healthy, and frees a workload from a pod that blocks its rollout."""

from dataclasses import replace

import structlog

from fleetdeploy.history import past
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.events import Activity
from fleetdeploy.model.objects import PODS, Json, ObjectRef
from fleetdeploy.model.release import Contents
from fleetdeploy.ownership.deletion_guard import DeletionGuard
from fleetdeploy.rollout.target.context import Context

log = structlog.get_logger()


class StuckPods:
    """Deletes the unready pods of an outdated revision that block a workload's rollout."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._done: set[ObjectRef] = set()

    async def delete(self, owner: ObjectRef, pod: Json) -> None:
        """Delete a pod, but each name only once, as its controller may bring the same one back."""
        context, ref = self._context, PODS.ref_of(pod)
        if ref in self._done or context.lock.is_lost():
            return
        try:
            if await DeletionGuard(context.cluster).takes_data(ref):
                self._done.add(ref)
                return
            # The precondition spares a pod that has since become ready, or has a new owner.
            deleted = await context.cluster.kube.delete_unchanged(PODS, pod)
        except FailureError as error:
            # The wait goes on, and its hint says how to do this by hand.
            log.debug("cannot delete a stuck pod", pod=ref.name, error=str(error))
            if isinstance(error, ApiError) and error.status in (400, 403):
                self._done.add(ref)
            return
        if deleted:
            self._done.add(ref)
            note = f"{owner}: deleted the unready pod {ref.name} of an outdated revision"
            context.progress.step(Activity.WAITING, note)
            context.progress.notes.append(note)


async def until_healthy(
    context: Context, contents: Contents, *, applied: bool = True, resumed: bool = False
) -> None:
    """Wait until these objects are healthy. Raises FailureError once waiting is pointless."""
    context.progress.step(Activity.WAITING)
    if any(context.cluster.resource(manifest) is None for manifest in contents.objects):
        await context.cluster.info.rediscover()
    progress, waiter = context.progress, context.waiter
    record = context.cluster.records.of(context.release)
    was_healthy = not applied and past.last_was_healthy(record, progress.history)
    subject = replace(context.target.subject(contents), was_healthy=was_healthy)
    waiter.expect(subject, applied=applied, resumed=resumed)
    progress.health_notes = ()
    # Checking an unchanged target must write nothing, so its stuck pods are not deleted.
    unstick = StuckPods(context).delete if applied or resumed else None
    if failure := await waiter.until_healthy(unstick, context.deadline.paused):
        raise FailureError(failure)
    progress.health_notes = waiter.notes
