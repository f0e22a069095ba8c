"""Plans deployments: for the whole fleet before any write, and again under a target's lock."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.desired import Deployed
from fleetdeploy.model.errors import Failure, FailureAndWarnings
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.options import Consent
from fleetdeploy.model.plan import Action, SharedPlan
from fleetdeploy.model.saved_plan import SavedPlan
from fleetdeploy.ownership import ports_and_paths
from fleetdeploy.ownership.conflicts import Clash
from fleetdeploy.ownership.contest import Contest, failure_of, find_conflicts, shared_plans
from fleetdeploy.plan import (
    crd_updates,
    drift_check,
    edits,
    handovers,
    namespace_updates,
    observe,
    stack,
)
from fleetdeploy.plan.assessment import Assessment, each_cluster, each_target
from fleetdeploy.plan.decisions.deploy import needs_render_to_compare
from fleetdeploy.plan.observe import mask_replaced_secrets
from fleetdeploy.plan.preflight import checks
from fleetdeploy.plan.saved.changes import was_applied
from fleetdeploy.release import stored_chart, values


async def _node_port_clashes(group: Sequence[Assessment]) -> list[Clash]:
    """Return the clashes over node ports among one cluster's targets and Services."""
    changing = (m for a in group if a.action is not Action.NONE for m in a.contents.objects)
    if not ports_and_paths.ports_asked_for(changing):
        return []
    cluster = group[0].cluster
    try:
        services = await cluster.kube.list(ports_and_paths.SERVICES)
    except ApiError:
        # Fall back to the targets' own Services. The dry run will still find a port that another
        # Service holds, though it cannot name that Service.
        own = (
            m
            for a in group
            for m in a.observed.serving.objects
            if ports_and_paths.ports_asked_for([m])
        )
        services = list((await cluster.read(own, metadata_only=False)).objects.values())
    return list(ports_and_paths.port_clashes([target.claimant for target in group], services))


def without_action(decided: Assessment, without_hold: Assessment | None = None) -> Assessment:
    """Strip a held target of its desired state, so that no later step decides to change it.

    `without_hold` is the assessment that the target would have if it were not held.
    """
    if not decided.hold:
        return decided
    checked = FailureAndWarnings(decided.checked.blocker)
    held_back = None if checked.blocker else without_hold or decided
    found = tuple(replace(drift, repair=False) for drift in held_back.drift) if held_back else ()
    return Assessment(
        decided.target, decided.observed, checked=checked, drift=found, held_back=held_back
    )


async def assess_held(
    fleet: Fleet,
    held: list[Assessment],
    desired: Callable[[Target], Deployed],
    crds: crd_updates.CrdUpdates,
) -> list[Assessment]:
    """Find the health of one cluster's held targets, and what each would get without its hold."""

    async def decide(target: Assessment) -> Assessment:
        target = target.desiring(desired(target.target.spec))
        mask_replaced_secrets(fleet, target)
        return target

    held = await each_target(held, decide)
    held = await each_cluster(held, observe.health, lambda target: target.observed.current)
    # The remaining steps work on copies, because their failures would matter only without the hold.
    without_hold = await each_target(held, partial(observe.render_to_compare, fleet))
    without_hold = await each_cluster(
        without_hold, partial(drift_check.examine, fleet), drift_check.is_due
    )
    without_hold = await each_cluster(
        without_hold, partial(namespace_updates.plan, fleet), namespace_updates.is_due
    )
    without_hold = await each_cluster(without_hold, crds.plan, crd_updates.is_due)
    return [
        _warning_if_unhealthy(without_action(*pair))
        for pair in zip(held, without_hold, strict=True)
    ]


def _warning_if_unhealthy(held: Assessment) -> Assessment:
    if held.observed.current and not held.blocked and (found := held.failure):
        return held.noting([f"held, and not healthy: {found.message}"])
    return held


@dataclass(frozen=True, slots=True)
class Assessed:
    """The assessed targets, with the objects that they contest and those that they share."""

    targets: list[Assessment]
    clashes: list[tuple[str, Clash]]
    """Each clash, with the name of its cluster."""
    shared: list[SharedPlan]


async def assess(
    fleet: Fleet,
    assessments: Sequence[Assessment],
    consent: Consent,
    *,
    reapply: bool,
    saved: SavedPlan | None = None,
    progress: Callable[[int], None] = lambda done: None,
) -> Assessed:
    """Observe, decide, render and check each target. Their records must have been loaded."""
    planner = _Planner(fleet, consent, reapply, saved, progress)
    # Group by identity, because targets can conflict even if they know the cluster by two names.
    assessed = await each_cluster(
        assessments,
        planner.assess,
        by=lambda target: target.cluster.identity,
    )
    clashes = sorted(planner.clashes, key=lambda pair: pair[0])
    return Assessed(assessed, clashes, sorted(planner.shared, key=lambda shared: shared.cluster))


class _Planner:
    """Takes targets through the steps of planning, and collects clashes and shared objects."""

    def __init__(
        self,
        fleet: Fleet,
        consent: Consent,
        reapply: bool,
        saved: SavedPlan | None,
        progress: Callable[[int], None],
    ) -> None:
        self.clashes: list[tuple[str, Clash]] = []
        self.shared: list[SharedPlan] = []
        self._fleet = fleet
        self._desired = partial(fleet.desired, consent=consent, reapply=reapply)
        self._consent = consent
        self._saved = saved
        self._progress = progress
        self._done = 0

    async def assess(self, group: list[Assessment]) -> list[Assessment]:
        """Plan the targets of one cluster, which the inventory may list under several names."""
        group = await each_cluster(group, observe.releases)
        crds = crd_updates.CrdUpdates(self._fleet, group)
        held = await assess_held(self._fleet, [a for a in group if a.hold], self._desired, crds)
        self._done += len(held)
        group = await each_target([target for target in group if not target.hold], self._decide)
        group = await each_cluster(
            group, partial(namespace_updates.plan, self._fleet), where=namespace_updates.is_due
        )

        async def render(layer: list[Assessment]) -> list[Assessment]:
            # Render blocked targets too, or their conflicts would show only once they are
            # unblocked.
            layer = await each_target(
                layer, self._render_change, where=lambda target: target.desired
            )
            return await each_cluster(layer, crds.plan, where=crd_updates.is_due)

        group = await stack.in_order(self._fleet, group, render)
        group = await each_cluster(group, observe.health, where=_needs_no_action)
        group = await stack.in_order(self._fleet, group, self._render_repairs)
        group = await each_cluster(
            group, partial(drift_check.plan, self._fleet), where=drift_check.is_due
        )
        group = namespace_updates.with_owners([*group, *held])
        # Skip a blocked target whose contents are unknown. Conflicts with its objects are still
        # found, from the owner annotations of the live objects.
        return await each_cluster(
            group,
            self._check,
            where=lambda target: not target.blocked or (target.desired and target.contents.objects),
            by=lambda _: None,
        )

    async def _decide(self, assessment: Assessment) -> Assessment:
        desired = self._desired(assessment.target.spec)
        saved = self._saved.decision_for(assessment.id) if self._saved else None
        if saved and was_applied(saved, assessment.observed):
            desired = replace(desired, reapply=False)
        return assessment.desiring(desired)

    async def _render_change(self, assessment: Assessment) -> Assessment:
        fleet, desired = self._fleet, assessment.deployment
        try:
            if assessment.decision.goal:
                return assessment
            if assessment.action is Action.NONE and not needs_render_to_compare(
                desired, assessment.observed
            ):
                return assessment
            mask_replaced_secrets(fleet, assessment)
            hinted = assessment.noting(values.near_misses(desired.values, desired.chart))
            # `each_target` catches a failed render, so the hints about misspelled values are kept.
            step = partial(stack.rendering, fleet)
            (rendered,) = await each_target([hinted], step, where=lambda _: True)
            if rendered.render is None or rendered.action is Action.NONE:
                return rendered
            return rendered.noting([stored_chart.oversize(desired.chart, rendered.render.record)])
        finally:
            self._done += 1
            self._progress(self._done)

    async def _render_repairs(self, group: list[Assessment]) -> list[Assessment]:
        def is_due(target: Assessment) -> bool:
            tried = target.render or target.awaits_render
            return target.action is Action.REPAIR and not (target.blocked or tried)

        return await each_target(group, partial(stack.rendering, self._fleet), where=is_due)

    async def _check(self, group: list[Assessment]) -> list[Assessment]:
        """Check the targets against each other and the live objects, then run the preflight."""
        cluster, claimants = group[0].cluster, [target.claimant for target in group]
        pruned = [m for target in group if target.action is not Action.NONE for m in target.pruned]
        contest = await find_conflicts(
            cluster, claimants, self._fleet.changeable_at(cluster), pruned
        )
        held = {target.id for target in group if target.hold}
        group, clashes = handovers.of_deployments(group, contest, adopt=self._consent.adopt)
        clashes = [*clashes, *await _node_port_clashes(group)]
        clashes = [clash for clash in clashes if not held.issuperset(clash.blocked)]
        self.clashes += ((cluster.name, clash) for clash in clashes)
        if any(claimant.contents.shared for claimant in claimants):
            self.shared += shared_plans(cluster.name, claimants, replace(contest, clashes=clashes))

        conflicts: dict[str, Failure] = {}
        for clash in reversed(clashes):  # A target reports the first of its clashes.
            conflicts |= dict.fromkeys(clash.blocked, failure_of(clash))
        routes = ports_and_paths.ingress_warnings(claimants)
        group = [
            _with_live(target, contest).noting(
                [conflicts.get(target.id), *routes.get(target.id, ())]
            )
            for target in group
        ]
        return await each_cluster(
            await self._render_repairs(group),
            partial(checks.preflight, self._fleet, contest.found),
            where=checks.is_due,
        )


def _needs_no_action(assessment: Assessment) -> bool:
    return assessment.action is Action.NONE and not assessment.blocked


def _with_live(assessment: Assessment, contest: Contest) -> Assessment:
    """Note what the live objects show: lost and stale shares, and the versions that were read."""
    sharers = contest.sharers(assessment.contents.shared)
    if any(assessment.release not in releases for releases in sharers):
        assessment = assessment.seeing(replace(assessment.observed, lost_share=True))
    stale = frozenset(
        sharer for releases in sharers for sharer in releases if sharer in contest.live.gone
    )
    serving = assessment.observed.serving.objects
    versions = edits.versions(serving, contest.live.objects) if assessment.render else {}
    return replace(assessment, stale_claimants=stale, versions=versions)
