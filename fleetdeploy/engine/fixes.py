"""Searches for fixes to conflicts, and proves each by rendering again."""

from collections.abc import Sequence
from dataclasses import replace

from fleetdeploy.engine import claims
from fleetdeploy.engine.fleet import Fleet
from fleetdeploy.engine.render import render
from fleetdeploy.engine.rights import Answers
from fleetdeploy.engine.work import Work, every
from fleetdeploy.kube.tasks import for_each
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.events import PlanProgress
from fleetdeploy.model.fleet import ObjectPattern
from fleetdeploy.model.objects import ObjectRef
from fleetdeploy.model.plan import Action, Conflict, Fix
from fleetdeploy.rules import contents, deletions, fixes
from fleetdeploy.rules.conflicts import Claimant, Clash, Hold
from fleetdeploy.rules.fixes import Candidate
from fleetdeploy.rules.text import counted, listed

_MOST_CONFLICTS_SEARCHED = 8
_MOST_SWITCHES_TRIED = 24
_MOST_SWITCHES_OFFERED = 2
_MOST_CLAIMANTS_RENDERED = 12
_SWITCHES_AT_ONCE = 6


async def explain(
    fleet: Fleet, works: Sequence[Work], clashes: Sequence[tuple[str, Clash]]
) -> tuple[Conflict, ...]:
    """The same conflict on several clusters is searched once."""
    search = _Search(fleet, works, clashes)
    distinct = {_likeness(clash): clash for _, clash in reversed(clashes)}
    found: dict[object, list[Fix]] = {}

    async def look(likeness: tuple[object, ...]) -> None:
        found[likeness] = await search.fixes(distinct[likeness])
        fleet.emit(PlanProgress("Looking for fixes", len(found), len(searched)))

    searched = list(distinct)[::-1][:_MOST_CONFLICTS_SEARCHED]
    await for_each(searched, look)
    sharing = await search.sharing()
    return tuple(
        Conflict(
            cluster,
            clash.ref,
            tuple(claim.claimant.id for claim in clash.claims),
            clash.message,
            clash.claims[0].manifest.source,
            clash.owner,
            clash.differences,
            (*found.get(_likeness(clash), ()), *sharing.get((cluster, clash.ref), ())),
        )
        for cluster, clash in clashes
    )


def _likeness(clash: Clash) -> tuple[object, ...]:
    releases = frozenset(claim.claimant.release.name for claim in clash.claims)
    return clash.ref, clash.claims[0].manifest.source, releases, clash.owner


class _Search:
    def __init__(
        self, fleet: Fleet, works: Sequence[Work], clashes: Sequence[tuple[str, Clash]]
    ) -> None:
        self._fleet = fleet
        self._works = {work.id: work for work in works}
        self._clashes = clashes
        self._known = {clash.ref for _, clash in clashes}
        self._renders = Answers[Claimant | None]()
        # A fix at the top level reaches every target, so any installed volume is at stake.
        self._with_data = [w for w in works if any(map(deletions.holds_data, w.held.objects))]

    async def fixes(self, clash: Clash) -> list[Fix]:
        works = [self._works[claim.claimant.id] for claim in clash.claims]
        inputs = self._fleet.inputs(works[0].target)
        found = []
        try:
            renamings = fixes.renamings(inputs.release.name, inputs.chart)
            for candidate in (*renamings, *await self._switches(clash, works[0])):
                if fix := await self._proven(candidate, clash, works):
                    found.append(fix)
        except FailureError:
            pass  # The conflict is worth reporting even when the cluster has stopped answering.
        return found

    async def sharing(self) -> dict[tuple[str, ObjectRef], list[Fix]]:
        """One entry list for all that can be shared, since pasting replaces a list."""
        sound = [(cluster, c.ref) for cluster, c in self._clashes if await self._can_share(c)]
        patterns = [*self._fleet.inventory.shared]
        patterns += (ObjectPattern(ref.kind, ref.name) for _, ref in sound)
        entries = [{"kind": p.kind, "name": p.name} for p in dict.fromkeys(patterns)]
        return {key: [Fix("Let the targets share it", {"shared": entries})] for key in sound}

    async def _can_share(self, clash: Clash) -> bool:
        if any(c.hold is not Hold.SOLE or deletions.holds_data(c.manifest) for c in clash.claims):
            return False
        trial = [
            replace(each, contents=contents.withholding(each.contents, {clash.ref}, each.release))
            for each in (claim.claimant for claim in clash.claims)
        ]
        try:
            return clash.ref not in await self._clashing(trial)
        except FailureError:
            return False

    async def _switches(self, clash: Clash, work: Work) -> list[Candidate]:
        wanted = self._fleet.wanted(work.target)
        template = clash.claims[0].manifest.source
        named, others = fixes.switches(wanted.inputs.chart, wanted.values, template)

        async def removes(candidate: Candidate) -> bool:
            after = await self._rendered(candidate, work)
            return after is not None and all(m.ref != clash.ref for m in every(after.contents))

        singles = [fixes.switching([s]) for s in (*named, *others)[:_MOST_SWITCHES_TRIED]]
        for start in range(0, len(singles), _SWITCHES_AT_ONCE):
            batch = singles[start : start + _SWITCHES_AT_ONCE]
            await for_each(batch, lambda candidate: self._warm(candidate, work))
            if working := [candidate for candidate in batch if await removes(candidate)]:
                return working[:_MOST_SWITCHES_OFFERED]

        # No single one does it: turn off all that the template names, then put back what we can.
        needed = [switch for switch in named if not switch[1]][:_SWITCHES_AT_ONCE]
        if len(needed) < 2 or not await removes(fixes.switching(needed)):
            return []
        for switch in list(needed):
            fewer = [each for each in needed if each != switch]
            if len(fewer) > 1 and await removes(fixes.switching(fewer)):
                needed = fewer
        return [fixes.switching(needed)]

    async def _proven(self, candidate: Candidate, clash: Clash, works: list[Work]) -> Fix | None:
        targets = self._fleet.inventory.targets
        if candidate.release and any(candidate.applied_to(t) is None for t in targets):
            return None
        # Targets with settings of their own are the likeliest to defeat a fix.
        works = sorted(works, key=lambda w: (not w.target.own_release, -len(w.target.values)))
        works = works[:_MOST_CLAIMANTS_RENDERED]
        at_stake = self._with_data[:_MOST_CLAIMANTS_RENDERED]
        await for_each({*works, *at_stake}, lambda work: self._warm(candidate, work))
        trial = [each for work in works if (each := await self._rendered(candidate, work))]
        if len(trial) < len(works):
            return None
        remaining = await self._clashing(trial)
        if clash.ref in remaining or remaining - self._known:
            return None
        for work in at_stake:
            after = await self._rendered(candidate, work)
            if after is None or self._loses_data(work, after):
                return None
        return Fix(candidate.summary, candidate.patch, self._notes(candidate, works[0], trial[0]))

    def _loses_data(self, work: Work, after: Claimant) -> bool:
        dropped = deletions.leaving(work.held.objects, every(after.contents))
        return after.release == work.release and any(map(deletions.holds_data, dropped))

    def _notes(self, candidate: Candidate, work: Work, after: Claimant) -> tuple[str, ...]:
        installed = [w.id for w in self._works.values() if w.current and not w.target.own_release]
        if candidate.release:
            left = f"leaves {counted(len(installed), 'installed release')} behind under the old "
            left += f"name, with any volumes: {listed(installed, 3)}. See `uninstall --orphans`."
            return (left,) if installed else ()
        gone = [str(m.ref) for m in deletions.leaving(every(work.contents), every(after.contents))]
        if all(isinstance(value, bool) for _, value in candidate.settings):
            return (f"turns off {listed(gone, 8)}",)
        return (f"replaces {listed(gone, 3)} where they are installed",) if installed else ()

    async def _clashing(self, trial: list[Claimant]) -> set[ObjectRef]:
        site = self._works[trial[0].id].site
        result = await claims.contest(site, trial, self._fleet.listed_at(site))
        return {clash.ref for clash in result.clashes}

    async def _warm(self, candidate: Candidate, work: Work) -> None:
        await self._rendered(candidate, work)

    async def _rendered(self, candidate: Candidate, work: Work) -> Claimant | None:
        async def ask() -> Claimant | None:
            target = candidate.applied_to(work.target)
            if target is None:
                return None
            inputs = self._fleet.inputs(target)
            same = inputs.release == work.release
            trial = work if same else replace(work, action=Action.INSTALL)
            try:
                rendered = await render(trial, inputs, [])
            except FailureError:
                return None
            held = contents.sharing(rendered, self._fleet.inventory.shared, inputs.release)
            claimant = replace(work.claimant(), release=inputs.release, contents=held)
            return claimant if same else replace(claimant, had=())

        return await self._renders.get((candidate, work.id), ask)
