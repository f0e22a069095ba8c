"""Enforces a wave's `requires`: in the plan, and again before each of its changes.

Only Helm's records, fleetdeploy's records and the live objects are read. A required wave that is
not selected therefore needs neither its charts nor its secrets.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from fleetdeploy.fleet.fleet import BoundTarget, Fleet
from fleetdeploy.history import proof
from fleetdeploy.inventory.selection import could_match
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.plan import Action, WavePlan
from fleetdeploy.model.release import Contents
from fleetdeploy.objects import helm_yaml
from fleetdeploy.plan import assessment, edits, observe
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.decisions import requirements
from fleetdeploy.plan.decisions.requirements import Gap, Member, Novelty, Trial
from fleetdeploy.release.revisions import ReleaseState, state_of
from fleetdeploy.system.tasks import Once


async def check(
    fleet: Fleet, waves: Sequence[WavePlan], assessments: Sequence[Assessment]
) -> list[Assessment]:
    """Block each change that the required wave has not proven, and will not prove in this run."""
    planned = {assessment.id: assessment for assessment in assessments}
    for wave in waves:
        if not wave.requires:
            continue
        gate = Gate(fleet, waves, wave, dict(planned), foreseeing=True)
        for target in gate.changing:
            planned[target] = planned[target].noting([await gate.failure(planned[target])])
    return list(planned.values())


def gates(
    fleet: Fleet, waves: Sequence[WavePlan], assessments: Sequence[Assessment]
) -> dict[str, "Gate"]:
    """Return the gate of each target that is to change in a wave with `requires`."""
    planned = {assessment.id: assessment for assessment in assessments}
    every = (Gate(fleet, waves, wave, planned) for wave in waves if wave.requires)
    return {target: gate for gate in every for target in gate.changing}


class Gate:
    """Checks one wave's changes against the wave that it requires, which it reads only once."""

    def __init__(
        self,
        fleet: Fleet,
        waves: Sequence[WavePlan],
        wave: WavePlan,
        planned: Mapping[str, Assessment],
        *,
        foreseeing: bool = False,
    ) -> None:
        """Set `foreseeing` when planning, so that the required wave's planned changes count.

        Those changes are then assumed to succeed.
        """
        self._fleet = fleet
        self._wave = wave
        self._planned = planned
        self._foreseeing = foreseeing
        own = (planned[target] for target in wave.targets if target in planned)
        self.changing = [a.id for a in own if a.changes and not a.decision.goal]
        required = (other for other in waves if other.name == wave.requires)
        self._proofs = {t: proof.required(other, t) for other in required for t in other.targets}
        self._required = [t for t in fleet.inventory.targets if t.id in self._proofs]
        self._selected = {target.id for target in fleet.selected}
        self._members = Once[list[Member]]()
        self._peers = Once[list[Trial]]()
        self._gaps: dict[Hashable, list[Gap]] = {}
        self._refused: set[str] = set()

    async def failure(self, assessment: Assessment) -> Failure | None:
        """Return why a target may not have its change, if the required wave has not proven it."""
        if assessment.id in self._refused:
            # This target was refused before and is being retried, so read the required wave again.
            self._members, self._gaps, self._refused = Once(), {}, set()
        key = assessment.target.spec.key
        if assessment.deployment.consent.ignore_requires:
            return None
        novelties = await self._novelties(assessment)
        if not novelties:
            return None
        members = await self._members.get(key, partial(self._look, key))
        found = []
        for novelty in novelties:
            if (key, novelty.key) not in self._gaps:
                self._gaps[key, novelty.key] = list(self._gaps_of(novelty, key, members))
            found += self._gaps[key, novelty.key]
        if found:
            self._refused.add(assessment.id)
        return requirements.unmet(self._wave, found)

    def _gaps_of(
        self, novelty: Novelty, key: str | None, members: Sequence[Member]
    ) -> Iterator[Gap]:
        inventory = self._fleet.inventory
        selector = next(
            w.selector for w in inventory.rollout.waves if w.name == self._wave.requires
        )
        for cluster in inventory.clusters:
            why = self._fleet.unlisted.get(cluster.name)
            if why and could_match(cluster.possible_labels, selector, ()):
                yield Gap(
                    f"{cluster.name} cannot list its namespaces: {why.message}", why.hint or ""
                )
        if novelty.kind in ("chart", "image"):
            yield from requirements.without_members(self._required, key)
        # Another shard's targets are not rendered here, so their images are known only once they
        # have been deployed. The plan leaves that check to the run.
        elsewhere = any(m.id in self._selected and m.id not in self._planned for m in members)
        if not (self._foreseeing and elsewhere and novelty.kind == "image"):
            yield from requirements.gaps(novelty, members)

    async def _novelties(self, assessment: Assessment) -> list[Novelty]:
        desired, current = assessment.deployment, assessment.observed.current
        if assessment.action in (Action.NONE, Action.REPAIR):
            return []
        if current and assessment.action is not Action.INSTALL:
            old = [requirements.of_revision(current, assessment.observed.record)]
        else:
            key = assessment.target.spec.key
            old = await self._peers.get(key, partial(self._own_wave, key))
        new = requirements.planned(desired.chart, assessment.contents, desired.values)
        patches = self._fleet.patch_marks(assessment.target.spec)
        return [
            *requirements.novelties(desired.chart, new, old),
            *requirements.new_patches(patches, old),
        ]

    async def _own_wave(self, key: str | None) -> list[Trial]:
        """Return what the wave's installed targets ran when the plan was made."""
        fleet, ids = self._fleet, set(self._wave.targets)
        peers = [t for t in fleet.inventory.targets if t.id in ids and t.key == key]
        unread = [t for t in peers if t.id not in self._planned and t.cluster in fleet.clusters]
        found = await assessment.each_cluster(
            [Assessment.of(fleet.bind(t)) for t in unread], observe.releases
        )
        found += (self._planned[target.id] for target in peers if target.id in self._planned)
        serving = (
            a.observed for a in found if state_of(a.observed.history) is ReleaseState.DEPLOYED
        )
        return [
            requirements.of_revision(seen.last, seen.record)
            for seen in serving
            if not seen.verdicts.failed
        ]

    async def _look(self, key: str | None) -> list[Member]:
        """Read the required wave's targets of one release, other than the held ones."""
        fleet = self._fleet
        members: list[Member] = []
        bound: list[BoundTarget] = []
        for target in (t for t in self._required if t.key == key and not t.hold):
            cluster = fleet.clusters.get(target.cluster) or fleet.required_clusters[target.cluster]
            if isinstance(cluster, Failure):
                why = replace(
                    cluster, message=f"{target.cluster} cannot be reached: {cluster.message}"
                )
                members.append(Member(target.id, self._given(target), unread=why))
            else:
                bound.append(BoundTarget(target.id, target, cluster, fleet.release_of(target)))
        return [*members, *map(self._member, await _observed(fleet, bound))]

    def _member(self, seen: Assessment) -> Member:
        target, given = seen.target.spec, self._given(seen.target.spec)
        trials = requirements.trials(seen.observed, self._proofs[target.id], test=target.test)
        planned = self._planned.get(target.id)
        if self._foreseeing and target.id in self._selected:
            if planned and planned.blocked:
                message = f"it is blocked ({planned.blocked.reason})"
                why = replace(planned.blocked, message=message, hint="Clear that first.")
                return Member(target.id, given, unread=why)
            trials.append(given)
        return Member(target.id, given, trials, seen.blocked)

    def _given(self, target: Target) -> Trial:
        """Return what the inventory gives a target, with its images if it has been rendered."""
        values = helm_yaml.merged_values(layer.content for layer in target.values)
        planned = self._planned.get(target.id)
        trial = Trial("", lambda _: False, (), values)
        if chart := self._fleet.charts.get(target.versioned_chart):
            trial = requirements.planned(chart, planned.contents if planned else Contents(), values)
        return replace(trial, patches=self._fleet.patch_marks(target).keys())


async def _observed(fleet: Fleet, targets: Sequence[BoundTarget]) -> list[Assessment]:
    """Read the records, revisions and health of a required wave's targets as they are now."""

    async def reach(group: list[Assessment]) -> list[Assessment]:
        cluster = group[0].cluster
        if cluster.name not in fleet.clusters:
            # Repeat discovery each time, because another shard or run may have installed CRDs.
            cluster.info.failure = None
            await cluster.info.ask()
            if cluster.info.failure:
                raise FailureError(cluster.info.failure)
            await cluster.records.load([target.release for target in group])
        return [Assessment.of(target.target) for target in group]

    async def refresh(assessment: Assessment) -> Assessment:
        await assessment.cluster.records.refresh(assessment.release)
        return assessment

    found = [Assessment.of(target) for target in targets]
    found = await assessment.each_cluster(found, reach, where=lambda _: True)
    found = await assessment.each_target(found, refresh, lambda a: a.cluster.name in fleet.clusters)
    found = await observe.at_a_glance(fleet, found)
    return await assessment.each_target(found, partial(_with_every_revision, fleet))


async def _with_every_revision(fleet: Fleet, seen: Assessment) -> Assessment:
    """Read all of a target's revisions, and discard its health if edits make that misleading.

    Objects that were edited by hand cannot prove that the last revision is healthy.
    """
    observed, stored = seen.observed, dict(seen.observed.stored)
    for revision in observed.history:
        if revision.number not in stored:
            stored[revision.number] = await seen.cluster.releases.read(
                seen.release, revision.number
            )
    unproven = observed.current and not observed.verdicts.healthy
    if unproven and await edits.not_the_revision(fleet, seen.target, observed.last):
        observed = replace(observed, health=None)
    return seen.seeing(replace(observed, stored=stored))
