"""What the plans of `uninstall` and `rollback` have in common."""

from collections import Counter
from collections.abc import Iterable, Sequence

from fleetdeploy.engine.cluster.context import ClusterContext
from fleetdeploy.engine.fleet import Fleet
from fleetdeploy.engine.plan import observe
from fleetdeploy.engine.reconcile import undo
from fleetdeploy.engine.work import Work
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.plan import Action
from fleetdeploy.model.release import Contents, ReleaseId
from fleetdeploy.rules.ownership import prune
from fleetdeploy.rules.release import release_state
from fleetdeploy.rules.release.diff import Differ


def unlisted_works(
    fleet: Fleet, found: Iterable[tuple[ClusterContext, ReleaseId]], beside: Sequence[Work] = ()
) -> list[Work]:
    """For releases that the inventory does not list. They have their cluster's labels."""
    inherited = {cluster.name: cluster.labels for cluster in fleet.inventory.clusters}
    distinct = {(site.info.identity, release): site for site, release in found}
    targets = [
        Target(
            site.name,
            release.namespace,
            release.name,
            labels={**inherited[site.name], "cluster": site.name, "namespace": release.namespace},
        )
        for (_, release), site in distinct.items()
    ]
    uses = Counter([*(target.id for target in targets), *(work.id for work in beside)])
    targets.sort(key=lambda target: (target.id, target.release))
    return [fleet.work(t, t.id if uses[t.id] == 1 else f"{t.id}/{t.release}") for t in targets]


async def check(fleet: Fleet, work: Work, goal: Contents) -> None:
    """What both commands must know before they take a release to `goal`."""
    request = fleet.request
    if not request.recover_pending:
        work.block(release_state.foreign_pending(work.history, work.site.kube.now()))
    if not request.adopt:
        work.block(release_state.other_inventory(work.history, fleet.name))
    standing = await undo.standing_objects(work)
    leaving = prune.leaving(standing, goal.objects)
    live = (await work.site.read(leaving)).objects
    uninstall = work.action is Action.UNINSTALL
    fates = prune.classify(leaving, live, work.release, uninstall=uninstall)
    work.warnings += prune.remarks(fates, request.allow_data_loss)
    work.warnings += (
        f"{manifest.ref} is shared, and stays for as long as another release holds it"
        for manifest in prune.leaving(work.held.shared, goal.shared)
    )
    if not request.allow_data_loss:
        work.block(prune.data_loss(fates.data))
        work.block(prune.scaled_away(work.held.objects, goal.objects))
    if request.diffs:
        observe.mask_former_secrets(fleet, work, work.current)
        work.changes = Differ(fleet.bus.masker.text).changes(work.held, goal, work.release)
