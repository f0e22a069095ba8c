"""Runs the hooks of one event as Helm does: one at a time, and with their delete policies."""

import secrets
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import groupby

from fleetdeploy.health.hook_progress import takes_time
from fleetdeploy.health.waiter import Waiter
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.kube.http.contact import CLOCK_ERROR
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.objects import Hook, Json, Manifest
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import TEST
from fleetdeploy.objects.conditions import created, section
from fleetdeploy.objects.manifests import DEFAULT_DELETE_POLICY, hook_of
from fleetdeploy.release.objects import Objects

# Names are generated as the API server does it: with no vowels, so that they spell no words, and
# with at most 63 characters.
_SUFFIX_LETTERS = "bcdfghjklmnpqrstvwxz2456789"
_SUFFIX_LENGTH = 5
_LONGEST_PREFIX = 63 - _SUFFIX_LENGTH
# These failures show that a hook is not running. After any other, it may still run and need the
# hooks before it, so none is deleted.
_HAS_ENDED = (Reason.HOOK_FAILED, Reason.TEST_FAILED, Reason.REJECTED)


class Hooks:
    """Runs the hooks of one operation, and remembers how each has ended."""

    def __init__(self, objects: Objects, waiter: Waiter) -> None:
        self._objects = objects
        self._waiter = waiter
        self._last_runs: dict[int, Json] = {}

    async def run(self, event: str, manifests: Sequence[Manifest]) -> None:
        """Run hooks in the order given. Raises FailureError at the first one that fails."""
        succeeded: list[Manifest] = []
        # The items of a List are one hook to Helm, and are all created before any is waited for.
        for position, items in groupby(manifests, lambda manifest: _hook(manifest).position):
            hook = [_named(manifest) for manifest in items]
            run = self._last_runs[position] = {"started_at": timestamp(), "phase": "Running"}
            try:
                await self._run(event, hook)
            except FailureError as error:
                if error.failure.reason in _HAS_ENDED:
                    run |= {"completed_at": timestamp(), "phase": "Failed"}
                    with suppress(FailureError):
                        await self._delete(hook, "hook-failed")
                        await self._delete(succeeded, "hook-succeeded")
                raise
            run |= {"completed_at": timestamp(), "phase": "Succeeded"}
            succeeded += hook
        await self._delete(reversed(succeeded), "hook-succeeded")

    def noted_in(self, entries: Iterable[Json] | None) -> list[Json]:
        """Return a record's hooks, with `last_run` set for each that this operation has run."""
        return [
            {"delete_policies": [DEFAULT_DELETE_POLICY], **entry, "last_run": run}
            if (run := self._last_runs.get(position))
            else entry
            for position, entry in enumerate(entries or ())
        ]

    async def _run(self, event: str, hook: Sequence[Manifest]) -> None:
        objects = self._objects
        for manifest in hook:
            if is_replaced(manifest, event):
                await objects.delete([manifest])
            await objects.prepare(manifest)
            live = await objects.admitted(manifest, partial(self._create, manifest))
            objects.uids[manifest.ref] = live["metadata"]["uid"]
        for manifest in filter(takes_time, hook):
            await self._waiter.until_hook_succeeds(
                manifest, objects.uids[manifest.ref], is_test=event == TEST
            )

    async def _create(self, manifest: Manifest) -> Json:
        objects = self._objects
        began = objects.applier.cluster.kube.now() - CLOCK_ERROR
        try:
            return await objects.applier.create(manifest)
        except ApiError as error:
            # Our own request may have made it, although its answer was lost.
            may_be_ours = error.status != 401 and manifest.ref not in objects.uids
            live = await objects.read(manifest) if may_be_ours else None
            if live and hook_of(live) and created(live) >= began:
                return live
            raise

    async def _delete(self, manifests: Iterable[Manifest], policy: str) -> None:
        for manifest in manifests:
            if manifest.is_deleted_by(policy):
                await self._objects.delete([manifest])


def is_replaced(manifest: Manifest, event: str) -> bool:
    """Tell whether an existing object with this hook's name is deleted before the hook runs.

    Helm does that only for `before-hook-creation`. We also do it for a hook that is deleted after
    it runs, because an interrupted run can leave that hook behind, and creating it again would
    fail.
    """
    policies = {"before-hook-creation", "hook-succeeded"}
    if event == TEST:
        policies.add("hook-failed")
    return manifest.is_deleted_by(*policies)


def timestamp() -> str:
    """Return the present time, in the format of Helm's records."""
    return datetime.now(UTC).isoformat().replace("+00:00", "Z")


def _hook(manifest: Manifest) -> Hook:
    assert manifest.hook
    return manifest.hook


def _named(manifest: Manifest) -> Manifest:
    """Name a hook that has only a `generateName`, so that it can be found after a lost answer."""
    if manifest.ref.name:
        return manifest
    metadata = section(manifest.body, "metadata")
    suffix = "".join(secrets.choice(_SUFFIX_LETTERS) for _ in range(_SUFFIX_LENGTH))
    name = str(metadata.get("generateName", ""))[:_LONGEST_PREFIX] + suffix
    body = {**manifest.body, "metadata": {**metadata, "name": name}}
    return replace(manifest, ref=replace(manifest.ref, name=name), body=body)
