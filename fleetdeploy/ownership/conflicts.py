"""Finds the ownership conflicts on one cluster. The order of the targets does not matter."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from fleetdeploy.model.objects import Hook, Json, Manifest, ObjectRef
from fleetdeploy.model.release import Contents, ReleaseId
from fleetdeploy.model.text import listed
from fleetdeploy.objects.fields import dotted, unmet
from fleetdeploy.objects.manifests import hook_of
from fleetdeploy.ownership import sharing
from fleetdeploy.ownership.sharing import Sharer
from fleetdeploy.release import labels

UNMANAGED = "unmanaged"


class Ownership(Enum):
    """The way in which a release holds an object."""

    SOLE = auto()
    SHARED = auto()
    TRANSIENT_HOOK = auto()
    """A hook that is deleted on success, so its claimants can take turns."""
    STAYING_HOOK = auto()
    CRD = auto()
    """From `crds/`: made once, and owned by nobody."""


@dataclass(frozen=True, slots=True)
class Claimant:
    """A target, with the objects that it wants."""

    id: str
    release: ReleaseId
    chart_version: str
    contents: Contents
    had: Collection[ObjectRef] = ()
    """The objects that the target's release holds today, hooks included."""
    chart_name: str = ""


@dataclass(frozen=True, slots=True)
class Claim:
    """One target's claim to one object."""

    claimant: Claimant
    manifest: Manifest
    ownership: Ownership

    @property
    def sharer(self) -> Sharer:
        """The claim as the rules for shared objects see it."""
        claimant = self.claimant
        return Sharer(claimant.release, claimant.chart_version, self.manifest, claimant.chart_name)

    @property
    def at_home(self) -> bool:
        """Whether the object is in the namespace of the claimant's release."""
        return self.manifest.ref.namespace == self.claimant.release.namespace


@dataclass(frozen=True, slots=True)
class Clash:
    """A conflict over one object: between its claimants, or with its present owner."""

    ref: ObjectRef
    claims: tuple[Claim, ...]
    message: str
    owner: str | None = None
    differences: tuple[str, ...] = ()
    port: int | None = None
    """Set if the clash is over a node port, which renaming cannot resolve."""

    @property
    def blocked(self) -> list[str]:
        """The targets that the clash blocks: all but the one that owns the object today."""
        return [
            claim.claimant.id
            for claim in self.claims
            if claim.ownership is not Ownership.SOLE or str(claim.claimant.release) != self.owner
        ]


@dataclass(frozen=True, slots=True)
class Live:
    """The live state of the claimed objects, and of the releases that own them."""

    objects: Mapping[ObjectRef, Json]
    """Metadata is enough, except for shared objects and for hooks that stay."""
    ours: Collection[ReleaseId] = ()
    """The inventory's releases on this cluster that are not held, whether selected or not."""
    gone: Collection[ReleaseId] = ()
    """The objects' owners and claimants whose release no longer exists."""

    def shares_of(self, found: Json) -> dict[ReleaseId, sharing.Share]:
        """Return a live object's shares, without those of releases that no longer exist."""
        shares = sharing.shares_of(found)
        return {release: share for release, share in shares.items() if release not in self.gone}


def claims_of(claimant: Claimant) -> Iterator[Claim]:
    """Yield a claim for each object, hook and CRD of a target, strongest first."""
    contents = claimant.contents
    yield from (Claim(claimant, m, Ownership.SOLE) for m in contents.objects)
    yield from (Claim(claimant, m, Ownership.SHARED) for m in contents.shared)
    for manifest in contents.hooks:
        is_transient = _is_transient(manifest.hook)
        ownership = Ownership.TRANSIENT_HOOK if is_transient else Ownership.STAYING_HOOK
        yield Claim(claimant, manifest, ownership)
    yield from (Claim(claimant, m, Ownership.CRD) for m in contents.crds)


def by_object(claimants: Iterable[Claimant]) -> dict[ObjectRef, tuple[Claim, ...]]:
    """Group claims by object. A target that claims one twice keeps its strongest claim."""
    found: dict[ObjectRef, dict[str, Claim]] = defaultdict(dict)
    for claimant in sorted(claimants, key=lambda claimant: claimant.id):
        for claim in claims_of(claimant):
            found[claim.manifest.ref].setdefault(claimant.id, claim)
    return {ref: tuple(claims.values()) for ref, claims in found.items()}


def find(claimants: Iterable[Claimant], live: Live) -> list[Clash]:
    """Return every clash among these targets, or with the live objects."""
    clashes = (_clash(ref, claims, live) for ref, claims in by_object(claimants).items())
    return sorted(filter(None, clashes), key=lambda clash: clash.ref.sort_key)


def sole_owner(found: Json) -> str:
    """Name the release that owns a live object, or return `UNMANAGED`."""
    return str(labels.owner(found) or UNMANAGED)


def _clash(ref: ObjectRef, claims: tuple[Claim, ...], live: Live) -> Clash | None:
    found = live.objects.get(ref)
    try:
        owner = None if found is None else _owner(found, live)
    except ValueError as error:
        return Clash(ref, claims, f"its annotation {sharing.CLAIMANTS} cannot be read: {error}")
    cause = _among_claimants(claims)
    if cause is None and found is not None:
        cause = _against_live(claims, found, live, owner or UNMANAGED)
    if cause is None:
        return None
    message, fields = cause
    return Clash(ref, claims, message, owner, tuple(fields))


_Cause = tuple[str, Sequence[str]]
"""Why there is a clash, and the fields that differ."""


def _among_claimants(claims: Sequence[Claim]) -> _Cause | None:
    ownerships = {claim.ownership for claim in claims}
    if len(claims) == 1 or ownerships in ({Ownership.TRANSIENT_HOOK}, {Ownership.CRD}):
        return None
    sharers = [claim.sharer for claim in claims]
    if ownerships == {Ownership.SHARED}:
        fields = sharing.disagreements(sharers)
        return ("shared, but its claimants want different content", fields) if fields else None
    if ownerships == {Ownership.STAYING_HOOK}:
        fields = sharing.disagreements(sharers, merging=False)
        return ("a hook that stays, and each target would replace it", fields) if fields else None
    return f"claimed by {len(claims)} targets, and only one release can own it", ()


def _against_live(claims: Sequence[Claim], found: Json, live: Live, owner: str) -> _Cause | None:
    claim, release = claims[0], labels.owner(found)
    releases = {other.claimant.release for other in claims}
    had_it = any(claim.manifest.ref in other.claimant.had for other in claims)
    unowned = "exists, and no release owns it"

    if claim.ownership is Ownership.CRD:
        return None
    if sharing.is_shared(found):
        shares = live.shares_of(found)
        others = {sharer: share for sharer, share in shares.items() if sharer not in releases}
        if claim.ownership is not Ownership.SHARED:
            return (f"shared by {owner}, and not listed under `shared`", ()) if others else None
        return _against_other_shares(claim, others, found)
    if release is not None:
        return None if release in releases else _against_owner(claim, release, found, live)
    if claim.ownership in (Ownership.SOLE, Ownership.SHARED):
        return None if had_it else (f"{unowned} (--adopt takes it over)", ())
    if hook_of(found) is None:
        return unowned, ()
    # Helm puts no owner annotations on a hook, so only its namespace and content show whose it is.
    if claim.at_home or had_it:
        return None
    if claim.ownership is Ownership.TRANSIENT_HOOK:
        if _is_transient(hook_of(found)):
            return None
        return "another release's hook, which this one would delete", ()
    fields = _unmet_fields({**claim.manifest.body, "metadata": None}, found)
    return ("another release's hook, which this one would replace", fields) if fields else None


def _against_owner(claim: Claim, owner: ReleaseId, found: Json, live: Live) -> _Cause | None:
    if claim.ownership is Ownership.SOLE and owner in live.gone:
        return f"left by {owner}, which is not installed (--adopt takes it over)", ()
    if claim.ownership is not Ownership.SHARED or owner not in live.ours:
        return f"owned by {owner}", ()
    fields = _unmet_fields(sharing.content(claim.manifest.body), found)
    return (f"owned by {owner}, where it has other content", fields) if fields else None


def _against_other_shares(claim: Claim, others: sharing.Shares, found: Json) -> _Cause | None:
    mine = claim.sharer.share
    is_role = sharing.merged_field(claim.manifest.body) == "rules"
    rivals = {
        str(sharer): share
        for sharer, share in others.items()
        if share.content != mine.content
        or (is_role and share.is_from_same_chart(mine) and share.items != mine.items)
    }
    if not rivals:
        return None
    message = f"shared with {listed(sorted(rivals))}, where it has other content"
    if all(share.content == mine.content for share in rivals.values()):
        return message, ["rules"]
    return message, _unmet_fields(sharing.content(claim.manifest.body), found)


def _is_transient(hook: Hook | None) -> bool:
    return hook is not None and "hook-succeeded" in hook.delete_policies


def _owner(found: Json, live: Live) -> str | None:
    if sharing.is_shared(found):
        return listed(sorted(map(str, live.shares_of(found)))) or None
    return sole_owner(found)


def _unmet_fields(wanted: Json, found: Json) -> list[str]:
    return [dotted(path) for path, _, _ in unmet(wanted, found) if path != ("apiVersion",)]
