"""Finds the objects that move between a plan's targets, and unowned ones that `--adopt` takes."""

from collections.abc import Sequence
from dataclasses import replace

from fleetdeploy.model.objects import Json, ObjectRef
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.ownership import handover
from fleetdeploy.ownership.conflicts import Clash
from fleetdeploy.ownership.contest import Contest
from fleetdeploy.ownership.handover import Takeover
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.release import labels
from fleetdeploy.release.steps import Verb


def of_deployments(
    group: Sequence[Assessment], contest: Contest, *, adopt: bool
) -> tuple[list[Assessment], list[Clash]]:
    """Hand objects over where that clears a clash, and return the targets and remaining clashes.

    A target can give an object away only if it is in this plan, its new contents are known, and
    they no longer include the object.
    """
    by_id = {assessment.id: assessment for assessment in group}
    givers = {a.release: a.id for a in group if not (a.blocked or a.hold or a.awaits_render)}
    remaining = []
    for clash in contest.clashes:
        live = contest.live.objects.get(clash.ref)
        owner = labels.owner(live or {})
        takers = [by_id[claim.claimant.id] for claim in clash.claims]
        # An installed release must give its object away, and any other object needs --adopt.
        giver = givers.get(owner) if owner else None
        allowed = giver or (adopt and (owner is None or owner in contest.live.gone))
        if all(is_taken(taker, clash, live) for taker in takers):
            continue
        if allowed and handover.is_possible(clash, live) and all(a.operation.steps for a in takers):
            for taker in takers:
                _move(by_id, clash.ref, giver, taker.id, owner)
        else:
            remaining.append(clash)
    return list(by_id.values()), remaining


def of_rollbacks(group: Sequence[Assessment]) -> list[Assessment]:
    """Hand over each object that one target's undo would delete and another's would restore."""
    by_id = {assessment.id: assessment for assessment in group}
    unblocked = [assessment for assessment in group if not assessment.blocked]
    deleter = {m.ref: a.id for a in unblocked for m in a.operation.manifests(Verb.DELETE)}
    for taker in unblocked:
        for manifest in taker.operation.manifests(Verb.APPLY):
            if manifest.ref in deleter:
                _move(by_id, manifest.ref, deleter[manifest.ref], taker.id)
    return list(by_id.values())


def is_taken(assessment: Assessment, clash: Clash, live: Json | None) -> bool:
    """Tell whether the target is already planned to take the contested object from its owner."""
    planned = assessment.takes.get(clash.ref)
    same_owner = planned is not None and planned.owner == labels.owner(live or {})
    return same_owner and handover.is_possible(clash, live)


def _move(
    by_id: dict[str, Assessment],
    ref: ObjectRef,
    giver: str | None,
    taker: str,
    former_owner: ReleaseId | None = None,
) -> None:
    takeover, note = Takeover(former_owner), f"takes over {ref}, which no release owns"
    if giver:
        old = by_id[giver]
        standing = old.observed.standing(old.observed.current)
        listed = next((manifest for manifest in standing if manifest.ref == ref), None)
        takeover, note = Takeover(old.release, listed), f"takes over {ref} from {giver}"
        if listed:
            by_id[giver] = replace(old, gives={*old.gives, ref}).noting([f"{ref} moves to {taker}"])
    new = by_id[taker]
    by_id[taker] = replace(new, takes={**new.takes, ref: takeover}).noting([note])
