"""Searches for fixes to conflicts, and proves each by rendering again."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.helm import contents
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.events import PlanProgress
from fleetdeploy.model.fleet import ObjectPattern
from fleetdeploy.model.objects import ObjectRef
from fleetdeploy.model.plan import Conflict, Fix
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


async def explain(
    fleet: Fleet, assessments: Sequence[Assessment], clashes: Sequence[tuple[str, Clash]]
) -> tuple[Conflict, ...]:
    """Describe each cluster's clashes as conflicts, with the fixes that are proven to clear them.

    The same conflict on several clusters is searched once.
    """
    if not clashes:
        return ()
    search = _Search(fleet, assessments, [clash for _, clash in clashes])
    likenesses = [search.likeness(clash) for _, clash in clashes]
    distinct: dict[Hashable, Clash] = {}
    for likeness, (_, clash) in zip(likenesses, clashes, strict=True):
        distinct.setdefault(likeness, clash)
    searched = list(distinct)[:_MOST_CONFLICTS_SEARCHED]
    found: dict[Hashable, list[Fix]] = {}

    async def find_fixes(likeness: Hashable) -> None:
        found[likeness] = await search.fixes(distinct[likeness], full_search=likeness in searched)
        fleet.emit(PlanProgress("Looking for fixes", len(found), len(distinct)))

    await for_each(searched, find_fixes)
    await for_each(list(distinct)[len(searched) :], find_fixes, _MOST_CONFLICTS_SEARCHED)
    shareable = {(cluster, c.ref): c for cluster, c in clashes if await search.can_share(c)}
    sharing = search.sharing_fix(shareable.values())
    conflicts = []
    for likeness, (cluster, clash) in zip(likenesses, clashes, strict=True):
        offered = tuple(found[likeness])
        if (cluster, clash.ref) in shareable:
            offered += (sharing,)
        skipped = not offered and likeness not in searched
        conflict = Conflict(
            cluster=cluster,
            object=clash.ref,
            claimants=tuple(claim.claimant.id for claim in clash.claims),
            message=f"{clash.message}; {_NOT_SEARCHED}" if skipped else clash.message,
            template=clash.claims[0].manifest.source,
            owner=clash.owner,
            differences=clash.differences,
            fixes=offered,
        )
        conflicts.append(conflict)
    return tuple(conflicts)


class _Search:
    """Finds and proves fixes. A target is rendered at most once with each candidate."""

    def __init__(
        self, fleet: Fleet, assessments: Sequence[Assessment], clashes: Sequence[Clash]
    ) -> None:
        self._fleet = fleet
        self._assessments = {assessment.id: assessment for assessment in assessments}
        self._contested = {clash.ref for clash in clashes}
        claimants = {a.id: a.target.spec for clash in clashes for a in self._claimants(clash)}
        self._own_settings = {name: fixes.own_settings(spec) for name, spec in claimants.items()}
        self._valid_for_all = cache(lambda fix: all(map(fix.applied_to, fleet.inventory.targets)))
        self._renders = Once[Claimant | None]()
        self._remaining = Once[set[ObjectRef]]()
        self._proven_switches: set[Candidate] = set()
        # A fix changes every target with the same release key, including those outside the
        # conflict.
        self._with_data: dict[str | None, list[Assessment]] = defaultdict(list)
        self._installed: dict[str | None, list[str]] = defaultdict(list)
        for assessment in assessments:
            spec, observed = assessment.target.spec, assessment.observed
            if any(map(deletions.holds_data, observed.serving.objects)):
                self._with_data[spec.key].append(assessment)
            if observed.current and not spec.own_release:
                self._installed[spec.key].append(assessment.id)

    def likeness(self, clash: Clash) -> Hashable:
        """Return a key that is equal for conflicts which the same fixes clear."""
        claimants = frozenset(
            (
                _key(self._assessments[claimant.id]),
                claimant.release.name,
                claimant.chart_name,
                claimant.chart_version,
                self._own_settings[claimant.id],
            )
            for claimant in (claim.claimant for claim in clash.claims)
        )
        return clash.ref, clash.port, clash.claims[0].manifest.source, claimants, clash.owner

    async def fixes(self, clash: Clash, *, full_search: bool) -> list[Fix]:
        """Return the proven fixes that rename or turn off the contested object.

        With `full_search`, the chart's boolean values are searched. Without it, only those that
        have cleared other conflicts are tried.
        """
        if clash.port:
            return []
        # Only a sample is rendered, so start with the targets that are likeliest to defeat a fix:
        # those that are held or have settings of their own.
        claimants = sorted(
            self._claimants(clash),
            key=lambda a: (not a.hold, not self._own_settings[a.id], -len(a.target.spec.values)),
        )
        by_key: dict[str | None, list[Assessment]] = defaultdict(list)
        for assessment in claimants:
            by_key[_key(assessment)].append(assessment)
        sample = [a for group in by_key.values() for a in group[:_MOST_CLAIMANTS_RENDERED]]
        found: list[Fix] = []
        for key, group in by_key.items():
            # The last has the fewest settings of its own, and is held only if all are.
            plainest = group[-1]
            if plainest.hold:
                continue
            inputs = self._fleet.inputs(plainest.target.spec)
            # The conflict is worth reporting even when the cluster has stopped answering.
            with suppress(FailureError):
                for candidate in fixes.renamings(inputs.release.name, inputs.chart, key):
                    if fix := await self._proven(candidate, clash, sample):
                        found.append(fix)
                for candidate in await self._switches(clash, plainest, full_search=full_search):
                    if fix := await self._proven(candidate, clash, sample):
                        self._proven_switches.add(candidate)
                        found.append(fix)
                        break
        return found

    async def can_share(self, clash: Clash) -> bool:
        """Tell whether listing the contested object under `shared` clears the clash."""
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
            return clash.ref not in await self._clashing(trial)
        except FailureError:
            return False

    def sharing_fix(self, clashes: Collection[Clash]) -> Fix:
        """Return one fix that shares the objects of all these clashes.

        Separate fixes would not add up, because each `shared` list that the user pastes replaces
        the previous one.
        """
        patterns: dict[str | None, list[ObjectPattern]] = {}
        for clash in clashes:
            for key in dict.fromkeys(map(_key, self._claimants(clash))):
                if key not in patterns:
                    patterns[key] = _shared_by_all(self._fleet, key)
                patterns[key].append(ObjectPattern(clash.ref.kind, clash.ref.name))
        changes = {
            key: {"shared": [{"kind": p.kind, "name": p.name} for p in dict.fromkeys(listing)]}
            for key, listing in patterns.items()
        }
        return Fix("Let the targets share it", fixes.patch_for(changes))

    async def _switches(
        self, clash: Clash, target: Assessment, *, full_search: bool
    ) -> list[Candidate]:
        """Return the boolean values that turn the contested object off, the least harmful first."""
        if full_search:
            harms = await self._search_switches(clash, target)
        else:
            harms = await self._removing(list(self._proven_switches), clash, target)
        return sorted(harms, key=lambda c: (len(harms[c].stranded), len(harms[c].gone), c.summary))

    async def _search_switches(self, clash: Clash, target: Assessment) -> dict[Candidate, Harm]:
        """Try each of the chart's boolean values alone, and a combination if none works."""
        desired, key = target.deployment, _key(target)
        template = next(c.manifest.source for c in clash.claims if c.claimant.id == target.id)
        named, others = fixes.switches(desired.chart, desired.values, template)
        singles = [fixes.switching([s], key) for s in (*named, *others)[:_MOST_SWITCHES_TRIED]]
        working: dict[Candidate, Harm] = {}
        for start in range(0, len(singles), _SWITCHES_AT_ONCE):
            batch = singles[start : start + _SWITCHES_AT_ONCE]
            working |= await self._removing(batch, clash, target)
            if any(not harm.stranded for harm in working.values()):
                break
        needed = [(path, on) for path, on in named if not on][:_SWITCHES_AT_ONCE]
        if working or len(needed) < 2:
            return working

        # Turn off several values that the template names, and then turn back on each one that is
        # not needed.
        working = await self._removing([fixes.switching(needed, key)], clash, target)
        for switch in list(needed):
            fewer = [other for other in needed if other != switch]
            if not working or len(fewer) < 2:
                break
            if harms := await self._removing([fixes.switching(fewer, key)], clash, target):
                needed, working = fewer, harms
        return working

    async def _removing(
        self, candidates: Sequence[Candidate], clash: Clash, target: Assessment
    ) -> dict[Candidate, Harm]:
        """Return the candidates that remove the contested object, each with all that it removes."""
        harms = {}

        async def attempt(candidate: Candidate) -> None:
            after = await self._rendered(candidate, target)
            if after and all(m.ref != clash.ref for m in after.contents.everything):
                before = target.claimant.contents.everything
                harms[candidate] = fixes.harm(before, after.contents.everything)

        await for_each(candidates, attempt, _SWITCHES_AT_ONCE)
        return harms

    async def _proven(
        self, candidate: Candidate, clash: Clash, sample: list[Assessment]
    ) -> Fix | None:
        """Return the candidate as a fix if it clears the clash without new ones or data loss."""
        if candidate.release and not self._valid_for_all(candidate):
            return None
        with_data = self._with_data[candidate.key][:_MOST_CLAIMANTS_RENDERED]
        await for_each({*sample, *with_data}, partial(self._rendered, candidate))
        after: dict[str, Claimant] = {}
        for target in (*sample, *with_data):
            claimant = await self._rendered(candidate, target)
            if claimant is None:
                return None
            after[target.id] = claimant
        if any(_loses_data(target, after[target.id]) for target in with_data):
            return None
        trial = [after[target.id] for target in sample]
        remaining = await self._remaining.get((candidate, *sample), lambda: self._clashing(trial))
        if clash.ref in remaining or remaining - self._contested:
            return None
        plainest = [target for target in sample if _key(target) == candidate.key][-1]
        harm = fixes.harm(plainest.contents.everything, after[plainest.id].contents.everything)
        notes = fixes.notes(candidate, harm, self._installed[candidate.key])
        return Fix(candidate.summary, candidate.patch, notes)

    async def _rendered(self, candidate: Candidate, assessment: Assessment) -> Claimant | None:
        """Return what a target would claim with the fix, or None if the fix is invalid for it."""
        if _key(assessment) != candidate.key or assessment.hold:
            return assessment.claimant

        async def render_with_fix() -> Claimant | None:
            target = candidate.applied_to(assessment.target.spec)
            if target is None:
                return None
            inputs = self._fleet.inputs(target)
            same_release = inputs.release == assessment.release
            revision = assessment.upgrade_revision if same_release else None
            cluster, crds = assessment.cluster, assessment.upstream.crds
            try:
                rendered = await render(cluster, inputs, revision, crds)
            except FailureError:
                return None
            tried = assessment.counting_tests(rendered.contents)
            claimant = replace(assessment.claimant, release=inputs.release, contents=tried)
            return claimant if same_release else replace(claimant, had=())

        return await self._renders.get((candidate, assessment.id), render_with_fix)

    async def _clashing(self, trial: list[Claimant]) -> set[ObjectRef]:
        """Return the objects over which these claimants would still conflict."""
        cluster = self._assessments[trial[0].id].cluster
        result = await contest.find_conflicts(cluster, trial, self._fleet.changeable_at(cluster))
        return {clash.ref for clash in result.clashes}

    def _claimants(self, clash: Clash) -> list[Assessment]:
        return [self._assessments[claim.claimant.id] for claim in clash.claims]


def _key(assessment: Assessment) -> str | None:
    return assessment.target.spec.key


def _shared_by_all(fleet: Fleet, key: str | None) -> list[ObjectPattern]:
    """Return the `shared` entries that every target of a release has."""
    first, *others = (t.shared for t in fleet.inventory.targets if t.key == key)
    return [pattern for pattern in first if all(pattern in shared for shared in others)]


def _loses_data(assessment: Assessment, after: Claimant) -> bool:
    dropped = deletions.leaving(assessment.observed.serving.objects, after.contents.everything)
    return after.release == assessment.release and any(map(deletions.holds_data, dropped))
