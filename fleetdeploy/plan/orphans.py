"""Finds the releases that a cluster has and the inventory does not list."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from fleetdeploy.fleet.cluster import ClusterContext
from fleetdeploy.fleet.fleet import BoundTarget, Fleet
from fleetdeploy.inventory.selection import matches
from fleetdeploy.model import target_ids
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.options import Selection
from fleetdeploy.model.plan import Action, Orphan, Plan, TargetPlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import History, ReleaseId
from fleetdeploy.model.text import counted, listed
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.decisions import holds
from fleetdeploy.release.revisions import ReleaseState, other_inventory, state_of
from fleetdeploy.system.tasks import for_each

_AT_ONCE = 8

_Unlisted = tuple[ClusterContext, ReleaseId]


@dataclass(frozen=True, slots=True)
class Search:
    """The result of searching the clusters for releases that the inventory does not list."""

    candidates: Sequence[BoundTarget]
    """The unlisted releases that have a revision with the inventory's name."""
    silent: dict[str, Failure]
    """The clusters that did not answer."""
    unsearched: dict[ReleaseId, Target]
    """The listed targets on clusters that were not searched."""

    def blocker(self, candidate: ReleaseId) -> Failure | None:
        """Block a candidate that may be a listed target, under another name for its cluster."""
        twin = self.unsearched.get(candidate)
        if twin is None:
            return None
        message = f"it may be {twin.id} by another name, and {twin.cluster} does not answer"
        return Failure(Reason.UNREACHABLE, message, "Run again when it does.")


async def search(fleet: Fleet, *, superseded: bool) -> Search:
    """Search each cluster for unlisted releases that are labelled with the inventory's name.

    The inventory must have a `name`. With `superseded`, superseded revisions are searched too.
    """
    unlisted: dict[str, set[ReleaseId]] = {}
    silent = {name: c.info.failure for name, c in fleet.clusters.items() if c.info.failure}

    async def ask(cluster: ClusterContext) -> None:
        try:
            ours = await cluster.releases.of_inventory(fleet.name, superseded=superseded)
            found = set(ours) - fleet.listed_at(cluster)
            if found:
                await cluster.records.load(found)
            unlisted[cluster.name] = {r for r in found if not _is_of_namesake(fleet, cluster, r)}
        except FailureError as error:
            silent[cluster.name] = error.failure

    await for_each((c for name, c in fleet.clusters.items() if name not in silent), ask)
    releases = [(fleet.clusters[name], r) for name in sorted(unlisted) for r in unlisted[name]]
    unsearched = (target for target in fleet.inventory.targets if target.cluster not in unlisted)
    by_release = {fleet.release_of(target): target for target in unsearched}
    return Search(targets_for(fleet, releases), silent, by_release)


def _is_of_namesake(fleet: Fleet, cluster: ClusterContext, release: ReleaseId) -> bool:
    """Tell whether a release's record shows that it belongs to another, unnamed inventory.

    Such an inventory labels its releases with its chart's name, which may equal our `name`.
    """
    return bool(fleet.inventory.name) and cluster.records.of(release).by_default_name


def targets_for(
    fleet: Fleet, found: Iterable[_Unlisted], taken_ids: Iterable[str] = ()
) -> list[BoundTarget]:
    """Make a target of each orphan. Their records must be loaded, as holds are stored there.

    The target gets its cluster's labels. In a stack, its key is that of the listed releases with
    the same name, or the release's name if there are none.
    """
    keys = {target.release: target.key for target in fleet.inventory.targets}
    labels = {cluster.name: cluster.selector_labels for cluster in fleet.inventory.clusters}
    # A delete hook may wipe data, so an orphan runs no hooks if all listed releases of the same
    # name have `noHooks`.
    no_hooks: dict[str | None, bool] = {}
    for target in fleet.inventory.targets:
        no_hooks[target.release] = no_hooks.get(target.release, True) and target.helm.no_hooks
    helm = fleet.inventory.helm
    # Several names can lead to one cluster, and each of its orphans must be listed only once.
    distinct = {(cluster.identity, release): cluster.name for cluster, release in found}
    targets = [
        Target(
            cluster,
            release.namespace,
            release.name,
            key=None if fleet.inventory.chart else keys.get(release.name, release.name),
            labels={**labels[cluster], "namespace": release.namespace},
            helm=replace(helm, no_hooks=True) if no_hooks.get(release.name) else helm,
        )
        for (_, release), cluster in distinct.items()
    ]
    targets = _with_holds(fleet, targets)
    # `needs` refers to targets by id. An orphan must not reuse a listed target's id, or other
    # targets would seem to need it.
    taken = {*taken_ids, *(target.id for target in fleet.inventory.targets if target.key)}
    uses = Counter([*(target.id for target in targets), *taken])
    targets.sort(key=lambda target: (target.id, target.release))
    return [fleet.bind(t, t.id if uses[t.id] == 1 else long_id(t)) for t in targets]


def long_id(orphan: Target) -> str:
    """Return an orphan's id with its release's name, which no other release can have."""
    assert orphan.release
    return target_ids.with_release(orphan.id, orphan.release)


async def from_records(fleet: Fleet, assessed: Sequence[Assessment]) -> list[Assessment]:
    """Find orphans by their records, loading those of the clusters that `assessed` is not on."""

    async def load(cluster: ClusterContext) -> None:
        with suppress(FailureError):
            if not cluster.info.failure:
                await cluster.records.load(())

    await for_each({*fleet.clusters.values()} - {known.cluster for known in assessed}, load)
    targets = targets_for(fleet, _recorded(fleet), [known.id for known in assessed])
    return [Assessment.of(t) for t in targets if not _is_of_namesake(fleet, t.cluster, t.release)]


def _recorded(fleet: Fleet) -> list[_Unlisted]:
    """Return the unlisted releases whose records have been loaded."""
    return [
        (cluster, release)
        for cluster in fleet.clusters.values()
        for release in cluster.records.known.keys() - fleet.listed_at(cluster)
    ]


def _with_holds(fleet: Fleet, orphans: Sequence[Target]) -> list[Target]:
    """Hold each orphan that the inventory holds, or in whose namespace any release is held.

    The orphan may be that held release under its former name.
    """
    held: dict[tuple[str, str], str] = {}
    for orphan in orphans:
        record = fleet.clusters[orphan.cluster].records.of(fleet.release_of(orphan))
        if record.hold:
            reason = f"{record.hold} (to lift it, list the target without the hold, and run)"
            held[orphan.cluster, orphan.namespace] = reason
    for cluster in {orphan.cluster for orphan in orphans}:
        for target in fleet.targets_at(fleet.clusters[cluster]):
            if target.hold:
                held[cluster, target.namespace] = target.hold
    rules = fleet.inventory.holds
    return [
        replace(o, hold=holds.of_orphan(o, rules) or held.get((o.cluster, o.namespace)))
        for o in orphans
    ]


async def with_orphans(fleet: Fleet, plan: Plan, selection: Selection) -> Plan:
    """Add to a plan the orphans that `uninstall --orphans` would remove with this selection."""
    if not (fleet.inventory.name and fleet.inventory.complete):
        return plan
    searched = await search(fleet, superseded=False)
    removable = [
        target
        for target in searched.candidates
        if matches(target.spec, selection)
        and not (target.spec.hold or searched.blocker(target.release))
    ]
    confirmed: set[_Unlisted] = set()

    async def confirm(cluster: ClusterContext) -> None:
        releases = [target.release for target in removable if target.cluster is cluster]
        with suppress(FailureError):
            histories = await cluster.releases.history_of_each(releases, _AT_ONCE)
            confirmed.update((cluster, r) for r in releases if _is_ours(histories[r], fleet.name))

    await for_each({target.cluster for target in removable}, confirm)
    orphans = tuple(
        Orphan(target.id, target.cluster.name, target.release.namespace, target.release.name)
        for target in removable
        if (target.cluster, target.release) in confirmed
    )
    if not orphans:
        return plan
    names = listed([f"{orphan.id} ({orphan.release})" for orphan in orphans])
    warning = (
        f"the inventory no longer lists {counted(len(orphans), 'installed release')}: {names}. "
        "To remove such orphans, run `fleetdeploy uninstall --orphans`, first with --dry-run."
    )
    return replace(plan, orphans=orphans, warnings=(*plan.warnings, warning))


async def with_renames(fleet: Fleet, plan: Plan) -> Plan:
    """Warn of each install beside an orphan of the same chart, which may have been renamed."""
    installs: dict[tuple[str, str], list[TargetPlan]] = defaultdict(list)
    for target in plan.targets:
        if target.action is Action.INSTALL and fleet.inventory.name:
            installs[target.cluster, target.namespace].append(target)
    # The records are already loaded, so this sends no request unless there is such an orphan.
    candidates = [(c, r) for c, r in _recorded(fleet) if (c.name, r.namespace) in installs]
    warnings: dict[str, list[str]] = defaultdict(list)

    async def compare(candidate: _Unlisted) -> None:
        cluster, release = candidate
        with suppress(FailureError):
            history = await cluster.releases.history(release)
            if _is_ours(history, fleet.name):
                stored = await cluster.releases.read(release, history[-1].number)
                for target in installs[cluster.name, release.namespace]:
                    if target.chart == stored.chart_name:
                        warnings[target.id].append(_how_to_keep(release.name, target))

    await for_each(candidates, compare, _AT_ONCE)
    targets = (replace(t, warnings=(*t.warnings, *sorted(warnings[t.id]))) for t in plan.targets)
    return replace(plan, targets=tuple(targets))


def _how_to_keep(orphan: str, target: TargetPlan) -> str:
    where = f" under `releases.{target.key}`" if target.key else ""
    return (
        f"{target.release} is installed anew, beside the orphan {orphan} of the same chart, and "
        f"gets none of its data. To keep that release instead, set `release: {orphan}`{where}."
    )


def _is_ours(history: History, inventory: str) -> bool:
    """Tell whether a release is still installed, and no other inventory has taken it over."""
    installed = state_of(history) is not ReleaseState.ABSENT
    return installed and not other_inventory(history, inventory)
