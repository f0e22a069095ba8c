"""Reads the objects that targets claim on one cluster, and reports the conflicts over them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from fleetdeploy.fleet.cluster import ClusterContext
from fleetdeploy.kube.bulk import Found
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import Manifest
from fleetdeploy.model.plan import CONFLICT_ADVICE, SharedPlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.model.text import listed
from fleetdeploy.ownership import conflicts, ports_and_paths, sharing
from fleetdeploy.ownership.conflicts import Claimant, Clash, Live, Ownership
from fleetdeploy.ownership.shared_objects import has_gone
from fleetdeploy.release import labels
from fleetdeploy.system.tasks import for_each

_HINT = f"{CONFLICT_ADVICE} `fleetdeploy plan` lists any fix that it can prove."


@dataclass(frozen=True, slots=True)
class Contest:
    """The clashes on one cluster, with the live objects that they were judged by."""

    clashes: list[Clash]
    found: Found
    live: Live

    def sharers(self, manifests: Iterable[Manifest]) -> list[set[ReleaseId]]:
        """Return, for each of these objects that exists, the releases that share it."""
        found = (self.found.objects.get(manifest.ref) for manifest in manifests)
        return [sharing.sharers_of(live) for live in found if live]


async def find_conflicts(
    cluster: ClusterContext,
    claimants: Sequence[Claimant],
    ours: Collection[ReleaseId],
    also_read: Iterable[Manifest] = (),
) -> Contest:
    """Read the objects that these targets claim, and find the clashes over them."""
    metadata_only = list(also_read)
    in_full: list[Manifest] = []
    for claimant in claimants:
        for claim in conflicts.claims_of(claimant):
            compared = claim.ownership is Ownership.SHARED or (
                claim.ownership is Ownership.STAYING_HOOK and not claim.at_home
            )
            (in_full if compared else metadata_only).append(claim.manifest)
    found = await cluster.read(metadata_only)
    rest = await cluster.read(in_full, metadata_only=False)
    found.objects |= rest.objects
    found.forbidden |= rest.forbidden

    gone: set[ReleaseId] = set()

    async def note_if_gone(release: ReleaseId) -> None:
        if await has_gone(cluster, release):
            gone.add(release)

    sharers = {sharer for live in found.objects.values() for sharer in sharing.sharers_of(live)}
    owners = {owner for live in found.objects.values() if (owner := labels.owner(live))}
    await for_each((sharers | owners) - {claimant.release for claimant in claimants}, note_if_gone)
    live = Live(found.objects, ours, gone)
    return Contest(conflicts.find(claimants, live), found, live)


def failure_of(clash: Clash) -> Failure:
    """Return the failure that blocks a target in this clash."""
    fields = f" ({listed(clash.differences, 3)})" if clash.differences else ""
    hint = ports_and_paths.PORT_ADVICE if clash.port else _HINT
    return Failure(Reason.CONFLICT, f"{clash.ref}: {clash.message}{fields}", hint, clash.ref)


def shared_plans(
    cluster: str, claimants: Iterable[Claimant], result: Contest
) -> Iterator[SharedPlan]:
    """Yield the planned claimants, subjects and rules of each shared object without a conflict."""
    in_conflict = {clash.ref for clash in result.clashes}
    for ref, claims in conflicts.by_object(claimants).items():
        if claims[0].ownership is not Ownership.SHARED or ref in in_conflict:
            continue
        found = result.found.objects.get(ref, {})
        shares = result.live.shares_of(found)
        stale = sharing.sharers_of(found) - shares.keys()
        shares |= {claim.claimant.release: claim.sharer.share for claim in claims}
        details = [
            *sharing.describe(claims[0].manifest.body, shares),
            *(f"drops {sharer}, which has been uninstalled" for sharer in sorted(stale, key=str)),
        ]
        ids = tuple(claim.claimant.id for claim in claims)
        yield SharedPlan(cluster, ref, ids, tuple(details))
