"""Saves the plan of `uninstall`, and checks one against the releases as they are now."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from fleetdeploy.fleet.fleet import ANY_NAMESPACE, Fleet
from fleetdeploy.model import target_ids
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.plan import Action, Plan, TargetPlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.model.saved_plan import SavedFlags, SavedPlan, SavedRemoval, SavedRevision
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.saved import changes, saving, staleness

_NEW_PLAN = "Save a new plan with `fleetdeploy uninstall --out`, and review it."

# Targets are matched by cluster and release, as an orphan's id can change when another is removed.
_Key = tuple[str, ReleaseId]


def save(fleet: Fleet, assessments: Sequence[Assessment], flags: SavedFlags, path: Path) -> None:
    """Save which revision of which releases is to be removed. Raises InputError."""
    removals = tuple(_removal(found) for found in assessments if _is_due(found))
    plan = SavedPlan(fleet.name, saving.timestamp(), salt="", flags=flags, removals=removals)
    saving.store(fleet, path, plan)


def checked(fleet: Fleet, saved: SavedPlan, plan: Plan, assessments: Sequence[Assessment]) -> Plan:
    """Return the plan, and block each removal that differs from the one that was reviewed.

    A release that is already gone does not count, so the same file can resume an uninstall.
    """
    staleness.announce(fleet, saved)
    reviewed = {(r.cluster, ReleaseId(r.namespace, r.release)): r for r in saved.removals or ()}
    failures = {
        found.id: _failure(found, reviewed.pop((found.cluster.name, found.release), None))
        for found in assessments
    }
    if saved.name != fleet.name:
        renamed = _stale(f"the inventory's name is {fleet.name}, and was {saved.name}")
        failures = dict.fromkeys(failures, renamed)
    left_out = _left_out(fleet, saved, reviewed, taken=set(failures))
    return staleness.blocking(plan, failures, list(left_out))


def _is_due(assessment: Assessment) -> bool:
    """Tell whether a release is to be removed, or may be once it is no longer blocked."""
    if assessment.hold or assessment.release.namespace == ANY_NAMESPACE:
        return False
    return assessment.action is Action.UNINSTALL or bool(assessment.blocked)


def _removal(assessment: Assessment) -> SavedRemoval:
    return SavedRemoval(
        id=assessment.id,
        cluster=assessment.cluster.name,
        namespace=assessment.release.namespace,
        release=assessment.release.name,
        revision=SavedRevision.last_of(assessment.observed.history),
        blocked=assessment.blocked.reason if assessment.blocked else None,
    )


def _failure(assessment: Assessment, reviewed: SavedRemoval | None) -> Failure | None:
    history = assessment.observed.history
    if reviewed and assessment.hold and history:
        return _stale(f"it is now held: {assessment.hold}")
    if assessment.action is not Action.UNINSTALL:
        return None
    if reviewed is None:
        return _stale("its removal is not in the saved plan")
    if reviewed.blocked or reviewed.revision is None:
        message = "it is blocked in the saved plan, so its removal was not reviewed"
        return Failure(reviewed.blocked or Reason.PLAN_STALE, message, _NEW_PLAN)
    if history[-1].uid != reviewed.revision.uid:
        return _stale(f"its revision {history[-1].number} is not the one that was reviewed")
    return None


def _left_out(
    fleet: Fleet, saved: SavedPlan, reviewed: dict[_Key, SavedRemoval], taken: set[str]
) -> Iterator[TargetPlan]:
    """Yield the reviewed releases that this plan lacks, other than orphans that have gone."""
    listed = {name: fleet.listed_at(cluster) for name, cluster in fleet.clusters.items()}
    for (cluster, release), removal in reviewed.items():
        if not saved.flags.orphans:
            change = changes.NO_LONGER_A_TARGET
        elif cluster not in listed:
            change = "the inventory no longer lists its cluster"
        elif release in listed[cluster]:
            change = "the inventory lists it again"
        else:
            continue
        name = removal.id
        if name in taken:
            name = target_ids.with_release(name, release.name)
        place = cluster, release.namespace, release.name
        yield TargetPlan(name, *place, Action.NONE, why="", blocked=_stale(change))


def _stale(change: str) -> Failure:
    return Failure(Reason.PLAN_STALE, change, _NEW_PLAN)
