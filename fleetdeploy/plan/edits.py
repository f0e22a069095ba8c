"""Finds manual edits that make a target's live objects differ from its revision.

The health of edited objects proves nothing about the revision, and overwriting them would erase a
hotfix. Scaling and restarting do not count as edits, because they change neither what runs nor how
it is configured.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from fleetdeploy.fleet.fleet import BoundTarget, Fleet
from fleetdeploy.health.workloads import runs_pods
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import SECRETS, Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import Stored
from fleetdeploy.model.text import listed
from fleetdeploy.objects.conditions import moment
from fleetdeploy.plan import drift_check
from fleetdeploy.plan.assessment import Assessment, Drift
from fleetdeploy.release import drift

_POD_ANNOTATIONS = ("spec", "template", "metadata", "annotations")


async def since_the_revision(fleet: Fleet, target: BoundTarget, stored: Stored) -> Failure | None:
    """Return a failure if the live objects were edited away from this revision.

    Raises FailureError.
    """
    # An upgrade keeps the fields that others had added before it. Those count as part of the
    # revision, so an added field is an edit only if it is newer.
    found = [
        edit
        for edit in await _edits(fleet, target, stored.contents.objects)
        if not edit.difference.is_added or _made_since(edit, stored.revision.created)
    ]
    if not found:
        return None
    message = (
        f"what runs is not revision {stored.revision.number}, as it was edited: {_named(found)}"
    )
    hint = "Put the edit into the inventory, or set it back with `drift: repair`."
    return Failure(Reason.DRIFTED, message, hint, found[0].ref)


async def since_the_plan(
    fleet: Fleet, planned: Assessment, live: Mapping[ObjectRef, Json]
) -> Failure | None:
    """Return a failure if someone has edited one of the `live` objects since the plan."""
    objects = planned.observed.serving.objects
    current, earlier = versions(objects, live), planned.versions
    changed = [m for m in objects if m.ref in earlier and current.get(m.ref) != earlier[m.ref]]
    found = [
        edit
        for edit in await _edits(fleet, planned.target, changed)
        if _made_since(edit, planned.observed.at)
    ]
    if not found:
        return None
    message = f"someone has edited it since the plan: {_named(found)}"
    hint = "Put the edit into the inventory, or run again to write over it."
    return Failure(Reason.CHANGED_SINCE, message, hint, found[0].ref)


async def set_back_by_rollback(
    fleet: Fleet, planned: Assessment, live: Mapping[ObjectRef, Json]
) -> str | None:
    """Return a warning that names the edited fields which a rollback will overwrite."""
    objects = planned.observed.serving.objects
    drifts = await drift_check.of_objects(fleet, planned.target, objects, live)
    found = [
        edit
        for edit in drifts
        if not edit.difference.is_added and edit.ref.group_kind != SECRETS.group_kind
    ]
    return f"this also sets back what was edited by hand: {_named(found, 12)}" if found else None


def versions(manifests: Iterable[Manifest], live: Mapping[ObjectRef, Json]) -> dict[ObjectRef, str]:
    """Return each live object's generation, or its resourceVersion if it has no generation."""
    present = ((m.ref, live[m.ref]["metadata"]) for m in manifests if m.ref in live)
    return {ref: str(meta.get("generation") or meta["resourceVersion"]) for ref, meta in present}


async def _edits(fleet: Fleet, target: BoundTarget, manifests: Sequence[Manifest]) -> list[Drift]:
    live = await target.cluster.read(manifests, metadata_only=False, managers=True)
    drifts = await drift_check.of_objects(fleet, target, manifests, live.objects)
    return [found for found in drifts if _changes_what_runs(found)]


def _changes_what_runs(found: Drift) -> bool:
    """Tell whether a drifted field counts as a manual edit."""
    difference, path = found.difference, found.difference.path
    if path in (drift.REPLICAS, drift.UNFINISHED) or path[0] == "metadata":
        return False
    by_kubectl = any(owner.manager.startswith("kubectl") for owner in difference.owners)
    if difference.is_added:
        # `kubectl rollout restart` adds an annotation to the pod template.
        return by_kubectl and path[: len(_POD_ANNOTATIONS)] != _POD_ANNOTATIONS
    # Outside workloads, only kubectl's changes count as edits. Applications write to their own
    # ConfigMaps and Secrets, and operators to their custom resources.
    return by_kubectl or runs_pods(found.ref)


def _made_since(found: Drift, start: datetime) -> bool:
    times = (moment(owner.entry.get("time")) for owner in found.difference.owners)
    return any(time and time >= start.replace(microsecond=0) for time in times)


def _named(found: Sequence[Drift], most: int = 3) -> str:
    return listed([edit.name for edit in found], most)
