"""Decides what a change would delete, and which of that is data that must stay."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from fleetdeploy.helm.contents import claims_ref
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import (
    CRDS,
    NAMESPACES,
    SECRETS,
    VOLUME_CLAIMS,
    VOLUMES,
    Json,
    Manifest,
    ObjectRef,
)
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import Contents, ReleaseId
from fleetdeploy.model.text import listed
from fleetdeploy.objects.conditions import created
from fleetdeploy.objects.manifests import HOOK, RESOURCE_POLICY, has_resource_policy, metadata
from fleetdeploy.ownership import dependents, passwords, sharing
from fleetdeploy.ownership.dependents import Losses, OwnerGraph, VolumeClaims
from fleetdeploy.release import labels
from fleetdeploy.release.steps import Operation, Verb

_OLDER = "it was there before the change"
_DELETE_POLICIES = {"before-hook-creation", "hook-succeeded", "hook-failed"}


@dataclass(frozen=True, slots=True)
class Removal:
    """What one change would delete if nothing stopped it."""

    release: ReleaseId
    leaving: Sequence[Manifest] = ()
    hooks: Sequence[Manifest] = ()
    """The hooks that run. A delete policy also deletes any live object with a hook's name."""
    before: Sequence[Manifest] = ()
    """The objects of each revision that may have shaped the live ones."""
    after: Contents = field(default_factory=Contents)
    uninstall: bool = False
    is_undo: bool = False
    allow_data_loss: bool = False
    shared: bool = False
    """Whether the objects in `leaving` are shared, and this release is their last claimant."""
    older_until: datetime | None = None
    """For an undo: objects that were created up to this time predate the change, and stay."""
    adopted: Collection[ObjectRef] = ()
    """For an undo: the objects that the change adopted, which stay whatever their age."""
    unproven: Collection[ObjectRef] = ()
    """The objects that only failed revisions list. They stay unless annotated as the release's."""

    @property
    def keeps_passwords(self) -> bool:
        """Whether the Secrets that may open a remaining volume must stay with it."""
        return self.is_undo or not self.allow_data_loss

    @classmethod
    def of(cls, release: ReleaseId, operation: Operation, *, allow_data_loss: bool = False) -> Self:
        """Return what an operation's steps would delete."""
        return cls(
            release,
            leaving=operation.manifests(Verb.DELETE),
            hooks=operation.named_hooks,
            before=[m for versions in operation.before.values() for m in versions if not m.hook],
            after=operation.contents,
            uninstall=operation.name == "delete",
            is_undo=operation.is_undo,
            allow_data_loss=allow_data_loss,
            older_until=operation.older_until,
            adopted=operation.adopted,
            unproven=operation.unproven,
        )


@dataclass(frozen=True, slots=True)
class LiveAtRemoval:
    """The live state that a removal is judged by."""

    objects: Mapping[ObjectRef, Json] = field(default_factory=dict)
    forbidden: Collection[ObjectRef] = ()
    """The objects that we may not read. They count as present."""
    jobs: Collection[ObjectRef] = ()
    """The Jobs that must be deleted to run again."""
    stateful_sets: Sequence[tuple[Manifest, Json]] = ()
    """The StatefulSets that may shrink, with their live objects."""
    owners: OwnerGraph = field(default_factory=OwnerGraph)
    claims: VolumeClaims = field(default_factory=VolumeClaims)
    """The claims that the release gives up. If one of them stays, so do the Secrets."""

    def has(self, ref: ObjectRef) -> bool:
        """Tell whether an object exists, as far as we know."""
        return ref in self.objects or ref in self.forbidden


@dataclass(frozen=True, slots=True)
class Deletions:
    """What a removal would delete, what it spares, and which data would be lost."""

    spared: Mapping[ObjectRef, str] = field(default_factory=dict)
    """What leaves the release and must stay, with the reason."""
    older: tuple[ObjectRef, ...] = ()
    """The spared objects that were there before the change."""
    keys: tuple[ObjectRef, ...] = ()
    """The spared Secrets, which may hold the password or the key for data that stays."""
    lost_keys: Mapping[ObjectRef, str] = field(default_factory=dict)
    """The Secrets that are deleted with consent, each with the data that it may open."""
    absent: tuple[ObjectRef, ...] = ()
    """What is not there, and must stay if a hook or anyone else creates it meanwhile."""
    pruned: tuple[ObjectRef, ...] = ()
    """What leaves the release, and is deleted."""
    replaced: tuple[ObjectRef, ...] = ()
    """Hooks and Jobs that are deleted, and made anew."""
    foreign: tuple[ObjectRef, ...] = ()
    """The replaced objects that are someone else's."""
    losses: Losses = field(default_factory=dict)
    """The data that goes with each object that is pruned, replaced or scaled down."""
    refused: tuple[ObjectRef, ...] = ()
    """The objects in `losses` whose data must not be lost."""

    @property
    def staying(self) -> set[ObjectRef]:
        """The objects to take out of the steps that delete."""
        return {*self.spared, *self.absent, *self.refused}


def leaving(old: Iterable[Manifest], new: Iterable[Manifest]) -> list[Manifest]:
    """Return the objects of `old` that `new` does not have."""
    staying = {m.ref for m in new}
    return [m for m in old if m.ref not in staying]


def classify(removal: Removal, live: LiveAtRemoval) -> Deletions:
    """Sort a removal's objects into those that stay, go or are replaced, and find the losses."""
    hook_names = {hook.ref for hook in removal.hooks}
    spared, absent, pruned = {}, [], []
    for manifest in removal.leaving:
        why = _why_it_stays(manifest, live.objects.get(manifest.ref, {}), removal)
        if not live.has(manifest.ref):
            if why or holds_data(manifest) or manifest.ref in hook_names:
                absent.append(manifest.ref)
        elif why:
            spared[manifest.ref] = why
        else:
            pruned.append(manifest)
    hooks = [m for m in removal.hooks if live.has(m.ref) and m.is_deleted_by(*_DELETE_POLICIES)]
    losses = _losses([*pruned, *hooks], live)
    refused = [ref for ref, lost in losses.items() if not _may_lose(lost or [ref], removal, live)]

    # A volume that stays can be useless without the password that it was set up with.
    gone = {str(data) for ref, lost in losses.items() if ref not in refused for data in lost}
    left_behind = [name for name in live.claims.data if name not in gone]
    secrets = secrets_among((m.ref for m in pruned), removal.release) if left_behind else []
    # An undo keeps these Secrets even under --allow-data-loss.
    keys = secrets if removal.keeps_passwords else []
    spared |= dict.fromkeys(keys, may_open(left_behind))

    foreign = (m.ref for m in hooks if _is_foreign(live.objects.get(m.ref), removal.release))
    return Deletions(
        spared=spared,
        older=tuple(ref for ref, why in spared.items() if why == _OLDER),
        keys=tuple(keys),
        lost_keys={ref: may_open(left_behind) for ref in secrets if ref not in keys},
        absent=tuple(absent),
        pruned=tuple(m.ref for m in pruned if m.ref not in keys),
        replaced=(*(m.ref for m in hooks), *live.jobs),
        foreign=tuple(foreign),
        losses={ref: lost for ref, lost in losses.items() if ref not in keys},
        refused=tuple(ref for ref in refused if ref not in keys),
    )


def may_open(data: Sequence[str]) -> str:
    """Say that a Secret may hold the password for these volume claims, which stay."""
    return f"it may open {listed(data, 3)}, which stays"


def _losses(deleted: Sequence[Manifest], live: LiveAtRemoval) -> Losses:
    """Return the data that goes with these objects, the replaced Jobs and the shrunk workloads."""
    losses = dict(dependents.losses({*(m.ref for m in deleted), *live.jobs}, live.owners))
    for manifest in deleted:
        if holds_data(manifest) or _is_permanent(manifest.ref):
            losses[manifest.ref] = (manifest.ref, *losses.get(manifest.ref, ()))
    for manifest, found in live.stateful_sets:
        if lost := dependents.lost_claims(manifest, found):
            losses[manifest.ref] = lost
    return losses


def _may_lose(data: Iterable[ObjectRef], removal: Removal, live: LiveAtRemoval) -> bool:
    """Tell whether data may be deleted. An undo may always delete unbound claims."""
    return removal.allow_data_loss or (removal.is_undo and all(map(live.claims.is_empty, data)))


def secrets_among(refs: Iterable[ObjectRef], release: ReleaseId) -> list[ObjectRef]:
    """Return the Secrets among these objects, sorted, without our own claims Secret."""
    secrets = {ref for ref in refs if ref.group_kind == SECRETS.group_kind}
    return sorted(secrets - {claims_ref(release)}, key=str)


def _why_it_stays(manifest: Manifest, found: Json, removal: Removal) -> str | None:
    # Helm's uninstall reads the policy from a manifest's top-level documents, and leaves an object
    # that has any. An upgrade or a rollback reads it from the live object.
    in_manifest = removal.uninstall and has_resource_policy(manifest.body)
    if in_manifest or is_kept(found or manifest.body):
        return "its resource policy keeps it"
    theirs = is_theirs(found, removal.release) and not removal.shared
    maybe_theirs = manifest.ref in removal.unproven and found and not labels.owner(found)
    if theirs or maybe_theirs or _is_permanent(manifest.ref):
        return "it is not this release's to delete"
    # Otherwise the object would be created as a hook, and then pruned for having left the manifest.
    if any(hook.ref == manifest.ref for hook in removal.after.hooks):
        return "it is a hook now"
    older = removal.older_until and found and created(found) <= removal.older_until
    if older or manifest.ref in removal.adopted:
        return _OLDER
    if passwords.is_still_needed(manifest.ref, removal.after.objects):
        return "a workload with a volume still reads it"
    return None


def _is_foreign(found: Json | None, release: ReleaseId) -> bool:
    """Tell whether the live object that has a hook's name is someone else's.

    Helm puts no owner annotations on hooks, so an unowned hook is assumed to be this release's.
    """
    if found is None:
        return False
    if sharers := sharing.sharers_of(found):
        return sharers != {release}
    if owner := labels.owner(found):
        return owner != release
    return HOOK not in metadata(found, "annotations")


def is_theirs(live: Json, release: ReleaseId) -> bool:
    """Tell whether another release owns the object, or it is shared."""
    return labels.owner(live) not in (None, release) or sharing.is_shared(live)


def is_precious(manifest: Manifest) -> bool:
    """Tell whether an object is a namespace or a CRD, holds data, or is marked to be kept."""
    return _is_permanent(manifest.ref) or holds_data(manifest) or is_kept(manifest.body)


def is_volume(ref: ObjectRef) -> bool:
    """Tell whether an object is a volume or a volume claim."""
    return ref.group_kind in (VOLUME_CLAIMS.group_kind, VOLUMES.group_kind)


def outlives_release(ref: ObjectRef, live: Json) -> bool:
    """Tell whether an uninstall or a cleanup leaves such an object on purpose."""
    with_data = is_volume(ref) or ref.group_kind == SECRETS.group_kind
    return with_data or _is_permanent(ref) or has_resource_policy(live)


def _is_permanent(ref: ObjectRef) -> bool:
    return ref.group_kind in (NAMESPACES.group_kind, CRDS.group_kind)


def holds_data(manifest: Manifest) -> bool:
    """Tell whether an object is a volume, a claim, or a StatefulSet that deletes its claims."""
    return is_volume(manifest.ref) or dependents.deletes_claims(manifest, "whenDeleted")


def is_kept(body: Json) -> bool:
    """Tell whether an object's resource policy is `keep`."""
    return str(metadata(body, "annotations").get(RESOURCE_POLICY)).strip().lower() == "keep"


def report_deletions(deletions: Deletions, allow_data_loss: bool) -> Iterator[Failure | str | None]:
    """Yield the warnings and the failures that these deletions give rise to."""
    for ref, why in deletions.spared.items():
        # Whether the Secrets stay depends on what the user does about the refused data.
        if not (deletions.refused and ref in deletions.keys):
            yield f"{ref} stays, as {why}"
    for ref, why in deletions.lost_keys.items():
        yield f"{ref} will be deleted, although {why}"
    for ref in deletions.foreign:
        message = f"{ref} is not this release's, and a hook of that name would delete it"
        hint = "Give one of them another name, or set `helm.noHooks`."
        yield Failure(Reason.CONFLICT, message, hint, ref)
    if allow_data_loss:
        yield from (_described(deletions, ref, "will") for ref in deletions.losses)
    elif deletions.losses:
        yield data_loss_failure(deletions, list(deletions.losses))


def data_loss_failure(deletions: Deletions, refs: Sequence[ObjectRef]) -> Failure:
    """Return the failure that blocks a change which would lose the data of these objects."""
    first, *others = refs
    message = _described(deletions, first, "would")
    if others:
        message += f"; data would also go with {listed([str(ref) for ref in others])}"
    hint = f"{_way_to_keep(deletions, first)}, or pass --allow-data-loss."
    return Failure(Reason.DATA_LOSS, message, hint, first)


def left_in_place(ref: ObjectRef) -> str:
    """Return the note that says why a cleanup has left an object."""
    if is_volume(ref):
        return f"{ref} may hold data, and stays"
    if ref.group_kind == SECRETS.group_kind:
        return f"{ref} was there before, or may open data that stays, and so stays too"
    return f"{ref} was there before, or may own older data, and stays"


def _described(deletions: Deletions, ref: ObjectRef, will: str) -> str:
    lost = deletions.losses[ref]
    names = listed([str(data) for data in lost])
    if ref in lost:
        return f"{ref} {will} be deleted, with the data in it"
    if not lost:
        return f"{ref} {will} be deleted, and you may not read which volume claims it owns"
    if ref in (*deletions.pruned, *deletions.replaced):
        return f"{ref} {will} be deleted, and with it {names}, which it owns, and the data in it"
    return f"{ref} {will} shrink, and delete {names} with the data in it"


def _way_to_keep(deletions: Deletions, ref: ObjectRef) -> str:
    if ref in deletions.replaced:
        if ref in deletions.losses[ref]:
            return "Make it an ordinary object, not a hook"
        return "Remove the owner reference"
    if ref in deletions.pruned:
        return f"Annotate {ref} with helm.sh/resource-policy=keep"
    return "Set its retention policy's `whenScaled` to Retain"
