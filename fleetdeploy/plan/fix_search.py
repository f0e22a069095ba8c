"""Searches for fixes to conflicts, and proves each by rendering again."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.helm import contents
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.events import PlanProgress
from fleetdeploy.model.fleet import ObjectPattern
from fleetdeploy.model.objects import ObjectRef
from fleetdeploy.model.plan import Conflict, Fix
from fleetdeploy.model.text import counted, listed
from fleetdeploy.ownership import contest, deletions, fixes
from fleetdeploy.ownership.conflicts import Claimant, Clash, Ownership
from fleetdeploy.ownership.fixes import Candidate, Harm
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.render import render
from fleetdeploy.system.tasks import Once, for_each

_MOST_SWITCHES_TRIED = 24
_SWITCHES_AT_ONCE = 6

_MOST_CONFLICTS_SEARCHED = 8
_MOST_CLAIMANTS_RENDERED = 12
_NOT_SEARCHED = f"values were tried only for the first {_MOST_CONFLICTS_SEARCHED} conflicts"


class Trials:
    """Renders targets with a candidate fix applied, once for each candidate and target."""

    def __init__(self, fleet: Fleet, assessments: Sequence[Assessment]) -> None:
        self.fleet = fleet
        self.assessments = {assessment.id: assessment for assessment in assessments}
        self._renders = Once[Claimant | None]()

    def key(self, claimant: Claimant) -> str | None:
        """Return the key of a claimant's release in the inventory's stack."""
        return self.assessments[claimant.id].target.spec.key

    async def rendered(self, candidate: Candidate, assessment: Assessment) -> Claimant | None:
        """Return what a target would claim with the fix, or None if the fix is invalid for it."""
        if assessment.target.spec.key != candidate.key or assessment.hold:
            return assessment.claimant

        async def ask() -> Claimant | None:
            target = candidate.applied_to(assessment.target.spec)
            if target is None:
                return None
            inputs = self.fleet.inputs(target)
            same = inputs.release == assessment.release
            revision = assessment.upgrade_revision if same else None
            cluster, crds = assessment.cluster, assessment.upstream.crds
            try:
                rendered = await render(cluster, inputs, revision, crds)
            except FailureError:
                return None
            tried = assessment.counting_tests(rendered.contents)
            claimant = replace(assessment.claimant, release=inputs.release, contents=tried)
            return claimant if same else replace(claimant, had=())

        return await self._renders.get((candidate, assessment.id), ask)

    async def harm(self, candidate: Candidate, clash: Clash, assessment: Assessment) -> Harm | None:
        """Return what a fix removes, or None if it is invalid or leaves the contested object."""
        after = await self.rendered(candidate, assessment)
        if after is None or any(m.ref == clash.ref for m in after.contents.everything):
            return None
        return fixes.harm(assessment.claimant.contents.everything, after.contents.everything)

    async def clashing(self, trial: list[Claimant]) -> set[ObjectRef]:
        """Return the objects over which these claimants would still conflict."""
        cluster = self.assessments[trial[0].id].cluster
        result = await contest.find_conflicts(cluster, trial, self.fleet.changeable_at(cluster))
        return {clash.ref for clash in result.clashes}


async def sharing_offers(
    trials: Trials, clashes: Sequence[tuple[str, Clash]]
) -> dict[tuple[str, ObjectRef], list[Fix]]:
    """Offer `shared` as a fix for each conflict that it clears.

    All conflicts get one patch that lists every object. Separate patches would not add up, because
    each `shared` list that the user pastes replaces the previous one.
    """
    sound = [(cluster, c) for cluster, c in clashes if await _can_share(trials, c)]
    patterns: dict[str | None, list[ObjectPattern]] = {}
    for _, clash in sound:
        for key in dict.fromkeys(trials.key(claim.claimant) for claim in clash.claims):
            if key not in patterns:
                patterns[key] = _shared_by_all(trials.fleet, key)
            patterns[key].append(ObjectPattern(clash.ref.kind, clash.ref.name))
    changes = {
        key: {"shared": [{"kind": p.kind, "name": p.name} for p in dict.fromkeys(listing)]}
        for key, listing in patterns.items()
    }
    fix = Fix("Let the targets share it", fixes.patch_for(changes))
    return {(cluster, clash.ref): [fix] for cluster, clash in sound}


def _shared_by_all(fleet: Fleet, key: str | None) -> list[ObjectPattern]:
    first, *others = (t.shared for t in fleet.inventory.targets if t.key == key)
    return [pattern for pattern in first if all(pattern in shared for shared in others)]


async def _can_share(trials: Trials, clash: Clash) -> bool:
    if clash.port:
        return False
    trial = []
    for claim in clash.claims:
        if claim.ownership is not Ownership.SOLE or deletions.holds_data(claim.manifest):
            return False
        claimant = claim.claimant
        shared = contents.with_shared(claimant.contents, {clash.ref}, claimant.release)
        trial.append(replace(claimant, contents=shared))
    try:
        return clash.ref not in await trials.clashing(trial)
    except FailureError:
        return False


async def search_switches(trials: Trials, clash: Clash, assessment: Assessment) -> list[Candidate]:
    """Find the boolean values that stop the chart from rendering the contested object.

    Each value is tried alone. A combination is tried only if no single value works.
    """
    desired, key = assessment.deployment, assessment.target.spec.key
    template = next(c.manifest.source for c in clash.claims if c.claimant.id == assessment.id)
    named, others = fixes.switches(desired.chart, desired.values, template)

    async def removes(candidate: Candidate) -> bool:
        return await trials.harm(candidate, clash, assessment) is not None

    singles = [fixes.switching([s], key) for s in (*named, *others)[:_MOST_SWITCHES_TRIED]]
    working: list[Candidate] = []
    for start in range(0, len(singles), _SWITCHES_AT_ONCE):
        batch = singles[start : start + _SWITCHES_AT_ONCE]
        await for_each(batch, lambda candidate: trials.rendered(candidate, assessment))
        working += [candidate for candidate in batch if await removes(candidate)]
        harms = [await trials.harm(candidate, clash, assessment) for candidate in working]
        if any(harm and not harm.stranded for harm in harms):
            break
    if working:
        return working

    # No single value removes the object. Turn off several values that the template names, and then
    # turn back on each one that is not needed.
    needed = [switch for switch in named if not switch[1]][:_SWITCHES_AT_ONCE]
    if len(needed) < 2 or not await removes(fixes.switching(needed, key)):
        return []
    for switch in list(needed):
        fewer = [other for other in needed if other != switch]
        if len(fewer) > 1 and await removes(fixes.switching(fewer, key)):
            needed = fewer
    return [fixes.switching(needed, key)]


async def narrowest_first(
    trials: Trials, candidates: Iterable[Candidate], clash: Clash, assessment: Assessment
) -> list[Candidate]:
    """Return the candidates that remove the contested object, the least harmful first."""
    ordered = sorted(candidates, key=lambda candidate: candidate.summary)
    harms = {c: harm for c in ordered if (harm := await trials.harm(c, clash, assessment))}
    return sorted(harms, key=lambda c: (len(harms[c].stranded), len(harms[c].gone)))


async def explain(
    fleet: Fleet, assessments: Sequence[Assessment], clashes: Sequence[tuple[str, Clash]]
) -> tuple[Conflict, ...]:
    """Describe each clash as a conflict, with the fixes that were proven to clear it.

    The same conflict on several clusters is searched once.
    """
    if not clashes:
        return ()
    trials = Trials(fleet, assessments)
    search = _Search(trials, clashes)
    likenesses = [search.likeness(clash) for _, clash in clashes]
    distinct: dict[Hashable, Clash] = {}
    for likeness, (_, clash) in zip(likenesses, clashes, strict=True):
        distinct.setdefault(likeness, clash)
    searched = list(distinct)[:_MOST_CONFLICTS_SEARCHED]
    found: dict[Hashable, list[Fix]] = {}

    async def look(likeness: Hashable) -> None:
        found[likeness] = await search.fixes(distinct[likeness], afresh=likeness in searched)
        fleet.emit(PlanProgress("Looking for fixes", len(found), len(distinct)))

    await for_each(searched, look)
    await for_each(list(distinct)[len(searched) :], look, _MOST_CONFLICTS_SEARCHED)
    sharing = await sharing_offers(trials, clashes)
    conflicts = []
    for likeness, (cluster, clash) in zip(likenesses, clashes, strict=True):
        offered = (*found[likeness], *sharing.get((cluster, clash.ref), ()))
        conflict = _as_conflict(cluster, clash, offered)
        if not offered and likeness not in searched:
            conflict = replace(conflict, message=f"{clash.message}; {_NOT_SEARCHED}")
        conflicts.append(conflict)
    return tuple(conflicts)


def _as_conflict(cluster: str, clash: Clash, offered: tuple[Fix, ...]) -> Conflict:
    return Conflict(
        cluster=cluster,
        object=clash.ref,
        claimants=tuple(claim.claimant.id for claim in clash.claims),
        message=clash.message,
        template=clash.claims[0].manifest.source,
        owner=clash.owner,
        differences=clash.differences,
        fixes=offered,
    )


class _Search:
    """Finds fixes for one conflict at a time, and remembers which boolean values worked."""

    def __init__(self, trials: Trials, clashes: Sequence[tuple[str, Clash]]) -> None:
        self._trials = trials
        self._fleet = trials.fleet
        self._assessments = trials.assessments
        self._known = {clash.ref for _, clash in clashes}
        claimants = {claim.claimant.id for _, clash in clashes for claim in clash.claims}
        self._own = {
            name: fixes.own_settings(self._assessments[name].target.spec) for name in claimants
        }
        self._remaining = Once[set[ObjectRef]]()
        self._proven_switches: set[Candidate] = set()
        self._suiting: dict[Candidate, bool] = {}
        # A fix changes every target with the same release key, including those outside the
        # conflict.
        self._with_data: dict[str | None, list[Assessment]] = defaultdict(list)
        self._installed: dict[str | None, list[str]] = defaultdict(list)
        for assessment in self._assessments.values():
            spec, observed = assessment.target.spec, assessment.observed
            if any(map(deletions.holds_data, observed.serving.objects)):
                self._with_data[spec.key].append(assessment)
            if observed.current and not spec.own_release:
                self._installed[spec.key].append(assessment.id)

    def likeness(self, clash: Clash) -> Hashable:
        """Return a key that is equal for conflicts which the same fixes clear."""
        claimants = frozenset(
            (
                self._trials.key(claimant),
                claimant.release.name,
                claimant.chart_name,
                claimant.chart_version,
                self._own[claimant.id],
            )
            for claimant in (claim.claimant for claim in clash.claims)
        )
        return clash.ref, clash.port, clash.claims[0].manifest.source, claimants, clash.owner

    async def fixes(self, clash: Clash, *, afresh: bool) -> list[Fix]:
        """Return the proven fixes for one conflict.

        With `afresh`, the chart's boolean values are searched. Without it, only those that have
        cleared other conflicts are tried.
        """
        if clash.port:
            return []
        assessments = [self._assessments[claim.claimant.id] for claim in clash.claims]
        # Only a sample is rendered, so start with the targets that are likeliest to defeat a fix:
        # those that are held or have settings of their own.
        assessments.sort(
            key=lambda a: (not a.hold, not self._own[a.id], -len(a.target.spec.values))
        )
        by_key: dict[str | None, list[Assessment]] = defaultdict(list)
        for assessment in assessments:
            by_key[assessment.target.spec.key].append(assessment)
        sample = [a for group in by_key.values() for a in group[:_MOST_CLAIMANTS_RENDERED]]
        found: list[Fix] = []
        for group in by_key.values():
            if not group[-1].hold:
                found += await self._fixes_in(group[-1], clash, sample, afresh=afresh)
        return found

    async def _fixes_in(
        self, plainest: Assessment, clash: Clash, assessments: list[Assessment], *, afresh: bool
    ) -> list[Fix]:
        """Return the fixes that change one release of the inventory.

        `plainest` is that release's target with the fewest settings of its own.
        """
        inputs, key = self._fleet.inputs(plainest.target.spec), plainest.target.spec.key
        found = []
        # The conflict is worth reporting even when the cluster has stopped answering.
        with suppress(FailureError):
            for candidate in fixes.renamings(inputs.release.name, inputs.chart, key):
                if fix := await self._proven(candidate, clash, assessments):
                    found.append(fix)
            candidates = (
                await search_switches(self._trials, clash, plainest)
                if afresh
                else self._proven_switches
            )
            for candidate in await narrowest_first(self._trials, candidates, clash, plainest):
                if fix := await self._proven(candidate, clash, assessments):
                    self._proven_switches.add(candidate)
                    return [*found, fix]
        return found

    async def _proven(
        self, candidate: Candidate, clash: Clash, assessments: list[Assessment]
    ) -> Fix | None:
        """Return the candidate as a fix if it clears the clash without new ones or data loss."""
        if candidate.release and not self._suits_all(candidate):
            return None
        at_stake = self._with_data[candidate.key][:_MOST_CLAIMANTS_RENDERED]
        rendered = partial(self._trials.rendered, candidate)
        await for_each({*assessments, *at_stake}, rendered)
        renders = [await rendered(assessment) for assessment in assessments]
        trial = [claimant for claimant in renders if claimant]
        if len(trial) < len(assessments):
            return None
        remaining = await self._remaining.get(
            (candidate, *assessments), lambda: self._trials.clashing(trial)
        )
        if clash.ref in remaining or remaining - self._known:
            return None
        for assessment in at_stake:
            after = await rendered(assessment)
            if after is None or self._loses_data(assessment, after):
                return None
        last = [claimant for claimant in trial if self._trials.key(claimant) == candidate.key][-1]
        notes = self._notes(candidate, self._assessments[last.id], last)
        return Fix(candidate.summary, candidate.patch, notes)

    def _suits_all(self, candidate: Candidate) -> bool:
        """Tell whether a new name for the release is valid for every target."""
        if candidate not in self._suiting:
            targets = self._fleet.inventory.targets
            self._suiting[candidate] = all(map(candidate.applied_to, targets))
        return self._suiting[candidate]

    def _loses_data(self, assessment: Assessment, after: Claimant) -> bool:
        dropped = deletions.leaving(assessment.observed.serving.objects, after.contents.everything)
        return after.release == assessment.release and any(map(deletions.holds_data, dropped))

    def _notes(
        self, candidate: Candidate, assessment: Assessment, after: Claimant
    ) -> tuple[str, ...]:
        """Say what a fix leaves behind, replaces or turns off."""
        installed = self._installed[candidate.key]
        if candidate.release:
            left = f"leaves {counted(len(installed), 'installed release')} behind under the old "
            left += f"name, with any volumes: {listed(installed, 3)}. See `uninstall --orphans`."
            return (left,) if installed else ()
        harm = fixes.harm(assessment.contents.everything, after.contents.everything)
        if not all(isinstance(value, bool) for _, value in candidate.settings):
            return (f"replaces {listed(harm.gone, 3)} where installed",) if installed else ()
        rights = f"takes rights from {listed(harm.stranded, 3)}: grant them in another way"
        return (f"turns off {listed(harm.gone, 8)}", *([rights] if harm.stranded else []))
