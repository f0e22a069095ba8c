"""Deletes the pod that keeps a StatefulSet from moving to the revision that was just written."""

import structlog

from fleetdeploy.engine.plan.deletion_guard import DeletionGuard
from fleetdeploy.engine.reconcile.context import Context
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.events import Step
from fleetdeploy.model.objects import PODS, Json, ObjectRef

log = structlog.get_logger()


class StuckPods:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._done: set[ObjectRef] = set()

    async def delete(self, owner: ObjectRef, pod: Json) -> None:
        """Once for each name, in case the controller brings the same revision back."""
        context, metadata = self._context, pod["metadata"]
        ref = PODS.ref(metadata["name"], metadata["namespace"])
        if ref in self._done or context.lock.is_lost():
            return
        try:
            if await DeletionGuard(context.cluster).takes_data(ref):
                self._done.add(ref)
                return
            # The preconditions spare a pod that has since turned ready, or has another owner.
            deleted = await context.cluster.kube.delete(
                PODS,
                ref.name,
                ref.namespace,
                uid=metadata["uid"],
                resource_version=metadata["resourceVersion"],
            )
        except FailureError as error:
            # The wait goes on, and its hint says how to do this by hand.
            log.debug("cannot delete a stuck pod", pod=ref.name, error=str(error))
            if isinstance(error, ApiError) and error.status in (400, 403):
                self._done.add(ref)
            return
        if deleted:
            self._done.add(ref)
            note = f"{owner}: deleted the unready pod {ref.name} of an outdated revision"
            context.progress.step(Step.WAITING, note)
            context.progress.notes.append(note)
