"""Finds the hooks of a failed install that the next install must not replace.

A failed install is left in place if it has data. Running its hooks again could delete a volume
claim that a hook created, or replace the Secret that holds the data's password with a new random
one.
"""

from fleetdeploy.fleet.cluster import ClusterContext
from fleetdeploy.health.hook_progress import is_persistent
from fleetdeploy.model.objects import SECRETS, Manifest, ObjectRef
from fleetdeploy.objects.manifests import hook_of
from fleetdeploy.ownership import deletions
from fleetdeploy.ownership.volume_claims import ClaimReader
from fleetdeploy.plan.decisions.observed import Observed
from fleetdeploy.release.revisions import ReleaseState, settled, state_of


async def find(cluster: ClusterContext, observed: Observed) -> frozenset[ObjectRef]:
    """Return the live hooks that hold data, and the hook Secrets that may hold its password."""
    if state_of(settled(observed.history)) is not ReleaseState.NEVER_DEPLOYED:
        return frozenset()
    contents = observed.last.contents
    persistent = [m for m in contents.hooks_around("install") if is_persistent(m)]
    # Skip the Secrets that are also upgrade hooks. Every upgrade replaces those, so the data cannot
    # depend on their staying the same.
    install_only = deletions.leaving(persistent, contents.hooks_around("upgrade"))
    secrets = [m for m in install_only if m.ref.group_kind == SECRETS.group_kind]
    kept: list[Manifest] = list(filter(deletions.holds_data, persistent))
    users = (*observed.standing(observed.last), *contents.hooks)
    if secrets and (await ClaimReader(cluster.kube).used_by(users, None)).data:
        kept += secrets
    found = await cluster.read(kept)
    return frozenset(ref for ref, live in found.objects.items() if hook_of(live))
