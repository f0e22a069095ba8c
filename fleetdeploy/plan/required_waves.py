"""Enforces a wave's `requires`: in the plan, and again before each of its changes.

Only Helm's records, fleetdeploy's records and the live objects are read. A required wave that is
not selected therefore needs neither its charts nor its secrets.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from fleetdeploy.fleet.fleet import BoundTarget, Fleet
from fleetdeploy.health.idle_images import idle_images, images_to_serve
from fleetdeploy.health.workloads import DAEMON_SET
from fleetdeploy.history import proof
from fleetdeploy.inventory.selection import could_match
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.plan import Action, WavePlan
from fleetdeploy.model.record import IdleImages
from fleetdeploy.model.release import Contents
from fleetdeploy.objects import helm_yaml
from fleetdeploy.plan import edits, observe
from fleetdeploy.plan.assessment import Assessment, each_cluster, each_target
from fleetdeploy.plan.decisions import requirements, settings
from fleetdeploy.plan.decisions.requirements import Gap, Member, Novelty, Trial
from fleetdeploy.release.revisions import ReleaseState, state_of
from fleetdeploy.system.tasks import Once


async def check(
    fleet: Fleet, waves: Sequence[WavePlan], assessments: list[Assessment]
) -> list[Assessment]:
    """Block each change that the required wave has not proven, and will not prove in this run."""
    for wave in waves:
        if wave.requires:
            gate = Gate(fleet, waves, wave, assessments, planning=True)
            assessments = await each_target(assessments, gate.checked, where=gate.covers)
    return assessments


def gates(
    fleet: Fleet, waves: Sequence[WavePlan], assessments: Sequence[Assessment]
) -> dict[str, "Gate"]:
    """Return the gate of each target that is to change in a wave with `requires`."""
    every = (Gate(fleet, waves, wave, assessments) for wave in waves if wave.requires)
    return {a.id: gate for gate in every for a in assessments if gate.covers(a)}


class Gate:
    """Checks one wave's changes against the wave that it requires, which it reads only once.

    With `planning`, the required wave's planned changes count as successes.
    """

    def __init__(
        self,
        fleet: Fleet,
        waves: Sequence[WavePlan],
        wave: WavePlan,
        assessments: Sequence[Assessment],
        *,
        planning: bool = False,
    ) -> None:
        self._fleet = fleet
        self._wave = wave
        self._ids = set(wave.targets)
        self._planned = {assessment.id: assessment for assessment in assessments}
        self._assumed_to_succeed = {target.id for target in fleet.selected if planning}
        required = (other for other in waves if other.name == wave.requires)
        self._proofs = {t: proof.required(other, t) for other in required for t in other.targets}
        self._required = [t for t in fleet.inventory.targets if t.id in self._proofs]
        self._members = Once[list[Member]]()
        self._peers = Once[list[Trial]]()
        self._gaps: dict[Hashable, list[Gap]] = {}
        self._refused: set[str] = set()

    def covers(self, assessment: Assessment) -> bool:
        """Tell whether a target is in the wave, and is to get a change other than a rollback."""
        return assessment.id in self._ids and assessment.changes and not assessment.decision.goal

    async def checked(self, assessment: Assessment) -> Assessment:
        """Return a target's assessment, which is blocked if its change is not proven."""
        return assessment.noting([await self.failure(assessment)])

    async def failure(self, assessment: Assessment) -> Failure | None:
        """Return why a target may not have its change, if the required wave has not proven it."""
        if assessment.deployment.consent.ignore_requires:
            return None
        if assessment.id in self._refused:
            # This target was refused before and is being retried, so read the required wave again.
            self._members, self._gaps, self._refused = Once(), {}, set()
        key, novelties = assessment.target.spec.key, await self._novelties(assessment)
        try:
            served = await _images_to_serve(assessment) if novelties else frozenset()
        except FailureError as error:
            return error.failure
        found = {new: await self._gaps_of(new, key, served) for new in novelties}
        if not any(found.values()):
            return None
        (own,) = await _with_every_revision(self._fleet, [assessment])
        failure = requirements.unmet(self._wave, found, self._member(own, proof.Proof()), served)
        if failure:
            self._refused.add(assessment.id)
        return failure

    async def _novelties(self, assessment: Assessment) -> list[Novelty]:
        if assessment.action in (Action.NONE, Action.REPAIR):
            return []
        target = assessment.target.spec
        new = self._given(target, assessment.contents)
        if assessment.observed.current and assessment.action is not Action.INSTALL:
            old = [_serving(assessment, new)]
        else:
            old = await self._peers.get(target.key, partial(self._read_peers, target.key))
        return list(requirements.novelties(assessment.deployment.chart, new, old))

    async def _gaps_of(
        self, novelty: Novelty, key: str | None, served: frozenset[str]
    ) -> list[Gap]:
        members = await self._members.get(key, partial(self._read_members, key))
        cache_key = key, novelty.key, served
        if cache_key not in self._gaps:
            self._gaps[cache_key] = list(self._find_gaps(novelty, key, members, served))
        return self._gaps[cache_key]

    def _find_gaps(
        self, novelty: Novelty, key: str | None, members: list[Member], served: frozenset[str]
    ) -> Iterator[Gap]:
        inventory = self._fleet.inventory
        required = next(w for w in inventory.rollout.waves if w.name == self._wave.requires)
        for cluster in inventory.clusters:
            why = self._fleet.unlisted.get(cluster.name)
            if why and could_match(cluster.possible_labels, required.selector):
                what = f"{cluster.name} cannot list its namespaces: {why.message}"
                yield Gap(what, why.hint or "", may_have_failed=True)
        if novelty.kind != "value":
            yield from requirements.without_members(self._required, key)
        # Another shard's targets are not rendered here, so their images are known only once they
        # have been deployed. The plan leaves that check to the run.
        elsewhere = (
            m.id in self._assumed_to_succeed and m.id not in self._planned for m in members
        )
        if not (novelty.kind == "image" and any(elsewhere)):
            yield from requirements.gaps(novelty, members, served)

    async def _read_peers(self, key: str | None) -> list[Trial]:
        """Return what the wave's installed targets ran when the plan was made."""
        fleet, planned = self._fleet, self._planned
        peers = [t for t in fleet.inventory.targets if t.id in self._ids and t.key == key]
        unread = (t for t in peers if t.id not in planned and t.cluster in fleet.clusters)
        found = await each_cluster([Assessment.of(fleet.bind(t)) for t in unread], observe.releases)
        found += (planned[target.id] for target in peers if target.id in planned)
        deployed = (a for a in found if state_of(a.observed.history) is ReleaseState.DEPLOYED)
        sound = (a for a in deployed if not a.observed.verdicts.failed)
        return [_serving(peer, self._given(peer.target.spec)) for peer in sound]

    async def _read_members(self, key: str | None) -> list[Member]:
        """Read the required wave's targets of one release, other than the held ones."""
        fleet = self._fleet
        members: list[Member] = []
        bound: list[BoundTarget] = []
        for target in (t for t in self._required if t.key == key and not t.hold):
            cluster = fleet.clusters.get(target.cluster) or fleet.required_clusters[target.cluster]
            if isinstance(cluster, Failure):
                message = f"{target.cluster} cannot be reached: {cluster.message}"
                why = replace(cluster, message=message)
                members.append(Member(target.id, self._given(target), unread=why))
            else:
                bound.append(BoundTarget(target.id, target, cluster, fleet.release_of(target)))
        for seen in await _observed(fleet, bound):
            member = self._member(seen, self._proofs[seen.id])
            members.append(
                self._after_its_turn(member) if seen.id in self._assumed_to_succeed else member
            )
        return members

    def _after_its_turn(self, member: Member) -> Member:
        """Return a selected member as it will be once this run has dealt with it."""
        planned = self._planned.get(member.id)
        if planned and planned.blocked:
            message = f"it is blocked ({planned.blocked.reason})"
            why = replace(planned.blocked, message=message, hint="Clear that first.")
            return Member(member.id, member.given, unread=why)
        idle: IdleImages = {}
        if planned and planned.action is Action.NONE and planned.observed.health:
            idle = planned.observed.health.idle_images
        elif planned:
            idle = idle_images(planned.target.subject(planned.contents), live={})
        return replace(member, trials=[*member.trials, replace(member.given, idle_images=idle)])

    def _member(self, seen: Assessment, asked: proof.Proof) -> Member:
        target, planned = seen.target.spec, self._planned.get(seen.id)
        given = self._given(target, planned.contents if planned else None)
        trials = requirements.trials(seen.observed, asked, test=target.test)
        trials = [trial.compared_to(given) for trial in trials]
        hidden = seen.cluster.records.why_unread(seen.release)
        return Member(seen.id, given, trials, unread=seen.blocked, record_hidden=hidden)

    def _given(self, target: Target, rendered: Contents | None = None) -> Trial:
        """Return what the inventory gives a target, with its images if it has been rendered."""
        values = helm_yaml.values_of(target.values)
        trial = Trial(chart="", is_chart=lambda _: False, images=(), values=values)
        if chart := self._fleet.charts.get(target.versioned_chart):
            trial = requirements.planned(chart, rendered or Contents(), values)
        patches = settings.of_patches(target, self._fleet.declared_secrets.deep)
        given = (*settings.of_values(target, values), *patches)
        return replace(trial, settings={setting.key: setting for setting in given})


def _serving(assessment: Assessment, given: Trial) -> Trial:
    """Return what an installed target runs."""
    observed = assessment.observed
    assert observed.current
    return requirements.of_revision(observed.current, observed.record).compared_to(given)


async def _images_to_serve(assessment: Assessment) -> frozenset[str]:
    """Return the images that a target will keep running after its change. Raises FailureError."""
    subject = assessment.target.subject(assessment.contents)
    daemon_sets = [m for m in subject.objects if m.ref.group_kind == DAEMON_SET]
    live = await assessment.cluster.read(daemon_sets, metadata_only=False)
    return images_to_serve(subject, live.objects)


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

    found = await each_cluster(list(map(Assessment.of, targets)), reach, where=lambda _: True)
    found = await each_target(found, refresh, lambda a: a.cluster.name in fleet.clusters)
    found = await observe.at_a_glance(fleet, found, every_pod=True)
    return await _with_every_revision(fleet, found)


def _has_unrecorded_health(seen: Assessment) -> bool:
    """Tell whether a target's health would prove more than its record already does."""
    health, known = seen.observed.health, seen.observed.verdicts
    if health is None:
        return False
    # The verdict on an unhealthy target does not say which of its images are idle.
    return not (known.healthy if health.waiting_for else known.covers(health.idle_images))


async def _with_every_revision(fleet: Fleet, targets: list[Assessment]) -> list[Assessment]:
    """Read all the revisions of these targets, and discard health that edits make misleading.

    Objects that were edited by hand cannot prove that the last revision is healthy.
    """

    async def read(seen: Assessment) -> Assessment:
        observed, stored = seen.observed, dict(seen.observed.stored)
        for number in {revision.number for revision in observed.history} - stored.keys():
            stored[number] = await seen.cluster.releases.read(seen.release, number)
        is_news = _has_unrecorded_health(seen)
        if is_news and await edits.since_the_revision(fleet, seen.target, observed.last):
            observed = replace(observed, health=None)
        return replace(seen, observed=replace(observed, stored=stored))

    return await each_target(targets, read)
