"""Restores the drifted fields that the plan showed, and no others.

An upgrade cannot do this: it keeps the fields that others have added, and it either forces all
field conflicts or none. Every public function here may raise FailureError.
"""

from collections.abc import Awaitable, Callable, Iterable

from fleetdeploy.kube.client import retry_on_conflict
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.events import Activity
from fleetdeploy.model.objects import Json, Manifest, ObjectRef
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import Contents, Stored
from fleetdeploy.model.text import listed
from fleetdeploy.objects import managed_fields
from fleetdeploy.objects.managed_fields import HELM, FieldOwner
from fleetdeploy.plan import drift_check
from fleetdeploy.plan.assessment import Assessment, Drift
from fleetdeploy.release.drift import REPAIRER
from fleetdeploy.rollout.target.context import Context


async def clear_conflicts(context: Context, planned: Assessment) -> None:
    """Give the drifted fields to Helm's manager, so that an upgrade can set them."""

    async def give(manifest: Manifest, live: Json) -> None:
        found = await _repairs_still_needed(context, planned, manifest, live)
        owners = [owner for drift in found for owner in drift.difference.owners]
        await _give_to_helm(context, manifest, live, owners, server_side=True)

    if planned.operation.server_side:
        for manifest in _drifted_objects(planned.observed.serving, planned.repairs):
            await _with_live(context, manifest, give)


async def apply(context: Context, planned: Assessment, stored: Stored) -> bool:
    """Reset the drifted fields to their values in `stored`, and tell whether any was written."""
    if not planned.repairs:
        return False
    manifests = _drifted_objects(stored.contents, planned.repairs)
    wrote = []

    async def restore(manifest: Manifest, live: Json) -> None:
        if found := await _repairs_still_needed(context, planned, manifest, live):
            context.progress.step(Activity.APPLYING, f"the drifted fields of {manifest.ref}")
            differences = [drift.difference for drift in found]
            await drift_check.set_back(context.cluster, manifest, live, differences)
            wrote.append(manifest)

    async def give(manifest: Manifest, live: Json) -> None:
        """Give the repaired fields to Helm's field manager, so that no later apply conflicts."""
        ours = managed_fields.written_by(live, REPAIRER)
        await _give_to_helm(context, manifest, live, ours, server_side=stored.server_side)

    await context.waiter.earlier.read(context.target.subject(Contents(tuple(manifests))))
    for manifest in manifests:
        await context.fleet.bus.recorded()
        await _with_live(context, manifest, restore)
        await _with_live(context, manifest, give)
    context.progress.drift = [drift for drift in planned.drift if not drift.repair]
    # After an upgrade there may be nothing left to write, but the drift was still repaired.
    if wrote or planned.action is not Action.NONE:
        context.progress.notes += (f"repaired: {drift.line}" for drift in planned.repairs)
    return bool(wrote)


async def verify(context: Context, planned: Assessment, stored: Stored) -> None:
    """Note the drift that remains on a healthy target, and fail if a repair did not last."""
    progress, manifests = context.progress, _drifted_objects(stored.contents, planned.drift)
    left = planned.drift
    try:
        live = await _read(context, manifests)
        left = await drift_check.of_objects(context.fleet, context.target, manifests, live)
    except FailureError:
        # Drift that is only reported is no reason to fail a target that is healthy.
        if planned.repairs:
            raise
    progress.drift = left
    repairs = {drift.key for drift in planned.repairs}
    if returned := [drift for drift in left if drift.key in repairs]:
        writers = sorted({owner.manager for drift in returned for owner in drift.difference.owners})
        fields = listed([drift.line for drift in returned], 3)
        message = f"the drift is back after the repair: {fields}"
        who = f" (field manager: {listed(writers)})" if writers else ""
        hint = f"Stop what writes it{who}, or use `drift: report`."
        raise FailureError(Failure(Reason.DRIFTED, message, hint, returned[0].ref))


async def _read(context: Context, manifests: list[Manifest]) -> dict[ObjectRef, Json]:
    found = await context.cluster.read(manifests, metadata_only=False, managers=True)
    if found.forbidden:
        message = f"you may not get {listed(sorted(map(str, found.forbidden)), 3)}"
        raise FailureError(Failure(Reason.FORBIDDEN, message, "Ask for this right."))
    return found.objects


def _drifted_objects(contents: Contents, drifts: Iterable[Drift]) -> list[Manifest]:
    refs = {drift.ref for drift in drifts}
    return [manifest for manifest in contents.objects if manifest.ref in refs]


async def _repairs_still_needed(
    context: Context, planned: Assessment, manifest: Manifest, live: Json
) -> list[Drift]:
    """Return the planned repairs that an object still needs, as the plan may be hours old."""
    shown = {drift.key for drift in planned.repairs}
    found = await drift_check.of_object(context.fleet, context.target, manifest, live)
    return [drift for drift in found if drift.repair and drift.key in shown]


async def _give_to_helm(
    context: Context, manifest: Manifest, live: Json, taken: list[FieldOwner], *, server_side: bool
) -> None:
    if taken:
        entries = managed_fields.handed_over(
            live, taken, HELM, "Apply" if server_side else "Update"
        )
        patch = {"metadata": {"managedFields": entries}}
        await drift_check.send_patch(context.cluster, manifest, live, patch)


async def _with_live(
    context: Context, manifest: Manifest, write: Callable[[Manifest, Json], Awaitable[None]]
) -> None:
    """Read an object and call `write` with it, and start over after each conflict."""

    async def attempt() -> None:
        if live := (await _read(context, [manifest])).get(manifest.ref):
            await write(manifest, live)

    try:
        await retry_on_conflict(attempt)
    except ApiError as error:
        raise FailureError(drift_check.repair_failure(manifest.ref, error.api_status)) from None
