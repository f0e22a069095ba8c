"""Finds where live objects have drifted from their releases, and dry-runs the repairs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from fleetdeploy.fleet.cluster import ClusterContext
from fleetdeploy.fleet.fleet import BoundTarget, Fleet
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import AUTOSCALERS, Json, Manifest, ObjectRef
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.status import Status
from fleetdeploy.model.text import listed
from fleetdeploy.objects import merge
from fleetdeploy.objects.fields import value_at
from fleetdeploy.plan import assessment, drift_repair
from fleetdeploy.plan.assessment import Assessment, Drift, is_installed
from fleetdeploy.plan.observe import mask_former_secrets
from fleetdeploy.plan.preflight import refusals
from fleetdeploy.release import drift
from fleetdeploy.release.diff import drift_line
from fleetdeploy.release.drift import Difference


async def set_back(
    cluster: ClusterContext,
    manifest: Manifest,
    live: Json,
    differences: Sequence[Difference],
    *,
    dry_run: bool = False,
) -> Json:
    """Reset drifted fields in one patch, so that a workload's pods are replaced only once."""
    patch = merge.as_patch(live, drift_repair.restored(manifest, live, differences))
    return await send_patch(cluster, manifest, live, patch, dry_run=dry_run) if patch else live


async def send_patch(
    cluster: ClusterContext, manifest: Manifest, live: Json, patch: Json, *, dry_run: bool = False
) -> Json:
    """Send a repair's merge patch, on condition that the object is still as in `live`."""
    ref, resource = manifest.ref, cluster.resource(manifest)
    assert resource is not None
    return await cluster.kube.patch(
        resource,
        ref.name,
        ref.namespace,
        patch,
        unchanged_since=live,
        dry_run=dry_run,
        manager=drift.REPAIRER,
    )


def repair_failure(ref: ObjectRef, status: Status) -> Failure:
    """Return the failure for a repair that the API server refused."""
    if status.lacks_right:
        return Failure(Reason.FORBIDDEN, f"you may not patch {ref}", "Ask for this right.", ref)
    if status.code == 401:
        return ApiError(status).failure
    return drift_repair.refusal(ref, status)


def is_due(assessment: Assessment) -> bool:
    """Tell whether a target is installed and unblocked, and does not ignore drift."""
    installed = is_installed(assessment) and assessment.action is not Action.INSTALL
    return installed and assessment.target.spec.drift != "ignore"


async def plan(fleet: Fleet, group: list[Assessment]) -> list[Assessment]:
    """Find the drift of one cluster's targets, and block those whose repair is refused."""

    def with_refusals(target: Assessment) -> Assessment:
        # A refused repair blocks only a release that stays as it is. An upgrade gets its own dry
        # run, and may give the field another value.
        blocks = target.action is Action.NONE and target.target.spec.preflight == "block"
        return target.noting(found.refusal for found in target.drift if blocks)

    return list(map(with_refusals, await examine(fleet, group)))


async def examine(fleet: Fleet, group: list[Assessment]) -> list[Assessment]:
    """Find the drift of one cluster's installed targets."""
    manifests = (m for target in group for m in target.observed.serving.objects)
    found = await group[0].cluster.read(manifests, metadata_only=False, managers=True)

    async def compare(assessment: Assessment) -> Assessment:
        observed, objects = assessment.observed, assessment.observed.serving.objects
        mask_former_secrets(fleet, assessment, observed.current)
        drifts = await of_objects(fleet, assessment.target, objects, found.objects)
        hidden = [str(m.ref) for m in objects if m.ref in found.forbidden]
        warning = f"not checked for drift: no right to read {listed(hidden, 3)}" if hidden else None
        return replace(assessment, drift=drifts).noting([warning])

    return await assessment.each_target(group, compare)


async def of_objects(
    fleet: Fleet, target: BoundTarget, manifests: Sequence[Manifest], live: Mapping[ObjectRef, Json]
) -> tuple[Drift, ...]:
    """Return the drifted fields of each manifest that has a live object."""
    found: list[Drift] = []
    for manifest in manifests:
        if manifest.ref in live:
            found += await of_object(fleet, target, manifest, live[manifest.ref])
    return tuple(found)


async def of_object(
    fleet: Fleet, target: BoundTarget, manifest: Manifest, live: Json
) -> list[Drift]:
    """Return one object's drifted fields, and mark those that a run will repair."""
    differences = list(drift.drifted(manifest, live))
    if any(difference.path == drift.REPLICAS for difference in differences):
        differences = list(drift.drifted(manifest, live, await _autoscalers(target, manifest.ref)))
    repairing = target.spec.drift == "repair"
    kept = {
        difference.path: reason
        for difference in differences
        if (reason := drift_repair.reason_to_keep(manifest, live, difference, target.release))
    }
    repairable = [difference for difference in differences if difference.path not in kept]
    refusal = None
    # Dry-run the repair even if drift is only reported, when a field has no known field manager.
    # The server may never have stored that field, and then it is not drift.
    if repairable and (repairing or not all(difference.owners for difference in repairable)):
        try:
            after = await set_back(target.cluster, manifest, live, repairable, dry_run=True)
        except ApiError as error:
            if not refusals.gives_no_verdict(error.api_status):
                refusal = repair_failure(manifest.ref, error.api_status)
                kept |= {difference.path: "the cluster refuses it" for difference in repairable}
        else:
            repairable = [
                difference for difference in repairable if _has_effect(difference, live, after)
            ]

    def described(difference: Difference) -> Drift:
        mask = fleet.bus.masker.text
        line = drift_line(manifest.ref, drift.masked(difference, mask), mask)
        if repairing and difference.path in kept:
            line = f"{line} (not repaired: {kept[difference.path]})"
            return Drift(manifest.ref, difference, line, refusal=refusal)
        return Drift(manifest.ref, difference, line, repair=repairing)

    return [
        described(difference)
        for difference in differences
        if difference.path in kept or difference in repairable
    ]


def _has_effect(difference: Difference, live: Json, after: Json) -> bool:
    """Tell whether a repair changed the field, since admission or the server may revert it."""
    path = difference.path
    return path == drift.UNFINISHED or value_at(after, path) != value_at(live, path)


async def _autoscalers(target: BoundTarget, ref: ObjectRef) -> Sequence[Json]:
    """Return all autoscalers in an object's namespace, including any from outside the chart."""
    with suppress(ApiError):
        return await target.cluster.kube.list(AUTOSCALERS, ref.namespace)
    return ()
