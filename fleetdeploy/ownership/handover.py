"""Passes an object to a new release, either from another target or because it has no owner."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from fleetdeploy.model.objects import Json, Manifest, ObjectRef
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.ownership import sharing
from fleetdeploy.ownership.conflicts import Clash, Ownership
from fleetdeploy.release import labels
from fleetdeploy.release.steps import Operation, Verb


@dataclass(frozen=True, slots=True)
class Takeover:
    """The release from which an object is taken over, if it has an owner."""

    owner: ReleaseId | None
    manifest: Manifest | None = None
    """The object's manifest in the owner's revision, if the revision still lists it."""


def is_possible(clash: Clash, live: Json | None) -> bool:
    """Tell whether changing the object's owner would be enough to clear the clash."""
    if live is None or sharing.is_shared(live) or clash.differences:
        return False
    ownerships = [claim.ownership for claim in clash.claims]
    if set(ownerships) == {Ownership.SHARED}:
        return labels.owner(live) is None
    return ownerships == [Ownership.SOLE]


def applied_to(
    operation: Operation, takes: Mapping[ObjectRef, Takeover], gives: Collection[ObjectRef]
) -> Operation:
    """Return an operation that takes over some objects, and spares those that it gives away."""
    if not (takes or gives):
        return operation
    before = {ref: [takeover.manifest] for ref, takeover in takes.items() if takeover.manifest}
    return replace(
        operation.without(gives, Verb.DELETE),
        before={**operation.before, **before},
        taken={*operation.taken, *takes},
    )
