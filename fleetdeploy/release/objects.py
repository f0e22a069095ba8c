"""Applies and deletes a release's objects, and retries after temporary refusals."""

import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

import anyio

from fleetdeploy.health.waiter import Waiter
from fleetdeploy.kube import failures
from fleetdeploy.kube.bulk import Found
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.objects import Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.status import Status
from fleetdeploy.objects.conditions import terminating
from fleetdeploy.release import labels
from fleetdeploy.release.apply import Applier, Stayed
from fleetdeploy.release.crds import Crds
from fleetdeploy.system.tasks import for_each

T = TypeVar("T")

# This is matched only at the start of a message, because a webhook's denial can quote any text.
_WEBHOOK_IS_DOWN = re.compile(
    r'(?:Internal error occurred: )?failed calling webhook "([^"]+)": (.*)'
)
# A controller has yet to catch up with a quota or a namespace that was just made.
_TOO_EARLY = re.compile(
    r'status unknown for quota|fulfilled on resourcequotas|serviceaccount "default" not found'
)
_AT_ONCE = 8
_POLL = 0.25
_RETRY_PAUSE = 1.0
# For this many seconds, a temporarily refused object is retried before any later object is applied.
# After that the later objects go first, because they may repair the webhook.
_RETRY_IN_ORDER_FOR = 5.0


class Objects:
    """The live objects of one operation, as far as the operation knows them."""

    def __init__(self, applier: Applier, crds: Crds, waiter: Waiter, found: Found) -> None:
        """`found` has the metadata of the operation's objects, read under its locks."""
        self.applier = applier
        self.uids: dict[ObjectRef, str | None] = dict.fromkeys(found.forbidden)
        """The uid of each object that exists, or None for an object that we may not read."""
        self.uids |= {ref: live["metadata"]["uid"] for ref, live in found.objects.items()}
        self._terminating = {ref for ref, live in found.objects.items() if terminating(live)}
        self.stayed: list[Stayed] = []
        self._crds = crds
        self._waiter = waiter
        self._kube = applier.cluster.kube
        self._refused: dict[ObjectRef, tuple[Manifest, Status]] = {}

    async def apply(self, manifests: Sequence[Manifest]) -> None:
        """Apply objects together. Those that admission refuses are kept for `retry_refused`."""
        in_order = not self._refused  # Otherwise an earlier object has been passed over already.
        await self._try(manifests)
        patience_ends = anyio.current_time() + _RETRY_IN_ORDER_FOR
        while in_order and anyio.current_time() < patience_ends:
            if not self._report_temporary_refusal():
                return
            await self._try_refused_again()

    async def retry_refused(self) -> None:
        """Apply the refused objects again until all are accepted, or a refusal is permanent.

        Only the caller's timeout limits the wait.
        """
        while self._refused:
            await self._try_refused_again()
            permanent = [pair for pair in self._refused.values() if not _as_wait(pair[1])]
            if permanent:
                raise _refusal(*permanent[0])
            self._report_temporary_refusal()

    async def admitted(self, manifest: Manifest, write: Callable[[], Awaitable[T]]) -> T:
        """Repeat a write for as long as it is refused for a temporary reason."""
        while True:
            try:
                result = await write()
            except ApiError as error:
                if (wait := _as_wait(error.api_status)) is None:
                    raise _refusal(manifest, error.api_status) from None
                self._waiter.report_wait(wait)
                await anyio.sleep(_RETRY_PAUSE)
            else:
                self._waiter.report_wait(None)
                return result

    async def prepare(self, manifest: Manifest) -> None:
        """Wait until an object's kind is served, and a terminating object of its name has gone."""
        kind = manifest.api_version, manifest.ref.kind
        if self.applier.cluster.served.exact(*kind) is None:
            await self._crds.refresh([kind])
        if manifest.ref in self._terminating:
            await self.until_gone([manifest])

    async def delete(self, manifests: Iterable[Manifest]) -> None:
        """Delete the objects that were seen to exist, but none that has been recreated since."""

        async def send(manifest: Manifest) -> None:
            ref, resource = manifest.ref, self.applier.cluster.served.resource_of(manifest)
            uid = self.uids[ref]
            try:
                gone = not resource or await self._kube.delete(
                    resource, ref.name, ref.namespace, uid=uid
                )
            except ApiError as error:
                if error.status != 409:
                    raise
                gone = False  # Another object may have its name by now, which `until_gone` sees.
            if gone:
                self._forget(ref)
            else:
                self._terminating.add(ref)

        present = {manifest.ref: manifest for manifest in manifests if manifest.ref in self.uids}
        await for_each(present.values(), lambda m: self.admitted(m, partial(send, m)), _AT_ONCE)

    async def until_gone(self, manifests: Iterable[Manifest]) -> None:
        """Wait until those of these objects that are being deleted have gone."""
        going = {m.ref: m for m in manifests if m.ref in self._terminating}
        while going:
            found = (await self.applier.cluster.read(going.values())).objects
            for ref in list(going):
                if ref not in found or found[ref]["metadata"]["uid"] != self.uids[ref]:
                    del going[ref]
                    self._forget(ref)
            if first := next(iter(going), None):
                self._waiter.report_wait(_still_terminating(first, found[first]))
                await anyio.sleep(_POLL)
        self._waiter.report_wait(None)

    async def read(self, manifest: Manifest) -> Json | None:
        """Return an object's metadata as it is now, if it exists and may be read."""
        return (await self.applier.cluster.read([manifest])).objects.get(manifest.ref)

    def _forget(self, ref: ObjectRef) -> None:
        del self.uids[ref]
        self._terminating.discard(ref)

    async def _try(self, manifests: Sequence[Manifest]) -> None:
        errors: dict[ObjectRef, Status] = {}

        async def attempt(manifest: Manifest) -> None:
            try:
                await self._apply(manifest)
            except ApiError as error:
                errors[manifest.ref] = error.api_status

        await for_each(manifests, attempt, _AT_ONCE)
        for manifest in manifests:
            status = errors.get(manifest.ref)
            if status is None:
                self._refused.pop(manifest.ref, None)
            elif status.by_admission or _as_wait(status):
                self._refused[manifest.ref] = manifest, status
            else:
                raise _refusal(manifest, status)

    async def _try_refused_again(self) -> None:
        await anyio.sleep(_RETRY_PAUSE)
        for manifest, _ in list(self._refused.values()):
            await self._try([manifest])
        if not self._refused:
            self._waiter.report_wait(None)

    async def _apply(self, manifest: Manifest) -> None:
        await self.prepare(manifest)
        if manifest.ref not in self.uids:
            try:
                await self.applier.create(manifest)
            except ApiError as error:
                # A hook may have made it, or our own request whose answer was lost.
                if error.status == 401 or not await self._has_become_ours(manifest):
                    raise
            else:
                return
        if stayed := await self.applier.update(manifest):
            self.stayed.append(stayed)

    async def _has_become_ours(self, manifest: Manifest) -> bool:
        with suppress(ApiError):
            live = await self.read(manifest)
            return live is not None and labels.owner(live) == self.applier.release
        return False

    def _report_temporary_refusal(self) -> bool:
        """Report the first temporary refusal as a wait, and tell whether there is one."""
        waits = (_as_wait(status) for _, status in self._refused.values())
        wait = next(filter(None, waits), None)
        self._waiter.report_wait(wait)
        return wait is not None


def _as_wait(status: Status) -> Failure | None:
    """Return what to wait for, if a refusal is one that can end by itself."""
    if status.code == 500 and (webhook := _WEBHOOK_IS_DOWN.match(status.message)):
        message = f"the admission webhook {webhook[1]} does not answer"
        hint = "Check the webhook's pods, Service and certificate."
        return Failure(Reason.NOT_READY, message, hint, evidence=(webhook[2],))
    if not status.by_admission and _TOO_EARLY.search(status.message):
        return Failure(Reason.NOT_READY, status.message, "Check the cluster's controller manager.")
    return None


def _refusal(manifest: Manifest, status: Status) -> FailureError:
    if status.code == 401:  # The login has failed, which says nothing about this object.
        return ApiError(status)
    return FailureError(failures.of_refusal(manifest.ref, status))


def _still_terminating(ref: ObjectRef, live: Json) -> Failure:
    finalizers = live["metadata"].get("finalizers") or ()
    hint = "See which finalizer holds it, and whether that finalizer's controller runs."
    if "kubernetes.io/pvc-protection" in finalizers:
        hint = (
            "A pod still uses it, which `kubectl describe` names. The volume goes with that pod, "
            "so copy out what you need, and then delete the pod or its workload."
        )
    evidence = (f"finalizers: {', '.join(finalizers)}",) if finalizers else ()
    return Failure(Reason.TERMINATING, f"{ref}: still being deleted", hint, ref, evidence)
