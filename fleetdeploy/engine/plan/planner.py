"""Plans `run`: for the whole fleet before any write, and for one target whose release changed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from fleetdeploy.concurrency.tasks import for_each
from fleetdeploy.engine.fleet import Fleet
from fleetdeploy.engine.plan import observe, ownership
from fleetdeploy.engine.plan.preflight import Preflight, doomed
from fleetdeploy.engine.work import Work, by_site, each, together
from fleetdeploy.helm.record import oversize
from fleetdeploy.model.events import PlanProgress
from fleetdeploy.model.plan import Action, SharedPlan
from fleetdeploy.rules.ownership import sharing
from fleetdeploy.rules.ownership.conflicts import Clash
from fleetdeploy.rules.release import values
from fleetdeploy.rules.release.diff import Differ


@dataclass(slots=True)
class Findings:
    """What belongs to no single target."""

    clashes: list[tuple[str, Clash]] = field(default_factory=list)
    """With the cluster's name."""
    shared: list[SharedPlan] = field(default_factory=list)


class Planner:
    def __init__(self, fleet: Fleet, *, quiet: bool = False) -> None:
        self._fleet = fleet
        self._quiet = quiet
        self._render = partial(observe.render_wanted, fleet)
        self._done = self._total = 0
        self.findings = Findings()

    async def assess(self, works: Sequence[Work]) -> None:
        """Fills in each target's action, contents and obstacle. Clusters do not wait for others."""
        self._total = len(works)
        self._progress()
        # Two names for one cluster are one place, as far as collisions go.
        places: dict[str, list[Work]] = defaultdict(list)
        for work in works:
            places[work.site.info.identity or work.site.name].append(work)
        await for_each(places.values(), self._assess_place)

    def describe_changes(self, works: Sequence[Work]) -> None:
        differ = Differ(self._fleet.bus.masker.text)
        for work in works:
            if work.action is not Action.NONE and work.contents.objects:
                work.changes = differ.changes(work.held, work.contents, work.release)

    async def _assess_place(self, works: list[Work]) -> None:
        await for_each(by_site(works), self._decide_site)
        # A blocked target still owns its objects, but the live owners show that.
        claiming = [work for work in works if work.contents.objects or not work.blocked]
        await together(claiming, self._check_place)

    async def _decide_site(self, works: list[Work]) -> None:
        await observe.observe(works)
        await each(works, self._decide)
        settled = [work for work in works if work.action is Action.NONE and not work.blocked]
        await together(settled, observe.check_health)
        await each((work for work in settled if work.action is Action.REPAIR), self._render)

    async def _decide(self, work: Work) -> None:
        fleet = self._fleet
        try:
            wanted = fleet.wanted(work.target)
            observe.decide(fleet, work, wanted)
            observe.check_takeover(fleet, work, wanted)
            if work.action is Action.NONE:
                return
            # Also when it is blocked, or its conflicts would show only once that is cleared.
            work.warnings += values.near_misses(wanted.values, wanted.inputs.chart)
            await self._render(work)
            work.block(oversize(wanted.inputs.chart, wanted.values, work.contents))
            if not work.blocked:
                await observe.keep_if_it_matches(fleet, work, wanted)
        finally:
            self._done += 1
            self._progress()

    async def _check_place(self, works: list[Work]) -> None:
        site, by_id = works[0].site, {work.id: work for work in works}
        changing = [work for work in works if work.action is not Action.NONE]
        result = await ownership.contest(
            site,
            [work.claimant() for work in works],
            self._fleet.listed_at(site),
            [manifest for work in changing for manifest in doomed(work)],
        )
        for clash in result.clashes:
            self.findings.clashes.append((site.name, clash))
            for target in clash.blocked:
                by_id[target].block(ownership.failure_of(clash))
        if any(work.contents.shared for work in works):
            self.findings.shared += ownership.plan_sharing(works, result)

        def lost_claims(work: Work) -> bool:
            live = (result.found.objects.get(m.ref) for m in work.contents.shared)
            return any(each and work.release not in sharing.holders_of(each) for each in live)

        unlisted = [w for w in works if w.action is Action.NONE and lost_claims(w)]
        for work in unlisted:
            work.action, work.why = Action.REPAIR, "a shared object does not list this release"
        await each(unlisted, self._render)

        async def preflight(group: list[Work]) -> None:
            await together(group, Preflight(self._fleet, group[0].site, result.found).check)

        await for_each(by_site(w for w in (*changing, *unlisted) if not w.blocked), preflight)

    def _progress(self) -> None:
        if not self._quiet:
            stage = "Rendering" if self._done < self._total else "Checking the clusters"
            self._fleet.emit(PlanProgress(stage, self._done, self._total))
